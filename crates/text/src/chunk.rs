//! Questions about a few bytes at once. A loop over the bytes would cost a mispredicted branch for each answer.

#[cfg(target_arch = "x86_64")]
mod sse2 {
    use std::arch::x86_64::*;

    #[target_feature(enable = "sse2")]
    #[inline]
    fn load(chunk: &[u8; 16]) -> __m128i {
        let whole = u128::from_le_bytes(*chunk);
        _mm_set_epi64x((whole >> 64) as i64, whole as i64)
    }

    #[target_feature(enable = "sse2")]
    #[inline]
    pub fn places_of(chunk: &[u8; 16], byte: u8) -> u32 {
        _mm_movemask_epi8(_mm_cmpeq_epi8(load(chunk), _mm_set1_epi8(byte as i8))) as u32
    }

    #[target_feature(enable = "sse2")]
    #[inline]
    pub fn name_length(chunk: &[u8; 16]) -> usize {
        let bytes = load(chunk);
        let all = |byte: u8| _mm_set1_epi8(byte as i8);
        let within = |bytes, first: u8, last: u8| {
            _mm_and_si128(_mm_cmpgt_epi8(bytes, all(first - 1)), _mm_cmplt_epi8(bytes, all(last + 1)))
        };
        let letters = within(_mm_or_si128(bytes, all(0x20)), b'a', b'z');
        let digits_and_dots = _mm_or_si128(within(bytes, b'0', b'9'), within(bytes, b'-', b'.'));
        let others = _mm_or_si128(_mm_cmpeq_epi8(bytes, all(b'_')), _mm_cmpeq_epi8(bytes, all(b'$')));
        (_mm_movemask_epi8(_mm_or_si128(_mm_or_si128(letters, digits_and_dots), others)) as u32).trailing_ones()
            as usize
    }
}

/// A bit for each place of the chunk that holds `byte`, the first place lowest.
#[inline(always)]
pub fn places_of(chunk: &[u8; 16], byte: u8) -> u32 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE2.
    return unsafe { sse2::places_of(chunk, byte) };
    #[cfg(not(target_arch = "x86_64"))]
    chunk.iter().rev().fold(0, |places, &held| places << 1 | u32::from(held == byte))
}

/// How many bytes of a name without quotes the chunk starts with.
#[inline(always)]
pub fn name_length(chunk: &[u8; 16]) -> usize {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE2.
    return unsafe { sse2::name_length(chunk) };
    #[cfg(not(target_arch = "x86_64"))]
    chunk.iter().take_while(|&&byte| crate::scan::is_name_byte(byte)).count()
}

/// The number of one to seven digits that a chunk starts with, and its length.
#[inline(always)]
pub fn leading_digits(chunk: [u8; 8]) -> Option<(u32, usize)> {
    const EACH: u32 = u32::MAX / 255;
    let digits = u64::from_le_bytes(chunk) as u32 ^ (EACH * u32::from(b'0'));
    let others = (digits.wrapping_add(EACH * (0x80 - 10)) | digits) & (EACH * 0x80);
    if others == 0 && chunk[4].is_ascii_digit() {
        return long_number(chunk);
    }
    let bits = others.trailing_zeros() & !7;
    if bits == 0 {
        return None;
    }
    // With zeros in front, neighbors are combined into pairs, and then the pairs.
    let pairs = (digits << (32 - bits)).wrapping_mul(10 << 8 | 1) >> 8 & 0x00ff_00ff;
    Some((pairs.wrapping_mul(100 << 16 | 1) >> 16, bits as usize / 8))
}

#[cold]
#[inline(never)]
fn long_number(chunk: [u8; 8]) -> Option<(u32, usize)> {
    let length = chunk.iter().position(|byte| !byte.is_ascii_digit())?;
    Some((chunk[..length].iter().fold(0, |number, digit| 10 * number + u32::from(digit - b'0')), length))
}

//! Reading numbers of any width from a byte slice.

/// A position in a stream of bits, lowest bit first.
///
/// Reading never fails: past the end all bits are zero, and [`Bits::has_overrun`] says so afterwards. One check for
/// each record is thus enough.
#[derive(Clone, Copy, Default)]
pub struct Bits<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl<'a> Bits<'a> {
    /// How many bits [`peek`](Self::peek) gives at least.
    pub const WORD: u32 = 57;

    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0 }
    }

    #[inline]
    pub fn position(&self) -> usize {
        self.position
    }

    /// A position past the end is an overrun.
    #[inline]
    pub fn seek(&mut self, position: u64) {
        self.position = position.min(self.bytes.len() as u64 * 8 + 1) as usize;
    }

    #[inline]
    pub fn has_overrun(&self) -> bool {
        self.position > self.bytes.len() * 8
    }

    #[inline]
    pub fn remaining(&self) -> usize {
        (self.bytes.len() * 8).saturating_sub(self.position)
    }

    /// The next bits.
    #[inline(always)]
    pub fn peek(&self) -> u64 {
        let start = self.position / 8;
        let word = match self.bytes.get(start..start + 8) {
            Some(word) => u64::from_le_bytes(word.try_into().expect("the range has eight bytes")),
            None => last_word(self.bytes, start),
        };
        word >> (self.position % 8)
    }

    #[inline(always)]
    pub fn skip(&mut self, width: u32) {
        self.position += width as usize;
    }

    /// `width` is at most 32.
    #[inline(always)]
    pub fn fixed(&mut self, width: u32) -> u64 {
        let value = self.peek() & ((1 << width) - 1);
        self.position += width as usize;
        value
    }

    /// `width` is from 1 to 32. A number of more than 64 bits comes out wrong.
    #[inline(always)]
    pub fn variable(&mut self, width: u32) -> u64 {
        let first = self.fixed(width);
        self.after_chunk(first, width)
    }

    /// The rest of [`variable`](Self::variable), after its first chunk.
    #[inline(always)]
    pub fn after_chunk(&mut self, mut chunk: u64, width: u32) -> u64 {
        let more = 1 << (width - 1);
        let (mut value, mut shift) = (chunk & (more - 1), 0u32);
        while chunk & more != 0 {
            chunk = self.fixed(width);
            shift = shift.wrapping_add(width - 1);
            value |= (chunk & (more - 1)).wrapping_shl(shift);
        }
        value
    }

    /// The same as `variable(6)`, without a branch on the number's length. Records without an abbreviation consist of
    /// these, and those of metadata have numbers of every length.
    #[inline(always)]
    pub fn variable6(&mut self) -> u64 {
        const MORE: u64 = 0o40_40_40_40;
        let word = self.peek();
        let ends = !word & MORE;
        if ends == 0 {
            return self.variable(6);
        }
        let used = word & (ends ^ (ends - 1));
        self.position += ends.trailing_zeros() as usize + 1;
        used & 31 | used >> 1 & 31 << 5 | used >> 2 & 31 << 10 | used >> 3 & 31 << 15
    }

    pub fn align(&mut self) {
        self.position = self.position.next_multiple_of(32);
    }

    /// Takes whole bytes, with the padding to 32 bits before and after them.
    pub fn aligned_bytes(&mut self, length: u64) -> Option<&'a [u8]> {
        self.align();
        let bytes = self.bytes.get(self.position / 8..)?.get(..usize::try_from(length).ok()?)?;
        self.position += bytes.len() * 8;
        self.align();
        Some(bytes)
    }
}

#[cold]
fn last_word(bytes: &[u8], start: usize) -> u64 {
    let (mut word, rest) = ([0; 8], bytes.get(start..).unwrap_or_default());
    word[..rest.len()].copy_from_slice(rest);
    u64::from_le_bytes(word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_ways_to_read_a_variable_width_agree() {
        let bytes: Vec<u8> = (0..4000u32).map(|index| (index.wrapping_mul(index * 40503 + 77) >> 7) as u8).collect();
        let (mut general, mut special) = (Bits::new(&bytes), Bits::new(&bytes));
        while !general.has_overrun() {
            assert_eq!((special.variable6(), special.position), (general.variable(6), general.position));
        }
    }
}

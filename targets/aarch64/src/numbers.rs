//! The numbers that instructions hold.

use smallvec::SmallVec;

/// The bits of a number in a register of so many bytes.
#[inline]
pub fn truncated(number: i64, size: u8) -> u64 {
    if size == 8 { number as u64 } else { u64::from(number as u32) }
}

/// The 13 bits for `add`: twelve of a number, which may be shifted by twelve.
#[inline]
pub fn arithmetic(number: i64) -> Option<u32> {
    match number {
        0..0x1000 => Some(number as u32),
        _ => (number & !0xff_f000 == 0).then_some(1 << 12 | (number >> 12) as u32),
    }
}

/// The 13 bits for `and`: a rotated run of ones, which is repeated through the register.
pub fn logical(number: i64, size: u8) -> Option<u32> {
    let bits = truncated(number, size);
    let whole = if size == 8 { bits } else { bits << 32 | bits };
    if whole == 0 || whole == u64::MAX {
        return None;
    }
    // Rotated so that a run starts at the lowest bit and none reaches the highest.
    let rotation = (whole & whole.wrapping_add(1)).trailing_zeros() % 64;
    let normal = whole.rotate_right(rotation);
    let (ones, period) = (normal.trailing_ones(), normal.trailing_ones() + normal.leading_zeros());
    (whole.rotate_right(period % 64) == whole).then(|| {
        let (right, length) = (rotation.wrapping_neg() % period, ((2 * period).wrapping_neg() | (ones - 1)) & 63);
        (period >> 6) << 12 | right << 6 | length
    })
}

/// What `mov` of a number adds to the bits that its three encodings share.
pub fn movable(number: i64, size: u8) -> Option<u32> {
    let wide = |bits: u64| {
        let shift = bits.trailing_zeros() % 64 / 16;
        (bits >> (16 * shift) <= 0xffff).then(|| 1 << 23 | shift << 21 | ((bits >> (16 * shift)) as u32) << 5)
    };
    let zeroing = wide(truncated(number, size)).map(|bits| bits | 1 << 30);
    zeroing
        .or_else(|| wide(truncated(!number, size)))
        .or_else(|| Some(1 << 29 | logical(number, size)? << 10 | 31 << 5))
}

/// A number that one `mov` makes, and the halfwords that `movk` must then replace, each with its shift.
pub fn steps(number: i64, size: u8) -> (i64, SmallVec<[(i64, i64); 3]>) {
    if movable(number, size).is_some() {
        return (number, SmallVec::new());
    }
    let shifts = || (0..i64::from(size) * 8).step_by(16);
    let half = |of: i64, shift: i64| of >> shift & 0xffff;
    let differing = |from: i64| shifts().filter(move |&shift| half(from, shift) != half(number, shift));
    let with_first = |fill: i64| {
        differing(fill).next().map_or(fill, |shift| fill & !(0xffff << shift) | half(number, shift) << shift)
    };
    let repeated = shifts().map(|shift| half(number, shift).wrapping_mul(0x0001_0001_0001_0001));
    let starts =
        [with_first(0), with_first(-1)].into_iter().chain(repeated.filter(|&all| logical(all, size).is_some()));
    let start = starts.min_by_key(|&start| differing(start).count()).expect("there is a start");
    (start, differing(start).map(|shift| (half(number, shift), shift)).collect())
}

/// The float that the eight bits of `fmov` stand for.
pub fn small_float(bits: u8) -> f64 {
    let (sign, exponent) = (if bits >> 7 == 1 { -1.0 } else { 1.0 }, i32::from((bits >> 4 & 7) ^ 4) - 3);
    sign * f64::from(16 + (bits & 15)) / 16.0 * 2f64.powi(exponent)
}

pub fn as_small_float(value: f64) -> Option<u8> {
    let bits = value.to_bits();
    let guess = (bits >> 56 & 0x80 | bits >> 48 & 0x7f) as u8;
    (small_float(guess) == value).then_some(guess)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_logical_immediate_is_found_and_no_other() {
        let mut all = std::collections::HashSet::new();
        for period in [2u32, 4, 8, 16, 32, 64] {
            for (ones, right) in (1..period).flat_map(|ones| (0..period).map(move |right| (ones, right))) {
                let number = (0..64)
                    .step_by(period as usize)
                    .fold(0, |all, at| all | ((1u64 << ones) - 1) << at)
                    .rotate_right(right);
                let length = (!(2 * period - 1) | (ones - 1)) & 63;
                assert_eq!(logical(number as i64, 8), Some((period / 64) << 12 | right << 6 | length), "{number:#x}");
                all.insert(number);
            }
        }
        let near = all.iter().flat_map(|number| (0..64).map(move |bit| number ^ 1 << bit));
        assert!(near.filter(|near| !all.contains(near)).all(|near| logical(near as i64, 8).is_none()));
    }

    #[test]
    fn the_steps_of_a_number_make_it() {
        let mut number = 1i64;
        for round in 0..20_000 {
            number = number.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
            let halves = |pick: i64| {
                (0..4).filter(|half| pick >> half & 1 == 1).fold(0, |all, half| all | 0xffff << (16 * half))
            };
            let (sparse, size) = (number & !halves(round) | halves(round >> 4), if round & 256 == 0 { 4 } else { 8 });
            let (start, rest) = steps(sparse, size);
            let made = rest.iter().fold(start, |made, (half, shift)| made & !(0xffff << shift) | half << shift);
            assert!(movable(start, size).is_some() && truncated(made, size) == truncated(sparse, size), "{sparse:#x}");
        }
    }

    #[test]
    fn small_floats_are_recognized_exactly() {
        assert!((0..=255).all(|byte| as_small_float(small_float(byte)) == Some(byte)));
        assert_eq!([0.0, -0.0, 32.0, 1.03125, f64::NAN].map(as_small_float), [None; 5]);
    }
}

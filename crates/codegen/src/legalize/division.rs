//! Division by a constant as a multiplication by its reciprocal, after Granlund and Montgomery.

use irkit_ir::{AttrKind, BinaryOp, Flags, IntPredicate, Op, Type, Value};

use super::build::width;
use super::{Legalizer, Site};

/// A factor and a shift for which `n * factor >> shift` is `n / divisor` for every `n` below `2^precision`.
/// The shift is at least `bits`, and the factor has at most one bit more than `precision`.
fn reciprocal(divisor: u64, precision: u32, bits: u32) -> (u128, u32) {
    let divisor = u128::from(divisor);
    let fits = |shift: u32| {
        let factor = (u128::MAX >> (128 - shift)) / divisor + 1;
        let error = factor.wrapping_mul(divisor) & u128::MAX >> (128 - shift);
        (error <= 1 << (shift - precision)).then_some((factor, shift))
    };
    (bits..=2 * bits).find_map(fits).expect("the width of the divisor more is enough")
}

/// The inverse of an odd number modulo 2^64, by Newton's iteration.
fn inverse(odd: u64) -> u64 {
    (0..5).fold(odd, |guess, _| guess.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(guess))))
}

impl Legalizer<'_> {
    pub(super) fn divide_by_constant(&self, site: &Site) -> Option<Value> {
        let (Op::Binary(op), &[dividend, divisor]) = (site.op, &site.operands[..]) else { return None };
        let (ty, signed) = (site.ty, matches!(op, BinaryOp::SDiv | BinaryOp::SRem));
        (op.is_division() && (self.is_general(ty) || self.is_in_registers(ty))).then_some(())?;
        let number = self.constants.as_apint(self.constants.splat_element(divisor)?)?;
        (!number.is_zero() && width(ty) >= 8).then_some(())?;
        let (is_negative, magnitude) =
            (signed && number.is_negative(), if signed { number.abs() } else { number }.to_u64()?);
        let is_worth_it = self.symbols.options.level > 0 && !self.attrs.has(AttrKind::MinSize);
        if !(magnitude.is_power_of_two() || is_worth_it && (!ty.is_vector() || self.paired_lanes(ty).is_some())) {
            return None;
        }
        if width(ty) < 32 && !ty.is_vector() {
            let [dividend, divisor] = [dividend, divisor].map(|value| self.resize(value, Type::I32, signed));
            return Some(self.resize(self.binary(op, dividend, divisor), ty, false));
        }
        let zeros = magnitude.trailing_zeros();
        let quotient = match op {
            BinaryOp::URem if magnitude.is_power_of_two() => return Some(self.low_bits(dividend, zeros)),
            _ if site.flags.contains(Flags::EXACT) => {
                let shifted = if signed { self.ashr_by(dividend, zeros) } else { self.lshr_by(dividend, zeros) };
                self.binary_int(BinaryOp::Mul, shifted, inverse(magnitude >> zeros) as i64)
            }
            _ if signed => self.signed_quotient(dividend, magnitude),
            _ => self.unsigned_quotient(dividend, magnitude),
        };
        Some(match op {
            BinaryOp::SRem | BinaryOp::URem => {
                self.sub(dividend, self.binary_int(BinaryOp::Mul, quotient, magnitude as i64))
            }
            _ if is_negative => self.neg(quotient),
            _ => quotient,
        })
    }

    /// `value * factor >> shift`, computed without overflow, for a factor that has the value's width.
    fn scaled(&self, value: Value, factor: u64, shift: u32, signed: bool) -> Value {
        let (ty, op) = (self.type_of(value), if signed { BinaryOp::AShr } else { BinaryOp::LShr });
        if ty.is_vector() {
            let high = self.high_lanes(value, factor);
            // Read as unsigned, a negative lane is too large by 2^width.
            let excess = || self.binary_int(BinaryOp::And, self.sign_fill(value), factor as i64);
            return self.binary_int(
                op,
                if signed { self.sub(high, excess()) } else { high },
                (shift - width(ty)).into(),
            );
        }
        if ty != self.word {
            let product = self.binary_int(BinaryOp::Mul, self.resize(value, self.word, signed), factor as i64);
            return self.resize(self.binary_int(op, product, shift.into()), ty, false);
        }
        let high = self.high_product(value, self.int(ty, factor as i64), signed);
        // As a signed word, a factor with its top bit set is too small by 2^width.
        let high = if signed && factor >> (width(ty) - 1) == 1 { self.add(high, value) } else { high };
        self.binary_int(op, high, (shift - width(ty)).into())
    }

    /// The same bits in lanes of twice the width, if the target multiplies those.
    fn paired_lanes(&self, ty: Type) -> Option<Type> {
        (self.is_legal(ty) && width(ty) <= 32).then_some(())?;
        let pairs = Type::vector(Type::int(2 * width(ty)), ty.lanes()? / 2);
        (self.is_legal(pairs) && self.isa.selects(Op::Binary(BinaryOp::Mul), pairs, pairs)).then_some(pairs)
    }

    /// The high half of each lane's unsigned product. The even lanes are multiplied apart from the odd ones.
    fn high_lanes(&self, value: Value, factor: u64) -> Value {
        let (ty, bits) = (self.type_of(value), self.width_of(value));
        let pairs = self.reinterpret(value, self.paired_lanes(ty).expect("the division is only rewritten then"));
        let [low, high] = [self.low_bits(pairs, bits), self.lshr_by(pairs, bits)]
            .map(|halves| self.binary_int(BinaryOp::Mul, halves, factor as i64));
        self.reinterpret(self.or(self.lshr_by(low, bits), self.binary_int(BinaryOp::And, high, -1 << bits)), ty)
    }

    fn unsigned_quotient(&self, dividend: Value, divisor: u64) -> Value {
        let (bits, zeros) = (self.width_of(dividend), divisor.trailing_zeros());
        if divisor.is_power_of_two() {
            return self.lshr_by(dividend, zeros);
        }
        if divisor >> (bits - 1) == 1 {
            return self.resize(
                self.icmp_int(IntPredicate::Uge, dividend, divisor as i64),
                self.type_of(dividend),
                false,
            );
        }
        match reciprocal(divisor, bits, bits) {
            (factor, shift) if factor >> bits == 0 => self.scaled(dividend, factor as u64, shift, false),
            _ if zeros > 0 => {
                let (factor, shift) = reciprocal(divisor >> zeros, bits - zeros, bits);
                self.scaled(self.lshr_by(dividend, zeros), factor as u64, shift, false)
            }
            // The factor's top bit stands for one more dividend, which is added without overflow.
            (factor, shift) => {
                let high = self.scaled(dividend, (factor - (1 << bits)) as u64, bits, false);
                self.lshr_by(self.add(self.lshr_by(self.sub(dividend, high), 1), high), shift - bits - 1)
            }
        }
    }

    fn signed_quotient(&self, dividend: Value, magnitude: u64) -> Value {
        let bits = self.width_of(dividend);
        if magnitude == 1 {
            return dividend;
        }
        if magnitude.is_power_of_two() {
            let bias = self.lshr_by(self.sign_fill(dividend), bits - magnitude.ilog2());
            return self.ashr_by(self.add(dividend, bias), magnitude.ilog2());
        }
        let (factor, shift) = reciprocal(magnitude, bits - 1, bits);
        self.sub(self.scaled(dividend, factor as u64, shift, true), self.sign_fill(dividend))
    }
}

//! Integer intrinsics of any width.

use irkit_ir::IntPredicate::*;
use irkit_ir::Intrinsic::{self, *};
use irkit_ir::{ApInt, BinaryOp, Type, Value};

use crate::legalize::build::width;
use crate::legalize::{Legalizer, Values};

impl Legalizer<'_> {
    pub(super) fn integer_intrinsic(&self, intrinsic: Intrinsic, ty: Type, arguments: &[Value]) -> Option<Value> {
        let (first, last) = (*arguments.first()?, *arguments.last()?);
        let second = arguments.get(1).copied().unwrap_or(first);
        let pick = |predicate| self.select(self.icmp(predicate, first, second), first, second);
        let (zero, all_ones) = (|| self.int_like(first, 0), || self.int_like(first, -1));
        // The extreme with the sign of `model`.
        let extreme = |model| self.xor(self.sign_fill(model), self.apint_like(model, ApInt::signed_max));
        Some(match intrinsic {
            Smin => pick(Slt),
            Smax => pick(Sgt),
            Umin => pick(Ult),
            Umax => pick(Ugt),
            Abs => self.negate_by(first, self.sign_fill(first)),
            Scmp | Ucmp => {
                let greater = if intrinsic == Scmp { Sgt } else { Ugt };
                self.sub(
                    self.resize(self.icmp(greater, first, second), ty, false),
                    self.resize(self.icmp(greater, second, first), ty, false),
                )
            }
            UaddWithOverflow | SaddWithOverflow | UsubWithOverflow | SsubWithOverflow | UmulWithOverflow
            | SmulWithOverflow => {
                let (result, overflows) = self.with_overflow(intrinsic, first, second);
                self.assemble(ty, &[result, overflows])
            }
            UaddSat | UsubSat | SaddSat | SsubSat => {
                let checked = [(UaddSat, UaddWithOverflow), (UsubSat, UsubWithOverflow), (SaddSat, SaddWithOverflow)]
                    .into_iter()
                    .find(|pair| pair.0 == intrinsic);
                let (result, overflows) =
                    self.with_overflow(checked.map_or(SsubWithOverflow, |pair| pair.1), first, second);
                let limit = match intrinsic {
                    UaddSat => all_ones(),
                    UsubSat => zero(),
                    _ => extreme(first),
                };
                self.select(overflows, limit, result)
            }
            UshlSat | SshlSat => {
                let (shifted, signed) = (self.shl(first, second), intrinsic == SshlSat);
                let is_exact =
                    self.icmp(Eq, if signed { self.ashr(shifted, second) } else { self.lshr(shifted, second) }, first);
                self.select(is_exact, shifted, if signed { extreme(first) } else { all_ones() })
            }
            Fshl | Fshr => self.funnel_shift(intrinsic == Fshl, first, second, last),
            Ctpop | Ctlz | Cttz => self.count_bits(intrinsic, first, intrinsic != Ctpop && last == Value::TRUE),
            Bswap | Bitreverse => self.reverse(intrinsic, first),
            SmulFix | UmulFix | SmulFixSat | UmulFixSat | SdivFix | UdivFix | SdivFixSat | UdivFixSat => {
                self.fixed_point(intrinsic, first, second, self.constants.as_u64(last)? as u32)
            }
            Clmul => (0..width(ty)).fold(zero(), |sum, bit| {
                self.xor(
                    sum,
                    self.and(self.shl_by(first, bit), self.sign_fill(self.shl_by(second, width(ty) - 1 - bit))),
                )
            }),
            _ => return None,
        })
    }

    fn with_overflow(&self, intrinsic: Intrinsic, left: Value, right: Value) -> (Value, Value) {
        let ty = self.type_of(left);
        match intrinsic {
            UaddWithOverflow | SaddWithOverflow => {
                let sum = self.add(left, right);
                (
                    sum,
                    if intrinsic == UaddWithOverflow {
                        self.icmp(Ult, sum, left)
                    } else {
                        self.is_negative(self.and(self.xor(sum, left), self.xor(sum, right)))
                    },
                )
            }
            UsubWithOverflow => (self.sub(left, right), self.icmp(Ult, left, right)),
            SsubWithOverflow => {
                let difference = self.sub(left, right);
                (difference, self.is_negative(self.and(self.xor(left, right), self.xor(difference, left))))
            }
            _ if ty == self.word => {
                let (product, signed) = (self.mul(left, right), intrinsic == SmulWithOverflow);
                (
                    product,
                    self.icmp(
                        Ne,
                        self.high_product(left, right, signed),
                        if signed { self.sign_fill(product) } else { self.int(ty, 0) },
                    ),
                )
            }
            _ => {
                let (wide, signed) = (Type::int(2 * width(ty)), intrinsic == SmulWithOverflow);
                let product = self.mul(self.resize(left, wide, signed), self.resize(right, wide, signed));
                let result = self.resize(product, ty, false);
                (result, self.icmp(Ne, self.resize(result, wide, signed), product))
            }
        }
    }

    fn funnel_shift(&self, is_left: bool, high: Value, low: Value, amount: Value) -> Value {
        let bits = self.width_of(high);
        if bits == 1 {
            return if is_left { high } else { low };
        }
        let amount = if bits.is_power_of_two() {
            self.low_bits(amount, bits.ilog2())
        } else {
            self.binary_int(BinaryOp::URem, amount, bits.into())
        };
        if let Some(known) = self.constants.as_u64(amount).filter(|&known| known > 0) {
            let up = if is_left { known as u32 } else { bits - known as u32 };
            return self.or(self.shl_by(high, up), self.lshr_by(low, bits - up));
        }
        let rest = self.sub(self.int_like(amount, (bits - 1).into()), amount);
        match is_left {
            true => self.or(self.shl(high, amount), self.lshr(self.lshr_by(low, 1), rest)),
            false => self.or(self.shl(self.shl_by(high, 1), rest), self.lshr(low, amount)),
        }
    }

    /// The words of an integer, each of which is `i32` or wider, and the number of spare bits in the last.
    fn full_words(&self, value: Value) -> (Values, u32) {
        let bits = self.width_of(value);
        let words = if self.is_legal(self.type_of(value)) && bits < 32 {
            Values::from_slice(&[self.resize(value, Type::I32, false)])
        } else {
            self.parts(value)
        };
        let spare = words.len() as u32 * self.width_of(words[0]) - bits;
        (words, spare)
    }

    fn count_bits(&self, intrinsic: Intrinsic, value: Value, may_ignore_zero: bool) -> Value {
        let (ty, (mut words, spare)) = (self.type_of(value), self.full_words(value));
        if words[0] == value {
            return self.count_in_word(intrinsic, value);
        }
        let (word, top) = (self.type_of(words[0]), words.len() - 1);
        // A bit is set above a narrow value.
        let is_never_zero = intrinsic == Cttz && top == 0 && spare > 0;
        let count = |word| {
            if intrinsic == Ctpop {
                self.apply(Ctpop, &[word])
            } else {
                self.apply(intrinsic, &[word, Value::bool(is_never_zero)])
            }
        };
        if intrinsic == Cttz {
            if spare > 0 && !may_ignore_zero {
                words[top] = self.or(words[top], self.shl_by(self.int(word, 1), width(word) - spare));
            }
            words.reverse();
        }
        let total = words[1..].iter().fold(count(words[0]), |farther, &nearer| match intrinsic {
            Ctpop => self.add(farther, count(nearer)),
            _ => self.select(
                self.icmp_int(Eq, nearer, 0),
                self.binary_int(BinaryOp::Add, farther, width(word).into()),
                count(nearer),
            ),
        });
        self.resize(
            if intrinsic == Ctlz { self.binary_int(BinaryOp::Sub, total, spare.into()) } else { total },
            ty,
            false,
        )
    }

    fn count_in_word(&self, intrinsic: Intrinsic, value: Value) -> Value {
        let (ty, bits) = (self.type_of(value), self.width_of(value));
        let masked = |value, pattern: i64| self.binary_int(BinaryOp::And, value, pattern * 0x0101_0101_0101_0101);
        match intrinsic {
            Cttz => {
                let below = self.and(self.not(value), self.binary_int(BinaryOp::Sub, value, 1));
                match self.isa.selects_intrinsic(Ctlz, ty, ty) {
                    true => self.sub(self.int(ty, bits.into()), self.apply(Ctlz, &[below, Value::FALSE])),
                    false => self.apply(Ctpop, &[below]),
                }
            }
            Ctlz if ty != self.word => {
                let zeros = self.apply(Ctlz, &[self.resize(value, self.word, false), Value::FALSE]);
                self.binary_int(BinaryOp::Sub, self.resize(zeros, ty, false), (self.word_bits - bits).into())
            }
            Ctlz => self.apply(
                Ctpop,
                &[self.not(
                    (0..bits.ilog2()).fold(value, |smeared, log2| self.or(smeared, self.lshr_by(smeared, 1 << log2))),
                )],
            ),
            _ => {
                let pairs = self.sub(value, masked(self.lshr_by(value, 1), 0x55));
                let nibbles = self.add(masked(pairs, 0x33), masked(self.lshr_by(pairs, 2), 0x33));
                let bytes = masked(self.add(nibbles, self.lshr_by(nibbles, 4)), 0x0f);
                self.lshr_by(self.binary_int(BinaryOp::Mul, bytes, 0x0101_0101_0101_0101), bits - 8)
            }
        }
    }

    /// `bswap` or `bitreverse`.
    fn reverse(&self, intrinsic: Intrinsic, value: Value) -> Value {
        let (ty, (words, spare)) = (self.type_of(value), self.full_words(value));
        if words[0] != value {
            let reversed: Values = words.iter().rev().map(|&word| self.apply(intrinsic, &[word])).collect();
            return self.resize(self.lshr_by(self.assemble(Type::int(width(ty) + spare), &reversed), spare), ty, false);
        }
        let exchange = |value, log2: u32| {
            let (distance, mask) = (1 << log2, self.int(ty, (u64::MAX / ((1 << (1 << log2)) + 1)) as i64));
            self.or(self.and(self.lshr_by(value, distance), mask), self.shl_by(self.and(value, mask), distance))
        };
        if intrinsic == Bswap {
            (3..width(ty).ilog2()).fold(value, exchange)
        } else {
            (0..3).fold(self.apply(Bswap, &[value]), exchange)
        }
    }

    fn fixed_point(&self, intrinsic: Intrinsic, left: Value, right: Value, scale: u32) -> Value {
        let (ty, signed) = (self.type_of(left), matches!(intrinsic, SmulFix | SmulFixSat | SdivFix | SdivFixSat));
        let wide = Type::int(2 * width(ty) + u32::from(signed));
        let (left, right) = (self.resize(left, wide, signed), self.resize(right, wide, signed));
        let mut result = match intrinsic {
            SmulFix | SmulFixSat => self.ashr_by(self.mul(left, right), scale),
            UmulFix | UmulFixSat => self.lshr_by(self.mul(left, right), scale),
            UdivFix | UdivFixSat => self.binary(BinaryOp::UDiv, self.shl_by(left, scale), right),
            // LLVM rounds down.
            _ => {
                let dividend = self.shl_by(left, scale);
                let quotient = self.binary(BinaryOp::SDiv, dividend, right);
                let was_raised = self
                    .and(self.is_negative(self.xor(left, right)), self.icmp(Ne, self.mul(quotient, right), dividend));
                self.sub(quotient, self.resize(was_raised, wide, false))
            }
        };
        let limit = |make: fn(u32) -> ApInt| self.resize(self.constants.apint(make(width(ty))), wide, signed);
        match intrinsic {
            SmulFixSat | SdivFixSat => {
                result =
                    self.apply(Smax, &[self.apply(Smin, &[result, limit(ApInt::signed_max)]), limit(ApInt::signed_min)])
            }
            UmulFixSat | UdivFixSat => result = self.apply(Umin, &[result, limit(ApInt::all_ones)]),
            _ => {}
        }
        self.resize(result, ty, false)
    }
}

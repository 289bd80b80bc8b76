//! Arithmetic and logic on integers.

use irkit_codegen::machine::{MachineInst, VReg};
use irkit_ir::{BinaryOp, CastOp, Inst, Op, Type, Value};

use super::bits::extended;
use super::build::{Lower, bits_of, inst, size_of, with_number};
use crate::numbers::{arithmetic, logical};
use crate::rows::Code::{self, *};

/// The second operand of a row that has several forms.
#[derive(Clone, Copy)]
pub enum Second {
    Register(VReg),
    Shifted(VReg, i64),
    Extended(VReg, i64),
    Number(i64),
}

impl Second {
    /// The form of a row for this operand, and its register.
    pub fn in_row(self, code: Code, size: u8) -> (MachineInst, Option<VReg>) {
        match self {
            Second::Register(register) => (inst(code, size), Some(register)),
            Second::Shifted(register, shift) => (with_number(code.shifted(), size, shift), Some(register)),
            Second::Extended(register, extension) => (with_number(code.extended(), size, extension), Some(register)),
            Second::Number(number) => (with_number(code.with_number(), size, number), None),
        }
    }
}

/// The field that extends 8, 16 or 32 bits and shifts them left.
pub fn extension(width: i64, is_signed: bool, shift: i64) -> i64 {
    (i64::from(is_signed) << 2 | i64::from(width.ilog2() - 3)) << 3 | shift
}

impl Lower<'_, '_> {
    pub fn with_second(&mut self, code: Code, size: u8, first: VReg, second: Second) -> Option<VReg> {
        match second.in_row(code, size) {
            (machine, Some(register)) => self.build(machine, &[first, register]),
            (machine, None) => self.build(machine, &[first]),
        }
    }

    pub fn combine(&mut self, code: Code, size: u8, first: VReg, second: Second) -> VReg {
        self.with_second(code, size, first, second).expect("the row has a result")
    }

    /// A value with no other use as a shift by a constant: what is shifted, and the field.
    fn as_shift(&self, value: Value) -> Option<(Value, i64)> {
        let (Op::Binary(op), &[source, amount]) = self.sole_use(value)? else { return None };
        let bits = bits_of(self.type_of(value));
        let kind = [BinaryOp::Shl, BinaryOp::LShr, BinaryOp::AShr]
            .iter()
            .position(|&shift| shift == op)
            .filter(|&kind| kind == 0 || bits >= 32)?;
        Some((source, (kind as i64) << 6 | self.integer(amount).filter(|amount| (0..bits).contains(amount))?))
    }

    fn as_extension(&self, value: Value) -> Option<(Value, i64)> {
        let (inner, shift) = self.as_shift(value).filter(|shift| shift.1 <= 4).unwrap_or((value, 0));
        let low = self
            .low_bits(inner)
            .filter(|low| matches!(low.width, 8 | 16 | 32) && low.width < bits_of(self.type_of(value)))?;
        Some((low.source, extension(low.width, low.is_signed, shift)))
    }

    /// Whether a value is better as the second operand.
    pub fn folds(&self, value: Value, may_extend: bool) -> bool {
        self.integer(value).is_some()
            || self.as_shift(value).is_some()
            || may_extend && self.as_extension(value).is_some()
    }

    pub fn second(&mut self, value: Value, may_extend: bool) -> Second {
        match self.as_extension(value).filter(|_| may_extend) {
            Some((source, extension)) => Second::Extended(self.reg(source), extension),
            None if let Some((source, shift)) = self.as_shift(value) => Second::Shifted(self.reg(source), shift),
            None => Second::Register(self.reg(value)),
        }
    }

    /// The second operand of logic.
    pub fn second_bits(&mut self, value: Value) -> Second {
        let (ty, number) = (self.type_of(value), self.constant(value));
        let both = number.into_iter().flat_map(|number| [number, extended(number, bits_of(ty), false)]);
        both.into_iter()
            .find(|&number| logical(number, size_of(ty)).is_some())
            .map_or_else(|| self.second(value, false), Second::Number)
    }

    pub fn integer_arithmetic(&mut self, op: BinaryOp, at: Inst) -> VReg {
        let (ty, &[mut left, mut right]) = (self.body[at].ty, self.body.operands(at)) else {
            unreachable!("the operation is binary")
        };
        let (size, is_sum) = (size_of(ty), op == BinaryOp::Add);
        if op.is_commutative() && self.integer(right).is_none() && self.folds(left, is_sum) {
            (left, right) = (right, left);
        }
        if let Some(placed) = self.placed(Op::Binary(op), &[left, right], bits_of(ty)) {
            return self.place(size, placed);
        }
        match op {
            BinaryOp::Add | BinaryOp::Sub => self.sum(is_sum, left, right),
            BinaryOp::And | BinaryOp::Or | BinaryOp::Xor => self.logic(op, at, left, right),
            BinaryOp::Mul if let Some((code, factors)) = self.long_product(left, right) => self.on(code, 8, factors),
            BinaryOp::Mul if let Some(factor) = self.integer(right) => {
                let left = self.reg(left);
                self.multiply(size, left, factor)
            }
            BinaryOp::Mul => self.on(Multiply, size, [left, right]),
            _ if op.is_shift() => self.shift(op, left, right),
            _ => {
                let (left, right) = (self.reg(left), self.reg(right));
                let quotient =
                    self.op(SignedDivide.next_if(matches!(op, BinaryOp::UDiv | BinaryOp::URem)), size, &[left, right]);
                if matches!(op, BinaryOp::SDiv | BinaryOp::UDiv) {
                    quotient
                } else {
                    self.op(MultiplySub, size, &[quotient, right, left])
                }
            }
        }
    }

    /// The row and the factors for a product of two extended words.
    fn long_product(&self, left: Value, right: Value) -> Option<(Code, [Value; 2])> {
        let (Op::Cast(op @ (CastOp::SExt | CastOp::ZExt)), &[first]) = self.sole_use(left)? else { return None };
        let second = match (self.sole_use(right), self.integer(right)) {
            (Some((other, &[second])), _) if other == Op::Cast(op) && self.type_of(second) == Type::I32 => second,
            (_, Some(number)) if !is_cheap_factor(number) && number == extended(number, 32, op == CastOp::SExt) => {
                right
            }
            _ => return None,
        };
        (self.type_of(first) == Type::I32)
            .then_some((if op == CastOp::SExt { SignedProduct } else { UnsignedProduct }, [first, second]))
    }

    /// `addend` plus or minus a product with no other use.
    fn accumulate(&mut self, is_sum: bool, addend: Value, product: Value) -> Option<VReg> {
        let (Op::Binary(BinaryOp::Mul), &[left, right]) = self.sole_use(product)? else { return None };
        Some(match self.long_product(left, right).filter(|_| is_sum) {
            Some((code, [first, second])) => self.on(code.next_if(true), 8, [first, second, addend]),
            None if self.integer(right).is_some_and(is_cheap_factor) => return None,
            None => self.on(MultiplyAdd.next_if(!is_sum), size_of(self.type_of(addend)), [left, right, addend]),
        })
    }

    fn sum(&mut self, is_sum: bool, left: Value, right: Value) -> VReg {
        let size = size_of(self.type_of(left));
        if let Some(number) = self.integer(right) {
            let left = self.reg(left);
            return self.add_number(size, left, if is_sum { number } else { number.wrapping_neg() });
        }
        if !is_sum && self.integer(left) == Some(0) {
            let (machine, register) = self.second(right, false).in_row(Negate, size);
            return self.value_of(machine, register.as_slice());
        }
        let sides = [(left, right), (right, left)];
        let special = sides[..1 + usize::from(is_sum)].iter().find_map(|&(other, folded)| {
            self.accumulate(is_sum, other, folded).or_else(|| if is_sum { self.count_if(other, folded) } else { None })
        });
        special.unwrap_or_else(|| {
            let (left, right) = (self.reg(left), self.second(right, true));
            self.combine(if is_sum { Add } else { Sub }, size, left, right)
        })
    }

    /// Always an instruction, so that a sum of 32 bits clears the upper half.
    pub fn add_number(&mut self, size: u8, value: VReg, number: i64) -> VReg {
        let number = extended(number, 8 * i64::from(size), true);
        let (code, distance) = (if number < 0 { Sub } else { Add }, number.wrapping_abs());
        match distance {
            _ if arithmetic(distance).is_some() => self.combine(code, size, value, Second::Number(distance)),
            0x1_0000..0x100_0000 => {
                let high = self.combine(code, size, value, Second::Number(distance & !0xfff));
                self.combine(code, size, high, Second::Number(distance & 0xfff))
            }
            _ => {
                let number = self.number(size, number);
                self.op(Add, size, &[value, number])
            }
        }
    }

    pub fn multiply(&mut self, size: u8, value: VReg, factor: i64) -> VReg {
        match factor {
            _ if !is_cheap_factor(factor) => {
                let factor = self.number(size, factor);
                self.op(Multiply, size, &[value, factor])
            }
            _ if factor.count_ones() == 1 => self.op_with(ShiftLeftBy, size, &[value], factor.ilog2().into()),
            _ => self.combine(Add, size, value, Second::Shifted(value, factor.ilog2().into())),
        }
    }

    /// What a value with no other use is the complement of.
    pub fn complement_of(&self, value: Value) -> Option<Value> {
        let (Op::Binary(BinaryOp::Xor), &[inner, ones]) = self.sole_use(value)? else { return None };
        (self.constant(ones) == Some(-1)).then_some(inner)
    }

    fn logic(&mut self, op: BinaryOp, at: Inst, left: Value, right: Value) -> VReg {
        let size = size_of(self.type_of(left));
        let special = match (op, self.constant(right)) {
            _ if self.is_chain(Op::Binary(op), &[left, right]) => Some(self.boolean(at)),
            (BinaryOp::Xor, Some(-1)) => {
                let (machine, register) = self.second(left, false).in_row(Not, size);
                Some(self.value_of(machine, register.as_slice()))
            }
            (BinaryOp::And, Some(mask)) => self.masked_field(left, mask),
            (BinaryOp::Or, None) => self.insert_field(left, right).or_else(|| self.insert_field(right, left)),
            _ => None,
        };
        special.unwrap_or_else(|| {
            let [plain, inverting] = match op {
                BinaryOp::And => [And, AndNot],
                BinaryOp::Or => [Or, OrNot],
                _ => [Xor, XorNot],
            };
            let inverted = [(left, right), (right, left)]
                .into_iter()
                .find_map(|(other, folded)| Some((other, self.complement_of(folded)?)));
            let (code, first, second) = match inverted.filter(|_| !right.is_constant()) {
                Some((other, inner)) => (inverting, self.reg(other), self.second(inner, false)),
                None => (plain, self.reg(left), self.second_bits(right)),
            };
            self.combine(code, size, first, second)
        })
    }

    /// `add` or `sub` of two words each, the low ones first.
    pub fn with_carry(&mut self, is_sum: bool, at: Inst) {
        let (operands, results) = (self.body.operands(at), self.tuple_results(at));
        let words = [0, 1, 2, 3].map(|index| self.reg(operands[index]));
        for (half, code) in if is_sum { [Adds, AddCarry] } else { [Subs, SubCarry] }.into_iter().enumerate() {
            let word = self.op(code, 8, &[words[half], words[half + 2]]);
            self.copy(results[half], word);
        }
    }
}

/// A power of two, or one more than that.
fn is_cheap_factor(factor: i64) -> bool {
    factor > 0 && (factor.count_ones() == 1 || (factor - 1).count_ones() == 1)
}

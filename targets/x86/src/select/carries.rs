//! Arithmetic through the carry flag: integers of 128 bits, each as two words with the low one first, and sums with the
//! result of a compare. All operands are in place before the flag is set.

use irkit_codegen::machine::VReg;
use irkit_ir::{BinaryOp, CastOp, Inst, IntPredicate, Op, Type, Value};

use super::build::{Input, Lower, size_of};
use super::compare::condition_of;
use crate::rows::Code::{self, *};
use crate::table::Condition;

type Pair = [Value; 2];

/// A row with its operands.
type Step = (Code, [Input; 2]);

/// The rows that take a register or memory, and a number.
fn with_carry(op: BinaryOp) -> [Code; 2] {
    if op == BinaryOp::Add { [AddCarry, AddCarryNumber] } else { [SubCarry, SubCarryNumber] }
}

fn without_carry(op: BinaryOp) -> [Code; 2] {
    if op == BinaryOp::Add { [Add, AddNumber] } else { [Sub, SubNumber] }
}

impl Lower<'_, '_> {
    fn step(&mut self, codes: [Code; 2], size: u8, left: Value, right: Value) -> Step {
        let (left, number) = (self.reg(left).into(), self.immediate(right));
        (codes[usize::from(number.is_some())], [left, number.map_or_else(|| self.source(right, size), Input::Number)])
    }

    /// A sum or difference with a carry that comes in and goes out as a byte. Between two of them it stays in its flag.
    pub fn carrying(&mut self, at: Inst, op: BinaryOp, [carry, left, right]: [Value; 3]) {
        let (size, results) = (size_of(self.type_of(left)), self.tuple_results(at));
        let is_first = self.integer(carry) == Some(0);
        let sum = self.step(if is_first { without_carry(op) } else { with_carry(op) }, size, left, right);
        if !is_first {
            let carry = self.reg(carry);
            self.op(Negate, 1, &[carry.into()]);
        }
        let value = self.op(sum.0, size, &sum.1);
        let carry = self.set(Condition::BELOW);
        self.copy(results[0], carry);
        self.copy(results[1], value);
    }

    pub fn pair_arithmetic(&mut self, at: Inst, op: BinaryOp, left: Pair, right: Pair) {
        let values =
            if op == BinaryOp::Mul { self.multiply_pairs(left, right) } else { self.add_pairs(op, left, right) };
        for (result, value) in self.tuple_results(at).into_iter().zip(values) {
            self.copy(result, value);
        }
    }

    fn add_pairs(&mut self, op: BinaryOp, left: Pair, right: Pair) -> [VReg; 2] {
        let codes = [without_carry(op), with_carry(op)];
        let steps = [0, 1].map(|word| {
            let sides = (left[word], right[word]);
            let (left, right) = if op == BinaryOp::Add { self.commuted(sides.0, sides.1) } else { sides };
            self.step(codes[word], 8, left, right)
        });
        steps.map(|(code, inputs)| self.op(code, 8, &inputs))
    }

    fn multiply_pairs(&mut self, left: Pair, right: Pair) -> [VReg; 2] {
        let is_signed = self.is_sign_extended(left) && self.is_sign_extended(right);
        let is_narrow = is_signed || [left[1], right[1]].map(|high| self.integer(high)) == [Some(0); 2];
        // The first factor is moved into the accumulator, which a constant can as well be made in.
        let (first, second) = match self.commuted(left[0], right[0]) {
            (value, constant) if constant.is_constant() => (constant, value),
            sides => sides,
        };
        let (first, second) =
            (self.reg(first), if is_narrow { self.source(second, 8) } else { self.reg(second).into() });
        let code = if is_signed { MultiplySignedWide } else { MultiplyUnsignedWide };
        let [low, mut high] = self.in_accumulator(code, 8, second, first, None);
        for (upper, lower) in [(left[1], right[0]), (right[1], left[0])] {
            if !is_signed && self.integer(upper) != Some(0) {
                let inputs = [self.reg(upper).into(), self.reg(lower).into()];
                let product = self.op(Multiply, 8, &inputs);
                high = self.sum(8, high, product);
            }
        }
        [low, high]
    }

    pub fn compare_pairs(&mut self, predicate: IntPredicate, left: Pair, right: Pair) -> Condition {
        use IntPredicate::*;
        // A subtraction in two steps does not tell whether its whole result is zero.
        if matches!(predicate, Ugt | Ule | Sgt | Sle) {
            return self.compare_pairs(predicate.swapped(), right, left);
        }
        let low = self.step([Compare, CompareNumber], 8, left[0], right[0]);
        let high = self.step(with_carry(BinaryOp::Sub), 8, left[1], right[1]);
        self.act(low.0, 8, &low.1);
        self.op(high.0, 8, &high.1);
        condition_of(predicate)
    }

    /// The two sides of an unsigned `<` whose result is this number, or its opposite if the flag is set.
    fn as_carry(&self, value: Value) -> Option<(Value, Value, bool)> {
        let (Op::Cast(CastOp::ZExt), &[bit]) = self.sole_use(value)? else { return None };
        let (left, right, is_opposite) = match self.sole_use(bit)? {
            (Op::ICmp(IntPredicate::Ult), &[left, right]) => (left, right, false),
            (Op::ICmp(IntPredicate::Ugt), &[left, right]) => (right, left, false),
            (Op::ICmp(IntPredicate::Uge), &[left, right]) => (left, right, true),
            (Op::ICmp(IntPredicate::Ule), &[left, right]) => (right, left, true),
            (Op::ICmp(predicate), &[left, zero]) if predicate.is_equality() && zero.as_small_int() == Some(0) => {
                (left, self.body.constants().int(self.type_of(left), 1), predicate == IntPredicate::Ne)
            }
            _ => return None,
        };
        (self.type_of(left) != Type::I1 && !left.is_constant()).then_some((left, right, is_opposite))
    }

    /// `a + (x < y)`, `a + b + (x < y)`, and the same with differences.
    pub fn add_carry(&mut self, op: BinaryOp, size: u8, left: Value, right: Value) -> Option<VReg> {
        let (rest, (less, more, is_opposite)) = match self.as_carry(right) {
            Some(sides) => (left, sides),
            None => (right, self.as_carry(left).filter(|_| op == BinaryOp::Add)?),
        };
        let (ty, other) = (self.type_of(rest), if op == BinaryOp::Add { BinaryOp::Sub } else { BinaryOp::Add });
        let (op, first, second) = match self.sole_use(rest) {
            // `a + (x >= y)` is `a - -1 - (x < y)`.
            _ if is_opposite => (other, rest, self.body.constants().int(ty, -1)),
            Some((Op::Binary(inner), &[first, second])) if inner == op => (op, first, second),
            _ => (op, rest, self.body.constants().zero(ty)),
        };
        let compared = size_of(self.type_of(less));
        let sum = self.step(with_carry(op), size, first, second);
        let compare = self.step([Compare, CompareNumber], compared, less, more);
        self.act(compare.0, compared, &compare.1);
        Some(self.op(sum.0, size, &sum.1))
    }

    /// A sum with a constant that is compared with zero right after. As an `add` it leaves the flags for that.
    pub fn tested_sum(&mut self, at: Inst) -> Option<VReg> {
        let (&[value, amount], size) = (self.body.operands(at), size_of(self.body[at].ty)) else { return None };
        let (Op::ICmp(predicate), &[tested, zero]) = self.body.definition(self.body.next(at)?.into())? else {
            return None;
        };
        let is_tested = predicate.is_equality() && tested == at.into() && self.integer(zero) == Some(0);
        let amount = self.immediate(amount).filter(|_| is_tested && size >= 4)?;
        let value = self.reg(value);
        Some(self.with_number(AddNumber, size, value, amount))
    }
}

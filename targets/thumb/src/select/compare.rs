//! Compares, and what reads their flags: branches, selects and booleans.

use irkit_codegen::machine::{Effects, MachineInst, VReg};
use irkit_ir::{BinaryOp, CastOp, FloatPredicate, IntPredicate, Op, Value};

use super::build::{Lower, conditional, inst, sized, with_effects};
use crate::immediate::is_modified;
use crate::rows::Code;
use crate::table::Condition;

/// The same test with the next number, as `x <= 255` is `x < 256`.
fn with_neighbor(predicate: IntPredicate, number: i32) -> Option<(IntPredicate, i32)> {
    use IntPredicate::*;
    let (other, step) = match predicate {
        Ugt => (Uge, 1),
        Uge => (Ugt, -1),
        Ult => (Ule, -1),
        Ule => (Ult, 1),
        Sgt => (Sge, 1),
        Sge => (Sgt, -1),
        Slt => (Sle, -1),
        Sle => (Slt, 1),
        Eq | Ne => return None,
    };
    let next = if predicate.is_signed() {
        number.checked_add(step)?
    } else {
        (number as u32).checked_add_signed(step)? as i32
    };
    Some((other, next))
}

/// The one instruction that compares with a number. Adding its negation sets the flags as subtracting it does.
pub fn comparison(number: i32) -> Option<MachineInst> {
    if is_modified(number) {
        return Some(inst(Code::CompareNumber, number));
    }
    is_modified(-number).then(|| inst(Code::CompareNegated, -number))
}

impl Lower<'_, '_> {
    /// Sets the flags from an `i1`, and returns the condition that says that it is true. Whatever else the reader of
    /// the flags needs must be in registers already.
    pub fn test(&mut self, condition: Value) -> Condition {
        match self.foldable_condition(condition) {
            Some((op, operands)) if op.is_compare() => return self.compare(op, operands),
            Some((Op::Binary(BinaryOp::Xor), &[inner, Value::TRUE]))
                if !matches!(self.body.definition(inner), Some((Op::Binary(BinaryOp::Xor), _))) =>
            {
                return self.test(inner).inverse();
            }
            _ => {}
        }
        let (is_clean, value) = (self.is_zero_extended(condition, 0), self.reg(condition));
        if is_clean {
            self.act(Code::CompareNumber, &[value], 0)
        } else {
            self.act(Code::TestNumber, &[value], 1)
        }
        Condition::NOT_EQUAL
    }

    fn compare(&mut self, op: Op, operands: &[Value]) -> Condition {
        match (op, operands) {
            (Op::ICmp(predicate), &[left, right]) => self.compare_words(predicate, left, right),
            (Op::Pair(irkit_ir::PairOp::Compare(predicate)), &[a, b, c, d]) => {
                self.compare_pairs(predicate, [a, b], [c, d])
            }
            (Op::FCmp(predicate), &[left, right]) => self.compare_floats(predicate, left, right),
            _ => unreachable!("the operation is a compare"),
        }
    }

    fn compare_words(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Condition {
        use IntPredicate::*;
        if !right.is_constant()
            && (left.is_constant() || self.foldable_shift(left).is_some() && self.foldable_shift(right).is_none())
        {
            return self.compare_words(predicate.swapped(), right, left);
        }
        let Some(number) = self.immediate(right) else {
            let (right, shift) = self.foldable_shift(right).unwrap_or((right, 0));
            let inputs = [self.reg(left), self.reg(right)];
            self.act(Code::Compare, &inputs, shift);
            return Condition::of_integers(predicate);
        };
        if let (Eq | Ne, 0, Some((value, mask))) = (predicate, number, self.masking(left))
            && let Some(is_clear) = self.test_bits(value, mask)
        {
            return if predicate == Eq { is_clear } else { is_clear.inverse() };
        }
        let value = self.reg(left);
        // These need no flag but the sign, so the instruction that computed the value may set it.
        if let (Slt | Sge, 0) | (Sle | Sgt, -1) = (predicate, number) {
            self.act(Code::CompareNumber, &[value], 0);
            return if matches!(predicate, Slt | Sle) { Condition::MINUS } else { Condition::PLUS };
        }
        // A sum that nothing reads has a narrow form, which `cmn` with a number lacks.
        if self.is_optimizing && predicate.is_equality() && (-7..0).contains(&number) {
            self.build(with_effects(inst(Code::AddNumber, -number), Effects::SETS_FLAGS), &[value]);
            return Condition::of_integers(predicate);
        }
        let choices = [(predicate, number)].into_iter().chain(with_neighbor(predicate, number));
        let encodable =
            choices.filter_map(|(predicate, number)| Some((predicate, comparison(number)?, number as u32 > 0xff)));
        if let Some((predicate, compare, _)) = encodable.min_by_key(|choice| choice.2) {
            self.emit_all(compare, &[], &[value]);
            return Condition::of_integers(predicate);
        }
        let number = self.number(number);
        self.act(Code::Compare, &[value, number], 0);
        Condition::of_integers(predicate)
    }

    /// The operands of the `and` that a word is, or is the extension of if its mask is a number.
    fn masking(&self, word: Value) -> Option<(Value, Value)> {
        match self.sole_use(word)? {
            (Op::Binary(BinaryOp::And), &[value, mask]) => Some(self.commuted(value, mask)),
            (Op::Cast(CastOp::ZExt), &[narrow]) => {
                self.masking(narrow).filter(|masking| self.integer(masking.1).is_some())
            }
            _ => None,
        }
    }

    /// Sets the flags from the bits that two values share, unless an extension is the better way to get those. Returns the
    /// condition that says that there are none.
    fn test_bits(&mut self, value: Value, mask: Value) -> Option<Condition> {
        let Some(number) = self.immediate(mask) else {
            let (mask, shift) = self.foldable_shift(mask).unwrap_or((mask, 0));
            let inputs = [self.reg(value), self.reg(mask)];
            self.act(Code::Test, &inputs, shift);
            return Some(Condition::EQUAL);
        };
        // A shift that nothing reads has a narrow form. It leaves one bit as the sign, or only the lowest bits.
        let (unused, is_low_bits) = (number.leading_zeros() as i32, number & number.wrapping_add(1) == 0);
        if self.is_optimizing && (1..32).contains(&unused) && (is_low_bits || number.count_ones() == 1) {
            let value = self.reg(value);
            self.build(with_effects(inst(Code::ShiftLeftBy, unused), Effects::SETS_FLAGS), &[value]);
            return Some(if is_low_bits { Condition::EQUAL } else { Condition::PLUS });
        }
        let value = is_modified(number).then(|| self.reg(value))?;
        self.act(Code::TestNumber, &[value], number);
        Some(Condition::EQUAL)
    }

    fn compare_floats(&mut self, predicate: FloatPredicate, left: Value, right: Value) -> Condition {
        let (ty, first) = (self.type_of(left), self.reg(left));
        if self.body.constants().is_zero(right) {
            self.emit_all(sized(Code::FloatCompareZero, ty), &[], &[first]);
        } else {
            let second = self.reg(right);
            self.emit_all(sized(Code::FloatCompare, ty), &[], &[first, second]);
        }
        Condition::of_floats(predicate)
    }

    /// The value of a compare: 0 or 1.
    pub fn boolean(&mut self, op: Op, operands: &[Value]) -> VReg {
        let condition = self.compare(op, operands);
        self.build(conditional(inst(Code::SetIf, 0), condition), &[])
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> VReg {
        // One side is overwritten. A number is better as the other, and so is a value that lives on.
        let rank = |value: Value| match value.as_inst() {
            Some(inst) => u8::from(self.uses(inst) > 1),
            None => 2 * u8::from(self.integer(value).is_some()),
        };
        let is_reversed = rank(if_true) < rank(if_false);
        let (new, old) = if is_reversed { (if_false, if_true) } else { (if_true, if_false) };
        let (ty, old) = (self.type_of(new), self.reg(old));
        let (change, input) = match self.immediate(new) {
            Some(number) => (inst(Code::Number, number), None),
            None => (sized(if ty.is_float() { Code::FloatMove } else { Code::Move }, ty), Some(self.reg(new))),
        };
        let holds = self.test(condition);
        self.build_over(conditional(change, if is_reversed { holds.inverse() } else { holds }), input.as_slice(), old)
    }
}

//! Compares, and what reads their flags: branches, selects and booleans.

use irkit_codegen::machine::{Reference, VReg};
use irkit_ir::{BinaryOp, Block, CastOp, FloatPredicate, Inst, IntPredicate, Op, Type, Value};

use super::build::{Input, Lower, conditional, size_of};
use crate::rows::Code;
use crate::table::Condition;

/// When the flags say that something is true.
#[derive(Clone, Copy)]
enum Test {
    Is(Condition),
    Both(Condition, Condition),
    Either(Condition, Condition),
}

impl Test {
    fn inverse(self) -> Test {
        match self {
            Test::Is(only) => Test::Is(only.inverse()),
            Test::Both(first, second) => Test::Either(first.inverse(), second.inverse()),
            Test::Either(first, second) => Test::Both(first.inverse(), second.inverse()),
        }
    }
}

pub fn condition_of(predicate: IntPredicate) -> Condition {
    use Condition as C;
    [
        C::EQUAL,
        C::NOT_EQUAL,
        C::ABOVE,
        C::ABOVE_EQUAL,
        C::BELOW,
        C::BELOW_EQUAL,
        C::GREATER,
        C::GREATER_EQUAL,
        C::LESS,
        C::LESS_EQUAL,
    ][predicate as usize]
}

impl Lower<'_, '_> {
    /// Sets the flags from an `i1`. Whatever else the reader of the flags needs must be in registers already.
    fn test(&mut self, condition: Value) -> Test {
        match self.foldable_condition(condition) {
            Some((op, operands)) if op.is_compare() => self.compare(op, operands),
            Some((Op::Binary(BinaryOp::Xor), &[inner, Value::TRUE]))
                if !matches!(self.body.definition(inner), Some((Op::Binary(_), _))) =>
            {
                self.test(inner).inverse()
            }
            _ => {
                let byte = match self.sole_use(condition) {
                    Some((Op::Cast(CastOp::Trunc), &[wide])) => self.source(wide, 1),
                    _ => self.reg(condition).into(),
                };
                self.act(Code::TestNumber, 1, &[byte, Input::Number(1)]);
                Test::Is(Condition::NOT_EQUAL)
            }
        }
    }

    fn compare(&mut self, op: Op, operands: &[Value]) -> Test {
        let (left, right) = (operands[0], operands[1]);
        match op {
            Op::Pair(irkit_ir::PairOp::Compare(predicate)) if let &[a, b, c, d] = operands => {
                Test::Is(self.compare_pairs(predicate, [a, b], [c, d]))
            }
            Op::ICmp(predicate) if left.is_constant() && !right.is_constant() => {
                Test::Is(self.compare_integers(predicate.swapped(), right, left))
            }
            Op::ICmp(predicate) => Test::Is(self.compare_integers(predicate, left, right)),
            Op::FCmp(predicate) => self.compare_floats(predicate, left, right),
            _ => unreachable!("the operation is a compare"),
        }
    }

    fn compare_integers(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Condition {
        let size = size_of(self.type_of(left));
        if let (Some(0), true, Some((Op::Binary(BinaryOp::And), &[value, mask]))) =
            (self.integer(right), predicate.is_equality(), self.sole_use(left))
        {
            return Condition(self.test_bits(size, value, mask).0 ^ u8::from(predicate == IntPredicate::Eq));
        }
        let (code, inputs) = match (self.immediate(right), self.foldable_load(left)) {
            (Some(0), None) => (Code::Test, [self.reg(left).into(); 2]),
            // An immediate of 16 bits stalls the decoder.
            (Some(number), _) if size == 2 && i8::try_from(number).is_err() && self.is_optimizing => {
                let wide = self.extend(left, predicate.is_signed(), 4);
                self.act(
                    Code::CompareNumber,
                    4,
                    &[wide.into(), Input::Number(if predicate.is_signed() { number } else { number & 0xffff })],
                );
                return condition_of(predicate);
            }
            (Some(number), _) => (Code::CompareNumber, [self.source(left, size), Input::Number(number)]),
            (None, Some(_)) => (Code::CompareTo, [self.source(left, size), self.reg(right).into()]),
            (None, None) => (Code::Compare, [self.reg(left).into(), self.source(right, size)]),
        };
        self.act(code, size, &inputs);
        condition_of(predicate)
    }

    /// The condition that says that two values have a bit in common.
    fn test_bits(&mut self, size: u8, value: Value, mask: Value) -> Condition {
        let (value, mask) = self.commuted(value, mask);
        if let (Some(1), Some((Op::Binary(BinaryOp::LShr), &[bits, position]))) =
            (self.integer(mask), self.sole_use(value))
            && !position.is_constant()
        {
            let inputs = [self.reg(bits).into(), self.reg(position).into()];
            self.act(Code::TestBit, size, &inputs);
            return Condition::BELOW;
        }
        let (code, size, inputs) = match self.immediate(mask) {
            Some(number @ 0..256) => {
                (Code::TestNumber, 1, [self.source(value, 1), Input::Number((number as i8).into())])
            }
            Some(number @ 0..) => (Code::TestNumber, 4, [self.source(value, 4), Input::Number(number)]),
            Some(number) => (Code::TestNumber, size, [self.source(value, size), Input::Number(number)]),
            None => (Code::Test, size, [self.source(mask, size), self.reg(value).into()]),
        };
        self.act(code, size, &inputs);
        Condition::NOT_EQUAL
    }

    fn compare_floats(&mut self, predicate: FloatPredicate, left: Value, right: Value) -> Test {
        use FloatPredicate::*;
        // Unordered operands set all of the zero, parity and carry flags.
        let test = match predicate {
            Olt | Ole | Ugt | Uge => return self.compare_floats(predicate.swapped(), right, left),
            Oeq => Test::Both(Condition::EQUAL, Condition::NO_PARITY),
            Une => Test::Either(Condition::NOT_EQUAL, Condition::PARITY),
            Ogt => Test::Is(Condition::ABOVE),
            Oge => Test::Is(Condition::ABOVE_EQUAL),
            Ult => Test::Is(Condition::BELOW),
            Ule => Test::Is(Condition::BELOW_EQUAL),
            One => Test::Is(Condition::NOT_EQUAL),
            Ueq => Test::Is(Condition::EQUAL),
            Ord => Test::Is(Condition::NO_PARITY),
            Uno => Test::Is(Condition::PARITY),
            False | True => unreachable!("legalizing folds these"),
        };
        match self.type_of(left) {
            Type::X86_FP80 => self.on_x87(&[right, left], &[Code::X87Compare, Code::X87Drop]),
            ty => {
                let inputs = [self.reg(left).into(), self.float_source(right)];
                self.act(if ty == Type::FLOAT { Code::CompareFloat } else { Code::CompareDouble }, 0, &inputs);
            }
        }
        test
    }

    /// 0 or 1 in the low byte.
    pub fn set(&mut self, condition: Condition) -> VReg {
        self.build(conditional(Code::Set, 0, condition), &[], &[]).expect("the row has a result")
    }

    /// The value of a compare.
    pub fn boolean(&mut self, inst: Inst) -> VReg {
        let (first, second, code) = match self.compare(self.body[inst].op, self.body.operands(inst)) {
            Test::Is(only) => return self.set(only),
            Test::Both(first, second) => (first, second, Code::And),
            Test::Either(first, second) => (first, second, Code::Or),
        };
        let inputs = [self.set(first).into(), self.set(second).into()];
        self.op(code, 4, &inputs)
    }

    pub fn branch(&mut self, condition: Value, if_true: Block, if_false: Block) -> Block {
        let test = self.test(condition);
        let (test, taken, otherwise) =
            if let Test::Both(..) = test { (test.inverse(), if_false, if_true) } else { (test, if_true, if_false) };
        let mut jump =
            |condition| self.emit(conditional(Code::JumpIf, 0, condition).referring_to(Reference::Block(taken)), &[]);
        match test {
            Test::Is(only) => jump(only),
            Test::Either(first, second) | Test::Both(first, second) => [first, second].into_iter().for_each(jump),
        }
        otherwise
    }

    pub fn move_if(&mut self, condition: Condition, size: u8, new: VReg, old: VReg) -> VReg {
        self.build(conditional(Code::MoveIf, size, condition), &[old.into(), new.into()], &[])
            .expect("the row has a result")
    }

    /// A `select` on one `i1`.
    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> VReg {
        let ty = self.type_of(if_true);
        if !ty.is_int() && !ty.is_pointer() {
            return self.select_float(condition, if_true, if_false);
        }
        let (size, [yes, no]) = (size_of(ty).max(4), [if_true, if_false].map(|value| self.reg(value)));
        let test = self.test(condition);
        // The instruction overwrites one side, which had better be one that nothing else needs.
        let lives_on = |value: Value| value.as_inst().is_some_and(|inst| self.uses(inst) > 1);
        let is_reversed =
            matches!(test, Test::Both(..)) || matches!(test, Test::Is(_)) && lives_on(if_false) && !lives_on(if_true);
        let (test, new, old) = if is_reversed { (test.inverse(), no, yes) } else { (test, yes, no) };
        match test {
            Test::Is(only) => self.move_if(only, size, new, old),
            Test::Either(first, second) | Test::Both(first, second) => {
                [first, second].into_iter().fold(old, |old, condition| self.move_if(condition, size, new, old))
            }
        }
    }
}

//! Compares, as values and in branches. A select is a branch over a move.

use irkit_codegen::machine::{MachineInst, Reference, VReg};
use irkit_codegen::platform::features::riscv::Features;
use irkit_ir::IntPredicate::{self, *};
use irkit_ir::{BinaryOp, Block, FloatPredicate, Op, Type, Value};

use super::build::{Lower, inst};
use super::extension::extended;
use super::integer::low_mask;
use crate::numbers::is_small;
use crate::rows::Code::{self, *};

/// A branch and its registers.
#[derive(Clone, Copy)]
struct Test {
    code: Code,
    left: VReg,
    right: Option<VReg>,
}

impl Test {
    fn of_one(code: Code, left: VReg) -> Test {
        Test { code, left, right: None }
    }

    fn of_two(predicate: IntPredicate, left: VReg, right: VReg) -> Test {
        let code = match predicate {
            Eq => BEQ,
            Ne => BNE,
            Slt => BLT,
            Sge => BGE,
            Ult => BLTU,
            Uge => BGEU,
            _ => return Test::of_two(predicate.swapped(), right, left),
        };
        Test { code, left, right: Some(right) }
    }

    fn inverted_if(self, inverts: bool) -> Test {
        Test { code: if inverts { self.code.inverse() } else { self.code }, ..self }
    }
}

/// An operand that is extended to 64 bits.
#[derive(Clone, Copy)]
enum Side {
    Register(VReg),
    Number(i64),
}

impl Lower<'_, '_> {
    /// Extends both operands alike. Either way keeps equality and the unsigned order, so those take the cheaper one.
    fn sides(&mut self, predicate: IntPredicate, left: Value, right: Value) -> (IntPredicate, VReg, Side) {
        if left.is_constant() && !right.is_constant() {
            return self.sides(predicate.swapped(), right, left);
        }
        let (bits, number) = (self.width_of(left), self.integer(right));
        let free = |signed| [left, right].into_iter().filter(|&value| self.extends_for_free(value, signed)).count();
        let signed = match bits {
            _ if matches!(predicate, Slt | Sle | Sgt | Sge) => true,
            32 => free(true) == 2 || free(false) < 2,
            64 => true,
            _ => free(false) < 2 && free(true) == 2,
        };
        let left = self.extend(left, signed);
        let right = match number {
            Some(number) => Side::Number(extended(number, signed, bits)),
            None => Side::Register(self.extend(right, signed)),
        };
        (predicate, left, right)
    }

    fn in_register(&mut self, side: Side) -> VReg {
        match side {
            Side::Register(register) => register,
            Side::Number(number) => self.number(number),
        }
    }

    /// The 0 or 1 of a compare.
    pub fn boolean(&mut self, op: Op, left: Value, right: Value) -> VReg {
        let (value, is_inverse) = match op {
            Op::ICmp(predicate) => self.integer_boolean(predicate, left, right),
            Op::FCmp(predicate) => self.float_boolean(predicate, left, right),
            _ => unreachable!("the operation is a compare"),
        };
        if is_inverse { self.with_number(XORI, value, 1) } else { value }
    }

    /// Also returns whether the value is that of the inverse, as the next does.
    fn integer_boolean(&mut self, predicate: IntPredicate, left: Value, right: Value) -> (VReg, bool) {
        let (predicate, left, right) = self.sides(predicate, left, right);
        let less = if matches!(predicate, Slt | Sle | Sgt | Sge) { [SLT, SLTI] } else { [SLTU, SLTIU] };
        let value = match (predicate, right) {
            (Eq | Ne, _) => {
                let difference = match right {
                    Side::Number(number @ -2047..=2048) => self.add_number(false, left, -number),
                    _ => {
                        let right = self.in_register(right);
                        self.op(XOR, &[left, right])
                    }
                };
                let is_equal = predicate == Eq;
                return (
                    if is_equal { self.with_number(SLTIU, difference, 1) } else { self.op(SNEZ, &[difference]) },
                    false,
                );
            }
            (Slt | Sge, Side::Number(0)) => self.with_number(SRLI, left, 63),
            (Sgt | Sle, Side::Number(0)) => self.op(SGTZ, &[left]),
            (Slt | Sge | Ult | Uge, Side::Number(number)) if is_small(number) => {
                self.with_number(less[1], left, number)
            }
            (Slt | Sge | Ult | Uge, _) => {
                let right = self.in_register(right);
                self.op(less[0], &[left, right])
            }
            _ => {
                let right = self.in_register(right);
                self.op(less[0], &[right, left])
            }
        };
        (value, matches!(predicate, Sge | Uge | Sle | Ule))
    }

    fn float_boolean(&mut self, predicate: FloatPredicate, left: Value, right: Value) -> (VReg, bool) {
        use FloatPredicate::*;
        let mut both = |join, code, first: [Value; 2], second: [Value; 2]| {
            let answers = [self.on_floats(code, &first), self.on_floats(code, &second)];
            self.op(join, &answers)
        };
        let value = match predicate {
            One => both(OR, FLT, [left, right], [right, left]),
            Ord if left != right => both(AND, FEQ, [left, left], [right, right]),
            Oeq | Ord => self.on_floats(FEQ, &[left, right]),
            Olt => self.on_floats(FLT, &[left, right]),
            Ole => self.on_floats(FLE, &[left, right]),
            Ogt => self.on_floats(FLT, &[right, left]),
            Oge => self.on_floats(FLE, &[right, left]),
            _ => return (self.float_boolean(predicate.inverse(), left, right).0, true),
        };
        (value, false)
    }

    /// The branch that is taken if a condition holds.
    fn test(&mut self, condition: Value) -> Test {
        match self.foldable_condition(condition) {
            Some((Op::ICmp(predicate), &[left, right])) => self.integer_test(predicate, left, right),
            Some((Op::FCmp(predicate), &[left, right])) if self.sole_use(condition).is_some() => {
                let (value, is_inverse) = self.float_boolean(predicate, left, right);
                Test::of_one(BNEZ, value).inverted_if(is_inverse)
            }
            Some((Op::Binary(BinaryOp::Xor), &[inner, Value::TRUE])) => Test::of_one(BEQZ, self.extend(inner, false)),
            _ => Test::of_one(BNEZ, self.extend(condition, false)),
        }
    }

    fn integer_test(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Test {
        if predicate.is_equality()
            && self.integer(right) == Some(0)
            && let Some(test) = self.has_any_bit(left)
        {
            return test.inverted_if(predicate == Eq);
        }
        let (predicate, left, right) = self.sides(predicate, left, right);
        let code = match (predicate, right) {
            (Eq | Ule, Side::Number(0)) | (Ult, Side::Number(1)) => BEQZ,
            (Ne | Ugt, Side::Number(0)) => BNEZ,
            (Slt, Side::Number(0)) => BLTZ,
            (Sge, Side::Number(0)) | (Sgt, Side::Number(-1)) => BGEZ,
            (Sgt, Side::Number(0)) => BGTZ,
            (Sle, Side::Number(0)) | (Slt, Side::Number(1)) => BLEZ,
            _ => return Test::of_two(predicate, left, self.in_register(right)),
        };
        Test::of_one(code, left)
    }

    /// A test whether a value is not zero, if one shift can bring all that matters of it to an end of a register.
    fn has_any_bit(&mut self, value: Value) -> Option<Test> {
        let bits = self.width_of(value);
        let (source, code, shift, amount) = match self.sole_use(value) {
            Some((Op::Binary(BinaryOp::And), &[source, mask])) => match extended(self.constant(mask)?, false, bits) {
                ..2048 if is_small(self.constant(mask)?) => return None,
                mask if mask.count_ones() == 1 => (source, BLTZ, SLLI, mask.leading_zeros()),
                mask if low_mask(!mask).is_some() => (source, BNEZ, SRLI, mask.trailing_zeros()),
                mask => (source, BNEZ, SLLI, 64 - low_mask(mask)?),
            },
            _ if bits == 16 && !self.extends_for_free(value, false) && !self.fits(value, true, 16) => {
                (value, BNEZ, SLLI, 48)
            }
            _ => return None,
        };
        let source = self.reg(source);
        Some(Test::of_one(code, self.with_number(shift, source, amount)))
    }

    pub fn branch(&mut self, condition: Value, target: Block) {
        let Test { code, left, right } = self.test(condition);
        self.build(inst(code).referring_to(Reference::Block(target)), &[left, right.unwrap_or(left)], None);
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> VReg {
        let ty = self.type_of(if_true);
        if ty == Type::I1 && (if_true == Value::TRUE || if_false == Value::FALSE) {
            let (code, other) = if if_true == Value::TRUE { (OR, if_false) } else { (AND, if_true) };
            let inputs = [self.extend(condition, false), self.reg(other)];
            return self.op(code, &inputs);
        }
        let small = |value| self.constant(value).filter(|&number| is_small(number));
        let keeps_true = match (small(if_true), small(if_false)) {
            (_, Some(_)) => true,
            (Some(_), _) => false,
            // A value that is needed no further, or that is made here, is best overwritten.
            _ if if_true.is_constant() || if_false.is_constant() => if_true.is_constant(),
            _ => self.commuted(if_true, if_false).0 == if_true,
        };
        let (kept, other) = if keeps_true { (if_true, if_false) } else { (if_false, if_true) };
        let (number, test) = (small(other), self.test(condition).inverted_if(!keeps_true));
        let (kept, other) = (self.reg(kept), number.map_or_else(|| Side::Register(self.reg(other)), Side::Number));
        self.keep_if(test, ty.is_float(), kept, other)
    }

    fn keep_if(&mut self, test: Test, is_float: bool, kept: VReg, other: Side) -> VReg {
        let (left, right) = (test.left, test.right.unwrap_or(test.left));
        let (codes, immediate, inputs) = match other {
            Side::Number(number) => ([SELECT_NUMBER_BY_ONE, SELECT_NUMBER_BY_TWO], number, [kept, left, right, right]),
            Side::Register(other) => {
                let codes =
                    if is_float { [SELECT_FLOAT_BY_ONE, SELECT_FLOAT_BY_TWO] } else { [SELECT_BY_ONE, SELECT_BY_TWO] };
                (codes, 0, [kept, other, left, right])
            }
        };
        let select = inst(codes[usize::from(test.right.is_some())]);
        self.value_of(MachineInst { condition: test.code as u8, immediate, ..select }, &inputs)
    }

    /// The operand for which the predicate holds against the other. The result is extended as a load would be, or by
    /// its sign if the predicate has one.
    pub fn extreme(&mut self, predicate: IntPredicate, left: Value, right: Value) -> VReg {
        let signed = matches!(predicate, Slt | Sgt) || self.width_of(left) >= 32;
        let (left, right) = if right.is_constant() { (right, left) } else { self.commuted(left, right) };
        if self.integer(left) == Some(0) && predicate == Sgt {
            let value = self.extend(right, true);
            return self.keep_if(Test::of_one(BGEZ, value), false, value, Side::Number(0));
        }
        let (left, right) = (self.extend(left, signed), self.extend(right, signed));
        if !self.has(Features::BIT_MANIPULATION) {
            return self.keep_if(Test::of_two(predicate, left, right), false, left, Side::Register(right));
        }
        let code = match predicate {
            Slt => MIN,
            Sgt => MAX,
            Ult => MINU,
            _ => MAXU,
        };
        self.op(code, &[left, right])
    }
}

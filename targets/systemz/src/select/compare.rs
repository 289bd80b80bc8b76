//! Compares, and what reads their outcome: branches, selects and booleans.

use irkit_codegen::machine::{Reference, VReg};
use irkit_ir::{BinaryOp, Block, CastOp, FloatPredicate, Inst, IntPredicate, Op, Type, Value};

use super::address::is_plain;
use super::bits::in_one_part;
use super::build::{Input, Lower, bits_of, by_width, conditional};
use super::memory::single_byte;
use crate::features::Features;
use crate::registers::{FLOAT, GENERAL, PAIR};
use crate::rows::Code::{self, *};
use crate::table::{Condition, field};

/// A compare that is not emitted yet, and the outcomes in which something is true.
#[derive(Clone, Copy)]
struct Test {
    /// One that also branches, wherever there is such a row.
    code: Code,
    inputs: [Input; 2],
    condition: Condition,
}

impl Test {
    fn new(code: Code, left: impl Into<Input>, right: impl Into<Input>, condition: Condition) -> Test {
        Test { code, inputs: [left.into(), right.into()], condition }
    }

    fn inverted_if(self, is_inverted: bool) -> Test {
        Test { condition: if is_inverted { self.condition.inverse() } else { self.condition }, ..self }
    }
}

fn integer_condition(predicate: IntPredicate) -> Condition {
    use IntPredicate::*;
    match predicate {
        Eq => Condition::EQUAL,
        Ne => Condition::NOT_EQUAL,
        Ult | Slt => Condition::LOW,
        Ugt | Sgt => Condition::HIGH,
        _ => integer_condition(predicate.inverse()).inverse().without_unordered(),
    }
}

/// A predicate is a set too: of equal, greater, less and unordered, from its lowest bit.
fn float_condition(predicate: FloatPredicate) -> Condition {
    let set = predicate as u8;
    Condition((set & 1) << 3 | set & 6 | set >> 3)
}

/// The kinds of compare that give the predicate's answer, by whether they are signed.
fn signednesses(predicate: IntPredicate) -> impl Iterator<Item = bool> {
    [true, false].into_iter().filter(move |&signed| predicate.is_equality() || predicate.is_signed() == signed)
}

impl Lower<'_, '_> {
    fn test(&mut self, condition: Value) -> Test {
        match self.foldable_condition(condition) {
            Some((op @ (Op::ICmp(_) | Op::FCmp(_)), &[left, right])) => self.compare(op, left, right),
            Some((Op::Binary(BinaryOp::Xor), &[inner, Value::TRUE]))
                if !matches!(self.body.definition(inner), Some((Op::Binary(_), _))) =>
            {
                self.test(inner).inverted_if(true)
            }
            _ if self.is_extended(condition, false) => {
                Test::new(CIJ, self.reg(condition), Input::Number(0), Condition::NOT_EQUAL)
            }
            _ => {
                let wide = match self.sole_use(condition) {
                    Some((Op::Cast(CastOp::Trunc), &[wide])) => wide,
                    _ => condition,
                };
                self.test_bits(wide, 1).expect("one bit can be tested")
            }
        }
    }

    fn compare(&mut self, op: Op, left: Value, right: Value) -> Test {
        match op {
            Op::ICmp(predicate) if self.commuted(left, right).0 != left => {
                self.compare_integers(predicate.swapped(), right, left)
            }
            Op::ICmp(predicate) => self.compare_integers(predicate, left, right),
            Op::FCmp(predicate) => {
                let (code, inputs) = self.float_operands([CEBR, CDBR, CXBR], [CEB, CDB], left, right);
                Test { code, inputs, condition: float_condition(predicate) }
            }
            _ => unreachable!("the operation is a compare"),
        }
    }

    fn compare_integers(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Test {
        if let Some(number) = self.integer(right) {
            return self.compare_with_number(predicate, left, number);
        }
        let (bits, signed, condition) =
            (bits_of(self.type_of(left)), predicate.is_signed(), integer_condition(predicate));
        let left = self.in_long_type(left, signed);
        if bits >= 32
            && let Some(address) = self.folded_load(right)
        {
            return Test::new(by_width(bits == 64, if signed { [C, CG] } else { [CL, CLG] }), left, address, condition);
        }
        let code = by_width(bits == 64, if signed { [CRJ, CGRJ] } else { [CLRJ, CLGRJ] });
        Test::new(code, left, self.in_long_type(right, signed), condition)
    }

    fn compare_with_number(&mut self, predicate: IntPredicate, value: Value, number: i64) -> Test {
        // The instruction that computed the value may be able to compare it with zero.
        let (predicate, number) = match (predicate, number) {
            (IntPredicate::Sgt, -1) => (IntPredicate::Sge, 0),
            (IntPredicate::Slt, 1) => (IntPredicate::Sle, 0),
            other => other,
        };
        let (ty, condition) = (self.type_of(value), integer_condition(predicate));
        let bits = bits_of(ty);
        if let (0, true, Some((Op::Binary(BinaryOp::And), &[whole, mask]))) =
            (number, predicate.is_equality(), self.sole_use(value))
            && let Some(test) = self.integer(mask).and_then(|mask| self.test_bits(whole, mask))
        {
            return test.inverted_if(predicate == IntPredicate::Eq);
        }
        // Of rows for signed and for unsigned numbers, one that takes this number.
        let choose = |codes: [Option<Code>; 2], width: u8, number: i64| {
            signednesses(predicate).find_map(|signed| {
                let immediate = field(number, width, signed);
                Some((
                    codes[usize::from(!signed)].filter(|code| code.row().takes(immediate))?,
                    Input::Number(immediate),
                ))
            })
        };
        let in_memory = match bits {
            8 => [None, Some(CLI)],
            16 => [CHHSI, CLHHSI].map(Some),
            32 => [CHSI, CLFHSI].map(Some),
            _ => [CGHSI, CLGHSI].map(Some),
        };
        let value = if let Some((code, immediate)) = choose(in_memory, bits, number)
            && let Some(address) = self.folded_load(value)
        {
            if is_plain(address) || code == CLI {
                return Test::new(code, address, immediate, condition);
            }
            if bits == 16 && predicate.is_signed() { self.op(LGH, &[address.into()]) } else { self.load(ty, address) }
        } else {
            self.in_long_type(value, predicate.is_signed())
        };
        let (is_wide, number) =
            (bits == 64, if bits < 32 { field(number, bits, predicate.is_signed()) } else { number });
        let forms: [[Option<Code>; 2]; 3] = match is_wide {
            true => [[Some(CGIJ), Some(CLGIJ)], [Some(CGHI), None], [Some(CGFI), Some(CLGFI)]],
            false => [[Some(CIJ), Some(CLIJ)], [Some(CHI), None], [Some(CFI), Some(CLFI)]],
        };
        match forms.into_iter().find_map(|codes| choose(codes, bits.max(32), number)) {
            Some((code, immediate)) => Test::new(code, value, immediate, condition),
            None => Test::new(if predicate.is_signed() { CGRJ } else { CLGRJ }, value, self.number(number), condition),
        }
    }

    /// Whether a value has any of a mask's bits, if one instruction tells.
    fn test_bits(&mut self, value: Value, mask: i64) -> Option<Test> {
        let bits = bits_of(self.type_of(value));
        if bits >= 8
            && let Some((offset, byte)) = single_byte(mask, bits)
            && let Some(address) = self.folded_load(value)
        {
            return Some(Test::new(TM, address.plus(offset), Input::Number(byte), Condition::NOT_EQUAL));
        }
        let (code, halfword) = in_one_part(field(mask, bits, false) as u64, &[TMLL, TMLH, TMHL, TMHH])?;
        Some(Test::new(code, self.reg(value), Input::Number(halfword), Condition::NOT_EQUAL))
    }

    fn set_flags(&mut self, test: Test) -> Condition {
        self.act(test.code.compare_alone().unwrap_or(test.code), &test.inputs);
        test.condition
    }

    pub fn branch(&mut self, condition: Value, target: Block) {
        let (test, target) = (self.test(condition), Reference::Block(target));
        if test.code.compare_alone().is_some() {
            let branch = conditional(test.code, test.condition.without_unordered());
            self.build(branch.referring_to(target), &test.inputs, &[]);
        } else {
            let condition = self.set_flags(test);
            self.emit(conditional(J, condition).referring_to(target), &[]);
        }
    }

    /// The word 0 or 1.
    pub fn set(&mut self, condition: Condition) -> VReg {
        let zero = self.number(0);
        self.move_if(condition, Input::Number(1), zero)
    }

    /// The value of a compare.
    pub fn boolean(&mut self, inst: Inst) -> VReg {
        let test = self.compare(self.body[inst].op, self.body.operand(inst, 0), self.body.operand(inst, 1));
        let condition = self.set_flags(test);
        self.set(condition)
    }

    fn move_if(&mut self, condition: Condition, new: Input, old: VReg) -> VReg {
        let code = match (new, self.function.class(old)) {
            (Input::Number(_), _) if self.has(Features::NUMBER_ON_CONDITION) => LOCGHI,
            (Input::Number(number), _) => {
                let new = self.number(number);
                return self.move_if(condition, new.into(), old);
            }
            (_, GENERAL) if self.has(Features::LOAD_ON_CONDITION) => LOCGR,
            (_, GENERAL) => MOVE_GENERAL_IF,
            (_, FLOAT) => MOVE_FLOAT_IF,
            (_, PAIR) => MOVE_PAIR_IF,
            _ => MOVE_VECTOR_IF,
        };
        self.value_of(conditional(code, condition), &[old.into(), new])
    }

    /// A `select` on one `i1`.
    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> VReg {
        let small = |value| self.integer(value).filter(|&number| LOCGHI.row().takes(number));
        // The instruction overwrites one side, which had better be one that nothing else needs.
        let lives_on = |value: Value| value.as_inst().is_some_and(|inst| self.uses(inst) > 1);
        let is_reversed = match (small(if_true), small(if_false)) {
            (None, None) => lives_on(if_false) && !lives_on(if_true),
            (None, Some(_)) => !lives_on(if_true) || self.type_of(if_true) == Type::I1,
            (Some(_), _) => false,
        };
        let (new, old) = if is_reversed { (if_false, if_true) } else { (if_true, if_false) };
        let new = small(new).map_or_else(|| self.reg(new).into(), Input::Number);
        let old = self.reg(old);
        let test = self.test(condition).inverted_if(is_reversed);
        let condition = self.set_flags(test);
        self.move_if(condition, new, old)
    }
}

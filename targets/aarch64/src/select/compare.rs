//! Compares, chains of them, and what reads their outcome: branches, selects and booleans.

use irkit_codegen::machine::{MachineInst, Reference, VReg};
use irkit_ir::{BinaryOp, Block, CastOp, Inst, IntPredicate, Op, PairOp, Type, Value};

use super::bits::extended;
use super::build::{Lower, bits_of, bytes_of, conditional, inst, size_of, with_number};
use super::integer::{Second, extension};
use crate::names::Condition;
use crate::numbers::arithmetic;
use crate::registers::{FLOAT, GENERAL};
use crate::rows::Code::{self, *};

/// The most compares that follow the first of a chain.
const MAX_CHAIN: u8 = 3;

/// A compare that is not emitted yet, and the condition under which something is true.
#[derive(Clone, Copy)]
struct Test {
    code: Code,
    size: u8,
    first: VReg,
    second: Second,
    condition: Condition,
}

/// The same compare with the neighbour of its number, which must not be at the end of its range.
fn with_neighbour(predicate: IntPredicate, number: i64) -> Option<(IntPredicate, i64)> {
    use IntPredicate::*;
    Some(match predicate {
        Ult => (Ule, number - 1),
        Slt => (Sle, number - 1),
        Ugt => (Uge, number + 1),
        Sgt => (Sge, number + 1),
        _ => return None,
    })
}

impl<'a> Lower<'_, 'a> {
    fn compare_integers(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Test {
        if !right.is_constant() && (left.is_constant() || self.folds(left, true) && !self.folds(right, true)) {
            return self.compare_integers(predicate.swapped(), right, left);
        }
        let (ty, condition) = (self.type_of(left), Condition::of_integers(predicate));
        let (bits, size) = (bits_of(ty), size_of(ty));
        let signed = predicate.is_signed() || predicate.is_equality() && bits < 32 && self.fills_word(left, true);
        if let Some(number) = self.integer(right) {
            return self.compare_with_number(
                predicate,
                left,
                if bits < 32 { extended(number, bits, signed) } else { number },
                signed,
            );
        }
        let first = self.in_word(left, signed);
        let second = match bits {
            32.. => self.second(right, true),
            8 | 16 if !self.fills_word(right, signed) => Second::Extended(self.reg(right), extension(bits, signed, 0)),
            _ => Second::Register(self.in_word(right, signed)),
        };
        Test { code: Compare, size, first, second, condition }
    }

    fn compare_with_number(&mut self, predicate: IntPredicate, value: Value, number: i64, signed: bool) -> Test {
        let (ty, condition) = (self.type_of(value), Condition::of_integers(predicate));
        let (bits, size) = (bits_of(ty), size_of(ty));
        let bits_test = |first, second, condition| Test { code: Code::Test, size, first, second, condition };
        match (predicate, number, self.sole_use(value)) {
            (IntPredicate::Eq | IntPredicate::Ne, 0, Some((Op::Binary(BinaryOp::And), &[whole, mask])))
                if bits >= 32 || self.constant(mask).is_some_and(|mask| mask >= 0) =>
            {
                return bits_test(self.reg(whole), self.second_bits(mask), condition);
            }
            (IntPredicate::Eq | IntPredicate::Ne, 0, _) if !self.fills_word(value, signed) => {
                return bits_test(self.reg(value), Second::Number((1 << bits) - 1), condition);
            }
            (IntPredicate::Slt, 0, _) | (IntPredicate::Sgt, -1, _) => {
                let is_negative = predicate == IntPredicate::Slt;
                return match bits {
                    32.. => Test {
                        code: Compare,
                        size,
                        first: self.reg(value),
                        second: Second::Number(0),
                        condition: Condition::MINUS.inverted_if(!is_negative),
                    },
                    _ => bits_test(
                        self.reg(value),
                        Second::Number(1 << (bits - 1)),
                        Condition::EQUAL.inverted_if(is_negative),
                    ),
                };
            }
            _ => {}
        }
        let first = self.in_word(value, signed);
        // Zero is never negated, since that would change the carry.
        let encoded = |(predicate, number): (IntPredicate, i64)| {
            let (code, distance) = (if number < 0 { CompareNegated } else { Compare }, number.wrapping_abs());
            arithmetic(distance).map(|_| Test {
                code,
                size,
                first,
                second: Second::Number(distance),
                condition: Condition::of_integers(predicate),
            })
        };
        let neighbour = || {
            with_neighbour(predicate, Some(number).filter(|number| (4096..1 << 24).contains(&number.unsigned_abs()))?)
        };
        encoded((predicate, number)).or_else(|| encoded(neighbour()?)).unwrap_or_else(|| Test {
            code: Compare,
            size,
            first,
            second: Second::Register(self.number(size, number)),
            condition,
        })
    }

    /// The test of a condition that is one compare of integers, or that is in a register.
    fn simple_test(&mut self, definition: Option<(Op, &[Value])>, condition: Value) -> Test {
        match definition {
            Some((Op::ICmp(predicate), &[left, right])) => self.compare_integers(predicate, left, right),
            _ => Test {
                code: Code::Test,
                size: 4,
                first: self.reg(condition),
                second: Second::Number(1),
                condition: Condition::NOT_EQUAL,
            },
        }
    }

    fn emit_test(&mut self, test: Test) -> Condition {
        self.with_second(test.code, test.size, test.first, test.second);
        test.condition
    }

    /// A compare with no other use that a conditional compare can do.
    fn as_link(&self, value: Value) -> Option<(IntPredicate, Value, Value)> {
        let (Op::ICmp(predicate), &[left, right]) = self.sole_use(value)? else { return None };
        Some((predicate, left, right))
    }

    /// Of logic on two conditions: the one that comes first, and the compare that depends on it.
    fn split_chain(&self, op: Op, operands: &[Value], room: u8) -> Option<(Value, Value)> {
        let (Op::Binary(BinaryOp::And | BinaryOp::Or), &[left, right]) = (op, operands) else { return None };
        let starts = |value| {
            self.sole_use(value).is_some_and(|(op, operands)| {
                op.is_compare() || room > 1 && self.split_chain(op, operands, room - 1).is_some()
            })
        };
        [(left, right), (right, left)].into_iter().find(|&(first, link)| self.as_link(link).is_some() && starts(first))
    }

    pub fn is_chain(&self, op: Op, operands: &[Value]) -> bool {
        self.is_optimizing && self.split_chain(op, operands, MAX_CHAIN).is_some()
    }

    fn chain(&mut self, is_both: bool, first: Value, link: Value) -> Condition {
        let (predicate, left, right) = self.as_link(link).expect("the link is a compare");
        let (ty, signed, condition) = (self.type_of(left), predicate.is_signed(), Condition::of_integers(predicate));
        let number = self.integer(right).map(|number| extended(number, bits_of(ty), signed || bits_of(ty) >= 32));
        let left = self.in_word(left, signed);
        let (code, small, inputs) = match number {
            Some(number @ -31..=31) => (CompareNumberIf.next_if(number < 0), number.abs(), [left, left]),
            _ => (CompareIf, 0, [left, self.in_word(right, signed)]),
        };
        // If the first condition decides, the flags say the same.
        let (decides, otherwise) =
            (self.flags(first).inverted_if(is_both), condition.inverted_if(is_both).true_flags());
        self.build(
            MachineInst { condition: decides.inverse().0, ..with_number(code, size_of(ty), otherwise | small << 8) },
            &inputs,
        );
        condition
    }

    fn compare_pairs(&mut self, predicate: IntPredicate, operands: &[Value]) -> Condition {
        use IntPredicate::*;
        let is_swapped = matches!(predicate, Ugt | Ule | Sgt | Sle);
        let [low, high, other_low, other_high] =
            [0, 1, 2, 3].map(|index| self.reg(operands[index ^ if is_swapped { 2 } else { 0 }]));
        self.build(inst(Compare, 8), &[low, other_low]);
        self.build(
            if predicate.is_equality() { conditional(CompareIf, 8, Condition::EQUAL) } else { inst(SubsCarry, 8) },
            &[high, other_high],
        );
        Condition::of_integers(if is_swapped { predicate.swapped() } else { predicate })
    }

    /// Sets the flags by a condition. Nothing that may change them must be asked for afterwards.
    fn flags_of(&mut self, definition: Option<(Op, &[Value])>, condition: Value) -> Condition {
        match definition {
            Some((Op::FCmp(predicate), &[left, right])) => {
                let (size, is_zero) = (bytes_of(self.type_of(left)), self.body.constants().is_zero(right));
                let left = self.reg(left);
                let right = if is_zero { left } else { self.reg(right) };
                self.build(inst(FloatCompare.next_if(is_zero), size), &[left, right]);
                Condition::of_floats(predicate)
            }
            Some((Op::Pair(PairOp::Compare(predicate)), operands)) => self.compare_pairs(predicate, operands),
            Some((op, operands))
                if self.is_optimizing
                    && let Some((first, link)) = self.split_chain(op, operands, MAX_CHAIN) =>
            {
                self.chain(op == Op::Binary(BinaryOp::And), first, link)
            }
            _ => {
                let test = self.simple_test(definition, condition);
                self.emit_test(test)
            }
        }
    }

    /// A condition without the negation around it, whether there was one, and the definition to compute again.
    fn unwrapped(&self, condition: Value) -> (Value, bool, Option<(Op, &'a [Value])>) {
        let (condition, is_inverted) = match self.foldable_condition(condition) {
            Some((Op::Binary(BinaryOp::Xor), &[inner, Value::TRUE])) => (inner, true),
            _ => (condition, false),
        };
        let definition = self.foldable_condition(condition).filter(|(op, _)| op.is_compare());
        (condition, is_inverted, definition.or_else(|| self.sole_use(condition)))
    }

    fn flags(&mut self, condition: Value) -> Condition {
        let (condition, is_inverted, definition) = self.unwrapped(condition);
        self.flags_of(definition, condition).inverted_if(is_inverted)
    }

    pub fn branch(&mut self, condition: Value, target: Block) {
        let ((condition, is_inverted, definition), target) = (self.unwrapped(condition), Reference::Block(target));
        let holds = match definition {
            Some((op, operands)) if op.is_compare() && !matches!(op, Op::ICmp(_)) || self.is_chain(op, operands) => {
                self.flags_of(definition, condition)
            }
            _ => {
                let test = self.simple_test(definition, condition);
                let holds = test.condition.inverted_if(is_inverted);
                let on_bit = |bit: u32, is_set| {
                    with_number(BranchIfClear.next_if(is_set), if bit < 32 { 4 } else { 8 }, bit.into())
                };
                let alone = match (test.code, test.second, holds) {
                    (Compare, Second::Number(0), Condition::EQUAL | Condition::NOT_EQUAL) => {
                        Some(inst(BranchIfZero.next_if(holds == Condition::NOT_EQUAL), test.size))
                    }
                    (Compare, Second::Number(0), Condition::MINUS | Condition::PLUS) => {
                        Some(on_bit(8 * u32::from(test.size) - 1, holds == Condition::MINUS))
                    }
                    (Code::Test, Second::Number(mask), _) => {
                        let mask = extended(mask, 8 * i64::from(test.size), false);
                        (mask.count_ones() == 1).then(|| on_bit(mask.trailing_zeros(), holds == Condition::NOT_EQUAL))
                    }
                    _ => None,
                };
                if let Some(branch) = alone {
                    self.build(branch.referring_to(target), &[test.first]);
                    return;
                }
                self.emit_test(test)
            }
        };
        self.emit(conditional(BranchIf, 0, holds.inverted_if(is_inverted)).referring_to(target), &[]);
    }

    /// The word 0 or 1.
    pub fn set(&mut self, condition: Condition) -> VReg {
        self.value_of(conditional(Set, 4, condition), &[])
    }

    /// The value of a compare, or of a chain of them.
    pub fn boolean(&mut self, at: Inst) -> VReg {
        let condition = self.flags_of(Some((self.body[at].op, self.body.operands(at))), at.into());
        self.set(condition)
    }

    /// All ones if a condition holds, and else 0.
    pub fn select_ones(&mut self, condition: Value, size: u8) -> VReg {
        let condition = self.flags(condition);
        self.value_of(conditional(SetAll, size, condition), &[])
    }

    /// The sum of a value and the outcome of a compare.
    pub fn count_if(&mut self, value: Value, outcome: Value) -> Option<VReg> {
        let (Op::Cast(CastOp::ZExt), &[condition]) = self.sole_use(outcome)? else { return None };
        self.sole_use(condition).filter(|(op, _)| op.is_compare())?;
        let (size, value) = (size_of(self.type_of(value)), self.reg(value));
        let condition = self.flags(condition);
        Some(self.value_of(conditional(IncrementIf, size, condition), &[value]))
    }

    /// The row that has a value as its second choice, and the register that it needs for that.
    fn as_other_choice(&self, value: Value, size: u8) -> Option<(Code, Option<Value>)> {
        let of_zero = |code: Code| Some((code.next_if(size == 8), None));
        match (self.constant(value), self.sole_use(value)) {
            (Some(0), _) => of_zero(SelectOrZero),
            (Some(1), _) => of_zero(SelectOrOne),
            (Some(-1), _) => of_zero(SelectOrOnes),
            (_, Some((Op::Binary(BinaryOp::Add), &[inner, one]))) if self.constant(one) == Some(1) => {
                Some((SelectPlusOne, Some(inner)))
            }
            (_, Some((Op::Binary(BinaryOp::Sub), &[zero, inner]))) if self.constant(zero) == Some(0) => {
                Some((SelectNegated, Some(inner)))
            }
            _ => self.complement_of(value).map(|inner| (SelectInverse, Some(inner))),
        }
    }

    fn select_integer(&mut self, condition: Value, choices: [Value; 2], size: u8) -> VReg {
        let numbers = choices.map(|value| self.constant(value));
        let (code, is_swapped, inputs) = match numbers {
            [Some(0), Some(other @ (1 | -1))] | [Some(other @ (1 | -1)), Some(0)] => {
                (Set.next_if(other < 0), numbers[0] == Some(0), [None; 2])
            }
            [Some(first), Some(second)] if first.abs_diff(second) == 1 && first != 0 && second != 0 => {
                (IncrementIf, first < second, [Some(choices[usize::from(first > second)]), None])
            }
            _ => [1, 0]
                .into_iter()
                .find_map(|other| {
                    self.as_other_choice(choices[other], size)
                        .map(|(code, inner)| (code, other == 0, [Some(choices[1 - other]), inner]))
                })
                .unwrap_or((Select, false, choices.map(Some))),
        };
        let inputs: smallvec::SmallVec<[VReg; 2]> = inputs.into_iter().flatten().map(|value| self.reg(value)).collect();
        let condition = self.flags(condition).inverted_if(is_swapped);
        self.value_of(conditional(code, size, condition), &inputs)
    }

    /// A `select` on one `i1`.
    pub fn select(&mut self, condition: Value, choices: [Value; 2], ty: Type) -> VReg {
        let class = self.class_of(ty);
        if class == GENERAL {
            return self.select_integer(condition, choices, size_of(ty));
        }
        let [if_true, if_false] = choices.map(|value| self.reg(value));
        if class == FLOAT {
            let condition = self.flags(condition);
            return self.value_of(conditional(FloatSelect, bytes_of(ty).max(4), condition), &[if_true, if_false]);
        }
        let ones = self.select_ones(condition, 4);
        let mask = self.op(Fill, 4, &[ones]);
        self.op(Vbsl, 1, &[mask, if_true, if_false])
    }
}

//! Integers of 64 bits, each as two words with the low one first.

use irkit_codegen::machine::{Effects, MachineInst, VReg};
use irkit_ir::{BinaryOp, Inst, IntPredicate, PairOp, Value};
use smallvec::SmallVec;

use super::build::{Lower, conditional, inst, with_effects};
use super::compare::comparison;
use crate::immediate::is_modified;
use crate::registers::GENERAL;
use crate::rows::Code;
use crate::table::Condition;

type Pair = [Value; 2];

/// An instruction whose inputs are in registers, to be emitted when nothing can come between it and the flags.
type Prepared = (MachineInst, SmallVec<[VReg; 2]>);

impl Lower<'_, '_> {
    pub fn pair_operation(&mut self, at: Inst, op: PairOp, operands: &[Value]) {
        let results = self.tuple_results(at);
        match (op, operands) {
            (PairOp::Binary(BinaryOp::Mul), &[a, b, c, d]) => self.multiply_pairs(&results, [a, b], [c, d]),
            (PairOp::Binary(op), &[a, b, c, d]) => {
                let is_swapped = op == BinaryOp::Add && a.is_constant() && b.is_constant();
                let (left, right) = if is_swapped { ([c, d], [a, b]) } else { ([a, b], [c, d]) };
                let (low, high) = (self.low_step(op, left[0], right[0]), self.high_step(op, left[1], right[1]));
                self.emit_all(with_effects(low.0, Effects::SETS_FLAGS), &results[..1], &low.1);
                self.emit_all(high.0, &results[1..], &high.1);
            }
            (PairOp::Split, &[double]) => {
                let double = self.reg(double);
                self.emit_all(inst(Code::DoubleToCore, 0), &results, &[double]);
            }
            _ => unreachable!("legalized IR has no such {op:?}"),
        }
    }

    /// `codes` take a register, a number, and the `other` of a number.
    fn prepare(&mut self, codes: [Code; 3], left: Value, right: Value, other: fn(i32) -> i32) -> Prepared {
        let mut inputs = SmallVec::from_slice(&[self.reg(left)]);
        let machine = match self.immediate(right) {
            Some(number) if is_modified(number) && number != -1 => inst(codes[1], number),
            Some(number) if is_modified(other(number)) => inst(codes[2], other(number)),
            _ => {
                inputs.push(self.reg(right));
                inst(codes[0], 0)
            }
        };
        (machine, inputs)
    }

    fn low_step(&mut self, op: BinaryOp, left: Value, right: Value) -> Prepared {
        use Code::*;
        if op == BinaryOp::Sub && self.immediate(left) == Some(0) {
            return (inst(SubFromNumber, 0), SmallVec::from_slice(&[self.reg(right)]));
        }
        let codes = if op == BinaryOp::Add { [Add, AddNumber, SubNumber] } else { [Sub, SubNumber, AddNumber] };
        self.prepare(codes, left, right, i32::wrapping_neg)
    }

    fn high_step(&mut self, op: BinaryOp, left: Value, right: Value) -> Prepared {
        use Code::*;
        let (left, right) = if op == BinaryOp::Add && left.is_constant() { (right, left) } else { (left, right) };
        let codes = if op == BinaryOp::Add {
            [AddCarry, AddCarryNumber, SubCarryNumber]
        } else {
            [SubCarry, SubCarryNumber, AddCarryNumber]
        };
        self.prepare(codes, left, right, |number| !number)
    }

    fn multiply_pairs(&mut self, results: &[VReg], left: Pair, right: Pair) {
        let lows = [self.reg(left[0]), self.reg(right[0])];
        if self.is_sign_extended(left) && self.is_sign_extended(right) {
            return self.emit_all(inst(Code::MultiplySigned, 0), results, &lows);
        }
        let crossed = [(lows[0], right[1]), (lows[1], left[1])].into_iter();
        let terms: SmallVec<[_; 2]> = crossed.filter(|term| self.immediate(term.1) != Some(0)).collect();
        let mut highs: SmallVec<[VReg; 3]> = terms.iter().map(|_| self.new_vreg(GENERAL)).collect();
        highs.push(results[1]);
        self.emit_all(inst(Code::MultiplyUnsigned, 0), &[results[0], highs[0]], &lows);
        for (&(low, high), sums) in terms.iter().zip(highs.windows(2)) {
            let high = self.reg(high);
            self.emit_all(inst(Code::MultiplyAdd, 0), &sums[1..], &[low, high, sums[0]]);
        }
    }

    fn prepare_compare(&mut self, left: Value, right: Value) -> Prepared {
        let left = self.reg(left);
        match self.immediate(right).and_then(comparison) {
            Some(compare) => (compare, SmallVec::from_slice(&[left])),
            None => (inst(Code::Compare, 0), SmallVec::from_slice(&[left, self.reg(right)])),
        }
    }

    /// A constant plus one, if it is one and that does not wrap.
    fn successor(&self, [low, high]: Pair, signed: bool) -> Option<Pair> {
        let number = i64::from(self.immediate(high)?) << 32 | i64::from(self.immediate(low)? as u32);
        let next = (number != if signed { i64::MAX } else { -1 }).then(|| number.wrapping_add(1))?;
        Some([next, next >> 32].map(|word| self.body.constants().int(irkit_ir::Type::I32, (word as i32).into())))
    }

    pub fn compare_pairs(&mut self, predicate: IntPredicate, left: Pair, right: Pair) -> Condition {
        use IntPredicate::*;
        let is_number = |pair: Pair| pair.iter().all(|&word| self.integer(word).is_some());
        match predicate {
            Eq | Ne if is_number(left) && !is_number(right) => return self.compare_pairs(predicate, right, left),
            Eq | Ne if right.map(|word| self.immediate(word)) == [Some(0); 2] => {
                let words = left.map(|word| self.reg(word));
                self.build(with_effects(inst(Code::Or, 0), Effects::SETS_FLAGS), &words);
            }
            Eq | Ne => {
                let (low, high) = (self.prepare_compare(left[0], right[0]), self.prepare_compare(left[1], right[1]));
                self.emit_all(low.0, &[], &low.1);
                self.emit_all(conditional(high.0, Condition::EQUAL), &[], &high.1);
            }
            // A subtraction in two steps does not tell whether its whole result is zero.
            Ugt | Ule | Sgt | Sle => {
                let next = self.successor(right, predicate.is_signed());
                let with_next = predicate.swapped().inverse();
                return match next {
                    Some(next) => self.compare_pairs(with_next, left, next),
                    None => self.compare_pairs(predicate.swapped(), right, left),
                };
            }
            Slt | Sge if right.map(|word| self.immediate(word)) == [Some(0); 2] => {
                let high = self.reg(left[1]);
                self.act(Code::CompareNumber, &[high], 0);
                return if predicate == Slt { Condition::MINUS } else { Condition::PLUS };
            }
            Ult | Uge | Slt | Sge => {
                let (low, high) =
                    (self.prepare_compare(left[0], right[0]), self.high_step(BinaryOp::Sub, left[1], right[1]));
                self.emit_all(low.0, &[], &low.1);
                self.build(with_effects(high.0, Effects::SETS_FLAGS), &high.1);
            }
        }
        Condition::of_integers(predicate)
    }
}

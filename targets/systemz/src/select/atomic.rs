//! Atomic operations. Aligned loads and stores already have all but sequential consistency.

use irkit_codegen::machine::{Address, Operand, VReg};
use irkit_ir::{Inst, Op, Ordering, PairOp, RmwOp, Symbol, Type};
use smallvec::SmallVec;

use super::build::{Lower, bits_of, by_width, inst};
use crate::features::Features;
use crate::registers::{R0, R1, R2, R3, R4, R5};
use crate::rows::Code::*;
use crate::table::Condition;

impl Lower<'_, '_> {
    pub fn atomic(&mut self, at: Inst) -> Option<VReg> {
        let (ty, operands) = (self.body[at].ty, self.body.operands(at));
        match self.body[at].op {
            Op::Fence { ordering: Ordering::SequentiallyConsistent, scope: Symbol::EMPTY } => self.serialize(),
            Op::Fence { .. } => {}
            Op::Pair(PairOp::Load(_)) => {
                let (address, results) = (Address::at(self.reg(operands[0])), self.tuple_results(at));
                let halves = [Operand::write(results[0]).fixed(R1), Operand::write(results[1]).fixed(R0)];
                self.build(inst(LPQ), &[address.into()], &halves);
            }
            Op::Load(_) => {
                let address = self.selector.address(operands[0]);
                let value = self.load(ty, address);
                self.pin();
                return Some(value);
            }
            Op::Store(access) => {
                let (address, value) = (self.selector.address(operands[1]), self.reg(operands[0]));
                self.store(self.type_of(operands[0]), value, address);
                self.pin();
                if access.ordering == Ordering::SequentiallyConsistent {
                    self.serialize();
                }
            }
            Op::AtomicRmw(op, _) => {
                let (address, mut value) = (self.selector.address(operands[0]), self.reg(operands[1]));
                if op == RmwOp::Sub {
                    value = self.op(LCGR, &[value.into()]);
                }
                let codes = match op {
                    RmwOp::And => [LAN, LANG],
                    RmwOp::Or => [LAO, LAOG],
                    RmwOp::Xor => [LAX, LAXG],
                    _ => [LAA, LAAG],
                };
                return Some(self.op(by_width(ty == Type::I64, codes), &[value.into(), address.into()]));
            }
            _ => self.compare_and_swap(at),
        }
        None
    }

    fn serialize(&mut self) {
        self.act(if self.has(Features::FAST_SERIALIZATION) { BCR_FAST } else { BCR_SERIALIZE }, &[]);
    }

    fn compare_and_swap(&mut self, at: Inst) {
        let (operands, results) = (self.body.operands(at), self.tuple_results(at));
        let values: SmallVec<[VReg; 4]> = operands[1..].iter().map(|&value| self.reg(value)).collect();
        if let [expected, replacement] = values[..] {
            let code = by_width(bits_of(self.type_of(operands[1])) == 64, [CS, CSG]);
            let address = self.selector.address(operands[0]);
            let seen = self.op(code, &[expected.into(), replacement.into(), address.into()]);
            self.copy(results[0], seen);
        } else {
            // The low word comes first among the operands, and second in a pair.
            let writes = results.iter().zip([R3, R2]).map(|(&vreg, half)| Operand::write(vreg).fixed(half));
            let reads = values.iter().zip([R3, R2, R5, R4]).map(|(&vreg, half)| Operand::read(vreg).fixed(half));
            let address = Address::at(self.reg(operands[0]));
            self.build(inst(CDSG), &[address.into()], &writes.chain(reads).collect::<Vec<_>>());
        }
        let succeeded = self.set(Condition::EQUAL);
        self.copy(results[results.len() - 1], succeeded);
    }
}

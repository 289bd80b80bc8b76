//! Atomic operations. Plain loads and stores already have all but sequential consistency.

use irkit_codegen::machine::{Effects, Operand, VReg};
use irkit_ir::{Inst, Op, Ordering, RmwOp, Symbol};
use smallvec::SmallVec;

use super::build::{Lower, inst, size_of};
use crate::registers::{RAX, RBX, RCX, RDX};
use crate::rows::Code;
use crate::table::Condition;

impl Lower<'_, '_> {
    pub fn atomic(&mut self, at: Inst) -> Option<VReg> {
        let (op, ty, operands) = (self.body[at].op, self.body[at].ty, self.body.operands(at));
        match op {
            Op::Fence { ordering: Ordering::SequentiallyConsistent, scope: Symbol::EMPTY } => {
                self.act(Code::Fence, 0, &[])
            }
            Op::Fence { .. } => {}
            Op::Load(_) => {
                let address = self.selector.address(operands[0]);
                // Of the moves of 16 bytes, only the aligned ones are promised to be atomic.
                let value = match ty.is_vector() {
                    true => {
                        let place = self.memory(address);
                        self.op(Code::VectorMove, 0, &[place])
                    }
                    false => self.load(ty, address),
                };
                self.function.insts.last_mut().expect("there is a load").effects |= Effects::PINNED;
                return Some(value);
            }
            Op::Store(access) => {
                let code =
                    if access.ordering == Ordering::SequentiallyConsistent { Code::Exchange } else { Code::Store };
                let (size, inputs) =
                    (size_of(self.type_of(operands[0])), [self.memory_at(operands[1]), self.reg(operands[0]).into()]);
                self.act(code, size, &inputs);
            }
            Op::AtomicRmw(op, _) => {
                let (place, mut value) = (self.memory_at(operands[0]), self.reg(operands[1]));
                if op == RmwOp::Sub {
                    value = self.op(Code::Negate, size_of(ty).max(4), &[value.into()]);
                }
                return Some(self.op(
                    if op == RmwOp::Xchg { Code::Exchange } else { Code::LockedAdd },
                    size_of(ty),
                    &[place, value.into()],
                ));
            }
            _ => self.compare_exchange(at),
        }
        None
    }

    fn compare_exchange(&mut self, at: Inst) {
        let operands = self.body.operands(at);
        let (place, results) = (self.memory_at(operands[0]), self.tuple_results(at));
        let values: SmallVec<[VReg; 4]> = operands[1..].iter().map(|&value| self.reg(value)).collect();
        if let [expected, replacement] = values[..] {
            let implied = [Operand::write(results[0]).fixed(RAX), Operand::read(expected).fixed(RAX)];
            self.build(
                inst(Code::LockedExchangeIf, size_of(self.type_of(operands[1]))),
                &[place, replacement.into()],
                &implied,
            );
        } else {
            let writes = results.iter().zip([RAX, RDX]).map(|(&vreg, register)| Operand::write(vreg).fixed(register));
            let reads =
                values.iter().zip([RAX, RDX, RBX, RCX]).map(|(&vreg, register)| Operand::read(vreg).fixed(register));
            self.build(inst(Code::LockedExchangePairIf, 8), &[place], &writes.chain(reads).collect::<Vec<_>>());
        }
        let succeeded = self.set(Condition::EQUAL);
        self.copy(results[results.len() - 1], succeeded);
    }
}

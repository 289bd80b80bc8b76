//! Atomic operations, by the mapping of the psABI that has a fence after a sequentially consistent store, as LLVM's does.

use irkit_codegen::machine::{MachineInst, VReg};
use irkit_ir::Ordering::{self, *};
use irkit_ir::{Inst, Op, RmwOp, Symbol};

use super::build::{Lower, inst, sized};
use crate::fields::{ACQUIRE, RELEASE};
use crate::rows::Code::*;

const READS: i64 = 2;
const WRITES: i64 = 1;
const ALL: i64 = READS | WRITES;

fn ordering_bits(ordering: Ordering) -> u8 {
    match ordering {
        Acquire => ACQUIRE,
        Release => RELEASE,
        AcquireRelease | SequentiallyConsistent => ACQUIRE | RELEASE,
        _ => 0,
    }
}

impl Lower<'_, '_> {
    fn fence_if(&mut self, is_needed: bool, before: i64, after: i64) {
        if is_needed {
            self.build(MachineInst { immediate: after << 8 | before, ..inst(FENCE) }, &[], None);
        }
    }

    pub fn atomic(&mut self, at: Inst) -> Option<VReg> {
        let (ty, operands) = (self.body[at].ty, self.body.operands(at));
        match self.body[at].op {
            Op::Fence { scope, .. } if scope != Symbol::EMPTY => {}
            Op::Fence { ordering: AcquireRelease, .. } => _ = self.build(inst(FENCE_TSO), &[], None),
            Op::Fence { ordering, .. } => self.fence_if(
                true,
                if ordering == Acquire { READS } else { ALL },
                if ordering == Release { WRITES } else { ALL },
            ),
            Op::Load(access) => {
                let address = self.selector.address(operands[0]);
                self.fence_if(access.ordering == SequentiallyConsistent, ALL, ALL);
                let value = self.load(ty, address);
                self.pin();
                self.fence_if(access.ordering >= Acquire, READS, ALL);
                return Some(value);
            }
            Op::Store(access) => {
                self.fence_if(access.ordering >= Release, ALL, WRITES);
                self.store_value(operands[0], operands[1], access);
                self.fence_if(access.ordering == SequentiallyConsistent, ALL, ALL);
            }
            Op::AtomicRmw(op, access) => {
                let (address, mut value) = (self.reg(operands[0]), self.reg(operands[1]));
                if op == RmwOp::Sub {
                    value = self.op(NEG, &[value]);
                }
                let code = match op {
                    RmwOp::Xchg => AMOSWAP,
                    RmwOp::And => AMOAND,
                    RmwOp::Or => AMOOR,
                    RmwOp::Xor => AMOXOR,
                    RmwOp::Min => AMOMIN,
                    RmwOp::Max => AMOMAX,
                    RmwOp::UMin => AMOMINU,
                    RmwOp::UMax => AMOMAXU,
                    _ => AMOADD,
                };
                let update = MachineInst { condition: ordering_bits(access.ordering), ..sized(code, ty) };
                return Some(self.value_of(update, &[value, address]));
            }
            Op::CmpXchg { access, failure, .. } => {
                let inputs = [self.reg(operands[0]), self.extend(operands[1], true), self.reg(operands[2])];
                let condition = ordering_bits(access.ordering) | ordering_bits(failure);
                let exchange = MachineInst { condition, ..sized(COMPARE_AND_SWAP, self.type_of(operands[1])) };
                let (seen, results) = (self.value_of(exchange, &inputs), self.tuple_results(at));
                let difference = self.op(XOR, &[seen, inputs[1]]);
                let succeeded = self.with_number(SLTIU, difference, 1);
                self.copy(results[0], seen);
                self.copy(results[1], succeeded);
            }
            op => unreachable!("{} is not legal", op.name()),
        }
        None
    }
}

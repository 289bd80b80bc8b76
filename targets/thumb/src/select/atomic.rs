//! Atomic operations: plain or exclusive accesses between barriers.

use irkit_codegen::machine::{MachineInst, Operand, VReg};
use irkit_ir::{Inst, Op, Ordering, PairOp, RmwOp, Value};
use smallvec::SmallVec;

use super::build::{Lower, conditional, inst, size_of};
use crate::registers::GENERAL;
use crate::rows::Code;
use crate::table::Condition;

/// The instruction that computes what an `atomicrmw` stores, if there is one.
fn update_code(op: RmwOp) -> Option<Code> {
    Some(match op {
        RmwOp::Xchg => Code::Move,
        RmwOp::Add => Code::Add,
        RmwOp::Sub => Code::Sub,
        RmwOp::And => Code::And,
        RmwOp::Or => Code::Or,
        RmwOp::Xor => Code::Xor,
        _ => return None,
    })
}

fn releases(ordering: Ordering) -> bool {
    ordering > Ordering::Monotonic && ordering != Ordering::Acquire
}

fn acquires(ordering: Ordering) -> bool {
    ordering > Ordering::Monotonic && ordering != Ordering::Release
}

impl Lower<'_, '_> {
    fn barrier_if(&mut self, is_needed: bool) {
        if is_needed {
            self.act(if self.system.is_microcontroller() { Code::SystemBarrier } else { Code::Barrier }, &[], 0);
        }
    }

    pub fn atomic(&mut self, at: Inst) -> Option<VReg> {
        let (op, ty, operands) = (self.body[at].op, self.body[at].ty, self.body.operands(at));
        let Some(access) = op.access() else {
            self.barrier_if(!matches!(op, Op::Fence { scope, .. } if scope.is("singlethread")));
            return None;
        };
        self.barrier_if(releases(access.ordering) && !matches!(op, Op::Load(_) | Op::Pair(PairOp::Load(_))));
        let (mut result, mut is_acquiring) = (None, acquires(access.ordering));
        match op {
            Op::Pair(PairOp::Load(_)) if !access.is_atomic() => {
                let (results, address, mark) =
                    (self.tuple_results(at), self.reg(operands[0]), self.function.insts.len());
                self.emit_all(inst(Code::LoadPair, 0), &results, &[address]);
                self.pin_since(mark);
            }
            Op::Pair(PairOp::Store(_)) => {
                let inputs = [operands[0], operands[1], operands[2]].map(|operand| self.reg(operand));
                self.emit_all(inst(Code::StorePair, 0), &[], &inputs);
                self.pin();
            }
            Op::Pair(PairOp::Load(_)) => {
                let (results, address) = (self.tuple_results(at), self.reg(operands[0]));
                self.emit_all(inst(Code::ReservePair, 0), &results, &[address]);
            }
            Op::Load(_) => {
                let (address, mark) = (self.selector.address(operands[0]), self.function.insts.len());
                result = Some(self.load(ty, address, access.align));
                self.pin_since(mark);
            }
            Op::Store(_) => self.store_value(operands[0], operands[1], access),
            Op::AtomicRmw(op, _) => {
                let update = inst(Code::AtomicUpdate, update_code(op).expect("the operation is legal") as i32);
                let (inputs, results) =
                    ([self.reg(operands[0]), self.reg(operands[1])], [self.new_vreg(GENERAL), self.new_vreg(GENERAL)]);
                self.exclusive_loop(MachineInst { size: size_of(ty), ..update }, &results, &inputs);
                result = Some(results[0]);
            }
            _ => {
                is_acquiring |= matches!(op, Op::CmpXchg { failure, .. } | Op::Pair(PairOp::CmpXchg { failure, .. }) if acquires(failure));
                self.compare_exchange(at, operands);
            }
        }
        self.barrier_if(is_acquiring);
        result
    }

    /// Its inputs are read again after its results are written.
    fn exclusive_loop(&mut self, machine: MachineInst, results: &[VReg], inputs: &[VReg]) {
        let operands = results
            .iter()
            .map(|&result| Operand::early_write(result))
            .chain(inputs.iter().map(|&input| Operand::read(input)));
        self.emit(machine, &operands.collect::<SmallVec<[Operand; 8]>>());
    }

    fn compare_exchange(&mut self, at: Inst, operands: &[Value]) {
        let results = self.tuple_results(at);
        let (old, succeeded) = results.split_at(results.len() - 1);
        // An exclusive load zero-extends.
        let inputs: SmallVec<[VReg; 5]> = operands.iter().map(|&operand| self.extend(operand, false)).collect();
        let (code, size) = if old.len() == 2 {
            (Code::ExchangePairIf, 8)
        } else {
            (Code::ExchangeIf, size_of(self.type_of(operands[1])))
        };
        self.exclusive_loop(MachineInst { size, ..inst(code, 0) }, old, &inputs);
        self.emit_all(conditional(inst(Code::SetIf, 0), Condition::EQUAL), succeeded, &[]);
    }
}

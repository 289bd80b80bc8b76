//! Atomic operations: one instruction each with LSE, calls of the routines that look for LSE, or loops.

use irkit_codegen::machine::{MachineInst, Operand, VReg};
use irkit_codegen::platform::features::aarch64::Features;
use irkit_ir::{Inst, Op, Ordering, PairOp, RmwOp, Symbol, Type};
use smallvec::SmallVec;

use super::build::{Lower, bytes_of, inst, with_number};
use crate::atomics::{ACQUIRES, RELEASES};
use crate::names::{Condition, INNER_LOADS, INNER_SHAREABLE};
use crate::rows::Code::*;

fn bits_of(ordering: Ordering) -> u8 {
    match ordering {
        Ordering::Acquire => ACQUIRES,
        Ordering::Release => RELEASES,
        Ordering::AcquireRelease | Ordering::SequentiallyConsistent => ACQUIRES | RELEASES,
        _ => 0,
    }
}

impl Lower<'_, '_> {
    pub fn atomic(&mut self, at: Inst) -> Option<VReg> {
        let (ty, operands) = (self.body[at].ty, self.body.operands(at));
        match self.body[at].op {
            Op::Fence { ordering, scope: Symbol::EMPTY } => {
                self.build(
                    with_number(Barrier, 0, if ordering == Ordering::Acquire { INNER_LOADS } else { INNER_SHAREABLE }),
                    &[],
                );
            }
            Op::Fence { .. } => {}
            Op::Load(access) if bits_of(access.ordering) != 0 => {
                return Some(self.on(LoadAcquire, bytes_of(ty), [operands[0]]));
            }
            Op::Load(_) => {
                let address = self.selector.address(operands[0]);
                let value = self.load_once(ty, address);
                self.pin();
                return Some(value);
            }
            Op::Store(access) if bits_of(access.ordering) != 0 => {
                let inputs = [self.reg(operands[0]), self.reg(operands[1])];
                self.build(inst(StoreRelease, bytes_of(self.type_of(operands[0]))), &inputs);
            }
            Op::Store(access) => {
                self.store_value(operands[0], operands[1], access);
                self.pin();
            }
            Op::AtomicRmw(op, access) => {
                let (address, value) = (self.reg(operands[0]), self.reg(operands[1]));
                return Some(self.update(op, bytes_of(ty), bits_of(access.ordering), address, value));
            }
            Op::CmpXchg { access, failure, .. } | Op::Pair(PairOp::CmpXchg { access, failure }) => {
                self.exchange(at, bits_of(access.ordering) | bits_of(failure))
            }
            op => unreachable!("legalizing leaves no atomic {}", op.name()),
        }
        None
    }

    fn call_outlined(&mut self, stem: &str, size: u8, ordering: u8, arguments: &[VReg]) -> VReg {
        self.call_runtime(
            &format!("__aarch64_{stem}{size}_{}", ["relax", "rel", "acq", "acq_rel"][usize::from(ordering)]),
            arguments,
        )
    }

    fn update(&mut self, op: RmwOp, size: u8, ordering: u8, address: VReg, mut value: VReg) -> VReg {
        // The instruction, what is first done to its operand, and the row in a loop.
        let (code, before, in_loop) = match op {
            RmwOp::Add => (AtomicAdd, None, Add),
            RmwOp::Sub => (AtomicAdd, Some(Negate), Sub),
            RmwOp::And => (AtomicClear, Some(Not), And),
            RmwOp::Or => (AtomicOr, None, Or),
            RmwOp::Xor => (AtomicXor, None, Xor),
            RmwOp::Max => (AtomicSignedMax, None, Move),
            RmwOp::Min => (AtomicSignedMin, None, Move),
            RmwOp::UMax => (AtomicUnsignedMax, None, Move),
            RmwOp::UMin => (AtomicUnsignedMin, None, Move),
            _ => (AtomicExchange, None, Move),
        };
        if !self.features.intersects(Features::LSE | Features::OUTLINE_ATOMICS) {
            return self.value_of(
                MachineInst { condition: ordering, ..with_number(UpdateLoop, size, in_loop as i64) },
                &[address, value],
            );
        }
        if let Some(before) = before {
            value = self.op(before, size.max(4), &[value]);
        }
        match self.features.contains(Features::LSE) {
            true => self.op_with(code, size, &[value, address], ordering.into()),
            false => self.call_outlined(code.row().mnemonic(), size, ordering, &[value, address]),
        }
    }

    fn exchange(&mut self, at: Inst, ordering: u8) {
        let (operands, results) = (self.body.operands(at), self.tuple_results(at));
        if let &[address, expected, new] = operands {
            let size = bytes_of(self.type_of(new));
            let (address, expected, new) = (self.reg(address), self.extend(expected, false, Type::I64), self.reg(new));
            let is_loop = !self.features.intersects(Features::LSE | Features::OUTLINE_ATOMICS);
            let seen = match self.features.contains(Features::LSE) {
                _ if is_loop => self.value_of(
                    MachineInst { condition: ordering, ..inst(ExchangeLoop, size) },
                    &[address, expected, new],
                ),
                true => self.op_with(ExchangeIf, size, &[expected, new, address], ordering.into()),
                false => self.call_outlined("cas", size, ordering, &[expected, new, address]),
            };
            if !is_loop {
                self.build(inst(Compare, size.max(4)), &[seen, expected]);
            }
            self.copy(results[0], seen);
        } else {
            let mut all: SmallVec<[Operand; 8]> = results[..2].iter().map(|&word| Operand::early_write(word)).collect();
            all.extend(operands.iter().map(|&value| Operand::read(self.reg(value))));
            self.emit(MachineInst { condition: ordering, ..inst(ExchangePairLoop, 8) }, &all);
        }
        let succeeded = self.set(Condition::EQUAL);
        self.copy(results[results.len() - 1], succeeded);
    }
}

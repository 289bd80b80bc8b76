//! Takes the operands of a machine instruction to the fields of its row.

use irkit_codegen::machine::{AddressShape, MachineInst, Operand, Reference};

use super::Emitter;
use crate::forms::{Masking, Variant};
use crate::instruction::{Instruction, Memory, Modifier, Rm};
use crate::registers::number_of;
use crate::rows::Code;
use crate::table::{Access, Condition, Field};

#[inline(always)]
fn without_operands(code: Code, inst: &MachineInst) -> Instruction {
    Instruction { condition: Condition(inst.condition), immediate: inst.immediate, ..Instruction::new(code, inst.size) }
}

impl Emitter<'_, '_> {
    #[inline(always)]
    fn address_of(&self, inst: &MachineInst, shape: AddressShape, operands: &[Operand]) -> Rm {
        let origin = match inst.reference {
            Reference::None => Memory::default(),
            Reference::Symbol(symbol) => Memory { symbol: Some(symbol), ..Memory::default() },
            in_frame => self.in_frame(in_frame),
        };
        let from_end = |count: usize| operands[operands.len() - count].register();
        Rm::Memory(Memory {
            base: if shape.has_base { Some(from_end(shape.register_count())) } else { origin.base },
            index: shape.has_index.then(|| from_end(1)),
            shift: shape.shift,
            offset: origin.offset + inst.offset,
            modifier: Modifier::ALL[inst.modifier as usize],
            ..origin
        })
    }

    #[inline(always)]
    fn register_or_slot(&self, operand: Operand) -> Rm {
        let slot = || Reference::Slot(self.function.spill_slots[operand.vreg].expect("a value has a place"));
        operand.assigned().map_or_else(|| Rm::Memory(self.in_frame(slot())), Rm::Register)
    }

    /// For a [general](crate::table::Row::is_general) row.
    #[inline(always)]
    pub(super) fn resolve_general(&self, code: Code, inst: &MachineInst) -> Instruction {
        let (operands, numbers) = (self.function.operands(inst), code.row().digest.operands(inst.address.is_some()));
        let mut resolved = without_operands(code, inst);
        if let Some(number) = numbers.reg {
            resolved.reg = operands[usize::from(number)].register();
        }
        match (inst.address, numbers.rm) {
            (Some(shape), _) => resolved.rm = self.address_of(inst, shape, operands),
            (None, Some(number)) => resolved.rm = self.register_or_slot(operands[usize::from(number)]),
            (None, None) => {}
        }
        resolved
    }

    pub(super) fn resolve(&self, code: Code, inst: &MachineInst) -> Instruction {
        let (operands, mut next, mut resolved) = (self.function.operands(inst), 0, without_operands(code, inst));
        if resolved.row.has_variants {
            (resolved.condition, resolved.variant) = (Condition(0), Variant(inst.condition));
        }
        let (args, masking) = (resolved.row.args(self.has_avx), resolved.variant.masking());
        for arg in args {
            match (arg.field, inst.address) {
                (Field::Immediate(_) | Field::Named(_), _) => continue,
                (Field::Vex, _) if arg.access == Access::Ignore => {
                    // The source is needed anyway, so waiting for it costs nothing.
                    let source = operands.get(next).filter(|_| inst.address.is_none() && args[2].is_xmm());
                    resolved.vex = source.and_then(|source| source.assigned()).unwrap_or(resolved.reg);
                    continue;
                }
                (Field::Selector, _) => resolved.immediate = i64::from(number_of(operands[next].register())) << 4,
                (Field::Rm | Field::RmMemory | Field::RmLanes, Some(shape)) => {
                    resolved.rm = self.address_of(inst, shape, operands);
                    continue;
                }
                (Field::Rm | Field::RmMemory | Field::RmRegister | Field::RmLanes, _) => {
                    resolved.rm = self.register_or_slot(operands[next])
                }
                (Field::Vex, _) => resolved.vex = operands[next].register(),
                (Field::Reg | Field::Both | Field::Opcode, _) => resolved.reg = operands[next].register(),
            }
            next += 1 + usize::from(arg.access_under(masking) == Access::Modify);
        }
        if masking != Masking::None {
            resolved.mask = operands[next].register();
        }
        resolved
    }
}

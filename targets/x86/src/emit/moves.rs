//! A shortcut into machine code for loads and stores of general registers, which are half of all unoptimized code. Builds with
//! assertions compare each with what the table of rows gives.

use irkit_codegen::machine::{AddressShape, MachineInst, Opcode, Reference};

use super::Emitter;
use crate::instruction::{Instruction, Memory, Modifier};
use crate::rows::Code;

impl Emitter<'_, '_> {
    /// Writes a move of 4 or 8 bytes between a register and a place at a base and an offset. Returns false for all else.
    #[inline(always)]
    pub(super) fn plain_move(&mut self, inst: &MachineInst) -> bool {
        let [is_load, is_store] = [Code::Load, Code::Store].map(|code| inst.opcode == Opcode::Target(code as u16));
        if !(is_load | is_store) || inst.size < 4 || inst.modifier != Modifier::Direct as u8 || self.assembler.is_text()
        {
            return false;
        }
        let (register, origin) = match (inst.address, inst.reference, self.function.operands(inst)) {
            (Some(_), slot @ Reference::Slot(_), [value]) => (value.register(), self.in_frame(slot)),
            (Some(AddressShape { has_base: true, .. }), Reference::None, [value, base]) => {
                (value.register(), Memory::at(base.register(), 0))
            }
            _ => return false,
        };
        let Some(base) = origin.base else { return false };
        let offset = origin.offset + inst.offset;
        let prefix = u8::from(inst.size == 8) << 3 | register.0 >> 3 << 2 | base.0 >> 3;
        // `rbp` and `r13` always have an offset, and `rsp` and `r12` a byte that says that there is no index.
        let mode = u8::from(offset != 0 || base.0 & 7 == 5) + u8::from(i8::try_from(offset).is_err());
        let (opcode, needs_index) = (if is_load { 0x8b } else { 0x89 }, base.0 & 7 == 4);
        let head = u32::from_le_bytes([0x40 | prefix, opcode, mode << 6 | (register.0 & 7) << 3 | base.0 & 7, 0x24]);
        let (skipped, head_size) = (usize::from(prefix == 0), 3 + usize::from(needs_index));
        let bytes = (u64::from(head) & (u64::MAX >> (64 - 8 * head_size))
            | u64::from(offset as u32) << (8 * head_size))
            >> (8 * skipped);
        let out = self.assembler.out();
        let start = out.len();
        out.extend_from_slice(&bytes.to_le_bytes());
        out.truncate(start + head_size - skipped + usize::from(mode * mode));
        if cfg!(debug_assertions) {
            let (code, written) = (if is_load { Code::Load } else { Code::Store }, out.split_off(start));
            self.put(Instruction::new(code, inst.size).reg(register).rm(Memory::at(base, offset)));
            assert_eq!(self.assembler.out()[start..], written, "the shortcut writes what the row says");
        }
        true
    }
}

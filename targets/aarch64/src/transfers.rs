//! Writes loads and stores: each in the mode that its address needs, and two neighbours as one.

use irkit_codegen::encode::fixed::fit;
use irkit_codegen::machine::{Effects, MachineInst, Opcode, PReg, Reference, RegClass};

use crate::emit::{Emitter, unit};
use crate::fields::Instruction;
use crate::formats::Fixup;
use crate::memory::*;
use crate::registers::{GENERAL, V0, VECTOR, X17, ZERO};
use crate::rows::Code;

/// What the `condition` of an access says about its index: that it is whole, or how its 32 bits are extended.
pub const WHOLE_INDEX: u8 = 0;
pub const UNSIGNED_INDEX: u8 = 1;
pub const SIGNED_INDEX: u8 = 2;

#[derive(Clone, Copy)]
pub struct Memory {
    pub base: PReg,
    pub offset: i64,
}

impl Memory {
    #[inline]
    pub const fn at(base: PReg, offset: i64) -> Memory {
        Memory { base, offset }
    }

    #[inline]
    pub fn plus(self, offset: i64) -> Memory {
        Memory::at(self.base, self.offset + offset)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Load,
    LoadSigned,
    Store,
}

#[derive(Clone, Copy)]
pub struct Transfer {
    pub direction: Direction,
    pub size: u8,
    pub register: PReg,
    pub memory: Memory,
}

/// Whether one access of so many bytes can have an offset.
#[inline]
pub fn reaches(offset: i64, size: u8) -> bool {
    fit(offset, 12, size.trailing_zeros() as u8, false).is_some() || (-256..256).contains(&offset)
}

impl Transfer {
    #[inline]
    fn is_float(self) -> bool {
        (V0.0..ZERO.0).contains(&self.register.0)
    }

    #[inline]
    pub fn modes(self) -> &'static Modes {
        match (self.direction, self.is_float()) {
            (Direction::LoadSigned, _) => &LOAD_SIGNED,
            (Direction::Load, false) => &LOAD,
            (Direction::Load, true) => &LOAD_FLOAT,
            (Direction::Store, false) => &STORE,
            (Direction::Store, true) => &STORE_FLOAT,
        }
    }

    pub fn pairs(self) -> &'static Pairs {
        [&LOAD_PAIR, &LOAD_FLOATS, &STORE_PAIR, &STORE_FLOATS]
            [2 * usize::from(self.direction == Direction::Store) + usize::from(self.is_float())]
    }

    /// Both as one instruction, if `next` may follow at once.
    pub fn paired_with(self, next: Transfer) -> Option<Instruction> {
        let (low, high) = if self.memory.offset < next.memory.offset { (self, next) } else { (next, self) };
        let is_alike = (self.direction, self.size, self.is_float(), self.memory.base)
            == (next.direction, next.size, next.is_float(), next.memory.base);
        let is_free = self.direction == Direction::Store
            || self.direction == Direction::Load && ![next.register, next.memory.base].contains(&self.register);
        if !is_alike || !is_free || high.memory.offset - low.memory.offset != self.size.into() {
            return None;
        }
        let row = if low.memory.offset == 0 { &self.pairs().plain } else { &self.pairs().offset };
        Some(Instruction::new(
            row,
            self.size,
            &[unit(low.register), unit(high.register), unit(low.memory.base), low.memory.offset],
        ))
        .filter(|pair| pair.bits().is_some())
    }
}

impl Emitter<'_, '_> {
    #[inline]
    pub fn spill(&self, class: RegClass, register: PReg, slot: Reference, is_load: bool) -> Transfer {
        let direction = if is_load { Direction::Load } else { Direction::Store };
        Transfer { direction, size: if class == VECTOR { 16 } else { 8 }, register, memory: self.in_frame(slot) }
    }

    /// With any offset.
    #[inline]
    pub fn put_transfer(&mut self, transfer: Transfer) {
        let (Transfer { size, register, memory: Memory { base, offset }, .. }, modes) = (transfer, transfer.modes());
        let row = match offset {
            0 => &modes.plain,
            _ if fit(offset, 12, size.trailing_zeros() as u8, false).is_some() => &modes.scaled,
            -256..256 => &modes.unscaled,
            _ => return self.put_far(transfer),
        };
        self.put(Instruction::new(row, size, &[unit(register), unit(base), offset]));
    }

    #[cold]
    fn put_far(&mut self, transfer: Transfer) {
        let rest = Some(transfer.memory.offset & 0xfff).filter(|&low| reaches(low, transfer.size)).unwrap_or(0);
        self.locate(X17, transfer.memory.plus(-rest));
        self.put_transfer(Transfer { memory: Memory::at(X17, rest), ..transfer });
    }

    /// An address without its index and its symbol.
    #[inline]
    fn memory_of(&self, machine: &MachineInst) -> Option<Memory> {
        let (shape, operands) = (machine.address?, self.function.operands(machine));
        let start = match shape.has_base {
            true => Memory::at(operands[operands.len() - shape.register_count()].register(), 0),
            false => self.in_frame(machine.reference),
        };
        Some(start.plus(machine.offset.into()))
    }

    #[inline]
    fn transfer_of(&self, machine: &MachineInst) -> Option<Transfer> {
        let first = || self.function.operands(machine)[0];
        let (direction, register) = match Code::of(machine) {
            None if matches!(machine.opcode, Opcode::Spill | Opcode::Reload) => {
                return Some(self.spill(
                    self.function.class(first().vreg),
                    first().register(),
                    machine.reference,
                    machine.opcode == Opcode::Reload,
                ));
            }
            Some(Code::Load | Code::LoadFloat | Code::LoadVector) => (Direction::Load, first().register()),
            Some(Code::LoadSigned) => (Direction::LoadSigned, first().register()),
            Some(Code::Store | Code::StoreFloat | Code::StoreVector) => (Direction::Store, first().register()),
            Some(Code::StoreZero) => (Direction::Store, ZERO),
            _ => return None,
        };
        Some(Transfer { direction, size: machine.size, register, memory: self.memory_of(machine)? })
    }

    #[inline]
    pub fn with_address(&mut self, code: Code, machine: &MachineInst) {
        let (operands, shape) = (self.function.operands(machine), machine.address.expect("the row has an address"));
        if code == Code::Locate {
            return self.locate(operands[0].register(), self.memory_of(machine).expect("the row has an address"));
        }
        let transfer = self.transfer_of(machine).expect("the row is an access");
        let (size, registers) = (transfer.size, [unit(transfer.register), unit(transfer.memory.base)]);
        match machine.reference {
            Reference::Symbol(symbol) => self.put_symbolic(
                Instruction::new(&transfer.modes().scaled, size, &registers),
                Fixup::low_of(size),
                symbol,
                machine.offset.into(),
            ),
            _ if shape.has_index => {
                let (modes, is_shifted) = (transfer.modes(), shape.shift != 0);
                let (row, shift) = match machine.condition {
                    WHOLE_INDEX => (if is_shifted { &modes.shifted } else { &modes.indexed }, 0),
                    extension => (&modes.extended, i64::from(extension == SIGNED_INDEX) << 1 | i64::from(is_shifted)),
                };
                self.put(Instruction::new(
                    row,
                    size,
                    &[registers[0], registers[1], unit(operands[operands.len() - 1].register()), shift],
                ));
            }
            _ => self.put_transfer(transfer),
        }
    }

    /// One with a base and an offset that may be merged with another instruction.
    #[inline]
    fn plain_transfer(&self, machine: &MachineInst) -> Option<Transfer> {
        let is_plain = !machine.effects.contains(Effects::PINNED)
            && !matches!(machine.reference, Reference::Symbol(_))
            && machine.address.is_none_or(|shape| !shape.has_index);
        self.transfer_of(machine).filter(|_| is_plain)
    }

    /// The number that an instruction adds to the base of an access, if the access can do that too.
    fn step_of(&self, machine: &MachineInst, transfer: Transfer) -> Option<i64> {
        let step = match Code::of(machine)? {
            Code::AddNumber => machine.immediate,
            Code::SubNumber => -machine.immediate,
            _ => return None,
        };
        let is_in_place =
            self.function.operands(machine).iter().all(|operand| {
                operand.register() == transfer.memory.base && self.function.class(operand.vreg) == GENERAL
            });
        (is_in_place && machine.size == 8 && transfer.register != transfer.memory.base && (-256..256).contains(&step))
            .then_some(step)
    }

    pub fn fuse_transfers(&mut self, first: &MachineInst, second: &MachineInst) -> bool {
        let stepping = |sum: &MachineInst, transfer: Transfer, is_sum_first: bool| {
            let (step, offset) = (self.step_of(sum, transfer)?, transfer.memory.offset);
            let row = match offset + if is_sum_first { step } else { 0 } {
                0 => &transfer.modes().after,
                from_old if from_old == step => &transfer.modes().before,
                _ => return None,
            };
            Some(Instruction::new(row, transfer.size, &[unit(transfer.register), unit(transfer.memory.base), step]))
        };
        let fused = match (self.plain_transfer(first), self.plain_transfer(second)) {
            (Some(first), Some(second)) => first.paired_with(second),
            (Some(transfer), None) => stepping(second, transfer, false),
            (None, Some(transfer)) => stepping(first, transfer, true),
            (None, None) => None,
        };
        let Some(fused) = fused else { return false };
        self.assembler.locate(second.source);
        self.put(fused);
        true
    }
}

//! The stack frame, with its prologue and epilogues.
//!
//! From the stack arguments that were received down: the return address and the frame pointer, the other saved registers,
//! the slots, dynamic `alloca`s, and the stack arguments of calls. That is the order of Apple's compact unwind tables.

use irkit_codegen::emit::UnwindEvent;
use irkit_codegen::encode::Emitter as _;
use irkit_codegen::machine::{Areas, MachineFunction, MachineInst, PReg, Reference, Units};
use irkit_codegen::settings::number_attribute;
use irkit_codegen::{Result, unsupported};
use irkit_ir::AttrSet;
use smallvec::SmallVec;

use crate::AArch64Isa;
use crate::abi::STACK_ALIGN;
use crate::emit::{Emitter, unit};
use crate::fields::Instruction;
use crate::names::Condition;
use crate::registers::*;
use crate::rows::Code::*;
use crate::transfers::{Direction, Memory, Transfer};

/// The bytes above the stack pointer that a caller which probes may leave untouched.
const MAX_UNPROBED: i64 = 1024;
/// The most that one load or store moves the stack pointer by.
const MAX_STEP: i64 = 240;

/// What a function's attributes ask for against attacks.
#[derive(Clone, Copy)]
pub struct Protection {
    pub marks_targets: bool,
    /// The return address is signed if it is saved, or always.
    pub signs_calling: bool,
    signs_all: bool,
    /// The size of the guard below the stack, if no part of it may be skipped.
    pub probe_size: Option<i64>,
}

impl Protection {
    pub fn of(attrs: AttrSet) -> Protection {
        let (signing, size) =
            (attrs.string("sign-return-address"), number_attribute(attrs, "stack-probe-size").unwrap_or(4096));
        Protection {
            marks_targets: attrs.string("branch-target-enforcement").is_some_and(|value| value != b"false"),
            signs_calling: signing.is_some_and(|scope| scope != b"none"),
            signs_all: signing == Some(b"all"),
            probe_size: (attrs.string("probe-stack") == Some(b"inline-asm"))
                .then_some(size.clamp(16, 1 << 23) as i64 & -16),
        }
    }
}

pub struct Layout {
    /// Each entry takes 16 bytes, from the top: the register at the higher address, if there are two, and the other.
    saved: SmallVec<[(Option<PReg>, PReg); 10]>,
    areas: Areas,
    signs: bool,
}

impl Layout {
    pub fn new(function: &mut MachineFunction, isa: &AArch64Isa) -> Result<Layout> {
        if function.frame.has_frame_pointer && function.assembly_names(FRAME_POINTER) {
            unsupported!("inline assembly that uses x29 in a function with a frame pointer");
        }
        let (mut units, frame) = (function.saved_units(), &mut function.frame);
        // Apple's tables know only whole pairs.
        if isa.is_darwin {
            let partner =
                |register: PReg| PReg(if register.0 < V0.0 { ((register.0 + 1) ^ 1) - 1 } else { register.0 ^ 1 });
            units |= (units & SAVED.without(FRAME_POINTER.bit())).iter().map(partner).collect();
        }
        let saves_link = frame.has_calls || frame.has_frame_pointer || frame.written.contains(LINK);
        let record = [(LINK, saves_link), (FRAME_POINTER, frame.has_frame_pointer || units.contains(FRAME_POINTER))];
        let record = record.into_iter().filter(|pair| pair.1).map(|pair| pair.0);
        let general: SmallVec<[PReg; 12]> = record.chain((units & Units::run(X0, FRAME_POINTER.0)).iter()).collect();
        let floats: SmallVec<[PReg; 8]> = (units & VECTOR_UNITS).iter().collect();
        let entry = |pair: &[PReg]| (pair.get(1).map(|_| pair[0]), pair[pair.len() - 1]);
        let saved = general.chunks(2).chain(floats.chunks(2)).map(entry).collect();
        let signs = !frame.is_naked && (isa.protection.signs_all || isa.protection.signs_calling && saves_link);
        Ok(Layout { saved, areas: Areas::new(frame, STACK_ALIGN.round_up(frame.outgoing_size), STACK_ALIGN)?, signs })
    }

    #[inline]
    fn saved_size(&self) -> i64 {
        16 * self.saved.len() as i64
    }

    #[inline]
    fn size(&self) -> i64 {
        self.saved_size() + i64::from(self.areas.size)
    }

    /// Each saved register with its offset from the top.
    fn places(&self) -> Vec<(u16, i32)> {
        let places = self.saved.iter().zip(1..).flat_map(|(&(high, low), count)| {
            high.map(|high| (high, 8 - 16 * count)).into_iter().chain([(low, -16 * count)])
        });
        places.map(|(register, offset)| (dwarf_number(register), offset)).collect()
    }
}

/// Where the prologue of a variadic function copies its spare registers: the ends of the general and of the vector ones.
pub fn variadic_ends(spare: Units) -> [i64; 2] {
    let vectors = 16 * i64::from((spare & VECTOR_UNITS).count());
    [vectors + 16 * i64::from((spare & GENERAL_ARGUMENTS).count().div_ceil(2)), vectors]
}

impl Emitter<'_, '_> {
    #[inline]
    fn counted_from(&self, reference: Reference, uses_frame_pointer: bool) -> Memory {
        let layout = &self.layout;
        let bottom = if uses_frame_pointer { Memory::at(FRAME_POINTER, 16 - layout.size()) } else { Memory::at(SP, 0) };
        match reference {
            Reference::Slot(slot) => bottom.plus(layout.areas.offset_of(&self.function.frame, slot).into()),
            Reference::Incoming => bottom.plus(layout.size()),
            Reference::Outgoing => Memory::at(SP, 0),
            Reference::DynamicArea => Memory::at(SP, layout.areas.below.into()),
            _ => unreachable!("the reference is in the frame"),
        }
    }

    /// Offsets from the stack pointer are positive, and so reach further.
    #[inline]
    pub fn in_frame(&self, reference: Reference) -> Memory {
        self.counted_from(reference, self.function.frame.is_dynamic)
    }

    pub fn in_frame_for_debugger(&self, reference: Reference) -> Memory {
        self.counted_from(reference, self.function.frame.has_frame_pointer)
    }

    /// Apple's compact tables describe only the finished frame.
    fn note_step(&mut self, event: UnwindEvent) {
        if !self.isa.is_darwin {
            self.assembler.unwind(event);
        }
    }

    /// Stores or loads the saved registers. The lowest entry also moves the stack pointer past all of them.
    fn transfer_saved(&mut self, direction: Direction) {
        let (count, size, is_store) =
            (self.layout.saved.len(), self.layout.saved_size(), direction == Direction::Store);
        let (is_large, mut entries) = (size > MAX_STEP, 0..count);
        while let Some(index) = if is_store { entries.next_back() } else { entries.next() } {
            let ((high, register), offset) = (self.layout.saved[index], size - 16 * (index as i64 + 1));
            let (low, step) = (
                Transfer { direction, size: 8, register, memory: Memory::at(SP, offset) },
                if is_store { -size } else { size },
            );
            if is_large && offset == 0 && is_store {
                self.locate(SP, Memory::at(SP, step));
            }
            match high {
                Some(high) if offset == 0 && !is_large => {
                    let row = if is_store { &low.pairs().before } else { &low.pairs().after };
                    self.put(Instruction::new(row, 8, &[unit(register), unit(high), unit(SP), step]));
                }
                None if offset == 0 && !is_large => {
                    let row = if is_store { &low.modes().before } else { &low.modes().after };
                    self.put(Instruction::new(row, 8, &[unit(register), unit(SP), step]));
                }
                Some(register) => self.put(
                    low.paired_with(Transfer { register, memory: low.memory.plus(8), ..low })
                        .expect("the pair is in reach"),
                ),
                None => self.put_transfer(low),
            }
            if is_large && offset == 0 && !is_store {
                self.locate(SP, Memory::at(SP, step));
            }
            if offset == 0 {
                self.note_step(UnwindEvent::CfaOffset(if is_store { size as i32 } else { 0 }));
            }
        }
    }

    pub fn set_frame_up(&mut self) {
        let (frame, saved_size, size) = (&self.function.frame, self.layout.saved_size(), self.layout.size());
        if self.layout.signs {
            self.op(SignLink, 0, &[]);
            self.assembler.unwind(UnwindEvent::ToggleSigning);
        }
        self.transfer_saved(Direction::Store);
        if frame.has_frame_pointer {
            self.locate(FRAME_POINTER, Memory::at(SP, saved_size - 16));
            self.assembler.unwind(UnwindEvent::Cfa { register: dwarf_number(FRAME_POINTER), offset: 16 });
        }
        self.allocate(size - saved_size);
        if !frame.has_frame_pointer && size > 0 && (size > saved_size || self.isa.is_darwin) {
            self.assembler.unwind(UnwindEvent::CfaOffset(size as i32));
        }
        for (register, offset) in self.layout.places() {
            self.assembler.unwind(UnwindEvent::Saved { register, offset });
        }
        if let Some((slot, spare)) = frame.variadic_area {
            self.save_arguments(self.in_frame(Reference::Slot(slot)), spare);
        }
    }

    fn save_arguments(&mut self, area: Memory, spare: Units) {
        for ((registers, size), end) in
            [(GENERAL_ARGUMENTS, 8), (VECTOR_ARGUMENTS, 16)].into_iter().zip(variadic_ends(spare))
        {
            let place = |register: PReg| area.plus(end - i64::from(size) * i64::from(8 - register.0 % 8));
            let stores: SmallVec<[Transfer; 8]> = (spare & registers)
                .iter()
                .map(|register| Transfer { direction: Direction::Store, size, register, memory: place(register) })
                .collect();
            for pair in stores.chunks(2) {
                match pair.get(1).and_then(|&next| pair[0].paired_with(next)) {
                    Some(both) => self.put(both),
                    None => pair.iter().for_each(|&store| self.put_transfer(store)),
                }
            }
        }
    }

    fn touch_stack(&mut self) {
        self.put_transfer(Transfer { direction: Direction::Load, size: 8, register: ZERO, memory: Memory::at(SP, 0) });
    }

    fn allocate(&mut self, size: i64) {
        let (frame, probe_size) = (&self.function.frame, self.isa.protection.probe_size);
        if probe_size.is_none_or(|page| size <= page) {
            self.locate(SP, Memory::at(SP, -size));
            // What this function leaves untouched adds to what its caller did, unless it has saved a register.
            if probe_size.is_some() && (size > MAX_UNPROBED || frame.is_dynamic) {
                self.touch_stack();
            }
            return;
        }
        self.locate(X16, Memory::at(SP, -size));
        if !frame.has_frame_pointer {
            self.note_step(UnwindEvent::Cfa { register: dwarf_number(X16), offset: self.layout.size() as i32 });
        }
        self.probe_down_to(unit(X16));
        if !frame.has_frame_pointer {
            self.note_step(UnwindEvent::CfaRegister(dwarf_number(SP)));
        }
    }

    /// Moves the stack pointer down to an address, touching each page so that none of a guard is skipped.
    pub fn probe_down_to(&mut self, end: i64) {
        let (again, page) = (self.new_label(), self.isa.protection.probe_size.expect("the function probes"));
        self.assembler.bind(again);
        self.touch_stack();
        self.locate(SP, Memory::at(SP, -page));
        self.op(CompareStack, 8, &[unit(SP), end]);
        self.branch(BranchIf, 0, &[Condition::HIGHER.0.into()], again);
        self.op(MoveStack, 8, &[unit(SP), end]);
        self.touch_stack();
    }

    /// Writes the epilogue and the return or tail call.
    pub fn leave_frame(&mut self, inst: &MachineInst, is_last: bool) {
        let (frame, saved_size, size) = (&self.function.frame, self.layout.saved_size(), self.layout.size());
        let remembers = !is_last && (size > 0 || self.layout.signs);
        if remembers {
            self.note_step(UnwindEvent::RememberState);
        }
        self.locate(
            SP,
            if frame.is_dynamic {
                Memory::at(FRAME_POINTER, 16 - saved_size)
            } else {
                Memory::at(SP, size - saved_size)
            },
        );
        if frame.has_frame_pointer || size > saved_size {
            self.note_step(UnwindEvent::Cfa { register: dwarf_number(SP), offset: saved_size as i32 });
        }
        self.transfer_saved(Direction::Load);
        self.layout.places().into_iter().for_each(|place| self.note_step(UnwindEvent::Restored(place.0)));
        if self.layout.signs {
            self.op(CheckLink, 0, &[]);
            self.note_step(UnwindEvent::ToggleSigning);
        }
        self.row(inst, &[]);
        if remembers {
            self.note_step(UnwindEvent::RestoreState);
        }
    }
}

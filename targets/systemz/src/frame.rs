//! The stack frame, with its prologue and epilogues.
//!
//! From the stack pointer up: the save area for callees, the stack arguments of calls, dynamic `alloca`s, slots, the
//! save area that the caller provides, and the stack arguments that were received. General registers are saved in the
//! caller's area. The frame pointer, if there is one, is the stack pointer as the prologue left it.

use irkit_codegen::emit::UnwindEvent;
use irkit_codegen::encode::Emitter as _;
use irkit_codegen::machine::{Areas, MachineFunction, MachineInst, PReg, Reference, Slot, Units};
use irkit_codegen::settings::number_attribute;
use irkit_codegen::{Result, unsupported};
use irkit_ir::AttrSet;

use crate::abi::{FLOAT_ARGUMENTS, SAVE_AREA_SIZE, STACK_ALIGN, save_area_offset};
use crate::emit::Emitter;
use crate::features::Features;
use crate::instruction::{Instruction, Memory};
use crate::registers::*;
use crate::rows::Code;
use crate::table::{Condition, LONG_DISPLACEMENT};

/// The word of a save area that the ABI leaves to compilers.
pub const BORROWED_REGISTER: i32 = 8;
/// What a function that calls nothing keeps of the save area: the back chain and that word.
const LEAF_AREA_SIZE: u64 = 16;
const PAGE: u64 = 4096;

pub struct Layout {
    /// It and all general registers after it are saved.
    first_saved: Option<PReg>,
    saved_floats: Vec<(PReg, Slot)>,
    size: i32,
    areas: Areas,
    /// The size of the guard below the stack.
    probe_size: i32,
}

impl Layout {
    pub fn new(function: &mut MachineFunction, attrs: AttrSet) -> Result<Layout> {
        if function.frame.has_frame_pointer && function.assembly_names(FRAME_POINTER) {
            unsupported!("inline assembly that uses r11 in a function with a frame pointer");
        }
        // Assembly that changes `r14` may well call something.
        function.frame.has_calls |= !function.frame.is_naked && function.assembly_names(RETURN_ADDRESS);
        let (mut saved, frame) = (function.saved_units(), &mut function.frame);
        let include = |register: PReg, is_saved: bool| if is_saved { register.bit() } else { Units::NONE };

        saved |= include(RETURN_ADDRESS, frame.has_calls || frame.written.contains(RETURN_ADDRESS))
            | include(FRAME_POINTER, frame.has_frame_pointer);
        let saved_floats =
            (saved & SAVED_FLOAT).iter().map(|register| (register, frame.add_slot(8, STACK_ALIGN))).collect();
        let is_leaf = !frame.has_calls && !frame.is_dynamic;
        let below = if is_leaf { LEAF_AREA_SIZE } else { SAVE_AREA_SIZE as u64 + frame.outgoing_size };
        let areas = Areas::new(frame, below, STACK_ALIGN)?;
        Ok(Layout {
            first_saved: lowest_general(saved & SAVED_GENERAL),
            saved_floats,
            size: if areas.size == LEAF_AREA_SIZE as i32 { 0 } else { areas.size },
            areas,
            probe_size: number_attribute(attrs, "stack-probe-size").unwrap_or(PAGE).clamp(8, 1 << 30) as i32 & -8,
        })
    }
}

fn lowest_general(units: Units) -> Option<PReg> {
    (units & Units::from_list(0xffff)).iter().min_by_key(|&register| number(register))
}

fn add(register: PReg, bytes: i32) -> Instruction {
    Instruction::new(if i16::try_from(bytes).is_ok() { Code::AGHI } else { Code::AGFI }, &[register]).with(bytes.into())
}

fn in_save_area(code: Code, registers: &[PReg], area: Memory) -> Instruction {
    Instruction::new(code, registers).at(area.plus(save_area_offset(registers[0])))
}

impl Emitter<'_, '_> {
    fn frame_base(&self) -> PReg {
        if self.function.frame.has_frame_pointer { FRAME_POINTER } else { STACK_POINTER }
    }

    #[inline]
    pub fn in_frame(&self, reference: Reference) -> Memory {
        let (frame, layout) = (&self.function.frame, &self.layout);
        match reference {
            Reference::Slot(slot) => Memory::at(self.frame_base(), layout.areas.offset_of(frame, slot)),
            Reference::Incoming => Memory::at(self.frame_base(), layout.size + SAVE_AREA_SIZE),
            Reference::Outgoing => Memory::at(STACK_POINTER, SAVE_AREA_SIZE),
            Reference::DynamicArea => Memory::at(STACK_POINTER, layout.areas.below),
            _ => unreachable!("the reference is in the frame"),
        }
    }

    pub fn set_frame_up(&mut self) {
        let (frame, size, top) = (&self.function.frame, self.layout.size, Memory::at(STACK_POINTER, 0));
        let spare = frame.variadic_area.map_or(Units::NONE, |area| area.1);
        for register in FLOAT_ARGUMENTS.into_iter().filter(|&register| spare.contains(register)) {
            self.put(in_save_area(Code::STD, &[register], top));
        }
        let first_spare = lowest_general(spare);
        if let Some(first) = first_spare.or(self.layout.first_saved) {
            self.put(in_save_area(Code::STMG, &[first, STACK_POINTER], top));
        }
        for register in self.layout.first_saved.into_iter().flat_map(|first| number(first)..16) {
            let offset = save_area_offset(general(register)) - SAVE_AREA_SIZE;
            self.assembler.unwind(UnwindEvent::Saved { register: register.into(), offset });
        }
        if size > 0 {
            // Without a rule, an unwinder would take the frame's address for the caller's stack pointer.
            if self.layout.first_saved.is_none() {
                self.assembler
                    .unwind(UnwindEvent::Derived { register: dwarf_number(STACK_POINTER), offset: -SAVE_AREA_SIZE });
            }
            self.allocate(size);
        }
        if frame.has_frame_pointer {
            self.put(Instruction::new(Code::LGR, &[FRAME_POINTER, STACK_POINTER]));
            self.assembler.unwind(UnwindEvent::CfaRegister(dwarf_number(FRAME_POINTER)));
        }
        for (register, slot) in self.layout.saved_floats.clone() {
            let place = self.in_frame(Reference::Slot(slot));
            self.access(Instruction::new(Code::STD, &[register]).at(place));
            let offset = place.offset - size - SAVE_AREA_SIZE;
            self.assembler.unwind(UnwindEvent::Saved { register: dwarf_number(register), offset });
        }
    }

    fn allocate(&mut self, size: i32) {
        let (has_chain, offset) = (self.features.contains(Features::BACK_CHAIN), size + SAVE_AREA_SIZE);
        if has_chain {
            self.put(Instruction::new(Code::LGR, &[R0, STACK_POINTER]));
        }
        // A smaller frame ends within a page of the save area that its callees write.
        if self.features.contains(Features::PROBES_STACK) && offset > self.layout.probe_size {
            self.put(Instruction::new(Code::LGR, &[R1, STACK_POINTER]));
            self.put(add(R1, -size));
            self.assembler.unwind(UnwindEvent::Cfa { register: dwarf_number(R1), offset });
            self.probe_down_to(R1);
            self.assembler.unwind(UnwindEvent::CfaRegister(dwarf_number(STACK_POINTER)));
        } else {
            self.put(add(STACK_POINTER, -size));
            self.assembler.unwind(UnwindEvent::CfaOffset(offset));
        }
        if has_chain {
            self.put(Instruction::new(Code::STG, &[R0]).at(Memory::at(STACK_POINTER, 0)));
        }
    }

    /// Moves the stack pointer down to an address, touching each page so that none of a guard is skipped.
    pub fn probe_down_to(&mut self, end: PReg) {
        let (again, touch) = (self.new_label(), Instruction::new(Code::CLI, &[]).at(Memory::at(STACK_POINTER, 0)));
        self.assembler.bind(again);
        self.put(touch);
        self.put(add(STACK_POINTER, -self.layout.probe_size));
        let compare = Instruction::new(Code::CLGRJ, &[STACK_POINTER, end]);
        self.branch(Instruction { condition: Condition::HIGH, ..compare }, again);
        self.put(Instruction::new(Code::LGR, &[STACK_POINTER, end]));
        self.put(touch);
    }

    /// Writes the epilogue and the return or tail call. What the caller's save area holds stays valid for the unwinder.
    pub fn leave_frame(&mut self, inst: &MachineInst, is_last: bool) {
        let has_moved = self.layout.size > 0 || self.function.frame.has_frame_pointer;
        if has_moved && !is_last {
            self.assembler.unwind(UnwindEvent::RememberState);
        }
        self.epilogue();
        if has_moved {
            self.assembler.unwind(UnwindEvent::Cfa { register: dwarf_number(STACK_POINTER), offset: SAVE_AREA_SIZE });
        }
        self.row(inst, &[]);
        if has_moved && !is_last {
            self.assembler.unwind(UnwindEvent::RestoreState);
        }
    }

    fn epilogue(&mut self) {
        for index in 0..self.layout.saved_floats.len() {
            let (register, slot) = self.layout.saved_floats[index];
            self.access(Instruction::new(Code::LD, &[register]).at(self.in_frame(Reference::Slot(slot))));
            self.assembler.unwind(UnwindEvent::Restored(dwarf_number(register)));
        }
        let (mut area, first_saved) = (Memory::at(self.frame_base(), self.layout.size), self.layout.first_saved);
        let is_reached = LONG_DISPLACEMENT.contains(&(area.offset + SAVE_AREA_SIZE).into());
        if area.offset > 0 && (first_saved.is_none() || !is_reached) {
            self.put(add(area.base, std::mem::take(&mut area.offset)));
            if first_saved.is_some() {
                self.assembler.unwind(UnwindEvent::CfaOffset(SAVE_AREA_SIZE));
            }
        }
        if let Some(first) = first_saved {
            self.put(in_save_area(Code::LMG, &[first, STACK_POINTER], area));
        }
    }
}

//! The stack frame, with its prologue and epilogues.
//!
//! From the stack pointer up: the stack arguments of calls, dynamic `alloca`s, slots, the saved registers, the spare
//! argument registers of a variadic function, and the stack arguments that were received. The frame pointer, if there is
//! one, points to the end of the saved registers, whose last two are the caller's frame pointer and the return address.

use irkit_codegen::emit::UnwindEvent;
use irkit_codegen::encode::Emitter as _;
use irkit_codegen::machine::{Areas, MachineFunction, MachineInst, PReg, Reference, Units};
use irkit_codegen::settings::number_attribute;
use irkit_codegen::{Result, unsupported};
use irkit_ir::{Align, AttrSet};
use smallvec::SmallVec;

use crate::abi::STACK_ALIGN;
use crate::branches::Branch;
use crate::emit::Emitter;
use crate::numbers::is_small;
use crate::registers::*;
use crate::rows::Code::{self, *};
use crate::writer::{Writer, plain, unit};

const PAGE: u64 = 4096;
/// The largest frame that compressed instructions can make, fill and remove.
const MAX_SHORT_FRAME: i64 = 496;
/// The most that one `addi` can add to the stack pointer.
const MAX_STEP: i64 = 2032;
/// A return jumps to an epilogue that is written already if that restores so many registers.
const MIN_SHARED_RESTORES: usize = 3;

pub struct Layout {
    /// From the top.
    saved: SmallVec<[PReg; 26]>,
    /// The bytes for the spare argument registers.
    spare_size: i64,
    size: i64,
    /// The part of the frame that is made before the registers are saved, so that their offsets are short.
    first_step: i64,
    areas: Areas,
    /// With probes: the most bytes by which the stack pointer may move without touching the stack. It is half the guard,
    /// since the untouched end of a caller's frame adds to its callee's.
    probe_step: Option<i64>,
}

impl Layout {
    pub fn new(function: &mut MachineFunction, attrs: AttrSet) -> Result<Layout> {
        if function.frame.has_frame_pointer && function.assembly_names(FRAME_POINTER) {
            unsupported!("inline assembly that uses s0 in a function with a frame pointer");
        }
        let (units, frame) = (function.saved_units(), &mut function.frame);
        let mut saved = SmallVec::new();
        if !frame.is_naked && (frame.has_calls || frame.has_frame_pointer || frame.written.contains(RETURN_ADDRESS)) {
            saved.push(RETURN_ADDRESS);
        }
        saved.extend((units | if frame.has_frame_pointer { FRAME_POINTER.bit() } else { Units::NONE }).iter());
        let spare_size = frame.variadic_area.map_or(0, |area| STACK_ALIGN.round_up(8 * u64::from(area.1.count())));
        // Slots that are placed downwards need an aligned top.
        let align = if frame.has_guard { STACK_ALIGN } else { Align::covering(8) };
        let areas = Areas::new(frame, STACK_ALIGN.round_up(frame.outgoing_size), align)?;
        let top = spare_size + 8 * saved.len() as u64;
        let size = STACK_ALIGN.round_up(top + areas.size as u64) as i64;
        let probe_step = attrs
            .string("probe-stack")
            .map(|_| (number_attribute(attrs, "stack-probe-size").unwrap_or(PAGE).clamp(32, PAGE) as i64 / 2) & -16);
        let most = if saved.len() > 2 { MAX_SHORT_FRAME } else { MAX_STEP }.min(probe_step.unwrap_or(MAX_STEP));
        let first_step = if size <= most { size } else { STACK_ALIGN.round_up(top) as i64 };
        Ok(Layout { saved, spare_size: spare_size as i64, size, first_step, areas, probe_step })
    }

    /// The distance of a saved register from the frame's address, where the stack arguments start.
    fn save_offset(&self, index: usize) -> i64 {
        -self.spare_size - 8 * (index as i64 + 1)
    }
}

fn cfa(register: PReg, offset: i64) -> UnwindEvent {
    UnwindEvent::Cfa { register: dwarf_number(register), offset: offset as i32 }
}

impl Emitter<'_, '_> {
    /// Offsets from the stack pointer compress best, so the frame pointer serves only if that moves.
    #[inline]
    pub fn in_frame(&self, reference: Reference) -> (PReg, i64) {
        let (frame, layout) = (&self.function.frame, &self.layout);
        let offset = match reference {
            Reference::Slot(slot) => layout.areas.offset_of(frame, slot).into(),
            Reference::Incoming => layout.size,
            Reference::Outgoing => return (STACK_POINTER, 0),
            Reference::DynamicArea => return (STACK_POINTER, layout.areas.below.into()),
            _ => unreachable!("the reference is in the frame"),
        };
        if frame.is_dynamic {
            (FRAME_POINTER, offset - layout.size + layout.spare_size)
        } else {
            (STACK_POINTER, offset)
        }
    }

    /// The result takes no value but its last.
    fn add(&mut self, to: PReg, from: PReg, bytes: i64) {
        if is_small(bytes) {
            return self.put(plain(ADDI, &[unit(to), unit(from), bytes]));
        }
        self.put_number(unit(SCRATCH), bytes);
        self.put(plain(ADD, &[unit(to), unit(from), unit(SCRATCH)]));
    }

    pub fn set_frame_up(&mut self) {
        let (frame, &Layout { size, first_step, spare_size, .. }) = (&self.function.frame, &self.layout);
        if first_step > 0 {
            self.add(STACK_POINTER, STACK_POINTER, -first_step);
            self.assembler.unwind(UnwindEvent::CfaOffset(first_step as i32));
        }
        for index in 0..self.layout.saved.len() {
            self.transfer_at(
                self.layout.saved[index],
                STACK_POINTER,
                first_step + self.layout.save_offset(index),
                false,
            );
        }
        for (index, &register) in self.layout.saved.iter().enumerate() {
            let offset = self.layout.save_offset(index) as i32;
            self.assembler.unwind(UnwindEvent::Saved { register: dwarf_number(register), offset });
        }
        for register in frame.variadic_area.iter().flat_map(|area| area.1.iter()) {
            self.transfer_at(register, STACK_POINTER, first_step - 8 * (8 - unit(register)), false);
        }
        if frame.has_frame_pointer {
            self.add(FRAME_POINTER, STACK_POINTER, first_step - spare_size);
            self.assembler.unwind(cfa(FRAME_POINTER, spare_size));
        }
        if size == first_step {
            return;
        }
        let describe = |this: &mut Self, base| {
            if !frame.has_frame_pointer {
                this.assembler.unwind(cfa(base, size));
            }
        };
        if self.layout.probe_step.is_some() {
            self.add(SCRATCH, STACK_POINTER, first_step - size);
            describe(self, SCRATCH);
            self.probe_down_to(SCRATCH);
        } else {
            self.add(STACK_POINTER, STACK_POINTER, first_step - size);
        }
        describe(self, STACK_POINTER);
    }

    /// Moves the stack pointer down to an address, touching the stack so that none of a guard is skipped.
    pub fn probe_down_to(&mut self, end: PReg) {
        let Some(step) = self.layout.probe_step else { return self.copy(GENERAL, STACK_POINTER, end) };
        let (again, touch) = (self.new_label(), plain(LB, &[unit(ZERO), 0, unit(STACK_POINTER)]));
        self.assembler.bind(again);
        self.put(touch);
        self.add(STACK_POINTER, STACK_POINTER, -step);
        self.inner_branch(Branch::new(BLTU, unit(end), unit(STACK_POINTER)), again);
        self.copy(GENERAL, STACK_POINTER, end);
        self.put(touch);
    }

    /// Writes the epilogue and the return or tail call.
    pub fn leave_frame(&mut self, inst: &MachineInst, is_last: bool) {
        let (frame, &Layout { size, first_step, spare_size, .. }) = (&self.function.frame, &self.layout);
        if size == 0 {
            return self.row(inst, &[]);
        }
        if Code::of(inst) == Some(RET) && self.layout.saved.len() >= MIN_SHARED_RESTORES {
            if let Some(written) = self.epilogue {
                return self.jump(written);
            }
            let start = self.new_label();
            self.assembler.bind(*self.epilogue.insert(start));
        }
        if !is_last {
            self.assembler.unwind(UnwindEvent::RememberState);
        }
        if frame.is_dynamic {
            self.add(STACK_POINTER, FRAME_POINTER, spare_size - first_step);
        } else if size > first_step {
            self.add(STACK_POINTER, STACK_POINTER, size - first_step);
        }
        if frame.has_frame_pointer || size > first_step {
            self.assembler.unwind(cfa(STACK_POINTER, first_step));
        }
        for index in 0..self.layout.saved.len() {
            self.transfer_at(
                self.layout.saved[index],
                STACK_POINTER,
                first_step + self.layout.save_offset(index),
                true,
            );
        }
        for &register in &self.layout.saved {
            self.assembler.unwind(UnwindEvent::Restored(dwarf_number(register)));
        }
        if first_step > 0 {
            self.add(STACK_POINTER, STACK_POINTER, first_step);
            self.assembler.unwind(UnwindEvent::CfaOffset(0));
        }
        self.row(inst, &[]);
        if !is_last {
            self.assembler.unwind(UnwindEvent::RestoreState);
        }
    }
}

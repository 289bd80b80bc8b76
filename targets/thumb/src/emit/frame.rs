//! The frame, its prologue and its epilogues. From the highest address down:
//!
//! ```text
//! stack arguments
//! argument registers, for `va_arg` and `byval`
//! lr, r7 to r4            with a frame pointer, r7 points at its own old value, next to lr
//! r11 to r8               without one, these are pushed with the others
//! d15 to d8
//! slots
//! dynamic allocas
//! arguments of calls      sp
//! ```

use irkit_codegen::emit::UnwindEvent;
use irkit_codegen::encode::assembler::Assembler;
use irkit_codegen::machine::{Areas, MachineFunction, Opcode, PReg, Reference, Units};
use irkit_codegen::settings::number_attribute;
use irkit_codegen::{Result, unsupported};
use irkit_ir::{Align, AttrSet};

use super::Emitter;
use crate::ThumbIsa;
use crate::instruction::Instruction;
use crate::registers::*;
use crate::rows::Code;

/// The DWARF number of `d0`.
const FIRST_DOUBLE: u16 = 256;

pub struct Layout {
    homed: Units,
    pushes: [Units; 2],
    /// The numbers of the saved `d` registers.
    doubles: std::ops::Range<u8>,
    has_frame_pointer: bool,
    areas: Areas,
    /// The bytes below the saved registers.
    locals: i32,
}

fn size_of(registers: Units) -> i32 {
    4 * registers.count() as i32
}

/// Whether the prologue can wait for a later block, by what only this target knows.
fn can_wait(function: &MachineFunction) -> bool {
    let outside = function.order.iter().filter(|&&block| function.frame.is_outside(block));
    function.frame.homed == Units::NONE
        && outside.flat_map(|&block| function.block_insts(block)).all(|inst| {
            inst.opcode != Opcode::Target(Code::FramePointer as u16)
                && function.operands(inst).iter().all(|operand| operand.assigned() != Some(LR))
        })
}

/// A system call takes its number in `r7`, so assembly may have that register if the frame pointer is only a wish.
fn give_up_frame_pointer(function: &mut MachineFunction) -> Result<()> {
    let is_read = function.insts.iter().any(|inst| inst.opcode == Opcode::Target(Code::FramePointer as u16));
    if is_read || function.frame.is_dynamic || function.frame.exception_context.is_some() {
        unsupported!("inline assembly that uses r7 in a function that needs a frame pointer");
    }
    function.frame.has_frame_pointer = false;
    Ok(())
}

impl Layout {
    pub fn new(isa: &ThumbIsa, function: &mut MachineFunction, attrs: AttrSet) -> Result<Layout> {
        if function.frame.has_frame_pointer && function.assembly_names(R7) {
            give_up_frame_pointer(function)?;
        }
        let names_ip = function.assembly_names(IP);
        function.frame.setup = function.frame.setup.filter(|_| can_wait(function));
        let (saved, frame, align) = (function.saved_units(), &mut function.frame, isa.facts.stack_align);
        let has_frame_pointer = frame.has_frame_pointer || isa.system.is_darwin && frame.has_calls;
        let below = align.round_up(frame.outgoing_size);
        let areas = Areas::new(frame, below, if frame.has_guard { align } else { Align::covering(4) })?;
        let end = areas.size;
        let may_skip_guard =
            || frame.is_dynamic || end as u64 >= number_attribute(attrs, "stack-probe-size").unwrap_or(4096);
        if attrs.string("probe-stack").is_some() && may_skip_guard() {
            unsupported!("stack probes on Thumb");
        }
        // `ip` may be taken for any offset that `vldr` or a negative one does not reach.
        if names_ip && (end > 512 || frame.is_dynamic) {
            unsupported!("inline assembly with an operand in r12 in a function with a large frame");
        }
        let mut core = saved & SAVED_CORE | if has_frame_pointer { R7.bit() } else { Units::NONE };
        if core != Units::NONE || frame.has_calls || frame.written.contains(LR) {
            core |= LR.bit();
        }
        let (number, floats) = (|unit: PReg| (unit.0 - S0.0) / 2, saved & SAVED_FLOATS);
        let doubles = floats.first().zip(floats.last()).map_or(0..0, |(first, last)| number(first)..number(last) + 1);
        let homed = frame.homed.first().map_or(Units::NONE, |first| ARGUMENTS & Units::run(first, 4));
        let needs_alignment = frame.has_calls || end > 0;
        let mut padding = if needs_alignment { (size_of(homed | core) + end) % align.bytes() as i32 } else { 0 };
        // Pushing one more register is shorter than moving the stack pointer.
        if let Some(spare) = (Units::from_list(0xf0) & !core).first().filter(|_| padding > 0 && end == 0) {
            (core, padding) = (core | spare.bit(), 0);
        }
        let high = if has_frame_pointer { core & Units::from_list(0xf00) } else { Units::NONE };
        Ok(Layout { homed, pushes: [core & !high, high], doubles, has_frame_pointer, areas, locals: end + padding })
    }

    /// The distance from the stack pointer after the prologue to the stack arguments.
    fn size(&self) -> i32 {
        size_of(self.homed | self.pushes[0] | self.pushes[1]) + 8 * self.doubles.len() as i32 + self.locals
    }

    /// The distance from the frame pointer to them.
    fn above_frame_pointer(&self) -> i32 {
        size_of(self.homed) + 8
    }

    fn double_list(&self) -> Option<i32> {
        (!self.doubles.is_empty()).then(|| i32::from(self.doubles.start) << 8 | self.doubles.len() as i32)
    }

    /// Tells the unwinder where everything is.
    pub fn describe(&self, assembler: &mut Assembler) {
        let core = self
            .pushes
            .into_iter()
            .flat_map(|set| (0..16).rev().filter(move |number| set.contains(PReg(*number as u8))));
        let doubles = self.doubles.clone().rev().map(|number| (FIRST_DOUBLE + u16::from(number), 8));
        let mut offset = -size_of(self.homed);
        for (register, size) in core.map(|number| (number, 4)).chain(doubles) {
            offset -= size;
            assembler.describe_frame(UnwindEvent::Saved { register, offset });
        }
        assembler.describe_frame(match self.has_frame_pointer {
            true => UnwindEvent::Cfa { register: R7.0.into(), offset: self.above_frame_pointer() },
            false => UnwindEvent::CfaOffset(self.size()),
        });
    }
}

impl Emitter<'_> {
    /// The base register and the offset of a place in the frame.
    #[inline]
    pub fn in_frame(&self, reference: Reference) -> (PReg, i32) {
        let (layout, frame) = (&self.layout, &self.function.frame);
        let offset = match reference {
            Reference::Slot(slot) => layout.areas.offset_of(frame, slot),
            Reference::Incoming => layout.size(),
            Reference::Outgoing => return (SP, 0),
            Reference::DynamicArea => return (SP, layout.areas.below),
            _ => unreachable!("the place is in the frame"),
        };
        if frame.is_dynamic { (R7, offset - layout.size() + layout.above_frame_pointer()) } else { (SP, offset) }
    }

    /// Pushes or pops a set of core registers. A wide list must have two of them.
    fn transfer(&mut self, many: Code, one: Code, set: Units) {
        let Some(first) = set.first() else { return };
        let list = Instruction::new(many, &[], set.as_list() as i32);
        self.stream.put(if list.narrowed(false).bits().is_some() { list } else { Instruction::new(one, &[first], 0) });
    }

    pub fn prologue(&mut self) {
        self.stream.are_flags_dead = true;
        let [first, second] = self.layout.pushes;
        self.transfer(Code::Push, Code::PushOne, self.layout.homed);
        self.transfer(Code::Push, Code::PushOne, first);
        if self.layout.has_frame_pointer {
            self.add_number(R7, SP, size_of(first) - 8);
        }
        self.transfer(Code::Push, Code::PushOne, second);
        if let Some(list) = self.layout.double_list() {
            self.put(Code::FloatPush, &[], list);
        }
        self.add_number(SP, SP, -self.layout.locals);
    }

    /// Undoes the prologue without touching `ip`, and returns to the caller if asked to.
    pub fn epilogue(&mut self, returns: bool) {
        let has_returned = self.has_frame && self.pop_frame(returns);
        if returns && !has_returned {
            self.put(Code::JumpExchanging, &[LR], 0);
        }
    }

    /// Returns whether the return address went straight to the `pc`.
    fn pop_frame(&mut self, returns: bool) -> bool {
        let (layout, [first, second]) = (&self.layout, self.layout.pushes);
        let (homed, doubles) = (size_of(layout.homed), layout.double_list());
        match layout.size() - layout.locals - layout.above_frame_pointer() {
            _ if !self.function.frame.is_dynamic => self.add_number(SP, SP, layout.locals),
            0 => self.add_number(SP, R7, 0),
            // A signal would overwrite the saved registers if the stack pointer were above them for a moment.
            below => {
                self.add_number(LR, R7, -below);
                self.add_number(SP, LR, 0);
            }
        }
        if let Some(list) = doubles {
            self.put(Code::FloatPop, &[], list);
        }
        self.transfer(Code::Pop, Code::PopOne, second);
        if returns && homed == 0 && first != Units::NONE {
            self.transfer(Code::Pop, Code::PopOne, first & !LR.bit() | PC.bit());
            return true;
        }
        self.transfer(Code::Pop, Code::PopOne, first);
        self.add_number(SP, SP, homed);
        false
    }
}

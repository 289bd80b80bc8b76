//! The stack frame, with its prologue and epilogues.
//!
//! From the top: stack arguments, return address, frame pointer, saved registers, slots, dynamic `alloca`s, and the
//! stack arguments of calls. Slots are reached from the frame pointer if there is one. In a frame that is realigned, by force or for
//! its slots, the frame pointer's distance from them varies, so they are reached from the stack pointer or a copy of it.
//!
//! In `tailcc`, whose callees pop their arguments, a tail call may pass more bytes than the function received. Its
//! prologue then moves the return address down, as if the caller had passed that many more.

use irkit_codegen::emit::UnwindEvent;
use irkit_codegen::encode::Emitter as _;
use irkit_codegen::encode::assembler::Assembler;
use irkit_codegen::machine::{
    Areas, Bounds, Effects, Frame, MachineFunction, MachineInst, Opcode, PReg, Reference, RegClass, Slot, SymbolRef,
    Units,
};
use irkit_codegen::settings::number_attribute;
use irkit_codegen::{Marks, Result, unsupported};
use irkit_ir::{Align, AttrKind, CallingConv, Symbol};

use crate::abi::WIN64;
use crate::abi::{STACK_ALIGN, save_area_offset, windows};
use crate::emit::Emitter;
use crate::features::Features;
use crate::instruction::{Instruction, Memory};
use crate::registers::*;
use crate::rows::Code;
use crate::table::Condition;
use crate::{RETURN_ADDRESS, X86Isa};

/// A function that calls nothing may use this much below the stack pointer.
const RED_ZONE: i32 = 128;
const PAGE: u64 = 4096;
/// In a dynamic frame that is aligned by force: the stack pointer as the prologue left it.
pub const BASE: PReg = R12;

pub struct Layout {
    pushed: Units,
    saved_vectors: Vec<(PReg, RegClass, Slot)>,
    /// Its callers may count on the upper parts of the vector registers.
    pub keeps_whole_vectors: bool,
    /// What is below the pushed registers.
    areas: Areas,
    /// How many of its bytes the stack pointer moves over. The rest are in the red zone.
    reserved: i32,

    /// How far the prologue moves the return address down.
    tail_call_room: i32,
    realigns: Option<Align>,
    /// The size of the guard below the stack, if no step may jump over it.
    probe_size: Option<i32>,
    /// The bottom of the areas, by the register that the slots are reached from.
    bottom: (PReg, i32),
}

/// Refuses the frames that cannot keep what their function promises.
fn check_conventions(function: &MachineFunction, assembler: &Assembler) -> Result<()> {
    let (frame, convention) = (&function.frame, assembler.symbols.module.function(assembler.function).convention);
    if frame.has_frame_pointer && convention == CallingConv::GHC {
        unsupported!("a frame pointer in a function of GHC's convention");
    }
    if frame.reserved.contains(BASE)
        && (function.assembly_names(BASE) || function.clobber_sets.iter().any(|clobbers| clobbers.contains(BASE)))
    {
        unsupported!("a use of r12 beside a dynamic alloca in a frame that is realigned");
    }
    let loses_frame_pointer = |inst: &MachineInst| function.clobbers(inst).contains(RBP);
    if frame.has_frame_pointer
        && function.clobber_sets.iter().any(|clobbers| clobbers.contains(RBP))
        && function
            .insts
            .iter()
            .any(|inst| loses_frame_pointer(inst) && (inst.offset > 0 || inst.effects.contains(Effects::INVOKE)))
    {
        unsupported!("a call that destroys the frame pointer and may unwind or pass arguments on the stack");
    }
    Ok(())
}

/// Whether the frame can be aligned for its slots. Legalizing leaves a slot that needs it only where this holds.
fn may_realign(function: &MachineFunction, convention: CallingConv) -> bool {
    let frame = &function.frame;
    let is_steady = !frame.is_dynamic && !frame.handlers_reset_stack && !frame.is_naked && frame.tail_call_room == 0;
    let is_kept = !function.clobber_sets.iter().any(|clobbers| clobbers.contains(RBP)) && !function.assembly_names(RBP);
    is_steady && is_kept && (frame.has_frame_pointer || frame.spares_frame_pointer) && convention != CallingConv::GHC
}

impl Layout {
    pub fn new(isa: &X86Isa, function: &mut MachineFunction, assembler: &Assembler) -> Result<Layout> {
        check_conventions(function, assembler)?;
        let convention = assembler.symbols.module.function(assembler.function).convention;
        let saves_all = assembler.symbols.reach(SymbolRef::Global(assembler.function)).marks.contains(Marks::SAVES_ALL);
        let keeps_whole_vectors =
            isa.features.contains(Features::AVX) && (saves_all || convention == CallingConv::PRESERVE_ALL);
        let mut saved = function.saved_units() & (isa.facts.registers.allocatable() | GENERAL_UNITS);
        if keeps_whole_vectors && function.clobber_sets.iter().any(|clobbers| clobbers.intersects(UPPER_PARTS)) {
            saved |= XMM_UNITS & function.frame.preserved;
        }
        let slot_align =
            Some(function.frame.slot_align()).filter(|&align| align > STACK_ALIGN && may_realign(function, convention));
        let (attrs, frame) = (assembler.attrs(), &mut function.frame);
        frame.has_frame_pointer |= slot_align.is_some();
        let probe_size = number_attribute(attrs, "stack-probe-size").unwrap_or(PAGE).clamp(16, 1 << 30) as i32 & -16;
        // A probe needs `r11`, which some conventions preserve.
        saved |=
            (frame.reserved & GENERAL_UNITS | if isa.probes_stack { R11.bit() } else { Units::NONE }) & frame.preserved;
        let realigns = Some(frame.outgoing_align).filter(|&align| align > STACK_ALIGN);
        if realigns.is_some() && frame.is_dynamic {
            unsupported!("an over-aligned argument beside a dynamic alloca");
        }
        let realigns = realigns.max(isa.facts.forced_align).max(slot_align);
        if frame.handlers_reset_stack && (realigns.is_some() || frame.is_dynamic) {
            unsupported!("an invoke in a convention with guaranteed tail calls, in a frame whose size varies");
        }
        let pushed = saved & GENERAL_UNITS & if frame.has_frame_pointer { !RBP.bit() } else { Units::ALL };
        let save = |register| {
            let class = if keeps_whole_vectors { isa.facts.registers.widest_class_of(register) } else { VECTOR };
            (register, class, frame.add_slot(length_of(class).into(), STACK_ALIGN))
        };
        let saved_vectors = (saved & !GENERAL_UNITS).iter().map(save).collect();
        let (pushed_size, outgoing) = (8 * u64::from(pushed.count()), STACK_ALIGN.round_up(frame.outgoing_size));
        let base = isa.facts.forced_align.or(slot_align).map(|_| if frame.is_dynamic { BASE } else { RSP });
        let (above, align) = match (base, frame.has_frame_pointer) {
            (Some(_), true) => (0, slot_align.unwrap_or(STACK_ALIGN)),
            (None, true) => (pushed_size, STACK_ALIGN),
            (_, false) => (pushed_size + 8, STACK_ALIGN),
        };
        let (starts_at_top, limit) = (frame.has_frame_pointer, Frame::MAX_SIZE.saturating_sub(frame.tail_call_room));
        let areas = Areas::within(frame, Bounds { below: outgoing, above, align, starts_at_top, limit })?;
        let size = areas.size;
        let is_leaf = !frame.has_calls && !frame.is_dynamic;
        let needs_no_room = is_leaf
            && (frame.slot_count() == 0 || size <= RED_ZONE && base.is_none() && !attrs.has(AttrKind::NoRedZone));

        let reserved = if needs_no_room { 0 } else { size };
        let bottom = match base {
            Some(base) => (base, 0),
            None if frame.has_frame_pointer => (RBP, -size - pushed_size as i32),
            None => (RSP, reserved - size),
        };
        Ok(Layout {
            pushed,
            saved_vectors,
            keeps_whole_vectors,
            areas,
            reserved,
            tail_call_room: frame.tail_call_room as i32,
            realigns,
            probe_size: isa.probes_stack.then_some(probe_size),
            bottom,
        })
    }

    /// How far the prologue moves the stack pointer, unless that varies.
    pub fn fixed_size(&self, frame: &Frame) -> Option<u32> {
        let size = self.tail_call_room + 8 * i32::from(frame.has_frame_pointer) + self.pushed_size() + self.reserved;
        (!frame.is_dynamic && self.realigns.is_none()).then_some(size as u32)
    }

    fn pushed_size(&self) -> i32 {
        8 * self.pushed.count() as i32
    }
}

fn adjust_stack(code: Code, bytes: i32) -> Instruction {
    Instruction::new(code, 8).rm(RSP).immediate(bytes.into())
}

impl Emitter<'_, '_> {
    #[inline]
    pub fn in_frame(&self, reference: Reference) -> Memory {
        let (frame, layout) = (&self.function.frame, &self.layout);
        match (reference, frame.has_frame_pointer) {
            (Reference::Slot(slot), _) => {
                Memory::at(layout.bottom.0, layout.bottom.1 + layout.areas.offset_of(frame, slot))
            }
            (Reference::Incoming, true) => Memory::at(RBP, 16 + layout.tail_call_room),
            (Reference::Incoming, false) => {
                Memory::at(RSP, layout.reserved + layout.pushed_size() + 8 + layout.tail_call_room)
            }
            (Reference::Outgoing, _) => Memory::at(RSP, 0),
            (Reference::DynamicArea, _) => Memory::at(RSP, layout.areas.below),
            _ => unreachable!("the reference is in the frame"),
        }
    }

    /// Notes the stack pointer's distance from the caller's, unless the frame pointer tells that.
    fn note_depth(&mut self, depth: i32) {
        if !self.function.frame.has_frame_pointer {
            self.assembler.unwind(UnwindEvent::CfaOffset(depth));
        }
    }

    pub fn set_frame_up(&mut self) {
        let (frame, room) = (&self.function.frame, self.layout.tail_call_room);
        let mut depth = 8 + room;
        if room > 0 {
            self.put(adjust_stack(Code::SubNumber, room - 8));
            self.assembler.unwind(UnwindEvent::CfaOffset(room));
            self.put(Instruction::new(Code::PushFrom, 0).rm(Memory::at(RSP, room - 8)));
            self.assembler.unwind(UnwindEvent::CfaOffset(depth));
            self.assembler.unwind(UnwindEvent::Saved { register: RETURN_ADDRESS, offset: -depth });
        }
        if frame.has_frame_pointer {
            depth += 8;
            self.put(Instruction::new(Code::Push, 0).reg(RBP));
            self.assembler.unwind(UnwindEvent::CfaOffset(depth));
            self.assembler.unwind(UnwindEvent::Saved { register: dwarf_number(RBP), offset: -depth });
            self.put(Instruction::new(Code::Load, 8).reg(RBP).rm(RSP));
            self.assembler.unwind(UnwindEvent::CfaRegister(dwarf_number(RBP)));
        }
        for register in self.layout.pushed.iter() {
            depth += 8;
            self.put(Instruction::new(Code::Push, 0).reg(register));
            self.note_depth(depth);
            self.assembler.unwind(UnwindEvent::Saved { register: dwarf_number(register), offset: -depth });
        }
        self.allocate(depth);
        if let Some(align) = self.layout.realigns {
            self.put(Instruction::new(Code::AndNumber, 8).rm(RSP).immediate(-(align.bytes() as i64)));
        }
        if self.layout.bottom.0 == BASE {
            self.put(Instruction::new(Code::Load, 8).reg(BASE).rm(RSP));
        }
        for (register, class, slot) in self.layout.saved_vectors.clone() {
            self.spill(class, register, self.in_frame(Reference::Slot(slot)));
        }
        if let Some((slot, spare)) = frame.variadic_area {
            let is_windows = self.assembler.symbols.module.function(self.assembler.function).convention == WIN64;
            let area = self.in_frame(if is_windows { Reference::Incoming } else { Reference::Slot(slot) });
            for register in (spare & !RAX.bit()).iter() {
                let class = if XMM_UNITS.contains(register) { VECTOR } else { GENERAL };
                let offset = if is_windows { windows::home(register) } else { save_area_offset(register) };
                self.spill(class, register, Memory { offset: area.offset + offset, ..area });
            }
        }
    }

    /// Makes room below the pushed registers, which end `depth` bytes below the caller's stack pointer.
    fn allocate(&mut self, depth: i32) {
        let (size, has_frame_pointer) = (self.layout.reserved, self.function.frame.has_frame_pointer);
        if size == 0 {
            return;
        }
        let routine =
            self.layout.probe_size.filter(|&step| size >= step).and(self.assembler.attrs().string("probe-stack"));
        match routine {
            None => {
                self.put(adjust_stack(Code::SubNumber, size));
                self.note_depth(depth + size);
            }
            // Rust's routine did the same, and its libraries no longer have it.
            Some(b"inline-asm" | b"__rust_probestack") => {
                self.put(Instruction::new(Code::Lea, 8).reg(R11).rm(Memory::at(RSP, -size)));
                let tracks = |register| {
                    (!has_frame_pointer)
                        .then(|| UnwindEvent::Cfa { register: dwarf_number(register), offset: depth + size })
                };
                tracks(R11).inspect(|&event| self.assembler.unwind(event));
                self.probe_down_to(R11);
                tracks(RSP).inspect(|&event| self.assembler.unwind(event));
            }
            // It takes the size in `rax`, which may hold an argument.
            Some(routine) => {
                self.put(Instruction::new(Code::Push, 0).reg(RAX));
                self.note_depth(depth + 8);
                self.put(Instruction::new(Code::Number, 4).reg(RAX).immediate((size - 8).into()));
                self.go_to(Code::Call, self.assembler.symbols.external(Symbol::new(routine)));
                self.put(adjust_stack(Code::SubNumber, size - 8));
                self.note_depth(depth + size);
                self.reload(GENERAL, RAX, Memory::at(RSP, size - 8));
            }
        }
    }

    /// Moves the stack pointer down to an address, touching each page so that none of a guard is skipped.
    pub fn probe_down_to(&mut self, end: PReg) {
        let again = self.new_label();
        self.assembler.bind(again);
        self.put(Instruction::new(Code::OrNumber, 8).rm(Memory::at(RSP, 0)).immediate(0));
        self.put(adjust_stack(Code::SubNumber, self.layout.probe_size.expect("the function probes")));
        self.put(Instruction::new(Code::Compare, 8).reg(RSP).rm(end));
        self.branch(Some(Condition::ABOVE), again);
        self.put(Instruction::new(Code::SetStack, 8).rm(end));
        self.put(Instruction::new(Code::OrNumber, 8).rm(Memory::at(RSP, 0)).immediate(0));
    }

    /// The epilogue, and then the return or the tail call.
    pub fn leave_frame(&mut self, inst: &MachineInst, is_last: bool) {
        let (frame, reserved, mut pushed) = (&self.function.frame, self.layout.reserved, self.layout.pushed);
        let room = self.layout.tail_call_room;
        let restores_state = !is_last && (frame.has_frame_pointer || reserved > 0 || pushed != Units::NONE || room > 0);
        if restores_state {
            self.assembler.unwind(UnwindEvent::RememberState);
        }
        for (register, class, slot) in self.layout.saved_vectors.clone() {
            self.reload(class, register, self.in_frame(Reference::Slot(slot)));
        }
        let has_moved = frame.is_dynamic || self.layout.realigns.is_some();
        let uses_leave = frame.has_frame_pointer && pushed == Units::NONE && (has_moved || reserved > 0);
        if has_moved && !uses_leave {
            self.put(Instruction::new(Code::Lea, 8).reg(RSP).rm(Memory::at(RBP, -self.layout.pushed_size())));
        } else if reserved > 0 && !uses_leave {
            self.put(adjust_stack(Code::AddNumber, reserved));
            self.note_depth(8 + room + self.layout.pushed_size());
        }
        while let Some(register) = pushed.last() {
            pushed &= !register.bit();
            self.put(Instruction::new(Code::Pop, 0).reg(register));
            self.note_depth(8 + room + 8 * pushed.count() as i32);
        }
        if frame.has_frame_pointer {
            self.put(Instruction::new(if uses_leave { Code::Leave } else { Code::Pop }, 0).reg(RBP));
            self.assembler.unwind(UnwindEvent::Cfa { register: dwarf_number(RSP), offset: 8 + room });
        }
        self.depart(inst, room);
        if restores_state {
            self.assembler.unwind(UnwindEvent::RestoreState);
        }
    }

    /// A return or a tail call, with the return address `room` bytes below its first place. The immediate says how far
    /// above that place it belongs: past the arguments that are popped, or right below those of the next callee.
    pub fn depart(&mut self, inst: &MachineInst, room: i32) {
        let rise = inst.immediate as i32 + room;
        let returns = inst.opcode == Opcode::Target(Code::Return as u16);
        let has_thunk = returns && self.assembler.attrs().has(AttrKind::FnRetThunkExtern);
        if returns {
            self.clear_registers(inst);
        }
        if rise > 0 && returns && !has_thunk && i16::try_from(rise).is_ok() {
            return self.put(Instruction::new(Code::ReturnPopping, 0).immediate(rise.into()));
        }
        if rise > 0 {
            self.assembler.unwind(UnwindEvent::RememberState);
            // The rules for the registers count from the frame's address, which is about to move.
            let saved =
                self.layout.pushed | if self.function.frame.has_frame_pointer { RBP.bit() } else { Units::NONE };
            saved.iter().for_each(|register| self.assembler.unwind(UnwindEvent::Restored(dwarf_number(register))));
            // The address is formed after the pop.
            self.put(Instruction::new(Code::PopTo, 0).rm(Memory::at(RSP, rise - 8)));
            self.assembler.unwind(UnwindEvent::CfaOffset(rise));
            self.assembler.unwind(UnwindEvent::Saved { register: RETURN_ADDRESS, offset: -8 });
            self.put(adjust_stack(Code::AddNumber, rise - 8));
            self.assembler.unwind(UnwindEvent::CfaOffset(8));
        }
        match has_thunk {
            true => self.go_to(Code::TailJump, self.assembler.symbols.external(Symbol::new("__x86_return_thunk"))),
            false => self.put_row(inst, &[]),
        }
        if rise > 0 {
            self.assembler.unwind(UnwindEvent::RestoreState);
        }
    }

    fn loses_frame_pointer(&self, call: &MachineInst) -> bool {
        self.function.frame.has_frame_pointer && self.function.clobbers(call).contains(RBP)
    }

    /// Keeps the frame pointer over a call that saves nothing, in two words for the stack's alignment.
    pub fn before_call(&mut self, inst: &MachineInst) {
        if self.loses_frame_pointer(inst) {
            (0..2).for_each(|_| self.put(Instruction::new(Code::Push, 0).reg(RBP)));
        }
    }

    pub fn after_call(&mut self, inst: &MachineInst) {
        if inst.effects.contains(Effects::ENDS_BLOCK) {
            return;
        }
        self.assembler.end_call();
        // A second return is an indirect jump.
        if self.function.frame.returns_twice {
            self.mark_branch_target();
        }
        // Takes back the bytes that the callee has popped.
        if inst.immediate != 0 {
            self.put(adjust_stack(Code::SubNumber, inst.immediate as i32));
        }
        if self.loses_frame_pointer(inst) {
            (0..2).for_each(|_| self.put(Instruction::new(Code::Pop, 0).reg(RBP)));
        }
    }

    pub fn reset_stack(&mut self) {
        let depth = self.layout.pushed_size() + self.layout.reserved;
        self.put(Instruction::new(Code::Lea, 8).reg(RSP).rm(Memory::at(RBP, -depth)));
    }
}

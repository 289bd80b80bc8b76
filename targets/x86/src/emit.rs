//! Writes a function whose registers are allocated. A few instructions get a shorter form here, where it is known which
//! registers they have and whether the flags are needed.

mod moves;
mod resolve;

use irkit_codegen::emit::object::elf;
use irkit_codegen::encode::assembler::Assembler;
use irkit_codegen::encode::inline_asm::SYNTAX_ATTRIBUTE;
use irkit_codegen::encode::write_blocks;
use irkit_codegen::machine::{Effects, MachineFunction, MachineInst, Opcode, PReg, Reference, RegClass, SymbolRef};
use irkit_codegen::{Marks, Result};
use irkit_ir::entity::Table;
use irkit_ir::{Block, Symbol};

use crate::X86Isa;
use crate::assembly::X86Syntax;
use crate::encode::{self, JUMP, JUMP_IF};
use crate::features::Features;
use crate::forms::Encoding;
use crate::frame::Layout;
use crate::hardening::{UNTRACKED, indirect_targets};
use crate::instruction::{Instruction, Memory, Modifier, Rm};
use crate::print::{Text, intel};
use crate::registers::{FLOAT, GENERAL, MASK, RDI, dwarf_number, length_of};
use crate::rows::Code;

use crate::table::{Condition, Sizing};
use crate::uppers;

/// The `condition` of an indirect call or jump whose target need not be marked.
pub const IS_UNTRACKED: u8 = 1;

/// How far ahead to look for the next use of the flags.
const FLAGS_HORIZON: usize = 12;

pub struct Emitter<'a, 'b> {
    pub isa: &'a X86Isa,
    pub function: &'a MachineFunction,
    pub assembler: &'a mut Assembler<'b>,
    pub layout: Layout,
    next_label: usize,
    is_intel: bool,
    has_avx: bool,
    /// In order, the blocks that start with a mark for indirect branches.
    marked: Vec<Block>,
    /// For each block, whether the [upper parts](uppers) may be in use at its start. `None` if they are never cleared.
    uppers_at_starts: Option<Table<Block, bool>>,
    are_uppers_used: bool,
}

pub fn function(isa: &X86Isa, function: &mut MachineFunction, assembler: &mut Assembler) -> Result<()> {
    let layout = Layout::new(isa, function, assembler)?;
    let is_intel = assembler.is_text() && assembler.attrs().string(SYNTAX_ATTRIBUTE) == Some(b"intel");
    let has_avx = isa.features.contains(Features::AVX);
    let clears_uppers = isa.features.contains(Features::AVX | Features::CLEARS_UPPERS) && !layout.keeps_whole_vectors;
    let uppers_at_starts = clears_uppers.then(|| uppers::used_at_starts(function)).flatten();
    let mut emitter = Emitter {
        next_label: function.blocks.len(),
        isa,
        function,
        assembler,
        layout,
        is_intel,
        has_avx,
        marked: if isa.marks_branch_targets { indirect_targets(function) } else { Vec::new() },
        uppers_at_starts,
        are_uppers_used: false,
    };

    emitter.entry()?;
    emitter.switch_syntax(intel::ENTER);
    write_blocks(function, &X86Syntax, &mut emitter)?;
    emitter.switch_syntax(intel::LEAVE);
    if let Some(bytes) = emitter.layout.fixed_size(&function.frame) {
        emitter.assembler.list_stack_size(bytes);
    }
    Ok(())
}

impl<'b> irkit_codegen::encode::Emitter<'b> for Emitter<'_, 'b> {
    #[inline]
    fn assembler(&mut self) -> &mut Assembler<'b> {
        self.assembler
    }

    fn next_label(&mut self) -> &mut usize {
        &mut self.next_label
    }

    #[inline]
    fn start_block(&mut self, block: Block) {
        self.are_uppers_used = self.uppers_at_starts.as_ref().is_some_and(|at_start| at_start[block]);
        if self.marked.binary_search(&block).is_ok() {
            self.mark_branch_target();
        }
    }

    fn start_handler(&mut self) {
        if self.function.frame.handlers_reset_stack {
            self.reset_stack();
        }
    }

    #[inline]
    fn before(&mut self, inst: &MachineInst) {
        if self.uppers_at_starts.is_some() {
            if self.are_uppers_used && uppers::wants_clearing(self.function, inst) {
                self.put(Instruction::new(Code::ClearUppers, 0));
            }
            self.are_uppers_used = uppers::are_used_after(self.function, inst, self.are_uppers_used);
        }
    }

    fn around_assembly(&mut self, is_start: bool) {
        self.switch_syntax(if is_start { intel::LEAVE } else { intel::ENTER });
    }

    fn prologue(&mut self) {
        self.set_frame_up();
    }

    fn leave(&mut self, inst: &MachineInst, is_last: bool) {
        self.leave_frame(inst, is_last);
    }

    fn copy(&mut self, class: RegClass, to: PReg, from: PReg) {
        self.put(self.moving(class, [Code::Load, Code::VectorMove, Code::MaskMove, Code::VectorMove]).reg(to).rm(from));
    }

    fn transfer(&mut self, class: RegClass, register: PReg, slot: Reference, is_load: bool) {
        match is_load {
            true => self.reload(class, register, self.in_frame(slot)),
            false => self.spill(class, register, self.in_frame(slot)),
        }
    }

    #[inline]
    fn jump(&mut self, target: Block) {
        self.branch(None, target);
    }

    fn trap(&mut self) {
        self.put(Instruction::new(Code::Trap, 0));
    }

    /// A row may come to nothing here, as a move to its own register does.
    fn needs_trap(&self, insts: &[MachineInst]) -> bool {
        !insts
            .iter()
            .any(|inst| inst.effects.intersects(Effects::CALL | Effects::PINNED) && inst.opcode != Opcode::Entry)
    }

    #[inline]
    fn row(&mut self, inst: &MachineInst, rest: &[MachineInst]) {
        match () {
            _ if self.plain_move(inst) => {}
            _ if inst.effects.contains(Effects::RETURNS) => self.depart(inst, 0),
            _ => self.put_row(inst, rest),
        }
    }

    fn described_place(&self, reference: Reference) -> (u16, i32) {
        let place = self.in_frame(reference);
        (dwarf_number(place.base.expect("a frame has a base")), place.offset)
    }
}

fn are_flags_dead(rest: &[MachineInst]) -> bool {
    let touches = Effects::READS_FLAGS | Effects::SETS_FLAGS | Effects::CLOBBERS_FLAGS | Effects::CALL;
    match rest.iter().take(FLAGS_HORIZON).find(|inst| inst.effects.intersects(touches)) {
        Some(next) => !next.effects.contains(Effects::READS_FLAGS),
        None => rest.len() <= FLAGS_HORIZON,
    }
}

fn is_carry_dead(rest: &[MachineInst]) -> bool {
    let tests_zero = |inst: &&MachineInst| {
        inst.opcode == Opcode::Target(Code::JumpIf as u16)
            && matches!(Condition(inst.condition), Condition::EQUAL | Condition::NOT_EQUAL)
    };
    are_flags_dead(&rest[rest.iter().take_while(tests_zero).count()..])
}

/// Selection takes some rows of AVX-512 only so that any register will do. With low ones, an older row is shorter.
fn with_vex_row(code: Code, inst: Instruction) -> Instruction {
    let (older, immediate) = match (code, inst.immediate) {
        (Code::ExtractQuarter, half) => (Code::ExtractHalf, half),
        (Code::InsertQuarter, half) => (Code::InsertHalf, half),
        (Code::ShuffleQuarters, halves) => (Code::PermuteHalves, halves & 1 | (2 + (halves >> 1 & 1)) << 4),
        (Code::LanesAnd, _) => (Code::IntegersAnd, 0),
        (Code::LanesAndNot, _) => (Code::IntegersAndNot, 0),
        (Code::LanesOr, _) => (Code::IntegersOr, 0),
        (Code::LanesXor, _) => (Code::IntegersXor, 0),
        (Code::LogicConstant, 0xff) => (Code::VectorOnes, 0),
        (Code::RoundScaledFloats, mode @ 0..16) => (Code::RoundFloats, mode),
        (Code::RoundScaledDoubles, mode @ 0..16) => (Code::RoundDoubles, mode),
        (Code::RoundScaledFloat, mode @ 0..16) => (Code::FirstRoundFloat, mode),
        (Code::RoundScaledDouble, mode @ 0..16) => (Code::FirstRoundDouble, mode),
        _ => return inst,
    };
    let size = if older.row().sizing == Sizing::Plain { 0 } else { inst.size };
    Instruction { row: older.row(), size, immediate, ..inst }
}

impl Emitter<'_, '_> {
    pub fn put(&mut self, mut inst: Instruction) {
        if self.has_avx && inst.row.has_variants {
            inst = inst.with_avx(self.isa.features);
        }
        if self.is_intel {
            intel::instruction(self.assembler, &inst);
        } else if self.assembler.is_text() {
            self.assembler.instruction(&inst);
        } else {
            self.put_bytes(&inst);
        }
    }

    #[inline(always)]
    fn put_bytes(&mut self, inst: &Instruction) {
        if let Some(hole) = encode::encode(inst, self.assembler.out()) {
            self.assembler.relocate(hole.back, hole.kind, hole.symbol, hole.addend);
        }
    }

    /// Intel's syntax is only for irkit's own instructions. All other text of the output is in AT&T's.
    fn switch_syntax(&mut self, directive: &str) {
        if self.is_intel {
            self.assembler.put(directive);
        }
    }

    pub fn branch(&mut self, condition: Option<Condition>, target: Block) {
        if !self.assembler.is_text() {
            return self.assembler.branch(
                if condition.is_some() { &JUMP_IF } else { &JUMP },
                condition.map_or(0, |condition| condition.0.into()),
                target,
            );
        }
        ["\tj", condition.map_or("mp", |condition| Condition::NAMES[condition.0 as usize]), "\t"]
            .into_iter()
            .for_each(|text| self.assembler.put(text));
        self.assembler.write_symbol(SymbolRef::Block(target));
        self.assembler.put("\n");
    }

    /// A call or a jump to a symbol.
    pub fn go_to(&mut self, code: Code, symbol: SymbolRef) {
        let reach = self.assembler.symbols.reach(symbol);
        if reach.is_local || !reach.marks.contains(Marks::BINDS_EAGERLY) {
            return self.go_by_distance(code, symbol);
        }
        let entry = Memory { symbol: Some(symbol), modifier: Modifier::Got, ..Memory::default() };
        self.put(
            Instruction::new(if code == Code::Call { Code::CallIndirect } else { Code::JumpIndirect }, 0).rm(entry),
        );
    }

    fn go_by_distance(&mut self, code: Code, symbol: SymbolRef) {
        if !self.assembler.is_text() {
            self.assembler.out().extend([if code == Code::Call { 0xe8 } else { 0xe9 }, 0, 0, 0, 0]);
            return self.assembler.relocate(4, elf::R_X86_64_PLT32, symbol, -4);
        }
        let mnemonic = if self.is_intel && code == Code::Call { "call" } else { code.row().mnemonic };
        ["\t", mnemonic, "\t"].into_iter().for_each(|text| self.assembler.put(text));
        self.assembler.write_symbol(symbol);
        let symbols = self.assembler.symbols;
        self.assembler.put(if symbols.reach(symbol).is_local || !symbols.format.interposes { "\n" } else { "@PLT\n" });
    }

    /// The instruction that moves all of a class, of these rows for general registers, floats, masks and vectors.
    #[inline]
    fn moving(&self, class: RegClass, codes: [Code; 4]) -> Instruction {
        match class {
            GENERAL => Instruction::new(codes[0], 8),
            FLOAT => Instruction::new(codes[1], codes[1].row().sizing.sizes().last().copied().unwrap_or(0)),
            MASK => Instruction::new(codes[2], if self.isa.features.contains(Features::AVX512BW) { 8 } else { 2 }),
            _ => Instruction::new(codes[3], 0).length(length_of(class)),
        }
    }

    pub fn spill(&mut self, class: RegClass, register: PReg, to: Memory) {
        self.put(
            self.moving(class, [Code::Store, Code::FloatStore, Code::MaskStore, Code::VectorStore])
                .reg(register)
                .rm(to),
        );
    }

    pub fn reload(&mut self, class: RegClass, register: PReg, from: Memory) {
        self.put(
            self.moving(class, [Code::Load, Code::FloatLoad, Code::MaskMove, Code::VectorLoad]).reg(register).rm(from),
        );
    }

    #[inline]
    pub fn put_row(&mut self, inst: &MachineInst, rest: &[MachineInst]) {
        match (Code::of(inst).expect("the instruction is a row"), inst.reference) {
            (code @ (Code::Call | Code::TailJump), Reference::Symbol(symbol)) => {
                self.before_call(inst);
                self.go_to(code, symbol);
                self.after_call(inst);
            }
            (code @ (Code::CallIndirect | Code::JumpIndirect), _) => {
                self.before_call(inst);
                if inst.condition == IS_UNTRACKED {
                    self.assembler.verbatim(UNTRACKED);
                }
                self.put(Instruction { condition: Condition(0), ..self.resolve(code, inst) });
                self.after_call(inst);
            }
            (Code::JumpIf, Reference::Block(target)) => self.branch(Some(Condition(inst.condition)), target),
            (Code::ThreadLocalAddress, Reference::Symbol(symbol)) => self.thread_local_address(symbol),
            (Code::ProbeDownTo, _) => self.probe_down_to(self.function.operands(inst)[0].register()),
            (code, _) if code.row().is_general() => {
                let resolved = self.resolve_general(code, inst);
                self.put_shortest(code, resolved, rest)
            }
            (code, _) => self.put_vector_row(code, self.resolve(code, inst)),
        }
    }

    #[inline(always)]
    fn put_shortest(&mut self, code: Code, mut inst: Instruction, rest: &[MachineInst]) {
        match (code, inst.rm) {
            (Code::Number, _) if inst.immediate == 0 && are_flags_dead(rest) => {
                inst = Instruction::new(Code::Clear, 0).reg(inst.reg)
            }
            (
                Code::Lea,
                Rm::Memory(Memory { base: Some(base), index: Some(index), shift: 0, offset: 0, symbol: None, .. }),
            ) if (base == inst.reg || index == inst.reg) && are_flags_dead(rest) => {
                inst = Instruction::new(Code::Add, inst.size).reg(inst.reg).rm(if base == inst.reg {
                    index
                } else {
                    base
                });
            }
            (Code::Lea, Rm::Memory(Memory { base: Some(base), index: None, offset, symbol: None, .. }))
                if base == inst.reg && are_flags_dead(rest) =>
            {
                inst = Instruction::new(Code::AddNumber, inst.size).rm(base).immediate(offset.into());
            }
            _ => {}
        }
        if std::ptr::eq(inst.row, Code::AddNumber.row()) && matches!(inst.immediate, 1 | -1) && is_carry_dead(rest) {
            inst = Instruction::new(if inst.immediate == 1 { Code::Increment } else { Code::Decrement }, inst.size)
                .rm(inst.rm);
        }
        if self.assembler.is_text() { self.put(inst) } else { self.put_bytes(&inst) }
    }

    /// Also for the few rows on general registers that have a VEX prefix.
    fn put_vector_row(&mut self, code: Code, inst: Instruction) {
        match (code, inst.rm) {
            (Code::VectorMove | Code::VectorLoad, Rm::Register(source)) if source == inst.reg => return,
            _ if inst.encoding == Encoding::Evex && !inst.needs_evex() => return self.put(with_vex_row(code, inst)),
            // These keep the rest of their register, so they would wait for whatever wrote it last.
            (Code::IntegerToFloat | Code::IntegerToDouble, _) => {
                self.put(Instruction::new(Code::VectorZeros, 0).reg(inst.reg))
            }
            _ => {}
        }
        self.put(inst);
    }

    /// The linker recognizes exactly this sequence, padding included, and may replace it.
    fn thread_local_address(&mut self, symbol: SymbolRef) {
        if self.assembler.symbols.format.describes_thread_locals {
            let entry = Memory { symbol: Some(symbol), modifier: Modifier::ThreadVariable, ..Memory::default() };
            self.put(Instruction::new(Code::Load, 8).reg(RDI).rm(entry));
            return self.put(Instruction::new(Code::CallIndirect, 0).rm(Memory::at(RDI, 0)));
        }
        let pad = |assembler: &mut Assembler, text: &str, bytes: &[u8]| {
            let is_text = assembler.is_text();
            assembler.out().extend_from_slice(if is_text { text.as_bytes() } else { bytes });
        };
        pad(self.assembler, "\t.byte\t0x66\n", &[0x66]);
        self.put(Instruction::new(Code::Lea, 8).reg(RDI).rm(Memory {
            symbol: Some(symbol),
            modifier: Modifier::ThreadDescriptor,
            ..Memory::default()
        }));
        pad(self.assembler, "\t.byte\t0x66, 0x66, 0x48\n", &[0x66, 0x66, 0x48]);
        self.go_by_distance(Code::Call, self.assembler.symbols.external(Symbol::new("__tls_get_addr")));
    }
}

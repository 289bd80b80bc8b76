//! What attributes and module flags add at a function's entry and its returns, for profilers, patchers and hardening.

use irkit_codegen::Result;
use irkit_codegen::encode::assembler::Verbatim;
use irkit_codegen::machine::{MachineFunction, MachineInst, Opcode, PReg, Units};
use irkit_ir::{AttrKind, Block, Symbol, Type};

use crate::NOP;
use crate::abi::{GENERAL_ARGUMENTS, XMM_ARGUMENTS};
use crate::emit::Emitter;
use crate::features::Features;
use crate::instruction::Instruction;
use crate::registers::{GENERAL_UNITS, MASK_UNITS, RAX};
use crate::rows::Code;

const BRANCH_TARGET: Verbatim = Verbatim { text: "\tendbr64\n", bytes: &[0xf3, 0x0f, 0x1e, 0xfa] };
/// Before an indirect branch whose target need not be marked.
pub const UNTRACKED: Verbatim = Verbatim { text: "\tnotrack", bytes: &[0x3e] };
const TWO_BYTE_NOP: Verbatim = Verbatim { text: "\txchgw\t%ax, %ax\n", bytes: &[0x66, 0x90] };
const PUSH_X87_ZERO: Verbatim = Verbatim { text: "\tfldz\n", bytes: &[0xd9, 0xee] };
const POP_X87: Verbatim = Verbatim { text: "\t.byte\t0xdd, 0xd8\n", bytes: &[0xdd, 0xd8] };

fn clearing(register: PReg) -> Instruction {
    match register {
        _ if GENERAL_UNITS.contains(register) => Instruction::new(Code::Clear, 0),
        _ if MASK_UNITS.contains(register) => Instruction::new(Code::MaskZeros, 2),
        _ => Instruction::new(Code::VectorZeros, 0),
    }
}

/// In order, the blocks that must be marked: those whose address is taken, and the handlers of exceptions.
pub fn indirect_targets(function: &MachineFunction) -> Vec<Block> {
    let handlers = function.guarded_calls.iter().map(|call| call.2.block);
    let mut all: Vec<Block> = function.labels.iter().map(|label| label.1).chain(handlers).collect();
    all.sort_unstable();
    all
}

impl Emitter<'_, '_> {
    pub fn entry(&mut self) -> Result<()> {
        let attrs = self.assembler.attrs();
        let is_marked = self.isa.marks_branch_targets && !attrs.has(AttrKind::NoCfCheck);
        if is_marked {
            self.assembler.verbatim(BRANCH_TARGET);
        }
        self.assembler.patchable_entry(NOP, if is_marked { BRANCH_TARGET.bytes.len() as u32 } else { 0 })?;
        if attrs.string("patchable-function").is_some() {
            self.assembler.verbatim(TWO_BYTE_NOP);
        }
        if attrs.string("fentry-call") == Some(b"true") {
            self.go_to(Code::Call, self.assembler.symbols.external(Symbol::new("__fentry__")));
        }
        Ok(())
    }

    pub fn mark_branch_target(&mut self) {
        if self.isa.marks_branch_targets {
            self.assembler.verbatim(BRANCH_TARGET);
        }
    }

    /// Follows `"zero-call-used-regs"`, whose words say which of the registers that a call may change are cleared.
    pub fn clear_registers(&mut self, ret: &MachineInst) {
        let Some(wish) = self.assembler.attrs().string("zero-call-used-regs").filter(|wish| wish != b"skip") else {
            return;
        };
        let (function, says) = (self.function, |word: &[u8]| wish.split(|&byte| byte == b'-').any(|part| part == word));
        let named = |inst: &MachineInst| {
            function
                .operands(inst)
                .iter()
                .fold(Units::NONE, |all, operand| all | operand.assigned().map_or(Units::NONE, PReg::bit))
        };
        let has_vectors = !says(b"gpr") && self.isa.features.contains(Features::SSE2);
        let mut cleared = (GENERAL_UNITS
            | if has_vectors { self.isa.facts.registers.allocatable() } else { Units::NONE })
            & !function.frame.preserved
            & !named(ret);
        if says(b"arg") {
            cleared &= Units::of(GENERAL_ARGUMENTS) | Units::of(XMM_ARGUMENTS) | RAX.bit();
        }
        if says(b"used") {
            let entry = function.block_insts(function.order[0]).iter().filter(|inst| inst.opcode == Opcode::Entry);
            cleared &= entry.fold(function.frame.written, |all, inst| all | named(inst));
        }
        for register in cleared.iter() {
            self.put(clearing(register).reg(register));
        }
        if wish == b"all" && self.isa.features.contains(Features::X87) {
            // The results may take two of the eight.
            let result = self.assembler.symbols.module[self.assembler.function].signature().result;
            let free =
                if result.is_aggregate() || result.is_vector() { 6 } else { 8 - usize::from(result == Type::X86_FP80) };
            [PUSH_X87_ZERO, POP_X87]
                .into_iter()
                .flat_map(|step| std::iter::repeat_n(step, free))
                .for_each(|step| self.assembler.verbatim(step));
        }
    }
}

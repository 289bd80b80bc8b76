//! The x86-64 target: the System V ABI on ELF, with SSE2 and a few later extensions. Internal to irkit, with no stable
//! API.

mod abi;
mod assembly;
mod check;
mod emit;
mod encode;
mod features;
mod flags;
mod frame;
mod instruction;
mod legal;
mod print;
mod registers;
mod rows;
mod select;
mod table;
#[cfg(test)]
mod tests;

use features::Features;
use irkit_codegen::assembler::Assembler;
use irkit_codegen::compare_elimination::FlagFacts;
use irkit_codegen::emit::object::{Architecture, elf};
use irkit_codegen::emit::{FrameConventions, Platform, UnwindEvent};
use irkit_codegen::machine::{MachineFunction, MachineInst, Opcode};
use irkit_codegen::{Encoding, Isa, MachineFacts, Options, Result, Target, unsupported};
use irkit_ir::{Align, AttrKind, AttrSet, Type};
use registers::{RAX, RDX, RSP, dwarf_number};
use rows::{CODES, Code};

/// The target for the options' triple, or `None` if that is for another architecture.
pub fn target(options: &Options) -> Result<Option<Box<dyn Target>>> {
    let triple = &options.triple;
    if !matches!(triple.architecture(), "x86_64" | "amd64" | "x86_64h") {
        return Ok(None);
    }
    if triple.is_darwin() || triple.is_windows() || triple.has("gnux32") || triple.has("muslx32") {
        unsupported!("the triple '{}': for x86-64 there is only ELF with 64-bit pointers", triple.0);
    }
    Ok(Some(Box::new(X86 { options: options.clone() })))
}

struct X86 {
    options: Options,
}

struct X86Isa {
    features: Features,
    facts: MachineFacts,
    probes_stack: bool,
}

const RETURN_ADDRESS: u16 = 16;
const AT_ENTRY: &[UnwindEvent] = &[
    UnwindEvent::Cfa { register: dwarf_number(RSP), offset: 8 },
    UnwindEvent::Saved { register: RETURN_ADDRESS, offset: -8 },
];

fn data_relocation(size: u8, is_relative: bool) -> Option<u32> {
    let kinds = [
        [elf::R_X86_64_8, elf::R_X86_64_PC8],
        [elf::R_X86_64_16, elf::R_X86_64_PC16],
        [elf::R_X86_64_32, elf::R_X86_64_PC32],
        [elf::R_X86_64_64, elf::R_X86_64_PC64],
    ];
    Some(kinds.get(size.trailing_zeros() as usize)?[usize::from(is_relative)])
}

impl Target for X86 {
    fn reaches_far_data(&self) -> bool {
        true
    }

    fn data_layout(&self) -> &'static str {
        "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
    }

    fn platform(&self) -> Platform {
        Platform {
            architecture: Architecture::X86_64,
            big_endian: false,
            pointer_size: 8,
            elf_flags: 0,
            data_relocation,
            code_padding: 0xcc,
            type_sigil: '@',
            frames: FrameConventions {
                code_alignment: 1,
                data_alignment: -8,
                return_address: RETURN_ADDRESS,
                initial: AT_ENTRY,
            },
        }
    }

    fn function_align(&self) -> (Align, Align) {
        (Align::ONE, Align::covering(16))
    }

    fn isa(&self, attrs: AttrSet) -> Result<Box<dyn Isa>> {
        if attrs.string("stackrealign").is_some() || attrs.int(AttrKind::AlignStack).is_some_and(|bytes| bytes > 16) {
            unsupported!("realigning the stack");
        }
        if attrs.string("split-stack").is_some() {
            unsupported!("split stacks");
        }
        let features = Features::of(&self.options, attrs);
        let copies_vectors = features.contains(Features::SSE2) && !features.contains(Features::NO_IMPLICIT_FLOAT);
        let facts = MachineFacts {
            word: Type::I64,
            stack_align: abi::STACK_ALIGN,
            registers: registers::FILE,
            max_index_shift: 3,
            copy_unit: if copies_vectors { Type::vector(Type::I64, 2) } else { Type::I64 },
            va_list_size: 24,
            exception_registers: [RAX, RDX],
        };
        Ok(Box::new(X86Isa { features, facts, probes_stack: attrs.string("probe-stack").is_some() }))
    }
}

impl Encoding for X86Isa {
    fn check(&self, function: &MachineFunction, inst: &MachineInst) -> std::result::Result<(), String> {
        check::check(function, inst)
    }

    fn mnemonic(&self, row: u16) -> &'static str {
        CODES[row as usize].row().mnemonic
    }

    fn invert_branch(&self, inst: &mut MachineInst) -> bool {
        let is_conditional = inst.opcode == Opcode::Target(Code::JumpIf as u16);
        inst.condition ^= u8::from(is_conditional);
        is_conditional
    }

    fn flag_facts(&self) -> Option<&dyn FlagFacts> {
        Some(self)
    }

    fn emit(&self, function: &mut MachineFunction, assembler: &mut Assembler) -> Result<()> {
        emit::function(function, assembler)
    }
}

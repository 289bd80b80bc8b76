//! The x86-64 target: the System V ABI on ELF and Mach-O, from SSE2 to AVX-512. Internal to irkit, with no stable
//! API.

mod abi;
mod assembly;
mod check;
mod digest;
mod emit;
mod encode;
mod features;
mod flags;
mod formats;
mod forms;
mod frame;
mod hardening;
mod instruction;
mod legal;
mod print;
mod registers;
mod rows;
mod select;
mod snippets;
mod table;
#[cfg(test)]
mod tests;
mod uppers;

use features::Features;
use irkit_codegen::emit::object::elf;
use irkit_codegen::emit::{FrameConventions, Platform, UnwindEvent};
use irkit_codegen::encode::Encoding;
use irkit_codegen::encode::assembler::{Assembler, Verbatim};
use irkit_codegen::encode::inline_asm::Syntax;
use irkit_codegen::isa::{FlagFacts, Instructions, Legality, MachineFacts, VectorFacts};
use irkit_codegen::machine::{MachineFunction, MachineInst, Opcode, PReg, RegClass};
use irkit_codegen::platform::Machine;
use irkit_codegen::settings::{Guard, Settings, number_attribute};
use irkit_codegen::{Backend, Options, Result, Target};
use irkit_ir::{Align, AttrKind, AttrSet, Type};
use registers::{R11, RAX, RDX, RSP, dwarf_number};
use rows::{CODES, Code};

pub fn target(options: &Options) -> Result<Box<dyn Target>> {
    Ok(Box::new(X86 { guarantees_tail_calls: options.guarantees_tail_calls, is_darwin: options.triple.is_darwin() }))
}

struct X86 {
    is_darwin: bool,
    guarantees_tail_calls: bool,
}

struct X86Isa {
    features: Features,
    /// The bytes of the vectors that selection starts each instruction with.
    length: u8,
    /// Those of the longest vector that calls pass in one register.
    longest_passed: u8,
    facts: MachineFacts,
    legality: Legality,
    probes_stack: bool,
    guarantees_tail_calls: bool,
    guard: Guard,
    marks_branch_targets: bool,
    suits_shadow_stack: bool,
}

const NOP: Verbatim = Verbatim { text: "\tnop\n", bytes: &[0x90] };
const RETURN_ADDRESS: u16 = 16;
const AT_ENTRY: &[UnwindEvent] = &[
    UnwindEvent::Cfa { register: dwarf_number(RSP), offset: 8 },
    UnwindEvent::Saved { register: RETURN_ADDRESS, offset: -8 },
];

impl Target for X86 {
    fn data_layout(&self) -> &'static str {
        match self.is_darwin {
            true => "e-m:o-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128",
            false => "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128",
        }
    }

    fn platform(&self) -> Platform {
        Platform {
            big_endian: false,
            pointer_size: 8,
            format: if self.is_darwin { &formats::MACH_O } else { &formats::ELF },
            pad_code: |out, count| out.resize(out.len() + count, 0xcc),
            function_bits: 0,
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

    fn nop(&self) -> Verbatim {
        NOP
    }

    fn properties(&self, _: &irkit_ir::Module, settings: &Settings) -> Vec<(u32, u32)> {
        let bits = u32::from(settings.marks_branch_targets) * elf::GNU_PROPERTY_X86_FEATURE_1_IBT
            + u32::from(settings.suits_shadow_stack) * elf::GNU_PROPERTY_X86_FEATURE_1_SHSTK;
        (bits != 0).then_some((elf::GNU_PROPERTY_X86_FEATURE_1_AND, bits)).into_iter().collect()
    }

    fn isa(&self, machine: &Machine, attrs: AttrSet, settings: &Settings) -> Result<Box<dyn Backend>> {
        let wishes = [
            attrs.int(AttrKind::AlignStack).and_then(Align::new),
            attrs.string("stackrealign").map(|_| abi::STACK_ALIGN),
            settings.stack_align.filter(|&align| align != abi::STACK_ALIGN),
        ];
        let forced_align = wishes
            .into_iter()
            .flatten()
            .max()
            .filter(|_| !attrs.has(AttrKind::Naked))
            .map(|align| align.max(abi::STACK_ALIGN));
        let features = features::of_function(machine, attrs);
        let copies_vectors = features.contains(Features::SSE2) && !features.contains(Features::NO_IMPLICIT_FLOAT);
        let longest = features::longest_vector(features);
        let needed_bits = number_attribute(attrs, "min-legal-vector-width");
        let avoids_longest = features.contains(Features::AVX512VL)
            && needed_bits.is_some_and(|bits| bits <= 256)
            && machine.preferred_vector_bits(number_attribute(attrs, "prefer-vector-width")) < 512;
        let facts = MachineFacts {
            word: Type::I64,
            stack_align: abi::STACK_ALIGN,
            forced_align,
            realigns_up_to: Align::covering(64),
            registers: registers::file(features),
            vectors: VectorFacts {
                shortest: 128,
                longest: 8 * u32::from(longest),
                has_mask_registers: features.contains(Features::AVX512F),
            },
            max_index_shift: 3,
            copy_unit: if copies_vectors {
                Type::vector(Type::I64, if features.contains(Features::AVX2) { 4 } else { 2 })
            } else {
                Type::I64
            },
            needs_alignment: false,
            va_list_size: 24,
            exception_registers: [RAX, RDX],
            tail_call_scratch: R11.bit(),
        };
        Ok(Box::new(X86Isa {
            features,
            facts,
            length: 16,
            longest_passed: if avoids_longest { 32 } else { longest },
            legality: legal::legality(features, settings.guard),
            probes_stack: attrs.string("probe-stack").is_some(),
            guarantees_tail_calls: self.guarantees_tail_calls,
            guard: settings.guard,
            marks_branch_targets: settings.marks_branch_targets,
            suits_shadow_stack: settings.suits_shadow_stack,
        }))
    }
}

impl Instructions for X86Isa {
    fn check(&self, function: &MachineFunction, inst: &MachineInst) -> std::result::Result<(), String> {
        check::check(function, inst, self.features)
    }

    fn dwarf_register(&self, _: RegClass, register: PReg) -> Option<u16> {
        Some(dwarf_number(register))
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
}

impl Encoding for X86Isa {
    fn syntax(&self) -> &dyn Syntax {
        &assembly::X86Syntax
    }

    fn emit(&self, function: &mut MachineFunction, assembler: &mut Assembler) -> Result<()> {
        emit::function(self, function, assembler)
    }
}

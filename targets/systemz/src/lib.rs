//! The SystemZ target: s390x Linux, from z10 to the vector facility of z13. Internal to irkit, with no stable API.

mod abi;
mod assembly;
mod branches;
mod check;
mod emit;
mod features;
mod flags;
mod formats;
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
use irkit_codegen::emit::elf::Facts as ElfFacts;
use irkit_codegen::emit::object::elf;
use irkit_codegen::emit::{FrameConventions, Platform, UnwindEvent};
use irkit_codegen::encode::Encoding;
use irkit_codegen::encode::assembler::{Assembler, Verbatim};
use irkit_codegen::encode::inline_asm::Syntax;
use irkit_codegen::isa::{FlagFacts, Instructions, Legality, MachineFacts, VectorFacts};
use irkit_codegen::machine::{MachineFunction, MachineInst, Opcode, PReg, RegClass};
use irkit_codegen::platform::Machine;
use irkit_codegen::settings::Settings;
use irkit_codegen::{Backend, Options, Result, Target, unsupported};
use irkit_ir::{Align, AttrKind, AttrSet, Module, Type};
use registers::{R1, R6, R7, RETURN_ADDRESS, STACK_POINTER, dwarf_number};
use rows::{CODES, Code};
use table::Condition;

pub fn target(options: &Options) -> Result<Box<dyn Target>> {
    if options.guarantees_tail_calls {
        unsupported!("guaranteed tail calls on SystemZ");
    }
    Ok(Box::new(SystemZ))
}

struct SystemZ;

const NOP: Verbatim = Verbatim { text: "\tnopr\t%r0\n", bytes: &[0x07, 0x00] };

struct SystemZIsa {
    features: Features,
    facts: MachineFacts,
    legality: Legality,
}

const AT_ENTRY: &[UnwindEvent] =
    &[UnwindEvent::Cfa { register: dwarf_number(STACK_POINTER), offset: abi::SAVE_AREA_SIZE }];

fn data_relocation(size: u8, is_relative: bool) -> Option<u32> {
    Some(match (size, is_relative) {
        (1, false) => elf::R_390_8,
        (2, false) => elf::R_390_16,
        (4, false) => elf::R_390_32,
        (8, false) => elf::R_390_64,
        (2, true) => elf::R_390_PC16,
        (4, true) => elf::R_390_PC32,
        (8, true) => elf::R_390_PC64,
        _ => return None,
    })
}

static ELF: ElfFacts = ElfFacts {
    machine: elf::EM_S390,
    flags: 0,
    has_addends: true,
    frames_type: elf::SHT_PROGBITS,
    names_symbol: |kind| kind == elf::R_390_GOTENT,
    stub_distance: (elf::R_390_PLT32, "@PLT"),
    is_stub_suffix_relative: false,
    thread_offset: Some((elf::R_390_TLS_LDO64, "@DTPOFF")),
    has_far_data: false,
    data_relocation,
    type_sigil: '@',
    code_marker: None,
};

impl Target for SystemZ {
    fn data_layout(&self) -> &'static str {
        "E-m:e-i1:8:16-i8:8:16-i64:64-f128:64-v128:64-a:8:16-n32:64"
    }

    fn platform(&self) -> Platform {
        Platform {
            big_endian: true,
            pointer_size: 8,
            format: &ELF,
            pad_code: instruction::pad,
            function_bits: 0,
            frames: FrameConventions {
                code_alignment: 1,
                data_alignment: -8,
                return_address: dwarf_number(RETURN_ADDRESS),
                initial: AT_ENTRY,
            },
        }
    }

    fn function_align(&self) -> (Align, Align) {
        (Align::covering(2), Align::covering(16))
    }

    /// Any function may name a later processor than the assembler's default.
    fn preamble(&self, _: &Module) -> String {
        "\t.machine\tz13\n".into()
    }

    fn word_suffix(&self, kind: u32) -> &'static str {
        if kind == elf::R_390_TLS_GD64 { "@TLSGD" } else { "@NTPOFF" }
    }

    fn nop(&self) -> Verbatim {
        NOP
    }

    fn isa(&self, machine: &Machine, attrs: AttrSet, settings: &Settings) -> Result<Box<dyn Backend>> {
        let features = features::of(machine, attrs);
        if attrs.string("packed-stack").is_some() && features.contains(Features::BACK_CHAIN) {
            unsupported!("a packed stack with a back chain");
        }
        let copies_vectors = features.contains(Features::VECTOR) && !attrs.has(AttrKind::NoImplicitFloat);
        let facts = MachineFacts {
            word: Type::I64,
            stack_align: abi::STACK_ALIGN,
            forced_align: None,
            realigns_up_to: Align::ONE,
            vectors: VectorFacts::of_length(128),
            registers: registers::file(features.contains(Features::VECTOR)),
            max_index_shift: 0,
            copy_unit: if copies_vectors { Type::vector(Type::I64, 2) } else { Type::I64 },
            needs_alignment: false,
            va_list_size: 32,
            exception_registers: [R6, R7],
            tail_call_scratch: R1.bit(),
        };
        Ok(Box::new(SystemZIsa { features, facts, legality: legal::legality(features, settings.guard) }))
    }
}

impl Instructions for SystemZIsa {
    fn check(&self, function: &MachineFunction, inst: &MachineInst) -> std::result::Result<(), String> {
        check::check(function, inst)
    }

    /// `v16` to `v31` are numbered in the order of the floating-point registers.
    fn dwarf_register(&self, class: RegClass, register: PReg) -> Option<u16> {
        let high =
            registers::number(register).checked_sub(16).map(|number| 52 + dwarf_number(registers::vector(number)));
        (class != registers::PAIR).then(|| high.unwrap_or(dwarf_number(register)))
    }

    fn mnemonic(&self, row: u16) -> &'static str {
        CODES[row as usize].row().name
    }

    fn invert_branch(&self, inst: &mut MachineInst) -> bool {
        let Opcode::Target(row) = inst.opcode else { return false };
        let inverse = Condition(inst.condition).inverse();
        inst.condition = match CODES[row as usize] {
            Code::J => inverse.0,
            code if code.compare_alone().is_some() => inverse.without_unordered().0,
            _ => return false,
        };
        true
    }

    fn flag_facts(&self) -> Option<&dyn FlagFacts> {
        Some(self)
    }
}

impl Encoding for SystemZIsa {
    fn syntax(&self) -> &dyn Syntax {
        &assembly::SystemZSyntax
    }

    fn emit(&self, function: &mut MachineFunction, assembler: &mut Assembler) -> Result<()> {
        emit::function(function, assembler, self.features)
    }
}

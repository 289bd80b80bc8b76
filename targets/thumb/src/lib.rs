//! The Thumb-2 target: ARMv7 on Linux and Darwin, and Cortex-M. Internal to irkit, with no stable API.

mod abi;
mod assembly;
mod check;
mod ehabi;
mod emit;
mod features;
mod flags;
mod immediate;
mod instruction;
mod legal;
mod output;
mod print;
mod registers;
mod rows;
mod select;
mod system;
mod table;
#[cfg(test)]
mod tests;

use std::cell::RefCell;
use std::fmt::Write;

use features::Features;
use irkit_codegen::emit::elf::Facts as ElfFacts;
use irkit_codegen::emit::macho::{Facts as MachOFacts, Scattered, Scheme};
use irkit_codegen::emit::object::{elf, macho};
use irkit_codegen::emit::{FrameConventions, Platform, Unit};
use irkit_codegen::encode::Encoding;
use irkit_codegen::encode::assembler::{Assembler, Verbatim};
use irkit_codegen::encode::inline_asm::Syntax;
use irkit_codegen::isa::{FlagFacts, Instructions, Legality, MachineFacts, VectorFacts};
use irkit_codegen::machine::{MachineFunction, MachineInst, Opcode, PReg, RegClass};
use irkit_codegen::platform::Machine;
use irkit_codegen::settings::Settings;
use irkit_codegen::{Backend, Options, RelocationModel, Result, Target, Unwinding, unsupported};
use irkit_ir::{Align, AttrKind, AttrSet, Module, Type};
use registers::{IP, LR, R0, R1};
use rows::{CODES, Code};
use system::System;

pub fn target(options: &Options) -> Result<Box<dyn Target>> {
    if options.guarantees_tail_calls {
        unsupported!("guaranteed tail calls on Thumb");
    }
    let machine = options.machine(AttrSet::EMPTY);
    let system = System::of(&options.triple, &machine)?;
    Ok(Box::new(Thumb {
        options: options.clone(),
        system,
        features: Features::of(&options.triple, system.profile, &machine),
    }))
}

struct Thumb {
    options: Options,
    system: System,
    /// Those of a function that names none.
    features: Features,
}

struct ThumbIsa {
    system: System,
    features: Features,
    module_features: Features,
    facts: MachineFacts,
    legality: Legality,
    scratch: RefCell<emit::Scratch>,
}

fn data_relocation(size: u8, is_relative: bool) -> Option<u32> {
    match (size, is_relative) {
        (1, false) => Some(elf::R_ARM_ABS8),
        (2, false) => Some(elf::R_ARM_ABS16),
        (4, false) => Some(elf::R_ARM_ABS32),
        (4, true) => Some(elf::R_ARM_REL32),
        _ => None,
    }
}

static ELF: ElfFacts = ElfFacts {
    machine: elf::EM_ARM,
    flags: elf::EF_ARM_EABI_VER5,
    has_addends: false,
    frames_type: elf::SHT_PROGBITS,
    // A section's offset might not fit an instruction.
    names_symbol: |kind| kind != elf::R_ARM_PREL31,
    // No relocation of a whole word leads to a stub, so the linker refuses a function of another library.
    stub_distance: (elf::R_ARM_REL32, ""),
    is_stub_suffix_relative: false,
    thread_offset: Some((elf::R_ARM_TLS_LDO32, "(tlsldo)")),
    has_far_data: false,
    data_relocation,
    type_sigil: '%',
    code_marker: Some("$t"),
};

static MACH_O: MachOFacts = MachOFacts {
    cpu_type: macho::CPU_TYPE_ARM,
    cpu_subtype: macho::CPU_SUBTYPE_ARM_V7,
    scheme: Scheme::Scattered(Scattered {
        patch_call: |held, distance| {
            let bits = immediate::long_branch_bits(distance.wrapping_sub(emit::PC_AHEAD as i32))?;
            Some((held.rotate_left(16) & 0xf800_d000 | bits).rotate_left(16))
        },
        function_flag: macho::N_ARM_THUMB_DEF,
    }),
};

impl Thumb {
    fn build_attributes(&self, module: &Module) -> Vec<(u8, u8)> {
        self.system.build_attributes(module, self.features, self.options.relocation_model == RelocationModel::Pic)
    }
}

impl Target for Thumb {
    fn unwinding(&self) -> Unwinding {
        let own = Unwinding::Own { type_relocation: elf::R_ARM_TARGET2, suffix: "(target2)" };
        if self.options.uses_sjlj() { Unwinding::Sjlj } else { own }
    }

    fn data_layout(&self) -> &'static str {
        match self.system.is_darwin {
            true => "e-m:o-p:32:32-Fi8-f64:32:64-v64:32:64-v128:32:128-a:0:32-n32-S32",
            false => "e-m:e-p:32:32-Fi8-i64:64-v128:64:128-a:0:32-n32-S64",
        }
    }

    fn platform(&self) -> Platform {
        Platform {
            big_endian: false,
            pointer_size: 4,
            format: if self.system.is_darwin { &MACH_O } else { &ELF },
            pad_code: assembly::pad,
            function_bits: 1,
            frames: FrameConventions {
                code_alignment: 1,
                data_alignment: -4,
                return_address: LR.0.into(),
                initial: &[],
            },
        }
    }

    fn finish(&self, module: &Module, unit: &mut Unit, is_text: bool) {
        output::finish(unit, self.system.is_darwin, is_text);
        if !is_text && !self.system.is_darwin {
            output::add_build_attributes(unit, &self.build_attributes(module));
        }
    }

    /// Code reaches its constants relative to a multiple of four.
    fn function_align(&self) -> (Align, Align) {
        (Align::covering(4), Align::covering(4))
    }

    fn preamble(&self, module: &Module) -> String {
        let mut text = String::from("\t.syntax\tunified\n\t.thumb\n");
        if !self.system.is_darwin {
            text += &features::directives(self.features, self.system);
            for (tag, value) in self.build_attributes(module) {
                writeln!(text, "\t.eabi_attribute\t{tag}, {value}").expect("writing to memory cannot fail");
            }
        }
        text
    }

    fn nop(&self) -> Verbatim {
        Verbatim { text: "\tnop\n", bytes: &[0x00, 0xbf] }
    }

    fn isa(&self, machine: &Machine, attrs: AttrSet, _: &Settings) -> Result<Box<dyn Backend>> {
        let system = System::of(&self.options.triple, machine)?;
        let stack_align = Align::covering(if system.is_darwin { 4 } else { 8 });
        // A Cortex-M aligns the stack itself when it enters a handler.
        if attrs.int(AttrKind::AlignStack) > Some(4) && attrs.string("interrupt").is_none() {
            unsupported!("realigning the stack");
        }

        // A Cortex-M enters a handler as a call would.
        if attrs.string("interrupt").is_some() && !system.is_microcontroller() {
            unsupported!("interrupt handlers on processors other than Cortex-M");
        }
        let features = Features::of(&self.options.triple, system.profile, machine);
        let facts = MachineFacts {
            word: Type::I32,
            stack_align,
            forced_align: None,
            realigns_up_to: Align::ONE,
            vectors: VectorFacts::of_length(128),
            registers: registers::file(system.is_darwin, features.contains(Features::RESERVE_R9)),
            max_index_shift: 31,
            copy_unit: Type::I32,
            needs_alignment: false,
            va_list_size: 4,
            exception_registers: [R0, R1],
            tail_call_scratch: IP.bit(),
        };
        let (module_features, legality) = (self.features, legal::legality(features, system));
        Ok(Box::new(ThumbIsa { system, features, module_features, facts, legality, scratch: RefCell::default() }))
    }
}

impl Instructions for ThumbIsa {
    fn check(&self, function: &MachineFunction, inst: &MachineInst) -> std::result::Result<(), String> {
        check::check(function, inst)
    }

    fn dwarf_register(&self, class: RegClass, register: PReg) -> Option<u16> {
        let single = || u16::from(register.0 - registers::S0.0);
        Some(match class {
            registers::GENERAL => register.0.into(),
            registers::SINGLE => 64 + single(),
            _ => 256 + single() / 2,
        })
    }

    fn mnemonic(&self, row: u16) -> &'static str {
        CODES[row as usize].row().mnemonic
    }

    fn invert_branch(&self, inst: &mut MachineInst) -> bool {
        let is_conditional = inst.opcode == Opcode::Target(Code::BranchIf as u16);
        inst.condition ^= u8::from(is_conditional);
        is_conditional
    }

    fn flag_facts(&self) -> Option<&dyn FlagFacts> {
        Some(self)
    }
}

impl Encoding for ThumbIsa {
    fn syntax(&self) -> &dyn Syntax {
        self
    }

    fn emit(&self, function: &mut MachineFunction, assembler: &mut Assembler) -> Result<()> {
        emit::function(self, function, assembler)
    }
}

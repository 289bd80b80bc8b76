//! What the output says about all its code: the flags of the ELF header, and `.riscv.attributes`.

use irkit_codegen::Options;
use irkit_codegen::emit::object::elf;
use irkit_codegen::emit::{ElfAttributes, Item, Section, SectionHeader, SectionKind, Unit};
use irkit_codegen::platform::Machine;
use irkit_codegen::platform::features::riscv::{Features, isa_string};
use irkit_codegen::settings::abi_name;
use irkit_ir::{AttrSet, Module};

use crate::abi::STACK_ALIGN;

const WHOLE_FILE: u8 = 1;
const TAG_STACK_ALIGN: u8 = 4;
const TAG_ARCHITECTURE: u8 = 5;

/// Those of the options and of each function.
pub struct Machines(Vec<Machine>);

impl Machines {
    pub fn of(module: &Module, options: &Options) -> Machines {
        let mut sets = vec![AttrSet::EMPTY];
        let choice = |attrs: AttrSet| ["target-cpu", "target-features"].map(|key| attrs.string(key));
        for attrs in module.defined_functions().map(|id| module.function(id).attrs.function()) {
            if !sets.iter().any(|&known| known == attrs || choice(known) == choice(attrs)) {
                sets.push(attrs);
            }
        }
        Machines(sets.into_iter().map(|attrs| options.machine(attrs)).collect())
    }

    pub fn preamble(&self) -> String {
        let (align, isa) = (STACK_ALIGN.bytes(), isa_string(&self.0));
        format!(
            "\t.attribute\t{TAG_STACK_ALIGN}, {align}\n\t.attribute\t{TAG_ARCHITECTURE}, \"{isa}\"\n\t.option\tnorelax\n"
        )
    }
}

pub fn finish(module: &Module, options: &Options, unit: &mut Unit, is_text: bool) {
    let machines = Machines::of(module, options);
    let features: Features = machines.0.iter().map(Features::of).collect();
    // Without the C extension, instructions are aligned to four bytes.
    if !features.contains(Features::COMPRESSED) {
        let code = unit.sections.iter_mut().filter(|section| section.header.kind.is_code());
        for item in code.flat_map(|section| &mut section.items) {
            if let Item::Align(bytes @ 2) = item {
                *bytes = 4;
            }
        }
    }
    if is_text {
        return;
    }
    if features.contains(Features::COMPRESSED) {
        unit.notes.header_flags |= elf::EF_RISCV_RVC;
    }
    if crate::passes_floats(abi_name(module, options), features).unwrap_or(true) {
        unit.notes.header_flags |= elf::EF_RISCV_FLOAT_ABI_DOUBLE;
    }
    let head = [TAG_STACK_ALIGN, STACK_ALIGN.bytes() as u8, TAG_ARCHITECTURE];
    let attributes = [&head[..], isa_string(&machines.0).as_bytes(), b"\0"].concat();
    let length = |bytes: usize| (bytes as u32).to_le_bytes();
    let vendor = [b"riscv\0", &[WHOLE_FILE][..], &length(5 + attributes.len()), &attributes].concat();
    let kind = SectionKind::Elf(ElfAttributes { kind: elf::SHT_RISCV_ATTRIBUTES, flags: 0, entry_size: 0 });
    let items = vec![Item::Bytes([b"A", &length(4 + vendor.len())[..], &vendor].concat())];
    unit.sections.push(Section { header: SectionHeader::new(&b".riscv.attributes"[..], kind), items });
}

//! What ELF and Mach-O need to know: relocations, and Apple's compact form of a frame. Code has ELF's numbers for both.

use irkit_codegen::emit::UnwindEvent;
use irkit_codegen::emit::elf::Facts as ElfFacts;
use irkit_codegen::emit::macho::{self, BySymbol, Described, Scheme};
use irkit_codegen::emit::object::elf;
use irkit_codegen::emit::object::macho::*;

use crate::registers::{RBP, RSP, dwarf_number};

pub fn data_relocation(size: u8, is_relative: bool) -> Option<u32> {
    let kinds = [
        [elf::R_X86_64_8, elf::R_X86_64_PC8],
        [elf::R_X86_64_16, elf::R_X86_64_PC16],
        [elf::R_X86_64_32, elf::R_X86_64_PC32],
        [elf::R_X86_64_64, elf::R_X86_64_PC64],
    ];
    Some(kinds.get(size.trailing_zeros() as usize)?[usize::from(is_relative)])
}

pub static ELF: ElfFacts = ElfFacts {
    machine: elf::EM_X86_64,
    flags: 0,
    has_addends: true,
    frames_type: elf::SHT_X86_64_UNWIND,
    names_symbol: |kind| matches!(kind, elf::R_X86_64_GOTPCREL | elf::R_X86_64_GOTPCRELX | elf::R_X86_64_REX_GOTPCRELX),
    stub_distance: (elf::R_X86_64_PLT32, "@PLT"),
    is_stub_suffix_relative: true,
    thread_offset: Some((elf::R_X86_64_DTPOFF64, "@DTPOFF")),
    has_far_data: true,
    data_relocation,
    type_sigil: '@',
    code_marker: None,
};

pub static MACH_O: macho::Facts = macho::Facts {
    cpu_type: CPU_TYPE_X86_64,
    cpu_subtype: CPU_SUBTYPE_X86_64_ALL,
    scheme: Scheme::BySymbol(BySymbol {
        subtractor: X86_64_RELOC_SUBTRACTOR,
        addend: None,
        describe,
        table_distance: elf::R_X86_64_GOTPCREL,
        compact_frame,
        dwarf_frame: 4 << 24,
    }),
};

fn describe(kind: u32) -> Option<Described> {
    let kind = match kind {
        elf::R_X86_64_PC32 => X86_64_RELOC_SIGNED,
        elf::R_X86_64_PLT32 => X86_64_RELOC_BRANCH,
        elf::R_X86_64_REX_GOTPCRELX => X86_64_RELOC_GOT_LOAD,
        elf::R_X86_64_GOTPCREL | elf::R_X86_64_GOTPCRELX => X86_64_RELOC_GOT,
        elf::R_X86_64_GOTPC32_TLSDESC => X86_64_RELOC_TLV,
        _ => return None,
    };
    Some(Described { kind, is_relative: true, bias: 4 })
}

/// The DWARF numbers of the registers that a compact frame can hold, which has its own for them from 1 on.
const COMPACT_REGISTERS: [u16; 5] = [3, 12, 13, 14, 15];

/// For a function without a frame, or with a frame pointer. Such a word says nothing of epilogues.
fn compact_frame(events: &[(u32, UnwindEvent)]) -> Option<u32> {
    use UnwindEvent::*;
    let (mut events, base) = (events.iter().map(|event| event.1).peekable(), dwarf_number(RBP));
    if events.peek().is_none() {
        return Some(2 << 24 | 1 << 16);
    }
    events
        .by_ref()
        .take(3)
        .eq([CfaOffset(16), Saved { register: base, offset: -16 }, CfaRegister(base)])
        .then_some(())?;
    let (mut count, mut registers) = (0, 0);
    for event in events {
        match event {
            Saved { register, offset } if offset == -24 - 8 * count => {
                (count, registers) = (
                    count + 1,
                    registers << 3 | (COMPACT_REGISTERS.iter().position(|&known| known == register)? as u32 + 1),
                )
            }
            RememberState | RestoreState => {}
            Cfa { register, offset: 8 } if register == dwarf_number(RSP) => {}
            _ => return None,
        }
    }
    Some(1 << 24 | (count as u32) << 16 | registers)
}

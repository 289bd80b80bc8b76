//! What ELF and Mach-O need to know: relocations, and Apple's compact form of a frame. Code has ELF's numbers for both.

use irkit_codegen::emit::macho::{self, BySymbol, Described, Scheme};
use irkit_codegen::emit::object::elf::*;
use irkit_codegen::emit::object::macho::*;
use irkit_codegen::emit::{UnwindEvent, elf};

use crate::registers::{FRAME_POINTER, LINK, SP, dwarf_number};

/// The part of a symbol's address that an instruction holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Fixup {
    pub kind: u32,
    /// What stands before the name in ELF's text, and after it in Apple's.
    pub prefix: &'static str,
    pub suffix: &'static str,
}

impl Fixup {
    const fn new(kind: u32, prefix: &'static str, suffix: &'static str) -> Fixup {
        Fixup { kind, prefix, suffix }
    }

    pub const fn plain(kind: u32) -> Fixup {
        Fixup::new(kind, "", "")
    }

    pub const PAGE: Fixup = Fixup::new(R_AARCH64_ADR_PREL_PG_HI21, "", "@PAGE");
    pub const LOW: Fixup = Fixup::new(R_AARCH64_ADD_ABS_LO12_NC, ":lo12:", "@PAGEOFF");
    /// The page and the rest of an entry in the global offset table.
    pub const ENTRY: [Fixup; 2] = [
        Fixup::new(R_AARCH64_ADR_GOT_PAGE, ":got:", "@GOTPAGE"),
        Fixup::new(R_AARCH64_LD64_GOT_LO12_NC, ":got_lo12:", "@GOTPAGEOFF"),
    ];
    /// The same for a thread-local variable: in ELF it holds an offset, and in Mach-O the address of a descriptor.
    pub const THREAD_ENTRY: [Fixup; 2] = [
        Fixup::new(R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21, ":gottprel:", "@TLVPPAGE"),
        Fixup::new(R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC, ":gottprel_lo12:", "@TLVPPAGEOFF"),
    ];
    pub const THREAD_OFFSET: [Fixup; 2] = [
        Fixup::new(R_AARCH64_TLSLE_ADD_TPREL_HI12, ":tprel_hi12:", ""),
        Fixup::new(R_AARCH64_TLSLE_ADD_TPREL_LO12_NC, ":tprel_lo12_nc:", ""),
    ];
    /// The argument of `__tls_get_addr`, which code for memory calls.
    pub const REQUEST: [Fixup; 2] = [
        Fixup::new(R_AARCH64_TLSGD_ADR_PAGE21, ":tlsgd:", ""),
        Fixup::new(R_AARCH64_TLSGD_ADD_LO12_NC, ":tlsgd_lo12:", ""),
    ];
    /// The page of a descriptor in ELF, and its rest in a load and in a sum.
    pub const DESCRIPTOR: [Fixup; 3] = [
        Fixup::new(R_AARCH64_TLSDESC_ADR_PAGE21, ":tlsdesc:", ""),
        Fixup::new(R_AARCH64_TLSDESC_LD64_LO12, ":tlsdesc_lo12:", ""),
        Fixup::new(R_AARCH64_TLSDESC_ADD_LO12, ":tlsdesc_lo12:", ""),
    ];

    /// The low bits in an access of so many bytes.
    pub fn low_of(size: u8) -> Fixup {
        let kinds = [
            R_AARCH64_LDST8_ABS_LO12_NC,
            R_AARCH64_LDST16_ABS_LO12_NC,
            R_AARCH64_LDST32_ABS_LO12_NC,
            R_AARCH64_LDST64_ABS_LO12_NC,
            R_AARCH64_LDST128_ABS_LO12_NC,
        ];
        Fixup { kind: kinds[size.trailing_zeros() as usize], ..Fixup::LOW }
    }
}

pub fn data_relocation(size: u8, is_relative: bool) -> Option<u32> {
    Some(match (size, is_relative) {
        (2, false) => R_AARCH64_ABS16,
        (4, false) => R_AARCH64_ABS32,
        (8, false) => R_AARCH64_ABS64,
        (2, true) => R_AARCH64_PREL16,
        (4, true) => R_AARCH64_PREL32,
        (8, true) => R_AARCH64_PREL64,
        _ => return None,
    })
}

const R_AARCH64_PLT32: u32 = 314;

pub static ELF: elf::Facts = elf::Facts {
    machine: EM_AARCH64,
    flags: 0,
    has_addends: true,
    frames_type: SHT_PROGBITS,
    names_symbol: |kind| kind >= R_AARCH64_ADR_GOT_PAGE,
    stub_distance: (R_AARCH64_PLT32, "@PLT"),
    is_stub_suffix_relative: false,
    // GNU's linker has no relocation for it.
    thread_offset: None,
    has_far_data: false,
    data_relocation,
    type_sigil: '@',
    code_marker: Some("$x"),
};

pub static MACH_O: macho::Facts = macho::Facts {
    cpu_type: CPU_TYPE_ARM64,
    cpu_subtype: CPU_SUBTYPE_ARM64_ALL,
    scheme: Scheme::BySymbol(BySymbol {
        subtractor: ARM64_RELOC_SUBTRACTOR,
        addend: Some(ARM64_RELOC_ADDEND),
        describe,
        table_distance: R_AARCH64_PLT32,
        compact_frame,
        dwarf_frame: 3 << 24,
    }),
};

fn describe(kind: u32) -> Option<Described> {
    let (kind, is_relative) = match kind {
        R_AARCH64_CALL26 | R_AARCH64_JUMP26 => (ARM64_RELOC_BRANCH26, true),
        R_AARCH64_ADR_PREL_PG_HI21 => (ARM64_RELOC_PAGE21, true),
        R_AARCH64_ADR_GOT_PAGE => (ARM64_RELOC_GOT_LOAD_PAGE21, true),
        R_AARCH64_LD64_GOT_LO12_NC => (ARM64_RELOC_GOT_LOAD_PAGEOFF12, false),
        R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21 => (ARM64_RELOC_TLVP_LOAD_PAGE21, true),
        R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC => (ARM64_RELOC_TLVP_LOAD_PAGEOFF12, false),
        R_AARCH64_PLT32 => (ARM64_RELOC_POINTER_TO_GOT, true),
        _ if kind == Fixup::LOW.kind || (0..5).any(|log2| kind == Fixup::low_of(1 << log2).kind) => {
            (ARM64_RELOC_PAGEOFF12, false)
        }
        _ => return None,
    };
    Some(Described { kind, is_relative, bias: 0 })
}

/// The pairs that a compact frame can hold, from the highest address down: the first DWARF number, and the bit.
const PAIRS: [(u16, u32); 9] = [(19, 0), (21, 1), (23, 2), (25, 3), (27, 4), (72, 8), (74, 9), (76, 10), (78, 11)];

fn compact_frame(events: &[(u32, UnwindEvent)]) -> Option<u32> {
    let (mut base, mut size, mut saved) = (dwarf_number(SP), 0, Vec::new());
    for event in events {
        match event.1 {
            UnwindEvent::Cfa { register, offset } => (base, size) = (register, offset),
            UnwindEvent::CfaOffset(offset) => size = offset,
            UnwindEvent::Saved { register, offset } if offset == -8 * (saved.len() as i32 + 1) => saved.push(register),
            _ => return None,
        }
    }
    let (mut word, mut rest) = match saved.strip_prefix(&[LINK, FRAME_POINTER].map(dwarf_number)) {
        Some(rest) if (base, size) == (dwarf_number(FRAME_POINTER), 16) => (4 << 24, rest),
        None if base == dwarf_number(SP) && size < 1 << 16 && size % 16 == 0 => {
            (2 << 24 | (size as u32 / 16) << 12, &saved[..])
        }
        _ => return None,
    };
    for (first, bit) in PAIRS {
        if let Some(after) = rest.strip_prefix(&[first, first + 1]) {
            (word, rest) = (word | 1 << bit, after);
        }
    }
    rest.is_empty().then_some(word)
}

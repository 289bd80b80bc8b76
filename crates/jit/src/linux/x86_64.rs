//! The relocations, stubs and calls of x86-64.

use object::elf::*;

use super::relocation::{Origins, Patch, Target, Wrapper};

pub const STUB_SIZE: usize = 16;

/// Calls a function with three arguments. This frame has no unwind table, so an exception that nothing has caught ends
/// here, in `std::terminate`, and never reaches Rust's frames.
#[unsafe(naked)]
pub unsafe extern "C" fn enter(first: usize, second: usize, third: usize, function: usize) -> u64 {
    std::arch::naked_asm!("push rcx", "xor eax, eax", "call rcx", "pop rcx", "ret")
}

/// The processor sees new code by itself.
pub fn publish(_code: std::ops::Range<usize>) {}

/// Code that jumps to the address in an entry. The table starts with the handle.
pub fn stub(wrapper: Option<&Wrapper>, Origins { here, table }: Origins, entry: usize) -> Vec<u8> {
    let mut code = Vec::new();
    let reach = |code: &mut Vec<u8>, opcode: &[u8], target: usize| {
        code.extend(opcode);
        code.extend((target.wrapping_sub(here + code.len() + 4) as u32).to_le_bytes());
    };
    if let Some(wrapper) = wrapper {
        // xor %esi, %esi; lea handle(%rip), ARGUMENT
        code.extend(if wrapper.clears_second { &[0x31, 0xf6][..] } else { &[] });
        reach(&mut code, &[0x48, 0x8d, [7, 6, 2, 1][usize::from(wrapper.handle)] << 3 | 5], table);
    }
    reach(&mut code, &[0xff, 0x25], entry);
    code
}

pub fn target_of(kind: u32) -> Option<Target> {
    Some(match kind {
        R_X86_64_64 | R_X86_64_32 | R_X86_64_32S | R_X86_64_PC64 | R_X86_64_PC16 | R_X86_64_PC8 | R_X86_64_GOTOFF64 => {
            Target::Address
        }
        R_X86_64_PC32 => Target::Near,
        R_X86_64_PLT32 => Target::Callee,
        R_X86_64_GOTPC32 => Target::Table,
        R_X86_64_GOTPCREL | R_X86_64_GOTPCRELX | R_X86_64_REX_GOTPCRELX => Target::Entry,
        R_X86_64_TLSGD => Target::ThreadEntry,
        _ => return None,
    })
}

/// `value` is the target plus the addend. `None` if it is out of reach.
pub fn patch(kind: u32, value: usize, origins: Origins) -> Option<Patch> {
    let (origin, size) = match kind {
        R_X86_64_64 => (0, 8),
        R_X86_64_32 => return Some(Patch { size: 4, value: u32::try_from(value).ok()?.into() }),
        R_X86_64_32S => (0, 4),
        R_X86_64_GOTOFF64 => (origins.table, 8),
        R_X86_64_PC64 => (origins.here, 8),
        R_X86_64_PC16 => (origins.here, 2),
        R_X86_64_PC8 => (origins.here, 1),
        _ => (origins.here, 4),
    };
    Patch::signed(value.wrapping_sub(origin) as i64, size)
}

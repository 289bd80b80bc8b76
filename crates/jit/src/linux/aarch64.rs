//! The relocations, stubs and calls of AArch64.

use object::elf::*;

use super::relocation::{Origins, Patch, Target, Wrapper};

pub const STUB_SIZE: usize = 32;
const R_AARCH64_PLT32: u32 = 314;

/// Calls a function with three arguments. This frame has no unwind table, so an exception that nothing has caught ends
/// here, in `std::terminate`, and never reaches Rust's frames.
#[unsafe(naked)]
pub unsafe extern "C" fn enter(first: usize, second: usize, third: usize, function: usize) -> u64 {
    std::arch::naked_asm!("stp x29, x30, [sp, #-16]!", "blr x3", "ldp x29, x30, [sp], #16", "ret")
}

/// Makes the processor fetch code that has just been written.
pub fn publish(code: std::ops::Range<usize>) {
    unsafe extern "C" {
        fn __clear_cache(start: usize, end: usize);
    }
    // SAFETY: the range is mapped.
    unsafe { __clear_cache(code.start, code.end) }
}

/// Code that jumps to the address in an entry. The table starts with the handle.
pub fn stub(wrapper: Option<&Wrapper>, origins: Origins, entry: usize) -> Vec<u8> {
    let mut code = Vec::new();
    let mut put = |word: u32, relocation: Option<(u32, usize)>| {
        let origins = Origins { here: origins.here + code.len(), ..origins };
        let bits =
            relocation.map_or(0, |(kind, target)| patch(kind, target, origins).expect("the image is in reach").value);
        code.extend((word | bits as u32).to_le_bytes());
    };
    if let Some(wrapper) = wrapper {
        // mov x1, #0; adrp ARGUMENT, handle; add ARGUMENT, ARGUMENT, :lo12:handle
        let register = u32::from(wrapper.handle);
        if wrapper.clears_second {
            put(0xd280_0001, None);
        }
        put(0x9000_0000 | register, Some((R_AARCH64_ADR_PREL_PG_HI21, origins.table)));
        put(0x9100_0000 | register << 5 | register, Some((R_AARCH64_ADD_ABS_LO12_NC, origins.table)));
    }
    // adrp x16, entry; ldr x16, [x16, :lo12:entry]; br x16
    put(0x9000_0010, Some((R_AARCH64_ADR_PREL_PG_HI21, entry)));
    put(0xf940_0210, Some((R_AARCH64_LDST64_ABS_LO12_NC, entry)));
    put(0xd61f_0200, None);
    code
}

/// The logarithm of the unit in which an instruction holds the low bits of an address.
fn low_scale(kind: u32) -> Option<u32> {
    Some(match kind {
        R_AARCH64_ADD_ABS_LO12_NC | R_AARCH64_LDST8_ABS_LO12_NC | R_AARCH64_TLSGD_ADD_LO12_NC => 0,
        R_AARCH64_LDST16_ABS_LO12_NC => 1,
        R_AARCH64_LDST32_ABS_LO12_NC => 2,
        R_AARCH64_LDST64_ABS_LO12_NC | R_AARCH64_LD64_GOT_LO12_NC => 3,
        R_AARCH64_LDST128_ABS_LO12_NC => 4,
        _ => return None,
    })
}

pub fn target_of(kind: u32) -> Option<Target> {
    Some(match kind {
        R_AARCH64_ADR_GOT_PAGE | R_AARCH64_LD64_GOT_LO12_NC => Target::Entry,
        R_AARCH64_TLSGD_ADR_PAGE21 | R_AARCH64_TLSGD_ADD_LO12_NC => Target::ThreadEntry,
        R_AARCH64_CALL26 | R_AARCH64_JUMP26 | R_AARCH64_CONDBR19 | R_AARCH64_TSTBR14 | R_AARCH64_PLT32 => {
            Target::Callee
        }
        R_AARCH64_ABS64 | R_AARCH64_ABS32 | R_AARCH64_PREL64 | R_AARCH64_PREL16 => Target::Address,
        R_AARCH64_PREL32 | R_AARCH64_ADR_PREL_PG_HI21 | R_AARCH64_ADR_PREL_LO21 => Target::Near,
        _ => low_scale(kind).map(|_| Target::Near)?,
    })
}

/// `value` is the target plus the addend. `None` if it is out of reach.
pub fn patch(kind: u32, value: usize, Origins { here, .. }: Origins) -> Option<Patch> {
    let distance = value.wrapping_sub(here) as i64;
    let field =
        |number: i64, bits: u32| matches!(number >> (bits - 1), 0 | -1).then_some(number as u64 & ((1 << bits) - 1));
    let in_two_parts = |number| field(number, 21).map(|bits| (bits & 3) << 29 | (bits >> 2) << 5);
    let bits = match kind {
        R_AARCH64_ABS64 => return Patch::signed(value as i64, 8),
        R_AARCH64_ABS32 => u32::try_from(value).ok()?.into(),
        R_AARCH64_PREL64 => return Patch::signed(distance, 8),
        R_AARCH64_PREL32 | R_AARCH64_PLT32 => return Patch::signed(distance, 4),
        R_AARCH64_PREL16 => return Patch::signed(distance, 2),
        R_AARCH64_CALL26 | R_AARCH64_JUMP26 => field(distance >> 2, 26)?,
        R_AARCH64_CONDBR19 => field(distance >> 2, 19)? << 5,
        R_AARCH64_TSTBR14 => field(distance >> 2, 14)? << 5,
        R_AARCH64_ADR_PREL_LO21 => in_two_parts(distance)?,
        _ if let Some(scale) = low_scale(kind) => {
            value.is_multiple_of(1 << scale).then_some((value as u64 & 0xfff) >> scale << 10)?
        }
        _ => in_two_parts((value >> 12).wrapping_sub(here >> 12) as i64)?,
    };
    Some(Patch { size: 4, value: bits })
}

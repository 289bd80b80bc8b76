//! The unwind instructions of ARM's exception-handling ABI. They describe only the frame that the prologue leaves.

use irkit_codegen::emit::assembly::put;
use irkit_codegen::emit::{UnwindEvent, leb128};

const STACK_POINTER: u16 = 13;
/// The DWARF number of `d0`.
const FIRST_DOUBLE: u16 = 256;
/// Ends the instructions, and fills their last word.
pub const FINISH: u8 = 0xb0;

/// One step of a prologue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Step {
    Grow(u32),
    /// A set of core registers, one bit each.
    Push(u16),
    PushDoubles {
        first: u16,
        count: u16,
    },
    /// The register points `above` bytes above the stack pointer.
    FramePointer {
        register: u16,
        above: i32,
    },
}

/// The steps that make the frame which the events describe. Registers are saved from the highest address down.
fn steps(events: &[(u32, UnwindEvent)]) -> Vec<Step> {
    let (mut steps, mut depth, mut base) = (Vec::new(), 0, (STACK_POINTER, 0));
    for &(_, event) in events {
        match event {
            UnwindEvent::Cfa { register, offset } => base = (register, offset),
            UnwindEvent::CfaOffset(offset) => base.1 = offset,
            UnwindEvent::Saved { register, offset } => {
                let double = register.checked_sub(FIRST_DOUBLE);
                let gap = -offset - depth - if double.is_some() { 8 } else { 4 };
                steps.extend((gap > 0).then_some(Step::Grow(gap as u32)));
                depth = -offset;
                match (steps.last_mut(), double) {
                    (Some(Step::Push(set)), None) if set.trailing_zeros() > register.into() => *set |= 1 << register,
                    (Some(Step::PushDoubles { first, count }), Some(number)) if *first == number + 1 => {
                        (*first, *count) = (number, *count + 1)
                    }
                    (_, None) => steps.push(Step::Push(1 << register)),
                    (_, Some(first)) => steps.push(Step::PushDoubles { first, count: 1 }),
                }
            }
            _ => unreachable!("a prologue has no {event:?}"),
        }
    }
    match base {
        (STACK_POINTER, offset) => steps.extend((offset > depth).then(|| Step::Grow((offset - depth) as u32))),
        (register, offset) => steps.push(Step::FramePointer { register, above: depth - offset }),
    }
    steps
}

pub fn write_directives(out: &mut Vec<u8>, events: &[(u32, UnwindEvent)]) {
    for step in steps(events) {
        match step {
            Step::Grow(bytes) => put(out, format_args!("\t.pad\t#{bytes}\n")),
            Step::Push(set) => {
                let names: Vec<_> =
                    (0..16).filter(|number| set >> number & 1 == 1).map(|number| format!("r{number}")).collect();
                put(out, format_args!("\t.save\t{{{}}}\n", names.join(", ")));
            }
            Step::PushDoubles { first, count } => {
                let names: Vec<_> = (first..first + count).map(|number| format!("d{number}")).collect();
                put(out, format_args!("\t.vsave\t{{{}}}\n", names.join(", ")));
            }
            Step::FramePointer { register, above } => put(out, format_args!("\t.setfp\tr{register}, sp, #{above}\n")),
        }
    }
}

/// Adds to the unwinder's stack pointer.
fn adjust(out: &mut Vec<u8>, bytes: i64) {
    if bytes > 0x200 {
        out.push(0xb2);
        leb128::unsigned(out, (bytes as u64 - 0x204) / 4).expect("writing to memory cannot fail");
        return;
    }
    let mut words = bytes.abs() / 4;
    while words > 0 {
        out.push(if bytes < 0 { 0x40 } else { 0 } | (words.min(0x40) - 1) as u8);
        words -= words.min(0x40);
    }
}

pub fn instructions(events: &[(u32, UnwindEvent)]) -> Vec<u8> {
    const LINK: u16 = 1 << 14;
    let mut out = Vec::new();
    for step in steps(events).into_iter().rev() {
        match step {
            Step::Grow(bytes) => adjust(&mut out, bytes.into()),
            // The short form pops `r4` and up to seven more in a row.
            Step::Push(set) => match (set & !LINK) >> 4 {
                run @ 1..=0xff if (run + 1).is_power_of_two() => {
                    out.push(0xa0 | u8::from(set & LINK != 0) << 3 | (run.count_ones() - 1) as u8)
                }
                _ => out.extend((0x8000 | set >> 4).to_be_bytes()),
            },
            Step::PushDoubles { first, count } => out.extend([0xc9, (first << 4 | (count - 1)) as u8]),
            Step::FramePointer { register, above } => {
                out.push(0x90 | register as u8);
                adjust(&mut out, (-above).into());
            }
        }
    }
    out
}

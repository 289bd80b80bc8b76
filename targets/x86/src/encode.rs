//! Instructions as machine code.

use irkit_codegen::emit::object::elf;
use irkit_codegen::encode::assembler::BranchForm;
use irkit_codegen::machine::SymbolRef;

use crate::digest::{IsByte, Place};
use crate::forms::{Encoding, Extra, Masking};
use crate::instruction::{Instruction, Memory, Modifier, Rm};
use crate::registers::number_of;
use crate::rows::Code;
use crate::table::{Field, Immediate, Row, Sizing};

/// Four bytes of an instruction for the linker to fill.
pub struct Hole {
    /// From their start to the instruction's end.
    pub back: u32,
    pub kind: u32,
    pub symbol: SymbolRef,
    pub addend: i64,
}

const THREAD_SEGMENT: u8 = 0x64;
const REX: u8 = 0x40;
const REX_W: u8 = 0x48;

/// Room for the longest instruction and for a whole immediate past any shorter one.
const ROOM: usize = 32;

/// An instruction that is being written at the end of the output.
struct Bytes<'a> {
    bytes: &'a mut [u8; ROOM],
    len: usize,
}

/// Lets `write` make one instruction. Taking a fixed room and giving most of it back is faster than growing by steps.
#[inline(always)]
fn append(out: &mut Vec<u8>, write: impl FnOnce(&mut Bytes) -> Option<Hole>) -> Option<Hole> {
    let start = out.len();
    out.extend_from_slice(&[0; ROOM]);
    let mut bytes = Bytes { bytes: out.last_chunk_mut().expect("the room was just added"), len: 0 };
    let (hole, len) = (write(&mut bytes), bytes.len);
    out.truncate(start + len);
    hole
}

impl Bytes<'_> {
    #[inline]
    fn push(&mut self, byte: u8) {
        self.bytes[self.len & 31] = byte;
        self.len += 1;
    }

    #[inline]
    fn push_unless_zero(&mut self, byte: u8) {
        self.bytes[self.len & 31] = byte;
        self.len += usize::from(byte != 0);
    }

    #[inline]
    fn number(&mut self, number: i64, size: u8) {
        self.bytes[self.len & 15..][..8].copy_from_slice(&number.to_le_bytes());
        self.len += usize::from(size);
    }

    /// A displacement of one byte counts in units of `1 << scale` bytes.
    #[inline(always)]
    fn address(&mut self, reg: u8, memory: &Memory, scale: u32) {
        let index = memory.shift << 6 | memory.index.map_or(4, |index| index.0 & 7) << 3;
        let offset: i64 = if memory.symbol.is_some() { 0 } else { memory.offset.into() };
        let Some(base) = memory.base.map(|base| base.0 & 7) else {
            if memory.symbol.is_some() {
                self.push(reg | 5);
            } else {
                self.push(reg | 4);
                self.push(index | 5);
            }
            return self.number(offset, 4);
        };
        let is_short = offset >> scale << scale == offset && i8::try_from(offset >> scale).is_ok();
        let (mode, size) = match offset {
            _ if memory.symbol.is_some() => (0x80, 4),
            0 if base != 5 => (0, 0),
            _ if is_short => (0x40, 1),
            _ => (0x80, 4),
        };
        if memory.index.is_some() || base == 4 {
            self.push(mode | reg | 4);
            self.push(index | base);
        } else {
            self.push(mode | reg | base);
        }
        self.number(if size == 1 { offset >> scale } else { offset }, size);
    }

    /// All that follows the opcode.
    #[inline(always)]
    fn finish(
        &mut self,
        inst: &Instruction,
        (reg, rm): (u8, Option<Rm>),
        immediate_size: u8,
        scale: u32,
    ) -> Option<Hole> {
        let mut hole = None;
        match rm {
            None => {}
            Some(Rm::Register(register)) => self.push(0xc0 | (reg & 7) << 3 | register.0 & 7),
            Some(Rm::Memory(memory)) => {
                self.address((reg & 7) << 3, &memory, scale);
                hole = memory
                    .symbol
                    .map(|symbol| hole_for(inst.row, inst.size, memory, symbol, 4 + u32::from(immediate_size)));
            }
        }
        self.number(inst.immediate, immediate_size);
        hole
    }
}

#[inline(always)]
pub fn encode(inst: &Instruction, out: &mut Vec<u8>) -> Option<Hole> {
    match inst.encoding {
        Encoding::Legacy => append(
            out,
            #[inline(always)]
            |bytes| encode_legacy(inst, bytes),
        ),
        _ => append(out, |bytes| encode_prefixed(inst, bytes)),
    }
}

#[inline(always)]
fn encode_legacy(inst: &Instruction, bytes: &mut Bytes) -> Option<Hole> {
    let (row, digest, size) = (inst.row, &inst.row.digest, inst.size);
    let (&last, escapes) = row.opcode.split_last().expect("the row is a plain instruction");
    let mut opcode = last + inst.condition.0 - u8::from(size == 1);
    let (mut reg, mut rm) = (row.digit, None);
    let mut rex = if size == 8 && !matches!(row.sizing, Sizing::Scalar | Sizing::Packed) { REX_W } else { 0 };
    // Without a prefix, the byte registers from 4 on are `ah` to `bh`.
    let byte_prefix = |is_byte: IsByte, number: u8| if is_byte.at(size) && (4..16).contains(&number) { REX } else { 0 };
    let extension = |number: u8, bit: u8| if number & 8 != 0 { REX | bit } else { 0 };
    match digest.place {
        Place::Nowhere => {}
        Place::Reg => {
            (reg, rex) = (inst.reg.0, rex | extension(inst.reg.0, 4) | byte_prefix(digest.reg_is_byte, inst.reg.0))
        }
        Place::Both => (reg, rm, rex) = (inst.reg.0, Some(Rm::Register(inst.reg)), rex | extension(inst.reg.0, 5)),
        Place::Opcode => (opcode, rex) = (opcode + (inst.reg.0 & 7), rex | extension(inst.reg.0, 1)),
    }
    if let Some(is_byte) = digest.rm_is_byte {
        rm = Some(inst.rm);
        rex |= match inst.rm {
            Rm::Register(register) => extension(register.0, 1) | byte_prefix(is_byte, register.0),
            Rm::Memory(memory) => {
                if memory.modifier == Modifier::ThreadSegment {
                    bytes.push(THREAD_SEGMENT);
                }
                memory.base.map_or(0, |base| extension(base.0, 1))
                    | memory.index.map_or(0, |index| extension(index.0, 2))
            }
        };
    }
    let immediate_size = match digest.immediate {
        None => 0,
        Some(Immediate::Byte) => 1,
        Some(Immediate::Exactly(bytes)) => bytes,
        Some(Immediate::Whole) => size,
        Some(Immediate::Shrinking) if size > 1 && i8::try_from(inst.immediate).is_ok() => {
            opcode += 2;
            1
        }
        Some(Immediate::Sized | Immediate::Shrinking) => size.min(4),
    };
    match (row.sizing, size) {
        (Sizing::Scalar, _) => bytes.push(if size == 4 { 0xf3 } else { 0xf2 }),
        (Sizing::Packed, 8) | (_, 2) => bytes.push(0x66),
        _ => {}
    }
    bytes.push_unless_zero(row.prefix);
    bytes.push_unless_zero(rex);
    escapes.iter().for_each(|&byte| bytes.push(byte));
    bytes.push(opcode);
    bytes.finish(inst, (reg, rm), immediate_size, 0)
}

/// The legacy prefix as the newer ones number it, and the bit W.
fn prefix_and_w(inst: &Instruction) -> (u8, bool) {
    let (row, size) = (inst.row, inst.size);
    let (prefix, w) = match row.sizing {
        Sizing::Scalar => (if size == 4 { 0xf3 } else { 0xf2 }, false),
        Sizing::Packed => (if size == 4 { 0 } else { 0x66 }, false),
        Sizing::Mask => (if matches!(size, 1 | 4) { 0x66 } else { 0 }, size >= 4),
        Sizing::Small => (row.prefix, size == 2),
        _ => (row.prefix, size == 8),
    };
    let number = [0x66, 0xf3, 0xf2].iter().position(|&known| known == prefix).map_or(0, |at| at as u8 + 1);
    (number, w || row.forms.evex.sets_w || inst.encoding == Encoding::Evex && row.lane(size) == 8)
}

/// With a VEX or an EVEX prefix. Both hold the high bits of the registers' numbers inverted.
#[inline(never)]
fn encode_prefixed(inst: &Instruction, bytes: &mut Bytes) -> Option<Hole> {
    let (row, length, extra) = (inst.row, inst.variant.length(), inst.variant.extra());
    let (mut reg, mut vex, mut rm, mut immediate_size, mut unit) = (row.digit, 0, None, 0, 1);
    for arg in row.args(true) {
        match arg.field {
            Field::Reg => reg = number_of(inst.reg),
            Field::Vex => vex = number_of(inst.vex),
            Field::Both => (reg, vex, rm) = (number_of(inst.reg), number_of(inst.reg), Some(Rm::Register(inst.reg))),
            Field::Immediate(_) | Field::Selector => immediate_size = 1,
            _ => (rm, unit) = (Some(inst.rm), arg.memory_width(inst.size, length)),
        }
    }
    let (index, base) = match rm {
        Some(Rm::Memory(memory)) => (memory.index.map_or(0, number_of), memory.base.map_or(0, number_of)),
        Some(Rm::Register(register)) => (number_of(register) >> 1 & 8, number_of(register)),
        None => (0, 0),
    };
    let (map, opcode) = match *row.opcode {
        [_, 0x38, opcode] => (2, opcode),
        [_, 0x3a, opcode] => (3, opcode),
        [.., opcode] => (1, opcode),
        [] => unreachable!("the row is a plain instruction"),
    };
    let (prefix, w) = prefix_and_w(inst);
    let first = !((reg & 8) << 4 | (index & 8) << 3 | (base & 8) << 2) & 0xe0 | map;
    let second = u8::from(w) << 7 | (!vex & 15) << 3 | prefix;

    if matches!(rm, Some(Rm::Memory(Memory { modifier: Modifier::ThreadSegment, .. }))) {
        bytes.push(THREAD_SEGMENT);
    }
    let mut push = |some: &[u8]| some.iter().for_each(|&byte| bytes.push(byte));
    if inst.encoding == Encoding::Vex {
        let second = second | (length / 32) << 2;
        match first & 0x7f == 0x61 && !w {
            true => push(&[0xc5, first & 0x80 | second, opcode]),
            false => push(&[0xc4, first, second, opcode]),
        }
        return bytes.finish(inst, (reg, rm), immediate_size, 0);
    }
    let masking = inst.variant.masking();
    let mask = if masking == Masking::None { 0 } else { number_of(inst.mask) };
    let length_bits = extra.rounding().unwrap_or(if extra == Extra::Quiet { 0 } else { length / 32 });
    let third = u8::from(masking == Masking::Zero) << 7
        | length_bits << 5
        | u8::from(extra != Extra::None) << 4
        | (!(vex | index) & 16) >> 1
        | mask;
    push(&[0x62, first | !reg & 16, second | 4, third, opcode]);
    if extra == Extra::Broadcast || row.forms.evex.counts_lanes {
        unit = row.lane(inst.size);
    }
    bytes.finish(inst, (reg, rm), immediate_size, unit.max(1).ilog2())
}

fn hole_for(row: &Row, size: u8, memory: Memory, symbol: SymbolRef, back: u32) -> Hole {
    let kind = match memory.modifier {
        Modifier::Direct | Modifier::ThreadSegment if memory.base.is_some() => elf::R_X86_64_32S,
        Modifier::Direct | Modifier::ThreadSegment => elf::R_X86_64_PC32,
        // The linker can turn this load into a `lea`.
        Modifier::Got if row.opcode == Code::Load.row().opcode && size == 8 => elf::R_X86_64_REX_GOTPCRELX,
        Modifier::Got if [Code::CallIndirect, Code::JumpIndirect].iter().any(|code| std::ptr::eq(row, code.row())) => {
            elf::R_X86_64_GOTPCRELX
        }
        Modifier::Got => elf::R_X86_64_GOTPCREL,
        Modifier::GotThreadOffset => elf::R_X86_64_GOTTPOFF,
        Modifier::ThreadOffset => elf::R_X86_64_TPOFF32,
        Modifier::ThreadVariable => elf::R_X86_64_GOTPC32_TLSDESC,
        Modifier::ThreadDescriptor => elf::R_X86_64_TLSGD,
    };
    let to_end = if memory.base.is_some() { 0 } else { i64::from(back) };
    Hole { back, kind, symbol, addend: i64::from(memory.offset) - to_end }
}

const fn branch_form(size: u8, bits: u32, encode: fn(&mut Vec<u8>, u32, i64)) -> BranchForm {
    BranchForm::new(size, size as i64 - (1 << (bits - 1))..=size as i64 + (1 << (bits - 1)) - 1, encode)
}

fn near(out: &mut Vec<u8>, opcode: &[u8], distance: i64) {
    out.extend_from_slice(opcode);
    out.extend_from_slice(&(distance as i32 - opcode.len() as i32 - 4).to_le_bytes());
}

pub static JUMP: [BranchForm; 2] = [
    branch_form(2, 8, |out, _, distance| out.extend([0xeb, (distance - 2) as u8])),
    branch_form(5, 32, |out, _, distance| near(out, &[0xe9], distance)),
];

/// The detail is the condition.
pub static JUMP_IF: [BranchForm; 2] = [
    branch_form(2, 8, |out, condition, distance| out.extend([0x70 + condition as u8, (distance - 2) as u8])),
    branch_form(6, 32, |out, condition, distance| near(out, &[0x0f, 0x80 + condition as u8], distance)),
];

/// Appends the fewest no-ops that fill `count` bytes.
pub fn pad(out: &mut Vec<u8>, mut count: usize) {
    const NO_OPS: [&[u8]; 9] = [
        &[0x90],
        &[0x66, 0x90],
        &[0x0f, 0x1f, 0x00],
        &[0x0f, 0x1f, 0x40, 0x00],
        &[0x0f, 0x1f, 0x44, 0x00, 0x00],
        &[0x66, 0x0f, 0x1f, 0x44, 0x00, 0x00],
        &[0x0f, 0x1f, 0x80, 0x00, 0x00, 0x00, 0x00],
        &[0x0f, 0x1f, 0x84, 0x00, 0x00, 0x00, 0x00, 0x00],
        &[0x66, 0x0f, 0x1f, 0x84, 0x00, 0x00, 0x00, 0x00, 0x00],
    ];
    while count > 0 {
        let no_op = NO_OPS[count.min(NO_OPS.len()) - 1];
        out.extend_from_slice(no_op);
        count -= no_op.len();
    }
}

//! Extensions, logic with constants, and the chains of shifts and masks that one rotate-and-select does.

use irkit_codegen::machine::VReg;
use irkit_ir::{BinaryOp, CastOp, Op, Type, Value};

use super::build::{Input, Lower, amount, bits_of};
use crate::rows::Code::{self, *};
use crate::table::field;

/// The flag of `risbg` that clears the bits outside the selection.
const CLEARS_REST: i64 = 0x80 << 8;

fn ones(bits: u8) -> u64 {
    u64::MAX >> (64 - bits)
}

/// The first and the last bit of a mask whose ones are in one run, which may wrap around. Bit 0 is the highest.
fn run_of_ones(mask: u64) -> Option<(u32, u32)> {
    let (firsts, lasts) = (mask & !mask.rotate_right(1), mask & !mask.rotate_left(1));
    match mask {
        u64::MAX => Some((0, 63)),
        _ => (firsts.count_ones() == 1).then(|| (firsts.leading_zeros(), lasts.leading_zeros())),
    }
}

/// If the set bits of a number are all in one of the equal parts of a word that `codes` serve, from the lowest: that
/// part's row, and its bits.
pub fn in_one_part(number: u64, codes: &[Code]) -> Option<(Code, i64)> {
    let bits = 64 / codes.len() as u32;
    let part = (number.trailing_zeros() & 63) / bits;
    (number >> (part * bits) >> bits == 0).then(|| (codes[part as usize], (number >> (part * bits)) as i64))
}

/// `source.rotate_left(rotation) & mask`, where the mask selects only bits that the source's type has.
#[derive(Clone, Copy)]
pub struct BitField {
    source: Value,
    rotation: u32,
    mask: u64,
    /// How many instructions that stands for.
    pub steps: u32,
}

impl Lower<'_, '_> {
    /// A number, without changing the flags.
    pub fn number(&mut self, number: i64) -> VReg {
        let signed = |code: Code| code.row().takes(number).then_some((code, number));
        let single = signed(LGHI)
            .or_else(|| in_one_part(number as u64, &[LLILL, LLILH, LLIHL, LLIHH]))
            .or_else(|| signed(LGFI))
            .or_else(|| in_one_part(number as u64, &[LLILF, LLIHF]));
        let (code, immediate) = single.unwrap_or((LLIHF, field(number >> 32, 32, false)));
        let value = self.op(code, &[Input::Number(immediate)]);
        if single.is_some() { value } else { self.with_number(IILF, value, field(number, 32, false)) }
    }

    /// Takes one more instruction into a field, if the result is still one.
    fn widen_field(&self, known: BitField, op: Op, operands: &[Value]) -> Option<BitField> {
        let (source, source_type) = (operands[0], self.type_of(operands[0]));
        let bits = source_type.int_bits()? as u8;
        let distance = || self.integer(operands[1]).filter(|distance| (1..bits.into()).contains(distance));
        let (kept, rotation) = match op {
            Op::Binary(BinaryOp::And) => (self.integer(operands[1])? as u64, 0),
            Op::Binary(BinaryOp::Shl) => (u64::MAX << distance()?, distance()?),
            Op::Binary(BinaryOp::LShr) => (ones(bits) >> distance()?, 64 - distance()?),
            Op::Cast(CastOp::ZExt | CastOp::Trunc) => (ones(bits), 0),
            _ => return None,
        };
        // A load extends for nothing, and a truncation is no instruction.
        let is_load = matches!(self.body.definition(source), Some((Op::Load(_), _)));
        let is_free = op == Op::Cast(CastOp::Trunc) || op == Op::Cast(CastOp::ZExt) && is_load;
        let (mask, rotation) = (known.mask & kept.rotate_left(known.rotation), (known.rotation + rotation as u32) % 64);
        run_of_ones(mask).map(|_| BitField { source, rotation, mask, steps: known.steps + u32::from(!is_free) })
    }

    /// A value with zeros above its own bits. `root` is its definition if that is the current instruction.
    pub fn bit_field(&self, value: Value, mut root: Option<(Op, &[Value])>) -> BitField {
        let mut known = BitField { source: value, rotation: 0, mask: ones(bits_of(self.type_of(value))), steps: 0 };
        while let Some((op @ (Op::Binary(_) | Op::Cast(_)), operands)) =
            root.take().or_else(|| self.sole_use(known.source))
            && let Some(wider) = self.widen_field(known, op, operands)
        {
            known = wider;
        }
        known
    }

    fn rotate_and_select(&mut self, code: Code, into: Option<VReg>, source: VReg, rotation: u32, mask: u64) -> VReg {
        let (first, last) = run_of_ones(mask).expect("the mask is one run");
        let immediate = i64::from(first | last << 8 | rotation << 16);
        match into {
            Some(into) => self.op(code, &[into.into(), source.into(), Input::Number(immediate)]),
            None => self.with_number(code, source, immediate | CLEARS_REST),
        }
    }

    /// The whole word of a field.
    pub fn field_value(&mut self, known: BitField) -> VReg {
        let source = self.reg(known.source);
        self.mask_rotated(source, known.rotation, known.mask)
    }

    pub fn mask_rotated(&mut self, source: VReg, rotation: u32, mask: u64) -> VReg {
        match (rotation, mask) {
            (0, 0xff) => self.op(LLGCR, &[source.into()]),
            (0, 0xffff) => self.op(LLGHR, &[source.into()]),
            (0, 0xffff_ffff) => self.op(LLGFR, &[source.into()]),
            _ => self.rotate_and_select(RISBG, None, source, rotation, mask),
        }
    }

    /// A word that is a field, times a power of two.
    pub fn scaled_field(&mut self, value: Value, factor: u64) -> Option<VReg> {
        let (known, log2) = (self.bit_field(value, None), factor.trailing_zeros());
        let (mask, rotation) = (known.mask << log2, (known.rotation + log2) % 64);
        (known.steps > 0 && factor.is_power_of_two() && run_of_ones(mask).is_some())
            .then(|| self.field_value(BitField { mask, rotation, ..known }))
    }

    /// `or` or `xor` with a field.
    pub fn merge_field(&mut self, op: BinaryOp, into: Value, known: BitField) -> VReg {
        let (into, source) = (self.reg(into), self.reg(known.source));
        let code = if op == BinaryOp::Or { ROSBG } else { RXSBG };
        self.rotate_and_select(code, Some(into), source, known.rotation, known.mask)
    }

    /// `and`, `or` or `xor` with a constant, if one instruction does it.
    pub fn logic_with_number(&mut self, op: BinaryOp, value: Value, number: i64) -> Option<VReg> {
        let defined = ones(bits_of(self.type_of(value)));
        let (set, cleared) = (number as u64 & defined, !number as u64 & defined);
        let (code, immediate) = match op {
            BinaryOp::And => {
                let halfword =
                    in_one_part(cleared, &[NILL, NILH, NIHL, NIHH]).map(|(code, bits)| (code, bits ^ 0xffff));
                let is_extension = matches!(set, 0xff | 0xffff | 0xffff_ffff);
                if is_extension || halfword.is_none() && run_of_ones(set).is_some() {
                    let value = self.reg(value);
                    return Some(self.mask_rotated(value, 0, set));
                }
                halfword
                    .or_else(|| in_one_part(cleared, &[NILF, NIHF]).map(|(code, bits)| (code, bits ^ 0xffff_ffff)))?
            }
            BinaryOp::Or => in_one_part(set, &[OILL, OILH, OIHL, OIHH]).or_else(|| in_one_part(set, &[OILF, OIHF]))?,
            _ => in_one_part(set, &[XILF, XIHF])?,
        };
        let value = self.reg(value);
        Some(self.with_number(code, value, immediate))
    }

    /// Whether the register of a narrow integer is known to hold its extension to a word.
    pub fn is_extended(&self, value: Value, signed: bool) -> bool {
        match self.body.definition(value) {
            Some((Op::Cast(CastOp::ZExt), _)) => true,
            Some((Op::Cast(CastOp::SExt), _)) => signed,
            Some((Op::ICmp(_) | Op::FCmp(_), _)) => !signed,
            Some((Op::Load(_), _)) => !signed && matches!(self.type_of(value), Type::I8 | Type::I16),
            // No row for this sets a bit, and a load is not folded into one.
            Some((Op::Binary(BinaryOp::And), &[loaded, mask])) if self.integer(mask).is_some() => {
                matches!(self.body.definition(loaded), Some((Op::Load(_), _))) && self.is_extended(loaded, signed)
            }
            Some((Op::Phi, _)) if let Some(phi) = value.as_inst() => self.holds_for_sources(phi, |source| {
                self.integer(source).map_or_else(|| self.is_extended(source, signed), |number| signed || number >= 0)
            }),
            _ => self.passed_extension(value) == Some(signed),
        }
    }

    /// An integer, extended to a whole word whatever type is wanted.
    pub fn extend(&mut self, value: Value, signed: bool) -> VReg {
        let bits = bits_of(self.type_of(value));
        if let Some(number) = self.integer(value) {
            return self.number(field(number, bits, signed));
        }
        if bits == 64 {
            return self.reg(value);
        }
        if let Some(address) = self.folded_load(value) {
            return match (bits, signed) {
                (32, true) => self.load_near([LGF, LGFRL], address, 4),
                (32, false) => self.load_near([LLGF, LLGFRL], address, 4),
                (_, true) => self.op(if bits == 8 { LGB } else { LGH }, &[address.into()]),
                (_, false) => self.load(self.type_of(value), address),
            };
        }
        if self.is_extended(value, signed) {
            return self.reg(value);
        }
        let known = self.bit_field(value, None);
        if !signed || known.mask >> (bits - 1) == 0 {
            return self.field_value(known);
        }
        let value = self.reg(value);
        match bits {
            32 => self.op(LGFR, &[value.into()]),
            16 => self.op(LGHR, &[value.into()]),
            8 => self.op(LGBR, &[value.into()]),
            _ => {
                let top = self.op(SLLG, &[value.into(), amount(63).into()]);
                self.op(SRAG, &[top.into(), amount(63).into()])
            }
        }
    }
}

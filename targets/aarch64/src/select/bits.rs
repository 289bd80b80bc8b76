//! Extensions, shifts and bit fields, and what is known of the bits above a value's own.

use irkit_codegen::machine::VReg;
use irkit_ir::{BinaryOp, CastOp, Op, Type, Value};

use super::build::{Lower, bits_of, bytes_of, size_of};
use crate::rows::Code::*;

/// How many definitions deep a value is examined.
const DEPTH: u8 = 3;

/// The immediate of a row on a bit field.
pub fn field(start: i64, width: i64) -> i64 {
    start | width << 8
}

/// The low bits of a number, extended.
pub fn extended(number: i64, bits: i64, signed: bool) -> i64 {
    if signed { number << (64 - bits) >> (64 - bits) } else { ((number as u64) << (64 - bits) >> (64 - bits)) as i64 }
}

/// The start and the width of the only run of ones among so many low bits.
fn run_of_ones(mask: i64, bits: i64) -> Option<(i64, i64)> {
    let mask = extended(mask, bits, false) as u64;
    let (start, width) = (mask.trailing_zeros(), mask.count_ones());
    (mask != 0 && (mask >> start).trailing_ones() == width).then_some((start.into(), width.into()))
}

/// The low bits of a value, shifted left and extended.
#[derive(Clone, Copy)]
pub struct Placed {
    pub source: Value,
    pub start: i64,
    pub width: i64,
    pub is_signed: bool,
}

impl Lower<'_, '_> {
    /// A constant as its register holds it: `true` is 1, and all else has its sign.
    #[inline]
    pub fn constant(&self, value: Value) -> Option<i64> {
        if value == Value::TRUE { Some(1) } else { self.integer(value) }
    }

    fn has_zeros_above(&self, value: Value, depth: u8) -> bool {
        let (bits, inner) = (bits_of(self.type_of(value)), |value| depth > 0 && self.has_zeros_above(value, depth - 1));
        match self.body.definition(value) {
            None => self.constant(value).is_some_and(|number| number >= 0 || bits == 32),
            Some((Op::Load(_) | Op::Cast(CastOp::ZExt) | Op::Binary(BinaryOp::LShr), _)) => true,
            Some((op, _)) if op.is_compare() => true,
            // Any instruction on 32 bits clears the upper half.
            Some((Op::Binary(_) | Op::Select, _)) if bits == 32 => true,
            Some((Op::Binary(BinaryOp::And), &[left, right])) => inner(right) || inner(left),
            Some((Op::Binary(BinaryOp::Or | BinaryOp::Xor) | Op::Select, &[.., left, right])) => {
                inner(right) && inner(left)
            }
            Some((Op::Phi, _)) if let Some(phi) = value.as_inst() => {
                depth > 1 && self.holds_for_sources(phi, |source| self.has_zeros_above(source, 1))
            }
            _ => false,
        }
    }

    /// Whether the register of a narrow integer holds its extension to 64 bits with zeros.
    pub fn is_zero_extended(&self, value: Value) -> bool {
        self.has_zeros_above(value, DEPTH)
    }

    /// Whether it holds its extension to 32 bits.
    pub fn fills_word(&self, value: Value, signed: bool) -> bool {
        let is_passed = self.own_signature().stack_size == 0 && self.passed_extension(value) == Some(signed);
        bits_of(self.type_of(value)) >= 32
            || is_passed
            || if signed {
                matches!(self.body.definition(value), Some((Op::Cast(CastOp::SExt), _)))
            } else {
                self.is_zero_extended(value)
            }
    }

    /// An integer of which at least 32 bits are defined.
    pub fn in_word(&mut self, value: Value, signed: bool) -> VReg {
        if self.fills_word(value, signed) { self.reg(value) } else { self.extend(value, signed, Type::I32) }
    }

    /// With zeros, the whole register is filled, whatever type is wanted. With the sign, at least 32 bits are.
    pub fn extend(&mut self, value: Value, signed: bool, to: Type) -> VReg {
        let (from, size) = (self.type_of(value), size_of(to));
        let bits = bits_of(from);
        match self.integer(value) {
            Some(number) => self.number(size, extended(number, bits, signed)),
            None if bits == 64
                || !signed && self.is_zero_extended(value)
                || signed && size == 4 && self.fills_word(value, true) =>
            {
                self.reg(value)
            }
            None if signed
                && bits > 1
                && let Some(pointer) = self.foldable_load(value) =>
            {
                let address = self.selector.address(pointer);
                self.access_once(LoadSigned, bytes_of(from), None, address).expect("a load has a result")
            }
            None if signed && matches!(self.sole_use(value), Some((op, _)) if op.is_compare()) => {
                self.select_ones(value, size)
            }
            None => {
                let (value, start) = self.shifted_down(value, bits);
                self.take_field(value, size, start, bits, signed)
            }
        }
    }

    /// Where the low bits of a value are in the one that it was shifted from, or else in itself.
    fn shifted_down(&self, value: Value, width: i64) -> (Value, i64) {
        let wide = match self.sole_use(value) {
            Some((Op::Cast(CastOp::Trunc), &[wide])) => wide,
            _ => value,
        };
        match self.sole_use(wide) {
            Some((Op::Binary(BinaryOp::LShr | BinaryOp::AShr), &[source, amount]))
                if let Some(start) =
                    self.integer(amount).filter(|start| (1..=bits_of(self.type_of(wide)) - width).contains(start)) =>
            {
                (source, start)
            }
            _ => (value, 0),
        }
    }

    fn take_field(&mut self, value: Value, size: u8, start: i64, width: i64, signed: bool) -> VReg {
        let (value, is_high) = (self.reg(value), start + width > 32);
        match (start, width, signed) {
            (0, 8 | 16, true) => self.op(SignByte.next_if(width == 16), size, &[value]),
            (0, 32, true) => self.op(SignWord, 8, &[value]),
            (_, _, true) => self.op_with(SignedField, if is_high { 8 } else { size }, &[value], field(start, width)),
            (0, 32, false) => self.op(Move, 4, &[value]),
            (0, ..32, false) => self.op_with(AndNumber, 4, &[value], (1 << width) - 1),
            _ => self.op_with(Field, if is_high { 8 } else { 4 }, &[value], field(start, width)),
        }
    }

    /// A value with no other use as the extension of some low bits, unless those are extended for nothing.
    pub fn low_bits(&self, value: Value) -> Option<Placed> {
        let (source, width, is_signed) = match self.sole_use(value)? {
            (Op::Cast(op @ (CastOp::ZExt | CastOp::SExt)), &[narrow]) => {
                (narrow, bits_of(self.type_of(narrow)), op == CastOp::SExt)
            }
            (Op::Binary(BinaryOp::And), &[whole, mask]) => (
                whole,
                run_of_ones(self.integer(mask)?, bits_of(self.type_of(value))).filter(|run| run.0 == 0)?.1,
                false,
            ),
            _ => return None,
        };
        let is_free = if is_signed {
            self.foldable_load(source).is_some()
        } else {
            width == bits_of(self.type_of(source)) && self.is_zero_extended(source)
        };
        (!is_free && !source.is_constant()).then_some(Placed { source, start: 0, width, is_signed })
    }

    /// What an instruction on integers of so many bits computes, if that is a field that is put somewhere.
    pub fn placed(&self, op: Op, operands: &[Value], bits: i64) -> Option<Placed> {
        let (Op::Binary(op), &[left, right]) = (op, operands) else { return None };
        match (op, self.integer(right)?) {
            (BinaryOp::Shl, start) if (1..bits).contains(&start) => {
                self.low_bits(left).map(|low| Placed { start, width: low.width.min(bits - start), ..low })
            }
            (BinaryOp::And, mask) => {
                let ((start, width), (Op::Binary(BinaryOp::Shl), &[source, amount])) =
                    (run_of_ones(mask, bits)?, self.sole_use(left)?)
                else {
                    return None;
                };
                (self.integer(amount) == Some(start)).then_some(Placed { source, start, width, is_signed: false })
            }
            _ => None,
        }
    }

    pub fn place(&mut self, size: u8, placed: Placed) -> VReg {
        let source = self.reg(placed.source);
        self.op_with(Place.next_if(placed.is_signed), size, &[source], field(placed.start, placed.width))
    }

    /// `and` with a constant that takes a field out of a shifted value.
    pub fn masked_field(&mut self, value: Value, mask: i64) -> Option<VReg> {
        let (_, width) = run_of_ones(mask, bits_of(self.type_of(value))).filter(|run| run.0 == 0)?;
        let (source, start) = self.shifted_down(value, width);
        (start > 0).then(|| self.take_field(source, 8, start, width, false))
    }

    /// `or` of a value with a hole, and a field that fills the hole.
    pub fn insert_field(&mut self, kept: Value, new: Value) -> Option<VReg> {
        let (ty, (Op::Binary(BinaryOp::And), &[whole, mask])) = (self.type_of(kept), self.sole_use(kept)?) else {
            return None;
        };
        let hole = run_of_ones(!self.integer(mask)?, bits_of(ty)).filter(|_| bits_of(ty) >= 32)?;
        let (op, operands) = self.sole_use(new)?;
        let placed = self
            .low_bits(new)
            .or_else(|| self.placed(op, operands, bits_of(ty)))
            .filter(|placed| !placed.is_signed && (placed.start, placed.width) == hole)?;
        let inputs = [self.reg(whole), self.reg(placed.source)];
        Some(self.op_with(Insert, size_of(ty), &inputs, field(hole.0, hole.1)))
    }

    /// Shifts and rotations read only so many low bits of their amount.
    pub fn shift_amount(&mut self, mut value: Value, size: u8) -> VReg {
        let needed = 8 * i64::from(size) - 1;
        while let Some((op, operands)) = self.sole_use(value) {
            value = match (op, operands) {
                (Op::Binary(BinaryOp::And), &[inner, mask])
                    if self.integer(mask).is_some_and(|mask| mask & needed == needed) =>
                {
                    inner
                }
                (Op::Cast(CastOp::ZExt | CastOp::SExt), &[inner]) if self.type_of(inner) != Type::I1 => inner,
                _ => break,
            };
        }
        self.reg(value)
    }

    pub fn shift(&mut self, op: BinaryOp, value: Value, amount: Value) -> VReg {
        let (ty, signed) = (self.type_of(value), op == BinaryOp::AShr);
        let (bits, size) = (bits_of(ty), size_of(ty));
        let Some(amount) = self.integer(amount).map(|amount| amount & (bits - 1)) else {
            let (code, value) = if op == BinaryOp::Shl {
                (ShiftLeft, self.reg(value))
            } else {
                (ShiftRight.next_if(signed), self.in_word(value, signed))
            };
            let amount = self.shift_amount(amount, size);
            return self.op(code, size, &[value, amount]);
        };
        let (source, start) = match self.sole_use(value) {
            _ if op == BinaryOp::Shl => {
                let value = self.reg(value);
                return self.op_with(ShiftLeftBy, size, &[value], amount);
            }
            Some((Op::Binary(BinaryOp::Shl), &[source, left]))
                if let Some(left) = self.integer(left).filter(|left| (1..=amount).contains(left)) =>
            {
                (source, amount - left)
            }
            _ => (value, amount),
        };
        let source = self.reg(source);
        match start == amount && bits >= 32 {
            true => self.op_with(ShiftRightBy.next_if(signed), size, &[source], amount),
            false => self.op_with(Field.next_if(signed), size, &[source], field(start, bits - amount)),
        }
    }
}

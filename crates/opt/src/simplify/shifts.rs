//! Rules for shifts.

use irkit_ir::BinaryOp::*;
use irkit_ir::{CastOp, Flags, Op, Value};

use super::Walk;
use super::arithmetic::Operation;
use crate::analysis::shapes::{Shapes, mask, narrow_width};

impl Walk<'_> {
    pub(super) fn shift_rules(&mut self, it: Operation) -> Option<Value> {
        let Operation { op, flags, ty, bits, left, right, known_left, .. } = it;
        if it.known_right.low >= bits.into() {
            return Some(self.module.constants.poison(ty));
        }
        if op == AShr && known_left.min >= 0 {
            return Some(self.flagged(LShr, flags, left, right));
        }
        if op == AShr && known_left.constant() == Some(-1) {
            return Some(left);
        }
        let amount = it.number?;
        if let Some(joined) = self.join_shifts(it, amount) {
            return Some(joined);
        }
        if op == Shl {
            let room = bits - amount as u32;
            self.add_flags(if known_left.high <= mask(room) { Flags::NUW } else { Flags::empty() });
            self.add_flags(if known_left.fits_signed(room) { Flags::NSW } else { Flags::empty() });
            let (inner, factor) = self.body.as_binary_number(left, Mul).filter(|_| self.has_one_use(left))?;
            return Some(self.binary_number(Mul, inner, factor << amount));
        }
        if let Some(source) = self.sole_source(left, u64::MAX << amount) {
            return Some(self.binary_number(op, source, amount));
        }
        if op == LShr && amount == i64::from(bits) - 1 {
            // The sign of an extended value is its own.
            let inner = self.body.as_cast(left, CastOp::SExt).filter(|_| self.has_one_use(left))?;
            let sign = self.binary_number(LShr, inner, i64::from(narrow_width(self.body.type_of(inner))?) - 1);
            return Some(self.cast(CastOp::ZExt, sign, ty));
        }
        None
    }

    /// A shift of a shift, both by constants.
    fn join_shifts(&mut self, it: Operation, amount: i64) -> Option<Value> {
        let Operation { op, flags, ty, bits, left, .. } = it;
        let (inst, Op::Binary(inner_op @ (Shl | LShr | AShr))) = self.body.op_of(left)? else { return None };
        let (inner, inner_flags, width) = (self.body.input(inst, 0), self.body[inst].flags, i64::from(bits));
        let first = self.body.number(self.body.input(inst, 1)).filter(|first| (0..width).contains(first))?;
        // The first shift lost nothing that the second would bring back.
        let is_lossless = inner_flags.contains(match op {
            Shl => Flags::EXACT,
            LShr => Flags::NUW,
            _ => Flags::NSW,
        });
        Some(match (inner_op, op) {
            (AShr, AShr) => self.binary_number(AShr, inner, (first + amount).min(width - 1)),
            _ if inner_op == op && first + amount >= width => self.int(ty, 0),
            _ if inner_op == op => self.flagged_number(op, flags & inner_flags, inner, first + amount),
            (AShr, LShr) if amount == width - 1 => self.binary_number(LShr, inner, amount),
            (AShr, LShr) | (LShr, AShr) => return None,
            _ if is_lossless && first >= amount => self.flagged_number(inner_op, inner_flags, inner, first - amount),
            _ if is_lossless => self.binary_number(op, inner, amount - first),
            (Shl, LShr) if first == amount => self.binary_number(And, inner, (mask(bits) >> amount) as i64),
            (_, Shl) if first == amount => self.binary_number(And, inner, -1 << amount),
            _ => return None,
        })
    }
}

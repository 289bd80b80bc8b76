//! Cutting a slot at every edge of every access, so that each access covers whole pieces.
//!
//! An access that covers several is put together from them, or taken apart. Only a vector is ever used in part.
//! Bytes that are only copied move as integers, as they do in LLVM, though such a load is poison if one byte is.

use irkit_ir::{Align, ApInt, BinaryOp, Body, Builder, CastOp, Flags, Inst, Intrinsic, Module, Op, Type, Value};

use super::Touch;
use super::plan::{Part, lane_of, plan};
use crate::analysis::alias::Transfer;
use crate::analysis::shapes::Shapes;
use crate::edit::{add_slot, index_type, reinterpret_as_pointer};

/// A new slot, and the bytes of the old one that it stands for.
pub(super) struct Piece {
    pub slot: Inst,
    pub bytes: std::ops::Range<u64>,
}

/// Rewrites every touch of a slot to use new slots, which it returns.
pub(super) fn split(module: &Module, body: &mut Body, slot: Inst, touches: &[Touch]) -> Option<Vec<Piece>> {
    let Op::Alloca(alloca) = body[slot].op else { return None };
    let pieces = plan(module, body, alloca.ty, touches).filter(|_| !alloca.ty.is_scalable())?;
    let slots: Vec<Inst> = pieces.iter().map(|piece| add_slot(module, body, piece.ty, Align::ONE)).collect();
    for touch in touches {
        let (inst, start) = (touch.inst, touch.offset as u64);
        let transfer = Transfer::of(module, body, inst);
        let mut rewriter = Rewriter { module, builder: Builder::before(body, inst), pieces: &pieces, slots: &slots };
        match (rewriter.builder.body[inst].op, transfer) {
            (Op::Load(_), _) => {
                let value = rewriter.read(rewriter.builder.body[inst].ty, start);
                body.replace(inst, value);
                continue;
            }
            (Op::Store(_), _) => rewriter.write(rewriter.builder.body.input(inst, 0), start),
            (Op::Call(site), Some(transfer)) => {
                let is_target = touch.operand == 1;
                let align = site.attrs.param(usize::from(is_target)).align().unwrap_or(Align::ONE);
                rewriter.transfer(transfer, start, is_target, align);
            }
            // A lifetime marker: at either end of a life, the bytes hold nothing.
            _ => (0..pieces.len()).for_each(|at| rewriter.set(at, module.constants.undef(pieces[at].ty))),
        }
        body.remove(inst);
    }
    Some(slots.into_iter().zip(pieces).map(|(slot, part)| Piece { slot, bytes: part.start..part.end }).collect())
}

struct Rewriter<'a> {
    module: &'a Module,
    builder: Builder<'a>,
    pieces: &'a [Part],
    slots: &'a [Inst],
}

impl Rewriter<'_> {
    fn covered(&self, start: u64, size: u64) -> std::ops::Range<usize> {
        let first_from = |offset| self.pieces.partition_point(|piece| piece.start < offset);
        first_from(start)..first_from(start + size)
    }

    /// The piece that is a vector with this lane, and the lane's number.
    fn lane(&self, start: u64, ty: Type) -> Option<(usize, u32)> {
        let piece = self.pieces.partition_point(|piece| piece.start <= start).checked_sub(1)?;
        Some((piece, lane_of(&self.module.data_layout, &self.pieces[piece], start, ty)?))
    }

    fn get(&mut self, piece: usize, ty: Type) -> Value {
        let value = self.builder.load(self.pieces[piece].ty, self.slots[piece].into(), Align::ONE);
        self.convert(value, ty)
    }

    fn set(&mut self, piece: usize, value: Value) {
        let value = self.convert(value, self.pieces[piece].ty);
        self.builder.store(value, self.slots[piece].into(), Align::ONE);
    }

    fn integer_for(&self, ty: Type) -> Type {
        Type::int(self.module.data_layout.bits(ty) as u32)
    }

    fn convert(&mut self, mut value: Value, ty: Type) -> Value {
        let from = self.builder.type_of(value);
        if from == ty {
            return value;
        }
        if from.is_pointer() {
            value = self.builder.cast(CastOp::PtrToInt, value, self.integer_for(from));
        }
        if !ty.is_pointer() {
            return self.builder.bitcast(value, ty);
        }
        let integer = self.builder.bitcast(value, self.integer_for(ty));
        reinterpret_as_pointer(self.module, &mut self.builder, integer, ty)
    }

    /// How far up a piece's bits are in an integer that lies at `start`.
    fn shift(&self, piece: usize, start: u64, size: u64) -> i64 {
        let piece = self.pieces[piece];
        8 * if self.module.data_layout.big_endian { start + size - piece.end } else { piece.start - start } as i64
    }

    fn read(&mut self, ty: Type, start: u64) -> Value {
        let (layout, constants) = (&self.module.data_layout, &self.module.constants);
        if ty.is_aggregate() {
            return (0..ty.member_count().unwrap_or(0)).fold(constants.undef(ty), |whole, at| {
                let Some(inner) = ty.member(at).filter(|&inner| layout.store_size(inner) > 0) else { return whole };
                let member = self.read(inner, start + layout.member_offset(ty, at));
                self.builder.insert_value(whole, member, at as u32)
            });
        }
        if let Some((piece, lane)) = self.lane(start, ty) {
            let vector = self.get(piece, self.pieces[piece].ty);
            return self.builder.extract_element(vector, lane);
        }
        let size = layout.store_size(ty);
        let covered = self.covered(start, size);
        if covered.len() == 1 {
            return self.get(covered.start, ty);
        }
        if ty.is_vector() {
            return covered.zip(0..).fold(constants.poison(ty), |vector, (piece, lane)| {
                let element = self.get(piece, ty.scalar());
                self.builder.insert_element(vector, element, lane)
            });
        }
        let wide = self.integer_for(ty);
        let joined = covered.fold(constants.zero(wide), |joined, piece| {
            let bits = self.get(piece, self.integer_for(self.pieces[piece].ty));
            let bits = self.builder.cast(CastOp::ZExt, bits, wide);
            let placed = self.builder.binary_int(BinaryOp::Shl, bits, self.shift(piece, start, size));
            self.builder.or(joined, placed)
        });
        self.convert(joined, ty)
    }

    fn write(&mut self, value: Value, start: u64) {
        let (layout, ty) = (&self.module.data_layout, self.builder.type_of(value));
        if ty.is_aggregate() {
            for at in 0..ty.member_count().unwrap_or(0) {
                if ty.member(at).is_some_and(|inner| layout.store_size(inner) > 0) {
                    let member = self.builder.extract_value(value, at as u32);
                    self.write(member, start + layout.member_offset(ty, at));
                }
            }
            return;
        }
        if let Some((piece, lane)) = self.lane(start, ty) {
            let vector = self.get(piece, self.pieces[piece].ty);
            let changed = self.builder.insert_element(vector, value, lane);
            return self.set(piece, changed);
        }
        let size = layout.store_size(ty);
        let covered = self.covered(start, size);
        for (piece, lane) in covered.clone().zip(0..) {
            let part = if covered.len() == 1 {
                value
            } else if ty.is_vector() {
                self.builder.extract_element(value, lane)
            } else {
                let bits = self.convert(value, self.integer_for(ty));
                let bits = self.builder.binary_int(BinaryOp::LShr, bits, self.shift(piece, start, size));
                self.builder.cast(CastOp::Trunc, bits, self.integer_for(self.pieces[piece].ty))
            };
            self.set(piece, part);
        }
    }

    /// The other end is not in this slot, so the order of the pieces does not matter, even for a `memmove`. It spans the
    /// whole length, so each step into it is in bounds. `align` is that of the other end.
    fn transfer(&mut self, transfer: Transfer, start: u64, is_target: bool, align: Align) {
        for piece in self.covered(start, transfer.size.unwrap_or(0)) {
            let (ty, offset) = (self.pieces[piece].ty, self.pieces[piece].start - start);
            if transfer.kind == Intrinsic::Memset {
                let wide = self.integer_for(ty);
                let ones =
                    ApInt::from_words(self.module.data_layout.bits(ty) as u32, std::iter::repeat(u64::MAX / 255));
                let byte = self.builder.cast(CastOp::ZExt, transfer.source, wide);
                let filled = self.builder.mul(byte, self.module.constants.apint(ones));
                self.set(piece, filled);
                continue;
            }
            let other = if is_target { transfer.source } else { transfer.target };
            let pointer = self.builder.type_of(other);
            let operands = [other, self.builder.int(index_type(self.module, pointer), offset as i64)];
            let address =
                self.builder.flagged(Op::GetElementPtr(Type::I8), Flags::INBOUNDS | Flags::NUSW, pointer, &operands);
            if is_target {
                let value = self.builder.load(ty, address, align.at_offset(offset));
                self.set(piece, value);
            } else {
                let value = self.get(piece, ty);
                self.builder.store(value, address, align.at_offset(offset));
            }
        }
    }
}

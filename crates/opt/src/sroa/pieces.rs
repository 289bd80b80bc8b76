//! Cutting a slot at every edge of every access, so that each access covers whole pieces.
//!
//! An access that covers several is put together from them, or taken apart. No piece is ever written in part.
//! Bytes that are only copied move as integers, as they do in LLVM, though such a load is poison if one byte is.

use irkit_ir::{
    Align, ApInt, BinaryOp, Body, Builder, CastOp, DataLayout, Flags, Inst, Intrinsic, Module, Op, Type, TypeKind,
    Value,
};

use super::Touch;
use crate::analysis::alias::{Transfer, accessed};
use crate::analysis::shapes::Shapes;
use crate::edit::{add_slot, index_type};

/// The most scalars that one access or transfer is cut into.
const MAX_PARTS: usize = 24;
const MAX_PIECES: usize = 256;
const WORD: u64 = 8;
/// The widest integer, in bytes, through which an access is put together.
const MAX_JOINED: u64 = 16;

#[derive(Clone, Copy)]
struct Part {
    start: u64,
    end: u64,
    ty: Type,
}

/// Lists the scalars and vectors of a type that lie between two offsets. `None` if they are too many.
fn leaves(
    layout: &DataLayout,
    ty: Type,
    start: u64,
    within: (u64, u64),
    found: &mut Vec<Part>,
    limit: usize,
) -> Option<()> {
    let end = start.checked_add(layout.store_size(ty))?;
    if end <= within.0 || start >= within.1 || start == end {
        return Some(());
    }
    let mut members = match ty.kind() {
        TypeKind::Struct(_) => 0..ty.member_count()?,
        TypeKind::Array { element, len } => {
            let stride = layout.alloc_size(element);
            within.0.saturating_sub(start) / stride..len.min((within.1 - start).div_ceil(stride))
        }
        _ => {
            found.push(Part { start, end, ty });
            return (found.len() <= limit).then_some(());
        }
    };
    members
        .try_for_each(|at| leaves(layout, ty.member(at)?, start + layout.member_offset(ty, at), within, found, limit))
}

/// Whether a value of this type is exactly its bytes, and can be cast to an integer.
fn is_castable(layout: &DataLayout, ty: Type) -> bool {
    let lane = ty.scalar();
    let is_pointer = ty.address_space().is_some_and(|space| !layout.non_integral_spaces.contains(&space));
    is_pointer || (lane.is_int() || lane.is_float()) && layout.bits(lane).is_multiple_of(8)
}

/// The pieces of a slot, or `None` if it cannot be cut.
fn plan(module: &Module, body: &Body, ty: Type, touches: &[Touch]) -> Option<Vec<Part>> {
    let layout = &module.data_layout;
    let (mut accesses, mut transfers) = (Vec::new(), Vec::new());
    for (index, touch) in touches.iter().enumerate() {
        let start = u64::try_from(touch.offset).ok()?;
        let size = if let Some(transfer) = Transfer::of(module, body, touch.inst) {
            if index > 0 && touches[index - 1].inst == touch.inst {
                return None;
            }
            transfers.push((start, start.checked_add(transfer.size?)?));
            transfer.size?
        } else if body[touch.inst].op.access().is_some() {
            let (ty, limit) = (accessed(body, touch.inst).1, accesses.len() + MAX_PARTS);
            if ty.is_scalable() || ty.is_aggregate() && ty.member_count()? > MAX_PARTS as u64 {
                return None;
            }
            leaves(layout, ty, start, (0, u64::MAX), &mut accesses, limit)?;
            layout.store_size(ty)
        } else {
            0
        };
        if start.checked_add(size)? > layout.alloc_size(ty) {
            return None;
        }
    }
    transfers.sort_unstable();
    transfers.dedup();
    if transfers.len() > MAX_PIECES {
        return None;
    }
    // Bytes that are only copied take the types that the slot declares for them.
    let mut declared = Vec::new();
    for &range in &transfers {
        let before = declared.len();
        if leaves(layout, ty, 0, range, &mut declared, before + MAX_PARTS).is_none() {
            declared.truncate(before);
        }
    }
    let key = |part: &Part| (part.start, part.end);
    accesses.sort_by_key(key);
    accesses.dedup_by_key(|part| (key(part), part.ty));
    if accesses.len() > MAX_PIECES {
        return None;
    }
    let overlaps = |part: &Part, start: u64, end: u64| part.start < end && start < part.end;
    // Front ends declare memory of any type as an array of bytes.
    declared.retain(|leaf| leaf.ty != Type::I8);
    declared
        .retain(|leaf| is_castable(layout, leaf.ty) && !accesses.iter().any(|it| overlaps(it, leaf.start, leaf.end)));
    let ranges = accesses.iter().chain(&declared).map(key).chain(transfers.iter().copied());
    let mut cuts: Vec<u64> = ranges.flat_map(|(start, end)| [start, end]).collect();
    // What is left of a transfer is copied in words.
    for &(start, end) in &transfers {
        if end - start > MAX_PARTS as u64 * WORD {
            return None;
        }
        let is_free = |&cut: &u64| !accesses.iter().chain(&declared).any(|part| part.start < cut && cut < part.end);
        cuts.extend((start.next_multiple_of(WORD)..end).step_by(WORD as usize).filter(is_free));
    }
    cuts.sort_unstable();
    cuts.dedup();
    let mut pieces = Vec::new();
    for (&start, &end) in cuts.iter().zip(cuts.iter().skip(1)) {
        let is_copied = transfers.iter().any(|range| range.0 <= start && end <= range.1);
        let users = || accesses.iter().filter(|access| overlaps(access, start, end));
        if users().next().is_none() && !is_copied {
            continue;
        }
        let exact = users().chain(&declared).filter(|part| key(part) == (start, end)).map(|part| part.ty);
        let ty = match exact.min_by_key(|ty| (!ty.is_vector(), !ty.is_pointer())) {
            Some(ty) => ty,
            None if end - start <= MAX_JOINED => Type::int((end - start) as u32 * 8),
            None => return None,
        };
        let fits = |access: &Part| match key(access) == (start, end) {
            true => access.ty == ty || is_castable(layout, access.ty) && is_castable(layout, ty),
            false if !is_castable(layout, access.ty) || !is_castable(layout, ty) => false,
            false if access.ty.is_vector() => {
                let lane = layout.store_size(access.ty.scalar());
                end - start == lane && (start - access.start).is_multiple_of(lane)
            }
            false => access.end - access.start <= MAX_JOINED && !ty.is_vector(),
        };
        if !users().all(fits) || is_copied && !is_castable(layout, ty) {
            return None;
        }
        pieces.push(Part { start, end, ty });
    }
    (pieces.len() <= MAX_PIECES).then_some(pieces)
}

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
        self.builder.cast(CastOp::IntToPtr, integer, ty)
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

    /// `align` is that of the transfer's other end.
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

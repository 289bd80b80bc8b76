//! Where a slot is cut, and which type each piece gets.
//!
//! [`pieces`](super::pieces) relies on what a plan keeps true:
//!
//! - The pieces are disjoint and in order, and every byte that is touched is in one.
//! - Both ends of every access and transfer are edges of pieces, unless the access is one lane of a vector piece.
//! - An access has the type of its piece, or both types are exactly their bytes. An `i1` or an `x86_fp80` with
//!   padding, or a pointer that is no integer, is never converted, since bits would be invented or lost.
//!
//! ```text
//! store i64 at 0, load i32 at 4, memcpy of 8..24   ->   i32 | i32 | i64 | i64
//! ```

use irkit_ir::{Body, DataLayout, Module, Type, TypeKind};

use super::Touch;
use crate::analysis::alias::{Transfer, accessed};

/// The most scalars that one access or transfer is cut into.
const MAX_PARTS: usize = 24;
const MAX_PIECES: usize = 256;
const WORD: u64 = 8;
/// The widest integer, in bytes, through which an access is put together.
const MAX_JOINED: u64 = 16;

#[derive(Clone, Copy)]
pub(super) struct Part {
    pub start: u64,
    pub end: u64,
    pub ty: Type,
}

fn key(part: &Part) -> (u64, u64) {
    (part.start, part.end)
}

fn overlaps(part: &Part, start: u64, end: u64) -> bool {
    part.start < end && start < part.end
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

/// The lane of a vector that an access of this type is.
pub(super) fn lane_of(layout: &DataLayout, vector: &Part, start: u64, ty: Type) -> Option<u32> {
    let (offset, size) = (start.checked_sub(vector.start)?, layout.store_size(ty));
    let is_lane =
        vector.ty.is_vector() && vector.ty.scalar() == ty && is_castable(layout, ty) && offset.is_multiple_of(size);
    (is_lane && start < vector.end).then(|| (offset / size) as u32)
}

/// What is done with the bytes of a slot.
struct Usage<'a> {
    layout: &'a DataLayout,
    accesses: Vec<Part>,
    /// The ranges that are copied or filled.
    transfers: Vec<(u64, u64)>,
    /// The types that the slot declares for the bytes that are only copied.
    declared: Vec<Part>,
}

/// The pieces of a slot, or `None` if it cannot be cut.
pub(super) fn plan(module: &Module, body: &Body, ty: Type, touches: &[Touch]) -> Option<Vec<Part>> {
    let usage = Usage::of(module, body, ty, touches)?;
    let (cuts, mut pieces) = (usage.cuts()?, Vec::new());
    for (&start, &end) in cuts.iter().zip(cuts.iter().skip(1)) {
        let is_copied = usage.transfers.iter().any(|range| range.0 <= start && end <= range.1);
        if is_copied || usage.accesses.iter().any(|access| overlaps(access, start, end)) {
            let ty = usage.piece_type(start, end).filter(|&ty| !is_copied || is_castable(usage.layout, ty))?;
            pieces.push(Part { start, end, ty });
        }
    }
    (pieces.len() <= MAX_PIECES).then_some(pieces)
}

fn declared_parts(layout: &DataLayout, ty: Type, accesses: &[Part], transfers: &[(u64, u64)]) -> Vec<Part> {
    let mut declared = Vec::new();
    for &range in transfers {
        let before = declared.len();
        if leaves(layout, ty, 0, range, &mut declared, before + MAX_PARTS).is_none() {
            declared.truncate(before);
        }
    }
    // Front ends declare memory of any type as an array of bytes.
    declared.retain(|leaf| leaf.ty != Type::I8);
    declared
        .retain(|leaf| is_castable(layout, leaf.ty) && !accesses.iter().any(|it| overlaps(it, leaf.start, leaf.end)));
    declared
}

impl<'a> Usage<'a> {
    fn of(module: &'a Module, body: &Body, ty: Type, touches: &[Touch]) -> Option<Self> {
        let layout = &module.data_layout;
        let (mut accesses, mut transfers) = (Vec::new(), Vec::new());
        for (index, touch) in touches.iter().enumerate() {
            let start = u64::try_from(touch.offset).ok()?;
            let size = if let Some(transfer) = Transfer::of(module, body, touch.inst) {
                // Both ends of this copy are in the slot, and piece by piece it could overwrite what it has yet to read.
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
        accesses.sort_by_key(key);
        accesses.dedup_by_key(|part| (key(part), part.ty));
        if transfers.len().max(accesses.len()) > MAX_PIECES {
            return None;
        }
        Some(Usage { layout, declared: declared_parts(layout, ty, &accesses, &transfers), accesses, transfers })
    }

    /// The offsets at which pieces start and end, in order.
    fn cuts(&self) -> Option<Vec<u64>> {
        let Usage { accesses, transfers, declared, .. } = self;
        let ranges = accesses.iter().chain(declared).map(key).chain(transfers.iter().copied());
        let mut cuts: Vec<u64> = ranges.flat_map(|(start, end)| [start, end]).collect();
        // What is left of a transfer is copied in words.
        for &(start, end) in transfers {
            if end - start > MAX_PARTS as u64 * WORD {
                return None;
            }
            let is_free = |&cut: &u64| !accesses.iter().chain(declared).any(|part| part.start < cut && cut < part.end);
            cuts.extend((start.next_multiple_of(WORD)..end).step_by(WORD as usize).filter(is_free));
        }
        cuts.sort_unstable();
        cuts.dedup();
        for vector in accesses.iter().filter(|access| access.ty.is_vector() && self.stays_whole(access)) {
            cuts.retain(|&cut| cut <= vector.start || vector.end <= cut);
        }
        Some(cuts)
    }

    /// Whether a vector is only used whole and by its lanes, so that it can stay in its register.
    fn stays_whole(&self, vector: &Part) -> bool {
        let is_outside = |cut: u64| cut <= vector.start || vector.end <= cut;
        let mut others = self.accesses.iter().filter(|access| overlaps(access, vector.start, vector.end));
        self.transfers.iter().all(|range| is_outside(range.0) && is_outside(range.1))
            && others.all(|access| {
                key(access) == key(vector) && access.ty == vector.ty
                    || lane_of(self.layout, vector, access.start, access.ty).is_some()
            })
    }

    /// A type for the bytes between two cuts, from and to which each access of them can be converted.
    /// A pointer is preferred to an integer, so that it keeps the object that it may reach.
    fn piece_type(&self, start: u64, end: u64) -> Option<Type> {
        let (layout, users) = (self.layout, || self.accesses.iter().filter(|access| overlaps(access, start, end)));
        let exact = users().chain(&self.declared).filter(|part| key(part) == (start, end)).map(|part| part.ty);
        let ty = match exact.min_by_key(|ty| (!ty.is_vector(), !ty.is_pointer())) {
            Some(ty) => ty,
            None if end - start <= MAX_JOINED => Type::int((end - start) as u32 * 8),
            None => return None,
        };
        let fits = |access: &Part| match key(access) == (start, end) {
            true => access.ty == ty || is_castable(layout, access.ty) && is_castable(layout, ty),
            false if lane_of(layout, &Part { start, end, ty }, access.start, access.ty).is_some() => true,
            false if !is_castable(layout, access.ty) || !is_castable(layout, ty) => false,
            false if access.ty.is_vector() => {
                let lane = layout.store_size(access.ty.scalar());
                end - start == lane && (start - access.start).is_multiple_of(lane)
            }
            false => access.end - access.start <= MAX_JOINED && !ty.is_vector(),
        };
        users().all(fits).then_some(ty)
    }
}

//! Lets `alloca`s that are never live together share a slot.
//!
//! An `alloca` with an `llvm.lifetime.start` is live wherever some path leads from one without meeting an
//! `llvm.lifetime.end`. Elsewhere a store to it is undefined and a load gives poison, so its memory is free. Each marker
//! and each block's start gets a position, and a lifetime is a set of ranges of those. Two that do not overlap can be
//! in one slot: no path can then use one between two uses of the other that belong together.

use std::collections::BTreeMap;

use irkit_ir::analysis::Cfg;
use irkit_ir::entity::Table;
use irkit_ir::{Block, Body, Inst, Intrinsic, Module, Op};
use rustc_hash::FxHashMap;

use super::{SlotPlan, static_count};

/// The walks may visit this many blocks for each instruction. The `alloca`s that are left then keep their own slots.
const VISITS_PER_INSTRUCTION: usize = 32;
/// How many groups an `alloca` tries before it starts its own.
const MAX_TRIES: usize = 64;

#[derive(Clone, Copy)]
struct Marker {
    alloca: Inst,
    position: u32,
    block: Block,
    is_start: bool,
}

struct Lifetimes<'a> {
    cfg: &'a Cfg,
    spans: Table<Block, (u32, u32)>,
    /// The last `alloca` that was found live at each block's start.
    entered: Table<Block, Option<Inst>>,
    visits_left: usize,
}

impl Lifetimes<'_> {
    /// The markers are those of one `alloca`, in order.
    fn ranges(&mut self, markers: &[Marker]) -> Option<Vec<(u32, u32)>> {
        let starts = markers.iter().filter(|marker| marker.is_start);
        let (mut work, mut ranges): (Vec<_>, _) =
            (starts.map(|marker| (marker.block, marker.position)).collect(), Vec::new());
        while let Some((block, from)) = work.pop() {
            self.visits_left = self.visits_left.checked_sub(1 + self.cfg.successors(block).len())?;
            // A start that follows carries on by itself.
            let next = markers
                .get(markers.partition_point(|marker| marker.position <= from))
                .filter(|next| next.block == block);
            ranges.push((from, next.map_or(self.spans[block].1, |next| next.position)));
            for &successor in self.cfg.successors(block).iter().filter(|_| next.is_none()) {
                if self.entered[successor].replace(markers[0].alloca) != Some(markers[0].alloca) {
                    work.push((successor, self.spans[successor].0));
                }
            }
        }
        Some(ranges)
    }
}

/// `None` if a marker is about a pointer that may be into any `alloca`.
fn find_markers(module: &Module, body: &Body, cfg: &Cfg, spans: &mut Table<Block, (u32, u32)>) -> Option<Vec<Marker>> {
    let (mut markers, mut position) = (Vec::new(), 0);
    for &block in cfg.reverse_postorder() {
        let start = position;
        for call in
            body.insts(block).filter(|&inst| matches!(body[inst].op, Op::Call(_))).filter_map(|inst| body.call(inst))
        {
            let Some(kind @ (Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd)) = module.intrinsic(call.callee) else {
                continue;
            };
            let Some(alloca) = body.resolve(*call.arguments.last()?).as_inst() else { continue };
            let Op::Alloca(_) = body[alloca].op else { return None };
            position += 1;
            markers.push(Marker { alloca, position, block, is_start: kind == Intrinsic::LifetimeStart });
        }
        position += 1;
        spans[block] = (start, position);
    }
    Some(markers)
}

pub(super) fn share_slots(module: &Module, body: &Body, cfg: &Cfg, plans: &mut FxHashMap<Inst, SlotPlan>) {
    let size_of = |inst: Inst| match body[inst].op {
        Op::Alloca(alloca) if !alloca.ty.is_scalable() => {
            Some(module.data_layout.alloc_size(alloca.ty).saturating_mul(static_count(body, inst)?))
        }
        _ => None,
    };
    if body.insts(body.entry()).filter_map(size_of).nth(1).is_none() {
        return;
    }
    let mut spans = Table::filled(body.block_bound(), (0, 0));
    let Some(mut markers) = find_markers(module, body, cfg, &mut spans) else { return };
    markers.sort_by_key(|marker| marker.alloca);
    let each = markers
        .chunk_by(|first, second| first.alloca == second.alloca)
        .filter(|own| own.iter().any(|marker| marker.is_start));
    let mut each: Vec<_> = each.filter_map(|own| Some((size_of(own[0].alloca)?, own))).collect();
    each.sort_by_key(|own| std::cmp::Reverse(own.0));
    let (entered, visits_left) = (Table::filled(body.block_bound(), None), VISITS_PER_INSTRUCTION * body.inst_bound());
    let mut lifetimes = Lifetimes { cfg, spans, entered, visits_left };
    // For each group, the end of each of its ranges by the start.
    let mut groups: Vec<BTreeMap<u32, u32>> = Vec::new();
    for (_, own) in each {
        let Some(ranges) = lifetimes.ranges(own) else { return };
        let is_free = |taken: &BTreeMap<u32, u32>| {
            ranges.iter().all(|&(start, end)| taken.range(..end).next_back().is_none_or(|(_, &last)| last <= start))
        };
        let first = groups.len().saturating_sub(MAX_TRIES);
        let group = (first..groups.len()).find(|&group| is_free(&groups[group])).unwrap_or(groups.len());
        groups.resize_with(groups.len().max(group + 1), BTreeMap::new);
        groups[group].extend(ranges);
        plans.entry(own[0].alloca).or_default().group = Some(group as u32);
    }
}

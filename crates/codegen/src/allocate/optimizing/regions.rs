//! Finds the blocks in which a bundle that has no register as a whole had best be in one.
//!
//! A region starts as all parts near uses in which a register is free. Each part saves something at its uses, gains by each edge to
//! another part of the region and pays for any other edge. Parts that lose are dropped until none does. The region only ever
//! shrinks, so the register stays free in it whatever the estimates are, and the time is linear in the edges.

use super::parts::Part;
use super::*;

/// A region is computed for this many of the registers that have the least in their way, all in the same walks.
const CANDIDATES: usize = 3;
/// A region has only parts that are at most this many from one with a use. A value that lives through a thousand blocks then
/// costs what its uses do, and holds no register far from them.
const REACH: usize = 32;

/// What is known of a part. After the last one stands another for all that is outside the bundle.
#[derive(Clone, Copy)]
struct Node {
    /// A bit for each candidate whose region has it.
    regions: u8,
    /// What a register saves at its uses.
    savings: f32,
    /// For each candidate: that, and what its edges gain or cost.
    balances: [f32; CANDIDATES],
    edges: Span,
}

#[derive(Default)]
pub(super) struct Scratch {
    free: Vec<Units>,
    nodes: Vec<Node>,
    /// The node at the other end of each, and its frequency.
    edges: Vec<(u32, f32)>,
    /// The number of each block's part, if the part of that number is in that block.
    numbers: Table<Block, u32>,
    losers: Vec<u32>,
}

impl Allocator<'_> {
    /// Puts the parts of the best region into group 1 and the others into group 0, unless no region pays.
    pub(super) fn find_region(&mut self, bundle: &Bundle) -> Option<PReg> {
        let candidates = self.candidates(bundle)?;
        self.link_parts(bundle, &candidates);
        let super::Scratch { parts, regions, .. } = &mut *self.scratch;
        let gains = candidates.iter().enumerate().map(|(number, &register)| (regions.shrink(number), number, register));
        let (_, number, register) =
            gains.max_by(|first, second| first.0.total_cmp(&second.0)).filter(|best| best.0 > 0.0)?;
        parts
            .iter_mut()
            .zip(&regions.nodes)
            .for_each(|(part, node)| part.group = u32::from(node.regions >> number & 1));
        Some(register)
    }

    /// Notes what is free in each part. A register that is free at none of the uses can gain nothing.
    fn candidates(&mut self, bundle: &Bundle) -> Option<SmallVec<[PReg; CANDIDATES]>> {
        let (class, super::Scratch { parts, regions, occupancy, store, .. }) =
            (self.class(bundle.web), &mut *self.scratch);
        let free_in = |part: &Part| {
            let ranges = store.ranges[part.ranges.indices()].iter().map(|range| range.clipped(part.start, part.end));
            class.avoiding(
                ranges.fold(self.reserved, |all, range| all | occupancy.taken.between(range.start, range.end)),
            )
        };
        let useful: Units = parts.iter().filter(|part| part.has_uses()).map(free_in).collect();
        if useful.is_empty() {
            return None;
        }
        let mut room = [0.0f32; Units::CAPACITY];
        regions.free.clear();
        let mut used =
            parts.iter().enumerate().filter(|(_, part)| part.has_uses()).map(|(number, _)| number).peekable();
        for (number, part) in parts.iter().enumerate() {
            while used.next_if(|&used| used + REACH < number).is_some() {}
            let free =
                if used.peek().is_some_and(|&used| used <= number + REACH) { free_in(part) } else { Units::NONE };
            let worth = self.flow.frequency[part.block] * if part.has_uses() { 2.0 } else { 1.0 };
            free.iter().for_each(|register| room[register.0 as usize] += worth);
            regions.free.push(free);
        }
        let mut best: SmallVec<[PReg; 32]> = useful.iter().collect();
        best.sort_by(|first, second| room[second.0 as usize].total_cmp(&room[first.0 as usize]));
        Some(best.into_iter().take(CANDIDATES).collect())
    }

    /// Lists the edges over which the value enters or leaves each part that is in any region, and finds its balances.
    fn link_parts(&mut self, bundle: &Bundle, candidates: &[PReg]) {
        let (flow, super::Scratch { parts, regions, live, store, webs, .. }) = (self.flow, &mut *self.scratch);
        let Scratch { free, nodes, edges, numbers, .. } = regions;
        if numbers.len() < self.function.blocks.len() {
            numbers.reset(self.function.blocks.len(), 0);
        }
        parts.iter().zip(0..).for_each(|(part, number)| numbers[part.block] = number);
        let node = |free: &Units| {
            let regions =
                candidates.iter().rev().fold(0, |bits, &register| bits << 1 | u8::from(free.contains(register)));
            Node { regions, savings: 0.0, balances: [0.0; CANDIDATES], edges: Span { start: 0, end: 0 } }
        };
        nodes.clear();
        nodes.extend(free.iter().chain([&Units::NONE]).map(node));
        edges.clear();
        let part_in = |block: Block| parts.get(numbers[block] as usize).filter(|part| part.block == block);
        let outside = parts.len() as u32;
        for (number, part) in parts.iter().enumerate() {
            if nodes[number].regions == 0 {
                continue;
            }
            let (first, frequency) = (edges.len(), flow.frequency[part.block]);
            for &source in if part.is_live_in { flow.cfg.predecessors(part.block) } else { &[] } {
                let other =
                    if part_in(source).is_some_and(|other| other.is_live_out) { numbers[source] } else { outside };
                edges.push((other, flow.frequency[source].min(frequency)));
            }
            let vreg = store.ranges[part.ranges.end as usize - 1].vreg;
            for &target in if part.is_live_out { flow.cfg.successors(part.block) } else { &[] } {
                let is_inside = part_in(target).is_some_and(|other| other.is_live_in);
                let is_passed = || self.function.phis(target).iter().any(|phi| webs.of(phi.vreg) == bundle.web);
                if is_inside || live.is_live(vreg, live.spans[target].0) || is_passed() {
                    edges.push((
                        if is_inside { numbers[target] } else { outside },
                        flow.frequency[target].min(frequency),
                    ));
                }
            }
            let savings =
                store.uses[part.uses.indices()].iter().map(|found| found.weight).sum::<f32>().min(1.5 * frequency);
            let mut pulls = [0.0; CANDIDATES];
            for &(other, frequency) in &edges[first..] {
                let (theirs, either) = (nodes[other as usize].regions, [-frequency, frequency]);
                pulls.iter_mut().zip(0..).for_each(|(pull, bit)| *pull += either[usize::from(theirs >> bit & 1)]);
            }
            // A tie goes to the slot, which moves reloads towards the uses.
            let balances = pulls.map(|pull| savings + pull - 0.01 * frequency);
            nodes[number] = Node { savings, balances, edges: Span::since(first, edges), ..nodes[number] };
        }
    }
}

impl Scratch {
    /// Drops parts from a candidate's region until each saves more than it costs at its edges. Returns what it then saves.
    fn shrink(&mut self, candidate: usize) -> f32 {
        let (Scratch { nodes, edges, losers, .. }, bit) = (self, 1 << candidate);
        let mut used = nodes.iter().filter(|node| node.regions & bit != 0 && node.savings > 0.0).count();
        let mut drop = |node: &mut Node, number: u32, losers: &mut Vec<u32>| {
            if node.regions & bit != 0 && node.balances[candidate] < 0.0 {
                node.regions &= !bit;
                used -= usize::from(node.savings > 0.0);
                losers.push(number);
            }
            used > 0
        };
        losers.clear();
        let mut has_uses = nodes.iter_mut().zip(0..).all(|(node, number)| drop(node, number, losers));
        while let Some(loser) = losers.pop().filter(|_| has_uses) {
            for &(other, frequency) in &edges[nodes[loser as usize].edges.indices()] {
                // What the edge gained, it now costs.
                nodes[other as usize].balances[candidate] -= 2.0 * frequency;
                has_uses = drop(&mut nodes[other as usize], other, losers);
            }
        }
        let gain = |node: &Node| {
            let leaving = edges[node.edges.indices()].iter().filter(|edge| nodes[edge.0 as usize].regions & bit == 0);
            node.savings - leaving.map(|edge| edge.1).sum::<f32>()
        };
        if has_uses { nodes.iter().filter(|node| node.regions & bit != 0).map(gain).sum() } else { 0.0 }
    }
}

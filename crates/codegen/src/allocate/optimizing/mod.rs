//! The optimizing allocator.
//!
//! [`ranges`] finds where each value is live. [`webs`] joins the values of phis and tied operands into bundles.
//! [`assign`] gives bundles registers, the longest first, evicting cheaper ones; what finds none is [`split`] at loops,
//! then around what is in a register's way, then at its uses. Wherever no bundle with a register covers a value, it is
//! in its web's slot. [`rewrite`] adds the moves that make all this true.
//!
//! Each instruction has four positions, and moves happen between them:
//!
//! ```text
//!   reloads | BEFORE | moves to fixed and tied registers | READ | WRITE | moves from fixed registers | AFTER
//! ```
//!
//! So a fixed operand only reserves its register, and never constrains a bundle. The branches that end a block share
//! their positions, and every critical edge must have a block of its own.
//!
//! # Why it is right
//!
//! At each position where a value is live it has one *place*: the register of the bundle that covers it there, or else its
//! web's slot. Three things make the code agree with that.
//!
//! 1. *No place holds two values.* A bundle gets a register only where [`occupancy`] has it free, and fixed operands and
//!    clobbers are entered there first. The values of a web are never live together, so they can share a slot.
//! 2. *Each operand finds its place.* A use that needs a register stays in some bundle through every split, and a bundle is
//!    dropped only if it has no such use. Splitting makes progress by [`Stage`], and a [`Stage::Minimal`] bundle evicts any
//!    other kind, so in the end all that are left have registers.
//! 3. *A value moves wherever its place changes:* between two positions of a block, or along an edge. The moves at one
//!    position are done as if at once.
//!
//! Nothing else matters to the result's meaning. Priorities, hints and the choice of splits only make it faster or slower.
//! `-verify-machineinstrs` and the random tests prove each result without trusting any of this.
//!
//! # What it costs
//!
//! Most values get a register at the first try, for a few words of masks and no allocation. Only the few that fail are cut
//! into blocks, and only those that have been split are looked at again on edges and between instructions.

mod assign;
mod borders;
mod occupancy;
mod parts;
mod ranges;
mod regions;
mod rewrite;
mod split;
mod webs;

use irkit_ir::entity::Table;
use irkit_ir::{Block, entity};
use smallvec::SmallVec;

use super::moves::ParallelMoves;
use crate::machine::flow::Flow;
use crate::machine::*;

type Position = u32;

const BEFORE: Position = 0;
const READ: Position = 1;
const WRITE: Position = 2;
const AFTER: Position = 3;
const STEP: Position = 4;

/// The first position of the instruction that has this one.
fn start_of(position: Position) -> Position {
    position & !(STEP - 1)
}

entity! {
    struct BundleId: PartialOrd, Ord;
}

/// From `start` up to but not including `end`.
#[derive(Clone, Copy, Debug)]
struct Range {
    start: Position,
    end: Position,
    vreg: VReg,
}

#[derive(Clone, Copy)]
enum Hint {
    None,
    Register(PReg),
    /// The register of this value, which saves a move.
    Partner(VReg),
    /// The same, where it at most allows a shorter encoding.
    Neighbor(VReg),
}

/// A read or a write of a value. What a jump passes and a phi receives is none.
#[derive(Clone, Copy)]
struct Use {
    at: Position,
    is_write: bool,
    needs_register: bool,
    /// What it costs if the value is not in a register.
    weight: f32,
    hint: Hint,
}

impl Use {
    /// The least that a bundle must cover for the value to be in its register here.
    fn span(&self) -> (Position, Position) {
        if self.is_write { (self.at, start_of(self.at) + STEP) } else { (start_of(self.at), self.at + 1) }
    }
}

/// How a bundle is split if it finds no register.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    /// With the number of splits of this kind so far.
    Loops(u8),
    Regions(u8),
    Blocks,
    Uses,
    /// It covers one use that needs a register, and evicts whatever it must.
    Minimal,
}

/// Some entries of a list in the [`Store`].
#[derive(Clone, Copy)]
struct Span {
    start: u32,
    end: u32,
}

impl Span {
    /// What has been added to a list since it had some length.
    fn since<T>(start: usize, list: &[T]) -> Span {
        Span { start: start as u32, end: list.len() as u32 }
    }

    #[inline]
    fn indices(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// The ranges and uses of all bundles. A split adds copies, and nothing is removed.
#[derive(Default)]
struct Store {
    ranges: Vec<Range>,
    uses: Vec<Use>,
}

impl Store {
    #[inline]
    fn ranges(&self, bundle: &Bundle) -> &[Range] {
        &self.ranges[bundle.ranges.indices()]
    }

    #[inline]
    fn uses(&self, bundle: &Bundle) -> &[Use] {
        &self.uses[bundle.uses.indices()]
    }
}

/// Ranges that do not overlap and get one register, with the uses in them. Both lists are sorted.
#[derive(Clone, Copy)]
struct Bundle {
    ranges: Span,
    uses: Span,
    /// The value that stands for the web.
    web: VReg,
    stage: Stage,
    /// The cost of spilling it, for each instruction that it covers.
    density: f32,
    register: Option<PReg>,
    evictions: u8,
}

#[derive(Default)]
pub(crate) struct Scratch {
    live: ranges::Live,
    webs: webs::Webs,
    occupancy: occupancy::Occupancy,
    bundles: Table<BundleId, Bundle>,
    queue: std::collections::BinaryHeap<assign::Turn>,
    store: Store,
    parts: Vec<parts::Part>,
    regions: regions::Scratch,
    borders: borders::Borders,
    rewrite: rewrite::Scratch,
    moves: ParallelMoves,
}

struct Allocator<'a> {
    function: &'a mut MachineFunction,
    registers: &'a RegisterFile,
    flow: &'a Flow,
    reserved: Units,
    scratch: &'a mut Scratch,
}

/// Returns false, having changed nothing, if so many values are live at once that the time would not be linear.
pub(crate) fn allocate(
    function: &mut MachineFunction,
    registers: &RegisterFile,
    flow: &Flow,
    scratch: &mut Scratch,
) -> bool {
    if !scratch.live.compute(function, registers, flow, &mut scratch.occupancy) {
        return false;
    }
    let reserved = function.frame.unallocatable(registers);
    let mut allocator = Allocator { function, registers, flow, reserved, scratch };
    allocator.build_webs();
    allocator.assign_all();
    allocator.rewrite();
    true
}

impl Allocator<'_> {
    #[inline]
    fn class(&self, vreg: VReg) -> &'static ClassInfo {
        self.registers.class(self.function.class(vreg))
    }
}

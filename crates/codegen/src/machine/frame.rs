//! What a function keeps on the stack. The target decides where the areas go and writes the prologue.
//!
//! A slot is aligned more strictly than the stack only where the target [realigns](crate::isa::MachineFacts::realigns_up_to)
//! the frame. That is never one whose size varies, so no target needs a second base register for it.

use irkit_ir::entity::Table;
use irkit_ir::{Align, Block, entity};

use super::{ClassInfo, RegisterFile, Units};

entity! {
    pub struct Slot: PartialOrd, Ord;
}

#[derive(Clone, Copy, Debug)]
struct SlotData {
    size: u64,
    align: Align,
    offset: u64,
    /// How many instructions name it, if that was counted.
    uses: u32,
    rank: Rank,
}

/// The order of the slots in a frame with a stack guard, from the top. An array that is overrun then meets only other
/// arrays on its way to the guard.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Guard,
    LargeArray,
    SmallArray,
    Variable,
    #[default]
    Other,
}

/// The positions of the words in the context that `_Unwind_SjLj_Register` takes.
#[derive(Clone, Copy)]
pub enum ContextField {
    CallSite = 1,
    Exception = 2,
    Selector = 3,
    Personality = 6,
    Handlers = 7,
    FramePointer = 8,
    Dispatch = 9,
    StackPointer = 10,
}

impl ContextField {
    pub const WORDS: u64 = 13;
    /// An exception passes on to the callers.
    pub const NO_CALL_SITE: i32 = -1;
}

#[derive(Default)]
pub struct Frame {
    slots: Table<Slot, SlotData>,
    /// The most bytes of stack arguments that a call needs, and their strictest alignment.
    pub outgoing_size: u64,
    pub outgoing_align: Align,
    /// The most bytes by which a tail call's stack arguments exceed the function's own.
    pub tail_call_room: u64,
    /// A handler may start with the stack pointer moved, by tail calls between the call and the throw.
    pub handlers_reset_stack: bool,
    /// There is a call other than a tail call.
    pub has_calls: bool,
    /// The body moves the stack pointer.
    pub is_dynamic: bool,
    pub has_frame_pointer: bool,
    /// The frame pointer's register keeps the caller's value, even if the function sets up none.
    pub spares_frame_pointer: bool,
    /// What the target takes from the allocator for this function.
    pub reserved: Units,
    /// The function has neither a prologue nor epilogues.
    pub is_naked: bool,
    /// After [`lay_out`](Self::lay_out): the bytes of all slots.
    pub slots_size: u64,
    /// A call may return twice, so no two values may share a slot.
    pub returns_twice: bool,
    /// Where the prologue of a variadic function saves its spare argument registers, and which those are.
    pub variadic_area: Option<(Slot, Units)>,
    /// The argument registers that the prologue stores right below the stack arguments.
    pub homed: Units,
    /// A slot is a stack guard, so the slots must be laid out downwards.
    pub has_guard: bool,
    /// For exceptions by `longjmp`: the words that [`ContextField`] names.
    pub exception_context: Option<Slot>,
    /// The units that the function's own convention promises to its caller.
    pub preserved: Units,
    /// The block that starts with the prologue, if that is not the entry. The blocks without a frame come before it.
    pub setup: Option<Block>,
    pub(crate) outside: Table<Block, bool>,
    scratch: Option<Slot>,
    has_counts: bool,
    /// After allocation: the units that the function writes, apart from what its calls clobber.
    pub written: Units,
}

/// Where uses are not counted, slots up to this size go nearest to the base register, where offsets are short.
const SMALL: u64 = 16;

impl Frame {
    /// The largest frame, which keeps every offset within 32 bits.
    pub const MAX_SIZE: u64 = i32::MAX as u64 - 0xffff;

    pub fn clear(&mut self) {
        let mut slots = std::mem::take(&mut self.slots);
        slots.clear();
        *self = Frame { slots, ..Frame::default() };
    }

    #[inline]
    pub fn add_slot(&mut self, size: u64, align: Align) -> Slot {
        self.slots.push(SlotData { size, align, offset: 0, uses: 0, rank: Rank::Other })
    }

    /// Makes a slot fit one more object, which is never live with its others.
    pub(crate) fn fit_slot(&mut self, slot: Slot, size: u64, align: Align, rank: Rank) {
        let slot = &mut self.slots[slot];
        (slot.size, slot.align, slot.rank) = (slot.size.max(size), slot.align.max(align), slot.rank.min(rank));
        self.has_guard |= rank == Rank::Guard;
    }

    /// The units that an allocator must leave alone.
    pub fn unallocatable(&self, registers: &RegisterFile) -> Units {
        self.reserved
            | if self.has_frame_pointer || self.spares_frame_pointer {
                registers.frame_pointer.bit()
            } else {
                Units::NONE
            }
    }

    pub fn add_spill_slot(&mut self, class: &ClassInfo) -> Slot {
        self.add_slot(class.spill_size.into(), class.spill_align)
    }

    /// Memory through which the instructions for one operation may pass values. A target always asks for one size.
    pub fn scratch_slot(&mut self, size: u64, align: Align) -> Slot {
        let slot = self.scratch.unwrap_or_else(|| self.add_slot(size, align));
        *self.scratch.insert(slot)
    }

    /// Whether a block runs before the frame is set up.
    #[inline]
    pub fn is_outside(&self, block: Block) -> bool {
        self.setup.is_some() && self.outside.get(block) == Some(&true)
    }

    /// Puts a new block on the same side of the prologue as an old one.
    pub(crate) fn add_block_like(&mut self, new: Block, old: Block) {
        if self.is_outside(old) {
            *self.outside.entry(new) = true;
        }
    }

    /// Slots with more uses for their size get shorter offsets.
    pub(crate) fn count_use(&mut self, slot: Slot) {
        self.slots[slot].uses += 1;
        self.has_counts = true;
    }

    /// The strictest alignment of a slot. Before allocation it is a demand; a spill slot only adds a wish.
    pub fn slot_align(&self) -> Align {
        self.slots.values().iter().map(|slot| slot.align).max().unwrap_or(Align::ONE)
    }

    pub fn slot_count(&self) -> usize {
        self.slots.len()
    }

    pub fn slot_size(&self, slot: Slot) -> u64 {
        self.slots[slot].size
    }

    pub fn align_of(&self, slot: Slot) -> Align {
        self.slots[slot].align
    }

    /// After [`lay_out`](Self::lay_out): the distance from the base to the slot's lowest address, up or down.
    #[inline]
    pub fn slot_distance(&self, slot: Slot) -> u64 {
        self.slots[slot].offset
    }

    /// Places the slots above or below a base that is aligned as the stack is, after `skip` bytes that are taken. Returns
    /// the distance to the far end, or `None` if the frame is larger than [`MAX_SIZE`](Self::MAX_SIZE).
    pub fn lay_out(&mut self, skip: u64, downwards: bool) -> Option<u64> {
        let mut end = skip;
        let mut place = |slot: &mut SlotData| {
            slot.offset = slot.align.round_up(if downwards { end.saturating_add(slot.size) } else { end });
            end = if downwards { slot.offset } else { slot.offset.saturating_add(slot.size) };
        };
        if self.has_counts || self.has_guard {
            let mut slots: Vec<&mut SlotData> = self.slots.values_mut().iter_mut().collect();
            let sparseness = |slot: &SlotData| (slot.size.max(8) as f32 / slot.uses.max(1) as f32).to_bits();
            slots.sort_by_key(|slot| (slot.rank, sparseness(slot)));
            slots.into_iter().for_each(place);
        } else {
            for small in [true, false] {
                self.slots.values_mut().iter_mut().filter(|slot| (slot.size <= SMALL) == small).for_each(&mut place);
            }
        }
        self.slots_size = end - skip;
        (end.saturating_add(self.outgoing_size) <= Frame::MAX_SIZE).then_some(end)
    }
}

//! The part of a frame that is the same on all machines. From the stack pointer up: the stack arguments of calls, with
//! whatever else the ABI wants there; dynamic `alloca`s; and the slots. A target puts its saved registers above it.

use irkit_ir::Align;

use super::{Frame, Slot};
use crate::{Result, unsupported};

/// What a target says about the room around the slots.
pub struct Bounds {
    /// The bytes below the slots. They keep the stack aligned.
    pub below: u64,
    /// The bytes from the end of the slots up to an address that is aligned.
    pub above: u64,
    /// That of the stack pointer.
    pub align: Align,
    /// The slots are reached from above, so those that are used most go there.
    pub starts_at_top: bool,
    /// The most bytes that the areas may have.
    pub limit: u64,
}

#[derive(Clone, Copy)]
pub struct Areas {
    /// The bytes below the slots, after which the last dynamic `alloca` starts.
    pub below: i32,
    /// The bytes up to the end of the slots.
    pub size: i32,
    /// The place from which the distances of the slots count, and their sign.
    origin: i32,
    direction: i32,
}

impl Areas {
    /// Places the slots for a target that reaches them from below, and rounds the size up to `align`.
    pub fn new(frame: &mut Frame, below: u64, align: Align) -> Result<Areas> {
        // Leaves room in 32 bits for the saved registers and for any displacement from a slot.
        let limit = Frame::MAX_SIZE - (1 << 20);
        Areas::within(frame, Bounds { below, above: 0, align, starts_at_top: false, limit })
    }

    /// Places the slots. A guard is the first, and belongs at the top, where an overrun of any other reaches it.
    pub fn within(frame: &mut Frame, bounds: Bounds) -> Result<Areas> {
        let Bounds { below, above, align, starts_at_top, limit } = bounds;
        let downwards = starts_at_top || frame.has_guard;
        let (skip, beyond) = if downwards { (above, below) } else { (0, below + above) };
        let size = frame.lay_out(skip, downwards).map(|end| align.round_up(end + beyond) - above);
        let Some(size) = size.filter(|&size| size <= limit) else { unsupported!("a frame of more than {limit} bytes") };
        let (origin, direction) = if downwards { (size + above, -1) } else { (below, 1) };
        Ok(Areas { below: below as i32, size: size as i32, origin: origin as i32, direction })
    }

    /// The distance from the stack pointer, as the prologue left it.
    #[inline]
    pub fn offset_of(self, frame: &Frame, slot: Slot) -> i32 {
        self.origin + self.direction * frame.slot_distance(slot) as i32
    }
}

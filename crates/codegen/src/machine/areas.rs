//! The part of a frame that is the same on most machines. From the stack pointer up: the stack arguments of calls, with
//! whatever else the ABI wants there; dynamic `alloca`s; and the slots. A target puts its saved registers above it.

use irkit_ir::Align;

use super::{Frame, Slot};
use crate::{Result, unsupported};

#[derive(Clone, Copy)]
pub struct Areas {
    /// The bytes below the slots, after which the last dynamic `alloca` starts.
    pub below: i32,
    /// The bytes up to the end of the slots.
    pub size: i32,
}

impl Areas {
    /// Leaves room in 32 bits for the saved registers and for any displacement from a slot.
    const MAX_SIZE: u64 = Frame::MAX_SIZE - (1 << 20);

    /// Places the slots. `below` keeps the stack aligned, and the size is rounded up to `align`.
    ///
    /// A guard is the first slot, and belongs at the top, where an overrun of any other reaches it.
    pub fn new(frame: &mut Frame, below: u64, align: Align) -> Result<Areas> {
        let size = frame.lay_out(0, frame.has_guard).map(|slots| align.round_up(below + slots));
        let Some(size) = size.filter(|&size| size <= Areas::MAX_SIZE) else {
            unsupported!("a frame of more than {} bytes", Areas::MAX_SIZE)
        };
        Ok(Areas { below: below as i32, size: size as i32 })
    }

    /// The distance from the stack pointer, as the prologue left it.
    #[inline]
    pub fn offset_of(self, frame: &Frame, slot: Slot) -> i32 {
        let distance = frame.slot_distance(slot) as i32;
        if frame.has_guard { self.size - distance } else { self.below + distance }
    }
}

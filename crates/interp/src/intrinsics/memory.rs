//! The intrinsics that copy and fill memory, and that start and end its life.

use irkit_ir::Intrinsic::{self, *};

use crate::error::Result;
use crate::{Byte, Datum, ExternalCall, Machine, Pointer, Region};

const COPIES: [Intrinsic; 3] = [Memcpy, MemcpyInline, MemcpyElementUnorderedAtomic];
const MOVES: [Intrinsic; 2] = [Memmove, MemmoveElementUnorderedAtomic];
const FILLS: [Intrinsic; 3] = [Memset, MemsetInline, MemsetElementUnorderedAtomic];

impl Machine<'_> {
    /// Returns whether the intrinsic is one of these, none of which has a result.
    pub(super) fn memory_intrinsic(&mut self, intrinsic: Intrinsic, call: &ExternalCall) -> Result<bool> {
        let arguments = call.arguments;
        let [copies, moves, fills] = [&COPIES[..], &MOVES, &FILLS].map(|kinds| kinds.contains(&intrinsic));
        match intrinsic {
            // With a length of zero, any pointers will do.
            _ if (copies || moves || fills) && call.unsigned(2)? == 0 => {}
            _ if copies => self.memory.copy_disjoint(call.pointer(0)?, call.pointer(1)?, call.unsigned(2)?)?,
            _ if moves => self.memory.copy(call.pointer(0)?, call.pointer(1)?, call.unsigned(2)?)?,
            _ if fills => {
                let cells = self.memory.writable(call.pointer(0)?, call.unsigned(2)?)?;
                crate::encoding::encode(call.layout, call.types[1], &arguments[1], cells);
                cells.fill(cells[0]);
            }
            ExperimentalMemsetPattern => {
                let stride = call.layout.alloc_size(call.types[1]);
                for index in 0..call.unsigned(2)? {
                    self.store(call.pointer(0)?.plus(index * stride), call.types[1], &arguments[1])?;
                }
            }
            LifetimeStart => self.set_lifetime(arguments.last(), Region::Stack, Byte::UNDEFINED)?,
            LifetimeEnd => self.set_lifetime(arguments.last(), Region::ExpiredStack, Byte::POISON)?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn set_lifetime(&mut self, object: Option<&Datum>, region: Region, content: Byte) -> Result<()> {
        let pointer = object.and_then(|object| object.scalar().as_pointer("").ok());
        let Some(extent) = pointer.and_then(|pointer| self.memory.extent(pointer)) else { return Ok(()) };
        if matches!(extent.region, Region::Stack | Region::ExpiredStack) {
            self.memory.set_region(extent.start, Region::Stack);
            self.memory.writable(Pointer::at(extent.start), extent.size)?.fill(content);
            self.memory.set_region(extent.start, region);
        }
        Ok(())
    }
}

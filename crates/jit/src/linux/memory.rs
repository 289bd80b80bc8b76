//! The memory of an image: one mapping of its own, or pieces from a client's allocator.

use std::ops::Range;

use memmap2::MmapMut;

use super::layout::{MAX_SIZE, too_large};
use crate::{Access, Allocator, Error, Region, Result};

/// Regions of one access share whole pages. The memory of a client's allocator is not held here, and has no pages.
#[derive(Default)]
pub struct Memory {
    _mapping: Option<MmapMut>,
    code: Range<usize>,
    read_only: Range<usize>,
}

impl Memory {
    /// Zeros for regions that are sorted by their access, and the address of each.
    pub fn map(regions: &[Region]) -> Result<(Memory, Vec<usize>)> {
        // SAFETY: this only asks.
        let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        let (mut offsets, mut ends, mut end) = (Vec::new(), [0; 3], 0usize);
        for run in regions.chunk_by(|first, second| first.access == second.access) {
            for region in run {
                offsets.push(end.next_multiple_of(region.align));
                end = end.next_multiple_of(region.align) + region.size;
            }
            end = end.next_multiple_of(page);
            ends[run[0].access as usize] = end;
        }
        if end > MAX_SIZE {
            return Err(too_large());
        }
        let align = regions.iter().fold(page, |most, region| region.align.max(most));
        let mut mapping = MmapMut::map_anon(end + (align - page))
            .map_err(|error| Error(format!("cannot map memory for the code: {error}")))?;
        let base = (mapping.as_mut_ptr() as usize).next_multiple_of(align);
        let [code_end, read_only_end, _] = ends.map(|end| base + end);
        let memory = Memory { _mapping: Some(mapping), code: base..code_end, read_only: code_end..read_only_end };
        Ok((memory, offsets.into_iter().map(|offset| base + offset).collect()))
    }

    /// Like [`map`](Self::map), in memory that the allocator's owner protects and frees.
    ///
    /// # Safety
    /// The allocator must give writable memory as it is asked for, or null.
    pub unsafe fn borrow(regions: &[Region], allocate: Allocator) -> Result<(Memory, Vec<usize>)> {
        let mut addresses: Vec<usize> = Vec::new();
        for region in regions {
            // An empty region may still have symbols, which must be within reach.
            let address = match addresses.last() {
                Some(&previous) if region.size == 0 => previous as *mut u8,
                _ => allocate(region),
            };
            if address.is_null() {
                return Err(Error(format!("the memory manager has no room for '{}'", region.name)));
            }
            // SAFETY: the caller vouches for the memory.
            unsafe { address.write_bytes(0, region.size) };
            addresses.push(address as usize);
        }
        Ok((Memory::default(), addresses))
    }

    /// Ends the writing of the regions of one access.
    pub fn protect(&self, access: Access) -> Result<()> {
        let (range, protection) = match access {
            Access::Execute => (&self.code, libc::PROT_READ | libc::PROT_EXEC),
            Access::Read => (&self.read_only, libc::PROT_READ),
            Access::Write => return Ok(()),
        };
        // SAFETY: these are whole pages of the mapping, which the linker writes no more.
        match range.is_empty() || unsafe { libc::mprotect(range.start as *mut _, range.len(), protection) } == 0 {
            true => Ok(()),
            false => Err(Error(format!("cannot protect the code: {}", std::io::Error::last_os_error()))),
        }
    }
}

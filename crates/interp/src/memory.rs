//! The allocations of a program.
//!
//! Addresses rise, with a gap between neighbours, and are used again only when the address space is exhausted. So a
//! dangling pointer points into no allocation. A pointer also knows which allocation it was derived from, unless it
//! has been an integer or in memory; then the allocation at its address is taken for its origin.

use std::collections::{BTreeMap, VecDeque};
use std::fmt;
use std::num::NonZeroU64;

use irkit_ir::{Align, GlobalId, Symbol};
use rustc_hash::FxHashSet;

use crate::error::{Result, undefined, unsupported};

/// The most bytes that may be allocated at once.
const CAPACITY: u64 = 1 << 31;
/// How many dead allocations are remembered for messages.
const REMEMBERED: usize = 1 << 16;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pointer {
    pub address: u64,
    /// The start of the allocation that the pointer was derived from, if that is known.
    pub(crate) origin: Option<NonZeroU64>,
}

impl Pointer {
    pub const NULL: Self = Self::at(0);

    pub const fn at(address: u64) -> Self {
        Self { address, origin: None }
    }

    pub fn is_null(self) -> bool {
        self.address == 0
    }

    pub fn plus(self, bytes: u64) -> Self {
        Self { address: self.address.wrapping_add(bytes), ..self }
    }
}

/// A bit that is set in `unknown` is undefined if it is clear in `bits`, and poison if it is set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Byte {
    pub bits: u8,
    pub unknown: u8,
}

impl Byte {
    pub const UNDEFINED: Self = Self { bits: 0, unknown: 0xff };
    pub const POISON: Self = Self { bits: 0xff, unknown: 0xff };

    pub const fn defined(bits: u8) -> Self {
        Self { bits, unknown: 0 }
    }

    fn value(self) -> Result<u8> {
        match self.unknown {
            0 => Ok(self.bits),
            unknown => {
                undefined!("use of {} memory", if unknown & self.bits == 0 { "uninitialized" } else { "poisoned" })
            }
        }
    }
}

/// What an allocation is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Region {
    Stack,
    /// An `alloca` after `llvm.lifetime.end`. It reads as poison.
    ExpiredStack,
    Heap,
    Variable(Symbol),
    Constant(Symbol),
    /// A variable that is declared and defined nowhere. Only its address can be used.
    Missing(Symbol),
    /// A function, or a block in it.
    Code(GlobalId),
    /// Something that the C or C++ runtime owns.
    Runtime,
}

#[derive(Clone, Copy)]
pub(crate) struct Extent {
    pub start: u64,
    pub size: u64,
    pub region: Region,
}

impl Extent {
    /// The end counts as inside.
    pub fn reaches(&self, address: u64) -> bool {
        address.wrapping_sub(self.start) <= self.size
    }
}

impl fmt::Display for Extent {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let size = self.size;
        match self.region {
            Region::Stack | Region::ExpiredStack => write!(out, "a {size}-byte stack allocation"),
            Region::Heap => write!(out, "a {size}-byte heap allocation"),
            Region::Variable(name) | Region::Missing(name) => write!(out, "the {size}-byte variable @{name}"),
            Region::Constant(name) => write!(out, "the {size}-byte constant @{name}"),
            Region::Code(_) => out.write_str("a function's code"),
            Region::Runtime => write!(out, "a {size}-byte object of the runtime"),
        }
    }
}

struct Allocation {
    extent: Extent,
    bytes: Box<[Byte]>,
}

pub struct Memory {
    live: BTreeMap<u64, Allocation>,
    dead: VecDeque<Extent>,
    /// Addresses that a pointer has had while outside its allocation. They tell nothing about a pointer's origin.
    strays: FxHashSet<u64>,
    addresses: std::ops::Range<u64>,
    next_address: u64,
    gap: u64,
    used: u64,
}

impl Memory {
    pub(crate) fn new(pointer_bits: u32) -> Self {
        let (addresses, gap) = match pointer_bits {
            48.. => (1 << 40..1 << 47, 4096),
            24.. => (1 << 16..(1 << pointer_bits) - 1, 32),
            _ => (2..(1 << pointer_bits) - 1, 1),
        };
        let (live, dead, strays) = Default::default();
        Self { live, dead, strays, next_address: addresses.start, addresses, gap, used: 0 }
    }

    /// Allocates `size` bytes, with no more alignment than is asked for.
    pub fn allocate(&mut self, size: u64, align: Align, region: Region, fill: Byte) -> Result<Pointer> {
        let start = (size <= CAPACITY - self.used).then(|| self.place(size, align.bytes())).flatten();
        let Some(start) = start else { return unsupported!("allocating {size} bytes beside {} in use", self.used) };
        self.live.insert(
            start,
            Allocation { extent: Extent { start, size, region }, bytes: vec![fill; size as usize].into() },
        );
        self.used += size;
        self.next_address = start + size + self.gap;
        Ok(Pointer { address: start, origin: NonZeroU64::new(start) })
    }

    fn place(&self, size: u64, align: u64) -> Option<u64> {
        [self.next_address, self.addresses.start].into_iter().find_map(|mut lowest| {
            loop {
                let start = lowest.next_multiple_of(align) | align;
                let end = Some(start + size + self.gap).filter(|&end| end <= self.addresses.end)?;
                let obstacle = self.live.range(..end).next_back().map(|(_, other)| other.extent);
                match obstacle.map(|other| other.start + other.size + self.gap).filter(|&other_end| other_end > start) {
                    Some(other_end) => lowest = other_end,
                    None => return Some(start),
                }
            }
        })
    }

    /// Ends the allocation that starts at `start`, if there is one.
    pub fn release(&mut self, start: u64) {
        if let Some(Allocation { extent, .. }) = self.live.remove(&start) {
            self.used -= extent.size;
            self.dead.truncate(REMEMBERED);
            self.dead.push_front(extent);
        }
    }

    /// The size of the heap allocation that `pointer` must be the start of.
    pub fn heap_size(&self, pointer: Pointer) -> Result<u64> {
        match (self.extent(pointer), self.dead_extent(pointer)) {
            (Some(extent), _) if extent.region != Region::Heap => undefined!("free of {extent}"),
            (Some(extent), _) if extent.start == pointer.address => Ok(extent.size),
            (Some(extent), _) => undefined!("free of an address inside {extent}"),
            (None, Some(extent)) => undefined!("double free of {extent}"),
            (None, None) => undefined!("free of the address {:#x}, where nothing is allocated", pointer.address),
        }
    }

    fn allocation(&self, pointer: Pointer) -> Option<&Allocation> {
        match pointer.origin {
            Some(start) => self.live.get(&start.get()),
            None => self
                .live
                .range(..=pointer.address)
                .next_back()
                .map(|entry| entry.1)
                .filter(|found| found.extent.reaches(pointer.address)),
        }
    }

    pub(crate) fn extent(&self, pointer: Pointer) -> Option<Extent> {
        self.allocation(pointer).map(|allocation| allocation.extent)
    }

    fn dead_extent(&self, pointer: Pointer) -> Option<&Extent> {
        self.dead
            .iter()
            .find(|dead| pointer.origin.map_or(dead.reaches(pointer.address), |start| start.get() == dead.start))
    }

    /// What the allocation that `pointer` belongs to is, if it is alive.
    pub fn region(&self, pointer: Pointer) -> Option<Region> {
        self.extent(pointer).map(|extent| extent.region)
    }

    pub(crate) fn set_region(&mut self, start: u64, region: Region) {
        self.live.entry(start).and_modify(|allocation| allocation.extent.region = region);
    }

    /// Gives `base` a new address. Also tells whether both lie in its allocation, if the bounds of that are known.
    pub(crate) fn derive(&mut self, base: Pointer, address: u64) -> (Pointer, Option<bool>) {
        let is_ambiguous = base.origin.is_none() && self.strays.contains(&base.address);
        let extent = self.extent(base).filter(|extent| !is_ambiguous && !matches!(extent.region, Region::Code(_)));
        let Some(extent) = extent else {
            if is_ambiguous {
                self.strays.insert(address);
            }
            return (Pointer { address, ..base }, None);
        };
        let pointer = Pointer { address, origin: NonZeroU64::new(extent.start) };
        if !extent.reaches(address) && self.allocation(Pointer::at(address)).is_some() {
            self.strays.insert(address);
        }
        let has_bounds = !matches!(extent.region, Region::Missing(_));
        (pointer, has_bounds.then(|| extent.reaches(base.address) && extent.reaches(address)))
    }

    /// The allocation that holds `size` bytes at `pointer`, and their place in it.
    fn locate(&self, pointer: Pointer, size: u64, verb: &str) -> Result<(&Allocation, std::ops::Range<usize>)> {
        let access = format_args!("{size}-byte {verb}");
        let Some(allocation) = self.allocation(pointer) else {
            return match self.dead_extent(pointer) {
                Some(dead) if dead.region == Region::Heap => undefined!("use after free: {access} in {dead}"),
                Some(dead) => undefined!("use after its scope has ended: {access} in {dead}"),
                None if pointer.address < self.addresses.start.min(4096) => {
                    undefined!("{access} through a null pointer")
                }
                None => undefined!("out-of-bounds {access} at {:#x}, where nothing is allocated", pointer.address),
            };
        };
        let (extent, offset) = (allocation.extent, pointer.address.wrapping_sub(allocation.extent.start));
        match extent.region {
            Region::Missing(name) => unsupported!("the external variable @{name}"),
            _ if offset.saturating_add(size) > extent.size => {
                undefined!("out-of-bounds {access} at offset {} of {extent}", offset as i64)
            }
            _ => Ok((allocation, offset as usize..(offset + size) as usize)),
        }
    }

    /// An access of no bytes is valid anywhere.
    pub fn read(&self, pointer: Pointer, size: u64) -> Result<&[Byte]> {
        if size == 0 {
            return Ok(&[]);
        }
        self.locate(pointer, size, "read").map(|(allocation, range)| &allocation.bytes[range])
    }

    /// The bytes to write to.
    pub fn writable(&mut self, pointer: Pointer, size: u64) -> Result<&mut [Byte]> {
        if size == 0 {
            return Ok(&mut []);
        }
        let (&Allocation { extent, .. }, range) = self.locate(pointer, size, "write")?;
        match extent.region {
            Region::Constant(_) => undefined!("write to {extent}"),
            Region::ExpiredStack => undefined!("write to {extent} after its lifetime has ended"),
            _ => Ok(&mut self.live.get_mut(&extent.start).expect("it was just found").bytes[range]),
        }
    }

    /// Reads bytes that must all be defined.
    pub fn read_bytes(&self, pointer: Pointer, size: u64) -> Result<Vec<u8>> {
        self.read(pointer, size)?.iter().map(|byte| byte.value()).collect()
    }

    pub fn read_byte(&self, pointer: Pointer) -> Result<u8> {
        self.read(pointer, 1)?[0].value()
    }

    /// Reads up to a zero byte, which is left out, or else `limit` bytes.
    pub fn read_string(&self, pointer: Pointer, limit: u64) -> Result<Vec<u8>> {
        let pointer = Pointer {
            origin: self.extent(pointer).map_or(pointer.origin, |extent| NonZeroU64::new(extent.start)),
            ..pointer
        };
        (0..limit).map(|offset| self.read_byte(pointer.plus(offset))).take_while(|byte| *byte != Ok(0)).collect()
    }

    pub fn write_bytes(&mut self, pointer: Pointer, bytes: &[u8]) -> Result<()> {
        let cells = self.writable(pointer, bytes.len() as u64)?;
        cells.iter_mut().zip(bytes).for_each(|(cell, &byte)| *cell = Byte::defined(byte));
        Ok(())
    }

    /// Writes `text` and a zero byte.
    pub fn write_string(&mut self, pointer: Pointer, text: &[u8]) -> Result<()> {
        self.write_bytes(pointer, &[text, b"\0"].concat())
    }

    /// Allocates a copy of `text` with a zero byte.
    pub fn allocate_string(&mut self, text: &[u8], region: Region) -> Result<Pointer> {
        let pointer = self.allocate(text.len() as u64 + 1, Align::ONE, region, Byte::defined(0))?;
        self.write_bytes(pointer, text).map(|()| pointer)
    }

    /// Copies as `memmove` does.
    pub fn copy(&mut self, target: Pointer, source: Pointer, size: u64) -> Result<()> {
        let bytes = self.read(source, size)?.to_vec();
        self.writable(target, size).map(|cells| cells.copy_from_slice(&bytes))
    }

    /// Copies as `memcpy` does: the two ranges must be apart, or else the same.
    pub fn copy_disjoint(&mut self, target: Pointer, source: Pointer, size: u64) -> Result<()> {
        self.copy(target, source, size)?;
        if (1..size).contains(&target.address.abs_diff(source.address)) {
            return undefined!("memcpy of {size} bytes between overlapping ranges");
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_exhausted_address_space_is_used_again_around_what_lives() {
        let mut memory = Memory::new(12);
        let kept = memory.allocate_string(b"kept", Region::Heap).unwrap();
        for _ in 0..100 {
            let block = memory.allocate(1000, Align::covering(8), Region::Heap, Byte::POISON).unwrap();
            assert!(block.address % 16 == 8 && block.address > kept.address + 5 && block.address + 1000 < 4096);
            memory.release(block.address);
        }
        assert_eq!(memory.read_string(kept, 9).unwrap(), b"kept");
        assert!(memory.allocate(4096, Align::ONE, Region::Heap, Byte::POISON).is_err());
    }
}

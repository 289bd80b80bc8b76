//! The table of addresses that a split unit names by their indices.

use gimli::write::{Address, Result, Writer};
use irkit_emit::dwarf::Recorder;
use rustc_hash::FxHashMap;

/// The bytes before the first entry.
pub const HEADER_SIZE: usize = 8;

#[derive(Default)]
pub struct AddressTable {
    addresses: Vec<Address>,
    indices: FxHashMap<Address, u64>,
}

impl AddressTable {
    pub fn index(&mut self, address: Address) -> u64 {
        *self.indices.entry(address).or_insert_with(|| {
            self.addresses.push(address);
            self.addresses.len() as u64 - 1
        })
    }

    pub fn write(&self, encoding: gimli::Encoding, out: &mut Recorder) -> Result<()> {
        out.write_u32((HEADER_SIZE - 4 + self.addresses.len() * usize::from(encoding.address_size)) as u32)?;
        out.write_u16(encoding.version)?;
        out.write(&[encoding.address_size, 0])?;
        self.addresses.iter().try_for_each(|&address| out.write_address(address, encoding.address_size))
    }
}

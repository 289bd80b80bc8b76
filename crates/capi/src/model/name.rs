//! Strings that C can read in place, and the tables that keep the names of values apart.

use std::borrow::Borrow;
use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::Deref;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use super::Value;
use crate::abi::{Out, Text};

/// Any bytes, with a zero after them. The empty name takes no memory.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Name(Box<[u8]>);

impl Name {
    #[inline]
    pub fn new(bytes: impl AsRef<[u8]>) -> Name {
        Name::joined(bytes.as_ref(), b"", b"")
    }

    #[inline]
    fn joined(first: &[u8], second: &[u8], third: &[u8]) -> Name {
        if first.is_empty() { Name::default() } else { Name([first, second, third, b"\0"].concat().into()) }
    }

    /// The pointer is valid until the name is dropped, wherever it moves.
    pub fn text(&self) -> Text {
        if self.0.is_empty() { Text::of(c"") } else { Text(self.0.as_ptr().cast()) }
    }

    /// Null for the empty name.
    pub fn text_or_null(&self) -> Text {
        if self.0.is_empty() { Text::NULL } else { self.text() }
    }

    /// Like [`text`](Self::text), for a function that also tells the length.
    pub fn lend<L: TryFrom<usize> + Default>(&self, length: Out<L>) -> Text {
        length.set(self.len().try_into().unwrap_or_default());
        self.text()
    }

    pub fn to_text(&self) -> String {
        String::from_utf8_lossy(self).into_owned()
    }
}

impl Deref for Name {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.0[..self.0.len().saturating_sub(1)]
    }
}

impl AsRef<[u8]> for Name {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl Borrow<[u8]> for Name {
    fn borrow(&self) -> &[u8] {
        self
    }
}

impl Hash for Name {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self[..].hash(state);
    }
}

/// The named values of a function or a module.
#[derive(Default)]
pub struct SymbolTable {
    values: HashTable<Value>,
    /// Suffixes only grow, so a name that is asked for often costs no more each time.
    last_suffix: u32,
}

/// Most functions have no more names than this, and so never rebuild their table.
const FIRST_CAPACITY: usize = 48;

fn hash(name: &[u8]) -> u64 {
    FxBuildHasher.hash_one(name)
}

impl SymbolTable {
    pub fn find(&self, name: &[u8]) -> Option<Value> {
        self.values.find(hash(name), |value| **value.name() == *name).copied()
    }

    /// Enters a value that has no name yet, and returns the one that it must take: `wanted`, or that and a number.
    pub fn enter(&mut self, value: Value, wanted: &[u8]) -> Name {
        let separator: &[u8] = if value.as_global().is_some() { b"." } else { b"" };
        let mut name = self.find(wanted).is_none().then(|| Name::new(wanted));
        while name.is_none() {
            self.last_suffix += 1;
            let suffixed = Name::joined(wanted, separator, itoa::Buffer::new().format(self.last_suffix).as_bytes());
            name = Some(suffixed).filter(|name| self.find(name).is_none());
        }
        let name = name.unwrap_or_default();
        if self.values.capacity() == 0 {
            self.values = HashTable::with_capacity(FIRST_CAPACITY);
        }
        self.values.insert_unique(hash(&name), value, |other| hash(&other.name()));
        name
    }

    pub fn remove(&mut self, value: Value) {
        if let Ok(entry) = self.values.find_entry(hash(&value.name()), |&other| other == value) {
            entry.remove();
        }
    }
}

//! Interning that many threads can share: adding takes a lock, reading takes none.

use std::fmt;
use std::hash::{BuildHasher, Hash};
use std::sync::{Mutex, PoisonError};

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

pub(crate) struct Interner<T> {
    items: boxcar::Vec<T>,
    /// Each item's hash and number.
    table: Mutex<HashTable<(u32, u32)>>,
}

impl<T> Interner<T> {
    pub(crate) const fn new() -> Self {
        Self { items: boxcar::Vec::new(), table: Mutex::new(HashTable::new()) }
    }

    #[inline]
    pub(crate) fn get(&self, number: u32) -> &T {
        &self.items[number as usize]
    }

    pub(crate) fn len(&self) -> usize {
        self.items.count()
    }

    /// The number of the item that `key` stands for. The item is made only if it is new.
    pub(crate) fn intern_with<K: Hash>(&self, key: K, same: impl Fn(&K, &T) -> bool, make: impl FnOnce(K) -> T) -> u32 {
        let spread = |hash: u32| u64::from(hash) << 32 | u64::from(hash);
        let hash = FxBuildHasher.hash_one(&key) as u32;
        let mut table = self.table.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(entry) = table.find(spread(hash), |entry| entry.0 == hash && same(&key, self.get(entry.1))) {
            return entry.1;
        }
        let number = self.items.push(make(key)) as u32;
        table.insert_unique(spread(hash), (hash, number), |entry| spread(entry.0));
        number
    }
}

impl<T: Hash + Eq> Interner<T> {
    pub(crate) fn intern(&self, item: T) -> u32 {
        self.intern_with(item, T::eq, |item| item)
    }
}

static SYMBOLS: Interner<Box<[u8]>> = Interner::new();

/// An interned string of any bytes. The default is the empty string, which also stands for "no name".
#[derive(Clone, Copy, PartialEq, Eq, Hash, Default)]
pub struct Symbol(u32);

impl Symbol {
    pub const EMPTY: Symbol = Symbol(0);

    pub fn new(text: impl AsRef<[u8]>) -> Symbol {
        match text.as_ref() {
            [] => Symbol::EMPTY,
            bytes => Symbol(1 + SYMBOLS.intern_with(bytes, |key, item| **key == **item, Box::from)),
        }
    }

    #[inline]
    pub fn as_bytes(self) -> &'static [u8] {
        if self.is_empty() { &[] } else { SYMBOLS.get(self.0 - 1) }
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self == Symbol::EMPTY
    }

    pub fn is(self, text: &str) -> bool {
        self.as_bytes() == text.as_bytes()
    }
}

/// For messages: bytes that are not UTF-8 are replaced.
impl fmt::Display for Symbol {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        String::from_utf8_lossy(self.as_bytes()).fmt(out)
    }
}

impl fmt::Debug for Symbol {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "\"{}\"", self.as_bytes().escape_ascii())
    }
}

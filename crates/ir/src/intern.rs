//! Interning that many threads can share: adding takes a lock, reading takes none.

use std::cell::UnsafeCell;
use std::fmt;
use std::hash::{BuildHasher, Hash};
use std::ops::Deref;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use crate::recycling::{LONG_SYMBOL, LONG_SYMBOL_BYTES, Recyclable};

pub(crate) struct Interner<T> {
    items: boxcar::Vec<T>,
    /// Each item's hash and number.
    table: Mutex<HashTable<(u32, u32)>>,
}

#[inline]
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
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

/// An interner for the whole process, whose newer items can be [recycled](crate::recycling).
pub(crate) struct Shared<T> {
    interner: UnsafeCell<Interner<T>>,
    /// This many items stay for good.
    pinned: AtomicUsize,
}

// SAFETY: the interner itself can be shared, and whoever changes it through the cell vouches for being alone.
unsafe impl<T: Send + Sync> Sync for Shared<T> {}

impl<T> Shared<T> {
    pub(crate) const fn new() -> Self {
        Self { interner: UnsafeCell::new(Interner::new()), pinned: AtomicUsize::new(0) }
    }

    /// # Safety
    /// No other reference to the interner or to an item may be in use.
    pub(crate) unsafe fn for_each_mut(&self, mut visit: impl FnMut(&mut T)) {
        // SAFETY: the caller vouches for it.
        let items = unsafe { &mut (*self.interner.get()).items };
        (0..items.count()).for_each(|number| items.get_mut(number).into_iter().for_each(&mut visit));
    }
}

impl<T> Deref for Shared<T> {
    type Target = Interner<T>;

    #[inline]
    fn deref(&self) -> &Interner<T> {
        // SAFETY: only `unsafe` functions make a mutable reference, and their callers vouch that there is no other.
        unsafe { &*self.interner.get() }
    }
}

impl<T> Recyclable for Shared<T> {
    fn passing(&self) -> usize {
        self.len().saturating_sub(self.pinned.load(Ordering::Relaxed))
    }

    fn pin(&self) {
        // With the lock, no item is half added.
        let _table = self.table.lock().unwrap_or_else(PoisonError::into_inner);
        self.pinned.store(self.len(), Ordering::Relaxed);
    }

    unsafe fn recycle(&self) {
        // SAFETY: the caller vouches that no other reference is in use.
        let (interner, kept) = (unsafe { &mut *self.interner.get() }, self.pinned.load(Ordering::Relaxed));
        interner.items = std::mem::take(&mut interner.items).into_iter().take(kept).collect();
        let table = interner.table.get_mut().unwrap_or_else(PoisonError::into_inner);
        table.retain(|entry| (entry.1 as usize) < kept);
        table.shrink_to_fit(|entry| spread(entry.0));
    }
}

pub(crate) static SYMBOLS: Shared<Box<[u8]>> = Shared::new();

fn new_symbol(bytes: &[u8]) -> Box<[u8]> {
    if bytes.len() >= LONG_SYMBOL {
        LONG_SYMBOL_BYTES.fetch_add(bytes.len(), Ordering::Relaxed);
    }
    bytes.into()
}

/// An interned string of any bytes. The default is the empty string, which also stands for "no name".
#[derive(Clone, Copy, PartialEq, Eq, Hash, Default)]
pub struct Symbol(u32);

impl Symbol {
    pub const EMPTY: Symbol = Symbol(0);

    pub fn new(text: impl AsRef<[u8]>) -> Symbol {
        match text.as_ref() {
            [] => Symbol::EMPTY,
            bytes => Symbol(1 + SYMBOLS.intern_with(bytes, |key, item| **key == **item, new_symbol)),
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

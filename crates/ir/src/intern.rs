//! Interning that many threads can share: only adding a new item takes a lock.

use std::cell::UnsafeCell;
use std::fmt;
use std::hash::{BuildHasher, Hash};
use std::ops::Deref;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

use rustc_hash::FxBuildHasher;

use crate::recycling::{LONG_SYMBOL, LONG_SYMBOL_BYTES, Recyclable};

/// An open table of each item's hash above its number plus one. It is never more than half full, so a search ends.
struct Index(Box<[AtomicU64]>);

impl Index {
    const FIRST_SIZE: usize = 64;
    const GROWTH: usize = 4;

    /// The slots from the one for a hash on.
    #[inline]
    fn slots(&self, hash: u32) -> impl Iterator<Item = &AtomicU64> {
        (hash as usize..).map(|at| &self.0[at & (self.0.len() - 1)])
    }

    #[inline]
    fn find(&self, hash: u32, is_it: impl Fn(u32) -> bool) -> Option<u32> {
        let entries = self.slots(hash).map(|slot| slot.load(Ordering::Acquire)).take_while(|&entry| entry != 0);
        entries.filter(|entry| (entry >> 32) as u32 == hash).map(|entry| entry as u32 - 1).find(|&number| is_it(number))
    }

    /// Only one thread may do this at a time.
    fn add(&self, entry: u64) {
        let free = self.slots((entry >> 32) as u32).find(|slot| slot.load(Ordering::Relaxed) == 0);
        free.expect("half of the slots are free").store(entry, Ordering::Release);
    }

    fn entries(&self) -> impl Iterator<Item = u64> {
        self.0.iter().map(|slot| slot.load(Ordering::Relaxed)).filter(|&entry| entry != 0)
    }
}

pub(crate) struct Interner<T> {
    items: boxcar::Vec<T>,
    /// Each is larger than the one before, which stays since a thread may still search it. What that thread misses
    /// there, it finds once it has the lock.
    indices: [OnceLock<Index>; 15],
    newest: AtomicUsize,
    adding: Mutex<()>,
}

impl<T> Interner<T> {
    pub(crate) const fn new() -> Self {
        Self {
            items: boxcar::Vec::new(),
            indices: [const { OnceLock::new() }; _],
            newest: AtomicUsize::new(0),
            adding: Mutex::new(()),
        }
    }

    /// Enters the item that comes after `count` others. It needs the lock.
    fn enter(&self, entry: u64, count: usize) {
        let mut newest = self.newest.load(Ordering::Relaxed);
        let size = |generation: usize| Index::FIRST_SIZE * Index::GROWTH.pow(generation as u32);
        let old = self.indices[newest].get();
        newest += usize::from(2 * count >= size(newest));
        let index = self.indices[newest].get_or_init(|| {
            let index = Index((0..size(newest)).map(|_| AtomicU64::new(0)).collect());
            old.into_iter().flat_map(Index::entries).for_each(|entry| index.add(entry));
            index
        });
        index.add(entry);
        self.newest.store(newest, Ordering::Release);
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
        let find = || {
            self.indices[self.newest.load(Ordering::Acquire)].get()?.find(hash, |number| same(&key, self.get(number)))
        };
        if let Some(number) = find() {
            return number;
        }
        let _adding = self.adding.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(number) = find() {
            return number;
        }
        let number = self.items.push(make(key));
        self.enter(u64::from(hash) << 32 | (number as u64 + 1), number);
        number as u32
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
        let _adding = self.adding.lock().unwrap_or_else(PoisonError::into_inner);
        self.pinned.store(self.len(), Ordering::Relaxed);
    }

    unsafe fn recycle(&self) {
        // SAFETY: the caller vouches that no other reference is in use.
        let (interner, kept) = (unsafe { &mut *self.interner.get() }, self.pinned.load(Ordering::Relaxed));
        let old = std::mem::replace(interner, Interner::new());
        let entries = old.indices[old.newest.into_inner()].get().into_iter().flat_map(Index::entries);
        entries
            .filter(|&entry| entry as u32 as usize <= kept)
            .zip(0..)
            .for_each(|(entry, count)| interner.enter(entry, count));
        interner.items = old.items.into_iter().take(kept).collect();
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_that_add_the_same_items_get_the_same_numbers() {
        let interner = Interner::new();
        let add_all = || (0..20_000u32).map(|item| interner.intern(item)).collect::<Vec<_>>();
        let numbers =
            std::thread::scope(|scope| [(); 4].map(|()| scope.spawn(add_all)).map(|thread| thread.join().unwrap()));
        assert!(numbers.iter().all(|theirs| *theirs == numbers[0]) && interner.len() == 20_000);
        assert!(numbers[0].iter().zip(0..).all(|(&number, item)| *interner.get(number) == item));
    }
}

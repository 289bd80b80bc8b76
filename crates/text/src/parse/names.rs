//! Tables keyed by the names and numbers of the text.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use crate::scan::Name;

/// How far past the last number a new one may lie and still extend the array.
const MAX_GAP: usize = 4096;

/// A map from numbers that are nearly always dense, and then needs no hashing.
pub struct Numbered<T> {
    dense: Vec<Option<T>>,
    sparse: FxHashMap<u32, T>,
}

impl<T> Default for Numbered<T> {
    fn default() -> Self {
        Self { dense: Vec::new(), sparse: FxHashMap::default() }
    }
}

impl<T: Copy> Numbered<T> {
    #[inline(always)]
    pub fn get(&self, number: u32) -> Option<T> {
        match self.dense.get(number as usize) {
            Some(&Some(item)) => Some(item),
            _ if self.sparse.is_empty() => None,
            _ => self.get_sparse(number),
        }
    }

    #[cold]
    fn get_sparse(&self, number: u32) -> Option<T> {
        self.sparse.get(&number).copied()
    }

    #[inline(always)]
    pub fn insert(&mut self, number: u32, item: T) {
        match self.dense.get_mut(number as usize) {
            Some(slot) => *slot = Some(item),
            None => self.insert_beyond(number, item),
        }
    }

    #[inline(never)]
    fn insert_beyond(&mut self, number: u32, item: T) {
        let index = number as usize;
        // Once anything is sparse the numbers may be far apart, and the array must not grow by a gap for each.
        if index - self.dense.len() < if self.sparse.is_empty() { MAX_GAP } else { 64 } {
            self.dense.resize(index + 64, None);
            self.dense[index] = Some(item);
        } else {
            self.sparse.insert(number, item);
        }
    }

    pub fn clear(&mut self) {
        self.dense.clear();
        clear_map(&mut self.sparse);
    }
}

pub struct NameTable<'a, T> {
    pub numbered: Numbered<T>,
    named: FxHashMap<Cow<'a, [u8]>, T>,
}

impl<T> Default for NameTable<'_, T> {
    fn default() -> Self {
        Self { numbered: Numbered::default(), named: FxHashMap::default() }
    }
}

impl<'a, T: Copy> NameTable<'a, T> {
    #[inline(always)]
    pub fn get(&self, name: &Name) -> Option<T> {
        match name {
            Name::Number(number) => self.numbered.get(*number),
            Name::Text(text) => self.named.get(&**text).copied(),
        }
    }

    #[inline(always)]
    pub fn insert(&mut self, name: Name<'a>, item: T) {
        match name {
            Name::Number(number) => self.numbered.insert(number, item),
            Name::Text(text) => drop(self.named.insert(text, item)),
        }
    }

    pub fn clear(&mut self) {
        self.numbered.clear();
        clear_map(&mut self.named);
    }
}

/// Clearing costs a map's capacity, which one huge function must not make every later one pay.
fn clear_map<K, V>(map: &mut FxHashMap<K, V>) {
    if map.capacity() > 1024 + 16 * map.len() {
        *map = FxHashMap::default();
    }
    map.clear();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn far_numbers_are_kept_without_an_array_up_to_them() {
        let mut table = Numbered::default();
        table.insert(u32::MAX, 1);
        table.insert(5000, 2);
        (0..5000).for_each(|number| table.insert(number, 0));
        assert_eq!([u32::MAX, 5000, 4999, 5001].map(|number| table.get(number)), [Some(1), Some(2), Some(0), None]);
        assert!(table.dense.len() < 6000);
    }
}

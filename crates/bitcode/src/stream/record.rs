//! Records that have been decoded.

use crate::error::{OrInvalid, Result};

/// One record. The same value is filled again and again.
#[derive(Default)]
pub struct Record<'a> {
    pub code: u32,
    pub blob: &'a [u8],
    /// It never shrinks, so that a field is stored without a test for room.
    buffer: Vec<u64>,
    len: usize,
}

impl Record<'_> {
    #[inline(always)]
    pub fn fields(&self) -> Fields<'_> {
        Fields(&self.buffer[..self.len])
    }

    /// Keeps the first fields, and returns `count` more that are to be filled.
    #[inline(always)]
    pub(super) fn room(&mut self, kept: usize, count: usize) -> &mut [u64] {
        self.len = kept + count;
        if self.buffer.len() < self.len {
            self.buffer.resize(self.len.max(32), 0);
        }
        &mut self.buffer[kept..self.len]
    }
}

/// The fields of a record that have not been taken yet.
#[derive(Clone, Copy)]
pub struct Fields<'r>(pub &'r [u64]);

impl<'r> Fields<'r> {
    #[inline]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A field that older releases did not write.
    #[inline]
    pub fn optional(&mut self) -> Option<u64> {
        self.0.split_off_first().copied()
    }

    #[inline]
    pub fn or_zero(&mut self) -> u64 {
        self.optional().unwrap_or(0)
    }

    #[inline]
    pub fn next(&mut self) -> Result<u64> {
        self.optional().or_invalid("a record is too short")
    }

    #[inline]
    pub fn index(&mut self) -> Result<usize> {
        self.narrow()
    }

    #[inline]
    pub fn narrow<T: TryFrom<u64>>(&mut self) -> Result<T> {
        T::try_from(self.next()?).ok().or_invalid("a number is out of range")
    }

    pub fn take(&mut self, count: usize) -> Result<Fields<'r>> {
        self.0.split_off(..count).map(Fields).or_invalid("a record is too short")
    }

    pub fn bytes(self) -> Vec<u8> {
        self.0.iter().map(|&field| field as u8).collect()
    }
}

/// Records that have been decoded and wait for what they refer to.
#[derive(Default)]
pub struct Records {
    fields: Vec<u64>,
    /// Each one's code, and where its fields end.
    ends: Vec<(u32, usize)>,
}

impl Records {
    pub fn clear(&mut self) {
        self.fields.clear();
        self.ends.clear();
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn push(&mut self, record: &Record) {
        self.fields.extend_from_slice(record.fields().0);
        self.ends.push((record.code, self.fields.len()));
    }

    pub fn get(&self, index: usize) -> (u32, Fields<'_>) {
        let start = index.checked_sub(1).map_or(0, |previous| self.ends[previous].1);
        (self.ends[index].0, Fields(&self.fields[start..self.ends[index].1]))
    }

    pub fn iter(&self) -> impl Iterator<Item = (u32, Fields<'_>)> {
        (0..self.len()).map(|index| self.get(index))
    }
}

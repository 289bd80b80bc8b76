//! Constant arrays of plain numbers. Tables in generated code have millions, so each takes only its own bytes.

use crate::{DataLayout, Type};

/// The elements of an array of `i16`, `i32`, `i64` or floats of those sizes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Numbers {
    element: Type,
    width: usize,
    little_endian: Vec<u8>,
}

impl Numbers {
    /// No numbers yet, or `None` if arrays of this type have another form.
    pub fn for_array(ty: Type) -> Option<Numbers> {
        let element = ty.member(0).filter(|_| ty.is_array())?;
        let width = match element {
            Type::I16 | Type::HALF | Type::BFLOAT => 2,
            Type::I32 | Type::FLOAT => 4,
            Type::I64 | Type::DOUBLE => 8,
            _ => return None,
        };
        Some(Numbers { element, width, little_endian: Vec::new() })
    }

    pub fn element_type(&self) -> Type {
        self.element
    }

    pub fn count(&self) -> u64 {
        (self.little_endian.len() / self.width) as u64
    }

    /// Adds the low bits of a word.
    #[inline]
    pub fn push(&mut self, bits: u64) {
        self.little_endian.extend_from_slice(&bits.to_le_bytes()[..self.width]);
    }

    pub fn bits(&self) -> impl Iterator<Item = u64> {
        self.little_endian.chunks_exact(self.width).map(word)
    }

    /// The array as the target stores it.
    pub fn in_memory(&self, layout: &DataLayout) -> Vec<u8> {
        let stride = layout.alloc_size(self.element) as usize;
        let mut bytes = vec![0; self.count() as usize * stride];
        for (place, number) in bytes.chunks_exact_mut(stride).zip(self.little_endian.chunks_exact(self.width)) {
            place[..self.width].copy_from_slice(number);
            if layout.big_endian {
                place[..self.width].reverse();
            }
        }
        bytes
    }

    pub fn bits_at(&self, index: usize) -> u64 {
        word(&self.little_endian[index * self.width..][..self.width])
    }

    /// The bits of one of the numbers as a signed integer.
    pub fn signed(&self, bits: u64) -> i64 {
        let unused = 64 - 8 * self.width;
        (bits as i64) << unused >> unused
    }
}

fn word(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
}

impl Extend<u64> for Numbers {
    fn extend<I: IntoIterator<Item = u64>>(&mut self, numbers: I) {
        numbers.into_iter().for_each(|bits| self.push(bits));
    }
}

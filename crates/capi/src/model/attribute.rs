//! Attributes, and the lists of them that functions and calls have.

use std::hash::BuildHasher;

use irkit_ir::{ApInt, AttrKind};
use rustc_hash::FxBuildHasher;

use super::{Context, Name, Type};
use crate::abi::{LLVMAttributeIndex, Ref};

pub type Attribute = Ref<AttributeData>;

#[derive(PartialEq, Eq, Hash)]
pub enum AttributeData {
    Known(AttrKind, Payload),
    /// A key and a value.
    String(Name, Name),
}

/// As [`irkit_ir::AttrValue`].
#[derive(PartialEq, Eq, Hash)]
pub enum Payload {
    None,
    Int(u64),
    Type(Type),
    Range(Box<[ApInt; 2]>),
    Ranges(Box<[(i64, i64)]>),
}

/// What an attribute is found and sorted by: known kinds come before strings.
pub type Key<'a> = Result<AttrKind, &'a [u8]>;

impl Attribute {
    pub fn key(self) -> Key<'static> {
        match self.data() {
            AttributeData::Known(kind, _) => Ok(*kind),
            AttributeData::String(key, _) => Err(key),
        }
    }

    pub fn payload(self) -> Option<&'static Payload> {
        if let AttributeData::Known(_, payload) = self.data() { Some(payload) } else { None }
    }
}

impl Context {
    pub fn attribute(self, data: AttributeData) -> Attribute {
        let hash = |data: &AttributeData| FxBuildHasher.hash_one(data);
        let mut attributes = self.attributes.borrow_mut();
        let entry = attributes.entry(hash(&data), |known| **known == data, |known| hash(known));
        *entry.or_insert_with(|| Ref::allocate(data)).get()
    }
}

/// A sorted set for the function, one for the result, and one for each parameter up to the last that has any.
#[derive(Clone, Default)]
pub struct Attributes(pub Vec<Vec<Attribute>>);

impl Attributes {
    pub const FUNCTION: LLVMAttributeIndex = !0;
    pub const RESULT: LLVMAttributeIndex = 0;

    fn place(index: LLVMAttributeIndex) -> usize {
        index.wrapping_add(1) as usize
    }

    pub fn at(&self, index: LLVMAttributeIndex) -> &[Attribute] {
        self.0.get(Self::place(index)).map_or(&[], Vec::as_slice)
    }

    pub fn find(&self, index: LLVMAttributeIndex, key: Key) -> Option<Attribute> {
        self.at(index).iter().copied().find(|attribute| attribute.key() == key)
    }

    /// It takes the place of one with the same key.
    pub fn add(&mut self, index: LLVMAttributeIndex, attribute: Attribute) {
        if self.0.len() <= Self::place(index) {
            self.0.resize(Self::place(index) + 1, Vec::new());
        }
        let set = &mut self.0[Self::place(index)];
        match set.binary_search_by_key(&attribute.key(), |known| known.key()) {
            Ok(position) => set[position] = attribute,
            Err(position) => set.insert(position, attribute),
        }
    }

    pub fn remove(&mut self, index: LLVMAttributeIndex, key: Key) {
        if let Some(set) = self.0.get_mut(Self::place(index)) {
            set.retain(|attribute| attribute.key() != key);
        }
    }
}

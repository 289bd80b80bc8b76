//! Dense ids and the flat tables that they index.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

pub trait Entity: Copy {
    fn new(index: usize) -> Self;
    fn index(self) -> usize;
}

/// Declares a `u32` id. `Option<Id>` is four bytes too.
#[macro_export]
macro_rules! entity {
    ($(#[$meta:meta])* $visibility:vis struct $name:ident $(: $($derive:ident),*)?;) => {
        $(#[$meta])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash $($(, $derive)*)?)]
        $visibility struct $name(::std::num::NonZeroU32);

        impl $name {
            #[inline]
            pub const fn new(index: usize) -> Self {
                match ::std::num::NonZeroU32::new((index as u32).wrapping_add(1)) {
                    Some(number) => Self(number),
                    None => panic!("too many ids"),
                }
            }

            #[inline]
            pub const fn index(self) -> usize {
                (self.0.get() - 1) as usize
            }
        }

        impl $crate::entity::Entity for $name {
            #[inline]
            fn new(index: usize) -> Self {
                Self::new(index)
            }

            #[inline]
            fn index(self) -> usize {
                self.index()
            }
        }

        impl ::std::fmt::Debug for $name {
            fn fmt(&self, out: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                write!(out, "{}{}", stringify!($name), self.index())
            }
        }
    };
}

/// A vector indexed by one kind of id.
#[derive(Clone, Debug, PartialEq)]
pub struct Table<K, V> {
    values: Vec<V>,
    key: PhantomData<K>,
}

impl<K, V> Default for Table<K, V> {
    fn default() -> Self {
        Self { values: Vec::new(), key: PhantomData }
    }
}

impl<K: Entity, V> Table<K, V> {
    pub fn filled(len: usize, value: V) -> Self
    where
        V: Clone,
    {
        Self { values: vec![value; len], key: PhantomData }
    }

    pub fn with_capacity(capacity: usize) -> Self {
        Self { values: Vec::with_capacity(capacity), key: PhantomData }
    }

    /// Makes this a table of `len` copies of `value`, keeping its memory.
    pub fn reset(&mut self, len: usize, value: V)
    where
        V: Clone,
    {
        self.values.clear();
        self.values.resize(len, value);
    }

    /// The entry for `key`, after growing the table with defaults to hold it.
    #[inline]
    pub fn entry(&mut self, key: K) -> &mut V
    where
        V: Default,
    {
        if key.index() >= self.values.len() {
            self.values.resize_with(key.index() + 1, V::default);
        }
        &mut self.values[key.index()]
    }

    #[inline(always)]
    pub fn push(&mut self, value: V) -> K {
        self.values.push(value);
        K::new(self.values.len() - 1)
    }

    #[inline]
    pub fn get(&self, key: K) -> Option<&V> {
        self.values.get(key.index())
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.values.len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    pub fn clear(&mut self) {
        self.values.clear();
    }

    pub fn keys(&self) -> impl DoubleEndedIterator<Item = K> + ExactSizeIterator + use<K, V> {
        (0..self.values.len()).map(K::new)
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (K, &V)> + ExactSizeIterator {
        self.values.iter().enumerate().map(|(index, value)| (K::new(index), value))
    }

    #[inline]
    pub fn values(&self) -> &[V] {
        &self.values
    }

    #[inline]
    pub fn values_mut(&mut self) -> &mut [V] {
        &mut self.values
    }
}

impl<K, V> FromIterator<V> for Table<K, V> {
    fn from_iter<I: IntoIterator<Item = V>>(values: I) -> Self {
        Self { values: values.into_iter().collect(), key: PhantomData }
    }
}

impl<K: Entity, V> Index<K> for Table<K, V> {
    type Output = V;

    #[inline]
    fn index(&self, key: K) -> &V {
        &self.values[key.index()]
    }
}

impl<K: Entity, V> IndexMut<K> for Table<K, V> {
    #[inline]
    fn index_mut(&mut self, key: K) -> &mut V {
        &mut self.values[key.index()]
    }
}

/// A list for each id, all in one array. It is built at once and then only read.
#[derive(Clone, Debug)]
pub struct Lists<K, V> {
    starts: Vec<u32>,
    items: Vec<V>,
    key: PhantomData<K>,
}

impl<K, V> Default for Lists<K, V> {
    fn default() -> Self {
        Self { starts: Vec::new(), items: Vec::new(), key: PhantomData }
    }
}

impl<K: Entity, V: Copy> Lists<K, V> {
    pub fn key_count(&self) -> usize {
        self.starts.len().saturating_sub(1)
    }

    /// Replaces the content by `pairs`, grouped by key. Each list keeps the order of its pairs.
    pub fn rebuild(&mut self, keys: usize, pairs: impl Iterator<Item = (K, V)> + Clone) {
        self.starts.clear();
        self.starts.resize(keys + 2, 0);
        self.items.clear();
        let mut filler = None;
        for (key, item) in pairs.clone() {
            self.starts[key.index() + 2] += 1;
            filler = Some(item);
        }
        let Some(filler) = filler else { return };
        for index in 2..keys + 2 {
            self.starts[index] += self.starts[index - 1];
        }
        self.items.resize(self.starts[keys + 1] as usize, filler);
        for (key, item) in pairs {
            let next = &mut self.starts[key.index() + 1];
            self.items[*next as usize] = item;
            *next += 1;
        }
    }
}

impl<K: Entity, V> Index<K> for Lists<K, V> {
    type Output = [V];

    #[inline]
    fn index(&self, key: K) -> &[V] {
        &self.items[self.starts[key.index()] as usize..self.starts[key.index() + 1] as usize]
    }
}

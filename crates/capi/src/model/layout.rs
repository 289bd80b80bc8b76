//! Sizes and alignments. `irkit-ir` computes them, and each type remembers those of the layout that asked last.

use std::cell::RefCell;
use std::sync::Arc;

use irkit_ir::Align;

use super::{Name, Type};
use crate::abi::Ref;
use crate::flat;

pub type TargetData = Ref<TargetDataText>;

/// A data layout that is known to be well formed.
#[derive(Clone, Default)]
pub struct TargetDataText(RefCell<Parsed>);

#[derive(Clone, Default)]
struct Parsed {
    text: Arc<Name>,
    facts: Facts,
}

/// What a layout says that depends on no type.
#[derive(Clone, Copy, Default)]
pub struct Facts {
    pub big_endian: bool,
    pub program_address_space: u32,
    pub alloca_address_space: u32,
    pub globals_address_space: u32,
}

#[derive(Clone, Copy)]
pub struct Sizes {
    pub bits: u64,
    pub store_size: u64,
    pub alloc_size: u64,
    pub abi_align: Align,
    pub preferred_align: Align,
}

pub struct Measured {
    pub layout: Arc<Name>,
    pub sizes: Sizes,
    /// Of a struct's fields.
    pub offsets: Box<[u64]>,
}

impl TargetDataText {
    pub fn parse(text: &[u8]) -> Result<TargetDataText, String> {
        flat::with_layout(text, TargetDataText::of)
    }

    pub fn of(layout: &irkit_ir::DataLayout) -> TargetDataText {
        let irkit_ir::DataLayout {
            big_endian, program_address_space, alloca_address_space, globals_address_space, ..
        } = *layout;
        let facts = Facts { big_endian, program_address_space, alloca_address_space, globals_address_space };
        TargetDataText(RefCell::new(Parsed { text: Arc::new(Name::new(layout.text().as_bytes())), facts }))
    }

    /// Changes this layout in place, since a client may hold that of a module.
    pub fn assign(&self, other: &TargetDataText) {
        let parsed = other.0.borrow().clone();
        self.0.replace(parsed);
    }

    pub fn text(&self) -> Arc<Name> {
        self.parsed().text.clone()
    }

    #[inline]
    pub fn facts(&self) -> Facts {
        self.parsed().facts
    }

    /// Threads may share a layout that nobody changes, so reading must not touch the cell's count.
    #[inline]
    fn parsed(&self) -> &Parsed {
        // SAFETY: no reference outlives the method that asks for it, and none of those changes the layout.
        unsafe { self.0.try_borrow_unguarded() }.expect("a layout is being changed")
    }

    #[inline]
    fn measure<T>(&self, ty: Type, read: impl FnOnce(&Measured) -> T) -> T {
        let text = &self.parsed().text;
        if let Some(known) = ty.measured.borrow().as_ref().filter(|known| known.layout == *text) {
            return read(known);
        }
        let (sizes, offsets) = flat::measure(text, ty, |layout, ty| {
            let (bits, store_size, alloc_size) = (layout.bits(ty), layout.store_size(ty), layout.alloc_size(ty));
            let (abi_align, preferred_align) = (layout.abi_align(ty), layout.preferred_align(ty));
            let offsets = if ty.is_struct() { layout.struct_layout(ty).offsets.clone() } else { Box::default() };
            (Sizes { bits, store_size, alloc_size, abi_align, preferred_align }, offsets)
        });
        let measured = Measured { layout: text.clone(), sizes, offsets };
        let result = read(&measured);
        // A type without a size may yet get one.
        ty.measured.replace(ty.is_sized().then_some(measured));
        result
    }

    #[inline]
    pub fn sizes(&self, ty: Type) -> Sizes {
        self.measure(ty, |measured| measured.sizes)
    }

    pub fn with_offsets<T>(&self, ty: Type, read: impl FnOnce(&[u64]) -> T) -> T {
        self.measure(ty, |measured| read(&measured.offsets))
    }

    pub fn pointer_bits(&self, address_space: u32) -> u32 {
        flat::with_layout(&self.text(), |layout| layout.pointer_bits(address_space)).expect("the layout was parsed")
    }
}

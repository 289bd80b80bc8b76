//! Giving back the memory of what is interned for the whole process, for a host that compiles all day.
//!
//! Ids have no owner, so nothing can be freed while any is in use. But a host that keeps its programs in another form,
//! and makes modules only for the length of an operation, has moments at which none is: it then calls [`recycle`]. The
//! only ids that outlive such a moment are those in statics, which must therefore be [`Lasting`].
//!
//! A host that keeps modules gives each a [`Lease`] instead, and such a moment comes when the last of those ends.

use std::ops::Deref;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

use crate::attributes::{LISTS, SETS};
use crate::call::SITES;
use crate::intern::SYMBOLS;
use crate::types::COMPOUNDS;
use crate::{Type, TypeKind};

/// About what an item takes, with its entry in the table and without the text of a symbol.
const ITEM_BYTES: usize = 96;

/// Shorter symbols are covered by [`ITEM_BYTES`], closely enough.
pub(crate) const LONG_SYMBOL: usize = 64;

/// The length of all long symbols since the last [`recycle`].
pub(crate) static LONG_SYMBOL_BYTES: AtomicUsize = AtomicUsize::new(0);

/// One of the process's interners, whatever it holds.
pub(crate) trait Recyclable {
    /// How many items [`recycle`](Self::recycle) would free.
    fn passing(&self) -> usize;

    /// Keeps for good all that is interned now.
    fn pin(&self);

    /// # Safety
    /// As for [`recycle`].
    unsafe fn recycle(&self);
}

/// Each comes before those that its items mention, so pinning in this order also pins all that a pinned item mentions.
fn interners() -> [&'static dyn Recyclable; 5] {
    [&SITES, &LISTS, &SETS, &COMPOUNDS, &SYMBOLS]
}

/// A static that is made on first use and holds interned ids, but no reference to what they stand for.
pub struct Lasting<T> {
    value: OnceLock<T>,
    make: fn() -> T,
}

impl<T> Lasting<T> {
    pub const fn new(make: fn() -> T) -> Self {
        Self { value: OnceLock::new(), make }
    }
}

impl<T> Deref for Lasting<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.value.get_or_init(|| {
            let value = (self.make)();
            // The value may share any earlier item. What else stays with it is one operation's worth for each static.
            interners().into_iter().for_each(Recyclable::pin);
            value
        })
    }
}

/// About how many bytes [`recycle`] would free.
pub fn recyclable_bytes() -> usize {
    let items: usize = interners().into_iter().map(Recyclable::passing).sum();
    items * ITEM_BYTES + LONG_SYMBOL_BYTES.load(Ordering::Relaxed)
}

/// Frees every symbol, type, attribute set and call site that no [`Lasting`] may hold. Their numbers are used again.
///
/// # Safety
/// No other thread may use this crate meanwhile. No id made before may be used afterwards, nor a reference that one
/// gave, unless the id is in a [`Lasting`].
pub unsafe fn recycle() {
    // SAFETY: the caller vouches for it. An item mentions only older ones, so those that stay mention none that goes,
    // except that a struct's layouts are cached under the text of a data layout.
    unsafe {
        interners().into_iter().for_each(|interner| interner.recycle());
        COMPOUNDS.for_each_mut(|compound| compound.layouts = Default::default());
    }
    LONG_SYMBOL_BYTES.store(0, Ordering::Relaxed);
}

/// From this many bytes on, freeing is worth its time.
pub const WORTH_RECYCLING: usize = 256 << 10;

static LEASES: Mutex<usize> = Mutex::new(0);

/// The right to use ids. What is interned is [recycled](recycle) when the last one is dropped.
pub struct Lease(());

impl Lease {
    /// # Safety
    /// From now on the process may use ids only while it has a lease, apart from those in a [`Lasting`] and the types
    /// that were [kept](Self::keep).
    pub unsafe fn new() -> Lease {
        *LEASES.lock().unwrap_or_else(PoisonError::into_inner) += 1;
        Lease(())
    }

    /// Makes a type stay for good, so that it can be used again under any later lease.
    pub fn keep(&self, ty: Type) -> Type {
        fn has_name(ty: Type) -> bool {
            match ty.kind() {
                TypeKind::Array { element, .. } => has_name(element),
                TypeKind::Struct(body) => body.name.is_some() || body.fields.iter().any(|&field| has_name(field)),
                TypeKind::Target(_) => true,
                _ => false,
            }
        }
        if !matches!(ty.kind(), TypeKind::Int(_) | TypeKind::Float(_)) && ty != Type::PTR && ty != Type::VOID {
            COMPOUNDS.pin();
        }
        if has_name(ty) {
            SYMBOLS.pin();
        }
        ty
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let mut count = LEASES.lock().unwrap_or_else(PoisonError::into_inner);
        *count -= 1;
        if *count == 0 && recyclable_bytes() >= WORTH_RECYCLING {
            // SAFETY: there is no lease, and the lock keeps a new one from starting.
            unsafe { recycle() }
        }
    }
}

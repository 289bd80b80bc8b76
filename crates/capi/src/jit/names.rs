//! The pool of names that Orc's clients pass around, and the symbols that come from outside any JIT.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::abi::Ref;
use crate::model::Name;

/// The addresses that the client has given names for the whole process.
pub static EXPLICIT_SYMBOLS: Mutex<BTreeMap<Vec<u8>, usize>> = Mutex::new(BTreeMap::new());

/// Looks among the explicit symbols, and then in the process.
pub fn find_outside(name: &[u8]) -> Option<usize> {
    let explicit = EXPLICIT_SYMBOLS.lock().get(name).copied();
    explicit.or_else(|| irkit_jit::find_in_process(name))
}

pub type PooledName = Ref<PooledNameData>;

pub struct PooledNameData {
    pub name: Name,
    references: AtomicUsize,
}

impl PooledName {
    pub fn retain(self) {
        self.references.fetch_add(1, Ordering::Relaxed);
    }

    pub fn release(self) {
        self.references.fetch_sub(1, Ordering::Release);
    }
}

/// A name without references stays until it is cleared, as in LLVM.
#[derive(Default)]
pub struct Pool(Mutex<FxHashMap<Name, PooledName>>);

impl Pool {
    /// The caller gets one reference.
    pub fn intern(&self, name: &[u8]) -> PooledName {
        let new = || Ref::allocate(PooledNameData { name: Name::new(name), references: AtomicUsize::new(0) });
        let mut names = self.0.lock();
        let pooled = *names.entry(Name::new(name)).or_insert_with(new);
        pooled.retain();
        pooled
    }

    pub fn clear_dead_names(&self) {
        let mut names = self.0.lock();
        let dead = names.extract_if(|_, pooled| pooled.references.load(Ordering::Acquire) == 0);
        dead.for_each(|(_, pooled)| _ = pooled.free());
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.0.get_mut().drain().for_each(|(_, pooled)| _ = pooled.free());
    }
}

//! Finding the objects that outlive a program although nothing could still release them.

use rustc_hash::FxHashSet;

use crate::error::Result;
use crate::{Machine, Pointer, Region, Stop};

impl Machine<'_> {
    /// An object has leaked unless a chain of pointers, none of them weak, leads to it from a global variable.
    pub(crate) fn check_leaks(&self) -> Result<()> {
        let (objects, word) = (&self.runtime.objects.live, self.pointer_size());
        if objects.is_empty() {
            return Ok(());
        }
        let weak: FxHashSet<u64> =
            objects.values().flat_map(|object| &object.weak_variables).map(|variable| variable.address).collect();
        let (mut pending, mut reached) = (self.globals.values().to_vec(), FxHashSet::default());
        while let Some(pointer) = pending.pop() {
            if let Some(extent) = self.memory.extent(pointer)
                && matches!(extent.region, Region::Heap | Region::Variable(_))
                && reached.insert(extent.start)
            {
                let fields = (0..extent.size / word).map(|index| extent.start + index * word);
                let strong = fields.filter(|field| !weak.contains(field));
                pending.extend(strong.filter_map(|field| self.load_pointer(Pointer::at(field)).ok()));
            }
        }
        match objects.keys().filter(|&address| !reached.contains(address)).count() {
            0 => Ok(()),
            objects => Err(Stop::Leak { objects }),
        }
    }
}

//! The reference counting of Objective-C: counts, autorelease pools and weak variables, with [`blocks`] and a search
//! for [`leaks`].
//!
//! There are no classes. `irkit_objc_create(size, dealloc)` makes a zeroed object with one reference, and `dealloc`,
//! unless null, gets the object when the last is gone. Static and stack memory can be retained, and is not counted.
//! Where the runtime may free an object sooner or later, this one frees it sooner.

pub mod blocks;
mod leaks;

use std::collections::BTreeMap;

use irkit_ir::{Body, Inst, Type};

use super::{Table, heap};
use crate::error::{Result, undefined, unsupported};
use crate::{Byte, Datum, ExternalCall, Machine, Pointer, Region};

pub const TABLE: Table = &[("irkit_objc_create", |machine, call| {
    call.pointer_result(machine.create_object(call.unsigned(0)?, call.pointer(1)?)?)
})];

/// What a function does with its first argument, and what it returns.
type OnPointer = fn(&mut Machine, Pointer, &ExternalCall) -> Result<Pointer>;

/// By what follows `llvm.objc.`, or `objc_` with `_` for each `.`.
const FUNCTIONS: &[(&str, OnPointer)] = &[
    ("retain", |machine, object, _| machine.retain(object)),
    ("release", |machine, object, _| machine.release(object)),
    ("autorelease", |machine, object, _| machine.autorelease(object)),
    ("autoreleaseReturnValue", |machine, object, _| machine.offer_result(object)),
    ("retainAutorelease retain.autorelease", |machine, object, _| {
        machine.retain(object).and_then(|_| machine.autorelease(object))
    }),
    ("retainAutoreleaseReturnValue", |machine, object, _| {
        machine.retain(object).and_then(|_| machine.offer_result(object))
    }),
    ("retainAutoreleasedReturnValue claimAutoreleasedReturnValue", |machine, object, _| {
        if machine.takes_over(object) { Ok(object) } else { machine.retain(object) }
    }),
    ("unsafeClaimAutoreleasedReturnValue", |machine, object, _| {
        if machine.takes_over(object) { machine.release(object) } else { Ok(object) }
    }),
    ("retainBlock", |machine, block, _| machine.copy_block(block)),
    ("retainedObject unretainedObject unretainedPointer", |_, object, _| Ok(object)),
    ("autoreleasePoolPop", |machine, pool, _| machine.pop_pool(pool).map(|()| pool)),
    ("storeStrong", |machine, variable, call| {
        let (new, old) = (machine.retain(call.pointer(1)?)?, machine.load_pointer(variable)?);
        machine.store_pointer(variable, new).and_then(|()| machine.release(old))
    }),
    ("initWeak", |machine, variable, call| machine.init_weak(variable, call.pointer(1)?)),
    ("storeWeak", |machine, variable, call| {
        machine.take_weak(variable).and_then(|_| machine.init_weak(variable, call.pointer(1)?))
    }),
    ("destroyWeak", |machine, variable, _| machine.take_weak(variable)),
    ("loadWeakRetained", |machine, variable, _| machine.retain(machine.load_pointer(variable)?)),
    ("loadWeak", |machine, variable, _| {
        machine.retain(machine.load_pointer(variable)?).and_then(|object| machine.autorelease(object))
    }),
    ("copyWeak", |machine, variable, call| machine.init_weak(variable, machine.load_pointer(call.pointer(1)?)?)),
    ("moveWeak", |machine, variable, call| {
        machine.take_weak(call.pointer(1)?).and_then(|object| machine.init_weak(variable, object))
    }),
    // With one thread, a lock is always free. The null stands for success.
    ("sync.enter sync.exit", |machine, object, _| machine.object(object, "lock").map(|_| Pointer::NULL)),
];

pub fn define_all(machine: &mut Machine) {
    let names = |name: &str| [format!("llvm.objc.{name}"), format!("objc_{}", name.replace('.', "_"))];
    for &(words, function) in FUNCTIONS {
        for name in words.split(' ').flat_map(names) {
            machine.define(&name, move |machine, call| call.pointer_result(function(machine, call.pointer(0)?, call)?));
        }
    }
    for name in names("autoreleasePoolPush") {
        machine.define(&name, |machine, call| call.pointer_result(machine.push_pool()?));
    }
}

#[derive(Default)]
pub struct Objects {
    /// By address.
    live: BTreeMap<u64, Object>,
    /// What has been autoreleased, oldest first.
    pending: Vec<Pointer>,
    /// The token of each open pool, and how much was pending before it.
    pools: Vec<(Pointer, usize)>,
    /// The depth of the call that autoreleased the last pending object as its result, while its caller can take it.
    offer: Option<usize>,
}

struct Object {
    count: u64,
    dealloc: Pointer,
    is_dying: bool,
    weak_variables: Vec<Pointer>,
}

impl Machine<'_> {
    fn create_object(&mut self, size: u64, dealloc: Pointer) -> Result<Pointer> {
        let object = self.memory.allocate(size, heap::ALIGN, Region::Heap, Byte::defined(0))?;
        let state = Object { count: 1, dealloc, is_dying: false, weak_variables: Vec::new() };
        self.runtime.objects.live.insert(object.address, state);
        Ok(object)
    }

    /// `None` for null and for what is not counted.
    fn object(&mut self, pointer: Pointer, action: &str) -> Result<Option<&mut Object>> {
        match (self.memory.region(pointer), self.runtime.objects.live.get_mut(&pointer.address)) {
            _ if pointer.is_null() => Ok(None),
            (None, _) if action.ends_with("release") => undefined!("over-release: {action} of a freed object"),
            (None, _) => undefined!("use after free: {action} of a freed object"),
            (Some(Region::Heap), None) => undefined!("{action} of heap memory that is no object"),
            (_, object) => Ok(object),
        }
    }

    fn retain(&mut self, pointer: Pointer) -> Result<Pointer> {
        self.runtime.objects.offer = None;
        self.object(pointer, "retain")?.into_iter().for_each(|object| object.count += 1);
        Ok(pointer)
    }

    fn release(&mut self, pointer: Pointer) -> Result<Pointer> {
        self.runtime.objects.offer = None;
        let Some(object) = self.object(pointer, "release")? else { return Ok(pointer) };
        if object.count == 0 {
            return undefined!("over-release: release of an object that is being deallocated");
        }
        object.count -= 1;
        if object.count > 0 || std::mem::replace(&mut object.is_dying, true) {
            return Ok(pointer);
        }
        let (dealloc, weak_variables) = (object.dealloc, std::mem::take(&mut object.weak_variables));
        weak_variables.into_iter().try_for_each(|variable| self.store_pointer(variable, Pointer::NULL))?;
        if !dealloc.is_null() {
            self.call_with_pointers(dealloc, &[pointer])?;
        }
        if self.runtime.objects.live.remove(&pointer.address).is_some_and(|object| object.count > 0) {
            return undefined!("an object still has references after its deallocation");
        }
        self.memory.release(pointer.address);
        Ok(pointer)
    }

    fn call_with_pointers(&mut self, function: Pointer, arguments: &[Pointer]) -> Result<()> {
        let arguments: Vec<_> = arguments.iter().map(|&argument| (Type::PTR, self.pointer(argument))).collect();
        self.call_pointer(function, Type::VOID, &arguments).map(drop)
    }

    fn autorelease(&mut self, pointer: Pointer) -> Result<Pointer> {
        self.runtime.objects.offer = None;
        if self.object(pointer, "autorelease")?.is_some() {
            self.runtime.objects.pending.push(pointer);
        }
        Ok(pointer)
    }

    fn offer_result(&mut self, pointer: Pointer) -> Result<Pointer> {
        let before = self.runtime.objects.pending.len();
        self.autorelease(pointer)?;
        self.runtime.objects.offer = Some(self.frames.len()).filter(|_| self.runtime.objects.pending.len() > before);
        Ok(pointer)
    }

    /// Takes a result back out of the pool, if the function that offered it has returned and nothing was counted since.
    fn takes_over(&mut self, pointer: Pointer) -> bool {
        let objects = &mut self.runtime.objects;
        objects.offer.take().is_some_and(|depth| depth > self.frames.len())
            && objects.pending.pop_if(|last| last.address == pointer.address).is_some()
    }

    fn push_pool(&mut self) -> Result<Pointer> {
        let token = self.runtime_object(1)?;
        let objects = &mut self.runtime.objects;
        objects.offer = None;
        objects.pools.push((token, objects.pending.len()));
        Ok(token)
    }

    /// Pops the pools within it too.
    fn pop_pool(&mut self, token: Pointer) -> Result<()> {
        let pools = &self.runtime.objects.pools;
        let Some(index) = pools.iter().rposition(|pool| pool.0.address == token.address) else {
            return undefined!("pop of an autorelease pool that is not open");
        };
        // A `dealloc` function may add to the pool while it drains.
        let kept = pools[index].1;
        while let Some(&object) = self.runtime.objects.pending.get(kept..).and_then(<[_]>::last) {
            self.runtime.objects.pending.pop();
            self.release(object)?;
        }
        let pools = &mut self.runtime.objects.pools;
        pools.drain(index.min(pools.len())..).for_each(|pool| self.memory.release(pool.0.address));
        Ok(())
    }

    fn init_weak(&mut self, variable: Pointer, mut pointer: Pointer) -> Result<Pointer> {
        match self.object(pointer, "weak store")? {
            Some(object) if object.is_dying => pointer = Pointer::NULL,
            Some(object) => object.weak_variables.push(variable),
            None => {}
        }
        self.store_pointer(variable, pointer).map(|()| pointer)
    }

    /// Empties a weak variable, and returns what it held.
    fn take_weak(&mut self, variable: Pointer) -> Result<Pointer> {
        let pointer = self.load_pointer(variable)?;
        if let Some(object) = self.object(pointer, "weak load")? {
            let Some(index) = object.weak_variables.iter().position(|known| known.address == variable.address) else {
                return undefined!("a weak variable was written without the runtime");
            };
            object.weak_variables.swap_remove(index);
        }
        self.store_pointer(variable, Pointer::NULL).map(|()| pointer)
    }

    /// Gives the result of a call to the runtime function that its `clang.arc.attachedcall` bundle names, if any.
    pub(crate) fn run_attached_call(&mut self, body: &Body, inst: Inst, result: &Datum) -> Result<()> {
        let call = body.call(inst).expect("the instruction is a call");
        let Some((_, operands)) = call.bundles().find(|bundle| bundle.0.is("clang.arc.attachedcall")) else {
            return Ok(());
        };
        match (operands.first().and_then(|&function| self.module().callee(function)), result) {
            (Some(callee), Datum::Scalar(_)) => {
                self.call_to_end(callee, Type::PTR, &[Type::PTR], std::slice::from_ref(result)).map(drop)
            }
            _ => unsupported!("an attached call without a function or a result"),
        }
    }
}

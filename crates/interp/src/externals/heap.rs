//! `malloc` and its relatives, and the operators `new` and `delete`.

use irkit_ir::Align;

use super::Table;
use crate::error::Result;
use crate::{Byte, Datum, ExternalCall, Machine, Pointer, Region};

pub const ALIGN: Align = Align::covering(16);
const ENOMEM: i64 = 12;

pub const TABLE: Table = &[
    ("malloc _ZnwmRKSt9nothrow_t _ZnamRKSt9nothrow_t _ZnwjRKSt9nothrow_t _ZnajRKSt9nothrow_t", |machine, call| {
        call.pointer_result(allocate(machine, call.unsigned(0)?, 1, Byte::UNDEFINED))
    }),
    ("_Znwm _Znam _Znwj _Znaj", |machine, call| {
        call.pointer_result(machine.memory.allocate(call.unsigned(0)?, ALIGN, Region::Heap, Byte::UNDEFINED)?)
    }),
    ("_ZnwmSt11align_val_t _ZnamSt11align_val_t _ZnwjSt11align_val_t _ZnajSt11align_val_t", |machine, call| {
        let align = ALIGN.max(Align::covering(call.unsigned(1)?));
        call.pointer_result(machine.memory.allocate(call.unsigned(0)?, align, Region::Heap, Byte::UNDEFINED)?)
    }),
    ("calloc", |machine, call| {
        call.pointer_result(allocate(machine, call.unsigned(0)?.saturating_mul(call.unsigned(1)?), 1, Byte::defined(0)))
    }),
    ("aligned_alloc memalign", |machine, call| {
        call.pointer_result(allocate(machine, call.unsigned(1)?, call.unsigned(0)?, Byte::UNDEFINED))
    }),
    ("posix_memalign", |machine, call| {
        match allocate(machine, call.unsigned(2)?, call.unsigned(1)?, Byte::UNDEFINED) {
            Pointer::NULL => call.int_result(ENOMEM),
            pointer => machine.store_pointer(call.pointer(0)?, pointer).and_then(|()| call.int_result(0)),
        }
    }),
    ("realloc", reallocate),
    ("malloc_usable_size", |machine, call| call.int_result(machine.memory.heap_size(call.pointer(0)?)? as i64)),
    ("free _ZdlPv _ZdaPv _ZdlPvm _ZdaPvm _ZdlPvj _ZdaPvj", free),
    ("_ZdlPvSt11align_val_t _ZdaPvSt11align_val_t _ZdlPvmSt11align_val_t _ZdaPvmSt11align_val_t", free),
];

/// Null if there is no room.
fn allocate(machine: &mut Machine, size: u64, align: u64, fill: Byte) -> Pointer {
    machine.memory.allocate(size, ALIGN.max(Align::covering(align)), Region::Heap, fill).unwrap_or(Pointer::NULL)
}

fn free(machine: &mut Machine, call: &ExternalCall) -> Result<Datum> {
    release(machine, call.pointer(0)?).and_then(|()| call.no_result())
}

pub fn release(machine: &mut Machine, pointer: Pointer) -> Result<()> {
    if !pointer.is_null() {
        machine.memory.heap_size(pointer)?;
        machine.memory.release(pointer.address);
    }
    Ok(())
}

fn reallocate(machine: &mut Machine, call: &ExternalCall) -> Result<Datum> {
    let (old, size) = (call.pointer(0)?, call.unsigned(1)?);
    let kept = if old.is_null() { 0 } else { machine.memory.heap_size(old)?.min(size) };
    let new = allocate(machine, size, 1, Byte::UNDEFINED);
    if !new.is_null() {
        machine.memory.copy(new, old, kept)?;
        machine.memory.release(old.address);
    }
    call.pointer_result(new)
}

//! The runtime of the Itanium C++ ABI, and the unwinder's entry points.

use irkit_ir::Type;

use super::Table;
use crate::error::{Result, undefined};
use crate::exceptions::Exception;
use crate::{Byte, Datum, ExternalCall, Machine, Pointer, Region, Stop};

const END_OF_STACK: i64 = 5;

pub const TABLE: Table = &[
    ("__cxa_allocate_exception", |machine, call| {
        call.pointer_result(machine.memory.allocate(
            call.unsigned(0)?,
            super::heap::ALIGN,
            Region::Runtime,
            Byte::UNDEFINED,
        )?)
    }),
    ("__cxa_free_exception", |machine, call| {
        machine.memory.release(call.pointer(0)?.address);
        call.no_result()
    }),
    ("__cxa_throw", |machine, call| {
        let (object, type_info, destructor) = (call.pointer(0)?, call.pointer(1)?, call.pointer(2)?);
        let exception = Exception { type_info, destructor, adjusted: object, handlers: 0, is_in_flight: true };
        machine.exceptions.thrown.insert(object.address, exception);
        throw(machine, object.address)
    }),
    ("__cxa_rethrow", |machine, _| {
        let address = *machine.exceptions.caught.last().ok_or(Stop::Abort("a rethrow without an exception".into()))?;
        machine.exceptions.thrown.entry(address).and_modify(|exception| exception.is_in_flight = true);
        throw(machine, address)
    }),
    ("__cxa_get_exception_ptr", caught_object),
    ("__cxa_begin_catch", |machine, call| {
        let address = call.pointer(0)?.address;
        machine.exceptions.caught.push(address);
        if let Some(exception) = machine.exceptions.thrown.get_mut(&address) {
            exception.handlers += 1;
            exception.is_in_flight = false;
        }
        caught_object(machine, call)
    }),
    ("__cxa_end_catch", end_catch),
    ("_Unwind_RaiseException", |machine, call| match call.pointer(0)?.address {
        exception if machine.has_handler(exception)? => Err(Stop::Throw(exception)),
        _ => call.int_result(END_OF_STACK),
    }),
    ("_Unwind_Resume", |_, call| Err(Stop::Throw(call.pointer(0)?.address))),
    ("_ZSt9terminatev __cxa_call_unexpected __cxa_call_terminate", |_, _| Err(Stop::Abort("std::terminate".into()))),
    ("__cxa_pure_virtual", |_, _| undefined!("call of a pure virtual function")),
    ("__cxa_guard_acquire", |machine, call| call.int_result((machine.memory.read_byte(call.pointer(0)?)? == 0).into())),
    ("__cxa_guard_release", |machine, call| {
        machine.memory.write_bytes(call.pointer(0)?, &[1]).and_then(|()| call.no_result())
    }),
    ("__cxa_guard_abort", |_, call| call.no_result()),
    ("__dynamic_cast", dynamic_cast),
];

fn throw(machine: &mut Machine, exception: u64) -> Result<Datum> {
    Err(if machine.has_handler(exception)? {
        Stop::Throw(exception)
    } else {
        Stop::Abort("an exception was not caught".into())
    })
}

fn caught_object(machine: &mut Machine, call: &ExternalCall) -> Result<Datum> {
    let exception = call.pointer(0)?;
    call.pointer_result(machine.exceptions.thrown.get(&exception.address).map_or(exception, |thrown| thrown.adjusted))
}

fn end_catch(machine: &mut Machine, call: &ExternalCall) -> Result<Datum> {
    let Some(address) = machine.exceptions.caught.pop() else { return undefined!("__cxa_end_catch outside a handler") };
    let Some(exception) = machine.exceptions.thrown.get_mut(&address) else { return call.no_result() };
    exception.handlers = exception.handlers.saturating_sub(1);
    if exception.handlers == 0 && !exception.is_in_flight {
        let destructor = exception.destructor;
        machine.exceptions.thrown.remove(&address);
        if !destructor.is_null() {
            machine.call_pointer(destructor, Type::VOID, &[(Type::PTR, machine.pointer(Pointer::at(address)))])?;
        }
        machine.memory.release(address);
    }
    call.no_result()
}

fn dynamic_cast(machine: &mut Machine, call: &ExternalCall) -> Result<Datum> {
    let (part, source, target, word) = (call.pointer(0)?, call.pointer(1)?, call.pointer(2)?, machine.pointer_size());
    // Before a virtual table's address point stand the offset to the whole object, and its type.
    let table = machine.load_pointer(part)?;
    let offset = machine.load_int(table.plus((2 * word).wrapping_neg()), Type::int(call.layout.pointer_bits(0)))?;
    let class = machine.load_pointer(table.plus(word.wrapping_neg()))?;
    let mut candidates = machine.find_base(class, part.plus(offset as u64), target)?;
    candidates.sort_by_key(|candidate| candidate.address);
    candidates.dedup_by_key(|candidate| candidate.address);
    if candidates.len() > 1 {
        let holds_part = |parts: Vec<Pointer>| parts.iter().any(|other| other.address == part.address);
        candidates.retain(|&candidate| machine.find_base(target, candidate, source).is_ok_and(holds_part));
    }
    call.pointer_result(if let [only] = candidates[..] { only } else { Pointer::NULL })
}

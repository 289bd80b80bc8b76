//! The functions that a module may declare and the interpreter supplies.
//!
//! Each file has a table whose rows are names, separated by spaces, and what a call of them does. `long` and `size_t`
//! are as wide as a pointer, and a result has the type that the call expects.

mod cxx;
mod format;
mod heap;
pub(crate) mod math;
mod numbers;
mod objc;
mod process;
mod scan;
mod stdio;
mod strings;
mod x86;

use std::rc::Rc;

use irkit_ir::{AttrList, DataLayout, Symbol, Type};
use rustc_hash::FxHashMap;
pub use stdio::Streams;

use crate::error::{Result, undefined};
use crate::{Datum, Machine, Pointer, Scalar};

pub(crate) type External<'m> = Rc<dyn Fn(&mut Machine<'m>, &ExternalCall) -> Result<Datum> + 'm>;

type Table = &'static [(&'static str, fn(&mut Machine, &ExternalCall) -> Result<Datum>)];

const TABLES: &[Table] = &[
    cxx::TABLE,
    heap::TABLE,
    numbers::TABLE,
    process::TABLE,
    scan::TABLE,
    stdio::TABLE,
    strings::TABLE,
    x86::TABLE,
    objc::TABLE,
    objc::blocks::TABLE,
];

pub(crate) fn define_all(machine: &mut Machine) {
    for &(names, function) in TABLES.iter().copied().flatten() {
        names.split(' ').for_each(|name| machine.define(name, function));
    }
    math::define_all(machine);
    objc::define_all(machine);
    strings::define_classes(machine);
}

/// What the C library remembers between calls.
#[derive(Default)]
pub(crate) struct Runtime<'m> {
    /// Each with its argument, if it takes one.
    pub exit_handlers: Vec<(Pointer, Option<Pointer>)>,
    files: stdio::Files<'m>,
    objects: objc::Objects,
    /// The library's own variables and tables, made when they are first asked for.
    statics: FxHashMap<&'static str, Pointer>,
    random_state: Option<u64>,
}

impl Machine<'_> {
    /// The library's object called `name`, which `make` allocates the first time.
    fn static_object(
        &mut self,
        name: &'static str,
        make: impl FnOnce(&mut Self) -> Result<Pointer>,
    ) -> Result<Pointer> {
        if let Some(&known) = self.runtime.statics.get(name) {
            return Ok(known);
        }
        make(self).inspect(|&made| _ = self.runtime.statics.insert(name, made))
    }

    /// Zeroed memory that belongs to the library.
    fn runtime_object(&mut self, size: u64) -> Result<Pointer> {
        self.memory.allocate(size, heap::ALIGN, crate::Region::Runtime, crate::Byte::defined(0))
    }

    /// The C string that an argument points to.
    pub fn string(&self, call: &ExternalCall, index: usize) -> Result<Vec<u8>> {
        self.memory.read_string(call.pointer(index)?, u64::MAX)
    }
}

/// A call, as the function that is called sees it. Reading an argument checks that it is there and defined.
#[derive(Clone, Copy)]
pub struct ExternalCall<'a> {
    pub name: Symbol,
    pub arguments: &'a [Datum],
    pub types: &'a [Type],
    pub result: Type,
    pub attrs: AttrList,
    pub layout: &'a DataLayout,
}

const USAGE: &str = "call of an external function with";

impl ExternalCall<'_> {
    pub fn scalar(&self, index: usize) -> Result<&Scalar> {
        // On ARM, a `va_list` comes as an array of one word.
        match self.arguments.get(index).map(Datum::members) {
            Some([Datum::Scalar(scalar)]) => Ok(scalar),
            _ => undefined!("call of @{} without a scalar as argument {}", self.name, index + 1),
        }
    }

    pub fn pointer(&self, index: usize) -> Result<Pointer> {
        self.scalar(index)?.as_pointer(USAGE)
    }

    pub fn unsigned(&self, index: usize) -> Result<u64> {
        Ok(self.scalar(index)?.defined(USAGE)?.to_u64().unwrap_or(u64::MAX))
    }

    pub fn signed(&self, index: usize) -> Result<i64> {
        Ok(self.scalar(index)?.defined(USAGE)?.sext(64).low_u64() as i64)
    }

    /// The width of the result, or of its lanes.
    pub(crate) fn lane_width(&self) -> u32 {
        self.layout.bits(self.result.scalar()) as u32
    }

    /// `value` in the type of the result, which may be `void`.
    pub fn int_result(&self, value: i64) -> Result<Datum> {
        self.scalar_result(|width| Scalar::int(width, value))
    }

    pub fn pointer_result(&self, pointer: Pointer) -> Result<Datum> {
        self.scalar_result(|width| Scalar::pointer(width, pointer))
    }

    fn scalar_result(&self, make: impl FnOnce(u32) -> Scalar) -> Result<Datum> {
        match self.result {
            Type::VOID => Ok(Datum::Void),
            ty if ty.is_int() || ty.is_pointer() => Ok(make(self.lane_width()).into()),
            ty => undefined!("call of @{} as a function that returns {ty}", self.name),
        }
    }

    /// The result of a function that returns nothing. If the call expects something, that is undefined.
    pub fn no_result(&self) -> Result<Datum> {
        Datum::filled(self.layout, self.result, Scalar::undefined)
    }
}

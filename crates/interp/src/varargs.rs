//! Variable arguments.
//!
//! Front ends expand `va_arg` into code that reads the target's own `va_list`. So `va_start` fills in a real one,
//! which says that no register is left, and the arguments lie in memory as they would on the target's stack.

use irkit_ir::{Align, AttrKind, Module, Type};
use irkit_platform::{Architecture, System, Triple, Untargeted};

use crate::error::{Result, undefined};
use crate::{Byte, Datum, ExternalCall, Machine, Pointer, Region};

struct Convention {
    /// Of a `va_list` that is a struct. Any other is a pointer to the next argument.
    list_size: Option<u64>,
    /// Where the pointer to the next argument is in the list.
    cursor: u64,
    /// The offsets, types and values of the fields that count registers.
    counters: &'static [(u64, Type, i64)],
    /// The most that an argument is aligned to, if that is more than a pointer's size.
    max_align: u64,
}

const POINTER_LIST: Convention = Convention { list_size: None, cursor: 0, counters: &[], max_align: 16 };

pub(crate) fn triple(module: &Module) -> Triple {
    Triple::new(String::from_utf8_lossy(module.triple.as_bytes()))
}

fn convention(module: &Module) -> Convention {
    let triple = triple(module);
    match (triple.architecture, triple.untargeted()) {
        _ if triple.system == System::Windows => Convention { max_align: 1, ..POINTER_LIST },
        (_, Some(Untargeted::X86)) => Convention { max_align: 1, ..POINTER_LIST },
        (Architecture::X86_64, _) => Convention {
            list_size: Some(24),
            cursor: 8,
            counters: &[(0, Type::I32, 48), (4, Type::I32, 176)],
            max_align: 64,
        },
        (Architecture::SystemZ, _) => Convention {
            list_size: Some(32),
            cursor: 16,
            counters: &[(0, Type::I64, 5), (8, Type::I64, 4)],
            max_align: 1,
        },
        (_, Some(Untargeted::AArch64)) => Convention { list_size: (!triple.is_apple()).then_some(32), ..POINTER_LIST },
        (Architecture::Arm, _) => Convention { max_align: if triple.is_apple() { 1 } else { 8 }, ..POINTER_LIST },
        _ => POINTER_LIST,
    }
}

impl Machine<'_> {
    /// Where an argument lies if the one before it ends at `position`, and where it ends itself.
    fn variadic_slot(&self, position: u64, ty: Type) -> (u64, u64) {
        let (layout, slot) = (self.layout(), self.pointer_size());
        let align = layout.abi_align(ty).bytes().min(convention(self.module()).max_align).max(slot);
        let (start, size) = (position.next_multiple_of(align), layout.alloc_size(ty));
        let padding = if layout.big_endian { slot.saturating_sub(size) } else { 0 };
        (start + padding, start + size.next_multiple_of(slot))
    }

    /// Puts the arguments from the index `first` on into a new allocation.
    pub(crate) fn lay_out_variadic(&mut self, call: &ExternalCall, first: usize) -> Result<Pointer> {
        let by_value = |index: usize| call.attrs.param(index).ty(AttrKind::ByVal);
        let (mut offsets, mut end) = (Vec::new(), 0);
        for index in first..call.arguments.len() {
            let slot = self.variadic_slot(end, by_value(index).unwrap_or(call.types[index]));
            offsets.push(slot.0);
            end = slot.1;
        }
        let area = self.memory.allocate(end, Align::covering(64), Region::Stack, Byte::UNDEFINED)?;
        for (index, offset) in (first..).zip(offsets) {
            match by_value(index) {
                Some(ty) => self.memory.copy(area.plus(offset), call.pointer(index)?, self.layout().alloc_size(ty))?,
                None => self.store(area.plus(offset), call.types[index], &call.arguments[index])?,
            }
        }
        Ok(area)
    }

    fn list_size(&self) -> u64 {
        convention(self.module()).list_size.unwrap_or(self.pointer_size())
    }

    pub(crate) fn start_variadic(&mut self, list: Pointer) -> Result<()> {
        let Some(area) = self.frame().variadic_area else {
            return undefined!("va_start in a function that is not variadic");
        };
        let (convention, size) = (convention(self.module()), self.list_size());
        self.memory.writable(list, size)?.fill(Byte::defined(0));
        convention.counters.iter().try_for_each(|&(offset, ty, value)| self.store_int(list.plus(offset), ty, value))?;
        self.store_pointer(list.plus(convention.cursor), area)
    }

    pub(crate) fn copy_variadic(&mut self, target: Pointer, source: Pointer) -> Result<()> {
        self.memory.copy(target, source, self.list_size())
    }

    /// Executes `va_arg`.
    pub(crate) fn next_variadic(&mut self, list: Pointer, ty: Type) -> Result<Datum> {
        let field = list.plus(convention(self.module()).cursor);
        let mut cursor = self.load_pointer(field)?;
        let value = self.take_variadic(&mut cursor, ty)?;
        self.store_pointer(field, cursor).map(|()| value)
    }

    /// Reads the argument at `cursor`, and moves that on.
    pub(crate) fn take_variadic(&self, cursor: &mut Pointer, ty: Type) -> Result<Datum> {
        let (start, end) = self.variadic_slot(cursor.address, ty);
        *cursor = Pointer::at(end);
        self.load(Pointer::at(start), ty)
    }

    /// The cursor of a `va_list` that was passed to a C function as `argument`.
    pub(crate) fn passed_cursor(&self, argument: Pointer) -> Result<Pointer> {
        let convention = convention(self.module());
        // Without a triple, code may pass the list's address as well as its value.
        let is_address = self.module().triple.is_empty()
            && !self.frames.iter().any(|frame| {
                frame
                    .variadic_area
                    .and_then(|area| self.memory.extent(area))
                    .is_some_and(|area| area.reaches(argument.address))
            });
        if convention.list_size.is_some() || is_address {
            self.load_pointer(argument.plus(convention.cursor))
        } else {
            Ok(argument)
        }
    }
}

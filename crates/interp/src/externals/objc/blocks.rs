//! Copying blocks and `__block` variables to the heap, as clang's Block Implementation Specification lays them out.
//!
//! ```text
//! block:       isa, i32 flags, i32 reserved, invoke, descriptor, captures...
//! descriptor:  long reserved, long size, [copy, dispose]
//! variable:    isa, forwarding, i32 flags, i32 size, [keep, destroy], value
//! ```

use irkit_ir::Type;

use super::super::Table;
use crate::error::Result;
use crate::{Machine, Pointer, Region};

const HAS_HELPERS: i64 = 1 << 25;
const IS_GLOBAL: i64 = 1 << 28;

const FIELD_IS_OBJECT: u64 = 3;
const FIELD_IS_BLOCK: u64 = 7;
const FIELD_IS_VARIABLE: u64 = 8;
const FIELD_IS_WEAK: u64 = 16;

pub const TABLE: Table = &[
    ("_Block_copy", |machine, call| call.pointer_result(machine.copy_block(call.pointer(0)?)?)),
    ("_Block_release", |machine, call| machine.release(call.pointer(0)?).and_then(|_| call.no_result())),
    ("_Block_object_assign", |machine, call| {
        let source = call.pointer(1)?;
        let copy = match call.unsigned(2)? & !FIELD_IS_WEAK {
            FIELD_IS_OBJECT => machine.retain(source)?,
            FIELD_IS_BLOCK => machine.copy_block(source)?,
            FIELD_IS_VARIABLE => machine.copy_variable(source)?,
            // The helpers of a `__block` variable ask for no reference.
            _ => source,
        };
        machine.store_pointer(call.pointer(0)?, copy).and_then(|()| call.no_result())
    }),
    ("_Block_object_dispose", |machine, call| {
        let field = call.pointer(0)?;
        let held = match call.unsigned(1)? & !FIELD_IS_WEAK {
            FIELD_IS_OBJECT | FIELD_IS_BLOCK => field,
            FIELD_IS_VARIABLE => machine.load_pointer(field.plus(machine.pointer_size()))?,
            _ => Pointer::NULL,
        };
        machine.release(held).and_then(|_| call.no_result())
    }),
];

impl Machine<'_> {
    pub(super) fn copy_block(&mut self, block: Pointer) -> Result<Pointer> {
        if block.is_null() || self.object(block, "copy")?.is_some() {
            return self.retain(block);
        }
        let word = self.pointer_size();
        let flags = self.load_int(block.plus(word), Type::I32)?;
        if flags & IS_GLOBAL != 0 {
            return Ok(block);
        }
        let descriptor = self.load_pointer(block.plus(2 * word + 8))?;
        let size = self.load_int(descriptor.plus(word), Type::int(8 * word as u32))?;
        self.move_to_heap(block, size, flags, descriptor.plus(2 * word))
    }

    fn copy_variable(&mut self, variable: Pointer) -> Result<Pointer> {
        let word = self.pointer_size();
        let mut current = self.load_pointer(variable.plus(word))?;
        if self.memory.region(current) == Some(Region::Stack) {
            let [flags, size] = [0, 4].map(|offset| self.load_int(current.plus(2 * word + offset), Type::I32));
            // This first reference is the scope's, which ends by disposing of the variable.
            let copy = self.move_to_heap(current, size?, flags?, current.plus(2 * word + 8))?;
            [current, copy].into_iter().try_for_each(|holder| self.store_pointer(holder.plus(word), copy))?;
            current = copy;
        }
        self.retain(current)
    }

    /// If the flags say so, `helpers` has a function that completes the copy, and then one that destroys it.
    fn move_to_heap(&mut self, source: Pointer, size: i64, flags: i64, helpers: Pointer) -> Result<Pointer> {
        let [complete, destroy] = match flags & HAS_HELPERS {
            0 => [Pointer::NULL; 2],
            _ => [self.load_pointer(helpers)?, self.load_pointer(helpers.plus(self.pointer_size()))?],
        };
        let copy = self.create_object(size as u64, destroy)?;
        self.memory.copy(copy, source, size as u64)?;
        if !complete.is_null() {
            self.call_with_pointers(complete, &[copy, source])?;
        }
        Ok(copy)
    }
}

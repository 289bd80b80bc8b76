//! Where things are in a coroutine's frame.

use irkit_ir::{Align, BinaryOp, Body, Builder, CastOp, Inst, Module, Op, Type, Value};
use rustc_hash::FxHashMap;

use super::Header;
use super::shape::{Refusal, Shape};
use super::survivors::Survivor;
use crate::analysis::shapes::Shapes;

/// The type of the number of a suspension.
pub const STATE: Type = Type::I32;

#[derive(Clone, Copy)]
struct Field {
    offset: u64,
    /// What its address is rounded up to as the program runs, if that is more than the frame's memory has.
    rounded_to: Option<Align>,
}

pub struct Frame {
    pub header: Header,
    pub size: u64,
    pub align: Align,
    /// The slots that are in it, the promise included.
    pub slots: Vec<Inst>,
    state: u64,
    fields: FxHashMap<Inst, Field>,
    offset_type: Type,
}

/// The size and alignment of a slot.
pub fn extent(module: &Module, body: &Body, slot: Inst) -> Result<(u64, Align), Refusal> {
    let (Op::Alloca(alloca), Some(count)) = (body[slot].op, body.number(body.operand(slot, 0))) else {
        return Err("that keeps an array of variable length across a suspension");
    };
    let size = module.data_layout.alloc_size(alloca.ty).checked_mul(count as u64).filter(|&size| size < 1 << 40);
    Ok((size.ok_or("with a slot of a terabyte")?, alloca.align))
}

impl Frame {
    pub fn new(
        module: &Module,
        body: &Body,
        shape: &Shape,
        slots: &[Inst],
        values: &[Survivor],
    ) -> Result<Frame, Refusal> {
        let (header, layout) = (Header::of(module), &module.data_layout);
        let given = shape.align.unwrap_or(Align::covering(2 * header.destroy)).max(header.align);
        let mut frame = Frame {
            header,
            size: header.promise(Align::ONE),
            align: header.align,
            slots: shape.promise.into_iter().chain(slots.iter().copied()).collect(),
            state: 0,
            fields: FxHashMap::default(),
            offset_type: crate::edit::index_type(module, Type::PTR),
        };
        if let Some(promise) = shape.promise {
            let (size, align) = extent(module, body, promise)?;
            let offset = frame.reserve(size, align);
            frame.fields.insert(promise, Field { offset, rounded_to: None });
        }
        let mut wanted = Vec::new();
        for &slot in slots {
            wanted.push((Some(slot), extent(module, body, slot)?));
        }
        let room = |ty: Type| (layout.alloc_size(ty), layout.abi_align(ty).min(given));
        wanted.extend(values.iter().map(|survivor| (Some(survivor.value), room(body[survivor.value].ty))));
        wanted.push((None, room(STATE)));
        // With the most aligned first, none needs padding.
        wanted.sort_by_key(|&(_, (_, align))| std::cmp::Reverse(align));
        for (owner, (size, align)) in wanted {
            let offset = frame.reserve(size + align.bytes().saturating_sub(given.bytes()), align.min(given));
            match owner {
                Some(owner) => {
                    _ = frame.fields.insert(owner, Field { offset, rounded_to: (align > given).then_some(align) })
                }
                None => frame.state = offset,
            }
        }
        frame.size = frame.align.round_up(frame.size);
        Ok(frame)
    }

    fn reserve(&mut self, size: u64, align: Align) -> u64 {
        let offset = align.round_up(self.size);
        (self.size, self.align) = (offset + size, self.align.max(align));
        offset
    }

    /// The address of a slot, or of the copy of a value.
    pub fn address(&self, builder: &mut Builder, handle: Value, owner: Inst) -> Value {
        let Field { offset, rounded_to } = self.fields[&owner];
        let address = builder.offset(handle, offset as i64);
        let Some(align) = rounded_to else { return address };
        let number = builder.cast(CastOp::PtrToInt, address, self.offset_type);
        let negated = builder.neg(number);
        let padding = builder.binary_int(BinaryOp::And, negated, align.bytes() as i64 - 1);
        builder.gep(Type::I8, address, &[padding])
    }

    /// The address of the copy of a value, and its alignment.
    pub fn place(&self, builder: &mut Builder, handle: Value, value: Inst) -> (Value, Align) {
        (self.address(builder, handle, value), self.header.align.at_offset(self.fields[&value].offset))
    }

    pub fn load_state(&self, builder: &mut Builder, handle: Value) -> Value {
        let address = builder.offset(handle, self.state as i64);
        builder.load(STATE, address, self.header.align.at_offset(self.state))
    }

    /// Notes at which suspension the coroutine is. At the final one it is done.
    pub fn store_state(&self, builder: &mut Builder, handle: Value, number: usize, is_final: bool) {
        let address = builder.offset(handle, self.state as i64);
        builder.store(builder.int(STATE, number as i64), address, self.header.align.at_offset(self.state));
        if is_final {
            self.store_function(builder, handle, Header::RESUME, Value::NULL);
        }
    }

    pub fn store_function(&self, builder: &mut Builder, handle: Value, offset: u64, function: Value) {
        let address = builder.offset(handle, offset as i64);
        builder.store(function, address, self.header.align);
    }
}

//! Stores of constants to neighbouring bytes become fewer and wider ones.

use irkit_ir::{Align, Body, Builder, Inst, Module, Op, Type, Value};

use super::places::base_and_offset;
use crate::isa::MachineFacts;

const MAX_RUN: usize = 32;

#[derive(Clone, Copy)]
struct Store {
    inst: Inst,
    /// Its place in the order of the code.
    number: usize,
    offset: i64,
    size: i64,
    align: Align,
    bits: Option<u64>,
}

pub(super) fn merge(module: &Module, facts: &MachineFacts, body: &mut Body) {
    // Stores to different bytes from one base, with no other access between them.
    let (mut run, mut run_base) = (Vec::<Store>::new(), Value::NULL);
    let mut blocks = Some(body.entry());
    while let Some(block) = blocks {
        let mut cursor = body.first(block);
        while let Some(inst) = cursor {
            cursor = body.next(inst);
            let (Op::Store(access), &[value, pointer]) = (body[inst].op, body.operands(inst)) else {
                if !run.is_empty() && !body[inst].op.is_pure() {
                    merge_run(module, facts, body, &mut run);
                }
                continue;
            };
            let ty = body.type_of(value);
            let is_simple = access.is_plain()
                && matches!(ty, Type::I8 | Type::I16 | Type::I32 | Type::I64 | Type::PTR | Type::FLOAT | Type::DOUBLE);
            let bits = if value == Value::NULL { Some(0) } else { body.constants().as_bits(value) };
            if !is_simple || bits.is_none() && run.is_empty() {
                merge_run(module, facts, body, &mut run);
                continue;
            }
            let ((base, offset), size) =
                (base_and_offset(module, body, pointer), module.data_layout.store_size(ty) as i64);
            let overlaps = |other: &Store| other.offset < offset + size && offset < other.offset + other.size;
            if base != run_base || run.len() == MAX_RUN || run.iter().any(overlaps) {
                merge_run(module, facts, body, &mut run);
                run_base = base;
            }
            run.push(Store { inst, number: run.len(), offset, size, align: access.align, bits });
        }
        blocks = body.next_block(block);
    }
}

fn merge_run(module: &Module, facts: &MachineFacts, body: &mut Body, run: &mut Vec<Store>) {
    run.retain(|store| store.bits.is_some());
    run.sort_unstable_by_key(|store| store.offset);
    for mut rest in run.chunk_by(|first, second| first.offset + first.size == second.offset) {
        while rest.len() > 1 {
            let types = [facts.copy_unit, facts.shorter_copy_unit(), facts.word, Type::I32, Type::I16];
            let Some((count, value)) = types.into_iter().find_map(|ty| joined(module, body, rest, ty)) else {
                rest = &rest[1..];
                continue;
            };
            let last = rest[..count].iter().max_by_key(|store| store.number).expect("stores were joined");
            let pointer = body.operand(rest[0].inst, 1);
            Builder::before(body, last.inst).store(value, pointer, rest[0].align);
            rest[..count].iter().for_each(|store| body.remove(store.inst));
            rest = &rest[count..];
        }
    }
    run.clear();
}

/// How many of the first stores are one of this type, and its value, if that is cheaper.
fn joined(module: &Module, body: &Body, stores: &[Store], ty: Type) -> Option<(usize, Value)> {
    let (start, size) = (stores[0].offset, module.data_layout.store_size(ty) as i64);
    let count =
        1 + stores.iter().position(|store| store.offset + store.size == start + size).filter(|&last| last > 0)?;
    if stores[..count].iter().all(|store| store.bits == Some(0)) {
        return Some((count, body.constants().zero(ty)));
    }
    let placed = |store: &Store| {
        let before = store.offset - start;
        store.bits.unwrap_or(0) << (8 * if module.data_layout.big_endian { size - before - store.size } else { before })
    };
    let bits = ty.is_int().then(|| stores[..count].iter().map(placed).sum::<u64>() as i64)?;
    // A number of more than 32 bits takes an instruction of its own.
    (size < 8 || count > 2 || i32::try_from(bits).is_ok()).then(|| (count, body.constants().int(ty, bits)))
}

//! Putting a copy of a body in the place of a call.

use irkit_ir::{
    Align, AttrKind, AttrList, Block, Body, Builder, GlobalId, Inst, Intrinsic, Module, Op, TailKind, Type, Value,
};
use rustc_hash::FxHashSet;

use super::cost::{Summary, static_count};
use super::{locations, scopes, unwinding};
use crate::analysis::effects::is_lifetime_marker;
use crate::analysis::shapes::Shapes;
use crate::edit::copy::{Importer, drop_identities};
use crate::edit::{self, add_slot, index_type};

pub fn splice(
    module: &Module,
    body: &mut Body,
    call: Inst,
    (id, summary): (GlobalId, &Summary),
    importer: &mut Importer,
    handlers: &mut unwinding::Handlers,
) {
    let (Some(callee), Some(block)) = (module.body(id), body.block_of(call)) else { return };
    let mut copies = Vec::new();
    let arguments: smallvec::SmallVec<[Value; 8]> =
        (0..callee.arguments().len()).map(|index| argument(module, body, call, id, index, &mut copies)).collect();
    if summary.is_straight && copies.is_empty() && matches!(body[call].op, Op::Call(_)) {
        return splice_straight(module, body, call, (id, summary), &arguments, importer);
    }
    let pad = matches!(body[call].op, Op::Invoke(_)).then(|| body.target(call, body.operands(call).len() - 1));
    // The call is alone at the start of `rest`, where it becomes the phi of the results.
    let rest = body.split_block(call);
    importer.import(callee, &arguments, body, Some(block));
    let entry = importer.blocks[callee.entry()].expect("every block was copied");
    let location = body[call].location;
    Builder { location, ..Builder::at_end(body, block) }.br(entry);
    body.move_debug_records(call, body.end(block));
    locations::relocate(module, body, &importer.made, location);
    scopes::carry_over(module, body, &importer.made, (id, summary), body.end(block));
    let scope = if summary.has_slots { Scope::of(module, callee) } else { Scope::default() };
    let stack = scope.is_dynamic.then(|| {
        let ty = Type::pointer(module.data_layout.alloca_address_space);
        let jump = body.end(block);
        call_intrinsic(module, &mut Builder::before(body, jump), Intrinsic::Stacksave, ty, &[])
    });
    let mut results: Vec<(Value, Block)> = Vec::new();
    for (original, &inst) in callee.all_insts().zip(&importer.made) {
        adapt(body, inst);
        match body[inst].op {
            Op::Alloca(_) if static_count(callee, original).is_some() => {
                body.move_to(body.start_of(body.entry()), inst);
                // Without markers, the slot would take room, and keep its value, for as long as the caller runs.
                if !scope.marked.contains(&original.into()) {
                    let ty = body[inst].ty;
                    for (marker, at) in [(Intrinsic::LifetimeStart, body.end(block)), (Intrinsic::LifetimeEnd, call)] {
                        call_intrinsic(module, &mut Builder::before(body, at), marker, ty, &[inst.into()]);
                    }
                }
            }
            Op::Ret => {
                results.extend(body.operands(inst).first().copied().zip(body.block_of(inst)));
                body.redefine(inst, Op::Br, &[rest.into()]);
            }
            _ => {}
        }
    }
    for slot in copies {
        let ty = body.type_of(slot);
        call_intrinsic(module, &mut Builder::before(body, call), Intrinsic::LifetimeEnd, ty, &[slot]);
    }
    let ty = body[call].ty;
    let result = match results[..] {
        _ if ty == Type::VOID => None,
        [] => Some(module.constants.poison(ty)),
        [(value, _)] => Some(value),
        _ => Some(Builder { position: body.start_of(rest), body, location }.phi(ty, &results).into()),
    };
    if let Some(stack) = stack {
        let ty = body.type_of(stack);
        call_intrinsic(module, &mut Builder::before(body, call), Intrinsic::Stackrestore, ty, &[stack]);
    }
    if let Some(pad) = pad {
        unwinding::unwind_to(module, body, &importer.made, rest, pad, handlers);
        let normal = body.target(call, body.operands(call).len() - 2);
        Builder { location, ..Builder::at_end(body, rest) }.br(normal);
    }
    match result {
        Some(value) => body.replace(call, value),
        None => body.remove(call),
    }
}

/// A callee of one block without slots needs no new blocks.
fn splice_straight(
    module: &Module,
    body: &mut Body,
    call: Inst,
    callee: (GlobalId, &Summary),
    arguments: &[Value],
    importer: &mut Importer,
) {
    // What the caller has assigned by now comes before the callee's records, and is not relocated with them.
    let earlier = (!body.debug_records(call).is_empty()).then(|| std::mem::take(body.debug_records_mut(call)));
    importer.import_straight(module.body(callee.0).expect("it has a summary"), arguments, body, call);
    let (&[first, ..], &[.., end], location) = (&importer.made[..], &importer.made[..], body[call].location) else {
        return;
    };
    locations::relocate(module, body, &importer.made, location);
    scopes::carry_over(module, body, &importer.made, callee, call);
    importer.made.iter().for_each(|&inst| adapt(body, inst));
    if let Some(earlier) = earlier {
        body.debug_records_mut(first).splice(..0, earlier);
    }
    let result = body.operands(end).first().copied();
    body.remove(end);
    match result {
        Some(value) => body.replace(call, value),
        None => body.remove(call),
    }
}

/// Takes from a copied instruction what held only in its own function.
fn adapt(body: &mut Body, inst: Inst) {
    drop_identities(body, inst);
    // The callee's arguments may be the caller's slots, which a tail call promises not to touch.
    if let Op::Call(site) = body[inst].op
        && site.tail == TailKind::Tail
    {
        body[inst].op = Op::Call(site.edited(|it| it.tail = TailKind::None));
    }
}

/// How long the slots of a callee live.
#[derive(Default)]
struct Scope {
    /// Some are made as it runs, and must be given back when it returns.
    is_dynamic: bool,
    /// Those that have lifetime markers.
    marked: FxHashSet<Value>,
}

impl Scope {
    fn of(module: &Module, body: &Body) -> Scope {
        let mut scope = Scope::default();
        for inst in body.all_insts() {
            match body[inst].op {
                Op::Alloca(_) => scope.is_dynamic |= static_count(body, inst).is_none(),
                _ if is_lifetime_marker(module, body, inst) => _ = scope.marked.insert(body.operand(inst, 1)),
                _ => {}
            }
        }
        scope
    }
}

/// Calls an intrinsic that is overloaded on one type.
fn call_intrinsic(module: &Module, builder: &mut Builder, intrinsic: Intrinsic, ty: Type, given: &[Value]) -> Value {
    let (op, callee) = edit::intrinsic_call(module, intrinsic, &[ty], AttrList::EMPTY);
    let result = if given.is_empty() { ty } else { Type::VOID };
    builder.value(op, result, &[&[callee], given].concat())
}

/// What the callee sees as an argument: for `byval`, a copy of its own, which is added to `copies`.
fn argument(
    module: &Module,
    body: &mut Body,
    call: Inst,
    id: GlobalId,
    index: usize,
    copies: &mut Vec<Value>,
) -> Value {
    let value = body.operand(call, index + 1);
    let given = body[call].op.call_site().map(|site| site.attrs.param(index)).unwrap_or_default();
    let declared = module.function(id).attrs.param(index);
    let Some(ty) = declared.ty(AttrKind::ByVal).or(given.ty(AttrKind::ByVal)) else { return value };
    let align = module.data_layout.preferred_align(ty).max(declared.align().unwrap_or(Align::ONE));
    let slot = add_slot(module, body, ty, align).into();
    let length =
        module.constants.int(index_type(module, body.type_of(value)), module.data_layout.store_size(ty) as i64);
    let mut builder = Builder::before(body, call);
    let slot_type = builder.type_of(slot);
    call_intrinsic(module, &mut builder, Intrinsic::LifetimeStart, slot_type, &[slot]);
    copies.push(slot);
    edit::transfer(module, &mut builder, Intrinsic::Memcpy, (slot, align), (value, Align::ONE), length);
    let pointer = builder.type_of(value);
    builder.cast(irkit_ir::CastOp::AddrSpaceCast, slot, pointer)
}

//! Keeping a location that a loop reads and writes in a register. It is loaded in front of the loop. If a store is sure
//! to run, and the loop can only end by its exits, the stores move to those; otherwise they stay.

use irkit_ir::analysis::Loop;
use irkit_ir::entity::Table;
use irkit_ir::{Align, Block, Body, Builder, Inst, ModRef, Module, NodeId, Op, Type, Value};

use super::invariants::Member;
use super::{MAX_HEIGHT, Nest};
use crate::Context;
use crate::analysis::alias::{Location, accessed};
use crate::analysis::shapes::Shapes;
use crate::analysis::{KINDS, effects, is_pad};
use crate::edit::add_slot;
use crate::edit::edges::Blocks;

/// The most locations of one loop that are tried.
const MAX_LOCATIONS: usize = 32;
/// How far the computation of an address is followed.
const MAX_DEPTH: u32 = 3;

pub(super) fn promote(
    context: &Context,
    body: &mut Body,
    nest: &mut Nest,
    id: Loop,
    preheader: Block,
    members: &[Member],
) -> usize {
    let module = context.module;
    let is_temporary = |inst: Inst| {
        matches!(body[inst].op, Op::Load(_) | Op::Store(_))
            && accessed(body, inst).0.as_inst().is_some_and(|it| nest.slots.binary_search(&it).is_ok())
    };
    let touches = |&(inst, _): &Member| !effects::touches(module, body, inst).is_empty() && !is_temporary(inst);
    let mut touching: Vec<Member> = members.iter().copied().filter(touches).collect();
    let mut pointers: Vec<Value> = Vec::new();
    for &(inst, _) in touching.iter().filter(|member| matches!(body[member.0].op, Op::Store(_))) {
        let pointer = body.input(inst, 1);
        if pointers.len() < MAX_LOCATIONS && nest.is_invariant(body, id, pointer) && !pointers.contains(&pointer) {
            pointers.push(pointer);
        }
    }
    if pointers.is_empty() {
        return 0;
    }
    let exits = exits_for_stores(module, body, nest, id, members);
    let mut count = 0;
    for pointer in pointers {
        let is_access = |inst: Inst| {
            matches!(body[inst].op, Op::Load(it) | Op::Store(it) if it.is_plain()) && accessed(body, inst).0 == pointer
        };
        let (group, others): (Vec<Member>, Vec<Member>) = touching.iter().partition(|member| is_access(member.0));
        let Some(&(first, _)) = group.first() else { continue };
        let (ty, mut location) = (accessed(body, first).1, Location::of(module, body, first));
        location.tag.take_if(|tag| group.iter().any(|member| body.attachment(member.0, KINDS.tbaa) != Some(*tag)));
        let is_like = |member: &Member| {
            [KINDS.scopes, KINDS.avoided]
                .into_iter()
                .all(|kind| body.attachment(member.0, kind) == body.attachment(first, kind))
        };
        location.access.take_if(|_| !group.iter().all(is_like));
        let align =
            group.iter().filter_map(|member| body[member.0].op.access()).map(|it| it.align).min().unwrap_or(Align::ONE);
        let is_store = |member: &Member| matches!(body[member.0].op, Op::Store(_));
        let is_readable = |size| location.address.is_readable(module, context.attrs(), body, size, align);
        let mut any_other =
            |access| others.iter().any(|member| nest.aliases.may(module, body, member.0, access, &location));
        if group.iter().any(|member| accessed(body, member.0).1 != ty)
            || !group.iter().any(|member| member.1) && !location.size.is_some_and(is_readable)
            || any_other(ModRef::WRITE)
        {
            continue;
        }
        let sinks =
            exits.is_some() && !any_other(ModRef::READ) && group.iter().any(|member| member.1 && is_store(member));
        if !sinks && group.iter().all(is_store) {
            continue;
        }
        let exits = exits.as_deref().filter(|_| sinks);
        let promoted = Promoted { pointer, ty, align, tag: location.tag, preheader, exits };
        touching = others;
        touching.extend(group.iter().filter(|member| !sinks && is_store(member)));
        nest.slots.push(promoted.rewrite(module, body, &group));
        count += 1;
    }
    count
}

/// The loops that can end only by their exits and may have stores to move there, and the loops inside those.
pub fn sinking_loops(module: &Module, body: &Body, nest: &Nest) -> Vec<Loop> {
    let mut chosen = nest.up_to_height(MAX_HEIGHT);
    let mut is_chosen = Table::filled(nest.loops.iter().len(), false);
    for &id in chosen.iter().rev() {
        let insts = || nest.loops.blocks(id).iter().flat_map(|&block| body.insts(block));
        let is_fixed = |inst: Inst| {
            matches!(body[inst].op, Op::Store(_)) && !is_stepped(body, nest, id, body.input(inst, 1), MAX_DEPTH)
        };
        is_chosen[id] = nest.loops.parent(id).is_some_and(|outer| is_chosen[outer])
            || insts().all(|inst| effects::continues(module, body, inst)) && insts().any(is_fixed);
    }
    chosen.retain(|&id| is_chosen[id]);
    chosen
}

/// Whether a value is seen to come from a phi of the loop, so that hoisting will leave it there.
fn is_stepped(body: &Body, nest: &Nest, id: Loop, value: Value, depth: u32) -> bool {
    let Some((op, operands)) = body.definition(value).filter(|_| !nest.is_invariant(body, id, value)) else {
        return false;
    };
    op == Op::Phi || depth > 0 && operands.iter().any(|&it| is_stepped(body, nest, id, body.resolve(it), depth - 1))
}

/// The exits of a loop, if it can end in no other way and stores can be put there.
fn exits_for_stores(module: &Module, body: &Body, nest: &Nest, id: Loop, members: &[Member]) -> Option<Blocks> {
    let exits = super::distinct(nest.exits(id).map(|exit| exit.1));
    let is_own = |&exit: &Block| {
        !is_pad(body, exit) && nest.flow.cfg.predecessors(exit).iter().all(|&from| nest.loops.contains(id, from))
    };
    let can_sink = !exits.is_empty()
        && exits.iter().all(is_own)
        && members.iter().all(|it| effects::continues(module, body, it.0));
    can_sink.then_some(exits)
}

/// A location that is to live in a temporary slot while its loop runs.
struct Promoted<'a> {
    pointer: Value,
    ty: Type,
    align: Align,
    tag: Option<NodeId>,
    preheader: Block,
    /// Where it is stored back. `None` if the loop's stores stay.
    exits: Option<&'a [Block]>,
}

impl Promoted<'_> {
    /// Returns the slot.
    fn rewrite(&self, module: &Module, body: &mut Body, accesses: &[Member]) -> Inst {
        let slot = add_slot(module, body, self.ty, Align::ONE);
        self.copy(body, body.end(self.preheader), self.pointer, slot.into());
        for &exit in self.exits.unwrap_or_default() {
            self.copy(body, body.first_non_phi(exit).expect("a block has a terminator"), slot.into(), self.pointer);
        }
        for &(inst, _) in accesses {
            if matches!(body[inst].op, Op::Store(_)) && self.exits.is_none() {
                let value = body.input(inst, 0);
                Builder::before(body, inst).store(value, slot.into(), Align::ONE);
            } else if let Some(address) = body.operands_mut(inst).last_mut() {
                *address = slot.into();
            }
        }
        slot
    }

    fn copy(&self, body: &mut Body, before: Inst, from: Value, to: Value) {
        let mut builder = Builder::before(body, before);
        let value = builder.load(self.ty, from, self.align);
        let store = builder.store(value, to, self.align);
        for access in value.as_inst().into_iter().chain([store]) {
            body.set_attachment(access, KINDS.tbaa, self.tag);
        }
    }
}

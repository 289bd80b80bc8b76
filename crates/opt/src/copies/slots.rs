//! A slot that is copied whole shares its memory with the other end of the copy, where the two are never needed at once.
//!
//! ```text
//! call @make(%temporary)
//! memcpy(%x, %temporary)       =>      call @make(%x)
//! ```

use irkit_ir::{Align, Alloca, AttrKind, Block, Body, Builder, Inst, Intrinsic, ModRef, Module, Op, TailKind, Value};
use rustc_hash::FxHashSet;

use super::{MAX_DISTANCE, preceding};
use crate::Context;
use crate::analysis::address::{Address, constant_content, extent};
use crate::analysis::alias::{Aliases, Transfer};
use crate::analysis::shapes::Shapes;
use crate::analysis::{Flow, KINDS, effects};
use crate::edit::copy::drop_uncopyable;
use crate::edit::retain_attachments;
use crate::uses::Uses;

/// An object with more uses than this is left alone.
const MAX_USES: usize = 128;

/// All that is done with the address of a slot or an argument.
#[derive(Default)]
struct Object {
    accesses: Vec<Inst>,
    markers: Vec<Inst>,
    /// A copy of the address may be kept.
    escapes: bool,
    /// Something else than the copy at hand may write through it.
    is_written: bool,
}

struct Merger<'a> {
    context: &'a Context<'a>,
    module: &'a Module,
    body: &'a mut Body,
    flow: &'a Flow,
    uses: Uses,
    /// For each rank of a block, whether an edge that closes a cycle reaches back over it.
    may_repeat: Vec<bool>,
    /// The objects whose uses have changed, and are not looked at again.
    settled: FxHashSet<Value>,
}

/// Returns how many slots went.
pub(super) fn merge(context: &Context, body: &mut Body, flow: &Flow, aliases: &mut Aliases, copies: &[Inst]) -> usize {
    let module = context.module;
    let is_slot = |value| matches!(body.op_of(value), Some((_, Op::Alloca(_))));
    let returns_twice = |inst| body.call(inst).is_some_and(|call| module.call_has(&call, AttrKind::ReturnsTwice));
    if !copies.iter().any(|&copy| body.operands(copy)[1..3].iter().copied().any(is_slot))
        || body.all_insts().any(returns_twice)
    {
        return 0;
    }
    let is_address = |inst: Inst| matches!(body[inst].op, Op::Alloca(_) | Op::Argument(_) | Op::GetElementPtr(_));
    let (uses, may_repeat) = (Uses::of_some(body, is_address), repeating_ranks(flow));
    let mut merger = Merger { context, module, body, flow, uses, may_repeat, settled: FxHashSet::default() };
    let merge = |&copy: &Inst| {
        let transfer = Transfer::of(module, merger.body, copy)?;
        (merger.body.type_of(transfer.source) == merger.body.type_of(transfer.target)).then_some(())?;
        let whole = merger.read_in_place(copy, transfer).or_else(|| merger.share(copy, transfer));
        whole.or_else(|| merger.write_in_place(aliases, copy, transfer))
    };
    // What alias analysis has found of escapes stays true of all objects that are not settled.
    copies.iter().filter_map(merge).count()
}

fn repeating_ranks(Flow { cfg, .. }: &Flow) -> Vec<bool> {
    let mut reach = None;
    let repeats = |&block: &Block| {
        let sources = cfg.predecessors(block).iter().filter(|&&from| cfg.is_reachable(from));
        reach = reach.max(sources.map(|&from| cfg.rank(from)).max());
        reach >= Some(cfg.rank(block))
    };
    cfg.reverse_postorder().iter().map(repeats).collect()
}

impl Merger<'_> {
    /// The alignment of a slot of the entry block that has exactly this size.
    fn slot_align(&self, pointer: Value, size: Option<u64>) -> Option<Align> {
        let (_, Op::Alloca(alloca)) = self.body.op_of(pointer)? else { return None };
        let is_plain =
            !alloca.inalloca && !alloca.ty.is_scalable() && self.body.home(pointer) == Some(self.body.entry());
        let (own_size, align) = extent(self.module, self.context.attrs(), self.body, pointer)?;
        (is_plain && Some(own_size) == size).then_some(align)
    }

    fn object(&self, base: Value, copy: Inst) -> Option<Object> {
        let (module, body) = (self.module, &*self.body);
        let (first, Op::Alloca(_) | Op::Argument(_)) = body.op_of(base)? else { return None };
        (!self.settled.contains(&base)).then_some(())?;
        let (mut object, mut work, mut budget) = (Object::default(), vec![first], MAX_USES);
        while let Some(pointer) = work.pop() {
            budget = budget.checked_sub(self.uses.of(pointer).len())?;
            for used in self.uses.of(pointer).iter().filter(|used| used.user != copy) {
                let (user, index) = (used.user, used.index as usize);
                match (body[user].op, index) {
                    (Op::GetElementPtr(_), 0) if body[user].ty.is_pointer() => work.push(user),
                    _ if effects::is_lifetime_marker(module, body, user) => object.markers.push(user),
                    (Op::Load(access), 0) | (Op::Store(access), 1) if access.is_plain() => {
                        object.is_written |= index == 1;
                        object.accesses.push(user);
                    }
                    (Op::Call(site) | Op::Invoke(site), 1..) if site.tail != TailKind::MustTail => {
                        let call = body.call(user).filter(|call| index <= call.arguments.len())?;
                        let allowed = effects::touches(module, body, user);
                        let access = effects::argument_access(module, &call, index - 1, allowed);
                        object.escapes |= !effects::forgets_argument(module, &call, index - 1);
                        object.is_written |= access.contains(ModRef::WRITE);
                        object.accesses.push(user);
                    }
                    (Op::Store(_), 0) => {
                        object.escapes = true;
                        object.accesses.push(user);
                    }
                    _ => return None,
                }
            }
        }
        Some(object)
    }

    /// Whether the first instruction is a little before the second in one block.
    fn is_shortly_before(&self, first: Inst, second: Inst) -> bool {
        std::iter::successors(self.body.next(first), |&it| self.body.next(it)).take(MAX_USES).any(|it| it == second)
    }

    fn block(&self, inst: Inst) -> Block {
        self.body.block_of(inst).expect("the users of an unsettled object are in place")
    }

    fn dominates(&self, first: Inst, second: Inst) -> bool {
        match (self.block(first), self.block(second)) {
            (one, other) if one == other => self.is_shortly_before(first, second),
            (one, other) => self.flow.dominators.dominates(one, other),
        }
    }

    fn comes_before(&self, first: Inst, second: Inst) -> bool {
        self.flow.cfg.rank(self.block(first)) < self.flow.cfg.rank(self.block(second))
            || self.is_shortly_before(first, second)
    }

    /// A slot that only ever holds a copy of a constant is that constant.
    fn read_in_place(&mut self, copy: Inst, Transfer { target, source, size, .. }: Transfer) -> Option<()> {
        let (align, origin) = (self.slot_align(target, size)?, Address::of(self.module, self.body, source));
        constant_content(self.module, origin.base).filter(|_| source.is_constant())?;
        let object = self.object(target, copy).filter(|it| !it.escapes && !it.is_written)?;
        let is_fit = origin.is_readable(self.module, self.context.attrs(), self.body, size?, align);
        is_fit.then(|| self.replace(copy, target, source, &[object]))
    }

    /// The source is not needed after the copy, nor the target before it.
    fn share(&mut self, copy: Inst, Transfer { target, source, size, .. }: Transfer) -> Option<()> {
        let align = self.slot_align(source, size).filter(|_| source != target)?;
        let (from, to) = (self.object(source, copy)?, self.object(target, copy)?);
        if self.slot_align(target, size).is_none() && !self.is_result(target, copy, size?, align) {
            return None;
        }
        let ends_at_once = || {
            let [start, rest @ ..] = &from.markers[..] else { return false };
            let is = |marker, kind| self.body.intrinsic(self.module, marker) == Some(kind);
            let is_fresh = is(*start, Intrinsic::LifetimeStart) && self.dominates(*start, copy);
            let after = std::iter::successors(self.body.next(copy), |&it| self.body.next(it)).take(MAX_DISTANCE);
            let is_quiet = |&inst: &Inst| effects::is_lifetime_marker(self.module, self.body, inst);
            is_fresh
                && rest.iter().all(|&marker| is(marker, Intrinsic::LifetimeEnd))
                && after.take_while(is_quiet).any(|inst| rest.contains(&inst))
        };
        let is_done = || {
            !self.may_repeat[self.flow.cfg.rank(self.block(copy)) as usize]
                && from.accesses.iter().all(|&access| self.comes_before(access, copy))
        };
        // If both addresses were kept, the program could tell that they are one.
        let is_safe = !from.escapes && is_done() || !to.escapes && ends_at_once();
        (is_safe && to.accesses.iter().all(|&access| self.dominates(copy, access))).then_some(())?;
        self.make_fit(target, align);
        self.replace(copy, source, target, &[from, to]);
        Some(())
    }

    /// Whether this is the place for the function's result, which the copy fills before every return.
    fn is_result(&self, pointer: Value, copy: Inst, size: u64, align: Align) -> bool {
        let Some((_, Op::Argument(number))) = self.body.op_of(pointer) else { return false };
        let set = self.context.attrs().param(number as usize);
        let is_covered = |block| {
            self.body[self.body.end(block)].op != Op::Ret || self.flow.dominators.dominates(self.block(copy), block)
        };
        set.ty(AttrKind::SRet).is_some_and(|ty| self.module.data_layout.alloc_size(ty) >= size)
            && set.has(AttrKind::NoAlias)
            && set.has(AttrKind::DeadOnUnwind)
            && set.align() >= Some(align)
            && self.body.blocks().all(is_covered)
    }

    /// A call that fills a temporary, only for it to be copied into a part of a slot, fills that part.
    fn write_in_place(&mut self, aliases: &mut Aliases, copy: Inst, transfer: Transfer) -> Option<()> {
        let (module, body, Transfer { source, size, .. }) = (self.module, &*self.body, transfer);
        let align = self.slot_align(source, size)?;
        let from = self.object(source, copy).filter(|it| !it.escapes)?;
        let &[call] = &from.accesses[..] else { return None };
        let place = transfer.written(module, body);
        let (base, offset) = (place.address.base, u64::try_from(place.address.offset).ok()?);
        let (room, _) = extent(module, self.context.attrs(), body, base)?;
        let is_inside = place.address.is_constant_offset() && offset.checked_add(size?)? <= room;
        let is_own = self.slot_align(base, Some(room)).is_some() && base != source && !self.settled.contains(&base);
        if !is_inside || !is_own || align.at_offset(offset) < align || !matches!(body[call].op, Op::Call(_)) {
            return None;
        }
        let index = body.operands(call)[1..].iter().position(|&argument| argument == source)?;
        let distance = preceding(body, &self.flow.cfg, copy).position(|inst| inst == call)?;
        let is_blind = |inst| !aliases.may(module, body, inst, ModRef::all(), &place);
        // Only of a result is it sure that the call does not want what the temporary held the time before.
        if !effects::argument_has(module, &body.call(call)?, index, AttrKind::SRet)
            || self.block(call) != self.block(copy)
            || !preceding(body, &self.flow.cfg, copy).take(distance + 1).all(is_blind)
        {
            return None;
        }
        self.make_fit(base, align);
        let position = self.body.after(base.as_inst()?);
        let address = Builder { body: self.body, position, location: None }.offset(base, offset as i64);
        self.settled.insert(base);
        self.replace(copy, source, address, &[from]);
        Some(())
    }

    /// Makes an object that is a slot fit to stand for another: aligned as much, and there from the start.
    fn make_fit(&mut self, object: Value, align: Align) {
        if let Some((slot, Op::Alloca(alloca))) = self.body.op_of(object) {
            self.body[slot].op = Op::Alloca(Alloca { align: alloca.align.max(align), ..alloca });
            self.body.move_to(self.body.start_of(self.body.entry()), slot);
        }
    }

    /// Removes the copy, and lets `kept` stand for a slot. It then lives as long as the function runs.
    fn replace(&mut self, copy: Inst, slot: Value, kept: Value, objects: &[Object]) {
        for object in objects {
            object.markers.iter().for_each(|&marker| self.body.remove(marker));
            for &access in &object.accesses {
                // The two had their own types and scopes, which the copy kept apart.
                retain_attachments(self.body, access, |attachment| attachment.kind != KINDS.tbaa);
                drop_uncopyable(self.body, access);
            }
        }
        self.settled.extend([slot, kept]);
        self.body.remove(copy);
        slot.as_inst().into_iter().for_each(|slot| self.body.replace(slot, kept));
    }
}

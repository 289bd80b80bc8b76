//! Alias analysis: distinct objects, constant distances, objects that never escape, `noalias`, and types.
//!
//! A value that two addresses share is taken to be the same in both, so callers must not compare addresses from
//! different iterations of a cycle that defines it.

use irkit_ir::{
    AttrKind, AttrList, Block, Body, Call, GlobalKind, Inst, Intrinsic, MemoryEffects, ModRef, Module, NodeId, Op,
    Type, Value,
};
use rustc_hash::FxHashMap;

use super::address::{Address, constant_content};
use super::escapes::{Escapes, is_local, object_of};
use super::scopes::Scopes;
use super::shapes::Shapes;
use super::{KINDS, effects, tbaa};
use crate::{AliasAnalyses, Context, objc_arc};

/// How many runtime calls in a row are seen through.
const MAX_FORWARDED: usize = 8;

#[derive(Clone, Copy)]
pub struct Location {
    pub address: Address,
    /// `None` for any bytes of the object, before the address or after it.
    pub size: Option<u64>,
    pub tag: Option<NodeId>,
    /// The load or store whose alias scopes apply.
    pub access: Option<Inst>,
}

impl Location {
    pub fn new(module: &Module, body: &Body, pointer: Value, size: Option<u64>) -> Location {
        Location { address: Address::of(module, body, pointer), size, tag: None, access: None }
    }

    /// What a load or a store touches.
    pub fn of(module: &Module, body: &Body, inst: Inst) -> Location {
        let (pointer, ty) = accessed(body, inst);
        let size = (!ty.is_scalable()).then(|| module.data_layout.store_size(ty));
        Location {
            tag: body.attachment(inst, KINDS.tbaa),
            access: Some(inst),
            ..Location::new(module, body, pointer, size)
        }
    }

    /// Whether every byte of the other location is in this one.
    pub fn covers(&self, other: &Location) -> bool {
        let start = self.address.distance_to(&other.address).and_then(|distance| u64::try_from(distance).ok());
        let end = start.zip(other.size).and_then(|(start, size)| start.checked_add(size));
        end.zip(self.size).is_some_and(|(end, size)| end <= size)
    }
}

/// The address and type of a load or a store.
pub fn accessed(body: &Body, inst: Inst) -> (Value, Type) {
    match body[inst].op {
        Op::Store(_) => (body.input(inst, 1), body.type_of(body.input(inst, 0))),
        _ => (body.input(inst, 0), body[inst].ty),
    }
}

/// A `memcpy`, `memmove` or `memset` that is not volatile.
#[derive(Clone, Copy)]
pub struct Transfer {
    pub kind: Intrinsic,
    pub target: Value,
    /// The byte, for a `memset`.
    pub source: Value,
    pub length: Value,
    pub size: Option<u64>,
}

impl Transfer {
    pub fn of(module: &Module, body: &Body, inst: Inst) -> Option<Transfer> {
        let kind = body.intrinsic(module, inst)?;
        if !matches!(kind, Intrinsic::Memcpy | Intrinsic::Memmove | Intrinsic::Memset)
            || body.input(inst, 4) != Value::FALSE
        {
            return None;
        }
        let [target, source, length] = [1, 2, 3].map(|index| body.input(inst, index));
        Some(Transfer { kind, target, source, length, size: module.constants.as_u64(length) })
    }

    pub fn has_source(&self) -> bool {
        self.kind != Intrinsic::Memset
    }

    pub fn written(&self, module: &Module, body: &Body) -> Location {
        Location::new(module, body, self.target, self.size)
    }

    pub fn read(&self, module: &Module, body: &Body) -> Option<Location> {
        self.has_source().then(|| Location::new(module, body, self.source, self.size))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Object {
    /// Made by this call of the function, or promised to be its own: an alloca, an allocation, a `noalias` argument.
    Local,
    Global,
    Argument,
    /// An address computation that was too long to follow.
    Derived,
    Unknown,
}

#[derive(Clone)]
pub struct Aliases {
    chosen: AliasAnalyses,
    attrs: AttrList,
    escapes: Escapes,
    scopes: Scopes,
    tag_pairs: FxHashMap<(NodeId, NodeId), bool>,
}

impl Default for Aliases {
    fn default() -> Self {
        let (escapes, scopes, tag_pairs) = Default::default();
        Aliases { chosen: AliasAnalyses::DEFAULT, attrs: AttrList::EMPTY, escapes, scopes, tag_pairs }
    }
}

impl Aliases {
    pub fn reset(&mut self, context: &Context) {
        (self.chosen, self.attrs) = (context.settings.alias_analyses, context.attrs());
        self.escapes.reset(self.attrs);
        self.scopes.forget();
    }

    /// Says that the questions which follow are all about instructions of this loop.
    pub fn enter_loop(&mut self, blocks: &[Block]) {
        self.scopes.enter_loop(if self.chosen.scoped { blocks } else { &[] });
    }

    fn classify(&self, module: &Module, body: &Body, base: Value) -> Object {
        match body.op_of(base) {
            Some((inst, _)) if is_local(module, self.attrs, body, inst) => Object::Local,
            Some((_, Op::Argument(_))) => Object::Argument,
            Some((_, Op::GetElementPtr(_))) => Object::Derived,
            Some(_) => Object::Unknown,
            None => match module.constants.as_global(base).map(|id| &module[id].kind) {
                Some(GlobalKind::Variable(_) | GlobalKind::Function(_)) => Object::Global,
                _ => Object::Unknown,
            },
        }
    }

    /// Whether a base is a local object that can be reached only by address arithmetic on it.
    pub fn is_private(&mut self, module: &Module, body: &Body, base: Value) -> bool {
        base.as_inst().is_some_and(|inst| {
            self.classify(module, body, base) == Object::Local && self.escapes.is_private(module, body, inst)
        })
    }

    /// Whether a base is in a local object that nobody else knows yet in a block.
    fn is_hidden_in(&mut self, module: &Module, body: &Body, base: Value, block: Option<Block>) -> bool {
        let object = object_of(body, base);
        let inst =
            object.as_inst().filter(|_| self.chosen.basic && self.classify(module, body, object) == Object::Local);
        inst.is_some_and(|inst| self.escapes.is_hidden_in(module, body, inst, block))
    }

    /// Whether nothing changes the object of a base while the function runs.
    pub fn is_unchanging(&self, module: &Module, body: &Body, base: Value) -> bool {
        match body.op_of(object_of(body, base)) {
            Some((_, Op::Argument(number))) => {
                let set = self.attrs.param(number as usize);
                self.chosen.basic && set.has(AttrKind::NoAlias) && set.has(AttrKind::ReadOnly)
            }
            Some(_) => false,
            None => constant_content(module, base).is_some(),
        }
    }

    /// The same location, seen through the calls of Objective-C's runtime that return their argument.
    pub fn see_through(&self, module: &Module, body: &Body, mut location: Location) -> Location {
        for _ in 0..if self.chosen.objc_arc { MAX_FORWARDED } else { 0 } {
            let call = location.address.base.as_inst().and_then(|inst| body.call(inst));
            let Some(argument) = call.and_then(|call| objc_arc::forwarded_argument(module, &call)) else { break };
            location.address = location.address.rebased(&Address::of(module, body, argument));
        }
        location
    }

    pub fn may_overlap(&mut self, module: &Module, body: &Body, first: &Location, second: &Location) -> bool {
        if self.chosen.objc_arc {
            let [first, second] = [first, second].map(|&location| self.see_through(module, body, location));
            return self.may_overlap_as_given(module, body, &first, &second);
        }
        self.may_overlap_as_given(module, body, first, second)
    }

    fn may_overlap_as_given(&mut self, module: &Module, body: &Body, first: &Location, second: &Location) -> bool {
        if self.chosen.basic {
            if let (Some(distance), Some(one), Some(other)) =
                (first.address.distance_to(&second.address), first.size, second.size)
            {
                return distance.unsigned_abs() < if distance < 0 { other } else { one };
            }
            if self.are_distinct(module, body, first.address.base, second.address.base) {
                return false;
            }
        }
        if first.access.zip(second.access).is_some_and(|(one, other)| self.scopes.separate(module, body, one, other)) {
            return false;
        }
        match first.tag.zip(second.tag) {
            Some(pair) if self.chosen.type_based && pair.0 != pair.1 => {
                *self.tag_pairs.entry(pair).or_insert_with(|| tbaa::may_overlap(module, pair.0, pair.1))
            }
            _ => true,
        }
    }

    fn are_distinct(&mut self, module: &Module, body: &Body, first: Value, second: Value) -> bool {
        use Object::*;
        let (first, second) = (object_of(body, first), object_of(body, second));
        // A choice that is too long to follow may still be of the local object alone.
        let is_choice = |value| matches!(body.op_of(value), Some((_, Op::Phi | Op::Select)));
        first != second
            && match (self.classify(module, body, first), self.classify(module, body, second)) {
                (Local | Global, Local | Global) | (Local, Argument) | (Argument, Local) => true,
                (Unknown, Local) => self.are_distinct(module, body, second, first),
                (Local, Unknown) if is_choice(second) => self.is_private(module, body, first),
                (Local, Unknown) => self.is_hidden_in(module, body, first, body.home(second)),
                _ => false,
            }
    }

    /// Whether an instruction may do any of `asked` to a location.
    pub fn may(&mut self, module: &Module, body: &Body, inst: Inst, asked: ModRef, location: &Location) -> bool {
        let asked = if self.is_unchanging(module, body, location.address.base) { asked & ModRef::READ } else { asked };
        match body[inst].op {
            op @ (Op::Load(access) | Op::Store(access)) if !access.is_atomic() => {
                asked.intersects(if matches!(op, Op::Load(_)) { ModRef::READ } else { ModRef::WRITE })
                    && self.may_overlap(module, body, &Location::of(module, body, inst), location)
            }
            Op::Call(_) | Op::Invoke(_)
                if location.access.is_some_and(|it| self.scopes.separate(module, body, it, inst)) =>
            {
                false
            }
            Op::Call(_) | Op::Invoke(_) | Op::CallBr(_) => match Transfer::of(module, body, inst) {
                Some(transfer) => {
                    [(ModRef::WRITE, Some(transfer.written(module, body))), (ModRef::READ, transfer.read(module, body))]
                        .into_iter()
                        .any(|(access, touched)| {
                            asked.contains(access)
                                && touched.is_some_and(|it| self.may_overlap(module, body, &it, location))
                        })
                }
                None => body
                    .call(inst)
                    .is_some_and(|call| self.call_may(module, body, &call, body.block_of(inst), asked, location)),
            },
            // No other thread knows a private object, so ordering says nothing about it.
            Op::Fence { .. } | Op::CmpXchg { .. } | Op::AtomicRmw(..) => {
                !(asked.is_empty() || self.chosen.basic && self.is_private(module, body, location.address.base))
            }
            _ => effects::touches(module, body, inst).intersects(asked),
        }
    }

    fn call_may(
        &mut self,
        module: &Module,
        body: &Body,
        call: &Call,
        block: Option<Block>,
        asked: ModRef,
        location: &Location,
    ) -> bool {
        if self.chosen.objc_arc && objc_arc::leaves_memory_alone(module, call) {
            return false;
        }
        let memory = effects::call_memory(module, call);
        let elsewhere = memory.at(MemoryEffects::OTHER) | memory.at(MemoryEffects::ERRNO);
        // Code may have run and changed anything before a call returns for the second time.
        if elsewhere.intersects(asked)
            && (!self.is_hidden_in(module, body, location.address.base, block)
                || module.call_has(call, AttrKind::ReturnsTwice))
        {
            return true;
        }
        let callee = module.intrinsic(call.callee);
        let is_marker = matches!(callee, Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd));
        if callee == Some(Intrinsic::Stackrestore) {
            return true;
        }
        call.arguments.iter().enumerate().any(|(index, &argument)| {
            let allowed = if is_marker { ModRef::WRITE } else { memory.at(MemoryEffects::ARGUMENT) };
            let ty = body.type_of(body.resolve(argument));
            ty.scalar().is_pointer()
                && effects::argument_access(module, call, index, allowed).intersects(asked)
                && (ty.is_vector()
                    || self.may_overlap(module, body, &Location::new(module, body, argument, None), location))
        })
    }
}

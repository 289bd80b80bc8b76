//! The intrinsics that release 3.0 replaced with instructions: those for atomics and for exceptions.
//!
//! An exception used to arrive in any block, and `llvm.eh.exception` and `llvm.eh.selector` could ask for it anywhere
//! after. Now each such block gets a `landingpad` with the clauses of the nearest selector, which stores what it gives
//! in two stack slots, and the old calls load from them.

use irkit_ir::{
    Access, Align, Block, Body, Builder, CallSiteData, FloatPredicate, GlobalId, Inst, Module, Op, Ordering,
};
use irkit_ir::{RmwOp, Symbol, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone, Copy, PartialEq)]
enum Ancient {
    Exception,
    Selector,
    Resume,
    Barrier,
    CompareAndSwap,
    Modify(RmwOp),
    IsUnordered,
}

fn classify(name: &[u8]) -> Option<Ancient> {
    let words: Vec<&[u8]> = name.strip_prefix(b"llvm.")?.split(|&byte| byte == b'.').collect();
    Some(match words[..] {
        [b"eh", b"exception"] => Ancient::Exception,
        [b"eh", b"selector", ..] => Ancient::Selector,
        [b"eh", b"resume"] => Ancient::Resume,
        [b"memory", b"barrier"] => Ancient::Barrier,
        [b"atomic", b"cmp", b"swap", ..] | [b"atomic", b"lcs", ..] => Ancient::CompareAndSwap,
        [b"atomic", b"swap", ..] => Ancient::Modify(RmwOp::Xchg),
        [b"atomic", b"las", ..] => Ancient::Modify(RmwOp::Add),
        [b"atomic", b"lss", ..] => Ancient::Modify(RmwOp::Sub),
        [b"atomic", b"load", operation, ..] => Ancient::Modify(RmwOp::from_name(operation)?),
        [b"isunordered", ..] => Ancient::IsUnordered,
        _ => return None,
    })
}

pub(crate) fn upgrade(module: &mut Module) {
    let declarations = module.globals().filter(|entry| entry.1.is_declaration());
    let ancient: FxHashMap<GlobalId, Ancient> =
        declarations.filter_map(|(id, global)| Some((id, classify(global.name().as_bytes())?))).collect();
    crate::edit_bodies(module, |module, id, body| {
        let kind_of = |inst| Some((inst, *ancient.get(&module.constants.as_global(body.call(inst)?.callee)?)?));
        let calls: Vec<(Inst, Ancient)> = body.all_insts().filter_map(kind_of).collect();
        if body.blocks().all(|block| body.terminator(block).is_some()) {
            let has_personality = module.function(id).personality.is_some();
            let mut exceptions = Exceptions { module, body, slots: None, personality: None };
            exceptions.upgrade(&calls, has_personality);
            if let Some(personality) = exceptions.personality {
                module.function_mut(id).personality.get_or_insert(personality);
            }
        }
        calls.into_iter().for_each(|(inst, kind)| upgrade_atomic(module, body, inst, kind));
        body.resolve_all();
    });
    crate::remove_unused(module, ancient.into_keys());
}

/// The intrinsics promised no ordering by themselves, but front ends relied on the strong one that they got.
fn upgrade_atomic(module: &Module, body: &mut Body, inst: Inst, kind: Ancient) {
    let (Op::Call(_), ty) = (body[inst].op, body[inst].ty) else { return };
    let (arguments, ordering) = (body.operands(inst)[1..].to_vec(), Ordering::SequentiallyConsistent);
    let access = Access { ordering, ..Access::plain(Align::covering(module.data_layout.store_size(ty))) };
    match kind {
        Ancient::Barrier => body.redefine(inst, Op::Fence { ordering, scope: Symbol::EMPTY }, &[]),
        Ancient::Modify(operation) => body.redefine(inst, Op::AtomicRmw(operation, access), &arguments),
        Ancient::IsUnordered => body.redefine(inst, Op::FCmp(FloatPredicate::Uno), &arguments),
        Ancient::CompareAndSwap => {
            let op = Op::CmpXchg { access, failure: ordering, weak: false };
            let pair = Builder::before(body, inst).value(op, Type::tuple(&[ty, Type::I1]), &arguments);
            body.redefine(inst, Op::ExtractValue, &[pair, module.constants.int(Type::I32, 0)]);
        }
        Ancient::Exception | Ancient::Selector | Ancient::Resume => {}
    }
}

/// The exception's address and its selector.
const PARTS: [Type; 2] = [Type::PTR, Type::I32];
/// How many blocks after an unwind edge are searched for its selector.
const SEARCH_LIMIT: usize = 256;

struct Exceptions<'a> {
    module: &'a mut Module,
    body: &'a mut Body,
    slots: Option<[Value; 2]>,
    personality: Option<Value>,
}

impl Exceptions<'_> {
    fn upgrade(&mut self, calls: &[(Inst, Ancient)], has_personality: bool) {
        let body = &*self.body;
        let selectors = calls.iter().rev().filter(|call| call.1 == Ancient::Selector);
        let selectors: FxHashMap<Block, Inst> =
            selectors.filter_map(|call| Some((body.block_of(call.0)?, call.0))).collect();
        let invokes: Vec<(Inst, Block)> =
            body.all_insts().filter_map(|inst| Some((inst, self.bare_unwind_target(inst)?))).collect();
        let keeps_parts = calls.iter().any(|call| matches!(call.1, Ancient::Exception | Ancient::Selector));
        for (invoke, target) in invokes {
            self.add_landing_pad(invoke, target, self.nearest_selector(target, &selectors), keeps_parts);
        }
        for &(inst, kind) in calls {
            match kind {
                Ancient::Exception => self.load_part(inst, 0),
                Ancient::Selector => self.load_part(inst, 1),
                Ancient::Resume => self.resume(inst),
                _ => {}
            }
        }
        // While personalities stood on landing pads, a function could resume without naming one.
        let resumes = |block| self.body.last(block).is_some_and(|last| self.body[last].op == Op::Resume);
        if !has_personality && self.body.blocks().any(resumes) {
            self.need_personality();
        }
    }

    /// Where an invoke unwinds to, if no pad is there.
    fn bare_unwind_target(&self, inst: Inst) -> Option<Block> {
        let body = &*self.body;
        let target = body.operands(inst).last()?.as_block().filter(|_| matches!(body[inst].op, Op::Invoke(_)))?;
        (!body[body.first_non_phi(target)?].op.is_pad()).then_some(target)
    }

    fn nearest_selector(&self, start: Block, selectors: &FxHashMap<Block, Inst>) -> Option<Inst> {
        let (mut queue, mut seen) = (vec![start], FxHashSet::from_iter([start]));
        for index in 0..SEARCH_LIMIT {
            let block = *queue.get(index)?;
            if let Some(&selector) = selectors.get(&block) {
                return Some(selector);
            }
            // The selector after another unwind edge is about another exception.
            let is_invoke = self.body.last(block).is_some_and(|last| matches!(self.body[last].op, Op::Invoke(_)));
            queue.extend(
                self.body
                    .successors(block)
                    .take(if is_invoke { 1 } else { usize::MAX })
                    .filter(|&next| seen.insert(next)),
            );
        }
        None
    }

    fn slots(&mut self) -> [Value; 2] {
        *self.slots.get_or_insert_with(|| {
            let first = self.body.first(self.body.entry()).expect("the entry has a terminator");
            PARTS.map(|ty| Builder::before(self.body, first).alloca(ty, self.module.data_layout.abi_align(ty)))
        })
    }

    fn need_personality(&mut self) {
        if self.personality.is_none() {
            let id =
                self.module.declare_function(Symbol::new("__gcc_personality_v0"), Type::function(Type::I32, &[], true));
            self.personality = Some(self.module.address_of(id));
        }
    }

    /// After the exception and the personality, a selector lists types to catch. A number `n` starts a filter of the
    /// `n - 1` types after it, and zero stands for a cleanup.
    fn clauses(&mut self, selector: Option<Inst>) -> (Vec<Value>, bool) {
        let (body, constants) = (&*self.body, &self.module.constants);
        let arguments = selector.and_then(|selector| body.call(selector)).map_or(&[][..], |call| call.arguments);
        let (mut clauses, mut cleanup, mut rest) = (Vec::new(), false, arguments.get(2..).unwrap_or_default());
        while let Some(&first) = rest.split_off_first() {
            match constants.as_u64(first).map(|number| number as usize) {
                Some(0) => cleanup = true,
                Some(number) => {
                    let types = rest.split_off(..rest.len().min(number - 1)).unwrap_or_default();
                    clauses.push(constants.aggregate(Type::array(Type::PTR, types.len() as u64), types));
                }
                None if constants
                    .as_global(first)
                    .is_some_and(|id| self.module[id].name().is("llvm.eh.catch.all.value")) =>
                {
                    clauses.extend(constants.as_global(first).and_then(|id| self.module[id].operands().next()));
                }
                None => clauses.push(first),
            }
        }
        self.personality =
            arguments.get(1).copied().filter(|personality| personality.is_constant()).or(self.personality);
        let cleanup = cleanup || clauses.is_empty();
        (clauses, cleanup)
    }

    fn add_landing_pad(&mut self, invoke: Inst, target: Block, selector: Option<Inst>, keeps_parts: bool) {
        let (clauses, cleanup) = self.clauses(selector);
        self.need_personality();
        let slots = keeps_parts.then(|| self.slots());
        let (body, layout) = (&mut *self.body, &self.module.data_layout);
        let from = body.block_of(invoke).expect("the invoke is in a block");
        let pad = body.add_block_after(from);
        *body.operands_mut(invoke).last_mut().expect("an invoke has targets") = pad.into();
        for phi in body.phis(target).collect::<Vec<_>>() {
            // If both edges lead to the target, one entry stays for the normal edge.
            if let Some(entry) = body.operands_mut(phi).iter_mut().rfind(|operand| **operand == from.into()) {
                *entry = pad.into();
            }
        }
        let mut builder = Builder::at_end(body, pad);
        let exception = builder.value(Op::LandingPad { cleanup }, Type::tuple(&PARTS), &clauses);
        for (index, slot) in slots.into_iter().flatten().enumerate() {
            let part = builder.extract_value(exception, index as u32);
            builder.store(part, slot, layout.abi_align(PARTS[index]));
        }
        builder.br(target);
    }

    fn load_part(&mut self, call: Inst, index: usize) {
        let (ty, slot) = (self.body[call].ty, self.slots()[index]);
        if matches!(self.body[call].op, Op::Call(_)) && (ty == PARTS[index] || ty.is_int() && index == 1) {
            let mut builder = Builder::before(self.body, call);
            let part = builder.load(PARTS[index], slot, self.module.data_layout.abi_align(PARTS[index]));
            let part = if ty.is_int() { builder.resize(part, ty, true) } else { part };
            self.body.replace(call, part);
        }
    }

    fn resume(&mut self, call: Inst) {
        let &[_, exception, selector, ref targets @ ..] = self.body.operands(call) else { return };
        let next = self.body.next(call).filter(|&next| self.body[next].op == Op::Unreachable);
        let Some(next) = next.filter(|_| [exception, selector].map(|part| self.body.type_of(part)) == PARTS) else {
            let site = CallSiteData::new(Type::function(Type::VOID, &[Type::PTR], false)).intern();
            let operands =
                [&[self.module.constants.external("_Unwind_Resume", site.function_type), exception], targets].concat();
            return self.body.redefine(
                call,
                if targets.is_empty() { Op::Call(site) } else { Op::Invoke(site) },
                &operands,
            );
        };
        self.need_personality();
        let mut builder = Builder::before(self.body, call);
        let half = builder.insert_value(self.module.constants.poison(Type::tuple(&PARTS)), exception, 0);
        let whole = builder.insert_value(half, selector, 1);
        self.body.remove(call);
        self.body.redefine(next, Op::Resume, &[whole]);
    }
}

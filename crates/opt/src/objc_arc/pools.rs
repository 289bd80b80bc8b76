//! Removing autorelease pools into which nothing can get.

use irkit_ir::{Body, GlobalId, Inst, ModRef, Module};
use rustc_hash::FxHashMap;

use super::code::Code;
use super::runtime::Kind;
use crate::{Error, Manager, ModulePass};

/// How many calls deep the bodies of callees are looked into.
const MAX_DEPTH: usize = 4;

/// `objc-arc-apelim`: the front end wraps each global constructor in a pool, which most of them do not need.
pub struct EmptyPools;

impl ModulePass for EmptyPools {
    fn run(&self, manager: &mut Manager, module: &mut Module) -> Result<bool, Error> {
        let mut removed = 0;
        for id in constructors(module) {
            let Some(body) = module.body(id) else { continue };
            let pools = Search { module, depth: MAX_DEPTH, verdicts: FxHashMap::default() }.empty_pools(body);
            removed += pools.len();
            let body = module.body_mut(id).expect("the function has a body");
            pools.into_iter().flatten().for_each(|call| body.remove(call));
            body.resolve_all();
        }
        manager.count("empty pools removed", removed);
        Ok(removed > 0)
    }
}

/// The step of `objc-arc`, which sees no other bodies.
pub fn remove_empty(code: &mut Code) {
    if code.rules.removes_empty_pools && code.body.all_insts().any(|inst| code.kind(inst) == Kind::PoolPop) {
        let pools = Search { module: code.module, depth: 0, verdicts: FxHashMap::default() }.empty_pools(code.body);
        code.context.count("empty pools removed", pools.len());
        pools.into_iter().flatten().for_each(|call| code.remove(call));
    }
}

fn constructors(module: &Module) -> Vec<GlobalId> {
    let constants = &module.constants;
    let list = module.find(b"llvm.global_ctors").and_then(|id| module[id].as_variable()?.initializer);
    let entries = list.and_then(|list| constants.pooled(list)).map_or(&[][..], |list| list.operands());
    entries.iter().filter_map(|&entry| constants.as_global(constants.element(entry, 1)?)).collect()
}

struct Search<'a> {
    module: &'a Module,
    depth: usize,
    /// Whether each function that was looked into may autorelease.
    verdicts: FxHashMap<GlobalId, bool>,
}

impl Search<'_> {
    /// The pop and the push of each pool that lies within one block and stays empty.
    fn empty_pools(&mut self, body: &Body) -> Vec<[Inst; 2]> {
        let (mut pools, mut use_counts) = (Vec::new(), Default::default());
        body.count_uses(&mut use_counts);
        for block in body.blocks() {
            // The pools that are open and still empty, the innermost last.
            let mut open = Vec::new();
            for (inst, call) in body.insts(block).filter_map(|inst| Some((inst, body.call(inst)?))) {
                match Kind::of_call(self.module, &call).filter(|_| call.targets.is_empty()) {
                    Some(Kind::PoolPush) => open.push(inst),
                    Some(Kind::PoolPop) => match open.pop() {
                        Some(push) if body.resolve(call.arguments[0]) == push.into() && use_counts[push] == 1 => {
                            pools.push([inst, push]);
                        }
                        _ => open.clear(),
                    },
                    _ if !open.is_empty() && self.may_autorelease(body, inst, self.depth) => open.clear(),
                    _ => {}
                }
            }
        }
        pools
    }

    /// A release counts too, since it may run a `dealloc` method.
    fn may_autorelease(&mut self, body: &Body, inst: Inst, depth: usize) -> bool {
        let module = self.module;
        let Some(call) = body.call(inst) else { return false };
        if let Some(kind) = Kind::of_call(module, &call) {
            return !matches!(kind, Kind::Retain | Kind::RetainResult | Kind::Cast | Kind::KeepAlive | Kind::KeepValue);
        }
        if !module.call_memory(&call).anywhere().contains(ModRef::WRITE) && call.site.bundles.is_empty() {
            return false;
        }
        let callee = module.callee(call.callee).and_then(|callee| callee.id);
        let Some(id) = callee.filter(|&id| depth > 0 && !module[id].linkage.is_weak()) else { return true };
        let Some(callee) = module.body(id) else { return true };
        if let Some(&verdict) = self.verdicts.get(&id) {
            return verdict;
        }
        let verdict = callee.all_insts().any(|inst| self.may_autorelease(callee, inst, depth - 1));
        self.verdicts.insert(id, verdict);
        verdict
    }
}

//! Passes over local functions all of whose calls are known: arguments and results that are always the same constant,
//! and arguments that are not used.

use irkit_ir::entity::Table;
use irkit_ir::{
    AttrKind, AttrList, AttrSet, AttrValue, Body, GlobalId, Inst, MemoryEffects, Module, Op, TailKind, Type, Value,
};

use super::visit_named;
use crate::analysis::shapes::Shapes;
use crate::edit::renumber;
use crate::{Error, Manager, ModulePass};

/// A call, with the function that it is in.
pub(super) type Site = (GlobalId, Inst);

/// The local functions whose only uses are plain direct calls, with those calls.
pub(crate) type Closed = Vec<(GlobalId, Vec<Site>)>;

/// They are found anew unless the pass just before has handed them on.
pub(super) fn closed_functions(manager: &mut Manager, module: &Module) -> Closed {
    manager.closed.take().unwrap_or_else(|| find_closed(module))
}

fn find_closed(module: &Module) -> Closed {
    let mut references = Table::filled(module.global_bound(), 0u32);
    let mut count = |named: GlobalId| references[named] += 1;
    for value in module.globals().flat_map(|(_, global)| global.operands()) {
        module.constants.visit_globals(value, &mut count);
    }
    let mut sites: Table<GlobalId, Vec<Site>> = Table::filled(module.global_bound(), Vec::new());
    let mut must_tail_call = Table::filled(module.global_bound(), false);
    for (caller, body) in module.defined_functions().filter_map(|id| Some((id, module.body(id)?))) {
        for inst in body.all_insts() {
            visit_named(module, body.operands(inst), &mut count);
            let (Op::Call(site) | Op::Invoke(site)) = body[inst].op else { continue };
            must_tail_call[caller] |= site.tail == TailKind::MustTail;
            let callee = module.constants.as_global(body.operand(inst, 0));
            if let Some(callee) =
                callee.filter(|&id| module[id].value_type == site.function_type && site.tail != TailKind::MustTail)
            {
                sites[callee].push((caller, inst));
            }
        }
    }
    let is_closed = |&id: &GlobalId| {
        let attrs = module.function(id).attrs.function();
        module[id].linkage.is_local()
            && references[id] as usize == sites[id].len()
            && !must_tail_call[id]
            && ![AttrKind::Naked, AttrKind::OptNone, AttrKind::AllocSize].into_iter().any(|kind| attrs.has(kind))
    };
    let closed: Vec<GlobalId> = module.defined_functions().filter(is_closed).collect();
    closed.into_iter().map(|id| (id, std::mem::take(&mut sites[id]))).collect()
}

/// Whether a parameter is just a value, and not a part of the calling convention.
pub(super) fn is_plain(set: AttrSet) -> bool {
    use AttrKind::*;
    ![ByVal, InAlloca, Preallocated, SwiftError, SwiftSelf, SwiftAsync, Returned, SRet, Nest]
        .into_iter()
        .any(|kind| set.has(kind))
}

pub struct ConstantArguments;

impl ModulePass for ConstantArguments {
    fn run(&self, manager: &mut Manager, module: &mut Module) -> Result<bool, Error> {
        let (mut closed, mut count) = (closed_functions(manager, module), 0);
        for (id, sites) in &closed {
            count += pass_constants(module, *id, sites);
        }
        manager.count("uses of arguments made constant", count);
        let mut callers = Vec::new();
        for (id, sites) in &mut closed {
            let Some(result) = constant_result(module, *id) else { continue };
            for (caller, inst) in sites {
                let Some(body) = module.body_mut(*caller) else { continue };
                let old = std::mem::replace(inst, renumber(body, *inst));
                body.replace(old, result);
                callers.push(*caller);
            }
        }
        callers.iter().for_each(|&caller| module.body_mut(caller).into_iter().for_each(Body::resolve_all));
        manager.count("results made constant", callers.len());
        manager.hand_on(closed);
        Ok(count + callers.len() > 0)
    }
}

/// The one constant among some values, if it means the same in every function and at any time.
fn only_constant(module: &Module, mut values: impl Iterator<Item = Value>) -> Option<Value> {
    let first = values.next().filter(|&first| first.is_constant() && values.all(|value| value == first))?;
    let mut is_per_thread = false;
    module.constants.visit_globals(first, &mut |named| is_per_thread |= module[named].thread_local.is_some());
    (!is_per_thread).then_some(first)
}

fn constant_result(module: &Module, id: GlobalId) -> Option<Value> {
    let body = module.body(id)?;
    let returns = body.blocks().map(|block| body.end(block)).filter(|&end| body[end].op == Op::Ret);
    only_constant(module, returns.filter_map(|end| body.operands(end).first().copied()))
}

/// Returns how many uses of arguments became constants.
fn pass_constants(module: &mut Module, id: GlobalId, sites: &[Site]) -> usize {
    let attrs = module.function(id).attrs;
    let shared = |index: usize| {
        let passed =
            sites.iter().filter_map(|&(caller, inst)| Some((caller, module.body(caller)?.operand(inst, index + 1))));
        let values = passed.filter(|&site| site != (id, Inst::new(index).into())).map(|site| site.1);
        only_constant(module, values).filter(|_| is_plain(attrs.param(index)))
    };
    let constants: Vec<Option<Value>> = (0..module[id].signature().params.len()).map(shared).collect();
    // What the function did through an argument, it now does to a global.
    if constants.iter().flatten().any(|&value| module.constants.type_of(value).scalar().is_pointer()) {
        module.function_mut(id).attrs = reaching_globals(attrs);
        for &(caller, inst) in sites {
            let Some(body) = module.body_mut(caller) else { continue };
            if let Op::Call(site) | Op::Invoke(site) = &mut body[inst].op
                && site.attrs.function().has(AttrKind::Memory)
            {
                *site = site.edited(|site| site.attrs = reaching_globals(site.attrs));
            }
        }
    }
    let mut count = 0;
    if let Some(body) = module.body_mut(id).filter(|_| constants.iter().any(Option::is_some)) {
        body.for_each_value_mut(|value| {
            if let Some(constant) = value.as_inst().and_then(|inst| *constants.get(inst.index())?) {
                *value = constant;
                count += 1;
            }
        });
    }
    count
}

fn reaching_globals(attrs: AttrList) -> AttrList {
    let old = attrs.function().memory();
    let new = old.union(MemoryEffects::NONE.with(MemoryEffects::OTHER, old.at(MemoryEffects::ARGUMENT)));
    if new == old {
        return attrs;
    }
    attrs.with_function(attrs.function().with(AttrKind::Memory, AttrValue::Int(new.0.into())))
}

pub struct DeadArguments;

impl ModulePass for DeadArguments {
    fn run(&self, manager: &mut Manager, module: &mut Module) -> Result<bool, Error> {
        let (mut count, constants) = (0, module.constants.clone());
        let closed = closed_functions(manager, module);
        for &(id, ref sites) in &closed {
            let (signature, attrs) = (module[id].signature(), module.function(id).attrs);
            let Some(body) = module
                .body_mut(id)
                .filter(|_| !signature.variadic && attrs.params().iter().all(|&set| !set.has(AttrKind::SRet)))
            else {
                continue;
            };
            let is_dead = unused_arguments(body, attrs);
            if !is_dead.contains(&true) {
                continue;
            }
            body.remove_arguments(|index, ty| is_dead[index].then(|| constants.poison(ty)));
            let ty = Type::function(signature.result, &without(&signature.params, &is_dead), false);
            let trimmed =
                |attrs: AttrList| AttrList::new(attrs.function(), attrs.result(), &without(attrs.params(), &is_dead));
            module[id].value_type = ty;
            module.function_mut(id).attrs = trimmed(attrs);
            for &(caller, inst) in sites {
                let Some(body): Option<&mut Body> = module.body_mut(caller) else { continue };
                let operands = [&body.operands(inst)[..1], &without(&body.operands(inst)[1..], &is_dead)].concat();
                body.set_operands(inst, &operands);
                if let Op::Call(site) | Op::Invoke(site) = &mut body[inst].op {
                    *site = site.edited(|site| (site.function_type, site.attrs) = (ty, trimmed(site.attrs)));
                }
            }
            count += is_dead.iter().filter(|&&dead| dead).count();
        }
        manager.count("arguments removed", count);
        manager.hand_on(closed);
        Ok(count > 0)
    }
}

/// Whether each argument is plain and has no use. The walk ends as soon as none can be.
fn unused_arguments(body: &Body, attrs: AttrList) -> Vec<bool> {
    let mut is_unused: Vec<bool> = body.arguments().map(|it| is_plain(attrs.param(it.index()))).collect();
    let mut left = is_unused.iter().filter(|&&it| it).count();
    let mut used = body.all_insts().flat_map(|inst| body.operands(inst)).filter_map(|value| value.as_inst());
    while left > 0
        && let Some(inst) = used.next()
    {
        left -= usize::from(is_unused.get_mut(inst.index()).is_some_and(std::mem::take));
    }
    is_unused
}

fn without<T: Copy>(items: &[T], is_dead: &[bool]) -> Vec<T> {
    items.iter().enumerate().filter(|(index, _)| is_dead.get(*index) != Some(&true)).map(|(_, &item)| item).collect()
}

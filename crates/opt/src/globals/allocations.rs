//! A small allocation that only one local variable points to becomes a variable itself, with a constant address.
//!
//! ```text
//! %p = call ptr @malloc(i64 8)        store ptr @table.body, ptr @table
//! store ptr %p, ptr @table
//! %q = load ptr, ptr @table           %x = load i32, ptr @table.body
//! %x = load i32, ptr %q
//! ```
//!
//! The variable holds null or the newest allocation, and null is never followed. The pointer is only followed or compared
//! with null, so it is not freed, and its address is not seen. The allocation may run again, and then one variable stands
//! for both the old and the new memory. That cannot be seen either, since no function follows a pointer that it has held
//! while other code could run.

use irkit_ir::entity::Table;
use irkit_ir::{
    Align, AttrKind, Block, Body, Global, GlobalId, GlobalKind, Inst, Linkage, Module, Op, Symbol, Type, Value,
    Variable,
};
use rustc_hash::FxHashMap;

use super::count_references;
use super::variables::Write;
use crate::analysis::{allocation, effects};
use crate::uses::{Use, Uses};

const MAX_SIZE: u64 = 2048;
const ALIGN: Align = Align::from_log2(4).unwrap();

/// A call that allocates, or a load of the variable, with its function.
type Source = (GlobalId, Inst);

/// The size of what a call allocates, if that is small and has no contents yet.
fn small_size(module: &Module, body: &Body, inst: Inst) -> Option<u64> {
    let call = body.call(inst).filter(|_| matches!(body[inst].op, Op::Call(_)) && body[inst].ty == Type::PTR)?;
    let is_fresh = allocation::kind(module, &call) == allocation::ALLOCATES | allocation::UNINITIALIZED;
    allocation::constant_size(module, body, inst).filter(|size| is_fresh && (1..=MAX_SIZE).contains(size))
}

/// `stores` has the writes of local variables. Returns how many allocations went.
pub(super) fn make_static(module: &mut Module, stores: &[Write]) -> usize {
    let mut found = candidates(module, stores);
    if found.is_empty() {
        return 0;
    }
    module.defined_functions().for_each(|function| add_loads(module, function, &mut found));
    let references = count_references(module);
    let mut found: Vec<(GlobalId, Vec<Source>)> = found.into_iter().collect();
    found.retain(|(variable, sources)| sources.len() > 1 && sources.len() == references[*variable] as usize);
    found.sort_by_key(|candidate| candidate.0);
    let mut by_function: FxHashMap<GlobalId, Vec<Inst>> = FxHashMap::default();
    for &(function, inst) in found.iter().flat_map(|candidate| &candidate.1) {
        by_function.entry(function).or_default().push(inst);
    }
    let uses: FxHashMap<GlobalId, Uses> = (by_function.iter())
        .filter_map(|(&function, sources)| Some((function, harmless_uses(module, function, sources)?)))
        .collect();
    found.retain(|(_, sources)| sources.iter().all(|source| uses.contains_key(&source.0)));
    found.iter().for_each(|(variable, sources)| replace(module, *variable, sources, &uses));
    uses.keys().for_each(|&function| module.body_mut(function).into_iter().for_each(Body::resolve_all));
    found.len()
}

/// The variables that start as null and get an allocation right after it is made, each with that call.
fn candidates(module: &Module, stores: &[Write]) -> FxHashMap<GlobalId, Vec<Source>> {
    let candidate = |&(variable, function, store): &Write| {
        let (global, body) = (&module[variable], module.body(function)?);
        let starts_null = global.as_variable()?.initializer == Some(Value::NULL) && global.thread_local.is_none();
        let call = body.previous(store).filter(|_| starts_null && matches!(body[store].op, Op::Store(_)))?;
        (body.operands(store) == [call.into(), module.address_of(variable)]).then_some(())?;
        small_size(module, body, call).map(|_| (variable, vec![(function, call)]))
    };
    stores.iter().filter_map(candidate).collect()
}

/// Leaves out the loads in the function that allocates, which could mix the old pointer with the new one.
fn add_loads(module: &Module, function: GlobalId, found: &mut FxHashMap<GlobalId, Vec<Source>>) {
    let Some(body) = module.body(function) else { return };
    for inst in body.all_insts() {
        if matches!(body[inst].op, Op::Load(access) if access.is_plain() && body[inst].ty == Type::PTR)
            && let Some(sources) = module.constants.as_global(body.operand(inst, 0)).and_then(|id| found.get_mut(&id))
            && sources[0].0 != function
        {
            sources.push((function, inst));
        }
    }
}

/// The uses in a function, if its sources are only followed, compared with null, or stored in their variable.
fn harmless_uses(module: &Module, function: GlobalId, sources: &[Inst]) -> Option<Uses> {
    let body = module.body(function)?;
    (!module.function(function).attrs.function().has(AttrKind::NullPointerIsValid)).then_some(())?;
    let (uses, mut roles) = (Uses::new(body), Table::filled(body.inst_bound(), Role::Other));
    sources.iter().for_each(|&source| roles[source] = Role::Source);
    let mut pending = sources.to_vec();
    while let Some(pointer) = pending.pop() {
        let is_source = roles[pointer] == Role::Source;
        for &Use { user, index } in uses.of(pointer) {
            match (body[user].op, index) {
                (Op::GetElementPtr(_), 0) if body[user].ty == Type::PTR => pending.push(user),
                (Op::Load(access), 0) | (Op::Store(access), 1) if access.is_plain() && access.align <= ALIGN => {
                    roles[user] = Role::Access
                }
                (Op::ICmp(_), 0) if is_source && body.operand(user, 1) == Value::NULL => {}
                (Op::Store(_), 0) if is_source && body.call(pointer).is_some() && body.next(pointer) == Some(user) => {}
                _ => return None,
            }
        }
    }
    (!follows_stale_pointer(module, body, &roles)).then_some(uses)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Source,
    /// A load or store through a source.
    Access,
    Other,
}

/// How old the function's pointers may be at some place.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Age {
    Unreached,
    NoneYet,
    Fresh,
    Stale,
}

fn follows_stale_pointer(module: &Module, body: &Body, roles: &Table<Inst, Role>) -> bool {
    let lets_others_run = |inst: Inst| match body[inst].op {
        Op::Load(access) | Op::Store(access) => !access.is_plain(),
        _ => !effects::touches(module, body, inst).is_empty() && !effects::is_lifetime_marker(module, body, inst),
    };
    let mut ages: Table<Block, Age> = Table::filled(body.block_bound(), Age::Unreached);
    let mut pending = vec![(body.entry(), Age::NoneYet)];
    while let Some((block, mut age)) = pending.pop() {
        if age <= ages[block] {
            continue;
        }
        ages[block] = age;
        for inst in body.insts(block) {
            match roles[inst] {
                Role::Source => age = age.max(Age::Fresh),
                Role::Access if age == Age::Stale => return true,
                Role::Other if age == Age::Fresh && lets_others_run(inst) => age = Age::Stale,
                _ => {}
            }
        }
        pending.extend(body.successors(block).map(|next| (next, age)));
    }
    false
}

/// The first source is the call.
fn replace(module: &mut Module, variable: GlobalId, sources: &[Source], uses: &FxHashMap<GlobalId, Uses>) {
    let (owner, call) = sources[0];
    let size = module.body(owner).and_then(|body| small_size(module, body, call)).expect("the call is a candidate");
    let (ty, name) =
        (Type::array(Type::I8, size), Symbol::new([module[variable].name().as_bytes(), b".body"].concat()));
    let contents = Variable { initializer: Some(module.constants.zero(ty)), ..Variable::default() };
    let mut global = Global::new(name, ty, GlobalKind::Variable(contents));
    (global.linkage, global.align) = (Linkage::Internal, Some(ALIGN));
    let id = module.add_global(global);
    let address = module.address_of(id);
    for &(function, source) in sources {
        let Some(body) = module.body_mut(function) else { continue };
        if (function, source) == (owner, call) {
            body.replace(call, address);
            continue;
        }
        for used in uses[&function].of(source) {
            if !matches!(body[used.user].op, Op::ICmp(_)) {
                body.operands_mut(used.user)[used.index as usize] = address;
            }
        }
    }
}

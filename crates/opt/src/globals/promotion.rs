//! `argpromotion`: a local function that only loads a field or two through a pointer gets their values instead. The
//! caller's slot can then become SSA values too.

use irkit_ir::{
    Access, Align, AttrKind, AttrList, AttrSet, Body, Builder, GlobalId, Inst, ModRef, Module, Op, Type, Value,
};

use super::arguments::{Site, closed_functions, is_plain};
use crate::analysis::address::Address;
use crate::analysis::effects;

use crate::edit::copy::Importer;
use crate::uses::Uses;
use crate::{Error, Manager, ModulePass};

const MAX_FIELDS: usize = 2;
/// More parameters than this would go on the stack.
const MAX_PARAMETERS: usize = 6;

pub struct PromoteArguments;

struct Field {
    offset: i64,
    ty: Type,
    align: Align,
    loads: Vec<Inst>,
}

/// For each parameter, the fields that take its place.
type Plan = Vec<Option<Vec<Field>>>;

impl ModulePass for PromoteArguments {
    fn run(&self, manager: &mut Manager, module: &mut Module) -> Result<bool, Error> {
        let closed =
            closed_functions(manager, module).into_iter().filter(|(id, sites)| sites.iter().all(|site| site.0 != *id));
        let plans: Vec<(GlobalId, Vec<Site>, Plan)> =
            closed.filter_map(|(id, sites)| Some((id, sites, plan(module, id)?))).collect();
        // A new body has new numbers, so all calls are changed first.
        for (id, sites, plan) in &plans {
            sites.iter().for_each(|&site| change_call(module, *id, site, plan));
        }
        plans.iter().for_each(|(id, _, plan)| change_function(module, *id, plan));
        manager.count("arguments promoted", plans.iter().flat_map(|it| &it.2).flatten().count());
        Ok(!plans.is_empty())
    }
}

fn plan(module: &Module, id: GlobalId) -> Option<Plan> {
    let (body, attrs, signature) = (module.body(id)?, module.function(id).attrs, module[id].signature());
    let is_candidate = |at: usize| {
        signature.params[at] == Type::PTR && is_plain(attrs.param(at)) && attrs.param(at).has(AttrKind::ReadOnly)
    };
    if signature.variadic || !body.labels().is_empty() || !(0..signature.params.len()).any(is_candidate) {
        return None;
    }
    let is_quiet = |&inst: &Inst| {
        !effects::touches(module, body, inst).contains(ModRef::WRITE) && effects::continues(module, body, inst)
    };
    let (uses, first, mut count) = (
        Uses::new(body),
        Vec::from_iter(body.insts(body.entry()).take(64).take_while(is_quiet)),
        signature.params.len(),
    );
    let mut promote = |argument: Inst| {
        let fields = is_candidate(argument.index()).then(|| fields(module, attrs, body, &uses, argument, &first))??;
        count = Some(count + fields.len() - 1).filter(|&grown| grown <= MAX_PARAMETERS.max(count))?;
        Some(fields)
    };
    Some(body.arguments().map(&mut promote).collect()).filter(|plan: &Plan| plan.iter().any(Option::is_some))
}

/// `first` is what the function surely does before it writes anything.
fn fields(
    module: &Module,
    attrs: AttrList,
    body: &Body,
    uses: &Uses,
    argument: Inst,
    first: &[Inst],
) -> Option<Vec<Field>> {
    let never_changes = attrs.param(argument.index()).has(AttrKind::NoAlias)
        || !attrs.function().memory().anywhere().contains(ModRef::WRITE);
    let (mut fields, mut pointers) = (Vec::<Field>::new(), vec![argument]);
    while let Some(pointer) = pointers.pop() {
        for user in uses.of(pointer).iter().map(|used| used.user) {
            let ty = body[user].ty;
            let access = match body[user].op {
                Op::GetElementPtr(_) if ty == Type::PTR => {
                    pointers.push(user);
                    continue;
                }
                Op::Load(access) if access.is_plain() && !ty.is_aggregate() && !ty.is_vector() => access,
                _ => return None,
            };
            let address = Some(Address::of(module, body, pointer.into()))
                .filter(|it| it.is_constant_offset() && it.base == argument.into())?;
            let is_readable =
                || address.is_readable(module, attrs, body, module.data_layout.store_size(ty), access.align);
            let known = fields.iter().position(|field| (field.offset, field.ty) == (address.offset, ty));
            (first.contains(&user) || never_changes && (known.is_some() || is_readable())).then_some(())?;
            match known {
                Some(at) => fields[at].loads.push(user),
                None => fields.push(Field { offset: address.offset, ty, align: access.align, loads: vec![user] }),
            }
            (fields.len() <= MAX_FIELDS).then_some(())?;
        }
    }
    Some(fields).filter(|fields| !fields.is_empty())
}

/// What each parameter has, with something for each field in the place of those that are promoted.
fn spread<T>(plan: &Plan, mut kept: impl FnMut(usize) -> T, mut new: impl FnMut(usize, &Field) -> T) -> Vec<T> {
    let mut all = Vec::new();
    for (at, fields) in plan.iter().enumerate() {
        match fields {
            Some(fields) => all.extend(fields.iter().map(|field| new(at, field))),
            None => all.push(kept(at)),
        }
    }
    all
}

fn new_type(module: &Module, id: GlobalId, plan: &Plan) -> Type {
    let signature = module[id].signature();
    Type::function(signature.result, &spread(plan, |at| signature.params[at], |_, field| field.ty), false)
}

fn new_attrs(attrs: AttrList, plan: &Plan) -> AttrList {
    AttrList::new(attrs.function(), attrs.result(), &spread(plan, |at| attrs.param(at), |_, _| AttrSet::EMPTY))
}

fn change_call(module: &mut Module, id: GlobalId, (caller, call): Site, plan: &Plan) {
    let (ty, Some(body)) = (new_type(module, id, plan), module.body_mut(caller)) else { return };
    let old = body.operands(call).to_vec();
    let load = |at: usize, field: &Field| {
        let mut builder = Builder::before(body, call);
        let address = builder.offset(old[at + 1], field.offset);
        builder.value(Op::Load(Access::plain(field.align)), field.ty, &[address])
    };
    let arguments = spread(plan, |at| old[at + 1], load);
    body.set_operands(call, &[&old[..1], &arguments, &old[1 + plan.len()..]].concat());
    if let Op::Call(site) | Op::Invoke(site) = &mut body[call].op {
        *site = site.edited(|site| (site.function_type, site.attrs) = (ty, new_attrs(site.attrs, plan)));
    }
}

fn change_function(module: &mut Module, id: GlobalId, plan: &Plan) {
    module[id].value_type = new_type(module, id, plan);
    let attrs = new_attrs(module.function(id).attrs, plan);
    // A pointer that is now an argument may be read through, as other memory was.
    let memory = attrs.function().memory();
    let reach = irkit_ir::MemoryEffects::NONE
        .with(irkit_ir::MemoryEffects::ARGUMENT, memory.at(irkit_ir::MemoryEffects::OTHER));
    let widened = attrs.function().with(AttrKind::Memory, irkit_ir::AttrValue::Int(memory.union(reach).0.into()));
    module.function_mut(id).attrs = if memory.union(reach) == memory { attrs } else { attrs.with_function(widened) };
    let (mut new, Some(old)) = (module.new_body(id), module.take_body(id)) else { return };
    let (mut meanings, mut loads) =
        (vec![module.constants.poison(Type::PTR); plan.len()], rustc_hash::FxHashMap::default());
    for (source, argument) in spread(plan, Ok, |_, field| Err(field.loads.clone())).into_iter().zip(new.arguments()) {
        match source {
            Ok(at) => {
                meanings[at] = argument.into();
                new.set_name(argument, old.name(old.argument(at)));
            }
            Err(all) => loads.extend(all.into_iter().map(|load| (load, Value::from(argument)))),
        }
    }
    let mut importer = Importer::default();
    importer.import(&old, &meanings, &mut new, None);
    for (inst, &copy) in old.all_insts().zip(&importer.made) {
        loads.get(&inst).into_iter().for_each(|&argument| new.replace(copy, argument));
    }
    new.resolve_all();
    module.set_body(id, new);
}

//! `switch-to-lookup`: a dense switch that only chooses constants becomes a load from a table. It adds globals, so it
//! works on the module.

use irkit_ir::{
    BinaryOp, Block, Body, Builder, Global, GlobalKind, Inst, IntPredicate, Linkage, Module, Op, Symbol, Type,
    UnnamedAddr, Value, Variable,
};

use crate::analysis::shapes::Shapes;
use crate::edit::edges::{phis, remove_unreachable};
use crate::edit::index_type;
use crate::{Error, Manager, ModulePass};

const MIN_CASES: usize = 4;
/// The most entries that a table may have for each case.
const MAX_SPARSENESS: usize = 3;

pub struct SwitchTables;

struct Plan {
    join: Block,
    least: i64,
    len: usize,
    /// The entries for each phi of the join.
    columns: Vec<Vec<Value>>,
}

impl ModulePass for SwitchTables {
    fn run(&self, manager: &mut Manager, module: &mut Module) -> Result<bool, Error> {
        let mut count = 0;
        for id in module.defined_functions().collect::<Vec<_>>() {
            let attrs = module.function(id).attrs.function();
            if attrs.has(irkit_ir::AttrKind::OptNone) || attrs.string("no-jump-tables") == Some(b"true") {
                continue;
            }
            let Some(mut body) = module.take_body(id) else { continue };
            let (name, before) = (Symbol::new([b"switch.table.", module[id].name().as_bytes()].concat()), count);
            for block in body.blocks().filter(|&block| body[body.end(block)].op == Op::Switch).collect::<Vec<_>>() {
                if let Some(plan) = plan(module, &mut body, block) {
                    rewrite(module, &mut body, block, &plan, name);
                    count += 1;
                }
            }
            if count > before {
                remove_unreachable(&mut body, &mut Default::default());
                body.resolve_all();
            }
            module.set_body(id, body);
        }
        manager.count("tables made", count);
        Ok(count > 0)
    }
}

fn plan(module: &Module, body: &mut Body, block: Block) -> Option<Plan> {
    let switch = body.end(block);
    // The block from which a target arrives at the phis, and the block of those.
    let path = |body: &Body, target: Block| match body.first(target) {
        Some(jump) if body[jump].op == Op::Br => (target, body.target(jump, 0)),
        _ => (block, target),
    };
    let cases: Vec<(i64, Block)> =
        body.cases(switch).map(|case| Some((body.number(case.0)?, case.1))).collect::<Option<_>>()?;
    let (least, join) = (cases.iter().map(|case| case.0).min()?, path(body, cases[0].1).1);
    let len = usize::try_from(cases.iter().map(|case| case.0).max()?.checked_sub(least)?).ok()? + 1;
    if cases.len() < MIN_CASES || len > MAX_SPARSENESS * cases.len() || body.phis(join).next().is_none() {
        return None;
    }
    body.index_phis(join);
    let body = &*body;
    let is_storable = |&value: &Value| {
        let global = module.constants.as_global(value).map(|id| &module[id]);
        body.number(value).is_some() && !body.type_of(value).is_vector()
            || value == Value::NULL
            || value.is_constant() && body.type_of(value).is_float()
            || global.is_some_and(|it| it.thread_local.is_none() && it.dll_storage.is_none())
    };
    let column = |phi: Inst| {
        let entry = |target| {
            let (from, _) = Some(path(body, target)).filter(|it| it.1 == join)?;
            body.incoming_from(phi, from).filter(is_storable)
        };
        // Where the default cannot happen, any entry will do.
        let is_dead = |target| body.first(target).is_some_and(|inst| body[inst].op == Op::Unreachable);
        let filler = Some(body.target(switch, 1)).filter(|&default| !is_dead(default)).unwrap_or(cases[0].1);
        let mut entries = vec![entry(filler); len];
        cases.iter().for_each(|&(number, target)| entries[(number - least) as usize] = entry(target));
        entries.into_iter().collect::<Option<Vec<Value>>>()
    };
    Some(Plan { join, least, len, columns: body.phis(join).map(column).collect::<Option<_>>()? })
}

fn rewrite(module: &mut Module, body: &mut Body, block: Block, plan: &Plan, name: Symbol) {
    let switch = body.end(block);
    let (subject, default, lookup) = (body.operand(switch, 0), body.target(switch, 1), body.add_block_after(block));
    let mut builder = Builder::before(body, switch);
    let shifted = builder.binary_int(BinaryOp::Sub, subject, plan.least);
    let is_inside = builder.icmp_int(IntPredicate::Ule, shifted, plan.len as i64 - 1);
    builder.switch_to(lookup);
    let index = builder.resize(shifted, index_type(module, Type::PTR), false);
    for (phi, entries) in phis(builder.body, plan.join).into_iter().zip(&plan.columns) {
        let mut value = entries[0];
        if entries.iter().any(|&entry| entry != value) {
            let element = builder.type_of(value);
            let (ty, align) = (Type::array(element, plan.len as u64), module.data_layout.abi_align(element));
            let variable = Variable {
                initializer: Some(module.constants.aggregate(ty, entries)),
                constant: true,
                ..Variable::default()
            };
            let mut table = Global::new(name, ty, GlobalKind::Variable(variable));
            (table.linkage, table.unnamed_addr, table.align) =
                (Linkage::Private, Some(UnnamedAddr::Global), Some(align));
            let table = module.add_global(table);
            let address = builder.gep(element, module.address_of(table), &[index]);
            value = builder.load(element, address, align);
        }
        builder.body.add_incoming(phi, value, lookup);
    }
    builder.br(plan.join);
    body.successors(block)
        .skip(1)
        .collect::<Vec<_>>()
        .into_iter()
        .for_each(|target| body.remove_phi_edge(target, block));
    body.set_attachments(switch, &[]);
    body.redefine(switch, Op::CondBr, &[is_inside, lookup.into(), default.into()]);
}

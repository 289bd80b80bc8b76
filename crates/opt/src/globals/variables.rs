//! The core of `globalopt`: a local variable that is never written is a constant, and one that is never read needs no
//! stores.

use irkit_ir::entity::Table;
use irkit_ir::{Body, GlobalId, Inst, ModRef, Module, Op, Value};

use super::allocations;
use crate::analysis::address::Roots;
use crate::analysis::alias::Transfer;
use crate::analysis::effects;
use crate::{Error, Manager, ModulePass};

pub struct OptimizeVariables;

/// What one operand of an instruction, an address, is used for. Everything, if it may be kept.
fn usage(module: &Module, body: &Body, inst: Inst, index: usize) -> ModRef {
    match (body[inst].op, index) {
        (Op::Load(access), _) if access.is_plain() => ModRef::READ,
        (Op::Store(access), 1) if access.is_plain() => ModRef::WRITE,
        (Op::GetElementPtr(_), 0) | (Op::ICmp(_), _) => ModRef::empty(),
        (Op::Call(_), 1) if Transfer::of(module, body, inst).is_some() => ModRef::WRITE,
        (Op::Call(_), 1..) => {
            let call = body
                .call(inst)
                .filter(|it| index <= it.arguments.len() && effects::forgets_argument(module, it, index - 1));
            call.map_or(ModRef::all(), |call| {
                effects::argument_access(module, &call, index - 1, ModRef::all()) | ModRef::READ
            })
        }
        _ => ModRef::all(),
    }
}

/// An instruction that does nothing but write a global: the global, the function, and the instruction.
pub(super) type Write = (GlobalId, GlobalId, Inst);

/// What is done with each global anywhere in the module.
fn survey(module: &Module) -> (Table<GlobalId, ModRef>, Vec<Write>) {
    let constants = &module.constants;
    let mut uses: Table<GlobalId, ModRef> = Table::filled(module.global_bound(), ModRef::empty());
    let mut writes: Vec<Write> = Vec::new();
    for (id, global) in module.globals() {
        global.operands().for_each(|value| constants.visit_globals(value, &mut |named| uses[named] = ModRef::all()));
        let Some(body) = module.body(id) else { continue };
        let mut roots = Roots::default();
        for inst in body.all_insts() {
            let may_name = |value: &Value| {
                value.as_inst().map_or(value.is_constant(), |it| matches!(body[it].op, Op::GetElementPtr(_)))
            };
            for (index, &value) in body.operands(inst).iter().enumerate().filter(|it| may_name(it.1)) {
                let base = roots.of(body, value);
                let target = constants.as_global(base);
                if let Some(target) = target {
                    let usage = usage(module, body, inst, index);
                    uses[target] |= usage;
                    writes.extend((usage == ModRef::WRITE).then_some((target, id, inst)));
                }
                // A global that is not the base of an address, but hides in a constant, may go anywhere.
                if value.as_pooled().is_some() {
                    let mut spare = target;
                    constants.visit_globals(value, &mut |named| {
                        if spare.take_if(|it| *it == named).is_none() {
                            uses[named] = ModRef::all();
                        }
                    });
                }
            }
        }
    }
    (uses, writes)
}

impl ModulePass for OptimizeVariables {
    fn run(&self, manager: &mut Manager, module: &mut Module) -> Result<bool, Error> {
        let (uses, mut writes) = survey(module);
        let is_own = |module: &Module, id: GlobalId| {
            let global = &module[id];
            global.linkage.is_local()
                && global.section.is_empty()
                && global.as_variable().is_some_and(|it| !it.constant && !it.externally_initialized)
        };
        writes.retain(|&(target, ..)| is_own(module, target));
        let (pointers, mut writes): (Vec<Write>, Vec<Write>) =
            writes.into_iter().partition(|write| module[write.0].value_type.is_pointer());
        // A pointer that is only stored may be what keeps a leak checker quiet, so those stores stay.
        writes.retain(|&(target, ..)| uses[target] == ModRef::WRITE);
        for &(_, function, inst) in &writes {
            if let Some(body) = module.body_mut(function) {
                body.remove(inst);
            }
        }
        let mut edited: Vec<GlobalId> = writes.iter().map(|write| write.1).collect();
        edited.dedup();
        edited.into_iter().for_each(|id| module.body_mut(id).into_iter().for_each(Body::resolve_all));
        let fixed: Vec<GlobalId> = module
            .globals()
            .map(|it| it.0)
            .filter(|&id| is_own(module, id) && !uses[id].contains(ModRef::WRITE))
            .collect();
        for &id in &fixed {
            if let Some(variable) = module[id].as_variable_mut() {
                variable.constant = true;
            }
        }
        let allocations = allocations::make_static(module, &pointers);
        manager.count("allocations made static", allocations);
        manager.count("variables made constant", fixed.len());
        manager.count("stores removed", writes.len());
        Ok(!fixed.is_empty() || !writes.is_empty() || allocations > 0)
    }
}

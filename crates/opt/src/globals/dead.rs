//! `globaldce` and `constmerge`: globals that nothing needs, and constants that are there twice.

use irkit_ir::entity::{Lists, Table};
use irkit_ir::{ComdatId, GlobalId, Inst, MetadataOperand, Module, UnnamedAddr, Value};
use rustc_hash::FxHashMap;

use super::{count_references, pinned, visit_references};
use crate::analysis::address::constant_content;
use crate::{Error, Manager, ModulePass};

pub struct DeadGlobals;

impl ModulePass for DeadGlobals {
    fn run(&self, manager: &mut Manager, module: &mut Module) -> Result<bool, Error> {
        let members: Vec<(ComdatId, GlobalId)> =
            module.globals().filter_map(|(id, it)| Some((it.comdat?, id))).collect();
        let mut groups = Lists::default();
        groups.rebuild(module.comdats.len(), members.iter().copied());
        let is_root = |global: &irkit_ir::Global| !global.is_declaration() && !global.linkage.is_discardable();
        let mut work: Vec<GlobalId> = module.globals().filter(|(_, global)| is_root(global)).map(|it| it.0).collect();
        let mut is_live = Table::filled(module.global_bound(), false);
        while let Some(id) = work.pop() {
            if !std::mem::replace(&mut is_live[id], true) {
                visit_references(module, id, |named| work.extend((!is_live[named]).then_some(named)));
                work.extend(module[id].comdat.into_iter().flat_map(|comdat| &groups[comdat]));
            }
        }
        let dead: Vec<GlobalId> = module.globals().map(|it| it.0).filter(|&id| !is_live[id]).collect();
        remove_globals(module, &dead);
        manager.count("globals removed", dead.len());
        Ok(!dead.is_empty())
    }
}

/// `strip-dead-prototypes`
pub struct DeadDeclarations;

impl ModulePass for DeadDeclarations {
    fn run(&self, manager: &mut Manager, module: &mut Module) -> Result<bool, Error> {
        let references = count_references(module);
        let declared = module.globals().filter(|(_, global)| global.is_declaration()).map(|it| it.0);
        let dead: Vec<GlobalId> = declared.filter(|&id| references[id] == 0).collect();
        remove_globals(module, &dead);
        manager.count("declarations removed", dead.len());
        Ok(!dead.is_empty())
    }
}

/// Removes globals that only debug records still name, since those keep nothing alive.
pub fn remove_globals(module: &mut Module, dead: &[GlobalId]) {
    dead.iter().for_each(|&id| module.remove_global(id));
    let is_live: Table<GlobalId, bool> =
        (0..module.global_bound()).map(|index| module.global(GlobalId::new(index)).is_some()).collect();
    let constants = module.constants.clone();
    for id in module.defined_functions().filter(|_| !dead.is_empty()).collect::<Vec<_>>() {
        let Some(body) = module.body_mut(id).filter(|body| body.has_debug_records()) else { continue };
        for inst in (0..body.inst_bound()).map(Inst::new) {
            if body.debug_records(inst).is_empty() {
                continue;
            }
            let operands = body.debug_records_mut(inst).iter_mut().flat_map(|record| record.operands.iter_mut());
            for value in operands.flat_map(MetadataOperand::values_mut).filter(|value| value.is_constant()) {
                let mut is_gone = false;
                constants.visit_globals(*value, &mut |named| is_gone |= !is_live[named]);
                if is_gone {
                    *value = constants.poison(constants.type_of(*value));
                }
            }
        }
    }
}

pub struct MergeConstants;

impl ModulePass for MergeConstants {
    fn run(&self, manager: &mut Manager, module: &mut Module) -> Result<bool, Error> {
        let (pinned, mut first, mut heirs) =
            (pinned(module), FxHashMap::default(), FxHashMap::<Value, Value>::default());
        let mut gone = Vec::new();
        for (id, global) in module.globals() {
            let is_plain = global.section.is_empty()
                && global.comdat.is_none()
                && global.thread_local.is_none()
                && global.attachments.is_empty();
            if is_plain
                && global.linkage.is_local()
                && global.unnamed_addr == Some(UnnamedAddr::Global)
                && !pinned.contains(&id)
                && let Some(content) = constant_content(module, module.address_of(id))
                && let kept = *first.entry((content, global.align, global.address_space)).or_insert(id)
                && kept != id
            {
                heirs.insert(module.address_of(id), module.address_of(kept));
                gone.push(id);
            }
        }
        if !gone.is_empty() {
            module.rewrite_constants(|value| heirs.get(&value).copied());
        }
        gone.iter().for_each(|&id| module.remove_global(id));
        manager.count("constants merged", gone.len());
        Ok(!gone.is_empty())
    }
}

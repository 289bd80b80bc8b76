//! Passes over the globals of a module.

mod allocations;
mod arguments;
mod dead;
mod promotion;
mod variables;

use std::hash::BuildHasher;

use irkit_ir::entity::Table;
use irkit_ir::{GlobalId, Linkage, Module, Value, Visibility};
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::simplify::{declared_attributes, is_builtin};
use crate::{Error, Manager, ModulePass};

pub(crate) use arguments::Closed;
pub use arguments::{ConstantArguments, DeadArguments};
pub use dead::{DeadDeclarations, DeadGlobals, MergeConstants, remove_globals};
pub use promotion::PromoteArguments;
pub use variables::OptimizeVariables;

/// Visits each global that a global names, in its own operands or in its body.
fn visit_references(module: &Module, id: GlobalId, mut visit: impl FnMut(GlobalId)) {
    module[id].operands().for_each(|value| module.constants.visit_globals(value, &mut visit));
    let Some(body) = module.body(id) else { return };
    body.all_insts().for_each(|inst| visit_named(module, body.operands(inst), &mut visit));
}

/// Visits each global that some operands name.
#[inline(always)]
pub(crate) fn visit_named(module: &Module, operands: &[Value], visit: &mut impl FnMut(GlobalId)) {
    for &value in operands.iter().filter(|value| value.is_constant() & value.as_small_int().is_none()) {
        match module.constants.has_external(value) {
            true => module.callee(value).and_then(|callee| callee.id).into_iter().for_each(&mut *visit),
            false => module.constants.visit_globals(value, visit),
        }
    }
}

/// How often each global is named.
pub fn count_references(module: &Module) -> Table<GlobalId, u32> {
    let mut counts = Table::filled(module.global_bound(), 0);
    module.globals().for_each(|(id, _)| visit_references(module, id, |named| counts[named] += 1));
    counts
}

/// The globals in `llvm.used` and `llvm.compiler.used`, which must stay as they are.
fn pinned(module: &Module) -> FxHashSet<GlobalId> {
    let mut found = FxHashSet::default();
    for list in [&b"llvm.used"[..], b"llvm.compiler.used"].into_iter().filter_map(|name| module.find(name)) {
        visit_references(module, list, |id| _ = found.insert(id));
    }
    found
}

/// `inferattrs`: gives declarations of the C library's functions their attributes.
pub struct LibraryAttributes;

impl ModulePass for LibraryAttributes {
    fn run(&self, _: &mut Manager, module: &mut Module) -> Result<bool, Error> {
        // A caller that does not take a function for the library's would believe its attributes all the same.
        let callers: FxHashSet<_> = module.defined_functions().map(|id| module.function(id).attrs.function()).collect();
        let declining: Vec<_> = callers
            .into_iter()
            .filter(|set| set.strings().iter().any(|it| it.0.as_bytes().starts_with(b"no-builtin")))
            .collect();
        let is_trusted =
            |name: &[u8]| declining.iter().all(|&set| str::from_utf8(name).is_ok_and(|name| is_builtin(set, name)));
        let functions = module
            .globals()
            .filter(|(_, global)| global.as_function().is_some() && is_trusted(global.name().as_bytes()));
        let found: Vec<_> = functions.filter_map(|(id, _)| Some((id, declared_attributes(module, id)?))).collect();
        Ok(found.into_iter().fold(false, |changed, (id, attrs)| {
            changed | (std::mem::replace(&mut module.function_mut(id).attrs, attrs) != attrs)
        }))
    }
}

/// `internalize`: makes every definition local, other than those named here.
pub struct Internalize(pub Vec<String>);

impl ModulePass for Internalize {
    fn run(&self, _: &mut Manager, module: &mut Module) -> Result<bool, Error> {
        let pinned = pinned(module);
        let stays = |id: GlobalId| {
            let (global, name) = (&module[id], module[id].name());
            global.is_declaration()
                || matches!(global.linkage, Linkage::AvailableExternally | Linkage::Appending)
                || global.dll_storage.is_some()
                || name.as_bytes().starts_with(b"llvm.")
                || self.0.iter().any(|kept| name.is(kept))
                || pinned.contains(&id)
        };
        let kept_groups: FxHashSet<_> =
            module.globals().filter(|&(id, _)| stays(id)).filter_map(|(_, it)| it.comdat).collect();
        let goes = |global: &irkit_ir::Global| {
            !global.linkage.is_local() && global.comdat.is_none_or(|it| !kept_groups.contains(&it))
        };
        let chosen: Vec<GlobalId> =
            module.globals().filter(|&(id, global)| goes(global) && !stays(id)).map(|it| it.0).collect();
        for &id in &chosen {
            let global = &mut module[id];
            (global.linkage, global.visibility, global.comdat) = (Linkage::Internal, Visibility::Default, None);
        }
        Ok(!chosen.is_empty())
    }
}

/// `elim-avail-extern`: drops the bodies that were there only to be inlined.
pub struct DropAvailable;

impl ModulePass for DropAvailable {
    fn run(&self, _: &mut Manager, module: &mut Module) -> Result<bool, Error> {
        let is_spare = |&id: &GlobalId| {
            module[id].linkage == Linkage::AvailableExternally
                && module.body(id).is_some_and(|body| body.labels().is_empty())
        };
        let chosen: Vec<GlobalId> = module.defined_functions().filter(is_spare).collect();
        chosen.iter().for_each(|&id| module.make_declaration(id));
        Ok(!chosen.is_empty())
    }
}

/// `name-anon-globals`. The names hold a hash of the module's public names, so that they differ from those of others.
pub struct NameGlobals;

impl ModulePass for NameGlobals {
    fn run(&self, _: &mut Manager, module: &mut Module) -> Result<bool, Error> {
        let public = module.globals().filter(|(_, global)| !global.is_declaration() && !global.linkage.is_local());
        let hash = FxBuildHasher.hash_one(public.map(|(_, global)| global.name().as_bytes()).collect::<Vec<_>>());
        let unnamed: Vec<GlobalId> = module.globals().filter(|it| it.1.name().is_empty()).map(|it| it.0).collect();
        for (number, &id) in unnamed.iter().enumerate() {
            module.rename(id, irkit_ir::Symbol::new(format!("anon.{hash:016x}.{number}")));
        }
        Ok(!unnamed.is_empty())
    }
}

/// `strip-debug`, and with `names` also `strip`, which drops the names that no linker needs.
pub struct Strip {
    pub names: bool,
}

impl ModulePass for Strip {
    fn run(&self, _: &mut Manager, module: &mut Module) -> Result<bool, Error> {
        let had_any = irkit_upgrade::strip_debug_info(module);
        let pinned = pinned(module);
        for id in module.globals().filter(|_| self.names).map(|it| it.0).collect::<Vec<_>>() {
            module.body_mut(id).into_iter().for_each(irkit_ir::Body::clear_names);
            if module[id].linkage.is_local() && module[id].comdat.is_none() && !pinned.contains(&id) {
                module.rename(id, irkit_ir::Symbol::EMPTY);
            }
        }
        Ok(had_any || self.names)
    }
}

//! Splitting a module in two parts that link again: the chosen definitions, and all the others.
//!
//! Both parts make local globals external and hidden, and `linkonce` ones weak, since the other part may need them.

use irkit_ir::{Constant, GlobalId, Linkage, Module, Visibility};
use rustc_hash::FxHashSet;

use crate::references::References;

/// Keeps only the chosen definitions, and declarations of what they use.
pub fn extract(module: &mut Module, chosen: &FxHashSet<GlobalId>) {
    module.inline_asm.clear();
    split(module, |id| !chosen.contains(&id));
}

/// Replaces the chosen definitions by declarations.
pub fn delete(module: &mut Module, chosen: &FxHashSet<GlobalId>) {
    split(module, |id| chosen.contains(&id));
}

/// Adds the functions that the chosen ones call directly, and those that these call.
pub fn with_callees(module: &Module, chosen: &mut FxHashSet<GlobalId>) {
    let mut pending: Vec<GlobalId> = chosen.iter().copied().collect();
    while let Some(id) = pending.pop() {
        let Some(body) = module.body(id) else { continue };
        let callees = body.all_insts().filter_map(|inst| module.callee(body.call(inst)?.callee)?.id);
        pending.extend(callees.filter(|&callee| chosen.insert(callee)));
    }
}

fn split(module: &mut Module, is_dropped: impl Fn(GlobalId) -> bool) {
    let ids: Vec<GlobalId> = module.globals().map(|(id, _)| id).collect();
    for &id in &ids {
        let global = &mut module[id];
        if global.linkage.is_local() {
            (global.linkage, global.visibility) = (Linkage::External, Visibility::Hidden);
        }
        global.linkage = match global.linkage {
            Linkage::LinkOnceAny => Linkage::WeakAny,
            Linkage::LinkOnceOdr => Linkage::WeakOdr,
            other => other,
        };
        if is_dropped(id) && !global.is_declaration() {
            module.make_declaration(id);
        }
    }
    replace_addresses_of_lost_blocks(module);
    let (mut references, mut used) = (References::new(module), FxHashSet::default());
    ids.iter().for_each(|&id| references.visit(id, |other| _ = used.insert(other)));
    for id in ids {
        if module[id].is_declaration() && !used.contains(&id) {
            module.remove_global(id);
        }
    }
}

/// The address of a block that is gone is only known not to be null.
fn replace_addresses_of_lost_blocks(module: &mut Module) {
    let (defined, constants): (FxHashSet<GlobalId>, _) =
        (module.defined_functions().collect(), module.constants.clone());
    module.rewrite_constants(|value| match *constants.pooled(value)? {
        Constant::BlockAddress { function, ty, .. } if !defined.contains(&function) => {
            let one = constants.int(irkit_ir::Type::I32, 1);
            Some(constants.expr(irkit_ir::Op::Cast(irkit_ir::CastOp::IntToPtr), irkit_ir::Flags::empty(), ty, &[one]))
        }
        _ => None,
    });
}

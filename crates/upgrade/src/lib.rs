//! Rewrites of older IR into that of LLVM 22, shared by the text and bitcode readers. Internal to irkit, with no
//! stable API.
//!
//! [`upgrade`] does everything to a module that holds its bodies. A reader that streams the bodies of a current module
//! makes an [`Upgrader`] once the globals are read, and hands it each body.
//!
//! The input has not been verified, so a rewrite that does not fit leaves things as they are for the verifier to name.

mod ancient;
mod arc;
mod attributes;
mod calls;
mod debug_info;
mod expressions;
mod fold;
mod globals;
mod intrinsics;
mod metadata;
mod old_calls;

use std::fmt;

pub use arc::upgrade_arc_runtime;
pub use attributes::upgrade_function_attributes;
pub use debug_info::{drop_unusable_debug_info, strip_debug_info, why_debug_info_is_unusable};
pub use intrinsics::{complete_intrinsics, complete_old_intrinsics};
use irkit_ir::entity::Table;
use irkit_ir::{Body, CastOp, GlobalId, Inst, Module, Op, Symbol};
pub use old_calls::typed_arguments;
use rustc_hash::{FxHashMap, FxHashSet};

/// How much of a module may be out of date.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Age {
    /// It has opaque pointers. Only what LLVM 22 still accepts is rewritten, so that what it refuses stays wrong.
    Current,
    /// It has typed pointers, and may be from any release since 2.8.
    Old,
}

/// Something that LLVM 22 has no way to say.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    /// The global that has it.
    pub global: GlobalId,
    pub message: String,
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// Upgrades a module and the bodies that it holds, and declares what they call. Debug information is left to
/// [`drop_unusable_debug_info`], which needs valid bodies.
pub fn upgrade(module: &mut Module, age: Age) -> Result<(), Error> {
    if age == Age::Old {
        module.declare_externals();
        ancient::upgrade(module);
        globals::upgrade_old(module);
        old_calls::upgrade(module);
        edit_bodies(module, |_, _, body| sink_early_casts(body));
        metadata::upgrade_tbaa_roots(module);
    }
    let upgrader = Upgrader::for_age(module, age)?;
    edit_bodies(module, |module, _, body| upgrader.upgrade_body(module, body));
    upgrader.finish(module);
    Ok(())
}

/// An old `opt` verified only its result, so an input could have a cast above the value that it casts.
fn sink_early_casts(body: &mut Body) {
    let mut seen = Table::filled(body.inst_bound(), false);
    for inst in body.all_insts().collect::<Vec<_>>() {
        seen[inst] = true;
        if let (Op::Cast(CastOp::BitCast), &[source]) = (body[inst].op, body.operands(inst))
            && let Some(source) = source.as_inst().filter(|&source| seen.get(source) == Some(&false))
            && body.block_of(source) == body.block_of(inst)
            && body.next(source).is_some()
        {
            body.move_to(body.after(source), inst);
        }
    }
}

/// Visits each body that the module holds, beside the rest of the module.
fn edit_bodies(module: &mut Module, mut edit: impl FnMut(&mut Module, GlobalId, &mut Body)) {
    for id in module.defined_functions().collect::<Vec<_>>() {
        if let Some(mut body) = module.take_body(id) {
            edit(module, id, &mut body);
            module.set_body(id, body);
        }
    }
}

/// What remains to be done to each body of a module whose globals have been upgraded.
pub struct Upgrader {
    age: Age,
    /// By the declaration that a call names. A name may have passed to a new declaration before the call was read.
    rewrites: FxHashMap<GlobalId, intrinsics::Rewrite>,
    /// Declarations that go if nothing calls them in the end.
    provisional: Vec<GlobalId>,
    tbaa: Symbol,
}

impl Upgrader {
    /// Upgrades all but the bodies of a module of [`Age::Current`].
    pub fn new(module: &mut Module) -> Result<Self, Error> {
        Self::for_age(module, Age::Current)
    }

    fn for_age(module: &mut Module, age: Age) -> Result<Self, Error> {
        let mut upgrader =
            Self { age, rewrites: FxHashMap::default(), provisional: Vec::new(), tbaa: Symbol::new("tbaa") };
        upgrader.upgrade_declarations(module);
        globals::upgrade_initializers(module, age)?;
        metadata::upgrade_module_flags(module, age);
        Ok(upgrader)
    }

    /// Afterwards the body may call a [`Constant::External`](irkit_ir::Constant::External).
    pub fn upgrade_body(&self, module: &Module, body: &mut Body) {
        let mut expander = expressions::Expander::new(module, self.age);
        let mut next_block = body.blocks().next();
        while let Some(block) = next_block {
            let mut next = body.first(block);
            while let Some(inst) = next {
                next = body.next(inst);
                if body.operands(inst).iter().any(|&operand| expander.is_removed(operand)) {
                    expander.expand_operands(body, inst);
                }
                self.upgrade_inst(module, body, inst);
            }
            next_block = body.next_block(block);
        }
        body.resolve_all();
        expander.clean_debug_values(body);
    }

    /// Like [`upgrade_body`](Self::upgrade_body), for a reader that knows that the body has no removed expressions,
    /// and that these are all its calls and instructions with attachments, the calls in order.
    pub fn upgrade_insts(&self, module: &Module, body: &mut Body, insts: &[Inst]) {
        insts.iter().for_each(|&inst| self.upgrade_inst(module, body, inst));
        body.resolve_all();
    }

    #[inline]
    fn upgrade_inst(&self, module: &Module, body: &mut Body, inst: Inst) {
        if !body.attachments(inst).is_empty() {
            metadata::upgrade_attachments(self, module, body, inst);
        }
        if self.age == Age::Old {
            attributes::upgrade_call(body, inst);
            expressions::upgrade_cast(body, inst);
        }
        if body[inst].op.call_site().is_some() {
            self.upgrade_call(module, body, inst);
        }
    }

    /// Once the module holds all its bodies: declares what they call, and removes the declarations that were replaced.
    pub fn finish(self, module: &mut Module) {
        for id in module.declare_externals() {
            intrinsics::reset_attributes(&mut module[id]);
        }
        remove_unused(module, self.provisional);
    }
}

/// Removes those of some declarations that no body and no initializer mentions.
fn remove_unused(module: &mut Module, candidates: impl IntoIterator<Item = GlobalId>) {
    let mut unused: FxHashSet<GlobalId> = candidates.into_iter().collect();
    if unused.is_empty() {
        return;
    }
    let bodies = module.defined_functions().filter_map(|id| module.body(id));
    let operands = bodies.flat_map(|body| body.all_insts().flat_map(|inst| body.operands(inst).iter().copied()));
    let held = module.globals().flat_map(|(_, global)| global.operands());
    let mut seen = FxHashSet::default();
    let mut pending: Vec<_> = operands.chain(held).filter(|value| value.is_constant() && seen.insert(*value)).collect();
    while let Some(constant) = pending.pop().and_then(|value| module.constants.get(value)) {
        constant.named_global().map(|id| unused.remove(&id));
        pending.extend(constant.operands().iter().filter(|&&operand| seen.insert(operand)));
    }
    unused.into_iter().for_each(|id| module.remove_global(id));
}

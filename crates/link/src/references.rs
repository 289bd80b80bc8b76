//! Which globals a global needs.

use irkit_ir::{GlobalId, Module, Value};
use rustc_hash::FxHashSet;

/// Finds the globals that the code and data of one module mention. Of metadata, only `!associated` keeps one alive.
pub struct References<'m> {
    module: &'m Module,
    seen: FxHashSet<Value>,
}

impl<'m> References<'m> {
    pub fn new(module: &'m Module) -> Self {
        Self { module, seen: FxHashSet::default() }
    }

    /// Visits what `id` mentions, except through constants that an earlier call has been through.
    pub fn visit(&mut self, id: GlobalId, mut visit: impl FnMut(GlobalId)) {
        let body = self.module.body(id).into_iter();
        let operands = body.flat_map(|body| body.all_insts().flat_map(|inst| body.operands(inst).iter().copied()));
        let associated = self.module[id].attachments.iter().filter(|attachment| attachment.kind.is("associated"));
        let associated =
            associated.filter_map(|attachment| self.module.metadata.fields(attachment.node).first()?.as_constant());
        let all = self.module[id].operands().chain(operands).chain(associated);
        let mut pending: Vec<Value> = all.filter(|value| value.is_constant() && self.seen.insert(*value)).collect();
        while let Some(constant) = pending.pop().and_then(|value| self.module.constants.get(value)) {
            constant.named_global().into_iter().for_each(&mut visit);
            pending.extend(constant.operands().iter().filter(|&&operand| self.seen.insert(operand)));
        }
    }
}

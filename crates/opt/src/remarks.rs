//! Remarks, which tell a user what a pass did to their code, or why it did not.

use std::fmt::{Arguments, Write};

use irkit_ir::{Field, Module, NodeId};

use crate::Context;

/// The passes that make remarks.
pub const REMARKING: [&str; 4] = ["inline", "loop-unroll", "loop-vectorize", "slp-vectorizer"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remark {
    /// Of `-pass-remarks`.
    Done,
    /// Of `-pass-remarks-missed`.
    Missed,
    /// Of `-pass-remarks-analysis`: the reason for a decision.
    Analysis,
}

fn field(module: &Module, node: NodeId, name: &str) -> Option<Field> {
    let node = module.metadata.get(node)?;
    node.fields.get(node.kind.field_index(name)?).copied()
}

fn place(module: &Module, location: NodeId) -> Option<String> {
    let file = field(module, field(module, location, "scope")?.as_node()?, "file")?.as_node()?;
    let name = field(module, file, "filename")?.as_string()?;
    let [line, column] =
        ["line", "column"].map(|key| field(module, location, key).and_then(Field::as_int).unwrap_or(0));
    Some(format!("{}:{line}:{column}", String::from_utf8_lossy(name.as_bytes())))
}

impl Context<'_> {
    pub(crate) fn wants_remark(&self, kind: Remark, pass: &'static str) -> bool {
        self.settings.remarks.contains(&(kind, pass))
    }

    /// Without debug information, a remark names its function instead of a line.
    pub(crate) fn remark(&self, kind: Remark, pass: &'static str, location: Option<NodeId>, text: Arguments) {
        if self.wants_remark(kind, pass) {
            let place = location.and_then(|location| place(self.module, location));
            let place = place.unwrap_or_else(|| format!("in '{}'", self.name_of(self.function)));
            _ = writeln!(self.remarks.borrow_mut(), "remark: {place}: {text}");
        }
    }

    pub(crate) fn name_of(&self, id: irkit_ir::GlobalId) -> std::borrow::Cow<'static, str> {
        String::from_utf8_lossy(self.module[id].name().as_bytes())
    }
}

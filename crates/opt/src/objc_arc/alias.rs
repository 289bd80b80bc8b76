//! The ARC alias analysis: a runtime call that returns its argument gives the same address, and one that releases
//! nothing touches none of the program's memory. The functions are for passes that do not know the runtime otherwise.

use irkit_ir::{Call, Global, Inst, ModRef, Module, Op, Value};

use super::code::Code;
use super::runtime::Kind;

/// The argument that a runtime call returns.
pub fn forwarded_argument(module: &Module, call: &Call) -> Option<Value> {
    Kind::of_call(module, call).filter(|kind| kind.forwards()).map(|_| call.arguments[0])
}

/// Whether this is a runtime call that neither reads nor writes the program's memory. It still has
/// effects, and must stay.
pub fn leaves_memory_alone(module: &Module, call: &Call) -> bool {
    Kind::of_call(module, call).is_some_and(|kind| kind.is_quiet() || kind == Kind::PoolPush)
}

#[derive(PartialEq)]
pub enum Alias {
    No,
    May,
    Must,
}

impl Code<'_, '_> {
    /// Whether two addresses of pointers are the same.
    pub fn alias(&self, first: Value, second: Value) -> Alias {
        if self.root(first) == self.root(second) {
            return Alias::Must;
        }
        let (first, second) = (self.base(first), self.base(second));
        let is_local = |base| matches!(self.op_of(base), Some(Op::Alloca(_)));
        let is_argument = |base| matches!(self.op_of(base), Some(Op::Argument(_)));
        let is_variable = |base| is_local(base) || self.global_at(base).and_then(Global::as_variable).is_some();
        let are_apart = is_variable(first) && is_variable(second)
            || is_local(first) && is_argument(second)
            || is_argument(first) && is_local(second);
        if first != second && are_apart && self.context.settings.alias_analyses.basic { Alias::No } else { Alias::May }
    }

    pub fn may_write_memory(&self, inst: Inst) -> bool {
        match self.body[inst].op {
            Op::Load(access) => !access.is_plain(),
            Op::Store(_) | Op::AtomicRmw(..) | Op::CmpXchg { .. } | Op::Fence { .. } | Op::VaArg => true,
            _ => self.body.call(inst).is_some_and(|call| {
                !leaves_memory_alone(self.module, &call)
                    && !self.is_debug_call(inst)
                    && self.call_memory(inst).anywhere().contains(ModRef::WRITE)
            }),
        }
    }
}

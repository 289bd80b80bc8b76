//! What an instruction may do to an object: release it, or need it to be alive.

use irkit_ir::{CastOp, Inst, MemoryEffects, ModRef, Op, Value};

use super::code::Code;
use super::provenance::Origins;
use super::runtime::Kind;

/// Intrinsics that neither release nor look into objects, whatever their attributes say. By name, after `llvm.`, as the
/// signatures of old releases differ.
#[rustfmt::skip]
const INERT_INTRINSICS: &[&str] = &[
    "addressofreturnaddress", "adjust.trampoline", "arc.annotation.", "dbg.", "eh.dwarf.cfa", "eh.typeid.for",
    "frameaddress", "init.trampoline", "invariant.", "lifetime.", "objc.arc.annotation.", "objectsize", "prefetch",
    "returnaddress", "stackprotector", "stackrestore", "stacksave", "va_copy", "va_end", "va_start",
];

/// Intrinsics that release nothing.
pub const MEMORY_INTRINSICS: &[&str] = &["memcpy", "memmove", "memset"];

/// The kind of an instruction that is no call of the runtime.
pub fn ordinary_kind(code: &Code, inst: Inst) -> Kind {
    let has_object = |operands: &[Value]| operands.iter().any(|&value| code.may_be_object(code.body.resolve(value)));
    let use_of = |operands: &[Value]| if has_object(operands) { Kind::Use } else { Kind::Inert };
    if let Some(call) = code.body.call(inst) {
        return match () {
            () if code.is_intrinsic_among(inst, INERT_INTRINSICS) => Kind::Inert,
            () if code.is_intrinsic_among(inst, MEMORY_INTRINSICS) => Kind::Use,
            () if !code.call_memory(inst).anywhere().contains(ModRef::WRITE) => use_of(call.arguments),
            () if has_object(call.arguments) => Kind::CallWithObjects,
            () => Kind::Call,
        };
    }
    let operands = code.body.operands(inst);
    match code.body[inst].op {
        // A copy of a pointer is related to it, so its own uses count instead.
        Op::Cast(CastOp::BitCast) | Op::GetElementPtr(_) | Op::Select | Op::Phi => Kind::Inert,
        // Who returns an object has arranged for it to outlive the function's releases.
        Op::Ret | Op::IndirectBr | Op::VaArg => Kind::Inert,
        // A comparison with a constant does not care whether the object is alive.
        Op::ICmp(_) => use_of(&operands[1..]),
        _ => use_of(operands),
    }
}

impl Code<'_, '_> {
    pub fn is_intrinsic_among(&self, inst: Inst, names: &[&str]) -> bool {
        let intrinsic = self.callee_name(inst).strip_prefix(b"llvm.");
        intrinsic.is_some_and(|intrinsic| names.iter().any(|name| intrinsic.starts_with(name.as_bytes())))
    }

    pub fn call_memory(&self, inst: Inst) -> MemoryEffects {
        let call = self.body.call(inst).filter(|_| self.attached_kind(inst).is_none());
        call.map_or(MemoryEffects::ANY, |call| self.module.call_memory(&call))
    }

    fn passes(&self, inst: Inst, object: &Origins) -> bool {
        self.body.call(inst).is_some_and(|call| call.arguments.iter().any(|&value| self.may_refer_to(value, object)))
    }

    /// Releasing any object may free it, which may release any other.
    pub fn may_release(&self, inst: Inst, object: &Origins) -> bool {
        match self.kind(inst) {
            Kind::Use | Kind::Inert | Kind::Lock | Kind::PoolPush => false,
            Kind::Call | Kind::CallWithObjects => {
                let beyond_arguments = self.call_memory(inst).with(MemoryEffects::ARGUMENT, ModRef::empty());
                beyond_arguments != MemoryEffects::NONE || self.passes(inst, object)
            }
            kind => !kind.is_quiet(),
        }
    }

    pub fn may_change_count(&self, inst: Inst, object: &Origins) -> bool {
        self.kind(inst).is_retain() || self.kind(inst).is_fused() || self.may_release(inst, object)
    }

    /// The operands whose objects must be alive. Storing a pointer only copies it.
    fn needed_operands(&self, inst: Inst) -> &[Value] {
        match (self.kind(inst), self.body.call(inst)) {
            (Kind::Inert | Kind::Call | Kind::KeepValue | Kind::PoolPush | Kind::PoolPop, _) => &[],
            (_, Some(call)) => call.arguments,
            _ if matches!(self.body[inst].op, Op::Store(_)) => &self.body.operands(inst)[1..],
            _ => self.body.operands(inst),
        }
    }

    pub fn may_use(&self, inst: Inst, object: &Origins) -> bool {
        let is_store = matches!(self.body[inst].op, Op::Store(_));
        let mut operands = self.needed_operands(inst).iter();
        operands.any(|&operand| self.may_refer_to(if is_store { self.base(operand) } else { operand }, object))
    }

    /// Whether an instruction certainly needs this root.
    pub fn uses_directly(&self, inst: Inst, root: Value) -> bool {
        self.needed_operands(inst).iter().any(|&operand| self.base(operand) == root)
    }

    /// Whether an instruction needs an object to which the function may own no reference. Whatever keeps that one alive
    /// may go with any other object, so no release moves above the instruction.
    pub fn borrows(&self, inst: Inst) -> bool {
        let is_loaded =
            |&operand: &Value| self.may_be_object(self.body.resolve(operand)) && self.may_be_loaded(operand);
        match self.kind(inst) {
            Kind::Release | Kind::Autorelease | Kind::AutoreleaseResult => false,
            kind if kind.is_retain() || kind.is_fused() => true,
            _ => self.needed_operands(inst).iter().any(is_loaded),
        }
    }

    /// Whether an instruction other than a runtime call may need some object.
    pub fn uses_any_object(&self, inst: Inst) -> bool {
        matches!(self.kind(inst), Kind::Use | Kind::CallWithObjects | Kind::KeepAlive | Kind::Lock)
    }
}

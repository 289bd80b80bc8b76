//! Constants. Each is checked once, however many places use it.

use super::{Check, operations};
use crate::entity::Table;
use crate::{Constant, ConstantId, Global, GlobalId, GlobalKind, Module, Type, TypeKind, Value};

pub(super) struct ConstantChecker<'m> {
    module: &'m Module,
    valid: Table<ConstantId, bool>,
}

/// Arrays that the linker reads, and that the program may not use.
const LINKER_LISTS: [&str; 4] = ["llvm.used", "llvm.compiler.used", "llvm.global_ctors", "llvm.global_dtors"];

pub(super) fn has_reserved_name(global: &Global) -> bool {
    global.name().as_bytes().starts_with(b"llvm.")
}

impl<'m> ConstantChecker<'m> {
    pub(super) fn new(module: &'m Module) -> Self {
        Self { module, valid: Table::default() }
    }

    /// Checks a constant that is used as a value, and not called.
    #[inline]
    pub(super) fn check(&mut self, value: Value) -> Check {
        if value.as_small_int().is_some() {
            return Ok(());
        }
        match value.as_pooled() {
            Some(id) if self.valid.get(id) == Some(&true) => Ok(()),
            Some(id) => self.check_pooled(value).map(|()| *self.valid.entry(id) = true),
            None => self.module.constants.as_global(value).map_or(Ok(()), |id| self.check_address(id).map(drop)),
        }
    }

    fn check_address(&self, id: GlobalId) -> Check<&'m Global> {
        let Some(global) = self.module.global(id) else { bail!("a global that was removed is still used") };
        if has_reserved_name(global) {
            let name = global.name();
            ensure!(global.as_function().is_none(), "the intrinsic @{name} can only be called");
            ensure!(!LINKER_LISTS.iter().any(|list| name.is(list)), "@{name} is for the linker and cannot be used");
        }
        Ok(global)
    }

    fn check_pooled(&mut self, value: Value) -> Check {
        let constants = &*self.module.constants;
        let Some(constant) = constants.pooled(value) else { return Ok(()) };
        for &operand in constant.operands() {
            ensure!(operand.is_constant(), "a constant holds a value of a function");
            self.check(operand)?;
        }
        let (ty, type_of) = (constants.type_of(value), |value| constants.type_of(value));
        if let Some(id) = constant.named_global() {
            let global = self.check_address(id)?;
            ensure!(ty == global.pointer_type(), "@{} is {}, not {ty}", global.name(), global.pointer_type());
        }
        match constant {
            Constant::Float { .. } => ensure!(ty.is_float(), "a floating-point constant cannot be {ty}"),
            Constant::Zero(_) | Constant::Undef(_) | Constant::Poison(_) => {
                ensure!(ty.is_value(), "there is no constant of type {ty}")
            }
            Constant::Splat { element, .. } => {
                ensure!(ty.is_vector() && ty.scalar() == type_of(*element), "the lanes do not fit {ty}")
            }
            Constant::Aggregate { elements, .. } => {
                let count = elements.len();
                ensure!(ty.member_count() == Some(count as u64), "a constant of type {ty} has {count} elements");
                ensure!(!(ty.is_vector() && ty.is_scalable()), "the lanes of a scalable vector cannot be listed");
                for (index, element) in elements.iter().map(|&element| type_of(element)).enumerate() {
                    ensure!(ty.member(index as u64) == Some(element), "element {index} of {ty} cannot be {element}");
                }
            }
            Constant::BlockAddress { function, .. } => {
                let is_defined = self.module[*function].as_function().is_some_and(|function| function.defined);
                ensure!(is_defined, "blockaddress needs a function with a body");
            }
            Constant::DsoLocalEquivalent { global, .. } => {
                let global = &self.module[*global];
                let fits = global.value_type.is_function() && !matches!(global.kind, GlobalKind::Variable(_));
                ensure!(fits, "dso_local_equivalent needs a function");
            }
            Constant::PtrAuth { operands, .. } => self.check_signed_pointer(ty, **operands)?,
            Constant::Expr(expr) => {
                ensure!(expr.op.is_constant_expression(), "{} is no longer a constant expression", expr.op.name());
                operations::check_flags(expr.op, expr.flags, ty)?;
                operations::check_pure(self.module, expr.op, ty, &expr.operands, type_of)?;
            }
            Constant::InlineAsm(_) => bail!("inline assembly can only be called"),
            _ => {}
        }
        Ok(())
    }

    fn check_signed_pointer(&self, ty: Type, [pointer, key, number, address, symbol]: [Value; 5]) -> Check {
        let constants = &self.module.constants;
        let is_number = |value, ty| constants.type_of(value) == ty && constants.as_u64(value).is_some();
        ensure!(ty.is_pointer() && constants.type_of(pointer) == ty, "ptrauth signs a pointer of its own type");
        ensure!(is_number(key, Type::I32), "the key of ptrauth must be an i32 number");
        ensure!(is_number(number, Type::I64), "the discriminator of ptrauth must be an i64 number");
        ensure!(constants.type_of(address).is_pointer(), "the address discriminator of ptrauth must be a pointer");
        let is_symbol = constants.is_zero(symbol) || constants.as_global(symbol).is_some();
        ensure!(is_symbol && constants.type_of(symbol).is_pointer(), "a deactivation symbol must be a global or null");
        Ok(())
    }
}

/// Whether a type holds a target's own type that cannot be stored in a global, or else on the stack.
pub(super) fn holds_unstorable(ty: Type, in_global: bool) -> bool {
    match ty.kind() {
        TypeKind::Target(target) => {
            let name = target.name.as_bytes();
            let anywhere = [&b"spirv."[..], b"dx."].iter().any(|prefix| name.starts_with(prefix));
            let on_stack = [&b"aarch64.svcount"[..], b"riscv.vector.tuple", b"llvm.test.vectorelement"].contains(&name);
            !(anywhere || if in_global { name == b"amdgcn.named.barrier" } else { on_stack })
        }
        TypeKind::Array { element, .. } => holds_unstorable(element, in_global),
        // Shared parts would make a full search exponential in the depth, and real modules need no more than this.
        TypeKind::Struct(_) => ty.depth() <= 3 && ty.parts().any(|part| holds_unstorable(part, in_global)),
        _ => false,
    }
}

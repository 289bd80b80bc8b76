//! Constant expressions become instructions, unless they are a symbol plus an offset.

use irkit_ir::{Constant, Op, Position, Type, Value};

use super::{Legalizer, Site, Values};
use crate::Result;

impl Legalizer<'_> {
    #[inline]
    pub(super) fn needs_expansion(&self, value: Value) -> bool {
        match self.constants.pooled(value) {
            None | Some(Constant::Int(_) | Constant::Float { .. } | Constant::External { .. }) => false,
            Some(Constant::Expr(_) | Constant::PtrAuth { .. }) => {
                self.symbols.address_of(value).is_none() || !self.is_legal(self.constants.type_of(value))
            }
            Some(Constant::Zero(ty) | Constant::Global { ty, .. }) if ty.is_pointer() => !self.is_legal(*ty),
            // A vector's literal is plain bytes.
            Some(constant) if constant.ty().is_vector() => {
                constant.operands().iter().any(|&lane| self.is_symbolic(lane))
            }
            Some(constant) => constant.operands().iter().any(|&member| self.needs_expansion(member)),
        }
    }

    fn is_symbolic(&self, value: Value) -> bool {
        self.constants.get(value).is_some_and(|constant| {
            !matches!(
                *constant,
                Constant::Int(_)
                    | Constant::Float { .. }
                    | Constant::Zero(_)
                    | Constant::Undef(_)
                    | Constant::Poison(_)
            )
        })
    }

    fn expand(&self, value: Value) -> Result<Value> {
        let Some(constant) = self.constants.pooled(value).filter(|_| self.needs_expansion(value)) else {
            return Ok(value);
        };
        let ty = constant.ty();
        self.check_type(ty)?;
        if let Constant::Expr(expr) = constant {
            let operands = expr.operands.iter().map(|&operand| self.expand(operand)).collect::<Result<Values>>()?;
            return Ok(self.emit(expr.op, ty, &operands));
        }
        let Some(count) = ty.member_count() else { crate::unsupported!("a ptrauth constant") };
        let op = if ty.is_vector() { Op::InsertElement } else { Op::InsertValue };
        (0..count).try_fold(self.constants.poison(ty), |whole, index| {
            let member = self.expand(self.constants.element(value, index).expect("the member exists"))?;
            Ok(self.emit(op, ty, &[whole, member, self.int(Type::I32, index as i64)]))
        })
    }

    /// Returns whether any operand needed it.
    pub(super) fn expand_operands(&self, site: &Site) -> Result<bool> {
        if !site.operands.iter().any(|&operand| self.needs_expansion(operand)) {
            return Ok(false);
        }
        let operands = site.operands.iter().map(|&operand| self.expand(operand)).collect::<Result<Values>>()?;
        self.body.borrow_mut().set_operands(site.inst, &operands);
        Ok(true)
    }

    /// A phi's expressions are computed in its predecessors, so this must happen before the walk passes those.
    pub(super) fn expand_incoming(&self, phi: irkit_ir::Inst) -> Result<()> {
        let count = self.body.borrow().operands(phi).len();
        for index in (0..count).step_by(2) {
            let value = self.body.borrow().operand(phi, index);
            if self.needs_expansion(value) {
                let from = self.body.borrow().operand(phi, index + 1).as_block();
                let terminator = from.and_then(|from| self.body.borrow().last(from));
                self.position.set(Position::Before(terminator.expect("a predecessor has a terminator")));
                let expanded = self.expand(value)?;
                self.body.borrow_mut().operands_mut(phi)[index] = expanded;
            }
        }
        Ok(())
    }
}

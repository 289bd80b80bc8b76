//! A shortcut for the commonest instructions on scalars. It only ever accepts: what it does not know goes to the full
//! rules, which also confirm it in builds with assertions.

use crate::{Access, Block, Body, CastOp, Flags, InstData, Op, Ordering, Type, Value};

/// What the walk knows at one instruction.
#[derive(Clone, Copy)]
pub(super) struct Point<'a> {
    pub body: &'a Body,
    pub entry: Block,
    pub stamps: &'a [u32],
    /// The least stamp of the values that may be used here without more thought.
    pub stamp: u32,
}

#[inline(always)]
fn is_scalar(ty: Type) -> bool {
    ty.is_int() || ty.is_pointer() || ty.is_float()
}

#[inline(always)]
fn is_ordinary(access: Access) -> bool {
    access.ordering == Ordering::NotAtomic && access.scope.is_empty()
}

impl Point<'_> {
    /// `void` for an operand that needs any check of its own.
    #[inline(always)]
    fn type_of(&self, operand: Value) -> Type {
        match operand.as_inst() {
            Some(used) if self.stamps.get(used.index()).is_some_and(|&seen| seen >= self.stamp) => self.body[used].ty,
            None if operand.as_small_int().is_some() || operand == Value::NULL => operand.inline_type(),
            _ => Type::VOID,
        }
    }

    #[inline(always)]
    fn is_target(&self, operand: Value) -> bool {
        let is_placed = |block: Block| block.index() < self.body.block_bound() && self.body.is_placed(block);
        operand.as_block().is_some_and(|block| is_placed(block) && block != self.entry)
    }

    #[inline(always)]
    pub fn is_plainly_valid(&self, data: &InstData, operands: &[Value], is_last: bool) -> bool {
        let (ty, has_no_flags) = (data.ty, data.flags.is_empty());
        let has_allowed_flags = || has_no_flags || data.op.allowed_flags(ty).contains(data.flags);
        match (&data.op, operands) {
            (&Op::Load(access), &[address]) => {
                has_no_flags && is_ordinary(access) && is_scalar(ty) && self.type_of(address) == Type::PTR
            }
            (&Op::Store(access), &[value, address]) => {
                let types_fit = ty == Type::VOID && self.type_of(address) == Type::PTR;
                has_no_flags && is_ordinary(access) && types_fit && is_scalar(self.type_of(value))
            }
            (Op::Br, &[target]) => has_no_flags && is_last && ty == Type::VOID && self.is_target(target),
            (Op::CondBr, &[condition, first, second]) => {
                let types_fit = ty == Type::VOID && self.type_of(condition) == Type::I1;
                has_no_flags && is_last && types_fit && self.is_target(first) && self.is_target(second)
            }
            (&Op::GetElementPtr(source), &[base, index, ref field @ ..]) => {
                let fields_fit = match *field {
                    [] => is_scalar(source) || source.fixed_field_count() > 0,
                    [field] => {
                        let is_field = |number| (0..source.fixed_field_count() as i64).contains(&number);
                        field.as_small_int().is_some_and(is_field) && field.inline_type() == Type::I32
                    }
                    _ => false,
                };
                let types_fit = ty == Type::PTR && self.type_of(base) == ty && self.type_of(index).is_int();
                fields_fit && types_fit && (Flags::INBOUNDS | Flags::NUSW | Flags::NUW).contains(data.flags)
            }
            (Op::ICmp(_), &[left, right]) => {
                let compared = self.type_of(left);
                let types_fit = ty == Type::I1 && (compared.is_int() || compared.is_pointer());
                has_no_flags && types_fit && self.type_of(right) == compared
            }
            (Op::Binary(binary), &[left, right]) => {
                let suits = if binary.is_float() { ty.is_float() } else { ty.is_int() };
                suits && self.type_of(left) == ty && self.type_of(right) == ty && has_allowed_flags()
            }
            (&Op::Cast(cast @ (CastOp::ZExt | CastOp::SExt | CastOp::Trunc)), &[value]) => {
                let from = self.type_of(value);
                let (narrow, wide) = if cast == CastOp::Trunc { (ty, from) } else { (from, ty) };
                narrow.is_int() && narrow.int_bits() < wide.int_bits() && has_allowed_flags()
            }
            (Op::Alloca(alloca), &[count]) => {
                let types_fit = ty == Type::PTR && is_scalar(alloca.ty) && self.type_of(count).is_int();
                has_no_flags && types_fit && !alloca.swifterror
            }
            _ => false,
        }
    }
}

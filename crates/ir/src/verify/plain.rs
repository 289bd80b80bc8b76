//! A shortcut for the commonest instructions on scalars. It only ever accepts: what it does not know goes to the full
//! rules, which also confirm it in builds with assertions.
//!
//! The verifier's walk asks it about each instruction. A reader can ask it earlier, as it makes the instruction. The
//! operation is then a constant and the operands are in the cache, so the answer is nearly free, and the walk skips it.

use crate::{Access, Block, Body, CastOp, Flags, Inst, Op, Ordering, Type, Value};

/// What is known at one instruction.
pub(super) trait Point {
    /// `void` for an operand that needs any check of its own.
    fn type_of(&self, operand: Value) -> Type;

    /// Whether the instruction may be a branch to this operand.
    fn is_target(&self, operand: Value) -> bool;
}

/// An instruction that the verifier's walk has come to.
pub(super) struct Walked<'a> {
    pub body: &'a Body,
    pub stamps: &'a [u32],
    /// The least stamp of the values that may be used here without more thought.
    pub stamp: u32,
    pub is_last: bool,
}

/// An instruction that a reader is about to put at the end of a block.
struct Read<'a> {
    body: &'a Body,
    block: Block,
    allows_booleans: bool,
}

#[inline(always)]
fn is_scalar(ty: Type) -> bool {
    ty.is_int() || ty.is_pointer() || ty.is_float()
}

#[inline(always)]
fn is_ordinary(access: Access) -> bool {
    access.ordering == Ordering::NotAtomic && access.scope.is_empty()
}

#[inline(always)]
fn is_whole_bytes(ty: Type) -> bool {
    matches!(ty, Type::PTR | Type::I64 | Type::I32 | Type::I16 | Type::I8)
}

#[inline(always)]
fn type_of_constant(operand: Value) -> Type {
    if operand.as_small_int().is_some() || operand == Value::NULL { operand.inline_type() } else { Type::VOID }
}

impl Point for Walked<'_> {
    #[inline(always)]
    fn type_of(&self, operand: Value) -> Type {
        match operand.as_inst() {
            Some(used) if self.stamps.get(used.index()).is_some_and(|&seen| seen >= self.stamp) => self.body[used].ty,
            _ => type_of_constant(operand),
        }
    }

    #[inline(always)]
    fn is_target(&self, operand: Value) -> bool {
        let is_placed = |block: Block| block.index() < self.body.block_bound() && self.body.is_placed(block);
        self.is_last && operand.as_block().is_some_and(|block| is_placed(block) && block != self.body.entry())
    }
}

impl Point for Read<'_> {
    #[inline(always)]
    fn type_of(&self, operand: Value) -> Type {
        let ty = match operand.as_inst() {
            // What is in this block already comes earlier, and the entry block is over before any other starts.
            Some(used) => match (self.body.block_of(used), &self.body[used]) {
                (Some(block), data) if block == self.block => data.ty,
                (Some(block), data) if block == self.body.entry() && matches!(data.op, Op::Alloca(_)) => data.ty,
                (None, data) if matches!(data.op, Op::Argument(_)) => data.ty,
                _ => Type::VOID,
            },
            None => type_of_constant(operand),
        };
        if is_whole_bytes(ty) || self.allows_booleans && ty == Type::I1 { ty } else { Type::VOID }
    }

    #[inline(always)]
    fn is_target(&self, operand: Value) -> bool {
        operand.as_block().is_some_and(|block| block != self.body.entry())
    }
}

impl Body {
    /// For a body that is read, verified and compiled with no pass in between: has
    /// [`push_checked`](Self::push_checked) do its checks. They count until a value is removed or replaced.
    pub fn check_while_reading(&mut self) {
        self.keeps_checks = true;
    }

    /// Whether [`InstData::is_checked`](crate::InstData::is_checked) can be trusted.
    pub fn keeps_checks(&self) -> bool {
        self.keeps_checks
    }

    /// [`push`](Self::push) for a reader, which must place every block that it names and add nothing after a terminator.
    #[inline(always)]
    pub fn push_checked(&mut self, block: Block, op: Op, ty: Type, flags: Flags, operands: &[Value]) -> Inst {
        let point = Read { body: self, block, allows_booleans: matches!(op, Op::CondBr | Op::Cast(_)) };
        let is_checked = self.keeps_checks
            && (is_whole_bytes(ty) || matches!(op, Op::Store(_) | Op::Br | Op::CondBr | Op::ICmp(_)))
            && is_plainly_valid(&point, &op, ty, flags, operands);
        let inst = self.push(block, op, ty, operands);
        (self[inst].flags, self[inst].is_checked) = (flags, is_checked);
        inst
    }
}

impl crate::InstData {
    /// Whether the reader has found it valid. It then is not atomic, has no operand from the pool of constants, and works on
    /// plain pointers and on integers of 8, 16, 32 or 64 bits. Only a comparison gives an `i1`, and only a branch or a cast
    /// takes one.
    #[inline(always)]
    pub fn is_checked(&self) -> bool {
        self.is_checked
    }
}

#[inline(always)]
pub(super) fn is_plainly_valid(point: &impl Point, op: &Op, ty: Type, flags: Flags, operands: &[Value]) -> bool {
    let has_no_flags = flags.is_empty();
    let has_allowed_flags = || has_no_flags || op.allowed_flags(ty).contains(flags);
    match (op, operands) {
        (&Op::Load(access), &[address]) => {
            has_no_flags && is_ordinary(access) && is_scalar(ty) && point.type_of(address) == Type::PTR
        }
        (&Op::Store(access), &[value, address]) => {
            let types_fit = ty == Type::VOID && point.type_of(address) == Type::PTR;
            has_no_flags && is_ordinary(access) && types_fit && is_scalar(point.type_of(value))
        }
        (Op::Br, &[target]) => has_no_flags && ty == Type::VOID && point.is_target(target),
        (Op::CondBr, &[condition, first, second]) => {
            let types_fit = ty == Type::VOID && point.type_of(condition) == Type::I1;
            has_no_flags && types_fit && point.is_target(first) && point.is_target(second)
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
            let types_fit = ty == Type::PTR && point.type_of(base) == ty && point.type_of(index).is_int();
            fields_fit && types_fit && (Flags::INBOUNDS | Flags::NUSW | Flags::NUW).contains(flags)
        }
        (Op::ICmp(_), &[left, right]) => {
            let compared = point.type_of(left);
            let types_fit = ty == Type::I1 && (compared.is_int() || compared.is_pointer());
            has_no_flags && types_fit && point.type_of(right) == compared
        }
        (Op::Binary(binary), &[left, right]) => {
            let suits = if binary.is_float() { ty.is_float() } else { ty.is_int() };
            suits && point.type_of(left) == ty && point.type_of(right) == ty && has_allowed_flags()
        }
        (&Op::Cast(cast @ (CastOp::ZExt | CastOp::SExt | CastOp::Trunc)), &[value]) => {
            let from = point.type_of(value);
            let (narrow, wide) = if cast == CastOp::Trunc { (ty, from) } else { (from, ty) };
            narrow.is_int() && narrow.int_bits() < wide.int_bits() && has_allowed_flags()
        }
        (Op::Alloca(alloca), &[count]) => {
            let types_fit = ty == Type::PTR && is_scalar(alloca.ty) && point.type_of(count).is_int();
            has_no_flags && types_fit && !alloca.swifterror
        }
        _ => false,
    }
}

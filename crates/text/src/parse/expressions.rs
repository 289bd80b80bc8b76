//! Constant expressions, and the rules for result types that they share with instructions.
//!
//! The expressions that LLVM has removed are read like the others; the upgrades turn them into instructions.

use irkit_ir::{
    ApInt, BinaryOp, CastOp, Constant, ConstantExpr, Constants, Flags, FloatPredicate, IntPredicate, Op, Type,
    TypeKind, Value,
};

use super::Parser;
use crate::error::{Error, Result};
use crate::{Feature, words};

/// The type of a `shufflevector`.
pub fn shuffled_type(vector: Type, mask: Type) -> Option<Type> {
    (vector.is_vector() && mask.is_vector()).then(|| mask.with_scalar(vector.scalar()))
}

/// The type of a `getelementptr`: a vector if any operand is one.
#[inline]
pub fn gep_type(so_far: Type, index: Type) -> Type {
    if index.is_vector() && !so_far.is_vector() { index.with_scalar(so_far) } else { so_far }
}

impl Parser<'_, '_> {
    #[inline(always)]
    pub(super) fn flags(&mut self, allowed: Flags) -> Flags {
        let mut flags = Flags::empty();
        if allowed.contains(Flags::INBOUNDS) && self.cursor.eat_exact("inbounds ") {
            flags = Flags::INBOUNDS | Flags::NUSW;
        }
        if allowed.contains(Flags::NUW) && self.cursor.eat_exact("nuw ") {
            flags |= Flags::NUW;
        }
        // What follows the flags is nearly always a type.
        while !allowed.is_empty()
            && self.cursor.peek_second().is_ascii_lowercase()
            && self.cursor.peek() > b'%'
            && !self.cursor.sees("ptr")
        {
            let known = |word: &[u8]| {
                words::FLAGS.iter().find(|row| allowed.contains(row.1) && row.0.as_bytes() == word).map(|row| row.1)
            };
            let Some(flag) = self.cursor.eat_known(known) else { break };
            flags |= flag;
        }
        flags
    }

    pub(super) fn int_predicate(&mut self) -> Result<Op> {
        self.keyword("an integer comparison, such as 'eq' or 'slt'", IntPredicate::from_name).map(Op::ICmp)
    }

    pub(super) fn float_predicate(&mut self) -> Result<Op> {
        self.keyword("a floating-point comparison, such as 'oeq'", FloatPredicate::from_name).map(Op::FCmp)
    }

    /// The indices of `extractvalue` or `insertvalue`, which become operands. Gives the type that they lead to.
    pub(super) fn member_indices(&mut self, aggregate: Type) -> Result<Type> {
        let mut ty = aggregate;
        self.expect(b',')?;
        loop {
            let at = self.cursor.at;
            let index = u64::from(self.number_u32()?);
            let member = ty.member(index).filter(|_| ty.is_aggregate() && Some(index) < ty.member_count());
            ty = member.ok_or_else(|| Error::new(at, format!("'{ty}' has no member {index}")))?;
            self.scratch.operands.push(self.module.constants.int(Type::I32, index as i64));
            if !self.eat_list_comma() {
                return Ok(ty);
            }
        }
    }

    /// The source element type of a `getelementptr`, and the type of its base, which is next.
    #[inline(always)]
    pub(super) fn gep_types(&mut self) -> Result<(Type, Type)> {
        let first = self.ty()?;
        let is_explicit = self.cursor.eat(b',');
        self.note(Feature::ImplicitGepType, !is_explicit);
        if is_explicit { Ok((first, self.ty()?)) } else { Ok((self.implied_type()?, first)) }
    }

    /// An expression, if one is next. Its type is its own to tell.
    pub(super) fn expression(&mut self) -> Result<Option<Value>> {
        let (at, word) = (self.cursor.at, self.cursor.word());
        let mut op = match word {
            b"getelementptr" => Op::GetElementPtr(Type::VOID),
            b"extractelement" => Op::ExtractElement,
            b"insertelement" => Op::InsertElement,
            b"shufflevector" => Op::ShuffleVector,
            b"extractvalue" => Op::ExtractValue,
            b"insertvalue" => Op::InsertValue,
            b"select" => Op::Select,
            b"fneg" => Op::FNeg,
            b"icmp" => Op::ICmp(IntPredicate::Eq),
            b"fcmp" => Op::FCmp(FloatPredicate::False),
            _ => match CastOp::from_name(word).map(Op::Cast).or_else(|| BinaryOp::from_name(word).map(Op::Binary)) {
                Some(op) => op,
                None => return Ok(None),
            },
        };
        self.cursor.advance(word.len());
        let flags = self.flags(op.allowed_flags(Type::VOID));
        let mut in_range = None;
        match op {
            Op::ICmp(_) => op = self.int_predicate()?,
            Op::FCmp(_) => op = self.float_predicate()?,
            Op::GetElementPtr(_) if self.cursor.eat_word("inrange") => {
                in_range = Some(self.in_parentheses(Self::range_bounds)?)
            }
            _ => {}
        }
        let (first, first_mention) = (self.scratch.operands.len(), self.scratch.mentions.len());
        let ty = self.in_parentheses(|parser| parser.expression_operands(&mut op, &mut in_range, at))?;
        let operands = self.scratch.operands.drain(first..).collect();
        let expression = ConstantExpr { op, flags, ty, operands, in_range };
        let constants = &*self.module.constants;
        // With typed pointers, indices of zero still change the type.
        if let Some(folded) =
            fold(constants, &expression).filter(|_| !self.preserving || !matches!(op, Op::GetElementPtr(_)))
        {
            return Ok(Some(folded));
        }
        if !op.is_constant_expression() {
            self.note(Feature::RemovedExpressions, true);
        }
        let value = constants.add(Constant::Expr(expression.into()));
        if let Some(spelling) = &mut self.scratch.spelling {
            spelling.expressions.entry(value).or_insert_with(|| self.scratch.mentions[first_mention..].into());
        }
        Ok(Some(value))
    }

    /// `start, end`, of which the first must be the lesser.
    pub(super) fn range_bounds(&mut self) -> Result<(i64, i64)> {
        let at = self.cursor.at;
        let start = self.signed_number()?;
        self.expect(b',')?;
        let end = self.signed_number()?;
        if start < end { Ok((start, end)) } else { Err(Error::new(at, "a range must end after its start")) }
    }

    /// Pushes an operand, and gives its type.
    fn constant_operand(&mut self) -> Result<Type> {
        let value = self.typed_constant()?;
        self.scratch.operands.push(value);
        Ok(self.module.constants.type_of(value))
    }

    fn next_constant_operand(&mut self, wanted: Option<Type>) -> Result<Type> {
        self.expect(b',')?;
        let at = self.cursor.at;
        match (self.constant_operand()?, wanted) {
            (actual, Some(wanted)) if actual != wanted => Err(self.type_mismatch(at, "this operand", actual, wanted)),
            (actual, _) => Ok(actual),
        }
    }

    fn expression_operands(&mut self, op: &mut Op, in_range: &mut Option<(i64, i64)>, at: usize) -> Result<Type> {
        if let Op::GetElementPtr(source) = op {
            return self.gep_operands(source, in_range);
        }
        let first = self.constant_operand()?;
        let scalar = first.scalar();
        let ty = match *op {
            Op::Cast(cast) => {
                self.expect_word("to")?;
                let ty = self.ty()?;
                // Until release 3.3, a `bitcast` could change the address space.
                let is_old =
                    cast == CastOp::BitCast && self.pointee.is_some() && CastOp::AddrSpaceCast.is_valid(first, ty);
                if !cast.is_valid(first, ty) && !is_old {
                    return Err(Error::new(at, format!("'{}' cannot convert '{first}' to '{ty}'", cast.name())));
                }
                Some(ty)
            }
            Op::FNeg => scalar.is_float().then_some(first),
            Op::Binary(binary) => {
                self.next_constant_operand(Some(first))?;
                if binary.is_float() { scalar.is_float() } else { scalar.is_int() }.then_some(first)
            }
            Op::ICmp(_) | Op::FCmp(_) => {
                self.next_constant_operand(Some(first))?;
                let fits =
                    if let Op::FCmp(_) = op { scalar.is_float() } else { scalar.is_int() || scalar.is_pointer() };
                fits.then(|| first.with_scalar(Type::I1))
            }
            Op::Select => {
                let ty = self.next_constant_operand(None)?;
                self.next_constant_operand(Some(ty))?;
                (first == Type::I1 || first == ty.with_scalar(Type::I1)).then_some(ty)
            }
            Op::ExtractElement => (self.next_constant_operand(None)?.is_int() && first.is_vector()).then_some(scalar),
            Op::InsertElement => {
                self.next_constant_operand(Some(scalar))?;
                (self.next_constant_operand(None)?.is_int() && first.is_vector()).then_some(first)
            }
            Op::ShuffleVector => {
                self.next_constant_operand(Some(first))?;
                let mask = self.next_constant_operand(None)?;
                shuffled_type(first, mask).filter(|_| mask.scalar() == Type::I32)
            }
            Op::ExtractValue => Some(self.member_indices(first)?),
            _ => (self.next_constant_operand(None)? == self.member_indices(first)?).then_some(first),
        };
        ty.ok_or_else(|| Error::new(at, format!("the operands of this '{}' have the wrong types", op.name())))
    }

    fn gep_operands(&mut self, source: &mut Type, in_range: &mut Option<(i64, i64)>) -> Result<Type> {
        let (at, constants) = (self.cursor.at, &*self.module.constants);
        let mut ty;
        (*source, ty) = self.gep_types()?;
        if !ty.scalar().is_pointer() {
            return Err(Error::new(at, "the base of a 'getelementptr' must be a pointer"));
        }
        let base = self.constant(ty)?;
        self.scratch.operands.push(base);
        let first_index = self.scratch.operands.len();
        let (mut reached, mut ranged) = (None::<Type>, None);
        while self.cursor.eat(b',') {
            let is_ranged = self.cursor.eat_word("inrange");
            let index_at = self.cursor.at;
            let index_type = self.constant_operand()?;
            ty = gep_type(ty, index_type);
            let indices = &self.scratch.operands[first_index..];
            let number = constants.splat_element(indices[indices.len() - 1]).and_then(|index| constants.as_u64(index));
            let element = match reached {
                None => source.is_sized().then_some(*source),
                Some(outer) if outer.is_struct() => {
                    number.filter(|_| index_type.scalar() == Type::I32).and_then(|n| outer.member(n))
                }
                Some(outer) => outer.member(0),
            };
            let fits = index_type.scalar().is_int() && (!index_type.is_vector() || index_type.lanes() == ty.lanes());
            let outer = reached.unwrap_or(*source);
            let element = element
                .filter(|_| fits)
                .ok_or_else(|| Error::new(index_at, format!("this is no index into '{outer}'")))?;
            reached = Some(element);
            if is_ranged {
                ranged = Some((indices.len(), element));
            }
        }
        // Before release 19, `inrange` stood on the index that chose the element to stay within.
        if let Some((count, element)) = ranged {
            let (layout, indices) = (&self.module.data_layout, &self.scratch.operands[first_index..]);
            let offset = |indices| layout.gep_offset(constants, *source, indices);
            let start = offset(&indices[..count]).zip(offset(indices)).map(|(inner, whole)| inner.wrapping_sub(whole));
            let range = start.and_then(|start| Some((start, start.checked_add_unsigned(layout.alloc_size(element))?)));
            *in_range = range.filter(|(start, end)| start < end);
        }
        self.pointee = reached.or(Some(*source));
        Ok(ty)
    }
}

/// The plainest of the folds that LLVM makes as it reads.
fn fold(constants: &Constants, expression: &ConstantExpr) -> Option<Value> {
    let ConstantExpr { op, ty, ref operands, .. } = *expression;
    let first = operands[0];
    let number = |index: usize| constants.as_apint(operands[index]);
    let integer = |value: ApInt| constants.apint(value);
    match op {
        Op::Cast(CastOp::BitCast) if constants.type_of(first) == ty => Some(first),
        Op::Cast(_) if constants.is_poison(first) => Some(constants.poison(ty)),
        Op::Cast(_) if constants.type_of(first).scalar().is_pointer() && ty.scalar().is_pointer() => None,
        Op::Cast(_) if constants.is_zero(first) && ty != Type::X86_AMX => Some(constants.zero(ty)),
        Op::Cast(CastOp::Trunc | CastOp::ZExt) => Some(integer(number(0)?.zext(ty.int_bits()?))),
        Op::Cast(CastOp::SExt) => Some(integer(number(0)?.sext(ty.int_bits()?))),
        Op::Cast(CastOp::BitCast) => match (&*constants.get(first)?, ty.kind()) {
            (Constant::Int(bits), TypeKind::Float(kind)) if kind.bits() <= 64 => {
                Some(constants.float(ty, bits.low_u128()))
            }
            (&Constant::Float { bits, .. }, TypeKind::Int(width @ ..=64)) => {
                Some(integer(ApInt::from_u128(width, bits)))
            }
            _ => None,
        },
        Op::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Xor) if constants.is_zero(operands[1]) => Some(first),
        Op::Binary(binary) => binary.apply(&number(0)?, &number(1)?).map(integer),
        Op::GetElementPtr(_) if expression.in_range.is_none() && constants.type_of(first) == ty => {
            operands[1..].iter().all(|&index| constants.is_zero(index)).then_some(first)
        }
        _ => None,
    }
}

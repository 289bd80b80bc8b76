//! Rules for addresses. A `getelementptr` ends up with one index, of the pointer's index type, and a constant index
//! counts bytes. So equal addresses become equal values, and the parts that a loop does not change can leave it.

use irkit_ir::{BinaryOp, CastOp, Constant, Flags, GepStep, Inst, IntPredicate, Op, Type, Value};
use smallvec::SmallVec;

use super::Walk;
use crate::analysis::address::{Address, as_gep, extent};
use crate::analysis::shapes::{Shapes, implied, wrap};
use crate::edit::index_type;

impl Walk<'_> {
    pub(super) fn address_rules(&mut self, inst: Inst, source: Type) -> Option<Value> {
        let (base, ty, flags) = (self.operand(0), self.body[inst].ty, self.body[inst].flags);
        let (module, constants) = (self.module, &*self.module.constants);
        let offset_type = index_type(module, ty);
        let bits = offset_type.int_bits().filter(|&bits| bits <= 64 && ty.is_pointer() && !source.is_scalable())?;
        if constants.is_poison(base) {
            return Some(base);
        }
        // Nearly all have their final form already.
        if let &[_, index] = self.body.operands(inst)
            && self.body.type_of(index) == offset_type
        {
            match index.as_small_int() {
                Some(offset) if source == Type::I8 => return self.offset_rules(base, offset, flags, bits),
                None if !index.is_constant() => {
                    return self.index_rules(source, base, index, module.data_layout.alloc_size(source));
                }
                _ => {}
            }
        }
        let indices: SmallVec<[Value; 4]> = self.body.operands(inst)[1..].into();
        let steps: SmallVec<[GepStep; 4]> = module.data_layout.gep_steps(constants, source, &indices).collect();
        match (&steps[..], indices.first()) {
            (&[GepStep::Offset(offset)], Some(&index))
                if source == Type::I8 && self.body.type_of(index) == offset_type =>
            {
                return self.offset_rules(base, offset, flags, bits);
            }
            (&[GepStep::Scaled { index, stride }], _) if self.body.type_of(index) == offset_type => {
                return self.index_rules(source, base, index, stride);
            }
            _ => {}
        }
        let (mut pointer, mut pending, mut outer) = (base, 0i64, None::<Type>);
        for (step, &index) in steps.into_iter().zip(&indices) {
            let field = constants.as_u64(index).filter(|_| outer.is_some_and(Type::is_struct)).unwrap_or(0);
            let element = outer.map_or(Some(source), |outer| outer.member(field))?;
            outer = Some(element);
            match step {
                GepStep::Offset(offset) => pending = pending.wrapping_add(offset),
                GepStep::Scaled { index, stride } => {
                    let is_natural = module.data_layout.alloc_size(element) == stride;
                    let element = if is_natural { element } else { Type::array(Type::I8, stride) };
                    pointer = self.offset(pointer, std::mem::take(&mut pending), flags);
                    let index = self.resize(CastOp::SExt, index, offset_type);
                    pointer = self.emit(Op::GetElementPtr(element), flags, ty, &[pointer, index]);
                }
            }
        }
        Some(self.offset(pointer, pending, flags))
    }

    pub(super) fn offset(&mut self, base: Value, bytes: i64, flags: Flags) -> Value {
        let ty = self.body.type_of(base);
        let index = self.int(index_type(self.module, ty), bytes);
        if bytes == 0 { base } else { self.emit(Op::GetElementPtr(Type::I8), flags, ty, &[base, index]) }
    }

    fn offset_rules(&mut self, base: Value, offset: i64, flags: Flags, bits: u32) -> Option<Value> {
        let constants = &*self.module.constants;
        if offset == 0 {
            return Some(base);
        }
        let expression = if let Some(Constant::Expr(expr)) = constants.pooled(base) { Some(expr) } else { None };
        if let Some((source, operands)) = as_gep(self.body, base).filter(|gep| !gep.0.is_scalable())
            && let Some(first) = self.module.data_layout.gep_offset(constants, source, &operands[1..])
            && expression.is_none_or(|expr| expr.in_range.is_none())
        {
            let shared = flags & expression.map_or(self.body.flags_of(base), |expr| expr.flags);
            let flags = if shared.contains(Flags::INBOUNDS) { shared } else { shared & Flags::NUW };
            return Some(self.offset(self.body.resolve(operands[0]), wrap(first.wrapping_add(offset), bits), flags));
        }
        let ty = self.body.type_of(base);
        (base.is_constant() && constants.depth(base) < 8)
            .then(|| constants.expr(Op::GetElementPtr(Type::I8), flags, ty, &[base, self.operand(1)]))
    }

    /// `p[i + 1]` becomes `(p + i) + 1`, which neighbors share and an address mode absorbs.
    fn index_rules(&mut self, source: Type, base: Value, index: Value, stride: u64) -> Option<Value> {
        if stride == 0 {
            return Some(base);
        }
        // A sum with other uses is taken apart only if it lies between two steps of a counter, as in an unrolled loop.
        let is_between = |(from, ..): (Value, i64, Flags)| matches!(self.body.definition(from), Some((Op::Phi, edges @ [_, _, _, _])) if edges.iter().all(|&it| self.body.resolve(it) != index));
        if !self.has_one_use(index) && !self.body.as_offset(index).is_some_and(is_between) {
            return None;
        }
        let (rest, addend) = match self.body.as_cast(index, CastOp::SExt) {
            Some(narrow) => {
                let (rest, addend, _) =
                    self.body.as_offset(narrow).filter(|sum| sum.2.contains(Flags::NSW) && self.has_one_use(narrow))?;
                (self.cast(CastOp::SExt, rest, self.body.type_of(index)), addend)
            }
            None => self.body.as_binary_number(index, BinaryOp::Add)?,
        };
        // Both parts lie within the whole if neither is negative.
        let (whole, sum) = (self.body[self.at].flags, self.body.flags_of(index));
        let is_within = whole.contains(Flags::NUW)
            && sum.contains(Flags::NUW)
            && addend > 0
            && self.body.as_offset(index).is_some();
        let flags = if is_within { whole } else { Flags::empty() };
        let element = self.emit(Op::GetElementPtr(source), flags, self.body.type_of(base), &[base, rest]);
        Some(self.offset(element, addend.wrapping_mul(stride as i64), flags))
    }

    /// The difference of two addresses with one base, as an integer of type `ty`.
    pub(super) fn pointer_difference(&mut self, first: Value, second: Value, ty: Type) -> Option<Value> {
        let pointer = self.body.type_of(first);
        let is_plain = pointer.is_pointer() && ty == index_type(self.module, pointer);
        if !is_plain || self.module.data_layout.bits(pointer) != self.module.data_layout.bits(ty) {
            return None;
        }
        // One step that stays within its object does not overflow.
        let step = self.body.definition(first).filter(|it| it.1.len() == 2 && self.body.resolve(it.1[0]) == second);
        let is_whole = step.is_some_and(|it| self.body.as_offset(self.body.resolve(it.1[1])).is_none());
        let flags = if is_whole { self.body.flags_of(first) } else { Flags::empty() };
        let exact = flags & Flags::NUW | if flags.contains(Flags::NUSW) { Flags::NSW } else { Flags::empty() };
        let [first, second] = [first, second].map(|pointer| Address::of(self.module, self.body, pointer));
        if let Some(distance) = second.distance_to(&first) {
            return Some(self.int(ty, distance));
        }
        let ((index, stride), is_rest_alike) = match (first.terms, second.terms) {
            ([Some(term), None], [None, _]) => (term, true),
            ([Some(term), shared], [other, None]) => (term, shared == other),
            _ => return None,
        };
        (first.base == second.base && is_rest_alike && !first.is_vague && !second.is_vague).then(|| {
            let index = self.resize(CastOp::SExt, index, ty);
            let scaled = self.flagged_number(BinaryOp::Mul, exact, index, stride as i64);
            self.binary_number(BinaryOp::Add, scaled, first.offset.wrapping_sub(second.offset))
        })
    }

    /// A comparison of pointers as numbers is one of the pointers, and one within an array is one of the indices.
    pub(super) fn compare_addresses(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Option<Value> {
        let (ty, layout, constants) = (self.body.type_of(left), &self.module.data_layout, &*self.module.constants);
        let number = Type::int(layout.pointer_bits(0));
        let (op, inner_type) = match ty {
            Type::PTR => (CastOp::IntToPtr, number),
            _ if ty == number => (CastOp::PtrToInt, Type::PTR),
            _ => return None,
        };
        let undo = |value: Value| match constants.is_zero(value) {
            true => Some(constants.zero(inner_type)),
            false => self.body.as_cast(value, op).filter(|&inner| self.body.type_of(inner) == inner_type),
        };
        if let Some((left, right)) = undo(left).and_then(|left| Some((left, undo(right)?))) {
            return Some(self.compare(predicate, left, right));
        }
        let element = |value: Value| match self.body.op_of(value)? {
            (inst, Op::GetElementPtr(source))
                if self.body[inst].flags.contains(Flags::NUSW) && !source.is_scalable() =>
            {
                let &[base, index] = self.body.operands(inst) else { return None };
                let is_plain = self.body.type_of(index) == index_type(self.module, ty) && layout.alloc_size(source) > 0;
                is_plain.then(|| (self.body.resolve(base), self.body.resolve(index), layout.alloc_size(source)))
            }
            _ => None,
        };
        let zero = self.int(index_type(self.module, Type::PTR), 0);
        let (first, second) = match (element(left), element(right)) {
            _ if predicate.is_signed() => return None,
            (Some((base, index, _)), _) if base == right => (index, zero),
            (_, Some((base, index, _))) if base == left => (zero, index),
            (Some(one), Some(other)) if (one.0, one.2) == (other.0, other.2) => (one.1, other.1),
            _ => return None,
        };
        // Offsets are signed.
        let predicate = IntPredicate::ALL[predicate as usize + if predicate.is_equality() { 0 } else { 4 }];
        Some(self.compare(predicate, first, second))
    }

    pub(super) fn decide_pointers(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Option<bool> {
        if right == Value::NULL {
            let is_nonnull = self.is_nonnull(left);
            return implied(if is_nonnull { IntPredicate::Ugt } else { IntPredicate::Uge }, predicate);
        }
        let [first, second] = [left, right].map(|pointer| Address::of(self.module, self.body, pointer));
        if let Some(distance) = first.distance_to(&second) {
            let distance = wrap(distance, self.module.data_layout.index_bits(0).min(64));
            return implied(if distance == 0 { IntPredicate::Eq } else { IntPredicate::Ne }, predicate);
        }
        // The linker may merge globals whose address means nothing, or replace one by an alias of another.
        let is_own = |address: &Address| {
            let global = self.module.constants.as_global(address.base).map(|id| &self.module[id]);
            let is_inside = extent(self.module, self.attrs, self.body, address.base)
                .is_some_and(|(size, _)| address.is_constant_offset() && (address.offset as u64) < size);
            is_inside
                && global.is_some_and(|it| it.unnamed_addr.is_none() && !it.linkage.is_weak() && !it.is_declaration())
        };
        (is_own(&first) && is_own(&second)).then(|| implied(IntPredicate::Ne, predicate))?
    }
}

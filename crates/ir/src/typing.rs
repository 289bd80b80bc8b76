//! The rules of types that readers and the verifier share: what may be an element, what an operation gives, and which
//! casts, flags and attributes suit a type.

use crate::{AttrKind, AttrSet, AttrValue, BinaryOp, CastOp, Constants, Flags, Op, Type, TypeKind, Value};

impl Type {
    /// The types that this one is made of; for a function, its result first.
    pub fn parts(self) -> impl Iterator<Item = Type> {
        let (first, rest): (_, &[Type]) = match self.kind() {
            TypeKind::Vector { element, .. } | TypeKind::Array { element, .. } => (Some(element), &[]),
            TypeKind::Struct(body) => (None, &body.fields),
            TypeKind::Function(function) => (Some(function.result), &function.params),
            TypeKind::Target(target) => (None, &target.types),
            _ => (None, &[]),
        };
        first.into_iter().chain(rest.iter().copied())
    }

    /// Whether an instruction can compute a value of this type.
    #[inline]
    pub fn is_value(self) -> bool {
        !matches!(self, Type::VOID | Type::LABEL | Type::METADATA) && !self.is_function()
    }

    /// Whether a struct can have a field of this type.
    pub fn is_valid_field(self) -> bool {
        self.is_value() && self != Type::TOKEN
    }

    pub fn is_valid_array_element(self) -> bool {
        self.is_valid_field() && self != Type::X86_AMX
    }

    pub fn is_valid_lane(self) -> bool {
        self.is_int() || self.is_float() || self.is_pointer() || matches!(self.kind(), TypeKind::Target(_))
    }

    /// Whether both are scalars, or both are vectors of one length.
    #[inline]
    pub fn has_shape_of(self, other: Type) -> bool {
        match (self.is_vector(), other.is_vector()) {
            (true, true) => (self.lanes(), self.is_scalable()) == (other.lanes(), other.is_scalable()),
            (first, second) => first == second,
        }
    }

    /// Whether fast-math flags and `nofpclass` apply: floats, alone or in vectors, arrays and uniform literal structs.
    pub fn is_float_math(self) -> bool {
        match self.kind() {
            TypeKind::Array { element, .. } => !element.is_struct() && element.is_float_math(),
            TypeKind::Struct(body) => {
                let is_uniform = |first: &Type| first.scalar().is_float() && body.fields.iter().all(|ty| ty == first);
                body.name.is_none() && body.fields.first().is_some_and(is_uniform)
            }
            _ => self.scalar().is_float(),
        }
    }

    /// The member that the indices of an `extractvalue` or `insertvalue` reach.
    pub fn nested_member(self, indices: impl IntoIterator<Item = u64>) -> Option<Type> {
        let step = |ty: Type, index| ty.member(index).filter(|_| ty.is_aggregate() && Some(index) < ty.member_count());
        indices.into_iter().try_fold(self, step)
    }

    /// The type that the indices of a `getelementptr` reach, if they fit this source element type.
    #[inline]
    pub fn gep_target(self, constants: &Constants, indices: &[Value]) -> Option<Type> {
        indices.iter().skip(1).try_fold(self, |ty, &index| {
            if !ty.is_struct() {
                return ty.member(0);
            }
            let field = constants.splat_element(index).filter(|&field| constants.type_of(field) == Type::I32)?;
            ty.member(constants.as_u64(field)?).filter(|_| !constants.type_of(index).is_scalable())
        })
    }
}

impl CastOp {
    pub fn is_valid(self, from: Type, to: Type) -> bool {
        let (source, target) = (from.scalar(), to.scalar());
        let (integers, floats) = (source.is_int() && target.is_int(), source.is_float() && target.is_float());
        let pointers = source.is_pointer() && target.is_pointer();
        let scalars_fit = match self {
            CastOp::Trunc => integers && source.int_bits() > target.int_bits(),
            CastOp::ZExt | CastOp::SExt => integers && source.int_bits() < target.int_bits(),
            CastOp::FPTrunc => floats && source.primitive_bits() > target.primitive_bits(),
            CastOp::FPExt => floats && source.primitive_bits() < target.primitive_bits(),
            CastOp::FPToUI | CastOp::FPToSI => source.is_float() && target.is_int(),
            CastOp::UIToFP | CastOp::SIToFP => source.is_int() && target.is_float(),
            CastOp::PtrToInt | CastOp::PtrToAddr => source.is_pointer() && target.is_int(),
            CastOp::IntToPtr => source.is_int() && target.is_pointer(),
            CastOp::AddrSpaceCast => pointers && source != target,
            CastOp::BitCast => {
                let lanes = |ty: Type| (ty.lanes().unwrap_or(1), ty.is_scalable());
                let bits = |ty: Type| (ty.primitive_bits(), ty.is_scalable());
                return if source.is_pointer() || target.is_pointer() {
                    source == target && lanes(from) == lanes(to)
                } else {
                    from.is_value()
                        && to.is_value()
                        && !from.is_aggregate()
                        && !to.is_aggregate()
                        && bits(from) == bits(to)
                };
            }
        };
        scalars_fit && from.has_shape_of(to)
    }
}

impl Op {
    /// The flags that this operation may have with this result type.
    #[inline]
    pub fn allowed_flags(self, result: Type) -> Flags {
        use BinaryOp::*;
        match self {
            Op::Binary(Add | Sub | Mul | Shl) | Op::Cast(CastOp::Trunc) => Flags::NUW | Flags::NSW,
            Op::Binary(UDiv | SDiv | LShr | AShr) => Flags::EXACT,
            Op::Binary(Or) => Flags::DISJOINT,
            Op::Binary(FAdd | FSub | FMul | FDiv | FRem) | Op::FNeg | Op::FCmp(_) => Flags::FAST,
            Op::Cast(CastOp::FPTrunc | CastOp::FPExt) => Flags::FAST,
            Op::Cast(CastOp::ZExt | CastOp::UIToFP) => Flags::NNEG,
            Op::ICmp(_) => Flags::SAMESIGN,
            Op::GetElementPtr(_) => Flags::INBOUNDS | Flags::NUSW | Flags::NUW,
            Op::Phi | Op::Select | Op::Call(_) if result.is_float_math() => Flags::FAST,
            _ => Flags::empty(),
        }
    }

    /// Whether LLVM 22 has constant expressions of this operation.
    pub fn is_constant_expression(self) -> bool {
        use CastOp::*;
        matches!(self, Op::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Xor) | Op::GetElementPtr(_))
            || matches!(self, Op::Cast(Trunc | PtrToInt | PtrToAddr | IntToPtr | BitCast | AddrSpaceCast))
            || matches!(self, Op::ExtractElement | Op::InsertElement | Op::ShuffleVector)
    }
}

impl AttrKind {
    /// Whether a parameter or result of this type can have the attribute.
    pub fn suits(self, value: &AttrValue, ty: Type) -> bool {
        use AttrKind::*;
        match (self, value) {
            (AllocAlign | SignExt | ZeroExt, _) => ty.is_int(),
            (Range, AttrValue::Range(bounds)) => ty.scalar().int_bits() == Some(bounds[0].bits()),
            (NoAlias | NonNull | ReadNone | ReadOnly | Dereferenceable | DereferenceableOrNull | Writable, _)
            | (DeadOnUnwind | DeadOnReturn | Initializes | Captures | Nest | SwiftError | Preallocated | InAlloca, _)
            | (ByVal | SRet | ByRef | ElementType | AllocPtr, _) => ty.is_pointer(),
            (Align, _) => ty.scalar().is_pointer(),
            (NoFPClass, _) => ty.is_float_math(),
            (NoUndef, _) => ty != Type::VOID,
            _ => true,
        }
    }
}

impl AttrSet {
    /// Without the attributes that a parameter or result of this type cannot have.
    pub fn suiting(self, ty: Type) -> AttrSet {
        let suits = |attr: &&(AttrKind, AttrValue)| attr.0.suits(&attr.1, ty);
        if self.known().iter().all(|attr| suits(&attr)) {
            return self;
        }
        AttrSet::new(self.known().iter().filter(suits).cloned(), self.strings().iter().copied())
    }
}

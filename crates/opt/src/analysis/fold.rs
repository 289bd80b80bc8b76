//! Computing operations on constants, and reading constant memory.
//!
//! Flags are ignored: a wrapped result refines the poison that they would give. Floats are folded for `float` and
//! `double`, and only where neither NaNs nor subnormal numbers take part, whose treatment depends on the machine.

use irkit_ir::{ApInt, BinaryOp, CastOp, Constant, Constants, Module, Op, Type, TypeKind, Value};
use smallvec::SmallVec;

use super::shapes::wrap;

/// The most lanes or members that folding builds.
const MAX_MEMBERS: u64 = 64;

pub fn as_float(constants: &Constants, value: Value) -> Option<f64> {
    match *constants.pooled(value)? {
        Constant::Float { ty: Type::DOUBLE, bits } => Some(f64::from_bits(bits as u64)).filter(|it| !it.is_subnormal()),
        Constant::Float { ty: Type::FLOAT, bits } => {
            Some(f32::from_bits(bits as u32)).filter(|it| !it.is_subnormal()).map(f64::from)
        }
        _ => None,
    }
    .filter(|number| !number.is_nan())
}

pub fn float(constants: &Constants, ty: Type, number: f64) -> Option<Value> {
    match ty.scalar() {
        _ if number.is_nan() || number.is_subnormal() => None,
        Type::DOUBLE => Some(constants.float(ty, number.to_bits().into())),
        Type::FLOAT if !(number as f32).is_subnormal() => Some(constants.float(ty, (number as f32).to_bits().into())),
        _ => None,
    }
}

/// The result of a pure operation whose operands are all constants.
pub fn operation(constants: &Constants, op: Op, ty: Type, operands: &[Value]) -> Option<Value> {
    let index = |at: usize| constants.as_u64(operands[at]);
    match op {
        Op::Binary(_) | Op::ICmp(_) | Op::FCmp(_) | Op::FNeg | Op::Cast(_) | Op::Select => {
            // Bytes that were only copied are put together with `zext`, and poison in one must not spoil the others.
            if op == Op::Cast(CastOp::ZExt) && constants.is_poison(operands[0]) {
                return Some(constants.zero(ty));
            }
            if constants.is_poison(operands[0])
                || op != Op::Select && operands.iter().any(|&it| constants.is_poison(it))
            {
                return Some(constants.poison(ty));
            }
            if !ty.is_vector() {
                return scalar(constants, op, ty, operands);
            }
            if !operands.iter().all(|&operand| constants.type_of(operand).has_shape_of(ty)) {
                return None;
            }
            members(constants, ty, |lane| {
                let parts = operands.iter().map(|&operand| constants.element(operand, lane));
                operation(constants, op, ty.scalar(), &parts.collect::<Option<SmallVec<[Value; 3]>>>()?)
            })
        }
        Op::ExtractElement => constants.element(operands[0], index(1)?),
        Op::ExtractValue => (1..operands.len()).try_fold(operands[0], |outer, at| constants.element(outer, index(at)?)),
        Op::InsertElement | Op::InsertValue if operands.len() == 3 => {
            let place = index(2)?;
            members(
                constants,
                ty,
                |at| if at == place { Some(operands[1]) } else { constants.element(operands[0], at) },
            )
        }
        Op::ShuffleVector => {
            let lanes = u64::from(constants.type_of(operands[0]).lanes()?);
            members(constants, ty, |lane| match constants.as_u64(constants.element(operands[2], lane)?) {
                Some(at) => constants.element(operands[usize::from(at >= lanes)], at % lanes),
                None => Some(constants.poison(ty.scalar())),
            })
        }
        _ => None,
    }
}

fn members(constants: &Constants, ty: Type, member: impl Fn(u64) -> Option<Value>) -> Option<Value> {
    let count = ty.member_count().filter(|&count| count <= MAX_MEMBERS && !ty.is_scalable())?;
    Some(constants.aggregate(ty, &(0..count).map(member).collect::<Option<SmallVec<[Value; 8]>>>()?))
}

fn scalar(constants: &Constants, op: Op, ty: Type, operands: &[Value]) -> Option<Value> {
    let int = |at: usize| constants.as_apint(operands[at]);
    let real = |at: usize| as_float(constants, operands[at]);
    match op {
        // A `double` has enough digits that rounding its result again gives the right `float`.
        Op::Binary(BinaryOp::FAdd) => float(constants, ty, real(0)? + real(1)?),
        Op::Binary(BinaryOp::FSub) => float(constants, ty, real(0)? - real(1)?),
        Op::Binary(BinaryOp::FMul) => float(constants, ty, real(0)? * real(1)?),
        Op::Binary(BinaryOp::FDiv) => float(constants, ty, real(0)? / real(1)?),
        Op::Binary(BinaryOp::FRem) => float(constants, ty, real(0)? % real(1)?),
        Op::Binary(op) => {
            Some(op.apply(&int(0)?, &int(1)?).map_or_else(|| constants.poison(ty), |it| constants.apint(it)))
        }
        Op::FNeg => float(constants, ty, -real(0)?),
        Op::ICmp(predicate) => Some(Value::bool(predicate.holds(&int(0)?, &int(1)?))),
        Op::FCmp(predicate) => Some(Value::bool(predicate.holds(real(0)?.partial_cmp(&real(1)?)))),
        Op::Select => Some(operands[if operands[0].as_small_int()? != 0 { 1 } else { 2 }]),
        Op::Cast(op) => cast(constants, op, operands[0], ty),
        _ => None,
    }
}

fn cast(constants: &Constants, op: CastOp, value: Value, ty: Type) -> Option<Value> {
    let int = || constants.as_apint(value);
    match op {
        CastOp::Trunc | CastOp::ZExt => Some(constants.apint(int()?.zext(ty.int_bits()?))),
        CastOp::SExt => Some(constants.apint(int()?.sext(ty.int_bits()?))),
        CastOp::FPExt | CastOp::FPTrunc => float(constants, ty, as_float(constants, value)?),
        CastOp::SIToFP | CastOp::UIToFP => {
            let number: i128 = if op == CastOp::SIToFP { int()?.to_i64()?.into() } else { int()?.to_u64()?.into() };
            float(constants, ty, if ty == Type::FLOAT { f64::from(number as f32) } else { number as f64 })
        }
        CastOp::FPToSI | CastOp::FPToUI => {
            let (number, bits) = (as_float(constants, value)? as i128, ty.int_bits().filter(|&bits| bits <= 64)?);
            let fits = if op == CastOp::FPToSI {
                i128::from(wrap(number as i64, bits)) == number
            } else {
                number >> bits == 0
            };
            Some(if fits { constants.int(ty, number as i64) } else { constants.poison(ty) })
        }
        CastOp::PtrToInt | CastOp::IntToPtr | CastOp::BitCast if constants.is_zero(value) && ty != Type::X86_AMX => {
            Some(constants.zero(ty))
        }
        CastOp::IntToPtr => int().map(|_| constants.expr(Op::Cast(op), Default::default(), ty, &[value])),
        CastOp::PtrToInt => match constants.pooled(value)? {
            Constant::Expr(expr) if expr.op == Op::Cast(CastOp::IntToPtr) => {
                // Every pointer has at least 16 bits.
                Some(constants.int(ty, constants.as_i64(expr.operands[0]).filter(|it| (0..1 << 15).contains(it))?))
            }
            _ => None,
        },
        CastOp::BitCast => from_bits(constants, ty, bits_of(constants, value)?),
        _ => None,
    }
}

fn bits_of(constants: &Constants, value: Value) -> Option<ApInt> {
    match constants.pooled(value) {
        Some(&Constant::Float { ty, bits }) if is_ieee(ty) => Some(ApInt::from_u128(ty.float_kind()?.bits(), bits)),
        _ => constants.as_apint(value),
    }
}

fn is_ieee(ty: Type) -> bool {
    [Type::HALF, Type::BFLOAT, Type::FLOAT, Type::DOUBLE, Type::FP128].contains(&ty)
}

fn from_bits(constants: &Constants, ty: Type, bits: ApInt) -> Option<Value> {
    if is_ieee(ty) { Some(constants.float(ty, bits.low_u128())) } else { ty.is_int().then(|| constants.apint(bits)) }
}

/// The member of a constant struct or array in which a byte lies, and where in the member it is.
fn member_at(module: &Module, content: Value, offset: u64) -> Option<(Value, u64)> {
    let (layout, ty) = (&module.data_layout, module.constants.type_of(content));
    let index = match ty.kind() {
        TypeKind::Array { element, .. } => offset.checked_div(layout.alloc_size(element))?,
        TypeKind::Struct(_) => {
            layout.struct_layout(ty).offsets.partition_point(|&start| start <= offset).checked_sub(1)? as u64
        }
        _ => return None,
    };
    Some((module.constants.element(content, index)?, offset - layout.member_offset(ty, index)))
}

pub fn byte_at(module: &Module, mut content: Value, mut offset: u64) -> Option<u8> {
    let (layout, constants) = (&module.data_layout, &*module.constants);
    while let Some(inner) = member_at(module, content, offset) {
        (content, offset) = inner;
    }
    let size = layout.store_size(constants.type_of(content));
    let place = if layout.big_endian { size.checked_sub(offset + 1)? } else { Some(offset).filter(|&it| it < size)? };
    if constants.is_zero(content) || constants.is_undef(content) {
        return Some(0);
    }
    bits_of(constants, content).filter(|bits| bits.bits() % 8 == 0)?.le_bytes().nth(place as usize)
}

/// What a load of `ty` finds at an offset in a constant.
pub fn load(module: &Module, content: Value, offset: u64, ty: Type) -> Option<Value> {
    let (layout, constants) = (&module.data_layout, &*module.constants);
    let size = layout.store_size(ty);
    if offset.checked_add(size)? > layout.store_size(constants.type_of(content)) || ty.is_scalable() {
        return None;
    }
    if constants.is_zero(content) && !matches!(ty.kind(), TypeKind::Target(_) | TypeKind::X86Amx) {
        return Some(constants.zero(ty));
    }
    for (part, offset) in
        std::iter::successors(Some((content, offset)), |&(outer, offset)| member_at(module, outer, offset))
    {
        let is_within = offset + size <= layout.store_size(constants.type_of(part));
        if offset == 0 && constants.type_of(part) == ty {
            return Some(part);
        } else if is_within && constants.is_undef(part) {
            return Some(constants.undef(ty));
        }
    }
    if ty.is_vector() {
        let (lane, step) = (ty.scalar(), layout.store_size(ty.scalar()));
        return (layout.bits(lane) == 8 * step)
            .then(|| members(constants, ty, |at| load(module, content, offset + at * step, lane)))?;
    }
    let bits = (if ty == Type::PTR { Some(layout.bits(ty)) } else { ty.primitive_bits() })
        .filter(|&bits| bits == size * 8 && bits <= 128)?;
    let mut bytes: SmallVec<[u8; 16]> =
        (0..size).map(|at| byte_at(module, content, offset + at)).collect::<Option<_>>()?;
    if layout.big_endian {
        bytes.reverse();
    }
    let number = ApInt::from_le_bytes(bits as u32, &bytes);
    if ty == Type::PTR {
        scalar(constants, Op::Cast(CastOp::IntToPtr), ty, &[constants.apint(number)])
    } else {
        from_bits(constants, ty, number)
    }
}

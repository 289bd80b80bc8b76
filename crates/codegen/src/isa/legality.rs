//! Which operations a target selects, and on which types. Legalizing rewrites all others, and its verifier reads the same
//! table.

use std::ops::{BitOr, Sub};

use irkit_ir::{BinaryOp, CastOp, FloatPredicate, Intrinsic, Op, PairOp, RmwOp, Type};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// A set of the types that may be legal. One that is not [legal](super::Isa::class_of) is never asked about, apart from
/// the integers of atomic operations.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Types(u128);

/// Scalars take the lowest bits. The same again follow for the lanes of vectors of 64, 128, 256 and 512 bits, and then
/// masks by the logarithm of their length.
const GROUP: u32 = 16;
const FIRST_MASK: u32 = 5 * GROUP;

impl Types {
    pub const I1: Types = Types(1);
    pub const I8: Types = Types(1 << 1);
    pub const I16: Types = Types(1 << 2);
    pub const I32: Types = Types(1 << 3);
    pub const I64: Types = Types(1 << 4);
    pub const I128: Types = Types(1 << 5);
    pub const POINTER: Types = Types(1 << 6);
    pub const HALF: Types = Types(1 << 7);
    pub const BFLOAT: Types = Types(1 << 8);
    pub const FLOAT: Types = Types(1 << 9);
    pub const DOUBLE: Types = Types(1 << 10);
    pub const FP80: Types = Types(1 << 11);
    pub const FP128: Types = Types(1 << 12);
    /// `void`, and the struct of an operation with several results.
    const OTHER: Types = Types(1 << 13);

    pub const NONE: Types = Types(0);
    pub const ANY: Types = Types(u128::MAX);
    pub const SCALARS: Types = Types(Types::OTHER.0 - 1);
    /// `i8` to `i64`.
    pub const INTEGERS: Types = Types(0b11110);
    /// `i32` and `i64`.
    pub const LONG: Types = Types(0b11000);
    /// `float` and `double`.
    pub const FLOATS: Types = Types(0b11 << 9);
    /// Vectors of `i1`.
    pub const MASKS: Types = Types(u128::MAX << FIRST_MASK);

    /// The vectors of so many bits that have these lanes.
    pub const fn in_vectors_of(self, bits: u32) -> Types {
        Types((self.0 & Types::SCALARS.0) << (GROUP * (bits.ilog2() - 5)))
    }

    /// The vectors of any length that have these lanes.
    pub const fn in_vectors(self) -> Types {
        Types(
            self.in_vectors_of(64).0
                | self.in_vectors_of(128).0
                | self.in_vectors_of(256).0
                | self.in_vectors_of(512).0,
        )
    }

    /// These types, and vectors of them.
    pub const fn and_vectors(self) -> Types {
        Types(self.0 | self.in_vectors().0)
    }

    pub const fn masks_of(lanes: u32) -> Types {
        Types(1 << (FIRST_MASK + lanes.ilog2()))
    }

    pub fn when(self, holds: bool) -> Types {
        if holds { self } else { Types::NONE }
    }

    #[inline]
    fn of_scalar(ty: Type) -> Types {
        match ty {
            Type::I1 => Types::I1,
            Type::I8 => Types::I8,
            Type::I16 => Types::I16,
            Type::I32 => Types::I32,
            Type::I64 => Types::I64,
            Type::I128 => Types::I128,
            Type::HALF => Types::HALF,
            Type::BFLOAT => Types::BFLOAT,
            Type::FLOAT => Types::FLOAT,
            Type::DOUBLE => Types::DOUBLE,
            Type::X86_FP80 => Types::FP80,
            Type::FP128 => Types::FP128,
            _ if ty.is_pointer() => Types::POINTER,
            _ => Types::OTHER,
        }
    }

    /// Only targets with pointers of 64 bits have vectors of them.
    #[inline]
    pub fn of(ty: Type) -> Types {
        let scalar = Types::of_scalar(ty);
        let Some(lanes) = (scalar == Types::OTHER).then(|| ty.lanes()).flatten() else { return scalar };
        match u64::from(lanes) * ty.scalar().primitive_bits().unwrap_or(64) {
            _ if ty.scalar() == Type::I1 && lanes.is_power_of_two() => Types::masks_of(lanes),
            bits @ (64 | 128 | 256 | 512) => Types::of_scalar(ty.scalar()).in_vectors_of(bits as u32),
            _ => Types::OTHER,
        }
    }

    #[inline]
    fn meets(self, other: Types) -> bool {
        self.0 & other.0 != 0
    }
}

impl BitOr for Types {
    type Output = Types;

    fn bitor(self, other: Types) -> Types {
        Types(self.0 | other.0)
    }
}

impl Sub for Types {
    type Output = Types;

    fn sub(self, other: Types) -> Types {
        Types(self.0 & !other.0)
    }
}

/// What a row of the table is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    Binary(BinaryOp),
    /// A shift of each lane by one [amount](super::uniform_lane).
    UniformShift(BinaryOp),
    /// The same, where that is a constant.
    ConstantShift(BinaryOp),
    Negate,
    /// `icmp eq` and `ne`.
    Equality,
    /// Any other `icmp`.
    Order,
    /// `fcmp one` and `ueq`, which few machines have one condition for.
    MixedFloatCompare,
    /// Any other `fcmp` whose answer depends on its operands.
    FloatCompare,
    Select,
    /// Beside what IR has, a `bitcast` from a mask to an `i32` gives its lanes with zeros above them.
    Cast(CastOp),
    /// Between vectors of different lengths, of the lanes that both have.
    PartialCast(CastOp),
    AtomicLoad,
    AtomicStore,
    /// On an integer of two words it is a [`PairOp::CmpXchg`].
    CmpXchg,
    Update(RmwOp),
    Intrinsic(Intrinsic),
    /// The rest are on [pairs](PairOp), and take no types. For a shift this says that `fshl` and `fshr` of words are
    /// one instruction.
    PairBinary(BinaryOp),
    PairEquality,
    PairOrder,
    /// [`PairOp::Split`] and [`PairOp::Join`].
    PairCast,
    AtomicPairLoad,
    AtomicPairStore,
    /// A load or a store.
    VolatilePair,
}

macro_rules! operations_from {
    ($($source:ident => $variant:ident),*) => {$(
        impl From<$source> for Operation {
            fn from(source: $source) -> Operation {
                Operation::$variant(source)
            }
        }
    )*};
}

operations_from!(BinaryOp => Binary, CastOp => Cast, RmwOp => Update, Intrinsic => Intrinsic);

impl Operation {
    /// `ty` is that of the result and `source` that of the first operand.
    #[inline]
    fn of(op: Op, ty: Type, source: Type) -> Option<Operation> {
        Some(match op {
            Op::Binary(op) => Operation::Binary(op),
            Op::FNeg => Operation::Negate,
            Op::ICmp(predicate) if predicate.is_equality() => Operation::Equality,
            Op::ICmp(_) => Operation::Order,
            Op::FCmp(FloatPredicate::False | FloatPredicate::True) => return None,
            Op::FCmp(FloatPredicate::One | FloatPredicate::Ueq) => Operation::MixedFloatCompare,
            Op::FCmp(_) => Operation::FloatCompare,
            Op::Select => Operation::Select,
            Op::Cast(op) if op != CastOp::BitCast && ty.lanes() != source.lanes() => Operation::PartialCast(op),
            Op::Cast(op) => Operation::Cast(op),
            Op::Load(_) => Operation::AtomicLoad,
            Op::Store(_) => Operation::AtomicStore,
            Op::CmpXchg { .. } | Op::Pair(PairOp::CmpXchg { .. }) => Operation::CmpXchg,
            Op::AtomicRmw(op, _) => Operation::Update(op),
            Op::Pair(PairOp::Binary(op)) => Operation::PairBinary(op),
            Op::Pair(PairOp::Compare(predicate)) if predicate.is_equality() => Operation::PairEquality,
            Op::Pair(PairOp::Compare(_)) => Operation::PairOrder,
            Op::Pair(PairOp::Split | PairOp::Join) => Operation::PairCast,
            Op::Pair(PairOp::Load(access)) if access.is_atomic() => Operation::AtomicPairLoad,
            Op::Pair(PairOp::Store(access)) if access.is_atomic() => Operation::AtomicPairStore,
            Op::Pair(PairOp::Load(_) | PairOp::Store(_)) => Operation::VolatilePair,
            _ => return None,
        })
    }

    /// Whether its rows are about the value that it selects or moves, and not about its first operand.
    fn is_about_result(self) -> bool {
        use Operation::*;
        matches!(self, Select | AtomicLoad | AtomicStore | CmpXchg | Update(_))
    }
}

/// For each operation, pairs of the types of its first operand and of its result.
pub struct Legality(FxHashMap<Operation, SmallVec<[(Types, Types); 1]>>);

impl Legality {
    /// What every target selects: `add`, `sub`, `mul` and logic, compares of `i32` and wider, casts among integers and
    /// pointers, and the high half of a product of words, as `umul.fix` and `smul.fix` by the word's width.
    ///
    /// Plain loads and stores, phis, `getelementptr` on scalars, `bitcast` between vectors, and `extractelement` and
    /// `insertelement` at constant indices need no rows: a target selects them for all its legal types.
    pub fn common() -> Legality {
        use {BinaryOp::*, CastOp::*};
        let mut table = Legality(FxHashMap::with_capacity_and_hasher(112, Default::default()));
        let general = Types::I1 | Types::INTEGERS | Types::POINTER;
        table.allow([Add, Sub, Mul, And, Or, Xor], general);
        table.allow([Operation::Equality, Operation::Order], Types::LONG | Types::POINTER);
        table.convert([Trunc, ZExt, SExt, PtrToInt, PtrToAddr, IntToPtr, AddrSpaceCast], general, general);
        table.allow([Intrinsic::SmulFix, Intrinsic::UmulFix], Types::LONG);
        table
    }

    /// A row for operations on these types: those of the first operand, or for a select or an atomic operation those of
    /// its values.
    pub fn allow(&mut self, operations: impl IntoIterator<Item: Into<Operation>>, types: Types) {
        for operation in operations.into_iter().map(Into::into) {
            let (from, to) = if operation.is_about_result() { (Types::ANY, types) } else { (types, Types::ANY) };
            self.convert([operation], from, to);
        }
    }

    /// A row for operations whose types do not matter.
    pub fn allow_all(&mut self, operations: impl IntoIterator<Item: Into<Operation>>) {
        self.allow(operations, Types::ANY);
    }

    /// A row for operations whose first operand and result both matter.
    pub fn convert(&mut self, operations: impl IntoIterator<Item: Into<Operation>>, from: Types, to: Types) {
        for operation in operations.into_iter().filter(|_| from != Types::NONE && to != Types::NONE) {
            self.0.entry(operation.into()).or_default().push((from, to));
        }
    }

    /// `ty` is that of the result and `source` that of the first operand, or `void` if there is none.
    #[inline]
    pub fn has(&self, operation: impl Into<Operation>, ty: Type, source: Type) -> bool {
        self.0.get(&operation.into()).is_some_and(|rows| {
            let (source, ty) = (Types::of(source), Types::of(ty));
            rows.iter().any(|row| row.0.meets(source) && row.1.meets(ty))
        })
    }

    /// The same for an instruction. For an atomic one `ty` is that of its values.
    #[inline]
    pub fn has_op(&self, op: Op, ty: Type, source: Type) -> bool {
        Operation::of(op, ty, source).is_some_and(|operation| self.has(operation, ty, source))
    }
}

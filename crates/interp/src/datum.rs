//! The values that a program computes.

use std::rc::Rc;

use irkit_ir::{ApInt, DataLayout, Type};
use smallvec::SmallVec;

use crate::error::{Result, undefined, unsupported};
use crate::{Float, Pointer};

/// The most members that one value may have.
const MAX_MEMBERS: u64 = 1 << 24;

/// An integer, or the bits of a float or a pointer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scalar {
    /// Zero where they are not defined.
    bits: ApInt,
    state: State,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum State {
    Defined {
        origin: Option<std::num::NonZeroU64>,
    },
    /// The mask of the undefined bits, which is not zero.
    Undefined(Rc<ApInt>),
    Poison,
}

impl From<ApInt> for Scalar {
    fn from(bits: ApInt) -> Self {
        Self { bits, state: State::Defined { origin: None } }
    }
}

impl From<bool> for Scalar {
    fn from(value: bool) -> Self {
        Self::int(1, value.into())
    }
}

impl From<Float> for Scalar {
    fn from(value: Float) -> Self {
        ApInt::from_u128(value.kind.bits(), value.bits).into()
    }
}

impl Scalar {
    pub fn int(width: u32, value: i64) -> Self {
        ApInt::from_i64(width, value).into()
    }

    pub fn pointer(width: u32, pointer: Pointer) -> Self {
        Self { bits: ApInt::from_u64(width, pointer.address), state: State::Defined { origin: pointer.origin } }
    }

    pub fn poison(width: u32) -> Self {
        Self { bits: ApInt::zero(width), state: State::Poison }
    }

    pub fn undefined(width: u32) -> Self {
        Self::partly_undefined(ApInt::zero(width), ApInt::all_ones(width))
    }

    pub fn partly_undefined(bits: ApInt, mask: ApInt) -> Self {
        if mask.is_zero() {
            bits.into()
        } else {
            Self { bits: bits.and(&mask.not()), state: State::Undefined(mask.into()) }
        }
    }

    /// `bits`, or poison if there are none.
    pub fn or_poison(width: u32, bits: Option<ApInt>) -> Self {
        bits.map_or_else(|| Self::poison(width), Self::from)
    }

    /// What stands for a result that depends on all the bits of `operands`, unless those are defined.
    pub fn tainted(width: u32, operands: &[&Scalar]) -> Option<Self> {
        if operands.iter().all(|operand| operand.is_defined()) {
            return None;
        }
        Some(if operands.iter().any(|operand| operand.is_poison()) {
            Self::poison(width)
        } else {
            Self::undefined(width)
        })
    }

    pub fn width(&self) -> u32 {
        self.bits.bits()
    }

    /// The bits, with zeros for those that are undefined or poison.
    pub fn bits(&self) -> &ApInt {
        &self.bits
    }

    pub fn is_defined(&self) -> bool {
        matches!(self.state, State::Defined { .. })
    }

    pub fn is_poison(&self) -> bool {
        matches!(self.state, State::Poison)
    }

    /// The mask of the bits that are undefined, which those of poison are not.
    pub fn undefined_bits(&self) -> ApInt {
        if let State::Undefined(mask) = &self.state { (**mask).clone() } else { ApInt::zero(self.width()) }
    }

    /// The bits, for a use that needs them all. `usage` starts a sentence, as "branch on" does.
    pub fn defined(&self, usage: &str) -> Result<&ApInt> {
        match self.state {
            State::Defined { .. } => Ok(&self.bits),
            State::Undefined(_) => undefined!("{usage} an uninitialized value"),
            State::Poison => undefined!("{usage} poison"),
        }
    }

    pub fn as_pointer(&self, usage: &str) -> Result<Pointer> {
        let origin = if let State::Defined { origin } = self.state { origin } else { None };
        Ok(Pointer { address: self.defined(usage)?.low_u64(), origin })
    }

    /// The bits as a value of the floating-point type `ty`, or of its lanes.
    pub fn as_float(&self, ty: Type) -> Result<Float> {
        match ty.scalar().float_kind() {
            Some(kind) if Float::supports(kind) => Ok(Float { kind, bits: self.bits.low_u128() }),
            _ => unsupported!("floating-point arithmetic on {ty}"),
        }
    }

    /// Applies an operation that only moves, copies or drops bits, or fills in zeros.
    pub fn rearranged(&self, rearrange: impl Fn(&ApInt) -> ApInt) -> Self {
        let bits = rearrange(&self.bits);
        match &self.state {
            State::Defined { .. } => bits.into(),
            State::Undefined(mask) => Self::partly_undefined(bits, rearrange(mask)),
            State::Poison => Self::poison(bits.bits()),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Datum {
    /// Also a token, a label or metadata.
    #[default]
    Void,
    Scalar(Scalar),
    /// A vector, an array or a struct.
    Members(Rc<[Datum]>),
}

impl<T: Into<Scalar>> From<T> for Datum {
    fn from(scalar: T) -> Self {
        Self::Scalar(scalar.into())
    }
}

impl<T: Into<Datum>> FromIterator<T> for Datum {
    fn from_iter<I: IntoIterator<Item = T>>(members: I) -> Self {
        Self::Members(members.into_iter().map(Into::into).collect())
    }
}

impl Datum {
    /// A value of type `ty`, each of whose scalars `fill` makes from its width.
    pub fn filled(layout: &DataLayout, ty: Type, fill: fn(u32) -> Scalar) -> Result<Self> {
        if ty.is_int() || ty.is_float() || ty.is_pointer() {
            return Ok(fill(layout.bits(ty) as u32).into());
        }
        if ty.member_count().is_none() {
            return Ok(Self::Void);
        }
        Self::from_members(ty, |_, member| Self::filled(layout, member, fill))
    }

    /// A vector, array or struct whose members `member` makes from their indices and types.
    pub(crate) fn from_members(ty: Type, mut member: impl FnMut(u64, Type) -> Result<Self>) -> Result<Self> {
        match ty.member_count() {
            Some(count) if scalar_count(ty) <= MAX_MEMBERS => {
                (0..count).map(|index| member(index, ty.member(index).expect("the index is in bounds"))).collect()
            }
            _ => unsupported!("values of the type {ty}"),
        }
    }

    /// A value that must be a scalar.
    pub fn scalar(&self) -> &Scalar {
        match self {
            Self::Scalar(scalar) => scalar,
            _ => panic!("a verified operand is a scalar"),
        }
    }

    /// The members. A scalar is its own only one.
    pub fn members(&self) -> &[Datum] {
        match self {
            Self::Void => &[],
            Self::Scalar(_) => std::slice::from_ref(self),
            Self::Members(members) => members,
        }
    }

    /// The lanes of a vector, or a scalar itself.
    pub fn lanes(&self) -> impl DoubleEndedIterator<Item = &Scalar> + ExactSizeIterator + Clone {
        self.members().iter().map(Self::scalar)
    }

    pub fn map(&self, change: &mut impl FnMut(&Scalar) -> Result<Scalar>) -> Result<Self> {
        match self {
            Self::Void => Ok(Self::Void),
            Self::Scalar(scalar) => change(scalar).map(Self::Scalar),
            Self::Members(members) => members.iter().map(|member| member.map(change)).collect(),
        }
    }

    /// Checks that no bit is undefined or poison. `usage` is as for [`Scalar::defined`].
    pub fn check_defined(&self, usage: &str) -> Result<()> {
        match self {
            Self::Scalar(scalar) => scalar.defined(usage).map(drop),
            other => other.members().iter().try_for_each(|member| member.check_defined(usage)),
        }
    }

    /// Applies `operation` to each lane of `operands`. A scalar among vectors stands in every lane.
    pub fn lanewise(operands: &[Datum], mut operation: impl FnMut(&[&Scalar]) -> Result<Scalar>) -> Result<Self> {
        let mut lane = |index: usize| {
            let scalars: SmallVec<[&Scalar; 4]> = operands.iter().map(|operand| operand.lane(index)).collect();
            operation(&scalars)
        };
        match operands.iter().find(|operand| matches!(operand, Self::Members(_))) {
            Some(vector) => (0..vector.members().len()).map(lane).collect(),
            None => lane(0).map(Self::Scalar),
        }
    }

    fn lane(&self, index: usize) -> &Scalar {
        if let Self::Members(lanes) = self { lanes[index].scalar() } else { self.scalar() }
    }
}

fn scalar_count(ty: Type) -> u64 {
    match (ty.as_struct(), ty.member_count().zip(ty.member(0))) {
        (Some(body), _) => body.fields.iter().fold(1, |sum, &field| sum.saturating_add(scalar_count(field))),
        (None, Some((count, member))) => count.saturating_mul(scalar_count(member)),
        (None, None) => 1,
    }
}

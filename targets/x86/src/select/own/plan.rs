//! Checks a call of one of the target's intrinsics against its row. Nothing else has looked at the declaration, so
//! selection counts only on what is found here.

use irkit_ir::Type;
use smallvec::SmallVec;

use super::table::{Outcome, OwnIntrinsic, Role};
use crate::features::Features;
use crate::forms::Encoding;
use crate::rows::Code;
use crate::select::lanewise::conversion_row;
use crate::select::lengths::{has_row, vector_length};
use crate::select::size_of;
use crate::table::{Access, Arg, Field, Kind, Sizing};

/// A call that can be selected.
pub struct Plan {
    pub(super) intrinsic: OwnIntrinsic,
    /// For each argument, if it is one row.
    pub(super) roles: SmallVec<[Role; 8]>,
    pub(super) size: u8,
    pub(super) length: u8,
}

fn is_mask(ty: Type) -> bool {
    ty.is_vector() && ty.scalar() == Type::I1
}

fn is_data(ty: Type) -> bool {
    ty.is_vector() && !is_mask(ty)
}

/// The arguments of a row that take something.
pub fn inputs_of(code: Code, has_avx: bool, stores: bool) -> impl Iterator<Item = &'static Arg> + Clone {
    let takes = move |arg: &&Arg| match arg.access {
        Access::Write => arg.field == Field::RmMemory || stores && arg.may_be_memory(),
        _ => !matches!(arg.field, Field::Named(_)),
    };
    code.row().args(has_avx).iter().filter(takes)
}

fn fits(arg: &Arg, ty: Type, size: u8, length: u8) -> bool {
    match arg.kind {
        _ if ty.is_pointer() => arg.may_be_memory() && ty == Type::PTR,
        _ if arg.field == Field::RmMemory => false,
        Kind::Sized | Kind::General(_) | Kind::Target => {
            ty.is_int() && (arg.kind != Kind::Sized || size_of(ty) == size)
        }
        Kind::Mask => is_mask(ty) || ty.is_int(),
        Kind::Float if matches!(ty, Type::FLOAT | Type::DOUBLE) => true,
        _ => is_data(ty) && vector_length(ty) == arg.width(size, length),
    }
}

impl Plan {
    /// `constant` gives an argument's value, if it is a constant integer.
    pub fn new(
        is_in_register: &dyn Fn(Type) -> bool,
        features: Features,
        name: &[u8],
        ty: Type,
        constant: &dyn Fn(usize) -> Option<i64>,
    ) -> Option<Plan> {
        let mut intrinsic = OwnIntrinsic::named(str::from_utf8(name).ok()?, features.contains(Features::AVX))?;
        let signature = ty.as_function()?;
        let (result, params) = (signature.result, &signature.params[..]);
        let results = result.as_struct().map_or(std::slice::from_ref(&result), |tuple| &tuple.fields);
        let all = || params.iter().chain(results).copied().filter(|&ty| ty != Type::VOID);
        all().all(|ty| !ty.is_aggregate() && is_in_register(ty)).then_some(())?;
        let length = all().filter(|&ty| is_data(ty)).map(vector_length).max().unwrap_or(16);
        if let OwnIntrinsic::Convert(op) = intrinsic {
            let code = conversion_row(op, size_of(params.first()?.scalar()), size_of(result.scalar()))?;
            intrinsic = OwnIntrinsic::Row(code, &[Role::Input(0), Role::Control], Outcome::Written);
        }
        let is_long = |ty: Type| is_data(ty) && size_of(ty.scalar()) >= 4;
        let has_lanes = |data: Type, index: Type, mask: Type| {
            let is_bits = (is_mask(mask) || mask.is_int()) && has_row(features, Code::Collect4By4, length);
            let is_signs = mask == data && result == data && has_row(features, Code::Gather4By4, length);
            let lanes = u32::from(length / size_of(data.scalar()).max(size_of(index.scalar())));
            let is_filled =
                |ty: Type| u32::from(vector_length(ty)) == (lanes * u32::from(size_of(ty.scalar()))).max(16);
            [data, index].into_iter().all(|ty| is_long(ty) && is_filled(ty))
                && (is_bits || is_signs)
                && matches!(constant(4), Some(1 | 2 | 4 | 8))
        };
        let is_right = match (intrinsic, params) {
            (OwnIntrinsic::Row(code, roles, outcome), _) => {
                let plan = Plan::of_row(intrinsic, code, roles, result, params, length)?;
                let is_right = plan.has_encoding(code, features, constant)
                    && plan.takes(code, features, ty, constant)
                    && plan.gives(code, outcome, results);
                return is_right.then_some(plan);
            }
            (OwnIntrinsic::Shift([code, _]), &[value, Type::I32]) => {
                is_data(value) && value == result && has_row(features, code, length)
            }
            (OwnIntrinsic::Carry(_), &[Type::I8, word @ (Type::I32 | Type::I64), same]) => {
                word == same && results == [Type::I8, word]
            }
            (OwnIntrinsic::Counter(Code::ReadTimeStamp), [])
            | (OwnIntrinsic::Counter(Code::ReadExtendedControl), [Type::I32]) => result == Type::I64,
            (OwnIntrinsic::Counter(Code::ReadTimeStampAndCore), []) => results == [Type::I64, Type::I32],
            (OwnIntrinsic::Gather, &[rest, Type::PTR, index, mask, _]) => {
                rest == result && has_lanes(rest, index, mask)
            }
            (OwnIntrinsic::Scatter, &[Type::PTR, mask, index, data, _]) => {
                result == Type::VOID && has_lanes(data, index, mask)
            }
            _ => false,
        };
        is_right.then(|| Plan { intrinsic, roles: SmallVec::new(), size: 0, length })
    }

    /// Whether an intrinsic treats each 16 bytes alone. Most of those that SSE has too are such.
    pub fn stays_in_blocks(name: &[u8]) -> bool {
        use Code::*;
        match str::from_utf8(name).ok().and_then(|name| OwnIntrinsic::named(name, false)) {
            Some(OwnIntrinsic::Shift(_)) => true,
            Some(OwnIntrinsic::Row(
                LeftEach | RightEach | RightSigned32Each | ShuffleFloatsAny | ShuffleDoublesAny,
                ..,
            )) => true,
            Some(OwnIntrinsic::Row(code, _, Outcome::Written)) => {
                let is_whole = |arg: &Arg| !matches!(arg.kind, Kind::Part(_)) && arg.field != Field::RmMemory;
                code != SumWindowDistances
                    && code.row().encoding == Encoding::Legacy
                    && code.row().args(false).iter().all(is_whole)
            }
            _ => false,
        }
    }

    fn of_row(
        intrinsic: OwnIntrinsic,
        code: Code,
        roles: &[Role],
        result: Type,
        params: &[Type],
        length: u8,
    ) -> Option<Plan> {
        let roles = match roles {
            [] => (0..params.len().min(8) as u8).map(Role::Input).collect(),
            [rest @ .., Role::Control] if rest.len() == params.len() => SmallVec::from_slice(rest),
            _ => SmallVec::from_slice(roles),
        };
        let (row, first_result) =
            (code.row(), result.as_struct().map_or(Some(result), |tuple| tuple.fields.first().copied())?);
        let mut types = std::iter::once(first_result).chain(params.iter().copied());
        let size = match (row.sizing, row.sizing.sizes()) {
            (_, &[only]) => only,
            (Sizing::Mask, _) => (params.first()?.lanes()? / 8) as u8,
            (sizing, _) if sizing.is_general() => size_of(types.find(|ty| ty.is_int())?),
            _ => size_of(types.find(|&ty| is_data(ty) || ty.is_float())?.scalar()),
        };
        let length = row.length.unwrap_or(length);
        (roles.len() == params.len() && row.sizing.sizes().contains(&size)).then_some(Plan {
            intrinsic,
            roles,
            size,
            length,
        })
    }

    /// Code that asks for an instruction by name has checked for its feature, so only the prefix must be allowed.
    fn has_encoding(&self, code: Code, features: Features, constant: &dyn Fn(usize) -> Option<i64>) -> bool {
        let has = |encoding| code.row().forms.needs(encoding, self.length).is_some();
        let needs_evex = self.roles.iter().any(|role| matches!(role, Role::Mask | Role::ZeroingMask | Role::Control));
        // The predicates from 8 on came with AVX.
        let needs_vex = matches!(code, Code::PackedMask | Code::FloatMask)
            && constant(2).is_some_and(|predicate| predicate & !7 != 0);
        let has_evex = features.contains(Features::AVX512F);
        match () {
            _ if needs_evex || !has(Encoding::Legacy) && !has(Encoding::Vex) => has(Encoding::Evex) && has_evex,
            _ if code.row().args(true).iter().any(|arg| arg.kind == Kind::Mask) => has_evex,
            _ => !needs_vex || features.contains(Features::AVX),
        }
    }

    fn takes(&self, code: Code, features: Features, ty: Type, constant: &dyn Fn(usize) -> Option<i64>) -> bool {
        let signature = ty.as_function().expect("the type is that of a function");
        let inputs = inputs_of(code, features.contains(Features::AVX), signature.result == Type::VOID);
        let takes = |number: u8, index: usize| {
            inputs.clone().nth(number.into()).is_some_and(|arg| match arg.field {
                Field::Immediate(_) => constant(index).is_some(),
                _ => fits(arg, signature.params[index], self.size, self.length),
            })
        };
        let mut count = 0;
        let is_right = self.roles.iter().zip(&signature.params).enumerate().all(|(index, (&role, &param))| {
            count += usize::from(matches!(role, Role::Input(_))) + 2 * usize::from(role == Role::Twice);
            match role {
                Role::Input(number) => takes(number, index),
                Role::Twice => takes(0, index),
                Role::Rest => param == signature.result,
                Role::Mask | Role::ZeroingMask => is_mask(param) || param.is_int(),
                Role::Control => constant(index).is_some(),
                Role::Fixed(register) if register.0 < 16 => param.is_int() || param.is_pointer(),
                Role::Fixed(_) => is_data(param) && vector_length(param) == 16,
            }
        });
        is_right && count == inputs.count()
    }

    fn gives(&self, code: Code, outcome: Outcome, results: &[Type]) -> bool {
        let written =
            code.row().args(true).first().filter(|arg| arg.access != Access::Read && arg.field != Field::RmMemory);
        let is_written = |ty| written.is_some_and(|arg| !Type::is_pointer(ty) && fits(arg, ty, self.size, self.length));
        match (outcome, results) {
            (Outcome::Written, [Type::VOID]) => written.is_none_or(|arg| arg.may_be_memory() && self.roles.len() == 3),
            (Outcome::Written, &[only]) => is_written(only),
            (Outcome::WithCarry, &[value, Type::I32]) => is_written(value),
            (Outcome::Fixed(register), &[only]) if register.0 >= 16 => is_data(only) && vector_length(only) == 16,
            (Outcome::Fixed(_) | Outcome::Flag(_) | Outcome::IsEqual(_), [Type::I32]) => true,
            _ => false,
        }
    }
}

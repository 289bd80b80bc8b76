//! What is known of an integer of at most 64 bits, unless it is poison: some of its bits, and a signed range.
//! For a vector, it holds in every lane.

use irkit_ir::entity::Table;
use irkit_ir::{
    AttrKind, AttrList, AttrSet, AttrValue, BinaryOp, Body, CastOp, Flags, Inst, IntPredicate, Intrinsic, Linkage,
    Module, Op, Value,
};

use super::KINDS;
use super::address::as_gep;
use super::shapes::{Shapes, mask, narrow_width, signed_max, signed_min, wrap};

/// How many definitions deep a question goes.
const MAX_DEPTH: u32 = 6;
/// Phis with more values than this are not looked into.
const MAX_INCOMING: usize = 8;

#[derive(Clone, Copy, Debug, Default)]
pub struct Known {
    pub bits: u32,
    pub zeros: u64,
    pub ones: u64,
    pub min: i64,
    pub max: i64,
}

impl Known {
    pub fn nothing(bits: u32) -> Known {
        Known { bits, zeros: 0, ones: 0, min: signed_min(bits), max: signed_max(bits) }
    }

    pub fn exactly(bits: u32, number: i64) -> Known {
        Known { bits, zeros: !number as u64 & mask(bits), ones: number as u64 & mask(bits), min: number, max: number }
    }

    fn with_bits(self, zeros: u64, ones: u64) -> Known {
        let all = mask(self.bits);
        Known { zeros: self.zeros | zeros & all, ones: self.ones | ones & all, ..self }.settled()
    }

    fn with_range(self, min: i64, max: i64) -> Known {
        Known { min: self.min.max(min), max: self.max.min(max), ..self }.settled()
    }

    /// Narrows to the exact bounds of a result, if they fit or the operation promises not to overflow.
    fn with_result(self, min: i128, max: i128, flags: Flags) -> Known {
        let (least, most) = (signed_min(self.bits).into(), signed_max(self.bits).into());
        match flags.contains(Flags::NSW) || min >= least && max <= most {
            true => self.with_range(min.clamp(least, most) as i64, max.clamp(least, most) as i64),
            false => self,
        }
    }

    fn with_unsigned_range(self, min: u64, max: u64) -> Known {
        let (low, high) = (wrap(min as i64, self.bits), wrap(max as i64, self.bits));
        match (low < 0, high < 0) {
            (false, true) if self.min >= 0 => self.with_range(low, i64::MAX),
            (false, true) if self.max < 0 => self.with_range(i64::MIN, high),
            (false, true) | (true, false) => self,
            _ => self.with_range(low, high),
        }
    }

    /// Lets the bits and the range tighten each other. A contradiction, which only dead code has, gives nothing.
    fn settled(mut self) -> Known {
        let (all, sign) = (mask(self.bits), 1u64 << (self.bits - 1));
        self.min = self.min.max(wrap((self.ones | sign & !self.zeros) as i64, self.bits));
        self.max = self.max.min(wrap((!self.zeros & !(sign & !self.ones)) as i64, self.bits));
        let shared = all & !mask(64 - (self.min ^ self.max).leading_zeros());
        self.zeros |= shared & !self.min as u64;
        self.ones |= shared & self.min as u64;
        if self.min > self.max || self.zeros & self.ones != 0 { Known::nothing(self.bits) } else { self }
    }

    fn either(self, other: Known) -> Known {
        let (min, max) = (self.min.min(other.min), self.max.max(other.max));
        Known { bits: self.bits, zeros: self.zeros & other.zeros, ones: self.ones & other.ones, min, max }
    }

    pub fn constant(self) -> Option<i64> {
        (self.min == self.max).then_some(self.min)
    }

    /// The bits that may be set.
    pub fn possible(self) -> u64 {
        !self.zeros & mask(self.bits)
    }

    pub fn unsigned_min(self) -> u64 {
        if (self.min < 0) == (self.max < 0) { self.min as u64 & mask(self.bits) } else { self.ones }
    }

    pub fn unsigned_max(self) -> u64 {
        if (self.min < 0) == (self.max < 0) { self.max as u64 & mask(self.bits) } else { self.possible() }
    }

    pub fn fits_signed(self, bits: u32) -> bool {
        self.min >= signed_min(bits) && self.max <= signed_max(bits)
    }

    pub fn compare(self, predicate: IntPredicate, other: Known) -> Option<bool> {
        use IntPredicate::*;
        let decide = |always: bool, never: bool| (always || never).then_some(always);
        match predicate {
            Eq => decide(
                self.constant().is_some() && self.constant() == other.constant(),
                self.max < other.min || other.max < self.min || self.ones & other.zeros | self.zeros & other.ones != 0,
            ),
            Slt => decide(self.max < other.min, self.min >= other.max),
            Ult => decide(self.unsigned_max() < other.unsigned_min(), self.unsigned_min() >= other.unsigned_max()),
            Sgt | Ugt => other.compare(predicate.swapped(), self),
            _ => self.compare(predicate.inverse(), other).map(|holds| !holds),
        }
    }

    /// What is known once this value is in a relation with another.
    pub fn given(self, predicate: IntPredicate, other: Known) -> Known {
        use IntPredicate::*;
        match predicate {
            Eq => self.with_bits(other.zeros, other.ones).with_range(other.min, other.max),
            Ne if other.constant() == Some(self.min) => self.with_range(self.min.saturating_add(1), i64::MAX),
            Ne if other.constant() == Some(self.max) => self.with_range(i64::MIN, self.max.saturating_sub(1)),
            Ne => self,
            Slt => self.with_range(i64::MIN, other.max.saturating_sub(1)),
            Sle => self.with_range(i64::MIN, other.max),
            Sgt => self.with_range(other.min.saturating_add(1), i64::MAX),
            Sge => self.with_range(other.min, i64::MAX),
            Ult => self.with_unsigned_range(0, other.unsigned_max().saturating_sub(1)),
            Ule => self.with_unsigned_range(0, other.unsigned_max()),
            Ugt => {
                self.with_unsigned_range(other.unsigned_min().saturating_add(1).min(mask(self.bits)), mask(self.bits))
            }
            Uge => self.with_unsigned_range(other.unsigned_min(), mask(self.bits)),
        }
    }

    /// The exact bounds of a sum, difference or product of signed numbers.
    fn bounds(self, op: BinaryOp, other: Known) -> (i128, i128) {
        let [low, high, other_low, other_high] = [self.min, self.max, other.min, other.max].map(i128::from);
        match op {
            BinaryOp::Add => (low + other_low, high + other_high),
            BinaryOp::Sub => (low - other_high, high - other_low),
            _ => [low * other_low, low * other_high, high * other_low, high * other_high]
                .into_iter()
                .fold((i128::MAX, i128::MIN), |(min, max), corner| (min.min(corner), max.max(corner))),
        }
    }

    /// The wrap flags that an `add`, `sub` or `mul` can be given.
    pub fn wrap_flags(self, op: BinaryOp, other: Known) -> Flags {
        let (min, max) = self.bounds(op, other);
        let fits = |result: Option<u64>| result.is_some_and(|result| result <= mask(self.bits));
        let mut flags = Flags::empty();
        flags.set(Flags::NSW, min >= signed_min(self.bits).into() && max <= signed_max(self.bits).into());
        let is_unsigned = match op {
            BinaryOp::Add => fits(self.unsigned_max().checked_add(other.unsigned_max())),
            BinaryOp::Sub => self.unsigned_min() >= other.unsigned_max(),
            _ => fits(self.unsigned_max().checked_mul(other.unsigned_max())),
        };
        flags.set(Flags::NUW, is_unsigned);
        flags
    }

    pub fn binary(self, op: BinaryOp, flags: Flags, other: Known) -> Known {
        use BinaryOp::*;
        let (bits, nothing) = (self.bits, Known::nothing(self.bits));
        let amount = other.constant().filter(|amount| (0..bits.into()).contains(amount)).map(|amount| amount as u32);
        let (low_zeros, other_low_zeros) = (self.zeros.trailing_ones(), other.zeros.trailing_ones());
        match (op, amount) {
            (And, _) => nothing
                .with_bits(self.zeros | other.zeros, self.ones & other.ones)
                .with_unsigned_range(0, self.unsigned_max().min(other.unsigned_max())),
            (Or, _) => nothing.with_bits(self.zeros & other.zeros, self.ones | other.ones),
            (Xor, _) => nothing.with_bits(
                self.zeros & other.zeros | self.ones & other.ones,
                self.zeros & other.ones | self.ones & other.zeros,
            ),
            (Add | Sub | Mul, _) => {
                let low = if op == Mul { low_zeros + other_low_zeros } else { low_zeros.min(other_low_zeros) };
                let (min, max) = self.bounds(op, other);
                nothing.with_bits(mask(low.min(64)), 0).with_result(min, max, flags)
            }
            (Shl, Some(amount)) => nothing
                .with_bits(self.zeros << amount | mask(amount), self.ones << amount)
                .with_result(i128::from(self.min) << amount, i128::from(self.max) << amount, flags),
            (Shl, None) => nothing.with_bits(mask(low_zeros), 0),
            (LShr, Some(amount)) => nothing
                .with_bits(!(self.possible() >> amount), self.ones >> amount)
                .with_unsigned_range(self.unsigned_min() >> amount, self.unsigned_max() >> amount),
            (AShr, Some(amount)) => {
                let shift = |part: u64| (wrap(part as i64, bits) >> amount) as u64;
                nothing
                    .with_bits(shift(self.zeros), shift(self.ones))
                    .with_range(self.min >> amount, self.max >> amount)
            }
            (LShr, None) => nothing.with_unsigned_range(0, self.unsigned_max()),
            (AShr, None) => nothing.with_range(self.min.min(0), self.max.max(0)),
            (UDiv, _) => nothing.with_unsigned_range(0, self.unsigned_max() / other.unsigned_min().max(1)),
            (URem, _) => {
                nothing.with_unsigned_range(0, self.unsigned_max().min(other.unsigned_max().saturating_sub(1)))
            }
            (SDiv, _) if other.min > 0 => {
                nothing.with_range((self.min / other.min).min(0), (self.max / other.min).max(0))
            }
            (SRem, _) if other.min > 0 => {
                nothing.with_range(if self.min < 0 { 1 - other.max } else { 0 }, other.max - 1)
            }
            _ => nothing,
        }
    }

    pub fn cast(self, op: CastOp, bits: u32) -> Known {
        let nothing = Known::nothing(bits);
        match op {
            CastOp::ZExt => nothing
                .with_bits(!self.possible(), self.ones)
                .with_unsigned_range(self.unsigned_min(), self.unsigned_max()),
            CastOp::SExt => nothing.with_bits(self.zeros, self.ones).with_range(self.min, self.max),
            CastOp::Trunc => {
                nothing.with_bits(self.zeros, self.ones).with_result(self.min.into(), self.max.into(), Flags::empty())
            }
            _ => nothing,
        }
    }

    /// From the bounds of a `range`, of which the second is excluded.
    fn within(bits: u32, start: Option<i64>, end: Option<i64>) -> Known {
        match start.zip(end.map(|end| wrap(end.wrapping_sub(1), bits))) {
            Some((first, last)) if first <= last => Known::nothing(bits).with_range(first, last),
            _ => Known::nothing(bits),
        }
    }

    fn from_attributes(bits: u32, set: AttrSet) -> Known {
        match set.get(AttrKind::Range) {
            Some(AttrValue::Range(bounds)) => Known::within(bits, bounds[0].to_i64(), bounds[1].to_i64()),
            _ => Known::nothing(bits),
        }
    }
}

/// Works out what holds for values wherever they are used, and remembers it.
#[derive(Clone, Default)]
pub struct Knowledge {
    attrs: AttrList,
    found: Table<Inst, (u32, Known)>,
    epoch: u32,
}

impl Knowledge {
    /// Starts on a function with these attributes.
    pub fn reset(&mut self, attrs: AttrList) {
        self.attrs = attrs;
        self.forget();
    }

    /// To be called when a value loses a promise, such as a flag.
    pub fn forget(&mut self) {
        self.epoch += 1;
    }

    /// `None` for a type that is no integer of at most 64 bits.
    pub fn of(&mut self, module: &Module, body: &Body, value: Value) -> Option<Known> {
        self.find(module, body, value, MAX_DEPTH)
    }

    fn find(&mut self, module: &Module, body: &Body, value: Value, depth: u32) -> Option<Known> {
        let bits = narrow_width(body.type_of(value))?;
        let Some(inst) = value.as_inst() else {
            return Some(body.number(value).map_or(Known::nothing(bits), |number| Known::exactly(bits, number)));
        };
        match *self.found.entry(inst) {
            (epoch, known) if epoch == self.epoch => return Some(known),
            _ if depth == 0 => return Some(Known::nothing(bits)),
            _ => {}
        }
        let known = self.derive(module, body, inst, bits, depth - 1).unwrap_or(Known::nothing(bits));
        self.found[inst] = (self.epoch, known);
        Some(known)
    }

    fn derive(&mut self, module: &Module, body: &Body, inst: Inst, bits: u32, depth: u32) -> Option<Known> {
        let mut input = |index| self.find(module, body, body.input(inst, index), depth);
        let nothing = Known::nothing(bits);
        Some(match body[inst].op {
            Op::Binary(op) => input(0)?.binary(op, body[inst].flags, input(1)?),
            Op::Cast(op) => input(0)?.cast(op, bits),
            Op::Select => input(1)?.either(input(2)?),
            Op::Argument(number) => Known::from_attributes(bits, self.attrs.param(number as usize)),
            Op::Load(_) => {
                let [start, end] = module.metadata.fields(body.attachment(inst, KINDS.range)?) else { return None };
                Known::within(bits, body.number(start.as_constant()?), body.number(end.as_constant()?))
            }
            Op::Call(site) => match body.intrinsic(module, inst) {
                Some(Intrinsic::Ctpop | Intrinsic::Ctlz | Intrinsic::Cttz) => {
                    nothing.with_unsigned_range(0, bits.into())
                }
                Some(Intrinsic::Abs) if body.input(inst, 2) == Value::TRUE => nothing.with_range(0, i64::MAX),
                Some(intrinsic) => {
                    let predicate = extremum_predicate(intrinsic)?;
                    let (first, second) = (input(1)?, input(2)?);
                    let or_equal = predicate.swapped().inverse();
                    first.either(second).given(or_equal, first).given(or_equal, second)
                }
                None => Known::from_attributes(bits, site.attrs.result()),
            },
            Op::Phi => return self.derive_phi(module, body, inst, bits, depth),
            _ => return None,
        })
    }

    fn derive_phi(&mut self, module: &Module, body: &Body, phi: Inst, bits: u32, depth: u32) -> Option<Known> {
        if body.operands(phi).len() > 2 * MAX_INCOMING {
            return None;
        }
        // A cycle back to the phi finds that nothing is known of it.
        self.found[phi] = (self.epoch, Known::nothing(bits));
        let (mut starts, mut rises, mut falls, mut steps) = (None::<Known>, false, false, 0);
        for (value, _) in body.incoming(phi) {
            let value = body.resolve(value);
            match body.as_offset(value) {
                Some((from, step, flags)) if from == phi.into() => {
                    let may_wrap = !flags.contains(Flags::NSW);
                    (rises, falls) = (rises || step > 0 || may_wrap, falls || step < 0 || may_wrap);
                    steps |= step;
                }
                _ => {
                    let known = self.find(module, body, value, depth.min(2))?;
                    starts = Some(starts.map_or(known, |others| others.either(known)));
                }
            }
        }
        let (starts, fixed) = (starts?, mask(steps.trailing_zeros()));
        let known = Known::nothing(bits).with_bits(starts.zeros & fixed, starts.ones & fixed);
        Some(known.with_range(if falls { i64::MIN } else { starts.min }, if rises { i64::MAX } else { starts.max }))
    }

    pub fn is_nonnull(&self, module: &Module, body: &Body, mut pointer: Value) -> bool {
        if body.type_of(pointer) != irkit_ir::Type::PTR || self.attrs.function().has(AttrKind::NullPointerIsValid) {
            return false;
        }
        for _ in 0..MAX_DEPTH {
            let is_inbounds = match module.constants.pooled(pointer) {
                Some(irkit_ir::Constant::Expr(expr)) => expr.flags.contains(Flags::INBOUNDS),
                _ => body.flags_of(pointer).contains(Flags::INBOUNDS),
            };
            let Some((_, operands)) = as_gep(body, pointer).filter(|_| is_inbounds) else { break };
            pointer = body.resolve(operands[0]);
        }
        let promises = |set: AttrSet| set.has(AttrKind::NonNull) || set.has(AttrKind::Dereferenceable);
        match body.op_of(pointer) {
            Some((_, Op::Alloca(_))) => true,
            Some((_, Op::Argument(number))) => promises(self.attrs.param(number as usize)),
            Some((inst, Op::Call(site) | Op::Invoke(site))) => {
                promises(site.attrs.result())
                    || module.callee(body.operand(inst, 0)).is_some_and(|callee| promises(callee.attrs.result()))
            }
            Some((inst, Op::Load(_))) => body.attachment(inst, KINDS.nonnull).is_some(),
            Some(_) => false,
            None => module.constants.as_global(pointer).map(|id| &module[id]).is_some_and(|global| {
                global.linkage != Linkage::ExternWeak
                    && (global.as_variable().is_some() || global.as_function().is_some())
            }),
        }
    }
}

/// The relation in which `smin` and its kin pick their first argument.
pub fn extremum_predicate(intrinsic: Intrinsic) -> Option<IntPredicate> {
    match intrinsic {
        Intrinsic::Smin => Some(IntPredicate::Slt),
        Intrinsic::Smax => Some(IntPredicate::Sgt),
        Intrinsic::Umin => Some(IntPredicate::Ult),
        Intrinsic::Umax => Some(IntPredicate::Ugt),
        _ => None,
    }
}

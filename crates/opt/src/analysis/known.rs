//! What is known of an integer of at most 64 bits, unless it is poison: some of its bits, and a range of
//! each signedness.
//! For a vector, it holds in every lane.

use irkit_ir::entity::Table;
use irkit_ir::{
    AttrKind, AttrList, AttrSet, AttrValue, BinaryOp, Body, CastOp, Flags, Inst, IntPredicate, Intrinsic, Linkage,
    Module, Op, Value,
};

use smallvec::SmallVec;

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
    /// The unsigned range.
    pub low: u64,
    pub high: u64,
}

impl Known {
    pub fn nothing(bits: u32) -> Known {
        Known { bits, zeros: 0, ones: 0, min: signed_min(bits), max: signed_max(bits), low: 0, high: mask(bits) }
    }

    pub fn exactly(bits: u32, number: i64) -> Known {
        let ones = number as u64 & mask(bits);
        Known { bits, zeros: !ones & mask(bits), ones, min: number, max: number, low: ones, high: ones }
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
            false => self.settled(),
        }
    }

    fn with_unsigned_range(self, min: u64, max: u64) -> Known {
        Known { low: self.low.max(min), high: self.high.min(max), ..self }.settled()
    }

    /// Lets the bits and the range tighten each other. A contradiction, which only dead code has, gives nothing.
    fn settled(mut self) -> Known {
        let (all, sign) = (mask(self.bits), 1u64 << (self.bits - 1));
        self.min = self.min.max(wrap((self.ones | sign & !self.zeros) as i64, self.bits));
        self.max = self.max.min(wrap((!self.zeros & !(sign & !self.ones)) as i64, self.bits));
        (self.low, self.high) = (self.low.max(self.ones), self.high.min(all & !self.zeros));
        if self.min < 0 && self.max >= 0 {
            if self.low > self.max as u64 {
                self.max = -1;
            } else if self.high < self.min as u64 & all {
                self.min = 0;
            }
        }
        if (self.min < 0) == (self.max < 0) {
            (self.low, self.high) = (self.low.max(self.min as u64 & all), self.high.min(self.max as u64 & all));
        }
        if (self.low ^ self.high) & sign == 0 {
            self.min = self.min.max(wrap(self.low as i64, self.bits));
            self.max = self.max.min(wrap(self.high as i64, self.bits));
        }
        let shared = all & !mask(64 - (self.low ^ self.high).leading_zeros());
        self.zeros |= shared & !self.low;
        self.ones |= shared & self.low;
        let is_empty = self.min > self.max || self.low > self.high || self.zeros & self.ones != 0;
        if is_empty { Known::nothing(self.bits) } else { self }
    }

    pub fn either(self, other: Known) -> Known {
        let (min, max) = (self.min.min(other.min), self.max.max(other.max));
        let (low, high) = (self.low.min(other.low), self.high.max(other.high));
        Known { bits: self.bits, zeros: self.zeros & other.zeros, ones: self.ones & other.ones, min, max, low, high }
    }

    pub fn constant(self) -> Option<i64> {
        (self.min == self.max).then_some(self.min)
    }

    /// The bits that may be set.
    pub fn possible(self) -> u64 {
        !self.zeros & mask(self.bits)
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
                self.max < other.min
                    || other.max < self.min
                    || self.high < other.low
                    || other.high < self.low
                    || self.ones & other.zeros | self.zeros & other.ones != 0,
            ),
            Slt => decide(self.max < other.min, self.min >= other.max),
            Ult => decide(self.high < other.low, self.low >= other.high),
            Sgt | Ugt => other.compare(predicate.swapped(), self),
            _ => self.compare(predicate.inverse(), other).map(|holds| !holds),
        }
    }

    /// What is known once this value is in a relation with another.
    pub fn given(self, predicate: IntPredicate, other: Known) -> Known {
        use IntPredicate::*;
        match predicate {
            Eq => self
                .with_bits(other.zeros, other.ones)
                .with_range(other.min, other.max)
                .with_unsigned_range(other.low, other.high),
            Ne if other.low == other.high && other.low == self.low => {
                self.with_unsigned_range(self.low.saturating_add(1), u64::MAX)
            }
            Ne if other.low == other.high && other.low == self.high => {
                self.with_unsigned_range(0, self.high.saturating_sub(1))
            }
            Ne if other.constant() == Some(self.min) => self.with_range(self.min.saturating_add(1), i64::MAX),
            Ne if other.constant() == Some(self.max) => self.with_range(i64::MIN, self.max.saturating_sub(1)),
            Ne => self,
            Slt => self.with_range(i64::MIN, other.max.saturating_sub(1)),
            Sle => self.with_range(i64::MIN, other.max),
            Sgt => self.with_range(other.min.saturating_add(1), i64::MAX),
            Sge => self.with_range(other.min, i64::MAX),
            Ult => self.with_unsigned_range(0, other.high.saturating_sub(1)),
            Ule => self.with_unsigned_range(0, other.high),
            Ugt => self.with_unsigned_range(other.low.saturating_add(1).min(mask(self.bits)), mask(self.bits)),
            Uge => self.with_unsigned_range(other.low, mask(self.bits)),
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

    /// The unsigned range of a sum, difference or product. It is kept if both ends wrap alike, or none may.
    fn unsigned_bounds(self, op: BinaryOp, flags: Flags, other: Known) -> (u64, u64) {
        let ([low, high, other_low, other_high], all) =
            ([self.low, self.high, other.low, other.high].map(i128::from), mask(self.bits));
        let (least, most) = match op {
            BinaryOp::Add => (low + other_low, high + other_high),
            BinaryOp::Sub => (low - other_high, high - other_low),
            _ => (low.saturating_mul(other_low), high.saturating_mul(other_high)),
        };
        match () {
            _ if flags.contains(Flags::NUW) => (least.clamp(0, all.into()) as u64, most.clamp(0, all.into()) as u64),
            _ if least >> self.bits == most >> self.bits && most < i128::MAX => (least as u64 & all, most as u64 & all),
            _ => (0, all),
        }
    }

    /// The wrap flags that an `add`, `sub` or `mul` can be given.
    pub fn wrap_flags(self, op: BinaryOp, other: Known) -> Flags {
        let (min, max) = self.bounds(op, other);
        let fits = |result: Option<u64>| result.is_some_and(|result| result <= mask(self.bits));
        let mut flags = Flags::empty();
        flags.set(Flags::NSW, min >= signed_min(self.bits).into() && max <= signed_max(self.bits).into());
        let is_unsigned = match op {
            BinaryOp::Add => fits(self.high.checked_add(other.high)),
            BinaryOp::Sub => self.low >= other.high,
            _ => fits(self.high.checked_mul(other.high)),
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
                .with_unsigned_range(0, self.high.min(other.high)),
            (Or, _) => Known { low: self.low.max(other.low), ..nothing }
                .with_bits(self.zeros & other.zeros, self.ones | other.ones),
            (Xor, _) => nothing.with_bits(
                self.zeros & other.zeros | self.ones & other.ones,
                self.zeros & other.ones | self.ones & other.zeros,
            ),
            (Add | Sub | Mul, _) => {
                let low = if op == Mul { low_zeros + other_low_zeros } else { low_zeros.min(other_low_zeros) };
                let (min, max) = self.bounds(op, other);
                let (least, most) = self.unsigned_bounds(op, flags, other);
                Known { zeros: mask(low.min(bits)), low: least, high: most, ..nothing }.with_result(min, max, flags)
            }
            (Shl, Some(amount)) => nothing
                .with_bits(self.zeros << amount | mask(amount), self.ones << amount)
                .with_result(i128::from(self.min) << amount, i128::from(self.max) << amount, flags),
            (Shl, None) => nothing.with_bits(mask(low_zeros), 0),
            (LShr, Some(amount)) => nothing
                .with_bits(!(self.possible() >> amount), self.ones >> amount)
                .with_unsigned_range(self.low >> amount, self.high >> amount),
            (AShr, Some(amount)) => {
                let shift = |part: u64| (wrap(part as i64, bits) >> amount) as u64;
                nothing
                    .with_bits(shift(self.zeros), shift(self.ones))
                    .with_range(self.min >> amount, self.max >> amount)
            }
            (LShr, None) => nothing.with_unsigned_range(0, self.high),
            (AShr, None) => nothing.with_range(self.min.min(0), self.max.max(0)),
            (UDiv, _) => nothing.with_unsigned_range(0, self.high / other.low.max(1)),
            (URem, _) => nothing.with_unsigned_range(0, self.high.min(other.high.saturating_sub(1))),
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
            CastOp::ZExt => nothing.with_bits(!self.possible(), self.ones).with_unsigned_range(self.low, self.high),
            CastOp::SExt => nothing.with_bits(self.zeros, self.ones).with_range(self.min, self.max),
            CastOp::Trunc => {
                let (low, high) = if self.high <= mask(bits) { (self.low, self.high) } else { (0, mask(bits)) };
                Known { low, high, ..nothing }.with_bits(self.zeros, self.ones).with_result(
                    self.min.into(),
                    self.max.into(),
                    Flags::empty(),
                )
            }
            _ => nothing,
        }
    }

    /// From the bounds of a `range`, of which the second is excluded.
    fn within(bits: u32, start: Option<i64>, end: Option<i64>) -> Known {
        match start.zip(end.map(|end| wrap(end.wrapping_sub(1), bits))) {
            Some((first, last)) if first <= last => Known::nothing(bits).with_range(first, last),
            Some((first, last)) if first >= 0 && last < 0 => {
                Known::nothing(bits).with_unsigned_range(first as u64, last as u64 & mask(bits))
            }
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

    /// Takes in what was found of an instruction where it stands, which holds for all its uses.
    pub fn note(&mut self, inst: Inst, known: Known) {
        *self.found.entry(inst) = (self.epoch, known);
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
                Some(Intrinsic::Abs) => {
                    let known = input(1)?;
                    let most = known.min.unsigned_abs().max(known.max.unsigned_abs());
                    nothing.with_unsigned_range(
                        0,
                        if body.input(inst, 2) == Value::TRUE { most.min(signed_max(bits) as u64) } else { most },
                    )
                }
                Some(Intrinsic::Scmp | Intrinsic::Ucmp) => nothing.with_range(-1, 1),
                Some(Intrinsic::UsubSat) => nothing.with_unsigned_range(0, input(1)?.high),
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
        let mut only_grows = true;
        for (value, _) in body.incoming(phi) {
            let value = body.resolve(value);
            match body.as_offset(value) {
                Some((from, step, flags)) if from == phi.into() => {
                    let may_wrap = !flags.contains(Flags::NSW);
                    (rises, falls) = (rises || step > 0 || may_wrap, falls || step < 0 || may_wrap);
                    steps |= step;
                    only_grows &= flags.contains(Flags::NUW);
                }
                _ => {
                    let known = self.find(module, body, value, depth.min(2))?;
                    starts = Some(starts.map_or(known, |others| others.either(known)));
                }
            }
        }
        let (starts, fixed) = (starts?, mask(steps.trailing_zeros()));
        if steps == 0 {
            return Some(starts);
        }
        let known = Known { low: if only_grows { starts.low } else { 0 }, ..Known::nothing(bits) }
            .with_bits(starts.zeros & fixed, starts.ones & fixed);
        Some(known.with_range(if falls { i64::MIN } else { starts.min }, if rises { i64::MAX } else { starts.max }))
    }

    pub fn is_nonnull(&self, module: &Module, body: &Body, pointer: Value) -> bool {
        self.is_nonnull_given(module, body, pointer, &mut |_| false)
    }

    /// `is_tested` says whether a pointer is known not to be null where the question is asked.
    pub fn is_nonnull_given(
        &self,
        module: &Module,
        body: &Body,
        pointer: Value,
        is_tested: &mut dyn FnMut(Value) -> bool,
    ) -> bool {
        if body.type_of(pointer) != irkit_ir::Type::PTR {
            return false;
        }
        let null_is_valid = self.attrs.function().has(AttrKind::NullPointerIsValid);
        // What was tested of a value says nothing of what it was in an earlier round, which a phi may stand for.
        let (mut work, mut seen) = (SmallVec::<[Value; 8]>::from_slice(&[pointer]), SmallVec::<[Inst; 4]>::new());
        for _ in 0..3 * MAX_DEPTH {
            let Some(pointer) = work.pop().map(|it| body.resolve(it)) else { return true };
            let flags = match module.constants.pooled(pointer) {
                Some(irkit_ir::Constant::Expr(expr)) => expr.flags,
                _ => body.flags_of(pointer),
            };
            match (body.op_of(pointer), as_gep(body, pointer)) {
                _ if seen.is_empty() && is_tested(pointer) => {}
                _ if null_is_valid => return false,
                (_, Some((_, operands))) if flags.intersects(Flags::INBOUNDS | Flags::NUW) => work.push(operands[0]),
                (Some((phi, Op::Phi)), _) if seen.contains(&phi) => {}
                (Some((phi, Op::Phi)), _) if body.operands(phi).len() <= 2 * MAX_INCOMING => {
                    seen.push(phi);
                    work.extend(body.incoming(phi).map(|pair| pair.0));
                }
                (Some((select, Op::Select)), _) => work.extend_from_slice(&body.operands(select)[1..]),
                _ if self.is_nonnull_source(module, body, pointer) => {}
                _ => return false,
            }
        }
        false
    }

    fn is_nonnull_source(&self, module: &Module, body: &Body, pointer: Value) -> bool {
        if let Some(irkit_ir::Constant::Expr(expr)) = module.constants.pooled(pointer) {
            return expr.op == Op::Cast(CastOp::IntToPtr)
                && body.number(expr.operands[0]).is_some_and(|it| it as i32 != 0);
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

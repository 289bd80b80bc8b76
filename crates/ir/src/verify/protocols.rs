//! Rules that tie several instructions of a body together: `swifterror`, `inalloca` and `preallocated` values,
//! statepoints, escaped locals, and the arguments of naked functions. Only bodies that have such things pay for them.

use rustc_hash::FxHashSet;

use super::body::Subject;
use super::{Check, VerifyError};
use crate::{Alloca, AttrKind, Body, Call, CastOp, Inst, Intrinsic, Op, TailKind, Value};

/// Whether a body that calls this intrinsic needs [`check`].
pub(super) fn concerns(intrinsic: Intrinsic) -> bool {
    use Intrinsic::*;
    matches!(intrinsic, Localescape | CallPreallocatedSetup | CallPreallocatedArg | CallPreallocatedTeardown)
        || matches!(intrinsic, ExperimentalGcStatepoint | ExperimentalGcResult | ExperimentalGcRelocate)
}

/// The intrinsic whose call gives a value.
pub(super) fn defining_intrinsic(subject: &Subject, value: Value) -> Option<Intrinsic> {
    let (op, operands) = subject.body.definition(value)?;
    op.call_site().and_then(|_| subject.module.intrinsic(*operands.first()?))
}

/// The value without the casts and zero offsets that leave an address as it is.
pub(super) fn without_pointer_casts(body: &Body, value: Value) -> Value {
    let inner = |&value: &Value| {
        let (op, operands) = match body.constants().pooled(value) {
            Some(crate::Constant::Expr(expr)) => (expr.op, &expr.operands[..]),
            _ => body.definition(value)?,
        };
        let (&base, indices) = operands.split_first()?;
        let keeps = matches!(op, Op::Cast(CastOp::BitCast | CastOp::AddrSpaceCast) | Op::GetElementPtr(_));
        (keeps && indices.iter().all(|&index| body.constants().is_zero(index))).then_some(base)
    };
    // Unreachable code may have a cycle.
    std::iter::successors(Some(value), inner).take(64).last().unwrap_or(value)
}

pub(super) fn alloca_of(body: &Body, value: Value) -> Option<Alloca> {
    if let Some((Op::Alloca(alloca), _)) = body.definition(value) { Some(alloca) } else { None }
}

pub(super) fn check(subject: &Subject) -> Result<(), VerifyError> {
    let mut checker = Checker { subject, body: subject.body, has_escaped: false, consumed: FxHashSet::default() };
    subject.body.all_insts().try_for_each(|inst| checker.check(inst).map_err(subject.locate(inst)))
}

struct Checker<'a> {
    subject: &'a Subject<'a>,
    body: &'a Body,
    has_escaped: bool,
    /// The tokens of `llvm.call.preallocated.setup` that have had their call.
    consumed: FxHashSet<Value>,
}

impl Checker<'_> {
    fn is_swift_error(&self, value: Value) -> bool {
        match self.body.definition(value) {
            Some((Op::Alloca(alloca), _)) => alloca.swifterror,
            Some((Op::Argument(index), _)) => {
                self.subject.function.attrs.param(index as usize).has(AttrKind::SwiftError)
            }
            _ => false,
        }
    }

    fn check(&mut self, inst: Inst) -> Check {
        let (body, subject) = (self.body, self.subject);
        let (op, call) = (body[inst].op, body.call(inst));
        let intrinsic = call.and_then(|call| subject.module.intrinsic(call.callee));
        for (index, &operand) in body.operands(inst).iter().enumerate() {
            let is_argument = matches!(body.definition(operand), Some((Op::Argument(_), _)));
            ensure!(
                !is_argument || !subject.function.attrs.function().has(AttrKind::Naked),
                "a naked function cannot use its arguments"
            );
            if self.is_swift_error(operand) {
                let is_passed =
                    call.is_some_and(|call| index > 0 && self.passes(&call, index - 1, AttrKind::SwiftError));
                let is_address = matches!((op, index), (Op::Load(_), 0) | (Op::Store(_), 1));
                ensure!(
                    is_passed || is_address,
                    "a swifterror value can only be loaded, stored to or passed as swifterror"
                );
            }
            if defining_intrinsic(subject, operand) == Some(Intrinsic::ExperimentalGcStatepoint) {
                let fits =
                    matches!(intrinsic, Some(Intrinsic::ExperimentalGcResult | Intrinsic::ExperimentalGcRelocate));
                ensure!(fits, "only gc.result and gc.relocate may use a statepoint");
            }
        }
        let Some(call) = call else { return Ok(()) };
        self.check_passing(&call)?;
        intrinsic.map_or(Ok(()), |intrinsic| self.check_intrinsic(inst, &call, intrinsic))
    }

    fn passes(&self, call: &Call, index: usize, kind: AttrKind) -> bool {
        let declared =
            self.subject.module.callee(call.callee).is_some_and(|callee| callee.attrs.param(index).has(kind));
        declared || call.site.attrs.param(index).has(kind)
    }

    fn check_passing(&mut self, call: &Call) -> Check {
        let body = self.body;
        let token = call.bundles().find(|bundle| bundle.0.is("preallocated")).and_then(|bundle| bundle.1.first());
        let mut preallocated = 0;
        for (index, &argument) in call.arguments.iter().enumerate() {
            let origin = without_pointer_casts(body, argument);
            if self.passes(call, index, AttrKind::InAlloca) {
                ensure!(
                    alloca_of(body, origin).is_none_or(|alloca| alloca.inalloca),
                    "an inalloca argument needs an inalloca alloca"
                );
            }
            if self.passes(call, index, AttrKind::SwiftError) {
                ensure!(self.is_swift_error(origin), "a swifterror argument must be a swifterror alloca or parameter");
            }
            if self.passes(call, index, AttrKind::Preallocated) {
                let is_forwarded = call.site.tail == TailKind::MustTail;
                ensure!(token.is_some() != is_forwarded, "a preallocated argument needs either its bundle or musttail");
                preallocated += 1;
            }
        }
        if let Some(&token) = token {
            ensure!(self.consumed.insert(token), "two calls use one preallocated token");
            let prepared = self.preallocated_count(token)?;
            ensure!(
                preallocated > 0 && prepared == preallocated,
                "{prepared} arguments were preallocated for {preallocated}"
            );
        }
        Ok(())
    }

    /// The number in an argument of the call that gives `value`.
    fn number_in(&self, value: Value, argument: usize) -> Option<u64> {
        self.body.constants().as_u64(*self.body.call(value.as_inst()?)?.arguments.get(argument)?)
    }

    fn preallocated_count(&self, token: Value) -> Check<u64> {
        let is_setup = defining_intrinsic(self.subject, token) == Some(Intrinsic::CallPreallocatedSetup);
        let Some(count) = self.number_in(token, 0).filter(|_| is_setup) else {
            bail!("the token must come from llvm.call.preallocated.setup with a constant count")
        };
        Ok(count)
    }

    fn check_intrinsic(&mut self, inst: Inst, call: &Call, intrinsic: Intrinsic) -> Check {
        let body = self.body;
        match intrinsic {
            Intrinsic::Localescape => {
                ensure!(body.block_of(inst) == Some(body.entry()), "llvm.localescape must be in the entry block");
                ensure!(!std::mem::replace(&mut self.has_escaped, true), "llvm.localescape is called twice");
                for &argument in call.arguments.iter().filter(|&&argument| !body.constants().is_zero(argument)) {
                    let origin = body.definition(without_pointer_casts(body, argument));
                    let is_static = matches!(origin, Some((Op::Alloca(_), [count])) if count.is_constant());
                    ensure!(is_static, "llvm.localescape takes only static allocas");
                }
            }
            Intrinsic::CallPreallocatedArg => {
                let count = self.preallocated_count(call.arguments[0])?;
                ensure!(
                    self.number_in(inst.into(), 1).is_some_and(|index| index < count),
                    "no such argument was preallocated"
                );
            }
            Intrinsic::CallPreallocatedTeardown => drop(self.preallocated_count(call.arguments[0])?),
            Intrinsic::ExperimentalGcStatepoint => self.check_statepoint(inst, call)?,
            Intrinsic::ExperimentalGcResult | Intrinsic::ExperimentalGcRelocate => {
                let Some(statepoint) = self.statepoint_of(call.arguments[0])? else { return Ok(()) };
                if intrinsic == Intrinsic::ExperimentalGcRelocate {
                    return self.check_relocate(inst, &statepoint);
                }
                let wrapped = statepoint.site.attrs.param(2).ty(AttrKind::ElementType).and_then(|ty| ty.as_function());
                ensure!(
                    wrapped.is_some_and(|wrapped| wrapped.result == body[inst].ty),
                    "gc.result must give what the wrapped call does"
                );
            }
            _ => {}
        }
        Ok(())
    }

    fn check_statepoint(&self, inst: Inst, call: &Call) -> Check {
        let Some(wrapped) = call.site.attrs.param(2).ty(AttrKind::ElementType).and_then(|ty| ty.as_function()) else {
            bail!("the callee of a statepoint needs its function type as 'elementtype'")
        };
        let number = |index| self.number_in(inst.into(), index).unwrap_or(u64::MAX);
        let (count, needed) = (number(3) as usize, wrapped.params.len());
        ensure!(
            count == needed || count > needed && wrapped.variadic,
            "a statepoint passes {count} arguments for {needed}"
        );
        ensure!(number(1) >> 31 == 0 && number(4) < 4, "a statepoint has a negative size or unknown flags");
        let ends_well =
            count.checked_add(7) == Some(call.arguments.len()) && number(count + 5) == 0 && number(count + 6) == 0;
        ensure!(ends_well, "a statepoint must end in two zeros after the call's arguments");
        let fit =
            wrapped.params.iter().zip(&call.arguments[5..]).all(|(&ty, &argument)| self.body.type_of(argument) == ty);
        ensure!(fit, "the arguments of a statepoint do not fit the function that it wraps");
        Ok(())
    }

    /// `None` for an undefined token, and for the landing pad of an invoked statepoint.
    fn statepoint_of(&self, token: Value) -> Check<Option<Call<'_>>> {
        if token.is_constant() || matches!(self.body.definition(token), Some((Op::LandingPad { .. }, _))) {
            return Ok(None);
        }
        let is_statepoint = defining_intrinsic(self.subject, token) == Some(Intrinsic::ExperimentalGcStatepoint);
        ensure!(is_statepoint, "the token must come from a statepoint");
        Ok(token.as_inst().and_then(|statepoint| self.body.call(statepoint)))
    }

    fn check_relocate(&self, inst: Inst, statepoint: &Call) -> Check {
        let live =
            statepoint.bundles().find(|bundle| bundle.0.is("gc-live")).map_or(statepoint.arguments, |bundle| bundle.1);
        let [Some(_), Some(&derived)] = [1, 2].map(|index| live.get(self.number_in(inst.into(), index)? as usize))
        else {
            bail!("gc.relocate names a value that its statepoint does not have")
        };
        let (old, new) = (self.body.type_of(derived), self.body[inst].ty);
        let fits = old.scalar().is_pointer() && old.scalar() == new.scalar() && old.is_vector() == new.is_vector();
        ensure!(fits, "gc.relocate cannot turn {old} into {new}");
        Ok(())
    }
}

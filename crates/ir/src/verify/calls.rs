//! `call`, `invoke` and `callbr`: arguments, attributes, operand bundles and `musttail`.

use smallvec::SmallVec;

use super::attributes::{self, Owner};
use super::body::{BodyVerifier, Subject};
use super::{Check, inline_asm, intrinsics, protocols};
use crate::AttrKind::{self, *};
use crate::{AttrList, Body, Call, Callee, CallingConv, CastOp, Constant, Inst, Intrinsic, Op, TailKind, Type, Value};

/// Bundles that a call may have only once.
const UNIQUE_BUNDLES: [&str; 9] = [
    "deopt",
    "gc-transition",
    "funclet",
    "cfguardtarget",
    "ptrauth",
    "kcfi",
    "preallocated",
    "gc-live",
    "clang.arc.attachedcall",
];

/// The conventions of GPU kernels and shaders, which only a driver starts.
const ENTRY_CONVENTIONS: [u16; 11] = [76, 87, 88, 89, 90, 91, 93, 95, 96, 104, 105];

impl BodyVerifier<'_> {
    pub(super) fn check_call(&mut self, subject: &Subject, inst: Inst) -> Check {
        let body = subject.body;
        if let (Op::Call(site), [callee, arguments @ ..]) = (body[inst].op, body.operands(inst))
            && let Some(Some(signature)) = self.valid_calls.get(&(site, *callee))
            && (body[inst].ty, arguments.len()) == (signature.result, signature.params.len())
            && arguments.iter().zip(&signature.params).all(|(&argument, &ty)| body.type_of(argument) == ty)
        {
            return arguments
                .iter()
                .filter(|value| value.is_constant())
                .try_for_each(|&value| self.constants.check(value));
        }
        self.check_whole_call(subject, inst)
    }

    fn check_whole_call(&mut self, subject: &Subject, inst: Inst) -> Check {
        let (module, body) = (self.module, subject.body);
        let call = split(body, inst)?;
        let (site, op) = (&*call.site, body[inst].op);
        let Some(signature) = site.function_type.as_function() else { bail!("a call needs a function type") };
        ensure!(body[inst].ty == signature.result, "the call gives {}, not {}", signature.result, body[inst].ty);
        let (given, needed) = (call.arguments.len(), signature.params.len());
        ensure!(
            given == needed || given > needed && signature.variadic,
            "{given} arguments are passed for {needed} parameters"
        );
        for (index, &argument) in call.arguments.iter().enumerate() {
            let ty = body.type_of(argument);
            let expected = signature.params.get(index).copied().unwrap_or(ty);
            ensure!(ty == expected, "argument {index} is {ty}, where the function takes {expected}");
            if argument.is_constant() {
                self.constants.check(argument)?;
            }
        }
        let pooled = module.constants.pooled(call.callee);
        let direct = module.constants.as_global(call.callee);
        ensure!(direct.is_none_or(|id| module.global(id).is_some()), "a function that was removed is still called");
        let callee = module.callee(call.callee);
        let owner = match (callee, pooled) {
            (Some(callee), _) if callee.name.as_bytes().starts_with(b"llvm.") => Owner::Intrinsic,
            (_, Some(Constant::InlineAsm(asm))) => {
                let indirect_targets = if let Op::CallBr(_) = op { call.targets.len() - 1 } else { 0 };
                inline_asm::check(body, &call, asm, indirect_targets)?;
                ensure!(!(asm.can_unwind && matches!(op, Op::CallBr(_))), "callbr cannot unwind");
                Owner::InlineAsm
            }
            (None, _) if call.callee.is_constant() => self.constants.check(call.callee).map(|()| Owner::Ordinary)?,
            _ => Owner::Ordinary,
        };
        ensure!(body.type_of(call.callee).is_pointer(), "the callee is {}, not a pointer", body.type_of(call.callee));
        ensure!(owner != Owner::Ordinary || !matches!(op, Op::CallBr(_)), "callbr calls only inline assembly");
        // The types of variadic arguments are not part of the key.
        let key = (call.site, if callee.is_some() || owner == Owner::InlineAsm { call.callee } else { Value::NULL });
        let has_protocol =
            site.attrs.params().iter().any(|set| set.has(InAlloca) || set.has(SwiftError) || set.has(Preallocated));
        self.later.protocols |= has_protocol;
        if !self.valid_calls.contains_key(&key) {
            self.check_site(body, &call, callee, owner)?;
            let has_more_rules = has_protocol || !site.bundles.is_empty() || site.tail == TailKind::MustTail;
            let is_plain = callee.is_some() && owner == Owner::Ordinary && !signature.variadic && !has_more_rules;
            self.valid_calls.insert(key, is_plain.then_some(signature));
        } else if site.attrs.params().len() > needed {
            self.check_attributes(body, &call, owner)?;
        }
        if !site.bundles.is_empty() {
            self.check_bundles(subject, &call, callee)?;
        }
        if site.tail == TailKind::MustTail {
            ensure!(owner != Owner::InlineAsm, "inline assembly cannot be a musttail call");
            check_must_tail(subject, inst, &call, owner)?;
        }
        match callee {
            Some(callee) if owner == Owner::Intrinsic => {
                self.later.protocols |= callee.intrinsic.is_some_and(protocols::concerns);
                intrinsics::check_call(subject, inst, &call, callee)
            }
            _ => Ok(()),
        }
    }

    /// What holds for all calls through one site with arguments of the same types.
    fn check_attributes(&mut self, body: &Body, call: &Call, owner: Owner) -> Check {
        let types: SmallVec<[Type; 8]> = call.arguments.iter().map(|&argument| body.type_of(argument)).collect();
        let key = (call.site, owner, types);
        if !self.valid_lists.contains(&key) {
            let (attrs, signature) = (call.site.attrs, call.site.signature());
            attributes::check_list(self.module, attrs, signature, &key.2, owner)?;
            attributes::check_function_set(attrs.function())?;
            attributes::check_parameter_numbers(attrs.function(), signature)?;
            self.valid_lists.insert(key);
        }
        Ok(())
    }

    /// What holds for all calls of one callee through one site.
    fn check_site(&mut self, body: &Body, call: &Call, callee: Option<Callee>, owner: Owner) -> Check {
        let (module, site, signature) = (self.module, &*call.site, call.site.signature());
        self.check_attributes(body, call, owner)?;
        let own = site.attrs.function();
        let declared = callee.map_or(AttrList::EMPTY, |callee| callee.attrs);
        ensure!(!own.has(Speculatable) || declared.function().has(Speculatable), "only a function is 'speculatable'");
        let is_argument_slot = callee.and_then(|callee| callee.intrinsic) == Some(Intrinsic::CallPreallocatedArg);
        ensure!(
            own.has(Preallocated) == is_argument_slot,
            "exactly llvm.call.preallocated.arg is called 'preallocated'"
        );
        ensure!(!ENTRY_CONVENTIONS.contains(&site.convention.0), "a function of this convention cannot be called");
        let is_target_intrinsic = owner == Owner::Intrinsic && callee.is_some_and(|callee| callee.intrinsic.is_none());
        for (index, set) in site.attrs.params().iter().enumerate() {
            let is_declared = is_target_intrinsic || declared.param(index).has(ImmArg);
            ensure!(!set.has(ImmArg) || is_declared, "argument {index} is 'immarg' only at the call");
        }
        if owner == Owner::Intrinsic {
            let declared_type =
                callee.and_then(|callee| callee.id).map_or(site.function_type, |id| module[id].value_type);
            ensure!(
                declared_type == site.function_type,
                "an intrinsic declared as {declared_type} is called as {}",
                site.function_type
            );
            // A declaration that is never called may have any type.
            let known = callee.and_then(|callee| Some((callee.intrinsic?, callee.name)));
            return known
                .map_or(Ok(()), |(intrinsic, name)| intrinsics::check_declaration(intrinsic, name, declared_type));
        }
        let types = call.arguments.iter().map(|&argument| body.type_of(argument));
        for ty in types.chain([signature.result]).filter(|ty| ty.is_vector() || ty.is_aggregate()) {
            // The alignment of a vector is its size, rounded up to a power of two.
            let is_too_large = ty.is_vector() && module.data_layout.store_size(ty) > crate::Align::MAX.bytes();
            ensure!(!is_too_large, "{ty} needs more alignment than a call can give");
        }
        for special in [Type::METADATA, Type::TOKEN] {
            ensure!(!signature.params.contains(&special), "only intrinsics take {special}");
        }
        let result = signature.result;
        ensure!(
            callee.is_some() || !matches!(result, Type::TOKEN | Type::X86_AMX),
            "an indirect call cannot give {result}"
        );
        Ok(())
    }

    fn check_bundles(&mut self, subject: &Subject, call: &Call, callee: Option<Callee>) -> Check {
        let (body, constants) = (subject.body, subject.body.constants());
        for unique in UNIQUE_BUNDLES {
            ensure!(
                call.bundles().filter(|bundle| bundle.0.is(unique)).count() <= 1,
                "a call has two \"{unique}\" bundles"
            );
        }
        let is_i32 = |value| constants.as_u64(value).is_some() && body.type_of(value) == Type::I32;
        for (tag, operands) in call.bundles() {
            let fits = match (tag.as_bytes(), operands) {
                (b"clang.arc.attachedcall", _) => {
                    self.check_attached_call(call, operands)?;
                    continue;
                }
                (b"funclet", &[pad]) => matches!(body.definition(pad), Some((Op::CatchPad | Op::CleanupPad, _))),
                (b"ptrauth", &[key, number]) => is_i32(key) && body.type_of(number) == Type::I64 && callee.is_none(),
                (b"kcfi", &[hash]) => is_i32(hash),
                (b"preallocated", &[token]) => {
                    self.later.protocols = true;
                    protocols::defining_intrinsic(subject, token) == Some(Intrinsic::CallPreallocatedSetup)
                }
                (b"cfguardtarget", [_]) => true,
                (b"funclet" | b"ptrauth" | b"kcfi" | b"preallocated" | b"cfguardtarget", _) => false,
                _ => true,
            };
            ensure!(fits, "the operands of the \"{tag}\" bundle do not fit it");
            operands
                .iter()
                .filter(|operand| operand.is_constant())
                .try_for_each(|&operand| self.constants.check(operand))?;
        }
        Ok(())
    }

    fn check_attached_call(&self, call: &Call, operands: &[Value]) -> Check {
        let result = call.site.signature().result;
        let never_returns = result == Type::VOID && self.module.call_has(call, NoReturn);
        ensure!(result.is_pointer() || never_returns, "an attached call needs a pointer result to work on");
        let attached = if let &[only] = operands { self.module.callee(only) } else { None };
        let name = attached.map_or(&[][..], |attached| attached.name.as_bytes());
        let is_known = matches!(
            name.strip_prefix(b"llvm.objc.").or(name.strip_prefix(b"objc_")),
            Some(
                b"retainAutoreleasedReturnValue"
                    | b"claimAutoreleasedReturnValue"
                    | b"unsafeClaimAutoreleasedReturnValue"
            )
        );
        ensure!(is_known, "an attached call must name one function that retains or claims the result");
        Ok(())
    }
}

/// [`Body::call`], after checking that there are operands enough for it.
fn split(body: &Body, inst: Inst) -> Check<Call<'_>> {
    let (op, operands) = (body[inst].op, body.operands(inst));
    let blocks = operands.iter().rev().take_while(|operand| operand.as_block().is_some()).count();
    let (targets, least) = match op {
        Op::Invoke(_) => (2, 2),
        Op::CallBr(_) => (blocks, 1),
        _ => (0, 0),
    };
    let bundled: usize = op.call_site().map_or(0, |site| site.bundles.iter().map(|bundle| bundle.len as usize).sum());
    ensure!(blocks >= least && operands.len() > targets + bundled, "{} has too few operands", op.name());
    let passes_block = operands[..operands.len() - targets].iter().any(|operand| operand.as_block().is_some());
    ensure!(!(op.is_terminator() && passes_block), "{} cannot pass a block", op.name());
    Ok(body.call(inst).expect("the operation is a call with a callee"))
}

fn check_must_tail(subject: &Subject, inst: Inst, call: &Call, owner: Owner) -> Check {
    let (body, site) = (subject.body, &*call.site);
    let (caller, callee) = (subject.global.signature(), site.signature());
    ensure!(caller.variadic == callee.variadic, "a musttail call and its caller must both be variadic or both not");
    ensure!(caller.result == callee.result, "a musttail call must have its caller's result type");
    ensure!(
        subject.function.convention == site.convention,
        "a musttail call must have its caller's calling convention"
    );
    let mut last = inst;
    if let Some(next) = body.next(inst).filter(|&next| body[next].op == Op::Cast(CastOp::BitCast)) {
        ensure!(body.operands(next) == [inst.into()], "a bitcast after a musttail call must cast its result");
        last = next;
    }
    let returns = |&value: &Value| value == last.into() || body.constants().is_undef_or_poison(value);
    let is_returned =
        body.next(last).is_some_and(|ret| body[ret].op == Op::Ret && body.operands(ret).iter().all(returns));
    ensure!(is_returned, "a musttail call must be followed by a ret of its result");
    let lists = [subject.function.attrs, site.attrs];
    if matches!(site.convention, CallingConv::TAIL | CallingConv::SWIFT_TAIL) {
        for kind in [InAlloca, InReg, SwiftError, Preallocated, ByRef] {
            let is_used = lists.iter().flat_map(|list| list.params()).any(|set| set.has(kind));
            ensure!(!is_used, "a musttail call of this convention cannot have '{}' parameters", kind.name());
        }
        ensure!(!caller.variadic, "a musttail call of this convention cannot be variadic");
        return Ok(());
    }
    ensure!(
        owner == Owner::Intrinsic || caller.params == callee.params,
        "a musttail call must have its caller's parameters"
    );
    const PASSING: [AttrKind; 10] =
        [SRet, ByVal, InAlloca, InReg, AlignStack, SwiftSelf, SwiftAsync, SwiftError, Preallocated, ByRef];
    for index in 0..caller.params.len() {
        let [own, passed] = lists.map(|list| list.param(index));
        let in_memory = (own.has(ByVal) || own.has(ByRef)).then_some(Align);
        let differing = PASSING.into_iter().chain(in_memory).find(|&kind| own.get(kind) != passed.get(kind));
        if let Some(kind) = differing {
            bail!("a musttail call and its caller differ in '{}' on parameter {index}", kind.name());
        }
    }
    Ok(())
}

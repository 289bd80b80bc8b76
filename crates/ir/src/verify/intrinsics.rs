//! What intrinsics demand beyond their signatures.

use super::attributes::halves;
use super::body::Subject;
use super::protocols::{alloca_of, without_pointer_casts};
use super::{Check, attachments};
use crate::Intrinsic::{self, *};
use crate::{AttrKind, Call, Callee, CastOp, Constant, Field, FloatPredicate, Inst, IntPredicate, MetadataOperand};
use crate::{Op, Symbol, Type, Value};

/// Checks that a function of this name can have this type.
pub(super) fn check_declaration(intrinsic: Intrinsic, name: Symbol, ty: Type) -> Check {
    let Some(overloads) = ty.as_function().and_then(|signature| intrinsic.overloads(signature)) else {
        bail!("the intrinsic {} cannot have the type {ty}", intrinsic.name())
    };
    let is_right = intrinsic.is_mangled_name(name, &overloads);
    ensure!(is_right, "with this type, @{name} must be named @{}", intrinsic.mangled_name(&overloads));
    Ok(())
}

/// The call's type must have passed [`check_declaration`].
pub(super) fn check_call(subject: &Subject, inst: Inst, call: &Call, callee: Callee) -> Check {
    let (body, constants) = (subject.body, subject.body.constants());
    for (index, &argument) in call.arguments.iter().enumerate() {
        let is_known = callee.intrinsic.is_some_and(|intrinsic| intrinsic.is_immediate(index));
        if is_known || callee.attrs.param(index).has(AttrKind::ImmArg) {
            let is_number =
                matches!(constants.get(argument).as_deref(), Some(Constant::Int(_) | Constant::Float { .. }));
            ensure!(is_number, "argument {index} of @{} must be a constant number", callee.name);
        }
        ensure!(!argument.is_constant() || body.type_of(argument) != Type::X86_AMX, "there are no x86_amx constants");
    }
    let Some(intrinsic) = callee.intrinsic else { return check_exclusive_access(call, callee) };
    let can_unwind = matches!(intrinsic, Donothing | SehTryBegin | SehTryEnd | SehScopeBegin | SehScopeEnd)
        || matches!(intrinsic, CoroResume | CoroDestroy | CoroAwaitSuspendVoid | CoroAwaitSuspendBool)
        || matches!(intrinsic, CoroAwaitSuspendHandle | ExperimentalPatchpoint | ExperimentalPatchpointVoid)
        || intrinsic == ExperimentalGcStatepoint;
    ensure!(can_unwind || matches!(body[inst].op, Op::Call(_)), "{} cannot be invoked", intrinsic.name());
    let site = Site { subject, inst, call, intrinsic, result: body[inst].ty };
    if let Some(needed) = site.unmet_need().or_else(|| site.unmet_vector_need()).or_else(|| site.unmet_mode()) {
        bail!("{} needs {needed}", intrinsic.name());
    }
    match (intrinsic, site.metadata(0)) {
        (Assume, _) => call.bundles().try_for_each(|(tag, operands)| site.check_assumption(tag, operands)),
        (ExperimentalNoaliasScopeDecl, Some(Field::Node(list))) => {
            let metadata = &subject.module.metadata;
            ensure!(metadata.get(list).is_none_or(|list| list.fields.len() == 1), "exactly one scope must be declared");
            attachments::check_scopes(metadata, list)
        }
        (ExperimentalNoaliasScopeDecl, _) => bail!("a list of scopes must be declared"),
        _ => Ok(()),
    }
}

/// ARM's exclusive loads and stores take the size of their access from an attribute.
fn check_exclusive_access(call: &Call, callee: Callee) -> Check {
    let mut words = callee.name.as_bytes().split(|&byte| byte == b'.').skip(1);
    let address = match (words.next(), words.next()) {
        (Some(b"arm"), Some(b"ldrex" | b"ldaex")) | (Some(b"aarch64"), Some(b"ldxr" | b"ldaxr")) => 0,
        (Some(b"arm"), Some(b"strex" | b"stlex")) | (Some(b"aarch64"), Some(b"stxr" | b"stlxr")) => 1,
        _ => return Ok(()),
    };
    ensure!(
        call.site.attrs.param(address).has(AttrKind::ElementType),
        "the address of @{} needs 'elementtype'",
        callee.name
    );
    Ok(())
}

/// A call whose arguments are known to fit the intrinsic's signature.
struct Site<'a> {
    subject: &'a Subject<'a>,
    inst: Inst,
    call: &'a Call<'a>,
    intrinsic: Intrinsic,
    result: Type,
}

fn unless(condition: bool, need: &'static str) -> Option<&'static str> {
    (!condition).then_some(need)
}

fn lanes(ty: Type) -> u64 {
    ty.lanes().unwrap_or(1).into()
}

fn scalar_bits(ty: Type) -> u64 {
    ty.scalar().primitive_bits().unwrap_or(0)
}

impl Site<'_> {
    fn ty(&self, index: usize) -> Type {
        self.subject.body.type_of(self.call.arguments[index])
    }

    /// An immediate argument, without its sign.
    fn number(&self, index: usize) -> u64 {
        self.subject.body.constants().as_u64(self.call.arguments[index]).unwrap_or(u64::MAX)
    }

    fn metadata(&self, index: usize) -> Option<Field> {
        match self.subject.body.metadata_operand(*self.call.arguments.get(index)?)? {
            MetadataOperand::Field(field) => Some(*field),
            _ => None,
        }
    }

    fn string(&self, index: usize) -> &'static [u8] {
        self.metadata(index).and_then(Field::as_string).unwrap_or(Symbol::EMPTY).as_bytes()
    }

    fn origin(&self, index: usize) -> Value {
        without_pointer_casts(self.subject.body, self.call.arguments[index])
    }

    fn unmet_need(&self) -> Option<&'static str> {
        let Subject { module, body, function, .. } = *self.subject;
        let (arguments, result, layout) = (self.call.arguments, self.result, &module.data_layout);
        let global = |value| module.constants.as_global(value).map(|id| &module[id]);
        let has_one_deopt = || self.call.bundles().filter(|bundle| bundle.0.is("deopt")).count() == 1;
        match self.intrinsic {
            LifetimeStart | LifetimeEnd => {
                unless(alloca_of(body, arguments[0]).is_some() || module.constants.is_poison(arguments[0]), "an alloca")
            }
            VaStart => unless(self.subject.global.signature().variadic, "a variadic function"),
            Bswap => unless(scalar_bits(result).is_multiple_of(16), "an even number of bytes"),
            Scmp | Ucmp => {
                unless(scalar_bits(result) >= 2 && result.has_shape_of(self.ty(0)), "two bits for each lane")
            }
            Lround | Llround | Lrint | Llrint | FptosiSat | FptouiSat => {
                unless(result.has_shape_of(self.ty(0)), "a result of its argument's shape")
            }
            SmulFix | SmulFixSat | SdivFix | SdivFixSat => {
                unless(self.number(2) < scalar_bits(result), "a smaller scale")
            }
            UmulFix | UmulFixSat | UdivFix | UdivFixSat => {
                unless(self.number(2) <= scalar_bits(result), "a smaller scale")
            }
            IsFpclass | VpIsFpclass => unless(self.number(1) < 1024, "a mask of the ten classes"),
            Prefetch => unless(self.number(1) < 2 && self.number(2) < 4 && self.number(3) < 2, "hints in their ranges"),
            MemcpyElementUnorderedAtomic | MemmoveElementUnorderedAtomic | MemsetElementUnorderedAtomic => {
                let is_aligned = |index| self.call.site.attrs.param(index).int(AttrKind::Align) >= Some(self.number(3));
                let fits =
                    self.number(3).is_power_of_two() && (0..2).all(|at| !self.ty(at).is_pointer() || is_aligned(at));
                unless(fits, "pointers aligned to an element size that is a power of two")
            }
            ExperimentalMemsetPattern => unless(self.ty(1).is_sized(), "a pattern with a size"),
            InvariantStart => unless(self.number(0) as i64 >= -1, "a size of -1 or more"),
            Gcroot | Gcread | Gcwrite | ExperimentalGcStatepoint if function.gc.is_empty() => {
                Some("a function with 'gc'")
            }
            Gcroot => {
                let holds_root = |ty: Type| ty.is_pointer() || !module.constants.is_zero(arguments[1]);
                let fits = alloca_of(body, self.origin(0)).is_some_and(|root| holds_root(root.ty));
                unless(fits && arguments[1].is_constant(), "an alloca and a constant that describes it")
            }
            ExperimentalGcRelocate => unless(result.scalar().is_pointer(), "a pointer result"),
            InitTrampoline => unless(module.callee(self.origin(1)).is_some(), "a function"),
            Stackprotector => unless(alloca_of(body, self.origin(1)).is_some(), "an alloca"),
            Localrecover => {
                let is_defined =
                    global(self.origin(0)).and_then(|parent| parent.as_function()).is_some_and(|parent| parent.defined);
                unless(is_defined, "a function of this module")
            }
            EhExceptioncode | EhExceptionpointer => {
                unless(matches!(body.definition(arguments[0]), Some((Op::CatchPad, _))), "a catchpad")
            }
            ExperimentalGuard | ExperimentalDeoptimize if !has_one_deopt() => Some("one \"deopt\" bundle"),
            ExperimentalDeoptimize => {
                let returns_it = |ret| body.operands(ret).iter().all(|&value| value == self.inst.into());
                let is_returned = body.next(self.inst).is_some_and(|ret| body[ret].op == Op::Ret && returns_it(ret));
                unless(is_returned && result == self.subject.global.signature().result, "a ret of its result after it")
            }
            GetDynamicAreaOffset => unless(
                result == Type::int(layout.pointer_bits(layout.alloca_address_space)),
                "the stack pointer's width",
            ),
            Ptrmask => {
                let mask = result.scalar().address_space().map(|space| Type::int(layout.index_bits(space)));
                unless(
                    mask.map(|mask| result.with_scalar(mask)) == Some(self.ty(1)),
                    "pointers and masks of their index width",
                )
            }
            ThreadPointer => {
                unless(result == Type::pointer(layout.globals_address_space), "the globals' address space")
            }
            ThreadlocalAddress => unless(
                global(arguments[0]).is_some_and(|global| global.thread_local.is_some()),
                "a thread-local global",
            ),
            PreserveArrayAccessIndex | PreserveStructAccessIndex => {
                unless(self.call.site.attrs.param(0).has(AttrKind::ElementType), "'elementtype' on its pointer")
            }
            CallbrLandingpad => {
                let follows_callbr = matches!(body.definition(arguments[0]), Some((Op::CallBr(_), _)));
                unless(
                    follows_callbr && body.previous(self.inst).is_none(),
                    "to start an indirect target of its callbr",
                )
            }
            RelocNone => unless(matches!(self.metadata(0), Some(Field::String(_))), "a metadata string"),
            _ => None,
        }
    }

    fn unmet_vector_need(&self) -> Option<&'static str> {
        let result = self.result;
        let cast = |cast: CastOp| unless(cast.is_valid(self.ty(0), result), "types that its conversion works on");
        let least_lanes = || {
            let range =
                self.subject.function.attrs.function().int(AttrKind::VScaleRange).filter(|_| result.is_scalable());
            lanes(result) * range.map_or(1, |range| u64::from(halves(range).0))
        };
        let has_shape = |ty, rows, columns| Some(lanes(ty)) == self.number(rows).checked_mul(self.number(columns));
        let is_stride = |index, rows| self.number(index) >= self.number(rows) && scalar_bits(self.ty(index)) <= 64;
        match self.intrinsic {
            VpTrunc => cast(CastOp::Trunc),
            VpZext | VpSext => cast(CastOp::ZExt),
            VpFptrunc | ExperimentalConstrainedFptrunc => cast(CastOp::FPTrunc),
            VpFpext | ExperimentalConstrainedFpext => cast(CastOp::FPExt),
            VpFptoui | VpFptosi | VpLrint | VpLlrint => cast(CastOp::FPToSI),
            ExperimentalConstrainedFptoui | ExperimentalConstrainedFptosi => cast(CastOp::FPToSI),
            VpUitofp | VpSitofp | ExperimentalConstrainedUitofp | ExperimentalConstrainedSitofp => cast(CastOp::SIToFP),
            VpPtrtoint => cast(CastOp::PtrToInt),
            VpInttoptr => cast(CastOp::IntToPtr),
            ExperimentalConstrainedLrint
            | ExperimentalConstrainedLlrint
            | ExperimentalConstrainedLround
            | ExperimentalConstrainedLlround => unless(!result.is_vector() && !self.ty(0).is_vector(), "scalars"),
            GetActiveLaneMask => {
                unless(result.is_vector() && result.scalar() == Type::I1, "a vector of i1 as its result")
            }
            ExperimentalGetVectorLength => unless(self.number(1) as i32 > 0, "a positive factor"),
            Stepvector => unless(result.scalar().int_bits() >= Some(8), "integers of at least 8 bits"),
            VectorSpliceLeft => unless(self.number(2) < least_lanes(), "an offset within the vector"),
            VectorSpliceRight => unless(self.number(2) <= least_lanes(), "an offset within the vector"),
            ExperimentalVpSplice => {
                let bound = least_lanes() as i64;
                unless((-bound..bound).contains(&(self.number(2) as i32).into()), "an offset within the vector")
            }
            VectorInsert => {
                unless(is_part(self.ty(1), result, self.number(2)), "a part that fits at a multiple of its length")
            }
            VectorExtract => {
                unless(is_part(result, self.ty(0), self.number(1)), "a part that fits at a multiple of its length")
            }
            VectorPartialReduceAdd | VectorPartialReduceFadd => unless(
                lanes(self.ty(1)).is_multiple_of(lanes(result)),
                "an input that is a multiple of the accumulator",
            ),
            ExperimentalVectorMatch => {
                let is_alike = self.ty(0).scalar().is_int() && self.ty(0).scalar() == self.ty(1).scalar();
                let fits = is_alike && !self.ty(1).is_scalable() && result == self.ty(0).with_scalar(Type::I1);
                unless(fits, "two vectors of like integers and a mask for the first")
            }
            MatrixTranspose => unless(has_shape(result, 1, 2), "a vector of the matrix's size"),
            MatrixMultiply => {
                let fit = has_shape(self.ty(0), 2, 3) && has_shape(self.ty(1), 3, 4) && has_shape(result, 2, 4);
                let are_alike = (0..2).all(|index| self.ty(index).scalar() == result.scalar());
                unless(fit && are_alike, "vectors of the matrices' sizes with one element type")
            }
            MatrixColumnMajorLoad => unless(has_shape(result, 3, 4) && is_stride(1, 3), "a size and stride that fit"),
            MatrixColumnMajorStore => {
                unless(has_shape(self.ty(0), 4, 5) && is_stride(2, 4), "a size and stride that fit")
            }
            _ => None,
        }
    }

    /// Predicates, rounding modes and exception behaviours, which are metadata strings.
    fn unmet_mode(&self) -> Option<&'static str> {
        let is_rounding = |index| {
            let mode = self.string(index).strip_prefix(b"round.");
            matches!(mode, Some(b"dynamic" | b"tonearest" | b"tonearestaway" | b"downward" | b"upward" | b"towardzero"))
        };
        match self.intrinsic {
            VpIcmp => return unless(IntPredicate::from_name(self.string(2)).is_some(), "a predicate"),
            FptruncRound => {
                return unless(is_rounding(1) && self.string(1) != b"round.dynamic", "a fixed rounding mode");
            }
            _ => {}
        }
        let compares = matches!(self.intrinsic, VpFcmp | ExperimentalConstrainedFcmp | ExperimentalConstrainedFcmps);
        if compares
            && matches!(
                FloatPredicate::from_name(self.string(2)),
                None | Some(FloatPredicate::True | FloatPredicate::False)
            )
        {
            return Some("a predicate");
        }
        if !(ExperimentalConstrainedAcos..=ExperimentalConstrainedUitofp).contains(&self.intrinsic) {
            return None;
        }
        let last = self.call.arguments.len() - 1;
        let is_behaviour = matches!(self.string(last), b"fpexcept.ignore" | b"fpexcept.maytrap" | b"fpexcept.strict");
        unless(is_behaviour, "an exception behaviour").or_else(|| {
            unless(compares || self.ty(last - 1) != Type::METADATA || is_rounding(last - 1), "a rounding mode")
        })
    }

    fn check_assumption(&self, tag: Symbol, operands: &[Value]) -> Check {
        ensure!(self.call.arguments[0] == Value::TRUE, "an llvm.assume with bundles must assume true");
        let body = self.subject.body;
        let types: Vec<Type> = operands.iter().map(|&operand| body.type_of(operand)).collect();
        let fits = match (tag.as_bytes(), AttrKind::from_name(tag.as_bytes()), &types[..]) {
            (b"ignore", ..) => true,
            (b"separate_storage", _, [first, second]) => first.is_pointer() && second.is_pointer(),
            (_, Some(AttrKind::Align), [pointer, numbers @ ..]) => {
                pointer.is_pointer() && matches!(numbers.len(), 1 | 2) && numbers.iter().all(|number| number.is_int())
            }
            (_, Some(AttrKind::Dereferenceable), [pointer, size]) => pointer.is_pointer() && size.is_int(),
            (_, Some(kind), _) if kind.payload() == crate::AttrPayload::Int => {
                matches!(operands, &[_, number] if body.constants().as_apint(number).is_some())
            }
            (_, Some(kind), _) if kind.places().contains(crate::AttrPlaces::PARAM) => operands.len() == 1,
            (_, kind, _) => kind.is_some() && operands.is_empty(),
        };
        ensure!(fits, "llvm.assume cannot assume \"{tag}\" of these operands");
        Ok(())
    }
}

fn is_part(part: Type, whole: Type, index: u64) -> bool {
    let is_inside = part.is_scalable() != whole.is_scalable() || index.saturating_add(lanes(part)) <= lanes(whole);
    part.scalar() == whole.scalar() && index.is_multiple_of(lanes(part)) && is_inside
}

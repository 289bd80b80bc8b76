//! Intrinsics that the target lacks, in terms of plain instructions, simpler intrinsics and library calls.

mod constrained;
mod environment;
mod float;
mod integer;
mod masks;
mod vector;

use irkit_ir::Intrinsic::{self, *};
use irkit_ir::{Access, Align, CallSite, Callee, CastOp, Op, Type, Value};

use super::forms::{Form, lane_count};
use super::{Legalizer, Outcome, Site, Values};
use crate::isa::Snippet;
use crate::{Result, unsupported};

impl Legalizer<'_> {
    pub(super) fn intrinsic_call(
        &self,
        site: &Site,
        call_site: CallSite,
        callee: Callee,
        arguments: &[Value],
    ) -> Result<Outcome> {
        let Some(intrinsic) = callee.intrinsic else {
            self.check_types(site)?;
            let constant = |index: usize| self.constants.as_i64(*arguments.get(index)?);
            if !matches!(site.op, Op::Call(_))
                || !self.isa.selects_own_intrinsic(callee.name.as_bytes(), call_site.function_type, &constant)
            {
                let spelled = || {
                    let template =
                        self.isa.spell_own_intrinsic(callee.name.as_bytes(), call_site.function_type, &constant)?;
                    matches!(site.op, Op::Call(_)).then(|| self.call_template(template, site.ty, arguments))
                };
                return match self.by_halves(site, &callee, arguments).or_else(spelled) {
                    Some(_) if site.ty == Type::VOID => Ok(Outcome::Removed),
                    Some(value) => Ok(Outcome::Replaced(value)),
                    None => unsupported!("the intrinsic '{}'", callee.name),
                };
            }
            if let Some(value) = self.call_on_whole_registers(site) {
                return Ok(if site.ty == Type::VOID { Outcome::Removed } else { Outcome::Replaced(value) });
            }
            if site.ty.is_struct() {
                self.keep_tuple(site.inst);
            }
            return Ok(Outcome::Kept);
        };
        if let (Op::Invoke(_), [rest @ .., normal, unwind]) = (site.op, &site.operands[..]) {
            let block = |target: &Value| target.as_block().expect("a successor is a block");
            let (value, head) = (self.emit(Op::Call(call_site), site.ty, rest), self.block());
            // The new block tells the walk that edges have changed.
            let between = self.block_after(head);
            self.br(between);
            self.switch_to(between);
            self.br(block(normal));
            self.body.borrow_mut().rename_phi_edges(block(normal), head, between);
            self.body.borrow_mut().remove_phi_edge(block(unwind), head);
            return Ok(Outcome::Replaced(value));
        }
        if let Some(outcome) = self.hint(intrinsic, site.ty, arguments) {
            return Ok(outcome);
        }
        if let (Trap | Debugtrap | Ubsantrap, Some(routine)) =
            (intrinsic, call_site.attrs.function().string("trap-func-name"))
        {
            let arguments: Vec<_> = arguments.iter().map(|&kind| self.resize(kind, Type::I32, false)).collect();
            self.runtime(&String::from_utf8_lossy(routine), Type::VOID, &arguments);
            return Ok(Outcome::Removed);
        }
        self.check_types(site)?;
        let source = arguments.first().map_or(Type::VOID, |&first| self.type_of(first));
        let results_are_legal = site
            .ty
            .as_struct()
            .map_or(self.is_legal(site.ty), |tuple| tuple.fields.iter().all(|&field| self.is_legal(field)));
        let is_special_scale = matches!(intrinsic, SmulFix | UmulFix)
            && (site.ty != self.word || self.constants.as_u64(arguments[2]) != Some(self.word_bits.into()));
        if results_are_legal
            && arguments.iter().all(|&argument| self.is_legal(self.type_of(argument)))
            && !is_special_scale
            && self.isa.selects_intrinsic(intrinsic, site.ty, source)
        {
            self.out.borrow_mut().needs_frame_pointer |=
                matches!(intrinsic, Frameaddress | Returnaddress | Stacksave | Stackrestore);
            if site.ty.is_struct() {
                self.keep_tuple(site.inst);
            }
            return Ok(Outcome::Kept);
        }
        let expanded = self
            .general_intrinsic(intrinsic, site.ty, arguments)
            .or_else(|| self.constrained(intrinsic, site.ty, arguments))
            .or_else(|| self.mask_intrinsic(intrinsic, site.ty, arguments))
            .or_else(|| self.vector_intrinsic(intrinsic, site, arguments))
            .or_else(|| self.integer_intrinsic(intrinsic, site.ty, arguments))
            .or_else(|| self.float_intrinsic(intrinsic, site.ty, arguments))
            .or_else(|| self.environment_intrinsic(intrinsic, site.ty, arguments));
        match expanded {
            Some(_) if site.ty == Type::VOID => Ok(Outcome::Removed),
            Some(value) => Ok(Outcome::Replaced(value)),
            None => unsupported!("the intrinsic '{}'", callee.name),
        }
    }

    /// An intrinsic of the target on vectors that are longer than the function's registers.
    fn by_halves(&self, site: &Site, callee: &Callee, arguments: &[Value]) -> Option<Value> {
        let is_long =
            matches!(self.form(site.ty), Form::Chunks(_)) && site.ty.lanes().is_some_and(u32::is_power_of_two);
        (is_long && matches!(site.op, Op::Call(_)) && self.isa.is_done_by_halves(callee.name.as_bytes()))
            .then_some(())?;
        let half = |index: u32| {
            let part = |&argument: &Value| match self.type_of(argument) {
                ty if ty.is_vector() && self.layout.bits(ty) == self.layout.bits(site.ty) => {
                    self.slice(argument, index * lane_count(ty) / 2, lane_count(ty) / 2)
                }
                _ => argument,
            };
            let (ty, parts) = (
                Type::vector(site.ty.scalar(), lane_count(site.ty) / 2),
                arguments.iter().map(part).collect::<Values>(),
            );
            self.build(|builder| builder.call_named(callee.name.to_string(), ty, &parts))
        };
        let [low, high] = [0, 1].map(half);
        Some(self.shuffle(low, high, (0..lane_count(site.ty)).map(Some)))
    }

    /// The intrinsics that only inform the optimizer or other tools.
    fn hint(&self, intrinsic: Intrinsic, ty: Type, arguments: &[Value]) -> Option<Outcome> {
        Some(Outcome::Replaced(match intrinsic {
            LifetimeStart
            | LifetimeEnd
            | Assume
            | DbgAssign
            | DbgDeclare
            | DbgLabel
            | DbgValue
            | Donothing
            | Sideeffect
            | FakeUse
            | VaEnd
            | ExperimentalNoaliasScopeDecl
            | InvariantEnd
            | Pseudoprobe
            | VarAnnotation
            | CodeviewAnnotation
            | Pcmarker => return Some(Outcome::Removed),
            Expect
            | ExpectWithProbability
            | Annotation
            | PtrAnnotation
            | ArithmeticFence
            | LaunderInvariantGroup
            | StripInvariantGroup
            | SsaCopy
            | ThreadlocalAddress
            | PreserveStaticOffset => arguments[0],
            InvariantStart => self.constants.zero(ty),
            AllowRuntimeCheck | AllowUbsanCheck | ExperimentalWidenableCondition => Value::TRUE,
            IsConstant => Value::bool(arguments[0].is_constant() && !self.type_of(arguments[0]).is_pointer()),
            Objectsize => self.int(ty, if arguments[1] == Value::TRUE { 0 } else { -1 }),
            _ => return None,
        }))
    }

    /// For an intrinsic without a result, the value means nothing.
    fn general_intrinsic(&self, intrinsic: Intrinsic, ty: Type, arguments: &[Value]) -> Option<Value> {
        let size = |bytes: u64| self.int(self.word, bytes as i64);
        Some(match intrinsic {
            Memcpy | MemcpyInline | Memmove | Memset | MemsetInline => {
                self.bulk_memory(intrinsic, arguments);
                Value::NULL
            }
            ExperimentalMemsetPattern => self.fill_with_pattern(arguments),
            MemcpyElementUnorderedAtomic | MemmoveElementUnorderedAtomic | MemsetElementUnorderedAtomic => {
                let (name, unit) = (intrinsic.name().replace('.', "_"), self.constants.as_u64(arguments[3])?);
                let source = if intrinsic == MemsetElementUnorderedAtomic {
                    self.resize(arguments[1], Type::I32, false)
                } else {
                    arguments[1]
                };
                self.runtime(
                    &format!("__{name}_{unit}"),
                    ty,
                    &[arguments[0], source, self.resize(arguments[2], self.word, false)],
                )
            }
            VaCopy => {
                self.intrinsic(MemcpyInline, ty, &[arguments[0], arguments[1], size(self.va_list_size()), Value::FALSE])
            }
            Prefetch => Value::NULL,
            Debugtrap | Ubsantrap => self.intrinsic(Trap, ty, &[]),
            ClearCache => self.runtime("__clear_cache", ty, arguments),
            Readcyclecounter | Readsteadycounter => self.int(ty, 0),
            EhTypeidFor => self.int(ty, self.selector_of(arguments[0]) as i64),
            Stackguard => self.load_guard()?,
            GetDynamicAreaOffset => self.dynamic_area_offset(ty),
            EhSjljSetjmp => {
                let result = self.snippet(Snippet::SetJump, ty, arguments)?;
                let mut out = self.out.borrow_mut();
                (out.returns_twice, out.needs_frame_pointer) = (true, true);
                result
            }
            EhSjljLongjmp => self.snippet(Snippet::LongJump, ty, arguments)?,
            Stackprotector => self.emit(Op::Store(Access::plain(Align::ONE)), ty, arguments),
            LoadRelative => {
                let entry =
                    self.load(Type::I32, self.index_by(Type::I8, arguments[0], arguments[1]), Align::covering(4));
                self.index_by(Type::I8, arguments[0], entry)
            }
            Ptrmask if !ty.is_vector() => {
                self.reinterpret(self.and(self.bits_of(arguments[0]), self.resize(arguments[1], self.word, true)), ty)
            }
            ConvertToFp16 => self.bits_of(self.cast(CastOp::FPTrunc, arguments[0], Type::HALF)),
            ConvertFromFp16 => self.cast(CastOp::FPExt, self.reinterpret(arguments[0], Type::HALF), ty),
            _ if let Some(routine) = intrinsic
                .name()
                .strip_prefix("llvm.objc.")
                .filter(|name| !name.contains('.') || name.starts_with("sync")) =>
            {
                self.runtime(&format!("objc_{}", routine.replace('.', "_")), ty, arguments)
            }
            ObjcClangArcUse | ObjcClangArcNoopUse => Value::NULL,
            _ => return None,
        })
    }
}

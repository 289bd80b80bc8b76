//! Calls and returns, with what their attributes promise.

use irkit_ir::entity::Table;
use irkit_ir::{ApInt, AttrKind, AttrList, AttrSet, AttrValue, Body, Callee, Constant, GlobalId, Inst, Type};
use irkit_ir::{CallSiteData, CallingConv, Op, TailKind};
use smallvec::SmallVec;

use crate::error::{Result, undefined, unsupported};
use crate::machine::Frame;
use crate::{Byte, Datum, ExternalCall, Machine, Pointer, Region, Scalar, operations};

const MAX_FRAMES: usize = 200_000;

/// Makes poison of each defined lane that fails a test.
pub fn poison_unless(value: &Datum, holds: impl Fn(&ApInt) -> bool) -> Result<Datum> {
    value.map(&mut |x| Ok(if x.is_defined() && !holds(x.bits()) { Scalar::poison(x.width()) } else { x.clone() }))
}

/// Whether `value` lies from the first bound up to the second, which may wrap around.
pub fn is_in_range(value: &ApInt, bounds: &[ApInt]) -> bool {
    value.sub(&bounds[0]).cmp_unsigned(&bounds[1].sub(&bounds[0])).is_lt()
}

impl<'m> Machine<'m> {
    /// Executes a call instruction: a function of the module gets a frame, and any other runs to its end.
    pub(crate) fn start_call(&mut self, body: &'m Body, inst: Inst) -> Result<()> {
        let (module, call) = (self.module(), body.call(inst).expect("the instruction is a call"));
        let mut arguments = self.values(call.arguments)?;
        let types: SmallVec<[Type; 8]> = call.arguments.iter().map(|&argument| body.type_of(argument)).collect();
        if let Some(Constant::InlineAsm(assembly)) = module.constants.pooled(call.callee)
            && assembly.text.trim_ascii().is_empty()
            && body[inst].ty == Type::VOID
        {
            return self.finish(Datum::Void);
        }
        let callee =
            match module.callee(call.callee).filter(|callee| callee.id.is_none_or(|id| !self.globals[id].is_null())) {
                Some(callee) => callee,
                None => self
                    .value(call.callee)
                    .and_then(|address| self.callee_at(address.scalar().as_pointer("call of")?))?,
            };
        for (index, argument) in arguments.iter_mut().enumerate() {
            *argument = operations::exclude(body[inst].flags, types[index], std::mem::take(argument))?;
            for attrs in [call.site.attrs, callee.attrs] {
                self.apply_attributes(attrs.param(index), types[index], argument, "a noundef argument is")?;
            }
        }
        let (name, result, attrs) = (callee.name, body[inst].ty, call.site.attrs);
        let call_data =
            ExternalCall { name, result, attrs, types: &types, arguments: &arguments, layout: self.layout() };
        match callee.id.filter(|&id| module.body(id).is_some()) {
            Some(id) if module.function(id).convention != call.site.convention => {
                undefined!("call of @{name} with another calling convention than its own")
            }
            Some(id) => {
                let replaces_caller = self.is_tail_call(body, inst, &call.site);
                self.enter(id, &call_data)?;
                if replaces_caller {
                    let caller = self.frames.remove(self.frames.len() - 2);
                    caller.allocations.into_iter().for_each(|start| self.memory.release(start));
                }
                Ok(())
            }
            None => {
                let mut result = self.call_external(callee, &call_data)?;
                self.check_return(callee.attrs, body[inst].ty, &mut result)?;
                self.finish_call(result)
            }
        }
    }

    /// Whether the callee takes its caller's place. Where that is only allowed, the caller stays while there is room,
    /// so that its promises are checked and a trace shows it.
    fn is_tail_call(&mut self, body: &Body, inst: Inst, site: &CallSiteData) -> bool {
        let is_guaranteed = matches!(site.convention, CallingConv::TAIL | CallingConv::SWIFT_TAIL);
        let is_wanted = match site.tail {
            TailKind::MustTail => true,
            TailKind::Tail => is_guaranteed || self.frames.len() > MAX_FRAMES / 2,
            _ => false,
        };
        let returns_it = |ret: Inst| {
            body[ret].op == Op::Ret
                && body.operands(ret).first().map_or(body[inst].ty == Type::VOID, |&value| value == inst.into())
        };
        is_wanted
            && site.bundles.is_empty()
            && self.frame().variadic_area.is_none()
            && body.next(inst).is_some_and(returns_it)
    }

    fn callee_at(&self, pointer: Pointer) -> Result<Callee> {
        match self.memory.region(Pointer::at(pointer.address)) {
            Some(Region::Code(id)) if self.globals[id].address == pointer.address => Ok(self.callee(id)),
            _ if pointer.is_null() => undefined!("call through a null pointer"),
            _ => undefined!("call of the address {:#x}, where no function is", pointer.address),
        }
    }

    fn callee(&self, id: GlobalId) -> Callee {
        self.module().callee(self.module().address_of(id)).expect("the global is a function")
    }

    fn call_external(&mut self, callee: Callee, call: &ExternalCall) -> Result<Datum> {
        if let Some(intrinsic) = callee.intrinsic
            && let Some(result) = self.intrinsic(intrinsic, call)?
        {
            return Ok(result);
        }
        let name = callee.intrinsic.map_or(callee.name.as_bytes(), |intrinsic| intrinsic.name().as_bytes());
        // `\01` asks for a name that is not mangled.
        match self.externals.get(name.strip_prefix(b"\x01").unwrap_or(name)).cloned() {
            Some(external) => external(self, call),
            None => unsupported!("the external function @{}", callee.name),
        }
    }

    /// Calls the function at `pointer` and runs it to its end. This is how an external function calls back.
    pub fn call_pointer(&mut self, pointer: Pointer, result: Type, arguments: &[(Type, Datum)]) -> Result<Datum> {
        let callee = self.callee_at(pointer)?;
        let (types, arguments): (Vec<Type>, Vec<Datum>) = arguments.iter().cloned().unzip();
        self.call_to_end(callee, result, &types, &arguments)
    }

    pub(crate) fn call_global(&mut self, id: GlobalId, arguments: &[Datum]) -> Result<Datum> {
        let signature = self.module()[id].signature();
        assert_eq!(signature.params.len(), arguments.len(), "one argument for each parameter");
        self.call_to_end(self.callee(id), signature.result, &signature.params, arguments)
    }

    pub(crate) fn call_to_end(
        &mut self,
        callee: Callee,
        result: Type,
        types: &[Type],
        arguments: &[Datum],
    ) -> Result<Datum> {
        let call =
            ExternalCall { name: callee.name, result, attrs: AttrList::EMPTY, types, arguments, layout: self.layout() };
        self.nested(|machine| match callee.id.filter(|&id| machine.module().body(id).is_some()) {
            Some(id) => machine.enter(id, &call).and_then(|()| machine.run(machine.frames.len() - 1)),
            None => machine.call_external(callee, &call),
        })
    }

    fn enter(&mut self, function: GlobalId, call: &ExternalCall) -> Result<()> {
        let module = self.module();
        let (body, signature) = (module.body(function).expect("the function is defined"), module[function].signature());
        // C without prototypes passes arguments that are not wanted, and ignores results.
        if !call.types.starts_with(&signature.params) || ![signature.result, Type::VOID].contains(&call.result) {
            let wanted = Type::function(call.result, call.types, false);
            return undefined!("call of @{} as {wanted}, but it is {}", call.name, module[function].value_type);
        }
        if self.frames.len() == MAX_FRAMES {
            return unsupported!("calls nested more than {MAX_FRAMES} deep");
        }
        let mut frame = Frame {
            function,
            body,
            inst: body.first(body.entry()).expect("a block has a terminator"),
            values: Table::filled(body.inst_bound(), Datum::Void),
            allocations: Vec::new(),
            variadic_area: None,
            birth: self.steps,
        };
        for (index, parameter) in body.arguments().enumerate() {
            let attrs = module.function(function).attrs.param(index);
            frame.values[parameter] = match attrs.ty(AttrKind::ByVal) {
                None => call.arguments[index].clone(),
                Some(ty) => {
                    let (size, align) =
                        (self.layout().alloc_size(ty), attrs.align().unwrap_or(self.layout().abi_align(ty)));
                    let copy = self.memory.allocate(size, align, Region::Stack, Byte::UNDEFINED)?;
                    frame.allocations.push(copy.address);
                    self.memory.copy(copy, call.pointer(index)?, size)?;
                    Scalar::pointer(call.arguments[index].scalar().width(), copy).into()
                }
            };
        }
        if signature.variadic {
            let area = self.lay_out_variadic(call, signature.params.len())?;
            frame.allocations.push(area.address);
            frame.variadic_area = Some(area);
        }
        self.frames.push(frame);
        Ok(())
    }

    /// Executes a `ret`. Returns the result if the frame was the one at index `base`.
    pub(crate) fn leave(&mut self, mut result: Datum, base: usize) -> Result<Option<Datum>> {
        let (module, function) = (self.module(), self.frame().function);
        self.check_return(module.function(function).attrs, module[function].signature().result, &mut result)?;
        self.pop_frames_to(self.frames.len() - 1);
        if self.frames.len() == base { Ok(Some(result)) } else { self.finish_call(result).map(|()| None) }
    }

    fn finish_call(&mut self, mut result: Datum) -> Result<()> {
        let (body, inst) = (self.frame().body, self.frame().inst);
        let site = body[inst].op.call_site().expect("the instruction is a call");
        self.check_return(site.attrs, body[inst].ty, &mut result)?;
        let result = self.apply_metadata(body, inst, operations::exclude(body[inst].flags, body[inst].ty, result)?)?;
        if !site.bundles.is_empty() {
            self.run_attached_call(body, inst, &result)?;
        }
        self.finish(result)
    }

    fn check_return(&self, attrs: AttrList, ty: Type, result: &mut Datum) -> Result<()> {
        if attrs.function().has(AttrKind::NoReturn) {
            return undefined!("return from a function that is marked noreturn");
        }
        self.apply_attributes(attrs.result(), ty, result, "a noundef result is")
    }

    fn apply_attributes(&self, attrs: AttrSet, ty: Type, value: &mut Datum, usage: &str) -> Result<()> {
        for (kind, payload) in attrs.known() {
            *value = match (kind, payload) {
                (AttrKind::NonNull, _) => poison_unless(value, |x| !x.is_zero())?,
                (AttrKind::Range, AttrValue::Range(bounds)) => poison_unless(value, |x| is_in_range(x, &**bounds))?,
                // With `byval`, the alignment is that of the copy.
                (AttrKind::Align, &AttrValue::Int(align)) if !attrs.has(AttrKind::ByVal) => {
                    poison_unless(value, |x| x.low_u64() % align == 0)?
                }
                (AttrKind::NoFPClass, &AttrValue::Int(classes)) if !ty.is_aggregate() => poison_unless(value, |x| {
                    Scalar::from(x.clone()).as_float(ty).is_ok_and(|x| x.class() & classes == 0)
                })?,
                (AttrKind::Dereferenceable | AttrKind::DereferenceableOrNull, &AttrValue::Int(size)) => {
                    let pointer = value.scalar().as_pointer("a dereferenceable pointer is")?;
                    let is_exempt = *kind == AttrKind::DereferenceableOrNull && pointer.is_null();
                    if !is_exempt && let Err(crate::Stop::UndefinedBehavior(why)) = self.memory.read(pointer, size) {
                        return undefined!("a pointer is not {}({size}): {why}", kind.name());
                    }
                    continue;
                }
                _ => continue,
            };
        }
        if attrs.has(AttrKind::NoUndef) { value.check_defined(usage) } else { Ok(()) }
    }
}

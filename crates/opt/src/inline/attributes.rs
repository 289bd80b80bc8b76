//! `function-attrs`: what a body shows about its function. Callees are believed as far as their attributes go, so
//! nothing is assumed of a recursive call but that it throws no more than the rest.

use irkit_ir::analysis::Cfg;
use irkit_ir::{AttrKind, AttrSet, AttrValue, Body, GlobalId, MemoryEffects, ModRef, Module, Op, Value};

use crate::analysis::address::{Roots, constant_content};
use crate::analysis::alias::{Transfer, accessed};
use crate::analysis::escapes::object_of;
use crate::analysis::shapes::Shapes;
use crate::analysis::{effects, has_cycle, is_exact};
use crate::{Error, Manager, ModulePass};

/// With more parameters than this, it takes too long to ask after each instruction whether all are lost.
const MAX_WATCHED: usize = 16;

pub struct InferAttributes;

impl ModulePass for InferAttributes {
    fn run(&self, _: &mut Manager, module: &mut Module) -> Result<bool, Error> {
        let layers = super::layers(module, &super::all_named(module));
        Ok(layers.into_iter().flatten().fold(false, |changed, id| infer(module, id) | changed))
    }
}

#[derive(Clone, Copy, Default)]
struct Parameter {
    is_copied: bool,
    is_compared: bool,
    is_written: bool,
}

struct Findings<'a> {
    module: &'a Module,
    body: &'a Body,
    roots: Roots,
    memory: MemoryEffects,
    parameters: Vec<Parameter>,
}

impl Findings<'_> {
    fn parameter(&mut self, pointer: Value) -> Option<&mut Parameter> {
        pointer.as_inst().filter(|&inst| self.body[inst].ty.scalar().is_pointer())?;
        let (_, Op::Argument(number)) = self.body.op_of(object_of(self.body, self.roots.of(self.body, pointer)))?
        else {
            return None;
        };
        Some(&mut self.parameters[number as usize])
    }

    fn access(&mut self, pointer: Value, access: ModRef) {
        let base = object_of(self.body, self.roots.of(self.body, pointer));
        let effects = match self.body.op_of(base) {
            Some((_, Op::Alloca(_))) => MemoryEffects::NONE,
            Some((_, Op::Argument(_))) => MemoryEffects::NONE.with(MemoryEffects::ARGUMENT, access),
            None if constant_content(self.module, base).is_some() => MemoryEffects::NONE,
            _ => MemoryEffects::everywhere(access).with(MemoryEffects::INACCESSIBLE, ModRef::empty()),
        };
        self.memory = self.memory.union(effects);
        self.parameter(pointer).into_iter().for_each(|it| it.is_written |= access.contains(ModRef::WRITE));
    }

    fn is_hopeless(&self) -> bool {
        let is_lost =
            |(argument, found): (irkit_ir::Inst, &Parameter)| found.is_copied || !self.body[argument].ty.is_pointer();
        self.memory == MemoryEffects::ANY
            && self.parameters.len() <= MAX_WATCHED
            && self.body.arguments().zip(&self.parameters).all(is_lost)
    }

    fn copy(&mut self, values: &[Value]) {
        values.iter().for_each(|&value| self.parameter(value).into_iter().for_each(|it| it.is_copied = true));
    }

    fn visit(&mut self, inst: irkit_ir::Inst) {
        let (module, body) = (self.module, self.body);
        let (operands, touches) = (body.operands(inst), effects::touches(module, body, inst));
        match body[inst].op {
            Op::GetElementPtr(_) => {}
            Op::Phi | Op::Select if self.parameter(inst.into()).is_some() => {}
            Op::ICmp(_) => {
                operands.iter().for_each(|&it| self.parameter(it).into_iter().for_each(|it| it.is_compared = true))
            }
            Op::Call(_) if effects::is_assumption(module, body, inst) => {}
            Op::Load(access) | Op::Store(access) if access.is_plain() => {
                self.access(accessed(body, inst).0, touches);
                self.copy(&operands[..operands.len() - 1]);
            }
            Op::Call(_) | Op::Invoke(_) => {
                let Some(call) = body.call(inst) else { return };
                let is_volatile = body.intrinsic(module, inst).is_some_and(|it| it.name().starts_with("llvm.mem"))
                    && Transfer::of(module, body, inst).is_none();
                let is_opaque = is_volatile || module.callee(call.callee).is_none() && !touches.is_empty();
                let memory = if is_opaque { MemoryEffects::ANY } else { effects::call_memory(module, &call) };
                self.memory = self.memory.union(memory.with(MemoryEffects::ARGUMENT, ModRef::empty()));
                // The callee may reach this function's arguments through copies that are in other memory.
                self.memory = self
                    .memory
                    .union(MemoryEffects::NONE.with(MemoryEffects::ARGUMENT, memory.at(MemoryEffects::OTHER)));
                for (index, &argument) in
                    call.arguments.iter().enumerate().filter(|it| body.type_of(*it.1).scalar().is_pointer())
                {
                    self.access(
                        argument,
                        effects::argument_access(module, &call, index, memory.at(MemoryEffects::ARGUMENT)),
                    );
                    if is_volatile || effects::keeps_access(module, &call, index) {
                        self.copy(&[argument]);
                    } else if !effects::forgets_argument(module, &call, index) {
                        self.parameter(argument).into_iter().for_each(|it| it.is_compared = true);
                    }
                }
                self.copy(call.bundle_operands);
                self.copy(&[call.callee]);
            }
            _ => {
                self.memory = self.memory.union(MemoryEffects::everywhere(touches));
                self.copy(operands);
            }
        }
    }
}

/// Whether a body has a cycle, or a call that may not return.
pub fn may_spin(module: &Module, body: &Body) -> bool {
    body.all_insts().filter_map(|inst| body.call(inst)).any(|call| !effects::will_return(module, &call))
        || has_cycle(&Cfg::new(body))
}

/// Whether a call is an `invoke` whose pad takes every exception.
fn is_caught(module: &Module, body: &Body, inst: irkit_ir::Inst) -> bool {
    let pad = matches!(body[inst].op, Op::Invoke(_)).then(|| body.target(inst, body.operands(inst).len() - 1));
    let landing =
        pad.and_then(|pad| body.first_non_phi(pad)).filter(|&it| matches!(body[it].op, Op::LandingPad { .. }));
    let takes_all =
        |&clause: &Value| clause == Value::NULL || module.constants.type_of(clause).member_count() == Some(0);
    landing.is_some_and(|landing| body.operands(landing).iter().any(takes_all))
}

/// Returns whether the function got any attribute.
pub fn infer(module: &mut Module, id: GlobalId) -> bool {
    use AttrKind::*;
    let (Some(body), old) = (module.body(id), module.function(id).attrs) else { return false };
    if !is_exact(module, &module[id])
        || super::inheritance::is_instrumented(old.function())
        || [OptNone, Naked, PresplitCoroutine].into_iter().any(|it| old.function().has(it))
    {
        return false;
    }
    let mut findings = Findings {
        module,
        body,
        roots: Roots::default(),
        memory: MemoryEffects::NONE,
        parameters: vec![Parameter::default(); body.arguments().len()],
    };
    let (mut unwinds, mut returns, mut is_volatile, mut is_hopeless) = (false, false, false, false);
    for inst in body.all_insts() {
        let op = body[inst].op;
        // Most instructions compute a number from numbers.
        if matches!(op, Op::Binary(_) | Op::GetElementPtr(_) | Op::Br | Op::CondBr | Op::Switch | Op::FCmp(_)) {
            continue;
        }
        // Nothing is left to lose of a function that may do anything, and has copied all its pointers.
        if !is_hopeless {
            findings.visit(inst);
            is_hopeless = findings.is_hopeless();
        }
        let call = body.call(inst).filter(|_| !unwinds);
        returns |= matches!(op, Op::Ret);
        unwinds |= matches!(op, Op::Resume | Op::CleanupRet | Op::CatchSwitch { .. })
            || call.is_some_and(|call| {
                call.callee != module.address_of(id)
                    && !effects::never_unwinds(module, &call)
                    && !is_caught(module, body, inst)
            });
        is_volatile |= op.access().is_some_and(|access| access.volatile);
    }
    let mut memory = findings.memory.intersection(old.function().memory());
    if old.params().iter().any(|set| [InAlloca, Preallocated, Writable].into_iter().any(|kind| set.has(kind))) {
        memory = memory.with(MemoryEffects::ARGUMENT, old.function().memory().at(MemoryEffects::ARGUMENT));
    }
    let only_reads = !memory.anywhere().contains(ModRef::WRITE);
    let finishes = only_reads && old.function().has(MustProgress) || !is_volatile && !may_spin(module, body);
    let found = [(NoUnwind, !unwinds), (NoReturn, !returns), (WillReturn, finishes && returns)];
    let holding =
        found.into_iter().filter(|&(kind, holds)| holds && !old.function().has(kind)).map(|it| (it.0, AttrValue::None));
    let effects = (memory != old.function().memory()).then(|| (Memory, AttrValue::Int(memory.0.into())));
    let function = old.function().union(AttrSet::new(holding.chain(effects), []));
    let params: Vec<AttrSet> = (body.arguments().zip(findings.parameters))
        .map(|(argument, found)| {
            let set = old.param(argument.index());
            if !body[argument].ty.is_pointer() || found.is_copied || set.has(Returned) {
                return set;
            }
            let is_settled =
                [ReadNone, WriteOnly, Writable, InAlloca, Preallocated].into_iter().any(|kind| set.has(kind));
            let only_reads =
                (!found.is_written && !is_settled && !set.has(ReadOnly)).then_some((ReadOnly, AttrValue::None));
            let seen =
                (if found.is_compared { effects::CAPTURES_ADDRESS } else { 0 }) & set.int(Captures).unwrap_or(u64::MAX);
            let captures = (set.int(Captures) != Some(seen)).then_some((Captures, AttrValue::Int(seen)));
            if only_reads.is_none() && captures.is_none() {
                set
            } else {
                AttrSet::new(
                    set.known().iter().cloned().chain(only_reads).chain(captures),
                    set.strings().iter().copied(),
                )
            }
        })
        .collect();
    let new = irkit_ir::AttrList::new(function, old.result(), &params);
    module.function_mut(id).attrs = new;
    new != old
}

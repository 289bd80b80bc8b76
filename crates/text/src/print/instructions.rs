//! Instructions.

use std::ops::Range;

use irkit_ir::entity::Table;
use irkit_ir::{Access, Align, Body, Call, GlobalId, Inst, Op, Ordering, Symbol, TailKind, Type, Value, ValueKind};

use super::Printer;
use super::locals::LocalNames;
use super::typed::WrittenTypes;
use crate::Feature;
use crate::spelling::{pointee, typed_pointer};

/// What continues an instruction on the next line.
const CONTINUATION: &str = "\n          ";

/// The function that is being printed.
pub struct Scope<'b> {
    pub id: GlobalId,
    pub body: &'b Body,
    pub names: LocalNames,
    /// In the dialects with typed pointers.
    pub types: Option<&'b Table<Inst, Option<WrittenTypes>>>,
}

impl Scope<'_> {
    #[inline]
    pub fn written(&self, inst: Inst) -> Option<&WrittenTypes> {
        self.types?.get(inst)?.as_ref()
    }
}

/// The instruction that is being printed.
#[derive(Clone, Copy)]
struct Line<'b> {
    scope: &'b Scope<'b>,
    inst: Inst,
    operands: &'b [Value],
    written: Option<&'b WrittenTypes>,
}

impl Line<'_> {
    #[inline]
    fn operand_type(&self, index: usize) -> Type {
        self.written.map_or_else(|| self.scope.body.type_of(self.operands[index]), |written| written.operands[index])
    }

    fn result(&self) -> Type {
        self.written.map_or(self.scope.body[self.inst].ty, |written| written.result)
    }

    /// The written form of the type that the operation holds.
    fn principal(&self, ty: Type) -> Type {
        self.written.map_or(ty, |written| written.principal)
    }
}

impl Printer<'_> {
    #[inline]
    pub(super) fn local(&mut self, scope: &Scope, value: Value) -> &mut Self {
        self.put("%").local_name(scope.body, &scope.names, value)
    }

    #[inline]
    pub(super) fn value(&mut self, scope: &Scope, value: Value, ty: Type) -> &mut Self {
        match value.kind() {
            ValueKind::Constant => self.constant(value, ty),
            ValueKind::Metadata(_) => self.metadata_value(scope, value),
            _ => self.local(scope, scope.body.resolve(value)),
        }
    }

    fn operand(&mut self, line: Line, index: usize) -> &mut Self {
        self.value(line.scope, line.operands[index], line.operand_type(index))
    }

    fn typed_operand(&mut self, line: Line, index: usize) -> &mut Self {
        let ty = line.operand_type(index);
        self.ty(ty).put(" ").value(line.scope, line.operands[index], ty)
    }

    fn typed_operands(&mut self, line: Line, indices: Range<usize>) -> &mut Self {
        self.separated(", ", indices, |printer, index| _ = printer.typed_operand(line, index))
    }

    /// An instruction's records, and its line.
    pub(super) fn statement(&mut self, scope: &Scope, inst: Inst) {
        scope.body.debug_records(inst).iter().for_each(|record| self.debug_record(scope, record));
        self.bare_statement(scope, inst);
    }

    pub(super) fn bare_statement(&mut self, scope: &Scope, inst: Inst) {
        let (body, data) = (scope.body, &scope.body[inst]);
        self.put("  ");
        if data.ty != Type::VOID {
            self.local(scope, inst.into()).put(" = ");
        }
        let line = Line { scope, inst, operands: body.operands(inst), written: scope.written(inst) };
        match body.call(inst) {
            Some(call) => self.call(line, call),
            None if data.op.access().is_some() => self.memory_access(line),
            None => self.instruction(line),
        };
        if let Some(location) = data.location {
            self.put(", !dbg ").node_reference(location);
        }
        self.attachments(body.attachments(inst), ", ");
        self.put("\n");
    }

    fn instruction(&mut self, line: Line) -> &mut Self {
        let (data, count) = (&line.scope.body[line.inst], line.operands.len());
        if data.op == Op::Resume && count == 0 {
            return self.put("unwind");
        }
        self.opcode(data.op, data.flags);
        match data.op {
            Op::Unreachable => self,
            Op::Ret if count == 0 => self.put(" void"),
            Op::Binary(_) | Op::ICmp(_) | Op::FCmp(_) => {
                self.put(" ").typed_operand(line, 0).put(", ").operand(line, 1)
            }
            Op::Cast(_) => self.put(" ").typed_operand(line, 0).put(" to ").ty(line.result()),
            Op::VaArg => self.put(" ").typed_operand(line, 0).put(", ").ty(line.result()),
            Op::GetElementPtr(source) if !self.uses(Feature::ImplicitGepType) => {
                self.put(" ").ty(line.principal(source)).put(", ").typed_operands(line, 0..count)
            }
            Op::ShuffleVector => {
                self.put(" ").typed_operands(line, 0..2).put(", ").shuffle_mask(line.operands[2], line.operand_type(2))
            }
            Op::ExtractValue => self.put(" ").typed_operand(line, 0).member_indices(&line.operands[1..]),
            Op::InsertValue => self.put(" ").typed_operands(line, 0..2).member_indices(&line.operands[2..]),
            Op::Phi => {
                self.put(" ").ty(line.result()).put(" ").separated(", ", (0..count).step_by(2), |printer, index| {
                    printer.put("[ ").operand(line, index).put(", ").operand(line, index + 1).put(" ]");
                })
            }
            Op::Switch => {
                self.put(" ").typed_operands(line, 0..2).put(" [");
                (2..count).step_by(2).for_each(|index| _ = self.put("\n    ").typed_operands(line, index..index + 2));
                self.put("\n  ]")
            }
            Op::IndirectBr => self.put(" ").typed_operand(line, 0).put(", [").typed_operands(line, 1..count).put("]"),
            Op::Alloca(alloca) => {
                self.put_if(alloca.inalloca, " inalloca")
                    .put_if(alloca.swifterror, " swifterror")
                    .put(" ")
                    .ty(line.principal(alloca.ty));
                if Some(line.operands[0]) != Value::small_int(Type::I32, 1) {
                    self.put(", ").typed_operand(line, 0);
                }
                let space = data.ty.address_space().unwrap_or(0);
                self.alignment(line, alloca.align).put_if(space != 0, ",").address_space(space)
            }
            Op::Fence { ordering, scope } => self.ordering(scope, ordering),
            op if op.is_pad() || matches!(op, Op::CatchRet | Op::CleanupRet) => self.exception_operands(line, op),
            _ => self.put(" ").typed_operands(line, 0..count),
        }
    }

    fn exception_operands(&mut self, line: Line, op: Op) -> &mut Self {
        let count = line.operands.len();
        let unwind = |printer: &mut Self, to_caller: bool| {
            if to_caller {
                printer.put(" unwind to caller")
            } else {
                printer.put(" unwind ").typed_operand(line, count - 1)
            };
        };
        match op {
            Op::LandingPad { cleanup } => {
                self.put(" ").ty(line.result());
                if let Some(personality) = self
                    .module
                    .function(line.scope.id)
                    .personality
                    .filter(|_| self.uses(Feature::LandingPadPersonality))
                {
                    self.put(" personality ").loose_constant(personality);
                }
                self.put_if(cleanup, CONTINUATION).put_if(cleanup, "cleanup");
                for index in 0..count {
                    let keyword = if line.operand_type(index).is_array() { "filter " } else { "catch " };
                    self.put(CONTINUATION).put(keyword).typed_operand(line, index);
                }
            }
            Op::CatchSwitch { unwinds_to_caller } => {
                let handlers = 1..count - usize::from(!unwinds_to_caller);
                unwind(
                    self.put(" within ").operand(line, 0).put(" [").typed_operands(line, handlers).put("]"),
                    unwinds_to_caller,
                );
            }
            Op::CatchRet => _ = self.put(" from ").operand(line, 0).put(" to ").typed_operand(line, 1),
            Op::CleanupRet => unwind(self.put(" from ").operand(line, 0), count == 1),
            _ => _ = self.put(" within ").operand(line, 0).put(" [").typed_operands(line, 1..count).put("]"),
        }
        self
    }

    fn ordering(&mut self, scope: Symbol, ordering: Ordering) -> &mut Self {
        if scope.is("singlethread") && self.uses(Feature::SingleThreadKeyword) {
            self.put(" singlethread");
        } else if !scope.is_empty() {
            self.put(" syncscope(").quoted(scope.as_bytes()).put(")");
        }
        self.put(" ").put(ordering.name())
    }

    #[inline]
    fn alignment(&mut self, line: Line, align: Align) -> &mut Self {
        let was_implied =
            || self.spelling.insts.get(&(line.scope.id, line.inst)).is_some_and(|spelling| spelling.unaligned);
        // Read-modify-writes got their alignment two releases after the others had to have one.
        let is_read_modify_write = || matches!(line.scope.body[line.inst].op, Op::CmpXchg { .. } | Op::AtomicRmw(..));
        let may_be_implied =
            self.uses(Feature::OptionalAlignment) || self.release.major <= 12 && is_read_modify_write();
        if may_be_implied && was_implied() { self } else { self.put(", align ").number(align.bytes()) }
    }

    fn memory_access(&mut self, line: Line) -> &mut Self {
        let data = &line.scope.body[line.inst];
        let Access { align, volatile, ordering, scope } = data.op.access().expect("the instruction touches memory");
        let is_load_or_store = matches!(data.op, Op::Load(_) | Op::Store(_));
        let has_prefix =
            volatile && is_load_or_store && ordering == Ordering::NotAtomic && self.uses(Feature::VolatilePrefix);
        self.put_if(has_prefix, "volatile ").put(data.op.name());
        self.put_if(is_load_or_store && ordering != Ordering::NotAtomic, " atomic");
        self.put_if(matches!(data.op, Op::CmpXchg { weak: true, .. }), " weak")
            .put_if(volatile && !has_prefix, " volatile")
            .put(" ");
        match data.op {
            Op::AtomicRmw(op, _) => self.put(op.name()).put(" "),
            Op::Load(_) if !self.uses(Feature::ImplicitLoadType) => self.ty(line.result()).put(", "),
            _ => self,
        };
        self.typed_operands(line, 0..line.operands.len());
        if ordering != Ordering::NotAtomic {
            self.ordering(scope, ordering);
        }
        // A preserving read leaves the old form, which has one ordering, with its old result.
        if let Op::CmpXchg { failure, .. } = data.op
            && data.ty.is_struct()
        {
            self.put(" ").put(failure.name());
        }
        self.alignment(line, align)
    }

    fn call(&mut self, line: Line, call: Call) -> &mut Self {
        let (data, site) = (&line.scope.body[line.inst], call.site);
        self.put(["", "tail ", "musttail ", "notail "][site.tail as usize])
            .opcode(data.op, data.flags)
            .convention(site.convention);
        let space = line.scope.body.type_of(call.callee).address_space().unwrap_or(0);
        self.value_attributes(site.attrs.result(), line.result()).code_address_space(space).put(" ");
        let function_type = line.principal(site.function_type);
        let returns_function = pointee(line.result()).is_some_and(Type::is_function);
        match site.signature().variadic {
            variadic if self.uses(Feature::CalleePointerType) && (variadic || returns_function) => {
                self.ty(typed_pointer(function_type, space))
            }
            true => self.ty(function_type),
            false => self.ty(line.result()),
        };
        self.put(" ").operand(line, 0).put("(").separated(", ", 0..call.arguments.len(), |printer, index| {
            let ty = line.operand_type(1 + index);
            printer.ty(ty).value_attributes(site.attrs.param(index), ty).put(" ").operand(line, 1 + index);
        });
        let forwards = site.tail == TailKind::MustTail && self.module[line.scope.id].signature().variadic;
        self.ellipsis(forwards, call.arguments.len()).put(")").function_attributes(site.attrs.function());

        let mut next = 1 + call.arguments.len();
        self.put_if(!site.bundles.is_empty(), " [ ").separated(", ", &site.bundles, |printer, bundle| {
            let operands = next..next + bundle.len as usize;
            next = operands.end;
            printer.quoted(bundle.tag.as_bytes()).put("(").typed_operands(line, operands).put(")");
        });
        self.put_if(!site.bundles.is_empty(), " ]");
        if !call.targets.is_empty() {
            self.put(CONTINUATION).put("to ").typed_operand(line, next);
        }
        match data.op {
            Op::Invoke(_) => self.put(" unwind ").typed_operand(line, next + 1),
            Op::CallBr(_) => self.put(" [").typed_operands(line, next + 1..line.operands.len()).put("]"),
            _ => self,
        }
    }
}

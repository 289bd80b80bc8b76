//! Rewriting the calls of old intrinsics.
//!
//! ```text
//! call void @llvm.memset.p0i8.i64(ptr %p, i8 0, i64 %n, i32 4, i1 false)
//! call void @llvm.memset.p0.i64(ptr align 4 %p, i8 0, i64 %n, i1 false)
//! ```

use irkit_ir::metadata::dwarf;
use irkit_ir::{Align, AttrKind, AttrList, AttrSet, AttrValue, Body, Builder, CallSiteData, CastOp, Constant};
use irkit_ir::{
    DebugRecord, DebugRecordKind, Field, Inst, Intrinsic, MetadataOperand, Module, Node, NodeKind, Op, Type, Value,
};

use crate::intrinsics::{Change, Edit, Target, rewrite_for};
use crate::{Age, Upgrader};

impl Upgrader {
    pub(crate) fn upgrade_call(&self, module: &Module, body: &mut Body, inst: Inst) {
        let (Some(site), Some(&callee)) = (body[inst].op.call_site(), body.operands(inst).first()) else { return };
        let rewrite = match module.constants.pooled(callee) {
            Some(&Constant::External { name, function_type }) => rewrite_for(name, function_type, self.age),
            _ if self.rewrites.is_empty() => return,
            _ => module.constants.as_global(callee).and_then(|id| self.rewrites.get(&id).copied()),
        };
        let Some(rewrite) = rewrite.filter(|rewrite| rewrite.old_type == site.function_type) else { return };
        if let Change::Call(target, Edit::Rename) = rewrite.change {
            body.operands_mut(inst)[0] = address_of(module, target);
            return;
        }
        let arguments = body.call(inst).map_or(Vec::new(), |call| call.arguments.to_vec());
        let fits = arguments.iter().map(|&argument| body.type_of(argument)).eq(site.signature().params.iter().copied());
        if !fits || !matches!(body[inst].op, Op::Call(_)) {
            return;
        }
        let mut call = OldCall { module, body, inst, arguments, age: self.age };
        match rewrite.change {
            Change::Call(target, edit) => drop(call.edit(target, edit)),
            Change::Record(kind) => call.make_record(kind, false),
            Change::AddressRecord => call.make_record(DebugRecordKind::Value, true),
            Change::Remove => call.body.remove(inst),
        }
    }
}

fn address_of(module: &Module, target: Target) -> Value {
    let declared = module.find(target.name.as_bytes()).map(|id| module.address_of(id));
    declared.unwrap_or_else(|| module.constants.external(target.name.as_bytes(), target.ty))
}

struct OldCall<'a> {
    module: &'a Module,
    body: &'a mut Body,
    inst: Inst,
    arguments: Vec<Value>,
    age: Age,
}

impl OldCall<'_> {
    fn site(&self) -> CallSiteData {
        (*self.body[self.inst].op.call_site().expect("the instruction is a call")).clone()
    }

    /// Puts a call of `target` with the current arguments before the old call.
    fn call(&mut self, target: Target, attrs: AttrList) -> Value {
        let site = CallSiteData { attrs, ..CallSiteData::new(target.ty) }.intern();
        Builder::before(self.body, self.inst).call(site, address_of(self.module, target), &self.arguments)
    }

    fn replace_with(&mut self, result: Value) {
        if self.body.type_of(result) != Type::VOID {
            let name = self.body.name(self.inst).to_vec();
            self.body.set_name(result, &name);
        }
        if let Some(replacement) = result.as_inst() {
            self.body.move_debug_records(self.inst, replacement);
        }
        self.body.replace(self.inst, result);
    }

    /// Takes out an alignment argument, where zero means none.
    fn take_alignment(&mut self, index: usize) -> Option<Option<Align>> {
        let bytes = self.module.constants.as_u64(self.body.resolve(self.arguments.remove(index)))?;
        let lowest_bit = bytes & bytes.wrapping_neg();
        if bytes == 0 {
            Some(None)
        } else {
            Align::new(if self.age == Age::Old { lowest_bit } else { bytes }).map(Some)
        }
    }

    /// Gives `None`, with nothing changed, if the call's arguments are not what the old intrinsic took.
    fn edit(&mut self, mut target: Target, edit: Edit) -> Option<()> {
        let (constants, signature, old) = (&self.module.constants, target.ty.as_function()?, self.site());
        let mut attrs = AttrList::EMPTY;
        match edit {
            Edit::Extend => {
                let filler = |&ty: &Type| if ty == Type::I32 { constants.int(ty, 1) } else { constants.zero(ty) };
                self.arguments.extend(signature.params[self.arguments.len()..].iter().map(filler));
            }
            Edit::Widen => {
                for (argument, &ty) in self.arguments.iter_mut().zip(&signature.params) {
                    if self.body.type_of(*argument) != ty {
                        *argument = Builder::before(self.body, self.inst).cast(CastOp::ZExt, *argument, ty);
                    }
                }
            }
            Edit::Drop(index) => {
                self.arguments.remove(index);
                attrs = attrs.with_function(old.attrs.function());
            }
            Edit::MemoryAlignment => {
                let align = self.take_alignment(3)?;
                self.arguments.resize(4, Value::FALSE);
                let param = |index: usize| match align.filter(|_| signature.params[index].is_pointer()) {
                    Some(align) => aligned(old.attrs.param(index), align),
                    None => old.attrs.param(index + index / 3),
                };
                attrs = AttrList::new(old.attrs.function(), old.attrs.result(), &[0, 1, 2, 3].map(param));
            }
            Edit::MaskedAlignment(address) => {
                let data = if address == 0 { signature.result } else { signature.params[0] };
                let natural = || self.module.data_layout.abi_align(data.scalar());
                let is_scattered = signature.params[address].is_vector();
                let align =
                    self.take_alignment(address + 1)?.or((is_scattered || self.age == Age::Old).then(natural))?;
                let site = CallSiteData {
                    attrs: attrs.with_param(address, aligned(AttrSet::EMPTY, align)),
                    tail: old.tail,
                    ..CallSiteData::new(target.ty)
                };
                self.arguments.insert(0, address_of(self.module, target));
                self.body.redefine(self.inst, Op::Call(site.intern()), &self.arguments);
                return Some(());
            }
            Edit::Lifetime => {
                let Some(alloca) = self.marked_alloca() else {
                    self.body.remove(self.inst);
                    return Some(());
                };
                target = Target::new(target.intrinsic, Type::VOID, &[self.body.type_of(alloca)], false)?;
                self.arguments = vec![alloca];
            }
            Edit::Splice => {
                let offset = constants.as_i64(self.arguments[2])?;
                target = if offset < 0 { target.splice_right()? } else { target };
                self.arguments[2] = constants.int(Type::I32, offset.abs());
                self.body.set_name(self.inst, b"");
            }
            Edit::Repack => attrs = old.attrs,
            Edit::Rename | Edit::Trampoline => {}
        }
        let mut result = self.call(target, attrs);
        let old_type = self.body[self.inst].ty;
        let mut builder = Builder::before(self.body, self.inst);
        if edit == Edit::Trampoline {
            result = builder.call_named(Intrinsic::AdjustTrampoline.name(), old_type, &self.arguments[..1]);
        } else if edit == Edit::Repack {
            result = (0..old_type.member_count()? as u32).fold(constants.poison(old_type), |whole, index| {
                let member = builder.extract_value(result, index);
                builder.insert_value(whole, member, index)
            });
            self.body.set_name(self.inst, b"");
        } else if target.intrinsic == Intrinsic::CoroEnd && old_type == Type::I1 {
            let is_in_ramp = builder.call_named(Intrinsic::CoroIsInRamp.name(), Type::I1, &[]);
            result = builder.not(is_in_ramp);
        }
        self.replace_with(result);
        Some(())
    }

    /// The alloca that a lifetime marker is about, unless the marker covers only a part of it.
    fn marked_alloca(&self) -> Option<Value> {
        let (body, constants) = (&*self.body, &self.module.constants);
        let inner = |&address: &Value| {
            let (op, operands) = body.definition(address)?;
            let (&base, indices) = operands.split_first()?;
            let keeps = matches!(op, Op::Cast(CastOp::BitCast | CastOp::AddrSpaceCast) | Op::GetElementPtr(_));
            (keeps && indices.iter().all(|&index| constants.is_zero(index))).then(|| body.resolve(base))
        };
        let origin = std::iter::successors(Some(body.resolve(self.arguments[1])), inner).take(64).last()?;
        let (Op::Alloca(alloca), _) = body.definition(origin)? else { return None };
        // LLVM 22 ignores the size. Older releases did not, so the rest of the alloca may be in use.
        let is_part = constants
            .as_u64(self.arguments[0])
            .is_some_and(|size| size < self.module.data_layout.store_size(alloca.ty));
        (self.age == Age::Current || !is_part).then_some(origin)
    }

    /// A call that has no modern form, or no location, says nothing that a record could.
    fn make_record(&mut self, kind: DebugRecordKind, is_address: bool) {
        let has_offset = kind == DebugRecordKind::Value && self.arguments.len() == 4;
        let is_at_start = !has_offset || self.module.constants.is_zero(self.arguments.remove(1));
        let operands: Option<Box<[_]>> =
            self.arguments.iter().map(|&argument| self.body.metadata_operand(argument).cloned()).collect();
        if let (Some(mut operands), Some(location)) = (operands, self.body[self.inst].location)
            && is_at_start
        {
            if let (true, Some(MetadataOperand::Field(Field::Node(expression)))) = (is_address, operands.get_mut(2)) {
                let old = self.module.metadata.fields(*expression);
                let end =
                    if matches!(old, [.., Field::Int(dwarf::OP_FRAGMENT), _, _]) { old.len() - 3 } else { old.len() };
                let fields = [&old[..end], &[Field::Int(dwarf::OP_DEREF)], &old[end..]].concat().into();
                *expression = self.module.metadata.add(Node { kind: NodeKind::Expression, distinct: false, fields });
            }
            self.body.debug_records_mut(self.inst).push(DebugRecord { kind, operands, location });
        }
        // Its records pass to the next instruction.
        self.body.remove(self.inst);
    }
}

fn aligned(set: AttrSet, align: Align) -> AttrSet {
    set.with(AttrKind::Align, AttrValue::Int(align.bytes()))
}

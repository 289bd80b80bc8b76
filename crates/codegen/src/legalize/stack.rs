//! `alloca`, temporaries, and the stack pointer.

use irkit_ir::{Align, Alloca, Block, Body, CallingConv, Constant, Inst, Intrinsic, Op, TailKind, Type, Value};

use super::{Legalizer, Outcome, Site};
use crate::{Result, unsupported};

/// The number of elements of an `alloca` that is part of the fixed frame.
#[inline]
pub(crate) fn static_count(body: &Body, inst: Inst) -> Option<u64> {
    body.constants().as_u64(body.operand(inst, 0)).filter(|_| body.block_of(inst) == Some(body.entry()))
}

impl Legalizer<'_> {
    /// Leaves a slot no more aligned than the frame can be, or a dynamic `alloca` of a word of bytes that keeps its alignment.
    pub(super) fn alloca(&self, site: &Site, alloca: Alloca) -> Result<Outcome> {
        if alloca.ty.is_scalable() {
            unsupported!("scalable vectors");
        }
        let (stack_align, count) = (self.facts.stack_align, static_count(&self.body.borrow(), site.inst));
        let (element_size, slack) =
            (self.layout.alloc_size(alloca.ty), alloca.align.bytes().saturating_sub(stack_align.bytes()));
        let size = match count {
            Some(_) if slack == 0 => return Ok(Outcome::Kept),
            Some(_) if alloca.align <= self.facts.realigns_up_to && self.has_steady_frame() => {
                self.out.borrow_mut().realigns_frame = true;
                return Ok(Outcome::Kept);
            }
            Some(count) => self.int(Type::I64, element_size.saturating_mul(count).saturating_add(slack) as i64),
            None => {
                self.out.borrow_mut().needs_frame_pointer = true;
                let size =
                    self.mul(self.resize(site.operands[0], self.word, false), self.int(self.word, element_size as i64));
                self.round_up(self.add(size, self.int(self.word, slack as i64)), stack_align)
            }
        };
        let bytes = self.build(|builder| {
            builder.inst(Op::Alloca(Alloca { ty: Type::I8, align: stack_align, ..alloca }), site.ty, &[size])
        });
        self.settle(bytes);
        let plan = self.out.borrow().slots.get(&site.inst).copied();
        self.out.borrow_mut().slots.extend(plan.map(|plan| (bytes, plan)));
        Ok(Outcome::Replaced(if slack == 0 { bytes.into() } else { self.align_pointer(bytes.into(), alloca.align) }))
    }

    /// Whether nothing in the body may move the stack pointer or touch the frame pointer.
    fn has_steady_frame(&self) -> bool {
        let body = self.body.borrow();
        let is_usual = |convention| {
            convention == CallingConv::C
                || convention == CallingConv::FAST && !self.symbols.options.guarantees_tail_calls
        };
        let is_steady = |inst: Inst| match body.call(inst) {
            None => !matches!(body[inst].op, Op::Alloca(_)) || static_count(&body, inst).is_some(),
            Some(call) => {
                is_usual(call.site.convention)
                    && !matches!(self.constants.pooled(call.callee), Some(Constant::InlineAsm(_)))
                    && !matches!(
                        self.module.intrinsic(call.callee),
                        Some(Intrinsic::Stackrestore | Intrinsic::EhSjljSetjmp)
                    )
            }
        };
        let is_all_steady = || {
            is_usual(self.module.function(self.id).convention)
                && body.blocks().flat_map(|block| body.insts(block)).all(is_steady)
        };
        *self.scratch.borrow_mut().has_steady_frame.get_or_insert_with(is_all_steady)
    }

    fn round_up(&self, number: Value, align: Align) -> Value {
        let bytes = align.bytes() as i64;
        self.and(self.add(number, self.int(self.word, bytes - 1)), self.int(self.word, -bytes))
    }

    fn align_pointer(&self, pointer: Value, align: Align) -> Value {
        self.reinterpret(self.round_up(self.bits_of(pointer), align), self.type_of(pointer))
    }

    /// A slot for a value of this type, and its alignment.
    pub(super) fn temporary(&self, ty: Type) -> (Value, Align) {
        let align = self.layout.preferred_align(ty).min(self.facts.stack_align);
        let start = self.body.borrow().start_of(self.body.borrow().entry());
        let position = self.position.replace(start);
        let slot = self.build(|builder| builder.alloca(ty, align));
        self.position.set(position);
        (slot, align)
    }

    /// Memory for a result. LLVM's code counts on the type's preferred alignment there, even if the stack has less.
    pub(super) fn room_for_result(&self, ty: Type) -> Value {
        let align = self.layout.preferred_align(ty);
        if align <= self.facts.stack_align
            || self.facts.stack_align.bytes() >= u64::from(self.facts.vectors.shortest / 8)
        {
            return self.temporary(ty).0;
        }
        let words = (self.layout.alloc_size(ty) + align.bytes()).div_ceil(self.layout.store_size(self.word));
        self.align_pointer(self.temporary(Type::array(self.word, words)).0, align)
    }

    /// A slot that holds a copy of a value.
    pub(super) fn spill(&self, value: Value) -> Value {
        let (slot, align) = self.temporary(self.type_of(value));
        self.store(value, slot, align);
        slot
    }

    /// The distance from the stack pointer to the last dynamic `alloca`.
    pub(super) fn dynamic_area_offset(&self, ty: Type) -> Value {
        let area = self.intrinsic(Intrinsic::GetDynamicAreaOffset, Type::PTR, &[]);
        self.settle(area.as_inst().expect("a call is an instruction"));
        let top = self.intrinsic(Intrinsic::Stacksave, Type::PTR, &[]);
        self.resize(self.sub(self.bits_of(area), self.bits_of(top)), ty, false)
    }

    /// The `ret` or the `musttail` call with which a block leaves the function.
    pub(super) fn exit_of(&self, block: Block) -> Option<Inst> {
        let body = self.body.borrow();
        let ret = body.last(block).filter(|&last| body[last].op == Op::Ret)?;
        let must_jump = |&inst: &Inst| matches!(body[inst].op, Op::Call(site) if site.tail == TailKind::MustTail);
        body.insts_reversed(block).take(3).find(must_jump).or(Some(ret))
    }
}

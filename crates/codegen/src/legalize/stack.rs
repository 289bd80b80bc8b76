//! `alloca`, temporaries, and the stack guard.

use irkit_ir::analysis::Cfg;
use irkit_ir::{
    Access, Align, Alloca, AttrKind, Block, Body, Inst, IntPredicate, Intrinsic, Op, Position, TailKind, Type,
    TypeKind, Value,
};

use super::forms::VECTOR_BITS;
use super::{Legalizer, Outcome, Site};
use crate::{Result, unsupported};

/// The number of elements of an `alloca` that is part of the fixed frame.
#[inline]
pub(crate) fn static_count(body: &Body, inst: Inst) -> Option<u64> {
    body.constants().as_u64(body.operand(inst, 0)).filter(|_| body.block_of(inst) == Some(body.entry()))
}

fn holds_array(ty: Type, only_large_strings: bool) -> bool {
    match ty.kind() {
        TypeKind::Array { element, len } => !only_large_strings || element == Type::I8 && len >= 8,
        TypeKind::Struct(body) => body.fields.iter().any(|&field| holds_array(field, only_large_strings)),
        _ => false,
    }
}

impl Legalizer<'_> {
    /// Leaves a slot no more aligned than the stack, or a dynamic `alloca` of a word of bytes that keeps its alignment.
    pub(super) fn alloca(&self, site: &Site, alloca: Alloca) -> Result<Outcome> {
        if alloca.ty.is_scalable() {
            unsupported!("scalable vectors");
        }
        let (stack_align, count) = (self.facts.stack_align, static_count(&self.body.borrow(), site.inst));
        let (element_size, slack) =
            (self.layout.alloc_size(alloca.ty), alloca.align.bytes().saturating_sub(stack_align.bytes()));
        let size = match count {
            Some(_) if slack == 0 => return Ok(Outcome::Kept),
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
        Ok(Outcome::Replaced(if slack == 0 { bytes.into() } else { self.align_pointer(bytes.into(), alloca.align) }))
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
        if align <= self.facts.stack_align || self.facts.stack_align.bytes() >= u64::from(VECTOR_BITS / 8) {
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

    fn wants_guard(&self) -> bool {
        let is_strong = self.attrs.has(AttrKind::SspStrong);
        if !is_strong && !self.attrs.has(AttrKind::Ssp) {
            return self.attrs.has(AttrKind::SspReq);
        }
        let body = self.body.borrow();
        let is_alloca = |value: &Value| matches!(body.definition(*value), Some((Op::Alloca(_), _)));
        body.all_insts().any(|inst| match (body[inst].op, body.operands(inst)) {
            (Op::Alloca(alloca), _) => static_count(&body, inst) != Some(1) || holds_array(alloca.ty, !is_strong),
            (Op::Load(_), _) => false,
            (Op::Store(_), [value, _]) => is_strong && is_alloca(value),
            (Op::Call(_), [callee, ..])
                if matches!(
                    self.module.intrinsic(*callee),
                    Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd)
                ) =>
            {
                false
            }
            (_, operands) => is_strong && operands.iter().any(is_alloca),
        })
    }

    /// The `ret` or the `musttail` call with which a block leaves the function.
    pub(super) fn exit_of(&self, block: Block) -> Option<Inst> {
        let body = self.body.borrow();
        let ret = body.last(block).filter(|&last| body[last].op == Op::Ret)?;
        let must_jump = |&inst: &Inst| matches!(body[inst].op, Op::Call(site) if site.tail == TailKind::MustTail);
        body.insts_reversed(block).take(3).find(must_jump).or(Some(ret))
    }

    /// Keeps a copy of the guard word in the frame, and compares the two before each return.
    pub(super) fn protect_stack(&self, cfg: &Cfg) {
        if !self.wants_guard() {
            return;
        }
        self.out.borrow_mut().needs_frame_pointer = true;
        let access = Access { volatile: true, ..Access::plain(self.layout.abi_align(Type::PTR)) };
        let guard = || self.intrinsic(Intrinsic::Stackguard, Type::PTR, &[]);
        self.position.set(self.body.borrow().start_of(cfg.reverse_postorder()[0]));
        let (slot, _) = self.temporary(Type::PTR);
        self.out.borrow_mut().guard_slot = slot.as_inst();
        self.emit(Op::Store(access), Type::VOID, &[guard(), slot]);
        for &block in cfg.reverse_postorder() {
            let Some(exit) = self.exit_of(block) else { continue };
            self.position.set(Position::Before(exit));
            let is_smashed = self.icmp(IntPredicate::Ne, self.emit(Op::Load(access), Type::PTR, &[slot]), guard());
            self.only_if(is_smashed, None, || self.runtime("__stack_chk_fail", Type::VOID, &[]));
        }
    }
}

//! Stack protectors: which functions get one, the order of their slots, and the checks.

use irkit_ir::analysis::Cfg;
use irkit_ir::{Access, AttrKind, Inst, IntPredicate, Intrinsic, Op, Position, Type, TypeKind, Value};

use super::{Legalizer, static_count};
use crate::context::settings::{Guard, number_attribute};
use crate::isa::Snippet;
use crate::machine::Rank;
use crate::{Result, unsupported};

/// What makes an array worth protecting.
#[derive(Clone, Copy)]
struct Rule {
    is_strong: bool,
    /// The fewest bytes of a large array.
    large: u64,
}

impl Legalizer<'_> {
    /// Plain `ssp` heeds only large arrays of characters, and on Darwin other large arrays that stand alone.
    fn rank_of_type(&self, ty: Type, rule: Rule, is_member: bool) -> Rank {
        match ty.kind() {
            TypeKind::Array { element, .. } => {
                let counts =
                    rule.is_strong || element == Type::I8 || !is_member && self.symbols.options.triple.is_darwin();
                match self.layout.alloc_size(ty) >= rule.large {
                    true if counts => Rank::LargeArray,
                    false if rule.is_strong => Rank::SmallArray,
                    _ => Rank::Variable,
                }
            }
            TypeKind::Struct(body) => {
                body.fields.iter().map(|&field| self.rank_of_type(field, rule, true)).min().unwrap_or(Rank::Variable)
            }
            _ => Rank::Variable,
        }
    }

    fn ranked_allocas(&self, rule: Rule) -> Vec<(Inst, Rank)> {
        let body = self.body.borrow();
        let ranked = |inst: Inst| {
            let Op::Alloca(alloca) = body[inst].op else { return None };
            let is_large = |count: u64| count.saturating_mul(self.layout.alloc_size(alloca.ty)) >= rule.large;
            Some(match static_count(&body, inst) {
                _ if alloca.ty.is_scalable() => (inst, Rank::Variable),
                Some(1) => (inst, self.rank_of_type(alloca.ty, rule, false)),
                Some(count) if !is_large(count) => {
                    (inst, if rule.is_strong { Rank::SmallArray } else { Rank::Variable })
                }
                _ => (inst, Rank::LargeArray),
            })
        };
        body.all_insts().filter_map(ranked).collect()
    }

    fn takes_a_slots_address(&self) -> bool {
        let body = self.body.borrow();
        let is_alloca = |value: &Value| matches!(body.definition(*value), Some((Op::Alloca(_), _)));
        let is_marker =
            |callee| matches!(self.module.intrinsic(callee), Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd));
        body.all_insts().any(|inst| match (body[inst].op, body.operands(inst)) {
            (Op::Load(_), _) => false,
            (Op::Store(_), [value, _]) => is_alloca(value),
            (Op::Call(_), &[callee, ..]) if is_marker(callee) => false,
            (_, operands) => operands.iter().any(is_alloca),
        })
    }

    fn volatile_word(&self) -> Access {
        Access { volatile: true, ..Access::plain(self.layout.abi_align(Type::PTR)) }
    }

    /// `llvm.stackguard`, where the target does not select it.
    pub(super) fn load_guard(&self) -> Option<Value> {
        let Guard::Variable(name) = self.symbols.settings.guard else {
            return self.snippet(Snippet::Guard, Type::PTR, &[]);
        };
        let guard = self.constants.external(name.as_bytes(), Type::function(Type::VOID, &[], false));
        Some(self.emit(Op::Load(self.volatile_word()), Type::PTR, &[guard]))
    }

    /// Keeps a copy of the guard word in the frame, and compares the two before each return.
    pub(super) fn protect_stack(&self, cfg: &Cfg) -> Result<()> {
        let [is_required, is_strong, is_plain] =
            [AttrKind::SspReq, AttrKind::SspStrong, AttrKind::Ssp].map(|kind| self.attrs.has(kind));
        if !is_required && !is_strong && !is_plain {
            return Ok(());
        }
        let large = number_attribute(self.attrs, "stack-protector-buffer-size").unwrap_or(8);
        let mut ranks = self.ranked_allocas(Rule { is_strong: is_strong || is_required, large });
        if !(is_required
            || ranks.iter().any(|ranked| ranked.1 < Rank::Variable)
            || is_strong && self.takes_a_slots_address())
        {
            return Ok(());
        }
        if self.symbols.settings.guard == Guard::Unsupported {
            unsupported!("a stack protector with the guard that this system or module chooses");
        }
        let (access, guard) = (self.volatile_word(), || self.intrinsic(Intrinsic::Stackguard, Type::PTR, &[]));
        self.position.set(self.body.borrow().start_of(cfg.reverse_postorder()[0]));
        let (slot, _) = self.temporary(Type::PTR);
        self.emit(Op::Store(access), Type::VOID, &[guard(), slot]);
        for exit in cfg.reverse_postorder().iter().filter_map(|&block| self.exit_of(block)) {
            self.position.set(Position::Before(exit));
            let is_smashed = self.icmp(IntPredicate::Ne, self.emit(Op::Load(access), Type::PTR, &[slot]), guard());
            self.only_if(is_smashed, None, || self.runtime("__stack_chk_fail", Type::VOID, &[]));
        }
        let mut out = self.out.borrow_mut();
        ranks.extend(slot.as_inst().map(|slot| (slot, Rank::Guard)));
        ranks.into_iter().for_each(|(inst, rank)| out.slots.entry(inst).or_default().rank = rank);
        out.needs_frame_pointer = true;
        Ok(())
    }
}

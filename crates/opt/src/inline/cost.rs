//! What a function costs where it is inlined, and whether it can be at all.

use irkit_ir::analysis::Cfg;
use irkit_ir::entity::Table;
use irkit_ir::{
    AttrKind, AttrSet, Block, Body, CastOp, Constant, GlobalId, Inst, Intrinsic, Module, Op, TailKind, Value,
};

use super::inheritance::is_instrumented;
use crate::analysis::scopes::declared;
use crate::analysis::shapes::Shapes;
use crate::analysis::warmth::find_cold_blocks;
use crate::analysis::{KINDS, has_cycle, has_funclets, is_interposable, is_pad};

pub const INSTRUCTION: i64 = 5;
pub const CALL: i64 = 25;
/// A callee that costs more than this is not searched for what its arguments would save.
const MAX_ESTIMATED: i64 = 5_000;
/// The widest vector that every processor of an architecture passes alike.
const MAX_PLAIN_VECTOR: u64 = 128;

#[derive(Clone, Default)]
pub struct Summary {
    pub cost: i64,
    /// The bytes of its stack slots; the greatest number if some are made as it runs.
    pub frame: u64,
    /// The longest chain of calls that was inlined into it.
    pub depth: u32,
    pub has_pads: bool,
    pub has_slots: bool,
    pub has_loops: bool,
    /// It declares or uses alias scopes.
    pub has_scopes: bool,
    /// It is one block that returns, and has no slots.
    pub is_straight: bool,
    /// It makes a call whose convention depends on the features of the processor.
    pub passes_wide_vectors: bool,
    /// How many of a hundred instructions work on vectors.
    pub vector_share: i64,
    /// Its blocks in reverse postorder, and whether each is cold. Empty for a large function.
    pub blocks: Box<[(Block, bool)]>,
}

pub fn cost(module: &Module, body: &Body, inst: Inst) -> i64 {
    let operands = body.operands(inst);
    match body[inst].op {
        Op::Phi | Op::Br | Op::Ret | Op::Unreachable | Op::Alloca(_) | Op::Freeze => 0,
        Op::ExtractValue | Op::InsertValue => 0,
        Op::Cast(CastOp::Trunc | CastOp::BitCast | CastOp::PtrToInt | CastOp::IntToPtr) => 0,
        Op::Cast(CastOp::ZExt | CastOp::SExt) if matches!(body.op_of(operands[0]), Some((_, Op::Load(_)))) => 0,
        Op::GetElementPtr(_) if operands[1..].iter().all(|index| index.is_constant()) => 0,
        Op::Store(_) if module.constants.is_undef(operands[0]) => 0,
        Op::Switch => INSTRUCTION * (operands.len() as i64 - 2).min(6 + operands.len() as i64 / 2),
        Op::Call(_) | Op::Invoke(_) => match module.callee(operands[0]) {
            Some(callee) if let Some(intrinsic) = callee.intrinsic => match intrinsic {
                Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd | Intrinsic::ExperimentalNoaliasScopeDecl => 0,
                Intrinsic::IsConstant | Intrinsic::Objectsize => 0,
                // Its condition is computed for nothing else.
                Intrinsic::Assume if body.as_icmp(operands[1]).is_some() => -INSTRUCTION,
                Intrinsic::Assume => 0,
                Intrinsic::Memcpy | Intrinsic::Memmove | Intrinsic::Memset => 2 * INSTRUCTION,
                _ => INSTRUCTION,
            },
            Some(callee) if callee.name.as_bytes().starts_with(b"llvm.") => INSTRUCTION,
            None if let Some(Constant::InlineAsm(asm)) = module.constants.pooled(operands[0]) => {
                INSTRUCTION * asm.text.split(|byte| b"\n;".contains(byte)).count() as i64
            }
            _ => CALL + INSTRUCTION * operands.iter().filter(|operand| operand.as_block().is_none()).count() as i64,
        },
        _ => INSTRUCTION,
    }
}

/// Cold code takes room, but no time and no registers of the code around it.
pub fn weighted(cost: i64, is_cold: bool) -> i64 {
    if is_cold { cost * 2 / 3 } else { cost }
}

/// Whether an instruction depends on the frame that it runs in.
fn needs_own_frame(module: &Module, id: GlobalId, body: &Body, inst: Inst) -> bool {
    use Intrinsic::*;
    match body[inst].op {
        Op::Alloca(alloca) => alloca.inalloca || alloca.swifterror,
        Op::IndirectBr | Op::CallBr(_) => true,
        Op::Call(site) | Op::Invoke(site) => body.call(inst).is_some_and(|call| {
            site.tail == TailKind::MustTail
                || module.constants.as_global(call.callee) == Some(id)
                || [AttrKind::ReturnsTwice, AttrKind::NoDuplicate].into_iter().any(|kind| module.call_has(&call, kind))
                || site.bundles.iter().any(|bundle| bundle.tag.is("convergencectrl") || bundle.tag.is("deopt"))
                || matches!(
                    module.intrinsic(call.callee),
                    Some(VaStart | Localescape | IcallBranchFunnel | Gcroot | EhSjljSetjmp)
                )
        }),
        _ => false,
    }
}

fn passes_wide_vector(module: &Module, body: &Body, inst: Inst) -> bool {
    let is_wide = |value: &Value| {
        Some(body.type_of(*value)).is_some_and(|ty| ty.is_vector() && ty.primitive_bits() > Some(MAX_PLAIN_VECTOR))
    };
    body.call(inst).is_some_and(|call| {
        call.arguments.iter().chain(&[inst.into()]).any(is_wide)
            && module.callee(call.callee).is_none_or(|callee| !callee.name.as_bytes().starts_with(b"llvm."))
    })
}

/// The number of elements of a slot that exists once for the whole call.
pub fn static_count(body: &Body, slot: Inst) -> Option<u64> {
    body.constants().as_u64(body.operand(slot, 0)).filter(|_| body.block_of(slot) == Some(body.entry()))
}

/// Whether a body needs a personality.
pub fn has_pads(body: &Body) -> bool {
    body.blocks().any(|block| is_pad(body, block) || body[body.end(block)].op == Op::Resume)
}

/// The memory that summaries are made with.
#[derive(Default)]
pub struct Summarizer {
    cfg: Cfg,
    is_cold: Table<Block, bool>,
}

impl Summarizer {
    /// `None` for a function that can never be inlined.
    pub fn summarize(&mut self, module: &Module, id: GlobalId, depth: u32) -> Option<Summary> {
        use AttrKind::*;
        let (global, function, body) = (&module[id], module.function(id), module.body(id)?);
        let is_special = |set: &AttrSet| [InAlloca, Preallocated, SwiftError].into_iter().any(|kind| set.has(kind));
        if [NoInline, OptNone, Naked, PresplitCoroutine, ReturnsTwice]
            .into_iter()
            .any(|kind| function.attrs.function().has(kind))
            || is_interposable(module, global)
            || function.attrs.params().iter().any(is_special)
            || function.prologue.is_some()
            || is_instrumented(function.attrs.function())
            || !body.labels().is_empty()
            || has_funclets(body)
        {
            return None;
        }
        self.cfg.compute(body);
        find_cold_blocks(module, body, &self.cfg, &mut self.is_cold);
        let (mut summary, mut count) = (Summary { depth, has_pads: has_pads(body), ..Summary::default() }, 0);
        for block in body.blocks() {
            let mut sum = 0;
            for inst in body.insts(block) {
                let is_call = matches!(body[inst].op, Op::Call(_) | Op::Invoke(_));
                if needs_own_frame(module, id, body, inst) {
                    return None;
                }
                (sum, count) = (sum + cost(module, body, inst), count + 1);
                summary.vector_share += i64::from(body[inst].ty.is_vector());
                summary.passes_wide_vectors |= is_call && passes_wide_vector(module, body, inst);
                summary.has_scopes = summary.has_scopes
                    || body.attachments(inst).iter().any(|it| it.kind == KINDS.scopes || it.kind == KINDS.avoided)
                    || is_call && declared(module, body, inst).is_some();
                if let Op::Alloca(alloca) = body[inst].op {
                    summary.has_slots = true;
                    let size = static_count(body, inst)
                        .and_then(|it| it.checked_mul(module.data_layout.alloc_size(alloca.ty)));
                    summary.frame = summary.frame.saturating_add(size.unwrap_or(u64::MAX));
                }
            }
            summary.cost += weighted(sum, self.is_cold[block]);
        }
        summary.vector_share = 100 * summary.vector_share / count;
        summary.has_loops = has_cycle(&self.cfg);
        summary.is_straight =
            body.next_block(body.entry()).is_none() && body[body.end(body.entry())].op == Op::Ret && !summary.has_slots;
        if summary.cost <= MAX_ESTIMATED {
            summary.blocks = self.cfg.reverse_postorder().iter().map(|&block| (block, self.is_cold[block])).collect();
        }
        Some(summary)
    }
}

//! The verifier of legalized IR, which is what selection may count on.
//!
//! - Every value has a legal type, or is a *tuple*: a struct of legal members, each named by one `extractvalue`.
//! - Every operation is in the target's [table](crate::isa::Legality), or needs no row.
//! - An integer of two words occurs only in an [`Op::Pair`].
//! - Calls and returns have one operand for each piece that their convention passes.
//! - A `switch` is over 0, 1, 2, ... and no `resume`, `va_arg` or `insertvalue` is left.

use irkit_ir::{Block, Body, CastOp, Constant, Inst, Intrinsic, Module, Op, PairOp, Type, Value};

use super::Legalized;
use crate::isa::{Isa, shuffle_lanes, uniform_lane};

struct Verifier<'a> {
    module: &'a Module,
    body: &'a Body,
    legalized: &'a Legalized,
    isa: &'a dyn Isa,
}

pub(crate) fn verify(
    module: &Module,
    body: &Body,
    order: &[Block],
    legalized: &Legalized,
    isa: &dyn Isa,
) -> Result<(), String> {
    let verifier = Verifier { module, body, legalized, isa };
    order.iter().flat_map(|&block| body.insts(block)).try_for_each(|inst| {
        let (op, ty) = (body[inst].op.name(), body[inst].ty);
        verifier
            .check(inst)
            .map_err(|finding| format!("after legalizing, {finding}, at the {op} of {ty} that is {inst:?}"))
    })
}

impl Verifier<'_> {
    fn is_legal(&self, ty: Type) -> bool {
        matches!(ty, Type::VOID | Type::LABEL | Type::METADATA) || !ty.is_aggregate() && self.isa.class_of(ty).is_some()
    }

    fn check(&self, inst: Inst) -> Result<(), &'static str> {
        let (body, operands) = (self.body, self.body.operands(inst));
        let (op, ty) = (body[inst].op, body[inst].ty);
        let is_tuple = || {
            let members = self.legalized.tuples.get(&inst);
            members.is_some_and(|members| members.iter().all(|&member| self.is_legal(body[member].ty)))
        };
        if !self.is_legal(ty) && !is_tuple() {
            return Err("the result is not legal");
        }
        // These take constants that never get a register.
        let values = match op {
            Op::LandingPad { .. } => &[],
            Op::Alloca(_) if operands[0].is_constant() => &[],
            Op::ShuffleVector => &operands[..2],
            Op::ExtractElement | Op::InsertElement => &operands[..operands.len() - 1],
            _ => operands,
        };
        let is_reached =
            |pair: &&[Value]| op != Op::Phi || pair[0].as_inst().is_none_or(|from| body.block_of(from).is_some());
        let mut values = values.chunks(if op == Op::Phi { 2 } else { 1 }).filter(is_reached);
        if !values.all(|value| self.is_legal(body.type_of(value[0]))) {
            return Err("an operand is not legal");
        }
        self.is_selected(inst).then_some(()).ok_or("the target does not select it")
    }

    fn is_selected(&self, inst: Inst) -> bool {
        let (body, isa, operands) = (self.body, self.isa, self.body.operands(inst));
        let (op, ty) = (body[inst].op, body[inst].ty);
        let type_at = |index: usize| operands.get(index).map_or(Type::VOID, |&operand| body.type_of(operand));
        let bits = |ty: Type| if ty.is_pointer() { isa.facts().word } else { ty };
        let are_words = |words: &[Value], count| {
            words.len() == count && words.iter().all(|&word| body.type_of(word) == isa.facts().word)
        };
        match op {
            Op::Br | Op::CondBr | Op::IndirectBr | Op::Unreachable | Op::Phi | Op::Freeze | Op::Fence { .. } => true,
            Op::LandingPad { .. } | Op::Alloca(_) => true,
            Op::Ret => operands.len() == self.legalized.signature.results.len(),
            Op::Switch => operands[2..]
                .iter()
                .step_by(2)
                .zip(0..)
                .all(|(&case, number)| body.constants().as_u64(case) == Some(number)),
            Op::Call(_) | Op::Invoke(_) | Op::CallBr(_) => self.is_call_selected(inst),
            Op::GetElementPtr(_) => !ty.is_vector(),
            Op::Load(access) | Op::Store(access) if !access.is_atomic() => ty != Type::I1 && type_at(0) != Type::I1,
            Op::Load(_) | Op::AtomicRmw(..) => isa.selects(op, bits(ty), Type::PTR),
            Op::Store(_) => isa.selects(op, bits(type_at(0)), Type::PTR),
            Op::CmpXchg { .. } => operands.len() == 3 && isa.selects(op, bits(type_at(1)), Type::PTR),
            Op::Pair(PairOp::CmpXchg { .. }) => {
                are_words(&operands[1..], 4)
                    && isa.selects(op, Type::int(2 * self.module.data_layout.bits(type_at(1)) as u32), Type::PTR)
            }
            Op::Pair(pair @ (PairOp::Binary(_) | PairOp::Compare(_))) => {
                are_words(operands, 4) && isa.selects_pair(pair)
            }
            Op::Pair(pair) => isa.selects_pair(pair),
            Op::ExtractElement | Op::InsertElement => operands[operands.len() - 1].is_constant(),
            Op::ShuffleVector => isa.selects_shuffle(ty, &shuffle_lanes(body.constants(), operands[2])),
            Op::Cast(CastOp::BitCast) if ty.is_vector() && type_at(0).is_vector() => true,
            _ if isa.selects(op, ty, type_at(0)) => true,
            Op::Binary(_) => {
                isa.selects_uniform_shift(op, ty, operands[1].is_constant())
                    && uniform_lane(body, operands[1]).is_some()
            }
            _ => false,
        }
    }

    fn is_call_selected(&self, inst: Inst) -> bool {
        let (body, call) = (self.body, self.body.call(inst).expect("the instruction is a call"));
        if matches!(body.constants().pooled(call.callee), Some(Constant::InlineAsm(_))) {
            return true;
        }
        let source = call.arguments.first().map_or(Type::VOID, |&first| body.type_of(first));
        match (self.module.intrinsic(call.callee), self.legalized.calls.get(&inst)) {
            (Some(Intrinsic::GetDynamicAreaOffset), _) | (None, None) => true,
            (Some(intrinsic), _) => self.isa.selects_intrinsic(intrinsic, body[inst].ty, source),
            (None, Some(signature)) => body.operands(inst).len() - call.targets.len() == 1 + signature.params.len(),
        }
    }
}

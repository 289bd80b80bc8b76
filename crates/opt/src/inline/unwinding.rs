//! Leading the exceptions of a body that was inlined at an `invoke` to the landing pad of that `invoke`.

use irkit_ir::{Block, Body, Builder, Constant, Inst, Module, Op, TailKind, Value};

use crate::analysis::effects::never_unwinds;
use crate::edit::edges::{phis, value_from};

/// For each pad that inlined code resumes into, the block that now has its code.
pub type Handlers = rustc_hash::FxHashMap<Block, Block>;

/// `made` is the inlined code, and `from` the block whose edge to `pad` goes away.
pub fn unwind_to(module: &Module, body: &mut Body, made: &[Inst], from: Block, pad: Block, handlers: &mut Handlers) {
    body.index_phis(pad);
    let Some(landing) = body.first_non_phi(pad) else { return };
    let (outer_op, clauses) = (body[landing].op, body.operands(landing).to_vec());
    let arriving: Vec<Value> = body.phis(pad).map(|phi| value_from(body, phi, from)).collect();
    let resumes: Vec<Inst> = made.iter().copied().filter(|&inst| body[inst].op == Op::Resume).collect();
    if !resumes.is_empty() {
        let handler = *handlers.entry(pad).or_insert_with(|| detach_landing(body, pad, landing));
        for resume in resumes {
            let (Some(block), exception) = (body.block_of(resume), body.operand(resume, 0)) else { continue };
            let values = arriving.iter().copied().chain([exception]);
            phis(body, handler).into_iter().zip(values).for_each(|(phi, value)| body.add_incoming(phi, value, block));
            body.redefine(resume, Op::Br, &[handler.into()]);
        }
    }
    for &inst in made.iter().rev() {
        match body[inst].op {
            Op::LandingPad { cleanup } => {
                body[inst].op = Op::LandingPad { cleanup: cleanup || outer_op == Op::LandingPad { cleanup: true } };
                clauses.iter().for_each(|&clause| body.push_operand(inst, clause));
            }
            Op::Call(site) if may_throw(module, body, inst) => {
                let (Some(block), Some(next)) = (body.block_of(inst), body.next(inst)) else { continue };
                let rest = body.split_block(next);
                body[inst].op = Op::Invoke(site.edited(|site| site.tail = TailKind::None));
                body[inst].flags = Default::default();
                [rest, pad].into_iter().for_each(|target| body.push_operand(inst, target.into()));
                phis(body, pad)
                    .into_iter()
                    .zip(&arriving)
                    .for_each(|(phi, &value)| body.add_incoming(phi, value, block));
            }
            _ => {}
        }
    }
    body.remove_phi_edge(pad, from);
}

fn may_throw(module: &Module, body: &Body, inst: Inst) -> bool {
    body.call(inst).is_some_and(|call| match module.constants.pooled(call.callee) {
        Some(Constant::InlineAsm(asm)) => asm.can_unwind,
        _ => !never_unwinds(module, &call) && module.intrinsic(call.callee).is_none(),
    })
}

/// Leaves only the phis and the landing in a pad, and returns a new block with the rest. Its last phi is the exception.
fn detach_landing(body: &mut Body, pad: Block, landing: Inst) -> Block {
    let originals = phis(body, pad);
    let handler = body.split_block(originals.first().copied().unwrap_or(landing));
    for inst in originals.into_iter().chain([landing]) {
        let copy = body.duplicate(inst);
        body.append(pad, copy);
        body.redefine(inst, Op::Phi, &[copy.into(), pad.into()]);
    }
    Builder::at_end(body, pad).br(handler);
    handler
}

//! `simple-loop-unswitch`: a small loop that branches on something that it does not change becomes two loops, with the
//! branch in front of them.

use irkit_ir::analysis::Loop;
use irkit_ir::{AttrKind, Block, Body, Builder, Inst, Op, Type, Value};

use super::Nest;
use crate::Context;
use crate::analysis::shapes::Shapes;
use crate::edit::copy::{copy_region, copy_size};
use crate::edit::edges::{phis, value_from};

const MAX_SIZE: usize = 40;

pub fn unswitch(context: &Context, body: &mut Body, nest: &mut Nest) -> usize {
    if [AttrKind::OptSize, AttrKind::MinSize].into_iter().any(|kind| context.attrs().function().has(kind)) {
        return 0;
    }
    let mut plans: Vec<(Loop, Block, Inst, Value)> = Vec::new();
    for id in nest.innermost() {
        let is_fixed = |&end: &Inst| {
            body[end].op == Op::CondBr
                && !body.input(end, 0).is_constant()
                && nest.is_invariant(body, id, body.input(end, 0))
        };
        if let Some(branch) = nest.loops.blocks(id).iter().map(|&block| body.end(block)).find(is_fixed)
            && let Some(preheader) = nest.preheader(body, id)
            && copy_size(context.module, body, nest.loops.blocks(id), MAX_SIZE).is_some()
        {
            // The loop may never have come to the branch, so the condition may be poison.
            let (condition, end) = (body.input(branch, 0), body.end(preheader));
            plans.push((id, preheader, branch, Builder::before(body, end).value(Op::Freeze, Type::I1, &[condition])));
        }
    }
    nest.isolate(context.module, body, plans.iter().map(|plan| plan.0));
    for &(id, preheader, branch, condition) in &plans {
        let header = nest.loops.header(id);
        let if_true = nest.edges.split(body, &[preheader], header);
        let if_false = body.add_block_after(nest.loops.blocks(id).last().copied().unwrap_or(header));
        Builder::at_end(body, if_false).br(header);
        phis(body, header).into_iter().for_each(|phi| body.add_incoming(phi, value_from(body, phi, if_true), if_false));
        body.redefine(body.end(preheader), Op::CondBr, &[condition, if_true.into(), if_false.into()]);
        nest.edges.note(body, if_false);
        nest.edges.add(preheader, if_false);
        body.operands_mut(branch)[0] = Value::FALSE;
        copy_region(body, &mut nest.edges, nest.loops.blocks(id), &[if_false], true);
        body.operands_mut(branch)[0] = Value::TRUE;
    }
    plans.len()
}

//! `loop-deletion`: removes a loop that ends and has no effect. Induction variables that are used after it get their
//! final values.

use irkit_ir::entity::Table;
use irkit_ir::{AttrKind, BinaryOp, Body, Inst, Op, Value};

use super::Nest;
use super::hints::hint;
use super::induction::Simple;
use crate::Context;
use crate::analysis::shapes::Shapes;
use crate::analysis::{Labelled, effects};
use crate::edit::edges::value_from;

pub fn delete(context: &Context, body: &mut Body, nest: &mut Nest) -> usize {
    let module = context.module;
    let is_idle = |inst: Inst| {
        matches!(body[inst].op, Op::Br | Op::CondBr | Op::Switch)
            || effects::is_removable(module, body, inst)
            || effects::is_assumption(module, body, inst)
    };
    let (mut idle, labelled) = (nest.innermost(), Labelled::new(body));
    idle.retain(|&id| {
        nest.loops.blocks(id).iter().all(|&block| !labelled.has(block) && body.insts(block).all(is_idle))
    });
    if idle.is_empty() {
        return 0;
    }
    let mut is_used_after: Table<Inst, bool> = Table::filled(body.inst_bound(), false);
    for (block, inst) in body.blocks().flat_map(|block| body.insts(block).map(move |inst| (block, inst))) {
        for (used, home) in body.operands(inst).iter().filter_map(|&value| value.as_inst().zip(body.home(value))) {
            is_used_after[used] |= nest.loops.innermost(home) != nest.loops.innermost(block);
        }
    }
    let mut edges = std::mem::take(&mut nest.edges);
    let mut delete_one = |id| {
        let simple = Simple::new(module, body, nest, id)?;
        let ((from, exit), counter) = (nest.exits(id).next()?, simple.exact_counter(body));
        let must_end = context.attrs().function().has(AttrKind::MustProgress)
            || hint(module, body, simple.latch, "mustprogress").is_some();
        let agrees = |other| body.phis(exit).all(|phi| value_from(body, phi, other) == value_from(body, phi, from));
        if counter.is_none() && !must_end || !nest.exits(id).all(|(other, to)| to == exit && agrees(other)) {
            return None;
        }
        let as_variable = |inst: Inst| {
            let phi = if body[inst].op == Op::Phi { inst.into() } else { body.resolve(*body.operands(inst).first()?) };
            Some((inst, simple.induction(body, phi).filter(|it| it.phi == inst || it.next == inst.into())?, counter?))
        };
        let used = nest.insts(body, id).into_iter().filter(|&inst| is_used_after.get(inst) != Some(&false));
        for (inst, induction, counter) in used.map(as_variable).collect::<Option<Vec<_>>>()? {
            let builder = &mut simple.in_front(body);
            let repeats = counter.repeats(module, builder);
            let mut value: Value = induction.after(module, builder, repeats);
            if inst != induction.phi {
                value = match builder.type_of(value).is_pointer() {
                    true => builder.offset(value, induction.step),
                    false => builder.binary_int(BinaryOp::Add, value, induction.step),
                };
            }
            body.replace(inst, value);
        }
        edges.redirect(body, simple.preheader, simple.header, exit, |body, phi| value_from(body, phi, from));
        Some(())
    };
    let count = idle.into_iter().filter_map(&mut delete_one).count();
    crate::edit::edges::remove_unreachable(body, &mut nest.flow);
    nest.edges = edges;
    count
}

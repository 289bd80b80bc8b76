//! Passes that optimize nothing, but bring a body into the form that some tool or analysis expects.

mod switches;
mod values;

use irkit_ir::{Block, Body, Builder, Inst, Op, TailKind, Type, Value};

use crate::analysis::shapes::Shapes;
use crate::analysis::{has_funclets, is_pad};
use crate::edit::edges::{can_redirect, invoke_to_call, remove_unreachable};
use crate::pass::Shared;
use crate::{Context, FunctionPass};

pub use switches::lower_switches;
pub use values::{close_loops, demote_all};

/// A pass without any state. The function returns how many things it changed.
#[derive(Clone)]
pub struct Form(pub fn(&Context, &mut Body) -> usize);

impl FunctionPass for Form {
    fn run(&mut self, context: &mut Context, body: &mut Body) -> bool {
        let count = self.0(context, body);
        context.count("changes", count);
        count > 0
    }
}

/// The terminators that a test accepts.
fn ends(body: &Body, accepts: impl Fn(Inst) -> bool) -> Vec<(Block, Inst)> {
    body.blocks().map(|block| (block, body.end(block))).filter(|pair| accepts(pair.1)).collect()
}

/// `unreachableblockelim`
pub fn prune(context: &Context, body: &mut Body) -> usize {
    remove_unreachable(body, &mut context.shared.borrow_mut().flow).into()
}

/// `instnamer`
pub fn name_values(_: &Context, body: &mut Body) -> usize {
    let arguments = body.arguments().map(|argument| (Value::from(argument), "arg"));
    let blocks = body.blocks().map(|block| (block.into(), "bb"));
    let insts = body.all_insts().filter(|&inst| body[inst].ty != Type::VOID).map(|inst| (inst.into(), "i"));
    let unnamed: Vec<_> = arguments.chain(blocks).chain(insts).filter(|pair| body.name(pair.0).is_empty()).collect();
    unnamed.iter().for_each(|&(value, name)| body.set_name(value, name.as_bytes()));
    unnamed.len()
}

/// `lower-invoke`
pub fn lower_invokes(_: &Context, body: &mut Body) -> usize {
    let invokes = ends(body, |end| matches!(body[end].op, Op::Invoke(_)));
    invokes.iter().for_each(|&(block, _)| _ = invoke_to_call(body, block));
    invokes.len()
}

/// `mergereturn`: one block returns, and one is `unreachable`. A `musttail` call keeps its own `ret`.
pub fn merge_returns(_: &Context, body: &mut Body) -> usize {
    let must_stay = |end: Inst| {
        let mut before = std::iter::successors(body.previous(end), |&inst| body.previous(inst)).take(2);
        before.any(|inst| body[inst].op.call_site().is_some_and(|site| site.tail == TailKind::MustTail))
    };
    let groups = [(Op::Unreachable, "UnifiedUnreachableBlock"), (Op::Ret, "UnifiedReturnBlock")]
        .map(|(op, name)| (op, name, ends(body, |end| body[end].op == op && !must_stay(end))));
    let (mut count, has_funclets) = (0, has_funclets(body));
    for (op, name, group) in groups.into_iter().filter(|it| it.2.len() > 1 && (it.0 == Op::Ret || !has_funclets)) {
        let incoming: Vec<(Value, Block)> =
            group.iter().filter_map(|&(block, end)| Some((*body.operands(end).first()?, block))).collect();
        let last = body.add_block();
        body.set_name(last, name.as_bytes());
        let mut builder = Builder::at_end(body, last);
        let result = incoming.first().map(|first| builder.phi(builder.type_of(first.0), &incoming).into());
        builder.inst(op, Type::VOID, result.as_slice());
        group.iter().for_each(|&(_, end)| body.redefine(end, Op::Br, &[last.into()]));
        count += group.len();
    }
    count
}

/// `break-crit-edges`: an edge from a block with other successors to one with other predecessors gets a block.
pub fn split_critical_edges(context: &Context, body: &mut Body) -> usize {
    let Shared { edges, flow, .. } = &mut *context.shared.borrow_mut();
    flow.update_graph(body);
    edges.compute(body, &flow.cfg);
    let mut critical = Vec::new();
    for block in body.blocks().filter(|&block| !is_pad(body, block)) {
        let is_fork = |&from: &Block| can_redirect(body, from) && body.successors(from).any(|to| to != block);
        let sources = edges.distinct(block);
        critical
            .extend(sources.iter().copied().filter(|from| sources.len() > 1 && is_fork(from)).map(|it| (it, block)));
    }
    critical.iter().for_each(|&(from, to)| _ = edges.split(body, &[from], to));
    critical.len()
}

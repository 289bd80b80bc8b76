//! `lower-switch`: each switch becomes a balanced tree of comparisons.

use irkit_ir::{ApInt, Block, Body, Builder, Inst, IntPredicate, Op, Value};
use rustc_hash::FxHashMap;

use super::ends;
use crate::Context;
use crate::analysis::shapes::Shapes;
use crate::edit::edges::{phis, value_from};

pub fn lower_switches(_: &Context, body: &mut Body) -> usize {
    let switches = ends(body, |end| body[end].op == Op::Switch);
    switches.iter().for_each(|&(block, switch)| lower(body, block, switch));
    switches.len()
}

fn lower(body: &mut Body, block: Block, switch: Inst) {
    let (subject, default, location) = (body.operand(switch, 0), body.target(switch, 1), body[switch].location);
    let numbered = |(value, target)| Some((body.constants().as_apint(value)?, value, target));
    let mut cases: Vec<(ApInt, Value, Block)> = body.cases(switch).filter_map(numbered).collect();
    cases.sort_by(|one, other| one.0.cmp_signed(&other.0));
    let mut passed: FxHashMap<Block, Vec<(Inst, Value)>> = FxHashMap::default();
    for target in body.successors(block).collect::<Vec<_>>() {
        passed.entry(target).or_insert_with(|| {
            let values: Vec<_> = phis(body, target).iter().map(|&phi| (phi, value_from(body, phi, block))).collect();
            values.iter().for_each(|&(phi, _)| body.retain_incoming(phi, |_, from| from != block));
            values
        });
    }
    body.set_attachments(switch, &[]);
    let root = body.add_block_after(block);
    body.redefine(switch, Op::Br, &[root.into()]);
    let mut work = vec![(root, &cases[..])];
    while let Some((at, cases)) = work.pop() {
        let mut builder = Builder { location, ..Builder::at_end(body, at) };
        match *cases {
            [] => _ = builder.br(default),
            [(_, number, target)] => {
                let is_equal = builder.icmp(IntPredicate::Eq, subject, number);
                builder.cond_br(is_equal, target, default);
            }
            _ => {
                let (lower, upper) = cases.split_at(cases.len() / 2);
                let [above, below] = [(); 2].map(|()| builder.body.add_block_after(at));
                let is_below = builder.icmp(IntPredicate::Slt, subject, upper[0].1);
                builder.cond_br(is_below, below, above);
                work.extend([(above, upper), (below, lower)]);
            }
        }
        for to in body.successors(at).collect::<Vec<_>>() {
            passed.get(&to).into_iter().flatten().for_each(|&(phi, value)| body.add_incoming(phi, value, at));
        }
    }
}

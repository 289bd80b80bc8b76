//! `loop-unroll`: a short loop of constant length is written out. Each round is peeled off the front, tests and all,
//! which is right whatever the length is. Simplifying then folds the tests, and with them the loop that is left.

use irkit_ir::analysis::Loop;
use irkit_ir::{AttrKind, Block, Body};

use super::Nest;
use super::hints::hint;
use super::induction::Simple;
use crate::Context;
use crate::analysis::KINDS;
use crate::analysis::shapes::Shapes;
use crate::edit::copy::{copy_region, copy_size};

const MAX_LENGTH: usize = 32;
/// The most instructions that a loop may become: usually, where size matters, and where a hint asks for it.
const MAX_SIZE: usize = 160;
const MAX_SIZE_FOR_SIZE: usize = 8;
const MAX_SIZE_WITH_HINT: usize = 4096;
/// The step and the test, which fold away.
const OVERHEAD: usize = 2;

pub fn unroll(context: &Context, body: &mut Body, nest: &mut Nest) -> usize {
    let (module, attrs) = (context.module, context.attrs().function());
    let plan = |id: Loop| {
        let simple = Simple::new(module, body, nest, id)?;
        let has = |name| hint(module, body, simple.latch, name).is_some();
        let (longest, budget) = match () {
            _ if has("unroll.disable") => return None,
            _ if has("unroll.full") || has("unroll.enable") => (MAX_SIZE_WITH_HINT, MAX_SIZE_WITH_HINT),
            _ if attrs.has(AttrKind::OptSize) || attrs.has(AttrKind::MinSize) => (MAX_LENGTH, MAX_SIZE_FOR_SIZE),
            _ => (MAX_LENGTH, MAX_SIZE),
        };
        let length = simple.counter(body)?.constant_length(body, longest)?;
        copy_size(module, body, nest.loops.blocks(id), budget / length + OVERHEAD)?;
        Some((id, simple.preheader, simple.latch, length))
    };
    let plans: Vec<(Loop, Block, Block, usize)> = nest.innermost().into_iter().filter_map(plan).collect();
    nest.isolate(module, body, plans.iter().map(|plan| plan.0));
    for &(id, mut entry, latch, length) in &plans {
        for _ in 0..length {
            entry = copy_region(body, &mut nest.edges, nest.loops.blocks(id), &[entry], false).block(latch);
            body.set_attachment(body.end(entry), KINDS.hints, None);
        }
    }
    plans.len()
}

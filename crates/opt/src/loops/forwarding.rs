//! `loop-load-elim`: a load of what the round before stored or loaded becomes a phi.
//!
//! ```text
//! for i: a[i + 1] = a[i] * 3     =>     x = a[0]; for i: x = x * 3; a[i + 1] = x
//! ```

use irkit_ir::{Body, Builder, Inst, ModRef, Op};

use super::Nest;
use super::induction::{Linear, Simple};
use crate::Context;
use crate::analysis::alias::{Aliases, Location, accessed};
use crate::analysis::effects;
use crate::analysis::shapes::Shapes;

const MAX_INSTS: usize = 120;
/// Each value that is carried takes a register.
const MAX_CARRIED: usize = 4;

pub fn forward(context: &Context, body: &mut Body, nest: &mut Nest) -> usize {
    let (mut aliases, mut count) = (std::mem::take(&mut nest.aliases), 0);
    for id in nest.innermost() {
        let (Some(simple), insts) = (Simple::new(context.module, body, nest, id), nest.insts(body, id)) else {
            continue;
        };
        if insts.len() > MAX_INSTS {
            continue;
        }
        aliases.enter_loop(simple.blocks());
        let walks = |&inst: &Inst| {
            matches!(body[inst].op, Op::Load(access) | Op::Store(access) if access.is_plain()).then_some(())?;
            Some((inst, simple.linear(body, accessed(body, inst).0).filter(|it| it.stride != 0)?))
        };
        let accesses: Vec<(Inst, Linear)> = insts.iter().filter_map(walks).collect();
        // The first round's load is made in front of the loop, so it must be sure to run.
        let sure: Vec<Inst> =
            body.insts(simple.header).take_while(|&it| effects::continues(context.module, body, it)).collect();
        let loads = accesses.iter().filter(|it| sure.contains(&it.0));
        count += loads
            .filter_map(|load| carry(body, simple, &mut aliases, &insts, &accesses, load))
            .take(MAX_CARRIED)
            .count();
    }
    nest.aliases = aliases;
    count
}

fn carry(
    body: &mut Body,
    simple: Simple,
    aliases: &mut Aliases,
    insts: &[Inst],
    accesses: &[(Inst, Linear)],
    (load, place): &(Inst, Linear),
) -> Option<()> {
    let (module, load, op @ Op::Load(_), ty) = (simple.module, *load, body[*load].op, body[*load].ty) else {
        return None;
    };
    let is_source = |(inst, linear): &&(Inst, Linear)| {
        place.distance_to(linear) == Some(place.stride)
            && body.block_of(*inst).is_some_and(|block| simple.always_runs(block) && accessed(body, *inst).1 == ty)
    };
    let source = accesses.iter().rfind(is_source)?.0;
    let (location, is_stored) = (Location::of(module, body, load), matches!(body[source].op, Op::Store(_)));
    location.size.filter(|&size| size <= place.stride.unsigned_abs())?;
    let anywhere = Location { size: None, ..location };
    let mut others = insts.iter().filter(|&&inst| inst != source && body.block_of(inst).is_some());
    others.all(|&inst| !aliases.may(module, body, inst, ModRef::WRITE, &anywhere)).then_some(())?;
    simple.follows_from_round(body, body.input(load, 0)).then_some(())?;
    let address = simple.at_start(body, body.input(load, 0));
    let first = simple.in_front(body).value(op, ty, &[address]);
    let value = if is_stored { body.input(source, 0) } else { source.into() };
    if !is_stored {
        // It may promise more than the load that it now stands for.
        crate::edit::retain_attachments(body, source, |it| it.kind == crate::analysis::KINDS.tbaa);
    }
    let position = body.start_of(simple.header);
    let phi = Builder { body, position, location: None }.phi(ty, &[(first, simple.preheader), (value, simple.latch)]);
    body.replace(load, phi.into());
    Some(())
}

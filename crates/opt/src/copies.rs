//! `memcpyopt`: a copy of what was just copied or filled takes it from where that came from, so that the temporary in
//! between can die.

use irkit_ir::{Align, Body, Builder, Inst, Intrinsic, ModRef, Module};

use crate::analysis::alias::{Aliases, Location, Transfer};
use crate::{Context, FunctionPass, edit};

/// How many instructions back the first copy may be.
const MAX_DISTANCE: usize = 48;

#[derive(Clone, Default)]
pub struct ForwardCopies(Aliases);

impl FunctionPass for ForwardCopies {
    fn run(&mut self, context: &mut Context, body: &mut Body) -> bool {
        self.0.reset(context);
        let copies: Vec<Inst> =
            body.all_insts().filter(|&inst| Transfer::of(context.module, body, inst).is_some()).collect();
        let count = copies.into_iter().filter_map(|inst| self.forward(context.module, body, inst)).count();
        context.count("copies forwarded", count);
        count > 0
    }
}

impl ForwardCopies {
    fn forward(&mut self, module: &Module, body: &mut Body, inst: Inst) -> Option<()> {
        let second = Transfer::of(module, body, inst)?;
        let read = second.read(module, body)?;
        let earlier = || std::iter::successors(body.previous(inst), |&it| body.previous(it)).take(MAX_DISTANCE);
        let writer = earlier().find(|&other| self.0.may(module, body, other, ModRef::WRITE, &read))?;
        let first = Transfer::of(module, body, writer).filter(|it| it.kind != Intrinsic::Memmove)?;
        let written = first.written(module, body);
        let offset = written.address.distance_to(&read.address).filter(|_| written.covers(&read))?;
        let mut kind = first.kind;
        if let Some(origin) = first.read(module, body) {
            if earlier()
                .take_while(|&other| other != writer)
                .any(|other| self.0.may(module, body, other, ModRef::WRITE, &origin))
            {
                return None;
            }
            if self.0.may_overlap(module, body, &origin, &Location { size: None, ..second.written(module, body) }) {
                kind = Intrinsic::Memmove;
            }
        }
        let align = |inst: Inst, index| {
            body[inst].op.call_site().and_then(|it| it.attrs.param(index).align()).unwrap_or(Align::ONE)
        };
        let (target_align, source_align) = (align(inst, 0), align(writer, 1).at_offset(offset as u64));
        let builder = &mut Builder::before(body, inst);
        let source = if kind == Intrinsic::Memset { first.source } else { builder.offset(first.source, offset) };
        edit::transfer(module, builder, kind, (second.target, target_align), (source, source_align), second.length);
        body.remove(inst);
        Some(())
    }
}

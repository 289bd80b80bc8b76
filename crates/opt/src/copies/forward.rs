//! A copy of what was just copied or filled takes it from where that came from, so that the temporary in between can
//! die.

use irkit_ir::analysis::Cfg;
use irkit_ir::{Body, Builder, Inst, Intrinsic, ModRef, Module};

use super::{preceding, promised_align};
use crate::analysis::alias::{Aliases, Location, Transfer};
use crate::edit;

pub(super) fn forward(module: &Module, body: &mut Body, cfg: &Cfg, aliases: &mut Aliases, inst: Inst) -> Option<()> {
    let second = Transfer::of(module, body, inst)?;
    let read = second.read(module, body)?;
    let mut writes = |other, location: &Location| aliases.may(module, body, other, ModRef::WRITE, location);
    let writer = preceding(body, cfg, inst).find(|&other| writes(other, &read))?;
    let first = Transfer::of(module, body, writer).filter(|it| it.kind != Intrinsic::Memmove)?;
    let written = first.written(module, body);
    let offset = written.address.distance_to(&read.address).filter(|_| written.covers(&read))?;
    let mut kind = first.kind;
    if let Some(origin) = first.read(module, body) {
        if preceding(body, cfg, inst).take_while(|&other| other != writer).any(|other| writes(other, &origin)) {
            return None;
        }
        if aliases.may_overlap(module, body, &origin, &Location { size: None, ..second.written(module, body) }) {
            kind = Intrinsic::Memmove;
        }
    }
    let target = (second.target, promised_align(body, inst, 0));
    let source_align = promised_align(body, writer, 1).at_offset(offset as u64);
    let builder = &mut Builder::before(body, inst);
    let source = if kind == Intrinsic::Memset { first.source } else { builder.offset(first.source, offset) };
    edit::transfer(module, builder, kind, target, (source, source_align), second.length);
    body.remove(inst);
    Some(())
}

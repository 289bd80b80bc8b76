//! The reductions within functions. What they make may be invalid; the verifier then discards it.

use irkit_interp::Float;
use irkit_ir::analysis::Cfg;
use irkit_ir::{Block, Body, Builder, Flags, Inst, Module, Op, Type, TypeKind, Value};

use super::{Chooser, edit_bodies};

/// Calls `edit` for each instruction that is still there when its turn comes.
fn edit_instructions(module: &mut Module, mut edit: impl FnMut(&mut Body, Inst)) {
    edit_bodies(module, |_, _, body| {
        for inst in body.all_insts().collect::<Vec<_>>() {
            if body.block_of(inst).is_some() {
                edit(body, inst);
            }
        }
    });
}

fn zero(body: &Body, ty: Type) -> Option<Value> {
    (![Type::VOID, Type::LABEL, Type::METADATA].contains(&ty)).then(|| body.constants().zero(ty))
}

/// Removes an instruction, whose uses become zero.
fn erase(body: &mut Body, inst: Inst) {
    match zero(body, body[inst].ty) {
        Some(zero) => body.replace(inst, zero),
        None => body.remove(inst),
    }
}

pub fn instructions(module: &mut Module, chooser: &mut Chooser) {
    edit_instructions(module, |body, inst| {
        if !body[inst].op.is_terminator() && !body[inst].op.is_pad() && chooser.takes() {
            erase(body, inst);
        }
    });
}

/// Replaces an instruction by an operand of its own type.
pub fn skip_instructions(module: &mut Module, chooser: &mut Chooser) {
    edit_instructions(module, |body, inst| {
        body.resolve_operands(inst);
        let fits = |operand: &Value| {
            body.type_of(*operand) == body[inst].ty && *operand != inst.into() && !body[inst].op.is_terminator()
        };
        let operands: Vec<Value> = body.operands(inst).iter().copied().filter(fits).collect();
        if let Some(&operand) = operands.iter().filter(|_| chooser.takes()).last() {
            body.replace(inst, operand);
        }
    });
}

fn replace_operands(module: &mut Module, chooser: &mut Chooser, replacement: fn(&Body, Value) -> Option<Value>) {
    edit_instructions(module, |body, inst| {
        let (op, count) = (body[inst].op, body.operands(inst).len());
        let free = match op {
            Op::Switch | Op::ExtractValue => 0..1,
            Op::InsertValue => 0..2,
            _ => usize::from(op.call_site().is_some())..count,
        };
        for index in free {
            let old = body.operand(inst, index);
            if let Some(new) = replacement(body, old).filter(|&new| new != old && chooser.takes()) {
                body.operands_mut(inst)[index] = new;
            }
        }
    });
}

fn one(body: &Body, ty: Type) -> Option<Value> {
    match ty.scalar().kind() {
        TypeKind::Int(_) => Some(body.constants().int(ty, 1)),
        TypeKind::Float(kind) if Float::supports(kind) => {
            Some(body.constants().float(ty, Float::from_f64(kind, 1.0).bits))
        }
        _ => None,
    }
}

/// Ones are left alone, since `operands_to_one` would only put them back.
pub fn operands_to_zero(module: &mut Module, chooser: &mut Chooser) {
    replace_operands(module, chooser, |body, old| {
        zero(body, body.type_of(old)).filter(|_| Some(old) != one(body, body.type_of(old)))
    });
}

pub fn operands_to_one(module: &mut Module, chooser: &mut Chooser) {
    replace_operands(module, chooser, |body, old| {
        one(body, body.type_of(old)).filter(|_| !body.constants().is_zero(old))
    });
}

pub fn flags(module: &mut Module, chooser: &mut Chooser) {
    edit_instructions(module, |body, inst| {
        if !body[inst].flags.is_empty() && chooser.takes() {
            body[inst].flags = Flags::empty();
        }
        if let Op::Load(access) | Op::Store(access) = &mut body[inst].op
            && !access.is_plain()
            && chooser.takes()
        {
            *access = irkit_ir::Access::plain(access.align);
        }
    });
}

pub fn switch_cases(module: &mut Module, chooser: &mut Chooser) {
    edit_instructions(module, |body, inst| {
        let (Op::Switch, Some(block)) = (body[inst].op, body.block_of(inst)) else { return };
        let (dropped, kept): (Vec<_>, Vec<_>) = body.cases(inst).partition(|_| chooser.takes());
        dropped.into_iter().for_each(|(_, target)| body.remove_phi_edge(target, block));
        let cases = kept.into_iter().flat_map(|(case, target)| [case, target.into()]);
        let operands: Vec<Value> = body.operands(inst)[..2].iter().copied().chain(cases).collect();
        body.set_operands(inst, &operands);
    });
    edit_bodies(module, |_, _, body| remove_unreachable(body));
}

/// Makes blocks go to just one of their successors. Where `choose` gives `Some(None)`, they return instead.
fn redirect(module: &mut Module, chooser: &mut Chooser, choose: fn(&[Block]) -> Option<Option<usize>>) {
    edit_bodies(module, |module, id, body| {
        for block in body.blocks().collect::<Vec<_>>() {
            let mut successors: Vec<Block> = body.successors(block).collect();
            let Some(kept) = choose(&successors).filter(|_| chooser.takes()) else { continue };
            let (terminator, kept) =
                (body.terminator(block).expect("the body is valid"), kept.map(|index| successors.remove(index)));
            successors.into_iter().for_each(|successor| body.remove_phi_edge(successor, block));
            // An `invoke` stays as a call.
            if let Op::Invoke(site) = body[terminator].op {
                let operands = body.operands(terminator).to_vec();
                body.redefine(terminator, Op::Call(site), &operands[..operands.len() - 2]);
            } else {
                erase(body, terminator);
            }
            let result = zero(body, module[id].signature().result);
            let mut builder = Builder::at_end(body, block);
            match kept {
                Some(target) => builder.br(target),
                None => builder.ret(result),
            };
        }
        remove_unreachable(body);
    });
}

pub fn branches_to_first(module: &mut Module, chooser: &mut Chooser) {
    redirect(module, chooser, |successors| (successors.len() > 1).then_some(Some(0)));
}

pub fn branches_to_last(module: &mut Module, chooser: &mut Chooser) {
    redirect(module, chooser, |successors| (successors.len() > 1).then(|| Some(successors.len() - 1)));
}

pub fn branches_to_return(module: &mut Module, chooser: &mut Chooser) {
    redirect(module, chooser, |successors| (!successors.is_empty()).then_some(None));
}

fn remove_unreachable(body: &mut Body) {
    let cfg = Cfg::new(body);
    let dead: Vec<Block> = body.blocks().filter(|&block| !cfg.is_reachable(block)).collect();
    for &block in &dead {
        cfg.successors(block).iter().for_each(|&successor| body.remove_phi_edge(successor, block));
    }
    dead.into_iter().for_each(|block| body.remove_block(block));
}

/// Joins a block to its only predecessor, if it is that one's only successor.
pub fn merge_blocks(module: &mut Module, chooser: &mut Chooser) {
    edit_bodies(module, |_, _, body| {
        let cfg = Cfg::new(body);
        // Successors first, so that each predecessor is still there.
        for &block in cfg.reverse_postorder().iter().rev() {
            let &[predecessor] = cfg.predecessors(block) else { continue };
            let Some(branch) =
                body.terminator(predecessor).filter(|&branch| body[branch].op == Op::Br && chooser.takes())
            else {
                continue;
            };
            for phi in body.phis(block).collect::<Vec<_>>() {
                body.replace(phi, body.operand(phi, 0));
            }
            body.remove(branch);
            body.move_tail(body.first(block).expect("a block has a terminator"), predecessor);
            body.remove_block(block);
        }
    });
}

//! `tailcallelim`: marks the calls that do not need the caller's frame, and turns a function that ends by calling itself
//! into a loop.

use irkit_ir::{AttrKind, Block, Body, Builder, Inst, Op, TailKind, Value};

use crate::analysis::alias::{Aliases, root};
use crate::analysis::has_funclets;
use crate::analysis::shapes::Shapes;
use crate::edit::edges::{end_with, value_from};
use crate::{Context, FunctionPass};

#[derive(Clone, Default)]
pub struct TailCalls(Aliases);

fn is_in_frame(set: &irkit_ir::AttrSet) -> bool {
    [AttrKind::ByVal, AttrKind::InAlloca, AttrKind::Preallocated, AttrKind::SwiftError]
        .into_iter()
        .any(|kind| set.has(kind))
}

impl FunctionPass for TailCalls {
    fn run(&mut self, context: &mut Context, body: &mut Body) -> bool {
        let (module, attrs) = (context.module, context.attrs());
        self.0.reset(context);
        let keeps_frame = |inst: Inst| match body[inst].op {
            Op::Alloca(_) => !self.0.is_private(module, body, inst.into()),
            _ => body.call(inst).is_some_and(|call| module.call_has(&call, AttrKind::ReturnsTwice)),
        };
        if attrs.params().iter().any(is_in_frame)
            || attrs.function().string("disable-tail-calls") == Some(b"true")
            || body.all_insts().any(keeps_frame)
        {
            return false;
        }
        let is_slot = |&argument: &Value| matches!(body.op_of(root(body, argument)), Some((_, Op::Alloca(_))));
        let is_free = |&inst: &Inst| {
            matches!(body[inst].op, Op::Call(site) if site.tail == TailKind::None && site.bundles.is_empty())
                && body.intrinsic(module, inst).is_none()
                && !body.operands(inst).iter().any(is_slot)
        };
        let calls: Vec<Inst> = body.all_insts().filter(is_free).collect();
        for &inst in &calls {
            if let Op::Call(site) = &mut body[inst].op {
                *site = site.edited(|site| site.tail = TailKind::Tail);
            }
        }
        let loops = remove_recursion(context, body);
        context.count("recursive calls removed", loops);
        !calls.is_empty() || loops > 0
    }
}

/// The call of the function itself whose result a block returns, at once or through a block that does nothing else.
fn final_recursion(context: &Context, body: &Body, block: Block) -> Option<Inst> {
    let (end, global) = (body.end(block), &context.module[context.function]);
    let inst = body.previous(end)?;
    let call = body.call(inst).filter(|call| call.callee == context.module.address_of(context.function))?;
    let returned = match body[end].op {
        Op::Ret => body.operands(end).first().copied(),
        Op::Br => {
            let next = body.target(end, 0);
            let ret = body.first_non_phi(next).filter(|&it| body[it].op == Op::Ret)?;
            let through_phi = |value: Value| {
                value
                    .as_inst()
                    .filter(|_| body.home(value) == Some(next))
                    .map_or(value, |phi| value_from(body, phi, block))
            };
            body.operands(ret).first().copied().map(through_phi)
        }
        _ => return None,
    };
    let is_plain = call.site.tail == TailKind::Tail
        && call.site.function_type == global.value_type
        && call.site.bundles.is_empty();
    (is_plain && returned.is_none_or(|value| value == inst.into())).then_some(inst)
}

fn remove_recursion(context: &Context, body: &mut Body) -> usize {
    let (global, header) = (&context.module[context.function], body.entry());
    let calls: Vec<Inst> = body.blocks().filter_map(|block| final_recursion(context, body, block)).collect();
    let slots = || body.all_insts().filter(|&inst| matches!(body[inst].op, Op::Alloca(_)));
    let is_static = |slot: Inst| body.block_of(slot) == Some(header) && body.operand(slot, 0).is_constant();
    if calls.is_empty()
        || global.signature().variadic
        || global.linkage.is_interposable()
        || has_funclets(body)
        || !slots().all(is_static)
    {
        return 0;
    }
    let (slots, entry): (Vec<Inst>, _) = (slots().collect(), body.create_block());
    body.place_block(entry, None);
    slots.into_iter().for_each(|slot| body.move_to(irkit_ir::Position::End(entry), slot));
    Builder::at_end(body, entry).br(header);
    let mut builder = Builder { position: body.start_of(header), body, location: None };
    let phis: Vec<Inst> = global.signature().params.iter().map(|&ty| builder.phi(ty, &[])).collect();
    body.for_each_value_mut(|value| {
        *value = value.as_inst().and_then(|it| phis.get(it.index())).map_or(*value, |&phi| phi.into())
    });
    body.arguments().zip(&phis).for_each(|(argument, &phi)| body.add_incoming(phi, argument.into(), entry));
    for &call in &calls {
        let Some(block) = body.block_of(call) else { continue };
        phis.iter().zip(1..).for_each(|(&phi, at)| body.add_incoming(phi, body.operand(call, at), block));
        end_with(body, block, None);
        body.redefine(body.end(block), Op::Br, &[header.into()]);
        body.remove(call);
    }
    calls.len()
}

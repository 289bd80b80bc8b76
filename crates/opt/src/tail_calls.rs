//! `tailcallelim`: marks the calls that do not need the caller's frame, and turns a function that ends by calling itself
//! into a loop. If it returns the result of that call joined with another value, as in `n * f(n - 1)`, the loop gathers
//! those values as it goes.

use irkit_ir::{AttrKind, BinaryOp, Block, Body, Builder, Inst, Intrinsic, Module, Op, Position, TailKind, Value};

use crate::analysis::address::Roots;
use crate::analysis::alias::Aliases;
use crate::analysis::shapes::Shapes;
use crate::analysis::{effects, has_funclets, is_interposable};
use crate::edit::edges::{end_with, value_from};
use crate::{Context, FunctionPass};

/// How many instructions may follow a recursive call.
const MAX_FOLLOWING: usize = 8;

#[derive(Clone, Default)]
pub struct TailCalls(Aliases);

fn is_in_frame(set: &irkit_ir::AttrSet) -> bool {
    [AttrKind::ByVal, AttrKind::InAlloca, AttrKind::Preallocated, AttrKind::SwiftError]
        .into_iter()
        .any(|kind| set.has(kind))
}

/// Whether a callee hands out an address in its caller's frame, or keeps one.
fn shows_frame(module: &Module, callee: Value) -> bool {
    use Intrinsic::*;
    matches!(
        module.intrinsic(callee),
        Some(
            Addressofreturnaddress
                | EhDwarfCfa
                | EhSjljSetjmp
                | Frameaddress
                | Localaddress
                | Localescape
                | ReadRegister
                | ReadVolatileRegister
                | Sponentry
                | Stackaddress
                | Stacksave
                | SwiftAsyncContextAddr
        )
    )
}

impl FunctionPass for TailCalls {
    fn run(&mut self, context: &mut Context, body: &mut Body) -> bool {
        let (module, attrs) = (context.module, context.attrs());
        self.0.reset(context);
        let keeps_frame = |inst: Inst| match body[inst].op {
            Op::Alloca(_) => !self.0.is_private(module, body, inst.into()),
            _ => body
                .call(inst)
                .is_some_and(|call| module.call_has(&call, AttrKind::ReturnsTwice) || shows_frame(module, call.callee)),
        };
        // A `va_list` points into the frame.
        if attrs.params().iter().any(is_in_frame)
            || module[context.function].signature().variadic
            || attrs.function().string("disable-tail-calls") == Some(b"true")
            || body.all_insts().any(keeps_frame)
        {
            return false;
        }
        let mut roots = Roots::default();
        let mut is_slot = |&value: &Value| matches!(body.op_of(roots.of(body, value)), Some((_, Op::Alloca(_))));
        let is_free = |&inst: &Inst| {
            matches!(body[inst].op, Op::Call(site) if site.tail == TailKind::None && site.bundles.is_empty())
                && body.intrinsic(module, inst).is_none()
                && !body.operands(inst).iter().any(&mut is_slot)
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

/// A call of the function itself whose result its block returns, at once or through a block that does nothing else.
#[derive(Clone, Copy)]
struct Recursion {
    call: Inst,
    block: Block,
    /// The instruction that joins the result with another value first.
    joining: Option<(Inst, BinaryOp)>,
}

/// What a block returns; `Some(None)` for `ret void`.
fn returned(body: &Body, block: Block) -> Option<Option<Value>> {
    let end = body.end(block);
    match body[end].op {
        Op::Ret => Some(body.operands(end).first().copied()),
        Op::Br => {
            let next = body.target(end, 0);
            let ret = body.first_non_phi(next).filter(|&it| body[it].op == Op::Ret)?;
            Some(body.operands(ret).first().map(|&value| match value.as_inst() {
                Some(phi) if body.block_of(phi) == Some(next) => value_from(body, phi, block),
                _ => value,
            }))
        }
        _ => None,
    }
}

fn final_recursion(context: &Context, body: &Body, block: Block) -> Option<Recursion> {
    let (module, mut before) = (context.module, body.insts_reversed(block).skip(1).take(MAX_FOLLOWING));
    let inst = before.find(|&inst| !effects::is_speculatable(module, body, inst))?;
    body.call(inst).filter(|call| {
        call.callee == module.address_of(context.function)
            && call.site.tail == TailKind::Tail
            && call.site.function_type == module[context.function].value_type
            && call.site.bundles.is_empty()
    })?;
    let following = std::iter::successors(body.next(inst), |&it| body.next(it));
    let mut users = following.filter(|&it| !body[it].op.is_terminator() && body.operands(it).contains(&inst.into()));
    let joining = match (returned(body, block)?, users.next()) {
        (result, None) if result.is_none_or(|value| value == inst.into()) => None,
        (Some(result), Some(user)) if result == user.into() && users.next().is_none() => match body[user].op {
            Op::Binary(op) if op.is_commutative() && !op.is_float() => {
                (body.operand(user, 0) != body.operand(user, 1)).then_some(Some((user, op)))?
            }
            _ => return None,
        },
        _ => return None,
    };
    Some(Recursion { call: inst, block, joining })
}

fn remove_recursion(context: &Context, body: &mut Body) -> usize {
    let (global, header) = (&context.module[context.function], body.entry());
    let mut found: Vec<Recursion> = body.blocks().filter_map(|block| final_recursion(context, body, block)).collect();
    let gathering = found.iter().find_map(|it| Some(it.joining?.1));
    found.retain(|it| it.joining.is_none_or(|(_, op)| Some(op) == gathering));
    let slots = || body.all_insts().filter(|&inst| matches!(body[inst].op, Op::Alloca(_)));
    let is_static = |slot: Inst| body.block_of(slot) == Some(header) && body.operand(slot, 0).is_constant();
    let must_tail_call = |inst: Inst| body[inst].op.call_site().is_some_and(|site| site.tail == TailKind::MustTail);
    if found.is_empty()
        || is_interposable(context.module, global)
        || has_funclets(body)
        || !slots().all(is_static)
        || gathering.is_some() && body.all_insts().any(must_tail_call)
    {
        return 0;
    }
    let (slots, entry): (Vec<Inst>, _) = (slots().collect(), body.create_block());
    body.place_block(entry, None);
    slots.into_iter().for_each(|slot| body.move_to(Position::End(entry), slot));
    Builder::at_end(body, entry).br(header);
    let mut builder = Builder { position: body.start_of(header), body, location: None };
    let phis: Vec<Inst> = global.signature().params.iter().map(|&ty| builder.phi(ty, &[])).collect();
    let total = gathering.map(|op| {
        let neutral = match op {
            BinaryOp::Mul => 1,
            BinaryOp::And => -1,
            _ => 0,
        };
        let ty = global.signature().result;
        (builder.phi(ty, &[(builder.int(ty, neutral), entry)]), op)
    });
    body.for_each_value_mut(|value| {
        *value = value.as_inst().and_then(|it| phis.get(it.index())).map_or(*value, |&phi| phi.into())
    });
    body.arguments().zip(&phis).for_each(|(argument, &phi)| body.add_incoming(phi, argument.into(), entry));
    for &Recursion { call, block, joining } in &found {
        phis.iter().zip(1..).for_each(|(&phi, at)| body.add_incoming(phi, body.operand(call, at), block));
        if let Some((total, _)) = total {
            body.add_incoming(total, joining.map_or(total, |(inst, _)| inst).into(), block);
            if let Some((inst, _)) = joining {
                // In this order it may overflow where it did not.
                body[inst].flags = Default::default();
                body.replace_operand(inst, call.into(), total.into());
            }
        }
        end_with(body, block, None);
        body.redefine(body.end(block), Op::Br, &[header.into()]);
        body.remove(call);
    }
    if let Some((total, op)) = total {
        for end in body.blocks().map(|block| body.end(block)).filter(|&it| body[it].op == Op::Ret).collect::<Vec<_>>() {
            let last = body.operand(end, 0);
            body.operands_mut(end)[0] = Builder::before(body, end).binary(op, last, total.into());
        }
    }
    found.len()
}

//! Finding the parts of a coroutine, and bringing its body into the form that splitting needs.

use irkit_ir::{
    Align, AttrKind, Block, Body, Builder, DebugRecordKind, GlobalId, Inst, Intrinsic, Module, Op, Type, Value,
};
use rustc_hash::FxHashSet;

use crate::analysis::shapes::Shapes;
use crate::analysis::{Flow, has_funclets};
use crate::edit::edges::{Edges, remove_unreachable};
use crate::edit::ssa::Promoter;
use crate::edit::{add_slot, index_type, transfer};
use crate::uses::Uses;

/// What ends the sentence "not supported: a coroutine ...".
pub type Refusal = &'static str;

pub struct Suspension {
    /// It is the first of its block, whose one predecessor is `from`.
    pub call: Inst,
    pub from: Block,
    /// From here on, another thread may resume the coroutine.
    pub save: Inst,
    pub is_final: bool,
}

pub struct Shape {
    pub begin: Inst,
    pub promise: Option<Inst>,
    /// What the memory of a frame is known to be aligned to, if the front end says.
    pub align: Option<Align>,
    pub suspensions: Vec<Suspension>,
    /// Every call of an intrinsic for coroutines.
    pub calls: Vec<(Inst, Intrinsic)>,
}

pub fn is_marker(module: &Module, body: &Body, inst: Inst) -> bool {
    matches!(body.intrinsic(module, inst), Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd))
}

pub fn is_coroutine(module: &Module, body: &Body) -> bool {
    body.all_insts().any(|inst| body.intrinsic(module, inst) == Some(Intrinsic::CoroId))
}

impl Shape {
    pub fn prepare(module: &Module, id: GlobalId, body: &mut Body) -> Result<Shape, Refusal> {
        if has_funclets(body) || !body.labels().is_empty() {
            return Err("with funclets or with addresses of labels");
        }
        if body.all_insts().any(|inst| matches!(body[inst].op, Op::CallBr(_)) && body[inst].ty != Type::VOID) {
            return Err("with outputs of 'asm goto'");
        }
        let mut flow = Flow::default();
        remove_unreachable(body, &mut flow);
        body.resolve_all();
        copy_arguments(module, id, body);
        promote_variables(module, id, body, &mut flow);
        land_results(body);
        let of_coroutines =
            |inst| Some((inst, super::called(module, body, inst).filter(|it| it.name().contains(".coro."))?));
        let calls: Vec<_> = body.all_insts().filter_map(of_coroutines).collect();
        let all = |wanted| calls.iter().filter(move |call| call.1 == wanted).map(|call| call.0);
        let [begin] = all(Intrinsic::CoroBegin).collect::<Vec<_>>()[..] else {
            return Err("without exactly one llvm.coro.begin");
        };
        let identity = body.operand(begin, 1).as_inst().ok_or("without its llvm.coro.id")?;
        let promise = body.operand(identity, 2);
        if promise != Value::NULL && !matches!(body.op_of(promise), Some((_, Op::Alloca(_)))) {
            return Err("whose promise is no alloca");
        }
        let align = body.number(body.operand(identity, 1)).and_then(|bytes| Align::new(bytes as u64));
        let suspensions = all(Intrinsic::CoroSuspend).map(|call| Suspension::isolate(body, call)).collect();
        Ok(Shape { begin, promise: promise.as_inst(), align, suspensions, calls })
    }
}

impl Suspension {
    fn isolate(body: &mut Body, call: Inst) -> Suspension {
        let from = body.block_of(call).expect("the call is in a block");
        let (rest, location) = (body.split_block(call), body[call].location);
        let jump = Builder { location, ..Builder::at_end(body, from) }.br(rest);
        let save = body.operand(call, 1).as_inst().unwrap_or(jump);
        Suspension { call, from, save, is_final: body.operand(call, 2) == Value::TRUE }
    }
}

/// An argument that is passed in memory goes with the caller's stack. A slot of the coroutine's own can outlive that.
fn copy_arguments(module: &Module, id: GlobalId, body: &mut Body) {
    for argument in body.arguments() {
        let attrs = module.function(id).attrs.param(argument.index());
        let Some(ty) = attrs.ty(AttrKind::ByVal) else { continue };
        let align = attrs.align().unwrap_or(module.data_layout.abi_align(ty));
        let slot = add_slot(module, body, ty, align);
        body.for_each_value_mut(|value| *value = if *value == argument.into() { slot.into() } else { *value });
        let length = module.constants.int(index_type(module, Type::PTR), module.data_layout.alloc_size(ty) as i64);
        let mut builder = Builder { position: body.after(slot), body, location: None };
        transfer(module, &mut builder, Intrinsic::Memcpy, (slot.into(), align), (argument.into(), align), length);
    }
}

/// A value takes room in the frame only if it is live at a suspension, which is not known of a slot. Without
/// optimization, the variables that a debugger knows stay in memory.
fn promote_variables(module: &Module, id: GlobalId, body: &mut Body, flow: &mut Flow) {
    let keeps_variables = module.function(id).attrs.function().has(AttrKind::OptNone);
    let records = body.all_insts().flat_map(|inst| body.debug_records(inst));
    let declarations = records.filter(|record| keeps_variables && record.kind == DebugRecordKind::Declare);
    let described: FxHashSet<Value> = declarations.flat_map(|record| record.operands[0].values()).copied().collect();
    let uses = Uses::new(body);
    let is_simple = |&slot: &Inst| {
        let Op::Alloca(alloca) = body[slot].op else { return false };
        let is_whole = |user: Inst, index| match body[user].op {
            Op::Load(access) => access.is_plain() && body[user].ty == alloca.ty,
            Op::Store(access) => access.is_plain() && index == 1 && body.type_of(body.operand(user, 0)) == alloca.ty,
            _ => is_marker(module, body, user),
        };
        body.number(body.operand(slot, 0)) == Some(1)
            && !described.contains(&slot.into())
            && uses.of(slot).iter().all(|it| is_whole(it.user, it.index))
    };
    let slots: Vec<Inst> = body.insts(body.entry()).filter(is_simple).collect();
    Promoter::default().promote(body, flow, &slots);
}

/// Gives the result of each `invoke` a block of its own, in which it can be stored.
fn land_results(body: &mut Body) {
    let mut edges = Edges::new(body);
    for block in body.blocks().collect::<Vec<_>>() {
        let end = body.end(block);
        if matches!(body[end].op, Op::Invoke(_)) {
            edges.split(body, &[block], body.target(end, body.operands(end).len() - 2));
        }
    }
}

/// The first place where a value can be used.
pub fn after(body: &Body, inst: Inst) -> irkit_ir::Position {
    match body[inst].op {
        Op::Invoke(_) => body.start_of(body.target(inst, body.operands(inst).len() - 2)),
        Op::Phi => crate::edit::ssa::after_phi(body, inst),
        _ => body.after(inst),
    }
}

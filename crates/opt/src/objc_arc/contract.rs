//! `objc-arc-contract`: the last step before code generation. It fuses calls into the runtime's combined functions,
//! marks where a result is taken over, and drops the calls that only guided the optimizer. Linear time.

use irkit_ir::{
    AttrKind, Body, Builder, CallSiteData, Constant, InlineAsm, Inst, Module, Op, Symbol, TailKind, Type, Value,
};

use super::code::Code;
use super::runtime::Kind;
use super::{peephole, results, store_strong};
use crate::{Context, FunctionPass, Knob};

pub static MAX_BLOCK_SIZE: Knob =
    Knob { name: "arc-contract-max-bb-size", summary: "Reuse no results of runtime calls in blocks larger than this" };

const MARKER: &str = "clang.arc.retainAutoreleasedReturnValueMarker";

#[derive(Clone)]
pub struct Contract;

impl FunctionPass for Contract {
    fn run(&mut self, context: &mut Context, body: &mut Body) -> bool {
        let has_split = give_attached_calls_room(context.module, body);
        let Some(mut code) = Code::new(context, body) else { return false };
        let (marker, tail) =
            (marker(code.module), if allows_tail_calls(&code) { TailKind::Tail } else { TailKind::None });
        for inst in code.insts() {
            if code.tail_of(inst) == TailKind::MustTail {
                continue;
            }
            match code.kind(inst) {
                Kind::Retain if !code.rules.forms_return_calls => peephole::take_over_result(&mut code, inst),
                Kind::Autorelease | Kind::AutoreleaseResult => fuse_with_retain(&mut code, inst),
                Kind::Release => _ = store_strong::form(&mut code, inst, tail),
                Kind::InitWeak if code.is_null(code.operand(inst, 2)) => {
                    code.insert_store(inst, Value::NULL, code.argument(inst));
                    code.replace(inst, Value::NULL);
                }
                Kind::KeepAlive | Kind::KeepValue => code.remove(inst),
                _ if code.attached_kind(inst).is_some() => code.set_tail(inst, TailKind::NoTail),
                _ => {}
            }
            if let Some(marker) = marker.filter(|_| code.kind(inst).takes_result())
                && code.adjacent_producer(inst).is_some()
            {
                code.insert_call_of(inst, marker, &[], CallSiteData::new(Type::function(Type::VOID, &[], false)));
            }
        }
        results::reuse(&mut code) | code.changed | has_split
    }
}

/// The instruction by which the runtime of some targets sees that a caller will take over a result.
fn marker(module: &Module) -> Option<Value> {
    let metadata = &module.metadata;
    let named = || metadata.fields(*metadata.named(MARKER).first()?).first().copied();
    let text: Symbol = metadata.module_flag(MARKER).or_else(named)?.as_string()?;
    Some(module.constants.add(Constant::InlineAsm(Box::new(InlineAsm {
        text: text.as_bytes().into(),
        constraints: Box::default(),
        side_effects: true,
        align_stack: false,
        intel_dialect: false,
        can_unwind: false,
    }))))
}

/// Whether no address that the function passes can be in its own frame.
fn allows_tail_calls(code: &Code) -> bool {
    let (module, function) = (code.module, code.context.function);
    let needs_frame = |inst: Inst| {
        matches!(code.body[inst].op, Op::Alloca(_))
            || code.body.call(inst).is_some_and(|call| module.call_has(&call, AttrKind::ReturnsTwice))
    };
    let has_copied_argument = module.function(function).attrs.params().iter().any(|param| param.has(AttrKind::ByVal));
    !module[function].signature().variadic && !has_copied_argument && !code.body.all_insts().any(needs_frame)
}

/// Gives each `invoke` with an attached call a normal successor of its own, where that call can be emitted.
fn give_attached_calls_room(module: &Module, body: &mut Body) -> bool {
    let is_attached = |inst: &Inst| body.call(*inst).is_some_and(|call| Kind::attached_to(module, &call).is_some());
    let invokes: Vec<Inst> = body.blocks().filter_map(|block| body.terminator(block)).filter(is_attached).collect();
    if invokes.is_empty() {
        return false;
    }
    let (cfg, blocks) = (irkit_ir::analysis::Cfg::new(body), body.block_bound());
    for invoke in invokes {
        let source = body.block_of(invoke).expect("the invoke is in a block");
        let Some(target) = body.successors(source).next().filter(|&to| cfg.predecessors(to).len() > 1) else {
            continue;
        };
        let between = body.add_block_after(source);
        body.set_name(between, &[body.name(source), b".", body.name(target), b"_crit_edge"].concat());
        Builder::at_end(body, between).br(target);
        body.replace_operand(invoke, target.into(), between.into());
        body.rename_phi_edges(target, source, between);
    }
    body.block_bound() > blocks
}

/// Does an autorelease already at the retain before it, in one call.
fn fuse_with_retain(code: &mut Code, autorelease: Inst) {
    let root = code.object(autorelease);
    let is_result = code.kind(autorelease) == Kind::AutoreleaseResult;
    let matters = |inst: Inst| match code.kind(inst) {
        _ if root == inst.into() => true,
        Kind::Retain | Kind::RetainResult => code.object(inst) == root,
        Kind::PoolPush | Kind::PoolPop => true,
        // Any of these would keep the caller from taking over the result.
        kind @ (Kind::Autorelease | Kind::AutoreleaseResult | Kind::Call | Kind::CallWithObjects) => {
            is_result || kind == Kind::AutoreleaseResult && code.object(inst) == root
        }
        kind => is_result && kind.is_fused(),
    };
    if let Some(retain) = code.sole_dependence(autorelease, matters).filter(|&found| code.kind(found) == Kind::Retain) {
        code.set_kind(retain, if is_result { Kind::RetainAutoreleaseResult } else { Kind::RetainAutorelease });
        code.erase(autorelease);
        code.context.count("retains fused with autoreleases", 1);
    }
}

//! Calls whose operands were laid out otherwise when pointers had types.

use irkit_ir::{AttrList, Body, Bundle, Constant, InlineAsm, Inst, Intrinsic, Module, Op, Symbol, Type, Value};
use rustc_hash::FxHashMap;

/// One constraint of inline assembly.
#[derive(Clone, Copy)]
struct Constraint<'a> {
    text: &'a [u8],
    takes_argument: bool,
    is_indirect: bool,
}

fn constraints(asm: &InlineAsm) -> impl Iterator<Item = Constraint<'_>> {
    asm.constraints.split(|&byte| byte == b',').map(|text| {
        let is_indirect = matches!(text, [b'*', ..] | [b'=', b'*', ..]);
        Constraint { text, takes_argument: is_indirect || !matches!(text, [] | [b'=' | b'~' | b'!', ..]), is_indirect }
    })
}

/// The arguments of a callee that need `elementtype`, now that their type no longer tells what they point to.
pub fn typed_arguments(module: &Module, callee: Value) -> Vec<usize> {
    #[rustfmt::skip]
    const INTRINSICS: &[(&str, usize)] = &[
        ("arm.ldrex.", 0), ("arm.ldaex.", 0), ("aarch64.ldxr.", 0), ("aarch64.ldaxr.", 0), ("arm.strex.", 1),
        ("arm.stlex.", 1), ("aarch64.stxr.", 1), ("aarch64.stlxr.", 1), ("preserve.array.access.index", 0),
        ("preserve.struct.access.index", 0), ("experimental.gc.statepoint", 2),
    ];
    if let Some(Constant::InlineAsm(asm)) = module.constants.pooled(callee) {
        let arguments = constraints(asm).filter(|constraint| constraint.takes_argument).enumerate();
        return arguments.filter(|(_, constraint)| constraint.is_indirect).map(|(index, _)| index).collect();
    }
    let name = module.constants.as_global(callee).and_then(|id| module[id].name().as_bytes().strip_prefix(b"llvm."));
    name.and_then(|name| INTRINSICS.iter().find(|row| name.starts_with(row.0.as_bytes())))
        .map(|row| row.1)
        .into_iter()
        .collect()
}

pub(crate) fn upgrade(module: &mut Module) {
    rename_false_intrinsics(module);
    crate::edit_bodies(module, |module, _, body| {
        let calls: Vec<Inst> = body.all_insts().filter(|&inst| body[inst].op.call_site().is_some()).collect();
        let mut first_live = FxHashMap::default();
        for &inst in &calls {
            upgrade_asm_goto(module, body, inst);
            if let Some(first) = upgrade_statepoint(module, body, inst) {
                first_live.insert(inst, first);
                // On the way of an exception, the landing pad stands for the statepoint.
                let unwind = body.call(inst).and_then(|call| call.targets.get(1)?.as_block());
                first_live.extend(unwind.and_then(|block| body.first_non_phi(block)).map(|pad| (pad, first)));
            }
        }
        for inst in calls.into_iter().filter(|_| !first_live.is_empty()) {
            upgrade_relocation(module, body, inst, &first_live);
        }
    });
}

/// Any function could be named `llvm.*`, and be cast like any other. Such a one keeps its symbol through the `\01` that
/// turns mangling off.
fn rename_false_intrinsics(module: &mut Module) {
    let mut cast = Vec::new();
    for body in module.defined_functions().filter_map(|id| module.body(id)) {
        for call in body.all_insts().filter_map(|inst| body.call(inst)) {
            let callee =
                module.constants.as_global(call.callee).filter(|&id| module[id].value_type != call.site.function_type);
            cast.extend(
                callee.filter(|&id| module[id].as_function().is_some_and(|function| function.intrinsic.is_none())),
            );
        }
    }
    let prefix: &[u8] = if module.data_layout.mangling == irkit_ir::Mangling::MachO { b"\x01_" } else { b"\x01" };
    for id in cast {
        if let name @ [b'l', b'l', b'v', b'm', b'.', ..] = module[id].name().as_bytes() {
            module.rename(id, Symbol::new([prefix, name].concat()));
        }
    }
}

/// Until release 14 the indirect targets of a `callbr` were its last arguments too.
fn upgrade_asm_goto(module: &Module, body: &mut Body, inst: Inst) -> Option<()> {
    let (Op::CallBr(site), Some(call)) = (body[inst].op, body.call(inst)) else { return None };
    let Constant::InlineAsm(asm) = module.constants.pooled(call.callee)? else { return None };
    let (signature, count) = (site.signature(), call.targets.len().checked_sub(1)?);
    if count == 0 || constraints(asm).any(|constraint| constraint.text.starts_with(b"!")) {
        return None;
    }
    let (kept, mut arguments) = (signature.params.len().checked_sub(count)?, 0);
    let relabel = |constraint: Constraint| {
        arguments += usize::from(constraint.takes_argument);
        [if constraint.takes_argument && arguments > kept { &b"!"[..] } else { &[] }, constraint.text].concat()
    };
    let constraints = constraints(asm).map(relabel).collect::<Vec<_>>().join(&b',').into();
    let callee = module.constants.add(Constant::InlineAsm(Box::new(InlineAsm { constraints, ..(**asm).clone() })));
    let operands = [&[callee], call.arguments.get(..kept)?, call.bundle_operands, call.targets].concat();
    let site = site.edited(|site| {
        site.function_type = Type::function(signature.result, &signature.params[..kept], signature.variadic);
        site.attrs = first_parameters(site.attrs, kept);
    });
    body.redefine(inst, Op::CallBr(site), &operands);
    Some(())
}

fn first_parameters(attrs: AttrList, count: usize) -> AttrList {
    AttrList::new(attrs.function(), attrs.result(), &attrs.params()[..count.min(attrs.params().len())])
}

/// Until release 11 a statepoint had as arguments what is in its bundles now: two counted lists, and then the live
/// pointers. Gives the number of the argument at which those began.
fn upgrade_statepoint(module: &Module, body: &mut Body, inst: Inst) -> Option<usize> {
    /// The id, the size of the patch, the callee, the number of its arguments, and the flags.
    const FIXED: usize = 5;
    let call =
        body.call(inst).filter(|call| module.intrinsic(call.callee) == Some(Intrinsic::ExperimentalGcStatepoint))?;
    let number = |value: &Value| usize::try_from(module.constants.as_u64(*value)?).ok();
    let (own, rest) = call.arguments.split_at_checked(number(call.arguments.get(3)?)?.checked_add(FIXED)?)?;
    let (transition, rest) = rest.get(1..)?.split_at_checked(number(rest.first()?)?)?;
    let (deopt, live) = rest.get(1..)?.split_at_checked(number(rest.first()?)?)?;
    let lists = [("deopt", deopt), ("gc-transition", transition), ("gc-live", live)];
    let added = lists
        .iter()
        .filter(|list| !list.1.is_empty())
        .map(|list| Bundle { tag: Symbol::new(list.0), len: list.1.len() as u32 });
    let site = call.site.edited(|site| {
        site.bundles = site.bundles.iter().copied().chain(added).collect();
        site.attrs = first_parameters(site.attrs, own.len());
    });
    let zero = module.constants.int(Type::I32, 0);
    let operands =
        [&[call.callee], own, &[zero, zero], call.bundle_operands, deopt, transition, live, call.targets].concat();
    let first_live = (!live.is_empty()).then(|| call.arguments.len() - live.len());
    body.redefine(inst, if call.targets.is_empty() { Op::Call(site) } else { Op::Invoke(site) }, &operands);
    first_live
}

/// The indices of a relocation counted all the arguments of its statepoint, and count the live pointers now.
fn upgrade_relocation(module: &Module, body: &mut Body, inst: Inst, first_live: &FxHashMap<Inst, usize>) -> Option<()> {
    let [callee, token, indices @ ..] = body.operands_mut(inst) else { return None };
    let is_relocation = module.intrinsic(*callee) == Some(Intrinsic::ExperimentalGcRelocate);
    let first = *first_live.get(&token.as_inst()?).filter(|_| is_relocation)?;
    for index in indices {
        *index = module.constants.int(Type::I32, module.constants.as_i64(*index)? - first as i64);
    }
    Some(())
}

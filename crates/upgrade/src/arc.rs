//! Objective-C's reference counting, whose runtime functions became intrinsics in release 8.

use irkit_ir::metadata::FlagBehavior;
use irkit_ir::{Body, CallSiteData, Constant, Field, GlobalId, Inst, Intrinsic, Module, Op, Symbol};
use rustc_hash::FxHashMap;

use crate::intrinsics::Target;
use crate::metadata::add_flag;

const MARKER: &str = "clang.arc.retainAutoreleasedReturnValueMarker";

#[rustfmt::skip]
const RUNTIME: &[&str] = &[
    "autorelease", "autoreleasePoolPop", "autoreleasePoolPush", "autoreleaseReturnValue", "copyWeak", "destroyWeak",
    "initWeak", "loadWeak", "loadWeakRetained", "moveWeak", "release", "retain", "retainAutorelease",
    "retainAutoreleaseReturnValue", "retainAutoreleasedReturnValue", "retainBlock", "storeStrong", "storeWeak",
    "unsafeClaimAutoreleasedReturnValue", "retainedObject", "unretainedObject", "unretainedPointer",
    "retain_autorelease", "sync_enter", "sync_exit", "arc_annotation_topdown_bbstart", "arc_annotation_topdown_bbend",
    "arc_annotation_bottomup_bbstart", "arc_annotation_bottomup_bbend",
];

/// Turns calls of `clang.arc.use` into the intrinsic, and those of `objc_retain` and its relatives too if the module
/// shows by its old marker that it was compiled with automatic counting. Without that they are ordinary calls.
pub fn upgrade_arc_runtime(module: &mut Module) {
    let runtime = if upgrade_marker(module).is_some() { RUNTIME } else { &[] };
    let names = runtime.iter().map(|name| (format!("objc_{name}"), name.replace('_', ".")));
    let mut targets = FxHashMap::default();
    for (old, new) in [("clang.arc.use".to_owned(), "clang.arc.use".to_owned())].into_iter().chain(names) {
        if let Some(old) = module.find(old.as_bytes()).filter(|&id| module[id].is_declaration())
            && let Some(intrinsic) = Intrinsic::from_name(format!("llvm.objc.{new}").as_bytes())
            && let Some(ty) = intrinsic
                .function_type(&[])
                .filter(|&ty| ty == module[old].value_type || intrinsic == Intrinsic::ObjcClangArcUse)
        {
            targets.insert(old, Target { intrinsic, name: Symbol::new(intrinsic.name()), ty }.declare(module));
        }
    }
    crate::edit_bodies(module, |module, _, body| {
        for inst in body.all_insts().filter(|&inst| matches!(body[inst].op, Op::Call(_))).collect::<Vec<_>>() {
            upgrade_call(module, body, inst, &targets);
        }
    });
    crate::remove_unused(module, targets.into_keys());
}

fn upgrade_call(module: &Module, body: &mut Body, inst: Inst, targets: &FxHashMap<GlobalId, GlobalId>) {
    let (constants, callee) = (&module.constants, body.operand(inst, 0));
    if let Some(Constant::InlineAsm(asm)) = constants.pooled(callee)
        && asm.text.starts_with(b"mov\tfp")
        && asm.text.ends_with(b"objc_retainAutoreleaseReturnValue")
    {
        body.operands_mut(inst)[0] = constants.add(Constant::InlineAsm(Box::new(irkit_ir::InlineAsm {
            text: with_new_comment(&asm.text),
            ..(**asm).clone()
        })));
    }
    if let Some(&new) = constants.as_global(callee).and_then(|old| targets.get(&old))
        && let Op::Call(site) = body[inst].op
        && site.function_type == module[new].value_type
    {
        body[inst].op = Op::Call(
            CallSiteData { tail: site.tail, bundles: site.bundles.clone(), ..CallSiteData::new(site.function_type) }
                .intern(),
        );
        body.operands_mut(inst)[0] = module.address_of(new);
    }
}

/// The marker instruction had a comment that the assembler of arm64 does not take.
fn with_new_comment(text: &[u8]) -> Box<[u8]> {
    text.iter().map(|&byte| if byte == b'#' { b';' } else { byte }).collect()
}

/// The marker was named metadata, and is a module flag now.
fn upgrade_marker(module: &mut Module) -> Option<()> {
    let marker = module.metadata.fields(*module.metadata.named(MARKER).first()?).first()?.as_string()?;
    module.metadata.named.retain(|entry| !entry.0.is(MARKER));
    add_flag(module, FlagBehavior::Error, MARKER, Field::String(Symbol::new(with_new_comment(marker.as_bytes()))));
    Some(())
}

//! Dropping debug information that is too old or is invalid, as LLVM does, instead of refusing the module.

use irkit_ir::verify::{VerifyError, verify_debug_info};
use irkit_ir::{Attachment, Body, Field, Module, NodeId, NodeKind};
use rustc_hash::FxHashMap;

use crate::metadata::rebuild_loop;

/// The only version of debug metadata that has a modern form.
const VERSION: u64 = 3;

/// `None` if debug information has the current version and is valid, as far as the module holds its bodies.
pub fn why_debug_info_is_unusable(module: &Module) -> Option<String> {
    let version =
        module.metadata.module_flag("Debug Info Version").and_then(|flag| module.constants.as_u64(flag.as_constant()?));
    Some(match version {
        Some(VERSION) => format!("it is invalid: {}", verify_debug_info(module).err()?.describe(module)),
        Some(other) => format!("it has version {other}, and only {VERSION} can be read"),
        None => "the module has no \"Debug Info Version\" flag".to_owned(),
    })
}

/// Drops all debug information unless it has the current version and is valid, and then gives a warning. The module
/// must hold its bodies, and be valid otherwise. Invalid nodes that other metadata keeps alive are an error.
pub fn drop_unusable_debug_info(module: &mut Module) -> Result<Option<String>, VerifyError> {
    let Some(reason) = why_debug_info_is_unusable(module) else { return Ok(None) };
    let warning = strip_debug_info(module).then(|| format!("ignoring debug information, since {reason}"));
    verify_debug_info(module).map(|()| warning)
}

/// Removes locations, records and all that describes the source. Gives whether there was any.
pub fn strip_debug_info(module: &mut Module) -> bool {
    let count = |module: &Module| {
        module.metadata.named.len() + module.globals().map(|entry| entry.1.attachments.len()).sum::<usize>()
    };
    let before = count(module);
    module.metadata.named.retain(|(name, _)| !name.as_bytes().starts_with(b"llvm.dbg.") && !name.is("llvm.gcov"));
    module.globals_mut().for_each(|global| global.attachments.retain(|attachment| !attachment.kind.is("dbg")));
    let mut had_any = count(module) != before;
    let mut loops = FxHashMap::default();
    crate::edit_bodies(module, |module, _, body| had_any |= strip_body(module, body, &mut loops));
    had_any
}

fn strip_body(module: &Module, body: &mut Body, loops: &mut FxHashMap<NodeId, Option<NodeId>>) -> bool {
    let mut had_any = body.has_debug_records();
    body.clear_debug_records();
    for inst in (0..body.inst_bound()).map(irkit_ir::Inst::new) {
        had_any |= body[inst].location.take().is_some();
        for index in (0..body.attachments(inst).len()).rev() {
            let Attachment { kind, node } = body.attachments(inst)[index];
            let kept = match kind.as_bytes() {
                b"DIAssignID" | b"heapallocsite" => None,
                b"llvm.loop" => *loops.entry(node).or_insert_with(|| without_locations(module, node)),
                _ => continue,
            };
            if kept != Some(node) {
                body.set_attachment(inst, kind, kept);
            }
        }
    }
    had_any
}

/// A loop's node without its locations, or `None` if it has nothing else.
fn without_locations(module: &Module, hints: NodeId) -> Option<NodeId> {
    let metadata = &module.metadata;
    let is_location = |field: &Field| {
        field.as_node().and_then(|node| metadata.get(node)).is_some_and(|node| node.kind == NodeKind::Location)
    };
    let kept: Vec<Field> = metadata.elements(hints).iter().copied().filter(|field| !is_location(field)).collect();
    if kept.len() == metadata.elements(hints).len() {
        return Some(hints);
    }
    (kept.len() > 1).then(|| rebuild_loop(module, hints, kept))
}

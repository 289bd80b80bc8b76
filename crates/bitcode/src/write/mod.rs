//! Writing a module as LLVM 22 reads it.
//!
//! One pass numbers everything that bodies share. All constants and nodes are written once, for the whole module, so
//! the bodies can then be encoded on any thread and joined in order.

mod attributes;
mod body;
mod constants;
mod encoder;
mod globals;
mod instructions;
mod metadata;
mod numbering;
mod parts;

use irkit_ir::{GlobalId, Module, Symbol};
use rayon::prelude::*;

use crate::codes::{MAGIC, ONLY_RECORD, block, identification};
use crate::stream::{Encoding, Writer};
use numbering::Numbering;

/// The bitcode of a valid module that holds its bodies and has declared all that they call.
pub fn write(module: &Module) -> Vec<u8> {
    let numbering = Numbering::new(module);
    let mut out = Writer::new();
    out.fixed(u32::from_le_bytes(MAGIC).into(), 32);
    out.enter(block::IDENTIFICATION, 3);
    // Readers take the release from this string.
    out.string_record(identification::PRODUCER, &[], b"LLVM22.1.0-irkit");
    out.record(identification::EPOCH, &[0]);
    out.exit();

    out.enter(block::MODULE, 3);
    out.record(crate::codes::module::VERSION, &[2]);
    let abbreviations = encoder::Abbreviations::define(&mut out, &numbering);
    globals::write_types(&mut out, &numbering);
    attributes::write(&mut out, &numbering);
    let strings = globals::write(&mut out, &numbering);
    constants::write(&mut out, &numbering);
    metadata::write(&mut out, &numbering);
    write_symbols(&mut out, block::BUNDLE_TAGS, &numbering.bundle_tags.items);
    write_symbols(&mut out, block::SYNC_SCOPES, &numbering.sync_scopes.items);
    let ids: Vec<GlobalId> = module.defined_functions().collect();
    let encode = |&id: &GlobalId| body::encode(&numbering, &abbreviations, id);
    let is_large = numbering.instruction_count >= crate::PARALLEL_THRESHOLD;
    let bodies: Vec<Vec<u8>> =
        if is_large { ids.par_iter().map(encode).collect() } else { ids.iter().map(encode).collect() };
    bodies.iter().for_each(|body| out.splice(block::FUNCTION, encoder::ID_WIDTH, body));
    out.exit();

    out.enter(block::STRINGS, 3);
    let blob = out.define(&[Encoding::Literal(ONLY_RECORD.into()), Encoding::Blob]);
    out.blob(&blob, ONLY_RECORD, &[], &strings);
    out.exit();
    out.finish()
}

fn write_symbols(out: &mut Writer, kind: u32, symbols: &[Symbol]) {
    out.enter(kind, 2);
    symbols.iter().for_each(|symbol| out.string_record(ONLY_RECORD, &[], symbol.as_bytes()));
    out.exit();
}

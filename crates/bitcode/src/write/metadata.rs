//! The module's metadata, and the names of its kinds.

use irkit_ir::metadata::schema::Presence;
use irkit_ir::{ApInt, Field, NodeId, NodeKind};

use super::attributes::wide_integer;
use super::numbering::Numbering;
use super::parts::has_computed_size;
use crate::codes::{block, metadata as code};
use crate::debug_layout::{NAMED_LANGUAGE, POINTER_AUTHENTICATION, absence, field_in_version, index_of, layout_of};
use crate::stream::{Encoding, Writer};

/// Fewer items than this get no index.
const LEAST_INDEXED: usize = 26;

pub fn write(out: &mut Writer, numbering: &Numbering) {
    let module = numbering.module;
    out.enter(block::METADATA_KINDS, 2);
    (0..)
        .zip(&numbering.kinds.items)
        .for_each(|(number, kind)| out.string_record(code::KIND, &[number], kind.as_bytes()));
    out.exit();
    out.enter(block::METADATA, 3);
    write_strings(out, numbering);
    let is_indexed = numbering.metadata.items.len() >= LEAST_INDEXED;
    if is_indexed {
        let offset =
            out.define(&[Encoding::Literal(code::INDEX_OFFSET.into()), Encoding::Fixed(32), Encoding::Fixed(32)]);
        out.abbreviated(&offset, code::INDEX_OFFSET, &[0, 0]);
    }
    let (mut fields, mut distances, first, mut last) = (Vec::new(), Vec::new(), out.position(), out.position());
    for &item in &numbering.metadata.items {
        distances.push(out.position() - std::mem::replace(&mut last, out.position()));
        fields.clear();
        let code = match item {
            Field::Node(id) => encode_node(numbering, id, &mut fields),
            _ => {
                let value = item.as_constant().expect("strings are numbered apart");
                fields.extend([numbering.types.of(module.constants.type_of(value)), numbering.values.of(value)]);
                code::VALUE
            }
        };
        out.record(code, &fields);
    }
    if is_indexed {
        out.patch(first, out.position() - first);
        out.record(code::INDEX, &distances);
    }
    for (name, nodes) in &module.metadata.named {
        out.string_record(code::NAME, &[], name.as_bytes());
        out.record(code::NAMED, &nodes.iter().map(|&node| numbering.node(node)).collect::<Vec<_>>());
    }
    // Those of a defined function are in its body.
    for (id, global) in
        module.globals().filter(|entry| !entry.1.attachments.is_empty() && module.body(entry.0).is_none())
    {
        fields.splice(.., [numbering.values.of(module.address_of(id))]);
        numbering.push_attachments(&global.attachments, &mut fields);
        out.record(code::GLOBAL_ATTACHMENT, &fields);
    }
    out.exit();
}

fn write_strings(out: &mut Writer, numbering: &Numbering) {
    use Encoding::*;
    let strings = &numbering.strings.items;
    if strings.is_empty() {
        return;
    }
    let mut lengths = Writer::new();
    strings.iter().for_each(|string| lengths.variable(string.as_bytes().len() as u64, 6));
    let mut blob = lengths.finish();
    let start = blob.len() as u64;
    strings.iter().for_each(|string| blob.extend(string.as_bytes()));
    let abbreviation = out.define(&[Literal(code::STRINGS.into()), Variable(6), Variable(6), Blob]);
    out.blob(&abbreviation, code::STRINGS, &[strings.len() as u64, start], &blob);
}

fn encode_node(numbering: &Numbering, id: NodeId, fields: &mut Vec<u64>) -> u32 {
    let Some(node) = numbering.module.metadata.get(id) else { return code::TUPLE };
    let (kind, schema) = (node.kind, node.kind.fields());
    let column = |index: usize| match numbering.rewritten.get(&(id, index)).copied().unwrap_or(node.fields[index]) {
        field @ (Field::Null | Field::Int(_))
            if schema.get(index).is_some_and(|schema| schema.presence == Presence::Optional) =>
        {
            let (absent, bias) = absence(schema[index].name);
            field.as_int().map_or(absent, |number| number + bias)
        }
        Field::Int(number) => number,
        field => numbering.field(field),
    };
    let elements = (schema.len()..node.fields.len()).map(column);
    if let NodeKind::Tuple | NodeKind::ArgList = kind {
        fields.extend(elements);
        return if node.distinct { code::DISTINCT_TUPLE } else { code::TUPLE };
    }
    let layout = layout_of(kind);
    let sizes = if has_computed_size(node) { layout.computed_sizes } else { 0 };
    fields.push(u64::from(node.distinct) | layout.version | sizes | field_in_version(kind).map_or(0, column) << 1);
    fields.extend(layout.columns.iter().map(|index| index.map_or(0, column)).chain(elements));
    let field = |name| node.fields[index_of(kind, name)];
    let integer = |name| {
        field(name).as_constant().and_then(|value| numbering.module.constants.as_apint(value)).unwrap_or(ApInt::zero(1))
    };
    match kind {
        NodeKind::Location => fields[3] = fields[3].saturating_sub(1),
        NodeKind::Enumerator => {
            fields[1] = integer("value").bits().into();
            fields.extend(wide_integer(&integer("value")));
        }
        NodeKind::FixedPointType => {
            for value in ["numerator", "denominator"].map(integer) {
                fields.push((value.words().len() as u64) << 32 | u64::from(value.bits()));
                fields.extend(wide_integer(&value));
            }
        }
        NodeKind::DerivedType => {
            let packed =
                POINTER_AUTHENTICATION.iter().map(|&(name, low, _)| field(name).as_int().unwrap_or(0) << low).sum();
            *fields.last_mut().expect("the layout has this column") = packed;
        }
        NodeKind::CompileUnit => {
            fields[1] = field("sourceLanguageName").as_int().map_or(fields[1], |name| name | NAMED_LANGUAGE)
        }
        _ => {}
    }
    layout.code
}

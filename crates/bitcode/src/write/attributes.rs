//! The groups and lists of attributes.

use irkit_ir::{ApInt, AttrKind, AttrValue};

use super::numbering::Numbering;
use super::parts::groups;
use crate::codes::{MEMORY_VERSION_SHIFT, attribute, block, encode_attribute, payload};
use crate::stream::{Writer, encode_signed};

pub fn wide_integer(value: &ApInt) -> impl ExactSizeIterator<Item = u64> {
    value.words().iter().map(|&word| encode_signed(word as i64))
}

pub fn write(out: &mut Writer, numbering: &Numbering) {
    if numbering.attribute_lists.items.is_empty() {
        return;
    }
    out.enter(block::ATTRIBUTE_GROUPS, 3);
    for (number, &(place, set)) in (1..).zip(&numbering.attribute_groups.items) {
        let mut fields = vec![number, place];
        set.known().iter().for_each(|(kind, value)| push_known(numbering, *kind, value, &mut fields));
        for (key, value) in set.strings() {
            let (form, strings) =
                if value.is_empty() { (payload::KEY, &[key][..]) } else { (payload::KEY_AND_VALUE, &[key, value][..]) };
            fields.push(form.into());
            fields.extend(
                strings.iter().flat_map(|string| string.as_bytes().iter().chain(&[0])).map(|&byte| u64::from(byte)),
            );
        }
        out.record(attribute::GROUP, &fields);
    }
    out.exit();
    out.enter(block::ATTRIBUTE_LISTS, 3);
    for &list in &numbering.attribute_lists.items {
        out.record(
            attribute::LIST,
            &groups(list).map(|group| 1 + numbering.attribute_groups.of(group)).collect::<Vec<_>>(),
        );
    }
    out.exit();
}

fn push_known(numbering: &Numbering, kind: AttrKind, value: &AttrValue, fields: &mut Vec<u64>) {
    let (form, values) = match value {
        AttrValue::None => (payload::NONE, Vec::new()),
        AttrValue::Int(number) => {
            (payload::INT, vec![number | u64::from(kind == AttrKind::Memory) << MEMORY_VERSION_SHIFT])
        }
        AttrValue::Type(ty) => (payload::TYPE, vec![numbering.types.of(*ty)]),
        AttrValue::Range(bounds) => {
            let (bits, words) = (u64::from(bounds[0].bits()), bounds[0].words().len() as u64);
            let header = [bits].into_iter().chain((bits > 64).then_some(words << 32 | words));
            let widened = bounds.iter().map(|bound| bound.sext(bound.bits().max(64)));
            (payload::RANGE, header.chain(widened.flat_map(|bound| wide_integer(&bound).collect::<Vec<_>>())).collect())
        }
        AttrValue::Ranges(ranges) => {
            let bounds = ranges.iter().flat_map(|&(low, high)| [low, high].map(encode_signed));
            (payload::RANGES, [ranges.len() as u64, 64].into_iter().chain(bounds).collect())
        }
    };
    fields.extend([form.into(), encode_attribute(kind)].into_iter().chain(values));
}

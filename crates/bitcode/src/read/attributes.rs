//! Lists of attributes: made of groups since release 3.3, and of bit sets before.

use irkit_ir::{ApInt, AttrKind, AttrList, AttrPayload, AttrSet, AttrValue, MemoryEffects, ModRef, Symbol, Type};
use rustc_hash::FxHashMap;

use super::types::{Hint, Types};
use crate::codes::{FUNCTION_PLACE, MEMORY_VERSION_SHIFT, attribute, attribute_names, payload};
use crate::error::{Error, OrInvalid, Result, checked_name, invalid, require};
use crate::stream::Records;
use crate::stream::{Fields, decode_signed};

/// Stands for the type of a `byval` or its like that was written without one.
const MISSING_TYPE: AttrValue = AttrValue::Type(Type::VOID);
/// A list holds a set for every parameter up to its last, so a damaged place must not be believed.
const MOST_PARAMETERS: u64 = 1 << 16;

/// What each bit of an old set stood for; those of the two alignments have no name.
const OLD_BITS: &str = "zeroext signext noreturn inreg sret nounwind noalias byval nest readnone readonly noinline \
    alwaysinline optsize ssp sspreq - - - - - nocapture noredzone noimplicitfloat naked inlinehint - - - \
    returns_twice uwtable nonlazybind sanitize_address minsize noduplicate sspstrong sanitize_thread sanitize_memory \
    nobuiltin returned cold";

pub fn read(types: &Types, groups: &Records, lists: &Records) -> Result<Vec<AttrList>> {
    let names: Vec<&str> = attribute_names().collect();
    let mut by_id = FxHashMap::default();
    for (_, mut fields) in groups.iter().filter(|record| record.0 == attribute::GROUP) {
        let (id, place) = (fields.next()?, fields.next()?);
        by_id.insert(id, (place, read_group(types, &names, place, fields)?));
    }
    let read_list = |(code, fields): (u32, Fields)| {
        let sets: Result<Vec<_>> = match code {
            attribute::OLD_LIST => {
                fields.0.as_chunks().0.iter().map(|&[place, bits]| Ok((place, read_old_set(place, bits)?))).collect()
            }
            _ => fields
                .0
                .iter()
                .map(|id| by_id.get(id).copied().or_invalid("a group of attributes does not exist"))
                .collect(),
        };
        let (mut function, mut others) = (AttrSet::EMPTY, vec![AttrSet::EMPTY]);
        for (place, set) in sets? {
            if place == FUNCTION_PLACE {
                function = function.union(set);
                continue;
            }
            require(place <= MOST_PARAMETERS, "an attribute is for a parameter that does not exist")?;
            others.resize(others.len().max(place as usize + 1), AttrSet::EMPTY);
            others[place as usize] = others[place as usize].union(set);
        }
        Ok(AttrList::new(function, others[0], &others[1..]))
    };
    lists.iter().filter(|record| matches!(record.0, attribute::LIST | attribute::OLD_LIST)).map(read_list).collect()
}

/// A set as it is read.
struct Group {
    is_function: bool,
    known: Vec<(AttrKind, AttrValue)>,
    strings: Vec<(Symbol, Symbol)>,
    /// What the attributes that `memory` replaced have said.
    memory: MemoryEffects,
}

impl Group {
    fn new(place: u64) -> Group {
        Group {
            is_function: place == FUNCTION_PLACE,
            known: Vec::new(),
            strings: Vec::new(),
            memory: MemoryEffects::ANY,
        }
    }

    fn add(&mut self, name: &str, value: AttrValue) -> Result<()> {
        let only = |location| MemoryEffects::NONE.with(location, ModRef::all());
        let (arguments, hidden) = (only(MemoryEffects::ARGUMENT), only(MemoryEffects::INACCESSIBLE));
        let limit = match name {
            "readnone" if self.is_function => MemoryEffects::NONE,
            "readonly" if self.is_function => MemoryEffects::everywhere(ModRef::READ),
            "writeonly" if self.is_function => MemoryEffects::everywhere(ModRef::WRITE),
            "argmemonly" => arguments,
            "inaccessiblememonly" => hidden,
            "inaccessiblemem_or_argmemonly" => arguments.union(hidden),
            "nocapture" => return self.add("captures", AttrValue::Int(0)),
            _ => {
                return self
                    .add_current(AttrKind::from_name(name.as_bytes()).or_invalid("an attribute is unknown")?, value);
            }
        };
        self.memory = self.memory.intersection(limit);
        Ok(())
    }

    fn add_current(&mut self, kind: AttrKind, value: AttrValue) -> Result<()> {
        const ASYNCHRONOUS: u64 = 2;
        let value = match (kind.payload(), value) {
            (_, AttrValue::None) if kind == AttrKind::UWTable => AttrValue::Int(ASYNCHRONOUS),
            (_, AttrValue::Int(bits)) if kind == AttrKind::Memory => AttrValue::Int(decode_memory(bits).0.into()),
            // The higher bit of each pair includes the lower.
            (_, AttrValue::Int(bits)) if kind == AttrKind::Captures => AttrValue::Int(bits & 0xff | (bits & 0xaa) >> 1),
            (_, AttrValue::Int(0)) if !matches!(kind, AttrKind::AllocKind | AttrKind::AllocSize) => {
                return Ok(());
            }
            (AttrPayload::Type, AttrValue::None) => MISSING_TYPE,
            (AttrPayload::None, value @ AttrValue::None)
            | (AttrPayload::Int, value @ AttrValue::Int(_))
            | (AttrPayload::Type, value @ AttrValue::Type(_))
            | (AttrPayload::Range, value @ AttrValue::Range(_))
            | (AttrPayload::Ranges, value @ AttrValue::Ranges(_)) => value,
            _ => return Err(invalid("an attribute has a value of the wrong kind")),
        };
        self.known.push((kind, value));
        Ok(())
    }

    fn finish(mut self) -> AttrSet {
        if self.memory != MemoryEffects::ANY {
            self.known.push((AttrKind::Memory, AttrValue::Int(self.memory.0.into())));
        }
        irkit_upgrade::upgrade_function_attributes(AttrSet::new(self.known, self.strings))
    }
}

/// Until release 20, `errno` was part of all other memory, which was the third location.
fn decode_memory(bits: u64) -> MemoryEffects {
    let effects = MemoryEffects(bits as u16 & MemoryEffects::ANY.0);
    if bits >> MEMORY_VERSION_SHIFT == 0 {
        effects.with(MemoryEffects::OTHER, effects.at(MemoryEffects::ERRNO))
    } else {
        effects
    }
}

fn read_group(types: &Types, names: &[&str], place: u64, mut fields: Fields) -> Result<AttrSet> {
    let mut group = Group::new(place);
    while !fields.is_empty() {
        let form: u32 = fields.narrow()?;
        if let payload::KEY | payload::KEY_AND_VALUE = form {
            let key = terminated_string(&mut fields)?;
            group
                .strings
                .push((key, if form == payload::KEY { Symbol::EMPTY } else { terminated_string(&mut fields)? }));
            continue;
        }
        let number = fields.index()?;
        let name = names.get(number.wrapping_sub(1));
        let name = name.ok_or_else(|| Error::new(format_args!("attribute number {number} is unknown to LLVM 22")))?;
        let value = match form {
            payload::NONE | payload::MISSING_TYPE => AttrValue::None,
            payload::INT => AttrValue::Int(fields.next()?),
            payload::TYPE => AttrValue::Type(types.take(&mut fields)?.0),
            payload::RANGE => AttrValue::Range(Box::new(read_range(fields.narrow()?, &mut fields)?)),
            payload::RANGES => {
                let (count, bits) = (fields.next()?, fields.narrow()?);
                AttrValue::Ranges((0..count).map(|_| read_offsets(bits, &mut fields)).collect::<Result<_>>()?)
            }
            _ => return Err(invalid("an attribute has an unknown form")),
        };
        group.add(name, value)?;
    }
    Ok(group.finish())
}

fn terminated_string(fields: &mut Fields) -> Result<Symbol> {
    let length = fields.0.iter().position(|&field| field == 0).or_invalid("an attribute's string does not end")?;
    let string = Symbol::new(checked_name(&fields.take(length)?.bytes())?);
    fields.next().map(|_| string)
}

pub fn read_wide_integer(bits: u32, words: Fields) -> Result<ApInt> {
    require((1..=Type::MAX_INT_BITS).contains(&bits), "an integer's width is out of range")?;
    Ok(ApInt::from_words(bits, words.0.iter().map(|&word| decode_signed(word) as u64)))
}

fn read_range(bits: u32, fields: &mut Fields) -> Result<[ApInt; 2]> {
    let lengths = if bits > 64 { fields.next()? } else { 1 << 32 | 1 };
    let low = read_wide_integer(bits, fields.take(lengths as u32 as usize)?)?;
    Ok([low, read_wide_integer(bits, fields.take((lengths >> 32) as usize)?)?])
}

pub fn read_offsets(bits: u32, fields: &mut Fields) -> Result<(i64, i64)> {
    let [low, high] = read_range(bits, fields)?;
    low.to_i64().zip(high.to_i64()).or_invalid("an offset is out of range")
}

/// The alignment is a number in bits 16 to 31, and the bits that it took the place of have moved up.
fn read_old_set(place: u64, encoded: u64) -> Result<AttrSet> {
    let (mut group, bits) = (Group::new(place), (encoded >> 32 & 0xf_ffff) << 21 | encoded & 0xffff);
    for (_, name) in OLD_BITS.split(' ').enumerate().filter(|&(bit, name)| bits >> bit & 1 == 1 && name != "-") {
        group.add(name, AttrValue::None)?;
    }
    group.add("align", AttrValue::Int(encoded >> 16 & 0xffff))?;
    group.add("alignstack", AttrValue::Int((1 << (bits >> 26 & 7)) >> 1))?;
    Ok(group.finish())
}

/// Gives a parameter's attributes the types that its pointer told, and drops those that do not suit it.
pub fn complete(types: &Types, mut set: AttrSet, ty: Type, hint: Hint) -> Result<AttrSet> {
    for (kind, _) in set.known().iter().filter(|attr| attr.1 == MISSING_TYPE && ty.is_pointer()) {
        set = set.with(*kind, AttrValue::Type(types.pointee(hint)?.0));
    }
    Ok(set.suiting(ty))
}

/// Sets a type attribute from a typed pointer, unless it is there.
pub fn with_pointee(types: &Types, attrs: AttrList, index: usize, kind: AttrKind, hint: Hint) -> Result<AttrList> {
    if attrs.param(index).has(kind) {
        return Ok(attrs);
    }
    Ok(attrs.with_param(index, attrs.param(index).with(kind, AttrValue::Type(types.pointee(hint)?.0))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_character_that_is_zero_in_its_lowest_byte_is_refused() {
        assert_eq!(terminated_string(&mut Fields(&[97, 98, 0])), Ok(Symbol::new("ab")));
        assert_eq!(terminated_string(&mut Fields(&[97, 256, 0])), Err(invalid("a name holds a NUL byte")));
    }
}

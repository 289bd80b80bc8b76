//! Attributes, their groups, and calling conventions.

use irkit_ir::{AttrKind, AttrSet, AttrValue, CallingConv, MemoryEffects, Type};

use super::Printer;
use crate::spelling::{erase, pointee};
use crate::{Feature, words};

/// The order in which attributes were printed before there were groups.
#[rustfmt::skip]
const INLINE_ORDER: &[&str] = &[
    "zeroext", "signext", "noreturn", "nounwind", "uwtable", "returns_twice", "inreg", "noalias", "nocapture", "sret",
    "byval", "nest", "readnone", "readonly", "optsize", "noinline", "inlinehint", "alwaysinline", "ssp", "sspreq",
    "noredzone", "noimplicitfloat", "naked", "nonlazybind",
];

#[derive(Clone, Copy)]
enum Context {
    /// With the written type of the value that the attributes are of.
    Value(Type),
    Function,
    Group,
}

impl Printer<'_> {
    /// A space and the convention, unless it is C's.
    pub(super) fn convention(&mut self, CallingConv(number): CallingConv) -> &mut Self {
        match words::CONVENTIONS.iter().find(|row| row.1 == number) {
            _ if number == 0 => self,
            Some(row) => self.put(" ").put(row.0),
            None if words::RISCV_VLS_CONVENTIONS.contains(&number) => {
                self.put(" riscv_vls_cc(").number(32u32 << (number - words::RISCV_VLS_CONVENTIONS.start())).put(")")
            }
            None if number == words::WEBKIT_CONVENTION && self.release.major < 18 => self.put(" webkit_jscc"),
            None => self.put(" cc").number(number),
        }
    }

    /// The attributes of a parameter, argument or result of this written type, each after a space.
    #[inline]
    pub(super) fn value_attributes(&mut self, set: AttrSet, ty: Type) -> &mut Self {
        if !set.is_empty() {
            self.known_attributes(set, Context::Value(ty));
            self.string_attributes(set);
        }
        self
    }

    /// ` #0`, or in the oldest dialects the attributes themselves.
    pub(super) fn function_attributes(&mut self, set: AttrSet) {
        if self.uses(Feature::InlineAttributes) {
            self.known_attributes(set, Context::Function);
            self.string_attributes(set);
        } else if !set.is_empty() {
            let number = *self.group_numbers.entry(set).or_insert_with(|| {
                self.groups.push(set);
                self.groups.len() as u32 - 1
            });
            self.put(" #").number(number);
        }
    }

    pub(super) fn attribute_comment(&mut self, set: AttrSet) {
        if !set.known().is_empty() && !self.uses(Feature::InlineAttributes) {
            self.put("; Function Attrs:").known_attributes(set, Context::Function);
            self.put("\n");
        }
    }

    pub(super) fn attribute_groups(&mut self) {
        self.put_if(!self.groups.is_empty(), "\n");
        for (number, set) in std::mem::take(&mut self.groups).into_iter().enumerate() {
            self.put("attributes #").number(number).put(" = {").known_attributes(set, Context::Group);
            self.string_attributes(set);
            self.put(" }\n");
        }
    }

    fn string_attributes(&mut self, set: AttrSet) {
        for (key, value) in set.strings() {
            self.put(" ").quoted(key.as_bytes());
            if !value.is_empty() {
                self.put("=").quoted(value.as_bytes());
            }
        }
    }

    fn known_attributes(&mut self, set: AttrSet, context: Context) {
        if !self.uses(Feature::NoCapture) && !self.uses(Feature::MemoryWords) {
            return set.known().iter().for_each(|(kind, value)| self.attribute(*kind, value, context));
        }
        // What is now one attribute with a value was words without one, which have other places in the order.
        let mut texts: Vec<(bool, Vec<u8>)> = Vec::new();
        for (kind, value) in set.known() {
            match self.old_words(*kind, value, context) {
                Some(words) => texts.extend(words.into_iter().map(|word| (false, format!(" {word}").into_bytes()))),
                None => {
                    let has_value = *value != AttrValue::None && *kind != AttrKind::UWTable;
                    texts.push((has_value, self.captured(|printer| printer.attribute(*kind, value, context))));
                }
            }
        }
        let is_inline = self.uses(Feature::InlineAttributes);
        let rank = |text: &[u8]| {
            INLINE_ORDER.iter().position(|word| is_inline && *word.as_bytes() == text[1..]).unwrap_or(usize::MAX)
        };
        texts.sort_by_cached_key(|(has_value, text)| {
            (rank(text), *has_value, if *has_value { Vec::new() } else { text.clone() })
        });
        texts.into_iter().for_each(|(_, text)| _ = self.put(text));
    }

    fn old_words(&self, kind: AttrKind, value: &AttrValue, context: Context) -> Option<Vec<&'static str>> {
        match (kind, value, context) {
            (AttrKind::Captures, AttrValue::Int(0), _) if self.uses(Feature::NoCapture) => Some(vec!["nocapture"]),
            (AttrKind::Memory, &AttrValue::Int(effects), _) if self.uses(Feature::MemoryWords) => {
                let choices = || [("", MemoryEffects::ANY)].into_iter().chain(words::MEMORY_WORDS.iter().copied());
                let mut pairs = choices().flat_map(|first| choices().map(move |second| [first, second]));
                let pair = pairs.find(|[first, second]| u64::from(first.1.intersection(second.1).0) == effects)?;
                Some(pair.into_iter().map(|word| word.0).filter(|word| !word.is_empty()).collect())
            }
            (AttrKind::ByVal | AttrKind::SRet | AttrKind::InAlloca, &AttrValue::Type(ty), Context::Value(pointer)) => {
                let is_implied = self.uses(Feature::UntypedAttributes) && pointee(pointer).map(erase) == Some(ty);
                is_implied.then(|| vec![kind.name()])
            }
            _ => None,
        }
    }

    fn attribute(&mut self, kind: AttrKind, value: &AttrValue, context: Context) {
        self.put(" ").put(kind.name());
        match (value, kind, context) {
            (AttrValue::None, ..) | (AttrValue::Int(2), AttrKind::UWTable, _) => self,
            (&AttrValue::Int(bytes), AttrKind::Align | AttrKind::AlignStack, Context::Group) => {
                self.put("=").number(bytes)
            }
            (&AttrValue::Int(bytes), AttrKind::Align, _) => self.put(" ").number(bytes),
            (&AttrValue::Int(number), ..) => self.put("(").attribute_arguments(kind, number).put(")"),
            (&AttrValue::Type(ty), _, context) => {
                let written = if let Context::Value(pointer) = context { pointee(pointer) } else { None };
                self.put("(").ty(written.filter(|&written| erase(written) == ty).unwrap_or(ty)).put(")")
            }
            (AttrValue::Range(bounds), ..) => self.put(format!("(i{} {}, {})", bounds[0].bits(), bounds[0], bounds[1])),
            (AttrValue::Ranges(ranges), ..) => {
                let range = |printer: &mut Self, &(start, end): &(i64, i64)| {
                    _ = printer.put("(").number(start).put(", ").number(end).put(")")
                };
                self.put("(").separated(", ", ranges, range).put(")")
            }
        };
    }

    fn attribute_arguments(&mut self, kind: AttrKind, number: u64) -> &mut Self {
        let (high, low) = (number >> 32, number & u64::from(u32::MAX));
        match kind {
            AttrKind::UWTable => self.put("sync"),
            AttrKind::AllocKind => self.put("\"").bit_names(",", words::ALLOC_KINDS, number).put("\""),
            AttrKind::AllocSize if low == words::NO_ELEMENT_COUNT => self.number(high),
            AttrKind::AllocSize | AttrKind::VScaleRange => self.number(high).put(",").number(low),
            AttrKind::NoFPClass => self.bit_names(" ", words::FLOAT_CLASSES, number),
            AttrKind::Memory => self.memory_effects(MemoryEffects(number as u16)),
            AttrKind::Captures => {
                let (other, returned) = (number >> 4, number & 15);
                if other != 0 || other == returned {
                    self.capture_components(other).put_if(other != returned, ", ");
                }
                if other == returned { self } else { self.put("ret: ").capture_components(returned) }
            }
            _ => self.number(number),
        }
    }

    fn capture_components(&mut self, components: u64) -> &mut Self {
        self.put_if(components == 0, "none").bit_names(", ", words::CAPTURES, components)
    }

    fn memory_effects(&mut self, effects: MemoryEffects) -> &mut Self {
        let default = effects.at(MemoryEffects::OTHER);
        let shows_default = !default.is_empty() || effects == MemoryEffects::NONE;
        let exceptions = words::LOCATIONS
            .iter()
            .map(|&(name, location)| (name, effects.at(location)))
            .filter(|part| part.1 != default);
        self.separated(
            ", ",
            shows_default.then_some(("", default)).into_iter().chain(exceptions),
            |printer, (location, access)| {
                printer
                    .put(location)
                    .put_if(!location.is_empty(), ": ")
                    .put(words::ACCESSES[usize::from(access.bits())].0);
            },
        )
    }
}

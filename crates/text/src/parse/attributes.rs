//! Attributes and calling conventions.

use irkit_ir::{Align, AttrKind, AttrPayload, AttrSet, AttrValue, CallingConv, MemoryEffects, Symbol, Type};
use rustc_hash::FxHashMap;

use super::{Parser, bad_alignment, literals};
use crate::error::{Error, Result};
use crate::{Feature, words};

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    /// A parameter, an argument or a result.
    Value,
    /// After the signature of a function, or the operands of a variable.
    Global,
    Call,
    Group,
}

#[derive(Default)]
pub struct AttributeCache<'a> {
    known: Vec<(AttrKind, AttrValue)>,
    strings: Vec<(Symbol, Symbol)>,
    /// The sets of values, by their text.
    sets: FxHashMap<&'a [u8], AttrSet>,
    last: (&'a [u8], AttrSet),
}

impl Parser<'_, '_> {
    pub(super) fn calling_convention(&mut self) -> Result<CallingConv> {
        let word = self.cursor.word();
        // No convention's name is as short as those of the common types.
        if word.len() <= 4 && !word.starts_with(b"cc") {
            return Ok(CallingConv::C);
        }
        let number = match word {
            [b'c', b'c', digits @ ..] if digits.iter().all(u8::is_ascii_digit) => {
                self.cursor.advance(2);
                self.number_up_to(CallingConv::MAX.into())? as u16
            }
            b"riscv_vls_cc" => {
                self.cursor.advance(word.len());
                let at = self.cursor.at;
                let bits = if self.cursor.peek() == b'(' { self.in_parentheses(Self::number)? } else { 128 };
                let found = words::RISCV_VLS_CONVENTIONS.zip(5..).find(|&(_, log2)| bits == 1 << log2);
                found.ok_or_else(|| Error::new(at, "the vector length is a power of two from 32 to 65536"))?.0
            }
            _ => {
                let old = |word: &[u8]| (word == b"webkit_jscc").then_some(words::WEBKIT_CONVENTION);
                self.cursor
                    .eat_known(|word| words::meaning(words::CONVENTIONS, word).or_else(|| old(word)))
                    .unwrap_or(0)
            }
        };
        Ok(CallingConv(number))
    }

    /// The attributes of a parameter or argument, whose type was just parsed, or of a result.
    #[inline(always)]
    pub(super) fn value_attributes(&mut self) -> Result<AttrSet> {
        let may_start_one = self.cursor.peek().is_ascii_lowercase() && !self.cursor.peek_second().is_ascii_digit();
        if may_start_one || self.cursor.peek() == b'"' { self.some_value_attributes() } else { Ok(AttrSet::EMPTY) }
    }

    fn some_value_attributes(&mut self) -> Result<AttrSet> {
        let (start, pointee) = (self.cursor.at, self.pointee);
        let (last_text, last_set) = self.scratch.attributes.last;
        let is_followed_by_value =
            matches!(self.cursor.byte(start + last_text.len()), b'%' | b'@' | b'-' | b'0'..=b'9');
        if is_followed_by_value && pointee.is_none() && self.cursor.text[start..].starts_with(last_text) {
            self.cursor.at += last_text.len();
            return Ok(last_set);
        }
        self.clear_attributes();
        while self.attribute(Place::Value, pointee)? {}
        self.pointee = pointee;
        let AttributeCache { known, strings, sets, last } = &mut self.scratch.attributes;
        let mut make = || AttrSet::new(known.drain(..), strings.drain(..));
        Ok(match &self.cursor.text[start..self.cursor.at] {
            [] => AttrSet::EMPTY,
            // After a typed pointer, `byval` means more than its text says.
            _ if pointee.is_some() => make(),
            text => {
                let set = *sets.entry(text).or_insert_with(make);
                if text.ends_with(b" ") {
                    *last = (text, set);
                }
                set
            }
        })
    }

    fn clear_attributes(&mut self) {
        self.scratch.attributes.known.clear();
        self.scratch.attributes.strings.clear();
    }

    /// The attributes of a function, call, variable or group, with those of the groups that they name.
    pub(super) fn function_attributes(&mut self, place: Place) -> Result<AttrSet> {
        let mut groups = AttrSet::EMPTY;
        let mut memory = None::<MemoryEffects>;
        self.clear_attributes();
        loop {
            match self.cursor.peek() {
                _ if matches!(self.cursor.word(), b"store" | b"br" | b"call" | b"ret" | b"tail" | b"to") => break,
                b'#' if place != Place::Group && self.cursor.peek_second().is_ascii_digit() => {
                    self.cursor.at += 1;
                    let number = self.number_u32()?;
                    self.note(Feature::InlineAttributes, false);
                    // LLVM takes a group that is not defined to be empty.
                    groups = groups.union(self.tables.attribute_groups.get(number).unwrap_or_default());
                }
                b'a'..=b'z' | b'"' => match self.cursor.eat_known(|word| words::meaning(words::MEMORY_WORDS, word)) {
                    Some(effects) => memory = Some(effects.intersection(memory.unwrap_or(MemoryEffects::ANY))),
                    None if self.attribute(place, None)? => {}
                    None => break,
                },
                _ => break,
            }
        }
        if let Some(effects) = memory {
            self.note(Feature::MemoryWords, true);
            self.scratch.attributes.known.push((AttrKind::Memory, AttrValue::Int(effects.0.into())));
        }
        let AttributeCache { known, strings, .. } = &mut self.scratch.attributes;
        if known.is_empty() && strings.is_empty() {
            return Ok(groups);
        }
        // Only releases that had groups had attributes that are strings.
        let is_habit = place != Place::Group && known.iter().any(|attribute| attribute.0 != AttrKind::Align);
        let has_strings = !strings.is_empty();
        let inline = AttrSet::new(known.drain(..), strings.drain(..));
        if is_habit || has_strings {
            self.note(Feature::InlineAttributes, !has_strings);
        }
        Ok(inline.union(groups))
    }

    /// Adds the next attribute to the scratch. Tells whether there was one.
    fn attribute(&mut self, place: Place, pointee: Option<Type>) -> Result<bool> {
        if self.cursor.peek() == b'"' {
            return self.string_attribute(place);
        }
        let word = self.cursor.word();
        let kind = match word {
            b"noundef" => AttrKind::NoUndef,
            b"" | b"ptr" | b"void" | b"null" | b"getelementptr" => return Ok(false),
            b"nocapture" => AttrKind::Captures,
            b"sext" | b"zext" if self.is_ancient_extension() => {
                if word == b"sext" {
                    AttrKind::SignExt
                } else {
                    AttrKind::ZeroExt
                }
            }
            b"address_safety" => AttrKind::SanitizeAddress,
            b"thread_safety" => AttrKind::SanitizeThread,
            b"uninitialized_checks" => AttrKind::SanitizeMemory,
            _ => match AttrKind::from_name(word) {
                Some(kind) => kind,
                None => return Ok(false),
            },
        };
        self.cursor.advance(word.len());
        let value = match kind.payload() {
            AttrPayload::None => AttrValue::None,
            AttrPayload::Int if kind == AttrKind::Captures => {
                self.note(Feature::NoCapture, word == b"nocapture");
                AttrValue::Int(if word == b"nocapture" { 0 } else { self.in_parentheses(Self::captures)? })
            }
            AttrPayload::Int => AttrValue::Int(self.attribute_number(kind, place)?),
            AttrPayload::Type => AttrValue::Type(self.attribute_type(kind, pointee)?),
            AttrPayload::Range => self.in_parentheses(Self::range_attribute)?,
            AttrPayload::Ranges => self.byte_ranges()?,
        };
        if (kind, &value) != (AttrKind::Align, &AttrValue::Int(0)) {
            self.scratch.attributes.known.push((kind, value));
        }
        Ok(true)
    }

    fn string_attribute(&mut self, place: Place) -> Result<bool> {
        let mut ahead = self.cursor;
        let Some(key) = ahead.eat_string() else { return Ok(false) };
        // After a call, a string can also be the next block's label, or the name of the next value in release 2.
        if ahead.peek() == b':' || place == Place::Call && ahead.eat(b'=') && ahead.peek() != b'"' {
            return Ok(false);
        }
        let at = self.cursor.at;
        self.string()?;
        let value = if self.cursor.eat(b'=') { self.string_symbol()? } else { Symbol::EMPTY };
        // Bitcode ends these strings with one.
        if key.contains(&0) || value.as_bytes().contains(&0) {
            return Err(Error::new(at, "an attribute cannot hold a NUL byte"));
        }
        self.scratch.attributes.strings.push((Symbol::new(key), value));
        Ok(true)
    }

    fn attribute_type(&mut self, kind: AttrKind, pointee: Option<Type>) -> Result<Type> {
        let implied = pointee.filter(|_| self.cursor.peek() != b'(');
        if matches!(kind, AttrKind::ByVal | AttrKind::SRet | AttrKind::InAlloca) {
            self.note(Feature::UntypedAttributes, implied.is_some());
        }
        implied.map_or_else(|| self.in_parentheses(Self::unrecorded_type), Ok)
    }

    fn attribute_number(&mut self, kind: AttrKind, place: Place) -> Result<u64> {
        let at = self.cursor.at;
        let has_arguments = self.cursor.peek() == b'(';
        match kind {
            AttrKind::Align | AttrKind::AlignStack => {
                if place == Place::Group && !has_arguments {
                    self.expect(b'=')?;
                }
                let align = if has_arguments { self.in_parentheses(Self::alignment)? } else { self.alignment()? };
                let is_valid = kind == AttrKind::Align || align.is_some();
                if is_valid { Ok(align.map_or(0, Align::bytes)) } else { Err(bad_alignment(at)) }
            }
            AttrKind::UWTable if !has_arguments => Ok(2),
            _ => self.in_parentheses(|parser| parser.attribute_arguments(kind)),
        }
    }

    fn attribute_arguments(&mut self, kind: AttrKind) -> Result<u64> {
        let at = self.cursor.at;
        match kind {
            AttrKind::UWTable => {
                self.keyword("'sync' or 'async'", |word| words::meaning(&[("sync", 1), ("async", 2)], word))
            }
            AttrKind::Memory => self.memory_effects().map(|effects| effects.0.into()),
            AttrKind::NoFPClass => self.float_classes(),
            AttrKind::AllocKind => self.string()?.split(|&byte| byte == b',').try_fold(0, |kinds, word| {
                let kind = words::meaning(words::ALLOC_KINDS, word);
                Ok(kinds
                    | kind
                        .ok_or_else(|| Error::new(at, format!("'{}' is no kind of allocation", word.escape_ascii())))?)
            }),
            AttrKind::AllocSize | AttrKind::VScaleRange => {
                let first = u64::from(self.number_u32()?);
                let second = if self.cursor.eat(b',') { Some(u64::from(self.number_u32()?)) } else { None };
                if kind == AttrKind::AllocSize && second == Some(first) {
                    return Err(Error::new(at, "'allocsize' cannot name one parameter twice"));
                }
                Ok(first << 32
                    | second.unwrap_or(if kind == AttrKind::AllocSize { words::NO_ELEMENT_COUNT } else { first }))
            }
            _ => match self.number()? {
                0 => Err(Error::new(at, format!("'{}' needs at least one byte", kind.name()))),
                bytes => Ok(bytes),
            },
        }
    }

    fn memory_effects(&mut self) -> Result<MemoryEffects> {
        self.note(Feature::MemoryWords, false);
        let (mut effects, mut has_location) = (MemoryEffects::NONE, false);
        loop {
            let start = self.cursor;
            let location = match self.cursor.eat_field_name().or_else(|| self.spaced_field_name()) {
                Some(name) => Some(
                    words::meaning(words::LOCATIONS, name)
                        .ok_or_else(|| Error::new(start.at, "this is no kind of memory"))?,
                ),
                None if has_location => return Err(Error::new(start.at, "the default access must come first")),
                None => None,
            };
            let access =
                self.keyword("'none', 'read', 'write' or 'readwrite'", |word| words::meaning(words::ACCESSES, word))?;
            effects = location.map_or(MemoryEffects::everywhere(access), |location| effects.with(location, access));
            has_location |= location.is_some();
            if !self.cursor.eat(b',') {
                return Ok(effects);
            }
        }
    }

    fn captures(&mut self) -> Result<u64> {
        let other = if self.sees_ret() { 0 } else { self.capture_components()? };
        if !self.sees_ret() {
            return Ok(other << 4 | other);
        }
        self.cursor.eat_field_name().or_else(|| self.spaced_field_name());
        Ok(other << 4 | self.capture_components()?)
    }

    fn sees_ret(&self) -> bool {
        self.cursor.text[self.cursor.at..].starts_with(b"ret:") || self.cursor.sees("ret")
    }

    /// Also consumes the comma before `ret:`.
    fn capture_components(&mut self) -> Result<u64> {
        let mut components = 0;
        if self.cursor.eat_word("none") {
            return if self.cursor.eat(b',') && !self.sees_ret() {
                Err(self.expected("'ret:' after 'none'"))
            } else {
                Ok(0)
            };
        }
        loop {
            components |=
                self.keyword("what is captured, such as 'address'", |word| words::meaning(words::CAPTURES, word))?;
            if !self.cursor.eat(b',') || self.sees_ret() {
                return Ok(components);
            }
        }
    }

    fn float_classes(&mut self) -> Result<u64> {
        let at = self.cursor.at;
        let mut classes = 0;
        if self.cursor.peek().is_ascii_digit() {
            classes = self.number_up_to(words::FLOAT_CLASSES[0].1)?;
        } else {
            while let Some(class) = self.cursor.eat_known(|word| words::meaning(words::FLOAT_CLASSES, word)) {
                classes |= class;
            }
        }
        if classes == 0 {
            Err(Error::new(at, "'nofpclass' needs at least one class, such as 'nan'"))
        } else {
            Ok(classes)
        }
    }

    fn range_attribute(&mut self) -> Result<AttrValue> {
        let at = self.cursor.at;
        let bits = self.unrecorded_type()?.int_bits().ok_or_else(|| Error::new(at, "a range needs an integer type"))?;
        let bound = |parser: &mut Self| {
            let text = parser.literal_text();
            let wide = literals::integer(text, bits.max(text.len() as u32 * 4) + 1)
                .ok_or_else(|| parser.expected("an integer"))?;
            let narrow = wide.zext(bits);
            if narrow.zext(wide.bits()) != wide && narrow.sext(wide.bits()) != wide {
                return Err(Error::new(parser.cursor.at, format!("this bound does not fit 'i{bits}'")));
            }
            parser.cursor.advance(text.len());
            Ok(narrow)
        };
        let lower = bound(self)?;
        self.expect(b',')?;
        let upper = bound(self)?;
        if lower == upper && !lower.is_zero() {
            return Err(Error::new(at, "the bounds of a range must differ, unless both are zero"));
        }
        Ok(AttrValue::Range([lower, upper].into()))
    }

    fn byte_ranges(&mut self) -> Result<AttrValue> {
        let at = self.cursor.at;
        let mut ranges = Vec::new();
        self.expect(b'(')?;
        self.list(b')', |parser| parser.in_parentheses(Self::range_bounds).map(|range| ranges.push(range)))?;
        if ranges.is_empty() || ranges.windows(2).any(|pair| pair[0].1 >= pair[1].0) {
            return Err(Error::new(at, "'initializes' needs ranges that are in order and do not touch"));
        }
        Ok(AttrValue::Ranges(ranges.into()))
    }
}

impl<'a> Parser<'a, '_> {
    /// `word :`, with a space before the colon.
    fn spaced_field_name(&mut self) -> Option<&'a [u8]> {
        let mut ahead = self.cursor;
        let name = ahead.eat_known(Some).filter(|_| ahead.eat(b':'))?;
        self.cursor = ahead;
        Some(name)
    }
}

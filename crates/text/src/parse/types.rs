//! Types.

use irkit_ir::{FloatKind, StructType, TargetType, Type};

use super::named_types::placeholder_index;
use super::{Parser, too_deep};
use crate::Feature;
use crate::error::{Error, Result};
use crate::scan::is_name_byte;
use crate::spelling::{Mention, typed_pointer, written_mmx};

/// The bytes after a type that may start a suffix, or blanks before one.
static EXTENDS_TYPE: [bool; 256] = {
    let (mut table, bytes, mut index) = ([false; 256], b"*(a;/ \t\n\r\x0b\x0c", 0);
    while index < bytes.len() {
        table[bytes[index] as usize] = true;
        index += 1;
    }
    table
};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Sequence {
    Array,
    Vector,
    ScalableVector,
}

impl Parser<'_, '_> {
    /// Any type, `void` and function types included. A preserving read also records how it was written.
    #[inline(always)]
    pub(super) fn any_type(&mut self) -> Result<Type> {
        if !self.preserving
            && let Some(ty) = self.common_type()
        {
            return Ok(ty);
        }
        self.recorded_type()
    }

    /// A type that a value can have.
    #[inline(always)]
    pub(super) fn ty(&mut self) -> Result<Type> {
        let at = self.cursor.at;
        match self.any_type()? {
            Type::VOID => Err(Error::new(at, "only a function's result can have type 'void'")),
            ty => Ok(ty),
        }
    }

    /// The few types that make up nearly all text, when nothing follows that could extend them.
    #[inline(always)]
    pub(super) fn common_type(&mut self) -> Option<Type> {
        let at = self.cursor.at;
        let chunk: [u8; 8] = *self.cursor.text.get(at..at + 8)?.first_chunk()?;
        let (ty, length) = match *chunk.first_chunk::<4>()? {
            [b'p', b't', b'r', b' ' | b','] => {
                self.note(Feature::TypedPointers, false);
                (Type::PTR, 3)
            }
            [b'i', b'3', b'2', b' ' | b','] => (Type::I32, 3),
            [b'i', b'6', b'4', b' ' | b','] => (Type::I64, 3),
            [b'i', b'1', b'6', b' ' | b','] => (Type::I16, 3),
            [b'i', b'8', b' ' | b',', _] => (Type::I8, 2),
            [b'i', b'1', b' ' | b',', _] => (Type::I1, 2),
            [b'v', b'o', b'i', b'd'] if chunk[4] == b' ' => (Type::VOID, 4),
            _ => return None,
        };
        let length = length + usize::from(chunk[length] == b' ');
        if EXTENDS_TYPE[usize::from(chunk[length])] {
            return None;
        }
        (self.cursor.at, self.pointee) = (at + length, None);
        Some(ty)
    }

    fn recorded_type(&mut self) -> Result<Type> {
        if self.preserving {
            let start = self.cursor;
            let ty = self.written_type()?;
            self.scratch.mentions.push(Mention { ty, constant: None });
            self.cursor = start;
        }
        self.unrecorded_type()
    }

    /// A type with its typed pointers.
    pub(super) fn written_type(&mut self) -> Result<Type> {
        self.as_written = true;
        let ty = self.unrecorded_type();
        self.as_written = false;
        ty
    }

    pub(super) fn unrecorded_type(&mut self) -> Result<Type> {
        let start = self.cursor.at;
        self.pointee = None;
        let mut ty = self.type_without_suffix()?;
        loop {
            if ty.depth() > Type::MAX_DEPTH {
                return Err(too_deep(start));
            }
            ty = match self.cursor.peek() {
                b'(' => self.nested(|parser| parser.function_type(ty))?,
                b'*' => self.typed_pointer_to(ty, 0)?,
                b'a' if self.cursor.sees("addrspace") => {
                    // The address space of a call or a variable can follow a type, too.
                    let before = self.cursor;
                    let address_space = self.address_space()?.unwrap_or(0);
                    if self.cursor.peek() != b'*' {
                        self.cursor = before;
                        return Ok(ty);
                    }
                    self.typed_pointer_to(ty, address_space)?
                }
                _ => return Ok(ty),
            };
        }
    }

    fn typed_pointer_to(&mut self, pointee: Type, address_space: u32) -> Result<Type> {
        let is_opaque_pointer = pointee.is_pointer() && self.pointee.is_none() && !self.as_written;
        if is_opaque_pointer || matches!(pointee, Type::VOID | Type::LABEL | Type::METADATA | Type::TOKEN) {
            return Err(Error::new(self.cursor.at, format!("there are no pointers to '{pointee}'; write 'ptr'")));
        }
        self.cursor.advance(1);
        self.note(Feature::TypedPointers, true);
        self.pointee = Some(pointee);
        Ok(if self.as_written { typed_pointer(pointee, address_space) } else { Type::pointer(address_space) })
    }

    /// `addrspace(N)`, if it is next.
    pub(super) fn address_space(&mut self) -> Result<Option<u32>> {
        if !self.cursor.eat_word("addrspace") {
            return Ok(None);
        }
        self.in_parentheses(|parser| {
            let (at, layout) = (parser.cursor.at, &parser.module.data_layout);
            Ok(Some(match parser.cursor.eat_string().as_deref() {
                None => parser.number_up_to(Type::MAX_ADDRESS_SPACE.into())? as u32,
                Some(b"A") => layout.alloca_address_space,
                Some(b"G") => layout.globals_address_space,
                Some(b"P") => layout.program_address_space,
                Some(_) => return Err(Error::new(at, "a symbolic address space is \"A\", \"G\" or \"P\"")),
            }))
        })
    }

    fn type_without_suffix(&mut self) -> Result<Type> {
        let at = self.cursor.at;
        match self.cursor.peek() {
            b'%' => return self.named_type(),
            b'[' | b'<' | b'{' => return self.nested(Self::bracketed_type),
            b'\\' => return self.up_reference(),
            b'i' => {
                let ends_word = |end: usize| !is_name_byte(self.cursor.byte(end)) || self.cursor.byte(end) == b'-';
                if let Some((bits, end)) = self.cursor.digits(at + 1).filter(|&(_, end)| ends_word(end)) {
                    if !(1..=Type::MAX_INT_BITS.into()).contains(&bits) {
                        return Err(Error::new(at, format!("an integer type has 1 to {} bits", Type::MAX_INT_BITS)));
                    }
                    self.cursor.move_to(end);
                    return Ok(Type::int(bits as u32));
                }
            }
            _ => {}
        }
        let word = self.cursor.word();
        let ty = match word {
            b"ptr" => {
                self.cursor.advance(word.len());
                self.note(Feature::TypedPointers, false);
                return Ok(Type::pointer(self.address_space()?.unwrap_or(0)));
            }
            b"target" => {
                self.cursor.advance(word.len());
                return self.nested(|parser| parser.in_parentheses(Self::target_type));
            }
            b"void" => Type::VOID,
            b"label" => Type::LABEL,
            b"metadata" => Type::METADATA,
            b"token" => Type::TOKEN,
            b"x86_amx" => Type::X86_AMX,
            b"x86_mmx" if self.as_written => written_mmx(),
            b"x86_mmx" => Type::vector(Type::I64, 1),
            _ => Type::float(FloatKind::from_name(word).ok_or_else(|| self.expected("a type"))?),
        };
        self.cursor.advance(word.len());
        Ok(ty)
    }

    fn bracketed_type(&mut self) -> Result<Type> {
        if let Some(body) = self.struct_body()? {
            return Ok(Type::structure(body));
        }
        let is_vector = self.cursor.peek() == b'<';
        self.cursor.advance(1);
        let scalable = is_vector && self.cursor.eat_word("vscale");
        if scalable {
            self.expect_word("x")?;
        }
        let length_at = self.cursor.at;
        let length = self.number_up_to(if is_vector { u32::MAX.into() } else { u64::MAX })?;
        self.expect_word("x")?;
        if !is_vector {
            let element = self.member_type("an array", Type::is_valid_array_element)?;
            self.expect(b']')?;
            self.pointee = None;
            return Ok(self.sequence(element, length, Sequence::Array));
        }
        let element_at = self.cursor.at;
        let element = self.unrecorded_type()?;
        self.expect(b'>')?;
        // Typed pointers as written, and named types that are not resolved yet, are target types too.
        if !element.is_valid_lane() {
            return Err(Error::new(element_at, format!("a vector cannot hold '{element}'")));
        }
        if length == 0 {
            return Err(Error::new(length_at, "a vector has at least one element"));
        }
        Ok(self.sequence(element, length, if scalable { Sequence::ScalableVector } else { Sequence::Vector }))
    }

    fn sequence(&mut self, element: Type, length: u64, kind: Sequence) -> Type {
        *self.scratch.sequences.entry((element, length, kind)).or_insert_with(|| match kind {
            Sequence::Array => Type::array(element, length),
            Sequence::Vector => Type::vector(element, length as u32),
            Sequence::ScalableVector => Type::scalable_vector(element, length as u32),
        })
    }

    fn member_type(&mut self, container: &str, is_valid: fn(Type) -> bool) -> Result<Type> {
        let at = self.cursor.at;
        let ty = self.unrecorded_type()?;
        if !is_valid(ty) {
            return Err(Error::new(at, format!("{container} cannot hold '{ty}'")));
        }
        Ok(ty)
    }

    /// `{ ... }` or `<{ ... }>`, if either is next.
    pub(super) fn struct_body(&mut self) -> Result<Option<StructType>> {
        let mut ahead = self.cursor;
        let packed = ahead.eat(b'<');
        if !ahead.eat(b'{') {
            return Ok(None);
        }
        self.cursor = ahead;
        let mut fields = Vec::new();
        self.list(b'}', |parser| parser.member_type("a struct", Type::is_valid_field).map(|field| fields.push(field)))?;
        if packed {
            self.expect(b'>')?;
        }
        self.pointee = None;
        Ok(Some(StructType { name: None, numbered: false, packed, opaque: false, fields: fields.into() }))
    }

    fn function_type(&mut self, result: Type) -> Result<Type> {
        self.check_result_type(result, self.cursor.at)?;
        self.cursor.advance(1);
        let first = self.scratch.types.len();
        let variadic = self.parameter_list(|parser| {
            let at = parser.cursor.at;
            let ty = parser.unrecorded_type()?;
            parser.check_parameter_type(ty, at)?;
            parser.scratch.types.push(ty);
            if parser.cursor.peek().is_ascii_lowercase() {
                parser.trailing_attributes(None)?;
            }
            Ok(())
        })?;
        let ty = Type::function(result, &self.scratch.types[first..], variadic);
        self.scratch.types.truncate(first);
        self.pointee = None;
        self.skip_ancient_result_attribute();
        Ok(ty)
    }

    /// Parameters up to and with the `)`. Tells whether they end with `...`.
    #[inline]
    pub(super) fn parameter_list(&mut self, mut parameter: impl FnMut(&mut Self) -> Result<()>) -> Result<bool> {
        let mut variadic = false;
        self.list(b')', |parser| match parser.cursor.peek() {
            _ if variadic => Err(parser.expected("')' after '...'")),
            b'.' => parser.expect_word("...").map(|()| variadic = true),
            _ => parameter(parser),
        })?;
        Ok(variadic)
    }

    pub(super) fn check_result_type(&self, ty: Type, at: usize) -> Result<()> {
        if ty.is_function() || matches!(ty, Type::LABEL | Type::METADATA) {
            return Err(Error::new(at, format!("a function cannot return '{ty}'")));
        }
        Ok(())
    }

    pub(super) fn check_parameter_type(&self, ty: Type, at: usize) -> Result<()> {
        if ty.is_function() || ty == Type::VOID {
            return Err(Error::new(at, format!("a parameter cannot have type '{ty}'")));
        }
        Ok(())
    }

    fn target_type(&mut self) -> Result<Type> {
        let at = self.cursor.at;
        let name = self.string_symbol()?;
        let (mut types, mut integers) = (Vec::new(), Vec::new());
        while self.cursor.eat(b',') {
            if self.cursor.peek().is_ascii_digit() || !integers.is_empty() {
                integers.push(self.number_u32()?);
            } else {
                types.push(self.unrecorded_type()?);
            }
        }
        let counts = match name.as_bytes() {
            [0, ..] => return Err(Error::new(at, "the name of a target type cannot start with a NUL byte")),
            b"aarch64.svcount" => Some((0, 0)),
            b"riscv.vector.tuple" => Some((1, 1)),
            b"amdgcn.named.barrier" => Some((0, 1)),
            _ => None,
        };
        if let Some((type_count, integer_count)) = counts.filter(|&counts| counts != (types.len(), integers.len())) {
            return Err(Error::new(at, format!("'{name}' takes {type_count} types and {integer_count} integers")));
        }
        self.pointee = None;
        Ok(Type::target(TargetType { name, types: types.into(), integers: integers.into() }))
    }

    /// What the last type pointed to, in the dialects that leave a type to be told from a pointer.
    pub(super) fn implied_type(&self) -> Result<Type> {
        let known = self.pointee.filter(|&pointee| placeholder_index(pointee).is_none());
        known.ok_or_else(|| self.expected_byte(b','))
    }
}

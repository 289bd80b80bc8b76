//! Constants other than numbers and expressions.

use irkit_ir::{Constant, GlobalId, Symbol, Type, TypeKind, Value};

use super::Parser;
use crate::error::{Error, Result};
use crate::scan::Name;

/// The label under which a body registers a block for `blockaddress`. No name holds a NUL byte.
pub fn block_label(name: &Name) -> Symbol {
    match name {
        Name::Text(text) => Symbol::new(text),
        Name::Number(number) => Symbol::new(format!("\0{number}")),
    }
}

impl Parser<'_, '_> {
    pub(super) fn typed_constant(&mut self) -> Result<Value> {
        let ty = self.ty()?;
        self.constant(ty)
    }

    /// A typed constant that is no operand and no initializer, so that nothing else tells its written type.
    pub(super) fn loose_constant(&mut self) -> Result<Value> {
        let value = self.typed_constant()?;
        if let (Some(spelling), Some(mention)) = (&mut self.scratch.spelling, self.scratch.mentions.pop()) {
            spelling.loose_constants.entry(value).or_insert(mention.ty);
        }
        Ok(value)
    }

    #[inline]
    pub(super) fn constant(&mut self, ty: Type) -> Result<Value> {
        if self.preserving {
            return self.recorded_constant(ty);
        }
        if let Some((number, end)) = self.cursor.few_digits(self.cursor.at)
            && let Some(value) = Value::small_int(ty, number.into())
            && !matches!(self.cursor.byte(end), b'.' | b'x')
        {
            self.cursor.move_to(end);
            return Ok(value);
        }
        self.unrecorded_constant(ty)
    }

    /// Ties a constant to the type that was written before it, and keeps the types inside it apart.
    #[cold]
    fn recorded_constant(&mut self, ty: Type) -> Result<Value> {
        let outer = self.scratch.mentions.len();
        let value = self.unrecorded_constant(ty)?;
        self.scratch.mentions.truncate(outer);
        if let Some(mention) = self.scratch.mentions.last_mut() {
            mention.constant.get_or_insert(value);
        }
        Ok(value)
    }

    fn unrecorded_constant(&mut self, ty: Type) -> Result<Value> {
        match self.cursor.peek() {
            b'0'..=b'9' | b'-' | b'+' => self.numeric_literal(ty),
            b'@' => self.global_address(ty),
            b'n' if ty == Type::PTR && self.cursor.eat_word("null") => Ok(Value::NULL),
            _ => self.uncommon_constant(ty),
        }
    }

    #[inline]
    pub(super) fn find_global(&self, name: &Name) -> Option<GlobalId> {
        match name {
            Name::Text(text) => self.module.find(text),
            Name::Number(number) => self.tables.numbered_globals.get(*number),
        }
    }

    pub(super) fn global(&mut self) -> Result<GlobalId> {
        let at = self.cursor.at;
        let name = self.name(b'@')?;
        self.find_global(&name).ok_or_else(|| Error::new(at, format!("'@{name}' is not defined or declared")))
    }

    pub(super) fn global_address(&mut self, ty: Type) -> Result<Value> {
        if !self.tables.globals_are_declared {
            self.name(b'@')?;
            return Ok(self.module.constants.poison(ty));
        }
        let at = self.cursor.at;
        let id = self.global()?;
        match self.module[id].pointer_type() {
            actual if actual == ty => Ok(self.module.constants.global(id, ty)),
            actual => Err(self.type_mismatch(at, "this global", actual, ty)),
        }
    }

    fn uncommon_constant(&mut self, ty: Type) -> Result<Value> {
        let (at, constants) = (self.cursor.at, &*self.module.constants);
        if ty.is_function() || matches!(ty, Type::LABEL | Type::METADATA | Type::VOID) {
            return Err(Error::new(at, format!("no constant has type '{ty}'")));
        }
        let word = self.cursor.word();
        let value = match word {
            b"true" => Value::TRUE,
            b"false" => Value::FALSE,
            b"undef" => constants.undef(ty),
            b"poison" => constants.poison(ty),
            b"zeroinitializer" if has_zero(ty) => constants.zero(ty),
            b"null" if ty.is_pointer() => constants.zero(ty),
            b"none" if ty == Type::TOKEN => constants.zero(ty),
            [b'u' | b's', b'0', b'x', ..] => return self.uncommon_literal(ty),
            _ => {
                let value = self.nested(|parser| parser.compound_constant(word, ty))?;
                return self.check_constant(value, ty, at);
            }
        };
        self.cursor.advance(word.len());
        self.check_constant(value, ty, at)
    }

    fn check_constant(&self, value: Value, ty: Type, at: usize) -> Result<Value> {
        match self.module.constants.type_of(value) {
            actual if actual == ty => Ok(value),
            actual => Err(self.type_mismatch(at, "this constant", actual, ty)),
        }
    }

    fn compound_constant(&mut self, word: &[u8], ty: Type) -> Result<Value> {
        let constants = &*self.module.constants;
        let keyword = |parser: &mut Self| parser.cursor.advance(word.len());
        match word {
            b"" if matches!(self.cursor.peek(), b'[' | b'{' | b'<') => self.aggregate(ty),
            b"c" => {
                keyword(self);
                Ok(constants.bytes(self.string()?))
            }
            b"splat" if ty.is_vector() => {
                keyword(self);
                let element = self.in_parentheses(Self::typed_constant)?;
                Ok(constants.splat(ty.with_scalar(constants.type_of(element)), element))
            }
            b"blockaddress" | b"dso_local_equivalent" | b"no_cfi" if !self.tables.globals_are_declared => {
                keyword(self);
                if self.cursor.eat(b'(') {
                    self.list(b')', |parser| parser.name(parser.cursor.peek()).map(drop))?;
                } else {
                    self.name(b'@')?;
                }
                Ok(constants.poison(ty))
            }
            b"blockaddress" => {
                keyword(self);
                self.in_parentheses(Self::block_address)
            }
            b"dso_local_equivalent" | b"no_cfi" => {
                keyword(self);
                let at = self.cursor.at;
                let global = self.global()?;
                let ty = self.module[global].pointer_type();
                match word {
                    b"no_cfi" => Ok(constants.add(Constant::NoCfi { global, ty })),
                    _ if self.module[global].value_type.is_function() => {
                        Ok(constants.add(Constant::DsoLocalEquivalent { global, ty }))
                    }
                    _ => Err(Error::new(at, "'dso_local_equivalent' takes a function, or an alias or ifunc of one")),
                }
            }
            b"ptrauth" => {
                keyword(self);
                self.in_parentheses(Self::signed_pointer)
            }
            _ => self.expression()?.ok_or_else(|| self.expected(&format!("a value of type '{ty}'"))),
        }
    }

    fn aggregate(&mut self, ty: Type) -> Result<Value> {
        let at = self.cursor.at;
        let (open, close): (&[u8], &[u8]) = match ty.kind() {
            TypeKind::Array { .. } => (b"[", b"]"),
            TypeKind::Vector { scalable: false, .. } => (b"<", b">"),
            TypeKind::Struct(body) if body.packed => (b"<{", b"}>"),
            TypeKind::Struct(body) if !body.opaque => (b"{", b"}"),
            _ => return Err(self.expected(&format!("a value of type '{ty}'"))),
        };
        open.iter().try_for_each(|&bracket| self.expect(bracket))?;
        if let Some(numbers) = self.plain_numbers(ty) {
            return Ok(self.module.constants.numbers(numbers));
        }
        let first = self.scratch.operands.len();
        self.list(close[0], |parser| {
            let (at, index) = (parser.cursor.at, parser.scratch.operands.len() - first);
            let actual = parser.ty()?;
            if let Some(member) = ty.member(index as u64).filter(|&member| member != actual) {
                return Err(parser.type_mismatch(at, "this element", actual, member));
            }
            parser.constant(actual).map(|element| parser.scratch.operands.push(element))
        })?;
        close[1..].iter().try_for_each(|&bracket| self.expect(bracket))?;
        let (elements, wanted) = (&self.scratch.operands[first..], ty.member_count().unwrap_or(0));
        if elements.len() as u64 != wanted {
            return Err(Error::new(
                at,
                format!("'{ty}' has {wanted} elements, but this constant has {}", elements.len()),
            ));
        }
        // LLVM reads `[]` as poison.
        let constants = &self.module.constants;
        let value = if ty.is_array() && wanted == 0 { constants.poison(ty) } else { constants.aggregate(ty, elements) };
        self.scratch.operands.truncate(first);
        Ok(value)
    }

    fn block_address(&mut self) -> Result<Value> {
        let at = self.cursor.at;
        let function = self.global()?;
        if !self.module[function].as_function().is_some_and(|function| function.defined) {
            return Err(Error::new(at, "'blockaddress' takes a function that has a body"));
        }
        self.expect(b',')?;
        let (label, ty) = (block_label(&self.name(b'%')?), self.module[function].pointer_type());
        Ok(self.module.constants.add(Constant::BlockAddress { function, label, ty }))
    }

    fn signed_pointer(&mut self) -> Result<Value> {
        let constants = &*self.module.constants;
        let is_pointer = |value: Value| constants.type_of(value).is_pointer();
        let is_number = |value: Value, ty: Type| constants.type_of(value) == ty && constants.as_i64(value).is_some();
        let mut operands = [Value::NULL, Value::NULL, constants.int(Type::I64, 0), Value::NULL, Value::NULL];
        for (index, operand) in operands.iter_mut().enumerate() {
            if index > 0 && !self.cursor.eat(b',') {
                if index == 1 {
                    return Err(self.expected_byte(b','));
                }
                break;
            }
            let at = self.cursor.at;
            *operand = self.typed_constant()?;
            let (fits, wanted) = match index {
                1 => (is_number(*operand, Type::I32), "a number of type 'i32'"),
                2 => (is_number(*operand, Type::I64), "a number of type 'i64'"),
                _ => (is_pointer(*operand), "a pointer"),
            };
            if !fits {
                return Err(Error::new(at, format!("this operand of 'ptrauth' must be {wanted}")));
            }
        }
        Ok(constants.add(Constant::PtrAuth { ty: constants.type_of(operands[0]), operands: operands.into() }))
    }
}

/// Of the target types, only those of some targets have a zero.
fn has_zero(ty: Type) -> bool {
    let TypeKind::Target(target) = ty.kind() else { return true };
    match target.name.as_bytes() {
        b"spirv.Image" | b"spirv.SignedImage" => false,
        name => name.starts_with(b"spirv.") || matches!(name, b"aarch64.svcount" | b"riscv.vector.tuple"),
    }
}

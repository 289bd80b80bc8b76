//! Syntax that ended with release 2, each piece read as what replaced it.

use irkit_ir::{AttrKind, AttrSet, CallSiteData, CastOp, GlobalId, Op, StructType, Symbol, Type, Value};

use super::Parser;
use super::body::Parsed;
use crate::Feature;
use crate::error::{Error, Result};
use crate::lexer::Lexer;

impl Parser<'_, '_> {
    /// A text with opaque pointers is not from release 2, so there the old syntax is a mistake.
    pub(super) fn may_be_ancient(&self) -> bool {
        !self.scratch.findings.dialect.saw_replacement(Feature::TypedPointers)
    }

    /// Like [`may_be_ancient`](Self::may_be_ancient), for before the whole top level has been seen.
    #[cold]
    pub(super) fn has_no_opaque_pointers(&self) -> bool {
        let (text, mut tokens) = (self.cursor.text, Lexer::new(self.cursor.text));
        *self.tables.has_no_opaque_pointers.get_or_init(|| !tokens.any(|token| text[token.range] == *b"ptr"))
    }

    /// Whether the `sext` or `zext` that is next is an attribute, and not the start of a cast.
    pub(super) fn is_ancient_extension(&mut self) -> bool {
        let mut ahead = self.cursor;
        ahead.advance("sext".len());
        let starts_line = self.cursor.text[..self.cursor.at].iter().rev().find(|&&byte| !matches!(byte, b' ' | b'\t'))
            == Some(&b'\n');
        let is_cast = starts_line || ahead.peek() == b'(' || ahead.sees("nneg");
        !is_cast && self.has_no_opaque_pointers()
    }

    /// In `i8 (i8) signext*`, which the call or declaration repeats.
    pub(super) fn skip_ancient_result_attribute(&mut self) {
        let mut ahead = self.cursor;
        if ["signext", "zeroext", "inreg"].iter().any(|word| ahead.eat_word(word)) && ahead.peek() == b'*' {
            self.cursor = ahead;
            self.note(Feature::Ancient, true);
        }
    }

    /// The attributes that could follow an argument's value, or a parameter in a function type.
    #[cold]
    pub(super) fn trailing_attributes(&mut self, pointee: Option<Type>) -> Result<AttrSet> {
        if !self.has_no_opaque_pointers() {
            return Ok(AttrSet::EMPTY);
        }
        self.note(Feature::Ancient, true);
        self.pointee = pointee.or(Some(Type::I8));
        self.value_attributes()
    }

    /// An exception arrived in an ordinary block, and a function named no personality.
    pub(super) fn note_bare_invokes(&mut self, function: GlobalId) {
        let ops = || self.body.all_insts().map(|inst| self.body[inst].op);
        let has_no_personality = || self.module.function(function).personality.is_none() && !ops().any(Op::is_pad);
        if self.may_be_ancient() && ops().any(|op| matches!(op, Op::Invoke(_))) && has_no_personality() {
            self.note(Feature::Ancient, true);
        }
    }

    pub(super) fn ancient_instruction(&mut self, word: &[u8]) -> Result<Option<Parsed>> {
        let parsed = match word {
            _ if !self.may_be_ancient() => return Ok(None),
            b"volatile" => {
                self.note(Feature::VolatilePrefix, true);
                if self.cursor.eat_word("load") {
                    return self.load(true).map(Some);
                }
                self.expect_word("store")?;
                return self.store(true).map(Some);
            }
            b"malloc" => self.malloc()?,
            b"free" => {
                self.typed_operand()?;
                let pointer = self.scratch.operands[0];
                self.library_call("free", Type::VOID, &[pointer])
            }
            b"unwind" => self.unwind(),
            _ => return Ok(None),
        };
        // What these became was not written with any type.
        self.scratch.mentions.clear();
        self.note(Feature::Ancient, true);
        Ok(Some(parsed))
    }

    fn library_call(&mut self, name: &str, result: Type, arguments: &[Value]) -> Parsed {
        let types: Vec<Type> = arguments.iter().map(|&argument| self.body.type_of(argument)).collect();
        let function_type = Type::function(result, &types, false);
        self.scratch.operands.clear();
        self.scratch.operands.push(self.module.constants.external(name, function_type));
        self.scratch.operands.extend(arguments);
        Parsed::new(Op::Call(CallSiteData::new(function_type).intern()), result)
    }

    /// `malloc type [, i32 count] [, align N]`
    fn malloc(&mut self) -> Result<Parsed> {
        let ty = self.result_type()?;
        let size_type = Type::int(self.module.data_layout.pointer_bits(0));
        let mut count = self.module.constants.int(Type::I32, 1);
        if self.optional_alignment()?.is_none() && self.eat_list_comma() {
            self.typed_operand()?;
            count = self.scratch.operands[0];
            self.optional_alignment()?;
        }
        // The count is unsigned, and the size is left to the data layout that the module is compiled for.
        if self.body.type_of(count).int_bits() < size_type.int_bits() {
            count = self.emit(Op::Cast(CastOp::ZExt), size_type, &[count]);
        }
        let end = self.emit(Op::GetElementPtr(ty), Type::PTR, &[Value::NULL, count]);
        let size = self.emit(Op::Cast(CastOp::PtrToInt), size_type, &[end]);
        Ok(self.library_call("malloc", Type::PTR, &[size]))
    }

    /// `unwind` went on with the exception in flight. A preserving read keeps it as a `resume` of nothing.
    fn unwind(&mut self) -> Parsed {
        if self.preserving {
            return Parsed::new(Op::Resume, Type::VOID);
        }
        let call = |parser: &mut Self, name, result, arguments: &[Value]| {
            let call = parser.library_call(name, result, arguments);
            let operands = std::mem::take(&mut parser.scratch.operands);
            parser.emit(call.op, call.ty, &operands)
        };
        let exception = call(self, "llvm.eh.exception", Type::PTR, &[]);
        call(self, "llvm.eh.resume", Type::VOID, &[exception, self.module.constants.int(Type::I32, 0)]);
        Parsed::new(Op::Unreachable, Type::VOID)
    }

    /// The rest of `ret i32 %a, i8 %b`, which returns an aggregate, if that is what a `ret` of this type starts.
    pub(super) fn returned_members(&mut self, first: Type) -> Result<()> {
        let Some(function) = self.scratch.body.function.filter(|_| self.may_be_ancient()) else { return Ok(()) };
        let result = self.module[function].signature().result;
        let has_all = self.cursor.peek() == b',' || result.member_count() == Some(1);
        if !result.is_aggregate() || result.member(0) != Some(first) || !has_all {
            return Ok(());
        }
        self.note(Feature::Ancient, true);
        while self.eat_list_comma() {
            self.typed_operand()?;
        }
        let mut whole = self.module.constants.undef(result);
        for (index, member) in (0..).zip(std::mem::take(&mut self.scratch.operands)) {
            whole = self.emit(Op::InsertValue, result, &[whole, member, self.module.constants.int(Type::I32, index)]);
        }
        self.scratch.operands.push(whole);
        self.scratch.mentions.clear();
        Ok(())
    }

    /// The attributes of a result could stand after the parameters.
    #[inline]
    pub(super) fn move_result_attributes(&mut self, function: &mut AttrSet, result: &mut AttrSet) {
        if function.is_empty() || !self.may_be_ancient() {
            return;
        }
        for kind in [AttrKind::ZeroExt, AttrKind::SignExt, AttrKind::InReg] {
            if function.has(kind) {
                (*function, *result) = (function.without(kind), result.union(AttrSet::of(&[kind])));
                self.note(Feature::Ancient, true);
            }
        }
    }

    /// `\2`, the type two levels further out. It only ever leads through a pointer, so a type without a size stands in
    /// for it, and whatever would depend on its layout is refused.
    pub(super) fn up_reference(&mut self) -> Result<Type> {
        if !self.may_be_ancient() || !self.cursor.peek_second().is_ascii_digit() {
            return Err(self.expected("a type"));
        }
        let at = self.cursor.at;
        self.cursor.advance(1);
        self.number()?;
        if self.nesting == 0 && self.cursor.peek() != b'*' {
            return Err(Error::new(at, "this up-reference leads out of its type"));
        }
        self.note(Feature::Ancient, true);
        let name = Some(Symbol::new("up.reference"));
        Ok(Type::structure(StructType { name, numbered: false, packed: false, opaque: true, fields: [].into() }))
    }
}

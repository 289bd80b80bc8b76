//! The parser: recursive descent over bytes.
//!
//! [`module`] reads all but the bodies and leaves [`Tables`] of what names mean. From then on a [`Parser`] needs only
//! `&Module`, `&Tables` and a [`Scratch`] of its own, so any number of them can read bodies at once.
//!
//! Every parser takes every dialect. Old syntax is recognized where it stands, off the paths that today's takes, and is
//! noted in the scratch's [`Findings`].

mod ancient;
mod attributes;
pub mod body;
mod call;
mod constants;
mod debug_nodes;
mod expressions;
mod globals;
mod instructions;
mod literals;
mod locals;
mod memory;
mod metadata;
pub mod module;
mod named_types;
mod names;
pub mod outline;
mod plain_calls;
mod plain_lines;
mod types;
mod use_lists;
mod window;

use std::borrow::Cow;
use std::sync::OnceLock;

use irkit_ir::{Align, AttrSet, Body, ComdatId, GlobalId, Module, NodeId, Symbol, Type, Value};
use rustc_hash::FxHashMap;

use self::names::{NameTable, Numbered};
use crate::error::{Error, Result, printable};
use crate::lexer::Lexer;
use crate::scan::{Cursor, Name};
use crate::spelling::{Mention, Spelling};
use crate::{Feature, Findings, Options};

/// How deeply types, constants and metadata may nest in the text.
const MAX_NESTING: u32 = 256;

/// What the top level's names mean.
#[derive(Default)]
pub struct Tables<'a> {
    pub options: Options,
    structural_types: bool,
    types: FxHashMap<Name<'a>, named_types::NamedType>,
    numbered_globals: Numbered<GlobalId>,
    /// Until this is set, the name of an unknown global stands for poison.
    globals_are_declared: bool,
    comdats: FxHashMap<Cow<'a, [u8]>, ComdatId>,
    attribute_groups: Numbered<AttrSet>,
    /// `None` for a node of debug information that is being dropped.
    nodes: Numbered<Option<NodeId>>,
    /// The blocks of each function that some `blockaddress` names, and where it does.
    addressed_blocks: FxHashMap<GlobalId, Vec<(Name<'a>, usize)>>,
    /// Whether loads and `getelementptr`s state their type, if the text has any.
    has_explicit_types: OnceLock<Option<bool>>,
    has_no_opaque_pointers: OnceLock<bool>,
}

/// One thread's buffers and caches for reading one text.
#[derive(Default)]
pub struct Scratch<'a> {
    pub(crate) findings: Findings,
    /// Filled only by a preserving read.
    pub(crate) spelling: Option<Spelling>,
    /// The written types of what is being parsed, in a preserving read.
    mentions: Vec<Mention>,
    /// The operands of the current instruction, and above them those of the constants being parsed.
    operands: Vec<Value>,
    types: Vec<Type>,
    symbols: FxHashMap<&'a [u8], Symbol>,
    sequences: FxHashMap<(Type, u64, types::Sequence), Type>,
    locals: NameTable<'a, locals::Local>,
    recent_types: plain_lines::RecentTypes,
    result_name: Option<Name<'a>>,
    body: body::BodyState,
    attributes: attributes::AttributeCache<'a>,
    calls: call::CallCache,
    metadata: metadata::MetadataCache,
}

impl Scratch<'_> {
    pub(crate) fn with_findings(findings: Findings) -> Self {
        Self { findings, ..Self::default() }
    }

    pub(crate) fn body_state(&mut self) -> &mut body::BodyState {
        &mut self.body
    }

    /// The intrinsics that were called without a declaration, with their types.
    pub(crate) fn take_undeclared(&mut self) -> impl Iterator<Item = (Symbol, Type)> + use<> {
        std::mem::take(&mut self.calls.undeclared).into_keys()
    }
}

pub struct Parser<'a, 'm> {
    cursor: Cursor<'a>,
    module: &'m Module,
    tables: &'m Tables<'a>,
    scratch: &'m mut Scratch<'a>,
    /// Stays empty at the top level.
    body: &'m mut Body,
    /// What the last type points to, if it was a typed pointer or a vector of them.
    pointee: Option<Type>,
    /// Types are being parsed as written, with their typed pointers.
    as_written: bool,
    preserving: bool,
    nesting: u32,
}

impl<'a, 'm> Parser<'a, 'm> {
    pub fn new(
        cursor: Cursor<'a>,
        module: &'m Module,
        tables: &'m Tables<'a>,
        scratch: &'m mut Scratch<'a>,
        body: &'m mut Body,
    ) -> Self {
        let preserving = scratch.spelling.is_some();
        scratch.operands.clear();
        scratch.types.clear();
        scratch.mentions.clear();
        Self { cursor, module, tables, scratch, body, pointee: None, as_written: false, preserving, nesting: 0 }
    }

    #[inline(always)]
    fn note(&mut self, feature: Feature, is_old: bool) {
        self.scratch.findings.dialect.note(feature, is_old);
    }

    /// An error at the next token, which it quotes.
    #[cold]
    fn expected(&self, what: &str) -> Error {
        let Cursor { text, at } = self.cursor;
        let found = match Lexer::starting_at(text, at).next() {
            Some(token) => format!("'{}'", printable(&text[at..token.range.end.min(at + 40)])),
            None => "the end of the file".into(),
        };
        Error::new(at, format!("expected {what}, found {found}"))
    }

    #[cold]
    fn type_mismatch(&self, at: usize, what: &str, actual: Type, wanted: Type) -> Error {
        let error = Error::new(at, format!("{what} has type '{actual}', but '{wanted}' is expected here"));
        error.marked_type_mismatch(self.may_be_ancient())
    }

    #[inline(always)]
    fn expect(&mut self, byte: u8) -> Result<()> {
        if self.cursor.eat(byte) { Ok(()) } else { Err(self.expected_byte(byte)) }
    }

    #[cold]
    fn expected_byte(&self, byte: u8) -> Error {
        self.expected(&format!("'{}'", char::from(byte)))
    }

    #[inline(always)]
    fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.cursor.eat_word(word) { Ok(()) } else { Err(self.expected_word(word)) }
    }

    #[cold]
    fn expected_word(&self, word: &str) -> Error {
        self.expected(&format!("'{word}'"))
    }

    /// One of the words that `meaning` knows.
    #[inline(always)]
    fn keyword<T>(&mut self, what: &str, meaning: impl FnOnce(&'a [u8]) -> Option<T>) -> Result<T> {
        self.cursor.eat_known(meaning).ok_or_else(|| self.expected(what))
    }

    /// Consumes `, word` if it is next.
    #[inline(always)]
    fn eat_comma_and(&mut self, word: &str) -> bool {
        let mut ahead = self.cursor;
        let found = ahead.eat(b',') && ahead.eat_word(word);
        if found {
            self.cursor = ahead;
        }
        found
    }

    /// Consumes a comma, unless it starts the attachments.
    #[inline(always)]
    fn eat_list_comma(&mut self) -> bool {
        let mut ahead = self.cursor;
        let found = ahead.eat(b',') && ahead.peek() != b'!';
        if found {
            self.cursor = ahead;
        }
        found
    }

    #[inline(always)]
    fn number(&mut self) -> Result<u64> {
        self.cursor.eat_number().map_or_else(|| self.hexadecimal_number(), Ok)
    }

    #[cold]
    fn hexadecimal_number(&mut self) -> Result<u64> {
        let value = |word: &[u8]| literals::integer(word.starts_with(b"u0x").then_some(word)?, 128)?.to_u64();
        self.keyword("an unsigned number of at most 64 bits", value)
    }

    fn number_up_to(&mut self, limit: u64) -> Result<u64> {
        let at = self.cursor.at;
        let number = self.number()?;
        if number > limit { Err(Error::new(at, format!("this number may be at most {limit}"))) } else { Ok(number) }
    }

    fn number_u32(&mut self) -> Result<u32> {
        Ok(self.number_up_to(u32::MAX.into())? as u32)
    }

    fn signed_number(&mut self) -> Result<i64> {
        if self.cursor.eat(b'-') {
            return Ok(self.number_up_to(1 << 63)?.wrapping_neg() as i64);
        }
        Ok(self.number_up_to(i64::MAX as u64)? as i64)
    }

    /// The number after `align`. Zero, which old releases took, stands for none.
    #[inline(always)]
    fn alignment(&mut self) -> Result<Option<Align>> {
        let at = self.cursor.at;
        let bytes = self.number()?;
        match Align::new(bytes) {
            None if bytes != 0 || self.scratch.findings.dialect.saw_replacement(Feature::TypedPointers) => {
                Err(bad_alignment(at))
            }
            align => Ok(align),
        }
    }

    fn string(&mut self) -> Result<Cow<'a, [u8]>> {
        self.cursor.eat_string().ok_or_else(|| self.expected("a string"))
    }

    fn string_symbol(&mut self) -> Result<Symbol> {
        self.string().map(Symbol::new)
    }

    /// Interns a word that is likely to come again, sparing the interner's lock.
    fn cached_symbol(&mut self, text: Cow<'a, [u8]>) -> Symbol {
        match text {
            Cow::Borrowed(text) => *self.scratch.symbols.entry(text).or_insert_with(|| Symbol::new(text)),
            Cow::Owned(text) => Symbol::new(text),
        }
    }

    #[inline]
    fn name(&mut self, sigil: u8) -> Result<Name<'a>> {
        let at = self.cursor.at;
        match (self.cursor.peek() == sigil).then(|| self.cursor.eat_name()).flatten() {
            Some(Name::Text(Cow::Owned(text))) if text.contains(&0) => {
                Err(Error::new(at, "a name cannot hold a NUL byte"))
            }
            Some(name) => Ok(name),
            None => Err(self.expected(&format!("a name after '{}'", char::from(sigil)))),
        }
    }

    /// Items between commas, up to and with the closing bracket.
    #[inline]
    fn list(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        if self.cursor.eat(close) {
            return Ok(());
        }
        loop {
            item(self)?;
            if !self.cursor.eat(b',') {
                return self.expect(close);
            }
        }
    }

    fn in_parentheses<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect(b'(')?;
        let result = inside(self)?;
        self.expect(b')')?;
        Ok(result)
    }

    /// Every recursion of the parser goes through here.
    fn nested<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting == MAX_NESTING {
            return Err(too_deep(self.cursor.at));
        }
        self.nesting += 1;
        let result = inside(self);
        self.nesting -= 1;
        result
    }
}

#[cold]
fn too_deep(at: usize) -> Error {
    Error::new(at, format!("types, constants and metadata may nest at most {MAX_NESTING} levels deep"))
}

#[cold]
fn bad_alignment(at: usize) -> Error {
    Error::new(at, format!("an alignment is a power of two, at most {}", Align::MAX.bytes()))
}

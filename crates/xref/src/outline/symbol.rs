//! What an outline is made of. Positions are byte offsets, and names stay in the text.

use std::borrow::Cow;
use std::ops::Range;

use irkit_text::lexer::unescape;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(range: Range<usize>) -> Span {
        Span { start: range.start as u32, end: range.end as u32 }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// A function, variable or alias.
    Global,
    Type,
    /// A parameter or the result of an instruction.
    Value,
    Label,
    Metadata,
    Attributes,
    Comdat,
}

impl Kind {
    pub fn sigil(self) -> u8 {
        match self {
            Kind::Global => b'@',
            Kind::Type | Kind::Value | Kind::Label => b'%',
            Kind::Metadata => b'!',
            Kind::Attributes => b'#',
            Kind::Comdat => b'$',
        }
    }

    /// Whether the name means something only within one function.
    pub fn is_local(self) -> bool {
        matches!(self, Kind::Value | Kind::Label)
    }

    /// One kind for all whose names can clash.
    pub fn namespace(self) -> Kind {
        if self.is_local() { Kind::Value } else { self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Definition,
    /// `declare`, or an `external` variable.
    Declaration,
    Use,
    /// What a `call`, `invoke` or `callbr` calls.
    Callee,
    /// The label in `blockaddress(@f, %label)`. It belongs to the function that the symbol before it names.
    BlockAddress,
}

/// One occurrence of a name in code. The span has the sigil, but not a label's colon.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Symbol {
    pub span: Span,
    pub kind: Kind,
    pub role: Role,
}

impl Symbol {
    pub fn has_sigil(self) -> bool {
        (self.kind, self.role) != (Kind::Label, Role::Definition)
    }

    /// Whether this defines or declares its name.
    pub fn introduces(self) -> bool {
        matches!(self.role, Role::Definition | Role::Declaration)
    }

    /// The name as it is written, without its sigil.
    pub fn spelling(self) -> Range<usize> {
        self.span.start as usize + usize::from(self.has_sigil())..self.span.end as usize
    }

    /// The name without its sigil, quotes and escapes.
    #[inline]
    pub fn name(self, text: &[u8]) -> Cow<'_, [u8]> {
        match &text[self.spelling()] {
            [b'"', inside @ .., b'"'] => unescape(inside),
            plain if self.kind == Kind::Metadata => unescape(plain),
            plain => Cow::Borrowed(plain),
        }
    }
}

/// A `define` or a `declare`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Function {
    /// From the keyword to the closing brace, or as far as it has been typed.
    pub span: Span,
    pub name: Option<Symbol>,
    /// Just after the opening brace.
    pub body: Option<u32>,
}

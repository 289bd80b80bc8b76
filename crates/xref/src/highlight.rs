//! The class of each token, for the site's colors and the editor's.

use std::ops::Range;

use irkit_text::lexer::{Lexer, TokenKind};
use rustc_hash::FxHashSet;

use crate::outline::{Kind, Outline};

/// Makes a list of words and a fast test for them.
macro_rules! word_list {
    ($list:ident, $test:ident, $($word:literal)*) => {
        pub const $list: &[&[u8]] = &[$($word),*];

        pub fn $test(word: &[u8]) -> bool {
            matches!(word, $($word)|*)
        }
    };
}

word_list! { OPCODES, is_opcode,
    b"ret" b"br" b"switch" b"indirectbr" b"invoke" b"callbr" b"resume" b"catchswitch" b"catchret" b"cleanupret"
    b"unreachable" b"fneg" b"add" b"fadd" b"sub" b"fsub" b"mul" b"fmul" b"udiv" b"sdiv" b"fdiv" b"urem" b"srem" b"frem"
    b"shl" b"lshr" b"ashr" b"and" b"or" b"xor" b"extractelement" b"insertelement" b"shufflevector" b"extractvalue"
    b"insertvalue" b"alloca" b"load" b"store" b"fence" b"cmpxchg" b"atomicrmw" b"getelementptr" b"trunc" b"zext" b"sext"
    b"fptrunc" b"fpext" b"fptoui" b"fptosi" b"uitofp" b"sitofp" b"ptrtoint" b"ptrtoaddr" b"inttoptr" b"bitcast"
    b"addrspacecast" b"icmp" b"fcmp" b"phi" b"select" b"freeze" b"call" b"va_arg" b"landingpad" b"catchpad"
    b"cleanuppad"
}

word_list! { TYPE_WORDS, is_listed_type,
    b"void" b"ptr" b"i1" b"i8" b"i16" b"i32" b"i64" b"i128" b"half" b"bfloat" b"float" b"double" b"x86_fp80" b"fp128"
    b"ppc_fp128" b"x86_mmx" b"x86_amx" b"label" b"metadata" b"token" b"opaque"
}

pub fn is_type_word(word: &[u8]) -> bool {
    is_listed_type(word)
        || matches!(word, [b'i', width @ ..] if !width.is_empty() && width.iter().all(u8::is_ascii_digit))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Comment,
    String,
    Number,
    Keyword,
    Type,
    Function,
    /// Any other global.
    Variable,
    Value,
    Label,
    /// Metadata, attribute groups and comdats.
    Annotation,
    /// The name of a field of a metadata node.
    Field,
}

pub struct Highlight {
    pub range: Range<usize>,
    pub class: Class,
    /// The position in the outline's symbols.
    pub symbol: Option<usize>,
}

/// The tokens that overlap a range, without punctuation.
pub fn highlights(text: &[u8], outline: &Outline, range: Range<usize>) -> impl Iterator<Item = Highlight> {
    let functions: FxHashSet<_> = outline.functions.iter().filter_map(|each| Some(each.name?.name(text))).collect();
    let start = outline.checkpoint_before(range.start);
    let mut symbols = outline.within(start..text.len()).peekable();
    let tokens = Lexer::starting_at(text, start).with_one_line_strings();
    tokens.take_while(move |token| token.range.start < range.end).filter_map(move |token| {
        let symbol = symbols.next_if(|&index| (outline.symbols[index].span.start as usize) < token.range.end);
        let class = match (token.kind, symbol.map(|index| outline.symbols[index].kind)) {
            (TokenKind::Comment, _) => Class::Comment,
            (_, Some(Kind::Global)) if functions.contains(&token.name(text)) => Class::Function,
            (_, Some(Kind::Global)) => Class::Variable,
            (_, Some(Kind::Type)) => Class::Type,
            (_, Some(Kind::Value)) => Class::Value,
            (_, Some(Kind::Label)) => Class::Label,
            (_, Some(_)) | (TokenKind::Summary, _) => Class::Annotation,
            (TokenKind::String, _) => Class::String,
            (TokenKind::Number, _) => Class::Number,
            (TokenKind::Label, _) => Class::Field,
            (TokenKind::Word, _) if is_type_word(&text[token.range.clone()]) => Class::Type,
            (TokenKind::Word, _) => Class::Keyword,
            _ => return None,
        };
        (token.range.end > range.start).then_some(Highlight { range: token.range, class, symbol })
    })
}

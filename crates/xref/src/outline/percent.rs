//! Whether a `%name` is a type, a value or a label.
//!
//! Types have their own namespace, so a function may use both a type `%0` and a value `%0`. No table can settle that,
//! but the two neighbours of the name do, in every dialect:
//!
//! ```text
//! %0 = load %0, %0* %1     ; value, type, type, value
//! ```

use irkit_text::lexer::TokenKind::{self, Comment, Global, Local, Punctuation, Word};

use super::Kind;
use crate::highlight::is_type_word;

/// A token's kind and text. The edge of a line is an empty comment.
pub type Neighbour<'a> = (TokenKind, &'a [u8]);

pub const EDGE: Neighbour = (Comment, b"");

/// What is known of the line up to a name.
#[derive(Default)]
pub struct Context<'a> {
    /// The first word.
    pub opcode: &'a [u8],
    /// The brackets that are open, innermost last.
    pub brackets: Vec<u8>,
}

pub fn kind_between(before: Neighbour, after: Neighbour, context: &Context) -> Kind {
    match before {
        (Word, b"label") => return Kind::Label,
        (Word, b"within" | b"from") | (Punctuation, b"*") => return Kind::Value,
        _ => {}
    }
    if only_follows_a_type(after) {
        return Kind::Type;
    }
    let is_type = match before {
        (Punctuation, b"(" | b"{") => true,
        (Punctuation, b",") => match context.brackets.last() {
            Some(b'[') => return if after == (Punctuation, b"]") { Kind::Label } else { Kind::Value },
            Some(_) => true,
            None => matches!(context.opcode, b"va_arg" | b"define" | b"declare"),
        },
        // `call void %f(` calls a value, and `call %T (` starts the type of a function.
        (Word, word) if after == (Punctuation, b"(") => !is_type_word(word),
        (Word, b"inalloca" | b"swifterror") => context.opcode == b"alloca",
        (Word, word) => leads_a_type(word),
        _ => false,
    };
    if is_type { Kind::Type } else { Kind::Value }
}

fn only_follows_a_type(after: Neighbour) -> bool {
    match after {
        (Local | Global, _) | (Punctuation, b"*" | b"{" | b"<" | b"[" | b">") => true,
        (Word, word) => !follows_a_value(word),
        _ => false,
    }
}

#[rustfmt::skip]
fn follows_a_value(word: &[u8]) -> bool {
    matches!(word, b"to" | b"unwind" | b"syncscope" | b"singlethread" | b"unordered" | b"monotonic" | b"acquire"
        | b"release" | b"acq_rel" | b"seq_cst") || crate::highlight::is_opcode(word)
}

#[rustfmt::skip]
fn leads_a_type(word: &[u8]) -> bool {
    matches!(word, b"alloca" | b"malloc" | b"load" | b"volatile" | b"atomic" | b"getelementptr" | b"inbounds" | b"nuw"
        | b"nusw" | b"x" | b"to" | b"landingpad" | b"phi")
}

//! Finding the symbols of a text, one line of tokens at a time.
//!
//! Nothing is rejected. Little state crosses a line break, and whatever can only stand at the top level ends an open
//! function, so a missing bracket or quote spoils no more than the function that lacks it.

use irkit_text::lexer::TokenKind::{self, Comment, Invalid, Punctuation, Word};
use irkit_text::lexer::{Lexer, Token};

use super::percent::{self, Context, EDGE, Neighbour};
use super::{Function, Kind, Outline, Role, Span, Symbol};

/// The least number of bytes between two checkpoints.
const CHECKPOINT_DISTANCE: usize = if cfg!(test) { 16 } else { 4096 };

/// The function that is being read.
struct Open {
    function: Function,
    is_defined: bool,
    /// Brackets of any kind in the header; braces in the body.
    depth: usize,
    /// The header holds a constant, whose braces are not the body's.
    has_data: bool,
    /// A call has started, and its callee has not come yet.
    awaits_callee: bool,
}

struct Scanner<'a> {
    text: &'a [u8],
    outline: Outline,
    open: Option<Open>,
    context: Context<'a>,
}

/// Scans from `start`, which must be at the top level, until `may_stop` accepts a line that starts at the top level.
/// Gives the outline of that part, and the place where it stopped.
pub fn scan(text: &[u8], start: usize, may_stop: impl Fn(usize) -> bool) -> (Outline, Option<usize>) {
    let mut scanner = Scanner { text, outline: Outline::default(), open: None, context: Context::default() };
    let (mut line, mut previous_end, mut checkpoint) = (Vec::new(), start, start);
    for token in Lexer::starting_at(text, start).with_one_line_strings() {
        let at = token.range.start;
        if text[previous_end..at].iter().any(|byte| matches!(byte, b'\n' | b'\r')) {
            scanner.line(&line);
            line.clear();
            if scanner.open.is_none() && may_stop(at) {
                return (scanner.outline, Some(at));
            }
            if scanner.open.is_none() && at >= checkpoint + CHECKPOINT_DISTANCE {
                checkpoint = at;
                scanner.outline.checkpoints.push(at as u32);
            }
        }
        previous_end = token.range.end;
        if matches!(token.kind, Comment | Invalid | TokenKind::String) {
            scanner.outline.prose.push(Span::new(token.range.clone()));
        }
        match token.kind {
            Comment if line.is_empty() => scanner.numbered_block(&token),
            Comment | Invalid => {}
            _ => line.push(token),
        }
    }
    scanner.line(&line);
    scanner.close();
    (scanner.outline, None)
}

impl<'a> Scanner<'a> {
    fn close(&mut self) {
        self.outline.functions.extend(self.open.take().map(|open| open.function));
    }

    fn in_body(&self) -> bool {
        self.open.as_ref().is_some_and(|open| open.function.body.is_some())
    }

    fn push(&mut self, range: std::ops::Range<usize>, kind: Kind, role: Role) -> Symbol {
        let symbol = Symbol { span: Span::new(range), kind, role };
        self.outline.symbols.push(symbol);
        symbol
    }

    /// Until release 8, a block without a name was marked only by the comment `; <label>:7`.
    fn numbered_block(&mut self, comment: &Token) {
        const MARK: &[u8] = b"; <label>:";
        let Some(rest) = self.text[comment.range.clone()].strip_prefix(MARK) else { return };
        let (start, digits) = (comment.range.start + MARK.len(), rest.iter().take_while(|byte| byte.is_ascii_digit()));
        let end = start + digits.count();
        if end > start
            && let Some(open) = self.open.as_mut().filter(|open| open.function.body.is_some())
        {
            open.function.span.end = end as u32;
            self.push(start..end, Kind::Label, Role::Definition);
        }
    }

    fn line(&mut self, tokens: &[Token]) {
        let text = self.text;
        let at = |index: usize| tokens.get(index).map_or(EDGE, |token| (token.kind, &text[token.range.clone()]));
        self.context.opcode = b"";
        self.context.brackets.clear();
        for (index, token) in tokens.iter().enumerate() {
            let near = |distance: isize| at(index.wrapping_add_signed(distance));
            let is_assigned = || near(1) == (Punctuation, b"=");
            let role = || if is_assigned() { Role::Definition } else { Role::Use };
            let range = token.range.clone();
            match token.kind {
                Word => self.word(token, near(0).1, index == 0),
                Punctuation => self.punctuation(token, index == 0, index + 1 == tokens.len()),
                TokenKind::Global if is_assigned() => {
                    self.close();
                    let is_external = matches!(near(2), (Word, b"external" | b"extern_weak"));
                    self.push(range, Kind::Global, if is_external { Role::Declaration } else { Role::Definition });
                }
                TokenKind::Global => self.global(token, near(1)),
                TokenKind::Local if is_assigned() => {
                    let is_type = near(2) == (Word, b"type");
                    if is_type {
                        self.close();
                    }
                    self.context.opcode = b"";
                    self.push(range, if is_type { Kind::Type } else { Kind::Value }, Role::Definition);
                }
                TokenKind::Local if near(-2).0 == TokenKind::Global && near(-4) == (Word, b"blockaddress") => {
                    self.push(range, Kind::Label, Role::BlockAddress);
                }
                TokenKind::Local => self.local(token, near(-1), near(1)),
                // Elsewhere, `name:` is a field of a metadata node.
                TokenKind::Label if self.in_body() && self.context.brackets.is_empty() => {
                    self.push(range.start..range.end - 1, Kind::Label, Role::Definition);
                }
                TokenKind::Metadata | TokenKind::Hash | TokenKind::Comdat => {
                    if is_assigned() {
                        self.close();
                    }
                    let kind = match token.kind {
                        TokenKind::Metadata => Kind::Metadata,
                        TokenKind::Hash => Kind::Attributes,
                        _ => Kind::Comdat,
                    };
                    self.push(range, kind, role());
                }
                _ => {}
            }
            if let Some(open) = &mut self.open {
                open.function.span.end = token.range.end as u32;
            }
        }
        if self.open.as_ref().is_some_and(|open| !open.is_defined && open.depth == 0 && open.function.name.is_some()) {
            self.close();
        }
    }

    fn word(&mut self, token: &Token, word: &'a [u8], is_first: bool) {
        if self.context.opcode.is_empty() {
            self.context.opcode = word;
        }
        match (word, &mut self.open) {
            (b"define" | b"declare", _) => {
                self.close();
                let function = Function { span: Span::new(token.range.clone()), name: None, body: None };
                let is_defined = word == b"define";
                self.open = Some(Open { function, is_defined, depth: 0, has_data: false, awaits_callee: false });
            }
            (b"attributes", _) if is_first => self.close(),
            (b"prefix" | b"prologue", Some(open)) => open.has_data = true,
            (b"call" | b"invoke" | b"callbr", Some(open)) => open.awaits_callee = true,
            (b"asm", Some(open)) => open.awaits_callee = false,
            _ => {}
        }
    }

    fn punctuation(&mut self, token: &Token, is_first: bool, is_last: bool) {
        let mark = self.text[token.range.start];
        let (opens, closes) = (matches!(mark, b'(' | b'[' | b'{'), matches!(mark, b')' | b']' | b'}'));
        if opens {
            self.context.brackets.push(mark);
        } else if closes {
            self.context.brackets.pop();
        }
        let Some(open) = &mut self.open else { return };
        if open.function.body.is_none() {
            let follows_header = if open.has_data || open.depth > 0 { is_last } else { open.function.name.is_some() };
            if mark == b'{' && open.is_defined && follows_header {
                (open.function.body, open.depth) = (Some(token.range.end as u32), 1);
                self.context.opcode = b"";
                self.context.brackets.clear();
            } else {
                open.depth = (open.depth + usize::from(opens)).saturating_sub(usize::from(closes));
            }
        } else if mark == b'{' {
            open.depth += 1;
        } else if mark == b'}' {
            open.depth -= 1;
            let is_alone = is_first && is_last && matches!(self.text[token.range.start - 1], b'\n' | b'\r');
            if open.depth == 0 || is_alone {
                open.function.span.end = token.range.end as u32;
                self.close();
            }
        }
    }

    /// The role of a value that is used. In old IR a callee may be inside a cast: `call void bitcast (T @f to U)()`.
    fn use_before(&mut self, after: Neighbour) -> Role {
        let is_awaited = self.open.as_mut().is_some_and(|open| std::mem::take(&mut open.awaits_callee));
        if is_awaited && matches!(after, (Punctuation, b"(") | (Word, b"to")) { Role::Callee } else { Role::Use }
    }

    fn global(&mut self, token: &Token, after: Neighbour) {
        let role = match &self.open {
            Some(Open { function: Function { name: None, body: None, .. }, is_defined, .. }) => match is_defined {
                true => Role::Definition,
                false => Role::Declaration,
            },
            _ => self.use_before(after),
        };
        let symbol = self.push(token.range.clone(), Kind::Global, role);
        if let Some(open) = self.open.as_mut().filter(|_| symbol.introduces()) {
            open.function.name = Some(symbol);
        }
    }

    fn local(&mut self, token: &Token, before: Neighbour, after: Neighbour) {
        let kind = percent::kind_between(before, after, &self.context);
        let (kind, role) = match &self.open {
            _ if kind == Kind::Type => (kind, Role::Use),
            Some(open) if open.function.body.is_some() => (kind, self.use_before(after)),
            Some(open) if open.depth == 1 && before != EDGE => {
                (Kind::Value, if open.is_defined { Role::Definition } else { Role::Declaration })
            }
            _ => (Kind::Type, Role::Use),
        };
        self.push(token.range.clone(), kind, role);
    }
}

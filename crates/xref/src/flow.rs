//! The blocks of a function and the branches between them, from its tokens alone.
//!
//! A block needs no label: the entry usually has none, and old IR leaves out the label of every numbered block. Such a
//! block starts with the instruction after a terminator and takes the next free number. So does a value that is
//! computed without a `%name =`.

use std::ops::Range;

use irkit_text::lexer::{Lexer, Token, TokenKind};

use crate::highlight::{is_opcode, is_type_word};
use crate::outline::{Entity, Function, Kind, Outline};

#[derive(Debug)]
pub struct Block {
    pub name: Vec<u8>,
    /// The offset of its label, or of its first instruction.
    pub start: usize,
    pub instructions: usize,
    /// The names after each `label` in its terminator.
    pub successors: Vec<Vec<u8>>,
    /// When each of those is taken: `true`, a case's value, `unwind` and so on. Empty if that goes without saying.
    pub conditions: Vec<String>,
    /// The number and the opcode of each instruction whose value has no written name.
    pub unnamed: Vec<(u64, Range<usize>)>,
}

/// A parameter as the header spells it: its type, its attributes, and its name if it has one.
pub struct Parameter {
    pub range: Range<usize>,
    /// The number that it has, or takes for lack of a name.
    pub number: Option<u64>,
}

fn tokens(text: &[u8], start: u32, end: u32) -> impl Iterator<Item = Token> {
    let lexer = Lexer::starting_at(&text[..end as usize], start as usize).with_one_line_strings();
    lexer.filter(|token| token.kind != TokenKind::Comment)
}

pub fn number(name: &[u8]) -> Option<u64> {
    str::from_utf8(name).ok().filter(|name| name.starts_with(|first: char| first.is_ascii_digit()))?.parse().ok()
}

pub fn parameters(text: &[u8], function: &Function) -> Vec<Parameter> {
    let Some(name) = function.name else { return Vec::new() };
    let (mut found, mut current, mut depth, mut next_number) = (Vec::new(), Vec::<Token>::new(), 0usize, 0);
    for token in tokens(text, name.span.end, function.body.unwrap_or(function.span.end)).skip(1) {
        let spelling = &text[token.range.clone()];
        if depth > 0 || !matches!(spelling, b"," | b")") {
            depth += usize::from(matches!(spelling, b"(" | b"[" | b"{" | b"<"));
            depth = depth.saturating_sub(usize::from(matches!(spelling, b")" | b"]" | b"}" | b">")));
            current.extend((spelling != b"...").then_some(token));
            continue;
        }
        if let (Some(first), Some(last)) = (current.first(), current.last()) {
            let is_named = current.len() > 1 && last.kind == TokenKind::Local;
            let number = if is_named { number(&last.name(text)) } else { Some(next_number) };
            next_number = number.map_or(next_number, |number| number.saturating_add(1));
            found.push(Parameter { range: first.range.start..last.range.end, number });
        }
        current.clear();
        if spelling == b")" {
            break;
        }
    }
    found
}

#[rustfmt::skip]
fn is_terminator(word: &[u8]) -> bool {
    matches!(word, b"ret" | b"br" | b"switch" | b"indirectbr" | b"invoke" | b"callbr" | b"resume" | b"catchswitch"
        | b"catchret" | b"cleanupret" | b"unreachable" | b"unwind")
}

/// Whether an instruction, given as its tokens and all that follow, has a value.
fn has_value(text: &[u8], tokens: &[Token]) -> bool {
    let spelling = |token: &Token| &text[token.range.clone()];
    let starts_type = |token: &&Token| {
        token.kind == TokenKind::Local || is_type_word(spelling(token)) || matches!(spelling(token), b"{" | b"[" | b"<")
    };
    match spelling(&tokens[0]) {
        b"call" | b"invoke" | b"callbr" => tokens.iter().find(starts_type).is_some_and(|ty| spelling(ty) != b"void"),
        b"store" | b"fence" => false,
        opcode => opcode == b"catchswitch" || !is_terminator(opcode),
    }
}

pub fn blocks(text: &[u8], function: &Function) -> Vec<Block> {
    let Some(body) = function.body else { return Vec::new() };
    let tokens: Vec<Token> = tokens(text, body, function.span.end).collect();
    let spelling = |index: usize| tokens.get(index).map_or(&b""[..], |token| &text[token.range.clone()]);
    let after = |number: u64| number.saturating_add(1);
    let mut next_number = parameters(text, function).iter().rev().find_map(|each| each.number).map_or(0, after);
    let (mut blocks, mut is_ended, mut depth) = (Vec::<Block>::new(), true, 0usize);
    let (mut is_named, mut opcode) = (false, &b""[..]);
    for (index, token) in tokens.iter().enumerate() {
        let (word, previous) = (spelling(index), spelling(index.wrapping_sub(1)));
        let starts_line = index == 0 || text[tokens[index - 1].range.end..token.range.start].contains(&b'\n');
        // A switch's cases fill several lines, but an open parenthesis at a line's end is only unfinished.
        depth = match word {
            b"(" => depth + 1,
            b")" => depth.saturating_sub(1),
            _ if starts_line => 0,
            _ => depth,
        };
        let is_result = token.kind == TokenKind::Local && spelling(index + 1) == b"=";
        let is_old_unwind = word == b"unwind" && !matches!(spelling(index + 1), b"label" | b"to");
        // An opcode before a parenthesis starts a constant expression.
        let is_instruction = token.kind == TokenKind::Word
            && depth == 0
            && (is_old_unwind || (is_opcode(word) && (is_terminator(word) || starts_line || is_named)))
            || matches!(
                (previous, word),
                (b"tail" | b"musttail" | b"notail", b"call") | (b"volatile", b"load" | b"store")
            );
        let is_label = token.kind == TokenKind::Label && depth == 0;
        if is_label || (is_ended && (is_result || is_instruction)) {
            let name = if is_label { token.name(text).into_owned() } else { next_number.to_string().into_bytes() };
            next_number = number(&name).map_or(next_number, after);
            blocks.push(Block {
                name,
                start: token.range.start,
                instructions: 0,
                successors: Vec::new(),
                conditions: Vec::new(),
                unnamed: Vec::new(),
            });
            is_ended = false;
        }
        let Some(block) = blocks.last_mut() else { continue };
        if is_result {
            (next_number, is_named) = (number(&token.name(text)).map_or(next_number, after), true);
        } else if is_instruction {
            if !std::mem::take(&mut is_named) && has_value(text, &tokens[index..]) {
                block.unnamed.push((next_number, token.range.clone()));
                next_number = after(next_number);
            }
            block.instructions += 1;
            (is_ended, opcode) = (is_terminator(word), word);
        } else if is_ended && token.kind == TokenKind::Local && previous == b"label" {
            let back = |distance: usize| spelling(index.wrapping_sub(distance));
            let condition: &[u8] = match (opcode, block.successors.len()) {
                (b"br", 0) if back(2) == b"," => b"true",
                (b"br", 1) => b"false",
                (b"switch", 0) => b"default",
                (b"switch", _) => back(3),
                _ if back(2) == b"unwind" => b"unwind",
                _ => b"",
            };
            block.conditions.push(String::from_utf8_lossy(condition).into());
            block.successors.push(token.name(text).into_owned());
        }
    }
    blocks
}

/// What each number stands for in a function, where the text need not write it: a parameter, the start of a block, or
/// the opcode of an instruction.
pub fn implied_values(text: &[u8], function: &Function) -> Vec<(u64, Range<usize>)> {
    let mut found: Vec<_> =
        parameters(text, function).into_iter().filter_map(|each| Some((each.number?, each.range))).collect();
    for block in blocks(text, function) {
        found.extend(number(&block.name).map(|number| (number, block.start..block.start)));
        found.extend(block.unnamed);
    }
    found
}

/// The number and the keyword of each `type { ... }` without a name, as releases before 3.0 allow.
pub fn implied_types(text: &[u8]) -> Vec<(u64, Range<usize>)> {
    let (mut found, mut next_number, mut before) = (Vec::new(), 0, [0..0, 0..0]);
    for token in tokens(text, 0, text.len() as u32) {
        if text[token.range.clone()] == *b"type" {
            let is_named = text[before[1].clone()] == *b"=";
            let written = text[before[0].clone()].strip_prefix(b"%").and_then(number);
            found.extend((!is_named).then(|| (next_number, token.range.clone())));
            next_number =
                if is_named { written } else { Some(next_number) }.map_or(next_number, |taken| taken.saturating_add(1));
        }
        before = [before[1].clone(), token.range];
    }
    found
}

/// What a number stands for, where the text does not write that number.
pub fn unnamed(text: &[u8], outline: &Outline, entity: &Entity) -> Option<Range<usize>> {
    let wanted = number(&entity.name)?;
    let implied = match entity.namespace {
        Kind::Type => implied_types(text),
        _ => implied_values(text, &outline.functions[entity.function?]),
    };
    implied.into_iter().find(|(number, _)| *number == wanted).map(|(_, place)| place)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_without_labels_take_the_next_number() {
        let text = b"define void @f(i32, %T, ptr %p, ...) {
              %3 = icmp eq i32 %0, 0
              switch i32 %0, label %4 [
                i32 1, label %named
              ]
            ; <label>:4
              invoke void @g(ptr getelementptr (i8, ptr @g, i64 1))
                  to label %named unwind label %5
              unwind
            named:
              tail call void @g()
              ret void
            }";
        let describe = |block: &Block| {
            let [name, successors] = [block.name.clone(), block.successors.join(&b',')].map(String::from_utf8);
            format!("{} has {} to {}", name.unwrap(), block.instructions, successors.unwrap())
        };
        let found: Vec<String> = blocks(text, &Outline::new(text).functions[0]).iter().map(describe).collect();
        assert_eq!(found, ["2 has 2 to 4,named", "4 has 1 to named,5", "5 has 1 to ", "named has 2 to "]);
    }

    #[test]
    fn values_and_types_without_names_take_the_next_number() {
        let text = "type { i8 }\n%1 = type { %0 }\n%name = type i8\ntype opaque
            define void @f(i32) {
              add i32 %0, 1
              tail call fastcc void (...)* @g()
              volatile store i32 %2, i32* null
              %3 = tail call i32 @h()
              call { i8 } @i()
              br label %5
              ret void
            }";
        let describe = |found: Vec<(u64, Range<usize>)>| {
            found.into_iter().map(|(number, at)| format!("{number}:{}", &text[at.start..][..3])).collect::<Vec<_>>()
        };
        let values = implied_values(text.as_bytes(), &Outline::new(text.as_bytes()).functions[0]);
        assert_eq!(describe(values), ["0:i32", "1:add", "2:add", "4:cal", "5:ret"]);
        assert_eq!(describe(implied_types(text.as_bytes())), ["0:typ", "2:typ"]);
    }
}

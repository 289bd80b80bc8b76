//! The blocks of a function and the branches between them, from its tokens alone.
//!
//! A block needs no label: the entry usually has none, and old IR leaves out the label of every numbered block. Such a
//! block starts with the instruction after a terminator and takes the next free number.

use std::ops::Range;

use irkit_text::lexer::{Lexer, Token, TokenKind};

use crate::highlight::is_opcode;
use crate::outline::{Entity, Function, Outline};

#[derive(Debug)]
pub struct Block {
    pub name: Vec<u8>,
    /// The offset of its label, or of its first instruction.
    pub start: usize,
    pub instructions: usize,
    /// The names after each `label` in its terminator.
    pub successors: Vec<Vec<u8>>,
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

pub fn blocks(text: &[u8], function: &Function) -> Vec<Block> {
    let Some(body) = function.body else { return Vec::new() };
    let tokens: Vec<Token> = tokens(text, body, function.span.end).collect();
    let spelling = |index: usize| tokens.get(index).map_or(&b""[..], |token| &text[token.range.clone()]);
    let after = |number: u64| number.saturating_add(1);
    let mut next_number = parameters(text, function).iter().rev().find_map(|each| each.number).map_or(0, after);
    let (mut blocks, mut is_ended, mut depth) = (Vec::<Block>::new(), true, 0usize);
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
            && (is_old_unwind || (is_opcode(word) && (is_terminator(word) || starts_line || previous == b"=")))
            || matches!((previous, word), (b"tail" | b"musttail" | b"notail", b"call"));
        let is_label = token.kind == TokenKind::Label && depth == 0;
        if is_label || (is_ended && (is_result || is_instruction)) {
            let name = if is_label { token.name(text).into_owned() } else { next_number.to_string().into_bytes() };
            next_number = number(&name).map_or(next_number, after);
            blocks.push(Block { name, start: token.range.start, instructions: 0, successors: Vec::new() });
            is_ended = false;
        }
        let Some(block) = blocks.last_mut() else { continue };
        if is_result {
            next_number = number(&token.name(text)).map_or(next_number, after);
        } else if is_instruction {
            block.instructions += 1;
            is_ended = is_terminator(word);
        } else if is_ended && token.kind == TokenKind::Local && previous == b"label" {
            block.successors.push(token.name(text).into_owned());
        }
    }
    blocks
}

/// The parameter or the start of the block that a number stands for, where the text does not write that number.
pub fn unnamed(text: &[u8], outline: &Outline, entity: &Entity) -> Option<Range<usize>> {
    let (function, wanted) = (&outline.functions[entity.function?], number(&entity.name)?);
    let parameter = parameters(text, function).into_iter().find(|parameter| parameter.number == Some(wanted));
    let block = || blocks(text, function).into_iter().find(|block| block.name == *entity.name);
    parameter.map(|parameter| parameter.range).or_else(|| block().map(|block| block.start..block.start))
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
}

//! Carries the comments of a text over to the printed form of its module.
//!
//! The directives of a test are comments, and their order matters. So the result follows the old text from top to
//! bottom: comments and empty lines stay, and each top-level entity is replaced by its printed form, wherever the printer
//! put that. Within an entity, old and new lines are paired by the names that they define or else by their operations.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};
use similar::{Algorithm, capture_diff_slices};

use crate::lexer::{Lexer, Token, TokenKind};

/// A line with code.
#[derive(Default)]
struct Line<'a> {
    /// The whole lines of comments and the empty lines before it.
    above: &'a [u8],
    /// With its indentation, and without the comments after it.
    code: &'a [u8],
    /// What follows the code, and any comments within it.
    beside: Vec<u8>,
    tokens: Vec<(TokenKind, &'a [u8])>,
}

type Entity<'a> = Vec<Line<'a>>;

const STARTS: [&str; 7] = ["define", "declare", "target", "attributes", "module", "source_filename", "deplibs"];

fn is_numbered(name: &[u8]) -> bool {
    name.get(1).is_some_and(u8::is_ascii_digit) || name.first().is_some_and(u8::is_ascii_digit)
}

/// The lines with code, and what follows the last.
fn lines(text: &[u8]) -> (Vec<Line<'_>>, &[u8]) {
    let (mut all, mut rest, mut tokens) = (Vec::new(), 0, Lexer::new(text).peekable());
    while let Some(first) = tokens.next() {
        let mut on_line = vec![first];
        let end_of = |on_line: &[Token]| on_line[on_line.len() - 1].range.end;
        while let Some(next) = tokens.next_if(|next| !text[end_of(&on_line)..next.range.start].contains(&b'\n')) {
            on_line.push(next);
        }
        let Some(last) = on_line.iter().rfind(|token| token.kind != TokenKind::Comment) else { continue };
        let start = memchr::memrchr(b'\n', &text[..on_line[0].range.start]).map_or(0, |at| at + 1);
        let mut line = Line { above: &text[rest..start], code: &text[start..last.range.end], ..Line::default() };
        for token in on_line.iter().take_while(|token| token.range.end <= last.range.end) {
            match token.kind {
                TokenKind::Comment => line.beside.extend([b" ", &text[token.range.clone()]].concat()),
                kind => line.tokens.push((kind, &text[token.range.clone()])),
            }
        }
        line.beside.extend(text[last.range.end..end_of(&on_line)].trim_ascii_end());
        rest = memchr::memchr(b'\n', &text[end_of(&on_line)..]).map_or(text.len(), |at| end_of(&on_line) + at + 1);
        all.push(line);
    }
    (all, &text[rest..])
}

fn entities(text: &[u8]) -> (Vec<Entity<'_>>, &[u8]) {
    let ((lines, rest), mut all, mut depth) = (lines(text), Vec::<Entity>::new(), 0);
    for line in lines {
        let starts = matches!(line.tokens[..], [_, (_, b"="), ..]) || STARTS.iter().any(|word| line.starts_with(word));
        if depth == 0 && starts || all.is_empty() {
            all.push(Vec::new());
        }
        let count =
            |signs: &[u8]| line.tokens.iter().filter(|token| matches!(token.1, [sign] if signs.contains(sign))).count();
        depth = (depth + count(b"{[(")).saturating_sub(count(b"}])"));
        all.last_mut().expect("an entity is open").push(line);
    }
    (all, rest)
}

impl<'a> Line<'a> {
    fn starts_with(&self, word: &str) -> bool {
        self.tokens[0].1 == word.as_bytes()
    }

    /// What a line has in common with its upgrade.
    fn key(&self) -> &'a [u8] {
        match self.tokens[..] {
            [(_, name), (_, b"="), (_, operation), ..] if is_numbered(name) => operation,
            [(TokenKind::Label, name), ..] if is_numbered(name) => b"0:",
            _ => self.tokens[0].1,
        }
    }
}

/// What an entity has in common with its upgrade. Those with equal keys are paired in their order.
fn key(entity: &Entity) -> Vec<u8> {
    let tokens = || entity.iter().flat_map(|line| &line.tokens);
    let (kind, first) = entity[0].tokens[0];
    let global = || tokens().find(|token| token.0 == TokenKind::Global).map_or(first, |token| token.1);
    match (kind, first) {
        // Nodes and groups of attributes get new numbers, so their strings must tell them apart.
        (TokenKind::Metadata, _) | (_, b"attributes") if kind == TokenKind::Word || is_numbered(first) => {
            let strings = tokens().filter(|token| token.0 == TokenKind::String).flat_map(|token| token.1);
            first[..1].iter().chain(strings).copied().collect()
        }
        (_, b"target") => tokens().nth(1).map_or(first, |token| token.1).into(),
        // An intrinsic's name changes with the types in it.
        (_, b"declare") if global().starts_with(b"@llvm.") => global()
            .split(|&byte| byte == b'.')
            .filter(|part| !part.iter().any(u8::is_ascii_digit))
            .flatten()
            .copied()
            .collect(),
        (_, b"define" | b"declare") | (TokenKind::Global, _) if is_numbered(global()) => b"@0".into(),
        (_, b"define" | b"declare") => global().into(),
        (TokenKind::Local, _) if is_numbered(first) => b"%0".into(),
        _ => first.into(),
    }
}

fn write_line(out: &mut Vec<u8>, old: Option<&Line>, new: Option<&Line>) {
    let (above, beside) = old.map_or((&[][..], &[][..]), |old| (old.above, &old.beside[..]));
    out.extend(above);
    match new {
        Some(new) => out.extend([new.code, beside, b"\n"].concat()),
        None if beside.is_empty() => {}
        None => out.extend([beside.trim_ascii_start(), b"\n"].concat()),
    }
}

fn write_entity(out: &mut Vec<u8>, old: &[Line], new: &[Line]) {
    // The first lines belong together even if they start with different words or numbers.
    let keys = |lines: &[Line]| -> Vec<Vec<u8>> {
        lines.iter().enumerate().map(|(index, line)| if index == 0 { Vec::new() } else { line.key().into() }).collect()
    };
    for step in capture_diff_slices(Algorithm::Patience, &keys(old), &keys(new)) {
        let (old, new) = (&old[step.old_range()], &new[step.new_range()]);
        (0..old.len().max(new.len())).for_each(|index| write_line(out, old.get(index), new.get(index)));
    }
}

/// `printed` with the comments and the layout of `original`, from which its module was read.
pub fn with_comments_of(original: &[u8], printed: &[u8]) -> Vec<u8> {
    let ((old, last_comments), (new, _)) = (entities(original), entities(printed));
    let mut candidates: FxHashMap<Vec<u8>, VecDeque<usize>> = FxHashMap::default();
    new.iter().enumerate().for_each(|(index, entity)| candidates.entry(key(entity)).or_default().push_back(index));
    let mut partners: Vec<Option<usize>> =
        old.iter().map(|entity| candidates.get_mut(&key(entity))?.pop_front()).collect();

    // LLVM wants the target before all else, and a type before what needs its size. Where the old text does not have
    // them so, they go first and leave their comments behind.
    let is_header = |entity: &Entity| entity[0].starts_with("target") || entity[0].starts_with("source_filename");
    let is_type = |entity: &Entity| entity[0].tokens[0].0 == TokenKind::Local;
    let (mut has_begun, mut used, mut are_types_late) = (false, FxHashSet::default(), false);
    for (entity, partner) in old.iter().zip(&mut partners) {
        partner.take_if(|_| is_header(entity) && has_begun);
        has_begun |= !is_header(entity);
        let name = entity[0].tokens[0].1;
        are_types_late |= is_type(entity) && !used.is_empty() && (used.contains(name) || is_numbered(name));
        let mentions = partner.iter().flat_map(|&index| &new[index]).flat_map(|line| &line.tokens);
        used.extend(mentions.filter(|token| token.0 == TokenKind::Local && !is_type(entity)).map(|token| token.1));
    }
    let mut is_placed = vec![false; new.len()];
    for partner in &mut partners {
        partner.take_if(|&mut index| are_types_late && is_type(&new[index]));
        partner.inspect(|&index| is_placed[index] = true);
    }
    let has_name = old.iter().any(|entity| entity[0].starts_with("source_filename"));
    let homeless = new.iter().zip(is_placed).filter(|entry| !entry.1).map(|entry| entry.0);
    let (early, late): (Vec<&Entity>, Vec<&Entity>) = homeless
        .filter(|entity| has_name || !entity[0].starts_with("source_filename"))
        .partition(|entity| is_header(entity) || is_type(entity));

    let (mut out, first_other) = (Vec::new(), old.iter().position(|entity| !is_header(entity)));
    for (index, (mut entity, partner)) in old.into_iter().zip(partners).enumerate() {
        if Some(index) == first_other {
            // The comments at the top stay there, apart from the paragraph that touches this entity.
            let paragraph = memchr::memmem::rfind(entity[0].above, b"\n\n").map_or(0, |at| at + 2);
            out.extend(entity[0].above.split_off(..paragraph).unwrap_or_default());
            early.iter().for_each(|entity| write_entity(&mut out, &[], entity));
        }
        write_entity(&mut out, &entity, partner.map_or(&[], |index| &new[index]));
    }
    let unwritten = early.iter().filter(|_| first_other.is_none()).chain(&late);
    unwritten.for_each(|entity| write_entity(&mut out, &[], entity));
    out.extend(last_comments);
    out
}

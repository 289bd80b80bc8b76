//! What can be asked of the symbol under the cursor: its definition, its uses, its type, and a new name.

use std::ops::Range;

use anyhow::{Result, ensure};
use irkit_text::lexer::{Lexer, is_name_byte};
use serde_json::{Value, json};

use super::Compiler;
use super::document::{Document, Position};
use crate::flow;
use crate::outline::{Entity, Kind, Role, Symbol};

/// How much of a definition a hover shows.
const SHOWN_BYTES: usize = 600;

pub struct Cursor<'a> {
    pub document: &'a Document,
    pub symbol: Symbol,
    pub entity: Entity<'a>,
}

impl<'a> Cursor<'a> {
    pub fn at(document: &'a Document, position: Position) -> Option<Cursor<'a>> {
        let index = document.outline.symbol_at(document.text.offset(position))?;
        let entity = document.outline.entity(&document.text.bytes, index);
        Some(Cursor { document, symbol: document.outline.symbols[index], entity })
    }

    /// On the definition or else the declaration of a global.
    pub fn on_global(document: &'a Document, name: &[u8]) -> Option<Cursor<'a>> {
        let entity = Entity { namespace: Kind::Global, function: None, name: name.to_vec().into() };
        Some(Cursor { document, symbol: document.outline.definition(&document.text.bytes, &entity, 0)?, entity })
    }

    /// This cursor, and one on the same global in each of the other files.
    pub fn with_others(self, uri: &'a str, others: &'a [(String, Document)]) -> Vec<(&'a str, Cursor<'a>)> {
        let same =
            |(uri, document): &'a (String, Document)| Some((&**uri, Cursor::on_global(document, &self.entity.name)?));
        let others: Vec<_> = others.iter().filter_map(same).collect();
        [(uri, self)].into_iter().chain(others).collect()
    }

    fn written_definition(&self) -> Option<Symbol> {
        self.document.outline.definition(&self.document.text.bytes, &self.entity, self.symbol.span.start as usize)
    }

    pub fn definition(&self) -> Option<Range<usize>> {
        let unwritten = || flow::unnamed(&self.document.text.bytes, &self.document.outline, &self.entity);
        self.written_definition().map(|symbol| symbol.span.range()).or_else(unwritten)
    }

    pub fn occurrences(&self, with_definition: bool) -> Vec<Symbol> {
        let wanted = |symbol: Symbol| with_definition || !symbol.introduces();
        self.document.outline.occurrences(&self.document.text.bytes, &self.entity, wanted)
    }

    pub fn hover(&self, compiler: &dyn Compiler) -> Option<Value> {
        let (text, outline) = (&self.document.text, &self.document.outline);
        let place = self.definition()?;
        let function = outline.function_at(place.start).map(|index| &outline.functions[index]);
        let header =
            function.map(|each| each.span.start as usize..each.body.map_or(each.span.end, |at| at - 1) as usize);
        let line = text.line_around(place.start);
        let name = text.slice(self.symbol.spelling());
        // A block without a label has no text of its own.
        let implied = if place.is_empty() { Kind::Label } else { Kind::Value };
        let (shown, note) =
            match (function.zip(header), self.written_definition().map_or(implied, |symbol| symbol.kind)) {
                (Some((_, header)), Kind::Global) => (header, None),
                (Some((function, header)), _) if header.contains(&place.start) => {
                    let mut parameters = flow::parameters(&text.bytes, function).into_iter().zip(1..);
                    let (parameter, number) = parameters.find(|(each, _)| each.range.contains(&place.start))?;
                    (parameter.range, Some(format!("; parameter {number}")))
                }
                (Some(_), Kind::Value) => {
                    // The printer numbers unnamed types anew, so such a number is trusted only if the line has it too.
                    let is_as_written = |ty: &String| {
                        let numbers = ty
                            .match_indices('%')
                            .map(|(at, _)| &ty[at..=at + ty[at + 1..].bytes().take_while(u8::is_ascii_digit).count()]);
                        numbers
                            .filter(|number| number.len() > 1)
                            .all(|number| text.slice(line.clone()).contains(number))
                    };
                    let ty = compiler.result_type(&text.bytes, place.start).filter(is_as_written);
                    (line, ty.map(|ty| format!("{ty} %{name}")))
                }
                (Some(_), _) => (line, Some(format!("label %{name}"))),
                (None, _) => (line, None),
            };
        let end = shown.end.min(shown.start + SHOWN_BYTES);
        let code = text.slice(shown.start..end).trim().to_owned() + if end < shown.end { " ..." } else { "" };
        let body = note.map_or_else(|| code.clone(), |note| format!("{note}\n{code}"));
        // The fence is longer than any run of backticks inside it.
        let fence = "`".repeat(body.split(|letter| letter != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
        let contents = json!({ "kind": "markdown", "value": format!("{fence}llvm\n{body}\n{fence}") });
        Some(json!({ "contents": contents, "range": self.document.extent_of(self.symbol) }))
    }

    /// The part of the symbol that a rename replaces, or why there can be none.
    pub fn prepare_rename(&self) -> Result<Range<usize>> {
        let (text, written) = (&self.document.text, self.document.text.slice(self.symbol.span.range()));
        let Some(definition) = self.written_definition() else {
            ensure!(self.definition().is_some(), "{written} has no definition in this file");
            ensure!(
                self.unnamed_parameter().is_some(),
                "the definition of {written} does not spell that number; write it first"
            );
            return Ok(self.symbol.spelling());
        };
        let is_in_comment =
            definition.kind == Kind::Label && text.bytes.get(definition.span.end as usize) != Some(&b':');
        ensure!(!is_in_comment, "the block {written} has no label; give it one first");
        let is_reserved =
            matches!(definition.kind, Kind::Global | Kind::Metadata) && self.entity.name.starts_with(b"llvm.");
        ensure!(!is_reserved, "the meaning of {written} is in its name");
        Ok(self.symbol.spelling())
    }

    /// The edits that give the symbol a name, which may come with its sigil.
    pub fn rename(&self, wanted: &str) -> Result<Vec<Value>> {
        self.prepare_rename()?;
        let Document { text, outline, .. } = self.document;
        let (kind, sigil) = (self.symbol.kind, char::from(self.symbol.kind.sigil()));
        let wanted = wanted.strip_prefix(sigil).unwrap_or(wanted);
        let name = match wanted.as_bytes() {
            [b'"', inside @ .., b'"'] => irkit_text::lexer::unescape(inside),
            plain => plain.into(),
        };
        ensure!(!name.is_empty() && !name.contains(&0), "a name cannot be empty or hold a NUL");
        let (was_number, is_number) = (flow::number(&self.entity.name).is_some(), flow::number(&name).is_some());
        match kind {
            Kind::Attributes => ensure!(is_number, "an attribute group is named by a number"),
            Kind::Metadata => ensure!(was_number == is_number, "a node has a number, and named metadata a name"),
            _ => ensure!(!is_number, "numbers are given in order; choose a name"),
        }
        let renamed = Entity { name: name.clone(), ..self.entity.clone() };
        let is_taken = renamed != self.entity && !outline.occurrences(&text.bytes, &renamed, |_| true).is_empty();
        ensure!(!is_taken, "{sigil}{wanted} is in use");

        let spelling = if is_number { String::from_utf8_lossy(&name).into_owned() } else { spell(&name, kind) };
        let edit = |range: Range<usize>, new: &str| json!({ "range": text.extent(range), "newText": new });
        let mut edits: Vec<Value> =
            self.occurrences(true).iter().map(|each| edit(each.spelling(), &spelling)).collect();
        edits.extend(self.unnamed_parameter().map(|end| edit(end..end, &format!(" %{spelling}"))));
        // A bare `comdat` means the one of its global's name, so after either is renamed it must be spelled out.
        if let Some((word, own)) = self.bare_comdat() {
            edits.push(edit(word, &format!("comdat(${})", if kind == Kind::Comdat { &spelling } else { &own })));
        }
        if was_number && !is_number {
            edits.extend(self.later_numbers().map(|(range, number)| edit(range, &(number - 1).to_string())));
        }
        Ok(edits)
    }

    /// The end of the parameter that the symbol stands for, if that is written without a name.
    fn unnamed_parameter(&self) -> Option<usize> {
        let place = self.definition().filter(|_| self.written_definition().is_none())?;
        let function = &self.document.outline.functions[self.entity.function?];
        function.body.is_some_and(|body| place.start < body as usize && !place.is_empty()).then_some(place.end)
    }

    /// A `comdat` without a name on the global that is called like the symbol, and how that is spelled.
    fn bare_comdat(&self) -> Option<(Range<usize>, String)> {
        let Document { text, outline, .. } = self.document;
        let is_concerned = matches!(self.symbol.kind, Kind::Global | Kind::Comdat);
        let global = Cursor::on_global(self.document, &self.entity.name).filter(|_| is_concerned)?.symbol;
        let start = global.span.start as usize;
        let body = outline.function_at(start).and_then(|index| outline.functions[index].body);
        let end = body.map_or(text.line_around(start).end, |body| body as usize);
        let mut tokens = Lexer::starting_at(&text.bytes[..end], start).map(|token| token.range);
        let word = tokens.find(|range| text.bytes[range.clone()] == *b"comdat")?;
        let is_bare = tokens.next().is_none_or(|next| text.bytes[next.start] != b'(');
        is_bare.then(|| (word, text.slice(global.spelling()).to_string()))
    }

    /// The symbols that come after this one in the same numbering. They must close the gap that it leaves, which
    /// releases before 18 refuse and which would change what an unlabelled block is called.
    fn later_numbers(&self) -> impl Iterator<Item = (Range<usize>, u64)> {
        let Document { text, outline, .. } = self.document;
        let own = flow::number(&self.entity.name);
        outline.symbols.iter().enumerate().filter_map(move |(index, symbol)| {
            let number = flow::number(&text.bytes[symbol.spelling()]).filter(|&number| Some(number) > own)?;
            let is_alike = symbol.kind.namespace() == self.entity.namespace
                && outline.entity(&text.bytes, index).function == self.entity.function;
            is_alike.then(|| (symbol.spelling(), number))
        })
    }

    /// Whether the cursor is on a `declare` or an `external`, whose definition can only be in another file.
    pub fn is_on_declaration(&self) -> bool {
        (self.symbol.kind, self.symbol.role) == (Kind::Global, Role::Declaration)
    }
}

/// A name as it is written after its sigil. Metadata has escapes but no quotes.
fn spell(name: &[u8], kind: Kind) -> String {
    let is_plain = |(index, &byte): (usize, &u8)| is_name_byte(byte) && (index > 0 || !byte.is_ascii_digit());
    let needs_quotes = kind != Kind::Metadata && !name.iter().enumerate().all(is_plain);
    let letter = |(index, &byte): (usize, &u8)| {
        let is_safe =
            is_plain((index, &byte)) || (needs_quotes && matches!(byte, b' '..=b'~') && !b"\"\\".contains(&byte));
        if is_safe { char::from(byte).to_string() } else { format!("\\{byte:02X}") }
    };
    let inside: String = name.iter().enumerate().map(letter).collect();
    if needs_quotes { format!("\"{inside}\"") } else { inside }
}

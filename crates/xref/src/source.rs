//! One file's text, and what each field of a query sees in it. The search, the index and the site all ask here, so
//! they cannot disagree.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::ops::Range;

use crate::lines::Lines;
use crate::outline::{Outline, Role, Symbol};
use crate::words::{self, Occurrence};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Field {
    Full,
    Refs,
    Defs,
    Callers,
    Callees,
    In,
}

impl Field {
    pub const ALL: [Field; 6] = [Field::Full, Field::Refs, Field::Defs, Field::Callers, Field::Callees, Field::In];

    pub fn name(self) -> &'static str {
        match self {
            Field::Full => "full",
            Field::Refs => "refs",
            Field::Defs => "defs",
            Field::Callers => "callers",
            Field::Callees => "callees",
            Field::In => "in",
        }
    }
}

pub struct Source {
    pub text: Vec<u8>,
    lines: OnceCell<Lines>,
    outline: OnceCell<Outline>,
}

impl Source {
    pub fn new(text: Vec<u8>) -> Source {
        Source { text, lines: OnceCell::new(), outline: OnceCell::new() }
    }

    pub fn lines(&self) -> &Lines {
        self.lines.get_or_init(|| Lines::of_file(&self.text))
    }

    pub fn outline(&self) -> &Outline {
        self.outline.get_or_init(|| Outline::new(&self.text))
    }

    pub fn line(&self, line: usize) -> Range<usize> {
        self.lines().range(&self.text, line)
    }

    pub fn line_count(&self) -> usize {
        self.lines().count(&self.text)
    }

    /// The lines that a range of bytes touches.
    pub fn lines_of(&self, range: &Range<usize>) -> Range<usize> {
        self.lines().line_of(range.start)..self.lines().line_of(range.end - 1) + 1
    }

    /// The name of the function whose text holds an offset.
    pub fn function_at(&self, offset: usize) -> Option<Cow<'_, [u8]>> {
        let function = self.outline().functions[self.outline().function_at(offset)?];
        Some(function.body.and(function.name)?.name(&self.text))
    }

    /// Visits every name that a field can be asked for, with the range that is then a hit.
    pub fn visit<'a>(&'a self, field: Field, mut visit: impl FnMut(Occurrence<'a>)) {
        let text = &self.text[..];
        if field == Field::Full {
            let word = |range: Range<usize>| Occurrence { name: words::fold(&text[range.clone()]), sigil: None, range };
            return words::words(text).map(word).for_each(visit);
        }
        let outline = self.outline();
        let named =
            |symbol: &Symbol, range| Occurrence { range, sigil: Some(symbol.kind.sigil()), name: symbol.name(text) };
        if let Field::Callees | Field::In = field {
            for function in &outline.functions {
                let Some(name) = function.body.and(function.name) else { continue };
                if field == Field::In {
                    visit(named(&name, function.span.range()));
                    continue;
                }
                let inside = outline.symbols[outline.within(function.span.range())].iter();
                inside
                    .filter(|symbol| symbol.role == Role::Callee)
                    .for_each(|call| visit(named(&name, call.span.range())));
            }
            return;
        }
        for symbol in &outline.symbols {
            if let (Field::Refs, _) | (Field::Defs, Role::Definition) | (Field::Callers, Role::Callee) =
                (field, symbol.role)
            {
                visit(named(symbol, symbol.span.range()));
            }
        }
        if field == Field::Refs {
            outline.prose.iter().flat_map(|span| words::mentions(text, span.range())).for_each(visit);
        }
    }
}

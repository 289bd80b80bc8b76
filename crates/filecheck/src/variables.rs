//! The variables: what parsing knows of them, their values during matching, and their definition by `-D`.

use num_bigint::BigInt;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::numeric::{Block, Format, Syntax};
use crate::source::{Error, Parsed, Source, Span};

#[derive(Clone, Copy)]
pub struct NumberDeclaration {
    pub format: Format,
    /// The line of the first definition, if that is in the check file.
    pub line: Option<usize>,
}

#[derive(Clone, Default)]
pub struct Variables<'a> {
    pub declared_strings: FxHashSet<&'a [u8]>,
    pub declared_numbers: FxHashMap<&'a [u8], NumberDeclaration>,
    pub strings: FxHashMap<&'a [u8], &'a [u8]>,
    pub numbers: FxHashMap<&'a [u8], BigInt>,
}

impl<'a> Variables<'a> {
    pub fn declare_string(&mut self, name: Span<'a>) -> Parsed<'a, ()> {
        if self.declared_numbers.contains_key(name.bytes()) {
            return Err(name.error(format!("numeric variable with name '{name}' already exists")));
        }
        self.declared_strings.insert(name.bytes());
        Ok(())
    }

    pub fn forget_locals(&mut self) {
        self.strings.retain(|name, _| name.starts_with(b"$"));
        self.numbers.retain(|name, _| name.starts_with(b"$"));
    }
}

/// Takes a name from the front of `text`. A global variable's starts with `$`, and a pseudo variable's with `@`.
pub fn take_name<'a>(text: &mut Span<'a>) -> Parsed<'a, Span<'a>> {
    let mut rest = *text;
    let kind = if rest.eat("$") {
        "global "
    } else if rest.eat("@") {
        "pseudo "
    } else {
        ""
    };
    match rest.first() {
        None => Err(rest.error(format!("empty {kind}variable name"))),
        Some(b'a'..=b'z' | b'A'..=b'Z' | b'_') => {
            rest.take_while(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
            Ok(text.take(rest.start - text.start))
        }
        Some(_) => Err(text.error("invalid variable name")),
    }
}

pub fn undefined(name: Span) -> Error {
    name.error(format!("undefined variable: {name}"))
}

/// The definitions of the command line, laid out as a text that messages can point into.
pub struct Definitions {
    source: Source,
    ranges: Vec<std::ops::Range<usize>>,
}

impl Definitions {
    pub fn new(definitions: &[String]) -> Self {
        let (mut text, mut ranges) = (String::new(), Vec::new());
        for (number, definition) in (1..).zip(definitions) {
            text += &format!("Global define #{number}: {definition}");
            let mut end = text.len();
            if definition.starts_with('#') && definition.contains('=') {
                text += &format!(" (parsed as: [[{}]])", definition.replacen('=', ":", 1));
                end = text.len() - "]])".len();
            }
            ranges.push(end - definition.len()..end);
            text.push('\n');
        }
        Self { source: Source::new("Global defines", text), ranges }
    }

    pub fn apply<'a>(&'a self, variables: &mut Variables<'a>) -> Result<(), Vec<Error<'a>>> {
        let mut errors = Vec::new();
        for range in &self.ranges {
            let mut text = self.source.span(range.clone());
            match text.eat("#") {
                true => errors.extend(define_number(text, variables).err().into_iter().flatten()),
                false => errors.extend(define_string(text, variables).err()),
            }
        }
        if errors.is_empty() { Ok(()) } else { Err(errors) }
    }
}

fn define_number<'a>(text: Span<'a>, variables: &mut Variables<'a>) -> Result<(), Vec<Error<'a>>> {
    let block = Block::parse(text, Syntax::Full, None, variables).map_err(|error| vec![error])?;
    let (Some(name), Some(expression)) = (block.defines, &block.expression) else {
        return Err(vec![text.error("a numeric definition needs a name and a value")]);
    };
    variables.numbers.insert(name.bytes(), expression.evaluate(text, variables)?);
    Ok(())
}

fn define_string<'a>(mut text: Span<'a>, variables: &mut Variables<'a>) -> Parsed<'a, ()> {
    let written = text.take_before(b'=').ok_or_else(|| text.error("missing equal sign in global definition"))?;
    let name = take_name(&mut { written })?;
    if name.starts_with("@") || name.len() != written.len() {
        return Err(written.error(format!("invalid name in string variable definition '{written}'")));
    }
    variables.declare_string(name)?;
    variables.strings.insert(name.bytes(), text.bytes());
    Ok(())
}

//! The pattern after a directive: text, `{{regular expressions}}`, `[[string]]` and `[[#numeric]]` blocks.

use std::borrow::Cow;
use std::ops::Range;

use memchr::memmem;

use crate::Options;
use crate::directive::Kind;
use crate::numeric::{Block, Format, Syntax};
use crate::regex::{self, Anchor, ByteSet, Node, UNBOUNDED};
use crate::source::{Error, Parsed, Span, is_blank};
use crate::variables::{Variables, take_name, undefined};

/// Something whose text is known only when the pattern is matched.
enum Substitution<'a> {
    String(Span<'a>),
    Number(Box<Block<'a>>),
}

impl<'a> Substitution<'a> {
    fn value(&self, variables: &Variables<'a>) -> Result<Cow<'a, [u8]>, Vec<Error<'a>>> {
        match self {
            Self::String(name) => {
                variables.strings.get(name.bytes()).map(|&text| text.into()).ok_or_else(|| vec![undefined(*name)])
            }
            Self::Number(block) => {
                block.expected(variables).expect("the block has an expression").map(|text| text.into_bytes().into())
            }
        }
    }
}

struct Capture<'a> {
    name: Span<'a>,
    group: usize,
    /// `None` for a string variable.
    format: Option<Format>,
}

/// The text that is verified.
pub struct Input<'a, 's> {
    pub text: &'a [u8],
    /// The same, but in lowercase if case is ignored.
    pub searched: &'s [u8],
}

pub struct Found<'a> {
    pub range: Range<usize>,
    /// The variables that the match has defined.
    pub captures: Vec<(Span<'a>, Range<usize>)>,
}

pub enum Miss<'a> {
    NotFound,
    /// A substitution has no value.
    Invalid(Vec<Error<'a>>),
}

#[derive(Default)]
pub struct Pattern<'a> {
    nodes: Vec<Node>,
    /// Each with the index of the node that it comes before.
    substitutions: Vec<(usize, Substitution<'a>)>,
    captures: Vec<Capture<'a>>,
    /// The highest group that is captured or referred to.
    groups: usize,
    ignore_case: bool,
    /// The pattern as one regular expression, if it is more than text. Near misses are measured against it.
    spelling: Vec<u8>,
}

impl<'a> Pattern<'a> {
    pub fn literal(text: &[u8], options: &Options) -> Self {
        let folded = if options.ignore_case { text.to_ascii_lowercase() } else { text.to_vec() };
        Self { nodes: vec![Node::Literal(folded)], ignore_case: options.ignore_case, ..Self::default() }
    }

    /// A newline and the empty line after it.
    pub fn empty_line() -> Self {
        let nodes = vec![Node::Literal(b"\n".into()), Node::Anchor(Anchor::LineEnd)];
        Self { nodes, spelling: b"(\n$)".into(), ..Self::default() }
    }

    /// `line` is the pattern's line in the check file, if it comes from there.
    pub fn parse(
        text: Span<'a>,
        kind: Kind,
        line: Option<usize>,
        options: &Options,
        variables: &mut Variables<'a>,
    ) -> Parsed<'a, Self> {
        let full_line = options.match_full_lines && kind != Kind::Not;
        if !full_line && next_block(text.bytes()).is_none() {
            return Ok(Self::literal(text.bytes(), options));
        }
        let mut parser = Parser {
            pattern: Self {
                ignore_case: options.ignore_case,
                spelling: Vec::with_capacity(text.len()),
                ..Self::default()
            },
            context: regex::Context { ignore_case: options.ignore_case, groups: 0 },
            line,
            variables,
        };
        let padded = full_line && !options.strict_whitespace;
        parser.edge(full_line, Node::Anchor(Anchor::LineStart), "^");
        parser.edge(padded, Node::Run { set: ByteSet::of([b' ']), min: 0, max: UNBOUNDED }, " *");
        parser.pieces(text)?;
        parser.edge(padded, Node::Run { set: ByteSet::of([b' ']), min: 0, max: UNBOUNDED }, " *");
        parser.edge(full_line, Node::Anchor(Anchor::LineEnd), "$");

        // A generated check file may have a pattern for each of many thousand lines.
        let mut pattern = parser.pattern;
        pattern.nodes.shrink_to_fit();
        pattern.substitutions.shrink_to_fit();
        pattern.captures.shrink_to_fit();
        let referred =
            pattern.nodes.iter().filter_map(|node| if let Node::Again(group) = node { Some(*group) } else { None });
        pattern.groups = pattern.captures.iter().map(|capture| capture.group).chain(referred).max().unwrap_or(0);
        Ok(pattern)
    }

    pub fn has_variables(&self) -> bool {
        !self.substitutions.is_empty() || self.captures.iter().any(|capture| capture.format.is_none())
    }

    /// What a near miss should resemble, if that is not the pattern as it was written.
    pub fn spelling(&self) -> Option<&[u8]> {
        (!self.spelling.is_empty() || self.has_variables()).then_some(&self.spelling)
    }

    /// Finds the first match in `region` and gives the variables that it defines their values.
    pub fn find(
        &self,
        input: &Input<'a, '_>,
        region: Range<usize>,
        variables: &mut Variables<'a>,
    ) -> Result<Found<'a>, Miss<'a>> {
        let nodes = self.substituted(variables).map_err(Miss::Invalid)?;
        let found = regex::find(&nodes, self.groups, &input.searched[region.clone()]).ok_or(Miss::NotFound)?;
        let shifted = |range: &Range<usize>| region.start + range.start..region.start + range.end;
        let mut captures = Vec::new();
        for capture in &self.captures {
            let range = shifted(&found.groups[capture.group]);
            let (name, text) = (capture.name.bytes(), &input.text[range.clone()]);
            match capture.format {
                Some(format) => drop(variables.numbers.insert(name, format.read(text))),
                None => drop(variables.strings.insert(name, text)),
            }
            captures.push((capture.name, range));
        }
        Ok(Found { range: shifted(&found.range), captures })
    }

    fn substituted(&self, variables: &Variables<'a>) -> Result<Cow<'_, [Node]>, Vec<Error<'a>>> {
        if self.substitutions.is_empty() {
            return Ok(Cow::Borrowed(&self.nodes));
        }
        let (mut nodes, mut errors, mut copied) = (Vec::new(), Vec::new(), 0);
        let copy = |nodes: &mut Vec<Node>, originals: &[Node]| {
            for node in originals {
                match node {
                    Node::Literal(text) => regex::push_literal(nodes, text, false),
                    other => nodes.push(other.clone()),
                }
            }
        };
        for (index, substitution) in &self.substitutions {
            copy(&mut nodes, &self.nodes[copied..*index]);
            copied = *index;
            match substitution.value(variables) {
                Ok(text) => regex::push_literal(&mut nodes, &text, self.ignore_case),
                Err(mut more) => errors.append(&mut more),
            }
        }
        copy(&mut nodes, &self.nodes[copied..]);
        if errors.is_empty() { Ok(Cow::Owned(nodes)) } else { Err(errors) }
    }

    /// For each substitution that has a value, a note that says which.
    pub fn describe_substitutions(&self, variables: &Variables<'a>) -> Vec<String> {
        let describe = |(_, substitution): &(usize, Substitution<'a>)| {
            let text = match substitution {
                Substitution::String(name) => name,
                Substitution::Number(block) => &block.text,
            };
            let value = substitution.value(variables).ok()?;
            let is_plain = value.iter().all(|&byte| matches!(byte, b' '..=b'~') && byte != b'"');
            Some(match is_plain {
                true => format!("with \"{text}\" equal to \"{}\"", String::from_utf8_lossy(&value)),
                false => format!("with \"{text}\" equal to \"{}\" (escaped value)", escaped(&value)),
            })
        };
        self.substitutions.iter().filter_map(describe).collect()
    }
}

fn escaped(text: &[u8]) -> String {
    let escape = |&byte: &u8| match byte {
        b'\\' | b'"' | b'\t' | b'\n' => byte.escape_ascii().to_string(),
        b' '..=b'~' => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    text.iter().map(escape).collect()
}

/// Where the first `{{` or `[[` is. In `[[[`, the first bracket is text.
fn next_block(text: &[u8]) -> Option<usize> {
    memchr::memchr2_iter(b'{', b'[', text).find(|&index| match text[index..] {
        [b'[', b'[', b'[', ..] => false,
        [first, second, ..] => first == second,
        _ => false,
    })
}

struct Parser<'a, 'v> {
    pattern: Pattern<'a>,
    context: regex::Context,
    line: Option<usize>,
    variables: &'v mut Variables<'a>,
}

impl<'a> Parser<'a, '_> {
    fn push(&mut self, node: Node, spelling: &str) {
        self.pattern.nodes.push(node);
        self.pattern.spelling.extend(spelling.bytes());
    }

    fn edge(&mut self, wanted: bool, node: Node, spelling: &str) {
        if wanted {
            self.push(node, spelling);
        }
    }

    fn pieces(&mut self, mut rest: Span<'a>) -> Parsed<'a, ()> {
        loop {
            self.text(rest.take(next_block(rest.bytes()).unwrap_or(rest.len())).bytes());
            let opening = rest.point();
            if rest.eat("{{") {
                let length = memmem::find(rest.bytes(), b"}}");
                let text =
                    rest.take(length.ok_or_else(|| opening.error("found start of regex string with no end '}}'"))?);
                let group = text.find(b'|').map(|_| self.open_group());
                self.expression(text.bytes(), text)?;
                self.close_group(group);
            } else if rest.eat("[[") {
                let length = block_length(rest)?;
                self.block(rest.take(length.ok_or_else(|| opening.error("Invalid substitution block, no ]] found"))?))?;
            } else {
                return Ok(());
            }
            rest.take(2);
        }
    }

    fn text(&mut self, text: &[u8]) {
        // A node of its own, as a substitution may stand between it and the one before.
        if !text.is_empty() {
            let folded = if self.context.ignore_case { text.to_ascii_lowercase() } else { text.to_vec() };
            self.pattern.nodes.push(Node::Literal(folded));
        }
        for &byte in text {
            if matches!(byte, b'$' | b'('..=b'+' | b'.' | b'?' | b'['..=b'^' | b'{'..=b'}') {
                self.pattern.spelling.push(b'\\');
            }
            self.pattern.spelling.push(byte);
        }
    }

    fn expression(&mut self, text: &[u8], at: Span<'a>) -> Parsed<'a, ()> {
        self.pattern.spelling.extend(text);
        let parsed = regex::parse(text, &mut self.context, &mut self.pattern.nodes);
        parsed.map_err(|error| at.error(format!("invalid regex: {error}")))
    }

    fn open_group(&mut self) -> usize {
        self.context.groups += 1;
        self.push(Node::Open(self.context.groups), "(");
        self.context.groups
    }

    fn close_group(&mut self, group: Option<usize>) {
        if let Some(group) = group {
            self.push(Node::Close(group), ")");
        }
    }

    fn capture(&mut self, name: Span<'a>, format: Option<Format>) -> usize {
        let group = self.open_group();
        self.pattern.captures.push(Capture { name, group, format });
        group
    }

    fn substitute(&mut self, substitution: Substitution<'a>) {
        self.pattern.substitutions.push((self.pattern.nodes.len(), substitution));
    }

    fn block(&mut self, text: Span<'a>) -> Parsed<'a, ()> {
        let mut rest = text;
        if rest.eat("#") {
            return self.numeric_block(rest, Syntax::Full);
        }
        let colon = text.find(b':');
        if let Some(blank) = text.bytes()[..colon.unwrap_or(text.len())].iter().position(|&byte| is_blank(byte)) {
            return Err(text.source.point(text.start + blank).error("unexpected whitespace"));
        }
        let name = take_name(&mut rest)?;
        if colon.is_some() {
            if name.starts_with("@") || !rest.eat(":") {
                return Err(name.error("invalid name in string variable definition"));
            }
            self.variables.declare_string(name)?;
            let group = self.capture(name, None);
            if !rest.is_empty() {
                self.expression(rest.bytes(), rest)?;
            }
            self.close_group(Some(group));
        } else if name.starts_with("@") {
            self.numeric_block(text, Syntax::Legacy)?;
        } else if !rest.is_empty() {
            return Err(name.error("invalid name in string variable use"));
        } else {
            let is_namesake = |capture: &&Capture| capture.format.is_none() && capture.name.bytes() == name.bytes();
            match self.pattern.captures.iter().rfind(is_namesake).map(|capture| capture.group) {
                Some(group) => self.push(Node::Again(group), &format!("\\{group}")),
                None => self.substitute(Substitution::String(name)),
            }
        }
        Ok(())
    }

    fn numeric_block(&mut self, text: Span<'a>, syntax: Syntax) -> Parsed<'a, ()> {
        let block = Block::parse(text, syntax, self.line, self.variables)?;
        let group = block.defines.map(|name| self.capture(name, Some(block.format)));
        match block.expression {
            Some(_) => self.substitute(Substitution::Number(block.into())),
            None => self.expression(block.format.wildcard().as_bytes(), text)?,
        }
        self.close_group(group);
        Ok(())
    }
}

/// The distance to the `]]` that ends a block, past the brackets of a regular expression.
fn block_length(text: Span) -> Parsed<Option<usize>> {
    let (bytes, mut index, mut depth) = (text.bytes(), 0, 0);
    while index < bytes.len() {
        match bytes[index..] {
            [b']', b']', ..] if depth == 0 => return Ok(Some(index)),
            [b']', ..] if depth == 0 => {
                return Err(text.source.point(text.start + index).error("missing closing \"]\" for regex variable"));
            }
            [b']', ..] => depth -= 1,
            [b'[', ..] => depth += 1,
            [b'\\', ..] => index += 1,
            _ => {}
        }
        index += 1;
    }
    Ok(None)
}

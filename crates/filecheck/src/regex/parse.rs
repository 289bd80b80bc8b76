//! The syntax of extended regular expressions. The errors have the texts of `regerror`.

use super::{Anchor, ByteSet, Node, UNBOUNDED, push_literal};

const MAX_COUNT: usize = 255;
const MAX_DEPTH: usize = 200;
const BAD_REPETITION: &str = "repetition-operator operand invalid";
const BAD_COUNT: &str = "invalid repetition count(s)";
const BAD_RANGE: &str = "invalid character range";
const OPEN_BRACKET: &str = "brackets ([ ]) not balanced";
const OPEN_PARENTHESIS: &str = "parentheses not balanced";

type Result<T> = std::result::Result<T, &'static str>;

/// What the expressions of one pattern share.
#[derive(Default)]
pub struct Context {
    /// Letters are then lowercase, as they must be in the text to search.
    pub ignore_case: bool,
    /// How many groups have been opened. They count from 1.
    pub groups: usize,
}

/// Appends the expression `text` to `nodes`.
pub fn parse(text: &[u8], context: &mut Context, nodes: &mut Vec<Node>) -> Result<()> {
    let (mut parser, first) = (Parser { rest: text, context, depth: 0 }, nodes.len());
    parser.choices(nodes)?;
    if !parser.rest.is_empty() {
        return Err(OPEN_PARENTHESIS);
    }
    for (index, node) in nodes.iter().enumerate().skip(first) {
        let is_closed = |group| nodes[..index].iter().any(|node| matches!(node, Node::Close(other) if *other == group));
        match node {
            Node::Again(group) if *group > parser.context.groups => return Err("invalid backreference number"),
            Node::Again(group) if is_closed(*group) => {}
            _ if refers_back(node) => {
                return Err("a back-reference and its group must stand outside repetitions and alternatives");
            }
            _ => {}
        }
    }
    Ok(())
}

fn refers_back(node: &Node) -> bool {
    match node {
        Node::Again(_) => true,
        Node::Repeat { body, .. } => body.iter().any(refers_back),
        Node::Either(choices) => choices.iter().flatten().any(refers_back),
        _ => false,
    }
}

struct Parser<'a> {
    rest: &'a [u8],
    context: &'a mut Context,
    depth: usize,
}

impl Parser<'_> {
    fn next(&mut self) -> Option<u8> {
        self.rest.split_off_first().copied()
    }

    fn eat(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text.as_bytes()).map(|rest| self.rest = rest).is_some()
    }

    fn choices(&mut self, nodes: &mut Vec<Node>) -> Result<()> {
        let mut choices = vec![self.sequence()?];
        while self.eat("|") {
            choices.push(self.sequence()?);
        }
        match choices.as_mut_slice() {
            [only] => nodes.append(only),
            _ => nodes.push(Node::Either(choices)),
        }
        Ok(())
    }

    fn sequence(&mut self) -> Result<Vec<Node>> {
        let mut nodes = Vec::new();
        while let Some(first) = self.rest.first().copied().filter(|&byte| byte != b'|') {
            if first == b')' && self.depth > 0 {
                break;
            }
            let mut atom = self.atom()?;
            match (self.repetition()?, atom.as_slice()) {
                (None, [Node::Literal(byte)]) => push_literal(&mut nodes, byte, self.context.ignore_case),
                (None, _) => nodes.append(&mut atom),
                (Some(_), _) if first == b'^' || self.at_repetition() => return Err(BAD_REPETITION),
                (Some((min, max)), [Node::Literal(byte)]) => {
                    nodes.push(Node::Run { set: self.folded(ByteSet::of([byte[0]])), min, max });
                }
                (Some((min, max)), [Node::Run { set, .. }]) => nodes.push(Node::Run { set: *set, min, max }),
                (Some((min, max)), _) => nodes.push(Node::Repeat { body: atom, min, max }),
            }
        }
        if nodes.is_empty() { Err("empty (sub)expression") } else { Ok(nodes) }
    }

    fn atom(&mut self) -> Result<Vec<Node>> {
        if self.at_repetition() {
            return Err(BAD_REPETITION);
        }
        let one_of = |set| Node::Run { set, min: 1, max: 1 };
        Ok(vec![match self.next().expect("the caller saw a byte") {
            b'(' => return self.group(),
            b')' => return Err(OPEN_PARENTHESIS),
            b'^' => Node::Anchor(Anchor::LineStart),
            b'$' => Node::Anchor(Anchor::LineEnd),
            b'.' => one_of(ByteSet::default().negated()),
            b'[' if self.eat("[:<:]]") => Node::Anchor(Anchor::WordStart),
            b'[' if self.eat("[:>:]]") => Node::Anchor(Anchor::WordEnd),
            b'[' => one_of(self.bracket()?),
            b'\\' => match self.next().ok_or("trailing backslash (\\)")? {
                digit @ b'1'..=b'9' => Node::Again(usize::from(digit - b'0')),
                byte => Node::Literal(vec![byte]),
            },
            byte => Node::Literal(vec![byte]),
        }])
    }

    fn group(&mut self) -> Result<Vec<Node>> {
        if self.depth == MAX_DEPTH {
            return Err("parentheses nested too deeply");
        }
        self.context.groups += 1;
        let group = self.context.groups;
        let mut nodes = vec![Node::Open(group)];
        if self.rest.first().is_some_and(|&byte| byte != b')') {
            self.depth += 1;
            self.choices(&mut nodes)?;
            self.depth -= 1;
        }
        nodes.push(Node::Close(group));
        if self.eat(")") { Ok(nodes) } else { Err(OPEN_PARENTHESIS) }
    }

    fn at_repetition(&self) -> bool {
        matches!(self.rest, [b'*' | b'+' | b'?', ..] | [b'{', b'0'..=b'9', ..])
    }

    fn repetition(&mut self) -> Result<Option<(usize, usize)>> {
        if !self.at_repetition() {
            return Ok(None);
        }
        Ok(Some(match self.next() {
            Some(b'*') => (0, UNBOUNDED),
            Some(b'+') => (1, UNBOUNDED),
            Some(b'?') => (0, 1),
            _ => {
                let min = self.count()?.ok_or(BAD_COUNT)?;
                let max = if self.eat(",") { self.count()?.unwrap_or(UNBOUNDED) } else { min };
                if min > max || !self.eat("}") {
                    return Err(if min > max || self.rest.contains(&b'}') { BAD_COUNT } else { "braces not balanced" });
                }
                (min, max)
            }
        }))
    }

    fn count(&mut self) -> Result<Option<usize>> {
        let mut count = None;
        while let [digit @ b'0'..=b'9', rest @ ..] = self.rest {
            self.rest = rest;
            count = Some(count.unwrap_or(0) * 10 + usize::from(digit - b'0'));
            if count > Some(MAX_COUNT) {
                return Err(BAD_COUNT);
            }
        }
        Ok(count)
    }

    fn bracket(&mut self) -> Result<ByteSet> {
        let (negated, mut set) = (self.eat("^"), ByteSet::default());
        if let [first @ (b']' | b'-'), rest @ ..] = self.rest {
            set.extend([*first]);
            self.rest = rest;
        }
        while !self.eat("]") {
            if self.rest.starts_with(b"-]") {
                set.extend(self.next());
            } else if self.rest.starts_with(b"-") {
                return Err(BAD_RANGE);
            } else if self.eat("[:") {
                let is_member = self.class()?;
                set.extend((0..128).filter(is_member));
            } else {
                let low = self.element()?;
                let is_range = !self.rest.starts_with(b"-]") && self.eat("-");
                let high = if is_range { self.element()? } else { low };
                if low > high {
                    return Err(BAD_RANGE);
                }
                set.extend(low..=high);
            }
        }
        let set = self.folded(set);
        Ok(if negated { set.negated() } else { set })
    }

    /// A byte in brackets, alone or as `[.x.]` or `[=x=]`.
    fn element(&mut self) -> Result<u8> {
        match self.rest {
            [b'[', open @ (b'.' | b'='), byte, close, b']', rest @ ..] if open == close => {
                self.rest = rest;
                Ok(*byte)
            }
            [b'[', b'.' | b'=', ..] => Err("invalid collating element"),
            _ => self.next().ok_or(OPEN_BRACKET),
        }
    }

    fn class(&mut self) -> Result<fn(&u8) -> bool> {
        let length = self.rest.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
        let (name, rest) = self.rest.split_at(length);
        self.rest = rest;
        let is_member: fn(&u8) -> bool = match name {
            b"alnum" => u8::is_ascii_alphanumeric,
            b"alpha" => u8::is_ascii_alphabetic,
            b"blank" => |byte| matches!(byte, b' ' | b'\t'),
            b"cntrl" => u8::is_ascii_control,
            b"digit" => u8::is_ascii_digit,
            b"graph" => u8::is_ascii_graphic,
            b"lower" => u8::is_ascii_lowercase,
            b"print" => |byte| matches!(byte, b' '..=b'~'),
            b"punct" => u8::is_ascii_punctuation,
            b"space" => |byte| matches!(byte, b' ' | b'\t'..=b'\r'),
            b"upper" => u8::is_ascii_uppercase,
            b"xdigit" => u8::is_ascii_hexdigit,
            _ => return Err("invalid character class"),
        };
        match self.eat(":]") {
            true => Ok(is_member),
            false => Err(if self.rest.is_empty() { OPEN_BRACKET } else { "invalid character class" }),
        }
    }

    fn folded(&self, mut set: ByteSet) -> ByteSet {
        if self.context.ignore_case {
            let original = set;
            set.extend((b'a'..=b'z').filter(|letter| original.contains(letter.to_ascii_uppercase())));
        }
        set
    }
}

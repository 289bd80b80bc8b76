//! POSIX extended regular expressions over bytes.
//!
//! The regex crates prefer the first alternative, where POSIX wants the longest match, and they spend far longer on
//! compiling than a directive, which is typically searched for once and found on the next line, spends on matching.
//! So there is no compilation here: `search` works on the syntax tree.

mod parse;
mod search;

pub use parse::{Context, parse};
pub use search::find;

#[derive(Clone, Copy, Debug, Default)]
pub struct ByteSet([u64; 4]);

impl ByteSet {
    pub fn of(bytes: impl IntoIterator<Item = u8>) -> Self {
        let mut set = Self::default();
        set.extend(bytes);
        set
    }

    fn extend(&mut self, bytes: impl IntoIterator<Item = u8>) {
        for byte in bytes {
            self.0[usize::from(byte >> 6)] |= 1 << (byte & 63);
        }
    }

    fn contains(&self, byte: u8) -> bool {
        self.0[usize::from(byte >> 6)] >> (byte & 63) & 1 != 0
    }

    /// Everything else, but no newline.
    fn negated(mut self) -> Self {
        self.extend([b'\n']);
        Self(self.0.map(|word| !word))
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Anchor {
    LineStart,
    LineEnd,
    WordStart,
    WordEnd,
}

/// An expression is a sequence of nodes. A group is not a node, but lies between an `Open` and a `Close`.
#[derive(Clone, Debug)]
pub enum Node {
    Literal(Vec<u8>),
    /// From `min` to `max` bytes of a set.
    Run {
        set: ByteSet,
        min: usize,
        max: usize,
    },
    Repeat {
        body: Vec<Node>,
        min: usize,
        max: usize,
    },
    Either(Vec<Vec<Node>>),
    Anchor(Anchor),
    Open(usize),
    Close(usize),
    /// The text of a group again. Both stand in the outermost sequence.
    Again(usize),
}

pub const UNBOUNDED: usize = usize::MAX;

impl Node {
    fn may_match_newline(&self) -> bool {
        match self {
            Node::Literal(bytes) => bytes.contains(&b'\n'),
            Node::Run { set, .. } => set.contains(b'\n'),
            Node::Repeat { body, .. } => body.iter().any(Node::may_match_newline),
            Node::Either(choices) => choices.iter().flatten().any(Node::may_match_newline),
            // The group that `Again` repeats answers for it.
            Node::Anchor(_) | Node::Open(_) | Node::Close(_) | Node::Again(_) => false,
        }
    }
}

/// Appends text to a sequence, as part of its last literal if there is one.
pub fn push_literal(nodes: &mut Vec<Node>, bytes: &[u8], ignore_case: bool) {
    let folded = bytes.iter().map(|byte| if ignore_case { byte.to_ascii_lowercase() } else { *byte });
    match nodes.last_mut() {
        Some(Node::Literal(last)) => last.extend(folded),
        _ if bytes.is_empty() => {}
        _ => nodes.push(Node::Literal(folded.collect())),
    }
}

#[cfg(test)]
mod tests;

//! Names in which `*` stands for any run of characters.

use memchr::memmem;

#[derive(Clone, Debug, PartialEq)]
pub struct Pattern {
    /// What stands between the stars. Never empty.
    pieces: Vec<Vec<u8>>,
}

impl Pattern {
    pub fn literal(text: &[u8]) -> Pattern {
        Pattern { pieces: vec![text.to_vec()] }
    }

    pub fn with_stars(text: &[u8]) -> Pattern {
        Pattern { pieces: text.split(|&byte| byte == b'*').map(<[u8]>::to_vec).collect() }
    }

    /// The pattern that also allows anything before and after.
    pub fn anywhere(mut self) -> Pattern {
        self.pieces.insert(0, Vec::new());
        self.pieces.push(Vec::new());
        self
    }

    pub fn is_literal(&self) -> bool {
        self.pieces.len() == 1
    }

    /// What every match starts with.
    pub fn prefix(&self) -> &[u8] {
        &self.pieces[0]
    }

    /// Whether a text holds all that a match would.
    pub fn may_be_in(&self, text: &[u8]) -> bool {
        self.pieces.iter().all(|piece| memmem::find(text, piece).is_some())
    }

    #[inline]
    pub fn matches(&self, name: &[u8]) -> bool {
        let [first, middle @ .., last] = &self.pieces[..] else { return name == self.prefix() };
        let rest = name.strip_prefix(&first[..]).and_then(|rest| rest.strip_suffix(&last[..]));
        let pass = |rest| {
            middle.iter().try_fold(rest, |rest: &[u8], piece| Some(&rest[memmem::find(rest, piece)? + piece.len()..]))
        };
        rest.and_then(pass).is_some()
    }
}

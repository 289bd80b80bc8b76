//! The expressions of assembly text: arithmetic on numbers, to which one symbol may be added.

/// `symbol@variant + offset`
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sum<'a> {
    pub symbol: Option<&'a str>,
    pub variant: Option<&'a str>,
    pub offset: i64,
}

const MAX_DEPTH: u32 = 64;
/// From the loosest, as the GNU assembler binds them.
const LEVELS: [&[&str]; 3] =
    [&["+", "-", "==", "!=", "<=", ">=", "<", ">"], &["|", "&", "^"], &["*", "/", "%", "<<", ">>"]];

pub(super) fn is_name_letter(letter: char) -> bool {
    letter.is_alphanumeric() || matches!(letter, '_' | '.' | '$')
}

fn number(word: &str) -> Option<i64> {
    let (digits, radix) = match word.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&word[2..], 16),
        [b'0', b'b' | b'B', _, ..] => (&word[2..], 2),
        [b'0', _, ..] => (&word[1..], 8),
        _ => (word, 10),
    };
    u64::from_str_radix(digits, radix).ok().map(|number| number as i64)
}

struct Parser<'a> {
    rest: &'a str,
    depth: u32,
    /// A symbol may be subtracted, and is then kept here.
    minus: Option<Option<&'a str>>,
}

impl<'a> Sum<'a> {
    pub fn parse(text: &'a str) -> Option<Sum<'a>> {
        let mut parser = Parser { rest: text, depth: 0, minus: None };
        parser.whole()
    }

    /// A sum, and the label that is subtracted from its symbol, if any. That may be `.`, the place of the value.
    pub(super) fn parse_difference(text: &'a str) -> Option<(Sum<'a>, Option<&'a str>)> {
        let mut parser = Parser { rest: text, depth: 0, minus: Some(None) };
        Some((parser.whole()?, parser.minus?))
    }

    /// The value, if there is no symbol.
    pub fn number(self) -> Option<i64> {
        self.symbol.is_none().then_some(self.offset)
    }

    pub fn plus(self, other: Sum<'a>) -> Option<Sum<'a>> {
        let named = if self.symbol.is_some() { other.number().map(|_| self)? } else { other };
        Some(Sum { offset: self.offset.wrapping_add(other.offset), ..named })
    }
}

impl From<i64> for Sum<'_> {
    fn from(offset: i64) -> Self {
        Sum { offset, ..Sum::default() }
    }
}

impl<'a> Parser<'a> {
    fn whole(&mut self) -> Option<Sum<'a>> {
        self.binary(0).filter(|_| self.rest.trim().is_empty())
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest.trim_start().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn word(&mut self) -> Option<&'a str> {
        let rest = self.rest.trim_start();
        let end = match rest.strip_prefix('"') {
            Some(quoted) => quoted.find('"')? + 2,
            None => rest.find(|letter| !is_name_letter(letter)).unwrap_or(rest.len()),
        };
        self.rest = &rest[end..];
        (end > 0).then(|| &rest[..end])
    }

    fn binary(&mut self, level: usize) -> Option<Sum<'a>> {
        let Some(operators) = LEVELS.get(level) else { return self.unary() };
        let mut left = self.binary(level + 1)?;
        while let Some(&operator) = operators.iter().find(|operator| self.eat(operator)) {
            let right = self.binary(level + 1)?;
            left = match operator {
                "+" => left.plus(right)?,
                "-" if self.minus == Some(None)
                    && left.symbol.and(right.symbol).is_some()
                    && right.variant.is_none() =>
                {
                    self.minus = Some(right.symbol);
                    left.plus(right.offset.wrapping_neg().into())?
                }
                "-" => left.plus(right.number()?.wrapping_neg().into())?,
                _ => Sum::from(apply(operator, left.number()?, right.number()?)?),
            };
        }
        Some(left)
    }

    fn unary(&mut self) -> Option<Sum<'a>> {
        self.depth = Some(self.depth + 1).filter(|&depth| depth < MAX_DEPTH)?;
        let value = if self.eat("-") {
            self.unary()?.number()?.wrapping_neg().into()
        } else if self.eat("~") {
            (!self.unary()?.number()?).into()
        } else if self.eat("+") {
            self.unary()?
        } else if self.eat("(") {
            self.binary(0).filter(|_| self.eat(")"))?
        } else {
            let word = self.word()?;
            match number(word) {
                Some(number) => number.into(),
                None => Sum {
                    symbol: Some(word),
                    variant: if self.eat("@") { Some(self.word()?) } else { None },
                    offset: 0,
                },
            }
        };
        self.depth -= 1;
        Some(value)
    }
}

fn apply(operator: &str, left: i64, right: i64) -> Option<i64> {
    match operator {
        "==" => Some(-i64::from(left == right)),
        "!=" => Some(-i64::from(left != right)),
        "<=" => Some(-i64::from(left <= right)),
        ">=" => Some(-i64::from(left >= right)),
        "<" => Some(-i64::from(left < right)),
        ">" => Some(-i64::from(left > right)),
        "|" => Some(left | right),
        "&" => Some(left & right),
        "^" => Some(left ^ right),
        "*" => Some(left.wrapping_mul(right)),
        "/" => left.checked_div(right),
        "%" => left.checked_rem(right),
        "<<" => left.checked_shl(right.try_into().ok()?),
        _ => (left as u64).checked_shr(right.try_into().ok()?).map(|bits| bits as i64),
    }
}

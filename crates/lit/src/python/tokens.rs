//! Python's tokens and logical lines.

#[derive(Clone, Debug, PartialEq)]
pub enum Token {
    /// A keyword, a number, or names joined by dots.
    Word(String),
    Text(String),
    /// An f-string, with its braces still in it.
    Template(String),
    Sign(char),
}

pub struct Statement {
    pub line: usize,
    pub indentation: usize,
    pub tokens: Vec<Token>,
}

pub fn statements(source: &str) -> Vec<Statement> {
    let (mut all, mut rest, mut depth, mut is_open) = (Vec::<Statement>::new(), source, 0usize, false);
    while let Some(letter) = rest.chars().next() {
        let before = &source[..source.len() - rest.len()];
        match letter {
            '#' => rest = rest.trim_start_matches(|letter| letter != '\n'),
            '\\' => rest = rest[1..].trim_start(),
            _ if letter.is_whitespace() => {
                is_open &= letter != '\n' || depth > 0;
                rest = &rest[letter.len_utf8()..];
            }
            _ => {
                if !std::mem::replace(&mut is_open, true) {
                    let indentation = before.len() - before.trim_end_matches([' ', '\t']).len();
                    all.push(Statement { line: 1 + before.matches('\n').count(), indentation, tokens: Vec::new() });
                }
                depth = (depth + usize::from("([{".contains(letter))).saturating_sub(")]}".contains(letter).into());
                all.last_mut().expect("a statement is open").tokens.push(token(letter, &mut rest));
            }
        }
    }
    all
}

fn token(first: char, rest: &mut &str) -> Token {
    let after_word = rest.trim_start_matches(|letter: char| letter.is_alphanumeric() || "_.".contains(letter));
    let word = &rest[..rest.len() - after_word.len()];
    let quote = ["\"\"\"", "'''", "\"", "'"].into_iter().find(|quote| after_word.starts_with(quote));
    match quote.filter(|_| ["", "r", "f", "rf", "fr"].contains(&word)) {
        Some(quote) => {
            *rest = &after_word[quote.len()..];
            let text = string(rest, quote, word.contains('r'));
            if word.contains('f') { Token::Template(text) } else { Token::Text(text) }
        }
        None if word.is_empty() => {
            *rest = &rest[first.len_utf8()..];
            Token::Sign(first)
        }
        None => {
            *rest = after_word;
            Token::Word(word.into())
        }
    }
}

fn string(rest: &mut &str, quote: &str, is_raw: bool) -> String {
    let (mut text, mut letters) = (String::new(), rest.chars());
    while !letters.as_str().starts_with(quote)
        && let Some(letter) = letters.next()
    {
        match (letter == '\\').then(|| letters.next()).flatten() {
            None => text.push(letter),
            Some('n') if !is_raw => text.push('\n'),
            Some('t') if !is_raw => text.push('\t'),
            Some('\n') if !is_raw => {}
            Some(escaped @ ('\\' | '\'' | '"')) if !is_raw => text.push(escaped),
            Some(other) => text.extend(['\\', other]),
        }
    }
    *rest = letters.as_str().strip_prefix(quote).unwrap_or_default();
    text
}

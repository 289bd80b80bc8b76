//! Fills in a template: `$1` and `${1:k}` are operands, `$$` is a dollar, and `$(a$|b$)` has a text for each dialect.

use crate::machine::Statement;
use crate::{Result, unsupported};

/// The field at the start of what follows a dollar, and the rest.
fn split_field(after: &str) -> (&str, &str) {
    after.strip_prefix('{').and_then(|inner| inner.split_once('}')).unwrap_or_else(|| {
        let digits = after.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(after.len());
        after.split_at(digits.max(after.chars().next().map_or(0, char::len_utf8)))
    })
}

fn number_and_modifier(field: &str) -> Option<(usize, Option<char>)> {
    let (number, modifier) = field.split_once(':').unwrap_or((field, ""));
    Some((number.parse().ok()?, modifier.chars().next()))
}

/// A template in which some of the operands have become text.
pub(crate) fn replace_operands(mut rest: &str, replace: impl Fn(usize, Option<char>) -> Option<String>) -> String {
    let mut out = String::new();
    while let Some(dollar) = rest.find('$') {
        let (field, after) = split_field(&rest[dollar + 1..]);
        match number_and_modifier(field).and_then(|(number, modifier)| replace(number, modifier)) {
            Some(text) => out.extend([&rest[..dollar], &text]),
            None => out.push_str(&rest[..rest.len() - after.len()]),
        }
        rest = after;
    }
    out + rest
}

/// `unique` stands for `${:uid}` and `private` for `${:private}`, and `operand` spells an operand with its modifier.
pub(crate) fn expand(
    statement: &Statement,
    unique: &str,
    private: &str,
    comment: char,
    mut operand: impl FnMut(usize, Option<char>) -> Option<String>,
) -> Result<String> {
    let template = String::from_utf8_lossy(&statement.template);
    let (mut out, mut rest, mut dialect) = (String::new(), &template[..], None);
    loop {
        let (plain, after) = rest.split_once('$').map_or((rest, None), |(plain, after)| (plain, Some(after)));
        let is_shown = dialect.is_none_or(|number| number == usize::from(statement.is_intel));
        out.extend(is_shown.then_some(plain));
        let Some(after) = after else { return Ok(out) };
        let field;
        (field, rest) = split_field(after);
        match field {
            "(" => dialect = Some(0),
            "|" => dialect = dialect.map(|number| number + 1),
            ")" => dialect = None,
            _ if !is_shown => {}
            "$" => out.extend((!statement.is_intel).then_some('$')),
            ":uid" => out.push_str(unique),
            ":comment" if comment == '\0' => out.push_str("//"),
            ":comment" => out.push(comment),
            ":private" => out.push_str(private),
            _ => {
                let spelled = number_and_modifier(field).and_then(|(number, modifier)| operand(number, modifier));
                let Some(spelled) = spelled else { unsupported!("the operand '${{{field}}}' in inline assembly") };
                out.push_str(&spelled);
            }
        }
    }
}

//! Numeric blocks, `[[#FORMAT,NAME: == EXPRESSION]]`, in which every part is optional. Numbers have no size limit.

use std::fmt;

use num_bigint::{BigInt, Sign};

use crate::source::{Error, Parsed, Span};
use crate::variables::{NumberDeclaration, Variables, take_name, undefined};

const MAX_DEPTH: usize = 200;

#[derive(Clone, Copy, Default, PartialEq)]
enum Notation {
    #[default]
    Unsigned,
    Signed,
    LowerHex,
    UpperHex,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Format {
    notation: Notation,
    /// The least number of digits.
    precision: usize,
    /// Whether `0x` comes first.
    prefixed: bool,
}

impl Format {
    fn radix(self) -> u32 {
        if matches!(self.notation, Notation::LowerHex | Notation::UpperHex) { 16 } else { 10 }
    }

    fn prefix(self) -> &'static str {
        if self.prefixed { "0x" } else { "" }
    }

    /// The regular expression for any number in this format.
    pub fn wildcard(self) -> String {
        let (lead, letters) = match self.notation {
            Notation::Unsigned => ("", ""),
            Notation::Signed => ("-?", ""),
            Notation::LowerHex => (self.prefix(), "a-f"),
            Notation::UpperHex => (self.prefix(), "A-F"),
        };
        match self.precision {
            0 => format!("{lead}[0-9{letters}]+"),
            digits => format!("{lead}([1-9{letters}][0-9{letters}]*)?[0-9{letters}]{{{digits}}}"),
        }
    }

    /// `None` for a negative number in an unsigned format.
    fn write(self, value: &BigInt) -> Option<String> {
        let sign = if value.sign() == Sign::Minus { (self.notation == Notation::Signed).then_some("-")? } else { "" };
        let mut digits = value.magnitude().to_str_radix(self.radix());
        if self.notation == Notation::UpperHex {
            digits.make_ascii_uppercase();
        }
        Some(format!("{sign}{}{}{digits}", self.prefix(), "0".repeat(self.precision.saturating_sub(digits.len()))))
    }

    /// The value of a text that `wildcard` or the result of `write` has matched.
    pub fn read(self, text: &[u8]) -> BigInt {
        BigInt::parse_bytes(&text[self.prefix().len()..], self.radix()).expect("the text matched the format")
    }
}

impl fmt::Display for Format {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self.notation {
            Notation::Unsigned => "%u",
            Notation::Signed => "%d",
            Notation::LowerHex => "%x",
            Notation::UpperHex => "%X",
        })
    }
}

/// `None` stands for a division by zero.
type Operator = fn(BigInt, BigInt) -> Option<BigInt>;

fn function(name: &[u8]) -> Option<Operator> {
    Some(match name {
        b"add" | b"+" => |left, right| Some(left + right),
        b"sub" | b"-" => |left, right| Some(left - right),
        b"mul" => |left, right| Some(left * right),
        b"div" => |left, right| left.checked_div(&right),
        b"max" => |left, right| Some(left.max(right)),
        b"min" => |left, right| Some(left.min(right)),
        _ => return None,
    })
}

enum Step<'a> {
    Number(BigInt),
    Variable(Span<'a>),
    Apply(Operator),
}

/// An expression in postfix order.
pub struct Expression<'a>(Vec<Step<'a>>);

fn overflow(at: Span) -> Vec<Error> {
    vec![at.error("unable to substitute variable or numeric expression: overflow error")]
}

impl<'a> Expression<'a> {
    /// `text` is where an overflow is reported.
    pub fn evaluate(&self, text: Span<'a>, variables: &Variables) -> Result<BigInt, Vec<Error<'a>>> {
        let missing = self.0.iter().filter_map(|step| match step {
            Step::Variable(name) if !variables.numbers.contains_key(name.bytes()) => Some(undefined(*name)),
            _ => None,
        });
        let errors: Vec<Error> = missing.collect();
        if !errors.is_empty() {
            return Err(errors);
        }
        let mut stack = Vec::new();
        for step in &self.0 {
            let value = match step {
                Step::Number(value) => value.clone(),
                Step::Variable(name) => variables.numbers[name.bytes()].clone(),
                Step::Apply(operator) => {
                    let (right, left) = stack.pop().zip(stack.pop()).expect("an operator follows two operands");
                    operator(left, right).ok_or_else(|| overflow(text))?
                }
            };
            stack.push(value);
        }
        Ok(stack.pop().expect("an expression has a value"))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    Full,
    /// `[[@LINE]]`, `[[@LINE+1]]` or `[[@LINE-1]]`.
    Legacy,
}

pub struct Block<'a> {
    pub text: Span<'a>,
    pub format: Format,
    pub defines: Option<Span<'a>>,
    pub expression: Option<Expression<'a>>,
}

impl<'a> Block<'a> {
    /// Parses what stands between `[[#` and `]]` on `line` of the check file.
    pub fn parse(
        text: Span<'a>,
        syntax: Syntax,
        line: Option<usize>,
        variables: &mut Variables<'a>,
    ) -> Parsed<'a, Self> {
        let mut rest = text;
        let has_format = rest.find(b',').is_some_and(|comma| rest.find(b'(').is_none_or(|open| comma < open));
        let (explicit, precision) = match has_format.then(|| rest.take_before(b',')).flatten() {
            Some(specification) => parse_format(specification)?,
            None => (None, 0),
        };
        let target = rest.take_before(b':');
        rest.skip_blanks();
        let has_constraint = rest.eat("==");
        rest.skip_blanks();

        let mut parser = Parser { rest: rest.trim_end(), steps: Vec::new(), conflict: None, line, variables, depth: 0 };
        let implicit = match syntax {
            _ if rest.is_empty() && has_constraint => {
                return Err(rest.error("empty numeric expression should not have a constraint"));
            }
            _ if rest.is_empty() => None,
            Syntax::Legacy => parser.legacy_expression()?,
            Syntax::Full => parser.expression(b"", if has_constraint { "" } else { "matching constraint or " })?.format,
        };
        if let (None, Some(conflict)) = (explicit, parser.conflict) {
            return Err(conflict);
        }
        let expression = (!parser.steps.is_empty()).then_some(Expression(parser.steps));
        let format = explicit.or(implicit).unwrap_or(Format { precision, ..Format::default() });
        let defines = target.map(|target| declare(target, format, line, variables)).transpose()?;
        Ok(Self { text, format, defines, expression })
    }

    /// The text that the block must match, or `None` if any number will do.
    pub fn expected(&self, variables: &Variables) -> Option<Result<String, Vec<Error<'a>>>> {
        let value = self.expression.as_ref()?.evaluate(self.text, variables);
        Some(value.and_then(|value| self.format.write(&value).ok_or_else(|| overflow(self.text))))
    }
}

/// The format, if it names a notation, and its precision in any case.
fn parse_format(mut text: Span) -> Parsed<(Option<Format>, usize)> {
    const INVALID: &str = "invalid matching format specification in expression";
    text.skip_blanks();
    text = text.trim_end();
    if !text.eat("%") {
        return Err(text.error(INVALID));
    }
    let (flag, prefixed, mut precision) = (text.point(), text.eat("#"), 0);
    if text.eat(".") {
        let invalid = text.error("invalid precision in format specifier");
        precision = text.take_while(|byte| byte.is_ascii_digit()).to_string().parse::<u16>().or(Err(invalid))?.into();
    }
    let notations =
        [("u", Notation::Unsigned), ("d", Notation::Signed), ("x", Notation::LowerHex), ("X", Notation::UpperHex)];
    let notation = notations.into_iter().find(|(letter, _)| text.eat(letter)).map(|(_, notation)| notation);
    if notation.is_none() && !text.is_empty() {
        return Err(text.error("invalid format specifier in expression"));
    }
    let format = notation.map(|notation| Format { notation, precision, prefixed });
    if prefixed && format.is_none_or(|format| format.radix() != 16) {
        return Err(flag.error("alternate form only supported for hex values"));
    }
    text.skip_blanks();
    if text.is_empty() { Ok((format, precision)) } else { Err(text.error(INVALID)) }
}

fn declare<'a>(
    mut text: Span<'a>,
    format: Format,
    line: Option<usize>,
    variables: &mut Variables<'a>,
) -> Parsed<'a, Span<'a>> {
    text.skip_blanks();
    let name = take_name(&mut text)?;
    text.skip_blanks();
    if name.starts_with("@") {
        return Err(name.error("definition of pseudo numeric variable unsupported"));
    }
    if variables.declared_strings.contains(name.bytes()) {
        return Err(name.error(format!("string variable with name '{name}' already exists")));
    }
    if !text.is_empty() {
        return Err(text.error("unexpected characters after numeric variable name"));
    }
    if variables.declared_numbers.entry(name.bytes()).or_insert(NumberDeclaration { format, line }).format != format {
        return Err(text.error("format different from previous variable definition"));
    }
    Ok(name)
}

/// A parsed part of an expression, with the format of the variables in it.
struct Operand<'a> {
    text: Span<'a>,
    format: Option<Format>,
}

struct Parser<'a, 'v> {
    rest: Span<'a>,
    steps: Vec<Step<'a>>,
    /// Variables of different formats are an error only if the block names no format of its own.
    conflict: Option<Error<'a>>,
    line: Option<usize>,
    variables: &'v mut Variables<'a>,
    depth: usize,
}

impl<'a> Parser<'a, '_> {
    fn legacy_expression(&mut self) -> Parsed<'a, Option<Format>> {
        let name = take_name(&mut self.rest)?;
        let format = self.variable(name)?.format;
        self.rest.skip_blanks();
        if !self.rest.is_empty() {
            let operator = self.operator()?;
            self.literal(Syntax::Legacy, "")?;
            self.steps.push(Step::Apply(operator));
        }
        match self.rest.is_empty() {
            true => Ok(format),
            false => Err(self.rest.error(format!("unexpected characters at end of expression '{}'", self.rest))),
        }
    }

    /// Parses up to the end or one of `stops`. `alternative` is what else a bad first operand may have been meant as.
    fn expression(&mut self, stops: &[u8], alternative: &str) -> Parsed<'a, Operand<'a>> {
        if self.depth == MAX_DEPTH {
            return Err(self.rest.error("expression nested too deeply"));
        }
        self.depth += 1;
        let start = self.rest;
        let mut left = self.operand(alternative)?;
        self.rest.skip_blanks();
        while self.rest.first().is_some_and(|byte| !stops.contains(&byte)) {
            let operator = self.operator()?;
            let right = self.operand("")?;
            left = self.apply(operator, &left, &right, start.until(self.rest));
            self.rest.skip_blanks();
        }
        self.depth -= 1;
        Ok(left)
    }

    fn operator(&mut self) -> Parsed<'a, Operator> {
        let sign = self.rest.take(1);
        let operator = function(sign.bytes()).ok_or_else(|| sign.error(format!("unsupported operation '{sign}'")))?;
        self.expect_operand().map(|()| operator)
    }

    fn expect_operand(&mut self) -> Parsed<'a, ()> {
        self.rest.skip_blanks();
        if self.rest.is_empty() { Err(self.rest.error("missing operand in expression")) } else { Ok(()) }
    }

    fn apply(&mut self, operator: Operator, left: &Operand, right: &Operand, text: Span<'a>) -> Operand<'a> {
        if let Some((one, other)) = left.format.zip(right.format).filter(|(one, other)| one != other) {
            let between = format!("'{}' ({one}) and '{}' ({other})", left.text, right.text);
            let message = format!("implicit format conflict between {between}, need an explicit format specifier");
            self.conflict.get_or_insert(text.error(message));
        }
        self.steps.push(Step::Apply(operator));
        Operand { text, format: left.format.or(right.format) }
    }

    fn operand(&mut self, alternative: &str) -> Parsed<'a, Operand<'a>> {
        if self.rest.eat("(") {
            self.expect_operand()?;
            let inner = self.expression(b")", "")?;
            return self.close("nested").map(|()| inner);
        }
        let Ok(name) = take_name(&mut self.rest) else { return self.literal(Syntax::Full, alternative) };
        let mut after_name = self.rest;
        after_name.skip_blanks();
        if after_name.eat("(") {
            self.rest = after_name;
            return self.call(name);
        }
        self.variable(name)
    }

    fn close(&mut self, kind: &str) -> Parsed<'a, ()> {
        if self.rest.eat(")") {
            Ok(())
        } else {
            Err(self.rest.error(format!("missing ')' at end of {kind} expression")))
        }
    }

    fn call(&mut self, name: Span<'a>) -> Parsed<'a, Operand<'a>> {
        let operator =
            function(name.bytes()).ok_or_else(|| name.error(format!("call to undefined function '{name}'")))?;
        let mut arguments = Vec::new();
        loop {
            self.rest.skip_blanks();
            match self.rest.first() {
                None => break,
                Some(b')') if arguments.is_empty() => break,
                Some(b',' | b')') => return Err(self.rest.error("missing argument")),
                Some(_) => arguments.push(self.expression(b",)", "")?),
            }
            if !self.rest.eat(",") {
                break;
            }
        }
        self.close("call")?;
        match &arguments[..] {
            [left, right] => Ok(self.apply(operator, left, right, name.until(self.rest))),
            _ => Err(name.error(format!("function '{name}' takes 2 arguments but {} given", arguments.len()))),
        }
    }

    fn variable(&mut self, name: Span<'a>) -> Parsed<'a, Operand<'a>> {
        let mut format = Format::default();
        if name.bytes() == b"@LINE" {
            self.steps.push(self.line.map_or(Step::Variable(name), |line| Step::Number(line.into())));
        } else if name.starts_with("@") {
            return Err(name.error(format!("invalid pseudo numeric variable '{name}'")));
        } else {
            let entry = self.variables.declared_numbers.entry(name.bytes());
            let declaration = *entry.or_insert(NumberDeclaration { format, line: None });
            if self.line.is_some() && declaration.line == self.line {
                return Err(
                    name.error(format!("numeric variable '{name}' defined earlier in the same CHECK directive"))
                );
            }
            format = declaration.format;
            self.steps.push(Step::Variable(name));
        }
        Ok(Operand { text: name, format: Some(format) })
    }

    fn literal(&mut self, syntax: Syntax, alternative: &str) -> Parsed<'a, Operand<'a>> {
        let start = self.rest;
        let negative = self.rest.eat("-");
        let (radix, prefix) = match self.rest.bytes() {
            _ if syntax == Syntax::Legacy => (10, 0),
            [b'0', b'x' | b'X', ..] => (16, 2),
            [b'0', b'b' | b'B', ..] => (2, 2),
            [b'0', b'o', ..] => (8, 2),
            [b'0', b'0'..=b'9', ..] => (8, 1),
            _ => (10, 0),
        };
        self.rest.take(prefix);
        let digits = self.rest.take_while(|byte| char::from(byte).is_digit(radix));
        let value = BigInt::parse_bytes(digits.bytes(), radix);
        let value = value.ok_or_else(|| start.error(format!("invalid {alternative}operand format")))?;
        self.steps.push(Step::Number(if negative { -value } else { value }));
        Ok(Operand { text: start.until(self.rest), format: None })
    }
}

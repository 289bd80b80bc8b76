//! The formats of `printf`, with glibc's choices where C leaves one.

use irkit_ir::{FloatKind, Type};
use irkit_platform::{Architecture, Untargeted};
use num_bigint::BigUint;

use crate::error::{Result, undefined, unsupported};
use crate::{Datum, ExternalCall, Float, Machine, Pointer, Scalar};

/// The most that a width or a precision may be.
const MAX_FIELD: u64 = 1 << 24;

/// The arguments that are left.
pub enum Arguments<'a> {
    /// Those of a call, from an index on.
    Call(&'a ExternalCall<'a>, usize),
    /// Those of a `va_list`, by its cursor.
    List(Pointer),
}

impl Arguments<'_> {
    /// The next argument and its type. An integer or a pointer may be wider than `wanted`, as it passes in a register.
    fn next(&mut self, machine: &Machine, wanted: Type) -> Result<(Scalar, Type)> {
        let (value, ty) = match self {
            Self::List(cursor) => (machine.take_variadic(cursor, wanted)?, wanted),
            Self::Call(call, index) => {
                *index += 1;
                let Some(value) = call.arguments.get(*index - 1) else {
                    return undefined!("too few arguments for the format");
                };
                (value.clone(), call.types[*index - 1])
            }
        };
        match value {
            Datum::Scalar(scalar) if ty.is_float() == wanted.is_float() => {
                scalar.defined("formatting of")?;
                Ok((scalar, ty))
            }
            _ => undefined!("the format wants {wanted}, but the argument is {ty}"),
        }
    }

    pub fn pointer(&mut self, machine: &Machine) -> Result<Pointer> {
        self.next(machine, Type::PTR)?.0.as_pointer("formatting of")
    }

    /// An integer of the type `ty`. A narrower argument counts as extended in the way that `signed` says.
    fn integer(&mut self, machine: &Machine, ty: Type, signed: bool) -> Result<i128> {
        let (value, _) = self.next(machine, if ty.int_bits() < Some(32) { Type::I32 } else { ty })?;
        let bits = value.bits().zext(value.width().min(ty.int_bits().unwrap_or(64)));
        Ok(if signed { bits.sext(128) } else { bits.zext(128) }.low_u128() as i128)
    }
}

#[derive(Default)]
struct Field {
    flags: Vec<u8>,
    width: usize,
    precision: Option<usize>,
}

impl Field {
    fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    fn sign(&self, negative: bool) -> &'static str {
        [(negative, "-"), (self.has(b'+'), "+"), (self.has(b' '), " ")]
            .iter()
            .find(|sign| sign.0)
            .map_or("", |sign| sign.1)
    }

    /// Pads to the width. If `zeros` allows, the flag `0` puts zeros between `prefix` and `body`.
    fn padded(&self, prefix: &str, body: &[u8], zeros: bool) -> Vec<u8> {
        let padding = |byte| vec![byte; self.width.saturating_sub(prefix.len() + body.len())];
        match (self.has(b'-'), zeros && self.has(b'0')) {
            (true, _) => [prefix.as_bytes(), body, &padding(b' ')].concat(),
            (false, true) => [prefix.as_bytes(), &padding(b'0'), body].concat(),
            (false, false) => [&padding(b' '), prefix.as_bytes(), body].concat(),
        }
    }
}

pub fn take_while<'a>(text: &mut &'a [u8], set: &[u8]) -> &'a [u8] {
    let front;
    (front, *text) = text.split_at(text.iter().take_while(|byte| set.contains(byte)).count());
    front
}

pub fn format(machine: &Machine, mut rest: &[u8], mut arguments: Arguments) -> Result<Vec<u8>> {
    let mut output = Vec::new();
    while let Some(&byte) = rest.split_off_first() {
        if byte != b'%' {
            output.push(byte);
            continue;
        }
        let mut field = Field { flags: take_while(&mut rest, b"-+ #0'").into(), ..Field::default() };
        let width = field_number(machine, &mut rest, &mut arguments)?;
        field.flags.extend((width < 0).then_some(b'-'));
        field.width = width.unsigned_abs() as usize;
        if !take_while(&mut rest, b".").is_empty() {
            field.precision = usize::try_from(field_number(machine, &mut rest, &mut arguments)?).ok();
        }
        let length = take_while(&mut rest, b"hlLqjzt");
        let Some(&conversion) = rest.split_off_first() else { return undefined!("a format ends inside a conversion") };
        output.extend(convert(machine, &field, length, conversion, &mut arguments)?);
    }
    Ok(output)
}

fn field_number(machine: &Machine, rest: &mut &[u8], arguments: &mut Arguments) -> Result<i128> {
    let number = match take_while(rest, b"*") {
        [] => take_while(rest, b"0123456789")
            .iter()
            .fold(0i128, |sum, digit| sum.saturating_mul(10).saturating_add((digit - b'0').into())),
        _ => arguments.integer(machine, Type::I32, true)?,
    };
    if number.unsigned_abs() > MAX_FIELD.into() { unsupported!("a field of {number} characters") } else { Ok(number) }
}

fn convert(
    machine: &Machine,
    field: &Field,
    length: &[u8],
    conversion: u8,
    arguments: &mut Arguments,
) -> Result<Vec<u8>> {
    let mut text = match conversion {
        b'%' => b"%".into(),
        b'c' if length.is_empty() => field.padded("", &[arguments.integer(machine, Type::I8, false)? as u8], false),
        b's' if length.is_empty() => {
            let pointer = arguments.pointer(machine)?;
            field.padded(
                "",
                &machine.memory.read_string(pointer, field.precision.map_or(u64::MAX, |limit| limit as u64))?,
                false,
            )
        }
        b'p' => match arguments.next(machine, Type::PTR)?.0.bits().low_u64() {
            0 => field.padded("", b"(nil)", false),
            address => field.padded("0x", format!("{address:x}").as_bytes(), true),
        },
        b'd' | b'i' | b'u' | b'o' | b'x' | b'X' => {
            let ty = integer_type(machine, length);
            integer(field, conversion, arguments.integer(machine, ty, matches!(conversion, b'd' | b'i'))?)
        }
        b'f' | b'F' | b'e' | b'E' | b'g' | b'G' | b'a' | b'A' => {
            let wanted = if length == b"L" { long_double(machine) } else { Type::DOUBLE };
            let (value, ty) = arguments.next(machine, wanted)?;
            if length != b"L" && ty != wanted {
                return undefined!("the format wants {wanted}, but the argument is {ty}");
            }
            float(field, conversion.to_ascii_lowercase(), value.as_float(ty)?)?
        }
        _ => return unsupported!("the conversion %{}{}", length.escape_ascii(), conversion.escape_ascii()),
    };
    if conversion.is_ascii_uppercase() {
        text.make_ascii_uppercase();
    }
    Ok(text)
}

/// The type that a length modifier, such as the `ll` of `%lld`, stands for.
pub fn integer_type(machine: &Machine, length: &[u8]) -> Type {
    match length {
        b"" => Type::I32,
        b"hh" => Type::I8,
        b"h" => Type::I16,
        b"l" | b"z" | b"t" => Type::int(machine.layout().pointer_bits(0)),
        _ => Type::I64,
    }
}

pub fn long_double(machine: &Machine) -> Type {
    let triple = crate::varargs::triple(machine.module());
    match (triple.architecture, triple.untargeted()) {
        (Architecture::X86_64, _) | (_, Some(Untargeted::X86)) => Type::X86_FP80,
        _ if triple.as_str().is_empty() => Type::X86_FP80,
        _ if machine.pointer_size() == 8 => Type::FP128,
        _ => Type::DOUBLE,
    }
}

fn integer(field: &Field, conversion: u8, value: i128) -> Vec<u8> {
    let (magnitude, is_alternate) = (value.unsigned_abs(), field.has(b'#'));
    let (prefix, digits) = match conversion {
        b'o' => ("", format!("{magnitude:o}")),
        b'x' | b'X' => (if is_alternate && value != 0 { "0x" } else { "" }, format!("{magnitude:x}")),
        b'u' => ("", magnitude.to_string()),
        _ => (field.sign(value < 0), magnitude.to_string()),
    };
    let digits = digits.trim_start_matches('0');
    let zeros =
        field.precision.unwrap_or(1).saturating_sub(digits.len()).max((conversion == b'o' && is_alternate).into());
    field.padded(prefix, ("0".repeat(zeros) + digits).as_bytes(), field.precision.is_none())
}

/// The magnitude of a finite number times ten to the power of `scale`, rounded to the nearest integer or the even.
fn scaled_digits(number: Float, scale: i64) -> String {
    let (integer, exponent) = number.integer_and_exponent();
    let power_of_ten = |exponent: i64| BigUint::from(10u8).pow(exponent.max(0) as u32);
    let numerator = (BigUint::from(integer) << exponent.max(0)) * power_of_ten(scale);
    let denominator = power_of_ten(-scale) << (-exponent).max(0);
    let (quotient, twice_rest) = (&numerator / &denominator, (numerator % &denominator) << 1);
    let rounds_up = twice_rest > denominator || (twice_rest == denominator && quotient.bit(0));
    (quotient + u8::from(rounds_up)).to_string()
}

/// The first `count` significant digits, and the power of ten of the first.
fn significant_digits(number: Float, count: usize) -> (String, i64) {
    if number.is_zero() {
        return ("0".repeat(count), 0);
    }
    let too_low = ((number.fraction_and_exponent().1 - 1) as f64 * std::f64::consts::LOG10_2).floor() as i64 - 1;
    let mut attempts = (too_low..).map(|exponent| (scaled_digits(number, count as i64 - 1 - exponent), exponent));
    attempts.find(|(digits, _)| digits.len() <= count).expect("the digits get fewer")
}

fn float(field: &Field, conversion: u8, number: Float) -> Result<Vec<u8>> {
    let sign = field.sign(number.is_negative());
    if number.is_nan() || number.is_infinite() {
        return Ok(field.padded(sign, if number.is_nan() { b"nan" } else { b"inf" }, false));
    }
    let (precision, is_alternate) = (field.precision.unwrap_or(6), field.has(b'#'));
    let with_point = |digits: &str, decimals: usize| {
        let digits = "0".repeat((decimals + 1).saturating_sub(digits.len())) + digits;
        let (whole, fraction) = digits.split_at(digits.len() - decimals);
        let fraction = if conversion == b'g' && !is_alternate { fraction.trim_end_matches('0') } else { fraction };
        format!("{whole}{}{fraction}", if fraction.is_empty() && !is_alternate { "" } else { "." })
    };
    let text = match conversion {
        b'f' => with_point(&scaled_digits(number, precision as i64), precision),
        b'a' if number.kind != FloatKind::Double || field.precision.is_some() => {
            return unsupported!("%a with a precision or for long double");
        }
        b'a' => {
            let (biased, fraction) =
                ((number.bits >> 52) as i64 & 0x7ff, format!("{:013x}", number.bits & ((1 << 52) - 1)));
            let (fraction, exponent) =
                (fraction.trim_end_matches('0'), if number.is_zero() { 0 } else { biased.max(1) - 1023 });
            let body = format!("{}p{exponent:+}", with_point(&format!("{}{fraction}", biased.min(1)), fraction.len()));
            return Ok(field.padded(&format!("{sign}0x"), body.as_bytes(), true));
        }
        _ => {
            let count = if conversion == b'e' { precision + 1 } else { precision.max(1) };
            match significant_digits(number, count) {
                (digits, exponent) if conversion == b'g' && (-4..count as i64).contains(&exponent) => {
                    with_point(&digits, (count as i64 - 1 - exponent) as usize)
                }
                (digits, exponent) => format!("{}e{exponent:+03}", with_point(&digits, count - 1)),
            }
        }
    };
    Ok(field.padded(sign, text.as_bytes(), true))
}

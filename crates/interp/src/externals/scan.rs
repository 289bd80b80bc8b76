//! The `scanf` family.

use irkit_ir::Type;

use super::format::{Arguments, integer_type, long_double, take_while};
use super::numbers::{leading_float, leading_integer};
use super::stdio::{EOF, File, INPUT};
use super::strings::is_space;
use super::{Table, stdio};
use crate::error::{Result, undefined, unsupported};
use crate::{Datum, ExternalCall, Machine, Pointer};

pub const TABLE: Table = &[
    ("scanf vscanf __isoc99_scanf __isoc99_vscanf __isoc23_scanf __isoc23_vscanf", |machine, call| {
        scan_file(machine, call, machine.standard(INPUT), 0)
    }),
    ("fscanf vfscanf __isoc99_fscanf __isoc99_vfscanf __isoc23_fscanf __isoc23_vfscanf", |machine, call| {
        scan_file(machine, call, call.pointer(0)?, 1)
    }),
    ("sscanf vsscanf __isoc99_sscanf __isoc99_vsscanf __isoc23_sscanf __isoc23_vsscanf", |machine, call| {
        let mut file = File::holding(machine.string(call, 0)?);
        scan(machine, call, &mut file, 1)
    }),
];

/// The file is out of the machine meanwhile, as conversions write to the machine's memory.
fn scan_file(machine: &mut Machine, call: &ExternalCall, handle: Pointer, index: usize) -> Result<Datum> {
    let mut file = std::mem::take(machine.file(handle)?);
    let result = scan(machine, call, &mut file, index);
    *machine.file(handle)? = file;
    result
}

struct Input<'a, 'm> {
    file: &'a mut File<'m>,
    consumed: usize,
}

impl Input<'_, '_> {
    fn take(&mut self, limit: usize, accepts: impl Fn(&u8) -> bool) -> Vec<u8> {
        let mut taken = Vec::new();
        while taken.len() < limit
            && let Some(byte) = self.file.read_byte()
        {
            if !accepts(&byte) {
                self.file.push_back(byte);
                break;
            }
            taken.push(byte);
        }
        self.consumed += taken.len();
        taken
    }

    fn skip_space(&mut self) {
        self.take(usize::MAX, is_space);
    }

    /// Gives `parse` all that might belong to a number, and takes as many bytes as it says do.
    fn number<T>(&mut self, limit: usize, parse: impl Fn(&[u8]) -> Result<(T, usize)>) -> Result<Option<T>> {
        let text = self.take(limit, |byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte));
        let (value, length) = parse(&text)?;
        text[length..].iter().rev().for_each(|&byte| self.file.push_back(byte));
        self.consumed -= text.len() - length;
        Ok((length > 0).then_some(value))
    }
}

enum Item {
    Integer(Type, i64),
    Float(Type, Datum),
    Bytes(Vec<u8>),
}

/// Scans by the format at `index`. Gives the number of items stored, or `EOF` if the input ends before the first.
fn scan(machine: &mut Machine, call: &ExternalCall, file: &mut File, index: usize) -> Result<Datum> {
    let (format, mut arguments) = (machine.string(call, index)?, stdio::arguments_after(machine, call, index)?);
    let (mut rest, mut input, mut stored) = (&format[..], Input { file, consumed: 0 }, 0);
    while let Some(&byte) = rest.split_off_first() {
        let is_escape = byte == b'%' && rest.first() == Some(&b'%');
        if is_escape || is_space(&byte) {
            rest = &rest[usize::from(is_escape)..];
            input.skip_space();
        }
        let is_matched = match byte {
            _ if is_space(&byte) => true,
            b'%' if !is_escape => convert(machine, &mut rest, &mut input, &mut arguments, &mut stored)?,
            _ => !input.take(1, |&next| next == byte).is_empty(),
        };
        if !is_matched {
            return call.int_result(if stored == 0 && input.file.is_exhausted() { EOF } else { stored });
        }
    }
    call.int_result(stored)
}

/// Follows the conversion after a `%`, and tells whether the input matched it.
fn convert(
    machine: &mut Machine,
    rest: &mut &[u8],
    input: &mut Input,
    arguments: &mut Arguments,
    stored: &mut i64,
) -> Result<bool> {
    let is_discarded = !take_while(rest, b"*").is_empty();
    let width = usize::try_from(leading_integer(take_while(rest, b"0123456789"), 10).0).ok().filter(|&width| width > 0);
    let (length, limit) = (take_while(rest, b"hlLqjzt"), width.unwrap_or(usize::MAX));
    let Some(&conversion) = rest.split_off_first() else { return undefined!("a format ends inside a conversion") };
    if !b"c[n".contains(&conversion) {
        input.skip_space();
    }
    let string = |text: Vec<u8>| (!text.is_empty()).then(|| Item::Bytes([text, vec![0]].concat()));
    let item = match conversion {
        b'n' => Some(Item::Integer(integer_type(machine, length), input.consumed as i64)),
        b'd' | b'u' | b'i' | b'o' | b'x' | b'X' => {
            let radix = match conversion {
                b'i' => 0,
                b'o' => 8,
                b'd' | b'u' => 10,
                _ => 16,
            };
            let value = input.number(limit, |text| Ok(leading_integer(text, radix)))?;
            value.map(|value| Item::Integer(integer_type(machine, length), value as i64))
        }
        b'a' | b'A' | b'e' | b'E' | b'f' | b'F' | b'g' | b'G' => {
            let ty = match length {
                b"" => Type::FLOAT,
                b"l" => Type::DOUBLE,
                _ => long_double(machine),
            };
            let value = input.number(limit, |text| leading_float(text, ty, machine.layout()))?;
            value.map(|value| Item::Float(ty, value.into()))
        }
        b'c' if length.is_empty() => {
            Some(input.take(width.unwrap_or(1), |_| true)).filter(|bytes| !bytes.is_empty()).map(Item::Bytes)
        }
        b's' if length.is_empty() => string(input.take(limit, |byte| !is_space(byte))),
        b'[' if length.is_empty() => {
            let set = byte_set(rest)?;
            string(input.take(limit, |&byte| set[usize::from(byte)]))
        }
        _ => return unsupported!("the conversion %{}{}", length.escape_ascii(), conversion.escape_ascii()),
    };
    let Some(item) = item else { return Ok(false) };
    if !is_discarded {
        let target = arguments.pointer(machine)?;
        match item {
            Item::Integer(ty, value) => machine.store_int(target, ty, value)?,
            Item::Float(ty, value) => machine.store(target, ty, &value)?,
            Item::Bytes(bytes) => machine.memory.write_bytes(target, &bytes)?,
        }
        *stored += i64::from(conversion != b'n');
    }
    Ok(true)
}

/// The bytes that a `%[...]` accepts. A `]` that comes first is one of them.
fn byte_set(rest: &mut &[u8]) -> Result<[bool; 256]> {
    let is_negated = rest.first() == Some(&b'^');
    let start = usize::from(is_negated);
    let Some(end) = (start + 1..rest.len()).find(|&at| rest[at] == b']') else {
        return undefined!("a format ends inside a conversion");
    };
    let (mut listed, mut set) = (&rest[start..end], [is_negated; 256]);
    loop {
        let (first, last, after) = match *listed {
            [first, b'-', last, ref after @ ..] if first <= last => (first, last, after),
            [only, ref after @ ..] => (only, only, after),
            [] => break,
        };
        set[usize::from(first)..=usize::from(last)].fill(!is_negated);
        listed = after;
    }
    *rest = &rest[end + 1..];
    Ok(set)
}

//! `<string.h>` and `<ctype.h>`, in the C locale.

use irkit_ir::Type;

use super::Table;
use crate::error::Result;
use crate::{Byte, Datum, ExternalCall, Machine, Pointer, Region};

const UNLIMITED: u64 = u64::MAX;

pub const TABLE: Table = &[
    ("memcpy __memcpy_chk", |machine, call| {
        machine.memory.copy_disjoint(call.pointer(0)?, call.pointer(1)?, call.unsigned(2)?)?;
        call.pointer_result(call.pointer(0)?)
    }),
    ("memmove __memmove_chk", |machine, call| {
        machine.memory.copy(call.pointer(0)?, call.pointer(1)?, call.unsigned(2)?)?;
        call.pointer_result(call.pointer(0)?)
    }),
    ("memset __memset_chk", |machine, call| {
        machine.memory.writable(call.pointer(0)?, call.unsigned(2)?)?.fill(Byte::defined(call.unsigned(1)? as u8));
        call.pointer_result(call.pointer(0)?)
    }),
    ("memcmp bcmp", |machine, call| {
        (0..2).try_for_each(|index| machine.memory.read(call.pointer(index)?, call.unsigned(2)?).map(drop))?;
        compare(machine, call, call.unsigned(2)?, Some)
    }),
    ("strcmp strcoll", |machine, call| compare(machine, call, UNLIMITED, until_zero)),
    ("strncmp", |machine, call| compare(machine, call, call.unsigned(2)?, until_zero)),
    ("strcasecmp", |machine, call| compare(machine, call, UNLIMITED, |byte| until_zero(byte.to_ascii_lowercase()))),
    ("strncasecmp", |machine, call| {
        compare(machine, call, call.unsigned(2)?, |byte| until_zero(byte.to_ascii_lowercase()))
    }),
    ("strlen", |machine, call| call.int_result(machine.string(call, 0)?.len() as i64)),
    ("strnlen", |machine, call| {
        call.int_result(machine.memory.read_string(call.pointer(0)?, call.unsigned(1)?)?.len() as i64)
    }),
    ("strcpy __strcpy_chk", |machine, call| {
        copy(machine, call, 0, UNLIMITED).and_then(|_| call.pointer_result(call.pointer(0)?))
    }),
    ("stpcpy", |machine, call| call.pointer_result(copy(machine, call, 0, UNLIMITED)?)),
    ("strcat", |machine, call| append(machine, call, UNLIMITED)),
    ("strncat", |machine, call| append(machine, call, call.unsigned(2)?)),
    ("strncpy", |machine, call| {
        let (target, size) = (call.pointer(0)?, call.unsigned(2)?);
        let text = machine.memory.read_string(call.pointer(1)?, size)?;
        machine.memory.writable(target, size)?.fill(Byte::defined(0));
        machine.memory.write_bytes(target, &text).and_then(|()| call.pointer_result(target))
    }),
    ("strdup", |machine, call| duplicate(machine, call, UNLIMITED)),
    ("strndup", |machine, call| duplicate(machine, call, call.unsigned(1)?)),
    ("memchr", |machine, call| {
        let (start, wanted) = (call.pointer(0)?, call.unsigned(1)? as u8);
        for offset in 0..call.unsigned(2)? {
            if machine.memory.read_byte(start.plus(offset))? == wanted {
                return found(call, Some(offset as usize));
            }
        }
        found(call, None)
    }),
    ("strchr", |machine, call| found(call, occurrences(machine, call)?.first().copied())),
    ("strrchr", |machine, call| found(call, occurrences(machine, call)?.pop())),
    ("strstr", |machine, call| {
        let (text, part) = (machine.string(call, 0)?, machine.string(call, 1)?);
        found(call, (0..=text.len()).find(|&start| text[start..].starts_with(&part)))
    }),
    ("strpbrk", |machine, call| {
        let offset = span(machine, call, false)?;
        found(call, Some(offset).filter(|_| machine.string(call, 0).is_ok_and(|text| offset < text.len())))
    }),
    ("strtok", |machine, call| {
        let position = machine.static_object("strtok", |machine| machine.runtime_object(machine.pointer_size()))?;
        next_token(machine, call, position)
    }),
    ("strtok_r __strtok_r", |machine, call| next_token(machine, call, call.pointer(2)?)),
    ("strspn", |machine, call| call.int_result(span(machine, call, true)? as i64)),
    ("strcspn", |machine, call| call.int_result(span(machine, call, false)? as i64)),
    ("tolower", |_, call| call.int_result(changed_case(call.signed(0)?, u8::to_ascii_lowercase))),
    ("toupper", |_, call| call.int_result(changed_case(call.signed(0)?, u8::to_ascii_uppercase))),
    // glibc's headers look characters up in these tables.
    ("__ctype_tolower_loc", |machine, call| {
        character_table(machine, call, "tolower", Type::I32, &|code| changed_case(code, u8::to_ascii_lowercase))
    }),
    ("__ctype_toupper_loc", |machine, call| {
        character_table(machine, call, "toupper", Type::I32, &|code| changed_case(code, u8::to_ascii_uppercase))
    }),
    ("__ctype_b_loc", |machine, call| {
        character_table(machine, call, "classes", Type::I16, &|code| {
            let mask = CLASSES.iter().rev().fold(0u16, |mask, class| mask << 1 | u16::from(is_in(class.1, code)));
            (if call.layout.big_endian { mask } else { mask.swap_bytes() }).into()
        })
    }),
];

/// `position` holds the pointer at which a call without a string goes on.
fn next_token(machine: &mut Machine, call: &ExternalCall, position: Pointer) -> Result<Datum> {
    let from = if call.pointer(0)?.is_null() { machine.load_pointer(position)? } else { call.pointer(0)? };
    let (text, separators) = (machine.memory.read_string(from, UNLIMITED)?, machine.string(call, 1)?);
    let start = text.iter().take_while(|byte| separators.contains(byte)).count();
    let end = start + text[start..].iter().take_while(|byte| !separators.contains(byte)).count();
    if end < text.len() {
        machine.memory.write_bytes(from.plus(end as u64), &[0])?;
    }
    machine.store_pointer(position, from.plus(text.len().min(end + 1) as u64))?;
    call.pointer_result(if start < end { from.plus(start as u64) } else { Pointer::NULL })
}

type Class = fn(&u8) -> bool;

/// In the order of glibc's bits.
const CLASSES: [(&str, Class); 12] = [
    ("isupper", u8::is_ascii_uppercase),
    ("islower", u8::is_ascii_lowercase),
    ("isalpha", u8::is_ascii_alphabetic),
    ("isdigit", u8::is_ascii_digit),
    ("isxdigit", u8::is_ascii_hexdigit),
    ("isspace", is_space),
    ("isprint", |byte| byte.is_ascii() && !byte.is_ascii_control()),
    ("isgraph", u8::is_ascii_graphic),
    ("isblank", |byte| b" \t".contains(byte)),
    ("iscntrl", u8::is_ascii_control),
    ("ispunct", u8::is_ascii_punctuation),
    ("isalnum", u8::is_ascii_alphanumeric),
];

pub fn is_space(byte: &u8) -> bool {
    byte.is_ascii_whitespace() || *byte == b'\x0b'
}

pub fn define_classes(machine: &mut Machine) {
    for (name, class) in CLASSES {
        machine.define(name, move |_, call| call.int_result(is_in(class, call.signed(0)?).into()));
    }
}

fn is_in(class: Class, code: i64) -> bool {
    u8::try_from(code).is_ok_and(|byte| class(&byte))
}

fn changed_case(code: i64, change: fn(&u8) -> u8) -> i64 {
    u8::try_from(code).map_or(code, |byte| change(&byte).into())
}

/// Returns the address of a pointer to a table with entries from -128 to 255.
fn character_table(
    machine: &mut Machine,
    call: &ExternalCall,
    name: &'static str,
    ty: Type,
    entry: &dyn Fn(i64) -> i64,
) -> Result<Datum> {
    call.pointer_result(machine.static_object(name, |machine| {
        let size = call.layout.alloc_size(ty);
        let zeroth = machine.runtime_object(384 * size)?.plus(128 * size);
        (-128..256)
            .try_for_each(|code| machine.store_int(zeroth.plus((code * size as i64) as u64), ty, entry(code)))?;
        let variable = machine.runtime_object(machine.pointer_size())?;
        machine.store_pointer(variable, zeroth).map(|()| variable)
    })?)
}

fn until_zero(byte: u8) -> Option<u8> {
    (byte != 0).then_some(byte)
}

/// Compares up to `limit` bytes by their `key`, which is `None` for a byte that ends the text.
fn compare(machine: &Machine, call: &ExternalCall, limit: u64, key: fn(u8) -> Option<u8>) -> Result<Datum> {
    for offset in 0..limit {
        let byte = |index| machine.memory.read_byte(call.pointer(index)?.plus(offset)).map(key);
        let (left, right) = (byte(0)?, byte(1)?);
        if left != right || left.is_none() {
            return call.int_result(i64::from(left.unwrap_or(0)) - i64::from(right.unwrap_or(0)));
        }
    }
    call.int_result(0)
}

/// Copies the second argument to `offset` in the first, and returns where it ends.
fn copy(machine: &mut Machine, call: &ExternalCall, offset: usize, limit: u64) -> Result<Pointer> {
    let (target, text) = (call.pointer(0)?.plus(offset as u64), machine.memory.read_string(call.pointer(1)?, limit)?);
    machine.memory.write_string(target, &text).map(|()| target.plus(text.len() as u64))
}

fn append(machine: &mut Machine, call: &ExternalCall, limit: u64) -> Result<Datum> {
    copy(machine, call, machine.string(call, 0)?.len(), limit)?;
    call.pointer_result(call.pointer(0)?)
}

fn duplicate(machine: &mut Machine, call: &ExternalCall, limit: u64) -> Result<Datum> {
    let text = machine.memory.read_string(call.pointer(0)?, limit)?;
    let copy = machine.memory.allocate(text.len() as u64 + 1, super::heap::ALIGN, Region::Heap, Byte::UNDEFINED)?;
    machine.memory.write_string(copy, &text).and_then(|()| call.pointer_result(copy))
}

fn found(call: &ExternalCall, offset: Option<usize>) -> Result<Datum> {
    let start = call.pointer(0)?;
    call.pointer_result(offset.map_or(Pointer::NULL, |offset| start.plus(offset as u64)))
}

/// Where the second argument is in the first, whose final zero counts.
fn occurrences(machine: &Machine, call: &ExternalCall) -> Result<Vec<usize>> {
    let (text, wanted) = (machine.string(call, 0)?, call.unsigned(1)? as u8);
    Ok(text.into_iter().chain([0]).enumerate().filter(|entry| entry.1 == wanted).map(|entry| entry.0).collect())
}

/// How many bytes at the start of the first argument are, or are not, in the second.
fn span(machine: &Machine, call: &ExternalCall, inside: bool) -> Result<usize> {
    let (text, set) = (machine.string(call, 0)?, machine.string(call, 1)?);
    Ok(text.iter().take_while(|byte| set.contains(byte) == inside).count())
}

//! What the assembly text of all formats shares. Targets write their own instructions, with the helpers here.

use std::fmt::Arguments;
use std::io::Write;

use gimli::DwEhPe;

use crate::eh_frame::RELATIVE_INDIRECT;
use crate::{Code, Expression, Item, SymbolId, Unit, UnwindEvent};

/// Appends formatted text.
pub fn put(out: &mut Vec<u8>, text: Arguments) {
    out.write_fmt(text).expect("writing to memory cannot fail");
}

/// Writes the name of a symbol or a section, in quotes if it needs them. No assembler takes a line feed into a symbol's
/// name: `\n` stays two characters there.
pub fn write_name(out: &mut Vec<u8>, name: &[u8]) {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$');
    if name.iter().all(is_plain) && !matches!(name, [] | [b'.'] | [b'0'..=b'9' | b'$', ..] | [b'.', b'0'..=b'9', ..]) {
        return out.extend_from_slice(name);
    }
    out.push(b'"');
    for &byte in name {
        match byte {
            b'"' | b'\\' => out.extend_from_slice(&[b'\\', byte]),
            b'\n' => out.extend_from_slice(b"\\n"),
            _ => out.push(byte),
        }
    }
    out.push(b'"');
}

/// Writes `+8` or `-8`, and nothing for zero.
pub fn write_offset(out: &mut Vec<u8>, offset: i64) {
    if offset != 0 {
        put(out, format_args!("{offset:+}"));
    }
}

pub fn write_event(out: &mut Vec<u8>, event: UnwindEvent) {
    match event {
        UnwindEvent::Cfa { register, offset } => put(out, format_args!("\t.cfi_def_cfa {register}, {offset}\n")),
        UnwindEvent::CfaOffset(offset) => put(out, format_args!("\t.cfi_def_cfa_offset {offset}\n")),
        UnwindEvent::CfaRegister(register) => put(out, format_args!("\t.cfi_def_cfa_register {register}\n")),
        UnwindEvent::Saved { register, offset } => put(out, format_args!("\t.cfi_offset {register}, {offset}\n")),
        UnwindEvent::Derived { register, offset } => put(out, format_args!("\t.cfi_val_offset {register}, {offset}\n")),
        UnwindEvent::Restored(register) => put(out, format_args!("\t.cfi_restore {register}\n")),
        UnwindEvent::RememberState => out.extend_from_slice(b"\t.cfi_remember_state\n"),
        UnwindEvent::RestoreState => out.extend_from_slice(b"\t.cfi_restore_state\n"),
        UnwindEvent::ToggleSigning => out.extend_from_slice(b"\t.cfi_negate_ra_state\n"),
    }
}

/// Writes a string in quotes, and ends the line.
pub fn write_string(out: &mut Vec<u8>, bytes: &[u8]) {
    out.push(b'"');
    for &byte in bytes {
        match byte {
            b'"' | b'\\' => out.extend_from_slice(&[b'\\', byte]),
            b' '..=b'~' => out.push(byte),
            _ => out.extend_from_slice(&[b'\\', b'0' + (byte >> 6), b'0' + (byte >> 3 & 7), b'0' + (byte & 7)]),
        }
    }
    out.extend_from_slice(b"\"\n");
}

pub(crate) struct Writer<'a> {
    pub unit: &'a Unit,
    pub out: Vec<u8>,
    /// That of the address of a function's handlers.
    handlers_encoding: DwEhPe,
}

impl<'a> Writer<'a> {
    pub fn new(unit: &'a Unit, handlers_encoding: DwEhPe) -> Result<Writer<'a>, String> {
        let headers = || unit.sections.iter().map(|section| &section.header);
        let groups = headers().filter_map(|header| Some(&header.group.as_ref()?.signature[..]));
        let names = unit.symbols.iter().map(|symbol| &symbol.name).chain(headers().map(|header| &header.name));
        if let Some(name) = names.map(|name| &name[..]).chain(groups).find(|name| name.contains(&0)) {
            return Err(format!("the name '{}' cannot be written in assembly text", name.escape_ascii()));
        }
        Ok(Writer { unit, out: unit.preamble.clone().into_bytes(), handlers_encoding })
    }
    pub(crate) fn name(&mut self, id: SymbolId) {
        write_name(&mut self.out, &self.unit.symbol(id).name);
    }

    pub(crate) fn directive(&mut self, directive: &str, id: SymbolId, rest: Arguments) {
        put(&mut self.out, format_args!("\t{directive}\t"));
        self.name(id);
        put(&mut self.out, rest);
    }

    /// One that all formats write alike, or a label without its attributes.
    pub(crate) fn item(&mut self, item: &Item) {
        match *item {
            Item::Align(1) | Item::Zeros(0) => {}
            Item::Align(bytes) => put(&mut self.out, format_args!("\t.p2align\t{}\n", bytes.trailing_zeros())),
            Item::Label(id) => {
                self.name(id);
                self.out.extend_from_slice(b":\n");
            }
            Item::End(_) => self.out.push(b'\n'),
            Item::Bytes(ref bytes) => {
                for line in bytes.chunks(64) {
                    self.out.extend_from_slice(b"\t.ascii\t");
                    write_string(&mut self.out, line);
                }
            }
            Item::Zeros(count) => put(&mut self.out, format_args!("\t.zero\t{count}\n")),
            Item::Instructions(ref text) => self.out.extend_from_slice(text),
            Item::Word { size, value } => self.word(size, value, ""),
            Item::Relocated { size, symbol, suffix, .. } => {
                self.word(size, Expression { plus: symbol, minus: None, offset: 0 }, suffix)
            }
            Item::StubDistance(_) | Item::IndirectPointer(_) => unreachable!("the format has no such item"),
            Item::Code(ref code) => self.code(code),
        }
    }

    pub(crate) fn word(&mut self, size: u8, value: Expression, suffix: &str) {
        let directive = [".byte", ".short", ".long", ".quad"][size.trailing_zeros() as usize];
        self.directive(directive, value.plus, format_args!("{suffix}"));
        if let Some(minus) = value.minus {
            self.out.push(b'-');
            self.name(minus);
        }
        write_offset(&mut self.out, value.offset);
        self.out.push(b'\n');
    }

    fn code(&mut self, code: &Code) {
        let Some(unwind) = code.unwind else { return self.out.extend_from_slice(&code.bytes) };
        self.out.extend_from_slice(b"\t.cfi_startproc\n");
        if let Some(personality) = unwind.personality {
            self.directive(&format!(".cfi_personality {},", RELATIVE_INDIRECT.0), personality, format_args!("\n"));
        }
        if let Some(handlers) = unwind.handlers {
            self.directive(&format!(".cfi_lsda {},", self.handlers_encoding.0), handlers, format_args!("\n"));
        }
        self.out.extend_from_slice(&code.bytes);
        self.out.extend_from_slice(b"\t.cfi_endproc\n");
    }
}

//! Assembly text for the GNU assembler on ELF, and what Darwin's shares with it. Targets write their own instructions, with the helpers here.

use std::collections::{HashMap, HashSet};
use std::fmt::Arguments;
use std::io::Write;

use crate::eh_frame::{RELATIVE, RELATIVE_INDIRECT};
use crate::{
    Binding, Code, Definition, ElfAttributes, Expression, FLAG_LETTERS, Format, Item, Link, Section, SectionHeader,
    SymbolId, SymbolKind, TYPE_NAMES, Unit, UnwindEvent, Visibility, places,
};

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
    /// Code there is only a word with a relocation, and no function.
    is_in_debug_section: bool,
}

/// The error says what assembly text cannot express.
pub fn write(unit: &Unit) -> Result<Vec<u8>, String> {
    let headers = || unit.sections.iter().map(|section| &section.header);
    let groups = headers().filter_map(|header| Some(&header.group.as_ref()?.signature[..]));
    let names = unit.symbols.iter().map(|symbol| &symbol.name).chain(headers().map(|header| &header.name));
    if let Some(name) = names.map(|name| &name[..]).chain(groups).find(|name| name.contains(&0)) {
        return Err(format!("the name '{}' cannot be written in assembly text", name.escape_ascii()));
    }
    let mut writer = Writer { unit, out: unit.preamble.clone().into_bytes(), is_in_debug_section: false };
    if unit.format == Format::MachO {
        return writer.mach_o();
    }
    if !unit.source_name.is_empty() {
        writer.out.extend_from_slice(b"\t.file\t");
        write_string(&mut writer.out, &unit.source_name);
    }
    let mut seen = HashSet::new();
    for (index, section) in unit.sections.iter().enumerate() {
        let header = &section.header;
        // An assembler refuses two kinds under one name, unless they are told apart by a number.
        let is_repeated = !seen.insert((&header.name, &header.group));
        if header.kind.holds_zeros() {
            section.require_zeros()?;
        }
        writer.section(header, (is_repeated || header.retained).then_some(index));
        writer.is_in_debug_section = header.kind == crate::SectionKind::Debug;
        writer.items(section)?;
    }
    (0..unit.symbols.len()).for_each(|index| writer.unlabelled(SymbolId(index as u32)));
    for producer in &unit.producers {
        writer.out.extend_from_slice(b"\t.ident\t");
        write_string(&mut writer.out, producer);
    }
    let (flags, sigil) = (if unit.has_executable_stack { "x" } else { "" }, unit.platform.type_sigil);
    put(&mut writer.out, format_args!("\t.section\t\".note.GNU-stack\",\"{flags}\",{sigil}progbits\n"));
    Ok(writer.out)
}

impl Writer<'_> {
    pub(crate) fn name(&mut self, id: SymbolId) {
        write_name(&mut self.out, &self.unit.symbol(id).name);
    }

    pub(crate) fn directive(&mut self, directive: &str, id: SymbolId, rest: Arguments) {
        put(&mut self.out, format_args!("\t{directive}\t"));
        self.name(id);
        put(&mut self.out, rest);
    }

    fn section(&mut self, header: &SectionHeader, unique: Option<usize>) {
        let ElfAttributes { kind, flags, entry_size } = header.elf_attributes(&self.unit.platform);
        let letters: String =
            FLAG_LETTERS.iter().filter(|letter| flags & letter.0 != 0).map(|letter| letter.1).collect();
        let kind = TYPE_NAMES
            .iter()
            .find(|named| named.0 == kind)
            .map_or_else(|| format!("{kind:#x}"), |named| named.1.into());
        let out = &mut self.out;
        out.extend_from_slice(b"\t.section\t");
        write_name(out, &header.name);
        put(out, format_args!(",\"{letters}\",{}{kind}", self.unit.platform.type_sigil));
        if entry_size != 0 {
            put(out, format_args!(",{entry_size}"));
        }
        match header.link {
            Link::None => {}
            Link::To(symbol) => {
                out.push(b',');
                write_name(out, &self.unit.symbol(symbol).name);
            }
            Link::Dropped => out.extend_from_slice(b",0"),
        }
        if let Some(group) = &header.group {
            out.push(b',');
            write_name(out, &group.signature);
            out.extend_from_slice(if group.is_comdat { b",comdat" } else { b"" });
        }
        if let Some(number) = unique {
            put(out, format_args!(",unique,{number}"));
        }
        out.push(b'\n');
    }

    /// The directives that give a symbol its binding, visibility and type.
    fn attributes(&mut self, id: SymbolId) {
        let symbol = self.unit.symbol(id);
        match (symbol.binding, symbol.definition) {
            (Binding::Weak, _) => self.directive(".weak", id, format_args!("\n")),
            (Binding::Global, Definition::Labelled | Definition::Alias { .. }) => {
                self.directive(".globl", id, format_args!("\n"))
            }
            _ => {}
        }
        match symbol.visibility {
            Visibility::Default => {}
            Visibility::Hidden => self.directive(".hidden", id, format_args!("\n")),
            Visibility::Protected => self.directive(".protected", id, format_args!("\n")),
        }
        let kind = match symbol.kind {
            _ if symbol.definition == Definition::Undefined => return,
            SymbolKind::Unknown => return,
            SymbolKind::Function => "function",
            SymbolKind::Object | SymbolKind::ThreadLocal => "object",
            SymbolKind::IndirectFunction => "gnu_indirect_function",
        };
        self.directive(".type", id, format_args!(",{}{kind}\n", self.unit.platform.type_sigil));
    }

    fn items(&mut self, section: &Section) -> Result<(), String> {
        let is_relative =
            |item: &Item| self.unit.platform.elf.is_stub_suffix_relative && matches!(item, Item::StubDistance(_));
        if !section.items.iter().any(is_relative) {
            section.items.iter().for_each(|item| self.item(item));
            return Ok(());
        }
        let label = |(offset, item): (u64, &Item)| if let Item::Label(id) = item { Some((*id, offset)) } else { None };
        let labels: HashMap<_, _> = places::with_offsets(section).filter_map(label).collect();
        for (offset, item) in places::with_offsets(section) {
            let &Item::StubDistance(value) = item else {
                self.item(item);
                continue;
            };
            let from = value.minus.and_then(|minus| labels.get(&minus)).ok_or("a difference across sections")?;
            let offset = value.offset.wrapping_add(offset.wrapping_sub(*from) as i64);
            self.item(&Item::StubDistance(Expression { minus: None, offset, ..value }));
        }
        Ok(())
    }

    pub(crate) fn item(&mut self, item: &Item) {
        match *item {
            Item::Align(1) | Item::Zeros(0) => {}
            Item::Align(bytes) => put(&mut self.out, format_args!("\t.p2align\t{}\n", bytes.trailing_zeros())),
            Item::Label(id) => {
                self.attributes(id);
                if self.unit.is_arm() && self.unit.symbol(id).kind == SymbolKind::Function {
                    self.out.extend_from_slice(b"\t.thumb_func\n");
                }
                self.name(id);
                self.out.extend_from_slice(b":\n");
            }
            Item::End(id) => {
                self.directive(".size", id, format_args!(", .-"));
                self.name(id);
                self.out.extend_from_slice(b"\n\n");
            }
            Item::Bytes(ref bytes) => {
                for line in bytes.chunks(64) {
                    self.out.extend_from_slice(b"\t.ascii\t");
                    write_string(&mut self.out, line);
                }
            }
            Item::Zeros(count) => put(&mut self.out, format_args!("\t.zero\t{count}\n")),
            Item::Instructions(ref text) => self.out.extend_from_slice(text),
            Item::Word { size, value } => self.word(size, value, ""),
            Item::StubDistance(value) => self.word(4, value, self.unit.platform.elf.stub_distance.1),
            Item::TypeReference(id) => self.directive(".long", id, format_args!("(target2)\n")),
            Item::IndirectPointer(_) => unreachable!("only Mach-O has these"),
            Item::Code(ref code) if self.unit.is_arm() && !self.is_in_debug_section => self.arm_code(code),
            Item::Code(ref code) => self.code(code),
        }
    }

    fn word(&mut self, size: u8, value: Expression, suffix: &str) {
        let directive = [".byte", ".short", ".long", ".quad"][size.trailing_zeros() as usize];
        self.directive(directive, value.plus, format_args!("{suffix}"));
        if let Some(minus) = value.minus {
            self.out.push(b'-');
            self.name(minus);
        }
        write_offset(&mut self.out, value.offset);
        self.out.push(b'\n');
    }

    fn arm_code(&mut self, code: &Code) {
        self.out.extend_from_slice(b"\t.fnstart\n");
        self.out.extend_from_slice(&code.bytes);
        match code.unwind {
            Some(_) => crate::ehabi::write_directives(&mut self.out, &code.events),
            None => self.out.extend_from_slice(b"\t.cantunwind\n"),
        }
        if let Some(personality) = code.unwind.and_then(|unwind| unwind.personality) {
            self.directive(".personality", personality, format_args!("\n\t.handlerdata\n"));
            code.handler_data.iter().for_each(|item| self.item(item));
        }
        self.out.extend_from_slice(b"\t.fnend\n");
    }

    fn code(&mut self, code: &Code) {
        let Some(unwind) = code.unwind else { return self.out.extend_from_slice(&code.bytes) };
        self.out.extend_from_slice(b"\t.cfi_startproc\n");
        if let Some(personality) = unwind.personality {
            self.directive(&format!(".cfi_personality {},", RELATIVE_INDIRECT.0), personality, format_args!("\n"));
        }
        if let Some(handlers) = unwind.handlers {
            self.directive(&format!(".cfi_lsda {},", RELATIVE.0), handlers, format_args!("\n"));
        }
        self.out.extend_from_slice(&code.bytes);
        self.out.extend_from_slice(b"\t.cfi_endproc\n");
    }

    /// Declares a symbol that has no label in a section.
    fn unlabelled(&mut self, id: SymbolId) {
        match self.unit.symbol(id).definition {
            Definition::Labelled => {}
            Definition::Undefined => self.attributes(id),
            Definition::Common { size, align } => {
                self.attributes(id);
                self.directive(".comm", id, format_args!(",{size},{align}\n"));
            }
            Definition::Alias { target, offset, size } => {
                self.attributes(id);
                self.directive(".set", id, format_args!(", "));
                self.name(target);
                write_offset(&mut self.out, offset);
                self.out.push(b'\n');
                if let Some(size) = size {
                    self.directive(".size", id, format_args!(", {size}\n"));
                }
            }
        }
    }
}

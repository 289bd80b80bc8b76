//! What ARM adds to the finished output: unwind tables, build attributes, and in text the marks of Thumb functions.

use irkit_codegen::emit::assembly::write_name;
use irkit_codegen::emit::object::elf;
use irkit_codegen::emit::{
    Binding, Code, Definition, ElfAttributes, Item, Link, Section, SectionHeader, SectionKind, Symbol, SymbolId,
    SymbolKind, Unit,
};

use crate::ehabi::{self, FINISH};

/// In the place of unwind instructions: an exception must not pass.
const CANNOT_UNWIND: u32 = 1;

pub fn finish(unit: &mut Unit, is_darwin: bool, is_text: bool) {
    let mut tables = Tables::default();
    for index in
        (0..unit.sections.len()).filter(|&index| unit.sections[index].header.kind.is_code()).collect::<Vec<_>>()
    {
        let mut items = Vec::new();
        for item in std::mem::take(&mut unit.sections[index].items) {
            match item {
                Item::Label(id) if is_text && unit.symbol(id).kind == SymbolKind::Function => {
                    // The module's own assembly may have left ARM state.
                    let mark = if is_darwin {
                        directive(unit, "\t.thumb\n\t.thumb_func\t", id, "\n")
                    } else {
                        text("\t.thumb_func\n")
                    };
                    items.extend([mark, item]);
                }
                Item::Code(mut code) => {
                    match (is_darwin, is_text) {
                        (true, _) => code.unwind = None,
                        (false, true) => {
                            let end = directives(unit, &mut code);
                            items.extend([text("\t.fnstart\n"), Item::Code(code)].into_iter().chain(end));
                            continue;
                        }
                        (false, false) => items.push(Item::Label(tables.add(unit, &mut code))),
                    }
                    items.push(Item::Code(code));
                }
                _ => items.push(item),
            }
        }
        unit.sections[index].items = items;
        tables.flush(unit, index);
    }
}

fn text(text: &str) -> Item {
    Item::Instructions(text.into())
}

fn directive(unit: &Unit, before: &str, id: SymbolId, after: &str) -> Item {
    let mut line = Vec::from(before);
    write_name(&mut line, &unit.symbol(id).name);
    Item::Instructions([line, after.into()].concat())
}

/// What ends a function in text.
fn directives(unit: &Unit, code: &mut Code) -> Vec<Item> {
    let Some(unwind) = code.unwind.take() else { return vec![text("\t.cantunwind\n\t.fnend\n")] };
    let mut steps = Vec::new();
    ehabi::write_directives(&mut steps, &code.events);
    let personality =
        unwind.personality.map(|routine| directive(unit, "\t.personality\t", routine, "\n\t.handlerdata\n"));
    let handlers = std::mem::take(&mut code.handler_data);
    [Item::Instructions(steps)].into_iter().chain(personality).chain(handlers).chain([text("\t.fnend\n")]).collect()
}

/// Bytes as words that each hold their first at the top.
fn packed(mut bytes: Vec<u8>) -> Item {
    bytes.resize(bytes.len().next_multiple_of(4), FINISH);
    Item::Bytes(bytes.chunks(4).flat_map(|word| word.iter().rev()).copied().collect())
}

fn distance(symbol: SymbolId) -> Item {
    Item::Relocated { size: 4, kind: elf::R_ARM_PREL31, symbol, suffix: "" }
}

/// The tables of one section of code.
#[derive(Default)]
struct Tables {
    /// Two words for each function: its address, and its unwind instructions or where those are.
    index: Vec<Item>,
    descriptions: Vec<Item>,
    first: Option<SymbolId>,
    /// The symbols of the two standard personality routines that are used.
    routines: [Option<SymbolId>; 2],
}

impl Tables {
    /// Returns the label that the code must start with.
    fn add(&mut self, unit: &mut Unit, code: &mut Code) -> SymbolId {
        let (start, unwind) = (unit.add_label(), code.unwind.take());
        self.first.get_or_insert(start);
        let Some(unwind) = unwind else {
            self.index.extend([distance(start), Item::Bytes(CANNOT_UNWIND.to_le_bytes().into())]);
            return start;
        };
        let steps = ehabi::instructions(&code.events);
        if unwind.personality.is_none() {
            // This makes the linker bring the routine in.
            let number = usize::from(steps.len() > 3);
            let name = format!("__aeabi_unwind_cpp_pr{number}").into_bytes();
            let symbol = *self.routines[number]
                .get_or_insert_with(|| unit.add_symbol(Symbol::new(name, Binding::Global, Definition::Undefined)));
            self.index.push(Item::Relocated { size: 0, kind: elf::R_ARM_NONE, symbol, suffix: "" });
        }
        self.index.push(distance(start));
        if unwind.personality.is_none() && steps.len() <= 3 {
            self.index.push(packed([&[0x80], &steps[..]].concat()));
            return start;
        }
        let description = unit.add_label();
        self.index.push(distance(description));
        self.descriptions.extend([Item::Align(4), Item::Label(description)]);
        match unwind.personality {
            Some(routine) => {
                self.descriptions
                    .extend([distance(routine), packed([&[(steps.len() / 4) as u8], &steps[..]].concat())]);
                self.descriptions.append(&mut code.handler_data);
            }
            // An empty list of handlers follows.
            None => self
                .descriptions
                .extend([packed([&[0x81, ((steps.len() + 1) / 4) as u8], &steps[..]].concat()), Item::Zeros(4)]),
        }
        start
    }

    fn flush(&mut self, unit: &mut Unit, section: usize) {
        let Some(first) = self.first.take() else { return };
        let owner = unit.sections[section].header.clone();
        let tables = [
            (".ARM.exidx", elf::SHT_ARM_EXIDX, Link::To(first), &mut self.index),
            (".ARM.extab", elf::SHT_PROGBITS, Link::None, &mut self.descriptions),
        ];
        for (stem, kind, link, items) in tables.into_iter().filter(|table| !table.3.is_empty()) {
            let name = [stem.as_bytes(), if *owner.name == *b".text" { b"" } else { &owner.name }].concat();
            let kind = SectionKind::Elf(ElfAttributes { kind, flags: elf::SHF_ALLOC, entry_size: 0 });
            let header = SectionHeader { group: owner.group.clone(), link, ..SectionHeader::new(name, kind) };
            unit.sections.push(Section { header, items: items.drain(..).chain([Item::Align(4)]).collect() });
        }
    }
}

/// Each is a tag and a value.
pub fn add_build_attributes(unit: &mut Unit, attributes: &[(u8, u8)]) {
    const WHOLE_FILE: u8 = 1;
    let pairs: Vec<u8> = attributes.iter().flat_map(|&(tag, value)| [tag, value]).collect();
    let length = |rest: usize| (rest as u32).to_le_bytes();
    let vendor = [b"aeabi\0", &[WHOLE_FILE][..], &length(5 + pairs.len()), &pairs].concat();
    let kind = SectionKind::Elf(ElfAttributes { kind: elf::SHT_ARM_ATTRIBUTES, flags: 0, entry_size: 0 });
    let items = vec![Item::Bytes([b"A", &length(4 + vendor.len())[..], &vendor].concat())];
    unit.sections.push(Section { header: SectionHeader::new(&b".ARM.attributes"[..], kind), items });
}

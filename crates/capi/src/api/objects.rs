//! Looking into object files. A file is read whole when it is opened, and an iterator is a place in one of its tables.

use std::cell::Cell;

use object::read::elf::{ElfFile, FileHeader, SectionHeader};
use object::{Endianness, File, FileKind, Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget, elf};

use crate::abi::LLVMBinaryType::*;
use crate::abi::*;
use crate::model::Name;

/// The names of x86-64's relocations, by their numbers.
const X86_RELOCATIONS: &str = "NONE 64 PC32 GOT32 PLT32 COPY GLOB_DAT JUMP_SLOT RELATIVE GOTPCREL 32 32S 16 PC16 8 PC8 \
    DTPMOD64 DTPOFF64 TPOFF64 TLSGD TLSLD DTPOFF32 GOTTPOFF TPOFF32 PC64 GOTOFF64 GOTPC32 GOT64 GOTPCREL64 GOTPC64 \
    GOTPLT64 PLTOFF64 SIZE32 SIZE64 GOTPC32_TLSDESC TLSDESC_CALL TLSDESC IRELATIVE RELATIVE64 PC32_BND PLT32_BND \
    GOTPCRELX REX_GOTPCRELX";

pub type Binary = Ref<BinaryData>;
/// The older interface, which takes over its buffer.
pub type ObjectFile = Ref<(Binary, Buffer)>;
pub type Sections = Ref<Cursor<Section>>;
pub type Symbols = Ref<Cursor<Symbol>>;
pub type Relocations = Ref<Cursor<Relocation>>;

pub struct BinaryData {
    kind: LLVMBinaryType,
    /// The client keeps them.
    bytes: &'static [u8],
    sections: Vec<Section>,
    symbols: Vec<Symbol>,
}

#[derive(Default)]
pub struct Section {
    name: Name,
    address: u64,
    size: u64,
    content: &'static [u8],
    relocations: Vec<Relocation>,
}

pub struct Symbol {
    name: Name,
    address: u64,
    size: u64,
    section: Option<usize>,
}

pub struct Relocation {
    offset: u64,
    kind: u64,
    kind_name: String,
    symbol: Option<usize>,
}

pub struct Cursor<T: 'static> {
    binary: Binary,
    items: &'static [T],
    index: Cell<usize>,
}

impl<T> Cursor<T> {
    fn new(binary: Binary, items: &'static [T], index: usize) -> Ref<Self> {
        Ref::allocate(Cursor { binary, items, index: Cell::new(index) })
    }

    fn item(&self) -> &'static T {
        self.items.get(self.index.get()).expect("the iterator is at its end")
    }

    fn is_at_end(&self) -> bool {
        self.index.get() >= self.items.len()
    }

    fn advance(&self) {
        self.index.set(self.index.get() + 1);
    }
}

/// For each section of relocations, its index and that of the section that they apply to.
fn relocation_sections<Elf: FileHeader<Endian = Endianness>>(file: &ElfFile<Elf>) -> Vec<(usize, usize)> {
    let headers = file.elf_section_table().enumerate();
    let tables = headers.filter(|(_, header)| matches!(header.sh_type(file.endian()), elf::SHT_REL | elf::SHT_RELA));
    tables.map(|(index, header)| (index.0, header.sh_info(file.endian()) as usize)).collect()
}

fn read_object(bytes: &'static [u8]) -> object::Result<BinaryData> {
    let file = File::parse(bytes)?;
    let (tables, is_elf) = match &file {
        File::Elf32(file) => (relocation_sections(file), true),
        File::Elf64(file) => (relocation_sections(file), true),
        _ => (Vec::new(), false),
    };
    let kinds = if is_elf {
        [LLVMBinaryTypeELF32L, LLVMBinaryTypeELF32B, LLVMBinaryTypeELF64L, LLVMBinaryTypeELF64B]
    } else {
        [LLVMBinaryTypeMachO32L, LLVMBinaryTypeMachO32B, LLVMBinaryTypeMachO64L, LLVMBinaryTypeMachO64B]
    };
    let kind = kinds[2 * usize::from(file.is_64()) + usize::from(!file.is_little_endian())];

    // Both formats count sections from 1, and ELF's empty section 0 is listed too. Its empty symbol 0 is not.
    let (first_section, first_symbol) = (usize::from(!is_elf), usize::from(is_elf));
    let read_relocation = |(offset, relocation): (u64, object::Relocation)| {
        let kind = match relocation.flags() {
            RelocationFlags::Elf { r_type } => r_type.into(),
            RelocationFlags::MachO { r_type, .. } => r_type.into(),
            _ => 0,
        };
        let is_x86 = is_elf && file.architecture() == object::Architecture::X86_64;
        let name = X86_RELOCATIONS.split(' ').nth(kind as usize).filter(|_| is_x86);
        let symbol = if let RelocationTarget::Symbol(index) = relocation.target() {
            index.0.checked_sub(first_symbol)
        } else {
            None
        };
        Relocation { offset, kind, kind_name: name.map_or("Unknown".into(), |name| format!("R_X86_64_{name}")), symbol }
    };
    let mut sections: Vec<Section> = is_elf.then(Section::default).into_iter().collect();
    for section in file.sections() {
        // In ELF, relocations are listed under their own section.
        let applied =
            tables.iter().find(|table| table.0 == section.index().0).map(|table| object::SectionIndex(table.1));
        let target =
            if is_elf { applied } else { Some(section.index()) }.and_then(|index| file.section_by_index(index).ok());
        let relocations = target.iter().flat_map(|target| target.relocations()).map(read_relocation).collect();
        let (name, content) = (Name::new(section.name_bytes()?), section.data()?);
        sections.push(Section { name, address: section.address(), size: section.size(), content, relocations });
    }
    let read_symbol = |symbol: object::Symbol| {
        let section = symbol.section_index().and_then(|index| index.0.checked_sub(first_section));
        let of_section =
            section.and_then(|index| sections.get(index)).filter(|_| symbol.kind() == object::SymbolKind::Section);
        let name = of_section.map_or(Name::new(symbol.name_bytes()?), |section| section.name.clone());
        Ok(Symbol { name, address: symbol.address(), size: symbol.size(), section })
    };
    let symbols = file.symbols().map(read_symbol).collect::<object::Result<_>>()?;
    Ok(BinaryData { kind, bytes, sections, symbols })
}

fn open(bytes: &'static [u8]) -> Result<Binary, String> {
    let container = |kind| Ok(BinaryData { kind, bytes, sections: Vec::new(), symbols: Vec::new() });
    let binary = match FileKind::parse(bytes) {
        _ if irkit_bitcode::is_bitcode(bytes) => container(LLVMBinaryTypeIR),
        _ if bytes.starts_with(b"!<arch>\n") => container(LLVMBinaryTypeArchive),
        Ok(FileKind::MachOFat32 | FileKind::MachOFat64) => container(LLVMBinaryTypeMachOUniversalBinary),
        _ => read_object(bytes),
    };
    binary.map(Ref::allocate).map_err(|error| format!("the file is no object in ELF or Mach-O: {error}"))
}

/// The result of a function that gives null and a message when it fails.
fn or_null(result: Result<Binary, String>, message: Out<Message>) -> Option<Binary> {
    let binary = result.as_ref().ok().copied();
    message.explain(result.map(drop));
    binary
}

api! { in "Object";
    /// It reads ELF and Mach-O. Of archives, universal binaries and bitcode it tells only the type.
    fn LLVMCreateBinary(buffer: Buffer, context: Option<Context>, message: Out<Message>) -> Option<Binary> {
        let lacks_context = context.is_none() && irkit_bitcode::is_bitcode(buffer.bytes());
        or_null(if lacks_context { Err("bitcode needs a context".into()) } else { open(buffer.bytes()) }, message)
    }
    fn LLVMDisposeBinary(binary: Option<Binary>) { binary.map(Ref::free); }
    fn LLVMBinaryGetType(binary: Binary) -> LLVMBinaryType { binary.kind }
    fn LLVMBinaryCopyMemoryBuffer(binary: Binary) -> Buffer {
        Buffer::borrowing(Text(binary.bytes.as_ptr().cast()), binary.bytes.len(), b"")
    }
    /// It always fails.
    fn LLVMMachOUniversalBinaryCopyObjectForArch(
        _binary: Binary, _name: Text, _length: usize, message: Out<Message>,
    ) -> Option<Binary> {
        or_null(Err("irkit does not look into universal binaries".into()), message)
    }

    fn LLVMObjectFileCopySectionIterator(binary: Binary) -> Option<Sections> {
        (!binary.sections.is_empty()).then(|| Cursor::new(binary, &binary.data().sections, 0))
    }
    fn LLVMObjectFileIsSectionIteratorAtEnd(_binary: Binary, sections: Option<Sections>) -> bool {
        sections.is_none_or(|sections| sections.is_at_end())
    }
    fn LLVMDisposeSectionIterator(sections: Option<Sections>) { sections.map(Ref::free); }
    fn LLVMMoveToNextSection(sections: Sections) { sections.advance() }
    fn LLVMMoveToContainingSection(sections: Sections, symbols: Symbols) {
        sections.index.set(symbols.item().section.unwrap_or(sections.items.len()));
    }
    fn LLVMGetSectionName(sections: Sections) -> Text {
        if sections.is_at_end() { Text::NULL } else { sections.item().name.text_or_null() }
    }
    fn LLVMGetSectionSize(sections: Sections) -> u64 { sections.item().size }
    fn LLVMGetSectionContents(sections: Sections) -> Text { Text(sections.item().content.as_ptr().cast()) }
    fn LLVMGetSectionAddress(sections: Sections) -> u64 { sections.item().address }
    fn LLVMGetSectionContainsSymbol(sections: Sections, symbols: Symbols) -> bool {
        symbols.item().section == Some(sections.index.get())
    }

    fn LLVMObjectFileCopySymbolIterator(binary: Binary) -> Option<Symbols> {
        (!binary.symbols.is_empty()).then(|| Cursor::new(binary, &binary.data().symbols, 0))
    }
    fn LLVMObjectFileIsSymbolIteratorAtEnd(_binary: Binary, symbols: Option<Symbols>) -> bool {
        symbols.is_none_or(|symbols| symbols.is_at_end())
    }
    fn LLVMDisposeSymbolIterator(symbols: Option<Symbols>) { symbols.map(Ref::free); }
    fn LLVMMoveToNextSymbol(symbols: Symbols) { symbols.advance() }
    fn LLVMGetSymbolName(symbols: Symbols) -> Text { symbols.item().name.text() }
    fn LLVMGetSymbolAddress(symbols: Symbols) -> u64 { symbols.item().address }
    fn LLVMGetSymbolSize(symbols: Symbols) -> u64 { symbols.item().size }

    fn LLVMGetRelocations(sections: Sections) -> Relocations {
        Cursor::new(sections.binary, &sections.item().relocations, 0)
    }
    fn LLVMDisposeRelocationIterator(relocations: Option<Relocations>) { relocations.map(Ref::free); }
    fn LLVMIsRelocationIteratorAtEnd(_sections: Sections, relocations: Relocations) -> bool { relocations.is_at_end() }
    fn LLVMMoveToNextRelocation(relocations: Relocations) { relocations.advance() }
    fn LLVMGetRelocationOffset(relocations: Relocations) -> u64 { relocations.item().offset }
    fn LLVMGetRelocationType(relocations: Relocations) -> u64 { relocations.item().kind }
    fn LLVMGetRelocationSymbol(relocations: Relocations) -> Symbols {
        let symbols = &relocations.binary.data().symbols;
        Cursor::new(relocations.binary, symbols, relocations.item().symbol.unwrap_or(symbols.len()))
    }
    /// Only those of ELF for x86-64 have names. The client frees the string.
    fn LLVMGetRelocationTypeName(relocations: Relocations) -> Text {
        Message::new(&relocations.item().kind_name).text()
    }
    /// As in LLVM, it is empty. The client frees the string.
    fn LLVMGetRelocationValueString(_relocations: Relocations) -> Text { Message::new("").text() }

    fn LLVMCreateObjectFile(buffer: Buffer) -> Option<ObjectFile> {
        open(buffer.bytes()).map(|binary| Ref::allocate((binary, buffer))).map_err(|_| buffer.free()).ok()
    }
    fn LLVMDisposeObjectFile(file: Option<ObjectFile>) {
        file.map(Ref::free).map(|(binary, buffer)| (binary.free(), buffer.free()));
    }
    fn LLVMGetSections(file: ObjectFile) -> Sections { Cursor::new(file.data().0, &file.data().0.data().sections, 0) }
    fn LLVMIsSectionIteratorAtEnd(_file: ObjectFile, sections: Sections) -> bool { sections.is_at_end() }
    fn LLVMGetSymbols(file: ObjectFile) -> Symbols { Cursor::new(file.data().0, &file.data().0.data().symbols, 0) }
    fn LLVMIsSymbolIteratorAtEnd(_file: ObjectFile, symbols: Symbols) -> bool { symbols.is_at_end() }
}

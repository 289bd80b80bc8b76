//! Copies an object into memory, resolves its symbols and applies its relocations.
//!
//! A library may be anywhere in the address space, so a call to one goes through a stub that jumps to an address in the
//! image's table. That table is also the GOT.

use std::ffi::CString;
use std::mem::ManuallyDrop;
use std::ops::Range;

use memmap2::MmapMut;
use object::read::elf::{ElfSymbol64, Sym};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget, elf};
use rustc_hash::FxHashMap;

use super::layout::Layout;
use super::threads::{self, Storage};
use super::{File, Image, enter, process};
use crate::{Error, Imports, Result};

const STUB_SIZE: usize = 16;
/// Each symbol has room for two words in the table, which a thread-local one needs.
const ENTRY_SIZE: usize = 16;
const SHOWN_NAMES: usize = 10;

/// The functions that glibc links statically, since they pass the caller's `__dso_handle` on: the name, what it calls,
/// and the code that prepares the arguments, which ends with a `lea` that lacks its distance to the handle.
const WRAPPERS: [(&str, &std::ffi::CStr, &[u8]); 3] = [
    // xor %esi, %esi; lea handle(%rip), %rdx
    ("atexit", c"__cxa_atexit", &[0x31, 0xf6, 0x48, 0x8d, 0x15]),
    // lea handle(%rip), %rsi
    ("at_quick_exit", c"__cxa_at_quick_exit", &[0x48, 0x8d, 0x35]),
    // lea handle(%rip), %rcx
    ("pthread_atfork", c"__register_atfork", &[0x48, 0x8d, 0x0d]),
];

type Symbol<'a, 'f> = ElfSymbol64<'a, 'f, LittleEndian>;

#[derive(Clone, Copy, Default)]
struct Resolved {
    /// For a thread-local variable, what [`threads::address`] takes as its offset.
    address: usize,
    /// Where a call goes.
    callee: usize,
}

struct Linker<'a, 'f> {
    file: &'f File<'a>,
    layout: Layout<'a>,
    memory: &'f mut [u8],
    base: usize,
    symbols: Vec<Resolved>,
    next_stub: usize,
    next_entry: usize,
    /// The table entry of each `ifunc`, and its resolver.
    indirect: Vec<(usize, usize)>,
    thread_imports: Vec<CString>,
}

fn is_indirect(symbol: &Symbol) -> bool {
    symbol.elf_symbol().st_type() == elf::STT_GNU_IFUNC
}

fn is_thread_local(symbol: &Symbol) -> bool {
    symbol.elf_symbol().st_type() == elf::STT_TLS
}

/// # Safety
/// The resolvers of the object's `ifunc`s run.
pub unsafe fn link(file: &File, imports: Imports) -> Result<Image> {
    let stubs = file.symbols().filter(|symbol| symbol.is_undefined() || is_indirect(symbol)).count();
    let symbol_count = file.elf_symbol_table().len();
    // The table starts with `__dso_handle`.
    let mut layout = Layout::new(file, STUB_SIZE * (stubs + 1), ENTRY_SIZE * (1 + stubs + symbol_count))?;
    let mut commons = Vec::new();
    for symbol in file.symbols().filter(Symbol::is_common) {
        let align = symbol.elf_symbol().st_value(LittleEndian).max(1) as usize;
        let start = layout.size.next_multiple_of(align);
        commons.push((symbol.index().0, start));
        (layout.size, layout.align) = (start.saturating_add(symbol.size() as usize), layout.align.max(align));
    }
    let mut mapping = MmapMut::map_anon(layout.size.saturating_add(layout.align))
        .map_err(|error| Error(format!("cannot map memory for the code: {error}")))?;
    let slack = mapping.as_ptr().align_offset(layout.align);
    let memory = &mut mapping[slack..];
    let (base, next_stub, next_entry) = (memory.as_mut_ptr() as usize, layout.stubs, layout.table + ENTRY_SIZE);
    let (symbols, indirect, thread_imports) = (vec![Resolved::default(); symbol_count], Vec::new(), Vec::new());
    let mut linker = Linker { file, layout, memory, base, symbols, next_stub, next_entry, indirect, thread_imports };
    for (index, offset) in commons {
        linker.symbols[index] = Resolved { address: base + offset, callee: base + offset };
    }

    linker.copy_sections()?;
    linker.import(imports)?;
    let symbols = linker.define()?;
    let has_thread_locals = linker.relocate()?;
    linker.protect(&linker.layout.code, libc::PROT_READ | libc::PROT_EXEC)?;
    for (entry, resolver) in std::mem::take(&mut linker.indirect) {
        // SAFETY: the code is complete and executable, and the caller vouches for it.
        linker.put(entry, &unsafe { enter(0, 0, 0, resolver) }.to_le_bytes());
    }
    linker.protect(&linker.layout.read_only, libc::PROT_READ)?;

    let (constructors, destructors) =
        (linker.hooks(&[elf::SHT_PREINIT_ARRAY, elf::SHT_INIT_ARRAY]), linker.hooks(&[elf::SHT_FINI_ARRAY]));
    let unwind_table = linker.layout.named(b".eh_frame").map(|range| base + range.start);
    Ok(Image {
        handle: base + linker.layout.table,
        memory: ManuallyDrop::new(mapping),
        symbols,
        unwind_table,
        constructors,
        destructors,
        is_permanent: has_thread_locals,
    })
}

impl Linker<'_, '_> {
    fn put(&mut self, offset: usize, bytes: &[u8]) {
        self.memory[offset..offset + bytes.len()].copy_from_slice(bytes);
    }

    fn copy_sections(&mut self) -> Result<()> {
        for section in self.layout.sections.iter().filter(|section| section.kind != elf::SHT_NOBITS) {
            self.memory[section.range.clone()].copy_from_slice(self.file.section_by_index(section.index)?.data()?);
        }
        self.put(self.layout.table, &(self.base + self.layout.table).to_le_bytes());
        Ok(())
    }

    /// Adds an entry to the table, and returns its offset.
    fn add_entry(&mut self, words: [usize; 2]) -> usize {
        self.next_entry += ENTRY_SIZE;
        self.put(self.next_entry - ENTRY_SIZE, words.map(usize::to_le_bytes).as_flattened());
        self.next_entry - ENTRY_SIZE
    }

    /// Adds code that jumps to the address in an entry, after the `prefix` of a wrapper. Returns its address.
    fn add_stub(&mut self, prefix: &[u8], entry: usize) -> usize {
        const JUMP_THROUGH: &[u8] = &[0xff, 0x25];
        let (start, mut end) = (self.next_stub, self.next_stub);
        for (code, target) in [(prefix, self.layout.table), (JUMP_THROUGH, entry)] {
            if !code.is_empty() {
                self.put(end, code);
                end += code.len() + 4;
                self.put(end - 4, &((target - end) as u32).to_le_bytes());
            }
        }
        self.next_stub += STUB_SIZE;
        self.base + start
    }

    /// The symbols that a linker or the C library's static part would add to a program.
    fn provide(&mut self, name: &[u8]) -> Option<usize> {
        if let Some(&(_, inner, prefix)) = WRAPPERS.iter().find(|wrapper| wrapper.0.as_bytes() == name) {
            let entry = self.add_entry([process::find(inner)?, 0]);
            return Some(self.add_stub(prefix, entry));
        }
        let bounds = |prefix: &[u8]| self.layout.named(name.strip_prefix(prefix)?);
        match name {
            b"__dso_handle" | b"_GLOBAL_OFFSET_TABLE_" => Some(self.base + self.layout.table),
            _ => (bounds(b"__start_").map(|range| range.start).or_else(|| Some(bounds(b"__stop_")?.end)))
                .map(|offset| self.base + offset),
        }
    }

    /// Resolves what the object does not define.
    fn import(&mut self, imports: Imports) -> Result<()> {
        let mut undefined: Vec<Symbol> = self.file.symbols().filter(Symbol::is_undefined).collect();
        // A weak reference loads no library, but sees those that the others have loaded.
        undefined.sort_by_key(Symbol::is_weak);
        let mut missing = Vec::new();
        for symbol in undefined {
            let (name, index) = (symbol.name_bytes()?, symbol.index().0);
            let given = imports(name).filter(|_| !is_thread_local(&symbol));
            if let Some(address) = given.is_none().then(|| self.provide(name)).flatten() {
                self.symbols[index] = Resolved { address, callee: address };
                continue;
            }
            let c_name = CString::new(name).expect("a name in ELF ends at its first zero");
            let found = match name {
                _ if given.is_some() => given,
                b"__tls_get_addr" => Some(threads::address as *const () as usize),
                _ if symbol.is_weak() => process::find(&c_name).or(Some(0)),
                _ => process::find_or_load(&c_name),
            };
            match found {
                None => missing.push(format!("'{}'", name.escape_ascii())),
                Some(_) if is_thread_local(&symbol) => {
                    self.symbols[index].address = threads::IMPORTED | self.thread_imports.len();
                    self.thread_imports.push(c_name);
                }
                Some(address) => {
                    let entry = self.add_entry([address, 0]);
                    self.symbols[index] = Resolved { address, callee: self.add_stub(&[], entry) };
                }
            }
        }
        if missing.len() > SHOWN_NAMES {
            let rest = missing.drain(SHOWN_NAMES..).count();
            missing.push(format!("and {rest} more"));
        }
        if missing.is_empty() { Ok(()) } else { Err(Error(format!("undefined symbols: {}", missing.join(", ")))) }
    }

    /// Resolves what the object defines, and returns the addresses by name.
    fn define(&mut self) -> Result<FxHashMap<Box<[u8]>, usize>> {
        let mut named = FxHashMap::default();
        for symbol in self.file.symbols().filter(|symbol| !symbol.is_undefined()) {
            let (index, value) = (symbol.index().0, symbol.address() as usize);
            let start = symbol.section_index().and_then(|section| *self.layout.offsets.get(section.0)?);
            let address = match start.map(|start| start.wrapping_add(value)) {
                Some(offset) if is_thread_local(&symbol) => offset - self.layout.threads.start,
                Some(offset) if is_indirect(&symbol) => {
                    let entry = self.add_entry([0, 0]);
                    self.indirect.push((entry, self.base + offset));
                    self.add_stub(&[], entry)
                }
                Some(offset) => self.base.wrapping_add(offset),
                None if symbol.is_common() => self.symbols[index].address,
                None => value,
            };
            self.symbols[index] = Resolved { address, callee: address };
            if (start.is_some() || symbol.is_common()) && !is_thread_local(&symbol) {
                named.insert(symbol.name_bytes()?.into(), address);
            }
        }
        Ok(named)
    }

    fn thread_storage(&mut self) -> Result<usize> {
        let Layout { ref threads, thread_size, thread_align, .. } = self.layout;
        let (template, imports) =
            ((self.base + threads.start, threads.len()), std::mem::take(&mut self.thread_imports));
        Ok(std::ptr::from_ref(Storage::new(template, thread_size, thread_align, imports)?) as usize)
    }

    /// Returns whether the code uses thread-local variables.
    fn relocate(&mut self) -> Result<bool> {
        let (file, mut entries, mut storage) = (self.file, vec![None; self.symbols.len()], None);
        for number in 0..self.layout.sections.len() {
            let section = &self.layout.sections[number];
            let start = section.range.start;
            for (offset, relocation) in file.section_by_index(section.index)?.relocations() {
                let (RelocationFlags::Elf { r_type }, RelocationTarget::Symbol(index)) =
                    (relocation.flags(), relocation.target())
                else {
                    return Err(Error("a relocation has no symbol".into()));
                };
                let refuse = |reason: &str| {
                    let name = file.symbol_by_index(index).and_then(|symbol| symbol.name_bytes()).unwrap_or_default();
                    Error(format!("the relocation of type {r_type} to '{}' {reason}", name.escape_ascii()))
                };
                let (at, Resolved { address, callee }) = (start + offset as usize, self.symbols[index.0]);
                let (here, table) = (self.base + at, self.base + self.layout.table);
                let (value, origin, size) = match r_type {
                    elf::R_X86_64_64 => (address, 0, 8),
                    elf::R_X86_64_32 | elf::R_X86_64_32S => (address, 0, 4),
                    elf::R_X86_64_PC64 => (address, here, 8),
                    elf::R_X86_64_PC32 if address == callee || !process::is_function(address) => (address, here, 4),
                    // Inline assembly or a table of relative pointers reaches a library's function through its stub.
                    elf::R_X86_64_PLT32 | elf::R_X86_64_PC32 => (callee, here, 4),
                    elf::R_X86_64_PC16 => (address, here, 2),
                    elf::R_X86_64_PC8 => (address, here, 1),
                    elf::R_X86_64_GOTOFF64 => (address, table, 8),
                    elf::R_X86_64_GOTPC32 => (table, here, 4),
                    elf::R_X86_64_GOTPCREL | elf::R_X86_64_GOTPCRELX | elf::R_X86_64_REX_GOTPCRELX => {
                        (self.base + *entries[index.0].get_or_insert_with(|| self.add_entry([address, 0])), here, 4)
                    }
                    elf::R_X86_64_TLSGD => {
                        let known = storage.map_or_else(|| self.thread_storage(), Ok)?;
                        let request = [*storage.insert(known), address];
                        (self.base + *entries[index.0].get_or_insert_with(|| self.add_entry(request)), here, 4)
                    }
                    _ => return Err(refuse("is not supported in memory")),
                };
                let value = (value.wrapping_sub(origin) as i64).wrapping_add(relocation.addend());
                let unused = 64 - 8 * size as u32;
                let fits = match r_type {
                    elf::R_X86_64_32 => u32::try_from(value).is_ok(),
                    _ => value << unused >> unused == value,
                };
                if !fits {
                    return Err(refuse("does not reach it in memory"));
                }
                self.put(at, &value.to_le_bytes()[..size]);
            }
        }
        Ok(storage.is_some())
    }

    fn protect(&self, range: &Range<usize>, protection: i32) -> Result<()> {
        // SAFETY: these are whole pages of the image, which the linker writes no more.
        match unsafe { libc::mprotect((self.base + range.start) as *mut _, range.len(), protection) } {
            0 => Ok(()),
            _ => Err(Error(format!("cannot protect the code: {}", std::io::Error::last_os_error()))),
        }
    }

    /// The functions in the arrays of these ELF types.
    fn hooks(&self, kinds: &[u32]) -> Vec<usize> {
        let arrays = kinds.iter().flat_map(|&kind| self.layout.hooks(kind));
        let words = arrays.flat_map(|range| self.memory[range].as_chunks().0);
        words.map(|&word| usize::from_le_bytes(word)).filter(|&function| function != 0).collect()
    }
}

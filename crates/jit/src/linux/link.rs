//! Copies an object into memory, resolves its symbols and applies its relocations.
//!
//! A library may be anywhere in the address space, so a call to one goes through a stub that jumps to an address in the
//! image's table. That table is also the GOT.
//!
//! Loading has two steps, so that objects can refer to each other: all are placed, which gives their symbols addresses,
//! and then all are linked.

use std::ffi::CString;
use std::mem::ManuallyDrop;

use object::read::elf::{ElfSymbol64, Sym};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget, elf};
use rustc_hash::FxHashMap;

use super::layout::{Extras, Layout};
use super::memory::Memory;
use super::processor::{self, STUB_SIZE};
use super::relocation::{Origins, Patch, Target, WRAPPERS, Wrapper};
use super::threads::{self, Storage};
use super::{File, Image, enter, observers, process};
use crate::{Access, Allocator, Error, Interface, Mention, Result};

/// Each symbol has room for two words in the table, which a thread-local one needs.
const ENTRY_SIZE: usize = 16;
const SHOWN_NAMES: usize = 10;

/// Gives the address of a name that the object does not define.
type Imports<'a> = &'a dyn Fn(&[u8]) -> Option<usize>;
type Symbol<'a, 'f> = ElfSymbol64<'a, 'f, LittleEndian>;

#[derive(Clone, Copy, Default)]
struct Resolved {
    /// For a thread-local variable, what [`threads::address`] takes as its offset.
    address: usize,
    /// Where a call goes.
    callee: usize,
}

/// An object that is in memory, and whose symbols have their addresses, but that is not linked yet.
pub struct Unlinked<'a> {
    object: &'a [u8],
    layout: Layout<'a>,
    memory: Memory,
    is_borrowed: bool,
    pub named: FxHashMap<Box<[u8]>, usize>,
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

/// What an object offers to others and needs from them.
pub fn interface(object: &[u8]) -> Result<Interface<'_>> {
    let (file, mut interface) = (File::parse(object)?, Interface::default());
    for symbol in file.symbols().filter(|symbol| !symbol.is_local() && !is_thread_local(symbol)) {
        let list = if symbol.is_undefined() { &mut interface.needs } else { &mut interface.offers };
        let is_hidden = symbol.elf_symbol().st_visibility() == elf::STV_HIDDEN;
        list.push(Mention { name: symbol.name_bytes()?, is_weak: symbol.is_weak() || symbol.is_common(), is_hidden });
    }
    Ok(interface)
}

impl<'a> Unlinked<'a> {
    /// Copies an object into memory of its own, or into that of an allocator.
    ///
    /// # Safety
    /// An allocator's memory must be as it is asked for, and stay for as long as the image does.
    pub unsafe fn place(object: &'a [u8], allocator: Option<Allocator>) -> Result<Self> {
        let file = &File::parse(object)?;
        let stubs = file.symbols().filter(|symbol| symbol.is_undefined() || is_indirect(symbol)).count();
        let symbol_count = file.elf_symbol_table().len();
        // The table starts with `__dso_handle`.
        let (stub_bytes, table_bytes) = (STUB_SIZE * (stubs + 1), ENTRY_SIZE * (1 + stubs + symbol_count));
        let (mut extras, mut commons) =
            (Extras { stub_bytes, table_bytes, common_bytes: 0, common_align: 1 }, Vec::new());
        for symbol in file.symbols().filter(Symbol::is_common) {
            let align = symbol.elf_symbol().st_value(LittleEndian).max(1) as usize;
            let start = extras.common_bytes.next_multiple_of(align);
            commons.push((symbol.index().0, start));
            extras.common_bytes = start.saturating_add(symbol.size() as usize);
            extras.common_align = extras.common_align.max(align);
        }
        let mut layout = Layout::new(file, &extras)?;
        let is_borrowed = allocator.is_some();
        let (memory, addresses) = match allocator {
            // SAFETY: the caller vouches for the allocator.
            Some(allocator) => unsafe { Memory::borrow(&layout.regions, allocator) },
            None => Memory::map(&layout.regions),
        }?;
        layout.settle(&addresses);

        let mut symbols = vec![Resolved::default(); symbol_count];
        for (index, offset) in commons {
            symbols[index] = Resolved { address: layout.commons + offset, callee: layout.commons + offset };
        }
        let (next_stub, next_entry) = (layout.stubs, layout.table + ENTRY_SIZE);
        let (named, indirect, thread_imports) = Default::default();
        let mut placed = Self {
            object,
            layout,
            memory,
            is_borrowed,
            named,
            symbols,
            next_stub,
            next_entry,
            indirect,
            thread_imports,
        };
        placed.copy_sections(file)?;
        placed.define(file)?;
        Ok(placed)
    }

    /// Resolves what the object does not define, and makes the code ready to run. The memory of an allocator is left to
    /// its owner to protect.
    ///
    /// # Safety
    /// The resolvers of the object's `ifunc`s run.
    pub unsafe fn link(mut self, imports: Imports) -> Result<Image> {
        if self.is_borrowed && !self.indirect.is_empty() {
            return Err(Error("an ifunc cannot be resolved in the memory of a memory manager".into()));
        }
        let file = &File::parse(self.object)?;
        self.import(file, imports)?;
        let has_thread_locals = self.relocate(file)?;
        processor::publish(self.layout.code_start..self.next_stub);
        self.memory.protect(Access::Execute)?;
        for &(entry, resolver) in &self.indirect {
            // SAFETY: the code is complete and executable, and the caller vouches for it.
            self.put(entry, &unsafe { enter(0, 0, 0, resolver) }.to_le_bytes());
        }
        self.memory.protect(Access::Read)?;

        observers::extend_perf_map(file, &self.layout.starts)?;
        let unwind_table = self.layout.named(b".eh_frame").filter(|range| !range.is_empty()).map(|range| range.start);
        if let Some(table) = unwind_table {
            // SAFETY: the table is relocated, ends with a zero word, and stays until the image deregisters it.
            unsafe { super::__register_frame(table) }
        }
        Ok(Image {
            handle: self.layout.table,
            constructors: self.hooks(&[elf::SHT_PREINIT_ARRAY, elf::SHT_INIT_ARRAY]),
            destructors: self.hooks(&[elf::SHT_FINI_ARRAY]),
            memory: ManuallyDrop::new(self.memory),
            symbols: FxHashMap::default(),
            starts: self.layout.starts,
            registration: ManuallyDrop::new(None),
            unwind_table,
            is_permanent: has_thread_locals && !self.is_borrowed,
        })
    }

    /// Writes to a place that the layout has given.
    fn put(&self, address: usize, bytes: &[u8]) {
        // SAFETY: callers stay within a section or the linker's own room, which is writable and not borrowed.
        unsafe { (address as *mut u8).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) }
    }

    fn copy_sections(&self, file: &File) -> Result<()> {
        for section in self.layout.sections.iter().filter(|section| section.kind != elf::SHT_NOBITS) {
            let data = file.section_by_index(section.index)?.data()?;
            self.put(section.range.start, &data[..data.len().min(section.range.len())]);
        }
        self.put(self.layout.table, &self.layout.table.to_le_bytes());
        Ok(())
    }

    /// Adds an entry to the table, and returns its address.
    fn add_entry(&mut self, words: [usize; 2]) -> usize {
        self.next_entry += ENTRY_SIZE;
        self.put(self.next_entry - ENTRY_SIZE, words.map(usize::to_le_bytes).as_flattened());
        self.next_entry - ENTRY_SIZE
    }

    /// Adds code that jumps to the address in an entry, and returns its address.
    fn add_stub(&mut self, wrapper: Option<&Wrapper>, entry: usize) -> usize {
        let here = self.next_stub;
        self.put(here, &processor::stub(wrapper, Origins { here, table: self.layout.table }, entry));
        self.next_stub += STUB_SIZE;
        here
    }

    /// The symbols that a linker or the C library's static part would add to a program.
    fn provide(&mut self, name: &[u8]) -> Option<usize> {
        if let Some(wrapper) = WRAPPERS.iter().find(|wrapper| wrapper.name.as_bytes() == name) {
            let entry = self.add_entry([process::find(wrapper.inner)?, 0]);
            return Some(self.add_stub(Some(wrapper), entry));
        }
        let bounds = |prefix: &[u8]| self.layout.named(name.strip_prefix(prefix)?);
        match name {
            b"__dso_handle" | b"_GLOBAL_OFFSET_TABLE_" => Some(self.layout.table),
            _ => bounds(b"__start_").map(|range| range.start).or_else(|| Some(bounds(b"__stop_")?.end)),
        }
    }

    /// Resolves what the object does not define.
    fn import(&mut self, file: &File, imports: Imports) -> Result<()> {
        let mut undefined: Vec<Symbol> = file.symbols().filter(Symbol::is_undefined).collect();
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
                    self.symbols[index] = Resolved { address, callee: self.add_stub(None, entry) };
                }
            }
        }
        if missing.len() > SHOWN_NAMES {
            let rest = missing.drain(SHOWN_NAMES..).count();
            missing.push(format!("and {rest} more"));
        }
        if missing.is_empty() { Ok(()) } else { Err(Error(format!("undefined symbols: {}", missing.join(", ")))) }
    }

    /// Resolves what the object defines.
    fn define(&mut self, file: &File) -> Result<()> {
        for symbol in file.symbols().filter(|symbol| !symbol.is_undefined()) {
            let (index, value) = (symbol.index().0, symbol.address() as usize);
            let start = symbol.section_index().and_then(|section| *self.layout.starts.get(section.0)?);
            let address = match start.map(|start| start.wrapping_add(value)) {
                Some(place) if is_thread_local(&symbol) => place - self.layout.threads.start,
                Some(resolver) if is_indirect(&symbol) => {
                    let entry = self.add_entry([0, 0]);
                    self.indirect.push((entry, resolver));
                    self.add_stub(None, entry)
                }
                Some(address) => address,
                None if symbol.is_common() => self.symbols[index].address,
                None => value,
            };
            self.symbols[index] = Resolved { address, callee: address };
            if (start.is_some() || symbol.is_common()) && !is_thread_local(&symbol) {
                self.named.insert(symbol.name_bytes()?.into(), address);
            }
        }
        Ok(())
    }

    fn thread_storage(&mut self) -> Result<usize> {
        let Layout { ref threads, thread_size, thread_align, .. } = self.layout;
        let (template, imports) = ((threads.start, threads.len()), std::mem::take(&mut self.thread_imports));
        Ok(std::ptr::from_ref(Storage::new(template, thread_size, thread_align, imports)?) as usize)
    }

    /// Returns whether the code uses thread-local variables.
    fn relocate(&mut self, file: &File) -> Result<bool> {
        let (mut entries, mut storage) = (vec![None; self.symbols.len()], None);
        for number in 0..self.layout.sections.len() {
            let section = &self.layout.sections[number];
            let range = section.range.clone();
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
                let (here, Resolved { address, callee }) = (
                    range.start.saturating_add(offset as usize),
                    *self.symbols.get(index.0).ok_or_else(|| refuse("has no symbol"))?,
                );
                let target = match processor::target_of(r_type).ok_or_else(|| refuse("is not supported in memory"))? {
                    Target::Address => address,
                    Target::Near if address == callee || !process::is_function(address) => address,
                    Target::Near | Target::Callee => callee,
                    Target::Table => self.layout.table,
                    Target::Entry => *entries[index.0].get_or_insert_with(|| self.add_entry([address, 0])),
                    Target::ThreadEntry => {
                        let known = storage.map_or_else(|| self.thread_storage(), Ok)?;
                        let request = [*storage.insert(known), address];
                        *entries[index.0].get_or_insert_with(|| self.add_entry(request))
                    }
                };
                let (value, origins) =
                    (target.wrapping_add(relocation.addend() as usize), Origins { here, table: self.layout.table });
                let Patch { size, value } =
                    processor::patch(r_type, value, origins).ok_or_else(|| refuse("does not reach it in memory"))?;
                if here.saturating_add(size) > range.end {
                    return Err(refuse("is outside its section"));
                }
                // SAFETY: the bytes are within the section, which is writable and not borrowed.
                let place = unsafe { std::slice::from_raw_parts_mut(here as *mut u8, size) };
                place.iter_mut().zip(value.to_le_bytes()).for_each(|(byte, bits)| *byte |= bits);
            }
        }
        Ok(storage.is_some())
    }

    /// The functions in the arrays of these ELF types.
    fn hooks(&self, kinds: &[u32]) -> Vec<usize> {
        let arrays = kinds.iter().flat_map(|&kind| self.layout.hooks(kind));
        // SAFETY: these are sections of the image, which nothing writes meanwhile.
        let bytes = arrays.map(|range| unsafe { std::slice::from_raw_parts(range.start as *const u8, range.len()) });
        let words = bytes.flat_map(|bytes| bytes.as_chunks().0);
        words.map(|&word| usize::from_le_bytes(word)).filter(|&function| function != 0).collect()
    }
}

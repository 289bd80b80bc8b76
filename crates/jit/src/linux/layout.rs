//! Where each section goes. Sections are gathered into a few regions, and each region gets one piece of memory.

use std::ops::Range;

use object::read::elf::{ElfSection64, SectionHeader};
use object::{LittleEndian, Object, ObjectSection, SectionIndex, elf};

use super::File;
use crate::{Access, Error, Region, Result};

/// Code reaches all of the image by 32-bit distances.
pub const MAX_SIZE: usize = i32::MAX as usize;

/// That of an `.init_array` or `.fini_array` without a number, which comes after all that have one.
const DEFAULT_PRIORITY: u32 = 65536;

/// In the order of the addresses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Code,
    ReadOnly,
    /// The first values of thread-local variables, which each thread copies. It is read-only too.
    Threads,
    /// Thread-local zeros, which follow those in a thread's copy and take no room in the image.
    ThreadZeros,
    Unwinding,
    StackMaps,
    Writable,
}

/// The names are those by which a client's allocator knows the tables that it looks for.
const REGIONS: [(&str, Access); 5] = [
    (".text", Access::Execute),
    (".rodata", Access::Read),
    (".eh_frame", Access::Read),
    (".llvm_stackmaps", Access::Read),
    (".data", Access::Write),
];

impl Part {
    /// The index in [`REGIONS`].
    const fn region(self) -> usize {
        match self {
            Part::Code => 0,
            Part::ReadOnly | Part::Threads | Part::ThreadZeros => 1,
            Part::Unwinding => 2,
            Part::StackMaps => 3,
            Part::Writable => 4,
        }
    }
}

pub struct Placed<'a> {
    pub index: SectionIndex,
    pub name: &'a [u8],
    pub kind: u32,
    pub part: Part,
    pub range: Range<usize>,
    align: usize,
}

/// The room that the linker needs beside the sections.
pub struct Extras {
    pub stub_bytes: usize,
    pub table_bytes: usize,
    pub common_bytes: usize,
    pub common_align: usize,
}

/// Every place is an offset in its region at first, and an address after [`settle`](Self::settle).
#[derive(Default)]
pub struct Layout<'a> {
    pub sections: Vec<Placed<'a>>,
    /// The start of each loaded section, by its index. It is filled when the addresses are known.
    pub starts: Vec<Option<usize>>,
    pub code_start: usize,
    pub threads: Range<usize>,
    /// The size of a thread's copy, and its alignment.
    pub thread_size: usize,
    pub thread_align: usize,
    /// The room for the linker's own code and addresses, and for common symbols.
    pub stubs: usize,
    pub table: usize,
    pub commons: usize,
    /// Some may be empty.
    pub regions: Vec<Region>,
}

fn part_of(section: &ElfSection64<LittleEndian>, name: &[u8], kind: u32) -> Option<Part> {
    let has = |flag: u32| section.elf_section_header().sh_flags(LittleEndian) & u64::from(flag) != 0;
    has(elf::SHF_ALLOC).then(|| match kind {
        elf::SHT_NOBITS if has(elf::SHF_TLS) => Part::ThreadZeros,
        _ if has(elf::SHF_TLS) => Part::Threads,
        _ if has(elf::SHF_EXECINSTR) => Part::Code,
        _ if name == b".eh_frame" => Part::Unwinding,
        _ if name == b".llvm_stackmaps" => Part::StackMaps,
        _ if has(elf::SHF_WRITE) && name != b".data.rel.ro" && !name.starts_with(b".data.rel.ro.") => Part::Writable,
        _ => Part::ReadOnly,
    })
}

pub fn too_large() -> Error {
    Error("code and data of more than 2 GiB cannot be loaded".into())
}

impl<'a> Layout<'a> {
    pub fn new(file: &File<'a>, extras: &Extras) -> Result<Layout<'a>> {
        let regions = REGIONS.map(|(name, access)| Region { name, access, size: 0, align: 16 }).into();
        let mut layout = Layout { starts: vec![None; file.elf_section_table().len()], regions, ..Layout::default() };
        for section in file.sections() {
            let (name, kind) = (section.name_bytes()?, section.elf_section_header().sh_type(LittleEndian));
            if let Some(part) = part_of(&section, name, kind) {
                let (range, align) = (0..section.size() as usize, section.align().max(1) as usize);
                layout.sections.push(Placed { index: section.index(), name, kind, part, range, align });
            }
        }
        // Sections of one name are one array to `__start_NAME` and `__stop_NAME`.
        layout.sections.sort_by_key(|section| section.name);
        let per_thread = layout.sections.iter().filter(|each| matches!(each.part, Part::Threads | Part::ThreadZeros));
        layout.thread_align = per_thread.fold(8, |most, section| section.align.max(most));

        layout.place(Part::Code)?;
        layout.stubs = layout.reserve(Part::Code, extras.stub_bytes, 16)?;
        layout.place(Part::ReadOnly)?;
        layout.table = layout.reserve(Part::ReadOnly, extras.table_bytes, 8)?;
        let start = layout.reserve(Part::Threads, 0, layout.thread_align)?;
        layout.threads = start..layout.place(Part::Threads)?;
        layout.thread_size = layout.place(Part::ThreadZeros)? - start;
        layout.regions[Part::ThreadZeros.region()].size = layout.threads.end;
        if layout.place(Part::Unwinding)? > 0 {
            // The unwinder reads its table up to a zero word.
            layout.reserve(Part::Unwinding, 4, 1)?;
        }
        layout.place(Part::StackMaps)?;
        layout.place(Part::Writable)?;
        layout.commons = layout.reserve(Part::Writable, extras.common_bytes, extras.common_align)?;
        Ok(layout)
    }

    /// Adds room at the end of a part's region, and returns its start.
    fn reserve(&mut self, part: Part, size: usize, align: usize) -> Result<usize> {
        let region = &mut self.regions[part.region()];
        let start = region.size.checked_next_multiple_of(align).ok_or_else(too_large)?;
        (region.size, region.align) = (start.saturating_add(size), region.align.max(align));
        if region.size > MAX_SIZE { Err(too_large()) } else { Ok(start) }
    }

    /// Places the sections of one part, and returns their end.
    fn place(&mut self, part: Part) -> Result<usize> {
        for number in 0..self.sections.len() {
            let Placed { ref range, align, part: own_part, .. } = self.sections[number];
            if own_part == part {
                let size = range.len();
                let start = self.reserve(part, size, align)?;
                self.sections[number].range = start..start + size;
            }
        }
        Ok(self.regions[part.region()].size)
    }

    /// Turns offsets into addresses, given that of each region.
    pub fn settle(&mut self, addresses: &[usize]) {
        let moved = |range: &Range<usize>, part: Part| {
            range.start + addresses[part.region()]..range.end + addresses[part.region()]
        };
        for section in &mut self.sections {
            section.range = moved(&section.range, section.part);
            self.starts[section.index.0] = Some(section.range.start);
        }
        self.threads = moved(&self.threads, Part::Threads);
        self.code_start = addresses[Part::Code.region()];
        self.stubs += self.code_start;
        self.table += addresses[Part::ReadOnly.region()];
        self.commons += addresses[Part::Writable.region()];
    }

    /// From the first to the last section of a name.
    pub fn named(&self, name: &[u8]) -> Option<Range<usize>> {
        let ranges = self.sections.iter().filter(|section| section.name == name).map(|section| section.range.clone());
        ranges.reduce(|first, last| first.start..last.end)
    }

    /// The arrays of constructors or destructors of one ELF type, in the order of their priorities.
    pub fn hooks(&self, kind: u32) -> impl Iterator<Item = Range<usize>> {
        let mut arrays: Vec<&Placed> = self.sections.iter().filter(|section| section.kind == kind).collect();
        arrays.sort_by_key(|section| {
            let last = section.name.rsplit(|&byte| byte == b'.').next().unwrap_or_default();
            (str::from_utf8(last).ok().and_then(|text| text.parse().ok()).unwrap_or(DEFAULT_PRIORITY), section.index.0)
        });
        arrays.into_iter().map(|section| section.range.clone())
    }
}

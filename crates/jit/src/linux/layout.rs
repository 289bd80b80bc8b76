//! Where each section goes in the image. The image has three parts, each of whole pages with one protection.

use std::ops::Range;

use object::read::elf::{ElfSection64, SectionHeader};
use object::{LittleEndian, Object, ObjectSection, SectionIndex, elf};

use super::File;
use crate::{Error, Result};

const PAGE: usize = 4096;
/// Code reaches all of the image by 32-bit distances.
const MAX_SIZE: usize = i32::MAX as usize;
/// That of an `.init_array` or `.fini_array` without a number, which comes after all that have one.
const DEFAULT_PRIORITY: u32 = 65536;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Code,
    ReadOnly,
    Writable,
    /// The first values of thread-local variables, which each thread copies. It is read-only too.
    Threads,
    /// Thread-local zeros, which follow those in a thread's copy and take no room in the image.
    ThreadZeros,
}

pub struct Placed<'a> {
    pub index: SectionIndex,
    pub name: &'a [u8],
    pub kind: u32,
    pub part: Part,
    /// Offsets in the image.
    pub range: Range<usize>,
    align: usize,
}

#[derive(Default)]
pub struct Layout<'a> {
    pub sections: Vec<Placed<'a>>,
    /// The offset of each loaded section, by its index.
    pub offsets: Vec<Option<usize>>,
    pub code: Range<usize>,
    pub read_only: Range<usize>,
    pub threads: Range<usize>,
    /// The size of a thread's copy, and its alignment.
    pub thread_size: usize,
    pub thread_align: usize,
    /// The room for the linker's own code and addresses.
    pub stubs: usize,
    pub table: usize,
    pub size: usize,
    pub align: usize,
}

fn part_of(section: &ElfSection64<LittleEndian>, name: &[u8], kind: u32) -> Option<Part> {
    let has = |flag: u32| section.elf_section_header().sh_flags(LittleEndian) & u64::from(flag) != 0;
    has(elf::SHF_ALLOC).then(|| match kind {
        elf::SHT_NOBITS if has(elf::SHF_TLS) => Part::ThreadZeros,
        _ if has(elf::SHF_TLS) => Part::Threads,
        _ if has(elf::SHF_EXECINSTR) => Part::Code,
        _ if has(elf::SHF_WRITE) && name != b".data.rel.ro" && !name.starts_with(b".data.rel.ro.") => Part::Writable,
        _ => Part::ReadOnly,
    })
}

impl<'a> Layout<'a> {
    pub fn new(file: &File<'a>, stub_bytes: usize, table_bytes: usize) -> Result<Layout<'a>> {
        let mut layout = Layout { offsets: vec![None; file.elf_section_table().len()], ..Layout::default() };
        for section in file.sections() {
            let (name, kind) = (section.name_bytes()?, section.elf_section_header().sh_type(LittleEndian));
            if let Some(part) = part_of(&section, name, kind) {
                let (range, align) = (0..section.size() as usize, section.align().max(1) as usize);
                layout.sections.push(Placed { index: section.index(), name, kind, part, range, align });
            }
        }
        // Sections of one name are one array to `__start_NAME` and `__stop_NAME`.
        layout.sections.sort_by_key(|section| section.name);
        let strictest = |is_counted: fn(Part) -> bool| {
            layout.sections.iter().filter(|section| is_counted(section.part)).fold(8, |most, next| next.align.max(most))
        };
        (layout.align, layout.thread_align) =
            (strictest(|_| true).max(PAGE), strictest(|part| matches!(part, Part::Threads | Part::ThreadZeros)));

        layout.stubs = layout.place(Part::Code, 0)?.next_multiple_of(16);
        layout.code = 0..(layout.stubs + stub_bytes).next_multiple_of(PAGE);
        layout.table = layout.place(Part::ReadOnly, layout.code.end)?.next_multiple_of(8);
        let start = (layout.table + table_bytes).next_multiple_of(layout.thread_align);
        layout.threads = start..layout.place(Part::Threads, start)?;
        layout.thread_size = layout.place(Part::ThreadZeros, layout.threads.end)? - start;
        layout.read_only = layout.code.end..layout.threads.end.next_multiple_of(PAGE);
        layout.size = layout.place(Part::Writable, layout.read_only.end)?.next_multiple_of(PAGE);
        Ok(layout)
    }

    /// Places the sections of one part, and returns their end.
    fn place(&mut self, part: Part, mut end: usize) -> Result<usize> {
        for section in self.sections.iter_mut().filter(|section| section.part == part) {
            let start = end.next_multiple_of(section.align);
            section.range = start..start.saturating_add(section.range.len());
            self.offsets[section.index.0] = Some(start);
            // The unwinder reads its table up to a zero word.
            end = section.range.end.saturating_add(if section.name == b".eh_frame" { 4 } else { 0 });
            if end > MAX_SIZE {
                return Err(Error("code and data of more than 2 GiB cannot be loaded".into()));
            }
        }
        Ok(end)
    }

    /// The offsets from the first to the last section of a name.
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

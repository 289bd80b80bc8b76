//! Collects one function's code, as bytes or as text, with all that is said about its places.

use irkit_emit::assembly::{put, write_event, write_name};
use irkit_emit::{DataInCode, Relocation, UnwindEvent};

use irkit_ir::{AttrSet, Block, GlobalId, NodeId};

pub use super::relax::{BranchForm, TableForm};
use super::relax::{GapKind, Gaps, Place, Run};
use crate::context::settings::number_attribute;
use crate::context::{FileType, Symbols};
use crate::encode::inline_asm::{Declaration, SectionText};
use crate::machine::{MachineFunction, Reference, Slot, Source, SymbolRef};
use crate::{Result, unsupported};

/// Instructions without operands, as lines of text and as machine code.
#[derive(Clone, Copy)]
pub struct Verbatim {
    pub text: &'static str,
    pub bytes: &'static [u8],
}

/// The number of no-ops that an attribute asks for.
pub(crate) fn patch_size(attrs: AttrSet, key: &str) -> Result<usize> {
    match number_attribute(attrs, key).map(u16::try_from) {
        Some(Err(_)) => unsupported!("more than {} no-ops for '{key}'", u16::MAX),
        count => Ok(count.and_then(|count| count.ok()).unwrap_or(0).into()),
    }
}

#[derive(Default)]
pub(crate) struct Buffers {
    bytes: Vec<u8>,
    /// For text: the size of the machine code that it stands for.
    code_size: u32,
    gaps: Gaps,
    relocations: Vec<(u32, Relocation<SymbolRef>)>,
    events: Vec<(Place, UnwindEvent)>,
    locations: Vec<(Place, NodeId)>,
    frame: Vec<(u16, i32)>,
    data: Vec<(u32, DataInCode)>,
    exports: Vec<(Block, SymbolRef)>,
    declarations: Vec<(SymbolRef, Declaration)>,
    /// The relocations, by their numbers, that count from a label and not from their own place.
    origins: Vec<(usize, Block)>,
    /// Symbols whose size is the distance between two labels, plus a number.
    sizes: Vec<(SymbolRef, [Block; 2], i64)>,
    /// Words that hold the distance between two labels, plus a number: where each ends, and its size.
    distances: Vec<(Place, u8, [Block; 2], i64)>,
    patch_offset: Option<u32>,
    asides: Vec<SectionText>,
    align_log2: u8,
}

/// What is noted for debug information.
#[derive(Default)]
pub(crate) struct Marks {
    /// The offsets, in the machine code or in the text, at which the code of a new source starts.
    pub locations: Vec<(u32, NodeId)>,
    /// The DWARF register and the offset of the incoming arguments, and then of each slot.
    pub frame: Vec<(u16, i32)>,
}

/// A function's finished code.
#[derive(Default)]
pub(crate) struct Assembled {
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation<SymbolRef>>,
    pub labels: Vec<(u32, SymbolRef)>,
    pub events: Vec<(u32, UnwindEvent)>,
    pub marks: Marks,
    pub data: Vec<DataInCode>,
    pub declarations: Vec<(SymbolRef, Declaration)>,
    /// What its inline assembly puts in other sections.
    pub asides: Vec<SectionText>,
    /// The strictest alignment within the code, which its start must have.
    pub align_log2: u8,
    /// Where the no-ops for patching start, if it has some.
    pub patch_offset: Option<u32>,
}

pub struct Assembler<'a> {
    pub symbols: &'a Symbols<'a>,
    pub function: GlobalId,
    has_unwind_table: bool,
    pub(crate) is_described: bool,
    is_text: bool,
    buffers: &'a mut Buffers,
}

impl<'a> Assembler<'a> {
    pub(crate) fn new(
        symbols: &'a Symbols<'a>,
        function: GlobalId,
        has_unwind_table: bool,
        buffers: &'a mut Buffers,
    ) -> Self {
        buffers.bytes.clear();
        buffers.gaps.clear();
        buffers.code_size = 0;
        buffers.relocations.clear();
        buffers.events.clear();
        buffers.locations.clear();
        buffers.frame.clear();
        buffers.data.clear();
        buffers.exports.clear();
        buffers.declarations.clear();
        buffers.origins.clear();
        buffers.sizes.clear();
        buffers.distances.clear();
        buffers.patch_offset = None;
        buffers.asides.clear();
        buffers.align_log2 = 0;
        Assembler {
            symbols,
            function,
            has_unwind_table,
            is_described: false,
            is_text: symbols.options.file_type == FileType::Assembly,
            buffers,
        }
    }

    /// Whether [`out`](Self::out) takes assembly text, and not machine code.
    #[inline]
    pub fn is_text(&self) -> bool {
        self.is_text
    }

    #[inline]
    pub fn out(&mut self) -> &mut Vec<u8> {
        &mut self.buffers.bytes
    }

    #[inline]
    fn place(&self) -> Place {
        Place { at: self.buffers.bytes.len() as u32, gaps: self.buffers.gaps.count() }
    }

    #[inline]
    fn place_in_code(&self) -> Place {
        if self.is_text { Place { at: self.buffers.code_size, ..self.place() } } else { self.place() }
    }

    #[inline]
    fn add_gap(&mut self, kind: GapKind) {
        self.buffers.gaps.push(self.place().at, self.place_in_code().at, kind);
    }

    /// Says how many bytes the last text stands for. A target that never leaves a [branch](Self::branch) in text need not.
    #[inline]
    pub fn count(&mut self, size: u32) {
        self.buffers.code_size = self.buffers.code_size.saturating_add(size).min(1 << 31);
    }

    /// The same, where only a bound is known.
    pub fn estimate(&mut self, most_bytes: u32) {
        self.count(most_bytes);
        self.buffers.gaps.is_estimated = true;
    }

    /// Writes a symbol's name into the text.
    pub fn write_symbol(&mut self, symbol: SymbolRef) {
        write_name(&mut self.buffers.bytes, &self.symbols.name(symbol, self.function));
        self.mention(symbol);
    }

    /// Gives a label a symbol in an object file.
    pub fn export(&mut self, label: Block, symbol: SymbolRef) {
        self.buffers.exports.push((label, symbol));
    }

    pub(crate) fn declare(&mut self, symbol: SymbolRef, declaration: Declaration) {
        self.buffers.declarations.push((symbol, declaration));
    }

    pub(crate) fn declare_size(&mut self, symbol: SymbolRef, ends: [Block; 2], more: i64) {
        self.buffers.sizes.push((symbol, ends, more));
    }

    /// Makes the last `size` bytes the distance from one label to another, plus a number.
    pub fn hold_distance(&mut self, size: u8, ends: [Block; 2], more: i64) {
        self.buffers.distances.push((self.place(), size, ends, more));
    }

    /// The attributes of the function.
    pub fn attrs(&self) -> AttrSet {
        self.symbols.module.function(self.function).attrs.function()
    }

    /// Appends instructions that are always the same.
    pub fn verbatim(&mut self, Verbatim { text, bytes }: Verbatim) {
        self.buffers.bytes.extend_from_slice(if self.is_text { text.as_bytes() } else { bytes });
        self.count(bytes.len() as u32);
    }

    /// Appends the no-ops that `"patchable-function-entry"` asks for, `offset` bytes into the function.
    pub fn patchable_entry(&mut self, nop: Verbatim, offset: u32) -> Result<()> {
        let count = patch_size(self.attrs(), "patchable-function-entry")?;
        (0..count).for_each(|_| self.verbatim(nop));
        self.buffers.patch_offset = (count > 0).then_some(offset);
        Ok(())
    }

    pub(crate) fn set_aside(&mut self, text: SectionText) {
        self.buffers.asides.push(text);
    }

    /// Makes the last relocation, which is a relative one, count from a label.
    pub(crate) fn count_from(&mut self, origin: Block) {
        self.buffers.origins.push((self.buffers.relocations.len() - 1, origin));
    }

    /// Notes that the text has a symbol, so that it gets declared or defined.
    pub(crate) fn mention(&mut self, symbol: SymbolRef) {
        if !matches!(symbol, SymbolRef::Block(_) | SymbolRef::Table(_)) {
            self.relocate(0, 0, symbol, 0);
        }
    }

    /// Starts a block. A target may also bind numbers past those of the function's blocks, as labels of its own.
    #[inline]
    pub fn bind(&mut self, block: Block) {
        if self.is_text {
            self.write_symbol(SymbolRef::Block(block));
            self.out().extend_from_slice(b":\n");
        }
        *self.buffers.gaps.labels.entry(block) = self.place_in_code();
    }

    /// Pads to a power of two. `pad` appends that many bytes of no-ops.
    pub fn align(&mut self, log2: u8, pad: fn(&mut Vec<u8>, usize)) {
        self.align_run(log2, None, pad);
    }

    /// Pads further where that puts a run of code into fewer lines. Text has no sizes to tell that by.
    pub(super) fn align_run(&mut self, log2: u8, run: Option<Run>, pad: fn(&mut Vec<u8>, usize)) {
        let run = run.filter(|_| !self.is_text);
        self.buffers.align_log2 = self.buffers.align_log2.max(log2).max(run.map_or(0, |run| run.line_log2));
        if self.is_text {
            put(self.out(), format_args!("\t.p2align\t{log2}\n"));
        }
        self.add_gap(GapKind::Align { log2, run, pad });
    }

    /// Adds a branch, or anything else that names a label by its distance, in the first of `forms` that reaches.
    #[inline]
    pub fn branch(&mut self, forms: &'static [BranchForm], detail: u32, target: Block) {
        self.add_gap(GapKind::Branch { forms, detail, target });
    }

    /// Adds a jump through a table that follows it. `label` is for the table, and must not be bound.
    pub fn table(&mut self, forms: &'static [TableForm], detail: u32, label: Block, targets: &[Block]) {
        let labels = &mut self.buffers.gaps.table_labels;
        let start = labels.len() as u32;
        labels.extend([label].iter().chain(targets));
        let labels = start..labels.len() as u32;
        self.add_gap(GapKind::Table { forms, detail, labels });
    }

    /// Adds a relocation of the object format's `kind`, `back` bytes before the end of the code so far.
    #[inline]
    pub fn relocate(&mut self, back: u32, kind: u32, symbol: SymbolRef, addend: i64) {
        let place = self.place();
        self.buffers.relocations.push((place.gaps, Relocation { offset: place.at - back, kind, symbol, addend }));
    }

    /// For debug information: the code that follows comes from this place in the source.
    #[inline]
    pub fn locate(&mut self, source: Source) {
        if let Some(location) = source.0
            && self.buffers.locations.last().is_none_or(|last| last.1 != location)
        {
            self.buffers.locations.push((self.place(), location));
        }
    }

    /// For debug information: a call returns to here, although more code belongs to its instruction.
    pub fn end_call(&mut self) {
        let last = self.buffers.locations.last().map(|last| (self.place(), last.1));
        self.buffers.locations.extend(last);
    }

    /// For debug information: where the body finds its slots and its incoming arguments, each as the DWARF number of a
    /// register and an offset.
    #[inline]
    pub fn place_frame(&mut self, places: impl IntoIterator<Item = (u16, i32)>) {
        self.buffers.frame.extend(places);
    }

    /// What [`place_frame`](Self::place_frame) takes the places of, in order. Nothing without debug information.
    pub fn frame_references(&self, function: &MachineFunction) -> impl Iterator<Item = Reference> + use<> {
        let count = if self.is_described { 1 + function.frame.slot_count() } else { 0 };
        (0..count)
            .map(|index| index.checked_sub(1).map_or(Reference::Incoming, |slot| Reference::Slot(Slot::new(slot))))
    }

    /// Notes what the last instruction did to the frame.
    #[inline]
    pub fn unwind(&mut self, event: UnwindEvent) {
        match (self.has_unwind_table, self.is_text) {
            (false, _) => {}
            (true, true) => write_event(self.out(), event),
            (true, false) => self.buffers.events.push((self.place(), event)),
        }
    }

    /// Notes a step of the prologue for a table that describes only the finished frame.
    pub fn describe_frame(&mut self, event: UnwindEvent) {
        self.buffers.events.push((Place::default(), event));
    }

    /// Marks the last `size` bytes of machine code as constants.
    pub fn mark_data(&mut self, size: u32) {
        let place = self.place();
        self.buffers.data.push((place.gaps, DataInCode { offset: place.at - size, size, entry_size: None }));
    }

    pub(crate) fn finish(mut self, function: &MachineFunction) -> Result<Assembled> {
        let address_taken = function.labels.iter().map(|&(constant, block)| (block, SymbolRef::BlockAddress(constant)));
        self.buffers.gaps.settle()?;
        if self.is_text {
            for (block, symbol) in address_taken {
                self.out().extend_from_slice(b"\t.set\t");
                self.write_symbol(symbol);
                self.out().extend_from_slice(b", ");
                self.write_symbol(SymbolRef::Block(block));
                self.out().push(b'\n');
            }
            let relocations = self.buffers.relocations.iter().map(|relocation| relocation.1).collect();
            let events = self.buffers.events.iter().map(|event| (0, event.1)).collect();
            let name = |label| {
                let mut name = Vec::new();
                write_name(&mut name, &self.symbols.name(SymbolRef::Block(label), self.function));
                name
            };
            return Ok(Assembled {
                bytes: self.buffers.gaps.print(&self.buffers.bytes, name),
                relocations,
                events,
                marks: self.buffers.marks(|place| self.buffers.gaps.settled(place)),
                patch_offset: self.buffers.patch_offset,
                ..Assembled::default()
            });
        }
        let buffers = self.buffers;
        let offset = |place: Place| buffers.gaps.settled(place);
        let in_tables = function.tables.iter().filter(|table| table.in_memory).flat_map(|table| &table.targets);
        let guarded = function.guarded_calls.iter().flat_map(|&(start, end, handler)| [start, end, handler.block]);
        let labels = in_tables
            .copied()
            .chain(guarded)
            .map(|block| (block, SymbolRef::Block(block)))
            .chain(address_taken)
            .chain(buffers.exports.iter().copied());
        let settled = |&(gaps, relocation): &(u32, Relocation<SymbolRef>)| Relocation {
            offset: offset(Place { at: relocation.offset, gaps }),
            ..relocation
        };
        let mut relocations: Vec<_> = buffers.relocations.iter().map(settled).collect();
        for &(number, origin) in &buffers.origins {
            let relocation = &mut relocations[number];
            relocation.addend += i64::from(relocation.offset) - i64::from(offset(buffers.gaps.labels[origin]));
        }
        let size = |&(symbol, ends, more): &(SymbolRef, [Block; 2], i64)| {
            let [start, end] = ends.map(|label| i64::from(offset(buffers.gaps.labels[label])));
            (symbol, Declaration::Size((end - start).wrapping_add(more) as u64))
        };
        let constants =
            |&(gaps, data): &(u32, DataInCode)| DataInCode { offset: offset(Place { at: data.offset, gaps }), ..data };
        let mut data: Vec<_> = buffers.data.iter().map(constants).collect();
        let mut bytes = buffers.gaps.encode(&buffers.bytes, &mut data);
        data.sort_by_key(|data| data.offset);
        for &(place, size, ends, more) in &buffers.distances {
            let [start, end] = ends.map(|label| i64::from(offset(buffers.gaps.labels[label])));
            let word = &mut bytes[(offset(place) - u32::from(size)) as usize..][..size.into()];
            word.copy_from_slice(&(end - start).wrapping_add(more).to_le_bytes()[..size.into()]);
            if self.symbols.module.data_layout.big_endian {
                word.reverse();
            }
        }
        Ok(Assembled {
            bytes,
            asides: buffers.asides.clone(),
            marks: buffers.marks(offset),
            declarations: buffers.declarations.iter().copied().chain(buffers.sizes.iter().map(size)).collect(),
            patch_offset: buffers.patch_offset,
            align_log2: buffers.align_log2,
            relocations,
            labels: labels.map(|(block, symbol)| (offset(buffers.gaps.labels[block]), symbol)).collect(),
            events: buffers.events.iter().map(|&(place, event)| (offset(place), event)).collect(),
            data,
        })
    }
}

impl Buffers {
    fn marks(&self, offset: impl Fn(Place) -> u32) -> Marks {
        let locations = self.locations.iter().map(|&(place, location)| (offset(place), location)).collect();
        Marks { locations, frame: self.frame.clone() }
    }
}

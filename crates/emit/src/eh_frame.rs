//! The `.eh_frame` section.

use gimli::write::{self, Address, CallFrameInstruction, CommonInformationEntry, EndianVec, FrameDescriptionEntry};
use gimli::{DwEhPe, Register, RunTimeEndian};

use crate::{Platform, Unwind, UnwindEvent};

/// A 32-bit offset from the place where it is stored.
pub(crate) const RELATIVE: DwEhPe = DwEhPe(gimli::DW_EH_PE_pcrel.0 | gimli::DW_EH_PE_sdata4.0);
pub(crate) const RELATIVE_INDIRECT: DwEhPe = DwEhPe(RELATIVE.0 | gimli::DW_EH_PE_indirect.0);

fn instruction(event: UnwindEvent) -> CallFrameInstruction {
    match event {
        UnwindEvent::Cfa { register, offset } => CallFrameInstruction::Cfa(Register(register), offset),
        UnwindEvent::CfaOffset(offset) => CallFrameInstruction::CfaOffset(offset),
        UnwindEvent::CfaRegister(register) => CallFrameInstruction::CfaRegister(Register(register)),
        UnwindEvent::Saved { register, offset } => CallFrameInstruction::Offset(Register(register), offset),
        UnwindEvent::Derived { register, offset } => CallFrameInstruction::ValOffset(Register(register), offset),
        UnwindEvent::Restored(register) => CallFrameInstruction::Restore(Register(register)),
        UnwindEvent::RememberState => CallFrameInstruction::RememberState,
        UnwindEvent::RestoreState => CallFrameInstruction::RestoreState,
        UnwindEvent::ToggleSigning => CallFrameInstruction::NegateRaState,
    }
}

pub(crate) struct Frames {
    platform: Platform,
    /// That of the addresses of code and of handlers.
    encoding: DwEhPe,
    table: write::FrameTable,
    /// The entry that the last function shared with others, by its personality and whether it has handlers.
    last: Option<((Option<Address>, bool), write::CieId)>,
}

/// A section that `gimli` writes to.
#[derive(Clone)]
pub struct Recorder {
    pub bytes: EndianVec<RunTimeEndian>,
    pub relocations: Vec<write::Relocation>,
    /// For a relocation at an offset: the symbol that is subtracted.
    pub(crate) subtracted: Vec<(usize, usize)>,
}

impl Recorder {
    pub fn new(endian: RunTimeEndian) -> Recorder {
        Recorder { bytes: EndianVec::new(endian), relocations: Vec::new(), subtracted: Vec::new() }
    }

    /// Writes how far one address is after another, which in text only the assembler may know.
    pub fn write_distance(&mut self, from: Address, to: Address, size: u8) -> write::Result<()> {
        use write::Writer;
        let (Address::Symbol { symbol: minus, addend: start }, Address::Symbol { symbol, addend }) = (from, to) else {
            return Err(write::Error::InvalidAddress);
        };
        if symbol == minus {
            return self.write_udata((addend - start) as u64, size);
        }
        self.subtracted.push((self.len(), minus));
        self.write_address(Address::Symbol { symbol, addend: addend - start }, size)
    }
}

impl write::RelocateWriter for Recorder {
    type Writer = EndianVec<RunTimeEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: write::Relocation) {
        self.relocations.push(relocation);
    }
}

impl Frames {
    pub(crate) fn new(platform: Platform, encoding: DwEhPe) -> Frames {
        Frames { platform, encoding, table: write::FrameTable::default(), last: None }
    }

    /// Symbols in addresses are the indices of [`SymbolId`](crate::SymbolId)s, or whatever `start` uses beyond them.
    pub(crate) fn add(&mut self, start: Address, len: u32, unwind: Unwind, events: &[(u32, UnwindEvent)]) {
        let address = |id: crate::SymbolId| Address::Symbol { symbol: id.0 as usize, addend: 0 };
        let key = (unwind.personality.map(address), unwind.handlers.is_some());
        let common = match self.last {
            Some((last, common)) if last == key => common,
            _ => self.table.add_cie(self.common_entry(key.0, key.1)),
        };
        self.last = Some((key, common));
        let mut entry = FrameDescriptionEntry::new(start, len);
        entry.lsda = unwind.handlers.map(address);
        for &(offset, event) in events.iter().filter(|event| event.0 < len) {
            entry.add_instruction(offset, instruction(event));
        }
        self.table.add_fde(common, entry);
    }

    fn common_entry(&self, personality: Option<Address>, has_handlers: bool) -> CommonInformationEntry {
        let frames = self.platform.frames;
        let encoding =
            gimli::Encoding { address_size: self.platform.pointer_size, format: gimli::Format::Dwarf32, version: 1 };
        let mut entry = CommonInformationEntry::new(
            encoding,
            frames.code_alignment,
            frames.data_alignment,
            Register(frames.return_address),
        );
        entry.fde_address_encoding = self.encoding;
        entry.lsda_encoding = has_handlers.then_some(self.encoding);
        entry.personality = personality.map(|address| (RELATIVE_INDIRECT, address));
        frames.initial.iter().for_each(|&event| entry.add_instruction(instruction(event)));
        entry
    }

    /// The section's bytes and its relocations, which all count from their own places.
    pub(crate) fn finish(self) -> Result<(Vec<u8>, Vec<write::Relocation>), write::Error> {
        let endian = if self.platform.big_endian { RunTimeEndian::Big } else { RunTimeEndian::Little };
        let mut section = write::EhFrame(Recorder::new(endian));
        self.table.write_eh_frame(&mut section)?;
        Ok((section.0.bytes.into_vec(), section.0.relocations))
    }
}

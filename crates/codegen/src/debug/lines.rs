//! The line table: a program for an object, whose header `gimli` writes, and `.file` and `.loc` directives for text.

use gimli::constants::*;
use gimli::write::{Address, FileId, FileInfo, LineProgram, LineString, Result, Writer};
use irkit_emit::assembly::{put, write_string};
use irkit_emit::dwarf::{Recorder, address};
use irkit_emit::{Code, SymbolId, Unit};
use irkit_ir::{FieldName, Module, NodeId};
use rustc_hash::FxHashMap;

use super::draft::{Draft, Format, Hole, IN_MEMORY, append, write_number};
use super::findings::{Row, Trace};
use super::nodes::View;

const CHECKSUM_MD5: u64 = 1;
/// One byte makes a row if the line moves by one of this many steps, and the address not too far.
const LINE_STEPS: std::ops::Range<i64> = -5..9;
const FIRST_SPECIAL_OPCODE: u64 = 13;
const STEP_COUNT: u64 = (LINE_STEPS.end - LINE_STEPS.start) as u64;
/// What `DW_LNS_const_add_pc` adds to the address.
const FARTHEST_SPECIAL: u64 = (255 - FIRST_SPECIAL_OPCODE) / STEP_COUNT;

/// The rows of a function of `len` bytes, as one sequence of the program.
pub fn draft_sequence(rows: &[Row], len: u32, format: Format) -> Draft {
    let mut out = Draft::new(format, 5 * rows.len() + 12, 2);
    out.bytes(&[0, 1 + format.encoding.address_size, DW_LNE_set_address.0]);
    out.address(format.address(0));
    let (mut file, mut offset, mut line, mut column, mut is_statement) = (None, 0, 1, 0, true);
    for row in rows {
        if file.replace(row.file) != Some(row.file) {
            out.bytes(&[DW_LNS_set_file.0]);
            out.hole(Hole::File(row.file));
        }
        if std::mem::replace(&mut column, row.column) != row.column {
            out.bytes(&[DW_LNS_set_column.0]);
            out.number(column.into());
        }
        if row.discriminator != 0 {
            out.bytes(&[0, 2 + row.discriminator.ilog2() as u8 / 7, DW_LNE_set_discriminator.0]);
            out.number(row.discriminator.into());
        }
        if std::mem::replace(&mut is_statement, row.is_statement) != row.is_statement {
            out.bytes(&[DW_LNS_negate_stmt.0]);
        }
        if row.ends_prologue {
            out.bytes(&[DW_LNS_set_prologue_end.0]);
        }
        let mut step = i64::from(row.line) - i64::from(std::mem::replace(&mut line, row.line));
        if !LINE_STEPS.contains(&step) {
            out.bytes(&[DW_LNS_advance_line.0]);
            out.signed(std::mem::take(&mut step));
        }
        let distance = u64::from(row.offset - std::mem::replace(&mut offset, row.offset));
        let in_place = FIRST_SPECIAL_OPCODE + (step - LINE_STEPS.start) as u64;
        let special = |distance: u64| u8::try_from(in_place + distance * STEP_COUNT).ok();
        match (special(distance), distance.checked_sub(FARTHEST_SPECIAL).and_then(special)) {
            (Some(opcode), _) => out.bytes(&[opcode]),
            (_, Some(opcode)) => out.bytes(&[DW_LNS_const_add_pc.0, opcode]),
            _ => {
                out.bytes(&[DW_LNS_advance_pc.0]);
                out.number(distance);
                out.bytes(&[in_place as u8]);
            }
        }
    }
    out.bytes(&[DW_LNS_advance_pc.0]);
    out.number((len - offset).into());
    out.bytes(&[0, 1, DW_LNE_end_sequence.0]);
    out
}

/// The addresses within a function.
pub enum Addresses {
    Offsets(SymbolId),
    /// In text only the assembler knows distances, so each offset that is named has a label.
    Labels(Vec<(u32, SymbolId)>),
}

impl Addresses {
    /// What a draft's [address](Format::address) has become.
    #[inline]
    pub fn of(&self, symbol: u32, addend: u32) -> Address {
        match self {
            Addresses::Offsets(start) => address(*start, addend.into()),
            Addresses::Labels(labels) => {
                address(labels[labels.partition_point(|label| label.0 < symbol)].1, addend.into())
            }
        }
    }

    /// That of an offset that has a label.
    pub fn at(&self, offset: u32) -> Address {
        if let Addresses::Offsets(_) = self { self.of(0, offset) } else { self.of(offset, 0) }
    }
}

pub struct Lines<'a> {
    module: &'a Module,
    is_text: bool,
    /// The compile unit's own file, which stands in for a missing one.
    primary: Option<NodeId>,
    folder: &'static [u8],
    /// It has no rows of its own, and the sequences follow it.
    program: LineProgram,
    sequences: Recorder,
    files: FxHashMap<Option<NodeId>, usize>,
    /// The number that entries, and in text the assembler, know each file by.
    numbers: FxHashMap<FileId, usize>,
    pub directives: String,
}

fn name_of(file: Option<View>) -> &'static [u8] {
    file.map(|file| file.text(FieldName::Filename)).filter(|name| !name.is_empty()).unwrap_or(b"<unknown>")
}

fn checksum(file: Option<View>) -> Option<FileInfo> {
    let digits = file.filter(|file| file.number(FieldName::Checksumkind) == CHECKSUM_MD5)?.text(FieldName::Checksum);
    let md5 = u128::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()?.to_be_bytes();
    Some(FileInfo { md5, ..FileInfo::default() })
}

impl<'a> Lines<'a> {
    pub fn new(unit: View<'a>, format: Format) -> Lines<'a> {
        let Format { encoding, is_text, .. } = format;
        let file = unit.node(FieldName::File);
        let (folder, name) = (file.map_or(&[][..], |file| file.text(FieldName::Directory)), name_of(file));
        // The first file of DWARF 5 has the number 0, which only recent assemblers take in a `.loc`. An empty name keeps
        // that place in text, so the files count from 1 in both versions.
        let first = LineString::String(if is_text { Vec::new() } else { name.into() });
        let folder_name = LineString::String(folder.into());
        let (line_base, line_range) = (LINE_STEPS.start as i8, STEP_COUNT as u8);
        let steps = gimli::LineEncoding { line_base, line_range, ..Default::default() };
        let mut program = LineProgram::new(encoding, steps, folder_name, None, first, checksum(file));
        program.file_has_md5 = encoding.version >= 5 && checksum(file).is_some();
        let numbers = program.files().map(|first| (first.0, 0)).collect();
        let (files, primary) = (FxHashMap::default(), file.map(|file| file.id));
        let mut lines = Lines {
            module: unit.module,
            is_text,
            primary,
            folder,
            program,
            sequences: format.section(),
            files,
            numbers,
            directives: String::new(),
        };
        if is_text && encoding.version >= 5 {
            lines.declare(0, &[folder, name]);
        }
        lines
    }

    fn declare(&mut self, number: usize, strings: &[&[u8]]) {
        let mut text = format!("\t.file\t{number}").into_bytes();
        for string in strings {
            text.push(b' ');
            write_string(&mut text, string);
            text.pop();
        }
        self.directives.extend(text.into_iter().chain([b'\n']).map(char::from));
    }

    /// The number of a file, which is added if it is new.
    #[inline]
    pub fn file(&mut self, node: Option<NodeId>) -> usize {
        self.files.get(&node).copied().unwrap_or_else(|| self.add_file(node))
    }

    #[cold]
    fn add_file(&mut self, node: Option<NodeId>) -> usize {
        let file = node.or(self.primary).and_then(|node| View::of(self.module, node));
        let (name, folder) = (name_of(file), file.map_or(&[][..], |file| file.text(FieldName::Directory)));
        let is_elsewhere = !folder.is_empty() && folder != self.folder && !name.starts_with(b"/");
        let program = &mut self.program;
        let directory = match is_elsewhere {
            true => program.add_directory(LineString::String(folder.into())),
            false => program.default_directory(),
        };
        // Either every file has a checksum or none does.
        program.file_has_md5 &= checksum(file).is_some();
        let id = program.add_file(LineString::String(name.into()), directory, checksum(file));
        // DWARF 4 has no file 0.
        let next = self.numbers.len() + usize::from(program.version() < 5);
        let number = *self.numbers.entry(id).or_insert(next);
        if self.is_text && number == next {
            let path = if is_elsewhere { [folder, b"/", name].concat() } else { name.into() };
            // LLVM's assembler drops a file that is spelled like file 0.
            let is_first = self.program.version() >= 5
                && path == name_of(self.primary.and_then(|node| View::of(self.module, node)));
            match path.iter().rposition(|&byte| byte == b'/') {
                _ if !is_first => self.declare(number, &[&path]),
                Some(slash) => self.declare(number, &[&path[..slash.max(1)], &path[slash + 1..]]),
                None => self.declare(number, &[&[b"./", name].concat()]),
            }
        }
        self.files.insert(node, number);
        number
    }

    pub fn add_function(&mut self, trace: &Trace, code: &mut Code, output: &mut Unit) -> Addresses {
        if self.is_text {
            return self.annotate(trace, code, output);
        }
        let (start, mut pieces) = (output.add_label(), trace.sequence.pieces());
        code.labels.push((0, start));
        while let Some(hole) = pieces.copy_to_hole(&mut self.sequences) {
            let written = if let Hole::File(node) = hole {
                let number = self.file(node);
                write_number(&mut self.sequences, number as u64)
            } else {
                self.sequences.write_address(address(start, 0), self.program.address_size())
            };
            written.expect(IN_MEMORY);
        }
        Addresses::Offsets(start)
    }

    /// Appends the table to its section, and returns its offset.
    pub fn write(&self, out: &mut gimli::write::DebugLine<Recorder>) -> Result<usize> {
        let (no_names, no_strings) = (gimli::write::DebugLineStrOffsets::none(), gimli::write::DebugStrOffsets::none());
        let start = self.program.write(out, self.program.encoding(), &no_names, &no_strings)?.0;
        append(&mut out.0, &self.sequences, 0..self.sequences.len())?;
        let length = out.len() - start - 4;
        out.write_u32_at(start, length as u32).map(|()| start)
    }

    /// Puts directives and labels into a function's text.
    fn annotate(&mut self, trace: &Trace, code: &mut Code, output: &mut Unit) -> Addresses {
        let mut offsets: Vec<u32> = trace.entries.symbols().chain([0, trace.len]).collect();
        offsets.sort_unstable();
        offsets.dedup();
        let labels: Vec<_> = offsets.into_iter().map(|offset| (offset, output.add_label())).collect();
        let (mut text, mut copied, mut rest) = (Vec::with_capacity(2 * code.bytes.len()), 0, labels.iter().peekable());
        for index in 0..=trace.rows.len() {
            let row = trace.rows.get(index);
            let offset = row.map_or(code.bytes.len(), |row| row.offset as usize);
            while let Some(&(at, label)) = rest.next_if(|label| label.0 as usize <= offset) {
                text.extend_from_slice(&code.bytes[std::mem::replace(&mut copied, at as usize)..at as usize]);
                text.extend(output.symbol(label).name.iter().chain(b":\n"));
            }
            text.extend_from_slice(&code.bytes[std::mem::replace(&mut copied, offset)..offset]);
            let Some(row) = row else { break };
            let file = self.file(row.file);
            put(&mut text, format_args!("\t.loc\t{file} {} {}", row.line, row.column));
            if row.ends_prologue {
                text.extend_from_slice(b" prologue_end");
            }
            // The assembler keeps this flag from one function to the next.
            if index == 0 || trace.rows[index - 1].is_statement != row.is_statement {
                put(&mut text, format_args!(" is_stmt {}", u8::from(row.is_statement)));
            }
            if row.discriminator != 0 {
                put(&mut text, format_args!(" discriminator {}", row.discriminator));
            }
            text.push(b'\n');
        }
        code.bytes = text;
        Addresses::Labels(labels)
    }
}

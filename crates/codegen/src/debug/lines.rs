//! The line table: rows in `gimli`'s program for an object, and `.file` and `.loc` directives for text.

use gimli::write::{Address, FileId, FileInfo, LineProgram, LineString};
use irkit_emit::assembly::{put, write_string};
use irkit_emit::dwarf::{add_label, address};
use irkit_emit::{Code, SymbolId, Unit};
use irkit_ir::{Module, NodeId};
use rustc_hash::FxHashMap;

use super::code_map::Edge;
use super::nodes::View;
use super::trace::Trace;

const CHECKSUM_MD5: u64 = 1;

/// The addresses within a function.
pub enum Addresses {
    Offsets(SymbolId),
    /// In text only the assembler knows distances, so each offset that is named has a label.
    Labels(Vec<(u32, SymbolId)>),
}

impl Addresses {
    pub fn of(&self, edge: Edge) -> Address {
        let (offset, more) = (edge / 2, i64::from(edge % 2));
        match self {
            Addresses::Offsets(start) => address(*start, i64::from(offset) + more),
            Addresses::Labels(labels) => address(labels[labels.partition_point(|label| label.0 < offset)].1, more),
        }
    }
}

pub struct Lines<'a> {
    module: &'a Module,
    is_text: bool,
    /// The compile unit's own file, which stands in for a missing one.
    primary: Option<NodeId>,
    folder: &'static [u8],
    pub program: LineProgram,
    files: FxHashMap<Option<NodeId>, (FileId, usize)>,
    /// The number that entries, and in text the assembler, know each file by.
    numbers: FxHashMap<FileId, usize>,
    pub directives: String,
}

fn name_of(file: Option<View>) -> &'static [u8] {
    file.map(|file| file.text("filename")).filter(|name| !name.is_empty()).unwrap_or(b"<unknown>")
}

fn checksum(file: Option<View>) -> Option<FileInfo> {
    let digits = file.filter(|file| file.number("checksumkind") == CHECKSUM_MD5)?.text("checksum");
    let md5 = u128::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()?.to_be_bytes();
    Some(FileInfo { md5, ..FileInfo::default() })
}

impl<'a> Lines<'a> {
    pub fn new(unit: View<'a>, encoding: gimli::Encoding, is_text: bool) -> Lines<'a> {
        let file = unit.node("file");
        let (folder, name) = (file.map_or(&[][..], |file| file.text("directory")), name_of(file));
        // The first file of DWARF 5 has the number 0, which only recent assemblers take in a `.loc`. An empty name keeps
        // that place in text, so the files count from 1 in both versions.
        let first = LineString::String(if is_text { Vec::new() } else { name.into() });
        let folder_name = LineString::String(folder.into());
        let mut program = LineProgram::new(encoding, Default::default(), folder_name, None, first, checksum(file));
        program.file_has_md5 = encoding.version >= 5 && checksum(file).is_some();
        let numbers = program.files().map(|first| (first.0, 0)).collect();
        let (files, primary) = (FxHashMap::default(), file.map(|file| file.id));
        let mut lines =
            Lines { module: unit.module, is_text, primary, folder, program, files, numbers, directives: String::new() };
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

    pub fn file(&mut self, node: Option<NodeId>) -> (FileId, usize) {
        if let Some(&known) = self.files.get(&node) {
            return known;
        }
        let file = node.or(self.primary).and_then(|node| View::of(self.module, node));
        let (name, folder) = (name_of(file), file.map_or(&[][..], |file| file.text("directory")));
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
        self.files.insert(node, (id, number));
        (id, number)
    }

    pub fn add_function(&mut self, trace: &Trace, code: &mut Code, output: &mut Unit) -> Addresses {
        if self.is_text {
            return self.annotate(trace, code, output);
        }
        let (start, len) = (add_label(output), code.bytes.len() as u32);
        code.labels.push((0, start));
        self.program.begin_sequence(Some(address(start, 0)));
        for row in &trace.rows {
            let (file, _) = self.file(row.file);
            let next = self.program.row();
            (next.address_offset, next.file, next.line) = (row.offset.into(), file, row.line.into());
            (next.column, next.discriminator) = (row.column.into(), row.discriminator.into());
            (next.is_statement, next.prologue_end) = (row.is_statement, row.ends_prologue);
            self.program.generate_row();
        }
        self.program.end_sequence(len.into());
        Addresses::Offsets(start)
    }

    /// Puts directives and labels into a function's text.
    fn annotate(&mut self, trace: &Trace, code: &mut Code, output: &mut Unit) -> Addresses {
        let mut offsets: Vec<u32> = trace.edges().map(|edge| edge / 2).collect();
        offsets.sort_unstable();
        offsets.dedup();
        let labels: Vec<_> = offsets.into_iter().map(|offset| (offset, add_label(output))).collect();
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
            let (_, file) = self.file(row.file);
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

//! `<stdio.h>`: the standard streams, and files of the host.

use std::fs::OpenOptions;
use std::io::{self, Read, Write};

use rustc_hash::FxHashMap;

use super::format::{Arguments, format};
use super::{Runtime, Table};
use crate::error::{Result, undefined};
use crate::{Datum, ExternalCall, Machine, Pointer};

const EOF: i64 = -1;
const EINVAL: i64 = 22;
const INPUT: usize = 0;
const OUTPUT: usize = 1;

/// The program's standard streams.
pub struct Streams<'m> {
    pub input: Box<dyn Read + 'm>,
    pub output: Box<dyn Write + 'm>,
    pub error: Box<dyn Write + 'm>,
    /// Whether `fopen` reaches the host's files.
    pub has_files: bool,
}

impl<'m> Streams<'m> {
    /// Those of this process.
    pub fn inherited() -> Self {
        Self {
            input: Box::new(io::stdin()),
            output: Box::new(io::stdout()),
            error: Box::new(io::stderr()),
            has_files: true,
        }
    }

    /// No input and no files, with the standard output appended to `output`.
    pub fn captured(output: &'m mut Vec<u8>) -> Self {
        Self { input: Box::new(io::empty()), output: Box::new(output), error: Box::new(io::sink()), has_files: false }
    }
}

#[derive(Default)]
struct File<'m> {
    reader: Option<Box<dyn Read + 'm>>,
    writer: Option<Box<dyn Write + 'm>>,
    pushed_back: Vec<u8>,
    is_at_end: bool,
    has_failed: bool,
}

impl File<'_> {
    fn read_byte(&mut self) -> Option<u8> {
        self.pushed_back.pop().or_else(|| {
            let mut byte = [0];
            match self.reader.as_mut().map(|reader| reader.read(&mut byte)) {
                Some(Ok(1)) => return Some(byte[0]),
                Some(Ok(_)) => self.is_at_end = true,
                _ => self.has_failed = true,
            }
            None
        })
    }

    fn write(&mut self, bytes: &[u8]) -> bool {
        let is_written = self.writer.as_mut().is_some_and(|writer| writer.write_all(bytes).is_ok());
        self.has_failed |= !is_written;
        is_written
    }
}

#[derive(Default)]
pub struct Files<'m> {
    /// By the address of the `FILE`.
    open: FxHashMap<u64, File<'m>>,
    standard: [Pointer; 3],
    reaches_host: bool,
}

impl Runtime<'_> {
    /// Whether all that was written has gone out.
    pub(crate) fn flush(&mut self) -> bool {
        let writers = self.files.open.values_mut().filter_map(|file| file.writer.as_mut());
        writers.filter_map(|writer| writer.flush().err()).count() == 0
    }
}

impl<'m> Machine<'m> {
    pub(crate) fn open_streams(&mut self, streams: Streams<'m>) -> Result<()> {
        self.runtime.files.reaches_host = streams.has_files;
        let ends = [(Some(streams.input), None), (None, Some(streams.output)), (None, Some(streams.error))];
        for (index, (reader, writer)) in ends.into_iter().enumerate() {
            self.runtime.files.standard[index] = self.add_file(File { reader, writer, ..File::default() })?;
        }
        Ok(())
    }

    /// A new variable that points to a standard stream, if `name` is that of one.
    pub(crate) fn stream_variable(&mut self, name: &[u8]) -> Result<Option<Pointer>> {
        let names: [&[u8]; 6] = [b"stdin", b"stdout", b"stderr", b"__stdinp", b"__stdoutp", b"__stderrp"];
        let Some(index) = names.iter().position(|&known| known == name) else { return Ok(None) };
        let variable = self.runtime_object(self.pointer_size())?;
        self.store_pointer(variable, self.standard(index % 3)).map(|()| Some(variable))
    }

    fn standard(&self, index: usize) -> Pointer {
        self.runtime.files.standard[index]
    }

    fn add_file(&mut self, file: File<'m>) -> Result<Pointer> {
        self.runtime_object(0).inspect(|handle| _ = self.runtime.files.open.insert(handle.address, file))
    }

    fn file(&mut self, handle: Pointer) -> Result<&mut File<'m>> {
        self.runtime
            .files
            .open
            .get_mut(&handle.address)
            .map_or_else(|| undefined!("use of a FILE that is not open"), Ok)
    }
}

pub const TABLE: Table = &[
    ("printf vprintf", |machine, call| print(machine, call, machine.standard(OUTPUT), 0)),
    ("__printf_chk", |machine, call| print(machine, call, machine.standard(OUTPUT), 1)),
    ("fprintf vfprintf", |machine, call| print(machine, call, call.pointer(0)?, 1)),
    ("__fprintf_chk", |machine, call| print(machine, call, call.pointer(0)?, 2)),
    ("sprintf vsprintf", |machine, call| print_to_memory(machine, call, u64::MAX, 1)),
    ("__sprintf_chk", |machine, call| print_to_memory(machine, call, u64::MAX, 3)),
    ("snprintf vsnprintf", |machine, call| print_to_memory(machine, call, call.unsigned(1)?, 2)),
    ("__snprintf_chk", |machine, call| print_to_memory(machine, call, call.unsigned(1)?, 4)),
    ("puts", |machine, call| {
        let line = [machine.string(call, 0)?, b"\n".into()].concat();
        put(machine, call, machine.standard(OUTPUT), &line, line.len() as i64)
    }),
    ("fputs", |machine, call| put(machine, call, call.pointer(1)?, &machine.string(call, 0)?, 1)),
    ("putchar", |machine, call| put_byte(machine, call, machine.standard(OUTPUT))),
    ("putc fputc _IO_putc", |machine, call| put_byte(machine, call, call.pointer(1)?)),
    ("fwrite", |machine, call| {
        let bytes = machine.memory.read_bytes(call.pointer(0)?, call.unsigned(1)?.saturating_mul(call.unsigned(2)?))?;
        let is_written = !bytes.is_empty() && machine.file(call.pointer(3)?)?.write(&bytes);
        call.int_result(if is_written { call.signed(2)? } else { 0 })
    }),
    ("write", |machine, call| match call.unsigned(0)? {
        descriptor @ (1 | 2) => {
            let bytes = machine.memory.read_bytes(call.pointer(1)?, call.unsigned(2)?)?;
            put(machine, call, machine.standard(descriptor as usize), &bytes, bytes.len() as i64)
        }
        _ => call.int_result(-1),
    }),
    ("getchar", |machine, call| get_byte(machine, call, machine.standard(INPUT))),
    ("getc fgetc _IO_getc", |machine, call| get_byte(machine, call, call.pointer(0)?)),
    ("ungetc", |machine, call| {
        let (code, file) = (call.signed(0)?, machine.file(call.pointer(1)?)?);
        file.pushed_back.extend((code != EOF).then_some(code as u8));
        file.is_at_end &= code == EOF;
        call.int_result(code)
    }),
    ("fgets", get_line),
    ("fread", |machine, call| {
        let (size, file) = (call.unsigned(1)?, machine.file(call.pointer(3)?)?);
        let bytes: Vec<u8> = (0..size.saturating_mul(call.unsigned(2)?)).map_while(|_| file.read_byte()).collect();
        machine.memory.write_bytes(call.pointer(0)?, &bytes)?;
        call.int_result((bytes.len() as u64).checked_div(size).unwrap_or(0) as i64)
    }),
    ("feof", |machine, call| call.int_result(machine.file(call.pointer(0)?)?.is_at_end.into())),
    ("ferror", |machine, call| call.int_result(machine.file(call.pointer(0)?)?.has_failed.into())),
    ("fflush", |machine, call| call.int_result(if machine.runtime.flush() { 0 } else { EOF })),
    ("setvbuf setbuf", |_, call| call.int_result(0)),
    ("fopen fopen64", open),
    ("fclose", |machine, call| {
        let (handle, is_flushed) = (call.pointer(0)?, machine.runtime.flush());
        machine.file(handle)?;
        machine.runtime.files.open.remove(&handle.address);
        call.int_result(if is_flushed { 0 } else { EOF })
    }),
];

/// Formats by the argument at `index`. What follows it is a `va_list` for the functions whose names start with `v`.
fn formatted(machine: &mut Machine, call: &ExternalCall, index: usize) -> Result<Vec<u8>> {
    let arguments = match call.name.as_bytes().starts_with(b"v") {
        true => Arguments::List(machine.passed_cursor(call.pointer(index + 1)?)?),
        false => Arguments::Call(call, index + 1),
    };
    format(machine, &machine.string(call, index)?, arguments)
}

fn print(machine: &mut Machine, call: &ExternalCall, file: Pointer, index: usize) -> Result<Datum> {
    let text = formatted(machine, call, index)?;
    put(machine, call, file, &text, text.len() as i64)
}

fn print_to_memory(machine: &mut Machine, call: &ExternalCall, capacity: u64, index: usize) -> Result<Datum> {
    let text = formatted(machine, call, index)?;
    if let Some(room) = capacity.checked_sub(1) {
        machine.memory.write_string(call.pointer(0)?, &text[..room.min(text.len() as u64) as usize])?;
    }
    call.int_result(text.len() as i64)
}

fn put(machine: &mut Machine, call: &ExternalCall, file: Pointer, bytes: &[u8], success: i64) -> Result<Datum> {
    call.int_result(if machine.file(file)?.write(bytes) { success } else { EOF })
}

fn put_byte(machine: &mut Machine, call: &ExternalCall, file: Pointer) -> Result<Datum> {
    let byte = call.unsigned(0)? as u8;
    put(machine, call, file, &[byte], byte.into())
}

fn get_byte(machine: &mut Machine, call: &ExternalCall, file: Pointer) -> Result<Datum> {
    call.int_result(machine.file(file)?.read_byte().map_or(EOF, i64::from))
}

fn get_line(machine: &mut Machine, call: &ExternalCall) -> Result<Datum> {
    let (target, room, file, mut line) =
        (call.pointer(0)?, call.signed(1)? - 1, machine.file(call.pointer(2)?)?, Vec::new());
    while (line.len() as i64) < room
        && !line.ends_with(b"\n")
        && let Some(byte) = file.read_byte()
    {
        line.push(byte);
    }
    if line.is_empty() && room != 0 {
        return call.pointer_result(Pointer::NULL);
    }
    machine.memory.write_string(target, &line).and_then(|()| call.pointer_result(target))
}

fn open(machine: &mut Machine, call: &ExternalCall) -> Result<Datum> {
    let (path, mode) = (machine.string(call, 0)?, machine.string(call, 1)?);
    let [reads, writes, appends, updates] = b"rwa+".map(|letter| mode.contains(&letter));
    let mut options = OpenOptions::new();
    options.read(reads || updates).write(writes || updates).append(appends).truncate(writes).create(!reads);
    let opened = match machine.runtime.files.reaches_host {
        true => options.open(&*String::from_utf8_lossy(&path)).and_then(|file| Ok((file.try_clone()?, file))),
        false => Err(io::ErrorKind::PermissionDenied.into()),
    };
    call.pointer_result(match opened {
        Ok((reader, writer)) => machine.add_file(File {
            reader: Some(Box::new(reader)),
            writer: Some(Box::new(writer)),
            ..File::default()
        })?,
        Err(error) => machine.set_errno(error.raw_os_error().map_or(EINVAL, i64::from)).map(|()| Pointer::NULL)?,
    })
}

//! `<stdio.h>`: the standard streams, and files of the host.

use std::fs::{self, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};

use irkit_ir::Type;
use rustc_hash::FxHashMap;

use super::format::{Arguments, format};
use super::{Runtime, Table, heap};
use crate::error::{Result, undefined};
use crate::{Byte, Datum, ExternalCall, Machine, Pointer, Region};

pub const EOF: i64 = -1;
/// The start of glibc's `FILE`, up to the pointers into its buffers.
const FILE_WORDS: u64 = 8;
const EINVAL: i64 = 22;
pub const INPUT: usize = 0;
const OUTPUT: usize = 1;
const ERROR: usize = 2;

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
pub struct File<'m> {
    reader: Option<Box<dyn Read + 'm>>,
    writer: Option<Box<dyn Write + 'm>>,
    /// It shares its position with the reader and the writer.
    seeker: Option<fs::File>,
    pushed_back: Vec<u8>,
    is_at_end: bool,
    has_failed: bool,
}

impl File<'_> {
    pub fn holding(bytes: Vec<u8>) -> Self {
        File { reader: Some(Box::new(io::Cursor::new(bytes))), ..File::default() }
    }

    pub fn push_back(&mut self, byte: u8) {
        self.pushed_back.push(byte);
        self.is_at_end = false;
    }

    /// Whether reading has found nothing more.
    pub fn is_exhausted(&self) -> bool {
        (self.is_at_end || self.has_failed) && self.pushed_back.is_empty()
    }

    fn read_until(&mut self, end: u8, limit: i64) -> Vec<u8> {
        let mut line = Vec::new();
        while (line.len() as i64) < limit
            && line.last() != Some(&end)
            && let Some(byte) = self.read_byte()
        {
            line.push(byte);
        }
        line
    }

    fn position(&mut self) -> io::Result<i64> {
        let seeker = self.seeker.as_mut().ok_or(io::ErrorKind::NotSeekable)?;
        Ok(seeker.stream_position()? as i64 - self.pushed_back.len() as i64)
    }

    fn seek(&mut self, offset: i64, origin: i64) -> io::Result<i64> {
        let target = match (origin, u64::try_from(offset)) {
            (0, Ok(offset)) => SeekFrom::Start(offset),
            (1, _) => SeekFrom::Current(offset.saturating_sub(self.pushed_back.len() as i64)),
            (2, _) => SeekFrom::End(offset),
            _ => return Err(io::ErrorKind::InvalidInput.into()),
        };
        self.seeker.as_mut().ok_or(io::ErrorKind::NotSeekable)?.seek(target)?;
        self.pushed_back.clear();
        self.is_at_end = false;
        Ok(0)
    }

    pub fn read_byte(&mut self) -> Option<u8> {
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

    pub(super) fn standard(&self, index: usize) -> Pointer {
        self.runtime.files.standard[index]
    }

    fn add_file(&mut self, file: File<'m>) -> Result<Pointer> {
        self.runtime_object(FILE_WORDS * self.pointer_size())
            .inspect(|handle| _ = self.runtime.files.open.insert(handle.address, file))
    }

    /// The result of a call to the host, or -1 with `errno` set.
    fn host_result(&mut self, call: &ExternalCall, result: io::Result<i64>) -> Result<Datum> {
        call.int_result(result.or_else(|error| self.set_host_error(&error).map(|()| -1))?)
    }

    fn set_host_error(&mut self, error: &io::Error) -> Result<()> {
        self.set_errno(error.raw_os_error().map_or(EINVAL, i64::from))
    }

    /// The path in the first argument, if the program may reach the host's files.
    fn host_path(&self, call: &ExternalCall) -> Result<io::Result<String>> {
        let path = String::from_utf8_lossy(&self.string(call, 0)?).into_owned();
        Ok(if self.runtime.files.reaches_host { Ok(path) } else { Err(io::ErrorKind::PermissionDenied.into()) })
    }

    pub(super) fn file(&mut self, handle: Pointer) -> Result<&mut File<'m>> {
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
    ("asprintf vasprintf", |machine, call| {
        let text = formatted(machine, call, 1)?;
        let copy = machine.memory.allocate_string(&text, Region::Heap)?;
        machine.store_pointer(call.pointer(0)?, copy).and_then(|()| call.int_result(text.len() as i64))
    }),
    ("perror", |machine, call| {
        let label = if call.pointer(0)?.is_null() { Vec::new() } else { machine.string(call, 0)? };
        let separator = if label.is_empty() { "" } else { ": " };
        let line = [label, format!("{separator}{}\n", machine.last_error()?).into()].concat();
        machine.file(machine.standard(ERROR))?.write(&line);
        call.no_result()
    }),
    ("puts", |machine, call| {
        let line = [machine.string(call, 0)?, b"\n".into()].concat();
        put(machine, call, machine.standard(OUTPUT), &line, line.len() as i64)
    }),
    ("fputs", |machine, call| put(machine, call, call.pointer(1)?, &machine.string(call, 0)?, 1)),
    ("putchar putchar_unlocked", |machine, call| put_byte(machine, call, machine.standard(OUTPUT))),
    ("putc putc_unlocked fputc _IO_putc", |machine, call| put_byte(machine, call, call.pointer(1)?)),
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
    // It stops after a line, as on a terminal, so that a program can answer before more comes.
    ("read", |machine, call| match call.unsigned(0)? {
        0 => {
            let bytes = machine.file(machine.standard(INPUT))?.read_until(b'\n', call.signed(2)?);
            machine.memory.write_bytes(call.pointer(1)?, &bytes).and_then(|()| call.int_result(bytes.len() as i64))
        }
        _ => call.int_result(-1),
    }),
    ("getchar getchar_unlocked", |machine, call| get_byte(machine, call, machine.standard(INPUT))),
    ("getc getc_unlocked fgetc _IO_getc", |machine, call| get_byte(machine, call, call.pointer(0)?)),
    ("ungetc", |machine, call| {
        let (code, file) = (call.signed(0)?, machine.file(call.pointer(1)?)?);
        if code != EOF {
            file.push_back(code as u8);
        }
        call.int_result(code)
    }),
    ("fgets", get_line),
    ("getline", |machine, call| get_whole_line(machine, call, b'\n', call.pointer(2)?)),
    ("getdelim __getdelim", |machine, call| get_whole_line(machine, call, call.unsigned(2)? as u8, call.pointer(3)?)),
    // Optimized code has the inline part of glibc's `getc_unlocked` and `putc_unlocked`, whose buffers are always empty.
    ("__uflow", |machine, call| get_byte(machine, call, call.pointer(0)?)),
    ("__overflow", |machine, call| put(machine, call, call.pointer(0)?, &[call.unsigned(1)? as u8], call.signed(1)?)),
    ("fread", |machine, call| {
        let (size, file) = (call.unsigned(1)?, machine.file(call.pointer(3)?)?);
        let bytes: Vec<u8> = (0..size.saturating_mul(call.unsigned(2)?)).map_while(|_| file.read_byte()).collect();
        machine.memory.write_bytes(call.pointer(0)?, &bytes)?;
        call.int_result((bytes.len() as u64).checked_div(size).unwrap_or(0) as i64)
    }),
    ("feof", |machine, call| call.int_result(machine.file(call.pointer(0)?)?.is_at_end.into())),
    ("ferror", |machine, call| call.int_result(machine.file(call.pointer(0)?)?.has_failed.into())),
    ("clearerr", |machine, call| {
        let file = machine.file(call.pointer(0)?)?;
        (file.is_at_end, file.has_failed) = (false, false);
        call.no_result()
    }),
    ("ftell ftello ftello64", |machine, call| {
        let position = machine.file(call.pointer(0)?)?.position();
        machine.host_result(call, position)
    }),
    ("fseek fseeko fseeko64", |machine, call| {
        let moved = machine.file(call.pointer(0)?)?.seek(call.signed(1)?, call.signed(2)?);
        machine.host_result(call, moved)
    }),
    ("rewind", |machine, call| {
        let file = machine.file(call.pointer(0)?)?;
        file.has_failed = false;
        let moved = file.seek(0, 0);
        machine.host_result(call, moved)
    }),
    ("remove unlink", |machine, call| {
        let removed = machine.host_path(call)?.and_then(fs::remove_file);
        machine.host_result(call, removed.map(|()| 0))
    }),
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

/// What follows the format at `index`. That is a `va_list` for `vprintf`, `__isoc99_vscanf` and the like.
pub fn arguments_after<'a>(machine: &Machine, call: &'a ExternalCall, index: usize) -> Result<Arguments<'a>> {
    Ok(match call.name.as_bytes().split(|&byte| byte == b'_').any(|word| word.starts_with(b"v")) {
        true => Arguments::List(machine.passed_cursor(call.pointer(index + 1)?)?),
        false => Arguments::Call(call, index + 1),
    })
}

fn formatted(machine: &mut Machine, call: &ExternalCall, index: usize) -> Result<Vec<u8>> {
    format(machine, &machine.string(call, index)?, arguments_after(machine, call, index)?)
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
    let (target, room) = (call.pointer(0)?, call.signed(1)? - 1);
    let line = machine.file(call.pointer(2)?)?.read_until(b'\n', room);
    if line.is_empty() && room != 0 {
        return call.pointer_result(Pointer::NULL);
    }
    machine.memory.write_string(target, &line).and_then(|()| call.pointer_result(target))
}

/// Reads into a buffer on the heap, which is replaced if it is too small.
fn get_whole_line(machine: &mut Machine, call: &ExternalCall, end: u8, file: Pointer) -> Result<Datum> {
    let (line, size_type) = (machine.file(file)?.read_until(end, i64::MAX), Type::int(call.layout.pointer_bits(0)));
    let (mut buffer, needed) = (machine.load_pointer(call.pointer(0)?)?, line.len() as u64 + 1);
    if buffer.is_null() || (machine.load_int(call.pointer(1)?, size_type)? as u64) < needed {
        heap::release(machine, buffer)?;
        buffer = machine.memory.allocate(needed, heap::ALIGN, Region::Heap, Byte::UNDEFINED)?;
        machine.store_pointer(call.pointer(0)?, buffer)?;
        machine.store_int(call.pointer(1)?, size_type, needed as i64)?;
    }
    if line.is_empty() {
        return call.int_result(EOF);
    }
    machine.memory.write_string(buffer, &line).and_then(|()| call.int_result(line.len() as i64))
}

fn open(machine: &mut Machine, call: &ExternalCall) -> Result<Datum> {
    let mode = machine.string(call, 1)?;
    let [reads, writes, appends, updates] = b"rwa+".map(|letter| mode.contains(&letter));
    let mut options = OpenOptions::new();
    options.read(reads || updates).write(writes || updates).append(appends).truncate(writes).create(!reads);
    let opened = machine.host_path(call)?.and_then(|path| {
        let file = options.open(path)?;
        let (reader, writer) = (Box::new(file.try_clone()?), Box::new(file.try_clone()?));
        Ok(File { reader: Some(reader), writer: Some(writer), seeker: Some(file), ..File::default() })
    });
    call.pointer_result(match opened {
        Ok(file) => machine.add_file(file)?,
        Err(error) => machine.set_host_error(&error).map(|()| Pointer::NULL)?,
    })
}

//! Memory buffers, and the files that they come from and go to.

use std::ffi::OsStr;
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;

use crate::abi::*;
use crate::model::Name;

pub type Buffer = Ref<BufferData>;

pub struct BufferData {
    pub name: Name,
    start: Text,
    length: usize,
    /// What `start` points to, unless the client keeps that.
    _storage: Name,
}

impl Buffer {
    /// A copy of some bytes, with a zero after them.
    pub fn owning(bytes: &[u8], name: &[u8]) -> Buffer {
        let storage = Name::new(bytes);
        Ref::allocate(BufferData {
            name: Name::new(name),
            start: storage.text(),
            length: bytes.len(),
            _storage: storage,
        })
    }

    pub fn borrowing(start: Text, length: usize, name: &[u8]) -> Buffer {
        Ref::allocate(BufferData { name: Name::new(name), start, length, _storage: Name::default() })
    }

    pub fn bytes(self) -> &'static [u8] {
        self.start.bytes(self.length)
    }

    /// Frees the buffer, and returns a copy of its content.
    pub fn into_bytes(self) -> Vec<u8> {
        let bytes = self.bytes().to_vec();
        self.free();
        bytes
    }
}

/// The system's words for an error, without the number that Rust adds.
fn reason(error: io::Error) -> String {
    let text = error.to_string();
    text.split(" (os error").next().unwrap_or(&text).to_owned()
}

/// The name `-` stands for standard output.
pub fn write_file(path: &[u8], bytes: &[u8]) -> Result<(), String> {
    match path {
        b"-" => io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()),
        _ => std::fs::write(OsStr::from_bytes(path), bytes),
    }
    .map_err(reason)
}

api! { in "Core";
    fn LLVMCreateMemoryBufferWithContentsOfFile(path: Str, buffer: Out<Buffer>, message: Out<Message>) -> bool {
        let content = std::fs::read(OsStr::from_bytes(path)).map_err(reason);
        buffer.set_or_explain(content.map(|bytes| Buffer::owning(&bytes, path)), message)
    }
    fn LLVMCreateMemoryBufferWithSTDIN(buffer: Out<Buffer>, message: Out<Message>) -> bool {
        let mut bytes = Vec::new();
        let outcome = io::stdin().read_to_end(&mut bytes).map_err(reason);
        buffer.set_or_explain(outcome.map(|_| Buffer::owning(&bytes, b"<stdin>")), message)
    }
    fn LLVMCreateMemoryBufferWithMemoryRange(start: Text, length: usize, name: Str, _ends_with_zero: bool) -> Buffer {
        Buffer::borrowing(start, length, name)
    }
    fn LLVMCreateMemoryBufferWithMemoryRangeCopy(start: Text, length: usize, name: Str) -> Buffer {
        Buffer::owning(start.bytes(length), name)
    }
    fn LLVMGetBufferStart(buffer: Buffer) -> Text { buffer.start }
    fn LLVMGetBufferSize(buffer: Buffer) -> usize { buffer.length }
    fn LLVMDisposeMemoryBuffer(buffer: Option<Buffer>) { buffer.map(Ref::free); }
}

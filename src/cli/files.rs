//! Reading inputs and writing outputs. The path `-` stands for standard input or output.

use std::fs;
use std::io::{self, Read, Write};
use std::path::Path;

use anyhow::{Context, Result};
use irkit_process::replace_file;

/// Paths that stand for a file that is open already, and whose other writers would not see a replacement.
const OPEN_FILES: [&str; 4] = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"];

pub fn is_standard_stream(path: &Path) -> bool {
    path == Path::new("-")
}

/// What diagnostics call an input.
pub fn display_name(path: &Path) -> String {
    if is_standard_stream(path) { "<stdin>".into() } else { path.display().to_string() }
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    let read_standard_input = || {
        let mut bytes = Vec::new();
        io::stdin().lock().read_to_end(&mut bytes).map(|_| bytes)
    };
    let bytes = if is_standard_stream(path) { read_standard_input() } else { fs::read(path) };
    bytes.with_context(|| format!("cannot read '{}'", display_name(path)))
}

/// Writes a finished output. A regular file is replaced in one step, so it never holds a partial result; a device or
/// a pipe is written in place. A reader that closes its pipe early is no error.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    write_with(path, bytes, None)
}

/// Like [`write`], for standard output.
pub fn print(text: impl AsRef<[u8]>) -> Result<()> {
    write(Path::new("-"), text.as_ref())
}

/// Like [`write`], with the bytes and the permissions of another file.
pub fn copy(original: &Path, path: &Path) -> Result<()> {
    write_with(path, &read(original)?, Some(fs::metadata(original)?.permissions()))
}

pub fn make_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).with_context(|| format!("cannot make '{}'", path.display()))
}

fn write_with(path: &Path, bytes: &[u8], permissions: Option<fs::Permissions>) -> Result<()> {
    let is_open_already = || OPEN_FILES.iter().any(|start| path.starts_with(start));
    let written = if is_standard_stream(path) {
        let mut out = io::stdout().lock();
        out.write_all(bytes).and_then(|()| out.flush())
    } else {
        match fs::metadata(path) {
            Ok(existing) if !existing.is_file() || is_open_already() => fs::write(path, bytes),
            // Through a symbolic link, it is the file that is replaced and not the link.
            Ok(existing) => fs::canonicalize(path)
                .and_then(|real| replace_file(&real, bytes, permissions.or(Some(existing.permissions())))),
            Err(_) => replace_file(path, bytes, permissions),
        }
    };
    let name = if is_standard_stream(path) { Path::new("<stdout>") } else { path };
    match written {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other.with_context(|| format!("cannot write '{}'", name.display())),
    }
}

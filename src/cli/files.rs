//! Reading inputs and writing outputs. The path `-` stands for standard input or output.

use std::fs;
use std::io::{self, Read, Write};
use std::path::Path;

use anyhow::{Context, Result};
use irkit_process::replace_file_by;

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
    write_with(path, |out| out.write_all(bytes), None)
}

/// Like [`write`], for an output that is made piece by piece.
pub fn stream(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    write_with(path, write, None)
}

/// Like [`write`], for standard output.
pub fn print(text: impl AsRef<[u8]>) -> Result<()> {
    write(Path::new("-"), text.as_ref())
}

/// Like [`write`], with the bytes and the permissions of another file.
pub fn copy(original: &Path, path: &Path) -> Result<()> {
    let bytes = read(original)?;
    write_with(path, |out| out.write_all(&bytes), Some(fs::metadata(original)?.permissions()))
}

pub fn make_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).with_context(|| format!("cannot make '{}'", path.display()))
}

fn write_with(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    permissions: Option<fs::Permissions>,
) -> Result<()> {
    let is_open_already = || OPEN_FILES.iter().any(|start| path.starts_with(start));
    let written = if is_standard_stream(path) {
        let mut out = io::stdout().lock();
        write(&mut out).and_then(|()| out.flush())
    } else {
        match fs::metadata(path) {
            Ok(existing) if !existing.is_file() || is_open_already() => {
                fs::File::create(path).and_then(|mut file| write(&mut file))
            }
            // Through a symbolic link, it is the file that is replaced and not the link.
            Ok(existing) => fs::canonicalize(path)
                .and_then(|real| replace_file_by(&real, write, permissions.or(Some(existing.permissions())))),
            Err(_) => replace_file_by(path, write, permissions),
        }
    };
    let name = if is_standard_stream(path) { Path::new("<stdout>") } else { path };
    match written {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other.with_context(|| format!("cannot write '{}'", name.display())),
    }
}

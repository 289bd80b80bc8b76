//! Reading inputs and writing outputs. The path `-` stands for standard input or output.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use anyhow::{Context, Result};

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
    let written = if is_standard_stream(path) {
        let mut out = io::stdout().lock();
        out.write_all(bytes).and_then(|()| out.flush())
    } else {
        match fs::metadata(path) {
            Ok(existing) if !existing.is_file() || path.starts_with("/dev/fd") || path == Path::new("/dev/stdout") => {
                File::create(path).and_then(|mut file| file.write_all(bytes))
            }
            // Through a symbolic link, it is the file that is replaced and not the link.
            Ok(existing) => fs::canonicalize(path).and_then(|real| replace(&real, bytes, Some(existing.permissions()))),
            Err(_) => replace(path, bytes, None),
        }
    };
    match written {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other.with_context(|| format!("cannot write '{}'", path.display())),
    }
}

fn replace(path: &Path, bytes: &[u8], permissions: Option<fs::Permissions>) -> io::Result<()> {
    let folder = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut temporary = tempfile::Builder::new().prefix(".irkit").make_in(folder, |path| File::create_new(path))?;
    temporary.as_file_mut().write_all(bytes)?;
    if let Some(permissions) = permissions {
        temporary.as_file().set_permissions(permissions)?;
    }
    temporary.persist(path).map(drop).map_err(|failure| failure.error)
}

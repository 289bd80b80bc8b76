//! Temporary folders, and replacing a file in one step.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::signals::{leftovers, uninterrupted};

/// A new folder, which goes with all that is in it when this is dropped or a signal ends the process.
pub struct Folder(PathBuf);

impl Folder {
    /// In the system's place for temporary files.
    pub fn new(prefix: &str) -> io::Result<Folder> {
        Folder::inside(&std::env::temp_dir(), prefix)
    }

    pub fn inside(parent: &Path, prefix: &str) -> io::Result<Folder> {
        let mut listed = leftovers();
        let made = tempfile::Builder::new().prefix(prefix).tempdir_in(parent);
        let explain = |error: io::Error| io::Error::other(format!("cannot make a temporary folder: {error}"));
        let path = made.map_err(explain)?.keep();
        listed.folders.push(path.clone());
        Ok(Folder(path))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        // There is nobody to tell of a failure.
        _ = fs::remove_dir_all(&self.0);
        leftovers().folders.retain(|other| *other != self.0);
    }
}

/// Whatever happens, the path has either what it had before or all of these bytes.
pub fn replace_file(path: &Path, bytes: &[u8], permissions: Option<Permissions>) -> io::Result<()> {
    replace_file_by(path, |file| file.write_all(bytes), permissions)
}

/// Like [`replace_file`], with all that `write` writes.
pub fn replace_file_by(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    permissions: Option<Permissions>,
) -> io::Result<()> {
    let folder = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    uninterrupted(|| {
        let mut temporary = tempfile::Builder::new().prefix(".irkit").make_in(folder, |path| File::create_new(path))?;
        write(temporary.as_file_mut())?;
        if let Some(permissions) = permissions {
            temporary.as_file().set_permissions(permissions)?;
        }
        temporary.persist(path).map(drop).map_err(|failure| failure.error)
    })
}

//! Finding the files to search, and telling whether one has changed.

use std::fs::{self, Metadata};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Error, Result, ensure};

use crate::outline::MAX_TEXT_BYTES;

/// What changes whenever a file does. The time of the last change of status is part of it because no program can set
/// that back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stamp(pub [u64; 4]);

impl Stamp {
    /// `None` if a further change might go unnoticed: for a pipe, and for a file that changed within the present tick
    /// of its file system's clock.
    pub fn of(metadata: &Metadata, now: SystemTime) -> Option<Stamp> {
        let nanoseconds =
            |seconds: i64, rest: i64| (seconds as u64).wrapping_mul(1_000_000_000).wrapping_add(rest as u64);
        let changed = nanoseconds(metadata.ctime(), metadata.ctime_nsec());
        let tick = Duration::from_millis(if metadata.ctime_nsec() == 0 { 2000 } else { 50 });
        let is_settled = SystemTime::UNIX_EPOCH + Duration::from_nanos(changed) + tick < now;
        let modified = nanoseconds(metadata.mtime(), metadata.mtime_nsec());
        (metadata.is_file() && is_settled).then_some(Stamp([metadata.len(), metadata.ino(), modified, changed]))
    }
}

pub struct File {
    /// As the user named it, or the folder that it is in. `-` is standard input.
    pub path: PathBuf,
    pub(crate) size: u64,
    pub(crate) stamp: Option<Stamp>,
}

impl File {
    pub(crate) fn name(&self) -> std::borrow::Cow<'_, str> {
        if self.path == Path::new("-") { "<stdin>".into() } else { self.path.to_string_lossy() }
    }

    /// The text, without a byte-order mark.
    pub(crate) fn read(&self) -> Result<Vec<u8>> {
        let too_large = || format!("'{}' is larger than 4 GiB", self.name());
        ensure!(self.size <= MAX_TEXT_BYTES as u64, too_large());
        let mut bytes = Vec::new();
        let read = match self.path == Path::new("-") {
            true => std::io::stdin().read_to_end(&mut bytes),
            false => fs::File::open(&self.path).and_then(|mut file| file.read_to_end(&mut bytes)),
        };
        read.with_context(|| format!("cannot read '{}'", self.name()))?;
        let is_bitcode = bytes.starts_with(b"BC\xc0\xde") || bytes.starts_with(b"\xde\xc0\x17\x0b");
        ensure!(!is_bitcode, "'{}' is bitcode; turn it into text with `irkit opt -S`", self.name());
        let text = irkit_text::decode(&bytes);
        ensure!(text.len() <= MAX_TEXT_BYTES, too_large());
        Ok(if text.as_ptr() == bytes.as_ptr() { bytes } else { text.into_owned() })
    }
}

/// The files among `paths`, and the `*.ll` files below the folders among them in the order of their paths. Below a
/// folder, a symbolic link is followed only to a file.
pub fn find_files(paths: &[PathBuf], report: &mut dyn FnMut(Error)) -> Vec<File> {
    let mut walk = Walk { files: Vec::new(), now: SystemTime::now(), report };
    for path in paths {
        match fs::metadata(path) {
            _ if path == Path::new("-") => walk.files.push(File { path: path.clone(), size: 0, stamp: None }),
            Ok(metadata) if metadata.is_dir() => walk.tree(path),
            Ok(metadata) => walk.add(path.clone(), &metadata),
            Err(error) => walk.fail(path, error),
        }
    }
    walk.files
}

struct Walk<'a> {
    files: Vec<File>,
    now: SystemTime,
    report: &'a mut dyn FnMut(Error),
}

impl Walk<'_> {
    fn add(&mut self, path: PathBuf, metadata: &Metadata) {
        self.files.push(File { path, size: metadata.len(), stamp: Stamp::of(metadata, self.now) });
    }

    fn fail(&mut self, path: &Path, error: std::io::Error) {
        (self.report)(Error::new(error).context(format!("cannot read '{}'", path.display())));
    }

    /// An indexed search spends most of its time here, so each file is asked about once, relative to its open folder.
    fn tree(&mut self, root: &Path) {
        let (first, mut folders) = (self.files.len(), vec![root.to_owned()]);
        while let Some(folder) = folders.pop() {
            let listed = fs::read_dir(&folder).and_then(|mut entries| {
                entries.try_for_each(|entry| entry.map(|entry| self.entry(&entry, &mut folders)))
            });
            listed.unwrap_or_else(|error| self.fail(&folder, error));
        }
        self.files[first..].sort_unstable_by(|left, right| left.path.as_os_str().cmp(right.path.as_os_str()));
    }

    fn entry(&mut self, entry: &fs::DirEntry, folders: &mut Vec<PathBuf>) {
        let path = entry.path();
        let metadata = match entry.file_type() {
            Ok(kind) if kind.is_dir() => return folders.push(path),
            _ if !path.as_os_str().as_encoded_bytes().ends_with(b".ll") => return,
            Ok(kind) if kind.is_symlink() => fs::metadata(&path),
            _ => entry.metadata(),
        };
        match metadata {
            Ok(metadata) if metadata.is_file() => self.add(path, &metadata),
            // An editor's lock is a link to nothing.
            Err(error) if error.kind() != std::io::ErrorKind::NotFound => self.fail(&path, error),
            _ => {}
        }
    }
}

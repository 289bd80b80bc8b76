//! A persistent index from names to the files that hold them.
//!
//! It can make a search faster but never wrong. It only rules out a file whose stamp is the one that was indexed; any
//! other file is searched. It is one checksummed file that is replaced by renaming, so a reader sees a whole index or
//! none, whatever other runs do or however they end. One that is damaged, or of another version, counts as empty.

mod format;
mod terms;

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::SystemTime;

use anyhow::{Context, Result};
use fst::Streamer;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::files::Stamp;
use crate::source::Source;
use crate::{File, Progress, Query};
use format::{Contents, Entry, Writer};

const FILE_NAME: &str = "xref.index";
/// The index is saved after this much text, which bounds both memory and what an interrupted run loses.
const BATCH_BYTES: u64 = 256 << 20;
/// How many files' keys are held before they are merged.
const CHUNK_FILES: usize = 256;

pub struct Index {
    folder: PathBuf,
    working_folder: PathBuf,
    /// Always sound.
    bytes: Vec<u8>,
}

/// The terms of files that have just been read, with positions in a list of those files.
type Postings = FxHashMap<Vec<u8>, Vec<u32>>;

impl Index {
    pub fn open(folder: &Path) -> Result<Index> {
        fs::create_dir_all(folder).with_context(|| format!("cannot make the index folder '{}'", folder.display()))?;
        let saved = fs::read(folder.join(FILE_NAME)).ok();
        let saved = saved.filter(|bytes| format::is_sound(bytes) && Contents::read(bytes).is_some());
        let bytes = saved.unwrap_or_else(|| Writer::new().finish(&[]));
        Ok(Index { folder: folder.to_owned(), working_folder: std::env::current_dir().unwrap_or_default(), bytes })
    }

    fn contents(&self) -> Contents<'_> {
        Contents::read(&self.bytes).expect("the bytes were checked")
    }

    /// For each file, its position in the index, if that has it as it is now.
    fn positions(&self, contents: &Contents, files: &[File]) -> Vec<Option<usize>> {
        let by_path: FxHashMap<&[u8], usize> = contents.entries.iter().map(|entry| entry.path).zip(0..).collect();
        let mut absolute = PathBuf::new();
        let position = |file: &File| {
            absolute.clone_from(&self.working_folder);
            absolute.push(&file.path);
            let at = *by_path.get(absolute.as_os_str().as_bytes())?;
            (file.stamp == Some(contents.entries[at].stamp)).then_some(at)
        };
        files.iter().map(position).collect()
    }

    /// Indexes the files that are new or have changed. After an error, which means that the index could not be saved,
    /// it still answers rightly.
    pub fn refresh(&mut self, files: &[File], progress: Progress) -> Result<()> {
        let unknown = files.iter().zip(self.positions(&self.contents(), files)).filter(|(_, at)| at.is_none());
        let mut seen = FxHashSet::default();
        let stale: Vec<&File> =
            unknown.map(|(file, _)| file).filter(|file| file.stamp.is_some() && seen.insert(&file.path)).collect();
        let (done, mut batch_bytes) = (AtomicUsize::new(0), 0);
        let tick = || progress(done.fetch_add(1, Ordering::Relaxed) + 1, stale.len());
        let ends_batch = |file: &&File| {
            batch_bytes += file.size;
            batch_bytes >= BATCH_BYTES && std::mem::take(&mut batch_bytes) > 0
        };
        for batch in stale.split_inclusive(ends_batch) {
            let (read, postings) = read_terms(batch, &tick);
            if !read.is_empty() {
                self.bytes = self.merged(&read, postings);
                self.save().with_context(|| format!("cannot save the index in '{}'", self.folder.display()))?;
            }
        }
        Ok(())
    }

    /// The index with these files, and without those that have changed or gone.
    fn merged(&self, files: &[&File], postings: Postings) -> Vec<u8> {
        let (old, now, mut entries) = (self.contents(), SystemTime::now(), Vec::new());
        let keep = |entry: &'_ Entry<'_>| {
            fs::metadata(OsStr::from_bytes(entry.path)).is_ok_and(|file| Stamp::of(&file, now) == Some(entry.stamp))
        };
        let mut new_positions = Vec::new();
        for entry in &old.entries {
            new_positions.push(keep(entry).then(|| {
                entries.push(*entry);
                entries.len() as u32 - 1
            }));
        }
        let first_new = entries.len() as u32;
        let paths: Vec<PathBuf> = files.iter().map(|file| self.working_folder.join(&file.path)).collect();
        entries.extend(files.iter().zip(&paths).map(|(file, path)| Entry {
            path: path.as_os_str().as_bytes(),
            stamp: file.stamp.expect("only files with stamps are indexed"),
        }));

        let mut new: Vec<_> = postings.into_iter().collect();
        new.iter_mut().flat_map(|(_, holders)| holders).for_each(|file| *file += first_new);
        new.sort_unstable_by(|left, right| left.0.cmp(&right.0));
        let (mut new, mut old_terms, mut writer) = (new.into_iter().peekable(), old.terms.stream(), Writer::new());
        let mut holders = Vec::new();
        while let Some((term, value)) = old_terms.next() {
            while let Some((earlier, holders)) = new.next_if(|(other, _)| **other < *term) {
                writer.add(&earlier, &holders);
            }
            holders.clear();
            holders.extend(old.postings(value).filter_map(|file| new_positions[file]));
            holders.extend(new.next_if(|(other, _)| other == term).into_iter().flat_map(|(_, holders)| holders));
            writer.add(term, &holders);
        }
        new.for_each(|(term, holders)| writer.add(&term, &holders));
        writer.finish(&entries)
    }

    /// The lock lets all runs use one temporary name, so that even a run that is killed leaves nothing behind for good.
    fn save(&self) -> std::io::Result<()> {
        let lock = fs::File::create(self.folder.join("xref.lock"))?;
        lock.lock()?;
        let unfinished = self.folder.join("xref.unfinished");
        irkit_process::uninterrupted(|| {
            let saved =
                fs::write(&unfinished, &self.bytes).and_then(|()| fs::rename(&unfinished, self.folder.join(FILE_NAME)));
            saved.inspect_err(|_| _ = fs::remove_file(&unfinished))
        })
    }

    /// The files that the index cannot rule out.
    pub(crate) fn candidates<'a>(&self, query: &Query, files: &'a [File]) -> Vec<&'a File> {
        let contents = self.contents();
        let holders: Vec<Vec<bool>> = query.terms.iter().map(|term| terms::holders(&contents, term)).collect();
        let may_match = |(file, position): &(&File, Option<usize>)| {
            query.may_match(file.path.as_os_str().as_bytes(), |term| position.is_none_or(|at| holders[term][at]))
        };
        files.iter().zip(self.positions(&contents, files)).filter(may_match).map(|(file, _)| file).collect()
    }
}

/// The files that could be read, and their terms. The search reports the others.
fn read_terms<'a>(files: &[&'a File], tick: &(dyn Fn() + Sync)) -> (Vec<&'a File>, Postings) {
    let (mut read, mut postings) = (Vec::new(), Postings::default());
    for chunk in files.chunks(CHUNK_FILES) {
        let keys_of = |&file: &&'a File| {
            tick();
            Some((file, terms::keys(&Source::new(file.read().ok()?))))
        };
        for (file, keys) in chunk.par_iter().filter_map(keys_of).collect::<Vec<_>>() {
            keys.into_iter().for_each(|key| postings.entry(key).or_default().push(read.len() as u32));
            read.push(file);
        }
    }
    (read, postings)
}

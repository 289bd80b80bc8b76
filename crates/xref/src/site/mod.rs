//! A static site for browsing and searching.
//!
//! A page that is opened from `file://` may load scripts but fetch nothing, so the search's data are scripts, each of
//! which hands one value to `irkitData`:
//!
//! ```text
//! index.html, style.css, page.js, search.js
//! source/STEM.html      the first lines of a file; STEM.1.html and so on have the rest
//! data/files.js         [title, stem, number of lines] of each file, and the names of the shards
//! data/text-STEM-N.js   [the function in which page N of a file starts, the lines of that page]
//! data/FIELD-N.js       a shard: [name with its sigil, [file, first line, number of lines, ...]] of the names whose
//!                       first character is N, modulo 64
//! ```

mod graph;
mod layout;
mod page;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Error, Result, ensure};
use irkit_process::{Folder, uninterrupted};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use crate::source::{Field, Source};
use crate::{File, Progress};

const ASSETS: [(&str, &str); 3] = [
    ("style.css", include_str!("style.css")),
    ("page.js", include_str!("page.js")),
    ("search.js", include_str!("search.js")),
];
const FOLDERS: [&str; 2] = ["source", "data"];
/// Marks a folder as one whose `source` and `data` may be replaced.
const MARKER: &str = ".irkit-xref";
/// How many files' names are held before they are merged.
const CHUNK_FILES: usize = 64;

struct Page {
    title: String,
    /// Safe in a path, an address and an attribute.
    stem: String,
}

/// For each name of a field, with its sigil or a space before it, the runs of lines that have it.
type Names = FxHashMap<(Field, String), Vec<[usize; 2]>>;

/// Writes the site into a folder that is new, empty, or an earlier site. A file that cannot be read is reported and left
/// out. The earlier site stays until the new one is whole.
pub fn write_site(folder: &Path, files: &[File], progress: Progress, report: &mut dyn FnMut(Error)) -> Result<()> {
    let cannot = || format!("cannot write a site in '{}'", folder.display());
    fs::create_dir_all(folder).with_context(cannot)?;
    for path in parts().map(|name| folder.join(name)).filter(|_| !folder.join(MARKER).exists()) {
        ensure!(!path.exists(), "'{}' would be replaced, and irkit did not write it", path.display());
    }
    let draft = Folder::inside(folder, ".irkit").with_context(cannot)?;
    write_parts(draft.path(), files, progress, report)?;
    uninterrupted(|| move_parts(draft.path(), folder)).with_context(cannot)
}

/// What a site has in its top folder.
fn parts() -> impl Iterator<Item = &'static str> {
    [MARKER, "index.html"].into_iter().chain(FOLDERS).chain(ASSETS.map(|asset| asset.0))
}

/// The folders of an earlier site end up in the draft, and go with it.
fn move_parts(draft: &Path, folder: &Path) -> std::io::Result<()> {
    for name in FOLDERS.into_iter().filter(|name| folder.join(name).exists()) {
        fs::rename(folder.join(name), draft.join(format!("earlier-{name}")))?;
    }
    parts().try_for_each(|name| fs::rename(draft.join(name), folder.join(name)))
}

fn write_parts(folder: &Path, files: &[File], progress: Progress, report: &mut dyn FnMut(Error)) -> Result<()> {
    write(folder, MARKER, "")?;
    for inner in FOLDERS.map(|name| folder.join(name)) {
        fs::create_dir(&inner).with_context(|| format!("cannot make '{}'", inner.display()))?;
    }
    let (pages, done) = (pages(files), AtomicUsize::new(0));
    let (mut written, mut listed) = (Vec::new(), Vec::new());
    let mut shards: BTreeMap<String, BTreeMap<String, Vec<usize>>> = BTreeMap::new();
    for (chunk, pages) in files.chunks(CHUNK_FILES).zip(pages.chunks(CHUNK_FILES)) {
        let write_one = |(file, page): (&File, &Page)| {
            progress(done.fetch_add(1, Ordering::Relaxed) + 1, files.len());
            file.read().map(|text| write_file(folder, page, &Source::new(text)))
        };
        for (outcome, page) in chunk.par_iter().zip(pages).map(write_one).collect::<Vec<_>>().into_iter().zip(pages) {
            let Ok(outcome) = outcome.map_err(&mut *report) else { continue };
            let (line_count, names) = outcome?;
            for ((field, name), runs) in names {
                let shard = format!("{}-{}", field.name(), name.chars().nth(1).map_or(0, u32::from) % 64);
                let places = shards.entry(shard).or_default().entry(name).or_default();
                places.extend(runs.iter().flat_map(|&[first, end]| [written.len(), first, end - first]));
            }
            written.push(page);
            listed.push((&page.title, &page.stem, line_count));
        }
    }
    for (shard, names) in &shards {
        write_data(folder, shard, &names.iter().collect::<Vec<_>>())?;
    }
    write_data(folder, "files", &(listed, shards.keys().collect::<Vec<_>>()))?;
    ASSETS.iter().try_for_each(|(name, text)| write(folder, name, text))?;
    let mut front = String::new();
    page::front(&mut front, &written)?;
    write(folder, "index.html", &front)
}

/// A stem depends only on the file's path, so that links into a site outlive a change of the other files.
fn pages(files: &[File]) -> Vec<Page> {
    let mut taken = FxHashSet::default();
    let page = |file: &File| {
        let name = file.path.file_stem().unwrap_or_default().to_string_lossy();
        let safe: String =
            name.chars().take(60).map(|letter| if letter.is_ascii_alphanumeric() { letter } else { '_' }).collect();
        let hash = crc32fast::hash(file.path.as_os_str().as_encoded_bytes());
        let mut stems = (0..).map(|attempt| format!("{safe}-{:08x}", hash.wrapping_add(attempt)));
        Page {
            title: file.name().into_owned(),
            stem: stems.find(|stem| taken.insert(stem.clone())).unwrap_or_default(),
        }
    };
    files.iter().map(page).collect()
}

/// Gives the number of lines and the names.
fn write_file(folder: &Path, page: &Page, source: &Source) -> Result<(usize, Names)> {
    page::source(page, source, &mut |name, html| write(folder, &format!("source/{name}"), html))?;
    let functions = &source.outline().functions;
    for first in (0..source.line_count()).step_by(page::PAGE_LINES) {
        let text = |range| String::from_utf8_lossy(&source.text[range]);
        let start = source.line(first).start;
        let earlier = &functions[..functions.partition_point(|function| (function.span.start as usize) < start)];
        let within = earlier.last().filter(|function| function.span.range().contains(&start));
        let name = within.and_then(|function| function.name).map(|name| text(name.span.range()));
        let lines: Vec<_> =
            (first..source.line_count()).take(page::PAGE_LINES).map(|line| text(source.line(line))).collect();
        write_data(folder, &format!("text-{}-{}", page.stem, first / page::PAGE_LINES), &(name, lines))?;
    }

    let mut names = Names::default();
    for field in Field::ALL {
        source.visit(field, |found| {
            let name = format!("{}{}", char::from(found.sigil.unwrap_or(b' ')), String::from_utf8_lossy(&found.name));
            let (lines, runs) = (source.lines_of(&found.range), names.entry((field, name)).or_default());
            match runs.last_mut() {
                Some([first, end]) if (*first..=*end).contains(&lines.start) => *end = lines.end.max(*end),
                _ => runs.push([lines.start, lines.end]),
            }
        });
    }
    Ok((source.line_count(), names))
}

fn write_data(folder: &Path, name: &str, value: &impl Serialize) -> Result<()> {
    write(folder, &format!("data/{name}.js"), &format!("irkitData(\"{name}\", {});\n", serde_json::to_string(value)?))
}

fn write(folder: &Path, name: &str, text: &str) -> Result<()> {
    fs::write(folder.join(name), text).with_context(|| format!("cannot write '{}'", folder.join(name).display()))
}

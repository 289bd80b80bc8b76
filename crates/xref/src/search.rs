//! Running a query over files. Hits always come from a file's present text; an index only rules files out.

use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;

use anyhow::{Error, Result};
use rayon::prelude::*;

use crate::source::Source;
use crate::{File, Format, Index, Query, Style};

/// Below this many bytes, starting threads costs more than it saves.
const PARALLEL_BYTES: u64 = 4 << 20;
/// How many files are searched before their hits are printed.
const BATCH_FILES: usize = 256;

/// Prints the hits in the order of `files`, and tells whether there were any. A file that cannot be read is reported
/// and passed over.
pub fn search(
    query: &Query,
    files: &[File],
    index: Option<&Index>,
    style: Style,
    out: &mut dyn Write,
    report: &mut dyn FnMut(Error),
) -> io::Result<bool> {
    let candidates = match index {
        Some(index) => index.candidates(query, files),
        None => files.iter().filter(|file| query.may_match(file.path.as_os_str().as_bytes(), |_| true)).collect(),
    };
    let render = |file: &&File| -> Result<Vec<u8>> {
        let (source, path) = (Source::new(file.read()?), file.path.as_os_str().as_bytes());
        let hits = query.hits(path, &source);
        Ok(style.render(if path == b"-" { b"<stdin>" } else { path }, &source, &hits))
    };
    let is_parallel = candidates.iter().map(|file| file.size).sum::<u64>() >= PARALLEL_BYTES;
    let mut has_hits = false;
    for batch in candidates.chunks(BATCH_FILES) {
        let texts: Vec<_> =
            if is_parallel { batch.par_iter().map(render).collect() } else { batch.iter().map(render).collect() };
        for text in texts {
            match text {
                Err(error) => report(error),
                Ok(text) if text.is_empty() => {}
                Ok(text) => {
                    if std::mem::replace(&mut has_hits, true) && style.format == Format::Lines {
                        out.write_all(b"\n")?;
                    }
                    out.write_all(&text)?;
                }
            }
        }
        out.flush()?;
    }
    Ok(has_hits)
}

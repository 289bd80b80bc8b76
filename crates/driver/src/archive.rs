//! Reading archives, and writing them in GNU's format with an index of their symbols.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::fs::File;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Context, Result};
use memmap2::Mmap;
use object::read::archive::ArchiveFile;
use object::{Object, ObjectSymbol};

const HEADER_BYTES: usize = 60;

#[derive(Clone)]
pub struct Member<'a> {
    pub name: &'a [u8],
    pub bytes: Cow<'a, [u8]>,
}

impl Member<'_> {
    pub fn is_bitcode(&self) -> bool {
        irkit_bitcode::is_bitcode(&self.bytes)
    }
}

pub fn map(path: &Path) -> Result<Mmap> {
    // SAFETY: the bytes are sound to read as long as no other process rewrites the file meanwhile, which linkers assume
    // of their inputs. irkit itself replaces a file by renaming another over it.
    File::open(path).and_then(|file| unsafe { Mmap::map(&file) }).with_context(|| format!("cannot read {path:?}"))
}

pub fn is_archive(bytes: &[u8]) -> bool {
    bytes.starts_with(&object::archive::MAGIC) || bytes.starts_with(&object::archive::THIN_MAGIC)
}

/// `path` is where the archive is. A thin one names files beside it.
pub fn read<'a>(path: &Path, bytes: &'a [u8]) -> Result<Vec<Member<'a>>> {
    let read_all = || -> Result<_> {
        let mut members = Vec::new();
        for member in ArchiveFile::parse(bytes)?.members() {
            let member = member?;
            let bytes = match member.is_thin() {
                true => std::fs::read(path.with_file_name("").join(OsStr::from_bytes(member.name())))?.into(),
                false => member.data(bytes)?.into(),
            };
            members.push(Member { name: member.name(), bytes });
        }
        Ok(members)
    };
    read_all().with_context(|| format!("cannot read the archive {path:?}"))
}

/// Only members with machine code are in the index.
pub fn write(members: &[Member]) -> Result<Vec<u8>> {
    let (mut symbols, mut owners, mut long_names, mut starts) =
        (Vec::<u8>::new(), Vec::<usize>::new(), Vec::new(), Vec::<usize>::new());
    let (mut body, mut out) = (Vec::new(), object::archive::MAGIC.to_vec());
    for (number, member) in members.iter().enumerate() {
        if let Ok(file) = object::File::parse(&*member.bytes) {
            for symbol in file.symbols().filter(|symbol| symbol.is_global() && !symbol.is_undefined()) {
                symbols.extend(symbol.name_bytes()?.iter().chain(&[0]));
                owners.push(number);
            }
        }
        starts.push(body.len());
        match std::str::from_utf8(member.name) {
            Ok(name) if name.len() < 16 && name.is_ascii() && !name.contains('/') => {
                append(&mut body, &format!("{name}/"), &member.bytes)?
            }
            _ => {
                append(&mut body, &format!("/{}", long_names.len()), &member.bytes)?;
                long_names.extend(member.name.iter().chain(b"/\n"));
            }
        }
    }
    let mut names = Vec::new();
    if !long_names.is_empty() {
        append(&mut names, "//", &long_names)?;
    }
    let index_bytes = (4 * (owners.len() + 1) + symbols.len()).next_multiple_of(2);
    let first = out.len() + HEADER_BYTES + index_bytes + names.len();
    let mut index = Vec::new();
    for number in [owners.len()].into_iter().chain(owners.iter().map(|&owner| first + starts[owner])) {
        index.extend(u32::try_from(number).ok().context("not supported: an archive of 4 GiB")?.to_be_bytes());
    }
    index.extend(symbols);
    index.resize(index_bytes, 0);
    append(&mut out, "/", &index)?;
    Ok([out, names, body].concat())
}

fn append(out: &mut Vec<u8>, name: &str, bytes: &[u8]) -> Result<()> {
    writeln!(out, "{name:16}{:<12}{:<6}{:<6}{:<8}{:<10}`", 0, 0, 0, 644, bytes.len())?;
    out.extend_from_slice(bytes);
    out.extend((bytes.len() % 2 == 1).then_some(b'\n'));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn members_keep_their_names_and_bytes() {
        let given: [(&[u8], &[u8]); 4] =
            [(b"a.o", b"odd"), (b"a name of more than sixteen letters.o", b""), (b"\xff", b"even"), (b"b/c.o", b"x")];
        let bytes = write(&given.map(|(name, bytes)| Member { name, bytes: bytes.into() })).unwrap();
        let members = read(Path::new("lib.a"), &bytes).unwrap();
        assert_eq!(members.iter().map(|member| (member.name, &*member.bytes)).collect::<Vec<_>>(), given);
    }
}

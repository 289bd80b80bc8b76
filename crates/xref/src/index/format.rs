//! The index's one file. Numbers are little-endian.
//!
//! ```text
//! header      the format's name and version, and irkit's version
//! checksum    CRC-32 of all that follows
//! files       its length, then for each file: four words of stamp, the path's length, the path
//! postings    its length, then for each term: a count and that many gaps between file numbers, 7 bits to a byte
//! terms       an fst from each term to the offset of its postings
//! ```

use crate::files::Stamp;

/// The number rises whenever the layout changes, or the terms that a text gives.
const HEADER: &[u8] = concat!("irkit xref index 1, version ", env!("CARGO_PKG_VERSION"), "\n").as_bytes();

#[derive(Clone, Copy)]
pub struct Entry<'a> {
    /// Absolute.
    pub path: &'a [u8],
    pub stamp: Stamp,
}

pub struct Contents<'a> {
    pub entries: Vec<Entry<'a>>,
    pub terms: fst::Map<&'a [u8]>,
    postings: &'a [u8],
}

fn take_word(rest: &mut &[u8]) -> Option<u64> {
    Some(u64::from_le_bytes(rest.split_off(..8)?.try_into().ok()?))
}

fn take_section<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = usize::try_from(take_word(rest)?).ok()?;
    rest.split_off(..length)
}

fn put_section(out: &mut Vec<u8>, bytes: &[u8]) {
    out.extend((bytes.len() as u64).to_le_bytes());
    out.extend(bytes);
}

fn take_number(rest: &mut &[u8]) -> Option<u32> {
    let bytes = rest.split_off(..=rest.iter().position(|&byte| byte < 0x80)?)?;
    Some(bytes.iter().rev().fold(0, |number, byte| number << 7 | u32::from(byte & 0x7f)))
}

fn put_number(out: &mut Vec<u8>, mut number: u32) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

/// Whether the bytes are a whole index of this version.
pub fn is_sound(bytes: &[u8]) -> bool {
    let parts = bytes.strip_prefix(HEADER).and_then(<[u8]>::split_first_chunk);
    parts.is_some_and(|(checksum, rest)| u32::from_le_bytes(*checksum) == crc32fast::hash(rest))
}

impl<'a> Contents<'a> {
    pub fn read(bytes: &'a [u8]) -> Option<Contents<'a>> {
        let mut rest = bytes.get(HEADER.len() + 4..)?;
        let (mut files, postings) = (take_section(&mut rest)?, take_section(&mut rest)?);
        let mut entries = Vec::new();
        while !files.is_empty() {
            let mut word = || take_word(&mut files);
            let stamp = Stamp([word()?, word()?, word()?, word()?]);
            entries.push(Entry { stamp, path: take_section(&mut files)? });
        }
        Some(Contents { entries, terms: fst::Map::new(rest).ok()?, postings })
    }

    /// The positions in `entries` of the files that hold the term with this value.
    pub fn postings(&self, value: u64) -> impl Iterator<Item = usize> + use<'a> {
        let mut rest = self.postings.get(value as usize..).unwrap_or_default();
        let (count, mut file, bound) = (take_number(&mut rest).unwrap_or(0), 0, self.entries.len());
        (0..count).map_while(move |_| {
            file += take_number(&mut rest)? as usize;
            (file < bound).then_some(file)
        })
    }
}

pub struct Writer {
    terms: fst::MapBuilder<Vec<u8>>,
    postings: Vec<u8>,
}

impl Writer {
    pub fn new() -> Writer {
        Writer { terms: fst::MapBuilder::memory(), postings: Vec::new() }
    }

    /// Terms and files must both rise.
    pub fn add(&mut self, term: &[u8], files: &[u32]) {
        if files.is_empty() {
            return;
        }
        self.terms.insert(term, self.postings.len() as u64).expect("terms come in order");
        put_number(&mut self.postings, files.len() as u32);
        let mut previous = 0;
        for &file in files {
            put_number(&mut self.postings, file - std::mem::replace(&mut previous, file));
        }
    }

    pub fn finish(self, entries: &[Entry]) -> Vec<u8> {
        let mut files = Vec::new();
        for entry in entries {
            files.extend(entry.stamp.0.iter().flat_map(|word| word.to_le_bytes()));
            put_section(&mut files, entry.path);
        }
        let mut out = [HEADER, &[0; 4]].concat();
        put_section(&mut out, &files);
        put_section(&mut out, &self.postings);
        out.extend(self.terms.into_inner().expect("a vector takes every write"));
        let checksum = crc32fast::hash(&out[HEADER.len() + 4..]);
        out[HEADER.len()..][..4].copy_from_slice(&checksum.to_le_bytes());
        out
    }
}

//! The keys of the index: a byte for the field, then a name without its sigil.

use fst::{IntoStreamer, Streamer};
use rustc_hash::FxHashSet;

use super::format::Contents;
use crate::query::{Pattern, Term};
use crate::source::{Field, Source};

/// Longer names, such as runs of hexadecimal data, all share the key of the empty name.
const MAX_NAME_BYTES: usize = 200;

fn key(field: Field, name: &[u8]) -> Vec<u8> {
    [&[field as u8][..], if name.len() > MAX_NAME_BYTES { &[] } else { name }].concat()
}

/// Every key of a text. One may come twice.
pub fn keys(source: &Source) -> Vec<Vec<u8>> {
    let (mut keys, mut names) = (Vec::new(), FxHashSet::default());
    for field in Field::ALL {
        source.visit(field, |found| {
            names.insert(found.name);
        });
        keys.extend(names.drain().map(|name| key(field, &name)));
    }
    keys
}

/// For each file of the index, whether it may hold a term.
pub fn holders(contents: &Contents, term: &Term) -> Vec<bool> {
    match term {
        Term::Name { field, pattern, .. } => holders_of_name(contents, *field, pattern),
        Term::Path(_) => vec![true; contents.entries.len()],
        Term::Phrase(words) => words.iter().fold(vec![true; contents.entries.len()], |so_far, word| {
            so_far
                .into_iter()
                .zip(holders_of_name(contents, Field::Full, word))
                .map(|(left, right)| left && right)
                .collect()
        }),
    }
}

fn holders_of_name(contents: &Contents, field: Field, pattern: &Pattern) -> Vec<bool> {
    let mut holds = vec![false; contents.entries.len()];
    let mut add = |value: u64| contents.postings(value).for_each(|file| holds[file] = true);
    let start = key(field, pattern.prefix());
    if pattern.is_literal() {
        contents.terms.get(start).into_iter().for_each(add);
        return holds;
    }
    contents.terms.get(key(field, b"")).into_iter().for_each(&mut add);
    let mut keys = contents.terms.range().ge(&start).into_stream();
    while let Some((key, value)) = keys.next().filter(|(key, _)| key.starts_with(&start)) {
        if pattern.matches(&key[1..]) {
            add(value);
        }
    }
    holds
}

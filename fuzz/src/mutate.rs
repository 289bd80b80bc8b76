//! Random damage to a sample.

use std::ops::Range;

use fastrand::Rng;

/// Numbers at which widths, counts and offsets overflow.
const EDGES: &[&str] = &[
    "0",
    "1",
    "2",
    "3",
    "-1",
    "7",
    "8",
    "31",
    "33",
    "64",
    "65",
    "128",
    "255",
    "65536",
    "2147483647",
    "2147483648",
    "4294967295",
    "4294967296",
    "9223372036854775807",
    "-9223372036854775808",
    "18446744073709551615",
    "340282366920938463463374607431768211456",
];

/// Damages text, mostly by whole words and lines, so that much of it gets past the lexer.
pub fn text(random: &mut Rng, sample: &mut Vec<u8>, donor: &[u8], vocabulary: &[&str]) {
    let at = random.usize(..=sample.len());
    let known = vocabulary[random.usize(..vocabulary.len())].as_bytes();
    let (anywhere, donated) = (random.usize(..=sample.len()), random.usize(..=donor.len()));
    let (old, new) = match random.u8(..12) {
        0 => (run_at(sample, at, is_in_word), known.to_vec()),
        1 => (at..at, known.to_vec()),
        2 => (run_at(sample, at, is_in_word), donor[run_at(donor, donated, is_in_word)].to_vec()),
        3 => (run_at(sample, at, is_in_word), sample[run_at(sample, anywhere, is_in_word)].to_vec()),
        4 => (run_at(sample, at, is_in_word), Vec::new()),
        5 | 6 => (run_at(sample, at, |byte| byte.is_ascii_digit()), EDGES[random.usize(..EDGES.len())].into()),
        7 => (line_at(sample, at), Vec::new()),
        8 => (line_at(sample, at).start..line_at(sample, at).start, donor[line_at(donor, donated)].to_vec()),
        9 => (line_at(sample, at).start..line_at(sample, at).start, sample[line_at(sample, anywhere)].to_vec()),
        10 => return replace_word_everywhere(sample, at, known),
        _ => return binary(random, sample, donor),
    };
    sample.splice(old, new);
}

pub fn binary(random: &mut Rng, sample: &mut Vec<u8>, donor: &[u8]) {
    let Some(at) = random.choice(0..sample.len()) else { return sample.push(random.u8(..)) };
    let end = sample.len().min(at + random.usize(1..16));
    match random.u8(..16) {
        0 => sample.truncate(at),
        1 => drop(sample.drain(at..end)),
        2 => sample[at..end].fill(if random.bool() { 0 } else { u8::MAX }),
        3 => {
            let from = donor.iter().skip(random.usize(..=donor.len()));
            sample[at..end].iter_mut().zip(from).for_each(|(byte, donated)| *byte = *donated);
        }
        4..8 => sample[at] = random.u8(..),
        _ => sample[at] ^= 1 << random.u8(..8),
    }
}

/// With a type for a type, the module often stays valid.
fn replace_word_everywhere(sample: &mut Vec<u8>, at: usize, new: &[u8]) {
    let old = &sample[run_at(sample, at, is_in_word)];
    let words = sample.chunk_by(|&left, &right| is_in_word(left) && is_in_word(right));
    *sample = words.flat_map(|word| if word == old { new } else { word }).copied().collect();
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"%@!#._-".contains(&byte)
}

/// The first run of such bytes that does not end before `at`.
fn run_at(text: &[u8], at: usize, belongs: impl Fn(u8) -> bool) -> Range<usize> {
    let inside = at + text[at..].iter().take_while(|&&byte| !belongs(byte)).count();
    let before = text[..inside].iter().rev().take_while(|&&byte| belongs(byte)).count();
    inside - before..inside + text[inside..].iter().take_while(|&&byte| belongs(byte)).count()
}

fn line_at(text: &[u8], at: usize) -> Range<usize> {
    let line = run_at(text, at, |byte| byte != b'\n');
    line.start..text.len().min(line.end + 1)
}

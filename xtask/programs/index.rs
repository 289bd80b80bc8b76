//! A benchmark's workload: ordinary Rust on strings, maps and iterators. It builds the index of a text and queries it.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;
use std::hash::{BuildHasherDefault, DefaultHasher};

/// Every run hashes alike.
type Map<K, V> = HashMap<K, V, BuildHasherDefault<DefaultHasher>>;

fn distance(one: &[u8], other: &[u8]) -> usize {
    let mut row: Vec<usize> = (0..=other.len()).collect();
    for (i, a) in one.iter().enumerate() {
        let mut corner = std::mem::replace(&mut row[0], i + 1);
        for (j, b) in other.iter().enumerate() {
            let best = (corner + usize::from(a != b)).min(row[j] + 1).min(row[j + 1] + 1);
            corner = std::mem::replace(&mut row[j + 1], best);
        }
    }
    row[other.len()]
}

fn main() {
    let (mut seed, mut total) = (1u64, 0);
    for _ in 0..20 {
        let mut text = String::new();
        for count in 1..40_000 {
            seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1);
            let word = (seed >> 52) * (seed >> 40 & 63);
            write!(text, "w{word:x}{}", if count % 9 == 0 { '\n' } else { ' ' }).expect("a string takes it");
        }
        let mut lines_of = Map::<&str, Vec<usize>>::default();
        for (number, line) in text.lines().enumerate() {
            line.split(' ').for_each(|word| lines_of.entry(word).or_default().push(number));
        }
        let mut words: Vec<(usize, &str)> = lines_of.iter().map(|(word, lines)| (lines.len(), *word)).collect();
        words.sort();
        let near: BTreeMap<&str, usize> =
            words.windows(2).map(|pair| (pair[0].1, distance(pair[0].1.as_bytes(), pair[1].1.as_bytes()))).collect();
        total += words.iter().filter_map(|(count, word)| Some(count * near.get(word)?)).sum::<usize>();
    }
    println!("{total}");
}

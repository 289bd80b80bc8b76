//! Comparing long sequences in nearly linear time, with the same answer on any machine.
//!
//! It is patience diff: the items that each side has once are matched as far as their order agrees, and so on between
//! those. Only a short stretch gets an exact search, which is quadratic.

use std::collections::HashMap;
use std::hash::Hash;
use std::ops::Range;

use similar::{Algorithm, DiffOp};

/// The most items, on both sides together, that are searched exactly.
const MAX_SEARCHED: usize = 400;
const MAX_DEPTH: usize = 8;

type Pair = (usize, usize);

/// The positions of the items that stay, in ascending order on both sides.
pub fn matches<T: Ord + Hash>(old: &[T], new: &[T]) -> Vec<Pair> {
    let mut pairs = Vec::new();
    match_within((old, 0..old.len()), (new, 0..new.len()), 0, &mut pairs);
    pairs.sort_unstable();
    pairs
}

fn match_within<T: Ord + Hash>(
    (old, mut left): (&[T], Range<usize>),
    (new, mut right): (&[T], Range<usize>),
    depth: usize,
    pairs: &mut Vec<Pair>,
) {
    while !left.is_empty() && !right.is_empty() && old[left.start] == new[right.start] {
        pairs.extend(left.next().zip(right.next()));
    }
    while !left.is_empty() && !right.is_empty() && old[left.end - 1] == new[right.end - 1] {
        pairs.extend(left.next_back().zip(right.next_back()));
    }
    if left.is_empty() || right.is_empty() || depth == MAX_DEPTH {
        return;
    }
    if left.len() + right.len() <= MAX_SEARCHED {
        let steps = similar::capture_diff(Algorithm::Patience, old, left, new, right);
        let kept = steps.iter().filter(|step| matches!(step, DiffOp::Equal { .. }));
        return pairs.extend(kept.flat_map(|step| step.old_range().zip(step.new_range())));
    }
    let (once_left, once_right) = (singles(old, left.clone()), singles(new, right.clone()));
    let shared = left.clone().filter_map(|at| once_left[&old[at]].zip(*once_right.get(&old[at])?));
    let anchors = longest_rising(&shared.collect::<Vec<_>>());
    let mut start = (left.start, right.start);
    for &end in anchors.iter().chain([&(left.end, right.end)]).filter(|_| !anchors.is_empty()) {
        match_within((old, start.0..end.0), (new, start.1..end.1), depth + 1, pairs);
        start = (end.0 + 1, end.1 + 1);
    }
    pairs.extend(anchors);
}

/// Each item, with its position if it has only one.
fn singles<T: Eq + Hash>(items: &[T], range: Range<usize>) -> HashMap<&T, Option<usize>> {
    let mut places = HashMap::new();
    range.for_each(|at| _ = places.entry(&items[at]).and_modify(|place| *place = None).or_insert(Some(at)));
    places
}

/// The longest subsequence whose second positions rise too.
fn longest_rising(pairs: &[Pair]) -> Vec<Pair> {
    // For each length, the pair that ends the lowest subsequence of it, and for each pair the one before it.
    let (mut ends, mut earlier) = (Vec::<usize>::new(), Vec::new());
    for (index, pair) in pairs.iter().enumerate() {
        let length = ends.partition_point(|&end| pairs[end].1 < pair.1);
        earlier.push(ends[..length].last().copied());
        if length == ends.len() { ends.push(index) } else { ends[length] = index }
    }
    let backwards = std::iter::successors(ends.last().copied(), |&index| earlier[index]);
    let mut chosen: Vec<Pair> = backwards.map(|index| pairs[index]).collect();
    chosen.reverse();
    chosen
}

/// The steps that turn `old` into `new`.
pub fn steps<T: Ord + Hash>(old: &[T], new: &[T]) -> Vec<DiffOp> {
    let (mut steps, mut old_index, mut new_index) = (Vec::new(), 0, 0);
    for (left, right) in matches(old, new).into_iter().chain([(old.len(), new.len())]) {
        if (left, right) != (old_index, new_index) {
            steps.push(DiffOp::Replace { old_index, old_len: left - old_index, new_index, new_len: right - new_index });
        }
        match steps.last_mut() {
            _ if left == old.len() => {}
            Some(DiffOp::Equal { len, .. }) => *len += 1,
            _ => steps.push(DiffOp::Equal { old_index: left, new_index: right, len: 1 }),
        }
        (old_index, new_index) = (left + 1, right + 1);
    }
    steps
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scattered_changes_of_a_long_sequence_leave_the_rest_matched() {
        // Every third item is the same one, and every seventh changes.
        let old: Vec<i32> = (0..70_000).map(|at| if at % 3 == 0 { 0 } else { at }).collect();
        let new: Vec<i32> = (0..).zip(&old).map(|(at, &item)| if at % 7 == 0 { -1 } else { item }).collect();
        let pairs = matches(&old, &new);
        assert_eq!(pairs.len(), 60_000);
        assert!(pairs.iter().all(|&(left, right)| old[left] == new[right]));
    }
}

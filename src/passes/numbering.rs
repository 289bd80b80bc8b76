//! Names for the unnamed values and blocks of a function that stay the same from pass to pass.
//!
//! A value is known by its id. But bodies are compacted between passes, which gives all values new ids and keeps their
//! order, so a body is also looked at before each pass. Where a pass builds a body anew, its values are recognized by
//! comparing the sequences of their operations, types and locations.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

use irkit_ir::{Body, Type, Value};

use super::diff;

#[derive(Default)]
pub struct Numbering {
    hasher: RandomState,
    /// The values of the last body in their order, each with a hash of what it is, and its number.
    values: Vec<(Value, u64, usize)>,
    next: usize,
}

impl Numbering {
    /// Takes note of the values that a body has now.
    pub fn follow(&mut self, body: &Body) {
        let in_blocks =
            body.blocks().flat_map(|block| [block.into()].into_iter().chain(body.insts(block).map(Value::from)));
        let values: Vec<Value> = body.arguments().map(Value::from).chain(in_blocks).collect();
        let describe =
            |value: &Value| value.as_inst().map(|inst| (body[inst].op.name(), body[inst].ty, body[inst].location));
        let hashes: Vec<u64> = values.iter().map(|value| self.hasher.hash_one(describe(value))).collect();

        let known: HashMap<Value, (u64, usize)> = self.values.iter().map(|old| (old.0, (old.1, old.2))).collect();
        let mut numbers: Vec<Option<usize>> = values.iter().map(|value| Some(known.get(value)?.1)).collect();
        let same =
            values.iter().zip(&hashes).filter(|(value, hash)| known.get(value).is_some_and(|old| old.0 == **hash));
        let same = same.count();
        if same < values.len() {
            let mut aligned = vec![None; values.len()];
            let earlier: Vec<u64> = self.values.iter().map(|old| old.1).collect();
            diff::matches(&earlier, &hashes).into_iter().for_each(|(old, new)| aligned[new] = Some(self.values[old].2));
            // Ids are exact where they hold, and a comparison may pair a few values by chance.
            if earlier == hashes || aligned.iter().flatten().count() > same + same / 8 {
                numbers = aligned;
            }
        }

        self.values.clear();
        for ((value, hash), number) in values.into_iter().zip(hashes).zip(numbers) {
            let number = number.unwrap_or(self.next);
            self.next = self.next.max(number + 1);
            self.values.push((value, hash, number));
        }
    }

    /// A copy of the body in which everything has a name.
    pub fn name(&mut self, body: &Body) -> Body {
        self.follow(body);
        let mut named = body.clone();
        for &(value, _, number) in &self.values {
            if body.name(value).is_empty() && body.type_of(value) != Type::VOID {
                named.set_name(
                    value,
                    format!("{}{number}", if value.as_block().is_some() { 'b' } else { 'v' }).as_bytes(),
                );
            }
        }
        named
    }
}

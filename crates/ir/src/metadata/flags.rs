//! What module flags need: how they merge, and comparing their values.

use rustc_hash::FxHashSet;

use super::{Field, Metadata};

/// What linking does when two modules have a flag of one key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FlagBehavior {
    Error = 1,
    Warning,
    /// The value is the key and the value that another flag must have.
    Require,
    Override,
    Append,
    AppendUnique,
    Max,
    Min,
}

impl FlagBehavior {
    pub fn from_number(number: u64) -> Option<Self> {
        use FlagBehavior::*;
        [Error, Warning, Require, Override, Append, AppendUnique, Max, Min]
            .into_iter()
            .find(|&how| how as u64 == number)
    }
}

impl Metadata {
    /// Whether two fields would be the same once nodes of equal content are merged.
    pub fn are_equal(&self, first: Field, second: Field) -> bool {
        let (mut pending, mut assumed) = (vec![(first, second)], FxHashSet::default());
        while let Some(pair) = pending.pop() {
            if pair.0 == pair.1 || !assumed.insert(pair) {
                continue;
            }
            let [Some(first), Some(second)] = [pair.0, pair.1].map(|field| self.get(field.as_node()?)) else {
                return false;
            };
            if first.distinct
                || second.distinct
                || (first.kind, first.fields.len()) != (second.kind, second.fields.len())
            {
                return false;
            }
            pending.extend(first.fields.iter().copied().zip(second.fields.iter().copied()));
        }
        true
    }
}

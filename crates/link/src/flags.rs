//! Merging module flags, each by the behavior that it states.

use irkit_ir::metadata::{FlagBehavior, Uniquer};
use irkit_ir::{Field, Module, Node, NodeId, Symbol, Type};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Error, Result};

const FLAGS: &str = "llvm.module.flags";

#[derive(Clone, Copy)]
struct Flag {
    behavior: FlagBehavior,
    key: Symbol,
    value: Field,
}

impl Flag {
    fn read(module: &Module, node: NodeId) -> Option<Flag> {
        let &[Field::Constant(behavior), Field::String(key), value] = module.metadata.fields(node) else { return None };
        Some(Flag { behavior: FlagBehavior::from_number(module.constants.as_u64(behavior)?)?, key, value })
    }

    fn node(self, module: &Module) -> NodeId {
        let behavior = module.constants.int(Type::I32, self.behavior as i64);
        module.metadata.add(Node::tuple([Field::Constant(behavior), Field::String(self.key), self.value]))
    }

    fn refuse(self, reason: &str) -> Error {
        Error(format!("the module flag '{}' {reason}", self.key))
    }
}

fn elements(module: &Module, list: Field) -> &[Field] {
    list.as_node().map_or(&[], |node| module.metadata.elements(node))
}

/// Reduces the flags of all sources, which the module lists one source after the other, to one for each key.
/// `flagged_sources` is the number of sources that had any.
pub fn merge(module: &mut Module, flagged_sources: usize, warn: &mut dyn FnMut(String)) -> Result<()> {
    // Each with the number of sources that have it.
    let (mut merged, mut indices) = (Vec::<(Flag, usize)>::new(), FxHashMap::default());
    let (mut uniquer, mut requirements) = (Uniquer::new(&module.metadata), FxHashSet::default());
    for flag in module.metadata.named(FLAGS).iter().filter_map(|&node| Flag::read(module, node)) {
        if flag.behavior == FlagBehavior::Require {
            if requirements.insert(flag.value.as_node().map(|node| uniquer.representative(node))) {
                merged.push((flag, 1));
            }
            continue;
        }
        let index = *indices.entry(flag.key).or_insert(merged.len());
        match merged.get_mut(index) {
            Some((earlier, count)) => {
                (*earlier, *count) = (combine(module, &mut uniquer, *earlier, flag, warn)?, *count + 1)
            }
            None => merged.push((flag, 1)),
        }
    }
    for (flag, count) in &mut merged {
        // A source without the flag counts as zero.
        if let (FlagBehavior::Min, Field::Constant(value), true) = (flag.behavior, flag.value, *count < flagged_sources)
        {
            flag.value = Field::Constant(module.constants.zero(module.constants.type_of(value)));
        }
    }
    for (flag, _) in merged.iter().filter(|entry| entry.0.behavior == FlagBehavior::Require) {
        if let &[Field::String(key), value] = elements(module, flag.value)
            && !indices.get(&key).is_some_and(|&index| module.metadata.are_equal(merged[index].0.value, value))
        {
            return Err(flag.refuse(&format!("requires another value of '{key}'")));
        }
    }
    let nodes = merged.iter().map(|entry| entry.0.node(module)).collect();
    if let Some(entry) = module.metadata.named.iter_mut().find(|entry| entry.0.is(FLAGS)) {
        entry.1 = nodes;
    }
    Ok(())
}

fn combine(module: &Module, uniquer: &mut Uniquer, old: Flag, new: Flag, warn: &mut dyn FnMut(String)) -> Result<Flag> {
    use FlagBehavior::*;
    let differ = !module.metadata.are_equal(old.value, new.value);
    let behavior = match (old.behavior, new.behavior) {
        (Override, Override) | (Error, Error) if differ => return Err(old.refuse("has different values")),
        (Override, _) => return Ok(old),
        (_, Override) => return Ok(new),
        (Warning, other @ (Warning | Min | Max)) | (other @ (Min | Max), Warning) => {
            if differ {
                warn(old.refuse("has different values").0);
            }
            other
        }
        (first, second) if first == second => first,
        _ => return Err(old.refuse("has different behaviors")),
    };
    let number = |field: &Field| field.as_constant().and_then(|value| module.constants.as_u64(value));
    let value = match behavior {
        Min => std::cmp::min_by_key(old.value, new.value, number),
        Max => std::cmp::max_by_key(new.value, old.value, number),
        Append | AppendUnique => {
            let (mut all, mut seen) =
                ([elements(module, old.value), elements(module, new.value)].concat(), FxHashSet::default());
            let mut identity =
                |field: Field| field.as_node().map_or(field, |node| Field::Node(uniquer.representative(node)));
            all.retain(|&field| behavior == Append || seen.insert(identity(field)));
            Field::Node(module.metadata.add(Node { distinct: true, ..Node::tuple(all) }))
        }
        _ => old.value,
    };
    Ok(Flag { behavior, value, ..old })
}

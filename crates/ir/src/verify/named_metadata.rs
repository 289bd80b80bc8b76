//! Module flags, and the other named metadata that has a fixed form.

use rustc_hash::FxHashMap;

use super::{Check, Fault, Place, VerifyError};
use crate::metadata::{FlagBehavior, Metadata};
use crate::{Field, Module, NodeId, Symbol};

pub(super) fn check(module: &Module) -> Result<(), VerifyError> {
    let metadata = &module.metadata;
    for (name, nodes) in &metadata.named {
        let mut flags = FxHashMap::default();
        for (&id, node) in nodes.iter().filter_map(|id| Some((id, metadata.get(*id)?))) {
            let checked = match name.as_bytes() {
                b"llvm.module.flags" => check_flag(module, &node.fields, &mut flags),
                b"llvm.ident" | b"llvm.commandline" if !matches!(*node.fields, [Field::String(_)]) => {
                    Err(Fault::new(format_args!("an entry of !{name} must hold exactly one string")))
                }
                _ => Ok(()),
            };
            checked.map_err(|fault| fault.at(Place::Node(id)))?;
        }
        if name.is("llvm.module.flags") {
            check_requirements(module, nodes, &flags).map_err(|fault| fault.at(Place::NamedMetadata(*name)))?;
        }
    }
    Ok(())
}

fn behavior(module: &Module, field: Field) -> Option<FlagBehavior> {
    FlagBehavior::from_number(module.constants.as_u64(field.as_constant()?)?)
}

fn check_flag(module: &Module, fields: &[Field], flags: &mut FxHashMap<Symbol, Field>) -> Check {
    let [how, key, value] = super::exactly(fields, "a module flag")?;
    let Some(how) = behavior(module, how) else { bail!("a module flag must start with a number from 1 to 8") };
    let Field::String(key) = key else { bail!("the key of a module flag must be a string") };
    let number = value.as_constant().and_then(|value| module.constants.as_apint(value));
    let inner = value.as_node().and_then(|node| module.metadata.get(node)).map(|node| &node.fields[..]);
    let fits = match how {
        FlagBehavior::Min => number.as_ref().is_some_and(|number| !number.is_negative()),
        FlagBehavior::Max => number.is_some(),
        FlagBehavior::Require => value.as_node().is_some() && matches!(inner, None | Some([Field::String(_), _])),
        FlagBehavior::Append | FlagBehavior::AppendUnique => value.as_node().is_some(),
        FlagBehavior::Error | FlagBehavior::Warning | FlagBehavior::Override => true,
    };
    ensure!(fits, "the value of the module flag \"{key}\" does not suit the way in which it is merged");
    ensure!(
        how == FlagBehavior::Require || flags.insert(key, value).is_none(),
        "the module flag \"{key}\" is set twice"
    );
    match key.as_bytes() {
        b"wchar_size" | b"SemanticInterposition" => {
            ensure!(number.is_some(), "the module flag \"{key}\" needs a number")
        }
        b"CG Profile" => {
            let are_edges = inner.unwrap_or_default().iter().all(|&edge| is_profile_edge(module, edge));
            ensure!(are_edges, "each edge of a call graph profile must have two functions and a count");
        }
        _ => {}
    }
    Ok(())
}

fn is_profile_edge(module: &Module, edge: Field) -> bool {
    let is_function = |field| match field {
        Field::Constant(value) => module.constants.type_of(value).is_pointer(),
        other => other == Field::Null,
    };
    edge.as_node().is_some_and(|edge| match module.metadata.get(edge).map(|edge| &edge.fields[..]) {
        Some(&[from, to, Field::Constant(count)]) => {
            is_function(from) && is_function(to) && module.constants.as_u64(count).is_some()
        }
        fields => fields.is_none(),
    })
}

fn check_requirements(module: &Module, nodes: &[NodeId], flags: &FxHashMap<Symbol, Field>) -> Check {
    let metadata: &Metadata = &module.metadata;
    for &node in nodes {
        if let &[how, _, Field::Node(required)] = metadata.fields(node)
            && behavior(module, how) == Some(FlagBehavior::Require)
            && let &[Field::String(key), value] = metadata.fields(required)
        {
            let is_met = flags.get(&key).is_some_and(|&actual| metadata.are_equal(actual, value));
            ensure!(is_met, "the module flag \"{key}\" does not have the value that another flag requires");
        }
    }
    let has = |key: &str| flags.keys().any(|other| other.is(key));
    let is_whole = has("aarch64-elf-pauthabi-platform") == has("aarch64-elf-pauthabi-version");
    ensure!(is_whole, "the platform and the version of the pointer authentication ABI go together");
    Ok(())
}

//! Looks up what a module names in the [table of support](irkit_platform::support), and refuses what it refuses.

use irkit_ir::{Attachment, AttrKind, AttrPlaces, AttrSet, AttrValue, Field, Global, Module, Sanitizers};
use irkit_platform::support::{Kind, is_refused};
use irkit_platform::{Architecture, Complaint, Machine};

use super::Options;
use crate::{Error, Result, unsupported};

fn check(architecture: Architecture, kind: Kind, name: &[u8], value: &[u8]) -> Result<()> {
    if is_refused(architecture, kind, name, value) {
        let value =
            if value.is_empty() { String::new() } else { format!(" with the value '{}'", value.escape_ascii()) };
        unsupported!("the {} '{}'{value}", kind.noun(), name.escape_ascii());
    }
    Ok(())
}

/// Those of a function or a call.
pub(crate) fn check_attributes(architecture: Architecture, attrs: AttrSet) -> Result<()> {
    for (kind, value) in attrs.known() {
        let value = if let AttrValue::Int(number) = value { number.to_string() } else { String::new() };
        check(architecture, Kind::Attribute, kind.name().as_bytes(), value.as_bytes())?;
    }
    check_string_attributes(architecture, attrs)
}

pub(crate) fn check_string_attributes(architecture: Architecture, attrs: AttrSet) -> Result<()> {
    attrs
        .strings()
        .iter()
        .try_for_each(|(key, value)| check(architecture, Kind::StringAttribute, key.as_bytes(), value.as_bytes()))
}

/// What no parameter may have. On a parameter `alignstack` only places the argument.
pub(crate) fn refused_on_parameters(architecture: Architecture) -> Vec<AttrKind> {
    let kinds = AttrKind::ALL.iter().copied();
    let kinds = kinds.filter(|&kind| kind.places().contains(AttrPlaces::PARAM) && kind != AttrKind::AlignStack);
    kinds.filter(|kind| is_refused(architecture, Kind::Attribute, kind.name().as_bytes(), b"")).collect()
}

pub(crate) fn check_attachments(architecture: Architecture, attachments: &[Attachment]) -> Result<()> {
    let mut checked = smallvec::SmallVec::<[_; 8]>::new();
    for &Attachment { kind, .. } in attachments {
        if !checked.contains(&kind) {
            check(architecture, Kind::Metadata, kind.as_bytes(), b"")?;
            checked.extend((checked.len() < checked.inline_size()).then_some(kind));
        }
    }
    Ok(())
}

/// Returns the warnings.
pub(crate) fn check_machine(machine: &Machine) -> Result<Vec<String>> {
    let warning = |complaint: &Complaint| match complaint {
        Complaint::Refused(what) => unsupported!("{what}"),
        Complaint::Unknown { .. } => Ok(complaint.to_string()),
    };
    machine.complaints.iter().map(warning).collect()
}

fn check_global(options: &Options, global: &Global) -> Result<()> {
    if global.thread_local.is_some() && options.triple.emulates_thread_locals() {
        unsupported!("thread-local variables that '{}' emulates", options.triple);
    }
    if !global.partition.is_empty() {
        unsupported!("partitions");
    }
    if global.as_variable().is_some_and(|variable| variable.sanitizers.contains(Sanitizers::MEMTAG)) {
        unsupported!("tagged variables");
    }
    let attachments = if global.as_function().is_some() { &[] } else { &global.attachments[..] };
    check_attachments(options.triple.architecture, attachments)
}

/// All but what belongs to a function, which is checked when it is compiled.
pub(crate) fn check_module(module: &Module, options: &Options) -> std::result::Result<(), Error> {
    let (metadata, architecture) = (&module.metadata, options.triple.architecture);
    for &flag in metadata.named("llvm.module.flags") {
        let &[_, Field::String(name), value] = metadata.fields(flag) else { continue };
        let number = value.as_constant().and_then(|value| module.constants.as_u64(value));
        let text = value.as_string().map(|text| text.to_string()).or(number.map(|number| number.to_string()));
        check(architecture, Kind::ModuleFlag, name.as_bytes(), text.unwrap_or_default().as_bytes())?;
    }
    metadata.named.iter().try_for_each(|(name, _)| check(architecture, Kind::NamedMetadata, name.as_bytes(), b""))?;
    let check_one = |(_, global)| check_global(options, global).map_err(|refusal| Error::in_global(global, refusal));
    module.globals().try_for_each(check_one)
}

#[cfg(test)]
mod tests {
    use irkit_platform::support::names;

    use super::*;

    #[test]
    fn the_table_has_one_row_for_each_attribute() {
        let (mut listed, mut all): (Vec<_>, Vec<_>) =
            (names(Kind::Attribute).collect(), AttrKind::ALL.iter().map(|kind| kind.name()).collect());
        listed.sort_unstable();
        all.sort_unstable();
        assert_eq!(listed, all);
    }
}

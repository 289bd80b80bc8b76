//! That the constraints of inline assembly fit the call.

use super::Check;
use crate::{AttrKind, Body, Call, InlineAsm, Type};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    Output,
    Input,
    Label,
    Clobber,
}

/// A constraint's role, and whether its operand is in memory.
fn classify(constraint: &[u8]) -> Check<(Role, bool)> {
    let (role, rest) = match constraint {
        [b'=', rest @ ..] => (Role::Output, rest),
        [b'~', rest @ ..] => (Role::Clobber, rest),
        [b'!', rest @ ..] => (Role::Label, rest),
        _ => (Role::Input, constraint),
    };
    let has_code = rest.iter().any(|byte| !b"*&%".contains(byte));
    let is_closed = rest.iter().rfind(|byte| b"{}".contains(byte)) != Some(&b'{');
    let fits_role =
        (role != Role::Clobber || rest.starts_with(b"{")) && (role == Role::Output || !rest.starts_with(b"&"));
    ensure!(has_code && is_closed && fits_role, "the constraint '{}' is malformed", constraint.escape_ascii());
    Ok((role, rest.starts_with(b"*")))
}

pub(super) fn check(body: &Body, call: &Call, asm: &InlineAsm, indirect_targets: usize) -> Check {
    let signature = call.site.signature();
    ensure!(!signature.variadic, "inline assembly cannot be variadic");
    let (mut results, mut labels, mut arguments, mut latest) = (0, 0, 0, Role::Output);
    for constraint in asm.constraints.split(|&byte| byte == b',').filter(|_| !asm.constraints.is_empty()) {
        let (role, indirect) = classify(constraint)?;
        let is_in_order = role >= latest || (role, latest) == (Role::Input, Role::Label);
        ensure!(is_in_order, "constraints must list outputs, then inputs and labels, then clobbers");
        latest = role;
        match role {
            Role::Output if !indirect => results += 1,
            Role::Label => labels += 1,
            Role::Clobber => {}
            Role::Output | Role::Input => {
                let Some(&argument) = call.arguments.get(arguments) else { bail!("a constraint has no argument") };
                ensure!(!indirect || body.type_of(argument).is_pointer(), "an indirect constraint needs a pointer");
                let has_type = call.site.attrs.param(arguments).has(AttrKind::ElementType);
                ensure!(has_type == indirect, "exactly the arguments of indirect constraints have 'elementtype'");
                arguments += 1;
            }
        }
    }
    ensure!(arguments == call.arguments.len(), "an argument of inline assembly has no constraint");
    ensure!(labels == indirect_targets, "{labels} label constraints stand for {indirect_targets} indirect targets");
    let result = signature.result;
    let fits = match results {
        0 => result == Type::VOID,
        1 => !result.is_struct(),
        _ => result.as_struct().is_some_and(|body| body.fields.len() == results),
    };
    ensure!(fits, "inline assembly with {results} outputs cannot give {result}");
    Ok(())
}

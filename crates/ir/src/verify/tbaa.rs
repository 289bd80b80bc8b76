//! Access tags of type-based alias analysis.
//!
//! A tag is `!{base, access, offset}`. Following the members of `base` that hold `offset` must pass `access` at offset
//! zero and end at a root. In the sized form, types are `!{parent, size, name, (member, offset, size)...}` and not
//! `!{name, (member, offset)...}`, and a tag has a size after its offset.

use super::Check;
use crate::{Field, Module, NodeId};

/// More nested types than this mean a cycle.
const LONGEST_PATH: usize = 4096;

pub(super) fn check_tag(module: &Module, tag: NodeId) -> Check {
    let metadata = &module.metadata;
    let &[Field::Node(base), Field::Node(access), offset, ref rest @ ..] = metadata.fields(tag) else {
        bail!("a !tbaa tag must have a base type, an access type and an offset")
    };
    if metadata.get(base).is_none() || metadata.get(access).is_none() {
        return Ok(());
    }
    let types = Types { module, sized: matches!(metadata.fields(access), [Field::Node(_), _, _, ..]) };
    let numbers: Option<Vec<u64>> = rest.iter().map(|&field| types.number(field)).collect();
    let is_whole =
        matches!(numbers.as_deref().and_then(|numbers| numbers.get(usize::from(types.sized)..)), Some([] | [0 | 1]));
    let Some(offset) = types.number(offset).filter(|_| is_whole) else {
        bail!("the numbers of a !tbaa tag are malformed")
    };
    ensure!(types.sized || types.is_scalar(access), "the access type of a !tbaa tag must be a scalar type");
    types.check_path(base, access, offset)
}

struct Types<'m> {
    module: &'m Module,
    sized: bool,
}

impl Types<'_> {
    fn number(&self, field: Field) -> Option<u64> {
        self.module.constants.as_u64(field.as_constant()?)
    }

    fn is_scalar(&self, mut ty: NodeId) -> bool {
        for depth in 0..LONGEST_PATH {
            ty = match *self.module.metadata.fields(ty) {
                [] | [_] => return depth > 0,
                [Field::String(_), Field::Node(parent)] => parent,
                [Field::String(_), Field::Node(parent), offset] if self.number(offset) == Some(0) => parent,
                _ => return false,
            };
        }
        false
    }

    fn check_path(&self, mut ty: NodeId, access: NodeId, mut offset: u64) -> Check {
        let metadata = &self.module.metadata;
        let mut has_passed_access = false;
        for _ in 0..LONGEST_PATH {
            if metadata.fields(ty).len() < 2 || has_passed_access && self.sized {
                ensure!(
                    has_passed_access || metadata.get(ty).is_none(),
                    "a !tbaa base type does not hold the access type"
                );
                return Ok(());
            }
            let is_access = ty == access || metadata.are_equal(Field::Node(ty), Field::Node(access));
            ensure!(offset == 0 || !(is_access || self.is_scalar(ty)), "a !tbaa offset is inside a scalar");
            has_passed_access |= is_access;
            (ty, offset) = self.member_at(ty, offset)?;
        }
        bail!("!tbaa types form a cycle")
    }

    /// The member that holds an offset and the offset within it, or else the parent.
    fn member_at(&self, ty: NodeId, offset: u64) -> Check<(NodeId, u64)> {
        let (members, stride) = match (self.sized, self.module.metadata.fields(ty)) {
            (false, &[Field::String(_), Field::Node(parent)]) | (true, &[Field::Node(parent), _, _]) => {
                return Ok((parent, offset));
            }
            (false, [Field::String(_), members @ ..]) => (members, 2),
            (true, [_, Field::Constant(_), _, members @ ..]) => (members, 3),
            _ => bail!("a !tbaa type is malformed"),
        };
        let (mut found, mut previous) = (None, 0);
        for member in members.chunks(stride) {
            let start = member.get(1).and_then(|&start| self.number(start)).filter(|_| member.len() == stride);
            let (Field::Node(member), Some(start)) = (member[0], start) else {
                bail!("a member of a !tbaa type is malformed")
            };
            ensure!(start >= previous, "the members of a !tbaa type must be in the order of their offsets");
            previous = start;
            found = offset.checked_sub(start).map(|inner| (member, inner)).or(found);
        }
        let Some(found) = found else { bail!("a !tbaa type has no member at offset {offset}") };
        Ok(found)
    }
}

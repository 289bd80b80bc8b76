//! Type-based alias analysis, on tags of the form `!{base type, access type, offset}`.
//!
//! Two accesses may overlap only if one's base type can be reached from the other's, by descending into the member at
//! its offset and then climbing from scalar types to their parents, and they are at the same place in it.

use irkit_ir::{Field, Module, NodeId};

/// More nested types than this are not followed.
const LONGEST_PATH: usize = 64;

#[derive(Clone, Copy)]
struct Tag {
    base: NodeId,
    access: NodeId,
    offset: u64,
}

fn number(module: &Module, field: Field) -> Option<u64> {
    module.constants.as_u64(field.as_constant()?)
}

/// `None` also for the sized form, which is not used.
fn read_tag(module: &Module, tag: NodeId) -> Option<Tag> {
    let &[Field::Node(base), Field::Node(access), offset, ..] = module.metadata.fields(tag) else { return None };
    module.metadata.fields(access).first()?.as_string()?;
    Some(Tag { base, access, offset: number(module, offset)? })
}

/// The member or parent of a type at an offset, and the offset within that.
fn step(module: &Module, ty: NodeId, offset: u64) -> Option<(NodeId, u64)> {
    match module.metadata.fields(ty) {
        [_, Field::Node(parent)] => Some((*parent, offset)),
        [_, members @ ..] => members
            .chunks_exact(2)
            .rev()
            .find_map(|member| Some((member[0].as_node()?, offset.checked_sub(number(module, member[1])?)?))),
        [] => None,
    }
}

fn path(module: &Module, ty: NodeId, offset: u64) -> impl Iterator<Item = (NodeId, u64)> {
    std::iter::successors(Some((ty, offset)), |&(ty, offset)| step(module, ty, offset)).take(LONGEST_PATH)
}

/// Modules that were linked may have a type twice. Nearly all others differ in their names already.
fn are_same(module: &Module, one: NodeId, other: NodeId) -> bool {
    let name = |ty| module.metadata.fields(ty).first().and_then(|field| field.as_string());
    one == other || name(one) == name(other) && module.metadata.are_equal(Field::Node(one), Field::Node(other))
}

pub fn may_overlap(module: &Module, first: NodeId, second: NodeId) -> bool {
    let (Some(first), Some(second)) = (read_tag(module, first), read_tag(module, second)) else { return true };
    let same = |one, other| are_same(module, one, other);
    let is_ancestor = |outer: Tag, inner: Tag| path(module, inner.access, 0).any(|(ty, _)| same(ty, outer.access));
    for (outer, inner) in [(first, second), (second, first)] {
        if same(outer.base, outer.access) && is_ancestor(outer, inner) {
            return true;
        }
    }
    for (outer, inner) in [(first, second), (second, first)] {
        if let Some((_, offset)) = path(module, outer.base, outer.offset).find(|&(ty, _)| same(ty, inner.base)) {
            return offset == inner.offset || same(inner.base, inner.access);
        }
    }
    // Types under different roots come from different type systems, which say nothing about each other.
    let root = |tag: Tag| {
        let last = path(module, tag.base, tag.offset).last().map(|entry| entry.0);
        last.filter(|&ty| step(module, ty, 0).is_none())
    };
    !root(first).zip(root(second)).is_some_and(|(one, other)| same(one, other))
}

//! The [alias scopes](crate::analysis::scopes) of inlined code. Each copy gets new scopes for those that the callee
//! declares, and one for each `noalias` parameter of a callee with loops.

use irkit_ir::{
    AttrKind, AttrList, Body, Builder, Field, GlobalId, Inst, Intrinsic, MetadataOperand, Module, Node, NodeId, Op,
    Type, Value,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::cost::Summary;
use crate::analysis::KINDS;
use crate::analysis::address::Roots;
use crate::analysis::effects::CAPTURES_PROVENANCE;
use crate::analysis::escapes::object_of;
use crate::analysis::scopes::{declared, domain, members};
use crate::analysis::shapes::Shapes;
use crate::edit::intrinsic_call;

/// A callee that declares more scopes than this gets none for its parameters, so that lists stay short.
const MAX_DECLARED: usize = 8;

type List = SmallVec<[NodeId; 8]>;

struct Renamer<'a> {
    module: &'a Module,
    /// The new scope or domain for each of the callee's.
    fresh: FxHashMap<NodeId, NodeId>,
    lists: FxHashMap<List, NodeId>,
}

impl Renamer<'_> {
    /// A scope in a domain, or a domain.
    fn new_node(&self, domain: Option<NodeId>) -> NodeId {
        let id = self.module.metadata.reserve();
        let fields: Vec<Field> = [id].into_iter().chain(domain).map(Field::Node).collect();
        self.module.metadata.define(id, Node { distinct: true, ..Node::tuple(fields) });
        id
    }

    fn renew(&mut self, old: NodeId, domain: Option<NodeId>) -> NodeId {
        let new = self.fresh.get(&old).copied().unwrap_or_else(|| self.new_node(domain));
        *self.fresh.entry(old).or_insert(new)
    }

    /// The new scopes of an old list, and some more. A scope that the callee does not declare is dropped with its domain.
    fn list(&mut self, old: Option<NodeId>, more: impl Iterator<Item = NodeId>) -> Option<NodeId> {
        let (module, fresh) = (self.module, &self.fresh);
        let old = || old.into_iter().flat_map(|list| members(module, list));
        let is_whole = |scope: &NodeId| {
            old().all(|other| fresh.contains_key(&other) || domain(module, other) != domain(module, *scope))
        };
        let scopes: List = old().filter(is_whole).filter_map(|scope| fresh.get(&scope).copied()).chain(more).collect();
        let make =
            |scopes: &List| module.metadata.add(Node::tuple(Vec::from_iter(scopes.iter().copied().map(Field::Node))));
        (!scopes.is_empty()).then(|| *self.lists.entry(scopes).or_insert_with_key(make))
    }
}

/// `made` is the copy of the callee's instructions, and new declarations go before `entry`.
pub fn carry_over(module: &Module, body: &mut Body, made: &[Inst], (id, summary): (GlobalId, &Summary), entry: Inst) {
    let (Some(callee), attrs) = (module.body(id), module.function(id).attrs) else { return };
    let is_promised = |&number: &usize| summary.has_loops && attrs.param(number).has(AttrKind::NoAlias);
    let promised: SmallVec<[usize; 4]> = (0..attrs.params().len()).filter(is_promised).collect();
    if promised.is_empty() && !summary.has_scopes {
        return;
    }
    let mut renamer = Renamer { module, fresh: FxHashMap::default(), lists: FxHashMap::default() };
    for &inst in made {
        let Some(list) = declared(module, body, inst) else { continue };
        for scope in members(module, list) {
            let domain = domain(module, scope).map(|domain| renamer.renew(domain, None));
            renamer.renew(scope, domain);
        }
        let list = renamer.list(Some(list), [].into_iter()).unwrap_or(list);
        body.operands_mut(inst)[1] = body.add_metadata_operand(MetadataOperand::Field(Field::Node(list)));
    }
    let domain = (!promised.is_empty() && renamer.lists.len() <= MAX_DECLARED).then(|| renamer.new_node(None));
    let own: Vec<(usize, NodeId)> =
        promised.into_iter().filter(|_| domain.is_some()).map(|it| (it, renamer.new_node(domain))).collect();
    for list in own.iter().filter_map(|it| renamer.list(None, [it.1].into_iter())) {
        let (op, callee) = intrinsic_call(module, Intrinsic::ExperimentalNoaliasScopeDecl, &[], AttrList::EMPTY);
        let operand = body.add_metadata_operand(MetadataOperand::Field(Field::Node(list)));
        Builder::before(body, entry).inst(op, Type::VOID, &[callee, operand]);
    }
    let mut roots = Roots::default();
    for (original, &inst) in callee.all_insts().zip(made) {
        let (pointers, is_call) = match callee[original].op {
            Op::Load(_) | Op::Store(_) => (callee.operands(original).last_chunk::<1>().map_or(&[][..], |it| it), false),
            Op::Call(_) | Op::Invoke(_) => (callee.operands(original), true),
            _ => (&[][..], false),
        };
        let pointers = pointers.iter().filter(|&&it| callee.type_of(it).scalar().is_pointer() && !own.is_empty());
        let objects: SmallVec<[Value; 4]> = pointers.map(|&it| object_of(callee, roots.of(callee, it))).collect();
        let avoids = |&&(number, _): &&(usize, NodeId)| {
            let is_kept = attrs.param(number).int(AttrKind::Captures).is_none_or(|it| it & CAPTURES_PROVENANCE != 0);
            let is_other = |&object: &Value| match callee.op_of(object) {
                _ if object == callee.argument(number) => false,
                None | Some((_, Op::Argument(_) | Op::Alloca(_))) => true,
                Some((_, op)) => !is_kept && matches!(op, Op::Load(_)),
            };
            (if is_call { !is_kept } else { !objects.is_empty() }) && objects.iter().all(is_other)
        };
        let is_inside = |&&(number, _): &&(usize, NodeId)| !is_call && objects[..] == [callee.argument(number)];
        let inside =
            renamer.list(callee.attachment(original, KINDS.scopes), own.iter().filter(is_inside).map(|it| it.1));
        let avoided =
            renamer.list(callee.attachment(original, KINDS.avoided), own.iter().filter(avoids).map(|it| it.1));
        for (kind, list) in [(KINDS.scopes, inside), (KINDS.avoided, avoided)] {
            if body.attachment(inst, kind) != list {
                body.set_attachment(inst, kind, list);
            }
        }
    }
}

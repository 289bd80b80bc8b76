//! `!alias.scope` and `!noalias`, which carry the promise of a `noalias` argument into its callers.
//!
//! A scope speaks of one run of the code after its declaration. So it is believed only between accesses of a loop that
//! does not declare it anew, which is where it matters: straight code was simplified before it was inlined.

use irkit_ir::{Block, Body, Field, Inst, Intrinsic, MetadataOperand, Module, NodeId};
use rustc_hash::FxHashMap;

use super::KINDS;
use super::shapes::Shapes;

/// The scopes of a list.
pub fn members(module: &Module, list: NodeId) -> impl Iterator<Item = NodeId> + Clone {
    module.metadata.fields(list).iter().filter_map(|field| field.as_node())
}

pub fn domain(module: &Module, scope: NodeId) -> Option<NodeId> {
    module.metadata.fields(scope).get(1)?.as_node()
}

/// The list of the one scope that an instruction declares.
pub fn declared(module: &Module, body: &Body, inst: Inst) -> Option<NodeId> {
    (body.intrinsic(module, inst)? == Intrinsic::ExperimentalNoaliasScopeDecl).then_some(())?;
    if let MetadataOperand::Field(Field::Node(list)) = body.metadata_operand(body.operand(inst, 1))? {
        Some(*list)
    } else {
        None
    }
}

#[derive(Clone, Default)]
pub struct Scopes {
    /// The blocks of the loop that is asked about.
    blocks: Vec<Block>,
    /// Where each scope is declared, once that was needed.
    homes: Option<FxHashMap<NodeId, Vec<Block>>>,
    holds: FxHashMap<NodeId, bool>,
}

impl Scopes {
    pub fn forget(&mut self) {
        self.homes = None;
        self.enter_loop(&[]);
    }

    pub fn enter_loop(&mut self, blocks: &[Block]) {
        blocks.clone_into(&mut self.blocks);
        self.holds.clear();
    }

    /// Whether two instructions of the loop are promised to touch different memory.
    #[inline]
    pub fn separate(&mut self, module: &Module, body: &Body, first: Inst, second: Inst) -> bool {
        !self.blocks.is_empty()
            && (self.excludes(module, body, first, second) || self.excludes(module, body, second, first))
    }

    /// Whether, in some domain, the second stays out of all the scopes that the first is in.
    fn excludes(&mut self, module: &Module, body: &Body, first: Inst, second: Inst) -> bool {
        let Some((own, avoided)) = body.attachment(first, KINDS.scopes).zip(body.attachment(second, KINDS.avoided))
        else {
            return false;
        };
        let is_avoided = |scope: NodeId| members(module, avoided).any(|it| it == scope);
        members(module, own).filter(|&scope| is_avoided(scope)).any(|scope| {
            let mut fellows = members(module, own).filter(|&other| domain(module, other) == domain(module, scope));
            fellows.all(|other| is_avoided(other) && self.holds(module, body, other))
        })
    }

    fn holds(&mut self, module: &Module, body: &Body, scope: NodeId) -> bool {
        let homes = self.homes.get_or_insert_with(|| {
            let mut homes: FxHashMap<NodeId, Vec<Block>> = FxHashMap::default();
            for inst in body.all_insts() {
                let scopes = declared(module, body, inst).into_iter().flat_map(|list| members(module, list));
                scopes.for_each(|scope| homes.entry(scope).or_default().extend(body.block_of(inst)));
            }
            homes
        });
        let is_outside = |homes: &Vec<Block>| homes.iter().all(|home| !self.blocks.contains(home));
        *self.holds.entry(scope).or_insert_with(|| homes.get(&scope).is_some_and(is_outside))
    }
}

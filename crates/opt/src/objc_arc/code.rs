//! A body with what the ARC passes know of it: the kind of each instruction, its users, and the identity of pointers.
//!
//! Two pointers have the same *root* if one is made from the other by casts and by calls that return their argument.
//! They are then the same object, so a retain of one can pair with a release of the other. The edits in
//! [`edit`](super::edit) keep all of this up to date. No edit changes the control-flow graph.

use std::cell::{Cell, OnceCell};

use irkit_ir::analysis::Cfg;
use irkit_ir::entity::Table;
use irkit_ir::{AttrKind, Block, Body, CastOp, Constant, Inst, Module, NodeId, Op, Symbol, Value};
use smallvec::SmallVec;

use super::effects::ordinary_kind;
use super::provenance::Stored;
use super::rules::Rules;
use super::runtime::{Kind, Naming};
use crate::{Context, Era};

/// The most users of one value, phis of one block, or inputs of one phi that a question looks at.
const MAX_SCANNED: usize = 256;

#[derive(Clone, Default)]
pub struct Facts {
    pub kind: Kind,
    pub use_count: u32,
    /// Once for each use, and possibly some that have been removed.
    pub users: SmallVec<[Inst; 2]>,
    /// A value with the same root that is nearer to it.
    shortcut: Cell<Option<Value>>,
}

pub struct Code<'a, 'c> {
    pub context: &'a mut Context<'c>,
    pub module: &'c Module,
    pub body: &'a mut Body,
    pub cfg: Cfg,
    pub rules: Rules,
    pub naming: Naming,
    pub changed: bool,
    pub facts: Table<Inst, Facts>,
    pub stored: OnceCell<Stored>,
    /// The pad of the funclet that each block is in.
    pub funclets: OnceCell<Table<Block, Option<Inst>>>,
    pub imprecise: Symbol,
}

impl<'a, 'c> Code<'a, 'c> {
    /// `None` for a body that counts no references.
    pub fn new(context: &'a mut Context<'c>, body: &'a mut Body) -> Option<Self> {
        let module = context.module;
        let naming = body.all_insts().filter_map(|inst| body.call(inst)).find_map(|call| {
            let attached = Kind::attached_to(module, &call).map(|_| Naming::Intrinsic);
            let named = || Some(Naming::of(module.callee(call.callee)?.name.as_bytes()));
            attached.or_else(|| Kind::of_call(module, &call).and_then(|_| named()))
        })?;
        Some(Self::with_naming(context, body, naming))
    }

    pub fn with_naming(context: &'a mut Context<'c>, body: &'a mut Body, naming: Naming) -> Self {
        let (module, settings) = (context.module, context.settings);
        // Typed pointers lasted until release 14, but the runtime functions became intrinsics in release 8.
        let is_dated_by_names = naming == Naming::Plain && !settings.era_is_stated && settings.era < Era(15, 0);
        let mut code = Code {
            rules: Rules::of(if is_dated_by_names { settings.era.min(Era(7, 0)) } else { settings.era }),
            cfg: Cfg::new(body),
            facts: Table::filled(body.inst_bound(), Facts::default()),
            context,
            module,
            body,
            naming,
            changed: false,
            stored: OnceCell::new(),
            funclets: OnceCell::new(),
            imprecise: Symbol::new("clang.imprecise_release"),
        };
        code.insts().into_iter().for_each(|inst| code.register(inst));
        code
    }

    /// Takes note of an instruction that has been put in a block.
    pub fn register(&mut self, inst: Inst) {
        let call = self.body.call(inst).filter(|_| matches!(self.body[inst].op, Op::Call(_)));
        let kind = call.and_then(|call| Kind::of_call(self.module, &call));
        self.facts.entry(inst).kind = kind.unwrap_or_else(|| ordinary_kind(self, inst));
        for used in self.body.operands(inst).iter().filter_map(|&operand| self.body.resolve(operand).as_inst()) {
            self.facts[used].use_count += 1;
            self.facts[used].users.push(inst);
        }
    }

    /// The instructions as they are now. An edit may remove some, which then are [`Kind::Inert`].
    pub fn insts(&self) -> Vec<Inst> {
        self.body.all_insts().collect()
    }

    pub fn kind(&self, inst: Inst) -> Kind {
        self.facts[inst].kind
    }

    pub fn block_of(&self, inst: Inst) -> Block {
        self.body.block_of(inst).expect("the instruction is in a block")
    }

    pub fn operand(&self, inst: Inst, index: usize) -> Value {
        self.body.resolve(self.body.operand(inst, index))
    }

    /// The first argument of a call.
    pub fn argument(&self, call: Inst) -> Value {
        self.operand(call, 1)
    }

    /// The root of a call's first argument.
    pub fn object(&self, call: Inst) -> Value {
        self.root(self.argument(call))
    }

    pub fn is_unused(&self, inst: Inst) -> bool {
        self.facts[inst].use_count == 0
    }

    /// `None` if there are too many to look at.
    pub fn users(&self, inst: Inst) -> Option<impl Iterator<Item = Inst>> {
        let users = &self.facts[inst].users;
        (users.len() <= MAX_SCANNED).then(|| users.iter().copied().filter(|&user| self.body.block_of(user).is_some()))
    }

    /// The mark that lets a release move.
    pub fn imprecise_mark(&self, release: Inst) -> Option<NodeId> {
        self.body.attachment(release, self.imprecise)
    }

    pub fn attached_kind(&self, inst: Inst) -> Option<Kind> {
        Kind::attached_to(self.module, &self.body.call(inst)?)
    }

    pub fn is_null(&self, value: Value) -> bool {
        self.module.constants.is_zero(value) || self.module.constants.is_undef_or_poison(value)
    }

    /// The operation and operands of an instruction or a constant expression. The operands may need resolving.
    pub fn definition(&self, value: Value) -> Option<(Op, &[Value])> {
        match self.module.constants.pooled(value) {
            Some(Constant::Expr(expression)) => Some((expression.op, &expression.operands)),
            _ => self.body.definition(value),
        }
    }

    /// The pointer that a `bitcast`, or a `getelementptr` by nothing, is made from.
    pub fn cast_source(&self, value: Value) -> Option<Value> {
        let source = match self.definition(value)? {
            (Op::Cast(CastOp::BitCast), &[source]) => source,
            (Op::GetElementPtr(_), [base, indices @ ..]) => {
                indices.iter().all(|&index| self.module.constants.is_zero(index)).then_some(*base)?
            }
            _ => return None,
        };
        Some(self.body.resolve(source)).filter(|&source| self.body.type_of(source) == self.body.type_of(value))
    }

    fn forwarded(&self, inst: Inst) -> Option<Value> {
        if self.kind(inst).forwards() {
            return Some(self.argument(inst));
        }
        let call = self.body.call(inst)?;
        let declared = self.module.callee(call.callee).map(|callee| callee.attrs).unwrap_or_default();
        let returned = [call.site.attrs, declared]
            .into_iter()
            .find_map(|attrs| attrs.params().iter().position(|param| param.has(AttrKind::Returned)));
        let argument = self.body.resolve(*call.arguments.get(returned?)?);
        (self.body.type_of(argument) == self.body[inst].ty).then_some(argument)
    }

    pub fn root(&self, value: Value) -> Value {
        let mut way = SmallVec::<[Inst; 4]>::new();
        let mut root = self.body.resolve(value);
        loop {
            // Only unreachable code can define a value by itself.
            let inst = root.as_inst();
            if inst.and_then(|inst| self.body.block_of(inst)).is_some_and(|block| !self.cfg.is_reachable(block)) {
                break;
            }
            let shortcut = inst.and_then(|inst| self.facts[inst].shortcut.get());
            let Some(source) = shortcut.or_else(|| self.cast_source(root)).or_else(|| self.forwarded(inst?)) else {
                break;
            };
            way.extend(inst);
            root = self.body.resolve(source);
        }
        way.into_iter().for_each(|inst| self.facts[inst].shortcut.set(Some(root)));
        root
    }

    /// The phi that a value is, unless it has too many inputs to look at for each of its uses.
    pub fn as_phi(&self, value: Value) -> Option<Inst> {
        value
            .as_inst()
            .filter(|&inst| self.body[inst].op == Op::Phi && self.body.operands(inst).len() <= 2 * MAX_SCANNED)
    }

    /// The other phis that merge the same objects as this value, if it is a phi.
    pub fn twin_phis(&self, value: Value) -> Vec<Inst> {
        let Some(phi) = self.as_phi(value) else { return Vec::new() };
        let inputs = |phi: Inst| {
            let mut inputs: Vec<_> = self.body.incoming(phi).map(|(input, from)| (from, self.root(input))).collect();
            inputs.sort_by_key(|input| input.0);
            inputs
        };
        let (own, others) = (inputs(phi), self.body.phis(self.block_of(phi)).take(MAX_SCANNED));
        others
            .filter(|&other| other != phi && self.body[other].ty == self.body[phi].ty && inputs(other) == own)
            .collect()
    }

    /// The call whose result a runtime call gets with nothing but casts in between, as the runtime's hand-over needs.
    pub fn adjacent_producer(&self, call: Inst) -> Option<Inst> {
        let mut earlier = std::iter::successors(self.body.previous(call), |&inst| self.body.previous(inst));
        let is_free = |inst: Inst| self.cast_source(inst.into()).is_some() || self.is_debug_call(inst);
        let producer =
            earlier.find(|&inst| !is_free(inst)).or_else(|| match self.cfg.predecessors(self.block_of(call)) {
                &[only] => self.body.terminator(only),
                _ => None,
            })?;
        let is_ordinary_call = self.body.call(producer).is_some() && !self.kind(producer).forwards();
        (is_ordinary_call && self.root(producer.into()) == self.object(call)).then_some(producer)
    }

    /// The name of the function that an instruction calls directly, or nothing.
    pub fn callee_name(&self, inst: Inst) -> &'static [u8] {
        let callee = self.body.call(inst).and_then(|call| self.module.callee(call.callee));
        callee.map_or(b"", |callee| callee.name.as_bytes())
    }

    pub fn is_debug_call(&self, inst: Inst) -> bool {
        self.callee_name(inst).starts_with(b"llvm.dbg.")
    }
}

//! Turning the constant expressions that LLVM has removed into instructions.
//!
//! ```text
//! ret i32 zext (i1 icmp eq (ptr @a, ptr @b) to i32)
//!
//! %constexpr = icmp eq ptr @a, @b
//! %constexpr1 = zext i1 %constexpr to i32
//! ret i32 %constexpr1
//! ```
//!
//! They go just before their user, or for a phi into a new block on the edge, so a division runs only when it did.

use irkit_ir::{Block, Body, Builder, CastOp, Constant, Inst, Module, Op, Position, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Age;
use crate::fold::Folder;

/// Whether this is a `bitcast` that changes the address space, as it could until release 3.3.
pub(crate) fn crosses_address_spaces(op: Op, from: Type, to: Type) -> bool {
    op == Op::Cast(CastOp::BitCast) && CastOp::AddrSpaceCast.is_valid(from, to)
}

/// Such a cast kept the bits, which `addrspacecast` need not.
pub(crate) fn upgrade_cast(body: &mut Body, inst: Inst) {
    if let &[source] = body.operands(inst)
        && crosses_address_spaces(body[inst].op, body.type_of(source), body[inst].ty)
    {
        let bits = body[inst].ty.with_scalar(Type::I64);
        let address = Builder::before(body, inst).cast(CastOp::PtrToInt, source, bits);
        body.redefine(inst, Op::Cast(CastOp::IntToPtr), &[address]);
    }
}

/// Expands the expressions of one body.
pub(crate) struct Expander<'m> {
    module: &'m Module,
    age: Age,
    is_removed: FxHashMap<Value, bool>,
    /// What the parts of the current operand have become.
    expanded: FxHashMap<Value, Value>,
    /// The blocks that were put on edges.
    edges: FxHashSet<Block>,
    used_names: Vec<&'static str>,
    last_suffix: u32,
}

impl<'m> Expander<'m> {
    pub fn new(module: &'m Module, age: Age) -> Self {
        let (is_removed, expanded, edges) = Default::default();
        Self { module, age, is_removed, expanded, edges, used_names: Vec::new(), last_suffix: 0 }
    }

    /// Whether a value is, or holds, an expression that must be rewritten.
    #[inline]
    pub fn is_removed(&mut self, value: Value) -> bool {
        self.module
            .constants
            .pooled(value)
            .is_some_and(|constant| !constant.operands().is_empty() && self.holds_removed(value, constant))
    }

    fn holds_removed(&mut self, value: Value, constant: &Constant) -> bool {
        if let Constant::Expr(expr) = constant {
            let source = self.module.constants.type_of(expr.operands[0]);
            if !expr.op.is_constant_expression()
                || self.age == Age::Old && crosses_address_spaces(expr.op, source, expr.ty)
            {
                return true;
            }
        }
        if constant.operands().iter().all(|operand| operand.as_pooled().is_none()) {
            return false;
        }
        self.is_removed.get(&value).copied().unwrap_or_else(|| {
            let holds = constant.operands().iter().any(|&operand| self.is_removed(operand));
            self.is_removed.insert(value, holds);
            holds
        })
    }

    fn name(&mut self, body: &mut Body, value: Value, name: &'static str) {
        if self.used_names.contains(&name) {
            self.last_suffix += 1;
            body.set_name(value, format!("{name}{}", self.last_suffix).as_bytes());
        } else {
            self.used_names.push(name);
            body.set_name(value, name.as_bytes());
        }
    }

    pub fn expand_operands(&mut self, body: &mut Body, inst: Inst) {
        // Nothing may come before a pad, and these take only constants.
        let needs_constant = |body: &Body, index| match body[inst].op {
            Op::Switch => index > 0,
            Op::ShuffleVector => index == 2,
            Op::GetElementPtr(_) => index > 1,
            op => op.is_pad(),
        };
        if body[inst].op == Op::Phi {
            let entries: Vec<_> = body.incoming(inst).filter(|entry| self.is_removed(entry.0)).collect();
            return entries.into_iter().for_each(|(value, from)| self.expand_incoming(body, inst, value, from));
        }
        for index in 0..body.operands(inst).len() {
            let mut operand = body.operand(inst, index);
            if needs_constant(body, index) {
                operand = Folder::new(self.module, self.age).fold(operand).unwrap_or(operand);
            }
            if !body[inst].op.is_pad() {
                self.expanded.clear();
                operand = self.expand(body, inst, operand);
            }
            body.operands_mut(inst)[index] = operand;
        }
    }

    fn expand_incoming(&mut self, body: &mut Body, phi: Inst, value: Value, from: Block) {
        let (Some(to), Some(branch)) = (body.block_of(phi), body.terminator(from)) else { return };
        // An earlier entry for a parallel edge has done the work.
        if body.incoming_from(phi, from) != Some(value) {
            return;
        }
        let can_split = matches!(body[branch].op, Op::Br | Op::CondBr | Op::Switch) && !self.edges.contains(&from);
        let from = if can_split { self.split_edge(body, from, to) } else { from };
        self.expanded.clear();
        let value = self.expand(body, body.last(from).unwrap_or(branch), value);
        for pair in body.operands_mut(phi).chunks_exact_mut(2).filter(|pair| pair[1] == from.into()) {
            pair[0] = value;
        }
    }

    /// All edges between the two blocks become one.
    fn split_edge(&mut self, body: &mut Body, from: Block, to: Block) -> Block {
        let branch = body.last(from).expect("the block has a terminator");
        let edge = body.create_block();
        let before = body.blocks().take_while(|&block| block != to).last();
        body.place_block(edge, before.or(Some(to)));
        self.name(body, edge.into(), "phi.constexpr");
        for _ in 1..body.successors(from).filter(|&target| target == to).count() {
            body.remove_phi_edge(to, from);
        }
        body.replace_operand(branch, to.into(), edge.into());
        body.rename_phi_edges(to, from, edge);
        body.push(edge, Op::Br, Type::VOID, &[to.into()]);
        self.edges.insert(edge);
        edge
    }

    fn expand(&mut self, body: &mut Body, user: Inst, value: Value) -> Value {
        let constants = &self.module.constants;
        let Some(constant) = constants.pooled(value).filter(|_| self.is_removed(value)) else { return value };
        if let Some(&known) = self.expanded.get(&value) {
            return known;
        }
        let operands: Vec<Value> =
            constant.operands().iter().map(|&operand| self.expand(body, user, operand)).collect();
        let ty = constants.type_of(value);
        let mut emit = |op, operands: &[Value], name| {
            let inst = body.create(op, ty, operands);
            body.insert(Position::Before(user), inst);
            self.name(body, inst.into(), name);
            inst
        };
        let number = |index| constants.int(Type::I32, index);
        let result = match constant {
            Constant::Expr(expr) => {
                let inst = emit(expr.op, &operands, "constexpr");
                body[inst].flags = expr.flags;
                upgrade_cast(body, inst);
                inst.into()
            }
            Constant::Aggregate { .. } => (0..).zip(operands).fold(constants.poison(ty), |whole, (index, member)| {
                let op = if ty.is_vector() { Op::InsertElement } else { Op::InsertValue };
                emit(op, &[whole, member, number(index)], "constexpr.ins").into()
            }),
            Constant::Splat { .. } => {
                let first = emit(Op::InsertElement, &[constants.poison(ty), operands[0], number(0)], "constexpr.ins");
                let mask = constants.zero(ty.with_scalar(Type::I32));
                emit(Op::ShuffleVector, &[first.into(), constants.poison(ty), mask], "constexpr").into()
            }
            _ => value,
        };
        self.expanded.insert(value, result);
        result
    }

    /// Debug information must not add instructions, so there such a value is unknown.
    pub fn clean_debug_values(&mut self, body: &mut Body) {
        if !body.has_debug_records() {
            return;
        }
        for inst in body.all_insts().filter(|&inst| !body.debug_records(inst).is_empty()).collect::<Vec<_>>() {
            let operands = body.debug_records_mut(inst).iter_mut().flat_map(|record| record.operands.iter_mut());
            for value in operands.flat_map(|operand| operand.values_mut()) {
                if self.is_removed(*value) {
                    *value = self.module.constants.poison(self.module.constants.type_of(*value));
                }
            }
        }
    }
}

//! Many runtime calls return their argument. Using the result spares the code generator a saved register, while using
//! the argument shows other passes that it is the same pointer. This goes both ways, in linear time.

use irkit_ir::analysis::Dominators;
use irkit_ir::entity::Table;
use irkit_ir::{Block, Body, CastOp, Inst, Op, TailKind, Type, Value};

use super::code::Code;
use super::contract::MAX_BLOCK_SIZE;
use super::runtime::Kind;
use crate::{Context, FunctionPass};

/// The most names of one pointer that a call's result replaces.
const MAX_NAMES: usize = 64;

fn returns_argument(code: &Code, inst: Inst) -> bool {
    code.kind(inst).forwards() && code.kind(inst) != Kind::Cast && code.body[inst].ty == Type::PTR
}

/// `objc-arc-expand`: makes the uses of each result use the argument.
#[derive(Clone)]
pub struct Expand;

impl FunctionPass for Expand {
    fn run(&mut self, context: &mut Context, body: &mut Body) -> bool {
        let Some(code) = Code::new(context, body) else { return false };
        let mut arguments: Table<Inst, Option<Value>> = Table::filled(code.body.inst_bound(), None);
        for call in code.cfg.reverse_postorder().iter().flat_map(|&block| code.body.insts(block)) {
            if returns_argument(&code, call) && !code.is_unused(call) && code.tail_of(call) != TailKind::MustTail {
                let argument = code.argument(call);
                arguments[call] = argument.as_inst().and_then(|inner| arguments[inner]).or(Some(argument));
            }
        }
        body.for_each_value_mut(|value| *value = value.as_inst().and_then(|inst| arguments[inst]).unwrap_or(*value));
        arguments.values().iter().any(Option::is_some)
    }
}

/// The names of a pointer that has passed through calls form a family, in which each stands for the latest result.
/// The walk over the dominator tree undoes both tables on its way back.
struct Families {
    /// The first call of the family that a value is in.
    founder: Table<Inst, Option<Inst>>,
    /// By the founder.
    latest: Table<Inst, Option<Inst>>,
    undo: Vec<(Inst, Option<Inst>, Option<Inst>)>,
    changed: bool,
}

impl Families {
    fn save(&mut self, inst: Inst) {
        self.undo.push((inst, self.founder[inst], self.latest[inst]));
    }

    fn rewrite(&mut self, body: &mut Body, user: Inst, index: usize) {
        let operand = &mut body.operands_mut(user)[index];
        if let Some(latest) = operand.as_inst().and_then(|inst| self.latest[self.founder[inst]?]) {
            self.changed |= std::mem::replace(operand, latest.into()) != latest.into();
        }
    }

    fn add_call(&mut self, code: &Code, call: Inst) {
        let Some(argument) = code.argument(call).as_inst() else { return };
        let founder = self.founder[argument].unwrap_or(call);
        for name in other_names(code, argument).into_iter().chain([call]) {
            self.save(name);
            self.founder[name] = Some(founder);
        }
        self.save(founder);
        self.latest[founder] = Some(call);
    }
}

/// An argument, what it is a cast of, and casts of it. Stack memory keeps its own name, which lifetime markers need.
fn other_names(code: &Code, argument: Inst) -> Vec<Inst> {
    let sources = std::iter::successors(Some(argument), |&inst| code.cast_source(inst.into())?.as_inst());
    let mut names: Vec<Inst> = sources.take(MAX_NAMES).collect();
    names.extend(names.last().map(|&last| code.twin_phis(last.into())).unwrap_or_default());
    let mut pending = if code.rules.reuses_results_for_casts { vec![argument] } else { Vec::new() };
    while let Some(source) = pending.pop().filter(|_| names.len() < MAX_NAMES) {
        let casts = code.users(source).into_iter().flatten();
        for cast in casts.filter(|&user| code.body[user].op == Op::Cast(CastOp::BitCast)) {
            // A cast after the call has been rewritten already.
            if code.body[cast].ty == Type::PTR {
                names.push(cast);
                pending.push(cast);
            }
        }
    }
    names.retain(|&name| !matches!(code.body[name].op, Op::Alloca(_)));
    names
}

/// Makes each use of an argument that a call dominates use the call's result.
pub fn reuse(code: &mut Code) -> bool {
    code.body.resolve_all();
    let (dominators, none) = (Dominators::new(&code.cfg), Table::filled(code.body.inst_bound(), None));
    let mut families = Families { founder: none.clone(), latest: none, undo: Vec::new(), changed: false };
    let size_limit = code.context.settings.knob(&MAX_BLOCK_SIZE);
    let mut phi_inputs: Table<Block, Vec<(Inst, usize)>> = Table::filled(code.body.block_bound(), Vec::new());
    for phi in code.body.blocks().flat_map(|block| code.body.phis(block)).filter(|&phi| code.body[phi].ty == Type::PTR)
    {
        code.body.incoming(phi).enumerate().for_each(|(pair, (_, from))| phi_inputs[from].push((phi, 2 * pair)));
    }
    // For each block from the entry down to the current one, the length of the undo list before it.
    let mut marks: Vec<(Block, usize)> = Vec::new();
    for &block in dominators.preorder() {
        while let Some((_, mark)) = marks.pop_if(|(open, _)| !dominators.dominates(*open, block)) {
            for (inst, founder, latest) in families.undo.drain(mark..).rev() {
                (families.founder[inst], families.latest[inst]) = (founder, latest);
            }
        }
        marks.push((block, families.undo.len()));
        let insts: Vec<Inst> = code.body.insts(block).collect();
        let is_small = size_limit.is_none_or(|limit| insts.len() as u64 <= limit);
        for inst in insts {
            if code.body[inst].op != Op::Phi {
                (0..code.body.operands(inst).len()).for_each(|index| families.rewrite(code.body, inst, index));
            }
            if is_small && returns_argument(code, inst) {
                families.add_call(code, inst);
            } else if families.founder[inst].is_some() {
                // A cast that comes after the call is made from its result, and keeps its own uses.
                families.save(inst);
                families.founder[inst] = None;
            }
        }
        phi_inputs[block].iter().for_each(|&(phi, index)| families.rewrite(code.body, phi, index));
    }
    families.changed
}

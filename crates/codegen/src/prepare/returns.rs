//! Gives a predecessor of a shared `ret` one of its own, where that makes a tail call or a way out without a frame.

use irkit_ir::analysis::Cfg;
use irkit_ir::entity::Table;
use irkit_ir::{Block, Body, Builder, Inst, Module, Op, TailKind, Value};

/// A way out is looked for among this many blocks from the entry.
const MAX_EARLY_BLOCKS: usize = 6;

fn calls(module: &Module, body: &Body, block: Block) -> bool {
    body.insts(block).any(|inst| body.call(inst).is_some_and(|call| module.intrinsic(call.callee).is_none()))
}

/// The blocks near the entry that are reached without any call, if the function has calls.
fn early_blocks(module: &Module, body: &Body, cfg: &Cfg) -> Vec<Block> {
    let (mut early, mut work) = (Vec::new(), vec![body.entry()]);
    while let Some(block) = work.pop().filter(|_| early.len() < MAX_EARLY_BLOCKS) {
        if !early.contains(&block)
            && cfg.predecessors(block).iter().all(|source| early.contains(source))
            && !calls(module, body, block)
        {
            early.push(block);
            work.extend(cfg.successors(block).iter().take(2));
        }
    }
    if early.len() == cfg.reverse_postorder().len() || !body.blocks().any(|block| calls(module, body, block)) {
        Vec::new()
    } else {
        early
    }
}

/// Returns whether any edge changed.
pub(super) fn duplicate(
    module: &Module,
    body: &mut Body,
    cfg: &Cfg,
    uses: &mut Table<Inst, u32>,
    saves_space: bool,
) -> bool {
    let mut has_changed = false;
    let is_bare = |&block: &Block| {
        cfg.predecessors(block).len() > 1 && body.first_non_phi(block).is_some_and(|first| body[first].op == Op::Ret)
    };
    let shared: Vec<Block> = cfg.reverse_postorder().iter().copied().filter(is_bare).collect();
    let early = if shared.is_empty() || saves_space { Vec::new() } else { early_blocks(module, body, cfg) };
    for exit in shared.into_iter().filter(|exit| !early.contains(exit)) {
        let ret = body.last(exit).expect("the block returns");
        let (result, location) = (body.operands(ret).first().copied(), body[ret].location);
        let phi = result.and_then(Value::as_inst).filter(|&inst| body.block_of(inst) == Some(exit));
        let incoming: rustc_hash::FxHashMap<Block, Value> =
            phi.iter().flat_map(|&phi| body.incoming(phi)).map(|(value, source)| (source, value)).collect();
        let mut gone = rustc_hash::FxHashSet::default();
        for &source in cfg.predecessors(exit) {
            let (value, branch) =
                (incoming.get(&source).copied().or(result), body.last(source).expect("the block branches"));
            let is_tail_call = |call: Inst| {
                let is_marked = matches!(body[call].op, Op::Call(site) if site.tail == TailKind::Tail)
                    && module.intrinsic(body.operand(call, 0)).is_none();
                is_marked && value.is_none_or(|value| value == call.into() && uses[call] == 1)
            };
            let is_early = early.contains(&source);
            match body[branch].op {
                Op::Br if is_early || body.previous(branch).is_some_and(is_tail_call) => {
                    body.redefine(branch, Op::Ret, value.as_slice())
                }
                Op::CondBr if is_early && body.operand(branch, 1) != body.operand(branch, 2) => {
                    let own = body.add_block_after(source);
                    Builder { location, ..Builder::at_end(body, own) }.ret(value);
                    body.replace_operand(branch, exit.into(), own.into());
                }
                _ => continue,
            }
            gone.insert(source);
        }
        for phi in body.phis(exit).collect::<Vec<_>>() {
            body.retain_incoming(phi, |_, source| !gone.contains(&source));
        }
        has_changed |= !gone.is_empty();
        if let Some(shared) = result.and_then(Value::as_inst) {
            uses[shared] += gone.len() as u32;
        }
    }
    has_changed
}

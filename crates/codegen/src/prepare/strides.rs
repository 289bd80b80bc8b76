//! Strength reduction of addresses. Where a loop indexes an array by its counter and the stride is one that no address
//! can scale by, the address becomes a variable of the loop:
//!
//! ```text
//! p = &rows[i]        =>        p = phi [&rows[first], p + step * stride]
//! ```

use irkit_ir::analysis::{Cfg, Dominators, Loop, Loops};
use irkit_ir::{BinaryOp, Block, Body, Builder, Flags, GepStep, Inst, Module, Op, Type, Value};
use smallvec::SmallVec;

use crate::isa::MachineFacts;

/// The most such variables that a loop gets, since each takes a register.
const MAX_POINTERS: usize = 4;
/// Addresses are looked for in this many blocks of a loop.
const MAX_BLOCKS: usize = 8;

struct Counter {
    phi: Inst,
    first: Value,
    step: i64,
}

pub(super) fn reduce(
    module: &Module,
    facts: &MachineFacts,
    body: &mut Body,
    cfg: &Cfg,
    (dominators, loops): (&Dominators, &Loops),
) {
    for id in loops.iter() {
        let header = loops.header(id);
        let &[first, second] = cfg.predecessors(header) else { continue };
        let (before, latch) = if loops.contains(id, first) { (second, first) } else { (first, second) };
        let ends_plainly = |block| body.last(block).is_some_and(|last| matches!(body[last].op, Op::Br | Op::CondBr));
        if loops.contains(id, before) || !ends_plainly(before) || !ends_plainly(latch) {
            continue;
        }
        let counter = |phi: Inst| match body.definition(body.incoming_from(phi, latch)?)? {
            (Op::Binary(BinaryOp::Add), &[old, step]) if old == phi.into() && body[phi].ty == facts.word => {
                Some(Counter { phi, first: body.incoming_from(phi, before)?, step: step.as_small_int()? })
            }
            _ => None,
        };
        let counters: SmallVec<[Counter; 2]> = body.phis(header).filter_map(counter).collect();
        // Only what runs in every round is worth a step in every round.
        let chain = std::iter::successors(Some(latch), |&block| dominators.parent(block).filter(|_| block != header));
        let blocks = chain.take(MAX_BLOCKS).filter(|&block| loops.innermost(block) == Some(id));
        let found = blocks
            .flat_map(|block| body.insts(block))
            .filter_map(|inst| Some((inst, stride_of(module, facts, body, (loops, id), &counters, inst)?)));
        for (inst, (counter, stride)) in found.take(MAX_POINTERS).collect::<SmallVec<[_; MAX_POINTERS]>>() {
            replace(body, inst, counter, stride, [before, header, latch]);
        }
    }
    body.resolve_all();
}

/// The counter that is a `getelementptr`'s only varying operand, and the bytes that one of it stands for.
fn stride_of<'a>(
    module: &Module,
    facts: &MachineFacts,
    body: &Body,
    (loops, id): (&Loops, Loop),
    counters: &'a [Counter],
    inst: Inst,
) -> Option<(&'a Counter, u64)> {
    let (Op::GetElementPtr(source), Type::PTR, operands) = (body[inst].op, body[inst].ty, body.operands(inst)) else {
        return None;
    };
    let varies = |value: Value| {
        body.resolve(value)
            .as_inst()
            .and_then(|inst| body.block_of(inst))
            .is_some_and(|block| loops.contains(id, block))
    };
    let mut varying = operands.iter().filter(|&&operand| varies(operand));
    let (&index, None) = (varying.next()?, varying.next()) else { return None };
    let counter = counters.iter().find(|counter| index == counter.phi.into()).filter(|_| !source.is_scalable())?;
    let stride =
        module.data_layout.gep_steps(body.constants(), source, &operands[1..]).find_map(|step| match step {
            GepStep::Scaled { index: scaled, stride } if scaled == index => Some(stride),
            _ => None,
        })?;
    (!stride.is_power_of_two() || stride > 1 << facts.max_index_shift).then_some((counter, stride))
}

fn replace(body: &mut Body, address: Inst, counter: &Counter, stride: u64, [before, header, latch]: [Block; 3]) {
    let [enters, repeats] = [before, latch].map(|block| body.last(block).expect("the block branches"));
    let first = body.duplicate(address);
    body[first].flags = Flags::empty();
    body.replace_operand(first, counter.phi.into(), counter.first);
    body.insert(irkit_ir::Position::Before(enters), first);
    let pointer = Builder::before(body, body.first(header).expect("the header has phis"))
        .phi(Type::PTR, &[(first.into(), before)]);
    let next = Builder::before(body, repeats).offset(pointer.into(), counter.step.wrapping_mul(stride as i64));
    body.add_incoming(pointer, next, latch);
    body.replace(address, pointer.into());
}

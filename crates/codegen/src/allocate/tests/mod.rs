//! Both allocators get random functions for machines with so few registers that nearly every value must move, and the
//! symbolic checker proves each result. `IRKIT_SEEDS=N` runs more of them.

mod generate;

use std::panic::{AssertUnwindSafe, catch_unwind};

use irkit_ir::{Body, Module};

use self::generate::{MACHINES, generate};
use super::{fast, optimizing, redundant};
use crate::machine::flow::Flow;
use crate::machine::*;
use crate::verify::code::rules;
use crate::verify::{check_allocation, check_form};

/// `allocate` keeps its memory from one function to the next, as in the compiler.
fn prove(splits_edges: bool, mut allocate: impl FnMut(&mut MachineFunction, &RegisterFile, &mut fastrand::Rng)) {
    let seeds = std::env::var("IRKIT_SEEDS").map_or(1000, |count| count.parse().unwrap());
    let mut added = [(Opcode::Move, 0), (Opcode::Spill, 0), (Opcode::Reload, 0)];
    for seed in 0..seeds {
        let (registers, mut random) = (&MACHINES[seed as usize % MACHINES.len()], fastrand::Rng::with_seed(seed));
        let mut function = generate(registers, splits_edges, &mut random);
        assert_eq!(check_form(&function, rules(registers)), Ok(()), "seed {seed}");
        let before = kept_instructions(&function);
        let ended = catch_unwind(AssertUnwindSafe(|| allocate(&mut function, registers, &mut random)));
        let verdict = ended.map_err(|_| "a panic".into()).and_then(|()| check_allocation(&function, rules(registers)));
        assert_eq!(verdict, Ok(()), "seed {seed}:\n{}", listing(&function));
        assert_eq!(kept_instructions(&function), before, "seed {seed}");
        for (opcode, count) in &mut added {
            *count += function.insts.iter().filter(|inst| inst.opcode == *opcode).count() as u64;
        }
    }
    assert!(added.iter().all(|entry| entry.1 > seeds), "the functions are too easy: {added:?}");
}

fn listing(function: &MachineFunction) -> String {
    let operand = |operand: &Operand| {
        let Operand { vreg, role, constraint, .. } = *operand;
        let place = match (operand.assigned(), function.spill_slots.get(vreg)) {
            (Some(register), _) => format!("r{}", register.0),
            (None, Some(Some(slot))) => format!("{slot:?}"),
            _ => "-".into(),
        };
        format!("{role:?} {vreg:?}:{} {constraint:?} in {place}", function.class(vreg).0)
    };
    let line = |inst: &MachineInst| {
        let operands: Vec<String> = function.operands(inst).iter().map(operand).collect();
        format!(
            "  {:?} {:?} [{}] clobbers {:?}\n",
            inst.opcode,
            inst.reference,
            operands.join(", "),
            function.clobbers(inst)
        )
    };
    let block =
        |&block: &_| format!("{block:?}:\n{}", function.block_insts(block).iter().map(line).collect::<String>());
    function.order.iter().map(block).collect()
}

/// What an allocator may neither drop, repeat nor reorder, which the checker would not notice.
fn kept_instructions(function: &MachineFunction) -> Vec<(Opcode, Vec<VReg>)> {
    let insts = function.order.iter().flat_map(|&block| function.block_insts(block));
    let is_kept = |inst: &&MachineInst| !inst.effects.is_empty();
    let values = |inst| function.operands(inst).iter().map(|operand| operand.vreg).collect();
    insts.filter(is_kept).map(|inst| (inst.opcode, values(inst))).collect()
}

#[test]
fn the_fast_allocator_keeps_every_value() {
    let mut scratch = fast::Scratch::default();
    for splits_edges in [false, true] {
        prove(splits_edges, |function, registers, _| fast::allocate(function, registers, &mut scratch));
    }
}

#[test]
fn the_optimizing_allocator_keeps_every_value() {
    let (module, mut flow) = (Module::default(), Flow::default());
    let (mut scratch, mut redundant) = (optimizing::Scratch::default(), redundant::Scratch::default());
    prove(true, |function, registers, random| {
        let mut body = Body::new(module.constants.clone());
        function.order.iter().for_each(|_| _ = body.add_block());
        flow.compute(function, &module, &body);
        // Frequencies decide where values are split and stored, but never whether the result is right.
        if random.bool() {
            function.order.iter().for_each(|&block| flow.frequency[block] = 4f32.powi(random.i32(-3..4)));
        }
        assert!(optimizing::allocate(function, registers, &flow, &mut scratch));
        redundant::remove(function, registers, &flow.cfg, &mut redundant);
    });
}

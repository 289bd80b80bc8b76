//! Removes copies, and makes a constant or an address once where selection made it at each use: before a loop without
//! calls, or at its first use in a stretch of code without calls and joins. Such a value gets a recipe, so it costs no
//! slot if registers run out. So does an argument on the stack.
//!
//! Selection also repeats steps of addresses and extensions. Such a step is dropped if the same one is near before it.

use irkit_ir::Block;
use irkit_ir::entity::Table;
use rustc_hash::FxHashMap;

use crate::context::Symbols;
use crate::machine::flow::Flow;
use crate::machine::*;

/// The most values that are hoisted out of one loop.
const MAX_HOISTED: usize = 12;

/// The most instructions over which a result is kept to save computing it again.
const MAX_REUSE_DISTANCE: u32 = 32;

/// What an instruction computes, apart from where it puts it.
type Key = (MachineInst, u8);

/// The value that an instruction makes from nothing.
fn constant_of(function: &MachineFunction, symbols: &Symbols, inst: &MachineInst) -> Option<(VReg, Key)> {
    let (Opcode::Target(_), [result]) = (inst.opcode, function.operands(inst)) else { return None };
    let reads_constant = || match inst.reference {
        Reference::Symbol(SymbolRef::Literal(_)) => true,
        Reference::Symbol(symbol) => inst.modifier != 0 && !symbols.reach(symbol).is_local,
        _ => false,
    };
    let is_constant = *result == Operand::write(result.vreg)
        && inst.clobbers == 0
        && (inst.effects.is_empty() || inst.effects == Effects::LOADS && reads_constant());
    is_constant.then(|| (result.vreg, key_of(function, inst, result.vreg)))
}

fn key_of(function: &MachineFunction, inst: &MachineInst, result: VReg) -> Key {
    (MachineInst { first_operand: 0, ..*inst }, function.class(result).0)
}

/// The value that an instruction loads from the stack arguments.
fn argument_of(function: &MachineFunction, inst: &MachineInst) -> Option<VReg> {
    let is_load = inst.reference == Reference::Incoming && inst.effects == Effects::LOADS;
    let [result] = *function.operands(inst) else { return None };
    (is_load && result == Operand::write(result.vreg)).then_some(result.vreg)
}

/// The block before the loop of a block, if that is where its constants should be made.
fn preheader(function: &MachineFunction, flow: &Flow, has_calls: &Table<Block, bool>, block: Block) -> Option<Block> {
    let header = flow.loops.header(flow.loops.innermost(block)?);
    let before = flow.dominators.parent(header)?;
    let pays =
        3.0 * flow.frequency[block] >= flow.frequency[header] && flow.frequency[block] > 2.0 * flow.frequency[before];
    (pays && !has_calls[header] && function.blocks[before].handler.is_none()).then_some(before)
}

/// Finds the instructions that compute from registers what an earlier one has. It must see them all, in order.
struct Repeats {
    /// For a value: the last instruction that computed something from it first, with its block and its position.
    last_step: Table<VReg, Option<(u32, Block, u32)>>,
    position: u32,
}

impl Repeats {
    /// The result of an instruction and the equal earlier one.
    #[inline]
    fn find(
        &mut self,
        function: &MachineFunction,
        flow: &Flow,
        renamed: &Table<VReg, VReg>,
        block: Block,
        index: u32,
    ) -> Option<(VReg, VReg)> {
        let inst = &function.insts[index as usize];
        // No result is kept across a call.
        let is_barrier = inst.effects.contains(Effects::CALL) || inst.opcode == Opcode::Assembly;
        self.position = self.position.wrapping_add(if is_barrier { MAX_REUSE_DISTANCE } else { 1 });
        let (Opcode::Target(_), true, [result, inputs @ ..]) =
            (inst.opcode, (inst.effects - Effects::CLOBBERS_FLAGS).is_empty(), function.operands(inst))
        else {
            return None;
        };
        let is_plain = result.role == Role::Write && !matches!(result.constraint, Constraint::Fixed(_));
        if !is_plain || inst.clobbers != 0 || inputs.iter().any(|input| *input != Operand::read(input.vreg)) {
            return None;
        }
        let source = |input: &Operand| renamed[renamed[input.vreg]];
        let last = &mut self.last_step[source(inputs.first()?)];
        if let Some((earlier, earlier_block, position)) = last
            && let (earlier, true) =
                (&function.insts[*earlier as usize], self.position.wrapping_sub(*position) < MAX_REUSE_DISTANCE)
            && *inst == (MachineInst { first_operand: inst.first_operand, ..*earlier })
            && let [known, known_inputs @ ..] = function.operands(earlier)
            && inputs.iter().map(source).eq(known_inputs.iter().map(source))
            && function.class(known.vreg) == function.class(result.vreg)
            && flow.dominators.dominates(*earlier_block, block)
        {
            *position = self.position;
            return Some((result.vreg, known.vreg));
        }
        *last = Some((index, block, self.position));
        None
    }
}

/// Where a block's branches start, with the instruction that sets their flags if that is right before them.
fn start_of_branches(insts: &[MachineInst]) -> usize {
    let first = insts.len() - insts.iter().rev().take_while(|inst| inst.effects.contains(Effects::BRANCH)).count();
    let is_compare =
        |inst: &MachineInst| inst.effects & (Effects::SETS_FLAGS | Effects::READS_FLAGS) == Effects::SETS_FLAGS;
    first - usize::from(insts[..first].last().is_some_and(is_compare))
}

pub(crate) fn hoist(function: &mut MachineFunction, symbols: &Symbols, flow: &Flow) {
    let mut renamed: Table<VReg, VReg> = function.classes.keys().collect();
    // A value that must be moved to where it is used is better made there.
    let mut is_moved = Table::filled(function.classes.len(), false);
    // A recipe cannot fill a phi's slot.
    let mut is_passed = is_moved.clone();
    let mut are_arguments_constant = true;
    let mut has_calls = Table::filled(function.blocks.len(), false);
    for &block in &function.order {
        for inst in function.block_insts(block) {
            let operands = function.operands(inst);
            if let (Opcode::Copy, [to, from]) = (inst.opcode, operands) {
                renamed[to.vreg] = renamed[from.vreg];
            }
            for operand in operands {
                match operand.constraint {
                    Constraint::Tied(source) => is_moved[renamed[operands[source as usize].vreg]] = true,
                    Constraint::Fixed(_) => is_moved[renamed[operand.vreg]] = true,
                    _ => is_passed[renamed[operand.vreg]] |= inst.opcode == Opcode::Jump,
                }
            }
            are_arguments_constant &= inst.reference != Reference::Incoming || inst.effects == Effects::LOADS;
            if let Some(inner) = flow.loops.innermost(block).filter(|_| inst.effects.contains(Effects::CALL)) {
                let header = flow.loops.header(inner);
                has_calls[header] |= 8.0 * flow.frequency[block] > flow.frequency[header];
            }
        }
    }

    let mut hoisted: FxHashMap<Block, Vec<(Key, VReg, MachineInst)>> = FxHashMap::default();
    let (mut recipes, mut is_dropped) = (FxHashMap::default(), vec![false; function.insts.len()]);
    let mut made_in = FxHashMap::<(u32, Key), (VReg, Block)>::default();
    let (mut stretches, mut last_stretches) = (1.., Table::filled(function.blocks.len(), None));
    let mut repeats = Repeats { last_step: Table::filled(function.classes.len(), None), position: 0 };
    for &block in &function.order {
        let before = preheader(function, flow, &has_calls, block);
        let inherited = if let [only] = *flow.cfg.predecessors(block) { last_stretches[only] } else { None };
        let mut stretch = inherited.or_else(|| stretches.next());
        let mut first_made = |stretch: Option<u32>, key: Key, vreg: VReg| {
            let known = made_in.entry((stretch.unwrap_or(0), key)).or_insert((vreg, block));
            if !flow.dominators.dominates(known.1, block) {
                *known = (vreg, block);
            }
            known.0
        };
        for index in function.blocks[block].insts.clone() {
            let inst = &function.insts[index as usize];
            is_dropped[index as usize] = inst.opcode == Opcode::Copy;
            if inst.effects.contains(Effects::CALL) {
                stretch = stretches.next();
            } else if let Some(vreg) =
                argument_of(function, inst).filter(|&vreg| are_arguments_constant && !is_passed[vreg])
            {
                recipes.insert(vreg, MachineInst { source: Default::default(), ..*inst });
            }
            let repeat = repeats.find(function, flow, &renamed, block, index);
            if let Some((result, known)) = repeat.filter(|&(result, known)| !is_moved[result] && !is_moved[known]) {
                (renamed[result], is_dropped[index as usize]) = (known, true);
            }
            let constant = constant_of(function, symbols, inst);
            let Some((vreg, key)) = constant.filter(|found| !is_moved[found.0] && !is_passed[found.0]) else {
                continue;
            };
            // It may be made far from here, where its line would only mislead.
            let inst = &MachineInst { source: Default::default(), ..*inst };
            let shared = before.map(|before| hoisted.entry(before).or_default()).and_then(|made| {
                if made.len() < MAX_HOISTED && made.iter().all(|known| known.0 != key) {
                    made.push((key, vreg, *inst));
                }
                made.iter().find(|known| known.0 == key).map(|known| known.1)
            });
            let first = shared.unwrap_or_else(|| first_made(stretch, key, vreg));
            is_dropped[index as usize] = shared.is_some() || first != vreg;
            renamed[vreg] = first;
            recipes.insert(first, *inst);
        }
        last_stretches[block] = stretch;
    }

    function.recipes = recipes;
    function
        .operands
        .iter_mut()
        .filter(|operand| operand.is_read())
        .for_each(|operand| operand.vreg = renamed[renamed[operand.vreg]]);
    let old = std::mem::take(&mut function.insts);
    function.insts.reserve(old.len());
    for &block in &function.order {
        let (start, range) = (function.insts.len(), function.blocks[block].insts.clone());
        function.insts.extend(range.filter(|&index| !is_dropped[index as usize]).map(|index| old[index as usize]));
        if let Some(made) = hoisted.remove(&block) {
            let at = start + start_of_branches(&function.insts[start..]);
            function.insts.splice(at..at, made.into_iter().map(|known| known.2));
        }
        function.blocks[block].insts = start as u32..function.insts.len() as u32;
    }
}

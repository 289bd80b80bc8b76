//! Removes copies, and makes a constant or an address once where selection made it at each use: before a loop without
//! calls, or at its first use in a block. Such a value gets a recipe, so it costs no slot if registers run out.

use irkit_ir::Block;
use irkit_ir::entity::Table;
use rustc_hash::FxHashMap;

use crate::Symbols;
use crate::flow::Flow;
use crate::machine::*;

/// The most values that are hoisted out of one loop.
const MAX_HOISTED: usize = 12;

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
    is_constant.then(|| (result.vreg, (MachineInst { first_operand: 0, ..*inst }, function.class(result.vreg).0)))
}

/// The block before the loop of a block, if that is where its constants should be made.
fn preheader(function: &MachineFunction, flow: &Flow, has_calls: &Table<Block, bool>, block: Block) -> Option<Block> {
    let header = flow.loops.header(flow.loops.innermost(block)?);
    let before = flow.dominators.parent(header)?;
    let pays =
        3.0 * flow.frequency[block] >= flow.frequency[header] && flow.frequency[block] > 2.0 * flow.frequency[before];
    (pays && !has_calls[header] && function.blocks[before].handler.is_none()).then_some(before)
}

pub(crate) fn hoist(function: &mut MachineFunction, symbols: &Symbols, flow: &Flow) {
    let mut renamed: Table<VReg, VReg> = function.classes.keys().collect();
    // A value that must be moved to where it is used is better made there.
    let mut is_moved = Table::filled(function.classes.len(), false);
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
                    _ => is_moved[renamed[operand.vreg]] |= inst.opcode == Opcode::Jump,
                }
            }
            if let Some(inner) = flow.loops.innermost(block).filter(|_| inst.effects.contains(Effects::CALL)) {
                let header = flow.loops.header(inner);
                has_calls[header] |= 8.0 * flow.frequency[block] > flow.frequency[header];
            }
        }
    }

    let mut hoisted: FxHashMap<Block, Vec<(Key, VReg, MachineInst)>> = FxHashMap::default();
    let (mut local, mut recipes, mut is_dropped) =
        (FxHashMap::<Key, VReg>::default(), FxHashMap::default(), vec![false; function.insts.len()]);
    for &block in &function.order {
        let before = preheader(function, flow, &has_calls, block);
        local.clear();
        for index in function.blocks[block].insts.clone() {
            let inst = &function.insts[index as usize];
            is_dropped[index as usize] = inst.opcode == Opcode::Copy;
            if inst.effects.contains(Effects::CALL) {
                local.clear();
            }
            let Some((vreg, key)) = constant_of(function, symbols, inst).filter(|found| !is_moved[found.0]) else {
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
            let first = shared.unwrap_or_else(|| *local.entry(key).or_insert(vreg));
            is_dropped[index as usize] = shared.is_some() || first != vreg;
            renamed[vreg] = first;
            recipes.insert(first, *inst);
        }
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
        let (start, mut made) = (function.insts.len() as u32, hoisted.remove(&block).unwrap_or_default());
        for index in function.blocks[block].insts.clone().filter(|&index| !is_dropped[index as usize]) {
            if old[index as usize].effects.contains(Effects::BRANCH) {
                function.insts.extend(made.drain(..).map(|known| known.2));
            }
            function.insts.push(old[index as usize]);
        }
        function.blocks[block].insts = start..function.insts.len() as u32;
    }
}

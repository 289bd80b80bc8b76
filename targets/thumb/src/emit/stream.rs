//! A function as a list of lines whose places are not settled yet. As instructions are added, they get their narrow
//! forms and their IT blocks, and neighbouring loads or stores are paired.

use std::ops::Range;

use irkit_codegen::machine::{PReg, Source, SymbolRef};
use irkit_ir::Block;

use super::constant_islands::{Constant, Islands};
use super::forms::{Branch, TABLES};
use crate::instruction::Instruction;
use crate::rows::Code;
use crate::table::Condition;

#[derive(Clone)]
pub enum Line {
    Plain(Instruction),
    Label(Block),
    /// An instruction whose immediate the linker makes from a symbol plus that immediate.
    Linked(Instruction, SymbolRef),
    Branch(Branch),
    /// A jump through a table, with a label for the table and a range of [`Stream::table_targets`].
    Table {
        index: PReg,
        label: Block,
        targets: Range<u32>,
    },
    /// A load from the constant with this label.
    LoadConstant(Instruction, Block),
    /// A range of [`Islands::constants`], at a multiple of four.
    Island {
        constants: Range<u32>,
        size: u32,
    },
    /// The function's statement of inline assembly with this number.
    Assembly {
        number: usize,
        align_log2: u8,
    },
}

#[derive(Default)]
pub struct Stream {
    pub lines: Vec<Line>,
    /// The lines at which a debug location starts. They are no lines themselves, which would part IT blocks and pairs.
    pub sources: Vec<(usize, Source)>,
    pub table_targets: Vec<Block>,
    pub islands: Islands,
    /// For each label: whether it is bound.
    pub labels: Vec<bool>,
    /// Nothing reads the flags before they are set again.
    pub are_flags_dead: bool,
    /// There is assembly whose size is not known, so offsets are only upper bounds.
    pub is_estimated: bool,
    /// The size so far if everything takes its longest form.
    pub most_bytes: u32,
    /// The line of the IT instruction whose block the last line is in.
    open_block: Option<usize>,
    /// The last line, if it loads or stores an aligned word.
    last_access: Option<Instruction>,
}

impl Stream {
    pub fn start(&mut self, block_count: usize) {
        self.lines.clear();
        self.sources.clear();
        self.table_targets.clear();
        self.islands.clear();
        self.labels.clear();
        self.labels.resize(block_count, false);
        (self.most_bytes, self.open_block, self.last_access) = (0, None, None);
    }

    pub fn new_label(&mut self) -> Block {
        self.labels.push(false);
        Block::new(self.labels.len() - 1)
    }

    /// Adds a line right here, with no island before it.
    #[inline]
    pub fn push(&mut self, line: Line, most_bytes: u32) {
        self.lines.push(line);
        self.most_bytes = self.most_bytes.saturating_add(most_bytes);
        (self.open_block, self.last_access) = (None, None);
    }

    #[inline]
    fn add(&mut self, line: Line, most_bytes: u32) {
        self.make_room(most_bytes);
        self.push(line, most_bytes);
    }

    pub fn bind(&mut self, label: Block) {
        self.labels[label.index()] = true;
        self.push(Line::Label(label), 0);
    }

    #[inline]
    pub fn put(&mut self, inst: Instruction) {
        let inst = inst.narrowed(self.are_flags_dead);
        let (line, size) = (Line::Plain(inst), inst.code.row().size());
        if inst.condition == Condition::ALWAYS {
            return self.add(line, size);
        }
        let start = self.extend_block(inst.condition).unwrap_or_else(|| {
            self.add(Line::Plain(Instruction::new(Code::IfThen, &[], i32::from(inst.condition.0) << 4 | 8)), 2);
            self.lines.len() - 1
        });
        self.push(line, size);
        self.open_block = Some(start);
    }

    /// Makes the open IT block one longer. Its mask has a bit for each further condition and then a one.
    fn extend_block(&mut self, condition: Condition) -> Option<usize> {
        let start = self.open_block?;
        let Line::Plain(Instruction { immediate, .. }) = &mut self.lines[start] else { return None };
        let end = 1 << immediate.trailing_zeros();
        if end == 1 || *immediate >> 5 != i32::from(condition.0 >> 1) {
            return None;
        }
        *immediate = *immediate & !end | (i32::from(condition.0 & 1) * end) | end >> 1;
        Some(start)
    }

    /// A load or store of an aligned word, which may become half of `ldrd` or `strd`.
    #[inline]
    pub fn put_pairable(&mut self, access: Instruction) {
        let Some(pair) = self.last_access.and_then(|last| paired(last, access)) else {
            self.put(access);
            self.last_access = Some(access);
            return;
        };
        self.lines.pop();
        self.push(Line::Plain(pair), 2);
    }

    pub fn put_linked(&mut self, inst: Instruction, symbol: SymbolRef) {
        self.add(Line::Linked(inst, symbol), 4);
    }

    /// Adds to a register the `pc` that is read at a label.
    pub fn add_pc(&mut self, register: PReg, label: Block) {
        self.make_room(2);
        self.bind(label);
        self.push(Line::Plain(Instruction::new(Code::AddPc, &[register], 0)), 2);
    }

    pub fn load_constant(&mut self, inst: Instruction, constant: Constant) {
        let label = self.label_of(constant, inst.code);
        self.push(Line::LoadConstant(inst, label), 4);
    }

    /// With `tested`, the condition is equal or not equal, and the flags are dead afterwards.
    pub fn branch(&mut self, condition: Condition, tested: Option<PReg>, target: Block) {
        let branch = Branch { target, condition, tested, is_wide: false };
        self.add(Line::Branch(branch), branch.most_bytes());
    }

    /// Entries lead only forwards, so a branch after the table stands in for each block before it.
    pub fn jump_through_table(&mut self, index: PReg, targets: &[Block]) {
        let mut earlier: Vec<Block> = targets.iter().copied().filter(|target| self.labels[target.index()]).collect();
        earlier.sort_unstable();
        earlier.dedup();
        let stand_ins: Vec<Block> = earlier.iter().map(|_| self.new_label()).collect();
        let start = self.table_targets.len() as u32;
        self.table_targets
            .extend(targets.iter().map(|target| earlier.binary_search(target).map_or(*target, |at| stand_ins[at])));
        let (label, range) = (self.new_label(), start..self.table_targets.len() as u32);
        let most_bytes = TABLES[TABLES.len() - 1].size(targets.len());
        self.add(Line::Table { index, label, targets: range }, most_bytes);
        for (stand_in, target) in stand_ins.into_iter().zip(earlier) {
            self.bind(stand_in);
            self.branch(Condition::ALWAYS, None, target);
        }
    }
}

fn paired(first: Instruction, second: Instruction) -> Option<Instruction> {
    let (base, is_load) = (first.registers[1], first.code == Code::Load);
    let (low, high) = if first.immediate < second.immediate { (first, second) } else { (second, first) };
    // A Cortex-M3 corrupts a load that is interrupted if its first result is its base.
    let is_hazard = first.registers[0] == base || low.registers[0] == base || low.registers[0] == high.registers[0];
    if first.code != second.code
        || second.registers[1] != base
        || high.immediate - low.immediate != 4
        || is_load && is_hazard
    {
        return None;
    }
    let code = if is_load { Code::LoadPair } else { Code::StorePair };
    Some(Instruction::new(code, &[low.registers[0], high.registers[0], base], low.immediate))
        .filter(|pair| pair.bits().is_some())
}

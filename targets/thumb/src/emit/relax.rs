//! Picks the shortest form of each branch, jump table and load of a constant. All start short and only ever grow.
//!
//! Assembly text needs this as much as machine code does: no assembler widens a `cbz` or a table, or turns a
//! conditional branch of more than a megabyte into two.

use irkit_codegen::{Result, unsupported};
use irkit_ir::Block;

use super::stream::{Branch, BranchForm, Line, Stream, TableForm};
use crate::instruction::Instruction;
use crate::rows::Code;
use crate::table::Condition;

/// After so many rounds, what is nearly out of reach grows too, so that a long chain of causes ends.
const PATIENT_ROUNDS: u32 = 8;
/// An instruction reads the `pc` as its own address plus this.
pub const PC_AHEAD: u32 = 4;

impl Branch {
    #[inline]
    pub fn size(self) -> u32 {
        let compare = if self.tested.is_some() { 2 } else { 0 };
        match self.form {
            BranchForm::Skip => 2,
            BranchForm::Narrow => compare + 2,
            BranchForm::Far if self.condition != Condition::ALWAYS => compare + 6,
            _ => compare + 4,
        }
    }

    /// The last instruction, for a target at this distance from the start of the first.
    #[inline]
    pub fn jump(self, distance: i32) -> Instruction {
        let (code, condition) = match (self.form, self.condition) {
            (BranchForm::Skip, Condition::EQUAL) => (Code::SkipIfZero, Condition::ALWAYS),
            (BranchForm::Skip, _) => (Code::SkipUnlessZero, Condition::ALWAYS),
            (BranchForm::Narrow, Condition::ALWAYS) => (Code::Branch16, Condition::ALWAYS),
            (BranchForm::Narrow, condition) => (Code::BranchIf16, condition),
            (BranchForm::Far, _) | (_, Condition::ALWAYS) => (Code::Branch, Condition::ALWAYS),
            (BranchForm::Wide, condition) => (Code::BranchIf, condition),
        };
        let before = self.size() - code.row().size();
        Instruction::new(code, self.tested.as_slice(), distance - (before + PC_AHEAD) as i32).when(condition)
    }
}

impl TableForm {
    /// With the instructions that use the table.
    pub fn size(self, entries: u32) -> u32 {
        match self {
            TableForm::Bytes => 4 + entries.next_multiple_of(2),
            TableForm::Halves => 4 + 2 * entries,
            TableForm::Branches => 8 + 4 * entries,
        }
    }
}

impl Line {
    #[inline]
    pub fn size(&self, offset: u32) -> u32 {
        match self {
            Line::Plain(inst) | Line::Linked(inst, _) | Line::LoadConstant(inst, _) => inst.code.row().size(),
            Line::Label(_) => 0,
            Line::Branch(branch) => branch.size(),
            Line::Table { targets, form, .. } => form.size(targets.len() as u32),
            Line::Island { size, .. } => offset % 4 + size,
            Line::Assembly { align_log2, size, .. } => offset.next_multiple_of(1 << align_log2) - offset + size,
        }
    }
}

/// The immediate of a load at `offset` from a constant.
pub fn constant_distance(offset: u32, constant: u32) -> i32 {
    (constant - ((offset + PC_AHEAD) & !3)) as i32
}

impl Stream {
    /// Gives the labels their offsets, and lists the lines that may grow with theirs.
    fn measure(&mut self, unsettled: &mut Vec<(usize, u32)>) {
        unsettled.clear();
        let mut offset = 0;
        for (index, line) in self.lines.iter().enumerate() {
            match line {
                Line::Plain(_) | Line::Linked(..) | Line::Assembly { .. } => {}
                Line::Label(label) => self.labels[label.index()] = Some(offset),
                Line::Island { constants, size } => {
                    let constants = &self.islands.constants[constants.start as usize..constants.end as usize];
                    let slack = size - constants.iter().map(|constant| constant.1.size()).sum::<u32>();
                    let mut at = offset.next_multiple_of(4) + slack;
                    for (label, constant) in constants {
                        self.labels[label.index()] = Some(at);
                        at += constant.size();
                    }
                }
                _ => unsettled.push((index, offset)),
            }
            offset += line.size(offset);
        }
    }

    pub fn relax(&mut self, unsettled: &mut Vec<(usize, u32)>) -> Result<()> {
        if self.most_bytes > i32::MAX as u32 / 2 {
            unsupported!("a function of more than a gigabyte");
        }
        for round in 0.. {
            self.measure(unsettled);
            let (mut has_grown, stretch) = (false, if round == PATIENT_ROUNDS { 2 } else { 1 });
            let place = |label: Block| self.labels[label.index()].expect("every label is bound");
            for &(index, offset) in unsettled.iter() {
                match &mut self.lines[index] {
                    Line::Branch(branch) => {
                        let distance = place(branch.target) as i32 - offset as i32;
                        if branch.jump(distance).bits().is_some()
                            && (stretch == 1
                                || branch.form == BranchForm::Far
                                || branch.jump(stretch * distance).bits().is_some())
                        {
                            continue;
                        }
                        has_grown = true;
                        let longer = [BranchForm::Narrow, BranchForm::Wide, BranchForm::Far]
                            .map(|form| Branch { form, ..*branch });
                        let fits =
                            |longer: &Branch| longer.form > branch.form && longer.jump(distance).bits().is_some();
                        let Some(longer) = longer.into_iter().find(fits) else {
                            unsupported!("a branch over {distance} bytes");
                        };
                        *branch = longer;
                    }
                    Line::Table { targets, form, .. } => {
                        let targets = &self.table_targets[targets.start as usize..targets.end as usize];
                        let needed =
                            match targets.iter().map(|&target| place(target) - offset - PC_AHEAD).max().unwrap_or(0) {
                                ..=0x1fe => TableForm::Bytes,
                                0x1ff..=0x1_fffe => TableForm::Halves,
                                0x1_ffff..=0xff_fffe => TableForm::Branches,
                                distance => unsupported!("a branch over {distance} bytes"),
                            };
                        has_grown |= needed > *form;
                        *form = needed.max(*form);
                    }
                    Line::LoadConstant(load, label) => {
                        load.immediate = constant_distance(offset, place(*label));
                        if load.code == Code::LoadConstant16 && load.bits().is_none() {
                            (load.code, has_grown) = (Code::LoadConstant, true);
                        }
                    }
                    _ => {}
                }
            }
            if !has_grown {
                break;
            }
        }
        Ok(())
    }
}

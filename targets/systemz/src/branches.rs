//! Branches to blocks. The short forms reach 64 KiB either way, and the long ones anything.

use irkit_codegen::encode::assembler::BranchForm;
use irkit_codegen::machine::{PReg, SymbolRef};
use irkit_ir::Block;

use crate::emit::Emitter;
use crate::instruction::{Instruction, Modifier};
use crate::rows::{CODES, Code};
use crate::table::{Condition, field};

const NEAR_REACH: i64 = 1 << 16;

/// A branch in the 32 bits that the assembler keeps for it.
fn pack(branch: &Instruction) -> u32 {
    let [first, second, ..] = branch.registers.map(|register| u32::from(register.0));
    (branch.code as u32) << 20
        | u32::from(branch.immediate as u8) << 12
        | first << 8
        | second << 4
        | u32::from(branch.condition.0)
}

fn unpack(packed: u32) -> Instruction {
    let (code, nibble) = (CODES[packed as usize >> 20], |shift: u32| (packed >> shift & 15) as u8);
    let immediate = field((packed >> 12).into(), 8, matches!(code, Code::CIJ | Code::CGIJ));
    let branch = Instruction::new(code, &[PReg(nibble(8)), PReg(nibble(4))]);
    Instruction { immediate, condition: Condition(nibble(0)), ..branch }
}

/// The compare, if there is one, and the long branch.
fn lengthen(branch: Instruction) -> (Option<Instruction>, Instruction) {
    (branch.code.compare_alone().map(|code| Instruction { code, ..branch }), Instruction { code: Code::JG, ..branch })
}

fn encode_near(out: &mut Vec<u8>, packed: u32, distance: i64) {
    Instruction { distance, ..unpack(packed) }.encode(out);
}

fn encode_far(out: &mut Vec<u8>, packed: u32, distance: i64) {
    let (start, (compare, jump)) = (out.len(), lengthen(unpack(packed)));
    compare.inspect(|compare| compare.encode(out));
    Instruction { distance: distance - (out.len() - start) as i64, ..jump }.encode(out);
}

const fn forms(near_size: u8, far_size: u8) -> [BranchForm; 2] {
    [
        BranchForm { size: near_size, reach: -NEAR_REACH..=NEAR_REACH - 2, encode: encode_near },
        BranchForm { size: far_size, reach: i32::MIN as i64..=i32::MAX as i64, encode: encode_far },
    ]
}

/// By the halfwords of the compare that the long form needs.
static FORMS: [[BranchForm; 2]; 4] = [forms(4, 6), forms(6, 8), forms(6, 10), forms(6, 12)];

impl Emitter<'_, '_> {
    pub fn jump(&mut self, condition: Condition, target: Block) {
        self.branch(Instruction { condition, ..Instruction::new(Code::J, &[]) }, target);
    }

    /// `branch` is in its short form.
    pub fn branch(&mut self, mut branch: Instruction, target: Block) {
        let forms = &FORMS[branch.code.compare_alone().map_or(0, |compare| usize::from(compare.row().size() / 2))];
        if !self.assembler.is_text() {
            return self.assembler.branch(forms, pack(&branch), target);
        }
        // Assemblers for this machine never lengthen a branch. Distances are measured as if all were long.
        let start = self.position;
        if !self.is_measuring {
            branch.symbol = Some((SymbolRef::Block(target), Modifier::Direct));
            if (self.positions[target] - start).abs() < NEAR_REACH {
                self.put(branch);
            } else {
                let (compare, jump) = lengthen(branch);
                compare.inspect(|&compare| self.put(compare));
                self.put(jump);
            }
        }
        self.position = start + i64::from(forms[1].size);
    }
}

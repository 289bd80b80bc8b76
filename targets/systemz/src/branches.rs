//! Branches to blocks. The short forms reach 64 KiB either way, and the long ones anything.

use irkit_codegen::encode::assembler::BranchForm;
use irkit_codegen::machine::{PReg, SymbolRef};
use irkit_ir::Block;

use crate::emit::Emitter;
use crate::instruction::{Instruction, Modifier};
use crate::print::Text;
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

/// The text of a branch, whose target has this name.
struct Labelled<'a>(&'a mut Vec<u8>, &'a [u8]);

impl Text for Labelled<'_> {
    fn out(&mut self) -> &mut Vec<u8> {
        self.0
    }

    fn symbol(&mut self, _: SymbolRef) {
        self.0.extend_from_slice(self.1);
    }
}

fn print<const IS_FAR: bool>(out: &mut Vec<u8>, packed: u32, label: &[u8]) {
    let branch = Instruction { symbol: Some((SymbolRef::Table(0), Modifier::Direct)), ..unpack(packed) };
    let ((compare, jump), mut text) = (if IS_FAR { lengthen(branch) } else { (None, branch) }, Labelled(out, label));
    for inst in compare.into_iter().chain([jump]) {
        text.instruction(inst.code.row(), &inst);
        text.put("\n");
    }
}

const fn forms(near_size: u8, far_size: u8) -> [BranchForm; 2] {
    [
        BranchForm::new(near_size, -NEAR_REACH..=NEAR_REACH - 2, encode_near).printed(print::<false>),
        BranchForm::new(far_size, i32::MIN as i64..=i32::MAX as i64, encode_far).printed(print::<true>),
    ]
}

/// By the halfwords of the compare that the long form needs.
static FORMS: [[BranchForm; 2]; 4] = [forms(4, 6), forms(6, 8), forms(6, 10), forms(6, 12)];

impl Emitter<'_, '_> {
    /// `branch` is in its short form.
    pub fn branch(&mut self, branch: Instruction, target: Block) {
        let forms = &FORMS[branch.code.compare_alone().map_or(0, |compare| usize::from(compare.row().size() / 2))];
        self.assembler.branch(forms, pack(&branch), target);
    }
}

//! Branches to labels. A conditional one that does not reach skips a plain one.

use irkit_codegen::encode::assembler::BranchForm;
use irkit_codegen::machine::{MachineInst, Opcode};
use irkit_ir::Block;

use crate::emit::{Emitter, instruction};
use crate::fields::Instruction;
use crate::rows::CODES;
use crate::rows::Code::{self, *};

/// The row that branches when this one does not. `b.cond` needs the other condition instead.
fn opposite(code: Code) -> Option<Code> {
    Some(match code {
        BranchIf => BranchIf,
        BranchIfZero => BranchUnlessZero,
        BranchUnlessZero => BranchIfZero,
        BranchIfClear => BranchIfSet,
        BranchIfSet => BranchIfClear,
        _ => return None,
    })
}

pub fn invert(inst: &mut MachineInst) -> bool {
    let Some(code) = Code::of(inst).and_then(opposite) else { return false };
    (inst.opcode, inst.condition) = (Opcode::Target(code as u16), inst.condition ^ u8::from(code == BranchIf));
    true
}

/// A branch from the 32 bits that the assembler keeps for it.
fn unpack(packed: u32, is_inverted: bool, distance: i64) -> Instruction {
    let code = CODES[packed as usize >> 20];
    let first = i64::from(packed & 63) ^ i64::from(is_inverted && code == BranchIf);
    let code = opposite(code).filter(|_| is_inverted).unwrap_or(code);
    instruction(code, (packed >> 16 & 15) as u8, &[first, (packed >> 8 & 63).into()])
        .with(code.row().fields.len() - 1, distance)
}

fn encode_near(out: &mut Vec<u8>, packed: u32, distance: i64) {
    out.extend_from_slice(&unpack(packed, false, distance).word().to_le_bytes());
}

fn encode_far(out: &mut Vec<u8>, packed: u32, distance: i64) {
    out.extend(
        [unpack(packed, true, 8), instruction(Branch, 0, &[distance - 4])]
            .iter()
            .flat_map(|inst| inst.word().to_le_bytes()),
    );
}

fn print_near(out: &mut Vec<u8>, packed: u32, label: &[u8]) {
    unpack(packed, false, 0).print(out, label);
}

fn print_far(out: &mut Vec<u8>, packed: u32, label: &[u8]) {
    unpack(packed, true, 0).print(out, b".+8");
    instruction(Branch, 0, &[]).print(out, label);
}

const fn near(bits: u32) -> BranchForm {
    BranchForm::new(4, -(2 << bits)..=(2 << bits) - 4, encode_near).printed(print_near)
}

const FAR: BranchForm = BranchForm::new(8, 4 - (2 << 26)..=2 << 26, encode_far).printed(print_far);
static PLAIN: [BranchForm; 1] = [near(26)];
static CONDITIONAL: [BranchForm; 2] = [near(19), FAR];
static ON_BIT: [BranchForm; 2] = [near(14), FAR];

/// The forms of a branch, and what they need to know of it. Its distance is left out.
#[inline]
pub fn forms_of(code: Code, inst: &Instruction) -> (&'static [BranchForm], u32) {
    let forms: &[BranchForm] = match code {
        Branch => &PLAIN,
        BranchIfClear | BranchIfSet => &ON_BIT,
        _ => &CONDITIONAL,
    };
    (
        forms,
        (code as u32) << 20
            | u32::from(inst.size) << 16
            | (inst.values[1] as u32 & 63) << 8
            | inst.values[0] as u32 & 63,
    )
}

impl Emitter<'_, '_> {
    #[inline]
    pub fn branch(&mut self, code: Code, size: u8, values: &[i64], target: Block) {
        let (forms, packed) = forms_of(code, &instruction(code, size, values));
        self.assembler.branch(forms, packed, target);
    }
}

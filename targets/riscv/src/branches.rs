//! Branches to blocks. A conditional one reaches 256 bytes either way when it is compressed and 4 KiB otherwise, and a
//! jump 2 KiB and 1 MiB. Beyond that the inverse branch skips a jump, which at last goes through `t1`.

use irkit_codegen::encode::assembler::{Assembler, BranchForm};
use irkit_codegen::platform::features::riscv::Features;
use irkit_ir::Block;

use crate::compress::{append, compressed};
use crate::fields::Instruction;
use crate::numbers::split;
use crate::registers::{SCRATCH, ZERO};
use crate::rows::{CODES, Code};

/// A conditional branch or `jal`, with the units of its registers, in the 32 bits that the assembler keeps for it.
#[derive(Clone, Copy)]
pub struct Branch(u32);

/// In text the assembler may compress the branch that skips, so that needs a label. Inline assembly is unlikely to have
/// a reference to this one pending.
const SKIP: &str = "7305";

impl Branch {
    pub const JUMP: Branch = Branch::new(Code::JAL, ZERO.0 as i64, 0);

    /// A row with one register ignores the second.
    #[inline]
    pub const fn new(code: Code, first: i64, second: i64) -> Branch {
        Branch((code as u32) << 16 | (first as u32 & 0xff) << 8 | second as u32 & 0xff)
    }

    #[inline]
    fn code(self) -> Code {
        CODES[self.0 as usize >> 16]
    }

    fn inverse(self) -> Branch {
        Branch(self.0 ^ 1 << 16)
    }

    #[inline]
    fn over(self, distance: i64) -> Instruction {
        let row = self.code().row();
        Instruction::new(row, 0, &[(self.0 >> 8 & 0xff).into(), (self.0 & 0xff).into()])
            .with(row.fields.len() - 1, distance)
    }

    /// Unless `may_use_scratch`, it reaches only 1 MiB.
    #[inline]
    pub fn write(self, assembler: &mut Assembler, target: Block, features: Features, may_use_scratch: bool) {
        let forms: &[BranchForm] = if self.code() == Code::JAL { &JUMPS } else { &BRANCHES };
        let first = usize::from(compressed(self.over(0).word(), features).is_none());
        assembler.branch(&forms[first..forms.len() - usize::from(!may_use_scratch)], self.0, target);
    }
}

fn encode_short(out: &mut Vec<u8>, branch: u32, distance: i64) {
    append(out, Branch(branch).over(distance).word(), Features::COMPRESSED);
}

fn encode(out: &mut Vec<u8>, branch: u32, distance: i64) {
    out.extend(Branch(branch).over(distance).word().to_le_bytes());
}

fn encode_far_jump(out: &mut Vec<u8>, _: u32, distance: i64) {
    let ((high, low), scratch) = (split(distance), SCRATCH.0.into());
    out.extend(Instruction::new(Code::AUIPC.row(), 0, &[scratch, high >> 12 & 0xf_ffff]).word().to_le_bytes());
    out.extend(Instruction::new(Code::JALR.row(), 0, &[ZERO.0.into(), low, scratch]).word().to_le_bytes());
}

/// `JUMP` is the size of the jump that is skipped.
fn encode_skip<const JUMP: i64>(out: &mut Vec<u8>, branch: u32, distance: i64) {
    encode(out, Branch(branch).inverse().0, 4 + JUMP);
    (if JUMP == 4 { encode } else { encode_far_jump })(out, Branch::JUMP.0, distance - 4);
}

fn print(out: &mut Vec<u8>, branch: u32, label: &[u8]) {
    match branch == Branch::JUMP.0 {
        true => out.extend([b"\tj\t", label, b"\n"].concat()),
        false => Branch(branch).over(0).print(out, label),
    }
}

fn print_far_jump(out: &mut Vec<u8>, _: u32, label: &[u8]) {
    out.extend([b"\tjump\t", label, b", t1\n"].concat());
}

fn print_skip<const JUMP: i64>(out: &mut Vec<u8>, branch: u32, label: &[u8]) {
    print(out, Branch(branch).inverse().0, format!("{SKIP}f").as_bytes());
    (if JUMP == 4 { print } else { print_far_jump })(out, Branch::JUMP.0, label);
    out.extend(format!("{SKIP}:\n").bytes());
}

/// The distances of so many bits with a sign. What follows a skip counts from four bytes on.
const fn reach(bits: u32, start: i64) -> std::ops::RangeInclusive<i64> {
    start - (1 << (bits - 1))..=start + (1 << (bits - 1)) - 2
}

static JUMPS: [BranchForm; 3] = [
    BranchForm::new(2, reach(12, 0), encode_short).printed(print),
    BranchForm::new(4, reach(21, 0), encode).printed(print),
    BranchForm::new(8, reach(32, -2048), encode_far_jump).printed(print_far_jump),
];

static BRANCHES: [BranchForm; 4] = [
    BranchForm::new(2, reach(9, 0), encode_short).printed(print),
    BranchForm::new(4, reach(13, 0), encode).printed(print),
    BranchForm::new(8, reach(21, 4), encode_skip::<4>).printed(print_skip::<4>),
    BranchForm::new(12, reach(32, 4 - 2048), encode_skip::<8>).printed(print_skip::<8>),
];

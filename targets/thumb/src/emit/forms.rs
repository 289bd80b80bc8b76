//! The forms of branches, jump tables and loads of constants, from which the assembler picks the shortest.
//!
//! Assembly text needs them as much as machine code does: no assembler widens a `cbz` or a table, or turns a conditional
//! branch of more than a megabyte into two.

use std::ops::RangeInclusive;

use irkit_codegen::emit::assembly::put;
use irkit_codegen::encode::assembler::{BranchForm, TableForm};
use irkit_codegen::machine::PReg;
use irkit_ir::Block;

use crate::instruction::Instruction;
use crate::registers::IP;
use crate::rows::{CODES, Code};
use crate::table::Condition;

/// An instruction reads the `pc` as its own address plus this.
pub const PC_AHEAD: u32 = 4;

#[derive(Clone, Copy)]
pub struct Branch {
    pub target: Block,
    pub condition: Condition,
    /// The low register that is first compared with zero.
    pub tested: Option<PReg>,
    /// It must take four bytes.
    pub is_wide: bool,
}

/// `cbz` or `cbnz`.
const SKIP: u8 = 0;
const NARROW: u8 = 1;
const WIDE: u8 = 2;
/// The opposite condition branches over a wide branch that has none.
const FAR: u8 = 3;

const IS_TESTED: u32 = 1 << 8;

impl Branch {
    pub fn always(target: Block) -> Branch {
        Branch { target, condition: Condition::ALWAYS, tested: None, is_wide: false }
    }

    pub fn forms(self) -> &'static [BranchForm] {
        match self.tested {
            Some(_) => &TESTS,
            None if self.condition == Condition::ALWAYS => &JUMPS[usize::from(self.is_wide)..],
            None => &BRANCHES,
        }
    }

    pub fn most_bytes(self) -> u32 {
        self.forms().last().map_or(0, |longest| longest.size.into())
    }

    pub fn detail(self) -> u32 {
        u32::from(self.condition.0) | self.tested.map_or(0, |register| IS_TESTED | u32::from(register.0) << 4)
    }
}

/// What comes before the instruction that names the target, and that instruction without its distance.
fn sequence(form: u8, detail: u32) -> ([Option<Instruction>; 2], Instruction) {
    let (condition, tested) = (Condition(detail as u8 & 15), [PReg(detail as u8 >> 4)]);
    let compare =
        (detail & IS_TESTED != 0 && form != SKIP).then(|| Instruction::new(Code::CompareNumber16, &tested, 0));
    let over = (form == FAR).then(|| Instruction::new(Code::BranchIf16, &[], 2).when(condition.inverse()));
    let (code, condition) = match (form, condition) {
        (SKIP, Condition::EQUAL) => (Code::SkipIfZero, Condition::ALWAYS),
        (SKIP, _) => (Code::SkipUnlessZero, Condition::ALWAYS),
        (NARROW, Condition::ALWAYS) => (Code::Branch16, condition),
        (NARROW, _) => (Code::BranchIf16, condition),
        (FAR, _) | (_, Condition::ALWAYS) => (Code::Branch, Condition::ALWAYS),
        _ => (Code::BranchIf, condition),
    };
    ([compare, over], Instruction::new(code, &tested, 0).when(condition))
}

fn encode<const FORM: u8>(out: &mut Vec<u8>, detail: u32, distance: i64) {
    let (start, (before, jump)) = (out.len(), sequence(FORM, detail));
    before.iter().flatten().for_each(|inst| inst.encode(out));
    Instruction { immediate: distance as i32 - (out.len() - start) as i32 - PC_AHEAD as i32, ..jump }.encode(out);
}

fn print<const FORM: u8>(out: &mut Vec<u8>, detail: u32, label: &[u8]) {
    let ([compare, over], jump) = sequence(FORM, detail);
    compare.inspect(|compare| compare.print(out, b""));
    over.inspect(|over| over.print(out, b".+6"));
    jump.print(out, label);
}

const fn ahead(before: i64, least: i64, most: i64) -> RangeInclusive<i64> {
    before + PC_AHEAD as i64 + least..=before + PC_AHEAD as i64 + most
}

/// The last instruction comes after `before` bytes, and has a signed distance of so many bits.
const fn form<const FORM: u8>(before: u8, bits: u32) -> BranchForm {
    let (size, reach) = (before + if FORM == NARROW { 2 } else { 4 }, 1 << (bits - 1));
    BranchForm::new(size, ahead(before as i64, -reach, reach - 2), encode::<FORM>).printed(print::<FORM>)
}

static JUMPS: [BranchForm; 2] = [form::<NARROW>(0, 12), form::<WIDE>(0, 25)];
static BRANCHES: [BranchForm; 3] = [form::<NARROW>(0, 9), form::<WIDE>(0, 21), form::<FAR>(2, 25)];
static TESTS: [BranchForm; 4] = [
    BranchForm::new(2, ahead(0, 0, 126), encode::<SKIP>).printed(print::<SKIP>),
    form::<NARROW>(2, 9),
    form::<WIDE>(2, 21),
    form::<FAR>(4, 25),
];

/// The forms and the detail of a load from an island.
pub fn constant_load(load: Instruction) -> (&'static [BranchForm], u32) {
    const fn load_form<const CODE: usize>(size: u8, most: i64) -> BranchForm {
        fn unpack<const CODE: usize>(detail: u32, distance: i64) -> Instruction {
            let load = Instruction::new(CODES[CODE], &[PReg(detail as u8)], distance as i32 - PC_AHEAD as i32);
            Instruction { is_double: detail >> 8 != 0, ..load }
        }
        BranchForm::new(size, ahead(0, 0, most), |out, detail, distance| unpack::<CODE>(detail, distance).encode(out))
            .printed(|out, detail, label| unpack::<CODE>(detail, 0).print(out, label))
            .counting_from_word()
    }
    static WORDS: [BranchForm; 2] = [
        load_form::<{ Code::LoadConstant16 as usize }>(2, 1020),
        load_form::<{ Code::LoadConstant as usize }>(4, 4095),
    ];
    static FLOATS: [BranchForm; 1] = [load_form::<{ Code::FloatLoadConstant as usize }>(4, 1020)];
    let forms = match load.code {
        Code::FloatLoadConstant => &FLOATS[..],
        code => &WORDS[usize::from(code == Code::LoadConstant)..],
    };
    (forms, u32::from(load.registers[0].0) | u32::from(load.is_double) << 8)
}

/// In the detail of a table, beside the register with the index.
pub const MARKS_REGION: u32 = 1 << 8;

fn table_jump(entry_size: usize, detail: u32) -> Instruction {
    Instruction::new(if entry_size == 1 { Code::ByteTable } else { Code::HalfTable }, &[PReg(detail as u8)], 0)
}

/// Each entry is half a distance.
const fn numbers<const SIZE: usize>() -> TableForm {
    TableForm {
        head_size: 4,
        entry_size: SIZE as u8,
        is_data: true,
        reach: ahead(0, 0, (2 << (8 * SIZE)) - 2),
        encode: |out, detail, distances| {
            table_jump(SIZE, detail).encode(out);
            for distance in distances {
                out.extend_from_slice(&((distance - i64::from(PC_AHEAD)) / 2).to_le_bytes()[..SIZE]);
            }
            out.extend((distances.len() * SIZE % 2 == 1).then_some(0));
        },
        print: |out, detail, labels| {
            let (table, directive) = (&labels[0][..], if SIZE == 1 { &b"\t.byte\t("[..] } else { b"\t.short\t(" });
            table_jump(SIZE, detail).print(out, b"");
            out.extend([table, b":\n"].concat());
            if detail & MARKS_REGION != 0 {
                put(out, format_args!("\t.data_region\tjt{}\n", 8 * SIZE));
            }
            labels[1..].iter().for_each(|target| out.extend([directive, target, b"-", table, b")/2\n"].concat()));
            out.extend_from_slice(if (labels.len() - 1) * SIZE % 2 == 1 { b"\t.byte\t0\n" } else { b"" });
            out.extend_from_slice(if detail & MARKS_REGION != 0 { b"\t.end_data_region\n" } else { b"" });
        },
    }
}

fn jump_among_branches(detail: u32) -> [Instruction; 3] {
    [
        Instruction::new(Code::ShiftLeftBy, &[IP, PReg(detail as u8)], 2),
        Instruction::new(Code::AddToPc, &[IP], 0),
        Instruction::new(Code::Nop, &[], 0),
    ]
}

pub static TABLES: [TableForm; 3] = [
    numbers::<1>(),
    numbers::<2>(),
    TableForm {
        head_size: 8,
        entry_size: 4,
        is_data: false,
        reach: ahead(0, 0, 0xff_fffe),
        encode: |out, detail, distances| {
            let start = out.len();
            jump_among_branches(detail).iter().for_each(|inst| inst.encode(out));
            for &distance in distances {
                let from = (out.len() - start) as i32 + PC_AHEAD as i32;
                Instruction::new(Code::Branch, &[], distance as i32 - from).encode(out);
            }
        },
        print: |out, detail, labels| {
            jump_among_branches(detail).iter().for_each(|inst| inst.print(out, b""));
            labels[1..].iter().for_each(|target| Instruction::new(Code::Branch, &[], 0).print(out, target));
        },
    },
];

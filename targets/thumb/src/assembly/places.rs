//! Assembles the instructions that name a label or a symbol.

use irkit_codegen::emit::object::elf;
use irkit_codegen::encode::assembler::BranchForm;
use irkit_codegen::encode::inline_asm::{Source, Sum};
use irkit_codegen::machine::PReg;
use irkit_ir::Block;

use crate::emit::{PC_AHEAD, relocation_of};
use crate::instruction::Instruction;
use crate::registers::{PC, is_low};
use crate::rows::{CODES, Code};
use crate::system::System;
use crate::table::Condition;

const AHEAD: i64 = PC_AHEAD as i64;

/// The detail is the condition, or else the register.
const fn form<const CODE: usize>(size: u8, least: i64, most: i64) -> BranchForm {
    let encode = |out: &mut Vec<u8>, detail: u32, distance: i64| {
        Instruction::new(CODES[CODE], &[PReg(detail as u8)], (distance - AHEAD) as i32)
            .when(Condition(detail as u8))
            .encode(out)
    };
    BranchForm::new(size, least + AHEAD..=most + AHEAD, encode)
}

const fn signed<const CODE: usize>(size: u8, bits: u32) -> BranchForm {
    form::<CODE>(size, -(1 << (bits - 1)), (1 << (bits - 1)) - 2)
}

pub static JUMP: [BranchForm; 2] =
    [signed::<{ Code::Branch16 as usize }>(2, 12), signed::<{ Code::Branch as usize }>(4, 25)];
static JUMP_IF: [BranchForm; 2] =
    [signed::<{ Code::BranchIf16 as usize }>(2, 9), signed::<{ Code::BranchIf as usize }>(4, 21)];
static CALL: [BranchForm; 1] = [signed::<{ Code::Call as usize }>(4, 25)];
static SKIPS: [[BranchForm; 1]; 2] =
    [[form::<{ Code::SkipIfZero as usize }>(2, 0, 126)], [form::<{ Code::SkipUnlessZero as usize }>(2, 0, 126)]];

/// The detail is the register, plus 16 times an offset from the label.
fn encode_relative<const IS_LOAD: bool>(out: &mut Vec<u8>, detail: u32, distance: i64) {
    const UPWARDS: u32 = 1 << 23;
    let offset = (distance - AHEAD) as i32 + (out.len() % 4) as i32 + (detail >> 4) as i32;
    let code = if IS_LOAD { Code::Load } else { [Code::AddWide, Code::SubWide][usize::from(offset < 0)] };
    let bits =
        Instruction::new(code, &[PReg(detail as u8 & 15), PC], offset.abs()).bits().expect("the label is in reach");
    out.extend((if IS_LOAD && offset < 0 { bits & !UPWARDS } else { bits }).rotate_left(16).to_le_bytes());
}

const MAX_OFFSET: i64 = 64;
static RELATIVE: [[BranchForm; 1]; 2] = [
    [BranchForm::new(4, -4090..=4092 - MAX_OFFSET, encode_relative::<false>)],
    [BranchForm::new(4, -4090..=4092 - MAX_OFFSET, encode_relative::<true>)],
];

/// `b` or `bl`, with a condition only if it is part of the encoding. `width` is the size that the text asks for.
pub fn branch(inst: Instruction, width: Option<u32>, target: &str, system: System, source: &mut Source) -> Option<()> {
    let target = Sum::parse(target.trim_end_matches("(PLT)").trim_end_matches("(plt)"))?;
    let name = target.symbol.filter(|_| target.variant.is_none())?;
    let forms: &[BranchForm] = match inst.code {
        Code::Call => &CALL,
        Code::Branch => &JUMP,
        _ => &JUMP_IF,
    };
    if name == "." {
        let fits = |form: &&BranchForm| {
            form.reach.contains(&target.offset) && width.is_none_or(|size| size == form.size.into())
        };
        let form = forms.iter().find(fits).filter(|_| target.offset % 2 == 0)?;
        (form.encode)(source.assembler.out(), inst.condition.0.into(), target.offset);
        return Some(());
    }
    (target.offset == 0).then_some(())?;
    if let Some(label) = source.fixed_label(name) {
        // The size of a statement must not depend on what is around it.
        let forms = match width {
            Some(2) => forms.get(..forms.len() - 1).filter(|narrow| !narrow.is_empty())?,
            _ if width.is_some() || source.is_outside(label) => &forms[forms.len() - 1..],
            _ => forms,
        };
        source.assembler.branch(forms, inst.condition.0.into(), label);
        return Some(());
    }
    let kind = match inst.code {
        Code::BranchIf if system.is_darwin => return None,
        Code::BranchIf => elf::R_ARM_THM_JUMP19,
        code => relocation_of(code, system.is_darwin),
    };
    let symbol = source.symbol(name).filter(|_| width != Some(2))?;
    Instruction { immediate: -(PC_AHEAD as i32), ..inst }.encode(source.assembler.out());
    source.assembler.relocate(4, kind, symbol, 0);
    Some(())
}

/// `cbz` or `cbnz`.
pub fn skip(if_zero: bool, register: PReg, target: &str, source: &mut Source) -> Option<()> {
    let label = source.label(target).filter(|&label| is_low(register) && !source.is_outside(label))?;
    source.assembler.branch(&SKIPS[usize::from(!if_zero)], register.0.into(), label);
    Some(())
}

pub fn load_from(label: Block, register: PReg, source: &mut Source) {
    source.assembler.branch(&RELATIVE[1], register.0.into(), label);
}

/// `ldr` from a label, or `adr`.
pub fn relative(is_load: bool, register: PReg, target: &str, source: &mut Source) -> Option<()> {
    let target = Sum::parse(target).filter(|target| (0..MAX_OFFSET).contains(&target.offset))?;
    let (label, is_thumb_code) = (source.label(target.symbol?)?, !is_load && source.is_function(target.symbol?));
    let detail = u32::from(register.0) | (target.offset as u32 | u32::from(is_thumb_code)) << 4;
    source.assembler.branch(&RELATIVE[usize::from(is_load)], detail, label);
    Some(())
}

/// `movw` with `:lower16:` or `movt` with `:upper16:`, which `value` comes after.
pub fn half(code: Code, register: PReg, value: &str, system: System, source: &mut Source) -> Option<()> {
    let value = Sum::parse(value)?;
    let Some(name) = value.symbol else {
        let bits = value.offset >> if code == Code::MoveHigh { 16 } else { 0 };
        Instruction::new(code, &[register], bits as i32 & 0xffff).encode(source.assembler.out());
        return Some(());
    };
    let (symbol, addend) = (source.symbol(name).filter(|_| !system.is_darwin)?, i16::try_from(value.offset).ok()?);
    Instruction::new(code, &[register], (addend as u16).into()).encode(source.assembler.out());
    source.assembler.relocate(4, relocation_of(code, false), symbol, 0);
    Some(())
}

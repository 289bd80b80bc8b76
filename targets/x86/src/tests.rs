//! Compares the encoding of every row with what `llvm-mc` makes of its text.

use irkit_codegen::machine::{PReg, SymbolRef};

use crate::assembly::matching::{is_encodable, shortest};
use crate::assembly::operands::{Extras, Parsed};
use crate::encode::encode;
use crate::forms::{Encoding, Extra, Masking};
use crate::instruction::{Instruction, Memory, Modifier, Rm};
use crate::print::Text;
use crate::registers::*;
use crate::rows::{Code, all_rows};
use crate::table::{Arg, Condition, Field, Immediate, Kind, Row};
use irkit_codegen::testing::compare_with_llvm_mc;

impl Text for Vec<u8> {
    fn out(&mut self) -> &mut Vec<u8> {
        self
    }

    fn symbol(&mut self, _: SymbolRef) {
        unreachable!("the samples have no symbols");
    }
}

fn addresses() -> Vec<Memory> {
    let indexed = |base, index, shift, offset| Memory { base, index: Some(index), shift, offset, ..Memory::default() };
    let mut all = vec![indexed(Some(RBP), R12, 3, 0), indexed(Some(R9), RSI, 0, -300), indexed(None, R13, 2, 8)];
    all.extend(
        [(RSP, 0), (RBP, 0), (R12, 8), (R13, 0), (RCX, -128), (R10, 128)]
            .map(|(base, offset)| Memory::at(base, offset)),
    );
    all.push(Memory { offset: 40, modifier: Modifier::ThreadSegment, ..Memory::default() });
    all
}

/// `rax` is left out, since assemblers prefer the short forms that some instructions have for it. Each field has its own
/// numbers, as a gather needs.
fn registers(inst: &Instruction, arg: &Arg) -> Vec<PReg> {
    let numbers: &[u8] = match arg.field {
        Field::Reg => &[1, 14, 25],
        Field::Vex => &[2, 10, 18],
        _ => &[4, 11, 19, 28],
    };
    let count = if inst.encoding == Encoding::Evex { 32 } else { 16 };
    match inst.width(arg) {
        X87_BYTES => vec![PReg(1), PReg(2), PReg(7)],
        _ if arg.is_xmm() => numbers.iter().filter(|&&number| number < count).map(|&number| xmm(number)).collect(),
        _ if arg.kind == Kind::Mask => vec![mask(numbers[0])],
        _ => vec![RCX, RSI, R11],
    }
}

fn vary(inst: Instruction, arg: &Arg) -> Vec<Instruction> {
    let registers = registers(&inst, arg).into_iter();
    match arg.field {
        Field::Reg | Field::Both | Field::Opcode => registers.map(|register| inst.reg(register)).collect(),
        Field::RmLanes => {
            registers.map(|index| inst.rm(Memory { index: Some(index), shift: 2, ..Memory::at(R9, 64) })).collect()
        }
        Field::Rm | Field::RmMemory | Field::RmRegister => {
            let in_memory = addresses().into_iter().map(Rm::Memory).filter(|_| arg.may_be_memory());
            // One address shows the unit of a short displacement.
            let skipped = if inst.encoding == Encoding::Legacy { 0 } else { 7 };
            let in_registers = registers.map(Rm::Register).filter(|_| arg.field != Field::RmMemory);
            in_registers.chain(in_memory.skip(skipped)).map(|rm| inst.rm(rm)).collect()
        }
        Field::Immediate(Immediate::Byte) => vec![inst.immediate(5)],
        Field::Immediate(Immediate::Exactly(bytes)) => vec![inst.immediate(i64::MAX >> (64 - 8 * bytes))],
        Field::Immediate(Immediate::Whole) => vec![inst.immediate(i64::MAX >> (64 - 8 * inst.size))],
        Field::Immediate(_) => {
            [-3, i64::MAX >> (64 - 8 * inst.size.min(4))].map(|number| inst.immediate(number)).into()
        }
        Field::Selector => vec![inst.immediate(0xd0)],
        Field::Vex => registers.map(|vex| Instruction { vex, ..inst }).collect(),
        Field::Named(_) => vec![inst],
    }
}

/// The instruction with each mask, broadcast and rounding that its row allows, in turn by its `number`.
fn decorated(inst: Instruction, number: usize) -> Option<(Instruction, Extras)> {
    let masking = [Masking::None, Masking::Keep, Masking::Zero][number % 3];
    let in_memory = inst.args().iter().find(|arg| arg.may_be_memory());
    let width = in_memory.map_or(0, |arg| arg.memory_width(inst.size, inst.variant.length()));
    let index_width = in_memory.filter(|arg| arg.field == Field::RmLanes).map_or(0, |arg| inst.width(arg));
    let with = |(masking, extra)| {
        let broadcast_count = width / inst.row.lane(inst.size).max(1);
        let extras = Extras {
            mask: Some(mask(5)),
            masking,
            extra,
            broadcast_count,
            index_width,
            encoding: Some(inst.encoding),
            ..Extras::default()
        };
        let inst = Instruction { mask: mask(5), variant: inst.variant.masked(masking).with(extra), ..inst };
        is_encodable(&inst, &extras).then_some((inst, extras))
    };
    let extras = [Extra::Broadcast, Extra::Quiet, Extra::ALL[3 + number / 2 % 4]]
        .into_iter()
        .filter(|_| number % 2 == 1)
        .chain([Extra::None]);
    extras.flat_map(|extra| [masking, Masking::Keep, Masking::None].map(|masking| (masking, extra))).find_map(with)
}

fn samples(row: &'static Row) -> Vec<(Instruction, Extras)> {
    let mut all = Vec::new();
    for encoding in [Encoding::Legacy, Encoding::Vex, Encoding::Evex] {
        for length in [16, 32, 64].into_iter().filter(|&length| row.forms.needs(encoding, length).is_some()) {
            let conditions = if row.mnemonic.contains('?') { 0..16 } else { 0..1 };
            let bare = row.sizing.sizes().iter().flat_map(|&size| {
                let inst = Instruction { encoding, ..Instruction::of(row, size).length(length) };
                conditions.clone().map(move |number| Instruction { condition: Condition(number), ..inst })
            });
            let args = row.args(encoding != Encoding::Legacy).iter();
            let varied = args
                .fold(bare.collect(), |all: Vec<_>, arg| all.into_iter().flat_map(|inst| vary(inst, arg)).collect());
            let varied = varied.into_iter().filter(|inst| !has_preferred_twin(inst)).enumerate();
            all.extend(varied.filter_map(|(number, inst)| decorated(inst, number)));
        }
    }
    assert!(!all.is_empty(), "{} has no sample", row.mnemonic);
    all
}

/// Whether an assembler would choose the row with the operands the other way round.
fn has_preferred_twin(inst: &Instruction) -> bool {
    use Code::*;
    let is = |code: Code| std::ptr::eq(inst.row, code.row());
    // Turning it round may save a byte of a VEX prefix.
    let is_low = |register| number_of(register) < 8;
    let other = if inst.args().len() == 2 || is(FloatMerge) { inst.reg } else { inst.vex };
    if inst.encoding == Encoding::Vex
        && inst.row.opcode.len() == 2
        && matches!(inst.rm, Rm::Register(rm) if !is_low(rm))
        && is_low(other)
        && inst.args()[0].field == Field::Reg
    {
        return true;
    }
    matches!(inst.rm, Rm::Register(_))
        && ([Load, Add, Or, And, Sub, Xor, Compare, AddCarry, SubCarry, SetStack, GrowStack].into_iter().any(is)
            || is(StoreNumber) && inst.size < 8)
}

#[test]
fn every_row_is_encoded_as_llvm_mc_encodes_its_text() {
    let (mut att_samples, mut intel_samples) = (Vec::new(), Vec::new());
    for (inst, _) in all_rows().flat_map(samples) {
        let mark = if inst.encoding == Encoding::Evex { &b"{evex}"[..] } else { b"" };
        let (mut text, mut intel_text, mut bytes) = (mark.to_vec(), mark.to_vec(), Vec::new());
        text.instruction(&inst);
        encode(&inst, &mut bytes);
        crate::print::intel::instruction(&mut intel_text, &inst);
        intel_samples.push((String::from_utf8(intel_text).unwrap(), bytes.clone()));
        att_samples.push((String::from_utf8(text).unwrap(), bytes));
    }
    compare_with_llvm_mc(&["-triple=x86_64-linux-gnu"], &att_samples);
    compare_with_llvm_mc(&["-triple=x86_64-linux-gnu", "-x86-asm-syntax=intel"], &intel_samples);
}

#[test]
fn the_assembler_finds_every_form_of_the_vector_rows() {
    let rows = all_rows().filter(|row| row.has_variants && row.args(true).iter().all(|arg| arg.field != Field::Both));
    for (inst, extras) in rows.flat_map(|row| samples(row).into_iter().step_by(13)) {
        let operand = |arg: &Arg| match (arg.field, inst.rm) {
            (Field::Reg, _) => Parsed::Register(inst.reg, inst.width(arg)),
            (Field::Vex, _) => Parsed::Register(inst.vex, inst.width(arg)),
            (Field::Selector, _) => Parsed::Register(inst.selector(), inst.width(arg)),
            (Field::Named(_), _) => Parsed::Register(xmm(0), 16),
            (Field::Immediate(_), _) => Parsed::Number(inst.immediate),
            (_, Rm::Register(register)) => Parsed::Register(register, inst.width(arg)),
            (_, Rm::Memory(memory)) => Parsed::Memory(memory, None),
        };
        let (mut text, mut bytes) = (Vec::new(), Vec::new());
        text.instruction(&inst);
        encode(&inst, &mut bytes);
        let text = String::from_utf8(text).unwrap();
        let mnemonic = text.split_whitespace().find(|word| !word.starts_with('{')).unwrap();
        let found = shortest(mnemonic, &inst.args().iter().map(operand).collect::<Vec<_>>(), &extras);
        assert_eq!(found.map(|found| found.bytes), Some(bytes), "{text}");
    }
}

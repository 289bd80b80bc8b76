//! Compares the encoding of every row with what `llvm-mc` and our own assembler make of its text, and feeds the verifier bad rows.

use irkit_codegen::machine::{MachineFunction, MachineInst, Opcode, Operand, PReg, SymbolRef};

use crate::assembly;
use crate::check::check;
use crate::formats::{ACCESS, CONTROL, EVEN};
use crate::instruction::{Instruction, Memory};
use crate::print::Text;
use crate::registers::*;
use crate::rows::{CODES, Code};
use crate::table::{Arg, Condition, field};

impl Text for Vec<u8> {
    fn out(&mut self) -> &mut Vec<u8> {
        self
    }

    fn symbol(&mut self, _: SymbolRef) {
        unreachable!("the samples have no symbols");
    }
}

/// `next` counts the registers before this argument.
fn vary(inst: Instruction, arg: Arg, next: usize) -> Vec<Instruction> {
    let in_registers = |choices: [PReg; 2]| {
        choices.map(|register| {
            let mut varied = inst;
            varied.registers[next] = register;
            varied
        })
    };
    let or = |inst: Instruction, bits: i64| inst.with(inst.immediate | bits);
    match arg {
        Arg::Register { class: GENERAL, .. } => in_registers([R2, general(13)]).into(),
        Arg::Register { class: EVEN | ACCESS | CONTROL, .. } => in_registers([R2, R12]).into(),
        Arg::Register { class: VECTOR, .. } => in_registers([vector(6), vector(25)]).into(),
        Arg::Register { .. } => in_registers([vector(4), vector(13)]).into(),
        Arg::Number { bits, is_signed, from, .. } => {
            [1, -2].map(|number| or(inst, field(number, bits, is_signed) << from)).into()
        }
        Arg::Memory { is_indexed, is_long, .. } => {
            let index = if is_indexed { R7 } else { R0 };
            let offset = if is_long { -0x7_1234 } else { 0xabc };
            vec![inst.at(Memory::at(STACK_POINTER, 8)), inst.at(Memory { base: R1, index, offset })]
        }
        Arg::OtherMemory { .. } => in_registers([R3, R12]).map(|inst| or(inst, 0xdef << 8)).into(),
        Arg::Length => vec![inst, or(inst, 0xff)],
        Arg::Relative { .. } => [-0x1234, 0x7ffe].map(|distance| Instruction { distance, ..inst }).into(),
        Arg::Condition { .. } => {
            let exists = |mask: &u8| inst.code.compare_alone().is_none() || mask & 1 == 0 && *mask != 14;
            (1..15).filter(exists).map(|mask| Instruction { condition: Condition(mask), ..inst }).collect()
        }
        Arg::Lanes { widest, .. } => {
            (0..=widest.ilog2()).map(|log2| Instruction { lane_size: 1 << log2, ..inst }).collect()
        }
        Arg::Fixed(_) => vec![inst],
    }
}

#[test]
fn every_row_is_encoded_as_llvm_mc_encodes_its_text() {
    let mut samples = Vec::new();
    let selected = CODES.iter().map(|&code| (code.row(), code)).filter(|(row, _)| row.bits != 0);
    for (row, code) in selected.chain(assembly::ROWS.iter().map(|row| (row, Code::LA))) {
        let (mut varied, mut next) = (vec![Instruction::new(code, &[])], 0);
        for &arg in row.args {
            varied = varied.into_iter().flat_map(|inst| vary(inst, arg, next)).collect();
            next += usize::from(matches!(arg, Arg::Register { .. } | Arg::OtherMemory { .. }));
        }
        for inst in varied {
            let (mut text, mut bytes) = (Vec::new(), Vec::new());
            text.instruction(row, &inst);
            inst.encode_as(row, &mut bytes);
            let text = String::from_utf8(text).unwrap();
            assert_eq!(assembly::parse(text.trim()).map(|parsed| parsed.bytes).as_ref(), Some(&bytes), "{text}");
            samples.push((text, bytes));
        }
    }
    irkit_codegen::testing::compare_with_llvm_mc(&["-triple=s390x-linux-gnu", "-mcpu=z13"], &samples);
}

#[test]
fn each_pair_is_two_registers_whose_numbers_differ_by_two() {
    let pairs = file(true).class(PAIR).allocatable.iter().map(|high| (number(high), number(PReg(high.0 + 1))));
    assert_eq!(pairs.collect::<Vec<_>>(), [0, 4, 1, 5, 8, 12, 9, 13].map(|high| (high, high + 2)));
    assert!((0..32).all(|wanted| number(vector(wanted)) == wanted));
}

#[test]
fn a_division_must_define_both_halves_of_its_pair() {
    let divide = |reads: &[PReg], writes: &[PReg]| {
        let mut function = MachineFunction::default();
        let mut operands = vec![Operand::read(function.new_vreg(GENERAL))];
        operands.extend(reads.iter().map(|&half| Operand::read(function.new_vreg(GENERAL)).fixed(half)));
        operands.extend(writes.iter().map(|&half| Operand::write(function.new_vreg(GENERAL)).fixed(half)));
        let inst = MachineInst::new(Opcode::Target(Code::DLGR as u16), Code::DLGR.row().effects);
        let inst = function.with_operands(inst, &operands);
        check(&function, &inst)
    };
    assert_eq!(divide(&[R0, R1], &[R0, R1]), Ok(()));
    assert_eq!(divide(&[R1], &[R0, R1]), Err("half of a pair that is read has no value".into()));
    assert_eq!(divide(&[R0, R1], &[R1]), Err("half of a pair that is written is no result".into()));
}

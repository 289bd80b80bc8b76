//! Compares the encoding of every row with what `llvm-mc` makes of its text.

use irkit_codegen::machine::{PReg, SymbolRef};

use crate::encode::encode;
use crate::instruction::{Instruction, Memory, Modifier, Rm};
use crate::print::Text;
use crate::registers::*;
use crate::rows::{Code, all_rows};
use crate::table::{Arg, Condition, Field, Immediate};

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

/// `rax` is left out, since assemblers prefer the short forms that some instructions have for it.
fn registers(arg: &Arg) -> [PReg; 3] {
    match arg.width(0) {
        X87_BYTES => [PReg(1), PReg(2), PReg(7)],
        _ if arg.is_xmm() => [xmm(1), xmm(6), xmm(11)],
        _ => [RCX, RSI, R11],
    }
}

fn vary(inst: Instruction, arg: &Arg) -> Vec<Instruction> {
    let in_registers = registers(arg).into_iter().map(Rm::Register).filter(|_| arg.field != Field::RmMemory);
    let in_memory = addresses().into_iter().map(Rm::Memory).filter(|_| arg.may_be_memory());
    match arg.field {
        Field::Reg | Field::Both | Field::Opcode => registers(arg).map(|register| inst.reg(register)).into(),
        Field::Rm | Field::RmMemory | Field::RmRegister => {
            in_registers.chain(in_memory).map(|rm| inst.rm(rm)).collect()
        }
        Field::Immediate(Immediate::Byte) => vec![inst.immediate(5)],
        Field::Immediate(Immediate::Exactly(bytes)) => vec![inst.immediate(i64::MAX >> (64 - 8 * bytes))],
        Field::Immediate(Immediate::Whole) => vec![inst.immediate(i64::MAX >> (64 - 8 * inst.size))],
        Field::Immediate(_) => {
            [-3, i64::MAX >> (64 - 8 * inst.size.min(4))].map(|number| inst.immediate(number)).into()
        }
        Field::Vex => registers(arg).map(|vex| Instruction { vex, ..inst }).into(),
        Field::Named(_) => vec![inst],
    }
}

/// Whether an assembler would choose the row with the operands the other way round.
fn has_preferred_twin(inst: &Instruction) -> bool {
    use Code::*;
    let is = |code: Code| std::ptr::eq(inst.row, code.row());
    matches!(inst.rm, Rm::Register(_))
        && ([Load, Add, Or, And, Sub, Xor, Compare, AddCarry, SubCarry, SetStack, GrowStack].into_iter().any(is)
            || is(StoreNumber) && inst.size < 8)
}

#[test]
fn every_row_is_encoded_as_llvm_mc_encodes_its_text() {
    let (mut samples, mut intel_samples) = (Vec::new(), Vec::new());
    for row in all_rows() {
        let conditions = if row.mnemonic.contains('?') { 0..16 } else { 0..1 };
        let bare = row.sizing.sizes().iter().flat_map(|&size| {
            conditions
                .clone()
                .map(move |number| Instruction { condition: Condition(number), ..Instruction::of(row, size) })
        });
        let varied = row
            .args
            .iter()
            .fold(bare.collect(), |all: Vec<_>, arg| all.into_iter().flat_map(|inst| vary(inst, arg)).collect());
        for inst in varied.into_iter().filter(|inst| !has_preferred_twin(inst)) {
            let (mut text, mut bytes) = (Vec::new(), Vec::new());
            text.instruction(&inst);
            encode(&inst, &mut bytes);
            let mut intel_text = Vec::new();
            crate::print::intel::instruction(&mut intel_text, &inst);
            intel_samples.push((String::from_utf8(intel_text).unwrap(), bytes.clone()));
            samples.push((String::from_utf8(text).unwrap(), bytes));
        }
    }
    irkit_codegen::testing::compare_with_llvm_mc(&["-triple=x86_64-linux-gnu"], &samples);
    irkit_codegen::testing::compare_with_llvm_mc(
        &["-triple=x86_64-linux-gnu", "-x86-asm-syntax=intel"],
        &intel_samples,
    );
}

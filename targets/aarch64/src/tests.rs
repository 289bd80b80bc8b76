//! Compares the encoding of every row with what `llvm-mc` and our own assembler make of its text.

use crate::fields::Instruction;
use crate::registers::{SP, ZERO};
use crate::rows::{Code, ROWS};

/// Assemblers refuse a few choices of registers, and take some texts for another row.
fn is_valid(inst: &Instruction) -> bool {
    let is = |codes: &[Code]| codes.iter().any(|code| std::ptr::eq(code.row(), inst.row));
    let names = |register: irkit_codegen::machine::PReg| inst.values[..3].contains(&register.0.into());
    let is_unaligned_form = inst.row.syntax.ends_with("%2]")
        && !inst.row.syntax[2..].starts_with('u')
        && inst.row.bits & 0x3b20_0c00 == 0x3800_0000;
    match () {
        _ if is(&[Code::MoveStack, Code::AddToStack, Code::SubFromStack, Code::CompareStack]) => {
            inst.values[..inst.row.fields.len().min(2)].contains(&SP.0.into())
        }
        _ if is(&[Code::MoveNumber, Code::IncrementIf, Code::NegateIf]) => !names(ZERO),
        _ => !is_unaligned_form || inst.values[2] < 0,
    }
}

#[test]
fn every_row_is_encoded_as_llvm_mc_encodes_its_text() {
    let rows: Vec<_> = ROWS.iter().chain(crate::memory::rows()).collect();
    irkit_codegen::testing::compare_fixed_rows(
        &["-triple=aarch64-linux-gnu", "-mattr=+v8.5a,+aes,+sha2,+sha3"],
        &rows,
        is_valid,
    );
}

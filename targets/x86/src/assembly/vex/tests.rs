//! Compares the VEX form of every row with `llvm-mc`. The rows do not say which operands may be `ymm` registers, so
//! every mix is offered, with and without a register in the prefix, and `llvm-mc` says which are instructions.

use irkit_codegen::machine::PReg;
use irkit_codegen::testing::{accepted_by_llvm_mc, compare_with_llvm_mc};

use super::*;
use crate::instruction::Memory;
use crate::print::Text;
use crate::table::Arg;

const FLAGS: &[&str] = &["-triple=x86_64-linux-gnu"];
/// The registers of the operands. Only the last makes an assembler turn a move around, for a shorter prefix.
const NUMBERS: [[u8; 4]; 4] = [[1, 2, 3, 6], [9, 10, 11, 14], [9, 2, 3, 14], [1, 10, 11, 6]];

fn vectors(number: u8) -> Vec<Parsed<'static>> {
    vec![Parsed::Register(xmm(number), 16), Parsed::Register(xmm(number), 32)]
}

fn choices(arg: &Arg, size: u8, number: u8) -> Vec<Parsed<'static>> {
    let mut choices = match arg.field {
        Field::Immediate(_) => [vectors(number), vec![Parsed::Number(0x30)]].concat(),
        Field::RmMemory => Vec::new(),
        _ if arg.is_xmm() => vectors(number),
        _ => vec![Parsed::Register(PReg(number), arg.width(size))],
    };
    let indexed = Memory { index: Some(PReg(number)), shift: 2, ..Memory::at(PReg(5), 300) };
    let addresses = [Memory::at(PReg(number), 0), indexed].into_iter().filter(|_| arg.may_be_memory());
    choices.extend(addresses.map(|memory| Parsed::Memory(memory, None)));
    choices
}

fn operand_lists(row: &Row, size: u8, numbers: [u8; 4], has_extra: bool) -> Vec<Vec<Parsed<'static>>> {
    let mut args: Vec<Option<&Arg>> = row.args.iter().map(Some).collect();
    if has_extra {
        args.insert(args.len().min(1), None);
    }
    args.into_iter().zip(numbers).fold(vec![Vec::new()], |lists, (arg, number)| {
        let choices = arg.map_or_else(|| vectors(number), |arg| choices(arg, size, number));
        lists.iter().flat_map(|list| choices.iter().map(|&choice| [&list[..], &[choice]].concat())).collect()
    })
}

fn spell(mnemonic: &str, operands: &[Parsed]) -> String {
    let spelled = operands.iter().rev().map(|operand| {
        let mut text = Vec::new();
        match *operand {
            Parsed::Register(register, 32) => text.put(&format!("%ymm{}", register.0 - xmm(0).0)),
            Parsed::Register(register, bytes) => text.register(register, bytes.min(8)),
            Parsed::Memory(memory, _) => text.memory(&memory),
            Parsed::Number(number) => text.put(&format!("${number}")),
            Parsed::Target(_) => unreachable!("no vector instruction jumps"),
        }
        String::from_utf8(text).unwrap()
    });
    format!("{mnemonic} {}", spelled.collect::<Vec<_>>().join(", "))
}

#[test]
fn every_vex_form_is_encoded_as_llvm_mc_encodes_its_text() {
    let rows = vex_rows().map(|row| ("", row)).chain(all_rows().filter(has_vex_form).map(|row| ("v", row)));
    let (mut mnemonics, mut offers) = (Vec::new(), Vec::new());
    // A row that names one register twice is a special case of another.
    for (start, row) in rows.filter(|(_, row)| row.args.iter().all(|arg| arg.field != Field::Both)) {
        for &size in row.sizing.sizes() {
            let suffix = if row.mnemonic.contains('*') { row.sizing.suffix(size) } else { "" };
            let mnemonic = format!("{start}{}", row.mnemonic.replace('*', suffix));
            let choices = &NUMBERS[..NUMBERS.len() - usize::from(mnemonic.starts_with("vmov"))];
            for (numbers, has_extra) in choices.iter().flat_map(|&numbers| [(numbers, false), (numbers, true)]) {
                let lists = operand_lists(row, size, numbers, has_extra).into_iter();
                offers.extend(lists.map(|operands| (mnemonics.len(), spell(&mnemonic, &operands), operands)));
            }
            mnemonics.push(mnemonic);
        }
    }
    // Without the mark, AVX-512 would accept more.
    let lines: Vec<String> = offers.iter().map(|offer| format!("{{vex}} {}", offer.1)).collect();
    let Some(accepted) = accepted_by_llvm_mc(FLAGS, &lines.iter().map(String::as_str).collect::<Vec<_>>()) else {
        return;
    };
    let (mut samples, mut is_compared) = (Vec::new(), vec![false; mnemonics.len()]);
    for ((number, text, operands), _) in offers.into_iter().zip(accepted).filter(|offer| offer.1) {
        is_compared[number] = true;
        samples.push((text, encode(&mnemonics[number], &operands).map_or(Vec::new(), |encoded| encoded.bytes)));
    }
    let left_out: Vec<_> = mnemonics.iter().zip(is_compared).filter(|entry| !entry.1).map(|entry| entry.0).collect();
    assert!(left_out.is_empty(), "llvm-mc knows no form of {left_out:?}");
    compare_with_llvm_mc(FLAGS, &samples);
}

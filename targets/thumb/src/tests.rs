//! Compares the encoding of every row with what `llvm-mc` and our own assembler make of its text.

use irkit_codegen::machine::PReg;

use crate::assembly::parse;
use crate::immediate::{Immediate, Shift, as_small_float, modified, small_float};
use crate::instruction::Instruction;
use crate::registers::{LR, S0, SP};
use crate::rows::{CODES, Code};
use crate::table::{Condition, Field, SEQUENCE, Setting, Width, raw_field};

fn immediates(kind: Immediate) -> Vec<i32> {
    let branches = |bits: u32| vec![2, -6, (1 << (bits - 1)) - 2, -(1 << (bits - 1)), 0xaa_aaaa >> (25 - bits) & !1];
    match kind {
        Immediate::None | Immediate::Any => vec![0],
        Immediate::Modified => [0u32, 0xa5, 0x1fe, 0x8100_0000, 0xa_5000, 0x5a_005a, 0x5a00_5a00, 0x5a5a_5a5a]
            .map(|bits| bits as i32)
            .into(),
        Immediate::Plain12 => vec![0x101, 0xa5b],
        Immediate::Plain16 => vec![0, 0x5a5b, 0xa5a4],
        Immediate::Unsigned { bits, scale, .. } => vec![0, 1 << scale, ((1 << bits) - 1) << scale],
        Immediate::Negative => vec![-1, -255],
        Immediate::Words => vec![0, 8, 1020, -1020],
        Immediate::Shifted => {
            vec![0, Shift::Left.by(1), Shift::Right.by(31), Shift::Signed.by(10), Shift::Left.by(21)]
        }
        Immediate::Amount | Immediate::NarrowAmount => vec![1, 10, 31],
        Immediate::Count => vec![1, 32],
        Immediate::Step => vec![0, 4, 255, -255],
        Immediate::Fields => vec![0x00a5_0f5a, 0x005a_0ea5],
        Immediate::Named(names) => names.list().iter().map(|named| named.1).collect(),
        Immediate::LowList => vec![0x5a, 0x02],
        Immediate::SingleList => vec![0x1010, 0x301],
        Immediate::BitField | Immediate::Insertion => vec![32, 31 + 32, 5 + 32 * 27],
        Immediate::Float => vec![0, 0x70, 0xbf, 0x45],
        Immediate::List => vec![0x1bdd, 0x0110],
        Immediate::PushList => vec![0x40f0, 0x05],
        Immediate::PopList => vec![0x80f0, 0x05],
        Immediate::DoubleList => vec![0x808, 0x901],
        Immediate::Branch9 => branches(9),
        Immediate::Branch12 => branches(12),
        Immediate::Branch21 => branches(21),
        Immediate::Branch25 => branches(25),
        Immediate::Skip => vec![0, 42, 126],
        Immediate::Conditions => Vec::new(),
    }
}

/// All registers of one sample differ, unless the row says otherwise.
fn registers(inst: &Instruction, round: usize) -> [PReg; 4] {
    let mut chosen = inst.registers;
    for (position, arg) in inst.code.row().args.iter().enumerate() {
        let turn = (position + round) % 4;
        chosen[position] = match arg.field {
            Field::Low(_) => PReg([0, 7, 2, 5][turn]),
            Field::First => chosen[0],
            Field::Stack => SP,
            Field::Float { width, .. } if inst.has_double(width) => PReg(S0.0 + [0, 30, 10, 20][turn]),
            Field::Float { .. } => PReg(S0.0 + [0, 31, 10, 21][turn]),
            _ => [PReg(1), PReg(10), PReg(5), LR][turn],
        };
    }
    chosen
}

fn samples(code: Code) -> Vec<Instruction> {
    let (row, mut all) = (code.row(), Vec::new());
    let is_sized = row.args.iter().any(|arg| matches!(arg.field, Field::Float { width: Width::Sized, .. }));
    let conditions = match code {
        Code::BranchIf | Code::BranchIf16 => (0..14).map(Condition).collect(),
        _ if row.mnemonic.contains('?') => vec![Condition::ALWAYS, Condition::LESS],
        _ => vec![Condition::ALWAYS],
    };
    for condition in conditions {
        for mut immediate in immediates(row.immediate) {
            if row.immediate == Immediate::Fields {
                let fields = row.syntax.split("%(").skip(1).map(raw_field);
                immediate &= fields.map(|(at, bits, _)| ((1 << bits) - 1) << at).sum::<i32>();
            }
            for round in 0..8 {
                let (sets_flags, is_double) = (round > 3 && row.setting == Setting::Optional, round > 3 && is_sized);
                let inst = Instruction { condition, sets_flags, is_double, ..Instruction::new(code, &[], immediate) };
                all.push(Instruction { registers: registers(&inst, round), ..inst });
            }
        }
    }
    all
}

fn sample(insts: &[Instruction]) -> (String, Vec<u8>) {
    let (mut text, mut bytes) = (Vec::new(), Vec::new());
    for inst in insts {
        inst.print(&mut text, &[]);
        inst.encode(&mut bytes);
    }
    (String::from_utf8(text).unwrap(), bytes)
}

fn if_then(first: Condition, mask: i32) -> Instruction {
    Instruction::new(Code::IfThen, &[], i32::from(first.0) << 4 | mask)
}

#[test]
fn every_row_is_encoded_as_llvm_mc_encodes_its_text() {
    let (mut all, mut on_microcontroller) = (Vec::new(), Vec::new());
    for &code in CODES.iter().filter(|code| code.row().bits != SEQUENCE) {
        let is_special = matches!(code.row().immediate, Immediate::Named(names) if !names.exist_on(false));
        for inst in samples(code) {
            let needs_block = inst.condition != Condition::ALWAYS && !matches!(code, Code::BranchIf | Code::BranchIf16);
            let list = if is_special { &mut on_microcontroller } else { &mut all };
            list.push(sample(&[if_then(inst.condition, 8), inst][usize::from(!needs_block)..]));
            if !code.row().syntax.ends_with(['t', 'c']) {
                let (text, _) = sample(&[inst]);
                let (mnemonic, operands) = irkit_codegen::encode::inline_asm::split_word(text.trim());
                assert_eq!(parse(mnemonic, operands, is_special).and_then(|read| read.bits()), inst.bits(), "{text}");
            }
        }
    }
    irkit_codegen::testing::compare_with_llvm_mc(&["-triple=thumbv8m.main-none-eabi"], &on_microcontroller);
    for (first, mask) in
        [Condition::EQUAL, Condition::LESS].into_iter().flat_map(|first| (1..16).map(move |mask| (first, mask)))
    {
        let further =
            (i32::trailing_zeros(mask) + 1..4).rev().map(|bit| Condition(first.0 & !1 | (mask >> bit & 1) as u8));
        let moves = [first]
            .into_iter()
            .chain(further)
            .map(|condition| Instruction::new(Code::Move, &[LR, LR], 0).when(condition));
        all.push(sample(&[if_then(first, mask)].into_iter().chain(moves).collect::<Vec<_>>()));
    }
    irkit_codegen::testing::compare_with_llvm_mc(&["-triple=thumbv7-linux-gnueabihf", "-mcpu=cortex-a15"], &all);
}

#[test]
fn every_modified_immediate_is_found_and_no_other() {
    let expand = |bits: u32| match (bits >> 8, bits & 0xff) {
        (pattern @ 0..4, byte) => byte * [1, 0x0001_0001, 0x0100_0100, 0x0101_0101][pattern as usize],
        _ => (0x80 | bits & 0x7f).rotate_right(bits >> 7),
    };
    for number in (0..1 << 12).map(expand) {
        assert_eq!(modified(number).map(expand), Some(number));
        for near in (0..32).map(|bit| number ^ 1 << bit) {
            assert!(modified(near).is_none_or(|bits| expand(bits) == near), "{near:#x}");
        }
    }
}

#[test]
fn small_floats_are_recognized_exactly() {
    assert!((0..=255).all(|byte| as_small_float(small_float(byte)) == Some(byte)));
    assert_eq!([0.0, -0.0, 32.0, 1.03125, f64::NAN].map(as_small_float), [None; 5]);
}

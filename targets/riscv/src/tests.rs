//! Compares rows, their compressed forms and their aliases with `llvm-mc`, and runs the steps that make numbers.

use irkit_codegen::encode::fixed::{Field as _, Mnemonics};
use irkit_codegen::platform::features::riscv::Features;
use irkit_codegen::testing::{accepted_by_llvm_mc, compare_fixed_rows, compare_with_llvm_mc};

use crate::assembly::ALIASES;
use crate::fields::Instruction;
use crate::rows::{Code, ROWS};
use crate::{compress, numbers};

const FLAGS: [&str; 2] = ["-triple=riscv64", "-mattr=+m,+a,+d,+zba,+zbb,+zihintpause"];

#[test]
fn every_row_is_encoded_as_llvm_mc_encodes_its_text() {
    compare_fixed_rows(&FLAGS, &ROWS.iter().collect::<Vec<_>>(), |_| true);
}

#[test]
fn a_word_is_compressed_exactly_when_llvm_mc_compresses_it() {
    let mut samples = Vec::new();
    for row in ROWS.iter().filter(|row| row.bits != 0 && row.sizes.len() == 1) {
        let mut all = vec![Instruction::new(row, 0, &[])];
        for (index, field) in row.fields.iter().enumerate() {
            all =
                all.iter().flat_map(|inst| field.samples(0).into_iter().map(move |it| inst.with(index, it))).collect();
        }
        for inst in all {
            let (mut text, mut bytes) = (Vec::new(), Vec::new());
            inst.print(&mut text, &[]);
            compress::append(&mut bytes, inst.word(), Features::all());
            samples.push((String::from_utf8(text).unwrap(), bytes));
        }
    }
    compare_with_llvm_mc(&[FLAGS[0], &format!("{},+c", FLAGS[1])], &samples);
}

/// Each is tried with all kinds of operands, and compared wherever both assemblers accept them.
#[test]
fn every_alias_means_what_it_means_to_llvm_mc() {
    const KINDS: [[&str; 3]; 6] =
        [["a0", "a1", "a2"], ["fa0", "fa1", "fa2"], ["8"; 3], ["64"; 3], ["8(a1)", "8(a1)", ""], ["sp", "8(sp)", "sp"]];
    let (mnemonics, flags) = (Mnemonics::new(&ROWS), [FLAGS[0], &format!("{},+c", FLAGS[1])]);
    let mut tried = Vec::new();
    for &(name, meaning) in ALIASES {
        let count = (0..3).filter(|index| meaning.contains(&format!("${index}"))).count();
        for choice in 0..(KINDS.len() + 1).pow(count as u32) {
            let kind = |index: usize| choice / (KINDS.len() + 1).pow(index as u32) % (KINDS.len() + 1);
            let operands: Vec<_> = (0..count).map(|at| KINDS.get(kind(at)).map_or("sp", |kind| kind[at])).collect();
            let filled =
                (0..count).fold(meaning.replace('?', "d"), |text, at| text.replace(&format!("${at}"), operands[at]));
            if let Some(&(inst, None)) = mnemonics.parse(&filled).first() {
                let mut bytes = Vec::new();
                compress::append(&mut bytes, inst.word(), Features::all());
                tried.push(((name, meaning), format!("{} {}", name.replace('?', "d"), operands.join(", ")), bytes));
            }
        }
    }
    let lines: Vec<_> = tried.iter().map(|sample| sample.1.as_str()).collect();
    let Some(accepted) = accepted_by_llvm_mc(&flags, &lines) else { return };
    let tried: Vec<_> = tried.iter().zip(accepted).filter(|sample| sample.1).map(|sample| sample.0).collect();
    let untried: Vec<_> = ALIASES.iter().filter(|&&alias| !tried.iter().any(|sample| sample.0 == alias)).collect();
    assert_eq!(untried, Vec::<&(&str, &str)>::new());
    compare_with_llvm_mc(&flags, &tried.iter().map(|sample| (sample.1.clone(), sample.2.clone())).collect::<Vec<_>>());
}

#[test]
fn the_steps_of_a_number_make_it() {
    let run = |value: i64, (code, operand): (Code, i64)| match code {
        Code::LUI => i64::from((operand << 12) as i32),
        Code::ADDI => value.wrapping_add(operand),
        Code::ADDIW => i64::from((value + operand) as i32),
        Code::SLLI => value << operand,
        _ => (value as u64 >> operand) as i64,
    };
    let ends = (0..64).flat_map(|high| (0..high).map(move |low| (1i64 << high).wrapping_sub(1 << low)));
    let scrambled = (0..2000i64).map(|seed| seed.wrapping_mul(0x1e37_79b9_7f4a_7c15) >> (seed % 64));
    for number in ends.flat_map(|mask| [mask, !mask, mask.wrapping_neg()]).chain(scrambled) {
        assert_eq!(numbers::steps(number).into_iter().fold(0, run), number);
        assert!(numbers::instructions(0, number).all(|inst| inst.bits().is_some()), "{number:#x}");
    }
    assert_eq!(numbers::steps(0xffff_ffff).len(), 2);
}

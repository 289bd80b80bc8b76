//! Assembles a statement in its context: IT blocks, pools of literals, and ARM's own directives.
//!
//! Assembly that was written for ARM state has no IT blocks, so a condition outside one gets its own.

use irkit_codegen::encode::inline_asm::{Source, split_operands, split_word, statements};

use super::matching::{condition_in, condition_named, parse, without_width};
use super::operands::{core_register, number_in};
use super::places;
use crate::instruction::Instruction;
use crate::rows::Code;
use crate::system::System;
use crate::table::Condition;

/// The first condition and the mask of an IT instruction.
fn it_block(mnemonic: &str, operands: &str) -> Option<u8> {
    let (further, first) = (mnemonic.strip_prefix("it")?, condition_named(&operands.to_ascii_lowercase())?);
    let mut mask = 8u8.checked_shr(further.len() as u32).filter(|&end| end > 0 && first != Condition::ALWAYS)?;
    for (letter, bit) in further.chars().zip((1..4).rev()) {
        mask |= (first.0 & 1 ^ "te".find(letter)? as u8) << bit;
    }
    Some(first.0 << 4 | mask)
}

/// The condition that the open block gives the next instruction. The block moves on as the processor's state does.
fn advance(block: &mut u8) -> Option<Condition> {
    let condition = (*block != 0).then_some(Condition(*block >> 4))?;
    *block = if *block & 7 == 0 { 0 } else { *block & 0xe0 | *block << 1 & 0x1f };
    Some(condition)
}

/// The text with the IT instructions that it lacks, if it lacks any.
pub fn add_it_blocks(text: &str) -> Option<String> {
    let (mut block, mut lines, mut has_changed) = (0, Vec::new(), false);
    for statement in statements(text, '@') {
        let (word, rest) = split_word(&statement);
        let word = word.to_ascii_lowercase();
        if let Some(opened) = it_block(&word, rest) {
            block = opened;
        } else if !statement.ends_with(':')
            && (!word.starts_with('.') || word.starts_with(".inst"))
            && advance(&mut block).is_none()
            && let Some(condition) = condition_in(&word).filter(|&condition| condition != Condition::ALWAYS)
        {
            lines.push(format!("it {}", condition.name()));
            has_changed = true;
        }
        lines.push(statement);
    }
    has_changed.then(|| lines.join("\n\t"))
}

pub fn assemble(text: &str, system: System, source: &mut Source) -> Option<()> {
    let (mnemonic, rest) = split_word(text);
    let mnemonic = mnemonic.to_ascii_lowercase();
    let (word, width) = without_width(&mnemonic);
    let put_it = |block: u8, source: &mut Source| {
        Instruction::new(Code::IfThen, &[], block.into()).encode(source.assembler.out())
    };
    if word.starts_with('.') {
        return directive(word, width, rest, source);
    }
    if let Some(block) = it_block(word, rest) {
        put_it(block, source);
        return (std::mem::replace(&mut source.conditions, block) == 0).then_some(());
    }
    let given = advance(&mut source.conditions);
    if let Some(condition) = word.strip_prefix('b').and_then(condition_named) {
        let inst = match given {
            None if condition != Condition::ALWAYS => Instruction::new(Code::BranchIf, &[], 0).when(condition),
            _ => {
                Some(Instruction::new(Code::Branch, &[], 0)).filter(|_| given.is_none_or(|given| given == condition))?
            }
        };
        return places::branch(inst, width, rest, system, source);
    }
    match (given, condition_in(word).unwrap_or(Condition::ALWAYS)) {
        (None, Condition::ALWAYS) => {}
        (None, condition) => put_it(condition.0 << 4 | 8, source),
        (Some(given), condition) => (given == condition).then_some(())?,
    }
    match parse(&mnemonic, rest, system.is_microcontroller()) {
        Some(inst) => inst.encode(source.assembler.out()),
        None => naming_place(word, width, rest, system, source)?,
    }
    Some(())
}

fn naming_place(word: &str, width: Option<u32>, rest: &str, system: System, source: &mut Source) -> Option<()> {
    let is = |stem| word.strip_prefix(stem).and_then(condition_named).is_some();
    let (register, target) = match split_operands(rest)[..] {
        [target] if is("bl") => {
            return places::branch(Instruction::new(Code::Call, &[], 0), None, target, system, source);
        }
        [register, target] if width != Some(2) => (core_register(register)?, target),
        _ => return None,
    };
    let half = |name: &str| target.trim_start_matches('#').strip_prefix(name);
    match target.strip_prefix('=') {
        Some(value) if is("ldr") => {
            let operands = format!("r{}, #{value}", register.0);
            if let Some(inst) = parse("mov", &operands, false).filter(|_| number_in(value).is_some()) {
                inst.encode(source.assembler.out());
            } else {
                let label = source.new_label();
                source.literals.push((label, value.into()));
                places::load_from(label, register, source);
            }
            Some(())
        }
        _ if is("ldr") || is("adr") => places::relative(is("ldr"), register, target, source),
        _ if is("movw") => places::half(Code::MoveLow, register, half(":lower16:")?, system, source),
        _ if is("movt") => places::half(Code::MoveHigh, register, half(":upper16:")?, system, source),
        _ if matches!(word, "cbz" | "cbnz") => places::skip(word == "cbz", register, target, source),
        _ => None,
    }
}

fn directive(word: &str, width: Option<u32>, rest: &str, source: &mut Source) -> Option<()> {
    match (word, rest) {
        (".syntax", "unified") | (".code", "16") => Some(()),
        (".ltorg" | ".pool", _) => place_literals(source),
        (".inst", _) => rest.split(',').try_for_each(|value| {
            let bits = number_in(value.trim())? as u32;
            let size = width.unwrap_or(if bits > 0xffff { 4 } else { 2 });
            // The first halfword tells the size. An instruction of ARM state may not pass for one of ours.
            let is_wide = bits >> 16 >= 0xe800;
            (if size == 4 { is_wide } else { bits < 0xe800 }).then_some(())?;
            advance(&mut source.conditions);
            source
                .assembler
                .out()
                .extend(&bits.rotate_left(if is_wide { 16 } else { 0 }).to_le_bytes()[..size as usize]);
            Some(())
        }),
        _ => None,
    }
}

fn place_literals(source: &mut Source) -> Option<()> {
    if !source.literals.is_empty() {
        source.assembler.align(2, super::pad);
    }
    std::mem::take(&mut source.literals).into_iter().try_for_each(|(label, value)| {
        source.assembler.bind(label);
        source.words(&value, 4)
    })
}

/// Places the literals that are left, with a branch around them.
pub fn finish(source: &mut Source) -> Option<()> {
    if !source.literals.is_empty() {
        let after = source.new_label();
        source.assembler.branch(&places::JUMP, Condition::ALWAYS.0.into(), after);
        place_literals(source)?;
        source.assembler.bind(after);
    }
    (source.conditions == 0).then_some(())
}

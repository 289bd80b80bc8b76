//! Assembles one statement: a row, an alias of one, a sequence that assemblers expand, or a directive.

use std::sync::LazyLock;

use irkit_codegen::emit::object::elf;
use irkit_codegen::encode::assembler::Assembler;
use irkit_codegen::encode::fixed::{Field as _, Mnemonics};
use irkit_codegen::encode::inline_asm::{Source, Sum, split_operands, split_word};
use irkit_codegen::machine::{PReg, SymbolRef};
use irkit_codegen::platform::features::riscv::Features;
use irkit_ir::Block;

use super::aliases::meanings;
use crate::branches::Branch;
use crate::compress::compressed;
use crate::emit::spare_for;
use crate::fields::{CURRENT_ROUNDING, Field, Instruction, ROUNDINGS};
use crate::registers::{self, FLOAT_UNITS, ZERO};
use crate::rows::{CODES, ROWS};
use crate::writer::{OPERATORS, Way, Writer, unit};

static MNEMONICS: LazyLock<Mnemonics<Field>> = LazyLock::new(|| Mnemonics::new(&ROWS));

/// [`Source::conditions`] is a stack of bits for `.option push`. The lowest says that compressing is the reverse of what
/// the features say.
struct Statement<'s, 'a, 'b> {
    source: &'s mut Source<'a, 'b>,
    own_features: Features,
}

impl<'b> Writer<'b> for Statement<'_, '_, 'b> {
    fn output(&mut self) -> &mut Assembler<'b> {
        self.source.assembler
    }

    fn features(&self) -> Features {
        if self.source.conditions & 1 == 1 { self.own_features ^ Features::COMPRESSED } else { self.own_features }
    }

    fn fresh_label(&mut self) -> Block {
        self.source.new_label()
    }
}

pub fn assemble(text: &str, source: &mut Source, own_features: Features) -> Option<()> {
    let (mut statement, (mnemonic, rest)) = (Statement { source, own_features }, split_word(text));
    let (mnemonic, mut operands) = (mnemonic.to_ascii_lowercase(), split_operands(rest));
    match &*mnemonic {
        ".option" => return statement.option(&operands),
        ".insn" => return statement.by_fields(rest),
        // These have no offset, but may say that it is zero.
        _ if ["amo", "lr.", "sc."].iter().any(|start| mnemonic.starts_with(start)) => {
            let address = operands.last_mut()?;
            *address = address.trim_start_matches('0');
        }
        _ => {}
    }
    let spelled = [format!("{mnemonic} {}", operands.join(", "))].into_iter().chain(meanings(&mnemonic, &operands));
    for meaning in spelled {
        for (inst, symbolic) in MNEMONICS.parse(&meaning) {
            if mnemonic.starts_with("c.") {
                let half = compressed(inst.word(), Features::all()).filter(|_| symbolic.is_none())?;
                statement.output().out().extend(half.to_le_bytes());
                return Some(());
            }
            if statement.row(inst, symbolic).is_some() {
                return Some(());
            }
        }
    }
    statement.rounded(&mnemonic, &operands).or_else(|| statement.sequence(&mnemonic, &operands))
}

fn general(name: &str) -> Option<PReg> {
    registers::named(name).filter(|&register| !FLOAT_UNITS.contains(register))
}

fn number(text: &str) -> Option<i64> {
    Sum::parse(text)?.number()
}

impl Statement<'_, '_, '_> {
    fn option(&mut self, operands: &[&str]) -> Option<()> {
        let (bits, has_own) = (&mut self.source.conditions, self.own_features.contains(Features::COMPRESSED));
        let mut compress = |is_on: bool| *bits = *bits & !1 | u8::from(is_on != has_own);
        match operands {
            ["rvc" | "norvc"] => compress(operands[0] == "rvc"),
            ["arch", switches @ ..] => switches
                .iter()
                .filter(|switch| matches!(**switch, "+c" | "-c"))
                .for_each(|switch| compress(*switch == "+c")),
            ["push"] => *bits = bits.checked_mul(2)? | *bits & 1,
            ["pop"] => *bits >>= 1,
            ["relax" | "norelax"] => {}
            _ => return None,
        }
        Some(())
    }

    /// A register's name is no symbol.
    fn symbol(&mut self, text: &str) -> Option<(SymbolRef, i64)> {
        let sum = Sum::parse(text).filter(|sum| matches!(sum.variant, None | Some("plt")))?;
        Some((self.source.symbol(sum.symbol.filter(|name| registers::named(name).is_none())?)?, sum.offset))
    }

    fn row(&mut self, inst: Instruction, symbolic: Option<&str>) -> Option<()> {
        let Some(text) = symbolic else {
            self.put(inst);
            return Some(());
        };
        let field = *inst.row.fields.iter().find(|field| field.may_be_symbolic())?;
        let (kind, target) = match field {
            Field::Near | Field::Far if let Some(label) = self.source.fixed_label(text) => {
                let code = *CODES.iter().find(|code| std::ptr::eq(code.row(), inst.row))?;
                // Only at the end of the statement is `t1` sure to hold nothing.
                let (features, leaves) = (self.features(), self.source.is_outside(label));
                let may_use_scratch = leaves && (code.is_branch() || inst.values[0] == unit(ZERO));
                Branch::new(code, inst.values[0], inst.values[1]).write(
                    self.output(),
                    label,
                    features,
                    may_use_scratch,
                );
                return Some(());
            }
            Field::Near => (elf::R_RISCV_BRANCH, text),
            Field::Far => (elf::R_RISCV_JAL, text),
            _ => {
                let (name, inner) = text.strip_suffix(')')?.split_once('(')?;
                let is_upper = |store_kind| store_kind == elf::R_RISCV_NONE;
                let operator =
                    OPERATORS.iter().find(|known| known.0 == name && is_upper(known.2) == (field == Field::Upper));
                (operator?.1, inner)
            }
        };
        let (symbol, offset) = self.symbol(target)?;
        self.put_relocated(inst, kind, symbol, offset);
        Some(())
    }

    /// A row that rounds in the current mode, with another mode as one more operand.
    fn rounded(&mut self, mnemonic: &str, operands: &[&str]) -> Option<()> {
        let (mode, rest) = operands.split_last()?;
        let mode = ROUNDINGS.iter().position(|known| known == mode && *known != "?")? as u32;
        let word = MNEMONICS.parse(&format!("{mnemonic} {}", rest.join(", "))).first()?.0.word();
        let rounds =
            mnemonic.starts_with("fcvt") || mnemonic.starts_with('f') && word >> 12 & 7 == CURRENT_ROUNDING.into();
        rounds.then(|| self.output().out().extend((word & !0x7000 | mode << 12).to_le_bytes()))
    }

    fn sequence(&mut self, mnemonic: &str, operands: &[&str]) -> Option<()> {
        let way = match mnemonic {
            "la" if self.source.assembler.symbols.is_pic() => Some(Way::Listed),
            "la" | "lla" => Some(Way::Distance),
            "lga" => Some(Way::Listed),
            "la.tls.ie" => Some(Way::InitialExec),
            "la.tls.gd" => Some(Way::GeneralDynamic),
            _ => None,
        };
        match (mnemonic, operands) {
            ("li" | "la" | "lla", &[to, text]) if let Some(number) = number(text) => {
                self.put_number(unit(general(to)?), number)
            }
            (_, &[to, text]) if let Some(way) = way => {
                let (symbol, offset) = self.symbol(text).filter(|found| way == Way::Distance || found.1 == 0)?;
                self.put_address(unit(general(to)?), way, symbol, offset);
            }
            ("call" | "tail", &[text]) => {
                let (symbol, offset) = self.symbol(text)?;
                self.put_call(symbol, offset, mnemonic == "tail");
            }
            ("call", &[base, text]) | ("jump", &[text, base]) => {
                let (base, (symbol, offset)) = (general(base)?, self.symbol(text)?);
                self.put_far_jump(if mnemonic == "call" { base } else { ZERO }, base, symbol, offset);
            }
            // The last operand only marks the instruction for a linker that relaxes.
            ("add", [rest @ .., mark]) if mark.starts_with("%tprel_add(") => {
                self.put(MNEMONICS.parse(&format!("add {}", rest.join(", "))).first()?.0)
            }
            // A load or a store by a symbol's distance.
            (_, &[register, text, ref base @ ..]) if base.len() < 2 => {
                let inst = MNEMONICS.parse(&format!("{mnemonic} {register}, 0(zero)")).first()?.0;
                let base = base.first().map_or(spare_for(&inst), |name| general(name).map(unit))?;
                let (symbol, offset) = self.symbol(text).filter(|_| !inst.row.effects.is_empty())?;
                self.put_pair(inst, base, elf::R_RISCV_PCREL_HI20, symbol, offset);
            }
            _ => return None,
        }
        Some(())
    }

    /// `.insn`, with a number or with the fields of the formats R, R4, I, S and U.
    fn by_fields(&mut self, text: &str) -> Option<()> {
        let (format, rest) = split_word(text);
        let field = |text: &str, bits: u32, at: u32| {
            let register = registers::named(text).filter(|_| bits == 5).map(registers::number);
            Some(register.or_else(|| number(text)?.try_into().ok()).filter(|value| value >> bits == 0)? << at)
        };
        let fields = |texts: &[&str], places: &[(u32, u32)]| {
            texts.iter().zip(places).try_fold(0, |all, (text, place)| Some(all | field(text, place.0, place.1)?))
        };
        let offset = |kind: Field, text: &str| {
            let nothing = Instruction::new(&ROWS[0], 0, &[]);
            kind.encode(kind.parse(text, &nothing)?, &nothing)
        };
        let address = |kind, text: &str| {
            let (start, base) = text.strip_suffix(')')?.rsplit_once('(')?;
            Some(offset(kind, start)? | field(base, 5, 15)?)
        };
        let (opcode, kind, to, first, second) = ((7, 0), (3, 12), (5, 7), (5, 15), (5, 20));
        let word = match (format, &split_operands(rest)[..]) {
            ("r", all @ [_, _, _, _, _, _]) => fields(all, &[opcode, kind, (7, 25), to, first, second])?,
            ("r" | "r4", all @ [_, _, _, _, _, _, _]) => {
                fields(all, &[opcode, kind, (2, 25), to, first, second, (5, 27)])?
            }
            ("i", all @ [_, _, _, _, last]) => fields(all, &[opcode, kind, to, first])? | offset(Field::Number, last)?,
            ("i", all @ [_, _, _, last]) => fields(all, &[opcode, kind, to])? | address(Field::LoadOffset, last)?,
            ("s", all @ [_, _, _, last]) => fields(all, &[opcode, kind, second])? | address(Field::StoreOffset, last)?,
            ("u", all @ [_, _, _]) => fields(all, &[opcode, to, (20, 12)])?,
            _ => number(split_operands(text).last()?)?.try_into().ok()?,
        };
        let size = if word & 3 == 3 { 4 } else { u16::try_from(word).map(|_| 2).ok()? };
        self.output().out().extend(&word.to_le_bytes()[..size]);
        Some(())
    }
}

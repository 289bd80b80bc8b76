//! Reads operands by the syntax of a row. The text is in lower case and has no spaces.

use irkit_codegen::encode::inline_asm::Sum;
use irkit_codegen::machine::PReg;

use crate::immediate::{Immediate, as_small_float};
use crate::instruction::Instruction;
use crate::print::CORE_NAMES;
use crate::registers::{S0, SP};
use crate::table::{Field, raw_field};

/// A register's first unit, and how many it has.
pub fn register_named(name: &str) -> Option<(PReg, u8)> {
    let by_name = CORE_NAMES.iter().position(|&known| known == name);
    if let Some(number) =
        by_name.or_else(|| Some(9 + ["sb", "sl", "fp", "ip"].iter().position(|&known| known == name)?))
    {
        return Some((PReg(number as u8), 1));
    }
    let (letter, number) = name.split_at_checked(1)?;
    match (letter, number.parse().ok()?) {
        ("r", number @ 0..16) => Some((PReg(number), 1)),
        ("s", number @ 0..32) => Some((PReg(S0.0 + number), 1)),
        ("d", number @ 0..16) => Some((PReg(S0.0 + 2 * number), 2)),
        ("q", number @ 0..8) => Some((PReg(S0.0 + 4 * number), 4)),
        _ => None,
    }
}

pub fn core_register(name: &str) -> Option<PReg> {
    register_named(&name.to_ascii_lowercase()).map(|named| named.0).filter(|register| register.0 < S0.0)
}

/// A number of 32 bits, signed or not.
pub fn number_in(text: &str) -> Option<i32> {
    let number = Sum::parse(text.trim_start_matches(['#', '$']))?.number()?;
    (i64::from(i32::MIN)..=u32::MAX.into()).contains(&number).then_some(number as i32)
}

struct Reader<'a> {
    rest: &'a str,
}

impl<'a> Reader<'a> {
    fn eat(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    fn until(&mut self, ends: &[char]) -> &'a str {
        let field;
        (field, self.rest) = self.rest.split_at(self.rest.find(ends).unwrap_or(self.rest.len()));
        field
    }

    fn field(&mut self) -> &'a str {
        self.until(&[',', ']', '!'])
    }

    fn register(&mut self, inst: &Instruction, field: Field) -> Option<PReg> {
        let (register, units) = register_named(self.field())?;
        let wanted = match field {
            Field::Float { width, .. } => (true, 1 + u8::from(inst.has_double(width))),
            _ => (false, 1),
        };
        (wanted == (register.0 >= S0.0, units)).then_some(register)
    }

    fn shift(&mut self) -> Option<i32> {
        let Some(kind) = [",lsl", ",lsr", ",asr", ",ror"].iter().position(|kind| self.eat(kind)) else {
            return Some(0);
        };
        number_in(self.field()).filter(|amount| (0..32).contains(amount)).map(|amount| (kind as i32) << 5 | amount)
    }

    fn list(&mut self, kind: Immediate) -> Option<i32> {
        let (first_unit, width) = match kind {
            Immediate::DoubleList => (S0.0, 2),
            Immediate::SingleList => (S0.0, 1),
            _ => (0, 1),
        };
        let number = |name| {
            let (register, units) = register_named(name)?;
            (units == width && (register.0 < S0.0) == (first_unit == 0)).then(|| (register.0 - first_unit) / width)
        };
        let mut set = 0u64;
        for range in self.until(&['}']).strip_prefix('{')?.split(',') {
            let (first, last) = range.split_once('-').unwrap_or((range, range));
            set |= (2u64 << number(last)?).checked_sub(1 << number(first)?).filter(|&members| members > 0)?;
        }
        let (first, count) = (set.trailing_zeros(), set.count_ones());
        let is_whole = self.eat("}") && (first_unit == 0 || set >> first >> count == 0);
        is_whole.then_some(if first_unit == 0 { set as i32 } else { (first << 8 | count) as i32 })
    }

    fn immediate(&mut self, kind: Immediate) -> Option<i32> {
        let text = self.field();
        match kind {
            Immediate::Named(names) => names.list().iter().find(|named| named.0 == text).map(|named| named.1),
            Immediate::Float if text.contains('.') => {
                as_small_float(text.trim_start_matches('#').parse().ok()?).map(Into::into)
            }
            Immediate::Float => None,
            Immediate::BitField | Immediate::Insertion => {
                let (first, width) = (number_in(text)?, self.eat(",").then(|| number_in(self.field()))??);
                ((0..32).contains(&first) && (1..=32).contains(&width)).then(|| first + 32 * width)
            }
            _ => number_in(text),
        }
    }
}

/// Gives an instruction the operands in a text. They may still be out of range for its row.
pub fn read(mut inst: Instruction, text: &str) -> Option<Instruction> {
    let (row, mut reader) = (inst.code.row(), Reader { rest: text });
    let mut syntax = row.syntax;
    while let Some((letter, rest)) = syntax.split_at_checked(1) {
        let (token, after) = if letter == "%" { rest.split_at(1) } else { ("", rest) };
        syntax = after;
        match (letter, token) {
            (" ", _) => {}
            ("#", _) => _ = reader.eat("#"),
            // An offset of zero may be left out.
            (",", _) if rest == " %i]" && reader.rest == "]" => syntax = "]",
            (_, "") => reader.eat(&letter.to_ascii_lowercase()).then_some(())?,
            (_, "s") => inst.immediate = reader.shift()?,
            (_, "l") => inst.immediate = reader.list(row.immediate)?,
            (_, "i") => inst.immediate = reader.immediate(row.immediate)?,
            (_, "(") => {
                let (at, bits);
                (at, bits, syntax) = raw_field(syntax);
                inst.immediate |= number_in(reader.field()).filter(|number| number >> bits == 0)? << at;
            }
            _ => {
                let position: usize = token.parse().ok()?;
                inst.registers[position] = reader.register(&inst, row.args[position].field)?;
            }
        }
    }
    for (position, arg) in row.args.iter().enumerate() {
        match arg.field {
            Field::Stack => inst.registers[position] = SP,
            Field::First if !row.syntax.contains(&format!("%{position}")) => {
                inst.registers[position] = inst.registers[0]
            }
            _ => {}
        }
    }
    reader.rest.is_empty().then_some(inst)
}

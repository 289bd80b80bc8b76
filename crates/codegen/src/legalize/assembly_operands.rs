//! The operands of inline assembly for which no class of registers fits. A float in a general register becomes its bits.
//! A value of two words, or one that only some registers may hold, gets fixed registers that the statement does not name.
//!
//! ```text
//! i64 asm "ldrexd $0, ${0:H}, [$1]", "=r,r"   =>   { i32, i32 } asm "...", "={r0},r,={r1}"
//! ```
//!
//! Second words come last, so the template keeps its numbers.

use irkit_ir::{Constant, InlineAsm, Op, Type, Value};

use super::{Legalizer, Outcome, Site, Values};
use crate::isa::Constraints;
use crate::machine::Units;
use crate::{Result, unsupported};

/// How an operand is passed.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Carrier {
    Itself,
    Bits,
    /// With the number of the operand that is its second word.
    Pair(usize),
}

struct Rewriter<'a> {
    syntax: &'a dyn Constraints,
    word_bits: u64,
    taken: Units,
    /// By the number of the operand.
    carriers: Vec<Carrier>,
    /// The number of the first operand that is added.
    first_added: usize,
    added: Vec<String>,
}

impl Rewriter<'_> {
    fn add(&mut self, constraint: String) -> Carrier {
        self.added.push(constraint);
        Carrier::Pair(self.first_added + self.added.len() - 1)
    }

    /// The new constraint for a value of this many bits.
    fn rewrite(&mut self, constraint: &str, ty: Type, bits: u64) -> Result<(String, Carrier)> {
        let code = constraint.trim_start_matches(['=', '&', '%']);
        let marks = &constraint[..constraint.len() - code.len()];
        let in_general = if ty.is_float() && bits <= self.word_bits { Carrier::Bits } else { Carrier::Itself };
        let is_pair = bits == 2 * self.word_bits && !ty.is_aggregate();
        let choices = if code.contains('*') { &[] } else { self.syntax.choices(code, is_pair) };
        if choices.is_empty() {
            let carrier = match code.parse().ok().and_then(|output: usize| self.carriers.get(output)) {
                Some(&Carrier::Pair(second)) if is_pair => self.add(second.to_string()),
                Some(Carrier::Bits) => in_general,
                _ if code == "r" => in_general,
                _ => Carrier::Itself,
            };
            return Ok((constraint.into(), carrier));
        }
        let units = |names: &[&str]| names.iter().fold(Units::NONE, |all, name| all | self.syntax.units(name));
        let is_free = |names: &&&[&str]| {
            if code.starts_with('{') { names[0] == code } else { units(names) & self.taken == Units::NONE }
        };
        let Some(&names) = choices.iter().find(is_free) else {
            unsupported!("inline assembly that needs more registers for '{constraint}' than there are")
        };
        self.taken |= units(names);
        let carrier = names.get(1).map_or(in_general, |second| self.add(format!("{marks}{second}")));
        Ok((format!("{marks}{}", names[0]), carrier))
    }
}

impl Legalizer<'_> {
    /// `None` if the operands are fine as they are.
    pub(super) fn rewrite_assembly_operands(&self, site: &Site) -> Result<Option<Outcome>> {
        let (Op::Call(_), syntax, Some(Constant::InlineAsm(assembly))) =
            (site.op, self.isa.constraints(), self.constants.pooled(site.operands[0]))
        else {
            return Ok(None);
        };
        self.check_types(site)?;
        let text = String::from_utf8_lossy(&assembly.constraints);
        let old: Vec<&str> = text.split(',').filter(|constraint| !constraint.is_empty()).collect();
        let named =
            |constraint: &&str| constraint.find('{').map_or(Units::NONE, |start| syntax.units(&constraint[start..]));
        let mut rewriter = Rewriter {
            syntax,
            word_bits: self.word_bits.into(),
            taken: old.iter().map(named).fold(Units::NONE, |all, units| all | units),
            carriers: Vec::new(),
            first_added: old.iter().filter(|constraint| !constraint.starts_with('~')).count(),
            added: Vec::new(),
        };
        let results = site.ty.as_struct().map_or(std::slice::from_ref(&site.ty), |tuple| &tuple.fields);
        let (mut outputs, mut inputs, mut new) = (Vec::new(), Vec::new(), Vec::new());
        for &constraint in &old {
            let is_output = constraint.starts_with('=') && !constraint.starts_with("=*");
            let input = || site.operands.get(1 + inputs.len()).map(|&input| self.type_of(input));
            let ty = if is_output { results.get(outputs.len()).copied() } else { input() };
            let Some(ty) = ty.filter(|ty| !constraint.starts_with('~') && ty.is_sized()) else {
                new.push(constraint.to_owned());
                continue;
            };
            let (constraint, carrier) = rewriter.rewrite(constraint, ty, self.layout.bits(ty))?;
            new.push(constraint);
            rewriter.carriers.push(carrier);
            (if is_output { &mut outputs } else { &mut inputs }).push((ty, carrier));
        }
        let is_same = new == old && rewriter.carriers.iter().all(|&carrier| carrier == Carrier::Itself);
        if is_same || inputs.len() + 1 != site.operands.len() {
            return Ok(None);
        }
        let constraints = [new, rewriter.added].concat().join(",").into_bytes().into();
        Ok(Some(self.call_with_carriers(site, InlineAsm { constraints, ..(**assembly).clone() }, &outputs, &inputs)))
    }

    fn call_with_carriers(
        &self,
        site: &Site,
        assembly: InlineAsm,
        outputs: &[(Type, Carrier)],
        inputs: &[(Type, Carrier)],
    ) -> Outcome {
        // The registers of a pair are in the order that its words have in memory.
        let [first_shift, second_shift] =
            if self.layout.big_endian { [self.word_bits, 0] } else { [0, self.word_bits] };
        let (mut arguments, mut seconds) = (Values::new(), Values::new());
        for (&value, &(_, carrier)) in site.operands[1..].iter().zip(inputs) {
            let word = |shift| self.resize(self.lshr_by(self.bits_of(value), shift), self.word, false);
            arguments.push(match carrier {
                Carrier::Itself => value,
                Carrier::Bits => self.bits_of(value),
                Carrier::Pair(_) => {
                    seconds.push(word(second_shift));
                    word(first_shift)
                }
            });
        }
        arguments.extend(seconds);
        let first_type = |&(ty, carrier): &(Type, Carrier)| match carrier {
            Carrier::Itself => ty,
            Carrier::Bits => self.bits_type(ty),
            Carrier::Pair(_) => self.word,
        };
        let pairs = outputs.iter().filter(|output| matches!(output.1, Carrier::Pair(_)));
        let types: Vec<Type> = outputs.iter().map(first_type).chain(pairs.map(|_| self.word)).collect();
        if types.is_empty() {
            self.call_assembly(assembly, Type::VOID, &arguments);
            return Outcome::Removed;
        }
        let call = self.call_assembly(assembly, Type::tuple(&types), &arguments);
        let (mut whole, mut second) = (self.constants.poison(site.ty), outputs.len() as u32);
        for (&(ty, carrier), index) in outputs.iter().zip(0..) {
            let mut value: Value = self.member(call, index);
            if let Carrier::Pair(_) = carrier {
                let placed = |word, shift| self.shl_by(self.resize(word, self.bits_type(ty), false), shift);
                value = self.or(placed(value, first_shift), placed(self.member(call, second), second_shift));
                second += 1;
            }
            let value = self.reinterpret(value, ty);
            whole = if site.ty.is_struct() {
                self.build(|builder| builder.insert_value(whole, value, index))
            } else {
                value
            };
        }
        Outcome::Replaced(whole)
    }
}

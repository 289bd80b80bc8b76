//! Machine IR as text, for people. Nothing reads it back.
//!
//! ```text
//! b2:
//!   %7(r0) = add.8 %3(r1), %5(r2) #16
//! ```
//!
//! A value is `%` and its number, with its register unit or its slot in parentheses once it has one.

use std::fmt::Write;

use super::*;

fn operand_text(function: &MachineFunction, operand: &Operand) -> String {
    let place =
        match (operand.assigned(), function.spill_slots.get(operand.vreg).copied().flatten(), operand.constraint) {
            (Some(register), ..) => format!("(r{})", register.0),
            (None, Some(slot), _) => format!("(slot{})", slot.index()),
            (None, None, Constraint::Fixed(register)) => format!("<r{}>", register.0),
            (None, None, Constraint::Tied(source)) => format!("<tied {source}>"),
            _ => String::new(),
        };
    format!("{}%{}{place}", if operand.role == Role::EarlyWrite { "early " } else { "" }, operand.vreg.index())
}

impl MachineFunction {
    /// `mnemonic` names a row of the target's table, and `symbol` a symbol.
    pub(crate) fn listing(
        &self,
        mnemonic: &dyn Fn(u16) -> &'static str,
        symbol: &dyn Fn(SymbolRef) -> String,
    ) -> String {
        let mut out = String::new();
        for &block in &self.order {
            let handler = self.blocks[block].handler.map(|handler| format!(" unwinds to b{}", handler.block.index()));
            _ = writeln!(out, "b{}:{}", block.index(), handler.unwrap_or_default());
            for inst in self.block_insts(block) {
                let list = |is_read: bool| {
                    let operands = self.operands(inst).iter().filter(|operand| operand.is_read() == is_read);
                    operands.map(|operand| operand_text(self, operand)).collect::<Vec<_>>().join(", ")
                };
                let mut name = if let Opcode::Target(row) = inst.opcode {
                    mnemonic(row).into()
                } else {
                    format!("{:?}", inst.opcode).to_uppercase()
                };
                name.extend((inst.size != 0).then(|| format!(".{}", inst.size)));
                let reference = match inst.reference {
                    Reference::None => String::new(),
                    Reference::Slot(slot) => format!("slot{}", slot.index()),
                    Reference::Symbol(named) => format!("@{}", symbol(named)),
                    in_frame if in_frame.is_in_frame() => format!("{in_frame:?}").to_lowercase(),
                    _ => self
                        .targets(inst)
                        .iter()
                        .map(|target| format!("b{}", target.index()))
                        .collect::<Vec<_>>()
                        .join(" "),
                };
                let shift = inst.address.map_or(0, |shape| shape.shift);
                let numbers = [
                    ("<<", shift.into()),
                    ("+", inst.offset.into()),
                    ("#", inst.immediate),
                    ("if ", inst.condition.into()),
                    ("via ", inst.modifier.into()),
                ];
                let numbers =
                    numbers.into_iter().filter(|number| number.1 != 0).map(|(mark, number)| format!("{mark}{number}"));
                let results = Some(list(false)).filter(|results| !results.is_empty()).map(|results| results + " =");
                let words: Vec<_> = results
                    .into_iter()
                    .chain([name, list(true), reference])
                    .chain(numbers)
                    .filter(|word| !word.is_empty())
                    .collect();
                _ = writeln!(out, "  {}", words.join(" "));
            }
        }
        out
    }
}

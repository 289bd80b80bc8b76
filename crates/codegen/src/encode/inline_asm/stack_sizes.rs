//! The section `.stack_sizes`, from which a tool can add up how much stack a program needs. Each entry is the address of
//! a function and the size of its frame.

use irkit_emit::assembly::write_name;

use super::SectionText;
use crate::encode::assembler::Assembler;
use crate::machine::SymbolRef;

/// A function that has it gets an entry.
pub const STACK_SIZE_ATTRIBUTE: &str = "irkit-stack-size-section";

impl Assembler<'_> {
    /// For a target with addresses of 64 bits.
    pub fn list_stack_size(&mut self, bytes: u32) {
        if self.attrs().string(STACK_SIZE_ATTRIBUTE).is_none() {
            return;
        }
        let (function, mut name) = (SymbolRef::Global(self.function), Vec::new());
        write_name(&mut name, &self.symbols.name(function, self.function));
        let name = String::from_utf8_lossy(&name).into_owned();
        let details = ["o?", "@progbits", name.trim_matches('"')].map(String::from).into();
        let statements = vec![format!(".quad {name}"), format!(".uleb128 {bytes}")];
        if self.is_text() {
            let text = format!(
                "\t.pushsection .stack_sizes,\"o?\",@progbits,{name}\n\t{}\n\t.popsection\n",
                statements.join("\n\t")
            );
            return self.out().extend(text.bytes());
        }
        let named = vec![(name, function)];
        self.set_aside(SectionText {
            name: ".stack_sizes".into(),
            details,
            statements,
            named,
            ..SectionText::default()
        });
    }
}

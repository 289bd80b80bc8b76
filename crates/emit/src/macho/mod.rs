//! Mach-O: which sections it has, and its objects and their text.
//!
//! The `object` crate cannot write scattered relocations, indirect symbols, data-in-code marks or linker options, so only
//! its constants are used.

mod assembly;
mod by_symbol;
mod facts;
mod file;
mod frames;
mod object;
mod scattered;
mod section_name;

pub use facts::*;

use crate::{Binding, Format, Operands, Placement, SectionHeader, SectionKind, Traits, Unit};

/// Added to the kind of a relocation in code that means the symbol's non-lazy pointer.
pub const THROUGH_POINTER: u32 = 1 << 8;

/// The label of the non-lazy pointer to a symbol.
pub fn pointer_name(symbol: &[u8]) -> Vec<u8> {
    [b"L", symbol, b"$non_lazy_ptr"].concat()
}

const TEXT: &str = "__TEXT,__text,regular,pure_instructions";
const DATA: &str = "__DATA,__data";

impl Format for Facts {
    fn traits(&self) -> Traits {
        let is_by_symbol = matches!(self.scheme, Scheme::BySymbol(_));
        Traits {
            temporary_prefix: "L",
            // Without a symbol of its own, data would live and die with whatever is before it.
            private_prefix: if is_by_symbol { "l" } else { "L" },
            global_prefix: "_",
            cuts_at_symbols: true,
            describes_thread_locals: true,
            interposes: false,
            names_personality: true,
            lists_pointers: !is_by_symbol,
            has_far_data: false,
        }
    }

    fn section(
        &self,
        Placement { stem, kind, chosen, group, binding, .. }: Placement,
    ) -> Result<SectionHeader, String> {
        if group.is_some() {
            return Err("a comdat in Mach-O".into());
        }
        let (name, kind) = match (stem, kind) {
            _ if let Some(name) = chosen => {
                return Ok(SectionHeader::new(name, if kind == SectionKind::Code { kind } else { SectionKind::Data }));
            }
            (".gcc_except_table", _) => ("__TEXT,__gcc_except_tab", kind),
            (".data.rel.ro", _) => ("__DATA,__const", kind),
            (".got", _) => ("__DATA,__nl_symbol_ptr,non_lazy_symbol_pointers", kind),
            (".tgot", _) => ("__DATA,__thread_ptr,thread_local_variable_pointers", kind),
            (".tvars", _) => ("__DATA,__thread_vars,thread_local_variables", kind),
            (_, SectionKind::Code) => (TEXT, kind),
            (_, SectionKind::Strings) => ("__TEXT,__cstring,cstring_literals", kind),
            (_, SectionKind::ReadOnly) => ("__TEXT,__const", kind),
            (_, SectionKind::ThreadData | SectionKind::ThreadZeros) => {
                ("__DATA,__thread_data,thread_local_regular", SectionKind::ThreadData)
            }
            (_, SectionKind::Zeros) if binding == Binding::Global => ("__DATA,__common,zerofill", kind),
            (_, SectionKind::Zeros) if binding != Binding::Weak => ("__DATA,__bss,zerofill", kind),
            _ => (DATA, SectionKind::Data),
        };
        Ok(SectionHeader::new(name.as_bytes(), kind))
    }

    fn hooks_section(&self, kind: SectionKind, _: Option<u64>) -> SectionHeader {
        let name = match kind {
            SectionKind::Constructors => "__DATA,__mod_init_func,mod_init_funcs",
            _ => "__DATA,__mod_term_func,mod_term_funcs",
        };
        SectionHeader::new(name.as_bytes(), kind)
    }

    fn debug_section(&self, name: &'static str, kind: SectionKind) -> SectionHeader {
        SectionHeader::new(format!("__DWARF,__{:.14},regular,debug", &name[1..]).into_bytes(), kind)
    }

    fn directive_section(&self, name: &str, details: &[String], _: &mut dyn Operands) -> Option<SectionHeader> {
        let (name, kind) = match (name, details.first().map(String::as_str)) {
            (".text", _) | ("__TEXT", Some("__text")) => (TEXT, SectionKind::Code),
            (".data", _) | ("__DATA", Some("__data")) => (DATA, SectionKind::Data),
            ("__TEXT", Some("__const")) => ("__TEXT,__const", SectionKind::ReadOnly),
            _ => return None,
        };
        Some(SectionHeader::new(name.as_bytes(), kind))
    }

    fn address_relocation(&self, _: u8) -> Option<u32> {
        None
    }

    fn thread_offset(&self) -> Option<(u32, &'static str)> {
        None
    }

    fn write_object(&self, unit: &mut Unit) -> Result<Vec<u8>, String> {
        if let Scheme::BySymbol(facts) = &self.scheme {
            frames::add(unit, facts)?;
        }
        object::write(unit, self)
    }

    fn write_assembly(&self, unit: &mut Unit) -> Result<Vec<u8>, String> {
        assembly::write(unit)
    }
}

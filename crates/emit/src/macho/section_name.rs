//! A Mach-O section as IR and assembly text spell it: `segment,section[,type[,attribute+attribute]]`.

use object::macho::*;

use crate::SectionHeader;

const FLAG_NAMES: [(&str, u32); 24] = [
    ("regular", S_REGULAR),
    ("zerofill", S_ZEROFILL),
    ("cstring_literals", S_CSTRING_LITERALS),
    ("4byte_literals", S_4BYTE_LITERALS),
    ("8byte_literals", S_8BYTE_LITERALS),
    ("16byte_literals", S_16BYTE_LITERALS),
    ("literal_pointers", S_LITERAL_POINTERS),
    ("non_lazy_symbol_pointers", S_NON_LAZY_SYMBOL_POINTERS),
    ("mod_init_funcs", S_MOD_INIT_FUNC_POINTERS),
    ("mod_term_funcs", S_MOD_TERM_FUNC_POINTERS),
    ("coalesced", S_COALESCED),
    ("interposing", S_INTERPOSING),
    ("thread_local_regular", S_THREAD_LOCAL_REGULAR),
    ("thread_local_zerofill", S_THREAD_LOCAL_ZEROFILL),
    ("thread_local_init_function_pointers", S_THREAD_LOCAL_INIT_FUNCTION_POINTERS),
    ("thread_local_variables", S_THREAD_LOCAL_VARIABLES),
    ("thread_local_variable_pointers", S_THREAD_LOCAL_VARIABLE_POINTERS),
    ("pure_instructions", S_ATTR_PURE_INSTRUCTIONS),
    ("no_toc", S_ATTR_NO_TOC),
    ("strip_static_syms", S_ATTR_STRIP_STATIC_SYMS),
    ("no_dead_strip", S_ATTR_NO_DEAD_STRIP),
    ("live_support", S_ATTR_LIVE_SUPPORT),
    ("self_modifying_code", S_ATTR_SELF_MODIFYING_CODE),
    ("debug", S_ATTR_DEBUG),
];

pub(super) struct SectionName<'a> {
    pub segment: &'a [u8],
    pub section: &'a [u8],
    /// The type and the attributes.
    pub flags: u32,
}

impl SectionName<'_> {
    pub fn parse(header: &SectionHeader) -> Result<SectionName<'_>, String> {
        let wrong = |what: &str| format!("the Mach-O section '{}': {what}", header.name.escape_ascii());
        let mut parts = header.name.split(|&byte| byte == b',' || byte == b'+').map(<[u8]>::trim_ascii);
        let mut name = || {
            let name = parts.next().filter(|name| (1..=16).contains(&name.len()));
            name.ok_or_else(|| wrong("it needs a segment and a section of 1 to 16 characters, with a comma between"))
        };
        let (segment, section) = (name()?, name()?);
        let flag = |part: &[u8]| FLAG_NAMES.iter().find(|known| known.0.as_bytes() == part).map(|known| known.1);
        let flags = parts.try_fold(0, |flags, part| Some(flags | flag(part)?));
        Ok(SectionName { segment, section, flags: flags.ok_or_else(|| wrong("a type or an attribute is unknown"))? })
    }

    pub fn holds_zeros(&self) -> bool {
        matches!(self.flags & SECTION_TYPE, S_ZEROFILL | S_THREAD_LOCAL_ZEROFILL)
    }
}

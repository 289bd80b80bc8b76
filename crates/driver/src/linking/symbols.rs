//! The symbols of a linker's input, whether it is machine code or bitcode.

use anyhow::Result;
use irkit_ir::{Constant, Linkage, Module};
use object::{Object, ObjectKind, ObjectSymbol};

#[derive(Default)]
pub struct Symbols<'a> {
    pub defined: Vec<&'a [u8]>,
    /// What must be found elsewhere, if need be in an archive.
    pub needed: Vec<&'a [u8]>,
    /// What it uses if something else brings it into the link.
    pub optional: Vec<&'a [u8]>,
}

/// The name that the linker sees.
pub fn linked_name(global: &irkit_ir::Global) -> &'static [u8] {
    let name = global.name().as_bytes();
    name.strip_prefix(b"\x01").unwrap_or(name)
}

/// Every word of a text that could be a symbol.
pub fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let words = text.split(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric() && !b"_.$".contains(byte));
    // A dollar sign is a letter of Rust's names, and also starts an immediate operand.
    words.map(|word| &word[word.iter().take_while(|&&byte| byte == b'$').count()..]).filter(|word| !word.is_empty())
}

/// The words of all the assembly in a module.
pub fn assembly_words(module: &Module) -> Vec<Vec<u8>> {
    let pool = (0..module.constants.pool_len()).map(irkit_ir::ConstantId::new);
    let statements = pool.filter_map(|id| match module.constants.pooled(id.into())? {
        Constant::InlineAsm(assembly) => Some(&*assembly.text),
        _ => None,
    });
    statements.chain([&module.inline_asm[..]]).flat_map(words).map(<[u8]>::to_vec).collect()
}

impl<'a> Symbols<'a> {
    /// What is no object, such as a crate's metadata, has none.
    pub fn of_native(bytes: &'a [u8]) -> Symbols<'a> {
        let mut found = Symbols::default();
        let Ok(file) = object::File::parse(bytes) else { return found };
        let table = if file.kind() == ObjectKind::Dynamic { file.dynamic_symbols() } else { file.symbols() };
        for symbol in table.filter(ObjectSymbol::is_global) {
            let list = match (symbol.is_undefined(), symbol.is_weak()) {
                (false, _) => &mut found.defined,
                (true, false) => &mut found.needed,
                (true, true) => &mut found.optional,
            };
            // After `@` comes a version.
            list.extend(symbol.name_bytes().ok().and_then(|name| name.split(|&byte| byte == b'@').next()));
        }
        found
    }

    /// It reads no body and no debug information.
    pub fn of_bitcode(bitcode: &'a [u8]) -> Result<Symbols<'a>> {
        let options = irkit_bitcode::Options { skip_debug_info: true, skip_local_names: true, ..Default::default() };
        let mut found = Symbols::default();
        for source in irkit_bitcode::modules(bitcode)? {
            let module = source.open(options)?.0;
            for (_, global) in module.globals().filter(|(_, global)| !global.linkage.is_local()) {
                let list = match global.linkage {
                    Linkage::Appending => continue,
                    Linkage::ExternWeak => &mut found.optional,
                    Linkage::AvailableExternally => &mut found.needed,
                    _ if global.is_declaration() => &mut found.needed,
                    _ => &mut found.defined,
                };
                list.push(linked_name(global));
            }
            let assembly = irkit_ir::Symbol::new(&module.inline_asm).as_bytes();
            for mut statement in assembly.split(|byte| b"\n;".contains(byte)).map(words) {
                match statement.next() {
                    Some(b".globl" | b".global" | b".weak") => found.defined.extend(statement),
                    _ => found.needed.extend(statement),
                }
            }
        }
        Ok(found)
    }
}

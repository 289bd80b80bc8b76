//! The headers. `Types.h` has every type and constant, and each of the others the functions that LLVM has under its
//! name.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use cbindgen::{Builder, Config, DocumentationStyle, ItemType, Language};
use quote::ToTokens;
use syn::Item;

use super::Declarations;

/// What a client gets with a header, beside `Types.h`.
const INCLUDES: [(&str, &[&str]); 8] = [
    ("Core", &["ErrorHandling"]),
    ("TargetMachine", &["Target"]),
    ("ExecutionEngine", &["TargetMachine"]),
    ("Orc", &["Error", "TargetMachine"]),
    ("OrcEE", &["ExecutionEngine", "Orc"]),
    ("LLJIT", &["Orc"]),
    ("LLJITUtils", &["LLJIT"]),
    ("Transforms/PassBuilder", &["Error", "TargetMachine"]),
];

fn name_of(item: &Item) -> Option<String> {
    match item {
        Item::Enum(item) => Some(item.ident.to_string()),
        Item::Struct(item) => Some(item.ident.to_string()),
        Item::Type(item) => Some(item.ident.to_string()),
        _ => None,
    }
}

fn config(header: &str) -> Config {
    let note = "/* LLVM's C API as irkit has it. `cargo xtask dist` makes this file from irkit's sources. */";
    Config {
        language: Language::C,
        header: Some(note.into()),
        include_guard: Some(format!("LLVM_C_{}_H", header.replace('/', "_").to_uppercase())),
        cpp_compat: true,
        usize_is_size_t: true,
        no_includes: true,
        line_length: 120,
        documentation_style: DocumentationStyle::C99,
        ..Config::default()
    }
}

pub fn write(declarations: &Declarations, scratch: &Path, folder: &Path) -> Result<()> {
    let types: String = declarations.types.iter().map(|item| item.to_token_stream().to_string()).collect();
    let generate = |header: &str, config: Config, functions: String| {
        let (source, place) = (scratch.join("declarations.rs"), folder.join(format!("llvm-c/{header}.h")));
        fs::write(&source, types.clone() + &functions)?;
        let bindings = Builder::new().with_config(config).with_src(&source).generate();
        bindings.with_context(|| format!("cannot make {header}.h")).map(|bindings| _ = bindings.write_to_file(place))
    };

    let mut for_types = config("Types");
    for_types.sys_includes = ["inttypes.h", "stddef.h", "stdint.h", "sys/types.h"].map(String::from).into();
    for_types.includes = vec!["llvm/Config/llvm-config.h".into()];
    for_types.export.include = declarations.types.iter().filter_map(name_of).collect();
    generate("Types", for_types, String::new())?;

    for header in declarations.functions.iter().map(|function| function.header.as_str()).collect::<BTreeSet<_>>() {
        let (mut config, others) =
            (config(header), INCLUDES.iter().filter(|row| row.0 == header).flat_map(|row| row.1));
        config.includes = others.chain(&["Types"]).map(|other| format!("llvm-c/{other}.h")).collect();
        config.export.item_types = vec![ItemType::Functions];
        // With tags, a parameter would be `enum LLVMOpcode`, which is not how clients spell it.
        config.style = cbindgen::Style::Type;
        let functions = declarations.functions.iter().filter(|function| function.header == header);
        generate(header, config, functions.map(|function| function.item.to_token_stream().to_string()).collect())?;
    }
    fs::create_dir_all(folder.join("llvm/Config"))?;
    Ok(fs::write(folder.join("llvm/Config/llvm-config.h"), include_str!("llvm-config.h"))?)
}

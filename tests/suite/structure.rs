//! What the architecture promises about the source.

use std::fs;
use std::path::{Path, PathBuf};

const STEPS: [&str; 13] = [
    "machine", "verify", "context", "isa", "prepare", "legalize", "select", "improve", "allocate", "layout", "encode",
    "debug", "unit",
];

/// Each Rust file below a folder of the project, with its text.
fn sources(folder: &str) -> Vec<(PathBuf, String)> {
    let (mut folders, mut all) = (vec![Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)], Vec::new());
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() {
                folders.push(path);
            } else if path.extension().is_some_and(|extension| extension == "rs") {
                all.push((path.clone(), fs::read_to_string(path).unwrap()));
            }
        }
    }
    assert!(!all.is_empty());
    all
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_')
}

#[test]
fn each_step_of_the_back_end_imports_only_those_before_it() {
    for (position, step) in STEPS.iter().enumerate() {
        for (path, text) in sources(&format!("crates/codegen/src/{step}")) {
            let code: String = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
            for rest in code.split("crate::").skip(1) {
                let named = if rest.starts_with('{') { rest.split(';').next() } else { words(rest).next() };
                let later = words(named.unwrap()).find(|word| STEPS[position + 1..].contains(word));
                assert_eq!(later, None, "{}", path.display());
            }
        }
    }
}

#[test]
fn the_shared_back_end_names_no_architecture() {
    let names = [
        "x86", "X86_64", "x86_64", "ARM", "Arm", "Thumb", "AArch64", "aarch64", "SystemZ", "s390x", "RISC", "RiscV",
        "riscv",
    ];
    for (path, text) in sources("crates/codegen/src").into_iter().chain(sources("crates/emit/src")) {
        assert_eq!(words(&text).find(|word| names.contains(word)), None, "{}", path.display());
    }
}

/// A static that kept an id across recycling would come to mean something else.
#[test]
fn every_static_that_interns_is_lasting() {
    for (path, text) in ["crates", "targets", "src"].into_iter().flat_map(sources) {
        let mut made_lazily = text.split("LazyLock::new(").skip(1).map(|rest| rest.split(");\n\n").next().unwrap());
        let interns = |code: &str| {
            ["Symbol", "AttrSet", "AttrList", "CallSite", " Type::"].iter().any(|name| code.contains(name))
        };
        assert!(!made_lazily.any(interns), "{} must use `Lasting`", path.display());
    }
}

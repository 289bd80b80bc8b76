//! Each rule of the IR verifier refuses a module.
//!
//! A file of cases has a comment with a part of the message, and then the module. Its indented lines are the body of
//! the function in [`PRELUDE`]. What the reader cannot spell, or refuses itself, is made in [`built`].

mod built;

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use irkit_ir::Module;
use irkit_ir::verify::verify_module;

/// What each case may use. It ends in the start of a function.
const PRELUDE: &str = r#"
!90 = distinct !DISubprogram(name: "f", spFlags: DISPFlagDefinition, unit: !92)
!91 = distinct !DISubprogram(name: "h", spFlags: DISPFlagDefinition, unit: !92)
!92 = distinct !DICompileUnit(language: DW_LANG_C, file: !93)
!93 = !DIFile(filename: "a.c", directory: "")
!94 = !DILocation(line: 1, scope: !90)
declare void @g()
define void @f(ptr %p, i32 %i, i64 %l, float %x, i1 %c, <2 x i32> %v) personality ptr @g !dbg !90 {
entry:"#;

/// Reads a case without the upgrades, which would mend some of them.
fn read(case: &str) -> Result<Module, String> {
    let (body, rest): (Vec<&str>, Vec<&str>) = case.lines().partition(|line| line.starts_with(' '));
    let text = format!("{}{PRELUDE}\n{}\nret void\n}}\n", rest.join("\n"), body.join("\n"));
    let read = irkit_text::read_preserving(text.as_bytes(), &irkit_text::Options::default());
    read.map(|(module, _)| module).map_err(|error| format!("the reader says: {error}"))
}

/// The name and the text of each file in a folder of the project.
fn files_in(folder: &str, extension: &str) -> Vec<(String, String)> {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap();
    let paths = entries.map(|entry| entry.unwrap().path()).filter(|path| path.extension().unwrap() == extension);
    paths.map(|path| (path.file_name().unwrap().to_str().unwrap().into(), fs::read_to_string(path).unwrap())).collect()
}

/// The file and line of each rule.
fn rules() -> Vec<(String, u32)> {
    let mut rules = Vec::new();
    for (name, source) in files_in("crates/ir/src/verify", "rs") {
        let is_rule = |line: &str| {
            !line.contains("$message") && ["ensure!(", "bail!(", "Fault::new("].iter().any(|mark| line.contains(mark))
        };
        rules.extend(source.lines().zip(1..).filter(|line| is_rule(line.0)).map(|line| (name.clone(), line.1)));
    }
    rules
}

#[test]
fn each_rule_refuses_a_case() {
    assert_eq!(verify_module(&read("").unwrap()), Ok(()));
    let files = files_in("tests/suite/verifier", "ll");
    let written = files.iter().flat_map(|(_, text)| text.strip_prefix("; ").unwrap().split("\n; ")).map(|case| {
        let (expected, text) = case.split_once('\n').unwrap();
        (expected, read(text))
    });
    let (mut reached, mut complaints) = (HashSet::new(), Vec::new());
    for (expected, module) in written.chain(built::cases()) {
        match module.map(|module| verify_module(&module)) {
            Ok(Err(error)) if error.message.contains(expected) => {
                let file = Path::new(error.rule.file()).file_name().unwrap().to_str().unwrap();
                reached.insert((file.to_owned(), error.rule.line()));
            }
            Ok(Err(error)) => complaints.push(format!("{expected}: the verifier says: {error}")),
            Ok(Ok(())) => complaints.push(format!("{expected}: the module is accepted")),
            Err(error) => complaints.push(format!("{expected}: {error}")),
        }
    }
    for (file, line) in rules() {
        if !reached.remove(&(file.clone(), line)) {
            complaints.push(format!("crates/ir/src/verify/{file}:{line}: this rule has no case"));
        }
    }
    complaints
        .extend(reached.iter().map(|(file, line)| format!("{file}:{line}: this rule is not found in the source")));
    assert!(complaints.is_empty(), "{}", complaints.join("\n"));
}

//! What the tests of all targets share. Only tests use it; the product never runs LLVM.

use std::io::Write;
use std::process::{Command, Stdio};

use irkit_emit::object::{self, Object, ObjectSection, ObjectSymbol};

/// Requires that `llvm-mc` assembles each text to the bytes beside it. Without `llvm-mc` nothing is compared, unless
/// `IRKIT_NO_SKIP` is set.
pub fn compare_with_llvm_mc(flags: &[&str], samples: &[(String, Vec<u8>)]) {
    assert!(!samples.is_empty());
    let mut command = Command::new("llvm-mc-22");
    let spawned =
        command.args(flags).args(["-filetype=obj", "-o", "-"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let Ok(mut child) = spawned else {
        return assert!(std::env::var_os("IRKIT_NO_SKIP").is_none(), "llvm-mc-22 is not installed");
    };
    let source: String =
        samples.iter().enumerate().map(|(number, sample)| format!("sample{number}:\n{}\n", sample.0)).collect();
    child.stdin.take().expect("the input is a pipe").write_all(source.as_bytes()).expect("llvm-mc reads its input");
    let output = child.wait_with_output().expect("llvm-mc ends");
    assert!(output.status.success(), "llvm-mc refuses the text");
    let file = object::File::parse(&output.stdout[..]).expect("llvm-mc writes an object file");
    let code = file.section_by_name(".text").and_then(|section| section.data().ok()).expect("there is code");
    let mut starts = vec![code.len(); samples.len() + 1];
    for symbol in file.symbols() {
        if let Some(number) = symbol.name().ok().and_then(|name| name.strip_prefix("sample")?.parse::<usize>().ok()) {
            starts[number] = symbol.address() as usize;
        }
    }
    let pairs = samples.iter().zip(starts.windows(2).map(|ends| &code[ends[0]..ends[1]]));
    let wrong: Vec<_> = pairs
        .filter(|(sample, theirs)| sample.1 != *theirs)
        .map(|(sample, theirs)| format!("{}: {:02x?}, not {theirs:02x?}", sample.0.trim(), sample.1))
        .collect();
    assert!(
        wrong.is_empty(),
        "{} of {} differ:\n{}",
        wrong.len(),
        samples.len(),
        wrong[..wrong.len().min(40)].join("\n")
    );
}

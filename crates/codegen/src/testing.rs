//! What the tests of all targets share. Only tests use it; the product never runs LLVM.

use std::io::Write;
use std::process::{Command, Output, Stdio};

use irkit_emit::object::{self, Object, ObjectSection, ObjectSymbol};

use crate::encode::fixed::{Field, Instruction, Mnemonics, Row};

/// `None` without `llvm-mc`, which fails the test if `IRKIT_NO_SKIP` is set.
fn run_llvm_mc(flags: &[&str], source: &str) -> Option<Output> {
    let mut command = Command::new("llvm-mc-22");
    command.args(flags).args(["-filetype=obj", "-o", "-"]);
    let Ok(mut child) = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn() else {
        assert!(std::env::var_os("IRKIT_NO_SKIP").is_none(), "llvm-mc-22 is not installed");
        // The harness hides what `eprintln!` writes in a test that passes.
        let (thread, mut out) = (std::thread::current(), std::io::stderr());
        writeln!(out, "skipped in {}: llvm-mc-22 is not installed", thread.name().unwrap_or("a test")).ok();
        return None;
    };
    child.stdin.take().expect("the input is a pipe").write_all(source.as_bytes()).expect("llvm-mc reads its input");
    Some(child.wait_with_output().expect("llvm-mc ends"))
}

/// Whether `llvm-mc` accepts each of these lines.
pub fn accepted_by_llvm_mc(flags: &[&str], lines: &[&str]) -> Option<Vec<bool>> {
    let output = run_llvm_mc(flags, &lines.join("\n"))?;
    let mut accepted = vec![true; lines.len()];
    for error in String::from_utf8_lossy(&output.stderr).lines().filter(|line| line.contains(": error: ")) {
        let line: usize = error.split(':').nth(1).and_then(|line| line.parse().ok()).expect("an error has a line");
        accepted[line - 1] = false;
    }
    Some(accepted)
}

/// Requires that `llvm-mc` assembles each text to the bytes beside it.
pub fn compare_with_llvm_mc(flags: &[&str], samples: &[(String, Vec<u8>)]) {
    assert!(!samples.is_empty());
    let source: String =
        samples.iter().enumerate().map(|(number, sample)| format!("sample{number}:\n{}\n", sample.0)).collect();
    let Some(output) = run_llvm_mc(flags, &source) else { return };
    assert!(output.status.success(), "llvm-mc refuses the text:\n{}", String::from_utf8_lossy(&output.stderr));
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

/// Requires of each row's samples that `llvm-mc` makes the same word of their text, and that our assembler does.
/// `is_valid` leaves out those that no processor defines.
pub fn compare_fixed_rows<F: Field>(
    flags: &[&str],
    rows: &[&'static Row<F>],
    is_valid: impl Fn(&Instruction<F>) -> bool,
) {
    let (mnemonics, mut all) = (Mnemonics::new(rows.iter().copied()), Vec::new());
    for row in rows.iter().filter(|row| row.bits != 0) {
        let samples: Vec<_> = row.samples().into_iter().filter(&is_valid).collect();
        for &(size, _) in row.sizes {
            assert!(samples.iter().any(|inst| inst.size == size), "'{}' has no sample of size {size}", row.syntax);
        }
        for inst in samples {
            let mut text = Vec::new();
            inst.print(&mut text, &[]);
            let text = String::from_utf8(text).expect("the text is ASCII");
            assert_eq!(mnemonics.parse(text.trim()).first().map(|read| read.0.word()), Some(inst.word()), "{text}");
            all.push((text, inst.word().to_le_bytes().to_vec()));
        }
    }
    compare_with_llvm_mc(flags, &all);
}

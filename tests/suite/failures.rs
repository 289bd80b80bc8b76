//! Full disks, closed pipes and interrupts, in every tool that they concern.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use crate::support::IRKIT;

const FILES: [(&str, &str); 5] = [
    ("a.ll", "; RUN: true\ndefine i32 @main() {\n  ret i32 0\n}\n"),
    ("unlinkable.ll", "declare i32 @missing()\ndefine i32 @main() {\n  %r = call i32 @missing()\n  ret i32 %r\n}\n"),
    (
        "yes.ll",
        "declare i32 @putchar(i32)\ndefine void @main() {\n  br label %a\na:\n  call i32 @putchar(i32 10)\n  br label %a\n}\n",
    ),
    ("slow.test", "RUN: ./slow\n"),
    ("slow", "#!/bin/sh\ntouch started\nexec sleep 20\n"),
];

/// Each is completed by the path of its output.
const WRITERS: [&str; 13] = [
    "opt a.ll -o",
    "opt a.ll -disable-output --report",
    "llc a.ll -o",
    "build a.ll -o",
    "upgrade a.ll -o",
    "llvm-as a.ll -o",
    "llvm-dis a.ll -o",
    "llvm-link a.ll -o",
    "llvm-extract -func=main a.ll -o",
    "llvm-stress -o",
    "llvm-reduce --test=true a.ll -o",
    "lit -q a.ll --xunit-xml-output",
    "opt -S a.ll -o",
];

const PRINTERS: [&str; 14] = [
    "--help",
    "--version",
    "llc --help",
    "llc --version",
    "opt -S a.ll",
    "opt -print-passes",
    "llc a.ll -o -",
    "upgrade a.ll",
    "llvm-stress",
    "FileCheck --dump-input=help",
    "lit a.ll",
    "fuzz --count=0",
    "xref main a.ll",
    "completions bash",
];

/// A working folder with the files above, and an empty one for temporary files.
struct Place(TempDir);

impl Place {
    fn new() -> Place {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("tmp")).unwrap();
        FILES.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
        fs::set_permissions(folder.path().join("slow"), fs::Permissions::from_mode(0o755)).unwrap();
        Place(folder)
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(IRKIT);
        command.args(line.split(' ')).current_dir(&self.0).env("TMPDIR", self.0.path().join("tmp"));
        command
    }

    #[track_caller]
    fn assert_clean(&self, line: &str) {
        assert_eq!(fs::read_dir(self.0.path().join("tmp")).unwrap().count(), 0, "{line}");
        let mut names = fs::read_dir(&self.0).unwrap().map(|entry| entry.unwrap().file_name());
        assert!(!names.any(|name| name.as_encoded_bytes().starts_with(b".")), "{line}");
    }
}

fn closed_pipe() -> Stdio {
    std::io::pipe().unwrap().1.into()
}

#[track_caller]
fn assert_fails_with(line: &str, output: Output, message: &str) {
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(matches!(output.status.code(), Some(1 | 2)) && errors.contains(message), "{line}: {errors}");
}

#[test]
fn an_output_that_cannot_be_written_is_named() {
    let place = Place::new();
    for path in ["/dev/full", "missing/output"] {
        for line in WRITERS.map(|start| format!("{start} {path}")) {
            assert_fails_with(&line, place.command(&line).output().unwrap(), &format!("cannot write '{path}'"));
            place.assert_clean(&line);
        }
    }
    for start in ["split-file slow.test", "man-pages", "link-tools", "xref a.ll --html", "xref main a.ll --index"] {
        fs::write(place.0.path().join("slow.test"), "//--- part\n").unwrap();
        let line = format!("{start} a.ll/folder");
        assert_fails_with(&line, place.command(&line).output().unwrap(), "'a.ll/folder'");
    }
}

#[test]
fn a_full_standard_output_is_an_error() {
    let place = Place::new();
    for line in PRINTERS {
        let output = place.command(line).stdout(File::create("/dev/full").unwrap()).output().unwrap();
        assert_fails_with(line, output, "cannot write '<stdout>'");
    }
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let place = Place::new();
    for line in PRINTERS {
        let output = place.command(line).stdout(closed_pipe()).output().unwrap();
        assert_eq!((output.status.code(), &*String::from_utf8_lossy(&output.stderr)), (Some(0), ""), "{line}");
    }
    for line in ["lli yes.ll", "lli --max-steps=10000000 yes.ll", "run yes.ll"] {
        let output = place.command(line).stdout(closed_pipe()).output().unwrap();
        assert_eq!((output.status.signal(), &*output.stderr), (Some(Signal::PIPE.as_raw()), &b""[..]), "{line}");
    }
}

#[test]
fn the_exit_status_holds_if_nobody_reads_the_messages() {
    let place = Place::new();
    let status = |line| place.command(line).stderr(closed_pipe()).status().unwrap().code();
    assert_eq!(status("opt missing.ll"), Some(1));
    assert_eq!(status("opt -O1 -print-after-all -stats -opt-bisect-limit=9 a.ll -o a.bc"), Some(0));
    assert!(place.0.path().join("a.bc").is_file());
}

#[test]
fn a_failure_keeps_the_previous_output() {
    let place = Place::new();
    let output = place.0.path().join("output");
    fs::write(&output, "previous").unwrap();
    for line in ["build unlinkable.ll -o output", "llc -mtriple=vax a.ll -o output", "opt slow -o output"] {
        assert_fails_with(line, place.command(line).output().unwrap(), "error");
        assert_eq!(fs::read_to_string(&output).unwrap(), "previous", "{line}");
        place.assert_clean(line);
    }
    assert!(place.command("build a.ll -o output").status().unwrap().success());
    assert!(Command::new(&output).status().unwrap().success());
}

fn wait_for(path: &Path) {
    for _ in (0..6000).take_while(|_| !path.exists()) {
        std::thread::sleep(Duration::from_millis(10));
    }
    assert!(path.exists(), "{} did not appear", path.display());
}

#[test]
fn an_interrupt_leaves_no_temporary_files() {
    let lines = [
        "lit slow.test",
        "lit --timeout=60 slow.test",
        "build --linker=./slow a.ll",
        "run --linker=./slow a.o",
        "llvm-reduce --test=slow a.ll",
        "fuzz --count=1 --size=20 --routes=opt --opt=./slow",
    ];
    for line in lines {
        let place = Place::new();
        let mut child = place.command(line).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        wait_for(&place.0.path().join("started"));
        kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
        assert_eq!(child.wait().unwrap().signal(), Some(Signal::TERM.as_raw()), "{line}");
        place.assert_clean(line);
    }
}

//! `irkit cargo` on a small workspace.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::{IRKIT, Outcome, run};

/// An assembler directive that LLVM knows and irkit does not.
const REFUSED_CODE: &str = "std::arch::global_asm!(\".altmacro\", \".noaltmacro\");\n";

const FILES: [(&str, &str); 6] = [
    ("Cargo.toml", "[package]\nname = 'top'\nedition = '2024'\n[dependencies]\nmiddle.path = 'middle'\n[workspace]\n"),
    ("src/main.rs", "fn main() { println!(\"{}\", middle::answer()) }\n"),
    ("middle/Cargo.toml", "[package]\nname = 'middle'\nedition = '2024'\n[dependencies]\nbase.path = '../base'\n"),
    (
        "middle/src/lib.rs",
        "/// ```\n/// assert_eq!(middle::answer(), \"[42]\");\n/// ```\n\
         pub fn answer() -> String { base::show(vec![base::number()]) }\n",
    ),
    ("base/Cargo.toml", "[package]\nname = 'base'\nedition = '2024'\n"),
    (
        "base/src/lib.rs",
        "#[inline(never)] pub fn number() -> u32 { std::hint::black_box(vec![42])[0] }\n\
         pub fn show(value: impl std::fmt::Debug) -> String { format!(\"{value:?}\") }\n",
    ),
];

struct Project(tempfile::TempDir);

impl Project {
    fn new() -> Project {
        let project = Project(tempfile::Builder::new().prefix("a project ").tempdir().unwrap());
        FILES.iter().for_each(|(name, text)| project.append(name, text));
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn append(&self, name: &str, text: &str) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, fs::read_to_string(&path).unwrap_or_default() + text).unwrap();
    }

    /// A script that notes its name in the file `log`, and then runs `command`.
    fn add_spy(&self, name: &str, command: &str) {
        self.append(name, &format!("#!/bin/sh\necho {name} >> '{}'\nexec {command}\n", self.path("log").display()));
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// It is strict unless `settings` say otherwise, and knows nothing of the cargo that runs these tests.
    fn cargo(&self, line: &str, settings: &[(&str, &str)]) -> Outcome {
        let mut command = Command::new(IRKIT);
        for (name, _) in std::env::vars_os() {
            let text = name.to_string_lossy();
            let is_setting =
                ["CARGO_", "IRKIT_", "RUSTC_", "RUSTDOC", "RUSTFLAGS"].iter().any(|it| text.starts_with(it));
            if is_setting && text != "CARGO_HOME" {
                command.env_remove(name);
            }
        }
        command.arg("cargo").args(line.split(' ')).arg("--offline").current_dir(self.0.path());
        run(command.env("IRKIT_STRICT", "1").envs(settings.iter().copied()), "")
    }
}

fn is_from_irkit(path: &Path) -> bool {
    let mark = concat!("irkit version ", env!("CARGO_PKG_VERSION"), "\0").as_bytes();
    fs::read(path).unwrap().windows(mark.len()).any(|window| window == mark)
}

#[test]
fn a_build_stays_in_its_own_folder_and_follows_edits() {
    let project = Project::new();
    assert_eq!(project.cargo("run -q", &[]).text(), "[42]\n");
    assert!(is_from_irkit(&project.path("target/irkit/debug/top")) && !project.path("target/debug").exists());
    assert!(project.cargo("test -q -p middle --doc", &[]).text().contains("1 passed"));
    assert!(!project.cargo("build", &[]).stderr.contains("Compiling"));
    let source = project.path("base/src/lib.rs");
    fs::write(&source, fs::read_to_string(&source).unwrap().replace("42", "43")).unwrap();
    assert_eq!(project.cargo("run -q", &[]).text(), "[43]\n");
}

#[test]
fn split_debug_information_gives_a_backtrace_its_lines() {
    let project = Project::new();
    let source = "fn main() { println!(\"{} {}\", middle::answer(), std::backtrace::Backtrace::force_capture()) }";
    fs::write(project.path("src/main.rs"), source).unwrap();
    for kind in ["unpacked", "packed"] {
        let shown = project.cargo("run -q", &[("CARGO_PROFILE_DEV_SPLIT_DEBUGINFO", kind)]).text();
        assert!(shown.contains("src/main.rs:1:"), "{shown}");
    }
    let mut files = fs::read_dir(project.path("target/irkit/debug/deps")).unwrap().map(|entry| entry.unwrap().path());
    assert!(files.any(|file| file.extension().is_some_and(|extension| extension == "dwo")));
    assert!(project.path("target/irkit/debug/top.dwp").metadata().unwrap().len() > 1000);
}

#[test]
fn the_users_wrapper_linker_and_folder_are_kept() {
    let project = Project::new();
    project.add_spy("wrapper", "\"$@\"");
    project.add_spy("linker", "cc \"$@\"");
    project.append(".cargo/config.toml", "[build]\nrustc-wrapper = './wrapper'\ntarget-dir = 'out'\n");
    project.append(".cargo/config.toml", "[target.'cfg(unix)']\nlinker = './linker'\n");
    assert_eq!(project.cargo("run -q --release", &[("CARGO_PROFILE_RELEASE_LTO", "true")]).text(), "[42]\n");
    assert!(is_from_irkit(&project.path("out/irkit/release/top")));
    assert!(fs::read_to_string(project.path("log")).unwrap().ends_with("wrapper\nlinker\n"));
}

#[test]
fn a_refused_crate_goes_to_rustc_though_others_have_started_on_its_metadata() {
    let project = Project::new();
    project.append("base/src/lib.rs", REFUSED_CODE);
    let strict = project.cargo("build --release", &[]);
    assert!(strict.status == Some(101) && strict.stderr.contains("cannot compile the crate 'base'"), "{strict:?}");
    project.append("src/main.rs", REFUSED_CODE);
    for line in ["run -q --release", "run -q"] {
        let lenient = project.cargo(line, &[("IRKIT_STRICT", "0")]);
        assert_eq!(lenient.text(), "[42]\n");
        let warnings: Vec<_> = lenient.stderr.lines().map(|line| line.split(": ").nth(2).unwrap_or(line)).collect();
        assert_eq!(warnings, ["rustc compiles the crate 'base'", "rustc compiles the crate 'top'"]);
    }
}

#[test]
fn rustc_can_still_do_lto_on_a_crate_that_irkit_has_compiled() {
    let project = Project::new();
    // Cargo then asks for machine code and bitcode at once.
    project.append("middle/Cargo.toml", "[lib]\ncrate-type = ['rlib', 'cdylib']\n");
    let lto = ("CARGO_PROFILE_RELEASE_LTO", "true");
    assert_eq!(project.cargo("run -q --release", &[lto]).text(), "[42]\n");
    project.append("src/main.rs", REFUSED_CODE);
    assert_eq!(project.cargo("run -q --release", &[lto, ("IRKIT_STRICT", "0")]).text(), "[42]\n");
}

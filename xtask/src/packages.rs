//! The programs that tests and benchmarks need, and installing them from Debian's packages.

use std::io::IsTerminal;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::process;

pub struct Package {
    pub name: &'static str,
    /// The package counts as present if this is on `PATH`, wherever it came from, or is a file that exists.
    command: &'static str,
    /// What is skipped without it.
    pub purpose: &'static str,
}

const fn package(name: &'static str, command: &'static str, purpose: &'static str) -> Package {
    Package { name, command, purpose }
}

const LLVM: Package = package("llvm-22", "llc-22", "comparisons with LLVM's tools");
const FILECHECK: Package = package("llvm-22-tools", "FileCheck-22", "comparisons with LLVM's FileCheck");
const CLANG: Package = package("clang-22", "clang-22", "C programs turned into IR");

/// Each tool in `tests/lit/lit.toml` comes from one of these.
pub const FOR_TESTS: &[Package] = &[
    LLVM,
    FILECHECK,
    CLANG,
    package("llvm-14", "llvm-as-14", "bitcode with typed pointers"),
    package("gcc", "cc", "programs that are linked and run"),
    package("g++", "c++", "programs that throw exceptions"),
    package("qemu-user", "qemu-s390x", "programs for the other targets"),
    package("g++-aarch64-linux-gnu", "aarch64-linux-gnu-g++", "programs for AArch64"),
    package("g++-riscv64-linux-gnu", "riscv64-linux-gnu-g++", "programs for RISC-V"),
    package("g++-s390x-linux-gnu", "s390x-linux-gnu-g++", "programs for s390x"),
    package("g++-arm-linux-gnueabihf", "arm-linux-gnueabihf-g++", "programs for ARM"),
    package("lld-22", "ld64.lld-22", "linking objects for macOS"),
    package("bochs", "bochs-bin", "programs with AVX-512"),
    package("bochs-term", "/usr/lib/x86_64-linux-gnu/bochs/plugins/libbx_term_gui.so", "programs with AVX-512"),
    package("vgabios", "/usr/share/vgabios/vgabios.bin", "programs with AVX-512"),
    package("xxd", "xxd", "programs with AVX-512"),
    package("valgrind", "valgrind", "the C API's use of memory"),
    package("llvm-22-dev", "/usr/lib/llvm-22/include/llvm-c/Core.h", "comparisons with LLVM's C API"),
    package("ocaml", "ocamlopt", "a compiler on the OCaml bindings"),
    package("libllvm-22-ocaml-dev", "/usr/lib/ocaml/llvm/llvm.cmxa", "a compiler on the OCaml bindings"),
    package("cmake", "cmake", "finding the C API with CMake"),
    package("gdb", "gdb", "debugging compiled programs"),
    package("python3", "python3", "lit's configurations in Python"),
    package("chromium", "chromium", "the cross-reference site in a browser"),
];

pub const FOR_BENCHMARKS: &[Package] = &[
    LLVM,
    FILECHECK,
    CLANG,
    package("llvm-22-dev", "/usr/lib/llvm-22/include/llvm-c/Core.h", "comparisons with LLVM's C API"),
    package("time", "time", "peak memory"),
    package("ripgrep", "rg", "comparisons with a plain search"),
];

fn is_file(name: &str) -> bool {
    name.starts_with('/') && std::path::Path::new(name).is_file()
}

fn missing(packages: &'static [Package]) -> Vec<&'static Package> {
    packages.iter().filter(|package| which::which(package.command).is_err() && !is_file(package.command)).collect()
}

/// Installs what is missing, if `may_install` and the system allow it. Gives what is missing still.
pub fn provide(packages: &'static [Package], may_install: bool) -> Vec<&'static Package> {
    let wanted = missing(packages);
    if may_install
        && !wanted.is_empty()
        && let Err(error) = install(&wanted)
    {
        eprintln!("warning: cannot install {}: {error:#}", names(&wanted));
    }
    missing(packages)
}

pub fn names(packages: &[&Package]) -> String {
    packages.iter().map(|package| package.name).collect::<Vec<_>>().join(" ")
}

fn install(packages: &[&Package]) -> Result<()> {
    ensure!(which::which("apt-get").is_ok(), "this system has no apt-get");
    eprintln!("Installing {}", names(packages));
    if let Err(error) = process::run(apt_get()?.arg("update")) {
        // One source that cannot be reached need not be the one that has the packages.
        eprintln!("warning: {error:#}");
    }
    // apt-get installs nothing if one name is unknown to it, as llvm-22 is on some releases.
    let is_known = |name: &&str| process::output(Command::new("apt-cache").args(["show", name])).is_ok();
    let known: Vec<&str> = packages.iter().map(|package| package.name).filter(is_known).collect();
    ensure!(!known.is_empty(), "the system's package sources do not have them");
    process::run(apt_get()?.args(["install", "--no-install-recommends"]).args(known))
}

fn apt_get() -> Result<Command> {
    let mut command = Command::new("env");
    if !rustix::process::geteuid().is_root() {
        let mut sudo = Command::new("sudo");
        sudo.args((!std::io::stdin().is_terminal()).then_some("-n")).arg("true");
        ensure!(process::run(&mut sudo).is_ok(), "that needs root, or the right to use sudo");
        command = Command::new("sudo");
        command.arg("env");
    }
    command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-y", "-qq", "-o", "DPkg::Lock::Timeout=300"]);
    Ok(command)
}

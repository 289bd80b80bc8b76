//! `cargo xtask dist`: a prefix that stands in for an installed LLVM, with the tools, libLLVM, its headers and
//! `llvm-config`. No file in it holds its path.

mod declarations;
mod headers;

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use declarations::Declarations;

use crate::process;

const SONAME: &str = "libLLVM.so.22.1";
const SYMBOL_VERSION: &str = "LLVM_22.1";
const SHARED_NAMES: [&str; 2] = ["libLLVM.so", "libLLVM-22.so"];
const STATIC_NAME: &str = "libLLVM-22-static.a";

#[derive(clap::Args)]
pub struct Options {
    /// Where the prefix is made [default: dist in cargo's target folder]
    #[arg(long, value_name = "FOLDER")]
    prefix: Option<PathBuf>,
    /// Cargo's profile; with any but release and dev, a panic in the library ends the process
    #[arg(long, value_name = "NAME", default_value = "release")]
    profile: String,
    /// Leave out irkit and the links to it
    #[arg(long)]
    no_tools: bool,
}

pub fn run(options: &Options) -> Result<()> {
    let metadata = process::output(process::cargo().args(["metadata", "--format-version=1", "--no-deps"]))?;
    let metadata: serde_json::Value = serde_json::from_str(&metadata)?;
    let target = PathBuf::from(metadata["target_directory"].as_str().context("cargo names no target folder")?);
    let prefix = std::path::absolute(options.prefix.clone().unwrap_or_else(|| target.join("dist")))?;
    let products = |profile: &str| target.join(if profile == "dev" { "debug" } else { profile });
    for folder in ["bin", "lib/cmake/llvm"] {
        fs::create_dir_all(prefix.join(folder)).with_context(|| format!("cannot make '{}'", prefix.display()))?;
    }

    let profile = options.profile.as_str();
    if !options.no_tools {
        build("build", profile, &["--package=irkit", "--bin=irkit"])?;
        install_tools(&products(profile).join("irkit"), &prefix.join("bin"))?;
    }
    build("build", profile, &["--package=irkit-llvm-config", "--example=llvm-config"])?;
    install(&products(profile).join("examples/llvm-config"), &prefix.join("bin/llvm-config"))?;

    let profile = if profile == "release" { "library" } else { profile };
    build("rustc", profile, &["--package=irkit-capi", "--crate-type=staticlib"])?;
    let scratch = tempfile::tempdir_in(&target)?;
    let declarations = Declarations::read(&process::workspace().join("crates/capi/src"))?;
    headers::write(&declarations, scratch.path(), &prefix.join("include"))?;
    link(&products(profile).join("libirkit_capi.a"), &declarations, scratch.path(), &prefix.join("lib"))?;
    fs::write(prefix.join("lib/cmake/llvm/LLVMConfig.cmake"), include_str!("LLVMConfig.cmake"))?;
    fs::write(prefix.join("lib/cmake/llvm/LLVMConfigVersion.cmake"), include_str!("LLVMConfigVersion.cmake"))?;
    eprintln!("The prefix is {}", prefix.display());
    Ok(())
}

fn build(command: &str, profile: &str, what: &[&str]) -> Result<()> {
    process::run(process::cargo().args([command, "--profile", profile]).args(what))
}

/// The old file is removed and not written over, since a running program may be using it.
fn make_room(path: &Path) -> Result<&Path> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != std::io::ErrorKind::NotFound => Err(error),
        _ => Ok(path),
    }
    .with_context(|| format!("cannot replace '{}'", path.display()))
}

fn install(source: &Path, place: &Path) -> Result<()> {
    fs::copy(source, make_room(place)?).map(drop).with_context(|| format!("cannot copy '{}'", source.display()))
}

fn install_tools(irkit: &Path, folder: &Path) -> Result<()> {
    let installed = folder.join("irkit");
    install(irkit, &installed)?;
    process::run(Command::new(&installed).arg("link-tools").arg(folder))?;
    // Those links hold the whole path.
    let installed = fs::canonicalize(installed)?;
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if fs::read_link(&path).is_ok_and(|target| target == installed) {
            symlink("irkit", make_room(&path)?)?;
        }
    }
    Ok(())
}

/// Makes both libraries from one object in which only the C API and the debugger's hooks are global. So the Rust runtime
/// in it cannot clash with that of a client which is written in Rust.
fn link(archive: &Path, declarations: &Declarations, scratch: &Path, folder: &Path) -> Result<()> {
    let (object, roots, script) = (scratch.join("LLVM.o"), scratch.join("roots"), scratch.join("version"));
    let names = || declarations.functions.iter().map(|function| &function.item.sig.ident);
    fs::write(&roots, names().map(|name| format!("--require-defined={name}\n")).collect::<String>())?;
    let mut join = Command::new("ld");
    join.args(["--relocatable", "--gc-sections", "--force-group-allocation"]).arg(format!("@{}", roots.display()));
    process::run(join.arg(archive).arg("-o").arg(&object))?;
    let mut hide = Command::new("objcopy");
    hide.args([
        "--wildcard",
        "--keep-global-symbol=LLVM*",
        "--keep-global-symbol=__jit_debug_*",
        "--remove-section=.llvm*",
        "--strip-debug",
    ]);
    process::run(hide.arg(&object))?;
    process::run(Command::new("ar").arg("rcsD").arg(make_room(&folder.join(STATIC_NAME))?).arg(&object))?;

    fs::write(&script, format!("{SYMBOL_VERSION} {{ global: LLVM*; __jit_debug_*; local: *; }};\n"))?;
    let mut share = Command::new(std::env::var_os("CC").unwrap_or_else(|| "cc".into()));
    share.arg("-shared").arg(&object).arg("-o").arg(make_room(&folder.join(SONAME))?);
    share.args(["-Xlinker", "--version-script", "-Xlinker"]).arg(&script).arg(format!("-Wl,-soname,{SONAME}"));
    // The library may have started threads, so it must stay loaded.
    process::run(share.args([
        "-Wl,--gc-sections,--discard-all,-z,defs,-z,nodelete,-z,noexecstack",
        "-lpthread",
        "-lm",
        "-ldl",
    ]))?;
    SHARED_NAMES.iter().try_for_each(|name| Ok(symlink(SONAME, make_room(&folder.join(name))?)?))
}

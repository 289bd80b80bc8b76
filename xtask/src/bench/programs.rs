//! Real C programs as IR. Their sources are in crates, so cargo downloads them; clang and llvm-link make one module of
//! each, which is kept for later runs.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::measure::Job;
use super::{Bench, llvm};
use crate::process;

/// In the place of a level: what clang gives to its optimizer at `-O2`.
pub const UNOPTIMIZED: &str = "-unoptimized";

pub struct Program {
    pub name: &'static str,
    package: &'static str,
    version: &'static str,
    /// Where the package has the sources. Every C file there is compiled, except those that `left_out` starts.
    folder: &'static str,
    left_out: &'static [&'static str],
    pub flags: &'static [&'static str],
}

const PROGRAMS: &[Program] = &[
    Program {
        name: "sqlite",
        package: "libsqlite3-sys",
        version: "0.41.0",
        folder: "sqlite3",
        left_out: &["wasm"],
        flags: &["-DSQLITE_THREADSAFE=0"],
    },
    Program { name: "lua", package: "lua-src", version: "551.1.1", folder: "lua-5.4.9", left_out: &[], flags: &[] },
    Program { name: "zlib", package: "libz-sys", version: "1.1.33", folder: "src/zlib", left_out: &["gz"], flags: &[] },
    Program {
        name: "bzip2",
        package: "bzip2-sys",
        version: "0.1.13",
        folder: "bzip2-1.0.8",
        left_out: &["bzip2", "dlltest", "mk251", "spewG", "unzcrash"],
        flags: &[],
    },
];

#[derive(Clone, Copy)]
pub enum Format {
    Text,
    Bitcode,
}

impl Format {
    pub const ALL: [Format; 2] = [Format::Text, Format::Bitcode];

    pub fn name(self) -> &'static str {
        match self {
            Format::Text => "text",
            Format::Bitcode => "bitcode",
        }
    }
}

/// A file of the few sources that the benchmarks bring themselves.
pub fn own_source(name: &str) -> PathBuf {
    process::workspace().join("xtask/programs").join(name)
}

pub fn names() -> impl Iterator<Item = &'static str> {
    PROGRAMS.iter().map(|program| program.name)
}

/// The programs that the command line asks for.
pub fn chosen<'a>(bench: &'a Bench) -> impl Iterator<Item = &'static Program> + 'a {
    let only = &bench.options.only;
    PROGRAMS.iter().filter(move |program| only.is_empty() || only.iter().any(|name| name == program.name))
}

/// What a table calls a module: `lua, 3.1 MB of text`.
pub fn label(program: &Program, module: &Path, format: Format) -> Result<String> {
    Ok(format!("{}, {:.1} MB of {}", program.name, module.metadata()?.len() as f64 / 1e6, format.name()))
}

impl Program {
    /// The whole program for x86-64, as clang emits it at a level such as `-O0`.
    pub fn module(&self, bench: &Bench, level: &str, format: Format) -> Result<PathBuf> {
        self.module_for(bench, &["--target=x86_64-linux-gnu"], level, format)
    }

    /// The same for the target that these flags of clang choose.
    pub fn module_for(&self, bench: &Bench, target: &[&str], level: &str, format: Format) -> Result<PathBuf> {
        let triple = target[0].trim_start_matches("--target=");
        let folder = bench.folder.join(format!("{}-{}-{triple}{level}", self.package, self.version));
        let (text, bitcode) = (folder.join(format!("{}.ll", self.name)), folder.join(format!("{}.bc", self.name)));
        if !text.exists() {
            eprintln!("Compiling {} to IR with clang {level}", self.name);
            let parts = self.compile(&folder, target, level)?;
            Job::new(llvm("llvm-link")).with(parts).with(["-o"]).with([&bitcode]).output()?;
            // The text is the sign that the work is done, so it appears whole or not at all.
            let unfinished = folder.join("unfinished.ll");
            Job::new(llvm("llvm-dis")).with([&bitcode]).with(["-o"]).with([&unfinished]).output()?;
            fs::rename(unfinished, &text)?;
        }
        Ok(match format {
            Format::Text => text,
            Format::Bitcode => bitcode,
        })
    }

    /// The folder of the C files, and their names. `folder` is where to work.
    pub fn sources(&self, folder: &Path) -> Result<(PathBuf, Vec<String>)> {
        let sources = self.download(folder)?.join(self.folder);
        let mut files = Vec::new();
        for entry in fs::read_dir(&sources)? {
            let name = entry?.file_name().to_string_lossy().into_owned();
            if name.ends_with(".c") && !self.left_out.iter().any(|start| name.starts_with(start)) {
                files.push(name);
            }
        }
        files.sort();
        Ok((sources, files))
    }

    fn compile(&self, folder: &Path, target: &[&str], level: &str) -> Result<Vec<PathBuf>> {
        let parts = folder.join("parts");
        fs::create_dir_all(&parts)?;
        let (sources, files) = self.sources(folder)?;
        let level_flags: &[&str] =
            if level == UNOPTIMIZED { &["-O2", "-Xclang", "-disable-llvm-passes"] } else { &[level] };
        let clang = Job::new(llvm("clang")).with(target).with(["-w", "-fPIE", "-emit-llvm", "-c"]).with(level_flags);
        let compile_file = |file: &String| {
            let part = parts.join(file).with_extension("bc");
            let job = clang.clone().with(self.flags).with([file, "-o"]).with([&part]);
            process::output(job.command().current_dir(&sources)).map(|_| part)
        };
        files.iter().map(compile_file).collect()
    }

    /// The package's folder. Cargo downloads it as the dependency of an empty package.
    fn download(&self, folder: &Path) -> Result<PathBuf> {
        let Program { package, version, .. } = self;
        let manifest = folder.join("Cargo.toml");
        let head = "[workspace]\n[package]\nname = \"sources\"\nedition = \"2024\"\n[lib]\npath = \"empty.rs\"";
        fs::write(&manifest, format!("{head}\n[dependencies]\n{package} = \"={version}\"\n"))?;
        let listing = process::output(process::cargo().args(["metadata", "--format-version=1"]).current_dir(folder))?;
        let listing: serde_json::Value = serde_json::from_str(&listing)?;
        let found = listing["packages"].as_array().into_iter().flatten().find(|entry| entry["name"] == *package);
        let path = found.and_then(|entry| Path::new(entry["manifest_path"].as_str()?).parent());
        Ok(path.with_context(|| format!("cargo does not list {package}"))?.to_owned())
    }
}

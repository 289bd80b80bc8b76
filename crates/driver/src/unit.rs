//! irkit's own part of a build: from a front end's bitcode to an object.

use std::hash::BuildHasher;
use std::mem::ManuallyDrop;

use anyhow::{Result, bail};
use irkit_ir::{Module, Symbol};
use irkit_opt::{Instrumentation, Pipeline, Settings};
use irkit_platform::{ObjectFormat, Triple};
use rayon::prelude::*;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use crate::Refusal;

/// A thread is worth starting for about this many bytes of bitcode.
const BYTES_PER_THREAD: usize = 64 << 10;
/// About how much memory a byte of bitcode takes while it is optimized.
const MEMORY_PER_BYTE: usize = 14;

/// The back end. It gets a module and the options of `llc`.
pub type Generate = fn(&mut Module, &[String]) -> Result<Vec<u8>>;

#[derive(Clone, Copy, Debug, Hash, PartialEq, Serialize, Deserialize)]
pub(crate) enum Product {
    Object,
    Assembly,
    Bitcode,
    Text,
}

/// What a front end's options say that its bitcode does not.
#[derive(Clone, Debug, Hash, Serialize, Deserialize)]
pub(crate) struct Recipe {
    /// What follows `-O`.
    pub level: char,
    pub product: Product,
    /// More options of `llc`.
    pub options: Vec<String>,
    pub split: Option<Split>,
}

/// Where the split debug information of a crate's units goes. Each path is the start of the names of the files.
#[derive(Clone, Debug, Hash, Serialize, Deserialize)]
pub(crate) struct Split {
    pub written: String,
    /// What a debugger is told, after `--remap-path-prefix`.
    pub recorded: String,
}

impl Split {
    /// A unit keeps its file from build to build, so none piles up.
    fn options(&self, module: &Module) -> [String; 2] {
        let unit = FxBuildHasher.hash_one(module.source_filename.as_bytes());
        [("file", &self.recorded), ("output", &self.written)]
            .map(|(kind, start)| format!("--split-dwarf-{kind}={start}.{unit:016x}.dwo"))
    }
}

impl Recipe {
    pub fn new(level: char, product: Product) -> Recipe {
        Recipe { level, product, options: Vec::new(), split: None }
    }
}

pub struct Compiler {
    generate: Generate,
    /// Prepares the heap for so many bytes.
    expect: fn(usize),
    jobserver: Result<jobserver::Client, jobserver::FromEnvError>,
}

impl Compiler {
    /// To be called before any file is opened, since the environment names the jobserver by descriptors.
    pub fn new(generate: Generate, expect: fn(usize)) -> Compiler {
        // SAFETY: the descriptors are checked to be pipes, and this process has opened none that could have their numbers.
        Compiler { generate, expect, jobserver: unsafe { jobserver::Client::from_env_ext(true) }.client }
    }

    /// Does `work` on about `bytes` of bitcode in a copy of this process, with the threads that the jobserver can spare.
    pub(crate) fn attempt(
        &self,
        bytes: usize,
        work: impl FnOnce(&Workshop) -> Result<Vec<u8>> + Send,
    ) -> Result<Vec<u8>, Refusal> {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        let wanted = if bytes < 2 * BYTES_PER_THREAD { 1 } else { cores().min(bytes / BYTES_PER_THREAD) };
        // This process holds the tokens, so a crash of the copy loses none.
        let mut tokens = Vec::new();
        let threads = match &self.jobserver {
            Ok(jobserver) => {
                tokens.extend((1..wanted).map_while(|_| jobserver.try_acquire().ok()?));
                1 + tokens.len()
            }
            Err(why) => match why.kind() {
                jobserver::FromEnvErrorKind::NoEnvVar | jobserver::FromEnvErrorKind::NoJobserver => wanted,
                // An older make keeps its jobserver from most commands, and runs its other jobs all the same.
                _ => 1,
            },
        };
        let isolated = || {
            (self.expect)(bytes.saturating_mul(MEMORY_PER_BYTE));
            rayon::ThreadPoolBuilder::new().num_threads(threads).use_current_thread().build_global()?;
            work(&Workshop { generate: self.generate, threads })
        };
        irkit_process::isolated(|| isolated().map_err(|error| format!("{error:#}"))).map_err(Refusal)
    }

    /// Finds out whether there is a back end for a triple and a recipe, before a front end has worked in vain.
    pub(crate) fn accept(&self, triple: &str, recipe: &Recipe) -> Result<(), Refusal> {
        let mut module = Module::default();
        module.triple = Symbol::new(triple);
        (self.generate)(&mut module, &recipe.options).map(drop).map_err(|error| Refusal(format!("{error:#}")))
    }
}

/// For work that reads objects and archives, and does not only write them.
pub(crate) fn require_elf(triple: &str) -> Result<(), Refusal> {
    let format = if triple.is_empty() { Triple::host() } else { Triple::new(triple) }.format();
    (format == ObjectFormat::Elf)
        .then_some(())
        .ok_or_else(|| Refusal(format!("not supported: builds for '{triple}', whose objects are not ELF")))
}

/// The means of compiling, which exist only in the copy of the process.
pub(crate) struct Workshop {
    generate: Generate,
    threads: usize,
}

/// As in the front ends themselves, what they have made is not verified.
pub(crate) fn read(name: &[u8], bitcode: &[u8], keeps_names: bool) -> Result<Module> {
    let options =
        irkit_bitcode::Options { name: Symbol::new(name), skip_local_names: !keeps_names, ..Default::default() };
    let [source] = irkit_bitcode::modules(bitcode)?[..] else { bail!("not supported: several modules in one file") };
    Ok(source.read(options)?)
}

impl Workshop {
    pub fn compile(&self, module: Module, recipe: &Recipe) -> Result<Vec<u8>> {
        // The process ends soon, and freeing a module takes a tenth of the time.
        self.compile_on(self.threads, &mut ManuallyDrop::new(module), recipe)
    }

    /// Makes a module of each of `units`, and compiles them side by side.
    pub fn compile_each<Unit: Sync>(
        &self,
        units: &[Unit],
        read: impl Fn(&Unit) -> Result<Module> + Sync,
        recipe: &Recipe,
    ) -> Result<Vec<Vec<u8>>> {
        if units.len() <= 2 {
            return units.iter().map(|unit| self.compile(read(unit)?, recipe)).collect();
        }
        let objects: Vec<_> = units.par_iter().map(|unit| self.compile_on(1, &mut read(unit)?, recipe)).collect();
        objects.into_iter().collect()
    }

    fn compile_on(&self, threads: usize, module: &mut Module, recipe: &Recipe) -> Result<Vec<u8>> {
        let pipeline = Pipeline::parse(&format!("default<O{}>", recipe.level))?;
        irkit_opt::run(&pipeline, module, &Settings::default(), Instrumentation::default())?;
        let file_type = match recipe.product {
            Product::Bitcode => return Ok(irkit_bitcode::write(module)),
            Product::Text => return Ok(irkit_text::print_module(module)),
            Product::Assembly => "asm",
            Product::Object => "obj",
        };
        let level = if recipe.level.is_ascii_digit() { recipe.level } else { '2' };
        let mut options = vec![format!("-O{level}"), format!("--filetype={file_type}"), format!("--threads={threads}")];
        options.extend(models(module).chain(recipe.options.iter().cloned()));
        options.extend(recipe.split.iter().flat_map(|split| split.options(module)));
        (self.generate)(module, &options)
    }
}

/// The options for the models that a module's flags ask for.
fn models(module: &Module) -> impl Iterator<Item = String> + use<> {
    let flag = |name| module.constants.as_u64(module.metadata.module_flag(name)?.as_constant()?);
    let relocation = if flag("PIC Level").is_some_and(|level| level > 0) { "pic" } else { "static" };
    let code = flag("Code Model").and_then(|number| irkit_ir::CodeModel::ALL.get(number as usize));
    let code = code.map(|model| format!("--code-model={}", model.name()));
    [format!("--relocation-model={relocation}")].into_iter().chain(code)
}

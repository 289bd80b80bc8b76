//! `irkit fuzz`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::{Parser, ValueEnum};
use indicatif::ProgressBar;
use irkit_codegen::platform::{Architecture, Machine, Triple, X86Features};
use irkit_ir::Type;
use irkit_stress::fuzz::{CommandLine, Fault, Program, Route, Toolchain};
use irkit_stress::{generate, objc_arc};
use rayon::prelude::*;

use crate::cli::{files, options};

#[derive(Clone, Copy, ValueEnum)]
enum RouteName {
    /// opt, then the interpreter
    Opt,
    #[value(name = "llc-O0")]
    LlcO0,
    #[value(name = "llc-O2")]
    LlcO2,
    /// opt, then llc -O2
    OptLlc,
}

/// Compare what opt and llc make of random programs with the interpreter, and reduce those that differ.
#[derive(Parser)]
#[command(name = "fuzz")]
pub struct Options {
    /// The target to compile for [default: the host]
    #[arg(long, visible_alias = "mtriple", value_name = "TRIPLE")]
    target: Option<String>,
    /// The processor for llc; for one with AVX the programs have long vectors and masks
    #[arg(long, value_name = "NAME")]
    mcpu: Option<String>,
    /// The first seed
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How many programs to try
    #[arg(long, default_value_t = 100)]
    count: u64,
    /// The least number of instructions in each
    #[arg(long, default_value_t = 400)]
    size: usize,
    /// Integer and floating-point types to use beside the usual ones
    #[arg(long, value_delimiter = ',', value_parser = super::llvm_stress::scalar_type, value_name = "TYPE,...")]
    types: Vec<Type>,
    /// Try programs that count references as Objective-C's ARC does; they take the route opt, and are not reduced
    #[arg(long, conflicts_with_all = ["target", "types", "routes"])]
    objc_arc: bool,
    /// The ways through the compiler
    #[arg(long, value_delimiter = ',', default_value = "opt,llc-O0,llc-O2,opt-llc")]
    routes: Vec<RouteName>,
    /// The passes for opt, instead of -O2
    #[arg(long, value_name = "PIPELINE")]
    passes: Option<String>,
    /// The command to use instead of irkit's opt
    #[arg(long, value_name = "COMMAND")]
    opt: Option<String>,
    /// The command to use instead of irkit's llc
    #[arg(long, value_name = "COMMAND")]
    llc: Option<String>,
    /// The C compiler that links programs [default: cc, or a cross gcc]
    #[arg(long, value_name = "COMMAND")]
    linker: Option<String>,
    /// What runs programs [default: nothing, or qemu]
    #[arg(long, value_name = "COMMAND")]
    emulator: Option<String>,
    /// The time that each process gets
    #[arg(long, default_value_t = 20, value_name = "SECONDS")]
    timeout: u64,
    /// The folder for the programs that show a fault
    #[arg(short = 'o', default_value = "fuzz-failures", value_name = "FOLDER")]
    output: PathBuf,
    /// Do not reduce them
    #[arg(long)]
    no_reduce: bool,
    /// How many programs are tried at once [default: one for each core]
    #[arg(short = 'j', value_name = "N")]
    threads: Option<usize>,
}

/// For a foreign architecture, Debian's cross compiler and emulator.
const CROSS_TOOLS: &[(Architecture, &str, &str)] = &[
    (Architecture::X86_64, "x86_64-linux-gnu-gcc -static", "qemu-x86_64"),
    (Architecture::AArch64, "aarch64-linux-gnu-gcc -static", "qemu-aarch64"),
    (Architecture::SystemZ, "s390x-linux-gnu-gcc -static", "qemu-s390x"),
    (Architecture::Arm, "arm-linux-gnueabihf-gcc -static", "qemu-arm"),
    (Architecture::RiscV, "riscv64-linux-gnu-gcc -static", "qemu-riscv64"),
];

fn toolchain(options: &Options, triple: &str) -> Result<Toolchain> {
    let split = |command: &str| -> Result<CommandLine> {
        Ok(shlex::split(command)
            .with_context(|| format!("'{command}' has an unclosed quote"))?
            .into_iter()
            .map(OsString::from)
            .collect())
    };
    let own = |given: &Option<String>, tool: &str| match given {
        Some(command) => split(command),
        None => Ok(vec![std::env::current_exe()?.into(), tool.into()]),
    };
    let architecture = Triple::new(triple).architecture;
    let cross = CROSS_TOOLS.iter().find(|tools| tools.0 == architecture).map(|tools| (tools.1, tools.2));
    let (linker, emulator) =
        if architecture == Triple::host().architecture { Some(("cc", "")) } else { cross }.unwrap_or_default();
    let mut llc = own(&options.llc, "llc")?;
    // Debian's libraries for RISC-V need the extensions that this processor has.
    let processor = options.mcpu.as_deref().or((architecture == Architecture::RiscV).then_some("sifive-u54"));
    llc.extend(processor.iter().map(|name| format!("-mcpu={name}").into()));
    Ok(Toolchain {
        opt: own(&options.opt, "opt")?,
        llc,
        linker: split(options.linker.as_deref().unwrap_or(linker))?,
        emulator: split(options.emulator.as_deref().unwrap_or(emulator))?,
        time_limit: Duration::from_secs(options.timeout),
    })
}

fn route(name: RouteName, options: &Options) -> Route {
    let opt = Some(options.passes.as_ref().map_or("-O2".into(), |passes| format!("-passes={passes}")));
    match name {
        RouteName::Opt => Route { opt, llc: None },
        RouteName::LlcO0 => Route { opt: None, llc: Some("-O0".into()) },
        RouteName::LlcO2 => Route { opt: None, llc: Some("-O2".into()) },
        RouteName::OptLlc => Route { opt, llc: Some("-O2".into()) },
    }
}

pub fn main(arguments: Vec<OsString>) -> Result<ExitCode> {
    let mut options: Options = options::parse(arguments);
    if options.objc_arc {
        // Only the interpreter has the runtime, and a reduced program need not follow ARC's conventions.
        (options.routes, options.no_reduce) = (vec![RouteName::Opt], true);
        options.passes.get_or_insert_with(|| "objc-arc".into());
    }
    let triple = options.target.clone().unwrap_or_else(crate::cli::host_triple);
    let routes = options.routes.iter().map(|&name| route(name, &options)).collect();
    let machine = Machine::new(&Triple::new(&triple), options.mcpu.as_deref().unwrap_or(""), &[]);
    let has_wide_vectors = X86Features::of(&machine).contains(X86Features::AVX);
    let campaign =
        Campaign { has_wide_vectors, toolchain: toolchain(&options, &triple)?, routes, triple, options: &options };
    let faults = crate::cli::with_threads(options.threads, || campaign.run())?;
    files::print(format!("{faults} of {} programs show a fault.\n", options.count))?;
    Ok(if faults == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

struct Campaign<'a> {
    options: &'a Options,
    triple: String,
    toolchain: Toolchain,
    routes: Vec<Route>,
    has_wide_vectors: bool,
}

impl Campaign<'_> {
    /// Returns the number of programs that show a fault.
    fn run(&self) -> Result<usize> {
        let (bar, mut faults) = (ProgressBar::new(self.options.count), 0);
        let mut seeds = (0..self.options.count).map(|index| self.options.seed.wrapping_add(index)).peekable();
        // In batches, so that faults are reported soon and in the order of their seeds.
        while seeds.peek().is_some() {
            let batch: Vec<u64> = seeds.by_ref().take(8 * rayon::current_num_threads()).collect();
            let try_seed =
                |&seed: &u64| self.try_seed(seed).inspect(|_| bar.inc(1)).with_context(|| format!("seed {seed}"));
            let findings: Vec<_> = batch.par_iter().map(try_seed).collect::<Result<_>>()?;
            for (seed, finding) in batch.into_iter().zip(findings) {
                let Some((program, route, fault)) = finding else { continue };
                bar.suspend(|| self.report(seed, &program, route, &fault))?;
                faults += 1;
            }
        }
        bar.finish_and_clear();
        Ok(faults)
    }

    /// The first route that goes wrong.
    fn try_seed(&self, seed: u64) -> Result<Option<(Program, &Route, Fault)>> {
        let (size, triple, extra_types) = (self.options.size, Some(self.triple.clone()), self.options.types.clone());
        let options = generate::Options {
            seed,
            size,
            executable: true,
            triple,
            extra_types,
            scalable_vectors: false,
            wide_vectors: self.has_wide_vectors,
        };
        let module = if self.options.objc_arc { objc_arc::generate(seed, size) } else { generate::generate(&options) }?;
        let program = Program::new(irkit_text::print_module(&module))?;
        for route in &self.routes {
            if let Some(fault) = program.check(&self.toolchain, route)? {
                return Ok(Some((program, route, fault)));
            }
        }
        Ok(None)
    }

    fn report(&self, seed: u64, program: &Program, route: &Route, fault: &Fault) -> Result<()> {
        let folder = &self.options.output;
        files::make_folder(folder)?;
        let path = folder.join(format!("seed-{seed}.ll"));
        files::write(&path, program.text())?;
        files::print(format!("{}: {route}: {fault}\n", path.display()))?;
        if !self.options.no_reduce {
            let path = path.with_extension("reduced.ll");
            super::llvm_reduce::keep_best(&path, program.text(), |report| {
                program.reduce(&self.toolchain, route, fault, report)
            })?;
            files::print(format!("{}: the smallest such program\n", path.display()))?;
        }
        Ok(())
    }
}

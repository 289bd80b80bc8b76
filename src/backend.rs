//! The back end as the tools use it: its options, the choice of a target, and compiling an input as it is read.

use std::mem::ManuallyDrop;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail, ensure};
use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use irkit_codegen::platform::Architecture;
use irkit_codegen::{
    Bodies, BodyReader, Compiled, FileType, FramePointers, Inspection, Options, RelocationModel, Step, Target, Triple,
};
use irkit_ir::{Attachment, DataLayout, GlobalId, Module, Symbol};

use crate::cli::note;
use crate::input::{Input, Stream};

#[derive(Clone, Copy, ValueEnum)]
enum Relocation {
    Static,
    Pic,
    DynamicNoPic,
}

#[derive(Clone, Copy, ValueEnum)]
enum FramePointer {
    None,
    NonLeaf,
    All,
}

#[derive(Clone, Copy, ValueEnum)]
enum CodeModel {
    Tiny,
    Small,
    Kernel,
    Medium,
    Large,
}

#[derive(Clone, Copy, ValueEnum)]
enum ExceptionModel {
    Default,
    Sjlj,
}

/// The options of every tool that generates code.
#[derive(clap::Args, Clone)]
pub struct CodeOptions {
    /// Replace the module's target triple [default: the module's, or else the host's]
    #[arg(long, value_name = "TRIPLE")]
    mtriple: Option<String>,
    /// Replace the architecture of the triple
    #[arg(long, value_name = "NAME", value_parser = Architecture::march_names().collect::<Vec<_>>())]
    march: Option<String>,
    /// The processor, for functions that name none
    #[arg(long, value_name = "NAME", default_value = "", hide_default_value = true)]
    mcpu: String,
    /// Features to switch on or off
    #[arg(long, value_name = "+A,-B", allow_hyphen_values = true)]
    mattr: Vec<String>,
    /// For RISC-V, lp64 or lp64d [default: the module's, or else by the features]
    #[arg(long, value_name = "NAME", default_value = "", hide_default_value = true)]
    target_abi: String,
    /// Whether the code may be loaded at any address
    #[arg(long, value_name = "MODEL")]
    relocation_model: Option<Relocation>,
    /// How far code and data may be apart
    #[arg(long, value_name = "MODEL")]
    code_model: Option<CodeModel>,
    /// How an exception finds its handler; sjlj is for ARM
    #[arg(long, value_name = "MODEL")]
    exception_model: Option<ExceptionModel>,
    /// Which functions keep a frame pointer, unless they say otherwise
    #[arg(long, value_name = "WHICH")]
    frame_pointer: Option<FramePointer>,
    /// Make every tail call in fastcc a jump, by letting callees pop their arguments
    #[arg(long)]
    tailcallopt: bool,
    /// Give each function a section of its own
    #[arg(long)]
    function_sections: bool,
    /// Give each variable a section of its own
    #[arg(long)]
    data_sections: bool,
    /// The version of the debug information [default: the module's]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(4..=5))]
    dwarf_version: Option<u16>,
    /// Keep most debug information out of the link; a debugger looks for it in this file
    #[arg(long, value_name = "NAME")]
    split_dwarf_file: Option<String>,
    /// Write that part of the debug information to this file, and not into the object
    #[arg(long, value_name = "FILE", requires = "split_dwarf_file")]
    split_dwarf_output: Option<PathBuf>,
    /// Add .debug_aranges
    #[arg(long)]
    generate_arange_section: bool,
    /// Check the machine code after selection and after register allocation
    #[arg(long)]
    verify_machineinstrs: bool,
    /// Print each function to standard error after these steps
    #[arg(long, value_name = "STEP", value_delimiter = ',', value_parser = step_parser())]
    print_after: Vec<Step>,
    /// The same after every step
    #[arg(long)]
    print_after_all: bool,
    /// Write the functions as they are after this step, in the place of the code
    #[arg(long, value_name = "STEP", value_parser = step_parser())]
    stop_after: Option<Step>,
    /// Panic while compiling this function, to try how a bug is reported
    #[arg(long, value_name = "FUNCTION", hide = true)]
    trigger_crash: Option<String>,
    /// Print the time that each phase takes
    #[arg(long)]
    time_passes: bool,
    /// The most threads to use [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
}

fn step_parser() -> impl TypedValueParser<Value = Step> {
    let named = |name: String| Step::ALL.into_iter().find(|step| step.name() == name).expect("it is a possible value");
    PossibleValuesParser::new(Step::ALL.map(Step::name)).map(named)
}

/// What a tool decides beside the user's options.
#[derive(Clone, Copy)]
pub struct Job {
    pub level: u8,
    /// Whether the optimizer runs before the back end.
    pub optimizes: bool,
    pub file_type: FileType,
    pub default_relocation: RelocationModel,
}

struct Streamed<'a> {
    module: &'a Module,
    stream: &'a Stream<'a>,
}

impl Bodies<anyhow::Error> for Streamed<'_> {
    fn size(&self, id: GlobalId) -> usize {
        self.stream.body_size(id)
    }

    fn attachments(&self, id: GlobalId) -> Vec<Attachment> {
        self.stream.attachments(id)
    }

    fn reader(&self) -> Box<dyn BodyReader<anyhow::Error> + '_> {
        crate::heap::expect_share();
        Box::new(self.stream.body_reader(self.module))
    }
}

/// A module's triple, or else the host's.
pub fn triple_of(module: &Module) -> Triple {
    Triple::new(if module.triple.is_empty() { crate::cli::host_triple() } else { module.triple.to_string() })
}

impl CodeOptions {
    fn triple(&self, module: &Module) -> Triple {
        self.march.iter().fold(triple_of(module), |triple, name| triple.with_march(name))
    }

    pub fn options(&self, module: &Module, job: Job) -> Options {
        let triple = self.triple(module);
        let default_relocation = if triple.is_darwin() { RelocationModel::Pic } else { job.default_relocation };
        let relocation_model = self.relocation_model.map_or(default_relocation, |model| match model {
            Relocation::Static => RelocationModel::Static,
            Relocation::Pic => RelocationModel::Pic,
            Relocation::DynamicNoPic => RelocationModel::DynamicNoPic,
        });
        let frame_pointers = match self.frame_pointer {
            None | Some(FramePointer::None) => FramePointers::None,
            Some(FramePointer::NonLeaf) => FramePointers::NonLeaf,
            Some(FramePointer::All) => FramePointers::All,
        };
        let printed = if self.print_after_all { Step::ALL.into() } else { self.print_after.clone() };
        let inspection = (!printed.is_empty() || self.stop_after.is_some()).then(|| Inspection {
            printed,
            last: self.stop_after,
            listing: Default::default(),
            print_ir: irkit_text::print_function,
        });
        Options {
            triple,
            cpu: self.mcpu.clone(),
            features: self.mattr.join(","),
            abi: self.target_abi.clone(),
            level: job.level,
            relocation_model,
            code_model: self.code_model.map(|model| irkit_ir::CodeModel::ALL[model as usize]),
            guarantees_tail_calls: self.tailcallopt,
            forces_sjlj: matches!(self.exception_model, Some(ExceptionModel::Sjlj)),
            file_type: job.file_type,
            frame_pointers,
            in_memory: false,
            debug_info: false,
            dwarf_version: self.dwarf_version,
            split_dwarf_file: self.split_dwarf_file.clone(),
            split_dwarf_output: self.split_dwarf_output.clone(),
            address_ranges: self.generate_arange_section,
            function_sections: self.function_sections,
            data_sections: self.data_sections,
            verify: self.verify_machineinstrs,
            time_phases: self.time_passes,
            crash_in: self.trigger_crash.clone(),
            threads: inspection.as_ref().map_or(self.threads, |_| Some(1)),
            inspection,
        }
    }

    /// Has an input read as the back end needs it.
    pub fn configure(&self, input: &mut Input) {
        input.options.triple = self.mtriple.as_ref().map(Symbol::new);
        input.options.default_triple = Symbol::new(crate::cli::host_triple());
        input.options.drop_names = true;
    }

    /// Returns the object file or the assembly text. Without the optimizer, it reads one function at a time.
    pub fn compile(&self, mut input: Input, job: Job) -> Result<Vec<u8>> {
        self.configure(&mut input);
        if job.optimizes {
            let mut module = ManuallyDrop::new(input.module()?);
            let options = self.options_with_debug_info(&input, &module, job, false);
            return optimize_and_generate(&mut module, &options);
        }
        let start = Instant::now();
        let (module, stream) = input.stream()?;
        // A tool ends soon, and freeing the nodes of debug information one by one would take a tenth of its time.
        let mut module = ManuallyDrop::new(module);
        let options = self.options_with_debug_info(&input, &module, job, input.verifies());
        let top_level = Some(start.elapsed());
        write(&mut ManuallyDrop::new(compile(&mut module, Some(&stream), &options)?), &options, top_level)
    }

    pub fn options_with_debug_info(&self, input: &Input, module: &Module, job: Job, verifies: bool) -> Options {
        let options = self.options(module, job);
        let debug_info = can_describe(module, &options.triple, verifies).unwrap_or_else(|reason| {
            input.warn(&format!("ignoring debug information, since {reason}"));
            false
        });
        Options { debug_info, ..options }
    }
}

/// Runs the optimizer of the options' level on a whole module, and compiles the result.
pub fn optimize_and_generate(module: &mut Module, options: &Options) -> Result<Vec<u8>> {
    // Passes turn types into sizes and offsets, which must be those of the target.
    adopt_layout(module, &*target_for(options)?)?;
    crate::cli::with_threads(options.threads, || crate::passes::optimize(module, options.level))?;
    generate(module, None, options)
}

fn adopt_layout(module: &mut Module, target: &dyn Target) -> Result<()> {
    module.data_layout = DataLayout::parse(target.data_layout().as_bytes()).map_err(|error| anyhow!(error))?;
    Ok(())
}

/// Whether a module has debug information. The error says why it cannot be used.
pub fn can_describe(module: &Module, triple: &Triple, verifies: bool) -> Result<bool, String> {
    if module.metadata.named("llvm.dbg.cu").is_empty() {
        return Ok(false);
    }
    if let Some(why) = triple.why_without_debug_info() {
        return Err(why.into());
    }
    verifies.then(|| irkit_upgrade::why_debug_info_is_unusable(module)).flatten().map_or(Ok(true), Err)
}

/// The object file or the assembly text. Without a stream, the module holds its bodies.
pub fn generate(module: &mut Module, stream: Option<&Stream>, options: &Options) -> Result<Vec<u8>> {
    write(&mut compile(module, stream, options)?, options, None)
}

fn compile(module: &mut Module, stream: Option<&Stream>, options: &Options) -> Result<Compiled> {
    ensure!(
        options.split_dwarf_file.is_none() || options.dwarf_version != Some(4),
        "split DWARF of version 4 is not supported"
    );
    let target = target_for(options)?;
    adopt_layout(module, &*target)?;
    match stream {
        Some(stream) => irkit_codegen::compile(module, &Streamed { module, stream }, &*target, options),
        None => irkit_codegen::compile(module, &*module, &*target, options),
    }
}

/// `top_level` is the time that reading has taken before the bodies, if those were read one by one.
fn write(compiled: &mut Compiled, options: &Options, top_level: Option<Duration>) -> Result<Vec<u8>> {
    if let Some(Inspection { last: Some(_), listing, .. }) = &options.inspection {
        return Ok(listing.lock().expect("the threads have ended well").clone());
    }
    if let Some(path) = &options.split_dwarf_output {
        ensure!(options.file_type == FileType::Object, "-split-dwarf-output needs -filetype=obj");
        crate::cli::files::write(path, &compiled.write_split()?)?;
    }
    let output = compiled.write()?;
    compiled.warnings.iter().for_each(|warning| note!("warning: {warning}"));
    if options.time_phases {
        report_times(compiled, top_level);
    }
    Ok(output)
}

fn target_for(options: &Options) -> Result<Box<dyn Target>> {
    let triple = &options.triple;
    let target = match triple.architecture {
        _ if let Some(why) = triple.refusal() => {
            Err(irkit_codegen::Unsupported(format!("the triple '{triple}': {why}")))
        }
        Architecture::X86_64 => irkit_x86::target(options),
        Architecture::SystemZ => irkit_systemz::target(options),
        Architecture::RiscV => irkit_riscv::target(options),
        Architecture::Arm => irkit_thumb::target(options),
        Architecture::AArch64 => irkit_aarch64::target(options),
        Architecture::Other => bail!("there is no target for the triple '{triple}'"),
    };
    let target = target.map_err(irkit_codegen::Error::from)?;
    if options.forces_sjlj && target.unwinding() != irkit_codegen::Unwinding::Sjlj {
        bail!("exceptions by setjmp and longjmp are only for ARM");
    }
    Ok(target)
}

fn report_times(compiled: &Compiled, top_level: Option<Duration>) {
    let rows =
        || top_level.map(|time| ("Read and verify the top level", time)).into_iter().chain(compiled.times.rows());
    let (total, serial) =
        (rows().map(|row| row.1).sum::<Duration>(), top_level.unwrap_or_default() + compiled.times.serial());
    note!("Time of each phase, summed over the threads:");
    for (name, time) in rows().chain([("Total", total), ("Of that, in what only one thread can do", serial)]) {
        note!("{:9.4} s {:5.1}%  {name}", time.as_secs_f64(), 100.0 * time.div_duration_f64(total));
    }
}

//! The options with which a tool chooses passes and watches them run.

mod diff;
mod dump;
mod flags;
mod graphs;
mod numbering;
mod report;
mod tuning;
mod watcher;

use std::io::Write;

use anyhow::Result;
use irkit_ir::{Module, Symbol};
use irkit_opt::{AliasAnalyses, Era, Instrumentation, Observer, Pipeline, REMARKING, Remark, Settings, table};
use irkit_text::{Dialect, Spelling};
use regex_lite::Regex;

use crate::input::InputOptions;

#[derive(clap::Args)]
#[command(next_help_heading = "Passes")]
pub struct PassOptions {
    /// List the passes, each of which is also a flag
    #[arg(long)]
    print_passes: bool,
    /// Print the passes that would run, and stop
    #[arg(long)]
    print_pipeline_passes: bool,
    /// The alias analyses to use, between commas
    #[arg(long, value_name = "LIST", value_parser = AliasAnalyses::parse)]
    aa_pipeline: Option<AliasAnalyses>,
    /// Let alias analysis know what Objective-C's runtime functions do
    #[arg(long)]
    objc_arc_aa: bool,
    /// Do without the basic alias analysis
    #[arg(long, alias = "disable-basicaa")]
    disable_basic_aa: bool,
    /// Whether to use type-based alias analysis
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_parser = clap::builder::BoolishValueParser::new())]
    enable_tbaa: Option<bool>,
    /// Choose between LLVM's two pass managers
    #[arg(long, hide = true, num_args = 0..=1, require_equals = true)]
    enable_new_pm: Option<Option<String>>,
    /// Verify the module after each pass
    #[arg(long)]
    verify_each: bool,
    /// Run only the first N passes, and list them all; -1 runs every one
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    opt_bisect_limit: Option<i64>,
    /// Print how often each pass did what
    #[arg(long)]
    stats: bool,
    /// Print how long each pass took
    #[arg(long)]
    time_passes: bool,
    #[command(flatten)]
    tuning: tuning::Tuning,
    #[command(flatten)]
    remarks: RemarkOptions,
    #[command(flatten)]
    dumps: dump::DumpOptions,
    #[command(flatten)]
    pictures: watcher::PictureOptions,
    #[command(flatten)]
    flags: flags::PassFlags,
}

#[derive(clap::Args)]
struct RemarkOptions {
    /// Print what the passes with a matching name did: inline, loop-unroll, loop-vectorize and slp-vectorizer
    #[arg(long, value_name = "REGEX", value_parser = Regex::new)]
    pass_remarks: Option<Regex>,
    /// Print what they left undone
    #[arg(long, value_name = "REGEX", value_parser = Regex::new)]
    pass_remarks_missed: Option<Regex>,
    /// Print their reasons
    #[arg(long, value_name = "REGEX", value_parser = Regex::new)]
    pass_remarks_analysis: Option<Regex>,
}

impl RemarkOptions {
    fn wanted(&self) -> Vec<(Remark, &'static str)> {
        let patterns = [
            (Remark::Done, &self.pass_remarks),
            (Remark::Missed, &self.pass_remarks_missed),
            (Remark::Analysis, &self.pass_remarks_analysis),
        ];
        let all = patterns.into_iter().flat_map(|(kind, pattern)| REMARKING.map(|pass| (kind, pass, pattern)));
        all.filter(|it| it.2.as_ref().is_some_and(|pattern| pattern.is_match(it.1))).map(|it| (it.0, it.1)).collect()
    }
}

impl PassOptions {
    pub fn pipeline(&self) -> Result<Pipeline> {
        self.tuning.adjust(Pipeline::parse(&self.flags.pipeline)?)
    }

    /// The list that was asked for instead of a run, if any.
    pub fn listing(&self, pipeline: &Pipeline) -> Option<String> {
        let row = |row: &table::Row| format!("  {:<24} {}\n", row.names.join(", "), row.summary);
        let passes = self.print_passes.then(|| table::PASSES.iter().map(row).collect());
        passes.or_else(|| self.print_pipeline_passes.then(|| pipeline.text() + "\n"))
    }

    pub fn settings(&self, reading: &InputOptions, dialect: Dialect) -> Settings {
        let release = reading.llvm_version.unwrap_or(dialect.release());
        let mut alias_analyses = self.aa_pipeline.unwrap_or(AliasAnalyses::DEFAULT);
        alias_analyses.basic &= !self.disable_basic_aa;
        alias_analyses.type_based &= self.enable_tbaa != Some(false);
        alias_analyses.objc_arc |= self.objc_arc_aa;
        let (era, era_is_stated) = (Era(release.major, release.minor), reading.llvm_version.is_some());
        Settings { era, era_is_stated, alias_analyses, knobs: self.flags.knobs.clone(), remarks: self.remarks.wanted() }
    }

    /// Runs the passes and prints what was asked for. `spelling` is that of a module that is kept as it was written.
    pub fn run(
        &self,
        pipeline: &Pipeline,
        module: &mut Module,
        settings: &Settings,
        spelling: Option<&Spelling>,
    ) -> Result<()> {
        let current = Spelling::default();
        let dumper = self.dumps.dumper(spelling.unwrap_or(&current));
        let mut watcher = watcher::Watcher::new(&self.pictures, dumper, pipeline, module)?;
        let instrumentation = Instrumentation {
            observer: watcher.as_mut().map(|watcher| watcher as &mut dyn Observer),
            bisect_limit: self.opt_bisect_limit.map(|limit| u64::try_from(limit).unwrap_or(u64::MAX)),
            verify_each: self.verify_each,
            never_verify: spelling.is_some(),
            time_passes: self.time_passes,
        };
        let report =
            self.tuning.around(module, |module| irkit_opt::run(pipeline, module, settings, instrumentation))?;
        watcher.map(watcher::Watcher::finish).transpose()?;
        let (statistics, timings) =
            (self.stats.then(|| report.statistics()), self.time_passes.then(|| report.timings()));
        for text in [Some(report.printed), statistics, timings].into_iter().flatten() {
            // There is nowhere left to report a failure to print.
            _ = std::io::stderr().write_all(text.as_bytes());
        }
        Ok(())
    }

    /// The verifier knows only today's IR. So where passes run on a module as it was written, and are to be verified,
    /// they also run on its upgraded form.
    pub fn verify_on_upgraded(&self, pipeline: &Pipeline, mut module: Module, settings: &Settings) -> Result<()> {
        if self.verify_each || pipeline.verifies() {
            let instrumentation = Instrumentation { verify_each: self.verify_each, ..Instrumentation::default() };
            irkit_opt::run(pipeline, &mut module, settings, instrumentation)?;
        }
        Ok(())
    }
}

/// A name as text. Backslashes, control characters and bytes that are not UTF-8 get the escapes that they have in IR.
fn legible(name: Symbol) -> String {
    let escaped = |bytes: &[u8]| bytes.iter().map(|byte| format!("\\{byte:02X}")).collect::<String>();
    let mut text = String::new();
    for chunk in name.as_bytes().utf8_chunks() {
        for letter in chunk.valid().chars() {
            match letter {
                _ if letter == '\\' || letter.is_ascii_control() => text += &escaped(&[letter as u8]),
                _ => text.push(letter),
            }
        }
        text += &escaped(chunk.invalid());
    }
    text
}

/// Runs the pipeline of a level from 0 to 3.
pub fn optimize(module: &mut Module, level: u8) -> Result<()> {
    let pipeline = Pipeline::parse(&format!("default<O{level}>"))?;
    irkit_opt::run(&pipeline, module, &Settings::default(), Instrumentation::default())?;
    Ok(())
}

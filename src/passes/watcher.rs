//! The one observer of a run, which serves dumps, graphs and the report.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;
use irkit_ir::Module;
use irkit_opt::{Observer, Pipeline, Unit};

use super::dump::Dumper;
use super::graphs;
use super::report::Report;
use crate::cli::files;

#[derive(clap::Args)]
pub struct PictureOptions {
    /// Write an HTML page that shows what each pass changed in one function
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// The function for --report [default: main, or else the first]
    #[arg(long, value_name = "NAME", requires = "report")]
    report_function: Option<OsString>,
    /// Let dot-cfg draw only the functions whose names contain this
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    cfg_func_name: String,
    /// What the names of dot-cfg's files start with
    #[arg(long, value_name = "PREFIX", default_value = "", hide_default_value = true)]
    cfg_dot_filename_prefix: String,
}

pub struct Watcher<'a> {
    options: &'a PictureOptions,
    dumper: Option<Dumper<'a>>,
    report: Option<Report>,
    /// The first failure to write a graph.
    outcome: Result<()>,
}

impl<'a> Watcher<'a> {
    /// `None` if there is nothing to watch for, which lets the passes run in parallel.
    pub fn new(
        options: &'a PictureOptions,
        dumper: Option<Dumper<'a>>,
        pipeline: &Pipeline,
        module: &Module,
    ) -> Result<Option<Self>> {
        let report =
            options.report.as_ref().map(|_| Report::new(module, options.report_function.as_deref())).transpose()?;
        let draws = pipeline.text().split(',').any(|pass| pass.starts_with("dot-cfg"));
        Ok((draws || dumper.is_some() || report.is_some()).then_some(Watcher {
            options,
            dumper,
            report,
            outcome: Ok(()),
        }))
    }

    pub fn finish(self) -> Result<()> {
        if let (Some(path), Some(report)) = (&self.options.report, &self.report) {
            files::write(path, report.page()?.as_bytes())?;
        }
        self.outcome
    }
}

impl Observer for Watcher<'_> {
    fn before(&mut self, pass: &'static str, unit: Unit) {
        self.dumper.iter_mut().for_each(|dumper| dumper.before(pass, unit));
        self.report.iter_mut().for_each(|report| report.prepare(unit));
    }

    fn after(&mut self, pass: &'static str, unit: Unit, changed: bool) {
        self.dumper.iter_mut().for_each(|dumper| dumper.after(pass, unit, changed));
        self.report.iter_mut().for_each(|report| report.note(pass, unit));
        if let (Some((id, body)), "dot-cfg" | "dot-cfg-only", Ok(())) = (unit.function, pass, &self.outcome)
            && unit.name().contains(&self.options.cfg_func_name)
        {
            self.outcome =
                graphs::write(unit.module, id, body, &self.options.cfg_dot_filename_prefix, pass == "dot-cfg");
        }
    }
}

//! `--report`: one HTML page that shows what each pass changed in one function.

use std::ffi::OsStr;
use std::fmt::Write;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use irkit_ir::{Module, Symbol};
use irkit_opt::Unit;
use similar::{ChangeTag, TextDiff};

const STYLE: &str = "\
body { font: 15px system-ui, sans-serif; max-width: 75em; margin: 2em auto; padding: 0 1em; color-scheme: light dark }
:root { color-scheme: light dark }
summary { cursor: pointer; padding: .3em 0; font-weight: 600 }
small, .idle { color: gray; font-weight: normal }
pre { overflow-x: auto; padding: .5em; border: 1px solid #8884; margin: 0 0 1em }
ins, del { display: block; text-decoration: none }
ins { background: #2a24 }
del { background: #e334 }";

/// After this long, a comparison settles for a coarser answer.
const DIFF_TIME: Duration = Duration::from_secs(5);

pub struct Report {
    function: Symbol,
    /// The function's text at the start, and after each pass that changed it.
    stages: Vec<Stage>,
    /// The passes since the last stage.
    idle: Vec<&'static str>,
}

struct Stage {
    pass: &'static str,
    /// The passes before it that changed nothing.
    idle: Vec<&'static str>,
    text: String,
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

fn text_of(module: &Module, name: Symbol) -> Option<String> {
    let id = module.find(name.as_bytes())?;
    Some(String::from_utf8_lossy(&irkit_text::print_function(module, id, module.body(id)?)).into_owned())
}

impl Report {
    /// Without a name, the function is `main`, or else the first that has a name.
    pub fn new(module: &Module, name: Option<&OsStr>) -> Result<Report> {
        let names = || module.defined_functions().map(|id| module[id].name()).filter(|name| !name.is_empty());
        let usual = || names().find(|name| name.as_bytes() == b"main").or_else(|| names().next());
        let function = name.map(|name| Symbol::new(name.as_encoded_bytes())).or_else(usual);
        let function = function.context("the module has no named function to report on")?;
        let text = text_of(module, function).with_context(|| format!("the module defines no function '{function}'"))?;
        Ok(Report { function, stages: vec![Stage { pass: "", idle: Vec::new(), text }], idle: Vec::new() })
    }

    pub fn note(&mut self, pass: &'static str, unit: Unit) {
        let text = match unit.function {
            Some((id, _)) if unit.module[id].name() != self.function => return,
            Some((id, body)) => {
                String::from_utf8_lossy(&irkit_text::print_function(unit.module, id, body)).into_owned()
            }
            None => text_of(unit.module, self.function).unwrap_or_default(),
        };
        if self.stages.last().is_some_and(|stage| stage.text == text) {
            self.idle.push(pass);
        } else {
            self.stages.push(Stage { pass, idle: std::mem::take(&mut self.idle), text });
        }
    }

    pub fn page(&self) -> Result<String> {
        let title = format!("What each pass did to @{}", escaped(&super::legible(self.function)));
        let mut page =
            format!("<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<title>{title}</title>\n");
        writeln!(page, "<style>\n{STYLE}\n</style>\n<h1>{title}</h1>")?;
        let whole = |title: &str, stage: &Stage| {
            format!("<details><summary>{title}</summary><pre>{}</pre></details>\n", escaped(&stage.text))
        };
        let idle = |passes: &[&str]| match passes {
            [] => String::new(),
            _ => format!("<p class=\"idle\">No change: {}</p>\n", passes.join(", ")),
        };
        page += &whole("Input", &self.stages[0]);
        for (before, after) in self.stages.iter().zip(&self.stages[1..]) {
            let diff = TextDiff::configure().deadline(Instant::now() + DIFF_TIME).diff_lines(&before.text, &after.text);
            let count = |tag| diff.iter_all_changes().filter(|change| change.tag() == tag).count();
            let (added, removed) = (count(ChangeTag::Insert), count(ChangeTag::Delete));
            write!(
                page,
                "{}<details open><summary>{} <small>+{added} −{removed}</small></summary><pre>",
                idle(&after.idle),
                after.pass
            )?;
            for change in diff.iter_all_changes() {
                let line = escaped(change.value().trim_end());
                match change.tag() {
                    ChangeTag::Equal => writeln!(page, "  {line}")?,
                    ChangeTag::Insert => write!(page, "<ins>+ {line}</ins>")?,
                    ChangeTag::Delete => write!(page, "<del>- {line}</del>")?,
                }
            }
            page += "</pre></details>\n";
        }
        Ok(page + &idle(&self.idle) + &whole("Result", &self.stages[self.stages.len() - 1]))
    }
}

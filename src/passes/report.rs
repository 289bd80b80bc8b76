//! `--report`: one HTML page that shows what each pass changed in one function.

use std::ffi::OsStr;
use std::fmt::Write;

use anyhow::{Context, Result};
use irkit_ir::{Body, GlobalId, Module, Symbol};
use irkit_opt::Unit;
use regex_lite::Regex;
use similar::ChangeTag;

use super::diff;
use super::numbering::Numbering;

const STYLE: &str = "\
body { font: 15px system-ui, sans-serif; max-width: 75em; margin: 2em auto; padding: 0 1em; color-scheme: light dark }
:root { color-scheme: light dark }
summary { cursor: pointer; padding: .3em 0; font-weight: 600 }
small, .idle { color: gray; font-weight: normal }
pre { overflow-x: auto; padding: .5em; border: 1px solid #8884; margin: 0 0 1em }
ins, del { display: block; text-decoration: none }
ins { background: #2a24 }
del { background: #e334 }
nav a { margin-right: 1em; white-space: nowrap }
pre small { display: block }
i { font-style: normal }
.value { color: light-dark(#0b57d0, #8ab4f8) }
.type { color: light-dark(#08767f, #6cd0d9) }
.number { color: light-dark(#b3470a, #f0a46b) }
.operation { color: light-dark(#8250df, #c8a8ff) }";

/// Colors each listing when it first comes into view, which keeps the page small and quick to open.
const SCRIPT: &str = r#"
const TOKEN = /(?<value>[%@](?:"[^"]*"|[-\w.$]+))|\b(?:(?<type>i\d+|ptr|void|float|double|label)|(?<number>\d[\w.]*))\b|(?<=^[-+ ] +|= )(?<operation>[a-z_]+)\b(?!:)/gm;
const watcher = new IntersectionObserver((entries) => entries.filter((entry) => entry.isIntersecting).forEach(({ target }) => {
  watcher.unobserve(target);
  for (const node of [target, ...target.querySelectorAll("ins, del")].flatMap((part) => [...part.childNodes])) {
    if (node.nodeType !== Node.TEXT_NODE) continue;
    let [parts, end] = [new DocumentFragment(), 0];
    for (const found of node.data.matchAll(TOKEN)) {
      const className = Object.keys(found.groups).find((name) => found.groups[name]);
      parts.append(node.data.slice(end, found.index), Object.assign(document.createElement("i"), { className, textContent: found[0] }));
      end = found.index + found[0].length;
    }
    parts.append(node.data.slice(end));
    node.replaceWith(parts);
  }
}));
document.querySelectorAll("pre").forEach((listing) => watcher.observe(listing));
"#;

/// The unchanged lines that are shown on each side of a change.
const CONTEXT_LINES: usize = 3;

pub struct Report {
    function: Symbol,
    numbering: Numbering,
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

fn listing(module: &Module, id: GlobalId, body: &Body, numbering: &mut Numbering) -> String {
    let text = irkit_text::print_function(module, id, &numbering.name(body));
    let without_comment =
        |line: &str| line.split_once("; preds = ").map_or(line, |parts| parts.0.trim_end()).to_owned() + "\n";
    String::from_utf8_lossy(&text).lines().map(without_comment).collect()
}

fn text_of(module: &Module, name: Symbol, numbering: &mut Numbering) -> Option<String> {
    let id = module.find(name.as_bytes())?;
    Some(listing(module, id, module.body(id)?, numbering))
}

/// The changed lines amid a few others, and how many were added and removed.
fn changes(before: &str, after: &str, numbers: &Regex) -> Result<(String, usize, usize)> {
    let [old, new] = [before, after].map(|text| text.lines().collect::<Vec<_>>());
    let key =
        |line: &&str| if line.contains(['!', '#']) { numbers.replace_all(line, "").into() } else { line.to_string() };
    let [old_keys, new_keys] = [&old, &new].map(|lines| lines.iter().map(key).collect::<Vec<String>>());
    let steps = diff::steps(&old_keys, &new_keys);
    let (mut html, mut added, mut removed, mut shown) = (String::new(), 0, 0, 0);
    let fold = |count: usize| if count > 0 { format!("<small>  ⋯ {count} unchanged</small>") } else { String::new() };
    for step in similar::group_diff_ops(steps, CONTEXT_LINES).into_iter().flatten() {
        html += &fold(step.old_range().start.saturating_sub(shown));
        shown = step.old_range().end;
        for change in step.iter_changes(&old, &new) {
            let line = escaped(change.value().trim_end());
            match change.tag() {
                ChangeTag::Equal => writeln!(html, "  {line}")?,
                ChangeTag::Insert => write!(html, "<ins>+ {line}</ins>").map(|()| added += 1)?,
                ChangeTag::Delete => write!(html, "<del>- {line}</del>").map(|()| removed += 1)?,
            }
        }
    }
    Ok((html + &fold(old.len().saturating_sub(shown)), added, removed))
}

impl Report {
    /// Without a name, the function is `main`, or else the first that has a name.
    pub fn new(module: &Module, name: Option<&OsStr>) -> Result<Report> {
        let names = || module.defined_functions().map(|id| module[id].name()).filter(|name| !name.is_empty());
        let usual = || names().find(|name| name.as_bytes() == b"main").or_else(|| names().next());
        let function = name.map(|name| Symbol::new(name.as_encoded_bytes())).or_else(usual);
        let function = function.context("the module has no named function to report on")?;
        let mut numbering = Numbering::default();
        let text = text_of(module, function, &mut numbering)
            .with_context(|| format!("the module defines no function '{function}'"))?;
        Ok(Report { function, numbering, stages: vec![Stage { pass: "", idle: Vec::new(), text }], idle: Vec::new() })
    }

    pub fn prepare(&mut self, unit: Unit) {
        let own = unit.function.filter(|(id, _)| unit.module[*id].name() == self.function);
        own.into_iter().for_each(|(_, body)| self.numbering.follow(body));
    }

    pub fn note(&mut self, pass: &'static str, unit: Unit) {
        let text = match unit.function {
            Some((id, _)) if unit.module[id].name() != self.function => return,
            Some((id, body)) => listing(unit.module, id, body, &mut self.numbering),
            None => text_of(unit.module, self.function, &mut self.numbering).unwrap_or_default(),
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
        // Nodes and groups of attributes are numbered anew in each listing.
        let (numbers, mut index, mut sections) = (Regex::new(r"[!#]\d+")?, String::new(), String::new());
        for (number, (before, after)) in self.stages.iter().zip(&self.stages[1..]).enumerate() {
            let (html, added, removed) = changes(&before.text, &after.text, &numbers)?;
            let heading = format!("{} <small>+{added} −{removed}</small>", after.pass);
            write!(index, "<a href=\"#step{number}\">{heading}</a> ")?;
            sections += &idle(&after.idle);
            writeln!(
                sections,
                "<details open id=\"step{number}\"><summary>{heading}</summary><pre>{html}</pre></details>"
            )?;
        }
        let (input, result) = (whole("Input", &self.stages[0]), whole("Result", &self.stages[self.stages.len() - 1]));
        Ok(format!(
            "{page}<nav>{index}</nav>\n{input}{sections}{}{result}<script>{SCRIPT}</script>\n",
            idle(&self.idle)
        ))
    }
}

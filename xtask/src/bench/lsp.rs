//! How long an editor waits for `irkit lsp` on a whole program. LLVM has no server for IR, so each wait stands beside
//! the time that its `opt` takes to read the file once, which a server that parses after each edit could not beat.

use std::io::BufReader;
use std::process::{ChildStdin, ChildStdout, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};

use super::measure::{self, Job};
use super::programs::{self, Format};
use super::{Bench, llvm, table};

const URI: &str = "file:///program.ll";
/// How many places, spread over the file, are edited.
const EDITS: usize = 20;

struct Editor {
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    version: usize,
}

impl Editor {
    fn notify(&mut self, method: &str, parameters: Value) -> Result<()> {
        Ok(Message::from(Notification::new(method.into(), parameters)).write(&mut self.input)?)
    }

    fn receive(&mut self) -> Result<Message> {
        Message::read(&mut self.output)?.context("the server has ended")
    }

    fn request(&mut self, method: &str, parameters: Value) -> Result<Value> {
        Message::from(Request::new(1.into(), method.into(), parameters)).write(&mut self.input)?;
        loop {
            if let Message::Response(reply) = self.receive()? {
                return serde_json::to_value(reply)?.get_mut("result").map(Value::take).context("a request failed");
            }
        }
    }

    fn ask(&mut self, method: &str, position: &Value) -> Result<Value> {
        self.request(&format!("textDocument/{method}"), json!({ "textDocument": { "uri": URI }, "position": position }))
    }

    /// Puts an instruction that defines a value, and one that uses it, before a line. Gives the position of the use.
    fn insert(&mut self, line: usize) -> Result<Value> {
        self.version += 1;
        let text = format!("  %new{0} = add i32 1, 2\n  %use{0} = add i32 %new{0}, 3\n", self.version);
        let place = json!({ "line": line, "character": 0 });
        let changes = json!([{ "range": { "start": place, "end": place }, "text": text }]);
        let document = json!({ "uri": URI, "version": self.version });
        self.notify("textDocument/didChange", json!({ "textDocument": document, "contentChanges": changes }))?;
        Ok(json!({ "line": line + 1, "character": 20 }))
    }

    fn await_diagnostics(&mut self) -> Result<()> {
        loop {
            match self.receive()? {
                Message::Notification(notice) if notice.params["version"] != self.version => {}
                Message::Notification(notice) if notice.params["diagnostics"] == json!([]) => return Ok(()),
                other => bail!("the server sent {other:?}"),
            }
        }
    }
}

/// The seconds of each wait, by what is awaited.
fn session(editor: &mut Editor, text: &str) -> Result<[(&'static str, Vec<f64>); 4]> {
    let returns: Vec<usize> =
        text.lines().zip(0..).filter(|line| line.0.starts_with("  ret ")).map(|line| line.1).collect();
    editor.request("initialize", json!({ "capabilities": {} }))?;
    editor.notify("initialized", json!({}))?;
    let document = json!({ "textDocument": { "uri": URI, "languageId": "llvm", "version": 0, "text": text } });
    let start = Instant::now();
    editor.notify("textDocument/didOpen", document)?;
    editor.ask("definition", &json!({ "line": 0, "character": 0 }))?;
    let opened = start.elapsed().as_secs_f64();
    editor.await_diagnostics()?;

    let (mut definitions, mut diagnostics, mut hovers) = (Vec::new(), Vec::new(), Vec::new());
    // From the end, so that no edit moves the place of a later one.
    for &line in returns.iter().rev().step_by(returns.len().div_ceil(EDITS)) {
        let start = Instant::now();
        let position = editor.insert(line)?;
        let found = editor.ask("definition", &position)?;
        definitions.push(start.elapsed().as_secs_f64());
        ensure!(found[0]["range"]["start"]["line"] == line, "the definition on line {line} was found at {found}");
        editor.await_diagnostics()?;
        diagnostics.push(start.elapsed().as_secs_f64());

        let start = Instant::now();
        let hover = editor.ask("hover", &position)?;
        hovers.push(start.elapsed().as_secs_f64());
        ensure!(hover.to_string().contains("llvm\\ni32 %new"), "the hover has no type: {hover}");
    }
    editor.request("shutdown", Value::Null)?;
    editor.notify("exit", Value::Null)?;
    Ok([
        ("edit, then definition", definitions),
        ("edit, then diagnostics", diagnostics),
        ("hover with a type", hovers),
        ("open, then definition", vec![opened]),
    ])
}

pub fn run(bench: &Bench) -> Result<()> {
    let program = programs::chosen(bench).next().context("no program is chosen")?;
    let module = program.module(bench, "-O0", Format::Text)?;
    let [reading] = measure::costs(bench, &[Job::new(llvm("opt")).with(["-disable-output"]).with([&module])])?;
    let mut server =
        Job::new(&bench.irkit).with(["lsp"]).command().stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let (input, output) = server.stdin.take().zip(server.stdout.take()).context("the server has no pipes")?;
    // The server ends when its input does.
    let waits =
        session(&mut Editor { input, output: BufReader::new(output), version: 0 }, &std::fs::read_to_string(&module)?);
    server.wait()?;

    let label = programs::label(program, &module, Format::Text)?;
    println!("\n### `irkit lsp` on {label}, beside one reading by LLVM\n\n| Wait | Median | Longest |\n|---|---|---|");
    for (name, mut seconds) in waits? {
        seconds.sort_by(f64::total_cmp);
        let cell = |at: usize| table::pair(seconds[at] * 1e3, reading.wall * 1e3, "ms");
        println!("| {name} | {} | {} |", cell(seconds.len() / 2), cell(seconds.len() - 1));
    }
    Ok(())
}

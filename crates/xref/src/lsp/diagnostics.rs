//! The real parser and verifier, on a thread of their own, so that no request waits for them.

use std::collections::BTreeMap;
use std::sync::mpsc::Receiver;
use std::time::Duration;

use irkit_text::lexer::Lexer;
use serde_json::{Value, json};

use super::document::{Encoding, Text};
use super::{Compiler, Output, Problem};

/// A text is checked when no edit has come for this long.
const PAUSE: Duration = Duration::from_millis(60);

/// A document's new state.
pub struct Job {
    pub uri: String,
    /// The version and the text, or `None` once it is closed.
    pub state: Option<(i64, Vec<u8>)>,
}

/// Publishes the problems of each document's latest text, until the sender of `jobs` is gone.
pub fn publish(jobs: &Receiver<Job>, compiler: &dyn Compiler, encoding: Encoding, output: &Output) {
    while let Ok(first) = jobs.recv() {
        let mut latest = BTreeMap::from([(first.uri, first.state)]);
        while let Ok(job) = jobs.recv_timeout(PAUSE) {
            latest.insert(job.uri, job.state);
        }
        for (uri, state) in latest {
            let mut params = json!({ "uri": uri, "diagnostics": [] });
            if let Some((version, bytes)) = state {
                let (problems, text) = (compiler.check(&bytes), Text::new(bytes, encoding));
                params["version"] = version.into();
                params["diagnostics"] = problems.iter().map(|problem| describe(problem, &text)).collect();
            }
            output.send(&json!({ "jsonrpc": "2.0", "method": "textDocument/publishDiagnostics", "params": params }));
        }
    }
}

/// A problem marks the token that it stands at.
fn describe(problem: &Problem, text: &Text) -> Value {
    let start = problem.offset.min(text.bytes.len());
    let line = &text.bytes[..text.line_around(start).end.max(start)];
    let end = Lexer::starting_at(line, start).next().map_or(start, |token| token.range.end);
    let severity = if problem.is_warning { 2 } else { 1 };
    json!({ "range": text.extent(start..end), "severity": severity, "source": "irkit", "message": problem.message })
}

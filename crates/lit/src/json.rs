//! Results as the JSON that LLVM's lit writes.

use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use crate::{Outcome, Test};

pub fn document(results: &[(&Test, Outcome)], elapsed: Duration) -> Result<Vec<u8>> {
    let row = |(test, outcome): &(&Test, Outcome)| {
        let (code, seconds) = (outcome.verdict.code(), outcome.time.as_secs_f64());
        json!({ "name": test.name(), "code": code, "elapsed": seconds, "output": outcome.log() })
    };
    let tests: Vec<_> = results.iter().map(row).collect();
    let document = json!({ "__version__": [22, 0, 0], "elapsed": elapsed.as_secs_f64(), "tests": tests });
    Ok(serde_json::to_vec_pretty(&document)?)
}

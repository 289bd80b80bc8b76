//! lit: finds tests, and runs the commands in their `RUN:` lines.
//!
//! This crate is internal to irkit and has no stable API.
//!
//! `discovery` pairs each test with a `config`, which comes from TOML or from `python`. `script` reads a test's
//! directives, `substitute` and `shell` make commands for bash of them, and `run` runs those.

mod condition;
mod config;
mod discovery;
pub mod json;
pub mod junit;
pub mod parts;
mod pattern;
mod python;
mod run;
mod script;
mod shell;
mod substitute;

pub use config::Config;
pub use discovery::{Discovery, Test};
pub use run::{Outcome, Runner, Verdict};

//! The features that change each target's code, as flags. No other crate knows their names.

pub mod aarch64;
pub mod arm;
pub mod riscv;
pub mod systemz;

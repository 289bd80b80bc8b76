//! The features that change each target's code, as flags. No other crate knows their names.

pub mod arm;
pub mod systemz;

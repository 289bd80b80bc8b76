//! What the command lines share: option syntax, input and output files, and the version text.

pub mod files;
pub mod options;
pub mod version;

//! The integration tests: each module drives the built `irkit` as a user would.

mod browser;
mod c_api;
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
mod cargo;
mod command_line;
mod costs;
mod damaged_bitcode;
mod failures;
mod lit;
mod lsp;
mod lsp_client;
mod peepholes;
mod structure;
mod support;
mod verifier;
mod xref_index;
mod xref_site;

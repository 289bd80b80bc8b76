//! The one integration-test binary: each module drives the built `irkit` as a user would.

mod command_line;
mod lit;
mod support;

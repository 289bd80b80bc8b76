//! The answer to `-version`.

use std::ffi::OsString;

use irkit_text::Release;

/// The release that the user has named, or else the one whose IR and command lines irkit follows. `-version` ends the
/// parsing of options, so those after it must be looked for here.
fn release(arguments: &[OsString]) -> Release {
    let words: Vec<&str> =
        arguments.iter().filter_map(|word| word.to_str()).flat_map(|word| word.splitn(2, '=')).collect();
    let option = words.windows(2).rev().find(|pair| matches!(pair[0], "-llvm-version" | "--llvm-version"));
    let named = option.map(|pair| pair[1].to_owned()).or_else(|| std::env::var("IRKIT_LLVM_VERSION").ok());
    named.and_then(|text| text.parse().ok()).unwrap_or(Release::CURRENT)
}

/// Build tools parse the first lines, so those have the form of LLVM's.
pub fn text(arguments: &[OsString]) -> String {
    format!(
        "LLVM (http://llvm.org/):\n  LLVM version {}.0\n  Optimized build.\n  \
         This is irkit {}, an independent implementation of LLVM's IR tools.\n",
        release(arguments),
        env!("CARGO_PKG_VERSION")
    )
}

//! The answer to `-version`.

/// The LLVM release whose IR and command lines irkit follows.
const LLVM_VERSION: &str = "22.1.0";

/// Build tools parse the first lines, so those have the form of LLVM's.
pub fn text() -> String {
    format!(
        "LLVM (http://llvm.org/):\n  LLVM version {LLVM_VERSION}\n  Optimized build.\n  \
         This is irkit {}, an independent implementation of LLVM's IR tools.\n",
        env!("CARGO_PKG_VERSION")
    )
}

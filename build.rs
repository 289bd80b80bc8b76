//! Options for linking the binary on Linux.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        // A debugger finds code that was compiled in memory by these names, even in a stripped binary.
        for name in ["__jit_debug_descriptor", "__jit_debug_register_code"] {
            println!("cargo::rustc-link-arg-bins=-Wl,--export-dynamic-symbol={name}");
        }
        // At a fixed address, the loader need not patch and so copy a hundred pages of tables, a quarter of the start-up.
        if std::env::var("CARGO_CFG_TARGET_ENV").is_ok_and(|libc| libc == "gnu")
            && !std::env::var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|all| all.contains("crt-static"))
        {
            println!("cargo::rustc-link-arg-bins=-no-pie");
        }
    }
}

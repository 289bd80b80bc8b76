//! A compiler for a toy language, built on irkit's library.
//!
//!     cargo run --example toy -- [-O2] [--ir | --asm] examples/toy/primes.toy

mod compile;
mod parse;

use std::error::Error;
use std::process::ExitCode;

use irkit::Level;

/// The language's one built-in function.
extern "C" fn print(number: i64) -> i64 {
    println!("{number}");
    number
}

fn run() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let has = |flag| arguments.iter().any(|argument| argument == flag);
    let path = arguments.last().ok_or("usage: toy [-O2] [--ir | --asm] FILE")?;
    let level = if has("-O2") { Level::O2 } else { Level::O0 };

    let functions = parse::program(&std::fs::read_to_string(path)?)?;
    let mut module = compile::module(path, &functions)?;
    module.optimize(level)?;
    if has("--ir") {
        print!("{module}");
    } else if has("--asm") {
        print!("{}", module.to_assembly(level)?);
    } else if functions.iter().any(|function| function.name == "main" && function.parameters.is_empty()) {
        // SAFETY: `print` and `main` have the types that the module gives them, and `program` outlives the call.
        unsafe {
            let program = module.load(level, &[("print", print as *const ())])?;
            program.function::<extern "C" fn() -> i64>("main")?();
        }
    } else {
        return Err("there is no 'fn main()'".into());
    }
    Ok(())
}

fn main() -> ExitCode {
    run().inspect_err(|error| eprintln!("toy: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

//! `llvm-config`: tells build scripts where libLLVM is and how to link to it. Every path follows from where this
//! program is, so the prefix can be moved.

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

const SHARED: &str = "LLVM-22";
const STATIC: &str = "LLVM-22-static";
/// What the static library needs.
const SYSTEM_LIBRARIES: &str = "-lgcc_s -lpthread -lm -ldl";

/// The one library has them all. Any other name is accepted too, since scripts name the parts of LLVM that they use.
const COMPONENTS: &str = "aarch64 all all-targets analysis arm bitreader bitwriter core engine executionengine interpreter \
    irreader linker mcjit native nativecodegen object orcjit passes support riscv systemz target x86";

const USAGE: &str = "usage: llvm-config <OPTION>... [<COMPONENT>...]

Places:     --prefix --bindir --includedir --libdir --cmakedir --obj-root
Compiling:  --cppflags --cflags --cxxflags
Linking:    --ldflags --libs --libnames --libfiles --system-libs, with --link-shared (the default) or --link-static
Facts:      --version --components --targets-built --host-target --build-mode --assertion-mode --build-system
            --has-rtti --shared-mode";

/// The answers, one on each line. As in LLVM, those about libraries come last, in a fixed order.
fn answers(prefix: &Path, arguments: &[String]) -> Result<Vec<String>, String> {
    let place = |folder: &str| prefix.join(folder).display().to_string();
    let mode = arguments.iter().rfind(|argument| argument.starts_with("--link-"));
    let is_static = mode.is_some_and(|mode| mode == "--link-static");
    let (name, extension) = if is_static { (STATIC, "a") } else { (SHARED, "so") };
    let about_libraries = [
        ("--libs", format!("-l{name}")),
        ("--libnames", format!("lib{name}.{extension}")),
        ("--libfiles", place(&format!("lib/lib{name}.{extension}"))),
        ("--system-libs", if is_static { SYSTEM_LIBRARIES } else { "" }.into()),
    ];
    let mut lines = Vec::new();
    for option in arguments.iter().filter(|argument| argument.starts_with('-')) {
        lines.push(match option.as_str() {
            "--help" => USAGE.into(),
            "--version" => "22.1.0".into(),
            "--prefix" | "--obj-root" => prefix.display().to_string(),
            "--bindir" => place("bin"),
            "--includedir" => place("include"),
            "--libdir" => place("lib"),
            "--cmakedir" => place("lib/cmake/llvm"),
            "--cppflags" | "--cflags" | "--cxxflags" => format!("-I{}", place("include")),
            // Without the second, a program would load the system's LLVM, which has the same name.
            "--ldflags" => format!("-L{0} -Wl,-rpath,{0}", place("lib")),
            "--components" => COMPONENTS.into(),
            "--targets-built" => "AArch64 ARM RISCV SystemZ X86".into(),
            "--host-target" => format!("{}-unknown-linux-gnu", std::env::consts::ARCH),
            "--build-mode" => "Release".into(),
            "--assertion-mode" => "OFF".into(),
            "--build-system" => "cargo".into(),
            "--has-rtti" => "NO".into(),
            "--shared-mode" => if is_static { "static" } else { "shared" }.into(),
            "--link-shared" | "--link-static" | "--ignore-libllvm" | "--quote-paths" => continue,
            _ if about_libraries.iter().any(|answer| answer.0 == option) => continue,
            _ => return Err(format!("llvm-config: error: there is no option '{option}'\n{USAGE}")),
        });
    }
    let asked = about_libraries.into_iter().filter(|answer| arguments.iter().any(|argument| argument == answer.0));
    lines.extend(asked.map(|answer| answer.1));
    if lines.is_empty() { Err(USAGE.into()) } else { Ok(lines) }
}

fn run() -> Result<(), String> {
    let program =
        std::env::current_exe().map_err(|error| format!("llvm-config: error: cannot find myself: {error}"))?;
    let prefix = program.ancestors().nth(2).ok_or("llvm-config: error: I am not in the folder bin of a prefix")?;
    let arguments: Vec<String> = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    writeln!(std::io::stdout(), "{}", answers(prefix, &arguments)?.join("\n")).map_err(|error| error.to_string())
}

fn main() -> ExitCode {
    run().inspect_err(|reason| eprintln!("{reason}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

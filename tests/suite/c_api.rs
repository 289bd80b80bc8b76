//! libLLVM as its clients see it: the programs in `tests/c-api`, built against a prefix from `cargo xtask dist`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use crate::support::{Outcome, run};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const LLVM: &str = "/usr/lib/llvm-22";

fn scratch(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("c-api").join(name)
}

fn source(name: &str) -> PathBuf {
    Path::new(ROOT).join("tests/c-api").join(name)
}

/// It is moved after it is made, since that must work.
fn prefix() -> &'static Path {
    static PREFIX: OnceLock<PathBuf> = OnceLock::new();
    PREFIX.get_or_init(|| {
        _ = fs::remove_dir_all(scratch(""));
        let mut dist = Command::new(env!("CARGO"));
        // Build scripts watch these, so with the test's own values they would run again.
        let inherited = std::env::vars_os().map(|variable| variable.0);
        inherited
            .filter(|name| name.to_string_lossy().starts_with("CARGO_PKG_"))
            .for_each(|name| _ = dist.env_remove(name));
        dist.current_dir(ROOT).args(["xtask", "dist", "--profile=dev", "--no-tools", "--prefix"]).arg(scratch("made"));
        run(&mut dist, "").text();
        fs::rename(scratch("made"), scratch("prefix")).unwrap();
        scratch("prefix")
    })
}

/// Whether a program or a file is there, or else whether the test may be skipped.
fn has(needed: &str) -> bool {
    let is_there = which::which(needed).is_ok() || Path::new(needed).exists();
    assert!(is_there || std::env::var_os("IRKIT_NO_SKIP").is_none(), "{needed} is not installed");
    is_there
}

fn has_llvm() -> bool {
    has(&format!("{LLVM}/include/llvm-c/Core.h"))
}

fn llvm_config(prefix: &Path, options: &[&str]) -> Vec<String> {
    let answer = run(Command::new(prefix.join("bin/llvm-config")).args(options), "").text();
    answer.split_whitespace().map(String::from).collect()
}

fn build(prefix: &Path, source: &Path, name: &str, options: &[&str]) -> PathBuf {
    let flags = llvm_config(prefix, &[&["--cflags", "--ldflags", "--libs", "--system-libs"], options].concat());
    let peer = (prefix == Path::new(LLVM)).then_some("-DON_LLVM");
    run(
        Command::new("cc")
            .args(["-Wall", "-Werror", "-pthread"])
            .args(peer)
            .arg(source)
            .args(flags)
            .arg("-o")
            .arg(scratch(name)),
        "",
    )
    .text();
    scratch(name)
}

/// Runs a program, under valgrind if that is there. Memory that nothing points to at the end is an error.
fn run_watched(program: &Path) -> Outcome {
    if !has("valgrind") {
        return run(&mut Command::new(program), "");
    }
    let options = [
        "-q",
        "--error-exitcode=99",
        "--leak-check=full",
        "--show-leak-kinds=definite",
        "--errors-for-leak-kinds=definite",
    ];
    // Optimized Rust tests the padding of enums before their tags, which valgrind takes for a use of undefined values.
    run(Command::new("valgrind").args(options).arg("--undef-value-errors=no").arg(program), "")
}

/// The order of the predecessors in a comment is that of LLVM's use lists, which the printer does not see.
#[track_caller]
fn assert_prints(output: &str, name: &str) {
    let plain = |text: &str| {
        text.lines().map(|line| line.split("; preds").next().unwrap().trim_end().to_owned() + "\n").collect::<String>()
    };
    let (expected, output) = (plain(&fs::read_to_string(source(&format!("{name}.expected"))).unwrap()), plain(output));
    assert!(output == expected, "{}", similar::TextDiff::from_lines(&expected, &output).unified_diff());
}

/// Runs a client on irkit's library, and on LLVM's to show that what is expected is what LLVM does.
fn check_client(name: &str) {
    let file = source(&format!("{name}.c"));
    assert_prints(&run_watched(&build(prefix(), &file, name, &[])).text(), name);
    if has_llvm() {
        assert_prints(
            &run(&mut Command::new(build(Path::new(LLVM), &file, &format!("{name}-llvm"), &[])), "").text(),
            name,
        );
    }
}

#[test]
fn the_builder_makes_folds_and_names_as_llvm_does() {
    check_client("building");
}

#[test]
fn handles_outlive_edits_links_and_passes() {
    check_client("editing");
}

#[test]
fn debug_information_reaches_the_object_file() {
    check_client("debug_info");
}

#[test]
fn lljit_links_modules_and_removes_them() {
    check_client("lljit");
}

#[test]
fn engines_run_code() {
    check_client("engine");
}

#[test]
fn what_cannot_be_done_is_reported() {
    let outcome = run(&mut Command::new(build(prefix(), &source("refusals.c"), "refusals", &[])), "");
    assert_eq!(outcome.error(), "");
    assert_prints(&String::from_utf8_lossy(&outcome.stdout), "refusals");
}

/// Each of the 400 rounds that count has more than 12 kB of new names and a page of code.
#[test]
fn a_host_that_compiles_all_day_does_not_grow() {
    let program = build(prefix(), &source("memory.c"), "memory", &[]);
    let kilobytes: i64 = run(&mut Command::new(program), "").text().trim().parse().unwrap();
    assert!(kilobytes < 600, "it has grown by {kilobytes} kB");
}

#[test]
fn the_example_runs_with_the_static_library() {
    let program = build(prefix(), &Path::new(ROOT).join("examples/jit.c"), "jit", &["--link-static"]);
    assert_eq!(run(Command::new(program).args(["x x * 1 +", "6 x /"]), "").text(), "2 5 10\n6 3 2\n");
}

#[test]
fn cmake_finds_the_library() {
    let (prefix, project) = (prefix(), scratch("cmake"));
    if !has("cmake") {
        return;
    }
    fs::create_dir_all(&project).unwrap();
    let script = format!(
        "cmake_minimum_required(VERSION 3.13)\nproject(jit C)\nfind_package(LLVM 22.1 REQUIRED CONFIG)\n\
         llvm_map_components_to_libnames(libraries core orcjit native)\nadd_executable(jit \"{ROOT}/examples/jit.c\")\n\
         target_link_libraries(jit ${{libraries}})\n"
    );
    fs::write(project.join("CMakeLists.txt"), script).unwrap();
    run(Command::new("cmake").current_dir(&project).arg(".").env("LLVM_ROOT", prefix), "").text();
    run(Command::new("cmake").current_dir(&project).args(["--build", "."]), "").text();
    assert!(run(Command::new("ldd").arg(project.join("jit")), "").text().contains(prefix.to_str().unwrap()));
    assert_eq!(run(Command::new(project.join("jit")).arg("x 2 -"), "").text(), "-1 0 1\n");
}

/// The compiler is built for LLVM, and finds irkit's library only when it starts.
#[test]
fn a_compiler_on_the_ocaml_bindings_runs_unchanged() {
    let (libraries, folder) = (prefix().join("lib"), scratch("ocaml"));
    if !has("ocamlopt") || !has("/usr/lib/ocaml/llvm/llvm.cmxa") {
        return;
    }
    fs::create_dir_all(&folder).unwrap();
    fs::copy(source("compiler.ml"), folder.join("compiler.ml")).unwrap();
    let parts = ["analysis", "target", "passbuilder", "bitreader", "bitwriter", "irreader", "all_backends"];
    let mut ocaml = Command::new("ocamlopt");
    ocaml
        .current_dir(&folder)
        .args(["-I", "+llvm", "unix.cmxa", "llvm.cmxa"])
        .args(parts.map(|part| format!("llvm_{part}.cmxa")));
    run(ocaml.args(["compiler.ml", "-ccopt", &format!("-L{LLVM}/lib"), "-o", "compiler"]), "").text();

    let with_ours = |program: &Path, argument: &str| {
        run(Command::new(program).current_dir(&folder).arg(argument).env("LD_LIBRARY_PATH", &libraries), "").text()
    };
    assert!(with_ours(Path::new("ldd"), "compiler").contains(libraries.to_str().unwrap()));
    assert_prints(&with_ours(&folder.join("compiler"), "program.o"), "compiler");
    run(Command::new("cc").current_dir(&folder).args(["program.o", "-o", "program"]), "").text();
    assert_eq!(run(&mut Command::new(folder.join("program")), "").text(), "55\n6765\n832040\n");
}

/// Declares each of our functions again after LLVM's headers, and asserts the value of each of our enumerators there.
/// The C compiler refuses any that differs.
#[test]
fn the_headers_agree_with_those_of_llvm() {
    let folder = prefix().join("include/llvm-c");
    if !has_llvm() {
        return;
    }
    let listed = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let headers: Vec<String> =
        listed.map(|name| if name == "Transforms" { name + "/PassBuilder.h" } else { name }).collect();
    let mut program: String = headers.iter().map(|header| format!("#include <llvm-c/{header}>\n")).collect();
    program += "typedef enum LLVMByteOrdering LLVMByteOrdering;\n";
    program += "typedef struct LLVMMCJITCompilerOptions LLVMMCJITCompilerOptions;\n";
    for header in headers.iter().filter(|header| *header != "Types.h") {
        let text = fs::read_to_string(folder.join(header)).unwrap();
        program.extend(
            text.lines()
                .filter(|line| !line.starts_with('#') && !line.contains("extern \"C\""))
                .map(|line| format!("{line}\n")),
        );
    }
    let (types, mut next, mut enumerators) = (fs::read_to_string(folder.join("Types.h")).unwrap(), 0, 0);
    for line in types.lines() {
        let member =
            line.strip_prefix("  ").and_then(|line| line.strip_suffix(',')).filter(|member| !member.starts_with(' '));
        let Some(member) = member else {
            next = 0;
            continue;
        };
        let (name, value) =
            member.split_once(" = ").map_or((member, next), |(name, value)| (name, value.parse().unwrap()));
        program += &format!("_Static_assert({name} == {value}, \"{name}\");\n");
        (next, enumerators) = (value + 1, enumerators + 1);
    }
    assert!(enumerators > 400 && program.contains("LLVMBuildAdd("));
    run(Command::new("cc").args(["-fsyntax-only", "-w", "-xc", "-", &format!("-I{LLVM}/include")]), program).text();
}

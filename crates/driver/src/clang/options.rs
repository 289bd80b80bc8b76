//! What the arguments of `clang -cc1` ask of the optimizer and the back end. Most of it is also in the bitcode, as
//! attributes and module flags, which the back end does or refuses. The rest is here.

use std::ffi::OsString;
use std::path::Path;

use irkit_platform::{Architecture, Triple};

use crate::Refusal;
use crate::unit::{Product, Recipe};

/// The starts of the options that only LLVM's passes or its back end act on, each with what the user wrote for it.
#[rustfmt::skip]
const REFUSED: &[(&str, &str)] = &[
    ("-fsanitize=", "sanitizers"), ("-fsanitize-coverage", "-fsanitize-coverage"),
    ("-fexperimental-sanitize-metadata", "sanitizers"),
    ("-coverage-notes-file", "--coverage"), ("-coverage-data-file", "--coverage"), ("-ftest-coverage", "--coverage"),
    ("-fprofile-arcs", "--coverage"), ("-fprofile-instrument", "profiling"), ("-fprofile-sample-use", "profiling"),
    ("-fpseudo-probe-for-profiling", "profiling"), ("-fmemory-profile", "profiling"),
    ("-fxray-instrument", ""), ("-finstrument-function", "-finstrument-functions"), ("-fpass-plugin", ""),
    ("-gdwarf64", ""), ("-gembed-source", ""), ("-gcodeview", ""),
    ("-debug-info-macro", "-fdebug-macro"), ("-fforce-dwarf-frame", ""), ("--compress-debug-sections=z", "-gz"),
    ("-debug-info-kind=line-directives-only", "-gline-directives-only"), ("--gsframe", ""), ("--crel", ""),
    ("-stack-usage-file", "-fstack-usage"), ("-fwarn-stack-size", "-Wframe-larger-than"), ("-fstack-size-section", ""),
    ("-opt-record-file", "-fsave-optimization-record"), ("-Rpass", ""),
    ("-fbasic-block-", "-fbasic-block-sections"), ("-fsplit-machine-functions", ""), ("-fcall-graph-section", ""),
    ("-fembed-bitcode=", ""), ("-fembed-offload-object", "offloading"), ("-fcuda-is-device", "offloading"),
    ("-femulated-tls", ""), ("-fno-use-init-array", ""), ("-fno-zero-initialized-in-bss", ""),
    ("-mrelax-relocations=no", ""), ("-exception-model=sjlj", "-fsjlj-exceptions"), ("-fthinlto-index", ""),
    ("-fobjc-arc", ""), ("-fenable-matrix", ""), ("-fglobal-isel", ""), ("-mindirect-branch-cs-prefix", ""),
];

/// What `-mllvm` may say, since it changes nothing that a program can see.
const HARMLESS_FOR_LLVM: [&str; 3] =
    ["-treat-scalable-fixed-error-as-warning", "-enable-loopinterchange", "-x86-asm-syntax=att"];

pub enum Treatment {
    /// It runs no pass and generates no code.
    AsItIs,
    /// Its output is bitcode, which irkit optimizes when it is linked.
    ForLinkTime,
    Compile {
        recipe: Recipe,
        triple: String,
    },
}

fn product_of(action: &str) -> Option<Product> {
    match action {
        "-emit-obj" => Some(Product::Object),
        "-S" => Some(Product::Assembly),
        "-emit-llvm-bc" => Some(Product::Bitcode),
        "-emit-llvm" => Some(Product::Text),
        _ => None,
    }
}

pub fn treatment(arguments: &[OsString]) -> Result<Treatment, Refusal> {
    let words: Vec<_> = arguments.iter().map(|word| word.to_string_lossy()).collect();
    let has = |start: &str| words.iter().any(|word| word.starts_with(start));
    // The last action holds, and `-Xclang` may have added one.
    let is_action = |word: &str| word == "-S" || word.starts_with("-emit-") || word.starts_with("-ast-");
    let action = words.iter().rfind(|word| is_action(word) && **word != "-emit-llvm-uselists");
    let Some(product) = action.and_then(|action| product_of(action)) else { return Ok(Treatment::AsItIs) };
    let is_ir = matches!(product, Product::Bitcode | Product::Text);
    if is_ir && (has("-disable-llvm-passes") || has("-disable-llvm-optzns")) {
        return Ok(Treatment::AsItIs);
    }
    let (mut recipe, mut triple) = (Recipe::new('0', product), String::new());
    let mut rest = words.iter().map(|word| &**word);
    while let Some(word) = rest.next() {
        let mut value = || rest.next().unwrap_or_default();
        match word {
            "-triple" => triple = value().into(),
            "-target-cpu" => recipe.options.push(format!("--mcpu={}", value())),
            "-target-feature" => recipe.options.push(format!("--mattr={}", value())),
            "-mrelocation-model" => recipe.options.push(format!("--relocation-model={}", value())),
            "-ffunction-sections" | "-fdata-sections" => recipe.options.push(format!("--{}", &word[2..])),
            "-split-dwarf-file" if has("-dwarf-version=") && !has("-dwarf-version=5") => {
                return Err(Refusal::of_option("-gsplit-dwarf before DWARF 5"));
            }
            "-split-dwarf-file" | "-split-dwarf-output" => recipe.options.push(format!("-{word}={}", value())),
            "-mllvm" => match value() {
                "-x86-asm-syntax=intel" if product != Product::Assembly => {}
                "-x86-asm-syntax=intel" => recipe.options.push("--x86-asm-syntax=intel".into()),
                "-generate-arange-section" => recipe.options.push("--generate-arange-section".into()),
                option if HARMLESS_FOR_LLVM.contains(&option) => {}
                option => return Err(Refusal::of_option(&format!("-mllvm {option}"))),
            },
            "-D" | "-U" | "-I" | "-o" | "-MT" | "-include" | "-main-file-name" | "-dwarf-debug-flags" => _ = value(),
            _ if let Some(level) = word.strip_prefix("-O") => recipe.level = level_of(level),
            _ if let Some(model) = word.strip_prefix("-mcmodel=") => {
                recipe.options.push(format!("--code-model={model}"))
            }
            _ if let Some(&(_, name)) = REFUSED.iter().find(|refused| word.starts_with(refused.0)) => {
                return Err(Refusal::of_option(if name.is_empty() { word } else { name }));
            }
            _ => {}
        }
    }
    // A function that has features of its own lists the command's too, and must be able to switch them off.
    if Triple::new(&triple).architecture == Architecture::X86_64 {
        recipe.options.retain(|option| !option.starts_with("--mattr="));
    }
    Ok(if is_ir && has("-flto=") { Treatment::ForLinkTime } else { Treatment::Compile { recipe, triple } })
}

fn level_of(text: &str) -> char {
    match text {
        "" | "g" => '1',
        "0" | "1" | "2" | "s" | "z" => text.as_bytes()[0].into(),
        _ => '3',
    }
}

pub fn without_passes(arguments: &[OsString]) -> Vec<OsString> {
    arguments.iter().cloned().chain(["-disable-llvm-passes".into()]).collect()
}

/// The arguments with which the command only writes its bitcode to `path`. A later action and output override the first.
pub fn as_front_end(arguments: &[OsString], path: &Path) -> Vec<OsString> {
    let is_other_action = |word: &OsString| word.to_str().and_then(product_of).is_some();
    let mut all = without_passes(arguments);
    all.retain(|word| !is_other_action(word) && word != "-ffat-lto-objects");
    all.extend(["-emit-llvm-bc".into(), "-o".into(), path.into()]);
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    fn treat(line: &str) -> Result<Treatment, Refusal> {
        treatment(&line.split(' ').map(OsString::from).collect::<Vec<_>>())
    }

    #[test]
    fn options_of_the_back_end_are_kept_or_refused() {
        let Ok(Treatment::Compile { recipe, .. }) = treat("-cc1 -Os -emit-obj -fdata-sections -D -O3") else {
            panic!()
        };
        assert_eq!((recipe.level, recipe.options), ('s', vec!["--data-sections".into()]));
        assert_eq!(treat("-emit-obj -stack-usage-file a.su").err(), Some(Refusal::of_option("-fstack-usage")));
        assert!(treat("-emit-llvm-bc -flto=thin -fsanitize=address").is_err());
        assert!(matches!(treat("-emit-pch -fsanitize=address"), Ok(Treatment::AsItIs)));
    }
}

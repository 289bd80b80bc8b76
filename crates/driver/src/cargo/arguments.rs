//! The arguments of rustc and rustdoc.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use crate::Refusal;
use crate::commands::after;
use crate::unit::{Product, Recipe, Split};

/// The options of `-C` that only LLVM's passes or its back end act on.
const REFUSED: [&str; 7] =
    ["instrument-coverage", "profile-generate", "profile-use", "passes", "llvm-args", "remark", "soft-float"];
/// The starts of those of `-Z`.
#[rustfmt::skip]
const REFUSED_UNSTABLE: &[&str] = &[
    "sanitizer", "instrument-", "profile", "codegen-backend", "llvm-plugins", "emit-stack-sizes", "autodiff",
    "debuginfo-compression", "embed-source", "function-sections", "use-ctors-section", "tls-model=emulated",
    "relax-elf-relocations", "trap-unreachable", "offload", "split-dwarf",
];

/// An option under its one name, such as `-C`, with its value and the words that it was written as.
struct Entry {
    name: &'static str,
    value: OsString,
    words: Vec<OsString>,
}

pub struct Arguments(Vec<Entry>);

fn is_off(value: &str) -> bool {
    matches!(value, "n" | "no" | "off" | "false")
}

impl Arguments {
    pub fn parse(words: &[OsString]) -> Arguments {
        const NAMES: [&str; 12] = [
            "-C",
            "-Z",
            "-o",
            "--codegen",
            "--emit",
            "--crate-type",
            "--crate-name",
            "--out-dir",
            "--target",
            "--print",
            "--json",
            "--remap-path-prefix",
        ];
        // A response file has one argument on each line.
        let expand = |word: &OsString| match after(word, "@").map(std::fs::read_to_string) {
            Some(Ok(text)) => text.lines().map(OsString::from).collect(),
            _ => vec![word.clone()],
        };
        let (mut rest, mut entries) = (words.iter().flat_map(expand), Vec::new());
        while let Some(word) = rest.next() {
            let joined = |name: &'static str| {
                let value = after(&word, name)?;
                Some((name, if name.len() == 2 { value } else { after(value, "=")? }.to_owned()))
            };
            let mut words = vec![word.clone()];
            let (name, value) = match NAMES.into_iter().find(|name| word == *name) {
                Some(name) => {
                    words.extend(rest.next());
                    (name, words.get(1).cloned().unwrap_or_default())
                }
                None if word == "-O" => ("-C", "opt-level=3".into()),
                None if word == "-g" => ("-C", "debuginfo=2".into()),
                None => NAMES.into_iter().find_map(joined).unwrap_or(("", word)),
            };
            entries.push(Entry { name: if name == "--codegen" { "-C" } else { name }, value, words });
        }
        Arguments(entries)
    }

    pub fn values(&self, name: &'static str) -> impl DoubleEndedIterator<Item = &OsStr> {
        self.0.iter().filter(move |entry| entry.name == name).map(|entry| entry.value.as_os_str())
    }

    /// The items of an option that takes lists between commas.
    pub fn items(&self, name: &'static str) -> impl Iterator<Item = &str> {
        self.values(name).filter_map(OsStr::to_str).flat_map(|list| list.split(','))
    }

    pub fn has(&self, word: &str) -> bool {
        self.values("").any(|value| value == word)
    }

    /// The last value of an option of `-C`, which is empty if it is given without one.
    pub fn codegen(&self, key: &str) -> Option<&OsStr> {
        self.values("-C").rev().find_map(|text| codegen_value(text, key))
    }

    fn codegen_text(&self, key: &str) -> Option<&str> {
        self.codegen(key)?.to_str()
    }

    pub fn is_on(&self, key: &str) -> bool {
        self.codegen(key).is_some_and(|value| !value.to_str().is_some_and(is_off))
    }

    /// The words, without these options and these keys of `-C`.
    pub fn without(&self, dropped: &[&str]) -> Vec<OsString> {
        let is_dropped = |entry: &Entry, key: &str| match entry.name {
            "-C" => codegen_value(&entry.value, key).is_some(),
            name => name == key,
        };
        let kept = self.0.iter().filter(|entry| !dropped.iter().any(|key| is_dropped(entry, key)));
        kept.flat_map(|entry| entry.words.clone()).collect()
    }

    pub fn crate_name(&self) -> String {
        self.values("--crate-name").next_back().unwrap_or_default().display().to_string()
    }

    fn stem(&self) -> String {
        self.crate_name() + self.codegen_text("extra-filename").unwrap_or_default()
    }

    /// The name of a library of the crate, such as its `rlib`.
    pub fn library(&self, extension: &str) -> PathBuf {
        format!("lib{}.{extension}", self.stem()).into()
    }

    pub fn makes(&self, crate_types: &[&str]) -> bool {
        !self.has("--test") && self.items("--crate-type").any(|kind| crate_types.contains(&kind))
    }

    /// Whether rustc runs a linker. Without a crate type, it makes a program.
    pub fn links(&self) -> bool {
        !self.makes(&["lib", "rlib", "staticlib"]) || self.makes(&["bin", "dylib", "cdylib", "proc-macro"])
    }

    /// `None` for the host.
    pub fn target(&self) -> Option<&str> {
        self.values("--target").next_back()?.to_str()
    }

    /// The `.dwo` files lie beside the crate's outputs. For `packed`, rustc finds them through the program and packs them.
    fn split(&self) -> Option<Split> {
        let written = Path::new(self.values("--out-dir").next_back()?).join(self.stem());
        let remap = |mapping: &OsStr| {
            let (from, to) = mapping.to_str()?.rsplit_once('=')?;
            Some(Path::new(to).join(written.strip_prefix(from).ok()?))
        };
        let recorded = self.values("--remap-path-prefix").rev().find_map(remap);
        Some(Split {
            recorded: recorded.as_ref().unwrap_or(&written).to_str()?.into(),
            written: written.to_str()?.into(),
        })
    }

    pub fn recipe(&self) -> Result<Recipe, Refusal> {
        let mut refused = REFUSED.into_iter().find(|key| self.is_on(key)).map(|key| format!("-C{key}"));
        let has_debug_info = self.codegen_text("debuginfo").is_some_and(|level| !matches!(level, "0" | "none"));
        let is_split = has_debug_info && self.is_on("split-debuginfo");
        if is_split && self.codegen_text("dwarf-version").is_some_and(|version| version != "5") {
            refused = Some("-Csplit-debuginfo before DWARF 5".into());
        }
        let is_refused =
            |option: &&str| REFUSED_UNSTABLE.iter().any(|start| option.replace('_', "-").starts_with(start));
        let unstable = self.values("-Z").filter_map(OsStr::to_str).find(is_refused).map(|option| format!("-Z{option}"));
        let is_llvms = |kind: &&str| ["asm", "obj", "llvm-"].iter().any(|start| kind.starts_with(start));
        let emitted = self.items("--emit").find(is_llvms).map(|kind| format!("--emit={kind}"));
        if let Some(option) = refused.or(unstable).or(emitted) {
            return Err(Refusal::of_option(&option));
        }
        let level = self.codegen_text("opt-level").and_then(|level| level.chars().next()).unwrap_or('0');
        let mut recipe = Recipe::new(level, Product::Object);
        recipe.split = self.split().filter(|_| is_split);
        if !self.is_on("link-dead-code") {
            recipe.options.extend(["--function-sections".into(), "--data-sections".into()]);
        }
        // As rustc has it. A backtrace finds its unit there.
        recipe.options.extend(has_debug_info.then(|| "--generate-arange-section".into()));
        match self.codegen_text("relocation-model") {
            None | Some("pic" | "pie") => {}
            Some(model) => recipe.options.push(format!("--relocation-model={model}")),
        }
        recipe.options.extend(self.codegen_text("code-model").map(|model| format!("--code-model={model}")));
        Ok(recipe)
    }
}

/// rustc takes `_` for `-` in a key.
fn codegen_value<'a>(text: &'a OsStr, key: &str) -> Option<&'a OsStr> {
    let rest = after(text, key).or_else(|| after(text, &key.replace('-', "_")))?;
    if rest.is_empty() { Some(rest) } else { after(rest, "=") }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Arguments {
        Arguments::parse(&line.split(' ').map(OsString::from).collect::<Vec<_>>())
    }

    #[test]
    fn the_last_of_any_spelling_holds() {
        let arguments = parse("-O --codegen=lto -C opt_level=s -Clinker-plugin-lto=no --crate-type=lib,staticlib a.rs");
        assert_eq!(arguments.recipe().unwrap().level, 's');
        assert!(arguments.is_on("lto") && !arguments.is_on("linker-plugin-lto") && !arguments.links());
        assert_eq!(arguments.codegen("linker"), None);
        assert_eq!(arguments.without(&["opt-level", "lto", "--crate-type"]), ["-Clinker-plugin-lto=no", "a.rs"]);
    }

    #[test]
    fn split_debug_information_is_recorded_under_the_remapped_name() {
        let line =
            "-g -Csplit-debuginfo=unpacked --crate-name a -Cextra-filename=-1 --out-dir /b/c --remap-path-prefix /b=/d";
        let split = parse(line).recipe().unwrap().split.unwrap();
        assert_eq!([split.written, split.recorded], ["/b/c/a-1", "/d/c/a-1"]);
    }

    #[test]
    fn instrumentation_is_refused() {
        for line in [
            "-Cinstrument-coverage",
            "-Z sanitizer=address",
            "-g -Csplit-debuginfo=packed -Cdwarf-version=4",
            "--emit link,asm",
        ] {
            assert!(parse(line).recipe().is_err(), "{line}");
        }
        assert!(parse("-Cinstrument-coverage=no -Csplit-debuginfo=packed").recipe().is_ok());
    }
}

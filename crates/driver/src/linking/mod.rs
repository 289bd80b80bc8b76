//! Link commands. The real linker gets machine code only: irkit compiles the bitcode among its inputs first.

mod inputs;
pub mod lto;
mod symbols;

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use anyhow::{Context, Result};
pub use inputs::{Link, Style};

use crate::Refusal;
use crate::archive::{self, Member};
use crate::commands::after;
use crate::unit::{Compiler, Recipe, Workshop, require_elf};

/// For each argument that changes, what stands in its place.
pub type Replacements = Vec<(usize, Vec<OsString>)>;

impl Link {
    /// The arguments that remain for the real linker once `compile` has replaced the bitcode.
    pub fn rewrite(
        &self,
        compiler: &Compiler,
        compile: impl FnOnce(&Workshop) -> Result<Replacements> + Send,
    ) -> Result<Vec<OsString>, Refusal> {
        let finish = |replacements: Replacements| {
            let mut arguments: Vec<_> = self.arguments.iter().map(|word| vec![word.clone()]).collect();
            self.plugin_arguments.iter().for_each(|&place| arguments[place].clear());
            replacements.into_iter().for_each(|(place, words)| arguments[place] = words);
            arguments.concat()
        };
        let bytes = self.bitcode_bytes();
        if bytes == 0 {
            return Ok(finish(Vec::new()));
        }
        let joined = compiler.attempt(bytes, |workshop| {
            Ok(finish(compile(workshop)?).iter().map(|word| word.as_bytes()).collect::<Vec<_>>().join(&0))
        })?;
        Ok(joined.split(|&byte| byte == 0).map(|word| OsString::from_vec(word.into())).collect())
    }

    /// What clang has told LLVM's plugin, as far as irkit's link-time optimization does it too.
    pub fn recipe(&self) -> Result<Recipe, Refusal> {
        let mut recipe = Recipe::new('2', crate::unit::Product::Object);
        let options = self.plugin_arguments.iter().filter_map(|&place| after(&self.arguments[place], "-plugin-opt="));
        for option in options.map(|option| option.to_string_lossy()) {
            let option = option.trim_start_matches('-');
            match option.split_once('=').unwrap_or((option, "1")) {
                ("O0" | "O1" | "O2" | "O3", _) => recipe.level = option.as_bytes()[1].into(),
                ("mcpu", _) => recipe.options.push(format!("--{option}")),
                (name @ ("function-sections" | "data-sections"), "1") => recipe.options.push(format!("--{name}")),
                ("function-sections" | "data-sections" | "emulated-tls", "0") => {}
                ("thinlto" | "jobs" | "cache-dir" | "debugger-tune" | "vectorize-loops" | "vectorize-slp", _) => {}
                _ => return Err(Refusal::of_option(&format!("-plugin-opt={option}"))),
            }
        }
        Ok(recipe)
    }

    /// Optimizes all the bitcode that the link needs as one module. Its object and any new archives go into `folder`.
    pub fn optimize(&self, workshop: &Workshop, recipe: &Recipe, folder: &Path) -> Result<Replacements> {
        let files: Vec<_> = self.inputs.iter().map(|input| input.members()).collect::<Result<_>>()?;
        let mut program = lto::Program::new(self.exports.clone());
        let mut replacements = Replacements::new();
        for (number, (input, members)) in self.inputs.iter().zip(&files).enumerate() {
            let mut kept = Vec::new();
            for member in members {
                match input.bitcode_of(member) {
                    Some(bitcode) => program.add_bitcode(member.name, bitcode, input.is_lazy),
                    None => {
                        program.add_native(&member.bytes, input.is_lazy);
                        kept.push(member.clone());
                    }
                }
            }
            if kept.len() < members.len() {
                let mut places = input.places.clone();
                let first = places.next().context("not supported: bitcode that a linker script names")?;
                let rest = (!kept.is_empty()).then(|| write_rest(&kept, &input.path, number, folder)).transpose()?;
                replacements.push((first, rest.into_iter().collect()));
                replacements.extend(places.map(|place| (place, Vec::new())));
            }
        }
        if let Some(module) = program.merge()? {
            let object = folder.join("lto.o");
            require_elf(&module.triple.to_string()).map_err(|refusal| anyhow::anyhow!(refusal.0))?;
            fs::write(&object, workshop.compile(module, recipe)?)?;
            // It stands where the first bitcode stood, ahead of every library that any of it may need.
            replacements[0].1.insert(0, object.into());
        }
        Ok(replacements)
    }
}

/// An archive of the members that stay. It keeps its name, by which options such as `--exclude-libs` know it.
fn write_rest(members: &[Member], original: &Path, number: usize, folder: &Path) -> Result<OsString> {
    let folder = folder.join(number.to_string());
    fs::create_dir(&folder)?;
    let path = folder.join(original.file_name().unwrap_or_default());
    fs::write(&path, archive::write(members)?)?;
    Ok(path.into())
}

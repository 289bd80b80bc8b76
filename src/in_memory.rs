//! Running a module as a program in this process, for `lli` and `irkit run`.

use std::collections::HashMap;
use std::ffi::{CString, OsString};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use irkit_codegen::{FileType, Options, RelocationModel, Triple};
use irkit_ir::{GlobalId, Module, Type};
use irkit_jit::Home;

use crate::backend::{CodeOptions, Job};
use crate::input::Input;

/// Whether code for this triple and data layout can run in this process.
pub fn is_native(triple: &Triple, module: &Module) -> bool {
    let has_our_layout = !module.data_layout.big_endian && module.data_layout.pointer_bits(0) == 64;
    irkit_jit::IS_SUPPORTED
        && triple.architecture == Triple::host().architecture
        && !triple.is_darwin()
        && triple.refusal().is_none()
        && has_our_layout
}

/// Changes the options to those of an object that [`irkit_jit::load_together`] takes.
pub fn loadable(options: Options) -> Options {
    Options { in_memory: true, relocation_model: RelocationModel::Pic, file_type: FileType::Object, ..options }
}

pub fn find_entry(module: &Module, name: &str) -> Result<GlobalId> {
    let is_defined = |&id: &GlobalId| module[id].as_function().is_some_and(|function| function.defined);
    module.find(name.as_bytes()).filter(is_defined).with_context(|| format!("the module does not define @{name}"))
}

/// The object that gives each name to the others: the one that defines it, or else the first that defines it weakly.
fn homes(objects: &[Vec<u8>]) -> Result<HashMap<Vec<u8>, (Home, bool)>> {
    let mut homes = HashMap::new();
    for (index, object) in objects.iter().enumerate().filter(|_| objects.len() > 1) {
        for offer in irkit_jit::interface(object)?.offers {
            let found = (Home::Object(index), offer.is_weak);
            let known = homes.entry(offer.name.to_vec()).or_insert((found.0, true));
            ensure!(known.1 || offer.is_weak, "'{}' is defined twice", offer.name.escape_ascii());
            *known = if offer.is_weak { *known } else { found };
        }
    }
    Ok(homes)
}

pub struct Program {
    /// The module's own comes first.
    objects: Vec<Vec<u8>>,
    entry: String,
    /// The bits of the entry function's result that are the exit status.
    status_mask: u8,
}

impl Program {
    /// `None` if the module is not for this host.
    pub fn compile(
        input: &mut Input,
        code: &CodeOptions,
        level: u8,
        optimizes: bool,
        entry: &str,
    ) -> Result<Option<Program>> {
        code.configure(input);

        let (mut module, stream) = input.stream()?;
        let job = Job { level, optimizes, file_type: FileType::Object, default_relocation: RelocationModel::Pic };
        let options = loadable(code.options_with_debug_info(input, &module, job, input.verifies()));
        if !is_native(&options.triple, &module) {
            return Ok(None);
        }
        let signature = module[find_entry(&module, entry)?].signature();
        let is_like_main = signature.params.len() <= 3
            && (0..).zip(&signature.params).all(|(index, ty)| if index == 0 { ty.is_int() } else { ty.is_pointer() });
        ensure!(is_like_main, "@{entry} has other parameters than those of a C main");
        let status_mask = match signature.result {
            ty if ty.is_int() => !u8::MAX.unbounded_shl(module.data_layout.bits(ty) as u32),
            ty if ty == Type::VOID || ty.is_pointer() || ty.float_kind().is_some() => 0,
            ty => anyhow::bail!("@{entry} returns {ty}, which is no exit status"),
        };
        let object = match optimizes {
            true => crate::backend::optimize_and_generate(&mut input.load()?.module, &options)?,
            false => crate::backend::generate(&mut module, Some(&stream), &options)?,
        };
        Ok(Some(Program { objects: vec![object], entry: entry.into(), status_mask }))
    }

    /// Adds an object that shares names with the module.
    pub fn add_object(&mut self, object: Vec<u8>) {
        self.objects.push(object);
    }

    /// `arguments` start with the program's name.
    pub fn run(mut self, libraries: &[OsString], arguments: Vec<OsString>) -> Result<ExitCode> {
        let arguments = arguments.into_iter().map(|word| CString::new(word.into_encoded_bytes()));
        let arguments = arguments.collect::<Result<_, _>>().context("an argument has a zero byte")?;
        // SAFETY: running this code is what the user asked for, the process has nothing else left to do, and the entry
        // function has the parameters of `main`.
        unsafe {
            libraries.iter().try_for_each(|library| irkit_jit::load_library(library))?;
            let homes = homes(&self.objects)?;
            let mut images = irkit_jit::load_together(&mut self.objects, None, &|_, name| Some(homes.get(name)?.0))?;
            let image = images.remove(0);
            let entry = image.address(self.entry.as_bytes());
            let entry = entry.with_context(|| format!("@{} has no symbol, so it cannot be started", self.entry))?;

            images.leak().iter().for_each(|other| other.construct());
            Ok(ExitCode::from(image.run_as_program(entry, arguments) as u8 & self.status_mask))
        }
    }
}

//! Running a module as a program in this process, for `lli` and `irkit run`.

use std::collections::HashMap;
use std::ffi::{CString, OsString};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use irkit_codegen::{FileType, Options, RelocationModel, Triple};
use irkit_ir::{GlobalId, Module, Type};
use irkit_jit::{Image, Unlinked};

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

/// Changes the options to those of an object that [`Image::load`] takes.
pub fn loadable(options: Options) -> Options {
    Options { in_memory: true, relocation_model: RelocationModel::Pic, file_type: FileType::Object, ..options }
}

pub fn find_entry(module: &Module, name: &str) -> Result<GlobalId> {
    let is_defined = |&id: &GlobalId| module[id].as_function().is_some_and(|function| function.defined);
    module.find(name.as_bytes()).filter(is_defined).with_context(|| format!("the module does not define @{name}"))
}

/// Each object finds a name in the first that defines it, or in the first that defines it weakly.
///
/// # Safety
/// The resolvers of their `ifunc`s run.
unsafe fn load_together(objects: &[Vec<u8>]) -> Result<Vec<Image>> {
    let (mut placed, mut names) = (Vec::new(), HashMap::new());
    for object in objects {
        // SAFETY: there is no allocator to vouch for.
        let unlinked = unsafe { Unlinked::place(object, None) }?;
        for offer in if objects.len() > 1 { irkit_jit::interface(object)?.offers } else { Vec::new() } {
            let found = (offer.is_weak, unlinked.address(offer.name));
            let known = names.entry(offer.name).or_insert(found);
            ensure!(known.0 || found.0 || *known == found, "'{}' is defined twice", offer.name.escape_ascii());
            *known = if known.0 && !found.0 { found } else { *known };
        }
        placed.push(unlinked);
    }
    // SAFETY: the caller vouches for the resolvers.
    placed.into_iter().map(|unlinked| Ok(unsafe { unlinked.link(&|name| names.get(name)?.1) }?)).collect()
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
    pub fn run(self, libraries: &[OsString], arguments: Vec<OsString>) -> Result<ExitCode> {
        let arguments = arguments.into_iter().map(|word| CString::new(word.into_encoded_bytes()));
        let arguments = arguments.collect::<Result<_, _>>().context("an argument has a zero byte")?;
        // SAFETY: running this code is what the user asked for, the process has nothing else left to do, and the entry
        // function has the parameters of `main`.
        unsafe {
            libraries.iter().try_for_each(|library| irkit_jit::load_library(library))?;
            let mut images = load_together(&self.objects)?;
            let image = images.remove(0);
            let entry = image.address(self.entry.as_bytes());
            let entry = entry.with_context(|| format!("@{} has no symbol, so it cannot be started", self.entry))?;
            drop(self.objects);
            images.leak().iter().for_each(|other| other.construct());
            Ok(ExitCode::from(image.run_as_program(entry, arguments) as u8 & self.status_mask))
        }
    }
}

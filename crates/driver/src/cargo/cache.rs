//! The objects of an incremental build. rustc keeps the bitcode of each unit that has not changed, and this its object.

use std::ffi::OsString;
use std::fs;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::Path;

use anyhow::Result;
use irkit_ir::Module;
use rustc_hash::FxHashSet;

use crate::archive::Member;
use crate::unit::{Recipe, Workshop};

/// The object for each of `units`. `folder` is a crate's own, and afterwards holds just these.
pub fn compile(
    workshop: &Workshop,
    units: &[&Member],
    read: impl Fn(&Member) -> Result<Module> + Sync,
    recipe: &Recipe,
    folder: Option<&Path>,
) -> Result<Vec<Vec<u8>>> {
    let Some(folder) = folder else { return workshop.compile_each(units, |unit| read(unit), recipe) };
    let binary = std::env::current_exe()?.metadata()?;
    let maker = (binary.modified()?, binary.len(), recipe);
    let hash = |unit: &Member| BuildHasherDefault::<DefaultHasher>::default().hash_one((&maker, &unit.bytes));
    let names: Vec<OsString> =
        units.iter().map(|unit| format!("{:016x}-{}.o", hash(unit), unit.bytes.len()).into()).collect();
    let mut objects: Vec<_> = names.iter().map(|name| fs::read(folder.join(name)).ok()).collect();
    let missing: Vec<usize> = (0..units.len()).filter(|&number| objects[number].is_none()).collect();
    let made = workshop.compile_each(&missing, |&number| read(units[number]), recipe)?;
    fs::create_dir_all(folder)?;
    for (number, object) in missing.into_iter().zip(made) {
        irkit_process::replace_file(&folder.join(&names[number]), &object, None)?;
        objects[number] = Some(object);
    }
    let names: FxHashSet<_> = names.into_iter().collect();
    for stale in fs::read_dir(folder)?.flatten().filter(|entry| !names.contains(&entry.file_name())) {
        fs::remove_file(stale.path())?;
    }
    Ok(objects.into_iter().flatten().collect())
}

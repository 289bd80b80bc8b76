//! irkit in the place of rustc's linker.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use irkit_process::Folder;
use serde::{Deserialize, Serialize};

use super::cache;
use crate::archive::Member;
use crate::linking::{Link, Replacements, Style};
use crate::unit::{self, Recipe, Workshop};
use crate::{Compiler, Refusal, commands};

/// The variable that holds the [`Plan`].
const PLAN: &str = "IRKIT_LINK_PLAN";

/// What the wrapper tells the linker.
#[derive(Serialize, Deserialize)]
pub struct Plan {
    pub linker: OsString,
    pub recipe: Recipe,
    pub lto: bool,
    pub cache: Option<OsString>,
    /// After a refusal the wrapper runs rustc again. Otherwise the real linker must make do with the bitcode.
    pub can_start_over: bool,
    /// The wrapper's temporary folder.
    pub folder: OsString,
}

impl Plan {
    /// rustc tells the kind of a linker from its name, so the link to irkit has the real one's.
    fn stand_in(&self) -> PathBuf {
        Path::new(&self.folder).join("linker").join(Path::new(&self.linker).file_name().unwrap_or("cc".as_ref()))
    }

    fn refusal_file(&self) -> PathBuf {
        Path::new(&self.folder).join("refusal")
    }

    /// Prepares a command of rustc or rustdoc, and returns the argument that it needs.
    pub fn install(&self, command: &mut Command) -> Result<OsString> {
        let stand_in = self.stand_in();
        fs::create_dir(stand_in.with_file_name(""))?;
        std::os::unix::fs::symlink(std::env::current_exe()?, &stand_in)?;
        command.env(PLAN, serde_json::to_string(self)?);
        Ok(["-Clinker=".as_ref(), stand_in.as_os_str()].into_iter().collect())
    }

    /// The first refusal of a link that has followed this plan.
    pub fn refusal(&self) -> Option<Refusal> {
        Some(Refusal(fs::read_to_string(self.refusal_file()).ok()?.lines().next()?.into()))
    }

    fn inherited() -> Option<Plan> {
        serde_json::from_str(&std::env::var(PLAN).ok()?).ok()
    }

    fn compile(&self, link: &Link, workshop: &Workshop, folder: &Path) -> Result<Replacements> {
        let Some(loose) = link.loose_bitcode().filter(|_| !self.lto) else {
            return link.optimize(workshop, &self.recipe, folder);
        };
        let units: Vec<&Member> = loose.iter().map(|found| &found.1).collect();
        let read = |unit: &Member| unit::read(unit.name, &unit.bytes, false);
        let objects = cache::compile(workshop, &units, read, &self.recipe, self.cache.as_deref().map(Path::new))?;
        let replace = |((place, unit), object): (&(usize, Member), Vec<u8>)| {
            // The bitcode may be a hard link into rustc's cache, so it stays as it is.
            let path = folder.join(Path::new(OsStr::from_bytes(unit.name)).file_name().unwrap_or_default());
            fs::write(&path, object)?;
            Ok((*place, vec![path.into()]))
        };
        loose.iter().zip(objects).map(replace).collect()
    }
}

pub fn is_named(program: &OsStr) -> bool {
    Plan::inherited().is_some_and(|plan| plan.stand_in() == program)
}

pub fn main(compiler: &Compiler, arguments: &[OsString]) -> Result<ExitCode> {
    let plan = Plan::inherited().context("there is no plan for the link")?;
    let (link, folder) = (Link::new(arguments, Style::Rustc { lto: plan.lto }), Folder::new("irkit-link-")?);
    let arguments = match link.rewrite(compiler, |workshop| plan.compile(&link, workshop, folder.path())) {
        Ok(rewritten) => rewritten,
        Err(refusal) => {
            let mut file = fs::File::options().create(true).append(true).open(plan.refusal_file())?;
            file.write_all(format!("{}\n", refusal.0).as_bytes())?;
            if plan.can_start_over {
                return Ok(ExitCode::SUCCESS);
            }
            refusal.allow("a doc test")?;
            arguments.to_vec()
        }
    };
    let mut linker = commands::of_any_length(&plan.linker, &arguments, folder.path())?;
    commands::run(linker.env_remove(PLAN)).map(irkit_process::exit_code)
}

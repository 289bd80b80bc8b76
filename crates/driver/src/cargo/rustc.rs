//! irkit around rustc and rustdoc.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use irkit_process::exit_code;
use irkit_process::{Folder, replace_file};

use super::arguments::Arguments;
use super::linker::Plan;
use super::{OWN_RUSTDOC, OWN_WRAPPER, cache};
use crate::archive::{self, Member};
use crate::commands;
use crate::linking::lto::{Exports, Program};
use crate::unit::{self, Recipe, Workshop};
use crate::{Compiler, Refusal};

/// With these, rustc writes bitcode that no pass has seen wherever an object belongs.
const FRONT_END_ONLY: [&str; 2] = ["-Clinker-plugin-lto", "-Cno-prepopulate-passes"];
/// The options of `-C` that irkit gives rustc in its own way.
const REPLACED: [&str; 4] = ["lto", "linker-plugin-lto", "linker", "embed-bitcode"];
/// The members of an rlib that hold code end in this.
const UNIT_SUFFIX: &[u8] = b".rcgu.o";

fn own_program(variable: &str) -> Option<OsString> {
    std::env::var_os(variable).filter(|name| !name.is_empty())
}

/// `words` are rustc and its arguments, perhaps after the workspace's own wrapper.
pub fn wrap(compiler: &Compiler, words: &[OsString]) -> Result<ExitCode> {
    let words: Vec<OsString> = own_program(OWN_WRAPPER).into_iter().chain(words.iter().cloned()).collect();
    let programs = words.iter().take_while(|word| !matches!(word.as_bytes(), [b'-' | b'@', ..])).count();
    ensure!(programs > 0, "there is no rustc to run");
    let (programs, given) = words.split_at(programs);
    let arguments = Arguments::parse(given);
    let mut stock = Command::new(&words[0]);
    stock.args(&words[1..]);
    if given == ["-vV"] {
        // Cargo builds everything again when this text changes.
        let status = commands::run(&mut stock)?;
        println!("irkit: {}", env!("CARGO_PKG_VERSION"));
        return Ok(exit_code(status));
    }
    // Checks, queries and the probes of build scripts make nothing that a program is linked from.
    let is_unit = arguments.items("--emit").any(|kind| kind == "link")
        && arguments.values("--crate-name").next().is_some()
        && arguments.values("--print").chain(arguments.values("-o")).next().is_none()
        && !arguments.has("-");
    let Some(out) = arguments.values("--out-dir").next_back().filter(|_| is_unit) else {
        return commands::exec(&mut stock);
    };
    let name = format!("the crate '{}'", arguments.crate_name());
    let recipe = match accepted_recipe(compiler, &arguments) {
        Ok(recipe) => recipe,
        Err(refusal) => {
            refusal.allow(&name)?;
            refusal.warn(&name, "rustc");
            return commands::exec(&mut stock);
        }
    };
    let folder = Folder::new("irkit-rustc-")?;
    let unit = Crate { compiler, programs, arguments: &arguments, out: out.as_ref(), folder: folder.path(), recipe };
    let finished = unit.build().and_then(|built| {
        built.or_else(|refusal| {
            refusal.allow(&name)?;
            unit.start_over(&mut stock, || refusal.warn(&name, "rustc"))
        })
    });
    if finished.is_err() {
        unit.archives().for_each(|path| _ = fs::remove_file(path));
    }
    finished
}

/// Doc tests are compiled by a rustc that rustdoc finds by itself, so here irkit is only the linker.
pub fn document(compiler: &Compiler, words: &[OsString]) -> Result<ExitCode> {
    let arguments = Arguments::parse(words);
    let mut rustdoc = Command::new(own_program(OWN_RUSTDOC).unwrap_or("rustdoc".into()));
    if !arguments.has("--test") {
        return commands::exec(rustdoc.args(words));
    }
    let name = format!("doc tests of '{}'", arguments.crate_name());
    let recipe = match accepted_recipe(compiler, &arguments) {
        Ok(recipe) => recipe,
        Err(refusal) => {
            refusal.allow(&name)?;
            refusal.warn(&name, "rustc");
            return commands::exec(rustdoc.args(words));
        }
    };
    let folder = Folder::new("irkit-rustdoc-")?;
    let plan = Plan { can_start_over: false, ..plan(&arguments, recipe, folder.path()) };
    let linker = plan.install(&mut rustdoc)?;
    let status = commands::run(rustdoc.args(arguments.without(&REPLACED)).args(FRONT_END_ONLY).arg(linker))?;
    if let Some(refusal) = plan.refusal() {
        refusal.allow(&name)?;
        refusal.warn(&name, "LLVM in the linker");
    }
    Ok(exit_code(status))
}

fn accepted_recipe(compiler: &Compiler, arguments: &Arguments) -> Result<Recipe, Refusal> {
    let recipe = arguments.recipe()?;
    if let Some(target) = arguments.target().filter(|target| target.ends_with(".json")) {
        return Err(Refusal(format!("not supported: the target file '{target}'")));
    }
    compiler.accept(arguments.target().unwrap_or_default(), &recipe)?;
    unit::require_elf(arguments.target().unwrap_or_default())?;
    Ok(recipe)
}

fn plan(arguments: &Arguments, mut recipe: Recipe, folder: &Path) -> Plan {
    // The same units may go into an archive too, and come out differently there.
    for start in recipe.split.iter_mut().flat_map(|split| [&mut split.written, &mut split.recorded]) {
        start.push_str(".linked");
    }
    // Among the targets that irkit has, those without a system link with rustc's own lld, and the others with `cc`.
    let default_linker = if arguments.target().is_some_and(|name| name.contains("-none")) { "rust-lld" } else { "cc" };
    Plan {
        linker: arguments.codegen("linker").unwrap_or(default_linker.as_ref()).into(),
        recipe,
        lto: arguments.is_on("lto"),
        cache: cache_folder(arguments, "linked").map(Into::into),
        can_start_over: true,
        folder: folder.into(),
    }
}

fn cache_folder(arguments: &Arguments, kind: &str) -> Option<PathBuf> {
    let identity = arguments.codegen("metadata").unwrap_or_default().display();
    let name = format!("irkit-{}-{identity}-{kind}", arguments.crate_name()).replace('/', "_");
    Some(Path::new(arguments.codegen("incremental")?).join(name))
}

struct Crate<'a> {
    compiler: &'a Compiler,
    /// rustc, after any wrappers.
    programs: &'a [OsString],
    arguments: &'a Arguments,
    out: &'a Path,
    folder: &'a Path,
    recipe: Recipe,
}

impl Crate<'_> {
    fn rlib(&self) -> Option<PathBuf> {
        self.arguments.makes(&["lib", "rlib"]).then(|| self.out.join(self.arguments.library("rlib")))
    }

    fn archives(&self) -> impl Iterator<Item = PathBuf> {
        let staticlib = self.arguments.makes(&["staticlib"]).then(|| self.out.join(self.arguments.library("a")));
        self.rlib().into_iter().chain(staticlib)
    }

    /// Cargo leaves this on for a crate that goes both into programs with LTO and into others.
    fn embeds_bitcode(&self) -> bool {
        self.arguments.codegen("embed-bitcode").is_none() || self.arguments.is_on("embed-bitcode")
    }

    fn rustc(&self) -> Command {
        let mut command = Command::new(&self.programs[0]);
        command.args(&self.programs[1..]);
        command
    }

    /// Gives rustc its arguments, in a response file if cargo may have needed one.
    fn pass(&self, command: &mut Command, words: Vec<OsString>) -> Result<()> {
        if !commands::is_too_long(&words) {
            command.args(words);
            return Ok(());
        }
        let file = self.folder.join("arguments");
        fs::write(&file, words.join("\n".as_ref()).as_bytes())?;
        command.arg(["@".as_ref(), file.as_os_str()].into_iter().collect::<OsString>());
        Ok(())
    }

    fn build(&self) -> Result<Result<ExitCode, Refusal>> {
        let (mut rustc, mut words) = (self.rustc(), self.arguments.without(&REPLACED));
        words.extend(FRONT_END_ONLY.map(OsString::from));
        if self.arguments.codegen("incremental").is_none() {
            // irkit shares one unit among its threads, and inlines across all of it.
            words.push("-Ccodegen-units=1".into());
        }
        let is_plain_library = !self.arguments.links() && !self.arguments.makes(&["staticlib"]);
        if is_plain_library && !self.embeds_bitcode() && !self.arguments.is_on("linker-plugin-lto") {
            // For an rlib this only saves rustc the summary for ThinLTO, which nothing will read.
            words.push("-Clto=fat".into());
        }
        let plan = plan(self.arguments, self.recipe.clone(), self.folder);
        if self.arguments.links() {
            words.push(plan.install(&mut rustc)?);
        }
        self.pass(&mut rustc, words)?;
        let status = commands::run(&mut rustc)?;
        if let Some(refusal) = plan.refusal() {
            return Ok(Err(refusal));
        }
        for path in self.archives().filter(|_| status.success()) {
            if let Err(refusal) = self.finish_archive(&path)? {
                return Ok(Err(refusal));
            }
        }
        Ok(Ok(exit_code(status)))
    }

    /// Puts machine code in the place of the bitcode in an rlib or a staticlib.
    fn finish_archive(&self, path: &Path) -> Result<Result<(), Refusal>> {
        let (bytes, is_rlib) = (archive::map(path)?, self.rlib().is_some_and(|rlib| rlib == path));
        let members = archive::read(path, &bytes)?;
        if is_rlib && members.iter().any(|member| member.name.ends_with(UNIT_SUFFIX) && !member.is_bitcode()) {
            return Ok(Err(Refusal("not supported: #![no_builtins], for which rustc gives no bitcode".into())));
        }
        let size = members.iter().filter(|member| member.is_bitcode()).map(|member| member.bytes.len()).sum();
        if size == 0 || is_rlib && self.arguments.is_on("linker-plugin-lto") {
            return Ok(Ok(()));
        }
        let made = self.compiler.attempt(size, |workshop| {
            let members = match !is_rlib && self.arguments.is_on("lto") {
                true => self.optimize_together(workshop, &members)?,
                false => self.compile_members(workshop, &members, is_rlib)?,
            };
            archive::write(&members)
        });
        match made {
            Ok(archive) => replace_file(path, &archive, None).map(Ok).with_context(|| format!("cannot write {path:?}")),
            Err(refusal) => Ok(Err(refusal)),
        }
    }

    fn compile_members<'m>(
        &self,
        workshop: &Workshop,
        members: &[Member<'m>],
        is_rlib: bool,
    ) -> Result<Vec<Member<'m>>> {
        let embeds = is_rlib && self.embeds_bitcode();
        let read = |member: &Member| {
            let mut module = unit::read(member.name, &member.bytes, false)?;
            if embeds {
                let copy = self.folder.join(OsStr::from_bytes(member.name));
                fs::write(&copy, &member.bytes)?;
                let name: String = copy.as_os_str().as_bytes().iter().map(|byte| format!("\\{byte:03o}")).collect();
                module
                    .inline_asm
                    .extend(format!(".pushsection .llvmbc,\"e\"\n.incbin \"{name}\"\n.popsection\n").bytes());
            }
            Ok(module)
        };
        let units: Vec<&Member> = members.iter().filter(|member| member.is_bitcode()).collect();
        let cache = cache_folder(self.arguments, if is_rlib { "rlib" } else { "staticlib" });
        let mut objects = cache::compile(workshop, &units, read, &self.recipe, cache.as_deref())?.into_iter();
        let replace = |member: &Member<'m>| match member.is_bitcode().then(|| objects.next()).flatten() {
            Some(object) => Member { name: member.name, bytes: object.into() },
            None => member.clone(),
        };
        Ok(members.iter().map(replace).collect())
    }

    fn optimize_together<'m>(&self, workshop: &Workshop, members: &[Member<'m>]) -> Result<Vec<Member<'m>>> {
        let mut program = Program::new(Exports { unmangled: true, ..Exports::default() });
        let (bitcode, native): (Vec<&Member>, Vec<&Member>) = members.iter().partition(|member| member.is_bitcode());
        bitcode.iter().for_each(|member| program.add_bitcode(member.name, &member.bytes, false));
        native.iter().for_each(|member| program.add_native(&member.bytes, true));
        let object = program.merge()?.map(|module| workshop.compile(module, &self.recipe)).transpose()?;
        let merged = object.map(|object| Member { name: bitcode[0].name, bytes: object.into() });
        Ok(merged.into_iter().chain(native.into_iter().cloned()).collect())
    }

    /// Has the stock compiler do the crate. The user has seen its warnings, so it is heard only if it fails.
    ///
    /// Cargo may have started other crates on the metadata of the first run, whose hash covers irkit's options. So an
    /// rlib keeps that metadata and takes only the code of the second, whose symbols are the same.
    fn start_over(&self, stock: &mut Command, warn: impl FnOnce()) -> Result<ExitCode> {
        let rlib = self.rlib().filter(|_| self.arguments.items("--emit").any(|kind| kind == "metadata"));
        let (mut aside, second) = (self.rustc(), self.folder.join(self.arguments.library("rlib")));
        let mut words = self.arguments.without(&["--out-dir", "--json"]);
        words.extend(["--out-dir".into(), self.folder.into()]);
        self.pass(&mut aside, words)?;
        let (status, messages) = commands::run_quietly(if rlib.is_some() { &mut aside } else { stock }, self.folder)?;
        if !status.success() {
            commands::relay(&messages);
            return Ok(exit_code(status));
        }
        if let Some(rlib) = rlib {
            let (first_bytes, second_bytes) = (archive::map(&rlib)?, archive::map(&second)?);
            let is_metadata = |member: &Member| member.name == b"lib.rmeta";
            let metadata = archive::read(&rlib, &first_bytes)?.into_iter().filter(is_metadata);
            let code = archive::read(&second, &second_bytes)?.into_iter().filter(|member| !is_metadata(member));
            replace_file(&rlib, &archive::write(&metadata.chain(code).collect::<Vec<_>>())?, None)?;
        }
        warn();
        Ok(ExitCode::SUCCESS)
    }
}

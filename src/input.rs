//! The front door of every tool that reads IR: a file or standard input becomes a verified module, or an error that
//! shows its place.

use std::fmt;
use std::fs::File;
use std::ops::Deref;
use std::path::Path;

use anyhow::{Error, Result, anyhow};
use irkit_bitcode::ModuleSource;
use irkit_driver::archive;
use irkit_ir::verify::{BodyVerifier, VerifyError, verify_globals};
use irkit_ir::{Body, GlobalId, Module, Symbol};
use irkit_text::{Dialect, Options, Release, Spelling};

use crate::cli::{files, note};

/// From this size on, mapping a file is cheaper than copying it.
const MAPPED_BYTES: u64 = 256 << 10;

/// About how much larger a module is in memory than as bitcode.
const BITCODE_GROWTH: usize = 14;

/// The options that every tool that reads IR has.
#[derive(clap::Args, Clone, Default)]
pub struct InputOptions {
    /// The release of LLVM that wrote the input, where its text alone cannot tell
    #[arg(long, env = "IRKIT_LLVM_VERSION", value_name = "N")]
    pub llvm_version: Option<Release>,
    /// Do not verify the input
    #[arg(long)]
    pub disable_verify: bool,
}

/// An error that has its own `file:line:column: error:` in front.
#[derive(Debug)]
pub struct Located(String);

impl fmt::Display for Located {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl std::error::Error for Located {}

enum Bytes {
    Mapped(memmap2::Mmap),
    Owned(Vec<u8>),
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Bytes::Mapped(map) => map,
            Bytes::Owned(bytes) => bytes,
        }
    }
}

impl Bytes {
    fn of(path: &Path) -> Result<Bytes> {
        let is_large = !files::is_standard_stream(path)
            && path.metadata().is_ok_and(|file| file.is_file() && file.len() >= MAPPED_BYTES);
        // SAFETY: the bytes are sound to read as long as no other process rewrites the file meanwhile, which compilers
        // assume of their inputs. irkit itself replaces a file by renaming another over it.
        let mapped = is_large
            .then(|| File::open(path).and_then(|file| unsafe { memmap2::MmapOptions::new().populate().map(&file) }));
        mapped.and_then(Result::ok).map_or_else(|| files::read(path).map(Bytes::Owned), |map| Ok(Bytes::Mapped(map)))
    }
}

/// A verified module, and how it was written.
pub struct Loaded {
    pub module: Module,
    pub dialect: Dialect,
    /// To be shown unless the answer is in the input's own dialect, which loses nothing.
    pub warning: Option<String>,
}

pub struct Input {
    name: String,
    bytes: Bytes,
    is_bitcode: bool,
    verify: bool,
    /// A tool sets what it needs here before it reads.
    pub options: Options,
}

impl Input {
    pub fn open(path: &Path, options: &InputOptions) -> Result<Input> {
        Ok(Input::new(files::display_name(path), Bytes::of(path)?, options))
    }

    /// For a tool that does nothing but work on this input.
    pub fn with_heap_prepared(self) -> Input {
        crate::heap::expect(self.bytes.len().saturating_mul(if self.is_bitcode { BITCODE_GROWTH } else { 1 }));
        self
    }

    pub fn from_bytes(name: &str, bytes: Vec<u8>) -> Input {
        Input::new(name.into(), Bytes::Owned(bytes), &InputOptions::default())
    }

    fn new(name: String, mut bytes: Bytes, options: &InputOptions) -> Input {
        let is_bitcode = irkit_bitcode::is_bitcode(&bytes);
        if !is_bitcode {
            let text = irkit_text::decode(&bytes);
            if text.len() != bytes.len() || text.as_ptr() != bytes.as_ptr() {
                bytes = Bytes::Owned(text.into_owned());
            }
        }
        let text_options = Options { name: Symbol::new(&name), release: options.llvm_version, ..Options::default() };
        Input { name, bytes, is_bitcode, verify: !options.disable_verify, options: text_options }
    }

    /// The whole module, upgraded and verified. A warning is printed.
    pub fn module(&self) -> Result<Module> {
        let Loaded { module, warning, .. } = self.load()?;
        warning.inspect(|warning| self.warn(warning));
        Ok(module)
    }

    /// The several modules that a bitcode file may have are linked into one.
    pub fn load(&self) -> Result<Loaded> {
        let mut all = self.load_each()?;
        if all.len() == 1 {
            return Ok(all.remove(0));
        }
        let warning = all.iter_mut().find_map(|loaded| loaded.warning.take());
        let sources: Vec<_> = all.into_iter().map(|loaded| irkit_link::Source::whole(loaded.module)).collect();
        let mut module =
            irkit_link::link(&sources, &mut |warning| self.warn(&warning)).map_err(|error| self.refuse(error))?;
        (module.identifier, module.source_filename) = (self.options.name, sources[0].module.source_filename);
        Ok(Loaded { module, dialect: Dialect::default(), warning })
    }

    /// Each module of the file. Only bitcode can have more than one.
    pub fn load_each(&self) -> Result<Vec<Loaded>> {
        if !self.is_bitcode {
            let (module, findings) = irkit_text::read(&self.bytes, &self.options).map_err(|error| self.show(&error))?;
            let warning = findings
                .had_obsolete_debug_info
                .then(|| "ignoring debug information that has no modern form".to_owned());
            return Ok(vec![self.verified(Loaded { module, dialect: findings.dialect, warning })?]);
        }
        let load = |source: ModuleSource| {
            let module = source.read(self.bitcode_options()).map_err(|error| self.refuse(error))?;
            self.verified(Loaded { module, dialect: Dialect::default(), warning: None })
        };
        self.bitcode_modules()?.into_iter().map(load).collect()
    }

    fn verified(&self, mut loaded: Loaded) -> Result<Loaded> {
        if self.verify {
            let module = &mut loaded.module;
            let verified = verify_code(module).and_then(|()| irkit_upgrade::drop_unusable_debug_info(module));
            loaded.warning = loaded.warning.or(verified.map_err(|error| self.invalid(module, &error))?);
        }
        Ok(loaded)
    }

    fn bitcode_modules(&self) -> Result<Vec<ModuleSource<'_>>> {
        irkit_bitcode::modules(&self.bytes).map_err(|error| self.refuse(error))
    }

    fn bitcode_options(&self) -> irkit_bitcode::Options {
        let Options { name, triple, default_triple, keep_missing_layout, drop_names, drop_debug_info, .. } =
            self.options;
        irkit_bitcode::Options {
            name,
            triple,
            default_triple,
            keep_missing_layout,
            skip_local_names: drop_names,
            skip_debug_info: drop_debug_info,
        }
    }

    /// The module as it was written, for an answer in its own dialect. Only [`load`](Self::load) verifies.
    pub fn preserved(&self) -> Result<(Module, Spelling)> {
        irkit_text::read_preserving(&self.bytes, &self.options).map_err(|error| self.show(&error))
    }

    /// The module without its bodies, and the means to read those one at a time.
    pub fn stream(&self) -> Result<(Module, Stream<'_>)> {
        let (module, reader) = if !self.is_bitcode {
            let (module, reader) = irkit_text::open(&self.bytes, &self.options).map_err(|error| self.show(&error))?;
            (module, Format::Text(Box::new(reader)))
        } else if let [source] = self.bitcode_modules()?[..] {
            let (module, reader) = source.open(self.bitcode_options()).map_err(|error| self.refuse(error))?;
            (module, Format::Bitcode(Box::new(reader)))
        } else {
            (self.module()?, Format::Linked)
        };
        if self.verify {
            verify_globals(&module).map_err(|error| self.invalid(&module, &error))?;
        }
        Ok((module, Stream { input: self, reader }))
    }

    /// The members of an archive, or else the file itself.
    pub fn open_all(path: &Path, options: &InputOptions) -> Result<Vec<Input>> {
        let (name, bytes) = (files::display_name(path), Bytes::of(path)?);
        if !archive::is_archive(&bytes) {
            return Ok(vec![Input::new(name, bytes, options)]);
        }
        let open = |member: archive::Member| {
            let name = format!("{name}({})", String::from_utf8_lossy(member.name));
            anyhow::ensure!(member.is_bitcode(), "{name}: this member is not bitcode");
            Ok(Input::new(name, Bytes::Owned(member.bytes.into()), options))
        };
        archive::read(path, &bytes)?.into_iter().map(open).collect()
    }

    /// `None` for bitcode.
    pub fn text(&self) -> Option<&[u8]> {
        (!self.is_bitcode).then_some(&self.bytes)
    }

    pub fn verifies(&self) -> bool {
        self.verify
    }

    pub fn warn(&self, warning: &str) {
        note!("{}: warning: {warning}", self.name);
    }

    fn show(&self, error: &irkit_text::Error) -> Error {
        Located(error.render(&self.name, &self.bytes)).into()
    }

    fn refuse(&self, error: impl fmt::Display) -> Error {
        anyhow!("{}: {error}", self.name)
    }

    /// An error at the place in the input of a part of its module.
    pub fn invalid(&self, module: &Module, error: &VerifyError) -> Error {
        match (!self.is_bitcode).then(|| irkit_text::locate(&self.bytes, &self.options, error.place)).flatten() {
            Some(offset) => self.show(&irkit_text::Error::new(offset, error.describe(module))),
            None => self.refuse(error.describe(module)),
        }
    }
}

/// Verifies all but debug information, which is dropped instead if it is invalid.
fn verify_code(module: &Module) -> Result<(), VerifyError> {
    verify_globals(module)?;
    let mut verifier = BodyVerifier::new(module);
    module
        .defined_functions()
        .filter_map(|id| Some((id, module.body(id)?)))
        .try_for_each(|(id, body)| verifier.verify(id, body))
}

/// The bodies of a module that [`Input::stream`] gave. Threads share it, and each makes its own [`BodyReader`].
pub struct Stream<'a> {
    input: &'a Input,
    reader: Format<'a>,
}

enum Format<'a> {
    Text(Box<irkit_text::Reader<'a>>),
    Bitcode(Box<irkit_bitcode::Reader<'a>>),
    /// The module holds its bodies already.
    Linked,
}

enum Decoder<'a, 'm> {
    Text(&'m irkit_text::Reader<'a>, Box<irkit_text::Scratch<'a>>),
    Bitcode(&'m irkit_bitcode::Reader<'a>, Box<irkit_bitcode::Scratch<'a>>),
    Linked,
}

impl<'a> Stream<'a> {
    /// About how many bytes a function's body has as text, as a measure of the work that it is.
    pub fn body_size(&self, id: GlobalId) -> usize {
        /// For what clang emits, text is this many times as long as bitcode.
        const TEXT_PER_BITCODE: usize = 8;
        match &self.reader {
            Format::Text(reader) => reader.body_size(id),
            Format::Bitcode(reader) => TEXT_PER_BITCODE * reader.body_size(id),
            Format::Linked => 0,
        }
    }

    /// The attachments of a function that has just been read, if the module could not have them.
    pub fn attachments(&self, id: GlobalId) -> Vec<irkit_ir::Attachment> {
        if let Format::Bitcode(reader) = &self.reader { reader.function_attachments(id) } else { Vec::new() }
    }

    pub fn body_reader<'m>(&'m self, module: &'m Module) -> BodyReader<'a, 'm> {
        let decoder = match &self.reader {
            Format::Text(reader) => Decoder::Text(reader, Box::new(reader.scratch())),
            Format::Bitcode(reader) => Decoder::Bitcode(reader, Box::default()),
            Format::Linked => Decoder::Linked,
        };
        BodyReader { input: self.input, module, decoder, verifier: BodyVerifier::new(module) }
    }
}

pub struct BodyReader<'a, 'm> {
    input: &'a Input,
    module: &'m Module,
    decoder: Decoder<'a, 'm>,
    verifier: BodyVerifier<'m>,
}

impl irkit_codegen::BodyReader<Error> for BodyReader<'_, '_> {
    fn read(&mut self, id: GlobalId, body: &mut Body) -> Result<()> {
        let (input, module) = (self.input, self.module);
        body.check_while_reading();
        match &mut self.decoder {
            Decoder::Text(reader, scratch) => {
                reader.read_body(module, id, body, scratch).map_err(|error| input.show(&error))?
            }
            Decoder::Bitcode(reader, scratch) => {
                reader.read_body(module, id, body, scratch).map_err(|error| input.refuse(error))?
            }
            Decoder::Linked => body.clone_from(module.body(id).expect("the function is defined")),
        }
        Ok(())
    }

    fn verify(&mut self, id: GlobalId, body: &Body) -> Result<()> {
        if self.input.verify {
            self.verifier.verify(id, body).map_err(|error| self.input.invalid(self.module, &error))?;
        }
        Ok(())
    }
}

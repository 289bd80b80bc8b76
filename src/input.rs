//! The front door of every tool that reads IR: a file or standard input becomes a verified module, or an error that
//! shows its place.

use std::fmt;
use std::fs::File;
use std::ops::Deref;
use std::path::Path;

use anyhow::{Error, Result, anyhow, bail};
use irkit_ir::verify::{BodyVerifier, VerifyError, verify_globals};
use irkit_ir::{Body, GlobalId, Module, Symbol};
use irkit_text::{Dialect, Options, Release, Spelling};

use crate::cli::files;

/// From this size on, mapping a file is cheaper than copying it.
const MAPPED_BYTES: u64 = 256 << 10;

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
        let mapped = is_large.then(|| File::open(path).and_then(|file| unsafe { memmap2::Mmap::map(&file) }));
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
    verify: bool,
    /// A tool sets what it needs here before it reads.
    pub options: Options,
}

impl Input {
    pub fn open(path: &Path, options: &InputOptions) -> Result<Input> {
        let (name, mut bytes) = (files::display_name(path), Bytes::of(path)?);
        if bytes.starts_with(b"BC\xc0\xde") || bytes.starts_with(b"\xde\xc0\x17\x0b") {
            bail!("'{name}' is bitcode, which cannot be read yet");
        }
        let text = irkit_text::decode(&bytes);
        if text.len() != bytes.len() || text.as_ptr() != bytes.as_ptr() {
            bytes = Bytes::Owned(text.into_owned());
        }
        let text_options = Options { name: Symbol::new(&name), release: options.llvm_version, ..Options::default() };
        Ok(Input { name, bytes, verify: !options.disable_verify, options: text_options })
    }

    /// The whole module, upgraded and verified. A warning is printed.
    pub fn module(&self) -> Result<Module> {
        let Loaded { module, warning, .. } = self.load()?;
        warning.inspect(|warning| self.warn(warning));
        Ok(module)
    }

    pub fn load(&self) -> Result<Loaded> {
        let (mut module, findings) = irkit_text::read(&self.bytes, &self.options).map_err(|error| self.show(&error))?;
        let mut warning =
            findings.had_obsolete_debug_info.then(|| "ignoring debug information that has no modern form".to_owned());
        if self.verify {
            let mut verifier = BodyVerifier::new(&module);
            let mut bodies = module.defined_functions().filter_map(|id| Some((id, module.body(id)?)));
            let verified =
                verify_globals(&module).and_then(|()| bodies.try_for_each(|(id, body)| verifier.verify(id, body)));
            drop(bodies);
            verified.map_err(|error| self.invalid(&module, &error))?;
            warning = warning.or(irkit_upgrade::drop_unusable_debug_info(&mut module));
        }
        Ok(Loaded { module, dialect: findings.dialect, warning })
    }

    /// The module as it was written, for an answer in its own dialect. Only [`load`](Self::load) verifies.
    pub fn preserved(&self) -> Result<(Module, Spelling)> {
        irkit_text::read_preserving(&self.bytes, &self.options).map_err(|error| self.show(&error))
    }

    /// The module without its bodies, and the means to read those one at a time.
    pub fn stream(&self) -> Result<(Module, Stream<'_>)> {
        let (module, reader) = irkit_text::open(&self.bytes, &self.options).map_err(|error| self.show(&error))?;
        if self.verify {
            verify_globals(&module).map_err(|error| self.invalid(&module, &error))?;
        }
        Ok((module, Stream { input: self, reader }))
    }

    pub fn warn(&self, warning: &str) {
        eprintln!("{}: warning: {warning}", self.name);
    }

    fn show(&self, error: &irkit_text::Error) -> Error {
        Located(error.render(&self.name, &self.bytes)).into()
    }

    /// An error at the place in the input of a part of its module.
    pub fn invalid(&self, module: &Module, error: &VerifyError) -> Error {
        match irkit_text::locate(&self.bytes, &self.options, error.place) {
            Some(offset) => self.show(&irkit_text::Error::new(offset, error.describe(module))),
            None => anyhow!("{}: {}", self.name, error.describe(module)),
        }
    }
}

/// The bodies of a module that [`Input::stream`] gave. Threads share it, and each makes its own [`BodyReader`].
pub struct Stream<'a> {
    input: &'a Input,
    reader: irkit_text::Reader<'a>,
}

impl<'a> Stream<'a> {
    /// Whether the module has debug information that the options had it skip.
    pub fn skipped_debug_info(&self) -> bool {
        self.reader.findings().skipped_debug_info
    }

    /// The number of bytes that a function's body has in the input, as a measure of the work that it is.
    pub fn body_size(&self, id: GlobalId) -> usize {
        self.reader.body_size(id)
    }

    pub fn body_reader<'m>(&'m self, module: &'m Module) -> BodyReader<'a, 'm> {
        BodyReader { stream: self, module, scratch: self.reader.scratch(), verifier: BodyVerifier::new(module) }
    }
}

pub struct BodyReader<'a, 'm> {
    stream: &'m Stream<'a>,
    module: &'m Module,
    scratch: irkit_text::Scratch<'a>,
    verifier: BodyVerifier<'m>,
}

impl BodyReader<'_, '_> {
    /// Reads, upgrades and verifies the body of a defined function, reusing the memory of `body`.
    pub fn read(&mut self, id: GlobalId, body: &mut Body) -> Result<()> {
        let Stream { input, reader } = self.stream;
        reader.read_body(self.module, id, body, &mut self.scratch).map_err(|error| input.show(&error))?;
        if input.verify {
            self.verifier.verify(id, body).map_err(|error| input.invalid(self.module, &error))?;
        }
        Ok(())
    }
}

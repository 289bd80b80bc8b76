//! A module: reading, declaring, optimizing and writing.

use std::fmt;
use std::path::Path;

use irkit_codegen::RelocationModel;
use irkit_ir::recycling::Lease;
use irkit_ir::{self as ir, DataLayout, Global, GlobalKind, Symbol, Variable};
use irkit_opt::{Instrumentation, Pipeline, Settings};

use super::internal::{Machine, Product};
use super::{Builder, Error, Program, Result, Type, lease};
use crate::cli;
use crate::input::{Input, InputOptions};

/// How hard to optimize.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Level {
    /// Compile as fast as possible.
    #[default]
    O0,
    /// `-O1`
    O1,
    /// `-O2`
    O2,
    /// `-O3`
    O3,
}

/// How to generate code. Start from a [`Level`] or from the default, and set the fields.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CodeOptions {
    /// The level of the code generator, as for `llc`.
    pub level: Level,
    /// Generate code for fixed addresses, and not the position-independent code that most linkers expect.
    pub fixed_addresses: bool,
    /// The processor, such as `x86-64-v2` or `z13`; empty for the target's default.
    pub cpu: String,
    /// Features to switch on or off, such as `+popcnt,-sse4.1`.
    pub features: String,
}

impl From<Level> for CodeOptions {
    fn from(level: Level) -> CodeOptions {
        CodeOptions { level, ..CodeOptions::default() }
    }
}

/// Functions and variables in LLVM's IR. A module is always valid: what would break it is refused.
///
/// The names and strings of all modules are kept together, and are freed at moments when the process has no module.
///
/// `Display` gives its text, in the syntax of LLVM 22.
pub struct Module {
    pub(super) inner: ir::Module,
    /// Last, so that it outlives the ids of the module.
    pub(super) lease: Lease,
}

impl Module {
    /// An empty module for the machine that this runs on.
    pub fn new(name: &str) -> Module {
        Module::for_target(name, &cli::host_triple())
    }

    /// An empty module for a triple such as `s390x-linux-gnu`. One without a code generator is refused only when code
    /// is asked for.
    pub fn for_target(name: &str, triple: &str) -> Module {
        let (lease, mut inner) = (lease(), ir::Module::default());
        (inner.identifier, inner.source_filename, inner.triple) =
            (Symbol::new(name), Symbol::new(name), Symbol::new(triple));
        let layout = irkit_codegen::platform::implied_layout(triple.as_bytes()).unwrap_or_default();
        inner.data_layout = DataLayout::parse(layout.as_bytes()).expect("the layout of a triple is well formed");
        Module { inner, lease }
    }

    /// Reads the text of any release of LLVM, or bitcode. `name` is what errors call it.
    pub fn parse(name: &str, source: impl Into<Vec<u8>>) -> Result<Module> {
        Module::from_input(lease(), Input::from_bytes(name, source.into()))
    }

    /// Like [`parse`](Self::parse), from a file.
    pub fn read(path: impl AsRef<Path>) -> Result<Module> {
        Module::from_input(lease(), Input::open(path.as_ref(), &InputOptions::default()).map_err(Error::of)?)
    }

    fn from_input(lease: Lease, mut input: Input) -> Result<Module> {
        input.options.default_triple = Symbol::new(cli::host_triple());
        Ok(Module { inner: input.load().map_err(Error::of)?.module, lease })
    }

    /// Declares a function that a library or the host has, or that [`define`](Self::define) gives a body later.
    /// Declaring it again with the same type does nothing.
    pub fn declare(&mut self, name: &str, result: Type, parameters: &[Type]) -> Result<()> {
        self.declare_function(name, result, parameters, false).map(drop)
    }

    /// Declares a function that takes more arguments after its parameters, such as `printf`.
    pub fn declare_variadic(&mut self, name: &str, result: Type, parameters: &[Type]) -> Result<()> {
        self.declare_function(name, result, parameters, true).map(drop)
    }

    fn declare_function(
        &mut self,
        name: &str,
        result: Type,
        parameters: &[Type],
        variadic: bool,
    ) -> Result<ir::GlobalId> {
        let parameters = parameters.iter().map(|parameter| parameter.member()).collect::<Result<Vec<_>>>()?;
        let ty =
            ir::Type::function(if result == Type::VOID { result.0 } else { result.member()? }, &parameters, variadic);
        match self.inner.find(name.as_bytes()) {
            Some(id) if self.inner[id].as_function().is_some() && self.inner[id].value_type == ty => Ok(id),
            _ => self.add(name, ty, GlobalKind::Function(ir::Function::default())),
        }
    }

    /// Adds a global variable that starts as zeros. [`Builder::address_of`] gives its address.
    pub fn add_variable(&mut self, name: &str, ty: Type) -> Result<()> {
        let initializer = Some(self.inner.constants.zero(ty.member()?));
        self.add(name, ty.0, GlobalKind::Variable(Variable { initializer, ..Variable::default() })).map(drop)
    }

    fn add(&mut self, name: &str, ty: ir::Type, kind: GlobalKind) -> Result<ir::GlobalId> {
        if name.is_empty() || name.contains('\0') {
            return Err(Error(format!("{name:?} cannot be the name of a global")));
        }
        if self.inner.find(name.as_bytes()).is_some() {
            return Err(Error(format!("@{name} is already something else")));
        }
        let id = self.inner.add_global(Global::new(Symbol::new(name), ty, kind));
        // Only the names of intrinsics have rules of their own.
        if name.starts_with("llvm.")
            && let Err(error) = ir::verify::verify_globals(&self.inner)
        {
            let message = error.describe(&self.inner);
            self.inner.remove_global(id);
            return Err(Error(message));
        }
        Ok(id)
    }

    /// Starts the body of a function, which is declared if it is new. It stays a declaration until
    /// [`Builder::finish`] succeeds.
    pub fn define(&mut self, name: &str, result: Type, parameters: &[Type]) -> Result<Builder<'_>> {
        let id = self.declare_function(name, result, parameters, false)?;
        if self.inner.function(id).defined
            || name.starts_with("llvm.")
            || self.inner[id].linkage == ir::Linkage::ExternWeak
        {
            return Err(Error(format!("@{name} is defined already, or cannot have a body")));
        }
        Ok(Builder::new(self, id))
    }

    /// Runs the passes of a level, as `opt -O2` does.
    pub fn optimize(&mut self, level: Level) -> Result<()> {
        crate::passes::optimize(&mut self.inner, level as u8).map_err(Error::of)
    }

    /// Runs passes that are written as for `opt -passes=`.
    pub fn run_passes(&mut self, passes: &str) -> Result<()> {
        let pipeline = Pipeline::parse(passes).map_err(Error::of)?;
        irkit_opt::run(&pipeline, &mut self.inner, &Settings::default(), Instrumentation::default())
            .map(drop)
            .map_err(Error::of)
    }

    /// The module as bitcode that LLVM reads.
    pub fn to_bitcode(&self) -> Vec<u8> {
        irkit_bitcode::write(&self.inner)
    }

    /// Compiles to an object file. The module gets the target's data layout.
    pub fn to_object(&mut self, options: impl Into<CodeOptions>) -> Result<Vec<u8>> {
        self.generate(options.into(), Product::Object)
    }

    /// Compiles to text for the GNU assembler. The module gets the target's data layout.
    pub fn to_assembly(&mut self, options: impl Into<CodeOptions>) -> Result<String> {
        let text = self.generate(options.into(), Product::Assembly)?;
        String::from_utf8(text).map_err(|_| Error("a name in the assembly text is not UTF-8".into()))
    }

    /// Compiles into this process and runs the module's constructors. It needs Linux with glibc, on x86-64 or AArch64.
    ///
    /// What the module only declares is looked up in `imports`, and then in the process and the C and C++ libraries.
    ///
    /// # Safety
    /// The constructors run now and the destructors when the program is dropped, and both must be sound. Each import
    /// must be what the module declares it as, for as long as the program lives.
    pub unsafe fn load(&mut self, options: impl Into<CodeOptions>, imports: &[(&str, *const ())]) -> Result<Program> {
        let object = self.generate(options.into(), Product::Loadable)?;
        // SAFETY: the caller vouches for the code and the imports.
        unsafe { Program::load(object, imports) }
    }

    fn generate(&mut self, code: CodeOptions, product: Product) -> Result<Vec<u8>> {
        let CodeOptions { level, fixed_addresses, cpu, features } = code;
        let relocation_model = if fixed_addresses { RelocationModel::Static } else { RelocationModel::Pic };
        let machine = Machine { cpu, features, level: level as u8, relocation_model, ..Machine::default() };
        machine.generate(&mut self.inner, product).map_err(Error::of)
    }
}

impl fmt::Display for Module {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&String::from_utf8_lossy(&irkit_text::print_module(&self.inner)))
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "Module({})", self.inner.identifier)
    }
}

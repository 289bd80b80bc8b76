//! Link-time optimization: which bitcode a link needs, and which of its definitions nothing else can see.
//!
//! As in lld, the order of archives decides only between two members that define one name. A definition stays visible
//! if any machine code that takes part, any assembly or the command names it; every doubt keeps it.

use anyhow::Result;
use irkit_ir::{Global, GlobalId, Linkage, Module, Visibility};
use irkit_link::Source;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::symbols::{Symbols, assembly_words, linked_name, words};

/// What the linker or the back end may ask for though no input does. The latter's other calls start with `__`.
#[rustfmt::skip]
const IMPLIED: &[&str] = &[
    "_start", "_init", "_fini", "main", "memcpy", "memmove", "memset", "memcmp", "bcmp", "puts", "putchar", "strlen",
    "_Unwind_Resume",
];
/// The same for the math library, each also with `f` and `l`.
#[rustfmt::skip]
const IMPLIED_MATH: &[&str] = &[
    "fmod", "fma", "sqrt", "pow", "exp", "exp2", "exp10", "log", "log2", "log10", "sin", "cos", "tan", "floor", "ceil",
    "trunc", "round", "roundeven", "rint", "nearbyint", "lround", "llround", "lrint", "llrint", "fmin", "fmax", "ldexp",
    "frexp", "modf", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh", "sincos",
];

/// What a link command says about the symbols that must stay.
#[derive(Clone, Default)]
pub struct Exports {
    /// The result will be linked again.
    pub all: bool,
    /// All that are not hidden.
    pub visible: bool,
    /// All but those with Rust's own names, since C libraries that the command does not show may use them.
    pub unmangled: bool,
    pub needed: Vec<Vec<u8>>,
    /// The linker leads the uses of these elsewhere.
    pub wrapped: Vec<Vec<u8>>,
}

impl Exports {
    /// Keeps whatever a script or an expression names.
    pub fn mention(&mut self, text: &[u8]) {
        self.needed.extend(words(text).map(<[u8]>::to_vec));
    }
}

enum Code<'a> {
    Native(&'a [u8]),
    Bitcode { name: &'a [u8], bytes: &'a [u8] },
}

struct Part<'a> {
    code: Code<'a>,
    is_lazy: bool,
}

pub struct Program<'a> {
    exports: Exports,
    parts: Vec<Part<'a>>,
}

impl<'a> Program<'a> {
    pub fn new(exports: Exports) -> Program<'a> {
        Program { exports, parts: Vec::new() }
    }

    pub fn add_native(&mut self, bytes: &'a [u8], is_lazy: bool) {
        self.parts.push(Part { code: Code::Native(bytes), is_lazy });
    }

    pub fn add_bitcode(&mut self, name: &'a [u8], bytes: &'a [u8], is_lazy: bool) {
        // A crate's units belong together, and may be there only for what they put into a section.
        self.parts.push(Part { code: Code::Bitcode { name, bytes }, is_lazy: is_lazy && !name.ends_with(b".rcgu.o") });
    }

    /// One module of all the bitcode that is needed, if any is.
    pub fn merge(&self) -> Result<Option<Module>> {
        let symbols_of = |part: &Part<'a>| match part.code {
            Code::Native(bytes) => Ok(Symbols::of_native(bytes)),
            Code::Bitcode { bytes, .. } => Symbols::of_bitcode(bytes),
        };
        let symbols: Vec<Symbols> = self.parts.par_iter().map(symbols_of).collect::<Result<_>>()?;
        let is_taken = self.resolve(&symbols);
        let (mut named, mut chosen) = (FxHashSet::default(), Vec::new());
        for ((part, symbols), is_taken) in self.parts.iter().zip(&symbols).zip(is_taken) {
            match part.code {
                // The back end's own calls may still bring in a member that was not taken.
                Code::Native(_) => named.extend(symbols.needed.iter().chain(&symbols.optional).chain(&symbols.defined)),
                Code::Bitcode { name, bytes } => chosen.extend(is_taken.then_some((name, bytes))),
            }
        }
        if chosen.is_empty() {
            return Ok(None);
        }
        let read = |&(name, bytes): &(&[u8], &[u8])| crate::unit::read(name, bytes, false).map(Source::whole);
        let sources: Vec<Source> = chosen.par_iter().map(read).collect::<Result<_>>()?;
        let mut module = irkit_link::link(&sources, &mut |_| {})?;
        module.source_filename = sources[0].module.source_filename;
        let assembly = assembly_words(&module);
        named.extend(self.exports.needed.iter().chain(&assembly).map(Vec::as_slice));
        self.internalize(&mut module, &named)?;
        Ok(Some(module))
    }

    /// Which parts the linker would take.
    fn resolve(&self, symbols: &[Symbols]) -> Vec<bool> {
        let mut is_taken: Vec<bool> = self.parts.iter().map(|part| !part.is_lazy).collect();
        // An object comes before any library. Among libraries, shared ones included, the first has it.
        let is_object = |number: usize| match self.parts[number].code {
            Code::Native(bytes) if is_shared_library(bytes) => false,
            _ => is_taken[number],
        };
        let (objects, libraries): (Vec<_>, Vec<_>) = (0..symbols.len()).partition(|&number| is_object(number));
        let mut definers = FxHashMap::default();
        for number in objects.into_iter().chain(libraries) {
            symbols[number].defined.iter().for_each(|&name| _ = definers.entry(name).or_insert(number));
        }
        let wrappers: Vec<_> = self.exports.wrapped.iter().map(|name| [b"__wrap_", &name[..]].concat()).collect();
        let asked = self.exports.needed.iter().chain(&self.exports.wrapped).chain(&wrappers).map(Vec::as_slice);
        let taken = symbols.iter().zip(&is_taken).filter(|part| *part.1);
        let mut needed: Vec<&[u8]> = taken.flat_map(|part| &part.0.needed).copied().chain(asked).collect();
        let is_bitcode = |&number: &usize| matches!(self.parts[number].code, Code::Bitcode { .. });
        needed.extend(definers.iter().filter(|(name, number)| is_implied(name) && is_bitcode(number)).map(|it| *it.0));
        while let Some(name) = needed.pop() {
            if let Some(&number) = definers.get(name)
                && !std::mem::replace(&mut is_taken[number], true)
            {
                needed.extend(&symbols[number].needed);
            }
        }
        is_taken
    }

    fn internalize(&self, module: &mut Module, named: &FxHashSet<&[u8]>) -> Result<()> {
        let Exports { all, visible, unmangled, ref wrapped, .. } = self.exports;
        let pinned = pinned(module);
        let is_defined_here = |global: &Global| {
            !global.is_declaration() && !matches!(global.linkage, Linkage::AvailableExternally | Linkage::Appending)
        };
        let is_wanted = |id: GlobalId, global: &Global| {
            let name = linked_name(global);
            // Whoever else uses such a definition has its own, and its address means nothing.
            let is_private_copy = global.linkage == Linkage::LinkOnceOdr
                && global.unnamed_addr.is_some()
                && global.as_variable().is_none_or(|variable| variable.constant);
            all || visible && global.visibility != Visibility::Hidden && !is_private_copy
                || unmangled && !name.starts_with(b"_ZN") && !name.starts_with(b"_R")
                || named.contains(name)
                || name.starts_with(b"__")
                || is_implied(name)
                || pinned.contains(&id)
                || !global.section.is_empty()
        };
        let mut wanted = Vec::new();
        for (id, global) in module.globals().filter(|(_, global)| is_defined_here(global) && !global.linkage.is_local())
        {
            // The linker leads uses elsewhere only between files, and they are all in one now.
            let is_wrapped = wrapped.iter().any(|name| name == linked_name(global));
            anyhow::ensure!(!is_wrapped, "not supported: --wrap={} of a definition in bitcode", global.name());
            wanted.push((id, is_wanted(id, global)));
        }
        let kept_groups: FxHashSet<_> = wanted.iter().filter(|it| it.1).filter_map(|it| module[it.0].comdat).collect();
        for (id, is_wanted) in wanted {
            let global = &mut module[id];
            match global.linkage {
                Linkage::LinkOnceOdr if is_wanted => global.linkage = Linkage::WeakOdr,
                Linkage::LinkOnceAny if is_wanted => global.linkage = Linkage::WeakAny,
                _ if is_wanted || global.comdat.is_some_and(|group| kept_groups.contains(&group)) => {}
                _ => (global.linkage, global.visibility) = (Linkage::Internal, Visibility::Default),
            }
        }
        // A group of local definitions must not give way to another file's of its name.
        for global in module.globals_mut() {
            global.comdat = global.comdat.filter(|group| kept_groups.contains(group));
        }
        Ok(())
    }
}

fn is_shared_library(bytes: &[u8]) -> bool {
    object::File::parse(bytes).is_ok_and(|file| object::Object::kind(&file) == object::ObjectKind::Dynamic)
}

fn is_implied(name: &[u8]) -> bool {
    let is_math = |stem: &&str| matches!(name.strip_prefix(stem.as_bytes()), Some(b"" | b"f" | b"l"));
    IMPLIED.iter().any(|known| known.as_bytes() == name) || IMPLIED_MATH.iter().any(is_math)
}

/// The globals in `llvm.used` and `llvm.compiler.used`.
fn pinned(module: &Module) -> FxHashSet<GlobalId> {
    let lists = [&b"llvm.used"[..], b"llvm.compiler.used"].into_iter().filter_map(|name| module.find(name));
    let mut found = FxHashSet::default();
    for list in lists.flat_map(|list| module[list].operands()) {
        module.constants.visit_globals(list, &mut |id| _ = found.insert(id));
    }
    found
}

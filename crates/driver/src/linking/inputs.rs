//! Finding the files that a link command names, and the symbols that it asks for.

use std::ffi::{OsStr, OsString};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use memmap2::Mmap;
use object::{Object, ObjectSection};

use super::lto::Exports;
use crate::archive::{self, Member};
use crate::commands::{after, expand_response_files};

/// A linker script may name itself.
const MAX_SCRIPT_DEPTH: usize = 4;
/// A larger input of no known format is data, as after `-b binary`.
const MAX_SCRIPT_BYTES: usize = 1 << 16;

/// The options whose value may be the next word, and could be taken for an input.
#[rustfmt::skip]
const WITH_VALUE: &[&str] = &[
    "o", "output", "m", "z", "h", "soname", "dynamic-linker", "rpath", "rpath-link", "Map", "dependency-file", "y",
    "version-script", "dynamic-list", "export-dynamic-symbol-list", "retain-symbols-file", "sysroot", "out-implib",
    "L", "library-path", "l", "library", "T", "script", "u", "undefined", "e", "entry", "init", "fini", "wrap",
    "defsym", "require-defined", "export-dynamic-symbol", "plugin", "plugin-opt", "flavor",
];

/// Whose command it is.
#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// For the linker itself, with every library that takes part.
    Clang,
    /// Mostly for a C compiler, which adds files of its own. Under `lto`, bitcode beside machine code counts too.
    Rustc { lto: bool },
}

pub struct Input {
    pub path: PathBuf,
    bytes: Mmap,
    /// The arguments that name it; none if a script does.
    pub places: Range<usize>,
    /// A member takes part only if something needs a symbol of it.
    pub is_lazy: bool,
    uses_embedded_bitcode: bool,
}

impl Input {
    /// A file that is no archive is its own one member.
    pub fn members(&self) -> Result<Vec<Member<'_>>> {
        match archive::is_archive(&self.bytes) {
            true => archive::read(&self.path, &self.bytes),
            false => Ok(vec![Member { name: self.path.as_os_str().as_bytes(), bytes: self.bytes[..].into() }]),
        }
    }

    pub fn bitcode_of<'a>(&self, member: &'a Member) -> Option<&'a [u8]> {
        let embedded = || object::File::parse(&*member.bytes).ok()?.section_by_name(".llvmbc")?.data().ok();
        if member.is_bitcode() { Some(&member.bytes) } else { self.uses_embedded_bitcode.then(embedded)? }
    }

    fn bitcode_bytes(&self) -> usize {
        // The real linker explains a damaged archive.
        self.members().unwrap_or_default().iter().filter_map(|member| self.bitcode_of(member)).map(<[u8]>::len).sum()
    }
}

pub struct Link {
    pub arguments: Vec<OsString>,
    pub inputs: Vec<Input>,
    pub exports: Exports,
    /// The places of the arguments that are for LLVM's plugin.
    pub plugin_arguments: Vec<usize>,
    style: Style,
    folders: Vec<PathBuf>,
    is_static: bool,
    takes_whole_archives: bool,
}

/// An option without its dashes and with its value, or else a file; and the arguments that it spans.
struct Word<'a> {
    option: Option<&'a str>,
    value: &'a OsStr,
    places: Range<usize>,
}

fn words(arguments: &[OsString]) -> Vec<Word<'_>> {
    let mut rest = arguments.iter().enumerate().flat_map(|(place, word)| {
        let list = after(word, "-Wl,").map(OsStr::as_bytes);
        let parts = list.unwrap_or(word.as_bytes()).split(move |&byte| byte == b',' && list.is_some());
        parts.map(move |part| (place, OsStr::from_bytes(part)))
    });
    let mut found = Vec::new();
    while let Some((place, word)) = rest.next() {
        let mut places = place..place + 1;
        let Some(option) = after(word, "--").or(after(word, "-")) else {
            found.push(Word { option: None, value: word, places });
            continue;
        };
        let joined = |name: &&'static str| match *name {
            "L" | "l" => Some((*name, after(word, &format!("-{name}"))?)),
            _ => Some((*name, after(after(option, name)?, "=")?)),
        };
        let (option, value) = match option.to_str() {
            Some(name) if WITH_VALUE.contains(&name) => {
                let (last, value) = rest.next().unwrap_or((place, OsStr::new("")));
                places.end = last + 1;
                (name, value)
            }
            name => WITH_VALUE.iter().find_map(joined).unwrap_or((name.unwrap_or_default(), OsStr::new(""))),
        };
        found.push(Word { option: Some(option), value, places });
    }
    found
}

impl Link {
    pub fn new(arguments: &[OsString], style: Style) -> Link {
        let arguments = expand_response_files(arguments);
        let words = words(&arguments);
        let folders = words.iter().filter(|word| matches!(word.option, Some("L" | "library-path")));
        let mut link = Link {
            arguments: Vec::new(),
            inputs: Vec::new(),
            exports: Exports { unmangled: style != Style::Clang, ..Exports::default() },
            plugin_arguments: Vec::new(),
            style,
            folders: folders.map(|word| word.value.into()).collect(),
            is_static: false,
            takes_whole_archives: false,
        };
        words.into_iter().for_each(|word| link.take(word));
        Link { arguments, ..link }
    }

    fn take(&mut self, Word { option, value, places }: Word) {
        let Some(option) = option else { return self.open(value.into(), places, 0) };
        let (exports, name) = (&mut self.exports, value.as_bytes());
        match option {
            "l" | "library" => self.find_library(value).into_iter().for_each(|path| self.open(path, places.clone(), 0)),
            "Bstatic" | "static" | "dn" | "non_shared" => self.is_static = true,
            "Bdynamic" | "dy" | "call_shared" => self.is_static = false,
            "whole-archive" | "no-whole-archive" => self.takes_whole_archives = option == "whole-archive",
            "plugin" | "plugin-opt" => self.plugin_arguments.extend(places),
            "u" | "undefined" | "e" | "entry" | "init" | "fini" | "require-defined" => exports.needed.push(name.into()),
            "wrap" => exports.wrapped.push(name.into()),
            "shared" | "Bshareable" | "E" | "export-dynamic" | "rdynamic" => exports.visible = true,
            "dynamic-list" | "export-dynamic-symbol" | "export-dynamic-symbol-list" => exports.visible = true,
            "r" | "relocatable" | "i" => exports.all = true,
            "defsym" => exports.mention(name),
            "T" | "script" => {
                let text = self.find_file(value.as_ref()).and_then(|path| std::fs::read(path).ok());
                self.exports.mention(&text.unwrap_or_default())
            }
            _ if let Some(script) = option.strip_prefix('T') => {
                self.take(Word { option: Some("T"), value: script.as_ref(), places })
            }
            _ if let Some(name) = option.strip_prefix(['u', 'e']) => exports.needed.push(name.into()),
            _ => {}
        }
    }

    fn find_file(&self, name: &Path) -> Option<PathBuf> {
        [name.into()].into_iter().chain(self.folders.iter().map(|folder| folder.join(name))).find(|path| path.is_file())
    }

    fn find_library(&self, name: &OsStr) -> Option<PathBuf> {
        let file = |suffix: &str| ["lib".as_ref(), name, suffix.as_ref()].into_iter().collect::<OsString>();
        let files = match after(name, ":") {
            Some(exact) => vec![exact.into()],
            None if self.is_static => vec![file(".a")],
            None => vec![file(".so"), file(".a")],
        };
        let mut paths = self.folders.iter().flat_map(|folder| files.iter().map(move |file| folder.join(file)));
        paths.find(|path| path.is_file())
    }

    /// The real linker explains a file that is missing.
    fn open(&mut self, path: PathBuf, places: Range<usize>, depth: usize) {
        let Some(bytes) = path.is_file().then(|| archive::map(&path).ok()).flatten() else { return };
        let is_archive = archive::is_archive(&bytes);
        if !is_archive && !irkit_bitcode::is_bitcode(&bytes) && !bytes.starts_with(&object::elf::ELFMAG) {
            if depth < MAX_SCRIPT_DEPTH && bytes.len() <= MAX_SCRIPT_BYTES {
                self.read_script(&bytes, depth + 1);
            }
            return;
        }
        // The standard library stays the machine code that it is.
        let is_crate = path.extension().is_some_and(|extension| extension == "rlib")
            && !path.components().any(|part| part.as_os_str() == "rustlib");
        let is_lazy = is_archive && !self.takes_whole_archives;
        let uses_embedded_bitcode = is_crate && self.style == Style::Rustc { lto: true };
        self.inputs.push(Input { path, bytes, places, is_lazy, uses_embedded_bitcode });
    }

    /// Such as `libc.so`, which is `GROUP ( /lib/libc.so.6 ... )`.
    fn read_script(&mut self, text: &[u8], depth: usize) {
        self.exports.mention(text);
        let words = text.split(|byte| byte.is_ascii_whitespace() || b"(),\"".contains(byte)).map(OsStr::from_bytes);
        for word in words {
            let path = match after(word, "-l") {
                Some(name) => self.find_library(name),
                None => word.as_bytes().contains(&b'.').then(|| self.find_file(word.as_ref())).flatten(),
            };
            path.into_iter().for_each(|path| self.open(path, 0..0, depth));
        }
    }

    pub fn bitcode_bytes(&self) -> usize {
        self.inputs.iter().map(Input::bitcode_bytes).sum()
    }

    /// The bitcode that is in no archive, with its place among the arguments; `None` if there is any other.
    pub fn loose_bitcode(&self) -> Option<Vec<(usize, Member<'_>)>> {
        let (loose, others) = self.inputs.iter().partition::<Vec<_>, _>(|it| irkit_bitcode::is_bitcode(&it.bytes));
        let found = loose.into_iter().filter_map(|input| Some((input.places.start, input.members().ok()?.pop()?)));
        others.into_iter().all(|input| input.bitcode_bytes() == 0).then(|| found.collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn link(line: &str) -> Link {
        Link::new(&line.split(' ').map(OsString::from).collect::<Vec<_>>(), Style::Clang)
    }

    #[test]
    fn every_spelling_of_a_symbol_is_found() {
        let exports = link("-u a -ub --undefined=c -Wl,-e,d -Wl,--wrap -Wl,e -o -shared").exports;
        assert_eq!(exports.needed, [b"a", b"b", b"c", b"d"]);
        assert_eq!((exports.wrapped, exports.visible), (vec![b"e".to_vec()], false));
    }

    #[test]
    fn the_options_of_the_plugin_become_a_recipe() {
        let link = link("-o a -plugin gold.so -plugin-opt=O3 -plugin-opt=-data-sections=1 b");
        assert_eq!(link.plugin_arguments, [2, 3, 4, 5]);
        let recipe = link.recipe().unwrap();
        assert_eq!((recipe.level, recipe.options), ('3', vec!["--data-sections".into()]));
        assert!(self::link("-plugin-opt=dwo_dir=x").recipe().is_err());
    }
}

//! Lists of symbols: those of one document, and those of every `*.ll` file in the workspace.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::document::{Document, Encoding, Extent};
use super::navigation::Cursor;
use crate::files::{Stamp, find_files};
use crate::flow;
use crate::outline::{Function, Kind, Role, Symbol};

/// An editor asks again as the user types more.
const MAX_FOUND: usize = 500;

/// The protocol's `SymbolKind`.
fn protocol_kind(symbol: Symbol, is_function: bool) -> u8 {
    match symbol.kind {
        Kind::Global if is_function => 12,
        Kind::Global | Kind::Value => 13,
        Kind::Type => 23,
        Kind::Label => 20,
        Kind::Metadata => 19,
        Kind::Attributes => 7,
        Kind::Comdat => 3,
    }
}

/// What the top level defines or declares, without the numbered metadata, which can be most of a file.
fn top_level(document: &Document) -> impl Iterator<Item = (Symbol, Option<&Function>)> {
    let Document { text, outline, .. } = document;
    let is_listed = |symbol: &&Symbol| {
        let is_node = || symbol.kind == Kind::Metadata && flow::number(&text.bytes[symbol.spelling()]).is_some();
        symbol.introduces() && !symbol.kind.is_local() && !is_node()
    };
    outline.symbols.iter().filter(is_listed).map(|&symbol| {
        let function = outline.function_at(symbol.span.start as usize).map(|index| &outline.functions[index]);
        (symbol, function.filter(|function| function.name == Some(symbol)))
    })
}

/// As a tree in which a function holds its labels, or as the flat list of older clients.
pub fn of_document(document: &Document, uri: &str, as_tree: bool) -> Vec<Value> {
    let Document { text, outline, .. } = document;
    let describe = |(symbol, function): (Symbol, Option<&Function>)| {
        let (name, kind) = (text.slice(symbol.span.range()), protocol_kind(symbol, function.is_some()));
        let line = || symbol.span.start as usize..text.line_around(symbol.span.start as usize).end;
        let range = text.extent(function.map_or_else(line, |function| function.span.range()));
        if !as_tree {
            return json!({ "name": name, "kind": kind, "location": { "uri": uri, "range": range } });
        }
        let inside = &outline.symbols[function.map_or(0..0, |function| outline.within(function.span.range()))];
        let labels =
            inside.iter().filter(|each| (each.kind, each.role) == (Kind::Label, Role::Definition)).map(|&label| {
                let (name, range) = (text.slice(label.span.range()), document.extent_of(label));
                json!({ "name": name, "kind": protocol_kind(label, false), "range": range, "selectionRange": range })
            });
        let (selection, children) = (document.extent_of(symbol), labels.collect::<Value>());
        json!({ "name": name, "kind": kind, "range": range, "selectionRange": selection, "children": children })
    };
    top_level(document).map(describe).collect()
}

/// A definition at the top level of some file.
#[derive(Clone)]
pub struct Entry {
    /// With its sigil.
    name: String,
    kind: u8,
    extent: Extent,
    /// Another module can refer to it.
    is_exported: bool,
}

/// Whether the linkage of the definition or declaration that a symbol introduces is one of these.
fn has_linkage(document: &Document, symbol: Symbol, linkages: &[&str]) -> bool {
    let head =
        document.text.bytes[document.text.line_around(symbol.span.start as usize)].split(u8::is_ascii_whitespace);
    head.filter(|word| !word.is_empty()).take(3).any(|word| linkages.iter().any(|linkage| linkage.as_bytes() == word))
}

/// Whether a symbol introduces a global that other modules can name.
fn is_shared(document: &Document, symbol: Symbol) -> bool {
    symbol.kind == Kind::Global
        && flow::number(&document.text.bytes[symbol.spelling()]).is_none()
        && !has_linkage(document, symbol, &["internal", "private"])
}

/// Whether a document's global of this name is a definition that no other can be linked with. `None` if it has no such
/// global, or keeps it to itself.
fn defines_alone(document: &Document, name: &[u8]) -> Option<bool> {
    let symbol = Cursor::on_global(document, name).map(|cursor| cursor.symbol).filter(|&it| is_shared(document, it))?;
    let may_repeat = ["weak", "weak_odr", "linkonce", "linkonce_odr", "common", "available_externally"];
    Some(symbol.role == Role::Definition && !has_linkage(document, symbol, &may_repeat))
}

fn entries(document: &Document) -> Vec<Entry> {
    let text = &document.text;
    let entry = |(symbol, function): (Symbol, Option<&Function>)| Entry {
        name: format!("{}{}", char::from(symbol.kind.sigil()), String::from_utf8_lossy(&symbol.name(&text.bytes))),
        kind: protocol_kind(symbol, function.is_some()),
        extent: document.extent_of(symbol),
        is_exported: is_shared(document, symbol),
    };
    let is_wanted = |symbol: Symbol| symbol.role == Role::Definition && symbol.kind != Kind::Attributes;
    top_level(document).filter(|&(symbol, _)| is_wanted(symbol)).map(entry).collect()
}

pub fn path_of(uri: &str) -> Option<PathBuf> {
    let rest = uri.strip_prefix("file://")?;
    let bytes: Vec<u8> = percent_decode_str(rest.strip_prefix("localhost").unwrap_or(rest)).collect();
    Some(OsStr::from_bytes(&bytes).into())
}

fn uri_of(path: &Path) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');
    format!("file://{}", percent_encode(path.as_os_str().as_bytes(), ESCAPED))
}

/// The folders that the editor has open. Their files are read on the first question, and again when they change.
#[derive(Default)]
pub struct Workspace {
    pub folders: Vec<PathBuf>,
    known: FxHashMap<PathBuf, (Option<Stamp>, Vec<Entry>)>,
}

impl Workspace {
    /// The entries that `wanted` accepts, each with its file's URI. What is open stands for what is saved.
    fn find(
        &mut self,
        open: &FxHashMap<String, Document>,
        encoding: Encoding,
        wanted: impl Fn(&Entry) -> bool,
    ) -> Vec<(String, Entry)> {
        let mut found = Vec::new();
        for (uri, document) in open {
            found.extend(entries(document).into_iter().filter(&wanted).map(|entry| (uri.clone(), entry)));
        }
        let (open_paths, mut earlier) =
            (open.keys().filter_map(|uri| path_of(uri)).collect::<Vec<_>>(), std::mem::take(&mut self.known));
        for file in find_files(&self.folders, &mut drop) {
            if open_paths.contains(&file.path) || self.known.contains_key(&file.path) {
                continue;
            }
            let kept = earlier.remove(&file.path).filter(|(stamp, _)| stamp.is_some() && *stamp == file.stamp);
            let read = || file.read().map_or(Vec::new(), |text| entries(&Document::new(text, 0, encoding)));
            let all = kept.map_or_else(read, |(_, entries)| entries);
            found.extend(all.iter().filter(|entry| wanted(entry)).map(|entry| (uri_of(&file.path), entry.clone())));
            self.known.insert(file.path, (file.stamp, all));
        }
        found
    }

    /// The definitions whose names hold the query's characters in order, in any case; the closest first.
    pub fn symbols(&mut self, open: &FxHashMap<String, Document>, encoding: Encoding, query: &str) -> Vec<Value> {
        let query = query.to_lowercase();
        let matches = |entry: &Entry| {
            let mut letters = entry.name.chars().flat_map(char::to_lowercase);
            query.chars().all(|wanted| letters.any(|letter| letter == wanted))
        };
        let mut found = self.find(open, encoding, matches);
        found.sort_by_cached_key(|(uri, entry)| {
            (!entry.name.to_lowercase().contains(&query), entry.name.len(), uri.clone())
        });
        let describe = |(uri, entry): &(String, Entry)| json!({ "name": entry.name, "kind": entry.kind, "location": { "uri": uri, "range": entry.extent } });
        found.iter().take(MAX_FOUND).map(describe).collect()
    }

    /// The other files in which the global under the cursor is the same one. Where several files have a definition of
    /// their own, as tests do, nothing tells which a declaration means, and there are none.
    pub fn sharing(&self, open: &FxHashMap<String, Document>, uri: &str, cursor: &Cursor) -> Vec<(String, Document)> {
        let (name, encoding) = (&cursor.entity.name[..], cursor.document.text.encoding);
        let Some(is_defined_here) = defines_alone(cursor.document, name).filter(|_| cursor.symbol.kind == Kind::Global)
        else {
            return Vec::new();
        };
        let open_paths: Vec<_> = open.keys().filter_map(|uri| path_of(uri)).collect();
        let saved = find_files(&self.folders, &mut drop).into_iter().filter(|file| !open_paths.contains(&file.path));
        let edited =
            open.iter().filter(|other| other.0 != uri).map(|(uri, other)| (uri.clone(), other.text.bytes.clone()));
        let texts = edited.chain(saved.filter_map(|file| Some((uri_of(&file.path), file.read().ok()?))));
        let (mut found, mut definitions) = (BTreeMap::new(), usize::from(is_defined_here));
        for (uri, text) in texts.filter(|(_, text)| memchr::memmem::find(text, name).is_some()) {
            let document = Document::new(text, 0, encoding);
            let Some(is_defined) = defines_alone(&document, name) else { continue };
            definitions += usize::from(found.insert(uri, document).is_none() && is_defined);
            if definitions > 1 {
                return Vec::new();
            }
        }
        found.into_iter().collect()
    }

    /// The locations of the definitions that a declaration of this name could be linked with.
    pub fn exports(&mut self, open: &FxHashMap<String, Document>, encoding: Encoding, name: &str) -> Vec<Value> {
        let found = self.find(open, encoding, |entry| entry.is_exported && entry.name[1..] == *name);
        found.iter().map(|(uri, entry)| json!({ "uri": uri, "range": entry.extent })).collect()
    }
}

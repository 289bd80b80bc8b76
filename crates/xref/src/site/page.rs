//! The pages. All text from a source or a path goes through `escape`, or into an address through `encode`.

use std::collections::BTreeMap;
use std::fmt::{Result, Write};
use std::ops::Range;

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use quick_xml::escape::escape;
use rustc_hash::FxHashMap;

use super::{Page, graph};
use crate::flow;
use crate::highlight::{Class, highlights};
use crate::outline::{Entity, Kind, Role};
use crate::source::Source;

/// The browser lays out only the groups of lines that are on the screen.
const GROUP_LINES: usize = 200;
/// A longer file has several pages.
pub const PAGE_LINES: usize = 2000;
/// The rest of a line with more tokens is plain text.
const MARKED_TOKENS: usize = 500;
/// The folders of a site with more files start closed.
const OPEN_FILES: usize = 50;

/// The name of the page that shows a line, which counts from 0.
fn page_name(stem: &str, line: usize) -> String {
    if line < PAGE_LINES { format!("{stem}.html") } else { format!("{stem}.{}.html", line / PAGE_LINES) }
}

#[derive(Default)]
struct Tree<'a> {
    folders: BTreeMap<&'a str, Tree<'a>>,
    /// Each name with its stem.
    files: Vec<(&'a str, &'a str)>,
}

impl Tree<'_> {
    fn write(&self, out: &mut String, is_open: bool) -> Result {
        for (name, mut folder) in &self.folders {
            let mut path = format!("{name}/");
            while let (Some((name, only)), 1, true) =
                (folder.folders.first_key_value(), folder.folders.len(), folder.files.is_empty())
            {
                (path, folder) = (format!("{path}{name}/"), only);
            }
            let open = if is_open || self.folders.len() == 1 { " open" } else { "" };
            write!(out, "<li><details{open}><summary>{}</summary><ul>", escape(path))?;
            folder.write(out, is_open)?;
            out.write_str("</ul></details></li>")?;
        }
        let link = |(name, stem): &(&str, &str)| {
            writeln!(out, r#"<li><a href="source/{stem}.html">{}</a></li>"#, escape(*name))
        };
        self.files.iter().try_for_each(link)
    }
}

/// `root` leads from the page to the site's top folder.
fn head(out: &mut String, title: &str, root: &str) -> Result {
    let title = escape(title);
    write!(
        out,
        r##"<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'self' file:; style-src 'self' file:">
<title>{title}</title><link rel="stylesheet" href="{root}style.css"></head>
<body data-page-lines="{PAGE_LINES}">
<header><a href="{root}index.html">Files</a><h1>{title}</h1><form action="{root}index.html" role="search">
<input name="q" type="search" aria-label="Search" placeholder="refs:NAME  defs:NAME  full:WORD"></form></header>
<svg class="definitions"><marker id="arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="6" markerHeight="6"
orient="auto"><polygon points="0,0 8,4 0,8"/></marker></svg>
"##
    )
}

/// The tree of files, which gives way to the hits when the address has a query.
pub fn front(out: &mut String, pages: &[&Page]) -> Result {
    head(out, "Cross-reference", "")?;
    out.write_str(r#"<main class="front"><p id="status" role="status"></p><div id="hits"></div><ul id="files">"#)?;
    let mut tree = Tree::default();
    for page in pages {
        let mut parts = page.title.split('/');
        let name = parts.next_back().unwrap_or_default();
        parts.fold(&mut tree, |tree, part| tree.folders.entry(part).or_default()).files.push((name, &page.stem));
    }
    tree.write(out, pages.len() <= OPEN_FILES)?;
    out.write_str("</ul></main>\n<script src=\"search.js\"></script></body></html>\n")
}

/// The class of a token in `style.css`.
fn css_class(class: Class) -> char {
    match class {
        Class::Comment => 'c',
        Class::String => 's',
        Class::Number => 'n',
        Class::Keyword | Class::Field => 'k',
        Class::Type => 't',
        Class::Function | Class::Variable => 'g',
        Class::Value => 'v',
        Class::Label => 'b',
        Class::Annotation => 'm',
    }
}

/// Where each symbol leads.
struct Links<'a> {
    entities: Vec<Entity<'a>>,
    /// For each symbol, the position of its entity.
    numbers: Vec<usize>,
    /// For each entity, the offset of its definition or else its declaration.
    places: Vec<Option<usize>>,
}

impl<'a> Links<'a> {
    fn new(source: &'a Source) -> Links<'a> {
        let (text, outline) = (&source.text[..], source.outline());
        let mut links = Links { entities: Vec::new(), numbers: Vec::new(), places: Vec::new() };
        let mut numbers = FxHashMap::default();
        for (index, symbol) in outline.symbols.iter().enumerate() {
            let number = *numbers.entry(outline.entity(text, index)).or_insert_with_key(|entity| {
                links.entities.push(entity.clone());
                links.places.push(None);
                links.entities.len() - 1
            });
            if symbol.role == Role::Definition || (symbol.introduces() && links.places[number].is_none()) {
                links.places[number] = Some(symbol.span.start as usize);
            }
            links.numbers.push(number);
        }
        let values = outline.functions.iter().enumerate();
        let values = values.map(|(index, function)| (Kind::Value, Some(index), flow::implied_values(text, function)));
        for (namespace, function, implied) in values.chain([(Kind::Type, None, flow::implied_types(text))]) {
            for (name, place) in implied {
                let entity = Entity { namespace, function, name: name.to_string().into_bytes().into() };
                if let Some(&number) = numbers.get(&entity) {
                    links.places[number].get_or_insert(place.start);
                }
            }
        }
        links
    }

    /// A use leads to its definition, a global's definition to its uses in all files, and a declaration to the
    /// definitions in all files. `page.js` lists the uses on this page, which share a `data-s`.
    fn open(
        &self,
        out: &mut String,
        source: &Source,
        index: usize,
        class: char,
        link: &dyn Fn(usize) -> String,
    ) -> Result {
        let (symbol, number) = (source.outline().symbols[index], self.numbers[index]);
        write!(out, r#"<a class="{class}" data-s="{number}" href=""#)?;
        let field = match (symbol.kind, symbol.role, self.places[number]) {
            (Kind::Global, Role::Declaration, _) => "defs",
            (Kind::Global, Role::Definition, _) | (_, _, None) => "refs",
            (_, _, Some(place)) => return write!(out, r#"{}">"#, link(place)),
        };
        let query = [&[symbol.kind.sigil()], &source.text[symbol.spelling()]].concat();
        write!(out, r#"../index.html?q={field}:{}">"#, percent_encode(&query, NON_ALPHANUMERIC))
    }
}

/// Hands the name and the text of each page of a file to `save`.
pub fn source(
    page: &Page,
    source: &Source,
    save: &mut dyn FnMut(&str, &str) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let (text, outline, links) = (&source.text[..], source.outline(), Links::new(source));
    let put = |out: &mut String, range: Range<usize>| out.push_str(&escape(String::from_utf8_lossy(&text[range])));
    let defined = || outline.functions.iter().filter(|function| function.body.is_some());
    let (mut tokens, mut functions) = (highlights(text, outline, 0..text.len()).peekable(), defined().peekable());
    let mut names = defined().filter_map(|function| function.name).peekable();
    for first in (0..source.line_count().max(1)).step_by(PAGE_LINES) {
        let (lines, out) = (first..source.line_count().min(first + PAGE_LINES), &mut String::new());
        let link = |offset: usize| {
            let line = source.lines().line_of(offset);
            format!("{}#L{}", if lines.contains(&line) { String::new() } else { page_name(&page.stem, line) }, line + 1)
        };
        let turn = |out: &mut String, line: Option<usize>, text: &str| {
            line.map_or(Ok(()), |line| {
                write!(out, r#"<a class="turn" href="{}">{text}</a>"#, page_name(&page.stem, line))
            })
        };
        let (previous, next) = (first.checked_sub(1), Some(lines.end).filter(|&end| end < source.line_count()));
        head(out, &page.title, "../")?;
        out.write_str(r#"<nav aria-label="Functions">"#)?;
        turn(out, previous, "↑ Earlier lines")?;
        while let Some(name) = names.next_if(|name| source.lines().line_of(name.span.start as usize) < lines.end) {
            write!(out, r#"<a href="{}">"#, link(name.span.start as usize))?;
            put(out, name.span.range());
            out.write_str("</a>")?;
        }
        turn(out, next, "↓ Later lines")?;
        write!(out, r#"</nav><main class="source" data-stem="{}" data-lines="{}">"#, page.stem, source.line_count())?;
        turn(out, previous, "↑ Earlier lines")?;
        out.write_str("<section>")?;
        for line in lines.clone() {
            let (mut rest, mut marked) = (source.line(line), 0);
            if line > first && line % GROUP_LINES == 0 {
                out.write_str("</section><section>")?;
            }
            while let Some(function) = functions.next_if(|function| (function.span.start as usize) < rest.end) {
                let blocks = flow::blocks(text, function);
                let plural = if blocks.len() == 1 { "" } else { "s" };
                write!(out, "<details><summary>Control flow, {} block{plural}</summary><div>", blocks.len())?;
                graph::draw(out, &blocks, &link)?;
                out.write_str("</div></details>")?;
            }
            write!(out, r##"<p id="L{0}"><a href="#L{0}">{0}</a>"##, line + 1)?;
            while let Some(token) = tokens.peek().filter(|token| token.range.start < rest.end) {
                marked += 1;
                if marked <= MARKED_TOKENS {
                    // A block comment goes on in the next line.
                    let part = token.range.start.max(rest.start)..token.range.end.clamp(rest.start, rest.end);
                    put(out, rest.start..part.start);
                    match token.symbol {
                        Some(index) => links.open(out, source, index, css_class(token.class), &link)?,
                        None => write!(out, r#"<i class="{}">"#, css_class(token.class))?,
                    }
                    put(out, part.clone());
                    out.write_str(if token.symbol.is_some() { "</a>" } else { "</i>" })?;
                    rest.start = part.end;
                }
                if tokens.next_if(|token| token.range.end <= rest.end).is_none() {
                    break;
                }
            }
            put(out, rest);
            out.write_str("</p>\n")?;
        }
        out.write_str("</section>")?;
        turn(out, next, "↓ Later lines")?;
        out.write_str("</main><aside hidden></aside>\n<script src=\"../page.js\"></script></body></html>\n")?;
        save(&page_name(&page.stem, first), out)?;
    }
    Ok(())
}

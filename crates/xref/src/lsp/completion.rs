//! Completing the name or the keyword before the cursor.

use irkit_text::lexer::is_name_byte;
use rustc_hash::FxHashSet;
use serde_json::{Value, json};

use super::Compiler;
use super::document::{Document, Position};
use crate::highlight::{OPCODES, TYPE_WORDS};
use crate::outline::{Kind, Symbol};

/// With more candidates than this, the editor is told to ask again after the next key.
const MAX_ITEMS: usize = 300;
const DETAIL_BYTES: usize = 120;

// The protocol's `CompletionItemKind`.
const FUNCTION: u8 = 3;
const VARIABLE: u8 = 6;
const KEYWORD: u8 = 14;
const REFERENCE: u8 = 18;
const STRUCT: u8 = 22;

/// The common words that are no opcodes, types or attributes.
const KEYWORDS: &str = "define declare global constant alias type attributes target triple datalayout private internal \
    external weak weak_odr linkonce_odr common dso_local hidden unnamed_addr local_unnamed_addr thread_local section \
    comdat personality addrspace true false null undef poison zeroinitializer none nuw nsw exact disjoint inbounds fast \
    volatile atomic monotonic acquire release acq_rel seq_cst tail musttail fastcc to unwind cleanup catch filter eq ne \
    ugt uge ult ule sgt sge slt sle oeq one ogt oge olt ole ord uno ueq une distinct blockaddress splat";

struct Candidate {
    label: String,
    kind: u8,
    detail: String,
}

pub fn complete(document: &Document, position: Position, compiler: &dyn Compiler) -> Value {
    let Document { text, outline, .. } = document;
    let end = text.offset(position);
    let name_start = end - text.bytes[..end].iter().rev().take_while(|&&byte| is_name_byte(byte)).count();
    let start = name_start - usize::from(text.bytes[..name_start].last().is_some_and(|byte| b"@%!#".contains(byte)));
    let typed = text.slice(start..end);
    let prose = outline.prose[..outline.prose.partition_point(|span| (span.start as usize) < start)].last();
    // A comment runs to the end of its line, and a string only to its quote.
    if prose.is_some_and(|span| start < span.end as usize + usize::from(text.bytes[span.start as usize] == b';')) {
        return json!({ "isIncomplete": false, "items": [] });
    }
    let word = |label: String, kind: u8| Candidate { label, kind, detail: String::new() };

    let mut candidates = match typed.bytes().next() {
        Some(b'@' | b'%' | b'!' | b'#' | b'$') => symbols(document, start, &typed),
        _ => {
            let listed = OPCODES.iter().chain(TYPE_WORDS).map(|word| String::from_utf8_lossy(word).into_owned());
            let others = KEYWORDS.split(' ').chain(compiler.attribute_names()).map(str::to_owned);
            listed.chain(others).map(|label| word(label, KEYWORD)).collect()
        }
    };
    if typed.starts_with("@l") {
        candidates.extend(compiler.intrinsic_names().into_iter().map(|name| word(format!("@{name}"), FUNCTION)));
    }
    let mut seen = FxHashSet::default();
    candidates.retain(|each| each.label.starts_with(&typed) && seen.insert(each.label.clone()));
    let range = text.extent(start..end);
    let item = |Candidate { label, kind, detail }: &Candidate| json!({ "label": label, "kind": kind, "detail": detail, "textEdit": { "range": range, "newText": label } });
    // Intrinsics join the list only after `@l`.
    let is_incomplete = candidates.len() > MAX_ITEMS || typed == "@";
    json!({ "isIncomplete": is_incomplete, "items": candidates.iter().take(MAX_ITEMS).map(item).collect::<Value>() })
}

/// What is in scope at `start` and begins as typed; the function's own names first.
fn symbols(document: &Document, start: usize, typed: &str) -> Vec<Candidate> {
    let Document { text, outline, .. } = document;
    // A sigil alone is no token, so in a function that lacks its brace the cursor is past the end.
    let before =
        outline.functions[..outline.functions.partition_point(|each| each.span.start as usize <= start)].last();
    let function =
        before.filter(|each| start <= each.span.end as usize || text.bytes[each.span.end as usize - 1] != b'}');
    let inside = &outline.symbols
        [function.filter(|each| each.body.is_some()).map_or(0..0, |each| outline.within(each.span.range()))];
    let wants_label = text.bytes[..start].trim_ascii_end().ends_with(b"label");
    let locals = inside.iter().filter(|symbol| symbol.kind.is_local());
    let in_scope = locals.chain(outline.symbols.iter().filter(|symbol| !symbol.kind.is_local()));
    let fits = |symbol: &&Symbol| {
        symbol.introduces()
            && symbol.kind.sigil() == typed.as_bytes()[0]
            && (!wants_label || symbol.kind == Kind::Label)
            && symbol.span.start as usize != start
            && text.bytes[symbol.spelling()].starts_with(&typed.as_bytes()[1..])
    };
    let candidate = |symbol: &Symbol| {
        let line = text.line_around(symbol.span.start as usize);
        let kind = match symbol.kind {
            Kind::Global if outline.function_at(symbol.span.start as usize).is_some() => FUNCTION,
            Kind::Global | Kind::Value => VARIABLE,
            Kind::Type => STRUCT,
            _ => REFERENCE,
        };
        let detail = text.slice(line.start..line.end.min(line.start + DETAIL_BYTES)).trim().to_owned();
        Candidate { label: format!("{}{}", &typed[..1], text.slice(symbol.spelling())), kind, detail }
    };
    in_scope.filter(fits).take(MAX_ITEMS + 1).map(candidate).collect()
}

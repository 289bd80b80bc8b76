//! `irkit lsp`, as an editor sees it.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;

use serde_json::{Value, json};

use crate::lsp_client::{Editor, URI, covered, offset, position};
use crate::support::irkit;

const MODULE: &str = r#"%pair = type { i32, ptr }
@"größe😀" = global i32 0
declare void @sink(i32)
; CHECK: call i32 @twice
define i32 @twice(i32 %0) {
  %2 = add i32 %0, %0
  %3 = icmp eq i32 %2, 0
  br i1 %3, label %done, label %4
4:
  br label %done
done:
  ret i32 %2
}
define i32 @main(ptr %p) {
  %1 = load %pair, ptr %p
  %2 = extractvalue %pair %1, 0
  %old = load i32, ptr @"größe😀" %new = call i32 @twice(i32 %2)
  call void @sink(i32 %new), !note !0
  ret i32 %old
}
!0 = !{}
"#;

fn at(text: &str, needle: &str) -> Value {
    json!({ "position": position(text, needle) })
}

fn places(text: &str, locations: &Value) -> Vec<String> {
    locations.as_array().unwrap().iter().map(|each| covered(text, &each["range"])).collect()
}

fn strings(list: &Value, key: &str) -> Vec<String> {
    list.as_array().unwrap().iter().map(|each| each[key].as_str().unwrap().to_owned()).collect()
}

fn references(editor: &mut Editor, text: &str, needle: &str, with_definition: bool) -> Vec<String> {
    let parameters =
        json!({ "position": position(text, needle), "context": { "includeDeclaration": with_definition } });
    places(text, &editor.ask("references", parameters).unwrap())
}

fn renamed(text: &str, needle: &str, name: &str) -> Result<String, String> {
    let parameters = json!({ "position": position(text, needle), "newName": name });
    let answer = Editor::with(text).ask("rename", parameters).map_err(|error| error.1)?;
    let mut edits = answer["changes"][URI].as_array().unwrap().clone();
    edits.sort_by_key(|edit| offset(text, &edit["range"]["start"]));
    let mut new = text.to_owned();
    for edit in edits.iter().rev() {
        let range = offset(text, &edit["range"]["start"])..offset(text, &edit["range"]["end"]);
        new.replace_range(range, edit["newText"].as_str().unwrap());
    }
    Ok(new)
}

#[test]
fn the_life_cycle_follows_the_protocol() {
    let mut editor = Editor::start();
    assert_eq!(editor.request("shutdown", Value::Null).unwrap_err().0, -32002);
    editor.request("initialize", json!({ "capabilities": {} })).unwrap();
    assert_eq!(editor.request("no/such", json!({})).unwrap_err().0, -32601);
    assert!(editor.ask("hover", at(MODULE, "@main")).unwrap_err().1.contains("is not open"));
    editor.open(URI, MODULE);
    assert_eq!(editor.ask("hover", json!({ "position": "here" })).unwrap_err().0, -32602);
    assert_eq!(editor.request("shutdown", Value::Null), Ok(Value::Null));
    assert_eq!(editor.ask("hover", at(MODULE, "@main")).unwrap_err().0, -32600);
    assert_eq!(editor.exit(), Some(0));
    assert_eq!(Editor::with(MODULE).exit(), Some(1));
}

#[test]
fn a_use_leads_to_its_definition() {
    let mut editor = Editor::with(MODULE);
    for (cursor, expected) in [
        ("@twice(i32 %2)", "5:@twice"),
        ("%2, 0", "6:%2"),
        ("%2)", "16:%2"),
        ("%pair, ptr", "1:%pair"),
        ("%done, label", "11:done"),
        ("%new),", "17:%new"),
        ("@sink(i32 %new", "3:@sink"),
        ("!0\n", "21:!0"),
        ("😀\" %new", "2:@\"größe😀\""),
    ] {
        assert_eq!(places(MODULE, &editor.ask("definition", at(MODULE, cursor)).unwrap()), [expected], "{cursor}");
    }
    assert_eq!(editor.ask("definition", at(MODULE, "extractvalue")), Ok(Value::Null));
}

#[test]
fn references_stay_in_code_and_in_scope() {
    let mut editor = Editor::with(MODULE);
    assert_eq!(references(&mut editor, MODULE, "@twice(i32 %0", false), ["17:@twice"]);
    assert_eq!(references(&mut editor, MODULE, "@twice(i32 %0", true), ["5:@twice", "17:@twice"]);
    assert_eq!(references(&mut editor, MODULE, "%2 = add", true), ["6:%2", "7:%2", "12:%2"]);
}

#[test]
fn positions_count_bytes_if_the_editor_offers_that() {
    let mut editor = Editor::initialized(json!({ "capabilities": { "general": { "positionEncodings": ["utf-8"] } } }));
    assert_eq!(editor.capabilities["positionEncoding"], "utf-8");
    editor.open(URI, MODULE);
    let found = editor.ask("definition", at(MODULE, "%new),")).unwrap();
    let column = MODULE.lines().nth(16).unwrap().find("%new").unwrap();
    assert_eq!(found[0]["range"]["start"], json!({ "line": 16, "character": column }));
}

#[test]
fn a_hover_gives_the_type() {
    let old = "define i8* @f(i8** %p) {\n  %v = load i8** %p\n  ret i8* %v\n}\n";
    for (text, cursor, expected) in [
        (MODULE, "%3, label", "i1 %3\n%3 = icmp eq i32 %2, 0"),
        (MODULE, "%1, 0", "%pair %1\n%1 = load %pair, ptr %p"),
        (MODULE, "%p\n", "; parameter 1\nptr %p"),
        (MODULE, "@twice(i32 %2", "define i32 @twice(i32 %0)"),
        (MODULE, "%pair, ptr", "%pair = type { i32, ptr }"),
        ("define i1 @f(i8) {\n  icmp eq i8 %0, 0\n  ret i1 %2\n}", "%2", "i1 %2\nicmp eq i8 %0, 0"),
        (old, "%v\n}", "i8* %v\n%v = load i8** %p"),
    ] {
        let hover = Editor::with(text).ask("hover", at(text, cursor)).unwrap();
        assert_eq!(hover["contents"]["value"], format!("```llvm\n{expected}\n```"));
    }
}

#[test]
fn diagnostics_come_from_the_parser_and_the_verifier_and_follow_edits() {
    let mut editor = Editor::with(MODULE);
    assert_eq!(editor.diagnostics(), [] as [Value; 0]);

    let start = position(MODULE, "call i32 @twice(");
    editor.change(json!({ "range": { "start": start, "end": position(MODULE, " i32 @twice(i32 %2") }, "text": "cal" }));
    let unknown_opcode = MODULE.replace("= call", "= cal");
    assert_eq!(places(&unknown_opcode, &editor.diagnostics().into()), ["17:cal"]);

    let two_faults = MODULE.replace("add i32 %0, %0", "add i32 %0, %2").replace("(i32 %2)", "(i32 %new)");
    editor.change(json!({ "text": two_faults }));
    let found = editor.diagnostics();
    assert_eq!(places(&two_faults, &found.clone().into()), ["6:%2", "17:%new"]);
    assert_eq!(found[0]["severity"], 1);

    editor.change(json!({ "text": MODULE }));
    assert_eq!(editor.diagnostics(), [] as [Value; 0]);
}

#[test]
fn a_renamed_module_is_still_valid() {
    for (cursor, name, expected) in [
        ("@twice(i32 %2", "double it", "call i32 @\"double it\"(i32 %2)"),
        ("%done,", "%exit", "label %exit\nexit:"),
        ("%2 = add", "sum", "%2 = icmp eq i32 %sum, 0\n  br i1 %2, label %done, label %3\n3:"),
        ("%pair,", "two", "extractvalue %two %1"),
        ("größe", "size", "ptr @size %new"),
    ] {
        let text = renamed(MODULE, cursor, name).unwrap();
        assert!(text.contains(expected) && text.contains("; CHECK: call i32 @twice"), "{text}");
        irkit(["opt", "-disable-output"], text).text();
    }
    assert_eq!(renamed(MODULE, "%old", "new").unwrap_err(), "%new is in use");
    assert_eq!(renamed(MODULE, "%old", "7").unwrap_err(), "numbers are given in order; choose a name");
}

#[test]
fn a_rename_spells_out_what_was_implied() {
    let text = "$one = comdat any\ndefine i8 @one(i8, i8) comdat {\n  %3 = add i8 %0, %1\n  ret i8 %3\n}\n";
    for (cursor, expected) in [("@one", "@new(i8, i8) comdat($one)"), ("$one", "comdat($new)"), ("%0", "(i8 %new, i8)")]
    {
        let text = renamed(text, cursor, "new").unwrap();
        assert!(text.contains(expected), "{text}");
        irkit(["opt", "-disable-output"], text).text();
    }
}

#[test]
fn references_and_renames_reach_the_files_that_share_a_global() {
    let folder = tempfile::tempdir().unwrap();
    let root = format!("file://{}", folder.path().display());
    let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
    write("user.ll", "declare i32 @twice(i32)\n@taken = global ptr @twice\n");
    write("stranger.ll", "@twice = internal global i8 0\n");
    let mut editor = Editor::initialized(json!({ "capabilities": {}, "rootUri": root }));
    editor.open(URI, MODULE);
    let (position, user) = (position(MODULE, "@twice(i32 %2"), format!("{root}/user.ll"));
    let found = editor.ask("references", json!({ "position": position })).unwrap();
    assert_eq!(strings(&found, "uri").iter().filter(|uri| **uri != URI).collect::<Vec<_>>(), [&user]);
    let mut rename = |name: &str| editor.ask("rename", json!({ "position": position, "newName": name }));
    let changes = rename("double").unwrap()["changes"].take();
    assert_eq!((changes.as_object().unwrap().len(), changes[&user].as_array().unwrap().len()), (2, 2));
    assert_eq!(rename("taken").unwrap_err().1, format!("@taken is in use in {user}"));
    write("rival.ll", "@twice = global i8 0\n");
    assert_eq!(rename("double").unwrap()["changes"].as_object().unwrap().len(), 1);
}

#[test]
fn completion_offers_what_is_in_scope() {
    let offered = |typed: &str| {
        let text = format!("{MODULE}define void @new(i32 %mine) {{\nstart:\n  {typed}\t\n");
        strings(&Editor::with(&text).ask("completion", at(&text, "\t")).unwrap()["items"], "label")
    };
    assert_eq!(offered("store i32 %"), ["%mine", "%start", "%pair"]);
    assert_eq!(offered("br label %"), ["%start"]);
    assert_eq!(offered("call i32 @tw"), ["@twice"]);
    assert_eq!(offered("%a = getel"), ["getelementptr"]);
    assert_eq!(offered("call i32 @llvm.ctp"), ["@llvm.ctpop"]);
    assert_eq!(offered("; @tw"), [] as [&str; 0]);
}

#[test]
fn document_symbols_are_a_list_or_a_tree() {
    let names = ["%pair", "@\"größe😀\"", "@sink", "@twice", "@main"];
    let list = Editor::with(MODULE).ask("documentSymbol", json!({})).unwrap();
    assert_eq!(strings(&list, "name"), names);
    assert_eq!(list[0]["location"]["uri"], URI);

    let wish = json!({ "documentSymbol": { "hierarchicalDocumentSymbolSupport": true } });
    let mut editor = Editor::initialized(json!({ "capabilities": { "textDocument": wish } }));
    editor.open(URI, MODULE);
    let tree = editor.ask("documentSymbol", json!({})).unwrap();
    assert_eq!(strings(&tree, "name"), names);
    assert_eq!(strings(&tree[3]["children"], "name"), ["4", "done"]);
}

#[test]
fn odd_names_of_files_and_symbols_stay_names() {
    let folder = tempfile::tempdir().unwrap();
    let root = format!("file://{}", folder.path().display());
    fs::write(folder.path().join(OsStr::from_bytes(b"a\"\n\xff.ll")), b"@\"x\\22 \\0A\xff\" = global i8 0\n").unwrap();
    let mut editor = Editor::initialized(json!({ "capabilities": {}, "rootUri": root }));
    let found = editor.request("workspace/symbol", json!({ "query": "x" })).unwrap();
    assert_eq!(strings(&found, "name"), ["@x\" \n\u{fffd}"]);
    assert_eq!(found[0]["location"]["uri"], format!("{root}/a%22%0A%FF.ll"));
}

#[test]
fn the_workspace_is_searched_as_it_is_now() {
    let folder = tempfile::tempdir().unwrap();
    let (root, library) = (format!("file://{}", folder.path().display()), folder.path().join("my library.ll"));
    fs::write(&library, "define void @sink(i32) {\n  ret void\n}\n").unwrap();
    let mut editor = Editor::initialized(json!({ "capabilities": {}, "rootUri": root }));
    editor.open(URI, MODULE);
    let found = editor.ask("definition", at(MODULE, "@sink")).unwrap();
    assert_eq!(strings(&found, "uri"), [format!("{root}/my%20library.ll")]);

    let mut search = || strings(&editor.request("workspace/symbol", json!({ "query": "IN" })).unwrap(), "name");
    assert_eq!(search(), ["@main", "@sink"]);
    fs::write(&library, "@kind = global i8 0\n").unwrap();
    assert_eq!(search(), ["@main", "@kind"]);
}

#[test]
fn semantic_tokens_cover_the_right_characters() {
    let mut editor = Editor::with(MODULE);
    let range = json!({ "start": position(MODULE, "%old"), "end": position(MODULE, "(i32 %2)") });
    let data: Vec<u64> =
        serde_json::from_value(editor.ask("semanticTokens/range", json!({ "range": range })).unwrap()["data"].take())
            .unwrap();
    let (types, mut line, mut column) = (&editor.capabilities["semanticTokensProvider"]["legend"]["tokenTypes"], 0, 0);
    let describe = |token: &[u64]| {
        (line, column) = (line + token[0], token[1] + if token[0] == 0 { column } else { 0 });
        let [start, end] = [column, column + token[2]].map(|character| json!({ "line": line, "character": character }));
        let text = &MODULE[offset(MODULE, &start)..offset(MODULE, &end)];
        format!("{text}={}{}", types[token[3] as usize].as_str().unwrap(), "!".repeat(token[4] as usize))
    };
    assert_eq!(
        data.chunks(5).map(describe).collect::<Vec<_>>().join(" "),
        "%old=variable! load=keyword i32=type ptr=type @\"größe😀\"=variable %new=variable! call=keyword i32=type \
         @twice=function"
    );
}

/// After any edits, the server answers as one that has just opened the resulting text.
#[test]
fn half_typed_text_is_answered_like_fresh_text() {
    let pieces = ["{", "}", "\n", "\"", ";", "/*", "define ", "(", ")", "%", "@", "!", "x:", " = ", "é😀", "%2", ""];
    let (mut edited, mut fresh) = (Editor::with(""), Editor::with(""));
    for seed in 0..12 {
        let (mut random, mut text) = (fastrand::Rng::with_seed(seed), MODULE.to_owned());
        edited.change(json!({ "text": text }));
        let place = |text: &str, at: usize| position(&format!("{}\0", &text[..at]), "\0");
        for _ in 0..12 {
            let start = text.floor_char_boundary(random.usize(..=text.len()));
            let (end, piece) = (text.floor_char_boundary(start + random.usize(..12)), random.choice(pieces).unwrap());
            edited
                .change(json!({ "range": { "start": place(&text, start), "end": place(&text, end) }, "text": piece }));
            text.replace_range(start..end, piece);
            fresh.open(URI, &text);
            let cursor = place(&text, text.floor_char_boundary(random.usize(..=text.len())));
            for position in [place(&text, start), place(&text, start + piece.len()), cursor] {
                for method in [
                    "definition",
                    "references",
                    "hover",
                    "completion",
                    "rename",
                    "documentSymbol",
                    "semanticTokens/full",
                ] {
                    let parameters = json!({ "position": position, "newName": "other" });
                    let answers = [&mut edited, &mut fresh].map(|editor| editor.ask(method, parameters.clone()));
                    assert_eq!(answers[0], answers[1], "seed {seed}, {method} at {position} in\n{text}");
                }
            }
        }
        assert_eq!(edited.diagnostics(), fresh.diagnostics(), "seed {seed}");
    }
}

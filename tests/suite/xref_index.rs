//! `irkit xref --index`: whatever happens to the files or to the index, the hits are those of a search without one.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::support::{IRKIT, run};

const QUERIES: [&str; 9] = [
    "refs:@f3",
    "defs:f1*",
    "refs:*7",
    "callers:f4 OR callees:f9",
    "full:\"CALL void\" in:f2",
    "NOT refs:f3",
    "path:m1 NOT (full:ret OR refs:f1)",
    "refs:absent",
    "refs:fresh",
];

struct Tree(tempfile::TempDir);

impl Tree {
    fn new(files: usize) -> Tree {
        let tree = Tree(tempfile::tempdir().unwrap());
        fs::create_dir(tree.path("ir")).unwrap();
        for number in 0..files {
            let text = format!("define void @f{number}() {{\n  call void @f{}()\n  ret void\n}}\n", number + 1);
            fs::write(tree.path(&format!("ir/m{number}.ll")), text).unwrap();
        }
        settle();
        tree
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn xref(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(IRKIT);
        command.current_dir(self.0.path()).args(["xref", "--format=grep"]).args(arguments).arg("ir");
        command
    }

    #[track_caller]
    fn assert_right(&self) {
        for query in QUERIES {
            let [indexed, plain] =
                [&["--index=index", query][..], &[query]].map(|words| run(&mut self.xref(words), ""));
            assert_eq!((indexed.status, indexed.stderr.as_str()), (plain.status, ""), "{query}");
            assert_eq!(String::from_utf8(indexed.stdout), String::from_utf8(plain.stdout), "{query}");
        }
    }

    fn saved(&self) -> Vec<u8> {
        fs::read(self.path("index/xref.index")).unwrap()
    }
}

/// A file is indexed only once its time stamps are in the past.
fn settle() {
    std::thread::sleep(Duration::from_millis(120));
}

#[test]
fn changed_added_and_removed_files_are_noticed() {
    let tree = Tree::new(20);
    tree.assert_right();
    let before = tree.saved();

    // Neither the size nor the time of modification tells of this change.
    let (path, modified) = (tree.path("ir/m5.ll"), tree.path("ir/m5.ll").metadata().unwrap().modified().unwrap());
    fs::write(&path, fs::read_to_string(&path).unwrap().replace("ret void", "; @fresh")).unwrap();
    fs::File::open(&path).unwrap().set_modified(modified).unwrap();
    fs::write(tree.path("ir/new.ll"), "@fresh = global ptr @f3\n").unwrap();
    fs::remove_file(tree.path("ir/m3.ll")).unwrap();
    tree.assert_right();
    settle();
    tree.assert_right();
    assert_ne!(tree.saved(), before);
    let found = run(&mut tree.xref(&["--index=index", "refs:fresh"]), "").text();
    assert_eq!(found, "ir/m5.ll:3:  ; @fresh\nir/new.ll:1:@fresh = global ptr @f3\n");
}

#[test]
fn a_damaged_index_or_one_of_another_version_is_rebuilt() {
    let tree = Tree::new(20);
    tree.assert_right();
    let sound = tree.saved();
    let flipped = |at: usize| [&sound[..at], &[sound[at] ^ 1], &sound[at + 1..]].concat();
    let version = sound.iter().position(u8::is_ascii_digit).unwrap();
    let cut = sound[..sound.len() / 2].to_vec();
    for damaged in [Vec::new(), cut, flipped(version), flipped(sound.len() / 2), flipped(sound.len() - 30)] {
        fs::write(tree.path("index/xref.index"), damaged).unwrap();
        tree.assert_right();
        assert_eq!(tree.saved(), sound);
    }
}

#[test]
fn interrupted_and_concurrent_runs_do_no_harm() {
    let tree = Tree::new(400);
    for milliseconds in [1, 4, 8, 16, 32] {
        let mut search = tree.xref(&["--index=index", "refs:f3"]).stdout(Stdio::null()).spawn().unwrap();
        std::thread::sleep(Duration::from_millis(milliseconds));
        search.kill().unwrap();
        search.wait().unwrap();
        assert_eq!(run(&mut tree.xref(&["--index=index", "refs:f3"]), "").text().lines().count(), 2);
        fs::remove_file(tree.path("index/xref.index")).unwrap();
    }
    fs::write(tree.path("index/xref.unfinished"), "half an index").unwrap();
    std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(|| tree.assert_right()))));
    assert!(!tree.path("index/xref.unfinished").exists());
}

#[test]
fn an_index_that_cannot_be_saved_only_costs_a_warning() {
    let tree = Tree::new(5);
    fs::create_dir_all(tree.path("index/xref.lock")).unwrap();
    let outcome = run(&mut tree.xref(&["--index=index", "defs:f3"]), "");
    assert_eq!(outcome.text(), "ir/m3.ll:1:define void @f3() {\n");
    assert!(outcome.stderr.contains("warning: cannot save the index"), "{}", outcome.stderr);
}

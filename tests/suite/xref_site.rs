//! `irkit xref --html`, opened from `file://` in a real browser.

use std::fs;
use std::process::Command;

use crate::browser::Browser;
use crate::support::{IRKIT, Outcome, run};

const MAIN: &str = "declare i32 @square(i32)
; CHECK: call i32 @square, Größe
define i32 @main(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ %n, %entry ], [ %next, %loop ]
  %next = call i32 @square(i32 %i)
  %more = icmp ult i32 %next, 100
  br i1 %more, label %loop, label %done
done:
  ret i32 %next
}
";
const LIBRARY: &str = "define i32 @square(i32 %n) {\n  %next = mul i32 %n, %n\n  ret i32 %next\n}\n";
const MARKUP: &str = r#"; </script><script>window.ran = 1</script> &amp; <img src=x onerror="window.ran = 1">
@text = constant [9 x i8] c"</p><b>&'"
define void @"<script>window.ran = 1</script>"() {
"'><img src=x>":
  br label %"'><img src=x>"
}
"#;
const MARKUP_NAME: &str = "ir/<script>window.ran = 1<\"'&#?.ll";

struct Site(tempfile::TempDir);

impl Site {
    fn new(files: &[(&str, &str)]) -> Site {
        let site = Site(tempfile::tempdir().unwrap());
        fs::create_dir(site.0.path().join("ir")).unwrap();
        files.iter().for_each(|(name, text)| fs::write(site.0.path().join(name), text).unwrap());
        site.xref(&["--html", "site"]).text();
        site
    }

    fn xref(&self, arguments: &[&str]) -> Outcome {
        run(Command::new(IRKIT).current_dir(self.0.path()).arg("xref").args(arguments).arg("ir"), "")
    }

    fn browse(&self) -> Option<Browser> {
        let mut browser = Browser::start()?;
        browser.open(&self.0.path().join("site/index.html"));
        Some(browser)
    }
}

/// The headings and lines of the hits, once they are all there.
fn hits(browser: &mut Browser) -> Vec<String> {
    browser.wait_until("document.querySelector('#hits[aria-busy=false]')");
    browser.texts("#hits h2, #hits .hit")
}

fn search(browser: &mut Browser, query: &str) -> Vec<String> {
    browser.leave(|browser| browser.enter("input", query));
    hits(browser)
}

fn numbered(text: &str) -> Vec<String> {
    text.lines().zip(1..).map(|(line, number)| format!("{number}{line}")).collect()
}

#[test]
fn links_lead_to_definitions_uses_and_blocks() {
    let site = Site::new(&[("ir/main.ll", MAIN), ("ir/square.ll", LIBRARY)]);
    let Some(mut browser) = site.browse() else { return };
    assert_eq!(browser.texts("#files summary, #files a"), ["ir/", "main.ll", "square.ll"]);
    browser.leave(|browser| browser.click("#files a"));
    assert_eq!(browser.texts(".source p"), numbered(MAIN));
    let colors =
        "new Set(['.k', '.t', '.g', '.c'].map((name) => getComputedStyle(document.querySelector(name)).color))";
    assert_eq!(browser.evaluate(&format!("{colors}.size")), 4);

    browser.click("#L12 .v");
    browser.wait_until("location.hash === '#L8'");
    assert_eq!(browser.texts("aside h2"), ["%next on 4 lines"]);
    browser.click("aside a:last-child");
    browser.wait_until("location.hash === '#L12'");

    browser.click("summary");
    assert_eq!(browser.texts("details text:not(.size)"), ["entry", "loop", "true", "false", "done"]);
    browser.wait_until("document.querySelector('details button')");
    let width = |browser: &mut Browser| browser.evaluate("document.querySelector('details svg').clientWidth").as_f64();
    let before = width(&mut browser);
    browser.click("details button:nth-of-type(2)");
    assert!(width(&mut browser) > before);
    assert_eq!((browser.texts("details path").len(), browser.texts("details path.back").len()), (3, 1));
    browser.click("details a:last-child rect");
    browser.wait_until("location.hash === '#L11'");
    let hover =
        "document.querySelector('details a:last-child').dispatchEvent(new Event('mouseover', { bubbles: true }))";
    browser.evaluate(hover);
    assert_eq!(browser.texts("details a:last-child title"), ["done:\nret i32 %next"]);

    browser.leave(|browser| browser.click("#L1 .g"));
    assert_eq!(hits(&mut browser), ["ir/square.ll", "1 define i32 @square(i32 %n) {"]);
    browser.leave(|browser| browser.click(".hit"));
    assert_eq!(browser.texts("h1, p:target"), ["ir/square.ll", "1define i32 @square(i32 %n) {"]);
    browser.leave(|browser| browser.click("#L1 .g"));
    assert_eq!(hits(&mut browser).len(), 6);
    assert_eq!(browser.complaints, [] as [&str; 0]);
}

#[test]
fn a_long_file_has_several_pages_and_hits_name_their_function() {
    let long =
        format!("{LIBRARY}define i32 @far() {{\n{}  %x = call i32 @square(i32 2)\n}}\n", "; filler\n".repeat(8000));
    let site = Site::new(&[("ir/long.ll", &long)]);
    let Some(mut browser) = site.browse() else { return };
    search(&mut browser, "callers:square");
    assert_eq!(browser.texts("#hits h3, #hits mark"), ["@far", "square"]);
    browser.leave(|browser| browser.click(".hit"));
    assert_eq!(browser.texts(".source p").len(), 7);
    browser.leave(|browser| browser.click("p:target .g"));
    assert_eq!(browser.texts("p:target"), ["1define i32 @square(i32 %n) {"]);
    browser.leave(|browser| drop(browser.evaluate("location.hash = '#L4001'")));
    assert_eq!(browser.texts("p:target"), ["4001; filler"]);
}

#[test]
fn the_search_box_finds_what_the_command_finds() {
    let site = Site::new(&[("ir/main.ll", MAIN), ("ir/square.ll", LIBRARY), (MARKUP_NAME, MARKUP)]);
    let Some(mut browser) = site.browse() else { return };
    for query in [
        "refs:square",
        "%next",
        "refs:@next",
        "defs:*e",
        "defs:l*p OR defs:%i",
        "full:GRÖßE",
        "full:\"call i32\"",
        "\"i32 call\"",
        "callers:square",
        "callees:main",
        "in:square NOT (ret OR mul)",
        "path:main AND full:ph*",
        "refs:\"'>\\3Cimg src=x>\"",
    ] {
        let printed = String::from_utf8(site.xref(&[query]).stdout).unwrap();
        let expected: Vec<&str> = printed.lines().filter(|line| !line.is_empty()).collect();
        assert_eq!(search(&mut browser, query), expected, "{query}");
    }
    search(&mut browser, "(refs:a");
    assert_eq!(browser.texts("#status"), ["Error: the query has a '(' without a ')'"]);
    assert_eq!(browser.complaints, [] as [&str; 0]);
}

#[test]
fn markup_in_names_and_text_stays_text() {
    let site = Site::new(&[(MARKUP_NAME, MARKUP)]);
    let Some(mut browser) = site.browse() else { return };
    let assert_inert = |browser: &mut Browser| {
        let is_inert = browser.evaluate("!window.ran && !document.querySelector('img, b, script:not([src])')");
        assert_eq!((is_inert, &browser.complaints[..]), (true.into(), &[][..]));
    };
    assert_eq!(browser.texts("#files a"), [&MARKUP_NAME[3..]]);
    assert_inert(&mut browser);

    browser.leave(|browser| browser.click("#files a"));
    browser.click("#L5 .b");
    assert_eq!(browser.texts(".source p"), numbered(MARKUP));
    assert_eq!(browser.texts("title, details text:not(.size)"), [MARKUP_NAME, "'><img src=x>"]);
    assert_inert(&mut browser);

    browser.leave(|browser| browser.click("#L3 .g"));
    assert_eq!(hits(&mut browser), [MARKUP_NAME.to_owned(), format!("3 {}", MARKUP.lines().nth(2).unwrap())]);
    assert_eq!(search(&mut browser, "<img onerror").len(), 2);
    assert_inert(&mut browser);
}

#[test]
fn only_an_earlier_site_is_replaced() {
    let site = Site::new(&[("ir/main.ll", MAIN), ("ir/square.ll", LIBRARY)]);
    let folder = site.0.path();
    fs::remove_file(folder.join("ir/square.ll")).unwrap();
    site.xref(&["--html", "site"]).text();
    assert_eq!(fs::read_dir(folder.join("site/source")).unwrap().count(), 1);

    fs::create_dir_all(folder.join("mine/data")).unwrap();
    let refused = site.xref(&["--html", "mine"]);
    assert_eq!(refused.status, Some(2));
    assert!(refused.stderr.contains("'mine/data' would be replaced"), "{}", refused.stderr);
}

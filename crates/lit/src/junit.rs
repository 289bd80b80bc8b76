//! Results as JUnit XML.

use std::io;

use quick_xml::Writer;
use quick_xml::escape::escape;
use quick_xml::events::attributes::Attribute;
use quick_xml::events::{BytesDecl, BytesText, Event};
use quick_xml::name::QName;

use crate::{Outcome, Test, Verdict};

type Results<'a> = [(&'a Test, Outcome)];

/// A suite's results must follow one another.
pub fn document(results: &Results) -> io::Result<Vec<u8>> {
    let mut writer = Writer::new_with_indent(Vec::new(), b' ', 2);
    writer.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    writer.create_element("testsuites").with_attribute(("time", &*seconds(results))).write_inner_content(|writer| {
        let mut suites = results.chunk_by(|one, other| one.0.config.name == other.0.config.name);
        suites.try_for_each(|suite| write_suite(writer, suite))
    })?;
    Ok([writer.into_inner(), b"\n".into()].concat())
}

fn seconds(results: &Results) -> String {
    format!("{:.2}", results.iter().map(|(_, outcome)| outcome.time.as_secs_f64()).sum::<f64>())
}

/// Replaces what XML cannot hold even in escaped form.
fn printable(text: &str) -> String {
    text.replace(
        |letter| matches!(letter, '\0'..='\x08' | '\x0b' | '\x0c' | '\x0e'..='\x1f' | '\u{fffe}' | '\u{ffff}'),
        "\u{fffd}",
    )
}

/// A reader would turn line ends and tabs into spaces, if they stood in an attribute as they are.
fn attribute<'a>(key: &'a str, value: &str) -> Attribute<'a> {
    let value = escape(printable(value)).replace('\t', "&#9;").replace('\n', "&#10;").replace('\r', "&#13;");
    Attribute { key: QName(key.as_bytes()), value: value.into_bytes().into() }
}

fn write_suite(writer: &mut Writer<Vec<u8>>, results: &Results) -> io::Result<()> {
    let name = results[0].0.config.name.replace('.', "-");
    let count =
        |counts: fn(Verdict) -> bool| results.iter().filter(|result| counts(result.1.verdict)).count().to_string();
    let suite = writer.create_element("testsuite").with_attributes([
        attribute("name", &name),
        attribute("tests", &count(|_| true)),
        attribute("failures", &count(Verdict::is_failure)),
        attribute("skipped", &count(|verdict| verdict == Verdict::Unsupported)),
        attribute("time", &seconds(results)),
    ]);
    suite.write_inner_content(|writer| results.chunks(1).try_for_each(|case| write_case(writer, &name, case))).map(drop)
}

fn write_case(writer: &mut Writer<Vec<u8>>, suite: &str, result: &Results) -> io::Result<()> {
    let (test, outcome) = &result[0];
    let path = test.relative_path.to_string_lossy();
    let (folder, file) = path.rsplit_once('/').unwrap_or((suite, &path));
    let class = format!("{suite}.{}", folder.replace('.', "_"));
    let case = writer.create_element("testcase").with_attributes([
        attribute("classname", &class),
        attribute("name", file),
        attribute("time", &seconds(result)),
    ]);
    let log = printable(&outcome.log());
    match outcome.verdict {
        Verdict::Unsupported => case.write_inner_content(|writer| {
            writer.create_element("skipped").with_attribute(attribute("message", log.trim())).write_empty().map(drop)
        }),
        verdict if verdict.is_failure() => case.write_inner_content(|writer| {
            let failure = writer.create_element("failure").with_attribute(("message", verdict.code()));
            failure.write_text_content(BytesText::new(&log)).map(drop)
        }),
        _ => case.write_empty(),
    }
    .map(drop)
}

//! The table as Markdown. A test requires that `docs/support.md` ends with it.

use super::{Kind, Row, Support, machine_names};
use crate::Architecture;
use crate::triple::SYSTEMS;

const ALL: [Support; 3] = [Support::Done, Support::Hint, Support::Refused];

fn word(support: Support) -> &'static str {
    ["done", "hint", "refused"][support as usize]
}

fn quoted<'a>(names: impl Iterator<Item = &'a str>) -> String {
    names.map(|name| format!("`{name}`")).collect::<Vec<_>>().join(" ")
}

fn verdict(row: &Row) -> String {
    let clause = |support: Support| {
        let places = Architecture::TARGETS.iter().filter(|&&target| row.support[target as usize] == support);
        let places: Vec<_> = places.map(|target| target.title()).collect();
        let exception = match row.harmless {
            [_, ..] if support == Support::Refused => format!(" unless {}", quoted(row.harmless.iter().copied())),
            _ => String::new(),
        };
        match places.len() {
            0 => None,
            count if count == Architecture::TARGETS.len() => Some(format!("{}{exception}", word(support))),
            _ => Some(format!("{} on {}{exception}", word(support), places.join(" and "))),
        }
    };
    ALL.into_iter().filter_map(clause).collect::<Vec<_>>().join("; ")
}

fn section(title: &str, rows: impl Iterator<Item = (String, String)>) -> String {
    let rows = rows.filter(|row| !row.1.is_empty()).map(|(verdict, names)| format!("| {verdict} | {names} |\n"));
    format!("\n### {title}\n\n| Support | Names |\n|---|---|\n{}", rows.collect::<String>())
}

fn by_support(noun: &str, names: &[(&str, Support)]) -> [(String, String); 3] {
    let with = |support| quoted(names.iter().filter(|name| name.1 == support).map(|name| name.0));
    ALL.map(|support| (format!("{noun}{}", word(support)), with(support)))
}

pub fn page() -> String {
    let titles = ["Attributes", "String attributes", "Module flags", "Attached metadata", "Named metadata"];
    let rows = |kind: Kind| kind.rows().iter().map(|row| (verdict(row), quoted(row.names())));
    let mut page: String = Kind::ALL.into_iter().zip(titles).map(|(kind, title)| section(title, rows(kind))).collect();
    let mut systems: Vec<_> = SYSTEMS.iter().flat_map(|row| row.2.split(' ').map(|name| (name, row.1))).collect();
    systems.sort_by_key(|system| system.0);
    page += &section("Systems", by_support("", &systems).into_iter());
    for architecture in Architecture::TARGETS {
        let [processors, features] = machine_names(architecture);
        let rows = by_support("processors, ", &processors).into_iter().chain(by_support("features, ", &features));
        page += &section(&format!("Processors and features of {}", architecture.title()), rows);
    }
    page
}

//! Sorts statements into the sections that they choose.

use rustc_hash::FxHashMap;

use super::macros::replace_words;
use super::source::split_word;
use crate::machine::SymbolRef;

/// All the statements of one section.
#[derive(Clone, Default)]
pub(crate) struct SectionText {
    pub name: String,
    /// What follows the name in the directive that first chose it: the letters of its flags, its type and so on.
    pub details: Vec<String>,
    pub statements: Vec<String>,
    /// It stands within `.ifndef` of this name, in the statement whose labels have this stem.
    pub guard: Option<(String, String)>,
    pub is_intel: bool,
    /// The symbols that were written into the text as operands.
    pub named: Vec<(String, SymbolRef)>,
}

/// Gives the labels `1:`, `1b` and `1f` names, since the order in which they stand is about to be lost.
fn name_numbered_labels(statements: &mut [String], stem: &str) {
    let is_number = |name: &&str| !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_digit());
    let mut counts = FxHashMap::<String, usize>::default();
    for statement in statements {
        if let Some(number) = statement.strip_suffix(':').filter(is_number) {
            let count = *counts.entry(number.into()).and_modify(|count| *count += 1).or_insert(1);
            *statement = format!("{stem}_{number}_{count}:");
            continue;
        }
        *statement = replace_words(statement, |word| {
            let number = word.strip_suffix(['b', 'f']).filter(is_number)?;
            let count = counts.get(number).unwrap_or(&0) + usize::from(word.ends_with('f'));
            (count > 0).then(|| format!("{stem}_{number}_{count}"))
        });
    }
}

fn is_switch(word: &str) -> bool {
    matches!(word, ".text" | ".data" | ".bss" | ".section" | ".pushsection" | ".popsection" | ".previous")
}

/// The first is the section that the statements start in. `stem` starts the names of the labels that are made.
pub(crate) fn sections(mut statements: Vec<String>, is_intel: bool, stem: &str) -> Vec<SectionText> {
    let section = |name: &str, details| SectionText { name: name.into(), details, is_intel, ..SectionText::default() };
    if statements.iter().map(|statement| split_word(statement).0).any(|word| is_switch(word) && word != ".text") {
        name_numbered_labels(&mut statements, stem);
    }
    let mut all = vec![section(".text", Vec::new())];
    let (mut current, mut previous, mut stack, mut dialect) = (0, 0, Vec::new(), None);
    let mut guard: Option<(String, String)> = None;
    for statement in statements {
        let (word, rest) = split_word(&statement);
        match word {
            ".ifndef" | ".endif" if guard.is_some() == (word == ".endif") => {
                guard = (word == ".ifndef").then(|| (rest.into(), stem.into()));
                continue;
            }
            _ if !is_switch(word) => {
                // Only whole pieces of other sections can be left out. The assembler refuses what is left here.
                if all[current].guard != guard {
                    all[current].statements.push(".ifndef".into());
                }
                dialect = if word.ends_with("_syntax") { Some(statement.clone()) } else { dialect };
                all[current].statements.push(statement);
                continue;
            }
            ".previous" => (current, previous) = (previous, current),
            ".popsection" => (current, previous) = stack.pop().unwrap_or_default(),
            _ => {
                let mut fields = rest.split(',').map(|field| field.trim().trim_matches('"'));
                let name = if word.ends_with("section") { fields.next().unwrap_or_default() } else { word };
                stack.extend((word == ".pushsection").then_some((current, previous)));
                let details: Vec<String> = fields.filter(|_| !rest.is_empty()).map(str::to_owned).collect();
                // One name stands for several sections if they are in different groups or linked differently.
                let is_it = |known: &SectionText| {
                    known.name == name
                        && known.guard == guard
                        && known.details.iter().skip(2).eq(details.iter().skip(2))
                };
                let known = all.iter().position(is_it).or_else(|| {
                    all.iter().position(|known| known.name == name && known.guard == guard && details.is_empty())
                });
                let known = known.unwrap_or_else(|| {
                    all.push(SectionText { guard: guard.clone(), ..section(name, details) });
                    all.len() - 1
                });
                (previous, current) = (current, known);
            }
        }
        all[current].statements.extend(dialect.clone());
    }
    all
}

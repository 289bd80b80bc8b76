//! Reading the text of `-passes=`.
//!
//! ```text
//! list    = element {"," element}
//! element = name ["<" parameters ">"] ["(" list ")"]
//! ```
//!
//! The table says what each pass works on, so the nesting only has to be consistent, and is then dropped. Neighboring
//! function passes form one step, which takes a body through all of them while it is in the cache.

use crate::table::{self, Made, Pass, Row};
use crate::{Error, FunctionPass, ModulePass, Parameters};

/// The deepest nesting of parentheses.
const MAX_DEPTH: usize = 32;
/// The most passes that `repeat` may make.
const MAX_PASSES: usize = 100_000;

pub(crate) struct Scheduled<Work: ?Sized> {
    pub row: &'static Row,
    pub condition: Option<Condition>,
    pub pass: Box<Work>,
}

/// A pass in a pipeline that the code holds.
#[derive(Clone, Copy)]
pub(crate) struct Entry {
    pub pass: Pass,
    pub parameters: &'static str,
    pub condition: Option<Condition>,
}

impl Entry {
    pub const fn of(pass: Pass) -> Entry {
        Entry { pass, parameters: "", condition: None }
    }

    pub const fn with(self, parameters: &'static str) -> Entry {
        Entry { parameters, ..self }
    }
}

/// What a function must be like for the passes in `if-NAME(...)` to run on it. It is tested before each of them.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Condition {
    HasLoops,
    /// It is about small enough to be inlined for its cost, and its branches were changed since it was last simplified.
    IsSmall,
    /// Its slots or loops were rewritten since it was last simplified.
    IsRough,
    /// It was simplified since `simplifycfg` last ran.
    IsFolded,
    /// A call through a pointer got a known target since `inline-calls` last ran.
    HasNewTargets,
    /// It is not about to be inlined at its only call. All other conditions ask for that too.
    IsKept,
    /// Another pass has changed it since this one last ran.
    HasChanged,
}

const CONDITIONS: [(&str, Condition); 7] = [
    ("if-loops", Condition::HasLoops),
    ("if-small", Condition::IsSmall),
    ("if-rough", Condition::IsRough),
    ("if-folded", Condition::IsFolded),
    ("if-new-targets", Condition::HasNewTargets),
    ("if-kept", Condition::IsKept),
    ("if-changed", Condition::HasChanged),
];

impl Condition {
    fn name(self) -> &'static str {
        CONDITIONS.into_iter().find(|known| known.1 == self).expect("each has a name").0
    }
}

pub(crate) enum Step {
    Functions(Vec<Scheduled<dyn FunctionPass>>),
    Module(Scheduled<dyn ModulePass>),
    Verify,
}

#[derive(Default)]
pub struct Pipeline {
    pub(crate) steps: Vec<Step>,
    /// The passes as they were written, in the order in which they run.
    texts: Vec<String>,
    needs_upgrade: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Scope {
    Module,
    Function,
    Conditional(Condition),
}

impl Pipeline {
    pub fn parse(text: &str) -> Result<Pipeline, Error> {
        let mut pipeline = Pipeline::default();
        pipeline.add_list(text, Scope::Module, 0).map_err(Error)?;
        Ok(pipeline)
    }

    pub(crate) fn of(entries: &[Entry]) -> Result<Pipeline, String> {
        let mut pipeline = Pipeline::default();
        pipeline.add_entries(entries, Scope::Module).map(|()| pipeline)
    }

    /// Whether any pass may change the module.
    pub fn transforms(&self) -> bool {
        self.steps.iter().any(|step| !matches!(step, Step::Verify))
    }

    /// Whether it has the pass `verify`.
    pub fn verifies(&self) -> bool {
        self.steps.iter().any(|step| matches!(step, Step::Verify))
    }

    /// Whether every pass works on a module as an old release wrote it.
    pub fn keeps_dialect(&self) -> bool {
        !self.needs_upgrade
    }

    /// The same jobs done by passes that keep dialects, if there are such.
    pub fn for_old_dialect(&self) -> Option<Pipeline> {
        let stand_in = |text: &String| match Pass::Gvn.row().names.contains(&text.as_str()) {
            true => Pass::ReuseValues.row().name().to_owned(),
            false => text.clone(),
        };
        let texts: Vec<String> = self.texts.iter().map(stand_in).collect();
        Pipeline::parse(&texts.join(",")).ok().filter(Pipeline::keeps_dialect)
    }

    /// A flat text that means the same.
    pub fn text(&self) -> String {
        self.texts.join(",")
    }

    fn add_list(&mut self, list: &str, scope: Scope, depth: usize) -> Result<(), String> {
        if depth > MAX_DEPTH {
            return Err(format!("the pipeline is nested more than {MAX_DEPTH} deep"));
        }
        let elements = split_list(list).ok_or_else(|| format!("the brackets of '{list}' do not match"))?;
        let mut elements = elements.into_iter().map(str::trim).filter(|element| !element.is_empty());
        elements.try_for_each(|element| self.add_element(element, scope, depth))
    }

    fn add_element(&mut self, element: &str, scope: Scope, depth: usize) -> Result<(), String> {
        let malformed = || format!("'{element}' is not of the form name<parameters>(passes)");
        let (head, inner) = split_bracketed(element, '(', ')').ok_or_else(malformed)?;
        let (name, parameters) = split_bracketed(head, '<', '>').ok_or_else(malformed)?;
        match (name, inner) {
            ("module" | "cgscc" | "devirt", Some(inner)) => self.add_list(inner, scope, depth + 1),
            ("function" | "loop" | "loop-mssa", Some(inner)) => {
                self.add_list(inner, if scope == Scope::Module { Scope::Function } else { scope }, depth + 1)
            }
            ("repeat", Some(inner)) => {
                let count = parameters.and_then(|count| count.parse::<u8>().ok());
                let count = count.ok_or("'repeat' needs a count below 256, as in repeat<2>(...)")?;
                for _ in 0..count {
                    let before = self.texts.len();
                    self.add_list(inner, scope, depth + 1)?;
                    if self.texts.len() == before {
                        break;
                    }
                }
                Ok(())
            }
            (_, Some(inner)) => match (CONDITIONS.into_iter().find(|known| known.0 == name), scope) {
                (Some(_), Scope::Conditional(outer)) => Err(format!("'{name}' cannot stand in '{}'", outer.name())),
                (Some((_, condition)), _) => self.add_list(inner, Scope::Conditional(condition), depth + 1),
                (None, _) => Err(format!("'{name}' cannot hold other passes")),
            },
            // No analysis outlives a pass.
            ("require" | "invalidate" | "no-op-module" | "no-op-cgscc" | "no-op-function" | "no-op-loop", _) => Ok(()),
            _ => self.add_pass(table::lookup(name)?, name, parameters.unwrap_or_default(), scope),
        }
    }

    fn add_entries(&mut self, entries: &[Entry], scope: Scope) -> Result<(), String> {
        entries.iter().try_for_each(|entry| {
            let row = entry.pass.row();
            self.add_pass(row, row.name(), entry.parameters, entry.condition.map_or(scope, Scope::Conditional))
        })
    }

    /// `name` is the one of the row's that was written.
    fn add_pass(&mut self, row: &'static Row, name: &str, words: &str, scope: Scope) -> Result<(), String> {
        let text = if words.is_empty() { name.into() } else { format!("{name}<{words}>") };
        let mut parameters = Parameters(words.split(';').filter(|word| !word.is_empty()).collect());
        let made = (row.make)(&mut parameters).map_err(|why| format!("cannot run '{text}': {why}"))?;
        if let Some(unknown) = parameters.0.first() {
            return Err(format!("the pass '{name}' has no parameter '{unknown}'"));
        }
        if self.texts.len() == MAX_PASSES {
            return Err(format!("the pipeline has more than {MAX_PASSES} passes"));
        }
        let (condition, text) = match scope {
            Scope::Conditional(condition) => (Some(condition), format!("{}({text})", condition.name())),
            _ => (None, text),
        };
        match (made, self.steps.last_mut()) {
            (Made::Pipeline(entries), _) => return self.add_entries(&entries, scope),
            (Made::Function(pass), Some(Step::Functions(group))) => group.push(Scheduled { row, condition, pass }),
            (Made::Function(pass), _) => self.steps.push(Step::Functions(vec![Scheduled { row, condition, pass }])),
            (Made::Module(_), _) if scope != Scope::Module => {
                return Err(format!("'{name}' works on a module, and stands among function passes"));
            }
            (Made::Module(pass), _) => self.steps.push(Step::Module(Scheduled { row, condition, pass })),
            (Made::Verify, _) => self.steps.push(Step::Verify),
        }
        self.texts.push(text);
        self.needs_upgrade |= !row.keeps_dialect;
        Ok(())
    }
}

/// Splits at the commas outside all brackets.
fn split_list(list: &str) -> Option<Vec<&str>> {
    let (mut elements, mut expected, mut start) = (Vec::new(), Vec::new(), 0);
    for (at, letter) in list.char_indices() {
        match letter {
            '(' => expected.push(')'),
            '<' => expected.push('>'),
            ')' | '>' if expected.pop() != Some(letter) => return None,
            ',' if expected.is_empty() => elements.push(&list[std::mem::replace(&mut start, at + 1)..at]),
            _ => {}
        }
    }
    elements.push(&list[start..]);
    expected.is_empty().then_some(elements)
}

/// Splits `head(inner)`. `None` if something follows the closing bracket.
fn split_bracketed(text: &str, open: char, close: char) -> Option<(&str, Option<&str>)> {
    match text.split_once(open) {
        Some((head, rest)) => Some((head, Some(rest.strip_suffix(close)?))),
        None => Some((text, None)),
    }
}

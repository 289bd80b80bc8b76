//! The options that follow from the table of passes: `-passes=`, a flag for each pass and level, and the knobs.

use clap::{Arg, ArgAction, ArgMatches, Command, FromArgMatches, value_parser};
use irkit_opt::table::{ANALYSIS_FLAGS, KNOBS, LEVELS, PASSES};

pub struct PassFlags {
    /// All the passes in the syntax of `-passes=`, in the order in which they were given.
    pub pipeline: String,
    pub knobs: Vec<(&'static str, u64)>,
}

/// These only ask LLVM to check its own analyses, so they change nothing.
#[rustfmt::skip]
const SELF_CHECKS: &[&str] = &[
    "earlycse-debug-hash", "simplifycfg-require-and-preserve-domtree", "verify-analysis-invalidation",
    "verify-assumption-cache", "verify-cfg-preserved", "verify-dom-info", "verify-loop-info", "verify-loop-lcssa",
    "verify-memoryssa", "verify-noalias-scope-decl-dom", "verify-predicateinfo", "verify-region-info", "verify-scev",
    "verify-scev-maps", "verify-scev-strict", "scev-verify-ir", "unroll-verify-domtree", "unroll-verify-loopinfo",
    "vplan-verify-each",
];

fn pass_names() -> impl Iterator<Item = &'static str> {
    PASSES.iter().flat_map(|row| row.names).copied()
}

/// A flag that can be repeated, and whose value is its own name.
fn flag(name: &'static str) -> Arg {
    Arg::new(name).long(name).action(ArgAction::Append).num_args(0).default_missing_value(name).hide(true)
}

impl clap::Args for PassFlags {
    fn augment_args(command: Command) -> Command {
        let list = Arg::new("passes").long("passes").short('p').value_name("PIPELINE").action(ArgAction::Append);
        let list = list.help("The passes to run, such as 'function(objc-arc),verify'");
        let knobs = KNOBS.iter().map(|knob| {
            Arg::new(knob.name).long(knob.name).value_name("N").value_parser(value_parser!(u64)).help(knob.summary)
        });
        // An option of the tool itself wins over a pass of its name.
        let is_free = |name: &&str| command.get_arguments().all(|option| option.get_long() != Some(name));
        let names = pass_names().chain(LEVELS).chain(ANALYSIS_FLAGS.iter().copied());
        let flags: Vec<Arg> = names.filter(is_free).map(flag).collect();
        let checks = SELF_CHECKS.iter().map(|&name| Arg::new(name).long(name).action(ArgAction::SetTrue).hide(true));
        command.arg(list).args(knobs).args(flags).args(checks)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for PassFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut given = Vec::new();
        for id in matches.ids().map(clap::Id::as_str) {
            let is_level = LEVELS.contains(&id);
            if (is_level || id == "passes" || pass_names().any(|name| name == id))
                && let Ok(Some(texts)) = matches.try_get_many::<String>(id)
            {
                let texts = texts.map(|text| if is_level { format!("default<{text}>") } else { text.clone() });
                given.extend(matches.indices_of(id).into_iter().flatten().zip(texts));
            }
        }
        given.sort();
        let texts: Vec<String> = given.into_iter().map(|(_, text)| text).collect();
        let knobs = KNOBS.iter().filter_map(|knob| Some((knob.name, *matches.get_one::<u64>(knob.name)?))).collect();
        Ok(PassFlags { pipeline: texts.join(","), knobs })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}

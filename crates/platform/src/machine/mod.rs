//! The features that a function may use: those of its triple and its processor, with its switches applied in order.
//!
//! Switching a feature on brings all that it implies. Switching one off takes away all that imply it.

mod aarch64;
mod arm;
mod catalog;
mod riscv;
mod systemz;
mod x86;
mod x86_features;

use std::fmt;

pub(crate) use catalog::Catalog;
use catalog::FeatureSet;
pub use x86_features::X86Features;

use crate::support::Support;
use crate::{Architecture, Triple};

/// What is wrong with a name that was given.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Complaint {
    /// Such as "the feature 'retpoline'".
    Refused(String),
    /// It is passed over, as in LLVM.
    Unknown { kind: &'static str, name: String, similar: Option<&'static str> },
}

impl fmt::Display for Complaint {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Complaint::Refused(what) => out.write_str(what),
            Complaint::Unknown { kind, name, similar } => {
                write!(out, "ignoring '{}', which is not a {kind} of this target", name.escape_debug())?;
                similar.map_or(Ok(()), |similar| write!(out, "; did you mean '{similar}'?"))
            }
        }
    }
}

#[derive(Clone)]
pub struct Machine {
    pub architecture: Architecture,
    catalog: &'static Catalog,
    features: FeatureSet,
    pub complaints: Vec<Complaint>,
}

fn unknown(kind: &'static str, name: &str, known: impl Iterator<Item = &'static str>) -> Complaint {
    const LONGEST_NAME: usize = 64;
    let distances =
        known.filter(|_| name.len() <= LONGEST_NAME).map(|known| (strsim::osa_distance(name, known), known));
    let similar = distances.min().filter(|closest| closest.0 <= 1 + name.len() / 4).map(|closest| closest.1);
    Complaint::Unknown { kind, name: name.into(), similar }
}

impl Machine {
    /// `processor` is empty for the triple's default. Each list of switches is like `+avx2,-bmi`.
    pub fn new(triple: &Triple, processor: &str, switches: &[&str]) -> Machine {
        let (architecture, catalog) = (triple.architecture, Catalog::of(triple.architecture));
        let mut machine = Machine { architecture, catalog, features: FeatureSet::default(), complaints: Vec::new() };
        if architecture == Architecture::Other {
            return machine;
        }
        machine.choose_processor(triple, processor);
        let each = switches.iter().flat_map(|list| list.split(',')).map(str::trim);
        for switch in each.filter(|switch| !switch.is_empty()) {
            machine.switch(switch.trim_start_matches(['+', '-']), !switch.starts_with('-'));
        }
        let refused = catalog.refused_features().filter(|name| machine.has(name));
        let refused: Vec<_> = refused.map(|name| Complaint::Refused(format!("the feature '{name}'"))).collect();
        machine.complaints.extend(refused);
        machine
    }

    fn choose_processor(&mut self, triple: &Triple, name: &str) {
        let catalog = self.catalog;
        let chosen = match (name, (!matches!(name, "" | "generic")).then(|| catalog.processor(name)).flatten()) {
            ("" | "generic", _) => None,
            ("native", _) => (self.architecture == Architecture::X86_64).then(|| catalog.all_of(x86::of_host())),
            (_, Some((Support::Refused, _))) => {
                self.complaints.push(Complaint::Refused(format!("the processor '{name}'")));
                None
            }
            (_, Some((_, features))) => Some(features),
            (_, None) => {
                self.complaints.push(unknown("processor", name, catalog.processors().map(|row| row.0)));
                None
            }
        };
        let given = match self.architecture {
            Architecture::X86_64 => x86::of_triple(triple),
            Architecture::AArch64 => aarch64::of_triple(triple),
            // A processor brings its own architecture, whatever the triple says.
            Architecture::Arm if chosen.is_none() => arm::of_triple(triple),
            _ => "",
        };
        self.features = chosen.unwrap_or_default() | catalog.all_of(given.split_whitespace());
    }

    fn switch(&mut self, name: &str, is_on: bool) {
        match self.catalog.feature(name) {
            Some(feature) if is_on => self.features = self.features | self.catalog.implied_by(feature),
            Some(feature) => self.features = self.features - self.catalog.implying(feature),
            None if self.catalog.is_former_feature(name) => {}
            None => self.complaints.push(unknown("feature", name, self.catalog.features().map(|row| row.0))),
        }
    }

    /// False for a name that this architecture lacks.
    pub(crate) fn has(&self, feature: &str) -> bool {
        self.catalog.feature(feature).is_some_and(|feature| self.features.contains(feature))
    }

    /// Whether a processor and its switches have all that others name. For an architecture that irkit has no facts about.
    pub fn names_all([processor, switches]: [&[u8]; 2], [wanted_processor, wanted]: [&[u8]; 2]) -> bool {
        fn turned_on(list: &[u8]) -> impl Iterator<Item = &[u8]> {
            list.split(|&byte| byte == b',').filter(|switch| switch.starts_with(b"+"))
        }
        (wanted_processor.is_empty() || wanted_processor == processor)
            && turned_on(wanted).all(|feature| turned_on(switches).any(|own| own == feature))
    }

    /// The flags of those features that it has.
    pub(crate) fn named<F: Copy + FromIterator<F>>(&self, names: &[(&str, F)]) -> F {
        names.iter().filter(|named| self.has(named.0)).map(|named| named.1).collect()
    }

    /// The longest vectors that code is made with unless it asks for them, given the function's own wish. The longest
    /// ones slow some processors down.
    pub fn preferred_vector_bits(&self, wish: Option<u64>) -> u64 {
        match wish {
            Some(bits) => bits,
            None if self.has("prefer-128-bit") => 128,
            None if self.has("prefer-256-bit") => 256,
            None => u64::MAX,
        }
    }

    /// Whether code for `other` may run where this does: it has no instruction more, and passes values alike.
    pub fn can_run(&self, other: &Machine) -> bool {
        let (ours, theirs) = (self.features - self.catalog.tunings, other.features - self.catalog.tunings);
        theirs - ours == FeatureSet::default() && self.has("soft-float") == other.has("soft-float")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn x86(processor: &str, switches: &str) -> Machine {
        Machine::new(&Triple::new("x86_64-linux-gnu"), processor, &[switches])
    }

    #[test]
    fn a_switch_takes_along_what_depends_on_it() {
        let has = |machine: Machine| ["sse2", "sse4.1", "avx", "fma", "bmi2"].map(|name| machine.has(name));
        assert_eq!(has(x86("", "")), [true, false, false, false, false]);
        assert_eq!(has(x86("", "+fma")), [true, true, true, true, false]);
        assert_eq!(has(x86("znver3", "")), [true; 5]);
        assert_eq!(has(x86("znver3", "-ssse3")), [true, false, false, false, true]);
        assert_eq!(has(x86("znver3", "-avx,+avx")), [true, true, true, false, true]);
    }

    #[test]
    fn code_runs_on_a_machine_with_more_features_whatever_its_tuning() {
        assert!(x86("x86-64", "").can_run(&x86("", "+sse2,+slow-lea")));
        assert!(x86("haswell", "").can_run(&x86("x86-64", "+avx2")));
        assert!(!x86("x86-64-v2", "").can_run(&x86("x86-64", "+avx2")));
    }

    #[test]
    fn an_unknown_name_gets_a_suggestion_and_a_refused_one_is_named() {
        let complaints = |machine: Machine| machine.complaints.iter().map(Complaint::to_string).collect::<Vec<_>>();
        assert_eq!(
            complaints(x86("hasswell", "+zzzzzz,+seses,+retpoline,-retpoline-indirect-calls")),
            [
                "ignoring 'hasswell', which is not a processor of this target; did you mean 'haswell'?",
                "ignoring 'zzzzzz', which is not a feature of this target",
                "the feature 'retpoline-indirect-branches'",
                "the feature 'seses'",
            ]
        );
    }

    #[test]
    fn an_arm_processor_overrides_the_profile_of_the_triple() {
        let machine = Machine::new(&Triple::new("thumbv7-none-eabi"), "cortex-m3", &[]);
        assert_eq!(["mclass", "hwdiv", "aclass", "vfp2sp"].map(|name| machine.has(name)), [true, true, false, false]);
    }
}

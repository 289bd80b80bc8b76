//! The processors and features of one architecture, read from its tables when they are first needed.

use std::ops::{BitOr, Sub};
use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::{aarch64, arm, riscv, systemz, x86};
use crate::Architecture;
use crate::support::Support;

/// Names are separated by white space. A line of `implications` or `processors` is `NAMES: WHAT THEY HAVE`, and
/// names only what has no line or an earlier one.
#[derive(Clone, Copy, Default)]
pub(super) struct Tables {
    /// Features that change the code.
    pub followed: &'static str,
    /// Instructions that may be used and are not.
    pub unused: &'static str,
    /// Advice on what is fast.
    pub tunings: &'static str,
    pub refused: &'static str,
    /// What earlier releases of LLVM knew, and old IR still names.
    pub former: &'static str,
    pub implications: &'static str,
    /// A name after `<` is an earlier processor, which this one extends.
    pub processors: &'static str,
    pub refused_processors: &'static str,
}

#[derive(Clone, Copy)]
pub(super) struct Feature(u16);

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct FeatureSet([u128; 4]);

impl FeatureSet {
    fn of(Feature(number): Feature) -> FeatureSet {
        FeatureSet([0, 1, 2, 3].map(|part| u128::from(number >> 7 == part) << (number & 127)))
    }

    pub fn contains(self, Feature(number): Feature) -> bool {
        self.0[usize::from(number >> 7)] >> (number & 127) & 1 == 1
    }
}

impl BitOr for FeatureSet {
    type Output = FeatureSet;

    fn bitor(self, other: FeatureSet) -> FeatureSet {
        FeatureSet(std::array::from_fn(|part| self.0[part] | other.0[part]))
    }
}

impl Sub for FeatureSet {
    type Output = FeatureSet;

    fn sub(self, other: FeatureSet) -> FeatureSet {
        FeatureSet(std::array::from_fn(|part| self.0[part] & !other.0[part]))
    }
}

#[derive(Default)]
pub(crate) struct Catalog {
    tables: Tables,
    numbers: FxHashMap<&'static str, Feature>,
    /// For each feature: itself and all that it implies.
    implied: Vec<FeatureSet>,
    pub(super) tunings: FeatureSet,
}

fn lines(table: &'static str) -> impl Iterator<Item = (&'static str, &'static str)> {
    table.lines().filter_map(|line| line.split_once(':'))
}

impl Catalog {
    pub fn of(architecture: Architecture) -> &'static Catalog {
        static CATALOGS: [OnceLock<Catalog>; Architecture::TARGETS.len() + 1] = [const { OnceLock::new() }; _];
        CATALOGS[architecture as usize].get_or_init(|| match architecture {
            Architecture::X86_64 => Catalog::new(x86::TABLES),
            Architecture::SystemZ => Catalog::new(systemz::TABLES),
            Architecture::Arm => Catalog::new(arm::TABLES),
            Architecture::AArch64 => Catalog::new(aarch64::TABLES),
            Architecture::RiscV => Catalog::new(riscv::TABLES),
            Architecture::Other => Catalog::default(),
        })
    }

    fn new(tables: Tables) -> Catalog {
        let mut catalog = Catalog { tables, ..Catalog::default() };
        catalog.numbers.reserve(u8::MAX.into());
        for (name, _) in catalog.features() {
            let feature = Feature(catalog.implied.len() as u16);
            catalog.numbers.insert(name, feature);
            catalog.implied.push(FeatureSet::of(feature));
        }
        for (names, implied) in lines(tables.implications) {
            let implied = catalog.all_of(implied.split_ascii_whitespace());
            for name in names.split_ascii_whitespace() {
                let own = &mut catalog.implied[usize::from(catalog.numbers[name].0)];
                *own = *own | implied;
            }
        }
        let tunings = tables.tunings.split_ascii_whitespace().map(|name| FeatureSet::of(catalog.numbers[name]));
        catalog.tunings = tunings.fold(FeatureSet::default(), BitOr::bitor);
        catalog
    }

    pub fn features(&self) -> impl Iterator<Item = (&'static str, Support)> + use<> {
        let Tables { followed, unused, tunings, refused, .. } = self.tables;
        [(followed, Support::Done), (unused, Support::Hint), (tunings, Support::Hint), (refused, Support::Refused)]
            .into_iter()
            .flat_map(|(names, support)| names.split_ascii_whitespace().map(move |name| (name, support)))
    }

    pub(super) fn refused_features(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.tables.refused.split_ascii_whitespace()
    }

    pub fn processors(&self) -> impl Iterator<Item = (&'static str, Support)> + use<> {
        let done = lines(self.tables.processors).flat_map(|line| line.0.split_ascii_whitespace());
        let refused = self.tables.refused_processors.split_ascii_whitespace();
        done.map(|name| (name, Support::Done)).chain(refused.map(|name| (name, Support::Refused)))
    }

    pub(super) fn feature(&self, name: &str) -> Option<Feature> {
        self.numbers.get(name).copied()
    }

    pub(super) fn is_former_feature(&self, name: &str) -> bool {
        self.tables.former.split_ascii_whitespace().any(|former| former == name)
    }

    pub(super) fn processor(&self, name: &str) -> Option<(Support, FeatureSet)> {
        let is_among = |names: &str| names.split_ascii_whitespace().any(|known| known == name);
        let Some((_, parts)) = lines(self.tables.processors).find(|line| is_among(line.0)) else {
            return is_among(self.tables.refused_processors).then_some((Support::Refused, FeatureSet::default()));
        };
        let part = |part: &str| match part.strip_prefix('<') {
            Some(earlier) => self.processor(earlier).expect("a processor extends a listed one").1,
            None => self.implied_by(self.numbers[part]),
        };
        Some((Support::Done, parts.split_ascii_whitespace().map(part).fold(FeatureSet::default(), BitOr::bitor)))
    }

    /// The listed features of these names, with all that they imply.
    pub(super) fn all_of<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> FeatureSet {
        names.into_iter().fold(FeatureSet::default(), |all, name| all | self.implied_by(self.numbers[name]))
    }

    pub(super) fn implied_by(&self, feature: Feature) -> FeatureSet {
        self.implied[usize::from(feature.0)]
    }

    pub(super) fn implying(&self, feature: Feature) -> FeatureSet {
        let others = self.implied.iter().zip(0..).filter(|other| other.0.contains(feature));
        others.fold(FeatureSet::default(), |all, other| all | FeatureSet::of(Feature(other.1)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_table_names_a_feature_once_and_its_implications_are_closed() {
        for catalog in Architecture::TARGETS.map(Catalog::of) {
            assert_eq!(catalog.numbers.len(), catalog.implied.len());
            for (name, _) in catalog.features() {
                let implied = catalog.all_of([name]);
                let names =
                    catalog.features().map(|row| row.0).filter(|other| implied.contains(catalog.numbers[other]));
                assert!(catalog.all_of(names) == implied, "the line of '{name}' comes too early");
            }
            assert!(catalog.processors().all(|(name, support)| catalog.processor(name).unwrap().0 == support));
        }
    }
}

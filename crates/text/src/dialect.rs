//! Dialects: the ways in which the text of older releases differs, each detected on its own.

use std::fmt;
use std::str::FromStr;

/// A release of LLVM, such as 3.5 or 14.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release {
    pub major: u8,
    pub minor: u8,
}

impl Release {
    pub const OLDEST: Release = Release::new(2, 8);
    pub const CURRENT: Release = Release::new(22, 1);

    pub const fn new(major: u8, minor: u8) -> Self {
        Self { major, minor }
    }

    /// Since release 4 only the major number counts, and since 18 the first minor number is 1.
    const fn major(major: u8) -> Self {
        Self::new(major, if major >= 18 { 1 } else { 0 })
    }
}

impl FromStr for Release {
    type Err = String;

    /// Takes `14`, `3.5` or `3.5.2`.
    fn from_str(text: &str) -> Result<Self, String> {
        let numbers: Result<Vec<u8>, _> = text.split('.').map(str::parse).collect();
        let release = match numbers.as_deref() {
            Ok(&[major] | &[major @ (4..), _] | &[major @ (4..), _, _]) => Some(Self::major(major)),
            Ok(&[major, minor @ ..=9] | &[major, minor @ ..=9, _]) => Some(Self::new(major, minor)),
            _ => None,
        };
        let known = release.filter(|release| (Self::OLDEST..=Self::CURRENT).contains(release));
        known.ok_or_else(|| format!("expected a release of LLVM from {} to {}", Self::OLDEST, Self::CURRENT.major))
    }
}

impl fmt::Display for Release {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}.{}", self.major, self.minor)
    }
}

/// What it shows about a text that it has a feature.
#[derive(Clone, Copy, PartialEq)]
enum Evidence {
    /// The text is no newer than the feature.
    Dates,
    /// Nothing, as later releases still read it. In a text that is known to be old, it is printed as it was written.
    Habit,
}

macro_rules! features {
    ($($(#[$doc:meta])* $feature:ident $evidence:ident $major:literal $minor:literal,)*) => {
        /// One way in which old text differs from today's.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Feature { $($(#[$doc])* $feature),* }

        const FEATURES: &[(Feature, Evidence, Release)] =
            &[$((Feature::$feature, Evidence::$evidence, Release::new($major, $minor))),*];
    };
}

// Each row ends with the last release that printed the feature.
features! {
    /// `malloc`, `free`, `getresult`, `unwind`, up-references, and other syntax that ended with release 2.
    Ancient Dates 2 9,
    /// `volatile load` for `load volatile`.
    VolatilePrefix Dates 2 9,
    /// `nounwind` after a signature or a call, for `#0`.
    InlineAttributes Habit 3 2,
    /// `linker_private` and its relatives.
    OldLinkage Dates 3 4,
    /// `cmpxchg` with one ordering, giving only the old value.
    PlainCmpxchg Dates 3 4,
    /// `!0 = metadata !{metadata !1}`, and `metadata !{i32 %x}` for `metadata i32 %x`.
    MetadataKeyword Dates 3 5,
    /// `alias weak` for `weak alias`.
    LinkageAfterAlias Dates 3 5,
    /// `load i32* %p` for `load i32, i32* %p`.
    ImplicitLoadType Dates 3 6,
    /// `getelementptr i32* %p` for `getelementptr i32, i32* %p`.
    ImplicitGepType Dates 3 6,
    /// `call void (...)* @f()` for `call void (...) @f()`.
    CalleePointerType Dates 3 6,
    /// The personality stands on each `landingpad` instead of on the function.
    LandingPadPersonality Dates 3 6,
    /// `alias i32* @g` for `alias i32, i32* @g`.
    ImplicitAliasType Dates 3 7,
    /// `singlethread` for `syncscope("singlethread")`.
    SingleThreadKeyword Dates 4 0,
    /// `variables:` for `retainedNodes:`.
    SubprogramVariables Dates 6 0,
    /// `isLocal:` and its relatives for `spFlags:`.
    SubprogramBooleans Habit 7 0,
    /// `; <label>:3` for `3:`.
    UnnumberedLabels Habit 8 0,
    /// `define void @f(i32)` for `define void @f(i32 %0)`.
    UnnumberedParameters Habit 9 0,
    /// No alignment is printed that was not written.
    OptionalAlignment Habit 10 0,
    /// `byval` and `sret` without a type.
    UntypedAttributes Dates 11 0,
    /// `i8*` for `ptr`.
    TypedPointers Dates 14 0,
    /// `readnone` and its relatives for `memory(...)`.
    MemoryWords Habit 15 0,
    /// Constant expressions such as `icmp`, `select` and `zext`.
    RemovedExpressions Dates 18 1,
    /// Calls of `llvm.dbg.*` for debug records.
    DebugIntrinsics Habit 18 1,
    /// `nocapture` for `captures(none)`.
    NoCapture Habit 20 1,
}

/// What is known of how a text was written. The default is today's dialect.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Dialect {
    /// The features that were seen.
    old: u32,
    /// The features whose replacement was seen.
    new: u32,
    stated: Option<Release>,
}

impl Dialect {
    /// The dialect of a release that the user named, until the text shows otherwise.
    pub fn stated(release: Option<Release>) -> Self {
        Self { stated: release, ..Self::default() }
    }

    /// Records that the text has a feature, or has its replacement.
    #[inline(always)]
    pub(crate) fn note(&mut self, feature: Feature, is_old: bool) {
        *(if is_old { &mut self.old } else { &mut self.new }) |= 1 << feature as u32;
    }

    pub(crate) fn merge(&mut self, other: Dialect) {
        self.old |= other.old;
        self.new |= other.new;
    }

    /// Whether the text has this feature.
    pub fn saw(self, feature: Feature) -> bool {
        // Beside opaque pointers, `i8*` is only another way to write `ptr`.
        let is_overruled = feature == Feature::TypedPointers && self.saw_replacement(feature);
        self.old & 1 << feature as u32 != 0 && !is_overruled
    }

    pub(crate) fn saw_replacement(self, feature: Feature) -> bool {
        self.new & 1 << feature as u32 != 0
    }

    /// The release that the user named, or else the last one that the text fits.
    pub fn release(self) -> Release {
        let dating = FEATURES.iter().filter(|row| row.1 == Evidence::Dates && self.saw(row.0));
        let mut latest = dating.map(|row| row.2).min().unwrap_or(Release::CURRENT);
        // Only so early is the absence of attribute groups more likely an age than a habit.
        let has_no_groups = self.saw(Feature::InlineAttributes) && !self.saw_replacement(Feature::InlineAttributes);
        if has_no_groups && latest <= Release::new(3, 7) {
            latest = latest.min(Release::new(3, 2));
        }
        self.stated.unwrap_or(latest)
    }

    /// Whether an answer in this dialect is the one that today's LLVM would print.
    pub fn is_current(self) -> bool {
        !FEATURES.iter().any(|row| self.uses(row.0))
    }

    /// A dialect that has seen just the features that this one [`uses`](Self::uses).
    pub(crate) fn settled(self) -> Dialect {
        let used = FEATURES.iter().filter(|row| self.uses(row.0));
        Dialect { old: used.fold(0, |bits, row| bits | 1 << row.0 as u32), new: 0, stated: Some(self.release()) }
    }

    /// Whether an answer in this dialect has the feature.
    pub fn uses(self, feature: Feature) -> bool {
        let (_, evidence, last) = FEATURES[feature as usize];
        let (saw_old, saw_new, release) = (self.saw(feature), self.saw_replacement(feature), self.release());
        match evidence {
            Evidence::Dates => saw_old || !saw_new && release <= last,
            Evidence::Habit if self.stated.is_some() => release <= last,
            // People went on writing attributes in place, so they are printed there only if nothing shows a later release.
            Evidence::Habit if feature == Feature::InlineAttributes => {
                let shows_later = |row: &(Feature, Evidence, Release)| row.2 >= last && self.saw_replacement(row.0);
                release <= last || saw_old && self.saw(Feature::TypedPointers) && !FEATURES.iter().any(shows_later)
            }
            Evidence::Habit => !saw_new && (release <= last || saw_old && self.saw(Feature::TypedPointers)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Feature::*;
    use super::*;

    fn having(features: &[Feature]) -> Dialect {
        let mut dialect = Dialect::default();
        features.iter().for_each(|&feature| dialect.note(feature, true));
        dialect
    }

    #[test]
    fn what_llvm_still_reads_does_not_make_a_text_old() {
        assert!(having(&[NoCapture, MemoryWords, InlineAttributes, DebugIntrinsics]).is_current());
    }

    #[test]
    fn the_oldest_feature_dates_a_text() {
        assert_eq!(having(&[TypedPointers, InlineAttributes]).release(), Release::new(14, 0));
        assert_eq!(having(&[TypedPointers, ImplicitLoadType]).release(), Release::new(3, 6));
        assert_eq!(having(&[ImplicitLoadType, InlineAttributes]).release(), Release::new(3, 2));
        assert!(having(&[ImplicitLoadType]).uses(ImplicitGepType));
    }

    #[test]
    fn a_release_is_named_as_people_do() {
        let parsed = ["3.5.2", "14", "14.0.6", "22"].map(|text| text.parse::<Release>().unwrap().to_string());
        assert_eq!(parsed, ["3.5", "14.0", "14.0", "22.1"]);
        assert!(["2.7", "23", "x", ""].iter().all(|text| text.parse::<Release>().is_err()));
    }
}

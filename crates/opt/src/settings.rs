//! What the command line tells every pass.

/// The release of LLVM whose behavior is wanted, as its major and minor number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Era(pub u8, pub u8);

impl Era {
    pub const CURRENT: Era = Era(22, 1);
}

/// A number that tunes a pass, set by an option of this name. [`KNOBS`](crate::table::KNOBS) lists them.
#[derive(Debug)]
pub struct Knob {
    pub name: &'static str,
    pub summary: &'static str,
}

/// The alias analyses that passes may consult.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AliasAnalyses {
    pub basic: bool,
    pub type_based: bool,
    pub scoped: bool,
    pub objc_arc: bool,
}

impl AliasAnalyses {
    pub const DEFAULT: Self = Self { basic: true, type_based: true, scoped: true, objc_arc: false };

    /// Reads the list of `-aa-pipeline=`.
    pub fn parse(list: &str) -> Result<Self, String> {
        let mut chosen = Self { basic: false, type_based: false, scoped: false, objc_arc: false };
        for name in list.split(',').filter(|name| !name.is_empty()) {
            match name {
                "default" => chosen = Self { objc_arc: chosen.objc_arc, ..Self::DEFAULT },
                "basic-aa" => chosen.basic = true,
                "tbaa" | "type-based-aa" => chosen.type_based = true,
                "scoped-noalias-aa" => chosen.scoped = true,
                "objc-arc-aa" => chosen.objc_arc = true,
                // They only sharpen answers, so that doing without them is right.
                "globals-aa" | "scev-aa" | "cfl-anders-aa" | "cfl-steens-aa" => {}
                _ => return Err(format!("there is no alias analysis '{name}'")),
            }
        }
        Ok(chosen)
    }
}

#[derive(Clone, Debug)]
pub struct Settings {
    /// The release that the user named, or else the last one that the input's dialect fits.
    pub era: Era,
    pub era_is_stated: bool,
    pub alias_analyses: AliasAnalyses,
    /// The knobs that were set, by name.
    pub knobs: Vec<(&'static str, u64)>,
    /// The remarks that are wanted, each with one of [`REMARKING`](crate::REMARKING).
    pub remarks: Vec<(crate::Remark, &'static str)>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            era: Era::CURRENT,
            era_is_stated: false,
            alias_analyses: AliasAnalyses::DEFAULT,
            knobs: Vec::new(),
            remarks: Vec::new(),
        }
    }
}

impl Settings {
    pub fn knob(&self, knob: &Knob) -> Option<u64> {
        self.knobs.iter().find(|set| set.0 == knob.name).map(|set| set.1)
    }
}

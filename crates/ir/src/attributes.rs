//! Attributes of functions, results and parameters: their one table, and interned sets and lists of them.

use crate::intern::Shared;
use crate::keywords::keywords;
use crate::{Align, ApInt, Symbol, Type};

/// Which kind of [`AttrValue`] an attribute has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AttrPayload {
    None,
    Int,
    Type,
    Range,
    Ranges,
}

bitflags::bitflags! {
    /// Where an attribute may stand.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct AttrPlaces: u8 {
        const FUNCTION = 1;
        const PARAM = 2;
        const RESULT = 4;
    }
}

macro_rules! attributes {
    ($($variant:ident = $text:literal, $payload:ident, $($place:ident)|+;)*) => {
        keywords! {
            /// In the order in which LLVM prints them.
            pub enum AttrKind { $($variant = $text,)* }
        }

        impl AttrKind {
            pub const fn payload(self) -> AttrPayload {
                match self { $(Self::$variant => AttrPayload::$payload,)* }
            }

            pub const fn places(self) -> AttrPlaces {
                match self { $(Self::$variant => AttrPlaces::empty()$(.union(AttrPlaces::$place))+,)* }
            }
        }
    };
}

attributes! {
    AllocAlign = "allocalign", None, PARAM;
    AllocPtr = "allocptr", None, PARAM;
    AlwaysInline = "alwaysinline", None, FUNCTION;
    Builtin = "builtin", None, FUNCTION;
    Cold = "cold", None, FUNCTION;
    Convergent = "convergent", None, FUNCTION;
    CoroDestroyOnlyWhenComplete = "coro_only_destroy_when_complete", None, FUNCTION;
    CoroElideSafe = "coro_elide_safe", None, FUNCTION;
    DeadOnReturn = "dead_on_return", None, PARAM;
    DeadOnUnwind = "dead_on_unwind", None, PARAM;
    DisableSanitizerInstrumentation = "disable_sanitizer_instrumentation", None, FUNCTION;
    FnRetThunkExtern = "fn_ret_thunk_extern", None, FUNCTION;
    Hot = "hot", None, FUNCTION;
    HybridPatchable = "hybrid_patchable", None, FUNCTION;
    ImmArg = "immarg", None, PARAM;
    InReg = "inreg", None, PARAM | RESULT;
    InlineHint = "inlinehint", None, FUNCTION;
    JumpTable = "jumptable", None, FUNCTION;
    MinSize = "minsize", None, FUNCTION;
    MustProgress = "mustprogress", None, FUNCTION;
    Naked = "naked", None, FUNCTION;
    Nest = "nest", None, PARAM;
    NoAlias = "noalias", None, PARAM | RESULT;
    NoBuiltin = "nobuiltin", None, FUNCTION;
    NoCallback = "nocallback", None, FUNCTION;
    NoCfCheck = "nocf_check", None, FUNCTION;
    NoCreateUndefOrPoison = "nocreateundeforpoison", None, FUNCTION;
    NoDivergenceSource = "nodivergencesource", None, FUNCTION;
    NoDuplicate = "noduplicate", None, FUNCTION;
    NoExt = "noext", None, PARAM | RESULT;
    NoFree = "nofree", None, FUNCTION | PARAM;
    NoImplicitFloat = "noimplicitfloat", None, FUNCTION;
    NoInline = "noinline", None, FUNCTION;
    NoMerge = "nomerge", None, FUNCTION;
    NoProfile = "noprofile", None, FUNCTION;
    NoRecurse = "norecurse", None, FUNCTION;
    NoRedZone = "noredzone", None, FUNCTION;
    NoReturn = "noreturn", None, FUNCTION;
    NoSanitizeBounds = "nosanitize_bounds", None, FUNCTION;
    NoSanitizeCoverage = "nosanitize_coverage", None, FUNCTION;
    NoSync = "nosync", None, FUNCTION;
    NoUndef = "noundef", None, PARAM | RESULT;
    NoUnwind = "nounwind", None, FUNCTION;
    NonLazyBind = "nonlazybind", None, FUNCTION;
    NonNull = "nonnull", None, PARAM | RESULT;
    NullPointerIsValid = "null_pointer_is_valid", None, FUNCTION;
    OptForFuzzing = "optforfuzzing", None, FUNCTION;
    OptDebug = "optdebug", None, FUNCTION;
    OptSize = "optsize", None, FUNCTION;
    OptNone = "optnone", None, FUNCTION;
    PresplitCoroutine = "presplitcoroutine", None, FUNCTION;
    ReadNone = "readnone", None, PARAM;
    ReadOnly = "readonly", None, PARAM;
    Returned = "returned", None, PARAM;
    ReturnsTwice = "returns_twice", None, FUNCTION;
    SignExt = "signext", None, PARAM | RESULT;
    SafeStack = "safestack", None, FUNCTION;
    SanitizeAddress = "sanitize_address", None, FUNCTION;
    SanitizeAllocToken = "sanitize_alloc_token", None, FUNCTION;
    SanitizeHWAddress = "sanitize_hwaddress", None, FUNCTION;
    SanitizeMemTag = "sanitize_memtag", None, FUNCTION;
    SanitizeMemory = "sanitize_memory", None, FUNCTION;
    SanitizeNumericalStability = "sanitize_numerical_stability", None, FUNCTION;
    SanitizeRealtime = "sanitize_realtime", None, FUNCTION;
    SanitizeRealtimeBlocking = "sanitize_realtime_blocking", None, FUNCTION;
    SanitizeThread = "sanitize_thread", None, FUNCTION;
    SanitizeType = "sanitize_type", None, FUNCTION;
    ShadowCallStack = "shadowcallstack", None, FUNCTION;
    SkipProfile = "skipprofile", None, FUNCTION;
    Speculatable = "speculatable", None, FUNCTION;
    SpeculativeLoadHardening = "speculative_load_hardening", None, FUNCTION;
    Ssp = "ssp", None, FUNCTION;
    SspReq = "sspreq", None, FUNCTION;
    SspStrong = "sspstrong", None, FUNCTION;
    StrictFP = "strictfp", None, FUNCTION;
    SwiftAsync = "swiftasync", None, PARAM;
    SwiftError = "swifterror", None, PARAM;
    SwiftSelf = "swiftself", None, PARAM;
    WillReturn = "willreturn", None, FUNCTION;
    Writable = "writable", None, PARAM;
    WriteOnly = "writeonly", None, PARAM;
    ZeroExt = "zeroext", None, PARAM | RESULT;
    ByRef = "byref", Type, PARAM;
    ByVal = "byval", Type, PARAM;
    ElementType = "elementtype", Type, PARAM;
    InAlloca = "inalloca", Type, PARAM;
    Preallocated = "preallocated", Type, FUNCTION | PARAM;
    SRet = "sret", Type, PARAM;
    Align = "align", Int, PARAM | RESULT;
    AllocKind = "allockind", Int, FUNCTION;
    AllocSize = "allocsize", Int, FUNCTION;
    Captures = "captures", Int, PARAM;
    Dereferenceable = "dereferenceable", Int, PARAM | RESULT;
    DereferenceableOrNull = "dereferenceable_or_null", Int, PARAM | RESULT;
    Memory = "memory", Int, FUNCTION;
    NoFPClass = "nofpclass", Int, PARAM | RESULT;
    AlignStack = "alignstack", Int, FUNCTION | PARAM | RESULT;
    UWTable = "uwtable", Int, FUNCTION;
    VScaleRange = "vscale_range", Int, FUNCTION;
    Range = "range", Range, PARAM | RESULT;
    Initializes = "initializes", Ranges, PARAM;
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum AttrValue {
    None,
    /// Packed as in bitcode: alignments in bytes, `memory` as [`MemoryEffects`], `allocsize` and `vscale_range` with
    /// their first number in the upper half.
    Int(u64),
    Type(Type),
    /// From the first bound up to, and without, the second.
    Range(Box<[ApInt; 2]>),
    Ranges(Box<[(i64, i64)]>),
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct SetData {
    /// One bit for each kind in `known`.
    mask: u128,
    /// One bit for the length of each key in `strings`. Most keys that are asked for are not there.
    key_lengths: u64,
    known: Vec<(AttrKind, AttrValue)>,
    strings: Vec<(Symbol, Symbol)>,
}

pub(crate) static SETS: Shared<SetData> = Shared::new();
static EMPTY_SET: SetData = SetData { mask: 0, key_lengths: 0, known: Vec::new(), strings: Vec::new() };

/// The attributes of one function, result, parameter or variable.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct AttrSet(u32);

impl AttrSet {
    pub const EMPTY: AttrSet = AttrSet(0);

    /// Of two attributes with one kind or key, the later wins.
    pub fn new(
        known: impl IntoIterator<Item = (AttrKind, AttrValue)>,
        strings: impl IntoIterator<Item = (Symbol, Symbol)>,
    ) -> AttrSet {
        fn sorted<T, K: Ord>(items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> K) -> Vec<T> {
            let mut items: Vec<T> = items.into_iter().collect();
            items.reverse();
            items.sort_by_key(&key);
            items.dedup_by_key(|item| key(item));
            items
        }
        let (known, strings) = (sorted(known, |attr| attr.0), sorted(strings, |attr| attr.0.as_bytes()));
        if known.is_empty() && strings.is_empty() {
            return AttrSet::EMPTY;
        }
        let mask = known.iter().fold(0, |mask, attr| mask | 1 << attr.0 as u32);
        let key_lengths = strings.iter().fold(0, |mask, attr| mask | 1 << (attr.0.as_bytes().len() % 64));
        AttrSet(1 + SETS.intern(SetData { mask, key_lengths, known, strings }))
    }

    /// A set of attributes that have no value.
    pub fn of(kinds: &[AttrKind]) -> AttrSet {
        AttrSet::new(kinds.iter().map(|&kind| (kind, AttrValue::None)), [])
    }

    #[inline]
    fn data(self) -> &'static SetData {
        if self.is_empty() { &EMPTY_SET } else { SETS.get(self.0 - 1) }
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self == AttrSet::EMPTY
    }

    /// Sorted by kind.
    pub fn known(self) -> &'static [(AttrKind, AttrValue)] {
        &self.data().known
    }

    /// The `"key"="value"` attributes, sorted by key.
    pub fn strings(self) -> &'static [(Symbol, Symbol)] {
        &self.data().strings
    }

    #[inline]
    pub fn has(self, kind: AttrKind) -> bool {
        self.data().mask >> kind as u32 & 1 == 1
    }

    #[inline]
    pub fn get(self, kind: AttrKind) -> Option<&'static AttrValue> {
        let data = self.data();
        self.has(kind).then(|| &data.known[(data.mask & ((1 << kind as u32) - 1)).count_ones() as usize].1)
    }

    pub fn int(self, kind: AttrKind) -> Option<u64> {
        if let AttrValue::Int(number) = self.get(kind)? { Some(*number) } else { None }
    }

    #[inline]
    pub fn ty(self, kind: AttrKind) -> Option<Type> {
        if let AttrValue::Type(ty) = self.get(kind)? { Some(*ty) } else { None }
    }

    pub fn align(self) -> Option<Align> {
        Align::new(self.int(AttrKind::Align)?)
    }

    pub fn memory(self) -> MemoryEffects {
        self.int(AttrKind::Memory).map_or(MemoryEffects::ANY, |bits| MemoryEffects(bits as u16))
    }

    #[inline]
    pub fn string(self, key: &str) -> Option<&'static [u8]> {
        (self.data().key_lengths >> (key.len() % 64) & 1 == 1).then(|| self.search_string(key))?
    }

    fn search_string(self, key: &str) -> Option<&'static [u8]> {
        let strings = self.strings();
        let index = strings.binary_search_by_key(&key.as_bytes(), |attr| attr.0.as_bytes()).ok()?;
        Some(strings[index].1.as_bytes())
    }

    pub fn with(self, kind: AttrKind, value: AttrValue) -> AttrSet {
        AttrSet::new(self.known().iter().cloned().chain([(kind, value)]), self.strings().iter().copied())
    }

    pub fn with_string(self, key: Symbol, value: Symbol) -> AttrSet {
        AttrSet::new(self.known().iter().cloned(), self.strings().iter().copied().chain([(key, value)]))
    }

    pub fn without(self, kind: AttrKind) -> AttrSet {
        if self.has(kind) { self.retain(|other| other != kind) } else { self }
    }

    pub fn without_string(self, key: &str) -> AttrSet {
        AttrSet::new(self.known().iter().cloned(), self.strings().iter().copied().filter(|attr| !attr.0.is(key)))
    }

    /// Keeps the string attributes, and the others that `keep` accepts.
    pub fn retain(self, keep: impl Fn(AttrKind) -> bool) -> AttrSet {
        AttrSet::new(self.known().iter().filter(|attr| keep(attr.0)).cloned(), self.strings().iter().copied())
    }

    /// Where both sets have an attribute, that of `other` wins.
    pub fn union(self, other: AttrSet) -> AttrSet {
        if self.is_empty() || other.is_empty() {
            return if self.is_empty() { other } else { self };
        }
        let known = self.known().iter().chain(other.known()).cloned();
        AttrSet::new(known, self.strings().iter().chain(other.strings()).copied())
    }
}

#[derive(PartialEq, Eq)]
pub(crate) struct ListData {
    function: AttrSet,
    result: AttrSet,
    params: Vec<AttrSet>,
}

pub(crate) static LISTS: Shared<ListData> = Shared::new();
static EMPTY_LIST: ListData = ListData { function: AttrSet::EMPTY, result: AttrSet::EMPTY, params: Vec::new() };

/// All the attributes of a function or a call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct AttrList(u32);

impl AttrList {
    pub const EMPTY: AttrList = AttrList(0);

    pub fn new(function: AttrSet, result: AttrSet, params: &[AttrSet]) -> AttrList {
        let params = &params[..params.iter().rposition(|set| !set.is_empty()).map_or(0, |last| last + 1)];
        if function.is_empty() && result.is_empty() && params.is_empty() {
            return AttrList::EMPTY;
        }
        AttrList(
            1 + LISTS.intern_with(
                (function, result, params),
                |key, list| *key == (list.function, list.result, &list.params[..]),
                |_| ListData { function, result, params: params.to_vec() },
            ),
        )
    }

    #[inline]
    fn data(self) -> &'static ListData {
        if self == AttrList::EMPTY { &EMPTY_LIST } else { LISTS.get(self.0 - 1) }
    }

    #[inline]
    pub fn function(self) -> AttrSet {
        self.data().function
    }

    #[inline]
    pub fn result(self) -> AttrSet {
        self.data().result
    }

    /// The parameters' sets, up to the last one that is not empty.
    #[inline]
    pub fn params(self) -> &'static [AttrSet] {
        &self.data().params
    }

    #[inline]
    pub fn param(self, index: usize) -> AttrSet {
        self.params().get(index).copied().unwrap_or_default()
    }

    pub fn with_function(self, set: AttrSet) -> AttrList {
        AttrList::new(set, self.result(), self.params())
    }

    pub fn with_result(self, set: AttrSet) -> AttrList {
        AttrList::new(self.function(), set, self.params())
    }

    pub fn with_param(self, index: usize, set: AttrSet) -> AttrList {
        let mut params = self.params().to_vec();
        params.resize(params.len().max(index + 1), AttrSet::EMPTY);
        params[index] = set;
        AttrList::new(self.function(), self.result(), &params)
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct ModRef: u8 {
        const READ = 1;
        const WRITE = 2;
    }
}

/// The value of the `memory` attribute: a [`ModRef`] for each kind of location, two bits each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryEffects(pub u16);

impl MemoryEffects {
    pub const ARGUMENT: u32 = 0;
    pub const INACCESSIBLE: u32 = 1;
    pub const ERRNO: u32 = 2;
    pub const OTHER: u32 = 3;
    pub const TARGET_0: u32 = 4;
    pub const TARGET_1: u32 = 5;
    pub const LOCATIONS: u32 = 6;

    pub const NONE: MemoryEffects = MemoryEffects(0);
    pub const ANY: MemoryEffects = MemoryEffects::everywhere(ModRef::all());

    pub const fn everywhere(access: ModRef) -> MemoryEffects {
        MemoryEffects(access.bits() as u16 * 0b01_01_01_01_01_01)
    }

    pub const fn with(self, location: u32, access: ModRef) -> MemoryEffects {
        MemoryEffects(self.0 & !(3 << (2 * location)) | (access.bits() as u16) << (2 * location))
    }

    pub const fn at(self, location: u32) -> ModRef {
        ModRef::from_bits_truncate((self.0 >> (2 * location)) as u8)
    }

    /// What may happen to any location at all.
    pub fn anywhere(self) -> ModRef {
        (0..Self::LOCATIONS).map(|location| self.at(location)).collect()
    }

    pub const fn intersection(self, other: MemoryEffects) -> MemoryEffects {
        MemoryEffects(self.0 & other.0)
    }

    pub const fn union(self, other: MemoryEffects) -> MemoryEffects {
        MemoryEffects(self.0 | other.0)
    }
}

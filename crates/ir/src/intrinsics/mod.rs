//! The target-independent intrinsics: their names, signatures and default attributes.

mod signature;
mod table;

use bitflags::bitflags;

pub use signature::Overloads;
pub use table::Intrinsic;
use table::{NAMES, ROWS};

/// The types that a parameter or result of an intrinsic may have.
///
/// Each `Any...` pattern introduces an overloaded type, which is spelled in the function's name. They are numbered
/// from the results to the last parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pattern {
    I1,
    I8,
    I16,
    I32,
    I64,
    Double,
    /// A pointer in address space 0.
    Ptr,
    Token,
    /// `metadata`.
    Md,
    /// The `...` of a variadic function.
    Rest,
    AnyType,
    /// An integer or a vector of integers.
    AnyInt,
    /// A floating-point type or a vector of one.
    AnyFloat,
    AnyVec,
    AnyPtr,
    /// A vector of pointers with as many lanes as overloaded type 0.
    AnyPtrs,
    /// Overloaded type 0.
    T0,
    /// Overloaded type 1.
    T1,
    /// The element type of overloaded type 0.
    Lane,
    /// `i1`, with as many lanes as overloaded type 0.
    Mask0,
    /// `i1`, with as many lanes as overloaded type 1.
    Mask1,
    /// Overloaded type 0 with its number of lanes divided by this.
    Part(u8),
}

impl Pattern {
    pub fn is_overloaded(self) -> bool {
        matches!(self, Self::AnyType | Self::AnyInt | Self::AnyFloat | Self::AnyVec | Self::AnyPtr | Self::AnyPtrs)
    }
}

bitflags! {
    /// An intrinsic's function attributes, apart from `memory`.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Traits: u16 {
        const NO_UNWIND = 1 << 0;
        const NO_CALLBACK = 1 << 1;
        const NO_FREE = 1 << 2;
        const NO_SYNC = 1 << 3;
        const WILL_RETURN = 1 << 4;
        const MAY_SPECULATE = 1 << 5;
        const NO_CREATE_UNDEF_OR_POISON = 1 << 6;
        const STRICT_FP = 1 << 7;
        const NO_DUPLICATE = 1 << 8;
        const NO_MERGE = 1 << 9;
        const CONVERGENT = 1 << 10;
        const COLD = 1 << 11;
        const NO_RETURN = 1 << 12;
    }
}

/// The combinations that the table uses.
impl Traits {
    const UNKNOWN: Self = Self::empty();
    const CLOSED: Self = Self::NO_UNWIND.union(Self::NO_CALLBACK);
    const RETURNING: Self = Self::NO_UNWIND.union(Self::WILL_RETURN);
    const UNORDERED: Self = Self::RETURNING.union(Self::NO_SYNC);
    const SYNCING: Self = Self::RETURNING.union(Self::NO_CALLBACK).union(Self::NO_FREE);
    const LEAF: Self = Self::SYNCING.union(Self::NO_SYNC);
    const UNWINDING: Self = Self::LEAF.difference(Self::NO_UNWIND);
    const SPECULATABLE: Self = Self::LEAF.union(Self::MAY_SPECULATE);
    const TOTAL: Self = Self::SPECULATABLE.union(Self::NO_CREATE_UNDEF_OR_POISON);
    const STRICT: Self = Self::LEAF.union(Self::STRICT_FP);
    const UNIQUE: Self = Self::LEAF.union(Self::NO_DUPLICATE);
    const CONVERGENT_LEAF: Self = Self::LEAF.union(Self::CONVERGENT);
    const UNMERGEABLE: Self = Self::NO_UNWIND.union(Self::NO_MERGE);
    const JUMP: Self = Self::NO_UNWIND.union(Self::NO_RETURN);
    const TRAP: Self = Self::JUMP.union(Self::COLD);
}

/// The memory that an intrinsic may touch. "Hidden" memory is that which the module cannot address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    Any,
    None,
    Read,
    Write,
    Args,
    ReadArgs,
    WriteArgs,
    Hidden,
    WriteHidden,
    ArgsAndHidden,
}

const MOST_PATTERNS: usize = 10;

struct Row {
    intrinsic: Intrinsic,
    name_start: u16,
    name_length: u8,
    traits: Traits,
    memory: Memory,
    /// Bit `n` is set if parameter `n` must be a constant.
    immediates: u16,
    result_count: u8,
    pattern_count: u8,
    /// The results, then the parameters.
    patterns: [Pattern; MOST_PATTERNS],
}

impl Row {
    const fn new(
        intrinsic: Intrinsic,
        name_length: usize,
        traits: Traits,
        memory: Memory,
        params: &[(Pattern, bool)],
        results: &[Pattern],
    ) -> Self {
        let mut patterns = [Pattern::Rest; MOST_PATTERNS];
        let (mut immediates, mut count) = (0, 0);
        while count < results.len() + params.len() {
            patterns[count] = match count.checked_sub(results.len()) {
                None => results[count],
                Some(index) => {
                    immediates |= (params[index].1 as u16) << index;
                    params[index].0
                }
            };
            count += 1;
        }
        let (name_length, result_count, pattern_count) = (name_length as u8, results.len() as u8, count as u8);
        Self {
            intrinsic,
            name_start: 0,
            name_length,
            traits,
            memory,
            immediates,
            result_count,
            pattern_count,
            patterns,
        }
    }

    const fn place_names<const N: usize>(mut rows: [Self; N]) -> [Self; N] {
        let mut index = 1;
        while index < N {
            rows[index].name_start = rows[index - 1].name_start + rows[index - 1].name_length as u16;
            index += 1;
        }
        rows
    }

    fn name(&self) -> &'static str {
        &NAMES[self.name_start as usize..][..self.name_length as usize]
    }

    fn patterns(&self) -> &[Pattern] {
        &self.patterns[..self.pattern_count as usize]
    }
}

impl Intrinsic {
    /// The intrinsic that a function's name, such as `llvm.memcpy.p0.p0.i64`, stands for. Only overloaded intrinsics
    /// may have a suffix, and it is not checked here.
    pub fn from_name(name: &[u8]) -> Option<Self> {
        if !name.starts_with(b"llvm.") {
            return None;
        }
        let mut prefix = name;
        loop {
            if let Ok(index) = ROWS.binary_search_by(|row| row.name().as_bytes().cmp(prefix)) {
                let intrinsic = ROWS[index].intrinsic;
                return (prefix.len() == name.len() || intrinsic.is_overloaded()).then_some(intrinsic);
            }
            prefix = &prefix[..prefix.iter().rposition(|&byte| byte == b'.')?];
        }
    }

    pub fn all() -> impl Iterator<Item = Self> {
        ROWS.iter().map(|row| row.intrinsic)
    }

    fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    /// The name with `llvm.` and without the suffixes for overloaded types.
    pub fn name(self) -> &'static str {
        self.row().name()
    }

    pub fn is_overloaded(self) -> bool {
        self.row().patterns().iter().any(|pattern| pattern.is_overloaded())
    }

    /// None for `void`, several for the fields of a struct.
    pub fn results(self) -> &'static [Pattern] {
        &self.row().patterns()[..self.row().result_count as usize]
    }

    pub fn params(self) -> &'static [Pattern] {
        &self.row().patterns()[self.row().result_count as usize..]
    }

    /// Whether the argument with this index must be a constant.
    pub fn is_immediate(self, index: usize) -> bool {
        index < MOST_PATTERNS && self.row().immediates >> index & 1 != 0
    }

    pub fn traits(self) -> Traits {
        self.row().traits
    }

    pub fn memory(self) -> Memory {
        self.row().memory
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_intrinsic_is_found_by_its_name() {
        for intrinsic in Intrinsic::all() {
            assert_eq!(Intrinsic::from_name(intrinsic.name().as_bytes()), Some(intrinsic));
        }
    }

    #[test]
    fn the_longest_name_wins_and_only_overloads_take_suffixes() {
        assert_eq!(Intrinsic::from_name(b"llvm.memcpy.p0.p0.i64"), Some(Intrinsic::Memcpy));
        assert_eq!(Intrinsic::from_name(b"llvm.memcpy.inline.p0.p0.i64"), Some(Intrinsic::MemcpyInline));
        assert_eq!(Intrinsic::from_name(b"llvm.trap.i32"), None);
        assert_eq!(Intrinsic::from_name(b"llvm.x86.sse2.pause"), None);
        assert_eq!(Intrinsic::from_name(b"memcpy"), None);
    }
}

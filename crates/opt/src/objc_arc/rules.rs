//! The rules in which LLVM's releases differ.

use crate::Era;

/// What is done about a release without `!clang.imprecise_release`.
#[derive(Clone, Copy, PartialEq)]
pub enum Precise {
    /// It moves up as far as the last use of any object, and goes with its retain like any other release.
    Removable,
    /// It moves as far, but only goes if nothing between it and its retain releases or uses the object.
    Movable,
    /// Like that, but it does not move.
    Pinned,
}

/// When a pair counts as nested in another reference to its object, and goes whatever lies within it.
#[derive(Clone, Copy, PartialEq)]
pub enum Nesting {
    /// Another retain comes before it or another release after it, with no possible release in between.
    EitherSide,
    /// Another retain comes before it with no possible release in between, and a retain or release anywhere after it.
    BothSides,
}

#[derive(Clone, Copy)]
pub struct Rules {
    pub nesting: Nesting,
    pub precise: Precise,
    /// A pair goes wherever counting references proves that another reference encloses it.
    pub trusts_ownership: bool,
    /// No callee is taken to consume a reference that an earlier retain made, or to free what it gets again on the next
    /// trip around a loop. LLVM assumes both, and a program can break either.
    pub trusts_callees: bool,
    /// A precise release of a phi moves to the predecessors in which the phi is not null.
    pub splits_precise_releases: bool,
    /// A retain of any object counts as a possible release.
    pub retains_disturb: bool,
    /// `memset` and its relatives count as possible releases to the neighbor rule.
    pub memory_intrinsics_disturb: bool,
    /// A retain does not move below `clang.arc.use`.
    pub keep_alive_stops_retains: bool,
    /// An autorelease of a result and a claim of it that follows become a release.
    pub cancels_claims: bool,
    /// `objc_retainBlock` with `!clang.arc.copy_on_escape` pairs like a retain if the block does not escape.
    pub pairs_block_copies: bool,
    /// An `invoke` with `!clang.arc.no_objc_arc_exceptions` may leak when it unwinds.
    pub ignores_unwinding: bool,
    /// `objc-arc` itself turns calls into their return-value forms, and marks `objc_autorelease` as a tail call.
    pub forms_return_calls: bool,
    /// A result is only passed through to the caller, without its retain and autorelease, if a tail call made it.
    pub passes_only_tail_results: bool,
    /// A use of a cast of a retained pointer also takes the retain's result.
    pub reuses_results_for_casts: bool,
    /// A weak operation on null becomes a store to poison instead of one to null.
    pub traps_through_poison: bool,
    /// `objc-arc` removes empty autorelease pools in every function.
    pub removes_empty_pools: bool,
}

impl Rules {
    pub fn of(era: Era) -> Rules {
        let before = |major, minor| era < Era(major, minor);
        Rules {
            nesting: if before(3, 7) { Nesting::EitherSide } else { Nesting::BothSides },
            precise: match era {
                _ if before(3, 3) => Precise::Removable,
                _ if before(12, 0) => Precise::Movable,
                _ => Precise::Pinned,
            },
            trusts_ownership: false,
            trusts_callees: false,
            splits_precise_releases: before(6, 0),
            retains_disturb: before(12, 0),
            memory_intrinsics_disturb: before(3, 7),
            keep_alive_stops_retains: !before(5, 0),
            cancels_claims: !before(10, 0),
            pairs_block_copies: before(3, 4),
            ignores_unwinding: before(3, 3),
            forms_return_calls: before(3, 3),
            passes_only_tail_results: !before(11, 0),
            reuses_results_for_casts: !before(4, 0),
            traps_through_poison: !before(15, 0),
            removes_empty_pools: !before(22, 0),
        }
    }
}

//! The pipelines of the optimization levels, as tables, and the order that their passes must keep.
//!
//! What a level does for size is in the attributes of each function, which the passes read, and in how much the inliner
//! takes. Most of the time goes into walking bodies, so each clean-up serves several passes.

use Level::*;

use crate::pipeline::Condition::{self, *};
use crate::pipeline::Entry;
use crate::table::LEVELS;
use crate::table::Pass::{self, *};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Level {
    O0,
    O1,
    O2,
    O3,
    Os,
    Oz,
}

impl Level {
    pub const ALL: [Level; 6] = [O0, O1, O2, O3, Os, Oz];

    pub fn name(self) -> &'static str {
        LEVELS[self as usize]
    }
}

const OPTIMIZING: &[Level] = &[O1, O2, O3, Os, Oz];
const UNROLLING: &[Level] = &[O2, O3, Os];
const FOR_SPEED: &[Level] = &[O2, O3];

/// A pass, and the levels that run it.
#[derive(Clone, Copy)]
struct Stage(Entry, &'static [Level]);

const fn run(pass: Pass) -> Stage {
    Stage(Entry::of(pass), OPTIMIZING)
}

impl Stage {
    const fn at(self, levels: &'static [Level]) -> Stage {
        Stage(self.0, levels)
    }

    const fn when(self, condition: Condition) -> Stage {
        Stage(Entry { condition: Some(condition), ..self.0 }, self.1)
    }

    const fn with(self, parameters: &'static str) -> Stage {
        Stage(self.0.with(parameters), self.1)
    }
}

const WHOLE_MODULE: &[Stage] = &[
    run(CoroSplit).at(&Level::ALL),
    run(Lowertypetests).at(&Level::ALL),
    run(AlwaysInline).at(&[O0]),
    run(Inferattrs),
    run(LowerExpect),
    run(ObjcArcIfUsed).with("expand"),
    run(Sroa),
    run(Globalopt),
    run(Inline),
    // What inlining has shown about the module.
    run(ElimAvailExtern),
    run(Globalopt),
    run(ConstantArguments),
    run(Deadargelim),
    run(Argpromotion),
    run(SwitchToLookup),
    run(ObjcArcIfUsed),
    run(LowerConstantIntrinsics),
    run(Memcpyopt),
    run(Tailcallelim),
    // Loops get their form, and lose what need not be in them.
    run(LoopRotate).when(HasLoops),
    run(Sccp).when(HasLoops),
    run(Licm).when(HasLoops),
    run(SimpleLoopUnswitch).when(HasLoops).at(FOR_SPEED),
    run(Indvars).when(HasLoops),
    run(Gvn),
    run(Simplifycfg),
    run(JumpThreading),
    // Loops that can go altogether.
    run(DeadAllocations),
    run(LoopIdiom).when(HasLoops),
    run(LoopDeletion).when(HasLoops),
    run(LoopUnrollFull).when(HasLoops).at(UNROLLING),
    run(Gvn).when(IsRough).with("new-code"),
    run(Sroa),
    run(Gvn).when(IsRough),
    run(Simplifycfg).when(IsFolded),
    // The rest are fitted to the machine.
    run(DropUnnecessaryAssumes),
    run(LoopVectorize).when(HasLoops).at(FOR_SPEED),
    run(LoopLoadElim).when(HasLoops).at(FOR_SPEED),
    run(LoopUnrollRuntime).when(HasLoops).at(FOR_SPEED),
    run(Licm).when(IsRough).at(FOR_SPEED),
    run(Gvn).when(IsRough).with("new-code"),
    run(Simplifycfg).when(HasChanged),
    run(Dse),
    run(SlpVectorizer).at(UNROLLING),
    run(Dce),
    run(Globaldce),
    run(Constmerge),
];

/// What `inline<LEVEL>` does to each function, callees first.
const EACH_FUNCTION: &[Stage] = &[
    run(InlineCalls),
    run(Sroa).when(IsRough),
    run(Gvn).when(IsKept),
    run(Simplifycfg).when(IsKept),
    run(JumpThreading).when(IsKept),
    // A small function is polished, since its cost decides.
    run(Gvn).when(IsSmall),
    run(DeadAllocations).when(IsKept),
    // Short loops are written out here, so that their arrays become values before callers weigh them.
    run(LoopUnrollFull).when(HasLoops).at(UNROLLING),
    run(Gvn).when(IsRough).with("new-code"),
    run(InlineCalls).when(HasNewTargets),
    run(Sroa).when(IsRough),
    run(Gvn).when(IsRough),
    run(Memcpyopt).when(IsKept),
    run(Simplifycfg).when(HasChanged),
];

fn entries(stages: &[Stage], level: Level, chosen: Level) -> Vec<Entry> {
    let entry = |&Stage(entry, _): &Stage| match entry.pass {
        Inline | InlineCalls => entry.with(level.name()),
        _ => entry,
    };
    stages.iter().filter(|stage| stage.1.contains(&chosen)).map(entry).collect()
}

pub(crate) fn pipeline(level: Level) -> Vec<Entry> {
    entries(WHOLE_MODULE, level, level)
}

/// `inline<O0>` inlines only what it must, and still simplifies.
pub(crate) fn for_each_function(level: Level) -> Vec<Entry> {
    entries(EACH_FUNCTION, level, if level == O0 { O2 } else { level })
}

#[cfg(test)]
mod tests {
    use super::*;

    enum Order {
        /// No run of the first comes after a run of the second.
        Before(Pass, Pass),
        /// Each run of the second has a run of the first somewhere before it.
        Needs(Pass, Pass),
        /// Each run of the first has a run of the second somewhere after it.
        CleanedBy(Pass, Pass),
    }
    use Order::*;

    const ORDER: &[(Order, &str)] = &[
        (Needs(CoroSplit, Inline), "a coroutine cannot be inlined until it is split"),
        (Needs(CoroSplit, AlwaysInline), "a coroutine cannot be inlined until it is split"),
        (Needs(Inferattrs, Inline), "what is inferred of a caller rests on the library's attributes"),
        (Needs(LowerExpect, Inline), "the inliner finds cold calls by branch weights"),
        (Needs(Sroa, Inline), "a callee is weighed without its slots"),
        (Before(Inline, ElimAvailExtern), "those bodies are there to be inlined"),
        (Before(Inline, LowerConstantIntrinsics), "inlining makes more values constant"),
        (Before(Inline, Tailcallelim), "inlining takes the marks off again"),
        (Before(ConstantArguments, Deadargelim), "a constant argument is then unused"),
        (CleanedBy(LowerConstantIntrinsics, Gvn), "the branch that is not taken may not compile"),
        (CleanedBy(Argpromotion, Sroa), "a caller's slot no longer escapes"),
        (Before(Tailcallelim, LoopRotate), "recursion becomes a loop"),
        (Needs(LoopRotate, Licm), "only what is sure to run is hoisted"),
        (Needs(Licm, SimpleLoopUnswitch), "the condition must be outside the loop"),
        (Needs(Indvars, LoopVectorize), "addresses must be linear at the width of an index"),
        (Before(LoopIdiom, LoopVectorize), "memset and memcpy are faster than a vector loop"),
        (Before(LoopUnrollFull, LoopVectorize), "short loops are for straight code"),
        (Before(LoopVectorize, LoopLoadElim), "a carried load looks like a recurrence"),
        (Before(LoopVectorize, LoopUnrollRuntime), "an unrolled loop has strided accesses"),
        (Before(LoopDeletion, DropUnnecessaryAssumes), "assumptions give lengths"),
        (CleanedBy(LoopUnrollFull, Sroa), "arrays with constant indices become values"),
        (CleanedBy(LoopVectorize, Licm), "overlap tests leave the outer loop"),
        (CleanedBy(LoopVectorize, Gvn), "the vector loop is written without folding"),
        (Before(Dse, SlpVectorizer), "a dead store breaks a run of adjacent ones"),
        (CleanedBy(SlpVectorizer, Dce), "the scalars stay behind"),
    ];

    fn holds(order: &Order, passes: &[Pass]) -> bool {
        let first = |pass| passes.iter().position(|it| it == pass);
        let last = |pass| passes.iter().rposition(|it| it == pass);
        match order {
            Before(one, other) => first(other).is_none_or(|later| last(one) < Some(later)),
            Needs(one, other) => first(other).is_none_or(|later| first(one).is_some_and(|earlier| earlier < later)),
            CleanedBy(one, other) => last(one).is_none() || last(one) < last(other),
        }
    }

    #[test]
    fn every_level_keeps_the_order() {
        for level in Level::ALL {
            let passes: Vec<Pass> = pipeline(level).iter().map(|entry| entry.pass).collect();
            ORDER.iter().for_each(|(order, why)| assert!(holds(order, &passes), "at {level:?}: {why}"));
            let steps: Vec<Pass> = for_each_function(level).iter().map(|entry| entry.pass).collect();
            let own = [Needs(InlineCalls, Gvn), CleanedBy(InlineCalls, Sroa), CleanedBy(LoopUnrollFull, Sroa)];
            assert!(own.iter().all(|order| holds(order, &steps)), "at {level:?}");
            assert!(crate::Pipeline::of(&pipeline(level)).is_ok());
        }
    }

    #[test]
    fn a_wrong_order_is_noticed() {
        for order in [Before(Sroa, Gvn), Needs(Sroa, Gvn), CleanedBy(Sroa, Gvn)] {
            assert!(holds(&order, &[Sroa, Gvn]) && !holds(&order, &[Gvn, Sroa]));
        }
        assert!(!holds(&Needs(Sroa, Gvn), &[Gvn]) && !holds(&CleanedBy(Sroa, Gvn), &[Sroa]));
    }
}

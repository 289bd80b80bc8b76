//! The step of `inline` that works on one caller: which of its calls are inlined, and those that arrive with them.

use irkit_ir::entity::Table;
use irkit_ir::{AttrKind, AttrSet, Block, Body, GlobalId, Inst, Op, TailKind};
use rustc_hash::FxHashMap;

use super::cost::{CALL, INSTRUCTION, Summary};
use super::estimate::Estimator;
use super::inheritance::{are_compatible, has_features, may_mix};
use super::splice::splice;

use crate::analysis::warmth::find_cold_blocks;
use crate::edit::edges::invoke_to_call;
use crate::remarks::Remark;
use crate::{Context, FunctionPass, Knob};

pub static THRESHOLD: Knob = Knob { name: "inline-threshold", summary: "The cost up to which a call is inlined" };

/// For the only call of a local function, whose body then goes.
const ONLY_CALL_THRESHOLD: i64 = 15_000;
/// Code is simplified again for each call that it is inlined through. This bounds its cost times their number.
const MAX_REWORK: i64 = 150_000;
/// The sizes of a function with only one call that is not simplified before it is inlined there.
const DEFERRED: std::ops::Range<usize> = 300..2500;
const HINT_THRESHOLD: i64 = 325;
const COLD_THRESHOLD: i64 = 45;
/// A caller that has grown to this many instructions takes only what must be inlined.
const MAX_CALLER: usize = 60_000;
/// How many calls deep those that arrive by inlining are followed, unless they must be inlined.
const MAX_NESTING: usize = 8;
/// A callee with more bytes of stack slots than this would burden the paths that do not call it.
const MAX_FRAME: u64 = 4096;
/// The bytes of stack that a caller takes on with all its callees, and that one takes on which calls itself. Slots of
/// different calls can share memory, since they get lifetime markers, but later passes may have to drop those.
const MAX_TAKEN: u64 = 8192;
const MAX_TAKEN_IN_CYCLE: u64 = 1024;
/// A callee's frame up to this size is about what the call itself would have taken.
const SMALL_FRAME: u64 = 128;

#[derive(Clone, Copy, PartialEq)]
pub enum Appetite {
    /// Only `alwaysinline` functions.
    OnlyRequired,
    UpTo(i64),
}

#[derive(Clone)]
pub struct InlineCalls {
    appetite: Appetite,
    estimator: Estimator,
    /// How the attributes of a caller and a callee go together.
    matches: FxHashMap<(AttrSet, AttrSet, bool), [bool; 3]>,
    is_cold: Table<Block, bool>,
    /// The last is the next to be looked at, so that splitting a block moves each instruction once.
    work: Vec<Site>,
    /// The calls that were inlined, with their callees.
    history: Vec<(Site, GlobalId)>,
    /// How many more bytes of stack slots the caller may take on.
    room: u64,
}

#[derive(Clone, Copy)]
struct Site {
    call: Inst,
    is_cold: bool,
    /// No other copy of this call is left in the module.
    is_unique: bool,
    /// The entry of the history with which it arrived.
    origin: Option<usize>,
}

enum Verdict {
    Required,
    Weighed { cost: i64, threshold: i64 },
    Refused(&'static str),
}

fn callee<'a>(context: &Context<'a>, body: &Body, call: Inst) -> Option<(GlobalId, &'a Summary)> {
    matches!(body[call].op, Op::Call(_) | Op::Invoke(_)).then_some(())?;
    let id = context.module.constants.as_global(body.resolve(body.operand(call, 0)))?;
    Some((id, context.summaries.of.get(id)?.as_ref()?))
}

impl FunctionPass for InlineCalls {
    fn run(&mut self, context: &mut Context, body: &mut Body) -> bool {
        context.shared.borrow_mut().has_new_targets = false;
        self.find_sites(context, body);
        let mut handlers = Default::default();
        while let Some(site) = self.work.pop() {
            body.resolve_operands(site.call);
            let Some((id, summary)) = callee(context, body, site.call) else { continue };
            let verdict = self.judge(context, body, site, id, summary);
            if !explain(context, body, site.call, id, &verdict) {
                continue;
            }
            let (shared, original) =
                (&mut *context.shared.borrow_mut(), context.module.body(id).expect("it has a summary"));
            if let Some(block) = body.block_of(site.call).filter(|_| {
                summary.is_straight
                    && context.module.function(id).attrs.function().has(AttrKind::NoUnwind)
                    && body.next(site.call).is_none()
            }) {
                invoke_to_call(body, block);
            }
            splice(context.module, body, site.call, (id, summary), &mut shared.importer, &mut handlers);
            self.room = self.room.saturating_sub(if summary.frame > SMALL_FRAME { summary.frame } else { 0 });
            let (origin, is_unique) =
                (Some(self.history.len()), site.is_unique && context.summaries.has_one_use(context.module, id));
            self.history.push((site, id));
            self.is_cold.reset(original.block_bound(), false);
            summary.blocks.iter().for_each(|&(block, is_cold)| self.is_cold[block] = is_cold);
            for (inst, &call) in original.all_insts().zip(&shared.importer.made) {
                // A large callee's own calls were weighed in it already, and its arguments seldom reach them. A small
                // function that it left in place may have wanted features that this caller has.
                if let Some((inner, of_inner)) = callee(context, body, call)
                    && (!summary.blocks.is_empty()
                        || of_inner.cost <= HINT_THRESHOLD
                        || context.module.function(inner).attrs.function().has(AttrKind::AlwaysInline))
                {
                    let is_cold = site.is_cold || original.block_of(inst).is_some_and(|block| self.is_cold[block]);
                    self.work.push(Site { call, is_cold, is_unique, origin });
                }
            }
            shared.is_rough = true;
        }
        let (caller, count) = (context.function, self.history.len());
        context.report.inlined.extend(self.history.drain(..).map(|entry| (caller, entry.1)));
        context.count("calls inlined", count);
        // Code that is about to move into its only caller is simplified there.
        let is_moving =
            context.summaries.references.get(caller).is_some() && context.summaries.has_one_use(context.module, caller);
        let may_move =
            ![AttrKind::NoInline, AttrKind::Cold].into_iter().any(|kind| context.attrs().function().has(kind));
        context.shared.borrow_mut().is_deferred =
            is_moving && may_move && context.summaries.is_called[caller] && DEFERRED.contains(&body.inst_bound());
        count > 0
    }
}

/// Makes the remark on a verdict, and returns whether the call is to be inlined.
fn explain(context: &Context, body: &Body, call: Inst, id: GlobalId, verdict: &Verdict) -> bool {
    let (kind, what, why) = match *verdict {
        Verdict::Required => (Remark::Done, "inlined", "because it must be"),
        Verdict::Weighed { cost, threshold } if cost <= threshold => (Remark::Done, "inlined", "with"),
        Verdict::Weighed { .. } => (Remark::Missed, "not inlined", "because too costly to inline"),
        Verdict::Refused(why) => (Remark::Missed, "not inlined", why),
    };
    if !context.settings.remarks.is_empty() {
        let ([callee, caller], location) = ([id, context.function].map(|id| context.name_of(id)), body[call].location);
        let mut figures = String::new();
        if let Verdict::Weighed { cost, threshold } = verdict {
            figures = format!(" (cost={cost}, threshold={threshold})");
            let whole = context.summaries.of[id].as_ref().map_or(0, |summary| summary.cost);
            let text = format_args!("'{callee}' costs {whole} whole, and {cost} in place of this call");
            context.remark(Remark::Analysis, "inline", location, text);
        }
        context.remark(kind, "inline", location, format_args!("'{callee}' {what} into '{caller}' {why}{figures}"));
    }
    kind == Remark::Done
}

impl InlineCalls {
    pub fn new(appetite: Appetite) -> InlineCalls {
        let (estimator, matches, is_cold, work, history) = Default::default();
        InlineCalls { appetite, estimator, matches, is_cold, work, history, room: 0 }
    }

    fn find_sites(&mut self, context: &Context, body: &Body) {
        self.room = MAX_TAKEN;
        for call in body.all_insts().filter(|&inst| matches!(body[inst].op, Op::Call(_) | Op::Invoke(_))) {
            match context.module.constants.as_global(body.operand(call, 0)) {
                Some(id) if id == context.function => self.room = MAX_TAKEN_IN_CYCLE,
                _ if callee(context, body, call).is_some() => {
                    self.work.push(Site { call, is_cold: false, is_unique: true, origin: None })
                }
                Some(id) if !context.module[id].is_declaration() && context.wants_remark(Remark::Missed, "inline") => {
                    let why = match context.summaries.is_finished.get(id) {
                        Some(true) => "because its attributes or its code forbid that",
                        _ => "because the two call each other",
                    };
                    explain(context, body, call, id, &Verdict::Refused(why));
                }
                _ => {}
            }
        }
        if self.work.is_empty() || context.has_funclets(body) {
            return self.work.clear();
        }
        if body.next_block(body.entry()).is_some() {
            let flow = &mut context.shared.borrow_mut().flow;
            flow.update_graph(body);
            find_cold_blocks(context.module, body, &flow.cfg, &mut self.is_cold);
            self.work
                .iter_mut()
                .for_each(|site| site.is_cold = body.block_of(site.call).is_some_and(|it| self.is_cold[it]));
        }
    }

    fn judge(&mut self, context: &Context, body: &Body, site: Site, id: GlobalId, summary: &Summary) -> Verdict {
        use AttrKind::*;
        let (module, call) = (context.module, body.call(site.call).expect("the site is a call"));
        let (caller, function) = (module.function(context.function), module.function(id));
        let (own, attrs) = (caller.attrs.function(), function.attrs.function());
        let [may_mix, has_features, are_compatible] =
            *self.matches.entry((own, attrs, summary.passes_wide_vectors)).or_insert_with(|| {
                [
                    !own.has(Naked) && may_mix(own, attrs),
                    has_features(context, own, attrs, summary),
                    !own.has(OptNone) && are_compatible(own, attrs),
                ]
            });
        let chain = || std::iter::successors(site.origin, |&entry| self.history[entry].0.origin);
        let refusal = match () {
            _ if id == context.function || chain().any(|entry| self.history[entry].1 == id) => {
                "because it is recursive"
            }
            _ if call.site.function_type != module[id].value_type || call.site.convention != function.convention => {
                "because the call has another type"
            }
            _ if call.site.tail == TailKind::MustTail
                || !call.site.bundles.is_empty()
                || call.site.attrs.function().has(NoInline) =>
            {
                "because the call must stay one"
            }
            _ if !function.gc.is_empty() && function.gc != caller.gc
                || summary.has_pads && function.personality != caller.personality =>
            {
                "because they unwind or collect in different ways"
            }
            _ if !may_mix => "because their attributes conflict",
            _ if !has_features => "because it needs other features of the processor",
            _ if module.call_has(&call, AlwaysInline) => return Verdict::Required,
            _ if !are_compatible => "because their attributes conflict",
            _ if summary.frame > MAX_FRAME || summary.frame > self.room.max(SMALL_FRAME) => {
                "because the frame would grow too large"
            }
            _ if body.inst_bound() >= MAX_CALLER && summary.cost > CALL || chain().count() >= MAX_NESTING => {
                "because the caller has grown too large"
            }
            _ => "",
        };
        let usual = match self.appetite {
            _ if !refusal.is_empty() => return Verdict::Refused(refusal),
            Appetite::OnlyRequired => return Verdict::Refused("because it is not marked alwaysinline"),
            Appetite::UpTo(usual) => context.settings.knob(&THRESHOLD).map_or(usual, |set| set.min(1 << 32) as i64),
        };
        // A caller that must be inlined in several places takes a copy of this call to each.
        let is_only_call = site.is_unique
            && !(own.has(AlwaysInline) && context.summaries.references[context.function] > 1)
            && context.summaries.has_one_use(module, id)
            && summary.cost * i64::from(summary.depth) <= MAX_REWORK;
        let threshold = match () {
            _ if is_only_call && !attrs.has(Cold) => ONLY_CALL_THRESHOLD,
            _ if own.has(MinSize) || site.is_cold => usual.min(INSTRUCTION),
            _ if own.has(OptSize) || module.call_has(&call, Cold) => usual.min(COLD_THRESHOLD),
            _ if usual <= COLD_THRESHOLD + INSTRUCTION => usual,
            _ => {
                // Straight code and vector code gain the most from what is around them.
                let bonus = 50 * i64::from(summary.blocks.len() == 1) + (3 * summary.vector_share).min(150);
                (if attrs.has(InlineHint) { usual.max(HINT_THRESHOLD) } else { usual }) * (100 + bonus) / 100
            }
        };
        let saved = CALL + INSTRUCTION * (1 + call.arguments.len() as i64);
        let cost = match module.body(id).filter(|_| summary.cost > threshold + saved) {
            Some(original) => {
                self.estimator.estimate(module, body, call.arguments, original, summary, threshold + saved)
            }
            None => summary.cost,
        };
        Verdict::Weighed { cost: cost - saved, threshold }
    }
}

//! One body: its blocks, and that each value is defined before it is used.
//!
//! One walk checks every instruction. Most operands come from earlier in their own block or from the entry, which the
//! walk can see; the rest wait until it ends, and only then, if there are any, are the dominators computed.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::attachments::AttachmentChecker;
use super::attributes::Owner;
use super::constants::ConstantChecker;
use super::plain::{Walked, is_plainly_valid};
use super::{Check, Fault, Place, VerifyError, exceptions, operations, protocols};
use crate::analysis::{Cfg, Dominators};
use crate::{
    AttrKind, Block, Body, CallSite, Function, FunctionType, Global, GlobalId, Inst, Module, Op, Type, Value, ValueKind,
};

/// Verifies bodies of one module, keeping its memory and what it has learned from one to the next. The module must
/// have passed [`verify_globals`](super::verify_globals).
pub struct BodyVerifier<'m> {
    pub(super) module: &'m Module,
    pub(super) constants: ConstantChecker<'m>,
    pub(super) attachments: AttachmentChecker<'m>,
    /// Call sites whose attributes are valid, each with its callee. Those that have a signature here need no more than
    /// arguments that fit it.
    pub(super) valid_calls: FxHashMap<(CallSite, Value), Option<&'static FunctionType>>,
    /// Call sites whose attributes suit arguments of these types.
    pub(super) valid_lists: FxHashSet<(CallSite, Owner, SmallVec<[Type; 8]>)>,
    pub(super) sorted: Vec<(usize, Value)>,
    /// For each instruction that the walk has passed, its block's stamp.
    stamps: Vec<u32>,
    distant_uses: Vec<(Inst, Inst)>,
    blocks_with_phis: Vec<Block>,
    pub(super) later: Later,
    cfg: Cfg,
    dominators: Dominators,
}

/// Rare rules that need the whole body, and that the walk has seen a reason for.
#[derive(Clone, Copy, Default)]
pub(super) struct Later {
    pub exceptions: bool,
    pub protocols: bool,
}

/// The function whose body is being verified.
#[derive(Clone, Copy)]
pub(super) struct Subject<'a> {
    pub module: &'a Module,
    pub id: GlobalId,
    pub global: &'a Global,
    pub function: &'a Function,
    pub body: &'a Body,
}

impl Subject<'_> {
    pub fn locate(&self, inst: Inst) -> impl FnOnce(Fault) -> VerifyError + use<> {
        let place = Place::Inst(self.id, inst);
        move |fault| fault.at(place)
    }
}

const UNSEEN: u32 = 0;
/// The stamp of the arguments and the entry block, whose values every later instruction may use. Those of the other
/// blocks rise, so a value can be used without more thought if its stamp is at least that of the user.
const EVERYWHERE: u32 = u32::MAX;

impl<'m> BodyVerifier<'m> {
    pub fn new(module: &'m Module) -> Self {
        Self {
            module,
            constants: ConstantChecker::new(module),
            attachments: AttachmentChecker::new(module),
            valid_calls: FxHashMap::default(),
            valid_lists: FxHashSet::default(),
            sorted: Vec::new(),
            stamps: Vec::new(),
            distant_uses: Vec::new(),
            blocks_with_phis: Vec::new(),
            later: Later::default(),
            cfg: Cfg::default(),
            dominators: Dominators::default(),
        }
    }

    /// Verifies the body of the function `id`, without its debug information.
    pub fn verify(&mut self, id: GlobalId, body: &Body) -> Result<(), VerifyError> {
        let module = self.module;
        let subject = Subject { module, id, global: &module[id], function: module.function(id), body };
        self.start(&subject).map_err(|fault| fault.at(Place::Global(id)))?;
        for (stamp, block) in std::iter::once(EVERYWHERE).chain(UNSEEN + 1..).zip(body.blocks()) {
            self.walk(&subject, block, stamp)?;
        }
        if !self.distant_uses.is_empty() || !self.blocks_with_phis.is_empty() || self.later.exceptions {
            self.check_flow(&subject)?;
        }
        if self.later.protocols {
            protocols::check(&subject)?;
        }
        Ok(())
    }

    fn start(&mut self, subject: &Subject) -> Check {
        let body = subject.body;
        ensure!(body.blocks().next().is_some(), "a function's body needs a block");
        let params = subject.global.signature().params.iter().copied();
        ensure!(body.arguments().map(|argument| body[argument].ty).eq(params), "the body has other arguments");
        ensure!(body.labels().iter().all(|label| label.1 != body.entry()), "the entry block has no address");
        let attrs = subject.function.attrs;
        let is_naked = attrs.function().has(AttrKind::Naked);
        let protocols = is_naked || attrs.params().iter().any(|set| set.has(AttrKind::SwiftError));
        self.later = Later { exceptions: false, protocols };
        self.stamps.clear();
        self.stamps.resize(body.arguments().len(), EVERYWHERE);
        self.stamps.resize(body.inst_bound(), UNSEEN);
        self.distant_uses.clear();
        self.blocks_with_phis.clear();
        Ok(())
    }

    fn walk(&mut self, subject: &Subject, block: Block, stamp: u32) -> Result<(), VerifyError> {
        let body = subject.body;
        if body.terminator(block).is_none() {
            return Err(Fault::new(format_args!("a block has no terminator")).at(Place::Block(subject.id, block)));
        }
        if body.phis(block).next().is_some() {
            self.blocks_with_phis.push(block);
        }
        let (keeps_checks, mut next) = (body.keeps_checks(), body.first(block));
        while let Some(inst) = next {
            next = body.next(inst);
            let (data, point) = (&body[inst], Walked { body, stamps: &self.stamps, stamp, is_last: next.is_none() });
            if keeps_checks && data.is_checked()
                || is_plainly_valid(&point, &data.op, data.ty, data.flags, body.operands(inst))
            {
                debug_assert!(self.check(subject, inst, stamp).is_ok(), "the shortcut accepts only what is valid");
            } else {
                self.check(subject, inst, stamp).map_err(subject.locate(inst))?;
            }
            for &attachment in body.attachments(inst) {
                self.attachments.check(body, inst, attachment).map_err(subject.locate(inst))?;
            }
            self.stamps[inst.index()] = stamp;
        }
        // The result of an invoke is not available on its unwind edge, even in the entry block.
        if let Some(last) = body.last(block) {
            self.stamps[last.index()] = UNSEEN;
        }
        Ok(())
    }

    #[inline(never)]
    fn check(&mut self, subject: &Subject, inst: Inst, stamp: u32) -> Check {
        let body = subject.body;
        let (data, operands) = (&body[inst], body.operands(inst));
        for &operand in operands {
            match operand.kind() {
                ValueKind::Inst(used) => match self.stamps.get(used.index()) {
                    Some(&seen) if seen >= stamp => {}
                    Some(_) => self.defer_use(body, inst, used)?,
                    None => bail!("an operand belongs to another function"),
                },
                // A call checks its own constants, as the callee follows other rules.
                ValueKind::Constant if data.op.call_site().is_none() => self.constants.check(operand)?,
                ValueKind::Block(block) => {
                    let is_placed = block.index() < body.block_bound() && body.is_placed(block);
                    ensure!(is_placed, "an operand is a block that is not in the function");
                    ensure!(block != body.entry() || !data.op.is_terminator(), "nothing may jump to the entry block");
                }
                _ => {}
            }
        }
        if !data.flags.is_empty() {
            operations::check_flags(data.op, data.flags, data.ty)?;
        }
        self.check_instruction(subject, inst, data, operands)
    }

    fn defer_use(&mut self, body: &Body, user: Inst, used: Inst) -> Check {
        ensure!(body.block_of(used).is_some(), "an operand is not defined in the function");
        ensure!(body[used].ty != Type::VOID, "an operand is a {} that gives no value", body[used].op.name());
        if body[user].op != Op::Phi {
            self.distant_uses.push((user, used));
        }
        Ok(())
    }

    fn check_flow(&mut self, subject: &Subject) -> Result<(), VerifyError> {
        let body = subject.body;
        self.cfg.compute(body);
        self.dominators.compute(&self.cfg);
        if self.later.exceptions {
            exceptions::check(subject, &self.cfg)?;
        }
        for &(user, used) in &self.distant_uses {
            let block = body.block_of(user).expect("the walk found it in a block");
            let is_too_early = body.block_of(used) == Some(block) && self.cfg.is_reachable(block);
            if is_too_early || !self.reaches(body, used, block) {
                return Err(subject.locate(user)(undominated(body, used)));
            }
        }
        for index in 0..self.blocks_with_phis.len() {
            let block = self.blocks_with_phis[index];
            for phi in body.phis(block) {
                self.check_incoming(body, block, phi).map_err(subject.locate(phi))?;
            }
        }
        Ok(())
    }

    /// Whether every path to the last instruction of `block` passes the definition.
    fn reaches(&self, body: &Body, definition: Inst, block: Block) -> bool {
        let Some(home) = body.block_of(definition).filter(|_| self.cfg.is_reachable(block)) else { return true };
        let Some(normal) = normal_target(body, definition) else { return self.dominators.dominates(home, block) };
        let mut entering =
            self.cfg.predecessors(normal).iter().filter(|&&from| !self.dominators.dominates(normal, from));
        self.dominators.dominates(normal, block) && entering.next() == Some(&home) && entering.next().is_none()
    }

    fn check_incoming(&mut self, body: &Body, block: Block, phi: Inst) -> Check {
        let predecessors = self.cfg.predecessors(block);
        let count = body.operands(phi).len() / 2;
        ensure!(count == predecessors.len(), "a phi has {count} entries for {} incoming edges", predecessors.len());
        for (value, from) in body.incoming(phi) {
            let Some(used) = value.as_inst() else { continue };
            let is_on_own_edge = body.block_of(used) == Some(from) && normal_target(body, used) == Some(block);
            if !is_on_own_edge && !self.reaches(body, used, from) {
                return Err(undominated(body, used));
            }
        }
        // Predecessors come in the order of the blocks, and so do most phis' entries.
        let in_order = body.incoming(phi).map(|entry| entry.1).eq(predecessors.iter().copied());
        self.sorted.clear();
        self.sorted.extend(body.incoming(phi).map(|(value, from)| (from.index(), value)));
        if !in_order {
            self.sorted.sort_unstable_by_key(|entry| entry.0);
            let mut expected: SmallVec<[usize; 8]> = predecessors.iter().map(|from| from.index()).collect();
            expected.sort_unstable();
            let matches = self.sorted.iter().map(|entry| entry.0).eq(expected);
            ensure!(matches, "the blocks of a phi are not the predecessors of its own");
        }
        let agree = self.sorted.windows(2).all(|pair| pair[0].0 != pair[1].0 || pair[0].1 == pair[1].1);
        ensure!(agree, "a phi has different values for one predecessor");
        Ok(())
    }
}

fn normal_target(body: &Body, inst: Inst) -> Option<Block> {
    match (body[inst].op, body.operands(inst)) {
        (Op::Invoke(_), [.., normal, _]) => normal.as_block(),
        _ => None,
    }
}

fn undominated(body: &Body, used: Inst) -> Fault {
    match body.name(used) {
        [] => Fault::new(format_args!("an operand's {} does not dominate this use", body[used].op.name())),
        name => Fault::new(format_args!("%{} does not dominate this use", String::from_utf8_lossy(name))),
    }
}

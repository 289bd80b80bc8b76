//! Legalizing: rewrites a body, IR to IR, until the target can select every instruction.
//!
//! One walk visits definitions before their uses. A rule puts simpler instructions before the one that it replaces, and
//! the walk resumes at the first of them, so a rule only has to make one step: a vector becomes its lanes, and if those
//! are `i65`, the next visit makes them words. A value of an illegal type lives on as its [parts](forms).
//!
//! A rule may take apart only the operands of its instruction. What it has just built has no parts yet.
//!
//! **Why it is right.** Each rule replaces one instruction by others that compute the same value from the same operands,
//! or by the parts of that value. Blocks are visited in reverse postorder, so an operand has its parts before any use
//! but a phi's; a phi gets one phi for each part at once, and their operands when the walk is over.
//!
//! **Why it ends.** A rule makes only instructions that are lower than its own in this order: aggregates, long vectors,
//! other vectors, floats without instructions, integers of several words, narrow integers, and then what
//! [`Legality::common`](crate::isa::Legality::common) has or a call. A rule that would make its own instruction again
//! [settles](Legalizer::settle) it.

mod assembly;
mod assembly_operands;
mod assembly_places;
mod atomics;
mod bit_masks;
mod bitcast;
mod build;
mod calls;
mod constants;
mod control;
mod conversions;
mod division;
mod floats;
mod forms;
mod guard;
mod halves;
mod hooks;
mod integers;
mod intrinsics;
mod lifetimes;
mod masks;
mod memory;
mod segments;
mod shuffles;
mod sjlj;
mod stack;
mod switch;
mod vectors;
mod verify;
mod widening;

use std::cell::{Cell, RefCell};

use forms::{Form, Parts};
use irkit_ir::analysis::Cfg;
use irkit_ir::{
    AttrKind, AttrSet, BinaryOp, Block, Body, CastOp, Constants, DataLayout, Flags, GlobalId, Inst, Module, NodeId, Op,
    Position, Type, Value,
};

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
pub(crate) use stack::static_count;
pub(crate) use verify::verify;

use crate::context::Symbols;
use crate::isa::abi::Signature;
use crate::isa::{Isa, MachineFacts};
use crate::{Result, unsupported};

/// What selection must know beside the body, which is now [legalized IR](verify).
#[derive(Default)]
pub(crate) struct Legalized {
    pub signature: Signature,
    /// The value of each of the signature's parameters.
    pub arguments: Vec<Inst>,
    /// The calls whose pieces are not simply their arguments.
    pub calls: FxHashMap<Inst, Signature>,
    /// For an instruction with a struct of results: the `extractvalue` that stands for each.
    pub tuples: FxHashMap<Inst, Vec<Inst>>,
    pub has_musttail: bool,
    pub returns_twice: bool,
    /// The stack pointer moves, the frame's address is taken, or its slots must be in the order that a stack guard needs.
    pub needs_frame_pointer: bool,
    /// A static `alloca` is aligned more strictly than the stack.
    pub realigns_frame: bool,
    /// The `tail` calls whose pieces a `ret` returns, although other instructions stand between.
    pub returned_calls: FxHashSet<Inst>,
    /// For the static `alloca`s that do not simply get a slot.
    pub slots: FxHashMap<Inst, SlotPlan>,
    /// The `alloca` of the context for exceptions by `longjmp`.
    pub exception_context: Option<Inst>,
    /// The types that landing pads and `eh.typeid.for` name. A type's selector is its position plus one.
    pub type_infos: Vec<Value>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct SlotPlan {
    /// The `alloca`s of one group are never live together.
    pub group: Option<u32>,
    pub rank: crate::machine::Rank,
}

#[derive(Default)]
pub(crate) struct Scratch {
    parts: Parts,
    /// Instructions that a rule has put into their final form, which looks illegal.
    settled: FxHashSet<Inst>,
    /// For a mask: the same answers in lanes of another width.
    mask_lanes: FxHashMap<Inst, Value>,
    /// For a vector of `half`: its bits as a vector.
    half_bits: FxHashMap<Inst, Value>,
    /// Whether the body leaves the stack pointer and the frame pointer alone, once that was asked.
    has_steady_frame: Option<bool>,
    /// The last illegal type that was found to have a form.
    checked_type: Option<Type>,
}

impl Scratch {
    /// After legalizing: the values that stand for one of an illegal type.
    pub fn parts_of(&self, inst: Inst) -> Option<&[Value]> {
        self.parts.of(inst)
    }
}

/// A copy of the instruction that is being rewritten.
struct Site {
    inst: Inst,
    op: Op,
    ty: Type,
    flags: Flags,
    operands: SmallVec<[Value; 4]>,
}

enum Outcome {
    Kept,
    /// Changed in place, or given instructions before it. It is visited again.
    Changed,
    Replaced(Value),
    Removed,
}

type Values = SmallVec<[Value; 8]>;

/// Rules take `&self`, so that the expressions that they build can nest.
struct Legalizer<'a> {
    symbols: &'a Symbols<'a>,
    module: &'a Module,
    constants: &'a Constants,
    layout: &'a DataLayout,
    isa: &'a dyn Isa,
    facts: &'a MachineFacts,
    id: GlobalId,
    attrs: AttrSet,
    word: Type,
    word_bits: u32,
    body: RefCell<&'a mut Body>,
    position: Cell<Position>,
    location: Cell<Option<NodeId>>,
    scratch: RefCell<&'a mut Scratch>,
    out: RefCell<&'a mut Legalized>,
    /// Where the result goes, if it is returned through memory although the IR does not say so.
    result_address: Cell<Option<Value>>,
    has_plain_result: Cell<bool>,
    /// Whether the instructions that the reader has checked are still as it made them, and their types are all legal.
    trusts_reader: bool,
}

/// Afterwards `cfg` describes the new body.
pub(crate) fn legalize(
    symbols: &Symbols,
    id: GlobalId,
    isa: &dyn Isa,
    body: &mut Body,
    cfg: &mut Cfg,
    scratch: &mut Scratch,
    out: &mut Legalized,
) -> Result<()> {
    scratch.parts.clear();
    scratch.settled.clear();
    scratch.mask_lanes.clear();
    scratch.half_bits.clear();
    scratch.has_steady_frame = None;
    scratch.checked_type = None;
    out.calls.clear();
    out.tuples.clear();
    out.type_infos.clear();
    out.returned_calls.clear();
    out.slots.clear();
    out.exception_context = None;
    out.realigns_frame = false;
    (out.has_musttail, out.returns_twice, out.needs_frame_pointer) = (false, false, false);
    cfg.compute(body);
    let (module, facts, first_new_block) = (symbols.module, isa.facts(), body.block_bound());
    let attrs = module.function(id).attrs.function();
    let is_unoptimized = symbols.options.level == 0 || attrs.has(AttrKind::OptNone);
    if !is_unoptimized {
        lifetimes::share_slots(module, body, cfg, &mut out.slots);
    }
    let mut legalizer = Legalizer {
        symbols,
        module,
        constants: &module.constants,
        layout: &module.data_layout,
        isa,
        facts,
        id,
        attrs,
        word: facts.word,
        word_bits: facts.word.int_bits().expect("a word is an integer"),
        trusts_reader: is_unoptimized && body.keeps_checks() && facts.word == Type::I64,
        position: Cell::new(body.start_of(body.entry())),
        location: Cell::new(None),
        body: RefCell::new(body),
        scratch: RefCell::new(scratch),
        out: RefCell::new(out),
        result_address: Cell::new(None),
        has_plain_result: Cell::new(true),
    };
    legalizer.receive_arguments()?;
    if !attrs.has(AttrKind::Naked) {
        legalizer.call_hooks(cfg)?;
        legalizer.register_context(cfg);
        legalizer.protect_stack(cfg)?;
    }
    legalizer.prepare_phis(cfg)?;
    for &original in cfg.reverse_postorder() {
        // The blocks that a rule adds follow the one that it split.
        let mut cursor = Some(original);
        while let Some(block) = cursor {
            legalizer.walk(block)?;
            cursor = legalizer.body.get_mut().next_block(block).filter(|next| next.index() >= first_new_block);
        }
    }
    legalizer.finish_phis(cfg, first_new_block);
    let body = legalizer.body.into_inner();
    body.resolve_all();
    if body.block_bound() > first_new_block {
        cfg.compute(body);
    }
    Ok(())
}

/// Whether every target takes an instruction as it is, given that it is a plain one on general registers.
#[inline(always)]
fn needs_no_rule(facts: &MachineFacts, body: &Body, inst: Inst) -> bool {
    use BinaryOp::*;
    match body[inst].op {
        Op::Binary(op) => matches!(op, Add | Sub | Mul | And | Or | Xor),
        Op::ICmp(_) => [Type::I32, Type::PTR, facts.word].contains(&body.type_of(body.operand(inst, 0))),
        Op::Alloca(alloca) => alloca.align <= facts.stack_align && static_count(body, inst).is_some(),
        op => matches!(op, Op::Load(_) | Op::Store(_) | Op::GetElementPtr(_) | Op::Br | Op::CondBr | Op::Cast(_)),
    }
}

impl Legalizer<'_> {
    fn walk(&mut self, block: Block) -> Result<()> {
        let mut cursor = self.body.get_mut().first(block);
        while let Some(inst) = self.skip_checked(cursor) {
            self.body.get_mut().resolve_operands(inst);
            let body = self.body.borrow();
            cursor = body.next(inst);
            if self.is_plainly_legal(&body, inst) {
                continue;
            }
            let (data, previous) = (&body[inst], body.previous(inst));
            let site = Site { inst, op: data.op, ty: data.ty, flags: data.flags, operands: body.operands(inst).into() };
            self.position.set(Position::Before(inst));
            self.location.set(data.location);
            drop(body);
            let outcome = self.rewrite(&site)?;
            let body = self.body.get_mut();
            match outcome {
                Outcome::Kept => continue,
                Outcome::Changed => self.trusts_reader &= !body[inst].is_checked(),
                Outcome::Replaced(value) => body.replace(inst, value),
                Outcome::Removed => body.remove(inst),
            }
            cursor = previous.map_or(body.first(block), |previous| body.next(previous));
        }
        Ok(())
    }

    /// The first instruction from here on that needs a look. Of those that the reader has checked, a glance tells
    /// that they are legal, unless a replaced operand has become a constant.
    #[inline(always)]
    fn skip_checked(&mut self, mut cursor: Option<Inst>) -> Option<Inst> {
        let body = &mut **self.body.get_mut();
        while let Some(inst) = cursor.filter(|&inst| self.trusts_reader && body[inst].is_checked()) {
            body.resolve_operands(inst);
            if !needs_no_rule(self.facts, body, inst)
                || !body.keeps_checks() && body.operands(inst).iter().any(|operand| operand.as_pooled().is_some())
            {
                break;
            }
            cursor = body.next(inst);
        }
        cursor
    }

    /// A quick test that most instructions pass.
    #[inline]
    fn is_plainly_legal(&self, body: &Body, inst: Inst) -> bool {
        let (data, operands) = (&body[inst], body.operands(inst));
        if operands.iter().any(|&operand| operand.as_pooled().is_some() && self.needs_expansion(operand)) {
            return data.op == Op::Phi && self.is_legal(data.ty);
        }
        let is_general = |index: usize| self.is_general(body.type_of(operands[index]));
        match data.op {
            Op::Br | Op::CondBr | Op::Unreachable => true,
            Op::Load(access) => !access.is_atomic() && self.is_general(data.ty) && data.ty != Type::I1 && is_general(0),
            Op::Store(access) => {
                !access.is_atomic() && is_general(0) && body.type_of(operands[0]) != Type::I1 && is_general(1)
            }
            Op::GetElementPtr(source) => {
                data.ty == Type::PTR && (1..operands.len()).all(is_general) && !source.is_scalable()
            }
            Op::Binary(_) => needs_no_rule(self.facts, body, inst) && self.is_general(data.ty),
            Op::Phi => self.is_general(data.ty),
            Op::ICmp(_) => needs_no_rule(self.facts, body, inst),
            Op::Cast(CastOp::Trunc | CastOp::ZExt | CastOp::SExt | CastOp::PtrToInt | CastOp::IntToPtr) => {
                self.is_general(data.ty) && is_general(0)
            }
            Op::Alloca(alloca) => needs_no_rule(self.facts, body, inst) && !alloca.ty.is_scalable(),
            Op::Call(site) => {
                (data.ty == Type::VOID || self.is_general(data.ty))
                    && (1..operands.len()).all(is_general)
                    && self.is_ordinary_call(site, operands[0])
            }
            Op::Ret => self.has_plain_result.get(),
            _ => false,
        }
    }

    /// Whether a type is legal and lives in a general register.
    #[inline]
    fn is_general(&self, ty: Type) -> bool {
        matches!(ty, Type::PTR | Type::I32 | Type::I8 | Type::I1 | Type::I16) || ty == self.word
    }

    #[inline]
    fn is_legal(&self, ty: Type) -> bool {
        self.is_general(ty)
            || matches!(ty, Type::VOID | Type::LABEL | Type::METADATA)
            || !ty.is_int() && !ty.is_aggregate() && self.isa.class_of(ty).is_some()
    }

    fn is_all_legal(&self, site: &Site) -> bool {
        self.is_legal(site.ty) && site.operands.iter().all(|&operand| self.is_legal(self.type_of(operand)))
    }

    /// Whether the target takes an operation as it is.
    fn is_selected(&self, site: &Site) -> bool {
        self.is_all_legal(site) && self.isa.selects(site.op, site.ty, self.type_of(site.operands[0]))
    }

    fn is_optimizing_size(&self) -> bool {
        self.attrs.has(AttrKind::OptSize) || self.attrs.has(AttrKind::MinSize)
    }

    fn settle(&self, inst: Inst) -> Outcome {
        self.scratch.borrow_mut().settled.insert(inst);
        Outcome::Changed
    }

    fn rewrite(&self, site: &Site) -> Result<Outcome> {
        if site.op != Op::Phi && !site.op.is_pad() && self.expand_operands(site)? {
            return Ok(Outcome::Changed);
        }
        if matches!(site.op, Op::Pair(_)) || self.scratch.borrow().settled.contains(&site.inst) {
            return Ok(Outcome::Kept);
        }
        if let Some(outcome) = self.segment_access(site)? {
            return Ok(outcome);
        }
        if let Some(call_site) = site.op.call_site() {
            return self.call_or_intrinsic(site, call_site);
        }
        if let Some(outcome) = self.store_uniform(site) {
            return Ok(outcome);
        }
        self.check_types(site)?;
        if let Some(outcome) = self.half_vectors(site) {
            return Ok(outcome);
        }
        let operands = &site.operands[..];
        let value = match site.op {
            Op::Br | Op::CondBr | Op::Unreachable | Op::IndirectBr => return Ok(Outcome::Kept),
            Op::Ret => return self.ret(site),
            Op::Switch => return Ok(self.switch(site)),
            Op::Resume => return Ok(self.resume(site)),
            Op::LandingPad { .. } => return self.landing_pad(site),
            Op::Alloca(alloca) => return self.alloca(site, alloca),
            Op::Fence { .. } => return Ok(Outcome::Kept),
            op if op.access().is_some_and(|access| access.is_atomic()) => return self.atomic(site),
            Op::Load(access) => return Ok(self.load_rule(site, access)),
            Op::Store(access) => return Ok(self.store_rule(site, access)),
            Op::VaArg => self.va_arg(operands[0], site.ty)?,
            Op::Phi if self.is_legal(site.ty) => return Ok(Outcome::Kept),
            Op::Phi => self.split_phi(site),
            Op::Freeze if self.is_legal(site.ty) && !operands[0].is_constant() => return Ok(Outcome::Kept),
            Op::Freeze if self.constants.is_undef_or_poison(operands[0]) => self.constants.zero(site.ty),
            Op::Freeze if self.is_legal(site.ty) => operands[0],
            Op::Freeze => self.map_parts(operands[0], |part, _| self.emit(Op::Freeze, self.type_of(part), &[part])),
            Op::ExtractValue => {
                operands[1..].iter().fold(operands[0], |whole, &index| self.part(whole, self.index(index)))
            }
            Op::InsertValue => self.insert_nested(operands[0], operands[1], &operands[2..]),
            Op::ExtractElement | Op::InsertElement | Op::ShuffleVector => return Ok(self.lane_operation(site)),
            Op::Cast(CastOp::BitCast) => return Ok(self.bitcast_rule(site)),
            Op::Select if !self.type_of(operands[0]).is_vector() => return Ok(self.scalar_select(site)),
            op if !op.is_pure() => unsupported!("the instruction '{}'", op.name()),
            Op::GetElementPtr(source) if source.is_scalable() => unsupported!("scalable vectors"),
            _ if let Some(result) = self.divide_by_constant(site) => result,
            _ if site.ty.is_vector() => return Ok(self.lanewise(site)),
            Op::GetElementPtr(_) => return Ok(self.resize_indices(site)),
            Op::Cast(CastOp::AddrSpaceCast | CastOp::PtrToAddr | CastOp::PtrToInt | CastOp::IntToPtr) | Op::ICmp(_)
                if self.is_all_legal(site) && (site.ty.is_pointer() || self.type_of(operands[0]).is_pointer()) =>
            {
                return Ok(Outcome::Kept);
            }
            _ if self.is_selected(site) => return Ok(Outcome::Kept),
            Op::Binary(op) if op.is_float() => self.float_arithmetic(op, operands[0], operands[1]),
            Op::Binary(op) => self.integer_arithmetic(op, operands[0], operands[1]),
            Op::FNeg => self.with_sign(operands[0], |bits, sign| self.xor(bits, sign)),
            Op::ICmp(predicate) => self.integer_compare(predicate, operands[0], operands[1]),
            Op::FCmp(predicate) => self.float_compare(predicate, operands[0], operands[1]),
            Op::Cast(op) => self.convert(op, operands[0], site.ty),
            op => unreachable!("{} is handled above", op.name()),
        };
        Ok(Outcome::Replaced(value))
    }

    fn check_types(&self, site: &Site) -> Result<()> {
        self.check_type(site.ty)?;
        site.operands.iter().try_for_each(|&operand| self.check_type(self.type_of(operand)))
    }

    /// The number in an index of `extractvalue` or `insertvalue`.
    fn index(&self, index: Value) -> usize {
        self.constants.as_u64(index).expect("the index is a constant") as usize
    }

    fn insert_nested(&self, whole: Value, member: Value, indices: &[Value]) -> Value {
        let Some((&first, rest)) = indices.split_first() else { return member };
        let index = self.index(first);
        let member = if rest.is_empty() { member } else { self.insert_nested(self.part(whole, index), member, rest) };
        self.with_part(whole, index, member)
    }

    fn scalar_select(&self, site: &Site) -> Outcome {
        let [condition, if_true, if_false] = site.operands[..] else { unreachable!("select has three operands") };
        Outcome::Replaced(match self.form(site.ty) {
            Form::Legal if self.is_selected(site) => return Outcome::Kept,
            Form::Legal => self.branching_select(condition, if_true, if_false),
            _ => self.map_parts(if_true, |part, index| self.select(condition, part, self.part(if_false, index))),
        })
    }

    fn resize_indices(&self, site: &Site) -> Outcome {
        if self.is_all_legal(site) {
            return Outcome::Kept;
        }
        let resized = |&operand: &Value| {
            if self.is_legal(self.type_of(operand)) { operand } else { self.resize(operand, self.word, true) }
        };
        Outcome::Replaced(self.emit(site.op, site.ty, &site.operands.iter().map(resized).collect::<Values>()))
    }
}

//! `sroa` and `mem2reg`: stack slots become SSA values.
//!
//! One walk finds every access to each slot, at its constant offset. A slot that is only read and written whole is
//! promoted as it is; any other whose address goes nowhere else is first cut into pieces. Promotion can reveal more,
//! as when one slot held the address of another, so there are a few rounds.
//!
//! # Why it is right
//!
//! A slot is touched only if every use of its address is a load from it, a store to it, a transfer of constant length, a
//! lifetime marker, or a constant step to another such address. Any other use counts as an escape. So no other pointer,
//! callee or thread can reach its bytes, and the touches are all that ever happens to them: an atomic one has nobody to
//! synchronize with. Only a volatile access can be seen, and it counts as an escape too.
//!
//! Those bytes are then a variable, whose value at a load is what the last store on the way there left, or `undef`
//! after none or after a lifetime marker. [`Promoter`](crate::edit::ssa::Promoter) computes just that. Cutting keeps
//! every byte's history: the pieces are disjoint, each touch becomes touches of exactly the pieces that it overlaps,
//! and they stand where it stood. A slot with a touch outside its bytes, or with a copy onto itself, is left alone.
//!
//! Only slots of the entry block with one element qualify, since they exist once for the whole call.

mod choices;
mod fragments;
mod pieces;
mod plan;

use irkit_ir::analysis::Cfg;
use irkit_ir::entity::Table;
use irkit_ir::{Body, Inst, Module, Op, Value};
use rustc_hash::FxHashMap;

use crate::analysis::alias::{Transfer, accessed};
use crate::analysis::effects::is_lifetime_marker;
use crate::analysis::shapes::Shapes;
use crate::edit::edges::remove_unreachable;
use crate::pass::Shared;
use crate::{Context, FunctionPass};

const MAX_ROUNDS: usize = 8;

/// One use of a slot: a load, a store, a transfer or a lifetime marker.
#[derive(Clone, Copy)]
struct Touch {
    slot: u32,
    inst: Inst,
    /// The operand that is the address.
    operand: u32,
    offset: i64,
}

#[derive(Clone)]
struct Slot {
    alloca: Inst,
    escapes: bool,
    is_whole: bool,
}

#[derive(Clone, Default)]
pub struct Sroa {
    /// False for `mem2reg`.
    splits: bool,
    slots: Vec<Slot>,
    /// The slot and offset that each pointer stands for.
    places: Table<Inst, Option<(u32, i64)>>,
    touches: Vec<Touch>,
    derived: Vec<(u32, Inst)>,
    /// Slots that hold the address of a slot.
    holders: Vec<u32>,
    /// The selects and phis that may give the address of a slot.
    choices: Vec<Inst>,
}

impl FunctionPass for Sroa {
    fn run(&mut self, context: &mut Context, body: &mut Body) -> bool {
        let (shared, mut changed) = (&mut *context.shared.borrow_mut(), false);
        for _ in 0..MAX_ROUNDS {
            self.find_slots(context.module, body);
            if self.slots.is_empty() {
                break;
            }
            changed |= remove_unreachable(body, &mut shared.flow);
            body.resolve_all();
            self.find_touches(context.module, body, &shared.flow.cfg);
            if self.splits && choices::load_each(context, body, &self.choices) {
                changed = true;
                self.find_slots(context.module, body);
                self.find_touches(context.module, body, &shared.flow.cfg);
            }
            let (promoted, may_find_more) = self.rewrite(context.module, body, shared);
            context.count("slots promoted", promoted);
            changed |= promoted > 0;
            if !may_find_more || promoted == 0 {
                break;
            }
        }
        shared.is_rough |= changed;
        changed
    }
}

impl Sroa {
    pub fn new(splits: bool) -> Sroa {
        Sroa { splits, ..Sroa::default() }
    }

    fn find_slots(&mut self, module: &Module, body: &Body) {
        self.slots.clear();
        for inst in body.insts(body.entry()) {
            if let Op::Alloca(alloca) = body[inst].op
                && !alloca.inalloca
                && !alloca.swifterror
                && module.constants.as_u64(body.input(inst, 0)) == Some(1)
            {
                self.slots.push(Slot { alloca: inst, escapes: false, is_whole: true });
            }
        }
    }

    /// Afterwards `places` has every address that is a constant away from a slot. Reverse postorder meets a definition
    /// before its uses, except in phis, which therefore come last. No phi gets a place, so they add none.
    fn find_touches(&mut self, module: &Module, body: &Body, cfg: &Cfg) {
        self.places.reset(body.inst_bound(), None);
        self.slots.iter().zip(0..).for_each(|(slot, number)| self.places[slot.alloca] = Some((number, 0)));
        self.touches.clear();
        self.derived.clear();
        self.holders.clear();
        self.choices.clear();
        let mut phis = Vec::new();
        for &block in cfg.reverse_postorder() {
            for inst in body.insts(block) {
                if matches!(body[inst].op, Op::Phi) {
                    phis.extend(body[inst].ty.is_pointer().then_some(inst));
                } else {
                    self.note_uses(module, body, inst);
                }
            }
        }
        phis.into_iter().for_each(|phi| self.note_uses(module, body, phi));
    }

    fn place(&self, pointer: Value) -> Option<(u32, i64)> {
        *self.places.get(pointer.as_inst()?)?
    }

    fn note_uses(&mut self, module: &Module, body: &Body, inst: Inst) {
        for (operand, &value) in (0..).zip(body.operands(inst)) {
            let Some((number, offset)) = self.place(value) else { continue };
            let alloca = self.slots[number as usize].alloca;
            // `None` if the address escapes, or else whether the slot is used whole.
            let is_whole = match (body[inst].op, operand) {
                (Op::Load(access), 0) | (Op::Store(access), 1) if !access.volatile => Some(
                    value == alloca.into()
                        && matches!(body[alloca].op, Op::Alloca(it) if it.ty == accessed(body, inst).1),
                ),
                (Op::Store(_), 0) => {
                    self.holders.extend(self.place(body.operand(inst, 1)).map(|place| place.0));
                    None
                }
                (Op::Select | Op::Phi, _) => {
                    self.choices.extend(Some(inst).filter(|inst| self.choices.last() != Some(inst)));
                    None
                }
                (Op::GetElementPtr(source), 0) if body[inst].ty.is_pointer() && !source.is_scalable() => {
                    let step = module.data_layout.gep_offset(&module.constants, source, &body.operands(inst)[1..]);
                    self.places[inst] = step.map(|step| (number, offset.wrapping_add(step)));
                    self.derived.push((number, inst));
                    step.map(|_| false)
                }
                (Op::Call(_), _) if is_lifetime_marker(module, body, inst) => Some(true),
                (Op::Call(_), 1 | 2) => Transfer::of(module, body, inst).and_then(|it| it.size).map(|_| false),
                _ => None,
            };
            let slot = &mut self.slots[number as usize];
            slot.escapes |= is_whole.is_none();
            slot.is_whole &= is_whole == Some(true);
            if is_whole.is_some() && !matches!(body[inst].op, Op::GetElementPtr(_)) {
                self.touches.push(Touch { slot: number, inst, operand, offset });
            }
        }
    }

    /// Returns how many slots are gone, and whether another round may find more.
    fn rewrite(&mut self, module: &Module, body: &mut Body, shared: &mut Shared) -> (usize, bool) {
        // An escape also clears `is_whole`, so a whole slot has no use but its own loads, stores and markers.
        let mut is_gone: Vec<bool> = self.slots.iter().map(|slot| slot.is_whole).collect();
        let mut chosen: Vec<Inst> = self.slots.iter().filter(|slot| slot.is_whole).map(|slot| slot.alloca).collect();
        let (mut may_find_more, mut cut) = (false, FxHashMap::default());
        self.touches.retain(|touch| {
            let slot = &self.slots[touch.slot as usize];
            self.splits && !slot.escapes && !slot.is_whole
        });
        self.touches.sort_by_key(|touch| touch.slot);
        for touches in self.touches.chunk_by(|one, other| one.slot == other.slot) {
            let number = touches[0].slot as usize;
            // A copy between two slots was rewritten with the first, so the second must be looked at anew.
            if touches.iter().any(|touch| body.block_of(touch.inst).is_none()) {
                may_find_more = true;
            } else if let Some(made) = pieces::split(module, body, self.slots[number].alloca, touches) {
                chosen.extend(made.iter().map(|piece| piece.slot));
                if body.has_debug_records() {
                    cut.insert(self.slots[number].alloca, made);
                }
                body.remove(self.slots[number].alloca);
                is_gone[number] = true;
            }
        }
        fragments::declare(module, body, &cut);
        // All that used these addresses were touches or more such addresses, and the touches are gone.
        self.derived.iter().filter(|pair| is_gone[pair.0 as usize]).for_each(|pair| body.remove(pair.1));
        shared.promoter.promote(body, &mut shared.flow, &chosen);
        may_find_more |= self.holders.iter().any(|&holder| is_gone[holder as usize]);
        (is_gone.iter().filter(|&&gone| gone).count(), may_find_more)
    }
}

//! `bool-ret-to-int`: carries `i1` values to returns and calls as wide integers.
//!
//! PowerPC keeps an `i1` in a condition register but passes it in a general one, so a phi of `i1` that only feeds a
//! return costs two moves. The pass builds a wide copy of each web of phis that only merges constants, arguments and
//! results of calls, and is only returned or passed. The narrow phis stay for dead-code elimination. Linear time.
//!
//! ```text
//! %r = phi i1 [ true, %a ], [ %x, %b ]        %w = phi i32 [ 1, %a ], [ %x.wide, %b ]
//! ret i1 %r                              =>   %backToBool = trunc i32 %w to i1
//!                                             ret i1 %backToBool
//! ```

use irkit_ir::entity::Table;
use irkit_ir::{AttrKind, Body, Builder, CastOp, Inst, Module, Op, TailKind, Type, Value};

use crate::analysis::machines::triple;
use crate::uses::Uses;
use crate::{Context, Era, FunctionPass};

#[derive(Clone, Copy, PartialEq)]
pub enum Width {
    /// `i32`, unless the user named release 5 or later. The dialect cannot tell 4 from 5.
    ByEra,
    Native,
}

#[derive(Clone)]
pub struct BoolRetToInt(pub Width);

impl FunctionPass for BoolRetToInt {
    fn run(&mut self, context: &mut Context, body: &mut Body) -> bool {
        let (module, settings) = (context.module, context.settings);
        let is_native = self.0 == Width::Native || settings.era_is_stated && settings.era >= Era(5, 0);
        let is_64_bit = triple(module).untargeted() == Some(irkit_platform::Untargeted::PowerPc64);
        let mut widener = Widener {
            wide: if is_native && is_64_bit { Type::I64 } else { Type::I32 },
            promotable: promotable_phis(body),
            copies: Table::filled(body.inst_bound(), None),
            unfinished: Vec::new(),
        };
        let (mut returns, mut arguments) = (0, 0);
        for user in body.all_insts().collect::<Vec<_>>() {
            for index in passed_operands(module, body, user) {
                if widener.promote(body, user, index) {
                    *(if body[user].op == Op::Ret { &mut returns } else { &mut arguments }) += 1;
                }
            }
        }
        context.count("returned values widened", returns);
        context.count("arguments widened", arguments);
        returns + arguments > 0
    }
}

/// The indices of the operands that an instruction returns or passes in registers.
fn passed_operands(module: &Module, body: &Body, inst: Inst) -> Vec<usize> {
    match (body[inst].op, body.call(inst)) {
        (Op::Ret, _) => (0..body.operands(inst).len()).collect(),
        (Op::Call(_), Some(call)) => {
            let declared = module.callee(call.callee).map(|callee| callee.attrs).unwrap_or_default();
            let indices = (0..call.arguments.len()).filter(|&index| !declared.param(index).has(AttrKind::ImmArg));
            indices.map(|index| index + 1).collect()
        }
        _ => Vec::new(),
    }
}

/// Whether a value is defined where it is in a general register anyway. Nothing may follow a `musttail` call.
fn is_source(body: &Body, value: Value) -> bool {
    match body.definition(value) {
        Some((Op::Call(site), _)) => site.tail != TailKind::MustTail,
        Some((op, _)) => matches!(op, Op::Argument(_)),
        None => value.as_small_int().is_some() || body.constants().is_undef_or_poison(value),
    }
}

/// The phis of those webs in which every input is a source and every use a return or a call.
fn promotable_phis(body: &Body) -> Table<Inst, bool> {
    let mut promotable = Table::filled(body.inst_bound(), false);
    let phis: Vec<Inst> =
        body.blocks().flat_map(|block| body.phis(block)).filter(|&phi| body[phi].ty == Type::I1).collect();
    if phis.is_empty() {
        return promotable;
    }
    phis.iter().for_each(|&phi| promotable[phi] = true);
    let uses = Uses::new(body);
    let is_phi = |value: Value| value.as_inst().is_some_and(|inst| body[inst].op == Op::Phi);
    let is_fit = |phi: Inst| {
        body.incoming(phi).all(|(value, _)| is_phi(value) || is_source(body, value))
            && uses.of(phi).iter().all(|used| matches!(body[used.user].op, Op::Ret | Op::Call(_) | Op::Phi))
    };
    let mut unfit: Vec<Inst> = phis.into_iter().filter(|&phi| !is_fit(phi)).collect();
    while let Some(phi) = unfit.pop() {
        if std::mem::take(&mut promotable[phi]) {
            unfit.extend(body.incoming(phi).filter_map(|(value, _)| value.as_inst()));
            unfit.extend(uses.of(phi).iter().map(|used| used.user));
        }
    }
    promotable
}

struct Widener {
    wide: Type,
    promotable: Table<Inst, bool>,
    copies: Table<Inst, Option<Value>>,
    /// Narrow phis whose wide copies have no inputs yet.
    unfinished: Vec<(Inst, Inst)>,
}

impl Widener {
    /// Makes an operand the truncation of its wide copy, if it can have one. A lone constant or argument gains nothing.
    fn promote(&mut self, body: &mut Body, user: Inst, index: usize) -> bool {
        let value = body.operand(user, index);
        let gains = |inst: Inst| self.promotable[inst] || body.block_of(inst).is_some() && is_source(body, value);
        if body.type_of(value) != Type::I1 || !value.as_inst().is_some_and(gains) {
            return false;
        }
        let wide = self.copy(body, value);
        while let Some((narrow, copy)) = self.unfinished.pop() {
            for (input, from) in body.incoming(narrow).collect::<Vec<_>>() {
                let input = self.copy(body, input);
                body.add_incoming(copy, input, from);
            }
        }
        let narrow = Builder::before(body, user).cast(CastOp::Trunc, wide, Type::I1);
        body.set_name(narrow, b"backToBool");
        body.operands_mut(user)[index] = narrow;
        true
    }

    fn copy(&mut self, body: &mut Body, value: Value) -> Value {
        let Some(inst) = value.as_inst() else {
            let constants = body.constants();
            // Zero is one of the values that undef may take.
            return match constants.is_poison(value) {
                true => constants.poison(self.wide),
                false => constants.int(self.wide, (value == Value::TRUE).into()),
            };
        };
        if let Some(copy) = self.copies[inst] {
            return copy;
        }
        let location = body[inst].location;
        let copy = if body[inst].op == Op::Phi {
            let (phi, name) = (Builder::before(body, inst).phi(self.wide, &[]), body.name(inst).to_vec());
            body.set_name(phi, &name);
            self.unfinished.push((inst, phi));
            phi.into()
        } else {
            let position = if body.block_of(inst).is_some() { body.after(inst) } else { body.start_of(body.entry()) };
            Builder { body, position, location }.cast(CastOp::ZExt, value, self.wide)
        };
        self.copies[inst] = Some(copy);
        copy
    }
}

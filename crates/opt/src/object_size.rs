//! The answers of `llvm.objectsize`, on which `_FORTIFY_SOURCE` rests: how many bytes lie from a pointer to the end of
//! its object, be that a slot, a global or a block on the heap.

use irkit_ir::{AttrKind, Body, Builder, CastOp, Inst, IntPredicate, Op, Value};

use crate::Context;
use crate::analysis::address::{Address, extent};
use crate::analysis::shapes::{Shapes, mask, narrow_width};
use crate::analysis::{allocation, is_interposable};

/// How many pointers one question looks at.
const MAX_POINTERS: usize = 64;

pub fn answer(context: &Context, body: &mut Body, call: Inst) -> Value {
    let [wants_least, null_is_unknown, may_compute] = [2, 3, 4].map(|at| body.operand(call, at) == Value::TRUE);
    let (pointer, ty) = (body.input(call, 1), body[call].ty);
    let null_is_empty = !null_is_unknown && !context.attrs().function().has(AttrKind::NullPointerIsValid);
    let mut question = Question { context, wants_least, null_is_empty, budget: MAX_POINTERS, is_exact: true };
    let fixed = question.bound(body, pointer, 0).filter(|&size| size <= narrow_width(ty).map_or(u64::MAX, mask));
    if may_compute && !(fixed.is_some() && question.is_exact) {
        question.budget = MAX_POINTERS;
        if let Some(object) = question.object(body, pointer, call) {
            let mut builder = Builder::before(body, call);
            let [start, size] = object.map(|part| builder.resize(part, ty, false));
            let address = builder.cast(CastOp::PtrToInt, pointer, ty);
            let used = builder.sub(address, start);
            let (left, is_inside) = (builder.sub(size, used), builder.icmp(IntPredicate::Ule, used, size));
            return builder.select(is_inside, left, builder.int(ty, 0));
        }
    }
    body.constants().int(ty, fixed.map_or(if wants_least { 0 } else { -1 }, |size| size as i64))
}

struct Question<'a> {
    context: &'a Context<'a>,
    wants_least: bool,
    null_is_empty: bool,
    budget: usize,
    /// All the ways to the pointer gave one answer.
    is_exact: bool,
}

impl Question<'_> {
    fn whole_size(&self, body: &Body, base: Value) -> Option<u64> {
        let (module, attrs) = (self.context.module, self.context.attrs());
        let is_whole = match body.op_of(base) {
            Some((inst, Op::Call(_) | Op::Invoke(_))) => return allocation::constant_size(module, body, inst),
            Some((_, Op::Argument(number))) => attrs.param(number as usize).has(AttrKind::ByVal),
            Some(_) => true,
            None if base == Value::NULL => return self.null_is_empty.then_some(0),
            None => {
                let global = &module[module.constants.as_global(base)?];
                !global.is_declaration() && !is_interposable(module, global)
            }
        };
        extent(module, attrs, body, base).filter(|_| is_whole).map(|found| found.0)
    }

    /// The least or most bytes that are left, `offset` bytes after a pointer.
    fn bound(&mut self, body: &Body, pointer: Value, offset: i64) -> Option<u64> {
        self.budget = self.budget.checked_sub(1)?;
        let address = Some(Address::of(self.context.module, body, pointer)).filter(Address::is_constant_offset)?;
        let offset = offset.checked_add(address.offset)?;
        let choices: Vec<Value> = match body.op_of(address.base) {
            Some((inst, Op::Select)) => body.operands(inst)[1..].to_vec(),
            Some((inst, Op::Phi)) => body.incoming(inst).take(MAX_POINTERS).map(|pair| pair.0).collect(),
            _ => return Some(self.whole_size(body, address.base)?.saturating_sub(offset as u64)),
        };
        let sizes: Vec<u64> = choices.into_iter().map(|it| self.bound(body, it, offset)).collect::<Option<_>>()?;
        let (least, most) = (*sizes.iter().min()?, *sizes.iter().max()?);
        self.is_exact &= least == most;
        Some(if self.wants_least { least } else { most })
    }

    /// Computes before an instruction where a pointer's object starts, and its size. What is made in vain is dead code.
    fn object(&mut self, body: &mut Body, pointer: Value, at: Inst) -> Option<[Value; 2]> {
        self.budget = self.budget.checked_sub(1)?;
        let (module, base) = (self.context.module, Address::of(self.context.module, body, pointer).base);
        let ty = crate::edit::index_type(module, body.type_of(base));
        let number = |number: u64| module.constants.int(ty, number as i64);
        let factors = match body.op_of(base) {
            Some((inst, Op::Select)) => {
                let [first, second] = [1, 2].map(|index| self.object(body, body.input(inst, index), at));
                let (first, second, condition) = (first?, second?, body.input(inst, 0));
                return Some([0, 1].map(|part| Builder::before(body, at).select(condition, first[part], second[part])));
            }
            Some((phi, Op::Phi)) => return self.merged_object(body, phi),
            Some((inst, Op::Alloca(alloca))) if !alloca.ty.is_scalable() => {
                (body.input(inst, 0), Some(number(module.data_layout.alloc_size(alloca.ty))))
            }
            Some((inst, Op::Call(_) | Op::Invoke(_))) if inst != at => allocation::size(module, body, inst)?,
            _ => (number(self.whole_size(body, base)?), None),
        };
        let mut builder = Builder::before(body, at);
        let [size, count] = [factors.0, factors.1.unwrap_or(number(1))].map(|it| builder.resize(it, ty, false));
        Some([builder.cast(CastOp::PtrToInt, base, ty), builder.mul(size, count)])
    }

    fn merged_object(&mut self, body: &mut Body, phi: Inst) -> Option<[Value; 2]> {
        let mut incoming = Vec::new();
        for (value, from) in body.incoming(phi).take(MAX_POINTERS).collect::<Vec<_>>() {
            // A pointer that walks stays in its object, and several edges from one block must bring one value.
            let walks = Address::of(self.context.module, body, value).base == phi.into();
            let object = match incoming.iter().find(|(_, earlier)| *earlier == from) {
                Some(&(object, _)) => object,
                None if walks => None,
                None => Some(self.object(body, value, body.end(from))?),
            };
            incoming.push((object, from));
        }
        let ty = crate::edit::index_type(self.context.module, body[phi].ty);
        (2 * incoming.len() == body.operands(phi).len()).then(|| {
            [0, 1].map(|part| {
                let new = Builder::before(body, phi).phi(ty, &[]);
                incoming
                    .iter()
                    .for_each(|&(it, from)| body.add_incoming(new, it.map_or(new.into(), |it| it[part]), from));
                new.into()
            })
        })
    }
}

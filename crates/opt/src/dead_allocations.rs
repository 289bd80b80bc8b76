//! `dead-allocations`: a block on the heap that is only written, compared with null and freed is never made. Its
//! allocation counts as having succeeded.

use irkit_ir::{Body, Inst, IntPredicate, Module, Op, Value};

use crate::analysis::alias::Transfer;
use crate::analysis::allocation::{self, ALLOCATES};
use crate::analysis::effects::is_assumption;
use crate::analysis::shapes::Shapes;
use crate::edit::edges::invoke_to_call;
use crate::uses::Uses;
use crate::{Context, FunctionPass};

#[derive(Clone, Default)]
pub struct DeadAllocations(Uses);

impl FunctionPass for DeadAllocations {
    fn run(&mut self, context: &mut Context, body: &mut Body) -> bool {
        let module = context.module;
        let allocates = |&inst: &Inst| {
            body[inst].ty.is_pointer()
                && matches!(body[inst].op, Op::Call(_) | Op::Invoke(_))
                && body.call(inst).is_some_and(|call| {
                    allocation::kind(module, &call) & ALLOCATES != 0 && is_sure_to_work(module, body, inst)
                })
        };
        let blocks: Vec<Inst> = body.all_insts().filter(allocates).collect();
        if blocks.is_empty() {
            return false;
        }
        self.0.compute(body);
        let mut count = 0;
        for block in blocks {
            for inst in self.all_users(module, body, block).inspect(|_| count += 1).unwrap_or_default() {
                if let (Op::Invoke(_), Some(home)) = (body[inst].op, body.block_of(inst)) {
                    invoke_to_call(body, home);
                }
                match body[inst].op {
                    Op::ICmp(predicate) => body.replace(inst, Value::bool(predicate == IntPredicate::Ne)),
                    _ => body.remove(inst),
                }
            }
        }
        context.shared.borrow_mut().is_rough |= count > 0;
        context.count("allocations removed", count);
        count > 0
    }
}

/// C's `aligned_alloc` must fail for an alignment that is none, and `calloc` for a product that overflows.
fn is_sure_to_work(module: &Module, body: &Body, inst: Inst) -> bool {
    let is_aligning =
        module.callee(body.operand(inst, 0)).is_some_and(|it| it.name.is("aligned_alloc") || it.name.is("memalign"));
    let is_product = allocation::size(module, body, inst).is_some_and(|size| size.1.is_some());
    !is_aligning && (!is_product || allocation::constant_size(module, body, inst).is_some())
}

impl DeadAllocations {
    /// All that goes with an allocation, itself included. `None` if anything needs it.
    fn all_users(&self, module: &Module, body: &Body, block: Inst) -> Option<Vec<Inst>> {
        let (mut found, mut pointers) = (vec![block], vec![block]);
        while let Some(pointer) = pointers.pop() {
            for used in self.0.of(pointer).iter().filter(|used| body.block_of(used.user).is_some()) {
                let (user, index) = (used.user, used.index as usize);
                let is_idle = match (body[user].op, index) {
                    (Op::GetElementPtr(_), 0) => {
                        pointers.push(user);
                        true
                    }
                    (Op::Store(access), 1) => access.is_plain(),
                    (Op::ICmp(predicate), 0) => {
                        predicate.is_equality() && pointer == block && body.input(user, 1) == Value::NULL
                    }
                    (Op::Call(_), 1) if Transfer::of(module, body, user).is_some() => true,
                    (Op::Call(_) | Op::Invoke(_), 1..) => {
                        is_assumption(module, body, user)
                            || allocation::freed_argument(module, &body.call(user)?) == Some(index - 1)
                    }
                    _ => false,
                };
                found.push(is_idle.then_some(user)?);
            }
        }
        Some(found)
    }
}

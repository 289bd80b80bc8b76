//! The optimizer asks whether a number is a power of two by counting its bits, for which many processors need a dozen
//! instructions.
//!
//! ```text
//! ctpop(x) < 2    =>   x & (x - 1) == 0
//! ctpop(x) == 1   =>   x ^ (x - 1) > x - 1
//! ```

use irkit_ir::IntPredicate::*;
use irkit_ir::entity::Table;
use irkit_ir::{BinaryOp, Body, Builder, Inst, Intrinsic, Module, Op};

pub(super) fn rewrite_tests(module: &Module, body: &mut Body, uses: &mut Table<Inst, u32>) {
    if [&b"llvm.ctpop.i32"[..], b"llvm.ctpop.i64"].into_iter().all(|name| module.find(name).is_none()) {
        return;
    }
    let test = |inst| {
        let (Op::ICmp(predicate), &[count, limit]) = (body[inst].op, body.operands(inst)) else { return None };
        let (logic, new) = match (predicate, limit.as_small_int()?) {
            (Ult, 2) => (BinaryOp::And, Eq),
            (Ugt, 1) => (BinaryOp::And, Ne),
            (Eq, 1) => (BinaryOp::Xor, Ugt),
            (Ne, 1) => (BinaryOp::Xor, Ule),
            _ => return None,
        };
        let (Op::Call(_), &[callee, value]) = body.definition(count)? else { return None };
        let is_count = module.intrinsic(callee) == Some(Intrinsic::Ctpop) && body.type_of(value).int_bits()? > 2;
        is_count.then_some((inst, count.as_inst()?, logic, new))
    };
    let tests: Vec<_> = body.all_insts().filter_map(test).collect();
    for &(compare, count, logic, predicate) in &tests {
        let value = body.operand(count, 1);
        let mut builder = Builder::before(body, compare);
        let below = builder.binary_int(BinaryOp::Add, value, -1);
        let bits = builder.binary(logic, value, below);
        let other = if logic == BinaryOp::And { builder.int(builder.type_of(value), 0) } else { below };
        body.redefine(compare, Op::ICmp(predicate), &[bits, other]);
        uses[count] -= 1;
    }
    for &(_, count, ..) in &tests {
        if uses[count] == 0 && body.block_of(count).is_some() {
            body.remove(count);
        }
    }
    if !tests.is_empty() {
        body.count_uses(uses);
    }
}

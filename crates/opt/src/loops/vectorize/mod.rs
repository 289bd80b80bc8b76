//! `loop-vectorize`: a counted loop of one block, which walks arrays element by element, gets a vector loop in front of
//! it. The original does the rest, and at least its last round, so nothing after it changes.

mod build;
mod narrow;

use irkit_ir::{AttrKind, BinaryOp, Body, CastOp, Flags, Inst, Intrinsic, Op, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Nest;
use super::hints::hint;
use super::induction::{Counter, Induction, Simple};
use crate::Context;
use crate::analysis::alias::{Aliases, Location, accessed};
use crate::analysis::shapes::Shapes;
use crate::edit::edges::value_from;

/// Two registers of the narrowest vector units, so that two chains of work overlap.
const VECTOR_BITS: u64 = 256;
const MAX_INSTS: usize = 80;
/// The most pairs of arrays whose distance is tested when the program runs.
const MAX_CHECKS: usize = 8;

struct Reduction {
    phi: Inst,
    /// The operations from the phi back to it.
    chain: Vec<Inst>,
    finish: Intrinsic,
}

#[derive(Clone, Copy)]
struct Access {
    inst: Inst,
    size: u64,
    /// `size` with the sign of its direction, or 0 for a load that always reads one place.
    stride: i64,
}

struct Plan {
    counter: Counter,
    lanes: u32,
    /// All arrays are walked downward, so the last lane does the earliest round.
    descends: bool,
    /// Each `i32` is computed as an `i16`.
    is_halved: bool,
    inductions: Vec<Induction>,
    reductions: Vec<Reduction>,
    accesses: Vec<Access>,
    /// What is done in each lane, in its order.
    work: Vec<Inst>,
    /// Pairs of accesses, the earlier first, that may overlap.
    checks: Vec<(usize, usize)>,
}

pub fn vectorize(context: &Context, body: &mut Body, nest: &mut Nest) -> usize {
    let (mut aliases, mut count) = (std::mem::take(&mut nest.aliases), 0);
    for id in nest.innermost().into_iter().filter(|_| wants_vectors(context)) {
        if let Some(simple) = Simple::new(context.module, body, nest, id)
            && let Some(plan) = plan(body, simple, &mut aliases)
        {
            build::build(body, simple, &plan);
            count += 1;
        }
    }
    nest.aliases = aliases;
    count
}

fn wants_vectors(context: &Context) -> bool {
    use AttrKind::{MinSize, NoImplicitFloat, OptSize};
    let (attrs, triple) = (context.attrs().function(), context.module.triple.as_bytes());
    let has = |wanted: &[u8]| {
        attrs.string("target-features").is_some_and(|all| all.split(|&it| it == b',').any(|it| it == wanted))
    };
    let has_unit = triple.starts_with(b"x86_64") && !has(b"-sse2") && !has(b"-sse")
        || has(b"+sse2")
        || has(b"+neon")
        || has(b"+vector");
    has_unit && ![MinSize, OptSize, NoImplicitFloat].into_iter().any(|kind| attrs.has(kind))
}

fn is_element(ty: Type) -> bool {
    [Type::I8, Type::I16, Type::I32, Type::I64, Type::FLOAT, Type::DOUBLE].contains(&ty)
}

fn plan(body: &Body, simple: Simple, aliases: &mut Aliases) -> Option<Plan> {
    let module = simple.module;
    let hinted = |name| hint(module, body, simple.latch, name);
    let is_declined = hinted("isvectorized") == Some(1)
        || hinted("vectorize.enable") == Some(0)
        || hinted("vectorize.width") == Some(1);
    if simple.header != simple.latch || is_declined || body.insts(simple.header).count() > MAX_INSTS {
        return None;
    }
    let counter = simple.exact_counter(body)?;
    let (inductions, reductions, accesses, work, checks) = Default::default();
    let mut plan =
        Plan { counter, lanes: 0, descends: false, is_halved: false, inductions, reductions, accesses, work, checks };
    let mut users: FxHashMap<Value, Vec<Inst>> = FxHashMap::default();
    for inst in body.insts(simple.header) {
        body.operands(inst).iter().for_each(|&operand| users.entry(body.resolve(operand)).or_default().push(inst));
    }
    let mut is_needed = FxHashSet::default();
    for phi in body.phis(simple.header) {
        match simple.induction(body, phi.into()) {
            Some(induction) => plan.inductions.push(induction),
            None => plan.reductions.push(reduction(body, simple, phi, &users)?),
        }
    }
    is_needed.extend(plan.reductions.iter().flat_map(|reduction| &reduction.chain).map(|&inst| Value::from(inst)));
    let (mut widest, mut ascends) = (8, false);
    for inst in body.insts_reversed(simple.header).skip(1) {
        let operands = (0..body.operands(inst).len()).map(|at| body.input(inst, at));
        let ty = match body[inst].op {
            op @ (Op::Load(access) | Op::Store(access)) if access.is_plain() => {
                let ((pointer, ty), is_store) = (accessed(body, inst), matches!(op, Op::Store(_)));
                let size = module.data_layout.store_size(ty);
                let stride = simple
                    .stride(body, pointer)
                    .filter(|&stride| stride.unsigned_abs() == size || stride == 0 && !is_store)?;
                (ascends, plan.descends) = (ascends || stride > 0, plan.descends || stride < 0);
                plan.accesses.insert(0, Access { inst, size, stride });
                is_needed.extend(operands.take(usize::from(is_store)));
                Some(ty).filter(|&ty| is_element(ty))?
            }
            op if !is_needed.contains(&inst.into()) && (op.is_pure() || op == Op::Phi) => continue,
            Op::Phi => body[inst].ty,
            _ if !is_lanewise(body, simple, inst) => return None,
            _ => {
                is_needed.extend(operands);
                body[inst].ty
            }
        };
        widest = widest.max(ty.primitive_bits().filter(|_| is_element(ty) || ty == Type::I1)?);
        plan.work.insert(0, inst);
    }
    let walks = ascends || plan.descends;
    (plan.descends, plan.is_halved) = (plan.descends && !ascends, narrow::fits_halves(body, simple, &plan.work));
    plan.lanes = (VECTOR_BITS / if plan.is_halved { 16 } else { widest }) as u32;
    if !walks || counter.constant_length(body, 2 * plan.lanes as usize).is_some() {
        return None;
    }
    find_checks(body, simple, aliases, &mut plan)?;
    Some(plan)
}

/// Whether an operation works on vectors too, at about the cost of one on scalars.
fn is_lanewise(body: &Body, simple: Simple, inst: Inst) -> bool {
    use BinaryOp::*;
    use Intrinsic::*;
    let (ty, is_small) = (body[inst].ty, |ty: Type| is_element(ty) && ty != Type::I64);
    let source = || body.type_of(body.input(inst, 0));
    match body[inst].op {
        Op::Binary(Add | Sub | And | Or | Xor | FAdd | FSub | FMul | FDiv) | Op::FNeg => true,
        Op::Binary(Mul) => ty != Type::I64,
        Op::Binary(op @ (Shl | LShr | AShr)) => {
            simple.is_invariant(body, body.input(inst, 1)) && (op != AShr || ty != Type::I64)
        }
        Op::Binary(UDiv | SDiv | URem | SRem) => {
            is_small(ty) && body.number(body.input(inst, 1)).is_some_and(|it| it > 0)
        }
        Op::ICmp(_) | Op::FCmp(_) => is_small(source()),
        Op::Select => true,
        Op::Cast(CastOp::Trunc | CastOp::ZExt | CastOp::SExt | CastOp::FPExt | CastOp::FPTrunc | CastOp::BitCast) => {
            is_element(source()) || source() == Type::I1
        }
        Op::Cast(CastOp::SIToFP | CastOp::FPToSI) => is_small(ty) && is_small(source()),
        Op::Call(_) => {
            is_small(ty)
                && matches!(
                    body.intrinsic(simple.module, inst),
                    Some(Smin | Smax | Umin | Umax | Abs | Fabs | Sqrt | Fmuladd | Fshl)
                )
        }
        _ => false,
    }
}

/// A phi that only gathers values with one operation, whose order does not matter.
fn reduction(body: &Body, simple: Simple, phi: Inst, users: &FxHashMap<Value, Vec<Inst>>) -> Option<Reduction> {
    use Intrinsic::*;
    let (mut chain, mut finish, mut link) = (Vec::new(), None, phi);
    loop {
        let &[user] = &users.get(&link.into())?[..] else { return None };
        if user == phi {
            return (value_from(body, phi, simple.latch) == link.into()).then_some(Reduction {
                phi,
                chain,
                finish: finish?,
            });
        }
        let kind = match (body[user].op, body.intrinsic(simple.module, user)) {
            (Op::Binary(BinaryOp::Add), _) => VectorReduceAdd,
            (Op::Binary(BinaryOp::Sub), _) if body.input(user, 0) == link.into() => VectorReduceAdd,
            (Op::Binary(BinaryOp::Mul), _) => VectorReduceMul,
            (Op::Binary(BinaryOp::And), _) => VectorReduceAnd,
            (Op::Binary(BinaryOp::Or), _) => VectorReduceOr,
            (Op::Binary(BinaryOp::Xor), _) => VectorReduceXor,
            (Op::Binary(BinaryOp::FAdd), _) if body[user].flags.contains(Flags::REASSOC) => VectorReduceFadd,
            (_, Some(Smin)) => VectorReduceSmin,
            (_, Some(Smax)) => VectorReduceSmax,
            (_, Some(Umin)) => VectorReduceUmin,
            (_, Some(Umax)) => VectorReduceUmax,
            _ => return None,
        };
        if *finish.get_or_insert(kind) != kind || !is_element(body[phi].ty) {
            return None;
        }
        chain.push(user);
        link = user;
    }
}

/// `None` if doing several rounds at once is known to change what they find in memory, or needs too many tests.
fn find_checks(body: &Body, simple: Simple, aliases: &mut Aliases, plan: &mut Plan) -> Option<()> {
    let place = |access: &Access| Location { size: None, ..Location::of(simple.module, body, access.inst) };
    let is_store = |access: &Access| matches!(body[access.inst].op, Op::Store(_));
    for (later_at, later) in plan.accesses.iter().enumerate() {
        for (earlier_at, earlier) in plan.accesses[..later_at].iter().enumerate() {
            let (first, second) = (place(earlier), place(later));
            if !is_store(earlier) && !is_store(later) || !aliases.may_overlap(simple.module, body, &first, &second) {
                continue;
            }
            let ahead = |distance: i64| if later.stride < 0 { distance.wrapping_neg() } else { distance };
            match first.address.distance_to(&second.address).filter(|_| earlier.stride == later.stride).map(ahead) {
                Some(distance) if distance > 0 && distance < later.stride.abs() * i64::from(plan.lanes) => return None,
                Some(_) => {}
                None => plan.checks.push((earlier_at, later_at)),
            }
        }
    }
    (plan.checks.len() <= MAX_CHECKS).then_some(())
}

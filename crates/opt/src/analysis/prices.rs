//! The price of an instruction on a machine, be it on scalars or on vectors.

use irkit_ir::{BinaryOp, Body, CastOp, Inst, Intrinsic, Module, Op, Type, Value};
use irkit_platform::{Costs, Work};

use super::known::Knowledge;
use super::shapes::Shapes;

pub struct Pricer<'a> {
    pub module: &'a Module,
    pub costs: Costs,
    pub register_bits: u32,
    pub knowledge: Knowledge,
}

impl<'a> Pricer<'a> {
    /// `None` for a function that gets no vectors.
    pub fn new(context: &crate::Context<'a>, costs: Costs) -> Option<Pricer<'a>> {
        let mut knowledge = Knowledge::default();
        knowledge.reset(context.attrs());
        let attrs = context.attrs().function();
        let width = |name| str::from_utf8(attrs.string(name)?).ok()?.parse().ok();
        let register_bits = costs
            .vector_bits_for(width("prefer-vector-width"), width("min-legal-vector-width"))
            .filter(|_| !attrs.has(irkit_ir::AttrKind::NoImplicitFloat))?;
        Some(Pricer { module: context.module, costs, register_bits, knowledge })
    }

    pub fn scalar(&self, body: &Body, inst: Inst) -> u32 {
        use BinaryOp::*;
        match body[inst].op {
            Op::Phi | Op::Br | Op::GetElementPtr(_) | Op::Freeze | Op::Cast(CastOp::Trunc) => 0,
            Op::Cast(CastOp::ZExt | CastOp::SExt)
                if matches!(body.op_of(body.input(inst, 0)), Some((_, Op::Load(_)))) =>
            {
                0
            }
            Op::Binary(FDiv | UDiv | SDiv | URem | SRem) => 4,
            Op::Call(_) => match body.intrinsic(self.module, inst) {
                Some(Intrinsic::Assume) => 0,
                Some(Intrinsic::Sqrt | Intrinsic::SaddSat | Intrinsic::SsubSat) => 4,
                _ => 2,
            },
            _ => 1,
        }
    }

    fn lane_bits(&self, ty: Type) -> u32 {
        // A mask is about as wide as what it was made from.
        if ty.scalar() == Type::I1 { 32 } else { self.module.data_layout.bits(ty.scalar()) as u32 }
    }

    /// The price of one kind of work on a whole vector.
    pub fn work(&self, work: Work, ty: Type) -> u32 {
        let (lanes, bits) = (ty.lanes().unwrap_or(1), self.lane_bits(ty));
        match self.costs.vector(work, bits) {
            Some(price) => price * (lanes * bits).div_ceil(self.register_bits),
            None => lanes * (2 + 2 * self.costs.vector(Work::MoveLane, bits).unwrap_or(1)),
        }
    }

    pub fn lane_move(&self, ty: Type) -> u32 {
        self.costs.vector(Work::MoveLane, self.lane_bits(ty)).unwrap_or(1)
    }

    pub fn any(&mut self, body: &Body, inst: Inst) -> u32 {
        let (op, ty) = (body[inst].op, body[inst].ty);
        match body.intrinsic(self.module, inst) {
            Some(Intrinsic::MaskedLoad) => return self.work(Work::MaskedLoad, ty),
            Some(Intrinsic::MaskedStore) => return self.work(Work::MaskedStore, body.type_of(body.operand(inst, 1))),
            _ => {}
        }
        let source = body.operands(inst).first().map_or(ty, |&first| body.type_of(first));
        if !ty.is_vector() && !source.is_vector() {
            return self.scalar(body, inst);
        }
        match op {
            Op::Phi | Op::Freeze | Op::Cast(CastOp::BitCast) => 0,
            Op::InsertElement if matches!(body.op_of(body.input(inst, 1)), Some((_, Op::Load(_)))) => 1,
            Op::InsertElement => self.lane_move(ty),
            Op::ExtractElement => self.lane_move(source),
            Op::Store(_) => self.work(Work::Simple, source),
            Op::ShuffleVector => self.shuffle(body, inst),
            Op::Cast(op) => self.cast(op, source, ty),
            _ => {
                let inputs = [0, 1].map(|at| body.operands(inst).get(at).map(|&it| body.resolve(it)));
                let is_uniform = inputs[1].is_some_and(|it| body.number(it).is_some() || is_splat(body, it));
                let are_halves =
                    op == Op::Binary(BinaryOp::Mul) && inputs.into_iter().flatten().all(|it| self.is_half(body, it));
                self.operation(
                    op,
                    body.intrinsic(self.module, inst),
                    if ty.scalar() == Type::I1 && source.is_vector() { source } else { ty },
                    is_uniform,
                    are_halves,
                )
            }
        }
    }

    /// Whether a value is small enough for the instructions that multiply halves of lanes.
    pub fn is_half(&mut self, body: &Body, value: Value) -> bool {
        self.knowledge
            .of(self.module, body, value)
            .is_some_and(|it| if it.bits == 64 { it.high >> 32 == 0 } else { it.bits == 32 && it.fits_signed(16) })
    }

    /// `ty` is that of the operands, and `is_uniform` says that the second is the same in each lane.
    pub fn operation(&self, op: Op, intrinsic: Option<Intrinsic>, ty: Type, is_uniform: bool, are_halves: bool) -> u32 {
        use BinaryOp::*;
        use Intrinsic::*;
        let work = match (op, intrinsic) {
            (Op::Binary(Mul), _) => {
                if are_halves {
                    Work::MultiplyHalves
                } else {
                    Work::Multiply
                }
            }
            (Op::Binary(AShr), _) if !is_uniform && self.lane_bits(ty) == 64 => Work::LaneByLane,
            (Op::Binary(Shl | LShr | AShr), _) if !is_uniform => Work::ShiftEach,
            (Op::Binary(Shl | LShr), _) => Work::Shift,
            (Op::Binary(AShr), _) => Work::ShiftSigned,
            (Op::Binary(op), _) if op.is_division() => {
                if is_uniform {
                    Work::DivideByConstant
                } else {
                    Work::LaneByLane
                }
            }
            (Op::Binary(FDiv), _) | (_, Some(Sqrt)) => Work::FloatDivide,
            (Op::Binary(FAdd | FSub | FMul) | Op::FNeg | Op::FCmp(_), _) | (_, Some(Fabs)) => Work::Float,
            (Op::ICmp(predicate), _) if predicate.is_equality() => Work::Equal,
            (Op::ICmp(predicate), _) => Work::Order { is_signed: predicate.is_signed() },
            (Op::Select, _) => Work::Select,
            (_, Some(Smin | Smax | Umin | Umax)) => Work::Extreme { is_signed: matches!(intrinsic, Some(Smin | Smax)) },
            (_, Some(Abs)) => Work::Absolute,
            (_, Some(SaddSat | UaddSat | SsubSat | UsubSat)) => Work::Saturate,
            (_, Some(Floor | Ceil | Trunc | Rint | Nearbyint)) => Work::FloatRound,
            (_, Some(Fmuladd)) => return 2 * self.work(Work::Float, ty),
            (_, Some(Minnum | Maxnum | Copysign)) => return 3 * self.work(Work::Float, ty),
            (_, Some(Fshl | Fshr)) => return 3 * self.work(Work::Shift, ty),
            (_, Some(_)) | (Op::Binary(FRem), _) => return 6 * ty.lanes().unwrap_or(1),
            _ => Work::Simple,
        };
        self.work(work, ty)
    }

    pub fn cast(&self, op: CastOp, from: Type, to: Type) -> u32 {
        let steps = self.lane_bits(from).ilog2().abs_diff(self.lane_bits(to).ilog2());
        let wider = if self.lane_bits(from) > self.lane_bits(to) { from } else { to };
        // Each further step works on half as many registers.
        let stepwise = |work| if steps > 1 { self.work(work, wider) * 3 / 2 } else { self.work(work, wider) };
        match op {
            CastOp::BitCast => 0,
            CastOp::ZExt | CastOp::SExt => stepwise(Work::Widen { is_signed: op == CastOp::SExt }),
            CastOp::Trunc | CastOp::FPExt | CastOp::FPTrunc => stepwise(Work::Narrow),
            CastOp::SIToFP | CastOp::UIToFP | CastOp::FPToSI | CastOp::FPToUI => {
                let integer = if from.scalar().is_int() { from } else { to };
                let is_whole_unsigned = matches!(op, CastOp::UIToFP | CastOp::FPToUI) && self.lane_bits(integer) >= 32;
                let converted = integer.with_scalar(Type::int(self.lane_bits(integer).max(32)));
                self.work(if is_whole_unsigned { Work::LaneByLane } else { Work::Convert }, converted)
                    + steps * self.work(Work::Simple, wider)
            }
            _ => self.work(Work::Simple, wider),
        }
    }

    fn shuffle(&self, body: &Body, inst: Inst) -> u32 {
        let (ty, constants) = (body[inst].ty, &self.module.constants);
        // A narrower vector is shuffled as a register of its own width.
        let bits = (ty.lanes().unwrap_or(0) * self.lane_bits(ty)).clamp(self.costs.shuffle_bits(), self.register_bits);
        let [per_register, per_part] =
            [bits, self.costs.shuffle_bits()].map(|bits| (bits / self.lane_bits(ty)) as usize);
        let lane = |at| constants.element(body.operand(inst, 2), at).and_then(|it| constants.as_u64(it)).unwrap_or(0);
        let lanes: Vec<u64> = (0..ty.lanes().unwrap_or(0).into()).map(lane).collect();
        let price = |chunk: &[u64]| {
            let mut sources: Vec<u64> = chunk.iter().map(|&lane| lane / per_register as u64).collect();
            sources.sort_unstable();
            sources.dedup();
            let rises = |lanes: &[u64], step: usize| {
                lanes.iter().zip(lanes.iter().skip(step)).all(|pair| *pair.1 == pair.0 + 1)
            };
            let stays = |(at, &lane): (usize, &u64)| lane as usize % per_register / per_part == at / per_part;
            let crosses = u32::from(!chunk.iter().enumerate().all(stays));
            match () {
                _ if rises(chunk, 1) && chunk[0].is_multiple_of(per_register as u64) => 0,
                _ if chunk.iter().all(|&lane| lane == chunk[0]) => 1,
                _ if chunk.chunks(per_part).all(|part| rises(part, 2)) => 1 + crosses,
                _ => {
                    (self.costs.vector(Work::Shuffle, self.lane_bits(ty)).unwrap_or(1) + crosses)
                        * (sources.len() as u32 - 1).max(1)
                }
            }
        };
        lanes.chunks(per_register).map(price).sum()
    }
}

fn is_splat(body: &Body, value: Value) -> bool {
    matches!(body.op_of(value), Some((inst, Op::ShuffleVector)) if body.constants().is_zero(body.operand(inst, 2)))
}

/// Whether an intrinsic works on each lane of vectors, with one overloaded type.
pub fn is_lanewise(intrinsic: Intrinsic) -> bool {
    use Intrinsic::*;
    matches!(
        intrinsic,
        Smin | Smax | Umin | Umax | Abs | SaddSat | UaddSat | SsubSat | UsubSat | Fshl | Fshr | Bswap | Ctpop
    ) || matches!(
        intrinsic,
        Fabs | Sqrt | Fmuladd | Minnum | Maxnum | Copysign | Floor | Ceil | Trunc | Rint | Nearbyint
    )
}

/// Whether vectors of this type are worth making.
pub fn is_element(ty: Type) -> bool {
    [Type::I8, Type::I16, Type::I32, Type::I64, Type::FLOAT, Type::DOUBLE].contains(&ty)
}

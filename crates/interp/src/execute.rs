//! Executing instructions. Calls within the program take no room on the host's stack.

use irkit_ir::{
    Access, Align, Alloca, BinaryOp, Block, Body, Flags, Inst, IntPredicate, Op, RmwOp, Type, Value, ValueKind,
};
use smallvec::SmallVec;

use crate::error::{Result, undefined, unsupported};
use crate::externals::math;
use crate::operations::{self, Operation, compare, integer_binary};
use crate::{Byte, Datum, Machine, Pointer, Region, Scalar, Stop, calls};

pub type Operands = SmallVec<[Datum; 4]>;

impl<'m> Machine<'m> {
    /// Runs until the frame at index `base` returns.
    pub(crate) fn run(&mut self, base: usize) -> Result<Datum> {
        loop {
            match self.step(base) {
                Ok(None) => {}
                Ok(Some(result)) => return Ok(result),
                Err(Stop::Throw(exception)) => self.unwind(exception, base)?,
                Err(Stop::LongJump { target, value }) => self.long_jump(target, value, base)?,
                Err(stop) => return Err(stop),
            }
        }
    }

    pub(crate) fn value(&mut self, value: Value) -> Result<Datum> {
        match value.kind() {
            ValueKind::Inst(inst) => Ok(self.frame().values[inst].clone()),
            ValueKind::Constant => self.constant(value),
            ValueKind::Block(_) | ValueKind::Metadata(_) => Ok(Datum::Void),
        }
    }

    pub(crate) fn values(&mut self, values: &[Value]) -> Result<Operands> {
        let mut data = Operands::new();
        for &value in values {
            data.push(self.value(value)?);
        }
        Ok(data)
    }

    /// Executes one instruction. Returns the result if the frame at index `base` has returned.
    fn step(&mut self, base: usize) -> Result<Option<Datum>> {
        if self.steps >= self.step_limit {
            return Err(Stop::OutOfSteps);
        }
        self.steps += 1;
        let (body, inst) = (self.frame().body, self.frame().inst);
        let (data, operands) = (&body[inst], body.operands(inst));
        match data.op {
            Op::Ret => {
                let result = self.values(operands)?.pop().unwrap_or_default();
                return self.leave(result, base);
            }
            Op::Call(_) | Op::Invoke(_) | Op::CallBr(_) => self.start_call(body, inst)?,
            op if op.is_terminator() => {
                let target = self.successor(body, inst)?;
                self.jump(target)?;
            }
            op => {
                let values = self.values(operands)?;
                let result = match op {
                    Op::Alloca(alloca) => self.alloca(alloca, data.ty, &values[0])?,
                    Op::Load(access) => {
                        let loaded = self.load(aligned(&values[0], access.align)?, data.ty)?;
                        self.apply_metadata(body, inst, loaded)?
                    }
                    Op::Store(access) => {
                        self.store(aligned(&values[1], access.align)?, body.type_of(operands[0]), &values[0])?;
                        Datum::Void
                    }
                    Op::Fence { .. } => Datum::Void,
                    Op::CmpXchg { access, .. } => self.compare_exchange(access, body.type_of(operands[1]), &values)?,
                    Op::AtomicRmw(op, access) => {
                        let pointer = aligned(&values[0], access.align)?;
                        let old = self.load(pointer, data.ty)?;
                        let new =
                            Datum::lanewise(&[old.clone(), values[1].clone()], |x| modify(op, data.ty, x[0], x[1]))?;
                        self.store(pointer, data.ty, &new).map(|()| old)?
                    }
                    Op::VaArg => self.next_variadic(values[0].scalar().as_pointer("va_arg on")?, data.ty)?,
                    _ if op.is_pure() => {
                        let operation =
                            Operation { op, flags: data.flags, ty: data.ty, source: body.type_of(operands[0]) };
                        self.compute(operation, &values)?
                    }
                    _ => return unsupported!("'{}'", op.name()),
                };
                self.finish(result)?;
            }
        }
        Ok(None)
    }

    /// Gives the current instruction its result, and goes on.
    pub(crate) fn finish(&mut self, result: Datum) -> Result<()> {
        let frame = self.frame();
        frame.values[frame.inst] = result;
        match frame.body.next(frame.inst) {
            Some(next) => frame.inst = next,
            None => {
                let normal = frame.body.operands(frame.inst).iter().find_map(|operand| operand.as_block());
                self.jump(normal.expect("a call that ends its block has a successor"))?;
            }
        }
        Ok(())
    }

    fn successor(&mut self, body: &'m Body, inst: Inst) -> Result<Block> {
        let (op, operands) = (body[inst].op, body.operands(inst));
        let block = |index: usize| operands[index].as_block().expect("the operand is a block");
        let first = self.values(&operands[..operands.len().min(1)])?.pop().unwrap_or_default();
        match op {
            Op::Br => Ok(block(0)),
            Op::CondBr => Ok(block(if first.scalar().defined("branch on")?.is_zero() { 2 } else { 1 })),
            Op::Switch => {
                let chosen = body.constants().apint(first.scalar().defined("switch on")?.clone());
                Ok(body.cases(inst).find(|case| case.0 == chosen).map_or_else(|| block(1), |case| case.1))
            }
            Op::IndirectBr => {
                let function = self.frame().function;
                let target = self.block_at(first.scalar().as_pointer("branch to")?, function)?;
                if operands.contains(&target.into()) {
                    Ok(target)
                } else {
                    undefined!("indirectbr to a block that it does not list")
                }
            }
            Op::Resume => match first.members().first() {
                Some(Datum::Scalar(exception)) => Err(Stop::Throw(exception.as_pointer("resume of")?.address)),
                _ => unsupported!("this type of exception"),
            },
            Op::Unreachable => undefined!("'unreachable' was reached"),
            _ => unsupported!("'{}'", op.name()),
        }
    }

    /// Goes from the current block to `target`, past its phis.
    pub(crate) fn jump(&mut self, target: Block) -> Result<()> {
        let (body, inst) = (self.frame().body, self.frame().inst);
        let source = body.block_of(inst).expect("a running instruction is in a block");
        let mut incoming = Operands::new();
        for phi in body.phis(target) {
            let value = self.value(body.incoming_from(phi, source).expect("a phi has a value for each predecessor"))?;
            incoming.push(operations::exclude(body[phi].flags, body[phi].ty, value)?);
        }
        let frame = self.frame();
        body.phis(target).zip(incoming).for_each(|(phi, value)| frame.values[phi] = value);
        frame.inst = body.first_non_phi(target).expect("a block has a terminator");
        Ok(())
    }

    fn alloca(&mut self, alloca: Alloca, ty: Type, count: &Datum) -> Result<Datum> {
        let count = count.scalar().defined("alloca whose count is")?.to_u64().unwrap_or(u64::MAX);
        let size = self.layout().alloc_size(alloca.ty).saturating_mul(count);
        let pointer = self.memory.allocate(size, alloca.align, Region::Stack, Byte::UNDEFINED)?;
        self.frame().allocations.push(pointer.address);
        Ok(Scalar::pointer(self.layout().bits(ty) as u32, pointer).into())
    }

    fn compare_exchange(&mut self, access: Access, ty: Type, operands: &[Datum]) -> Result<Datum> {
        let pointer = aligned(&operands[0], access.align)?;
        let old = self.load(pointer, ty)?;
        let is_equal = Datum::from(compare(IntPredicate::Eq, Flags::empty(), old.scalar(), operands[1].scalar()));
        self.store(pointer, ty, &operations::select(&is_equal, &operands[2], &old)?)?;
        Ok([old, is_equal].into_iter().collect())
    }

    /// Applies what `!range`, `!nonnull`, `!align` and `!noundef` promise about the result of a load or a call.
    pub(crate) fn apply_metadata(&self, body: &Body, inst: Inst, mut value: Datum) -> Result<Datum> {
        let attachments = body.attachments(inst);
        for attachment in attachments {
            let fields = self.module().metadata.fields(attachment.node).iter();
            let numbers =
                || fields.filter_map(|field| body.constants().as_apint(field.as_constant()?)).collect::<Vec<_>>();
            value = match attachment.kind.as_bytes() {
                b"range" => {
                    let bounds = numbers();
                    calls::poison_unless(&value, |x| bounds.chunks_exact(2).any(|range| calls::is_in_range(x, range)))?
                }
                b"nonnull" => calls::poison_unless(&value, |x| !x.is_zero())?,
                b"align" => {
                    let align = numbers().first().map_or(0, |align| align.trailing_zeros());
                    calls::poison_unless(&value, |x| x.trailing_zeros() >= align)?
                }
                _ => continue,
            };
        }
        if attachments.iter().any(|attachment| attachment.kind.is("noundef")) {
            value.check_defined("a result that is marked !noundef is")?;
        }
        Ok(value)
    }
}

/// The address of an access that promises `align`.
pub fn aligned(address: &Datum, align: Align) -> Result<Pointer> {
    let pointer = address.scalar().as_pointer("access through")?;
    match pointer.address % align.bytes() {
        0 => Ok(pointer),
        _ => undefined!(
            "misaligned access: align {} at an address that has align {}",
            align.bytes(),
            1u64 << pointer.address.trailing_zeros()
        ),
    }
}

/// What an `atomicrmw` stores.
fn modify(op: RmwOp, ty: Type, old: &Scalar, operand: &Scalar) -> Result<Scalar> {
    use {BinaryOp as B, IntPredicate as P};
    let binary = |op, left: &Scalar, right: &Scalar| integer_binary(op, Flags::empty(), left, right);
    let choose = |predicate, right: &Scalar, if_true: &Scalar, if_false: &Scalar| {
        let condition = compare(predicate, Flags::empty(), old, right).into();
        operations::select(&condition, &if_true.clone().into(), &if_false.clone().into())
            .map(|chosen| chosen.scalar().clone())
    };
    let [minus_one, zero, one] = [-1, 0, 1].map(|number| Scalar::int(old.width(), number));
    match op {
        RmwOp::Xchg => Ok(operand.clone()),
        RmwOp::Add => binary(B::Add, old, operand),
        RmwOp::Sub => binary(B::Sub, old, operand),
        RmwOp::And => binary(B::And, old, operand),
        RmwOp::Nand => binary(B::Xor, &binary(B::And, old, operand)?, &minus_one),
        RmwOp::Or => binary(B::Or, old, operand),
        RmwOp::Xor => binary(B::Xor, old, operand),
        RmwOp::Max => choose(P::Sgt, operand, old, operand),
        RmwOp::Min => choose(P::Slt, operand, old, operand),
        RmwOp::UMax => choose(P::Ugt, operand, old, operand),
        RmwOp::UMin => choose(P::Ult, operand, old, operand),
        RmwOp::UIncWrap => choose(P::Uge, operand, &zero, &binary(B::Add, old, &one)?),
        RmwOp::UDecWrap => {
            choose(P::Eq, &zero, operand, &choose(P::Ugt, operand, operand, &binary(B::Sub, old, &one)?)?)
        }
        RmwOp::USubCond => choose(P::Uge, operand, &binary(B::Sub, old, operand)?, old),
        RmwOp::USubSat => choose(P::Uge, operand, &binary(B::Sub, old, operand)?, &zero),
        RmwOp::FAdd => operations::float_binary(B::FAdd, ty, old, operand),
        RmwOp::FSub => operations::float_binary(B::FSub, ty, old, operand),
        RmwOp::FMax => math::on_scalars(ty, &[old, operand], math::greater_number),
        RmwOp::FMin => math::on_scalars(ty, &[old, operand], math::lesser_number),
        RmwOp::FMaximum => math::on_scalars(ty, &[old, operand], math::maximum),
        RmwOp::FMinimum => math::on_scalars(ty, &[old, operand], math::minimum),
    }
}

//! The rules for each instruction that need only its own operands.

use super::body::{BodyVerifier, Subject};
use super::constants::holds_unstorable;
use super::{Check, exactly, operations};
use crate::{Access, Alloca, Body, DataLayout, Inst, InstData, Op, Ordering, RmwOp, Type, Value};

fn are_blocks(operands: &[Value]) -> bool {
    operands.iter().all(|operand| operand.as_block().is_some())
}

impl BodyVerifier<'_> {
    #[inline]
    pub(super) fn check_instruction(
        &mut self,
        subject: &Subject,
        inst: Inst,
        data: &InstData,
        operands: &[Value],
    ) -> Check {
        let (body, op, ty) = (subject.body, data.op, data.ty);
        let layout = &self.module.data_layout;
        match op {
            Op::Load(access) => {
                let [address] = exactly(operands, "load")?;
                check_access(layout, "load", access, ty, body.type_of(address))?;
                ensure!(!releases(access.ordering), "a load cannot be {}", access.ordering.name());
                Ok(())
            }
            Op::Store(access) => {
                let [value, address] = exactly(operands, "store")?;
                check_access(layout, "store", access, body.type_of(value), body.type_of(address))?;
                let acquires = matches!(access.ordering, Ordering::Acquire | Ordering::AcquireRelease);
                ensure!(!acquires, "a store cannot be {}", access.ordering.name());
                ensure!(ty == Type::VOID, "store gives no value");
                Ok(())
            }
            _ if op.is_pure() => operations::check_pure(self.module, op, ty, operands, |value| body.type_of(value)),
            Op::Call(_) => self.check_call(subject, inst),
            _ if op.is_terminator() => self.check_terminator(subject, inst, op, operands),
            Op::Alloca(alloca) => self.check_alloca(body, alloca, ty, operands),
            Op::Phi => check_phi(body, inst, ty, operands),
            Op::LandingPad { .. } | Op::CatchPad | Op::CleanupPad => {
                self.later.exceptions = true;
                Ok(())
            }
            _ => check_uncommon(layout, body, op, ty, operands),
        }
    }

    fn check_alloca(&mut self, body: &Body, alloca: Alloca, ty: Type, operands: &[Value]) -> Check {
        let [count] = exactly(operands, "alloca")?;
        ensure!(alloca.ty.is_sized(), "alloca cannot hold {}, which has no size", alloca.ty);
        ensure!(!holds_unstorable(alloca.ty, false), "the stack cannot hold {}", alloca.ty);
        ensure!(body.type_of(count).is_int(), "the count of alloca is {}, not an integer", body.type_of(count));
        ensure!(ty.is_pointer(), "alloca gives a pointer, not {ty}");
        if alloca.swifterror {
            self.later.protocols = true;
            let is_single = body.constants().as_u64(count) == Some(1);
            ensure!(alloca.ty.is_pointer() && is_single, "a swifterror alloca holds exactly one pointer");
        }
        Ok(())
    }

    fn check_terminator(&mut self, subject: &Subject, inst: Inst, op: Op, operands: &[Value]) -> Check {
        let body = subject.body;
        ensure!(body.next(inst).is_none(), "{} is in the middle of a block", op.name());
        let first_type = operands.first().map_or(Type::VOID, |&first| body.type_of(first));
        match op {
            Op::Br => ensure!(operands.len() == 1 && are_blocks(operands), "br needs one block"),
            Op::CondBr => {
                ensure!(first_type == Type::I1, "the condition of br is {first_type}, not i1");
                ensure!(operands.len() == 3 && are_blocks(&operands[1..]), "a conditional br needs two blocks");
            }
            Op::Ret => {
                let result = subject.global.signature().result;
                ensure!(first_type == result, "ret gives {first_type} in a function that returns {result}");
                ensure!(operands.len() == usize::from(result != Type::VOID), "ret has too many operands");
            }
            Op::Switch => self.check_switch(body, first_type, operands)?,
            Op::IndirectBr => {
                ensure!(first_type.is_pointer() && are_blocks(&operands[1..]), "indirectbr needs a pointer and blocks")
            }
            Op::Unreachable => ensure!(operands.is_empty(), "unreachable has no operands"),
            Op::CallBr(_) => return self.check_call(subject, inst),
            _ => {
                self.later.exceptions = true;
                return if let Op::Invoke(_) = op { self.check_call(subject, inst) } else { Ok(()) };
            }
        }
        ensure!(body[inst].ty == Type::VOID, "{} gives no value", op.name());
        Ok(())
    }

    fn check_switch(&mut self, body: &Body, ty: Type, operands: &[Value]) -> Check {
        ensure!(ty.is_int(), "switch needs an integer, not {ty}");
        let (pairs, rest) = operands.as_chunks::<2>();
        ensure!(rest.is_empty() && pairs.iter().all(|pair| are_blocks(&pair[1..])), "a case of switch has no block");
        self.sorted.clear();
        for &[case, _] in &pairs[1..] {
            let is_number = case.as_small_int().is_some() || body.constants().as_apint(case).is_some();
            ensure!(is_number && body.type_of(case) == ty, "the cases of this switch must be {ty} numbers");
            // Equal constants have equal keys. Small and pooled numbers differ in the lowest bit.
            let small = case.as_small_int().map(|number| (number as usize) << 1);
            self.sorted.push((small.or(case.as_pooled().map(|id| id.index() << 1 | 1)).unwrap_or(0), case));
        }
        self.sorted.sort_unstable_by_key(|case| case.0);
        ensure!(self.sorted.windows(2).all(|pair| pair[0].1 != pair[1].1), "a switch has the same case twice");
        Ok(())
    }
}

#[inline]
fn releases(ordering: Ordering) -> bool {
    matches!(ordering, Ordering::Release | Ordering::AcquireRelease)
}

#[inline]
fn check_access(layout: &DataLayout, name: &str, access: Access, value: Type, address: Type) -> Check {
    ensure!(address.is_pointer(), "the address of {name} is {address}, not a pointer");
    ensure!(value.is_sized(), "{name} cannot move {value}, which has no size");
    if access.is_atomic() {
        return check_atomic_type(layout, name, value);
    }
    ensure!(access.scope.is_empty(), "only an atomic {name} has a syncscope");
    Ok(())
}

fn check_atomic_type(layout: &DataLayout, name: &str, ty: Type) -> Check {
    let scalar = ty.scalar();
    let fits = (scalar.is_int() || scalar.is_float() || scalar.is_pointer()) && !ty.is_scalable();
    ensure!(fits, "an atomic {name} cannot move {ty}");
    let bits = layout.bits(ty);
    ensure!(bits >= 8 && bits.is_power_of_two(), "an atomic {name} of {ty} is not a power of two of bytes");
    Ok(())
}

fn check_phi(body: &Body, phi: Inst, ty: Type, operands: &[Value]) -> Check {
    let is_at_top = body.previous(phi).is_none_or(|previous| body[previous].op == Op::Phi);
    ensure!(is_at_top, "a phi must come before the other instructions of its block");
    ensure!(ty.is_valid_field(), "a phi cannot have type {ty}");
    let (pairs, rest) = operands.as_chunks::<2>();
    ensure!(rest.is_empty(), "a value of a phi has no block");
    for &[value, block] in pairs {
        ensure!(block.as_block().is_some(), "a value of a phi has no block");
        ensure!(body.type_of(value) == ty, "a phi of type {ty} has a value of type {}", body.type_of(value));
    }
    Ok(())
}

fn check_uncommon(layout: &DataLayout, body: &Body, op: Op, ty: Type, operands: &[Value]) -> Check {
    let (name, type_of) = (op.name(), |value| body.type_of(value));
    let expected = match op {
        Op::Fence { ordering, .. } => {
            ensure!(operands.is_empty() && ordering >= Ordering::Acquire, "a fence cannot be {}", ordering.name());
            Type::VOID
        }
        Op::CmpXchg { access, failure, .. } => {
            let [address, old, new] = exactly(operands, name)?.map(type_of);
            ensure!(old == new, "the values of cmpxchg have different types, {old} and {new}");
            ensure!(old.is_int() || old.is_pointer(), "cmpxchg does not work on {old}");
            ensure!(access.ordering >= Ordering::Monotonic, "cmpxchg cannot be {}", access.ordering.name());
            let can_fail = failure >= Ordering::Monotonic && !releases(failure);
            ensure!(can_fail, "a cmpxchg that fails cannot be {}", failure.name());
            check_access(layout, name, access, old, address)?;
            Type::tuple(&[old, Type::I1])
        }
        Op::AtomicRmw(operation, access) => {
            let [address, value] = exactly(operands, name)?.map(type_of);
            let fits = match operation {
                RmwOp::Xchg => !value.is_vector(),
                _ if operation.is_float() => value.scalar().is_float(),
                _ => value.is_int(),
            };
            ensure!(fits, "atomicrmw {} does not work on {value}", operation.name());
            ensure!(access.ordering >= Ordering::Monotonic, "atomicrmw cannot be {}", access.ordering.name());
            check_access(layout, name, access, value, address)?;
            value
        }
        Op::VaArg => {
            let [list] = exactly(operands, name)?.map(type_of);
            ensure!(list.is_value() && ty.is_value(), "va_arg cannot take {ty} from {list}");
            ty
        }
        _ => bail!("a block holds a {name}"),
    };
    ensure!(ty == expected, "{name} gives {expected} here, not {ty}");
    Ok(())
}

//! The records of instructions, apart from calls and those that touch memory.

use irkit_ir::{ApInt, Flags, Op, Type};

use super::state::{BodyReader, Decoded, without_result};
use crate::codes::{decode_binary, decode_cast, decode_flags, inst as code};
use crate::error::{Error, OrInvalid, Result, require};
use crate::read::attributes::read_wide_integer;
use crate::read::constants::decode_comparison;
use crate::read::types::Hint;
use crate::stream::Fields;

impl BodyReader<'_, '_> {
    #[inline(never)]
    pub fn instruction(&mut self, code: u32, mut fields: Fields) -> Result<()> {
        let fields = &mut fields;
        // For most instructions, a last field holds the flags.
        let mut flags = None;
        let (op, ty, hint) = match code {
            code::LOAD | code::ATOMIC_LOAD => self.load(code, fields)?,
            code::STORE | code::ATOMIC_STORE | code::OLD_STORE | code::OLD_ATOMIC_STORE => self.store(code, fields)?,
            code::GEP | code::OLD_GEP | code::OLD_INBOUNDS_GEP => self.gep(code, fields, flags.insert(0))?,
            code::CALL => self.call(fields, flags.insert(0))?,
            code::ALLOCA => self.alloca(fields)?,
            code::BR => {
                let targets = fields.take(fields.len().clamp(1, 2))?;
                if targets.len() == 2 {
                    self.typed_operand(fields, Type::I1)?;
                }
                self.targets(targets)?;
                without_result(if targets.len() == 2 { Op::CondBr } else { Op::Br })
            }
            code::BINARY => {
                let left = self.operand(fields)?;
                self.typed_operand(fields, left.ty)?;
                (
                    Op::Binary(decode_binary(fields.next()?, left.ty).or_invalid("an operation is unknown")?),
                    left.ty,
                    left.hint,
                )
            }
            code::CAST => {
                self.operand(fields)?;
                let (ty, hint) = self.ty(fields)?;
                (Op::Cast(decode_cast(fields.next()?).or_invalid("a cast is unknown")?), ty, hint)
            }
            code::COMPARE | code::OLD_COMPARE => {
                let left = self.operand(fields)?;
                self.typed_operand(fields, left.ty)?;
                (decode_comparison(fields.next()?)?, left.ty.with_scalar(Type::I1), Hint::Unknown)
            }
            code::PHI => {
                let (ty, hint) = self.ty(fields)?;
                while let Some(&[value, block]) = fields.0.split_off(..2) {
                    let pair = [self.incoming_value(value, ty)?, self.block(block)?];
                    self.scratch.operands.extend(pair);
                }
                (Op::Phi, ty, hint)
            }
            _ => self.less_common(code, fields)?,
        };
        let flags: Flags = decode_flags(op, ty, flags.unwrap_or_else(|| fields.or_zero()));
        self.append(op, flags, ty, hint)
    }

    fn less_common(&mut self, code: u32, fields: &mut Fields) -> Result<Decoded> {
        Ok(match code {
            code::RET | code::RESUME => {
                if !fields.is_empty() {
                    self.operand(fields)?;
                }
                without_result(if code == code::RET { Op::Ret } else { Op::Resume })
            }
            code::UNREACHABLE => without_result(Op::Unreachable),
            code::SWITCH => self.switch(fields)?,
            code::INDIRECT_BR => {
                let ty = self.ty(fields)?.0;
                self.typed_operand(fields, ty)?;
                self.targets(*fields)?;
                without_result(Op::IndirectBr)
            }
            code::SELECT | code::OLD_SELECT => {
                let first = self.operand(fields)?;
                self.typed_operand(fields, first.ty)?;
                if code == code::SELECT { self.operand(fields) } else { self.typed_operand(fields, Type::I1) }?;
                self.scratch.operands.rotate_right(1);
                (Op::Select, first.ty, first.hint)
            }
            code::NEGATE | code::FREEZE => {
                let value = self.operand(fields)?;
                require(code == code::FREEZE || fields.next()? == 0, "an operation is unknown")?;
                (if code == code::FREEZE { Op::Freeze } else { Op::FNeg }, value.ty, value.hint)
            }
            code::VA_ARG => {
                let list = self.ty(fields)?.0;
                self.typed_operand(fields, list)?;
                let (ty, hint) = self.ty(fields)?;
                (Op::VaArg, ty, hint)
            }
            code::EXTRACT_ELEMENT | code::INSERT_ELEMENT | code::SHUFFLE => self.vector_operation(code, fields)?,
            code::EXTRACT_VALUE | code::INSERT_VALUE => self.aggregate_operation(code, fields)?,
            code::CMPXCHG | code::OLD_CMPXCHG => self.compare_and_exchange(code, fields)?,
            code::RMW | code::OLD_RMW => self.read_modify_write(code, fields)?,
            code::FENCE => self.fence(fields)?,
            code::INVOKE => self.invoke(fields)?,
            code::CALL_BR => self.call_br(fields)?,
            _ => self.exception_handling(code, fields)?,
        })
    }

    fn vector_operation(&mut self, code: u32, fields: &mut Fields) -> Result<Decoded> {
        let vector = self.operand(fields)?;
        if code != code::EXTRACT_ELEMENT {
            self.typed_operand(fields, if code == code::SHUFFLE { vector.ty } else { vector.ty.scalar() })?;
        }
        let last = self.operand(fields)?;
        Ok(match code {
            code::EXTRACT_ELEMENT => (Op::ExtractElement, vector.ty.scalar(), self.tables.types.part(vector.hint, 0)),
            code::INSERT_ELEMENT => (Op::InsertElement, vector.ty, vector.hint),
            _ => (Op::ShuffleVector, last.ty.with_scalar(vector.ty.scalar()), vector.hint),
        })
    }

    fn aggregate_operation(&mut self, code: u32, fields: &mut Fields) -> Result<Decoded> {
        let whole = self.operand(fields)?;
        if code == code::INSERT_VALUE {
            self.operand(fields)?;
        }
        let indices = fields.take(fields.len())?.0;
        let member = whole.ty.nested_member(indices.iter().copied()).or_invalid("an index is outside its aggregate")?;
        self.scratch.operands.extend(indices.iter().map(|&index| self.module.constants.int(Type::I32, index as i64)));
        Ok(match code {
            code::INSERT_VALUE => (Op::InsertValue, whole.ty, whole.hint),
            _ => (
                Op::ExtractValue,
                member,
                indices.iter().fold(whole.hint, |hint, &index| self.tables.types.part(hint, index)),
            ),
        })
    }

    fn switch(&mut self, fields: &mut Fields) -> Result<Decoded> {
        /// Marks the records of releases 3.2 and 3.3, whose cases were ranges.
        const RANGES: u64 = 0x4b5;
        let has_ranges = fields.0.first().is_some_and(|first| first >> 16 == RANGES);
        fields.take(has_ranges.into())?;
        let ty = self.ty(fields)?.0;
        self.typed_operand(fields, ty)?;
        self.targets(fields.take(1)?)?;
        if has_ranges {
            let bits = ty.int_bits().or_invalid("a switch is on no integer")?;
            (0..fields.next()?).try_for_each(|_| self.case_ranges(bits, fields))?;
        }
        while let Some(&[case, target]) = fields.0.split_off(..2) {
            let pair = [self.defined(case as u32).or_invalid("a case does not exist")?.value, self.block(target)?];
            self.scratch.operands.extend(pair);
        }
        Ok(without_result(Op::Switch))
    }

    fn case_ranges(&mut self, bits: u32, fields: &mut Fields) -> Result<()> {
        /// A range is one case for each number in it, so a huge one is refused.
        const MOST_BITS: usize = 1 << 24;
        let number = |fields: &mut Fields| {
            let words = if bits > 64 { fields.index()? } else { 1 };
            read_wide_integer(bits, fields.take(words)?)
        };
        let (mut cases, room) = (Vec::new(), (MOST_BITS / bits as usize).saturating_sub(self.scratch.operands.len()));
        for _ in 0..fields.next()? {
            let (is_single, low) = (fields.next()? != 0, number(fields)?);
            let extra = if is_single { Some(0) } else { number(fields)?.sub(&low).to_u64() };
            let extra = extra
                .filter(|&extra| extra < room.saturating_sub(cases.len()) as u64)
                .or_invalid("a range of cases is too large")?;
            cases.extend((0..=extra).map(|step| self.module.constants.apint(low.add(&ApInt::from_u64(bits, step)))));
        }
        let target = self.block(fields.next()?)?;
        self.scratch.operands.extend(cases.into_iter().flat_map(|case| [case, target]));
        Ok(())
    }

    fn exception_handling(&mut self, code: u32, fields: &mut Fields) -> Result<Decoded> {
        if let code::LANDING_PAD | code::OLD_LANDING_PAD = code {
            let (ty, hint) = self.ty(fields)?;
            if code == code::OLD_LANDING_PAD {
                let personality = Some(self.any_value(fields)?.value).filter(|value| value.is_constant());
                self.tables.note(self.id, |found| found.personality = personality);
            }
            let cleanup = fields.next()? != 0;
            // Whether a clause is a filter shows in its type.
            (0..fields.next()?).try_for_each(|_| fields.next().and_then(|_| self.operand(fields)).map(drop))?;
            return Ok((Op::LandingPad { cleanup }, ty, hint));
        }
        if !(code::CLEANUP_RET..=code::CATCH_SWITCH).contains(&code) {
            return Err(Error::new(format_args!("instruction number {code} is unknown to LLVM 22")));
        }
        self.typed_operand(fields, Type::TOKEN)?;
        if let code::CLEANUP_RET | code::CATCH_RET = code {
            self.targets(*fields)?;
            return Ok(without_result(if code == code::CATCH_RET { Op::CatchRet } else { Op::CleanupRet }));
        }
        let count = fields.index()?;
        let op = if code == code::CATCH_SWITCH {
            self.targets(*fields)?;
            Op::CatchSwitch { unwinds_to_caller: fields.len() == count }
        } else {
            (0..count).try_for_each(|_| self.operand(fields).map(drop))?;
            if code == code::CATCH_PAD { Op::CatchPad } else { Op::CleanupPad }
        };
        Ok((op, Type::TOKEN, Hint::Unknown))
    }
}

//! A shortcut for the records that make up most of a modern body, when their operands are defined already. Each has a fixed
//! number of fields, goes straight into the body, and is checked on the way.
//!
//! Nothing changes until the whole record has fitted. Any other, a damaged one included, is left to the general code.

use irkit_ir::{Access, Block, Flags, Op, Type, Value};

use super::state::BodyReader;
use crate::codes::{decode_binary, decode_cast, decode_flags, inst as code};
use crate::read::constants::decode_comparison;
use crate::read::globals::alignment;
use crate::read::tables::Slot;
use crate::read::types::Hint;

#[inline(always)]
fn access(align: u64) -> Option<Access> {
    alignment(align).ok()?.map(Access::plain)
}

impl BodyReader<'_, '_> {
    #[inline(always)]
    fn earlier(&self, distance: u64) -> Option<Slot> {
        self.defined(self.next_number().wrapping_sub(distance as u32))
    }

    #[inline(always)]
    fn written_type(&self, number: u64) -> Option<Type> {
        self.tables.types.get(number).ok().filter(|&ty| ty != Type::VOID)
    }

    #[inline(always)]
    fn add(&mut self, op: Op, ty: Type, flags: u64, operands: &[Value]) -> Option<()> {
        let is_awaited = !self.scratch.awaited.is_empty() && self.scratch.awaited.contains_key(&self.next_number());
        if is_awaited || self.current >= self.body.block_bound() {
            return None;
        }
        let flags = if flags == 0 { Flags::empty() } else { decode_flags(op, ty, flags) };
        let inst = self.body.push_checked(Block::new(self.current), op, ty, flags, operands);
        if ty != Type::VOID {
            self.scratch.values.push(Slot { value: inst.into(), ty, hint: Hint::Unknown });
        }
        self.scratch.insts.push(inst);
        self.current += usize::from(matches!(op, Op::Br | Op::CondBr));
        Some(())
    }

    #[inline(always)]
    pub fn plain_instruction(&mut self, code: u32, fields: &[u64]) -> Option<()> {
        match (code, fields) {
            (code::LOAD, &[address, ty, align, 0]) => {
                self.add(Op::Load(access(align)?), self.written_type(ty)?, 0, &[self.earlier(address)?.value])
            }
            (code::STORE, &[address, value, align, 0]) => {
                let operands = [self.earlier(value)?.value, self.earlier(address)?.value];
                self.add(Op::Store(access(align)?), Type::VOID, 0, &operands)
            }
            (code::GEP, &[flags, source, base, index, ref more @ ..]) => {
                let (op, base) = (Op::GetElementPtr(self.written_type(source)?), self.earlier(base)?);
                let scalar = |field| self.earlier(field).filter(|index| index.ty.is_int()).map(|index| index.value);
                match *more {
                    [] => self.add(op, base.ty, flags, &[base.value, scalar(index)?]),
                    [field] => self.add(op, base.ty, flags, &[base.value, scalar(index)?, scalar(field)?]),
                    _ => None,
                }
            }
            (code::BR, &[target]) => self.add(Op::Br, Type::VOID, 0, &[self.block(target).ok()?]),
            (code::BR, &[first, second, condition]) => {
                let operands = [self.earlier(condition)?.value, self.block(first).ok()?, self.block(second).ok()?];
                self.add(Op::CondBr, Type::VOID, 0, &operands)
            }
            (code::COMPARE, &[left, right, predicate]) => {
                let (left, right) = (self.earlier(left)?, self.earlier(right)?);
                let Ok(Op::ICmp(predicate)) = decode_comparison(predicate) else { return None };
                (left.ty.is_int() || left.ty.is_pointer()).then_some(())?;
                self.add(Op::ICmp(predicate), Type::I1, 0, &[left.value, right.value])
            }
            (code::BINARY, &[left, right, op, ref flags @ ..]) => {
                let (left, right) = (self.earlier(left).filter(|left| left.ty.is_int())?, self.earlier(right)?);
                let (op, flags) = (Op::Binary(decode_binary(op, left.ty)?), flags.first().copied().unwrap_or(0));
                self.add(op, left.ty, flags, &[left.value, right.value])
            }
            (code::CAST, &[value, ty, op, ref flags @ ..]) => {
                let (op, flags) = (Op::Cast(decode_cast(op)?), flags.first().copied().unwrap_or(0));
                self.add(op, self.written_type(ty)?, flags, &[self.earlier(value)?.value])
            }
            _ => None,
        }
    }
}

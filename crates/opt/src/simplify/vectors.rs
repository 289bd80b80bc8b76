//! Rules for taking vectors and aggregates apart.

use irkit_ir::{Inst, Op, Type, Value};
use smallvec::SmallVec;

use super::Walk;
use crate::analysis::shapes::Shapes;

/// The longest chain of insertions that is searched.
const MAX_CHAIN: usize = 64;

impl Walk<'_> {
    pub(super) fn extract_value_rules(&mut self, inst: Inst) -> Option<Value> {
        let mut operands: SmallVec<[Value; 4]> = self.body.operands(inst).into();
        for _ in 0..MAX_CHAIN {
            let Some((insertion, Op::InsertValue)) = self.body.op_of(operands[0]) else { break };
            let place = &self.body.operands(insertion)[2..];
            if place.iter().zip(&operands[1..]).any(|(one, other)| one != other) {
                operands[0] = self.body.input(insertion, 0);
            } else if place.len() < operands.len() {
                operands.drain(1..=place.len());
                operands[0] = self.body.input(insertion, 1);
                if operands.len() == 1 {
                    return Some(operands[0]);
                }
            } else {
                break;
            }
        }
        if operands[0] != self.operand(0) {
            return self.edit(Op::ExtractValue, &operands);
        }
        self.checked_arithmetic_rules(operands[0], self.body.number(operands[1])? == 1)
    }

    pub(super) fn extract_element_rules(&mut self) -> Option<Value> {
        let (mut vector, constants) = (self.operand(0), &*self.module.constants);
        let mut lane = constants.as_u64(self.operand(1))?;
        if self.body.type_of(vector).is_scalable() || lane >= self.body.type_of(vector).lanes()?.into() {
            return None;
        }
        for _ in 0..MAX_CHAIN {
            match self.body.op_of(vector) {
                Some((inst, Op::InsertElement)) => match constants.as_u64(self.body.input(inst, 2)) {
                    Some(place) if place == lane => return Some(self.body.input(inst, 1)),
                    Some(_) => vector = self.body.input(inst, 0),
                    None => break,
                },
                Some((inst, Op::ShuffleVector)) => {
                    let lanes = u64::from(self.body.type_of(self.body.input(inst, 0)).lanes()?);
                    let chosen = constants.as_u64(constants.element(self.body.input(inst, 2), lane)?)?;
                    (vector, lane) = (self.body.input(inst, usize::from(chosen >= lanes)), chosen % lanes);
                }
                _ => break,
            }
        }
        (vector != self.operand(0))
            .then(|| self.edit(Op::ExtractElement, &[vector, self.int(Type::I64, lane as i64)]))?
    }

    pub(super) fn shuffle_rules(&mut self, ty: Type) -> Option<Value> {
        let (first, constants) = (self.operand(0), &self.module.constants);
        let stays = |lane| constants.element(self.operand(2), lane).and_then(|it| constants.as_u64(it)) == Some(lane);
        (self.body.type_of(first) == ty && !ty.is_scalable() && (0..ty.lanes()?.into()).all(stays)).then_some(first)
    }
}

//! The parts that stand for a value of an illegal type.

use irkit_ir::analysis::Cfg;
use irkit_ir::{ApInt, Constant, FloatKind, Inst, Op, Type, TypeKind, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::build::width;
use super::{Legalizer, Site, Values};
use crate::{Result, unsupported};

/// The widest integer that code can compute with.
const MAX_INT_BITS: u32 = 1 << 16;
/// The most scalars in one value.
const MAX_LEAVES: u64 = 1 << 18;

/// A part may be illegal too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    Legal,
    Members,
    Lanes,
    /// A long vector as legal vectors of this type.
    Chunks(Type),
    /// A short vector as the first lanes of a legal one of this type.
    Widened(Type),
    /// An integer as legal ones of this type, the lowest first. The spare bits of the last are zero.
    Words(Type),
    /// A float as one integer of this type.
    Softened(Type),
}

#[derive(Clone, Copy)]
enum Entry {
    Listed {
        start: usize,
        count: usize,
    },
    /// Those of `base` but one. A chain of `insertvalue`s then takes linear time.
    Patched {
        base: Value,
        index: usize,
        part: Value,
    },
}

#[derive(Default)]
pub(super) struct Parts {
    entries: FxHashMap<Inst, Entry>,
    pool: Vec<Value>,
    /// A phi for a part keeps the operands of the whole until the end. This is the way from those to its own.
    phi_paths: FxHashMap<Inst, SmallVec<[u32; 2]>>,
    part_phis: Vec<Inst>,
}

impl Parts {
    pub fn clear(&mut self) {
        self.entries.clear();
        self.pool.clear();
        self.phi_paths.clear();
        self.part_phis.clear();
    }

    /// Those of a value that was taken apart, unless it was last patched by `insertvalue`.
    pub fn of(&self, inst: Inst) -> Option<&[Value]> {
        let &Entry::Listed { start, count } = self.entries.get(&inst)? else { return None };
        Some(&self.pool[start..start + count])
    }
}

fn leaf_count(ty: Type) -> u64 {
    match ty.kind() {
        TypeKind::Int(bits) => bits.div_ceil(64).into(),
        TypeKind::Vector { element, lanes, .. } => leaf_count(element) * u64::from(lanes),
        TypeKind::Array { element, len } => leaf_count(element).max(1).saturating_mul(len),
        TypeKind::Struct(body) => {
            let mut total = 0u64;
            for &field in &body.fields {
                total = total.saturating_add(leaf_count(field).max(1));
                if total > MAX_LEAVES {
                    break;
                }
            }
            total
        }
        _ => 1,
    }
}

impl Legalizer<'_> {
    /// Refuses the types that have no form.
    pub(super) fn check_type(&self, ty: Type) -> Result<()> {
        if self.is_legal(ty) || self.scratch.borrow().checked_type == Some(ty) {
            return Ok(());
        }
        if leaf_count(ty) > MAX_LEAVES {
            unsupported!("a value of more than {MAX_LEAVES} members or lanes");
        }
        match ty.kind() {
            TypeKind::Int(bits) if bits > MAX_INT_BITS => unsupported!("an integer of more than {MAX_INT_BITS} bits"),
            TypeKind::Vector { scalable: true, .. } => unsupported!("scalable vectors"),
            TypeKind::Vector { element, .. } | TypeKind::Array { element, .. } => self.check_type(element)?,
            TypeKind::Struct(body) => body.fields.iter().try_for_each(|&field| self.check_type(field))?,
            TypeKind::Int(_)
            | TypeKind::Float(
                FloatKind::Half | FloatKind::BFloat | FloatKind::Single | FloatKind::Double | FloatKind::Quad,
            ) => {}
            _ => unsupported!("the type {ty}"),
        }
        self.scratch.borrow_mut().checked_type = Some(ty);
        Ok(())
    }

    pub(super) fn form(&self, ty: Type) -> Form {
        match ty.kind() {
            _ if self.is_legal(ty) => Form::Legal,
            TypeKind::Int(bits) => Form::Words(if bits < 32 { Type::I32 } else { self.word }),
            TypeKind::Float(kind) => Form::Softened(Type::int(kind.bits())),
            TypeKind::Vector { element, lanes, .. } => {
                let (bits, vectors) = (self.layout.bits(element).max(8) as u32, self.facts.vectors);
                let legal = |count: u32| {
                    (count > 1).then(|| Type::vector(element, count)).filter(|&chunk| self.is_legal(chunk))
                };
                let least = vectors.shortest / bits;
                let lengths = (vectors.shortest.ilog2()..=vectors.longest.ilog2()).rev().map(|log2| (1 << log2) / bits);
                match lengths.filter(|&count| lanes.is_multiple_of(count)).find_map(legal) {
                    Some(chunk) => Form::Chunks(chunk),
                    None if lanes > 1 && least.is_multiple_of(lanes) && element != Type::I1 => {
                        legal(least).map_or(Form::Lanes, Form::Widened)
                    }
                    None => Form::Lanes,
                }
            }
            _ => Form::Members,
        }
    }

    pub(super) fn part_count(&self, ty: Type) -> usize {
        match self.form(ty) {
            Form::Legal | Form::Softened(_) | Form::Widened(_) => 1,
            Form::Members | Form::Lanes => ty.member_count().unwrap_or(0) as usize,
            Form::Chunks(chunk) => (lane_count(ty) / lane_count(chunk)) as usize,
            Form::Words(word) => width(ty).div_ceil(width(word)) as usize,
        }
    }

    pub(super) fn part_type(&self, ty: Type, index: usize) -> Type {
        match self.form(ty) {
            Form::Legal => ty,
            Form::Members | Form::Lanes => ty.member(index as u64).expect("the member exists"),
            Form::Chunks(part) | Form::Widened(part) | Form::Words(part) | Form::Softened(part) => part,
        }
    }

    fn constant_part(&self, value: Value, index: usize) -> Value {
        let (constants, ty) = (self.constants, self.type_of(value));
        let element = |index: usize| constants.element(value, index as u64).expect("expressions are expanded");
        match (self.form(ty), constants.pooled(value)) {
            (Form::Legal, _) => value,
            (Form::Members | Form::Lanes, _) => element(index),
            (Form::Widened(wide), _) => {
                let repeated = (0..lane_count(wide)).map(|lane| element((lane % lane_count(ty)) as usize));
                constants.aggregate(wide, &repeated.collect::<Values>())
            }
            (Form::Chunks(chunk), _) => {
                let lanes = lane_count(chunk) as usize;
                constants.aggregate(chunk, &(index * lanes..(index + 1) * lanes).map(element).collect::<Values>())
            }
            (Form::Softened(int), Some(&Constant::Float { bits, .. })) => {
                constants.apint(ApInt::from_u128(width(int), bits))
            }
            (Form::Words(word), _) if let Some(number) = constants.as_apint(value) => {
                let low = index as u32 * width(word);
                constants.apint(number.extract(low, width(word).min(number.bits() - low)).zext(width(word)))
            }
            (Form::Words(part) | Form::Softened(part), _) => constants.zero(part),
        }
    }

    /// A legal value is its own only part.
    pub(super) fn part(&self, value: Value, index: usize) -> Value {
        let value = self.body.borrow().resolve(value);
        let Some(inst) = value.as_inst() else { return self.constant_part(value, index) };
        let entry = self.scratch.borrow().parts.entries.get(&inst).copied();
        let part = match entry {
            Some(Entry::Listed { start, .. }) => self.scratch.borrow().parts.pool[start + index],
            Some(Entry::Patched { index: patched, part, .. }) if patched == index => part,
            Some(Entry::Patched { .. }) => {
                self.list_patched(inst);
                return self.part(value, index);
            }
            None => {
                assert!(self.is_legal(self.type_of(value)), "a value is taken apart before it is visited");
                value
            }
        };
        self.body.borrow().resolve(part)
    }

    fn list_patched(&self, inst: Inst) {
        let mut known = vec![None; self.part_count(self.type_of(inst.into()))];
        let mut cursor = Value::from(inst);
        while let Some(Entry::Patched { base, index, part }) =
            cursor.as_inst().and_then(|inst| self.scratch.borrow().parts.entries.get(&inst).copied())
        {
            known[index].get_or_insert(part);
            cursor = base;
        }
        let parts: Values =
            known.iter().enumerate().map(|(index, part)| part.unwrap_or_else(|| self.part(cursor, index))).collect();
        self.set_parts(inst, &parts);
    }

    pub(super) fn parts(&self, value: Value) -> Values {
        (0..self.part_count(self.type_of(value))).map(|index| self.part(value, index)).collect()
    }

    fn set_parts(&self, inst: Inst, parts: &[Value]) {
        let table = &mut self.scratch.borrow_mut().parts;
        table.entries.insert(inst, Entry::Listed { start: table.pool.len(), count: parts.len() });
        table.pool.extend_from_slice(parts);
    }

    /// A value that is in no block and only has parts.
    fn placeholder(&self, ty: Type) -> Inst {
        self.body.borrow_mut().create(Op::Freeze, ty, &[])
    }

    /// The value with these parts.
    pub(super) fn assemble(&self, ty: Type, parts: &[Value]) -> Value {
        debug_assert_eq!(parts.len(), self.part_count(ty));
        if self.is_legal(ty) {
            return parts[0];
        }
        let whole = self.placeholder(ty);
        self.set_parts(whole, parts);
        whole.into()
    }

    pub(super) fn with_part(&self, base: Value, index: usize, part: Value) -> Value {
        let whole = self.placeholder(self.type_of(base));
        self.scratch.borrow_mut().parts.entries.insert(whole, Entry::Patched { base, index, part });
        whole.into()
    }

    pub(super) fn map_parts(&self, value: Value, map: impl Fn(Value, usize) -> Value) -> Value {
        let parts: Values = self.parts(value).into_iter().enumerate().map(|(index, part)| map(part, index)).collect();
        self.assemble(self.type_of(value), &parts)
    }

    /// Keeps an instruction whose result is a struct of legal members, and returns those.
    pub(super) fn keep_tuple(&self, inst: Inst) -> Values {
        let ty = self.type_of(inst.into());
        let member = |index| {
            let operands = [inst.into(), self.int(Type::I32, index as i64)];
            self.body.borrow_mut().create(Op::ExtractValue, self.part_type(ty, index), &operands)
        };
        let members: Vec<Inst> = (0..self.part_count(ty)).map(member).collect();
        let values: Values = members.iter().map(|&member| member.into()).collect();
        self.set_parts(inst, &values);
        self.out.borrow_mut().tuples.insert(inst, members);
        self.settle(inst);
        values
    }

    pub(super) fn split_phi(&self, site: &Site) -> Value {
        let path = self.scratch.borrow_mut().parts.phi_paths.remove(&site.inst).unwrap_or_default();
        let part_phi = |index: usize| {
            let phi = self.build(|builder| builder.inst(Op::Phi, self.part_type(site.ty, index), &site.operands));
            let parts = &mut self.scratch.borrow_mut().parts;
            parts.phi_paths.insert(phi, path.iter().copied().chain([index as u32]).collect());
            parts.part_phis.push(phi);
            Value::from(phi)
        };
        self.assemble(site.ty, &(0..self.part_count(site.ty)).map(part_phi).collect::<Values>())
    }

    /// Gives the phis for parts their own operands, now that every value has been visited.
    pub(super) fn finish_phis(&self, cfg: &Cfg, first_new_block: usize) {
        let phis = std::mem::take(&mut self.scratch.borrow_mut().parts.part_phis);
        for phi in phis {
            let Some(path) = self.scratch.borrow_mut().parts.phi_paths.remove(&phi) else { continue };
            self.body
                .borrow_mut()
                .retain_incoming(phi, |_, from| from.index() >= first_new_block || cfg.is_reachable(from));
            let mut operands: Values = self.body.borrow().operands(phi).into();
            for value in operands.iter_mut().step_by(2) {
                *value = path.iter().fold(*value, |whole, &index| self.part(whole, index as usize));
            }
            self.body.borrow_mut().set_operands(phi, &operands);
        }
    }
}

pub(super) fn lane_count(ty: Type) -> u32 {
    ty.lanes().expect("the type is a vector")
}

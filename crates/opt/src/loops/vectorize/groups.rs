//! Loads and stores for all lanes at once, and the shuffles that take records apart and put them together.

use irkit_ir::{Align, AttrList, AttrSet, BinaryOp, Builder, Intrinsic, Op, Type, Value};
use irkit_platform::Costs;

use super::accesses::{Access, Walk};
use super::writer::Writer;
use crate::analysis::KINDS;
use crate::analysis::shapes::Shapes;
use crate::edit::{aligned, intrinsic_call, splat};

pub(super) fn shuffle(builder: &mut Builder, first: Value, second: Value, lanes: impl Iterator<Item = u32>) -> Value {
    builder.shuffle(first, second, &Vec::from_iter(lanes.map(Some)))
}

/// One vector with the lanes of a power of two of others.
pub(super) fn joined(builder: &mut Builder, parts: &[Value]) -> Value {
    let [low, high] = match parts {
        &[only] => return only,
        _ => [&parts[..parts.len() / 2], &parts[parts.len() / 2..]].map(|half| joined(builder, half)),
    };
    shuffle(builder, low, high, 0..2 * builder.type_of(low).lanes().unwrap_or(0))
}

/// The same shuffle of so many lanes in each part of two registers.
fn shuffle_parts(builder: &mut Builder, first: Value, second: Value, lanes: u32, pick: impl Fn(u32) -> u32) -> Value {
    let all = builder.type_of(first).lanes().unwrap_or(0);
    let source = |at: u32| pick(at % lanes) / lanes * all + at / lanes * lanes + pick(at % lanes) % lanes;
    shuffle(builder, first, second, (0..all).map(source))
}

/// Weaves the first half of all the lanes with the second. Of `n` lanes, the one at `p` moves to `2p mod (n - 1)`.
fn riffle(builder: &mut Builder, registers: &[Value], lanes: u32) -> Vec<Value> {
    let count = registers.len();
    let weave = |at: usize| {
        let (first, mut second) = (registers[at / 2], registers[(count + at) / 2]);
        let start = at as u32 % 2 * lanes / 2;
        if count % 2 == 1 {
            second = shuffle_parts(builder, second, second, lanes, |lane| lane ^ (lanes / 2));
        }
        shuffle_parts(builder, first, second, lanes, |lane| start + lane / 2 + lane % 2 * lanes)
    };
    (0..count).map(weave).collect()
}

/// The reverse: all the even lanes, and then all the odd ones.
fn unriffle(builder: &mut Builder, registers: &[Value], lanes: u32) -> Vec<Value> {
    let count = registers.len();
    let pick = |at: usize| {
        let [first, second] = [2 * at, 2 * at + 1];
        let lane = |lane: u32| 2 * lane + ((if lane < lanes / 2 { first } else { second }) / count) as u32;
        shuffle_parts(builder, registers[first % count], registers[second % count], lanes, lane)
    };
    (0..count).map(pick).collect()
}

/// Takes each lane from its own place in the one of three registers that `source` names.
fn blend(builder: &mut Builder, registers: &[Value], lanes: u32, source: impl Fn(u32) -> u32) -> Value {
    let add = |merged, number: u32| {
        let pick = |lane| if source(lane) == number { lanes + lane } else { lane };
        shuffle_parts(builder, merged, registers[number as usize], lanes, pick)
    };
    (1..3).fold(registers[0], add)
}

/// For records of three fields. A register's lanes are no multiple of three, so each place holds a given field in just one
/// of the registers. Blending therefore collects a field, and one more shuffle puts it in order.
fn transposed_by_blends(builder: &mut Builder, registers: &[Value], lanes: u32, to_fields: bool) -> Vec<Value> {
    let holder = |field: u32, lane: u32| (0..3).find(|at| (at * lanes + lane) % 3 == field).expect("one has the field");
    if to_fields {
        let collect = |field| {
            let mixed = blend(builder, registers, lanes, |lane| holder(field, lane));
            shuffle_parts(builder, mixed, mixed, lanes, |record| (3 * record + field) % lanes)
        };
        return (0..3).map(collect).collect();
    }
    let mix =
        |(&whole, field)| shuffle_parts(builder, whole, whole, lanes, |lane| (holder(field, lane) * lanes + lane) / 3);
    let mixed: Vec<Value> = registers.iter().zip(0..).map(mix).collect();
    (0..3).map(|at| blend(builder, &mixed, lanes, |lane| (at * lanes + lane) % 3)).collect()
}

/// Turns registers of records into one register for each field, or back. With `l` lanes, field `f` of record `r` must
/// move from `r n + f` to `r + f l`. That is a product with `l` modulo `n l - 1`, or a quotient by `n`.
fn transposed(
    builder: &mut Builder,
    costs: Costs,
    mut registers: Vec<Value>,
    lanes: u32,
    to_fields: bool,
) -> Vec<Value> {
    if registers.len() == 3 && lanes >= 8 && costs.blends_bytes() {
        return transposed_by_blends(builder, &registers, lanes, to_fields);
    }
    let (steps, riffles) = match registers.len().is_power_of_two() {
        true => (registers.len().ilog2(), !to_fields),
        false => (lanes.ilog2(), to_fields),
    };
    for _ in 0..steps {
        registers = if riffles { riffle(builder, &registers, lanes) } else { unriffle(builder, &registers, lanes) };
    }
    registers
}

impl Writer<'_, '_> {
    /// The address in the first of the rounds at hand, moved by some bytes.
    fn address(&mut self, access: &Access, bytes: i64) -> Value {
        let simple = self.plan.simple;
        let start = self.in_front(|builder| simple.at_round(builder, access.pointer, None));
        let (record, done) = (Type::array(Type::I8, access.stride().unsigned_abs()), self.done);
        let index = if access.stride() < 0 { self.builder.neg(done) } else { done };
        let element = self.builder.gep(record, start, &[index]);
        self.builder.offset(element, bytes)
    }

    /// A vector is aligned as its first element is in every round. Of an element that is left out, nothing is known.
    fn alignment(&self, access: &Access) -> Align {
        let original = self.builder.body[access.inst].op.access().map_or(Align::ONE, |it| it.align);
        let size = self.plan.simple.module.data_layout.store_size(access.ty);
        if access.is_masked { Align::ONE } else { original.min(Align::covering(size)) }
    }

    /// A load of consecutive elements, or with a vector a store, in the lanes that reach the access.
    fn consecutive(&mut self, access: &Access, stored: Option<Value>) -> Option<Value> {
        let (ty, address) = (
            Type::vector(access.ty, self.lanes),
            self.address(access, access.stride().min(0) * i64::from(self.lanes - 1)),
        );
        let (stored, result) =
            (stored.map(|it| self.turned(it, access)), if access.is_store { Type::VOID } else { ty });
        if !access.is_masked {
            return Some(self.access_like(access, result, &[stored.as_slice(), &[address]].concat()));
        }
        let reached = self.block_mask(self.builder.body.block_of(access.inst)?)?;
        let (mask, align) = (self.turned(reached, access), aligned(self.alignment(access)));
        let (intrinsic, params, arguments) = match stored {
            Some(vector) => (Intrinsic::MaskedStore, [AttrSet::EMPTY, align], [vector, address, mask]),
            None => (
                Intrinsic::MaskedLoad,
                [align, AttrSet::EMPTY],
                [address, mask, self.builder.body.constants().poison(ty)],
            ),
        };
        let attrs = AttrList::new(AttrSet::EMPTY, AttrSet::EMPTY, &params);
        let (op, callee) = intrinsic_call(self.plan.simple.module, intrinsic, &[ty, Type::PTR], attrs);
        Some(self.builder.value(op, result, &[&[callee], &arguments[..]].concat()))
    }

    /// An access like the original, of another type or value.
    fn access_like(&mut self, access: &Access, ty: Type, operands: &[Value]) -> Value {
        let original = self.builder.body[access.inst].op.access().expect("it is a load or a store");
        let like = irkit_ir::Access { align: self.alignment(access), ..original };
        let made = self.builder.inst(if access.is_store { Op::Store(like) } else { Op::Load(like) }, ty, operands);
        if !matches!(access.walk, Walk::Field { .. }) {
            self.builder.body.set_attachment(made, KINDS.tbaa, self.builder.body.attachment(access.inst, KINDS.tbaa));
        }
        made.into()
    }

    pub fn write_access(&mut self, at: usize) -> Option<()> {
        let access = &self.plan.accesses.all[at];
        self.builder.location = self.builder.body[access.inst].location.or(self.builder.location);
        if access.is_store {
            return self.store(at, access);
        }
        let ty = Type::vector(access.ty, self.lanes);
        let vector = match access.walk {
            // No store of the loop reaches it, and the header's first round would have loaded it.
            Walk::Fixed if self.builder.body.block_of(access.inst) == Some(self.plan.simple.header) => {
                let (simple, op, lanes) = (self.plan.simple, self.builder.body[access.inst].op, self.lanes);
                self.in_front(|builder| {
                    let address = simple.at_round(builder, access.pointer, None);
                    let value = builder.value(op, access.ty, &[address]);
                    splat(builder, value, lanes)
                })
            }
            Walk::Fixed => {
                let address = self.address(access, 0);
                let value = self.access_like(access, access.ty, &[address]);
                splat(&mut self.builder, value, self.lanes)
            }
            Walk::Consecutive => {
                let loaded = self.consecutive(access, None)?;
                self.turned(loaded, access)
            }
            Walk::Field { first, field, fields } => {
                if !self.records.contains_key(&first) {
                    let leader = &self.plan.accesses.all[first];
                    let row = (0..fields).map(|number| self.access_row(leader, number, None)).collect();
                    let columns = self.load_records(leader, fields);
                    self.records.insert(first, (columns, row));
                }
                let (columns, row) = &self.records[&first];
                self.loaded.insert(access.inst.into(), (row.clone(), field));
                columns[field as usize]
            }
            Walk::Scattered => (0..self.lanes).try_fold(self.builder.body.constants().poison(ty), |vector, lane| {
                let address = self.lane_address(access, lane)?;
                let element = self.access_like(access, access.ty, &[address]);
                Some(self.builder.insert_element(vector, element, lane))
            })?,
        };
        self.vectors.insert(access.inst.into(), Some(vector));
        Some(())
    }

    fn store(&mut self, at: usize, access: &Access) -> Option<()> {
        if self.plan.accesses.place_of(at) != at {
            return Some(());
        }
        self.records.clear();
        if let Walk::Field { first, fields, .. } = access.walk {
            return self.store_fields(first, fields);
        }
        let vector = self.whole(self.builder.body.input(access.inst, 0))?;
        if access.walk == Walk::Consecutive {
            return self.consecutive(access, Some(vector)).map(drop);
        }
        for lane in 0..self.lanes {
            let operands = [self.builder.extract_element(vector, lane), self.lane_address(access, lane)?];
            self.access_like(access, Type::VOID, &operands);
        }
        Some(())
    }

    fn store_fields(&mut self, first: usize, fields: u32) -> Option<()> {
        let all = &self.plan.accesses.all;
        let member = |field| all.iter().find(|it| it.walk == Walk::Field { first, field, fields });
        let values: Vec<Value> =
            (0..fields).map(|field| Some(self.builder.body.input(member(field)?.inst, 0))).collect::<Option<_>>()?;
        match self.row(&values) {
            Some(row) => {
                row.into_iter().zip(0..).for_each(|(it, number)| _ = self.access_row(&all[first], number, Some(it)))
            }
            None => {
                let columns: Vec<Value> = values.into_iter().map(|value| self.whole(value)).collect::<Option<_>>()?;
                self.store_records(&all[first], &columns);
            }
        }
        Some(())
    }

    /// Loads, or with a vector stores, one vector of a row.
    fn access_row(&mut self, first: &Access, number: u32, stored: Option<Value>) -> Value {
        let ty = Type::vector(first.ty, self.lanes);
        let address =
            self.address(first, i64::from(number) * self.plan.simple.module.data_layout.store_size(ty) as i64);
        self.access_like(first, if first.is_store { Type::VOID } else { ty }, &[stored.as_slice(), &[address]].concat())
    }

    /// An array that is walked downward has its lanes in reverse.
    fn turned(&mut self, vector: Value, access: &Access) -> Value {
        if access.stride() < 0 { shuffle(&mut self.builder, vector, vector, (0..self.lanes).rev()) } else { vector }
    }

    fn lane_address(&mut self, access: &Access, lane: u32) -> Option<Value> {
        if access.linear.is_some() {
            return Some(self.address(access, access.stride() * i64::from(lane)));
        }
        let (simple, body) = (self.plan.simple, &*self.builder.body);
        if simple.follows_from_round(body, access.pointer) {
            let round = self.builder.binary_int(BinaryOp::Add, self.done, lane.into());
            return Some(simple.at_round(&mut self.builder, access.pointer, Some(round)));
        }
        // An element of a table.
        let (op @ Op::GetElementPtr(_), &[base, index]) = body.definition(access.pointer)? else { return None };
        simple.is_invariant(body, base).then_some(())?;
        let (bits, is_signed) = self.fit(index)?;
        let narrow = self.vector(index, Type::int(bits))?;
        let narrow = self.builder.extract_element(narrow, lane);
        let index = self.builder.resize(narrow, self.builder.type_of(index), is_signed);
        Some(self.builder.value(op, Type::PTR, &[base, index]))
    }

    /// The lanes that are shuffled together, their bytes, and how many such parts a register has. Each part takes records
    /// of its own, so that no shuffle crosses from one to another.
    fn parts_for(&self, access: &Access) -> (u32, i64, u32) {
        let (size, bits) =
            (self.plan.simple.module.data_layout.store_size(access.ty) as u32, self.pricer.costs.shuffle_bits());
        let lanes = (bits / 8 / size).min(self.lanes);
        (lanes, (lanes * size).into(), (self.pricer.register_bits / bits).min(self.lanes / lanes))
    }

    fn load_records(&mut self, first: &Access, fields: u32) -> Vec<Value> {
        let ((lanes, bytes, parts), mut columns) = (self.parts_for(first), vec![Vec::new(); fields as usize]);
        for start in (0..self.lanes / lanes).step_by(parts as usize) {
            let load_register = |at: u32| {
                let load = |part: u32| {
                    let address = self.address(first, i64::from(part * fields + at) * bytes);
                    self.access_like(first, Type::vector(first.ty, lanes), &[address])
                };
                let loaded: Vec<Value> = (start..start + parts).map(load).collect();
                joined(&mut self.builder, &loaded)
            };
            let registers = (0..fields).map(load_register).collect();
            columns
                .iter_mut()
                .zip(transposed(&mut self.builder, self.pricer.costs, registers, lanes, true))
                .for_each(|(column, it)| column.push(it));
        }
        columns.iter().map(|column| joined(&mut self.builder, column)).collect()
    }

    fn store_records(&mut self, first: &Access, values: &[Value]) {
        let (lanes, bytes, parts) = self.parts_for(first);
        for start in (0..self.lanes / lanes).step_by(parts as usize) {
            let registers = values
                .iter()
                .map(|&it| shuffle(&mut self.builder, it, it, start * lanes..(start + parts) * lanes))
                .collect();
            let registers = transposed(&mut self.builder, self.pricer.costs, registers, lanes, false);
            for part in 0..parts {
                for (&register, at) in registers.iter().zip(0..) {
                    let vector = shuffle(&mut self.builder, register, register, part * lanes..(part + 1) * lanes);
                    let address = self.address(first, (i64::from(start + part) * values.len() as i64 + at) * bytes);
                    self.access_like(first, Type::VOID, &[vector, address]);
                }
            }
        }
    }
}

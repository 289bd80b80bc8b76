//! Moves of lanes: into and out of vectors, and shuffles.

use irkit_codegen::isa::shuffle_lanes;
use irkit_codegen::machine::VReg;
use irkit_ir::{Op, Type, Value};

use super::build::Lower;
use super::vector::lane_size;
use crate::rows::Code::*;

impl Lower<'_, '_> {
    fn lane_number(&self, index: Value) -> i64 {
        self.body.constants().as_u64(index).expect("the index is a constant") as i64
    }

    /// The vector and the lane of a value that is taken out for one use.
    fn as_lane(&self, value: Value) -> Option<(Value, i64)> {
        let (Op::ExtractElement, &[vector, index]) = self.sole_use(value)? else { return None };
        (self.type_of(value) != Type::I1).then(|| (vector, self.lane_number(index)))
    }

    /// The vector whose first lane a value is.
    pub fn first_lane(&self, value: Value) -> Option<Value> {
        self.as_lane(value).filter(|lane| lane.1 == 0).map(|lane| lane.0)
    }

    /// The vector whose lower or upper half has the same lanes as the lower half of this one.
    pub fn half_of(&self, value: Value) -> (Value, bool) {
        let Some((Op::ShuffleVector, &[source, _, mask])) = self.body.definition(value) else { return (value, false) };
        let lanes = shuffle_lanes(self.body.constants(), mask);
        let half = lanes.len() as u32 / 2;
        let is_upper = (half..2 * half).zip(&lanes).all(|(wanted, lane)| lane.is_none_or(|lane| lane == wanted));
        if is_upper { (source, true) } else { (value, false) }
    }

    pub fn extract_element(&mut self, vector: Value, index: Value) -> VReg {
        let (ty, lane, vector) = (self.type_of(vector), self.lane_number(index), self.reg(vector));
        match (ty.scalar().is_float(), lane) {
            (true, 0) => self.op(AsFloat, 0, &[vector]),
            (is_float, _) => self.op_with(TakeNumber.next_if(is_float), lane_size(ty), &[vector], lane),
        }
    }

    pub fn insert_element(&mut self, vector: Value, element: Value, index: Value) -> VReg {
        let (ty, lane) = (self.type_of(vector), self.lane_number(index));
        let (size, is_mask, is_float) = (lane_size(ty), ty.scalar() == Type::I1, ty.scalar().is_float());
        if lane == 0 && !is_mask && self.body.constants().is_undef_or_poison(vector) {
            return match self.foldable_load(element) {
                Some(pointer) => {
                    let address = self.selector.address(pointer);
                    self.access_once(LoadVector, size, None, address).expect("a load has a result")
                }
                None if is_float => self.on(AsVector, 0, [element]),
                None => self.on(VectorFromBits, size.max(4), [element]),
            };
        }
        let (code, element, immediate) = match self.as_lane(element) {
            Some((source, from)) => (PutLane, self.reg(source), lane | from << 8),
            None if is_mask => (PutNumber, self.extend(element, true, Type::I64), lane),
            None => (PutNumber.next_if(is_float), self.reg(element), lane),
        };
        let vector = self.reg(vector);
        self.op_with(code, size, &[vector, element], immediate)
    }

    fn splat(&mut self, size: u8, source: Value, lane: u32) -> VReg {
        match self.body.definition(source) {
            Some((Op::InsertElement, &[_, element, index]))
                if self.lane_number(index) == lane.into()
                    && self.type_of(element) != Type::I1
                    && lane_size(self.type_of(source)) == size
                    && self.foldable_load(element).is_none() =>
            {
                self.on(if self.type_of(element).is_float() { FillWithFloat } else { Fill }, size, [element])
            }
            _ => {
                let source = self.reg(source);
                self.op_with(FillWithLane, size, &[source], lane.into())
            }
        }
    }

    pub fn shuffle(&mut self, size: u8, sources: [Value; 2], mask: Value) -> VReg {
        let lanes = shuffle_lanes(self.body.constants(), mask);
        let (count, (first_at, first)) =
            (lanes.len() as u32, (0..).zip(&lanes).find_map(|(at, &lane)| Some((at, lane?))).unwrap_or((0, 0)));
        let source_of = |lane: u32| sources[(lane / count) as usize];
        // The two inputs with which a rule, that counts through both, gives the lanes.
        let inputs_for = |rule: &dyn Fn(u32) -> u32| {
            let mut inputs = [None; 2];
            let fits = |(at, lane): (u32, &Option<u32>)| {
                lane.is_none_or(|lane| {
                    rule(at) % count == lane % count
                        && *inputs[(rule(at) / count) as usize].get_or_insert(source_of(lane)) == source_of(lane)
                })
            };
            (0..).zip(&lanes).all(fits).then(|| inputs.map(|input| input.unwrap_or(source_of(first))))
        };
        if let Some([source, _]) = inputs_for(&|at| at) {
            return self.reg(source);
        }
        if inputs_for(&|_| first % count).is_some() {
            return self.splat(size, source_of(first), first % count);
        }
        for (odd, [zip, unzip, turn]) in (0..).zip([[Vzip1, Vuzp1, Vtrn1], [Vzip2, Vuzp2, Vtrn2]]) {
            let rules: [(_, &dyn Fn(u32) -> u32); 3] = [
                (zip, &|at| odd * count / 2 + at / 2 + at % 2 * count),
                (unzip, &|at| 2 * at + odd),
                (turn, &|at| (at & !1) + odd + at % 2 * count),
            ];
            if let Some((code, inputs)) = rules.into_iter().find_map(|(code, rule)| Some((code, inputs_for(rule)?))) {
                return self.on(code, size, inputs);
            }
        }
        let start = (first + count - first_at) % count;
        if let Some(inputs) = inputs_for(&|at| start + at) {
            let inputs = inputs.map(|input| self.reg(input));
            return self.op_with(Vext, 1, &inputs, i64::from(start) * i64::from(size));
        }
        for (code, bytes) in [(Vrev16, 2), (Vrev32, 4), (Vrev64, 8)] {
            if let Some([source, _]) = inputs_for(&|at| at ^ (u32::from(bytes / size).max(1) - 1)) {
                return self.on(code, size, [source]);
            }
        }
        // Halves or words that move whole, as when two short vectors are joined.
        let pair = |pair: &[Option<u32>]| match *pair {
            [None, None] => Some(None),
            [low, high]
                if let Some(low) = low.or(high.map(|high| high ^ 1))
                    && low % 2 == 0
                    && high.is_none_or(|high| high == low + 1) =>
            {
                Some(Some(low / 2))
            }
            _ => None,
        };
        if let Some(wider) = lanes.chunks(2).map(pair).collect::<Option<Vec<_>>>().filter(|_| size < 8) {
            let constants = self.body.constants();
            let wider: Vec<_> = wider
                .into_iter()
                .map(|lane| lane.map_or(constants.poison(Type::I32), |lane| constants.int(Type::I32, lane.into())))
                .collect();
            return self.shuffle(2 * size, sources, constants.aggregate(Type::vector(Type::I32, count / 2), &wider));
        }
        for base in [0, count] {
            let mut moved =
                (0..).zip(&lanes).filter_map(|(at, &lane)| Some((at, lane.filter(|&lane| lane != base + at)?)));
            if let (Some((at, lane)), None) = (moved.next(), moved.next()) {
                let inputs = [self.reg(source_of(base)), self.reg(source_of(lane))];
                return self.op_with(PutLane, size, &inputs, i64::from(at | (lane % count) << 8));
            }
        }
        let tables = if lanes.iter().flatten().all(|&lane| source_of(lane) == source_of(first)) {
            &[source_of(first)][..]
        } else {
            &sources
        };
        let tables: Vec<_> = tables.iter().map(|&table| self.reg(table)).collect();
        self.gather(size, &tables, |at| lanes[at as usize].unwrap_or(0) % (count * tables.len() as u32))
    }

    /// The bytes of a table that the indices name. The others are zero, or those of `defaults`.
    pub fn look_up(&mut self, size: u8, defaults: Option<VReg>, table: VReg, indices: VReg) -> VReg {
        match defaults {
            Some(defaults) => self.op(Vtbx, size, &[defaults, table, indices]),
            None => self.op(Vtbl, size, &[table, indices]),
        }
    }

    /// A vector whose lanes are picked from those of several others.
    pub fn gather(&mut self, size: u8, tables: &[VReg], lane: impl Fn(u32) -> u32) -> VReg {
        let (size, mut result) = (u32::from(size), None);
        for (&table, skipped) in tables.iter().zip((0..).step_by(16)) {
            let indices = self.lanes(1, |byte| {
                (lane(byte as u32 / size) * size + byte as u32 % size).wrapping_sub(skipped) as i8 as i64
            });
            result = Some(self.look_up(1, result, table, indices));
        }
        result.expect("there is a table")
    }
}

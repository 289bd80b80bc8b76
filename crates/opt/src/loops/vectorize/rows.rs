//! Records whose fields are all computed alike stay in the order of memory, and are never taken apart.
//!
//! ```text
//! out[2i] += a[2i] * x; out[2i + 1] += a[2i + 1] * y     =>     out[..] += a[..] * <x, y, x, y>
//! ```
//!
//! A row is one value for each field, over all the rounds at hand: as many vectors as there are fields, of which lane `n`
//! in all belongs to field `n % fields` of round `n / fields`.

use irkit_ir::{CastOp, Flags, Inst, Op, Type, Value};
use smallvec::SmallVec;

use super::groups::shuffle;
use super::writer::Writer;
use crate::analysis::prices::is_element;
use crate::analysis::shapes::Shapes;

/// Narrower lanes are slow to put in any order.
const MIN_SHUFFLED_BITS: u64 = 32;

pub(super) type Row = SmallVec<[Value; 4]>;

impl Writer<'_, '_> {
    /// The row of these values, if they are alike. What is written in vain stays behind, unused.
    pub fn row(&mut self, values: &[Value]) -> Option<Row> {
        if let Some(known) = self.rows.get(values) {
            return known.clone();
        }
        let made = self.write_row(values);
        self.rows.insert(values.into(), made.clone());
        made
    }

    fn write_row(&mut self, values: &[Value]) -> Option<Row> {
        let (simple, body, ty) = (self.plan.simple, &*self.builder.body, self.builder.type_of(values[0]));
        let (fields, lanes) = (values.len() as u32, self.lanes);
        ((is_element(ty) || ty == Type::I1) && values.iter().all(|&it| body.type_of(it) == ty)).then_some(())?;
        let (is_same, may_shuffle) =
            (values.iter().all(|&it| it == values[0]), simple.module.data_layout.bits(ty) >= MIN_SHUFFLED_BITS);
        let places = |number: u32| number * lanes..(number + 1) * lanes;
        if values.iter().all(|&it| simple.is_invariant(body, it)) {
            if is_same {
                return Some(Row::from_elem(self.uniform(values[0], ty), values.len()));
            }
            (fields <= lanes && ty != Type::I1).then_some(())?;
            return Some(self.in_front(|builder| {
                let empty = builder.body.constants().poison(Type::vector(ty, lanes));
                let record = values.iter().zip(0..).fold(empty, |all, (&it, at)| builder.insert_element(all, it, at));
                (0..fields)
                    .map(|number| shuffle(builder, record, record, places(number).map(|at| at % fields)))
                    .collect()
            }));
        }
        if let Some((row, picked)) = self.loaded_row(values) {
            if picked.iter().copied().eq(0..fields) {
                return Some(row);
            }
            (may_shuffle && lanes % fields == 0).then_some(())?;
            let pick = |at: u32| at - at % fields + picked[(at % fields) as usize];
            return Some(row.iter().map(|&it| shuffle(&mut self.builder, it, it, (0..lanes).map(pick))).collect());
        }
        if is_same {
            let vector = may_shuffle.then(|| self.whole(values[0]))??;
            let spread = |number| shuffle(&mut self.builder, vector, vector, places(number).map(|at| at / fields));
            return Some((0..fields).map(spread).collect());
        }
        self.compute_row(
            &values
                .iter()
                .map(|it| it.as_inst().filter(|_| !simple.is_invariant(body, *it)))
                .collect::<Option<Vec<Inst>>>()?,
        )
    }

    /// The row that all these values were loaded with, and the field that each is.
    fn loaded_row(&self, values: &[Value]) -> Option<(Row, Vec<u32>)> {
        let row = self.loaded.get(&values[0]).map(|first| &first.0).filter(|row| row.len() == values.len())?;
        let field = |value| self.loaded.get(value).filter(|other| other.0 == *row).map(|other| other.1);
        Some((row.clone(), values.iter().map(field).collect::<Option<_>>()?))
    }

    fn compute_row(&mut self, insts: &[Inst]) -> Option<Row> {
        let (module, body, first) = (self.plan.simple.module, &*self.builder.body, insts[0]);
        let (op, intrinsic, count) = (body[first].op, body.intrinsic(module, first), body.operands(first).len());
        let column = |at: usize| -> Row { insts.iter().map(|&inst| body.input(inst, at)).collect() };
        insts.iter().all(|&it| body[it].op == op && body.intrinsic(module, it) == intrinsic).then_some(())?;
        let mut columns: Vec<Row> = (usize::from(intrinsic.is_some())..count).map(column).collect();
        let mut extension = None;
        let is_lanewise = match op {
            Op::Binary(op) if op.is_shift() => columns[1].iter().all(|&it| it == columns[1][0]),
            Op::Binary(op) => !op.is_division(),
            Op::Cast(CastOp::SIToFP | CastOp::UIToFP) => {
                let (sources, kinds): (Row, Vec<CastOp>) =
                    columns[0].iter().filter_map(|&it| body.as_extension(it)).unzip();
                if sources.len() == insts.len() && kinds.iter().all(|&kind| kind == kinds[0]) {
                    extension = Some((kinds[0], Type::vector(body.type_of(columns[0][0]), self.lanes)));
                    columns[0] = sources;
                }
                true
            }
            // Arithmetic on small integers is better off in the narrow lanes that only single fields get.
            Op::Cast(CastOp::ZExt | CastOp::SExt) => false,
            Op::Cast(_) | Op::FNeg | Op::Select | Op::ICmp(_) | Op::FCmp(_) => true,
            _ => intrinsic.is_some_and(|it| !(0..columns.len()).any(|at| it.is_immediate(at))),
        };
        is_lanewise.then_some(())?;
        let flags = insts.iter().fold(Flags::FAST, |flags, &inst| flags & body[inst].flags);
        let ty = Type::vector(body[first].ty, self.lanes);
        let operands: Vec<Row> = columns.iter().map(|column| self.row(column)).collect::<Option<_>>()?;
        let write = |number: usize| {
            let mut inputs: Row = operands.iter().map(|row| row[number]).collect();
            if let Some((kind, wide)) = extension {
                inputs[0] = self.builder.cast(kind, inputs[0], wide);
            }
            let Some(intrinsic) = intrinsic else { return Some(self.builder.flagged(op, flags, ty, &inputs)) };
            let made = self.call(intrinsic, &inputs);
            self.builder.body[made.as_inst()?].flags = flags;
            Some(made)
        };
        (0..insts.len()).map(write).collect()
    }
}

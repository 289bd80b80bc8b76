//! Random statements: branches, switches, loops and calls.

use irkit_ir::{BinaryOp, Block, Flags, IntPredicate, Op, Position, Type, Value};

use super::Generator;

pub const MAX_DEPTH: usize = 3;
const MAX_TRIPS: u32 = 8;
/// The statements that a loop over arrays counts as.
const KERNEL_COST: usize = 200;

/// Where a loop decides whether to go on.
#[derive(Clone, Copy, PartialEq)]
pub enum Test {
    Top,
    Bottom,
}

impl Generator<'_, '_> {
    /// Adds at least `size` instructions, `depth` levels deep in branches and loops.
    pub fn statements(&mut self, size: usize, depth: usize) {
        let end = self.builder.body.inst_bound() + size;
        while let Some(left) = end.checked_sub(self.builder.body.inst_bound()).filter(|&left| left > 0) {
            self.cost += self.weight;
            let inner_size = self.program.below(left.min(40));
            match self.program.below(38) {
                0..2 if depth < MAX_DEPTH => self.branch(inner_size, depth + 1),
                2 if depth < MAX_DEPTH => self.repeat(inner_size, depth + 1),
                3 if self.is_safe() => self.random_call(depth),
                32 if self.is_safe() && depth < MAX_DEPTH => self.with_arena(inner_size, depth + 1),
                33 if self.program.thrower.is_some() && depth < MAX_DEPTH => self.guarded(depth + 1, |generator| {
                    generator.random_throw();
                    generator.statements(inner_size, depth + 1);
                }),
                34 => self.random_throw(),
                35..37 if self.is_safe() && self.weight == 1 => {
                    self.cost += KERNEL_COST;
                    self.kernel();
                }
                3..5 if !self.is_safe() => self.back_edge(),
                5..11 => self.memory_access(),
                _ => {
                    let value = self.operation();
                    self.offer(value);
                }
            }
        }
    }

    /// A branch back to a dominating block, which may loop for ever.
    fn back_edge(&mut self) {
        let next = self.builder.body.add_block();
        if self.back_edge_targets.is_empty() {
            self.builder.br(next);
        } else {
            let condition = self.condition();
            self.builder.cond_br(condition, self.program.choose(&self.back_edge_targets), next);
        }
        self.builder.switch_to(next);
        self.back_edge_targets.push(next);
    }

    /// Makes statements in a scope of their own, and returns values of `types` from its end.
    fn scoped(&mut self, size: usize, depth: usize, inputs: &[Value], types: &[Type]) -> Vec<Value> {
        let (scope, targets) = (self.scope.len(), self.back_edge_targets.len());
        self.scope.extend(inputs);
        self.statements(size, depth);
        let results = types.iter().map(|&ty| self.pick_or_constant(ty)).collect();
        self.close_scope(scope);
        self.back_edge_targets.truncate(targets);
        results
    }

    /// Up to two values, for their types or as a start.
    pub fn some_values(&mut self) -> (Vec<Value>, Vec<Type>) {
        let values: Vec<Value> = (0..self.program.below(3)).map(|_| self.pick_where(|_| true)).collect();
        let types = values.iter().map(|&value| self.builder.type_of(value)).collect();
        (values, types)
    }

    /// A conditional branch or a switch, whose arms meet again.
    fn branch(&mut self, size: usize, depth: usize) {
        let (defaults, types) = self.some_values();
        let (join, mut arrivals) = (self.builder.body.create_block(), Vec::new());
        let count = self.program.choose(&[1, 1, 2, 2, 2, 3, 5]);
        let arms: Vec<Block> = (0..count).map(|_| self.builder.body.create_block()).collect();
        if count > 2 {
            self.switch(&arms);
        } else {
            let condition = self.condition();
            self.builder.cond_br(condition, arms[0], arms.get(1).copied().unwrap_or(join));
            arrivals.extend((count == 1).then(|| (defaults, self.builder.block())));
        }
        for arm in arms {
            self.enter(arm);
            arrivals.push((self.scoped(size / count, depth, &[], &types), self.builder.block()));
            self.builder.br(join);
        }
        self.enter(join);
        self.merge(&types, &arrivals);
    }

    /// Offers a phi for each type. A block that is no pad may get one phi of them all instead.
    pub fn merge(&mut self, types: &[Type], arrivals: &[(Vec<Value>, Block)]) {
        let (join, body) = (self.builder.block(), &*self.builder.body);
        let jumps = |from: Block| body.last(from).is_some_and(|end| matches!(body[end].op, Op::Br | Op::CondBr));
        if !types.is_empty() && arrivals.iter().all(|arrival| jumps(arrival.1)) && self.program.one_in(4) {
            let pack = |(values, from): &(Vec<Value>, Block)| {
                self.builder.position = Position::Before(self.builder.body.last(*from).expect("the block jumps"));
                (self.pack(values), *from)
            };
            let incoming: Vec<(Value, Block)> = arrivals.iter().map(pack).collect();
            self.builder.switch_to(join);
            let phi = self.builder.phi(Type::tuple(types), &incoming);
            return self.unpack(phi.into()).into_iter().for_each(|member| self.offer(member));
        }
        for (index, &ty) in types.iter().enumerate() {
            let phi =
                self.builder.phi(ty, &arrivals.iter().map(|(values, from)| (values[index], *from)).collect::<Vec<_>>());
            self.offer(phi.into());
        }
    }

    pub fn enter(&mut self, block: Block) {
        self.builder.body.append_block(block);
        self.builder.switch_to(block);
    }

    fn switch(&mut self, arms: &[Block]) {
        const CASES: u32 = 16;
        let (ty, spacing) =
            (self.program.choose(&[Type::I16, Type::I32, Type::I64]), self.program.choose(&[1, 1, 3, -1000]));
        let index = self.bounded(ty, CASES);
        let mut operands = vec![
            if spacing == 1 { index } else { self.builder.binary_int(BinaryOp::Mul, index, spacing) },
            arms[0].into(),
        ];
        for case in 0..CASES {
            if !self.program.one_in(4) {
                operands.extend([self.builder.int(ty, i64::from(case) * spacing), self.program.choose(arms).into()]);
            }
        }
        self.builder.inst(Op::Switch, Type::VOID, &operands);
    }

    fn repeat(&mut self, size: usize, depth: usize) {
        let ((starts, types), counter_type) =
            (self.some_values(), self.program.choose(&[Type::I8, Type::I32, Type::I32, Type::I64]));
        let trips = self.bounded(counter_type, MAX_TRIPS);
        self.weight *= MAX_TRIPS as usize;
        let test = self.program.choose(&[Test::Top, Test::Bottom]);
        let ends = if self.program.one_in(3) {
            self.repeat_with_tuple(trips, starts, test, size, depth)
        } else {
            self.counted_loop(trips, &starts, test, |generator, counter, carried| {
                generator.scoped(size, depth, &[&[counter], carried].concat(), &types)
            })
        };
        self.weight /= MAX_TRIPS as usize;
        for end in ends {
            let value = self.builder.value(Op::Freeze, self.builder.type_of(end), &[end]);
            self.offer(value);
        }
    }

    /// A loop that carries one tuple around, and changes only some of its members.
    fn repeat_with_tuple(
        &mut self,
        trips: Value,
        mut starts: Vec<Value>,
        test: Test,
        size: usize,
        depth: usize,
    ) -> Vec<Value> {
        starts.extend((0..2).map(|_| self.pick_where(|_| true)));
        let changed: Vec<u32> = (0..starts.len() as u32).filter(|_| self.program.one_in(3)).collect();
        let types: Vec<Type> = changed.iter().map(|&index| self.builder.type_of(starts[index as usize])).collect();
        let start = self.pack(&starts);
        let ends = self.counted_loop(trips, &[start], test, |generator, counter, carried| {
            let members = generator.unpack(carried[0]);
            members.iter().for_each(|&member| generator.keep(member));
            let values = generator.scoped(size, depth, &[&[counter], &members[..]].concat(), &types);
            let insert = |whole, (value, &index)| generator.builder.insert_value(whole, value, index);
            vec![values.into_iter().zip(&changed).fold(carried[0], insert)]
        });
        self.unpack(ends[0])
    }

    /// A loop that runs `trips` times, but at least once if it tests at its bottom. `body` gets the counter and the
    /// values that are carried around, which begin as `starts`, and returns their next values. So does this for the last round.
    pub fn counted_loop(
        &mut self,
        trips: Value,
        starts: &[Value],
        test: Test,
        body: impl FnOnce(&mut Self, Value, &[Value]) -> Vec<Value>,
    ) -> Vec<Value> {
        use IntPredicate::{Ne, Slt, Ult};
        let (before, header, exit) =
            (self.builder.block(), self.builder.body.add_block(), self.builder.body.create_block());
        self.builder.br(header);
        self.builder.switch_to(header);
        let ty = self.builder.type_of(trips);
        let phis: Vec<_> = [self.builder.int(ty, 0)]
            .iter()
            .chain(starts)
            .map(|&start| self.builder.phi(self.builder.type_of(start), &[(start, before)]))
            .collect();
        let values: Vec<Value> = phis.iter().copied().map(Value::from).collect();
        if test == Test::Top {
            let (goes_on, first) = (
                self.builder.icmp(self.program.choose(&[Ult, Slt, Ne]), values[0], trips),
                self.builder.body.add_block(),
            );
            self.builder.cond_br(goes_on, first, exit);
            self.builder.switch_to(first);
        }
        let ends = body(self, values[0], &values[1..]);
        let flags = self.program.choose(&[Flags::empty(), Flags::NSW, Flags::NUW, Flags::NSW | Flags::NUW]);
        let next = self.builder.flagged(Op::Binary(BinaryOp::Add), flags, ty, &[values[0], self.builder.int(ty, 1)]);
        let latch = self.builder.block();
        if test == Test::Top {
            self.builder.br(header);
        } else {
            let goes_on = self.builder.icmp(self.program.choose(&[Ult, Slt]), next, trips);
            self.builder.cond_br(goes_on, header, exit);
        }
        phis.into_iter()
            .zip([next].iter().chain(&ends))
            .for_each(|(phi, &value)| self.builder.body.add_incoming(phi, value, latch));
        self.enter(exit);
        if test == Test::Top { values[1..].to_vec() } else { ends }
    }
}

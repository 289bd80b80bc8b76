//! Random statements: branches, switches, loops and calls.

use irkit_ir::{BinaryOp, Block, IntPredicate, Op, Type, Value};

use super::Generator;

const MAX_DEPTH: usize = 3;
const MAX_TRIPS: u32 = 8;
/// A call is left out if it would make one call of its caller execute more statements than this.
const MAX_COST: usize = 3000;

impl Generator<'_, '_> {
    /// Adds at least `size` instructions, `depth` levels deep in branches and loops.
    pub fn statements(&mut self, size: usize, depth: usize) {
        let end = self.builder.body.inst_bound() + size;
        while let Some(left) = end.checked_sub(self.builder.body.inst_bound()).filter(|&left| left > 0) {
            self.cost += self.weight;
            let inner_size = self.program.below(left.min(40));
            match self.program.below(32) {
                0..2 if depth < MAX_DEPTH => self.branch(inner_size, depth + 1),
                2 if depth < MAX_DEPTH => self.repeat(inner_size, depth + 1),
                3 if self.is_safe() => self.random_call(),
                3..5 if !self.is_safe() => self.back_edge(),
                5..11 => self.memory_access(),
                _ => {
                    let value = self.operation();
                    self.offer(value);
                }
            }
        }
    }

    fn random_call(&mut self) {
        if self.program.functions.is_empty() {
            return;
        }
        let index = self.program.below(self.program.functions.len());
        let (function, cost) = self.program.functions[index];
        if self.cost + cost * self.weight <= MAX_COST {
            self.cost += cost * self.weight;
            self.call(function);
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
    fn some_values(&mut self) -> (Vec<Value>, Vec<Type>) {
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
        for (index, &ty) in types.iter().enumerate() {
            let phi =
                self.builder.phi(ty, &arrivals.iter().map(|(values, from)| (values[index], *from)).collect::<Vec<_>>());
            self.offer(phi.into());
        }
    }

    fn enter(&mut self, block: Block) {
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
        let ends = self.counted_loop(trips, &starts, |generator, counter, carried| {
            generator.scoped(size, depth, &[&[counter], carried].concat(), &types)
        });
        self.weight /= MAX_TRIPS as usize;
        for end in ends {
            let value = self.builder.value(Op::Freeze, self.builder.type_of(end), &[end]);
            self.offer(value);
        }
    }

    /// A loop that runs `trips` times, but at least once. `body` gets the counter and the values that are carried
    /// around, which begin as `starts`, and returns their next values. So does this for the last round.
    pub fn counted_loop(
        &mut self,
        trips: Value,
        starts: &[Value],
        body: impl FnOnce(&mut Self, Value, &[Value]) -> Vec<Value>,
    ) -> Vec<Value> {
        let (before, header) = (self.builder.block(), self.builder.body.add_block());
        self.builder.br(header);
        self.builder.switch_to(header);
        let zero = self.builder.int(self.builder.type_of(trips), 0);
        let phis: Vec<_> = [zero]
            .iter()
            .chain(starts)
            .map(|&start| self.builder.phi(self.builder.type_of(start), &[(start, before)]))
            .collect();
        let values: Vec<Value> = phis.iter().copied().map(Value::from).collect();
        let ends = body(self, values[0], &values[1..]);

        let next = self.builder.binary_int(BinaryOp::Add, values[0], 1);
        let goes_on = self.builder.icmp(self.program.choose(&[IntPredicate::Ult, IntPredicate::Slt]), next, trips);
        let (latch, exit) = (self.builder.block(), self.builder.body.add_block());
        self.builder.cond_br(goes_on, header, exit);
        phis.into_iter()
            .zip([next].iter().chain(&ends))
            .for_each(|(phi, &value)| self.builder.body.add_incoming(phi, value, latch));
        self.builder.switch_to(exit);
        ends
    }
}

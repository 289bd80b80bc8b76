//! Loops over arrays, in the shapes that loop passes and vectorizers act on: strides, arrays that overlap, conditions,
//! reductions, values from the round before, short inner loops, bounds checks and runs of like statements.

use irkit_ir::BinaryOp::{self, *};
use irkit_ir::{Align, CastOp, Flags, FloatPredicate, IntPredicate, Intrinsic, Op, Type, Value};

use super::control::Test;
use super::{Generator, Program, add_variable};

pub const ARRAY_SIZE: u32 = 4096;
const MAX_ROUNDS: u32 = 70;
/// Where streams start, so that the longest stays inside in either direction.
const FIRST_BYTE: i64 = 768;
const INTEGERS: [Type; 4] = [Type::I8, Type::I16, Type::I32, Type::I64];

/// Elements of an array that a loop visits.
#[derive(Clone, Copy)]
struct Stream {
    start: Value,
    element: Type,
    stride: i64,
}

#[derive(Clone, Copy, PartialEq)]
enum Carried {
    Gathered(BinaryOp),
    Extreme(Intrinsic),
    /// The least or greatest value, followed by the round that found it.
    Found(IntPredicate),
    Round,
    /// A value of the round before.
    Previous,
    /// A sum of what a polynomial in the counter gives.
    Series,
    FloatSum,
    FloatExtreme(FloatPredicate),
}

struct Kernel {
    /// What it computes in.
    ty: Type,
    streams: Vec<Stream>,
    carried: Vec<Carried>,
    /// The values at hand.
    pool: Vec<Value>,
    round: Value,
}

impl Program<'_> {
    pub fn add_arrays(&mut self) {
        for name in ["left", "right"] {
            let bytes: Vec<u8> = (0..ARRAY_SIZE).map(|_| self.random.u8(..)).collect();
            let content = self.module.constants.bytes(bytes);
            self.arrays.push(add_variable(self.module, name, content, Align::covering(16)));
        }
    }
}

impl Generator<'_, '_> {
    pub fn kernel(&mut self) {
        let (scope, ty) =
            (self.scope.len(), self.program.choose(&[Type::I8, Type::I16, Type::I32, Type::I32, Type::I32, Type::I64]));
        let counter_type = self.program.choose(&[Type::I32, Type::I64]);
        let rounds = self.bounded(counter_type, MAX_ROUNDS);
        let streams = (0..1 + self.program.below(3)).map(|_| self.stream(ty)).collect();
        let pool = vec![self.pick_or_constant(ty)];
        let mut kernel = Kernel { ty, streams, carried: Vec::new(), pool, round: self.builder.int(counter_type, 1) };
        if self.program.one_in(6) {
            self.like_statements(&mut kernel);
            return self.close_scope(scope);
        }
        let starts = self.choose_carried(&mut kernel);
        let limit = self.program.one_in(4).then(|| self.limit_for(rounds));
        let (refused, test) =
            (self.builder.body.create_block(), self.program.choose(&[Test::Top, Test::Top, Test::Bottom]));
        let ends = self.counted_loop(rounds, &starts, test, |generator, round, carried| {
            kernel.round = round;
            if let Some(limit) = limit {
                let (is_inside, next) =
                    (generator.builder.icmp(IntPredicate::Ult, round, limit), generator.builder.body.add_block());
                generator.builder.cond_br(is_inside, next, refused);
                generator.builder.switch_to(next);
            }
            generator.kernel_round(&mut kernel, carried)
        });
        ends.into_iter().for_each(|end| self.mix(end));
        if limit.is_some() {
            let join = self.builder.body.create_block();
            self.builder.br(join);
            self.enter(refused);
            self.mix(kernel.round);
            self.builder.br(join);
            self.enter(join);
        }
        self.close_scope(scope);
    }

    /// A length to check the counter against, which may or may not be enough.
    fn limit_for(&mut self, rounds: Value) -> Value {
        let other = self.bounded(self.builder.type_of(rounds), MAX_ROUNDS);
        match self.program.below(3) {
            0 => other,
            1 => self.intrinsic(Intrinsic::Umax, &[self.builder.type_of(rounds)], &[rounds, other]),
            _ => self.builder.binary_int(Add, rounds, self.program.random.i64(-1..2)),
        }
    }

    fn stream(&mut self, ty: Type) -> Stream {
        let narrower: Vec<Type> = INTEGERS.into_iter().filter(|it| it.int_bits() <= ty.int_bits()).collect();
        let element = if self.program.random.bool() { ty } else { self.program.choose(&narrower) };
        let array = self.program.arrays[usize::from(self.program.random.bool())];
        let (first, skipped) = (self.builder.offset(array, FIRST_BYTE), self.bounded(Type::I32, 40));
        let stride = self.program.choose(&[1, 1, 1, 1, 1, 1, -1, 2, 3, 4, 0]);
        Stream { start: self.builder.gep(element, first, &[skipped]), element, stride }
    }

    fn choose_carried(&mut self, kernel: &mut Kernel) -> Vec<Value> {
        use Intrinsic::{Smax, Smin, Umax, Umin};
        for _ in 0..self.program.below(3) {
            let kind = match self.program.below(9) {
                0..3 => Carried::Gathered(self.program.choose(&[Add, Add, Add, Sub, Mul, And, Or, Xor])),
                3 => Carried::Extreme(self.program.choose(&[Smin, Smax, Umin, Umax])),
                4 => Carried::Found(self.program.choose(&IntPredicate::ALL[2..])),
                5 => Carried::Previous,
                6 => Carried::Series,
                7 => Carried::FloatSum,
                _ => Carried::FloatExtreme(self.program.choose(&[FloatPredicate::Ogt, FloatPredicate::Olt])),
            };
            kernel.carried.push(kind);
            kernel.carried.extend(matches!(kind, Carried::Found(_)).then_some(Carried::Round));
        }
        let start = |kind: &Carried| match kind {
            Carried::Round => self.pick_or_constant(Type::I32),
            Carried::FloatSum | Carried::FloatExtreme(_) => {
                let value = self.pick(kernel.ty);
                self.small_float(value)
            }
            _ => self.pick_or_constant(kernel.ty),
        };
        kernel.carried.iter().map(start).collect()
    }

    /// Sums of these are exact, in any order.
    fn small_float(&mut self, value: Value) -> Value {
        let byte = self.builder.resize(value, Type::I8, true);
        let number = self.builder.resize(byte, Type::I32, true);
        self.builder.cast(CastOp::SIToFP, number, Type::FLOAT)
    }

    fn kernel_round(&mut self, kernel: &mut Kernel, carried: &[Value]) -> Vec<Value> {
        let previous = kernel.carried.iter().zip(carried).filter(|pair| *pair.0 == Carried::Previous);
        kernel.pool.extend(previous.map(|pair| *pair.1));
        if self.program.one_in(4) {
            kernel.pool.push(self.builder.resize(kernel.round, kernel.ty, true));
        }
        let first = self.read(kernel, 0);
        kernel.pool.push(first);
        for _ in 0..self.program.below(7) {
            match self.program.below(12) {
                0..2 => self.conditional(kernel),
                2 => self.short_inner_loop(kernel),
                3 => self.like_statements(kernel),
                4 => self.true_assumption(kernel),
                _ => self.kernel_step(kernel, 0),
            }
        }
        if kernel.carried.is_empty() || self.program.one_in(3) {
            self.write(kernel, 0);
        }
        let mut is_found = Value::FALSE;
        let mut next = |(&kind, &value): (&Carried, &Value)| {
            let (builder_type, new) = (kernel.ty, self.recent(kernel));
            match kind {
                Carried::Gathered(op) if self.program.one_in(4) => {
                    let (condition, gathered) = (self.kernel_test(kernel), self.builder.binary(op, value, new));
                    self.builder.select(condition, gathered, value)
                }
                Carried::Gathered(op) => self.builder.binary(op, value, new),
                Carried::Extreme(intrinsic) => self.intrinsic(intrinsic, &[builder_type], &[value, new]),
                Carried::Found(predicate) => {
                    is_found = self.builder.icmp(predicate, new, value);
                    self.builder.select(is_found, new, value)
                }
                Carried::Round => {
                    let round = self.builder.resize(kernel.round, Type::I32, true);
                    self.builder.select(is_found, round, value)
                }
                Carried::Previous => self.program.choose(&[first, new]),
                Carried::Series => {
                    let round = self.builder.resize(kernel.round, builder_type, true);
                    let term = self.builder.binary(self.program.choose(&[Add, Mul]), round, kernel.pool[0]);
                    self.builder.add(value, self.program.choose(&[term, round, kernel.pool[0]]))
                }
                Carried::FloatSum => {
                    let term = self.small_float(new);
                    self.builder.flagged(Op::Binary(FAdd), Flags::REASSOC, Type::FLOAT, &[value, term])
                }
                Carried::FloatExtreme(predicate) => {
                    let (term, flags) = (self.small_float(new), Flags::NNAN | Flags::NSZ);
                    let wins = self.builder.flagged(Op::FCmp(predicate), flags, Type::I1, &[term, value]);
                    self.builder.flagged(Op::Select, flags, Type::FLOAT, &[wins, term, value])
                }
            }
        };
        kernel.carried.iter().zip(carried).map(&mut next).collect()
    }

    fn recent(&mut self, kernel: &Kernel) -> Value {
        let reach = 1 + self.program.below(kernel.pool.len());
        kernel.pool[kernel.pool.len() - 1 - self.program.below(reach)]
    }

    /// The address of an element near the one of this round, with its type.
    fn element(&mut self, kernel: &Kernel, ahead: i64) -> (Value, Type, Align) {
        let Stream { start, element, stride } = self.program.choose(&kernel.streams);
        let (ty, near) = (self.builder.type_of(kernel.round), self.program.choose(&[0, 0, 0, 0, 1, 1, 2, -1]));
        let scaled =
            self.builder.flagged(Op::Binary(Mul), Flags::NSW, ty, &[kernel.round, self.builder.int(ty, stride)]);
        let index =
            self.builder.flagged(Op::Binary(Add), Flags::NSW, ty, &[scaled, self.builder.int(ty, near + ahead)]);
        let address =
            self.builder.flagged(Op::GetElementPtr(element), Flags::INBOUNDS | Flags::NUSW, Type::PTR, &[start, index]);
        (address, element, Align::covering(self.program.module.data_layout.store_size(element)))
    }

    fn read(&mut self, kernel: &Kernel, ahead: i64) -> Value {
        let (address, element, align) = self.element(kernel, ahead);
        let value = self.builder.load(element, address, align);
        self.builder.resize(value, kernel.ty, self.program.random.bool())
    }

    fn write(&mut self, kernel: &Kernel, ahead: i64) {
        let ((address, element, align), value) = (self.element(kernel, ahead), self.recent(kernel));
        let value = self.builder.resize(value, element, false);
        self.builder.store(value, address, align);
    }

    fn kernel_test(&mut self, kernel: &Kernel) -> Value {
        let left = self.recent(kernel);
        let right = if self.program.random.bool() { self.recent(kernel) } else { self.program.constant(kernel.ty) };
        self.builder.icmp(self.program.choose(IntPredicate::ALL), left, right)
    }

    fn kernel_step(&mut self, kernel: &mut Kernel, ahead: i64) {
        use Intrinsic::*;
        let (ty, left, bits) = (kernel.ty, self.recent(kernel), kernel.ty.int_bits().unwrap_or(8));
        let right = match self.program.below(3) {
            0 => self.read(kernel, ahead),
            1 => self.program.constant(ty),
            _ => self.recent(kernel),
        };
        let value = match self.program.below(14) {
            0 => return self.write(kernel, ahead),
            1 => self.builder.binary_int(
                self.program.choose(&[Shl, LShr, AShr]),
                left,
                self.program.random.u32(..bits).into(),
            ),
            2 => {
                let intrinsic = self.program.choose(&[Smin, Smax, Umin, Umax, SaddSat, UaddSat, SsubSat, UsubSat]);
                self.intrinsic(intrinsic, &[ty], &[left, right])
            }
            3 => {
                let difference = self.builder.sub(left, right);
                self.intrinsic(Abs, &[ty], &[difference, Value::FALSE])
            }
            4 => {
                let condition = self.kernel_test(kernel);
                self.builder.select(condition, left, right)
            }
            5 => {
                let (least, most) = self.program.choose(&[(-128, 127), (0, 255), (-32768, 32767), (0, 65535)]);
                let sum = self.builder.binary(self.program.choose(&[Add, Sub]), left, right);
                let limited = self.intrinsic(Smin, &[ty], &[sum, self.builder.int(ty, most)]);
                self.intrinsic(Smax, &[ty], &[limited, self.builder.int(ty, least)])
            }
            6 => {
                self.builder.binary_int(self.program.choose(&[UDiv, SDiv, URem]), left, self.program.random.i64(2..12))
            }
            _ => self.builder.binary(self.program.choose(&[Add, Add, Sub, Mul, Mul, And, Or, Xor]), left, right),
        };
        kernel.pool.push(value);
    }

    fn conditional(&mut self, kernel: &mut Kernel) {
        let (condition, known) = (self.kernel_test(kernel), kernel.pool.len());
        let [first, second, join] = [(); 3].map(|()| self.builder.body.create_block());
        self.builder.cond_br(condition, first, second);
        let incoming = [first, second].map(|arm| {
            self.enter(arm);
            (0..self.program.below(3)).for_each(|_| self.kernel_step(kernel, 0));
            if self.program.one_in(3) {
                self.write(kernel, 0);
            }
            let value = self.recent(kernel);
            kernel.pool.truncate(known);
            self.builder.br(join);
            (value, arm)
        });
        self.enter(join);
        kernel.pool.push(self.builder.phi(kernel.ty, &incoming).into());
    }

    fn short_inner_loop(&mut self, kernel: &mut Kernel) {
        let (outer, start) = (kernel.round, self.recent(kernel));
        let rounds = self.builder.int(self.builder.type_of(outer), self.program.random.i64(1..5));
        let ends = self.counted_loop(rounds, &[start], Test::Top, |generator, inner, sum| {
            kernel.round = generator.builder.flagged(
                Op::Binary(Add),
                Flags::NSW,
                generator.builder.type_of(outer),
                &[outer, inner],
            );
            let term = generator.read(kernel, 0);
            vec![generator.builder.add(sum[0], term)]
        });
        kernel.round = outer;
        kernel.pool.extend(ends);
    }

    /// The same statements for neighboring elements, made by drawing the same random numbers again.
    fn like_statements(&mut self, kernel: &mut Kernel) {
        let (count, steps, known) =
            (self.program.choose(&[2, 2, 3, 4, 4, 8]), self.program.below(4), kernel.pool.len());
        let (seed, stores_last) = (self.program.random.u64(..), self.program.random.bool());
        let (outer, mut results) = (self.program.random.clone(), Vec::new());
        for ahead in 0..count {
            self.program.random.seed(seed);
            let first = self.read(kernel, ahead);
            kernel.pool.push(first);
            (0..steps).for_each(|_| self.kernel_step(kernel, ahead));
            match stores_last {
                true => results.extend(kernel.pool.last().copied()),
                false => self.write(kernel, ahead),
            }
            kernel.pool.truncate(known);
        }
        for (result, ahead) in results.into_iter().zip(0..) {
            self.program.random.seed(seed);
            let pool = std::mem::replace(&mut kernel.pool, vec![result]);
            self.write(kernel, ahead);
            kernel.pool = pool;
        }
        self.program.random = outer;
    }

    fn true_assumption(&mut self, kernel: &Kernel) {
        let holds = self.builder.icmp_int(IntPredicate::Ult, kernel.round, MAX_ROUNDS.into());
        self.intrinsic(Intrinsic::Assume, &[], &[holds]);
    }
}

//! Exceptions that really unwind, through C++'s runtime, with values that must survive them.

use irkit_ir::{Block, Op, Type, Value};

use super::{Generator, Program};

/// What becomes of an exception at the current place.
#[derive(Default)]
pub enum Unwinding {
    /// Nothing may throw.
    #[default]
    Forbidden,
    ToCaller,
    ToPad(Pad),
}

pub struct Pad {
    block: Block,
    /// The types of its phis.
    types: Vec<Type>,
    arrivals: Vec<(Vec<Value>, Block)>,
}

impl Program<'_> {
    /// Adds `@throw_if`, which throws an `int` if its argument is true.
    pub fn add_thrower(&mut self) {
        let type_info = self.declare_variable("_ZTIi", Type::PTR);
        let id = self.define("throw_if", Type::function(Type::VOID, &[Type::I1], false), |generator| {
            let size = Type::int(generator.program.module.data_layout.pointer_bits(0));
            let builder = &mut generator.builder;
            let [throws, returns] = [(); 2].map(|()| builder.body.add_block());
            builder.cond_br(builder.body.argument(0), throws, returns);
            builder.switch_to(throws);
            let object = builder.call_named("__cxa_allocate_exception", Type::PTR, &[builder.int(size, 4)]);
            builder.call_named("__cxa_throw", Type::VOID, &[object, type_info, Value::NULL]);
            builder.unreachable();
            builder.switch_to(returns);
            builder.ret(None);
        });
        self.maybe_forbid_inlining(id);
        self.thrower = Some(id);
    }
}

impl Generator<'_, '_> {
    pub fn may_throw(&self) -> bool {
        !matches!(self.unwinding, Unwinding::Forbidden)
    }

    pub fn random_throw(&mut self) {
        let Some(thrower) = self.program.thrower.filter(|_| self.may_throw()) else { return };
        let odds = self.program.choose(&[2, 4, 8]);
        let draw = self.bounded(Type::I32, odds);
        let condition = self.builder.icmp_int(irkit_ir::IntPredicate::Eq, draw, 0);
        self.call_or_invoke(thrower, &[condition], true);
    }

    /// A call, which is an `invoke` if it may throw and there is a pad to go to.
    pub fn call_or_invoke(&mut self, callee: irkit_ir::GlobalId, arguments: &[Value], throws: bool) -> Value {
        let (site, address) = (self.program.site(callee), self.program.module.address_of(callee));
        let (Unwinding::ToPad(pad), true) = (&self.unwinding, throws) else {
            return self.builder.call(site, address, arguments);
        };
        let (block, types) = (pad.block, pad.types.clone());
        let values = types.into_iter().map(|ty| self.pick_or_constant(ty)).collect();
        let (from, next) = (self.builder.block(), self.builder.body.add_block());
        let operands = [&[address], arguments, &[next.into(), block.into()]].concat();
        let result = self.builder.value(Op::Invoke(site), site.signature().result, &operands);
        self.builder.switch_to(next);
        if let Unwinding::ToPad(pad) = &mut self.unwinding {
            pad.arrivals.push((values, from));
        }
        result
    }

    /// Guards some code with one pad, which catches everything or, if it may, cleans up and lets the exception go on.
    pub fn guarded(&mut self, depth: usize, code: impl FnOnce(&mut Self)) {
        let cleans_up = matches!(self.unwinding, Unwinding::ToCaller) && self.program.random.bool();
        let (types, block) = (self.some_values().1, self.builder.body.create_block());
        let outer =
            std::mem::replace(&mut self.unwinding, Unwinding::ToPad(Pad { block, types, arrivals: Vec::new() }));
        let scope = self.scope.len();
        code(self);
        self.close_scope(scope);
        if let Unwinding::ToPad(pad) = std::mem::take(&mut self.unwinding)
            && !pad.arrivals.is_empty()
        {
            let join = self.builder.body.create_block();
            self.builder.br(join);
            self.handle(&pad, depth, Some(join).filter(|_| !cleans_up));
            self.enter(join);
        }
        self.unwinding = outer;
    }

    fn handle(&mut self, pad: &Pad, depth: usize, join: Option<Block>) {
        self.has_pads = true;
        self.enter(pad.block);
        let scope = self.scope.len();
        self.merge(&pad.types, &pad.arrivals);
        let (op, ty) = (Op::LandingPad { cleanup: join.is_none() }, Type::tuple(&[Type::PTR, Type::I32]));
        let landing = self.builder.value(op, ty, join.map(|_| Value::NULL).as_slice());
        if join.is_some() {
            let exception = self.builder.extract_value(landing, 0);
            self.builder.call_named("__cxa_begin_catch", Type::PTR, &[exception]);
            self.builder.call_named("__cxa_end_catch", Type::VOID, &[]);
        }
        // Enough values from before the call to fill the registers that it preserves.
        let earlier: Vec<Value> = self.scope[..scope].iter().rev().take(self.program.below(14)).copied().collect();
        earlier.into_iter().for_each(|value| self.mix(value));
        let size = self.program.below(8);
        self.statements(size, depth);
        self.close_scope(scope);
        match join {
            Some(join) => self.builder.br(join),
            None => self.builder.inst(Op::Resume, Type::VOID, &[landing]),
        };
    }
}

//! Random modules.
//!
//! Code grows as nested statements, with a stack of the values that dominate the current place. One generator makes
//! both kinds of module. For an executable one, it guards each operation that could be undefined, hides the bits of
//! NaNs, and adds every value that would go unused to a checksum.

mod control;
mod exceptions;
mod functions;
mod idioms;
mod kernels;
mod memory;
mod operations;
mod values;
mod wide;

use anyhow::{Context, Result};
use irkit_ir::{
    Align, BinaryOp, Block, Builder, CallSiteData, CastOp, DataLayout, Function, Global, GlobalId, GlobalKind, Linkage,
    Module, Symbol, Type, Value, Variable,
};

/// About how many instructions each function of an executable module gets.
const FUNCTION_SIZE: usize = 150;

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub seed: u64,
    /// The least number of instructions.
    pub size: usize,
    /// Whether to make a program that is free of undefined behavior and prints a checksum.
    pub executable: bool,
    pub triple: Option<String>,
    /// Scalar types to use beside the usual ones.
    pub extra_types: Vec<Type>,
    pub scalable_vectors: bool,
    /// Whether to favour vectors that fill registers of up to 512 bits, and what such machines do with them.
    pub wide_vectors: bool,
}

pub fn generate(options: &Options) -> Result<Module> {
    let mut module = Module::default();
    if let Some(triple) = &options.triple {
        let layout =
            irkit_platform::implied_layout(triple.as_bytes()).with_context(|| format!("unknown target '{triple}'"))?;
        module.data_layout = DataLayout::parse(layout.as_bytes()).expect("a target's layout is valid");
        module.triple = Symbol::new(irkit_platform::Triple::new(triple.clone()).with_vendor());
    }
    add_code(&mut module, options);
    Ok(module)
}

fn add_code(module: &mut Module, options: &Options) {
    let zeros = module.constants.zero(memory::arena_type());
    let arena = add_variable(module, "arena", zeros, memory::ARENA_ALIGN);
    let (random, (functions, arrays, thrower)) = (fastrand::Rng::with_seed(options.seed), Default::default());
    let mut program = Program { module, options, random, arena, functions, arrays, thrower };
    if options.executable {
        let checksum = program.add_mixer();
        program.add_arrays();
        if program.random.bool() {
            program.add_thrower();
        }
        let mut left = options.size.max(1);
        while left > 0 {
            // The small ones are for the inliner.
            let size = program.choose(&[FUNCTION_SIZE, FUNCTION_SIZE, FUNCTION_SIZE / 10]).min(left);
            program.add_random_function(&format!("f{}", program.functions.len()), size);
            left -= size;
        }
        program.add_main(checksum);
    } else {
        let params = [Type::PTR, Type::PTR, Type::PTR, Type::I32, Type::I64, Type::I8];
        program.add_function(
            &format!("autogen_SD{}", options.seed),
            Type::function(Type::VOID, &params, false),
            options.size,
        );
    }
    module.declare_externals();
}

fn add_variable(module: &mut Module, name: &str, initializer: Value, align: Align) -> Value {
    let variable = Variable { initializer: Some(initializer), ..Variable::default() };
    let mut global =
        Global::new(Symbol::new(name), module.constants.type_of(initializer), GlobalKind::Variable(variable));
    (global.linkage, global.align) = (Linkage::Internal, Some(align));
    let id = module.add_global(global);
    module.address_of(id)
}

struct Program<'m> {
    module: &'m mut Module,
    options: &'m Options,
    random: fastrand::Rng,
    /// Bytes that all functions read and write.
    arena: Value,
    /// Longer runs of bytes, for loops.
    arrays: Vec<Value>,
    functions: Vec<functions::Callee>,
    /// `None` in a program without exceptions.
    thrower: Option<GlobalId>,
}

impl<'m> Program<'m> {
    fn declare(&mut self, name: &str, ty: Type) -> GlobalId {
        self.module.add_global(Global::new(Symbol::new(name), ty, GlobalKind::Function(Function::default())))
    }

    fn declare_variable(&mut self, name: &str, ty: Type) -> Value {
        let id = self.module.add_global(Global::new(Symbol::new(name), ty, GlobalKind::Variable(Variable::default())));
        self.module.address_of(id)
    }

    fn define(&mut self, name: &str, ty: Type, build: impl FnOnce(&mut Generator<'_, 'm>)) -> GlobalId {
        let id = self.declare(name, ty);
        self.build(id, build);
        id
    }

    fn build(&mut self, id: GlobalId, build: impl FnOnce(&mut Generator<'_, 'm>)) {
        let mut body = self.module.new_body(id);
        let entry = body.add_block();
        let (scope, unused, arenas, slots, back_edge_targets, unwinding) = Default::default();
        let builder = Builder::at_end(&mut body, entry);
        let mut generator = Generator {
            program: self,
            builder,
            scope,
            unused,
            arenas,
            slots,
            back_edge_targets,
            unwinding,
            has_pads: false,
            weight: 1,
            cost: 0,
        };
        build(&mut generator);
        if generator.has_pads {
            let name = "__gxx_personality_v0";
            let personality = self.module.find(name.as_bytes());
            let personality = personality.unwrap_or_else(|| self.declare(name, Type::function(Type::I32, &[], true)));
            self.module.function_mut(id).personality = Some(self.module.address_of(personality));
        }
        self.module.set_body(id, body);
    }

    /// Adds `@mix`, which takes 64 bits into the checksum, and returns the checksum's address.
    fn add_mixer(&mut self) -> Value {
        const MULTIPLIER: i64 = 0x2545_f491_4f6c_dd1d;
        let align = Align::covering(8);
        let checksum = add_variable(self.module, "checksum", self.module.constants.int(Type::I64, 1), align);
        self.define("mix", Type::function(Type::VOID, &[Type::I64], false), |Generator { builder, .. }| {
            let old = builder.load(Type::I64, checksum, align);
            let sum = builder.add(old, builder.body.argument(0));
            let product = builder.binary_int(BinaryOp::Mul, sum, MULTIPLIER);
            let high = builder.binary_int(BinaryOp::LShr, product, 29);
            let new = builder.xor(product, high);
            builder.store(new, checksum, align);
            builder.ret(None);
        });
        checksum
    }

    fn add_main(&mut self, checksum: Value) {
        let format = self.module.constants.bytes(*b"checksum = %08x%08x\n\0");
        let format = add_variable(self.module, "format", format, Align::ONE);
        self.define("main", Type::function(Type::I32, &[], false), |generator| {
            generator.add_stack_variables();
            for callee in generator.program.functions.clone().repeat(3) {
                generator.call(callee, control::MAX_DEPTH);
                generator.close_scope(0);
            }
            generator.arenas.clone().into_iter().for_each(|arena| generator.mix_bytes(arena.0, memory::ARENA_SIZE));
            generator
                .program
                .arrays
                .clone()
                .into_iter()
                .for_each(|array| generator.mix_bytes(array, kernels::ARRAY_SIZE));
            let builder = &mut generator.builder;
            let sum = builder.load(Type::I64, checksum, Align::covering(8));
            let high = builder.binary_int(BinaryOp::LShr, sum, 32);
            let [high, low] = [high, sum].map(|half| builder.cast(CastOp::Trunc, half, Type::I32));
            let signature = Type::function(Type::I32, &[Type::PTR], true);
            let printf = builder.body.constants().external("printf", signature);
            builder.call(CallSiteData::new(signature).intern(), printf, &[format, high, low]);
            builder.ret(Some(builder.int(Type::I32, 0)));
        });
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.random.u32(..count) == 0
    }

    /// Draws 32 bits whatever the host's word, so that a seed means the same everywhere.
    fn below(&mut self, bound: usize) -> usize {
        self.random.u32(..bound as u32) as usize
    }

    fn choose<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }
}

/// The state while one function is made.
struct Generator<'g, 'm> {
    program: &'g mut Program<'m>,
    builder: Builder<'g>,
    /// The numbers and vectors that dominate the current place.
    scope: Vec<Value>,
    /// Those of them that nothing has used yet.
    unused: Vec<Value>,
    /// Pointers to bytes that are all initialized.
    arenas: Vec<(Value, Align)>,
    /// Variables that are accessed only by their own types.
    slots: Vec<(Value, Type)>,
    /// Blocks without phis that dominate the current place.
    back_edge_targets: Vec<Block>,
    unwinding: exceptions::Unwinding,
    has_pads: bool,
    /// How often the current place runs in one call, at most.
    weight: usize,
    /// How many statements one call executes, at most.
    cost: usize,
}

impl Generator<'_, '_> {
    fn is_safe(&self) -> bool {
        self.program.options.executable
    }
}

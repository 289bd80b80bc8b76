//! Random modules.
//!
//! Code grows as nested statements, with a stack of the values that dominate the current place. One generator makes
//! both kinds of module. For an executable one, it guards each operation that could be undefined, hides the bits of
//! NaNs, and adds every value that would go unused to a checksum.

mod control;
mod idioms;
mod memory;
mod operations;
mod values;

use anyhow::{Context, Result};
use irkit_ir::{
    Align, AttrKind, AttrSet, BinaryOp, Block, Builder, CallSiteData, CallingConv, CastOp, DataLayout, Function,
    Global, GlobalId, GlobalKind, Linkage, Module, Symbol, Type, Value, Variable,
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
}

pub fn generate(options: &Options) -> Result<Module> {
    let mut module = Module::default();
    if let Some(triple) = &options.triple {
        let layout =
            DataLayout::text_for_triple(triple.as_bytes()).with_context(|| format!("unknown target '{triple}'"))?;
        module.data_layout = DataLayout::parse(layout.as_bytes()).expect("a target's layout is valid");
        // In a module, the system is known only by its place after the vendor.
        let has_vendor = triple.split('-').nth(1) != Some("linux");
        module.triple = Symbol::new(if has_vendor { triple.clone() } else { triple.replacen('-', "-unknown-", 1) });
    }
    add_code(&mut module, options);
    Ok(module)
}

fn add_code(module: &mut Module, options: &Options) {
    let zeros = module.constants.zero(memory::arena_type());
    let arena = add_variable(module, "arena", zeros, memory::ARENA_ALIGN);
    let mut program =
        Program { module, options, random: fastrand::Rng::with_seed(options.seed), arena, functions: Vec::new() };
    if options.executable {
        let checksum = program.add_mixer();
        for number in 0..options.size.div_ceil(FUNCTION_SIZE).max(1) {
            let size = (options.size - number * FUNCTION_SIZE).min(FUNCTION_SIZE);
            let params: Vec<Type> = (0..1 + program.below(9)).map(|_| program.any_type()).collect();
            let results: Vec<Type> = (0..1 + program.below(3)).map(|_| program.any_type()).collect();
            let result = if program.random.bool() { results[0] } else { Type::tuple(&results) };
            program.add_function(&format!("f{number}"), Type::function(result, &params, false), size);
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
    /// Each with a bound on the instructions that a call of it executes.
    functions: Vec<(GlobalId, usize)>,
}

impl<'m> Program<'m> {
    fn define(&mut self, name: &str, ty: Type, build: impl FnOnce(&mut Generator<'_, 'm>)) -> GlobalId {
        let id = self.module.add_global(Global::new(Symbol::new(name), ty, GlobalKind::Function(Function::default())));
        let mut body = self.module.new_body(id);
        let entry = body.add_block();
        let (scope, unused, arenas, slots, back_edge_targets) = Default::default();
        let builder = Builder::at_end(&mut body, entry);
        build(&mut Generator {
            program: self,
            builder,
            scope,
            unused,
            arenas,
            slots,
            back_edge_targets,
            weight: 1,
            cost: 0,
        });
        self.module.set_body(id, body);
        id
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

    fn add_function(&mut self, name: &str, ty: Type, size: usize) {
        let mut cost = 0;
        let id = self.define(name, ty, |generator| {
            generator.start();
            generator.statements(size, 0);
            let result = generator.result(ty.as_function().expect("the type is a function's").result);
            generator.close_scope(0);
            generator.builder.ret(result);
            cost = generator.cost;
        });
        if self.options.executable && self.random.bool() {
            self.module[id].linkage = Linkage::Internal;
            self.module.function_mut(id).convention =
                if self.random.bool() { CallingConv::FAST } else { CallingConv::C };
        }
        if self.options.executable && self.random.bool() {
            let function = self.module.function_mut(id);
            function.attrs = function.attrs.with_function(AttrSet::of(&[AttrKind::NoInline]));
        }
        self.functions.push((id, cost));
    }

    fn add_main(&mut self, checksum: Value) {
        let format = self.module.constants.bytes(*b"checksum = %08x%08x\n\0");
        let format = add_variable(self.module, "format", format, Align::ONE);
        self.define("main", Type::function(Type::I32, &[], false), |generator| {
            for (function, _) in generator.program.functions.clone().repeat(3) {
                generator.call(function);
                generator.close_scope(0);
            }
            generator.mix_arena(generator.program.arena);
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
    arenas: Vec<Value>,
    /// Variables that are accessed only by their own types.
    slots: Vec<(Value, Type)>,
    /// Blocks without phis that dominate the current place.
    back_edge_targets: Vec<Block>,
    /// How often the current place runs in one call, at most.
    weight: usize,
    /// How many statements one call executes, at most.
    cost: usize,
}

impl Generator<'_, '_> {
    fn is_safe(&self) -> bool {
        self.program.options.executable
    }

    fn start(&mut self) {
        for argument in self.builder.body.arguments().map(Value::from) {
            if self.builder.type_of(argument).is_pointer() { self.arenas.push(argument) } else { self.offer(argument) }
        }
        self.add_stack_variables();
    }

    fn result(&mut self, ty: Type) -> Option<Value> {
        let Some(tuple) = ty.as_struct() else { return (ty != Type::VOID).then(|| self.pick(ty)) };
        let mut result = self.builder.body.constants().poison(ty);
        for (index, &field) in (0..).zip(&tuple.fields) {
            let member = self.pick(field);
            result = self.builder.insert_value(result, member, index);
        }
        Some(result)
    }

    fn call(&mut self, function: GlobalId) {
        let global = &self.program.module[function];
        let (convention, signature) = (self.program.module.function(function).convention, global.signature());
        let site = CallSiteData { convention, ..CallSiteData::new(global.value_type) }.intern();
        let arguments: Vec<Value> = signature.params.iter().map(|&ty| self.pick(ty)).collect();
        let result = self.builder.call(site, self.program.module.address_of(function), &arguments);
        match signature.result.as_struct() {
            None => self.offer(result),
            Some(tuple) => (0..tuple.fields.len() as u32).for_each(|index| {
                let member = self.builder.extract_value(result, index);
                self.offer(member);
            }),
        }
    }
}

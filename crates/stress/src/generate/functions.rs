//! Random functions and calls of them: pointers, `byval` and `noalias` among the parameters, and recursion.

use irkit_ir::{
    AttrKind, AttrList, AttrSet, AttrValue, BinaryOp, CallSite, CallSiteData, CallingConv, GlobalId, IntPredicate,
    Linkage, Type, Value,
};

use super::exceptions::Unwinding;
use super::memory::{PASSED_ALIGN, arena_type};
use super::{Generator, Program};

/// A call is left out if it would make one call of its caller execute more statements than this.
const MAX_COST: usize = 3000;
/// A bound on how deep a function calls itself.
const MAX_RECURSION: u32 = 4;

#[derive(Clone, Copy)]
pub struct Callee {
    pub id: GlobalId,
    /// A bound on the statements that a call executes.
    cost: usize,
    throws: bool,
    /// Its first argument counts down how often it calls itself.
    recurses: bool,
}

impl Program<'_> {
    pub fn add_random_function(&mut self, name: &str, size: usize) {
        let (recurses, throws) = (self.one_in(5), self.thrower.is_some() && self.random.bool());
        let mut params: Vec<Type> = Vec::from_iter(recurses.then_some(Type::I32));
        params.extend((0..1 + self.below(9)).map(|_| if self.one_in(6) { Type::PTR } else { self.any_type() }));
        let results: Vec<Type> = (0..1 + self.below(3)).map(|_| self.any_type()).collect();
        let result = if self.random.bool() { results[0] } else { Type::tuple(&results) };
        let id = self.declare(name, Type::function(result, &params, false));
        let sets: Vec<AttrSet> = params.iter().map(|&ty| self.parameter_attributes(ty)).collect();
        self.module.function_mut(id).attrs = AttrList::new(AttrSet::EMPTY, AttrSet::EMPTY, &sets);
        if self.random.bool() {
            self.module[id].linkage = Linkage::Internal;
            self.module.function_mut(id).convention = self.choose(&[CallingConv::FAST, CallingConv::C]);
        }
        self.maybe_forbid_inlining(id);
        self.add_body(Callee { id, cost: 0, throws, recurses }, size);
    }

    /// A function of the given type, with no more to it.
    pub fn add_function(&mut self, name: &str, ty: Type, size: usize) {
        let id = self.declare(name, ty);
        self.add_body(Callee { id, cost: 0, throws: false, recurses: false }, size);
    }

    fn parameter_attributes(&mut self, ty: Type) -> AttrSet {
        let aligned = AttrSet::EMPTY.with(AttrKind::Align, AttrValue::Int(PASSED_ALIGN.bytes()));
        match self.below(3) {
            _ if ty != Type::PTR => AttrSet::EMPTY,
            0 => aligned.with(AttrKind::ByVal, AttrValue::Type(arena_type())),
            1 => aligned.with(AttrKind::NoAlias, AttrValue::None),
            _ => AttrSet::EMPTY,
        }
    }

    pub fn maybe_forbid_inlining(&mut self, id: GlobalId) {
        if self.random.bool() {
            let function = self.module.function_mut(id);
            function.attrs = function.attrs.with_function(AttrSet::of(&[AttrKind::NoInline]));
        }
    }

    fn add_body(&mut self, mut callee: Callee, size: usize) {
        self.build(callee.id, |generator| {
            generator.unwinding = if callee.throws { Unwinding::ToCaller } else { Unwinding::Forbidden };
            generator.start();
            generator.statements(size, 0);
            if callee.recurses {
                generator.recurse(callee);
            }
            generator.finish(callee.id);
            callee.cost = generator.cost * if callee.recurses { MAX_RECURSION as usize } else { 1 };
        });
        self.functions.push(callee);
    }

    pub fn site(&self, callee: GlobalId) -> CallSite {
        let function = self.module.function(callee);
        let attrs = AttrList::new(AttrSet::EMPTY, AttrSet::EMPTY, function.attrs.params());
        CallSiteData { convention: function.convention, attrs, ..CallSiteData::new(self.module[callee].value_type) }
            .intern()
    }
}

impl Generator<'_, '_> {
    fn start(&mut self) {
        for argument in self.builder.body.arguments().map(Value::from) {
            match self.builder.type_of(argument) {
                Type::PTR => self.arenas.push((argument, PASSED_ALIGN)),
                _ => self.offer(argument),
            }
        }
        self.add_stack_variables();
    }

    fn finish(&mut self, id: GlobalId) {
        let ty = self.program.module[id].signature().result;
        let result = match ty.as_struct() {
            Some(tuple) => {
                let members: Vec<Value> = tuple.fields.iter().map(|&field| self.pick(field)).collect();
                Some(self.pack(&members))
            }
            None => (ty != Type::VOID).then(|| self.pick(ty)),
        };
        self.close_scope(0);
        self.builder.ret(result);
    }

    /// Unless the depth is used up, the function calls itself, and goes on or returns what it got.
    fn recurse(&mut self, callee: Callee) {
        let [deeper, bottom] = [(); 2].map(|()| self.builder.body.create_block());
        let (depth, scope) = (self.builder.body.argument(0), self.scope.len());
        let goes_on = self.builder.icmp_int(IntPredicate::Ne, depth, 0);
        self.builder.cond_br(goes_on, deeper, bottom);
        self.enter(deeper);
        let less = self.builder.binary_int(BinaryOp::Sub, depth, 1);
        let ty = self.program.module[callee.id].signature().result;
        let addend = (ty.is_int() && self.program.random.bool()).then(|| self.pick(ty));
        let mut result = self.call_with(callee, Some(less));
        if self.program.one_in(3) {
            self.offer_members(result);
            self.close_scope(scope);
            self.builder.br(bottom);
        } else {
            if let Some(addend) = addend {
                let op = self.program.choose(&[BinaryOp::Add, BinaryOp::Mul, BinaryOp::Xor, BinaryOp::Sub]);
                result = self.builder.binary(op, addend, result);
            }
            self.close_scope(scope);
            self.builder.ret(Some(result));
        }
        self.enter(bottom);
    }

    pub fn random_call(&mut self, depth: usize) {
        if self.program.functions.is_empty() {
            return;
        }
        let index = self.program.below(self.program.functions.len());
        let callee = self.program.functions[index];
        if self.cost + callee.cost * self.weight <= MAX_COST {
            self.cost += callee.cost * self.weight;
            self.call(callee, depth);
        }
    }

    pub fn call(&mut self, callee: Callee, depth: usize) {
        if callee.throws && !self.may_throw() {
            return self.guarded(depth, |generator| generator.call(callee, depth));
        }
        let recursion = callee.recurses.then(|| self.bounded(Type::I32, MAX_RECURSION));
        let result = self.call_with(callee, recursion);
        self.offer_members(result);
    }

    fn call_with(&mut self, callee: Callee, first: Option<Value>) -> Value {
        let (signature, attrs) = (self.program.module[callee.id].signature(), self.program.site(callee.id).attrs);
        let (mut arguments, mut own) = (Vec::from_iter(first), Vec::new());
        for (index, &ty) in signature.params.iter().enumerate().skip(arguments.len()) {
            arguments.push(match ty {
                Type::PTR if attrs.param(index).has(AttrKind::NoAlias) => {
                    own.push(self.begin_arena());
                    own[own.len() - 1]
                }
                Type::PTR => self.program.choose(&self.arenas).0,
                _ => self.pick(ty),
            });
        }
        let result = self.call_or_invoke(callee.id, &arguments, callee.throws);
        own.into_iter().for_each(|arena| self.end_arena(arena));
        result
    }

    fn offer_members(&mut self, value: Value) {
        match self.builder.type_of(value).is_struct() {
            true => self.unpack(value).into_iter().for_each(|member| self.offer(member)),
            false => self.offer(value),
        }
    }

    pub fn pack(&mut self, members: &[Value]) -> Value {
        let types: Vec<Type> = members.iter().map(|&member| self.builder.type_of(member)).collect();
        let empty = self.builder.body.constants().poison(Type::tuple(&types));
        members.iter().zip(0..).fold(empty, |whole, (&member, index)| self.builder.insert_value(whole, member, index))
    }

    pub fn unpack(&mut self, tuple: Value) -> Vec<Value> {
        let count = self.builder.type_of(tuple).member_count().unwrap_or(0) as u32;
        (0..count).map(|index| self.builder.extract_value(tuple, index)).collect()
    }
}

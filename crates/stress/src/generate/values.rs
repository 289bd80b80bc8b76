//! Choosing types, constants and operands, and summing up what is left unused.

use irkit_interp::Float;
use irkit_ir::{ApInt, BinaryOp, CastOp, FloatPredicate, Inst, Intrinsic, Type, TypeKind, Value};

use super::{Generator, Program, add_variable};

const USUAL_WIDTHS: &[u32] = &[1, 8, 8, 16, 16, 32, 32, 32, 32, 64, 64, 64];
const ODD_WIDTHS: &[u32] = &[2, 3, 7, 13, 17, 24, 31, 33, 48, 63, 65, 96, 127, 128, 128, 128, 200];
const LANES: &[u32] = &[1, 2, 2, 2, 3, 4, 4, 4, 4, 5, 8, 8, 16];
const NUMBERS: &[f64] = &[0.0, -0.0, 1.0, -1.0, 0.5, 2.0, 0.1, 255.5, 1e-40, 4_294_967_296.0, 1e30, f64::INFINITY];

impl Program<'_> {
    fn scalar_type(&mut self, wanted: fn(Type) -> bool, usual: Type) -> Type {
        let extra: Vec<Type> = self.options.extra_types.iter().copied().filter(|&ty| wanted(ty)).collect();
        if !extra.is_empty() && self.one_in(4) { self.choose(&extra) } else { usual }
    }

    pub fn int_type(&mut self) -> Type {
        let widths = if self.one_in(6) { ODD_WIDTHS } else { USUAL_WIDTHS };
        let usual = Type::int(self.choose(widths));
        self.scalar_type(Type::is_int, usual)
    }

    pub fn float_type(&mut self) -> Type {
        let usual = self.choose(&[Type::FLOAT, Type::DOUBLE]);
        self.scalar_type(Type::is_float, usual)
    }

    pub fn vector_of(&mut self, element: Type) -> Type {
        let lanes =
            if self.options.wide_vectors && !self.one_in(8) { self.wide_lanes(element) } else { self.choose(LANES) };
        if self.options.scalable_vectors && self.random.bool() {
            return Type::scalable_vector(element, lanes.next_power_of_two());
        }
        Type::vector(element, lanes)
    }

    pub fn any_type(&mut self) -> Type {
        let scalar = if self.one_in(4) { self.float_type() } else { self.int_type() };
        if self.one_in(3) || self.options.wide_vectors && self.random.bool() { self.vector_of(scalar) } else { scalar }
    }

    fn integer(&mut self, width: u32) -> ApInt {
        let power = ApInt::from_u64(width, 1).shl(self.random.u32(..width));
        match self.below(8) {
            0 | 1 => ApInt::from_i64(width, self.random.i64(-4..12)),
            2 => power,
            3 => power.neg().not(),
            4 if self.random.bool() => ApInt::signed_min(width),
            4 => ApInt::signed_max(width),
            _ => ApInt::from_words(width, (0..width.div_ceil(64)).map(|_| self.random.u64(..)).collect::<Vec<_>>()),
        }
    }

    pub fn constant(&mut self, ty: Type) -> Value {
        let constants = self.module.constants.clone();
        if !self.options.executable && self.one_in(24) {
            return if self.random.bool() { constants.undef(ty) } else { constants.poison(ty) };
        }
        match ty.kind() {
            TypeKind::Int(width) => constants.apint(self.integer(width)),
            TypeKind::Float(kind) if Float::supports(kind) => {
                let number = if self.random.bool() { self.choose(NUMBERS) } else { (self.random.f64() - 0.5) * 2000.0 };
                constants.float(ty, Float::from_f64(kind, number).bits)
            }
            TypeKind::Vector { element, scalable, .. } if scalable || self.one_in(3) => {
                constants.splat(ty, self.constant(element))
            }
            TypeKind::Vector { element, lanes, .. } => {
                constants.aggregate(ty, &(0..lanes).map(|_| self.constant(element)).collect::<Vec<_>>())
            }
            _ => constants.zero(ty),
        }
    }
}

impl Generator<'_, '_> {
    /// Makes a new value available.
    pub fn offer(&mut self, value: Value) {
        self.scope.push(value);
        self.unused.push(value);
    }

    /// Has a value summed up when its scope ends, unless something uses it first.
    pub fn keep(&mut self, value: Value) {
        self.unused.push(value);
    }

    /// A value in scope whose type is `wanted`. Recent ones are likelier.
    fn find(&mut self, wanted: impl Fn(Type) -> bool) -> Option<Value> {
        const LOOKBACK: usize = 200;
        let recent = self.scope.iter().rev().take(LOOKBACK).copied();
        let candidates: Vec<Value> = recent.filter(|&value| wanted(self.builder.type_of(value))).collect();
        let reach = 1 + self.program.below(candidates.len().max(1));
        let value = *candidates.get(self.program.below(reach))?;
        // A use may hide a fault, as a comparison does most, so some values are summed up all the same.
        if !self.program.one_in(4) {
            self.unused.retain(|&other| other != value);
        }
        Some(value)
    }

    /// An operand of a type that is `wanted`, mostly one that is there already.
    pub fn pick_where(&mut self, wanted: impl Fn(Type) -> bool) -> Value {
        if !self.program.one_in(8)
            && let Some(value) = self.find(&wanted)
        {
            return value;
        }
        let ty =
            std::iter::repeat_with(|| self.program.any_type()).find(|&ty| wanted(ty)).expect("the types never end");
        self.pick(ty)
    }

    /// An operand of the type `ty` that is no constant.
    pub fn pick(&mut self, ty: Type) -> Value {
        if let Some(value) = self.find(|other| other == ty) {
            return value;
        }
        let convertible =
            self.program.random.bool().then(|| self.find(|other| other == ty.with_scalar(other.scalar()))).flatten();
        let value = match convertible {
            Some(other) => self.convert(other, ty),
            None => self.input(ty),
        };
        self.scope.push(value);
        value
    }

    pub fn pick_or_constant(&mut self, ty: Type) -> Value {
        if self.program.one_in(3) { self.program.constant(ty) } else { self.pick(ty) }
    }

    /// A value that no optimizer can know.
    fn input(&mut self, ty: Type) -> Value {
        let align = self.program.module.data_layout.abi_align(ty);
        let address = match self.is_safe() {
            true => {
                let (name, content) =
                    (format!("input{}", self.program.module.global_bound()), self.program.constant(ty));
                add_variable(self.program.module, &name, content, align)
            }
            false => self.program.choose(&self.arenas).0,
        };
        self.load(ty, address, align, self.is_safe())
    }

    pub fn intrinsic(&mut self, intrinsic: Intrinsic, overloads: &[Type], arguments: &[Value]) -> Value {
        let signature =
            intrinsic.function_type(overloads).and_then(Type::as_function).expect("the types fit the intrinsic");
        self.builder.call_named(intrinsic.mangled_name(overloads).as_bytes(), signature.result, arguments)
    }

    /// `value` with zero for NaN, whose sign and payload no rule settles. Any other type stays as it is.
    pub fn tame(&mut self, value: Value) -> Value {
        let ty = self.builder.type_of(value);
        if !self.is_safe() || !ty.scalar().is_float() {
            return value;
        }
        let is_number = self.builder.fcmp(FloatPredicate::Ord, value, value);
        self.builder.select(is_number, value, self.builder.body.constants().zero(ty))
    }

    /// Ends the scope of the values from the index `start` on.
    pub fn close_scope(&mut self, start: usize) {
        let first: Option<Inst> = self.scope.get(start).and_then(|value| value.as_inst());
        self.scope.truncate(start);
        // Instructions are numbered in the order in which they were made.
        let kept = self.unused.partition_point(|value| first.is_none() || value.as_inst() < first);
        for value in self.unused.split_off(kept) {
            if self.is_safe() {
                self.mix(value);
            } else {
                let address = self.program.choose(&self.arenas).0;
                self.builder.store(value, address, irkit_ir::Align::ONE);
            }
        }
    }

    /// Adds all of a value's bits to the checksum.
    pub fn mix(&mut self, value: Value) {
        let (ty, value) = (self.builder.type_of(value), self.tame(value));
        let width = ty.primitive_bits().expect("the value is a number or a vector") as u32;
        if let Some(lanes) = ty.lanes().filter(|&lanes| width > 256 || (lanes <= 4 && self.program.random.bool())) {
            for lane in 0..lanes {
                let element = self.builder.extract_element(value, lane);
                self.mix(element);
            }
            return;
        }
        let bits = self.builder.cast(CastOp::BitCast, value, Type::int(width));
        for low in (0..width).step_by(64) {
            let part = if low == 0 { bits } else { self.builder.binary_int(BinaryOp::LShr, bits, low.into()) };
            let word = self.builder.resize(part, Type::I64, self.program.random.bool());
            self.builder.call_named("mix", Type::VOID, &[word]);
        }
    }
}

//! Random accesses to memory.

use irkit_ir::{Access, Align, BinaryOp, Builder, Flags, Intrinsic, Op, Type, Value};

use super::Generator;
use super::control::Test;

pub const ARENA_SIZE: u32 = 128;
pub const ARENA_ALIGN: Align = Align::covering(16);
/// What a function may assume of an arena that it is given, by address or by value.
pub const PASSED_ALIGN: Align = Align::covering(8);

pub fn arena_type() -> Type {
    Type::array(Type::I8, ARENA_SIZE.into())
}

/// Whether any bytes are a value of the type, and it fits in half an arena.
fn fits_arena(ty: Type) -> bool {
    let has_whole_bytes =
        ty.scalar().primitive_bits().is_some_and(|bits| bits.is_multiple_of(8)) && ty.scalar() != Type::X86_FP80;
    has_whole_bytes && !ty.is_scalable() && ty.primitive_bits() <= Some(u64::from(ARENA_SIZE) * 4)
}

impl Generator<'_, '_> {
    pub fn add_stack_variables(&mut self) {
        let arena = self.builder.alloca(arena_type(), ARENA_ALIGN);
        self.arenas.extend([(self.program.arena, ARENA_ALIGN), (arena, ARENA_ALIGN)]);
        for _ in 0..self.program.below(5) {
            let ty = self.program.any_type();
            let slot = self.builder.alloca(ty, self.program.module.data_layout.abi_align(ty));
            self.slots.push((slot, ty));
        }
        self.fill(arena);
        self.slots.clone().into_iter().for_each(|slot| self.store_to_slot(slot));
    }

    fn fill(&mut self, arena: Value) {
        let size = self.builder.int(Type::I32, ARENA_SIZE.into());
        if self.arenas[0].0 != arena && self.program.one_in(3) {
            let source = self.arenas[0].0;
            self.intrinsic(Intrinsic::Memcpy, &[Type::PTR, Type::PTR, Type::I32], &[arena, source, size, Value::FALSE]);
        } else {
            let byte = self.pick_or_constant(Type::I8);
            self.intrinsic(Intrinsic::Memset, &[Type::PTR, Type::I32], &[arena, byte, size, Value::FALSE]);
        }
    }

    /// Starts the life of a new arena on the stack.
    pub fn begin_arena(&mut self) -> Value {
        let position = self.builder.body.start_of(self.builder.body.entry());
        let arena = Builder { body: self.builder.body, position, location: None }.alloca(arena_type(), ARENA_ALIGN);
        self.intrinsic(Intrinsic::LifetimeStart, &[Type::PTR], &[arena]);
        self.fill(arena);
        arena
    }

    pub fn end_arena(&mut self, arena: Value) {
        if self.program.random.bool() {
            self.mix_bytes(arena, ARENA_SIZE);
        }
        self.intrinsic(Intrinsic::LifetimeEnd, &[Type::PTR], &[arena]);
    }

    /// Statements that have one more arena, on the stack or on the heap.
    pub fn with_arena(&mut self, size: usize, depth: usize) {
        let (is_on_heap, scope) = (self.program.one_in(3), self.scope.len());
        let arena = if is_on_heap {
            let length =
                self.builder.int(Type::int(self.program.module.data_layout.pointer_bits(0)), ARENA_SIZE.into());
            let arena = self.builder.call_named("malloc", Type::PTR, &[length]);
            self.fill(arena);
            arena
        } else {
            self.begin_arena()
        };
        self.arenas.extend([(arena, PASSED_ALIGN); 2]);
        self.statements(size, depth);
        self.close_scope(scope);
        self.arenas.truncate(self.arenas.len() - 2);
        match is_on_heap {
            true => _ = self.builder.call_named("free", Type::VOID, &[arena]),
            false => self.end_arena(arena),
        }
    }

    pub fn load(&mut self, ty: Type, address: Value, align: Align, volatile: bool) -> Value {
        self.builder.value(Op::Load(Access { volatile, ..Access::plain(align) }), ty, &[address])
    }

    fn store_to_slot(&mut self, (slot, ty): (Value, Type)) {
        let value = self.pick_or_constant(ty);
        self.builder.store(value, slot, self.program.module.data_layout.abi_align(ty));
    }

    /// An address with half an arena after it, and its alignment.
    fn address(&mut self) -> (Value, Align) {
        let (mut base, mut align) = self.program.choose(&self.arenas);
        if self.program.one_in(6) {
            let (condition, other) = (self.condition(), self.program.choose(&self.arenas));
            (base, align) = (self.builder.select(condition, base, other.0), align.min(other.1));
        }
        let stride = self.program.choose(&[1, 2, 4, 8, 16]);
        let (element, index_type) =
            (Type::array(Type::I8, stride.into()), self.program.choose(&[Type::I8, Type::I32, Type::I64]));
        let index = self.bounded(index_type, ARENA_SIZE / 2 / stride);
        let flags = if self.program.random.bool() { Flags::INBOUNDS | Flags::NUSW } else { Flags::empty() };
        (
            self.builder.flagged(Op::GetElementPtr(element), flags, Type::PTR, &[base, index]),
            align.min(Align::covering(stride.into())),
        )
    }

    pub fn memory_access(&mut self) {
        match self.program.below(12) {
            0..2 if !self.slots.is_empty() => {
                let slot = self.program.choose(&self.slots);
                self.store_to_slot(slot);
            }
            2..4 if !self.slots.is_empty() => {
                let (slot, ty) = self.program.choose(&self.slots);
                let value = self.load(ty, slot, self.program.module.data_layout.abi_align(ty), false);
                self.offer(value);
            }
            4 => {
                let ((target, _), size) = (self.address(), self.bounded(Type::I32, ARENA_SIZE / 2));
                let (intrinsic, source, overloads) = match self.program.random.bool() {
                    true => (Intrinsic::Memmove, self.address().0, &[Type::PTR, Type::PTR, Type::I32][..]),
                    false => (Intrinsic::Memset, self.pick_or_constant(Type::I8), &[Type::PTR, Type::I32][..]),
                };
                self.intrinsic(intrinsic, overloads, &[target, source, size, Value::FALSE]);
            }
            5..8 => {
                let (value, (address, align)) = (self.pick_where(fits_arena), self.address());
                let value = self.tame(value);
                self.builder.store(value, address, align);
            }
            _ => {
                let ty = std::iter::repeat_with(|| self.program.any_type())
                    .find(|&ty| fits_arena(ty))
                    .expect("the types never end");
                let ((address, align), volatile) = (self.address(), self.program.one_in(10));
                let value = self.load(ty, address, align, volatile);
                self.offer(value);
            }
        }
    }

    /// Adds a multiple of eight bytes to the checksum.
    pub fn mix_bytes(&mut self, arena: Value, size: u32) {
        self.counted_loop(
            self.builder.int(Type::I32, (size / 8).into()),
            &[],
            Test::Bottom,
            |generator, counter, _| {
                let offset = generator.builder.binary_int(BinaryOp::Mul, counter, 8);
                let address = generator.builder.gep(Type::I8, arena, &[offset]);
                let word = generator.load(Type::I64, address, Align::covering(8), false);
                generator.mix(word);
                Vec::new()
            },
        );
    }
}

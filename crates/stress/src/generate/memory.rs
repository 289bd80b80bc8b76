//! Random accesses to memory.

use irkit_ir::{Access, Align, BinaryOp, Flags, Intrinsic, Op, Type, Value};

use super::Generator;

const ARENA_SIZE: u32 = 128;
pub const ARENA_ALIGN: Align = Align::covering(16);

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
        self.arenas.extend([self.program.arena, arena]);
        for _ in 0..self.program.below(5) {
            let ty = self.program.any_type();
            let slot = self.builder.alloca(ty, self.program.module.data_layout.abi_align(ty));
            self.slots.push((slot, ty));
        }
        let (byte, size) = (self.pick_or_constant(Type::I8), self.builder.int(Type::I32, ARENA_SIZE.into()));
        self.intrinsic(Intrinsic::Memset, &[Type::PTR, Type::I32], &[arena, byte, size, Value::FALSE]);
        self.slots.clone().into_iter().for_each(|slot| self.store_to_slot(slot));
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
        let mut base = self.program.choose(&self.arenas);
        if self.program.one_in(6) {
            let condition = self.condition();
            base = self.builder.select(condition, base, self.program.choose(&self.arenas));
        }
        let stride = self.program.choose(&[1, 2, 4, 8, 16]);
        let (element, index_type) =
            (Type::array(Type::I8, stride.into()), self.program.choose(&[Type::I8, Type::I32, Type::I64]));
        let index = self.bounded(index_type, ARENA_SIZE / 2 / stride);
        let flags = if self.program.random.bool() { Flags::INBOUNDS | Flags::NUSW } else { Flags::empty() };
        (
            self.builder.flagged(Op::GetElementPtr(element), flags, Type::PTR, &[base, index]),
            Align::covering(stride.into()),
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

    /// Adds an arena's bytes to the checksum.
    pub fn mix_arena(&mut self, arena: Value) {
        self.counted_loop(self.builder.int(Type::I32, (ARENA_SIZE / 8).into()), &[], |generator, counter, _| {
            let offset = generator.builder.binary_int(BinaryOp::Mul, counter, 8);
            let address = generator.builder.gep(Type::I8, arena, &[offset]);
            let word = generator.load(Type::I64, address, Align::covering(8), false);
            generator.mix(word);
            Vec::new()
        });
    }
}

//! Addresses, taken apart into a base, scaled indices and a constant offset.

use std::hash::{Hash, Hasher};

use irkit_ir::{Align, AttrKind, AttrList, Body, Constant, GepStep, Linkage, Module, Op, Type, Value};
use rustc_hash::FxHashMap;

use super::is_interposable;
use super::shapes::{Shapes, wrap};

/// The longest chain of `getelementptr` that is followed.
const MAX_STEPS: usize = 12;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Address {
    pub base: Value,
    pub offset: i64,
    /// Indices, each with its stride.
    pub terms: [Option<(Value, u64)>; 2],
    /// There are more indices than `terms` holds.
    pub is_vague: bool,
}

/// The strides add little.
impl Hash for Address {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let [first, second] = self.terms.map(|term| term.map_or(Value::NULL, |term| term.0));
        (self.base, self.offset, first, second).hash(state);
    }
}

impl Address {
    pub fn of(module: &Module, body: &Body, pointer: Value) -> Address {
        let mut address = Address { base: body.resolve(pointer), offset: 0, terms: [None; 2], is_vague: false };
        let layout = &module.data_layout;
        let Some(space) = as_gep(body, address.base).and_then(|_| body.type_of(address.base).address_space()) else {
            return address;
        };
        let bits = layout.index_bits(space).min(64);
        for _ in 0..MAX_STEPS {
            let Some((source, operands)) = as_gep(body, address.base) else { break };
            if let (Type::I8, &[base, index]) = (source, operands)
                && let Some(offset) = index.as_small_int()
            {
                (address.base, address.offset) = (body.resolve(base), address.offset.wrapping_add(offset));
                continue;
            }
            for step in layout.gep_steps(&module.constants, source, &operands[1..]) {
                match step {
                    GepStep::Offset(offset) => address.offset = address.offset.wrapping_add(offset),
                    GepStep::Scaled { index, stride } => address.add_term(body, body.resolve(index), stride, bits),
                }
            }
            address.is_vague |= source.is_scalable();
            address.base = body.resolve(operands[0]);
        }
        address.offset = wrap(address.offset, bits);
        address
    }

    fn add_term(&mut self, body: &Body, mut index: Value, stride: u64, bits: u32) {
        if body.type_of(index).int_bits() == Some(bits)
            && let Some((rest, addend, _)) = body.as_offset(index)
        {
            (index, self.offset) = (rest, self.offset.wrapping_add(addend.wrapping_mul(stride as i64)));
        }
        match self.terms.iter_mut().find(|term| term.is_none()) {
            Some(free) => *free = Some((index, stride)),
            None => self.is_vague = true,
        }
    }

    /// This address, if its base is known to be the other address.
    pub fn rebased(&self, base: &Address) -> Address {
        let (offset, is_vague) = (self.offset.wrapping_add(base.offset), self.is_vague || !base.is_constant_offset());
        Address { base: base.base, offset, terms: self.terms, is_vague }
    }

    /// Whether the address is the base plus `offset`, and no more.
    pub fn is_constant_offset(&self) -> bool {
        self.terms[0].is_none() && !self.is_vague
    }

    /// How many bytes lie from this address up to the other, if that is a constant.
    pub fn distance_to(&self, other: &Address) -> Option<i64> {
        let is_comparable = self.base == other.base && self.terms == other.terms && !self.is_vague && !other.is_vague;
        is_comparable.then(|| other.offset.wrapping_sub(self.offset))
    }

    /// Whether so many bytes can be read here at any time, at this alignment. `attrs` are those of the function.
    pub fn is_readable(&self, module: &Module, attrs: AttrList, body: &Body, size: u64, align: Align) -> bool {
        use AttrKind::{SanitizeAddress, SanitizeHWAddress, SanitizeThread};
        // A sanitizer would report a read that the program does not make.
        if [SanitizeAddress, SanitizeHWAddress, SanitizeThread].into_iter().any(|kind| attrs.function().has(kind)) {
            return false;
        }
        let extent = self.is_constant_offset().then(|| extent(module, attrs, body, self.base)).flatten();
        extent.zip(u64::try_from(self.offset).ok()).is_some_and(|((available, base_align), offset)| {
            offset.saturating_add(size) <= available && base_align.at_offset(offset) >= align
        })
    }
}

/// Finds the values that the pointers of one body are computed from, however long the computations are.
#[derive(Default)]
pub struct Roots(FxHashMap<Value, Value>);

impl Roots {
    pub fn of(&mut self, body: &Body, pointer: Value) -> Value {
        let base = |pointer| as_gep(body, pointer).map(|gep| body.resolve(gep.1[0]));
        let mut pointer = body.resolve(pointer);
        for _ in 0..MAX_STEPS {
            let Some(inner) = base(pointer) else { return pointer };
            pointer = inner;
        }
        // Only long chains are remembered. A link first stands for itself, which ends the cycles of unreachable code.
        let mut path = Vec::new();
        while let Some(inner) = base(pointer).filter(|_| !self.0.contains_key(&pointer)) {
            self.0.insert(pointer, pointer);
            path.push(std::mem::replace(&mut pointer, inner));
        }
        let root = self.0.get(&pointer).copied().unwrap_or(pointer);
        self.0.extend(path.into_iter().map(|link| (link, root)));
        root
    }
}

/// The source type and operands of a `getelementptr`, be it an instruction or a constant.
#[inline]
pub fn as_gep(body: &Body, value: Value) -> Option<(Type, &[Value])> {
    let (op, operands) = body.definition(value).or_else(|| match body.constants().pooled(value)? {
        Constant::Expr(expr) => Some((expr.op, &expr.operands[..])),
        _ => None,
    })?;
    if let Op::GetElementPtr(source) = op { Some((source, operands)) } else { None }
}

/// The size and alignment of the object that starts at a pointer.
pub fn extent(module: &Module, attrs: AttrList, body: &Body, base: Value) -> Option<(u64, Align)> {
    let layout = &module.data_layout;
    match body.op_of(base) {
        Some((inst, Op::Alloca(alloca))) => {
            let count = module.constants.as_u64(body.input(inst, 0))?;
            Some((layout.alloc_size(alloca.ty).checked_mul(count)?, alloca.align))
        }
        Some((_, Op::Argument(number))) => {
            let set = attrs.param(number as usize);
            let size =
                set.int(AttrKind::Dereferenceable).or(set.ty(AttrKind::ByVal).map(|ty| layout.store_size(ty)))?;
            Some((size, set.align().unwrap_or(Align::ONE)))
        }
        Some(_) => None,
        None => {
            let global = &module[module.constants.as_global(base)?];
            let ty = global.value_type;
            (global.as_variable().is_some() && global.linkage != Linkage::ExternWeak && ty.is_sized())
                .then(|| (layout.store_size(ty), global.align.unwrap_or_else(|| layout.abi_align(ty))))
        }
    }
}

/// The value that a global has for good.
pub fn constant_content(module: &Module, base: Value) -> Option<Value> {
    let global = &module[module.constants.as_global(base)?];
    let variable = global.as_variable().filter(|it| it.constant && !it.externally_initialized)?;
    variable.initializer.filter(|_| !is_interposable(module, global))
}

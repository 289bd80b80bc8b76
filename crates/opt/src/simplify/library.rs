//! What is known about the C library: the attributes of its functions, and cheaper forms of calls to them.

use irkit_ir::{
    Access, Align, AttrKind, AttrList, AttrSet, AttrValue, BinaryOp, Builder, CallSite, CastOp, Flags, FunctionType,
    GlobalId, Inst, IntPredicate, Intrinsic, MemoryEffects, ModRef, Module, Op, Symbol, Type, Value,
};
use smallvec::SmallVec;

use super::Walk;
use crate::analysis::address::{Address, constant_content};
use crate::analysis::allocation::{self, ALLOCATES, NO_COUNT, REALLOCATES, UNINITIALIZED, ZEROED};
use crate::analysis::effects;
use crate::analysis::fold::{as_float, byte_at, float};
use crate::analysis::shapes::Shapes;
use crate::edit::{self, index_type};

/// The longest constant string that is read.
const MAX_STRING: u64 = 4096;

/// A function's name, its type (result first: `p`ointer, `i`nteger, `f`loat or `v`oid), and for each parameter whether
/// it is `r`ead, `w`ritten, or read (`R`) or written (`W`) and also returned. With `-` it is no such pointer.
#[rustfmt::skip]
const FUNCTIONS: &[(&str, &str, &str)] = &[
    ("abs", "ii", "-"), ("bcmp", "ippi", "rr-"), ("fabs", "ff", "-"), ("fabsf", "ff", "-"), ("labs", "ii", "-"),
    ("llabs", "ii", "-"), ("memchr", "ppii", "R--"), ("memcmp", "ippi", "rr-"), ("memcpy", "pppi", "Wr-"),
    ("memmove", "pppi", "Wr-"), ("memset", "ppii", "W--"), ("strcat", "ppp", "Wr"), ("strchr", "ppi", "R-"),
    ("strcmp", "ipp", "rr"), ("strcpy", "ppp", "Wr"), ("strcspn", "ipp", "rr"), ("strlen", "ip", "r"),
    ("strncmp", "ippi", "rr-"), ("strncpy", "pppi", "Wr-"), ("strnlen", "ipi", "r-"), ("strpbrk", "ppp", "Rr"),
    ("strrchr", "ppi", "R-"), ("strspn", "ipp", "rr"), ("strstr", "ppp", "Rr"),
];

/// An allocator's name and type, its `allockind`, and the parameters whose product is the size.
const ALLOCATORS: &[(&str, &str, u64, u64, u64)] = &[
    ("aligned_alloc", "pii", ALLOCATES | UNINITIALIZED, 1, NO_COUNT),
    ("calloc", "pii", ALLOCATES | ZEROED, 0, 1),
    ("malloc", "pi", ALLOCATES | UNINITIALIZED, 0, NO_COUNT),
    ("memalign", "pii", ALLOCATES | UNINITIALIZED, 1, NO_COUNT),
    ("realloc", "ppi", REALLOCATES, 1, NO_COUNT),
    ("reallocarray", "ppii", REALLOCATES, 1, 2),
    ("valloc", "pi", ALLOCATES | UNINITIALIZED, 0, NO_COUNT),
];

fn allocator(attrs: AttrSet, kind: u64) -> AttrSet {
    attrs
        .with(AttrKind::AllocKind, AttrValue::Int(kind))
        .with_string(Symbol::new("alloc-family"), Symbol::new("malloc"))
}

fn has_shape(signature: &FunctionType, shape: &str) -> bool {
    let letter = |ty: &Type| match *ty {
        Type::PTR => b'p',
        Type::VOID => b'v',
        Type::I32 | Type::I64 => b'i',
        Type::FLOAT | Type::DOUBLE => b'f',
        _ => b'?',
    };
    !signature.variadic && [signature.result].iter().chain(&signature.params).map(letter).eq(shape.bytes())
}

/// Whether code with these function attributes may be given, or relieved of, calls to a library function.
pub fn is_builtin(attrs: AttrSet, name: &str) -> bool {
    !attrs.has(AttrKind::NoBuiltin)
        && !attrs.strings().iter().any(|(key, _)| match key.as_bytes().strip_prefix(b"no-builtin") {
            Some([b'-', rest @ ..]) => rest == name.as_bytes(),
            rest => rest == Some(b"s"),
        })
}

pub(super) fn library_name(module: &Module, id: GlobalId) -> Option<&'static str> {
    let name = std::str::from_utf8(module[id].name().as_bytes()).ok().filter(|_| module[id].is_declaration())?;
    is_builtin(module.function(id).attrs.function(), name).then_some(name)
}

/// The attributes of a function's declaration, with what the library promises added.
pub fn declared_attributes(module: &Module, id: GlobalId) -> Option<AttrList> {
    let (name, signature, mut attrs) = (library_name(module, id)?, module[id].signature(), module.function(id).attrs);
    let hidden = MemoryEffects::NONE.with(MemoryEffects::INACCESSIBLE, ModRef::all());
    let (memory, roles) = match name {
        "free" if has_shape(signature, "vp") => {
            attrs = attrs.with_function(allocator(attrs.function(), allocation::FREES));
            (hidden.with(MemoryEffects::ARGUMENT, ModRef::all()), "w")
        }
        _ if let Some(&(_, _, kind, size, count)) =
            ALLOCATORS.iter().find(|row| row.0 == name && has_shape(signature, row.1)) =>
        {
            let function =
                allocator(attrs.function(), kind).with(AttrKind::AllocSize, AttrValue::Int(size << 32 | count));
            attrs = attrs.with_function(function).with_result(attrs.result().with(AttrKind::NoAlias, AttrValue::None));
            let old = if kind == REALLOCATES { ModRef::all() } else { ModRef::empty() };
            (hidden.with(MemoryEffects::ERRNO, ModRef::WRITE).with(MemoryEffects::ARGUMENT, old), "")
        }
        _ => {
            let &(_, _, roles) = FUNCTIONS.iter().find(|row| row.0 == name && has_shape(signature, row.1))?;
            let access = if roles.contains('W') { ModRef::all() } else { ModRef::READ };
            (MemoryEffects::NONE.with(MemoryEffects::ARGUMENT, access), roles)
        }
    };
    for (index, role) in roles.chars().enumerate() {
        let mut set = attrs.param(index);
        if matches!(role, 'r' | 'w') {
            set = set.with(AttrKind::Captures, AttrValue::Int(0));
        }
        if matches!(role, 'r' | 'R') && !set.has(AttrKind::ReadNone) && !set.has(AttrKind::WriteOnly) {
            set = set.with(AttrKind::ReadOnly, AttrValue::None);
        }
        attrs = attrs.with_param(index, set);
    }
    let memory = AttrValue::Int(attrs.function().memory().intersection(memory).0.into());
    let promises = AttrSet::of(&[AttrKind::NoUnwind, AttrKind::WillReturn]).with(AttrKind::Memory, memory);
    Some(attrs.with_function(attrs.function().union(promises)))
}

impl Walk<'_> {
    /// The constant bytes at a pointer, as far as they are known.
    pub(super) fn bytes(&self, pointer: Value) -> impl Iterator<Item = u8> {
        let address = Address::of(self.module, self.body, pointer);
        let content =
            constant_content(self.module, address.base).filter(|_| address.is_constant_offset() && address.offset >= 0);
        (0..MAX_STRING).map_while(move |at| byte_at(self.module, content?, address.offset as u64 + at))
    }

    pub(super) fn string_length(&self, pointer: Value) -> Option<i64> {
        self.bytes(pointer).position(|byte| byte == 0).map(|length| length as i64)
    }

    pub(super) fn library_rules(&mut self, inst: Inst, id: GlobalId, site: CallSite) -> Option<Value> {
        let name = library_name(self.module, id).filter(|_| site.function_type == self.module[id].value_type)?;
        let (ty, is) = (self.body[inst].ty, |shape| has_shape(site.signature(), shape));
        let first = *self.body.operands(inst).get(1)?;
        if ![self.attrs, site.attrs]
            .iter()
            .all(|it| is_builtin(it.function(), name) && !it.function().has(AttrKind::StrictFP))
        {
            return None;
        }
        match name {
            "strlen" if is("ip") => Some(self.int(ty, self.string_length(first)?)),
            "strcmp" if is("ipp") => self.compare_bytes(ty, u64::MAX, true),
            "strncmp" | "memcmp" | "bcmp" if is("ippi") => {
                self.compare_bytes(ty, self.module.constants.as_u64(self.operand(3))?, name == "strncmp")
            }
            "strcpy" if is("ppp") => {
                let target = self.body.input(inst, 1);
                self.copy_string(self.operand(2)).map(|_| target)
            }
            "memcpy" if is("pppi") => self.become_transfer(Intrinsic::Memcpy, self.operand(2), self.operand(3)),
            "memmove" if is("pppi") => self.become_transfer(Intrinsic::Memmove, self.operand(2), self.operand(3)),
            "memset" if is("ppii") => {
                let byte = self.cast(CastOp::Trunc, self.operand(2), Type::I8);
                self.become_transfer(Intrinsic::Memset, byte, self.operand(3))
            }
            // A check against a size that is unknown, or known to be enough, is no check.
            "__memcpy_chk" | "__memmove_chk" if is("pppii") && self.is_within_object() => {
                let kind = if name == "__memcpy_chk" { Intrinsic::Memcpy } else { Intrinsic::Memmove };
                self.become_transfer(kind, self.operand(2), self.operand(3))
            }
            "__memset_chk" if is("ppiii") && self.is_within_object() => {
                let byte = self.cast(CastOp::Trunc, self.operand(2), Type::I8);
                self.become_transfer(Intrinsic::Memset, byte, self.operand(3))
            }
            "strchr" if is("ppi") => {
                let (wanted, length) = (self.body.number(self.operand(2))? as u8, self.string_length(first)?);
                let found = self.bytes(first).take(length as usize + 1).position(|byte| byte == wanted);
                Some(found.map_or(Value::NULL, |at| self.offset(first, at as i64, Flags::INBOUNDS | Flags::NUSW)))
            }
            "printf" | "fprintf" | "sprintf" | "fputs" => self.output_rules(name, site),
            "free" if is("vp") && first == Value::NULL => self.erase(inst),
            _ if self.body.type_of(first) != ty => None,
            "abs" | "labs" | "llabs" if is("ii") => Some(self.call(Intrinsic::Abs, &[first, Value::TRUE])),
            "isdigit" if is("ii") => {
                let shifted = self.binary_number(BinaryOp::Sub, first, b'0'.into());
                let is_digit = self.compare_number(IntPredicate::Ult, shifted, 10);
                Some(self.cast(CastOp::ZExt, is_digit, ty))
            }
            _ if site.signature().params.iter().any(|&param| param != ty) => None,
            _ if ty == Type::DOUBLE => self.math_rules(name),
            _ if ty == Type::FLOAT => self.math_rules(name.strip_suffix('f')?),
            _ => None,
        }
    }

    fn is_within_object(&mut self) -> bool {
        let (length, room) = (self.operand(3), self.operand(4));
        self.body.type_of(length) == self.body.type_of(room)
            && self.decide(IntPredicate::Ule, length, room) == Some(true)
    }

    /// A function of `math.h`, named as for `double`, whose arguments all have the type of its result.
    fn math_rules(&mut self, name: &str) -> Option<Value> {
        let arguments: SmallVec<[Value; 2]> = self.body.operands(self.at)[1..].into();
        let sets_no_errno = effects::touches(self.module, self.body, self.at).is_empty();
        let intrinsic = match (name, &arguments[..]) {
            ("pow", &[base, exponent]) => return self.power_rules(base, exponent),
            ("sqrt", &[number]) if sets_no_errno || as_float(&self.module.constants, number)? >= 0.0 => Intrinsic::Sqrt,
            ("fabs", [_]) => Intrinsic::Fabs,
            ("floor", [_]) => Intrinsic::Floor,
            ("ceil", [_]) => Intrinsic::Ceil,
            ("trunc", [_]) => Intrinsic::Trunc,
            ("round", [_]) => Intrinsic::Round,
            ("copysign", [_, _]) => Intrinsic::Copysign,
            _ => return None,
        };
        Some(self.call(intrinsic, &arguments))
    }

    /// Only powers that need one rounding are computed, so that the result is that of any exact library.
    pub(super) fn power_rules(&mut self, base: Value, exponent: Value) -> Option<Value> {
        let (constants, flags) = (&*self.module.constants, self.body[self.at].flags);
        let one = float(constants, self.body.type_of(base), 1.0)?;
        let sets_no_errno = effects::touches(self.module, self.body, self.at).is_empty();
        match as_float(constants, exponent)? {
            0.0 => Some(one),
            1.0 => Some(base),
            2.0 => Some(self.flagged(BinaryOp::FMul, flags, base, base)),
            -1.0 if sets_no_errno => Some(self.flagged(BinaryOp::FDiv, flags, one, base)),
            _ => None,
        }
    }

    fn compare_bytes(&mut self, ty: Type, limit: u64, stops_at_zero: bool) -> Option<Value> {
        let (first, second) = (self.operand(1), self.operand(2));
        if first == second || limit == 0 {
            return Some(self.int(ty, 0));
        }
        if limit == 1 {
            let [first, second] = [first, second].map(|pointer| {
                let byte = self.emit(Op::Load(Access::plain(Align::ONE)), Flags::empty(), Type::I8, &[pointer]);
                self.cast(CastOp::ZExt, byte, ty)
            });
            return Some(self.binary(BinaryOp::Sub, first, second));
        }
        let mut pairs = self.bytes(first).zip(self.bytes(second)).zip(1..);
        let ((one, other), _) =
            pairs.find(|&((one, other), count)| one != other || count == limit || stops_at_zero && one == 0)?;
        Some(self.int(ty, one.cmp(&other) as i64))
    }

    /// Whether a few bytes are equal is whether they are as numbers. `order` is the result of a `memcmp` that was just made.
    pub(super) fn compare_short_bytes(&mut self, predicate: IntPredicate, order: Value) -> Option<Value> {
        let call = order.as_inst().filter(|&call| self.body.next(call) == Some(self.at) && self.has_one_use(order))?;
        let (site, id) =
            (self.body[call].op.call_site()?, self.module.constants.as_global(self.body.operand(call, 0))?);
        let name = self.module[id]
            .as_function()
            .and_then(|_| library_name(self.module, id))
            .filter(|name| matches!(*name, "memcmp" | "bcmp"))?;
        (has_shape(site.signature(), "ippi")
            && [self.attrs, site.attrs].iter().all(|it| is_builtin(it.function(), name)))
        .then_some(())?;
        let word = u64::from(self.module.data_layout.pointer_bits(0) / 8);
        let size =
            self.module.constants.as_u64(self.body.input(call, 3)).filter(|size| (2..=2 * word).contains(size))?;
        // Two parts that overlap cover any length.
        let part = (1 << size.ilog2()).min(word);
        let ty = Type::int(8 * part as u32);
        let [first, second] = [0, size - part].map(|offset| {
            let [left, right] = [1, 2].map(|at| {
                let address = self.offset(self.body.input(call, at), offset as i64, Flags::empty());
                self.emit(Op::Load(Access::plain(Align::ONE)), Flags::empty(), ty, &[address])
            });
            self.binary(BinaryOp::Xor, left, right)
        });
        let difference = self.binary(BinaryOp::Or, first, second);
        Some(self.compare_number(predicate, difference, 0))
    }

    /// Makes the call at hand copy a constant string to its first argument. Gives the length.
    pub(super) fn copy_string(&mut self, string: Value) -> Option<i64> {
        let length = self.string_length(string)?;
        self.become_transfer(Intrinsic::Memcpy, string, self.int(index_type(self.module, Type::PTR), length + 1));
        Some(length)
    }

    /// Replaces the call at hand, which returns its first argument.
    fn become_transfer(&mut self, kind: Intrinsic, source: Value, length: Value) -> Option<Value> {
        let (target, mut builder) = (self.body.input(self.at, 1), Builder::before(self.body, self.at));
        let new = edit::transfer(self.module, &mut builder, kind, (target, Align::ONE), (source, Align::ONE), length);
        self.tables.memory.rename(self.at, new);
        Some(target)
    }
}

//! An intrinsic's concrete function types, the names that spell them, and the attributes of its declaration.

use std::io::Write;

use smallvec::SmallVec;

use super::{Intrinsic, Memory, Pattern, Traits};
use crate::{ApInt, AttrKind, AttrList, AttrSet, AttrValue, FloatKind, FunctionType, MemoryEffects, ModRef};
use crate::{StructType, Symbol, Type, TypeKind};

/// The types that an intrinsic's overloaded patterns stand for, in order.
pub type Overloads = SmallVec<[Type; 4]>;

impl Pattern {
    /// The one type that a pattern which is not overloaded allows.
    fn only_type(self, overloads: &[Type]) -> Option<Type> {
        Some(match self {
            Self::I1 => Type::I1,
            Self::I8 => Type::I8,
            Self::I16 => Type::I16,
            Self::I32 => Type::I32,
            Self::I64 => Type::I64,
            Self::Double => Type::DOUBLE,
            Self::Ptr => Type::PTR,
            Self::Token => Type::TOKEN,
            Self::Md => Type::METADATA,
            Self::T0 => *overloads.first()?,
            Self::T1 => *overloads.get(1)?,
            Self::Lane => overloads.first().filter(|ty| ty.is_vector())?.scalar(),
            Self::Mask0 => overloads.first()?.with_scalar(Type::I1),
            Self::Mask1 => overloads.get(1)?.with_scalar(Type::I1),
            Self::Part(divisor) => match overloads.first()?.kind() {
                TypeKind::Vector { element, lanes, scalable } if lanes % u32::from(divisor) == 0 => {
                    let make = if scalable { Type::scalable_vector } else { Type::vector };
                    make(element, lanes / u32::from(divisor))
                }
                _ => return None,
            },
            _ => return None,
        })
    }

    fn allows(self, ty: Type, overloads: &[Type]) -> bool {
        match self {
            Self::AnyType => true,
            Self::AnyInt => ty.scalar().is_int(),
            Self::AnyFloat => ty.scalar().is_float(),
            Self::AnyVec => ty.is_vector(),
            Self::AnyPtr => ty.is_pointer(),
            Self::AnyPtrs => ty.scalar().is_pointer() && overloads[0].with_scalar(ty.scalar()) == ty,
            _ => self.only_type(overloads) == Some(ty),
        }
    }
}

impl Intrinsic {
    fn fixed_params(self) -> (&'static [Pattern], bool) {
        self.params().strip_suffix(&[Pattern::Rest]).map_or((self.params(), false), |params| (params, true))
    }

    /// The overloaded types of a signature, or `None` if the intrinsic cannot have it.
    pub fn overloads(self, signature: &FunctionType) -> Option<Overloads> {
        let results = match (self.results().len(), signature.result.as_struct()) {
            (0, _) if signature.result == Type::VOID => &[],
            (2.., Some(StructType { name: None, packed: false, fields, .. })) => &fields[..],
            _ => std::slice::from_ref(&signature.result),
        };
        let (params, variadic) = self.fixed_params();
        if (results.len(), signature.params.len(), signature.variadic) != (self.results().len(), params.len(), variadic)
        {
            return None;
        }
        let pairs = || self.results().iter().zip(results).chain(params.iter().zip(&signature.params));
        let overloads: Overloads = pairs().filter(|pair| pair.0.is_overloaded()).map(|pair| *pair.1).collect();
        pairs().all(|(pattern, &ty)| pattern.allows(ty, &overloads)).then_some(overloads)
    }

    /// The function type with these overloaded types, or `None` if they are too few or do not fit.
    pub fn function_type(self, overloads: &[Type]) -> Option<Type> {
        let mut unused = overloads.iter().copied();
        let mut resolve = |patterns: &[Pattern]| -> Option<SmallVec<[Type; 8]>> {
            let resolve = |pattern: &Pattern| {
                let ty = if pattern.is_overloaded() { unused.next() } else { pattern.only_type(overloads) };
                ty.filter(|&ty| pattern.allows(ty, overloads))
            };
            patterns.iter().map(resolve).collect()
        };
        let result = match *resolve(self.results())? {
            [] => Type::VOID,
            [only] => only,
            ref several => Type::tuple(several),
        };
        let (params, variadic) = self.fixed_params();
        Some(Type::function(result, &resolve(params)?, variadic))
    }

    /// The name with a suffix for each overloaded type, such as `llvm.memset.p0.i64`.
    pub fn mangled_name(self, overloads: &[Type]) -> Symbol {
        let mut name = self.name().as_bytes().to_vec();
        for &ty in overloads {
            name.push(b'.');
            mangle(ty, &mut name);
        }
        Symbol::new(name)
    }

    /// Whether `name` spells these overloaded types. Numbered structs all look the same in a name, so one with such a
    /// struct may end in a number that tells it from others.
    pub fn is_mangled_name(self, name: Symbol, overloads: &[Type]) -> bool {
        let expected = self.mangled_name(overloads);
        let is_numbered = || match name.as_bytes().strip_prefix(expected.as_bytes()) {
            Some([b'.', digits @ ..]) => !digits.is_empty() && digits.iter().all(u8::is_ascii_digit),
            _ => false,
        };
        name == expected || is_numbered() && overloads.iter().any(|&ty| has_numbered_struct(ty))
    }

    /// The attributes of a declaration with this result type.
    pub fn attributes(self, result: Type) -> AttrList {
        let mut params = self.param_attributes();
        params.resize(self.params().len(), AttrSet::EMPTY);
        for (_, set) in params.iter_mut().enumerate().filter(|(index, _)| self.is_immediate(*index)) {
            *set = set.with(AttrKind::ImmArg, AttrValue::None);
        }
        AttrList::new(self.function_attributes(), self.result_attributes(result), &params)
    }

    fn function_attributes(self) -> AttrSet {
        const KINDS: [(Traits, AttrKind); 13] = [
            (Traits::NO_UNWIND, AttrKind::NoUnwind),
            (Traits::NO_CALLBACK, AttrKind::NoCallback),
            (Traits::NO_FREE, AttrKind::NoFree),
            (Traits::NO_SYNC, AttrKind::NoSync),
            (Traits::WILL_RETURN, AttrKind::WillReturn),
            (Traits::MAY_SPECULATE, AttrKind::Speculatable),
            (Traits::NO_CREATE_UNDEF_OR_POISON, AttrKind::NoCreateUndefOrPoison),
            (Traits::STRICT_FP, AttrKind::StrictFP),
            (Traits::NO_DUPLICATE, AttrKind::NoDuplicate),
            (Traits::NO_MERGE, AttrKind::NoMerge),
            (Traits::CONVERGENT, AttrKind::Convergent),
            (Traits::COLD, AttrKind::Cold),
            (Traits::NO_RETURN, AttrKind::NoReturn),
        ];
        let plain = KINDS.iter().filter(|pair| self.traits().contains(pair.0)).map(|pair| (pair.1, AttrValue::None));
        let effects = self.memory().effects();
        let memory = (effects != MemoryEffects::ANY).then_some((AttrKind::Memory, AttrValue::Int(effects.0.into())));
        AttrSet::new(plain.chain(memory), [])
    }

    fn result_attributes(self, result: Type) -> AttrSet {
        use Intrinsic::*;
        match (self, result.scalar().int_bits()) {
            (AllocTokenId | AllowRuntimeCheck | AllowUbsanCheck | ExperimentalWidenableCondition, _)
            | (AllowSanitizeAddress | AllowSanitizeHwaddress | AllowSanitizeMemory | AllowSanitizeThread, _) => {
                AttrSet::of(&[AttrKind::NoUndef])
            }
            (ThreadlocalAddress, _) => AttrSet::of(&[AttrKind::NonNull]),
            (Scmp | Ucmp, Some(bits @ 2..)) => {
                let range = Box::new([ApInt::from_i64(bits, -1), ApInt::from_i64(bits, 2)]);
                AttrSet::EMPTY.with(AttrKind::Range, AttrValue::Range(range))
            }
            _ => AttrSet::EMPTY,
        }
    }

    fn param_attributes(self) -> Vec<AttrSet> {
        use AttrKind::{NoAlias, ReadNone, ReadOnly, WriteOnly};
        use Intrinsic::*;
        let (none, one) = (AttrSet::EMPTY, |kind| AttrSet::of(&[kind]));
        let uncaptured = |kinds: &[AttrKind]| AttrSet::of(kinds).with(AttrKind::Captures, AttrValue::Int(0));
        match self {
            Memcpy | MemcpyInline => vec![uncaptured(&[NoAlias, WriteOnly]), uncaptured(&[NoAlias, ReadOnly])],
            Memmove | MemcpyElementUnorderedAtomic | MemmoveElementUnorderedAtomic => {
                vec![uncaptured(&[WriteOnly]), uncaptured(&[ReadOnly])]
            }
            Memset | MemsetInline | MemsetElementUnorderedAtomic | ExperimentalMemsetPattern => {
                vec![uncaptured(&[WriteOnly])]
            }
            LifetimeStart | LifetimeEnd | CoroPromise | MatrixColumnMajorLoad => vec![uncaptured(&[])],
            MaskedLoad | MaskedExpandload | VpLoad | VpLoadFf | ExperimentalVpStridedLoad => vec![uncaptured(&[])],
            InvariantStart | MaskedStore | MaskedCompressstore | VpStore | ExperimentalVpStridedStore => {
                vec![none, uncaptured(&[])]
            }
            InvariantEnd => vec![none, none, uncaptured(&[])],
            MatrixColumnMajorStore => vec![none, uncaptured(&[WriteOnly])],
            Prefetch | CoroDone | CoroSubfnAddr | XrayCustomevent => vec![uncaptured(&[ReadOnly])],
            CoroFree | XrayTypedevent => vec![none, uncaptured(&[ReadOnly])],
            CoroId => vec![none, one(ReadNone), uncaptured(&[ReadOnly])],
            CoroBegin | CoroBeginCustomAbi => vec![none, one(WriteOnly)],
            ExperimentalGcGetPointerBase | ExperimentalGcGetPointerOffset => vec![uncaptured(&[ReadNone])],
            Gcwrite => vec![none, uncaptured(&[]), uncaptured(&[])],
            InitTrampoline => vec![uncaptured(&[WriteOnly]), one(ReadNone), one(ReadNone)],
            ObjcRetain | ObjcAutorelease | ObjcAutoreleaseReturnValue | SsaCopy => vec![one(AttrKind::Returned)],
            ObjcRetainAutorelease | ObjcRetainThenAutorelease | ObjcRetainAutoreleaseReturnValue => {
                vec![one(AttrKind::Returned)]
            }
            Assume => vec![one(AttrKind::NoUndef)],
            PreserveStaticOffset => vec![one(ReadNone)],
            ThreadlocalAddress => vec![one(AttrKind::NonNull)],
            _ => Vec::new(),
        }
    }
}

impl Memory {
    pub fn effects(self) -> MemoryEffects {
        let arguments = |access| MemoryEffects::NONE.with(MemoryEffects::ARGUMENT, access);
        let hidden = |access| MemoryEffects::NONE.with(MemoryEffects::INACCESSIBLE, access);
        match self {
            Self::Any => MemoryEffects::ANY,
            Self::None => MemoryEffects::NONE,
            Self::Read => MemoryEffects::everywhere(ModRef::READ),
            Self::Write => MemoryEffects::everywhere(ModRef::WRITE),
            Self::Args => arguments(ModRef::all()),
            Self::ReadArgs => arguments(ModRef::READ),
            Self::WriteArgs => arguments(ModRef::WRITE),
            Self::Hidden => hidden(ModRef::all()),
            Self::WriteHidden => hidden(ModRef::WRITE),
            Self::ArgsAndHidden => arguments(ModRef::all()).union(hidden(ModRef::all())),
        }
    }
}

fn has_numbered_struct(ty: Type) -> bool {
    match ty.kind() {
        TypeKind::Struct(body) if body.name.is_some() => body.numbered,
        _ => ty.parts().any(has_numbered_struct),
    }
}

fn mangle(ty: Type, name: &mut Vec<u8>) {
    macro_rules! push {
        ($($format:tt)*) => { write!(name, $($format)*).expect("a vector takes any bytes") };
    }
    match ty.kind() {
        TypeKind::Void => push!("isVoid"),
        TypeKind::Metadata => push!("Metadata"),
        TypeKind::X86Amx => push!("x86amx"),
        TypeKind::Label | TypeKind::Token | TypeKind::Int(_) => push!("{ty}"),
        TypeKind::Float(FloatKind::BFloat) => push!("bf16"),
        TypeKind::Float(FloatKind::PpcDoubleDouble) => push!("ppcf128"),
        TypeKind::Float(kind) => push!("f{}", kind.bits()),
        TypeKind::Pointer(space) => push!("p{space}"),
        TypeKind::Vector { element, lanes, scalable } => {
            push!("{}v{lanes}", if scalable { "nx" } else { "" });
            mangle(element, name);
        }
        TypeKind::Array { element, len } => {
            push!("a{len}");
            mangle(element, name);
        }
        TypeKind::Struct(StructType { numbered: true, .. }) => push!("s_s"),
        TypeKind::Struct(StructType { name: Some(own), .. }) => name.extend([b"s_", own.as_bytes(), b"s"].concat()),
        TypeKind::Struct(body) => {
            push!("sl_");
            body.fields.iter().for_each(|&field| mangle(field, name));
            push!("s");
        }
        TypeKind::Function(function) => {
            push!("f_");
            ty.parts().for_each(|part| mangle(part, name));
            push!("{}f", if function.variadic { "vararg" } else { "" });
        }
        TypeKind::Target(target) => {
            name.extend([b"t", target.name.as_bytes()].concat());
            for &part in &target.types {
                push!("_");
                mangle(part, name);
            }
            target.integers.iter().for_each(|integer| push!("_{integer}"));
            push!("t");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_signature_gives_back_its_overloads() {
        let (data, pointers) = (Type::vector(Type::FLOAT, 4), Type::vector(Type::pointer(1), 4));
        let gather = Intrinsic::MaskedGather.function_type(&[data, pointers]).unwrap();
        assert_eq!(gather.to_string(), "<4 x float> (<4 x ptr addrspace(1)>, <4 x i1>, <4 x float>)");
        let overloads = Intrinsic::MaskedGather.overloads(gather.as_function().unwrap()).unwrap();
        assert!(Intrinsic::MaskedGather.mangled_name(&overloads).is("llvm.masked.gather.v4f32.v4p1"));
        assert_eq!(Intrinsic::MaskedGather.function_type(&[data, Type::vector(Type::PTR, 2)]), None);
        assert_eq!(Intrinsic::MaskedLoad.overloads(gather.as_function().unwrap()), None);
    }
}

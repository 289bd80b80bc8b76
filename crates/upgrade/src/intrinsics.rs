//! Which intrinsic an old declaration stands for, and how its calls differ.

use irkit_ir::{AttrList, DebugRecordKind, FunctionType, Global, GlobalId, Intrinsic, Module, Symbol, Type};

use crate::{Age, Upgrader};

/// What becomes of the calls of one old declaration.
#[derive(Clone, Copy)]
pub(crate) struct Rewrite {
    pub old_type: Type,
    pub change: Change,
}

#[derive(Clone, Copy)]
pub(crate) enum Change {
    Call(Target, Edit),
    Record(DebugRecordKind),
    /// `llvm.dbg.addr`, which is the value at an address.
    AddressRecord,
    Remove,
}

#[derive(Clone, Copy)]
pub(crate) struct Target {
    pub intrinsic: Intrinsic,
    pub name: Symbol,
    pub ty: Type,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Edit {
    /// Only the name differs.
    Rename,
    /// The result was a named struct.
    Repack,
    /// Parameters were added at the end.
    Extend,
    /// The argument with this index is gone.
    Drop(usize),
    /// The alignment was the fourth argument of `memcpy` and its relatives.
    MemoryAlignment,
    /// The alignment was the argument after the address, which has this index.
    MaskedAlignment(usize),
    /// The size came before the address, which could be any pointer.
    Lifetime,
    /// The sign of the offset chose the direction.
    Splice,
    /// Its integers were narrower than 64 bits.
    Widen,
    /// The result was the address that `llvm.adjust.trampoline` now gives.
    Trampoline,
}

/// Old names, without `llvm.`, and what they start with now. The first match counts.
#[rustfmt::skip]
const RENAMED: &[(&str, &str)] = &[
    ("experimental.vector.reduce.v2.", "vector.reduce."),
    ("experimental.vector.reduce.", "vector.reduce."),
    ("experimental.vector.extract.last.active", "experimental.vector.extract.last.active"),
    ("experimental.vector.extract", "vector.extract"),
    ("experimental.vector.insert", "vector.insert"),
    ("experimental.vector.reverse", "vector.reverse"),
    ("experimental.vector.interleave2", "vector.interleave2"),
    ("experimental.vector.deinterleave2", "vector.deinterleave2"),
    ("experimental.vector.partial.reduce", "vector.partial.reduce"),
    ("experimental.vector.splice", "vector.splice.left"),
    ("experimental.stepvector", "stepvector"),
    ("flt.rounds", "get.rounding"),
    ("invariant.group.barrier", "launder.invariant.group"),
    ("frameescape", "localescape"),
    ("framerecover", "localrecover"),
    ("x86.seh.recoverfp", "eh.recoverfp"),
    ("arm.thread.pointer", "thread.pointer"),
    ("aarch64.thread.pointer", "thread.pointer"),
    ("arm.rbit", "bitreverse"),
    ("aarch64.rbit", "bitreverse"),
    ("arm.neon.vclz", "ctlz"),
    ("arm.neon.vcnt", "ctpop"),
    ("arm.neon.vqadds", "sadd.sat"),
    ("arm.neon.vqaddu", "uadd.sat"),
    ("arm.neon.vqsubs", "ssub.sat"),
    ("arm.neon.vqsubu", "usub.sat"),
];

impl Target {
    /// The intrinsic with this signature, if it can have it.
    pub fn new(intrinsic: Intrinsic, result: Type, params: &[Type], variadic: bool) -> Option<Target> {
        let ty = Type::function(result, params, variadic);
        let overloads = intrinsic.overloads(ty.as_function()?)?;
        Some(Target { intrinsic, name: intrinsic.mangled_name(&overloads), ty })
    }

    /// The other half of `llvm.vector.splice`.
    pub fn splice_right(self) -> Option<Target> {
        let signature = self.ty.as_function()?;
        Target::new(Intrinsic::VectorSpliceRight, signature.result, &signature.params, false)
    }

    pub fn declare(self, module: &mut Module) -> GlobalId {
        let id = module.declare_function(self.name, self.ty);
        reset_attributes(&mut module[id]);
        id
    }
}

/// Gives a valid declaration of an intrinsic the attributes that it has in LLVM 22, whatever was written.
pub(crate) fn reset_attributes(global: &mut Global) {
    let Some(signature) = global.value_type.as_function() else { return };
    if let Some(function) = global.as_function_mut()
        && let Some(intrinsic) = function.intrinsic.filter(|intrinsic| intrinsic.overloads(signature).is_some())
    {
        function.attrs = intrinsic.attributes(signature.result);
    }
}

/// For a module with opaque pointers that is kept as an earlier release wrote it: gives the declarations of intrinsics
/// the function attributes and the type suffixes that the reader of that release gave them.
pub fn complete_intrinsics(module: &mut Module, release: u8) {
    let declared = module.globals().filter_map(|(id, global)| Some((id, global.as_function()?.intrinsic?)));
    for (id, intrinsic) in declared.collect::<Vec<_>>() {
        let (signature, function) = (module[id].signature(), module.function_mut(id));
        function.attrs = function.attrs.with_function(intrinsic.attributes(signature.result).function());
        let name = match (intrinsic, &*signature.params) {
            (Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd, &[_, address]) => {
                Some(intrinsic.mangled_name(&[address]))
            }
            (Intrinsic::Stacksave | Intrinsic::Stackrestore, _) if release < 18 => None,
            (Intrinsic::VaStart | Intrinsic::VaEnd | Intrinsic::VaCopy, _) if release < 19 => None,
            (Intrinsic::ThreadPointer, _) if release < 21 => None,
            _ => intrinsic.overloads(signature).map(|overloads| intrinsic.mangled_name(&overloads)),
        };
        if let Some(name) = name.filter(|name| module.find(name.as_bytes()).is_none()) {
            module.rename(id, name);
        }
    }
}

/// The same for typed pointers and releases 3.3 to 10, for the intrinsics whose attributes of that time are known here.
pub fn complete_old_intrinsics(module: &mut Module, release: (u8, u8)) {
    use irkit_ir::{AttrKind::*, AttrSet, AttrValue, MemoryEffects, ModRef};
    let memory = |effects: MemoryEffects| (Memory, AttrValue::Int(effects.0.into()));
    let arguments = MemoryEffects::NONE.with(MemoryEffects::ARGUMENT, ModRef::all());
    for global in module.globals_mut().filter(|_| ((3, 3)..(11, 0)).contains(&release)) {
        let family =
            global.name().as_bytes().strip_prefix(b"llvm.").and_then(|rest| rest.split(|&byte| byte == b'.').next());
        let Some(function) = global.as_function_mut() else { continue };
        let returns = ((9, 0), (WillReturn, AttrValue::None));
        // Each with the release that added it.
        let gained = match family {
            Some(b"dbg") => {
                vec![((0, 0), memory(MemoryEffects::NONE)), ((5, 0), (Speculatable, AttrValue::None)), returns]
            }
            Some(b"memset" | b"memcpy" | b"memmove" | b"lifetime") => vec![((3, 8), memory(arguments)), returns],
            Some(b"objc") if function.intrinsic.is_some() => Vec::new(),
            _ => continue,
        };
        let had = gained.into_iter().filter(|entry| entry.0 <= release);
        let set = had.fold(AttrSet::of(&[NoUnwind]), |set, (_, (kind, value))| set.with(kind, value));
        function.attrs = function.attrs.with_function(set);
    }
}

/// `None` if a function of this name and type needs no upgrade, or if none is known.
pub(crate) fn rewrite_for(name: Symbol, old_type: Type, age: Age) -> Option<Rewrite> {
    let (stem, signature) = (name.as_bytes().strip_prefix(b"llvm.")?, old_type.as_function()?);
    let change = match stem {
        b"dbg.value" => Change::Record(DebugRecordKind::Value),
        b"dbg.declare" => Change::Record(DebugRecordKind::Declare),
        b"dbg.assign" => Change::Record(DebugRecordKind::Assign),
        b"dbg.label" => Change::Record(DebugRecordKind::Label),
        b"dbg.addr" => Change::AddressRecord,
        b"stackprotectorcheck" => Change::Remove,
        b"dbg.stoppoint" | b"dbg.func.start" | b"dbg.region.start" | b"dbg.region.end" if age == Age::Old => {
            Change::Remove
        }
        _ => call_change(name, stem, signature, age)?,
    };
    Some(Rewrite { old_type, change })
}

fn call_change(name: Symbol, stem: &[u8], signature: &FunctionType, age: Age) -> Option<Change> {
    use Intrinsic::*;
    let renamed = RENAMED
        .iter()
        .find_map(|(old, new)| Some([b"llvm.", new.as_bytes(), stem.strip_prefix(old.as_bytes())?].concat()));
    let current = Intrinsic::from_name(renamed.as_deref().unwrap_or(name.as_bytes()));
    let is_splice =
        stem.starts_with(b"experimental.vector.splice") || stem.starts_with(b"vector.splice") && current.is_none();
    let intrinsic = if is_splice { VectorSpliceLeft } else { current? };
    if !is_splice && let Some(overloads) = intrinsic.overloads(signature) {
        let target = Target::new(intrinsic, signature.result, &signature.params, signature.variadic)?;
        return (!intrinsic.is_mangled_name(name, &overloads)).then_some(Change::Call(target, Edit::Rename));
    }
    let (mut result, mut params) = (signature.result, signature.params.to_vec());
    let edit = match (intrinsic, &params[..]) {
        _ if is_splice => Edit::Splice,
        (Ctlz | Cttz, [_]) | (Objectsize, [_, _] | [_, _, _]) => Edit::Extend,
        (Prefetch, [_, _, _]) | (PtrAnnotation | VarAnnotation, [_, _, _, _]) => Edit::Extend,
        (CoroEnd, [_, _]) => Edit::Extend,
        (Memcpy | Memmove | Memset, [_, _, _, Type::I32, _]) => Edit::MemoryAlignment,
        (Memcpy | Memmove | Memset, [_, _, _, Type::I32]) if age == Age::Old => Edit::MemoryAlignment,
        (MaskedLoad | MaskedGather, [_, Type::I32, _, _]) => Edit::MaskedAlignment(0),
        (MaskedStore | MaskedScatter, [_, _, Type::I32, _]) => Edit::MaskedAlignment(1),
        (LifetimeStart | LifetimeEnd, [Type::I64, _]) => Edit::Lifetime,
        (XrayCustomevent | XrayTypedevent, _) if age == Age::Old => Edit::Widen,
        (InitTrampoline, _) if result.is_pointer() => Edit::Trampoline,
        (_, [.., Type::METADATA, Type::METADATA])
            if age == Age::Old && stem.starts_with(b"experimental.constrained.") =>
        {
            Edit::Drop(params.len() - 2)
        }
        _ => Edit::Repack,
    };
    match edit {
        Edit::Extend => {
            let added: &[Type] = match intrinsic {
                Objectsize => &[Type::I1; 2][..4 - params.len()],
                Prefetch => &[Type::I32],
                CoroEnd => &[Type::TOKEN],
                PtrAnnotation | VarAnnotation => &signature.params[1..2],
                _ => &[Type::I1],
            };
            params.extend(added);
            result = if intrinsic == CoroEnd { Type::VOID } else { result };
        }
        Edit::MemoryAlignment => drop(params.splice(3.., [Type::I1])),
        Edit::MaskedAlignment(address) => drop(params.remove(address + 1)),
        Edit::Drop(index) => drop(params.remove(index)),
        Edit::Lifetime => drop(params.remove(0)),
        Edit::Widen => params.iter_mut().filter(|ty| ty.is_int()).for_each(|ty| *ty = Type::I64),
        Edit::Trampoline => result = Type::VOID,
        Edit::Repack => result = Type::tuple(&result.as_struct()?.fields),
        Edit::Rename | Edit::Splice => {}
    }
    Some(Change::Call(Target::new(intrinsic, result, &params, signature.variadic)?, edit))
}

impl Upgrader {
    /// New declarations go to the end of the module, in the order of the old ones.
    pub(crate) fn upgrade_declarations(&mut self, module: &mut Module) {
        let is_reserved = |global: &Global| global.is_declaration() && global.name().as_bytes().starts_with(b"llvm.");
        let mut replaced = Vec::new();
        for id in module.globals().filter(|entry| is_reserved(entry.1)).map(|entry| entry.0).collect::<Vec<_>>() {
            let name = module[id].name();
            let Some(rewrite) =
                rewrite_for(name, module[id].value_type, self.age).filter(|_| module[id].as_function().is_some())
            else {
                reset_attributes(&mut module[id]);
                continue;
            };
            module.function_mut(id).attrs = AttrList::EMPTY;
            replaced.push((id, rewrite));
        }
        for (id, rewrite) in replaced {
            self.rewrites.insert(id, rewrite);
            self.provisional.push(id);
            if let Change::Call(target, edit) = rewrite.change {
                self.declare_replacement(module, rewrite, target, edit);
            }
        }
    }

    fn declare_replacement(&mut self, module: &mut Module, rewrite: Rewrite, target: Target, edit: Edit) {
        if let (Edit::Lifetime, Age::Current) = (edit, self.age) {
            // LLVM 22 leaves this unused declaration behind, and its print of the same module is the reference.
            module.declare_function(
                target.intrinsic.mangled_name(&[Type::I64]),
                Type::function(Type::VOID, &[Type::I64], false),
            );
        }
        for target in [target].into_iter().chain(target.splice_right().filter(|_| edit == Edit::Splice)) {
            let holder = module.find(target.name.as_bytes());
            if holder.is_some_and(|holder| module[holder].value_type == target.ty) {
                continue;
            }
            if let Some(holder) = holder {
                module.rename(holder, Symbol::new([target.name.as_bytes(), b".old"].concat()));
            }
            let id = target.declare(module);
            if holder.is_some() {
                self.rewrites.insert(id, rewrite);
            }
            if matches!(edit, Edit::Lifetime | Edit::Splice) {
                self.provisional.push(id);
            }
        }
    }
}

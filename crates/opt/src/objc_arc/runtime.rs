//! The functions of the Objective-C runtime, under their own names and as intrinsics.

use irkit_ir::{AttrKind, AttrList, AttrSet, AttrValue, Call, Module, Type};

/// What an instruction is to reference counting.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    Retain,
    /// A retain that takes over the autoreleased result of the call before it.
    RetainResult,
    /// Takes over such a result and releases it.
    ClaimResult,
    RetainBlock,
    Release,
    Autorelease,
    /// An autorelease that the caller can take over.
    AutoreleaseResult,
    RetainAutorelease,
    RetainAutoreleaseResult,
    PoolPush,
    PoolPop,
    /// Returns its argument and does nothing else.
    Cast,
    LoadWeak,
    LoadWeakRetained,
    StoreWeak,
    InitWeak,
    MoveWeak,
    CopyWeak,
    DestroyWeak,
    StoreStrong,
    /// `clang.arc.use`: its arguments must be alive here.
    KeepAlive,
    /// `clang.arc.noop.use`: only keeps a result from being unused.
    KeepValue,
    /// `objc_sync_enter` and `objc_sync_exit`, which release nothing.
    Lock,

    /// Any other call that may release objects, and gets one.
    CallWithObjects,
    /// Any other call that may release objects.
    Call,
    /// Any other instruction that may need an object to be alive.
    Use,
    #[default]
    Inert,
}

struct Function {
    kind: Kind,
    /// What follows `objc_` or `llvm.objc.`, where the former has `_` for each `.`.
    name: &'static str,
    pointers: usize,
    result: Type,
}

const fn function(kind: Kind, name: &'static str, pointers: usize, result: Type) -> Function {
    Function { kind, name, pointers, result }
}

const FUNCTIONS: &[Function] = &[
    function(Kind::Retain, "retain", 1, Type::PTR),
    function(Kind::Release, "release", 1, Type::VOID),
    function(Kind::RetainResult, "retainAutoreleasedReturnValue", 1, Type::PTR),
    function(Kind::ClaimResult, "unsafeClaimAutoreleasedReturnValue", 1, Type::PTR),
    function(Kind::RetainBlock, "retainBlock", 1, Type::PTR),
    function(Kind::Autorelease, "autorelease", 1, Type::PTR),
    function(Kind::AutoreleaseResult, "autoreleaseReturnValue", 1, Type::PTR),
    function(Kind::RetainAutorelease, "retainAutorelease", 1, Type::PTR),
    function(Kind::RetainAutorelease, "retain.autorelease", 1, Type::PTR),
    function(Kind::RetainAutoreleaseResult, "retainAutoreleaseReturnValue", 1, Type::PTR),
    function(Kind::PoolPush, "autoreleasePoolPush", 0, Type::PTR),
    function(Kind::PoolPop, "autoreleasePoolPop", 1, Type::VOID),
    function(Kind::Cast, "retainedObject", 1, Type::PTR),
    function(Kind::Cast, "unretainedObject", 1, Type::PTR),
    function(Kind::Cast, "unretainedPointer", 1, Type::PTR),
    function(Kind::LoadWeak, "loadWeak", 1, Type::PTR),
    function(Kind::LoadWeakRetained, "loadWeakRetained", 1, Type::PTR),
    function(Kind::StoreWeak, "storeWeak", 2, Type::PTR),
    function(Kind::InitWeak, "initWeak", 2, Type::PTR),
    function(Kind::MoveWeak, "moveWeak", 2, Type::VOID),
    function(Kind::CopyWeak, "copyWeak", 2, Type::VOID),
    function(Kind::DestroyWeak, "destroyWeak", 1, Type::VOID),
    function(Kind::StoreStrong, "storeStrong", 2, Type::VOID),
    function(Kind::Lock, "sync.enter", 1, Type::I32),
    function(Kind::Lock, "sync.exit", 1, Type::I32),
];

const INTRINSIC_PREFIX: &str = "llvm.objc.";
const PLAIN_PREFIX: &str = "objc_";

/// The bundle by which a call stands for itself and a retain or claim of its result.
pub const ATTACHED_CALL: &str = "clang.arc.attachedcall";

/// Whether runtime functions are called as intrinsics or by their own names.
#[derive(Clone, Copy, PartialEq)]
pub enum Naming {
    Intrinsic,
    Plain,
}

impl Naming {
    pub fn of(name: &[u8]) -> Naming {
        if name.starts_with(INTRINSIC_PREFIX.as_bytes()) { Naming::Intrinsic } else { Naming::Plain }
    }
}

fn find(name: &[u8]) -> Option<&'static Function> {
    let rest = name.strip_prefix(INTRINSIC_PREFIX.as_bytes()).or_else(|| name.strip_prefix(PLAIN_PREFIX.as_bytes()))?;
    let dotted = || rest.iter().map(|&byte| if byte == b'_' { b'.' } else { byte });
    FUNCTIONS.iter().find(|function| function.name.len() == rest.len() && function.name.bytes().eq(dotted()))
}

impl Kind {
    /// The kind of a call of a runtime function with the right arguments.
    pub fn of_call(module: &Module, call: &Call) -> Option<Kind> {
        match module.callee(call.callee)?.name.as_bytes() {
            b"clang.arc.use" | b"llvm.objc.clang.arc.use" => Some(Kind::KeepAlive),
            b"llvm.objc.clang.arc.noop.use" => Some(Kind::KeepValue),
            name => {
                let (function, signature) = (find(name)?, call.site.signature());
                // Old front ends declared some of these without their results.
                let result_fits = signature.result == function.result || signature.result == Type::VOID;
                let params_fit = *signature.params == [Type::PTR; 2][..function.pointers] && !signature.variadic;
                (result_fits && params_fit).then_some(function.kind)
            }
        }
    }

    /// The kind of the function that is attached to a call.
    pub fn attached_to(module: &Module, call: &Call) -> Option<Kind> {
        let (_, operands) = call.bundles().find(|bundle| bundle.0.is(ATTACHED_CALL))?;
        let function = operands.first().and_then(|&callee| find(module.callee(callee)?.name.as_bytes()));
        Some(function.map_or(Kind::Call, |function| function.kind))
    }

    /// The name, type and attributes with which a runtime function is declared.
    pub fn declaration(self, naming: Naming) -> (String, Type, AttrList) {
        let function = FUNCTIONS.iter().find(|function| function.kind == self).expect("the kind is a function's");
        let ty = Type::function(function.result, &[Type::PTR; 2][..function.pointers], false);
        if naming == Naming::Intrinsic {
            return (format!("{INTRINSIC_PREFIX}{}", function.name), ty, AttrList::EMPTY);
        }
        let mut attrs = AttrList::EMPTY.with_function(AttrSet::of(&[AttrKind::NoUnwind]));
        if self == Kind::StoreStrong {
            attrs = attrs.with_param(0, AttrSet::EMPTY.with(AttrKind::Captures, AttrValue::Int(0)));
        }
        (format!("{PLAIN_PREFIX}{}", function.name), ty, attrs)
    }

    pub fn is_runtime_call(self) -> bool {
        !matches!(self, Kind::CallWithObjects | Kind::Call | Kind::Use | Kind::Inert)
    }

    pub fn is_retain(self) -> bool {
        matches!(self, Kind::Retain | Kind::RetainResult)
    }

    pub fn is_autorelease(self) -> bool {
        matches!(self, Kind::Autorelease | Kind::AutoreleaseResult)
    }

    pub fn is_fused(self) -> bool {
        matches!(self, Kind::RetainAutorelease | Kind::RetainAutoreleaseResult)
    }

    pub fn takes_result(self) -> bool {
        matches!(self, Kind::RetainResult | Kind::ClaimResult)
    }

    pub fn is_pool_boundary(self) -> bool {
        matches!(self, Kind::PoolPush | Kind::PoolPop)
    }

    /// It returns its argument. `objc_retainBlock` does not, as it may copy the block.
    pub fn forwards(self) -> bool {
        self.is_retain() || self.is_autorelease() || self.is_fused() || matches!(self, Kind::ClaimResult | Kind::Cast)
    }

    /// It only changes the count of its argument, and so does nothing to null.
    pub fn only_counts(self) -> bool {
        self.forwards() || matches!(self, Kind::Release | Kind::RetainBlock)
    }

    /// It releases nothing, so it runs no `dealloc` method and touches no memory of the program's.
    pub fn is_quiet(self) -> bool {
        self.forwards() && self != Kind::ClaimResult || matches!(self, Kind::KeepAlive | Kind::KeepValue)
    }
}

/// Whether a module mentions any function that counts references.
pub fn is_used_by(module: &Module) -> bool {
    module.globals().any(|(_, global)| find(global.name().as_bytes()).is_some_and(|found| found.kind != Kind::Lock))
}

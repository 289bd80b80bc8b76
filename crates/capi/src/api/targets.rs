//! The list of targets, triples, and the host.

use std::ffi::CStr;

use irkit_platform::{Architecture, Triple};

use crate::abi::*;

pub type Target = Ref<TargetRow>;

pub struct TargetRow {
    name: &'static CStr,
    description: &'static CStr,
    /// `None` for one that is only listed.
    pub architecture: Option<Architecture>,
}

/// Clients compare the names and descriptions, and expect 32-bit x86 to follow x86-64.
static TARGETS: [TargetRow; 7] = [
    TargetRow {
        name: c"x86-64",
        description: c"64-bit X86: EM64T and AMD64",
        architecture: Some(Architecture::X86_64),
    },
    TargetRow { name: c"x86", description: c"32-bit X86: no code generator", architecture: None },
    TargetRow { name: c"aarch64", description: c"AArch64 (little endian)", architecture: Some(Architecture::AArch64) },
    TargetRow { name: c"riscv64", description: c"64-bit RISC-V", architecture: Some(Architecture::RiscV) },
    TargetRow { name: c"systemz", description: c"SystemZ", architecture: Some(Architecture::SystemZ) },
    TargetRow { name: c"thumb", description: c"Thumb", architecture: Some(Architecture::Arm) },
    TargetRow { name: c"arm", description: c"ARM", architecture: Some(Architecture::Arm) },
];

pub fn target_for(triple: &[u8]) -> Result<Target, String> {
    let triple = Triple::new(String::from_utf8_lossy(triple));
    let fitting = || TARGETS.iter().filter(|row| row.architecture == Some(triple.architecture));
    let named = fitting().find(|row| triple.as_str().as_bytes().starts_with(row.name.to_bytes()));
    // Clients match this wording.
    let refusal = || format!("No available targets are compatible with triple \"{}\"", triple.as_str());
    named.or(fitting().next()).map(Ref::to).ok_or_else(refusal)
}

/// The features of this processor that code generation knows, each with whether it is there.
#[cfg(target_arch = "x86_64")]
fn host_features() -> Vec<(&'static str, bool)> {
    macro_rules! detect {
        ($($name:tt)*) => { vec![$(($name, std::is_x86_feature_detected!($name))),*] };
    }
    let mut features = detect! {
        "sse" "sse2" "sse3" "ssse3" "sse4.1" "sse4.2" "popcnt" "avx" "avx2" "bmi2" "f16c" "fma" "lzcnt" "movbe" "aes"
        "avx512f" "avx512bw" "avx512cd" "avx512dq" "avx512vl"
    };
    // LLVM has other names for these.
    let renamed = ["cx16", "bmi", "pclmul"].into_iter().zip(detect!("cmpxchg16b" "bmi1" "pclmulqdq"));
    features.extend(renamed.map(|(name, (_, is_there))| (name, is_there)));
    features
}

#[cfg(target_arch = "aarch64")]
fn host_features() -> Vec<(&'static str, bool)> {
    macro_rules! detect {
        ($($name:tt)*) => { vec![$(($name, std::arch::is_aarch64_feature_detected!($name))),*] };
    }
    detect!("neon" "lse" "crc" "aes" "sha2" "sha3" "dotprod")
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
fn host_features() -> Vec<(&'static str, bool)> {
    Vec::new()
}

pub fn host_feature_switches() -> String {
    let switch = |(name, is_there)| format!("{}{name}", if is_there { '+' } else { '-' });
    host_features().into_iter().map(switch).collect::<Vec<_>>().join(",")
}

/// The highest level of the architecture that this processor has.
pub fn host_processor() -> &'static str {
    const LEVELS: [(&str, &[&str]); 4] = [
        ("x86-64", &["sse2"]),
        ("x86-64-v2", &["ssse3", "sse4.1", "sse4.2", "popcnt", "cx16"]),
        ("x86-64-v3", &["avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe"]),
        ("x86-64-v4", &["avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"]),
    ];
    let features = host_features();
    let reached = LEVELS.iter().take_while(|level| level.1.iter().all(|&needed| features.contains(&(needed, true))));
    reached.last().map_or("generic", |level| level.0)
}

api! { in "TargetMachine";
    fn LLVMGetFirstTarget() -> Target { Ref::to(&TARGETS[0]) }
    fn LLVMGetNextTarget(target: Target) -> Option<Target> {
        TARGETS.iter().map(Ref::to).skip_while(|&row| row != target).nth(1)
    }
    fn LLVMGetTargetFromName(name: Str) -> Option<Target> {
        TARGETS.iter().find(|row| row.name.to_bytes() == name).map(Ref::to)
    }
    fn LLVMGetTargetFromTriple(triple: Str, target: Out<Option<Target>>, message: Out<Message>) -> bool {
        target.set(None);
        target.set_or_explain(target_for(triple).map(Some), message)
    }
    fn LLVMGetTargetName(target: Target) -> Text { Text::of(target.name) }
    fn LLVMGetTargetDescription(target: Target) -> Text { Text::of(target.description) }
    fn LLVMTargetHasJIT(target: Target) -> bool {
        irkit_jit::IS_SUPPORTED && target.architecture == Some(Triple::host().architecture)
    }
    fn LLVMTargetHasTargetMachine(target: Target) -> bool { target.architecture.is_some() }
    fn LLVMTargetHasAsmBackend(target: Target) -> bool { target.architecture.is_some() }

    fn LLVMGetDefaultTargetTriple() -> Message { Message::new(irkit::internal::host_triple()) }
    fn LLVMNormalizeTargetTriple(triple: Str) -> Message {
        Message::new(Triple::new(String::from_utf8_lossy(triple)).normalized())
    }
    /// It gives a level of the architecture, such as `x86-64-v3`, and not the name of a model.
    fn LLVMGetHostCPUName() -> Message { Message::new(host_processor()) }
    fn LLVMGetHostCPUFeatures() -> Message { Message::new(host_feature_switches()) }
}

/// Exports the functions that register the parts of targets. irkit's own targets need no registering. The others are
/// here because a program that was compiled with LLVM's headers calls them all, and learns what exists by looking it
/// up.
macro_rules! registrations {
    ($($target:ident)*) => {$(
        registrations!(@each $target: "TargetInfo" "Target" "TargetMC" "TargetMCA");
        registrations!(@each $target: "AsmPrinter" "AsmParser" "Disassembler");
    )*};
    (@each $target:ident: $($part:literal)*) => {$(
        const _: () = {
            #[unsafe(export_name = concat!("LLVMInitialize", stringify!($target), $part))]
            extern "C" fn register() {}
        };
    )*};
}

registrations! {
    X86 SystemZ ARM AArch64 AMDGPU AVR BPF Hexagon Lanai LoongArch M68k Mips MSP430 NVPTX PowerPC RISCV Sparc SPIRV VE
    WebAssembly XCore Xtensa
}

api! { in "Target";
    /// irkit's targets are always registered.
    fn LLVMInitializeAllTargetInfos() {}
    fn LLVMInitializeAllTargets() {}
    fn LLVMInitializeAllTargetMCs() {}
    fn LLVMInitializeAllAsmPrinters() {}
    fn LLVMInitializeAllAsmParsers() {}
    fn LLVMInitializeAllDisassemblers() {}
    fn LLVMInitializeNativeTarget() -> bool { target_for(irkit::internal::host_triple().as_bytes()).is_err() }
    fn LLVMInitializeNativeAsmParser() -> bool { LLVMInitializeNativeTarget() }
    fn LLVMInitializeNativeAsmPrinter() -> bool { LLVMInitializeNativeTarget() }
    /// It succeeds, since bindings call it with the others. It is `LLVMCreateDisasm` that fails.
    fn LLVMInitializeNativeDisassembler() -> bool { LLVMInitializeNativeTarget() }
}

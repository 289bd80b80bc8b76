//! Target triples.
//!
//! IR in the wild has triples such as `x86_64--`, `thumbv7-eabi` and `s390x-linux-gnu-unknown`. So the parts after the
//! architecture are taken in any number and order, and unknown ones are passed over, which `target-lexicon` refuses.

use std::fmt;

use crate::support::Support::{self, *};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Architecture {
    X86_64,
    SystemZ,
    /// The 32-bit one, in either instruction set.
    Arm,
    AArch64,
    /// The 64-bit one.
    RiscV,
    /// One that irkit has no facts about.
    #[default]
    Other,
}

/// The names that `-march` takes, with the architecture of a triple for each.
const MARCH_NAMES: &[(&str, &str)] = &[
    ("x86-64", "x86_64"),
    ("systemz", "s390x"),
    ("aarch64", "aarch64"),
    ("arm64", "arm64"),
    ("riscv64", "riscv64"),
    ("thumb", "thumbv7"),
    ("arm", "armv7"),
];

impl Architecture {
    pub fn march_names() -> impl Iterator<Item = &'static str> {
        MARCH_NAMES.iter().map(|names| names.0)
    }

    /// Those that have a code generator.
    pub const TARGETS: [Architecture; 5] =
        [Architecture::X86_64, Architecture::SystemZ, Architecture::Arm, Architecture::AArch64, Architecture::RiscV];

    fn named(name: &str) -> Architecture {
        let arm_version = name.strip_prefix("thumb").or(name.strip_prefix("arm"));
        match name {
            "x86_64" | "amd64" | "x86_64h" => Architecture::X86_64,
            "s390x" | "systemz" => Architecture::SystemZ,
            "aarch64" | "arm64" => Architecture::AArch64,
            "riscv64" => Architecture::RiscV,
            _ if arm_version.is_some_and(|version| !version.starts_with("64")) => Architecture::Arm,
            _ => Architecture::Other,
        }
    }

    /// Whether the medium code model only lets the program be anywhere, and not its parts be far apart.
    pub fn is_near_in_medium_model(self) -> bool {
        self == Architecture::RiscV
    }

    /// As the documentation spells it.
    pub fn title(self) -> &'static str {
        ["x86-64", "SystemZ", "Thumb", "AArch64", "RISC-V", "other architectures"][self as usize]
    }
}

/// Architectures without a code generator, of which the interpreter or a pass knows something.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Untargeted {
    /// The 32-bit one.
    X86,
    AArch64,
    PowerPc64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum System {
    /// No system, or one whose name LLVM does not know either.
    #[default]
    Bare,
    Linux,
    /// The GNU C library on another kernel.
    Gnu,
    Fuchsia,
    NetBsd,
    OpenBsd,
    /// One that uses ELF as the processor's ABI describes it.
    OtherElf,
    Darwin,
    Windows,
    /// One with conventions or an object format of its own.
    Foreign,
}

/// How the names of systems start.
pub(crate) const SYSTEMS: [(System, Support, &str); 10] = [
    (System::Bare, Done, "none"),
    (System::Linux, Done, "linux"),
    (System::Gnu, Done, "hurd kfreebsd"),
    (System::Fuchsia, Done, "fuchsia"),
    (System::NetBsd, Done, "netbsd"),
    (System::OpenBsd, Done, "openbsd"),
    (System::OtherElf, Done, "dragonfly freebsd haiku hermit liteos managarm rtems serenity solaris"),
    (System::Darwin, Done, "bridgeos darwin driverkit ios macos tvos visionos watchos xros"),
    (System::Windows, Refused, "cygwin mingw uefi win32 windows"),
    (
        System::Foreign,
        Refused,
        "aix amdhsa amdpal cheriotrtos cuda elfiamcu emscripten lv2 mesa3d nacl nvcl ps4 ps5 shadermodel vulkan wasi zos",
    ),
];

const ENVIRONMENT_STARTS: [&str; 7] = ["android", "eabi", "elf", "gnu", "macho", "msvc", "musl"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObjectFormat {
    Elf,
    MachO,
    Coff,
}

/// Where a system keeps the word that stack protectors compare with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StackGuard {
    /// At this offset from the thread pointer.
    Thread(i32),
    /// In the variable `__stack_chk_guard`.
    Variable,
    /// In OpenBSD's variable for each library, with a handler that takes the function's name.
    PerLibrary,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Triple {
    text: String,
    pub architecture: Architecture,
    pub system: System,
}

impl Triple {
    pub fn new(text: impl Into<String>) -> Triple {
        let mut triple = Triple { text: text.into(), ..Triple::default() };
        triple.architecture = Architecture::named(triple.architecture_name());
        let mut systems = SYSTEMS.iter().rev().filter(|row| row.2.split(' ').any(|name| triple.has(name)));
        triple.system = systems.next().map_or(System::Bare, |row| row.0);
        triple
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// The first part, as it is spelled.
    pub fn architecture_name(&self) -> &str {
        self.text.split('-').next().unwrap_or_default()
    }

    /// Which [`Architecture::Other`] this is.
    pub fn untargeted(&self) -> Option<Untargeted> {
        let is = |starts: &[&str]| starts.iter().any(|start| self.architecture_name().starts_with(start));
        match () {
            _ if is(&["i386", "i486", "i586", "i686"]) => Some(Untargeted::X86),
            _ if is(&["aarch64", "arm64"]) => Some(Untargeted::AArch64),
            _ => is(&["powerpc64", "ppc64"]).then_some(Untargeted::PowerPc64),
        }
    }

    pub fn is_apple(&self) -> bool {
        self.is_darwin() || self.has("apple")
    }

    /// The text with a vendor and a system in their places, each `unknown` if it is missing.
    pub fn normalized(&self) -> String {
        let is_system = |part: &&str| SYSTEMS.iter().any(|row| row.2.split(' ').any(|name| part.starts_with(name)));
        let is_environment = |part: &&str| ENVIRONMENT_STARTS.iter().any(|name| part.starts_with(name));
        let mut parts: Vec<&str> = self.text.split('-').collect();
        // `none` stands for a vendor too, when a system follows it.
        let system = parts.iter().skip(1).rposition(is_system).map(|index| index + 1);
        let (place, wanted) = system.map_or((parts.iter().position(is_environment), 3), |system| (Some(system), 2));
        if let Some(place) = place.filter(|place| (1..wanted).contains(place)) {
            parts.splice(place..place, std::iter::repeat_n("", wanted - place));
        }
        parts.iter().map(|&part| if part.is_empty() { "unknown" } else { part }).collect::<Vec<_>>().join("-")
    }

    /// What follows `prefix` in the vendor, system or environment that starts with it.
    fn after(&self, prefix: &str) -> Option<&str> {
        self.text.split('-').skip(1).find_map(|part| part.strip_prefix(prefix))
    }

    pub(crate) fn has(&self, prefix: &str) -> bool {
        self.after(prefix).is_some()
    }

    pub fn format(&self) -> ObjectFormat {
        match self.system {
            _ if self.has("macho") => ObjectFormat::MachO,
            _ if self.has("coff") => ObjectFormat::Coff,
            System::Darwin => ObjectFormat::MachO,
            System::Windows => ObjectFormat::Coff,
            _ => ObjectFormat::Elf,
        }
    }

    pub fn is_darwin(&self) -> bool {
        self.format() == ObjectFormat::MachO
    }

    /// `None` if its objects can have debug information.
    pub fn why_without_debug_info(&self) -> Option<&'static str> {
        (self.is_darwin() && self.architecture == Architecture::Arm).then_some("it is not supported for 32-bit Mach-O")
    }

    /// Whether exceptions work by `setjmp` and `longjmp`.
    pub fn unwinds_by_longjmp(&self) -> bool {
        self.is_darwin() && self.architecture == Architecture::Arm
    }

    /// For 64-bit code for Apple: the system as `.build_version` spells it, and the least version that it runs on.
    pub fn apple_system(&self) -> Option<(&'static str, [u16; 3])> {
        let version = |text: &str| {
            let mut numbers = text.split('.').map(|number| number.parse().unwrap_or(0));
            [(); 3].map(|()| numbers.next().unwrap_or(0))
        };
        let least = if self.architecture == Architecture::AArch64 { [11, 0, 0] } else { [10, 4, 0] };
        let simulated = |device, simulator| if self.has("simulator") { simulator } else { device };
        Some(match self.after("macos").map(|rest| rest.trim_start_matches('x')) {
            _ if !self.is_darwin() || self.architecture == Architecture::Arm => return None,
            _ if let Some(rest) = self.after("ios") => {
                (if self.has("macabi") { "macCatalyst" } else { simulated("ios", "iossimulator") }, version(rest))
            }
            _ if let Some(rest) = self.after("tvos") => (simulated("tvos", "tvossimulator"), version(rest)),
            Some(rest) => ("macos", version(rest).max(least)),
            None => match version(self.after("darwin")?)[0] {
                kernel @ ..20 => ("macos", [10, kernel.max(8) - 4, 0].max(least)),
                kernel @ 20..25 => ("macos", [kernel - 9, 0, 0]),
                kernel => ("macos", [kernel + 1, 0, 0]),
            },
        })
    }

    /// On ARM: whether floats are passed in their own registers.
    pub fn is_hard_float(&self) -> bool {
        self.text.ends_with("hf") || self.has("gnueabihf") || self.has("eabihf")
    }

    /// Whether thread-local variables are found by calling `__emutls_get_address`.
    pub fn emulates_thread_locals(&self) -> bool {
        let level = |rest: &str| rest.trim_start_matches("eabi").parse().unwrap_or(0);
        self.system == System::OpenBsd || self.has("ohos") || self.after("android").is_some_and(|rest| level(rest) < 29)
    }

    pub fn stack_guard(&self) -> StackGuard {
        match (self.architecture, self.system) {
            (_, System::OpenBsd) => StackGuard::PerLibrary,
            (Architecture::X86_64, System::Linux | System::Gnu) | (Architecture::SystemZ, _) => StackGuard::Thread(40),
            (Architecture::X86_64, System::Fuchsia) => StackGuard::Thread(16),
            (Architecture::AArch64, System::Fuchsia) => StackGuard::Thread(-16),
            (Architecture::AArch64, _) if self.has("android") => StackGuard::Thread(40),
            _ => StackGuard::Variable,
        }
    }

    /// Whether `mcount` is told the return address of the function that calls it.
    pub fn profiler_takes_caller(&self) -> bool {
        matches!(self.architecture, Architecture::AArch64 | Architecture::RiscV)
    }

    pub fn has_comdats(&self) -> bool {
        !["apple", "darwin", "macho", "aix"].iter().any(|without| self.as_str().contains(without))
    }

    /// As a module needs it, where the system is known only by its place after the vendor.
    pub fn with_vendor(&self) -> String {
        let text = self.as_str();
        if text.split('-').nth(1) == Some("linux") { text.replacen('-', "-unknown-", 1) } else { text.into() }
    }

    /// What `-march` makes of it. The name is one of [`Architecture::march_names`].
    pub fn with_march(self, name: &str) -> Triple {
        let architecture = MARCH_NAMES.iter().find(|names| names.0 == name).map_or(name, |names| names.1);
        match self.as_str().split_once('-') {
            _ if self.as_str().starts_with(name) => self,
            Some((_, rest)) => Triple::new(format!("{architecture}-{rest}")),
            None => Triple::new(architecture),
        }
    }

    /// That of the machine that irkit runs on.
    pub fn host() -> Triple {
        let system = if cfg!(target_vendor = "apple") { "apple-darwin" } else { "unknown-linux-gnu" };
        Triple::new(format!("{}-{system}", std::env::consts::ARCH))
    }

    /// The name that the system's libraries have for one of libm's functions.
    pub fn math_name<'a>(&self, name: &'a str) -> &'a str {
        if name == "exp10" && self.is_darwin() { "__exp10" } else { name }
    }

    /// Whether the routines that convert a `half` take it and return it as an integer.
    pub fn converts_half_as_bits(&self) -> bool {
        self.is_darwin() && self.architecture == Architecture::X86_64
    }

    /// What the architecture's code generator has instead, if it has nothing for this system or environment.
    pub fn refusal(&self) -> Option<&'static str> {
        let is_elf = self.format() == ObjectFormat::Elf && self.system != System::Foreign;
        let is_mach_o = self.is_darwin() && ["macos", "darwin", "ios", "tvos"].iter().any(|system| self.has(system));
        let is_ios = self.is_darwin() && !self.has("watchos") && !self.has("eabi");
        match self.architecture {
            Architecture::X86_64 if !is_elf && !is_mach_o || self.has("gnux32") || self.has("muslx32") => {
                Some("for x86-64 there are only ELF and Mach-O with 64-bit pointers")
            }
            Architecture::AArch64 if !is_elf && !is_mach_o || self.has("gnu_ilp32") || self.has("pauthtest") => {
                Some("for AArch64 there are only ELF and Mach-O with plain 64-bit pointers")
            }
            Architecture::RiscV if !is_elf => Some("for RISC-V there is only ELF"),
            Architecture::Other if self.architecture_name().starts_with("riscv") => {
                Some("for RISC-V there is only little-endian RV64")
            }
            Architecture::SystemZ if !is_elf => Some("for SystemZ there is only ELF"),
            Architecture::Arm if !is_elf && !is_ios => {
                Some("for ARM there is only ELF, and Mach-O with the convention of iOS")
            }
            Architecture::Arm if self.system == System::NetBsd => Some("for ARM on ELF, only ARM's own tables unwind"),
            _ => None,
        }
    }
}

impl fmt::Display for Triple {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_parts_may_come_in_any_number_and_order() {
        let parse = |text| Some(Triple::new(text)).map(|triple| (triple.architecture, triple.system)).unwrap();
        assert_eq!(parse("x86_64-linux-gnu"), (Architecture::X86_64, System::Linux));
        assert_eq!(parse("amd64-pc-gnu-kfreebsd9"), (Architecture::X86_64, System::Gnu));
        assert_eq!(parse("thumbv7--"), (Architecture::Arm, System::Bare));
        assert_eq!(parse("armv7-none-linux-gnueabi"), (Architecture::Arm, System::Linux));
        assert_eq!(parse("arm64-apple-macosx14.0.0"), (Architecture::AArch64, System::Darwin));
    }

    #[test]
    fn android_has_native_thread_locals_from_level_29() {
        let triples = ["x86_64-linux-android", "armv7-linux-androideabi28", "armv7-linux-androideabi29"];
        assert_eq!(triples.map(|text| Triple::new(text).emulates_thread_locals()), [true, true, false]);
    }
}

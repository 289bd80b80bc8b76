//! The data layout that a target triple implies, for a module that states none.

/// The address spaces of Microsoft's 32-bit and 64-bit pointers.
const MIXED_POINTERS: &str = "p270:32:32-p271:32:32-p272:64:64";

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Elf,
    MachO,
    Coff,
}

struct Triple<'a> {
    architecture: &'a str,
    /// The vendor, system and environment, which people write in any number and order.
    rest: &'a str,
}

impl Triple<'_> {
    fn has(&self, starts: &[&str]) -> bool {
        self.rest.split('-').any(|part| starts.iter().any(|start| part.starts_with(start)))
    }

    fn is_windows(&self) -> bool {
        self.has(&["win32", "windows", "mingw", "cygwin", "uefi"])
    }

    fn format(&self) -> Format {
        match () {
            () if self.rest.ends_with("elf") => Format::Elf,
            () if self.rest.ends_with("macho") || self.has(&["darwin", "macos", "ios", "tvos", "watchos", "xros"]) => {
                Format::MachO
            }
            () if self.is_windows() => Format::Coff,
            () => Format::Elf,
        }
    }

    fn mangling(&self) -> &'static str {
        ["m:e", "m:o", "m:w"][self.format() as usize]
    }

    fn x86_64(&self) -> String {
        let pointers = if self.has(&["gnux32", "muslx32"]) { "-p:32:32" } else { "" };
        format!("e-{}{pointers}-{MIXED_POINTERS}-i64:64-i128:128-f80:128-n8:16:32:64-S128", self.mangling())
    }

    fn x86(&self) -> String {
        let mangling = if self.format() == Format::Coff { "m:x" } else { self.mangling() };
        let is_microsoft = self.is_windows() && !self.has(&["mingw", "cyg", "gnu", "itanium"]);
        let long_double = if is_microsoft || self.format() == Format::MachO { 128 } else { 32 };
        let (numbers, stack) =
            if self.is_windows() { ("i64:64-i128:128", "a:0:32-S32") } else { ("i128:128-f64:32:64", "S128") };
        format!("e-{mangling}-p:32:32-{MIXED_POINTERS}-{numbers}-f80:{long_double}-n8:16:32-{stack}")
    }

    fn arm(&self) -> String {
        let name = self.architecture;
        let is_microcontroller = ["v6m", "v7m", "v7em", "v8m", "v8.1m"].iter().any(|version| name.contains(version));
        let has_old_convention = match self.format() {
            Format::MachO => !is_microcontroller && !self.has(&["eabi", "none"]),
            _ => self.has(&["netbsd"]) && !self.has(&["eabi", "gnueabi"]),
        };
        let rest = match () {
            () if name.ends_with("v7k") && self.format() == Format::MachO => "i64:64-a:0:32-n32-S128",
            () if has_old_convention => "f64:32:64-v64:32:64-v128:32:128-a:0:32-n32-S32",
            () => "i64:64-v128:64:128-a:0:32-n32-S64",
        };
        format!("{}-{}-p:32:32-Fi8-{rest}", if name.contains("eb") { 'E' } else { 'e' }, self.mangling())
    }

    fn aarch64(&self) -> String {
        let order = if self.architecture.ends_with("_be") { 'E' } else { 'e' };
        let pointers = if self.architecture.ends_with("_32") { "-p:32:32" } else { "" };
        let small = ["-i8:8:32-i16:16:32", "", "-p:64:64-i32:32"][self.format() as usize];
        format!("{order}-{}{pointers}-{MIXED_POINTERS}{small}-i64:64-i128:128-n32:64-S128-Fn32", self.mangling())
    }

    /// The architectures that have one layout, at least on systems that use ELF.
    fn fixed(&self) -> Option<&'static str> {
        Some(match self.architecture {
            _ if self.has(&["aix", "zos"]) => return None,
            "s390x" | "systemz" => "E-m:e-i1:8:16-i8:8:16-i64:64-f128:64-v128:64-a:8:16-n32:64",
            "powerpc64le" | "ppc64le" => "e-m:e-Fn32-i64:64-i128:128-n32:64-S128-v256:256:256-v512:512:512",
            "powerpc64" | "ppc64" => "E-m:e-Fi64-i64:64-i128:128-n32:64-S128-v256:256:256-v512:512:512",
            "powerpc" | "ppc" | "ppc32" => "E-m:e-p:32:32-Fn32-i64:64-n32",
            "riscv64" => "e-m:e-p:64:64-i64:64-i128:128-n32:64-S128",
            "riscv32" => "e-m:e-p:32:32-i64:64-n32-S128",
            "wasm32" => "e-m:e-p:32:32-p10:8:8-p20:8:8-i64:64-i128:128-n32:64-S128-ni:1:10:20",
            "wasm64" => "e-m:e-p:64:64-p10:8:8-p20:8:8-i64:64-i128:128-n32:64-S128-ni:1:10:20",
            "mips" => "E-m:m-p:32:32-i8:8:32-i16:16:32-i64:64-n32-S64",
            "mipsel" => "e-m:m-p:32:32-i8:8:32-i16:16:32-i64:64-n32-S64",
            "mips64" => "E-m:e-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128",
            "mips64el" => "e-m:e-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128",
            "nvptx64" => "e-p6:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64",
            "nvptx" => "e-p:32:32-p6:32:32-p7:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64",
            "amdgcn" => {
                "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-\
                 p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-\
                 v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
            }
            _ => return None,
        })
    }
}

/// The layout string of a triple, or `None` if its architecture is not known.
pub fn implied_layout(triple: &[u8]) -> Option<String> {
    let triple = str::from_utf8(triple).ok()?;
    let (architecture, rest) = triple.split_once('-').unwrap_or((triple, ""));
    let triple = Triple { architecture, rest };
    let starts = |starts: [&str; 2]| starts.iter().any(|start| architecture.starts_with(start));
    match architecture {
        "x86_64" | "x86_64h" | "amd64" => Some(triple.x86_64()),
        "i386" | "i486" | "i586" | "i686" | "i786" => Some(triple.x86()),
        _ if starts(["aarch64", "arm64"]) => Some(triple.aarch64()),
        _ if starts(["arm", "thumb"]) => Some(triple.arm()),
        _ => triple.fixed().map(String::from),
    }
}

#[cfg(test)]
mod tests {
    use irkit_ir::{DataLayout, Type};

    #[test]
    fn the_system_decides_how_a_64_bit_integer_is_aligned() {
        let align = |triple: &str| {
            let layout = DataLayout::parse(super::implied_layout(triple.as_bytes())?.as_bytes()).unwrap();
            Some(layout.abi_align(Type::I64).bytes())
        };
        let triples =
            ["thumbv7-linux-gnueabihf", "thumbv7-apple-darwin10", "i686-linux", "i686-pc-win32", "amdgcn", "z80"];
        assert_eq!(triples.map(align), [Some(8), Some(4), Some(4), Some(8), Some(8), None]);
    }
}

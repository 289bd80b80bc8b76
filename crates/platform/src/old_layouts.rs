//! What targets have added to their data layouts, which older modules get too.

/// The layout that LLVM 22 uses for a module with this layout and triple. A missing layout stays missing.
pub fn upgrade_data_layout(layout: &str, triple: &str) -> String {
    let arch = triple.split('-').next().unwrap_or_default();
    let is_x86 = matches!(arch, "x86_64" | "x86_64h" | "amd64" | "i386" | "i486" | "i586" | "i686");
    let mut specs = Specs(layout.split('-').filter(|spec| !spec.is_empty()).collect());
    match arch {
        "r600" | "spir" | "spir64" | "spirv32" | "spirv64" => specs.push_unless("G", "G1"),
        _ if layout.is_empty() => {}
        "riscv64" | "loongarch64" => specs.replace("n64", "n32:64"),
        "aarch64" | "aarch64_be" | "arm64" | "arm64e" | "arm64_32" | "aarch64_32" => {
            specs.push_unless("Fn32", "Fn32");
            specs.add_mixed_pointers();
        }
        "mips64" | "mips64el" if specs.has("m:m") => {}
        "sparc" | "sparcv9" | "sparc64" | "mips64" | "mips64el" | "powerpc64" | "powerpc64le" | "ppc64" | "ppc64le"
        | "wasm32" | "wasm64" => {
            specs.add_wide_integers(specs.0.iter().position(|&spec| spec == "i64:64").map(|at| at + 1));
        }
        _ if is_x86 => {
            specs.add_mixed_pointers();
            // The new entry follows those of mangling, pointers and integers, provided that they all come first.
            let is_early = |spec: &&str| spec.starts_with(['m', 'p', 'i']);
            let end = 1 + specs.0.iter().skip(1).take_while(|spec| is_early(spec)).count();
            let is_sorted = specs.0.first() == Some(&"e") && !specs.0[end..].iter().any(is_early);
            specs.add_wide_integers((is_sorted && !triple.contains("iamcu")).then_some(end));
            if arch.starts_with('i')
                && (triple.ends_with("windows") || triple.contains("msvc") || triple.contains("win32"))
            {
                specs.replace("f80:32", "f80:128");
            }
        }
        _ => {}
    }
    specs.0.join("-")
}

struct Specs<'a>(Vec<&'a str>);

impl<'a> Specs<'a> {
    fn has(&self, prefix: &str) -> bool {
        self.0.iter().any(|spec| spec.starts_with(prefix))
    }

    fn push_unless(&mut self, prefix: &str, spec: &'a str) {
        if !self.has(prefix) {
            self.0.push(spec);
        }
    }

    fn replace(&mut self, old: &str, new: &'a str) {
        self.0.iter_mut().filter(|spec| **spec == old).for_each(|spec| *spec = new);
    }

    /// The address spaces of `__ptr32` and `__ptr64`.
    fn add_mixed_pointers(&mut self) {
        let at = 2 + usize::from(self.0.get(2) == Some(&"p:32:32"));
        if matches!(self.0[..], ["e" | "E", mangling, ..] if mangling.starts_with("m:"))
            && at < self.0.len()
            && !self.has("p270")
        {
            self.0.splice(at..at, ["p270:32:32", "p271:32:32", "p272:64:64"]);
        }
    }

    fn add_wide_integers(&mut self, at: Option<usize>) {
        if let Some(at) = at.filter(|_| !self.has("i128:128")) {
            self.0.insert(at, "i128:128");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::upgrade_data_layout;

    #[test]
    fn old_layouts_gain_what_their_target_added() {
        let current = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128";
        assert_eq!(upgrade_data_layout("e-m:e-i64:64-f80:128-n8:16:32:64-S128", "x86_64-linux-gnu"), current);
        assert_eq!(upgrade_data_layout(current, "x86_64-linux-gnu"), current);
        assert_eq!(upgrade_data_layout("e-m:e-i64:64-n64-S128", "riscv64"), "e-m:e-i64:64-n32:64-S128");
        assert_eq!(upgrade_data_layout("", "x86_64-linux-gnu"), "");
    }
}

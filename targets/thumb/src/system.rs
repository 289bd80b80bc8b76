//! What the triple and the processor say: the architecture, the operating system and the way that floats are passed.

use irkit_codegen::platform::{self, Machine};
use irkit_codegen::settings::number_flag;
use irkit_codegen::{Result, Triple, unsupported};
use irkit_ir::Module;

use crate::features::Features;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Profile {
    Application,
    RealTime,
    Microcontroller,
}

#[derive(Clone, Copy)]
pub struct System {
    pub profile: Profile,
    /// The value of the build attribute `Tag_CPU_arch`.
    architecture: u8,
    pub is_linux: bool,
    pub is_darwin: bool,
    /// Floats are passed in their own registers.
    pub is_hard_float: bool,
}

const V7: u8 = 10;
const V7EM: u8 = 13;
const V8: u8 = 14;
const V8M_MAINLINE: u8 = 17;

impl System {
    pub fn of(triple: &Triple, machine: &Machine) -> Result<System> {
        let name = triple.architecture_name();
        if !machine.has("v7") || name.contains("eb") {
            unsupported!("the triple '{triple}': for ARM there is only little-endian Thumb-2, as in thumbv7");
        }
        let (profile, architecture) = match (machine.has("mclass"), machine.has("rclass")) {
            (true, _) if machine.has("v8m.main") => (Profile::Microcontroller, V8M_MAINLINE),
            (true, _) => (Profile::Microcontroller, if machine.has("dsp") { V7EM } else { V7 }),
            (_, true) => (Profile::RealTime, V7),
            _ => (Profile::Application, if machine.has("v8") { V8 } else { V7 }),
        };
        let (is_darwin, is_linux) = (triple.is_darwin(), triple.system == platform::System::Linux);
        if is_darwin && profile == Profile::Microcontroller && name.ends_with('m') {
            unsupported!("the triple '{triple}': for ARM there is only ELF, and Mach-O with the convention of iOS");
        }
        Ok(System { profile, architecture, is_linux, is_darwin, is_hard_float: triple.is_hard_float() })
    }

    pub fn is_microcontroller(self) -> bool {
        self.profile == Profile::Microcontroller
    }

    /// Whether `sdiv` and `udiv` are an option of the architecture, and no part of it.
    pub fn is_division_an_extension(self) -> bool {
        (self.profile, self.architecture) == (Profile::Application, V7)
    }

    /// The tags are those of the addenda to ARM's ABI.
    pub fn build_attributes(self, module: &Module, features: Features, is_pic: bool) -> Vec<(u8, u8)> {
        let (has_float, is_fused) = (features.contains(Features::FLOAT), features.contains(Features::FUSED));
        let profile = match self.profile {
            Profile::Application => b'A',
            Profile::RealTime => b'R',
            Profile::Microcontroller => b'M',
        };
        let attributes = [
            ("CPU_arch", 6, self.architecture),
            ("CPU_arch_profile", 7, profile),
            ("ARM_ISA_use", 8, (!self.is_microcontroller()).into()),
            ("THUMB_ISA_use", 9, 2),
            ("FP_arch", 10, u8::from(has_float) * if is_fused { 6 } else { 4 }),
            ("ABI_PCS_R9_use", 14, 3 * u8::from(features.contains(Features::RESERVE_R9))),
            ("ABI_PCS_RW_data", 15, is_pic.into()),
            ("ABI_PCS_RO_data", 16, is_pic.into()),
            ("ABI_PCS_GOT_use", 17, 1 + u8::from(is_pic)),
            ("ABI_PCS_wchar_t", 18, number_flag(module, "wchar_size").unwrap_or(0) as u8),
            ("ABI_FP_denormal", 20, 1),
            ("ABI_FP_number_model", 23, 3),
            ("ABI_align_needed", 24, 1),
            ("ABI_align_preserved", 25, 1),
            (
                "ABI_enum_size",
                26,
                number_flag(module, "min_enum_size").map_or(0, |bytes| if bytes == 1 { 1 } else { 2 }),
            ),
            ("ABI_HardFP_use", 27, (has_float && !features.contains(Features::DOUBLE)).into()),
            ("ABI_VFP_args", 28, self.is_hard_float.into()),
            ("CPU_unaligned_access", 34, (!features.contains(Features::STRICT_ALIGN)).into()),
            ("ABI_FP_16bit_format", 38, 1),
            ("DIV_use", 44, 2 * u8::from(features.contains(Features::DIVIDE) && self.is_division_an_extension())),
        ];
        // Zero is every attribute's default.
        attributes.into_iter().filter(|attribute| attribute.2 != 0).map(|(_, tag, value)| (tag, value)).collect()
    }
}

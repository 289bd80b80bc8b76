//! What the triple and the processor say: the architecture, the operating system and the way that floats are passed.

use irkit_codegen::platform::Machine;
use irkit_codegen::platform::features::arm::{self, Profile, Version};
use irkit_codegen::settings::number_flag;
use irkit_codegen::{Result, Triple, Unsupported};
use irkit_ir::Module;

use crate::features::Features;

#[derive(Clone, Copy)]
pub struct System {
    pub profile: Profile,
    version: Version,
    pub is_darwin: bool,
    /// Floats are passed in their own registers.
    pub is_hard_float: bool,
}

impl System {
    pub fn of(triple: &Triple, machine: &Machine) -> Result<System> {
        let (profile, version) =
            arm::architecture(triple, machine).map_err(|why| Unsupported(format!("the triple '{triple}': {why}")))?;
        Ok(System { profile, version, is_darwin: triple.is_darwin(), is_hard_float: triple.is_hard_float() })
    }

    pub fn is_microcontroller(self) -> bool {
        self.profile == Profile::Microcontroller
    }

    /// Whether `sdiv` and `udiv` are an option of the architecture, and no part of it.
    pub fn is_division_an_extension(self) -> bool {
        (self.profile, self.version) == (Profile::Application, Version::V7)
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
            ("CPU_arch", 6, [10, 13, 14, 17][self.version as usize]),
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

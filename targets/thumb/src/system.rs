//! What a triple says: the architecture, the operating system and the way that floats are passed.

use irkit_codegen::{Result, Triple, unsupported};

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
    /// What every processor of the triple has.
    pub features: Features,
    pub is_darwin: bool,
    /// Floats are passed in their own registers.
    pub is_hard_float: bool,
}

const V7: u8 = 10;
const V7EM: u8 = 13;
const V8: u8 = 14;
const V8M_MAINLINE: u8 = 17;

impl System {
    /// `None` if the triple is not for 32-bit ARM.
    pub fn of(triple: &Triple) -> Result<Option<System>> {
        let name = triple.architecture();
        let version = name.strip_prefix("thumb").or(name.strip_prefix("arm"));
        let Some(version) = version.filter(|version| !version.starts_with("64")) else { return Ok(None) };
        let (is_darwin, is_hard_float) =
            (triple.is_darwin(), triple.0.ends_with("hf") || triple.has("gnueabihf") || triple.has("eabihf"));
        let float_if_hard = |features| if is_hard_float { features } else { Features::empty() };
        let (divide, double) = (Features::DIVIDE, Features::FLOAT | Features::DOUBLE);
        let (profile, architecture, features) = match version {
            "v7" | "v7a" | "v7l" | "v7hl" => (Profile::Application, V7, double),
            "v7ve" | "v7s" => (Profile::Application, V7, double | Features::FUSED | divide),
            "v7r" => (Profile::RealTime, V7, divide | float_if_hard(double)),
            "v7m" => (Profile::Microcontroller, V7, divide),
            "v7em" => (Profile::Microcontroller, V7EM, divide | float_if_hard(Features::FLOAT | Features::FUSED)),
            "v8m.main" | "v8.1m.main" => {
                (Profile::Microcontroller, V8M_MAINLINE, divide | float_if_hard(Features::FLOAT | Features::FUSED))
            }
            "v8" | "v8a" | "v8l" => (Profile::Application, V8, double | Features::FUSED | Features::NEON | divide),
            _ => unsupported!("the triple '{}': for ARM there is only little-endian Thumb-2, as in thumbv7", triple.0),
        };
        if triple.is_windows()
            || is_darwin && (profile != Profile::Application || triple.has("watchos") || triple.has("eabi"))
        {
            unsupported!("the triple '{}': for ARM there is only ELF, and Mach-O with the convention of iOS", triple.0);
        }
        let has_thread_register = profile == Profile::Application && triple.has("linux");
        let features = features | if has_thread_register { Features::THREAD_REGISTER } else { Features::empty() };
        Ok(Some(System { profile, architecture, features, is_darwin, is_hard_float }))
    }

    pub fn is_microcontroller(self) -> bool {
        self.profile == Profile::Microcontroller
    }

    /// Whether `sdiv` and `udiv` are an option of the architecture, and no part of it.
    pub fn is_division_an_extension(self) -> bool {
        (self.profile, self.architecture) == (Profile::Application, V7)
    }

    /// The tags are those of the addenda to ARM's ABI.
    pub fn build_attributes(self, features: Features, is_pic: bool) -> Vec<(u8, u8)> {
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
            ("ABI_FP_denormal", 20, 1),
            ("ABI_FP_number_model", 23, 3),
            ("ABI_align_needed", 24, 1),
            ("ABI_align_preserved", 25, 1),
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

//! What operations cost on a machine, for the passes that trade one form of code for another. The unit is one simple
//! instruction, and the figures follow what each target's selector makes of an operation.

use crate::{Architecture, Machine, X86Features};

/// An operation on one register of lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Work {
    /// A sum, a difference, logic, or a load or store.
    Simple,
    Multiply,
    /// A product of lanes whose values fit half of them.
    MultiplyHalves,
    /// By the same amount in each lane.
    Shift,
    ShiftSigned,
    ShiftEach,
    DivideByConstant,
    Equal,
    Order {
        is_signed: bool,
    },
    Select,
    Extreme {
        is_signed: bool,
    },
    Absolute,
    Saturate,
    Float,
    /// A quotient or a square root.
    FloatDivide,
    FloatRound,
    /// Between signed integers of this width and floats.
    Convert,
    /// Gives one register of wider lanes.
    Widen {
        is_signed: bool,
    },
    /// Takes one register of wider lanes.
    Narrow,
    Shuffle,
    /// Into or out of one lane.
    MoveLane,
    /// A load that leaves out the lanes which a mask says, and cannot fault in those.
    MaskedLoad,
    MaskedStore,
    /// What no machine does on whole registers, such as a quotient by a variable.
    LaneByLane,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Unit {
    None,
    Sse2,
    Sse4,
    Avx2,
    Neon,
    /// SystemZ's vector facility. Selection has no operations on vectors of `float`.
    Z,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Costs {
    unit: Unit,
    /// It has AVX-512 for all lanes and lengths.
    has_masks: bool,
    /// The most instructions that a short loop is worth growing to, so that its test runs less often. 0 for never.
    pub unrolled_size: usize,
}

impl Costs {
    pub fn of(machine: &Machine) -> Costs {
        let (unit, unrolled_size) = match machine.architecture {
            Architecture::X86_64 if machine.has("avx2") => (Unit::Avx2, 40),
            Architecture::X86_64 if machine.has("sse4.2") => (Unit::Sse4, 40),
            Architecture::X86_64 => (if machine.has("sse2") { Unit::Sse2 } else { Unit::None }, 40),
            Architecture::SystemZ if machine.has("vector") => (Unit::Z, 40),
            Architecture::AArch64 => (if machine.has("neon") { Unit::Neon } else { Unit::None }, 40),
            _ => (Unit::None, 0),
        };
        let has_masks = X86Features::of(machine).contains(X86Features::AVX512);
        Costs { has_masks, unit: if machine.has("soft-float") { Unit::None } else { unit }, unrolled_size }
    }

    /// The width of a vector register, if the code generator has any.
    pub fn vector_bits(&self) -> Option<u32> {
        (self.unit != Unit::None).then_some(if self.unit == Unit::Avx2 { 256 } else { 128 })
    }

    /// The same for a function that may prefer a width, and whose own vectors may need one. The longest registers slow some
    /// processors down, so they are used only on request.
    pub fn vector_bits_for(&self, preferred: Option<u32>, needed: Option<u32>) -> Option<u32> {
        let usual = self.vector_bits()?;
        Some(match preferred {
            _ if self.has_masks && preferred.or(needed) >= Some(512) => 512,
            Some(bits) if bits < usual => self.shuffle_bits(),
            _ => usual,
        })
    }

    /// The width of the parts of a register within which shuffles are cheap.
    pub fn shuffle_bits(&self) -> u32 {
        128
    }

    /// Whether one instruction takes each byte from either of two registers, and one puts the bytes of a part in any order.
    pub fn blends_bytes(&self) -> bool {
        self.unit == Unit::Avx2
    }

    /// The intrinsic that takes two vectors of bytes, of so many bits, and sums each eight distances into a lane of 64 bits.
    pub fn byte_distances(&self, bits: u32) -> Option<&'static str> {
        match (self.unit, bits) {
            (Unit::Sse2 | Unit::Sse4 | Unit::Avx2, 128) => Some("llvm.x86.sse2.psad.bw"),
            (Unit::Avx2, 256) => Some("llvm.x86.avx2.psad.bw"),
            (Unit::Avx2, 512) if self.has_masks => Some("llvm.x86.avx512.psad.bw.512"),
            _ => None,
        }
    }

    /// For lanes of so many bits. `None` if the work would be done lane by lane.
    pub fn vector(&self, work: Work, bits: u32) -> Option<u32> {
        use Work::*;
        let is_old = self.unit == Unit::Sse2;
        Some(match (self.unit, work, bits) {
            (Unit::None, ..) | (_, LaneByLane, _) => return None,
            (Unit::Avx2, MaskedLoad | MaskedStore | Select | Order { .. } | Extreme { .. } | Absolute | Convert, _)
            | (Unit::Avx2, ShiftEach | ShiftSigned, 16..)
                if self.has_masks =>
            {
                1
            }
            (Unit::Avx2, Multiply, 64) if self.has_masks => 3,
            (Unit::Avx2, Widen { .. }, _) => 1,
            (Unit::Avx2, MaskedLoad, 32 | 64) => 2,
            (Unit::Avx2, MaskedStore, 32 | 64) => 6,
            (_, MaskedLoad | MaskedStore, _) => return None,
            (Unit::Avx2, ShiftEach, 32 | 64) | (Unit::Avx2, Absolute, ..64) => 1,
            (Unit::Avx2, Select, _) => 2,
            (Unit::Z, Float | FloatDivide | FloatRound, 32) => return None,
            (_, FloatDivide, _) => 4,
            (_, DivideByConstant, 64) => return None,
            (_, DivideByConstant, _) => {
                if bits == 16 {
                    4
                } else {
                    10
                }
            }
            (Unit::Neon, Multiply | MultiplyHalves, 64) => return None,
            (Unit::Neon, ShiftEach | MoveLane, _) | (Unit::Neon, Extreme { .. }, 64) => 2,
            (Unit::Neon, ..) => 1,
            (Unit::Z, Multiply | MultiplyHalves, 64) | (Unit::Z, Convert, ..64) => return None,
            (Unit::Z, Saturate, _) => 4,
            (Unit::Z, MoveLane, _) => 2,
            (Unit::Z, ..) => 1,
            (_, Multiply | MultiplyHalves, 8) | (_, Multiply, 64) => 7,
            (_, Multiply, 32) => {
                if is_old {
                    6
                } else {
                    2
                }
            }
            (_, Shift, 8) => 2,
            (_, ShiftSigned, 8 | 64) => 4,
            (_, ShiftEach, _) | (_, Convert, 64) => return None,
            (_, Order { .. } | Extreme { .. } | Absolute | Saturate, 64) | (_, FloatRound, _) if is_old => return None,
            (_, Equal, 64) if is_old => 3,
            (_, Order { is_signed: false }, _) | (_, Absolute, _) => 3,
            (_, Select, _) => 3,
            (_, Extreme { is_signed: false }, 8) | (_, Extreme { is_signed: true }, 16) => 1,
            (_, Extreme { is_signed }, _) if is_old || bits == 64 => {
                if is_signed {
                    4
                } else {
                    6
                }
            }
            (_, Saturate, 32 | 64) => 7,
            (_, Widen { is_signed: true } | Narrow, _) => 2,
            (_, Shuffle, 8 | 16) => 3,
            (_, MoveLane, 8) => 3,
            (_, MoveLane, 16 | 32) => 2,
            _ => 1,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Triple;

    #[test]
    fn costs_follow_the_features_that_a_processor_implies() {
        let costs =
            |triple: &str, processor, switches| Costs::of(&Machine::new(&Triple::new(triple), processor, &[switches]));
        let order = |costs: Costs| costs.vector(Work::Order { is_signed: true }, 64);
        assert_eq!(order(costs("x86_64-linux", "x86-64", "")), None);
        assert_eq!(order(costs("x86_64-linux", "haswell", "")), Some(1));
        let bits = |processor, preferred| costs("x86_64-linux", processor, "").vector_bits_for(preferred, None);
        assert_eq!(
            [bits("x86-64-v4", None), bits("x86-64-v4", Some(512)), bits("haswell", Some(512))],
            [256, 512, 256].map(Some)
        );
        assert_eq!(costs("s390x-linux", "z13", "").vector_bits(), Some(128));
        assert_eq!(costs("thumbv7-linux", "", "+neon").vector_bits(), None);
    }
}

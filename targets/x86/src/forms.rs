//! The encodings that a row has, the lengths of each, and the features that they need.

use crate::features::Features;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Legacy,
    Vex,
    Evex,
}

/// What an EVEX prefix can say about exceptions and rounding, in place of a broadcast.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Control {
    None,
    Quiet,
    Rounding,
}

#[derive(Clone, Copy)]
pub struct Evex {
    pub needs: Features,
    /// The bytes of a lane of the operand that may be in memory; 0 for the instruction's size. 8 sets the bit W.
    pub lane: u8,
    /// W is set all the same, and also in a VEX prefix.
    pub sets_w: bool,
    pub shortest: u8,
    pub longest: u8,
    /// It applies to a vector in memory whose lanes have at least 4 bytes.
    pub may_broadcast: bool,
    pub may_mask: bool,
    /// A short displacement counts lanes, and not whole operands.
    pub counts_lanes: bool,
    pub control: Control,
}

impl Evex {
    pub const fn new(needs: Features, lane: u8) -> Evex {
        let (needs, control) = (needs.union(Features::AVX512F), Control::None);
        Evex {
            needs,
            lane,
            sets_w: false,
            shortest: 16,
            longest: 64,
            may_broadcast: true,
            may_mask: true,
            counts_lanes: false,
            control,
        }
    }

    /// It works on one value, or on 16 bytes only.
    pub const fn one(self) -> Evex {
        Evex { longest: 16, ..self.whole() }
    }

    pub const fn from(self, shortest: u8) -> Evex {
        Evex { shortest, ..self }
    }

    pub const fn w(self) -> Evex {
        Evex { sets_w: true, ..self }
    }

    pub const fn whole(self) -> Evex {
        Evex { may_broadcast: false, ..self }
    }

    pub const fn bare(self) -> Evex {
        Evex { may_mask: false, ..self }
    }

    pub const fn by_lane(self) -> Evex {
        Evex { counts_lanes: true, ..self.whole() }
    }

    pub const fn quiet(self) -> Evex {
        Evex { control: Control::Quiet, ..self }
    }

    pub const fn rounding(self) -> Evex {
        Evex { control: Control::Rounding, ..self }
    }
}

/// [`Features::NEVER`] stands for a form that does not exist.
#[derive(Clone, Copy)]
pub struct Forms {
    pub legacy: Features,
    /// For 16 and for 32 bytes.
    pub vex: [Features; 2],
    pub evex: Evex,
}

impl Forms {
    /// What an encoding of this length needs, if the row has it.
    #[inline]
    pub fn needs(&self, encoding: Encoding, length: u8) -> Option<Features> {
        let evex = &self.evex;
        let needs = match (encoding, length) {
            (Encoding::Legacy, 16) => self.legacy,
            (Encoding::Vex, 16 | 32) => self.vex[usize::from(length / 32)],
            (Encoding::Evex, _) if length == evex.longest => evex.needs,
            (Encoding::Evex, _) if (evex.shortest..evex.longest).contains(&length) => evex.needs | Features::AVX512VL,
            _ => return None,
        };
        (!needs.contains(Features::NEVER)).then_some(needs)
    }

    #[inline]
    pub fn has(&self, encoding: Encoding, length: u8, features: Features) -> bool {
        self.needs(encoding, length).is_some_and(|needs| features.contains(needs))
    }

    /// The one length of a row that has no choice of them.
    pub const fn only_length(&self) -> Option<u8> {
        let (has_short, has_long) = (!self.vex[0].contains(Features::NEVER), !self.vex[1].contains(Features::NEVER));
        let has_long_evex = !self.evex.needs.contains(Features::NEVER) && self.evex.longest > 16;
        match (has_short, has_long) {
            _ if has_long_evex => None,
            (true, true) => None,
            (false, true) => Some(32),
            (_, false) => Some(16),
        }
    }

    /// Whether assemblers take the EVEX encoding unless they are told otherwise, since it is the older one.
    pub fn prefers_evex(&self) -> bool {
        self.vex[0].intersects(Features::AVX_VNNI | Features::AVX_IFMA)
    }
}

/// What becomes of the lanes that a mask register switches off.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Masking {
    #[default]
    None,
    Keep,
    Zero,
}

/// What the bit `b` of an EVEX prefix says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Extra {
    #[default]
    None,
    /// The operand in memory is one lane, for all.
    Broadcast,
    Quiet,
    Nearest,
    Down,
    Up,
    TowardZero,
}

impl Extra {
    pub const ALL: [Extra; 7] =
        [Self::None, Self::Broadcast, Self::Quiet, Self::Nearest, Self::Down, Self::Up, Self::TowardZero];

    /// The direction, as the prefix and MXCSR number it.
    pub fn rounding(self) -> Option<u8> {
        (self as u8).checked_sub(Extra::Nearest as u8)
    }

    /// How it is written as an operand of its own.
    pub fn text(self) -> Option<&'static str> {
        ["{sae}", "{rn-sae}", "{rd-sae}", "{ru-sae}", "{rz-sae}"].get((self as usize).checked_sub(2)?).copied()
    }
}

/// How one instruction uses its row. A machine instruction has it in its `condition`, which no vector row needs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Variant(pub u8);

impl Variant {
    #[inline]
    pub const fn of(length: u8) -> Variant {
        Variant(length / 32)
    }

    #[inline]
    pub const fn length(self) -> u8 {
        16 << (self.0 & 3)
    }

    pub const fn masked(self, masking: Masking) -> Variant {
        Variant(self.0 & !0b1100 | (masking as u8) << 2)
    }

    #[inline]
    pub const fn masking(self) -> Masking {
        [Masking::None, Masking::Keep, Masking::Zero][(self.0 >> 2 & 3) as usize]
    }

    pub const fn with(self, extra: Extra) -> Variant {
        Variant(self.0 & 15 | (extra as u8) << 4)
    }

    #[inline]
    pub const fn has_extra(self) -> bool {
        self.0 > 15
    }

    pub fn extra(self) -> Extra {
        Extra::ALL[usize::from(self.0 >> 4)]
    }

    #[inline]
    pub fn needs_evex(self) -> bool {
        self.0 > 1
    }
}

//! Sets of register units. Only this file knows how they are stored, so a target with more units widens [`Bits`] and
//! nothing else.

use std::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, Not};

use super::PReg;

type Bits = u64;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Units(Bits);

impl Units {
    /// How many units a target may have.
    pub const CAPACITY: usize = Bits::BITS as usize;
    pub const NONE: Units = Units(0);
    pub const ALL: Units = Units(Bits::MAX);

    /// So many units in a row, at least one.
    #[inline]
    pub const fn run(first: PReg, count: u8) -> Units {
        Units(Bits::MAX >> (Bits::BITS - count as u32) << first.0)
    }

    pub const fn of(registers: &[PReg]) -> Units {
        match registers {
            [] => Units::NONE,
            [first, rest @ ..] => first.bit().union(Units::of(rest)),
        }
    }

    /// The units whose numbers are those of the bits that are set.
    pub const fn from_list(bits: u64) -> Units {
        Units(bits as Bits)
    }

    #[inline]
    pub const fn union(self, other: Units) -> Units {
        Units(self.0 | other.0)
    }

    #[inline]
    pub const fn without(self, other: Units) -> Units {
        Units(self.0 & !other.0)
    }

    #[inline]
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline]
    pub const fn contains(self, unit: PReg) -> bool {
        self.intersects(unit.bit())
    }

    #[inline]
    pub const fn intersects(self, other: Units) -> bool {
        self.0 & other.0 != 0
    }

    #[inline]
    pub const fn count(self) -> u32 {
        self.0.count_ones()
    }

    #[inline]
    pub fn first(self) -> Option<PReg> {
        (!self.is_empty()).then(|| PReg(self.0.trailing_zeros() as u8))
    }

    #[inline]
    pub fn last(self) -> Option<PReg> {
        self.0.checked_ilog2().map(|number| PReg(number as u8))
    }

    /// From the lowest.
    #[inline]
    pub fn iter(mut self) -> impl Iterator<Item = PReg> + Clone {
        std::iter::from_fn(move || {
            let first = self.first()?;
            self.0 &= self.0 - 1;
            Some(first)
        })
    }

    /// The units that lie `distance` below one of these.
    #[inline]
    pub const fn lowered(self, distance: u8) -> Units {
        Units(self.0 >> distance)
    }

    /// The first 32 units, as an instruction's list of registers has them.
    #[inline]
    pub const fn as_list(self) -> u32 {
        self.0 as u32
    }
}

impl FromIterator<PReg> for Units {
    fn from_iter<I: IntoIterator<Item = PReg>>(units: I) -> Units {
        units.into_iter().fold(Units::NONE, |all, unit| all | unit.bit())
    }
}

impl FromIterator<Units> for Units {
    #[inline]
    fn from_iter<I: IntoIterator<Item = Units>>(sets: I) -> Units {
        sets.into_iter().fold(Units::NONE, Units::union)
    }
}

impl BitOr for Units {
    type Output = Units;

    #[inline]
    fn bitor(self, other: Units) -> Units {
        self.union(other)
    }
}

impl BitAnd for Units {
    type Output = Units;

    #[inline]
    fn bitand(self, other: Units) -> Units {
        Units(self.0 & other.0)
    }
}

impl Not for Units {
    type Output = Units;

    #[inline]
    fn not(self) -> Units {
        Units(!self.0)
    }
}

impl BitOrAssign for Units {
    #[inline]
    fn bitor_assign(&mut self, other: Units) {
        *self = *self | other;
    }
}

impl BitAndAssign for Units {
    #[inline]
    fn bitand_assign(&mut self, other: Units) {
        *self = *self & other;
    }
}

//! Values as bytes: loads, stores and bit casts.
//!
//! A scalar or a vector is stored as one integer of its width, filled up with zeros. Lane 0 is the low end of that
//! integer on a little-endian target and the high end on a big-endian one.

use irkit_ir::{ApInt, DataLayout, Type};
use smallvec::SmallVec;

use crate::error::Result;
use crate::{Byte, Datum, Machine, Pointer, Scalar};

/// Least significant first.
type Bytes = SmallVec<[Byte; 16]>;

fn to_bytes(scalar: &Scalar) -> Bytes {
    if scalar.is_defined() {
        return scalar.bits().le_bytes().map(Byte::defined).collect();
    }
    let (bits, unknown) = match scalar.is_poison() {
        true => (ApInt::all_ones(scalar.width()), ApInt::all_ones(scalar.width())),
        false => (scalar.bits().clone(), scalar.undefined_bits()),
    };
    bits.le_bytes().zip(unknown.le_bytes()).map(|(bits, unknown)| Byte { bits, unknown }).collect()
}

/// The `width` bits from bit `low` on.
fn from_bytes(bytes: &[Byte], low: u64, width: u32) -> Scalar {
    let (bytes, shift) = (&bytes[(low / 8) as usize..(low + u64::from(width)).div_ceil(8) as usize], (low % 8) as u32);
    let plane = |part: fn(&Byte) -> u8| {
        let whole = ApInt::from_le_bytes(width + shift, &bytes.iter().map(part).collect::<SmallVec<[u8; 16]>>());
        if shift == 0 { whole } else { whole.extract(shift, width) }
    };
    let bits = plane(|byte| byte.bits);
    if bytes.iter().all(|byte| byte.unknown == 0) {
        return bits.into();
    }
    let unknown = plane(|byte| byte.unknown);
    if bits.and(&unknown).is_zero() { Scalar::partly_undefined(bits, unknown) } else { Scalar::poison(width) }
}

/// Where a lane's lowest bit is.
fn lane_offset(layout: &DataLayout, lane: u64, lanes: u64, width: u32) -> u64 {
    u64::from(width) * if layout.big_endian { lanes - 1 - lane } else { lane }
}

fn pack(layout: &DataLayout, value: &Datum) -> Bytes {
    let Datum::Members(lanes) = value else { return to_bytes(value.scalar()) };
    let (count, width) = (lanes.len() as u64, lanes[0].scalar().width());
    let size = (count * u64::from(width)).div_ceil(8) as usize;
    // With bytes to spare, for the zeros that are shifted out of the last.
    let mut bytes = Bytes::from_elem(Byte::defined(0), size + 2);
    for (index, lane) in (0..).zip(value.lanes()) {
        let low = lane_offset(layout, index, count, width);
        for (at, byte) in ((low / 8) as usize..).zip(to_bytes(lane)) {
            let [bits, unknown] = [byte.bits, byte.unknown].map(|part| (u16::from(part) << (low % 8)).to_le_bytes());
            for half in 0..2 {
                bytes[at + half].bits |= bits[half];
                bytes[at + half].unknown |= unknown[half];
            }
        }
    }
    bytes.truncate(size);
    bytes
}

fn unpack(layout: &DataLayout, ty: Type, bytes: &[Byte]) -> Result<Datum> {
    let width = layout.bits(ty.scalar()) as u32;
    match ty.lanes() {
        None => Ok(from_bytes(bytes, 0, width).into()),
        Some(lanes) => Datum::from_members(ty, |lane, _| {
            Ok(from_bytes(bytes, lane_offset(layout, lane, lanes.into(), width), width).into())
        }),
    }
}

pub fn bit_cast(layout: &DataLayout, value: &Datum, ty: Type) -> Result<Datum> {
    match value {
        Datum::Scalar(_) if !ty.is_vector() => Ok(value.clone()),
        _ => unpack(layout, ty, &pack(layout, value)),
    }
}

fn is_plain(ty: Type) -> bool {
    ty.is_int() || ty.is_float() || ty.is_pointer() || ty.is_vector()
}

fn decode(layout: &DataLayout, ty: Type, bytes: &[Byte]) -> Result<Datum> {
    if !is_plain(ty) {
        return Datum::from_members(ty, |index, member| {
            decode(layout, member, &bytes[layout.member_offset(ty, index) as usize..])
        });
    }
    let bytes = &bytes[..layout.store_size(ty) as usize];
    if layout.big_endian {
        unpack(layout, ty, &bytes.iter().rev().copied().collect::<Bytes>())
    } else {
        unpack(layout, ty, bytes)
    }
}

/// Leaves padding as it is.
pub fn encode(layout: &DataLayout, ty: Type, value: &Datum, target: &mut [Byte]) {
    if is_plain(ty) {
        let mut bytes = pack(layout, value);
        if layout.big_endian {
            bytes.reverse();
        }
        return target[..bytes.len()].copy_from_slice(&bytes);
    }
    for (index, member) in (0..).zip(value.members()) {
        let member_type = ty.member(index).expect("the value has the type");
        encode(layout, member_type, member, &mut target[layout.member_offset(ty, index) as usize..]);
    }
}

impl Machine<'_> {
    pub fn load(&self, pointer: Pointer, ty: Type) -> Result<Datum> {
        let layout = self.layout();
        decode(layout, ty, self.memory.read(pointer, layout.store_size(ty))?)
    }

    pub fn store(&mut self, pointer: Pointer, ty: Type, value: &Datum) -> Result<()> {
        let layout = self.layout();
        let target = self.memory.writable(pointer, layout.store_size(ty))?;
        if ty.is_aggregate() {
            target.fill(Byte::UNDEFINED);
        }
        encode(layout, ty, value, target);
        Ok(())
    }

    pub fn load_pointer(&self, pointer: Pointer) -> Result<Pointer> {
        self.load(pointer, Type::PTR)?.scalar().as_pointer("use of")
    }

    pub fn store_pointer(&mut self, pointer: Pointer, value: Pointer) -> Result<()> {
        self.store(pointer, Type::PTR, &self.pointer(value))
    }

    /// Loads a signed integer that must be defined.
    pub fn load_int(&self, pointer: Pointer, ty: Type) -> Result<i64> {
        Ok(self.load(pointer, ty)?.scalar().defined("use of")?.sext(64).low_u64() as i64)
    }

    pub fn store_int(&mut self, pointer: Pointer, ty: Type, value: i64) -> Result<()> {
        self.store(pointer, ty, &Scalar::int(self.layout().bits(ty) as u32, value).into())
    }
}

//! Sizes, alignments and offsets of types, as a `target datalayout` string gives them.

use std::sync::OnceLock;

use crate::{Symbol, Type, TypeKind};

/// A power of two, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Align(u8);

impl Align {
    pub const ONE: Align = Align(0);
    pub const MAX: Align = Align(32);

    /// `None` unless `bytes` is a power of two up to [`MAX`](Self::MAX).
    #[inline]
    pub const fn new(bytes: u64) -> Option<Align> {
        if bytes.is_power_of_two() { Align::from_log2(bytes.trailing_zeros()) } else { None }
    }

    #[inline]
    pub const fn from_log2(log2: u32) -> Option<Align> {
        if log2 <= Align::MAX.log2() { Some(Align(log2 as u8)) } else { None }
    }

    /// The least alignment of at least `bytes`.
    pub const fn covering(bytes: u64) -> Align {
        if bytes >= Align::MAX.bytes() { Align::MAX } else { Align(bytes.next_power_of_two().trailing_zeros() as u8) }
    }

    #[inline]
    pub const fn bytes(self) -> u64 {
        1 << self.0
    }

    #[inline]
    pub const fn log2(self) -> u32 {
        self.0 as u32
    }

    /// The alignment of an address `offset` bytes from one with this alignment.
    #[inline]
    pub fn at_offset(self, offset: u64) -> Align {
        Align(self.0.min(offset.trailing_zeros() as u8))
    }

    /// Rounds up, saturating.
    #[inline]
    pub fn round_up(self, size: u64) -> u64 {
        size.checked_add(self.bytes() - 1).map_or(u64::MAX, |sum| sum & !(self.bytes() - 1))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mangling {
    None,
    Elf,
    MachO,
    Other,
}

#[derive(Debug)]
pub struct StructLayout {
    pub size: u64,
    /// The largest alignment of a field.
    pub align: Align,
    pub offsets: Box<[u64]>,
}

/// A struct type's layouts, one for each data layout that has asked. Reading takes no lock.
#[derive(Default)]
pub(crate) struct LayoutCache(OnceLock<Box<(Symbol, StructLayout, LayoutCache)>>);

#[derive(Clone, Copy, Debug)]
struct Alignments {
    bits: u32,
    abi: Align,
    preferred: Align,
}

#[derive(Clone, Copy, Debug)]
struct PointerLayout {
    address_space: u32,
    alignments: Alignments,
    index_bits: u32,
}

/// Sizes saturate at `u64::MAX`. An unsized type has size 0, and a scalable vector its least size.
#[derive(Clone, Debug)]
pub struct DataLayout {
    text: Symbol,
    pub big_endian: bool,
    pub mangling: Mangling,
    pub stack_align: Option<Align>,
    pub program_address_space: u32,
    pub alloca_address_space: u32,
    pub globals_address_space: u32,
    /// The integer widths that the processor has.
    pub native_widths: Vec<u32>,
    pub non_integral_spaces: Vec<u32>,
    integers: Vec<Alignments>,
    floats: Vec<Alignments>,
    vectors: Vec<Alignments>,
    aggregate: Alignments,
    pointers: Vec<PointerLayout>,
}

impl Default for DataLayout {
    fn default() -> Self {
        let row =
            |&(bits, abi, preferred): &(u32, u8, u8)| Alignments { bits, abi: Align(abi), preferred: Align(preferred) };
        DataLayout {
            text: Symbol::EMPTY,
            big_endian: false,
            mangling: Mangling::None,
            stack_align: None,
            program_address_space: 0,
            alloca_address_space: 0,
            globals_address_space: 0,
            native_widths: Vec::new(),
            non_integral_spaces: Vec::new(),
            integers: [(8, 0, 0), (16, 1, 1), (32, 2, 2), (64, 2, 3)].iter().map(row).collect(),
            floats: [(16, 1, 1), (32, 2, 2), (64, 3, 3), (128, 4, 4)].iter().map(row).collect(),
            vectors: [(64, 3, 3), (128, 4, 4)].iter().map(row).collect(),
            aggregate: row(&(0, 0, 3)),
            pointers: vec![PointerLayout { address_space: 0, alignments: row(&(64, 3, 3)), index_bits: 64 }],
        }
    }
}

fn number(text: &str) -> Option<u32> {
    text.parse().ok().filter(|&number| number < 1 << 24 && !text.starts_with('+'))
}

fn alignment(text: &str) -> Option<Align> {
    number(text).filter(|&bits| bits % 8 == 0 && bits < 1 << 16).and_then(|bits| Align::new((bits / 8).into()))
}

fn alignments(bits: u32, abi: Align, preferred: Option<&&str>) -> Option<Alignments> {
    let preferred = preferred.map_or(Some(abi), |text| alignment(text))?;
    (preferred >= abi).then_some(Alignments { bits, abi, preferred })
}

impl DataLayout {
    /// The error is the part of the text that is malformed.
    pub fn parse(text: &[u8]) -> Result<DataLayout, String> {
        let mut layout = DataLayout { text: Symbol::new(text), ..DataLayout::default() };
        for part in String::from_utf8_lossy(text).split('-').filter(|_| !text.is_empty()) {
            layout.apply(part).ok_or_else(|| part.to_owned())?;
        }
        Ok(layout)
    }

    fn apply(&mut self, part: &str) -> Option<()> {
        let (letter, rest) = part.split_at_checked(1)?;
        let fields: Vec<&str> = rest.split(':').collect();
        match (letter, &fields[..]) {
            ("e" | "E", [""]) => self.big_endian = letter == "E",
            ("m", ["", "e"]) => self.mangling = Mangling::Elf,
            ("m", ["", "o"]) => self.mangling = Mangling::MachO,
            ("m", ["", "l" | "m" | "x" | "w" | "a"]) => self.mangling = Mangling::Other,
            ("S", ["0"]) => self.stack_align = None,
            ("S", [bits]) => self.stack_align = Some(alignment(bits)?),
            ("P", [space]) => self.program_address_space = number(space)?,
            ("A", [space]) => self.alloca_address_space = number(space)?,
            ("G", [space]) => self.globals_address_space = number(space)?,
            ("F", [form]) => _ = alignment(form.strip_prefix(['i', 'n'])?)?,
            // The alignment of stack objects, which LLVM no longer looks at.
            ("s", _) => {}
            ("n", ["i", spaces @ ..]) if !spaces.is_empty() => {
                self.non_integral_spaces =
                    spaces.iter().map(|text| number(text).filter(|&n| n > 0)).collect::<Option<_>>()?;
            }
            ("n", widths) => {
                self.native_widths =
                    widths.iter().map(|text| number(text).filter(|&n| n > 0)).collect::<Option<_>>()?;
            }
            ("a", ["" | "0", abi, preferred @ ..]) if preferred.len() <= 1 => {
                let abi = if *abi == "0" { Align::ONE } else { alignment(abi)? };
                self.aggregate = alignments(0, abi, preferred.first().filter(|text| **text != "0"))?;
            }
            ("i" | "f" | "v", [bits, abi, preferred @ ..]) if preferred.len() <= 1 => {
                let row = alignments(number(bits).filter(|&bits| bits > 0)?, alignment(abi)?, preferred.first())?;
                let rows = match letter {
                    "i" if row.bits == 8 && row.abi != Align::ONE => return None,
                    "i" => &mut self.integers,
                    "f" => &mut self.floats,
                    _ => &mut self.vectors,
                };
                rows.retain(|known| known.bits != row.bits);
                rows.insert(rows.partition_point(|known| known.bits < row.bits), row);
            }
            ("p", [space, bits, abi, rest @ ..]) if rest.len() <= 2 => {
                let space = space.trim_start_matches(['u', 'e']);
                let space = space.split_once('(').map_or(space, |named| named.0);
                let address_space = if space.is_empty() { 0 } else { number(space)? };
                let bits = number(bits).filter(|&bits| bits > 0)?;
                let index_bits =
                    rest.get(1).map_or(Some(bits), |text| number(text)).filter(|n| (1..=bits).contains(n))?;
                let row = PointerLayout {
                    address_space,
                    alignments: alignments(bits, alignment(abi)?, rest.first())?,
                    index_bits,
                };
                match self.pointers.iter_mut().find(|known| known.address_space == address_space) {
                    Some(known) => *known = row,
                    None => self.pointers.push(row),
                }
            }
            _ => return None,
        }
        Some(())
    }

    /// The string that this was parsed from; empty if the module has none.
    pub fn text(&self) -> Symbol {
        self.text
    }

    #[inline]
    fn pointer(&self, address_space: u32) -> &PointerLayout {
        self.pointers.iter().find(|row| row.address_space == address_space).unwrap_or(&self.pointers[0])
    }

    #[inline]
    pub fn pointer_bits(&self, address_space: u32) -> u32 {
        self.pointer(address_space).alignments.bits
    }

    /// The width in which `getelementptr` computes.
    #[inline]
    pub fn index_bits(&self, address_space: u32) -> u32 {
        self.pointer(address_space).index_bits
    }

    /// The number of bits that a value has: 36 for `i36`, 8 for `<8 x i1>`.
    pub fn bits(&self, ty: Type) -> u64 {
        match ty.kind() {
            TypeKind::Pointer(space) => self.pointer_bits(space).into(),
            TypeKind::Vector { element, lanes, .. } => self.bits(element) * u64::from(lanes),
            TypeKind::Array { .. } | TypeKind::Struct(_) => self.store_size(ty).saturating_mul(8),
            TypeKind::Target(_) => self.pointer_bits(0).into(),
            _ => ty.primitive_bits().unwrap_or(0),
        }
    }

    /// The number of bytes that a store may overwrite: 5 for `i36`.
    #[inline]
    pub fn store_size(&self, ty: Type) -> u64 {
        match ty.kind() {
            TypeKind::Int(bits) => bits.div_ceil(8).into(),
            TypeKind::Array { element, len } => self.alloc_size(element).saturating_mul(len),
            TypeKind::Struct(_) => self.struct_layout(ty).size,
            _ => self.bits(ty).div_ceil(8),
        }
    }

    /// The distance between two elements of an array: 8 for `i36`, on most targets.
    #[inline]
    pub fn alloc_size(&self, ty: Type) -> u64 {
        match ty {
            Type::I8 => 1,
            _ if ty.is_array() => self.store_size(ty),
            _ => self.abi_align(ty).round_up(self.store_size(ty)),
        }
    }

    #[inline]
    pub fn abi_align(&self, ty: Type) -> Align {
        self.alignments(ty).0
    }

    pub fn preferred_align(&self, ty: Type) -> Align {
        self.alignments(ty).1
    }

    fn alignments(&self, ty: Type) -> (Align, Align) {
        let both = |row: &Alignments| (row.abi, row.preferred);
        let exact_or_natural = |rows: &[Alignments]| {
            let natural = Align::covering(self.store_size(ty));
            rows.iter().find(|row| u64::from(row.bits) == self.bits(ty)).map_or((natural, natural), both)
        };
        match ty.kind() {
            TypeKind::Int(1) if self.integers[0].bits != 1 => (Align::ONE, Align::ONE),
            TypeKind::Int(bits) => {
                let widest = &self.integers[self.integers.len() - 1];
                both(self.integers.iter().find(|row| row.bits >= bits).unwrap_or(widest))
            }
            TypeKind::Pointer(space) => both(&self.pointer(space).alignments),
            TypeKind::Label | TypeKind::Target(_) => both(&self.pointer(0).alignments),
            TypeKind::Float(_) => exact_or_natural(&self.floats),
            TypeKind::Vector { .. } => exact_or_natural(&self.vectors),
            TypeKind::X86Amx => (Align(6), Align(6)),
            TypeKind::Array { element, .. } => self.alignments(element),
            TypeKind::Struct(body) => {
                let fields = self.struct_layout(ty).align;
                let abi = if body.packed { Align::ONE } else { fields.max(self.aggregate.abi) };
                (abi, fields.max(self.aggregate.preferred))
            }
            TypeKind::Void | TypeKind::Metadata | TypeKind::Token | TypeKind::Function(_) => (Align::ONE, Align::ONE),
        }
    }

    /// The layout of a type that must be a struct.
    #[inline]
    pub fn struct_layout(&self, ty: Type) -> &'static StructLayout {
        let mut cache = ty.layout_cache();
        loop {
            let entry = cache.0.get_or_init(|| Box::new((self.text, self.lay_out(ty), LayoutCache::default())));
            if entry.0 == self.text {
                return &entry.1;
            }
            cache = &entry.2;
        }
    }

    #[cold]
    fn lay_out(&self, ty: Type) -> StructLayout {
        let body = ty.as_struct().expect("only a struct has a struct layout");
        let (mut end, mut align) = (0u64, Align::ONE);
        let place = |&field: &Type| {
            let field_align = if body.packed { Align::ONE } else { self.abi_align(field) };
            let offset = field_align.round_up(end);
            (end, align) = (offset.saturating_add(self.alloc_size(field)), align.max(field_align));
            offset
        };
        let offsets = body.fields.iter().map(place).collect();
        StructLayout { size: align.round_up(end), align, offsets }
    }

    /// Where a member of a struct or an array starts.
    pub fn member_offset(&self, aggregate: Type, index: u64) -> u64 {
        match aggregate.member(index) {
            Some(_) if aggregate.is_struct() => self.struct_layout(aggregate).offsets[index as usize],
            member => member.map_or(0, |element| self.alloc_size(element).wrapping_mul(index)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_struct_has_a_layout_for_each_target() {
        let ty = Type::tuple(&[Type::I8, Type::I64, Type::int(36), Type::PTR]);
        let wide = DataLayout::parse(b"e-i64:64").unwrap();
        let narrow = DataLayout::parse(b"e-p:32:32").unwrap();
        assert_eq!(*wide.struct_layout(ty).offsets, [0, 8, 16, 24]);
        assert_eq!(*narrow.struct_layout(ty).offsets, [0, 4, 12, 20]);
        assert_eq!((wide.alloc_size(ty), narrow.alloc_size(ty)), (32, 24));
        assert_eq!(wide.store_size(Type::vector(Type::I1, 9)), 2);
    }

    #[test]
    fn a_malformed_part_is_named() {
        assert_eq!(DataLayout::parse(b"e-i64:63").unwrap_err(), "i64:63");
    }
}

//! Calling conventions, as pure functions from a signature to locations.
//!
//! A parameter is taken apart into *pieces* of legal types: an aggregate into its leaves, and each leaf as its
//! [`Passing`] says. The target then gives every piece a [`Location`].

use irkit_ir::{Align, AttrKind, AttrList, AttrSet, Builder, Call, CallingConv, DataLayout, Module, Type, Value};
use smallvec::SmallVec;

use crate::Result;
use crate::machine::{Operand, PReg, Units, VReg};

/// How a value that is no aggregate becomes pieces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    /// As one piece of its own type, which is legal.
    Direct,
    /// Its bits, extended as its attributes say, in `count` pieces in the order of memory.
    Bits { ty: Type, count: u32 },
    /// Each lane as a value of its own.
    Lanes,
    /// Its lanes, extended to those of `ty`, in `count` such vectors. Lanes left over are undefined.
    Vectors { ty: Type, count: u32 },
    /// As a vector of this type, which has as many lanes but wider ones.
    Widened(Type),
    /// As the address of a copy of this type, which may have wider integers. A result is then returned through memory.
    Indirect(Type),
}

impl Passing {
    /// An integer, or the bits of anything else, in the fewest registers of the type `word`.
    pub fn in_words(bits: u64, word: Type) -> Passing {
        let word_bits = u64::from(word.int_bits().expect("a word is an integer"));
        match bits {
            _ if bits <= word_bits => Passing::Bits { ty: Type::int(bits.next_power_of_two().max(8) as u32), count: 1 },
            _ => Passing::Bits { ty: word, count: bits.div_ceil(word_bits) as u32 },
        }
    }

    /// LLVM's rule for a vector on a target whose vector registers have from 128 to `longest` bits, and lanes of 8 to 64.
    pub fn in_vector_registers(ty: Type, longest: u32, layout: &DataLayout) -> Passing {
        let (element, lanes) = (ty.scalar(), ty.lanes().expect("the type is a vector"));
        let bits = layout.bits(element) as u32;
        let vectors = |element: Type, per_vector: u32| match Type::vector(element, per_vector) {
            same if same == ty => Passing::Direct,
            ty => Passing::Vectors { ty, count: lanes.div_ceil(per_vector) },
        };
        let lane_bits = bits.next_power_of_two().max(8);
        let padded = lanes.next_power_of_two().saturating_mul(lane_bits);
        if lanes == 1 || bits > 64 {
            Passing::Lanes
        } else if bits == lane_bits {
            let fits = lanes.is_power_of_two() || (128..=longest).contains(&padded);
            if fits { vectors(element, padded.clamp(128, longest) / bits) } else { Passing::Lanes }
        } else if lanes.is_power_of_two() && padded <= longest {
            vectors(Type::int(padded.max(128) / lanes), lanes)
        } else {
            Passing::Lanes
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    Unassigned,
    Register(PReg),
    /// At this offset among the stack arguments. For a `byval` pointer, that is where the copy is.
    Stack(u64),
    /// A `byval` copy whose first `count` words are in the registers from `first` on, and whose rest starts the stack
    /// arguments. The callee's prologue stores those registers `below` bytes under its stack arguments.
    Split {
        first: PReg,
        count: u8,
        below: u8,
    },
    /// A place that only the target's own lowering of calls and returns knows, by its number there.
    Special(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece {
    pub ty: Type,
    /// Those of the parameter or result that the piece is part of.
    pub attrs: AttrSet,
    /// The type of that whole parameter or result.
    pub whole: Type,
    /// The type of the leaf that was cut into `count` pieces, of which this has the number `index`.
    pub leaf: Type,
    pub index: u32,
    pub count: u32,
    /// The piece is the first of its whole.
    pub starts_whole: bool,
    /// The argument matches the callee's `...`.
    pub is_extra: bool,
    pub location: Location,
}

impl Piece {
    /// A value of a legal type that is passed directly.
    #[inline]
    pub fn whole(ty: Type, attrs: AttrSet, is_extra: bool) -> Piece {
        Piece {
            ty,
            attrs,
            whole: ty,
            leaf: ty,
            index: 0,
            count: 1,
            starts_whole: true,
            is_extra,
            location: Location::Unassigned,
        }
    }

    /// Whether the attributes ask for an extension, and then whether it is signed.
    #[inline]
    pub fn extension(&self) -> Option<bool> {
        let signed = self.attrs.has(AttrKind::SignExt);
        (signed || self.attrs.has(AttrKind::ZeroExt) || self.ty == Type::I1).then_some(signed)
    }

    /// The size and alignment of the copy, if this is a `byval` pointer.
    #[inline]
    pub fn by_value(&self, layout: &DataLayout) -> Option<(u64, Align)> {
        let ty = self.attrs.ty(AttrKind::ByVal)?;
        let stack_align = self.attrs.int(AttrKind::AlignStack).and_then(Align::new);
        Some((layout.alloc_size(ty), stack_align.or(self.attrs.align()).unwrap_or_else(|| layout.abi_align(ty))))
    }
}

/// What decides a convention beside the types.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Convention {
    pub id: CallingConv,
    pub variadic: bool,
}

#[derive(Debug, Default)]
pub struct Signature {
    pub convention: Convention,
    pub params: Vec<Piece>,
    pub results: Vec<Piece>,
    /// The target fills in the rest with the locations.
    pub stack_size: u64,
    pub stack_align: Align,
    /// The callee takes its `stack_size` off the stack, so its tail calls may pass any number of bytes.
    pub callee_pops: bool,
    /// The argument registers that the parameters leave for a variadic function's other arguments.
    pub spare_registers: Units,
    /// The register in which a function gives its `sret` pointer back.
    pub returned_pointer: Option<PReg>,
    /// The caller keeps a `byval` copy in its own frame, and passes its address like any pointer.
    pub copies_by_address: bool,
    /// What a call with this signature may change.
    pub clobbers: Units,
}

impl Signature {
    pub fn reset(&mut self, convention: Convention) {
        let (mut params, mut results) = (std::mem::take(&mut self.params), std::mem::take(&mut self.results));
        params.clear();
        results.clear();
        *self = Signature { convention, params, results, ..Signature::default() };
    }

    /// Becomes the same as a signature whose locations are not assigned yet, keeping its memory.
    pub(crate) fn copy_from(&mut self, other: &Signature) {
        self.reset(other.convention);
        self.params.extend_from_slice(&other.params);
        self.results.extend_from_slice(&other.results);
    }

    /// Whether a piece is a `byval` copy that lies among the stack arguments.
    #[inline]
    pub fn holds_copy(&self, piece: &Piece) -> bool {
        !self.copies_by_address && piece.attrs.has(AttrKind::ByVal)
    }

    /// The first unit of each register in which something comes back.
    pub fn result_registers(&self) -> Units {
        let registers = self
            .results
            .iter()
            .filter_map(|piece| if let Location::Register(register) = piece.location { Some(register) } else { None });
        registers.chain(self.returned_pointer).fold(Units::NONE, |all, register| all | register.bit())
    }

    /// The operands of a return, for a convention that has all its results in registers.
    pub fn return_operands(&self, values: &[VReg]) -> SmallVec<[Operand; 4]> {
        let operand = |(piece, &value): (&Piece, &VReg)| match piece.location {
            Location::Register(register) => Operand::read(value).fixed(register),
            _ => unreachable!("results are in registers"),
        };
        self.results.iter().zip(values).map(operand).collect()
    }

    /// Takes room among the stack arguments, and returns its offset.
    #[inline]
    pub fn reserve_stack(&mut self, size: u64, align: Align) -> u64 {
        let offset = align.round_up(self.stack_size);
        (self.stack_size, self.stack_align) = (offset.saturating_add(size), self.stack_align.max(align));
        offset
    }
}

/// A target's calling conventions.
pub trait Abi {
    /// How a value that is no aggregate travels. Legal integers and pointers are direct without asking.
    fn passing(&self, ty: Type, convention: Convention, is_result: bool, layout: &DataLayout) -> Result<Passing>;

    /// Gives the results their locations, or returns false if they must go through memory.
    fn assign_results(&self, convention: Convention, results: &mut [Piece]) -> bool;

    /// Gives the parameters their locations and completes the signature.
    fn assign_params(&self, signature: &mut Signature, layout: &DataLayout) -> Result<()>;

    /// Whether a convention's callees take their arguments off the stack, which makes its tail calls certain.
    fn callee_pops(&self, _convention: Convention) -> bool {
        false
    }

    /// The type in which a piece that is no integer is stored among the stack arguments.
    fn type_on_stack(&self, piece: &Piece) -> Type {
        piece.ty
    }

    /// The same for an integer, if that does not fill a word there.
    fn integer_on_stack(&self, _piece: &Piece) -> Option<Type> {
        None
    }

    /// Whether a convention's `va_list` is not the target's usual one, but a plain pointer to words.
    fn has_word_list(&self, _convention: CallingConv) -> bool {
        false
    }

    /// Builds the `va_arg` instruction from plain ones, without branches.
    fn va_arg(&self, builder: &mut Builder, list: Value, ty: Type, layout: &DataLayout) -> Result<Value>;
}

/// The attributes of a call, with those of a known callee that bear on the convention.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct CallAttrs {
    site: AttrList,
    declared: AttrList,
}

impl CallAttrs {
    pub fn new(module: &Module, call: &Call) -> CallAttrs {
        let declared = module
            .callee(call.callee)
            .filter(|callee| callee.id.is_some_and(|id| module[id].value_type == call.site.function_type));
        CallAttrs { site: call.site.attrs, declared: declared.map_or(AttrList::EMPTY, |callee| callee.attrs) }
    }

    #[inline]
    fn merge(site: AttrSet, declared: AttrSet) -> AttrSet {
        use AttrKind::*;
        let is_missing = |kind: &AttrKind| declared.has(*kind) && !site.has(*kind);
        let adds_something = declared != site
            && !declared.is_empty()
            && [SignExt, ZeroExt, ByVal, SRet, Nest, SwiftSelf].iter().any(is_missing);
        if adds_something { declared.union(site) } else { site }
    }

    #[inline]
    pub fn param(&self, index: usize) -> AttrSet {
        CallAttrs::merge(self.site.param(index), self.declared.param(index))
    }

    pub fn result(&self) -> AttrSet {
        CallAttrs::merge(self.site.result(), self.declared.result())
    }
}

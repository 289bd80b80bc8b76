//! What a call has beside its operands.

use std::ops::Deref;

use crate::intern::Shared;
use crate::{AttrList, FunctionType, Symbol, Type, Value};

/// A calling convention, by LLVM's number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct CallingConv(pub u16);

impl CallingConv {
    pub const C: Self = Self(0);
    pub const FAST: Self = Self(8);
    pub const COLD: Self = Self(9);
    pub const GHC: Self = Self(10);
    pub const PRESERVE_MOST: Self = Self(14);
    pub const PRESERVE_ALL: Self = Self(15);
    pub const SWIFT: Self = Self(16);
    pub const CXX_FAST_TLS: Self = Self(17);
    pub const TAIL: Self = Self(18);
    pub const SWIFT_TAIL: Self = Self(20);
    pub const ARM_APCS: Self = Self(66);
    pub const ARM_AAPCS: Self = Self(67);
    pub const ARM_AAPCS_VFP: Self = Self(68);
    pub const X86_64_SYSV: Self = Self(78);
    pub const MAX: u16 = 1023;
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum TailKind {
    #[default]
    None,
    Tail,
    MustTail,
    NoTail,
}

/// An operand bundle's tag, and how many operands it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Bundle {
    pub tag: Symbol,
    pub len: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CallSiteData {
    pub function_type: Type,
    pub convention: CallingConv,
    pub attrs: AttrList,
    pub tail: TailKind,
    pub bundles: Box<[Bundle]>,
}

impl CallSiteData {
    pub fn new(function_type: Type) -> CallSiteData {
        let (convention, attrs, tail) = (CallingConv::C, AttrList::EMPTY, TailKind::None);
        CallSiteData { function_type, convention, attrs, tail, bundles: Box::default() }
    }

    pub fn signature(&self) -> &'static FunctionType {
        self.function_type.as_function().expect("a call site has a function type")
    }

    pub fn intern(self) -> CallSite {
        CallSite(SITES.intern(self))
    }
}

pub(crate) static SITES: Shared<CallSiteData> = Shared::new();

/// An interned [`CallSiteData`], which it dereferences to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CallSite(u32);

impl CallSite {
    /// A copy with some parts changed.
    pub fn edited(self, edit: impl FnOnce(&mut CallSiteData)) -> CallSite {
        let mut data = (*self).clone();
        edit(&mut data);
        data.intern()
    }
}

impl Deref for CallSite {
    type Target = CallSiteData;

    #[inline]
    fn deref(&self) -> &CallSiteData {
        SITES.get(self.0)
    }
}

/// The operands of a `call`, `invoke` or `callbr`, taken apart.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub site: CallSite,
    pub callee: Value,
    pub arguments: &'a [Value],
    pub bundle_operands: &'a [Value],
    /// The successors of an `invoke` or `callbr`.
    pub targets: &'a [Value],
}

impl<'a> Call<'a> {
    /// Each bundle's tag and operands.
    pub fn bundles(&self) -> impl Iterator<Item = (Symbol, &'a [Value])> + use<'a> {
        let mut rest = self.bundle_operands;
        SITES.get(self.site.0).bundles.iter().map(move |bundle| {
            let operands;
            (operands, rest) = rest.split_at(bundle.len as usize);
            (bundle.tag, operands)
        })
    }
}

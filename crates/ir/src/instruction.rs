//! What instructions do: the opcodes, with their fixed parts and the order of their operands.

use crate::keywords::keywords;
use crate::{Align, ApInt, CallSite, Symbol, Type};

/// An operation with all that is not an operand. Each variant lists its operands; a block is an operand too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// The function's argument of this number. It is in no block.
    Argument(u32),
    /// `[replacement]`: what is left of a replaced instruction until [`Body::resolve_all`](crate::Body::resolve_all).
    Forward,
    /// A removed instruction, or one that a reader has seen used but not yet defined.
    Vacant,

    /// `[]` or `[value]`
    Ret,
    /// `[target]`
    Br,
    /// `[condition, if true, if false]`
    CondBr,
    /// `[value, default, case, target, case, target, ...]`
    Switch,
    /// `[address, targets...]`
    IndirectBr,
    /// `[callee, arguments..., bundle operands..., normal, unwind]`
    Invoke(CallSite),
    /// `[callee, arguments..., bundle operands..., default, indirect targets...]`
    CallBr(CallSite),
    /// `[exception]`
    Resume,
    /// `[parent, handlers..., unwind target]`, without the last if it unwinds to the caller.
    CatchSwitch {
        unwinds_to_caller: bool,
    },
    /// `[pad, target]`
    CatchRet,
    /// `[pad]` or `[pad, unwind target]`
    CleanupRet,
    Unreachable,

    /// `[value]`
    FNeg,
    /// `[left, right]`
    Binary(BinaryOp),
    /// `[value]`
    Cast(CastOp),
    /// `[left, right]`
    ICmp(IntPredicate),
    /// `[left, right]`
    FCmp(FloatPredicate),
    /// `[condition, if true, if false]`
    Select,
    /// `[value]`
    Freeze,
    /// `[value, block, value, block, ...]`
    Phi,

    /// `[vector, index]`
    ExtractElement,
    /// `[vector, element, index]`
    InsertElement,
    /// `[first, second, mask]`
    ShuffleVector,
    /// `[aggregate, indices...]`; the indices are `i32` constants, read as unsigned.
    ExtractValue,
    /// `[aggregate, member, indices...]`
    InsertValue,

    /// `[count]`
    Alloca(Alloca),
    /// `[address]`
    Load(Access),
    /// `[value, address]`
    Store(Access),
    Fence {
        ordering: Ordering,
        scope: Symbol,
    },
    /// `[address, expected, replacement]`; the access has the ordering on success.
    CmpXchg {
        access: Access,
        failure: Ordering,
        weak: bool,
    },
    /// `[address, value]`
    AtomicRmw(RmwOp, Access),
    /// `[base, indices...]`, with the source element type.
    GetElementPtr(Type),

    /// `[callee, arguments..., bundle operands...]`
    Call(CallSite),
    /// `[list]`
    VaArg,
    /// `[clauses...]`; a clause of array type is a filter, any other a catch.
    LandingPad {
        cleanup: bool,
    },
    /// `[catchswitch, arguments...]`
    CatchPad,
    /// `[parent, arguments...]`
    CleanupPad,

    /// Only in legalized IR.
    Pair(PairOp),
}

/// An operation on integers of two words. Each is two operands, or two members of the result, with the low word first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PairOp {
    /// `[left low, left high, right low, right high]`: `add`, `sub` or `mul`.
    Binary(BinaryOp),
    /// `[left low, left high, right low, right high]`
    Compare(IntPredicate),
    /// `[float]`: its bits.
    Split,
    /// `[low, high]`: the float with these bits.
    Join,
    /// `[address]`: one access, which is atomic or volatile.
    Load(Access),
    /// `[low, high, address]`
    Store(Access),
    /// `[address, expected low, expected high, new low, new high]`: the old words, and whether they were replaced.
    CmpXchg { access: Access, failure: Ordering },
}

impl Op {
    #[inline]
    pub fn is_terminator(self) -> bool {
        use Op::*;
        matches!(self, Ret | Br | CondBr | Switch | IndirectBr | Invoke(_) | CallBr(_) | Resume | Unreachable)
            || matches!(self, CatchSwitch { .. } | CatchRet | CleanupRet)
    }

    /// Whether this must be the first instruction after the phis of a block that exceptions arrive in.
    #[inline]
    pub fn is_pad(self) -> bool {
        matches!(self, Op::LandingPad { .. } | Op::CatchPad | Op::CleanupPad | Op::CatchSwitch { .. })
    }

    #[inline]
    pub fn call_site(self) -> Option<CallSite> {
        if let Op::Call(site) | Op::Invoke(site) | Op::CallBr(site) = self { Some(site) } else { None }
    }

    #[inline]
    pub fn access(self) -> Option<Access> {
        match self {
            Op::Load(access) | Op::Store(access) | Op::CmpXchg { access, .. } | Op::AtomicRmw(_, access) => {
                Some(access)
            }
            Op::Pair(PairOp::Load(access) | PairOp::Store(access) | PairOp::CmpXchg { access, .. }) => Some(access),
            _ => None,
        }
    }

    /// Whether the result depends on the operands alone, and an unused instruction can go. A division can still trap.
    #[inline]
    pub fn is_pure(self) -> bool {
        use Op::*;
        matches!(self, FNeg | Binary(_) | Cast(_) | ICmp(_) | FCmp(_) | Select | Freeze | GetElementPtr(_))
            || matches!(self, ExtractElement | InsertElement | ShuffleVector | ExtractValue | InsertValue)
            || matches!(self, Pair(PairOp::Binary(_) | PairOp::Compare(_) | PairOp::Split | PairOp::Join))
    }

    #[inline]
    pub fn is_compare(self) -> bool {
        matches!(self, Op::ICmp(_) | Op::FCmp(_) | Op::Pair(PairOp::Compare(_)))
    }

    pub fn name(self) -> &'static str {
        match self {
            Op::Argument(_) => "argument",
            Op::Forward => "replaced value",
            Op::Vacant => "removed value",
            Op::Ret => "ret",
            Op::Br | Op::CondBr => "br",
            Op::Switch => "switch",
            Op::IndirectBr => "indirectbr",
            Op::Invoke(_) => "invoke",
            Op::CallBr(_) => "callbr",
            Op::Resume => "resume",
            Op::CatchSwitch { .. } => "catchswitch",
            Op::CatchRet => "catchret",
            Op::CleanupRet => "cleanupret",
            Op::Unreachable => "unreachable",
            Op::FNeg => "fneg",
            Op::Binary(op) => op.name(),
            Op::Cast(op) => op.name(),
            Op::ICmp(_) => "icmp",
            Op::FCmp(_) => "fcmp",
            Op::Select => "select",
            Op::Freeze => "freeze",
            Op::Phi => "phi",
            Op::ExtractElement => "extractelement",
            Op::InsertElement => "insertelement",
            Op::ShuffleVector => "shufflevector",
            Op::ExtractValue => "extractvalue",
            Op::InsertValue => "insertvalue",
            Op::Alloca(_) => "alloca",
            Op::Load(_) => "load",
            Op::Store(_) => "store",
            Op::Fence { .. } => "fence",
            Op::CmpXchg { .. } => "cmpxchg",
            Op::AtomicRmw(..) => "atomicrmw",
            Op::GetElementPtr(_) => "getelementptr",
            Op::Call(_) => "call",
            Op::VaArg => "va_arg",
            Op::LandingPad { .. } => "landingpad",
            Op::CatchPad => "catchpad",
            Op::CleanupPad => "cleanuppad",
            Op::Pair(_) => "operation on pairs",
        }
    }
}

bitflags::bitflags! {
    /// Promises about an instruction. Dropping any of them is always correct.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u16 {
        const NUW = 1;
        const NSW = 1 << 1;
        const EXACT = 1 << 2;
        const DISJOINT = 1 << 3;
        const NNEG = 1 << 4;
        const SAMESIGN = 1 << 5;
        /// Always set together with `NUSW`, which it implies.
        const INBOUNDS = 1 << 6;
        const NUSW = 1 << 7;
        const REASSOC = 1 << 8;
        const NNAN = 1 << 9;
        const NINF = 1 << 10;
        const NSZ = 1 << 11;
        const ARCP = 1 << 12;
        const CONTRACT = 1 << 13;
        const AFN = 1 << 14;
        /// All the fast-math flags.
        const FAST = 0x7f << 8;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Alloca {
    pub ty: Type,
    pub align: Align,
    pub inalloca: bool,
    pub swifterror: bool,
}

/// How an instruction touches memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub align: Align,
    pub volatile: bool,
    pub ordering: Ordering,
    /// The `syncscope`; empty for the whole system.
    pub scope: Symbol,
}

impl Access {
    #[inline]
    pub const fn plain(align: Align) -> Access {
        Access { align, volatile: false, ordering: Ordering::NotAtomic, scope: Symbol::EMPTY }
    }

    #[inline]
    pub fn is_atomic(self) -> bool {
        self.ordering != Ordering::NotAtomic
    }

    /// Neither volatile nor atomic.
    #[inline]
    pub fn is_plain(self) -> bool {
        !self.volatile && !self.is_atomic()
    }
}

keywords! {
    pub enum Ordering {
        NotAtomic = "not_atomic",
        Unordered = "unordered",
        Monotonic = "monotonic",
        Acquire = "acquire",
        Release = "release",
        AcquireRelease = "acq_rel",
        SequentiallyConsistent = "seq_cst",
    }
}

keywords! {
    pub enum BinaryOp {
        Add = "add", Sub = "sub", Mul = "mul", UDiv = "udiv", SDiv = "sdiv", URem = "urem", SRem = "srem",
        Shl = "shl", LShr = "lshr", AShr = "ashr", And = "and", Or = "or", Xor = "xor",
        FAdd = "fadd", FSub = "fsub", FMul = "fmul", FDiv = "fdiv", FRem = "frem",
    }
}

impl BinaryOp {
    #[inline]
    pub fn is_float(self) -> bool {
        self >= Self::FAdd
    }

    #[inline]
    pub fn is_commutative(self) -> bool {
        matches!(self, Self::Add | Self::Mul | Self::And | Self::Or | Self::Xor | Self::FAdd | Self::FMul)
    }

    /// An integer division or remainder, which traps on zero.
    #[inline]
    pub fn is_division(self) -> bool {
        matches!(self, Self::UDiv | Self::SDiv | Self::URem | Self::SRem)
    }

    #[inline]
    pub fn is_shift(self) -> bool {
        matches!(self, Self::Shl | Self::LShr | Self::AShr)
    }

    /// The wrapping result of an integer operation. `None` where there is none: a division by zero or one that
    /// overflows, a shift by the width or more, and any float operation.
    pub fn apply(self, left: &ApInt, right: &ApInt) -> Option<ApInt> {
        let amount = || right.to_u64().filter(|&amount| amount < left.bits().into()).map(|amount| amount as u32);
        let overflows = || right.is_all_ones() && *left == ApInt::signed_min(left.bits());
        match self {
            Self::Add => Some(left.add(right)),
            Self::Sub => Some(left.sub(right)),
            Self::Mul => Some(left.mul(right)),
            Self::UDiv => left.udiv(right),
            Self::URem => left.urem(right),
            Self::SDiv => left.sdiv(right).filter(|_| !overflows()),
            Self::SRem => left.srem(right).filter(|_| !overflows()),
            Self::Shl => Some(left.shl(amount()?)),
            Self::LShr => Some(left.lshr(amount()?)),
            Self::AShr => Some(left.ashr(amount()?)),
            Self::And => Some(left.and(right)),
            Self::Or => Some(left.or(right)),
            Self::Xor => Some(left.xor(right)),
            Self::FAdd | Self::FSub | Self::FMul | Self::FDiv | Self::FRem => None,
        }
    }
}

keywords! {
    pub enum CastOp {
        Trunc = "trunc", ZExt = "zext", SExt = "sext", FPToUI = "fptoui", FPToSI = "fptosi", UIToFP = "uitofp",
        SIToFP = "sitofp", FPTrunc = "fptrunc", FPExt = "fpext", PtrToInt = "ptrtoint", IntToPtr = "inttoptr",
        BitCast = "bitcast", AddrSpaceCast = "addrspacecast", PtrToAddr = "ptrtoaddr",
    }
}

keywords! {
    pub enum IntPredicate {
        Eq = "eq", Ne = "ne", Ugt = "ugt", Uge = "uge", Ult = "ult", Ule = "ule",
        Sgt = "sgt", Sge = "sge", Slt = "slt", Sle = "sle",
    }
}

impl IntPredicate {
    /// The predicate that holds when this one does not.
    pub fn inverse(self) -> Self {
        use IntPredicate::*;
        [Ne, Eq, Ule, Ult, Uge, Ugt, Sle, Slt, Sge, Sgt][self as usize]
    }

    /// The predicate that means the same with the operands exchanged.
    pub fn swapped(self) -> Self {
        use IntPredicate::*;
        [Eq, Ne, Ult, Ule, Ugt, Uge, Slt, Sle, Sgt, Sge][self as usize]
    }

    /// The same relation between unsigned numbers.
    pub fn unsigned(self) -> Self {
        if self.is_signed() { Self::ALL[self as usize - 4] } else { self }
    }

    #[inline]
    pub fn is_signed(self) -> bool {
        self >= Self::Sgt
    }

    #[inline]
    pub fn is_equality(self) -> bool {
        self <= Self::Ne
    }

    pub fn holds(self, left: &ApInt, right: &ApInt) -> bool {
        let order = if self.is_signed() { left.cmp_signed(right) } else { left.cmp_unsigned(right) };
        match self {
            Self::Eq => order.is_eq(),
            Self::Ne => order.is_ne(),
            Self::Ugt | Self::Sgt => order.is_gt(),
            Self::Uge | Self::Sge => order.is_ge(),
            Self::Ult | Self::Slt => order.is_lt(),
            Self::Ule | Self::Sle => order.is_le(),
        }
    }
}

keywords! {
    /// A variant's number is the set of outcomes for which it holds: 1 equal, 2 greater, 4 less, 8 unordered.
    pub enum FloatPredicate {
        False = "false", Oeq = "oeq", Ogt = "ogt", Oge = "oge", Olt = "olt", Ole = "ole", One = "one", Ord = "ord",
        Uno = "uno", Ueq = "ueq", Ugt = "ugt", Uge = "uge", Ult = "ult", Ule = "ule", Une = "une", True = "true",
    }
}

impl FloatPredicate {
    pub fn inverse(self) -> Self {
        Self::ALL[self as usize ^ 15]
    }

    pub fn swapped(self) -> Self {
        let set = self as usize;
        Self::ALL[set & 9 | (set & 2) << 1 | (set & 4) >> 1]
    }

    /// Whether the predicate holds for an outcome, where `None` is unordered.
    pub fn holds(self, outcome: Option<std::cmp::Ordering>) -> bool {
        self as u8 & outcome.map_or(8, |order| [4, 1, 2][(order as i8 + 1) as usize]) != 0
    }
}

keywords! {
    /// In the order of the bitcode's numbers.
    pub enum RmwOp {
        Xchg = "xchg", Add = "add", Sub = "sub", And = "and", Nand = "nand", Or = "or", Xor = "xor",
        Max = "max", Min = "min", UMax = "umax", UMin = "umin",
        FAdd = "fadd", FSub = "fsub", FMax = "fmax", FMin = "fmin",
        UIncWrap = "uinc_wrap", UDecWrap = "udec_wrap", USubCond = "usub_cond", USubSat = "usub_sat",
        FMaximum = "fmaximum", FMinimum = "fminimum",
    }
}

impl RmwOp {
    pub fn is_float(self) -> bool {
        matches!(self, Self::FAdd | Self::FSub | Self::FMax | Self::FMin | Self::FMaximum | Self::FMinimum)
    }
}

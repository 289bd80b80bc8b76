//! Memory that a pointer reaches through a segment register, as with C's `__seg_fs` and `__seg_gs`.
//!
//! Such a pointer is an ordinary number, and only an access differs. Selection never sees one: each becomes assembly
//! text, after the usual rules have cut its type into legal pieces.

use irkit_ir::{Access, Align, AttrKind, Constant, IntPredicate, Intrinsic, Op, Position, Type, Value};

use super::{Legalizer, Outcome, Site};
use crate::isa::Snippet;
use crate::{Result, unsupported};

impl Legalizer<'_> {
    /// The address space of a pointer, or of the pointers of a vector, if it is a segment.
    fn segment_of(&self, value: Value) -> Option<u32> {
        self.type_of(value).scalar().address_space().filter(|&space| space != 0 && self.isa.is_segment(space))
    }

    /// `None` leaves the instruction to the other rules.
    pub(super) fn segment_access(&self, site: &Site) -> Result<Option<Outcome>> {
        if site.operands.iter().all(|&operand| self.segment_of(operand).is_none()) {
            return Ok(None);
        }
        let (address, values) = match (site.op, &site.operands[..]) {
            (Op::Store(_), &[ref value, address]) => (address, std::slice::from_ref(value)),
            (Op::Load(_) | Op::AtomicRmw(..) | Op::CmpXchg { .. } | Op::VaArg, &[address, ref values @ ..]) => {
                (address, values)
            }
            (op, _) if op.call_site().is_some() => return self.segment_call(site),
            _ => return Ok(None),
        };
        let Some(space) = self.segment_of(address) else { return Ok(None) };
        let ty = values.first().map_or(site.ty, |&value| self.type_of(value));
        let is_cut_first = !self.is_legal(ty) || ty.scalar() == Type::I1;
        if is_cut_first && site.op.access().is_some_and(|access| !access.is_atomic()) {
            return Ok(None);
        }
        let result = if matches!(site.op, Op::CmpXchg { .. }) { ty } else { site.ty };
        let snippet = Snippet::SegmentAccess { op: site.op, ty, space };
        let Some(value) = self.snippet(snippet, result, &[&[address], values].concat()).filter(|_| !is_cut_first)
        else {
            unsupported!("'{}' of the type {ty} in the address space {space}", site.op.name())
        };
        Ok(Some(match site.op {
            Op::Store(_) => Outcome::Removed,
            Op::CmpXchg { .. } => {
                Outcome::Replaced(self.assemble(site.ty, &[value, self.icmp(IntPredicate::Eq, value, values[0])]))
            }
            _ => Outcome::Replaced(value),
        }))
    }

    /// A callee may get such a pointer, but nothing may take it for a plain address.
    fn segment_call(&self, site: &Site) -> Result<Option<Outcome>> {
        use Intrinsic::*;
        let (callee, arguments) = (site.operands[0], &site.operands[1..]);
        let attrs = site.op.call_site().expect("it is a call").attrs;
        let is_memory = |(index, &argument): (usize, &Value)| {
            self.segment_of(argument).is_some()
                && [AttrKind::ByVal, AttrKind::ElementType].into_iter().any(|kind| attrs.param(index).has(kind))
        };
        let is_assembly = matches!(self.constants.pooled(callee), Some(Constant::InlineAsm(_)));
        match self.module.intrinsic(callee) {
            Some(intrinsic @ (Memcpy | MemcpyInline | Memset | MemsetInline)) => {
                self.copy_bytes(arguments, matches!(intrinsic, Memset | MemsetInline));
                Ok(Some(Outcome::Removed))
            }
            Some(Assume | Objectsize | IsConstant | Ptrmask | Prefetch | InvariantStart | InvariantEnd) => Ok(None),
            Some(intrinsic) => unsupported!("an address in a segment for '{}'", intrinsic.name()),
            None if self.segment_of(callee).is_some() || arguments.iter().enumerate().any(is_memory) => {
                unsupported!("memory in a segment as an operand of {}", if is_assembly { "assembly" } else { "a call" })
            }
            None => Ok(None),
        }
    }

    fn copy_bytes(&self, arguments: &[Value], fills: bool) {
        let (size, access) = (self.resize(arguments[2], self.word, false), Access::plain(Align::ONE));
        self.only_if(self.icmp_int(IntPredicate::Ne, size, 0), None, || {
            // A loop is built before an instruction.
            let anchor = self.emit(Op::Freeze, self.word, &[size]);
            self.position.set(Position::Before(anchor.as_inst().expect("it was just made")));
            self.repeat(&[self.int(self.word, 0)], |state| {
                let at = |base| self.index_by(Type::I8, base, state[0]);
                let byte =
                    if fills { arguments[1] } else { self.emit(Op::Load(access), Type::I8, &[at(arguments[1])]) };
                self.store(byte, at(arguments[0]), Align::ONE);
                let next = self.binary_int(irkit_ir::BinaryOp::Add, state[0], 1);
                ([next].into_iter().collect(), self.icmp(IntPredicate::Ne, next, size))
            });
            self.switch_to(self.block());
            anchor
        });
    }
}

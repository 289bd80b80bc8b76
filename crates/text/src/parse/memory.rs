//! The instructions that allocate, address or touch memory.

use irkit_ir::{Access, Align, Alloca, Op, Ordering, RmwOp, Symbol, Type};

use super::Parser;
use super::body::Parsed;
use super::expressions::gep_type;
use crate::Feature;
use crate::error::{Error, Result};

impl Parser<'_, '_> {
    /// `, align N`, if it is next.
    #[inline(always)]
    pub(super) fn optional_alignment(&mut self) -> Result<Option<Align>> {
        if self.cursor.eat_exact(", align ") || self.eat_comma_and("align") { self.alignment() } else { Ok(None) }
    }

    #[cold]
    fn implied_alignment(&mut self, align: Align) -> Align {
        self.scratch.body.unaligned = true;
        self.note(Feature::OptionalAlignment, true);
        align
    }

    pub(super) fn alloca(&mut self) -> Result<Parsed> {
        let (inalloca, swifterror) = (self.cursor.eat_word("inalloca"), self.cursor.eat_word("swifterror"));
        let ty = self.result_type()?;
        let mut align = self.optional_alignment()?;
        let mut ahead = self.cursor;
        if align.is_none() && ahead.eat(b',') && ahead.peek() != b'!' && !ahead.sees("addrspace") {
            self.next_operand()?;
            align = self.optional_alignment()?;
        } else {
            self.scratch.operands.push(self.module.constants.int(Type::I32, 1));
        }
        let mut address_space = 0;
        if self.eat_list_comma() {
            address_space = self.address_space()?.ok_or_else(|| self.expected("'addrspace' or metadata"))?;
        }
        let align = align.unwrap_or_else(|| self.implied_alignment(self.module.data_layout.preferred_align(ty)));
        Ok(Parsed::new(Op::Alloca(Alloca { ty, align, inalloca, swifterror }), Type::pointer(address_space)))
    }

    /// `atomic` and `volatile`, in this order.
    #[inline(always)]
    fn access_keywords(&mut self) -> (bool, bool) {
        if !matches!(self.cursor.peek(), b'a' | b'v') {
            return (false, false);
        }
        let (atomic, volatile) = (self.cursor.eat_word("atomic"), self.cursor.eat_word("volatile"));
        if volatile {
            self.note(Feature::VolatilePrefix, false);
        }
        (atomic, volatile)
    }

    /// What follows the operands of a load or store.
    #[inline(always)]
    fn access(&mut self, ty: Type, atomic: bool, volatile: bool) -> Result<Access> {
        let (scope, ordering) =
            if atomic { (self.scope()?, self.ordering()?) } else { (Symbol::EMPTY, Ordering::NotAtomic) };
        let align = match self.optional_alignment()? {
            Some(align) => align,
            None if atomic => return Err(self.expected("', align', which an atomic access needs")),
            None => self.implied_alignment(self.module.data_layout.abi_align(ty)),
        };
        Ok(Access { align, volatile, ordering, scope })
    }

    pub(super) fn load(&mut self, volatile_prefix: bool) -> Result<Parsed> {
        let (atomic, volatile) = self.access_keywords();
        let mut ty = self.result_type()?;
        let is_explicit = self.cursor.peek() == b',';
        self.note(Feature::ImplicitLoadType, !is_explicit);
        if is_explicit {
            self.next_operand()?;
        } else {
            let address = std::mem::replace(&mut ty, self.implied_type()?);
            self.operand(address)?;
        }
        Ok(Parsed::new(Op::Load(self.access(ty, atomic, volatile || volatile_prefix)?), ty))
    }

    pub(super) fn store(&mut self, volatile_prefix: bool) -> Result<Parsed> {
        let (atomic, volatile) = self.access_keywords();
        let ty = self.typed_operand()?;
        self.next_operand()?;
        Ok(Parsed::new(Op::Store(self.access(ty, atomic, volatile || volatile_prefix)?), Type::VOID))
    }

    pub(super) fn get_element_pointer(&mut self) -> Result<Parsed> {
        let flags = self.flags(Op::GetElementPtr(Type::VOID).allowed_flags(Type::PTR));
        let (source, mut ty) = self.gep_types()?;
        self.operand(ty)?;
        while self.eat_list_comma() {
            ty = gep_type(ty, self.typed_operand()?);
        }
        Ok(Parsed { op: Op::GetElementPtr(source), ty, flags })
    }

    fn scope(&mut self) -> Result<Symbol> {
        if self.cursor.eat_word("singlethread") {
            self.note(Feature::SingleThreadKeyword, true);
            Ok(Symbol::new("singlethread"))
        } else if self.cursor.eat_word("syncscope") {
            self.note(Feature::SingleThreadKeyword, false);
            self.in_parentheses(Self::string_symbol)
        } else {
            Ok(Symbol::EMPTY)
        }
    }

    fn eat_ordering(&mut self) -> Option<Ordering> {
        self.cursor.eat_known(|word| Ordering::from_name(word).filter(|&ordering| ordering != Ordering::NotAtomic))
    }

    fn ordering(&mut self) -> Result<Ordering> {
        self.eat_ordering().ok_or_else(|| self.expected("a memory ordering, such as 'acquire' or 'seq_cst'"))
    }

    pub(super) fn fence(&mut self) -> Result<Parsed> {
        let scope = self.scope()?;
        Ok(Parsed::new(Op::Fence { scope, ordering: self.ordering()? }, Type::VOID))
    }

    /// Unless it is written, the alignment of a read-modify-write is its size.
    fn atomic_alignment(&mut self, ty: Type) -> Result<Align> {
        let written = self.optional_alignment()?;
        Ok(written.unwrap_or_else(|| self.implied_alignment(Align::covering(self.module.data_layout.store_size(ty)))))
    }

    pub(super) fn read_modify_write(&mut self) -> Result<Parsed> {
        let volatile = self.cursor.eat_word("volatile");
        let op = self.keyword("an atomic operation, such as 'add' or 'xchg'", RmwOp::from_name)?;
        self.typed_operand()?;
        let ty = self.next_operand()?;
        let (scope, ordering) = (self.scope()?, self.ordering()?);
        Ok(Parsed::new(Op::AtomicRmw(op, Access { align: self.atomic_alignment(ty)?, volatile, ordering, scope }), ty))
    }

    pub(super) fn compare_exchange(&mut self) -> Result<Parsed> {
        let (weak, volatile) = (self.cursor.eat_word("weak"), self.cursor.eat_word("volatile"));
        let address = self.ty()?;
        let is_typed_pointer = self.pointee.is_some();
        self.operand(address)?;
        let at = self.cursor.at;
        let ty = self.next_operand()?;
        if !ty.is_sized() {
            return Err(Error::new(at, format!("'cmpxchg' cannot exchange a value of type '{ty}'")));
        }
        self.next_operand()?;
        let (scope, ordering) = (self.scope()?, self.ordering()?);
        let written_failure = if is_typed_pointer { self.eat_ordering() } else { Some(self.ordering()?) };
        self.note(Feature::PlainCmpxchg, written_failure.is_none());
        // A failed exchange stores nothing, so it cannot release.
        let failure = written_failure.unwrap_or(match ordering {
            Ordering::AcquireRelease => Ordering::Acquire,
            Ordering::Release => Ordering::Monotonic,
            same => same,
        });
        let op = Op::CmpXchg {
            access: Access { align: self.atomic_alignment(ty)?, volatile, ordering, scope },
            failure,
            weak,
        };
        let pair = Type::tuple(&[ty, Type::I1]);
        Ok(match written_failure {
            Some(_) => Parsed::new(op, pair),
            None if self.preserving => Parsed::new(op, ty),
            None => {
                let operands = std::mem::take(&mut self.scratch.operands);
                let exchange = self.emit(op, pair, &operands);
                self.scratch.operands.extend([exchange, self.module.constants.int(Type::I32, 0)]);
                Parsed::new(Op::ExtractValue, ty)
            }
        })
    }
}

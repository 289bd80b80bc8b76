//! The choice of an instruction by its opcode; terminators, and the instructions that only compute.
//!
//! The parser checks what it needs to tell a result's type, and that each value has the type written before it. All
//! other rules are the verifier's.

use irkit_ir::{BinaryOp, CastOp, Flags, Op, TailKind, Type, Value};

use super::Parser;
use super::body::Parsed;
use super::expressions::shuffled_type;
use crate::Feature;
use crate::error::{Error, Result};

impl Parser<'_, '_> {
    #[inline(always)]
    pub(super) fn instruction(&mut self) -> Result<Parsed> {
        // The commonest are told apart without scanning for the word's end.
        match self.cursor.peek() {
            b'l' if self.cursor.eat_word("load") => self.load(false),
            b's' if self.cursor.eat_word("store") => self.store(false),
            b'g' if self.cursor.eat_word("getelementptr") => self.get_element_pointer(),
            b'b' if self.cursor.eat_word("br") => self.branch(),
            _ => self.other_instruction(),
        }
    }

    fn other_instruction(&mut self) -> Result<Parsed> {
        let (start, word) = (self.cursor, self.cursor.word());
        self.cursor.advance(word.len());
        match word {
            b"call" => self.call(TailKind::None),
            b"tail" => self.tail_call(TailKind::Tail),
            b"musttail" => self.tail_call(TailKind::MustTail),
            b"notail" => self.tail_call(TailKind::NoTail),
            b"alloca" => self.alloca(),
            b"icmp" => self.comparison(Flags::SAMESIGN, Self::int_predicate),
            b"fcmp" => self.comparison(Flags::FAST, Self::float_predicate),
            b"ret" => self.ret(),
            b"phi" => self.phi(),
            b"select" => self.select(),
            b"switch" => self.switch(),
            b"invoke" => self.invoke(),
            b"unreachable" => Ok(Parsed::new(Op::Unreachable, Type::VOID)),
            b"extractvalue" | b"getresult" => {
                if word == b"getresult" {
                    self.note(Feature::Ancient, true);
                }
                let aggregate = self.typed_operand()?;
                Ok(Parsed::new(Op::ExtractValue, self.member_indices(aggregate)?))
            }
            _ => {
                if let Some(cast) = CastOp::from_name(word) {
                    return self.cast(Op::Cast(cast));
                }
                if let Some(binary) = BinaryOp::from_name(word) {
                    return self.binary(Op::Binary(binary));
                }
                self.rare_instruction(word, start.at)?.ok_or_else(|| {
                    self.cursor = start;
                    let is_boundary = start.peek() == b'}' || self.cursor.eat_field_name().is_some();
                    self.cursor = start;
                    self.expected(if is_boundary {
                        "a terminator, such as 'br' or 'ret', to end the block"
                    } else {
                        "an instruction"
                    })
                })
            }
        }
    }

    #[inline(never)]
    fn rare_instruction(&mut self, word: &[u8], at: usize) -> Result<Option<Parsed>> {
        let wrong_types =
            || Error::new(at, format!("the operands of this '{}' have the wrong types", word.escape_ascii()));
        Ok(Some(match word {
            b"fneg" => Parsed { flags: self.flags(Flags::FAST), op: Op::FNeg, ty: self.typed_operand()? },
            b"freeze" => Parsed::new(Op::Freeze, self.typed_operand()?),
            b"extractelement" => {
                let vector = self.typed_operand()?;
                self.next_operand()?;
                Parsed::new(Op::ExtractElement, vector.scalar())
            }
            b"insertelement" => {
                let vector = self.typed_operand()?;
                self.next_operand()?;
                self.next_operand()?;
                Parsed::new(Op::InsertElement, vector)
            }
            b"shufflevector" => {
                let vector = self.typed_operand()?;
                self.next_operand()?;
                let mask = self.next_operand()?;
                Parsed::new(Op::ShuffleVector, shuffled_type(vector, mask).ok_or_else(wrong_types)?)
            }
            b"insertvalue" => {
                let aggregate = self.typed_operand()?;
                if self.next_operand()? != self.member_indices(aggregate)? {
                    return Err(wrong_types());
                }
                Parsed::new(Op::InsertValue, aggregate)
            }
            b"va_arg" => {
                self.typed_operand()?;
                self.expect(b',')?;
                Parsed::new(Op::VaArg, self.result_type()?)
            }
            b"indirectbr" => {
                self.typed_operand()?;
                self.expect(b',')?;
                self.label_list()?;
                Parsed::new(Op::IndirectBr, Type::VOID)
            }
            b"callbr" => self.call_branch()?,
            b"fence" => self.fence()?,
            b"cmpxchg" => self.compare_exchange()?,
            b"atomicrmw" => self.read_modify_write()?,
            _ => match self.exception_instruction(word)? {
                Some(parsed) => parsed,
                None => return self.ancient_instruction(word),
            },
        }))
    }

    /// A type that an instruction states as that of its result.
    #[inline(always)]
    pub(super) fn result_type(&mut self) -> Result<Type> {
        let at = self.cursor.at;
        let ty = self.ty()?;
        if ty.is_function() || matches!(ty, Type::LABEL | Type::METADATA) {
            return Err(no_such_result(ty, at));
        }
        Ok(ty)
    }

    /// `type left, right`
    #[inline(always)]
    fn operand_pair(&mut self) -> Result<Type> {
        let ty = self.typed_operand()?;
        self.expect(b',')?;
        self.operand(ty)?;
        Ok(ty)
    }

    fn binary(&mut self, op: Op) -> Result<Parsed> {
        Ok(Parsed { op, flags: self.flags(op.allowed_flags(Type::VOID)), ty: self.operand_pair()? })
    }

    fn cast(&mut self, op: Op) -> Result<Parsed> {
        let flags = self.flags(op.allowed_flags(Type::VOID));
        self.typed_operand()?;
        self.expect_word("to")?;
        Ok(Parsed { op, flags, ty: self.result_type()? })
    }

    #[inline(always)]
    fn comparison(&mut self, allowed: Flags, predicate: impl Fn(&mut Self) -> Result<Op>) -> Result<Parsed> {
        let is_integer = allowed == Flags::SAMESIGN;
        let flags = if is_integer && !self.cursor.sees("samesign") { Flags::empty() } else { self.flags(allowed) };
        Ok(Parsed { flags, op: predicate(self)?, ty: self.operand_pair()?.with_scalar(Type::I1) })
    }

    fn select(&mut self) -> Result<Parsed> {
        let flags = self.flags(Flags::FAST);
        self.typed_operand()?;
        let ty = self.next_operand()?;
        self.next_operand()?;
        Ok(Parsed { op: Op::Select, ty, flags })
    }

    fn phi(&mut self) -> Result<Parsed> {
        let flags = self.flags(Flags::FAST);
        let ty = self.result_type()?;
        let mut has_more = self.cursor.peek() == b'[';
        while has_more {
            self.expect(b'[')?;
            self.operand(ty)?;
            self.expect(b',')?;
            self.operand(Type::LABEL)?;
            self.expect(b']')?;
            has_more = self.eat_list_comma();
        }
        Ok(Parsed { op: Op::Phi, ty, flags })
    }

    fn ret(&mut self) -> Result<Parsed> {
        let ty = self.any_type()?;
        if ty != Type::VOID {
            self.operand(ty)?;
            self.returned_members(ty)?;
        }
        Ok(Parsed::new(Op::Ret, Type::VOID))
    }

    fn branch(&mut self) -> Result<Parsed> {
        if self.cursor.eat_word("label") {
            self.operand(Type::LABEL)?;
            return Ok(Parsed::new(Op::Br, Type::VOID));
        }
        self.typed_operand()?;
        for _ in 0..2 {
            self.expect(b',')?;
            self.label_operand()?;
        }
        Ok(Parsed::new(Op::CondBr, Type::VOID))
    }

    fn switch(&mut self) -> Result<Parsed> {
        self.typed_operand()?;
        self.expect(b',')?;
        self.label_operand()?;
        self.expect(b'[')?;
        while !self.cursor.eat(b']') {
            let case = self.typed_constant()?;
            self.scratch.operands.push(case);
            self.expect(b',')?;
            self.label_operand()?;
        }
        Ok(Parsed::new(Op::Switch, Type::VOID))
    }

    /// `[label %a, label %b]`
    pub(super) fn label_list(&mut self) -> Result<()> {
        self.expect(b'[')?;
        self.list(b']', Self::label_operand)
    }

    fn exception_instruction(&mut self, word: &[u8]) -> Result<Option<Parsed>> {
        Ok(Some(match word {
            b"landingpad" => self.landing_pad()?,
            b"resume" => {
                self.typed_operand()?;
                Parsed::new(Op::Resume, Type::VOID)
            }
            b"catchswitch" => {
                self.pad_operand("within")?;
                self.label_list()?;
                Parsed::new(Op::CatchSwitch { unwinds_to_caller: self.unwind_target()? }, Type::TOKEN)
            }
            b"catchpad" | b"cleanuppad" => {
                self.pad_operand("within")?;
                self.expect(b'[')?;
                self.list(b']', |parser| parser.typed_operand().map(drop))?;
                Parsed::new(if word == b"catchpad" { Op::CatchPad } else { Op::CleanupPad }, Type::TOKEN)
            }
            b"catchret" => {
                self.pad_operand("from")?;
                self.expect_word("to")?;
                self.label_operand()?;
                Parsed::new(Op::CatchRet, Type::VOID)
            }
            b"cleanupret" => {
                self.pad_operand("from")?;
                self.unwind_target()?;
                Parsed::new(Op::CleanupRet, Type::VOID)
            }
            _ => return Ok(None),
        }))
    }

    fn pad_operand(&mut self, keyword: &str) -> Result<()> {
        self.expect_word(keyword)?;
        self.operand(Type::TOKEN)
    }

    /// `unwind to caller`, for which it gives true, or `unwind label %block`.
    fn unwind_target(&mut self) -> Result<bool> {
        self.expect_word("unwind")?;
        let to_caller = self.cursor.eat_word("to");
        if to_caller { self.expect_word("caller") } else { self.label_operand() }.map(|()| to_caller)
    }

    fn landing_pad(&mut self) -> Result<Parsed> {
        let ty = self.result_type()?;
        let at = self.cursor.at;
        let names_personality = self.cursor.eat_word("personality");
        self.note(Feature::LandingPadPersonality, names_personality);
        if names_personality {
            let personality = self.loose_constant()?;
            if *self.scratch.body.personality.get_or_insert(personality) != personality {
                return Err(Error::new(at, "a function can have only one personality"));
            }
        }
        let cleanup = self.cursor.eat_word("cleanup");
        while let Some(is_filter) =
            self.cursor.eat_known(|word| matches!(word, b"catch" | b"filter").then(|| word == b"filter"))
        {
            let at = self.cursor.at;
            let clause: Value = self.typed_constant()?;
            if self.body.type_of(clause).is_array() != is_filter {
                return Err(Error::new(at, "a filter, and only a filter, is an array"));
            }
            self.scratch.operands.push(clause);
        }
        Ok(Parsed::new(Op::LandingPad { cleanup }, ty))
    }
}

#[cold]
fn no_such_result(ty: Type, at: usize) -> Error {
    Error::new(at, format!("no instruction has a result of type '{ty}'"))
}

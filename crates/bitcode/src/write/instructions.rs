//! The record of each instruction.

use irkit_ir::{Access, Inst, Op, TailKind, Type, Value};

use super::encoder::Encoder;
use super::globals::alignment;
use crate::codes::{FIRST_INT_PREDICATE, METADATA_OPERAND, call_bit, encode_binary, encode_flags, inst as code};
use crate::stream::encode_signed;

impl Encoder<'_> {
    /// Pushes operands by their indices; for each, `true` says that it may need its type.
    #[inline]
    fn push_operands<const N: usize>(&mut self, operands: &[Value], order: [(usize, bool); N]) {
        for (index, is_typed) in order {
            if is_typed { self.push_typed(operands[index]) } else { self.push(operands[index]) }
        }
    }

    fn push_ordering(&mut self, access: Access) {
        self.fields.extend([access.ordering as u64, self.numbering.sync_scopes.of(access.scope)]);
    }

    fn push_access(&mut self, access: Access, plain: u32, atomic: u32) -> u32 {
        self.fields.extend([alignment(access.align), access.volatile.into()]);
        if !access.is_atomic() {
            return plain;
        }
        self.push_ordering(access);
        atomic
    }

    /// Gathers an instruction's fields, and gives its code.
    pub fn instruction(&mut self, inst: Inst) -> u32 {
        const FIRST: (usize, bool) = (0, true);
        let (data, operands) = (&self.body[inst], self.body.operands(inst));
        let flags = encode_flags(data.op, data.ty, data.flags);
        let code = match data.op {
            Op::Load(access) => {
                self.push_typed(operands[0]);
                self.push_type(data.ty);
                self.push_access(access, code::LOAD, code::ATOMIC_LOAD)
            }
            Op::Store(access) => {
                self.push_operands(operands, [(1, true), FIRST]);
                self.push_access(access, code::STORE, code::ATOMIC_STORE)
            }
            Op::GetElementPtr(source) => {
                self.fields.push(flags);
                self.push_type(source);
                operands.iter().for_each(|&operand| self.push_typed(operand));
                return code::GEP;
            }
            Op::Call(_) | Op::Invoke(_) | Op::CallBr(_) => return self.call(inst, flags),
            Op::Binary(_) | Op::ICmp(_) | Op::FCmp(_) => {
                self.push_operands(operands, [FIRST, (1, false)]);
                let (code, number) = match data.op {
                    Op::Binary(binary) => (code::BINARY, encode_binary(binary)),
                    Op::ICmp(predicate) => (code::COMPARE, FIRST_INT_PREDICATE + predicate as u64),
                    Op::FCmp(predicate) => (code::COMPARE, predicate as u64),
                    _ => unreachable!("the operation has two operands"),
                };
                self.fields.push(number);
                code
            }
            Op::Cast(cast) => {
                self.push_typed(operands[0]);
                self.fields.extend([self.numbering.types.of(data.ty), cast as u64]);
                code::CAST
            }
            Op::Phi => {
                self.push_type(data.ty);
                for (value, block) in self.body.incoming(inst) {
                    self.fields.extend([
                        encode_signed(self.next as i64 - self.number(value) as i64),
                        self.blocks[block].into(),
                    ]);
                }
                code::PHI
            }
            Op::Select => {
                self.push_operands(operands, [(1, true), (2, false), FIRST]);
                code::SELECT
            }
            Op::FNeg => {
                self.push_typed(operands[0]);
                self.fields.push(0);
                code::NEGATE
            }
            op if op.is_terminator() || op.is_pad() => self.control(op, data.ty, operands),
            op => self.less_common(op, data.ty, operands),
        };
        self.fields.extend(Some(flags).filter(|&flags| flags != 0));
        code
    }

    fn less_common(&mut self, op: Op, ty: Type, operands: &[Value]) -> u32 {
        let numbering = self.numbering;
        match op {
            Op::Alloca(alloca) => {
                let (align, space) = (alignment(alloca.align), ty.address_space().unwrap_or(0));
                let marks = u64::from(alloca.inalloca) << 5 | 1 << 6 | u64::from(alloca.swifterror) << 7;
                [alloca.ty, self.body.type_of(operands[0])].into_iter().for_each(|ty| self.push_type(ty));
                self.fields.extend([self.number(operands[0]), align & 31 | marks | align >> 5 << 8]);
                self.fields
                    .extend((space != numbering.module.data_layout.alloca_address_space).then_some(u64::from(space)));
                code::ALLOCA
            }
            Op::Freeze | Op::ExtractElement | Op::ExtractValue | Op::InsertValue => {
                let (values, indices) = operands.split_at(super::numbering::written_operands(op, operands.len()));
                values.iter().for_each(|&value| self.push_typed(value));
                self.fields.extend(indices.iter().filter_map(|&index| numbering.module.constants.as_u64(index)));
                match op {
                    Op::Freeze => code::FREEZE,
                    Op::ExtractElement => code::EXTRACT_ELEMENT,
                    Op::ExtractValue => code::EXTRACT_VALUE,
                    _ => code::INSERT_VALUE,
                }
            }
            Op::InsertElement | Op::ShuffleVector => {
                self.push_operands(operands, [(0, true), (1, false), (2, true)]);
                if op == Op::InsertElement { code::INSERT_ELEMENT } else { code::SHUFFLE }
            }
            Op::VaArg => {
                self.push_type(self.body.type_of(operands[0]));
                self.push(operands[0]);
                self.push_type(ty);
                code::VA_ARG
            }
            Op::Fence { ordering, scope } => {
                self.fields.extend([ordering as u64, numbering.sync_scopes.of(scope)]);
                code::FENCE
            }
            Op::CmpXchg { access, failure, weak } => {
                self.push_operands(operands, [(0, true), (1, true), (2, false)]);
                self.fields.push(access.volatile.into());
                self.push_ordering(access);
                self.fields.extend([failure as u64, weak.into(), alignment(access.align)]);
                code::CMPXCHG
            }
            Op::AtomicRmw(operation, access) => {
                self.push_operands(operands, [(0, true), (1, true)]);
                self.fields.extend([operation as u64, access.volatile.into()]);
                self.push_ordering(access);
                self.fields.push(alignment(access.align));
                code::RMW
            }
            _ => unreachable!("a valid body holds no {}", op.name()),
        }
    }

    fn control(&mut self, op: Op, ty: Type, operands: &[Value]) -> u32 {
        match op {
            Op::CondBr => self.push_operands(operands, [(1, false), (2, false), (0, false)]),
            Op::Ret | Op::Resume => operands.iter().for_each(|&operand| self.push_typed(operand)),
            Op::Switch | Op::IndirectBr => {
                self.push_type(self.body.type_of(operands[0]));
                self.push(operands[0]);
                // Cases are not relative.
                for &operand in &operands[1..] {
                    self.fields.push(self.number(operand));
                }
            }
            Op::LandingPad { cleanup } => {
                self.fields.extend([self.numbering.types.of(ty), cleanup.into(), operands.len() as u64]);
                for &clause in operands {
                    self.fields.push(self.body.type_of(clause).is_array().into());
                    self.push_typed(clause);
                }
            }
            Op::CatchPad | Op::CleanupPad => {
                self.push(operands[0]);
                self.fields.push(operands.len() as u64 - 1);
                operands[1..].iter().for_each(|&operand| self.push_typed(operand));
            }
            _ => operands.iter().for_each(|&operand| self.push(operand)),
        }
        match op {
            Op::Ret => code::RET,
            Op::Br | Op::CondBr => code::BR,
            Op::Switch => code::SWITCH,
            Op::IndirectBr => code::INDIRECT_BR,
            Op::Resume => code::RESUME,
            Op::LandingPad { .. } => code::LANDING_PAD,
            Op::CatchPad => code::CATCH_PAD,
            Op::CleanupPad => code::CLEANUP_PAD,
            Op::CatchRet => code::CATCH_RET,
            Op::CleanupRet => code::CLEANUP_RET,
            Op::CatchSwitch { unwinds_to_caller } => {
                self.fields.insert(1, operands.len() as u64 - 1 - u64::from(!unwinds_to_caller));
                code::CATCH_SWITCH
            }
            _ => code::UNREACHABLE,
        }
    }

    fn call(&mut self, inst: Inst, flags: u64) -> u32 {
        let call = self.body.call(inst).expect("the instruction is a call");
        for (tag, operands) in call.bundles() {
            self.fields.push(self.numbering.bundle_tags.of(tag));
            for &operand in operands {
                if self.body.metadata_operand(operand).is_some() {
                    self.fields.extend([METADATA_OPERAND, self.relative(self.number(operand))]);
                } else {
                    self.push_typed(operand);
                }
            }
            self.emit(code::BUNDLE);
        }
        let (site, convention) = (&*call.site, u64::from(call.site.convention.0));
        let marks: u64 = match site.tail {
            TailKind::None => 0,
            TailKind::Tail => 1 << call_bit::TAIL,
            TailKind::MustTail => 1 << call_bit::TAIL | 1 << call_bit::MUST_TAIL,
            TailKind::NoTail => 1 << call_bit::NO_TAIL,
        };
        let word = convention << call_bit::CONVENTION
            | marks
            | 1 << call_bit::HAS_TYPE
            | u64::from(flags != 0) << call_bit::HAS_FLAGS;
        self.fields.extend([self.numbering.attributes(site.attrs), word]);
        self.fields.extend(Some(flags).filter(|&flags| flags != 0));
        call.targets.iter().for_each(|&target| self.push(target));
        let code = match self.body[inst].op {
            Op::Invoke(_) => {
                self.fields[1] = convention | 1 << call_bit::INVOKE_HAS_TYPE;
                code::INVOKE
            }
            Op::CallBr(_) => {
                self.fields.insert(3, call.targets.len() as u64 - 1);
                code::CALL_BR
            }
            _ => code::CALL,
        };
        self.push_type(site.function_type);
        match self.assembly.get(&(call.callee, site.function_type)) {
            Some(&number) => self.fields.push(self.relative(number)),
            None => self.push_typed(call.callee),
        }
        let (fixed, rest) = call.arguments.split_at(site.signature().params.len());
        fixed.iter().for_each(|&argument| self.push(argument));
        rest.iter().for_each(|&argument| self.push_typed(argument));
        code
    }
}

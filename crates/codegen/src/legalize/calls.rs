//! Arguments, calls and returns: each value becomes the pieces that its convention passes.

use irkit_ir::{Align, AttrKind, AttrSet, CallSite, CastOp, Constant, Op, Position, TailKind, Type, Value};

use super::build::width;
use super::forms::lane_count;
use super::{Legalizer, Outcome, Site, Values};
use crate::isa::Snippet;
use crate::isa::abi::{CallAttrs, Convention, Location, Passing, Piece, Signature};
use crate::{Result, unsupported};

/// One parameter or result.
#[derive(Clone, Copy)]
struct Whole {
    ty: Type,
    attrs: AttrSet,
    convention: Convention,
    is_result: bool,
    is_extra: bool,
}

impl Whole {
    fn is_signed(&self) -> bool {
        self.attrs.has(AttrKind::SignExt)
    }
}

/// Operand bundles that are only hints.
const IGNORED_BUNDLES: [&str; 3] = ["convergencectrl", "align", "deactivation-symbol"];
/// Names a routine of Objective-C's runtime that is called with the result.
const ATTACHED_CALL: &str = "clang.arc.attachedcall";

impl Legalizer<'_> {
    /// Whether a call needs no attention if its types do not.
    #[inline]
    pub(super) fn is_ordinary_call(&self, site: CallSite, callee: Value) -> bool {
        let is_ordinary = |attrs: irkit_ir::AttrList| !attrs.function().has(AttrKind::ReturnsTwice);
        site.tail != TailKind::MustTail
            && !self.promises_jump(site)
            && site.bundles.is_empty()
            && is_ordinary(site.attrs)
            && match self.module.callee(callee) {
                Some(callee) => is_ordinary(callee.attrs) && !callee.name.as_bytes().starts_with(b"llvm."),
                None => !matches!(self.constants.pooled(callee), Some(Constant::InlineAsm(_))),
            }
    }

    /// Whether the convention makes a jump of this call if it is the last thing that the function does.
    #[inline]
    fn promises_jump(&self, site: CallSite) -> bool {
        let pops = |convention, variadic| self.isa.callee_pops(Convention { id: convention, variadic });
        site.tail == TailKind::Tail
            && pops(site.convention, site.signature().variadic)
            && site.convention == self.module.function(self.id).convention
            && !self.module[self.id].signature().variadic
    }

    /// Whether a `ret` follows a call, with its result as it is.
    fn is_returned(&self, call: &Site, result_attrs: AttrSet) -> bool {
        let (body, own) = (self.body.borrow(), self.own_result());
        let is_it = |&value: &Value| value == call.inst.into();
        (call.ty == own.ty || own.ty == Type::VOID && self.is_general(call.ty))
            && [AttrKind::SignExt, AttrKind::ZeroExt].iter().all(|&kind| result_attrs.has(kind) || !own.attrs.has(kind))
            && body
                .next(call.inst)
                .is_some_and(|next| body[next].op == Op::Ret && body.operands(next).iter().all(is_it))
    }

    fn passing(&self, ty: Type, whole: &Whole) -> Result<Passing> {
        if self.is_general(ty) {
            Ok(Passing::Direct)
        } else {
            self.isa.passing(ty, whole.convention, whole.is_result, self.layout)
        }
    }

    fn is_direct(&self, whole: &Whole) -> Result<bool> {
        Ok(whole.ty == Type::VOID || !whole.ty.is_aggregate() && self.passing(whole.ty, whole)? == Passing::Direct)
    }

    /// Appends the pieces of a member of `whole`. Returns false if one is passed by its address.
    fn describe_member(&self, ty: Type, whole: &Whole, first: usize, pieces: &mut Vec<Piece>) -> Result<bool> {
        let passing = if ty.is_aggregate() { Passing::Lanes } else { self.passing(ty, whole)? };
        let (piece, count) = match passing {
            Passing::Lanes => {
                let mut members = (0..ty.member_count().unwrap_or(0)).filter_map(|index| ty.member(index));
                return members
                    .try_fold(true, |all, member| Ok(self.describe_member(member, whole, first, pieces)? && all));
            }
            Passing::Widened(wide) => return self.describe_member(wide, whole, first, pieces),
            Passing::Direct => (ty, 1),
            Passing::Indirect(_) => (Type::PTR, 1),
            Passing::Bits { ty, count } | Passing::Vectors { ty, count } => (ty, count),
        };
        for index in 0..count {
            let (starts_whole, location) = (pieces.len() == first, Location::Unassigned);
            pieces.push(Piece {
                ty: piece,
                attrs: whole.attrs,
                whole: whole.ty,
                leaf: ty,
                index,
                count,
                starts_whole,
                is_extra: whole.is_extra,
                location,
            });
        }
        Ok(!matches!(passing, Passing::Indirect(_)))
    }

    fn describe(&self, whole: &Whole, pieces: &mut Vec<Piece>) -> Result<bool> {
        self.check_type(whole.ty)?;
        self.describe_member(whole.ty, whole, pieces.len(), pieces)
    }

    /// Starts a signature. Returns true if the result goes through memory, whose address is then the first parameter.
    fn describe_result(&self, result: &Whole, signature: &mut Signature) -> Result<bool> {
        signature.reset(result.convention);
        if result.ty == Type::VOID
            || self.describe(result, &mut signature.results)?
                && self.isa.assign_results(result.convention, &mut signature.results)
        {
            return Ok(false);
        }
        signature.results.clear();
        signature.params.push(Piece::whole(
            Type::PTR,
            AttrSet::EMPTY.with(AttrKind::SRet, irkit_ir::AttrValue::Type(result.ty)),
            false,
        ));
        Ok(true)
    }

    /// An integer with the bits of `count` pieces.
    fn container(&self, piece: Type, count: u32) -> Type {
        Type::int(width(self.bits_type(piece)) * count)
    }

    /// The position among the pieces of the one with this significance, and the reverse.
    fn in_memory_order(&self, index: u32, count: u32) -> u32 {
        if self.layout.big_endian { count - 1 - index } else { index }
    }

    fn cut(&self, value: Value, whole: &Whole, pieces: &mut Values) -> Result<()> {
        let ty = self.type_of(value);
        if ty.is_aggregate() {
            return self.parts(value).into_iter().try_for_each(|member| self.cut(member, whole, pieces));
        }
        match self.passing(ty, whole)? {
            Passing::Direct => pieces.push(value),
            Passing::Widened(wide) => self.cut(self.convert_lanes(value, wide), whole, pieces)?,
            Passing::Indirect(stored) if stored == ty => pieces.push(self.spill(value)),
            Passing::Indirect(stored) => pieces.push(self.spill(self.resize(value, stored, whole.is_signed()))),
            Passing::Lanes => self.lanes(value).into_iter().try_for_each(|lane| self.cut(lane, whole, pieces))?,
            Passing::Bits { ty: piece, count } => {
                let (bits, piece_bits) = (
                    self.resize(self.bits_of(value), self.container(piece, count), whole.is_signed()),
                    self.bits_type(piece),
                );
                let field = |index| {
                    self.resize(
                        self.lshr_by(bits, self.in_memory_order(index, count) * width(piece_bits)),
                        piece_bits,
                        false,
                    )
                };
                pieces.extend((0..count).map(|index| self.reinterpret(field(index), piece)));
            }
            Passing::Vectors { ty: piece, count } => {
                let (lanes, per_piece) = (lane_count(ty), lane_count(piece));
                let value = self.convert_lanes(value, ty.with_scalar(piece.scalar()));
                let poison = self.constants.poison(self.type_of(value));
                pieces.extend((0..count).map(|index| {
                    self.shuffle(
                        value,
                        poison,
                        (index * per_piece..).take(per_piece as usize).map(|lane| (lane < lanes).then_some(lane)),
                    )
                }));
            }
        }
        Ok(())
    }

    /// Extends or truncates lanes of one kind, and takes the bits of other lanes.
    fn convert_lanes(&self, vector: Value, ty: Type) -> Value {
        match (self.type_of(vector).scalar(), ty.scalar()) {
            (from, to) if from.is_int() && to.is_int() => self.resize(vector, ty, true),
            (Type::HALF, Type::FLOAT) => self.cast(CastOp::FPExt, vector, ty),
            (Type::FLOAT, Type::HALF) => self.cast(CastOp::FPTrunc, vector, ty),
            _ => self.reinterpret(vector, ty),
        }
    }

    /// The reverse of [`cut`](Self::cut).
    fn join(&self, ty: Type, whole: &Whole, pieces: &mut impl Iterator<Item = Value>) -> Result<Value> {
        let passing = if ty.is_aggregate() { Passing::Lanes } else { self.passing(ty, whole)? };
        if passing == Passing::Lanes {
            let members = (0..ty.member_count().unwrap_or(0)).filter_map(|index| ty.member(index));
            let members = members.map(|member| self.join(member, whole, pieces)).collect::<Result<Values>>()?;
            return Ok(if ty.is_vector() { self.vector_of(ty, &members) } else { self.assemble(ty, &members) });
        }
        if let Passing::Widened(wide) = passing {
            return Ok(self.convert_lanes(self.join(wide, whole, pieces)?, ty));
        }
        let mut next = || pieces.next().expect("there is a value for each piece");
        Ok(match passing {
            Passing::Direct | Passing::Lanes | Passing::Widened(_) => next(),
            Passing::Indirect(stored) => self.convert_lanes(self.load(stored, next(), Align::ONE), ty),
            Passing::Bits { ty: piece, count } => {
                let container = self.container(piece, count);
                let mut fields: Values = (0..count).map(|_| self.bits_of(next())).collect();
                if self.layout.big_endian {
                    fields.reverse();
                }
                let bits = match count {
                    1 => fields[0],
                    _ if self.bits_type(piece) == self.word => self.assemble(container, &fields),
                    _ => fields.iter().rfold(self.int(container, 0), |high, &field| {
                        self.or(self.shl_by(high, self.width_of(field)), self.resize(field, container, false))
                    }),
                };
                self.reinterpret(self.resize(bits, self.bits_type(ty), false), ty)
            }
            Passing::Vectors { ty: piece, count } => {
                let all = self.concatenate(
                    Type::vector(piece.scalar(), lane_count(piece) * count),
                    &(0..count).map(|_| next()).collect::<Values>(),
                );
                self.convert_lanes(self.slice(all, 0, lane_count(ty)), ty)
            }
        })
    }

    fn own_result(&self) -> Whole {
        let (function, ty) = (self.module.function(self.id), self.module[self.id].signature());
        let convention = Convention { id: function.convention, variadic: ty.variadic };
        Whole { ty: ty.result, attrs: function.attrs.result(), convention, is_result: true, is_extra: false }
    }

    pub(super) fn receive_arguments(&self) -> Result<()> {
        let (result, attrs) = (self.own_result(), self.module.function(self.id).attrs);
        let (mut signature, mut values) = {
            let mut out = self.out.borrow_mut();
            (std::mem::take(&mut out.signature), std::mem::take(&mut out.arguments))
        };
        values.clear();
        let new_argument = |piece: &Piece| self.body.borrow_mut().create(Op::Argument(u32::MAX), piece.ty, &[]);
        if self.describe_result(&result, &mut signature)? {
            values.push(new_argument(&signature.params[0]));
            self.result_address.set(Some(values[0].into()));
        }
        self.has_plain_result.set(values.is_empty() && self.is_direct(&result)?);
        let arguments = self.body.borrow().arguments();
        for argument in arguments {
            let whole = Whole {
                ty: self.type_of(argument.into()),
                attrs: attrs.param(argument.index()),
                is_result: false,
                ..result
            };
            self.describe(&whole, &mut signature.params)?;
            if self.is_direct(&whole)? {
                values.push(argument);
                continue;
            }
            let first = values.len();
            values.extend(signature.params[first..].iter().map(new_argument));
            let value = self.join(whole.ty, &whole, &mut values[first..].iter().map(|&piece| piece.into()))?;
            self.body.borrow_mut().replace(argument, value);
        }
        let mut out = self.out.borrow_mut();
        (out.signature, out.arguments) = (signature, values);
        Ok(())
    }

    pub(super) fn ret(&self, site: &Site) -> Result<Outcome> {
        let mut pieces = Values::new();
        match (self.result_address.get(), site.operands.first()) {
            (_, None) => return Ok(Outcome::Kept),
            (Some(address), Some(&value)) => {
                self.store(value, address, self.layout.abi_align(self.type_of(value)).min(self.facts.stack_align))
            }
            (None, Some(&value)) => self.cut(value, &self.own_result(), &mut pieces)?,
        }
        self.body.borrow_mut().set_operands(site.inst, &pieces);
        Ok(self.settle(site.inst))
    }

    pub(super) fn call_or_intrinsic(&self, site: &Site, call_site: CallSite) -> Result<Outcome> {
        let callee = site.operands[0];
        if matches!(self.constants.pooled(callee), Some(Constant::InlineAsm(_))) || matches!(site.op, Op::CallBr(_)) {
            return self.assembly(site);
        }
        let (arguments, attrs, returns_twice) = {
            let body = self.body.borrow();
            let call = body.call(site.inst).expect("the instruction is a call");
            (
                &site.operands[1..=call.arguments.len()],
                CallAttrs::new(self.module, &call),
                self.module.call_has(&call, AttrKind::ReturnsTwice),
            )
        };
        if let Some(callee) = self.module.callee(callee).filter(|callee| callee.name.as_bytes().starts_with(b"llvm.")) {
            return self.intrinsic_call(site, call_site, callee, arguments);
        }
        let attached = self.attached_routine(site)?;
        if self.promises_jump(call_site) && self.is_returned(site, attrs.result()) {
            self.body.borrow_mut()[site.inst].op = Op::Call(call_site.edited(|data| data.tail = TailKind::MustTail));
            return Ok(Outcome::Changed);
        }
        self.out.borrow_mut().returns_twice |= returns_twice;
        self.out.borrow_mut().has_musttail |= call_site.tail == TailKind::MustTail;
        let function = call_site.signature();
        let convention = Convention { id: call_site.convention, variadic: function.variadic };
        let result = Whole { ty: site.ty, attrs: attrs.result(), convention, is_result: true, is_extra: false };
        let param = |index: usize| Whole {
            ty: self.type_of(arguments[index]),
            attrs: attrs.param(index),
            is_result: false,
            is_extra: index >= function.params.len(),
            convention,
        };
        self.check_types(site)?;
        if (0..arguments.len())
            .map(param)
            .chain([result])
            .try_fold(attached.is_none(), |all, whole| Ok::<_, crate::Unsupported>(all && self.is_direct(&whole)?))?
        {
            return Ok(Outcome::Kept);
        }
        let call_site =
            if attached.is_some() { call_site.edited(|data| data.tail = TailKind::None) } else { call_site };
        let outcome =
            self.call_with_pieces(site, call_site, &result, &(0..arguments.len()).map(param).collect::<Vec<_>>())?;
        if let (Some(routine), &Outcome::Replaced(object)) = (attached, &outcome) {
            self.snippet(Snippet::ResultMarker, Type::VOID, &[]);
            // Each such routine returns its argument, which then needs no other register.
            return Ok(Outcome::Replaced(self.runtime(&routine, site.ty, &[object])));
        }
        Ok(outcome)
    }

    /// Refuses a call with any other bundle that means something.
    fn attached_routine(&self, site: &Site) -> Result<Option<String>> {
        let (body, mut attached) = (self.body.borrow(), None);
        for (tag, operands) in body.call(site.inst).expect("the instruction is a call").bundles() {
            match operands.first().and_then(|&routine| self.module.callee(routine)) {
                Some(routine) if tag.is(ATTACHED_CALL) => {
                    attached = Some(routine.name.to_string().replace("llvm.objc.", "objc_"))
                }
                _ if IGNORED_BUNDLES.iter().any(|ignored| tag.is(ignored)) => {}
                _ => unsupported!("the operand bundle '{tag}'"),
            }
        }
        Ok(attached)
    }

    fn call_with_pieces(&self, site: &Site, call_site: CallSite, result: &Whole, params: &[Whole]) -> Result<Outcome> {
        let (mut signature, mut operands) = (Signature::default(), Values::from_slice(&site.operands[..1]));
        let must_leave = call_site.tail == TailKind::MustTail;
        let mut uses_frame = self.describe_result(result, &mut signature)?;
        let result_address = uses_frame
            .then(|| self.result_address.get().filter(|_| must_leave).unwrap_or_else(|| self.room_for_result(site.ty)));
        operands.extend(result_address);
        for (whole, &argument) in params.iter().zip(&site.operands[1..]) {
            let is_indirect = !self.describe(whole, &mut signature.params)?;
            if is_indirect && must_leave {
                unsupported!("a musttail call with an argument of the type {}", whole.ty);
            }
            uses_frame |= is_indirect;
            self.cut(argument, whole, &mut operands)?;
        }
        let types: Vec<Type> = signature.results.iter().map(|piece| piece.ty).collect();
        let ty = match types[..] {
            [] => Type::VOID,
            [only] => only,
            _ => Type::tuple(&types),
        };
        let tail = if uses_frame && !must_leave { TailKind::None } else { call_site.tail };
        let is_returned =
            tail == TailKind::Tail && self.is_returned(site, result.attrs) && site.ty == self.own_result().ty;
        let new_site = call_site.edited(|data| (data.bundles, data.tail) = (Box::default(), tail));
        let call = match site.operands[..] {
            // What puts the result together needs a block of its own on the way to the normal successor.
            [.., normal, unwind] if matches!(site.op, Op::Invoke(_)) => {
                let (head, normal) = (self.block(), normal.as_block().expect("a successor is a block"));
                let between = self.block_after(head);
                operands.extend([between.into(), unwind]);
                let call = self.build(|builder| builder.inst(Op::Invoke(new_site), ty, &operands));
                self.body.borrow_mut().rename_phi_edges(normal, head, between);
                self.switch_to(between);
                self.position.set(Position::Before(self.build(|builder| builder.br(normal))));
                call
            }
            _ => self.build(|builder| builder.inst(Op::Call(new_site), ty, &operands)),
        };
        self.out.borrow_mut().calls.insert(call, signature);
        self.out.borrow_mut().returned_calls.extend(is_returned.then_some(call));
        self.settle(call);
        let pieces = if types.len() > 1 { self.keep_tuple(call) } else { Values::from_slice(&[call.into()]) };
        Ok(match result_address {
            _ if site.ty == Type::VOID => Outcome::Removed,
            Some(address) => Outcome::Replaced(self.load(site.ty, address, Align::ONE)),
            None => Outcome::Replaced(self.join(site.ty, result, &mut pieces.into_iter())?),
        })
    }

    fn has_word_list(&self) -> bool {
        self.isa.has_word_list(self.module.function(self.id).convention)
    }

    pub(super) fn va_arg(&self, list: Value, ty: Type) -> Result<Value> {
        if !self.has_word_list() {
            return self.build(|builder| self.isa.va_arg(builder, list, ty, self.layout));
        }
        if ty.is_aggregate() || ty.is_vector() || self.layout.alloc_size(ty) > 8 {
            unsupported!("va_arg of the type {ty} in this calling convention");
        }
        let next = self.load(Type::PTR, list, Align::ONE);
        self.store(self.offset(next, 8), list, Align::ONE);
        Ok(self.load(ty, next, Align::ONE))
    }

    /// The bytes of a `va_list` in this function.
    pub(super) fn va_list_size(&self) -> u64 {
        if self.has_word_list() { 8 } else { self.facts.va_list_size }
    }
}

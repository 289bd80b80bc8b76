//! Giving pointers their types back, for the dialects in which they had them.
//!
//! A value's written type follows from those of its operands, as it did in those releases. The [`Spelling`] supplies the
//! rest: what is allocated, what a cast gives, and the type that a constant was written with. What it does not know,
//! such as a pointer that a pass made, is an `i8*`. Where a value then has another type than its use needs, a
//! `bitcast` is put between them, in the printed text only.
//!
//! [`Spelling`]: crate::Spelling

use std::cell::LazyCell;

use irkit_ir::analysis::{Cfg, Dominators};
use irkit_ir::entity::Table;
use irkit_ir::{Block, Body, CastOp, Constant, ConstantExpr, GlobalId, Inst, Op, Position, Symbol, Type, Value};

use super::Printer;
use crate::Feature;
use crate::spelling::{Mention, erase, pointee, typed_pointer, with_byte_pointers};

/// The written types of an instruction or expression.
#[derive(Clone)]
pub struct WrittenTypes {
    pub result: Type,
    /// The type in the operation: what is allocated or indexed, or the function type of a call.
    pub principal: Type,
    pub operands: Vec<Type>,
}

impl WrittenTypes {
    fn of_value(ty: Type) -> Self {
        Self { result: ty, principal: ty, operands: Vec::new() }
    }
}

/// The first candidate that means `ty`, or else `ty` with pointers to bytes.
fn choose(ty: Type, candidates: impl IntoIterator<Item = Option<Type>>) -> Type {
    candidates.into_iter().flatten().find(|&written| erase(written) == ty).unwrap_or_else(|| with_byte_pointers(ty))
}

/// A pointer, or vector of pointers, like `like` but to `target`.
fn pointer_to(target: Type, like: Type) -> Type {
    like.with_scalar(typed_pointer(target, erase(like).scalar().address_space().unwrap_or(0)))
}

/// The written type of a function that passes declare, if it has pointers to anything but bytes.
fn customary_type(name: Symbol) -> Option<Type> {
    (name.is("objc_storeStrong") || name.is("llvm.objc.storeStrong")).then(|| {
        let object = typed_pointer(Type::I8, 0);
        Type::function(Type::VOID, &[typed_pointer(object, 0), object], false)
    })
}

impl Printer<'_> {
    /// The written type of what is at a global's address.
    pub(super) fn value_type(&self, id: GlobalId) -> Type {
        let ty = self.module[id].value_type;
        if !self.uses(Feature::TypedPointers) {
            return ty;
        }
        choose(ty, [self.spelling.globals.get(&id).copied().or_else(|| customary_type(self.module[id].name()))])
    }

    /// The written type of a member of a written type.
    pub(super) fn member(&self, ty: Type, index: u64) -> Option<Type> {
        if !self.uses(Feature::TypedPointers) || !ty.is_struct() {
            return ty.member(index);
        }
        self.fields(ty).get(usize::try_from(index).ok()?).map(|&field| with_byte_pointers(field))
    }

    /// The written type of a constant that can have only one, and so needs a `bitcast` to have another.
    pub(super) fn fixed_type(&self, value: Value) -> Option<Type> {
        match &*self.module.constants.get(value)? {
            Constant::Expr(expression) if !matches!(expression.op, Op::Cast(_)) => {
                Some(self.expression_types(value, expression).result)
            }
            &Constant::External { function_type, .. } => Some(typed_pointer(with_byte_pointers(function_type), 0)),
            &Constant::BlockAddress { ty, .. } => Some(with_byte_pointers(ty)),
            other => other
                .named_global()
                .and_then(|id| Some(typed_pointer(self.value_type(id), self.module.global(id)?.address_space))),
        }
    }

    /// The type that a constant is printed with where nothing asks for another.
    pub(super) fn constant_type(&self, value: Value) -> Type {
        let ty = self.module.constants.type_of(value);
        if self.uses(Feature::TypedPointers) {
            self.fixed_type(value).unwrap_or_else(|| with_byte_pointers(ty))
        } else {
            ty
        }
    }

    /// A constant that is no operand and no initializer, after the type that it was written with.
    pub(super) fn loose_constant(&mut self, value: Value) -> &mut Self {
        let written = self.spelling.loose_constants.get(&value).filter(|_| self.uses(Feature::TypedPointers));
        self.typed_constant(value, written.copied().unwrap_or_else(|| self.constant_type(value)))
    }

    pub(super) fn expression_types(&self, value: Value, expression: &ConstantExpr) -> WrittenTypes {
        let ConstantExpr { op, ty, ref operands, .. } = *expression;
        if self.uses(Feature::TypedPointers) {
            let mentions = self.spelling.expressions.get(&value).map_or(&[][..], |mentions| mentions);
            return self.derive(op, ty, operands, mentions, |_| Type::VOID);
        }
        let principal = if let Op::GetElementPtr(source) = op { source } else { ty };
        WrittenTypes {
            result: ty,
            principal,
            operands: operands.iter().map(|&operand| self.constant_type(operand)).collect(),
        }
    }

    /// A copy of a body with the casts that typed pointers need, and the written types of its instructions.
    pub(super) fn retype(&self, id: GlobalId, body: &Body) -> (Body, Table<Inst, Option<WrittenTypes>>) {
        let mut body = body.clone();
        body.resolve_all();
        let mut types: Table<Inst, Option<WrittenTypes>> = Table::filled(body.inst_bound(), None);
        let signature = self.value_type(id).as_function().expect("a function has a function type");
        for (argument, &ty) in body.arguments().zip(&signature.params) {
            types[argument] = Some(WrittenTypes::of_value(ty));
        }
        // In this order, every operand but a phi's is known when it is used.
        let cfg = Cfg::new(&body);
        let blocks =
            cfg.reverse_postorder().iter().copied().chain(body.blocks().filter(|&block| !cfg.is_reachable(block)));
        let insts: Vec<Inst> = blocks.flat_map(|block| body.insts(block)).collect();
        for &inst in &insts {
            let mentions = self.spelling.insts.get(&(id, inst)).map_or(&[][..], |spelling| &spelling.mentions);
            let local_type = |value: Value| match value.as_inst().and_then(|inst| types[inst].as_ref()) {
                Some(known) => known.result,
                None => choose(body.type_of(value), mentions.iter().map(|mention| Some(mention.ty))),
            };
            let mut written = self.derive(body[inst].op, body[inst].ty, body.operands(inst), mentions, local_type);
            if let (Op::Ret, [returned]) = (body[inst].op, &mut written.operands[..]) {
                *returned = choose(erase(*returned), [Some(signature.result), Some(*returned)]);
            }
            types[inst] = Some(written);
        }
        let dominators = LazyCell::new(|| Dominators::new(&cfg));
        insts.into_iter().for_each(|inst| insert_casts(&mut body, &mut types, inst, &|block| dominators.parent(block)));
        (body, types)
    }

    fn derive(
        &self,
        op: Op,
        ty: Type,
        operands: &[Value],
        mentions: &[Mention],
        local_type: impl Fn(Value) -> Type,
    ) -> WrittenTypes {
        // What stands before a callee is not its type.
        let mut unused = mentions.iter().skip(usize::from(op.call_site().is_some()));
        let mut own_type = |(index, &operand): (usize, &Value)| match unused
            .clone()
            .position(|mention| mention.constant == Some(operand))
        {
            _ if !operand.is_constant() => local_type(operand),
            Some(position) if index > 0 || op.call_site().is_none() => choose(
                self.module.constants.type_of(operand),
                [unused.nth(position).map(|mention| mention.ty), self.fixed_type(operand)],
            ),
            _ => self.constant_type(operand),
        };
        let is_simple = matches!(op, Op::Switch | Op::Phi) && !mentions.is_empty();
        let mut types: Vec<Type> = match is_simple {
            true => operands
                .iter()
                .map(|&operand| if operand.is_constant() { self.constant_type(operand) } else { local_type(operand) })
                .collect(),
            false => operands.iter().enumerate().map(&mut own_type).collect(),
        };
        let (first, last) = (mentions.first().map(|mention| mention.ty), mentions.last().map(|mention| mention.ty));
        let index_at = |index: Value| {
            self.module
                .constants
                .splat_element(index)
                .and_then(|index| self.module.constants.as_u64(index))
                .unwrap_or(0)
        };
        let reach = |from: Type, indices: &[Value]| {
            indices.iter().try_fold(from, |outer, &index| self.member(outer, index_at(index)))
        };
        let mut principal = ty;
        let result = match (op, &mut types[..]) {
            (Op::Alloca(alloca), _) => {
                principal = choose(alloca.ty, [first]);
                Some(pointer_to(principal, ty))
            }
            (Op::Load(_), [address]) => {
                let loaded = choose(ty, [pointee(*address)]);
                *address = pointer_to(loaded, *address);
                Some(loaded)
            }
            (Op::Store(_), [value, address]) | (Op::AtomicRmw(..), [address, value]) => {
                *value = choose(erase(*value), [pointee(*address), Some(*value)]);
                *address = pointer_to(*value, *address);
                Some(*value)
            }
            (Op::CmpXchg { .. }, [address, expected, replacement]) => {
                let value = choose(erase(*expected), [pointee(*address), Some(*expected)]);
                (*address, *expected, *replacement) = (pointer_to(value, *address), value, value);
                Some(if ty.is_struct() { Type::tuple(&[value, Type::I1]) } else { value })
            }
            (Op::GetElementPtr(source), [base, ..]) => {
                principal = choose(source, [pointee(base.scalar())]);
                *base = pointer_to(principal, *base);
                reach(principal, operands.get(2..).unwrap_or_default()).map(|element| pointer_to(element, ty))
            }
            (Op::Call(site) | Op::Invoke(site) | Op::CallBr(site), [callee, arguments @ ..]) => {
                let stated = self.stated_function_types(mentions, site.signature().params.len());
                let is_as_written = mentions.first().is_some_and(|mention| mention.constant == Some(operands[0]));
                principal =
                    choose(site.function_type, stated.into_iter().filter(|_| is_as_written).chain([pointee(*callee)]));
                *callee = pointer_to(principal, *callee);
                let signature = principal.as_function().expect("a call has a function type");
                arguments.iter_mut().zip(&signature.params).for_each(|(argument, &param)| *argument = param);
                Some(signature.result)
            }
            (Op::Phi, all) => {
                let merged = choose(ty, [first, all.first().copied()]);
                all.iter_mut().step_by(2).for_each(|incoming| *incoming = merged);
                Some(merged)
            }
            (Op::ICmp(_) | Op::Select, [.., left, right]) | (Op::ShuffleVector, [left, right, _]) => {
                let is_left_loose =
                    op != Op::ShuffleVector && operands[operands.len() - 2].is_constant() && first.is_none();
                let shared = if is_left_loose { *right } else { *left };
                (*left, *right) = (shared, shared);
                Some(if op == Op::ShuffleVector { ty.with_scalar(shared.scalar()) } else { shared })
            }
            (Op::ExtractElement, [vector, _]) => Some(vector.scalar()),
            (Op::InsertElement, [vector, element, _]) => {
                *element = vector.scalar();
                Some(*vector)
            }
            (Op::ExtractValue, [aggregate, ..]) => reach(*aggregate, &operands[1..]),
            (Op::InsertValue, [aggregate, member, ..]) => {
                *member = reach(*aggregate, &operands[2..]).unwrap_or(*member);
                Some(*aggregate)
            }
            // A constant that a pass put in the place of a value is cast from the type which that had.
            (Op::Cast(_), [source]) if operands[0].is_constant() && mentions.len() == 2 => {
                *source = choose(erase(*source), [first, Some(*source)]);
                last
            }
            (Op::Freeze, [value]) => Some(*value),
            (Op::LandingPad { .. }, _) => first,
            _ => last,
        };
        WrittenTypes { result: choose(ty, [result]), principal, operands: types }
    }

    /// The function types that the text of a call may have meant, the likeliest first.
    fn stated_function_types(&self, mentions: &[Mention], parameter_count: usize) -> [Option<Type>; 3] {
        let Some((first, arguments)) = mentions.split_first() else { return [None; 3] };
        let params: Vec<Type> = arguments.iter().take(parameter_count).map(|mention| mention.ty).collect();
        let behind_pointer = pointee(first.ty).filter(|_| self.uses(Feature::CalleePointerType));
        [Some(first.ty), behind_pointer, Some(Type::function(first.ty, &params, false))]
    }
}

/// Casts those of an instruction's operands that are pointers to something other than it needs.
fn insert_casts(
    body: &mut Body,
    types: &mut Table<Inst, Option<WrittenTypes>>,
    inst: Inst,
    dominator_of: &dyn Fn(Block) -> Option<Block>,
) {
    for index in 0..body.operands(inst).len() {
        let operand = body.operand(inst, index);
        let (Some(definition), Some(user)) = (operand.as_inst(), &types[inst]) else { continue };
        let (actual, wanted) = (types[definition].as_ref().map(|written| written.result), user.operands[index]);
        let Some(actual) = actual.filter(|&actual| actual != wanted && body[definition].ty.scalar().is_pointer())
        else {
            continue;
        };
        // Nothing can stand before a `catchswitch`.
        let edge_source = || {
            let blocks = std::iter::successors(body.operand(inst, index + 1).as_block(), |&block| {
                dominator_of(block).filter(|_| body.block_of(definition) != Some(block))
            });
            blocks.filter_map(|block| body.terminator(block)).find(|&last| !body[last].op.is_pad())
        };
        let before = if body[inst].op == Op::Phi { edge_source() } else { Some(inst) };
        // The result of an invoke has no place for a cast before the phi that takes it.
        let Some(before) = before.filter(|&before| before != definition) else { continue };
        let cast = body.create(Op::Cast(CastOp::BitCast), body[definition].ty, &[operand]);
        body.insert(Position::Before(before), cast);
        body.operands_mut(inst)[index] = cast.into();
        if body[inst].op == Op::Phi {
            // All edges from one block must bring the same value.
            let source = body.operand(inst, index + 1);
            body.operands_mut(inst)
                .chunks_mut(2)
                .filter(|edge| edge[1] == source)
                .for_each(|edge| edge[0] = cast.into());
        }
        *types.entry(cast) = Some(WrittenTypes { operands: vec![actual], ..WrittenTypes::of_value(wanted) });
    }
}

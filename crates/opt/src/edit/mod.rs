//! Changes to a body that several passes make.

pub mod copy;
pub mod edges;
pub mod ssa;
pub mod variables;

use irkit_ir::{
    Align, Alloca, Attachment, AttrKind, AttrList, AttrSet, AttrValue, Body, Builder, CallSiteData, CastOp, Field,
    Inst, Intrinsic, Module, Node, Op, Position, Symbol, Type, Value,
};
use smallvec::SmallVec;

use crate::analysis::KINDS;

/// Makes a stack slot in the entry block.
pub fn add_slot(module: &Module, body: &mut Body, ty: Type, align: Align) -> Inst {
    let op = Op::Alloca(Alloca { ty, align, inalloca: false, swifterror: false });
    let count = module.constants.int(Type::I32, 1);
    let slot = body.create(op, Type::pointer(module.data_layout.alloca_address_space), &[count]);
    body.insert(body.start_of(body.entry()), slot);
    slot
}

pub fn retain_attachments(body: &mut Body, inst: Inst, keep: impl Fn(&Attachment) -> bool) -> bool {
    let drops = !body.attachments(inst).iter().all(&keep);
    if drops {
        let kept: SmallVec<[Attachment; 4]> = body.attachments(inst).iter().copied().filter(keep).collect();
        body.set_attachments(inst, &kept);
    }
    drops
}

/// Moves an instruction to where it may run although it would not have, without the promises that rest on its place.
pub fn speculate(body: &mut Body, position: Position, inst: Inst) {
    let harmless: [Symbol; 4] = [KINDS.range, KINDS.nonnull, KINDS.align, KINDS.profile];
    retain_attachments(body, inst, |attachment| harmless.contains(&attachment.kind));
    if let Op::Call(site) = body[inst].op
        && site.attrs != AttrList::EMPTY
    {
        body[inst].op = Op::Call(site.edited(|site| site.attrs = AttrList::EMPTY));
    }
    body.move_to(position, inst);
}

/// Says how likely each edge of a terminator is. `origin` has the words that say how that is known.
pub fn set_weights(module: &Module, body: &mut Body, end: Inst, origin: &[&str], weights: &[i64]) {
    let names = ["branch_weights"].iter().chain(origin).map(|name| Field::String(Symbol::new(name)));
    let weights = weights.iter().map(|&weight| Field::Constant(module.constants.int(Type::I32, weight)));
    body.set_attachment(
        end,
        KINDS.profile,
        Some(module.metadata.add(Node::tuple(Vec::from_iter(names.chain(weights))))),
    );
}

/// Puts a copy that nothing uses before an instruction, whose number is then free to mean something else.
pub fn renumber(body: &mut Body, inst: Inst) -> Inst {
    let (copy, name) = (body.duplicate(inst), body.name(inst).to_vec());
    body.insert(Position::Before(inst), copy);
    body.move_debug_records(inst, copy);
    if !name.is_empty() {
        body.set_name(copy, &name);
    }
    copy
}

/// The operation and callee of a call to an intrinsic.
pub fn intrinsic_call(module: &Module, intrinsic: Intrinsic, overloads: &[Type], attrs: AttrList) -> (Op, Value) {
    let ty = intrinsic.function_type(overloads).expect("the types suit the intrinsic");
    call_by_name(module, intrinsic.mangled_name(overloads).as_bytes(), CallSiteData { attrs, ..CallSiteData::new(ty) })
}

/// The same for a target's own intrinsic that only computes its result.
pub fn pure_call(module: &Module, name: &str, ty: Type) -> (Op, Value) {
    let promises = AttrSet::of(&[AttrKind::NoUnwind, AttrKind::WillReturn]).with(AttrKind::Memory, AttrValue::Int(0));
    let attrs = AttrList::new(promises, AttrSet::EMPTY, &[]);
    call_by_name(module, name.as_bytes(), CallSiteData { attrs, ..CallSiteData::new(ty) })
}

fn call_by_name(module: &Module, name: &[u8], site: CallSiteData) -> (Op, Value) {
    let callee = match module.find(name) {
        Some(id) => module.address_of(id),
        None => module.constants.external(name, site.function_type),
    };
    (Op::Call(site.intern()), callee)
}

/// Calls an intrinsic whose one overloaded type is that of its first argument and of its result.
pub fn call_overloaded(module: &Module, builder: &mut Builder, intrinsic: Intrinsic, arguments: &[Value]) -> Value {
    let ty = builder.type_of(arguments[0]);
    let (op, callee) = intrinsic_call(module, intrinsic, &[ty], AttrList::EMPTY);
    builder.value(op, ty, &[&[callee], arguments].concat())
}

/// A vector with a value in each lane.
pub fn splat(builder: &mut Builder, value: Value, lanes: u32) -> Value {
    let ty = Type::vector(builder.type_of(value), lanes);
    if value.is_constant() {
        return builder.body.constants().splat(ty, value);
    }
    let poison = builder.body.constants().poison(ty);
    let first = builder.insert_element(poison, value, 0);
    builder.shuffle(first, poison, &vec![Some(0); lanes as usize])
}

pub fn aligned(align: Align) -> AttrSet {
    AttrSet::EMPTY.with(AttrKind::Align, AttrValue::Int(align.bytes()))
}

/// Calls `memcpy`, `memmove` or `memset`. The source of the last is its byte, whose alignment is ignored.
pub fn transfer(
    module: &Module,
    builder: &mut Builder,
    kind: Intrinsic,
    target: (Value, Align),
    source: (Value, Align),
    length: Value,
) -> Inst {
    let [target_type, source_type, length_type] = [target.0, source.0, length].map(|value| builder.type_of(value));
    let (overloads, params): (&[Type], &[AttrSet]) = match kind {
        Intrinsic::Memset => (&[target_type, length_type], &[aligned(target.1)]),
        _ => (&[target_type, source_type, length_type], &[aligned(target.1), aligned(source.1)]),
    };
    let (op, callee) = intrinsic_call(module, kind, overloads, AttrList::new(AttrSet::EMPTY, AttrSet::EMPTY, params));
    builder.inst(op, Type::VOID, &[callee, target.0, source.0, length, Value::FALSE])
}

/// The integer type that indexes from a pointer.
pub fn index_type(module: &Module, pointer: Type) -> Type {
    Type::int(module.data_layout.index_bits(pointer.address_space().unwrap_or(0)))
}

/// An `inttoptr` that stands for a load of a pointer from bytes that were copied as an integer. Unlike one that the
/// program wrote, it gives back the very pointer that those bytes were, and a mark says so while the passes run.
pub fn reinterpret_as_pointer(module: &Module, builder: &mut Builder, bits: Value, ty: Type) -> Value {
    let cast = builder.inst(Op::Cast(CastOp::IntToPtr), ty, &[bits]);
    builder.body.set_attachment(cast, KINDS.reinterpreted, Some(module.metadata.add(Node::tuple([]))));
    cast.into()
}

pub fn remove_marks(body: &mut Body) {
    for inst in (0..body.inst_bound()).map(Inst::new) {
        if matches!(body[inst].op, Op::Cast(CastOp::IntToPtr)) {
            retain_attachments(body, inst, |attachment| attachment.kind != KINDS.reinterpreted);
        }
    }
}

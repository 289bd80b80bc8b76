//! Module flags, TBAA tags and loop hints.

use irkit_ir::metadata::FlagBehavior;
use irkit_ir::{Attachment, Body, Field, Inst, Module, Node, NodeId, Symbol, Type};

use crate::{Age, Upgrader};

pub(crate) fn upgrade_attachments(upgrader: &Upgrader, module: &Module, body: &mut Body, inst: Inst) {
    for index in 0..body.attachments(inst).len() {
        let Attachment { kind, node } = body.attachments(inst)[index];
        let upgraded = if kind == upgrader.tbaa {
            upgrade_tbaa(module, node)
        } else if upgrader.age == Age::Old && kind.is("llvm.loop") {
            upgrade_loop(module, node)
        } else {
            None
        };
        if let Some(node) = upgraded {
            let mut attachments = body.attachments(inst).to_vec();
            attachments[index].node = node;
            body.set_attachments(inst, &attachments);
        }
    }
}

/// Until release 3.3 a tag was the accessed type itself, with an optional mark for constant memory.
fn upgrade_tbaa(module: &Module, tag: NodeId) -> Option<NodeId> {
    let add = |fields: &[Field]| module.metadata.add(Node::tuple(fields));
    let offset = Field::Constant(module.constants.int(Type::I64, 0));
    match *module.metadata.elements(tag) {
        [] | [Field::Node(_), _, _, ..] => None,
        [name, parent, is_constant] => {
            let scalar = Field::Node(add(&[name, parent]));
            Some(add(&[scalar, scalar, offset, is_constant]))
        }
        _ => Some(add(&[Field::Node(tag), Field::Node(tag), offset])),
    }
}

/// Until release 3.3 the root of the types could name a null parent.
pub(crate) fn upgrade_tbaa_roots(module: &mut Module) {
    let (kind, bodies) = (Symbol::new("tbaa"), module.defined_functions().filter_map(|id| module.body(id)));
    let mut pending: Vec<NodeId> =
        bodies.flat_map(|body| body.all_insts().filter_map(|inst| body.attachment(inst, kind))).collect();
    let mut seen = rustc_hash::FxHashSet::default();
    while let Some(id) = pending.pop() {
        let Some(node) = module.metadata.get_mut(id).filter(|_| seen.insert(id)) else { continue };
        match *node.fields {
            [name @ Field::String(_), Field::Null] => node.fields = [name].into(),
            _ => pending.extend(node.fields.iter().filter_map(|field| field.as_node())),
        }
    }
}

/// Hints were named `llvm.vectorizer.*` until release 3.4.
fn upgrade_loop(module: &Module, hints: NodeId) -> Option<NodeId> {
    let metadata = &module.metadata;
    let upgrade_hint = |hint: &Field| {
        let (name, rest) = metadata.elements(hint.as_node()?).split_first()?;
        let name = match name.as_string()?.as_bytes().strip_prefix(b"llvm.vectorizer.")? {
            b"unroll" => Symbol::new("llvm.loop.interleave.count"),
            other => Symbol::new([b"llvm.loop.vectorize.", other].concat()),
        };
        Some(Field::Node(metadata.add(Node::tuple([&[Field::String(name)], rest].concat()))))
    };
    let fields: Vec<Field> = metadata.elements(hints).iter().map(|hint| upgrade_hint(hint).unwrap_or(*hint)).collect();
    (fields != metadata.elements(hints)).then(|| rebuild_loop(module, hints, fields))
}

/// A loop's node with other fields. It starts with itself, if the old one did.
pub(crate) fn rebuild_loop(module: &Module, old: NodeId, mut fields: Vec<Field>) -> NodeId {
    let new = module.metadata.reserve();
    let is_identity = fields.first() == Some(&Field::Node(old));
    if is_identity {
        fields[0] = Field::Node(new);
    }
    module.metadata.define(new, Node { distinct: is_identity, ..Node::tuple(fields) });
    new
}

/// The nodes of named metadata, which is made if there is none.
pub(crate) fn named_mut<'m>(module: &'m mut Module, name: &str) -> &'m mut Vec<NodeId> {
    let named = &mut module.metadata.named;
    let index = named.iter().position(|entry| entry.0.is(name)).unwrap_or_else(|| {
        named.push((Symbol::new(name), Vec::new()));
        named.len() - 1
    });
    &mut named[index].1
}

pub(crate) fn add_flag(module: &mut Module, behavior: FlagBehavior, key: &str, value: Field) {
    let behavior = Field::Constant(module.constants.int(Type::I32, behavior as i64));
    let flag = module.metadata.add(Node::tuple([behavior, Field::String(Symbol::new(key)), value]));
    named_mut(module, "llvm.module.flags").push(flag);
}

pub(crate) fn upgrade_module_flags(module: &mut Module, age: Age) {
    let constants = module.constants.clone();
    let number = |ty, number: u64| Field::Constant(constants.int(ty, number as i64));
    let behavior = |behavior: FlagBehavior| number(Type::I32, behavior as u64);
    let mut swift = None;
    for (index, flag) in module.metadata.named("llvm.module.flags").to_vec().into_iter().enumerate() {
        let old @ &[mut how, Field::String(mut key), mut value] = module.metadata.fields(flag) else { continue };
        let is_error = how == behavior(FlagBehavior::Error);
        match (key.as_bytes(), value) {
            (b"PIC Level", _) if is_error || how == behavior(FlagBehavior::Max) => how = behavior(FlagBehavior::Min),
            (b"PIE Level", _) if is_error => how = behavior(FlagBehavior::Max),
            (name, _)
                if is_error && (name == b"branch-target-enforcement" || name.starts_with(b"sign-return-address")) =>
            {
                how = behavior(FlagBehavior::Min);
            }
            (b"Objective-C Image Info Section", Field::String(section)) => {
                let letters: Vec<u8> = section.as_bytes().iter().copied().filter(|&letter| letter != b' ').collect();
                value = Field::String(Symbol::new(letters));
            }
            // Swift kept its versions in the upper bytes.
            (b"Objective-C Garbage Collection", Field::Constant(packed)) if constants.type_of(packed) != Type::I8 => {
                let Some(packed) = constants.as_u64(packed) else { continue };
                swift = Some(packed).filter(|&packed| packed > 0xff);
                (how, value) = (behavior(FlagBehavior::Error), number(Type::I8, packed));
            }
            (b"amdgpu_code_object_version", _) => key = Symbol::new("amdhsa_code_object_version"),
            _ => {}
        }
        let new = [how, Field::String(key), value];
        if new != *old {
            let new = module.metadata.add(Node::tuple(new));
            named_mut(module, "llvm.module.flags")[index] = new;
        }
    }
    let has = |module: &Module, key| module.metadata.module_flag(key).is_some();
    if has(module, "Objective-C Image Info Version") && !has(module, "Objective-C Class Properties") {
        add_flag(module, FlagBehavior::Override, "Objective-C Class Properties", number(Type::I32, 0));
    }
    if let Some(packed) = swift {
        add_flag(module, FlagBehavior::Error, "Swift ABI Version", number(Type::I32, packed >> 8 & 0xff));
        add_flag(module, FlagBehavior::Error, "Swift Major Version", number(Type::I8, packed >> 24));
        add_flag(module, FlagBehavior::Error, "Swift Minor Version", number(Type::I8, packed >> 16));
    }
    if let (Age::Old, Some(Field::Node(options))) = (age, module.metadata.module_flag("Linker Options"))
        && module.metadata.named("llvm.linker.options").is_empty()
    {
        *named_mut(module, "llvm.linker.options") =
            module.metadata.fields(options).iter().filter_map(|option| option.as_node()).collect();
    }
}

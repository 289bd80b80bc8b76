//! The numbers of all that a module's records refer to. Each thing is numbered after its parts, in the order of first
//! use, so the output does not depend on the ids of interned things.

use std::hash::Hash;

use irkit_ir::{
    Attachment, AttrList, AttrSet, AttrValue, Body, Constant, Field, Flags, MetadataOperand, Module, NodeId,
};
use irkit_ir::{NodeKind, Op, Symbol, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::parts::{groups, is_data, normalized_field, of_variable};

pub struct Numbered<T> {
    pub items: Vec<T>,
    numbers: FxHashMap<T, u32>,
}

impl<T> Default for Numbered<T> {
    fn default() -> Self {
        Self { items: Vec::new(), numbers: FxHashMap::default() }
    }
}

impl<T: Copy + Eq + Hash> Numbered<T> {
    #[inline]
    pub fn has(&self, item: T) -> bool {
        self.numbers.contains_key(&item)
    }

    pub fn add(&mut self, item: T) {
        self.numbers.entry(item).or_insert_with(|| {
            self.items.push(item);
            self.items.len() as u32 - 1
        });
    }

    /// Gives `item` the number of `same`.
    fn alias(&mut self, item: T, same: T) {
        self.numbers.insert(item, self.numbers[&same]);
    }

    #[inline]
    pub fn of(&self, item: T) -> u64 {
        self.numbers[&item].into()
    }

    pub fn count(&self) -> u64 {
        self.items.len() as u64
    }
}

pub struct Numbering<'m> {
    pub module: &'m Module,
    pub types: Numbered<Type>,
    /// The globals, then the constants.
    pub values: Numbered<Value>,
    pub global_count: usize,
    pub attribute_lists: Numbered<AttrList>,
    /// Each set with its place.
    pub attribute_groups: Numbered<(u64, AttrSet)>,
    /// Metadata numbers run through the strings and then the rest.
    pub strings: Numbered<Symbol>,
    pub metadata: Numbered<Field>,
    /// The fields of nodes as they are written, where they differ from the module's.
    pub rewritten: FxHashMap<(NodeId, usize), Field>,
    pub kinds: Numbered<Symbol>,
    pub bundle_tags: Numbered<Symbol>,
    pub sync_scopes: Numbered<Symbol>,
    pub instruction_count: usize,
    entered: FxHashSet<NodeId>,
    /// The first expression of each content. Debug records have many equal ones.
    expressions: FxHashMap<&'m [Field], NodeId>,
}

impl<'m> Numbering<'m> {
    pub fn new(module: &'m Module) -> Self {
        let (types, values, attribute_lists, attribute_groups, strings, metadata) = Default::default();
        let (rewritten, kinds, bundle_tags, sync_scopes, entered, expressions) = Default::default();
        #[rustfmt::skip]
        let mut this = Self {
            module, types, values, global_count: 0, attribute_lists, attribute_groups, strings, metadata, rewritten, kinds,
            bundle_tags, sync_scopes, instruction_count: 0, entered, expressions,
        };
        [Symbol::new("singlethread"), Symbol::EMPTY].into_iter().for_each(|scope| this.sync_scopes.add(scope));
        module.globals().for_each(|(id, _)| this.values.add(module.address_of(id)));
        this.global_count = this.values.items.len();
        for (_, global) in module.globals() {
            [global.value_type, global.pointer_type()].into_iter().for_each(|ty| this.add_type(ty));
            global.operands().for_each(|operand| this.add_constant(operand));
            this.add_attributes(global.as_function().map_or(AttrList::EMPTY, |function| function.attrs));
            this.add_attributes(global.as_variable().map_or(AttrList::EMPTY, of_variable));
            this.add_attachments(&global.attachments);
        }
        module.metadata.named.iter().flat_map(|entry| &entry.1).for_each(|&node| this.add_field(Field::Node(node)));
        module.defined_functions().filter_map(|id| module.body(id)).for_each(|body| this.add_body(body));
        this
    }

    #[inline]
    fn add_type(&mut self, ty: Type) {
        if !self.types.has(ty) {
            ty.parts().for_each(|part| self.add_type(part));
            self.types.add(ty);
        }
    }

    fn add_constant(&mut self, value: Value) {
        let constants = &self.module.constants;
        if self.values.has(value) {
            return;
        }
        let ty = constants.type_of(value);
        self.add_type(ty);
        match constants.pooled(value) {
            Some(Constant::External { name, .. }) => panic!("@{name} is called but not declared"),
            // Each body has its own, with the type of the call.
            Some(Constant::InlineAsm(_)) => return,
            Some(constant) if is_data(constants, constant) => {}
            // Only an expression can say this.
            Some(&Constant::Splat { element, .. }) if ty.is_scalable() => {
                let (poison, mask) = (constants.poison(ty), constants.zero(ty.with_scalar(Type::I32)));
                let first = constants.expr(
                    Op::InsertElement,
                    Flags::empty(),
                    ty,
                    &[poison, element, constants.zero(Type::I64)],
                );
                let all = constants.expr(Op::ShuffleVector, Flags::empty(), ty, &[first, poison, mask]);
                self.add_constant(all);
                return self.values.alias(value, all);
            }
            Some(constant) => {
                if let Constant::Expr(expr) = constant {
                    self.add_op(expr.op);
                }
                constant.operands().iter().for_each(|&operand| self.add_constant(operand));
            }
            None => {}
        }
        self.values.add(value);
    }

    fn add_attributes(&mut self, list: AttrList) {
        if list == AttrList::EMPTY || self.attribute_lists.has(list) {
            return;
        }
        self.attribute_lists.add(list);
        for group in groups(list) {
            self.attribute_groups.add(group);
            for (_, value) in group.1.known() {
                if let &AttrValue::Type(ty) = value {
                    self.add_type(ty);
                }
            }
        }
    }

    fn add_attachments(&mut self, attachments: &[Attachment]) {
        for attachment in attachments {
            self.kinds.add(attachment.kind);
            self.add_field(Field::Node(attachment.node));
        }
    }

    /// Depth first, without recursion; a node in a cycle refers forward.
    fn add_field(&mut self, root: Field) {
        let metadata = &self.module.metadata;
        let mut stack: smallvec::SmallVec<[(NodeId, usize); 16]> = smallvec::SmallVec::new();
        let mut next = Some(root);
        loop {
            match next.take() {
                Some(Field::String(text)) => self.strings.add(text),
                Some(field @ Field::Constant(value)) => {
                    self.add_constant(value);
                    self.metadata.add(field);
                }
                Some(Field::Node(id)) if self.entered.insert(id) => match metadata.get(id) {
                    Some(node) if node.kind == NodeKind::Expression => {
                        let first = Field::Node(*self.expressions.entry(&node.fields).or_insert(id));
                        self.metadata.add(first);
                        self.metadata.alias(Field::Node(id), first);
                    }
                    _ => stack.push((id, 0)),
                },
                _ => {}
            }
            let Some((id, index)) = stack.last_mut() else { return };
            let (id, index) = (*id, std::mem::replace(index, *index + 1));
            match metadata.get(id).filter(|node| index < node.fields.len()) {
                Some(node) => {
                    next = normalized_field(self.module, node, index);
                    if let Some(field) = next.filter(|&field| field != node.fields[index]) {
                        self.rewritten.insert((id, index), field);
                    }
                }
                None => {
                    self.metadata.add(Field::Node(id));
                    stack.pop();
                }
            }
        }
    }

    #[inline]
    fn add_op(&mut self, op: Op) {
        match op {
            Op::GetElementPtr(ty) | Op::Alloca(irkit_ir::Alloca { ty, .. }) => self.add_type(ty),
            Op::Fence { scope, .. } => self.sync_scopes.add(scope),
            Op::Call(site) | Op::Invoke(site) | Op::CallBr(site) => {
                self.add_type(site.function_type);
                self.add_attributes(site.attrs);
                site.bundles.iter().for_each(|bundle| self.bundle_tags.add(bundle.tag));
            }
            _ => op
                .access()
                .filter(|access| access.is_atomic())
                .into_iter()
                .for_each(|access| self.sync_scopes.add(access.scope)),
        }
    }

    fn add_metadata_operand(&mut self, operand: &MetadataOperand) {
        if let MetadataOperand::Field(field) = operand {
            self.add_field(*field);
        }
        operand
            .values()
            .iter()
            .filter(|value| value.is_constant())
            .for_each(|&value| self.add_field(Field::Constant(value)));
    }

    fn add_body(&mut self, body: &Body) {
        let module = self.module;
        for inst in body.all_insts() {
            let (data, operands) = (&body[inst], body.operands(inst));
            self.instruction_count += 1;
            self.add_op(data.op);
            self.add_type(data.ty);
            for &operand in &operands[..written_operands(data.op, operands.len())] {
                if operand.is_constant() {
                    self.add_constant(operand);
                } else if let Some(operand) = body.metadata_operand(operand) {
                    self.add_metadata_operand(operand);
                }
            }
            self.add_attachments(body.attachments(inst));
            // An instruction's own location is written in place.
            data.location
                .into_iter()
                .flat_map(|location| module.metadata.fields(location))
                .for_each(|&field| self.add_field(field));
            for record in body.debug_records(inst) {
                self.add_field(Field::Node(record.location));
                record.operands.iter().for_each(|operand| self.add_metadata_operand(operand));
            }
        }
    }

    pub fn metadata_count(&self) -> u64 {
        self.strings.count() + self.metadata.count()
    }

    /// The number of metadata plus one, or zero for null.
    pub fn field(&self, field: Field) -> u64 {
        match field {
            Field::Null | Field::Int(_) => 0,
            Field::String(text) => 1 + self.strings.of(text),
            _ => 1 + self.strings.count() + self.metadata.of(field),
        }
    }

    pub fn node(&self, node: NodeId) -> u64 {
        self.field(Field::Node(node)) - 1
    }

    pub fn attributes(&self, list: AttrList) -> u64 {
        if list == AttrList::EMPTY { 0 } else { 1 + self.attribute_lists.of(list) }
    }

    pub fn push_attachments(&self, attachments: &[Attachment], fields: &mut Vec<u64>) {
        fields.extend(
            attachments.iter().flat_map(|attachment| [self.kinds.of(attachment.kind), self.node(attachment.node)]),
        );
    }
}

/// How many operands are written as values. The indices into an aggregate are plain numbers.
pub fn written_operands(op: Op, count: usize) -> usize {
    match op {
        Op::ExtractValue => 1,
        Op::InsertValue => 2,
        _ => count,
    }
}

//! From a flat module to objects: types, attributes, constants, metadata and globals.
//!
//! Whatever came from an object goes back into that object, so a client's handles stay valid for all that a pass has
//! kept. Nothing is freed until the end, when all that stays has its new operands.

use irkit_ir::entity::Table;
use irkit_ir::{self as ir, ApInt, AttrList, AttrSet, AttrValue, GlobalId, NodeId, Op, Symbol, TypeKind};
use rustc_hash::FxHashMap;

use super::lower::Known;
use super::lower_body::Locals;
use crate::abi::LLVMOpcode;
use crate::model::{
    Assembly, Attachments, Attribute, AttributeData, Attributes, Constant, Context, Expression, Field, GlobalKind,
    Metadata, Module, Name, Payload, Properties, Shape, Storage, TargetDataText, Type, Value, fold, to_host_bytes,
};

pub struct Raising<'f> {
    pub flat: &'f ir::Module,
    pub context: Context,
    pub globals: Table<GlobalId, Option<Value>>,
    pub nodes: Table<NodeId, Option<Metadata>>,
    /// The blocks whose address may be taken.
    pub(super) labels: FxHashMap<(GlobalId, Symbol), Value>,
    /// What is to be deleted at the end.
    pub(super) dead: Vec<Value>,
    types: FxHashMap<ir::Type, Type>,
    constants: FxHashMap<ir::Value, Value>,
    sets: FxHashMap<AttrSet, Vec<Attribute>>,
    kinds: FxHashMap<Symbol, u32>,
    /// Globals that have become another kind of global, each with what stands for it now.
    replaced: Vec<(Value, Value)>,
}

/// How much of a global is raised.
#[derive(Clone, Copy)]
pub enum Extent {
    All,
    /// All but a body that has not changed.
    Header,
    Body,
    Nothing,
}

fn kind_of(global: &ir::Global) -> GlobalKind {
    match global.kind {
        ir::GlobalKind::Variable(_) => GlobalKind::Variable,
        ir::GlobalKind::Function(_) => GlobalKind::Function,
        ir::GlobalKind::Alias { .. } => GlobalKind::Alias,
        ir::GlobalKind::IFunc { .. } => GlobalKind::IFunc,
    }
}

impl<'f> Raising<'f> {
    /// The types are those that were lowered. Globals and nodes are new unless the caller [keeps](Self::keep) them.
    pub fn after(flat: &'f ir::Module, known: &Known) -> Raising<'f> {
        let (labels, dead, constants, sets, kinds, replaced) = Default::default();
        Raising {
            flat,
            context: known.context,
            globals: Table::filled(flat.global_bound(), None),
            nodes: Table::filled(flat.metadata.node_bound(), None),
            types: known.types.iter().map(|(&ty, &flat)| (flat, ty)).collect(),
            labels,
            dead,
            constants,
            sets,
            kinds,
            replaced,
        }
    }

    /// Takes the flat module to be the one that was lowered, with the same ids.
    pub fn keep(&mut self, known: &Known) {
        known.globals.iter().for_each(|(&global, &id)| self.globals[id] = Some(global));
        known.nodes.iter().for_each(|(&node, &id)| self.nodes[id] = Some(node));
    }

    pub fn know_types(&mut self, known: &Known) {
        for (&ty, &flat) in &known.types {
            self.types.entry(flat).or_insert(ty);
        }
    }

    /// Gives a module the flat module's names, target and assembly.
    pub fn header(&self, module: Module) {
        module.identifier.replace(Name::new(self.flat.identifier.as_bytes()));
        module.source_filename.replace(Name::new(self.flat.source_filename.as_bytes()));
        module.triple.replace(Name::new(self.flat.triple.as_bytes()));
        module.inline_asm.replace(Name::new(&self.flat.inline_asm));
        module.layout.assign(&TargetDataText::of(&self.flat.data_layout));
    }

    /// Makes a module's globals what the flat ones are, as far as `extent` says for each.
    pub fn globals(
        &mut self,
        module: Module,
        bodies: &FxHashMap<GlobalId, Locals>,
        extent: impl Fn(GlobalId) -> Extent,
    ) {
        let flat = self.flat;
        let all: Vec<GlobalId> = self.globals.keys().collect();
        let ids: Vec<GlobalId> =
            all.iter().copied().filter(|&id| matches!(extent(id), Extent::All | Extent::Header)).collect();
        // Names are given up before any is taken, so that none gets a number for a clash that is about to end.
        ids.iter().for_each(|&id| self.vacate(id));
        let ids: Vec<GlobalId> = ids.into_iter().filter(|&id| flat.global(id).is_some()).collect();
        for &id in &ids {
            let (kind, name, ty) = (kind_of(&flat[id]), flat[id].name().as_bytes(), self.ty(flat[id].value_type));
            match self.globals[id].filter(|&old| self.fits(id, old)) {
                Some(old) => old.set_name(name),
                None => {
                    let new = module.add_global(kind, name, ty, flat[id].address_space);
                    self.replaced.extend(self.globals[id].replace(new).map(|old| (old, new)));
                }
            }
        }
        // All blocks exist before any constant, which may be the address of one.
        let mut placed = Vec::new();
        for id in all {
            match extent(id) {
                Extent::All | Extent::Body => placed.extend(self.place_body(id, bodies.get(&id))),
                Extent::Header => self.keep_labels(id, bodies.get(&id)),
                Extent::Nothing => {}
            }
        }
        ids.iter().for_each(|&id| self.fill_global(module, id));
        placed.into_iter().for_each(|placed| self.fill_body(placed));
    }

    fn fits(&self, id: GlobalId, object: Value) -> bool {
        let flat = &self.flat[id];
        object.is_global(kind_of(flat)) && object.ty.address_space() == Some(flat.address_space)
    }

    /// Takes the name from the object of a global that is gone, renamed or about to be replaced.
    fn vacate(&mut self, id: GlobalId) {
        let Some(object) = self.globals[id] else { return };
        match self.flat.global(id) {
            Some(global) if global.name().as_bytes() == &**object.name() && self.fits(id, object) => return,
            Some(_) => {}
            None => self.dead.extend(self.globals[id].take()),
        }
        object.set_name(b"");
    }

    fn fill_global(&mut self, module: Module, id: GlobalId) {
        let (flat, object) = (&self.flat[id], self.globals[id].expect("the global has an object"));
        let comdat = flat.comdat.map(|id| self.flat.comdats[id]).map(|flat| {
            let comdat = module.comdat(flat.name.as_bytes());
            comdat.kind.set(flat.kind);
            comdat
        });
        let mut properties = Properties {
            linkage: flat.linkage,
            visibility: flat.visibility,
            dll_storage: flat.dll_storage,
            dso_local: flat.is_dso_local(),
            unnamed_addr: flat.unnamed_addr,
            thread_local: flat.thread_local,
            align: flat.align,
            section: Name::new(flat.section.as_bytes()),
            partition: Name::new(flat.partition.as_bytes()),
            comdat,
            attachments: self.attachments(&flat.attachments),
            ..Properties::default()
        };
        object.global().value_type.set(self.ty(flat.value_type));
        object.clear_operands();
        if let Some(function) = flat.as_function() {
            properties.attributes = self.attributes(function.attrs);
            (properties.convention, properties.gc) = (function.convention.0, Name::new(function.gc.as_bytes()));
            for (index, operand) in [function.personality, function.prefix, function.prologue].into_iter().enumerate() {
                object.set_function_operand(index, operand.map(|operand| self.constant(operand)));
            }
        } else {
            flat.operands().for_each(|operand| object.push_operand(Some(self.constant(operand))));
        }
        if let Some(variable) = flat.as_variable() {
            properties.attributes = self.attributes(AttrList::EMPTY.with_function(variable.attrs));
            (properties.constant, properties.externally_initialized) =
                (variable.constant, variable.externally_initialized);
            (properties.code_model, properties.sanitizers) = (variable.code_model, variable.sanitizers);
        }
        *object.properties() = properties;
    }

    pub fn named_metadata(&mut self, module: Module) {
        let flat = &self.flat.metadata.named;
        let mut own = module.named_metadata.borrow_mut();
        let gone = own.extract_if(.., |named| !flat.iter().any(|entry| entry.0.as_bytes() == &*named.name));
        gone.for_each(|named| _ = named.free());
        drop(own);
        for (name, nodes) in flat {
            module.named_metadata(name.as_bytes()).nodes.replace(nodes.iter().map(|&node| self.node(node)).collect());
        }
    }

    /// Notes a global that has no place in the flat module.
    pub fn discard(&mut self, object: Value) {
        object.set_name(b"");
        self.dead.push(object);
    }

    /// Deletes what the flat module no longer has.
    pub fn finish(mut self) {
        for (old, new) in self.replaced {
            old.replace_uses(new);
            self.dead.push(old);
        }
        Value::delete_all(self.dead);
    }

    pub fn ty(&mut self, flat: ir::Type) -> Type {
        let context = self.context;
        let shape = match flat.kind() {
            TypeKind::Void => return context.void(),
            TypeKind::Int(bits) => return context.int_type(bits),
            TypeKind::Pointer(space) => return context.pointer(space),
            _ if let Some(&known) = self.types.get(&flat) => return known,
            TypeKind::Label => Shape::Label,
            TypeKind::Metadata => Shape::Metadata,
            TypeKind::Token => Shape::Token,
            TypeKind::X86Amx => Shape::X86Amx,
            TypeKind::Float(kind) => Shape::Float(kind),
            TypeKind::Vector { lanes, scalable, .. } => Shape::Vector { lanes, scalable },
            TypeKind::Array { len, .. } => Shape::Array(len),
            TypeKind::Struct(body) => Shape::Tuple { packed: body.packed },
            TypeKind::Function(function) => Shape::Function { variadic: function.variadic },
            TypeKind::Target(target) => Shape::Target(Name::new(target.name.as_bytes()), target.integers.clone()),
        };
        let parts: Vec<Type> = flat.parts().map(|part| self.ty(part)).collect();
        let ty = match flat.as_struct().and_then(|body| Some((body, body.name?))) {
            Some((body, name)) => {
                let ty = context.new_struct(if body.numbered { b"" } else { name.as_bytes() });
                if !body.opaque {
                    ty.set_body(&parts, body.packed);
                }
                ty
            }
            None => context.compound(shape, &parts),
        };
        self.types.insert(flat, ty);
        ty
    }

    fn attribute_set(&mut self, set: AttrSet) -> Vec<Attribute> {
        if let Some(known) = self.sets.get(&set) {
            return known.clone();
        }
        let context = self.context;
        let mut payload = |value: &AttrValue| match value {
            AttrValue::None => Payload::None,
            AttrValue::Int(number) => Payload::Int(*number),
            AttrValue::Type(ty) => Payload::Type(self.ty(*ty)),
            AttrValue::Range(bounds) => Payload::Range(bounds.clone()),
            AttrValue::Ranges(ranges) => Payload::Ranges(ranges.clone()),
        };
        let known = set.known().iter().map(|(kind, value)| AttributeData::Known(*kind, payload(value)));
        let name = |text: Symbol| Name::new(text.as_bytes());
        let strings = set.strings().iter().map(|&(key, value)| AttributeData::String(name(key), name(value)));
        let attributes = known.chain(strings).map(|data| context.attribute(data)).collect();
        self.sets.entry(set).or_insert(attributes).clone()
    }

    pub fn attributes(&mut self, list: AttrList) -> Attributes {
        let sets = [list.function(), list.result()].into_iter().chain(list.params().iter().copied());
        Attributes(sets.filter(|_| list != AttrList::EMPTY).map(|set| self.attribute_set(set)).collect())
    }

    pub(super) fn attachments(&mut self, flat: &[ir::Attachment]) -> Attachments {
        let mut attachments = Attachments::default();
        for &ir::Attachment { kind, node } in flat {
            let number = *self.kinds.entry(kind).or_insert_with(|| self.context.metadata_kinds.number(kind.as_bytes()));
            attachments.add(number, self.node(node));
        }
        attachments
    }

    pub(super) fn field(&mut self, field: ir::Field) -> Field {
        match field {
            ir::Field::Null => Field::Null,
            ir::Field::Int(number) => Field::Int(number),
            ir::Field::String(text) => Field::Metadata(self.context.string(text.as_bytes())),
            ir::Field::Node(id) => Field::Metadata(self.node(id)),
            ir::Field::Constant(value) => {
                let mut is_stale = false;
                self.flat.constants.visit_globals(value, &mut |id| is_stale |= self.flat.global(id).is_none());
                if is_stale { Field::Null } else { Field::Metadata(self.constant(value).to_metadata()) }
            }
        }
    }

    /// Makes a node after those that it holds, without recursion. One that is met again on the way is part of a cycle:
    /// it gets an empty object at once, which is filled when its turn comes.
    pub(super) fn node(&mut self, root: NodeId) -> Metadata {
        if let Some(known) = self.nodes[root] {
            return known;
        }
        let metadata = &self.flat.metadata;
        let kind_of = |id: NodeId| metadata.get(id).map_or(ir::NodeKind::Tuple, |node| node.kind);
        let (mut stack, mut open) =
            (vec![(root, metadata.fields(root).iter())], rustc_hash::FxHashSet::from_iter([root]));
        while let Some((id, rest)) = stack.last_mut() {
            let id = *id;
            if let Some(child) =
                rest.by_ref().filter_map(|field| field.as_node()).find(|&child| self.nodes[child].is_none())
            {
                match open.insert(child) {
                    true => stack.push((child, metadata.fields(child).iter())),
                    false => {
                        self.nodes[child] = Some(self.context.node(kind_of(child), Storage::Temporary, Vec::new()))
                    }
                }
                continue;
            }
            stack.pop();
            let fields = metadata.fields(id).iter().map(|&field| self.field(field)).collect();
            let is_distinct =
                metadata.get(id).is_some_and(|node| node.distinct || node.fields.contains(&ir::Field::Node(id)));
            let storage = if is_distinct { Storage::Distinct } else { Storage::Unique };
            match self.nodes[id] {
                Some(early) => early.redefine(storage, fields),
                None => self.nodes[id] = Some(self.context.node(kind_of(id), storage, fields)),
            }
        }
        self.nodes[root].expect("the root was made last")
    }

    #[inline]
    pub(super) fn constant(&mut self, flat: ir::Value) -> Value {
        if let Some(number) = flat.as_small_int() {
            return self.ty(self.flat.constants.type_of(flat)).int(number);
        }
        self.constants.get(&flat).copied().unwrap_or_else(|| {
            let value = self.new_constant(flat);
            self.constants.insert(flat, value);
            value
        })
    }

    fn new_constant(&mut self, flat: ir::Value) -> Value {
        let constant = self.flat.constants.get(flat).expect("the value is a constant");
        let ty = self.ty(constant.ty());
        let operands: Vec<Value> = constant.operands().iter().map(|&operand| self.constant(operand)).collect();
        let global = constant.named_global().and_then(|id| self.globals[id]);
        let naming = |constant| global.map_or_else(|| ty.poison(), |global| ty.constant(constant, &[global]));
        match &*constant {
            ir::Constant::Int(number) => ty.with_bits(number.clone()),
            ir::Constant::Float { bits, .. } => ty.with_bits(ApInt::from_u128(ty.scalar_bits(), *bits)),
            ir::Constant::Zero(_) => ty.zero(),
            ir::Constant::Undef(_) => ty.undef(),
            ir::Constant::Poison(_) => ty.poison(),
            ir::Constant::Bytes(bytes) => ty.of_bytes(bytes),
            ir::Constant::Numbers(numbers) => {
                let width = self.ty(numbers.element_type()).scalar_bits() as usize / 8;
                ty.of_bytes(&numbers.bits().flat_map(|bits| to_host_bytes(bits, width)).collect::<Vec<_>>())
            }
            ir::Constant::Splat { .. } => ty.splat(operands[0]),
            ir::Constant::Aggregate { .. } => ty.aggregate(&operands),
            ir::Constant::Global { .. } => global.unwrap_or_else(|| ty.poison()),
            ir::Constant::DsoLocalEquivalent { .. } => naming(Constant::DsoLocalEquivalent),
            ir::Constant::NoCfi { .. } => naming(Constant::NoCfi),
            ir::Constant::PtrAuth { .. } => ty.constant(Constant::PtrAuth, &operands),
            &ir::Constant::BlockAddress { function, label, .. } => match self.labels.get(&(function, label)) {
                Some(&block) => ty.constant(Constant::BlockAddress, &[block]),
                None => fold::cast_expression(LLVMOpcode::LLVMIntToPtr, self.context.int_type(32).int(1), ty),
            },
            ir::Constant::Expr(expression) => {
                let ir::ConstantExpr { op, flags, in_range, .. } = **expression;
                let source = if let Op::GetElementPtr(source) = op { Some(self.ty(source)) } else { None };
                let expression = Expression { opcode: LLVMOpcode::of(op), flags, source, in_range };
                ty.constant(Constant::Expression(Box::new(expression)), &operands)
            }
            ir::Constant::InlineAsm(asm) => self.inline_asm(asm, self.context.void().function(&[], false)),
            ir::Constant::External { name, .. } => panic!("@{name} is called and not declared"),
        }
    }

    pub(super) fn inline_asm(&self, asm: &ir::InlineAsm, ty: Type) -> Value {
        let (text, constraints) = (Name::new(&asm.text), Name::new(&asm.constraints));
        let ir::InlineAsm { side_effects, align_stack, intel_dialect, can_unwind, .. } = *asm;
        Assembly { ty, text, constraints, side_effects, align_stack, intel_dialect, can_unwind }.into_value()
    }
}

//! From objects to a flat module: types, attributes, constants, metadata and globals.
//!
//! Everything is lowered when it is first mentioned, so the work for one function does not depend on the size of its
//! module. It accepts what is half built. What the flat IR cannot express becomes poison, and is noted as a fault.

use irkit_ir::{
    self as ir, AttrList, AttrSet, AttrValue, ComdatId, GlobalId, NodeId, Numbers, Op, StructType, Symbol, TargetType,
};
use rustc_hash::FxHashMap;

use super::lower_body::Locals;
use crate::model::{
    Assembly, Attachments, Attribute, AttributeData, Attributes, Comdat, Constant, Content, Context, Field, GlobalKind,
    Metadata, Module, Payload, Shape, Storage, Type, Value, from_host_bytes,
};

/// Which object each part of a flat module came from, so that raising can keep it.
pub struct Known {
    pub context: Context,
    pub types: FxHashMap<Type, ir::Type>,
    pub globals: FxHashMap<Value, GlobalId>,
    pub nodes: FxHashMap<Metadata, NodeId>,
    pub bodies: FxHashMap<GlobalId, Locals>,
}

impl Known {
    pub fn nothing(context: Context) -> Known {
        let (types, globals, nodes, bodies) = Default::default();
        Known { context, types, globals, nodes, bodies }
    }
}

pub struct Lowering {
    pub flat: ir::Module,
    pub known: Known,
    /// The first reason why the objects are invalid that the verifier could not see in the flat module.
    pub fault: Option<String>,
    pub keeps_local_names: bool,
    /// A global without a name brings along those before it, which its number counts.
    pub numbers_globals: bool,
    /// A variable that is only mentioned brings its initializer along, if that is constant.
    pub follows_constants: bool,
    module: Option<Module>,
    constants: FxHashMap<Value, ir::Value>,
    sets: FxHashMap<Vec<Attribute>, AttrSet>,
    comdats: FxHashMap<Comdat, ComdatId>,
    kinds: FxHashMap<u32, Symbol>,
    labels: FxHashMap<Value, Symbol>,
    /// What has an id and no content yet. Lists, and not recursion, since chains can have any length.
    pending_nodes: Vec<(Metadata, NodeId)>,
    pending_variables: Vec<Value>,
}

impl Lowering {
    /// For what belongs to no module.
    pub fn new(context: Context) -> Lowering {
        let (flat, fault, module, constants, sets, comdats, kinds, labels, pending_nodes, pending_variables) =
            Default::default();
        Lowering {
            flat,
            known: Known::nothing(context),
            fault,
            keeps_local_names: true,
            numbers_globals: false,
            follows_constants: false,
            module,
            constants,
            sets,
            comdats,
            kinds,
            labels,
            pending_nodes,
            pending_variables,
        }
    }

    /// For parts of a module. Each global is a declaration until it is [defined](Self::define).
    pub fn within(module: Module) -> Lowering {
        let mut lowering = Lowering { module: Some(module), ..Lowering::new(module.context) };
        let flat = &mut lowering.flat;
        flat.identifier = Symbol::new(&*module.identifier.borrow());
        flat.source_filename = Symbol::new(&*module.source_filename.borrow());
        flat.triple = Symbol::new(&*module.triple.borrow());
        flat.data_layout = super::parse_layout(&module.layout.text()).expect("the layout was parsed");
        lowering
    }

    /// For a value, in its module if it has one.
    pub fn around(value: Value) -> Lowering {
        value.module().map_or_else(|| Lowering::new(value.context()), Lowering::within)
    }

    /// Lowers all of the module that it is [`within`](Self::within).
    pub fn everything(mut self) -> Lowering {
        let module = self.module.expect("it is within a module");
        self.flat.inline_asm = module.inline_asm.borrow().to_vec();
        module.all_globals().for_each(|global| _ = self.declare(global));
        module.all_globals().for_each(|global| _ = self.define(global));
        for named in module.named_metadata.borrow().iter() {
            let nodes = named.nodes.borrow().iter().map(|&node| self.node(node)).collect();
            self.flat.metadata.named.push((Symbol::new(&named.name), nodes));
        }
        self.finish();
        self
    }

    pub fn whole(module: Module) -> Lowering {
        Lowering::within(module).everything()
    }

    /// Gives its content to all that has only been mentioned.
    pub fn finish(&mut self) {
        while !self.pending_nodes.is_empty() || !self.pending_variables.is_empty() {
            self.pending_variables.pop().map(|variable| self.define(variable));
            let Some((node, id)) = self.pending_nodes.pop() else { continue };
            let (kind, fields) = (node.node_kind().expect("only a node is pending"), node.fields());
            let fields = fields.iter().map(|&field| self.field(field)).collect();
            self.flat
                .metadata
                .define(id, ir::Node { kind, distinct: node.storage() == Some(Storage::Distinct), fields });
        }
    }

    pub(super) fn note(&mut self, fault: impl FnOnce() -> String) {
        self.fault.get_or_insert_with(fault);
    }

    #[inline]
    pub fn ty(&mut self, ty: Type) -> ir::Type {
        match ty.shape {
            Shape::Void => ir::Type::VOID,
            Shape::Label => ir::Type::LABEL,
            Shape::Metadata => ir::Type::METADATA,
            Shape::Token => ir::Type::TOKEN,
            Shape::X86Amx => ir::Type::X86_AMX,
            Shape::Int(bits) => ir::Type::int(bits),
            Shape::Float(kind) => ir::Type::float(kind),
            Shape::Pointer(space) => ir::Type::pointer(space),
            _ => self.known.types.get(&ty).copied().unwrap_or_else(|| self.compound(ty)),
        }
    }

    fn compound(&mut self, ty: Type) -> ir::Type {
        let parts: Box<[ir::Type]> = ty.parts().iter().map(|&part| self.ty(part)).collect();
        let (packed, opaque) = (ty.is_packed(), ty.is_opaque());
        let structure =
            |name, numbered, fields| ir::Type::structure(StructType { name, numbered, packed, opaque, fields });
        let flat = match &ty.shape {
            &Shape::Vector { lanes, scalable: false } => ir::Type::vector(parts[0], lanes),
            &Shape::Vector { lanes, scalable: true } => ir::Type::scalable_vector(parts[0], lanes),
            &Shape::Array(length) => ir::Type::array(parts[0], length),
            &Shape::Function { variadic } => ir::Type::function(parts[0], &parts[1..], variadic),
            Shape::Target(name, integers) => {
                ir::Type::target(TargetType { name: Symbol::new(name), types: parts, integers: integers.clone() })
            }
            Shape::Struct(name) if name.is_empty() => {
                structure(Some(Symbol::new(self.known.types.len().to_string())), true, parts)
            }
            Shape::Struct(name) => structure(Some(Symbol::new(name)), false, parts),
            _ => structure(None, false, parts),
        };
        self.known.types.insert(ty, flat);
        flat
    }

    fn attribute_set(&mut self, set: &[Attribute]) -> AttrSet {
        if set.is_empty() {
            return AttrSet::EMPTY;
        } else if let Some(&known) = self.sets.get(set) {
            return known;
        }
        let (mut known, mut strings) = (Vec::new(), Vec::new());
        for attribute in set {
            match attribute.data() {
                AttributeData::String(key, value) => strings.push((Symbol::new(key), Symbol::new(value))),
                AttributeData::Known(kind, payload) => known.push((
                    *kind,
                    match payload {
                        Payload::None => AttrValue::None,
                        Payload::Int(number) => AttrValue::Int(*number),
                        Payload::Type(ty) => AttrValue::Type(self.ty(*ty)),
                        Payload::Range(bounds) => AttrValue::Range(bounds.clone()),
                        Payload::Ranges(ranges) => AttrValue::Ranges(ranges.clone()),
                    },
                )),
            }
        }
        *self.sets.entry(set.to_vec()).or_insert(AttrSet::new(known, strings))
    }

    pub(super) fn attributes(&mut self, attributes: &Attributes) -> AttrList {
        let sets: Vec<AttrSet> = attributes.0.iter().map(|set| self.attribute_set(set)).collect();
        let at = |index| sets.get(index).copied().unwrap_or_default();
        AttrList::new(at(0), at(1), sets.get(2..).unwrap_or_default())
    }

    pub fn node(&mut self, node: Metadata) -> NodeId {
        let node = node.resolved().to_node();
        *self.known.nodes.entry(node).or_insert_with(|| {
            let id = self.flat.metadata.reserve();
            self.pending_nodes.push((node, id));
            id
        })
    }

    pub fn field(&mut self, field: Field) -> ir::Field {
        let metadata = match field {
            Field::Null => return ir::Field::Null,
            Field::Int(number) => return ir::Field::Int(number),
            Field::Metadata(metadata) => metadata.resolved(),
        };
        match &metadata.content {
            Content::String(text) => ir::Field::String(Symbol::new(text)),
            Content::Node { .. } => ir::Field::Node(self.node(metadata)),
            Content::Value(value, _) => match value.get().filter(|value| value.is_constant()) {
                Some(constant) => ir::Field::Constant(self.constant(constant)),
                None => ir::Field::Null,
            },
        }
    }

    pub(super) fn attachments(&mut self, attachments: &Attachments) -> Vec<ir::Attachment> {
        let lower = |(number, node)| {
            let name = || self.known.context.metadata_kinds.name(number).expect("no kind of metadata has that number");
            let kind = *self.kinds.entry(number).or_insert_with(|| Symbol::new(name()));
            ir::Attachment { kind, node: self.node(node) }
        };
        attachments.iter().map(lower).collect()
    }

    /// What a `blockaddress` calls a block. It is the block's name if it has one, for printing without the function.
    pub(super) fn label(&mut self, block: Value) -> Symbol {
        let (name, count) = (block.name(), self.labels.len());
        let new = || if name.is_empty() { Symbol::new(format!("\0{count}")) } else { Symbol::new(&*name) };
        *self.labels.entry(block).or_insert_with(new)
    }

    /// A constant, a global or inline assembly.
    #[inline]
    pub fn constant(&mut self, value: Value) -> ir::Value {
        let small = value.as_int().and_then(|int| ir::Value::small_int(ir::Type::int(int.bits()), int.to_i64()?));
        small.or_else(|| self.constants.get(&value).copied()).unwrap_or_else(|| {
            let flat = self.new_constant(value);
            self.constants.insert(value, flat);
            flat
        })
    }

    fn new_constant(&mut self, value: Value) -> ir::Value {
        let (ty, pool) = (self.ty(value.ty), self.flat.constants.clone());
        if value.as_global().is_some() {
            return pool.global(self.global(value), ty);
        }
        let Some(constant) = value.as_constant() else {
            self.note(|| "a constant holds a value that is not constant".into());
            return pool.poison(ty);
        };
        let mut operands = || value.operands().flatten().map(|operand| self.constant(operand)).collect::<Box<[_]>>();
        let named = value.operand(0).map(|operand| operand.function().unwrap_or(operand));
        let named = named.filter(|global| global.as_global().is_some());
        pool.add(match (constant, named) {
            (Constant::Int(number), _) => ir::Constant::Int(number.clone()),
            (Constant::Float(bits), _) => ir::Constant::Float { ty, bits: bits.low_u128() },
            (Constant::Zero, _) => ir::Constant::Zero(ty),
            (Constant::Undef, _) => ir::Constant::Undef(ty),
            (Constant::Poison, _) => ir::Constant::Poison(ty),
            (Constant::Data(bytes), _) => data(&pool, ty, bytes),
            (Constant::Aggregate, _) => ir::Constant::Aggregate { ty, elements: operands() },
            (Constant::Splat, _) => ir::Constant::Splat { ty, element: operands()[0] },
            (Constant::PtrAuth, _) => {
                ir::Constant::PtrAuth { ty, operands: operands().try_into().expect("it has five") }
            }
            (Constant::InlineAsm(asm), _) => {
                let Assembly { side_effects, align_stack, intel_dialect, can_unwind, .. } = **asm;
                let (text, constraints) = (asm.text[..].into(), asm.constraints[..].into());
                ir::Constant::InlineAsm(Box::new(ir::InlineAsm {
                    text,
                    constraints,
                    side_effects,
                    align_stack,
                    intel_dialect,
                    can_unwind,
                }))
            }
            (Constant::Expression(expression), _) => {
                let (operands, flags, in_range) = (operands(), expression.flags, expression.in_range);
                let address = expression.source.map(|source| Op::GetElementPtr(self.ty(source)));
                let op = address.or(expression.opcode.plain_operation()).expect("expressions have no other opcodes");
                ir::Constant::Expr(Box::new(ir::ConstantExpr { op, flags, ty, operands, in_range }))
            }
            (Constant::BlockAddress, Some(function)) => {
                let label = self.label(value.operand(0).expect("the block has a function"));
                ir::Constant::BlockAddress { function: self.global(function), label, ty }
            }
            (Constant::DsoLocalEquivalent, Some(global)) => {
                ir::Constant::DsoLocalEquivalent { global: self.global(global), ty }
            }
            (Constant::NoCfi, Some(global)) => ir::Constant::NoCfi { global: self.global(global), ty },
            (_, None) => {
                self.note(|| "a constant names a block that is in no function, or something that is no global".into());
                ir::Constant::Poison(ty)
            }
        })
    }

    pub fn global(&mut self, global: Value) -> GlobalId {
        if let Some(&id) = self.known.globals.get(&global) {
            return id;
        }
        if self.numbers_globals && global.name().is_empty() {
            let earlier =
                global.module().into_iter().flat_map(Module::all_globals).take_while(|&other| other != global);
            earlier.filter(|other| other.name().is_empty()).for_each(|other| _ = self.declare(other));
        }
        if global.module() != self.module {
            self.note(|| format!("@{} is used, but is not in the module", global.name().to_text()));
        }
        self.declare(global)
    }

    fn declare(&mut self, global: Value) -> GlobalId {
        self.known.globals.get(&global).copied().unwrap_or_else(|| {
            let mut header = self.header(global);
            if !global.is_declaration() {
                header = header.declaration();
            }
            if self.follows_constants && global.is_global(GlobalKind::Variable) && global.properties().constant {
                self.pending_variables.push(global);
            }
            let id = self.flat.add_global(header);
            self.known.globals.insert(global, id);
            id
        })
    }

    /// All of a global that mentions no other value.
    fn header(&mut self, global: Value) -> ir::Global {
        let own = global.global().properties.borrow();
        let attrs = self.attributes(&own.attributes);
        let kind = match global.global().kind {
            GlobalKind::Variable => ir::GlobalKind::Variable(ir::Variable {
                initializer: None,
                constant: own.constant,
                externally_initialized: own.externally_initialized,
                code_model: own.code_model,
                sanitizers: own.sanitizers,
                attrs: attrs.function(),
            }),
            GlobalKind::Function => {
                let (convention, gc) = (ir::CallingConv(own.convention), Symbol::new(&own.gc));
                ir::GlobalKind::Function(ir::Function { convention, attrs, gc, ..ir::Function::default() })
            }
            GlobalKind::Alias => ir::GlobalKind::Alias { aliasee: ir::Value::NULL },
            GlobalKind::IFunc => ir::GlobalKind::IFunc { resolver: ir::Value::NULL },
        };
        let mut flat = ir::Global::new(Symbol::new(&*global.name()), self.ty(global.global().value_type.get()), kind);
        flat.address_space = global.ty.address_space().expect("a global is a pointer");
        (flat.linkage, flat.visibility, flat.dll_storage) = (own.linkage, own.visibility, own.dll_storage);
        (flat.dso_local, flat.unnamed_addr) = (own.dso_local, own.unnamed_addr);
        (flat.thread_local, flat.align) = (own.thread_local, own.align);
        (flat.section, flat.partition) = (Symbol::new(&own.section), Symbol::new(&own.partition));
        flat
    }

    /// Lowers a global with its initializer or body.
    pub fn define(&mut self, global: Value) -> GlobalId {
        let id = self.global(global);
        let (mut flat, own) = (self.header(global), global.global().properties.borrow());
        let (comdat, attachments) = (own.comdat, own.attachments.clone());
        drop(own);
        flat.attachments = self.attachments(&attachments);
        flat.comdat = comdat.map(|comdat| {
            let new = ir::Comdat { name: Symbol::new(&comdat.name), kind: comdat.kind.get() };
            *self.comdats.entry(comdat).or_insert_with(|| self.flat.comdats.push(new))
        });
        let mut operand = |index| global.operand(index).map(|operand| self.constant(operand));
        match &mut flat.kind {
            ir::GlobalKind::Variable(variable) => variable.initializer = operand(0),
            ir::GlobalKind::Function(function) => {
                [function.personality, function.prefix, function.prologue] = [0, 1, 2].map(operand);
            }
            ir::GlobalKind::Alias { aliasee: target } | ir::GlobalKind::IFunc { resolver: target } => {
                *target = operand(0).unwrap_or(ir::Value::NULL);
            }
        }
        self.flat.replace_global(id, flat);
        if global.global().blocks.first().is_some() {
            let (body, locals) = self.body(id, global);
            self.flat.set_body(id, body);
            self.known.bodies.insert(id, locals);
        }
        id
    }
}

/// An array or vector of plain numbers.
fn data(pool: &ir::Constants, ty: ir::Type, bytes: &[u8]) -> ir::Constant {
    let element = ty.member(0).expect("data has elements");
    let bits = bytes.chunks(element.primitive_bits().unwrap_or(8) as usize / 8).map(from_host_bytes);
    match Numbers::for_array(ty) {
        Some(mut numbers) => {
            numbers.extend(bits);
            ir::Constant::Numbers(Box::new(numbers))
        }
        None if ty.is_array() => ir::Constant::Bytes(bytes.into()),
        None => ir::Constant::Aggregate { ty, elements: bits.map(|bits| pool.with_bits(element, bits)).collect() },
    }
}

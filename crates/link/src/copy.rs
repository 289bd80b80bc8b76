//! Copying the globals that a link keeps into the new module, with their constants, bodies and metadata.

use irkit_ir::{
    Attachment, AttrKind, AttrList, Body, CastOp, Comdat, Constant, DebugRecord, Field, Flags, Global, GlobalId,
    GlobalKind,
};
use irkit_ir::{Inst, Linkage, MetadataOperand, Module, Node, NodeId, NodeKind, Op, Symbol, Type, Value, Visibility};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::resolve::{Origin, Resolution};
use crate::types::TypeMap;
use crate::{Error, Result, Source, Trace};

struct Copier<'c> {
    sources: &'c [Source],
    resolution: &'c Resolution<'c>,
    linked: &'c mut Module,
    ids: FxHashMap<Origin, GlobalId>,
    comdats: FxHashMap<Symbol, irkit_ir::ComdatId>,
    types: TypeMap,
    /// The source that is being copied from.
    source: usize,
    /// By source. `None` for a constant that mentions a global that is not kept, as only metadata can.
    constants: FxHashMap<(usize, Value), Option<Value>>,
    nodes: FxHashMap<(usize, NodeId), NodeId>,
    /// Nodes that have a new id and no content yet. A list instead of recursion, since chains can have any length.
    undefined_nodes: Vec<(usize, NodeId, NodeId)>,
}

pub fn copy(sources: &[Source], resolution: &Resolution, linked: &mut Module) -> Result<Trace> {
    let mut kept: Vec<Origin> = resolution.kept().collect();
    let add = |&origin: &Origin| (origin, linked.add_global(resolution.global(origin).clone().named(Symbol::EMPTY)));
    let ids: FxHashMap<Origin, GlobalId> = kept.iter().map(add).collect();
    // Where names collide, it is a local global that must give way.
    for is_local in [false, true] {
        let gives_way = |origin: Origin| resolution.global(origin).linkage.is_local() || resolution.is_shadowed(origin);
        for origin in kept.iter().filter(|&&origin| gives_way(origin) == is_local) {
            linked.rename(ids[origin], resolution.global(*origin).name());
        }
    }
    let (comdats, types, constants, nodes, undefined_nodes) = Default::default();
    let mut copier =
        Copier { sources, resolution, linked, ids, comdats, types, source: 0, constants, nodes, undefined_nodes };
    // Declarations come last, when the structs that their opaque ones may stand for are known.
    kept.sort_by_key(|&origin| !resolution.is_definition(origin));
    kept.iter().try_for_each(|&origin| copier.global(origin))?;
    let mut listed = FxHashMap::default();
    (0..sources.len()).for_each(|source| copier.named_metadata(source, &mut listed));
    copier.define_nodes();
    copier.internalize(&kept);
    let origins = sources
        .iter()
        .enumerate()
        .flat_map(|(source, each)| each.module.globals().map(move |(id, _)| Origin { source, id }));
    let globals = origins.filter_map(|origin| {
        let chosen = resolution.chosen(origin);
        Some(((origin.source, origin.id), (*copier.ids.get(&chosen)?, chosen == origin)))
    });
    Ok(Trace { globals: globals.collect(), nodes: copier.nodes })
}

/// `nocallback` says that a function never enters its caller's module, which is no longer known once that has grown.
fn calling_back(attrs: AttrList) -> AttrList {
    attrs.with_function(attrs.function().without(AttrKind::NoCallback))
}

impl<'c> Copier<'c> {
    fn enter(&mut self, source: usize) -> &'c Module {
        (self.source, self.types.source) = (source, source);
        &self.sources[source].module
    }

    fn global(&mut self, origin: Origin) -> Result<()> {
        let (module, id) = (self.enter(origin.source), self.ids[&origin]);
        let (mut global, is_definition) = (module[origin.id].clone(), self.resolution.is_definition(origin));
        if !is_definition && !global.is_declaration() {
            global = global.declaration();
        }
        self.resolution.reconcile(origin, &mut global);
        global.value_type = self.types.ty(global.value_type);
        global.attachments = self.attachments(&global.attachments);
        global.comdat = global.comdat.map(|comdat| {
            let name = module.comdats[comdat].name;
            let kind = self.resolution.comdats[&name].0;
            *self.comdats.entry(name).or_insert_with(|| self.linked.comdats.push(Comdat { name, kind }))
        });
        if let Some(function) = global.as_function_mut() {
            function.attrs = self.types.attributes(function.attrs);
            if self.sources.len() > 1 && function.intrinsic.is_none() {
                function.attrs = calling_back(function.attrs);
            }
        }
        if global.linkage == Linkage::Appending {
            self.append(origin, &mut global)?;
        } else if let GlobalKind::Alias { aliasee } = &mut global.kind {
            *aliasee = self.aliasee(*aliasee);
        } else {
            global.operands_mut().for_each(|operand| *operand = self.constant_or_poison(*operand));
        }
        self.linked.replace_global(id, global);
        if let Some(body) = module.body(origin.id).filter(|_| is_definition) {
            let body = self.body(id, body);
            self.linked.set_body(id, body);
        }
        Ok(())
    }

    fn append(&mut self, origin: Origin, global: &mut Global) -> Result<()> {
        let parts = self.resolution.appended(origin);
        let copy = |(source, element)| {
            self.enter(source);
            self.constant_or_poison(element)
        };
        let elements: Vec<Value> = parts.into_iter().map(copy).collect();
        let (constants, name) = (&self.linked.constants, global.name());
        let ty =
            global.value_type.member(0).filter(|&ty| elements.iter().all(|&element| constants.type_of(element) == ty));
        let ty = ty.ok_or_else(|| Error(format!("the arrays that '@{name}' appends have different element types")))?;
        global.value_type = Type::array(ty, elements.len() as u64);
        let array = constants.aggregate(global.value_type, &elements);
        global.operands_mut().for_each(|initializer| *initializer = array);
        Ok(())
    }

    /// Unlike in any other constant, a global here means its own definition, even if another has got its name.
    fn aliasee(&mut self, value: Value) -> Value {
        let constants = &self.sources[self.source].module.constants;
        let target = constants.as_global(value).map(|id| Origin { source: self.source, id });
        match (target, constants.pooled(value)) {
            (Some(target), _) if self.resolution.is_shadowed(target) => self.linked.address_of(self.ids[&target]),
            (_, Some(Constant::Expr(expr))) => {
                let operands: Vec<Value> = expr.operands.iter().map(|&operand| self.aliasee(operand)).collect();
                self.linked.constants.expr(self.types.op(expr.op), expr.flags, self.types.ty(expr.ty), &operands)
            }
            _ => self.constant_or_poison(value),
        }
    }

    fn id(&self, id: GlobalId) -> Option<GlobalId> {
        self.ids.get(&self.resolution.chosen(Origin { source: self.source, id })).copied()
    }

    fn constant_or_poison(&mut self, value: Value) -> Value {
        self.constant(value).unwrap_or_else(|| {
            self.linked.constants.poison(self.types.ty(self.sources[self.source].module.constants.type_of(value)))
        })
    }

    /// Recursion is bounded by [`Constants::MAX_DEPTH`](irkit_ir::Constants::MAX_DEPTH).
    fn constant(&mut self, value: Value) -> Option<Value> {
        if value.as_small_int().is_some() {
            return Some(value);
        }
        if let Some(&known) = self.constants.get(&(self.source, value)) {
            return known;
        }
        let copied = self.new_constant(self.sources[self.source].module.constants.get(value)?.into_owned());
        self.constants.insert((self.source, value), copied);
        copied
    }

    fn new_constant(&mut self, mut constant: Constant) -> Option<Value> {
        use Constant::*;
        for operand in constant.operands_mut() {
            *operand = self.constant(*operand)?;
        }
        match &mut constant {
            &mut Global { id, ty } => {
                // The definition may be in another address space than this source declared.
                let (address, constants) = (self.linked.address_of(self.id(id)?), &self.linked.constants);
                let cast = || constants.expr(Op::Cast(CastOp::AddrSpaceCast), Flags::empty(), ty, &[address]);
                return Some(if constants.type_of(address) == ty { address } else { cast() });
            }
            BlockAddress { function: id, .. } | DsoLocalEquivalent { global: id, .. } | NoCfi { global: id, .. } => {
                *id = self.id(*id)?
            }
            Zero(ty) | Undef(ty) | Poison(ty) | Aggregate { ty, .. } => *ty = self.types.ty(*ty),
            Expr(expr) => (expr.op, expr.ty) = (self.types.op(expr.op), self.types.ty(expr.ty)),
            _ => {}
        }
        Some(self.linked.constants.add(constant))
    }

    fn node(&mut self, node: NodeId) -> NodeId {
        *self.nodes.entry((self.source, node)).or_insert_with(|| {
            let id = self.linked.metadata.reserve();
            self.undefined_nodes.push((self.source, node, id));
            id
        })
    }

    fn field(&mut self, field: Field) -> Field {
        match field {
            Field::Node(node) => Field::Node(self.node(node)),
            Field::Constant(value) => self.constant(value).map_or(Field::Null, Field::Constant),
            other => other,
        }
    }

    fn define_nodes(&mut self) {
        while let Some((source, old, new)) = self.undefined_nodes.pop() {
            if let Some(node) = self.enter(source).metadata.get(old) {
                let fields = node.fields.iter().map(|&field| self.field(field)).collect();
                self.linked.metadata.define(new, Node { fields, ..*node });
            }
        }
    }

    fn attachments(&mut self, attachments: &[Attachment]) -> Vec<Attachment> {
        attachments.iter().map(|&Attachment { kind, node }| Attachment { kind, node: self.node(node) }).collect()
    }

    /// An entry of plain strings and numbers, such as a compiler's name, is listed only for the first source that has it.
    fn named_metadata(&mut self, source: usize, listed: &mut FxHashMap<(Symbol, Vec<Field>), usize>) {
        let metadata = &self.enter(source).metadata;
        for (name, entries) in &metadata.named {
            let mut nodes = Vec::new();
            for &entry in entries {
                let is_plain = |node: &&Node| {
                    node.kind == NodeKind::Tuple
                        && !node.distinct
                        && node.fields.iter().all(|field| field.as_node().is_none())
                };
                let plain = metadata.get(entry).filter(is_plain).filter(|_| !name.is("llvm.module.flags"));
                let fields = plain.map(|node| node.fields.iter().map(|&field| self.field(field)).collect());
                if fields.is_none_or(|fields| *listed.entry((*name, fields)).or_insert(source) == source) {
                    nodes.push(self.node(entry));
                }
            }
            let named = &mut self.linked.metadata.named;
            match named.iter_mut().find(|entry| entry.0 == *name) {
                Some(entry) => entry.1.extend(nodes),
                None => named.push((*name, nodes)),
            }
        }
    }

    /// Instructions and blocks keep their numbers, so operands that name them need no change.
    fn body(&mut self, id: GlobalId, old: &Body) -> Body {
        let mut body = self.linked.new_body(id);
        (0..old.block_bound()).for_each(|_| _ = body.create_block());
        for inst in (old.arguments().len()..old.inst_bound()).map(Inst::new) {
            let operands: Vec<Value> =
                old.operands(inst).iter().map(|&value| self.operand(old, &mut body, value)).collect();
            let mut op = self.types.op(old[inst].op);
            if let Op::Call(site) | Op::Invoke(site) = &mut op
                && self.sources.len() > 1
                && site.attrs.function().has(AttrKind::NoCallback)
            {
                *site = site.edited(|site| site.attrs = calling_back(site.attrs));
            }
            body.create(op, self.types.ty(old[inst].ty), &operands);
            (body[inst].flags, body[inst].location) = (old[inst].flags, old[inst].location.map(|node| self.node(node)));
            body.set_attachments(inst, &self.attachments(old.attachments(inst)));
            for &DebugRecord { kind, ref operands, location } in old.debug_records(inst) {
                let operands = operands.iter().map(|operand| self.metadata_operand(operand)).collect();
                body.debug_records_mut(inst).push(DebugRecord { kind, operands, location: self.node(location) });
            }
        }
        for block in old.blocks() {
            body.append_block(block);
            old.insts(block).for_each(|inst| body.append(block, inst));
        }
        let values = (0..old.inst_bound()).map(|index| Value::from(Inst::new(index)));
        for value in values.chain(old.blocks().map(Value::from)).filter(|&value| !old.name(value).is_empty()) {
            body.set_name(value, old.name(value));
        }
        body.labels_mut().extend(old.labels());
        body
    }

    fn operand(&mut self, old: &Body, body: &mut Body, value: Value) -> Value {
        match old.metadata_operand(value) {
            Some(operand) => body.add_metadata_operand(self.metadata_operand(operand)),
            None if value.is_constant() => self.constant_or_poison(value),
            None => value,
        }
    }

    fn metadata_operand(&mut self, operand: &MetadataOperand) -> MetadataOperand {
        let mut operand = operand.clone();
        if let MetadataOperand::Field(field) = &mut operand {
            *field = self.field(*field);
        }
        for value in operand.values_mut().iter_mut().filter(|value| value.is_constant()) {
            *value = self.constant_or_poison(*value);
        }
        operand
    }

    fn internalize(&mut self, kept: &[Origin]) {
        let mut used = FxHashSet::default();
        for list in self.linked.find(b"llvm.used").into_iter().flat_map(|id| self.linked[id].operands()) {
            self.linked.constants.visit_globals(list, &mut |id| _ = used.insert(id));
        }
        for id in kept.iter().filter(|origin| self.sources[origin.source].internalize).map(|origin| self.ids[origin]) {
            let global = &mut self.linked[id];
            let is_exempt = global.is_declaration()
                || global.linkage.is_local()
                || matches!(global.linkage, Linkage::Appending | Linkage::AvailableExternally)
                || global.dll_storage.is_some();
            if !is_exempt && !used.contains(&id) {
                // In a comdat, the system's linker could drop it for another object's, which it cannot be reached from.
                (global.linkage, global.visibility, global.comdat) = (Linkage::Internal, Visibility::Default, None);
            }
        }
    }
}

//! Links between debug nodes that older releases kept elsewhere, or the other way round.

use irkit_ir::metadata::dwarf;
use irkit_ir::{Attachment, Field, MetadataOperand, Module, Node, NodeId, NodeKind, Op, Symbol};
use rustc_hash::FxHashMap;

/// What the records have shown.
#[derive(Default)]
pub struct Findings {
    /// Whether anything below has been found.
    pub is_old: bool,
    /// Until release 3.7 a subprogram named its function.
    pub functions: Vec<(NodeId, Field)>,
    /// Until 3.8 a unit listed its subprograms.
    pub subprogram_lists: Vec<(NodeId, Field)>,
    /// Until 3.8 a type could be named by its identifier.
    pub has_type_names: bool,
    /// Until 3.9 a variable named its global, its value or its expression.
    pub variables: Vec<(NodeId, Field)>,
    /// Until release 4, declaring an argument that is passed in memory needed a dereference.
    pub has_old_declares: bool,
}

fn get(module: &Module, node: Field, name: &str) -> Option<Field> {
    let node = module.metadata.get(node.as_node()?)?;
    Some(node.fields[node.kind.field_index(name)?])
}

fn set(module: &mut Module, node: Field, name: &str, value: Field) -> Option<()> {
    let node = module.metadata.get_mut(node.as_node()?)?;
    node.fields[node.kind.field_index(name)?] = value;
    Some(())
}

fn elements(module: &Module, list: Option<Field>) -> Vec<Field> {
    list.and_then(Field::as_node).map_or(Vec::new(), |list| module.metadata.elements(list).to_vec())
}

fn tuple(module: &Module, elements: Vec<Field>) -> Field {
    Field::Node(module.metadata.add(Node::tuple(elements)))
}

pub(super) fn expression(module: &Module, elements: &[u64]) -> Field {
    let fields = elements.iter().copied().map(Field::Int).collect();
    Field::Node(module.metadata.add(Node { kind: NodeKind::Expression, distinct: false, fields }))
}

fn kind(module: &Module, node: Field) -> Option<NodeKind> {
    Some(module.metadata.get(node.as_node()?)?.kind)
}

fn units(module: &Module) -> Vec<Field> {
    module.metadata.named("llvm.dbg.cu").iter().copied().map(Field::Node).collect()
}

fn attach(module: &mut Module, global: Field, node: NodeId) -> Option<()> {
    let id = module.constants.as_global(global.as_constant()?)?;
    module[id].attachments.push(Attachment { kind: Symbol::new("dbg"), node });
    Some(())
}

impl Findings {
    /// Whether no record has added anything.
    pub fn is_empty(&self) -> bool {
        let has_links = !(self.functions.is_empty() && self.subprogram_lists.is_empty() && self.variables.is_empty());
        !(has_links || self.has_type_names || self.has_old_declares)
    }
    pub fn upgrade_module(&mut self, module: &mut Module, release: Option<u32>) {
        self.is_old |= self.has_old_declares;
        for (subprogram, function) in self.functions.drain(..) {
            attach(module, function, subprogram);
        }
        for (unit, list) in self.subprogram_lists.drain(..) {
            for subprogram in elements(module, Some(list)) {
                set(module, subprogram, "unit", Field::Node(unit));
            }
        }
        if std::mem::take(&mut self.has_type_names) {
            resolve_type_names(module);
        }
        if !self.variables.is_empty() {
            wrap_variables(module, std::mem::take(&mut self.variables));
        }
        if release.is_none_or(|release| release <= 17) {
            units(module).into_iter().for_each(|unit| move_local_imports(module, unit));
        }
    }

    /// The declarations are still calls.
    pub fn upgrade_bodies(&self, module: &mut Module) {
        let Some(declare) = module.find(b"llvm.dbg.declare").filter(|_| self.has_old_declares) else { return };
        for id in module.defined_functions().collect::<Vec<_>>() {
            let Some(mut body) = module.take_body(id) else { continue };
            for inst in body.all_insts().collect::<Vec<_>>() {
                if let &[callee, address, _, old] = body.operands(inst)
                    && callee == module.address_of(declare)
                    && let Some(&MetadataOperand::Value(address)) = body.metadata_operand(address)
                    && let Some((Op::Argument(_), _)) = body.definition(address)
                    && let Some(&MetadataOperand::Field(Field::Node(old))) = body.metadata_operand(old)
                    && let [Field::Int(dwarf::OP_DEREF), rest @ ..] = module.metadata.fields(old)
                {
                    let rest: Vec<u64> = rest.iter().filter_map(|element| element.as_int()).collect();
                    body.operands_mut(inst)[3] =
                        body.add_metadata_operand(MetadataOperand::Field(expression(module, &rest)));
                }
            }
            module.set_body(id, body);
        }
    }
}

fn resolve_type_names(module: &mut Module) {
    const FORWARD_DECLARATION: u64 = 1 << 2;
    let nodes = || (0..).map(|index| Field::Node(NodeId::new(index)));
    let (count, mut types) = (module.metadata.node_bound(), FxHashMap::default());
    for node in nodes().take(count) {
        if let (Some(name @ Field::String(_)), Some(Field::Int(flags))) =
            (get(module, node, "identifier"), get(module, node, "flags"))
        {
            let known = types.entry(name).or_insert(node);
            *known = if flags & FORWARD_DECLARATION == 0 { node } else { *known };
        }
    }
    let resolve = |field: Field| types.get(&field).copied().unwrap_or(field);
    for node in nodes().take(count) {
        for name in ["scope", "type", "baseType", "extraData", "vtableHolder", "containingType", "entity"] {
            if let Some(field) = get(module, node, name) {
                set(module, node, name, resolve(field));
            }
        }
        if let list @ Some(Field::Node(_)) = get(module, node, "types") {
            set(module, node, "types", tuple(module, elements(module, list).into_iter().map(resolve).collect()));
        }
    }
}

fn wrap_variables(module: &mut Module, variables: Vec<(NodeId, Field)>) {
    let wrap = |module: &Module, variable: Field, expression: Field| {
        module.metadata.add(Node {
            kind: NodeKind::GlobalVariableExpression,
            distinct: true,
            fields: [variable, expression].into(),
        })
    };
    let mut wrapped = FxHashMap::default();
    for (variable, value) in variables.into_iter().map(|(variable, value)| (Field::Node(variable), value)) {
        let number = value.as_constant().and_then(|value| module.constants.as_u64(value));
        if let Some(number) = number {
            wrapped.insert(
                variable,
                wrap(module, variable, expression(module, &[dwarf::OP_CONSTU, number, dwarf::OP_STACK_VALUE])),
            );
        } else if value.as_node().is_some() {
            wrapped.insert(variable, wrap(module, variable, value));
        } else {
            attach(module, value, wrap(module, variable, expression(module, &[])));
        }
    }
    let upgrade =
        |module: &Module, node: NodeId| match (wrapped.get(&Field::Node(node)), kind(module, Field::Node(node))) {
            (Some(&wrapped), _) => wrapped,
            (None, Some(NodeKind::GlobalVariable)) => wrap(module, Field::Node(node), expression(module, &[])),
            _ => node,
        };
    for unit in units(module) {
        if let list @ Some(Field::Node(_)) = get(module, unit, "globals") {
            let globals = elements(module, list)
                .into_iter()
                .filter_map(Field::as_node)
                .map(|node| Field::Node(upgrade(module, node)));
            set(module, unit, "globals", tuple(module, globals.collect()));
        }
    }
    for id in module.globals().map(|entry| entry.0).collect::<Vec<_>>() {
        for index in 0..module[id].attachments.len() {
            module[id].attachments[index].node = upgrade(module, module[id].attachments[index].node);
        }
    }
}

/// Until release 16 a unit listed the imports of its functions too.
fn move_local_imports(module: &mut Module, unit: Field) {
    let subprogram_of = |module: &Module, import: Field| {
        let is_block =
            |&scope: &Field| matches!(kind(module, scope), Some(NodeKind::LexicalBlock | NodeKind::LexicalBlockFile));
        let scopes = std::iter::successors(get(module, import, "scope"), |&scope| get(module, scope, "scope"));
        scopes
            .take(1 << 16)
            .find(|scope| !is_block(scope))
            .filter(|&scope| kind(module, scope) == Some(NodeKind::Subprogram))
    };
    let (local, kept): (Vec<_>, Vec<_>) = elements(module, get(module, unit, "imports"))
        .into_iter()
        .partition(|&import| subprogram_of(module, import).is_some());
    if !local.is_empty() {
        set(module, unit, "imports", tuple(module, kept));
    }
    for import in local {
        let Some(subprogram) = subprogram_of(module, import) else { continue };
        let mut retained = elements(module, get(module, subprogram, "retainedNodes"));
        retained.push(import);
        set(module, subprogram, "retainedNodes", tuple(module, retained));
    }
}

//! Debug information as a whole: every node that the module reaches, and how functions, locations and records agree.

use rustc_hash::{FxHashMap, FxHashSet};

use super::debug_nodes::{self, LOCAL_SCOPES, field, number};
use super::{Check, Place, VerifyError};
use crate::entity::Table;
use crate::metadata::dwarf;
use crate::{Body, DebugRecord, DebugRecordKind, Field, Global, GlobalId, Inst, MetadataOperand, Module, Node};
use crate::{NodeId, NodeKind, Symbol};

/// Verifies the debug information of a module and of the bodies that it holds, which must be valid otherwise.
pub fn verify_debug_info(module: &Module) -> Result<(), VerifyError> {
    let mut checker = Checker {
        module,
        seen: Table::filled(module.metadata.node_bound(), false),
        pending: Vec::new(),
        owners: FxHashMap::default(),
        placed: FxHashSet::default(),
        arguments: FxHashMap::default(),
    };
    for (name, nodes) in &module.metadata.named {
        checker.check_named(*name, nodes).map_err(|fault| fault.at(Place::NamedMetadata(*name)))?;
        nodes.iter().try_for_each(|&node| checker.reach(node))?;
    }
    for (id, global) in module.globals() {
        global.attachments.iter().try_for_each(|attachment| checker.reach(attachment.node))?;
        checker.check_global(id, global).map_err(|fault| fault.at(Place::Global(id)))?;
        if let Some(body) = module.body(id) {
            checker.check_body(id, body)?;
        }
    }
    Ok(())
}

/// More scopes or inlined calls around one place than this mean a cycle.
const LONGEST_CHAIN: usize = 1 << 16;

struct Checker<'m> {
    module: &'m Module,
    seen: Table<NodeId, bool>,
    pending: Vec<NodeId>,
    owners: FxHashMap<NodeId, GlobalId>,
    /// The scopes that are known to be in the current function.
    placed: FxHashSet<NodeId>,
    /// The variable that describes each argument of the current function.
    arguments: FxHashMap<u64, NodeId>,
}

fn subprogram_of(global: &Global) -> Option<NodeId> {
    global.attachments.iter().find(|attachment| attachment.kind.is("dbg")).map(|attachment| attachment.node)
}

impl<'m> Checker<'m> {
    fn node(&self, field: Field) -> Option<&'m Node> {
        self.module.metadata.get(field.as_node()?)
    }

    fn is(&self, id: NodeId, kind: NodeKind) -> bool {
        self.module.metadata.get(id).is_none_or(|node| node.kind == kind)
    }

    /// Checks a node and all that it leads to.
    fn reach(&mut self, root: NodeId) -> Result<(), VerifyError> {
        let metadata = &self.module.metadata;
        self.pending.push(root);
        while let Some(id) = self.pending.pop() {
            let Some(node) = metadata.get(id).filter(|_| !std::mem::replace(&mut self.seen[id], true)) else {
                continue;
            };
            self.pending.extend(node.fields.iter().filter_map(|field| field.as_node()));
            let checked = match node.kind {
                NodeKind::Tuple => Ok(()),
                NodeKind::GlobalVariableExpression => debug_nodes::check(metadata, node)
                    .and_then(|()| self.check_fragment(field(node, "var"), field(node, "expr"))),
                _ => debug_nodes::check(metadata, node),
            };
            checked.map_err(|fault| fault.at(Place::Node(id)))?;
        }
        Ok(())
    }

    fn check_named(&self, name: Symbol, nodes: &[NodeId]) -> Check {
        if name.as_bytes().starts_with(b"llvm.dbg.") {
            ensure!(name.is("llvm.dbg.cu"), "!{name} is no longer part of debug information");
            ensure!(nodes.iter().all(|&unit| self.is(unit, NodeKind::CompileUnit)), "!{name} must list compile units");
        }
        Ok(())
    }

    fn check_global(&mut self, id: GlobalId, global: &Global) -> Check {
        let mut described =
            global.attachments.iter().filter(|attachment| attachment.kind.is("dbg")).map(|attachment| attachment.node);
        if global.as_function().is_none() {
            let fit = described.all(|node| self.is(node, NodeKind::GlobalVariableExpression));
            ensure!(fit, "the !dbg of a variable must be a DIGlobalVariableExpression");
            return Ok(());
        }
        let Some(subprogram) = described.next() else { return Ok(()) };
        let is_distinct = self.module.metadata.get(subprogram).map(|node| node.distinct);
        ensure!(is_distinct != Some(global.is_declaration()), "exactly the !dbg of a defined function is distinct");
        if !global.is_declaration() {
            ensure!(
                described.next().is_none() && self.is(subprogram, NodeKind::Subprogram),
                "a function's !dbg must be one subprogram"
            );
            ensure!(self.owners.insert(subprogram, id).is_none(), "two functions have one subprogram");
        }
        Ok(())
    }

    fn check_body(&mut self, id: GlobalId, body: &Body) -> Result<(), VerifyError> {
        let subprogram = subprogram_of(&self.module[id]);
        self.placed.clear();
        self.arguments.clear();
        for inst in body.all_insts() {
            let records = body.debug_records(inst);
            let passed = body.operands(inst).iter().filter_map(|&operand| body.metadata_operand(operand));
            for operand in records.iter().flat_map(|record| &record.operands).chain(passed) {
                if let &MetadataOperand::Field(Field::Node(node)) = operand {
                    self.reach(node)?;
                }
            }
            let locations = records.iter().map(|record| record.location).chain(body[inst].location);
            let attached = body.attachments(inst).iter().map(|attachment| attachment.node);
            locations.chain(attached).try_for_each(|node| self.reach(node))?;
            self.check_inst(body, inst, subprogram).map_err(|fault| fault.at(Place::Inst(id, inst)))?;
        }
        Ok(())
    }

    fn check_inst(&mut self, body: &Body, inst: Inst, subprogram: Option<NodeId>) -> Check {
        for attachment in body.attachments(inst).iter().filter(|attachment| !attachment.kind.is("llvm.loop")) {
            let mut fields = self.module.metadata.fields(attachment.node).iter();
            let has_location =
                fields.any(|&field| self.node(field).is_some_and(|node| node.kind == NodeKind::Location));
            ensure!(!has_location, "!{} cannot hold a DILocation", attachment.kind);
        }
        for record in body.debug_records(inst) {
            ensure!(body[inst].op != crate::Op::Phi, "a debug record cannot stand before a phi");
            self.check_location(record.location, subprogram)?;
            self.check_record(body, record, subprogram.is_some())?;
        }
        if let Some(location) = body[inst].location {
            return self.check_location(location, subprogram);
        }
        if let Some(call) = body.call(inst).filter(|_| subprogram.is_some())
            && let Some(callee) =
                self.module.callee(call.callee).and_then(|callee| callee.id).map(|id| &self.module[id])
        {
            let can_inline =
                !callee.is_declaration() && !callee.linkage.is_interposable() && subprogram_of(callee).is_some();
            ensure!(!can_inline, "a call between functions with debug information needs a !dbg location");
        }
        Ok(())
    }

    /// The last node of a chain through the field `link`, for as long as the nodes are of these kinds.
    fn chain_end(&self, start: NodeId, link: &str, kinds: &[NodeKind]) -> NodeId {
        let next = |&id: &NodeId| {
            field(self.module.metadata.get(id).filter(|node| kinds.contains(&node.kind))?, link).as_node()
        };
        std::iter::successors(Some(start), next).take(LONGEST_CHAIN).last().unwrap_or(start)
    }

    fn scope_of(&self, id: NodeId) -> Option<NodeId> {
        field(self.module.metadata.get(id)?, "scope").as_node()
    }

    fn enclosing_subprogram(&self, scope: NodeId) -> NodeId {
        self.chain_end(scope, "scope", &LOCAL_SCOPES[1..])
    }

    fn check_location(&mut self, location: NodeId, subprogram: Option<NodeId>) -> Check {
        ensure!(self.is(location, NodeKind::Location), "a debug location must be a DILocation");
        let outermost = self.chain_end(location, "inlinedAt", &[NodeKind::Location]);
        if let (Some(subprogram), Some(scope)) = (subprogram, self.scope_of(outermost))
            && self.placed.insert(scope)
        {
            let found = self.enclosing_subprogram(scope);
            ensure!(
                found == subprogram || self.module.metadata.get(found).is_none(),
                "a debug location is in another function"
            );
        }
        Ok(())
    }

    fn check_record(&mut self, body: &Body, record: &DebugRecord, has_subprogram: bool) -> Check {
        use NodeKind::{AssignId, Expression, Label, LocalVariable};
        let name = record.kind.name();
        // `None` stands for a value.
        let kinds: &[Option<NodeKind>] = match record.kind {
            DebugRecordKind::Label => &[Some(Label)],
            DebugRecordKind::Assign => {
                &[None, Some(LocalVariable), Some(Expression), Some(AssignId), None, Some(Expression)]
            }
            _ => &[None, Some(LocalVariable), Some(Expression)],
        };
        let field_at =
            |index: usize| if let MetadataOperand::Field(field) = record.operands[index] { field } else { Field::Null };
        ensure!(record.operands.len() == kinds.len(), "#{name} needs {} operands", kinds.len() + 1);
        for (index, kind) in kinds.iter().enumerate() {
            let fits = match (kind, field_at(index)) {
                (Some(kind), Field::Node(node)) => self.is(node, *kind),
                (None, Field::Node(node)) => self.module.metadata.fields(node).is_empty(),
                (kind, field) => kind.is_none() && field == Field::Null,
            };
            ensure!(fits, "operand {index} of #{name} is of the wrong kind");
        }
        if let (DebugRecordKind::Declare, &MetadataOperand::Value(address)) = (record.kind, &record.operands[0]) {
            ensure!(body.type_of(address).is_pointer() || body.type_of(address).is_int(), "#{name} needs an address");
        }
        let variable =
            field_at(usize::from(record.kind != DebugRecordKind::Label)).as_node().expect("its kind was checked");
        if let [Some(own), Some(located)] =
            [variable, record.location].map(|id| Some(self.enclosing_subprogram(self.scope_of(id)?)))
        {
            let are_same = self.module.metadata.are_equal(Field::Node(own), Field::Node(located));
            ensure!(are_same, "the subject and the location of #{name} are in different subprograms");
        }
        if record.kind == DebugRecordKind::Label {
            return Ok(());
        }
        let is_inlined =
            self.node(Field::Node(record.location)).is_none_or(|location| field(location, "inlinedAt") != Field::Null);
        let argument = self.node(Field::Node(variable)).map_or(0, |variable| number(variable, "arg"));
        if has_subprogram && !is_inlined && argument != 0 {
            let first = *self.arguments.entry(argument).or_insert(variable);
            ensure!(
                self.module.metadata.are_equal(Field::Node(first), Field::Node(variable)),
                "two variables describe argument {argument}"
            );
        }
        self.check_fragment(Field::Node(variable), field_at(2))
    }

    fn check_fragment(&self, variable: Field, expression: Field) -> Check {
        const ARTIFICIAL: u64 = 1 << 6;
        let (Some(variable), Some(expression)) = (self.node(variable), self.node(expression)) else { return Ok(()) };
        let fragment = debug_nodes::operations(&expression.fields).find(|operation| operation.0 == dwarf::OP_FRAGMENT);
        let Some((_, &[Field::Int(offset), Field::Int(length)])) = fragment else { return Ok(()) };
        let base = |ty: &&'m Node| self.node(field(ty, "baseType")).filter(|_| ty.kind == NodeKind::DerivedType);
        let types = std::iter::successors(self.node(field(variable, "type")), base).take(LONGEST_CHAIN);
        let size = types.map(|ty| number(ty, "size")).find(|&size| size != 0);
        if let Some(size) = size.filter(|_| number(variable, "flags") & ARTIFICIAL == 0) {
            ensure!(
                offset.saturating_add(length) <= size && length != size,
                "a fragment must be a proper part of its variable"
            );
        }
        Ok(())
    }
}

//! What is noted about one function while it is compiled: its rows of the line table, its scopes and its variables.

use std::ops::Range;

use irkit_ir::metadata::dwarf::{OP_CONSTS, OP_DEREF, OP_PLUS};
use irkit_ir::{
    BinaryOp, Body, CastOp, DebugRecordKind, Field, GlobalId, MetadataOperand, Module, NodeId, NodeKind, Op, Value,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::expression::{Expression, Piece, Start, location};
use super::nodes::{MAX_DEPTH, View, attached};
use crate::Symbols;
use crate::machine::{MachineFunction, Reference, Slot, Source};

const OP_AND: u64 = 0x1a;
/// How many instructions may lie between an `alloca` and the address of a variable.
const MAX_STEPS: usize = 8;

/// What the assembler has noted.
#[derive(Default)]
pub struct Marks {
    /// The offsets, in the machine code or in the text, at which a new location starts.
    pub locations: Vec<(u32, NodeId)>,
    /// The DWARF register and the offset of the incoming arguments, and then of each slot.
    pub frame: Vec<(u16, i32)>,
}

/// How an address is found from the frame.
pub enum Home {
    /// It is this place, as for an `alloca` or a `byval` argument.
    At(Reference, i64),
    StoredIn(Slot),
}

#[derive(Clone, Copy)]
pub struct Row {
    pub offset: u32,
    pub file: Option<NodeId>,
    pub line: u32,
    pub column: u32,
    pub discriminator: u32,
    pub is_statement: bool,
    pub ends_prologue: bool,
}

/// A function, a block or an inlined call.
pub struct Scope {
    pub node: NodeId,
    pub inlined_at: Option<NodeId>,
    pub parent: usize,
    /// Its code, as runs of rows.
    pub rows: SmallVec<[Range<usize>; 1]>,
}

pub struct Variable {
    pub node: NodeId,
    pub scope: usize,
    /// Its place among the parameters from 1, or 0.
    pub argument: u64,
    pub location: Option<Expression>,
}

pub struct Trace {
    pub unit: NodeId,
    pub rows: Vec<Row>,
    /// The function itself comes first, and any other after its parent.
    pub scopes: Vec<Scope>,
    /// In the order of their scopes.
    pub variables: Vec<Variable>,
}

struct Mention {
    variable: NodeId,
    inlined_at: Option<NodeId>,
    /// The address and the expression of a `#dbg_declare`.
    home: Option<(Value, Option<NodeId>)>,
}

pub struct Tracer<'a> {
    subprogram: View<'a>,
    mentions: Vec<Mention>,
    scopes: Vec<Scope>,
    numbers: FxHashMap<(NodeId, Option<NodeId>), usize>,
}

/// The line, column, scope and `inlinedAt` of a location.
fn parts(module: &Module, location: NodeId) -> Option<(u32, u32, NodeId, Option<NodeId>)> {
    let node = module.metadata.get(location).filter(|node| node.kind == NodeKind::Location)?;
    let [Field::Int(line), Field::Int(column), Field::Node(scope), inlined_at, ..] = node.fields[..] else {
        return None;
    };
    Some((line as u32, column as u32, scope, inlined_at.as_node()))
}

impl<'a> Tracer<'a> {
    /// Takes the debug records out of a body. `found` is the subprogram that came with it.
    /// `None` if the function is not to be described.
    pub fn new(symbols: &Symbols<'a>, id: GlobalId, found: Option<NodeId>, body: &mut Body) -> Option<Tracer<'a>> {
        let module = symbols.module;
        let subprogram =
            View::of(module, attached(&module[id]).next().or(found).filter(|_| symbols.options.debug_info)?)?;
        subprogram.node("unit").filter(|unit| unit.number("emissionKind") != 0)?;
        let mut mentions = Vec::new();
        let insts = body.blocks().filter(|_| body.has_debug_records()).flat_map(|block| body.insts(block));
        for record in insts.flat_map(|inst| body.debug_records(inst)) {
            let node = |index: usize| match record.operands.get(index) {
                Some(MetadataOperand::Field(field)) => field.as_node(),
                _ => None,
            };
            let (Some(variable), Some((.., inlined_at))) = (node(1), parts(module, record.location)) else { continue };
            let home = match record.operands[0] {
                MetadataOperand::Value(address) if record.kind == DebugRecordKind::Declare => Some((address, node(2))),
                _ => None,
            };
            mentions.push(Mention { variable, inlined_at, home });
        }
        body.clear_debug_records();
        let root = Scope { node: subprogram.id, inlined_at: None, parent: 0, rows: SmallVec::new() };
        Some(Tracer { subprogram, mentions, scopes: vec![root], numbers: FxHashMap::default() })
    }

    /// Gives the moves that start a block the location of what follows them, since that of the block before in the
    /// layout has nothing to do with them. Those of the entry block are part of the prologue.
    pub fn spread_locations(&self, function: &mut MachineFunction) {
        for &block in &function.order[1..] {
            let range = &function.blocks[block].insts;
            let insts = &mut function.insts[range.start as usize..range.end as usize];
            if let Some(first) = insts.iter().position(|inst| inst.source.0.is_some()) {
                let source: Source = insts[first].source;
                insts[..first].iter_mut().for_each(|inst| inst.source = source);
            }
        }
    }

    /// The number of a scope, which is added with those around it if it is new.
    fn scope(&mut self, node: NodeId, inlined_at: Option<NodeId>, depth: usize) -> usize {
        if let Some(&known) = self.numbers.get(&(node, inlined_at)) {
            return known;
        }
        let module = self.subprogram.module;
        let Some(view) = View::of(module, node).filter(|_| depth < MAX_DEPTH) else { return 0 };
        let outer = match view.kind() {
            NodeKind::Subprogram => inlined_at.and_then(|call| parts(module, call)).map(|call| (call.2, call.3)),
            NodeKind::LexicalBlock | NodeKind::LexicalBlockFile => {
                view.node("scope").map(|outer| (outer.id, inlined_at))
            }
            _ => None,
        };
        let mut number = outer.map_or(0, |(outer, inlined_at)| self.scope(outer, inlined_at, depth + 1));
        if outer.is_some() && view.kind() != NodeKind::LexicalBlockFile {
            self.scopes.push(Scope { node, inlined_at, parent: number, rows: SmallVec::new() });
            number = self.scopes.len() - 1;
        }
        self.numbers.insert((node, inlined_at), number);
        number
    }

    /// Adds a row to a scope and to all around it.
    fn cover(&mut self, mut scope: usize, row: usize) {
        while scope != 0 {
            let Scope { rows, parent, .. } = &mut self.scopes[scope];
            match rows.last_mut().filter(|run| run.end == row) {
                Some(run) => run.end += 1,
                None => rows.push(row..row + 1),
            }
            scope = *parent;
        }
    }

    fn rows(&mut self, marks: &[(u32, NodeId)], len: u32) -> Vec<Row> {
        let (module, subprogram) = (self.subprogram.module, self.subprogram);
        let line = Some(subprogram.number("scopeLine")).filter(|&line| line != 0).unwrap_or(subprogram.number("line"));
        let file = subprogram.field("file").as_node();
        let opening = Row {
            offset: 0,
            file,
            line: line as u32,
            column: 0,
            discriminator: 0,
            is_statement: true,
            ends_prologue: false,
        };
        let (mut rows, mut is_in_prologue) = (vec![opening], true);
        // The last row's scope as it is written, and its number.
        let mut current = (subprogram.id, None, 0);
        for (index, &(offset, location)) in marks.iter().enumerate() {
            let is_empty = marks.get(index + 1).map_or(len, |next| next.0) == offset;
            let Some((line, column, scope, inlined_at)) = parts(module, location).filter(|_| !is_empty) else {
                continue;
            };
            let last = rows[rows.len() - 1];
            let mut row = Row { offset, line, column, ends_prologue: is_in_prologue && line != 0, ..last };
            if (scope, inlined_at) != (current.0, current.1) {
                let view = View::of(module, scope);
                row.file = view.and_then(|view| view.field("file").as_node());
                row.discriminator = view.map_or(0, |view| view.number("discriminator") as u32);
                current = (scope, inlined_at, self.scope(scope, inlined_at, 0));
            } else if (line, column) == (last.line, last.column) && !row.ends_prologue {
                continue;
            }
            row.is_statement = line != 0 && (row.ends_prologue || (line, row.file) != (last.line, last.file));
            is_in_prologue &= !row.ends_prologue;
            self.cover(current.2, rows.len());
            rows.push(row);
        }
        rows
    }

    /// `len` is that of the code.
    pub fn finish(
        mut self,
        marks: &Marks,
        len: u32,
        body: &Body,
        home: &dyn Fn(irkit_ir::Inst) -> Option<Home>,
    ) -> Trace {
        let (module, rows) = (self.subprogram.module, self.rows(&marks.locations, len));
        let start = |inst| {
            let (reference, extra, operation) = match home(inst)? {
                Home::At(reference, offset) => (reference, offset, None),
                Home::StoredIn(slot) => (Reference::Slot(slot), 0, Some(OP_DEREF)),
            };
            let index = if let Reference::Slot(slot) = reference { 1 + slot.index() } else { 0 };
            let &(register, offset) = marks.frame.get(index)?;
            Some((Start::Frame { register, offset: i64::from(offset) + extra }, operation))
        };
        let mut mentions = std::mem::take(&mut self.mentions);
        // Even a variable of which nothing is left is known to the debugger, and hides an outer one of its name.
        for scope in &self.scopes {
            let retained = View::of(module, scope.node).into_iter().flat_map(|view| view.list("retainedNodes"));
            mentions.extend(retained.map(|node| Mention {
                variable: node.id,
                inlined_at: scope.inlined_at,
                home: None,
            }));
        }
        let (mut variables, mut pieces, mut numbers) =
            (Vec::new(), Vec::<SmallVec<[Piece; 1]>>::new(), FxHashMap::default());
        for Mention { variable, inlined_at, home } in mentions {
            let number = *numbers.entry((variable, inlined_at)).or_insert_with(|| {
                let view = View::of(module, variable).filter(|view| view.kind() == NodeKind::LocalVariable)?;
                let scope = view.node("scope")?.proper_scope().id;
                let is_outermost = (scope, inlined_at) == (self.subprogram.id, None);
                let scope = if is_outermost { 0 } else { *self.numbers.get(&(scope, inlined_at))? };
                variables.push(Variable { node: variable, scope, argument: view.number("arg"), location: None });
                pieces.push(SmallVec::new());
                Some(variables.len() - 1)
            });
            let (Some(number), Some((address, expression))) = (number, home) else { continue };
            let expression = expression.and_then(|node| View::of(module, node));
            let found = frame_address(module, body, address, &start);
            pieces[number].extend(found.and_then(|(start, operations)| Piece::new(start, operations, expression)));
        }
        variables.iter_mut().zip(&mut pieces).for_each(|(variable, pieces)| variable.location = location(pieces));
        variables.sort_by_key(|variable| (variable.scope, variable.argument.wrapping_sub(1)));
        let unit = self.subprogram.field("unit").as_node().expect("the function has a compile unit");
        Trace { unit, rows, scopes: self.scopes, variables }
    }
}

/// An address as a place in the frame and the operations on it. An over-aligned `alloca` has become such arithmetic.
fn frame_address(
    module: &Module,
    body: &Body,
    mut address: Value,
    start: &dyn Fn(irkit_ir::Inst) -> Option<(Start, Option<u64>)>,
) -> Option<(Start, Vec<u64>)> {
    let mut operations = Vec::new();
    for _ in 0..MAX_STEPS {
        let inst = body.resolve(address).as_inst()?;
        if let Some((start, operation)) = start(inst) {
            operations.splice(..0, operation);
            return Some((start, operations));
        }
        let operands = body.operands(inst);
        let step = match body[inst].op {
            Op::Cast(CastOp::BitCast | CastOp::PtrToInt | CastOp::IntToPtr | CastOp::AddrSpaceCast) => None,
            Op::Binary(BinaryOp::Add) => Some((body.constants().as_i64(operands[1])?, OP_PLUS)),
            Op::Binary(BinaryOp::And) => Some((body.constants().as_i64(operands[1])?, OP_AND)),
            Op::GetElementPtr(source) if !source.is_scalable() => {
                Some((module.data_layout.gep_offset(body.constants(), source, &operands[1..])?, OP_PLUS))
            }
            _ => return None,
        };
        operations.splice(..0, step.into_iter().flat_map(|(number, operation)| [OP_CONSTS, number as u64, operation]));
        address = operands[0];
    }
    None
}

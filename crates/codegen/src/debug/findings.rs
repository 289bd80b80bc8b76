//! What has been found out about one function: its rows of the line table, its scopes and its variables.

use std::ops::Range;

use irkit_ir::{GlobalId, NodeId};
use smallvec::SmallVec;

use super::code_map::Edge;
use super::draft::Draft;
use super::expression::Expression;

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
    pub location: Location,
}

pub enum Location {
    /// Throughout its scope.
    Fixed(Expression),
    /// In order. Elsewhere it is gone.
    Listed(Vec<(Edge, Edge, Expression)>),
}

pub struct CallSite {
    /// Where it returns to.
    pub end: Edge,
    pub callee: Option<GlobalId>,
    pub is_tail: bool,
    /// Each register with its value.
    pub arguments: Vec<(u16, Expression)>,
}

pub struct Findings {
    /// That of the code.
    pub len: u32,
    pub rows: Vec<Row>,
    /// The function itself comes first, and any other after its parent.
    pub scopes: Vec<Scope>,
    /// In the order of their scopes.
    pub variables: Vec<Variable>,
    /// Each with its scope, and in the order of those.
    pub labels: Vec<(usize, NodeId, Edge)>,
    pub calls: Vec<CallSite>,
}

impl Findings {
    /// Where a row starts. The row after the last is the function's end.
    pub fn edge_of(&self, row: usize) -> Edge {
        2 * self.rows.get(row).map_or(self.len, |row| row.offset)
    }
}

/// What a function's thread hands to the join.
pub struct Trace {
    pub function: GlobalId,
    pub subprogram: NodeId,
    pub unit: NodeId,
    /// That of the code.
    pub len: u32,
    /// For text, where they become directives.
    pub rows: Vec<Row>,
    /// For an object: the same as a sequence of the line program.
    pub sequence: Draft,
    /// The children of the function's entry.
    pub entries: Draft,
    /// The subprograms that are inlined into it.
    pub inlined: Vec<NodeId>,
    pub describes_calls: bool,
}

impl Trace {
    /// Its expressions name globals by their indices until this is called.
    pub fn name_globals(&mut self, mut symbol_of: impl FnMut(GlobalId) -> usize) {
        for address in self.entries.expressions.iter_mut().flat_map(Expression::addresses_mut) {
            if let gimli::write::Address::Symbol { symbol, .. } = address {
                *symbol = symbol_of(GlobalId::new(*symbol));
            }
        }
    }
}

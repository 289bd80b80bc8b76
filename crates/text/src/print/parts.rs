//! The text of single parts of a module, each as if nothing else had been printed.

use irkit_ir::{Block, Body, GlobalId, Inst, Module, NodeId, Type, Value};

use super::Printer;
use super::instructions::Scope;
use super::locals::LocalNames;
use crate::Spelling;

/// Something that belongs to no function.
#[derive(Clone, Copy)]
pub enum Part {
    /// A named struct comes with its body.
    Type(Type),
    Constant(Value),
    /// The line of a variable, alias or ifunc, or a whole function.
    Global(GlobalId),
    /// The content of a node, without a number of its own.
    Node(NodeId),
    /// An element of a tuple.
    Field(irkit_ir::Field),
}

/// Something in a function's body.
#[derive(Clone, Copy)]
pub enum LocalPart {
    /// The type and the name.
    Operand(Value),
    Block(Block),
    Inst(Inst),
    /// The debug record of this number before an instruction.
    Record(Inst, usize),
}

pub fn print_part(module: &Module, part: Part) -> Vec<u8> {
    let spelling = Spelling::default();
    let mut printer = Printer::new(module, &spelling);
    match part {
        Part::Type(ty) => printer.type_definition(ty),
        Part::Constant(value) => _ = printer.self_typed_constant(value),
        Part::Global(id) if module[id].as_function().is_some() => printer.function(id, module.body(id)),
        Part::Global(id) => {
            printer.global(id);
            printer.out.pop();
        }
        Part::Node(id) => printer.node_content(id),
        Part::Field(field) => _ = printer.field(field),
    }
    printer.out
}

pub fn print_local_part(module: &Module, id: GlobalId, body: &Body, part: LocalPart) -> Vec<u8> {
    let spelling = Spelling::default();
    let mut printer = Printer::new(module, &spelling);
    let scope = Scope { id, body, names: LocalNames::new(body), types: None };
    match part {
        LocalPart::Operand(value) => {
            let ty = body.type_of(value);
            printer.ty(ty).put(" ").value(&scope, value, ty);
        }
        LocalPart::Block(block) => {
            let edges = body.blocks().flat_map(|from| body.successors(from).map(move |to| (from, to)));
            let predecessors: Vec<Block> = edges.filter(|edge| edge.1 == block).map(|edge| edge.0).collect();
            printer.label(&scope, block, (block != body.entry()).then_some(&predecessors));
            body.insts(block).for_each(|inst| printer.statement(&scope, inst));
        }
        LocalPart::Inst(inst) => {
            printer.bare_statement(&scope, inst);
            printer.out.pop();
        }
        LocalPart::Record(inst, number) => {
            printer.debug_record(&scope, &body.debug_records(inst)[number]);
            printer.out.pop();
        }
    }
    printer.out
}

//! Text and bitcode of objects.

use anyhow::ensure;
use irkit_ir::{self as ir, GlobalId, Symbol};
use irkit_text::{LocalPart, Part, print_local_part, print_part};

use super::lower_body::BodyLowering;
use super::{Lowering, infallible, session};
use crate::abi::LLVMOpcode;
use crate::model::{Builder, Field, Kind, Module, Position, Record, Storage, Type, Value};

pub fn print_module(module: Module) -> Vec<u8> {
    infallible(|| irkit_text::print_module(&Lowering::whole(module).flat))
}

pub fn write_bitcode(module: Module) -> Result<Vec<u8>, String> {
    session(|| {
        let lowering = Lowering::whole(module);
        ensure!(lowering.fault.is_none(), "the module cannot be written: {}", lowering.fault.unwrap_or_default());
        Ok(irkit_bitcode::write(&lowering.flat))
    })
}

pub fn print_type(ty: Type) -> Vec<u8> {
    infallible(|| {
        let mut lowering = Lowering::new(ty.context);
        let part = Part::Type(lowering.ty(ty));
        print_part(&lowering.flat, part)
    })
}

fn lowering_for(value: Value) -> Lowering {
    let mut lowering = Lowering::around(value);
    lowering.numbers_globals = true;
    lowering
}

pub fn print_value(value: Value) -> Vec<u8> {
    infallible(|| {
        let (mut lowering, mut prefix) = (lowering_for(value), String::new());
        let part = match (&value.kind, value.as_metadata()) {
            (Kind::Global(_), _) => Part::Global(lowering.define(value)),
            (Kind::Constant(_), _) => Part::Constant(lowering.constant(value)),
            (_, Some(metadata)) => match (metadata.as_value(), metadata.node_kind()) {
                (Some(local), _) if !local.is_constant() => return print_local(local, LocalPart::Operand),
                (_, None | Some(ir::NodeKind::Expression | ir::NodeKind::ArgList)) => {
                    Part::Field(lowering.field(Field::Metadata(metadata)))
                }
                _ => {
                    // Only a module gives a node a number.
                    let storage = if metadata.storage() == Some(Storage::Distinct) { "distinct " } else { "" };
                    prefix = format!("<{:p}> = {storage}", metadata.data());
                    Part::Node(lowering.node(metadata))
                }
            },
            _ => return print_local(value, whole_local),
        };
        lowering.finish();
        [prefix.into_bytes(), print_part(&lowering.flat, part)].concat()
    })
}

pub fn print_record(record: Record) -> Vec<u8> {
    let (owner, position) = (record.owner(), record.position());
    let print = |instruction| {
        let part = |flat: ir::Value| LocalPart::Record(flat.as_inst().expect("it is an instruction"), position);
        infallible(|| print_local(instruction, part))
    };
    let Some(block) = owner.as_block() else { return print(owner) };
    // The flat IR has records only before instructions, so those at the end of a block borrow one.
    let builder = Builder::new(owner.context());
    builder.move_to(Position { block: Some(block), ..Default::default() });
    let borrowed = builder.statement(LLVMOpcode::LLVMUnreachable, &[]);
    let text = print(borrowed);
    borrowed.delete();
    builder.free();
    text
}

fn whole_local(flat: ir::Value) -> LocalPart {
    flat.as_block().map(LocalPart::Block).or(flat.as_inst().map(LocalPart::Inst)).expect("the value is local")
}

/// Prints a part of the function of an argument, block or instruction, which need not be in one.
fn print_local(value: Value, part: impl FnOnce(ir::Value) -> LocalPart) -> Vec<u8> {
    let mut lowering = lowering_for(value);
    let (id, flat) = match value.function() {
        Some(function) => {
            let id = lowering.define(function);
            let locals = &lowering.known.bodies.get(&id);
            let inst = locals.and_then(|locals| locals.insts.iter().find(|entry| *entry.1 == value));
            let block = locals.and_then(|locals| locals.blocks.iter().find(|entry| *entry.1 == value));
            match inst.map(|entry| entry.0.into()).or(block.map(|entry| entry.0.into())) {
                Some(flat) => (id, flat),
                None => argument_of_declaration(&mut lowering, id, value),
            }
        }
        None => orphan(&mut lowering, value),
    };
    lowering.finish();
    let part = if let Kind::Argument(_) = value.kind { LocalPart::Operand(flat) } else { part(flat) };
    print_local_part(&lowering.flat, id, lowering.flat.body(id).expect("the value is in a body"), part)
}

fn argument_of_declaration(lowering: &mut Lowering, id: GlobalId, argument: Value) -> (GlobalId, ir::Value) {
    let Kind::Argument(number) = argument.kind else { unreachable!("a declaration holds only arguments") };
    let mut body = lowering.flat.new_body(id);
    let flat = body.argument(number as usize);
    body.set_name(flat, &argument.name());
    lowering.flat.set_body(id, body);
    (id, flat)
}

/// Puts a block or instruction that is in no function into one that is made for it.
fn orphan(lowering: &mut Lowering, value: Value) -> (GlobalId, ir::Value) {
    let id = lowering.flat.declare_function(Symbol::new("\0"), ir::Type::function(ir::Type::VOID, &[], false));
    let mut local = BodyLowering::new(lowering, id);
    let entry = local.body.add_block();
    local.guest_block = Some(entry);
    match value.as_block().map(|block| *block).or(value.parent()) {
        Some(block) => local.add_blocks([block].into_iter()),
        None => {
            let inst = local.add_instruction(entry, value);
            local.complete(inst, value);
        }
    }
    let (flat, body) = (local.value(Some(value)), local.body);
    lowering.flat.set_body(id, body);
    (id, flat)
}

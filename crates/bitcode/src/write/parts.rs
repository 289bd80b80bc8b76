//! Which parts of an attribute list, a constant or a node the file names by their numbers. Numbering and writing must agree
//! on that.

use irkit_ir::metadata::dwarf;
use irkit_ir::metadata::schema::FieldKind;
use irkit_ir::{AttrList, AttrSet, Constant, Constants, Field, Module, Node, NodeKind, Type, Value, Variable};

use crate::codes::FUNCTION_PLACE;

/// The sets of a list that are not empty, with their places.
pub fn groups(list: AttrList) -> impl Iterator<Item = (u64, AttrSet)> {
    let own = [(FUNCTION_PLACE, list.function()), (0, list.result())];
    own.into_iter().chain((1..).zip(list.params().iter().copied())).filter(|group| !group.1.is_empty())
}

pub fn of_variable(variable: &Variable) -> AttrList {
    AttrList::EMPTY.with_function(variable.attrs)
}

/// The bits of an integer or float that a record of data can hold.
pub fn bits_of(constants: &Constants, value: Value) -> Option<u64> {
    let ty = constants.type_of(value);
    let fits = matches!(ty, Type::I8 | Type::I16 | Type::I32 | Type::I64)
        || matches!(ty, Type::HALF | Type::BFLOAT | Type::FLOAT | Type::DOUBLE);
    constants.as_bits(value).filter(|_| fits)
}

/// Whether a constant's record holds the numbers in it, which then need no records of their own.
pub fn is_data(constants: &Constants, constant: &Constant) -> bool {
    match constant {
        Constant::Aggregate { ty, elements } => {
            !ty.is_struct() && elements.iter().all(|&element| bits_of(constants, element).is_some())
        }
        Constant::Splat { element, .. } => {
            matches!(constants.get(*element).as_deref(), Some(Constant::Int(_) | Constant::Float { .. }))
        }
        _ => false,
    }
}

pub fn has_computed_size(node: &Node) -> bool {
    let mut fields = node.kind.fields().iter().zip(&node.fields);
    fields.any(|(schema, field)| {
        schema.kind == FieldKind::UnsignedOrNode && !matches!(field, Field::Int(_) | Field::Null)
    })
}

/// The metadata that stands for a field in a record, or `None` if it is written as plain numbers.
pub fn normalized_field(module: &Module, node: &Node, index: usize) -> Option<Field> {
    let constant = |number: u64| Field::Constant(module.constants.int(Type::I64, number as i64));
    match (node.kind.fields().get(index).map(|schema| schema.kind), node.fields[index]) {
        (Some(FieldKind::BigInteger), _) => None,
        (Some(FieldKind::SignedOrNode), Field::Int(number)) if node.kind == NodeKind::GenericSubrange => {
            let fields = [dwarf::OP_CONSTS, number].map(Field::Int).into();
            Some(Field::Node(module.metadata.add(Node { kind: NodeKind::Expression, distinct: false, fields })))
        }
        (Some(FieldKind::SignedOrNode), Field::Int(number)) => Some(constant(number)),
        (Some(FieldKind::UnsignedOrNode), Field::Int(number)) if has_computed_size(node) => Some(constant(number)),
        (_, Field::Int(_)) => None,
        (_, field @ Field::Constant(value)) => {
            let mut is_gone = false;
            module.constants.visit_globals(value, &mut |id| is_gone |= module.global(id).is_none());
            Some(if is_gone { Field::Null } else { field })
        }
        (_, field) => Some(field),
    }
}

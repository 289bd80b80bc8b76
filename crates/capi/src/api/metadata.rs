//! Strings and tuples of metadata, and attaching nodes to instructions and globals.

use irkit_ir::NodeKind;

use crate::abi::*;
use crate::model::{Attachments, DEBUG_KIND, Field};

/// Where a node's operands are among its fields. The numbers in a specialized node are none.
fn operand_places(node: Metadata) -> Vec<usize> {
    let fields = node.fields();
    (0..fields.len()).filter(|&index| !matches!(fields[index], Field::Int(_))).collect()
}

/// The operands of metadata as values: a constant stands for itself, and a wrapped value is the one operand.
pub fn operands_of(metadata: Metadata) -> Vec<Option<Value>> {
    let as_value = |element: Metadata| {
        element.as_value().filter(|value| value.is_constant()).unwrap_or_else(|| element.to_value())
    };
    match metadata.node_kind() {
        Some(_) => operand_places(metadata).into_iter().map(|index| metadata.element(index).map(as_value)).collect(),
        None => metadata.as_value().map(Some).into_iter().collect(),
    }
}

fn metadata_of(value: Value) -> Metadata {
    value.as_metadata().expect("the value is no metadata")
}

/// Of a global, or of an instruction with its location.
fn attachments_of(value: Value) -> Attachments {
    let Some(instruction) = value.as_instruction() else { return value.properties().attachments.clone() };
    let mut all = instruction.extra(|extras| extras.attachments.clone());
    all.set(DEBUG_KIND, instruction.location.get());
    all
}

api! { in "Core";
    fn LLVMMDStringInContext2(context: Context, text: Text, length: usize) -> Metadata {
        context.string(text.bytes(length))
    }
    fn LLVMMDNodeInContext2(context: Context, elements: Array<Option<Metadata>>, count: usize) -> Metadata {
        context.tuple_node(elements.slice(count).iter().copied())
    }
    fn LLVMMetadataAsValue(context: Context, metadata: Option<Metadata>) -> Value {
        metadata.unwrap_or_else(|| context.tuple_node([])).to_value()
    }
    fn LLVMValueAsMetadata(value: Value) -> Metadata { value.to_metadata() }
    fn LLVMMDStringInContext(context: Context, text: Text, length: c_uint) -> Value {
        context.string(text.bytes(length)).to_value()
    }
    fn LLVMMDString(text: Text, length: c_uint) -> Value { LLVMMDStringInContext(Context::global(), text, length) }
    fn LLVMMDNodeInContext(context: Context, elements: Array<Option<Value>>, count: c_uint) -> Value {
        match *elements.slice(count) {
            // No node can hold a value of a function, so this has always been the way to wrap one.
            [Some(local)] if !local.is_constant() && local.as_metadata().is_none() => local.to_metadata().to_value(),
            ref elements => {
                context.tuple_node(elements.iter().map(|element| element.map(Value::to_metadata))).to_value()
            }
        }
    }
    fn LLVMMDNode(elements: Array<Option<Value>>, count: c_uint) -> Value {
        LLVMMDNodeInContext(Context::global(), elements, count)
    }
    fn LLVMGetMDString(value: Value, length: Out<c_uint>) -> Text {
        length.set(0);
        value.as_metadata().and_then(Metadata::as_string).map_or(Text::NULL, |text| text.lend(length))
    }
    /// The operands of a specialized node are its fields that are no numbers, in the order in which they are printed.
    fn LLVMGetMDNodeNumOperands(node: Value) -> c_uint { operands_of(metadata_of(node)).len() as c_uint }
    fn LLVMGetMDNodeOperands(node: Value, operands: Array<Option<Value>>) {
        operands.fill(operands_of(metadata_of(node)));
    }
    fn LLVMReplaceMDNodeOperandWith(node: Value, index: c_uint, replacement: Option<Metadata>) {
        let node = metadata_of(node);
        let is_tuple = node.node_kind() == Some(NodeKind::Tuple);
        node.set_element(
            if is_tuple { index as usize } else { operand_places(node)[index as usize] },
            replacement.into(),
        );
    }

    fn LLVMHasMetadata(value: Value) -> c_int {
        let has_others = value.instruction().extra(|extras| extras.attachments.iter().next().is_some());
        (has_others || value.instruction().location.get().is_some()).into()
    }
    fn LLVMGetMetadata(value: Value, kind: c_uint) -> Option<Value> {
        value.instruction().attachment(kind).map(Metadata::to_value)
    }
    fn LLVMSetMetadata(value: Value, kind: c_uint, node: Option<Value>) {
        value.instruction().set_attachment(kind, node.map(|node| node.to_metadata().to_node()));
    }
    /// As in LLVM, and against its name, it lists the location too.
    fn LLVMInstructionGetAllMetadataOtherThanDebugLoc(
        value: Value, count: Out<usize>,
    ) -> Array<LLVMValueMetadataEntry> {
        LLVMGlobalCopyAllMetadata(value, count)
    }

    fn LLVMGlobalSetMetadata(global: Value, kind: c_uint, node: Option<Metadata>) {
        global.properties().attachments.set(kind, node);
    }
    fn LLVMGlobalAddMetadata(global: Value, kind: c_uint, node: Metadata) {
        global.properties().attachments.add(kind, node);
    }
    fn LLVMGlobalEraseMetadata(global: Value, kind: c_uint) { LLVMGlobalSetMetadata(global, kind, None) }
    fn LLVMGlobalClearMetadata(global: Value) { global.properties().attachments = Attachments::default() }
    fn LLVMGlobalAddDebugInfo(global: Value, expression: Metadata) {
        LLVMGlobalAddMetadata(global, DEBUG_KIND, expression);
    }
    fn LLVMGlobalCopyAllMetadata(global: Value, count: Out<usize>) -> Array<LLVMValueMetadataEntry> {
        let entries: Vec<_> =
            attachments_of(global).iter().map(|(kind, node)| LLVMValueMetadataEntry { kind, node }).collect();
        count.set(entries.len());
        Array::copy_of(&entries)
    }
    fn LLVMDisposeValueMetadataEntries(entries: Array<LLVMValueMetadataEntry>) { entries.free() }
    fn LLVMValueMetadataEntriesGetKind(entries: Array<LLVMValueMetadataEntry>, index: c_uint) -> c_uint {
        entries.at(index).kind
    }
    fn LLVMValueMetadataEntriesGetMetadata(entries: Array<LLVMValueMetadataEntry>, index: c_uint) -> Metadata {
        entries.at(index).node
    }
}

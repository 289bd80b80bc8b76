//! Reading and changing the debug information that exists: nodes, locations and records.

use irkit_ir::{DebugRecordKind, NodeKind};

use crate::abi::*;
use crate::flat;
use crate::model::{Content, DEBUG_KIND, Field, Storage};

const METADATA_VERSION: c_uint = 3;

/// The empty string if the node or its field is null.
fn text_of<L: TryFrom<usize> + Default>(node: Option<Metadata>, field: &str, length: Out<L>) -> Text {
    length.set(L::default());
    node.and_then(|node| node.reference(field)?.as_string()).map_or(Text::of(c""), |text| text.lend(length))
}

/// The location of an instruction, the subprogram of a function, or the description of a variable.
fn description(value: Value) -> Option<Metadata> {
    let own = value
        .as_instruction()
        .map_or_else(|| value.properties().attachments.get(DEBUG_KIND), |own| own.attachment(DEBUG_KIND))?;
    own.reference("var").or(Some(own))
}

fn file_of(value: Value) -> Option<Metadata> {
    let description = description(value)?;
    LLVMDIScopeGetFile(if value.opcode().is_some() { description.reference("scope")? } else { description })
}

fn neighbour(record: Record, step: isize) -> Option<Record> {
    record.owner().records().get(record.position().checked_add_signed(step)?).copied()
}

fn operand_of(record: Record, index: usize) -> Option<Metadata> {
    record.operands.borrow().get(index).map(|operand| operand.resolved())
}

/// The nodes that have no field for their tag, and the one that each always has.
const FIXED_TAGS: [(NodeKind, u16); 17] = [
    (NodeKind::Label, 0x0a),
    (NodeKind::LexicalBlock, 0x0b),
    (NodeKind::LexicalBlockFile, 0x0b),
    (NodeKind::CompileUnit, 0x11),
    (NodeKind::SubroutineType, 0x15),
    (NodeKind::CommonBlock, 0x1a),
    (NodeKind::Module, 0x1e),
    (NodeKind::Subrange, 0x21),
    (NodeKind::SubrangeType, 0x21),
    (NodeKind::Enumerator, 0x28),
    (NodeKind::File, 0x29),
    (NodeKind::Subprogram, 0x2e),
    (NodeKind::TemplateTypeParameter, 0x2f),
    (NodeKind::GlobalVariable, 0x34),
    (NodeKind::LocalVariable, 0x34),
    (NodeKind::Namespace, 0x39),
    (NodeKind::ObjCProperty, 0x4200),
];

/// A specialized node has the same name in C and in text.
fn kind_in_c(kind: NodeKind) -> LLVMMetadataKinds {
    let name = format!("LLVM{}MetadataKind", if kind == NodeKind::Tuple { "MDTuple" } else { kind.name() });
    (0..)
        .map_while(LLVMMetadataKinds::from_repr)
        .find(|known| format!("{known:?}") == name)
        .expect("C names every kind")
}

api! { in "DebugInfo";
    fn LLVMDebugMetadataVersion() -> c_uint { METADATA_VERSION }
    fn LLVMGetModuleDebugMetadataVersion(module: Module) -> c_uint {
        module.flag(b"Debug Info Version").and_then(|flag| flag.as_value()?.as_int())
            .map_or(0, |version| version.low_u64() as c_uint)
    }
    fn LLVMStripModuleDebugInfo(module: Module) -> bool { flat::strip_debug_info(module) }

    fn LLVMGetMetadataKind(metadata: Metadata) -> LLVMMetadataKind {
        use LLVMMetadataKinds::*;
        (match metadata.resolved().content {
            Content::String(_) => LLVMMDStringMetadataKind,
            Content::Value(..) if metadata.as_value()
            .is_none_or(Value::is_constant) => LLVMConstantAsMetadataMetadataKind,
            Content::Value(..) => LLVMLocalAsMetadataMetadataKind,
            Content::Node { kind, .. } => kind_in_c(kind),
        }) as c_uint
    }
    fn LLVMGetDINodeTag(node: Metadata) -> u16 {
        FIXED_TAGS.iter().find(|row| Some(row.0) == node.node_kind()).map_or(node.number("tag") as u16, |row| row.1)
    }
    fn LLVMTemporaryMDNode(context: Context, elements: Array<Option<Metadata>>, count: usize) -> Metadata {
        context.node(
            NodeKind::Tuple,
            Storage::Temporary,
            elements.slice(count).iter().copied().map(Field::from).collect(),
        )
    }
    /// It frees the operands. The node itself goes with its context.
    fn LLVMDisposeTemporaryMDNode(node: Metadata) {
        if node.node_kind() == Some(NodeKind::Tuple) {
            node.redefine(Storage::Temporary, Vec::new());
        }
    }
    fn LLVMMetadataReplaceAllUsesWith(temporary: Metadata, replacement: Metadata) {
        temporary.replace_with(replacement);
    }

    fn LLVMDILocationGetLine(location: Metadata) -> c_uint { location.number("line") as c_uint }
    fn LLVMDILocationGetColumn(location: Metadata) -> c_uint { location.number("column") as c_uint }
    fn LLVMDILocationGetScope(location: Metadata) -> Option<Metadata> { location.reference("scope") }
    fn LLVMDILocationGetInlinedAt(location: Metadata) -> Option<Metadata> { location.reference("inlinedAt") }
    fn LLVMDIScopeGetFile(scope: Metadata) -> Option<Metadata> {
        if scope.node_kind() == Some(NodeKind::File) { Some(scope) } else { scope.reference("file") }
    }
    fn LLVMDIFileGetDirectory(file: Option<Metadata>, length: Out<c_uint>) -> Text {
        text_of(file, "directory", length)
    }
    fn LLVMDIFileGetFilename(file: Option<Metadata>, length: Out<c_uint>) -> Text { text_of(file, "filename", length) }
    fn LLVMDIFileGetSource(file: Option<Metadata>, length: Out<c_uint>) -> Text { text_of(file, "source", length) }
    fn LLVMDITypeGetName(ty: Metadata, length: Out<usize>) -> Text { text_of(Some(ty), "name", length) }
    fn LLVMDITypeGetSizeInBits(ty: Metadata) -> u64 { ty.number("size") }
    fn LLVMDITypeGetOffsetInBits(ty: Metadata) -> u64 { ty.number("offset") }
    fn LLVMDITypeGetAlignInBits(ty: Metadata) -> u32 { ty.number("align") as u32 }
    fn LLVMDITypeGetLine(ty: Metadata) -> c_uint { ty.number("line") as c_uint }
    fn LLVMDITypeGetFlags(ty: Metadata) -> LLVMDIFlags { ty.number("flags") as c_uint }
    fn LLVMDIGlobalVariableExpressionGetVariable(global: Metadata) -> Option<Metadata> { global.reference("var") }
    fn LLVMDIGlobalVariableExpressionGetExpression(global: Metadata) -> Option<Metadata> { global.reference("expr") }
    fn LLVMDIVariableGetFile(variable: Metadata) -> Option<Metadata> { variable.reference("file") }
    fn LLVMDIVariableGetScope(variable: Metadata) -> Option<Metadata> { variable.reference("scope") }
    fn LLVMDIVariableGetLine(variable: Metadata) -> c_uint { variable.number("line") as c_uint }
    fn LLVMDISubprogramGetLine(subprogram: Metadata) -> c_uint { subprogram.number("line") as c_uint }
    fn LLVMDISubprogramReplaceType(subprogram: Metadata, ty: Option<Metadata>) { subprogram.set_field("type", ty) }

    fn LLVMGetSubprogram(function: Value) -> Option<Metadata> { function.properties().attachments.get(DEBUG_KIND) }
    fn LLVMSetSubprogram(function: Value, subprogram: Option<Metadata>) {
        function.properties().attachments.set(DEBUG_KIND, subprogram);
    }
    fn LLVMInstructionGetDebugLoc(value: Value) -> Option<Metadata> { value.instruction().attachment(DEBUG_KIND) }
    fn LLVMInstructionSetDebugLoc(value: Value, location: Option<Metadata>) {
        value.instruction().location.set(location);
    }
}

api! { in "Core";
    fn LLVMGetDebugLocDirectory(value: Value, length: Out<c_uint>) -> Text {
        text_of(file_of(value), "directory", length)
    }
    fn LLVMGetDebugLocFilename(value: Value, length: Out<c_uint>) -> Text {
        text_of(file_of(value), "filename", length)
    }
    fn LLVMGetDebugLocLine(value: Value) -> c_uint { description(value).map_or(0, LLVMDILocationGetLine) }
    fn LLVMGetDebugLocColumn(value: Value) -> c_uint { description(value).map_or(0, LLVMDILocationGetColumn) }

    fn LLVMGetFirstDbgRecord(instruction: Value) -> Option<Record> { instruction.records().first().copied() }
    fn LLVMGetLastDbgRecord(instruction: Value) -> Option<Record> { instruction.records().last().copied() }
    fn LLVMGetNextDbgRecord(record: Record) -> Option<Record> { neighbour(record, 1) }
    fn LLVMGetPreviousDbgRecord(record: Record) -> Option<Record> { neighbour(record, -1) }
    fn LLVMPrintDbgRecordToString(record: Option<Record>) -> Message {
        Message::new(record.map_or(b"Printing <null> DbgRecord".to_vec(), flat::print_record))
    }
    fn LLVMDbgRecordGetDebugLoc(record: Record) -> Metadata { record.location.resolved() }
    fn LLVMDbgRecordGetKind(record: Record) -> LLVMDbgRecordKind {
        match record.kind {
            DebugRecordKind::Label => LLVMDbgRecordKind::LLVMDbgRecordLabel,
            DebugRecordKind::Declare | DebugRecordKind::DeclareValue => LLVMDbgRecordKind::LLVMDbgRecordDeclare,
            DebugRecordKind::Value => LLVMDbgRecordKind::LLVMDbgRecordValue,
            DebugRecordKind::Assign => LLVMDbgRecordKind::LLVMDbgRecordAssign,
        }
    }
    fn LLVMDbgVariableRecordGetValue(record: Record, index: c_uint) -> Option<Value> {
        let place = operand_of(record, 0)?;
        place.element(index as usize).unwrap_or(place).as_value()
    }
    fn LLVMDbgVariableRecordGetVariable(record: Record) -> Option<Metadata> { operand_of(record, 1) }
    fn LLVMDbgVariableRecordGetExpression(record: Record) -> Option<Metadata> { operand_of(record, 2) }
}

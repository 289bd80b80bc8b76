//! Building debug information: units, files, scopes, variables, macros, and the records that tie variables to values.

use irkit_ir::metadata::dwarf;
use irkit_ir::{DebugRecordKind, NodeKind};

use crate::abi::*;
use crate::model::{Field, NewNode, Storage};

const OP_CONSTU: u64 = 0x10;
const OP_STACK_VALUE: u64 = 0x9f;
const TAG_IMPORTED_DECLARATION: u64 = 0x08;
const TAG_IMPORTED_MODULE: u64 = 0x3a;

/// The languages have the same names in C and in DWARF.
fn language_code(language: LLVMDWARFSourceLanguage) -> u64 {
    let name = format!("{language:?}").replace("LLVMDWARFSourceLanguage", "DW_LANG_");
    dwarf::LANGUAGES.value(name.as_bytes()).unwrap_or_else(|| panic!("DWARF has no language {name}"))
}

fn expression(context: Context, elements: &[u64]) -> Metadata {
    context.node(NodeKind::Expression, Storage::Unique, elements.iter().copied().map(Field::Int).collect())
}

/// An import is kept by its function, or else by the unit.
fn import(builder: DebugBuilder, node: NewNode, scope: Option<Metadata>, elements: &[Option<Metadata>]) -> Metadata {
    let node = if elements.is_empty() { node } else { node.list("elements", elements) };
    let import = node.link("scope", scope).unique();
    if !builder.retain(scope, import) {
        builder.list(None, "imports", Some(import));
    }
    import
}

fn imported(
    builder: DebugBuilder,
    tag: u64,
    entity: Option<Metadata>,
    file: Option<Metadata>,
    line: c_uint,
) -> NewNode {
    builder.node(NodeKind::ImportedEntity).number("tag", tag).link("entity", entity).place(file, line)
}

fn local(builder: DebugBuilder, node: NewNode, scope: Option<Metadata>, is_preserved: bool) -> Metadata {
    let local = node.scope(scope).unique();
    if is_preserved {
        builder.retain(scope, local);
    }
    local
}

fn in_macro_file(builder: DebugBuilder, parent: Option<Metadata>, node: Metadata) -> Metadata {
    builder.list(parent, if parent.is_some() { "nodes" } else { "macros" }, Some(node));
    node
}

fn variable_record(
    kind: DebugRecordKind,
    value: Value,
    variable: Metadata,
    expression: Metadata,
    location: Metadata,
) -> Record {
    Record::new(kind, vec![value.to_metadata(), variable, expression], location)
}

fn before(instruction: Value, record: Record) -> Record {
    instruction.attach_records(vec![record], false);
    record
}

fn at_end(block: Block, record: Record) -> Record {
    block.append_record(record);
    record
}

api! { in "DebugInfo";
    fn LLVMCreateDIBuilder(module: Module) -> DebugBuilder { DebugBuilder::new(module) }
    fn LLVMCreateDIBuilderDisallowUnresolved(module: Module) -> DebugBuilder { DebugBuilder::new(module) }
    fn LLVMDisposeDIBuilder(builder: Option<DebugBuilder>) { builder.map(Ref::free); }
    fn LLVMDIBuilderFinalize(builder: DebugBuilder) { builder.finish() }
    fn LLVMDIBuilderFinalizeSubprogram(builder: DebugBuilder, subprogram: Metadata) {
        builder.finish_subprogram(subprogram);
    }

    fn LLVMDIBuilderCreateCompileUnit(
        builder: DebugBuilder, language: LLVMDWARFSourceLanguage, file: Option<Metadata>, producer: Text,
        producer_length: usize, is_optimized: bool, flags: Text, flags_length: usize, runtime_version: c_uint,
        split_name: Text, split_name_length: usize, kind: LLVMDWARFEmissionKind, dwo_id: c_uint, splits_inlining: bool,
        is_for_profiling: bool, sysroot: Text, sysroot_length: usize, sdk: Text, sdk_length: usize,
    ) -> Metadata {
        let unit = builder.node(NodeKind::CompileUnit).number("language", language_code(language)).link("file", file)
            .text("producer", producer.bytes(producer_length)).number("isOptimized", is_optimized)
            .text("flags", flags.bytes(flags_length)).number("runtimeVersion", runtime_version)
            .text("splitDebugFilename", split_name.bytes(split_name_length)).number("emissionKind", kind as c_uint)
            .number("dwoId", dwo_id).number("splitDebugInlining", splits_inlining)
            .number("debugInfoForProfiling", is_for_profiling).text("sysroot", sysroot.bytes(sysroot_length))
            .text("sdk", sdk.bytes(sdk_length)).make(Storage::Distinct);
        builder.unit.set(Some(unit));
        builder.module.named_metadata(b"llvm.dbg.cu").nodes.borrow_mut().push(unit);
        unit
    }
    fn LLVMDIBuilderCreateFile(
        builder: DebugBuilder, name: Text, name_length: usize, directory: Text, directory_length: usize,
    ) -> Metadata {
        let file = builder.node(NodeKind::File).text("filename", name.bytes(name_length));
        file.text("directory", directory.bytes(directory_length)).unique()
    }
    fn LLVMDIBuilderCreateFileWithChecksum(
        builder: DebugBuilder, name: Text, name_length: usize, directory: Text, directory_length: usize,
        kind: LLVMChecksumKind, checksum: Text, checksum_length: usize, source: Text, source_length: usize,
    ) -> Metadata {
        let file = NewNode::copy_of(LLVMDIBuilderCreateFile(builder, name, name_length, directory, directory_length))
            .number("checksumkind", kind as c_uint + 1).text("checksum", checksum.bytes(checksum_length));
        if source_length > 0 { file.text("source", source.bytes(source_length)) } else { file }.unique()
    }
    fn LLVMDIBuilderCreateModule(
        builder: DebugBuilder, scope: Option<Metadata>, name: Text, name_length: usize, macros: Text,
        macros_length: usize, include_path: Text, include_path_length: usize, notes: Text, notes_length: usize,
    ) -> Metadata {
        builder.node(NodeKind::Module).scope(scope).text("name", name.bytes(name_length))
            .text("configMacros", macros.bytes(macros_length))
            .text("includePath", include_path.bytes(include_path_length)).text("apinotes", notes.bytes(notes_length))
            .unique()
    }
    fn LLVMDIBuilderCreateNameSpace(
        builder: DebugBuilder, scope: Option<Metadata>, name: Text, length: usize, exports_symbols: bool,
    ) -> Metadata {
        let namespace = builder.node(NodeKind::Namespace).scope(scope).text("name", name.bytes(length));
        namespace.number("exportSymbols", exports_symbols).unique()
    }
    fn LLVMDIBuilderCreateFunction(
        builder: DebugBuilder, scope: Option<Metadata>, name: Text, name_length: usize, linkage_name: Text,
        linkage_name_length: usize, file: Option<Metadata>, line: c_uint, ty: Option<Metadata>, is_local: bool,
        is_definition: bool, scope_line: c_uint, flags: LLVMDIFlags, is_optimized: bool,
    ) -> Metadata {
        let own_flags = u64::from(is_local) * dwarf::SUBPROGRAM_LOCAL
            + u64::from(is_definition) * dwarf::SUBPROGRAM_DEFINITION
            + u64::from(is_optimized) * dwarf::SUBPROGRAM_OPTIMIZED;
        builder
            .node(NodeKind::Subprogram)
            .scope(scope)
            .text("name", name.bytes(name_length))
            .text("linkageName", linkage_name.bytes(linkage_name_length))
            .place(file, line)
            .link("type", ty)
            .number("scopeLine", scope_line)
            .number("flags", flags)
            .number("spFlags", own_flags)
            .link("unit", builder.unit.get().filter(|_| is_definition))
            .make(if is_definition { Storage::Distinct } else { Storage::Unique })
    }
    fn LLVMDIBuilderCreateLexicalBlock(
        builder: DebugBuilder, scope: Option<Metadata>, file: Option<Metadata>, line: c_uint, column: c_uint,
    ) -> Metadata {
        let block = builder.node(NodeKind::LexicalBlock).scope(scope).place(file, line);
        block.number("column", u16::try_from(column).unwrap_or(0)).make(Storage::Distinct)
    }
    fn LLVMDIBuilderCreateLexicalBlockFile(
        builder: DebugBuilder, scope: Option<Metadata>, file: Option<Metadata>, discriminator: c_uint,
    ) -> Metadata {
        let block = builder.node(NodeKind::LexicalBlockFile).link("scope", scope).link("file", file);
        block.number("discriminator", discriminator).unique()
    }
    fn LLVMDIBuilderCreateDebugLocation(
        context: Context, line: c_uint, column: c_uint, scope: Option<Metadata>, inlined_at: Option<Metadata>,
    ) -> Metadata {
        NewNode::new(context, NodeKind::Location).number("line", line)
            .number("column", u16::try_from(column).unwrap_or(0)).link("scope", scope).link("inlinedAt", inlined_at)
            .unique()
    }

    fn LLVMDIBuilderCreateImportedModuleFromNamespace(
        builder: DebugBuilder, scope: Option<Metadata>, namespace: Option<Metadata>, file: Option<Metadata>,
        line: c_uint,
    ) -> Metadata {
        import(builder, imported(builder, TAG_IMPORTED_MODULE, namespace, file, line), scope, &[])
    }
    fn LLVMDIBuilderCreateImportedModuleFromModule(
        builder: DebugBuilder, scope: Option<Metadata>, module: Option<Metadata>, file: Option<Metadata>, line: c_uint,
        elements: Array<Option<Metadata>>, count: c_uint,
    ) -> Metadata {
        import(builder, imported(builder, TAG_IMPORTED_MODULE, module, file, line), scope, elements.slice(count))
    }
    fn LLVMDIBuilderCreateImportedModuleFromAlias(
        builder: DebugBuilder, scope: Option<Metadata>, alias: Option<Metadata>, file: Option<Metadata>, line: c_uint,
        elements: Array<Option<Metadata>>, count: c_uint,
    ) -> Metadata {
        LLVMDIBuilderCreateImportedModuleFromModule(builder, scope, alias, file, line, elements, count)
    }
    fn LLVMDIBuilderCreateImportedDeclaration(
        builder: DebugBuilder, scope: Option<Metadata>, declaration: Option<Metadata>, file: Option<Metadata>,
        line: c_uint, name: Text, length: usize, elements: Array<Option<Metadata>>, count: c_uint,
    ) -> Metadata {
        let node = imported(builder, TAG_IMPORTED_DECLARATION, declaration, file, line)
            .text("name", name.bytes(length));
        import(builder, node, scope, elements.slice(count))
    }

    fn LLVMDIBuilderCreateMacro(
        builder: DebugBuilder, parent: Option<Metadata>, line: c_uint, kind: LLVMDWARFMacinfoRecordType, name: Text,
        name_length: usize, value: Text, value_length: usize,
    ) -> Metadata {
        let node = builder.node(NodeKind::Macro).number("type", kind as c_uint).number("line", line)
            .text("name", name.bytes(name_length)).text("value", value.bytes(value_length));
        in_macro_file(builder, parent, node.unique())
    }
    fn LLVMDIBuilderCreateTempMacroFile(
        builder: DebugBuilder, parent: Option<Metadata>, line: c_uint, file: Option<Metadata>,
    ) -> Metadata {
        let node = in_macro_file(
            builder,
            parent,
            builder.node(NodeKind::MacroFile).place(file, line).make(Storage::Temporary),
        );
        builder.list(Some(node), "nodes", None);
        node
    }

    fn LLVMDIBuilderCreateExpression(builder: DebugBuilder, elements: Array<u64>, count: usize) -> Metadata {
        expression(builder.context(), elements.slice(count))
    }
    fn LLVMDIBuilderCreateConstantValueExpression(builder: DebugBuilder, value: u64) -> Metadata {
        expression(builder.context(), &[OP_CONSTU, value, OP_STACK_VALUE])
    }
    fn LLVMDIBuilderCreateTempGlobalVariableFwdDecl(
        builder: DebugBuilder, scope: Option<Metadata>, name: Text, name_length: usize, linkage_name: Text,
        linkage_name_length: usize, file: Option<Metadata>, line: c_uint, ty: Option<Metadata>, is_local: bool,
        declaration: Option<Metadata>, align: u32,
    ) -> Metadata {
        builder.node(NodeKind::GlobalVariable).link("scope", scope).text("name", name.bytes(name_length))
            .text("linkageName", linkage_name.bytes(linkage_name_length)).place(file, line).link("type", ty)
            .number("isLocal", is_local).number("isDefinition", false).link("declaration", declaration)
            .number("align", align).make(Storage::Temporary)
    }
    fn LLVMDIBuilderCreateGlobalVariableExpression(
        builder: DebugBuilder, scope: Option<Metadata>, name: Text, name_length: usize, linkage_name: Text,
        linkage_name_length: usize, file: Option<Metadata>, line: c_uint, ty: Option<Metadata>, is_local: bool,
        place: Option<Metadata>, declaration: Option<Metadata>, align: u32,
    ) -> Metadata {
        let variable = LLVMDIBuilderCreateTempGlobalVariableFwdDecl(
            builder,
            scope,
            name,
            name_length,
            linkage_name,
            linkage_name_length,
            file,
            line,
            ty,
            is_local,
            declaration,
            align,
        );
        variable.set_field("isDefinition", Field::Int(1));
        variable.set_storage(Storage::Distinct);
        let place = place.unwrap_or_else(|| expression(builder.context(), &[]));
        let node = builder.node(NodeKind::GlobalVariableExpression).link("var", variable).link("expr", place).unique();
        builder.list(None, "globals", Some(node));
        node
    }
    fn LLVMDIBuilderCreateAutoVariable(
        builder: DebugBuilder, scope: Option<Metadata>, name: Text, length: usize, file: Option<Metadata>, line: c_uint,
        ty: Option<Metadata>, is_preserved: bool, flags: LLVMDIFlags, align: u32,
    ) -> Metadata {
        let node = builder.node(NodeKind::LocalVariable).text("name", name.bytes(length)).place(file, line)
            .link("type", ty);
        local(builder, node.number("flags", flags).number("align", align), scope, is_preserved)
    }
    fn LLVMDIBuilderCreateParameterVariable(
        builder: DebugBuilder, scope: Option<Metadata>, name: Text, length: usize, number: c_uint,
        file: Option<Metadata>, line: c_uint, ty: Option<Metadata>, is_preserved: bool, flags: LLVMDIFlags,
    ) -> Metadata {
        let node = builder.node(NodeKind::LocalVariable).text("name", name.bytes(length)).place(file, line)
            .link("type", ty);
        local(builder, node.number("flags", flags).number("arg", number), scope, is_preserved)
    }
    fn LLVMDIBuilderCreateLabel(
        builder: DebugBuilder, scope: Option<Metadata>, name: Text, length: usize, file: Option<Metadata>, line: c_uint,
        is_preserved: bool,
    ) -> Metadata {
        local(
            builder,
            builder.node(NodeKind::Label).text("name", name.bytes(length)).place(file, line),
            scope,
            is_preserved,
        )
    }

    fn LLVMDIBuilderInsertDeclareRecordBefore(
        _builder: DebugBuilder, address: Value, variable: Metadata, expression: Metadata, location: Metadata,
        next: Value,
    ) -> Record {
        before(next, variable_record(DebugRecordKind::Declare, address, variable, expression, location))
    }
    fn LLVMDIBuilderInsertDeclareRecordAtEnd(
        _builder: DebugBuilder, address: Value, variable: Metadata, expression: Metadata, location: Metadata,
        block: Block,
    ) -> Record {
        at_end(block, variable_record(DebugRecordKind::Declare, address, variable, expression, location))
    }
    fn LLVMDIBuilderInsertDbgValueRecordBefore(
        _builder: DebugBuilder, value: Value, variable: Metadata, expression: Metadata, location: Metadata, next: Value,
    ) -> Record {
        before(next, variable_record(DebugRecordKind::Value, value, variable, expression, location))
    }
    fn LLVMDIBuilderInsertDbgValueRecordAtEnd(
        _builder: DebugBuilder, value: Value, variable: Metadata, expression: Metadata, location: Metadata,
        block: Block,
    ) -> Record {
        at_end(block, variable_record(DebugRecordKind::Value, value, variable, expression, location))
    }
    fn LLVMDIBuilderInsertLabelBefore(
        _builder: DebugBuilder, label: Metadata, location: Metadata, next: Value,
    ) -> Record {
        before(next, Record::new(DebugRecordKind::Label, vec![label], location))
    }
    fn LLVMDIBuilderInsertLabelAtEnd(
        _builder: DebugBuilder, label: Metadata, location: Metadata, block: Block,
    ) -> Record {
        at_end(block, Record::new(DebugRecordKind::Label, vec![label], location))
    }
}

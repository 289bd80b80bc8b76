//! A module's own properties: names, target, assembly, flags, named metadata and comdats.

use irkit_ir::ComdatKind;

use super::buffers::write_file;
use crate::abi::failure::{fatal, print_line};
use crate::abi::*;
use crate::flat;
use crate::model::{Name, TargetDataText};

/// The neighbour of named metadata in its module's list.
fn neighbour(named: NamedMetadata, step: isize) -> Option<NamedMetadata> {
    let all = named.module.named_metadata.borrow();
    all.get(all.iter().position(|&each| each == named)?.checked_add_signed(step)?).copied()
}

api! { in "Core";
    fn LLVMModuleCreateWithNameInContext(name: Str, context: Context) -> Module { Module::new(context, name) }
    fn LLVMModuleCreateWithName(name: Str) -> Module { Module::new(Context::global(), name) }
    fn LLVMCloneModule(module: Module) -> Module { flat::clone_module(module) }
    fn LLVMDisposeModule(module: Option<Module>) { module.into_iter().for_each(Module::dispose) }
    fn LLVMGetModuleContext(module: Module) -> Context { module.context }
    fn LLVMIsNewDbgInfoFormat(_module: Module) -> bool { true }
    /// As in LLVM 22, debug information is always in records. Asking for intrinsics gives a warning.
    fn LLVMSetIsNewDbgInfoFormat(module: Module, uses_records: bool) {
        if !uses_records {
            module.context.warn("debug information stays in records, since LLVM 22 has no debug intrinsics");
        }
    }

    fn LLVMGetModuleIdentifier(module: Module, length: Out<usize>) -> Text { module.identifier.borrow().lend(length) }
    fn LLVMSetModuleIdentifier(module: Module, name: Text, length: usize) {
        module.identifier.replace(Name::new(name.bytes(length)));
    }
    fn LLVMGetSourceFileName(module: Module, length: Out<usize>) -> Text {
        module.source_filename.borrow().lend(length)
    }
    fn LLVMSetSourceFileName(module: Module, name: Text, length: usize) {
        module.source_filename.replace(Name::new(name.bytes(length)));
    }
    fn LLVMGetDataLayoutStr(module: Module) -> Text { module.layout.text().text() }
    fn LLVMGetDataLayout(module: Module) -> Text { LLVMGetDataLayoutStr(module) }
    fn LLVMSetDataLayout(module: Module, layout: Str) {
        module.layout.assign(&TargetDataText::parse(layout).unwrap_or_else(|reason| fatal(&reason)));
    }
    fn LLVMGetTarget(module: Module) -> Text { module.triple.borrow().text() }
    fn LLVMSetTarget(module: Module, triple: Str) { module.triple.replace(Name::new(triple)); }

    fn LLVMGetModuleInlineAsm(module: Module, length: Out<usize>) -> Text { module.inline_asm.borrow().lend(length) }
    fn LLVMAppendModuleInlineAsm(module: Module, text: Text, length: usize) {
        let joined = with_last_newline([&module.inline_asm.borrow(), text.bytes(length)].concat());
        module.inline_asm.replace(joined);
    }
    fn LLVMSetModuleInlineAsm2(module: Module, text: Text, length: usize) {
        module.inline_asm.replace(with_last_newline(text.bytes(length).to_vec()));
    }
    fn LLVMSetModuleInlineAsm(module: Module, text: Str) {
        module.inline_asm.replace(with_last_newline(text.to_vec()));
    }

    fn LLVMPrintModuleToString(module: Module) -> Message { Message::new(flat::print_module(module)) }
    fn LLVMDumpModule(module: Module) { print_line(flat::print_module(module).trim_ascii_end()) }
    fn LLVMPrintModuleToFile(module: Module, path: Str, message: Out<Message>) -> bool {
        message.explain(write_file(path, &flat::print_module(module)))
    }

    fn LLVMCopyModuleFlagsMetadata(module: Module, count: Out<usize>) -> Array<LLVMModuleFlagEntry> {
        // The behaviors that C has no name for take the larger or smaller value, and so are closest to overriding.
        let named = |number: u64| LLVMModuleFlagBehavior::from_repr((number as u32).wrapping_sub(1));
        let behavior = |number| named(number).unwrap_or(LLVMModuleFlagBehavior::LLVMModuleFlagBehaviorOverride);
        let entry = |(number, key, value)| LLVMModuleFlagEntry { behavior: behavior(number), key, value };
        let entries: Vec<_> = module.flags().map(entry).collect();
        count.set(entries.len());
        Array::copy_of(&entries)
    }
    fn LLVMDisposeModuleFlagsMetadata(entries: Array<LLVMModuleFlagEntry>) { entries.free() }
    fn LLVMModuleFlagEntriesGetFlagBehavior(
        entries: Array<LLVMModuleFlagEntry>, index: c_uint,
    ) -> LLVMModuleFlagBehavior {
        entries.at(index).behavior
    }
    fn LLVMModuleFlagEntriesGetKey(entries: Array<LLVMModuleFlagEntry>, index: c_uint, length: Out<usize>) -> Text {
        entries.at(index).key.as_string().map_or(Text::NULL, |key| key.lend(length))
    }
    fn LLVMModuleFlagEntriesGetMetadata(entries: Array<LLVMModuleFlagEntry>, index: c_uint) -> Option<Metadata> {
        entries.at(index).value
    }
    fn LLVMGetModuleFlag(module: Module, key: Text, length: usize) -> Option<Metadata> {
        module.flag(key.bytes(length))
    }
    fn LLVMAddModuleFlag(module: Module, behavior: LLVMModuleFlagBehavior, key: Text, length: usize, value: Metadata) {
        let context = module.context;
        let number = context.int_type(32).int(behavior as i64 + 1).to_metadata();
        let flag = context.tuple_node([number, context.string(key.bytes(length)), value].map(Some));
        module.named_metadata(Module::FLAGS).nodes.borrow_mut().push(flag);
    }

    fn LLVMGetFirstNamedMetadata(module: Module) -> Option<NamedMetadata> {
        module.named_metadata.borrow().first().copied()
    }
    fn LLVMGetLastNamedMetadata(module: Module) -> Option<NamedMetadata> {
        module.named_metadata.borrow().last().copied()
    }
    fn LLVMGetNextNamedMetadata(named: NamedMetadata) -> Option<NamedMetadata> { neighbour(named, 1) }
    fn LLVMGetPreviousNamedMetadata(named: NamedMetadata) -> Option<NamedMetadata> { neighbour(named, -1) }
    fn LLVMGetNamedMetadata(module: Module, name: Text, length: usize) -> Option<NamedMetadata> {
        module.find_named_metadata(name.bytes(length))
    }
    fn LLVMGetOrInsertNamedMetadata(module: Module, name: Text, length: usize) -> NamedMetadata {
        module.named_metadata(name.bytes(length))
    }
    fn LLVMGetNamedMetadataName(named: NamedMetadata, length: Out<usize>) -> Text { named.name.lend(length) }
    fn LLVMGetNamedMetadataNumOperands(module: Module, name: Str) -> c_uint { module.named_nodes(name).len() as c_uint }
    fn LLVMGetNamedMetadataOperands(module: Module, name: Str, operands: Array<Value>) {
        operands.fill(module.named_nodes(name).into_iter().map(Metadata::to_value));
    }
    fn LLVMAddNamedMetadataOperand(module: Module, name: Str, operand: Option<Value>) {
        module.named_metadata(name).nodes.borrow_mut().extend(operand.map(|operand| operand.to_metadata().to_node()));
    }
}

fn with_last_newline(mut text: Vec<u8>) -> Name {
    text.extend(text.last().filter(|&&last| last != b'\n').map(|_| b'\n'));
    Name::new(text)
}

api! { in "Comdat";
    fn LLVMGetOrInsertComdat(module: Module, name: Str) -> Comdat { module.comdat(name) }
    fn LLVMGetComdat(global: Value) -> Option<Comdat> { global.properties().comdat }
    fn LLVMSetComdat(global: Value, comdat: Option<Comdat>) { global.properties().comdat = comdat }
    fn LLVMGetComdatSelectionKind(comdat: Comdat) -> LLVMComdatSelectionKind { in_c(comdat.kind.get() as u32) }
    fn LLVMSetComdatSelectionKind(comdat: Comdat, kind: LLVMComdatSelectionKind) {
        comdat.kind.set(ComdatKind::ALL[kind as usize]);
    }
}

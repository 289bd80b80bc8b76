//! What all globals have, and variables, aliases and ifuncs.

use irkit_ir::{Align, DllStorage, Linkage, TlsModel, UnnamedAddr, Visibility};

use crate::abi::LLVMLinkage::*;
use crate::abi::*;
use crate::model::GlobalKind::{self, *};

/// Of two names for one linkage, the first is the one that is given out.
const LINKAGES: [(LLVMLinkage, Linkage); 13] = [
    (LLVMExternalLinkage, Linkage::External),
    (LLVMAvailableExternallyLinkage, Linkage::AvailableExternally),
    (LLVMLinkOnceAnyLinkage, Linkage::LinkOnceAny),
    (LLVMLinkOnceODRLinkage, Linkage::LinkOnceOdr),
    (LLVMWeakAnyLinkage, Linkage::WeakAny),
    (LLVMWeakODRLinkage, Linkage::WeakOdr),
    (LLVMAppendingLinkage, Linkage::Appending),
    (LLVMInternalLinkage, Linkage::Internal),
    (LLVMPrivateLinkage, Linkage::Private),
    (LLVMExternalWeakLinkage, Linkage::ExternWeak),
    (LLVMCommonLinkage, Linkage::Common),
    (LLVMLinkerPrivateLinkage, Linkage::Private),
    (LLVMLinkerPrivateWeakLinkage, Linkage::Private),
];

/// The number of an optional member in a C enumeration whose first member means "none".
fn number_or_zero(index: Option<c_uint>) -> c_uint {
    index.map_or(0, |index| index + 1)
}

/// The reverse of [`number_or_zero`].
fn member_or_none<T: Copy>(all: &[T], number: c_uint) -> Option<T> {
    all.get((number as usize).checked_sub(1)?).copied()
}

/// `None` for 0.
pub fn alignment(bytes: c_uint) -> Option<Align> {
    (bytes != 0).then(|| Align::new(bytes.into()).unwrap_or_else(|| panic!("the alignment {bytes} is no power of two")))
}

fn with_target(
    module: Module,
    kind: GlobalKind,
    name: &[u8],
    ty: Type,
    address_space: c_uint,
    target: Option<Value>,
) -> Value {
    let global = module.add_global(kind, name, ty, address_space);
    global.push_operand(target);
    global
}

api! { in "Core";
    fn LLVMGetGlobalParent(global: Value) -> Option<Module> { global.module() }
    fn LLVMIsDeclaration(global: Value) -> bool { global.is_declaration() }
    fn LLVMGlobalGetValueType(global: Value) -> Type { global.global().value_type.get() }
    fn LLVMGetLinkage(global: Value) -> LLVMLinkage {
        let linkage = global.properties().linkage;
        LINKAGES.iter().find(|row| row.1 == linkage).expect("the table has every linkage").0
    }
    /// As in LLVM, the obsolete linkages that have no successor change nothing.
    fn LLVMSetLinkage(global: Value, linkage: LLVMLinkage) {
        LINKAGES.iter().find(|row| row.0 == linkage).inspect(|row| global.properties().set_linkage(row.1));
    }
    fn LLVMGetSection(global: Value) -> Text { global.properties().section.text_or_null() }
    fn LLVMSetSection(global: Value, section: Str) { global.properties().section = crate::model::Name::new(section) }
    fn LLVMGetVisibility(global: Value) -> LLVMVisibility { in_c(global.properties().visibility as c_uint) }
    fn LLVMSetVisibility(global: Value, visibility: LLVMVisibility) {
        global.properties().set_visibility(Visibility::ALL[visibility as usize]);
    }
    fn LLVMGetDLLStorageClass(global: Value) -> LLVMDLLStorageClass {
        in_c(number_or_zero(global.properties().dll_storage.map(|storage| storage as c_uint)))
    }
    fn LLVMSetDLLStorageClass(global: Value, storage: LLVMDLLStorageClass) {
        global.properties().dll_storage = member_or_none(DllStorage::ALL, storage as c_uint);
    }
    fn LLVMGetUnnamedAddress(global: Value) -> LLVMUnnamedAddr {
        in_c(number_or_zero(global.properties().unnamed_addr.map(|unnamed| unnamed as c_uint)))
    }
    fn LLVMSetUnnamedAddress(global: Value, unnamed: LLVMUnnamedAddr) {
        global.properties().unnamed_addr = member_or_none(UnnamedAddr::ALL, unnamed as c_uint);
    }
    fn LLVMHasUnnamedAddr(global: Value) -> bool { global.properties().unnamed_addr == Some(UnnamedAddr::Global) }
    fn LLVMSetUnnamedAddr(global: Value, is_unnamed: bool) {
        global.properties().unnamed_addr = is_unnamed.then_some(UnnamedAddr::Global);
    }
    fn LLVMGetAlignment(value: Value) -> c_uint {
        let align = value.as_instruction().map_or_else(|| value.properties().align, |own| Some(own.detail.get().align));
        align.map_or(0, |align| align.bytes() as c_uint)
    }
    fn LLVMSetAlignment(value: Value, bytes: c_uint) {
        match value.as_instruction() {
            Some(instruction) => instruction.edit(|detail| detail.align = alignment(bytes).unwrap_or(Align::ONE)),
            None => value.properties().align = alignment(bytes),
        }
    }

    fn LLVMAddGlobal(module: Module, ty: Type, name: Str) -> Value {
        module.add_global(Variable, name, ty, module.layout.facts().globals_address_space)
    }
    fn LLVMAddGlobalInAddressSpace(module: Module, ty: Type, name: Str, address_space: c_uint) -> Value {
        module.add_global(Variable, name, ty, address_space)
    }
    fn LLVMGetNamedGlobal(module: Module, name: Str) -> Option<Value> { module.find_of_kind(Variable, name) }
    fn LLVMGetNamedGlobalWithLength(module: Module, name: Text, length: usize) -> Option<Value> {
        module.find_of_kind(Variable, name.bytes(length))
    }
    fn LLVMGetFirstGlobal(module: Module) -> Option<Value> { module.globals(Variable).first() }
    fn LLVMGetLastGlobal(module: Module) -> Option<Value> { module.globals(Variable).last() }
    fn LLVMGetNextGlobal(variable: Value) -> Option<Value> { variable.next() }
    fn LLVMGetPreviousGlobal(variable: Value) -> Option<Value> { variable.previous() }
    fn LLVMDeleteGlobal(variable: Value) { variable.delete() }
    fn LLVMGetInitializer(variable: Value) -> Option<Value> { variable.operand(0) }
    fn LLVMSetInitializer(variable: Value, initializer: Option<Value>) { variable.set_operands(initializer.map(Some)) }
    fn LLVMIsThreadLocal(global: Value) -> bool { global.properties().thread_local.is_some() }
    fn LLVMSetThreadLocal(global: Value, is_thread_local: bool) {
        global.properties().thread_local = is_thread_local.then_some(TlsModel::GeneralDynamic);
    }
    fn LLVMGetThreadLocalMode(global: Value) -> LLVMThreadLocalMode {
        in_c(number_or_zero(global.properties().thread_local.map(|model| model as c_uint)))
    }
    fn LLVMSetThreadLocalMode(global: Value, mode: LLVMThreadLocalMode) {
        global.properties().thread_local = member_or_none(TlsModel::ALL, mode as c_uint);
    }
    fn LLVMIsGlobalConstant(variable: Value) -> bool { variable.properties().constant }
    fn LLVMSetGlobalConstant(variable: Value, is_constant: bool) { variable.properties().constant = is_constant }
    fn LLVMIsExternallyInitialized(variable: Value) -> bool { variable.properties().externally_initialized }
    fn LLVMSetExternallyInitialized(variable: Value, is_so: bool) {
        variable.properties().externally_initialized = is_so;
    }

    fn LLVMAddAlias2(module: Module, ty: Type, address_space: c_uint, aliasee: Option<Value>, name: Str) -> Value {
        with_target(module, Alias, name, ty, address_space, aliasee)
    }
    fn LLVMGetNamedGlobalAlias(module: Module, name: Text, length: usize) -> Option<Value> {
        module.find_of_kind(Alias, name.bytes(length))
    }
    fn LLVMGetFirstGlobalAlias(module: Module) -> Option<Value> { module.globals(Alias).first() }
    fn LLVMGetLastGlobalAlias(module: Module) -> Option<Value> { module.globals(Alias).last() }
    fn LLVMGetNextGlobalAlias(alias: Value) -> Option<Value> { alias.next() }
    fn LLVMGetPreviousGlobalAlias(alias: Value) -> Option<Value> { alias.previous() }
    fn LLVMAliasGetAliasee(alias: Value) -> Option<Value> { alias.operand(0) }
    fn LLVMAliasSetAliasee(alias: Value, aliasee: Option<Value>) { alias.set_operand(0, aliasee) }

    fn LLVMAddGlobalIFunc(
        module: Module, name: Text, length: usize, ty: Type, address_space: c_uint, resolver: Option<Value>,
    ) -> Value {
        with_target(module, IFunc, name.bytes(length), ty, address_space, resolver)
    }
    fn LLVMGetNamedGlobalIFunc(module: Module, name: Text, length: usize) -> Option<Value> {
        module.find_of_kind(IFunc, name.bytes(length))
    }
    fn LLVMGetFirstGlobalIFunc(module: Module) -> Option<Value> { module.globals(IFunc).first() }
    fn LLVMGetLastGlobalIFunc(module: Module) -> Option<Value> { module.globals(IFunc).last() }
    fn LLVMGetNextGlobalIFunc(ifunc: Value) -> Option<Value> { ifunc.next() }
    fn LLVMGetPreviousGlobalIFunc(ifunc: Value) -> Option<Value> { ifunc.previous() }
    fn LLVMGetGlobalIFuncResolver(ifunc: Value) -> Option<Value> { ifunc.operand(0) }
    fn LLVMSetGlobalIFuncResolver(ifunc: Value, resolver: Option<Value>) { ifunc.set_operand(0, resolver) }
    fn LLVMEraseGlobalIFunc(ifunc: Value) { ifunc.delete() }
    fn LLVMRemoveGlobalIFunc(ifunc: Value) { ifunc.detach() }
}

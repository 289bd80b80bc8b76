//! Variables, aliases and the properties of functions.

use irkit_ir::{
    AttrKind, CallSiteData, CastOp, Constant, Field, Global, GlobalId, GlobalKind, Linkage, Module, NodeId, Op, Symbol,
    Type, Value, Visibility,
};

use rustc_hash::FxHashMap;

use crate::fold::Folder;
use crate::{Age, Error, attributes};

/// Evaluates the removed expressions that globals and metadata hold.
pub(crate) fn upgrade_initializers(module: &mut Module, age: Age) -> Result<(), Error> {
    let mut folder = Folder::new(module, age);
    let mut changed = Vec::new();
    for (id, global) in module.globals() {
        for (index, value) in global.operands().enumerate() {
            let folded = folder.fold(value).map_err(|op| {
                let name = if global.name().is_empty() { "this global".into() } else { format!("@{}", global.name()) };
                let op = op.name();
                Error {
                    global: id,
                    message: format!("{name} needs the constant expression '{op}', which LLVM 22 no longer has"),
                }
            })?;
            changed.extend((folded != value).then_some((id, index, folded)));
        }
    }
    let mut changed_nodes = Vec::new();
    for node in (0..module.metadata.node_bound()).map(NodeId::new) {
        for (index, field) in module.metadata.fields(node).iter().enumerate() {
            let &Field::Constant(value) = field else { continue };
            let folded =
                folder.fold(value).unwrap_or_else(|_| module.constants.poison(module.constants.type_of(value)));
            changed_nodes.extend((folded != value).then_some((node, index, folded)));
        }
    }
    for (id, index, folded) in changed {
        *module[id].operands_mut().nth(index).expect("the operand was just read") = folded;
    }
    for (node, index, folded) in changed_nodes {
        module.metadata.get_mut(node).expect("the node was just read").fields[index] = Field::Constant(folded);
    }
    for global in module.globals_mut().filter(|global| global.section.as_bytes().starts_with(b"__DATA, __objc_catlist"))
    {
        let parts: Vec<_> = global.section.as_bytes().split(|&byte| byte == b',').map(<[u8]>::trim_ascii).collect();
        global.section = Symbol::new(parts.join(&b','));
    }
    Ok(())
}

/// What older verifiers let pass.
pub(crate) fn upgrade_old(module: &mut Module) {
    for name in ["llvm.global_ctors", "llvm.global_dtors"] {
        if let Some(id) = module.find(name.as_bytes()) {
            add_associated_data(module, id);
        }
    }
    module.globals().map(|(id, _)| id).collect::<Vec<_>>().into_iter().for_each(|id| _ = wrap_resolver(module, id));
    resolve_aliases_of_declarations(module);
    let constants = module.constants.clone();
    for global in module.globals_mut() {
        if global.linkage.is_local() {
            (global.visibility, global.dll_storage) = (Visibility::Default, None);
        }
        match &mut global.kind {
            GlobalKind::Function(function) => {
                let own = attributes::upgrade_function_attributes(function.attrs.function());
                if let Some(section) = own.string("implicit-section-name") {
                    global.section = Symbol::new(section);
                }
                let attrs = function
                    .attrs
                    .with_function(own.without_string("implicit-section-name").without(AttrKind::Builtin));
                let Some(signature) = global.value_type.as_function() else { continue };
                function.attrs = attributes::suiting(attrs, signature.result, &signature.params);
            }
            // An undefined variable of an opaque type had an address and no bytes.
            GlobalKind::Variable(variable)
                if !global.value_type.is_sized()
                    && variable.initializer.is_some_and(|value| constants.is_undef(value)) =>
            {
                global.value_type = Type::tuple(&[]);
                variable.initializer = Some(constants.undef(global.value_type));
            }
            // Common linkage meant what weak does now, unless the variable was zero.
            GlobalKind::Variable(variable) if global.linkage == Linkage::Common => {
                let is_zero = !variable.constant && variable.initializer.is_none_or(|value| constants.is_zero(value));
                global.linkage = if is_zero { Linkage::Common } else { Linkage::WeakAny };
            }
            _ => {}
        }
    }
}

/// Until release 3.5 an alias could name a declaration, as GCC's `weakref` did. It defined no symbol then, and was only
/// another name for the one that it led to.
fn resolve_aliases_of_declarations(module: &mut Module) {
    /// The longest chain of aliases that is followed.
    const MAX_CHAIN: usize = 64;
    let next = |&id: &GlobalId| match module[id].kind {
        GlobalKind::Alias { aliasee } => {
            module.constants.as_global(aliasee).filter(|&next| module[next].address_space == module[id].address_space)
        }
        _ => None,
    };
    let resolve = |(id, _)| {
        let end = std::iter::successors(next(&id), next).take(MAX_CHAIN).last()?;
        module[end].is_declaration().then(|| (module.address_of(id), module.address_of(end)))
    };
    let ends: FxHashMap<Value, Value> = module.globals().filter_map(resolve).collect();
    if !ends.is_empty() {
        module.rewrite_constants(|value| ends.get(&value).copied());
        let aliases: Vec<_> = ends.keys().filter_map(|&alias| module.constants.as_global(alias)).collect();
        aliases.into_iter().for_each(|id| module.remove_global(id));
    }
}

/// The resolver of an ifunc could return an address as an integer.
fn wrap_resolver(module: &mut Module, id: GlobalId) -> Option<()> {
    let GlobalKind::IFunc { resolver } = module[id].kind else { return None };
    let old = &module[module.constants.as_global(resolver)?];
    let (convention, function_type) = (old.as_function()?.convention, old.value_type);
    let signature = function_type.as_function().filter(|signature| signature.result.is_int())?;
    let kind = GlobalKind::Function(irkit_ir::Function { defined: true, ..Default::default() });
    let wrapper =
        module.add_global(Global::new(Symbol::EMPTY, Type::function(Type::PTR, &signature.params, false), kind));
    module[wrapper].linkage = Linkage::Internal;
    module.rename(wrapper, Symbol::new(format!("{}.resolver", module[id].name())));
    let mut body = module.new_body(wrapper);
    let (block, site) = (body.add_block(), CallSiteData { convention, ..CallSiteData::new(function_type) }.intern());
    let operands: Vec<Value> = [resolver].into_iter().chain(body.arguments().map(Value::from)).collect();
    let number = body.push(block, Op::Call(site), signature.result, &operands);
    let address = body.push(block, Op::Cast(CastOp::IntToPtr), Type::PTR, &[number.into()]);
    body.push(block, Op::Ret, Type::VOID, &[address.into()]);
    module.set_body(wrapper, body);
    module[id].kind = GlobalKind::IFunc { resolver: module.address_of(wrapper) };
    Some(())
}

/// Constructors and destructors had two fields until release 3.4.
fn add_associated_data(module: &mut Module, id: GlobalId) -> Option<()> {
    let (global, constants) = (&module[id], &module.constants);
    let &[priority, function] = &*global.value_type.member(0)?.as_struct()?.fields else { return None };
    let (entry_type, count) = (Type::tuple(&[priority, function, Type::PTR]), global.value_type.member_count()?);
    let (array, old) = (Type::array(entry_type, count), global.as_variable()?.initializer?);
    let widen = |&entry: &Value| {
        Some(
            constants.aggregate(entry_type, &[constants.element(entry, 0)?, constants.element(entry, 1)?, Value::NULL]),
        )
    };
    let initializer = match constants.pooled(old)? {
        Constant::Aggregate { elements, .. } => {
            constants.aggregate(array, &elements.iter().map(widen).collect::<Option<Vec<_>>>()?)
        }
        _ => constants.zero(array),
    };
    let variable = irkit_ir::Variable { initializer: Some(initializer), ..Default::default() };
    let mut widened = Global::new(global.name(), array, GlobalKind::Variable(variable));
    widened.linkage = global.linkage;
    module.replace_global(id, widened);
    Some(())
}

//! The reductions of globals, and of what is attached to them and to instructions.

use irkit_ir::{AttrList, AttrSet, Body, Constant, Field, GlobalId, Module, Op, Symbol, Type, Value, Visibility};

use super::{Chooser, edit_bodies};

fn ids(module: &Module) -> Vec<GlobalId> {
    module.globals().map(|(id, _)| id).collect()
}

fn make_declaration(module: &mut Module, id: GlobalId) {
    module.make_declaration(id);
    module[id].visibility = Visibility::Default;
}

pub fn function_bodies(module: &mut Module, chooser: &mut Chooser) {
    let chosen: Vec<GlobalId> = module.defined_functions().filter(|_| chooser.takes()).collect();
    chosen.into_iter().for_each(|id| make_declaration(module, id));
}

/// An initializer becomes zero, and one that is zero goes.
pub fn initializers(module: &mut Module, chooser: &mut Chooser) {
    for id in ids(module) {
        let (constants, ty) = (module.constants.clone(), module[id].value_type);
        let Some(initializer) = module[id].as_variable_mut().and_then(|variable| variable.initializer.as_mut()) else {
            continue;
        };
        match chooser.takes() {
            true if constants.is_zero(*initializer) => make_declaration(module, id),
            true => *initializer = constants.zero(ty),
            false => {}
        }
    }
}

fn called(module: &Module) -> Vec<bool> {
    let mut is_called = vec![false; module.global_bound()];
    for body in module.defined_functions().filter_map(|id| module.body(id)) {
        let callees = body.all_insts().filter_map(|inst| module.constants.as_global(body.call(inst)?.callee));
        callees.for_each(|id| is_called[id.index()] = true);
    }
    is_called
}

/// Removes functions, variables and aliases. Their addresses become null. A function that is called stays.
pub fn globals(module: &mut Module, chooser: &mut Chooser) {
    let is_called = called(module);
    let chosen: Vec<GlobalId> =
        ids(module).into_iter().filter(|id| !is_called[id.index()] && chooser.takes()).collect();
    let constants = module.constants.clone();
    module.rewrite_constants(|value| {
        let named = constants.get(value).as_deref().and_then(Constant::named_global)?;
        chosen.binary_search(&named).is_ok().then(|| constants.zero(constants.type_of(value)))
    });
    chosen.into_iter().for_each(|id| module.remove_global(id));
}

fn without<T: Copy>(items: &[T], is_dropped: &[bool]) -> Vec<T> {
    items.iter().enumerate().filter(|(index, _)| is_dropped.get(*index) != Some(&true)).map(|(_, &item)| item).collect()
}

/// Removes parameters, whose uses become zero, and the arguments for them.
pub fn arguments(module: &mut Module, chooser: &mut Chooser) {
    for id in ids(module) {
        if module[id].as_function().is_none_or(|function| function.intrinsic.is_some()) {
            continue;
        }
        let (old_type, signature) = (module[id].value_type, module[id].signature());
        let is_dropped: Vec<bool> = signature.params.iter().map(|_| chooser.takes()).collect();
        if !is_dropped.contains(&true) {
            continue;
        }
        let new_type = Type::function(signature.result, &without(&signature.params, &is_dropped), signature.variadic);
        let thinned =
            |attrs: AttrList| AttrList::new(attrs.function(), attrs.result(), &without(attrs.params(), &is_dropped));
        module[id].value_type = new_type;
        module.function_mut(id).attrs = thinned(module.function(id).attrs);
        edit_bodies(module, |module, caller, body| {
            if caller == id {
                body.remove_arguments(|index, ty| is_dropped[index].then(|| module.constants.zero(ty)));
            }
            for inst in body.all_insts().collect::<Vec<_>>() {
                let callee = body.operands(inst).first().copied();
                let (Op::Call(site) | Op::Invoke(site)) = &mut body[inst].op else { continue };
                if callee == Some(module.address_of(id)) && site.function_type == old_type {
                    *site = site.edited(|data| (data.function_type, data.attrs) = (new_type, thinned(data.attrs)));
                    let operands: Vec<Value> = without(body.operands(inst), &[&[false], &is_dropped[..]].concat());
                    body.set_operands(inst, &operands);
                }
            }
        });
    }
}

/// Makes functions that nothing calls return nothing.
pub fn results(module: &mut Module, chooser: &mut Chooser) {
    let (is_called, mut emptied) = (called(module), Vec::new());
    edit_bodies(module, |module, id, body| {
        if module[id].signature().result != Type::VOID && !is_called[id.index()] && chooser.takes() {
            let returns: Vec<_> = body.all_insts().filter(|&inst| body[inst].op == Op::Ret).collect();
            returns.into_iter().for_each(|ret| body.set_operands(ret, &[]));
            emptied.push(id);
        }
    });
    for id in emptied {
        let signature = module[id].signature();
        module[id].value_type = Type::function(Type::VOID, &signature.params, signature.variadic);
        module.function_mut(id).attrs = module.function(id).attrs.with_result(AttrSet::EMPTY);
    }
}

/// Linkage, visibility, alignment and the like, each back to its default.
pub fn properties(module: &mut Module, chooser: &mut Chooser) {
    fn reset<T: Default + PartialEq>(property: &mut T, chooser: &mut Chooser) {
        if *property != T::default() && chooser.takes() {
            *property = T::default();
        }
    }
    for global in module.globals_mut() {
        reset(&mut global.linkage, chooser);
        reset(&mut global.visibility, chooser);
        reset(&mut global.dso_local, chooser);
        reset(&mut global.dll_storage, chooser);
        reset(&mut global.unnamed_addr, chooser);
        reset(&mut global.thread_local, chooser);
        reset(&mut global.align, chooser);
    }
}

fn thin_attributes(attrs: AttrList, chooser: &mut Chooser) -> AttrList {
    let mut thin = |set: AttrSet| {
        let known: Vec<_> = set.known().iter().filter(|_| !chooser.takes()).cloned().collect();
        AttrSet::new(known, set.strings().iter().filter(|_| !chooser.takes()).copied())
    };
    AttrList::new(
        thin(attrs.function()),
        thin(attrs.result()),
        &attrs.params().iter().map(|&set| thin(set)).collect::<Vec<_>>(),
    )
}

pub fn attributes(module: &mut Module, chooser: &mut Chooser) {
    // An intrinsic gets its attributes back when it is read.
    for function in module
        .globals_mut()
        .filter_map(|global| global.as_function_mut())
        .filter(|function| function.intrinsic.is_none())
    {
        function.attrs = thin_attributes(function.attrs, chooser);
    }
    edit_bodies(module, |_, _, body| {
        for inst in body.all_insts().collect::<Vec<_>>() {
            if let Op::Call(site) | Op::Invoke(site) | Op::CallBr(site) = &mut body[inst].op {
                *site = site.edited(|data| data.attrs = thin_attributes(data.attrs, chooser));
            }
        }
    });
}

fn thin_metadata(body: &mut Body, mut is_dropped: impl FnMut(Symbol) -> bool) {
    let debug = Symbol::new("dbg");
    for inst in body.all_insts().collect::<Vec<_>>() {
        let kept: Vec<_> =
            body.attachments(inst).iter().filter(|attachment| !is_dropped(attachment.kind)).copied().collect();
        body.set_attachments(inst, &kept);
        body[inst].location.take_if(|_| is_dropped(debug));
        if !body.debug_records(inst).is_empty() {
            body.debug_records_mut(inst).retain(|_| !is_dropped(debug));
        }
    }
}

/// Attachments, locations and debug records, one by one.
pub fn metadata(module: &mut Module, chooser: &mut Chooser) {
    module.globals_mut().for_each(|global| global.attachments.retain(|_| !chooser.takes()));
    edit_bodies(module, |_, _, body| thin_metadata(body, |_| chooser.takes()));
}

/// All debug information at once, since its parts need each other.
pub fn debug_info(module: &mut Module, chooser: &mut Chooser) {
    if module.metadata.named("llvm.dbg.cu").is_empty() || !chooser.takes() {
        return;
    }
    module.metadata.named.retain(|(name, _)| !name.is("llvm.dbg.cu"));
    module.globals_mut().for_each(|global| global.attachments.retain(|attachment| !attachment.kind.is("dbg")));
    // The metadata of loops holds locations.
    let is_debug = |kind: Symbol| ["dbg", "llvm.loop", "DIAssignID", "heapallocsite"].iter().any(|name| kind.is(name));
    edit_bodies(module, |_, _, body| thin_metadata(body, is_debug));
}

/// Named lists and their entries, and the nodes that tuples hold.
pub fn named_metadata(module: &mut Module, chooser: &mut Chooser) {
    module.metadata.named.retain_mut(|(_, nodes)| {
        nodes.retain(|_| !chooser.takes());
        !nodes.is_empty() || !chooser.takes()
    });
    for id in (0..module.metadata.node_bound()).map(irkit_ir::NodeId::new) {
        if let Some(node) = module.metadata.get_mut(id).filter(|node| node.kind == irkit_ir::metadata::NodeKind::Tuple)
        {
            node.fields = node
                .fields
                .iter()
                .copied()
                .filter(|field| !matches!(field, Field::Node(_)) || !chooser.takes())
                .collect();
        }
    }
}

/// Inline assembly, the source file's name, and the sections, comdats and personalities of globals.
pub fn module_data(module: &mut Module, chooser: &mut Chooser) {
    if !module.inline_asm.is_empty() && chooser.takes() {
        module.inline_asm.clear();
    }
    if !module.source_filename.is_empty() && chooser.takes() {
        module.source_filename = Symbol::EMPTY;
    }
    for global in module.globals_mut() {
        if !global.section.is_empty() && chooser.takes() {
            global.section = Symbol::EMPTY;
        }
        global.comdat.take_if(|_| chooser.takes());
        if let Some(function) = global.as_function_mut() {
            function.personality.take_if(|_| chooser.takes());
        }
    }
}

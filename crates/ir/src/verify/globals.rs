//! Functions, variables, aliases and ifuncs, without the bodies.

use rustc_hash::{FxHashMap, FxHashSet};

use super::attributes::{self, Owner};
use super::constants::{ConstantChecker, has_reserved_name, holds_unstorable};
use super::{Check, Place, VerifyError, attachments, named_metadata};
use crate::{AttrKind, AttrList, AttrSet, Constant, DllStorage, Field, Function, Global, GlobalId, GlobalKind};
use crate::{Linkage, Module, Op, Type, TypeKind, UnnamedAddr, Value, Variable, Visibility};

/// Verifies all of a module but its bodies and its debug information.
pub fn verify_globals(module: &Module) -> Result<(), VerifyError> {
    let mut checker = Checker {
        module,
        constants: ConstantChecker::new(module),
        valid_sets: FxHashSet::default(),
        valid_lists: FxHashSet::default(),
        aliases: FxHashMap::default(),
    };
    for (id, global) in module.globals() {
        checker.check(id, global).map_err(|fault| fault.at(Place::Global(id)))?;
    }
    named_metadata::check(module)
}

struct Checker<'m> {
    module: &'m Module,
    constants: ConstantChecker<'m>,
    valid_sets: FxHashSet<AttrSet>,
    valid_lists: FxHashSet<(AttrList, Type)>,
    /// For each alias that has been reached, whether all that it leads to has been checked.
    aliases: FxHashMap<GlobalId, bool>,
}

impl<'m> Checker<'m> {
    fn check(&mut self, id: GlobalId, global: &'m Global) -> Check {
        check_linkage(global)?;
        ensure!(
            global.comdat.is_none_or(|comdat| comdat.index() < self.module.comdats.len()),
            "the comdat does not exist"
        );
        let is_used_list = global.name().is("llvm.used") || global.name().is("llvm.compiler.used");
        for operand in global.operands() {
            ensure!(operand.is_constant(), "a global holds a value of a function");
            // These lists may name intrinsics.
            if !is_used_list {
                self.constants.check(operand)?;
            }
        }
        match &global.kind {
            GlobalKind::Variable(variable) => self.check_variable(global, variable)?,
            GlobalKind::Function(function) => self.check_function(global, function)?,
            GlobalKind::Alias { aliasee } => self.check_alias(id, global, *aliasee)?,
            GlobalKind::IFunc { resolver } => self.check_ifunc(global, *resolver)?,
        }
        self.check_attachments(id, global)
    }

    fn check_variable(&self, global: &Global, variable: &Variable) -> Check {
        let (ty, constants) = (global.value_type, &self.module.constants);
        ensure!(ty.is_valid_array_element(), "a variable cannot have type {ty}");
        ensure!(!ty.is_scalable() && !holds_unstorable(ty, true), "a variable cannot hold {ty}");
        let Some(initializer) = variable.initializer else { return Ok(()) };
        let given = constants.type_of(initializer);
        ensure!(given == ty, "a variable of type {ty} is initialized with {given}");
        ensure!(ty.is_sized(), "a variable with an initializer cannot have type {ty}, which has no size");
        if global.linkage == Linkage::Common {
            ensure!(constants.is_zero(initializer), "a common variable must start as zero");
            ensure!(
                !variable.constant && global.comdat.is_none(),
                "a common variable is neither constant nor in a comdat"
            );
        }
        if has_reserved_name(global) { self.check_linker_list(global, initializer) } else { Ok(()) }
    }

    fn check_linker_list(&self, global: &Global, initializer: Value) -> Check {
        let (name, constants) = (global.name(), &self.module.constants);
        let is_used_list = name.is("llvm.used") || name.is("llvm.compiler.used");
        if !is_used_list && !name.is("llvm.global_ctors") && !name.is("llvm.global_dtors") {
            return Ok(());
        }
        ensure!(global.linkage == Linkage::Appending, "@{name} must have appending linkage");
        let element = global.value_type.member(0).unwrap_or(Type::VOID);
        if !is_used_list {
            let function = Type::pointer(self.module.data_layout.program_address_space);
            let fields = element.as_struct().map_or(&[][..], |body| &body.fields);
            let fits = matches!(fields, &[Type::I32, second, third] if second == function && third.is_pointer());
            ensure!(fits, "the elements of @{name} must be {{ i32, ptr, ptr }}");
            return Ok(());
        }
        ensure!(element.is_pointer(), "the elements of @{name} must be pointers");
        let Some(Constant::Aggregate { elements, .. }) = constants.pooled(initializer) else {
            bail!("@{name} must list globals")
        };
        let is_named = |&member: &Value| self.global_at(member).is_some_and(|member| !member.name().is_empty());
        ensure!(elements.iter().all(is_named), "@{name} can only list globals with names");
        Ok(())
    }

    /// The global that a constant is, apart from casts.
    fn global_at(&self, mut value: Value) -> Option<&'m Global> {
        let constants = &self.module.constants;
        while let Some(Constant::Expr(expr)) = constants.pooled(value) {
            let (&base, indices) = expr.operands.split_first()?;
            let keeps = matches!(expr.op, Op::Cast(_) | Op::GetElementPtr(_));
            value = Some(base).filter(|_| keeps && indices.iter().all(|&index| constants.is_zero(index)))?;
        }
        self.module.global(constants.as_global(value)?)
    }

    fn check_function(&mut self, global: &Global, function: &Function) -> Check {
        let Some(signature) = global.value_type.as_function() else { bail!("a function needs a function type") };
        let (is_intrinsic, result, attrs) = (has_reserved_name(global), signature.result, function.attrs);
        ensure!(!(is_intrinsic && function.defined), "an intrinsic cannot be defined");
        ensure!(global.linkage != Linkage::Common, "a function cannot be common");
        ensure!(result == Type::VOID || result.is_value(), "a function cannot return {result}");
        for &ty in signature.params.iter().chain([&result]) {
            let is_special = matches!(ty, Type::METADATA | Type::TOKEN | Type::X86_AMX);
            ensure!(is_intrinsic || !is_special, "only intrinsics take or return {ty}");
        }
        for &ty in &signature.params {
            ensure!(ty.is_value() || ty == Type::METADATA, "a parameter cannot have type {ty}");
        }
        ensure!(function.defined || function.personality.is_none(), "a declaration cannot have a personality");
        let own = attrs.function();
        if self.valid_sets.insert(own) {
            attributes::check_function_set(own)?;
            ensure!(!own.has(AttrKind::Builtin), "only a call can be 'builtin'");
        }
        ensure!(
            !own.has(AttrKind::JumpTable) || global.unnamed_addr == Some(UnnamedAddr::Global),
            "'jumptable' needs unnamed_addr"
        );
        if is_intrinsic || self.valid_lists.insert((attrs, global.value_type)) {
            let owner = if is_intrinsic { Owner::Intrinsic } else { Owner::Ordinary };
            attributes::check_list(self.module, attrs, signature, &signature.params, owner)?;
            attributes::check_parameter_numbers(own, signature)?;
            ensure!(!any_param(attrs, AttrKind::ElementType), "only a call has 'elementtype'");
            ensure!(
                result == Type::VOID || !any_param(attrs, AttrKind::SRet),
                "a function with 'sret' must return void"
            );
        }
        check_convention(global, function)
    }

    fn check_alias(&mut self, id: GlobalId, global: &Global, aliasee: Value) -> Check {
        let (module, constants) = (self.module, &self.module.constants);
        let is_allowed = !matches!(global.linkage, Linkage::Appending | Linkage::ExternWeak | Linkage::Common);
        ensure!(is_allowed, "an alias cannot be {}", global.linkage.name());
        ensure!(constants.type_of(aliasee) == global.pointer_type(), "an alias must have the type of what it names");
        let is_address =
            constants.as_global(aliasee).is_some() || matches!(constants.pooled(aliasee), Some(Constant::Expr(_)));
        ensure!(is_address, "an alias must name a global or an expression");
        if global.linkage == Linkage::AvailableExternally {
            let target = constants.as_global(aliasee).map(|target| module[target].linkage);
            ensure!(target == Some(global.linkage), "an available_externally alias must name such a global");
            return Ok(());
        }
        // A depth-first search; an entry with `true` leaves its alias.
        let mut stack = vec![(id, false)];
        while let Some((id, leaving)) = stack.pop() {
            let GlobalKind::Alias { aliasee } = module[id].kind else { continue };
            if !leaving && let Some(&is_done) = self.aliases.get(&id) {
                ensure!(is_done, "aliases form a cycle");
                continue;
            }
            self.aliases.insert(id, leaving);
            if leaving {
                continue;
            }
            self.constants.check(aliasee)?;
            stack.push((id, true));
            let first = stack.len();
            constants.visit_globals(aliasee, &mut |target| stack.push((target, false)));
            for target in stack[first..].iter().map(|entry| &module[entry.0]) {
                ensure!(is_defined_here(target), "an alias must name a definition, which @{} is not", target.name());
                let is_alias = matches!(target.kind, GlobalKind::Alias { .. });
                ensure!(
                    !(is_alias && target.linkage.is_interposable()),
                    "an alias cannot name an alias that may be replaced"
                );
            }
        }
        Ok(())
    }

    fn check_ifunc(&self, global: &Global, resolver: Value) -> Check {
        use Linkage::*;
        let is_allowed = !matches!(global.linkage, Appending | ExternWeak | Common | AvailableExternally);
        ensure!(is_allowed, "an ifunc cannot be {}", global.linkage.name());
        let aliased = |target: &&'m Global| match target.kind {
            GlobalKind::Alias { aliasee } => self.global_at(aliasee),
            _ => None,
        };
        let function = std::iter::successors(self.global_at(resolver), aliased).take(self.module.global_bound()).last();
        let Some(TypeKind::Function(signature)) = function
            .filter(|target| target.as_function().is_some() && is_defined_here(target))
            .map(|target| target.value_type.kind())
        else {
            bail!("the resolver of an ifunc must be a function with a body")
        };
        ensure!(signature.result.is_pointer(), "the resolver of an ifunc must return a pointer");
        let is_alike = self.module.constants.type_of(resolver) == global.pointer_type();
        ensure!(is_alike, "an ifunc and its resolver must be in one address space");
        Ok(())
    }

    fn check_attachments(&self, id: GlobalId, global: &Global) -> Check {
        let (module, constants) = (self.module, &self.module.constants);
        for attachment in &global.attachments {
            let Some(node) = module.metadata.get(attachment.node) else { continue };
            let (kind, is_function) = (attachment.kind, global.as_function().is_some());
            let is_alone = || global.attachments.iter().filter(|other| other.kind == kind).count() == 1;
            let fits = match (kind.as_bytes(), &node.fields[..]) {
                (b"prof" | b"dbg", _) if matches!(global.kind, GlobalKind::IFunc { .. }) => false,
                (b"prof", &[Field::String(name), count, ..]) if is_function => {
                    let counts = name.is("function_entry_count") || name.is("synthetic_function_entry_count");
                    let is_known = if name.is("unknown") {
                        count.as_string().is_some()
                    } else {
                        counts && count.as_constant().is_some()
                    };
                    is_known && !global.is_declaration() && is_alone()
                }
                (b"kcfi_type", &[Field::Constant(hash)]) if is_function => {
                    constants.as_u64(hash).is_some() && constants.type_of(hash) == Type::I32 && is_alone()
                }
                (b"prof" | b"kcfi_type", _) => !is_function,
                (b"associated", &[Field::Constant(other)]) => {
                    constants.type_of(other).is_pointer() && constants.as_global(other) != Some(id)
                }
                (b"associated", _) => false,
                (b"absolute_symbol", fields) => {
                    let address = Type::int(module.data_layout.pointer_bits(global.address_space));
                    attachments::check_ranges(constants, fields, address, true).map(|()| true)?
                }
                _ => true,
            };
            ensure!(fits, "this global cannot have this !{kind}");
        }
        Ok(())
    }
}

fn is_defined_here(global: &Global) -> bool {
    !global.is_declaration() && global.linkage != Linkage::AvailableExternally
}

fn any_param(attrs: AttrList, kind: AttrKind) -> bool {
    attrs.params().iter().any(|set| set.has(kind))
}

fn check_linkage(global: &Global) -> Check {
    let (linkage, visibility) = (global.linkage, global.visibility);
    let is_external = matches!(linkage, Linkage::External | Linkage::ExternWeak);
    ensure!(is_external || !global.is_declaration(), "a declaration cannot be {}", linkage.name());
    ensure!(linkage != Linkage::ExternWeak || global.is_declaration(), "a definition cannot be extern_weak");
    let is_array = global.as_variable().is_some() && global.value_type.is_array();
    ensure!(linkage != Linkage::Appending || is_array, "only variables of array type can be appending");
    ensure!(global.comdat.is_none() || is_defined_here(global), "only a definition can be in a comdat");
    ensure!(!linkage.is_local() || visibility == Visibility::Default, "a local symbol cannot be {}", visibility.name());
    match global.dll_storage {
        Some(_) if linkage.is_local() => bail!("a local symbol has no DLL storage class"),
        Some(DllStorage::Export) => ensure!(visibility != Visibility::Hidden, "a hidden symbol cannot be dllexport"),
        Some(DllStorage::Import) => {
            ensure!(
                visibility == Visibility::Default && !global.dso_local,
                "a dllimport symbol cannot be local to its object"
            );
            ensure!(!is_defined_here(global), "a dllimport symbol cannot be defined");
        }
        None => {}
    }
    Ok(())
}

fn check_convention(global: &Global, function: &Function) -> Check {
    const X86_INTERRUPT: u16 = 83;
    const KERNELS: [u16; 4] = [76, 91, 104, 105];
    const SHADERS: [u16; 5] = [87, 88, 89, 90, 93];
    /// `fastcc`, `coldcc`, PTX's two and Intel's OpenCL convention.
    const NEVER_VARIADIC: [u16; 5] = [8, 9, 71, 72, 77];
    let (convention, attrs, signature) = (function.convention.0, function.attrs, global.signature());
    let is_gpu = KERNELS.contains(&convention) || SHADERS.contains(&convention);
    let has_frame = signature.params.is_empty() || attrs.param(0).has(AttrKind::ByVal);
    ensure!(convention != X86_INTERRUPT || has_frame, "the first parameter of an interrupt handler must be 'byval'");
    ensure!(!KERNELS.contains(&convention) || signature.result == Type::VOID, "a kernel must return void");
    ensure!(!(is_gpu && any_param(attrs, AttrKind::SRet)), "this calling convention has no 'sret'");
    let in_memory =
        || [AttrKind::ByVal, AttrKind::Preallocated, AttrKind::InAlloca].iter().any(|&kind| any_param(attrs, kind));
    ensure!(!(is_gpu && convention != KERNELS[0] && in_memory()), "this calling convention passes nothing in memory");
    ensure!(
        !(signature.variadic && (is_gpu || NEVER_VARIADIC.contains(&convention))),
        "this calling convention cannot be variadic"
    );
    Ok(())
}

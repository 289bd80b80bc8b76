//! Comdats, variables, aliases, ifuncs, and functions down to their blocks.

use irkit_ir::entity::Lists;
use irkit_ir::{
    Align, Block, Body, Function, Global, GlobalId, GlobalKind, Linkage, Op, Symbol, TlsModel, Value, Variable,
    Visibility,
};
use rustc_hash::FxHashSet;

use super::Printer;
use super::instructions::Scope;
use super::locals::{LocalName, LocalNames};
use crate::spelling::typed_pointer;
use crate::{Feature, Release, words};

/// Where the comment after a label starts.
const COMMENT_COLUMN: usize = 50;

impl Printer<'_> {
    pub(super) fn comdats(&mut self) {
        let module = self.module;
        let of_kind =
            |functions| module.globals().filter(move |(_, global)| global.as_function().is_some() == functions);
        let mut seen = FxHashSet::default();
        for id in
            of_kind(true).chain(of_kind(false)).filter_map(|(_, global)| global.comdat).filter(|&id| seen.insert(id))
        {
            let comdat = module.comdats[id];
            self.put("\n$").name(comdat.name.as_bytes()).put(" = comdat ").put(comdat.kind.name()).put("\n");
        }
    }

    /// A space and a word.
    fn word(&mut self, word: Option<&str>) -> &mut Self {
        if let Some(word) = word { self.put(" ").put(word) } else { self }
    }

    fn linkage(&mut self, global: &Global) -> &mut Self {
        self.word((global.linkage != Linkage::External).then(|| global.linkage.name()))
    }

    fn visibility(&mut self, global: &Global) -> &mut Self {
        self.put_if(global.dso_local && !global.is_implicitly_dso_local(), " dso_local");
        self.word((global.visibility != Visibility::Default).then(|| global.visibility.name()));
        self.word(global.dll_storage.map(|storage| storage.name()))
    }

    /// A keyword and a string, unless that is empty.
    fn string_property(&mut self, keyword: &str, value: Symbol) -> &mut Self {
        if value.is_empty() { self } else { self.put(keyword).quoted(value.as_bytes()) }
    }

    fn comdat_and_alignment(&mut self, global: &Global, separator: &str) -> &mut Self {
        if let Some(name) = global.comdat.map(|id| self.module.comdats[id].name) {
            self.put(separator).put("comdat");
            if self.release <= Release::new(3, 5) {
                self.put(" $").name(name.as_bytes());
            } else if name != global.name() {
                self.put("($").name(name.as_bytes()).put(")");
            }
        }
        global
            .align
            .map(Align::bytes)
            .into_iter()
            .for_each(|bytes| _ = self.put(separator).put("align ").number(bytes));
        self
    }

    /// A variable, an alias or an ifunc.
    pub(super) fn global(&mut self, id: GlobalId) {
        let global = &self.module[id];
        let has_late_linkage = matches!(global.kind, GlobalKind::Alias { .. }) && self.uses(Feature::LinkageAfterAlias);
        self.global_name(id)
            .put(" =")
            .put_if(global.is_declaration() && global.linkage == Linkage::External, " external");
        if has_late_linkage { &mut *self } else { self.linkage(global) }.visibility(global);
        match global.thread_local {
            Some(TlsModel::GeneralDynamic) => self.put(" thread_local"),
            Some(model) => self.put(" thread_local(").put(model.name()).put(")"),
            None => self,
        };
        self.word(global.unnamed_addr.map(|unnamed| unnamed.name()));
        match global.kind {
            GlobalKind::Variable(ref variable) => self.variable(id, variable),
            GlobalKind::Alias { aliasee } if has_late_linkage => {
                self.put(" alias").linkage(global).alias_target(id, aliasee)
            }
            GlobalKind::Alias { aliasee } => self.put(" alias").alias_target(id, aliasee),
            GlobalKind::IFunc { resolver } => self.put(" ifunc").alias_target(id, resolver),
            GlobalKind::Function(_) => {}
        }
        self.put("\n");
    }

    fn variable(&mut self, id: GlobalId, variable: &Variable) {
        let (global, ty) = (&self.module[id], self.value_type(id));
        self.address_space(global.address_space).put_if(variable.externally_initialized, " externally_initialized");
        self.put(if variable.constant { " constant " } else { " global " }).ty(ty);
        if let Some(initializer) = variable.initializer {
            self.put(" ").constant(initializer, ty);
        }
        self.string_property(", section ", global.section).string_property(", partition ", global.partition);
        if let Some(model) = variable.code_model {
            self.put(", code_model ").quoted(model.name().as_bytes());
        }
        words::SANITIZERS
            .iter()
            .filter(|row| variable.sanitizers.contains(row.1))
            .for_each(|row| _ = self.put(", ").put(row.0));
        self.comdat_and_alignment(global, ", ").attachments(&global.attachments, ", ");
        self.function_attributes(variable.attrs);
    }

    fn alias_target(&mut self, id: GlobalId, target: Value) {
        let (global, value_type) = (&self.module[id], self.value_type(id));
        let is_typed_alias = self.uses(Feature::TypedPointers) && matches!(global.kind, GlobalKind::Alias { .. });
        let ty =
            if is_typed_alias { typed_pointer(value_type, global.address_space) } else { self.constant_type(target) };
        self.put(" ");
        let is_implicit = is_typed_alias && self.uses(Feature::ImplicitAliasType);
        if !is_implicit {
            self.ty(value_type).put(", ");
        }
        // An expression tells its own type.
        let text = self.captured(|printer| _ = printer.constant(target, ty));
        let is_expression = [&b"bitcast "[..], b"getelementptr ", b"addrspacecast ", b"inttoptr "]
            .iter()
            .any(|start| text.starts_with(start));
        if !is_expression {
            self.ty(ty).put(" ");
        }
        self.put(text).string_property(", partition ", global.partition).attachments(&global.attachments, ", ");
    }

    pub(super) fn function(&mut self, id: GlobalId, body: Option<&Body>) {
        let Some(body) = body else {
            self.function_header(id, None);
            self.put("\n");
            return;
        };
        let typed = self.uses(Feature::TypedPointers).then(|| self.retype(id, body));
        let (body, types) = typed.as_ref().map_or((body, None), |(body, types)| (body, Some(types)));
        let scope = Scope { id, body, names: LocalNames::new(body), types };
        self.function_header(id, Some(&scope));
        self.put(" {");
        let mut predecessors = Lists::default();
        predecessors.rebuild(
            body.block_bound(),
            body.blocks().flat_map(|from| body.successors(from).map(move |to| (to, from))),
        );
        for (index, block) in body.blocks().enumerate() {
            self.label(&scope, block, (index > 0).then(|| &predecessors[block]));
            body.insts(block).for_each(|inst| self.statement(&scope, inst));
        }
        self.put("}\n");
    }

    pub(super) fn function_header(&mut self, id: GlobalId, scope: Option<&Scope>) {
        let (global, function) = (&self.module[id], self.module.function(id));
        let signature = self.value_type(id).as_function().unwrap_or(global.signature());
        self.attribute_comment(function.attrs.function());
        self.put(if scope.is_some() { "define" } else { "declare" });
        if scope.is_none() {
            self.attachments(&global.attachments, " ");
        }
        self.linkage(global).visibility(global).convention(function.convention);
        self.value_attributes(function.attrs.result(), signature.result).put(" ").ty(signature.result);
        self.put(" ").global_name(id).put("(");
        self.separated(", ", signature.params.iter().enumerate(), |printer, (index, &ty)| {
            printer.ty(ty).value_attributes(function.attrs.param(index), ty);
            if let Some((scope, argument)) = scope.map(|scope| (scope, scope.body.argument(index)))
                && !(printer.uses(Feature::UnnumberedParameters)
                    && matches!(scope.names.get(argument), LocalName::Number(_)))
            {
                printer.put(" ").local(scope, argument);
            }
        });
        self.ellipsis(signature.variadic, signature.params.len())
            .put(")")
            .word(global.unnamed_addr.map(|unnamed| unnamed.name()));
        self.code_address_space(global.address_space).function_attributes(function.attrs.function());
        self.string_property(" section ", global.section).string_property(" partition ", global.partition);
        self.comdat_and_alignment(global, " ").string_property(" gc ", function.gc).function_constants(function, scope);
        if scope.is_some() {
            self.attachments(&global.attachments, " ");
        }
    }

    fn function_constants(&mut self, function: &Function, scope: Option<&Scope>) {
        let has_pads =
            |scope: &Scope| scope.body.all_insts().any(|inst| matches!(scope.body[inst].op, Op::LandingPad { .. }));
        let personality = function
            .personality
            .filter(|_| !(self.uses(Feature::LandingPadPersonality) && scope.is_some_and(has_pads)));
        for (keyword, value) in
            [(" prefix ", function.prefix), (" prologue ", function.prologue), (" personality ", personality)]
        {
            if let Some(value) = value {
                self.put(keyword).loose_constant(value);
            }
        }
    }

    /// Ends the line before a block, and writes its label. The entry block has no list of predecessors.
    pub(super) fn label(&mut self, scope: &Scope, block: Block, predecessors: Option<&[Block]>) {
        self.put("\n");
        let line_start = self.out.len();
        match scope.names.get(block.into()) {
            LocalName::Number(_) if predecessors.is_none() => return,
            LocalName::Number(number) if self.uses(Feature::UnnumberedLabels) => {
                let has_colon = self.release >= Release::new(3, 9);
                self.put("; <label>:").number(number).put_if(has_colon, ":")
            }
            _ => self.local_name(scope.body, &scope.names, block.into()).put(":"),
        };
        if let Some(predecessors) = predecessors {
            self.out.resize((line_start + COMMENT_COLUMN).max(self.out.len() + 1), b' ');
            self.put(if predecessors.is_empty() { "; No predecessors!" } else { "; preds = " });
            self.separated(", ", predecessors.iter().rev(), |printer, &from| _ = printer.local(scope, from.into()));
        }
        self.put("\n");
    }
}

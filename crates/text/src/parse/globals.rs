//! Variables, aliases, ifuncs and the headers of functions.
//!
//! Each is parsed in two steps, since constants may name globals that come later: first its *head*, which has no
//! constants and is enough to declare it, and then the rest.

use irkit_ir::{
    AttrKind, AttrList, AttrSet, CodeModel, ComdatId, DllStorage, Function, Global, GlobalKind, Linkage, Symbol,
    TlsModel, Type, UnnamedAddr, Value, Variable, Visibility,
};

use super::Parser;
use super::attributes::Place;
use super::outline::Entity;
use crate::error::{Error, Result};
use crate::scan::Name;
use crate::spelling::pointee;
use crate::{Feature, words};

pub struct Head<'a> {
    /// `None` for a global that takes the next number.
    pub name: Option<Name<'a>>,
    pub name_at: usize,
    pub global: Global,
    /// The written type of what is at its address, in a preserving read.
    pub written_type: Option<Type>,
    /// The `(` of a function's parameters.
    pub parameters: usize,
}

fn blank_global() -> Global {
    Global::new(Symbol::EMPTY, Type::VOID, GlobalKind::Variable(Variable::default()))
}

impl<'a> Parser<'a, '_> {
    /// From the linkage to the DLL storage. Tells whether a linkage was written.
    fn linkage_and_visibility(&mut self, global: &mut Global) -> Result<bool> {
        let at = self.cursor.at;
        let linkage = self.cursor.eat_known(Linkage::from_name).or_else(|| self.old_linkage(global));
        global.linkage = linkage.unwrap_or(global.linkage);
        global.dso_local |= self.cursor.eat_word("dso_local");
        self.cursor.eat_word("dso_preemptable");
        global.visibility = self.cursor.eat_known(Visibility::from_name).unwrap_or(global.visibility);
        global.dll_storage = self.cursor.eat_known(DllStorage::from_name).or(global.dll_storage);
        if global.linkage.is_local() && global.visibility != Visibility::Default {
            // Until release 3.4 this was allowed, and meant nothing.
            let is_dated = self.scratch.findings.dialect.saw(Feature::OldLinkage) || self.cursor.text.contains(&b'*');
            if !is_dated || !self.has_no_opaque_pointers() {
                return Err(Error::new(at, "a global with local linkage must have the default visibility"));
            }
            global.visibility = Visibility::Default;
        }
        if global.linkage.is_local() && global.dll_storage.is_some() {
            return Err(Error::new(at, "a global with local linkage cannot be 'dllimport' or 'dllexport'"));
        }
        Ok(linkage.is_some())
    }

    fn old_linkage(&mut self, global: &mut Global) -> Option<Linkage> {
        let linkage = self.cursor.eat_known(|word| match word {
            b"linker_private" | b"linker_private_weak" => Some(Linkage::Private),
            b"linker_private_weak_def_auto" | b"linkonce_odr_auto_hide" => Some(Linkage::LinkOnceOdr),
            _ => None,
        })?;
        if linkage == Linkage::LinkOnceOdr {
            global.unnamed_addr = Some(UnnamedAddr::Global);
        }
        self.note(Feature::OldLinkage, true);
        Some(linkage)
    }

    fn unnamed_addr(&mut self, global: &mut Global) {
        global.unnamed_addr = self.cursor.eat_known(UnnamedAddr::from_name).or(global.unnamed_addr);
    }

    fn thread_local(&mut self, global: &mut Global) -> Result<()> {
        if self.cursor.eat_word("thread_local") {
            let model = |word| TlsModel::from_name(word).filter(|&model| model != TlsModel::GeneralDynamic);
            global.thread_local = Some(match self.cursor.peek() {
                b'(' => {
                    self.in_parentheses(|parser| parser.keyword("'localdynamic', 'initialexec' or 'localexec'", model))?
                }
                _ => TlsModel::GeneralDynamic,
            });
        }
        Ok(())
    }

    /// The head of a variable, an alias or an ifunc.
    pub(super) fn global_head(&mut self, entity: Entity) -> Result<Head<'a>> {
        let name_at = self.cursor.at;
        let name = if self.cursor.peek() == b'@' { Some(self.name(b'@')?) } else { None };
        if name.is_some() {
            self.expect(b'=')?;
        }
        let mut global = blank_global();
        let has_linkage = self.linkage_and_visibility(&mut global)?;
        self.thread_local(&mut global)?;
        self.unnamed_addr(&mut global);
        let written_type = if let Some(is_alias) = self.eat_either("alias", "ifunc") {
            self.alias_head(&mut global, is_alias, has_linkage)?
        } else {
            global.address_space = self.address_space()?.unwrap_or(0);
            self.unnamed_addr(&mut global);
            self.variable_head(&mut global, has_linkage, entity)?;
            self.scratch.mentions.first().map(|mention| mention.ty)
        };
        Ok(Head { name, name_at, global, written_type, parameters: 0 })
    }

    /// Consumes one of two words, and tells whether it was the first.
    fn eat_either(&mut self, first: &str, second: &str) -> Option<bool> {
        self.cursor.eat_known(|word| words::meaning(&[(first, true), (second, false)], word))
    }

    fn variable_head(&mut self, global: &mut Global, has_linkage: bool, entity: Entity) -> Result<()> {
        let externally_initialized = self.cursor.eat_word("externally_initialized");
        let constant = self.eat_either("constant", "global").ok_or_else(|| self.expected("'global' or 'constant'"))?;
        let at = self.cursor.at;
        global.value_type = self.ty()?;
        if global.value_type.is_function() || matches!(global.value_type, Type::LABEL | Type::METADATA | Type::TOKEN) {
            return Err(Error::new(at, format!("a variable cannot have type '{}'", global.value_type)));
        }
        // Until release 3.4, `dllimport` was a linkage like `external`.
        let ends_here = self.cursor.at == entity.end || self.cursor.peek() == b',';
        let is_imported = !has_linkage && global.dll_storage == Some(DllStorage::Import) && ends_here;
        let is_declaration =
            is_imported || has_linkage && matches!(global.linkage, Linkage::External | Linkage::ExternWeak);
        let initializer = (!is_declaration).then_some(Value::NULL);
        global.kind =
            GlobalKind::Variable(Variable { initializer, constant, externally_initialized, ..Variable::default() });
        Ok(())
    }

    /// Leaves the cursor on the aliasee, which is parsed here only for its type.
    fn alias_head(&mut self, global: &mut Global, is_alias: bool, has_linkage: bool) -> Result<Option<Type>> {
        let before = self.cursor.at;
        self.linkage_and_visibility(global)?;
        if has_linkage || self.cursor.at != before {
            self.note(Feature::LinkageAfterAlias, !has_linkage);
        }
        let start = self.cursor;
        let explicit_type = self.any_type().ok().filter(|_| self.cursor.eat(b','));
        self.note(Feature::ImplicitAliasType, explicit_type.is_none());
        let aliasee_start = if explicit_type.is_some() { self.cursor } else { start };
        let written_type = explicit_type.and(self.scratch.mentions.first().map(|mention| mention.ty));
        self.cursor = aliasee_start;
        self.scratch.mentions.clear();
        let (aliasee, implied_type) = self.aliasee()?;
        let address_space = self.module.constants.type_of(aliasee).address_space();
        global.address_space =
            address_space.ok_or_else(|| Error::new(aliasee_start.at, "an alias or ifunc needs a pointer here"))?;
        self.cursor = aliasee_start;
        global.value_type =
            explicit_type.or(implied_type).ok_or_else(|| self.expected("the type of the alias and a comma"))?;
        global.kind = if is_alias { GlobalKind::Alias { aliasee } } else { GlobalKind::IFunc { resolver: aliasee } };
        Ok(written_type.or_else(|| pointee(self.scratch.mentions.last()?.ty)))
    }

    /// A typed constant, or an expression without a type, and what it points to if that was written.
    fn aliasee(&mut self) -> Result<(Value, Option<Type>)> {
        if let Some(expression) = self.expression()? {
            return Ok((expression, self.pointee));
        }
        let ty = self.ty()?;
        let pointee = self.pointee;
        Ok((self.constant(ty)?, pointee))
    }

    /// What follows the head of a variable, an alias or an ifunc.
    pub(super) fn global_rest(&mut self, global: &mut Global) -> Result<()> {
        match &mut global.kind {
            GlobalKind::Variable(Variable { initializer: Some(value), .. }) => {
                *value = self.constant(global.value_type)?
            }
            GlobalKind::Alias { aliasee: value } | GlobalKind::IFunc { resolver: value } => *value = self.aliasee()?.0,
            _ => {}
        }
        while self.cursor.eat(b',') {
            if self.cursor.eat_word("partition") {
                global.partition = self.string_symbol()?;
            } else if self.cursor.peek() == b'!' && !matches!(global.kind, GlobalKind::Alias { .. }) {
                global.attachments.extend(self.attachment()?);
            } else {
                self.variable_property(global)?;
            }
        }
        if let GlobalKind::Variable(variable) = &mut global.kind {
            variable.attrs = self.function_attributes(Place::Global)?;
        }
        Ok(())
    }

    fn variable_property(&mut self, global: &mut Global) -> Result<()> {
        let name = global.name();
        let GlobalKind::Variable(variable) = &mut global.kind else { return Err(self.expected("'partition'")) };
        if self.cursor.eat_word("align") {
            global.align = self.alignment()?;
        } else if self.cursor.eat_word("section") {
            global.section = self.string_symbol()?;
        } else if self.cursor.sees("comdat") {
            global.comdat = Some(self.comdat(name)?);
        } else if self.cursor.eat_word("code_model") {
            let at = self.cursor.at;
            variable.code_model = Some(
                CodeModel::from_name(&self.string()?).ok_or_else(|| Error::new(at, "there is no such code model"))?,
            );
        } else {
            let known = |word| words::meaning(words::SANITIZERS, word);
            variable.sanitizers |= self.keyword("a property of a variable, such as 'align' or 'section'", known)?;
        }
        Ok(())
    }

    /// `comdat`, `comdat($name)`, or as in release 3.5 `comdat $name`.
    fn comdat(&mut self, global_name: Symbol) -> Result<ComdatId> {
        let at = self.cursor.at;
        self.expect_word("comdat")?;
        let mut ahead = self.cursor;
        let is_bare_name = ahead.peek() == b'$' && ahead.eat_name().is_some() && ahead.peek() != b'=';
        let name = match self.cursor.peek() {
            b'(' => self.in_parentheses(Self::comdat_name)?,
            _ if is_bare_name => self.comdat_name()?,
            _ => global_name.as_bytes().into(),
        };
        let comdat = self.tables.comdats.get(&*name).copied();
        comdat.ok_or_else(|| Error::new(at, format!("the comdat '${}' is not defined", String::from_utf8_lossy(&name))))
    }

    pub(super) fn comdat_name(&mut self) -> Result<std::borrow::Cow<'a, [u8]>> {
        let at = self.cursor.at;
        match self.name(b'$')? {
            Name::Text(text) => Ok(text),
            Name::Number(_) => Err(Error::new(at, "a comdat's name cannot be a number")),
        }
    }

    /// From `define` or `declare` to just before the first part that can hold a constant.
    pub(super) fn function_head(&mut self) -> Result<Head<'a>> {
        let defined = self.eat_either("define", "declare") == Some(true);
        let mut global = blank_global();
        while !defined && self.cursor.peek() == b'!' {
            global.attachments.extend(self.attachment()?);
        }
        let linkage_at = self.cursor.at;
        self.linkage_and_visibility(&mut global)?;
        let is_valid = match global.linkage {
            Linkage::External => true,
            Linkage::Appending | Linkage::Common => false,
            linkage => defined != (linkage == Linkage::ExternWeak),
        };
        if !is_valid {
            let what = if defined { "definition" } else { "declaration" };
            return Err(Error::new(linkage_at, format!("a function's {what} cannot be '{}'", global.linkage.name())));
        }
        let convention = self.calling_convention()?;
        let mut result_attributes = self.value_attributes()?;
        self.scratch.mentions.clear();
        let result_at = self.cursor.at;
        let result = self.any_type()?;
        self.check_result_type(result, result_at)?;
        let name_at = self.cursor.at;
        let name = self.name(b'@')?;
        let parameters = self.cursor.at;
        let (types, sets, variadic) = self.parameters()?;
        global.value_type = Type::function(result, &types, variadic);
        let written: Vec<Type> = self.scratch.mentions.iter().map(|mention| mention.ty).collect();
        let written_type = written.split_first().map(|(&result, params)| Type::function(result, params, variadic));

        self.unnamed_addr(&mut global);
        global.address_space = self.address_space()?.unwrap_or(self.module.data_layout.program_address_space);
        let mut attributes = self.function_attributes(Place::Global)?;
        self.move_result_attributes(&mut attributes, &mut result_attributes);
        global.align = attributes.align();
        let attrs = AttrList::new(attributes.without(AttrKind::Align), result_attributes, &sets);
        global.kind = GlobalKind::Function(Function { defined, convention, attrs, ..Function::default() });
        Ok(Head { name: Some(name), name_at, global, written_type, parameters })
    }

    fn parameters(&mut self) -> Result<(Vec<Type>, Vec<AttrSet>, bool)> {
        let (mut types, mut sets) = (Vec::new(), Vec::new());
        self.expect(b'(')?;
        let variadic = self.parameter_list(|parser| {
            let at = parser.cursor.at;
            let ty = parser.ty()?;
            parser.check_parameter_type(ty, at)?;
            types.push(ty);
            sets.push(parser.value_attributes()?);
            if parser.cursor.peek() == b'%' {
                parser.name(b'%')?;
            }
            Ok(())
        })?;
        Ok((types, sets, variadic))
    }

    /// What follows a function's head, up to the `{` of its body.
    pub(super) fn function_rest(&mut self, global: &mut Global) -> Result<()> {
        if self.cursor.eat_word("section") {
            global.section = self.string_symbol()?;
        }
        if self.cursor.eat_word("partition") {
            global.partition = self.string_symbol()?;
        }
        if self.cursor.sees("comdat") {
            global.comdat = Some(self.comdat(global.name())?);
        }
        if self.cursor.eat_word("align") {
            global.align = self.alignment()?;
        }
        let GlobalKind::Function(function) = &mut global.kind else { return Ok(()) };
        if self.cursor.eat_word("gc") {
            function.gc = self.string_symbol()?;
        }
        for (word, part) in [
            ("prefix", &mut function.prefix),
            ("prologue", &mut function.prologue),
            ("personality", &mut function.personality),
        ] {
            if self.cursor.eat_word(word) {
                *part = Some(self.loose_constant()?);
            }
        }
        while function.defined && self.cursor.peek() == b'!' {
            global.attachments.extend(self.attachment()?);
        }
        if function.defined && self.cursor.peek() != b'{' { Err(self.expected_byte(b'{')) } else { Ok(()) }
    }
}

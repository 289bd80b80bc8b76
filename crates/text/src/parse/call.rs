//! `call`, `invoke` and `callbr`.

use irkit_ir::{
    AttrKind, AttrList, AttrSet, AttrValue, Bundle, CallSite, CallSiteData, CallingConv, Constant, Flags, InlineAsm,
    Op, Symbol, TailKind, Type, Value,
};
use rustc_hash::FxHashMap;

use super::Parser;
use super::attributes::Place;
use super::body::Parsed;
use crate::Feature;
use crate::error::{Error, Result};
use crate::lexer::{Lexer, TokenKind};
use crate::scan::{Cursor, Name};

/// All that a [`CallSite`] is made from.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct SiteKey {
    /// A function type, or only the result's.
    written_type: Option<Type>,
    convention: CallingConv,
    tail: TailKind,
    function: AttrSet,
    result: AttrSet,
    arguments: Vec<(Type, AttrSet)>,
    bundles: Vec<Bundle>,
}

/// Spares most calls the three interners behind a call site.
#[derive(Default)]
pub struct CallCache {
    key: SiteKey,
    /// What each argument points to, if it is a typed pointer.
    pointees: Vec<Option<Type>>,
    sites: FxHashMap<SiteKey, (CallSite, Type)>,
    pub undeclared: FxHashMap<(Symbol, Type), Value>,
}

enum Callee {
    Value(Value),
    /// An intrinsic needs no declaration.
    Undeclared(Symbol),
}

impl SiteKey {
    fn fits(&self, function_type: Type) -> bool {
        function_type.as_function().is_some_and(|function| {
            let counts = self.arguments.len().cmp(&function.params.len());
            let types_fit = self.arguments.iter().zip(&function.params).all(|(argument, &param)| argument.0 == param);
            types_fit && (counts.is_eq() || counts.is_gt() && function.variadic)
        })
    }

    fn intern(&self, written_type: Type) -> Option<(CallSite, Type)> {
        let (types, sets): (Vec<Type>, Vec<AttrSet>) = self.arguments.iter().copied().unzip();
        let function_type =
            if written_type.is_function() { written_type } else { Type::function(written_type, &types, false) };
        let attrs = AttrList::new(self.function, self.result, &sets);
        let (convention, tail, bundles) = (self.convention, self.tail, self.bundles.as_slice().into());
        let data = CallSiteData { function_type, convention, attrs, tail, bundles };
        let result = data.signature().result;
        self.fits(function_type).then(|| (data.intern(), result))
    }
}

impl CallCache {
    #[inline(always)]
    pub fn clear_lists(&mut self) {
        self.key.arguments.clear();
        self.key.bundles.clear();
        self.pointees.clear();
    }

    #[inline(always)]
    pub fn add_argument(&mut self, ty: Type, attributes: AttrSet) {
        self.key.arguments.push((ty, attributes));
    }

    /// The site with the arguments and bundles that were added, and its result's type. `None` if they do not fit.
    pub fn site(
        &mut self,
        written_type: Type,
        convention: CallingConv,
        tail: TailKind,
        function: AttrSet,
        result: AttrSet,
    ) -> Option<(CallSite, Type)> {
        let CallCache { key, sites, .. } = self;
        (key.written_type, key.convention, key.tail, key.function, key.result) =
            (Some(written_type), convention, tail, function, result);
        sites
            .get(key)
            .copied()
            .or_else(|| key.intern(written_type).inspect(|&made| _ = sites.insert(key.clone(), made)))
    }
}

impl Parser<'_, '_> {
    pub(super) fn tail_call(&mut self, tail: TailKind) -> Result<Parsed> {
        self.expect_word("call")?;
        self.call(tail)
    }

    pub(super) fn call(&mut self, tail: TailKind) -> Result<Parsed> {
        let flags = self.flags(Flags::FAST);
        let (site, ty) = self.call_site(tail)?;
        Ok(Parsed { op: Op::Call(site), ty, flags })
    }

    pub(super) fn invoke(&mut self) -> Result<Parsed> {
        let (site, ty) = self.call_site(TailKind::None)?;
        for keyword in ["to", "unwind"] {
            self.expect_word(keyword)?;
            self.label_operand()?;
        }
        Ok(Parsed::new(Op::Invoke(site), ty))
    }

    pub(super) fn call_branch(&mut self) -> Result<Parsed> {
        let (site, ty) = self.call_site(TailKind::None)?;
        self.expect_word("to")?;
        self.label_operand()?;
        self.label_list()?;
        Ok(Parsed::new(Op::CallBr(site), ty))
    }

    /// From the calling convention to the bundles. Pushes the operands, and gives the site and its result's type.
    fn call_site(&mut self, tail: TailKind) -> Result<(CallSite, Type)> {
        let (mut convention, mut result, mut address_space) =
            (CallingConv::C, AttrSet::EMPTY, self.module.data_layout.program_address_space);
        let mut type_at = self.cursor.at;
        let mut written_type = match (!self.preserving).then(|| self.common_type()).flatten() {
            Some(ty) => ty,
            None => {
                self.pointee = None;
                (convention, result) = (self.calling_convention()?, self.value_attributes()?);
                (address_space, type_at) = (self.address_space()?.unwrap_or(address_space), self.cursor.at);
                self.any_type()?
            }
        };
        let pointee = self.pointee.filter(|pointee| pointee.is_function() && written_type.is_pointer());
        if written_type.is_function() {
            self.note(Feature::CalleePointerType, false);
        } else {
            self.check_result_type(written_type, type_at)?;
        }
        let callee = self.callee(Type::pointer(address_space))?;
        self.scratch.operands.push(Value::NULL);
        let arguments_at = self.cursor.at;
        self.arguments(tail)?;
        let mut function = self.function_attributes(Place::Call)?;
        self.move_result_attributes(&mut function, &mut result);
        self.bundles()?;
        if let Some(pointee) = pointee.filter(|&pointee| self.is_callee_type(pointee, &callee)) {
            self.note(Feature::CalleePointerType, true);
            written_type = pointee;
        }
        if self.scratch.findings.dialect.saw(Feature::TypedPointers) && !self.preserving {
            self.add_element_types(&callee);
        }

        let may_be_ancient = self.may_be_ancient();
        let (site, ty) =
            self.scratch.calls.site(written_type, convention, tail, function, result).ok_or_else(|| {
                Error::new(arguments_at, format!("the arguments do not fit the type '{written_type}'"))
                    .marked_type_mismatch(may_be_ancient)
            })?;
        self.scratch.operands[0] = match callee {
            Callee::Value(value) => value,
            Callee::Undeclared(name) => {
                let make = || self.module.constants.external(name.as_bytes(), site.function_type);
                *self.scratch.calls.undeclared.entry((name, site.function_type)).or_insert_with(make)
            }
        };
        Ok((site, ty))
    }

    fn callee(&mut self, ty: Type) -> Result<Callee> {
        let start = self.cursor;
        if start.peek() == b'@' {
            let name = self.name(b'@')?;
            match (self.find_global(&name), name) {
                (Some(id), _) if self.module[id].pointer_type() == ty => {
                    return Ok(Callee::Value(self.module.constants.global(id, ty)));
                }
                (Some(id), _) => {
                    return Err(self.type_mismatch(start.at, "this function", self.module[id].pointer_type(), ty));
                }
                (None, Name::Text(text)) if text.starts_with(b"llvm.") => {
                    return Ok(Callee::Undeclared(self.cached_symbol(text)));
                }
                _ => self.cursor = start,
            }
        }
        if self.cursor.eat_word("asm") { self.inline_asm() } else { self.value(ty) }.map(Callee::Value)
    }

    fn inline_asm(&mut self) -> Result<Value> {
        let [side_effects, align_stack, intel_dialect, can_unwind] =
            ["sideeffect", "alignstack", "inteldialect", "unwind"].map(|word| self.cursor.eat_word(word));
        let text = self.string()?.into();
        self.expect(b',')?;
        let asm = InlineAsm {
            text,
            constraints: self.string()?.into(),
            side_effects,
            align_stack,
            intel_dialect,
            can_unwind,
        };
        let value = self.module.constants.add(Constant::InlineAsm(asm.into()));
        self.scratch.mentions.iter_mut().for_each(|mention| mention.constant = Some(value));
        Ok(value)
    }

    fn arguments(&mut self, tail: TailKind) -> Result<()> {
        self.scratch.calls.clear_lists();
        let at = self.cursor.at;
        self.expect(b'(')?;
        let forwards = self.parameter_list(|parser| {
            let ty = parser.ty()?;
            parser.scratch.calls.pointees.push(parser.pointee);
            let (pointee, mut attributes) = (parser.pointee, parser.value_attributes()?);
            parser.operand(ty)?;
            if parser.cursor.peek().is_ascii_lowercase() {
                attributes = attributes.union(parser.trailing_attributes(pointee)?);
            }
            parser.scratch.calls.add_argument(ty, attributes);
            Ok(())
        })?;
        let caller_is_variadic =
            || self.scratch.body.function.is_some_and(|caller| self.module[caller].signature().variadic);
        if forwards != (tail == TailKind::MustTail && caller_is_variadic()) {
            return Err(Error::new(
                at,
                "arguments end with '...' in a 'musttail' call in a variadic function, and only there",
            ));
        }
        Ok(())
    }

    fn bundles(&mut self) -> Result<()> {
        if !self.cursor.eat(b'[') {
            return Ok(());
        }
        if self.cursor.peek() == b']' {
            return Err(self.expected("an operand bundle"));
        }
        self.list(b']', |parser| {
            let (tag, first) = (parser.string_symbol()?, parser.scratch.operands.len());
            parser.expect(b'(')?;
            parser.list(b')', |parser| parser.typed_operand().map(drop))?;
            let len = (parser.scratch.operands.len() - first) as u32;
            parser.scratch.calls.key.bundles.push(Bundle { tag, len });
            Ok(())
        })
    }

    /// Whether `T*` in `call T* @f()` is the type of the callee, as it was until release 3.6, or that of the result.
    #[cold]
    fn is_callee_type(&mut self, pointee: Type, callee: &Callee) -> bool {
        if !self.scratch.calls.key.fits(pointee) {
            return false;
        }
        let tables = self.tables;
        if let Some(is_explicit) = *tables.has_explicit_types.get_or_init(|| self.find_explicit_types()) {
            return !is_explicit;
        }
        let global = if let Callee::Value(value) = *callee { self.module.constants.as_global(value) } else { None };
        global.is_none_or(|id| self.module[id].value_type == pointee)
    }

    /// Whether the text's first load or `getelementptr` states its type.
    fn find_explicit_types(&mut self) -> Option<bool> {
        let (saved, mentions, text) = (self.cursor, self.scratch.mentions.len(), self.cursor.text);
        let is_opcode = |word: &[u8]| matches!(word, b"load" | b"getelementptr");
        let opcode =
            Lexer::new(text).find(|token| token.kind == TokenKind::Word && is_opcode(&text[token.range.clone()]))?;
        self.cursor = Cursor::new(text, opcode.range.end);
        self.flags(Flags::all());
        while self.cursor.eat_word("atomic") || self.cursor.eat_word("volatile") || self.cursor.eat(b'(') {}
        let is_explicit = self.ty().ok().map(|_| self.cursor.peek() == b',');
        self.cursor = saved;
        self.scratch.mentions.truncate(mentions);
        is_explicit
    }

    /// Gives `elementtype` to the pointer arguments that need it now that their type no longer tells.
    fn add_element_types(&mut self, callee: &Callee) {
        let &Callee::Value(callee) = callee else { return };
        let needy = irkit_upgrade::typed_arguments(self.module, callee);
        let CallCache { key, pointees, .. } = &mut self.scratch.calls;
        for index in needy {
            if let (Some((_, set)), Some(&Some(pointee))) = (key.arguments.get_mut(index), pointees.get(index))
                && !set.has(AttrKind::ElementType)
            {
                *set = set.with(AttrKind::ElementType, AttrValue::Type(pointee));
            }
        }
    }
}

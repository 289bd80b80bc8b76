//! The records of `call`, `invoke` and `callbr`.

use irkit_ir::{AttrKind, AttrList, CallSite, CallSiteData, CallingConv, Op, TailKind, Type};

use crate::read::attributes::{complete, with_pointee};

use super::state::{BodyReader, Decoded};
use crate::codes::call_bit;
use crate::error::{OrInvalid, Result, require};
use crate::read::globals::X86_INTERRUPT;
use crate::read::types::Hint;
use crate::stream::Fields;

fn has(word: u64, bit: u32) -> bool {
    word >> bit & 1 == 1
}

impl BodyReader<'_, '_> {
    #[inline]
    pub fn call(&mut self, fields: &mut Fields, flags: &mut u64) -> Result<Decoded> {
        let (attrs, word) = (fields.next()?, fields.next()?);
        if has(word, call_bit::HAS_FLAGS) {
            *flags = fields.next()?;
        }
        let (site, ty, hint) = self.callee_and_arguments(attrs, word, fields)?;
        Ok((Op::Call(site), ty, hint))
    }

    pub fn invoke(&mut self, fields: &mut Fields) -> Result<Decoded> {
        let (attrs, word, targets) = (fields.next()?, fields.next()?, fields.take(2)?);
        let has_type = u64::from(has(word, call_bit::INVOKE_HAS_TYPE)) << call_bit::HAS_TYPE;
        let word = (word & u64::from(CallingConv::MAX)) << call_bit::CONVENTION | has_type;
        let (site, ty, hint) = self.callee_and_arguments(attrs, word, fields)?;
        self.targets(targets).map(|()| (Op::Invoke(site), ty, hint))
    }

    pub fn call_br(&mut self, fields: &mut Fields) -> Result<Decoded> {
        let (attrs, word, default, count) = (fields.next()?, fields.next()?, fields.take(1)?, fields.index()?);
        let indirect = fields.take(count)?;
        let word = word & !(1 << call_bit::TAIL | 1 << call_bit::MUST_TAIL | 1 << call_bit::NO_TAIL);
        let (site, ty, hint) = self.callee_and_arguments(attrs, word, fields)?;
        self.targets(default)?;
        self.targets(indirect).map(|()| (Op::CallBr(site), ty, hint))
    }

    #[inline]
    fn callee_and_arguments(&mut self, attrs: u64, word: u64, fields: &mut Fields) -> Result<(CallSite, Type, Hint)> {
        let types = &self.tables.types;
        let written = if has(word, call_bit::HAS_TYPE) { Some(types.take(fields)?) } else { None };
        let callee = self.operand(fields)?;
        let (function_type, id) = written.map_or_else(|| types.pointee(callee.hint), Ok)?;
        let signature = function_type.as_function().or_invalid("a call has no function type")?;
        self.scratch.hints.clear();
        for (index, &ty) in (1..).zip(&signature.params) {
            self.typed_operand(fields, ty)?;
            if types.has_typed_pointers {
                self.scratch.hints.push(types.part(Hint::Is(id), index));
            }
        }
        require(fields.is_empty() || signature.variadic, "a call has too many arguments")?;
        while !fields.is_empty() {
            let hint = self.operand(fields)?.hint;
            self.scratch.hints.push(hint);
        }
        // Otherwise the site depends on more than the key.
        let is_plain = self.scratch.bundles.is_empty() && !types.has_typed_pointers;
        let site = match self.scratch.sites.get(&(attrs, id, word)).filter(|_| is_plain) {
            Some(&site) => site,
            None => {
                let site = self.site(attrs, word, function_type)?;
                self.scratch.sites.extend(is_plain.then_some(((attrs, id, word), site)));
                site
            }
        };
        Ok((site, signature.result, types.part(Hint::Is(id), 0)))
    }

    fn site(&mut self, attrs: u64, word: u64, function_type: Type) -> Result<CallSite> {
        let tail = [
            (call_bit::NO_TAIL, TailKind::NoTail),
            (call_bit::MUST_TAIL, TailKind::MustTail),
            (call_bit::TAIL, TailKind::Tail),
        ];
        let tail = tail.into_iter().find(|kind| has(word, kind.0)).map_or(TailKind::None, |kind| kind.1);
        let convention = CallingConv((word >> call_bit::CONVENTION) as u16 & CallingConv::MAX);
        let mut site = CallSiteData {
            convention,
            tail,
            attrs: self.tables.attributes(attrs)?,
            ..CallSiteData::new(function_type)
        };
        let (types, signature) = (&self.tables.types, site.signature());
        let mut params = site.attrs.params().to_vec();
        if types.has_typed_pointers {
            for ((set, &argument), &hint) in params.iter_mut().zip(&self.scratch.operands[1..]).zip(&self.scratch.hints)
            {
                *set = complete(types, *set, self.body.type_of(argument), hint)?;
            }
        }
        params.iter_mut().zip(&signature.params).for_each(|(set, &ty)| *set = set.suiting(ty));
        site.attrs = AttrList::new(site.attrs.function(), site.attrs.result().suiting(signature.result), &params);
        if types.has_typed_pointers {
            site.attrs = self.upgrade_attributes(&site)?;
        }
        self.take_bundles(&mut site);
        Ok(site.intern())
    }

    fn take_bundles(&mut self, site: &mut CallSiteData) {
        // In release 13 this bundle named no function, and it was only a hint.
        self.scratch.bundles.retain(|bundle| bundle.len > 0 || !bundle.tag.is("clang.arc.attachedcall"));
        site.bundles = self.scratch.bundles.drain(..).collect();
        self.scratch.operands.append(&mut self.scratch.bundle_operands);
    }

    /// Adds what typed pointers told.
    fn upgrade_attributes(&self, site: &CallSiteData) -> Result<AttrList> {
        let callee = self.scratch.operands[0];
        let typed = irkit_upgrade::typed_arguments(self.module, callee).into_iter();
        let mut needed: Vec<(usize, AttrKind)> = typed.map(|index| (index, AttrKind::ElementType)).collect();
        needed.extend((site.convention == X86_INTERRUPT).then_some((0, AttrKind::ByVal)));
        let add = |attrs, &(index, kind): &(usize, AttrKind)| match self.scratch.hints.get(index) {
            Some(&hint) => with_pointee(&self.tables.types, attrs, index, kind, hint),
            None => Ok(attrs),
        };
        let attrs = needed.iter().try_fold(site.attrs, add)?;
        // Before `nobuiltin` was used for it, this kept a call of the math library from being replaced.
        let own = attrs.function();
        if own.has(AttrKind::StrictFP)
            && !self.module.function(self.id).attrs.function().has(AttrKind::StrictFP)
            && self.module.intrinsic(callee).is_none()
        {
            return Ok(attrs
                .with_function(own.without(AttrKind::StrictFP).union(irkit_ir::AttrSet::of(&[AttrKind::NoBuiltin]))));
        }
        Ok(attrs)
    }
}

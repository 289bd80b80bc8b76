//! Merging the named structs of several modules.
//!
//! A struct becomes that of an earlier source that has the same body, and an opaque one becomes the struct of its name
//! that has a body. Recursion is bounded by [`Type::MAX_DEPTH`].

use irkit_ir::{AttrList, AttrSet, AttrValue, CallSite, Op, StructType, Symbol, TargetType, Type, TypeKind};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct TypeMap {
    /// The source whose types are being mapped.
    pub source: usize,
    mapped: FxHashMap<Type, Type>,
    sites: FxHashMap<CallSite, CallSite>,
    /// The first named struct with the body of this literal one, and its source.
    by_body: FxHashMap<Type, (Type, usize)>,
    by_name: FxHashMap<Symbol, Type>,
}

impl TypeMap {
    pub fn ty(&mut self, ty: Type) -> Type {
        if ty.depth() == 0 {
            return ty;
        }
        if let Some(&known) = self.mapped.get(&ty) {
            return known;
        }
        let mapped = match ty.kind() {
            TypeKind::Array { element, len } => Type::array(self.ty(element), len),
            TypeKind::Function(function) => {
                Type::function(self.ty(function.result), &self.all(&function.params), function.variadic)
            }
            TypeKind::Target(target) => Type::target(TargetType { types: self.all(&target.types), ..target.clone() }),
            TypeKind::Struct(body) => self.structure(ty, body),
            _ => ty,
        };
        self.mapped.insert(ty, mapped);
        mapped
    }

    pub fn all(&mut self, types: &[Type]) -> Box<[Type]> {
        types.iter().map(|&ty| self.ty(ty)).collect()
    }

    fn structure(&mut self, ty: Type, body: &StructType) -> Type {
        if body.opaque {
            return body
                .name
                .filter(|_| !body.numbered)
                .and_then(|name| self.by_name.get(&name).copied())
                .unwrap_or(ty);
        }
        let own = Type::structure(StructType { fields: self.all(&body.fields), ..body.clone() });
        let Some(name) = body.name else { return own };
        let literal = own
            .as_struct()
            .map_or(own, |own| Type::structure(StructType { name: None, numbered: false, ..own.clone() }));
        let (first, source) = *self.by_body.entry(literal).or_insert((own, self.source));
        let merged = if source == self.source { own } else { first };
        self.by_name.entry(name).or_insert(merged);
        merged
    }

    pub fn attribute_set(&mut self, set: AttrSet) -> AttrSet {
        set.known().iter().fold(set, |set, (kind, value)| match *value {
            AttrValue::Type(ty) => set.with(*kind, AttrValue::Type(self.ty(ty))),
            _ => set,
        })
    }

    pub fn attributes(&mut self, list: AttrList) -> AttrList {
        let params: Vec<AttrSet> = list.params().iter().map(|&set| self.attribute_set(set)).collect();
        AttrList::new(self.attribute_set(list.function()), list.result(), &params)
    }

    fn site(&mut self, site: CallSite) -> CallSite {
        if let Some(&known) = self.sites.get(&site) {
            return known;
        }
        let mapped = site.edited(|site| {
            (site.function_type, site.attrs) = (self.ty(site.function_type), self.attributes(site.attrs))
        });
        self.sites.insert(site, mapped);
        mapped
    }

    pub fn op(&mut self, mut op: Op) -> Op {
        match &mut op {
            Op::Alloca(irkit_ir::Alloca { ty, .. }) | Op::GetElementPtr(ty) => *ty = self.ty(*ty),
            Op::Call(site) | Op::Invoke(site) | Op::CallBr(site) => *site = self.site(*site),
            _ => {}
        }
        op
    }
}

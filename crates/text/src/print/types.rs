//! Types, and the table of named structs.

use irkit_ir::{StructType, Symbol, Type, TypeKind};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Printer;
use crate::Feature;
use crate::spelling::{as_typed_pointer, is_written_mmx};

#[derive(Clone, Copy)]
enum StructName {
    Numbered(u32),
    Named(Symbol),
}

#[derive(Default)]
pub struct StructNames {
    /// In the order in which they were met.
    order: Vec<Type>,
    names: FxHashMap<Type, StructName>,
    taken: FxHashSet<Symbol>,
    visited: FxHashSet<Type>,
    next_number: u32,
    next_suffix: u32,
}

impl StructNames {
    fn add(&mut self, ty: Type, body: &StructType) {
        let Some(wanted) = body.name else { return };
        let name = if body.numbered || wanted.is_empty() {
            self.next_number += 1;
            StructName::Numbered(self.next_number - 1)
        } else {
            // After linking, different structs may have one name.
            let mut name = wanted;
            while !self.taken.insert(name) {
                name = Symbol::new([wanted.as_bytes(), format!(".{}", self.next_suffix).as_bytes()].concat());
                self.next_suffix += 1;
            }
            StructName::Named(name)
        };
        self.order.push(ty);
        self.names.insert(ty, name);
    }
}

impl<'m> Printer<'m> {
    /// The fields of a struct, with typed pointers if it was written with them.
    pub(super) fn fields(&self, ty: Type) -> &'m [Type] {
        let written = self.spelling.struct_fields.get(&ty).filter(|_| self.uses(Feature::TypedPointers));
        written.map(|fields| &fields[..]).or_else(|| Some(&ty.as_struct()?.fields)).unwrap_or_default()
    }

    /// Lists a struct and, depth first, those that it leads to.
    fn list_structs(&mut self, root: Type) {
        self.structs.visited.insert(root);
        let mut stack = vec![root];
        while let Some(ty) = stack.pop() {
            let first = stack.len();
            match ty.as_struct() {
                Some(body) => {
                    self.structs.add(ty, body);
                    stack.extend(self.fields(ty).iter().filter(|&&field| self.structs.visited.insert(field)));
                }
                None => stack.extend(ty.parts().filter(|&part| self.structs.visited.insert(part))),
            }
            stack[first..].reverse();
        }
    }

    #[inline]
    pub(super) fn ty(&mut self, ty: Type) -> &mut Self {
        match ty {
            Type::PTR if !self.uses(Feature::TypedPointers) => self.put("ptr"),
            Type::I32 => self.put("i32"),
            Type::I64 => self.put("i64"),
            _ => self.uncommon_type(ty),
        }
    }

    fn uncommon_type(&mut self, ty: Type) -> &mut Self {
        match ty.kind() {
            TypeKind::Void => self.put("void"),
            TypeKind::Label => self.put("label"),
            TypeKind::Metadata => self.put("metadata"),
            TypeKind::Token => self.put("token"),
            TypeKind::X86Amx => self.put("x86_amx"),
            TypeKind::Int(bits) => self.put("i").number(bits),
            TypeKind::Float(kind) => self.put(kind.name()),
            TypeKind::Pointer(space) if self.uses(Feature::TypedPointers) => {
                self.put("i8").address_space(space).put("*")
            }
            TypeKind::Pointer(space) => self.put("ptr").address_space(space),
            TypeKind::Vector { element, lanes, scalable } => {
                self.put("<").put_if(scalable, "vscale x ").number(lanes).put(" x ").ty(element).put(">")
            }
            TypeKind::Array { element, len } => self.put("[").number(len).put(" x ").ty(element).put("]"),
            TypeKind::Struct(StructType { name: Some(_), .. }) => self.struct_name(ty),
            TypeKind::Struct(body) => self.struct_body(&body.fields, body.packed),
            TypeKind::Function(function) => {
                self.ty(function.result).put(" (").type_list(&function.params);
                self.ellipsis(function.variadic, function.params.len()).put(")")
            }
            TypeKind::Target(target) if is_written_mmx(target) => self.put("x86_mmx"),
            TypeKind::Target(target) => {
                if let Some((pointee, space)) = as_typed_pointer(ty) {
                    return self.ty(pointee).address_space(space).put("*");
                }
                self.put("target(").quoted(target.name.as_bytes());
                target.types.iter().for_each(|&part| _ = self.put(", ").ty(part));
                target.integers.iter().for_each(|&integer| _ = self.put(", ").number(integer));
                self.put(")")
            }
        }
    }

    pub(super) fn ellipsis(&mut self, variadic: bool, fixed: usize) -> &mut Self {
        self.put_if(variadic && fixed > 0, ", ").put_if(variadic, "...")
    }

    /// ` addrspace(N)`, unless it is zero.
    pub(super) fn address_space(&mut self, space: u32) -> &mut Self {
        if space == 0 { self } else { self.put(" addrspace(").number(space).put(")") }
    }

    /// The address space of code, which is also printed where a missing zero would be read as another number.
    pub(super) fn code_address_space(&mut self, space: u32) -> &mut Self {
        let needs_zero = space == 0 && self.module.data_layout.program_address_space != 0;
        self.put_if(needs_zero, " addrspace(0)").address_space(space)
    }

    fn type_list(&mut self, types: &[Type]) -> &mut Self {
        self.separated(", ", types, |printer, &ty| _ = printer.ty(ty))
    }

    fn struct_body(&mut self, fields: &[Type], packed: bool) -> &mut Self {
        self.put_if(packed, "<").put("{").put_if(!fields.is_empty(), " ").type_list(fields);
        self.put_if(!fields.is_empty(), " ").put("}").put_if(packed, ">")
    }

    fn struct_name(&mut self, ty: Type) -> &mut Self {
        let name = self.structs.names.get(&ty).copied().unwrap_or_else(|| {
            self.list_structs(ty);
            self.structs.names[&ty]
        });
        match name {
            StructName::Numbered(number) => self.put("%").number(number),
            StructName::Named(name) => self.put("%").name(name.as_bytes()),
        }
    }

    pub(super) fn struct_definitions(&mut self) {
        let mut order = std::mem::take(&mut self.structs.order);
        order.sort_by_key(|ty| matches!(self.structs.names[ty], StructName::Named(_)));
        self.put_if(!order.is_empty(), "\n");
        for ty in order {
            self.type_definition(ty);
            self.put("\n");
        }
    }

    /// A type, and after the name of a struct its body.
    pub(super) fn type_definition(&mut self, ty: Type) {
        self.ty(ty);
        match ty.as_struct().filter(|body| body.name.is_some()) {
            Some(body) if body.opaque => _ = self.put(" = type opaque"),
            Some(body) => {
                let fields = self.fields(ty);
                self.put(" = type ").struct_body(fields, body.packed);
            }
            None => {}
        }
    }
}

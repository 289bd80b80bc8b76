//! Types, and the records of the module itself.

use irkit_ir::{Align, ComdatId, Global, GlobalKind, Symbol, TypeKind, UnnamedAddr, Value};

use super::numbering::{Numbered, Numbering};
use super::parts::of_variable;
use crate::codes::{SIMPLE_TYPES, block, encode_linkage, module as code, ty};
use crate::stream::Writer;

pub fn write_types(out: &mut Writer, numbering: &Numbering) {
    out.enter(block::TYPES, 2);
    out.record(ty::COUNT, &[numbering.types.count()]);
    for &item in &numbering.types.items {
        let (code, before, after): (u32, &[u64], Vec<u64>) = match item.kind() {
            TypeKind::Int(bits) => (ty::INTEGER, &[bits.into()], Vec::new()),
            TypeKind::Pointer(space) => (ty::POINTER, &[space.into()], Vec::new()),
            TypeKind::Array { len, .. } => (ty::ARRAY, &[len], Vec::new()),
            TypeKind::Vector { lanes, scalable, .. } => {
                (ty::VECTOR, &[lanes.into()], scalable.then_some(1).into_iter().collect())
            }
            TypeKind::Function(function) => (ty::FUNCTION, &[function.variadic.into()], Vec::new()),
            TypeKind::Struct(body) => {
                if let Some(name) = body.name.filter(|_| !body.numbered) {
                    out.string_record(ty::NAME, &[], name.as_bytes());
                }
                let identified = if body.opaque { ty::OPAQUE } else { ty::NAMED_STRUCT };
                (if body.name.is_some() { identified } else { ty::LITERAL_STRUCT }, &[body.packed.into()], Vec::new())
            }
            TypeKind::Target(target) => {
                out.string_record(ty::NAME, &[], target.name.as_bytes());
                (
                    ty::TARGET,
                    &[target.types.len() as u64],
                    target.integers.iter().map(|&number| number.into()).collect(),
                )
            }
            _ => (SIMPLE_TYPES.iter().find(|simple| simple.1 == item).expect("the type is simple").0, &[], Vec::new()),
        };
        let parts = item.parts().map(|part| numbering.types.of(part));
        out.record(code, &before.iter().copied().chain(parts).chain(after).collect::<Vec<_>>());
    }
    out.exit();
}

pub fn alignment(align: Align) -> u64 {
    u64::from(align.log2()) + 1
}

/// Gives the table of strings that the records point into.
pub fn write(out: &mut Writer, numbering: &Numbering) -> Vec<u8> {
    let module = numbering.module;
    let properties = [
        (code::TRIPLE, module.triple.as_bytes()),
        (code::DATA_LAYOUT, module.data_layout.text().as_bytes()),
        (code::ASM, &module.inline_asm),
    ];
    for (code, text) in properties.into_iter().filter(|property| !property.1.is_empty()) {
        out.string_record(code, &[], text);
    }
    out.string_record(code::SOURCE_FILENAME, &[], module.source_filename.as_bytes());
    let (sections, collectors, comdats) = Default::default();
    let mut globals = Globals { out, numbering, strings: Vec::new(), sections, collectors, comdats };
    module.globals().for_each(|(_, global)| globals.write(global));
    globals.strings
}

/// Sections, collectors and comdats get their records just before their first use.
struct Globals<'g> {
    out: &'g mut Writer,
    numbering: &'g Numbering<'g>,
    strings: Vec<u8>,
    sections: Numbered<Symbol>,
    collectors: Numbered<Symbol>,
    comdats: Numbered<ComdatId>,
}

fn one_based_name(out: &mut Writer, code: u32, names: &mut Numbered<Symbol>, name: Symbol) -> u64 {
    if name.is_empty() {
        return 0;
    }
    if !names.has(name) {
        out.string_record(code, &[], name.as_bytes());
        names.add(name);
    }
    1 + names.of(name)
}

impl Globals<'_> {
    fn string(&mut self, string: Symbol) -> [u64; 2] {
        let start = if string.is_empty() { 0 } else { self.strings.len() };
        self.strings.extend(string.as_bytes());
        [start as u64, string.as_bytes().len() as u64]
    }

    fn comdat(&mut self, id: ComdatId) -> u64 {
        if !self.comdats.has(id) {
            let comdat = self.numbering.module.comdats[id];
            let [start, length] = self.string(comdat.name);
            self.out.record(code::COMDAT, &[start, length, 1 + comdat.kind as u64]);
            self.comdats.add(id);
        }
        1 + self.comdats.of(id)
    }

    #[rustfmt::skip]
    fn write(&mut self, global: &Global) {
        let numbering = self.numbering;
        let optional = |value: Option<Value>| value.map_or(0, |value| 1 + numbering.values.of(value));
        let ([name, name_length], [partition, partition_length]) = (self.string(global.name()), self.string(global.partition));
        let (ty, space) = (numbering.types.of(global.value_type), u64::from(global.address_space));
        let (linkage, visibility) = (encode_linkage(global.linkage), global.visibility as u64);
        let (align, local) = (global.align.map_or(0, alignment), global.is_dso_local().into());
        let section = one_based_name(self.out, code::SECTION, &mut self.sections, global.section);
        let comdat = global.comdat.map_or(0, |id| self.comdat(id));
        let storage = global.dll_storage.map_or(0, |storage| 1 + storage as u64);
        let tls = global.thread_local.map_or(0, |model| 1 + model as u64);
        let unnamed = global.unnamed_addr.map_or(0, |unnamed| if unnamed == UnnamedAddr::Global { 1 } else { 2 });
        let (code, fields): (_, &[u64]) = match &global.kind {
            GlobalKind::Variable(variable) => (code::VARIABLE, &[
                name, name_length, ty, space << 2 | 2 | u64::from(variable.constant), optional(variable.initializer),
                linkage, align, section, visibility, tls, unnamed, variable.externally_initialized.into(), storage, comdat,
                numbering.attributes(of_variable(variable)), local, partition, partition_length,
                variable.sanitizers.bits().into(), variable.code_model.map_or(0, |model| 1 + model as u64),
            ]),
            GlobalKind::Function(function) => (code::FUNCTION, &[
                name, name_length, ty, function.convention.0.into(), (!function.defined).into(), linkage,
                numbering.attributes(function.attrs), align, section, visibility,
                one_based_name(self.out, code::GC, &mut self.collectors, function.gc), unnamed, optional(function.prologue),
                storage, comdat, optional(function.prefix), optional(function.personality), local, space, partition,
                partition_length,
            ]),
            GlobalKind::Alias { aliasee } => (code::ALIAS, &[
                name, name_length, ty, space, numbering.values.of(*aliasee), linkage, visibility, storage, tls, unnamed,
                local, partition, partition_length,
            ]),
            GlobalKind::IFunc { resolver } => (code::IFUNC, &[
                name, name_length, ty, space, numbering.values.of(*resolver), linkage, visibility, local, partition,
                partition_length,
            ]),
        };
        self.out.record(code, fields);
    }
}

//! The fields of debug nodes that code asks for, so that a wrong name does not compile.

use super::NodeKind;

macro_rules! field_names {
    ($($key:ident $name:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum FieldName { $($key,)* }

        const NAMES: &[&str] = &[$($name,)*];
    };
}

field_names! {
    Align "align" Allocated "allocated" Arg "arg" Associated "associated" BaseType "baseType" Checksum "checksum"
    Checksumkind "checksumkind" Column "column" ContainingType "containingType" Count "count"
    DataLocation "dataLocation" Declaration "declaration" Directory "directory" Discriminator "discriminator"
    Elements "elements" EmissionKind "emissionKind" Encoding "encoding" Entity "entity" Enums "enums"
    ExportSymbols "exportSymbols" Expr "expr" ExtraData "extraData" Factor "factor" File "file" Filename "filename"
    Flags "flags" Globals "globals" Imports "imports" IsDefinition "isDefinition" IsLocal "isLocal"
    IsUnsigned "isUnsigned" Kind "kind" Language "language" Line "line" LinkageName "linkageName"
    LowerBound "lowerBound" Name "name" Offset "offset" Producer "producer" Rank "rank" RetainedNodes "retainedNodes"
    RetainedTypes "retainedTypes" Scope "scope" ScopeLine "scopeLine" Size "size"
    SourceLanguageName "sourceLanguageName" SpFlags "spFlags" Stride "stride" StringLength "stringLength"
    StringLengthExpression "stringLengthExpression" StringLocationExpression "stringLocationExpression" Tag "tag"
    TemplateParams "templateParams" Type "type" Types "types" Unit "unit" UpperBound "upperBound" Value "value"
    Var "var" VirtualIndex "virtualIndex" VtableHolder "vtableHolder"
}

static INDICES: [[Option<u8>; NAMES.len()]; NodeKind::ALL.len()] = {
    let (mut all, mut at) = ([[None; NAMES.len()]; NodeKind::ALL.len()], 0);
    while at < all.len() * NAMES.len() {
        let (kind, key, mut index) = (at / NAMES.len(), at % NAMES.len(), 0);
        let fields = NodeKind::ALL[kind].fields();
        while index < fields.len() {
            if fields[index].name.as_bytes().eq_ignore_ascii_case(NAMES[key].as_bytes()) {
                all[kind][key] = Some(index as u8);
            }
            index += 1;
        }
        at += 1;
    }
    all
};

impl NodeKind {
    /// Where a node of this kind has a field, if it does.
    #[inline]
    pub fn index_of(self, key: FieldName) -> Option<usize> {
        INDICES[self as usize][key as usize].map(usize::from)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn some_kind_has_each_field() {
        NAMES
            .iter()
            .for_each(|name| assert!(NodeKind::ALL.iter().any(|kind| kind.field_index(name).is_some()), "{name}"));
    }
}

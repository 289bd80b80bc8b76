//! How the fields of specialized metadata nodes are laid out in records.
//!
//! A record starts with a word whose lowest bit is `distinct` and whose other bits tell its version. The columns
//! follow, each a plain number or a metadata id plus one, according to the field's kind in the schema. Older releases
//! wrote fewer of them. Columns that are no field, and kinds whose columns are irregular, have code of their own.

use std::sync::LazyLock;

use irkit_ir::Field;
use irkit_ir::NodeKind::{self, *};
use irkit_ir::metadata::schema::{FieldKind, FieldSchema, Presence};

/// How a column becomes a field.
#[derive(Clone, Copy)]
pub enum Reading {
    Metadata,
    /// Metadata that is never null, and so is not one too large.
    Scope,
    String {
        may_be_empty: bool,
    },
    /// These bits of a number.
    Masked(u64),
    Bool,
    Signed,
    /// A number, or in newer records metadata.
    Size,
    /// Metadata that is a number if it can be.
    Bound,
    /// See [`absence`].
    Optional {
        absent: u64,
        bias: u8,
    },
}

impl Reading {
    fn of(kind: NodeKind, schema: &FieldSchema) -> Reading {
        let is_optional = schema.presence == Presence::Optional;
        match schema.kind {
            FieldKind::Metadata if (kind, schema.name) == (Location, "scope") => Reading::Scope,
            FieldKind::Metadata => Reading::Metadata,
            FieldKind::String => Reading::String { may_be_empty: is_optional },
            FieldKind::SignedOrNode => Reading::Bound,
            FieldKind::UnsignedOrNode => Reading::Size,
            FieldKind::Bool => Reading::Bool,
            _ if is_optional => {
                Reading::Optional { absent: absence(schema.name).0, bias: absence(schema.name).1 as u8 }
            }
            FieldKind::Unsigned(bits) => Reading::Masked(u64::MAX >> (64 - bits)),
            FieldKind::Flags(_) => Reading::Masked(u32::MAX.into()),
            FieldKind::Signed => Reading::Signed,
            _ => Reading::Masked(u64::MAX),
        }
    }
}

pub struct Layout {
    pub code: u32,
    /// The version bits of a current record.
    pub version: u64,
    /// The version bit that says that sizes and offsets are metadata rather than numbers.
    pub computed_sizes: u64,
    /// For each column, the index of its field, if it has one.
    pub columns: Vec<Option<usize>>,
    /// For the reader: the column and the field of each plain number, with its bits, of each reference, and of all others. So
    /// it need not choose what to do for each column.
    pub numbers: Vec<(u8, u8, u64)>,
    pub references: Vec<(u8, u8)>,
    pub others: Vec<(u8, u8, Reading)>,
    /// See [`field_in_version`].
    pub in_version: Option<usize>,
    /// The fields of a node that has no columns.
    pub defaults: Box<[Field]>,
    /// The fields that hold numbers of a limited range, each with its greatest.
    pub limits: Vec<(usize, u64)>,
}

#[rustfmt::skip]
const ROWS: &[(NodeKind, u32, u64, u64, &str)] = &[
    (Location, 7, 0, 0, "line column scope inlinedAt isImplicitCode atomGroup atomRank"),
    (Generic, 12, 0, 0, "tag - header"),
    (Subrange, 13, 4, 0, "count lowerBound upperBound stride"),
    (Enumerator, 14, 4, 0, "- name"),
    (BasicType, 15, 0, 2, "tag name size align encoding flags num_extra_inhabitants dataSize"),
    (File, 16, 0, 0, "filename directory checksumkind checksum source"),
    (DerivedType, 17, 0, 2, "tag name file line scope baseType size align offset flags extraData dwarfAddressSpace \
        annotations -"),
    (CompositeType, 18, 2, 4, "tag name file line scope baseType size align offset flags elements runtimeLang \
        vtableHolder templateParams identifier discriminator dataLocation associated allocated rank annotations \
        num_extra_inhabitants specification enumKind bitStride"),
    (SubroutineType, 19, 2, 0, "flags types cc"),
    (CompileUnit, 20, 0, 0, "language file producer isOptimized flags runtimeVersion splitDebugFilename emissionKind \
        enums retainedTypes - globals imports dwoId macros splitDebugInlining debugInfoForProfiling nameTableKind \
        rangesBaseAddress sysroot sdk sourceLanguageVersion"),
    (Subprogram, 21, 6, 0, "scope name linkageName file line type scopeLine containingType spFlags virtualIndex flags \
        unit templateParams declaration retainedNodes thisAdjustment thrownTypes annotations targetFuncName \
        keyInstructions"),
    (LexicalBlock, 22, 0, 0, "scope file line column"),
    (LexicalBlockFile, 23, 0, 0, "scope file discriminator"),
    (Namespace, 24, 0, 0, "scope name"),
    (TemplateTypeParameter, 25, 0, 0, "name type defaulted"),
    (TemplateValueParameter, 26, 0, 0, "tag name type defaulted value"),
    (GlobalVariable, 27, 4, 0, "scope name linkageName file line type isLocal isDefinition declaration templateParams \
        align annotations"),
    (LocalVariable, 28, 2, 0, "scope name file line type arg flags align annotations"),
    (Expression, 29, 6, 0, ""),
    (ObjCProperty, 30, 0, 0, "name file line setter getter attributes type"),
    (ImportedEntity, 31, 0, 0, "tag scope entity line name file elements"),
    (Module, 32, 0, 0, "file scope name configMacros includePath apinotes line isDecl"),
    (Macro, 33, 0, 0, "type line name value"),
    (MacroFile, 34, 0, 0, "type line file nodes"),
    (GlobalVariableExpression, 37, 0, 0, "var expr"),
    (Label, 40, 0, 0, "scope name file line column coroSuspendIdx"),
    (StringType, 41, 0, 2, "tag name stringLength stringLengthExpression stringLocationExpression size align encoding"),
    (CommonBlock, 44, 0, 0, "scope declaration name file line"),
    (GenericSubrange, 45, 0, 0, "count lowerBound upperBound stride"),
    (AssignId, 47, 0, 0, ""),
    (SubrangeType, 48, 0, 2, "name file line scope size align flags baseType lowerBound upperBound stride bias"),
    (FixedPointType, 49, 0, 2, "tag name size align encoding flags kind factor"),
];

/// By the number of the kind.
static LAYOUTS: LazyLock<Vec<Option<Layout>>> = LazyLock::new(|| {
    let layout = |&(kind, code, version, computed_sizes, columns): &(NodeKind, u32, u64, u64, &str)| {
        let columns: Vec<_> = columns.split_whitespace().map(|name| kind.field_index(name)).collect();
        let (mut numbers, mut references, mut others) = (Vec::new(), Vec::new(), Vec::new());
        for (column, index) in (0..).zip(&columns).filter_map(|(column, index)| Some((column, (*index)?))) {
            match Reading::of(kind, &kind.fields()[index]) {
                Reading::Masked(mask) => numbers.push((column, index as u8, mask)),
                Reading::Metadata => references.push((column, index as u8)),
                other => others.push((column, index as u8, other)),
            }
        }
        let defaults = kind.fields().iter().map(|field| field.default.map_or(Field::Null, Field::Int)).collect();
        let limit = |(index, field): (usize, &FieldSchema)| match field.kind {
            FieldKind::Named(family) => Some((index, family.limit())),
            // Any other has been masked.
            FieldKind::Unsigned(bits @ ..64) if field.presence == Presence::Optional => Some((index, (1 << bits) - 1)),
            _ => None,
        };
        let limits = kind.fields().iter().enumerate().filter_map(limit).collect();
        Layout {
            code,
            version,
            computed_sizes,
            columns,
            numbers,
            references,
            others,
            in_version: field_in_version(kind),
            defaults,
            limits,
        }
    };
    NodeKind::ALL.iter().map(|&kind| ROWS.iter().find(|row| row.0 == kind).map(layout)).collect()
});

#[inline]
pub fn kind_of(code: u32) -> Option<NodeKind> {
    const KINDS: [Option<NodeKind>; 64] = {
        let (mut kinds, mut row) = ([None; 64], 0);
        while row < ROWS.len() {
            kinds[ROWS[row].1 as usize] = Some(ROWS[row].0);
            row += 1;
        }
        kinds
    };
    *KINDS.get(code as usize)?
}

/// The layout of a kind other than a tuple or an argument list.
#[inline]
pub fn layout_of(kind: NodeKind) -> &'static Layout {
    LAYOUTS[kind as usize].as_ref().expect("the kind is specialized")
}

/// The field that is the version bit worth 2.
pub fn field_in_version(kind: NodeKind) -> Option<usize> {
    kind.field_index(match kind {
        Enumerator => "isUnsigned",
        Namespace => "exportSymbols",
        Label => "isArtificial",
        _ => return None,
    })
}

/// For a number that may be absent: what stands for absence, and what is added to any other value.
pub fn absence(name: &str) -> (u64, u64) {
    match name {
        "dwarfAddressSpace" => (0, 1),
        "enumKind" => (u32::MAX.into(), 0),
        "coroSuspendIdx" | "language" => (u64::MAX, 0),
        _ => (0, 0),
    }
}

/// Set in a unit's language if it is a `sourceLanguageName`.
pub const NAMED_LANGUAGE: u64 = 1 << 63;

/// The fields in the last column of a derived type, each with its lowest bit and its width.
pub const POINTER_AUTHENTICATION: [(&str, u32, u32); 5] = [
    ("ptrAuthKey", 0, 4),
    ("ptrAuthIsAddressDiscriminated", 4, 1),
    ("ptrAuthExtraDiscriminator", 5, 16),
    ("ptrAuthIsaPointer", 21, 1),
    ("ptrAuthAuthenticatesNullValues", 22, 1),
];

/// The index of a field that a kind is known to have.
#[inline(always)]
pub fn index_of(kind: NodeKind, name: &str) -> usize {
    kind.field_index(name).expect("the schema has this field")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_column_names_a_field() {
        for &(kind, .., columns) in ROWS {
            assert!(columns.split_whitespace().all(|name| name == "-" || kind.field_index(name).is_some()), "{kind:?}");
        }
        assert_eq!(ROWS.len() + [Tuple, ArgList].len(), NodeKind::ALL.len());
    }
}

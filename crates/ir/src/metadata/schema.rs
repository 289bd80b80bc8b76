//! The one table of metadata nodes: each kind's fields, in the order of printing.
//!
//! A node has one field for each row of its kind. A tuple, a `DIExpression` (integers) and a `DIArgList` have no rows
//! and one field for each element; a `GenericDINode` has its operands after its two rows.

use super::dwarf::{self, Family, FlagFamily};

/// What a field holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldKind {
    /// An integer of at most this many bits.
    Unsigned(u8),
    /// An integer that holds an `i64`.
    Signed,
    /// The integer 0 or 1.
    Bool,
    /// An integer that has a name in this family.
    Named(&'static Family),
    /// An integer made of these flags.
    Flags(&'static FlagFamily),
    /// A string. Null stands for the empty one, unless the field is [`Presence::Optional`].
    String,
    /// Any metadata: null, a node, a string or a constant.
    Metadata,
    /// A size or offset: an integer, or a node that computes it.
    UnsignedOrNode,
    /// A bound: null, an integer that holds an `i64`, or a node that computes it.
    SignedOrNode,
    /// An integer constant of any width.
    BigInteger,
}

/// When a field is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    /// Must be written, and is always printed.
    Required,
    /// May be left out, but is always printed.
    Printed,
    /// Is left out when it has its default.
    Defaulted,
    /// Is null when left out, whatever its kind, which differs from every value that can be written.
    Optional,
}

#[derive(Clone, Copy, Debug)]
pub struct FieldSchema {
    pub name: &'static str,
    pub kind: FieldKind,
    pub presence: Presence,
    /// The integer in a field that is left out; `None` stands for null.
    pub default: Option<u64>,
}

const fn field(name: &'static str, kind: FieldKind) -> FieldSchema {
    let default = match kind {
        FieldKind::String | FieldKind::Metadata | FieldKind::SignedOrNode | FieldKind::BigInteger => None,
        _ => Some(0),
    };
    FieldSchema { name, kind, presence: Presence::Defaulted, default }
}

impl FieldSchema {
    const fn required(self) -> Self {
        Self { presence: Presence::Required, ..self }
    }

    const fn printed(self) -> Self {
        Self { presence: Presence::Printed, ..self }
    }

    const fn optional(self) -> Self {
        Self { presence: Presence::Optional, default: None, ..self }
    }

    const fn or(self, default: u64) -> Self {
        Self { default: Some(default), ..self }
    }
}

const fn node(name: &'static str) -> FieldSchema {
    field(name, FieldKind::Metadata)
}

const fn string(name: &'static str) -> FieldSchema {
    field(name, FieldKind::String)
}

const fn unsigned(name: &'static str, bits: u8) -> FieldSchema {
    field(name, FieldKind::Unsigned(bits))
}

const fn boolean(name: &'static str) -> FieldSchema {
    field(name, FieldKind::Bool)
}

const fn named(name: &'static str, family: &'static Family) -> FieldSchema {
    field(name, FieldKind::Named(family))
}

const fn bound(name: &'static str) -> FieldSchema {
    field(name, FieldKind::SignedOrNode)
}

const TAG: FieldSchema = named("tag", &dwarf::TAGS);
const NAME: FieldSchema = string("name");
const SCOPE: FieldSchema = node("scope");
const FILE: FieldSchema = node("file");
const LINE: FieldSchema = unsigned("line", 32);
const COLUMN: FieldSchema = unsigned("column", 16);
const TYPE: FieldSchema = node("type");
const SIZE: FieldSchema = field("size", FieldKind::UnsignedOrNode);
const OFFSET: FieldSchema = field("offset", FieldKind::UnsignedOrNode);
const ALIGN: FieldSchema = unsigned("align", 32);
const ENCODING: FieldSchema = named("encoding", &dwarf::ENCODINGS);
const FLAGS: FieldSchema = field("flags", FieldKind::Flags(&dwarf::FLAGS));
const ANNOTATIONS: FieldSchema = node("annotations");
const INHABITANTS: FieldSchema = unsigned("num_extra_inhabitants", 32);

macro_rules! node_kinds {
    ($($kind:ident $name:literal [$($field:expr),* $(,)?])*) => {
        /// The kind of a metadata node.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum NodeKind { $($kind),* }

        impl NodeKind {
            pub const ALL: &[NodeKind] = &[$(Self::$kind),*];

            /// What stands between `!` and `(` in text; empty for a tuple.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$kind => $name),* }
            }

            pub const fn fields(self) -> &'static [FieldSchema] {
                match self { $(Self::$kind => const { &[$($field),*] }),* }
            }
        }
    };
}

node_kinds! {
    Tuple "" []
    Expression "DIExpression" []
    ArgList "DIArgList" []
    AssignId "DIAssignID" []
    Location "DILocation" [
        LINE.printed(), COLUMN, SCOPE.required(), node("inlinedAt"), boolean("isImplicitCode"),
        unsigned("atomGroup", 64), unsigned("atomRank", 8),
    ]
    Generic "GenericDINode" [TAG.required(), string("header")]
    Subrange "DISubrange" [bound("count"), bound("lowerBound"), bound("upperBound"), bound("stride")]
    GenericSubrange "DIGenericSubrange" [bound("count"), bound("lowerBound"), bound("upperBound"), bound("stride")]
    Enumerator "DIEnumerator" [NAME.required(), field("value", FieldKind::BigInteger).required(), boolean("isUnsigned")]
    BasicType "DIBasicType" [TAG.or(0x24), NAME, SIZE, ALIGN, unsigned("dataSize", 32), ENCODING, INHABITANTS, FLAGS]
    FixedPointType "DIFixedPointType" [
        TAG.or(0x24), NAME, SIZE, ALIGN, ENCODING, FLAGS, named("kind", &dwarf::FIXED_POINT_KINDS).printed(),
        field("factor", FieldKind::Signed), field("numerator", FieldKind::BigInteger),
        field("denominator", FieldKind::BigInteger),
    ]
    StringType "DIStringType" [
        TAG.or(0x12), NAME, node("stringLength"), node("stringLengthExpression"), node("stringLocationExpression"),
        SIZE, ALIGN, ENCODING,
    ]
    DerivedType "DIDerivedType" [
        TAG.required(), NAME, SCOPE, FILE, LINE, node("baseType").required(), SIZE, ALIGN, OFFSET, FLAGS,
        node("extraData"), unsigned("dwarfAddressSpace", 32).optional(), ANNOTATIONS, unsigned("ptrAuthKey", 3),
        boolean("ptrAuthIsAddressDiscriminated").optional(), unsigned("ptrAuthExtraDiscriminator", 16),
        boolean("ptrAuthIsaPointer").optional(), boolean("ptrAuthAuthenticatesNullValues").optional(),
    ]
    SubrangeType "DISubrangeType" [
        NAME, SCOPE, FILE, LINE, SIZE, ALIGN, FLAGS, node("baseType").printed(), bound("lowerBound"), bound("upperBound"),
        bound("stride"), bound("bias"),
    ]
    CompositeType "DICompositeType" [
        TAG.required(), NAME, SCOPE, FILE, LINE, node("baseType"), SIZE, ALIGN, OFFSET, INHABITANTS, FLAGS,
        node("elements"), named("runtimeLang", &dwarf::LANGUAGES), node("vtableHolder"), node("templateParams"),
        string("identifier"), node("discriminator"), node("dataLocation"), node("associated"), node("allocated"),
        bound("rank"), ANNOTATIONS, node("specification"), named("enumKind", &dwarf::ENUM_KINDS).optional(),
        node("bitStride"),
    ]
    SubroutineType "DISubroutineType" [FLAGS, named("cc", &dwarf::CONVENTIONS), node("types").required()]
    File "DIFile" [
        string("filename").required(), string("directory").required(),
        named("checksumkind", &dwarf::CHECKSUM_KINDS).optional(), string("checksum").optional(),
        string("source").optional(),
    ]
    CompileUnit "DICompileUnit" [
        named("language", &dwarf::LANGUAGES).optional(), named("sourceLanguageName", &dwarf::LANGUAGE_NAMES).optional(),
        unsigned("sourceLanguageVersion", 32), FILE.required(), string("producer"), boolean("isOptimized").printed(),
        string("flags"), unsigned("runtimeVersion", 32).printed(), string("splitDebugFilename"),
        named("emissionKind", &dwarf::EMISSION_KINDS).printed(), node("enums"), node("retainedTypes"), node("globals"),
        node("imports"), node("macros"), unsigned("dwoId", 64), boolean("splitDebugInlining").or(1),
        boolean("debugInfoForProfiling"), named("nameTableKind", &dwarf::NAME_TABLE_KINDS),
        boolean("rangesBaseAddress"), string("sysroot"), string("sdk"),
    ]
    Subprogram "DISubprogram" [
        NAME, string("linkageName"), SCOPE.printed(), FILE, LINE, TYPE, unsigned("scopeLine", 32),
        node("containingType"), unsigned("virtualIndex", 32), field("thisAdjustment", FieldKind::Signed), FLAGS,
        field("spFlags", FieldKind::Flags(&dwarf::SUBPROGRAM_FLAGS)).printed(), node("unit"), node("templateParams"),
        node("declaration"), node("retainedNodes"), node("thrownTypes"), ANNOTATIONS, string("targetFuncName"),
        boolean("keyInstructions"),
    ]
    LexicalBlock "DILexicalBlock" [SCOPE.required(), FILE, LINE, COLUMN]
    LexicalBlockFile "DILexicalBlockFile" [SCOPE.required(), FILE, unsigned("discriminator", 32).required()]
    Namespace "DINamespace" [NAME, SCOPE.required(), boolean("exportSymbols")]
    CommonBlock "DICommonBlock" [SCOPE.required(), node("declaration").printed(), NAME, FILE, LINE]
    Macro "DIMacro" [named("type", &dwarf::MACRO_KINDS).required(), LINE, NAME.required(), string("value")]
    MacroFile "DIMacroFile" [named("type", &dwarf::MACRO_KINDS).or(3), LINE, FILE.required(), node("nodes")]
    Module "DIModule" [
        SCOPE.required(), NAME.required(), string("configMacros"), string("includePath"), string("apinotes"), FILE,
        LINE, boolean("isDecl"),
    ]
    TemplateTypeParameter "DITemplateTypeParameter" [NAME, TYPE.required(), boolean("defaulted")]
    TemplateValueParameter "DITemplateValueParameter" [
        TAG.or(0x30), NAME, TYPE, boolean("defaulted"), node("value").required(),
    ]
    GlobalVariable "DIGlobalVariable" [
        NAME, string("linkageName"), SCOPE.printed(), FILE, LINE, TYPE, boolean("isLocal").printed(),
        boolean("isDefinition").or(1).printed(), node("declaration"), node("templateParams"), ALIGN, ANNOTATIONS,
    ]
    LocalVariable "DILocalVariable" [
        NAME, unsigned("arg", 16), SCOPE.required(), FILE, LINE, TYPE, FLAGS, ALIGN, ANNOTATIONS,
    ]
    Label "DILabel" [
        SCOPE.required(), NAME.required(), FILE, LINE, COLUMN, boolean("isArtificial"),
        unsigned("coroSuspendIdx", 32).optional(),
    ]
    GlobalVariableExpression "DIGlobalVariableExpression" [node("var").required(), node("expr").required()]
    ObjCProperty "DIObjCProperty" [
        NAME, FILE, LINE, string("setter"), string("getter"), unsigned("attributes", 32), TYPE,
    ]
    ImportedEntity "DIImportedEntity" [
        TAG.required(), NAME, SCOPE.required(), node("entity"), FILE, LINE, node("elements"),
    ]
}

const EMPTY: u8 = u8::MAX;
const SHARED: u8 = u8::MAX - 1;

/// A hash without a loop, which for a constant name is a constant.
#[inline(always)]
const fn bucket(name: &str) -> usize {
    let bytes = name.as_bytes();
    let [first, .., last] = *bytes else { return 0 };
    (first as usize * 7 + last as usize * 29 + bytes[bytes.len() / 2] as usize * 3 + bytes.len() * 47) % 256
}

/// For each kind and bucket, the index of the field whose name is in it.
static FIELD_INDICES: [[u8; 256]; NodeKind::ALL.len()] = {
    let (mut all, mut kind) = ([[EMPTY; 256]; NodeKind::ALL.len()], 0);
    while kind < all.len() {
        let (fields, mut index) = (NodeKind::ALL[kind].fields(), 0);
        while index < fields.len() {
            let known = &mut all[kind][bucket(fields[index].name)];
            *known = if *known == EMPTY { index as u8 } else { SHARED };
            index += 1;
        }
        kind += 1;
    }
    all
};

impl NodeKind {
    /// The specialized kind of this name, such as `DILocation`.
    pub fn from_name(name: &[u8]) -> Option<NodeKind> {
        Self::ALL[1..].iter().copied().find(|kind| kind.name().as_bytes() == name)
    }

    /// Where the field of this name is in a node of this kind.
    #[inline(always)]
    pub fn field_index(self, name: &str) -> Option<usize> {
        match FIELD_INDICES[self as usize][bucket(name)] {
            EMPTY => None,
            SHARED => self.search_field(name),
            index => Some(index.into()).filter(|&index: &usize| self.fields()[index].name == name),
        }
    }

    #[cold]
    fn search_field(self, name: &str) -> Option<usize> {
        self.fields().iter().position(|field| field.name == name)
    }

    /// Whether a node's fields go on past the rows of its kind.
    pub fn has_elements(self) -> bool {
        matches!(self, Self::Tuple | Self::Expression | Self::ArgList | Self::Generic)
    }
}

//! The rules for each kind of debug metadata node.

use std::sync::LazyLock;

use super::Check;
use crate::NodeKind::{self, *};
use crate::metadata::dwarf;
use crate::{Field, Metadata, Node};

const TYPES: &[NodeKind] =
    &[BasicType, FixedPointType, StringType, DerivedType, SubrangeType, CompositeType, SubroutineType];
pub(super) const LOCAL_SCOPES: &[NodeKind] = &[Subprogram, LexicalBlock, LexicalBlockFile];
const OUTER_SCOPES: &[NodeKind] = &[File, CompileUnit, Namespace, CommonBlock, Module];
const COMPUTED: &[NodeKind] = &[LocalVariable, GlobalVariable, Expression];

/// What a field that holds metadata may hold, apart from null.
#[derive(Clone, Copy)]
enum Allowed {
    Anything,
    Kinds(&'static [NodeKind]),
    Scope,
    /// A number, or a node that computes it.
    Bound,
    /// A tuple of these, without nulls.
    List(&'static [NodeKind]),
    /// A tuple of types, where null stands for `void`.
    Signature,
}

fn allowed(kind: NodeKind, field: &str) -> Allowed {
    use Allowed::*;
    match (kind, field) {
        (Location | LexicalBlock | LexicalBlockFile | LocalVariable | Label, "scope") => Kinds(LOCAL_SCOPES),
        (_, "scope") => Scope,
        (_, "file") => Kinds(&[File]),
        (Location, "inlinedAt") => Kinds(&[Location]),
        (Subprogram, "type") => Kinds(&[SubroutineType]),
        (Macro | MacroFile, "type") => Anything,
        (_, "type" | "baseType" | "vtableHolder" | "containingType") => Kinds(TYPES),
        (SubroutineType, "types") => Signature,
        (Subrange | GenericSubrange, _) | (_, "size") => Bound,
        (CompositeType, "elements") | (_, "retainedTypes") => List(NodeKind::ALL),
        (_, "templateParams") => List(&[TemplateTypeParameter, TemplateValueParameter]),
        (_, "thrownTypes") => List(TYPES),
        (_, "retainedNodes") => List(&[LocalVariable, Label, ImportedEntity]),
        (_, "enums") => List(&[CompositeType]),
        (_, "globals") => List(&[GlobalVariableExpression]),
        (_, "imports") => List(&[ImportedEntity]),
        (CompileUnit, "macros") | (MacroFile, "nodes") => List(&[Macro, MacroFile]),
        (Subprogram, "declaration") => Kinds(&[Subprogram]),
        (GlobalVariable, "declaration") | (CompositeType, "discriminator") => Kinds(&[DerivedType]),
        (CommonBlock, "declaration") | (_, "var") => Kinds(&[GlobalVariable]),
        (_, "unit") => Kinds(&[CompileUnit]),
        (_, "expr") => Kinds(&[Expression]),
        _ => Anything,
    }
}

/// What each field of each kind allows.
static ALLOWED: LazyLock<Vec<Vec<Allowed>>> = LazyLock::new(|| {
    NodeKind::ALL.iter().map(|&kind| kind.fields().iter().map(|field| allowed(kind, field.name)).collect()).collect()
});

/// Pairs of flags that exclude each other.
static OPPOSITES: LazyLock<[(u64, &str); 2]> = LazyLock::new(|| {
    let both = |names: [&[u8]; 2]| names.map(|name| dwarf::FLAGS.value(name).expect("the flag exists")).iter().sum();
    [
        (both([b"DIFlagLValueReference", b"DIFlagRValueReference"]), "reference flags"),
        (both([b"DIFlagBigEndian", b"DIFlagLittleEndian"]), "byte orders"),
    ]
});

/// The tags that a kind may have, without `DW_TAG_`; `None` if any will do.
#[rustfmt::skip]
fn allowed_tags(kind: NodeKind) -> Option<&'static [&'static str]> {
    Some(match kind {
        BasicType => &["base_type", "unspecified_type", "string_type"],
        FixedPointType => &["base_type"],
        StringType => &["string_type"],
        DerivedType => &[
            "typedef", "pointer_type", "ptr_to_member_type", "reference_type", "rvalue_reference_type", "const_type",
            "immutable_type", "volatile_type", "restrict_type", "atomic_type", "LLVM_ptrauth_type", "member",
            "variable", "inheritance", "friend", "set_type", "template_alias",
        ],
        CompositeType => &[
            "array_type", "structure_type", "union_type", "enumeration_type", "class_type", "variant_part", "variant",
            "namelist",
        ],
        TemplateValueParameter => {
            &["template_value_parameter", "GNU_template_template_param", "GNU_template_parameter_pack"]
        }
        ImportedEntity => &["imported_module", "imported_declaration"],
        _ => return None,
    })
}

/// A node's field by name; null if its kind has none such.
#[inline(always)]
pub(super) fn field(node: &Node, name: &str) -> Field {
    node.kind.field_index(name).and_then(|index| node.fields.get(index)).copied().unwrap_or(Field::Null)
}

#[inline(always)]
pub(super) fn number(node: &Node, name: &str) -> u64 {
    field(node, name).as_int().unwrap_or(0)
}

pub(super) fn is_definition(node: &Node) -> bool {
    node.kind == Subprogram && number(node, "spFlags") & dwarf::SUBPROGRAM_DEFINITION != 0
}

fn is_of(metadata: &Metadata, field: Field, kinds: &[NodeKind]) -> bool {
    field.as_node().is_some_and(|node| metadata.get(node).is_none_or(|node| kinds.contains(&node.kind)))
}

fn is_allowed(metadata: &Metadata, field: Field, allowed: Allowed) -> bool {
    let items = || metadata.fields(field.as_node().expect("the field is a tuple")).iter();
    match allowed {
        Allowed::Anything => true,
        Allowed::Kinds(kinds) => is_of(metadata, field, kinds),
        Allowed::Scope => [TYPES, LOCAL_SCOPES, OUTER_SCOPES].iter().any(|kinds| is_of(metadata, field, kinds)),
        Allowed::Bound => matches!(field, Field::Int(_) | Field::Constant(_)) || is_of(metadata, field, COMPUTED),
        Allowed::List(kinds) => is_of(metadata, field, &[Tuple]) && items().all(|&item| is_of(metadata, item, kinds)),
        Allowed::Signature => {
            is_of(metadata, field, &[Tuple]) && items().all(|&item| item == Field::Null || is_of(metadata, item, TYPES))
        }
    }
}

pub(super) fn check(metadata: &Metadata, node: &Node) -> Check {
    let (kind, name) = (node.kind, node.kind.name());
    let count = kind.fields().len();
    ensure!(node.fields.len() == count || node.fields.len() > count && kind.has_elements(), "a {name} lacks fields");
    for ((schema, &allowed), &value) in kind.fields().iter().zip(&ALLOWED[kind as usize]).zip(&node.fields) {
        ensure!(
            matches!(value, Field::Null | Field::Int(_)) || is_allowed(metadata, value, allowed),
            "the '{}' of this {name} is of the wrong kind",
            schema.name
        );
    }
    let tag = field(node, "tag").as_int().and_then(|tag| dwarf::TAGS.name(tag)).unwrap_or_default();
    ensure!(allowed_tags(kind).is_none_or(|tags| tags.contains(&tag)), "a {name} cannot have this tag");
    let has = |name| field(node, name) != Field::Null;
    let flags = number(node, "flags");
    let has_flag = |flag: &[u8]| flags & dwarf::FLAGS.value(flag).expect("the flag exists") != 0;
    for &(both, what) in &*OPPOSITES {
        ensure!(flags & both != both, "a {name} has both {what}");
    }
    match kind {
        Location | LexicalBlock | LexicalBlockFile | LocalVariable | Label => {
            let Some(scope) = field(node, "scope").as_node() else { bail!("a {name} needs a scope") };
            let is_declared =
                metadata.get(scope).is_some_and(|scope| scope.kind == Subprogram && !is_definition(scope));
            ensure!(
                !is_declared || matches!(kind, LocalVariable | Label),
                "the scope of a {name} must be a definition"
            );
            ensure!(
                kind != LexicalBlock || number(node, "line") != 0 || number(node, "column") == 0,
                "a column needs a line"
            );
            ensure!(
                !is_of_read(metadata, field(node, "type"), SubroutineType),
                "a variable cannot have a function's type"
            );
        }
        Expression => ensure!(is_valid_expression(&node.fields), "this DIExpression is malformed"),
        AssignId | CompileUnit => {
            ensure!(node.distinct, "a {name} must be distinct");
            let file = field(node, "file").as_node().map(|file| metadata.get(file));
            let is_named = file.is_some_and(|file| file.is_none_or(|file| field(file, "filename") != Field::Null));
            ensure!(kind == AssignId || is_named, "a {name} needs a file with a name");
        }
        Generic => ensure!(number(node, "tag") != 0, "a {name} needs a tag"),
        Subrange | GenericSubrange => {
            ensure!(!(has("count") && has("upperBound")), "a {name} has a count or an upper bound, not both");
            ensure!(number(node, "count") as i64 >= -1, "the count of a {name} cannot be below -1");
            ensure!(
                kind == Subrange || has("lowerBound") && has("stride"),
                "a {name} needs a lower bound and a stride"
            );
        }
        DerivedType => {
            let points = matches!(tag, "pointer_type" | "reference_type" | "rvalue_reference_type");
            ensure!(points || !has("dwarfAddressSpace"), "only pointers and references have an address space");
            ensure!(
                tag != "variable" || has_flag(b"DIFlagStaticMember"),
                "only a static member has the tag of a variable"
            );
            let class = field(node, "extraData");
            ensure!(
                tag != "ptr_to_member_type" || class == Field::Null || is_of(metadata, class, TYPES),
                "a member pointer needs a class"
            );
        }
        CompositeType => {
            for only_arrays in ["dataLocation", "associated", "allocated", "rank"] {
                ensure!(tag == "array_type" || !has(only_arrays), "only an array type has '{only_arrays}'");
            }
            ensure!(tag != "array_type" || has("baseType"), "an array type needs a base type");
            ensure!(tag == "variant_part" || !has("discriminator"), "only a variant part has a discriminator");
            let is_passed_twice =
                flags != 0 && has_flag(b"DIFlagTypePassByValue") && has_flag(b"DIFlagTypePassByReference");
            ensure!(!is_passed_twice, "a {name} has the flags for passing both by value and by reference");
            ensure!(flags == 0 || !has_flag(b"DIFlagReservedBit4"), "a {name} has a reserved flag");
            let elements = field(node, "elements").as_node().map_or(&[][..], |elements| metadata.fields(elements));
            let has_length = matches!(elements, &[only] if is_of(metadata, only, &[Subrange]));
            ensure!(has_length || flags == 0 || !has_flag(b"DIFlagVector"), "a vector type needs exactly one subrange");
        }
        File => {
            if let (Field::Int(method), Field::String(sum)) = (field(node, "checksumkind"), field(node, "checksum")) {
                let has_length = matches!((method, sum.as_bytes().len()), (1, 32) | (2, 40) | (3, 64));
                ensure!(
                    has_length && sum.as_bytes().iter().all(u8::is_ascii_hexdigit),
                    "the checksum of a file is malformed"
                );
            }
        }
        Subprogram => {
            ensure!(has("file") || number(node, "line") == 0, "a line needs a file");
            ensure!(is_definition(node) == has("unit"), "exactly the subprograms that are definitions have a unit");
            let declaration = field(node, "declaration").as_node().and_then(|other| metadata.get(other));
            ensure!(!declaration.is_some_and(is_definition), "the declaration of a subprogram is a definition");
            let is_bare = !has("declaration") && (flags == 0 || !has_flag(b"DIFlagAllCallsDescribed"));
            ensure!(
                if is_definition(node) { node.distinct } else { is_bare },
                "a {name} mixes definition and declaration"
            );
        }
        GlobalVariable => ensure!(has("type") || number(node, "isDefinition") == 0, "a defined variable needs a type"),
        GlobalVariableExpression => ensure!(has("var"), "a {name} needs a variable"),
        Module | Macro => {
            ensure!(has("name"), "a {name} needs a name");
            ensure!(kind == Module || matches!(number(node, "type"), 1 | 2), "a {name} must define or undefine");
        }
        MacroFile => ensure!(number(node, "type") == 3, "a {name} must start a file"),
        _ => {}
    }
    Ok(())
}

fn is_of_read(metadata: &Metadata, field: Field, kind: NodeKind) -> bool {
    field.as_node().and_then(|node| metadata.get(node)).is_some_and(|node| node.kind == kind)
}

/// Each operation of an expression, with its operands, which may be too few at the end.
pub(super) fn operations(mut elements: &[Field]) -> impl Iterator<Item = (u64, &[Field])> {
    std::iter::from_fn(move || {
        let operation = elements.split_off_first()?.as_int().unwrap_or(0);
        Some((operation, elements.split_off(..dwarf::operand_count(operation).min(elements.len()))?))
    })
}

/// Whether the elements of a `DIExpression` are known operations with their operands, in an order that makes sense.
pub fn is_valid_expression(elements: &[Field]) -> bool {
    #[rustfmt::skip]
    const ANYWHERE: &[&str] = &[
        "constu", "consts", "plus_uconst", "plus", "minus", "mul", "div", "mod", "or", "and", "xor", "shl", "shr", "shra",
        "deref", "deref_size", "xderef", "lit0", "not", "dup", "regx", "bregx", "push_object_address", "over", "rot", "drop",
        "neg", "abs", "eq", "ne", "gt", "ge", "lt", "le", "LLVM_implicit_pointer", "LLVM_convert", "LLVM_arg",
        "LLVM_tag_offset", "LLVM_extract_bits_sext", "LLVM_extract_bits_zext",
    ];
    const REGISTERS: std::ops::RangeInclusive<u64> = 0x50..=0x8f;
    const ARGUMENT: u64 = 0x1005;
    let mut rest = operations(elements).enumerate().peekable();
    while let Some((index, (operation, operands))) = rest.next() {
        let next = rest.peek().map(|next| next.1.0);
        let fits = match dwarf::OPERATIONS.name(operation).unwrap_or_default() {
            _ if operands.len() < dwarf::operand_count(operation) => false,
            _ if REGISTERS.contains(&operation) => return true,
            "LLVM_fragment" => next.is_none(),
            "stack_value" => next.is_none_or(|next| next == dwarf::OP_FRAGMENT),
            "swap" => elements.len() > 1,
            "LLVM_entry_value" => {
                let first = usize::from(elements.starts_with(&[Field::Int(ARGUMENT), Field::Int(0)]));
                return index == first && operands == [Field::Int(1)];
            }
            name => ANYWHERE.contains(&name),
        };
        if !fits {
            return false;
        }
    }
    true
}

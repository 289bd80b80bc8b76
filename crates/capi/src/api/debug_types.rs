//! Building debug information: the types of the source language.

use irkit_ir::{ApInt, NodeKind};

use crate::abi::LLVMDIFlag::*;
use crate::abi::*;
use crate::model::{NewNode, Storage};

/// The tags of DWARF that are made here.
#[derive(Clone, Copy)]
enum Tag {
    Array = 0x01,
    Class = 0x02,
    Enumeration = 0x04,
    Member = 0x0d,
    Pointer = 0x0f,
    Structure = 0x13,
    Typedef = 0x16,
    Union = 0x17,
    Inheritance = 0x1c,
    MemberPointer = 0x1f,
    Set = 0x20,
    Unspecified = 0x3b,
}

fn derived(builder: DebugBuilder, tag: Tag, base: Option<Metadata>) -> NewNode {
    builder.node(NodeKind::DerivedType).number("tag", tag as u64).link("baseType", base)
}

fn composite(builder: DebugBuilder, tag: Tag, elements: &[Option<Metadata>]) -> NewNode {
    builder.node(NodeKind::CompositeType).number("tag", tag as u64).list("elements", elements)
}

fn constant(builder: DebugBuilder, bits: u32, number: u64) -> Metadata {
    builder.context().int(ApInt::from_u64(bits, number)).to_metadata()
}

fn enumerator(builder: DebugBuilder, name: &[u8], value: ApInt, is_unsigned: bool) -> Metadata {
    let value = builder.context().int(value).to_metadata();
    builder
        .node(NodeKind::Enumerator)
        .text("name", name)
        .link("value", value)
        .number("isUnsigned", is_unsigned)
        .unique()
}

fn with_flags(ty: Metadata, flags: c_uint) -> Metadata {
    let flags = ty.number("flags") | u64::from(flags);
    if flags == ty.number("flags") { ty } else { NewNode::copy_of(ty).number("flags", flags).unique() }
}

impl NewNode {
    /// Where a type is declared, and what it is called there.
    fn declared(self, scope: Option<Metadata>, name: &[u8], file: Option<Metadata>, line: c_uint) -> NewNode {
        self.scope(scope).text("name", name).place(file, line)
    }
}

api! { in "DebugInfo";
    fn LLVMDIBuilderGetOrCreateArray(
        builder: DebugBuilder, elements: Array<Option<Metadata>>, count: usize,
    ) -> Metadata {
        builder.context().tuple_node(elements.slice(count).iter().copied())
    }
    fn LLVMDIBuilderGetOrCreateTypeArray(
        builder: DebugBuilder, types: Array<Option<Metadata>>, count: usize,
    ) -> Metadata {
        LLVMDIBuilderGetOrCreateArray(builder, types, count)
    }
    fn LLVMDIBuilderGetOrCreateSubrange(builder: DebugBuilder, lower_bound: i64, count: i64) -> Metadata {
        builder.node(NodeKind::Subrange).number("count", count as u64).number("lowerBound", lower_bound as u64).unique()
    }
    fn LLVMReplaceArrays(
        _builder: DebugBuilder, ty: Array<Metadata>, elements: Array<Option<Metadata>>, count: c_uint,
    ) {
        let ty = ty.at(0);
        ty.set_field("elements", Some(ty.context.tuple_node(elements.slice(count).iter().copied())));
    }

    fn LLVMDIBuilderCreateBasicType(
        builder: DebugBuilder, name: Text, length: usize, size: u64, encoding: LLVMDWARFTypeEncoding,
        flags: LLVMDIFlags,
    ) -> Metadata {
        let ty = builder.node(NodeKind::BasicType).text("name", name.bytes(length)).number("size", size);
        ty.number("encoding", encoding).number("flags", flags).unique()
    }
    fn LLVMDIBuilderCreateUnspecifiedType(builder: DebugBuilder, name: Text, length: usize) -> Metadata {
        builder.node(NodeKind::BasicType).number("tag", Tag::Unspecified as u64).text("name", name.bytes(length))
            .unique()
    }
    fn LLVMDIBuilderCreateNullPtrType(builder: DebugBuilder) -> Metadata {
        let name = c"decltype(nullptr)";
        LLVMDIBuilderCreateUnspecifiedType(builder, Text::of(name), name.count_bytes())
    }
    fn LLVMDIBuilderCreateSubroutineType(
        builder: DebugBuilder, _file: Option<Metadata>, types: Array<Option<Metadata>>, count: c_uint,
        flags: LLVMDIFlags,
    ) -> Metadata {
        builder.node(NodeKind::SubroutineType).list("types", types.slice(count)).number("flags", flags).unique()
    }
    fn LLVMDIBuilderCreateSubrangeType(
        builder: DebugBuilder, scope: Option<Metadata>, name: Text, length: usize, line: c_uint, file: Option<Metadata>,
        size: u64, align: u32, flags: LLVMDIFlags, base: Option<Metadata>, lower_bound: Option<Metadata>,
        upper_bound: Option<Metadata>, stride: Option<Metadata>, bias: Option<Metadata>,
    ) -> Metadata {
        builder.node(NodeKind::SubrangeType).declared(scope, name.bytes(length), file, line).link("scope", scope)
            .extent(size, align).number("flags", flags).link("baseType", base).link("lowerBound", lower_bound)
            .link("upperBound", upper_bound).link("stride", stride).link("bias", bias).unique()
    }

    fn LLVMDIBuilderCreatePointerType(
        builder: DebugBuilder, pointee: Option<Metadata>, size: u64, align: u32, address_space: c_uint, name: Text,
        length: usize,
    ) -> Metadata {
        let pointer = derived(builder, Tag::Pointer, pointee).text("name", name.bytes(length)).extent(size, align);
        pointer.number("dwarfAddressSpace", address_space).unique()
    }
    fn LLVMDIBuilderCreateQualifiedType(builder: DebugBuilder, tag: c_uint, base: Option<Metadata>) -> Metadata {
        builder.node(NodeKind::DerivedType).number("tag", tag).link("baseType", base).unique()
    }
    fn LLVMDIBuilderCreateReferenceType(builder: DebugBuilder, tag: c_uint, base: Option<Metadata>) -> Metadata {
        LLVMDIBuilderCreateQualifiedType(builder, tag, base)
    }
    fn LLVMDIBuilderCreateMemberPointerType(
        builder: DebugBuilder, pointee: Option<Metadata>, owner: Option<Metadata>, size: u64, align: u32,
        flags: LLVMDIFlags,
    ) -> Metadata {
        derived(builder, Tag::MemberPointer, pointee).link("extraData", owner).extent(size, align)
            .number("flags", flags).unique()
    }
    fn LLVMDIBuilderCreateTypedef(
        builder: DebugBuilder, base: Option<Metadata>, name: Text, length: usize, file: Option<Metadata>, line: c_uint,
        scope: Option<Metadata>, align: u32,
    ) -> Metadata {
        derived(builder, Tag::Typedef, base).declared(scope, name.bytes(length), file, line).number("align", align)
            .unique()
    }
    fn LLVMDIBuilderCreateSetType(
        builder: DebugBuilder, scope: Option<Metadata>, name: Text, length: usize, file: Option<Metadata>, line: c_uint,
        size: u64, align: u32, base: Option<Metadata>,
    ) -> Metadata {
        derived(builder, Tag::Set, base).declared(scope, name.bytes(length), file, line).extent(size, align).unique()
    }
    fn LLVMDIBuilderCreateArtificialType(_builder: DebugBuilder, ty: Metadata) -> Metadata {
        with_flags(ty, LLVMDIFlagArtificial as c_uint)
    }
    fn LLVMDIBuilderCreateObjectPointerType(_builder: DebugBuilder, ty: Metadata, is_implicit: bool) -> Metadata {
        with_flags(ty, LLVMDIFlagObjectPointer as c_uint | if is_implicit { LLVMDIFlagArtificial as c_uint } else { 0 })
    }

    fn LLVMDIBuilderCreateMemberType(
        builder: DebugBuilder, scope: Option<Metadata>, name: Text, length: usize, file: Option<Metadata>, line: c_uint,
        size: u64, align: u32, offset: u64, flags: LLVMDIFlags, ty: Option<Metadata>,
    ) -> Metadata {
        derived(builder, Tag::Member, ty).declared(scope, name.bytes(length), file, line).extent(size, align)
            .number("offset", offset).number("flags", flags).unique()
    }
    fn LLVMDIBuilderCreateBitFieldMemberType(
        builder: DebugBuilder, scope: Option<Metadata>, name: Text, length: usize, file: Option<Metadata>, line: c_uint,
        size: u64, offset: u64, storage_offset: u64, flags: LLVMDIFlags, ty: Option<Metadata>,
    ) -> Metadata {
        derived(builder, Tag::Member, ty).declared(scope, name.bytes(length), file, line).number("size", size)
            .number("offset", offset).number("flags", flags | LLVMDIFlagBitField as c_uint)
            .link("extraData", constant(builder, 64, storage_offset)).unique()
    }
    fn LLVMDIBuilderCreateStaticMemberType(
        builder: DebugBuilder, scope: Option<Metadata>, name: Text, length: usize, file: Option<Metadata>, line: c_uint,
        ty: Option<Metadata>, flags: LLVMDIFlags, value: Option<Value>, align: u32,
    ) -> Metadata {
        derived(builder, Tag::Member, ty).declared(scope, name.bytes(length), file, line).number("align", align)
            .number("flags", flags | LLVMDIFlagStaticMember as c_uint).link("extraData", value.map(Value::to_metadata))
            .unique()
    }
    fn LLVMDIBuilderCreateInheritance(
        builder: DebugBuilder, ty: Option<Metadata>, base: Option<Metadata>, offset: u64, table_offset: u32,
        flags: LLVMDIFlags,
    ) -> Metadata {
        derived(builder, Tag::Inheritance, base).link("scope", ty).number("offset", offset).number("flags", flags)
            .link("extraData", constant(builder, 32, table_offset.into())).unique()
    }
    fn LLVMDIBuilderCreateObjCIVar(
        builder: DebugBuilder, name: Text, length: usize, file: Option<Metadata>, line: c_uint, size: u64, align: u32,
        offset: u64, flags: LLVMDIFlags, ty: Option<Metadata>, property: Option<Metadata>,
    ) -> Metadata {
        derived(builder, Tag::Member, ty).declared(file, name.bytes(length), file, line).extent(size, align)
            .number("offset", offset).number("flags", flags).link("extraData", property).unique()
    }
    fn LLVMDIBuilderCreateObjCProperty(
        builder: DebugBuilder, name: Text, name_length: usize, file: Option<Metadata>, line: c_uint, getter: Text,
        getter_length: usize, setter: Text, setter_length: usize, attributes: c_uint, ty: Option<Metadata>,
    ) -> Metadata {
        builder.node(NodeKind::ObjCProperty).text("name", name.bytes(name_length)).place(file, line)
            .text("getter", getter.bytes(getter_length)).text("setter", setter.bytes(setter_length))
            .number("attributes", attributes).link("type", ty).unique()
    }

    fn LLVMDIBuilderCreateEnumerator(
        builder: DebugBuilder, name: Text, length: usize, value: i64, is_unsigned: bool,
    ) -> Metadata {
        enumerator(builder, name.bytes(length), ApInt::from_i64(64, value), is_unsigned)
    }
    fn LLVMDIBuilderCreateEnumeratorOfArbitraryPrecision(
        builder: DebugBuilder, name: Text, length: usize, bits: u64, words: ConstArray<u64>, is_unsigned: bool,
    ) -> Metadata {
        let value = ApInt::from_words(bits as u32, words.slice(bits.div_ceil(64)).iter().copied());
        enumerator(builder, name.bytes(length), value, is_unsigned)
    }
    fn LLVMDIBuilderCreateEnumerationType(
        builder: DebugBuilder, scope: Option<Metadata>, name: Text, length: usize, file: Option<Metadata>, line: c_uint,
        size: u64, align: u32, elements: Array<Option<Metadata>>, count: c_uint, base: Option<Metadata>,
    ) -> Metadata {
        let ty = composite(builder, Tag::Enumeration, elements.slice(count))
            .declared(scope, name.bytes(length), file, line).extent(size, align).link("baseType", base).unique();
        builder.list(None, "enums", Some(ty));
        ty
    }
    fn LLVMDIBuilderCreateArrayType(
        builder: DebugBuilder, size: u64, align: u32, element: Option<Metadata>, ranges: Array<Option<Metadata>>,
        count: c_uint,
    ) -> Metadata {
        composite(builder, Tag::Array, ranges.slice(count)).extent(size, align).link("baseType", element).unique()
    }
    fn LLVMDIBuilderCreateVectorType(
        builder: DebugBuilder, size: u64, align: u32, element: Option<Metadata>, ranges: Array<Option<Metadata>>,
        count: c_uint,
    ) -> Metadata {
        with_flags(
            LLVMDIBuilderCreateArrayType(builder, size, align, element, ranges, count),
            LLVMDIFlagVector as c_uint,
        )
    }
    fn LLVMDIBuilderCreateDynamicArrayType(
        builder: DebugBuilder, scope: Option<Metadata>, name: Text, length: usize, line: c_uint, file: Option<Metadata>,
        size: u64, align: u32, element: Option<Metadata>, ranges: Array<Option<Metadata>>, count: c_uint,
        data: Option<Metadata>, associated: Option<Metadata>, allocated: Option<Metadata>, rank: Option<Metadata>,
        bit_stride: Option<Metadata>,
    ) -> Metadata {
        composite(builder, Tag::Array, ranges.slice(count)).declared(scope, name.bytes(length), file, line)
            .extent(size, align).link("baseType", element).link("dataLocation", data).link("associated", associated)
            .link("allocated", allocated).link("rank", rank).link("bitStride", bit_stride).unique()
    }
    fn LLVMDIBuilderCreateStructType(
        builder: DebugBuilder, scope: Option<Metadata>, name: Text, length: usize, file: Option<Metadata>, line: c_uint,
        size: u64, align: u32, flags: LLVMDIFlags, base: Option<Metadata>, members: Array<Option<Metadata>>,
        count: c_uint, language: c_uint, table_holder: Option<Metadata>, id: Text, id_length: usize,
    ) -> Metadata {
        composite(builder, Tag::Structure, members.slice(count)).declared(scope, name.bytes(length), file, line)
            .extent(size, align).number("flags", flags).link("baseType", base).number("runtimeLang", language)
            .link("vtableHolder", table_holder).text("identifier", id.bytes(id_length)).unique()
    }
    fn LLVMDIBuilderCreateClassType(
        builder: DebugBuilder, scope: Option<Metadata>, name: Text, length: usize, file: Option<Metadata>, line: c_uint,
        size: u64, align: u32, offset: u64, flags: LLVMDIFlags, base: Option<Metadata>,
        members: Array<Option<Metadata>>, count: c_uint, table_holder: Option<Metadata>, parameters: Option<Metadata>,
        id: Text, id_length: usize,
    ) -> Metadata {
        composite(builder, Tag::Class, members.slice(count)).declared(scope, name.bytes(length), file, line)
            .extent(size, align).number("offset", offset).number("flags", flags).link("baseType", base)
            .link("vtableHolder", table_holder).link("templateParams", parameters)
            .text("identifier", id.bytes(id_length)).unique()
    }
    fn LLVMDIBuilderCreateUnionType(
        builder: DebugBuilder, scope: Option<Metadata>, name: Text, length: usize, file: Option<Metadata>, line: c_uint,
        size: u64, align: u32, flags: LLVMDIFlags, members: Array<Option<Metadata>>, count: c_uint, language: c_uint,
        id: Text, id_length: usize,
    ) -> Metadata {
        composite(builder, Tag::Union, members.slice(count)).declared(scope, name.bytes(length), file, line)
            .extent(size, align).number("flags", flags).number("runtimeLang", language)
            .text("identifier", id.bytes(id_length)).unique()
    }
    fn LLVMDIBuilderCreateReplaceableCompositeType(
        builder: DebugBuilder, tag: c_uint, name: Text, length: usize, scope: Option<Metadata>, file: Option<Metadata>,
        line: c_uint, language: c_uint, size: u64, align: u32, flags: LLVMDIFlags, id: Text, id_length: usize,
    ) -> Metadata {
        builder.node(NodeKind::CompositeType).number("tag", tag).declared(scope, name.bytes(length), file, line)
            .extent(size, align).number("flags", flags).number("runtimeLang", language)
            .text("identifier", id.bytes(id_length)).make(Storage::Temporary)
    }
    fn LLVMDIBuilderCreateForwardDecl(
        builder: DebugBuilder, tag: c_uint, name: Text, length: usize, scope: Option<Metadata>, file: Option<Metadata>,
        line: c_uint, language: c_uint, size: u64, align: u32, id: Text, id_length: usize,
    ) -> Metadata {
        let flags = LLVMDIFlagFwdDecl as c_uint;
        let temporary = LLVMDIBuilderCreateReplaceableCompositeType(
            builder, tag, name, length, scope, file, line, language, size, align, flags, id, id_length,
        );
        NewNode::copy_of(temporary).unique()
    }
}

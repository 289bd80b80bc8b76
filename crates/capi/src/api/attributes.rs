//! Attributes, and those of functions and calls. The number of a kind is its place in irkit's table, counted from 1,
//! which is also LLVM's.

use irkit_ir::{ApInt, AttrKind, AttrPayload};

use super::functions::number_of;
use crate::abi::*;
use crate::model::{AttributeData, Attributes, Name, Payload};

fn kind_of(number: c_uint) -> Option<AttrKind> {
    AttrKind::ALL.get((number as usize).checked_sub(1)?).copied()
}

fn known(context: Context, number: c_uint, payload: impl FnOnce(AttrPayload) -> Option<Payload>) -> Attribute {
    let kind = kind_of(number).unwrap_or_else(|| panic!("no kind of attribute has the number {number}"));
    let payload = payload(kind.payload()).unwrap_or_else(|| panic!("'{}' has another kind of value", kind.name()));
    context.attribute(AttributeData::Known(kind, payload))
}

pub fn simple(context: Context, kind: AttrKind, number: u64) -> Attribute {
    LLVMCreateEnumAttribute(context, kind as c_uint + 1, number)
}

fn string(context: Context, key: &[u8], value: &[u8]) -> Attribute {
    context.attribute(AttributeData::String(Name::new(key), Name::new(value)))
}

fn strings_of(attribute: Attribute) -> (&'static Name, &'static Name) {
    let AttributeData::String(key, value) = attribute.data() else { panic!("the attribute is no string") };
    (key, value)
}

/// Works on the attributes of a function or a call.
pub fn edit<T>(owner: Value, work: impl FnOnce(&mut Attributes) -> T) -> T {
    match owner.as_instruction() {
        Some(call) => work(&mut call.extras_mut().attributes),
        None => work(&mut owner.properties().attributes),
    }
}

api! { in "Core";
    fn LLVMGetEnumAttributeKindForName(name: Text, length: usize) -> c_uint {
        AttrKind::from_name(name.bytes(length)).map_or(0, |kind| kind as c_uint + 1)
    }
    fn LLVMGetLastEnumAttributeKind() -> c_uint { AttrKind::ALL.len() as c_uint }
    fn LLVMCreateEnumAttribute(context: Context, kind: c_uint, value: u64) -> Attribute {
        known(context, kind, |payload| {
            Some(if payload == AttrPayload::Int { Payload::Int(value) } else { Payload::None })
        })
    }
    fn LLVMCreateTypeAttribute(context: Context, kind: c_uint, ty: Type) -> Attribute {
        known(context, kind, |_| Some(Payload::Type(ty)))
    }
    fn LLVMCreateConstantRangeAttribute(
        context: Context, kind: c_uint, bits: c_uint, lower: ConstArray<u64>, upper: ConstArray<u64>,
    ) -> Attribute {
        let bounds =
            [lower, upper].map(|words| ApInt::from_words(bits, words.slice(bits.div_ceil(64)).iter().copied()));
        known(context, kind, |payload| (payload == AttrPayload::Range).then(|| Payload::Range(Box::new(bounds))))
    }
    fn LLVMCreateStringAttribute(
        context: Context, key: Text, key_length: c_uint, value: Text, length: c_uint,
    ) -> Attribute {
        string(context, key.bytes(key_length), value.bytes(length))
    }
    fn LLVMGetEnumAttributeKind(attribute: Attribute) -> c_uint { attribute.key().map_or(0, |kind| kind as c_uint + 1) }
    fn LLVMGetEnumAttributeValue(attribute: Attribute) -> u64 {
        if let Some(&Payload::Int(value)) = attribute.payload() { value } else { 0 }
    }
    fn LLVMGetTypeAttributeValue(attribute: Attribute) -> Option<Type> {
        if let Some(&Payload::Type(ty)) = attribute.payload() { Some(ty) } else { None }
    }
    fn LLVMGetStringAttributeKind(attribute: Attribute, length: Out<c_uint>) -> Text {
        strings_of(attribute).0.lend(length)
    }
    fn LLVMGetStringAttributeValue(attribute: Attribute, length: Out<c_uint>) -> Text {
        strings_of(attribute).1.lend(length)
    }
    fn LLVMIsEnumAttribute(attribute: Attribute) -> bool {
        matches!(attribute.payload(), Some(Payload::None | Payload::Int(_)))
    }
    fn LLVMIsStringAttribute(attribute: Attribute) -> bool { attribute.key().is_err() }
    fn LLVMIsTypeAttribute(attribute: Attribute) -> bool { LLVMGetTypeAttributeValue(attribute).is_some() }

    fn LLVMAddAttributeAtIndex(function: Value, index: LLVMAttributeIndex, attribute: Attribute) {
        edit(function, |attributes| attributes.add(index, attribute));
    }
    fn LLVMGetAttributeCountAtIndex(function: Value, index: LLVMAttributeIndex) -> c_uint {
        edit(function, |attributes| attributes.at(index).len() as c_uint)
    }
    fn LLVMGetAttributesAtIndex(function: Value, index: LLVMAttributeIndex, found: Array<Attribute>) {
        edit(function, |attributes| found.fill(attributes.at(index).iter().copied()));
    }
    fn LLVMGetEnumAttributeAtIndex(function: Value, index: LLVMAttributeIndex, kind: c_uint) -> Option<Attribute> {
        edit(function, |attributes| attributes.find(index, Ok(kind_of(kind)?)))
    }
    fn LLVMGetStringAttributeAtIndex(
        function: Value, index: LLVMAttributeIndex, key: Text, length: c_uint,
    ) -> Option<Attribute> {
        edit(function, |attributes| attributes.find(index, Err(key.bytes(length))))
    }
    fn LLVMRemoveEnumAttributeAtIndex(function: Value, index: LLVMAttributeIndex, kind: c_uint) {
        kind_of(kind).inspect(|&kind| edit(function, |attributes| attributes.remove(index, Ok(kind))));
    }
    fn LLVMRemoveStringAttributeAtIndex(function: Value, index: LLVMAttributeIndex, key: Text, length: c_uint) {
        edit(function, |attributes| attributes.remove(index, Err(key.bytes(length))));
    }
    fn LLVMAddTargetDependentFunctionAttr(function: Value, key: Str, value: Str) {
        LLVMAddAttributeAtIndex(function, Attributes::FUNCTION, string(function.context(), key, value));
    }
    fn LLVMSetParamAlignment(argument: Value, bytes: c_uint) {
        let function = argument.parent().expect("an argument has a function");
        LLVMSetInstrParamAlignment(function, number_of(argument) as c_uint + 1, bytes);
    }

    fn LLVMSetInstrParamAlignment(call: Value, index: LLVMAttributeIndex, bytes: c_uint) {
        LLVMAddAttributeAtIndex(call, index, simple(call.context(), AttrKind::Align, bytes.into()));
    }
    fn LLVMAddCallSiteAttribute(call: Value, index: LLVMAttributeIndex, attribute: Attribute) {
        LLVMAddAttributeAtIndex(call, index, attribute);
    }
    fn LLVMGetCallSiteAttributeCount(call: Value, index: LLVMAttributeIndex) -> c_uint {
        LLVMGetAttributeCountAtIndex(call, index)
    }
    fn LLVMGetCallSiteAttributes(call: Value, index: LLVMAttributeIndex, found: Array<Attribute>) {
        LLVMGetAttributesAtIndex(call, index, found);
    }
    fn LLVMGetCallSiteEnumAttribute(call: Value, index: LLVMAttributeIndex, kind: c_uint) -> Option<Attribute> {
        LLVMGetEnumAttributeAtIndex(call, index, kind)
    }
    fn LLVMGetCallSiteStringAttribute(
        call: Value, index: LLVMAttributeIndex, key: Text, length: c_uint,
    ) -> Option<Attribute> {
        LLVMGetStringAttributeAtIndex(call, index, key, length)
    }
    fn LLVMRemoveCallSiteEnumAttribute(call: Value, index: LLVMAttributeIndex, kind: c_uint) {
        LLVMRemoveEnumAttributeAtIndex(call, index, kind);
    }
    fn LLVMRemoveCallSiteStringAttribute(call: Value, index: LLVMAttributeIndex, key: Text, length: c_uint) {
        LLVMRemoveStringAttributeAtIndex(call, index, key, length);
    }
}

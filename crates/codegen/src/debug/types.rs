//! The attributes and children of types, and of their members, bounds and template parameters.

use gimli::constants::*;
use irkit_ir::{Field, FieldName, NodeKind};

use super::entries::Entries;
use super::expression::{Expression, Piece, Start, elements_of};
use super::nodes::{View, flag};
use super::tree::{Attribute, Entry};

const BOUNDS: [(FieldName, DwAt); 4] = [
    (FieldName::LowerBound, DW_AT_lower_bound),
    (FieldName::Count, DW_AT_count),
    (FieldName::UpperBound, DW_AT_upper_bound),
    (FieldName::Stride, DW_AT_byte_stride),
];

/// What describes an array or a string that is allocated at run time.
const DYNAMIC_PROPERTIES: [(FieldName, DwAt); 7] = [
    (FieldName::DataLocation, DW_AT_data_location),
    (FieldName::Associated, DW_AT_associated),
    (FieldName::Allocated, DW_AT_allocated),
    (FieldName::Rank, DW_AT_rank),
    (FieldName::StringLength, DW_AT_string_length),
    (FieldName::StringLengthExpression, DW_AT_string_length),
    (FieldName::StringLocationExpression, DW_AT_data_location),
];

fn has_tag(view: View, tag: DwTag) -> bool {
    view.number(FieldName::Tag) == tag.0.into()
}

impl<'a> Entries<'a> {
    pub fn fill_type(&mut self, entry: Entry, view: View<'a>) {
        self.fill_common(entry, view);
        self.refer(entry, DW_AT_type, view.node(FieldName::BaseType).or_else(|| view.node(FieldName::Type)));
        match view.kind() {
            NodeKind::DerivedType => self.fill_derived(entry, view),
            NodeKind::CompositeType => self.fill_composite(entry, view),
            NodeKind::SubroutineType => self.fill_signature(entry, view, true),
            NodeKind::Subrange | NodeKind::GenericSubrange | NodeKind::SubrangeType => {
                self.fill_dynamic(entry, view, &BOUNDS)
            }
            NodeKind::Enumerator => self.set_value(
                entry,
                DW_AT_const_value,
                view.field(FieldName::Value),
                view.number(FieldName::IsUnsigned) == 0,
            ),
            NodeKind::TemplateValueParameter => self.fill_template_value(entry, view),
            NodeKind::BasicType | NodeKind::FixedPointType | NodeKind::StringType
                if !has_tag(view, DW_TAG_unspecified_type) =>
            {
                let (encoding, bits) = (DwAte(view.number(FieldName::Encoding) as u8), view.number(FieldName::Size));
                if encoding.0 != 0 {
                    self.set_number(entry, DW_AT_encoding, encoding.0.into());
                }
                if bits != 0 || view.kind() != NodeKind::StringType {
                    self.set_number(entry, DW_AT_byte_size, bits.div_ceil(8));
                }
                if let Some(&name) = [DW_AT_binary_scale, DW_AT_decimal_scale]
                    .get(view.optional_number(FieldName::Kind).map_or(2, |kind| kind as usize))
                {
                    self.set(entry, name, Attribute::Signed(view.number(FieldName::Factor) as i64));
                }
                self.fill_dynamic(entry, view, &DYNAMIC_PROPERTIES);
            }
            _ => {}
        }
    }

    fn set_value(&mut self, entry: Entry, name: DwAt, field: Field, is_signed: bool) {
        if let Field::Constant(value) = field {
            self.set_constant(entry, name, value, is_signed);
        }
    }

    /// The properties that may each be a number, a variable or an expression.
    fn fill_dynamic(&mut self, entry: Entry, view: View<'a>, properties: &[(FieldName, DwAt)]) {
        for &(field, name) in properties {
            match (view.optional_number(field), view.node(field)) {
                // An array of unknown length.
                (Some(u64::MAX), _) if name == DW_AT_count => {}
                (Some(number), _) => self.set(entry, name, Attribute::Signed(number as i64)),
                (_, Some(node)) if node.kind() == NodeKind::Expression => {
                    let piece = elements_of(node.fields())
                        .and_then(|(elements, _)| Piece::empty(None).checked_then(Start::Nothing, &elements));
                    if let Some(piece) = piece {
                        self.set(entry, name, Attribute::Expression(piece.expression));
                    }
                }
                // A variable that is gone must not come back as an entry without a place.
                (_, Some(local)) if local.kind() == NodeKind::LocalVariable && self.known_entry(local.id).is_none() => {
                }
                (_, variable) => self.refer(entry, name, variable),
            }
        }
    }

    /// Adds the result of a `DISubroutineType`, and its parameters unless variables describe those.
    pub fn fill_signature(&mut self, entry: Entry, signature: View<'a>, has_parameters: bool) {
        let Some((&result, parameters)) =
            signature.node(FieldName::Types).and_then(|types| types.fields().split_first())
        else {
            return;
        };
        self.refer(entry, DW_AT_type, signature.follow(result));
        for &parameter in parameters {
            match signature.follow(parameter) {
                None => _ = self.tree.add(entry, DW_TAG_unspecified_parameters),
                Some(ty) if has_parameters => {
                    let child = self.tree.add(entry, DW_TAG_formal_parameter);
                    self.refer(child, DW_AT_type, Some(ty));
                    self.set_flag(child, DW_AT_artificial, ty.number(FieldName::Flags) & flag::ARTIFICIAL != 0);
                }
                Some(_) => {}
            }
        }
    }

    fn fill_derived(&mut self, entry: Entry, view: View<'a>) {
        let (flags, offset) = (view.number(FieldName::Flags), view.number(FieldName::Offset));
        if flags & flag::STATIC_MEMBER != 0 {
            self.set_flag(entry, DW_AT_external, true);
            self.set_flag(entry, DW_AT_declaration, true);
            self.set_value(entry, DW_AT_const_value, view.field(FieldName::ExtraData), view.is_signed());
        } else if has_tag(view, DW_TAG_ptr_to_member_type) {
            self.refer(entry, DW_AT_containing_type, view.node(FieldName::ExtraData));
        } else if has_tag(view, DW_TAG_inheritance) && flags & flag::VIRTUAL != 0 {
            // The base's distance from the object is this many bytes before the address of the virtual table.
            let table = Expression::raw(&[DW_OP_dup.0, DW_OP_deref.0]).with_number(DW_OP_constu, offset);
            let place = [DW_OP_minus, DW_OP_deref, DW_OP_plus].into_iter().fold(table, Expression::with);
            self.set(entry, DW_AT_data_member_location, Attribute::Expression(place));
            self.set_number(entry, DW_AT_virtuality, DW_VIRTUALITY_virtual.0.into());
        } else if flags & flag::BIT_FIELD != 0 {
            self.set_number(entry, DW_AT_bit_size, view.number(FieldName::Size));
            self.set_number(entry, DW_AT_data_bit_offset, offset);
        } else if has_tag(view, DW_TAG_member) || has_tag(view, DW_TAG_inheritance) {
            self.set_number(entry, DW_AT_data_member_location, offset / 8);
        }
    }

    fn fill_composite(&mut self, entry: Entry, view: View<'a>) {
        let flags = view.number(FieldName::Flags);
        let has_size =
            flags & flag::VECTOR != 0 || !has_tag(view, DW_TAG_array_type) && !has_tag(view, DW_TAG_variant_part);
        let size = view.number(FieldName::Size).div_ceil(8);
        if has_size && (flags & flag::DECLARATION == 0 || size != 0 && has_tag(view, DW_TAG_enumeration_type)) {
            self.set_number(entry, DW_AT_byte_size, size);
        }
        for (bit, convention) in
            [(flag::PASS_BY_VALUE, DW_CC_pass_by_value), (flag::PASS_BY_REFERENCE, DW_CC_pass_by_reference)]
        {
            if flags & bit != 0 {
                self.set_number(entry, DW_AT_calling_convention, convention.0.into());
            }
        }
        self.refer(entry, DW_AT_containing_type, view.node(FieldName::VtableHolder));
        if has_tag(view, DW_TAG_array_type) {
            self.fill_dynamic(entry, view, &DYNAMIC_PROPERTIES);
        }
        if has_tag(view, DW_TAG_variant_part) {
            return self.fill_variants(entry, view);
        }
        for element in view.list(FieldName::Elements) {
            let is_part = match element.kind() {
                NodeKind::DerivedType => {
                    element.number(FieldName::Flags) & flag::STATIC_MEMBER == 0 && !has_tag(element, DW_TAG_typedef)
                }
                NodeKind::CompositeType => has_tag(element, DW_TAG_variant_part),
                kind => matches!(kind, NodeKind::Enumerator | NodeKind::Subrange | NodeKind::GenericSubrange),
            };
            _ = if is_part { self.child(entry, element) } else { self.entry(element) };
        }
    }

    /// The alternatives of a tagged union, each a member with the tag's value.
    fn fill_variants(&mut self, entry: Entry, view: View<'a>) {
        let is_member = |member: &View| member.kind() == NodeKind::DerivedType;
        let tag = view.node(FieldName::Discriminator).filter(is_member);
        if let Some(tag) = tag.and_then(|tag| self.child(entry, tag)) {
            self.set(entry, DW_AT_discr, Attribute::Entry(tag));
        }
        for member in view.list(FieldName::Elements).filter(is_member) {
            let variant = self.tree.add(entry, DW_TAG_variant);
            self.set_value(
                variant,
                DW_AT_discr_value,
                member.field(FieldName::ExtraData),
                tag.is_some_and(View::is_signed),
            );
            self.child(variant, member);
        }
    }

    fn fill_template_value(&mut self, entry: Entry, view: View<'a>) {
        if has_tag(view, DW_TAG_GNU_template_parameter_pack) {
            self.add_template_parameters(
                entry,
                view.list(FieldName::Value).filter(|&inner| !has_tag(inner, DW_TAG_GNU_template_parameter_pack)),
            );
        }
        self.set_text(entry, DW_AT_GNU_template_name, view.field(FieldName::Value));
        self.set_value(
            entry,
            DW_AT_const_value,
            view.field(FieldName::Value),
            view.node(FieldName::Type).is_some_and(View::is_signed),
        );
    }
}

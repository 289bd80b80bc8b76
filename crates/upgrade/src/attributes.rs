//! Attributes that were renamed, or that older verifiers allowed where they meant nothing.

use irkit_ir::{AttrKind, AttrList, AttrPlaces, AttrSet, AttrValue, Body, Inst, Op, Symbol, Type};

/// Replaces the string attributes of a function that have a newer form.
pub fn upgrade_function_attributes(mut set: AttrSet) -> AttrSet {
    let (all, non_leaf) = (set.string("no-frame-pointer-elim"), set.string("no-frame-pointer-elim-non-leaf"));
    if all.is_some() || non_leaf.is_some() {
        let kept = if all == Some(b"true") {
            "all"
        } else if non_leaf.is_some() {
            "non-leaf"
        } else {
            "none"
        };
        set = set.without_string("no-frame-pointer-elim").without_string("no-frame-pointer-elim-non-leaf");
        set = set.with_string(Symbol::new("frame-pointer"), Symbol::new(kept));
    }
    if let Some(value) = set.string("null-pointer-is-valid") {
        set = set.without_string("null-pointer-is-valid");
        if value == b"true" {
            set = set.with(AttrKind::NullPointerIsValid, AttrValue::None);
        }
    }
    set
}

pub(crate) fn suiting(attrs: AttrList, result: Type, params: &[Type]) -> AttrList {
    let placed = |set: AttrSet, place| {
        let is_placed = |kind: AttrKind| kind.places().contains(place);
        if set.known().iter().all(|attr| is_placed(attr.0)) { set } else { set.retain(is_placed) }
    };
    let params: Vec<_> =
        attrs.params().iter().zip(params).map(|(&set, &ty)| placed(set, AttrPlaces::PARAM).suiting(ty)).collect();
    AttrList::new(
        placed(attrs.function(), AttrPlaces::FUNCTION),
        placed(attrs.result(), AttrPlaces::RESULT).suiting(result),
        &params,
    )
}

pub(crate) fn upgrade_call(body: &mut Body, inst: Inst) {
    let Some(call) = body.call(inst).filter(|call| call.site.attrs != AttrList::EMPTY) else { return };
    let types: Vec<Type> = call.arguments.iter().map(|&argument| body.type_of(argument)).collect();
    let attrs = call.site.attrs.with_function(upgrade_function_attributes(call.site.attrs.function()));
    let attrs = suiting(attrs, body[inst].ty, &types);
    if attrs != call.site.attrs
        && let Op::Call(site) | Op::Invoke(site) | Op::CallBr(site) = &mut body[inst].op
    {
        *site = site.edited(|site| site.attrs = attrs);
    }
}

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

/// The argument of an intrinsic whose meaning depends on what it points to.
pub fn typed_argument(name: &[u8]) -> Option<usize> {
    #[rustfmt::skip]
    const INTRINSICS: &[(&str, usize)] = &[
        ("arm.ldrex.", 0), ("arm.ldaex.", 0), ("aarch64.ldxr.", 0), ("aarch64.ldaxr.", 0), ("arm.strex.", 1),
        ("arm.stlex.", 1), ("aarch64.stxr.", 1), ("aarch64.stlxr.", 1), ("preserve.array.access.index", 0),
        ("preserve.struct.access.index", 0), ("experimental.gc.statepoint", 2),
    ];
    let name = name.strip_prefix(b"llvm.")?;
    INTRINSICS.iter().find(|row| name.starts_with(row.0.as_bytes())).map(|row| row.1)
}

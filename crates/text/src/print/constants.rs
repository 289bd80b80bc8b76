//! Constants.

use irkit_ir::{
    Constant, ConstantExpr, Flags, FloatKind, GlobalId, InlineAsm, Numbers, Op, Symbol, Type, TypeKind, Value,
};

use super::Printer;
use super::locals::LocalNames;
use crate::{Feature, words};

impl Printer<'_> {
    pub(super) fn typed_constant(&mut self, value: Value, ty: Type) -> &mut Self {
        self.ty(ty).put(" ").constant(value, ty)
    }

    /// A constant after its own type.
    pub(super) fn self_typed_constant(&mut self, value: Value) -> &mut Self {
        self.typed_constant(value, self.constant_type(value))
    }

    /// A constant in a place that expects this written type.
    #[inline]
    pub(super) fn constant(&mut self, value: Value, ty: Type) -> &mut Self {
        match value.as_small_int() {
            Some(number) if ty == Type::I1 => self.put(if number == 0 { "false" } else { "true" }),
            Some(number) => self.number(number),
            None => match self.uses(Feature::TypedPointers).then(|| self.fixed_type(value)).flatten() {
                Some(own) if own != ty => self.put("bitcast (").typed_constant(value, own).put(" to ").ty(ty).put(")"),
                _ => self.uncast_constant(value, ty),
            },
        }
    }

    fn uncast_constant(&mut self, value: Value, ty: Type) -> &mut Self {
        let constants = &self.module.constants;
        let Some(constant) = constants.get(value) else { return self.put("<not a constant>") };
        match &*constant {
            Constant::Int(number) => self.put(number.to_string()),
            &Constant::Float { ty, bits } => self.put(float_text(ty.float_kind().unwrap_or(FloatKind::Double), bits)),
            Constant::Zero(Type::TOKEN) => self.put("none"),
            Constant::Zero(ty) => self.put(if ty.is_pointer() { "null" } else { "zeroinitializer" }),
            Constant::Undef(_) => self.put("undef"),
            Constant::Poison(_) => self.put(if self.release.major < 12 { "undef" } else { "poison" }),
            Constant::Bytes(_) | Constant::Numbers(_) if self.is_rehearsal => self,
            Constant::Bytes(bytes) => self.put("c").quoted(bytes),
            Constant::Numbers(numbers) => self.numbers(numbers),
            &Constant::Splat { element, .. } => {
                let is_number =
                    matches!(constants.get(element).as_deref(), Some(Constant::Int(_) | Constant::Float { .. }));
                if is_number && self.release.major >= 20 || ty.is_scalable() {
                    self.put("splat (").typed_constant(element, ty.scalar()).put(")")
                } else {
                    self.aggregate(ty, (0..ty.lanes().unwrap_or(0)).map(|_| element))
                }
            }
            Constant::Aggregate { elements, .. } => self.aggregate(ty, elements.iter().copied()),
            &Constant::Global { id, .. } => self.global_name(id),
            Constant::External { name, .. } => self.put("@").name(name.as_bytes()),
            &Constant::BlockAddress { function, label, .. } => {
                self.put("blockaddress(").global_name(function).put(", ").addressed_block(function, label).put(")")
            }
            &Constant::DsoLocalEquivalent { global, .. } => self.put("dso_local_equivalent ").global_name(global),
            &Constant::NoCfi { global, .. } => self.put("no_cfi ").global_name(global),
            Constant::PtrAuth { operands, .. } => {
                let count =
                    operands.iter().rposition(|&operand| !constants.is_zero(operand)).map_or(0, |last| last + 1);
                let operand = |printer: &mut Self, &operand: &Value| _ = printer.self_typed_constant(operand);
                self.put("ptrauth (").separated(", ", &operands[..count.max(2)], operand).put(")")
            }
            Constant::Expr(expression) => self.expression(value, expression, ty),
            Constant::InlineAsm(asm) => self.inline_asm(asm),
        }
    }

    fn numbers(&mut self, numbers: &Numbers) -> &mut Self {
        let ty = numbers.element_type();
        let number = |printer: &mut Self, bits: u64| {
            printer.ty(ty).put(" ");
            match ty.float_kind() {
                Some(kind) => printer.put(float_text(kind, bits.into())),
                None => printer.number(numbers.signed(bits)),
            };
        };
        self.put("[").separated(", ", numbers.bits(), number).put("]")
    }

    fn aggregate(&mut self, ty: Type, elements: impl Iterator<Item = Value>) -> &mut Self {
        let (open, close) = match ty.kind() {
            TypeKind::Struct(body) if body.packed => ("<{ ", " }>"),
            TypeKind::Struct(_) => ("{ ", " }"),
            TypeKind::Vector { .. } => ("<", ">"),
            _ => ("[", "]"),
        };
        self.put(open).separated(", ", (0..).zip(elements), |printer, (index, element)| {
            printer
                .typed_constant(element, printer.member(ty, index).unwrap_or_else(|| printer.constant_type(element)));
        });
        self.put(close)
    }

    /// A mask is a list of lanes even if they are all one, and a lane that does not matter has one spelling.
    pub(super) fn shuffle_mask(&mut self, mask: Value, ty: Type) -> &mut Self {
        let constants = &self.module.constants;
        let unused = if self.release.major < 17 { "undef" } else { "poison" };
        let lanes =
            || (0..ty.lanes().unwrap_or(0)).map(|index| constants.as_i64(constants.element(mask, index.into())?));
        self.ty(ty).put(" ");
        match constants.pooled(mask) {
            Some(Constant::Zero(_)) => self.put("zeroinitializer"),
            _ if ty.is_scalable() || lanes().all(|lane| lane.is_none()) => self.put(unused),
            _ => self
                .put("<")
                .separated(", ", lanes(), |printer, lane| {
                    if let Some(lane) = lane {
                        printer.put("i32 ").number(lane)
                    } else {
                        printer.put("i32 ").put(unused)
                    };
                })
                .put(">"),
        }
    }

    fn addressed_block(&mut self, function: GlobalId, label: Symbol) -> &mut Self {
        if !self.block_addresses.contains_key(&function) {
            let mut texts = rustc_hash::FxHashMap::default();
            if let Some(body) = self.module.body(function) {
                let names = LocalNames::new(body);
                for &(label, block) in body.labels().iter().filter(|label| body.is_placed(label.1)) {
                    texts.insert(
                        label,
                        self.captured(|printer| _ = printer.put("%").local_name(body, &names, block.into())),
                    );
                }
            }
            self.block_addresses.insert(function, texts);
        }
        match self.block_addresses[&function].get(&label).cloned() {
            Some(text) => self.put(text),
            None => self.put("%").name(label.as_bytes()),
        }
    }

    /// Each flag after a space.
    #[inline]
    pub(super) fn flags(&mut self, mut flags: Flags) -> &mut Self {
        for &(name, flag) in words::FLAGS {
            if flags.is_empty() {
                break;
            } else if flags.contains(flag) {
                flags -= flag;
                self.put(" ").put(name);
            }
        }
        self
    }

    /// The opcode, the flags and the predicate.
    #[inline]
    pub(super) fn opcode(&mut self, op: Op, flags: Flags) -> &mut Self {
        self.put(op.name()).flags(flags);
        match op {
            Op::ICmp(predicate) => self.put(" ").put(predicate.name()),
            Op::FCmp(predicate) => self.put(" ").put(predicate.name()),
            _ => self,
        }
    }

    /// The indices of `extractvalue` or `insertvalue`.
    pub(super) fn member_indices(&mut self, indices: &[Value]) -> &mut Self {
        let constants = &self.module.constants;
        indices.iter().for_each(|&index| _ = self.put(", ").number(constants.as_u64(index).unwrap_or(0)));
        self
    }

    fn expression(&mut self, value: Value, expression: &ConstantExpr, ty: Type) -> &mut Self {
        let ConstantExpr { op, flags, ref operands, in_range, .. } = *expression;
        let types = self.expression_types(value, expression);
        self.opcode(op, flags);
        if let Some((start, end)) = in_range {
            self.put(" inrange(").number(start).put(", ").number(end).put(")");
        }
        self.put(" (");
        if matches!(op, Op::GetElementPtr(_)) && !self.uses(Feature::ImplicitGepType) {
            self.ty(types.principal).put(", ");
        }
        let count = match op {
            Op::ExtractValue => 1,
            Op::InsertValue => 2,
            _ => operands.len(),
        };
        let typed = operands.iter().zip(&types.operands).take(count);
        self.separated(", ", typed, |printer, (&operand, &ty)| _ = printer.typed_constant(operand, ty));
        self.member_indices(operands.get(count..).unwrap_or_default());
        if let Op::Cast(_) = op { self.put(" to ").ty(ty) } else { self }.put(")")
    }

    fn inline_asm(&mut self, asm: &InlineAsm) -> &mut Self {
        self.put("asm ").put_if(asm.side_effects, "sideeffect ").put_if(asm.align_stack, "alignstack ");
        self.put_if(asm.intel_dialect, "inteldialect ").put_if(asm.can_unwind, "unwind ");
        self.quoted(&asm.text).put(", ").quoted(&asm.constraints)
    }
}

fn float_text(kind: FloatKind, bits: u128) -> String {
    let (high, low) = ((bits >> 64) as u64, bits as u64);
    let double = match kind {
        FloatKind::Half => return format!("0xH{low:04X}"),
        FloatKind::BFloat => return format!("0xR{low:04X}"),
        FloatKind::X86Fp80 => return format!("0xK{high:04X}{low:016X}"),
        FloatKind::Quad => return format!("0xL{low:016X}{high:016X}"),
        FloatKind::PpcDoubleDouble => return format!("0xM{low:016X}{high:016X}"),
        FloatKind::Double => f64::from_bits(low),
        // A conversion would make a signaling NaN quiet.
        FloatKind::Single if f32::from_bits(low as u32).is_nan() => {
            f64::from_bits(low >> 31 << 63 | 0x7ff << 52 | (low & 0x7f_ffff) << 29)
        }
        FloatKind::Single => f32::from_bits(low as u32).into(),
    };
    // Decimal is used if six significant digits give the number back.
    let short = format!("{double:.5e}");
    match short.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        Some((digits, exponent)) if short.parse() == Ok(double) => format!("{digits}0e{exponent:+03}"),
        _ => format!("0x{:X}", double.to_bits()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_float_is_decimal_only_if_that_is_exact() {
        let text = |number: f64| float_text(FloatKind::Double, number.to_bits().into());
        assert_eq!(
            [0.1, -0.0, 1e100, 1234567.0].map(text),
            ["1.000000e-01", "-0.000000e+00", "1.000000e+100", "0x4132D68700000000"]
        );
        assert_eq!(float_text(FloatKind::Single, 0.1f32.to_bits().into()), "0x3FB99999A0000000");
        assert_eq!(float_text(FloatKind::Single, 0xff80_0001), "0xFFF0000020000000");
    }
}

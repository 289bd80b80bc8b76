//! Constrained floating point. The back end neither folds nor reorders arithmetic on floats, so such an operation is
//! the plain one, kept even if its result is unused.

use irkit_ir::{BinaryOp, CastOp, FloatPredicate, InlineAsm, Intrinsic, MetadataOperand, Op, Type, Value};

use crate::legalize::floats::Format;
use crate::legalize::integers::integer_mode;
use crate::legalize::{Legalizer, Values};

impl Legalizer<'_> {
    pub(super) fn constrained(&self, intrinsic: Intrinsic, ty: Type, arguments: &[Value]) -> Option<Value> {
        let name = intrinsic.name().strip_prefix("llvm.experimental.constrained.")?;
        if ty.is_vector() {
            return Some(
                self.vector_of(
                    ty,
                    &(0..ty.lanes()?)
                        .map(|lane| {
                            let of_lane = |&argument: &Value| {
                                if self.type_of(argument).is_vector() { self.lane(argument, lane) } else { argument }
                            };
                            self.intrinsic(intrinsic, ty.scalar(), &arguments.iter().map(of_lane).collect::<Values>())
                        })
                        .collect::<Values>(),
                ),
            );
        }
        let values: Values =
            arguments.iter().copied().filter(|&argument| self.type_of(argument) != Type::METADATA).collect();
        let from = self.type_of(values[0]);
        let is_word = |ty: Type| ty == self.word;
        let result = match (
            BinaryOp::ALL.iter().find(|op| op.name() == name),
            CastOp::ALL.iter().find(|op| op.name() == name),
        ) {
            (Some(&op), _) => self.binary(op, values[0], values[1]),
            // The inline forms of these compute both of two cases, and one may raise an exception.
            (_, Some(CastOp::FPToUI)) if is_word(ty) && Format::of(from).bits > 16 => {
                self.runtime(&format!("__fixuns{}{}", Format::of(from).mode, integer_mode(self.word_bits)), ty, &values)
            }
            (_, Some(CastOp::UIToFP)) if is_word(from) => {
                self.cast(CastOp::SIToFP, self.resize(values[0], Type::int(2 * self.word_bits), false), ty)
            }
            (_, Some(&op)) => self.cast(op, values[0], ty),
            _ if name.starts_with("fcmp") => {
                if name == "fcmps" {
                    let one = self.constants.float(from, Format::of(from).power_of_two(0));
                    let divisor = self.select(
                        self.fcmp(FloatPredicate::Uno, values[0], values[1]),
                        self.constants.zero(from),
                        one,
                    );
                    self.keep(self.binary(BinaryOp::FDiv, divisor, divisor));
                }
                self.fcmp(self.predicate_in(arguments[2])?, values[0], values[1])
            }
            _ => self.intrinsic(Intrinsic::from_name(format!("llvm.{name}").as_bytes())?, ty, &values),
        };
        self.keep(result);
        Some(result)
    }

    fn predicate_in(&self, argument: Value) -> Option<FloatPredicate> {
        let body = self.body.borrow();
        let MetadataOperand::Field(field) = body.metadata_operand(argument)? else { return None };
        let name = field.as_string()?;
        FloatPredicate::ALL.iter().copied().find(|predicate| name.is(predicate.name()))
    }

    /// Makes sure that a value is computed here. One of an illegal type comes from a call, which is kept anyway.
    fn keep(&self, value: Value) {
        if self.is_legal(self.type_of(value))
            && !matches!(self.body.borrow().definition(value), None | Some((Op::Argument(_), _)))
        {
            let nothing = InlineAsm {
                text: Box::default(),
                constraints: b"X".as_slice().into(),
                side_effects: true,
                align_stack: false,
                intel_dialect: false,
                can_unwind: false,
            };
            self.call_assembly(nothing, Type::VOID, &[value]);
        }
    }
}

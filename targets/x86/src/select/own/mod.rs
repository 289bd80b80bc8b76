//! The target's own intrinsics, which are ordinary instructions: their loads are folded, and those without effects can
//! be moved and merged.

mod plan;
mod table;
mod template;

use irkit_codegen::machine::{Operand, Units, VReg};
use irkit_ir::{Inst, Type, Value};
pub use plan::Plan;
use smallvec::SmallVec;
use table::{Outcome, OwnIntrinsic, Role};

use super::build::{Input, Lower, inst, size_of};
use super::partial::Scattered;
use crate::forms::{Control, Encoding, Extra, Masking, Variant};
use crate::registers::{GENERAL, RCX, UPPER_PARTS, XMM_UNITS};
use crate::rows::Code;
use crate::table::{Access, Arg, Condition, Field, Kind};

/// In the argument for rounding: no exceptions, and the direction is that of the low bits.
const NO_EXCEPTIONS: i64 = 8;

impl Lower<'_, '_> {
    pub fn own_intrinsic(&mut self, at: Inst) -> Option<VReg> {
        let (body, ty) = (self.body, self.body[at].ty);
        let call = body.call(at).expect("the instruction is a call");
        let (name, arguments) = (self.module.callee(call.callee).expect("the callee is known").name, call.arguments);
        let constant = |index: usize| body.constants().as_i64(*arguments.get(index)?);
        let plan = Plan::new(&|_| true, self.features, name.as_bytes(), call.site.function_type, &constant)
            .expect("legalizing has checked the call");
        self.length = plan.length;
        let lanes = |base| Scattered { base: Some(base), indices: arguments[2], scale: constant(4).unwrap_or(1) as u8 };
        match plan.intrinsic {
            OwnIntrinsic::Row(code, _, outcome) => self.planned_row(at, &plan, code, outcome),
            OwnIntrinsic::Shift([by_constant, by_register]) => {
                let value = self.reg(arguments[0]);
                if let Some(amount) = constant(1) {
                    return Some(self.with_number(by_constant, 0, value, (amount as u32).min(255).into()));
                }
                let amount = self.reg(arguments[1]);
                let amount = self.op(Code::FloatFromBits, 4, &[amount.into()]);
                Some(self.combine(by_register, value, amount))
            }
            OwnIntrinsic::Carry(op) => {
                self.carrying(at, op, [arguments[0], arguments[1], arguments[2]]);
                None
            }
            OwnIntrinsic::Counter(code) if ty.is_struct() => {
                let (results, core) = (self.tuple_results(at), self.new_vreg(GENERAL));
                let count = self.joined_halves(code, &[Operand::write(core).fixed(RCX)]);
                self.copy(results[0], count);
                self.copy(results[1], core);
                None
            }
            OwnIntrinsic::Counter(code) => {
                let implied: Vec<_> =
                    arguments.iter().map(|&which| Operand::read(self.reg(which)).fixed(RCX)).collect();
                Some(self.joined_halves(code, &implied))
            }
            OwnIntrinsic::Gather => {
                let on_bits = self.type_of(arguments[3]) != ty;
                let mask = if on_bits { self.in_mask_register(arguments[3]) } else { self.reg(arguments[3]) };
                self.access_lanes(true, lanes(arguments[1]), arguments[0], mask, on_bits)
            }
            OwnIntrinsic::Scatter => {
                let mask = self.in_mask_register(arguments[1]);
                self.access_lanes(false, lanes(arguments[0]), arguments[3], mask, true)
            }
            OwnIntrinsic::Convert(_) => unreachable!("the plan has chosen a row"),
        }
    }

    /// A vector of `i1`, or an integer with its bits.
    fn in_mask_register(&mut self, mask: Value) -> VReg {
        let (ty, register) = (self.type_of(mask), self.reg(mask));
        if ty.is_vector() { register } else { self.integer_to_bits(register, 8 * size_of(ty)) }
    }

    /// `may_load` if the row can take a vector from any address.
    fn input_for(&mut self, arg: &Arg, value: Value, may_load: bool) -> Input {
        let is_source = arg.field == Field::Rm && arg.access == Access::Read;
        match (arg.field, arg.kind) {
            (Field::Immediate(_), _) => Input::Number(self.integer(value).unwrap_or(0) & 0xff),
            _ if self.type_of(value).is_pointer() => self.memory_at(value),
            (_, Kind::Mask) => self.in_mask_register(value).into(),
            (_, Kind::Vector) if is_source && may_load => self.vector_source(value),
            _ => self.reg(value).into(),
        }
    }

    fn planned_row(&mut self, at: Inst, plan: &Plan, code: Code, outcome: Outcome) -> Option<VReg> {
        let (ty, row) = (self.body[at].ty, code.row());
        let arguments = self.body.call(at).expect("the instruction is a call").arguments;
        let with_role = |wanted: Role| plan.roles.iter().position(|&role| role == wanted).map(|index| arguments[index]);
        let extra = match (with_role(Role::Control).and_then(|control| self.integer(control)), row.forms.evex.control) {
            (Some(number), _) if number & NO_EXCEPTIONS == 0 || plan.length != row.forms.evex.longest => Extra::None,
            (Some(number), Control::Rounding) => Extra::ALL[Extra::Nearest as usize + (number & 3) as usize],
            (Some(_), Control::Quiet) => Extra::Quiet,
            _ => Extra::None,
        };
        let is_full = |mask: &Value| self.integer(*mask).or(self.splat_number(*mask)) == Some(-1);
        let mask = with_role(Role::Mask).or(with_role(Role::ZeroingMask)).filter(|mask| !is_full(mask));
        let rest = with_role(Role::Rest).filter(|_| mask.is_some());
        let masking = match mask {
            None => Masking::None,
            _ if with_role(Role::ZeroingMask).is_some() || rest.is_some_and(|rest| self.may_be_zeros(rest)) => {
                Masking::Zero
            }
            _ => Masking::Keep,
        };
        let mut inputs: SmallVec<[Input; 6]> =
            rest.filter(|_| masking == Masking::Keep).map(|rest| self.reg(rest).into()).into_iter().collect();
        // A rounding takes the bits that an address needs, and an expansion reads fewer lanes from memory.
        let is_old = self.has_avx() && row.forms.needs(Encoding::Vex, 16).is_none() && row.encoding == Encoding::Legacy;
        let may_load = extra == Extra::None && !is_old && !row.forms.evex.counts_lanes;
        for (arg, number) in plan::inputs_of(code, self.has_avx(), ty == Type::VOID).zip(0..) {
            let value = with_role(Role::Input(number)).or(with_role(Role::Twice)).expect("each input has an argument");
            inputs.push(self.input_for(arg, value, may_load));
        }
        inputs.extend(mask.map(|mask| self.in_mask_register(mask).into()));
        let mut implied = SmallVec::<[Operand; 3]>::new();
        let fixed_result = match (outcome, code) {
            (Outcome::Fixed(register), _) => Some(register),
            (_, Code::StringIndex | Code::CountedStringIndex) => Some(RCX),
            _ => None,
        };
        let fixed_result = fixed_result.map(|register| {
            let class = self.class_of(ty);
            let result = self.new_vreg(class);
            implied.push(Operand::write(result).fixed(register));
            result
        });
        for (&role, &argument) in plan.roles.iter().zip(arguments) {
            if let Role::Fixed(register) = role {
                implied.push(Operand::read(self.reg(argument)).fixed(register));
            }
        }
        let mut machine = inst(code, plan.size);
        machine.condition = Variant::default().masked(masking).with(extra).0;
        if matches!(code, Code::ClearUppers | Code::ClearVectors) {
            let cleared = if code == Code::ClearVectors { XMM_UNITS } else { Units::NONE };
            machine.clobbers = self.function.clobber_set(cleared | UPPER_PARTS);
        }
        let written = self.build(machine, &inputs, &implied);
        self.outcome_of(at, outcome, written.or(fixed_result))
    }

    fn outcome_of(&mut self, at: Inst, outcome: Outcome, written: Option<VReg>) -> Option<VReg> {
        let byte = match outcome {
            Outcome::Written if self.body[at].ty.is_int() && self.function.class(written?) != GENERAL => {
                return Some(self.bits_to_integer(written?, 16));
            }
            Outcome::Written | Outcome::Fixed(_) => return written,
            Outcome::Flag(condition) => self.set(condition),
            Outcome::WithCarry => self.set(Condition::BELOW),
            Outcome::IsEqual(is_equal) => {
                let conditions =
                    [Condition::EQUAL, Condition::NO_PARITY].map(|it| if is_equal { it } else { it.inverse() });
                let both = conditions.map(|condition| self.set(condition).into());
                self.op(if is_equal { Code::And } else { Code::Or }, 4, &both)
            }
        };
        let answer = self.op(Code::ZeroExtendByte, 4, &[byte.into()]);
        if outcome != Outcome::WithCarry {
            return Some(answer);
        }
        let results = self.tuple_results(at);
        self.copy(results[0], written?);
        self.copy(results[1], answer);
        None
    }
}

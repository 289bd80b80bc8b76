//! The constraints of inline assembly, as the operands of one machine instruction.

use irkit_ir::{InlineAsm, Inst, Op, Type, Value};

use super::Selector;
use crate::isa::{Allowed, allowed, codes, tie};
use crate::machine::*;
use crate::{Result, unsupported};

/// The registers of each class that an instruction's operands leave to the allocator.
const SPARE_REGISTERS: u32 = 1;

impl Selector<'_> {
    /// The operand for a register that a constraint allows.
    fn in_register(allowed: &[Allowed], operand: Operand) -> Option<Operand> {
        allowed.iter().find_map(|allowed| match *allowed {
            Allowed::Class(_) => Some(operand),
            Allowed::Register(register) | Allowed::Spare(register) => Some(operand.fixed(register)),
            _ => None,
        })
    }

    fn as_constant(&self, allowed: &[Allowed], value: Value) -> Option<Argument<usize>> {
        let number = self.integer(value).map(|number| if self.type_of(value) == Type::I1 { -number } else { number });
        allowed.iter().find_map(|allowed| match (allowed, number) {
            (Allowed::Constant, Some(number)) => Some(Argument::Number(number)),
            (Allowed::Numbers(range), Some(number)) if range.contains(&number) => Some(Argument::Number(number)),
            (Allowed::NumbersThat(fits), Some(number)) if fits(number) => Some(Argument::Number(number)),
            (Allowed::Constant, None) if value.is_constant() => {
                self.symbols.address_of(value).map(|(symbol, offset)| Argument::Symbol(symbol, offset))
            }
            _ => None,
        })
    }

    fn input(
        &mut self,
        constraint: &str,
        value: Value,
        statement: &Statement,
        operands: &mut Vec<Operand>,
    ) -> Option<Argument<usize>> {
        let ty = self.type_of(value);
        let allowed = allowed(self.isa, constraint, ty);
        if constraint.contains('*') {
            allowed
                .iter()
                .any(|allowed| matches!(allowed, Allowed::Memory))
                .then(|| operands.push(Operand::read(self.reg(value))))?;
            return Some(Argument::Memory(operands.len() - 1));
        }
        if let Some(constant) = self.as_constant(&allowed, value) {
            return Some(constant);
        }
        let mut operand = Operand::read(self.reg(value));
        if let Some(output) = tie(constraint) {
            let Some(&Argument::Register(index, _)) = statement.arguments.get(output) else { return None };
            match operands[index].constraint {
                _ if self.function.class(operands[index].vreg) != self.class_of(ty) => return None,
                Constraint::Fixed(register) => (operand, operands[index].role) = (operand.fixed(register), Role::Write),
                _ => operands[index].constraint = Constraint::Tied(operands.len().try_into().ok()?),
            }
        } else {
            operand = Selector::in_register(&allowed, operand)?;
        }
        operands.push(operand);
        Some(Argument::Register(operands.len() - 1, ty))
    }

    fn output(
        &mut self,
        constraint: &str,
        (vreg, ty): (VReg, Type),
        statement: &mut Statement,
        operands: &mut Vec<Operand>,
    ) -> Option<Argument<usize>> {
        let operand = if constraint.contains('&') { Operand::early_write(vreg) } else { Operand::write(vreg) };
        let flag = |code| self.isa.constraints().flag_output(code, statement.arguments.len(), statement.is_intel);
        operands.push(match codes(constraint).find_map(flag).filter(|_| ty.is_int()) {
            Some(text) => {
                statement.template.extend(text.bytes());
                operand
            }
            None => Selector::in_register(&allowed(self.isa, constraint, ty), operand)?,
        });
        Some(Argument::Register(operands.len() - 1, ty))
    }

    /// A clobber is a result that nothing reads, written early so that no input is put there.
    fn clobber(&mut self, constraint: &str, operands: &mut Vec<Operand>) {
        let units = codes(constraint).next().map(|code| self.isa.constraints().units(code));
        units.unwrap_or(Units::NONE).iter().for_each(|unit| self.clobber_unit(unit, operands));
    }

    fn clobber_unit(&mut self, register: PReg, operands: &mut Vec<Operand>) {
        let is_allocatable = self.facts.registers.classes.iter().any(|class| class.allocatable.contains(register));
        let is_fixed = |role: fn(&Operand) -> bool| {
            let covers = |operand: &Operand, first| {
                self.facts.registers.class(self.function.class(operand.vreg)).units(first).contains(register)
            };
            let mut in_role = operands.iter().filter(|operand| role(operand));
            in_role.any(|operand| matches!(operand.constraint, Constraint::Fixed(first) if covers(operand, first)))
        };
        if is_allocatable && !is_fixed(|operand| !operand.is_read()) {
            let role = if is_fixed(Operand::is_read) { Role::Write } else { Role::EarlyWrite };
            operands.push(Operand::new(
                self.new_vreg(self.facts.registers.widest_class_of(register)),
                role,
                Constraint::Fixed(register),
            ));
        }
    }

    fn has_room(&self, operands: &[Operand]) -> bool {
        self.facts.registers.classes.iter().all(|class| {
            let competes = |operand: &&Operand| {
                self.facts.registers.class(self.function.class(operand.vreg)).allocatable & class.allocatable
                    != Units::NONE
            };
            let count = |wanted: fn(&Operand) -> bool| {
                operands.iter().filter(competes).filter(|operand| wanted(operand)).count() as u32
            };
            let early =
                count(|operand| operand.role == Role::EarlyWrite && !matches!(operand.constraint, Constraint::Tied(_)));
            let is_all_fixed = count(|operand| !matches!(operand.constraint, Constraint::Fixed(_))) == 0;
            is_all_fixed
                || (count(Operand::is_read) + early).max(count(|operand| !operand.is_read())) + SPARE_REGISTERS
                    <= (class.allocatable & !self.isa.constraints().unnamed_units()).count()
        })
    }

    /// `targets` is the table of a `callbr`'s indirect targets.
    pub(super) fn assembly(&mut self, inst: Inst, assembly: &InlineAsm, targets: Option<u32>) -> Result<Option<VReg>> {
        let (call, ty) = (self.body.call(inst).expect("the instruction is a call"), self.body[inst].ty);
        if matches!(self.body[inst].op, Op::Invoke(_)) {
            unsupported!("inline assembly that unwinds");
        }
        let results: Vec<(VReg, Type)> = match ty.as_struct() {
            Some(tuple) => self.tuple_results(inst).into_iter().zip(tuple.fields.iter().copied()).collect(),
            None => (ty != Type::VOID).then(|| (self.new_vreg(self.class_of(ty)), ty)).into_iter().collect(),
        };
        let mut statement =
            Statement { template: assembly.text.to_vec(), is_intel: assembly.intel_dialect, arguments: Vec::new() };
        let (mut outputs, mut inputs, mut labels, mut operands) =
            (results.iter().copied(), call.arguments.iter().copied(), 0.., Vec::new());
        for constraint in
            String::from_utf8_lossy(&assembly.constraints).split(',').filter(|constraint| !constraint.is_empty())
        {
            let argument = match constraint.as_bytes() {
                [b'~', ..] => {
                    self.clobber(constraint, &mut operands);
                    continue;
                }
                [b'!', ..] => labels.next().map(Argument::Label),
                [b'=', rest @ ..] if !rest.starts_with(b"*") => {
                    outputs.next().and_then(|result| self.output(constraint, result, &mut statement, &mut operands))
                }
                _ => inputs.next().and_then(|value| self.input(constraint, value, &statement, &mut operands)),
            };
            let Some(argument) = argument else {
                unsupported!("the constraint '{constraint}' for this operand of inline assembly")
            };
            statement.arguments.push(argument);
        }
        if !self.has_room(&operands) {
            unsupported!("inline assembly that needs more registers than there are");
        }
        let effects = Effects::CLOBBERS_FLAGS | Effects::LOADS | Effects::STORES | Effects::PINNED;
        let mut machine = MachineInst::new(Opcode::Assembly, effects);
        if let Some(table) = targets {
            (machine.reference, machine.effects) = (Reference::Targets(table), effects | Effects::BRANCH);
        }
        machine.immediate = self.function.statements.len() as i64;
        self.function.statements.push(statement);
        self.function.frame.has_calls |= assembly.align_stack;
        self.function.frame.reserved |= self.isa.constraints().unnamed_units();
        self.emit(machine, &operands);
        Ok(results.first().filter(|_| !ty.is_struct()).map(|result| result.0))
    }
}

//! Brings the operands of inline assembly to the two kinds that selection knows: a value of a legal type that fits its
//! constraint, and the address of memory.
//!
//! ```text
//! call void asm "incl $0", "=*rm,0"(ptr %p, i32 %x)    %y = call i32 asm "incl $0", "=rm,0"(i32 %x)
//!                                                      store i32 %y, ptr %p
//! ```

use irkit_ir::{Align, AttrKind, InlineAsm, Op, Type, Value};

use super::{Legalizer, Outcome, Site, Values};
use crate::isa::template::replace_operands;
use crate::isa::{Allowed, Staging, allowed, codes, tie};
use crate::{Result, unsupported};

/// One constraint.
struct Operand {
    constraint: String,
    argument: Option<Value>,
    /// That of the value, even if the argument is its address. Labels and clobbers have none.
    ty: Option<Type>,
}

impl Operand {
    fn is_output(&self) -> bool {
        self.constraint.starts_with('=')
    }

    fn is_indirect(&self) -> bool {
        self.constraint.contains('*')
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Way {
    Unchanged,
    /// In a register, as this type.
    Register(Type),
    Memory,
}

fn edited(assembly: &InlineAsm, text: String, constraints: &[String]) -> InlineAsm {
    let (text, constraints) = (text.into_bytes().into(), constraints.join(",").into_bytes().into());
    InlineAsm { text, constraints, ..assembly.clone() }
}

fn type_of_all(results: &[Type]) -> Type {
    match results {
        [] => Type::VOID,
        &[only] => only,
        _ => Type::tuple(results),
    }
}

impl Legalizer<'_> {
    fn assembly_operands(&self, site: &Site, assembly: &InlineAsm) -> Vec<Operand> {
        let attrs = site.op.call_site().expect("the instruction is a call").attrs;
        let mut results = site.ty.as_struct().map_or(std::slice::from_ref(&site.ty), |tuple| &tuple.fields).iter();
        let mut arguments = site.operands[1..].iter().copied().enumerate();
        let operand = |constraint: &str| {
            let (argument, ty) = match constraint.as_bytes() {
                [b'~' | b'!', ..] => (None, None),
                [b'=', ..] if !constraint.contains('*') => (None, results.next().copied()),
                _ => match arguments.next() {
                    Some((index, pointer)) if constraint.contains('*') => {
                        (Some(pointer), attrs.param(index).ty(AttrKind::ElementType))
                    }
                    next => next.map(|(_, value)| (value, self.type_of(value))).unzip(),
                },
            };
            Operand { constraint: constraint.into(), argument, ty }
        };
        String::from_utf8_lossy(&assembly.constraints).split(',').filter(|text| !text.is_empty()).map(operand).collect()
    }

    /// The type as which a constraint lets the bits of a value be in a register.
    fn register_type(&self, constraint: &str, ty: Type) -> Option<Type> {
        let bytes = if self.check_type(ty).is_ok() { self.layout.store_size(ty) } else { 0 };
        let alike = [Type::I8, Type::I16, Type::I32, Type::I64, Type::FLOAT, Type::DOUBLE];
        let alike = alike.into_iter().filter(|&other| self.layout.store_size(other) == bytes);
        let vector = (1..=16).contains(&bytes).then(|| Type::vector(Type::I8, 16));
        [ty].into_iter().chain(alike).chain(vector).filter(|&ty| self.is_legal(ty)).find(|&ty| {
            allowed(self.isa, constraint, ty)
                .iter()
                .any(|way| matches!(way, Allowed::Class(_) | Allowed::Register(_) | Allowed::Spare(_)))
        })
    }

    fn way_of(&self, number: usize, operands: &[Operand], earlier: &[Way]) -> Way {
        let operand = &operands[number];
        let Some(ty) = operand.ty else { return Way::Unchanged };
        let output = tie(&operand.constraint).filter(|&output| output < number);
        let constraint = &operands[output.unwrap_or(number)].constraint;
        if output.is_some_and(|output| earlier[output] == Way::Memory) {
            return Way::Memory;
        }
        let places = allowed(self.isa, constraint, ty);
        let in_memory = places.iter().any(|place| matches!(place, Allowed::Memory));
        let is_tied = output.is_some() || operands.iter().any(|input| tie(&input.constraint) == Some(number));
        let is_constant = operand.argument.is_some_and(|value| value.is_constant() && !operand.is_indirect())
            && self.is_general(ty)
            && places
                .iter()
                .any(|place| matches!(place, Allowed::Constant | Allowed::Numbers(_) | Allowed::NumbersThat(_)));
        if is_constant || operand.is_indirect() && in_memory && !is_tied {
            return Way::Unchanged;
        }
        match self.register_type(constraint, ty) {
            Some(same) if same == ty && !operand.is_indirect() => Way::Unchanged,
            Some(other) => Way::Register(other),
            None if in_memory => Way::Memory,
            None => Way::Unchanged,
        }
    }

    /// The bits of a value as another type, which may be longer or shorter.
    fn retype(&self, value: Value, to: Type) -> Value {
        let from = self.type_of(value);
        if from == to {
            return value;
        }
        let (slot, _) =
            self.temporary(if self.layout.alloc_size(from) > self.layout.alloc_size(to) { from } else { to });
        self.store(value, slot, Align::ONE);
        self.load(to, slot, Align::ONE)
    }

    /// `None` if the statement is right as it is.
    pub(super) fn fit_assembly(&self, site: &Site, assembly: &InlineAsm) -> Result<Option<Outcome>> {
        let (operands, mut ways) = (self.assembly_operands(site, assembly), Vec::new());
        let direct: Vec<_> = operands.iter().map(|it| (&*it.constraint, it.ty.filter(|_| !it.is_indirect()))).collect();
        let staging = self.isa.constraints().stage(self.isa.facts(), &direct, assembly.intel_dialect);
        for number in 0..operands.len() {
            let is_staged = staging.iter().flat_map(|staging| &staging.names).any(|name| name.0 == number);
            ways.push(if is_staged { Way::Memory } else { self.way_of(number, &operands, &ways) });
        }
        let is_right = ways.iter().all(|&way| way == Way::Unchanged);
        match site.op {
            Op::CallBr(_) if !is_right || site.ty != Type::VOID => self.branch_after_assembly(site, assembly).map(Some),
            Op::Call(_) if !is_right => {
                self.check_types(site)?;
                Ok(Some(self.rewrite_operands(site, assembly, &operands, &ways, staging)))
            }
            _ => Ok(None),
        }
    }

    fn rewrite_operands(
        &self,
        site: &Site,
        assembly: &InlineAsm,
        operands: &[Operand],
        ways: &[Way],
        staging: Option<Staging>,
    ) -> Outcome {
        let (mut constraints, mut arguments, mut results) = (Vec::new(), Values::new(), Vec::new());
        let mut homes = Vec::<Option<Value>>::new();
        for (operand, &way) in operands.iter().zip(ways) {
            let (mut constraint, mut argument) = (operand.constraint.clone(), operand.argument);
            let input = || match (operand.argument, operand.ty) {
                _ if operand.is_output() => None,
                (Some(pointer), Some(ty)) if operand.is_indirect() => Some(self.load(ty, pointer, Align::ONE)),
                (value, _) => value,
            };
            match way {
                Way::Unchanged => results.extend(operand.ty.filter(|_| argument.is_none())),
                Way::Register(ty) => {
                    results.extend(operand.is_output().then_some(ty));
                    (constraint, argument) = (constraint.replace('*', ""), input().map(|value| self.retype(value, ty)));
                }
                Way::Memory => {
                    let shared =
                        tie(&constraint).filter(|_| staging.is_none()).and_then(|output| *homes.get(output)?);
                    let given = shared.or(argument.filter(|_| operand.is_output()));
                    let home = given.unwrap_or_else(|| self.temporary(operand.ty.expect("it is a value")).0);
                    input().inspect(|&value| self.store(value, home, Align::ONE));
                    (constraint, argument) = (if operand.is_output() { "=*m" } else { "*m" }.into(), Some(home));
                }
            }
            // What follows the statement's own text still needs its addresses.
            let shares_register = |input: &Operand| {
                input.argument.is_some() && codes(&constraint).any(|code| code.len() > 1 && input.constraint == code)
            };
            if staging.is_some() && operand.is_output() && argument.is_none() && !operands.iter().any(shares_register) {
                constraint.insert(1, '&');
            }
            constraints.push(constraint);
            arguments.extend(argument);
            homes.push(argument.filter(|_| way == Way::Memory));
        }
        let mut text = String::from_utf8_lossy(&assembly.text).into_owned();
        if let Some(Staging { before, after, names, clobbers }) = staging {
            let name = |number, modifier| Some(names.iter().find(|it| (it.0, it.1) == (number, modifier))?.2.clone());
            text = format!("{before}{}{after}", replace_operands(&text, name));
            constraints.extend(clobbers);
        }
        let call = self.call_assembly(edited(assembly, text, &constraints), type_of_all(&results), &arguments);
        let (mut values, mut next) = (Values::new(), 0..);
        for ((operand, &way), home) in operands.iter().zip(ways).zip(homes).filter(|all| all.0.0.is_output()) {
            let Some(ty) = operand.ty.filter(|_| !operand.is_indirect() || matches!(way, Way::Register(_))) else {
                continue;
            };
            let value = match home {
                Some(home) => self.load(ty, home, Align::ONE),
                None => self.retype(self.result_of(call, next.next().unwrap_or(0)), ty),
            };
            match operand.argument {
                Some(pointer) => self.store(value, pointer, Align::ONE),
                None => values.push(value),
            }
        }
        self.replace_with_results(site, &values)
    }

    /// A `callbr` with outputs becomes a call that also gives the number of the label that was taken, and a switch. So
    /// the allocators see the outputs defined on every edge.
    fn branch_after_assembly(&self, site: &Site, assembly: &InlineAsm) -> Result<Outcome> {
        let operands = self.assembly_operands(site, assembly);
        let is_label = |operand: &Operand| operand.constraint.starts_with('!');
        let labels: Vec<usize> = (0..operands.len()).filter(|&number| is_label(&operands[number])).collect();
        let exit = |number: usize| format!("${{:private}}exit${{:uid}}_{number}");
        let taken = operands.iter().filter(|operand| !operand.constraint.starts_with('~')).count();
        let mut text = replace_operands(&String::from_utf8_lossy(&assembly.text), |number, _| {
            labels.iter().position(|&label| label == number).map(|index| exit(index + 1))
        });
        let end = exit(labels.len() + 1);
        for number in 0..=labels.len() {
            let Some(code) = self.isa.constraints().set_and_jump(taken, number, &end, assembly.intel_dialect) else {
                unsupported!("inline assembly that both jumps and has outputs");
            };
            text += &format!("\n{}:\t{code}", exit(number));
        }
        text += &format!("\n{end}:");

        let mut constraints: Vec<_> = operands.iter().map(|operand| operand.constraint.clone()).collect();
        constraints.insert(taken, "=r".into());
        let arguments: Values = operands.iter().filter_map(|operand| operand.argument).collect();
        let outputs = operands.iter().filter(|operand| operand.argument.is_none()).filter_map(|operand| operand.ty);
        let results: Vec<Type> = outputs.chain([Type::I32]).collect();
        let attrs = site.op.call_site().expect("the instruction is a call").attrs;
        let call =
            self.call_assembly_with(edited(assembly, text, &constraints), attrs, type_of_all(&results), &arguments);

        let mut values: Values = (0..results.len() as u32).map(|index| self.result_of(call, index)).collect();
        let targets = &site.operands[site.operands.len() - labels.len() - 1..];
        let mut cases = Values::from_slice(&[values.pop().expect("there is the label's number"), targets[0]]);
        let outcome = self.replace_with_results(site, &values);
        cases.extend((1..).zip(&targets[1..]).flat_map(|(number, &target)| [self.int(Type::I32, number), target]));
        self.build(|builder| builder.inst(Op::Switch, Type::VOID, &cases));
        Ok(outcome)
    }

    fn result_of(&self, call: Value, index: u32) -> Value {
        if self.type_of(call).is_struct() { self.member(call, index) } else { call }
    }

    fn replace_with_results(&self, site: &Site, values: &[Value]) -> Outcome {
        let insert = |whole, (&value, index)| self.build(|builder| builder.insert_value(whole, value, index));
        match values {
            [] => Outcome::Removed,
            &[only] if !site.ty.is_struct() => Outcome::Replaced(only),
            _ => Outcome::Replaced(values.iter().zip(0..).fold(self.constants.poison(site.ty), insert)),
        }
    }
}

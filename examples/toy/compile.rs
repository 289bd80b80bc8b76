//! Turns the toy language into IR. Each variable gets a stack slot, which the optimizer turns into registers.

use std::error::Error;

use irkit::{Binary, Builder, Cast, Comparison, Module, Type, Value};

use super::parse::{Expression, Function};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const WORD: Type = Type::I64;

pub fn module(name: &str, functions: &[Function]) -> Result<Module> {
    let mut module = Module::new(name);
    module.declare("print", WORD, &[WORD])?;
    // With all of them declared first, a function may call one that comes later.
    for function in functions {
        module.declare(&function.name, WORD, &vec![WORD; function.parameters.len()])?;
    }
    for function in functions {
        let builder = module.define(&function.name, WORD, &vec![WORD; function.parameters.len()])?;
        let mut compiler = Compiler { builder, variables: Vec::new() };
        for (number, name) in function.parameters.iter().enumerate() {
            let value = compiler.builder.parameter(number);
            compiler.bind(name, value);
        }
        let result = compiler.value(&function.body)?;
        compiler.builder.ret(Some(result));
        compiler.builder.finish()?;
    }
    Ok(module)
}

struct Compiler<'a> {
    builder: Builder<'a>,
    /// The names in scope, the innermost last, each with the address of its slot.
    variables: Vec<(&'a str, Value)>,
}

impl<'a> Compiler<'a> {
    fn bind(&mut self, name: &'a str, value: Value) {
        let slot = self.builder.alloca(WORD);
        self.builder.store(value, slot);
        self.variables.push((name, slot));
    }

    fn slot(&self, name: &str) -> Result<Value> {
        let found = self.variables.iter().rfind(|variable| variable.0 == name);
        Ok(found.ok_or_else(|| format!("there is no variable '{name}'"))?.1)
    }

    /// The value of an expression whose variables end with it.
    fn scoped(&mut self, expression: &'a Expression) -> Result<Value> {
        let outer = self.variables.len();
        let value = self.value(expression);
        self.variables.truncate(outer);
        value
    }

    fn condition(&mut self, expression: &'a Expression) -> Result<Value> {
        let (value, zero) = (self.scoped(expression)?, self.builder.zero(WORD));
        Ok(self.builder.compare(Comparison::Ne, value, zero))
    }

    fn operator(&mut self, operator: &str, left: Value, right: Value) -> Value {
        let comparison = match operator {
            "+" => return self.builder.binary(Binary::Add, left, right),
            "-" => return self.builder.binary(Binary::Sub, left, right),
            "*" => return self.builder.binary(Binary::Mul, left, right),
            "/" => return self.builder.binary(Binary::SDiv, left, right),
            "%" => return self.builder.binary(Binary::SRem, left, right),
            "==" => Comparison::Eq,
            "!=" => Comparison::Ne,
            "<" => Comparison::Slt,
            "<=" => Comparison::Sle,
            ">" => Comparison::Sgt,
            _ => Comparison::Sge,
        };
        let holds = self.builder.compare(comparison, left, right);
        self.builder.cast(Cast::ZExt, holds, WORD)
    }

    fn value(&mut self, expression: &'a Expression) -> Result<Value> {
        Ok(match expression {
            Expression::Number(number) => self.builder.int(WORD, *number),
            Expression::Variable(name) => {
                let slot = self.slot(name)?;
                self.builder.load(WORD, slot)
            }
            Expression::Let(name, value) => {
                let value = self.value(value)?;
                self.bind(name, value);
                value
            }
            Expression::Assign(name, value) => {
                let (value, slot) = (self.value(value)?, self.slot(name)?);
                self.builder.store(value, slot);
                value
            }
            Expression::Operator(operator, operands) => {
                let (left, right) = (self.value(&operands[0])?, self.value(&operands[1])?);
                self.operator(operator, left, right)
            }
            Expression::Call(name, arguments) => {
                let arguments = arguments.iter().map(|argument| self.value(argument)).collect::<Result<Vec<_>>>()?;
                self.builder.call(name, &arguments)
            }
            Expression::Block(steps) => {
                let (outer, zero) = (self.variables.len(), self.builder.zero(WORD));
                let last = steps.iter().try_fold(zero, |_, step| self.value(step))?;
                self.variables.truncate(outer);
                last
            }
            Expression::If(parts) => {
                let condition = self.condition(&parts[0])?;
                let [then, otherwise, after] = [(); 3].map(|()| self.builder.add_block());
                self.builder.branch(condition, then, otherwise);
                self.builder.switch_to(after);
                let result = self.builder.phi(WORD);
                for (block, arm) in [(then, &parts[1]), (otherwise, &parts[2])] {
                    self.builder.switch_to(block);
                    let value = self.scoped(arm)?;
                    // The arm may have ended in another block than it began in.
                    self.builder.add_incoming(result, value, self.builder.current_block());
                    self.builder.jump(after);
                }
                self.builder.switch_to(after);
                result
            }
            Expression::While(parts) => {
                let [test, body, after] = [(); 3].map(|()| self.builder.add_block());
                self.builder.jump(test);
                self.builder.switch_to(test);
                let condition = self.condition(&parts[0])?;
                self.builder.branch(condition, body, after);
                self.builder.switch_to(body);
                self.value(&parts[1])?;
                self.builder.jump(test);
                self.builder.switch_to(after);
                self.builder.zero(WORD)
            }
        })
    }
}

//! Parses the source and builds its IR in one pass. The builder's variables save it from placing phis.

use crate::lexer::Lexer;
use pilaster::{Block, Build, Builder, Error, IntPredicate, Module, Opcode, Result, Type, Value, Variable};
use std::collections::HashMap;

/// The binary operators, from the loosest to the tightest.
const PRECEDENCE: [&[&str]; 3] = [&["<", "=="], &["+", "-"], &["*"]];

pub fn compile(source: &str) -> Result<Module> {
    let (mut module, mut lexer) = (Module::new(), Lexer(source));
    while !lexer.peek().is_empty() {
        lexer.expect("fn")?;
        let (name, mut parameters) = (lexer.name()?, Vec::new());
        lexer.expect("(")?;
        while !lexer.take(")") {
            if !parameters.is_empty() {
                lexer.expect(",")?;
            }
            parameters.push(lexer.name()?);
        }
        let function = module.declare(name, Type::I64, &vec![Type::I64; parameters.len()])?;
        Function { lexer: &mut lexer, body: module.define(function)?, variables: HashMap::new() }
            .compile(&parameters)?;
    }
    Ok(module)
}

struct Function<'a, 's> {
    lexer: &'a mut Lexer<'s>,
    body: Builder<'a>,
    variables: HashMap<&'s str, Variable>,
}

impl<'s> Function<'_, 's> {
    fn compile(mut self, parameters: &[&'s str]) -> Result<()> {
        for (index, name) in parameters.iter().enumerate() {
            self.introduce(name, self.body.argument(index)?)?;
        }
        self.statements()?;
        let zero = self.body.int(Type::I64, 0)?;
        self.body.ret(zero)?;
        self.body.finish()
    }

    fn introduce(&mut self, name: &'s str, value: Value) -> Result<()> {
        let variable = self.body.variable(name, Type::I64)?;
        self.variables.insert(name, variable);
        self.body.set(variable, value)
    }

    fn variable(&self, name: &str) -> Result<Variable> {
        self.variables.get(name).copied().ok_or_else(|| Error::new(format_args!("no variable is named `{name}`")))
    }

    fn statements(&mut self) -> Result<()> {
        self.lexer.expect("{")?;
        while !self.lexer.take("}") {
            self.statement()?;
        }
        Ok(())
    }

    fn statement(&mut self) -> Result<()> {
        let mut ahead = *self.lexer;
        let is_assignment = ahead.name().is_ok() && ahead.peek() == "=";
        if self.lexer.take("if") {
            let [then, otherwise, end] = [(); 3].map(|()| self.body.add_block());
            self.guarded(then, otherwise, end)?;
            if self.lexer.take("else") {
                self.statements()?;
            }
            return self.go_on_with(end);
        } else if self.lexer.take("while") {
            let [test, repeated, end] = [(); 3].map(|()| self.body.add_block());
            self.go_on_with(test)?;
            return self.guarded(repeated, end, test);
        } else if self.lexer.take("return") {
            let value = self.expression(0)?;
            self.body.ret(value)?;
            // Whatever follows goes to a block that nothing leads to.
            let rest = self.body.add_block();
            self.body.switch_to(rest)?;
        } else if self.lexer.take("let") {
            let (name, value) = self.assignment()?;
            self.introduce(name, value)?;
        } else if is_assignment {
            let (name, value) = self.assignment()?;
            self.body.set(self.variable(name)?, value)?;
        } else {
            self.expression(0)?;
        }
        self.lexer.expect(";")
    }

    fn assignment(&mut self) -> Result<(&'s str, Value)> {
        let name = self.lexer.name()?;
        self.lexer.expect("=")?;
        Ok((name, self.expression(0)?))
    }

    /// A condition and its statements, which fill `then` and lead to `next`. It leaves the builder in `otherwise`.
    fn guarded(&mut self, then: Block, otherwise: Block, next: Block) -> Result<()> {
        let (value, zero) = (self.expression(0)?, self.body.int(Type::I64, 0)?);
        let holds = self.body.icmp(IntPredicate::Ne, value, zero)?;
        self.body.branch(holds, then, otherwise)?;
        self.body.switch_to(then)?;
        self.statements()?;
        self.body.jump(next)?;
        self.body.switch_to(otherwise)
    }

    fn go_on_with(&mut self, block: Block) -> Result<()> {
        self.body.jump(block)?;
        self.body.switch_to(block)
    }

    fn expression(&mut self, level: usize) -> Result<Value> {
        let Some(operators) = PRECEDENCE.get(level) else { return self.primary() };
        let mut left = self.expression(level + 1)?;
        while operators.contains(&self.lexer.peek()) {
            let (operator, right) = (self.lexer.next(), self.expression(level + 1)?);
            left = match operator {
                "+" => self.body.binary(Opcode::Add, left, right)?,
                "-" => self.body.binary(Opcode::Sub, left, right)?,
                "*" => self.body.binary(Opcode::Mul, left, right)?,
                _ => {
                    let predicate = if operator == "<" { IntPredicate::Slt } else { IntPredicate::Eq };
                    let holds = self.body.icmp(predicate, left, right)?;
                    self.body.cast(Opcode::ZExt, holds, Type::I64)?
                }
            };
        }
        Ok(left)
    }

    fn primary(&mut self) -> Result<Value> {
        if let Ok(number) = self.lexer.peek().parse() {
            self.lexer.next();
            return self.body.int(Type::I64, number);
        } else if self.lexer.take("(") {
            let value = self.expression(0)?;
            return self.lexer.expect(")").map(|()| value);
        }
        let (name, mut arguments) = (self.lexer.name()?, Vec::new());
        if !self.lexer.take("(") {
            return self.body.get(self.variable(name)?);
        }
        while !self.lexer.take(")") {
            if !arguments.is_empty() {
                self.lexer.expect(",")?;
            }
            arguments.push(self.expression(0)?);
        }
        // The callee may be further down in the source, or the host's.
        let callee = self.body.module().declare(name, Type::I64, &vec![Type::I64; arguments.len()])?;
        self.body.call(callee, &arguments)
    }
}

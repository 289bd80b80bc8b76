//! The toy language and its parser. Every value is a 64-bit integer, and everything is an expression.
//!
//!     program    = { "fn" name "(" names ")" block }
//!     block      = "{" { expression [ ";" ] } "}"
//!     expression = "let" name "=" expression | name "=" expression | operand { operator operand }
//!     operand    = number | name | name "(" expressions ")" | "(" expression ")" | block
//!                | "if" expression block [ "else" operand ] | "while" expression block

pub struct Function {
    pub name: String,
    pub parameters: Vec<String>,
    pub body: Expression,
}

pub enum Expression {
    Number(i64),
    Variable(String),
    Let(String, Box<Expression>),
    Assign(String, Box<Expression>),
    Operator(&'static str, Box<[Expression; 2]>),
    Call(String, Vec<Expression>),
    /// Its value is that of the last expression.
    Block(Vec<Expression>),
    If(Box<[Expression; 3]>),
    While(Box<[Expression; 2]>),
}

/// From the loosest to the tightest.
const OPERATORS: [&[&str]; 3] = [&["==", "!=", "<=", ">=", "<", ">"], &["+", "-"], &["*", "/", "%"]];

type Result<T> = std::result::Result<T, String>;

struct Parser<'a> {
    source: &'a str,
    rest: &'a str,
}

pub fn program(source: &str) -> Result<Vec<Function>> {
    let (mut parser, mut functions) = (Parser { source, rest: source }, Vec::new());
    while !parser.peek().is_empty() {
        parser.expect("fn")?;
        let name = parser.name()?;
        parser.expect("(")?;
        functions.push(Function { name, parameters: parser.list(Parser::name)?, body: parser.block()? });
    }
    Ok(functions)
}

impl<'a> Parser<'a> {
    /// The next token, which is empty at the end. A comment runs from `#` to the end of its line.
    fn peek(&mut self) -> &'a str {
        self.rest = self.rest.trim_start();
        while self.rest.starts_with('#') {
            self.rest = self.rest.split_once('\n').map_or("", |halves| halves.1.trim_start());
        }
        let word = self.rest.find(|letter: char| !letter.is_alphanumeric() && letter != '_').unwrap_or(self.rest.len());
        let sign = OPERATORS[0].iter().find(|sign| self.rest.starts_with(**sign)).map_or(0, |sign| sign.len());
        &self.rest[..word.max(sign).max(self.rest.chars().next().map_or(0, char::len_utf8))]
    }

    fn eat(&mut self, token: &str) -> bool {
        let is_next = self.peek() == token;
        self.rest = &self.rest[if is_next { token.len() } else { 0 }..];
        is_next
    }

    fn refuse<T>(&mut self, wanted: &str) -> Result<T> {
        let line = 1 + self.source[..self.source.len() - self.rest.len()].matches('\n').count();
        Err(format!("line {line}: expected {wanted}, but found '{}'", self.peek()))
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { self.refuse(&format!("'{token}'")) }
    }

    fn name(&mut self) -> Result<String> {
        let token = self.peek();
        if token.starts_with(char::is_alphabetic) && self.eat(token) { Ok(token.into()) } else { self.refuse("a name") }
    }

    /// Items between commas, up to a closing parenthesis.
    fn list<T>(&mut self, item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(")") {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn block(&mut self) -> Result<Expression> {
        self.expect("{")?;
        let mut steps = Vec::new();
        while !self.eat("}") {
            steps.push(self.expression()?);
            self.eat(";");
        }
        Ok(Expression::Block(steps))
    }

    fn expression(&mut self) -> Result<Expression> {
        if self.eat("let") {
            let name = self.name()?;
            self.expect("=")?;
            return Ok(Expression::Let(name, Box::new(self.expression()?)));
        }
        match self.operators(0)? {
            Expression::Variable(name) if self.eat("=") => Ok(Expression::Assign(name, Box::new(self.expression()?))),
            other => Ok(other),
        }
    }

    fn operators(&mut self, level: usize) -> Result<Expression> {
        let Some(operators) = OPERATORS.get(level) else { return self.operand() };
        let mut left = self.operators(level + 1)?;
        while let Some(operator) = operators.iter().find(|operator| self.eat(operator)) {
            left = Expression::Operator(operator, Box::new([left, self.operators(level + 1)?]));
        }
        Ok(left)
    }

    fn operand(&mut self) -> Result<Expression> {
        let token = self.peek();
        if let Ok(number) = token.parse() {
            self.eat(token);
            Ok(Expression::Number(number))
        } else if token == "{" {
            self.block()
        } else if self.eat("(") {
            let inner = self.expression()?;
            self.expect(")").map(|()| inner)
        } else if self.eat("if") {
            let (condition, then) = (self.expression()?, self.block()?);
            let otherwise = if self.eat("else") { self.operand()? } else { Expression::Number(0) };
            Ok(Expression::If(Box::new([condition, then, otherwise])))
        } else if self.eat("while") {
            Ok(Expression::While(Box::new([self.expression()?, self.block()?])))
        } else {
            let name = self.name()?;
            Ok(if self.eat("(") {
                Expression::Call(name, self.list(Self::expression)?)
            } else {
                Expression::Variable(name)
            })
        }
    }
}

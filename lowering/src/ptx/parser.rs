//! Modules, functions and statements.

use std::collections::BTreeMap;

use super::syntax::{Function, Instruction, Module, Operand, Space, Statement, SyntaxError};
use super::tokens::{Parsed, Token, Tokens};

/// Reads a whole module.
pub fn parse_module(text: &str) -> Result<Module, SyntaxError> {
    let (mut tokens, mut module) = (Tokens::new(text)?, Module::default());
    if tokens.next != Token::Dotted("version") {
        return Err(tokens.expected("`.version`"));
    }
    while tokens.next != Token::End {
        tokens.directive(&mut module)?;
    }
    Ok(module)
}

/// Reads statements, each with its line. Their braces need not match.
pub fn parse_fragment(text: &str) -> Result<Vec<(u32, Statement)>, SyntaxError> {
    let (mut tokens, mut statements) = (Tokens::new(text)?, Vec::new());
    while tokens.next != Token::End {
        tokens.statement(&mut statements)?;
    }
    Ok(statements)
}

impl Tokens<'_> {
    fn directive(&mut self, module: &mut Module) -> Parsed<()> {
        let is_extern = self.eat_token(Token::Dotted("extern"))?;
        let Token::Dotted(word) = self.next else { return Err(self.expected("a directive")) };
        if Space::named(word).is_some() {
            module.variables.extend(self.declarations(is_extern)?);
            return Ok(());
        }
        let unknown = self.expected("a directive");
        self.advance()?;
        match word {
            "visible" | "weak" | "common" => {}
            "entry" | "func" => module.functions.push(self.function(word == "entry")?),
            "version" => drop(self.expression()?),
            "target" => drop(self.sequence(Self::name)?),
            "address_size" => module.address_size = Some(self.count()?),
            "file" => {
                module.files.insert(self.count()?, self.text()?.replace(r"\\", r"\"));
                while self.eat(",")? {
                    self.count()?;
                }
            }
            "alias" => {
                let alias = self.name()?.to_owned();
                self.expect(",")?;
                module.aliases.push((alias, self.name()?.to_owned()));
                self.expect(";")?;
            }
            "pragma" => self.skip_past(";")?,
            "section" => self.skip_past("}")?,
            _ => return Err(unknown),
        }
        Ok(())
    }

    /// One item or more, with commas between them.
    fn sequence<T>(&mut self, item: impl Fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",")? {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn function(&mut self, is_kernel: bool) -> Parsed<Function> {
        if self.eat_token(Token::Dotted("attribute"))? {
            self.skip_attribute()?;
        }
        let results = self.parameters()?;
        let (name, parameters) = (self.name()?.to_owned(), self.parameters()?);
        let mut directives = BTreeMap::new();
        while let Token::Dotted(word) = self.next {
            self.advance()?;
            let numbers = match self.next {
                Token::Text(_) => self.skip_past(";").map(|()| Vec::new())?,
                Token::Number(_) => self.sequence(Self::count)?,
                _ => Vec::new(),
            };
            directives.insert(word.to_owned(), numbers);
        }
        let body = if self.eat(";")? { None } else { Some(self.body()?) };
        Ok(Function { name, is_kernel, results, parameters, directives, body })
    }

    /// The statements between a function's braces.
    fn body(&mut self) -> Parsed<Vec<(u32, Statement)>> {
        self.expect("{")?;
        let (mut statements, mut depth) = (Vec::new(), 0usize);
        loop {
            match self.next {
                Token::Mark("}") if depth == 0 => return self.advance().map(|_| statements),
                Token::Mark("}") => depth -= 1,
                Token::Mark("{") => depth += 1,
                _ => {}
            }
            self.statement(&mut statements)?;
        }
    }

    fn statement(&mut self, statements: &mut Vec<(u32, Statement)>) -> Parsed<()> {
        let line = self.line;
        let statement = match self.next {
            Token::Mark(";") => self.advance().map(|_| None)?,
            Token::Mark("{") => self.advance().map(|_| Some(Statement::Open))?,
            Token::Mark("}") => self.advance().map(|_| Some(Statement::Close))?,
            Token::Mark("@") => {
                self.advance()?;
                let guard = if self.eat("!")? { Operand::Not } else { Operand::Name };
                let (guard, opcode) = (guard(self.name()?.to_owned()), self.dotted_name()?);
                Some(self.instruction(Some(guard), opcode)?)
            }
            Token::Name(_) => match (self.dotted_name()?, self.eat(":")?) {
                (label, true) => self.labelled(label)?,
                (opcode, false) => Some(self.instruction(None, opcode)?),
            },
            Token::Dotted("loc") => Some(self.location()?),
            Token::Dotted("pragma") => {
                self.advance()?;
                Some(Statement::Pragma(self.list(";", Self::text)?.join(" ")))
            }
            Token::Dotted(_) => {
                let is_extern = self.eat_token(Token::Dotted("extern"))?;
                let variables = self.declarations(is_extern)?.into_iter();
                statements.extend(variables.map(|each| (line, Statement::Declare(each.into()))));
                None
            }
            _ => return Err(self.expected("an instruction")),
        };
        statements.extend(statement.map(|statement| (line, statement)));
        Ok(())
    }

    fn instruction(&mut self, guard: Option<Operand>, opcode: String) -> Parsed<Statement> {
        let is_call = opcode.split('.').next() == Some("call");
        let operands = self.list(";", |tokens| tokens.operand(is_call))?;
        Ok(Statement::Instruction(Instruction { guard, opcode, operands }))
    }

    /// A label names a place, a table of places, or what an indirect call may call.
    fn labelled(&mut self, label: String) -> Parsed<Option<Statement>> {
        Ok(match self.next {
            Token::Dotted("callprototype" | "calltargets") => self.skip_past(";").map(|()| None)?,
            Token::Dotted("branchtargets") => {
                self.advance()?;
                Some(Statement::Targets(label, self.list(";", Self::dotted_name)?))
            }
            _ => Some(Statement::Label(label)),
        })
    }

    /// `.loc 1 20 5, function_name name + 4, inlined_at 1 30 2`
    fn location(&mut self) -> Parsed<Statement> {
        self.advance()?;
        let [file, line, _] = [self.count()?, self.count()?, self.count()?];
        if self.eat(",")? {
            self.name()?;
            if matches!(self.next, Token::Dotted(_)) {
                self.advance()?;
            }
            if self.next != Token::Mark(",") {
                self.expression()?;
            }
            self.expect(",")?;
            self.name()?;
            (0..3).try_for_each(|_| self.count().map(drop))?;
        }
        Ok(Statement::Location(file, line))
    }
}

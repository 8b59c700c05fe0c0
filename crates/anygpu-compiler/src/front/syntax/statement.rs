//! The grammar of statements.

use super::parser::{Parsed, Parser};
use super::tree::{Assignment, ForLoop, Step};

const ASSIGNMENTS: [&str; 11] = ["=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="];

impl<'s> Parser<'_, 's> {
    pub(super) fn block(&mut self, steps: &mut Vec<Step<'s>>) -> Parsed<()> {
        self.braces(|parser| parser.statement(steps))
    }

    pub(super) fn statement_attributes(&mut self) -> Parsed<()> {
        self.attributes().map(|attributes| self.statement_attributes.extend(attributes))
    }

    /// A scope between braces, with as many of `part` as there are.
    fn braces(&mut self, mut part: impl FnMut(&mut Self) -> Parsed<()>) -> Parsed<()> {
        self.statement_attributes()?;
        self.expect("{")?;
        self.in_scope(|parser| {
            while !parser.eat("}") {
                if parser.peek().is_empty() {
                    return Err(parser.expected("`}`"));
                }
                part(parser)?;
            }
            Ok(())
        })
    }

    fn statement(&mut self, steps: &mut Vec<Step<'s>>) -> Parsed<()> {
        self.statement_attributes()?;
        if self.peek() == "{" || self.eat("loop") || self.eat("continuing") {
            self.block(steps)
        } else if self.eat("if") {
            self.if_chain(steps)
        } else if self.eat("while") {
            self.value(steps)?;
            self.block(steps)
        } else if self.eat("for") {
            self.in_scope(|parser| parser.for_loop(steps))
        } else if self.eat("switch") {
            self.value(steps)?;
            self.braces(|parser| parser.clause(steps))
        } else {
            self.simple_statement(steps, ";")
        }
    }

    fn if_chain(&mut self, steps: &mut Vec<Step<'s>>) -> Parsed<()> {
        self.value(steps)?;
        self.block(steps)?;
        while self.eat("else") {
            if !self.eat("if") {
                return self.block(steps);
            }
            self.value(steps)?;
            self.block(steps)?;
        }
        Ok(())
    }

    fn for_loop(&mut self, steps: &mut Vec<Step<'s>>) -> Parsed<()> {
        let keyword = self.last_span;
        self.expect("(")?;
        let open = keyword.until(&self.last_span);
        self.simple_statement(steps, ";")?;
        let (first, has_condition) = (self.last_span, self.peek() != ";");
        if has_condition {
            self.value(steps)?;
        }
        self.expect(";")?;
        let semicolons = [first, self.last_span];
        self.simple_statement(steps, ")")?;
        let close = self.last_span;
        self.block(steps)?;
        let end = self.last_span;
        steps.push(Step::EndFor(ForLoop { open, semicolons, has_condition, close, end }));
        Ok(())
    }

    fn clause(&mut self, steps: &mut Vec<Step<'s>>) -> Parsed<()> {
        if !self.eat("default") {
            self.expect("case")?;
            while !matches!(self.peek(), ":" | "{" | "@") {
                if !self.eat("default") {
                    steps.push(Step::Constant(self.expression()?));
                }
                if !self.eat(",") {
                    break;
                }
            }
        }
        self.eat(":");
        self.block(steps)
    }

    /// A statement that has no block, and may be empty, and then `end`.
    fn simple_statement(&mut self, steps: &mut Vec<Step<'s>>, end: &str) -> Parsed<()> {
        if self.peek() == end || self.eat("continue") || self.eat("discard") {
        } else if self.eat("return") {
            if self.peek() != end {
                steps.push(Step::Return(self.expression()?));
            }
        } else if self.eat("break") {
            if self.eat("if") {
                self.value(steps)?;
            }
        } else if self.eat("const_assert") {
            steps.push(Step::Constant(self.expression()?));
        } else if let Some(declaration) = self.declaration()? {
            steps.push(Step::Declaration(declaration));
        } else {
            steps.push(self.assignment_or_call()?);
        }
        self.expect(end)
    }

    fn assignment_or_call(&mut self) -> Parsed<Step<'s>> {
        let target = self.unary()?;
        let value = if self.next_if(|token| ASSIGNMENTS.contains(&token.text)).is_some() {
            Some(self.expression()?)
        } else if self.eat("++") || self.eat("--") {
            None
        } else {
            return Ok(Step::Effect(target));
        };
        Ok(Step::Assignment(Assignment { target, value, end: self.next_span() }))
    }

    fn value(&mut self, steps: &mut Vec<Step<'s>>) -> Parsed<()> {
        self.expression().map(|value| steps.push(Step::Value(value)))
    }
}

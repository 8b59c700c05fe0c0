//! The grammar of expressions.

use naga::{BinaryOperator, Span, UnaryOperator};

use super::lexer::{Kind, Token};
use super::parser::{Parsed, Parser};
use super::tree::{Expression, ExpressionKind, Name};

impl<'s> Parser<'_, 's> {
    pub(super) fn expression(&mut self) -> Parsed<Expression<'s>> {
        self.binary(0)
    }

    /// An expression whose operators all bind more tightly than `above`.
    fn binary(&mut self, above: u8) -> Parsed<Expression<'s>> {
        let mut left = self.unary()?;
        let tighter = |token| binary_operator(token).filter(|&(_, precedence)| precedence > above);
        while let Some((op, precedence)) =
            self.next_if(|token| tighter(token).is_some()).and_then(tighter)
        {
            let (start, right) = (left.span, self.binary(precedence)?);
            left = self.since(start, ExpressionKind::Binary(op, Box::new([left, right])));
        }
        Ok(left)
    }

    pub(super) fn unary(&mut self) -> Parsed<Expression<'s>> {
        let Some(prefix) = self.next_if(|it| matches!(it.text, "-" | "!" | "~" | "&" | "*")) else {
            return self.postfix();
        };
        let operand = Box::new(self.unary()?);
        let kind = match prefix.text {
            "-" => ExpressionKind::Unary(UnaryOperator::Negate, operand),
            "!" => ExpressionKind::Unary(UnaryOperator::LogicalNot, operand),
            "~" => ExpressionKind::Unary(UnaryOperator::BitwiseNot, operand),
            "&" => ExpressionKind::AddressOf(operand),
            _ => ExpressionKind::Dereference(operand),
        };
        Ok(self.since(prefix.span, kind))
    }

    fn postfix(&mut self) -> Parsed<Expression<'s>> {
        let mut base = self.primary()?;
        loop {
            let start = base.span;
            let kind = if self.eat("[") {
                let index = self.expression()?;
                self.expect("]")?;
                ExpressionKind::Index(Box::new([base, index]))
            } else if self.eat(".") {
                ExpressionKind::Member(Box::new(base), self.word()?.text)
            } else {
                return Ok(base);
            };
            base = self.since(start, kind);
        }
    }

    fn primary(&mut self) -> Parsed<Expression<'s>> {
        let is_literal = |token: Token<'_>| {
            token.kind == Kind::Literal || matches!(token.text, "true" | "false")
        };
        if let Some(literal) = self.next_if(is_literal) {
            return Ok(self.since(literal.span, ExpressionKind::Literal(literal.text)));
        }
        if let Some(open) = self.next_if(|token| token.text == "(") {
            let inner = self.expression()?;
            self.expect(")")?;
            return Ok(self.since(open.span, inner.kind));
        }
        let token = self.word().map_err(|_| self.expected("an expression"))?;
        let name = self.name_from(token)?;
        let kind = if self.eat("(") {
            ExpressionKind::Call(name, self.list(")", Self::expression)?)
        } else {
            ExpressionKind::Name(name)
        };
        Ok(self.since(token.span, kind))
    }

    pub(super) fn name(&mut self) -> Parsed<Name<'s>> {
        let token = self.word()?;
        self.name_from(token)
    }

    fn name_from(&mut self, token: Token<'s>) -> Parsed<Name<'s>> {
        let local = self.resolve(token);
        Ok(Name { token, arguments: self.template_list(Self::expression)?, local })
    }

    /// An expression that runs from `start` to the last token taken.
    fn since(&self, start: Span, kind: ExpressionKind<'s>) -> Expression<'s> {
        Expression { kind, span: start.until(&self.last_span) }
    }
}

/// The operator and its precedence. Where WGSL requires brackets instead, we use C's precedence.
fn binary_operator(token: Token<'_>) -> Option<(BinaryOperator, u8)> {
    use BinaryOperator::*;
    Some(match token.text {
        _ if token.kind != Kind::Symbol => return None,
        "||" => (LogicalOr, 1),
        "&&" => (LogicalAnd, 2),
        "|" => (InclusiveOr, 3),
        "^" => (ExclusiveOr, 4),
        "&" => (And, 5),
        "==" => (Equal, 6),
        "!=" => (NotEqual, 6),
        "<" => (Less, 7),
        "<=" => (LessEqual, 7),
        ">" => (Greater, 7),
        ">=" => (GreaterEqual, 7),
        "<<" => (ShiftLeft, 8),
        ">>" => (ShiftRight, 8),
        "+" => (Add, 9),
        "-" => (Subtract, 9),
        "*" => (Multiply, 10),
        "/" => (Divide, 10),
        "%" => (Modulo, 10),
        _ => return None,
    })
}

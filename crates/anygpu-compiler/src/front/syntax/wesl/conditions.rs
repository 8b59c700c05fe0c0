//! Conditional translation: `@if`, `@elif` and `@else`.

use std::ops::Range;

use naga::{BinaryOperator, UnaryOperator};

use super::extent::{self, text};
use crate::error::Diagnostic;
use crate::front::syntax::lexer::Token;
use crate::front::syntax::nesting;
use crate::front::syntax::parser::{Parsed, Parser};
use crate::front::syntax::tree::{Expression, ExpressionKind};
use crate::limits::MAX_BRACKET_DEPTH;

/// What a pair of brackets holds.
#[derive(Clone, Copy, PartialEq)]
enum Contents {
    /// Statements, clauses, or all that is at module scope.
    Statements,
    /// Members or parameters.
    Fields,
    LoopHeader,
    Expressions,
}

struct Level {
    contents: Contents,
    /// The last node here that had an `@if` or an `@elif`.
    chain: Option<Chain>,
}

struct Chain {
    /// The index of the token after the node.
    end: usize,
    /// Whether it, or an earlier node of the same `@if`, was kept.
    is_taken: bool,
}

/// The ranges of `tokens` to leave out, in order: the conditions, and the nodes whose condition
/// fails.
pub(super) fn removals(
    tokens: &[Token<'_>],
    is_set: &dyn Fn(&str) -> bool,
) -> Parsed<Vec<Range<usize>>> {
    let (mut removals, mut outer, mut at) = (Vec::new(), Vec::new(), 0);
    let mut level = Level { contents: Contents::Statements, chain: None };
    while let Some(token) = tokens.get(at) {
        match token.text {
            "@" => {
                at = level.decide(tokens, at, is_set, &mut removals)?;
                continue;
            }
            "(" | "[" | "{" if outer.len() == MAX_BRACKET_DEPTH => {
                let message =
                    format!("brackets are nested past the nesting limit of {MAX_BRACKET_DEPTH}");
                return Err(Diagnostic::limit(message, token.span));
            }
            "(" | "[" | "{" => {
                let inner = Level { contents: contents(tokens, at), chain: None };
                outer.push(std::mem::replace(&mut level, inner));
            }
            ")" | "]" | "}" => level = outer.pop().unwrap_or(level),
            _ => {}
        }
        at += 1;
    }
    Ok(removals)
}

fn contents(tokens: &[Token<'_>], open: usize) -> Contents {
    let before = |back| open.checked_sub(back).map_or("", |at| text(tokens, at));
    match (before(2), before(1), text(tokens, open)) {
        ("struct", _, "{") | ("fn", _, "(") => Contents::Fields,
        (_, "for", "(") => Contents::LoopHeader,
        (_, _, "{") => Contents::Statements,
        _ => Contents::Expressions,
    }
}

impl Level {
    /// Acts on any condition among the attributes at `start`, and says where to go on from.
    fn decide(
        &mut self,
        tokens: &[Token<'_>],
        start: usize,
        is_set: &dyn Fn(&str) -> bool,
        removals: &mut Vec<Range<usize>>,
    ) -> Parsed<usize> {
        let node = extent::attributes(tokens, start);
        let Some(attribute) = condition_in(tokens, start..node)? else { return Ok(node) };
        let name = tokens[attribute.start + 1];
        let refuse = |what| Diagnostic::invalid(format!("`@{}` {what}", name.text), name.span);
        let end = self.contents.node_end(tokens, start, node).ok_or_else(|| {
            refuse("cannot be here").note(
                "it applies to an import, a directive, a declaration, a member, a parameter, \
                 a statement or a clause",
            )
        })?;
        let was_taken = match self.chain.take().filter(|chain| chain.end == start) {
            _ if name.text == "if" => false,
            Some(chain) => chain.is_taken,
            None => return Err(refuse("must come straight after what has an `@if` or an `@elif`")),
        };
        let holds = name.text == "else" || test(&tokens[attribute.clone()], is_set)?;
        if name.text != "else" {
            self.chain = Some(Chain { end, is_taken: was_taken || holds });
        }
        let (removed, next) =
            if holds && !was_taken { (attribute, node) } else { (start..end, end) };
        removals.push(removed);
        Ok(next)
    }
}

impl Contents {
    /// The end of the node at `node`, whose attributes are at `start`, if it can be left out.
    fn node_end(self, tokens: &[Token<'_>], start: usize, node: usize) -> Option<usize> {
        let previous = start.checked_sub(1).map_or(";", |at| text(tokens, at));
        let end = match (self, previous) {
            (Self::Statements, ";" | "{" | "}") => extent::statement(tokens, node),
            (Self::Fields, "," | "{" | "(") => extent::through(tokens, node, ","),
            (Self::LoopHeader, ";" | "(") => extent::find(tokens, node, &[";"]),
            _ => return None,
        };
        (end > node).then_some(end)
    }
}

/// The one condition among some `attributes`.
fn condition_in(tokens: &[Token<'_>], attributes: Range<usize>) -> Parsed<Option<Range<usize>>> {
    let (mut at, mut found) = (attributes.start, None);
    while at < attributes.end {
        let end = extent::attribute(tokens, at);
        if matches!(text(tokens, at + 1), "if" | "elif" | "else")
            && found.replace(at..end).is_some()
        {
            let message = "this has a condition already: join the two with `&&`";
            return Err(Diagnostic::invalid(message, tokens[at + 1].span));
        }
        at = end;
    }
    Ok(found)
}

/// Evaluates the argument of an `@if` or an `@elif`.
fn test(attribute: &[Token<'_>], is_set: &dyn Fn(&str) -> bool) -> Parsed<bool> {
    nesting::check(attribute)?;
    let mut parser = Parser::new(&attribute[1..]);
    parser.word()?;
    parser.expect("(")?;
    let condition = parser.expression()?;
    parser.eat(",");
    parser.expect(")")?;
    evaluate(&condition, is_set)
}

fn evaluate(condition: &Expression<'_>, is_set: &dyn Fn(&str) -> bool) -> Parsed<bool> {
    let of = |operand| evaluate(operand, is_set);
    Ok(match &condition.kind {
        ExpressionKind::Literal(text @ ("true" | "false")) => *text == "true",
        ExpressionKind::Name(flag)
            if flag.arguments.is_empty() && !flag.token.text.contains(':') =>
        {
            is_set(flag.token.text)
        }
        ExpressionKind::Unary(UnaryOperator::LogicalNot, operand) => !of(operand)?,
        ExpressionKind::Binary(BinaryOperator::LogicalAnd, both) => of(&both[0])? & of(&both[1])?,
        ExpressionKind::Binary(BinaryOperator::LogicalOr, both) => of(&both[0])? | of(&both[1])?,
        _ => {
            let message = "a condition has only flags, `true`, `false`, `!`, `&&` and `||`";
            return Err(Diagnostic::invalid(message, condition.span));
        }
    })
}

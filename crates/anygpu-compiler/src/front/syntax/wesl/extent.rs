//! Where a piece of syntax ends, judged by its brackets alone.
//!
//! Each function takes the index of a token, and gives the index after the piece that starts there.

use std::ops::Range;

use crate::front::syntax::lexer::{Kind, Token};

/// The text of a token, which is empty past the end.
pub(super) fn text<'s>(tokens: &[Token<'s>], at: usize) -> &'s str {
    tokens.get(at).map_or("", |token| token.text)
}

/// The bytes from the first of `tokens` to the last.
pub(super) fn bytes(tokens: &[Token<'_>]) -> Range<usize> {
    let range = |token: Option<&Token<'_>>| token.and_then(|it| it.span.to_range());
    range(tokens.first()).zip(range(tokens.last())).map_or(0..0, |(a, b)| a.start..b.end)
}

/// The index of the first token outside brackets that is one of `wanted`, or that closes a bracket
/// which opened before `start`.
pub(super) fn find(tokens: &[Token<'_>], start: usize, wanted: &[&str]) -> usize {
    let mut depth = 0_usize;
    for (at, token) in tokens.iter().enumerate().skip(start) {
        match (token.kind, token.text) {
            (_, text) if depth == 0 && wanted.contains(&text) => return at,
            (Kind::TemplateStart, _) | (_, "(" | "[" | "{") => depth += 1,
            (Kind::TemplateEnd, _) | (_, ")" | "]" | "}") if depth == 0 => return at,
            (Kind::TemplateEnd, _) | (_, ")" | "]" | "}") => depth -= 1,
            _ => {}
        }
    }
    tokens.len()
}

/// Up to and including `last`, or else to the end of the enclosing brackets.
pub(super) fn through(tokens: &[Token<'_>], start: usize, last: &str) -> usize {
    let found = find(tokens, start, &[last]);
    found + usize::from(text(tokens, found) == last)
}

/// One attribute, from its `@`.
pub(super) fn attribute(tokens: &[Token<'_>], start: usize) -> usize {
    // A statement can start with a bracket, so what follows `@else` is not its own.
    match (text(tokens, start + 1), text(tokens, start + 2)) {
        (name, "(") if name != "else" => through(tokens, start + 3, ")"),
        _ => tokens.len().min(start + 2),
    }
}

/// As many attributes as there are.
pub(super) fn attributes(tokens: &[Token<'_>], mut start: usize) -> usize {
    while text(tokens, start) == "@" {
        start = attribute(tokens, start);
    }
    start
}

/// An import, a directive, a declaration, a statement or a clause, after its attributes.
pub(super) fn statement(tokens: &[Token<'_>], start: usize) -> usize {
    let block = |from| match find(tokens, from, &["{"]) {
        open if text(tokens, open) == "{" => through(tokens, open + 1, "}"),
        end => end,
    };
    let start = start + usize::from(matches!(text(tokens, start), "public" | "private"));
    match text(tokens, start) {
        "{" | "case" | "continuing" | "default" | "else" | "fn" | "for" | "loop" | "struct"
        | "switch" | "while" => block(start),
        "if" => {
            let mut end = block(start);
            while text(tokens, attributes(tokens, end)) == "else" {
                end = block(end);
            }
            end
        }
        _ => through(tokens, start, ";"),
    }
}

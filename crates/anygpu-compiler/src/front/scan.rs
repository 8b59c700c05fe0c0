//! Measures the source before naga sees it, since naga recurses without bound on long chains.

use std::mem;

use naga::Span;

use crate::CompileErrorKind;
use crate::error::Diagnostic;
use crate::limits::{BRACKET_DEPTH, EXPRESSION_DEPTH, SOURCE_BYTES, STATEMENT_DEPTH};

/// Upper bounds on how deep naga's trees are inside one pair of brackets.
#[derive(Default)]
struct Level {
    /// Operators in the expression so far.
    operators: usize,
    /// The deepest bracket in the expression so far.
    nested: usize,
    /// The deepest expression, finished or not.
    deepest: usize,
    /// The `else`s of the current `if`.
    elses: usize,
}

pub(super) fn check(source: &str) -> Result<(), Diagnostic> {
    if source.len() > SOURCE_BYTES {
        let message =
            format!("the source has {} bytes, and the limit is {SOURCE_BYTES}", source.len());
        return Err(Diagnostic::new(CompileErrorKind::Limit, message));
    }
    let (mut open, mut level, mut previous) = (Vec::new(), Level::default(), "");
    for (start, token) in tokens(source) {
        if previous == "}" && token != "else" {
            level.elses = 0;
        }
        match token {
            "else" => level.elses += 1,
            "(" | "[" | "{" => open.push(mem::take(&mut level)),
            ")" | "]" => {
                let inside = mem::replace(&mut level, open.pop().unwrap_or_default());
                level.nested = level.nested.max(inside.deepest);
                level.operators += usize::from(token == "]");
            }
            "}" => level = Level { operators: 0, nested: 0, ..open.pop().unwrap_or_default() },
            "," | ";" => (level.operators, level.nested) = (0, 0),
            "+" | "-" | "*" | "/" | "%" | "&" | "|" | "^" | "<" | ">" | "!" | "~" | "." | "=" => {
                level.operators += 1;
            }
            _ => {}
        }
        level.deepest = level.deepest.max(level.operators + level.nested);
        previous = token;

        let elses = open.iter().fold(level.elses, |sum, outer: &Level| sum + outer.elses);
        let measures = [
            (open.len(), BRACKET_DEPTH, "brackets are nested"),
            (level.deepest, EXPRESSION_DEPTH, "an expression chains operators"),
            (elses, STATEMENT_DEPTH, "`else if` is chained"),
        ];
        if let Some((_, limit, what)) = measures.iter().find(|(found, limit, _)| found > limit) {
            let message = format!("{what} past the nesting limit of {limit}");
            let span = Span::from(start..start + token.len());
            return Err(Diagnostic::new(CompileErrorKind::Limit, message).at(span, ""));
        }
    }
    Ok(())
}

/// Words, numbers and single punctuation marks, with their offsets. Comments are left out.
pub(super) fn tokens(source: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut rest = source;
    std::iter::from_fn(move || {
        loop {
            rest = rest.trim_start_matches(is_blank);
            if rest.starts_with("//") {
                rest = rest.trim_start_matches(|c| !is_line_break(c));
            } else if rest.starts_with("/*") {
                rest = after_block_comment(rest);
            } else {
                break;
            }
        }
        let first = rest.chars().next()?;
        let in_token = |c: char| is_word(c) || (c == '.' && first.is_ascii_digit());
        let len = if is_word(first) { rest.find(|c| !in_token(c)) } else { Some(first.len_utf8()) };
        let start = source.len() - rest.len();
        let token;
        (token, rest) = rest.split_at(len.unwrap_or(rest.len()));
        Some((start, token))
    })
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn is_line_break(c: char) -> bool {
    matches!(c, '\n'..='\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

fn is_blank(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{200e}' | '\u{200f}')
}

/// Block comments nest in WGSL.
fn after_block_comment(text: &str) -> &str {
    let (mut at, mut depth) = (0, 0_usize);
    while let Some(pair) = text.as_bytes().get(at..at + 2) {
        match pair {
            b"/*" => (at, depth) = (at + 2, depth + 1),
            b"*/" if depth == 1 => return &text[at + 2..],
            b"*/" => (at, depth) = (at + 2, depth - 1),
            _ => at += 1,
        }
    }
    ""
}

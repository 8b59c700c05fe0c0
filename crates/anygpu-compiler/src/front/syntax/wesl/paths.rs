//! Paths, such as `package::grid::cell_of`.

use naga::Span;

use crate::front::syntax::lexer::{Kind, Token, tokens};

impl<'s> Token<'s> {
    /// A name that is a part of the path at `span`.
    pub(crate) fn word(text: &'s str, span: Span) -> Self {
        Self { text, span, kind: Kind::Word }
    }
}

/// The tokens of a `source` that lies at offset `start`, with each path as one word.
pub(super) fn lex(source: &str, start: usize) -> Vec<Token<'_>> {
    let mut joined: Vec<Token<'_>> = Vec::new();
    for token in tokens(source) {
        let mut range = token.span.to_range().unwrap_or_default();
        if let [.., head, colons] = joined[..]
            && (head.kind, colons.text, token.kind) == (Kind::Word, "::", Kind::Word)
        {
            range.start = head.span.to_range().unwrap_or_default().start - start;
            joined.truncate(joined.len() - 2);
        }
        let span = Span::from(start + range.start..start + range.end);
        joined.push(Token { text: &source[range], span, ..token });
    }
    joined
}

/// The words of a path, which may have blanks and comments between them.
pub(crate) fn segments(path: &str) -> Vec<&str> {
    tokens(path).into_iter().filter(|it| it.kind == Kind::Word).map(|it| it.text).collect()
}

//! WGSL's tokens.

use naga::Span;

/// A word, a number or a symbol.
#[derive(Clone, Copy)]
pub(crate) struct Token<'s> {
    pub(crate) text: &'s str,
    pub(crate) span: Span,
    pub(super) kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Word,
    /// A number or a string.
    Literal,
    Symbol,
    /// A `<` that opens a list such as that of `array<f32, 4>`.
    TemplateStart,
    TemplateEnd,
}

/// Symbols of several characters, longest first.
const LONG_SYMBOLS: [&str; 22] = [
    "<<=", ">>=", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "++", "--", "->", "+=", "-=",
    "*=", "/=", "%=", "&=", "|=", "^=", "::",
];

/// Splits `source` into tokens. This cannot fail: a stray character becomes a symbol, which the
/// parser then rejects.
pub(crate) fn tokens(source: &str) -> Vec<Token<'_>> {
    let (mut tokens, mut templates) = (Vec::new(), Templates::default());
    let mut rest = skip_blanks(source);
    while let Some(first) = rest.chars().next() {
        let (kind, len) = match rest.as_bytes() {
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (Kind::Literal, number_len(rest)),
            [b'"', ..] => (Kind::Literal, string_len(rest)),
            [b'>', ..] if templates.close(&mut tokens) => (Kind::TemplateEnd, 1),
            [b'-', b'-', ..] if !is_decrement(rest) => (Kind::Symbol, 1),
            _ if is_word(first) => (Kind::Word, rest.find(|c| !is_word(c)).unwrap_or(rest.len())),
            _ => {
                let long = LONG_SYMBOLS.iter().find(|symbol| rest.starts_with(**symbol));
                (Kind::Symbol, long.map_or(1, |symbol| symbol.len()))
            }
        };
        let (start, text) = (source.len() - rest.len(), &rest[..len]);
        if kind == Kind::Symbol {
            templates.follow(text, &tokens);
        }
        tokens.push(Token { text, span: Span::from(start..start + len), kind });
        rest = skip_blanks(&rest[len..]);
    }
    tokens
}

/// Tells template lists from comparisons, by the specification's "template list discovery".
#[derive(Default)]
struct Templates {
    /// The position of each `<` that may yet open a list, and the brackets that are open there.
    pending: Vec<(usize, usize)>,
    depth: usize,
}

impl Templates {
    /// Whether a `>` here closes a list. If so, it marks the start of that list.
    fn close(&mut self, tokens: &mut [Token<'_>]) -> bool {
        let start = self.pending.pop_if(|(_, depth)| *depth == self.depth);
        start.inspect(|&(at, _)| tokens[at].kind = Kind::TemplateStart).is_some()
    }

    fn follow(&mut self, symbol: &str, before: &[Token<'_>]) {
        match symbol {
            "<" if before.last().is_some_and(|last| last.kind == Kind::Word) => {
                self.pending.push((before.len(), self.depth));
            }
            "(" | "[" => self.depth += 1,
            ")" | "]" | "&&" | "||" => {
                while self.pending.pop_if(|(_, depth)| *depth >= self.depth).is_some() {}
                self.depth = self.depth.saturating_sub(matches!(symbol, ")" | "]").into());
            }
            "==" | "!=" | "<=" | ">=" | "::" => {}
            _ if symbol.ends_with(['=', ';', '{', ':']) => *self = Self::default(),
            _ => {}
        }
    }
}

/// Whether the `--` that `text` starts with ends a statement. In `a--b` it is two operators.
fn is_decrement(text: &str) -> bool {
    skip_blanks(&text[2..]).starts_with([';', ')'])
}

/// The length of the number that `text` starts with. Any letters that follow are included, so that
/// a bad suffix is reported as a bad number.
fn number_len(text: &str) -> usize {
    let bytes = text.as_bytes();
    let exponent = if matches!(bytes, [b'0', b'x' | b'X', ..]) { b'p' } else { b'e' };
    let continues = |pair: &&[u8]| match pair[1] {
        b'+' | b'-' => pair[0].eq_ignore_ascii_case(&exponent),
        byte => byte == b'.' || byte.is_ascii_alphanumeric(),
    };
    1 + bytes.windows(2).take_while(continues).count()
}

/// The length of the string that `text` starts with, or of just its quote if it has no end.
fn string_len(text: &str) -> usize {
    let mut is_escaped = true;
    let ends = |byte| {
        let was_escaped = is_escaped;
        is_escaped = byte == b'\\' && !was_escaped;
        byte == b'"' && !was_escaped
    };
    text.bytes().position(ends).map_or(1, |end| end + 1)
}

/// Whether `c` can be part of a name. This is lenient, since naga checks Unicode's rules for names.
fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || !(c.is_ascii() || is_blank(c))
}

fn is_line_break(c: char) -> bool {
    matches!(c, '\n'..='\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

fn is_blank(c: char) -> bool {
    is_line_break(c) || matches!(c, ' ' | '\t' | '\u{200e}' | '\u{200f}')
}

/// Skips white space and comments.
fn skip_blanks(mut text: &str) -> &str {
    loop {
        text = text.trim_start_matches(is_blank);
        text = match text.as_bytes() {
            [b'/', b'/', ..] => text.trim_start_matches(|c| !is_line_break(c)),
            [b'/', b'*', ..] => after_block_comment(text),
            _ => return text,
        };
    }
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

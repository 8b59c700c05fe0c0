//! Tokens: words, which include dots and numbers, and single punctuation marks.

use crate::{Parsed, SyntaxError, ensure};

pub(crate) struct Tokens<'a> {
    tokens: Vec<(&'a str, u32)>,
    next: usize,
}

impl<'a> Tokens<'a> {
    pub(crate) fn new(text: &'a str) -> Result<Self, SyntaxError> {
        if let Some(index) = text.lines().position(|line| !line.is_ascii()) {
            let message = "the text is not ASCII".into();
            return Err(SyntaxError { line: index as u32 + 1, message });
        }
        let is_word = |c: char| c.is_ascii_alphanumeric() || "_$%.".contains(c);
        let (mut tokens, mut rest, mut line) = (Vec::new(), text, 1);
        while let Some(first) = rest.chars().next() {
            let through = |skip: usize, end: &str| {
                let len = rest[skip..].find(end).map(|at| skip + at + end.len());
                len.ok_or_else(|| SyntaxError { line, message: format!("`{end}` is missing") })
            };
            let (len, is_token) = match first {
                '/' if rest.starts_with("//") => (rest.find('\n').unwrap_or(rest.len()), false),
                '/' if rest.starts_with("/*") => (through(2, "*/")?, false),
                '"' => (through(1, "\"")?, true),
                _ if is_word(first) => (rest.find(|c| !is_word(c)).unwrap_or(rest.len()), true),
                _ => (1, !first.is_ascii_whitespace()),
            };
            let (piece, after) = rest.split_at(len);
            tokens.extend(is_token.then_some((piece, line)));
            line += piece.matches('\n').count() as u32;
            rest = after;
        }
        Ok(Self { tokens, next: 0 })
    }

    /// The line of the last token taken.
    pub(crate) fn line(&self) -> u32 {
        self.tokens.get(self.next.saturating_sub(1)).map_or(1, |token| token.1)
    }

    /// The next token, which is empty at the end.
    pub(crate) fn peek(&self) -> &'a str {
        self.tokens.get(self.next).map_or("", |token| token.0)
    }

    pub(crate) fn take(&mut self) -> Parsed<&'a str> {
        let token = self.peek();
        ensure(!token.is_empty(), "the text ends too soon")?;
        self.next += 1;
        Ok(token)
    }

    pub(crate) fn eat(&mut self, token: &str) -> bool {
        let is_next = self.peek() == token;
        self.next += usize::from(is_next);
        is_next
    }

    pub(crate) fn expect(&mut self, token: &str) -> Parsed {
        let found = self.take()?;
        ensure(found == token, format_args!("expected `{token}`, found `{found}`"))
    }

    pub(crate) fn name(&mut self) -> Parsed<&'a str> {
        let name = self.take()?;
        let starts_well = name.starts_with(|c: char| c.is_ascii_alphabetic() || "_$%".contains(c));
        ensure(starts_well && !name.contains('.'), format_args!("`{name}` is not a name"))?;
        Ok(name)
    }

    pub(crate) fn at_literal(&self) -> bool {
        self.peek().starts_with(|c: char| c == '-' || c.is_ascii_digit())
    }

    pub(crate) fn literal(&mut self) -> Parsed<Literal> {
        let is_negative = self.eat("-");
        let text = self.take()?;
        let literal = Literal::parse(text).ok_or_else(|| format!("`{text}` is not a number"))?;
        Ok(match literal {
            _ if !is_negative => literal,
            Literal::Integer(value) => Literal::Integer(value.wrapping_neg()),
            Literal::Double(value) => Literal::Double(-value),
            Literal::Single(_) => return Err("a `0f` literal cannot be negated".into()),
        })
    }

    pub(crate) fn integer(&mut self) -> Parsed<u64> {
        match self.literal()? {
            Literal::Integer(value) => Ok(value),
            _ => Err("expected an integer".into()),
        }
    }

    pub(crate) fn count(&mut self) -> Parsed<u32> {
        self.integer()?.try_into().map_err(|_| "the number is out of range".into())
    }

    /// One or more items with commas between.
    pub(crate) fn list<T>(
        &mut self,
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Literal {
    Integer(u64),
    /// The bits of an `f32`.
    Single(u32),
    Double(f64),
}

impl Literal {
    fn parse(text: &str) -> Option<Self> {
        let text = text.strip_suffix('U').unwrap_or(text).to_ascii_lowercase();
        let digits = |from: usize, radix| u64::from_str_radix(&text[from..], radix).ok();
        Some(match text.as_bytes() {
            [b'0', b'f', ..] if text.len() == 10 => Self::Single(digits(2, 16)? as u32),
            [b'0', b'd', ..] if text.len() == 18 => Self::Double(f64::from_bits(digits(2, 16)?)),
            [b'0', b'x', ..] => Self::Integer(digits(2, 16)?),
            [b'0', b'b', ..] => Self::Integer(digits(2, 2)?),
            _ if text.contains('.') => Self::Double(text.parse().ok()?),
            [b'0', ..] => Self::Integer(digits(0, 8)?),
            _ => Self::Integer(digits(0, 10)?),
        })
    }
}

//! One instruction's text. The decoder must use up its modifiers and operands, so that nothing is
//! silently ignored.

use std::vec;

use crate::lex::{Literal, Tokens};
use crate::types::Type;
use crate::{Parsed, ensure};

pub(super) enum Operand<'a> {
    Name(&'a str),
    Not(&'a str),
    /// `a|b`.
    Pair(&'a str, &'a str),
    Literal(Literal),
    /// `variable+offset`.
    Offset(&'a str, u64),
    /// `[base+offset]`.
    Address(&'a str, u64),
    Vector(Vec<Operand<'a>>),
}

impl<'a> Operand<'a> {
    fn parse(tokens: &mut Tokens<'a>) -> Parsed<Self> {
        if tokens.eat("{") {
            let elements = tokens.list(Self::scalar)?;
            return tokens.expect("}").map(|()| Self::Vector(elements));
        }
        if tokens.eat("[") {
            let base = tokens.name()?;
            let offset = if tokens.eat("+") { tokens.integer()? } else { 0 };
            return tokens.expect("]").map(|()| Self::Address(base, offset));
        }
        Self::scalar(tokens)
    }

    fn scalar(tokens: &mut Tokens<'a>) -> Parsed<Self> {
        if tokens.at_literal() {
            return tokens.literal().map(Self::Literal);
        }
        Ok(match tokens.take()? {
            "!" => Self::Not(tokens.name()?),
            name if tokens.eat("|") => Self::Pair(name, tokens.name()?),
            name if tokens.eat("+") => Self::Offset(name, tokens.integer()?),
            name => Self::Name(name),
        })
    }
}

pub(super) struct Statement<'a> {
    pub(super) opcode: &'a str,
    modifiers: Vec<&'a str>,
    operands: vec::IntoIter<Operand<'a>>,
}

impl<'a> Statement<'a> {
    pub(super) fn parse(word: &'a str, tokens: &mut Tokens<'a>) -> Parsed<Self> {
        let mut parts = word.split('.');
        let opcode = parts.next().unwrap_or_default();
        let operands =
            if tokens.peek() == ";" { Vec::new() } else { tokens.list(Operand::parse)? };
        Ok(Self { opcode, modifiers: parts.collect(), operands: operands.into_iter() })
    }

    /// Takes a modifier if it is there.
    pub(super) fn flag(&mut self, name: &str) -> bool {
        self.choose(&[(name, ())]).is_some()
    }

    /// Takes the first modifier that `choices` lists.
    pub(super) fn choose<T: Copy>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        self.take(|modifier| choices.iter().find(|it| it.0 == modifier).map(|it| it.1))
    }

    pub(super) fn one_of(&mut self, names: &[&str]) -> Option<&'a str> {
        self.take(|modifier| names.contains(&modifier).then_some(modifier))
    }

    pub(super) fn take_type(&mut self, is_allowed: impl Fn(Type) -> bool) -> Parsed<Type> {
        let of = self.take(Type::parse).filter(|of| is_allowed(*of));
        of.ok_or_else(|| UNKNOWN.into())
    }

    pub(super) fn operand(&mut self) -> Parsed<Operand<'a>> {
        self.operands.next().ok_or_else(|| "an operand is missing".into())
    }

    pub(super) fn finish(&self) -> Parsed {
        ensure(self.modifiers.is_empty(), UNKNOWN)?;
        ensure(self.operands.len() == 0, "there are too many operands")
    }

    fn take<T>(&mut self, recognise: impl Fn(&'a str) -> Option<T>) -> Option<T> {
        let mut modifiers = self.modifiers.iter().enumerate();
        let (at, found) = modifiers.find_map(|(at, modifier)| Some((at, recognise(modifier)?)))?;
        self.modifiers.remove(at);
        Some(found)
    }
}

pub(super) const UNKNOWN: &str = "unknown instruction";

//! The parser's state, and the steps that every rule of the grammar is made of.

use naga::Span;
use rustc_hash::FxHashMap;

use super::lexer::{Kind, Token};
use super::tree::Attribute;
use crate::error::Diagnostic;

pub(super) type Parsed<T> = Result<T, Diagnostic>;

pub(super) struct Parser<'t, 's> {
    rest: &'t [Token<'s>],
    /// The span of the token that was last taken.
    pub(super) last_span: Span,
    /// Where each local name is declared, in each open scope. The innermost is last.
    scopes: Vec<FxHashMap<&'s str, Span>>,
    /// The names in the current item that are not local.
    pub(super) uses: Vec<Token<'s>>,
    pub(super) statement_attributes: Vec<Attribute<'s>>,
}

impl<'t, 's> Parser<'t, 's> {
    pub(super) fn new(tokens: &'t [Token<'s>]) -> Self {
        Self {
            rest: tokens,
            last_span: Span::UNDEFINED,
            scopes: Vec::new(),
            uses: Vec::new(),
            statement_attributes: Vec::new(),
        }
    }

    /// The next token's text, which is empty at the end.
    pub(super) fn peek(&self) -> &'s str {
        self.rest.first().map_or("", |token| token.text)
    }

    /// The next token's span, or at the end the last one's.
    pub(super) fn next_span(&self) -> Span {
        self.rest.first().map_or(self.last_span, |token| token.span)
    }

    /// Takes the next token if `accepts` does.
    pub(super) fn next_if(&mut self, accepts: impl Fn(Token<'s>) -> bool) -> Option<Token<'s>> {
        let (&token, rest) = self.rest.split_first().filter(|(token, _)| accepts(**token))?;
        (self.rest, self.last_span) = (rest, token.span);
        Some(token)
    }

    pub(super) fn eat(&mut self, text: &str) -> bool {
        self.next_if(|token| token.text == text).is_some()
    }

    pub(super) fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    pub(super) fn word(&mut self) -> Parsed<Token<'s>> {
        self.next_if(|token| token.kind == Kind::Word).ok_or_else(|| self.expected("a name"))
    }

    pub(super) fn expected(&self, what: &str) -> Diagnostic {
        let found = match self.peek() {
            "" => "the end of the source".to_owned(),
            text => format!("`{}`", text.escape_debug()),
        };
        Diagnostic::invalid(format!("expected {what}, found {found}"), self.next_span())
    }

    /// Items with commas between them and perhaps after the last, and then `end`.
    pub(super) fn list<T>(
        &mut self,
        end: &str,
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(end) {
            items.push(item(self)?);
            if !self.eat(",") && self.peek() != end {
                return Err(self.expected(&format!("`,` or `{end}`")));
            }
        }
        Ok(items)
    }

    /// The template list that starts here, if one does.
    pub(super) fn template_list<T>(
        &mut self,
        item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        match self.next_if(|token| token.kind == Kind::TemplateStart) {
            Some(_) => self.list(">", item),
            None => Ok(Vec::new()),
        }
    }

    pub(super) fn in_scope<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.scopes.push(FxHashMap::default());
        let parsed = parse(self);
        self.scopes.pop();
        parsed
    }

    /// Makes `name` local until its scope ends. At module scope it does nothing.
    pub(super) fn declare(&mut self, name: Token<'s>) {
        if let Some(scope) = self.scopes.last_mut() {
            scope.insert(name.text, name.span);
        }
    }

    /// Where `name` is declared, if it is local.
    pub(super) fn resolve(&mut self, name: Token<'s>) -> Option<Span> {
        let local = self.scopes.iter().rev().find_map(|scope| scope.get(name.text).copied());
        self.uses.extend(local.is_none().then_some(name));
        local
    }
}

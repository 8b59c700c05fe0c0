//! The grammar of directives and declarations.

use std::{iter, mem};

use super::parser::{Parsed, Parser};
use super::tree::{
    Attribute, Declaration, DeclarationKind, Directive, Field, Function, Item, ItemKind, Module,
};
use crate::error::Diagnostic;

impl<'s> Parser<'_, 's> {
    pub(super) fn module(mut self) -> Parsed<Module<'s>> {
        let mut module = Module::default();
        while !self.peek().is_empty() {
            if let Some(keyword) = self.next_if(|it| matches!(it.text, "enable" | "requires")) {
                if !module.items.is_empty() {
                    let message = "a directive must come before every declaration";
                    return Err(Diagnostic::invalid(message, keyword.span));
                }
                let names = self.list(";", Self::word)?;
                if keyword.text == "enable" {
                    module.extensions.extend(names.iter().map(|it| it.text));
                }
                module.directives.push(Directive { keyword, names, semicolon: self.last_span });
            } else if self.eat("diagnostic") {
                self.keywords()?;
                self.expect(";")?;
            } else if !self.eat(";") {
                let (start, attributes) = (self.next_span(), self.attributes()?);
                let (head, kind) = (start.until(&self.next_span()), self.item()?);
                module.items.push(Item { head, attributes, kind, uses: mem::take(&mut self.uses) });
            }
        }
        Ok(Module { statement_attributes: self.statement_attributes, ..module })
    }

    fn item(&mut self) -> Parsed<ItemKind<'s>> {
        if self.eat("fn") {
            return self.function().map(ItemKind::Function);
        }
        if self.eat("struct") {
            let name = self.word()?;
            self.expect("{")?;
            return Ok(ItemKind::Struct(name, self.list("}", Self::field)?));
        }
        let item = if self.eat("alias") {
            let name = self.word()?;
            self.expect("=")?;
            ItemKind::Alias(name, self.name()?)
        } else if self.eat("const_assert") {
            ItemKind::Assertion(self.expression()?)
        } else {
            let declaration = self.declaration()?;
            ItemKind::Declaration(declaration.ok_or_else(|| self.expected("a declaration"))?)
        };
        self.expect(";")?;
        Ok(item)
    }

    fn function(&mut self) -> Parsed<Function<'s>> {
        let name = self.word()?;
        self.expect("(")?;
        let parameters = self.list(")", Self::field)?;
        let result = if self.eat("->") { Some((self.attributes()?, self.name()?)) } else { None };
        self.statement_attributes()?;
        let (brace, mut body) = (self.next_span(), Vec::new());
        self.in_scope(|parser| {
            parameters.iter().for_each(|parameter| parser.declare(parameter.name));
            parser.block(&mut body)
        })?;
        Ok(Function { name, parameters, result, brace, body })
    }

    fn field(&mut self) -> Parsed<Field<'s>> {
        let (start, attributes, name) = (self.next_span(), self.attributes()?, self.word()?);
        self.expect(":")?;
        let ty = self.name()?;
        Ok(Field { span: start.until(&self.last_span), attributes, name, ty })
    }

    /// The declaration of a value or a variable that starts here, if one does, without its `;`.
    pub(super) fn declaration(&mut self) -> Parsed<Option<Declaration<'s>>> {
        let kind = if self.eat("const") {
            DeclarationKind::Const
        } else if self.eat("override") {
            DeclarationKind::Override
        } else if self.eat("let") {
            DeclarationKind::Let
        } else if self.eat("var") {
            let space = self.template_list(Self::word)?.first().map(|it| it.text);
            DeclarationKind::Var { space }
        } else {
            return Ok(None);
        };
        let name = self.word()?;
        let ty = self.eat(":").then(|| self.name()).transpose()?;
        let initializer = self.eat("=").then(|| self.expression()).transpose()?;
        self.declare(name);
        Ok(Some(Declaration { kind, name, ty, initializer }))
    }

    pub(super) fn attributes(&mut self) -> Parsed<Vec<Attribute<'s>>> {
        let mut attributes = Vec::new();
        while let Some(at) = self.next_if(|token| token.text == "@") {
            let (name, mut arguments, mut keywords) = (self.word()?, Vec::new(), Vec::new());
            if matches!(name.text, "builtin" | "diagnostic" | "early_depth_test" | "interpolate") {
                keywords = self.keywords()?;
            } else if self.eat("(") {
                arguments = self.list(")", Self::expression)?;
            }
            let span = at.span.until(&self.last_span);
            attributes.push(Attribute { span, name, arguments, keywords });
        }
        Ok(attributes)
    }

    /// The tokens of a list such as `(off, derivative_uniformity)`, whose words name no declaration.
    fn keywords(&mut self) -> Parsed<Vec<&'s str>> {
        self.expect("(")?;
        let tokens = iter::from_fn(|| self.next_if(|token| token.text != ")"));
        let keywords = tokens.map(|token| token.text).collect();
        self.expect(")").and(Ok(keywords))
    }
}

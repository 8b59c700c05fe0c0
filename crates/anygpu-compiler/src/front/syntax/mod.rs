//! The source as a tree of declarations and expressions, with each local name resolved.
//!
//! It serves what anygpu does before naga reads the source. Control flow is naga's alone, so a
//! function's body is only the list of what it declares and evaluates.

mod declaration;
mod expression;
mod lexer;
mod nesting;
mod parser;
mod statement;

use naga::{BinaryOperator, Span, UnaryOperator};

use crate::CompileErrorKind;
use crate::error::Diagnostic;
use crate::limits::SOURCE_BYTES;
pub(super) use lexer::{Token, tokens};

pub(super) fn parse(source: &str) -> Result<Module<'_>, Diagnostic> {
    if source.len() > SOURCE_BYTES {
        let message =
            format!("the source has {} bytes, and the limit is {SOURCE_BYTES}", source.len());
        return Err(Diagnostic::new(CompileErrorKind::Limit, message));
    }
    let tokens = tokens(source);
    nesting::check(&tokens)?;
    parser::Parser::new(&tokens).module()
}

#[derive(Default)]
pub(super) struct Module<'s> {
    /// What `enable` directives name.
    pub(super) extensions: Vec<&'s str>,
    pub(super) items: Vec<Item<'s>>,
}

/// Something at module scope.
pub(super) struct Item<'s> {
    /// From its first attribute to its keyword.
    pub(super) head: Span,
    pub(super) attributes: Vec<Attribute<'s>>,
    pub(super) kind: ItemKind<'s>,
    /// The names in it that are not local: those of other items, and predeclared ones.
    pub(super) uses: Vec<&'s str>,
}

pub(super) enum ItemKind<'s> {
    Declaration(Declaration<'s>),
    Alias(Token<'s>, Name<'s>),
    Struct(Token<'s>, Vec<Field<'s>>),
    Function(Function<'s>),
    Assertion(Expression<'s>),
}

pub(super) struct Attribute<'s> {
    pub(super) name: Token<'s>,
    /// Empty where they are keywords, as in `@builtin(workgroup_id)`.
    pub(super) arguments: Vec<Expression<'s>>,
}

/// A named value or variable.
pub(super) struct Declaration<'s> {
    pub(super) kind: DeclarationKind<'s>,
    pub(super) name: Token<'s>,
    pub(super) ty: Option<Name<'s>>,
    pub(super) initializer: Option<Expression<'s>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum DeclarationKind<'s> {
    Const,
    Override,
    Let,
    Var { space: Option<&'s str> },
}

/// A member of a struct, or a parameter of a function.
pub(super) struct Field<'s> {
    pub(super) attributes: Vec<Attribute<'s>>,
    pub(super) name: Token<'s>,
    pub(super) ty: Name<'s>,
}

pub(super) struct Function<'s> {
    pub(super) name: Token<'s>,
    pub(super) parameters: Vec<Field<'s>>,
    pub(super) result: Option<(Vec<Attribute<'s>>, Name<'s>)>,
    pub(super) body: Vec<Step<'s>>,
}

/// A part of a function's body. They are listed in source order.
pub(super) enum Step<'s> {
    Declaration(Declaration<'s>),
    /// An expression whose value is used.
    Value(Expression<'s>),
    /// One that must be constant: an assertion, or a selector of a `case`.
    Constant(Expression<'s>),
    /// A call made for its effect, or the target of an assignment.
    Effect(Expression<'s>),
}

pub(super) struct Expression<'s> {
    pub(super) kind: ExpressionKind<'s>,
    pub(super) span: Span,
}

pub(super) enum ExpressionKind<'s> {
    Literal(&'s str),
    Name(Name<'s>),
    Call(Name<'s>, Vec<Expression<'s>>),
    Unary(UnaryOperator, Box<Expression<'s>>),
    /// `&` or `*` before an operand.
    Pointer(Box<Expression<'s>>),
    Binary(BinaryOperator, Box<[Expression<'s>; 2]>),
    Index(Box<[Expression<'s>; 2]>),
    Member(Box<Expression<'s>>, &'s str),
}

/// A use of a name, with its template list: `x`, or `array<f32, 4>`.
pub(super) struct Name<'s> {
    pub(super) token: Token<'s>,
    pub(super) arguments: Vec<Expression<'s>>,
    /// Where it is declared, if that is inside a function.
    pub(super) local: Option<Span>,
}

impl<'s> Item<'s> {
    pub(super) fn name(&self) -> Option<Token<'s>> {
        match self.kind {
            ItemKind::Declaration(Declaration { name, .. })
            | ItemKind::Alias(name, _)
            | ItemKind::Struct(name, _)
            | ItemKind::Function(Function { name, .. }) => Some(name),
            ItemKind::Assertion(_) => None,
        }
    }

    pub(super) fn declares(&self) -> Option<DeclarationKind<'s>> {
        match &self.kind {
            ItemKind::Declaration(declaration) => Some(declaration.kind),
            _ => None,
        }
    }

    pub(super) fn attribute(&self, name: &str) -> Option<&Attribute<'s>> {
        self.attributes.iter().find(|attribute| attribute.name.text == name)
    }
}

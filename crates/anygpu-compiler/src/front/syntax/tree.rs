//! The syntax tree.

use naga::{BinaryOperator, Span, UnaryOperator};

use super::lexer::Token;

#[derive(Default)]
pub(crate) struct Module<'s> {
    /// What `enable` directives name.
    pub(crate) extensions: Vec<&'s str>,
    pub(crate) directives: Vec<Directive<'s>>,
    pub(crate) items: Vec<Item<'s>>,
    /// The attributes of every statement and block.
    pub(crate) statement_attributes: Vec<Attribute<'s>>,
}

/// An `enable` or `requires` directive.
pub(crate) struct Directive<'s> {
    pub(crate) keyword: Token<'s>,
    pub(crate) names: Vec<Token<'s>>,
    pub(crate) semicolon: Span,
}

/// Something at module scope.
pub(crate) struct Item<'s> {
    /// The span from its first attribute to its keyword.
    pub(crate) head: Span,
    pub(crate) attributes: Vec<Attribute<'s>>,
    pub(crate) kind: ItemKind<'s>,
    /// The names in it that are not local: those of other items, and predeclared ones.
    pub(crate) uses: Vec<Token<'s>>,
}

pub(crate) enum ItemKind<'s> {
    Declaration(Declaration<'s>),
    Alias(Token<'s>, Name<'s>),
    Struct(Token<'s>, Vec<Field<'s>>),
    Function(Function<'s>),
    Assertion(Expression<'s>),
}

pub(crate) struct Attribute<'s> {
    pub(crate) span: Span,
    pub(crate) name: Token<'s>,
    /// Empty if the arguments are keywords.
    pub(crate) arguments: Vec<Expression<'s>>,
    /// The tokens between the brackets if they name no declaration, as in `@builtin(workgroup_id)`.
    pub(crate) keywords: Vec<&'s str>,
}

/// A named value or variable.
pub(crate) struct Declaration<'s> {
    pub(crate) kind: DeclarationKind<'s>,
    pub(crate) name: Token<'s>,
    pub(crate) ty: Option<Name<'s>>,
    pub(crate) initializer: Option<Expression<'s>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum DeclarationKind<'s> {
    Const,
    Override,
    Let,
    Var { space: Option<&'s str> },
}

/// A member of a struct, or a parameter of a function.
pub(crate) struct Field<'s> {
    pub(crate) span: Span,
    pub(crate) attributes: Vec<Attribute<'s>>,
    pub(crate) name: Token<'s>,
    pub(crate) ty: Name<'s>,
}

pub(crate) struct Function<'s> {
    pub(crate) name: Token<'s>,
    pub(crate) parameters: Vec<Field<'s>>,
    pub(crate) result: Option<(Vec<Attribute<'s>>, Name<'s>)>,
    /// The `{` that opens the body.
    pub(crate) brace: Span,
    pub(crate) body: Vec<Step<'s>>,
}

/// A part of a function's body. They are listed in source order.
pub(crate) enum Step<'s> {
    Declaration(Declaration<'s>),
    /// An expression whose value is used.
    Value(Expression<'s>),
    /// An expression that must be constant: an assertion, or a selector of a `case`.
    Constant(Expression<'s>),
    /// A call made for its effect.
    Effect(Expression<'s>),
    Return(Expression<'s>),
    Assignment(Assignment<'s>),
    /// The end of a `for` loop, whose parts are the steps before this.
    EndFor(ForLoop),
}

/// An assignment, an increment or a decrement.
pub(crate) struct Assignment<'s> {
    pub(crate) target: Expression<'s>,
    pub(crate) value: Option<Expression<'s>>,
    /// The `;` after it, or the `)` if it is the update of a `for` loop.
    pub(crate) end: Span,
}

/// Where the punctuation of a `for` loop is.
pub(crate) struct ForLoop {
    /// The keyword and the `(`.
    pub(crate) open: Span,
    pub(crate) semicolons: [Span; 2],
    pub(crate) has_condition: bool,
    /// The `)`.
    pub(crate) close: Span,
    /// The `}` of the body.
    pub(crate) end: Span,
}

pub(crate) struct Expression<'s> {
    pub(crate) kind: ExpressionKind<'s>,
    pub(crate) span: Span,
}

pub(crate) enum ExpressionKind<'s> {
    Literal(&'s str),
    Name(Name<'s>),
    Call(Name<'s>, Vec<Expression<'s>>),
    Unary(UnaryOperator, Box<Expression<'s>>),
    AddressOf(Box<Expression<'s>>),
    Dereference(Box<Expression<'s>>),
    Binary(BinaryOperator, Box<[Expression<'s>; 2]>),
    Index(Box<[Expression<'s>; 2]>),
    Member(Box<Expression<'s>>, &'s str),
}

/// A use of a name, with its template list: `x`, or `array<f32, 4>`.
pub(crate) struct Name<'s> {
    pub(crate) token: Token<'s>,
    pub(crate) arguments: Vec<Expression<'s>>,
    /// Where it is declared, if that is inside a function.
    pub(crate) local: Option<Span>,
}

impl<'s> Expression<'s> {
    /// The expressions directly inside it, apart from those in a template list.
    pub(crate) fn operands(&self) -> &[Self] {
        use ExpressionKind::*;
        match &self.kind {
            Literal(_) | Name(_) => &[],
            Call(_, arguments) => arguments,
            Unary(_, only) | AddressOf(only) | Dereference(only) | Member(only, _) => {
                std::slice::from_ref(only)
            }
            Binary(_, both) | Index(both) => &both[..],
        }
    }
}

impl<'s> Item<'s> {
    pub(crate) fn name(&self) -> Option<Token<'s>> {
        match self.kind {
            ItemKind::Declaration(Declaration { name, .. })
            | ItemKind::Alias(name, _)
            | ItemKind::Struct(name, _)
            | ItemKind::Function(Function { name, .. }) => Some(name),
            ItemKind::Assertion(_) => None,
        }
    }

    pub(crate) fn declares(&self) -> Option<DeclarationKind<'s>> {
        match &self.kind {
            ItemKind::Declaration(declaration) => Some(declaration.kind),
            _ => None,
        }
    }

    pub(crate) fn attribute(&self, name: &str) -> Option<&Attribute<'s>> {
        self.attributes.iter().find(|attribute| attribute.name.text == name)
    }
}

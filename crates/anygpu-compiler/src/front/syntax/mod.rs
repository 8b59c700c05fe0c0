//! The source as a tree of declarations and expressions, with each local name resolved.
//!
//! The tree serves the checks, the folding and the respelling that run before naga reads the source.
//! Those need no control flow, so a function's body is only a list of what it declares, evaluates
//! and assigns.

mod declaration;
mod expression;
mod lexer;
mod nesting;
mod parser;
mod statement;
mod tree;
pub(super) mod wesl;

use crate::CompileErrorKind;
use crate::error::Diagnostic;
use crate::limits::MAX_SOURCE_BYTES;
pub(super) use lexer::Token;
use lexer::tokens;
pub(super) use tree::{
    Assignment, Attribute, Declaration, DeclarationKind, Directive, Expression, ExpressionKind,
    Field, ForLoop, Function, Item, ItemKind, Module, Name, Step,
};

pub(super) fn parse(source: &str) -> Result<Module<'_>, Diagnostic> {
    if source.len() > MAX_SOURCE_BYTES {
        let message =
            format!("the source has {} bytes, and the limit is {MAX_SOURCE_BYTES}", source.len());
        return Err(Diagnostic::new(CompileErrorKind::Limit, message));
    }
    let tokens = tokens(source);
    nesting::check(&tokens)?;
    parser::Parser::new(&tokens).module()
}

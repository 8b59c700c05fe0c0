//! WGSL forbids a `continue` that skips a value which the continuing block uses. naga allows it.

use naga::{Block, Expression, Function, Handle, Module, Statement};
use rustc_hash::FxHashSet;

use super::walk::{blocks, continues, functions, operands};
use crate::CompileErrorKind;
use crate::error::Diagnostic;

pub(super) fn check(module: &Module) -> Result<(), Diagnostic> {
    functions(module).try_for_each(|function| check_block(function, &function.body))
}

fn check_block(function: &Function, block: &Block) -> Result<(), Diagnostic> {
    for statement in block {
        if let Statement::Loop { body, continuing, break_if } = statement {
            let skippable = body.iter().skip_while(|statement| !continues(statement));
            let skippable: FxHashSet<_> = skippable.flat_map(defined).collect();
            let mut needed = Vec::from_iter(*break_if);
            collect_used(function, continuing, &mut needed);
            if let Some(value) = needed.into_iter().find(|value| skippable.contains(value)) {
                let message = "a `continue` skips a value that the continuing block uses";
                let span = function.expressions.get_span(value);
                return Err(Diagnostic::new(CompileErrorKind::Invalid, message).at(span, ""));
            }
        }
        blocks(statement).into_iter().try_for_each(|inner| check_block(function, inner))?;
    }
    Ok(())
}

fn defined(statement: &Statement) -> Vec<Handle<Expression>> {
    match *statement {
        Statement::Emit(ref range) => range.clone().collect(),
        Statement::Call { result, .. } | Statement::Atomic { result, .. } => Vec::from_iter(result),
        Statement::WorkGroupUniformLoad { result, .. } => vec![result],
        _ => Vec::new(),
    }
}

fn collect_used(function: &Function, block: &Block, used: &mut Vec<Handle<Expression>>) {
    for statement in block {
        match *statement {
            Statement::Emit(ref range) => {
                used.extend(range.clone().flat_map(|it| operands(&function.expressions[it])));
            }
            Statement::If { condition: only, .. }
            | Statement::Switch { selector: only, .. }
            | Statement::Loop { break_if: Some(only), .. }
            | Statement::WorkGroupUniformLoad { pointer: only, .. } => used.push(only),
            Statement::Store { pointer, value } | Statement::Atomic { pointer, value, .. } => {
                used.extend([pointer, value]);
            }
            Statement::Call { ref arguments, .. } => used.extend(arguments),
            _ => {}
        }
        blocks(statement).into_iter().for_each(|inner| collect_used(function, inner, used));
    }
}

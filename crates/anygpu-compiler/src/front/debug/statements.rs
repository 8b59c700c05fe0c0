//! Replacing statements that have no result, without copying their function.

use std::mem;

use naga::{Block, Function, Module, Statement};

use crate::build::{Builder, ScalarCounts};
use crate::error::Diagnostic;
use crate::walk::statements;

type Replace<'a> = dyn FnMut(&mut Builder<'_>, Statement) -> Result<(), Diagnostic> + 'a;

/// Puts what `replace` writes in the place of each statement that `is_wanted`.
///
/// The new expressions go after all the others, which is valid since no old one uses them.
pub(super) fn replace_all(
    module: &mut Module,
    is_wanted: impl Fn(&Statement) -> bool,
    replace: &mut Replace<'_>,
) -> Result<(), Diagnostic> {
    for position in 0..module.functions.len() + module.entry_points.len() {
        if statements(&function_at(module, position).body).any(|(it, _)| is_wanted(it)) {
            edit(module, position, |new, mut body| -> Result<(), Diagnostic> {
                in_block(new, &mut body, &is_wanted, replace)?;
                new.function.body = body;
                Ok(())
            })?;
        }
    }
    Ok(())
}

/// Gives `write` a builder that has all of a function but its body, and that body. Entry points
/// are counted after the other functions.
pub(super) fn edit<T>(
    module: &mut Module,
    position: usize,
    write: impl FnOnce(&mut Builder<'_>, Block) -> T,
) -> T {
    let mut function = mem::take(function_at(module, position));
    let body = mem::take(&mut function.body);
    let (nothing, mut counts) = (Function::default(), ScalarCounts::default());
    let mut new = Builder::new(module, &mut counts, &nothing);
    new.function = function;
    let outcome = write(&mut new, body);
    let function = new.function;
    *function_at(module, position) = function;
    outcome
}

fn function_at(module: &mut Module, position: usize) -> &mut Function {
    let helpers = module.functions.len();
    match module.functions.iter_mut().nth(position) {
        Some((_, function)) => function,
        None => &mut module.entry_points[position - helpers].function,
    }
}

fn in_block(
    new: &mut Builder<'_>,
    block: &mut Block,
    is_wanted: &impl Fn(&Statement) -> bool,
    replace: &mut Replace<'_>,
) -> Result<(), Diagnostic> {
    for (statement, span) in block.span_iter_mut() {
        if is_wanted(statement) {
            new.span = span.copied().unwrap_or_default();
            replace(new, mem::replace(statement, Statement::Break))?;
            *statement = Statement::Block(mem::take(&mut new.function.body));
            continue;
        }
        let nested = match statement {
            Statement::Block(body) => vec![body],
            Statement::If { accept, reject, .. } => vec![accept, reject],
            Statement::Loop { body, continuing, .. } => vec![body, continuing],
            Statement::Switch { cases, .. } => cases.iter_mut().map(|it| &mut it.body).collect(),
            // Any call in a block that this missed is refused, by naga or as unsupported.
            _ => continue,
        };
        nested.into_iter().try_for_each(|block| in_block(new, block, is_wanted, replace))?;
    }
    Ok(())
}

//! Respells the standard WGSL that naga's parser rejects or misreads.
//!
//! Each respelling is decided from the syntax tree and its types, in code that the entry point
//! reaches or not. It changes as few tokens as it can, so naga still checks the user's own text, and
//! the source map takes errors back there.

mod assignment;
mod directives;
mod expression;
mod inputs;

use super::constants::Folding;
use super::syntax::{DeclarationKind, Function, ItemKind, Module, Step};
use crate::edits::Edits;
use assignment::Swizzles;

/// Adds the respellings of `module`, and every helper, to the edits that fold its constants.
pub(super) fn respell<'s>(module: &Module<'s>, mut folding: Folding<'s>) -> Edits {
    directives::remove_known_extensions(module, &mut folding.edits);
    directives::remove_statement_diagnostics(module, &mut folding.edits);
    inputs::compute_linear_indices(module, &mut folding);
    let mut swizzles = Swizzles::new(module);
    for item in &module.items {
        if let ItemKind::Function(function) = &item.kind {
            body(function, &mut swizzles, &mut folding);
        }
    }
    folding.helpers.append_to(&mut folding.edits);
    folding.edits
}

fn body<'s>(function: &Function<'s>, swizzles: &mut Swizzles<'s>, folding: &mut Folding<'s>) {
    for step in &function.body {
        match step {
            Step::Declaration(it) if it.kind == DeclarationKind::Const => {}
            Step::Declaration(it) => {
                it.initializer.iter().for_each(|value| expression::respell(value, folding));
            }
            Step::Value(it) | Step::Effect(it) | Step::Return(it) => {
                expression::respell(it, folding);
            }
            Step::Assignment(it) => {
                expression::respell(&it.target, folding);
                it.value.iter().for_each(|value| expression::respell(value, folding));
                swizzles.assignment(it, folding);
            }
            Step::EndFor(it) => swizzles.for_loop(it, &mut folding.edits),
            Step::Constant(_) => {}
        }
    }
}

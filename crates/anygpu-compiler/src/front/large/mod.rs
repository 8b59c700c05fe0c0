//! Keeps large arrays and structs in memory, and moves them by loops.
//!
//! Every backend would otherwise take such a value apart into scalars, at a cost in stack and in
//! compile time for each. Here a value that is loaded stays where it is, unless that memory changes
//! while the value is needed. A function takes one by pointer, and returns one through a pointer.

mod function;
mod lifetimes;

use naga::valid::ModuleInfo;
use naga::{Module, Span};

use super::walk::functions;
use crate::CompileErrorKind;
use crate::build::{Builder, ScalarCounts};
use crate::error::Diagnostic;
use crate::limits::INLINED_LOCAL_BYTES;

/// The module that does what `source` does, or `None` if that has no large value.
pub(super) fn rewrite(source: &Module, info: &ModuleInfo) -> Result<Option<Module>, Diagnostic> {
    let mut counts = ScalarCounts::default();
    let helpers = source.functions.iter().map(|(handle, _)| &info[handle]);
    let infos: Vec<_> = helpers.chain([info.get_entry_point(0)]).collect();
    let has_large = functions(source).zip(&infos).any(|(function, info)| {
        let mut types = function.expressions.iter().filter_map(|(it, _)| info[it].ty.handle());
        types.any(|ty| counts.is_large(source, ty))
    });
    if !has_large {
        return Ok(None);
    }

    let (mut module, mut bytes) = (source.clone(), 0);
    let mut rewritten = Vec::new();
    for (old, own_info) in functions(source).zip(infos) {
        let lifetimes = lifetimes::Lifetimes::new(source, info, old);
        let new = Builder::new(&mut module, &mut counts, old.local_variables.clone());
        rewritten.push(function::rewrite(source, (old, own_info), lifetimes, new, &mut bytes)?);
    }
    let helpers = module.functions.iter_mut().map(|(_, function)| function);
    let all = helpers.chain(module.entry_points.iter_mut().map(|it| &mut it.function));
    all.zip(rewritten).for_each(|(function, new)| *function = new);
    Ok(Some(module))
}

/// Adds a copy of `size` bytes to the `total` that an invocation needs.
fn reserve(total: &mut u64, size: u32, span: Span) -> Result<(), Diagnostic> {
    *total += u64::from(size);
    if *total <= INLINED_LOCAL_BYTES {
        return Ok(());
    }
    let message = format!(
        "copies of large values need {total} bytes of local memory; the limit is {INLINED_LOCAL_BYTES}"
    );
    Err(Diagnostic::new(CompileErrorKind::Limit, message).at(span, ""))
}

//! Keeps large arrays and structs in memory, and moves them by loops.
//!
//! Every backend would otherwise take such a value apart into scalars, at a cost in stack and in
//! compile time for each. Here a value that is loaded stays where it is, unless that memory changes
//! while the value is needed. A function takes one by pointer, and returns one through a pointer.

mod call;
mod function;
mod lifetimes;
mod value;

use naga::proc::any_statement;
use naga::valid::ModuleInfo;
use naga::{AddressSpace, Arena, Function, Handle, Module, Statement};
use rustc_hash::FxHashMap;

use super::repair;
use super::walk::functions;
use crate::build::{Builder, ScalarCounts};
use crate::error::Diagnostic;

type Rewritten<T> = Result<T, Diagnostic>;
/// The copy of a function, and the bytes that its temporaries need.
type Variant = (Handle<Function>, u64);

/// What the functions of a module share while they are rewritten.
struct Shared<'s> {
    source: &'s Module,
    info: &'s ModuleInfo,
    /// By function: whether it or a callee has a barrier.
    has_barrier: &'s [bool],
    /// A function is copied for each list of address spaces that its large arguments are in.
    variants: FxHashMap<(Handle<Function>, Vec<AddressSpace>), Variant>,
}

/// The module that does what `source` does, or `None` if that has no large value.
pub(super) fn rewrite(source: &Module, info: &ModuleInfo) -> Rewritten<Option<Module>> {
    let mut counts = ScalarCounts::default();
    let infos = source.functions.iter().map(|(handle, _)| &info[handle]);
    let entry_point = (&source.entry_points[0].function, info.get_entry_point(0));
    let has_large = functions(source).zip(infos.chain([entry_point.1])).any(|(function, info)| {
        let mut types = function.expressions.iter().filter_map(|(it, _)| info[it].ty.handle());
        types.any(|ty| counts.is_large(source, ty))
    });
    if !has_large {
        return Ok(None);
    }

    let mut module = Module { functions: Arena::new(), ..source.clone() };
    let (has_barrier, variants) = (&find_barriers(source), FxHashMap::default());
    let mut shared = Shared { source, info, has_barrier, variants };
    let new = Builder::new(&mut module, &mut counts, entry_point.0.local_variables.clone());
    module.entry_points[0].function = function::rewrite(&mut shared, entry_point, &[], new)?.0;
    // naga has no pointer parameters into the other spaces.
    let mut spaces = shared.variants.keys().flat_map(|(_, spaces)| spaces);
    let is_valid = spaces.all(|it| matches!(it, AddressSpace::Function | AddressSpace::Private));
    if is_valid { Ok(module) } else { repair::apply(module) }.map(Some)
}

fn find_barriers(module: &Module) -> Vec<bool> {
    let mut found: Vec<bool> = Vec::with_capacity(module.functions.len());
    for (_, function) in module.functions.iter() {
        found.push(any_statement(&function.body, &mut |statement| match *statement {
            Statement::Call { function, .. } => found[function.index()],
            Statement::ControlBarrier(_)
            | Statement::MemoryBarrier(_)
            | Statement::WorkGroupUniformLoad { .. } => true,
            _ => false,
        }));
    }
    found
}

//! Disguises for what every backend here can run, and naga's validator refuses since some API lacks
//! it. Each has the same rules as what it hides, and leaves every expression with its handle.

use std::borrow::Cow;
use std::mem;

use naga::front::Typifier;
use naga::proc::ResolveContext;
use naga::{
    AddressSpace, Arena, AtomicFunction, Block, Expression, Function, GlobalVariable, Handle,
    Module, Range, ResourceBinding, Scalar, Statement, TypeInner,
};
use rustc_hash::FxHashSet;

use super::interface::types_containing;
use crate::checked::READ_ONLY;
use crate::walk::{blocks_mut, functions, functions_mut, statements};

/// What the validator is shown in place of `module`.
pub(super) fn for_validation(module: &Module) -> Cow<'_, Module> {
    let mut shown = Cow::Borrowed(module);
    // An immediate with a 16-bit integer is shown as storage.
    for variable in immediates_with_shorts(module) {
        let binding = ResourceBinding { group: u32::MAX, binding: variable.index() as u32 };
        let variable = &mut shown.to_mut().global_variables[variable];
        (variable.space, variable.binding) = (READ_ONLY, Some(binding));
    }
    // An update of a float atomic in workgroup memory is shown as a store and a load.
    if module.types.iter().any(|(_, ty)| ty.inner == TypeInner::Atomic(Scalar::F32)) {
        for (old, new) in functions(module).zip(functions_mut(shown.to_mut())) {
            replace(&mut new.body, &mut new.expressions, &updated_pointers(module, old));
        }
    }
    shown
}

/// Those that hold nothing which only storage may.
fn immediates_with_shorts(module: &Module) -> impl Iterator<Item = Handle<GlobalVariable>> {
    use TypeInner::{Array, Atomic};
    let has_short =
        types_containing(module, |ty| matches!(ty.scalar(), Some(Scalar::I16 | Scalar::U16)));
    let needs_storage = types_containing(module, |ty| matches!(ty, Array { .. } | Atomic(_)));
    module.global_variables.iter().filter_map(move |(handle, variable)| {
        let suits = has_short[variable.ty.index()] && !needs_storage[variable.ty.index()];
        (suits && variable.space == AddressSpace::Immediate).then_some(handle)
    })
}

/// The pointers to float atomics in workgroup memory that `function` updates.
fn updated_pointers(module: &Module, function: &Function) -> FxHashSet<Handle<Expression>> {
    let mut types = Typifier::new();
    let context =
        ResolveContext::with_locals(module, &function.local_variables, &function.arguments);
    let pointers = statements(&function.body).filter_map(|(statement, _)| {
        let Statement::Atomic { pointer, .. } = *statement else { return None };
        types.grow(pointer, &function.expressions, &context).ok()?;
        let TypeInner::Pointer { base, space } = *types.get(pointer, &module.types) else {
            return None;
        };
        let is_float = module.types[base].inner == TypeInner::Atomic(Scalar::F32);
        (is_float && space == AddressSpace::WorkGroup).then_some(pointer)
    });
    pointers.collect()
}

/// An operation that floats lack stays, so that the validator refuses it.
fn replace(
    block: &mut Block,
    expressions: &mut Arena<Expression>,
    pointers: &FxHashSet<Handle<Expression>>,
) {
    use AtomicFunction::{Add, Exchange, Subtract};
    for (mut statement, span) in mem::take(block).span_into_iter() {
        if let Statement::Atomic { pointer, fun, value, result } = statement
            && matches!(fun, Add | Subtract | Exchange { compare: None })
            && pointers.contains(&pointer)
        {
            block.push(Statement::Store { pointer, value }, span);
            if let Some(result) = result {
                expressions[result] = Expression::Load { pointer };
                block.push(Statement::Emit(Range::new_from_bounds(result, result)), span);
            }
        } else {
            blocks_mut(&mut statement)
                .into_iter()
                .for_each(|it| replace(it, expressions, pointers));
            block.push(statement, span);
        }
    }
}

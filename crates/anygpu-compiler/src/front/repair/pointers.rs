//! Pointer parameters into storage, uniform and workgroup memory, which naga does not allow.
//!
//! A function is copied for each variable, and each path into it, that its callers point at. The
//! copy takes the path's indices in place of the pointer, and follows the path itself.

use std::mem;

use naga::{AddressSpace, Expression, FunctionArgument, GlobalVariable, Handle, Type};
use rustc_hash::FxHashMap;

use crate::build::{Builder, Value};
use crate::error::Diagnostic;

/// The variable that a pointer argument points into, and the path to it without its run-time indices.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Target {
    variable: Handle<GlobalVariable>,
    path: Vec<Step>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Step {
    Fixed(u32),
    /// An index that is passed as an argument of this type.
    Index(Handle<Type>),
}

/// Appends to `arguments` what replaces the argument `given`. If `parameter` is a pointer that naga
/// does not allow, that is the indices on its path, and its target is returned.
pub(super) fn pass(
    new: &mut Builder<'_>,
    given: Value,
    parameter: &FunctionArgument,
    arguments: &mut Vec<Value>,
) -> Result<Option<Target>, Diagnostic> {
    let space = new.module.types[parameter.ty].inner.pointer_space();
    if matches!(space, None | Some(AddressSpace::Function | AddressSpace::Private)) {
        arguments.push(given);
        return Ok(None);
    }
    let (mut pointer, mut path, first_index) = (given, Vec::new(), arguments.len());
    let variable = loop {
        let expression = &new.function.expressions[pointer];
        if let Expression::AccessIndex { base, index } = *expression {
            path.push(Step::Fixed(index));
            pointer = base;
        } else if let Expression::Access { base, index } = *expression {
            path.push(Step::Index(new.infer_type(index)?));
            arguments.push(index);
            pointer = base;
        } else {
            break if let Expression::GlobalVariable(it) = *expression { Some(it) } else { None };
        }
    };
    path.reverse();
    arguments[first_index..].reverse();

    let variable = variable.ok_or_else(|| new.unsupported("this pointer"))?;
    Ok(Some(Target { variable, path }))
}

/// Declares the parameters of the copy. One that has a target is replaced by the target's indices.
pub(super) fn declare_parameters(new: &mut Builder<'_>, targets: &[Option<Target>]) {
    let expressions = &new.original.expressions;
    let uses = expressions.iter().filter_map(|(old, expression)| {
        let Expression::FunctionArgument(position) = *expression else { return None };
        Some((position as usize, old))
    });
    let uses: FxHashMap<_, _> = uses.collect();
    for (position, parameter) in mem::take(&mut new.function.arguments).into_iter().enumerate() {
        let old = uses.get(&position).copied();
        new.span = old.map(|old| expressions.get_span(old)).unwrap_or_default();
        let value = match targets.get(position) {
            Some(Some(target)) => follow(new, target),
            _ => new.parameter(parameter),
        };
        new.values.extend(old.map(|old| (old, value)));
    }
}

/// Declares the indices of `target` as parameters, and returns the pointer that they lead to.
fn follow(new: &mut Builder<'_>, target: &Target) -> Value {
    let variable = new.declare(Expression::GlobalVariable(target.variable));
    target.path.iter().fold(variable, |base, step| match *step {
        Step::Fixed(index) => new.member(base, index),
        Step::Index(ty) => {
            let index = new.parameter(FunctionArgument { name: None, ty, binding: None });
            new.emit(Expression::Access { base, index })
        }
    })
}

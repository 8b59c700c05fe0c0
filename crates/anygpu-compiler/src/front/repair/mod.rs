//! Standard WGSL that passes naga's parser but not its validator, rewritten into a form that passes.
//!
//! Only a module that fails in one of these ways is touched. Spans are kept.

mod copy;
mod lets;
mod pointers;
mod returns;
mod stand_ins;

use naga::valid::{
    EntryPointError, ExpressionError, FunctionError, GlobalVariableError, SubgroupError,
    ValidationError,
};
use naga::{AddressSpace, GlobalVariable, Handle, Module, StorageAccess};

use super::parse;
use crate::error::Diagnostic;
pub(super) use stand_ins::validate;

/// Whether [`apply`] may fix `error`.
pub(super) fn may_fix(error: &ValidationError) -> bool {
    let (ValidationError::Function { source, .. }
    | ValidationError::EntryPoint { source: EntryPointError::Function(source), .. }) = error
    else {
        return tightly_packed_uniform(error).is_some();
    };
    match source {
        FunctionError::InvalidArgumentPointerSpace { .. }
        | FunctionError::InvalidReturnType { expression: None, .. }
        | FunctionError::InvalidSubgroup(SubgroupError::InvalidOperand(_)) => true,
        FunctionError::Expression { source, .. } => matches!(
            source,
            ExpressionError::DivideByZero
                | ExpressionError::ShiftAmountTooLarge { .. }
                | ExpressionError::IndexOutOfBounds(..)
                | ExpressionError::NegativeIndex(_)
        ),
        _ => false,
    }
}

/// Repairs a module that has one entry point, and nothing that a kernel cannot use.
pub(super) fn apply(mut module: Module) -> Result<Module, Diagnostic> {
    module.functions.iter_mut().for_each(|(_, function)| returns::complete(function));
    let mut module = copy::module(&module)?;
    // WGSL lets a uniform have the layout of storage, but naga accepts that only as storage.
    while let Err(error) = parse::naga_validate(&module) {
        let variable = tightly_packed_uniform(error.as_inner());
        let is_sized = |&variable: &Handle<GlobalVariable>| {
            let ty = module.global_variables[variable].ty;
            !module.types[ty].inner.is_dynamically_sized(&module.types)
        };
        let variable = variable.filter(is_sized).ok_or_else(|| parse::invalid_source(&error))?;
        module.global_variables[variable].space =
            AddressSpace::Storage { access: StorageAccess::LOAD };
    }
    Ok(module)
}

fn tightly_packed_uniform(error: &ValidationError) -> Option<Handle<GlobalVariable>> {
    match *error {
        ValidationError::GlobalVariable {
            handle,
            source: GlobalVariableError::Alignment(AddressSpace::Uniform, ..),
            ..
        } => Some(handle),
        _ => None,
    }
}

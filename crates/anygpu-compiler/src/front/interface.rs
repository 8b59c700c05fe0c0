//! What an entry point asks of a launch and of a device.

use naga::{AddressSpace, GlobalVariable, Module, Scalar, StorageAccess, TypeInner};

use super::TypeTable;
use crate::error::Diagnostic;
use crate::limits::IMMEDIATE_BYTES;
use crate::{CompileErrorKind, Parameter, ParameterKind};

const READ_ONLY: AddressSpace = AddressSpace::Storage { access: StorageAccess::LOAD };

pub(super) fn parameters(module: &Module) -> Result<Vec<Parameter>, Diagnostic> {
    let types = TypeTable::new(module);
    let mut parameters = Vec::new();
    for (handle, global) in module.global_variables.iter() {
        let kind = match global.space {
            AddressSpace::Storage { access } if access.contains(StorageAccess::STORE) => {
                ParameterKind::ReadWrite
            }
            AddressSpace::Storage { .. } => ParameterKind::Read,
            AddressSpace::Uniform => ParameterKind::Uniform,
            AddressSpace::Immediate => ParameterKind::Immediate,
            _ => continue,
        };
        let span = module.global_variables.get_span(handle);
        let ty = types.get(global.ty).ok_or_else(|| Diagnostic::unsupported("this type", span))?;
        if kind == ParameterKind::Immediate && ty.size() > IMMEDIATE_BYTES {
            let message = format!(
                "the immediate has {} bytes, and the limit is {IMMEDIATE_BYTES}",
                ty.size()
            );
            return Err(Diagnostic::new(CompileErrorKind::Limit, message).at(span, ""));
        }
        let mut parameter =
            Parameter::unbound(global.name.clone().unwrap_or_default(), kind, ty.clone());
        parameter.binding = global.binding.as_ref().map(|at| (at.group, at.binding));
        parameters.push(parameter);
    }
    parameters.sort_by_key(|parameter| (parameter.binding.is_none(), parameter.binding));
    Ok(parameters)
}

/// Whether `variable` is `@volatile` or `@coherent`, and can change while a kernel runs. Each access
/// to it is then a relaxed atomic one, which is never merged or moved and which all workgroups see.
pub(crate) fn is_volatile(variable: &GlobalVariable) -> bool {
    !variable.memory_decorations.is_empty() && variable.space != READ_ONLY
}

/// Refuses the variables whose contents do not suit them, which naga does not check.
pub(super) fn check_variables(module: &Module) -> Result<(), Diagnostic> {
    let has_atomic = holders(module, |ty| matches!(ty, TypeInner::Atomic(_)));
    let has_half = holders(module, |ty| ty.scalar() == Some(Scalar::F16));
    for (handle, variable) in module.global_variables.iter() {
        let span = module.global_variables.get_span(handle);
        if variable.space == READ_ONLY && has_atomic[variable.ty.index()] {
            let message = "storage that holds an atomic must be `read_write`";
            return Err(Diagnostic::new(CompileErrorKind::Invalid, message).at(span, ""));
        }
        if is_volatile(variable) && has_half[variable.ty.index()] {
            return Err(Diagnostic::unsupported(
                "`f16` in `@volatile` or `@coherent` storage",
                span,
            ));
        }
    }
    Ok(())
}

/// For each type of `module`, whether it is or holds one that `matches`.
fn holders(module: &Module, matches: impl Fn(&TypeInner) -> bool) -> Vec<bool> {
    let mut holds = Vec::with_capacity(module.types.len());
    for (_, ty) in module.types.iter() {
        holds.push(match &ty.inner {
            TypeInner::Array { base, .. } => holds[base.index()],
            TypeInner::Struct { members, .. } => members.iter().any(|it| holds[it.ty.index()]),
            other => matches(other),
        });
    }
    holds
}

/// Counted as WebGPU does, with each variable rounded up to 16 bytes.
pub(super) fn workgroup_bytes(module: &Module, types: &TypeTable) -> Result<u64, Diagnostic> {
    let mut total = 0_u64;
    for (handle, global) in module.global_variables.iter() {
        if global.space == AddressSpace::WorkGroup {
            let span = module.global_variables.get_span(handle);
            let ty =
                types.get(global.ty).ok_or_else(|| Diagnostic::unsupported("this type", span))?;
            total = total.saturating_add(ty.size().saturating_add(15) & !15);
        }
    }
    Ok(total)
}

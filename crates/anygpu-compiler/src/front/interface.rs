//! What an entry point needs: its parameters from a launch, and workgroup memory from a device.

use naga::{AddressSpace, Module, StorageAccess, TypeInner};

use crate::checked::{READ_ONLY, is_volatile};
use crate::error::Diagnostic;
use crate::limits::MAX_IMMEDIATE_BYTES;
use crate::type_table::TypeTable;
use crate::{Parameter, ParameterKind};

pub(super) fn parameters(module: &Module) -> Result<Vec<Parameter>, Diagnostic> {
    let types = TypeTable::new(module);
    let mut parameters = Vec::<Parameter>::new();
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
        if kind == ParameterKind::Immediate && ty.size() > MAX_IMMEDIATE_BYTES {
            let message = format!(
                "the immediate has {} bytes, and the limit is {MAX_IMMEDIATE_BYTES}",
                ty.size()
            );
            return Err(Diagnostic::limit(message, span));
        }
        if kind == ParameterKind::Immediate && parameters.iter().any(|it| it.kind() == kind) {
            return Err(Diagnostic::invalid("an entry point may use only one immediate", span));
        }
        let mut parameter =
            Parameter::unbound(global.name.clone().unwrap_or_default(), kind, ty.clone());
        parameter.binding = global.binding.as_ref().map(|at| (at.group, at.binding));
        parameters.push(parameter);
    }
    parameters.sort_by_key(|parameter| (parameter.binding.is_none(), parameter.binding));
    Ok(parameters)
}

/// Refuses the variables whose contents do not suit them, which naga does not check.
pub(super) fn check_variables(module: &Module) -> Result<(), Diagnostic> {
    let has_atomic = types_containing(module, |ty| matches!(ty, TypeInner::Atomic(_)));
    let has_16_bits = types_containing(module, |ty| ty.scalar().is_some_and(|it| it.width == 2));
    for (handle, variable) in module.global_variables.iter() {
        let span = module.global_variables.get_span(handle);
        if variable.space == READ_ONLY && has_atomic[variable.ty.index()] {
            let message = "storage that holds an atomic must be `read_write`";
            return Err(Diagnostic::invalid(message, span));
        }
        if is_volatile(variable) && has_16_bits[variable.ty.index()] {
            return Err(Diagnostic::unsupported(
                "`f16`, `i16` or `u16` in `@volatile` or `@coherent` storage",
                span,
            ));
        }
    }
    Ok(())
}

/// For each type of `module`, whether it is or holds one that `matches`.
pub(super) fn types_containing(module: &Module, matches: impl Fn(&TypeInner) -> bool) -> Vec<bool> {
    let mut holds = Vec::with_capacity(module.types.len());
    for (_, ty) in module.types.iter() {
        let holds_one = match &ty.inner {
            TypeInner::Array { base, .. } => holds[base.index()],
            TypeInner::Struct { members, .. } => members.iter().any(|it| holds[it.ty.index()]),
            _ => false,
        };
        holds.push(holds_one || matches(&ty.inner));
    }
    holds
}

/// The bytes of workgroup memory. As in WebGPU, each variable is rounded up to 16 bytes.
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

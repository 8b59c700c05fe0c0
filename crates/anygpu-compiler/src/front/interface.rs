//! What an entry point asks of a launch and of a device.

use naga::{AddressSpace, Module, StorageAccess};

use super::TypeTable;
use crate::error::Diagnostic;
use crate::limits::IMMEDIATE_BYTES;
use crate::{CompileErrorKind, Parameter, ParameterKind};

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

/// Counted as WebGPU does, with each variable rounded up to 16 bytes.
pub(super) fn workgroup_bytes(module: &Module, types: &TypeTable) -> Result<u64, Diagnostic> {
    let mut total = 0_u64;
    for (handle, global) in module.global_variables.iter() {
        if global.space == AddressSpace::WorkGroup {
            let ty = types.get(global.ty).ok_or_else(|| {
                Diagnostic::new(CompileErrorKind::Override, "an array's length must be above zero")
                    .at(module.global_variables.get_span(handle), "")
            })?;
            total = total.saturating_add(ty.size().saturating_add(15) & !15);
        }
    }
    Ok(total)
}

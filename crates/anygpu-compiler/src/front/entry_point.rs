//! Choosing the entry point.

use naga::compact::{KeepUnused, compact};
use naga::{Module, ShaderStage};

use crate::CompileErrorKind;
use crate::error::Diagnostic;

/// Cuts a valid `module` down to one compute entry point and what it statically uses.
pub(super) fn isolate(module: &mut Module, wanted: Option<&str>) -> Result<(), Diagnostic> {
    module.entry_points.retain(|entry| entry.stage == ShaderStage::Compute);
    let names: Vec<_> = module.entry_points.iter().map(|e| format!("`{}`", e.name)).collect();
    let listed = names.join(", ");
    module.entry_points.retain(|entry| wanted.is_none_or(|name| entry.name == name));

    let message = match (module.entry_points.len(), wanted) {
        (1, _) => {
            compact(module, KeepUnused::No);
            return Ok(());
        }
        _ if names.is_empty() => "there is no `@compute` entry point".to_owned(),
        (_, Some(name)) => format!("there is no entry point `{name}`; the module has {listed}"),
        (_, None) => format!("there are several entry points, so name one: {listed}"),
    };
    Err(Diagnostic::new(CompileErrorKind::EntryPoint, message))
}

//! Giving overrides their values.

use std::collections::BTreeMap;

use naga::back::PipelineConstants;
use naga::back::pipeline_constants::{PipelineConstantError, process_overrides};
use naga::valid::ModuleInfo;
use naga::{Module, Override, ScalarKind};

use super::{parse, repair};
use crate::CompileErrorKind;
use crate::error::Diagnostic;

/// Checks `given` against every override of `module`, and keys it as naga does.
pub(super) fn values(
    module: &Module,
    given: &BTreeMap<String, f64>,
) -> Result<PipelineConstants, Diagnostic> {
    let mut values = PipelineConstants::default();
    for (name, &value) in given {
        let named = |item: &Override| item.name.as_ref() == Some(name) || key(item) == *name;
        let Some((handle, item)) = module.overrides.iter().find(|(_, item)| named(item)) else {
            return Err(unknown(module, name));
        };
        if let Some(expected) = misfit(module, item, value) {
            let message = format!("override `{name}` takes {expected}, not {value}");
            return Err(error(message).at(module.overrides.get_span(handle), ""));
        }
        values.insert(key(item), value);
    }
    Ok(values)
}

/// Replaces the overrides of `module` by constants. Values for overrides that it lacks are ignored.
pub(super) fn apply(
    module: Module,
    mut values: PipelineConstants,
) -> Result<(Module, ModuleInfo), Diagnostic> {
    if module.overrides.is_empty() {
        let info = parse::validate(&module)?;
        return Ok((module, info));
    }
    values.retain(|name, _| module.overrides.iter().any(|(_, item)| key(item) == *name));
    for (handle, item) in module.overrides.iter() {
        if item.init.is_none() && !values.contains_key(&key(item)) {
            let name = item.name.as_deref().unwrap_or_default();
            let message = format!("override `{name}` has no default, so it needs a value");
            return Err(error(message).at(module.overrides.get_span(handle), ""));
        }
    }
    // naga goes on to evaluate every `let` that it can, and refuses what a constant may not do.
    substitute(&module, &values).or_else(|_| substitute(&repair::apply(module)?, &values))
}

fn substitute(
    module: &Module,
    values: &PipelineConstants,
) -> Result<(Module, ModuleInfo), Diagnostic> {
    match process_overrides(module, &parse::validate(module)?, None, values) {
        Ok((module, info)) => Ok((module.into_owned(), info.into_owned())),
        Err(PipelineConstantError::ValidationError(cause)) => {
            Err(parse::invalid(CompileErrorKind::Override, &cause))
        }
        Err(cause) => Err(error(format!("the overrides' values do not work: {cause}"))),
    }
}

fn key(item: &Override) -> String {
    item.id.map_or_else(|| item.name.clone().unwrap_or_default(), |id| id.to_string())
}

/// What `item` takes, if `value` is not that. naga would truncate a fraction silently.
fn misfit(module: &Module, item: &Override, value: f64) -> Option<&'static str> {
    let scalar = module.types[item.ty].inner.scalar()?;
    let span = 2_f64.powi(i32::from(scalar.width) * 8);
    let whole_in = |low: f64| value.fract() == 0.0 && (low..low + span).contains(&value);
    let (fits, expected) = match scalar.kind {
        ScalarKind::Bool => (value == 0.0 || value == 1.0, "true or false"),
        ScalarKind::Sint => (whole_in(-span / 2.0), "a signed integer within its type's range"),
        ScalarKind::Uint => (whole_in(0.0), "an unsigned integer within its type's range"),
        _ => (value.is_finite(), "a finite number"),
    };
    (!fits).then_some(expected)
}

fn unknown(module: &Module, name: &str) -> Diagnostic {
    let names = module.overrides.iter().filter_map(|(_, item)| item.name.as_ref());
    let names: Vec<_> = names.map(|name| format!("`{name}`")).collect();
    let known = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
    error(format!("there is no override `{name}`; the module has {known}"))
}

fn error(message: String) -> Diagnostic {
    Diagnostic::new(CompileErrorKind::Override, message)
}

//! Choosing the entry point.

use naga::compact::{KeepUnused, compact};

use super::syntax::Module;
use crate::CompileErrorKind;
use crate::error::Diagnostic;

/// The position and the name of each compute entry point.
pub(super) fn all<'s>(module: &Module<'s>) -> impl Iterator<Item = (usize, &'s str)> {
    let items = module.items.iter().enumerate().filter(|(_, it)| it.attribute("compute").is_some());
    items.filter_map(|(position, item)| Some((position, item.name()?.text)))
}

/// The one that is `wanted`, or else the only one.
pub(super) fn choose<'s>(
    module: &Module<'s>,
    wanted: Option<&str>,
) -> Result<(usize, &'s str), Diagnostic> {
    let names: Vec<_> = all(module).map(|(_, name)| format!("`{name}`")).collect();
    let listed = names.join(", ");
    let found: Vec<_> = all(module).filter(|it| wanted.is_none_or(|name| it.1 == name)).collect();
    let message = match (&found[..], wanted) {
        (&[only], _) => return Ok(only),
        _ if names.is_empty() => "there is no `@compute` entry point".to_owned(),
        (_, Some(name)) => format!("there is no entry point `{name}`; the module has {listed}"),
        (_, None) => format!("there are several entry points, so name one: {listed}"),
    };
    Err(Diagnostic::new(CompileErrorKind::EntryPoint, message))
}

/// Cuts a valid `module` down to the entry point `name` and what it statically uses.
pub(super) fn isolate(module: &mut naga::Module, name: &str) {
    module.entry_points.retain(|entry| entry.name == name);
    // naga keeps every constant that has a name.
    module.constants.iter_mut().for_each(|(_, constant)| constant.name = None);
    compact(module, KeepUnused::No);
}

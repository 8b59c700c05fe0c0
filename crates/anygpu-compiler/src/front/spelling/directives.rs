//! Directives and attributes that change nothing here, and that naga does not know.

use crate::edits::{Edits, bytes};
use crate::front::syntax::{Directive, Module, Token};

const ENABLED: [&str; 1] = ["subgroups"];
const REQUIRED: [&str; 6] = [
    "linear_indexing",
    "subgroup_id",
    "subgroup_uniformity",
    "swizzle_assignment",
    "uniform_buffer_standard_layout",
    "unrestricted_pointer_parameters",
];

/// Removes the extensions that anygpu supports, and that naga would reject as unknown.
pub(super) fn remove_known_extensions(module: &Module<'_>, edits: &mut Edits) {
    for Directive { keyword, names, semicolon } in &module.directives {
        let known: &[_] = if keyword.text == "enable" { &ENABLED } else { &REQUIRED };
        let is_known = |name: &Token<'_>| known.contains(&name.text);
        if !names.is_empty() && names.iter().all(is_known) {
            edits.replace(keyword.span.until(semicolon), String::new());
            continue;
        }
        // A name goes with the comma after it.
        let nexts = names.iter().skip(1).map(|name| name.span).chain([*semicolon]);
        for (name, next) in names.iter().zip(nexts).filter(|(name, _)| is_known(name)) {
            edits.splice(bytes(name.span).start..bytes(next).start, "");
        }
    }
}

/// Removes `@diagnostic` from statements, since naga accepts it only on a function. We check none
/// of the rules that it can name, so nothing is lost. A malformed one stays, for naga to refuse.
pub(super) fn remove_statement_diagnostics(module: &Module<'_>, edits: &mut Edits) {
    for attribute in module.statement_attributes.iter().filter(|it| it.name.text == "diagnostic") {
        if let ["off" | "info" | "warning" | "error", ",", rule @ ..] = &attribute.keywords[..]
            && let [_] | [_, ".", _] = rule.strip_suffix(&[","]).unwrap_or(rule)
        {
            edits.replace(attribute.span, " ".to_owned());
        }
    }
}

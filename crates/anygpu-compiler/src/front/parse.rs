//! naga's parser and validator, with their errors translated.

use std::error::Error;

use naga::valid::{Capabilities, ModuleInfo, ValidationError, ValidationFlags, Validator};
use naga::{Module, WithSpan};

use crate::CompileErrorKind;
use crate::error::Diagnostic;

pub(super) fn parse(source: &str) -> Result<Module, Diagnostic> {
    naga::front::wgsl::parse_str(source).map_err(|error| {
        let bare = Diagnostic::new(CompileErrorKind::Invalid, error.message());
        let labelled = error.labels().fold(bare, |all, (span, label)| all.at(span, label));
        error.notes().fold(labelled, Diagnostic::note)
    })
}

/// Validates with every capability, so that what is unsupported is refused later, by name.
pub(super) fn validate(module: &Module) -> Result<ModuleInfo, Diagnostic> {
    Validator::new(ValidationFlags::all(), Capabilities::all())
        .validate(module)
        .map_err(|error| invalid(CompileErrorKind::Invalid, &error))
}

pub(super) fn invalid(kind: CompileErrorKind, error: &WithSpan<ValidationError>) -> Diagnostic {
    let outermost: &dyn Error = error.as_inner();
    let causes = std::iter::successors(Some(outermost), |&cause| cause.source());
    let message = causes.map(ToString::to_string).collect::<Vec<_>>().join(": ");
    // Spans run from the enclosing function inwards, and their labels name naga's handles.
    let innermost = error.spans().last().map(|(span, _)| *span);
    Diagnostic::new(kind, message).at(innermost.unwrap_or_default(), "")
}

//! Runs naga's validator, and turns naga's errors into ours.

use std::error::Error;

use naga::front::wgsl::ParseError;
use naga::valid::{Capabilities, ModuleInfo, ValidationError, ValidationFlags, Validator};
use naga::{Module, Scalar, TypeInner, VectorSize, WithSpan};

use super::disguise;
use crate::CompileErrorKind;
use crate::error::Diagnostic;

pub(super) fn syntax_error(error: &ParseError) -> Diagnostic {
    let bare = Diagnostic::new(CompileErrorKind::Invalid, error.message());
    let labelled = error.labels().fold(bare, |all, (span, label)| all.at(span, label));
    error.notes().fold(labelled, Diagnostic::note)
}

/// Validates with every capability, so that what is unsupported is refused later, by name.
pub(super) fn naga_validate(module: &Module) -> Result<ModuleInfo, Box<WithSpan<ValidationError>>> {
    let module = disguise::for_validation(module);
    Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module)
}

pub(super) fn validate(module: &Module) -> Result<ModuleInfo, Diagnostic> {
    naga_validate(module).map_err(|error| invalid_source(&error))
}

pub(super) fn invalid_source(error: &WithSpan<ValidationError>) -> Diagnostic {
    let outermost: &dyn Error = error.as_inner();
    let causes = std::iter::successors(Some(outermost), |&cause| cause.source());
    let mut causes: Vec<_> = causes.map(ToString::to_string).collect();
    // The outer causes only say where, which the span does better.
    while causes.len() > 1 && causes[0].ends_with("is invalid") {
        causes.remove(0);
    }
    let message = with_wgsl_types(causes.join(": "));
    // Spans run from the enclosing function inwards, and their labels name naga's handles.
    let innermost = error.spans().last().map(|(span, _)| *span);
    Diagnostic::invalid(message, innermost.unwrap_or_default())
}

/// The validator prints types as Rust values. This spells the common ones as WGSL does.
fn with_wgsl_types(mut message: String) -> String {
    for (scalar, name) in
        [(Scalar::F32, "f32"), (Scalar::I32, "i32"), (Scalar::U32, "u32"), (Scalar::BOOL, "bool")]
    {
        for size in [VectorSize::Bi, VectorSize::Tri, VectorSize::Quad] {
            let vector = format!("{:?}", TypeInner::Vector { size, scalar });
            message = message.replace(&vector, &format!("vec{}<{name}>", size as u8));
        }
        message = message.replace(&format!("{:?}", TypeInner::Scalar(scalar)), name);
    }
    message
}

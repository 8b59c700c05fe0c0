//! Passing calls through naga's parser and validator under another name.

use naga::MathFunction::{self, *};
use naga::front::Typifier;
use naga::proc::ResolveContext;
use naga::{Expression, Function, Handle, Module, Scalar, Span};
use rustc_hash::FxHashMap;

use crate::error::Diagnostic;
use crate::walk::{functions, functions_mut};

const UNARY: &str = "inverseSqrt";
const BINARY: &str = "step";

/// The functions that naga does not take for an `f64`.
const FUNCTIONS: [(&str, MathFunction); 20] = [
    ("exp", Exp),
    ("exp2", Exp2),
    ("log", Log),
    ("log2", Log2),
    ("pow", Pow),
    ("sin", Sin),
    ("cos", Cos),
    ("tan", Tan),
    ("asin", Asin),
    ("acos", Acos),
    ("atan", Atan),
    ("atan2", Atan2),
    ("sinh", Sinh),
    ("cosh", Cosh),
    ("tanh", Tanh),
    ("asinh", Asinh),
    ("acosh", Acosh),
    ("atanh", Atanh),
    ("radians", Radians),
    ("degrees", Degrees),
];

/// The name to call in place of the built-in function `name`, if it needs one.
pub(crate) fn stand_in(name: &str) -> Option<&'static str> {
    let (_, function) = FUNCTIONS.iter().find(|it| it.0 == name)?;
    Some(if function.argument_count() == 1 { UNARY } else { BINARY })
}

/// Whether a declaration of `name` would hide a stand-in.
pub(crate) fn is_stand_in(name: &str) -> bool {
    matches!(name, UNARY | BINARY)
}

/// The function whose name is at the start of `span` in the user's `source`.
fn written(source: &str, span: Span) -> Option<(&'static str, MathFunction)> {
    let text = source.get(span.to_range()?)?;
    let name = text.split(|it: char| !it.is_alphanumeric() && it != '_').next()?;
    FUNCTIONS.into_iter().find(|it| it.0 == name)
}

/// Makes an error about a stand-in name the function that `source` calls there.
pub(crate) fn reword(error: Diagnostic, source: &str) -> Diagnostic {
    let name = error.span().and_then(|span| written(source, span)).map(|it| it.0);
    match name.and_then(stand_in).zip(name) {
        Some((stand_in, name)) => error.replace(stand_in, name),
        None => error,
    }
}

/// The function that each stand-in on an `f64` stands for. The key is where the call starts, since
/// rewrites keep spans and not handles.
#[derive(Default)]
pub(crate) struct Calls(FxHashMap<usize, &'static str>);

impl Calls {
    /// Finds the stand-ins on an `f64`, and gives the others their own function back. `original`
    /// takes a span of `module` to one of `source`.
    pub(crate) fn resolve(
        module: &mut Module,
        source: &str,
        original: impl Fn(Span) -> Span,
    ) -> Self {
        let (mut calls, mut restored) = (Self::default(), Vec::new());
        for function in functions(module) {
            let (mut types, mut own) = (Typifier::new(), Vec::new());
            for (handle, expression) in function.expressions.iter() {
                let Expression::Math { fun: InverseSqrt | Step, arg, .. } = *expression else {
                    continue;
                };
                let span = function.expressions.get_span(handle);
                let Some((name, meant)) = written(source, original(span)) else { continue };
                if is_double(module, function, &mut types, arg) {
                    calls.0.extend(span.to_range().map(|bytes| (bytes.start, name)));
                } else {
                    own.push((handle, meant));
                }
            }
            restored.push(own);
        }
        for (function, own) in functions_mut(module).zip(restored) {
            for (handle, meant) in own {
                if let Expression::Math { fun, .. } = &mut function.expressions[handle] {
                    *fun = meant;
                }
            }
        }
        calls
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The name of the function that an expression stands for, if it is a stand-in.
    pub(super) fn get(&self, function: &Function, handle: Handle<Expression>) -> Option<&str> {
        let Expression::Math { fun: InverseSqrt | Step, .. } = function.expressions[handle] else {
            return None;
        };
        self.0.get(&function.expressions.get_span(handle).to_range()?.start).copied()
    }
}

fn is_double(
    module: &Module,
    function: &Function,
    types: &mut Typifier,
    value: Handle<Expression>,
) -> bool {
    let context =
        ResolveContext::with_locals(module, &function.local_variables, &function.arguments);
    types.grow(value, &function.expressions, &context).is_ok()
        && types.get(value, &module.types).scalar() == Some(Scalar::F64)
}

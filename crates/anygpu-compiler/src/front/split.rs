//! Helpers in place of `modf` and `frexp`.
//!
//! naga's results have no name, so a `var<private>` cannot start as one. It also gives `frexp` of
//! `f16` or `f64` an exponent of that width, where WGSL has an `i32`. Ours are ordinary structs.

use naga::{Scalar, Span};

use super::helpers::{self, Helpers};
use super::types::{Shape, Split, Type};

/// The name of the function that takes a `scalar` of this `shape` apart.
pub(super) fn function(split: Split, scalar: Scalar, shape: Shape) -> String {
    helpers::name(&stem(split, scalar, shape))
}

fn stem(split: Split, scalar: Scalar, shape: Shape) -> String {
    format!("{split} {}", Type::Numeric(scalar, shape).concrete())
}

/// Declares the struct and its function, if `ty` is such a result or an array of them.
pub(super) fn declare(helpers: &mut Helpers, ty: &Type, origin: Span) {
    match ty.concrete() {
        Type::Array(element, _) => declare(helpers, &element, origin),
        result @ Type::Split(split, scalar, shape) => {
            let operand = Type::Numeric(scalar, shape);
            let (other, body) = match split {
                Split::Modf => (format!("whole: {operand}"), MODF.to_owned()),
                Split::Frexp => {
                    (format!("exp: {}", operand.with_scalar(Scalar::I32)), frexp(&operand))
                }
            };
            helpers.declare(&stem(split, scalar, shape), origin, |name| {
                format!(
                    "struct {result} {{ fract: {operand}, {other} }}
                     @must_use fn {name}(x: {operand}) -> {result} {{
                         {body} return {result}(fraction, other);
                     }}"
                )
            });
        }
        _ => {}
    }
}

const MODF: &str = "let parts = modf(x); let fraction = parts.fract; let other = parts.whole;";

/// Statements that take `x`, which is a `ty`, apart into `fraction` and `other`.
fn frexp(ty: &Type) -> String {
    let [float, int, uint, long] =
        [Scalar::F32, Scalar::I32, Scalar::U32, Scalar::U64].map(|it| ty.with_scalar(it));
    if ty.scalar() != Some(Scalar::F64) {
        return format!(
            "let parts = frexp({float}(x)); let fraction = {ty}(parts.fract); let other = parts.exp;"
        );
    }
    // A subnormal is scaled by 2^64 first. Zeros, infinities and NaNs stay as they are.
    format!(
        "let tiny = abs(x) < {ty}(2.2250738585072014e-308lf);
         let bits = bitcast<{long}>(select(x, x * 18446744073709551616.0lf, tiny));
         let field = {int}((bits >> {uint}(52)) & {long}(0x7fflu));
         let ordinary = (field != {int}(0)) & (field != {int}(0x7ff));
         let digits = (bits & {long}(0x800ffffffffffffflu)) | {long}(0x3fe0000000000000lu);
         let fraction = select(x, bitcast<{ty}>(digits), ordinary);
         let other = select({int}(), field - select({int}(1022), {int}(1086), tiny), ordinary);"
    )
}

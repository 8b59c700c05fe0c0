//! Quotients and square roots, which WGSL does not ask to be correctly rounded.

use crate::ir::{Approximation, Number, UnaryOp};

pub(crate) fn quotient<'m>(a: Number<'m>, b: Number<'m>) -> Number<'m> {
    b.approximate(Approximation::Reciprocal).map_or_else(|| a / b, |reciprocal| a * reciprocal)
}

pub(crate) fn sqrt(x: Number<'_>) -> Number<'_> {
    x.approximate(Approximation::Sqrt).unwrap_or_else(|| x.unary(UnaryOp::Sqrt))
}

pub(crate) fn inverse_sqrt(x: Number<'_>) -> Number<'_> {
    x.approximate(Approximation::InverseSqrt).unwrap_or_else(|| 1.0 / sqrt(x))
}

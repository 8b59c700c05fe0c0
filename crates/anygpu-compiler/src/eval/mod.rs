//! WGSL's operators and builtins, computed on the host: for constants, and for the checker.
//!
//! Floats are computed in `f64` and rounded once, by `libm` so that every host gives the same.
//! Integers are computed in `i128`, and wrapped.

mod builtin;
mod geometry;
mod number;
mod operator;
mod packing;

use naga::Scalar;

pub use builtin::builtin;
pub(crate) use builtin::scale;
pub use number::Number;
pub use operator::{binary, bitcast, combine, unary};

/// The scalars of a value. A matrix has them column by column.
#[derive(Clone, Copy)]
pub struct Value<'a> {
    /// Their type.
    pub scalar: Scalar,
    /// As in a [`Number`].
    pub bits: &'a [u64],
    /// How many columns it has, if it is a matrix.
    pub columns: Option<usize>,
}

impl Value<'_> {
    /// One component. A scalar stands for a vector of any size.
    #[inline]
    pub fn at(self, index: usize) -> Number {
        let index = if self.bits.len() == 1 { 0 } else { index };
        Number { scalar: self.scalar, bits: self.bits[index] }
    }

    /// Its components.
    pub fn numbers(self) -> impl Iterator<Item = Number> {
        self.bits.iter().map(move |&bits| Number { scalar: self.scalar, bits })
    }

    fn len(self) -> usize {
        self.bits.len()
    }

    fn float(self, index: usize) -> f64 {
        self.at(index).float()
    }

    /// The bits of the nearest number of its type.
    fn round(self, exact: f64) -> u64 {
        Number::from_float(self.scalar, exact).bits
    }
}

/// Sets each scalar of `result` from its position.
#[inline]
pub fn fill(result: &mut [u64], scalar: impl Fn(usize) -> u64) {
    result.iter_mut().enumerate().for_each(|(index, bits)| *bits = scalar(index));
}

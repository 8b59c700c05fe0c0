//! WGSL's operators and builtins.
//!
//! Floats are computed in `f64` by the standard library, and rounded once. Integers are computed in
//! `i128`, and wrapped.

mod builtin;
mod geometry;
mod number;
mod operator;
mod packing;

use naga::Scalar;

pub(crate) use builtin::builtin;
pub(crate) use number::Number;
pub(crate) use operator::{binary, bitcast, combine, unary};

/// The scalars of a value. A matrix has them column by column.
#[derive(Clone, Copy)]
pub(crate) struct Value<'a> {
    pub(crate) scalar: Scalar,
    pub(crate) bits: &'a [u64],
    /// How many columns it has, if it is a matrix.
    pub(crate) columns: Option<usize>,
}

impl Value<'_> {
    /// One component. A scalar stands for a vector of any size.
    #[inline]
    pub(crate) fn at(self, index: usize) -> Number {
        let index = if self.bits.len() == 1 { 0 } else { index };
        Number { scalar: self.scalar, bits: self.bits[index] }
    }

    pub(crate) fn numbers(self) -> impl Iterator<Item = Number> {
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
pub(crate) fn fill(result: &mut [u64], scalar: impl Fn(usize) -> u64) {
    result.iter_mut().enumerate().for_each(|(index, bits)| *bits = scalar(index));
}

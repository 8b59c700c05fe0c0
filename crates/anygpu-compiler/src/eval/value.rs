//! A borrowed scalar, vector or matrix.

use naga::Scalar;

use super::number::Number;

/// The scalars of a value. A matrix has them column by column.
#[derive(Clone, Copy)]
pub struct Value<'a> {
    /// Their type.
    pub scalar: Scalar,
    /// The bits of each, as in a [`Number`].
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
    pub fn numbers(self) -> impl Iterator<Item = Number> + Clone {
        self.bits.iter().map(move |&bits| Number { scalar: self.scalar, bits })
    }

    pub(super) fn len(self) -> usize {
        self.bits.len()
    }

    pub(super) fn float(self, index: usize) -> f64 {
        self.at(index).float()
    }

    /// The bits of the nearest number of its type.
    pub(super) fn round(self, exact: f64) -> u64 {
        Number::from_float(self.scalar, exact).bits
    }
}

/// Sets each scalar of `result` from its position.
#[inline]
pub fn fill(result: &mut [u64], scalar: impl Fn(usize) -> u64) {
    result.iter_mut().enumerate().for_each(|(index, bits)| *bits = scalar(index));
}

//! Bit fields and bit positions.

use super::Number;
use crate::ir::{BinaryOp, UnaryOp};

pub(crate) fn trailing_zeros(x: Number<'_>) -> Number<'_> {
    (!x & (x - 1)).unary(UnaryOp::CountOnes)
}

/// The highest bit that differs from the sign, or -1 if there is none.
pub(crate) fn first_leading(x: Number<'_>, signed: bool) -> Number<'_> {
    let magnitude = if signed { x ^ x.binary(BinaryOp::SShr, 31) } else { x };
    x.constant(31) - magnitude.unary(UnaryOp::LeadingZeros)
}

pub(crate) fn extract<'m>(
    x: Number<'m>,
    offset: Number<'m>,
    count: Number<'m>,
    signed: bool,
) -> Number<'m> {
    let (offset, count) = within_word(offset, count);
    let at_top = x << (-(offset + count) & 31);
    let field = at_top.binary(if signed { BinaryOp::SShr } else { BinaryOp::UShr }, -count & 31);
    count.eq(0).select(0, field)
}

pub(crate) fn insert<'m>(
    x: Number<'m>,
    new: Number<'m>,
    offset: Number<'m>,
    count: Number<'m>,
) -> Number<'m> {
    let (offset, count) = within_word(offset, count);
    let mask = count.eq(0).select(0, x.constant(u32::MAX) >> (-count & 31)) << (offset & 31);
    x ^ ((x ^ (new << (offset & 31))) & mask)
}

fn within_word<'m>(offset: Number<'m>, count: Number<'m>) -> (Number<'m>, Number<'m>) {
    let offset = offset.min(32);
    (offset, count.min(offset.constant(32) - offset))
}

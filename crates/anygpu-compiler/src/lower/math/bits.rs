//! Bit fields and bit positions, in integers of either width. A count or a position is 32 bits.

use crate::ir::{BinaryOp, Number, UnaryOp};

pub(crate) fn count_ones(x: Number<'_>) -> Number<'_> {
    let (low, high) = x.halves();
    low.unary(UnaryOp::CountOnes) + high.unary(UnaryOp::CountOnes)
}

pub(crate) fn trailing_zeros(x: Number<'_>) -> Number<'_> {
    count_ones(!x & (x - 1))
}

pub(crate) fn reverse(x: Number<'_>) -> Number<'_> {
    let [low, high] = <[_; 2]>::from(x.halves()).map(|it| it.unary(UnaryOp::ReverseBits));
    if x.ty().is_wide() { Number::from_halves(high, low) } else { low }
}

/// The highest bit that differs from the sign, or -1 if there is none.
pub(crate) fn first_leading(x: Number<'_>, signed: bool) -> Number<'_> {
    let top = x.ty().width() - 1;
    let zeros = if signed { x ^ x.binary(BinaryOp::SShr, top) } else { x }.leading_zeros();
    zeros.constant(top) - zeros
}

/// The lowest bit that is set, or -1 if there is none.
pub(crate) fn first_trailing(x: Number<'_>) -> Number<'_> {
    x.eq(0).select(u32::MAX, trailing_zeros(x))
}

pub(crate) fn extract<'m>(
    x: Number<'m>,
    offset: Number<'m>,
    count: Number<'m>,
    signed: bool,
) -> Number<'m> {
    let (offset, count, top) = within(x, offset, count);
    let at_top = x << (-(offset + count) & top);
    let field = at_top.binary(if signed { BinaryOp::SShr } else { BinaryOp::UShr }, -count & top);
    count.eq(0).select(0, field)
}

pub(crate) fn insert<'m>(
    x: Number<'m>,
    new: Number<'m>,
    offset: Number<'m>,
    count: Number<'m>,
) -> Number<'m> {
    let (offset, count, top) = within(x, offset, count);
    let mask = count.eq(0).select(0, !x.constant(0) >> (-count & top)) << (offset & top);
    x ^ ((x ^ (new << (offset & top))) & mask)
}

/// The offset and count cut to fit `x`, and the position of its highest bit.
fn within<'m>(
    x: Number<'m>,
    offset: Number<'m>,
    count: Number<'m>,
) -> (Number<'m>, Number<'m>, u32) {
    let width = x.ty().width();
    let offset = offset.min(width);
    (offset, count.min(offset.constant(width) - offset), width - 1)
}

//! `i16` and `u16`. They are held as the bits of an `F16`, and worked on as extended `I32`s.

use naga::{MathFunction, Scalar};

use super::{bits, half};
use crate::ir::{BinaryOp, Number, Type, UnaryOp};

const WIDTH: u32 = 16;
const MASK: u32 = 0xffff;

pub(crate) fn is_short(scalar: Scalar) -> bool {
    matches!(scalar, Scalar::I16 | Scalar::U16)
}

/// `x`, a `scalar`, in the type that its arithmetic is done in. Only one of 16 bits changes.
pub(crate) fn widen(x: Number<'_>, scalar: Scalar) -> Number<'_> {
    match scalar {
        Scalar::I16 => (x.to_bits() << WIDTH).binary(BinaryOp::SShr, WIDTH),
        Scalar::U16 => x.to_bits(),
        _ => half::widen(x),
    }
}

/// The reverse of [`widen`], for a result of 16 bits. An integer wraps, and a float is rounded.
pub(crate) fn narrow(x: Number<'_>) -> Number<'_> {
    if x.ty() == Type::I32 { half::from_bits(x & MASK) } else { half::narrow(x) }
}

/// The functions whose result depends on the width. The others are those of an `I32`.
pub(crate) fn builtin<'m>(
    function: MathFunction,
    signed: bool,
    operands: &[Number<'m>],
) -> Option<Number<'m>> {
    use MathFunction::*;
    Some(match (function, operands) {
        (CountOneBits, &[x]) => (x & MASK).unary(UnaryOp::CountOnes),
        (CountLeadingZeros, &[x]) => (x & MASK).leading_zeros() - WIDTH,
        (CountTrailingZeros, &[x]) => bits::trailing_zeros(x | (1 << WIDTH)),
        (ReverseBits, &[x]) => bits::reverse(x) >> WIDTH,
        // A field that runs past the end meets only the extension, which is what WGSL fills it with.
        (ExtractBits, &[x, offset, count]) => {
            offset.lt(WIDTH).select(bits::extract(x, offset, count, signed), 0)
        }
        _ => return None,
    })
}

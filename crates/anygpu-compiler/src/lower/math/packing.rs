//! Small numbers packed in a word, the first in its lowest bits.

use super::Number;
use crate::ir::{BinaryOp, UnaryOp};

/// The exponent biases of `f32` and `f16` differ by this, in an `f32`'s exponent field.
const REBIAS: u32 = (127 - 15) << 23;
/// Mantissa bits that `f32` has and `f16` lacks.
const DROPPED: u32 = 13;
const HALF_INFINITY: u32 = 0x7c00;

pub(crate) fn pack<'m>(fields: impl Iterator<Item = Number<'m>>, width: u32) -> Option<Number<'m>> {
    let placed = (0..).zip(fields).map(|(index, x)| (x & ((1 << width) - 1)) << (index * width));
    placed.reduce(|word, field| word | field)
}

pub(crate) fn unpack(word: Number<'_>, width: u32, signed: bool) -> Vec<Number<'_>> {
    let field = |offset: u32| match signed {
        true => (word << (32 - width - offset)).binary(BinaryOp::SShr, 32 - width),
        false => (word >> offset) & ((1 << width) - 1),
    };
    (0..32).step_by(width as usize).map(field).collect()
}

/// The field that stands for 1.0.
fn unit(width: u32, signed: bool) -> f32 {
    ((1_u32 << (width - u32::from(signed))) - 1) as f32
}

pub(crate) fn pack_normalised<'m>(values: &[Number<'m>], signed: bool) -> Option<Number<'m>> {
    let (width, low) = (32 / values.len() as u32, if signed { -1.0 } else { 0.0 });
    let scaled = values.iter().map(|x| x.max(low).min(1.0) * unit(width, signed) + 0.5);
    pack(scaled.map(|x| x.floor().unary(UnaryOp::FToS)), width)
}

pub(crate) fn unpack_normalised(word: Number<'_>, width: u32, signed: bool) -> Vec<Number<'_>> {
    let fields = unpack(word, width, signed).into_iter();
    fields.map(|x| (x.unary(UnaryOp::SToF) / unit(width, signed)).max(-1.0)).collect()
}

/// The bits of the nearest `f16`.
pub(crate) fn to_half(x: Number<'_>) -> Number<'_> {
    let magnitude = x.abs();
    let bits = magnitude.to_bits();
    let to_even = ((bits >> DROPPED) & 1) + ((1 << (DROPPED - 1)) - 1);
    let normal = ((bits - REBIAS + to_even) >> DROPPED).min(HALF_INFINITY);
    let subnormal = (magnitude * 2_f32.powi(24)).round().unary(UnaryOp::FToS);
    let finite = magnitude.lt(2_f32.powi(-14)).select(subnormal, normal);
    x.eq(x).select(finite, HALF_INFINITY | 0x200) | ((x.to_bits() >> 16) & 0x8000)
}

/// The `f16` with these bits.
pub(crate) fn from_half(half: Number<'_>) -> Number<'_> {
    let magnitude = half & 0x7fff;
    let rebias = magnitude.lt(HALF_INFINITY).select(REBIAS, 2 * REBIAS);
    let normal = ((magnitude << DROPPED) + rebias).to_float_bitwise();
    let subnormal = magnitude.unary(UnaryOp::SToF) * 2_f32.powi(-24);
    magnitude.lt(0x400).select(subnormal, normal).times_sign_of((half << 16).to_float_bitwise())
}

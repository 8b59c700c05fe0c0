//! Conversions of value and of bits between scalar types.

use naga::ScalarKind::{Bool, Float, Sint};

use super::math::{half, packing, short};
use crate::ir::{Number, Type, UnaryOp};

pub(super) fn ir_type_of(scalar: naga::Scalar) -> Type {
    match (scalar.kind, scalar.width) {
        (Bool, _) => Type::Bool,
        (_, 2) => Type::F16,
        (Float, 4) => Type::F32,
        (Float, _) => Type::F64,
        (_, 8) => Type::I64,
        _ => Type::I32,
    }
}

/// Converts `x`, of type `from`, to the nearest `to`. A type of 16 bits is passed and returned
/// [widened](short::widen).
pub(super) fn convert(x: Number<'_>, from: naga::Scalar, to: naga::Scalar) -> Number<'_> {
    let ty = match ir_type_of(to) {
        Type::F16 if to.kind == Float => Type::F32,
        Type::F16 => Type::I32,
        other => other,
    };
    match (from.kind, to.kind) {
        (Bool, Bool) => x,
        (_, Bool) => !x.eq(x.literal(x.ty(), 0)),
        (Bool, Float) => x.select(x.literal(ty, ty.round(1.0)), 0.0),
        (Bool, _) => x.select(x.literal(ty, 1), 0),
        (Float, Float) if x.ty() == ty => x,
        (Float, Float) => x.unary(UnaryOp::FToF(ty)),
        (Float, _) if short::is_short(to) => to_short(x, ir_type_of(from), to.kind == Sint),
        (Float, kind) => to_integer(x, ir_type_of(from), ty, kind == Sint),
        (Sint, Float) => x.unary(UnaryOp::SToF(ty)),
        (_, Float) => x.unary(UnaryOp::UToF(ty)),
        (kind, _) => x.resize(ty, kind == Sint),
    }
}

/// A float saturates at the last integer that it can hold exactly, not at the type's maximum.
fn to_integer(x: Number<'_>, from: Type, to: Type, signed: bool) -> Number<'_> {
    let beyond = 2_f64.powi((to.width() - u32::from(signed)).cast_signed());
    let float = |number: f64| x.literal(x.ty(), x.ty().round(number));
    let clamped = match from {
        Type::F16 => x.at_least(-65_504.0).at_most(65_504.0),
        Type::F32 => x.at_most((beyond as f32).next_down()),
        _ => x.at_most(float(beyond.next_down())),
    };
    let op = if signed { UnaryOp::FToS(to) } else { UnaryOp::FToU(to) };
    let has_wide_side = x.ty().is_wide() || to.is_wide();
    if has_wide_side { x.eq(x).select(clamped, 0.0) } else { clamped }.unary(op)
}

/// As [`to_integer`], for an `i16` or a `u16`.
fn to_short(x: Number<'_>, from: Type, signed: bool) -> Number<'_> {
    let (lowest, highest) = match (signed, from) {
        (true, Type::F16) => (i16::MIN.into(), 32_752),
        (true, _) => (i16::MIN.into(), i16::MAX.into()),
        (false, _) => (0, u16::MAX.into()),
    };
    to_integer(x, from, Type::I32, true).clamp_signed(lowest, highest)
}

/// The bits of `scalars` as scalars of type `to`. Of narrow ones that make up a wide one, the first
/// is its low bits.
pub(super) fn bitcast<'m>(scalars: &[Number<'m>], to: Type) -> Option<Vec<Number<'m>>> {
    let mut bytes = scalars.first()?.ty().bytes();
    let bits = scalars.iter().map(|x| if x.ty().is_integer() { *x } else { x.to_bits() });
    let mut bits: Vec<_> = bits.collect();
    while bytes < to.bytes() {
        let join = |pair: &[Number<'m>]| match *pair {
            [low, high] if bytes == 4 => Some(Number::from_halves(low, high)),
            _ => packing::pack(pair.iter().copied(), 16),
        };
        bits = bits.chunks(2).map(join).collect::<Option<_>>()?;
        bytes *= 2;
    }
    while bytes > to.bytes() {
        let split = |x: Number<'m>| match bytes {
            8 => <[_; 2]>::from(x.halves()).into(),
            _ => packing::unpack(x, 16, false),
        };
        bits = bits.into_iter().flat_map(split).collect();
        bytes /= 2;
    }
    let typed = bits.into_iter().map(|bits| match to {
        Type::F16 => half::from_bits(bits),
        Type::F32 | Type::F64 => bits.to_float_bitwise(),
        _ => bits,
    });
    Some(typed.collect())
}

//! WGSL's built-in functions, by name.

use std::f32::consts::LOG2_E;

use naga::{MathFunction, ScalarKind, TypeInner};

use super::math::{
    bits, componentwise, exponential, half, linear, packing, roots, short, trigonometric,
};
use crate::ir::{BinaryOp, Number, Type, UnaryOp};

/// The scalars of the result. `first` is the type of the first operand.
pub(super) fn call<'m>(
    function: MathFunction,
    first: &TypeInner,
    operands: &[Vec<Number<'m>>],
) -> Option<Vec<Number<'m>>> {
    use MathFunction::*;
    let a = operands[0].as_slice();
    let operand = |position: usize| operands.get(position).map(Vec::as_slice);
    let each = |function: fn(Number<'m>) -> Number<'m>| a.iter().copied().map(function);
    let rows = match *first {
        TypeInner::Matrix { rows, .. } => rows as usize,
        _ => a.len(),
    };
    Some(match function {
        Dot => vec![linear::dot(a, operand(1)?)?],
        Length => vec![linear::length(a)?],
        Distance => vec![linear::length(&componentwise(operands, |it| Some(it[0] - it[1]))?)?],
        Normalize => linear::normalize(a)?,
        Cross => linear::cross(a, operand(1)?),
        FaceForward => linear::face_forward(a, operand(1)?, operand(2)?)?,
        Reflect => linear::reflect(a, operand(1)?)?,
        Refract => linear::refract(a, operand(1)?, operand(2)?[0])?,
        Transpose => linear::transpose(a, rows),
        Determinant => vec![linear::determinant(a, rows)?],
        Modf => each(|x| x - x.trunc()).chain(each(Number::trunc)).collect(),
        Frexp => {
            each(|x| exponential::frexp(x).0).chain(each(|x| exponential::frexp(x).1)).collect()
        }

        Pack4x8snorm | Pack2x16snorm => vec![packing::pack_normalised(a, true)?],
        Pack4x8unorm | Pack2x16unorm => vec![packing::pack_normalised(a, false)?],
        Pack2x16float => vec![packing::pack(each(|x| half::narrow(x).to_bits()), 16)?],
        Pack4xI8 | Pack4xU8 => vec![packing::pack(each(|x| x), 8)?],
        Pack4xI8Clamp => vec![packing::pack(each(|x| x.clamp_signed(-128, 127)), 8)?],
        Pack4xU8Clamp => vec![packing::pack(each(|x| x.min(255)), 8)?],
        Unpack4x8snorm => packing::unpack_normalised(a[0], 8, true),
        Unpack4x8unorm => packing::unpack_normalised(a[0], 8, false),
        Unpack2x16snorm => packing::unpack_normalised(a[0], 16, true),
        Unpack2x16unorm => packing::unpack_normalised(a[0], 16, false),
        Unpack2x16float => packing::unpack(a[0], 16, false)
            .into_iter()
            .map(half::from_bits)
            .map(half::widen)
            .collect(),
        Unpack4xI8 | Unpack4xU8 => packing::unpack(a[0], 8, function == Unpack4xI8),
        Dot4I8Packed | Dot4U8Packed => {
            let op = if function == Dot4I8Packed { BinaryOp::SDot4 } else { BinaryOp::UDot4 };
            vec![a[0].binary(op, operand(1)?[0])]
        }

        _ => componentwise(operands, |it| {
            let scalar = first.scalar()?;
            let signed = scalar.kind == ScalarKind::Sint;
            match scalar.kind {
                ScalarKind::Float => of_floats(function, it),
                _ if short::is_short(scalar) => short::builtin(function, signed, it)
                    .or_else(|| of_integers(function, signed, it)),
                _ => of_integers(function, signed, it),
            }
        })?,
    })
}

fn of_floats<'m>(function: MathFunction, operands: &[Number<'m>]) -> Option<Number<'m>> {
    use MathFunction::*;
    Some(match (function, operands) {
        (Abs, &[x]) => x.abs(),
        (Sign, &[x]) => x.gt(0.0).select(1.0, x.lt(0.0).select(-1.0, x.constant(0.0))),
        (Min, &[a, b]) => a.min(b),
        (Max, &[a, b]) => a.max(b),
        (Clamp, &[x, low, high]) => x.max(low).min(high),
        (Saturate, &[x]) => x.max(0.0).min(1.0),
        (Floor, &[x]) => x.floor(),
        (Ceil, &[x]) => x.unary(UnaryOp::Ceil),
        (Trunc, &[x]) => x.trunc(),
        (Round, &[x]) => x.round(),
        (Fract, &[x]) => x - x.floor(),
        (QuantizeToF16, &[x]) => half::widen(half::narrow(x)),
        (Fma, &[a, b, c]) => a.mul_add(b, c),
        (Mix, &[a, b, t]) => a * (1.0 - t) + b * t,
        (Step, &[edge, x]) => edge.le(x).select(1.0, x.constant(0.0)),
        (SmoothStep, &[low, high, x]) => {
            let t = roots::quotient(x - low, high - low).max(0.0).min(1.0);
            t * t * (3.0 - t * 2.0)
        }
        (Sqrt, &[x]) => roots::sqrt(x),
        (InverseSqrt, &[x]) => roots::inverse_sqrt(x),
        (Ldexp, &[x, exponent]) => exponential::ldexp(x, exponent),
        (Radians, &[x]) => x * x.literal(x.ty(), x.ty().round(1_f64.to_radians())),
        (Degrees, &[x]) => x * x.literal(x.ty(), x.ty().round(1_f64.to_degrees())),
        // The front end has its own for `f64`.
        (_, &[x, ..]) if x.ty() != Type::F32 => return None,
        (Exp, &[x]) => exponential::exp2(x * LOG2_E),
        (Exp2, &[x]) => exponential::exp2(x),
        (Log, &[x]) => exponential::log(x),
        (Log2, &[x]) => exponential::log2(x),
        (Pow, &[x, y]) => exponential::pow(x, y),
        (Sinh, &[x]) => exponential::sinh(x),
        (Cosh, &[x]) => exponential::cosh(x),
        (Tanh, &[x]) => exponential::tanh(x),
        (Asinh, &[x]) => exponential::asinh(x),
        (Acosh, &[x]) => exponential::acosh(x),
        (Atanh, &[x]) => exponential::atanh(x),
        (Sin, &[x]) => trigonometric::sin(x),
        (Cos, &[x]) => trigonometric::cos(x),
        (Tan, &[x]) => trigonometric::tan(x),
        (Asin, &[x]) => trigonometric::atan2(x, trigonometric::other_leg(x)),
        (Acos, &[x]) => trigonometric::atan2(trigonometric::other_leg(x), x),
        (Atan, &[x]) => trigonometric::atan2(x, x.constant(1.0)),
        (Atan2, &[y, x]) => trigonometric::atan2(y, x),
        _ => return None,
    })
}

fn of_integers<'m>(
    function: MathFunction,
    signed: bool,
    operands: &[Number<'m>],
) -> Option<Number<'m>> {
    use MathFunction::*;
    let (min, max) =
        if signed { (BinaryOp::SMin, BinaryOp::SMax) } else { (BinaryOp::UMin, BinaryOp::UMax) };
    let like = |x: Number<'m>, count: Number<'m>| count.resize(x.ty(), true);
    Some(match (function, operands) {
        (Abs, &[x]) if signed => x.binary(max, -x),
        (Abs, &[x]) => x,
        (Sign, &[x]) => x.clamp_signed(-1, 1),
        (Min, &[a, b]) => a.binary(min, b),
        (Max, &[a, b]) => a.binary(max, b),
        (Clamp, &[x, low, high]) => x.binary(max, low).binary(min, high),
        (CountOneBits, &[x]) => like(x, bits::count_ones(x)),
        (CountLeadingZeros, &[x]) => like(x, x.leading_zeros()),
        (CountTrailingZeros, &[x]) => like(x, bits::trailing_zeros(x)),
        (ReverseBits, &[x]) => bits::reverse(x),
        (FirstLeadingBit, &[x]) => like(x, bits::first_leading(x, signed)),
        (FirstTrailingBit, &[x]) => like(x, bits::first_trailing(x)),
        (ExtractBits, &[x, offset, count]) => bits::extract(x, offset, count, signed),
        (InsertBits, &[x, new, offset, count]) => bits::insert(x, new, offset, count),
        _ => return None,
    })
}

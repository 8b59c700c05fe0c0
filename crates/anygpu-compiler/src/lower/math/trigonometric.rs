//! Circular functions, from the hardware's estimates or Taylor series on a short interval.

use std::f32::consts::{FRAC_2_PI, FRAC_PI_2, FRAC_PI_4, PI, SQRT_2, TAU};

use super::polynomial;
use super::roots::{quotient, sqrt};
use crate::ir::{Approximation, Number, Type, UnaryOp};

pub(crate) fn sin(x: Number<'_>) -> Number<'_> {
    estimate(Approximation::Sin, x).unwrap_or_else(|| shifted_sine(x, 0))
}

pub(crate) fn cos(x: Number<'_>) -> Number<'_> {
    estimate(Approximation::Cos, x).unwrap_or_else(|| shifted_sine(x, 1))
}

/// The hardware is accurate only near zero, so whole turns are taken off first.
fn estimate(function: Approximation, x: Number<'_>) -> Option<Number<'_>> {
    let turns = (x * TAU.recip()).round();
    // A GPU always fuses these, so two parts are enough.
    let rest = (std::f64::consts::TAU - f64::from(TAU)) as f32;
    let angle = turns.mul_add(-rest, turns.mul_add(-TAU, x));
    // AMD's instruction is defined for only 256 turns, and a huge `x` leaves more.
    let result = angle.abs().gt(TAU).select(0.0, angle).approximate(function)?;
    Some(result.abs().gt(1.0).select(x.constant(1.0).times_sign_of(result), result))
}

/// sin(x + quarters * π/2).
fn shifted_sine(x: Number<'_>, quarters: u32) -> Number<'_> {
    let turns = (x * FRAC_2_PI).round();
    let r = quarter_turn().into_iter().fold(x, |r, part| turns.mul_add(-part, r));
    // Where `x` is too large to reduce, the result still stays within [-1, 1].
    let r = r.at_least(-1.0).at_most(1.0);
    let square = r * r;
    let sine =
        r * polynomial(square, &[1.0, -1.0 / 6.0, 1.0 / 120.0, -1.0 / 5040.0, 1.0 / 362_880.0]);
    let cosine = polynomial(square, &[1.0, -0.5, 1.0 / 24.0, -1.0 / 720.0, 1.0 / 40_320.0]);
    let quadrant = turns.unary(UnaryOp::FToS(Type::I32)) + quarters;
    (quadrant & 1).eq(0).select(sine, cosine).times_sign_of((quadrant << 30).to_float_bitwise())
}

/// π/2 as a sum. The first two parts are short, so that their multiples are exact even unfused.
fn quarter_turn() -> [f32; 3] {
    let mut rest = std::f64::consts::FRAC_PI_2;
    [!0xfff, !0xfff, !0].map(|kept: u32| {
        let part = f32::from_bits((rest as f32).to_bits() & kept);
        rest -= f64::from(part);
        part
    })
}

/// √(1 - x²), without cancellation near ±1.
pub(crate) fn other_leg(x: Number<'_>) -> Number<'_> {
    sqrt((1.0 - x) * (1.0 + x))
}

pub(crate) fn atan2<'m>(y: Number<'m>, x: Number<'m>) -> Number<'m> {
    let steep = y.abs().gt(x.abs());
    let (short, long) = (steep.select(x.abs(), y.abs()), steep.select(y.abs(), x.abs()));
    let slope = long.eq(0.0).select(short, short / long);
    // Past π/8, measure from π/4 instead.
    let far = slope.gt(SQRT_2 - 1.0);
    let t = far.select(quotient(slope - 1.0, slope + 1.0), slope);
    let series = [1.0, -3.0, 5.0, -7.0, 9.0, -11.0, 13.0, -15.0].map(f32::recip);
    let in_octant = t.mul_add(polynomial(t * t, &series), far.select(FRAC_PI_4, 0.0));
    let in_quadrant = steep.select(FRAC_PI_2 - in_octant, in_octant);
    let leftward = !(x.to_bits() >> 31).eq(0);
    leftward.select(PI - in_quadrant, in_quadrant).times_sign_of(y)
}

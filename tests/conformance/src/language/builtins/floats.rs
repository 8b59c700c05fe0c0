//! Functions of floats. An operand is a multiple of 1/8 between -3 and 3, which every type holds.

use std::array;

use anygpu::Device;

use super::{Type, evaluate};
use crate::check::{Checked, ensure};

type Row = (&'static str, fn(f64, f64, f64) -> f64);
type Vector = [f64; 3];
type VectorRow = (&'static str, fn(Vector, Vector, Vector) -> Vector);

const EVERY_TYPE: [Row; 26] = [
    ("abs(a)", |a, _, _| a.abs()),
    ("sign(a)", |a, _, _| f64::from(a > 0.0) - f64::from(a < 0.0)),
    ("min(a, b)", |a, b, _| a.min(b)),
    ("max(a, b)", |a, b, _| a.max(b)),
    ("clamp(a, min(b, c), max(b, c))", |a, b, c| a.clamp(b.min(c), b.max(c))),
    ("saturate(a)", |a, _, _| a.clamp(0.0, 1.0)),
    ("select(a, b, b < c)", |a, b, c| if b < c { b } else { a }),
    ("floor(a)", |a, _, _| a.floor()),
    ("ceil(a)", |a, _, _| a.ceil()),
    ("trunc(a)", |a, _, _| a.trunc()),
    ("round(a + 0.0625)", |a, _, _| (a + 0.0625).round()),
    ("fract(a)", |a, _, _| a - a.floor()),
    ("modf(a).fract", |a, _, _| a.fract()),
    ("modf(a).whole", |a, _, _| a.trunc()),
    ("ldexp(a, I(b))", |a, b, _| a * b.trunc().exp2()),
    ("fma(a, b, c)", |a, b, c| a * b + c),
    ("mix(a, b, c)", |a, b, c| a * (1.0 - c) + b * c),
    ("mix(a, b, T(0.25))", |a, b, _| 0.75 * a + 0.25 * b),
    ("step(a, b)", |a, b, _| f64::from(a <= b)),
    ("smoothstep(a, a + 2.0, b)", |a, b, _| {
        let t = ((b - a) / 2.0).clamp(0.0, 1.0);
        t * t * (3.0 - 2.0 * t)
    }),
    ("sqrt(a + 4.0)", |a, _, _| (a + 4.0).sqrt()),
    ("inverseSqrt(a + 4.0)", |a, _, _| (a + 4.0).sqrt().recip()),
    ("frexp(a + 4.0).fract", |a, _, _| (a + 4.0) / ((a + 4.0).log2().floor() + 1.0).exp2()),
    ("frexp(a + 4.0).exp", |a, _, _| (a + 4.0).log2().floor() + 1.0),
    ("degrees(a)", |a, _, _| a.to_degrees()),
    ("radians(a * 64.0)", |a, _, _| (a * 64.0).to_radians()),
];

const TRANSCENDENTAL: [Row; 18] = [
    ("exp(a)", |a, _, _| a.exp()),
    ("exp2(a)", |a, _, _| a.exp2()),
    ("log(a + 4.0)", |a, _, _| (a + 4.0).ln()),
    ("log2(a + 4.0)", |a, _, _| (a + 4.0).log2()),
    ("pow(a + 4.0, b)", |a, b, _| (a + 4.0).powf(b)),
    ("sin(a)", |a, _, _| a.sin()),
    ("cos(a)", |a, _, _| a.cos()),
    ("tan(a / 4.0)", |a, _, _| (a / 4.0).tan()),
    ("asin(a / 4.0)", |a, _, _| (a / 4.0).asin()),
    ("acos(a / 4.0)", |a, _, _| (a / 4.0).acos()),
    ("atan(a)", |a, _, _| a.atan()),
    ("atan2(a, b)", |a, b, _| a.atan2(b)),
    ("sinh(a)", |a, _, _| a.sinh()),
    ("cosh(a)", |a, _, _| a.cosh()),
    ("tanh(a)", |a, _, _| a.tanh()),
    ("asinh(a)", |a, _, _| a.asinh()),
    ("acosh(a + 5.0)", |a, _, _| (a + 5.0).acosh()),
    ("atanh(a / 4.0)", |a, _, _| (a / 4.0).atanh()),
];

const OF_SCALARS: [Row; 2] =
    [("length(a)", |a, _, _| a.abs()), ("distance(a, b)", |a, b, _| (a - b).abs())];

const OF_VECTORS: [VectorRow; 10] = [
    ("dot(a, b)", |a, b, _| [dot(a, b); 3]),
    ("length(a)", |a, _, _| [length(a); 3]),
    ("distance(a, b)", |a, b, _| [length(array::from_fn(|k| a[k] - b[k])); 3]),
    ("normalize(a + 4.0)", |a, _, _| a.map(|it| (it + 4.0) / length(a.map(|it| it + 4.0)))),
    ("cross(a, b)", |a, b, _| cross(a, b)),
    ("faceForward(a, b, c)", |a, b, c| a.map(|it| if dot(b, c) < 0.0 { it } else { -it })),
    ("reflect(a, b / 4.0)", |a, b, _| array::from_fn(|k| a[k] - dot(a, b) * b[k] / 8.0)),
    ("refract(a, V(0.0, 1.0, 0.0), T(0.5))", |a, _, _| {
        [a[0] / 2.0, -(0.75 + a[1] * a[1] / 4.0).sqrt(), a[2] / 2.0]
    }),
    ("transpose(mat3x3(a, b, c))[1]", |a, b, c| [a[1], b[1], c[1]]),
    ("determinant(mat3x3(a, b, c)) / 4.0", |a, b, c| [dot(a, cross(b, c)) / 4.0; 3]),
];

fn dot(a: Vector, b: Vector) -> f64 {
    (0..3).map(|k| a[k] * b[k]).sum()
}

fn length(a: Vector) -> f64 {
    dot(a, a).sqrt()
}

fn cross(a: Vector, b: Vector) -> Vector {
    [(1, 2), (2, 0), (0, 1)].map(|(j, k)| a[j] * b[k] - a[k] * b[j])
}

pub(super) fn check(device: &Device, ty: Type) -> Checked {
    let mut rows = EVERY_TYPE.to_vec();
    // Those of an `f64` have cases of their own.
    rows.extend(TRANSCENDENTAL.into_iter().filter(|_| ty.name != "f64"));
    rows.extend((ty.name == "f32").then_some::<Row>(("quantizeToF16(a)", |a, _, _| a)));
    let tolerance = match ty.name {
        "f16" => 2_f64.powi(-6),
        "f32" => 2_f64.powi(-10),
        // Vulkan asks no more of an `f64` than of an `f32`.
        _ => 2_f64.powi(-20),
    };
    let shapes = [(1, [&rows, &OF_SCALARS[..]].concat(), &[][..]), (3, rows, &OF_VECTORS[..])];
    shapes.into_iter().try_for_each(|(len, rows, vector_rows)| {
        let texts = rows.iter().map(|row| row.0).chain(vector_rows.iter().map(|row| row.0));
        let mut random = fastrand::Rng::with_seed(2);
        let operand = || ty.bits(f64::from(random.i8(-24..=24)) / 8.0);
        evaluate(
            device,
            (ty, len),
            &texts.collect::<Vec<_>>(),
            operand,
            |row, operands, _, k, got| {
                let [a, b, c] = operands.map(|vector| vector.map(|bits| ty.number(bits)));
                let expected = match rows.get(row) {
                    Some((_, function)) => function(a[k], b[k], c[k]),
                    None => vector_rows[row - rows.len()].1(a, b, c)[k],
                };
                let got = ty.number(got);
                ensure(
                    (got - expected).abs() <= tolerance * expected.abs().max(1.0),
                    format_args!(
                        "a = {a:?}, b = {b:?}, c = {c:?}: got {got} at {k}, not {expected}"
                    ),
                )
            },
        )
    })
}

//! Where WGSL leaves a float's result open, it is Rust's.

use std::f32::consts::PI;

use anygpu::{Device, DeviceKind, Feature, Grid, Kernel};

use super::evaluate;
use crate::check::{Checked, Stop, close, ensure, needs, noise, same};

cases! { Case:
    quotients_and_roots_are_correctly_rounded,
    nan_and_infinities_compare,
    wide_and_narrow_nans_compare,
    remainders,
    powers,
    angles,
    large_angles,
    hyperbolic_extremes,
    fast_math_keeps_to_wgsl,
}

const INFINITY: f32 = f32::INFINITY;
const SPECIAL: [f32; 9] = [0.0, -0.0, 1.0, -1.0, 2.5, 3e38, INFINITY, -INFINITY, f32::NAN];

type Row = (&'static str, fn(f32, f32) -> f32);

fn pairs(first: &[f32], second: &[f32]) -> Vec<[f32; 2]> {
    first.iter().flat_map(|&a| second.iter().map(move |&b| [a, b])).collect()
}

/// Each result that Rust finds finite must be within `tolerance` of that, relative to the greater
/// of it and 1.
fn table(device: &Device, rows: &[Row], operands: &[[f32; 2]], tolerance: f32) -> Checked {
    let bits: Vec<_> = operands.iter().map(|pair| pair.map(f32::to_bits)).collect();
    let expressions: Vec<_> = rows.iter().map(|row| (row.0, bits.clone())).collect();
    evaluate(device, "f32", &expressions, |row, operands, result| {
        let ([a, b], got) = (operands.map(f32::from_bits), f32::from_bits(result));
        let expected = rows[row].1(a, b);
        let is_near = (got - expected).abs() <= tolerance * expected.abs().max(1.0);
        let complaint = format_args!("a = {a:e}, b = {b:e}: got {got:e}, not {expected:e}");
        ensure(is_near || !expected.is_finite() || expected.is_subnormal(), complaint)
    })
}

fn quotients_and_roots_are_correctly_rounded(device: &Device) -> Checked {
    if device.id().kind() == DeviceKind::WGPU {
        return Err(Stop::Skipped("its rounding is the adapter's".into()));
    }
    let whole: Vec<_> = (1..=42_u8).map(f32::from).collect();
    let mut operands = pairs(&whole, &whole);
    operands.extend([[1e38, 2e38], [3e38, 1e38], [1e-37, 2e-37]]);
    operands.extend(
        noise::<[f32; 2]>(1, 500).into_iter().filter(|it| it.iter().all(|it| it.is_normal())),
    );
    let rows: [Row; 3] = [
        ("a / b", |a, b| a / b),
        ("a / 3.0", |a, _| a / 3.0),
        ("sqrt(abs(a))", |a, _| a.abs().sqrt()),
    ];
    table(device, &rows, &operands, 0.0)?;
    let hypotenuse: Row = ("length(vec2(3.0 * a, 4.0 * a))", |a, _| 5.0 * a);
    table(device, &[hypotenuse], &pairs(&whole, &[0.0]), 0.0)
}

fn nan_and_infinities_compare(device: &Device) -> Checked {
    let rows: [Row; 12] = [
        ("f32(a == b)", |a, b| (a == b).into()),
        ("f32(a != b)", |a, b| (a != b).into()),
        ("f32(a < b)", |a, b| (a < b).into()),
        ("f32(a <= b)", |a, b| (a <= b).into()),
        ("f32(a > b)", |a, b| (a > b).into()),
        ("f32(a >= b)", |a, b| (a >= b).into()),
        ("f32(!(a < b))", |a, b| (!a.lt(&b)).into()),
        ("f32(a != a)", |a, _| a.is_nan().into()),
        ("f32(a == a)", |a, _| (!a.is_nan()).into()),
        ("f32(any(vec2(a, b) != vec2(a, b)))", |a, b| (a.is_nan() || b.is_nan()).into()),
        ("min(a, b)", f32::min),
        ("max(a, b)", f32::max),
    ];
    table(device, &rows, &pairs(&SPECIAL, &SPECIAL), 0.0)
}

fn wide_and_narrow_nans_compare(device: &Device) -> Checked {
    needs(device, &[Feature::F16, Feature::F64])?;
    let kernel = Kernel::wgsl(
        "enable f16, wgpu_f64;
         @group(0) @binding(0) var<storage, read_write> data: array<f32>;
         @compute @workgroup_size(3) fn main(@builtin(local_invocation_index) t: u32) {
             let narrow = f16(data[t]);
             let wide = f64(data[t]) * 1e300lf;
             data[t] = f32(narrow != narrow) + 2.0 * f32(wide != wide) + 4.0 * f32(wide == wide)
                 + 8.0 * (f32(min(narrow, 1h)) + f32(min(1lf, wide)) + f32(max(-wide, 1lf)));
         }",
    )?;
    let mut data = device.upload(&[f32::NAN, 1.0, INFINITY])?;
    device.launch(&kernel, Grid::groups(1), (&mut data,))?;
    same(&data.to_vec()?, &[27.0, 28.0, 28.0])
}

fn remainders(device: &Device) -> Checked {
    // A quotient by a divisor that is just above a third rounds up to a whole number.
    let sizes = [&SPECIAL[..], &[3.0, 1e10, -1e30, 1e-30, 0.1, 1.0 / 3.0, 16_777_215.0]].concat();
    let mut operands = pairs(&sizes, &sizes);
    operands.extend(
        noise::<[f32; 2]>(2, 500).into_iter().filter(|it| it.iter().all(|it| it.is_normal())),
    );
    let rows: [Row; 2] =
        [("a % b", libm::fmodf), ("(a % vec2(3.0, b)).x", |a, _| libm::fmodf(a, 3.0))];
    table(device, &rows, &operands, 0.0)
}

fn powers(device: &Device) -> Checked {
    let bases = [&SPECIAL[..], &[-2.0, -0.5, 0.5, -7.0]].concat();
    let exponents = [&SPECIAL[..], &[2.0, 3.0, -2.0, -3.0, 0.5, -0.5, 16_777_215.0]].concat();
    let rows: [Row; 4] = [
        ("pow(a, b)", f32::powf),
        ("pow(a, 2.0)", |a, _| a.powi(2)),
        ("pow(a, 3.0)", |a, _| a.powi(3)),
        ("pow(-2.0, b)", |_, b| (-2.0_f32).powf(b)),
    ];
    table(device, &rows, &pairs(&bases, &exponents), 1e-5)
}

fn angles(device: &Device) -> Checked {
    let sides = [&SPECIAL[..], &[-3e38, 1e-37, -1e-37]].concat();
    let rows: [Row; 4] = [
        ("atan2(a, b)", f32::atan2),
        ("atan(a)", |a, _| a.atan()),
        ("asin(a)", |a, _| a.asin()),
        ("acos(a)", |a, _| a.acos()),
    ];
    table(device, &rows, &pairs(&sides, &sides), 1e-3)
}

/// Some C libraries get these wrong, so the host's is not asked.
fn large_angles(device: &Device) -> Checked {
    let angles: Vec<_> = (0..1020).map(|step| [(-1.0891_f32).powi(step) * PI, 0.0]).collect();
    let rows: [Row; 3] = [
        ("sin(a)", |a, _| libm::sinf(a)),
        ("cos(a)", |a, _| libm::cosf(a)),
        ("sin(atan(tan(a)) * 2.0)", |a, _| libm::sin(2.0 * f64::from(a)) as f32),
    ];
    table(device, &rows, &angles, 3e-3)
}

fn hyperbolic_extremes(device: &Device) -> Checked {
    let large = [0.0, 1.0, 20.0, 50.0, 88.5, 89.2, 200.0, 1e5, 1e20, 3e38, INFINITY];
    let rows: [Row; 7] = [
        ("sinh(a * b)", |a, b| (a * b).sinh()),
        ("cosh(a * b)", |a, b| (a * b).cosh()),
        ("tanh(a * b)", |a, b| (a * b).tanh()),
        ("asinh(a * b)", |a, b| f64::from(a * b).asinh() as f32),
        ("acosh(a)", |a, _| f64::from(a).acosh() as f32),
        ("exp(a * b)", |a, b| (a * b).exp()),
        ("inverseSqrt(a)", |a, _| a.sqrt().recip()),
    ];
    table(device, &rows, &pairs(&large, &[1.0, -1.0]), 1e-4)
}

fn fast_math_keeps_to_wgsl(device: &Device) -> Checked {
    let source = "@group(0) @binding(0) var<storage, read_write> data: array<vec4f>;
         @compute @workgroup_size(1) fn main() {
             let v = data[0];
             data[0] = vec4(v.x / v.y, sqrt(v.z), pow(v.y, v.w), sin(v.w) + f32(v.x != v.y));
         }";
    let mut data = device.upload(&[[6.0_f32, 3.0, 2.0, 1.5]])?;
    device.launch(
        &Kernel::builder(source).fast_math(true).build()?,
        Grid::groups(1),
        (&mut data,),
    )?;
    let expected = [2.0, 2_f64.sqrt(), 3_f64.powf(1.5), 1.5_f64.sin() + 1.0];
    close(data.to_vec()?.as_flattened(), &expected, 2_f64.powi(-11))
}

//! `anygpu::math`.

use anygpu::Device;

use super::map;
use crate::check::{Checked, during, ensure, floats, noise, same};

cases! { Case: classes_and_infinities, error_function, wide_products, bfloat16, eight_bit_floats }

const EDGES: [f32; 8] =
    [0.0, -0.0, 1.5, f32::MAX, f32::MIN_POSITIVE, f32::INFINITY, f32::NEG_INFINITY, f32::NAN];

fn firsts(values: &[f32]) -> Vec<[u32; 4]> {
    values.iter().map(|it| [it.to_bits(), 0, 0, 0]).collect()
}

fn classes_and_infinities(device: &Device) -> Checked {
    let body = "let a = bitcast<f32>(x.x);
        return vec4u(vec4(is_nan(a), is_inf(a), is_finite(a), a > NEG_INFINITY && a < INFINITY));";
    let got = map(
        device,
        "math::{INFINITY, NEG_INFINITY, is_finite, is_inf, is_nan}",
        body,
        &firsts(&EDGES),
    )?;
    same(
        &got,
        &EDGES.map(|it| {
            [it.is_nan(), it.is_infinite(), it.is_finite(), it.is_finite()].map(u32::from)
        }),
    )
}

/// By a series that has only positive terms.
fn erf(x: f64) -> f64 {
    let x = x.clamp(-6.0, 6.0);
    let terms = std::iter::successors(Some((x, 3.0)), |(term, odd)| {
        Some((term * 2.0 * x * x / odd, odd + 2.0))
    });
    terms.take(200).map(|it| it.0).sum::<f64>() * (-x * x).exp() * std::f64::consts::FRAC_2_SQRT_PI
}

fn error_function(device: &Device) -> Checked {
    let inputs = [floats(1, 2000, -4.5, 4.5), vec![1.0, -1.0, 4.0, 1e-20], EDGES.to_vec()].concat();
    let got = map(
        device,
        "math::erf",
        "return vec4(bitcast<u32>(erf(bitcast<f32>(x.x))));",
        &firsts(&inputs),
    )?;
    inputs.iter().zip(got).try_for_each(|(&x, [got, ..])| {
        let (got, expected) = (f64::from(f32::from_bits(got)), erf(x.into()));
        let is_close =
            (got - expected).abs() <= 3e-7 * expected.abs() || (got.is_nan() && x.is_nan());
        ensure(is_close, format_args!("erf({x}) is {expected}, and not {got}"))
    })
}

fn wide_products(device: &Device) -> Checked {
    let edges = [0, 1, 0xffff, 1 << 16, 1 << 31, u32::MAX];
    let mut inputs = noise::<[u32; 4]>(2, 300);
    inputs.extend(edges.into_iter().flat_map(|a| edges.map(|b| [a, b, 0, 0])));
    let body = "return vec4(mul_wide(x.x, x.y), u32(mul_high_signed(i32(x.x), i32(x.y))), 0);";
    let product = |&[a, b, ..]: &[u32; 4]| {
        let (unsigned, signed) =
            (u64::from(a) * u64::from(b), i64::from(a as i32) * i64::from(b as i32));
        [unsigned as u32, (unsigned >> 32) as u32, (signed >> 32) as u32, 0]
    };
    same(
        &map(device, "math::{mul_high_signed, mul_wide}", body, &inputs)?,
        &Vec::from_iter(inputs.iter().map(product)),
    )
}

fn bfloat16(device: &Device) -> Checked {
    // Ties to an even and to an odd neighbour, an overflow, and a NaN whose high half is infinity's.
    let pairs = [
        (0x3f80_8000, 0x3f80),
        (0x3f81_8000, 0x3f82),
        (0xbf80_8001, 0xbf81),
        (0x7f7f_ffff, 0x7f80),
        (0x7f80_0001, 0x7fc0),
    ];
    let body = "let word = pack2xbf16(vec2(bitcast<f32>(x.x), -2));
        return vec4(word, bitcast<vec2u>(unpack2xbf16(word)), 0);";
    let got = map(
        device,
        "math::{pack2xbf16, unpack2xbf16}",
        body,
        &pairs.map(|(bits, _)| [bits, 0, 0, 0]),
    )?;
    same(&got, &pairs.map(|(_, half): (u32, u32)| [0xc000_0000 | half, half << 16, 0xc000_0000, 0]))
}

fn eight_bit_floats(device: &Device) -> Checked {
    for (name, fraction, last_finite, overflow) in
        [("e4m3", 3, 0x7e, 0x7e), ("e5m2", 2, 0x7b, 0x7c)]
    {
        let value = |code: u32| {
            let (exponent, steps) = ((code >> fraction) as i32, code % (1 << fraction));
            let steps = if exponent == 0 { steps } else { steps + (1 << fraction) };
            steps as f32 * 2f32.powi(exponent.max(1) + 1 - (1 << (6 - fraction)) - fraction)
        };
        // Each value, and those just below, at and just above half way to the next.
        let mut cases = vec![(f32::INFINITY, overflow, None), (f32::NAN, 0x7f, None)];
        for code in 0..=last_finite {
            let (half, up) = (value(code).midpoint(value(code + 1)), (code + 1).min(overflow));
            let tie = if code % 2 == 0 { code } else { up };
            let near = [(half.next_down(), code), (half, tie), (half.next_up(), up)];
            cases.push((value(code), code, Some(value(code))));
            cases.extend(near.map(|(input, code)| (input, code, None)));
        }
        let body = format!(
            "let word = pack4x{name}(vec4(bitcast<vec2f>(vec2(x.x, x.x | 0x80000000)), 0, 0));
             return vec4(word, bitcast<vec4u>(unpack4x{name}(word)).xy, 0);"
        );
        let inputs = firsts(&Vec::from_iter(cases.iter().map(|it| it.0)));
        let got = map(device, &format!("math::{{pack4x{name}, unpack4x{name}}}"), &body, &inputs)?;
        for ((input, code, exact), [word, positive, negative, _]) in cases.into_iter().zip(got) {
            during(format_args!("{input} as {name}"), || {
                same(&[word], &[(code * 0x101) | 0x8000])?;
                let back = f32::from_bits(positive);
                ensure(back.is_nan() == input.is_nan(), format_args!("it came back as {back}"))?;
                exact.map_or(Ok(()), |it| same(&[positive, negative], &[it, -it].map(f32::to_bits)))
            })?;
        }
    }
    Ok(())
}

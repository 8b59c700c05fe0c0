//! `anygpu::random`.

use anygpu::Device;

use super::map;
use crate::check::{Checked, ensure, same};

cases! { Case: published_vectors, a_generator_counts, distributions }

/// The known answers that come with Random123, the library of Philox's authors.
fn published_vectors(device: &Device) -> Checked {
    let vectors = [
        ([0; 4], "0, 0", [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8]),
        (
            [u32::MAX; 4],
            "0xffffffff, 0xffffffff",
            [0x408f_276d, 0x41c8_3b0e, 0xa20b_c7c6, 0x6d54_51fd],
        ),
        (
            [0x243f_6a88, 0x85a3_08d3, 0x1319_8a2e, 0x0370_7344],
            "0xa4093822, 0x299f31d0",
            [0xd16c_fe09, 0x94fd_cceb, 0x5001_e420, 0x2412_6ea1],
        ),
    ];
    vectors.into_iter().try_for_each(|(counter, key, expected)| {
        same(
            &map(
                device,
                "random::philox",
                &format!("return philox(x, vec2u({key}));"),
                &[counter],
            )?,
            &[expected],
        )
    })
}

fn a_generator_counts(device: &Device) -> Checked {
    let body = "var source = generator(x.xy, x.zw);
        let first = next(&source) == philox(vec4(0, 0, x.zw), x.xy);
        source.counter.x = 0xffffffff;
        _ = next(&source);
        return vec4u(first & (next(&source) == philox(vec4(0, 1, x.zw), x.xy)));";
    same(&map(device, "random::{generator, next, philox}", body, &[[1, 2, 3, 4]])?, &[[1; 4]])
}

fn distributions(device: &Device) -> Checked {
    let draw = |function: &str, words: &str, inputs: &[[u32; 4]]| {
        let body = format!("return bitcast<vec4u>({function}({words}));");
        let got = map(device, &format!("random::{{philox, {function}}}"), &body, inputs)?;
        Checked::Ok(Vec::from_iter(
            got.into_flattened().into_iter().map(|it| f64::from(f32::from_bits(it))),
        ))
    };
    let (extremes, counters) =
        ([[0; 4], [u32::MAX; 4]], Vec::from_iter((0..2500).map(|it| [it, 0, 0, 0])));
    same(&draw("uniform", "x", &extremes)?, &[[0.0; 4], [1.0 - 0.5f64.powi(24); 4]].concat())?;
    let ends = draw("normal", "x", &extremes)?;
    ensure(ends.iter().all(|it| it.abs() < 6.7), format_args!("the extremes are {ends:?}"))?;
    same(
        &map(device, "random::below", "return vec4(below(x.x, 10));", &extremes)?,
        &[[0; 4], [9; 4]],
    )?;

    // The first, second and fourth moments, and a margin of about five standard errors for each.
    for (function, moments) in [
        ("uniform", [(1, 0.5, 0.015), (2, 1.0 / 3.0, 0.015), (4, 0.2, 0.015)]),
        ("normal", [(1, 0.0, 0.05), (2, 1.0, 0.07), (4, 3.0, 0.5)]),
    ] {
        let values = draw(function, "philox(x, vec2u(7, 0))", &counters)?;
        for (power, expected, margin) in moments {
            let got = values.iter().map(|it| it.powi(power)).sum::<f64>() / values.len() as f64;
            ensure(
                (got - expected).abs() < margin,
                format_args!("moment {power} of {function} is {got}"),
            )?;
        }
    }
    Ok(())
}

//! `i16` and `u16`: their edge cases, and that they leave their neighbours in memory alone.

use anygpu::{Device, Feature, Grid, Kernel};

use super::{mix, sweep};
use crate::check::{Checked, during, ensure, needs, noise, same};

cases! { Case: operators, conversions, conversions_with_other_features, constants, every_address_space, in_views, as_indices }

/// An expression over the `u16`s `a` and `b`, whose bits `x` and `y` have as `i16`s, and its value.
type Row = (&'static str, fn(u16, u16) -> i32);

/// With them are NaNs and subnormals of `f16`, whose bits a backend must not disturb.
const OPERANDS: [u16; 12] = [0, 1, 2, 15, 16, 17, 300, 0x7c01, 0x7fff, 0x8000, 0xfe01, 0xffff];

fn signed(bits: u16) -> i16 {
    bits.cast_signed()
}

fn evaluate(device: &Device, directives: &str, rows: &[Row]) -> Checked {
    needs(device, &[Feature::I16])?;
    let pairs = OPERANDS.map(|a| OPERANDS.map(|b| [a, b])).concat();
    let statements = rows.iter().enumerate().map(|(row, (expression, _))| {
        format!("results[{} + i] = i32({expression});\n", row * pairs.len())
    });
    let kernel = Kernel::wgsl(&format!(
        "enable wgpu_int16; {directives}
         @group(0) @binding(0) var<storage, read> pairs: array<vec2<u16>>;
         @group(0) @binding(1) var<storage, read_write> results: array<i32>;
         @compute @workgroup_size({}) fn main(@builtin(local_invocation_index) i: u32) {{
             let a = pairs[i].x; let x = bitcast<i16>(a);
             let b = pairs[i].y; let y = bitcast<i16>(b);
             {}
         }}",
        pairs.len(),
        statements.collect::<String>(),
    ))?;
    let mut results = device.zeros::<i32>(rows.len() * pairs.len())?;
    device.launch(&kernel, Grid::groups(1), (&device.upload(&pairs)?, &mut results))?;
    results.to_vec()?.into_iter().enumerate().try_for_each(|(at, got)| {
        let ((expression, function), [a, b]) = (rows[at / pairs.len()], pairs[at % pairs.len()]);
        let expected = function(a, b);
        ensure(
            got == expected,
            format_args!("`{expression}` of {a:#x} and {b:#x}: got {got}, not {expected}"),
        )
    })
}

fn operators(device: &Device) -> Checked {
    let rows: [Row; 22] = [
        ("a + b", |a, b| a.wrapping_add(b).into()),
        ("x - y", |a, b| signed(a.wrapping_sub(b)).into()),
        ("a * b", |a, b| a.wrapping_mul(b).into()),
        ("x * y / 3", |a, b| (signed(a.wrapping_mul(b)) / 3).into()),
        ("a / b", |a, b| a.checked_div(b).unwrap_or(a).into()),
        ("a % b", |a, b| a.checked_rem(b).unwrap_or(0).into()),
        ("x / y", |a, b| signed(a).checked_div(signed(b)).unwrap_or(signed(a)).into()),
        ("x % y", |a, b| signed(a).checked_rem(signed(b)).unwrap_or(0).into()),
        ("-x", |a, _| signed(a).wrapping_neg().into()),
        ("~a", |a, _| (!a).into()),
        ("(x & y) | (x ^ 5)", |a, b| signed(a & b | a ^ 5).into()),
        ("a << u32(b)", |a, b| a.wrapping_shl(b.into()).into()),
        ("x << 15", |a, _| signed(a << 15).into()),
        ("a >> u32(b)", |a, b| a.wrapping_shr(b.into()).into()),
        ("x >> u32(b)", |a, b| signed(a).wrapping_shr(b.into()).into()),
        ("a < b", |a, b| (a < b).into()),
        ("x <= y", |a, b| (signed(a) <= signed(b)).into()),
        ("a + 1 == b", |a, b| (a.wrapping_add(1) == b).into()),
        ("abs(x)", |a, _| signed(a).wrapping_abs().into()),
        ("(vec2(x, y) / vec2(y, x)).y", |a, b| {
            signed(b).checked_div(signed(a)).unwrap_or(signed(b)).into()
        }),
        ("(vec3(a, b, a) * b - 1).z", |a, b| a.wrapping_mul(b).wrapping_sub(1).into()),
        ("(vec2(y, x) >> vec2(u32(b))).y", |a, b| signed(a).wrapping_shr(b.into()).into()),
    ];
    evaluate(device, "", &rows)
}

fn conversions(device: &Device) -> Checked {
    let rows: [Row; 12] = [
        ("i16(a)", |a, _| signed(a).into()),
        ("u16(x)", |a, _| a.into()),
        ("u32(x) >> 8u", |a, _| (i32::from(signed(a)).cast_unsigned() >> 8).cast_signed()),
        ("u16(i32(x) * i32(y))", |a, b| a.wrapping_mul(b).into()),
        ("i16(u32(a) * u32(b))", |a, b| signed(a.wrapping_mul(b)).into()),
        ("bool(a)", |a, _| (a != 0).into()),
        ("i16(a < b)", |a, b| (a < b).into()),
        ("f32(a)", |a, _| a.into()),
        ("f32(x)", |a, _| signed(a).into()),
        ("u16(f32(x) * 2.5)", |a, _| ((f32::from(signed(a)) * 2.5) as u16).into()),
        ("i16(f32(x) * 2.5)", |a, _| ((f32::from(signed(a)) * 2.5) as i16).into()),
        ("vec2<u32>(vec2(y, x)).y", |a, _| signed(a).into()),
    ];
    evaluate(device, "", &rows)
}

fn conversions_with_other_features(device: &Device) -> Checked {
    needs(device, &[Feature::F16, Feature::F64, Feature::I64])?;
    let rows: [Row; 8] = [
        ("u64(x) >> 40u", |a, _| (i64::from(signed(a)).cast_unsigned() >> 40) as i32),
        ("i64(a) >> 8u", |a, _| (a >> 8).into()),
        ("i16(u64(a) * 0x100000001lu)", |a, _| signed(a).into()),
        ("i16(f64(x) * 2.5)", |a, _| ((f64::from(signed(a)) * 2.5) as i16).into()),
        ("f16(x >> 6u)", |a, _| (signed(a) >> 6).into()),
        // The last `i16` that an `f16` holds is 32,752.
        ("i16(f16(a >> 6u) * 64.0)", |a, _| (a & !63).min(32_752).into()),
        ("u16(f16(x >> 6u))", |a, _| (signed(a) >> 6).max(0).into()),
        ("bitcast<u16>(-bitcast<f16>((a & 0x3fff) | 0x400))", |a, _| (a & 0x3fff | 0x8400).into()),
    ];
    evaluate(device, "enable f16, wgpu_f64;", &rows)
}

fn constants(device: &Device) -> Checked {
    let declarations = "
        const LOWEST: i16 = -32768;
        const STEPS = vec3<u16>(1, 300, 65535);
        override scale: u16 = 40000;
        var<private> seed = vec2<i16>(-7, LOWEST);";
    let rows: [Row; 6] = [
        ("x + LOWEST", |a, _| signed(a ^ 0x8000).into()),
        ("STEPS[b % 3]", |_, b| [1, 300, 65_535][usize::from(b % 3)]),
        ("STEPS.z + STEPS.y", |_, _| 299),
        ("a * scale", |a, _| a.wrapping_mul(40_000).into()),
        ("countLeadingZeros(STEPS.y) + reverseBits(u16(1))", |_, _| 7 + 0x8000),
        ("seed[a & 1]", |a, _| [-7, -32_768][usize::from(a & 1)]),
    ];
    evaluate(device, declarations, &rows)
}

fn every_address_space(device: &Device) -> Checked {
    needs(device, &[Feature::I16])?;
    let declarations = "enable wgpu_int16;
        struct Mixed { a: u16, b: i16, wide: u32, v: vec3<u16> }
        var<workgroup> tile: array<u16, SIZE>;
        var<workgroup> records: array<Mixed, SIZE>;
        var<private> kept: array<i16, 3>;";
    let body = "
        var own: array<u16, 101>;
        for (var k = u16(0); k < u16(x % 5u); k++) { own[k * 25] = u16(x) + k; }
        kept[x % 3u] = i16(x >> 16u);
        if x % 3u != 0u { tile[t] = u16(x); }
        records[t].b = kept[1];
        records[t].v.z = own[25 * (x % 4u)];
        workgroupBarrier();
        let next = (t + 1u) % SIZE;
        let record = records[next];
        output[i] = fold(fold(u32(tile[next]), u32(record.b)), u32(record.v.z + record.a));";
    sweep(device, declarations, body, |it| {
        let x = it.neighbour(1);
        let tile = if x.is_multiple_of(3) { 0 } else { x & 0xffff };
        let kept = if x % 3 == 1 { (x.cast_signed() >> 16).cast_unsigned() } else { 0 };
        let own = if x % 4 < x % 5 { x.wrapping_add(x % 4) & 0xffff } else { 0 };
        mix(mix(tile, kept), own)
    })
}

/// Views that start and end inside a word, of which only some elements are written.
fn in_views(device: &Device) -> Checked {
    needs(device, &[Feature::I16])?;
    let kernel = Kernel::wgsl(
        "enable wgpu_int16;
         @group(0) @binding(0) var<storage, read> input: array<i16>;
         @group(0) @binding(1) var<storage, read_write> output: array<u16>;
         @group(0) @binding(2) var<uniform> terms: vec2<u16>;
         var<immediate> shift: u16;
         @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
             if id.x >= arrayLength(&output) { return; }
             if id.x % 3u != 1u { output[id.x] = u16(input[id.x] >> u32(shift)) * terms.x + terms.y; }
         }",
    )?;
    let (input, before) = (noise::<i16>(1, 200), noise::<u16>(2, 200));
    let on_device = device.upload(&input)?;
    [0, 1].into_iter().try_for_each(|start| {
        let mut output = device.upload(&before)?;
        let views = (on_device.slice(1..)?, output.slice_mut(start..start + 133)?);
        device.launch(&kernel, Grid::threads(133), (views.0, views.1, [3_u16, 7], 2_u16))?;
        let mut expected = before.clone();
        for at in (0..133).filter(|at| at % 3 != 1) {
            expected[start + at] =
                (input[1 + at] >> 2).cast_unsigned().wrapping_mul(3).wrapping_add(7);
        }
        during(format_args!("from element {start}"), || same(&output.to_vec()?, &expected))
    })
}

fn as_indices(device: &Device) -> Checked {
    let rows: [Row; 2] = [
        ("pairs[b % 12].y", |_, b| OPERANDS[usize::from(b % 12)].into()),
        ("vec3(4, 5, 6)[abs(y % 3)]", |_, b| (4 + (signed(b) % 3).abs()).into()),
    ];
    evaluate(device, "", &rows)
}

//! `anygpu::workgroup`, with the device's subgroups and without any.

use anygpu::{Device, Grid, Kernel};

use crate::check::{Checked, during, noise, same};

cases! { Case:
    as_the_device_likes = |device| in_order(device, true),
    without_subgroups = |device| in_order(device, false),
    two_instances_and_an_override,
}

/// Composes maps of the form `a * x + b`, which is associative and does not commute.
fn compose([a, b]: [u32; 2], [c, d]: [u32; 2]) -> [u32; 2] {
    [a.wrapping_mul(c), b.wrapping_mul(c).wrapping_add(d)]
}

fn in_order(device: &Device, may_use_subgroups: bool) -> Checked {
    for [width, height] in [[1, 1], [7, 5], [100, 1], [256, 1]] {
        let size = width * height;
        let source = format!(
            "@set(T, vec2u) @set(combine, compose) @set(SIZE, {size})
             import anygpu::workgroup::{{exclusive_scan, inclusive_scan, reduce}};
             @group(0) @binding(0) var<storage> input: array<vec2u>;
             @group(0) @binding(1) var<storage, read_write> output: array<array<vec2u, 3>>;
             fn compose(f: vec2u, g: vec2u) -> vec2u {{ return vec2(f.x * g.x, f.y * g.x + g.y); }}
             @compute @workgroup_size({width}, {height})
             fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {{
                 let i = group.x * {size} + t;
                 let x = input[i];
                 output[i] = array(exclusive_scan(x, t, vec2(3, 4)), reduce(x, t), inclusive_scan(x, t));
             }}"
        );
        let builder = Kernel::builder(&source);
        let kernel =
            if may_use_subgroups { builder } else { builder.set("subgroups", false) }.build()?;
        // An odd factor loses no bits of what came before.
        let input: Vec<_> =
            noise::<[u32; 2]>(1, 2 * size).into_iter().map(|[a, b]| [a | 1, b]).collect();
        let all = |start, values: &[[u32; 2]]| values.iter().copied().fold(start, compose);
        let expected = input.chunks(size).flat_map(|group| {
            (0..size)
                .map(|t| [all([3, 4], &group[..t]), all([1, 0], group), all([1, 0], &group[..=t])])
        });
        let mut output = device.zeros::<[[u32; 2]; 3]>(input.len())?;
        device.launch(&kernel, Grid::groups(2), (&device.upload(&input)?, &mut output))?;
        during(format_args!("{width} by {height}"), || {
            same(&output.to_vec()?, &Vec::from_iter(expected))
        })?;
    }
    Ok(())
}

fn two_instances_and_an_override(device: &Device) -> Checked {
    let source = "
        @set(SIZE, size) import anygpu::workgroup::reduce as sum;
        @set(SIZE, size) @set(T, i32) @set(combine, min) import anygpu::workgroup::reduce as least;
        override size: u32;
        @group(0) @binding(0) var<storage, read_write> out: array<f32, 2>;
        @compute @workgroup_size(size) fn main(@builtin(local_invocation_index) t: u32) {
            let both = array(sum(f32(t), t), f32(least(20 - i32(t), t)));
            if t == size - 1 { out = both; }
        }";
    let mut out = device.zeros::<f32>(2)?;
    device.launch(
        &Kernel::builder(source).set("size", 48).build()?,
        Grid::groups(1),
        (&mut out,),
    )?;
    same(&out.to_vec()?, &[1128.0, -27.0])
}

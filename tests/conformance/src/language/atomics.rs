//! Atomics, alone and contended, in workgroup memory and in buffers.

use anygpu::{Device, Feature, Grid, Kernel};

use super::{WORKGROUP_SIZES, mix, mix_all, sweep};
use crate::check::{Checked, during, needs, noise, same};

cases! { Case:
    return_the_old_value,
    contended_in_a_workgroup,
    only_active_invocations_count,
    compare_exchange_in_a_workgroup,
    floats_in_a_workgroup,
    one_struct_of_floats_in_both_spaces,
    contended_in_a_buffer,
    tickets_are_unique,
}

fn return_the_old_value(device: &Device) -> Checked {
    let declarations = "
        struct Cells { unsigned: atomic<u32>, signed: atomic<i32> }
        var<workgroup> cells: array<Cells, SIZE>;";
    let body = "
        let u = &cells[t].unsigned;
        let s = &cells[t].signed;
        atomicStore(u, x);
        var hash = atomicAdd(u, t);
        hash = fold(hash, atomicSub(u, 77u));
        hash = fold(hash, atomicMax(u, 0x60000000u));
        hash = fold(hash, atomicMin(u, 0xa0000000u));
        hash = fold(hash, atomicAnd(u, 0xfff0fff0u));
        hash = fold(hash, atomicOr(u, t));
        hash = fold(hash, atomicXor(u, x));
        hash = fold(hash, atomicExchange(u, g));
        let refused = atomicCompareExchangeWeak(u, g + 1u, 9u);
        hash = fold(fold(fold(hash, refused.old_value), u32(refused.exchanged)), atomicLoad(u));
        atomicStore(s, i32(x));
        hash = fold(hash, u32(atomicMax(s, -0x20000000)));
        hash = fold(hash, u32(atomicMin(s, 0x20000000)));
        output[i] = fold(hash, u32(atomicLoad(s)));";
    sweep(device, declarations, body, |it| {
        let steps: [&dyn Fn(u32) -> u32; 8] = [
            &|u| u.wrapping_add(it.t),
            &|u| u.wrapping_sub(77),
            &|u| u.max(0x6000_0000),
            &|u| u.min(0xa000_0000),
            &|u| u & 0xfff0_fff0,
            &|u| u | it.t,
            &|u| u ^ it.x,
            &|_| it.g,
        ];
        let olds = steps.iter().scan(it.x, |u, step| Some(std::mem::replace(u, step(*u))));
        let raised = (it.x as i32).max(-0x2000_0000);
        mix_all(olds.chain([it.g, 0, it.g, it.x, raised as u32, raised.min(0x2000_0000) as u32]))
    })
}

fn contended_in_a_workgroup(device: &Device) -> Checked {
    let declarations = "
        var<workgroup> cells: array<atomic<u32>, 4>;
        var<workgroup> least: atomic<i32>;
        var<workgroup> bins: array<atomic<u32>, 3>;";
    let body = "
        atomicAdd(&cells[0], x);
        atomicMax(&cells[1], x);
        atomicXor(&cells[2], x);
        atomicSub(&cells[3], 1u);
        atomicMin(&least, i32(x));
        atomicAdd(&bins[x % 3u], 1u);
        workgroupBarrier();
        var hash = 0u;
        for (var k = 0; k < 4; k++) { hash = fold(hash, atomicLoad(&cells[k])); }
        output[i] = fold(fold(hash, u32(atomicLoad(&least))), atomicLoad(&bins[t % 3u]));";
    sweep(device, declarations, body, |it| {
        let all = |combine: fn(u32, u32) -> u32| it.xs.iter().copied().fold(0, combine);
        mix_all([
            all(u32::wrapping_add),
            all(u32::max),
            all(|a, b| a ^ b),
            it.size().wrapping_neg(),
            all(|a, b| (a as i32).min(b as i32) as u32),
            it.xs.iter().filter(|&x| x % 3 == it.t % 3).count() as u32,
        ])
    })
}

/// The address and the operand are the same for all, yet it happens once for each.
fn only_active_invocations_count(device: &Device) -> Checked {
    let body = "
        if (x & 1u) != 0u { atomicAdd(&count, 1u); }
        for (var k = 0u; k < x % 4u; k++) { atomicAdd(&count, 1000u); }
        workgroupBarrier();
        output[i] = atomicLoad(&count);";
    sweep(device, "var<workgroup> count: atomic<u32>;", body, |it| {
        it.xs.iter().map(|x| (x & 1) + 1000 * (x % 4)).sum()
    })
}

/// A product, which no single atomic gives.
fn compare_exchange_in_a_workgroup(device: &Device) -> Checked {
    let body = "
        if t == 0u { atomicStore(&product, 1u); }
        workgroupBarrier();
        var old = atomicLoad(&product);
        loop {
            let outcome = atomicCompareExchangeWeak(&product, old, old * (x | 1u));
            if outcome.exchanged { break; }
            old = outcome.old_value;
        }
        workgroupBarrier();
        output[i] = atomicLoad(&product);";
    sweep(device, "var<workgroup> product: atomic<u32>;", body, |it| {
        it.xs.iter().fold(1, |product, x| (x | 1).wrapping_mul(product))
    })
}

/// Enough for workgroups to run at the same time, and a multiple of no workgroup size.
const CONTENDERS: usize = 20_011;

/// Runs `check` on a kernel of each awkward size. Its `body` has `i`, which is below `CONTENDERS`.
fn contend(declarations: &str, body: &str, check: impl Fn(&Kernel, Grid) -> Checked) -> Checked {
    WORKGROUP_SIZES.into_iter().try_for_each(|[width, height]| {
        let size = width * height;
        let kernel = Kernel::wgsl(&format!(
            "{declarations}
             @compute @workgroup_size({width}, {height})
             fn main(@builtin(workgroup_id) group: vec3u,
                     @builtin(local_invocation_index) t: u32) {{
                 let i = group.x * {size}u + t;
                 if i >= {CONTENDERS}u {{ return; }}
                 {body}
             }}"
        ))?;
        let grid = Grid::groups(CONTENDERS.div_ceil(size));
        during(format_args!("workgroups of {width} by {height}"), || check(&kernel, grid))
    })
}

/// This needs no feature. The sums are exact in any order.
fn floats_in_a_workgroup(device: &Device) -> Checked {
    let declarations = "
        struct Cells { count: atomic<u32>, sums: array<atomic<f32>, 2> }
        var<workgroup> all: Cells;
        var<workgroup> own: array<atomic<f32>, SIZE>;
        fn add(cell: ptr<workgroup, atomic<f32>>, x: f32) { atomicAdd(cell, x); }";
    let body = "
        add(&all.sums[x % 2u], f32(x % 8u) + 0.5);
        atomicSub(&all.sums[0], 0.5);
        atomicAdd(&all.count, 1u);
        atomicStore(&own[t], 2.5);
        let first = atomicAdd(&own[t], f32(x % 8u));
        let second = atomicExchange(&own[t], 1.0);
        let third = atomicSub(&own[t], 0.25) + atomicLoad(&own[t]);
        let even = workgroupUniformLoad(&all.sums[0]) + 0.5 * f32(atomicLoad(&all.count));
        let sums = fold(u32(2.0 * even), u32(2.0 * atomicLoad(&all.sums[1])));
        output[i] = fold(sums, u32(4.0 * (first + 10.0 * second + 100.0 * third)));";
    sweep(device, declarations, body, |it| {
        let [even, odd] = [0, 1].map(|parity| {
            it.xs.iter().filter(|&x| x % 2 == parity).map(|x| x % 8 * 2 + 1).sum::<u32>()
        });
        mix(mix(even, odd), 10 + 10 * (10 + it.x % 8 * 4) + 700)
    })
}

fn one_struct_of_floats_in_both_spaces(device: &Device) -> Checked {
    needs(device, &[Feature::F32Atomics])?;
    let kernel = Kernel::wgsl(
        "struct Total { sum: atomic<f32> }
         @group(0) @binding(0) var<storage, read_write> total: Total;
         var<workgroup> part: Total;
         @compute @workgroup_size(64) fn main(@builtin(local_invocation_index) t: u32) {
             atomicAdd(&part.sum, 0.5);
             workgroupBarrier();
             if t == 0u { atomicAdd(&total.sum, atomicLoad(&part.sum)); }
         }",
    )?;
    let mut total = device.zeros::<f32>(1)?;
    device.launch(&kernel, Grid::groups(3), (&mut total,))?;
    same(&total.to_vec()?, &[96.0])
}

fn contended_in_a_buffer(device: &Device) -> Checked {
    let declarations = "
        struct Totals {
            sum: atomic<u32>, most: atomic<u32>, least: atomic<i32>, common_bits: atomic<u32>,
            any_bits: atomic<u32>, parity: atomic<u32>, float_sum: atomic<u32>,
            bins: array<atomic<u32>, 5>,
        }
        @group(0) @binding(0) var<storage, read> input: array<u32>;
        @group(0) @binding(1) var<storage, read_write> totals: Totals;";
    let body = "
        let x = input[i];
        atomicAdd(&totals.sum, x);
        atomicMax(&totals.most, x);
        atomicMin(&totals.least, i32(x));
        atomicAnd(&totals.common_bits, x | 0xf00fu);
        atomicOr(&totals.any_bits, x & 0x0ff0u);
        atomicXor(&totals.parity, x);
        atomicSub(&totals.bins[x % 5u], 1u);
        loop {
            let old = atomicLoad(&totals.float_sum);
            let sum = bitcast<u32>(bitcast<f32>(old) + f32(x & 15u));
            if atomicCompareExchangeWeak(&totals.float_sum, old, sum).exchanged { break; }
        }";
    let values = noise::<u32>(1, CONTENDERS);
    let start = [0, 0, 0, u32::MAX, 0, 0, 0, 0, 0, 0, 0, 0];
    let mut expected: [u32; 12] = start;
    for &x in &values {
        let [sum, most, least, common_bits, any_bits, parity, float_sum, bins @ ..] = &mut expected;
        (*sum, *most) = (sum.wrapping_add(x), x.max(*most));
        *least = (x as i32).min(*least as i32) as u32;
        (*common_bits, *any_bits) = (*common_bits & (x | 0xf00f), *any_bits | x & 0x0ff0);
        *parity ^= x;
        *float_sum = (f32::from_bits(*float_sum) + (x & 15) as f32).to_bits();
        bins[x as usize % 5] = bins[x as usize % 5].wrapping_sub(1);
    }
    let input = device.upload(&values)?;
    contend(declarations, body, |kernel, grid| {
        let mut totals = device.upload(&start)?;
        device.launch(kernel, grid, (&input, anygpu::Untyped(&mut totals)))?;
        same(&totals.to_vec()?, &expected)
    })
}

/// No two invocations get the same old value, from an addition or from an exchange.
fn tickets_are_unique(device: &Device) -> Checked {
    let declarations = "
        @group(0) @binding(0) var<storage, read_write> cells: array<atomic<u32>, 2>;
        @group(0) @binding(1) var<storage, read_write> holders: array<u32>;
        @group(0) @binding(2) var<storage, read_write> displaced: array<u32>;";
    let body = "
        holders[atomicAdd(&cells[0], 1u)] = i + 1u;
        displaced[i] = atomicExchange(&cells[1], i + 1u);";
    let everyone: Vec<_> = (0..=CONTENDERS as u32).collect();
    contend(declarations, body, |kernel, grid| {
        let mut cells = device.zeros::<u32>(2)?;
        let (mut holders, mut displaced) =
            (device.zeros::<u32>(CONTENDERS + 1)?, device.zeros::<u32>(CONTENDERS)?);
        device.launch(kernel, grid, (&mut cells, &mut holders, &mut displaced))?;
        let displaced = [displaced.to_vec()?, cells.slice(1..)?.to_vec()?].concat();
        [holders.to_vec()?, displaced].into_iter().try_for_each(|mut seen| {
            seen.sort_unstable();
            same(&seen, &everyone)
        })
    })
}

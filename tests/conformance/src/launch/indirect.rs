//! A launch whose grid is on the device runs as a direct one of that grid would.

use anygpu::{Device, Error, Feature, Grid, Kernel};

use crate::bad_input::refused;
use crate::check::{Checked, during, needs, noise, same};

cases! { Case:
    ids_and_counts,
    past_the_limit_on_each_axis,
    counts_that_run_nothing,
    each_workgroup_starts_afresh,
    subgroups_in_each_workgroup,
    counts_from_a_kernel_in_a_graph,
    counts_at_any_offset,
    too_few_counts,
}

/// Sums what each workgroup sees, where one wrong id would show.
const CENSUS: &str = "
    @group(0) @binding(0) var<storage, read_write> sums: array<atomic<u32>, 3>;
    @compute @workgroup_size(2, 1, 1) fn main(
        @builtin(workgroup_id) group: vec3u,
        @builtin(global_invocation_id) id: vec3u,
        @builtin(num_workgroups) grid: vec3u,
    ) {
        if id.x != 2 * group.x + 1 { return; }
        let number = (group.z * grid.y + group.y) * grid.x + group.x;
        atomicAdd(&sums[0], 1u);
        atomicAdd(&sums[1], number * number);
        atomicMax(&sums[2], grid.x + 3 * grid.y + 7 * grid.z + id.y - group.y + id.z - group.z);
    }";

fn census([x, y, z]: [u32; 3]) -> [u32; 3] {
    let squares = (0..x * y * z).fold(0u32, |sum, it| sum.wrapping_add(it.wrapping_mul(it)));
    [x * y * z, squares, x + 3 * y + 7 * z]
}

fn take_census(device: &Device, counts: [u32; 3], expected: [u32; 3]) -> Checked {
    let mut sums = device.zeros::<u32>(3)?;
    device.launch_indirect(&Kernel::wgsl(CENSUS)?, &device.upload(&counts)?, (&mut sums,))?;
    during(format_args!("for {counts:?}"), || same(&sums.to_vec()?, &expected))
}

fn ids_and_counts(device: &Device) -> Checked {
    let grids = [[1, 1, 1], [5, 1, 1], [3, 4, 5], [1, 1, 9], [1001, 3, 1]];
    grids.into_iter().try_for_each(|grid| take_census(device, grid, census(grid)))
}

fn past_the_limit_on_each_axis(device: &Device) -> Checked {
    let grids = [[65_537, 1, 1], [1, 65_536, 1], [1, 1, 65_539]];
    grids.into_iter().try_for_each(|grid| take_census(device, grid, census(grid)))
}

fn counts_that_run_nothing(device: &Device) -> Checked {
    const MAX: u32 = u32::MAX;
    let empty = [[0, 0, 0], [0, 1, 1], [1, 0, 1], [MAX, MAX, 0]];
    let too_large =
        [[MAX, 1, 1], [(1 << 31) + 1, 1, 1], [1 << 16, 1 << 16, 1], [2, MAX, MAX], [1 << 22; 3]];
    empty.into_iter().chain(too_large).try_for_each(|grid| take_census(device, grid, [0; 3]))
}

/// Where one real workgroup does the work of many, nothing may be left over from the last.
fn each_workgroup_starts_afresh(device: &Device) -> Checked {
    let kernel = Kernel::wgsl(
        "@group(0) @binding(0) var<storage, read_write> out: array<u32>;
         var<workgroup> cells: array<u32, 4>;
         var<private> own: u32 = 5;
         @compute @workgroup_size(4)
         fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
             if group.x % 5 == 4 { return; }
             own += group.x;
             cells[t] += own + t;
             workgroupBarrier();
             if t == 1 { return; }
             out[4 * group.x + t] = cells[3 - t];
         }",
    )?;
    const GROUPS: u32 = 5000;
    let mut out = device.zeros::<u32>(4 * GROUPS as usize)?;
    device.launch_indirect(&kernel, &device.upload(&[GROUPS, 1, 1])?, (&mut out,))?;
    let value = |(group, t)| if group % 5 == 4 || t == 1 { 0 } else { 5 + group + 3 - t };
    same(&out.to_vec()?, &Vec::from_iter((0..4 * GROUPS).map(|it| value((it / 4, it % 4)))))
}

fn subgroups_in_each_workgroup(device: &Device) -> Checked {
    needs(device, &[Feature::Subgroups])?;
    let kernel = Kernel::wgsl(
        "@group(0) @binding(0) var<storage, read_write> totals: array<atomic<u32>>;
         @compute @workgroup_size(64) fn main(
             @builtin(workgroup_id) group: vec3u,
             @builtin(subgroup_invocation_id) lane: u32,
         ) {
             let sum = subgroupAdd(group.x);
             if lane == 0 { atomicAdd(&totals[group.x], sum); }
         }",
    )?;
    let mut totals = device.zeros::<u32>(300)?;
    device.launch_indirect(&kernel, &device.upload(&[300, 1, 1])?, (&mut totals,))?;
    same(&totals.to_vec()?, &Vec::from_iter((0..300).map(|group| 64 * group)))
}

fn counts_from_a_kernel_in_a_graph(device: &Device) -> Checked {
    let grow = Kernel::wgsl(
        "@group(0) @binding(0) var<storage, read_write> counts: array<u32, 3>;
         @compute @workgroup_size(1) fn main() { counts = array(2 * counts[0] + 1, 2, 1); }",
    )?;
    let (mut counts, mut sums) = (device.zeros::<u32>(3)?, device.zeros::<u32>(3)?);
    let graph = device.capture(|stream| {
        stream.launch(&grow, Grid::groups(1), (&mut counts,))?;
        stream.fill(&mut sums, 0)?;
        stream.launch_indirect(&Kernel::wgsl(CENSUS)?, &counts, (&mut sums,))
    })?;
    [1, 3, 7, 15].into_iter().try_for_each(|x| {
        device.replay(&graph)?;
        same(&sums.to_vec()?, &census([x, 2, 1]))
    })
}

/// The counts share their buffer with the output, and one case puts them in the middle of a word.
fn counts_at_any_offset(device: &Device) -> Checked {
    for start in [0, 4, 1, 260] {
        let mut bytes = noise::<u8>(1, 512 + 12);
        bytes[start..start + 12].copy_from_slice(bytemuck::bytes_of(&[2u32, 3, 4]));
        bytes[512..].fill(0);
        let mut buffer = device.upload(&bytes)?;
        let (head, sums) = buffer.split_at_mut(512)?;
        let (counts, mut sums) = (head.slice(start..start + 16)?.cast()?, sums.cast::<u32>()?);
        device.launch_indirect(&Kernel::wgsl(CENSUS)?, counts, (&mut sums,))?;
        during(format_args!("from byte {start}"), || same(&sums.to_vec()?, &census([2, 3, 4])))?;
    }
    Ok(())
}

fn too_few_counts(device: &Device) -> Checked {
    let (kernel, counts, mut sums) =
        (Kernel::wgsl(CENSUS)?, device.upload(&[1, 1])?, device.zeros::<u32>(3)?);
    refused!(
        device,
        device.launch_indirect(&kernel, &counts, (&mut sums,)),
        Error::Counts { given: 2, .. }
    )
}

//! Each invocation runs once, and knows where it is.

use anygpu::{Device, Grid, Kernel};

use crate::check::{Checked, during, same};

cases! { Case:
    empty,
    threads_round_up,
    built_ins_in_3d,
    largest_workgroup,
    one_past_65535_groups,
    split_on_each_axis,
}

const COUNT: &str = "
    override size = 64u;
    @group(0) @binding(0) var<storage, read_write> visits: array<u32>;
    @compute @workgroup_size(size) fn main(@builtin(global_invocation_id) id: vec3u) {
        visits[id.x] += 1u;
    }";

fn empty(device: &Device) -> Checked {
    let (kernel, mut visits) = (Kernel::wgsl(COUNT)?, device.zeros::<u32>(64)?);
    for grid in [Grid::threads(0), Grid::groups_2d(1, 0), Grid::threads_3d(64, 1, 0)] {
        device.launch(&kernel, grid, (&mut visits,))?;
    }
    same(&visits.to_vec()?, &[0; 64])
}

fn threads_round_up(device: &Device) -> Checked {
    let kernel = Kernel::builder(COUNT).set("size", 7).build()?;
    [1usize, 6, 7, 8, 50].into_iter().try_for_each(|threads| {
        let mut visits = device.zeros::<u32>(64)?;
        device.launch(&kernel, Grid::threads(threads), (&mut visits,))?;
        let expected: Vec<_> =
            (0..64).map(|id| u32::from(id < threads.next_multiple_of(7))).collect();
        during(format_args!("{threads} threads"), || same(&visits.to_vec()?, &expected))
    })
}

fn largest_workgroup(device: &Device) -> Checked {
    let limits = device.info().limits;
    let size = limits.max_workgroup_invocations.min(limits.max_workgroup_size[0]);
    let kernel = Kernel::builder(COUNT).set("size", size).build()?;
    let mut visits = device.zeros::<u32>(2 * size as usize + 1)?;
    device.launch(&kernel, Grid::groups(2), (&mut visits,))?;
    same(&visits.to_vec()?, &[vec![1; 2 * size as usize], vec![0]].concat())
}

fn one_past_65535_groups(device: &Device) -> Checked {
    const LEN: usize = 65_535 * 64 + 1;
    let mut visits = device.zeros::<u32>(LEN + 101)?;
    device.launch(&Kernel::wgsl(COUNT)?, Grid::threads(LEN), (visits.slice_mut(1..=LEN)?,))?;
    same(&visits.to_vec()?, &[vec![0], vec![1; LEN], vec![0; 100]].concat())
}

/// The same built-ins, taken one by one and as a struct.
const ENTRY_POINTS: [&str; 2] = [
    "fn main(@builtin(num_workgroups) groups: vec3u, @builtin(local_invocation_index) index: u32,
             @builtin(global_invocation_id) global: vec3u, @builtin(workgroup_id) group: vec3u,
             @builtin(local_invocation_id) local: vec3u) {
         note(Place(global, group, groups, local, index));
     }",
    "fn main(place: Place) { note(place); }",
];

/// Checks every built-in of every invocation.
fn check_built_ins(device: &Device, size: [u32; 3], groups: [u32; 3]) -> Checked {
    let extent: [u32; 3] = std::array::from_fn(|axis| size[axis] * groups[axis]);
    let mut expected = Vec::new();
    for z in 0..extent[2] {
        for y in 0..extent[1] {
            for x in 0..extent[0] {
                let local = [x % size[0], y % size[1], z % size[2]];
                let index = (local[2] * size[1] + local[1]) * size[0] + local[0];
                let group = [x / size[0], y / size[1], z / size[2]];
                expected.push([group, groups, local, [index, 1, 0]]);
            }
        }
    }
    ENTRY_POINTS.into_iter().try_for_each(|entry_point| {
        let ([width, height, _], [x, y, z]) = (extent, size);
        let kernel = Kernel::wgsl(&format!(
            "struct Place {{
                 @builtin(global_invocation_id) global: vec3u,
                 @builtin(workgroup_id) group: vec3u,
                 @builtin(num_workgroups) groups: vec3u,
                 @builtin(local_invocation_id) local: vec3u,
                 @builtin(local_invocation_index) index: u32,
             }}
             @group(0) @binding(0) var<storage, read_write> seen: array<array<array<u32, 3>, 4>>;
             fn list(v: vec3u) -> array<u32, 3> {{ return array(v.x, v.y, v.z); }}
             fn note(p: Place) {{
                 let at = (p.global.z * {height}u + p.global.y) * {width}u + p.global.x;
                 let visits = seen[at][3][1] + 1u;
                 let rest = array(p.index, visits, 0u);
                 seen[at] = array(list(p.group), list(p.groups), list(p.local), rest);
             }}
             @compute @workgroup_size({x}, {y}, {z}) {entry_point}"
        ))?;
        let mut seen = device.zeros::<[[u32; 3]; 4]>(expected.len())?;
        let [x, y, z] = groups.map(|count| count as usize);
        device.launch(&kernel, Grid::groups_3d(x, y, z), (&mut seen,))?;
        during(format_args!("{groups:?} groups of {size:?}"), || same(&seen.to_vec()?, &expected))
    })
}

fn built_ins_in_3d(device: &Device) -> Checked {
    let sizes = [[1, 1, 1], [3, 5, 7], [1, 9, 2], [33, 1, 3], [2, 2, 16], [16, 4, 1]];
    sizes.into_iter().try_for_each(|size| check_built_ins(device, size, [3, 2, 4]))
}

/// Most GPU APIs take at most 65,535 workgroups on an axis.
fn split_on_each_axis(device: &Device) -> Checked {
    check_built_ins(device, [2, 1, 1], [65_537, 1, 1])?;
    check_built_ins(device, [1, 2, 1], [1, 65_536, 1])?;
    check_built_ins(device, [1, 1, 2], [1, 1, 65_538])
}

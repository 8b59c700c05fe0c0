//! Indirect launches and misaligned views on the CPU, whose code depends on a launch's shape.

use anygpu::testing::TestDevice;
use anygpu::{Grid, Kernel, Operation, f16};

use crate::cpu_code::at_each_width;

/// One graph meets grids that are packed along each axis, that are brief, and that are long enough
/// for each thread to get a copy of `seen`.
#[test]
fn an_indirect_launch_picks_its_code_when_it_runs() {
    let kernel = Kernel::wgsl(
        "@group(0) @binding(0) var<storage, read_write> seen: array<atomic<u32>, 4>;
         @compute @workgroup_size(2) fn main(@builtin(global_invocation_id) id: vec3u,
                                             @builtin(num_workgroups) groups: vec3u) {
             atomicAdd(&seen[0], id.x);
             atomicAdd(&seen[1], id.y);
             atomicAdd(&seen[2], id.z);
             atomicAdd(&seen[3], groups.y);
         }",
    )
    .unwrap();
    at_each_width(|device| {
        let (mut counts, mut seen) =
            (device.zeros::<u32>(3).unwrap(), device.zeros::<u32>(4).unwrap());
        let graph = device.capture(|stream| {
            stream.fill(&mut seen, 0)?;
            stream.launch_indirect(&kernel, &counts, (&mut seen,))
        });
        let graph = graph.unwrap();
        for grid in [[3, 2, 2], [20_000, 1, 1], [1, 40_000, 1], [1, 1, 9000], [5, 0, 1]] {
            counts.copy_from_slice(&grid).unwrap();
            device.replay(&graph).unwrap();
            let [x, y, z] = [2 * grid[0], grid[1], grid[2]].map(u64::from);
            let sum = |axis: u64| x * y * z * axis.saturating_sub(1) / 2;
            let expected = [sum(x), sum(y), sum(z), x * y * z * y].map(|it| it as u32);
            assert_eq!(seen.to_vec().unwrap(), expected, "{grid:?}");
        }
    });
}

/// Whole vectors, records, pairs of halves and gathers, at every byte of a word.
#[test]
fn every_kind_of_access_works_at_any_address() {
    const LEN: usize = 131;
    let kernel = Kernel::wgsl(
        "enable f16;
         @group(0) @binding(0) var<storage, read_write> out: array<vec4u>;
         @group(0) @binding(1) var<storage> words: array<u32>;
         @group(0) @binding(2) var<storage> halves: array<vec2h>;
         @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
             out[id.x] = vec4(words[id.x], words[words[id.x]], vec2u(halves[id.x]));
         }",
    )
    .unwrap();
    let words: Vec<_> = (0..LEN as u32).rev().collect();
    let halves: Vec<_> = (0..2 * LEN).map(|it| f16::from_f32(it as f32)).collect();
    let expected: Vec<_> =
        (0..).zip(&words).map(|(at, &it)| [it, at, 2 * at, 2 * at + 1]).collect();
    at_each_width(|device| {
        for offset in [1, 2] {
            let shifted =
                |bytes: &[u8]| device.upload(&[&vec![9; offset], bytes].concat()).unwrap();
            let (mut out, words) = (shifted(&[0; 16 * LEN]), shifted(bytemuck::cast_slice(&words)));
            let halves = shifted(bytemuck::cast_slice(&halves));
            let arguments = (
                out.slice_mut(offset..).unwrap().cast::<[u32; 4]>().unwrap(),
                words.slice(offset..).unwrap().cast::<u32>().unwrap(),
                halves.slice(offset..).unwrap().cast::<[f16; 2]>().unwrap(),
            );
            device.launch(&kernel, Grid::threads(LEN), arguments).unwrap();
            assert_eq!(
                out.to_vec().unwrap(),
                [&vec![9; offset], bytemuck::cast_slice(&expected)].concat()
            );
        }
    });
}

#[test]
fn only_a_misaligned_atomic_needs_a_copy() {
    let copies = |element: &str, body: &str| {
        let source = format!(
            "@group(0) @binding(0) var<storage, read_write> data: array<{element}>;
             @compute @workgroup_size(1) fn main() {{ {body} }}"
        );
        let gpu = TestDevice::new().unwrap();
        let mut bytes = gpu.device().upload(&[9u8, 255, 0, 0, 0]).unwrap();
        let word = bytes.slice_mut(1..).unwrap().cast::<u32>().unwrap();
        gpu.device().launch(&Kernel::wgsl(&source).unwrap(), Grid::groups(1), (word,)).unwrap();
        assert_eq!(bytes.to_vec().unwrap(), [9, 0, 1, 0, 0]);
        gpu.count(Operation::Copy)
    };
    assert_eq!(copies("u32", "data[0]++;"), 0);
    assert_eq!(copies("atomic<u32>", "atomicAdd(&data[0], 1u);"), 2);
}

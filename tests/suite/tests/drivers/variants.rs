//! Indirect launches of more workgroups than a card holds, and views that are not aligned.

use anygpu::{Grid, Kernel, Untyped};

use crate::case::cases;
use crate::setup::Setup;
use crate::vendor::Vendor;

cases! {
    each_running each_turn_of_an_indirect_launch_starts_afresh;
    each_running an_indirect_grid_beyond_the_limits_runs_nothing;
    each_running a_misaligned_view_is_used_in_place;
    each_running only_a_misaligned_atomic_is_copied;
}

/// A simulated card holds eight workgroups, so each runs several of these thirty.
fn each_turn_of_an_indirect_launch_starts_afresh(vendor: Vendor) {
    let source = "@group(0) @binding(0) var<storage, read_write> out: array<vec4u>;
        var<workgroup> arrived: atomic<u32>;
        var<private> own = array(1u, 2u, 3u);
        @compute @workgroup_size(70)
        fn main(
            @builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) count: vec3u,
            @builtin(global_invocation_id) global: vec3u, @builtin(local_invocation_index) i: u32,
        ) {
            let group = (id.z * count.y + id.y) * count.x + id.x;
            if group % 7 == 3 { return; }
            atomicAdd(&arrived, 1u);
            own[i % 3] += group;
            workgroupBarrier();
            if i >= 20 { return; }
            out[group * 20 + i] = vec4(atomicLoad(&arrived), own[i % 3], subgroupAdd(i), global.x + count.z);
        }";
    Setup::cards(vendor, 1).run(|| {
        let (device, kernel) = (vendor.open(0), Kernel::wgsl(source).unwrap());
        let mut out = device.zeros::<[u32; 4]>(600).unwrap();
        device.launch_indirect(&kernel, &device.upload(&[5, 3, 2]).unwrap(), (&mut out,)).unwrap();
        let expected = (0..600).map(|at| match (at / 20, at % 20) {
            (group, _) if group % 7 == 3 => [0; 4],
            (group, i) => [70, i % 3 + 1 + group, 190, group % 5 * 70 + i + 2],
        });
        assert_eq!(out.to_vec().unwrap(), Vec::from_iter(expected));
    });
}

fn an_indirect_grid_beyond_the_limits_runs_nothing(vendor: Vendor) {
    let source = "@group(0) @binding(0) var<storage, read_write> runs: atomic<u32>;
        @compute @workgroup_size(3, 1, 2) fn main() { atomicAdd(&runs, 1u); }";
    Setup::cards(vendor, 1).run(|| {
        let (device, kernel) = (vendor.open(0), Kernel::wgsl(source).unwrap());
        for (counts, groups) in [
            ([2, 3, 4], 24),
            ([2, 0, 4], 0),
            ([u32::MAX / 3 + 1, 1, 1], 0),
            ([1, 1, (1 << 31) + 1], 0),
            // These wrap to small products.
            ([2, (1 << 31) + 1, 1], 0),
            ([1, (1 << 30) + 1, 4], 0),
        ] {
            let (counts, mut runs) =
                (device.upload(&counts).unwrap(), device.zeros::<u32>(1).unwrap());
            device.launch_indirect(&kernel, &counts, (&mut runs,)).unwrap();
            assert_eq!(runs.to_vec().unwrap(), [6u32 * groups]);
        }
    });
}

fn copy_function(vendor: Vendor) -> &'static str {
    vendor.pick("cuMemcpyDtoDAsync_v2", "hipMemcpyDtoDAsync")
}

/// Runs `source` on 32 bytes at each of `offsets`, and expects it to add 1 to each byte.
fn assert_increments(vendor: Vendor, source: &str, offsets: &[usize]) {
    let (device, kernel) = (vendor.open(0), Kernel::wgsl(source).unwrap());
    for &offset in offsets {
        let mut bytes = device.upload(&Vec::from_iter(0..48u8)).unwrap();
        let view = bytes.slice_mut(offset..offset + 32).unwrap();
        device.launch(&kernel, Grid::threads(3), (Untyped(view),)).unwrap();
        let expected = (0..48).map(|at| at as u8 + u8::from((offset..offset + 32).contains(&at)));
        assert_eq!(bytes.to_vec().unwrap(), Vec::from_iter(expected), "at {offset}");
    }
}

fn a_misaligned_view_is_used_in_place(vendor: Vendor) {
    // The third invocation is past the end.
    let source = "enable f16, wgpu_f64;
        struct Mixed { real: f64, word: u32, halves: vec2h }
        @group(0) @binding(0) var<storage, read_write> all: array<Mixed>;
        @compute @workgroup_size(3) fn main(@builtin(local_invocation_index) i: u32) {
            let it = all[i];
            all[i] = Mixed(
                bitcast<f64>(bitcast<u64>(it.real) + 0x0101010101010101lu),
                it.word + 0x01010101,
                bitcast<vec2h>(bitcast<u32>(it.halves) + 0x01010101),
            );
        }";
    let ran = Setup::cards(vendor, 1).run(|| assert_increments(vendor, source, &[3, 6, 12]));
    ran.then(|report| assert_eq!(report.calls_of(copy_function(vendor)), 0));
}

fn only_a_misaligned_atomic_is_copied(vendor: Vendor) {
    let source = "struct Both { plain: vec4u, counts: array<atomic<u32>, 4> }
        @group(0) @binding(0) var<storage, read_write> both: Both;
        @compute @workgroup_size(3) fn main(@builtin(local_invocation_index) i: u32) {
            if i > 0 { return; }
            both.plain += 0x01010101;
            for (var at = 0; at < 4; at++) { atomicAdd(&both.counts[at], 0x01010101u); }
        }";
    for (offset, copies) in [(4, 0), (2, 2)] {
        let ran = Setup::cards(vendor, 1).run(|| assert_increments(vendor, source, &[offset]));
        ran.then(|report| assert_eq!(report.calls_of(copy_function(vendor)), copies));
    }
}

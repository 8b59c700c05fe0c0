//! Graphs, as the drivers see them. The simulators report whatever leaks or is released early.

use std::thread;

use anygpu::{Buffer, Device, Error, Graph, Grid, Kernel, Strided};
use anygpu_sim::{Card, Driver};

use crate::case::cases;
use crate::setup::Setup;
use crate::vendor::Vendor::{self, Cuda, Hip};
use crate::{native, work};

cases! {
    each_running every_kind_of_command_is_a_node_on_every_version;
    each_running a_driver_that_lacks_a_function_queues_the_commands;
    each_running a_foreign_capture_does_not_stop_ours;
    each_running a_graph_and_its_kernel_may_be_dropped_in_flight;
    each_running threads_take_turns_to_launch_one_graph;
    each_running each_piece_of_a_split_grid_is_a_node;
    once too_many_rows_at_a_refused_pitch_are_queued_one_by_one;
    once a_replay_that_finds_no_local_memory_gets_the_cache;
    once hip_does_not_try_a_replay_twice needs Cxx;
}

/// Replays fills, copies and launches of every kind twice, each of which needs the one before.
fn replay_everything(device: &Device) {
    let (scale, saxpy) = (work::scale(), native::portable_saxpy());
    let (mut x, mut y) = (device.upload(&[9u32; 300]).unwrap(), device.upload(&[1f32; 4]).unwrap());
    let (mut groups, one) = (device.upload(&[0u32; 3]).unwrap(), 1f32.to_bits());
    let graph = device.capture(|stream| {
        stream.fill(&mut x, 0)?;
        stream.fill(x.slice_mut(..2)?, 1)?;
        stream.copy(groups.slice_mut(..2)?, x.slice(..2)?)?;
        stream.copy(groups.slice_mut(2..)?, x.slice(..1)?)?;
        stream.launch(&scale, Grid::threads(2), (&mut x, 2u32))?;
        stream.launch_indirect(&scale, &groups, (&mut x, one / 2))?;
        // The second has a pitch that CUDA refuses.
        for (start, stride) in [(2, 128), (3, 5)] {
            let (head, tail) = x.split_at_mut(start)?;
            let source = head.slice(start - 2..)?;
            let shape = Strided::rows(1, 2).source_row_stride(1).target_row_stride(stride);
            stream.copy_strided(tail, source, shape)?;
        }
        stream.launch(&saxpy, Grid::threads(4), (3f32, x.slice(..)?.cast::<f32>()?, &mut y))
    });
    let graph = graph.unwrap();
    (0..2).for_each(|_| device.replay(&graph).unwrap());
    let expected = (0..300).map(|at| if [0, 1, 2, 3, 8, 130].contains(&at) { one } else { 0 });
    assert_eq!(x.to_vec().unwrap(), Vec::from_iter(expected));
    assert_eq!(y.to_vec().unwrap(), [7.0; 4]);
}

fn every_kind_of_command_is_a_node_on_every_version(vendor: Vendor) {
    for (major, minor) in vendor.pick([(12, 0), (13, 0)], [(6, 0), (7, 2)]) {
        let setup = Setup::of(vendor, vendor.driver(2).version(major, minor));
        setup.run(|| replay_everything(&vendor.open(1))).then(|report| {
            assert_eq!(report.calls_of(vendor.replay_function()), 2);
            assert_eq!(report.calls_of(vendor.launch_function()), 0);
        });
    }
}

fn a_driver_that_lacks_a_function_queues_the_commands(vendor: Vendor) {
    let cuda = ["cuGraphInstantiateWithFlags", "cuGraphAddKernelNode_v2"];
    for function in vendor.pick(cuda, ["hipGraphExecDestroy", "hipGraphAddMemcpyNode1D"]) {
        let setup = Setup::of(vendor, vendor.driver(1).without_symbol(function));
        setup.run(|| replay_everything(&vendor.open(0))).then(|report| {
            assert!(!report.calls.keys().any(|name| name.contains("Graph")), "{:?}", report.calls);
        });
    }
}

fn a_foreign_capture_does_not_stop_ours(vendor: Vendor) {
    Setup::cards(vendor, 1).run(|| {
        let device = vendor.open(0);
        vendor.inject("capture");
        replay_everything(&device);
    });
}

fn tripling(data: &mut Buffer<u32>) -> Graph {
    let device = data.device().clone();
    device.capture(|stream| stream.launch(&work::scale(), Grid::threads(1), (data, 3u32))).unwrap()
}

fn a_graph_and_its_kernel_may_be_dropped_in_flight(vendor: Vendor) {
    Setup::cards(vendor, 1).run(|| {
        let stream = vendor.open(0).create_stream().unwrap();
        let mut data = stream.upload(&[1]).unwrap();
        for _ in 0..2 {
            stream.replay(&tripling(&mut data)).unwrap();
        }
        stream.device().trim().unwrap();
        assert_eq!(data.to_vec().unwrap(), [9]);
        stream.replay(&tripling(&mut data)).unwrap();
    });
}

fn threads_take_turns_to_launch_one_graph(vendor: Vendor) {
    let ran = Setup::cards(vendor, 1).run(|| {
        // It has no buffers, so nothing in the runtime orders its replays.
        let idle = Kernel::wgsl("@compute @workgroup_size(1) fn main() {}").unwrap();
        let device = vendor.open(0);
        let graph = device.capture(|stream| stream.launch(&idle, Grid::groups(1), ())).unwrap();
        let replay = || {
            let stream = device.create_stream().unwrap();
            (0..100).for_each(|_| stream.replay(&graph).unwrap());
        };
        thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(replay)));
    });
    ran.then(|report| assert_eq!(report.calls_of(vendor.replay_function()), 400));
}

fn each_piece_of_a_split_grid_is_a_node(vendor: Vendor) {
    let ran = Setup::cards(vendor, 1).run(|| {
        let kernel = Kernel::wgsl(
            "@group(0) @binding(0) var<storage, read_write> last: vec2u;
             @compute @workgroup_size(1)
             fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) count: vec3u) {
                 if id.y + 1 == count.y { last = vec2(id.y, count.y); }
             }",
        )
        .unwrap();
        let (device, grid) = (vendor.open(0), Grid::groups_2d(1, 65_537));
        let mut last = device.upload(&[[0u32; 2]]).unwrap();
        let graph = device.capture(|stream| stream.launch(&kernel, grid, (&mut last,)));
        device.replay(&graph.unwrap()).unwrap();
        assert_eq!(last.to_vec().unwrap(), [[65_536, 65_537]]);
    });
    let add = vendor.pick("cuGraphAddKernelNode_v2", "hipGraphAddKernelNode");
    ran.then(|report| assert_eq!(report.calls_of(add), 2));
}

fn too_many_rows_at_a_refused_pitch_are_queued_one_by_one() {
    const ROWS: usize = 5000;
    let ran = Setup::cards(Cuda, 1).run(|| {
        let device = Cuda.open(0);
        let (source, mut target) =
            (device.upload(&[7u8; ROWS]).unwrap(), device.zeros(2 * ROWS).unwrap());
        let shape = Strided::rows(1, ROWS).source_row_stride(1).target_row_stride(2);
        let graph = device.capture(|stream| stream.copy_strided(&mut target, &source, shape));
        device.replay(&graph.unwrap()).unwrap();
        assert!(target.to_vec().unwrap() == [7, 0].repeat(ROWS));
    });
    ran.then(|report| assert_eq!(report.calls_of(Cuda.replay_function()), 0));
}

/// The simulated card holds 8,192 threads, so 4 KiB for each is 32 MiB.
fn a_replay_that_finds_no_local_memory_gets_the_cache() {
    let driver = Driver::cuda(0).cards([Card::new("sm_86").memory(48 << 20)]);
    let ran = Setup::of(Cuda, driver).run(|| {
        let kernel = Kernel::wgsl(
            "@group(0) @binding(0) var<storage, read_write> x: u32;
             @compute @workgroup_size(1)
             fn main() { var own: array<u32, 1024>; own[x] = 5; x += own[1]; }",
        )
        .unwrap();
        let device = Cuda.open(0);
        let mut x = device.upload(&[1u32]).unwrap();
        let graph = device.capture(|stream| stream.launch(&kernel, Grid::groups(1), (&mut x,)));
        drop(device.zeros::<u8>(24 << 20).unwrap());
        device.replay(&graph.unwrap()).unwrap();
        assert_eq!(x.to_vec().unwrap(), [6]);
    });
    ran.then(|report| assert_eq!(report.calls_of(Cuda.replay_function()), 2));
}

fn hip_does_not_try_a_replay_twice() {
    let ran = Setup::cards(Hip, 1).run(|| {
        let device = Hip.open(0);
        let mut data = device.upload(&[1]).unwrap();
        let graph = tripling(&mut data);
        Hip.fail_next(Hip.replay_function(), 2);
        let outcome = device.replay(&graph);
        assert!(matches!(outcome, Err(Error::Backend { .. })), "{outcome:?}");
        assert!(data.to_vec().is_err());
    });
    ran.then(|report| assert_eq!(report.calls_of(Hip.replay_function()), 1));
}

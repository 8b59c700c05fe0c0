//! What a warm launch or replay asks of the heap and of the driver. `benches/launch.rs` counts instructions.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::env;

use anygpu::{Buffer, Device, Grid, Kernel};

use crate::case::{self, cases};
use crate::setup::Setup;
use crate::vendor::Vendor;

/// Too few for the fence that follows every 256th operation.
const REPEATS: u64 = 200;
const REPEATS_VARIABLE: &str = "ANYGPU_TEST_REPEATS";
const GUARD_VARIABLE: &str = "ANYGPU_TEST_GUARD";

cases! {
    each_running a_warm_launch_is_one_driver_call_and_no_allocation;
    each_running an_indirect_launch_is_one_driver_call_and_no_wait;
    each_running a_replay_of_100_launches_is_one_driver_call_and_no_allocation;
}

thread_local! {
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
}

/// A simulated driver is a library with an allocator of its own, so it is not counted.
#[global_allocator]
static ALLOCATOR: Counting = Counting;

struct Counting;

// SAFETY: it is the system's allocator, and counting neither allocates nor panics.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get().wrapping_add(1));
        // SAFETY: the caller's promise is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get().wrapping_add(1));
        // SAFETY: the caller's promise is the same.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise is the same.
        unsafe { System.dealloc(start, layout) }
    }
}

fn a_warm_launch_is_one_driver_call_and_no_allocation(vendor: Vendor) {
    assert_each_calls(vendor, vendor.launch_function(), |device, kernel, [total, a, b]| {
        repeat(|| device.launch(kernel, Grid::groups(1), (&mut *total, &*a, &*b, 4u32)))
    });
}

fn an_indirect_launch_is_one_driver_call_and_no_wait(vendor: Vendor) {
    assert_each_calls(vendor, vendor.launch_function(), |device, kernel, [total, a, b]| {
        let groups = device.upload(&[1u32; 3]).unwrap();
        repeat(|| device.launch_indirect(kernel, &groups, (&mut *total, &*a, &*b, 4u32)))
    });
}

fn a_replay_of_100_launches_is_one_driver_call_and_no_allocation(vendor: Vendor) {
    assert_each_calls(vendor, vendor.replay_function(), |device, kernel, [total, a, b]| {
        let graph = device.capture(|stream| {
            let launch = |_| stream.launch(kernel, Grid::groups(1), (&mut *total, &*a, &*b, 4u32));
            (0..100).try_for_each(launch)
        });
        let graph = graph.unwrap();
        100 * repeat(|| device.replay(&graph))
    });
}

/// Asserts that each [repeat] within `work` calls `function` once, and otherwise only enters the
/// device. `work` gives the number of times that it had the kernel run.
fn assert_each_calls(
    vendor: Vendor,
    function: &str,
    work: impl FnOnce(&Device, &Kernel, &mut [Buffer<u32>; 3]) -> u32,
) {
    let Some(child) = case::child(|| add_up(vendor, work)) else { return };
    let setup = Setup::cards(vendor, 2);
    let host = setup.install();
    let [get, set] =
        vendor.pick(["cuCtxGetCurrent", "cuCtxSetCurrent"], ["hipGetDevice", "hipSetDevice"]);
    for (guard, each) in [("yes", vec![get, function]), ("no", vec![get, set, function, set])] {
        let [before, after] = [0, REPEATS].map(|repeats| {
            let variables = [(REPEATS_VARIABLE, &*repeats.to_string()), (GUARD_VARIABLE, guard)];
            host.output(&mut child(), &variables).1
        });
        assert_eq!(before.calls_of(function), 1);
        for (function, calls) in &after.calls {
            let expected = each.iter().filter(|it| *it == function).count() as u64 * REPEATS;
            assert_eq!(calls - before.calls_of(function), expected, "{function}, guard: {guard}");
        }
    }
}

fn add_up(vendor: Vendor, work: impl FnOnce(&Device, &Kernel, &mut [Buffer<u32>; 3]) -> u32) {
    let device = vendor.open(1);
    let _guard = (env::var(GUARD_VARIABLE).unwrap() == "yes").then(|| device.enter().unwrap());
    let kernel = Kernel::wgsl(
        "@group(0) @binding(0) var<storage, read_write> total: array<u32>;
         @group(0) @binding(1) var<storage> a: array<u32>;
         @group(0) @binding(2) var<storage> b: array<u32>;
         @group(0) @binding(3) var<uniform> c: u32;
         @compute @workgroup_size(1) fn main() { total[0] += a[0] + b[0] + c; }",
    )
    .unwrap();
    let mut buffers = [0u32, 1, 2].map(|value| device.upload(&[value]).unwrap());
    let runs = work(&device, &kernel, &mut buffers);
    assert_eq!(buffers[0].to_vec().unwrap(), [7 * runs]);
}

/// Does `step` once to warm up, and then repeats it with no allocation. Gives the number of steps.
fn repeat(mut step: impl FnMut() -> anygpu::Result<()>) -> u32 {
    let repeats: u32 = env::var(REPEATS_VARIABLE).unwrap().parse().unwrap();
    step().unwrap();
    let before = ALLOCATIONS.get();
    (0..repeats).for_each(|_| step().unwrap());
    assert_eq!(ALLOCATIONS.get() - before, 0, "it allocated");
    repeats + 1
}

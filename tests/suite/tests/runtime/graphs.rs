//! Graphs and lent slices where the conformance cases cannot look: failures, memory and addresses.

use anygpu::hal::ErrorKind;
use anygpu::testing::{Fault, TestDevice};
use anygpu::{Buffer, Device, Error, Grid, Kernel, Operation, Untyped};

use crate::lazy::Lazy;
use crate::mock::{Call, Mock};
use crate::{assert_fails, kernels};

const ONE: Grid = Grid::groups(1);

fn cpu() -> Device {
    Device::open("cpu".parse().unwrap()).unwrap()
}

#[test]
fn a_failed_replay_poisons_its_outputs_and_the_next_cures_those_it_overwrites() {
    let (mock, device) = Mock::opened();
    let (input, mut output) = (device.upload(&[3u32]).unwrap(), device.zeros(1).unwrap());
    let graph = device.capture(|stream| stream.copy(&mut output, &input)).unwrap();
    mock.fail_next(Call::Copy, ErrorKind::Other, "refused");
    assert_fails!(device.replay(&graph), Error::Backend { .. });
    assert_fails!(output.to_vec(), Error::Poisoned { .. });
    device.replay(&graph).unwrap();
    assert_eq!(output.to_vec().unwrap(), [3]);
}

#[test]
fn poison_is_checked_at_the_replay_and_not_at_the_capture() {
    let (mock, device) = Mock::opened();
    let [mut input, mut output] = [(); 2].map(|()| device.zeros::<u32>(1).unwrap());
    mock.fail_next(Call::Fill, ErrorKind::Other, "refused");
    input.fill(1).unwrap_err();
    let graph = device.capture(|stream| stream.copy(&mut output, &input)).unwrap();
    assert_eq!(output.to_vec().unwrap(), [0]);
    assert_fails!(device.replay(&graph), Error::Poisoned { .. });
    assert_fails!(output.to_vec(), Error::Poisoned { .. });
    input.fill(2).and_then(|()| device.replay(&graph)).unwrap();
    assert_eq!(output.to_vec().unwrap(), [2]);
}

#[test]
fn a_graph_holds_its_memory_until_it_is_dropped_and_its_work_is_done() {
    let lazy = Lazy::new();
    let device = lazy.open(0);
    let launch =
        |it: &anygpu::Stream| it.launch(&kernels::update(), ONE, (&mut it.zeros::<u32>(9)?,));
    let graph = device.capture(launch).unwrap();
    assert_ne!(device.memory_stats().in_use, 0);
    device.create_stream().unwrap().replay(&graph).unwrap();
    drop(graph);
    assert_eq!((device.memory_stats().in_use, lazy.backlog()), (0, 2));
    device.trim().unwrap();
    assert_eq!(lazy.state().live_bytes, 0);
}

#[test]
fn a_graph_has_one_device_and_others_work_as_usual_during_a_capture() {
    let mock = Mock::new();
    let (device, other) = (mock.open(0), mock.open(1));
    let (mut here, mut there) = (device.upload(&[1u32]).unwrap(), other.upload(&[2u32]).unwrap());
    let graph = device.capture(|_| {
        assert_fails!(here.copy_from(&there), Error::Capturing { operation: Operation::Copy, .. });
        assert_fails!(there.copy_from(&here), Error::Capturing { operation: Operation::Copy, .. });
        assert_eq!(there.to_vec()?, [2]);
        Ok(())
    });
    assert_fails!(other.replay(&graph.unwrap()), Error::WrongDevice { .. });
    assert_eq!(here.to_vec().unwrap(), [1]);
}

#[test]
fn another_thread_is_captured_only_through_the_captures_stream() {
    let device = cpu();
    let [mut kept, mut run] = [(); 2].map(|()| device.zeros::<u32>(1).unwrap());
    let graph = device.capture(|stream| {
        std::thread::scope(|it| {
            it.spawn(|| stream.fill(&mut kept, 1).and(run.fill(2))).join().unwrap()
        })
    });
    assert_eq!([kept.to_vec().unwrap(), run.to_vec().unwrap()], [[0], [2]]);
    device.replay(&graph.unwrap()).unwrap();
    assert_eq!(kept.to_vec().unwrap(), [1]);
}

#[test]
fn a_panic_ends_the_capture() {
    let device = cpu();
    let attempt = std::panic::AssertUnwindSafe(|| {
        device.capture(|_| std::panic::resume_unwind(Box::new(())))
    });
    std::panic::catch_unwind(attempt).unwrap_err();
    assert_eq!(device.upload(&[1u8]).unwrap().to_vec().unwrap(), [1]);
}

#[test]
fn a_loan_keeps_replays_away_even_if_it_is_forgotten() {
    let (device, stream) = (cpu(), cpu().default_stream());
    let mut data = device.zeros::<u32>(1).unwrap();
    let graph = device.capture(|stream| stream.fill(&mut data, 1)).unwrap();
    let mut loan = stream.lend().unwrap();
    loan.pointer(&data).unwrap();
    assert_fails!(device.replay(&graph), Error::Unavailable { .. });
    drop(loan);
    device.replay(&graph).unwrap();
    std::mem::forget(data.map().unwrap());
    assert_fails!(device.replay(&graph), Error::Unavailable { .. });
}

#[test]
fn the_cpu_lends_and_takes_memory_without_a_copy() {
    let data = vec![1u32; 1000];
    let start = data.as_ptr();
    let mut buffer = Buffer::from_vec(&cpu(), data).unwrap();
    buffer.fill(2).unwrap();
    assert_eq!(buffer.slice(10..).unwrap().map().unwrap().as_ptr(), start.wrapping_add(10));
    assert_eq!(buffer.map_mut().unwrap().as_ptr(), start);
    let data = buffer.into_vec().unwrap();
    assert_eq!((data.as_ptr(), data[999]), (start, 2));
}

#[test]
fn a_failure_to_write_a_slice_back_is_not_lost() {
    let (mock, device) = Mock::opened();
    let mut data = device.zeros::<u32>(1).unwrap();
    let lent = data.map_mut().unwrap();
    mock.fail_next(Call::Upload, ErrorKind::Other, "refused");
    drop(lent);
    assert_fails!(data.map(), Error::Poisoned { .. });
}

#[test]
fn variants_copy_nothing_and_indirect_launches_read_nothing_back() {
    let gpu = TestDevice::new().unwrap();
    let (device, kernel) = (gpu.device(), kernels::transform());
    let (mut words, mut bytes) = (device.zeros::<u32>(8).unwrap(), device.zeros::<u8>(7).unwrap());
    let (counts, both) = (device.upload(&[1u32; 3]).unwrap(), words.in_place());
    device.launch_indirect(&kernel, &counts, (both, both)).unwrap();
    device.launch(&kernel, ONE, (bytes.slice(1..).unwrap(), &mut words)).unwrap();
    device.launch(&kernel, ONE, (&words, &mut bytes)).unwrap();
    assert_eq!(
        [Operation::Copy, Operation::Download, Operation::Allocate].map(|it| gpu.count(it)),
        [0, 0, 3]
    );
}

#[test]
fn a_failed_launch_leaves_nothing_in_the_rest_of_a_last_word() {
    let gpu = TestDevice::new().unwrap();
    let (device, mut bytes) = (gpu.device(), gpu.device().upload(&[0u8; 5]).unwrap());
    let kernel = Kernel::wgsl(
        "@group(0) @binding(0) var<storage, read_write> words: array<u32>;
         @compute @workgroup_size(1) fn main() { words[0] = words[1]; words[1] = 0xffffffff; }",
    );
    let launch = |bytes: &mut Buffer<u8>| device.launch(kernel.as_ref().unwrap(), ONE, (bytes,));
    launch(&mut bytes).unwrap();
    gpu.inject(Fault::failure(Operation::Fill));
    assert_fails!(launch(&mut bytes), Error::Backend { .. });
    bytes.fill(1).and_then(|()| launch(&mut bytes)).unwrap();
    assert_eq!(bytes.to_vec().unwrap(), [1, 0, 0, 0, 0xFF]);
}

#[test]
fn outputs_of_one_type_merge_though_an_input_of_another_is_copied() {
    let kernel = Kernel::wgsl(
        "@group(0) @binding(0) var<storage> bits: array<u32>;
         @group(0) @binding(1) var<storage, read_write> a: array<f32>;
         @group(0) @binding(2) var<storage, read_write> b: array<f32>;
         @compute @workgroup_size(1) fn main() { a[0] = f32(bits[1]); b[1] = 2; }",
    );
    let mut data = cpu().upload(&[0u32, 7]).unwrap();
    let all = Untyped(data.in_place());
    cpu().launch(&kernel.unwrap(), ONE, (all, all, all)).unwrap();
    assert_eq!(data.cast::<f32>().unwrap().to_vec().unwrap(), [7.0, 2.0]);
}

//! Lending and adopting, on the CPU backend, where the test itself is the foreign code.

use std::sync::Arc;

use anygpu::{Device, DeviceKind, Error, Grid, Kernel, Operation, Untyped};

use crate::assert_fails;
use crate::mock::Mock;

fn cpu() -> Device {
    Device::open(DeviceKind::CPU.device(0)).unwrap()
}

fn double() -> Kernel {
    let source = "
        @group(0) @binding(0) var<storage, read_write> data: array<vec4u>;
        @compute @workgroup_size(64)
        fn main(@builtin(global_invocation_id) id: vec3u) { data[id.x] *= 2u; }";
    Kernel::wgsl(source).unwrap()
}

#[test]
fn a_loan_sees_earlier_work_and_zeros_and_is_seen_by_later_work() {
    let (device, kernel) = (cpu(), double());
    let (worker, lender) = (device.create_stream().unwrap(), device.create_stream().unwrap());
    drop(device.upload(&[[9u32; 4]; 2]).unwrap());
    let (mut output, mut input) =
        (lender.zeros::<[u32; 4]>(2).unwrap(), worker.upload(&[[1u32; 4]]).unwrap());
    worker.launch(&kernel, Grid::groups(1), (&mut input,)).unwrap();

    let mut loan = lender.lend().unwrap();
    assert_eq!(Device::current(), Some(device.clone()));
    let from = loan.pointer(&input).unwrap();
    let to = loan.pointer_mut(output.slice_mut(1..).unwrap()).unwrap();
    // SAFETY: both are the host's memory, and lent.
    unsafe { to.write(from.read()) };
    drop(loan);
    worker.launch(&kernel, Grid::groups(1), (&mut output,)).unwrap();
    assert_eq!(output.to_vec().unwrap(), [[0; 4], [4; 4]]);
}

#[test]
fn adopted_memory_works_at_any_address_and_its_owner_outlives_the_work() {
    let (device, kernel) = (cpu(), double());
    for skew in 0..17 {
        let (mut bytes, owner) = (vec![1u8; 64], Arc::new(()));
        // SAFETY: the bytes outlive the buffer, and are not touched until it is dropped.
        let adopted = unsafe { device.adopt(bytes.as_mut_ptr().add(skew), 32, Arc::clone(&owner)) };
        let mut buffer = adopted.unwrap();
        device.launch(&kernel, Grid::groups(1), (Untyped(&mut buffer),)).unwrap();
        assert_eq!(Arc::strong_count(&owner), 2);
        drop(buffer);
        assert_eq!(Arc::strong_count(&owner), 1);
        let expected: Vec<_> =
            (0..64).map(|at| 1 + u8::from((skew..skew + 32).contains(&at))).collect();
        assert_eq!(bytes, expected);
    }
}

#[test]
fn impossible_ranges_and_backends_without_pointers_are_refused() {
    let (mock, owner, mut word) = (Mock::new(), Arc::new(()), 0u32);
    for (device, start, len) in [
        (cpu(), std::ptr::null_mut(), 1),
        (cpu(), &raw mut word, usize::MAX / 2),
        (mock.open(0), &raw mut word, 1),
    ] {
        // SAFETY: each is refused before its memory is touched.
        let outcome = unsafe { device.adopt(start, len, Arc::clone(&owner)) };
        assert_fails!(outcome, Error::Backend { operation: Operation::Adopt, .. });
    }
    assert_eq!(Arc::strong_count(&owner), 1);

    let stream = mock.open(0).default_stream();
    let (own, foreign) = (stream.zeros::<u8>(1).unwrap(), cpu().zeros::<u8>(1).unwrap());
    let mut loan = stream.lend().unwrap();
    assert_fails!(loan.pointer(&own), Error::Backend { operation: Operation::Lend, .. });
    assert_fails!(loan.pointer(&foreign), Error::WrongDevice { .. });
}

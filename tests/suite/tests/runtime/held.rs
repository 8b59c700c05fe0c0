//! A wait for another backend holds a stream's later work back, and does not block the caller.

use std::time::Duration;

use anygpu::testing::{Fault, TestDevice};
use anygpu::{Buffer, Device, Error, Grid, Operation};

use crate::lazy::Lazy;
use crate::{assert_fails, kernels};

/// Sevens, whose fill is queued and has not run.
fn pending_sevens(device: &Device, len: usize) -> Buffer<u8> {
    let mut buffer = device.zeros(len).unwrap();
    buffer.fill(7).unwrap();
    buffer
}

/// Runs `body` while the work that is now on `device` cannot finish.
fn while_stalled(lazy: &Lazy, device: &Device, body: impl FnOnce()) {
    lazy.while_blocked(|| device.synchronize().unwrap(), body);
}

#[test]
fn a_wait_returns_at_once_and_later_work_follows_the_event() {
    let (slow, other) = (Lazy::new(), Lazy::new());
    let (there, here) = (slow.open(0), other.open(0));
    let (_sevens, stream) = (pending_sevens(&there, 4), here.create_stream().unwrap());
    let (event, mut data, mut ends) =
        (there.default_stream().record().unwrap(), here.zeros::<u32>(1).unwrap(), Vec::new());
    while_stalled(&slow, &there, || {
        stream.wait(&event).unwrap();
        stream.write(&mut data, &[5]).unwrap();
        // A stream that needs the held one's results is held too.
        here.launch(&kernels::update(), Grid::groups(1), (&mut data,)).unwrap();
        ends = vec![stream.record_timed().unwrap(), here.default_stream().record().unwrap()];
        assert!(ends.iter().all(|end| !end.wait_timeout(Duration::from_millis(1)).unwrap()));
        assert_eq!(other.backlog(), 0, "the backend was given work too early");
        // Any other stream goes on.
        let free = here.create_stream().unwrap();
        free.read(&free.upload(&[1u8]).unwrap(), &mut [0]).unwrap();
    });
    assert_eq!(data.to_vec().unwrap(), [0x0101_0106]);
    assert_eq!(ends[0].elapsed_since(&ends[0]).unwrap(), Duration::ZERO);
}

#[test]
fn a_copy_returns_at_once_whatever_its_size() {
    for len in [1, 9 << 20] {
        let (slow, other) = (Lazy::new(), Lazy::new());
        let (there, here) = (slow.open(0), other.open(0));
        let (mut source, mut copies) = (pending_sevens(&there, len), Vec::new());
        while_stalled(&slow, &there, || {
            copies.push(source.to_device(&here).unwrap());
            // The copy must not see this, and the way back must see the copy.
            source.fill(8).unwrap();
            copies.push(copies[0].to_device(&there).unwrap());
        });
        drop(source);
        assert!(copies.iter().all(|copy| copy.to_vec().unwrap() == vec![7; len]));
    }
}

#[test]
fn devices_can_be_dropped_while_a_copy_is_held() {
    let (slow, other) = (Lazy::new(), Lazy::new());
    let copy = pending_sevens(&slow.open(0), 100).to_device(&other.open(0)).unwrap();
    assert_eq!(copy.to_vec().unwrap(), [7; 100]);
    drop(pending_sevens(copy.device(), 100).to_device(&slow.open(0)).unwrap());
    drop(copy);
    assert_eq!([slow.state().live_bytes, other.state().live_bytes], [0, 0]);
}

#[test]
fn held_work_that_fails_never_reads_back_as_success() {
    let (slow, gpu) = (Lazy::new(), TestDevice::new().unwrap());
    let (there, mut copy) = (slow.open(0), None);
    let source = pending_sevens(&there, 4);
    gpu.inject(Fault::failure(Operation::Upload));
    while_stalled(&slow, &there, || copy = Some(source.to_device(gpu.device()).unwrap()));
    assert_fails!(copy.unwrap().to_vec(), Error::Lost { cause, .. } if cause.to_string().contains("injected"));
    assert_eq!(source.to_vec().unwrap(), [7; 4]);
}

#[test]
fn a_device_that_waited_for_failed_work_is_lost_with_it() {
    let (slow, other, gpu) = (Lazy::new(), Lazy::new(), TestDevice::new().unwrap());
    let (there, mut copy) = (slow.open(0), None);
    let source = pending_sevens(&there, 4);
    gpu.inject(Fault::loss(Operation::Upload));
    while_stalled(&slow, &there, || {
        copy = Some(source.to_device(gpu.device()).unwrap().to_device(&other.open(0)).unwrap());
    });
    assert_fails!(copy.unwrap().to_vec(), Error::Lost { cause, .. } if cause.to_string().contains("relied on test:"));
}

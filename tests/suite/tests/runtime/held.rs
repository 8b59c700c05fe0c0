//! A wait for another backend holds a stream's later work back, and does not block the caller.

use std::time::Duration;

use anygpu::hal::ErrorKind;
use anygpu::{Buffer, Device, Error, Grid};

use crate::lazy::Lazy;
use crate::mock::{Call, Mock};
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

/// Copies sevens to `through` and on to `last`, with all of it held back until the calls return.
fn held_copies(through: &Device, last: &Device) -> Buffer<u8> {
    let slow = Lazy::new();
    let (source, mut copy) = (pending_sevens(&slow.open(0), 4), None);
    while_stalled(&slow, source.device(), || {
        copy = Some(source.to_device(through).unwrap().to_device(last).unwrap());
    });
    assert_eq!(source.to_vec().unwrap(), [7; 4]);
    copy.unwrap()
}

#[test]
fn held_work_that_fails_loses_its_device_and_those_that_needed_it() {
    for kind in [ErrorKind::Other, ErrorKind::Lost] {
        let (other, (mock, device)) = (Lazy::new(), Mock::opened());
        mock.fail_next(Call::Upload, kind, "bus error");
        assert_fails!(held_copies(&device, &other.open(0)).to_vec(), Error::Lost { cause, .. }
            if cause.to_string().contains("relied on mock") && cause.to_string().contains("bus error"));
        assert_fails!(device.health(), Error::Lost { .. });
    }
}

#[test]
fn held_work_that_is_out_of_memory_frees_the_cache_and_tries_again() {
    let (mock, device) = Mock::opened();
    drop(device.zeros::<u8>(1 << 20).unwrap());
    mock.fail_next(Call::Upload, ErrorKind::OutOfMemory, "full");
    assert_eq!(held_copies(&device, &device).to_vec().unwrap(), [7; 4]);
    assert!(device.memory_stats().cached < 1 << 20);
}

#[test]
fn memory_outlives_work_whose_wait_was_held_back_and_then_never_made() {
    let (slow, lazy, (mock, failing)) = (Lazy::new(), Lazy::new(), Mock::opened());
    let (device, source) = (lazy.open(0), pending_sevens(&slow.open(0), 4));
    let (mut data, held) = (pending_sevens(&device, 4), device.create_stream().unwrap());
    mock.fail_next(Call::Upload, ErrorKind::Lost, "bus error");
    while_stalled(&slow, source.device(), || {
        let _doomed = source.to_device(&failing).unwrap();
        held.wait(&failing.default_stream().record().unwrap()).unwrap();
        held.fill(&mut data, 0).unwrap();
    });
    assert_fails!(held.synchronize(), Error::Lost { .. });
    drop(data);
    device.set_memory_cap(Some(0));
    lazy.assert_sound();
}

#[test]
fn an_abort_does_not_wait_for_the_other_backend() {
    let (slow, other) = (Lazy::new(), Lazy::new());
    let sevens = pending_sevens(&slow.open(0), 4);
    let (event, stream) =
        (sevens.device().default_stream().record().unwrap(), other.open(0).default_stream());
    while_stalled(&slow, sevens.device(), || {
        stream.wait(&event).unwrap();
        std::thread::scope(|scope| {
            let waiter = scope.spawn(|| stream.synchronize());
            stream.device().abort().unwrap();
            assert_fails!(waiter.join().unwrap(), Error::Lost { .. });
        });
        drop(stream);
    });
}

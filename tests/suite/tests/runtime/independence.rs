//! A stream waits for another only where both touch the same bytes, unless memory is short.

use anygpu::{Device, Error, Grid, Stream, Strided};

use crate::lazy::Lazy;
use crate::{assert_fails, kernels};

const ONE: Grid = Grid::groups(1);

/// Runs `job`, which waits for its own work, and fails if that ran any that was queued before.
#[track_caller]
fn assert_overtakes(lazy: &Lazy, job: impl FnOnce()) {
    let before = lazy.backlog();
    assert_ne!(before, 0);
    job();
    assert_eq!(lazy.backlog(), before);
}

/// Fills a new buffer on a new stream, and reads it back.
fn small_job(device: &Device) {
    let stream = device.create_stream().unwrap();
    let (mut data, mut seen) = (stream.zeros::<u8>(256).unwrap(), [0; 256]);
    stream.fill(&mut data, 7).and(stream.read(&data, &mut seen)).unwrap();
    assert_eq!(seen, [7; 256]);
}

/// Leaves `count` blocks of `len` bytes in the cache, with work queued on each.
fn drop_busy(stream: &Stream, count: usize, len: usize) {
    let mut buffers: Vec<_> = (0..count).map(|_| stream.zeros::<u8>(len).unwrap()).collect();
    buffers.iter_mut().for_each(|buffer| stream.fill(buffer, 1).unwrap());
}

#[test]
fn not_for_temporaries_that_the_other_has_dropped() {
    let lazy = Lazy::new();
    let device = lazy.open(0);
    drop_busy(&device.default_stream(), 100, 256);
    assert_overtakes(&lazy, || small_job(&device));
}

#[test]
fn not_for_any_number_of_other_views() {
    let lazy = Lazy::new();
    let (device, kernel) = (lazy.open(0), kernels::update());
    let [busy, other] = [(); 2].map(|()| device.create_stream().unwrap());
    // The zeros are still pending, and writing them must not make the streams wait either.
    let mut shared = device.zeros::<u32>(400).unwrap();
    for index in (0..400).step_by(2) {
        busy.launch(&kernel, ONE, (shared.slice_mut(index..=index).unwrap(),)).unwrap();
    }
    assert_overtakes(&lazy, || {
        for index in (1..400).step_by(2) {
            other.launch(&kernel, ONE, (shared.slice_mut(index..=index).unwrap(),)).unwrap();
        }
        other.synchronize().unwrap();
    });
    for index in (0..400).rev() {
        let mut seen = [0];
        other.read(shared.slice(index..=index).unwrap(), &mut seen).unwrap();
        assert_eq!(seen, [0x0101_0101], "element {index}");
    }
}

#[test]
fn a_view_that_was_written_long_ago_is_still_waited_for() {
    let lazy = Lazy::new();
    let device = lazy.open(0);
    let (busy, mut shared) = (device.create_stream().unwrap(), device.zeros::<u16>(3000).unwrap());
    for index in 0..3000 {
        busy.fill(shared.slice_mut(index..=index).unwrap(), 0x0101).unwrap();
    }
    for index in (0..3000).step_by(7) {
        assert_eq!(shared.slice(index..=index).unwrap().to_vec().unwrap(), [0x0101], "{index}");
    }
}

#[test]
fn not_for_streams_that_were_dropped_while_busy() {
    let lazy = Lazy::new();
    let device = lazy.open(0);
    (0..100).for_each(|_| drop_busy(&device.create_stream().unwrap(), 1, 4096));
    assert_overtakes(&lazy, || small_job(&device));
}

#[test]
fn not_while_another_thread_evicts_a_busy_block() {
    let evictions: [fn(&Device); 3] = [
        |device| device.set_memory_cap(Some(1024)),
        |device| device.trim().unwrap(),
        |device| drop(device.zeros::<u8>(8192).unwrap()),
    ];
    for evict in evictions {
        let lazy = Lazy::new();
        let device = lazy.open(0);
        device.set_memory_cap(Some(10_000));
        drop_busy(&device.default_stream(), 1, 4096);
        lazy.while_blocked(|| evict(&device), || assert_overtakes(&lazy, || small_job(&device)));
    }
}

#[test]
fn not_while_idle_blocks_can_make_room() {
    let lazy = Lazy::new();
    let device = lazy.open(0);
    device.set_memory_cap(Some(4096 + 2048));
    drop_busy(&device.default_stream(), 1, 4096);
    drop(device.zeros::<u8>(2048).unwrap());
    assert_overtakes(&lazy, || small_job(&device));
}

#[test]
fn not_to_be_refused_by_the_cap() {
    let lazy = Lazy::new();
    let device = lazy.open(0);
    device.set_memory_cap(Some(4096));
    drop_busy(&device.default_stream(), 1, 1024);
    assert_overtakes(&lazy, || assert_fails!(device.zeros::<u8>(4097), Error::OutOfMemory { .. }));
    assert_eq!(device.memory_stats().cached, 1024);
}

#[test]
fn not_in_a_copy_between_devices() {
    const LONG: usize = 100 << 10;
    let lazy = Lazy::new();
    let (here, there) = (lazy.open(0), lazy.open(1));
    let source = there.upload(&vec![3u8; LONG]).unwrap();
    there.synchronize().unwrap();
    // The source's default stream is busy, and so is a staging buffer.
    drop_busy(&there.default_stream(), 1, 1 << 20);
    let _first = source.to_device(&here).unwrap();

    let stream = here.create_stream().unwrap();
    let mut target = stream.zeros::<u8>(LONG).unwrap();
    assert_overtakes(&lazy, || {
        stream.copy(&mut target, &source).unwrap();
        stream.copy(target.slice_mut(..4).unwrap(), source.slice(..4).unwrap()).unwrap();
        stream
            .copy_strided(&mut target, &source, Strided::rows(2, 2).source_row_stride(4))
            .unwrap();
        stream.synchronize().unwrap();
    });
}

#[test]
fn not_to_lend_a_buffer_as_a_slice() {
    let lazy = Lazy::new();
    let device = lazy.open(0);
    let mut data = device.create_stream().unwrap().upload(&[1u8]).unwrap();
    drop_busy(&device.default_stream(), 1, 4096);
    assert_overtakes(&lazy, || assert_eq!(*data.map_mut().unwrap(), [1]));
}

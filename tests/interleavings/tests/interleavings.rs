//! The runtime's locks and wake-ups, under many schedules. A deadlock or a lost wake-up fails a
//! test, and so does memory that is freed before its work is done.

extern crate anygpu_interleavings as anygpu;

#[path = "../../suite/tests/runtime/kernels.rs"]
#[allow(dead_code, reason = "it is shared")]
mod kernels;
#[path = "../../suite/tests/runtime/lazy/mod.rs"]
#[allow(dead_code, reason = "it is shared")]
mod lazy;

use std::env;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anygpu::{Device, Error, Grid};
use shuttle::future::block_on;
use shuttle::scheduler::{PctScheduler, RandomScheduler};
use shuttle::{Config, Runner, thread};

use lazy::Lazy;

const ONE: Grid = Grid::groups(1);
const SEED: u64 = 1;
/// The most places at which one schedule of the second sort preempts a thread.
const PREEMPTIONS: usize = 4;

/// Runs `test` under random schedules, and under as many that seldom switch threads.
fn explore(test: impl Fn(&Lazy) + Send + Sync + 'static) {
    // A thread that is short of memory looks at every open device, and another test's are off limits.
    static ALONE: Mutex<()> = Mutex::new(());
    let _alone = ALONE.lock().unwrap_or_else(PoisonError::into_inner);
    let schedules = env::var("ANYGPU_SCHEDULES").map_or(300, |count| count.parse().unwrap());

    // To shuttle a sleep is only a place to switch threads.
    let lazy = Lazy::with_interlude(|| thread::sleep(Duration::ZERO));
    let run = Arc::new(move || {
        test(&lazy);
        lazy.assert_sound();
    });
    let mut config = Config::new();
    (config.stack_size, config.silence_warnings) = (1 << 20, true);
    let again = Arc::clone(&run);
    Runner::new(RandomScheduler::new_from_seed(SEED, schedules), config.clone()).run(move || run());
    Runner::new(PctScheduler::new_from_seed(SEED, PREEMPTIONS, schedules), config)
        .run(move || again());
}

/// Runs `work` on `count` threads, with each one's index.
fn on_threads(count: usize, work: impl Fn(usize) + Send + Sync + 'static) {
    let work = Arc::new(work);
    let start = |index| {
        let work = Arc::clone(&work);
        thread::spawn(move || work(index))
    };
    let threads: Vec<_> = (0..count).map(start).collect();
    drop(work);
    threads.into_iter().for_each(|thread| thread.join().unwrap());
}

/// Uses a new buffer of `len` bytes, and drops it with work still queued.
fn use_buffer(device: &Device, len: usize, value: u8) -> anygpu::Result<()> {
    let stream = device.create_stream()?;
    let (mut buffer, mut seen) = (stream.zeros(len)?, [9; 2]);
    stream.fill(buffer.slice_mut(..1)?, value)?;
    stream.read(buffer.slice(..2)?, &mut seen)?;
    assert_eq!(seen, [value, 0]);
    stream.fill(&mut buffer, u8::MAX)
}

#[test]
fn buffers_that_fit_together_always_get_room() {
    explore(|lazy| {
        lazy.state().capacity = Some(3 * 1024);
        let device = lazy.open(0);
        on_threads(3, move |index| {
            for len in [512, 1024, 768, 1024] {
                use_buffer(&device, len, index as u8).unwrap();
            }
        });
    });
}

#[test]
fn a_real_shortage_ends_and_finds_the_cache_empty() {
    explore(|lazy| {
        lazy.state().capacity = Some(2048);
        let device = lazy.open(0);
        on_threads(3, move |index| match index {
            0 => match device.zeros::<u8>(4096) {
                Err(Error::OutOfMemory { memory: Some(stats), .. }) => assert_eq!(stats.cached, 0),
                other => panic!("{other:?}"),
            },
            _ => [512, 1024].into_iter().for_each(|len| use_buffer(&device, len, 1).unwrap()),
        });
    });
}

#[test]
fn the_cap_holds_while_threads_allocate_and_trim() {
    explore(|lazy| {
        let device = lazy.open(0);
        device.set_memory_cap(Some(2048));
        on_threads(3, move |index| {
            for len in [512, 1024, 768] {
                if index == 0 { device.trim() } else { use_buffer(&device, len, 1) }.unwrap();
                let stats = device.memory_stats();
                assert!(stats.in_use + stats.cached <= 2048, "{stats:?}");
            }
        });
    });
}

#[test]
fn a_kernel_compiles_once_and_outlives_its_work() {
    explore(|lazy| {
        let (device, kernel) = (lazy.open(0), kernels::update());
        lazy.state().compilations = 0;
        on_threads(3, move |_| {
            let stream = device.create_stream().unwrap();
            stream.launch(&kernel, ONE, (&mut stream.zeros::<u32>(1).unwrap(),)).unwrap();
        });
        assert_eq!(lazy.state().compilations, 1);
    });
}

#[test]
fn code_outlives_its_work_while_threads_rebuild_its_kernel_and_trim() {
    explore(|lazy| {
        let device = lazy.open(0);
        on_threads(3, move |_| {
            let stream = device.create_stream().unwrap();
            stream
                .launch(&kernels::update(), ONE, (&mut stream.zeros::<u32>(1).unwrap(),))
                .unwrap();
            device.trim().unwrap();
        });
    });
}

#[test]
fn readers_of_a_new_buffer_all_see_zeros() {
    explore(|lazy| {
        let buffer = lazy.open(0).zeros::<u8>(8).unwrap();
        on_threads(3, move |index| {
            let (stream, mut seen) = (buffer.device().create_stream().unwrap(), [9; 4]);
            stream.read(buffer.slice(2 * index..2 * index + 4).unwrap(), &mut seen).unwrap();
            assert_eq!(seen, [0; 4]);
        });
    });
}

#[test]
fn every_task_is_woken_whenever_it_falls_asleep() {
    explore(|lazy| {
        let stream = lazy.open(0).create_stream().unwrap();
        let common = stream.record().unwrap();
        on_threads(3, move |index| {
            let mut buffer = stream.zeros::<u8>(1).unwrap();
            stream.fill(&mut buffer, index as u8).unwrap();
            let download = stream.download_async(&buffer, vec![9]).unwrap();
            assert_eq!(block_on(download).unwrap(), [index as u8]);
            stream.fill(&mut buffer, 0).unwrap();
            block_on(stream.record().unwrap()).and(block_on(common.clone())).unwrap();
        });
    });
}

#[test]
fn dropped_transfers_and_staged_copies_keep_their_memory() {
    const LONG: usize = 65 << 10;
    explore(|lazy| {
        let (source, here) = (lazy.open(1).upload(&vec![5u8; LONG]).unwrap(), lazy.open(0));
        on_threads(3, move |index| {
            let (there, stream) = (source.device(), here.create_stream().unwrap());
            if index == 0 {
                let host = there.pinned(LONG).unwrap();
                drop(there.default_stream().download_async(&source, host).unwrap());
                return there.trim().unwrap();
            }
            let (mut copy, mut seen) = (stream.zeros(LONG).unwrap(), [0]);
            stream.copy(&mut copy, &source).unwrap();
            stream.read(copy.slice(LONG - 1..).unwrap(), &mut seen).unwrap();
            assert_eq!(seen, [5]);
        });
    });
}

#[test]
fn replays_and_reads_that_share_no_borrow_are_each_whole() {
    explore(|lazy| {
        let (device, kernel) = (lazy.open(0), kernels::update());
        let mut buffer = device.zeros::<u32>(1).unwrap();
        let twice =
            |it: &anygpu::Stream| (0..2).try_for_each(|_| it.launch(&kernel, ONE, (&mut buffer,)));
        let graph = device.capture(twice).unwrap();
        on_threads(3, move |index| {
            let (stream, mut seen) = (device.create_stream().unwrap(), [0]);
            if index > 0 {
                stream.replay(&graph).unwrap();
            }
            stream.read(&buffer, &mut seen).unwrap();
            assert!([0, 0x0202_0202, 0x0404_0404][index.min(1)..].contains(&seen[0]), "{seen:x?}");
        });
    });
}

/// These devices cannot wait for each other, so their queues hold work back.
#[test]
fn held_work_is_released_in_order_whoever_waits_for_it() {
    explore(|lazy| {
        let devices = [lazy.open(0), lazy.open(1)];
        on_threads(2, move |index| {
            let (here, there) = (&devices[index], &devices[1 - index]);
            let mut data = here.zeros::<u8>(4).unwrap();
            data.fill(index as u8 + 1).unwrap();
            there.default_stream().wait(&here.default_stream().record().unwrap()).unwrap();
            let mut copy = there.zeros::<u8>(4).unwrap();
            copy.fill(9).and_then(|()| copy.slice_mut(1..)?.fill(index as u8)).unwrap();
            let seen = there.create_stream().unwrap().download_async(&copy, vec![0; 4]).unwrap();
            assert_eq!(block_on(seen).unwrap(), [9, index as u8, index as u8, index as u8]);
        });
    });
}

/// The block's last user was the first reader's stream, so that one has nothing to wait for at first.
#[test]
fn readers_of_a_recycled_block_all_see_zeros() {
    explore(|lazy| {
        let device = lazy.open(0);
        let streams = [(); 2].map(|()| device.create_stream().unwrap());
        let copies = streams.each_ref().map(|it| Mutex::new(it.upload(&[9u8; 4]).unwrap()));
        drop(streams[0].upload(&[7u8; 4]).unwrap());
        let zeros = streams[0].zeros::<u8>(4).unwrap();
        on_threads(2, move |index| {
            let (mut copy, mut seen) = (copies[index].lock().unwrap(), [9; 4]);
            streams[index].copy(&mut *copy, &zeros).unwrap();
            streams[index].read(&*copy, &mut seen).unwrap();
            assert_eq!(seen, [0; 4]);
        });
    });
}

//! Stopping kernels that would not end, on the CPU and the checker.
//!
//! Each test that aborts a listed device has a process of its own.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use anygpu::{Buffer, Device, Error, Grid, Hazard, Kernel};

use crate::assert_fails;
use crate::child::in_child;
use crate::cpu_code::at_each_width;

const TWO_DEVICES: &[(&str, &str)] = &[("ANYGPU_CPU_DEVICES", "2")];
const ENDLESS: &str = "loop { x = x * x + 1; }";

fn open(name: &str) -> Device {
    Device::open(name.parse().unwrap()).unwrap()
}

/// A kernel that sets its first word, and then runs `body`, in which `n` is 2^20.
fn kernel(body: &str) -> Kernel {
    let source = format!(
        "@group(0) @binding(0) var<storage, read_write> words: array<atomic<u32>>;
         var<workgroup> flag: u32;
         @compute @workgroup_size(64) fn main(@builtin(local_invocation_index) t: u32) {{
             atomicStore(&words[0], 1u);
             let n = arrayLength(&words) << 19;
             var x = t;
             {body}
             atomicStore(&words[1], x);
         }}"
    );
    Kernel::wgsl(&source).unwrap()
}

/// Two words of a CPU device, which the host can watch while a kernel runs.
struct Watched {
    words: &'static [AtomicU32; 2],
    buffer: Buffer<u32>,
}

impl Watched {
    fn new(device: &Device) -> Self {
        let words: &[AtomicU32; 2] = Box::leak(Box::default());
        // SAFETY: the words are never freed, and the host's accesses are atomic.
        let buffer = unsafe { device.adopt(words.as_ptr().cast_mut().cast(), 2, ()) }.unwrap();
        Self { words, buffer }
    }

    /// Launches `body`, and returns once that is running.
    fn start(&mut self, body: &str) {
        let device = self.buffer.device().clone();
        device.launch(&kernel(body), Grid::groups(4), (&mut self.buffer,)).unwrap();
        wait_for_start(self.words);
    }
}

fn wait_for_start(words: &[AtomicU32; 2]) {
    while words[0].load(SeqCst) == 0 {
        thread::yield_now();
    }
}

fn assert_works(device: &Device) {
    let mut words = device.zeros::<u32>(2).unwrap();
    device.launch(&kernel("x = 7;"), Grid::groups(4096), (&mut words,)).unwrap();
    assert_eq!(words.to_vec().unwrap(), [1, 7]);
}

#[test]
fn every_way_of_running_for_years_is_stopped_under_a_thread_that_waits() {
    let count = "for (var i = 0u; i < n; i++) { x = x * x + i; }";
    let cases = [
        (ENDLESS.to_owned(), Grid::groups(1)),
        // The inner loop stores nothing, so only a load that is really made sees the abort.
        (format!("{count} while (x | 1) != n {{ x = x * x + t; }}"), Grid::groups(4)),
        (
            format!(
                "for (var j = 0u; j < n; j++) {{ for (var k = 0u; k < n; k++) {{ {count} }} }}"
            ),
            Grid::groups(4),
        ),
        ("while workgroupUniformLoad(&flag) == 0 { x++; }".to_owned(), Grid::groups(4)),
        (String::new(), Grid::groups_3d(1 << 25, 1 << 15, 1 << 15)),
    ];
    at_each_width(|_| {
        for (body, grid) in &cases {
            let device = open("cpu:0");
            let Watched { words, mut buffer } = Watched::new(&device);
            thread::scope(|scope| {
                scope.spawn(|| {
                    wait_for_start(words);
                    device.abort().unwrap();
                });
                let launched = device.launch(&kernel(body), *grid, (&mut buffer,));
                assert_fails!(launched.and_then(|()| device.synchronize()), Error::Lost { .. });
            });
        }
        assert_works(&open("cpu:0"));
    });
}

#[test]
fn nothing_that_was_queued_runs_afterwards() {
    in_child(&[], || {
        let device = open("cpu:0");
        let [mut first, mut queued, mut recorded] = [(); 3].map(|()| Watched::new(&device));
        let graph = device.capture(|stream| {
            stream.launch(&kernel(ENDLESS), Grid::groups(1), (&mut first.buffer,))?;
            stream.fill(&mut recorded.buffer, 5)
        });
        device.replay(&graph.unwrap()).unwrap();
        let (event, other) =
            (device.default_stream().record().unwrap(), device.create_stream().unwrap());
        other.wait(&event).unwrap();
        other.fill(&mut queued.buffer, 5).unwrap();
        wait_for_start(first.words);
        assert!(!event.wait_timeout(Duration::from_millis(1)).unwrap());

        device.abort().unwrap();
        assert_fails!(event.wait(), Error::Lost { .. });
        assert_fails!(other.synchronize(), Error::Lost { .. });
        assert_fails!(queued.buffer.to_vec(), Error::Lost { .. });
        device.abort().unwrap();
        assert_works(&open("cpu:0"));
        assert_eq!([queued, recorded].map(|it| it.words[0].load(SeqCst)), [0, 0]);
    });
}

#[test]
fn a_peer_goes_on_unless_it_needed_the_results() {
    in_child(TWO_DEVICES, || {
        let peer = open("cpu:1");
        for needs_results in [false, true] {
            let device = open("cpu:0");
            assert!(peer.copies_directly_from(&device).unwrap());
            let mut spinning = Watched::new(&device);
            spinning.start(ENDLESS);
            assert_works(&peer);
            let mut copy = peer.zeros::<u32>(2).unwrap();
            if needs_results {
                copy.copy_from(&spinning.buffer).unwrap();
            }
            device.abort().unwrap();
            assert_eq!(copy.to_vec().is_err(), needs_results);
        }
    });
}

#[test]
fn a_device_that_waits_for_a_peer_s_endless_kernel_can_be_aborted() {
    in_child(TWO_DEVICES, || {
        let (waiting, peer) = (open("cpu:0"), open("cpu:1"));
        let mut spinning = Watched::new(&peer);
        spinning.start(ENDLESS);
        let mut earlier = Watched::new(&waiting);
        earlier.buffer.fill(1).unwrap();
        waiting.default_stream().wait(&peer.default_stream().record().unwrap()).unwrap();
        wait_for_start(earlier.words);
        thread::scope(|scope| {
            scope.spawn(|| assert_fails!(waiting.synchronize(), Error::Lost { .. }));
            waiting.abort().unwrap();
        });
        peer.health().unwrap();
        peer.abort().unwrap();
    });
}

#[test]
fn the_checker_stops_in_a_loop_and_between_workgroups() {
    for (body, groups) in [(ENDLESS, 1), ("", 1 << 25)] {
        let (device, kernel) = (Device::checker(&[Hazard::Race]).unwrap(), kernel(body));
        let mut words = device.zeros::<u32>(2).unwrap();
        device.prepare(&kernel).unwrap();
        thread::scope(|scope| {
            scope.spawn(|| {
                // The checker shows nothing until it ends. An abort that comes first passes too.
                thread::sleep(Duration::from_millis(50));
                device.abort().unwrap();
            });
            let launched = device.launch(&kernel, Grid::groups(groups), (&mut words,));
            assert_fails!(launched, Error::Lost { .. });
        });
    }
}

//! A backend in plain memory, whose queues run only what is waited for, and as late as they can.
//!
//! So a test can see what a wait covered, and memory that is freed too early is still to be used.
//! It follows raw pointers as a driver would, and has no generated or foreign code, so Miri and
//! valgrind see every access. A launch adds 1 to every byte that it may write.

mod device;
mod work;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;

use anygpu::{Absence, Device, DeviceClass, DeviceInfo, DeviceKind, hal};

use work::Line;

/// What tests set and observe, for both devices of one backend.
#[derive(Default)]
pub(crate) struct State {
    /// Bytes beyond which an allocation is out of memory.
    pub(crate) capacity: Option<u64>,
    pub(crate) live_bytes: u64,
    pub(crate) compilations: usize,
    lines: Vec<Line>,
    /// How many threads are waiting for stalled work.
    blocked: usize,
    breaches: Vec<&'static str>,
}

struct Shared {
    state: Mutex<State>,
    changed: Condvar,
    /// Runs before and after each call has its effect.
    interlude: fn(),
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A test's handle to its backend. Declare it first, so that it is dropped last.
pub(crate) struct Lazy {
    kind: DeviceKind,
    shared: Arc<Shared>,
}

impl Lazy {
    pub(crate) fn new() -> Self {
        Self::with_interlude(|| ())
    }

    /// One that calls `interlude` before and after each call but `compile` has its effect.
    pub(crate) fn with_interlude(interlude: fn()) -> Self {
        static SERIAL: AtomicUsize = AtomicUsize::new(0);
        let name = format!("lazy{}", SERIAL.fetch_add(1, Ordering::Relaxed)).leak();
        let shared =
            Arc::new(Shared { state: Mutex::default(), changed: Condvar::new(), interlude });
        Self { kind: anygpu::register(Backend(name, Arc::clone(&shared))).unwrap(), shared }
    }

    pub(crate) fn open(&self, ordinal: u32) -> Device {
        Device::open(self.kind.device(ordinal)).unwrap()
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.shared.lock()
    }

    /// How many operations are queued, and have not run.
    pub(crate) fn backlog(&self) -> usize {
        self.state().queued().count()
    }

    /// Runs `body` while another thread is in `wait`, and blocked by work that is queued now.
    pub(crate) fn while_blocked(&self, wait: impl FnOnce() + Send, body: impl FnOnce()) {
        let stall = |is_stalled| {
            self.state().lines.iter_mut().for_each(|line| line.stall(is_stalled));
            self.shared.changed.notify_all();
        };
        stall(true);
        thread::scope(|scope| {
            scope.spawn(wait);
            drop(self.shared.wait_while(self.state(), |state| state.blocked == 0));
            body();
            stall(false);
        });
    }

    /// Fails if something was freed, or a caller's slice given back, before its work was done.
    pub(crate) fn assert_sound(&self) {
        let state = self.state();
        assert_eq!(state.breaches, [""; 0]);
        assert!(!state.queued().any(|work| work.is_borrowing), "work outlived a borrow");
    }
}

impl Drop for Lazy {
    fn drop(&mut self) {
        if !thread::panicking() {
            self.assert_sound();
        }
    }
}

struct Backend(&'static str, Arc<Shared>);

// SAFETY: its devices keep the contract, with any limits.
unsafe impl hal::Backend for Backend {
    fn name(&self) -> &'static str {
        self.0
    }

    fn discover(&self) -> Result<Vec<DeviceInfo>, Absence> {
        let mut info = DeviceInfo::new("lazy", DeviceClass::Testing);
        info.pins_memory = true;
        Ok(vec![info; 2])
    }

    fn open(&self, _: u32) -> hal::Result<Box<dyn hal::Device>> {
        Ok(Box::new(device::Device(Arc::clone(&self.1))))
    }
}

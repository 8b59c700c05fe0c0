//! `--timeout`: ends the program when a launch takes too long.
//!
//! A thread of its own keeps the time, since some devices run a kernel inside the call that launches
//! it, and most have no way to stop one.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use anygpu::DeviceId;
use anyhow::{Context, Result};

use crate::output;

/// Keeps a tiny limit from making the thread spin.
const MIN_SLEEP: Duration = Duration::from_millis(1);

pub(super) struct Watchdog {
    device: DeviceId,
    limit: Duration,
    /// When the running launch began.
    started: Mutex<Option<Instant>>,
}

impl Watchdog {
    pub(super) fn start(device: DeviceId, limit: Duration) -> Result<Arc<Self>> {
        let watchdog = Arc::new(Self { device, limit, started: Mutex::new(None) });
        let watcher = Arc::clone(&watchdog);
        // Nothing wakes it, since that would show in the times of short launches.
        let watch = move || loop {
            thread::sleep(watcher.time_left().max(MIN_SLEEP));
        };
        let spawned = thread::Builder::new().name("anygpu-timeout".into()).spawn::<_, ()>(watch);
        spawned.context("cannot start the thread for --timeout")?;
        Ok(watchdog)
    }

    /// Calls `launch`, and returns only if that ends in time.
    pub(super) fn watch<T>(&self, launch: impl FnOnce() -> T) -> T {
        *self.started() = Some(Instant::now());
        let outcome = launch();
        self.time_left();
        *self.started() = None;
        outcome
    }

    fn started(&self) -> MutexGuard<'_, Option<Instant>> {
        self.started.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// How long it is, at least, until a launch is late. If one is already, the program ends.
    fn time_left(&self) -> Duration {
        // The lock is kept to the end, so that the other thread cannot go on to write files.
        let started = self.started();
        self.limit.checked_sub(started.map_or(Duration::ZERO, |it| it.elapsed())).unwrap_or_else(
            || {
                let (device, seconds) = (self.device, self.limit.as_secs_f64());
                output::note(format_args!(
                    "error: timed out: the kernel did not finish on {device} within {seconds} s"
                ));
                exit_at_once()
            },
        )
    }
}

/// Exits with 1, without the drivers' exit handlers. Those may wait for the kernel, or free the code
/// that it is running.
fn exit_at_once() -> ! {
    #[cfg(windows)]
    {
        #[link(name = "kernel32")]
        unsafe extern "system" {
            safe fn GetCurrentProcess() -> isize;
            safe fn TerminateProcess(process: isize, status: u32) -> i32;
        }
        TerminateProcess(GetCurrentProcess(), 1);
    }
    #[cfg(unix)]
    // SAFETY: it ends the process, and runs nothing on the way.
    unsafe {
        libc::_exit(1)
    }
    #[cfg(not(unix))]
    std::process::exit(1)
}

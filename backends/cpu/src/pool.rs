//! Threads, shared by all devices, that help with whatever is running.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Once};
use std::time::{Duration, Instant};
use std::{hint, thread};

use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::host;

/// Each thread gets about this many shares, which evens out uneven work.
const SHARES_PER_THREAD: u64 = 32;

/// How long a thread stays awake for what it expects. Waking a halted core can take as long.
const PATIENCE: Duration = Duration::from_micros(100);

/// Numbered items that can be done in any order.
pub(crate) trait Work: Send + Sync + 'static {
    /// Does shares until `next` gives no more.
    fn run(&self, next: &mut dyn FnMut() -> Option<Range<u64>>);
}

struct Job {
    work: Arc<dyn Work>,
    items: u64,
    share: u64,
    handed_out: AtomicU64,
    helpers: Mutex<usize>,
    helper_left: Condvar,
}

impl Job {
    fn has_shares(&self) -> bool {
        self.handed_out.load(Relaxed) < self.items
    }

    fn take_part(&self) {
        self.work.run(&mut || {
            let first = self.handed_out.fetch_add(self.share, Relaxed);
            (first < self.items).then(|| first..self.items.min(first + self.share))
        });
    }
}

static JOBS: Mutex<Vec<Arc<Job>>> = Mutex::new(Vec::new());
/// Counts jobs, so that a helper can watch for the next one without the lock.
static POSTED: AtomicU64 = AtomicU64::new(0);
static JOB_POSTED: Condvar = Condvar::new();

/// Does `items` items of `work`, on this thread and on any that are free.
pub(crate) fn share(work: Arc<dyn Work>, items: u64) {
    static STARTED: Once = Once::new();
    STARTED.call_once(start_helpers);

    let job = Arc::new(Job {
        work,
        items,
        share: items.div_ceil(host::threads() as u64 * SHARES_PER_THREAD),
        handed_out: AtomicU64::new(0),
        helpers: Mutex::new(0),
        helper_left: Condvar::new(),
    });
    let mut jobs = JOBS.lock();
    jobs.push(Arc::clone(&job));
    POSTED.fetch_add(1, Relaxed);
    drop(jobs);
    JOB_POSTED.notify_all();
    job.take_part();

    // Helpers join only under this lock, so none can once the job is off the list.
    JOBS.lock().retain(|other| !Arc::ptr_eq(other, &job));
    linger_until(|| job.helpers.try_lock().is_some_and(|helpers| *helpers == 0));
    job.helper_left.wait_while(&mut job.helpers.lock(), |helpers| *helpers > 0);
}

fn start_helpers() {
    for _ in 1..host::threads() {
        if let Err(cause) = thread::Builder::new().name("anygpu-cpu".into()).spawn(help) {
            return tracing::warn!(%cause, "running with fewer threads");
        }
    }
}

fn help() {
    loop {
        let mut jobs = JOBS.lock();
        let Some(job) = jobs.iter().find(|job| job.has_shares()).cloned() else {
            let seen = POSTED.load(Relaxed);
            MutexGuard::unlocked(&mut jobs, || linger_until(|| POSTED.load(Relaxed) != seen));
            JOB_POSTED.wait_while(&mut jobs, |_| POSTED.load(Relaxed) == seen);
            continue;
        };
        *job.helpers.lock() += 1;
        drop(jobs);
        job.take_part();
        *job.helpers.lock() -= 1;
        job.helper_left.notify_one();
    }
}

fn linger_until(is_ready: impl Fn() -> bool) {
    let started = Instant::now();
    while !is_ready() && started.elapsed() < PATIENCE {
        hint::spin_loop();
    }
}

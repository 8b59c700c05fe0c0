//! Threads, shared by all devices, that help with whatever is running.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{hint, io, thread};

use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::{host, stack};

/// Each thread gets about this many shares, which evens out uneven work.
const SHARES_PER_THREAD: u64 = 32;
/// Work that takes less than this is not worth waking other threads for.
const SHORT: Duration = Duration::from_micros(30);
/// How long a thread stays awake for what it expects. Waking a halted core can take as long.
const PATIENCE: Duration = Duration::from_micros(100);
/// How often the watcher looks for work that was expected to be short, while there is any.
const WATCH_EVERY: Duration = Duration::from_micros(500);

/// Numbered items that can be done in any order.
pub(crate) trait Work: Send + Sync + 'static {
    /// The room that a thread needs for it.
    fn stack_bytes(&self) -> usize;

    /// Does shares until `next` gives no more.
    fn run(&self, next: &mut dyn FnMut() -> Option<Range<u64>>);
}

struct Job {
    work: Arc<dyn Work>,
    items: u64,
    share: u64,
    handed_out: AtomicU64,
    started: Instant,
    /// Whether helpers may join. It changes only under the lock of [`JOBS`].
    is_open: AtomicBool,
    helpers: Mutex<usize>,
    helper_left: Condvar,
}

impl Job {
    fn has_shares(&self) -> bool {
        self.handed_out.load(Relaxed) < self.items
    }

    fn next_share(&self) -> Option<Range<u64>> {
        let first = self.handed_out.fetch_add(self.share, Relaxed);
        (first < self.items).then(|| first..self.items.min(first + self.share))
    }

    fn is_overdue(&self) -> bool {
        !self.is_open.load(Relaxed) && self.started.elapsed() >= SHORT
    }

    /// Calls the helpers. `_jobs` shows that the lock is held.
    fn open(&self, _jobs: &[Arc<Self>]) {
        self.is_open.store(true, Relaxed);
        OPENED.fetch_add(1, Relaxed);
        JOB_OPENED.notify_all();
    }
}

static JOBS: Mutex<Vec<Arc<Job>>> = Mutex::new(Vec::new());
/// Counts the jobs that were opened, so that a helper can look out for the next without the lock.
static OPENED: AtomicU64 = AtomicU64::new(0);
static JOB_OPENED: Condvar = Condvar::new();
static JOB_HELD_BACK: Condvar = Condvar::new();
/// The room of the newest helpers, or zero before there are any. Older ones leave.
static ROOM: AtomicUsize = AtomicUsize::new(0);

/// Does `items` items of `work`, on this thread and on any that are free. If it is `expected` to be
/// short, they join only once it has proved long.
pub(crate) fn share(work: Arc<dyn Work>, items: u64, expected: Duration) {
    let job = Arc::new(Job {
        work,
        items,
        share: items.div_ceil(host::threads() as u64 * SHARES_PER_THREAD),
        handed_out: AtomicU64::new(0),
        started: Instant::now(),
        is_open: AtomicBool::new(false),
        helpers: Mutex::new(0),
        helper_left: Condvar::new(),
    });
    let mut jobs = JOBS.lock();
    jobs.push(Arc::clone(&job));
    if expected >= SHORT {
        job.open(&jobs);
    } else {
        JOB_HELD_BACK.notify_one();
    }
    drop(jobs);

    let mut taken = 0_u64;
    job.work.run(&mut || {
        // Reading the clock costs as much as a short share, so it is read ever less often.
        if taken.is_power_of_two() && job.is_overdue() {
            job.open(&JOBS.lock());
        }
        taken += 1;
        job.next_share()
    });

    // Helpers join only under this lock, so none can once the job is off the list.
    JOBS.lock().retain(|other| !Arc::ptr_eq(other, &job));
    if job.is_open.load(Relaxed) {
        linger_until(|| job.helpers.try_lock().is_some_and(|helpers| *helpers == 0));
        job.helper_left.wait_while(&mut job.helpers.lock(), |helpers| *helpers > 0);
    }
}

/// Has helpers ready for work that needs `stack_bytes`. Work runs without any that cannot start.
pub(crate) fn prepare(stack_bytes: usize) {
    if stack_bytes <= ROOM.load(Relaxed) {
        return;
    }
    let room = stack::room_for(stack_bytes);
    let before = ROOM.fetch_max(room, Relaxed);
    if before < room
        && let Err(cause) = start_threads(room, before == 0)
    {
        tracing::warn!(%cause, "running with fewer threads");
    }
}

fn start_threads(room: usize, are_first: bool) -> io::Result<()> {
    for _ in 1..host::threads() {
        stack::spawn("anygpu-cpu", room, move || help(room))?;
    }
    if are_first && host::threads() > 1 {
        stack::spawn("anygpu-cpu-watch", 0, watch)?;
    }
    Ok(())
}

fn help(room: usize) {
    let suits = |job: &&Arc<Job>| {
        job.is_open.load(Relaxed) && job.has_shares() && job.work.stack_bytes() <= room
    };
    while ROOM.load(Relaxed) == room {
        let mut jobs = JOBS.lock();
        let Some(job) = jobs.iter().find(suits).cloned() else {
            let seen = OPENED.load(Relaxed);
            MutexGuard::unlocked(&mut jobs, || linger_until(|| OPENED.load(Relaxed) != seen));
            JOB_OPENED.wait_while(&mut jobs, |_| OPENED.load(Relaxed) == seen);
            continue;
        };
        *job.helpers.lock() += 1;
        drop(jobs);
        job.work.run(&mut || job.next_share());
        *job.helpers.lock() -= 1;
        job.helper_left.notify_one();
    }
}

/// Opens the jobs whose own threads are too deep in one share to see that they are long.
fn watch() {
    let mut jobs = JOBS.lock();
    loop {
        // Woken, it sleeps even if the job is over, or every short launch would pay to wake it.
        if jobs.iter().all(|job| job.is_open.load(Relaxed)) {
            JOB_HELD_BACK.wait(&mut jobs);
        }
        MutexGuard::unlocked(&mut jobs, || thread::sleep(WATCH_EVERY));
        jobs.iter().filter(|job| job.is_overdue()).for_each(|job| job.open(&jobs));
    }
}

fn linger_until(is_ready: impl Fn() -> bool) {
    let started = Instant::now();
    while !is_ready() && started.elapsed() < PATIENCE {
        hint::spin_loop();
    }
}

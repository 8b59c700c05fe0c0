//! Tells a forked child from its parent, with neither a lock nor a system call.
//!
//! A child has none of its parent's threads, and may inherit locks that they held. So whatever was
//! started in one [`Generation`] is not touched in the next.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

static FORKS: AtomicU32 = AtomicU32::new(0);

/// How many forks lie between the original process and this one.
#[derive(Clone, Copy)]
pub(crate) struct Generation(u32);

impl Generation {
    pub(crate) fn current() -> Self {
        #[cfg(unix)]
        count_forks();
        Self(FORKS.load(Relaxed))
    }

    #[inline]
    pub(crate) fn is_current(self) -> bool {
        self.0 == FORKS.load(Relaxed)
    }
}

/// Remembers which process first used a global, so that its forked children can avoid the global's
/// locks.
pub(crate) struct Claim(AtomicU32);

impl Claim {
    const UNCLAIMED: u32 = u32::MAX;

    pub(crate) const fn new() -> Self {
        Self(AtomicU32::new(Self::UNCLAIMED))
    }

    /// Claims the global for this process. It returns `false` if an ancestor claimed it.
    pub(crate) fn try_take(&self) -> bool {
        let Generation(now) = Generation::current();
        let earlier = self.0.compare_exchange(Self::UNCLAIMED, now, Relaxed, Relaxed);
        earlier.is_ok() || earlier == Err(now)
    }
}

#[cfg(unix)]
fn count_forks() {
    use std::sync::atomic::{AtomicBool, Ordering};

    extern "C" fn in_child() {
        FORKS.fetch_add(1, Relaxed);
    }
    // Not a `Once`, on which a child could wait for ever. Counting twice does no harm.
    static COUNTING: AtomicBool = AtomicBool::new(false);
    if !COUNTING.load(Ordering::Acquire) {
        // SAFETY: the handler only touches an atomic, which is async-signal-safe.
        let status = unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
        COUNTING.store(status == 0, Ordering::Release);
    }
}

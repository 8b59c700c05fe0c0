//! A clock that other programs on the host do not advance, where there is one.

use std::time::Duration;

/// The processor time of all this process's threads.
#[cfg(unix)]
pub(crate) fn now() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call only writes `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

#[cfg(not(unix))]
pub(crate) fn now() -> Duration {
    std::time::UNIX_EPOCH.elapsed().unwrap_or_default()
}

//! Whether a device has been aborted. Its queues and its kernels' code share this.

use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicU32};

use anygpu_hal::{self as hal, ErrorKind};

/// An abort has two steps, since no call may report the loss while work still runs.
///
/// It has a cache line to itself, so that a poll never waits for a neighbour's write.
#[derive(Default)]
#[repr(align(64))]
pub(crate) struct Status {
    is_stopping: AtomicU32,
    is_lost: AtomicBool,
}

impl Status {
    /// The first step: running kernels return early, and no command starts.
    pub(crate) fn stop(&self) {
        self.is_stopping.store(1, Release);
    }

    /// The second step, once nothing runs: calls fail.
    pub(crate) fn lose(&self) {
        self.is_lost.store(true, Release);
    }

    pub(crate) fn is_stopping(&self) -> bool {
        self.is_stopping.load(Acquire) != 0
    }

    pub(crate) fn is_lost(&self) -> bool {
        self.is_lost.load(Acquire)
    }

    /// The word that generated code polls. It is zero until the device is stopping.
    pub(crate) fn flag(&self) -> &AtomicU32 {
        &self.is_stopping
    }

    /// Fails if the device is lost.
    pub(crate) fn check(&self) -> hal::Result<()> {
        if self.is_lost() {
            Err(hal::Error::new(ErrorKind::Lost, "it was aborted"))
        } else {
            Ok(())
        }
    }
}

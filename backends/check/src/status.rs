//! Whether a checker has been aborted, and waiting for its work to stop.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use anygpu_hal::{Error, ErrorKind, Result};
use parking_lot::RwLock;

#[derive(Default)]
pub(crate) struct Status {
    is_aborted: AtomicBool,
    /// Locked for reading by all work.
    working: RwLock<()>,
}

impl Status {
    /// Stops all work, and returns once none runs.
    pub(crate) fn abort(&self) {
        self.is_aborted.store(true, SeqCst);
        drop(self.working.write());
    }

    /// Fails once there is an abort. Work that may not end calls it as it goes.
    pub(crate) fn poll(&self) -> Result<()> {
        match self.is_aborted.load(SeqCst) {
            true => Err(Error::new(ErrorKind::Lost, "it was aborted")),
            false => Ok(()),
        }
    }

    /// Does `work`, unless there is an abort. It reports one only when other threads have stopped too.
    pub(crate) fn run<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let working = self.working.read();
        let outcome = self.poll().and_then(|()| work());
        drop(working);
        self.poll().inspect_err(|_| self.abort()).and(outcome)
    }
}

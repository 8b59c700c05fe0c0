//! Starting the end of a burst of small commands, which no later call may come to start.

use std::sync::Arc;
use std::thread::{self, JoinHandle};

use anygpu_hal::{Error, ErrorKind, Result};
use parking_lot::{Condvar, MappedMutexGuard, Mutex, MutexGuard};

use crate::queue::{IDLE_AFTER, Queue};

/// A queue behind a lock, and a thread that submits any batch that is left open.
pub(crate) struct Starter {
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
}

struct Shared {
    state: Mutex<State>,
    batch_opened: Condvar,
}

struct State {
    queue: Queue,
    is_closed: bool,
}

impl Starter {
    pub(crate) fn new(queue: Queue) -> Result<Self> {
        let state = Mutex::new(State { queue, is_closed: false });
        let shared = Arc::new(Shared { state, batch_opened: Condvar::new() });
        let for_thread = Arc::clone(&shared);
        let thread = (thread::Builder::new().name("anygpu-wgpu".into()))
            .spawn(move || for_thread.serve())
            .map_err(|cause| Error::new(ErrorKind::Other, format!("no thread starts: {cause}")))?;
        Ok(Self { shared, thread: Some(thread) })
    }

    pub(crate) fn lock(&self) -> MappedMutexGuard<'_, Queue> {
        MutexGuard::map(self.shared.state.lock(), |state| &mut state.queue)
    }

    /// Has the open batch start soon. It costs one load while the thread is already counting down.
    pub(crate) fn start_soon(&self) {
        self.shared.batch_opened.notify_one();
    }
}

impl Shared {
    fn serve(&self) {
        let mut state = self.state.lock();
        while !state.is_closed {
            MutexGuard::unlocked(&mut state, || thread::sleep(IDLE_AFTER));
            // A failure loses the device, which the next call reports.
            _ = state.queue.submit_if_due();
            if !state.queue.has_open_batch() && !state.is_closed {
                self.batch_opened.wait(&mut state);
            }
        }
    }
}

impl Drop for Starter {
    fn drop(&mut self) {
        self.shared.state.lock().is_closed = true;
        self.shared.batch_opened.notify_one();
        _ = self.thread.take().map(JoinHandle::join);
    }
}

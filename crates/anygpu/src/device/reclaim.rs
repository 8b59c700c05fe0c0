//! Frees cached memory for a call that ran out, and retries the call.

use std::sync::Arc;

use super::allocator::Block;
use super::handle::Device;
use super::queue::{InUse, Queue};
use crate::{Error, Result};

impl Device {
    /// A block of at least `bytes`, with arbitrary contents, for work that starts on `queue`.
    pub(crate) fn allocate(&self, queue: &Queue, bytes: u64) -> Result<Block> {
        self.0.allocator.allocate(queue, bytes, &|attempt| self.reclaim_and_retry(attempt))
    }

    /// A queue for a new stream, which is in use while the token lives.
    pub(crate) fn acquire_queue(&self) -> Result<(Arc<Queue>, InUse)> {
        self.retry_on_oom(|| self.0.queues.acquire())
            .inspect(|(queue, _)| self.0.logs.disown(queue))
    }

    /// Runs `attempt`. If that runs out of memory, this frees the caches and runs it again.
    pub(crate) fn retry_on_oom<T>(&self, mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
        attempt().or_else(|error| self.retry_after(error, &mut attempt))
    }

    /// The retries of [`retry_on_oom`](Self::retry_on_oom), after a first attempt that gave
    /// `error`.
    #[cold]
    pub(super) fn retry_after<T>(
        &self,
        error: Error,
        attempt: &mut dyn FnMut() -> Result<T>,
    ) -> Result<T> {
        // A test device's fault is scripted, and a second attempt would undo it.
        if !error.is_out_of_memory() || self.driver().script.get().is_some() {
            return Err(error);
        }
        self.reclaim_and_retry(attempt)
    }

    /// Repeats `attempt` while it is out of memory, until every cache that shares this device's
    /// memory is empty.
    ///
    /// Meanwhile no other thread can get a block from the driver, so none takes the memory that is
    /// freed. Each round frees at least one block and none can be added, so the loop ends.
    fn reclaim_and_retry<T>(&self, attempt: &mut dyn FnMut() -> Result<T>) -> Result<T> {
        self.0.trim()?;
        let (neighbours, own) = (self.neighbours(), &self.0.allocator);
        let mut all: Vec<_> = neighbours.iter().map(|it| &it.0.allocator).chain([own]).collect();
        // Lock in a fixed order, since another of these devices may be out of memory too.
        all.sort_by_key(|&it| Arc::as_ptr(it));
        let _guards: Vec<_> = all.iter().map(|it| it.driver_lock.write()).collect();

        own.evict_all();
        loop {
            let mut outcome = attempt();
            let Err(Error::OutOfMemory { memory, .. }) = &mut outcome else { return outcome };
            let stats = own.stats();
            if stats.cached == 0 && all.iter().all(|it| it.stats().cached == 0) {
                *memory = Some(Box::new(stats));
                return outcome;
            }
            all.iter().for_each(|it| it.evict_all());
        }
    }
}

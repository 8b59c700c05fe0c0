//! The host buffers through which copies between devices go.

use std::mem::{self, ManuallyDrop};
use std::sync::Arc;

use super::driver::Driver;
use super::host::HostBlock;
use super::queue::{Position, Queue};
use crate::Result;
use crate::sync::Mutex;

/// A device keeps this many buffers between copies.
const MAX_KEPT_SLOTS: usize = 4;

/// A staging buffer, and the last work that used it. Dropping it waits for that work.
pub(crate) struct Slot {
    host: HostBlock,
    /// The end of the last download into it.
    pub(crate) filled_at: Option<Position>,
    /// The end of the last upload from it.
    pub(crate) drained_at: Option<Position>,
}

impl Slot {
    /// Enough to hide the cost of a call, yet the upload starts early.
    pub(crate) const BYTES: u64 = 4 << 20;

    pub(crate) fn start(&self) -> *mut u8 {
        self.host.start()
    }

    /// Whether a copy on `queue` can have it without waiting for another stream.
    fn is_free_for(&self, queue: &Queue) -> bool {
        self.drained_at.as_ref().is_none_or(|it| it.is_on(queue) || it.is_reached())
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        // It is leaked if a wait fails or unwinds.
        let host = ManuallyDrop::new(mem::take(&mut self.host));
        if self.filled_at.iter().chain(&self.drained_at).all(Position::quiesce) {
            drop(ManuallyDrop::into_inner(host));
        }
    }
}

/// The buffers that a device keeps, since pinning is slow.
#[derive(Default)]
pub(crate) struct StagingPool(Mutex<Vec<Slot>>);

impl StagingPool {
    /// A buffer for a copy on `queue`. `driver` is that of the pool's own device.
    pub(crate) fn take(&self, driver: &Arc<Driver>, queue: &Queue) -> Result<Slot> {
        // Asking the backend may free memory, so it is done outside the lock.
        let mut kept = mem::take(&mut *self.0.lock());
        let free = kept.iter().position(|slot| slot.is_free_for(queue)).map(|at| kept.remove(at));
        self.0.lock().append(&mut kept);
        if let Some(slot) = free {
            return Ok(slot);
        }
        let host = HostBlock::zeroed(driver, Slot::BYTES)
            .or_else(|_| HostBlock::unpinned(driver.id, Slot::BYTES))?;
        Ok(Slot { host, filled_at: None, drained_at: None })
    }

    /// Takes back a buffer that the work now on `queue` may still be using. It does not wait.
    pub(crate) fn put(&self, slot: Slot, queue: &Queue) {
        let mut slots = self.0.lock();
        if slots.len() < MAX_KEPT_SLOTS {
            return slots.push(slot);
        }
        drop(slots);
        queue.defer_drop(queue.submitted(), Box::new(slot), Slot::BYTES);
    }

    pub(super) fn clear(&self) {
        let slots = mem::take(&mut *self.0.lock());
        drop(slots);
    }
}

//! The work on other devices whose results a device needs.

use std::sync::Arc;

use super::timeline::Fence;
use crate::device::Driver;
use crate::sync::Mutex;
use crate::sync::atomic::{AtomicBool, Ordering};
use crate::{Error, Operation, Result};

/// The fences of other devices that this device's queues have been made to wait for.
///
/// A driver may let a queue go on after the work that it waited for has failed. So before any work
/// on this device counts as done, each of these fences is queried for a failure.
#[derive(Default)]
pub(super) struct Dependencies {
    fences: Mutex<Vec<Fence>>,
    /// Whether there has ever been one, so that other devices' waits take no lock.
    is_used: AtomicBool,
}

impl Dependencies {
    /// Adds a peer's fence, and the fences which that peer depends on in turn.
    pub(super) fn add(&self, own: &Arc<Driver>, fence: Fence, inherited: &Self) {
        let inherited = inherited.fences.lock().clone();
        let mut known = self.fences.lock();
        self.is_used.store(true, Ordering::Release);
        for fence in inherited.into_iter().chain([fence]) {
            let is_known = known.iter().any(|it| Arc::ptr_eq(it, &fence));
            if !is_known && !Arc::ptr_eq(fence.raw.driver(), own) {
                known.push(fence);
            }
        }
    }

    /// Loses the device `own` if work that it relies on has failed.
    pub(super) fn check(&self, own: &Driver, operation: Operation) -> Result<()> {
        if !self.is_used.load(Ordering::Acquire) {
            return Ok(());
        }
        let fences = self.fences.lock().clone();
        for fence in fences {
            match fence.is_reached(operation) {
                Ok(true) => self.fences.lock().retain(|other| !Arc::ptr_eq(other, &fence)),
                Ok(false) => {}
                Err(error @ Error::Lost { .. }) => return Err(own.lose_to(operation, error)),
                Err(other) => return Err(other),
            }
        }
        Ok(())
    }
}

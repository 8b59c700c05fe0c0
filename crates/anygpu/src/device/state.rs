//! The state that all the handles of one open device share, and how it is shut down.

use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::sync::{Arc, Weak};

use super::allocator::Allocator;
use super::code::CodeTable;
use super::debug::DebugLogs;
use super::driver::Driver;
use super::queue::QueuePool;
use super::staging::StagingPool;
use crate::Result;
use crate::sync::Mutex;

/// Dropping it waits for all work. It is leaked if that wait fails, and in a forked child.
pub(crate) struct DeviceState(ManuallyDrop<Parts>);

pub(crate) struct Parts {
    pub(super) code: CodeTable,
    pub(crate) allocator: Arc<Allocator>,
    pub(crate) staging: StagingPool,
    pub(crate) logs: Arc<DebugLogs>,
    /// The devices from which a direct copy has been tested, and whether it worked.
    pub(crate) peers: Mutex<Vec<(Weak<Driver>, bool)>>,
    pub(crate) queues: QueuePool,
    pub(crate) driver: Arc<Driver>,
}

impl DeviceState {
    pub(super) fn new(driver: Arc<Driver>) -> Result<Self> {
        Ok(Self(ManuallyDrop::new(Parts {
            code: CodeTable::default(),
            allocator: Arc::new(Allocator::new(&driver)),
            staging: StagingPool::default(),
            logs: DebugLogs::new(&driver),
            peers: Mutex::default(),
            queues: QueuePool::new(&driver)?,
            driver,
        })))
    }

    /// Waits for all work, and frees whatever is kept only for reuse.
    pub(crate) fn trim(&self) -> Result<()> {
        self.queues.finish()?;
        self.code.trim(&self.queues);
        self.queues.close_unused();
        self.staging.clear();
        self.logs.trim();
        self.allocator.free_cached();
        self.driver.raw().inspect(|raw| raw.trim());
        Ok(())
    }
}

impl Deref for DeviceState {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.0
    }
}

impl Drop for DeviceState {
    fn drop(&mut self) {
        if !self.driver.is_inherited() && self.queues.shut_down() {
            self.logs.close();
            // SAFETY: `self` is being dropped, so the parts are not used again. No work runs on
            // any queue, so none uses them either.
            unsafe { ManuallyDrop::drop(&mut self.0) }
        }
    }
}

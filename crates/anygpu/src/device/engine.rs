//! All that the handles of one open device share.

use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::sync::Arc;

use super::Driver;
use super::code::CodeTable;
use crate::Result;
use crate::memory::{Allocator, Peers, StagingPool};
use crate::stream::Lanes;

/// It is leaked where dropping it would be unsafe.
pub(crate) struct Engine(ManuallyDrop<Parts>);

pub(crate) struct Parts {
    pub(super) code: CodeTable,
    pub(crate) allocator: Allocator,
    pub(crate) staging: StagingPool,
    pub(crate) peers: Peers,
    pub(crate) lanes: Lanes,
    pub(crate) driver: Arc<Driver>,
}

impl Engine {
    pub(super) fn new(driver: Arc<Driver>) -> Result<Self> {
        Ok(Self(ManuallyDrop::new(Parts {
            code: CodeTable::default(),
            allocator: Allocator::new(&driver),
            staging: StagingPool::default(),
            peers: Peers::default(),
            lanes: Lanes::new(&driver)?,
            driver,
        })))
    }

    /// Waits for all work, and gives back whatever is kept only for reuse.
    pub(crate) fn trim(&self) -> Result<()> {
        self.lanes.finish()?;
        self.lanes.close_unused();
        self.staging.clear();
        self.allocator.free_cached();
        self.driver.raw().inspect(|raw| raw.trim());
        Ok(())
    }
}

impl Deref for Engine {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.0
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        if !self.driver.is_inherited() && self.lanes.shut_down() {
            // SAFETY: `self` is being dropped, so the parts are not used again. No work runs on
            // any lane, so none uses them either.
            unsafe { ManuallyDrop::drop(&mut self.0) }
        }
    }
}

//! Untyped device memory that has an owner.

use std::any::Any;
use std::ffi::c_void;
use std::mem::ManuallyDrop;

use parking_lot::Mutex;

use super::Extent;
use super::allocator::Block;
use super::poison::Poison;
use super::zeros::Zeros;
use crate::stream::Lane;
use crate::{Device, Operation, Result};

/// Device memory that outlives its owner for as long as queued work may use it.
pub(crate) struct Allocation {
    pub(super) device: Device,
    pub(super) block: ManuallyDrop<Block>,
    pub(super) bytes: u64,
    /// Its address, where that may be misaligned, and otherwise zero.
    pub(super) skew: u64,
    pub(super) zeros: Zeros,
    pub(super) poison: Poison,
}

impl Allocation {
    /// Memory that reads as zeros, for work that starts on `lane`. It queues nothing yet.
    pub(crate) fn zeroed(device: &Device, lane: &Lane, bytes: u64) -> Result<Self> {
        let block = device.engine().allocator.allocate(device, lane, bytes)?;
        Ok(Self::new(device, block, bytes, 0, Zeros::owing(bytes)))
    }

    /// Memory that `owner` keeps valid.
    ///
    /// # Safety
    ///
    /// The range is not empty, and is as [`Device::adopt`] requires.
    pub(crate) unsafe fn adopted(
        device: &Device,
        address: *mut c_void,
        bytes: u64,
        owner: Box<dyn Any + Send>,
    ) -> Result<Self> {
        let driver = device.driver();
        // SAFETY: the caller vouches for the range, and the owner is dropped after the handle.
        let memory = driver.call(Operation::Adopt, |raw| unsafe { raw.adopt(address, bytes) })?;
        let block = Block::new(driver.hold((memory, Some(Mutex::new(owner)))), bytes);
        Ok(Self::new(device, block, bytes, address.addr() as u64, Zeros::owing(0)))
    }

    fn new(device: &Device, block: Block, bytes: u64, skew: u64, zeros: Zeros) -> Self {
        let (device, block) = (device.clone(), ManuallyDrop::new(block));
        Self { device, block, bytes, skew, zeros, poison: Poison::default() }
    }

    pub(crate) fn whole(&self) -> Extent<'_> {
        Extent::whole(self)
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: `self` is being dropped, so the field is not used again.
        let block = unsafe { ManuallyDrop::take(&mut self.block) };
        if !block.is_foreign() {
            self.device.engine().allocator.release(block);
        }
    }
}

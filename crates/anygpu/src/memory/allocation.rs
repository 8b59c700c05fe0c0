//! The untyped memory behind one buffer, or behind the parts that it was split into.

use std::any::Any;
use std::mem::ManuallyDrop;
use std::sync::Arc;

use parking_lot::Mutex;

use super::poison::Poison;
use super::sharing::Sharing;
use super::zeros::LazyZeros;
use crate::device::{Block, Queue};
use crate::{Device, Result, hal};

/// The bytes in a word, which is the smallest unit in which a kernel sees packed elements.
pub(super) const WORD: u64 = 4;

/// Dropping it returns its block to the allocator's cache, or for adopted memory, waits for its
/// work.
pub(crate) struct Allocation {
    pub(super) device: Device,
    pub(super) block: ManuallyDrop<Block>,
    pub(super) bytes: u64,
    /// The address of adopted memory, which may be misaligned. It is zero for our own, which never
    /// is.
    pub(super) base_address: u64,
    pub(super) zeros: LazyZeros,
    /// The zeros just past the end, with which a kernel sees a last word that is only partly filled.
    pub(super) padding: LazyZeros,
    pub(super) poison: Poison,
    pub(super) sharing: Sharing,
}

impl Allocation {
    /// Memory that reads as zeros, for work that starts on `queue`. It queues nothing yet.
    pub(crate) fn zeroed(device: &Device, queue: &Queue, bytes: u64) -> Result<Arc<Self>> {
        let block = device.allocate(queue, bytes)?;
        Ok(Self::new(device, block, bytes, 0, LazyZeros::pending(bytes)))
    }

    /// All of `memory`, which `device`'s backend has made over `bytes` at `address`. `owner` keeps
    /// those valid, and is dropped after the handle.
    pub(crate) fn adopted(
        device: &Device,
        memory: hal::Memory,
        (address, bytes): (u64, u64),
        owner: Box<dyn Any + Send>,
    ) -> Arc<Self> {
        let block = Block::new(device.driver().own((memory, Some(Mutex::new(owner)))), bytes);
        Self::new(device, block, bytes, address, LazyZeros::pending(0))
    }

    fn new(
        device: &Device,
        block: Block,
        bytes: u64,
        base_address: u64,
        zeros: LazyZeros,
    ) -> Arc<Self> {
        Arc::new(Self {
            device: device.clone(),
            block: ManuallyDrop::new(block),
            bytes,
            base_address,
            zeros,
            padding: LazyZeros::pending(WORD - 1),
            poison: Poison::default(),
            sharing: Sharing::default(),
        })
    }

    /// Moves its end to `bytes`, if its block has room. What it gains is arbitrary.
    pub(super) fn set_end(&mut self, bytes: u64) -> bool {
        let fits = bytes <= self.block.capacity;
        if fits {
            self.zeros.cancel(bytes.min(self.bytes)..self.bytes);
            (self.bytes, self.padding) = (bytes, LazyZeros::pending(WORD - 1));
        }
        fits
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: `self` is being dropped, so the field is not used again.
        let block = unsafe { ManuallyDrop::take(&mut self.block) };
        if block.owner().is_none() {
            self.device.state().allocator.release(block);
        }
    }
}

//! Host memory for transfers, which is page-locked if the device supports that.

use std::ptr::NonNull;
use std::sync::Arc;

use bytemuck::Zeroable;

use super::driver::{Driver, Resource};
use crate::{DeviceId, Error, Operation, Result, hal};

/// Gives heap memory the alignment that pinned memory has.
#[derive(Clone, Copy, Zeroable)]
#[repr(C, align(256))]
struct Chunk([u8; 256]);

/// Initialised host memory. Moving the block does not move its bytes.
pub(crate) struct HostBlock {
    start: NonNull<u8>,
    backing: Backing,
}

enum Backing {
    Pinned(Resource<hal::Memory>),
    Heap(#[expect(dead_code, reason = "it is reached through `start`")] Vec<Chunk>),
}

// SAFETY: the block owns the bytes at `start`, which are plain memory that no thread is tied to.
unsafe impl Send for HostBlock {}
// SAFETY: a shared block gives only a raw pointer, and whoever follows it orders the accesses.
unsafe impl Sync for HostBlock {}

impl HostBlock {
    pub(crate) const ALIGNMENT: usize = align_of::<Chunk>();

    pub(crate) fn zeroed(driver: &Arc<Driver>, bytes: u64) -> Result<Self> {
        driver.check(Operation::Allocate)?;
        if !driver.info.pins_memory || bytes == 0 || bytes > isize::MAX as u64 {
            return Self::unpinned(driver.id, bytes);
        }
        let pinned = driver.call(Operation::Allocate, |raw| {
            let memory = raw.allocate(&hal::Allocation::pinned(bytes))?;
            Ok((raw.address(&memory)?, memory))
        });
        let (start, memory) = pinned.map_err(|error| error.requesting(bytes))?;
        let start = NonNull::new(start.cast::<u8>())
            .ok_or_else(|| Error::host_refused(driver.id, Operation::Allocate, bytes))?;
        // SAFETY: pinned memory is the host's, and this has `bytes` that nothing else has seen.
        unsafe { start.write_bytes(0, bytes as usize) };
        Ok(Self { start, backing: Backing::Pinned(driver.own(memory)) })
    }

    pub(crate) fn unpinned(device: DeviceId, bytes: u64) -> Result<Self> {
        let chunks = usize::try_from(bytes.div_ceil(size_of::<Chunk>() as u64)).ok();
        let chunks = chunks.and_then(|count| bytemuck::try_zeroed_vec(count).ok());
        let refused = || Error::host_refused(device, Operation::Allocate, bytes);
        chunks.map(Self::on_heap).ok_or_else(refused)
    }

    fn on_heap(mut chunks: Vec<Chunk>) -> Self {
        Self { start: NonNull::from(chunks.as_mut_slice()).cast(), backing: Backing::Heap(chunks) }
    }

    pub(crate) fn start(&self) -> *mut u8 {
        self.start.as_ptr()
    }

    /// Whether this is a forked child, to which a driver need not have passed its pinned pages.
    pub(crate) fn is_gone(&self) -> bool {
        matches!(&self.backing, Backing::Pinned(memory) if memory.driver().is_inherited())
    }
}

impl Default for HostBlock {
    fn default() -> Self {
        Self::on_heap(Vec::new())
    }
}

//! The public [`Device`]. The layers above add the methods that allocate and queue work.

use std::fmt;
use std::sync::{Arc, Weak};

use super::driver::Driver;
use super::queue::Queue;
use super::state::DeviceState;
use crate::{DeviceId, DeviceInfo, MemoryStats, Operation, Result};

/// An open device. Cloning is cheap, and so is opening one that is open already.
///
/// It stays open while any handle to it, or any buffer, stream or event of it, is alive. Its own
/// methods, and those of buffers and views, queue work on its [default
/// stream](Self::default_stream).
#[derive(Clone)]
pub struct Device(pub(super) Arc<DeviceState>);

impl Device {
    /// Its name, such as `cuda:1`.
    pub fn id(&self) -> DeviceId {
        self.driver().id
    }

    /// Its product name, class, memory, limits and features.
    pub fn info(&self) -> &DeviceInfo {
        &self.driver().info
    }

    /// Bytes that could be allocated now, where the driver says.
    pub fn free_bytes(&self) -> Option<u64> {
        self.driver().raw()?.free_bytes()
    }

    /// How the device is known to compute wrongly, if it is.
    pub fn defect(&self) -> Option<String> {
        self.driver().raw()?.defect()
    }

    /// Fails if the device is known to be [lost](crate::Error::Lost). It neither waits nor asks
    /// the driver: [`synchronize`](Self::synchronize) also finds a fault that is not yet known.
    pub fn health(&self) -> Result<()> {
        self.driver().check(Operation::Wait)
    }

    /// Stops all its work, even a kernel that would never end. The device is then
    /// [lost](crate::Error::Lost), and [opening](Self::open) it again gives a fresh one.
    ///
    /// Only `cpu` devices can do this. Any other says that it is unsupported, and goes on working.
    pub fn abort(&self) -> Result<()> {
        self.0.queues.abort()
    }

    /// What its buffers hold, and what is kept for reuse.
    pub fn memory_stats(&self) -> MemoryStats {
        self.0.allocator.stats()
    }

    /// Limits the bytes that are in use and cached together, or lifts the limit. An allocation
    /// beyond it is [out of memory](crate::Error::OutOfMemory) at once. Live buffers stay as they are.
    pub fn set_memory_cap(&self, bytes: Option<u64>) {
        self.0.allocator.set_cap(bytes);
    }

    pub(crate) fn driver(&self) -> &Arc<Driver> {
        &self.0.driver
    }

    /// The default stream's queue.
    pub(crate) fn queue(&self) -> &Arc<Queue> {
        self.0.queues.default_queue()
    }

    pub(crate) fn state(&self) -> &DeviceState {
        &self.0
    }

    pub(super) fn downgrade(&self) -> WeakDevice {
        WeakDevice(Arc::downgrade(&self.0))
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Device {}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Device").field(&self.id()).field(&self.info().name).finish()
    }
}

/// A handle that does not keep the device open.
pub(super) struct WeakDevice(Weak<DeviceState>);

impl WeakDevice {
    pub(super) fn upgrade(&self) -> Option<Device> {
        self.0.upgrade().map(Device)
    }

    pub(super) fn is_alive(&self) -> bool {
        self.0.strong_count() > 0
    }
}

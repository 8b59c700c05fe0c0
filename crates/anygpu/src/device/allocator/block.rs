//! One allocation from the driver, which may serve many buffers in turn.

use std::any::Any;
use std::sync::atomic::AtomicBool;

use parking_lot::Mutex;

use super::usage::Usage;
use crate::device::{Position, Resource};
use crate::hal;
use crate::unwind::on_unwind;

/// Dropping it waits for the work that uses it.
pub(crate) struct Block {
    /// The memory, and its owner if it is adopted. The owner is dropped second.
    resource: Resource<(hal::Memory, Option<Owner>)>,
    pub(crate) capacity: u64,
    /// This stays with the block from one buffer to the next, so reuse is safe on any stream.
    pub(crate) usage: Usage,
    /// Whether foreign code may have kept a handle to it, so that it must serve no other buffer.
    pub(crate) is_exposed: AtomicBool,
}

/// What keeps adopted memory valid. The lock makes the owner `Sync`.
pub(crate) type Owner = Mutex<Box<dyn Any + Send>>;

impl Block {
    pub(crate) fn new(resource: Resource<(hal::Memory, Option<Owner>)>, capacity: u64) -> Self {
        Self { resource, capacity, usage: Usage::default(), is_exposed: AtomicBool::new(false) }
    }

    pub(crate) fn memory(&self) -> &hal::Memory {
        &self.resource.0
    }

    /// The owner of adopted memory. The allocator's own blocks have none.
    pub(crate) fn owner(&self) -> Option<&Owner> {
        self.resource.1.as_ref()
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        let is_inherited = self.resource.driver().is_inherited();
        let quiesce = || !is_inherited && self.usage.ends().iter().all(Position::quiesce);
        if !on_unwind(quiesce, || self.resource.leak()) {
            self.resource.leak();
        }
    }
}

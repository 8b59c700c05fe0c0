//! One allocation of a driver's.

use std::any::Any;

use parking_lot::Mutex;

use crate::device::Held;
use crate::hal;
use crate::memory::usage::Usage;
use crate::stream::Point;
use crate::unwind::on_unwind;

/// Dropping it waits for the work that uses it.
pub(in crate::memory) struct Block {
    /// The memory, then whatever owns it, if that is foreign.
    held: Held<(hal::Memory, Option<Owner>)>,
    pub(super) capacity: u64,
    /// It passes from one buffer to the next, which is what makes reuse safe on any stream.
    pub(in crate::memory) usage: Usage,
}

/// What keeps foreign memory valid. The lock is never taken: it spares owners being `Sync`.
pub(in crate::memory) type Owner = Mutex<Box<dyn Any + Send>>;

impl Block {
    pub(in crate::memory) fn new(held: Held<(hal::Memory, Option<Owner>)>, capacity: u64) -> Self {
        Self { held, capacity, usage: Usage::default() }
    }

    pub(in crate::memory) fn memory(&self) -> &hal::Memory {
        &self.held.0
    }

    pub(in crate::memory) fn is_foreign(&self) -> bool {
        self.held.1.is_some()
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        let is_inherited = self.held.driver().is_inherited();
        let settle = || !is_inherited && self.usage.ends().iter().all(Point::settle);
        if !on_unwind(settle, || self.held.leak()) {
            self.held.leak();
        }
    }
}

//! Untyped device memory, and ranges of it.

use std::mem::ManuallyDrop;
use std::ops::Range;
use std::sync::Arc;

use super::poison::Poison;
use crate::device::Resource;
use crate::{Device, Error, Result, hal};

/// Device memory that outlives its owner for as long as queued work may use it.
pub(crate) struct Allocation {
    device: Device,
    memory: ManuallyDrop<hal::Memory>,
    bytes: u64,
    poison: Poison,
}

impl Allocation {
    /// The contents are arbitrary: overwrite them all before a user can see any.
    pub(crate) fn uninitialised(device: &Device, bytes: u64) -> Result<Self> {
        let memory = ManuallyDrop::new(device.engine().allocate(bytes)?);
        Ok(Self { device: device.clone(), memory, bytes, poison: Poison::default() })
    }

    pub(crate) fn whole(&self) -> Extent<'_> {
        Extent { allocation: self, offset: 0, len: self.bytes }
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: `self` is being dropped, so the field is not used again.
        let memory = unsafe { ManuallyDrop::take(&mut self.memory) };
        self.device.engine().retire(Resource::Memory(memory), self.bytes);
    }
}

/// A range of bytes that is always within its allocation.
#[derive(Clone, Copy)]
pub(crate) struct Extent<'a> {
    allocation: &'a Allocation,
    offset: u64,
    len: u64,
}

impl<'a> Extent<'a> {
    pub(crate) fn device(self) -> &'a Device {
        &self.allocation.device
    }

    pub(crate) fn offset(self) -> u64 {
        self.offset
    }

    pub(crate) fn len(self) -> u64 {
        self.len
    }

    /// Up to `len` bytes from `start`: fewer where this extent ends first.
    pub(crate) fn part(self, start: u64, len: u64) -> Self {
        let start = start.min(self.len);
        Self { offset: self.offset + start, len: len.min(self.len - start), ..self }
    }

    pub(crate) fn region(self) -> hal::Region<'a> {
        hal::Region { memory: &self.allocation.memory, offset: self.offset, len: self.len }
    }

    fn range(self) -> Range<u64> {
        self.offset..self.offset + self.len
    }

    /// The failure, if any, whose result these bytes hold.
    pub(crate) fn poison(self) -> Option<Arc<Error>> {
        self.allocation.poison.cause(self.range())
    }

    /// Marks these bytes as the output of work that was skipped for a poisoned input.
    pub(crate) fn inherit_poison(self, cause: &Arc<Error>) {
        self.allocation.poison.set(self.range(), cause);
        self.device().engine().note_skipped(cause);
    }

    /// Marks these bytes as the output of work that failed with `error`.
    pub(crate) fn fail(self, error: &Error) {
        self.allocation.poison.set(self.range(), &Arc::new(error.clone()));
    }

    /// Records the outcome of an attempt to overwrite all these bytes.
    pub(super) fn settle(self, outcome: Result<()>) -> Result<()> {
        match &outcome {
            Ok(()) => self.allocation.poison.clear(self.range()),
            Err(error) => self.fail(error),
        }
        outcome
    }
}

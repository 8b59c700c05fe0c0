//! Ranges of an allocation: their order across lanes, their first zeros, and their poison.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::{Access, Allocation};
use crate::stream::Lane;
use crate::{Device, Error, Operation, Result, hal};

/// Queues work on `lane`, after all that conflicts with `accesses`, and before all that will.
///
/// This keeps two of the promises to [`hal::Device`]: that work on the same bytes is ordered, and
/// that memory outlives its work. A conflicting call cannot overlap this one, since one of the two
/// holds an exclusive borrow.
#[inline]
pub(crate) fn submit(
    lane: &Arc<Lane>,
    operation: Operation,
    accesses: &[(Extent<'_>, Access)],
    queue_work: impl FnOnce(&dyn hal::Device, &hal::Queue) -> hal::Result<()>,
) -> Result<()> {
    submit_each(lane, operation, accesses.iter().copied(), queue_work)
}

/// As [`submit`], for accesses that are in no list.
#[inline]
pub(crate) fn submit_each<'a>(
    lane: &Arc<Lane>,
    operation: Operation,
    accesses: impl Iterator<Item = (Extent<'a>, Access)> + Clone,
    queue_work: impl FnOnce(&dyn hal::Device, &hal::Queue) -> hal::Result<()>,
) -> Result<()> {
    if !accesses.clone().all(|(extent, _)| extent.is_ready_on(lane)) {
        accesses.clone().try_for_each(|(extent, access)| extent.prepare(lane, access))?;
    }
    lane.submit_then(operation, queue_work, || {
        for (extent, access) in accesses {
            extent.note(lane, access);
        }
    })
}

/// A range of bytes that is always within its allocation.
#[derive(Clone, Copy)]
pub(crate) struct Extent<'a> {
    allocation: &'a Allocation,
    offset: u64,
    len: u64,
}

impl<'a> Extent<'a> {
    pub(super) fn whole(allocation: &'a Allocation) -> Self {
        Self { allocation, offset: 0, len: allocation.bytes }
    }

    pub(crate) fn device(self) -> &'a Device {
        &self.allocation.device
    }

    pub(crate) fn len(self) -> u64 {
        self.len
    }

    /// `alignment` is a power of two.
    pub(crate) fn is_aligned_to(self, alignment: u64) -> bool {
        (self.allocation.skew + self.offset) & (alignment - 1) == 0
    }

    /// Up to `len` bytes from `start`: fewer where this extent ends first.
    pub(crate) fn part(self, start: u64, len: u64) -> Self {
        let start = start.min(self.len);
        Self { offset: self.offset + start, len: len.min(self.len - start), ..self }
    }

    pub(crate) fn region(self) -> hal::Region<'a> {
        hal::Region { memory: self.allocation.block.memory(), offset: self.offset, len: self.len }
    }

    fn range(self) -> Range<u64> {
        self.offset..self.offset + self.len
    }

    /// Whether [`prepare`](Self::prepare) is sure to have nothing to do. It takes no lock.
    #[inline]
    fn is_ready_on(self, lane: &Lane) -> bool {
        let Allocation { owes_zeros, block, .. } = self.allocation;
        !owes_zeros.load(Ordering::Acquire) && block.usage.is_all_on(lane)
    }

    /// Holds later work on `lane` back until these bytes are ready for such an access.
    pub(crate) fn prepare(self, lane: &Arc<Lane>, access: Access) -> Result<()> {
        if self.allocation.owes_zeros.load(Ordering::Acquire) {
            self.allocation.whole().write_zeros(lane)?;
        }
        let hazards = self.allocation.block.usage.lock().hazards(lane, &self.range(), access);
        hazards.iter().try_for_each(|hazard| hazard.precede(lane))
    }

    /// Notes that the work now on `lane` may access these bytes.
    #[inline(always)]
    pub(crate) fn note(self, lane: &Arc<Lane>, access: Access) {
        self.allocation.block.usage.note(lane, self.range(), access);
    }

    /// Holds the lock throughout, since other threads may share the buffer.
    fn write_zeros(self, user: &Arc<Lane>) -> Result<()> {
        let own = self.device().lane();
        let lane = if user.shares_device_with(own) { user } else { own };
        let mut usage = self.allocation.block.usage.lock();
        if !self.allocation.owes_zeros.load(Ordering::Acquire) {
            return Ok(());
        }
        let hazards = usage.hazards(lane, &self.range(), Access::Write);
        hazards.iter().try_for_each(|hazard| hazard.precede(lane))?;
        // SAFETY: the region is this device's and not empty, and is ordered and noted as `submit`
        // would have it.
        let queued = lane.submit(Operation::Fill, |raw, queue| unsafe {
            raw.fill(queue, self.region(), [0; 4])
        });
        usage.note(lane, self.range(), Access::Write);
        self.allocation.owes_zeros.store(queued.is_err(), Ordering::Release);
        queued
    }

    /// Runs `write`, which overwrites all these bytes, unless there are none. They are cured or
    /// poisoned by its outcome.
    pub(crate) fn overwrite(
        self,
        operation: Operation,
        write: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        self.device().driver().check(operation)?;
        if self.len == 0 {
            return Ok(());
        }
        if self.len == self.allocation.bytes {
            self.allocation.owes_zeros.store(false, Ordering::Release);
        }
        write().inspect(|()| self.cure()).inspect_err(|error| self.fail(error))
    }

    /// Fails unless these bytes can be shown to the user.
    pub(crate) fn check_readable(self, operation: Operation) -> Result<()> {
        self.device().driver().check(operation)?;
        self.check_healthy()
    }

    /// Fails if any of these bytes hold the result of failed work.
    pub(crate) fn check_healthy(self) -> Result<()> {
        let poisoned = |cause| Err(Error::Poisoned { device: self.device().id(), cause });
        self.allocation.poison.cause(self.range()).map_or(Ok(()), poisoned)
    }

    /// Whether no byte of the whole allocation has ever been poisoned.
    #[inline]
    pub(crate) fn is_untainted(self) -> bool {
        self.allocation.poison.is_untainted()
    }

    /// Marks these bytes as the output of work that failed with `error`.
    pub(crate) fn fail(self, error: &Error) {
        self.taint(&error.root());
    }

    pub(super) fn taint(self, cause: &Arc<Error>) {
        self.allocation.poison.set(self.range(), cause);
    }

    pub(super) fn cure(self) {
        self.allocation.poison.clear(self.range());
    }
}

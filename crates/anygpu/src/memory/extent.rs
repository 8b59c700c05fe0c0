//! Ranges of an allocation: their order across lanes, their first zeros, and their poison.

use std::ops::Range;
use std::sync::Arc;

use super::submit::enqueue;
use super::{Access, Allocation, or_poison};
use crate::stream::Lane;
use crate::{Device, Error, Operation, Result, hal};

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
    pub(super) fn is_ready_on(self, lane: &Lane) -> bool {
        let Allocation { zeros, block, .. } = self.allocation;
        !zeros.are_owed() && block.usage.is_all_on(lane)
    }

    /// Holds later work on `lane` back until these bytes are ready for such an access.
    pub(crate) fn prepare(self, lane: &Arc<Lane>, access: Access) -> Result<()> {
        let Allocation { zeros, .. } = self.allocation;
        if zeros.are_owed() {
            let whole = self.allocation.whole();
            zeros
                .pay(&self.range(), |gap| whole.part(gap.start, gap.end - gap.start).zero(lane))?;
        }
        self.follow_hazards(lane, access)
    }

    fn follow_hazards(self, lane: &Lane, access: Access) -> Result<()> {
        let usage = &self.allocation.block.usage;
        if usage.is_all_on(lane) {
            return Ok(());
        }
        usage.hazards(lane, &self.range(), access).iter().try_for_each(|it| it.precede(lane))
    }

    /// Notes that the work now on `lane` may access these bytes.
    #[inline(always)]
    pub(crate) fn note(self, lane: &Arc<Lane>, access: Access) {
        self.allocation.block.usage.note(lane, self.range(), access);
    }

    /// Queues zeros that are owed. Its caller holds a lock, so it does not hold the program back.
    fn zero(self, user: &Arc<Lane>) -> Result<()> {
        let own = self.device().lane();
        let lane = if user.shares_device_with(own) { user } else { own };
        self.follow_hazards(lane, Access::Write)?;
        // SAFETY: the region is this device's and not empty, and is ordered and noted as `submit`
        // would have it.
        let fill =
            |raw: &dyn hal::Device, queue: &_| unsafe { raw.fill(queue, self.region(), [0; 4]) };
        let queue = || enqueue(lane, Operation::Fill, [(self, Access::Write)].into_iter(), fill);
        self.device().with_room(queue).map(drop)
    }

    /// Runs `write`, which overwrites all these bytes, unless there are none. They are cured or
    /// poisoned by its outcome, which a panic makes a failure.
    pub(crate) fn overwrite(
        self,
        operation: Operation,
        write: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        self.device().driver().check(operation)?;
        if self.len == 0 {
            return Ok(());
        }
        self.allocation.zeros.waive(self.range());
        or_poison((self.device(), operation), write, |error| self.fail(error)).map(|()| self.cure())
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

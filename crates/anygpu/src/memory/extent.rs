//! [`Extent`]: an untyped range of a buffer's bytes, on which every command works.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use super::allocation::{Allocation, WORD};
use super::sharing::Claim;
use crate::device::{Access, Doubts, Position, Queue, Step, Submitter, Waited};
use crate::unwind::on_unwind;
use crate::{Device, Error, Operation, Result, hal};

/// A range of bytes within an allocation, or one that reaches into its [padding](Self::padded).
#[derive(Clone, Copy)]
pub(crate) struct Extent<'a> {
    pub(super) allocation: &'a Arc<Allocation>,
    offset: u64,
    len: u64,
}

/// An extent that keeps its allocation alive.
pub(crate) struct OwnedExtent {
    allocation: Arc<Allocation>,
    offset: u64,
    len: u64,
}

/// Keeps graphs from making an access that conflicts, until it is dropped.
pub(crate) struct Hold<'a>(Option<(Extent<'a>, Claim)>);

impl<'a> Extent<'a> {
    #[inline]
    pub(crate) fn device(self) -> &'a Device {
        &self.allocation.device
    }

    #[inline]
    pub(crate) fn len(self) -> u64 {
        self.len
    }

    /// Its place in its allocation.
    #[inline]
    pub(crate) fn range(self) -> Range<u64> {
        self.offset..self.offset + self.len
    }

    /// Identifies its allocation, for as long as that lives.
    pub(crate) fn allocation_id(self) -> usize {
        Arc::as_ptr(self.allocation).addr()
    }

    pub(crate) fn is_same_as(self, other: Self) -> bool {
        self.allocation_id() == other.allocation_id() && self.range() == other.range()
    }

    /// `alignment` is a power of two.
    #[inline]
    pub(crate) fn is_aligned_to(self, alignment: u64) -> bool {
        (self.allocation.base_address + self.offset) & (alignment - 1) == 0
    }

    /// The greatest power of two, up to `wanted`, to which its start is aligned.
    #[inline]
    pub(crate) fn alignment(self, wanted: u64) -> u64 {
        1 << ((self.allocation.base_address + self.offset) | wanted).trailing_zeros()
    }

    /// Up to `len` bytes from `start`: fewer where this extent ends first.
    #[inline]
    pub(crate) fn part(self, start: u64, len: u64) -> Self {
        let start = start.min(self.len);
        Self { offset: self.offset + start, len: len.min(self.len - start), ..self }
    }

    /// All of its allocation.
    pub(crate) fn whole(self) -> Self {
        self.with_range(0..self.allocation.bytes)
    }

    /// Another range of the same allocation.
    pub(crate) fn with_range(self, range: Range<u64>) -> Self {
        Self { offset: range.start, len: range.end - range.start, ..self }
    }

    #[inline]
    pub(crate) fn region(self) -> hal::Region<'a> {
        hal::Region { memory: self.allocation.block.memory(), offset: self.offset, len: self.len }
    }

    pub(crate) fn to_owned(self) -> OwnedExtent {
        OwnedExtent { allocation: Arc::clone(self.allocation), offset: self.offset, len: self.len }
    }

    /// This extent, with zeros after it up to a whole number of words. That is `None` unless it ends
    /// its allocation, and the block has room. Whoever overwrites the zeros must restore them.
    pub(crate) fn padded(self, queue: &Arc<Queue>) -> Result<Option<Self>> {
        let Allocation { block, bytes, .. } = &**self.allocation;
        let padded = Self { len: self.len.next_multiple_of(WORD), ..self };
        if self.range().end != *bytes
            || padded.range().end > block.capacity
            || block.owner().is_some()
        {
            return Ok(None);
        }
        padded.zero_padding(queue).map(|()| Some(padded))
    }

    fn zero_padding(self, queue: &Arc<Queue>) -> Result<()> {
        let Allocation { bytes, padding, .. } = &**self.allocation;
        let zero =
            |gap: Range<u64>| self.with_range(bytes + gap.start..bytes + gap.end).zero(queue);
        padding.flush(&(0..self.range().end - bytes), zero)
    }

    fn has_padding(self) -> bool {
        self.range().end > self.allocation.bytes
    }

    /// Whether work on `queue` can use these bytes with no more ado. It takes no lock.
    #[inline]
    pub(crate) fn is_ready_on(self, queue: &Queue) -> bool {
        let Allocation { zeros, block, poison, sharing, .. } = &**self.allocation;
        // The zeros come first: another reader may be writing them, which adds a use on its queue.
        let needs_care = zeros.are_pending() | !poison.is_clean() | sharing.is_captured();
        !needs_care && block.usage.is_all_on(queue)
    }

    /// Makes these bytes ready for an access on `queue`: writes any zeros that are still pending,
    /// and [orders](Self::order) the access.
    pub(crate) fn prepare(self, queue: &Arc<Queue>, access: Access) -> Result<()> {
        self.write_zeros(queue).and_then(|()| self.order(queue, access))
    }

    /// Blocks until the host itself can make this access.
    pub(crate) fn wait_for_access(self, access: Access) -> Result<()> {
        self.write_zeros(self.device().queue())?;
        self.allocation.block.usage.wait(&self.range(), access)
    }

    /// Ends a wait for these bytes. It fails for an assertion that they depend on, or that `waited`
    /// covers.
    pub(crate) fn report(self, waited: Waited<'_>) -> Result<()> {
        self.device().state().logs.report(waited)?;
        self.resolve_doubts()
    }

    /// Where the work that writes these bytes is done.
    pub(crate) fn writers(self) -> impl Iterator<Item = Position> {
        let conflicts = self.allocation.block.usage.conflicts(&self.range(), Access::Read);
        conflicts.into_iter().map(|(until, _)| until)
    }

    fn write_zeros(self, queue: &Arc<Queue>) -> Result<()> {
        let zeros = &self.allocation.zeros;
        if zeros.are_pending() {
            zeros.flush(&self.range(), |gap| self.with_range(gap).zero(queue))?;
        }
        if self.has_padding() { self.zero_padding(queue) } else { Ok(()) }
    }

    /// Makes `queue` wait for the work on other queues that conflicts with an access.
    pub(super) fn order(self, queue: &Arc<Queue>, access: Access) -> Result<()> {
        self.allocation.block.usage.order(queue, &self.range(), access)
    }

    /// Records that the work now on `queue` may access these bytes.
    #[inline(always)]
    pub(crate) fn record_use(self, queue: &Arc<Queue>, access: Access) {
        self.allocation.block.usage.record(queue, self.range(), access);
    }

    /// Queues the fill for pending zeros. It does not throttle, since its caller holds a lock.
    fn zero(self, user: &Arc<Queue>) -> Result<()> {
        let own = self.device().queue();
        let queue = if user.shares_device_with(own) { user } else { own };
        self.order(queue, Access::Write)?;
        let step = Step::Fill { target: self.region(), pattern: [0; 4] };
        // SAFETY: the region is this device's and not empty. It is ordered above, and its use is
        // recorded below, however the call ends.
        let fill = || unsafe { Submitter::new(self.device(), queue).push(&step) };
        let record_failure = || {
            queue.issue_ticket();
            self.record_use(queue, Access::Write);
        };
        on_unwind(fill, record_failure).inspect_err(|_| record_failure())?;
        self.record_use(queue, Access::Write);
        Ok(())
    }

    /// Notes that work which overwrites all these bytes has been queued.
    pub(crate) fn mark_overwritten(self) {
        self.allocation.zeros.cancel(self.range());
        self.clear_poison();
    }

    /// Fails unless these bytes can be shown to the user.
    pub(crate) fn check_readable(self, operation: Operation) -> Result<()> {
        self.device().driver().check(operation)?;
        self.check_unpoisoned()
    }

    /// Fails if any of these bytes hold the result of failed work.
    pub(crate) fn check_unpoisoned(self) -> Result<()> {
        let poisoned = |cause| Err(Error::Poisoned { device: self.device().id(), cause });
        self.allocation.poison.cause(self.without_padding()).map_or(Ok(()), poisoned)
    }

    /// Marks these bytes as the output of work that failed with `cause`.
    pub(crate) fn poison(self, cause: &Arc<Error>) {
        if !self.device().driver().is_inherited() {
            self.allocation.poison.set(self.without_padding(), cause);
            // No write of the user's can reach the padding, so it is zeroed again instead.
            if self.has_padding() {
                self.allocation.padding.reset();
            }
        }
    }

    /// Whether nothing in its allocation is poisoned or doubted.
    #[inline]
    pub(crate) fn is_clean(self) -> bool {
        self.allocation.poison.is_clean()
    }

    /// The assertions that these bytes depend on, and that are not known to have held.
    pub(crate) fn doubts(self) -> Doubts {
        self.allocation.poison.doubts(self.without_padding())
    }

    /// Makes these bytes depend on `doubts` too.
    pub(crate) fn add_doubts(self, doubts: &Doubts) {
        if !doubts.is_empty() {
            let mut all = self.doubts();
            all.merge(doubts);
            self.allocation.poison.set_doubts(self.without_padding(), all);
        }
    }

    /// Waits for the assertions that these bytes depend on, and fails if one did.
    #[inline]
    pub(crate) fn resolve_doubts(self) -> Result<()> {
        if self.is_clean() { Ok(()) } else { self.doubts().resolve(self.device().id()) }
    }

    pub(crate) fn clear_poison(self) {
        self.allocation.poison.clear(self.range());
    }

    fn without_padding(self) -> Range<u64> {
        self.offset.min(self.allocation.bytes)..self.range().end.min(self.allocation.bytes)
    }

    /// Notes that a graph has these bytes, and can reach them without a borrow.
    pub(crate) fn mark_captured(self) {
        self.allocation.sharing.mark_captured();
    }

    /// Notes that foreign code has a handle to the whole block, which it may keep.
    #[cfg(feature = "wgpu-interop")]
    pub(crate) fn mark_exposed(self) {
        self.allocation.block.is_exposed.store(true, std::sync::atomic::Ordering::Relaxed);
    }

    /// Starts to lend these bytes to the host or to foreign code. Any replay that conflicts has then
    /// either recorded its use or will be refused.
    pub(crate) fn hold(self, access: Access) -> Hold<'a> {
        let (sharing, claim) = (&self.allocation.sharing, Claim::Lent(access));
        Hold(sharing.is_captured().then(|| {
            sharing.add(self.range(), claim);
            (self, claim)
        }))
    }

    /// What keeps a graph from making this access, if anything does.
    pub(crate) fn claim_against(self, access: Access) -> Option<Claim> {
        self.allocation.sharing.conflict(&self.range(), access)
    }

    /// `len` zeroed elements on the host. If the host has no room, this fails rather than aborts.
    pub(crate) fn host_zeros<T: bytemuck::Pod>(self, len: usize) -> Result<Vec<T>> {
        let bytes = len as u64 * size_of::<T>() as u64;
        bytemuck::try_zeroed_vec(len)
            .map_err(|()| Error::host_refused(self.device().id(), Operation::Download, bytes))
    }
}

impl Drop for Hold<'_> {
    fn drop(&mut self) {
        if let Some((extent, claim)) = self.0.filter(|(it, _)| !it.device().driver().is_inherited())
        {
            extent.allocation.sharing.remove(extent.range(), claim);
        }
    }
}

impl OwnedExtent {
    /// New memory that reads as zeros, for work that starts on `queue`.
    pub(crate) fn zeroed(device: &Device, queue: &Queue, bytes: u64) -> Result<Self> {
        Allocation::zeroed(device, queue, bytes).map(Self::whole)
    }

    pub(crate) fn whole(allocation: Arc<Allocation>) -> Self {
        Self { offset: 0, len: allocation.bytes, allocation }
    }

    #[inline]
    pub(crate) fn borrow(&self) -> Extent<'_> {
        Extent { allocation: &self.allocation, offset: self.offset, len: self.len }
    }

    /// Keeps the first `len` bytes, and returns the rest.
    pub(super) fn split_off(&mut self, len: u64) -> Self {
        let rest = self.borrow().part(len, u64::MAX).to_owned();
        self.len -= rest.len;
        rest
    }

    /// Changes its length without moving it, if nothing else can notice. What it gains is arbitrary.
    pub(super) fn try_resize(&mut self, len: u64) -> bool {
        let (end, may_shrink) = (self.offset.saturating_add(len), len <= self.len);
        let is_possible = match Arc::get_mut(&mut self.allocation) {
            Some(own) if own.block.owner().is_none() => own.set_end(end),
            Some(_adopted) => may_shrink,
            None => may_shrink && !self.allocation.sharing.is_captured(),
        };
        if is_possible {
            self.len = len;
        }
        is_possible
    }

    /// Gives these bytes up for other memory, and has the graphs that still use them say so.
    pub(super) fn abandon(self) {
        if self.allocation.sharing.is_captured() {
            self.allocation.sharing.add(self.borrow().range(), Claim::Resized);
        }
    }

    /// Calls `take` with the owner of adopted memory, if this extent starts that memory and nothing
    /// else has a part of it.
    pub(crate) fn with_sole_owner<R>(
        &mut self,
        take: impl FnOnce(&mut (dyn Any + Send)) -> Option<R>,
    ) -> Option<R> {
        let allocation = Arc::get_mut(&mut self.allocation).filter(|_| self.offset == 0)?;
        take(&mut **allocation.block.owner()?.lock())
    }
}

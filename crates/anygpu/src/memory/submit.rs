//! Queuing work after all that conflicts with its accesses, and before all that will.
//!
//! This keeps two of the promises to [`hal::Device`]: that work on the same bytes is ordered, and
//! that memory outlives its work. A conflicting call cannot overlap one of these, since one of the
//! two holds an exclusive borrow.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

use super::{Access, Extent};
use crate::stream::{Lane, Ticket};
use crate::{Device, Error, Operation, Result, hal};

/// Queues work on `lane`, which is `device`'s. `queue_work` runs again if it is out of memory.
pub(crate) fn submit(
    (device, lane): (&Device, &Arc<Lane>),
    operation: Operation,
    accesses: &[(Extent<'_>, Access)],
    queue_work: impl Fn(&dyn hal::Device, &hal::Queue) -> hal::Result<()>,
) -> Result<()> {
    prepare(lane, accesses.iter().copied())?;
    match enqueue(lane, operation, accesses.iter().copied(), &queue_work) {
        Ok(ticket) => lane.hold_back(ticket),
        Err(error) => resubmit(error, (device, lane), operation, accesses, &queue_work),
    }
}

/// The first attempt of [`submit`], for accesses that are in no list.
#[inline]
pub(crate) fn submit_once<'a>(
    lane: &Arc<Lane>,
    operation: Operation,
    accesses: impl Iterator<Item = (Extent<'a>, Access)> + Clone,
    queue_work: impl FnOnce(&dyn hal::Device, &hal::Queue) -> hal::Result<()>,
) -> Result<()> {
    prepare(lane, accesses.clone())?;
    lane.hold_back(enqueue(lane, operation, accesses, queue_work)?)
}

/// The rest of [`submit`], after `queue_work` has failed with `error`.
#[cold]
pub(crate) fn resubmit(
    error: Error,
    (device, lane): (&Device, &Arc<Lane>),
    operation: Operation,
    accesses: &[(Extent<'_>, Access)],
    queue_work: &dyn Fn(&dyn hal::Device, &hal::Queue) -> hal::Result<()>,
) -> Result<()> {
    let mut attempt = || enqueue(lane, operation, accesses.iter().copied(), queue_work);
    lane.hold_back(device.recover(error, &mut attempt)?)
}

#[inline]
fn prepare<'a>(
    lane: &Arc<Lane>,
    mut accesses: impl Iterator<Item = (Extent<'a>, Access)> + Clone,
) -> Result<()> {
    if accesses.clone().all(|(extent, _)| extent.is_ready_on(lane)) {
        return Ok(());
    }
    accesses.try_for_each(|(extent, access)| extent.prepare(lane, access))
}

/// Calls the backend, and gives the work its ticket and its place among the uses of its memory. A
/// failure or a panic gets those too, since part of the work may have been queued.
#[inline(always)]
pub(super) fn enqueue<'a>(
    lane: &Arc<Lane>,
    operation: Operation,
    accesses: impl Iterator<Item = (Extent<'a>, Access)>,
    queue_work: impl FnOnce(&dyn hal::Device, &hal::Queue) -> hal::Result<()>,
) -> Result<Ticket> {
    let call = || lane.driver().call(operation, |raw| queue_work(raw, lane.queue()));
    let queued = catch_unwind(AssertUnwindSafe(call));
    let ticket = lane.count();
    for (extent, access) in accesses {
        extent.note(lane, access);
    }
    queued.unwrap_or_else(|payload| resume_unwind(payload)).map(|()| ticket)
}

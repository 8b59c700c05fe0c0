//! [`Submitter`], through which every step reaches a queue.

use std::mem::ManuallyDrop;
use std::sync::Arc;

use super::handle::Device;
use super::queue::{Queue, Ticket, Timestamp};
use super::step::Step;
use crate::{Error, Result};

/// A queue that holds work back keeps a copy of an upload up to this size. A larger one waits.
const MAX_HELD_UPLOAD_BYTES: usize = 64 << 10;

/// Gives the steps of one command to a queue.
pub(crate) struct Submitter<'a> {
    device: &'a Device,
    queue: &'a Arc<Queue>,
    /// For the profiler, the start of the work whose last piece is still to come.
    start: Option<Timestamp>,
}

impl<'a> Submitter<'a> {
    /// `queue` is one of `device`'s, which has passed its [check](super::Driver::check).
    #[inline]
    pub(crate) fn new(device: &'a Device, queue: &'a Arc<Queue>) -> Self {
        Self { device, queue, start: None }
    }

    /// Queues `step`, and frees the caches and tries again if the backend is out of memory. After a
    /// failure or a panic, part of the work may be queued without a ticket.
    ///
    /// # Safety
    ///
    /// The step is as its method of `hal::Device` requires, on this queue.
    #[inline(always)]
    pub(crate) unsafe fn push(&mut self, step: &Step<'_>) -> Result<Ticket> {
        // SAFETY: as the caller promises.
        unsafe {
            if self.queue.is_held() || self.queue.timer().is_on() {
                return self.time_or_hold(step);
            }
            self.push_now(step)
        }
    }

    /// # Safety
    ///
    /// As for [`push`](Self::push).
    #[cold]
    #[inline(never)]
    unsafe fn time_or_hold(&mut self, step: &Step<'_>) -> Result<Ticket> {
        let (queue, (is_first, is_last)) = (self.queue, step.is_first_and_last());
        queue.driver().check(step.operation())?;
        if matches!(step, Step::Upload { source, .. } if source.len() > MAX_HELD_UPLOAD_BYTES) {
            queue.wait_for_release(queue.submitted());
        }
        if is_first {
            self.start = queue.start_timing();
        }
        // SAFETY: as the caller promises.
        let ticket =
            unsafe { if queue.is_held() { self.hold(step) } else { self.push_now(step)? } };
        if let Some(start) = self.start.take_if(|_| is_last) {
            queue.end_timing(start, step.activity());
        }
        Ok(ticket)
    }

    /// # Safety
    ///
    /// As for [`push`](Self::push).
    unsafe fn hold(&self, step: &Step<'_>) -> Ticket {
        let (owned, allocator) = ((*step).to_owned(), Arc::clone(&self.device.state().allocator));
        self.queue.defer(step.operation(), move |queue, _| {
            // If the call unwinds, the device may still read an upload's bytes, so they are leaked.
            let owned = ManuallyDrop::new(owned);
            // SAFETY: the step has its ticket, so what its maker promised lasts until it is done.
            let attempt = || unsafe { call(queue, &owned.borrow(&owned.arguments())) };
            let outcome = attempt().or_else(|error| {
                if !error.is_out_of_memory() {
                    return Err(error);
                }
                queue.finish_released()?;
                allocator.evict_released();
                attempt()
            });
            drop(ManuallyDrop::into_inner(owned));
            outcome
        })
    }

    /// # Safety
    ///
    /// As for [`push`](Self::push).
    #[inline(always)]
    unsafe fn push_now(&self, step: &Step<'_>) -> Result<Ticket> {
        // SAFETY: as the caller promises.
        unsafe {
            if let Step::Upload { .. } = step {
                self.queue.with_host_slice(|| self.call_or_retry(step))?;
            } else {
                self.call_or_retry(step)?;
            }
        }
        Ok(self.queue.issue_ticket())
    }

    /// # Safety
    ///
    /// As for [`push`](Self::push).
    #[inline(always)]
    unsafe fn call_or_retry(&self, step: &Step<'_>) -> Result<()> {
        // SAFETY: as the caller promises.
        unsafe { call(self.queue, step).or_else(|error| self.retry(error, step)) }
    }

    /// # Safety
    ///
    /// As for [`push`](Self::push).
    #[cold]
    #[inline(never)]
    unsafe fn retry(&self, error: Error, step: &Step<'_>) -> Result<()> {
        // SAFETY: as the caller promises.
        self.device.retry_after(error, &mut || unsafe { call(self.queue, step) })
    }
}

/// # Safety
///
/// As for [`Submitter::push`].
#[inline(always)]
unsafe fn call(queue: &Queue, step: &Step<'_>) -> Result<()> {
    // SAFETY: as the caller promises.
    queue.driver().call_checked(
        || step.operation(),
        #[inline(always)]
        |raw| unsafe { step.run(raw, queue.handle()) },
    )
}

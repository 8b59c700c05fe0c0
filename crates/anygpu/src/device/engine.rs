//! The one door to a backend's device: it tracks loss, and keeps alive what queued work uses.

use std::mem::{self, ManuallyDrop};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::code::CodeTable;
use super::timeline::{Resource, Ticket, Timeline};
use crate::fork::Generation;
use crate::{DeviceId, DeviceInfo, Error, Operation, Result, hal};

/// A fence follows every so many operations, so that progress is seen without a wait.
const FENCE_EVERY: Ticket = 256;
/// A program that never waits is held back once it is this many fences ahead.
const MOST_FENCES: usize = 4;
/// An allocation first waits if dropped buffers hold more than this.
const MOST_RETIRED_BYTES: u64 = 256 << 20;

pub(crate) struct Engine {
    pub(super) id: DeviceId,
    pub(super) info: &'static DeviceInfo,
    opened_in: Generation,
    submitted: AtomicU64,
    lost: OnceLock<(Operation, hal::Error)>,
    /// Each failure for which work was skipped, and of which the user has not been told.
    skipped: Mutex<Vec<Arc<Error>>>,
    /// Leaked where dropping would be unsafe.
    handles: ManuallyDrop<Handles>,
}

/// In the order that they must be dropped.
struct Handles {
    code: CodeTable,
    timeline: Mutex<Timeline>,
    queue: hal::Queue,
    raw: Box<dyn hal::Device>,
}

impl Engine {
    pub(super) fn new(
        id: DeviceId,
        info: &'static DeviceInfo,
        raw: Box<dyn hal::Device>,
    ) -> hal::Result<Self> {
        let queue = raw.create_queue()?;
        let handles =
            Handles { code: CodeTable::default(), timeline: Mutex::default(), queue, raw };
        Ok(Self {
            id,
            info,
            opened_in: Generation::current(),
            submitted: AtomicU64::new(0),
            lost: OnceLock::new(),
            skipped: Mutex::default(),
            handles: ManuallyDrop::new(handles),
        })
    }

    /// The backend's device, unless this is a forked child.
    pub(super) fn raw(&self) -> Option<&dyn hal::Device> {
        self.opened_in.is_current().then_some(&*self.handles.raw)
    }

    /// The table of compiled kernels, unless this is a forked child.
    pub(super) fn code(&self) -> Option<&CodeTable> {
        self.opened_in.is_current().then_some(&self.handles.code)
    }

    /// Fails if the device can do no more work.
    pub(crate) fn check(&self, operation: Operation) -> Result<()> {
        if !self.opened_in.is_current() {
            return Err(Error::Forked { device: self.id });
        }
        self.lost.get().map_or(Ok(()), |first| Err(self.lost_error(operation, first)))
    }

    fn lost_error(
        &self,
        operation: Operation,
        (noticed, cause): &(Operation, hal::Error),
    ) -> Error {
        Error::Lost { device: self.id, operation, noticed: *noticed, cause: cause.clone() }
    }

    /// Calls the backend, and remembers a fatal fault.
    pub(crate) fn call<T>(
        &self,
        operation: Operation,
        call: impl FnOnce(&dyn hal::Device, &hal::Queue) -> hal::Result<T>,
    ) -> Result<T> {
        self.check(operation)?;
        call(&*self.handles.raw, &self.handles.queue).map_err(|cause| {
            tracing::debug!(device = %self.id, %operation, %cause, "failed");
            match cause.kind() {
                hal::ErrorKind::Lost => {
                    self.lost_error(operation, self.lost.get_or_init(|| (operation, cause)))
                }
                _ => Error::from_backend(self.id, operation, cause),
            }
        })
    }

    /// Calls the backend to queue work.
    pub(crate) fn submit(
        &self,
        operation: Operation,
        queue_work: impl FnOnce(&dyn hal::Device, &hal::Queue) -> hal::Result<()>,
    ) -> Result<()> {
        let queued = self.call(operation, queue_work);
        // Counted after it is queued, so a fence covers every ticket that was read before it was
        // recorded. A failure counts too, since part of it may have been queued.
        let ticket = self.submitted.fetch_add(1, Ordering::AcqRel) + 1;
        queued?;
        if ticket.is_multiple_of(FENCE_EVERY) { self.hold_back() } else { Ok(()) }
    }

    /// Calls the backend for something that returns only once the queue has caught up.
    pub(crate) fn complete(
        &self,
        operation: Operation,
        block: impl FnOnce(&dyn hal::Device, &hal::Queue) -> hal::Result<()>,
    ) -> Result<()> {
        let ticket = self.submitted.load(Ordering::Acquire);
        self.call(operation, block)?;
        self.advance(ticket);
        Ok(())
    }

    /// Waits for everything queued so far.
    pub(super) fn drain(&self) -> Result<()> {
        // SAFETY: the queue and the fence are this device's.
        self.complete(Operation::Wait, |raw, queue| unsafe { raw.wait(&raw.record(queue)?) })
    }

    #[cold]
    fn hold_back(&self) -> Result<()> {
        let ticket = self.submitted.load(Ordering::Acquire);
        // SAFETY: the queue is this device's.
        let fence = self.call(Operation::Wait, |raw, queue| unsafe { raw.record(queue) })?;
        self.handles.timeline.lock().add_fence(ticket, fence);
        self.catch_up()
    }

    /// Frees what finished work was keeping alive, and waits only if too much is queued.
    fn catch_up(&self) -> Result<()> {
        loop {
            let Some((ticket, fence, count)) = self.handles.timeline.lock().oldest_fence() else {
                return Ok(());
            };
            // SAFETY: the fence is this device's.
            let reached = self.call(Operation::Wait, |raw, _| unsafe {
                if count > MOST_FENCES {
                    raw.wait(&fence).map(|()| true)
                } else {
                    raw.query(&fence)
                }
            })?;
            if !reached {
                return Ok(());
            }
            self.advance(ticket);
        }
    }

    fn advance(&self, ticket: Ticket) {
        let unused = self.handles.timeline.lock().advance(ticket);
        // Outside the lock, since a driver may block in a free.
        drop(unused);
    }

    pub(crate) fn allocate(&self, bytes: u64) -> Result<hal::Memory> {
        let operation = Operation::Allocate;
        let exhausted = |cause| Error::OutOfMemory {
            device: self.id,
            operation,
            requested: Some(bytes),
            cause,
        };
        self.check(operation)?;
        let most = self.info.limits.max_buffer_bytes;
        if bytes > most {
            let message = format!("the device's largest buffer has {most} bytes");
            return Err(exhausted(hal::Error::new(hal::ErrorKind::OutOfMemory, message)));
        }
        if self.handles.timeline.lock().retired_bytes() > MOST_RETIRED_BYTES {
            self.drain()?;
        }
        let request = hal::Allocation::new(bytes.max(1));
        let attempt = || self.call(operation, |raw, _| raw.allocate(&request));
        let outcome = match attempt() {
            Err(Error::OutOfMemory { .. }) => self.drain().and_then(|()| attempt()),
            outcome => outcome,
        };
        outcome.map_err(|error| match error {
            Error::OutOfMemory { cause, .. } => exhausted(cause),
            other => other,
        })
    }

    /// Drops `resource`, which holds `bytes` of device memory, once the work queued so far is done.
    pub(crate) fn retire(&self, resource: Resource, bytes: u64) {
        if !self.opened_in.is_current() {
            return mem::forget(resource);
        }
        if self.lost.get().is_none() {
            let ticket = self.submitted.load(Ordering::Acquire);
            let unused = self.handles.timeline.lock().retire(ticket, resource, bytes);
            drop(unused);
        }
    }

    /// Notes that work was skipped because its input was poisoned by `cause`.
    pub(crate) fn note_skipped(&self, cause: &Arc<Error>) {
        let mut skipped = self.skipped.lock();
        if !skipped.iter().any(|known| Arc::ptr_eq(known, cause)) {
            skipped.push(Arc::clone(cause));
        }
    }

    /// Notes that the user has been told of `cause`.
    pub(crate) fn forget_skipped(&self, cause: &Arc<Error>) {
        self.skipped.lock().retain(|known| !Arc::ptr_eq(known, cause));
    }

    /// Reports, once, work that was skipped.
    pub(super) fn take_skipped(&self) -> Result<()> {
        let cause = self.skipped.lock().drain(..).next();
        cause.map_or(Ok(()), |cause| Err(Error::Poisoned { device: self.id, cause }))
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        if let Ok(()) | Err(Error::Lost { .. }) = self.drain() {
            // SAFETY: `self` is being dropped, so the handles are not used again. The queue is
            // idle or the device lost, so no work uses them either.
            unsafe { ManuallyDrop::drop(&mut self.handles) }
        }
    }
}

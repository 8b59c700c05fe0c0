//! The queue behind a stream: a backend's `hal::Queue`, and a record of how far it has got.
//!
//! A queue numbers its operations with [`Ticket`]s, and records a fence only when something needs
//! to learn that a ticket is reached. So work that stays on one queue costs only a counter.
//!
//! Every backend call here is given the queue's own handle, or a fence that was recorded on it.

use std::any::Any;
use std::collections::BTreeMap;
use std::process;
use std::sync::{Arc, Weak};
use std::task::Waker;
use std::time::Instant;

use super::backlog::Backlog;
use super::clock::{Time, Timestamp};
use super::dependencies::Dependencies;
use super::timeline::{Fence, FenceState, Ticket, Timeline};
use super::timer::Timer;
use crate::device::{Driver, Resource};
use crate::sync::Mutex;
use crate::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use crate::unwind::{contain, on_unwind};
use crate::{Error, Operation, Result, hal};

/// A fence follows every so many operations, so that progress is seen without a wait.
const FENCE_INTERVAL: Ticket = 256;
/// A program that never waits is blocked once it is this many operations ahead of the device.
const MAX_QUEUED: Ticket = 1024;
/// A new transfer blocks while dropped ones still hold more host memory than this.
const MAX_DEFERRED_BYTES: u64 = 64 << 20;
/// With this many deferred drops, the queue polls the backend to see which of them can be made.
const MAX_DEFERRED_DROPS: usize = 16;
/// A destructor cannot report that a wait failed, so it tries again.
const QUIESCE_ATTEMPTS: usize = 3;

/// What all the queues of a device share.
pub(super) struct Shared {
    pub(super) dependencies: Dependencies,
    pub(super) timer: Timer,
}

/// The async tasks that await a queue.
#[derive(Default)]
pub(super) struct Waiters {
    /// Keyed by ticket and then by what [`Waker::will_wake`] compares, so each task is listed once.
    pub(super) tasks: BTreeMap<(Ticket, usize, usize), Waker>,
    pub(super) has_thread: bool,
    /// How the helper thread reaches the queue. It holds a strong reference only under this lock,
    /// so it is never left to free the driver's handles as the last owner, while the program exits.
    pub(super) weak_queue: Arc<Mutex<Weak<Queue>>>,
}

/// An in-order queue of work. The device's pool keeps it alive until that work is done.
pub(crate) struct Queue {
    timeline: Mutex<Timeline>,
    handle: Resource<hal::Queue>,
    submitted: AtomicU64,
    /// Written only under the timeline's lock.
    completed: AtomicU64,
    next_fence: AtomicU64,
    /// For each other queue, the latest position that this one has been made to wait for.
    pub(super) awaited: Mutex<Vec<Position>>,
    pub(super) shared: Arc<Shared>,
    /// Its place among the device's queues, where the default is 0.
    pub(super) number: u32,
    pub(super) backlog: Arc<Backlog>,
    /// Whether foreign code may add work to the backend's queue, and so overtake a backlog.
    is_exposed: AtomicBool,
    pub(super) waiters: Mutex<Waiters>,
}

impl Queue {
    /// Wraps `handle`, which `driver`'s device made.
    pub(super) fn new(
        driver: &Arc<Driver>,
        shared: Arc<Shared>,
        number: u32,
        handle: hal::Queue,
    ) -> Arc<Self> {
        Arc::new(Self {
            timeline: Mutex::default(),
            handle: driver.own(handle),
            submitted: AtomicU64::new(0),
            completed: AtomicU64::new(0),
            next_fence: AtomicU64::new(FENCE_INTERVAL),
            awaited: Mutex::default(),
            shared,
            number,
            backlog: Arc::default(),
            is_exposed: AtomicBool::new(false),
            waiters: Mutex::default(),
        })
    }

    pub(crate) fn driver(&self) -> &Arc<Driver> {
        self.handle.driver()
    }

    pub(crate) fn handle(&self) -> &hal::Queue {
        &self.handle
    }

    pub(crate) fn timer(&self) -> &Timer {
        &self.shared.timer
    }

    /// A ticket that covers all the work whose call has returned.
    pub(crate) fn submitted(&self) -> Ticket {
        self.submitted.load(Ordering::Acquire)
    }

    /// The last ticket up to which the backend has all the work.
    pub(super) fn released(&self) -> Ticket {
        let submitted = self.submitted();
        self.backlog.first().map_or(submitted, |held| submitted.min(held - 1))
    }

    /// Whether work is being held back, so that new work must be [deferred](Self::defer) too.
    #[inline]
    pub(crate) fn is_held(&self) -> bool {
        self.backlog.is_busy()
    }

    /// Blocks until the backend has all the work up to `ticket`.
    pub(crate) fn wait_for_release(&self, ticket: Ticket) {
        self.backlog.wait_for(ticket);
    }

    /// Runs `job` on a helper thread, after the work that is held back already and before any that
    /// is queued later. No call is left to report its failure, so that loses the device.
    pub(crate) fn defer(
        self: &Arc<Self>,
        operation: Operation,
        job: impl FnOnce(&Self, Ticket) -> Result<()> + Send + 'static,
    ) -> Ticket {
        let queue = Arc::clone(self);
        let run = move |ticket| {
            let driver = queue.driver();
            let outcome = contain(|| driver.check(operation).and_then(|()| job(&queue, ticket)));
            if let Err(error) = outcome.unwrap_or_else(|| Err(driver.interrupted(operation))) {
                driver.lose_to(operation, error);
            }
        };
        self.backlog.push(|| self.issue_ticket(), operation == Operation::Wait, Box::new(run))
    }

    /// Lets foreign code add work to the backend's queue. From now on nothing is held back.
    pub(crate) fn expose(&self) {
        self.is_exposed.store(true, Ordering::Relaxed);
        self.wait_for_release(self.submitted());
    }

    /// Undoes [`expose`](Self::expose), for a queue whose stream is gone.
    pub(super) fn conceal(&self) {
        self.is_exposed.store(false, Ordering::Relaxed);
    }

    pub(super) fn is_exposed(&self) -> bool {
        self.is_exposed.load(Ordering::Relaxed)
    }

    /// The last ticket that is known to be reached.
    pub(crate) fn completed(&self) -> Ticket {
        self.completed.load(Ordering::Acquire)
    }

    /// Identifies the queue. It is not reused while the queue or a [`Position`] in it exists.
    #[inline]
    pub(crate) fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    /// The position after all the work that is queued now.
    pub(crate) fn position(self: &Arc<Self>) -> Position {
        self.position_at(self.submitted())
    }

    pub(crate) fn position_at(self: &Arc<Self>, ticket: Ticket) -> Position {
        Position { queue: Arc::downgrade(self), address: self.address(), ticket }
    }

    /// Gives an operation its ticket. Call this after the backend has the operation, so that a
    /// fence covers every ticket that was issued before the fence was recorded.
    pub(crate) fn issue_ticket(&self) -> Ticket {
        self.submitted.fetch_add(1, Ordering::AcqRel) + 1
    }

    /// Runs `transfer`, which gives the backend a slice of the caller's. If it panics, this waits
    /// for the queue first, since unwinding may free the slice.
    pub(crate) fn with_host_slice<T>(&self, transfer: impl FnOnce() -> T) -> T {
        on_unwind(transfer, || {
            if contain(|| self.quiesce(self.issue_ticket())) != Some(true) {
                // The device may still use the slice, and we cannot leak what we only borrow.
                process::abort();
            }
        })
    }

    /// Makes a backend call that returns only once all the work on the queue is done.
    pub(crate) fn call_blocking(
        &self,
        operation: Operation,
        block: impl FnOnce(&dyn hal::Device, &hal::Queue) -> hal::Result<()>,
    ) -> Result<()> {
        self.driver().check(operation)?;
        let ticket = self.submitted();
        self.wait_for_release(ticket);
        self.driver().call(operation, |raw| block(raw, &self.handle))?;
        self.advance_to(operation, ticket)
    }

    /// Waits for everything on the queue, foreign work included.
    pub(crate) fn finish(&self) -> Result<()> {
        // SAFETY: see the module's note.
        self.call_blocking(Operation::Wait, |raw, handle| unsafe { raw.finish(handle) })
    }

    /// Waits for the work that the backend has, but not for any that is held back.
    pub(crate) fn finish_released(&self) -> Result<()> {
        let ticket = self.released();
        // SAFETY: see the module's note.
        self.driver().call(Operation::Wait, |raw| unsafe { raw.finish(&self.handle) })?;
        self.advance_to(Operation::Wait, ticket)
    }

    /// Records a fence, under a ticket of its own.
    pub(crate) fn record_fence(self: &Arc<Self>) -> Result<Ticket> {
        let ticket = self.mark(|queue, ticket| queue.record_at(ticket).map(drop))?;
        self.throttle(ticket).map(|()| ticket)
    }

    /// Notes the time after the work that is queued now. On a device with no clock, that waits for
    /// the work. It does not throttle.
    pub(crate) fn timestamp(self: &Arc<Self>) -> Result<(Ticket, Timestamp)> {
        let timestamp = Timestamp::default();
        let target = timestamp.clone();
        let ticket = self.mark(move |queue, ticket| {
            // SAFETY: see the module's note.
            let record = |raw: &dyn hal::Device| unsafe { raw.record_timed(&queue.handle) };
            target.set(match queue.driver().try_call(Operation::Record, record)? {
                Some(fence) => Time::Device(queue.add_fence(ticket, fence)),
                None => queue.finish_released().map(|()| Time::Host(Instant::now()))?,
            });
            Ok(())
        })?;
        Ok((ticket, timestamp))
    }

    /// Runs `record` with a new ticket, once the backend has all the work before that.
    fn mark(
        self: &Arc<Self>,
        record: impl FnOnce(&Self, Ticket) -> Result<()> + Send + 'static,
    ) -> Result<Ticket> {
        self.driver().check(Operation::Record)?;
        // Another thread may start to hold work back, so the ticket comes before the question.
        let ticket = self.issue_ticket();
        if self.is_held() {
            return Ok(self.defer(Operation::Record, record));
        }
        record(self, ticket).map(|()| ticket)
    }

    fn record_at(&self, ticket: Ticket) -> Result<Fence> {
        // SAFETY: see the module's note.
        let record = |raw: &dyn hal::Device| unsafe { raw.record(&self.handle) };
        Ok(self.add_fence(ticket, self.driver().call(Operation::Record, record)?))
    }

    fn add_fence(&self, ticket: Ticket, fence: hal::Fence) -> Fence {
        let fence = FenceState::new(self.driver().own(fence));
        self.timeline.lock().add_fence(ticket, Arc::clone(&fence));
        fence
    }

    /// The earliest fence that covers `ticket`, with its own ticket, or `None` if `ticket` is known
    /// to be reached. If no fence covers it yet, this records one. `ticket` is released.
    pub(super) fn fence_for(&self, ticket: Ticket) -> Result<Option<(Ticket, Fence)>> {
        match self.status(ticket) {
            Status::Reached => Ok(None),
            Status::Fenced(covered, fence) => Ok(Some((covered, fence))),
            Status::Unfenced => {
                let covered = self.released();
                Ok(Some((covered, self.record_at(covered)?)))
            }
        }
    }

    fn status(&self, ticket: Ticket) -> Status {
        let timeline = self.timeline.lock();
        if ticket <= self.completed() {
            return Status::Reached;
        }
        timeline.covering(ticket).map_or(Status::Unfenced, |(at, fence)| Status::Fenced(at, fence))
    }

    /// Whether `ticket` is reached. It does not block.
    pub(crate) fn poll(&self, ticket: Ticket) -> Result<bool> {
        self.driver().check(Operation::Wait)?;
        if self.released() < ticket {
            return Ok(false);
        }
        let Some((covered, fence)) = self.fence_for(ticket)? else { return Ok(true) };
        // SAFETY: see the module's note.
        let reached =
            self.driver().call(Operation::Wait, |raw| unsafe { raw.query(&fence.raw) })?;
        if reached { self.advance_to(Operation::Wait, covered).map(|()| true) } else { Ok(false) }
    }

    /// Blocks until `ticket` is reached.
    pub(crate) fn wait_for(&self, ticket: Ticket) -> Result<()> {
        self.driver().check(Operation::Wait)?;
        self.wait_for_release(ticket);
        match self.status(ticket) {
            Status::Reached => Ok(()),
            Status::Unfenced => self.finish_released(),
            Status::Fenced(covered, fence) => {
                // SAFETY: see the module's note.
                self.driver().call(Operation::Wait, |raw| unsafe { raw.wait(&fence.raw) })?;
                self.advance_to(Operation::Wait, covered)
            }
        }
    }

    /// Blocks until no work up to `ticket` can still run, whether it succeeded or not. If this
    /// returns `false` the wait failed, and the caller must leak whatever that work uses.
    #[must_use]
    pub(crate) fn quiesce(&self, ticket: Ticket) -> bool {
        let attempt = |_| match self.wait_for(ticket) {
            Err(Error::Lost { .. }) => {
                // The jobs that are left do nothing, but one may be in the backend right now.
                self.wait_for_release(ticket);
                self.driver().has_stopped() || self.wait_while_lost(ticket)
            }
            outcome => outcome.is_ok(),
        };
        ticket <= self.completed() || (0..QUIESCE_ATTEMPTS).any(attempt)
    }

    /// Waits on a device that counts as lost though its backend has not said so. It is still running.
    fn wait_while_lost(&self, ticket: Ticket) -> bool {
        let outcome = self.driver().raw().map(|raw| match self.status(ticket) {
            Status::Reached => Ok(()),
            // SAFETY: see the module's note.
            Status::Fenced(_, fence) => unsafe { raw.wait(&fence.raw) },
            // SAFETY: see the module's note.
            Status::Unfenced => unsafe { raw.finish(&self.handle) },
        });
        outcome.is_some_and(|it| it.err().is_none_or(|cause| cause.kind() == hal::ErrorKind::Lost))
    }

    /// Stops the program from running too far ahead. Call it with each new operation's ticket.
    #[inline]
    pub(crate) fn throttle(self: &Arc<Self>, ticket: Ticket) -> Result<()> {
        let is_due = ticket >= self.next_fence.load(Ordering::Relaxed);
        if is_due { self.fence_and_throttle(ticket) } else { Ok(()) }
    }

    /// Records a fence, frees what finished work kept alive, and waits if too much is queued.
    #[cold]
    fn fence_and_throttle(self: &Arc<Self>, ticket: Ticket) -> Result<()> {
        self.next_fence.store(ticket + FENCE_INTERVAL, Ordering::Relaxed);
        if self.is_held() {
            self.defer(Operation::Record, |queue, ticket| queue.record_at(ticket).map(drop));
        } else {
            self.fence_for(ticket)?;
        }
        self.wait_for(ticket.saturating_sub(MAX_QUEUED))?;
        while self.completed() < ticket && self.poll(self.completed() + 1)? {}
        Ok(())
    }

    /// Records that `ticket` is reached, unless a peer's work that it needed has failed.
    fn advance_to(&self, operation: Operation, ticket: Ticket) -> Result<()> {
        self.shared.dependencies.check(self.driver(), operation)?;
        if self.timer().is_on() {
            self.timer().collect();
        }
        let mut timeline = self.timeline.lock();
        let unused = timeline.take_through(ticket.max(self.completed()));
        self.completed.fetch_max(ticket, Ordering::AcqRel);
        // Outside the lock, since a driver may block in a free.
        drop(timeline);
        drop(unused);
        Ok(())
    }

    /// Drops `resource`, which holds `bytes` of the host's memory, once `ticket` is reached.
    pub(crate) fn defer_drop(&self, ticket: Ticket, resource: Box<dyn Any + Send>, bytes: u64) {
        if self.driver().is_inherited() {
            return;
        }
        let mut timeline = self.timeline.lock();
        if ticket > self.completed() {
            timeline.defer_drop(ticket, resource, bytes);
        }
    }

    /// Waits until the deferred drops hold no more than [`MAX_DEFERRED_BYTES`].
    pub(crate) fn limit_deferred_bytes(&self) -> Result<()> {
        let enough = self.timeline.lock().ticket_that_leaves(MAX_DEFERRED_BYTES);
        self.wait_for(enough)
    }

    /// Polls the queue if many drops are deferred, since the program may never wait for it.
    pub(crate) fn limit_deferred_count(&self) {
        if self.timeline.lock().deferred_count() >= MAX_DEFERRED_DROPS {
            // A failure here is found again by whoever next uses the queue.
            let _ = self.poll(self.submitted());
        }
    }

    /// Whether all its work is known to be done.
    pub(super) fn is_known_idle(&self) -> bool {
        self.completed() >= self.submitted()
    }
}

/// Whether a ticket is reached, and if not, which fence covers it.
enum Status {
    Reached,
    Fenced(Ticket, Fence),
    Unfenced,
}

/// A queue, and a ticket in it. It keeps neither the queue nor its device open.
#[derive(Clone)]
pub(crate) struct Position {
    queue: Weak<Queue>,
    address: usize,
    pub(crate) ticket: Ticket,
}

impl Position {
    #[inline]
    pub(crate) fn is_on(&self, queue: &Queue) -> bool {
        self.address == queue.address()
    }

    /// Its queue's [address](Queue::address).
    pub(crate) fn queue_address(&self) -> usize {
        self.address
    }

    /// Another position in the same queue.
    pub(crate) fn at(&self, ticket: Ticket) -> Self {
        Self { ticket, ..self.clone() }
    }

    /// Asks the backend whether it is reached. A query that fails counts as no, and fails again for
    /// the queue's next user.
    pub(crate) fn is_reached(&self) -> bool {
        self.pending().is_none_or(|queue| queue.poll(self.ticket).unwrap_or(false))
    }

    /// Its queue, unless the position is known to be reached.
    pub(crate) fn pending(&self) -> Option<Arc<Queue>> {
        self.queue.upgrade().filter(|queue| queue.completed() < self.ticket)
    }

    /// Whether it can be reached without any work that is held back.
    pub(crate) fn is_released(&self) -> bool {
        self.pending().is_none_or(|queue| queue.released() >= self.ticket)
    }

    /// As [`Queue::quiesce`].
    #[must_use]
    pub(crate) fn quiesce(&self) -> bool {
        self.pending().is_none_or(|queue| queue.quiesce(self.ticket))
    }
}

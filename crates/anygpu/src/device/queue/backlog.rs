//! The work that a queue holds back from its backend, and the thread that releases it.
//!
//! No device can wait for another backend's work, and the caller should not have to. So such a wait
//! becomes a job for a helper thread, and all that is queued behind it becomes a job too. The
//! thread lives only while there are jobs.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::Arc;

use super::timeline::Ticket;
use crate::sync::atomic::{AtomicBool, Ordering};
use crate::sync::{Mutex, mpsc, thread};

/// It is given its own ticket, and must not panic.
type Job = Box<dyn FnOnce(Ticket) + Send>;

struct Entry {
    ticket: Ticket,
    /// Taken while it runs. The entry stays until the job, and all that it owns, is gone.
    job: Option<Job>,
    /// Whether it only waits for another queue, and touches no memory.
    is_wait: bool,
    /// Dropping these wakes the threads that wait for the job.
    waiters: Vec<mpsc::Sender<Infallible>>,
}

#[derive(Default)]
pub(super) struct Backlog {
    entries: Mutex<VecDeque<Entry>>,
    /// Whether there are entries. It is written only under their lock.
    is_busy: AtomicBool,
}

impl Backlog {
    #[inline]
    pub(super) fn is_busy(&self) -> bool {
        self.is_busy.load(Ordering::Acquire)
    }

    /// Adds `job`, under the ticket that `issue` gives.
    pub(super) fn push(
        self: &Arc<Self>,
        issue: impl FnOnce() -> Ticket,
        is_wait: bool,
        job: Job,
    ) -> Ticket {
        let mut entries = self.entries.lock();
        // Before the ticket exists, so that whoever sees the ticket also looks here.
        let was_busy = self.is_busy.swap(true, Ordering::AcqRel);
        let ticket = issue();
        entries.push_back(Entry { ticket, job: Some(job), is_wait, waiters: Vec::new() });
        drop(entries);
        if !was_busy {
            let (backlog, builder) = (Arc::clone(self), thread::Builder::new());
            if builder.name("anygpu-backlog".into()).spawn(move || backlog.run()).is_err() {
                self.run();
            }
        }
        ticket
    }

    /// The ticket of the oldest job that has not finished.
    pub(super) fn first(&self) -> Option<Ticket> {
        if self.is_busy() { self.entries.lock().front().map(|it| it.ticket) } else { None }
    }

    /// Blocks until every job up to `ticket` has finished.
    pub(super) fn wait_for(&self, ticket: Ticket) {
        if !self.is_busy() {
            return;
        }
        let mut entries = self.entries.lock();
        let Some(last) = entries.iter_mut().rfind(|it| it.ticket <= ticket) else { return };
        let (sender, receiver) = mpsc::channel();
        last.waiters.push(sender);
        drop(entries);
        let Err(_) = receiver.recv();
    }

    /// Drops all the jobs if the thread is in a wait, which may never end. It is for a lost device,
    /// whose jobs would do nothing anyway.
    pub(super) fn abandon_wait(&self) {
        let mut entries = self.entries.lock();
        if entries.front().is_some_and(|it| it.is_wait && it.job.is_none()) {
            let abandoned = std::mem::take(&mut *entries);
            self.is_busy.store(false, Ordering::Release);
            drop(entries);
            drop(abandoned);
        }
    }

    fn run(&self) {
        let mut entries = self.entries.lock();
        while let Some((ticket, Some(job))) =
            entries.front_mut().map(|it| (it.ticket, it.job.take()))
        {
            drop(entries);
            job(ticket);
            entries = self.entries.lock();
            if entries.pop_front_if(|it| it.ticket == ticket).is_none() {
                // It was abandoned, and any entries that there are now have a thread of their own.
                return;
            }
        }
        self.is_busy.store(false, Ordering::Release);
    }
}

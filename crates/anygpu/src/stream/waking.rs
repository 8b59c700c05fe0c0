//! Waking tasks under any executor. While a lane has tasks asleep on it, a thread waits for it.

use std::sync::Arc;
use std::task::Waker;
use std::thread;

use super::Lane;
use super::timeline::Ticket;

#[derive(Default)]
pub(super) struct Sleepers {
    tasks: Vec<(Ticket, Waker)>,
    has_thread: bool,
}

impl Lane {
    /// Wakes `waker` once `ticket`, which has a fence, is reached or the wait for it has failed.
    pub(super) fn wake_at(self: &Arc<Self>, ticket: Ticket, waker: &Waker) {
        let mut sleepers = self.sleepers.lock();
        if !sleepers.has_thread {
            let lane = Arc::clone(self);
            let builder = thread::Builder::new().name("anygpu-waker".into());
            sleepers.has_thread = builder.spawn(|| lane.wake_in_turn()).is_ok();
        }
        // With no thread to be had, the task polls.
        if !sleepers.has_thread || ticket <= self.completed() {
            drop(sleepers);
            return waker.wake_by_ref();
        }
        if !sleepers.tasks.iter().any(|(at, known)| *at == ticket && known.will_wake(waker)) {
            sleepers.tasks.push((ticket, waker.clone()));
        }
    }

    /// Waits for one fence at a time, since a task may yet fall asleep on any of them.
    fn wake_in_turn(self: Arc<Self>) {
        let mut has_failed = false;
        loop {
            let mut sleepers = self.sleepers.lock();
            let reached = self.completed();
            let due = sleepers.tasks.extract_if(.., |(at, _)| has_failed || *at <= reached);
            let due: Vec<_> = due.map(|(_, waker)| waker).collect();
            let is_last = sleepers.tasks.is_empty();
            sleepers.has_thread = !is_last;
            drop(sleepers);
            if is_last {
                // First, so that a woken program which closes the device finds it free to close.
                drop(self);
                return due.into_iter().for_each(Waker::wake);
            }
            due.into_iter().for_each(Waker::wake);
            has_failed = self.wait_for(reached + 1).is_err();
        }
    }
}

//! Waking tasks under any executor. While a lane has tasks asleep on it, a thread waits for it.

use std::collections::BTreeMap;
use std::ptr;
use std::sync::{Arc, Weak};
use std::task::Waker;

use super::Lane;
use super::timeline::Ticket;
use crate::sync::{Mutex, thread};
use crate::unwind::contain;

#[derive(Default)]
pub(super) struct Sleepers {
    /// By ticket, and then by what [`Waker::will_wake`] compares, so a task is listed once.
    tasks: BTreeMap<(Ticket, usize, usize), Waker>,
    has_thread: bool,
    /// The thread's way to the lane. It holds the lane only under this lock, so that it is never
    /// left to free the driver's handles while the program exits.
    tether: Arc<Mutex<Weak<Lane>>>,
}

impl Lane {
    /// Wakes `waker` once `ticket`, which has a fence, is reached or the wait for it has failed.
    pub(super) fn wake_at(self: &Arc<Self>, ticket: Ticket, waker: &Waker) {
        // A waker is the user's code, which never runs under the lock.
        let waker = waker.clone();
        let task = (ticket, waker.data().addr(), ptr::from_ref(waker.vtable()).addr());
        let mut sleepers = self.sleepers.lock();
        if !sleepers.has_thread {
            let tether = Arc::clone(&sleepers.tether);
            // The last thread may still hold this lock, but is done with the other.
            *tether.lock() = Arc::downgrade(self);
            let builder = thread::Builder::new().name("anygpu-waker".into());
            sleepers.has_thread = builder.spawn(move || wake_in_turn(&tether)).is_ok();
        }
        // With no thread to be had, the task polls.
        if !sleepers.has_thread || ticket <= self.completed() {
            drop(sleepers);
            return waker.wake();
        }
        let same = sleepers.tasks.insert(task, waker);
        drop(sleepers);
        drop(same);
    }

    /// Returns once its thread has let go of it for good. Call it when no work can run.
    pub(super) fn dismiss_thread(&self) {
        let tether = Arc::clone(&self.sleepers.lock().tether);
        *tether.lock() = Weak::new();
    }

    /// The tasks to wake next, and whether they are the last. It waits for one fence at a time,
    /// since a task may yet fall asleep on any of them.
    fn next_due(&self) -> (Vec<Waker>, bool) {
        let mut has_failed = false;
        loop {
            let mut sleepers = self.sleepers.lock();
            let reached = self.completed();
            let last_due = if has_failed { Ticket::MAX } else { reached };
            let due = sleepers.tasks.extract_if(..=(last_due, usize::MAX, usize::MAX), |_, _| true);
            let due: Vec<_> = due.map(|(_, waker)| waker).collect();
            let is_last = sleepers.tasks.is_empty();
            sleepers.has_thread = !is_last;
            if is_last || !due.is_empty() {
                return (due, is_last);
            }
            drop(sleepers);
            has_failed = !matches!(contain(|| self.wait_for(reached + 1)), Some(Ok(())));
        }
    }
}

fn wake_in_turn(tether: &Mutex<Weak<Lane>>) {
    loop {
        let Some((due, is_last)) = tether.lock().upgrade().map(|lane| lane.next_due()) else {
            return;
        };
        for waker in due {
            // One executor's panic must not leave the tasks of others asleep.
            contain(|| waker.wake());
        }
        if is_last {
            return;
        }
    }
}

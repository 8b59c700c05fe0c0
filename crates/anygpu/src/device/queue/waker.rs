//! Wakes the async tasks that await a queue, under any executor. While there are such tasks, a
//! helper thread blocks on the queue's fences.

use std::ptr;
use std::sync::{Arc, Weak};
use std::task::Waker;

use super::tickets::Queue;
use super::timeline::Ticket;
use crate::sync::{Mutex, thread};
use crate::unwind::contain;

impl Queue {
    /// Wakes `waker` once `ticket`, which has a fence, is reached or the wait for it has failed.
    pub(crate) fn wake_at(self: &Arc<Self>, ticket: Ticket, waker: &Waker) {
        // A waker is the user's code, which never runs under the lock.
        let waker = waker.clone();
        let task = (ticket, waker.data().addr(), ptr::from_ref(waker.vtable()).addr());
        let mut waiters = self.waiters.lock();
        if !waiters.has_thread {
            let weak_queue = Arc::clone(&waiters.weak_queue);
            // The previous thread may still hold this lock, but it will not take `waiters` again.
            *weak_queue.lock() = Arc::downgrade(self);
            let builder = thread::Builder::new().name("anygpu-waker".into());
            waiters.has_thread = builder.spawn(move || run_helper_thread(&weak_queue)).is_ok();
        }
        // If no thread could be started, waking the task at once makes it poll.
        if !waiters.has_thread || ticket <= self.completed() {
            drop(waiters);
            return waker.wake();
        }
        let replaced = waiters.tasks.insert(task, waker);
        drop(waiters);
        drop(replaced);
    }

    /// Detaches the helper thread from the queue, for good. Call it when no work can run.
    pub(super) fn detach_thread(&self) {
        let weak_queue = Arc::clone(&self.waiters.lock().weak_queue);
        *weak_queue.lock() = Weak::new();
    }

    /// Blocks until some tasks are due, and returns them and whether no others are left. It waits
    /// for one fence at a time, since a new task may start to wait for any of the earlier ones.
    fn next_due(&self) -> (Vec<Waker>, bool) {
        let mut has_failed = false;
        loop {
            let mut waiters = self.waiters.lock();
            let reached = self.completed();
            let last_due = if has_failed { Ticket::MAX } else { reached };
            let due = waiters.tasks.extract_if(..=(last_due, usize::MAX, usize::MAX), |_, _| true);
            let due: Vec<_> = due.map(|(_, waker)| waker).collect();
            let is_last = waiters.tasks.is_empty();
            waiters.has_thread = !is_last;
            if is_last || !due.is_empty() {
                return (due, is_last);
            }
            drop(waiters);
            has_failed = !matches!(contain(|| self.wait_for(reached + 1)), Some(Ok(())));
        }
    }
}

fn run_helper_thread(weak_queue: &Mutex<Weak<Queue>>) {
    loop {
        let Some((due, is_last)) = weak_queue.lock().upgrade().map(|queue| queue.next_due()) else {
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

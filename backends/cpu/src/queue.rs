//! Commands that run in order, on a thread of the queue's own or on one that waits for them.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock, Weak};
use std::thread::JoinHandle;
use std::time::Instant;

use anygpu_hal::{self as hal, ErrorKind};
use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::command::Command;
use crate::scratch::Scratch;
use crate::stack;
use crate::status::Status;

enum Entry {
    Command(Command),
    /// It cannot deadlock: a fence covers only entries that were pushed before this one.
    Wait(Fence),
    Stamp(Arc<OnceLock<Instant>>),
}

impl Entry {
    fn stack_bytes(&self) -> usize {
        if let Self::Command(command) = self { command.stack_bytes() } else { 0 }
    }

    /// # Safety
    ///
    /// As for [`Command::run`].
    unsafe fn run(self, status: &Status) {
        match self {
            // SAFETY: as the caller promises.
            Self::Command(command) => unsafe { command.run(status, &mut Scratch::default()) },
            Self::Wait(fence) => fence.block(status),
            Self::Stamp(time) => _ = time.set(Instant::now()),
        }
    }
}

#[derive(Default)]
struct State {
    waiting: VecDeque<Entry>,
    pushed: u64,
    /// It stands still from the moment of an abort, which may have cut a command short.
    finished: u64,
    running: bool,
    /// The queue that the running entry waits for, if it is a wait.
    awaited: Option<Arc<Shared>>,
    closed: bool,
}

#[derive(Default)]
struct Shared {
    status: Arc<Status>,
    state: Mutex<State>,
    /// Wakes the queue's thread.
    has_work: Condvar,
    /// Wakes threads that wait for a fence.
    progressed: Condvar,
    /// The frame limit of the queue's newest thread. When it grows, the older thread exits.
    frame_limit: AtomicUsize,
}

impl Shared {
    /// Runs the next entry, unless there is none, one is running, or it needs more than this
    /// thread's `frame_limit`. Says whether it did.
    fn step(&self, state: &mut MutexGuard<'_, State>, frame_limit: usize) -> bool {
        let is_free = !state.running && !self.status.is_stopping();
        let Some(entry) =
            state.waiting.pop_front_if(|it| is_free && it.stack_bytes() <= frame_limit)
        else {
            return false;
        };
        state.running = true;
        if let Entry::Wait(fence) = &entry {
            state.awaited = Some(Arc::clone(&fence.shared));
        }
        // SAFETY: whoever pushed it made the promises, and `running` keeps commands apart.
        MutexGuard::unlocked(state, || unsafe { entry.run(&self.status) });
        (state.running, state.awaited) = (false, None);
        state.finished += u64::from(!self.status.is_stopping());
        self.progressed.notify_all();
        true
    }

    fn serve(&self, frame_limit: usize) {
        let mut state = self.state.lock();
        while !state.closed && self.frame_limit.load(Ordering::Relaxed) <= frame_limit {
            if !self.step(&mut state, frame_limit) {
                self.has_work.wait(&mut state);
            }
        }
        // The call that woke this thread may have been meant for its successor.
        self.has_work.notify_all();
    }

    fn push(&self, entry: Entry) -> hal::Result<()> {
        let mut state = self.state.lock();
        state.pushed += 1;
        if self.status.is_stopping() {
            return self.status.check();
        }
        state.waiting.push_back(entry);
        drop(state);
        self.has_work.notify_one();
        Ok(())
    }

    /// Drops what is queued on a device that is stopping, and returns once nothing runs.
    fn halt(&self) {
        let mut state = self.state.lock();
        state.waiting.clear();
        if let Some(awaited) = state.awaited.take() {
            MutexGuard::unlocked(&mut state, || awaited.wake_waiters());
        }
        self.progressed.wait_while(&mut state, |state| state.running);
    }

    /// Has the threads that wait for a fence look at their device's status again.
    fn wake_waiters(&self) {
        // Without the lock, one could be between its look and its sleep.
        let _state = self.state.lock();
        self.progressed.notify_all();
    }
}

/// The queues of one device.
#[derive(Default)]
pub(crate) struct Queues {
    pub(crate) status: Arc<Status>,
    all: Mutex<Vec<Weak<Shared>>>,
}

impl Queues {
    pub(crate) fn create(&self) -> hal::Result<Queue> {
        let shared = Arc::new(Shared { status: Arc::clone(&self.status), ..Shared::default() });
        let mut all = self.all.lock();
        self.status.check()?;
        all.retain(|it| it.strong_count() > 0);
        all.push(Arc::downgrade(&shared));
        drop(all);
        let queue = Queue { shared, threads: Mutex::default() };
        queue.prepare(stack::MIN_FRAME_LIMIT).map(|()| queue)
    }

    /// Stops all work, and then loses the device.
    pub(crate) fn abort(&self) {
        let all = self.all.lock();
        self.status.stop();
        all.iter().filter_map(Weak::upgrade).for_each(|queue| queue.halt());
        self.status.lose();
        all.iter().filter_map(Weak::upgrade).for_each(|queue| queue.wake_waiters());
    }
}

pub(crate) struct Queue {
    shared: Arc<Shared>,
    threads: Mutex<Vec<JoinHandle<()>>>,
}

impl Queue {
    /// Makes sure that the queue has a thread for commands that need `stack_bytes`.
    fn prepare(&self, stack_bytes: usize) -> hal::Result<()> {
        if stack_bytes <= self.shared.frame_limit.load(Ordering::Acquire) {
            return Ok(());
        }
        let (mut threads, frame_limit) = (self.threads.lock(), stack::frame_limit_for(stack_bytes));
        if frame_limit > self.shared.frame_limit.load(Ordering::Acquire) {
            let shared = Arc::clone(&self.shared);
            let thread =
                stack::spawn("anygpu-cpu-queue", frame_limit, move || shared.serve(frame_limit));
            threads.push(thread.map_err(|cause| {
                hal::Error::new(ErrorKind::OutOfMemory, format!("cannot start a thread: {cause}"))
            })?);
            self.shared.frame_limit.store(frame_limit, Ordering::Release);
        }
        Ok(())
    }

    /// # Safety
    ///
    /// The command's memory must stay alive until it has run or the device is lost, and be as the
    /// method of [`hal::Device`] with the same name requires.
    pub(crate) unsafe fn push(&self, command: Command) -> hal::Result<()> {
        self.prepare(command.stack_bytes())?;
        self.shared.push(Entry::Command(command))
    }

    pub(crate) fn record(&self) -> Fence {
        let after = self.shared.state.lock().pushed;
        Fence { shared: Arc::clone(&self.shared), after, time: None }
    }

    pub(crate) fn record_timed(&self) -> hal::Result<Fence> {
        let time = Arc::default();
        self.shared.push(Entry::Stamp(Arc::clone(&time)))?;
        Ok(Fence { time: Some(time), ..self.record() })
    }

    /// Holds later commands back until `fence`, of any queue, is reached or its device is lost.
    ///
    /// This queue goes on after a peer's loss, as a card's may, since it may only have been waiting
    /// to overwrite what the peer read. The runtime asks the fence where the results matter.
    pub(crate) fn follow(&self, fence: &Fence) -> hal::Result<()> {
        if Arc::ptr_eq(&self.shared, &fence.shared) || fence.is_reached() {
            return Ok(());
        }
        self.shared.push(Entry::Wait(fence.clone()))
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        self.shared.state.lock().closed = true;
        self.shared.has_work.notify_all();
        // The threads run nothing that panics, so there is nothing to report.
        self.threads.get_mut().drain(..).for_each(|thread| _ = thread.join());
    }
}

#[derive(Clone)]
pub(crate) struct Fence {
    shared: Arc<Shared>,
    after: u64,
    time: Option<Arc<OnceLock<Instant>>>,
}

impl Fence {
    /// When the queue reached it, if it is timed.
    pub(crate) fn time(&self) -> Option<Instant> {
        self.time.as_ref()?.get().copied()
    }

    pub(crate) fn is_reached(&self) -> bool {
        self.shared.state.lock().finished >= self.after
    }

    /// Whether it is reached, or an error if it never will be.
    pub(crate) fn query(&self) -> hal::Result<bool> {
        if self.is_reached() { Ok(true) } else { self.shared.status.check().map(|()| false) }
    }

    fn is_pending(&self, state: &State) -> bool {
        state.finished < self.after && !self.shared.status.is_lost()
    }

    /// Runs the commands here where it can, which spares two thread switches.
    pub(crate) fn wait(&self) -> hal::Result<()> {
        let mut state = self.shared.state.lock();
        while self.is_pending(&state) {
            if !self.shared.step(&mut state, stack::CALLER_FRAME_LIMIT) {
                self.hand_over(&state);
                self.shared.progressed.wait(&mut state);
            }
        }
        self.hand_over(&state);
        self.shared.status.check()
    }

    /// Wakes the queue's thread, which may have gone to sleep while this one ran a command.
    fn hand_over(&self, state: &State) {
        if !state.running && !state.waiting.is_empty() {
            self.shared.has_work.notify_one();
        }
    }

    /// Waits without running commands, since a chain of queues that each wait for the next would
    /// otherwise nest without bound. It gives up if the device of the `waiter` is aborted.
    fn block(&self, waiter: &Status) {
        let mut state = self.shared.state.lock();
        let must_wait = |state: &mut State| self.is_pending(state) && !waiter.is_stopping();
        self.shared.progressed.wait_while(&mut state, must_wait);
    }
}

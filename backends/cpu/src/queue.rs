//! Commands that run in order, on a thread of the queue's own or on one that waits for them.

use std::collections::VecDeque;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use anygpu_hal::{self as hal, ErrorKind};
use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::launch::Launch;
use crate::memory::Span;

pub(crate) enum Command {
    Fill(Span, [u8; 4]),
    Upload(Span, Box<[u8]>),
    Copy { target: Span, source: Span },
    Launch(Launch),
}

impl Command {
    /// # Safety
    ///
    /// As for [`Queue::push`].
    unsafe fn run(self) {
        // SAFETY: the memory is live, and this command alone is using what it writes.
        unsafe {
            match self {
                Self::Fill(target, pattern) => target.fill(pattern),
                Self::Upload(target, source) => target.copy_from(source.as_ptr()),
                Self::Copy { target, source } => target.copy_from(source.start),
                Self::Launch(launch) => launch.run(),
            }
        }
    }
}

#[derive(Default)]
struct State {
    waiting: VecDeque<Command>,
    pushed: u64,
    finished: u64,
    running: bool,
    closed: bool,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    /// Wakes the queue's thread.
    has_work: Condvar,
    /// Wakes threads that wait for a fence.
    progressed: Condvar,
}

impl Shared {
    /// Runs the next command, unless there is none or one is running. Says whether it did.
    fn step(&self, state: &mut MutexGuard<'_, State>) -> bool {
        let Some(command) = (!state.running).then(|| state.waiting.pop_front()).flatten() else {
            return false;
        };
        state.running = true;
        // SAFETY: whoever pushed it made the promises, and `running` keeps commands apart.
        MutexGuard::unlocked(state, || unsafe { command.run() });
        state.running = false;
        state.finished += 1;
        self.progressed.notify_all();
        true
    }

    fn serve(&self) {
        let mut state = self.state.lock();
        while !state.closed {
            if !self.step(&mut state) {
                self.has_work.wait(&mut state);
            }
        }
    }
}

pub(crate) struct Queue {
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
}

impl Queue {
    pub(crate) fn new() -> hal::Result<Self> {
        let shared = Arc::<Shared>::default();
        let for_thread = Arc::clone(&shared);
        let thread = (thread::Builder::new().name("anygpu-cpu-queue".into()))
            .spawn(move || for_thread.serve())
            .map_err(|cause| {
                hal::Error::new(ErrorKind::Other, format!("cannot start a thread: {cause}"))
            })?;
        Ok(Self { shared, thread: Some(thread) })
    }

    /// # Safety
    ///
    /// The command's memory must stay alive until it has run, and be as the method of
    /// [`hal::Device`] with the same name requires.
    pub(crate) unsafe fn push(&self, command: Command) {
        let mut state = self.shared.state.lock();
        state.waiting.push_back(command);
        state.pushed += 1;
        drop(state);
        self.shared.has_work.notify_one();
    }

    pub(crate) fn record(&self) -> Fence {
        Fence { after: self.shared.state.lock().pushed, shared: Arc::clone(&self.shared) }
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        self.shared.state.lock().closed = true;
        self.shared.has_work.notify_one();
        // The thread runs nothing that panics, so there is nothing to report.
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

pub(crate) struct Fence {
    shared: Arc<Shared>,
    after: u64,
}

impl Fence {
    pub(crate) fn query(&self) -> bool {
        self.shared.state.lock().finished >= self.after
    }

    /// Runs the commands here where it can, which spares two thread switches.
    pub(crate) fn wait(&self) {
        let mut state = self.shared.state.lock();
        while state.finished < self.after {
            if !self.shared.step(&mut state) {
                self.shared.progressed.wait(&mut state);
            }
        }
        if !state.waiting.is_empty() {
            self.shared.has_work.notify_one();
        }
    }
}

//! Queued work, and running it.

use std::collections::VecDeque;
use std::slice;
use std::sync::MutexGuard;
use std::time::Duration;

use super::{Shared, State};

/// A test that would hang fails after this long.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy)]
pub(super) struct Span(pub(super) *mut u8, pub(super) usize);

// SAFETY: work runs under the backend's lock, and the runtime keeps the host away meanwhile.
unsafe impl Send for Span {}
// SAFETY: as for `Send`.
unsafe impl Sync for Span {}

impl Span {
    fn overlaps(self, other: Self) -> bool {
        self.0.addr() < other.0.addr() + other.1 && other.0.addr() < self.0.addr() + self.1
    }
}

/// A queue's index, and a count of its operations.
pub(super) type Fence = (usize, usize);

pub(super) enum Action {
    Fill(Span, [u8; 4]),
    Copy { target: Span, source: Span },
    Launch { read: Vec<Span>, written: Vec<Span> },
    Wait(Fence),
}

pub(super) struct Work {
    action: Action,
    /// Whether it uses a slice that is lent only until its call returns.
    pub(super) is_borrowing: bool,
    is_stalled: bool,
}

impl Work {
    fn uses(&self, memory: Span) -> bool {
        match &self.action {
            Action::Fill(target, _) => target.overlaps(memory),
            Action::Copy { target, source } => target.overlaps(memory) || source.overlaps(memory),
            Action::Launch { read, written } => {
                read.iter().chain(written).any(|it| it.overlaps(memory))
            }
            Action::Wait(_) => false,
        }
    }

    fn run(self) {
        // SAFETY: the runtime keeps the memory alive, and other accesses away. That is under test.
        unsafe {
            let bytes = |Span(start, len)| slice::from_raw_parts_mut(start, len);
            match self.action {
                Action::Fill(target, word) => {
                    bytes(target)
                        .chunks_mut(4)
                        .for_each(|it| it.copy_from_slice(&word[..it.len()]));
                }
                Action::Copy { target, source } => {
                    target.0.copy_from_nonoverlapping(source.0, target.1)
                }
                Action::Launch { written, .. } => {
                    written.into_iter().flat_map(bytes).for_each(|it| *it = it.wrapping_add(1));
                }
                Action::Wait(_) => {}
            }
        }
    }
}

#[derive(Default)]
pub(super) struct Line {
    waiting: VecDeque<Work>,
    done: usize,
}

impl Line {
    pub(super) fn stall(&mut self, is_stalled: bool) {
        self.waiting.iter_mut().for_each(|work| work.is_stalled = is_stalled);
    }
}

impl State {
    pub(super) fn queued(&self) -> impl Iterator<Item = &Work> {
        self.lines.iter().flat_map(|line| &line.waiting)
    }

    pub(super) fn push(&mut self, line: usize, action: Action, is_borrowing: bool) {
        self.lines[line].waiting.push_back(Work { action, is_borrowing, is_stalled: false });
    }

    pub(super) fn end_of(&self, line: usize) -> Fence {
        (line, self.lines[line].done + self.lines[line].waiting.len())
    }

    pub(super) fn has_reached(&self, (line, count): Fence) -> bool {
        self.lines[line].done >= count
    }

    pub(super) fn is_using(&self, memory: Span) -> bool {
        self.queued().any(|work| work.uses(memory))
    }
}

impl Shared {
    /// Runs what `fence` covers, and no more.
    pub(super) fn reach(&self, fence: Fence) {
        let (mut state, mut goals) = (self.lock(), vec![fence]);
        while let Some(&goal @ (line, _)) = goals.last() {
            let next = state.lines[line].waiting.front().filter(|_| !state.has_reached(goal));
            match next {
                None => drop(goals.pop()),
                Some(&Work { action: Action::Wait(other), .. }) if !state.has_reached(other) => {
                    goals.push(other);
                }
                Some(Work { is_stalled: true, .. }) => {
                    state.blocked += 1;
                    self.changed.notify_all();
                    state = self.wait_while(state, |it| it.queued().any(|work| work.is_stalled));
                    state.blocked -= 1;
                    state.lines[line].stall(false);
                }
                Some(_) => {
                    state.lines[line].waiting.pop_front().unwrap().run();
                    state.lines[line].done += 1;
                }
            }
        }
    }

    pub(super) fn wait_while<'a>(
        &self,
        state: MutexGuard<'a, State>,
        condition: impl FnMut(&mut State) -> bool,
    ) -> MutexGuard<'a, State> {
        let (mut state, wait) =
            self.changed.wait_timeout_while(state, PATIENCE, condition).unwrap();
        if wait.timed_out() {
            state.breaches.push("a thread was blocked for good");
        }
        state
    }
}

//! Work that a lane skipped for a poisoned input, and of which the user has not been told.

use std::mem;
use std::ops::RangeInclusive;
use std::sync::Arc;

use parking_lot::Mutex;

use super::timeline::Ticket;
use crate::Error;

/// Each failure, with the lane's end when work was first and last skipped for it.
#[derive(Default)]
pub(crate) struct Skipped(Mutex<Vec<(RangeInclusive<Ticket>, Arc<Error>)>>);

impl Skipped {
    pub(crate) fn note(&self, at: Ticket, cause: &Arc<Error>) {
        let mut all = self.0.lock();
        match all.iter_mut().find(|(_, known)| Arc::ptr_eq(known, cause)) {
            Some((when, _)) => *when = *when.start()..=at,
            None => all.push((at..=at, Arc::clone(cause))),
        }
    }

    /// Notes that the user has been told of `cause`.
    pub(crate) fn forget(&self, cause: &Arc<Error>) {
        self.0.lock().retain(|(_, known)| !Arc::ptr_eq(known, cause));
    }

    /// Takes out what was skipped before `end`, and gives the first cause.
    pub(super) fn take_before(&self, end: Ticket) -> Option<Arc<Error>> {
        let mut all = self.0.lock();
        let first = all.iter().find(|(when, _)| *when.start() < end).cloned();
        all.retain_mut(|(when, _)| {
            *when = end.max(*when.start())..=*when.end();
            !when.is_empty()
        });
        first.map(|(_, cause)| cause)
    }

    /// Leaves the reporting to `heir`, whose end is `at`.
    pub(super) fn hand_to(&self, heir: &Self, at: Ticket) {
        let all = mem::take(&mut *self.0.lock());
        all.iter().for_each(|(_, cause)| heir.note(at, cause));
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.lock().is_empty()
    }
}

//! Which bytes of an allocation hold the result of failed work.

use std::ops::Range;
use std::sync::Arc;

use crate::Error;
use crate::ranges::RangeMap;
use crate::sync::Mutex;
use crate::sync::atomic::{AtomicBool, Ordering};

#[derive(Default)]
pub(super) struct Poison {
    /// Whether `causes` has ever had an entry, so that healthy memory takes no lock.
    ever: AtomicBool,
    causes: Mutex<RangeMap<Arc<Error>>>,
}

impl Poison {
    #[inline]
    pub(super) fn was_never_poisoned(&self) -> bool {
        !self.ever.load(Ordering::Acquire)
    }

    pub(super) fn cause(&self, range: Range<u64>) -> Option<Arc<Error>> {
        if self.was_never_poisoned() {
            return None;
        }
        self.causes.lock().overlapping(&range).next().map(|(_, cause)| Arc::clone(cause))
    }

    pub(super) fn set(&self, range: Range<u64>, cause: &Arc<Error>) {
        if !range.is_empty() {
            self.causes.lock().insert(range, Arc::clone(cause));
            self.ever.store(true, Ordering::Release);
        }
    }

    pub(super) fn clear(&self, range: Range<u64>) {
        if !self.was_never_poisoned() {
            self.causes.lock().remove(&range);
        }
    }
}

//! Which bytes of an allocation hold the result of failed work.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use crate::Error;

#[derive(Default)]
pub(super) struct Poison {
    /// Whether `ranges` has ever had an entry, so that healthy memory takes no lock.
    ever: AtomicBool,
    /// Disjoint, and none empty.
    ranges: Mutex<Vec<(Range<u64>, Arc<Error>)>>,
}

impl Poison {
    pub(super) fn cause(&self, range: Range<u64>) -> Option<Arc<Error>> {
        if !self.ever.load(Ordering::Acquire) {
            return None;
        }
        let overlaps = |bad: &Range<u64>| bad.start.max(range.start) < bad.end.min(range.end);
        self.ranges.lock().iter().find(|(bad, _)| overlaps(bad)).map(|(_, cause)| Arc::clone(cause))
    }

    pub(super) fn set(&self, range: Range<u64>, cause: &Arc<Error>) {
        if !range.is_empty() {
            self.clear(range.clone());
            self.ranges.lock().push((range, Arc::clone(cause)));
            self.ever.store(true, Ordering::Release);
        }
    }

    pub(super) fn clear(&self, range: Range<u64>) {
        if !self.ever.load(Ordering::Acquire) {
            return;
        }
        let mut ranges = self.ranges.lock();
        let remnants = ranges.drain(..).flat_map(|(bad, cause)| {
            let (before, after) =
                (bad.start..bad.end.min(range.start), bad.start.max(range.end)..bad.end);
            [(before, Arc::clone(&cause)), (after, cause)]
        });
        let remnants = remnants.filter(|(bad, _)| !bad.is_empty()).collect();
        *ranges = remnants;
    }
}

//! Which bytes of an allocation hold the result of failed work.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use crate::Error;

#[derive(Default)]
pub(super) struct Poison {
    /// Whether `ranges` has ever had an entry, so that healthy memory takes no lock.
    ever: AtomicBool,
    /// The start and cause of each range, by its end. They are disjoint, and none is empty.
    ranges: Mutex<BTreeMap<u64, (u64, Arc<Error>)>>,
}

impl Poison {
    #[inline]
    pub(super) fn is_untainted(&self) -> bool {
        !self.ever.load(Ordering::Acquire)
    }

    pub(super) fn cause(&self, range: Range<u64>) -> Option<Arc<Error>> {
        if self.is_untainted() || range.is_empty() {
            return None;
        }
        let ranges = self.ranges.lock();
        let (_, (start, cause)) = ranges.range(range.start + 1..).next()?;
        (*start < range.end).then(|| Arc::clone(cause))
    }

    pub(super) fn set(&self, range: Range<u64>, cause: &Arc<Error>) {
        if !range.is_empty() {
            self.clear(range.clone());
            self.ranges.lock().insert(range.end, (range.start, Arc::clone(cause)));
            self.ever.store(true, Ordering::Release);
        }
    }

    pub(super) fn clear(&self, range: Range<u64>) {
        if self.is_untainted() || range.is_empty() {
            return;
        }
        let mut ranges = self.ranges.lock();
        let touched =
            ranges.range(range.start + 1..).take_while(|(_, (start, _))| *start < range.end);
        let touched: Vec<_> = touched.map(|(&end, rest)| (end, rest.clone())).collect();
        for (end, (start, cause)) in touched {
            ranges.remove(&end);
            let remnants =
                [start..range.start, range.end..end].into_iter().filter(|it| !it.is_empty());
            ranges.extend(remnants.map(|it| (it.end, (it.start, Arc::clone(&cause)))));
        }
    }
}

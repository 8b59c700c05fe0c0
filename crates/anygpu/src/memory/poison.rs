//! Which bytes of an allocation hold the result of failed work, or of work that may yet fail an
//! assertion.

use std::ops::Range;
use std::sync::Arc;

use crate::Error;
use crate::device::Doubts;
use crate::ranges::RangeMap;
use crate::sync::Mutex;
use crate::sync::atomic::{AtomicBool, Ordering};

#[derive(Default)]
pub(super) struct Poison {
    /// Whether `marks` has an entry, so that healthy memory takes no lock.
    is_marked: AtomicBool,
    marks: Mutex<Marks>,
}

#[derive(Default)]
struct Marks {
    causes: RangeMap<Arc<Error>>,
    doubts: RangeMap<Doubts>,
}

impl Poison {
    /// Whether no byte is poisoned or doubted.
    #[inline]
    pub(super) fn is_clean(&self) -> bool {
        !self.is_marked.load(Ordering::Acquire)
    }

    pub(super) fn cause(&self, range: Range<u64>) -> Option<Arc<Error>> {
        if self.is_clean() {
            return None;
        }
        let marks = self.marks.lock();
        let cause = marks.causes.overlapping(&range).next().map(|(_, cause)| Arc::clone(cause));
        cause.or_else(|| marks.doubts.overlapping(&range).find_map(|(_, it)| it.reported_failure()))
    }

    /// The doubts of all these bytes. Those that have passed are forgotten.
    pub(super) fn doubts(&self, range: Range<u64>) -> Doubts {
        let mut all = Doubts::default();
        if !self.is_clean() {
            self.change(|marks| {
                marks.doubts.overlapping(&range).for_each(|(_, it)| all.merge(it));
                if all.is_empty() {
                    marks.doubts.remove(&range);
                }
            });
        }
        all
    }

    pub(super) fn set(&self, range: Range<u64>, cause: &Arc<Error>) {
        self.change(|marks| marks.causes.insert(range, Arc::clone(cause)));
    }

    /// Gives these bytes `doubts`, in place of any that they had.
    pub(super) fn set_doubts(&self, range: Range<u64>, doubts: Doubts) {
        self.change(|marks| marks.doubts.insert(range, doubts));
    }

    pub(super) fn clear(&self, range: Range<u64>) {
        if !self.is_clean() {
            self.change(|marks| {
                marks.causes.remove(&range);
                marks.doubts.remove(&range);
            });
        }
    }

    fn change(&self, change: impl FnOnce(&mut Marks)) {
        let mut marks = self.marks.lock();
        change(&mut marks);
        self.is_marked.store(marks.causes.len() + marks.doubts.len() > 0, Ordering::Release);
    }
}

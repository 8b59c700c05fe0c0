//! Which lanes may still be working on which bytes of a block.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::{Mutex, MutexGuard};

use crate::Result;
use crate::stream::{Lane, Point};

/// Beyond this many uses, a lane's are merged. That can add a wait, but never loses one.
const MOST_USES: usize = 32;

/// What work does with some bytes. A write may also read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Access {
    Read,
    Write,
}

#[derive(Clone)]
pub(super) struct Use {
    until: Point,
    range: Range<u64>,
    access: Access,
}

impl Use {
    /// Holds later work on `lane` back until this use is over.
    pub(super) fn precede(&self, lane: &Lane) -> Result<()> {
        match (self.until.pending(), self.access) {
            (None, _) => Ok(()),
            (Some(other), Access::Write) => lane.follow(&other, self.until.ticket),
            (Some(other), Access::Read) => lane.give_way_to(&other, self.until.ticket),
        }
    }

    /// Whether it can be forgotten, now that `lane` has waited for it and gone on.
    fn is_replaced_by(&self, lane: &Lane, range: &Range<u64>, access: Access) -> bool {
        let Some(own) = self.until.pending() else { return true };
        // Another device may go on working after `lane`'s is lost.
        let is_before =
            self.until.is_on(lane) || (access == Access::Write && own.shares_device_with(lane));
        let is_within = range.start <= self.range.start && self.range.end <= range.end;
        is_before && is_within && self.access <= access
    }
}

#[derive(Default)]
pub(super) struct Usage {
    uses: Mutex<Vec<Use>>,
    /// The address of the lane that has every use, or zero. Those uses keep it from being reused.
    sole_lane: AtomicUsize,
}

impl Usage {
    /// Whether no other lane has a use, and so there are no [hazards](Uses::hazards).
    ///
    /// It may miss a use that another thread is adding now, but that cannot be one that conflicts.
    #[inline]
    pub(super) fn is_all_on(&self, lane: &Lane) -> bool {
        self.sole_lane.load(Relaxed) == lane.address()
    }

    /// As [`Uses::note`], and quick for an access that repeats an earlier one.
    #[inline]
    pub(super) fn note(&self, lane: &Arc<Lane>, range: Range<u64>, access: Access) {
        let mut list = self.uses.lock();
        let same = |it: &&mut Use| it.until.is_on(lane) && it.access == access && it.range == range;
        match list.iter_mut().rfind(same) {
            Some(earlier) => earlier.until.ticket = lane.submitted(),
            None => Uses { list, sole_lane: &self.sole_lane }.note(lane, range, access),
        }
    }

    pub(super) fn lock(&self) -> Uses<'_> {
        Uses { list: self.uses.lock(), sole_lane: &self.sole_lane }
    }
}

/// A [`Usage`], locked.
pub(super) struct Uses<'a> {
    list: MutexGuard<'a, Vec<Use>>,
    sole_lane: &'a AtomicUsize,
}

impl Uses<'_> {
    /// The uses on other lanes that such an access must wait for.
    pub(super) fn hazards(&self, lane: &Lane, range: &Range<u64>, access: Access) -> Vec<Use> {
        let conflicts = |it: &&Use| {
            !it.until.is_on(lane)
                && it.access.max(access) == Access::Write
                && it.range.start < range.end
                && range.start < it.range.end
                && it.until.pending().is_some()
        };
        self.list.iter().filter(conflicts).cloned().collect()
    }

    /// Notes an access that is now on `lane`, after its [hazards](Self::hazards).
    #[inline(never)]
    pub(super) fn note(&mut self, lane: &Arc<Lane>, mut range: Range<u64>, access: Access) {
        self.list.retain(|earlier| !earlier.is_replaced_by(lane, &range, access));
        if self.list.len() >= MOST_USES {
            self.list.retain(|earlier| {
                let merges = earlier.until.is_on(lane) && earlier.access == access;
                if merges {
                    range = range.start.min(earlier.range.start)..range.end.max(earlier.range.end);
                }
                !merges
            });
        }
        self.list.push(Use { until: lane.point(), range, access });
        let is_sole = self.list.iter().all(|it| it.until.is_on(lane));
        self.sole_lane.store(if is_sole { lane.address() } else { 0 }, Relaxed);
    }

    /// Whether `lane` could write anywhere without waiting for another.
    pub(super) fn is_free_for(&self, lane: &Lane) -> bool {
        self.list.iter().all(|it| it.until.is_on(lane) || it.until.pending().is_none())
    }

    /// Waits until no work uses the block. If this says that it could not, it must be leaked.
    #[must_use]
    pub(super) fn settle(&self) -> bool {
        self.list.iter().all(|it| it.until.settle())
    }
}

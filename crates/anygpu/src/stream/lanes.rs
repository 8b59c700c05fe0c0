//! A device's lanes. A dropped stream leaves its lane here, to finish its work and be used again.

use std::sync::atomic::{self, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::Lane;
use crate::device::Driver;
use crate::{Operation, Result};

/// With this many lanes unused but busy, a new stream queues behind one rather than add another.
const MOST_UNUSED: usize = 8;

/// A lane is some stream's while a clone of this lives.
pub(super) type Lease = Arc<()>;

pub(crate) struct Lanes {
    first: Arc<Lane>,
    others: Mutex<Vec<Leased>>,
}

struct Leased {
    lane: Arc<Lane>,
    lease: Weak<()>,
}

impl Leased {
    fn is_unused(&self) -> bool {
        let is_unused = self.lease.strong_count() == 0;
        // The count is read relaxed, and all that its last holder did must be seen.
        atomic::fence(Ordering::Acquire);
        is_unused
    }
}

impl Lanes {
    pub(crate) fn new(driver: &Arc<Driver>) -> Result<Self> {
        Ok(Self { first: Lane::new(driver, Arc::default())?, others: Mutex::default() })
    }

    pub(crate) fn first(&self) -> &Arc<Lane> {
        &self.first
    }

    pub(crate) fn all(&self) -> SmallVec<[Arc<Lane>; 4]> {
        let others = self.others.lock();
        [&self.first].into_iter().chain(others.iter().map(|it| &it.lane)).cloned().collect()
    }

    pub(super) fn lease(&self) -> Result<(Arc<Lane>, Lease)> {
        self.first.driver().check(Operation::Open)?;
        let mut others = self.others.lock();
        let lane = match Self::reusable(&others)? {
            Some(index) => others.remove(index).lane,
            None => Lane::new(self.first.driver(), Arc::clone(&self.first.premises))?,
        };
        let lease = Lease::default();
        others.push(Leased { lane: Arc::clone(&lane), lease: Arc::downgrade(&lease) });
        Ok((lane, lease))
    }

    fn reusable(lanes: &[Leased]) -> Result<Option<usize>> {
        let unused = || lanes.iter().enumerate().filter(|(_, it)| it.is_unused());
        for (index, Leased { lane, .. }) in unused() {
            if lane.poll(lane.submitted())? {
                return Ok(Some(index));
            }
        }
        Ok(unused().map(|(index, _)| index).next().filter(|_| unused().count() >= MOST_UNUSED))
    }

    /// Waits for them all.
    pub(crate) fn finish(&self) -> Result<()> {
        self.first.driver().check(Operation::Wait)?;
        self.all().iter().try_for_each(|lane| lane.finish())
    }

    /// Closes the lanes that have no stream and no work.
    pub(crate) fn close_unused(&self) {
        self.others.lock().retain(|it| !(it.is_unused() && it.lane.has_nothing_left()));
    }

    /// Waits until no work can run. If this says that it could not, they must be leaked.
    #[must_use]
    pub(crate) fn shut_down(&self) -> bool {
        let lanes = self.all();
        // The extra ticket covers foreign work, of which a lane may know nothing.
        let is_still = lanes.iter().all(|lane| lane.settle(lane.count()));
        lanes.iter().filter(|_| is_still).for_each(|lane| lane.dismiss_thread());
        is_still
    }
}

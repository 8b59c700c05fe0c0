//! Tracks which queues may still be reading or writing which bytes of a block, and so finds the
//! work that a new access must wait for.

use std::mem;
use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::Result;
use crate::device::{Need, Position, Queue, Ticket};
use crate::ranges::{RangeMap, covers, overlap};
use crate::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use crate::sync::{Mutex, MutexGuard};

/// Finished ranges are pruned only beyond this many, so a loop over fewer views never allocates.
const MIN_PRUNED: usize = 1024;

/// What work does with some bytes. A write may also read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Access {
    Read,
    Write,
}

/// All the reads, or all the writes, that one queue has made of a block.
struct Track {
    access: Access,
    /// Where the latest access, whose range is `latest`, is done.
    until: Position,
    latest: Range<u64>,
    earlier: RangeMap<Ticket>,
    prune_at: usize,
}

impl Track {
    fn new(queue: &Arc<Queue>, latest: Range<u64>, access: Access) -> Self {
        let (until, earlier) = (queue.position(), RangeMap::default());
        Self { access, until, latest, earlier, prune_at: MIN_PRUNED }
    }

    #[inline]
    fn is_of(&self, queue: &Queue, access: Access) -> bool {
        self.until.is_on(queue) && self.access == access
    }

    fn add(&mut self, queue: &Queue, range: Range<u64>) {
        let previous = mem::replace(&mut self.latest, range);
        let ticket = mem::replace(&mut self.until.ticket, queue.submitted());
        if !covers(&self.latest, &previous) {
            self.earlier.insert(previous, ticket);
        }
        if self.earlier.len() >= self.prune_at {
            let completed = queue.completed();
            self.earlier.retain(|&ticket| ticket > completed);
            self.prune_at = MIN_PRUNED.max(2 * self.earlier.len());
        }
    }

    /// The ticket of its last access to any byte of `range`.
    fn last_in(&self, range: &Range<u64>) -> Option<Ticket> {
        if overlap(&self.latest, range) {
            return Some(self.until.ticket);
        }
        self.earlier.overlapping(range).map(|(_, &ticket)| ticket).max()
    }

    /// Whether it can be forgotten, because it is done or because a new access on `queue` has
    /// waited for it and overwrites all its bytes.
    fn is_replaced_by(&self, queue: &Queue, range: &Range<u64>, access: Access) -> bool {
        let Some(own) = self.until.pending() else { return true };
        // If `queue`'s device is lost, another device may go on working, and a wait that was held
        // back never happens.
        access == Access::Write
            && own.shares_device_with(queue)
            && queue.has_awaited(&own, self.until.ticket)
            && covers(range, &self.latest)
            && self.earlier.hull().is_none_or(|hull| covers(range, &hull))
    }
}

/// Where each use that conflicts with an access is done, and what the access needs of it.
type Conflicts = SmallVec<[(Position, Need); 2]>;

fn conflicts<'a>(
    tracks: impl Iterator<Item = &'a Track>,
    range: &Range<u64>,
    access: Access,
) -> Conflicts {
    let need = |it: &Track| if it.access == Access::Write { Need::Results } else { Need::Order };
    (tracks.filter(|it| it.access.max(access) == Access::Write))
        .filter_map(|it| Some((it.until.at(it.last_in(range)?), need(it))))
        .collect()
}

#[derive(Default)]
pub(crate) struct Usage {
    tracks: Mutex<Vec<Track>>,
    /// If all the tracks are of one queue, its address, and otherwise zero. The tracks' weak
    /// references keep that address from being reused.
    sole_queue: AtomicUsize,
}

impl Usage {
    /// Whether no other queue has a use, and so nothing can conflict with work on `queue`.
    ///
    /// It may miss a use that another thread is adding now, but that cannot be one that conflicts.
    #[inline]
    pub(crate) fn is_all_on(&self, queue: &Queue) -> bool {
        self.sole_queue.load(Relaxed) == queue.address()
    }

    /// Makes later work on `queue` wait for the uses on other queues that conflict with an access.
    pub(crate) fn order(
        &self,
        queue: &Arc<Queue>,
        range: &Range<u64>,
        access: Access,
    ) -> Result<()> {
        if self.is_all_on(queue) {
            return Ok(());
        }
        let mut tracks = self.tracks.lock();
        tracks.retain(|it| it.until.is_on(queue) || it.until.pending().is_some());
        self.find_sole_queue(&tracks);
        let conflicts = conflicts(tracks.iter().filter(|it| !it.until.is_on(queue)), range, access);
        drop(tracks);
        conflicts.iter().try_for_each(|(until, need)| {
            until.pending().map_or(Ok(()), |other| queue.follow(&other, until.ticket, *need))
        })
    }

    /// Blocks until all the uses that conflict with an access are done.
    pub(crate) fn wait(&self, range: &Range<u64>, access: Access) -> Result<()> {
        self.conflicts(range, access).iter().try_for_each(|(until, need)| {
            until.pending().map_or(Ok(()), |queue| queue.wait_on_host(until.ticket, *need))
        })
    }

    pub(crate) fn conflicts(&self, range: &Range<u64>, access: Access) -> Conflicts {
        conflicts(self.tracks.lock().iter(), range, access)
    }

    /// Records an access that has been [ordered](Self::order) and queued. Repeating one is quick.
    #[inline(always)]
    pub(crate) fn record(&self, queue: &Arc<Queue>, range: Range<u64>, access: Access) {
        let (own, mut tracks) = (&**queue, self.tracks.lock());
        match tracks.iter_mut().rfind(|it| it.is_of(own, access) && it.latest == range) {
            Some(track) => track.until.ticket = own.submitted(),
            None => self.record_new(tracks, queue, range, access),
        }
    }

    #[inline(never)]
    fn record_new(
        &self,
        mut tracks: MutexGuard<'_, Vec<Track>>,
        queue: &Arc<Queue>,
        range: Range<u64>,
        access: Access,
    ) {
        tracks.retain(|it| it.until.is_on(queue) || !it.is_replaced_by(queue, &range, access));
        match tracks.iter_mut().find(|it| it.is_of(queue, access)) {
            Some(track) => track.add(queue, range),
            None => tracks.push(Track::new(queue, range, access)),
        }
        self.find_sole_queue(&tracks);
    }

    fn find_sole_queue(&self, tracks: &[Track]) {
        let mut queues = tracks.iter().map(|it| it.until.queue_address());
        let sole = queues.next().filter(|&first| queues.all(|other| other == first));
        self.sole_queue.store(sole.unwrap_or(0), Relaxed);
    }

    /// The address of the queue that most recently began to use the block, or zero.
    pub(super) fn last_queue(&self) -> usize {
        match self.sole_queue.load(Relaxed) {
            0 => self.tracks.lock().last().map_or(0, |it| it.until.queue_address()),
            sole => sole,
        }
    }

    /// Whether `queue` could write anywhere without waiting for another, as far as is known.
    pub(super) fn is_free_for(&self, queue: &Queue) -> bool {
        let is_free = |it: &Track| it.until.is_on(queue) || it.until.pending().is_none();
        self.is_all_on(queue) || self.tracks.lock().iter().all(is_free)
    }

    /// For each queue, the position at which it is done with the block.
    pub(super) fn ends(&self) -> SmallVec<[Position; 2]> {
        self.tracks.lock().iter().map(|it| it.until.clone()).collect()
    }
}
